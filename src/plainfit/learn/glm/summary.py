"""What one pass shows of each column: all that is needed to lay out an equation's terms."""

from collections.abc import Container
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from itertools import compress
from math import floor, isfinite, log10, nan

import numpy as np

from plainfit.arrays import Floats
from plainfit.learn.glm.source import Block, BlockSource, DesignMatrix
from plainfit.models.equation import (
    Power,
    Term,
)
from plainfit.table.codes import code_indices
from plainfit.table.dates import to_datetime, to_days
from plainfit.table.schema import ColumnSpec


@dataclass(frozen=True)
class NumberSummary:
    """A number or date column, or the target. One that is wholly blank counts as all zero."""

    mean: float
    low: float
    high: float
    has_blanks: bool
    is_date: bool = False
    is_clock: bool = False
    """Whether it is a time of day or a duration, which is held in days as a date is."""
    codes: tuple[int, ...] = ()
    """The indices of the special codes that rows hold. They count as neither amounts nor blanks."""

    @property
    def span(self) -> float:
        return self.high - self.low

    @property
    def magnitude(self) -> float:
        return max(-self.low, self.high)

    @property
    def centre(self) -> float:
        """A round number near the mean, such as 2020; for a date, a round time or a New Year."""
        if self.is_date and not self.is_clock and self.span >= 365:
            return to_days(date(to_datetime(self.mean + 182).year, 1, 1))
        return self._rounded_mean(1)

    @property
    def fill(self) -> float:
        """The mean, short enough to print."""
        return self._rounded_mean(4)

    def _rounded_mean(self, digits: int) -> float:
        if not self.span or not isfinite(self.span):
            return self.low
        for ticks in (1, 24, 1_440, 86_400) if self.is_date else ():
            if self.span * ticks >= 5.0 ** (digits - 1):
                return round(self.mean * ticks) / ticks
        return round(self.mean, digits - floor(log10(self.span))) + 0.0


@dataclass(frozen=True)
class LevelSummary:
    """The levels of a category that rows hold, in order, with None last for blanks."""

    present: tuple[str | None, ...]
    counts: tuple[int, ...]
    """The rows of each."""
    weights: tuple[float, ...] = ()
    has_unknown: bool = False
    """Whether some row has a level that the schema lacks, as in a refit."""

    @property
    def rows(self) -> int:
        """Those that are not blank."""
        return sum(
            n for n, level in zip(self.counts, self.present, strict=True) if level is not None
        )


@dataclass(frozen=True)
class TableSummary:
    entries: int
    """The rows as they are stored, which decide the work."""
    rows: int
    """The rows as in the expanded table, which decide the evidence."""
    weight: float
    target: NumberSummary
    columns: dict[str, NumberSummary | LevelSummary]
    is_weighted: bool
    has_groups: bool

    def numbers(self, name: str) -> NumberSummary:
        column = self.columns[name]
        assert isinstance(column, NumberSummary)
        return column

    def ranges(self, names: Container[str]) -> dict[str, tuple[float, float]]:
        """Return the lowest and highest value of those of the columns that are numbers or dates."""
        columns = ((name, each) for name, each in self.columns.items() if name in names)
        return {
            name: (each.low, each.high) for name, each in columns if isinstance(each, NumberSummary)
        }


