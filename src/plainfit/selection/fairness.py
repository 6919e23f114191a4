"""How a model's answers, errors and calibration differ between the levels of a column."""

from collections.abc import Iterable
from math import sqrt
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from plainfit.arrays import Floats, Mask, Rows, totals
from plainfit.errors import PlainfitError
from plainfit.models.fitted import Fitted
from plainfit.models.score import Z, student, unwanted_class, wilson
from plainfit.selection.classes import ClassTally
from plainfit.selection.intervals import Interval
from plainfit.selection.scoring import Scorer, Tally
from plainfit.table.columns import CategoryColumn, Column
from plainfit.table.dataset import Dataset
from plainfit.table.design import SamplingDesign

_MOST_LEVELS = 50
_BINS = 10
MOST_VALUES = 12
"""A number with more values, such as an age, is compared by its fifths."""


class LevelScore(Struct, frozen=True, kw_only=True):
    """One level's rows. The favourable answer is any but the model's unwanted class.

    Each interval has 95% confidence. A share is None where it is of no rows.
    """

    level: str
    rows: int
    selection_rate: float
    """The share given the favourable answer."""
    selection_interval: Interval
    ratio: float | None
    """The selection rate over the most favoured level's."""
    ratio_interval: Interval | None
    wrongly_refused: float | None
    """Of the rows that are not of the unwanted class, the share answered as if they were."""
    wrongly_refused_interval: Interval | None
    wrongly_favoured: float | None
    """Of the rows of the unwanted class, the share given the favourable answer."""
    wrongly_favoured_interval: Interval | None
    observed: float
    """The share of rows that are of the unwanted class."""
    observed_interval: Interval
    expected: float
    """The mean chance of it that the model gives."""


class Proxy(Struct, frozen=True):
    """One of the model's columns, and how far it gives a row's level away."""

    column: str
    association: float
    """Cramér's V, less its bias: 0 if unrelated, and 1 if either determines the other."""


class Fairness(NamedTuple):
    column: str
    unwanted: str
    levels: tuple[LevelScore, ...]
    proxies: tuple[Proxy, ...]
    """Every column that the model uses, the most associated first."""


class _Share(NamedTuple):
    value: float
    rows: float
    """The independent rows that it is worth."""

    def interval(self, z: float = Z) -> Interval:
        return wilson(self.value, self.rows * (Z / z) ** 2)


def fairness_of(fitted: Fitted, column: CategoryColumn, data: Dataset, tally: Tally) -> Fairness:
    """Return the gaps between levels. `column` covers the source, and `tally` the data's rows."""
    unwanted = _unwanted(fitted)
    assert isinstance(tally, ClassTally)
    present, cells = np.unique(column.codes[data.row_numbers[data.rows] - 1], return_inverse=True)
    if column.name == fitted.schema.target.name or not 2 <= len(present) <= _MOST_LEVELS:
        fault = f"has {len(present):,} values" if len(present) > 1 else "has one value"
        fault = "is the target" if column.name == fitted.schema.target.name else fault
        raise PlainfitError(
            f"--fairness takes a column of 2 to {_MOST_LEVELS} groups, such as sex, and "
            f'"{column.name}" {fault}.'
        )
    design, count = data.design.take(data.rows), len(present)
    favoured, is_unwanted = Scorer.of(fitted).cut(tally).answers != unwanted, tally.y == unwanted
    selected, observed = (_shares(each, cells, count, design) for each in (favoured, is_unwanted))
    refused, passed = (
        _shares(errors[among], cells[among], count, design.take(among))
        for errors, among in ((~favoured, ~is_unwanted), (favoured, is_unwanted))
    )
    expected = design.means(tally.probabilities[:, unwanted], cells, count).value.tolist()
    rows, best = totals(cells, design.entry_rows, count), max(each.value for each in selected)
    levels = tuple(
        LevelScore(
            level=column.levels[code],
            rows=round(rows[k]),
            selection_rate=selected[k].value,
            selection_interval=selected[k].interval(),
            ratio=selected[k].value / best if best else None,
            ratio_interval=_ratio_to_best(selected, k) if best else None,
            wrongly_refused=refused[k].value if refused[k].rows else None,
            wrongly_refused_interval=refused[k].interval() if refused[k].rows else None,
            wrongly_favoured=passed[k].value if passed[k].rows else None,
            wrongly_favoured_interval=passed[k].interval() if passed[k].rows else None,
            observed=observed[k].value,
            observed_interval=observed[k].interval(),
            expected=expected[k],
        )
        for k, code in enumerate(present.tolist())
    )
    used = (data.features[name].take(data.rows) for name in fitted.predictor.used_columns)
    name = fitted.schema.target.class_names[unwanted]
    return Fairness(column.name, name, levels, _proxies(used, cells, design))


