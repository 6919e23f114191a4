"""How far a weighted mean over rows would move from one sample to the next."""

from dataclasses import dataclass
from math import sqrt

import numpy as np
from numpy.typing import NDArray

from plainfit.arrays import Floats, totals
from plainfit.models.score import student, wilson


@dataclass(frozen=True)
class WeightedSample:
    """Weighted entries, each one row or several alike. Rows or else groups are independent."""

    weights: Floats
    squared_weights: Floats
    groups: NDArray[np.int64] | None

    @property
    def shares(self) -> Floats:
        return self.weights / float(self.weights.sum())

    @property
    def effective_rows(self) -> float:
        """How many equal rows, or groups, would say as much (Kish), whatever the weights' unit."""
        return 1 / (self.variance(np.ones(len(self.weights))) or np.inf)

    def variance(self, influence: Floats) -> float:
        """Return the variance of a figure to which each entry adds its share × `influence`."""
        if self.groups is None:
            return float(self.squared_weights @ np.square(influence / self.weights.sum()))
        distinct, places = np.unique(self.groups, return_inverse=True)
        return float(np.square(totals(places, self.shares * influence, len(distinct))).sum())

    def reach(self, influence: Floats) -> float:
        """Return half the width of that figure's 95% interval."""
        return reach(self.variance(influence), self.effective_rows)

    def mean_interval(self, values: Floats) -> tuple[float, float]:
        mean = float(self.shares @ values)
        half = self.reach(values - mean)
        return mean - half, mean + half

    def share_interval(self, holds: Floats) -> tuple[float, float]:
        """Return Wilson's interval, for the rows that the groups are worth (Korn and Graubard)."""
        share, rows = min(float(self.shares @ holds), 1.0), self.effective_rows
        if self.groups is not None and 0 < share < 1 and (variance := self.variance(holds - share)):
            apart = WeightedSample(self.weights, self.squared_weights, None).effective_rows
            rows = min(max(share * (1 - share) / variance * (1 - 1 / rows), rows), apart)
        return wilson(share, rows)


def reach(variance: float, count: float) -> float:
    """Return half the width of Student's 95% interval, given `count` independent observations."""
    freedom = max(count - 1, 1)
    return student(freedom) * sqrt(max(variance, 0) * (freedom + 1) / freedom)
