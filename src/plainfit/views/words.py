"""Numbers, shares and conditions as they are written in every view."""

import re
from collections.abc import Sequence
from math import exp, floor, isfinite, log10

from plainfit.errors import either
from plainfit.models.conditions import (
    Among,
    Blank,
    Condition,
    Interval,
    as_interval,
    codes_meeting,
    level_run,
    signed_ends,
)
from plainfit.models.fitted import Fitted
from plainfit.table.dates import date_text
from plainfit.table.floats import exact, rounded
from plainfit.table.names import counted
from plainfit.table.schema import ColumnSpec, Schema, Target

_ONE_WORD = re.compile(r'[^\s,"()]+')
_KEYWORDS = frozenset({"blank", "not", "or", "and", "to", "nothing", "any", "anything"})
_FLAG_SIDES: dict[tuple[tuple[str, float], ...], str] = {
    (("<=", 0),): "0 (or less)",
    ((">", 0),): "1 (or above 0)",
}
"""Training had only 0 and 1. The brackets keep the words true of any other value."""


def ratio_text(logarithm: float) -> str:
    """Return exp of a number, with enough digits to tell it from 1."""
    if logarithm >= 700:
        return ">1e+300"
    digits = next((n for n in range(3, 9) if abs(logarithm) >= 10.0 ** (2 - n)), 3)
    return significant(exp(logarithm), digits)


def times_text(effect: float) -> str:
    """Return what adding so much to a logarithm multiplies by, such as "×2.72"."""
    return f"×{ratio_text(effect)}"


def count(weight: float) -> str:
    """A number of rows, which weights or C4.5's shared blanks can make fractional."""
    return rounded(weight, 3)


def percent(share: float, places: int = 0) -> str:
    # Without its last bits, one share reads the same however it was worked out.
    return f"{round(float(share), 12):.{places}%}"


def level_texts(levels: Sequence[str]) -> list[str]:
    """Return levels as a condition writes them: all in quotes, unless each is one plain word."""
    if all(_ONE_WORD.fullmatch(level) and level not in _KEYWORDS for level in levels):
        return list(levels)
    return [f"“{level}”" if '"' in level else f'"{level}"' for level in levels]


def cell_text(value: float, column: str, schema: Schema) -> str:
    """A number or date of a column, exactly."""
    spec = schema[column]
    return date_text(value, spec.clock) if spec.kind == "date" else exact(value)


def value_text(value: float, column: str, schema: Schema) -> str:
    """Return a row's own value. A derived one has six digits, unless those might be a cut."""
    short = float(f"{value:.6g}")
    is_long = schema[column].operands and short != float(f"{value:.4g}") and abs(value) < 1e6
    return cell_text(short if is_long else value, column, schema)


def range_text(column: ColumnSpec, schema: Schema) -> str:
    """Return the range that a number or date had in training, with times to the second."""
    ends = (value_text(end or 0, column.name, schema) for end in (column.low, column.high))
    return " to ".join(end if column.kind == "number" else end.partition(".")[0] for end in ends)


def codes_text(column: ColumnSpec) -> str:
    """Return what follows a column's range if it has special codes: ", or the code -999"."""
    return f", or the code {either([exact(code) for code in column.special])}" * bool(
        column.special
    )


def condition_text(
    condition: Condition,
    schema: Schema,
    *,
    blanks: bool = False,
    most: int | None = None,
) -> str:
    """Return a condition in words, such as "tenure <= 15, or blank".

    Blanks are mentioned for a column that had some in training, or if `blanks` asks.
    """
    name, or_blank = condition.column, _or_blank(condition, schema, blanks)
    if listed := _codes_listed(condition, schema, blanks):
        return f"{name} is {listed}"
    if isinstance(condition, Interval) and None not in (condition.low, condition.high):
        return _between(condition, name, schema) + or_blank
    verb, values = _predicate(condition, schema, most)
    return f"{name} {verb}{values}{or_blank}"


def answer_text(condition: Condition, schema: Schema, *, most: int | None = None) -> str:
    """Return a condition without its column, as on the edge of a picture: "<= 15, or blank"."""
    if listed := _codes_listed(condition, schema, False):
        return listed
    or_blank = _or_blank(condition, schema, False)
    if isinstance(condition, Among) and len(condition.levels) == 1:
        (level,) = condition.levels
        if not (condition.negated or or_blank or level in _KEYWORDS):
            return level  # it stands alone, so its ends are plain
    return _predicate(condition, schema, most)[1] + or_blank


def conjunction_text(
    conditions: Sequence[Condition], schema: Schema, *, most: int | None = None
) -> str:
    """Conditions joined by "and", with brackets round any that holds an "or"."""
    texts = [condition_text(condition, schema, most=most) for condition in conditions]
    if len(texts) > 1:
        texts = [f"({text})" if " or " in text else text for text in texts]
    return " and ".join(texts) or "all rows"


