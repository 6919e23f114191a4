"""The views of an additive model and a scorecard: their text, worked steps and reasons."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from plainfit.arrays import Floats
from plainfit.errors import listing
from plainfit.models.additive import Additive, SparseAdditive, conditions_of
from plainfit.models.equation import Equation, Power, Term
from plainfit.models.fitted import Fitted
from plainfit.models.scorecard import Scorecard, evidence
from plainfit.models.steps import AdditiveSteps, Stage
from plainfit.table.dataset import Dataset
from plainfit.table.floats import exact
from plainfit.table.schema import Schema
from plainfit.views.cases import (
    REASON_LEVELS,
    Cases,
)
from plainfit.views.document import (
    Block,
    Branching,
    Cell,
    Formula,
    Grid,
    Heading,
    Paragraph,
    not_shown,
)
from plainfit.views.kind import Scale
from plainfit.views.kinds import additive_terms
from plainfit.views.kinds.additive_terms import (
    MOST_LEVELS,
    TermLine,
    card_lines,
    extremes,
    line_of,
    named,
    signed,
)
from plainfit.views.kinds.sums import Range, RangesView, SumView
from plainfit.views.words import (
    cell_text,
    condition_text,
    count,
    counted,
    rounded,
    rows_heading,
)

if TYPE_CHECKING:
    from plainfit.views.graph import Graph


_MOST_CLASSES = 6
"""That get a column each."""
_START = TermLine("start with")


def describe(fitted: Fitted, model: SparseAdditive, whole: bool) -> list[Block]:
    notes = " ".join(_footnotes(model, fitted.schema, whole))
    return [
        Paragraph(f"Add up the lines that apply. {meaning(fitted, model)}"),
        _grid(fitted, model, whole),
        *([Paragraph(notes)] if notes else []),
    ]


def meaning(fitted: Fitted, model: SparseAdditive) -> str:
    """Return how the answer follows from the sum."""
    target = fitted.schema.target
    if model.link == "softmax":
        return "Each class has its own sum, and its chance is in proportion to exp(sum)."
    if model.link == "logit":
        positive = target.class_names[model.positive]
        return f"The chance of {target.name} = {positive} is 1 / (1 + exp(-sum))."
    if (smearing := model.equations[0].smearing) is not None:
        return f"{target.name} is {exact(smearing)} × exp(sum)."
    return f"The sum is {target.name}."


def sum_lines(
    model: SparseAdditive, schema: Schema, most: int | None = MOST_LEVELS
) -> list[tuple[int, TermLine]]:
    """Return each term's place and words: the start, and then the strongest column first."""
    rank, terms = list(model.shares), model.terms
    places = sorted(range(1, len(terms)), key=lambda place: rank.index(terms[place].columns[-1]))
    return [(0, _START), *((place, line_of(terms[place], schema, most)) for place in places)]


def facts(fitted: Fitted, model: SparseAdditive) -> dict[str, Any]:
    coefficients = model.coefficients
    return {
        "terms": [
            {
                "columns": list(model.terms[place].columns),
                "if": line.when if place else None,
                "times": line.times or None,
                "add": (coefficients[:, place] * line.sign + 0.0).tolist(),
                "rows": model.supports[place].weight,
            }
            for place, line in sum_lines(model, fitted.schema, None)
        ]
    }


def _grid(fitted: Fitted, model: SparseAdditive, whole: bool) -> Grid:
    names, coefficients = fitted.schema.target.class_names, model.coefficients
    listed = sum_lines(model, fitted.schema, None if whole else MOST_LEVELS)
    has_times = any(line.times for _, line in listed)

    def amounts(line: TermLine, own: Floats) -> list[Cell]:
        if model.link != "softmax":
            return [Branching("", line.amount(own[0]))]
        own, times = own * line.sign, [Branching("", line.times)] * has_times
        if len(own) <= _MOST_CLASSES:
            return [*map(signed, own), *times]
        strongest = np.argsort(-np.abs(own), kind="stable")[: None if whole else 3]
        text = ", ".join(f"{names[each]} {signed(own[each])}" for each in strongest)
        return [Branching("", text + ", …" * (not whole)), *times]

    header, align = ["add"], "<"
    if model.link == "softmax":
        if len(names) <= _MOST_CLASSES:
            header, align = list(names), ">" * len(names)
        header, align = header + ["times"] * has_times, align + "<" * has_times
    rows = tuple(
        (
            Branching("", line.when),
            *amounts(line, coefficients[:, place]),
            count(model.supports[place].weight),
        )
        for place, line in listed
    )
    return Grid(("if", *header, rows_heading(fitted)), rows, f"<{align}>")


