"""The views of an additive model: its lines, and the steps of its search."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy import format_float_positional

from plainfit.arrays import Floats
from plainfit.errors import listing
from plainfit.models.additive import Additive, SparseAdditive, conditions_of
from plainfit.models.conditions import Condition
from plainfit.models.equation import Equation, Power, Term
from plainfit.models.fitted import Fitted
from plainfit.models.steps import AdditiveSteps, Stage
from plainfit.table.dataset import Dataset
from plainfit.table.floats import exact, rounded
from plainfit.table.names import counted
from plainfit.table.schema import Schema
from plainfit.views.document import (
    Block,
    Branching,
    Cell,
    Grid,
    Heading,
    Paragraph,
    not_shown,
)
from plainfit.views.graph import Box, Graph
from plainfit.views.kinds.additive_effects import MOST_SERIES, effects_svg, sum_effects
from plainfit.views.kinds.sums import SumView
from plainfit.views.words import (
    cell_text,
    condition_text,
    conjunction_text,
    count,
    rate_name,
    rows_heading,
)

_MOST_CLASSES = 6
"""That get a column each."""
_STAGE_LEVELS = 4
MOST_LEVELS = 12
"""Of one condition, unless everything is asked for."""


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
        if name != "model":
            return None
        schema, model = self.fitted.schema, self.model
        what = "log of " * (model.equations[0].smearing is not None) + rate_name(schema.target)
        if model.link == "logit":
            what = f"the log-odds of {what} = {schema.target.class_names[model.positive]}"
        elif model.link == "softmax":
            what = "each class's sum"
        effects = list(sum_effects(model, schema))
        return effects_svg(effects, self.fitted, f"What each column adds to {what}", phone=phone)

    def caption(self, data: Dataset | None) -> str:
        caption = "All columns share one scale. Grey bars show where the training rows lie."
        if len(self.equations) > MOST_SERIES:
            caption += f" The first {MOST_SERIES} of {len(self.equations)} classes are drawn."
        if all(len(term.factors) < 2 for term in self.model.terms):
            return caption
        if self.model.link == "softmax" or not self.model.contexts:
            return f"{caption} Terms on two columns are not drawn."
        return (
            f"{caption} A term on two columns is in both panels. The colours are the commonest "
            "combinations of the other columns' conditions, with any other slope at its mean there."
        )

    def graph(self) -> Graph:
        lines = [
            f"{line.when}: {', '.join(map(line.amount, self.model.coefficients[:, index]))}"
            for index, line in sum_lines(self.model, self.fitted.schema)
        ]
        return Graph([Box((*lines, meaning(self.fitted, self.model)), is_answer=True)])


class TermLine(NamedTuple):
    when: str
    times: str = ""
    """Such as "(age - 30)". Empty for a term that is only conditions."""
    sign: int = 1
    """-1 if `times` is the term turned round, so that it is never negative."""

    def amount(self, coefficient: float) -> str:
        return signed(coefficient * self.sign) + f" × {self.times}" * bool(self.times)


def line_of(term: Term, schema: Schema, most: int | None = MOST_LEVELS) -> TermLine:
    conditions = conditions_of(term)
    power = term.factors[-1]
    if not isinstance(power, Power):
        return TermLine(conjunction_text(conditions, schema, most=most))
    when = conjunction_text(conditions, schema, most=most) if conditions else f"any {power.column}"
    name, centre = power.column, cell_text(power.centre, power.column, schema)
    is_below = power.centre == power.high
    if schema[name].kind == "date":
        start, end = (name, centre) if is_below else (centre, name)
        span = f"from {start} to {end}"
        times = f"(hours {span}) / 24" if schema[name].clock else f"days {span}"
    elif is_below:
        times = f"({centre} - {name})"
    elif power.centre:
        times = f"({name} {'-' if power.centre > 0 else '+'} {exact(abs(power.centre))})"
    else:
        times = name
    return TermLine(when, times, -1 if is_below else 1)


def signed(value: float) -> str:
    """Return a coefficient with all its digits, which are few, and its sign."""
    text = format_float_positional(value + 0.0, trim="-")
    text = text if len(text) < 16 else exact(value)
    return f"+{text}" if value > 0 else text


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
    equation, held = model.equations[0], ""
    if limits := _limits_text(
        *(end if end is None else exact(end) for end in (equation.low, equation.high))
    ):
        held = f", held to the range seen ({limits})"
    if equation.smearing is None:
        return f"The sum is {target.name}{held}."
    times = f"{exact(equation.smearing)} × " * (equation.smearing != 1)
    return f"{rate_name(target)} is {times}exp(sum){held and ', with the sum' + held[1:]}."


def sum_lines(
    model: SparseAdditive, schema: Schema, most: int | None = MOST_LEVELS
) -> list[tuple[int, TermLine]]:
    """Return each term's index and words: the start, and then the strongest column first."""
    rank, terms = list(model.shares), model.terms
    indices = sorted(range(1, len(terms)), key=lambda index: rank.index(terms[index].columns[-1]))
    return [
        (0, TermLine("start with")),
        *((index, line_of(terms[index], schema, most)) for index in indices),
    ]


