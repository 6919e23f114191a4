"""Numbers and conditions as they are written in every view."""

from collections.abc import Iterator, Sequence
from math import floor, inf, log10, nextafter

from plainfit.models.conditions import Among, Blank, Condition, Interval
from plainfit.table.dates import date_text
from plainfit.table.schema import Schema


def exact(value: float) -> str:
    """The shortest text that reads back as the same float: for cuts and cells."""
    return repr(float(value) + 0.0).removesuffix(".0")


def rounded(value: float, digits: int = 4) -> str:
    """A figure to be read, not computed with. Whole digits are never dropped."""
    if value == 0 or not 1e-4 <= abs(value) < 1e15:
        return f"{value + 0.0:.{digits}g}"
    text = f"{value:,.{max(0, digits - 1 - floor(log10(abs(value))))}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def count(weight: float) -> str:
    """A number of rows, which weights or C4.5's shared blanks can make fractional."""
    return rounded(weight, 3)


def percent(share: float, places: int = 0) -> str:
    return f"{share:.{places}%}"


def counted(number: float, one: str, many: str = "") -> str:
    """Such as "1 leaf" and "1,200 rows"."""
    return f"{count(number)} {one if number == 1 else many or one + 's'}"


def either(words: Sequence[str], most: int | None = None) -> str:
    """Such as "a, b or c"; past `most` words, "a, b or 7 others"."""
    if most is not None and len(words) > most + 1:
        words = [*words[:most], f"{len(words) - most:,} others"]
    return " or ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def cell_text(value: float, column: str, schema: Schema) -> str:
    """A number or date of a column, exactly."""
    return date_text(value) if schema[column].kind == "date" else exact(value)


def condition_text(
    condition: Condition, schema: Schema, *, blanks: bool = False, most: int | None = None
) -> str:
    """Such as "tenure <= 15, or blank".

    Blanks are mentioned for a column that had some in training, or if `blanks` asks.
    """
    name = condition.column
    if isinstance(condition, Interval) and None not in (condition.low, condition.high):
        text = _between(condition, name, schema)
        return text + _or_blank(condition, schema, blanks)
    verb = "is " if isinstance(condition, Among | Blank) or _is_open(condition) else ""
    return f"{name} {verb}{answer_text(condition, schema, blanks=blanks, most=most)}"


def answer_text(
    condition: Condition, schema: Schema, *, blanks: bool = False, most: int | None = None
) -> str:
    """A condition without its column's name, as on the edge of a picture: "<= 15, or blank"."""
    if isinstance(condition, Blank):
        return "not blank" if condition.negated else "blank"
    if isinstance(condition, Among):
        text = "not " * condition.negated + (either(condition.levels, most) or "nothing")
    elif _is_open(condition):
        text = "any value"
    else:
        text = " and ".join(
            f"{sign} {cell_text(bound, condition.column, schema)}"
            for sign, bound in _bounds(condition)
        )
    return text + _or_blank(condition, schema, blanks)


def conjunction_text(
    conditions: Sequence[Condition], schema: Schema, *, most: int | None = None
) -> str:
    """Conditions joined by "and", with brackets round any that holds an "or"."""
    texts = [condition_text(condition, schema, most=most) for condition in conditions]
    if len(texts) > 1:
        texts = [f"({text})" if " or " in text else text for text in texts]
    return " and ".join(texts) or "all rows"


def _is_open(interval: Interval) -> bool:
    return interval.low is None and interval.high is None


def _between(interval: Interval, name: str, schema: Schema) -> str:
    (above, low), (below, high) = (
        (sign, cell_text(bound, name, schema)) for sign, bound in _bounds(interval)
    )
    if low == high and (above, below) == (">=", "<="):
        return f"{name} = {low}"
    return f"{low} {above.replace('>', '<')} {name} {below} {high}"


def _bounds(interval: Interval) -> Iterator[tuple[str, float]]:
    """Each end with its sign. A tree holds x >= 2 as x > 1.9999999999999998, which is the same."""
    for sign, bound in (
        (">=" if interval.includes_low else ">", interval.low),
        ("<=", interval.high),
    ):
        if bound is not None:
            above = nextafter(bound, inf)
            is_just_below = sign != ">=" and len(exact(above)) + 3 < len(exact(bound))
            yield ({">": ">=", "<=": "<"}[sign], above) if is_just_below else (sign, bound)


def _or_blank(condition: Condition, schema: Schema, blanks: bool) -> str:
    return ", or blank" if condition.blank and (blanks or schema[condition.column].missing) else ""
