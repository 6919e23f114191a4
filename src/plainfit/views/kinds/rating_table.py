"""The views of a rating table: its factors, with each range's exposure, actual and expected."""

from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import structs

from plainfit.models.rating_table import RatingLine, RatingTable, factor_of, rate_interval
from plainfit.table.dataset import Dataset
from plainfit.table.floats import exact, rounded
from plainfit.views.cases import Cases
from plainfit.views.document import Block, Branching, Cell, Grid, Heading, Paragraph
from plainfit.views.graph import Graph
from plainfit.views.kinds.scorecard import PICTURE_LEVELS, CardRange, CardView
from plainfit.views.pictures.outcomes import typeset
from plainfit.views.words import count, rate_name, rows_heading


class RatingTableView(CardView[RatingTable]):
    noun, reference = "rating table", "the base range"

    @property
    def start(self) -> float:
        return self.model.base_rate

    def amount_text(self, amount: float) -> str:
        return f"×{exact(factor_of(amount))}"

    def remark(self, own: CardRange) -> str:
        return f"factor {exact(factor_of(own.amount))}, {self.weight_text(own.counts[0])}"

    def lines(self) -> list[RatingLine]:
        model = self.model
        return [
            RatingLine(
                name,
                self.range_text(own.condition, None),
                factor_of(own.amount),
                *model.counts[own.term],
                model.expected[own.term],
                self._interval(own.term),
            )
            for name, ranges in self.columns.items()
            for own in ranges
        ]

    def describe(self, *, whole: bool = False) -> list[Block]:
        model, target = self.model, self.fitted.schema.target

        def figures(term: int, logarithm: float) -> list[str]:
            (exposure, actual), interval = model.counts[term], self._interval(term)
            rate = rounded(actual / exposure, 3) if exposure else ""
            span = "-".join(rounded(end, 3) for end in interval or ())
            totals = map(count, (exposure, actual, model.expected[term]))
            return [*totals, rate, *[span] * whole, exact(factor_of(logarithm))]

        cells = list(map(figures, range(len(model.counts)), model.equations[0].coefficients))
        base: tuple[Cell, ...] = (Branching("", "base rate"), *cells[0])
        weight = "exposure" if target.exposure else rows_heading(self.fitted)
        header = (weight, "actual", "expected", "rate", *["95% range"] * whole, "factor")
        opening = (
            "Multiply the base rate by the factor of one range in each column. "
            f"That gives {rate_name(target)}."
        )
        closing = (
            f"Actual and expected are totals of {target.name} in training, and rate is actual over "
            f"{weight}. A factor allows for the other columns, and is shrunk if its range is thin."
        )
        return [
            Paragraph(opening),
            Grid(("", *header), (base, *self.range_rows(cells, whole)), "<" + ">" * len(header)),
            Paragraph(" ".join([closing, *self.unseen_notes(whole)])),
        ]

    def facts(self) -> dict[str, Any]:
        return {
            "base_rate": self.model.base_rate,
            "factors": [structs.asdict(line) for line in self.lines()],
            "unseen_factors": {name: factor_of(each) for name, each in self.fallbacks.items()},
        }

    def worked_steps(self, steps: Any, limit: int) -> Iterator[Block]:
        yield from super().worked_steps(steps, limit)
        base, (_, actual) = self.model.base_rate, self.model.counts[0]
        yield Heading("From effects to factors")
        yield Paragraph(
            "All ranges are fitted together on the logarithm of the rate, each drawn toward its "
            "neighbours or its column's average. A factor is exp(its range's effect less the base "
            "range's), to three digits. The base rate then makes expected equal actual: "
            f"{rounded(actual, 6)} / {rounded(self.model.expected[0] / base, 6)} = {exact(base)}, "
            "where the divisor adds up each row's exposure times its factors."
        )

    def verdicts(self, cases: Cases) -> Iterable[str]:
        name, mean = rate_name(cases.schema.target), rounded(self.fitted.target_stats[0])
        for answer in cases.answers.tolist():
            yield (
                f"{name} = {rounded(answer)}, against {mean} for all rows. "
                f"The base rate is {exact(self.start)}."
            )

    def picture(self, name: str, data: Dataset | None, *, phone: bool = False) -> str | None:
        if name == "rates":
            return self._rates(phone)
        title = f"Factors to multiply the base rate of {exact(self.start)} by"
        return self.bars(title, phone) if name == "model" else None

    def caption(self, data: Dataset | None) -> str:
        what = "exposure" if self.fitted.schema.target.exposure else "rows"
        return (
            f"Factors are on a log scale. The grey bar is a range's share of the training {what}."
        )

    def graph(self) -> Graph:
        return self.boxed(f"base rate: {exact(self.start)}")

    def _rates(self, phone: bool) -> str | None:
        """Return the picture of rates by range, which needs no rows."""
        from plainfit.views.pictures.rates import RateCell, RatePanel, rates_svg

        def cell(own: CardRange) -> RateCell:
            name = typeset(self.range_text(own.condition, PICTURE_LEVELS), own.condition)
            totals = *self.model.counts[own.term], self.model.expected[own.term]
            return RateCell(name, *totals, self._interval(own.term))

        panels = []
        for name in self.model.importance():
            ranges, (ordered, _) = self.columns[name], self.model.orders[name]
            ordered = sum(bool(own.counts[0]) for own in ranges[:ordered])
            panels.append(RatePanel(name, [cell(own) for own in ranges if own.counts[0]], ordered))
        return rates_svg(panels, self.fitted, phone=phone)

    def _interval(self, term: int) -> tuple[float, float] | None:
        return rate_interval(*self.model.counts[term], self.model.errors[term])
