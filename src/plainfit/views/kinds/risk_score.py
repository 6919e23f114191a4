"""The views of a risk score: its items, and the risk at each total."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from plainfit.arrays import Floats
from plainfit.models.score import wilson
from plainfit.models.scorecard import MOST_POINTS, RiskScore
from plainfit.table.dataset import Dataset
from plainfit.table.floats import exact
from plainfit.table.names import counted
from plainfit.views.cases import Cases
from plainfit.views.document import Block, Branching, Cell, Formula, Grid, Heading, Paragraph
from plainfit.views.graph import Graph
from plainfit.views.kinds.additive import MOST_LEVELS, search_steps, signed
from plainfit.views.kinds.additive_effects import Effect, Item, effects_svg
from plainfit.views.kinds.scorecard import PICTURE_LEVELS, CardRange, ScorecardView
from plainfit.views.pictures.outcomes import typeset
from plainfit.views.words import condition_text, count, rows_heading, share_range, share_text


class RiskScoreView(ScorecardView):
    model: RiskScore
    noun, unit, points_rise = "risk score", ("item", "items"), True

    @property
    def start(self) -> float:
        return self.model.extremes[0]

    @cached_property
    def items(self) -> list[CardRange]:
        """Those of a column stay together, and the column with most points comes first."""
        columns = ([*filter(self.is_listed, ranges)] for ranges in self.columns.values())
        ranked = sorted(
            columns, key=lambda own: -max((abs(each.amount) for each in own), default=0)
        )
        return [each for own in ranked for each in own]

    def is_listed(self, own: CardRange) -> bool:
        return own.term in self.model.items

    def amount_text(self, amount: float) -> str:
        return signed(amount)

    def against(self, amounts: Floats) -> Floats:
        return np.asarray(amounts - amounts.min())

    def describe(self, *, whole: bool = False) -> list[Block]:
        items: list[tuple[Cell, ...]] = [
            (
                Branching("", self._item_text(own, None if whole else MOST_LEVELS)),
                signed(own.amount),
                count(own.counts.sum()),
            )
            for own in self.items
        ]
        risks = []
        for each in self._risks(whole):
            seen = ["", ""]
            if each["rows"]:
                seen = [share_text(each["observed"]), share_range(*each["interval"])]
            risks.append((str(each["total"]), _risk_text(each["risk"]), count(each["rows"]), *seen))
        target, rows = self.fitted.schema.target, rows_heading(self.fitted)
        opening = (
            "Add the points of the items that apply, and read the risk beside the total. It is the "
            f"chance of {target.name} = {target.class_names[self.model.positive]} "
            "(--positive changes it)."
        )
        seen_text = "Observed is the rate in the training rows, with its range."
        return [
            Paragraph(opening),
            *[Grid(("if", "points", rows), tuple(items), "<>>")] * bool(items),
            Grid(("total", "risk", rows, "observed", "95% range"), tuple(risks), ">>>>>"),
            Paragraph(" ".join([self._decision(), seen_text, *self.unseen_notes(whole)])),
        ]

    def facts(self) -> dict[str, Any]:
        items = [
            {
                "column": own.condition.column,
                "if": self._item_text(own, None),
                "points": int(own.amount),
                "rows": float(own.counts.sum()),
            }
            for own in self.items
        ]
        unseen = {name: int(points) for name, points in self.fallbacks.items()}
        return {"items": items, "risks": self._risks(whole=True), "unseen_points": unseen}

    def worked_steps(self, steps: Any, limit: int) -> Iterator[Block]:
        if steps.stages:
            yield from search_steps(self.model, self.wording, steps, limit, self.unit[1])
        scale = self.model.scale
        yield Heading("From effects to points")
        yield Paragraph(
            f"The items' effects on the log-odds are scaled to at most {MOST_POINTS} and rounded, "
            "with the multiplier that loses least. Single points are then moved while that fits "
            "better. Last, the risk is fitted to the total T, so that rounding leaves no bias."
        )
        odds = f"{exact(scale.odds)} × 2^(−T / {exact(-scale.double)})"
        yield Formula((f"p = 1 / (1 + {odds})",), ("Risk at total T",))

    def verdicts(self, cases: Cases) -> Iterable[str]:
        model, target = self.model, cases.schema.target
        totals, risks = model.points(cases.table).tolist(), model.risks
        for answer, total in zip(cases.answers.tolist(), totals, strict=True):
            yield (
                f"{target.name} = {target.class_names[answer]}: {counted(total, 'point')}, so "
                f"{cases.chance_text(model.positive, risks[int(total)])}."
            )

    def picture(self, name: str, data: Dataset | None, *, phone: bool = False) -> str | None:
        if name != "model":
            return None
        items = [
            Item(
                typeset(self._item_text(own, PICTURE_LEVELS), own.condition),
                np.array([own.amount]),
                float(own.counts.sum()),
                signed(own.amount),
            )
            for own in self.items
        ]
        risks = [
            Item(
                counted(each["total"], "point").replace("-", "−"),
                np.array([each["risk"]]),
                each["rows"],
                _risk_text(each["risk"]),
            )
            for each in self._risks(whole=False)
        ]
        target, rows = self.fitted.schema.target, sum(self.model.counts[0])
        panels = [
            Effect("Points", [""], None, items, total=rows),
            Effect("Risk at each total", [""], None, risks, limits=(0, 1)),
        ]
        title = f"The risk of {target.name} = {target.class_names[self.model.positive]}"
        return effects_svg(panels, self.fitted, title, phone=phone)

    def caption(self, data: Dataset | None) -> str:
        return "The grey bar beneath an item or a total is its share of the training rows."

    def graph(self) -> Graph:
        risks = (f"{total}: {_risk_text(risk)}" for total, risk in self.model.risks.items())
        return self.boxed(f"risk at each total: {', '.join(risks)}")

    def _item_text(self, own: CardRange, most: int | None) -> str:
        return condition_text(self._named(own.condition, most), self.wording, most=most)

    def _risks(self, whole: bool) -> list[dict[str, Any]]:
        """Return the table. If `whole`, it has the totals that only an unseen cell can give."""
        found, risks = [], self.model.risks
        for total in self.model.possible_totals(with_fallbacks=whole):
            risk = risks[total]
            good, bad, effective = self.model.totals.get(total, (0.0, 0.0, 0.0))
            observed = bad / rows if (rows := good + bad) else None
            interval = None if observed is None else wilson(observed, effective)
            found.append(
                {
                    "total": total,
                    "risk": risk,
                    "rows": rows,
                    "observed": observed,
                    "interval": interval,
                }
            )
        return found


def _risk_text(risk: float) -> str:
    return share_text(risk, 1)
