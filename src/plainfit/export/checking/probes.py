"""Made-up rows at every boundary of a plan: each cut, level, blank and special code."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from functools import lru_cache, partial
from itertools import compress, islice
from math import inf, isfinite, nan, nextafter
from random import Random
from unicodedata import normalize

import numpy as np

from plainfit.arrays import Floats
from plainfit.export import columns as cells
from plainfit.models.conditions import Among, Condition, Interval, signed_ends
from plainfit.models.plan import Plan, When
from plainfit.models.unseen import column_of
from plainfit.table.categories import matched
from plainfit.table.codes import code_indices, tagged
from plainfit.table.columns import BLANK, CategoryColumn, Column, NumberColumn, Table, table_of
from plainfit.table.dates import to_datetime, to_days
from plainfit.table.derived import with_derived
from plainfit.table.expressions import GRID, Expression, evaluated
from plainfit.table.raw import factorize
from plainfit.table.schema import ColumnSpec, Schema

BOOLEANS = ("false", "true")
"""The levels of a column that an engine is to hold as booleans."""
_DAYS_APART = 1e-8
"""About a millisecond, which 15 digits of a date can tell."""
_AWKWARD = (0.0, -1.0, 1e-300, 1e300, -1e300)
_GRID, _BISECTIONS = 9, 64
_FEWEST_STARTS = 100
"""A small model gets several rows for each segment, so that an earlier rule seldom takes all."""


def probes(plan: Plan) -> Table:
    """For each segment, a row inside it; then that row moved to each edge of its conditions.

    A cell is a number, a date's days or a level's index, and NaN for a blank.
    """
    chance = Random(0)
    specs = {spec.name: spec for spec in plan.columns}
    usual = {name: _usual(spec) for name, spec in specs.items()}
    rows = [dict.fromkeys(specs, nan)]
    earlier: tuple[Condition, ...] = ()
    for segment in plan.segments:
        for _ in range(max(1, _FEWEST_STARTS // len(plan.segments))):
            row = {name: chance.choice(values) for name, values in usual.items()}
            for condition in segment.conditions:
                row[condition.column] = _inside(condition, specs[condition.column], usual, chance)
            rows.append(row)
            # Neighbouring leaves share most of their conditions, and once is enough for each.
            for condition in (each for each in segment.conditions if each not in earlier):
                name = condition.column
                rows.extend({**row, name: value} for value in _edges(condition, specs[name]))
        earlier = segment.conditions
    for condition in dict.fromkeys(f.condition for f in plan.formulas if isinstance(f, When)):
        for value in _edges(condition, specs[condition.column]):
            row = {name: chance.choice(values) for name, values in usual.items()}
            rows.append({**row, condition.column: value})
    rows.extend({**rows[1], name: value} for name, values in usual.items() for value in values)
    columns = [_column(spec, [row[name] for row in rows]) for name, spec in specs.items()]
    for column in columns:
        if isinstance(column, NumberColumn):
            markers = cells.blank_numbers(specs[column.name], plan.schema)
            column.values[np.isin(column.values, markers)] = nan
    return _with_derived_probes(Table(columns, len(rows)), plan)


def _with_derived_probes(wanted: Table, plan: Plan) -> Table:
    """Return the rows with operands that give, where they can, the derived values in them.

    More rows follow in which an operand is 0, negative, tiny or huge, where an engine might stop.
    """
    if not plan.derived:
        return wanted
    names = plan.schema.inputs(spec.name for spec in plan.derived)
    trials = [(n, x) for n in names if plan.schema[n].kind == "number" for x in _AWKWARD]
    rows = np.append(np.arange(len(wanted)), 1 + np.arange(len(trials)) % (len(wanted) - 1))
    table, own = wanted.take(rows), slice(len(wanted))
    for spec in plan.derived:
        _aim(
            spec, {n: table.numbers(n)[own] for n in spec.operands}, wanted.numbers(spec.name), plan
        )
    for row, (name, value) in enumerate(trials, len(wanted)):
        for other in names:
            if np.isnan(table.numbers(other)[row]):
                table.numbers(other)[row] = plan.schema[other].high or 0.0
        table.numbers(name)[row] = value
    for name in names:
        spec, values = plan.schema[name], table.numbers(name)
        values[np.isin(values, cells.blank_numbers(spec, plan.schema))] = nan
        for index, code in enumerate(spec.special):
            values[values == code] = tagged(index)
    return with_derived(table, plan.derived)


def _aim(spec: ColumnSpec, operands: dict[str, Floats], targets: Floats, plan: Plan) -> None:
    """Move one operand of each row, in place, to where the derived column meets its target."""
    assert spec.expression is not None
    waiting = np.flatnonzero(~np.isnan(targets))
    asked = {each.column for each in plan.conditions}
    earlier = plan.schema.inputs(each.name for each in plan.derived[: plan.derived.index(spec)])
    for name in sorted(operands, key=lambda name: (name in earlier, name in asked)):
        own, rest = plan.schema[name], {n: x[waiting] for n, x in operands.items()}
        low, high = own.low or 0.0, own.high or 0.0
        margin = 0.0 if own.clock == "time" else (high - low) * (1 + 99 * (own.kind == "number"))
        grid = np.linspace(low, high, _GRID).tolist()
        grid = [low - margin, *grid, high + margin] if margin < 1e100 else grid
        found = _solved(partial(_with_operand, spec.expression, rest, name), grid, targets[waiting])
        if own.kind == "date":  # to a whole second, on either side by turns
            seconds = np.floor(found * 86_400) + np.arange(len(found)) % 2
            found = np.array([x if x != x else _possible(x, own) for x in seconds / 86_400])
        operands[name][waiting[~np.isnan(found)]] = found[~np.isnan(found)]
        waiting = waiting[np.isnan(found)]


def _with_operand(
    expression: Expression, operands: dict[str, Floats], name: str, values: Floats
) -> Floats:
    return evaluated(expression, {**operands, name: values})


def _solved(function: Callable[[Floats], Floats], grid: list[float], targets: Floats) -> Floats:
    """Return, by bisection, the middle of where a function equals or passes each target, or NaN."""
    gaps = np.array([function(np.full(len(targets), x)) - targets for x in grid])
    passes = np.sign(gaps[:-1]) * np.sign(gaps[1:]) < 0
    passes |= (gaps[:-1] == 0) != (gaps[1:] == 0)
    first, rows = passes.argmax(axis=0), np.arange(len(targets))
    way, edges = np.sign(gaps[first + 1, rows] - gaps[first, rows]), []
    for is_past in (np.greater_equal, np.greater):
        before, after = np.take(grid, first), np.take(grid, first + 1)
        for _ in range(_BISECTIONS):
            middle = before / 2 + after / 2
            past = is_past(way * function(middle), way * targets)
            before, after = np.where(past, before, middle), np.where(past, middle, after)
        edges.append(after)
    return np.where(passes.any(axis=0), edges[0] / 2 + edges[1] / 2, nan)


def clear_of_cuts(table: Table, plan: Plan) -> Table:
    """Return the rows with each number that is just beside a cut moved further to its side."""

    def moved(column: Column) -> Column:
        if isinstance(column, CategoryColumn):
            return column
        values = column.values.copy()
        own = (c for c in plan.conditions if isinstance(c, Interval) and c.column == column.name)
        for cut in {end for each in own for _, end in signed_ends(each)}:
            gap = _DAYS_APART if column.kind == "date" else max(abs(cut) * 1e-12, 1e-300)
            near = (np.abs(values - cut) < gap) & (values != cut)
            values[near] = cut + np.sign(values[near] - cut) * gap
        return replace(column, values=values)

    return Table(map(moved, table), len(table))


def uncoded(table: Table, schema: Schema) -> Table:
    """Return the table as a user's own is: with special codes as numbers, and nothing derived."""

    def plain(column: Column) -> Column:
        if not (isinstance(column, NumberColumn) and (codes := schema[column.name].special)):
            return column
        indices = code_indices(column.values)
        return replace(column, values=np.where(indices < 0, column.values, np.take(codes, indices)))

    return Table((plain(each) for each in table if not schema[each.name].operands), len(table))