def _unwanted(fitted: Fitted) -> int:
    """Return the unwanted class, without which no answer is favourable."""
    target = fitted.schema.target
    if (unwanted := unwanted_class(target, fitted.target_stats)) is None:
        has = f"has {len(target.classes):,} classes" if target.classes else "is a number"
        raise PlainfitError(
            f'--fairness needs a favourable and an unwanted answer, and "{target.name}" {has}. '
            "Use --by for each level's score."
        )
    return unwanted


def _shares(values: Mask, cells: Rows, count: int, design: SamplingDesign) -> list[_Share]:
    means = design.means(1.0 * values, cells, count)
    rows = means.effective_rows
    if design.groups is not None:  # Korn and Graubard's allowance for few degrees of freedom
        rows = rows * [(Z / student(max(each, 1))) ** 2 for each in means.freedom]
    return [_Share(*each) for each in np.transpose([means.value.clip(0, 1), rows]).tolist()]


def _ratio_to_best(shares: list[_Share], index: int) -> Interval:
    """Return the interval of a share over the highest true share, whichever level has that.

    The high end has Bonferroni's correction, as the level that looks best was picked from several.
    """
    own, others = shares[index], [*shares[:index], *shares[index + 1 :]]
    z = NormalDist().inv_cdf(1 - 0.025 / (len(others) * len(shares) / 2))
    low = min(_least_ratio(own, other, Z) for other in others)
    inverse = max(_least_ratio(other, own, z) for other in others)
    return min(low, 1.0), 1 / max(inverse, 1.0)


def _least_ratio(top: _Share, bottom: _Share, z: float) -> float:
    """Return the low end of a ratio from the Wilson intervals of its parts (Donner and Zou)."""
    low, high = top.interval(z)[0], bottom.interval(z)[1]
    first, second = low * (2 * top.value - low), high * (2 * bottom.value - high)
    product = top.value * bottom.value
    root = product + sqrt(max(product**2 - first * second, 0))
    return first / root if root else 0.0


def _proxies(columns: Iterable[Column], cells: Rows, design: SamplingDesign) -> tuple[Proxy, ...]:
    rows = design.effective_clusters
    found = (Proxy(c.name, _cramers_v(_binned(c), cells, design.weights, rows)) for c in columns)
    return tuple(sorted(found, key=lambda each: -each.association))


def _binned(column: Column) -> Rows:
    """Return each row's level or tenth from 1, or 0 for a blank."""
    if isinstance(column, CategoryColumn):
        return column.codes.astype(np.intp) + 1
    known = np.sort(column.values[~column.blank])
    edges = known[np.arange(1, _BINS) * len(known) // _BINS] if len(known) else known
    # A value that spans an edge gets a bin of its own, so that a rare flag is told from its zeros.
    below, above = (np.searchsorted(edges, column.values, side) for side in ("left", "right"))
    return np.where(column.blank, 0, below + above + 1)


def _cramers_v(first: Rows, second: Rows, weights: Floats, rows: float) -> float:
    """Return Cramér's V with Bergsma's correction, so that unrelated columns give about 0."""
    width = int(second.max()) + 1
    joint = totals(first * width + second, weights, (int(first.max()) + 1) * width)
    joint = joint.reshape(-1, width) / weights.sum()
    joint = joint[joint.any(axis=1)]
    phi = float((joint**2 / np.outer(joint.sum(axis=1), joint.sum(axis=0))).sum()) - 1
    freedoms, rest = [size - 1 for size in joint.shape], max(rows - 1, 1)
    most = min(each - each**2 / rest for each in freedoms)
    return sqrt(min(max(phi - freedoms[0] * freedoms[1] / rest, 0) / most, 1)) if most > 0 else 0.0
