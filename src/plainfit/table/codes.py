"""Numbers that are not amounts: identifiers such as 00501, and special codes such as -999.

A code is held as a NaN whose spare bits say which code it is, as Stata tags its missing values.
So no code is ever compared as an amount, and whatever does not ask takes it for a blank.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, product, takewhile
from typing import Any

import numpy as np

from plainfit.arrays import Codes, Floats
from plainfit.errors import listing
from plainfit.table.categories import is_padded
from plainfit.table.columns import Column, NumberColumn
from plainfit.table.names import Remark, flag
from plainfit.table.raw import EXACT, text_of

_MANY = 12
_TAIL = 60
"""How many distinct values at each end of a column are kept to judge its codes."""
_MOST_SENTINELS = 4
_NINES = re.compile(r"9+[6-9]|9+\.9+|8{3,}|7{3,}")
_LIMITS = frozenset(2.0**bits - less for bits in (15, 16, 31, 32) for less in (0, 1))
_FILL = 1e20
"""From here on, a value is the fill value of a scientific format."""


def code_reason(texts: Sequence[str], rows: int) -> str | None:
    """Return why a column with these distinct cells holds codes, or None if it holds amounts."""
    if not all(text.isascii() and text.isdigit() and len(text) < 100 for text in texts):
        return None
    numbers = sorted(set(map(int, texts)))
    merge = len(set(map(float, numbers))) < len(numbers)
    if numbers[-1] >= EXACT and (merge or 2 * len(numbers) <= rows):
        return "too long for a number"
    padded = sum(map(is_padded, texts))
    if not padded or (rows < _MANY and len(set(map(len, texts))) > 1):
        return None
    # Months, hours and counts start with a run. Amounts padded to a width are of many sizes.
    # And 0530 may be a time.
    is_run = numbers[-1] < 100 and numbers[:_MANY][-1] - numbers[0] < _MANY
    is_spread = 2 * padded > len(texts) and len({len(str(n)) for n in numbers if n}) >= 3
    is_time = len(max(texts, key=len)) == 4 and all(n <= 2400 and n % 100 < 60 for n in numbers)
    return (
        None
        if len(numbers) >= _MANY and (is_run or is_spread or is_time)
        else "written with leading zeros"
    )


@dataclass(frozen=True)
class Tails:
    """A column's lowest and highest distinct values, and their rows. Those of parts add up."""

    values: Floats
    counts: Floats

    @classmethod
    def of(cls, values: Floats) -> "Tails":
        return cls._trimmed(*np.unique(values[np.isfinite(values)], return_counts=True))

    def __add__(self, other: "Tails") -> "Tails":
        values, indices = np.unique(np.append(self.values, other.values), return_inverse=True)
        return self._trimmed(values, np.bincount(indices, np.append(self.counts, other.counts)))

    @classmethod
    def _trimmed(cls, values: Floats, counts: Any) -> "Tails":
        middle = slice(_TAIL, -_TAIL)
        return cls(np.delete(values, middle), np.delete(counts, middle))

    def sentinels(self) -> tuple[float, ...]:
        """Return the values at the two ends that are unmistakably codes. Zero never is one."""
        values, counts = self.values.tolist(), self.counts.tolist()
        lows = len([*takewhile(_may_be_low_code, values[:_MOST_SENTINELS])])
        highs = len([*takewhile(_may_be_high_code, values[: -_MOST_SENTINELS - 1 : -1])])
        highs = max(highs, _is_lone_positive(values))
        # The most codes first, since one that is left among the amounts hides the next.
        for low, high in sorted(product(range(lows + 1), range(highs + 1)), key=sum)[:0:-1]:
            end = len(values) - high
            if (
                end - low >= 2
                and (not low or _are_below(values[:end], counts[:end], low))
                and (not high or _are_above(values[low:], counts[low:], high))
            ):
                return (*values[:low], *values[end:])
        return ()


def may_have_sentinels(low: float | None, high: float | None) -> bool:
    """Return whether a column with this range needs a closer look."""
    if low is None or high is None:
        return False
    return _may_be_low_code(low) or _may_be_high_code(high) or (low < 0 and high >= 1_000)