def _predicate(condition: Condition, schema: Schema, most: int | None) -> tuple[str, str]:
    """Return the verb that follows the column's name, if one is needed, and the values."""
    if isinstance(condition, Blank):
        return "is ", "not blank" if condition.negated else "blank"
    if isinstance(condition, Among):
        texts = level_texts((run := level_run(condition, schema)) or condition.levels)
        levels = " to ".join(texts) if run else either(texts, most)
        return "is ", "not " * condition.negated + (levels or "nothing")
    if schema[condition.column].flag and (side := _FLAG_SIDES.get((*signed_ends(condition),))):
        return "is ", side
    ends = [
        f"{sign} {cell_text(end, condition.column, schema)}" for sign, end in signed_ends(condition)
    ]
    return ("", " and ".join(ends)) if ends else ("is ", "any value")


def _between(interval: Interval, name: str, schema: Schema) -> str:
    (above, low), (below, high) = (
        (sign, cell_text(bound, name, schema)) for sign, bound in signed_ends(interval)
    )
    if low == high and (above, below) == (">=", "<="):
        return f"{name} = {low}"
    return f"{low} {above.replace('>', '<')} {name} {below} {high}"


def _or_blank(condition: Condition, schema: Schema, blanks: bool) -> str:
    """Return what meets a range or some levels besides: special codes, and a blank."""
    is_said = not isinstance(condition, Blank) and (blanks or schema[condition.column].missing)
    others = [
        *map(exact, codes_meeting(condition, schema)),
        *["blank"] * bool(condition.blank and is_said),
    ]
    return "".join(f", or {other}" for other in others)


def _codes_listed(condition: Condition, schema: Schema, blanks: bool) -> str:
    """Return "-999" or "not -999", for a condition that only tells special codes from amounts."""
    spec = schema[condition.column]
    if not spec.special:
        return ""
    own, codes = as_interval(condition), codes_meeting(condition, schema)
    if own.has_amounts and (own.low, own.high) != (None, None):
        return ""
    listed = [exact(code) for code in spec.special if (code in codes) != own.has_amounts]
    if own.blank != own.has_amounts and (blanks or spec.missing or not listed):
        listed.append("blank")
    if not listed:
        return "any value" if own.has_amounts else "nothing"
    return "not " * own.has_amounts + either(listed)


def share_text(share: float, places: int = 0) -> str:
    """A percentage that says 0% and 100% only of none and all."""
    text, least = percent(share, places), 10.0 ** -(places + 2)
    if 1e-12 < share < least and text == percent(0, places):
        return f"<{percent(least, places)}"
    if 1e-12 < 1 - share < least and text == percent(1, places):
        return f">{percent(1 - least, places)}"
    return text


def share_range(low: float, high: float, places: int = 0) -> str:
    if percent(low, places) == percent(high, places):
        places += 1
    return f"{percent(low, places).removesuffix('%')}-{percent(high, places)}"


def figure(value: float, spread: float) -> str:
    """A value of a quantity, to the decimal place that gives its spread three digits."""
    if not (spread > 0 and isfinite(spread) and isfinite(float(value) / float(spread))):
        return rounded(value, 6)
    places = max(0, 2 - floor(log10(spread)))
    if places > 6 or abs(value) >= 1e15:
        return f"{value:.{min(3 + max(0, floor(log10(abs(value) / spread or 1))), 17)}g}"
    return f"{value:z,.{places}f}"


def signed_figure(change: float, spread: float) -> str:
    text = figure(change, spread)
    return text if text.startswith("-") else f"+{text}"


def significant(value: float | None, digits: int) -> str:
    """Return a value to so many significant digits, or nothing for None."""
    if value is None:
        return ""
    return rounded(value, digits) if abs(value) < 1e8 else f"{value:.{digits}g}"


def rate_name(target: Target) -> str:
    """Return what a model of a number predicts, such as "claims per unit of years"."""
    return target.name + f" per unit of {target.exposure}" * bool(target.exposure)


def row_noun(fitted: Fitted) -> str:
    """Return what the model's counts are of: with weights, they are sums of those."""
    return "row" if fitted.row_weight == 1 else "weighted row"


def rows_text(weight: float, fitted: Fitted) -> str:
    """Return some training rows by their number, their weight or their exposure."""
    if fitted.schema.target.exposure:
        return f"an exposure of {count(weight)}"
    return counted(weight, row_noun(fitted))


def similar_rows(weight: float, fitted: Fitted) -> str:
    if fitted.schema.target.exposure:
        return f"similar rows, with {rows_text(weight, fitted)},"
    return counted(weight, f"similar {row_noun(fitted)}")


def mean_heading(target: Target) -> str:
    return f"{target.name} rate" if target.exposure else f"mean {target.name}"


def target_spread(fitted: Fitted) -> float:
    """Return the size that sets a figure's decimals. Rare events vary far beyond their rate."""
    mean, deviation = fitted.target_stats
    return min(mean, deviation) if fitted.schema.target.power else deviation


def rows_heading(fitted: Fitted) -> str:
    if fitted.schema.target.exposure:
        return "exposure"
    return "rows" if fitted.row_weight == 1 else "weight"
