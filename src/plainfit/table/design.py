"""How the rows were sampled. Every fold, variance and effective size is taken from here."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from plainfit.arrays import Codes, Floats, Mask, Rows, totals

Value = TypeVar("Value", float, Floats)

_WEIGHT_BITS = 36
"""Weights are rounded to 11 digits, which hides the rounding error of a change of unit."""


@dataclass(frozen=True)
class Mean(Generic[Value]):
    """A weighted mean and its sampling error, or an array of each."""

    value: Value
    variance: Value
    """With Bell and McCaffrey's correction. It is 0 where one cluster holds all the weight."""
    freedom: Value
    """The degrees of freedom of `variance`: the effective clusters, less one."""
    effective_rows: Value
    """How many independent, equally weighted rows would give a mean as precise."""


@dataclass(frozen=True, eq=False)
class SamplingDesign:
    """The weights, counts, groups and times of some entries.

    An entry is one row, or `counts` identical rows. A cluster is a group or, without groups, a
    row: clusters are independent of each other. Entries of weight zero play no part.
    """

    weights: Floats
    """Each entry's whole weight: its sampling weight × its count × its exposure."""
    counts: Floats | None = None
    groups: NDArray[np.int64] | None = None
    times: Floats | None = None
    exposure: Floats | None = None
    """A precision weight of each row. Its unit matters, so it is never scaled."""
    is_weighted: bool = False
    """Whether rows have unequal sampling weights, under which only a sandwich variance holds."""

    def take(self, entries: Rows | Mask) -> Self:
        """Return the design of a subset, such as a leaf or a fold's test rows."""
        names = ("weights", "counts", "groups", "times", "exposure")
        arrays = {name: each for name in names if (each := getattr(self, name)) is not None}
        return replace(self, **{name: each[entries] for name, each in arrays.items()})

    def without_exposure(self) -> Self:
        """Return the design under which a row of any exposure counts the same."""
        if self.exposure is None:
            return self
        return replace(self, weights=_ratio(self.weights, self.exposure), exposure=None)

    @property
    def is_independent(self) -> bool:
        """Whether any row may be held out from any other."""
        return self.groups is None and self.times is None

    @property
    def entry_rows(self) -> Floats:
        """How many rows each entry is: none, if its weight is zero."""
        return np.where(self.weights > 0, 1.0 if self.counts is None else self.counts, 0.0)

    @property
    def squared_weights(self) -> Floats:
        """The sum of the squared weights of each entry's rows."""
        squares = np.square(self.weights)
        return squares if self.counts is None else squares / self.counts

    @cached_property
    def n_rows(self) -> int:
        """The number of rows, as in the expanded table."""
        return int(np.count_nonzero(self.weights) if self.counts is None else self.entry_rows.sum())

    @cached_property
    def row_weight(self) -> float:
        """The weight that carries as much evidence as one row: Σw² / Σw, or 1 with no weights."""
        return float(_ratio(self.squared_weights.sum(), self.weights.sum())) or 1.0

    @property
    def effective_rows(self) -> float:
        """Kish's effective number of rows, which allows for weights but not for groups."""
        return float(self.weights.sum()) / self.row_weight

    @cached_property
    def effective_clusters(self) -> float:
        """Kish's effective number of clusters. Less one, it is a variance's degrees of freedom."""
        if self.groups is None:
            return self.effective_rows
        weights = totals(self.group_index, self.weights, 0)
        return float(_ratio(weights.sum() ** 2, np.square(weights).sum()))

    @cached_property
    def group_index(self) -> Rows:
        """Each entry's group, numbered from 0."""
        assert self.groups is not None
        return np.unique(self.groups, return_inverse=True)[1]

    def covariance(self, scores: Floats) -> Floats:
        """Return the covariance of Σ weight × score, given a row of centred scores for each entry.

        This is the middle of a sandwich, with no small-sample correction.
        """
        if self.groups is None:
            sums = scores.T * np.sqrt(self.squared_weights)
        else:
            sums = np.array([totals(self.group_index, self.weights * s, 0) for s in scores.T])
        return sums @ sums.T

    def mean(self, values: NDArray[Any]) -> Mean[float]:
        """Return the weighted mean of a value for each entry, with its sampling error."""
        found = self.means(values, np.zeros(len(values), np.intp), 1)
        return Mean(*(float(each[0]) for each in vars(found).values()))

    def means(self, values: NDArray[Any], cells: Rows | Codes, n_cells: int) -> Mean[Floats]:
        """Return `mean` within each cell, such as a leaf or a range. An empty cell has zeros."""
        weight = totals(cells, self.weights, n_cells)
        mean = _ratio(totals(cells, self.weights * values, n_cells), weight)
        residuals = values - mean[cells]
        if self._is_simple:  # the same figures, in a third of the passes
            rows = totals(cells, None, n_cells).astype(np.float64)
            variance = _ratio(totals(cells, np.square(residuals), n_cells), rows * (rows - 1))
            return Mean(mean, variance, np.maximum(rows - 1, 0), rows)
        clusters = self._clusters(residuals, cells, n_cells)
        shares = _ratio(clusters.weights, weight[clusters.cells])
        parts = _ratio(np.square(_ratio(clusters.sums, weight[clusters.cells])), 1 - shares)
        variance = totals(clusters.cells, clusters.repeats * parts, n_cells)
        independent = _ratio(1.0, totals(clusters.cells, clusters.repeats * shares**2, n_cells))
        rows = _ratio(weight**2, totals(cells, self.squared_weights, n_cells))
        if self.groups is not None:  # Korn and Graubard, between the clusters and the rows
            spread = _ratio(totals(cells, self.weights * residuals**2, n_cells), weight)
            varies = (independent > 1 + 1e-9) & (spread > 1e-24 * mean**2)
            implied = np.where(variance > 0, _ratio(spread, variance), rows)
            rows = np.where(varies, np.clip(implied, independent, rows), independent)
        return Mean(mean, variance, np.maximum(independent - 1, 0), rows)

    def effective_rows_of_shares(self, cells: Rows) -> float:
        """Return how many independent rows would give the cells' shares as precisely.

        That is the rows over Rao and Scott's first-order design effect. It is at most Kish's
        number, since cells that were chosen on these rows can lack the heavy ones by chance.
        """
        if self.groups is None and not self.is_weighted:
            return self.n_rows
        shares = totals(cells, self.weights, 0) / self.weights.sum()
        clusters, freedom = self.effective_clusters, int(np.count_nonzero(shares)) - 1
        if not freedom or clusters < 1 + 1e-9:
            return max(clusters, 1.0)
        parts = self._clusters(np.zeros(len(cells)), cells, len(shares))
        squares = parts.repeats * np.square(parts.weights / self.weights.sum())
        spread = (_ratio(squares, shares[parts.cells]).sum() - 1 / clusters) / (1 - 1 / clusters)
        return max(float(freedom / max(spread, freedom / self.effective_rows)), 1.0)

    @cached_property
    def _is_simple(self) -> bool:
        """Whether each entry is one independent row, and all weigh 1."""
        return self.groups is None and self.counts is None and bool((self.weights == 1).all())

    def _clusters(self, residuals: Floats, cells: Rows | Codes, n_cells: int) -> "_Clusters":
        if self.groups is None:
            weights = self.weights if self.counts is None else self.weights / self.counts
            return _Clusters(cells, weights, weights * residuals, self.entry_rows)
        pairs, index = np.unique(self.group_index * n_cells + cells, return_inverse=True)
        weights, sums = (totals(index, w, 0) for w in (self.weights, self.weights * residuals))
        return _Clusters(pairs % n_cells, weights, sums, np.ones(len(pairs)))


class _Clusters(NamedTuple):
    """The part of each cluster that lies in one cell."""

    cells: Rows | Codes
    weights: Floats
    sums: Floats
    """Of weight × residual."""
    repeats: Floats
    """How many identical clusters this stands for."""


def scaled_weights(weights: Floats, base: float, mean: float) -> Floats:
    """Return sampling weights with a mean of 1. Whole multiples of `base` keep exact ratios."""
    return _rounded(weights / base) / _rounded(np.array(mean / base))


def _rounded(values: Floats) -> Floats:
    fractions, exponents = np.frexp(values)
    return np.asarray(np.ldexp(np.rint(fractions * 2.0**_WEIGHT_BITS), exponents - _WEIGHT_BITS))


def _ratio(top: Any, bottom: Any) -> Floats:
    """Return top / bottom, or 0 where `bottom` is not positive."""
    return np.asarray(np.divide(top, bottom, out=np.zeros(np.shape(bottom)), where=bottom > 0))