def value_range(values: Floats) -> tuple[float, float]:
    """Return the least and the greatest value, or NaN if all are blank."""
    return float(np.fmin.reduce(values, initial=np.nan)), float(
        np.fmax.reduce(values, initial=np.nan)
    )


def sentinels(values: Floats, low: float | None, high: float | None) -> tuple[float, ...]:
    """Return the codes among these numbers, whose range is given."""
    return Tails.of(values).sentinels() if may_have_sentinels(low, high) else ()


def is_conventional(code: float) -> bool:
    """Return whether a number is spelt as codes are: -99, 9998, 999.9 or a type's limit."""
    size = abs(code)
    return size >= _FILL or size in _LIMITS or bool(size > 9 and _NINES.fullmatch(text_of(size)))


def _may_be_low_code(value: float) -> bool:
    return value < 0 and (value % 1 == 0 or is_conventional(value))


def _may_be_high_code(value: float) -> bool:
    return value > 0 and is_conventional(value)


def _is_lone_positive(values: list[float]) -> bool:
    return len(values) > _MANY and values[-2] <= 0 and values[-1] >= 1_000 and values[-1] % 1 == 0


def _is_scale(values: list[float]) -> bool:
    """Return whether these are consecutive whole numbers, such as a survey's answers 1 to 5."""
    return values[0] % 1 == 0 and all(b - a == 1 for a, b in pairwise(values))


def _are_below(values: list[float], counts: list[float], many: int) -> bool:
    code, rows, rest = values[many - 1], counts[many - 1], values[many:]
    gap, span, is_usual = rest[0] - code, rest[-1] - rest[0], is_conventional(code)
    if sum(counts[:many]) == many:  # none recurs
        return len(rest) >= _MANY and code <= -999 and is_usual and gap > 5 * span
    is_survey_code = code in (-7, -8, -9) and rest[0] >= 0
    if len(rest) < _MANY:
        return (is_usual or is_survey_code) and _is_scale(rest) and gap > span
    if rest[0] < 0:
        return gap > 2 * span
    # The only negative values: well apart, or a spike among very many values, as -1 for "never".
    is_spike = len(rest) >= 50 and rows > 3 * max(counts[many : many + 50])
    is_apart = gap > max(rest[5] - rest[0], 2) and sum(counts[:many]) >= 3
    return is_usual or is_spike or gap > 2 * span or (is_apart and (is_survey_code or code <= -100))


def _are_above(values: list[float], counts: list[float], many: int) -> bool:
    code, rest = values[-many], values[:-many]
    gap, span = code - rest[-1], rest[-1] - rest[0]
    if sum(text_of(value).endswith("9") for value in rest[-_MANY:]) > _MANY / 2:  # prices
        return False
    if sum(counts[-many:]) == many:
        return len(rest) >= _MANY and code >= 999 and is_conventional(code) and gap > 5 * span
    return gap > 2 * span and (len(rest) >= _MANY or _is_scale(rest))


def on_codes(name: str, codes: Sequence[float], is_guess: bool) -> Remark:
    what = "is a code, not an amount" if len(codes) == 1 else "are codes, not amounts"
    undo = f" ({flag('special', f'{name}=none')})" if is_guess else ""
    return Remark("Special", f"{listing(map(text_of, codes))} {what}{undo}")


MOST_CODES = 255
_NAN_BITS = 0x7FF8_0000_0000_0000


def with_codes(column: Column, codes: Sequence[float]) -> Column:
    """Return the column with each of these codes taken out of its amounts."""
    if not (codes and isinstance(column, NumberColumn)):
        return column
    values = np.where(column.blank, np.nan, column.values)  # a source's own NaNs may have tags
    for index, code in enumerate(codes):
        values[column.values == code] = tagged(index)
    return replace(column, values=values)


def tagged(index: int) -> float:
    """Return the NaN that stands for the code at this index in a column's list."""
    return float(np.uint64(_NAN_BITS + 1 + index).view(np.float64))


def code_indices(values: Floats) -> Codes:
    """Return the index of each cell's code, or -1 for an amount or a blank."""
    tags = values.view(np.uint64) - np.uint64(_NAN_BITS)
    return np.where(tags <= MOST_CODES, tags, 0).astype(np.int32) - 1
