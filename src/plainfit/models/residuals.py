"""Prediction intervals from held-out errors: split conformal prediction, scaled by the answer."""

from itertools import pairwise
from typing import Self

import numpy as np
from msgspec import Struct

from plainfit.arrays import Floats, Rows, totals
from plainfit.errors import PlainfitError
from plainfit.models.validity import check_counts, require
from plainfit.table.design import SamplingDesign

_TAIL = np.array([0.0005, 0.001, 0.0025, 0.005, 0.01, 0.0175, 0.025, 0.05, 0.075, 0.1, 0.15, 0.25])
_LEVELS = np.concatenate([_TAIL, [0.375, 0.5, 0.625], 1 - _TAIL[::-1]])
"""The shares of errors at which their quantiles are kept."""
_ROWS_PER_SCALE, _MOST_SCALES = 50, 40
_ROWS_PER_BAND, _MOST_BANDS = 400, 20
_LEAST_SCALE_LEFT = 0.25
"""Without its one large error a bin's scale could be 0, and that error infinite."""


class Residuals(Struct, frozen=True):
    """How large errors are at each answer, and how they are spread in units of that size."""

    rows: int
    """How many independent, equally weighted errors they are worth."""
    answers: tuple[float, ...]
    scales: tuple[float, ...]
    """The mean absolute error near each of `answers`."""
    edges: tuple[float, ...]
    """The answers that part the bands. Errors are skewed another way near a floor or a ceiling."""
    quantiles: tuple[tuple[float, ...], ...]
    """For each band, the scaled error at each of `_LEVELS`."""
    floor: float | None = None
    """0, if no target was below it."""

    @classmethod
    def of(cls, answers: Floats, y: Floats, design: SamplingDesign) -> Self:
        """Return the record of the errors of held-out answers."""
        errors, weights = y - answers, design.weights
        entries_per_row = len(y) / min(design.mean(abs(errors)).effective_rows, len(y))
        fewest = round(_ROWS_PER_SCALE * entries_per_row)
        bins = np.searchsorted(_edges(answers, fewest, _MOST_SCALES), answers)
        knots, scales = (
            totals(bins, weights * each, 0) / totals(bins, weights, 0)
            for each in (answers, abs(errors))
        )
        scales = np.maximum(scales, scales.max() * 1e-6 or 1e-300)
        scale = _scale(answers, knots, scales)
        own_bin = 1 - np.abs(np.interp(answers, knots, np.arange(len(knots))) - bins)
        # A new row has no part in its scale, so nor may a held-out one, or its group.
        without = scale - own_bin * _own_part(abs(errors), bins, scales, design)
        scaled = errors / np.maximum(without, _LEAST_SCALE_LEFT * scale)
        edges = _edges(answers, round(_ROWS_PER_BAND * entries_per_row), _MOST_BANDS)
        bands, (overall, rows) = np.searchsorted(edges, answers), _quantiles(scaled, design)
        quantiles = []
        for band in range(len(edges) + 1):
            own, own_rows = _quantiles(scaled[bands == band], design.take(bands == band))
            is_beyond = np.minimum(_LEVELS, 1 - _LEVELS) * (own_rows + 1) < 1
            quantiles.append(_plain(np.where(is_beyond, _outer(own, overall), own)))
        floor = 0.0 if y.min() >= 0 else None
        return cls(rows, _plain(knots), _plain(scales), _plain(edges), tuple(quantiles), floor)

    def interval(self, answers: Floats, level: float) -> Floats:
        """Return a low and a high end for each answer."""
        tail = (1 - level) / 2
        if tail + 1e-12 < (least := max(1 / (self.rows + 1), _LEVELS[0])):
            raise PlainfitError(
                f"The {self.rows:,} held-out errors of this model cannot give an interval at a "
                f"level above {np.floor(1000 - 2000 * least) / 1000:g}. Lower --level."
            )
        ends = np.array([np.interp([tail, 1 - tail], _LEVELS, band) for band in self.quantiles])
        scale = _scale(answers, np.array(self.answers), np.array(self.scales))
        interval = answers[:, None] + scale[:, None] * ends[np.searchsorted(self.edges, answers)]
        return interval if self.floor is None else np.maximum(interval, self.floor)

    def check(self) -> None:
        require(
            len(self.answers) == len(self.scales) > 0
            and len(self.quantiles) == len(self.edges) + 1
            and all(len(band) == len(_LEVELS) for band in self.quantiles)
            and all(low <= high for low, high in pairwise(self.answers)),
            "the held-out errors are incomplete",
        )
        check_counts(self.rows)


def _edges(answers: Floats, fewest: int, most: int) -> Floats:
    """Return cuts between answers, for about `most` bins of at least `fewest` rows."""
    distinct, counts = np.unique(answers, return_counts=True)
    size, below, edges = max(fewest, len(answers) // most), np.cumsum(counts), []
    index = int(np.searchsorted(below, size))
    while index < len(below) and below[-1] - below[index] >= fewest:
        edges.append(distinct[index])
        # Bins shrink toward the top, where the answers of a skewed target thin out.
        size = max(fewest, min(size, (below[-1] - below[index]) // 2))
        index = int(np.searchsorted(below, below[index] + size))
    return np.array(edges)


def _scale(answers: Floats, knots: Floats, scales: Floats) -> Floats:
    """Return the size of errors at each answer. Past the last knot, a growing size grows on."""
    growth = max(scales[-1] - scales[0], 0) / ((knots[-1] - knots[0]) or np.inf)
    scale: Floats = np.interp(answers, knots, scales) + growth * np.maximum(answers - knots[-1], 0)
    return scale


def _own_part(sizes: Floats, bins: Rows, scales: Floats, design: SamplingDesign) -> Floats:
    """Return by how much each row's cluster raises the mean size of errors in the row's bin."""
    if design.groups is None:
        weights = design.weights / design.entry_rows
        excess = weights * (sizes - scales[bins])
    else:
        index = np.unique(design.group_index * len(scales) + bins, return_inverse=True)[1]
        weights = totals(index, design.weights, 0)[index]
        excess = totals(index, design.weights * (sizes - scales[bins]), 0)[index]
    rest = totals(bins, design.weights, 0)[bins] - weights
    return np.asarray(excess / np.where(rest > 1e-9 * weights, rest, np.inf))


def _quantiles(values: Floats, design: SamplingDesign) -> tuple[Floats, int]:
    """Return the quantiles at `_LEVELS`, and how many independent rows their tails are worth.

    A new value falls below rank k of n in k/(n + 1).
    """
    order = np.argsort(values)
    shares = design.weights[order] / design.weights.sum()
    below = np.cumsum(shares) - shares / 2
    low, high = np.interp([0.05, 0.95], below, values[order])
    rows = round(min(design.mean(tail).effective_rows for tail in (values <= low, values >= high)))
    quantiles = np.interp((_LEVELS * (rows + 1) - 0.5) / rows, below, values[order])
    # The folds' models may be biased where the final one is not, so allow for either.
    return _outer(quantiles, quantiles - shares @ values[order]), rows


def _outer(first: Floats, second: Floats) -> Floats:
    """Return at each of `_LEVELS` the quantile that makes the wider interval."""
    return np.where(_LEVELS < 0.5, np.minimum(first, second), np.maximum(first, second))


def _plain(values: Floats) -> tuple[float, ...]:
    return tuple(values.tolist())
