"""Hypotheses in the textbook's form: <Sunny, ?, {Strong, Light}, [20, 35]>."""

import json
import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from math import inf, isnan

from plainfit.errors import PlainfitError, listing
from plainfit.models.concept.conjunction import NOTHING, Conjunction, closed, ends
from plainfit.models.conditions import Among, Interval
from plainfit.table.dates import date_text, to_days
from plainfit.table.schema import ColumnSpec

ANY, NONE = "?", "∅"

_EMPTY = (NONE, "Ø", "{}")
_QUOTED = r'"(?:[^"\\]|\\.)*"'
_BARE = r'[^\s,"{}\[\]](?:[^,{}]*[^\s,{}])?'
_VALUE = rf"{_QUOTED}|{_BARE}"
_ENTRY = rf'\{{(?:{_QUOTED}|[^"{{}}])*\}}|\[[^\[\]]*\]|{_VALUE}'


def written(hypothesis: Conjunction, columns: Sequence[ColumnSpec]) -> str:
    if hypothesis.empty:
        return f"<{', '.join([NONE] * (len(columns) or 1))}>"
    conditions = hypothesis.by_column
    return f"<{', '.join(entry_text(conditions.get(c.name), c) for c in columns)}>"


def entry_text(condition: Among | Interval | None, column: ColumnSpec) -> str:
    if condition is None:
        return ANY
    if isinstance(condition, Among):
        levels = ", ".join(map(_level_text, condition.levels))
        return levels if len(condition.levels) == 1 else f"{{{levels}}}"
    low, high = (_number_text(end, column) for end in ends(condition))
    return low if low == high else f"[{low}, {high}]"


def entries_of(text: str) -> list[str]:
    """The text of each column's entry."""
    inside = re.fullmatch(r"\s*[<⟨](.*)[>⟩]\s*", text, re.DOTALL)
    if not inside:
        raise _unreadable(text, "it must stand between < and >")
    return list(_separated(inside[1], _ENTRY)) if inside[1].strip() else []


def implied_column(name: str, entry: str) -> ColumnSpec:
    """The column that an entry speaks of, where no table says."""
    if entry.startswith("["):
        return ColumnSpec(name, "date" if re.search(r"\d{4}-\d\d-\d\d", entry) else "number")
    condition = _condition(entry, ColumnSpec(name, "category")) if entry not in _EMPTY else None
    return ColumnSpec(
        name, "category", levels=condition.levels if isinstance(condition, Among) else ()
    )


def parsed(entries: Sequence[str], columns: Sequence[ColumnSpec]) -> Conjunction:
    if len(entries) != len(columns):
        raise PlainfitError(
            f"The hypothesis has {len(entries)} entries for {len(columns)} columns. "
            f"Give one for each of: {listing(column.name for column in columns)}."
        )
    if any(entry in _EMPTY for entry in entries):
        return NOTHING
    conditions = (_condition(entry, column) for entry, column in zip(entries, columns, strict=True))
    return Conjunction(tuple(filter(None, conditions)))


def _condition(entry: str, column: ColumnSpec) -> Among | Interval | None:
    if entry == ANY:
        return None
    if column.kind == "category":
        if entry.startswith("["):
            raise _unreadable(entry, f"{column.name} is a category, which has no intervals")
        values = _separated(entry[1:-1], _VALUE) if entry.startswith("{") else [entry]
        return Among(column.name, tuple(dict.fromkeys(map(_level, values))))
    texts = entry[1:-1].split(",") if entry.startswith("[") else [entry, entry]
    if len(texts) != 2:
        raise _unreadable(entry, "an interval has two ends")
    low, high = (_number(text.strip(), column) for text in texts)
    if low > high or low == inf or high == -inf:
        raise _unreadable(entry, "an interval runs from its low end to its high end")
    if (low, high) == (-inf, inf):
        return None
    return closed(column.name, None if low == -inf else low, None if high == inf else high)


def _separated(text: str, item: str) -> Iterator[str]:
    pattern, start = re.compile(rf"\s*({item})\s*(,|\Z)", re.DOTALL), 0
    while match := pattern.match(text, start):
        yield match[1]
        if not match[2]:
            return
        start = match.end()
    raise _unreadable(text, "commas must separate its entries, and a value with one needs quotes")


def _level_text(level: str) -> str:
    plain = re.fullmatch(_BARE, level) and level.isprintable() and '"' not in level
    return level if plain and level not in (ANY, *_EMPTY) else json.dumps(level, ensure_ascii=False)


def _level(text: str) -> str:
    try:
        return str(json.loads(text)) if text.startswith('"') else text
    except ValueError:
        raise _unreadable(text, "a backslash in quotes must be doubled") from None


def _number_text(number: float, column: ColumnSpec) -> str:
    if column.kind == "date" and abs(number) != inf:
        return date_text(number)
    return repr(number + 0.0).removesuffix(".0")


def _number(text: str, column: ColumnSpec) -> float:
    try:
        if column.kind == "date" and text not in ("inf", "-inf"):
            return to_days(datetime.fromisoformat(text))
        if not isnan(number := float(text)):
            return number
    except ValueError:
        pass
    raise _unreadable(text, f"{column.name} takes a {column.kind} or an interval [low, high]")


def _unreadable(text: str, why: str) -> PlainfitError:
    return PlainfitError(
        f'Cannot read "{text}" in a hypothesis: {why}. '
        "Write it like <Sunny, ?, {Strong, Light}, [20, 35]>."
    )
