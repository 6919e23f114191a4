"""A model's leaves, ranges or bands of score: their rates then and now, and a column's totals."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from plainfit.arrays import Codes, Floats, Rows, totals
from plainfit.models.conditions import Condition
from plainfit.models.fitted import Fitted
from plainfit.models.records import score_column
from plainfit.models.score import Totals, Z, positive_class, student, unwanted_class, wilson
from plainfit.models.scorecard import Card
from plainfit.table.columns import Table
from plainfit.table.dataset import Dataset
from plainfit.table.design import SamplingDesign

_MOST_COMPARED = 1_000
"""Only the largest so many segments are checked for a reversal, as every pair is tried."""
_FEWEST_COMPARED = 10


class TrainingSegment(NamedTuple):
    """A leaf, a rule, a range or a band, as it was in training."""

    share: float
    rate: float | None
    """The share of the watched class, or the mean target. A band does not record it."""
    conditions: tuple[Condition, ...] = ()
    leaf: int | None = None
    ends: tuple[float | None, float | None] = (None, None)
    """Of a band of score."""


@dataclass(frozen=True)
class Partition:
    """Segments that do not overlap: all the leaves, one column's ranges, or the bands."""

    segments: tuple[TrainingSegment, ...]
    column: str | None = None
    watched: int | None = None
    """The class whose rate is followed."""

    @property
    def is_bands(self) -> bool:
        return self.column is None and self.segments[0].leaf is None

    def cells(self, fitted: Fitted, table: Table, estimates: Floats) -> Rows:
        """Return each row's segment, or one past the last for a row that is in none alone."""
        if isinstance(card := fitted.predictor, Card) and self.column:
            return next(each for each, *_ in card.card if each.column == self.column).apply(table)
        if self.is_bands:
            assert fitted.profile
            scores = score_column(estimates, fitted.schema, fitted.profile.scored)
            return np.minimum(fitted.profile.score.bins_of(scores), len(self.segments))
        leaves, numbers = fitted.plan().leaves(table), [each.leaf or 0 for each in self.segments]
        index = np.full(max(*numbers, int(leaves.max(initial=0))) + 2, len(numbers))
        index[numbers] = np.arange(len(numbers))
        return np.asarray(index[leaves])


class SegmentRate(NamedTuple):
    """A segment's new rows."""

    rows: float
    share: float
    rate: float
    interval: tuple[float, float] | None
    expected: float
    reversed_with: int | None = None
    """The index of a segment that it has clearly changed places with."""


def partitions(fitted: Fitted) -> list[Partition]:
    """Return the model's leaves or rules, or a partition for each column of a card, or none."""
    model, target = fitted.predictor, fitted.schema.target
    if isinstance(model, Card):
        found = []
        for each, _, counts in model.card:
            weights = model.weights(counts)
            segments = (
                TrainingSegment(
                    weight / (weights.sum() or 1), total / weight if weight else None, (own,)
                )
                for own, weight, total in zip(each.ranges, weights, counts[:, 1], strict=True)
            )
            watched = model.positive if target.classes else None
            found.append(Partition(tuple(segments), each.column, watched))
        return found
    watched, regions = positive_class(target, fitted.target_stats), [*model.regions(fitted.schema)]
    if len(regions) < 2:
        return []
    numbers = {each.node: each.leaf for each in reversed(fitted.plan().segments)}
    total, leaves = sum(region.weight for region in regions) or 1, []
    for region in (each for each in regions if each.node in numbers):
        rate = None
        if region.weight and not target.classes:
            rate = region.stats[0]
        elif region.weight:
            own = int(np.argmax(region.value)) if watched is None else watched
            rate = region.stats[own] / region.weight
        leaves.append(
            TrainingSegment(region.weight / total, rate, region.conditions, numbers[region.node])
        )
    return [Partition(tuple(sorted(leaves, key=lambda each: each.leaf or 0)), None, watched)]


def bands(fitted: Fitted) -> Partition | None:
    """Return the bands of score that training fixed. More than two classes have no one score."""
    profile, classes = fitted.profile, fitted.schema.target.classes
    if profile is None or len(classes) not in (0, 2):
        return None
    counts, edges = profile.score.counts[:-1], (None, *profile.score.edges, None)
    segments = (
        TrainingSegment(count / sum(counts), None, ends=(edges[index], edges[index + 1]))
        for index, count in enumerate(counts)
    )
    return Partition(tuple(segments), None, profile.scored if classes else None)


