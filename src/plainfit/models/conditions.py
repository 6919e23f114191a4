"""The one vocabulary of conditions, shared by trees, rules, hypotheses and exports.

Every condition says for itself whether a blank meets it.
"""

from collections.abc import Callable, Iterable, Iterator
from math import inf, isfinite, nextafter
from typing import TypeAlias

import numpy as np
from msgspec import Struct, structs

from plainfit.arrays import Mask
from plainfit.models.validity import require
from plainfit.table.codes import code_indices
from plainfit.table.columns import Table
from plainfit.table.floats import exact
from plainfit.table.schema import Schema


class Interval(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True, tag="interval"):
    """low < x <= high, for a number or date. None leaves that side open."""

    column: str
    low: float | None = None
    high: float | None = None
    blank: bool = False
    includes_low: bool = False
    apart: tuple[int, ...] = ()
    """Special codes go as a blank does, except those at these indices in the column's list."""

    @property
    def has_amounts(self) -> bool:
        """Whether any number lies in it. If none does, only blanks or codes can meet it."""
        if self.low is None or self.high is None:
            return True
        return self.low < self.high or (self.low == self.high and self.includes_low)

    @property
    def open_low(self) -> float | None:
        """The number that its values are strictly above."""
        return nextafter(self.low, -inf) if self.low is not None and self.includes_low else self.low

    def covers(self, table: Table) -> Mask:
        values = table.numbers(self.column)
        inside = ~np.isnan(values)
        if self.low is not None:
            inside &= values >= self.low if self.includes_low else values > self.low
        if self.high is not None:
            inside &= values <= self.high
        if self.blank:
            inside |= np.isnan(values)
        return inside ^ np.isin(code_indices(values), self.apart) if self.apart else inside

    def check(self, schema: Schema) -> None:
        require(schema[self.column].kind != "category", f"{self.column} is cut like a number")
        bounds = [bound for bound in (self.low, self.high) if bound is not None]
        require(all(map(isfinite, bounds)), "a cut is not finite")
        known = range(len(schema[self.column].special)) if self.apart else ()
        require(all(index in known for index in self.apart), "a special code is unknown")


class Among(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True, tag="among"):
    """The value is one of `levels`; or, if `negated`, any other, unseen ones too."""

    column: str
    levels: tuple[str, ...]
    blank: bool = False
    negated: bool = False

    def covers(self, table: Table) -> Mask:
        if not self.levels:  # as `merged` writes a contradiction, on a column of any kind
            return np.where(table[self.column].blank, self.blank, self.negated)
        column = table.category(self.column)
        listed = set(self.levels)
        by_code = [(level in listed) != self.negated for level in column.levels]
        return np.array([*by_code, self.blank])[column.codes]  # a blank's code is -1: the last

    def check(self, schema: Schema) -> None:
        require(schema[self.column].kind == "category", f"{self.column} has no levels")


class Blank(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True, tag="blank"):
    """The cell is blank; or, if `negated`, it holds anything at all."""

    column: str
    negated: bool = False

    @property
    def blank(self) -> bool:
        return not self.negated

    def covers(self, table: Table) -> Mask:
        blank = table[self.column].blank
        return ~blank if self.negated else blank

    def check(self, schema: Schema) -> None:
        require(not schema[self.column].set_aside, f"{self.column} is set aside")


Condition: TypeAlias = Interval | Among | Blank


def only_codes(column: str, indices: Iterable[int]) -> Interval:
    """Return the condition that a number is one of the special codes at these indices."""
    return Interval(column, 0.0, 0.0, apart=tuple(indices))


def codes_meeting(condition: Condition, schema: Schema) -> list[float]:
    """Return the special codes of the condition's column that meet it."""
    apart = condition.apart if isinstance(condition, Interval) else ()
    codes = enumerate(schema[condition.column].special)
    return [code for index, code in codes if condition.blank != (index in apart)]


def signed_ends(
    interval: Interval, text: Callable[[float], str] = exact
) -> Iterator[tuple[str, float]]:
    """Yield each end with its sign, in the form whose `text` is short.

    A tree holds x >= 2 as x > 1.9999999999999998, which is the same.
    """
    for sign, other, end in (
        (">=" if interval.includes_low else ">", ">=", interval.low),
        ("<=", "<", interval.high),
    ):
        if end is not None:
            above = nextafter(end, inf)
            is_just_below = sign != other and above < inf and len(text(above)) + 3 < len(text(end))
            yield (other, above) if is_just_below else (sign, end)


def level_run(condition: Among, schema: Schema) -> tuple[str, ...]:
    """Return the first and last of its levels if they are three or more neighbours in an order."""
    spec, listed = schema[condition.column], set(condition.levels)
    indices = [index for index, level in enumerate(spec.levels) if spec.ordered and level in listed]
    is_run = len(indices) == len(listed) > 2 and indices[-1] - indices[0] == len(indices) - 1
    return (spec.levels[indices[0]], spec.levels[indices[-1]]) if is_run else ()


