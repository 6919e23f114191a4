"""Numbers that are not amounts: identifiers such as 00501, and special codes such as -999.

A code is held as a NaN whose spare bits say which code it is, as Stata tags its missing values.
So no code is ever compared as an amount, and whatever does not ask takes it for a blank.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from plainfit.arrays import Codes, Floats, Rows
from plainfit.table.categories import is_padded
from plainfit.table.columns import Column, NumberColumn
from plainfit.table.raw import EXACT, text_of

_MANY = 12
_SAMPLE = 4_000
_MOST_SENTINELS = 3
_NINES = re.compile(r"9+[6-9]?(\.9+)?|8{3,}|7{3,}")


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


def sentinels(values: Floats) -> list[str]:
    """Return the few values at one end that recur, far from all the others. Zero never is one."""
    sample = values[:: len(values) // _SAMPLE + 1]
    distinct, counts = np.unique(sample[np.isfinite(sample)], return_counts=True)
    if len(distinct) < _MANY:
        return []
    with np.errstate(over="ignore"):
        for many in range(1, _MOST_SENTINELS + 1):
            low, high = slice(many), slice(-many, None)
            if counts[low].sum() > many and _are_below(distinct, counts, many):
                return [*map(text_of, distinct[low])]
            if counts[high].sum() > many and _are_above(distinct, counts, many):
                return [*map(text_of, distinct[high])]
    return []


def _are_below(distinct: Floats, counts: Rows, many: int) -> bool:
    codes, rest = distinct[:many], distinct[many:]
    if codes[-1] >= 0 or not all(c % 1 == 0 or _NINES.fullmatch(text_of(-c)) for c in codes):
        return False
    gap = rest[0] - codes[-1]
    if rest[0] < 0:
        return bool(gap > 2 * (rest[-1] - rest[0]))
    # The only negative values: well apart, or a spike among very many values, as -1 for "never".
    is_spike = len(rest) >= 50 and counts[:many].sum() > 3 * counts[many:].max()
    return bool(gap > max(rest[5] - rest[0], 2) or is_spike)


def _are_above(distinct: Floats, counts: Rows, many: int) -> bool:
    codes, rest = distinct[-many:], distinct[:-many]
    spans = (codes[0] - rest[-1]) / (rest[-1] - rest[0])
    if all(_NINES.fullmatch(text_of(code)) for code in codes):
        return bool(spans > 2)
    return bool(many == 1 and spans > 10 and counts[-1] >= max(0.02 * counts.sum(), 3))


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


def code_places(values: Floats) -> Codes:
    """Return the index of each cell's code, or -1 for an amount or a blank."""
    tags = values.view(np.uint64) - np.uint64(_NAN_BITS)
    return np.where(tags <= MOST_CODES, tags, 0).astype(np.int32) - 1
