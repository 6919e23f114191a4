"""Counterfactuals: the smallest edits of a row that would give it another class.

Here a cell of any kind is a float: a number, a date's days or a level's index; NaN is a blank.

Nothing here knows how a model decides. Changes are proposed from its conditions, and one counts
only if the model itself, asked about the changed row, gives another answer. A derived column is
never changed itself: one of its operands is moved until it crosses a cut.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import islice
from math import ceil, floor, inf, isfinite, log10, nextafter
from typing import NamedTuple

import numpy as np

from plainfit.arrays import Floats, Rows
from plainfit.models.conditions import Among, Blank, Condition, Interval, as_interval
from plainfit.models.fitted import Fitted
from plainfit.table.columns import (
    BLANK,
    CategoryColumn,
    Column,
    NumberColumn,
    Table,
    as_numbers,
    table_of,
)
from plainfit.table.derived import with_derived
from plainfit.table.expressions import evaluated
from plainfit.table.roles import column_named
from plainfit.table.schema import ColumnSpec, Schema

_ANOTHER_LEVEL = 0.5
_TO_OR_FROM_BLANK = 0.9
"""The size of these changes, where a number that crosses its whole range counts 1."""


def edited(table: Table, rows: Rows, changes: Mapping[str, Floats]) -> Table:
    columns = (
        _with_cells(column, changes[column.name]) if column.name in changes else column.take(rows)
        for column in table
    )
    return Table(columns, len(rows))


class CellProposer:
    """Proposes cells from a model's conditions."""

    def __init__(self, fitted: Fitted, conditions: Sequence[Condition]) -> None:
        self._schema = fitted.schema
        used = fitted.predictor.used_columns
        self.conditions: dict[str, list[Condition]] = {
            name: [] for name in (*used, *self._schema.inputs(used))
        }
        for condition in dict.fromkeys(conditions):
            self.conditions[condition.column].append(condition)
        self._decimals = {
            name: _decimal_places(self._schema[name], own) for name, own in self.conditions.items()
        }

    def distance(self, name: str, old: Floats, new: Floats) -> Floats:
        spec = self._schema[name]
        if spec.ordered:
            moved = np.abs(new - old) / len(spec.levels)
        elif spec.kind == "category":
            moved = np.where(old == new, 0.0, _ANOTHER_LEVEL)
        else:
            half_range = (spec.high or 0) / 2 - (spec.low or 0) / 2  # halved, so as not to overflow
            with np.errstate(over="ignore", invalid="ignore"):
                moved = np.minimum(np.abs(new / 2 - old / 2) / (half_range or 1), 1e9)
        blanks = np.isnan(old).astype(np.int8) + np.isnan(new)
        return np.where(blanks == 0, moved, np.where(blanks == 1, _TO_OR_FROM_BLANK, 0.0))

    def values_past_cuts(self, name: str) -> tuple[Floats, Floats]:
        """The first values past each cut of a number: going up, and going down. Both ascend."""
        up, down = set(), set()
        for interval in self.conditions[name]:
            if isinstance(interval, Interval) and interval.has_amounts:
                if interval.low is not None:
                    below, above = self._beside_cut(name, interval.low, interval.includes_low)
                    down.add(below)
                    up.add(above)
                if interval.high is not None:
                    below, above = self._beside_cut(name, interval.high, False)
                    down.add(below)
                    up.add(above)
        return np.array(sorted(filter(isfinite, up))), np.array(sorted(filter(isfinite, down)))

    def cuts(self, name: str) -> Floats:
        """Return a number's cuts in order, each as the last value below it."""
        own = [each for each in self.conditions[name] if isinstance(each, Interval)]
        lows = (
            nextafter(c.low, -inf) if c.includes_low else c.low for c in own if c.low is not None
        )
        return np.unique([*lows, *(each.high for each in own if each.high is not None)])

    def distinct_levels(self, name: str) -> list[float]:
        """One level from each group that the conditions treat alike; all, if they are in order."""
        if self._schema[name].ordered:
            return [*range(len(self._schema[name].levels))]
        sets = [set(c.levels) for c in self.conditions[name] if isinstance(c, Among)]
        groups: dict[tuple[bool, ...], float] = {}
        for index, level in enumerate(self._schema[name].levels):
            groups.setdefault(tuple(level in levels for levels in sets), index)
        return list(groups.values())

    def into(self, condition: Condition, column: Column) -> Floats:
        """Each row's cell if that meets the condition, and otherwise the nearest that does."""
        name, spec = condition.column, self._schema[condition.column]
        cells, meets = as_numbers(column), condition.covers(table_of(column))
        if spec.special and not as_interval(condition).has_amounts:
            return cells  # nobody can choose to have a code
        if isinstance(condition, Blank):
            return np.where(meets, cells, np.nan if condition.blank else spec.low or 0.0)
        if isinstance(condition, Among):
            listed = set(condition.levels)
            fitting = (
                i for i, level in enumerate(spec.levels) if (level in listed) != condition.negated
            )
            return np.where(meets, cells, next(fitting, np.nan))
        low, high = -inf, inf
        if condition.low is not None:
            low = self._beside_cut(name, condition.low, condition.includes_low)[1]
        if condition.high is not None:
            high = self._beside_cut(name, condition.high, False)[0]
        known = np.where(np.isnan(cells), spec.low or 0.0, cells)
        return np.where(meets, cells, np.clip(known, low, high))

    def _beside_cut(self, name: str, cut: float, belongs_above: bool) -> tuple[float, float]:
        """The nearest round values on the two sides of a cut that are no special codes."""
        spec = self._schema[name]
        if spec.kind == "date":
            is_brief = (spec.high or 0) - (spec.low or 0) < 1 / 24
            per_day = (86_400 if is_brief else 1_440) if spec.clock else 1
            tick = round(cut * per_day)
            tick -= tick / per_day > cut or (belongs_above and tick / per_day == cut)
            return tick / per_day, (tick + 1) / per_day
        decimals = self._decimals[name]
        step = 10.0**-decimals
        below, above = cut, cut
        while below in spec.special or (belongs_above and below == cut):
            below = min(round(below - step, decimals), nextafter(below, -inf))
        while above in spec.special or (not belongs_above and above == cut):
            above = max(round(above + step, decimals), nextafter(above, inf))
        return below, above


