"""The views of cards: what every card shows of its ranges, and a scorecard's own."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
from msgspec import structs

from plainfit.arrays import Floats
from plainfit.errors import listing
from plainfit.models.condition_syntax import write_condition
from plainfit.models.conditions import Among, Condition
from plainfit.models.plan import ReasonCode, Segment
from plainfit.models.score import wilson
from plainfit.models.scorecard import Card, CardLine, Scorecard, evidence
from plainfit.table.dataset import Dataset
from plainfit.table.floats import exact, rounded
from plainfit.table.names import counted
from plainfit.table.schema import Schema
from plainfit.views.cases import REASON_LEVELS, Cases
from plainfit.views.document import Block, Branching, Cell, Formula, Grid, Heading, Paragraph
from plainfit.views.graph import Box, Graph
from plainfit.views.kind import Scale
from plainfit.views.kinds.additive import MOST_LEVELS, search_steps
from plainfit.views.kinds.additive_effects import Effect, Item, effects_svg, named_levels
from plainfit.views.kinds.sums import Range, RangesView
from plainfit.views.pictures.outcomes import typeset
from plainfit.views.words import answer_text, count, row_noun, rows_heading, share_range, share_text

Kind = TypeVar("Kind", bound=Card)

PICTURE_LEVELS = 3


class CardRange(NamedTuple):
    """One printed range. Its index is that of its term in the card's equation."""

    term: int
    condition: Condition
    amount: float
    counts: Floats


