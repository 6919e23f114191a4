"""Conjunctions of conditions, and their encoding over a table as vectors of small integers.

An axis is a chain of ever narrower conditions on one column, and a rank is a position in it:

    Sky is (Sunny)           rank 0: anything   1: Sunny
    Sky is not (Rainy)       rank 0: anything   1: any other value of the domain
    age at least (20, 35)    rank 0: anything   1: age >= 20   2: age >= 35

A hypothesis is a rank per axis. A row's reach on an axis is the last rank that still covers it,
so a hypothesis covers a row if hypothesis <= reach throughout, and the lower of two hypotheses
is the more general. Single values, value sets and intervals then share every algorithm.

Unless a number's domain is declared, its ranks are the values seen, and each stands for all the
real bounds that label the rows alike: "age >= 35" for any bound above 20 and up to 35.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import compress
from math import inf, nextafter, prod
from typing import Literal

import numpy as np
from msgspec import Struct, field, structs

from plainfit.arrays import Codes, Floats, Mask
from plainfit.models.conditions import Among, Interval, covered
from plainfit.models.validity import require
from plainfit.table.columns import Table
from plainfit.table.schema import Schema


class Conjunction(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A hypothesis as plain data. A column without a condition is `?`.

    No condition holds for a blank, or for a level that it does not list. Intervals are closed,
    but for those of G, which are never saved.
    """

    conditions: tuple[Among | Interval, ...] = ()
    empty: bool = False
    """Whether it is ∅, which covers nothing."""

    @property
    def by_column(self) -> dict[str, Among | Interval]:
        return {condition.column: condition for condition in self.conditions}

    def covers(self, table: Table) -> Mask:
        if self.empty:
            return np.zeros(len(table), dtype=np.bool_)
        return covered(self.conditions, table)

    def includes(self, other: "Conjunction") -> bool:
        """Whether it covers all that the other does: is it at least as general?"""
        if self.empty or other.empty:
            return other.empty
        theirs = other.by_column
        return all(
            mine.column in theirs and _includes(mine, theirs[mine.column])
            for mine in self.conditions
        )

    def check(self, schema: Schema) -> None:
        require(len(self.by_column) == len(self.conditions), "a column has two conditions")
        require(not (self.empty and self.conditions), "the empty hypothesis has conditions")
        for condition in self.conditions:
            condition.check(schema)
            require(not schema[condition.column].set_aside, f"{condition.column} is set aside")
            require(not condition.blank and _is_plain(condition), "a condition is of no known kind")


NOTHING = Conjunction(empty=True)


def closed(column: str, low: float | None, high: float | None) -> Interval:
    """low <= x <= high. None leaves that side open."""
    return Interval(column, low, high, includes_low=low is not None)


def ends(interval: Interval) -> tuple[float, float]:
    """Return the least and the greatest number inside the interval."""
    low = -inf if interval.low is None else interval.low
    if interval.low is not None and not interval.includes_low:
        low = nextafter(low, inf)
    return low, inf if interval.high is None else interval.high


def _includes(wide: Among | Interval, narrow: Among | Interval) -> bool:
    if isinstance(wide, Among) and isinstance(narrow, Among):
        return set(wide.levels) >= set(narrow.levels)
    if isinstance(wide, Interval) and isinstance(narrow, Interval):
        return ends(wide)[0] <= ends(narrow)[0] and ends(narrow)[1] <= ends(wide)[1]
    return False


def _is_plain(condition: Among | Interval) -> bool:
    if isinstance(condition, Among):
        return bool(condition.levels) and not condition.negated
    low, high = ends(condition)
    bounded = (low, high) != (-inf, inf)
    return bounded and low <= high and condition.includes_low == (condition.low is not None)