def _footnotes(model: SparseAdditive, schema: Schema, whole: bool) -> Iterator[str]:
    powers = [factor for factor in model.equations[0].factors if isinstance(factor, Power)]
    names = [name for name in model.shares if any(power.column == name for power in powers)]
    if limits := [_limits(name, powers, schema) for name in names]:
        yield f"In a product, a value is held within limits: {listing(limits, len(limits))}."
    fills = {
        power.column: cell_text(power.fill, power.column, schema)
        for power in powers
        if whole or schema[power.column].missing or schema[power.column].special
    }
    if fills:
        what = "a blank" + " or special code" * any(schema[name].special for name in fills)
        values = (f"{name} {fill}" for name, fill in fills.items())
        yield f"There, {what} counts as: {listing(values, len(fills))}."
    if whole and (unsaid := _where_blanks_go(model, schema)):
        yield f"A blank also meets: {unsaid}."
    if len(model.equations) > _MOST_CLASSES and not whole:
        yield "Use --all to see every class's amounts."


def _limits(name: str, powers: list[Power], schema: Schema) -> str:
    own = [power for power in powers if power.column == name]
    low = next((cell_text(p.low or 0, name, schema) for p in own if p.low != p.centre), "")
    high = next((cell_text(p.high or 0, name, schema) for p in own if p.high != p.centre), "")
    return (
        f"{name} {low} to {high}"
        if low and high
        else f"{name} {'from' if low else 'up to'} {low or high}"
    )


def _where_blanks_go(model: SparseAdditive, schema: Schema) -> str:
    """Return the conditions that take a blank but don't say so, as their columns had none."""
    conditions = dict.fromkeys(each for term in model.terms for each in conditions_of(term))
    unsaid = (each for each in conditions if each.blank and not schema[each.column].missing)
    return "; ".join(condition_text(each, schema) for each in unsaid)


_MOST_LEVELS = 4


def search_steps(
    model: Additive, schema: Schema, steps: AdditiveSteps, limit: int, unit: str
) -> Iterator[Block]:
    loss = "squared error" if model.link == "identity" else "log loss"
    yield Heading("The search")
    yield Paragraph(
        f"On {counted(steps.rows, 'row')}, each stage allows more {unit}. It adds the terms that "
        f"lower the {loss} most, given those before, and exchanges a term where another does "
        "better. A term that had many rivals, such as a fine cut, has to gain more. "
        "Then all are fitted again, drawn a little toward 0."
    )
    rows = [row for stage in steps.stages[: limit + 1] for row in _stage_rows(stage, schema)]
    yield Grid((unit, "", "term", f"mean {loss}"), tuple(rows), "><<>")
    yield from not_shown(len(steps.stages) - limit - 1, "later stage")
    if model.size != steps.stages[-1].size:
        yield Paragraph(f"The last fit, with rounded amounts, left {model.size:,}.")


def _stage_rows(stage: Stage, schema: Schema) -> Iterator[tuple[Cell, ...]]:
    def text(term: Term) -> Branching:
        line = line_of(term, schema, _MOST_LEVELS)
        return Branching("", line.when + f": slope on {line.times}" * bool(line.times))

    changes: list[tuple[str, Cell]] = [("drop", text(term)) for term in stage.dropped]
    changes += [("add", text(term)) for term in stage.added]
    *earlier, last = changes or [("start", "")]
    yield from (("", *change, "") for change in earlier)
    yield (str(stage.size), *last, rounded(stage.loss))


def scale_steps(model: Scorecard, schema: Schema) -> Iterator[Block]:
    scale = model.scale
    factor, offset = rounded(scale.factor, 6), rounded(scale.offset, 6)
    yield Heading("From odds to points")
    yield Formula(
        (
            f"F = {exact(scale.double)} / ln 2 = {factor}",
            f"O = {exact(scale.score)} − F × ln {exact(scale.odds)} = {offset}",
            "p = 1 / (1 + exp((T − O) / F))",
        ),
        ("Points per unit of log-odds", "Points at even odds", "Chance of bad at total T"),
    )
    yield Paragraph(
        "A range's points are F times its effect on the log-odds of good, counted from its "
        "column's worst range, and rounded. Effects are fitted together, so they differ from "
        "weights of evidence, which take one column at a time."
    )
    if not model.size:
        return
    line, (goods, bads), (good, bad) = card_lines(model, schema)[0], *model.counts[:2]
    yield Heading("Weight of evidence and information value")
    if good and bad:
        yield Paragraph(
            f"The first range of {line.column} ({line.range}) has {count(good)} of the "
            f"{count(goods)} goods and {count(bad)} of the {count(bads)} bads."
        )
        shares = f"{rounded(good / goods)} / {rounded(bad / bads)}"
        yield Formula((f"W = ln({shares}) = {line.woe:z.3f}".replace("-", "−"),))
    yield Paragraph("Information value is the sum of (share of goods - share of bads) × WoE.")
    values = (
        (Branching("", each.column), f"{evidence(counts[:, 0], counts[:, 1])[1]:.3f}")
        for each, _, counts in model.card
    )
    yield Grid(("column", "information value"), tuple(values), "<>")


