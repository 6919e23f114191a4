"""The first pass over the rows: what each column holds."""

from dataclasses import dataclass
from functools import partial
from itertools import compress
from math import floor, isfinite, log10, nan

import numpy as np

from plainfit.arrays import Floats, Rows
from plainfit.learn.linear.source import Block, Design, Source
from plainfit.models.equation import Power, Term


@dataclass(frozen=True)
class Numbers:
    """A number or date column, or the target. One that is wholly blank counts as all zero."""

    mean: float
    low: float
    high: float
    has_blanks: bool

    @property
    def span(self) -> float:
        return self.high - self.low

    @property
    def magnitude(self) -> float:
        return max(-self.low, self.high)

    @property
    def centre(self) -> float:
        """A round number near the mean, such as 2020."""
        return self._rounded_mean(1)

    @property
    def fill(self) -> float:
        """The mean, short enough to print."""
        return self._rounded_mean(4)

    def _rounded_mean(self, digits: int) -> float:
        if not self.span or not isfinite(self.span):
            return self.low
        return round(self.mean, digits - floor(log10(self.span))) + 0.0


@dataclass(frozen=True)
class Levels:
    """The levels of a category that rows hold, in order, with None last for blanks."""

    present: tuple[str | None, ...]
    rows: int
    """Those that are not blank."""


@dataclass(frozen=True)
class Survey:
    rows: int
    weight: float
    target: Numbers
    columns: dict[str, Numbers | Levels]

    def numbers(self, name: str) -> Numbers:
        column = self.columns[name]
        assert isinstance(column, Numbers)
        return column


@dataclass(frozen=True)
class _Tally:
    """Arrays have an entry per number column, and one for the target."""

    rows: int
    weight: Floats
    total: Floats
    low: Floats
    high: Floats
    blanks: Floats
    level_counts: list[Rows]

    def merged(self, other: "_Tally") -> "_Tally":
        return _Tally(
            self.rows + other.rows,
            self.weight + other.weight,
            self.total + other.total,
            np.fmin(self.low, other.low),
            np.fmax(self.high, other.high),
            self.blanks + other.blanks,
            [a + b for a, b in zip(self.level_counts, other.level_counts, strict=True)],
        )

    def numbers(self, place: int) -> Numbers:
        if not self.weight[place]:
            return Numbers(0.0, 0.0, 0.0, has_blanks=False)
        mean = float(self.total[place]) / float(self.weight[place])
        low, high = float(self.low[place]), float(self.high[place])
        return Numbers(min(max(low, mean), high), low, high, bool(self.blanks[place]))


def surveyed(source: Source) -> Survey:
    specs = [spec for spec in source.schema.columns if not spec.set_aside]
    numbers = [spec.name for spec in specs if spec.kind != "category"]
    categories = [spec for spec in specs if spec.kind == "category"]
    design = Design(tuple(Term(name, (Power(name, fill=nan),)) for name in numbers))
    tally = source.gather(design, partial(_tally, [c.name for c in categories]), _Tally.merged)
    found: dict[str, Numbers | Levels] = {n: tally.numbers(i) for i, n in enumerate(numbers)}
    for spec, counts in zip(categories, tally.level_counts, strict=True):
        present = tuple(compress((*spec.levels, None), counts))
        found[spec.name] = Levels(present, int(counts[:-1].sum()))
    columns = {spec.name: found[spec.name] for spec in specs}
    return Survey(tally.rows, float(tally.weight[-1]), tally.numbers(-1), columns)


def _tally(categories: list[str], block: Block) -> _Tally:
    values, weights = block.values(), block.weights
    low, high = values.min(axis=1), values.max(axis=1)
    known, blanks = np.full(len(values), weights.sum()), np.zeros(len(values))
    if np.isnan(low).any():
        blank = np.isnan(values)
        low, high = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
        known, blanks, values = ~blank @ weights, blank @ weights, np.where(blank, 0, values)
    with np.errstate(over="ignore", invalid="ignore"):  # such a column is refused by its range
        total = np.clip(values @ weights, -1e300, 1e300)
    counts = []
    for name in categories:
        column = block.data.features.category(name)
        slots = len(column.levels) + 1
        counts.append(np.bincount(column.codes[block.rows] % slots, minlength=slots))
    return _Tally(len(weights), known, total, low, high, blanks, counts)