def as_held(table: Table, schema: Schema, booleans: bool) -> Table:
    """Return the rows as a database might hold them: levels padded, and 0 and 1 as `booleans`."""

    def held(column: Column) -> Column:
        if isinstance(column, CategoryColumn):
            return replace(column, levels=tuple(f" {level}  " for level in column.levels))
        if booleans and schema[column.name].flag:
            codes = np.where(column.blank, BLANK, column.values == 1).astype(np.int32)
            return CategoryColumn(column.name, codes, BOOLEANS)
        return column

    return Table(map(held, table), len(table))


def with_whole_flags(table: Table, schema: Schema) -> Table:
    """Return the rows whose columns of 0 and 1 hold nothing else but blanks."""
    flags = [table.numbers(name) for name in table.names if schema[name].flag]
    is_whole = [
        np.isin(each, (0, 1)) | (np.isnan(each) & (code_indices(each) < 0)) for each in flags
    ]
    return table.take(np.flatnonzero(np.all([np.ones(len(table)), *is_whole], axis=0)))


def _usual(spec: ColumnSpec) -> list[float]:
    """A blank, with every level and an unseen one, or with numbers in and beyond the range."""
    if spec.kind == "category":
        return [nan, *range(len(spec.levels) + 1)]
    low, high = spec.low or 0.0, spec.high or 0.0
    shares = (0, 1) if spec.flag else (-0.25, 0, 0.3, 0.5, 0.8, 1, 1.25)
    spread = (low * (1 - share) + high * share for share in shares)
    codes = map(tagged, range(len(spec.special)))
    return [nan, *codes, *(_possible(value, spec) for value in spread if isfinite(value))]