class AdditiveView(SumView[SparseAdditive]):
    noun = "sum"

    @property
    def title(self) -> str:
        return f"a sum of {self.size_text}"

    def describe(self, *, whole: bool = False) -> list[Block]:
        return describe(self.fitted, self.model, whole)

    def facts(self) -> dict[str, Any]:
        return facts(self.fitted, self.model)

    def worked_steps(self, steps: Any, limit: int) -> Iterable[Block]:

        return search_steps(self.model, self.fitted.schema, steps, limit, "terms")

    def usual(self, equation: Equation) -> Sequence[float]:
        return [support.mean for support in self.model.supports]

    def picture(self, name: str, data: Dataset | None, *, phone: bool = False) -> str | None:
        from plainfit.views.kinds.additive_effects import effects_svg, sum_effects

        if name != "model":
            return None
        schema, model = self.fitted.schema, self.model
        what = "log of " * (model.equations[0].smearing is not None) + schema.target.name
        if model.link == "logit":
            what = f"the log-odds of {what} = {schema.target.class_names[model.positive]}"
        elif model.link == "softmax":
            what = "each class's sum"
        effects = list(sum_effects(model, schema))
        return effects_svg(effects, self.fitted, f"What each column adds to {what}", phone=phone)

    def caption(self, data: Dataset | None) -> str:
        caption = "All columns share one scale. Grey bars show where the training rows lie."
        if all(len(term.factors) < 2 for term in self.model.terms):
            return caption
        if self.model.link == "softmax":
            return f"{caption} Terms on two columns are not drawn."
        return f"{caption} A term on two columns is drawn as a further colour in one of them."

    def graph(self) -> "Graph":
        from plainfit.views.graph import Box, Graph

        lines = [
            f"{line.when}: {', '.join(map(line.amount, self.model.coefficients[:, place]))}"
            for place, line in sum_lines(self.model, self.fitted.schema)
        ]
        return Graph([Box((*lines, meaning(self.fitted, self.model)), is_answer=True)])


class ScorecardView(RangesView[Scorecard]):
    noun = "scorecard"

    @property
    def title(self) -> str:
        return f"a scorecard of {self.size_text}"

    def describe(self, *, whole: bool = False) -> list[Block]:
        return additive_terms.describe(self.fitted, self.model, whole)

    def facts(self) -> dict[str, Any]:
        return additive_terms.facts(self.fitted, self.model)

    def outline(self) -> Iterable[tuple[str, str]]:
        return additive_terms.outline(self.fitted, self.model)

    def worked_steps(self, steps: Any, limit: int) -> Iterable[Block]:

        if steps.stages:
            yield from search_steps(self.model, self.fitted.schema, steps, limit, "ranges")
        yield from scale_steps(self.model, self.fitted.schema)

    @property
    def scale(self) -> Scale:
        return "points"

    @property
    def start(self) -> float:
        return extremes(self.model)[1]

    def ranges(self) -> Iterator[list[Range]]:
        schema = self.fitted.schema
        for each, points, counts in self.model.card:
            worded = [named(condition, schema, REASON_LEVELS) for condition in each.ranges]
            lost, weights = (points.max() - points).tolist(), counts.sum(axis=1).tolist()
            yield list(map(Range, each.ranges, worded, lost, weights))

    def verdicts(self, cases: Cases) -> Iterator[str]:
        model, target, totals = self.model, cases.schema.target, self.model.points(cases.table)
        chances, most = model.answers_to(totals[:, None])[:, model.positive].tolist(), self.start
        for answer, total, chance in zip(cases.answers.tolist(), totals, chances, strict=True):
            yield (
                f"{target.name} = {target.class_names[answer]}: {total:.0f} points of at most "
                f"{most:.0f}, so {cases.chance_text(model.positive, chance)}."
            )

    def picture(self, name: str, data: Dataset | None, *, phone: bool = False) -> str | None:
        from plainfit.views.kinds.additive_effects import card_effects, effects_svg

        if name != "model":
            return None
        schema, title = self.fitted.schema, f"Points to add to the base of {self.model.base}"
        return effects_svg(list(card_effects(self.model, schema)), self.fitted, title, phone=phone)

    def caption(self, data: Dataset | None) -> str:
        return "Each range's points. The grey bar beneath is its share of the training rows."

    def graph(self) -> "Graph":
        from plainfit.views.graph import Box, Graph

        ranges = additive_terms.card_lines(self.model, self.fitted.schema)
        lines = (f"{line.column} {line.range}: {line.points}" for line in ranges)
        return Graph([Box((f"base points: {self.model.base}", *lines), is_answer=True)])