@dataclass(frozen=True)
class _ColumnSums:
    """Arrays have an entry per number column, and one for the target."""

    entries: int
    rows: int
    is_weighted: bool
    has_groups: bool
    weight: Floats
    total: Floats
    low: Floats
    high: Floats
    blanks: Floats
    level_counts: list[Floats]

    def merged(self, other: "_ColumnSums") -> "_ColumnSums":
        return _ColumnSums(
            self.entries + other.entries,
            self.rows + other.rows,
            self.is_weighted,
            self.has_groups,
            self.weight + other.weight,
            self.total + other.total,
            np.fmin(self.low, other.low),
            np.fmax(self.high, other.high),
            self.blanks + other.blanks,
            [a + b for a, b in zip(self.level_counts, other.level_counts, strict=True)],
        )

    def numbers(self, index: int, is_date: bool = False, is_clock: bool = False) -> NumberSummary:
        if not self.weight[index]:
            return NumberSummary(0.0, 0.0, 0.0, has_blanks=False)
        mean = float(self.total[index]) / float(self.weight[index])
        low, high = float(self.low[index]), float(self.high[index])
        has_blanks = bool(self.blanks[index])
        return NumberSummary(min(max(low, mean), high), low, high, has_blanks, is_date, is_clock)


def summarised(source: BlockSource, names: Container[str] | None = None) -> TableSummary:
    """Return the summary of the named columns, or of all that are not set aside."""
    usable = (spec for spec in source.schema.columns if not spec.set_aside)
    specs = [spec for spec in usable if names is None or spec.name in names]
    numbers = [spec for spec in specs if spec.kind != "category"]
    design = DesignMatrix(tuple(Term(spec.name, (Power(spec.name, fill=nan),)) for spec in numbers))
    counted = [spec for spec in specs if spec.kind == "category" or spec.special]
    sums = source.gather(design, partial(_column_sums, counted), _ColumnSums.merged)
    found: dict[str, NumberSummary | LevelSummary] = {
        spec.name: sums.numbers(index, spec.kind == "date", bool(spec.clock))
        for index, spec in enumerate(numbers)
    }
    for spec, (rows, weights) in zip(counted, sums.level_counts, strict=True):
        counts = np.ceil(rows).astype(np.intp)
        if isinstance(amounts := found.get(spec.name), NumberSummary):
            codes = tuple(np.flatnonzero(counts[:-1]).tolist())
            found[spec.name] = replace(amounts, has_blanks=bool(counts[-1]), codes=codes)
        else:
            present = tuple(compress((*spec.levels, None), counts))
            sizes, shares = (tuple(each[counts > 0].tolist()) for each in (counts, weights))
            found[spec.name] = LevelSummary(
                present, sizes, shares, bool(rows.sum() < sums.rows - 0.5)
            )
    columns = {spec.name: found[spec.name] for spec in specs}
    totals = sums.entries, sums.rows, float(sums.weight[-1])
    return TableSummary(*totals, sums.numbers(-1), columns, sums.is_weighted, sums.has_groups)


def _column_sums(counted: list[ColumnSpec], block: Block) -> _ColumnSums:
    values, weights = block.values(), block.weights
    low, high = values.min(axis=1), values.max(axis=1)
    known, blanks = np.full(len(values), weights.sum()), np.zeros(len(values))
    if np.isnan(low).any():
        blank = np.isnan(values)
        low, high = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
        known, blanks, values = ~blank @ weights, blank @ weights, np.where(blank, 0, values)
    with np.errstate(over="ignore", invalid="ignore"):  # such a column is refused by its range
        total = np.clip(values @ weights, -1e300, 1e300)
    counts = [_counts(spec, block) for spec in counted]
    sampling = int(block.counts.sum()), block.data.is_weighted, block.data.groups is not None
    return _ColumnSums(len(weights), *sampling, known, total, low, high, blanks, counts)


def _counts(spec: ColumnSpec, block: Block) -> Floats:
    """Return the rows, and the weight, of each known level or special code and last of blanks."""
    sizes = np.array([block.counts, block.weights])
    if spec.special:
        cells = block.data.features.numbers(spec.name)[block.rows]
        indices, sizes = code_indices(cells[np.isnan(cells)]), sizes[:, np.isnan(cells)]
    else:
        indices = block.data.features.category(spec.name).codes[block.rows]
    known = len(spec.special or spec.levels)
    return np.roll([np.bincount(indices + 1, s, known + 1)[: known + 1] for s in sizes], -1, axis=1)