def _inside(
    condition: Condition, spec: ColumnSpec, usual: dict[str, list[float]], chance: Random
) -> float:
    candidates = [*_edges(condition, spec)] if isinstance(condition, Interval) else []
    candidates += usual[spec.name]
    meets = condition.covers(table_of(_column(spec, candidates)))
    values = np.array(candidates)[meets]
    return float(chance.choice(values[~np.isnan(values)].tolist() or [nan]))


def _edges(condition: Condition, spec: ColumnSpec) -> Iterator[float]:
    yield nan
    if isinstance(condition, Among):
        listed = set(condition.levels)
        yield from (index for index, level in enumerate(spec.levels) if level in listed)
        yield len(spec.levels)
        near = (index for index, level in enumerate(_near_misses(spec), 1) if level in listed)
        yield from (len(spec.levels) + index for index in islice(near, 1))
    elif isinstance(condition, Interval):
        yield from map(tagged, range(len(spec.special)))
        for cut in (condition.low, condition.high) if condition.has_amounts else ():
            yield from () if cut is None else _around(cut, spec)


def _around(cut: float, spec: ColumnSpec) -> list[float]:
    """The cut and the values on either side: floats, or for a date microseconds."""
    if spec.operands:  # only at a short decimal do all engines agree on the last bit
        gap = 1e-9 * max(abs(cut), (spec.high or 0) - (spec.low or 0), 1e-50)
        return [cut - gap, *[cut] * (round(cut * GRID) / GRID == cut), cut + gap]
    if spec.kind == "number":
        return [*filter(isfinite, (nextafter(cut, -inf), cut, nextafter(cut, inf)))]
    moment, tick = cells.last_moment(cut), timedelta(microseconds=1)
    before, after = max(moment, datetime.min + tick) - tick, min(moment, datetime.max - tick) + tick
    return [_possible(to_days(each), spec) for each in (before, moment, after)]


def _possible(value: float, spec: ColumnSpec) -> float:
    """A date must be one that a datetime can hold."""
    if spec.clock == "time":
        value = min(max(value, 0.0), 1 - 1e-6 / 86_400)
    return to_days(to_datetime(value)) if spec.kind == "date" else value


def _column(spec: ColumnSpec, values: list[float]) -> Column:
    """Return a column whose levels are the known ones, an unseen one, and then near misses."""
    column = column_of(spec, values)
    if isinstance(column, CategoryColumn):
        unseen = cells.unseen_level(spec)
        return replace(column, levels=(*spec.levels, unseen, *_near_misses(spec).values()))
    # A made-up amount can fall on a special code, and is then read so.
    for index, code in enumerate(spec.special):
        column.values[column.values == code] = tagged(index)
    return column


@lru_cache(maxsize=256)
def _near_misses(spec: ColumnSpec) -> dict[str, str]:
    """Return each level in the other letter case, where that is an unseen level."""
    others = {level: normalize("NFC", level.swapcase()) for level in spec.levels}
    distinct = list(dict.fromkeys(others.values()))
    codes = matched(spec.name, factorize(distinct), spec.levels, ()).codes
    unseen = set(compress(distinct, codes >= len(spec.levels)))
    return {level: other for level, other in others.items() if other in unseen}