class Domain(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """The values that a hypothesis may name in one column."""

    column: str
    kind: Literal["category", "flag", "number"]
    """A flag is a number that is only ever 0 or 1. It takes a value, not an interval."""
    levels: tuple[str, ...] = ()
    numbers: tuple[float, ...] = ()
    """Ascending. Those that can no longer end an interval are left out."""
    declared: bool = False
    """Whether `numbers` are all that can occur. Their whole range is then written `?`."""

    @property
    def is_continuous(self) -> bool:
        """Whether values between those seen can occur."""
        return self.kind == "number" and not self.declared

    @property
    def values(self) -> tuple[str, ...] | tuple[float, ...]:
        return self.levels or self.numbers

    def check(self, schema: Schema) -> None:
        spec, is_category = schema[self.column], self.kind == "category"
        require(not spec.set_aside, f"{self.column} is set aside")
        require(is_category == (spec.kind == "category"), "a domain is of the wrong kind")
        require(not (self.numbers if is_category else self.levels), "a domain is mixed")
        require(len(set(self.values)) == len(self.values), "a domain lists a value twice")
        require(set(self.levels) <= set(spec.levels), "a level is unknown")
        is_range = self.kind == "number" and len(self.numbers) > 2
        require(is_range or not self.declared, "a declared domain has too few numbers")


class Axis(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    column: str
    relation: Literal["is", "is not", "at least", "at most"]
    level: str | None = None
    bounds: tuple[float, ...] = ()
    """For a number, the value at each rank from 1."""

    @property
    def last_rank(self) -> int:
        return len(self.bounds) or 1


class Language(Struct, frozen=True, forbid_unknown_fields=True, dict=True):
    domains: tuple[Domain, ...]
    axes: tuple[Axis, ...] = field(name="dials")
    """In the order of the columns. Those that no hypothesis in play uses may be left out."""

    @cached_property
    def last_ranks(self) -> Codes:
        return np.array([axis.last_rank for axis in self.axes], dtype=np.int32)

    @cached_property
    def by_column(self) -> list[tuple[Domain, list[int]]]:
        """The columns that have axes, each with the indices of its own."""
        indices: dict[str, list[int]] = {}
        for index, axis in enumerate(self.axes):
            indices.setdefault(axis.column, []).append(index)
        return [(d, indices[d.column]) for d in self.domains if d.column in indices]

    @cached_property
    def continuous(self) -> Mask:
        """Which axes are an end of an interval that may lie between the values seen."""
        columns = {domain.column for domain in self.domains if domain.is_continuous}
        return np.array([axis.column in columns for axis in self.axes], dtype=np.bool_)

    def reach(self, table: Table, *, widest: bool = False) -> Codes:
        """Return a row per row of the table, and a column per axis.

        With `widest`, each rank is read as the widest of the real bounds that it stands for.
        """
        by_axis = np.empty((len(self.axes), len(table)), dtype=np.int32)
        for domain, indices in self.by_column:
            reaches = self._reaches(table, domain, indices, widest and domain.is_continuous)
            for index, reach in zip(indices, reaches, strict=True):
                by_axis[index] = reach
        return np.ascontiguousarray(by_axis.T)

    def has_new_number(self, table: Table) -> Mask:
        """Return which rows have a value of a continuous column that is at no rank."""
        found = np.zeros(len(table), dtype=np.bool_)
        for axis in compress(self.axes, self.continuous):
            values = table.numbers(axis.column)
            found |= ~np.isin(values, axis.bounds) & ~np.isnan(values)
        return found

    def conjunction(self, ranks: Codes, *, widest: bool = False) -> Conjunction:
        """Return the hypothesis that the ranks spell, which is ∅ if they contradict each other.

        `widest` is as for `reach`.
        """
        conditions, chosen = [], ranks.tolist()
        for domain, indices in self.by_column:
            active = [(self.axes[index], chosen[index]) for index in indices if chosen[index]]
            if active:
                spell = _widest_interval if widest and domain.is_continuous else _condition
                condition = spell(domain, active)
                if condition is None:
                    return NOTHING
                conditions.append(condition)
        return Conjunction(tuple(conditions))

    def sound_spellings(self, tightest: Codes) -> int:
        """How many vectors up to the tightest are hypotheses other than ∅."""
        chosen = tightest.tolist()
        return prod(
            _sound_choices(domain, [(self.axes[index], chosen[index]) for index in indices])
            for domain, indices in self.by_column
        )

    def contradictions(self, tightest: Codes) -> int:
        """How many of them are merely other spellings of ∅."""
        return prod(int(rank) + 1 for rank in tightest.tolist()) - self.sound_spellings(tightest)

    def check(self, schema: Schema) -> None:
        domains = {domain.column: domain for domain in self.domains}
        require(len(domains) == len(self.domains), "a column has two domains")
        for domain in self.domains:
            domain.check(schema)
        require(len(set(self.axes)) == len(self.axes), "a condition is listed twice")
        require(all(axis.column in domains for axis in self.axes), "a column is unknown")
        for domain, indices in self.by_column:
            _check_axes(domain, [self.axes[index] for index in indices])

    def _reaches(
        self, table: Table, domain: Domain, indices: list[int], widest: bool
    ) -> Iterator[np.ndarray]:
        axes = [self.axes[index] for index in indices]
        if domain.kind != "category":
            values = table.numbers(domain.column)
            if domain.declared:  # like a level outside its domain, such a number meets only `?`
                inside = (values >= domain.numbers[0]) & (values <= domain.numbers[-1])
                values = np.where(inside, values, np.nan)
            yield from ((_widest_reach if widest else _numeric_reach)(d, values) for d in axes)
            return
        column = table.category(domain.column)
        code_of: dict[str | None, int] = {level: code for code, level in enumerate(column.levels)}
        absent = len(column.levels)
        if axes[0].relation == "is":
            yield from (column.codes == code_of.get(axis.level, absent) for axis in axes)
        else:
            known = Among(domain.column, domain.levels).covers(table)
            yield from (known & (column.codes != code_of.get(axis.level, absent)) for axis in axes)


def _numeric_reach(axis: Axis, values: Floats) -> np.ndarray:
    if axis.relation == "is":
        return np.equal(values, axis.bounds[0])
    rising = axis.relation == "at least"
    inside = values >= axis.bounds[-1] if rising else values <= axis.bounds[-1]
    reach = inside * np.int32(len(axis.bounds))
    if len(axis.bounds) > 1:
        short, sign = np.flatnonzero(~inside & ~np.isnan(values)), 1 if rising else -1
        reach[short] = np.searchsorted(sign * np.array(axis.bounds), sign * values[short], "right")
    return reach


def _widest_reach(axis: Axis, values: Floats) -> np.ndarray:
    """Return the reach of the nearest value seen on the side towards S."""
    sign = 1 if axis.relation == "at least" else -1
    passed = np.searchsorted(sign * np.array(axis.bounds[:-1]), sign * values)
    return np.where(np.isnan(values), 0, passed + 1)


def _widest_interval(domain: Domain, active: Sequence[tuple[Axis, int]]) -> Interval | None:
    """Return the interval that runs up to, but not onto, the next value seen on each side."""
    interval = Interval(domain.column)
    for axis, rank in active:
        # The first rank has no value beyond it. It serves only to keep out a blank.
        bound, is_closed = axis.bounds[max(rank - 2, 0)], rank == 1
        if axis.relation == "at least":
            interval = structs.replace(interval, low=bound, includes_low=is_closed)
        else:
            interval = structs.replace(
                interval, high=bound if is_closed else nextafter(bound, -inf)
            )
    low, high = ends(interval)
    return interval if low <= high else None


def _condition(domain: Domain, active: Sequence[tuple[Axis, int]]) -> Among | Interval | None:
    """What the active axes of one column say together, or None if nothing can meet it."""
    first = active[0][0]
    if first.relation == "is not":
        barred = {axis.level for axis, _ in active}
        levels = tuple(level for level in domain.levels if level not in barred)
        return Among(domain.column, levels) if levels else None
    if first.relation == "is":
        if len(active) > 1:
            return None
        if first.level is not None:
            return Among(domain.column, (first.level,))
        return closed(domain.column, first.bounds[0], first.bounds[0])
    sides = {axis.relation: axis.bounds[rank - 1] for axis, rank in active}
    low, high = sides.get("at least"), sides.get("at most")
    if domain.declared:
        low = domain.numbers[0] if low is None else low
        high = domain.numbers[-1] if high is None else high
    crossed = low is not None and high is not None and low > high
    return None if crossed else closed(domain.column, low, high)


def _sound_choices(domain: Domain, limits: Sequence[tuple[Axis, int]]) -> int:
    """The choices of ranks on one column's axes, each up to its limit, that leave some value."""
    movable = sum(limit > 0 for _, limit in limits)
    if limits[0][0].relation == "is":
        return 1 + movable
    if limits[0][0].relation == "is not":
        return (1 << movable) - (movable == len(domain.levels))
    sides = {axis.relation: axis.bounds[:limit] for axis, limit in limits}
    lows, highs = sides.get("at least", ()), sides.get("at most", ())
    both_ends = int(np.searchsorted(lows, highs, side="right").sum())
    return 1 + len(lows) + len(highs) + both_ends


def _check_axes(domain: Domain, axes: Sequence[Axis]) -> None:
    relations = [axis.relation for axis in axes]
    if domain.kind == "category":
        sound = set(relations) in ({"is"}, {"is not"}) and not any(d.bounds for d in axes)
        sound = sound and {axis.level for axis in axes} <= set(domain.levels)
    elif domain.kind == "flag":
        sound = all(d.relation == "is" and d.level is None and len(d.bounds) == 1 for d in axes)
    else:
        sound = relations in (["at least"], ["at most"], ["at least", "at most"]) and all(
            axis.bounds
            and list(axis.bounds) == sorted(set(axis.bounds), reverse=axis.relation == "at most")
            for axis in axes
        )
    require(sound, f"the conditions on {domain.column} do not suit it")
