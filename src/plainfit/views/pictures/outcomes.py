"""What is shown of a leaf or a rule: its answer, its rows, and their rate or mean."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from plainfit.explain.leaf_ranges import LeafRanges, partition_of
from plainfit.models.conditions import Condition, Interval
from plainfit.models.fitted import Fitted
from plainfit.models.predictors import Region
from plainfit.models.score import positive_class
from plainfit.models.tree import Tree
from plainfit.views.pictures.svg import BLUE, HUES, MUTED, VERMILION, shortened
from plainfit.views.words import (
    figure,
    mean_heading,
    rate_name,
    rows_heading,
    rows_text,
    share_range,
    share_text,
    target_spread,
)

_RARE = 0.05


@dataclass(frozen=True)
class Outcome:
    answer: str
    """Empty for a fold, whose leaves have several."""
    colour: str
    weight: float
    seen: float | None
    """The rate or mean of its training rows, if it has any."""
    interval: tuple[float, float] | None
    equation: str = ""
    """What gives the answer in a model tree."""
    chance: str = ""
    """The model's probability of the class whose rate is shown."""
    others: tuple[tuple[int, float], ...] = ()
    """Where the rate is of its own answer, the other classes among its rows, with their shares."""
    number: str = ""
    """A leaf's, as `--leaf` gives it, after any name."""