def facts(fitted: Fitted, model: SparseAdditive) -> dict[str, Any]:
    coefficients = model.coefficients
    return {
        "terms": [
            {
                "columns": list(model.terms[index].columns),
                "if": line.when if index else None,
                "times": line.times or None,
                "add": (coefficients[:, index] * line.sign + 0.0).tolist(),
                "rows": model.supports[index].weight,
            }
            for index, line in sum_lines(model, fitted.schema, None)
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
            *amounts(line, coefficients[:, index]),
            count(model.supports[index].weight),
        )
        for index, line in listed
    )
    weight = "exposure" if fitted.schema.target.exposure else rows_heading(fitted)
    return Grid(("if", *header, weight), rows, f"<{align}>")


def _footnotes(model: SparseAdditive, schema: Schema, whole: bool) -> Iterator[str]:
    powers = [factor for factor in model.equations[0].factors if isinstance(factor, Power)]
    if limits := list(_limits(model, schema)):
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
    if whole and (fallbacks := model.equations[0].fallbacks):
        amounts = (
            f"{term.columns[0]} "
            + "/".join(signed(each.fallbacks[index][1]) for each in model.equations)
            for index, (term, _) in enumerate(fallbacks)
        )
        yield (
            "A blank or level that training lacked then adds what brings it to the average row: "
            f"{listing(amounts, len(fallbacks))}."
        )
    if len(model.equations) > _MOST_CLASSES and not whole:
        yield "Use --all to see every class's amounts."


def _limits(model: SparseAdditive, schema: Schema) -> Iterator[str]:
    """Yield each column's limits, and then any narrower ones that hold under a condition."""
    for name in model.shares:
        slopes = [
            (term.factors[:-1], _ends(power))
            for term in model.terms[1:]
            if isinstance(power := term.factors[-1], Power) and power.column == name
        ]
        widest = [
            pick((ends[side] for _, ends in slopes if ends[side] is not None), default=None)
            for side, pick in enumerate((min, max))
        ]
        narrower = (
            (g, e)
            for g, e in slopes
            if any(a not in (None, b) for a, b in zip(e, widest, strict=True))
        )
        for gates, ends in dict.fromkeys([((), (*widest,)), *narrower] if slopes else ()):
            conditions = [each for each in gates if isinstance(each, Condition)]
            where = f" if {conjunction_text(conditions, schema, most=_STAGE_LEVELS)}" * bool(gates)
            texts = (None if end is None else cell_text(end, name, schema) for end in ends)
            yield f"{name} {_limits_text(*texts)}{where}"


def _ends(power: Power) -> tuple[Any, ...]:
    """Return a slope's limits, with None at a hinge's own cut."""
    return tuple(None if end == power.centre else end for end in (power.low, power.high))


def _limits_text(low: str | None, high: str | None) -> str:
    if low and high:
        return f"{low} to {high}"
    return f"from {low}" if low else f"up to {high}" if high else ""


def _where_blanks_go(model: SparseAdditive, schema: Schema) -> str:
    """Return the conditions that take a blank but don't say so, as their columns had none."""
    conditions = dict.fromkeys(each for term in model.terms for each in conditions_of(term))
    unsaid = (each for each in conditions if each.blank and not schema[each.column].missing)
    return "; ".join(condition_text(each, schema) for each in unsaid)


def search_steps(
    model: Additive, schema: Schema, steps: AdditiveSteps, limit: int, unit: str
) -> Iterator[Block]:
    loss = "squared error" if model.link == "identity" else "log loss"
    loss = "deviance" if schema.target.power else loss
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
        line = line_of(term, schema, _STAGE_LEVELS)
        return Branching("", line.when + f": slope on {line.times}" * bool(line.times))

    changes: list[tuple[str, Cell]] = [("drop", text(term)) for term in stage.dropped]
    changes += [("add", text(term)) for term in stage.added]
    *earlier, last = changes or [("start", "")]
    yield from (("", *change, "") for change in earlier)
    yield (str(stage.size), *last, rounded(stage.loss))
