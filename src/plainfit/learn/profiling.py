"""Making the profile of a model's training rows, in one pass over them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import islice
from math import inf

import numpy as np
from msgspec import structs

from plainfit.arrays import Floats, totals
from plainfit.learn.sources import RowSource
from plainfit.learn.tree.cuts import short_cuts
from plainfit.models.fitted import Fitted
from plainfit.models.records import Histogram, Profile, score_column
from plainfit.models.score import positive_class
from plainfit.table.codes import code_indices
from plainfit.table.columns import CategoryColumn, Column, NumberColumn
from plainfit.table.dataset import Dataset, concatenate
from plainfit.table.design import SamplingDesign

SAMPLE = 20_000
"""About as many rows are drawn from a larger table. They add under 0.001 to a stability index."""
_BINS = 10
_FEWEST_IN_A_BIN = 10
_TAIL = 0.025
_NARROWEST = 0.02
"""The least share of rows in a bin that is made only for a tail, or for one value."""
_MOST_CUTS = 12
"""Of the model's own in a column. Each bin adds noise to the index."""
_MOST_CONDITIONS = 400


def profile_of(fitted: Fitted, source: RowSource) -> Profile | None:
    """Return the profile of the rows that count, or None if the model cannot predict."""
    predictor, schema, target = fitted.predictor, fitted.schema, fitted.schema.target
    if predictor.obstacle:
        return None
    measure = partial(Dataset.sampled, columns=predictor.used_columns, share=SAMPLE / source.n_rows)
    data = source.gather(measure, lambda *pair: concatenate(pair))
    if not len(data):
        return None
    rows, design, cuts = data.features, data.design.without_exposure(), _cuts(fitted)
    scored = (len(target.classes) == 2 and positive_class(target, fitted.target_stats)) or 0
    estimates, answers = predictor.estimate(rows), None
    if target.classes:
        indices = np.arange(len(target.classes), dtype=np.int32)
        codes = predictor.classify(rows, fitted.deciding_costs, indices, estimates)
        answers = _histogram(CategoryColumn(target.name, codes, target.class_names), design)
    score = _histogram(score_column(estimates, schema, scored), design)
    columns = (_histogram(c, design, cuts[c.name], len(schema[c.name].special)) for c in rows)
    return Profile(design.n_rows, score, tuple(columns), scored, answers, fitted.cutoff)


def _cuts(fitted: Fitted) -> dict[str, list[float]]:
    """Return the model's cuts in each column, the main ones first."""
    cuts = defaultdict[str, list[float]](list)
    for each in islice(fitted.predictor.intervals(fitted.schema), _MOST_CONDITIONS):
        if each.has_amounts:
            cuts[each.column] += [end for end in (each.open_low, each.high) if end is not None]
    return cuts


def _histogram(
    column: Column, design: SamplingDesign, cuts: Sequence[float] = (), n_codes: int = 0
) -> Histogram:
    weights = design.weights * (design.n_rows / design.weights.sum())
    if isinstance(column, CategoryColumn):
        found = Histogram(column.name, (0,) * (len(column.levels) + 2))
        counts = totals(found.bins_of(column), weights, len(found.counts))
    else:
        found, counts = _ranges(column, design, weights, cuts)
        if n_codes:
            by_code = totals(code_indices(column.values) + 1, weights * column.blank, n_codes + 1)
            found, counts[-1] = structs.replace(found, codes=_rounded(by_code[1:])), by_code[0]
    found = structs.replace(found, counts=_rounded(counts))
    if design.groups is None and not design.is_weighted:
        return found
    effective = design.effective_rows_of_shares(found.bins_of(column))
    return structs.replace(found, effective_rows=float(f"{effective:.4g}"))


def _rounded(counts: Floats) -> tuple[float, ...]:
    if not (counts % 1).any():
        return tuple(counts.astype(np.int64).tolist())
    return tuple(int(c) if c.is_integer() else float(f"{c:.8g}") for c in counts.tolist())


def _ranges(
    column: NumberColumn, design: SamplingDesign, weights: Floats, cuts: Sequence[float]
) -> tuple[Histogram, Floats]:
    """Return a histogram with its edges, and the weight in each range and among the blanks."""
    filled = ~column.blank
    values, n_rows = column.values[filled], float(np.count_nonzero(filled))
    if design.groups is None and (weights == 1).all():
        ordered, before = np.sort(values), np.arange(n_rows + 1)
    else:
        order = np.argsort(values, kind="stable")
        ordered, before = values[order], np.append(0, np.cumsum(weights[filled][order]))
        n_rows = design.take(filled).mean(np.searchsorted(ordered, values)).effective_rows
    finite = slice(np.searchsorted(ordered, -inf, side="right"), np.searchsorted(ordered, inf))
    shares = before[finite] / (before[-1] or 1)
    edges = _edges(ordered[finite], shares, n_rows, cuts, column.kind == "date")
    ends = before[[0, *np.searchsorted(ordered, edges, side="right"), -1]]
    magnitudes = _magnitudes(ordered[finite]) if column.kind == "number" else None
    counts = np.append(np.diff(ends), weights[~filled].sum())
    return Histogram(column.name, (), edges, magnitudes), counts


def _edges(
    ordered: Floats, before: Floats, n_rows: float, cuts: Sequence[float], is_date: bool
) -> tuple[float, ...]:
    """Return the model's cuts, and round numbers near the deciles and tails.

    `before` is the share of the weight below each value. Few values get a bin each.
    """
    # Values that differ only by rounding, as one probability can, are never parted.
    halves = ordered / 2
    gaps = np.flatnonzero(np.diff(halves) > 1e-12 * np.abs(halves[1:])) + 1
    own = [*dict.fromkeys(cuts)][:_MOST_CUTS]
    if not len(gaps):
        return tuple(sorted(own))
    shares = before[gaps]
    middles = (shares[:-1] + shares[1:]) / 2
    bins = int(min(max(n_rows // _FEWEST_IN_A_BIN, 2), _BINS))
    indices = np.searchsorted(ordered, own, side="right")
    taken = before[indices[(indices > 0) & (indices < len(ordered))]].tolist()
    deciles = np.searchsorted(middles, np.arange(1, bins) / bins)
    chosen = [gap for gap in {*deciles.tolist()} if _is_clear(shares[gap], taken, 0.3 / bins)]
    taken += [0.0, 1.0, *shares[chosen].tolist()]
    few = len(gaps) < 2 * _BINS
    for gap in range(len(gaps)) if few else np.searchsorted(middles, [_TAIL, 1 - _TAIL]):
        if _is_clear(shares[gap], taken, max(_NARROWEST, _FEWEST_IN_A_BIN / n_rows)):
            chosen.append(gap)
            taken.append(shares[gap])
    above = gaps[chosen]
    return tuple(sorted({*own, *short_cuts(ordered[above - 1], ordered[above], is_date).tolist()}))


def _is_clear(share: float, others: Iterable[float], distance: float) -> bool:
    return all(abs(share - other) >= distance for other in others)


def _magnitudes(ordered: Floats) -> tuple[float, float] | None:
    sizes = np.sort(np.abs(ordered[ordered != 0]), kind="stable")  # which merges the two runs
    if len(sizes) < 2 * _FEWEST_IN_A_BIN:
        return None
    small, large = (min(float(f"{sizes[len(sizes) * k // 10]:.2g}"), 1e308) for k in (1, 9))
    return small, large