class CardView(RangesView[Kind]):
    @property
    def title(self) -> str:
        return f"a {self.noun} of {self.size_text}"

    @cached_property
    def columns(self) -> dict[str, list[CardRange]]:
        """Each column's ranges, without its fallback."""
        columns, first = {}, 1
        for each, amounts, counts in self.model.card:
            terms = range(first, first := first + each.size)
            columns[each.column] = list(
                map(CardRange, terms, each.ranges, amounts.tolist(), counts)
            )
        return columns

    @property
    def fallbacks(self) -> dict[str, float]:
        """Each column's amount for a cell that is in none of its ranges."""
        return {term.columns[0]: amount for term, amount in self.model.equations[0].fallbacks}

    @cached_property
    def wording(self) -> Schema:
        """The schema by which ranges are worded: with the card's orders, and naming its blanks."""
        specs = {spec.name: spec for spec in self.fitted.schema.columns}
        for each, _, _ in self.model.card:
            spec = specs[each.column]
            spec = structs.replace(spec, missing=spec.missing or self.model.names_blanks)
            runs = [own for own in each.ranges[: each.ordered] if isinstance(own, Among)]
            if runs and not spec.ordered and not any(own.negated for own in runs):
                levels = dict.fromkeys([*(v for own in runs for v in own.levels), *spec.levels])
                spec = structs.replace(spec, ordered=True, levels=tuple(levels))
            specs[each.column] = spec
        return structs.replace(self.fitted.schema, columns=tuple(specs.values()))

    def range_text(self, condition: Condition, most: int | None = MOST_LEVELS) -> str:
        """Return a range without its column. One that takes the rest names its levels, if few."""
        return answer_text(self._named(condition, most), self.wording, most=most)

    def amount_text(self, amount: float) -> str:
        raise NotImplementedError

    def remark(self, own: CardRange) -> str:
        """Return a range's amount and size, as an outline's comment."""
        raise NotImplementedError

    def against(self, amounts: Floats) -> Floats:
        """Return what each of a column's ranges counts against a row."""
        return amounts

    def ranges(self) -> Iterator[list[Range]]:
        for each, amounts, counts in self.model.card:
            worded = [self._named(condition, REASON_LEVELS) for condition in each.ranges]
            weights = self.model.weights(counts).tolist()
            yield list(map(Range, each.ranges, worded, self.against(amounts).tolist(), weights))

    def outline(self) -> Iterator[tuple[str, str]]:
        schema = self.fitted.schema
        for name, ranges in self.columns.items():
            for own in ranges:
                said = self._named(own.condition, len(schema[name].levels))
                is_asked = self.model.names_blanks and getattr(own.condition, "negated", False)
                if self.is_listed(own):
                    yield (
                        write_condition(own.condition if is_asked else said, schema)
                        + self.marks(own.term),
                        self.remark(own),
                    )

    def reworded(self, code: ReasonCode, segment: Segment) -> ReasonCode:
        texts, ranges = self.fitted.annotations.reasons, self.columns[code.columns[0]]
        cases = tuple((own.condition, texts[own.term]) for own in ranges if own.term in texts)
        return replace(code, cases=cases + code.cases)

    def is_listed(self, own: CardRange) -> bool:
        return True

    def worked_steps(self, steps: Any, limit: int) -> Iterator[Block]:
        if steps.stages:
            yield from search_steps(self.model, self.wording, steps, limit, self.unit[1])

    def boxed(self, first: str) -> Graph:
        lines = (
            f"{name} {self.range_text(own.condition, None)}: {self.amount_text(own.amount)}"
            for name, ranges in self.columns.items()
            for own in ranges
            if self.is_listed(own)
        )
        return Graph([Box((first, *lines), is_answer=True)])

    def range_rows(self, figures: Sequence[Sequence[str]], whole: bool) -> list[tuple[Cell, ...]]:
        """Return a line for each column, and one for each range with that term's figures."""
        rows: list[tuple[Cell, ...]] = []
        for name, ranges in self.columns.items():
            rows.append((Branching("", name), *[""] * len(figures[0])))
            for own in ranges:
                text = self.range_text(own.condition, None if whole else MOST_LEVELS)
                rows.append((Branching("  ", text), *figures[own.term]))
        return rows

    def bars(self, title: str, phone: bool) -> str:
        """Return a picture of each range's amount."""

        def item(own: CardRange) -> Item:
            label = typeset(self.range_text(own.condition, PICTURE_LEVELS), own.condition)
            weight = float(self.model.weights(own.counts))
            return Item(label, np.array([own.amount]), weight, self.amount_text(own.amount))

        effects = [Effect(c, [""], None, list(map(item, own))) for c, own in self.columns.items()]
        return effects_svg(effects, self.fitted, title, phone=phone)

    def unseen_notes(self, whole: bool) -> Iterator[str]:
        """Yield where a blank or a level goes that no range names."""
        if fallbacks := self.fallbacks:
            amounts = [f"{name} {self.amount_text(each)}" for name, each in fallbacks.items()]
            listed = f": {listing(amounts, len(amounts))}" if whole else " (--all)"
            yield f"A blank or level that training lacked gets its column's average{listed}."
        ranges = [own.condition for column in self.columns.values() for own in column]
        groups = {
            "A blank counts as": [
                c for c in ranges if c.blank and not self.wording[c.column].missing
            ],
            "An unlisted level counts as": [c for c in ranges if getattr(c, "negated", False)],
        }
        for words, conditions in groups.items():
            if conditions and whole:
                texts = (f"{c.column} {self.range_text(c, 2)}" for c in conditions)
                yield f"{words}: {'; '.join(texts)}."

    def _named(self, condition: Condition, most: int | None) -> Condition:
        return named_levels(condition, self.fitted.schema, most or MOST_LEVELS)