def round_values(spec: ColumnSpec) -> Floats:
    """Return round values over a number's training range: evenly spaced, and of two digits."""
    low, high = spec.low or 0.0, spec.high or 0.0
    if spec.flag or not 0 < high - low < inf:
        return np.unique([low, high])
    if spec.kind == "date":
        per_day = 1_440 if spec.clock else 1
        first, last = ceil(low * per_day), floor(high * per_day)
        ticks = np.append(np.arange(first, last, (last - first) // 400 + 1), last)
        return np.asarray(ticks / per_day)
    least = 0 if low.is_integer() and high.is_integer() and high - low > 1 else -300
    even, top = floor(log10((high - low) / 20)), floor(log10(max(high, -low)))
    step = 10.0 ** (even := max(even, least))
    texts = [f"{n}e{even}" for n in range(floor(low / step), ceil(high / step) + 1)]
    texts += [f"{n}e{e}" for e in range(max(top - 4, least), even) for n in range(-99, 100)]
    values: Floats = np.unique([*map(float, texts)])
    values = values[(values >= low) & (values <= high) & ~np.isin(values, spec.special)]
    return values if len(values) else np.array([low, high])


def _with_cells(column: Column, cells: Floats) -> Column:
    if isinstance(column, CategoryColumn):
        return replace(column, codes=np.nan_to_num(cells, nan=BLANK).astype(np.int32))
    return replace(column, values=np.ascontiguousarray(cells, dtype=np.float64))


def _decimal_places(spec: ColumnSpec, conditions: Sequence[Condition]) -> int:
    """Of a step that crosses one cut but not the next, and is small beside the column's range."""
    intervals = [c for c in conditions if isinstance(c, Interval)]
    cuts = [cut for c in intervals for cut in (c.low, c.high) if cut is not None]
    decimals = max(
        (-int(Decimal(repr(cut)).normalize().as_tuple().exponent) for cut in cuts), default=0
    )
    low, high = float(spec.low or 0), float(spec.high or 0)
    if not (low.is_integer() and high.is_integer()) and high > low:
        decimals = max(decimals, ceil(-log10(high - low) + 1))
    return max(decimals, 0)


_ROWS_SWEPT = 2_048
_MOST_GOALS = 32
_MOST_LEVELS = 64
_CUTS_AWAY = (*range(12), *(round(12 * 1.5**power) for power in range(24)))
"""Every near cut is tried, and ever fewer of the far ones."""


class Counterfactual(NamedTuple):
    answer: int
    """The index of the class that the changed row gets."""
    cells: tuple[tuple[str, float], ...]
    """Each changed column with its new cell: a number, days or a level's index; NaN is a blank."""


def counterfactuals(
    fitted: Fitted, table: Table, fixed: Collection[str] = ()
) -> list[Counterfactual | None]:
    """Return the cheapest change found that alters each row's class, outside `fixed` columns."""
    search = _CounterfactualSearch(fitted, table, fixed_columns(fitted, fixed))
    for name, cells in _single_changes(table, fitted.schema, search.editor):
        search.attempt(np.arange(len(cells)), {name: cells})
    for name in search.free_operands:
        for rows, cells in search.crossings(name):
            search.attempt(rows, {name: cells})
    unchanged = np.flatnonzero(np.isinf(search.distances))
    for conditions, answer in goals(fitted):
        rows = unchanged[search.answers[unchanged] != answer]
        direct = [each for each in conditions if not fitted.schema[each.column].operands]
        changes = {c.column: search.editor.into(c, table[c.column].take(rows)) for c in direct}
        for condition in (each for each in conditions if each not in direct):
            changes = search.steered_into(condition, rows, changes)
        search.attempt(rows, changes)
    return [search.found.get(row) for row in range(len(table))]


def fixed_columns(fitted: Fitted, more: Collection[str] = ()) -> set[str]:
    """Return the columns that a person cannot change: those named at the fit, and these.

    To fix a derived column is to fix its operands.
    """
    names = (*fitted.options.get("fixed", ()), *more)
    return {*fitted.schema.inputs(column_named(name, fitted.schema, "--fixed") for name in names)}


def goals(fitted: Fitted) -> Iterator[tuple[tuple[Condition, ...], int]]:
    """Yield the main leaves or rules with their classes, for rows that need several changes."""
    for region in islice(fitted.predictor.regions(fitted.schema), _MOST_GOALS):
        if region.conditions:
            yield region.conditions, int(fitted.decide(np.array([region.value]))[0])


def _single_changes(
    table: Table, schema: Schema, editor: CellProposer
) -> Iterator[tuple[str, Floats]]:
    """Yield new cells for one column at a time. Near ones come first, to rule far ones out."""
    size, specs = len(table), [schema[name] for name in table.names if not schema[name].operands]
    numbers = {
        spec.name: _across_cuts(table.numbers(spec.name), *editor.values_past_cuts(spec.name))
        for spec in specs
        if spec.kind != "category"
    }
    while numbers:
        for name, moves in list(numbers.items()):
            if (cells := next(moves, None)) is None:
                del numbers[name]
            else:
                yield name, cells
    for spec in specs:
        values = editor.distinct_levels(spec.name)[:_MOST_LEVELS]
        if spec.special or any(isinstance(c, Blank) for c in editor.conditions[spec.name]):
            values += [np.nan] * (not spec.special) + ([] if spec.low is None else [spec.low])
        yield from ((spec.name, np.full(size, float(value))) for value in values)


def _across_cuts(cells: Floats, up: Floats, down: Floats) -> Iterator[Floats]:
    """The cells moved past ever more cuts, up and down by turns. A blank starts from each end."""
    next_up = np.searchsorted(up, np.where(np.isnan(cells), -np.inf, cells), side="right")
    next_down = np.searchsorted(down, np.where(np.isnan(cells), np.inf, cells)) - 1
    for away in _CUTS_AWAY:
        for values, indices in ((up, next_up + away), (down, next_down - away)):
            if (exists := (indices >= 0) & (indices < len(values))).any():
                yield np.where(exists, values.take(indices, mode="clip"), cells)


def _blocks(rows: Rows) -> Iterator[Rows]:
    return (rows[start : start + _ROWS_SWEPT] for start in range(0, len(rows), _ROWS_SWEPT))


def _swept(spec: ColumnSpec, table: Table, name: str, values: Floats) -> Floats:
    """Return [rows, values]: a derived column, with one operand at each of these values."""
    assert spec.expression is not None
    operands = {each: np.repeat(table.numbers(each), len(values)) for each in spec.operands}
    operands[name] = np.tile(values, len(table))
    return evaluated(spec.expression, operands).reshape(len(table), len(values))


class _CounterfactualSearch:
    """The smallest change that has been seen to alter each row's answer."""

    def __init__(self, fitted: Fitted, table: Table, fixed: Collection[str]) -> None:
        self._fitted, self._table, self._fixed = fitted, table, fixed
        self.editor = CellProposer(fitted, list(fitted.predictor.conditions(fitted.schema)))
        self.answers = fitted.answers(table)
        self._cells = {column.name: as_numbers(column) for column in table}
        self.distances = np.full(len(table), np.inf)
        self.found: dict[int, Counterfactual] = {}
        self._derived = [spec for name in table.names if (spec := fitted.schema[name]).operands]
        operands = fitted.schema.inputs(spec.name for spec in self._derived)
        self.free_operands = {n: round_values(fitted.schema[n]) for n in operands if n not in fixed}

    def crossings(self, name: str) -> Iterator[tuple[Rows, Floats]]:
        """Yield rows with round values of an operand that are just past a cut, nearest first."""
        values = self.free_operands[name]
        for rows in _blocks(np.arange(len(self._table))):
            table, cells = self._table.take(rows), self._cells[name][rows, None]
            crosses = np.zeros((len(rows), len(values) + 1), dtype=np.bool_)
            for spec in (each for each in self._derived if name in each.operands):
                swept = _swept(spec, table, name, values)
                sides = np.searchsorted(self.editor.cuts(spec.name), swept) - np.isnan(swept) * 0.5
                crosses[:, 1:-1] |= sides[:, 1:] != sides[:, :-1]
            crosses[:, 0] = np.isnan(cells[:, 0])  # a blank starts from the low end
            lands = np.where(values < cells, crosses[:, 1:], crosses[:, :-1])
            gaps = np.where(lands, np.abs(values - np.nan_to_num(cells)), inf)
            order = np.argsort(gaps, axis=1, kind="stable")
            for away in (away for away in _CUTS_AWAY if away < lands.sum(axis=1).max()):
                exists = lands[np.arange(len(rows)), order[:, away]]
                yield rows[exists], values[order[exists, away]]

    def steered_into(
        self, condition: Condition, rows: Rows, changes: dict[str, Floats]
    ) -> dict[str, Floats]:
        """Return the changes, and the least of one operand that makes a derived column meet it."""
        spec = self._fitted.schema[condition.column]
        names = [name for name in spec.operands if name in self.free_operands]
        changes = {name: self._cells[name][rows] for name in names} | changes
        changes = {name: cells.copy() for name, cells in changes.items() if name not in self._fixed}
        for block in _blocks(np.arange(len(rows))) if names else ():
            table = edited(self._table, rows[block], {n: c[block] for n, c in changes.items()})
            least = np.where(condition.covers(with_derived(table, [spec])), 0.0, inf)
            chosen, moved = np.full(len(block), -1), np.zeros(len(block))
            for index, name in enumerate(names):
                values = self.free_operands[name]
                swept = _swept(spec, table, name, values)
                meets = condition.covers(table_of(NumberColumn(spec.name, swept.ravel())))
                gaps = self.editor.distance(name, table.numbers(name)[:, None], values)
                gaps = np.where(meets.reshape(swept.shape) & ~np.isnan(swept), gaps, inf)
                better = gaps.min(axis=1) < least
                least[better], chosen[better] = gaps.min(axis=1)[better], index
                moved[better] = values[gaps.argmin(axis=1)[better]]
            for index, name in enumerate(names):
                changes[name][block[chosen == index]] = moved[chosen == index]
        return changes

    def attempt(self, rows: Rows, changes: Mapping[str, Floats]) -> None:
        changes = {name: cells for name, cells in changes.items() if name not in self._fixed}
        moves = {n: self.editor.distance(n, self._cells[n][rows], c) for n, c in changes.items()}
        # Each changed column counts 1 besides, so that fewer changes beat smaller ones.
        distances = sum((move + (move > 0) for move in moves.values()), np.zeros(len(rows)))
        closer = np.flatnonzero((distances > 0) & (distances < self.distances[rows]))
        if not len(closer):
            return
        table = edited(self._table, rows[closer], {n: c[closer] for n, c in changes.items()})
        answers = self._fitted.answers(with_derived(table, self._derived))
        differs = answers != self.answers[rows[closer]]
        flipped = closer[differs]
        self.distances[rows[flipped]] = distances[flipped]
        columns = [
            [
                (name, cell) if moved else None
                for cell, moved in zip(
                    cells[flipped].tolist(), moves[name][flipped].tolist(), strict=True
                )
            ]
            for name, cells in changes.items()
        ]
        for row, answer, *cells in zip(
            rows[flipped].tolist(), answers[differs].tolist(), *columns, strict=True
        ):
            self.found[row] = Counterfactual(answer, tuple(filter(None, cells)))
