"""What an export must know about cells to read them as `predict` does."""

from datetime import datetime, timedelta
from math import isnan, nextafter

from plainfit.export.outputs import free_names
from plainfit.models.conditions import Interval
from plainfit.table import blanks
from plainfit.table.categories import matched
from plainfit.table.dates import to_datetime, to_days
from plainfit.table.numerals import PLAIN, parse_number
from plainfit.table.raw import factorize
from plainfit.table.schema import ColumnSpec, Schema

_TICK = timedelta(microseconds=1)


def blank_texts(schema: Schema) -> list[str]:
    """The spellings of a blank in a category."""
    return sorted(blanks.ANYWHERE.union(schema.blank))


def blank_numbers(spec: ColumnSpec, schema: Schema) -> list[float]:
    """The numbers that were declared to mean a blank in a column, such as -999."""
    numbers = (parse_number(text, spec.decimal or ".") for text in schema.blank)
    return [number for number in numbers if spec.kind == "number" and not isnan(number)]


def numbered_levels(spec: ColumnSpec) -> dict[float, str]:
    """The level that each number stands for, where a category is held as numbers or booleans."""
    spelt = (float(level) for level in spec.levels if PLAIN["."].fullmatch(level))
    numbers = list(dict.fromkeys([0.0, 1.0, *spelt]))
    codes = matched(spec.name, factorize(numbers), spec.levels, ()).codes
    pairs = zip(numbers, codes, strict=True)
    return {number: spec.levels[code] for number, code in pairs if 0 <= code < len(spec.levels)}


def open_low(interval: Interval) -> float | None:
    """The number that an interval's values are strictly above."""
    if interval.low is not None and interval.includes_low:
        return nextafter(interval.low, float("-inf"))
    return interval.low


def last_moment(days: float) -> datetime:
    """The latest microsecond that is not past a cut: times compare with it as their days do."""
    moment = to_datetime(days)
    while moment > datetime.min and to_days(moment) > days:
        moment -= _TICK
    while moment < datetime.max and to_days(moment + _TICK) <= days:
        moment += _TICK
    return moment


def unseen_level(spec: ColumnSpec) -> str:
    """Text that is none of a category's levels."""
    return free_names(["never seen"], spec.levels)[0]