class ScorecardView(CardView[Scorecard]):
    noun = "scorecard"

    @property
    def scale(self) -> Scale:
        return "points"

    @property
    def start(self) -> float:
        return self.model.extremes[1]

    def amount_text(self, amount: float) -> str:
        return f"{amount:.0f}"

    def remark(self, own: CardRange) -> str:
        return f"{counted(own.amount, 'point')}, {counted(own.counts.sum(), row_noun(self.fitted))}"

    def against(self, amounts: Floats) -> Floats:
        return np.asarray(amounts.max() - amounts)

    def lines(self) -> list[CardLine]:
        lines = []
        for name, ranges in self.columns.items():
            weights = evidence(*np.transpose([own.counts for own in ranges]))[0].tolist()
            for own, woe in zip(ranges, weights, strict=True):
                rows, text = float(own.counts.sum()), self.range_text(own.condition, None)
                rate = float(own.counts[1]) / rows if rows else None
                interval = self._interval(own.term) if rows else None
                lines.append(CardLine(name, text, int(own.amount), rows, rate, woe, interval))
        return lines

    def describe(self, *, whole: bool = False) -> list[Block]:
        model, target, scale = self.model, self.fitted.schema.target, self.model.scale

        def rate(term: int) -> list[str]:
            good, bad = model.counts[term]
            if not good + bad:
                return ["0", *[""] * (1 + whole)]
            figures = [count(good + bad), share_text(bad / (good + bad))]
            return figures + [share_range(*self._interval(term))] * whole

        figures = [[*rate(0), "", str(model.base)]] + [
            [*rate(term), f"{line.woe:z.2f}" * bool(line.rows), str(line.points)]
            for term, line in enumerate(self.lines(), 1)
        ]
        base: tuple[Cell, ...] = (Branching("", "base points"), *figures[0])
        rows = (base, *self.range_rows(figures, whole))
        header = (rows_heading(self.fitted), "bad rate", *["95% range"] * whole, "WoE", "points")
        opening = (
            "Add the base points and those of one range in each column. "
            f'"Bad" means {target.name} = {target.class_names[model.positive]} (--positive changes '
            f"it), and fewer points make it likelier. At {exact(scale.score)} points the odds of "
            f"good to bad are {exact(scale.odds)} to 1, and every {exact(scale.double)} more "
            "double them."
        )
        woe = "WoE is the weight of evidence, ln(share of goods / share of bads)."
        return [
            Paragraph(opening),
            Grid(("", *header), rows, "<" + ">" * len(header)),
            Paragraph(" ".join([self._decision(), *self.unseen_notes(whole), woe])),
        ]

    def facts(self) -> dict[str, Any]:
        return {
            "card": [structs.asdict(line) for line in self.lines()],
            "base_points": self.model.base,
            "unseen_points": {name: int(points) for name, points in self.fallbacks.items()},
            "points": structs.asdict(self.model.scale),
        }

    def worked_steps(self, steps: Any, limit: int) -> Iterator[Block]:
        yield from super().worked_steps(steps, limit)
        model, scale = self.model, self.model.scale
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
        line, (goods, bads), (good, bad) = self.lines()[0], *model.counts[:2]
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

    def verdicts(self, cases: Cases) -> Iterable[str]:
        model, target, totals = self.model, cases.schema.target, self.model.points(cases.table)
        chances, most = model.answers_to(totals[:, None])[:, model.positive].tolist(), self.start
        for answer, total, chance in zip(cases.answers.tolist(), totals, chances, strict=True):
            yield (
                f"{target.name} = {target.class_names[answer]}: {total:.0f} points of at most "
                f"{most:.0f}, so {cases.chance_text(model.positive, chance)}."
            )

    def picture(self, name: str, data: Dataset | None, *, phone: bool = False) -> str | None:
        title = f"Points to add to the base of {self.model.base}"
        return self.bars(title, phone) if name == "model" else None

    def caption(self, data: Dataset | None) -> str:
        return "Each range's points. The grey bar beneath is its share of the training rows."

    def graph(self) -> Graph:
        return self.boxed(f"base points: {self.model.base}")

    def _interval(self, term: int) -> tuple[float, float]:
        """Return the 95% range of the bad rate of a term's rows."""
        (good, bad), effective = self.model.counts[term], self.model.effective_rows
        rows = effective[term] if effective else self.fitted.effective_rows(good + bad)
        return wilson(bad / (good + bad), rows)

    def _decision(self) -> str:
        """Return the totals that can occur, and those that are answered as bad."""
        model, names = self.model, self.fitted.schema.target.class_names
        low, high = model.extremes

        def is_good(total: int) -> bool:
            chances = model.answers_to(np.array([[total]], dtype=np.float64))
            return bool(self.fitted.decide(chances)[0] != model.positive)

        worst_first = range(low, high + 1)[:: -1 if self.points_rise else 1]
        bad = worst_first[: bisect_left(worst_first, True, key=is_good)]
        span = f"Totals run from {low} to {high}" if low < high else f"The total is {low}"
        if len(bad) in (0, len(worst_first)):
            answer = names[model.positive if bad else 1 - model.positive]
            return f"{span}, and the answer is always {answer}."
        side = "from" if self.points_rise else "up to"
        return f"{span}; {side} {bad[-1]} the answer is {names[model.positive]}."