def rates_in(
    partition: Partition, cells: Rows, y: Floats | Codes, estimates: Floats, design: SamplingDesign
) -> list[SegmentRate | None]:
    """Return each segment's rate on some rows, or None where it has none of them."""
    count, is_class = len(partition.segments) + 1, estimates.shape[1] > 1
    values, expected = y, estimates[:, 0]
    if is_class:
        watched = estimates.argmax(axis=1) if partition.watched is None else partition.watched
        values, expected = y == watched, estimates[np.arange(len(y)), watched]
    means, weights = design.means(values, cells, count), totals(cells, design.weights, count)
    rows, fitted = (totals(cells, w, count) for w in (design.entry_rows, design.weights * expected))
    # Training's bands are shares of rows, and its leaves and ranges shares of exposure.
    sizes = (
        totals(cells, design.without_exposure().weights, count) if partition.is_bands else weights
    )
    rates: list[SegmentRate | None] = []
    for k in range(count - 1):
        rate, freedom = float(means.value[k]), float(means.freedom[k])
        t, ends = student(max(freedom, 1)), None
        if is_class:
            effective = means.effective_rows[k] * (1 if design.groups is None else (Z / t) ** 2)
            ends = wilson(min(rate, 1.0), float(effective))
        elif freedom >= 1 and (reach := t * float(means.variance[k]) ** 0.5):
            ends = rate - reach, rate + reach
            if design.exposure is not None:  # a rate is skewed, and never negative
                ends = rate / (1 + reach / rate), rate * (1 + reach / rate)
        share = float(sizes[k] / sizes.sum())
        own = share and SegmentRate(float(rows[k]), share, rate, ends, fitted[k] / weights[k])
        rates.append(own or None)
    has_order = not is_class or partition.watched is not None
    return _with_reversals(partition, rates) if has_order else rates


def totals_of(fitted: Fitted, column: str, amounts: Floats, data: Dataset) -> Totals:
    """Return the column's sums, given its amount in each of the dataset's rows."""
    estimates, design = fitted.predictor.estimate(data.features), data.design
    weighted = amounts * design.weights / (1 if design.exposure is None else design.exposure)
    unwanted = unwanted_class(fitted.schema.target, fitted.target_stats)
    sums: list[list[float]] = [[], []]
    for each in totalled(fitted):
        cells, count = each.cells(fitted, data.features, estimates), len(each.segments)
        sums[0] += totals(cells, weighted, count)[:count].tolist()
        if unwanted is not None:
            sums[1] += totals(cells, weighted * estimates[:, unwanted], count)[:count].tolist()
    at_risk = None if unwanted is None else float(weighted @ estimates[:, unwanted])
    return Totals(column, float(weighted.sum()), at_risk, tuple(sums[0]), tuple(sums[1]))


def totalled(fitted: Fitted) -> list[Partition]:
    """Return what totals are given for: leaves or ranges, and else bands of score."""
    return partitions(fitted) or [*filter(None, [bands(fitted)])]


def _with_reversals(
    partition: Partition, rates: list[SegmentRate | None]
) -> list[SegmentRate | None]:
    """Mark each segment that is on the other side of another than in training, beyond chance.

    The error of a difference is from the two intervals (Newcombe), with Bonferroni's correction.
    """
    known = [
        (k, now.rows, now.expected if partition.is_bands else then.rate, now.rate, *now.interval)
        for k, (then, now) in enumerate(zip(partition.segments, rates, strict=True))
        if now and now.interval and now.rows >= _FEWEST_COMPARED
        if partition.is_bands or then.rate is not None
    ]
    if len(known) < 2:
        return rates
    largest = sorted(known, key=lambda each: -each[1])[:_MOST_COMPARED]
    index, _, then, now, low, high = np.array(largest, dtype=np.float64).T
    # Only neighbours are likely to swap by chance, and there are fewer of those than segments.
    z = NormalDist().inv_cdf(1 - 0.05 / len(index))
    errors = np.hypot((now - low)[:, None], high - now) / Z + 1e-300
    reversal = np.where(then[:, None] < then, (now[:, None] - now) / errors, 0)
    reversal, marked = np.maximum(reversal, reversal.T), list(rates)
    for own in np.flatnonzero(reversal.max(axis=1) > z):
        if rate := rates[k := int(index[own])]:
            marked[k] = rate._replace(reversed_with=int(index[reversal[own].argmax()]))
    return marked
