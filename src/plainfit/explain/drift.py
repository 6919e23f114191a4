"""How far new rows lie from the training rows: the population stability index (PSI)."""

from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from plainfit.arrays import Floats, Rows
from plainfit.models.fitted import Fitted
from plainfit.models.predictors import Region
from plainfit.models.records import Histogram, Profile, score_column
from plainfit.table.columns import Column, Table

SHIFT, LARGE_SHIFT = 0.1, 0.25
"""The customary limits of the index."""
_DRAWS = 2_000
_MOST_LEVELS = 20


def psi(expected: NDArray[Any], actual: NDArray[Any]) -> Floats:
    """Return Σ (a − e) ln(a / e) over the shares of two sets of counts, along their last axis."""
    return np.asarray(psi_terms(expected, actual).sum(axis=-1))


def psi_terms(expected: NDArray[Any], actual: NDArray[Any]) -> Floats:
    """Return each bin's part of the index.

    An empty bin counts as half a row, or as the other side's share if that is less.
    """
    m, n = expected.sum(axis=-1, keepdims=True), actual.sum(axis=-1, keepdims=True)
    e = np.where(expected > 0, expected / m, np.minimum(0.5 / m, actual / n))
    a = np.where(actual > 0, actual / n, np.minimum(0.5 / n, expected / m))
    terms: Floats = (a - e) * np.log(np.divide(a, e, out=np.ones_like(a), where=e > 0))
    return terms


@dataclass(frozen=True, eq=False)
class Shift:
    """One column, or the model's score, in training and now."""

    histogram: Histogram
    bins: tuple[tuple[int, ...], ...]
    """The places in the histogram that each bin joins: one, but for a category's rarer levels."""
    then: Rows
    now: Rows
    design_effect: float = 1.0
    """How many rows say as much as one independent row, where rows come in groups."""

    @property
    def name(self) -> str:
        return self.histogram.name

    @cached_property
    def psi(self) -> float:
        return float(psi(self.then, self.now))

    @cached_property
    def chance(self) -> float:
        """The highest index between pairs of samples of these sizes, drawn from one population."""
        pooled = self.then + self.now
        draw = np.random.default_rng(0).multinomial
        sizes = (ceil(each.sum() / self.design_effect) for each in (self.then, self.now))
        pair = (draw(size, pooled / pooled.sum(), _DRAWS) for size in sizes)
        return float(psi(*pair).max())

    def exceeds(self, limit: float) -> bool:
        """Return whether the index is above the limit, and more than chance would explain."""
        return self.psi > limit and self.psi > self.chance


@dataclass(frozen=True, eq=False)
class Shifts:
    rows: int
    score: Shift
    columns: tuple[Shift, ...]
    """The largest index first."""

    def exceeding(self, limit: float) -> list[Shift]:
        return [each for each in (self.score, *self.columns) if each.exceeds(limit)]


class LeafShare(NamedTuple):
    leaf: int
    region: Region
    then: float
    now: float


def shifts(fitted: Fitted, profile: Profile, table: Table, groups: Rows | None) -> Shifts:
    """Return how the score and each used column of a table differ from the profile's."""
    score = score_column(fitted.predictor.estimate(table), fitted.schema, profile.scored)
    columns = [_shift(each, table[each.name], groups) for each in profile.columns]
    columns.sort(key=lambda each: -each.psi)
    return Shifts(len(table), _shift(profile.score, score, groups), tuple(columns))


def _shift(histogram: Histogram, column: Column, groups: Rows | None) -> Shift:
    then, places = np.array(histogram.counts), histogram.bins_of(column)
    now = np.bincount(places, minlength=len(then))
    bins = [(place,) for place in range(len(then))]
    if len(then) > _MOST_LEVELS + 3:  # only a category has so many
        by_count = np.argsort(-then[:-2], kind="stable").tolist()
        common, rarer = sorted(by_count[:_MOST_LEVELS]), by_count[_MOST_LEVELS:]
        bins = [*(bins[place] for place in common), tuple(rarer), *bins[-2:]]
    pooled = (np.array([counts[[*each]].sum() for each in bins]) for counts in (then, now))
    effect = 1.0 if groups is None else _design_effect(places, groups)
    return Shift(histogram, tuple(bins), next(pooled), next(pooled), effect)


def _design_effect(places: Rows, groups: Rows) -> float:
    """Return Rao and Scott's first-order design effect of the bins' shares, at least 1."""
    shares = np.bincount(places) / len(places)
    cells, counts = np.unique(groups * len(shares) + places, return_counts=True)
    spread = (counts**2 / shares[cells % len(shares)]).sum() - (np.bincount(groups) ** 2).sum()
    return max(1.0, float(spread) / len(places) / max(1, int(np.count_nonzero(shares)) - 1))


def leaf_shares(fitted: Fitted, table: Table) -> list[LeafShare]:
    """Return each leaf's or rule's share of the training rows and of these. Empty without any."""
    regions = {region.node: region for region in fitted.predictor.regions(fitted.schema)}
    total = sum(region.weight for region in regions.values())
    if len(regions) < 2 or not total:
        return []
    shares = []
    for segment, rows in fitted.plan().members(table):
        if (region := regions.pop(segment.node, None)) is None:
            continue
        now = float(segment.shares(table, rows).sum() / len(table))
        shares.append(LeafShare(segment.leaf, region, region.weight / total, now))
    return shares