def within(condition: Condition, above: Iterable[Condition], schema: Schema) -> Condition:
    """Return a range without the special codes that the conditions above it have taken away."""
    special = schema[condition.column].special
    if not (special and isinstance(condition, Interval)):
        return condition
    if not condition.has_amounts or (condition.low is None and condition.high is None):
        return condition
    own = [each for each in (condition, *above) if each.column == condition.column]
    codes = set(special).intersection(*(codes_meeting(each, schema) for each in own))
    apart = (index for index, code in enumerate(special) if (code in codes) != condition.blank)
    return structs.replace(condition, apart=tuple(apart))


def covered(conditions: Iterable[Condition], table: Table) -> Mask:
    """Return which rows meet every condition."""
    rows = np.ones(len(table), dtype=np.bool_)
    for condition in conditions:
        rows &= condition.covers(table)
    return rows


def merged(conditions: Iterable[Condition]) -> tuple[Condition, ...]:
    """Return the same conjunction with one condition per column, in order of first mention."""
    by_column: dict[str, Condition] = {}
    for condition in conditions:
        earlier = by_column.get(condition.column)
        by_column[condition.column] = _both(earlier, condition) if earlier else condition
    return tuple(by_column.values())


def can_hold(condition: Condition) -> bool:
    """Return whether any cell could meet the condition."""
    if isinstance(condition, Among):
        return bool(condition.levels) or condition.negated or condition.blank
    if isinstance(condition, Interval):
        return condition.has_amounts or condition.blank or bool(condition.apart)
    return True


def without(
    conditions: tuple[Condition, ...], taken: tuple[Condition, ...]
) -> list[tuple[Condition, ...]]:
    """Return conjunctions that cover the rows which meet `conditions`, but not all of `taken`."""
    if not all(map(can_hold, merged([*conditions, *taken]))):
        return [conditions]
    pieces = (merged([*conditions, other]) for each in taken for other in complement(each))
    return [piece for piece in pieces if all(map(can_hold, piece))]


def complement(condition: Condition) -> list[Condition]:
    """Return conditions of which a cell meets one exactly when it does not meet this one."""
    name, blank = condition.column, not condition.blank
    if isinstance(condition, Blank):
        return [Blank(name, negated=not blank)]
    if isinstance(condition, Among):
        return [Among(name, condition.levels, blank, not condition.negated)]
    below, high = condition.open_low, condition.high
    sides: list[tuple[float | None, float | None]] = [(None, None)]
    if condition.has_amounts:
        sides = [side for side in ((None, below), (high, None)) if side != (None, None)]
    first, *others = sides or [(0.0, 0.0)]
    return [
        Interval(name, *first, blank, apart=condition.apart),
        *(Interval(name, *side) for side in others),
    ]


def _both(first: Condition, second: Condition) -> Condition:
    blank = first.blank and second.blank
    if any(isinstance(each, Interval) and each.apart for each in (first, second)):
        first, second = as_interval(first), as_interval(second)
    if isinstance(first, Interval) and isinstance(second, Interval):
        return _overlap(first, second, blank)
    if isinstance(first, Among) and isinstance(second, Among):
        return _common_levels(first, second, blank)
    presence, other = (first, second) if isinstance(first, Blank) else (second, first)
    if presence.blank != other.blank and (presence.blank or isinstance(other, Blank)):
        return Among(first.column, ())  # a contradiction: nothing meets it
    return (
        presence
        if presence.blank or isinstance(other, Blank)
        else structs.replace(other, blank=False)
    )


def _overlap(first: Interval, second: Interval, blank: bool) -> Condition:
    lows = [(i.low, not i.includes_low) for i in (first, second) if i.low is not None]
    low, strict = max(lows, default=(None, True))
    high = min((i.high for i in (first, second) if i.high is not None), default=None)
    apart = tuple(
        index
        for index in sorted({*first.apart, *second.apart})
        if all(each.blank != (index in each.apart) for each in (first, second)) != blank
    )
    both = Interval(first.column, low, high, blank, not strict, apart)
    return Blank(first.column) if blank and not (both.has_amounts or apart) else both


def as_interval(condition: Condition) -> Interval:
    """Return a condition on a number as an Interval, whichever type it has."""
    if isinstance(condition, Interval):
        return condition
    end = None if condition.negated else 0.0
    return Interval(condition.column, end, end, condition.blank)


def _common_levels(first: Among, second: Among, blank: bool) -> Condition:
    if first.negated and second.negated:
        excluded = tuple(dict.fromkeys(first.levels + second.levels))
        return Among(first.column, excluded, blank, negated=True)
    listed, other = (second, first) if first.negated else (first, second)
    others = set(other.levels)
    levels = tuple(level for level in listed.levels if (level in others) != other.negated)
    return Blank(first.column) if blank and not levels else Among(first.column, levels, blank)
