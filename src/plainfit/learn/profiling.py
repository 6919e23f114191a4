"""Making the profile of a model's training rows, in one pass over them."""

from dataclasses import replace
from functools import partial

import numpy as np
from msgspec import structs

from plainfit.arrays import Floats
from plainfit.learn.sources import RowSource
from plainfit.learn.tree.cuts import short_cuts
from plainfit.models.fitted import Fitted
from plainfit.models.records import Histogram, Profile, score_column
from plainfit.models.score import positive_class
from plainfit.table.columns import CategoryColumn, Column, selected
from plainfit.table.dataset import Dataset, concatenate

SAMPLE = 20_000
"""About as many rows are drawn from a larger table. They add under 0.001 to a stability index."""
_BINS = 10
_FEWEST_IN_A_BIN = 10


def profile_of(fitted: Fitted, source: RowSource) -> Profile | None:
    """Return the profile of the rows that count, or None if the model cannot predict."""
    predictor, target = fitted.predictor, fitted.schema.target
    if predictor.obstacle:
        return None
    measure = partial(_sample, predictor.used_columns, SAMPLE / source.n_rows)
    rows = source.gather(measure, lambda *pair: concatenate(pair)).features
    if not len(rows):
        return None
    scored = (len(target.classes) == 2 and positive_class(target, fitted.target_stats)) or 0
    score = score_column(predictor.estimate(rows), fitted.schema, scored)
    return Profile(len(rows), _histogram(score), tuple(map(_histogram, rows)), scored)


def _sample(names: tuple[str, ...], share: float, part: Dataset) -> Dataset:
    """Return rows chosen by their numbers in the source, so that partitions change nothing."""
    return replace(part, features=selected(part.features, names)).take(part.sample(share))


def _histogram(column: Column) -> Histogram:
    if isinstance(column, CategoryColumn):
        empty = Histogram(column.name, (0,) * (len(column.levels) + 2))
        counts = np.bincount(empty.bins_of(column), minlength=len(empty.counts))
        return structs.replace(empty, counts=tuple(counts.tolist()))
    ordered = np.sort(column.values[~column.blank])
    finite = ordered[np.isfinite(ordered)]
    edges = _edges(finite, column.kind == "date")
    ends = [0, *np.searchsorted(ordered, edges, side="right"), len(ordered), len(column)]
    magnitudes = _magnitudes(finite) if column.kind == "number" else None
    return Histogram(column.name, tuple(np.diff(ends).tolist()), edges, magnitudes)


def _edges(ordered: Floats, is_date: bool) -> tuple[float, ...]:
    """Return a round number in the gap between unequal values that is nearest each decile."""
    bins = min(_BINS, len(ordered) // _FEWEST_IN_A_BIN)
    # Values that differ only by rounding, as one probability can, are never parted.
    halves = ordered / 2
    gaps = np.flatnonzero(np.diff(halves) > 1e-12 * np.abs(halves[1:])) + 1
    if bins < 2 or not len(gaps):
        return ()
    middles = (gaps[:-1] + gaps[1:]) / 2
    above = np.unique(gaps[np.searchsorted(middles, np.arange(1, bins) * len(ordered) / bins)])
    return tuple(short_cuts(ordered[above - 1], ordered[above], is_date).tolist())


def _magnitudes(ordered: Floats) -> tuple[float, float] | None:
    sizes = np.sort(np.abs(ordered[ordered != 0]), kind="stable")  # which merges the two runs
    if len(sizes) < 2 * _FEWEST_IN_A_BIN:
        return None
    small, large = (min(float(f"{sizes[len(sizes) * k // 10]:.2g}"), 1e308) for k in (1, 9))
    return small, large