class Measure:
    """What a model's outcomes are compared by.

    That is the rate of the positive class; without one, the rate of each outcome's own answer;
    and for a numeric target, the mean.
    """

    def __init__(self, fitted: Fitted) -> None:
        self._fitted = fitted
        self._target = target = fitted.schema.target
        self.is_rate = bool(target.classes)
        self.positive = positive_class(target, fitted.target_stats)
        self.ranges = LeafRanges(fitted)
        self.rows_title = rows_heading(fitted)

    def rows(self, weight: float) -> str:
        return rows_text(weight, self._fitted)

    @cached_property
    def leaf_numbers(self) -> dict[int, int]:
        """The number that `--leaf` gives each leaf of a tree, by its node."""
        if not isinstance(tree := partition_of(self._fitted.predictor), Tree):
            return {}
        leaves = (node for node, _ in tree.depth_first() if not tree.n_branches[node])
        return {node: number for number, node in enumerate(leaves, 1)}

    @cached_property
    def has_one_answer(self) -> bool:
        """Whether every leaf of a tree gives one class, so that only their chances differ."""
        if self.positive is None or not isinstance(tree := self._fitted.predictor, Tree):
            return False
        answers = self._fitted.decide(tree.value[tree.n_branches == 0])
        return len(answers) > 1 and len(np.unique(answers)) == 1

    @property
    def subject(self) -> str:
        """What is predicted, such as "claims per unit of years"."""
        return rate_name(self._target)

    @property
    def average(self) -> str:
        return "rate" if self._target.exposure else "mean"

    @property
    def title(self) -> str:
        if not self.is_rate:
            return mean_heading(self._target)
        if self.positive is None:
            return "accuracy"
        return f"{self._target.name} = {self._target.class_names[self.positive]}"

    @property
    def range_title(self) -> str:
        return "95% range" if self.is_rate else f"95% for {self.average}"

    @property
    def overall(self) -> float | None:
        """The same over all rows, where that means anything."""
        stats = self._fitted.target_stats
        if not self.is_rate:
            return stats[0]
        return None if self.positive is None else stats[self.positive] / (sum(stats) or 1)

    @property
    def opening(self) -> str:
        """A sentence on the target over all rows."""
        name, overall = self.subject, self.text(self.overall)
        if self.overall is None:
            return f"{name} has {len(self._target.classes):,} classes."
        if self.is_rate:
            return f"{overall} of all rows have {self.title}."
        return f"{name} averages {overall}."

    def text(self, value: float | None) -> str:
        if value is None:
            return ""
        if self.is_rate:
            return share_text(value, self._places)
        return figure(value, target_spread(self._fitted))

    @property
    def _places(self) -> int:
        """Whole percentages cannot tell the leaves of a rare class apart."""
        return int((self.overall or 1) < _RARE)

    def is_shrunk(self, outcome: Outcome) -> bool:
        """Whether its chance reads otherwise than the rate that was counted."""
        return outcome.seen is not None and outcome.chance not in ("", self.text(outcome.seen))

    def range_text(self, interval: tuple[float, float] | None) -> str:
        if interval is None:
            return ""
        if self.is_rate:
            return share_range(*interval, self._places).replace("-", "–")
        return (" to " if interval[0] < 0 else "–").join(map(self.text, interval))

    def scale(self, outcomes: Sequence[Outcome]) -> tuple[float, float]:
        """The values at the two ends of a bar."""
        if self.is_rate:  # a rare class gets a shorter scale, so that its bars can be told apart
            highest = max([self.overall or 1.0, *(o.seen or 0.0 for o in outcomes)])
            return 0.0, next((top for top in (0.01, 0.05, 0.1, 0.25) if highest < 0.8 * top), 1.0)
        means = [self.overall or 0.0, *(o.seen for o in outcomes if o.seen is not None)]
        low, high = min(means), max(means)
        margin = (high - low) / 8 or abs(high) / 8 or 1.0
        return low - margin, high + margin

    @property
    def legend(self) -> list[tuple[str, str]]:
        """Each class's name and colour, where bars show them all."""
        names = self._target.class_names
        is_stacked = self.positive is None and 2 < len(names) <= len(HUES)
        return [(name, self.colour(index)) for index, name in enumerate(names)] * is_stacked

    def colour(self, answer: int) -> str:
        if self.positive is not None and len(self._target.classes) == 2:
            return VERMILION if answer == self.positive else BLUE
        return HUES[answer % len(HUES)]

    def of(self, region: Region) -> Outcome:
        node, weight, stats, values = region.node, region.weight, region.stats, region.value
        name = shortened([self._fitted.annotations.names.get(node, "")], 150)[0]
        number = " · ".join(filter(None, [name, str(self.leaf_numbers.get(node, ""))]))
        if self.is_rate:
            return replace(self._of_classes(node, weight, stats, values), number=number)
        colour = VERMILION if values[0] > self._fitted.target_stats[0] else BLUE
        interval = self.ranges.of_mean(node, weight, stats)
        seen = stats[0] if weight else None
        return Outcome(self.text(values[0]), colour, weight, seen, interval, number=number)

    def of_fold(self, region: Region) -> Outcome:
        """Return the figures that are true of several leaves together, which is no answer."""
        if self.overall is None:
            return Outcome("", MUTED, region.weight, None, None)
        return replace(self.of(region), answer="", colour=MUTED, chance="")

    def _of_classes(
        self, node: int, weight: float, counts: Sequence[float], probabilities: Sequence[float]
    ) -> Outcome:
        answer = int(self._fitted.decide(np.array([probabilities]))[0])
        name, colour = self._target.class_names[answer], self.colour(answer)
        shown = answer if self.positive is None else self.positive
        chance = self.text(probabilities[shown])
        if self.has_one_answer:
            colour = VERMILION if probabilities[shown] > (self.overall or 0) else BLUE
        if not weight:
            return Outcome(name, colour, 0.0, None, None, chance=chance)
        rate = counts[shown] / weight
        rest = [(index, n / weight) for index, n in enumerate(counts) if n and index != shown]
        others = tuple(rest) if self.legend else ()
        interval = self.ranges.of_rate(node, weight, rate, shown)
        return Outcome(name, colour, weight, rate, interval, "", chance, others)


def typeset(text: str, condition: Condition) -> str:
    """A condition's text with ≤ and ≥, unless that could alter the user's own words."""
    if not isinstance(condition, Interval) or "=" in condition.column:
        return text
    return text.replace("<=", "≤").replace(">=", "≥")
