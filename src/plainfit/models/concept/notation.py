"""Hypotheses in the textbook's form, such as <Sunny, ?, [20, 35]>, and as decision trees."""

import json
import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from math import inf, isnan, nextafter

import numpy as np
from msgspec import structs

from plainfit.arrays import Mask
from plainfit.errors import PlainfitError, listing
from plainfit.models.concept.language import NOTHING, Conjunction, closed, ends
from plainfit.models.conditions import Among, Interval
from plainfit.models.tree import Question, Tree
from plainfit.models.tree_building import Node, from_nodes
from plainfit.table.dataset import Dataset
from plainfit.table.date_text import parse_clock
from plainfit.table.dates import date_text, to_days
from plainfit.table.floats import exact
from plainfit.table.schema import ColumnSpec, Schema

ANY, NONE = "?", "∅"

_EMPTY = (NONE, "Ø", "ø", "φ", "ϕ", "Φ", "⌀", "{}")
_QUOTED = r'"(?:[^"\\]|\\.)*"'
_BARE = r'[^\s,"{}\[\]](?:[^,{}]*[^\s,{}])?'
_VALUE = rf"{_QUOTED}|{_BARE}"
_END = r"\s*[-+]?(?:inf|[\d.][-+\d.:eET ]*)\s*"
_INTERVAL = rf"[\[(]{_END},{_END}[\])]|\[[^\[\]]*\]"
_ENTRY = rf'\{{(?:{_QUOTED}|[^"{{}}])*\}}|{_INTERVAL}|{_VALUE}'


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
    below, above = open_ends(condition, column)
    low, high = (
        _number_text(end if beyond is None else beyond, column)
        for end, beyond in zip(ends(condition), (below, above), strict=True)
    )
    if below is None and above is None:
        return low if low == high else f"[{low}, {high}]"
    opening = "[" if condition.includes_low else "("
    closing = "]" if above is None and condition.high is not None else ")"
    return f"{opening}{low}, {high}{closing}"


def open_ends(interval: Interval, column: ColumnSpec) -> tuple[float | None, float | None]:
    """Return the value that each end stops just short of, or None where it does not."""
    below = None if interval.includes_low else interval.low
    if (high := interval.high) is None:
        return below, None
    # x < 9 is held as x <= 8.999999999999998, which is no date and a far longer number.
    text, above = _number_text(high, column), nextafter(high, inf)
    is_open = _number(text, column) != high or len(_number_text(above, column)) + 3 < len(text)
    return below, above if is_open else None


def entries_of(text: str) -> list[str]:
    """The text of each column's entry."""
    inside = re.fullmatch(r"\s*[<⟨](.*)[>⟩]\s*", text, re.DOTALL)
    if not inside:
        raise _unreadable(text, "it must stand between < and >")
    return list(_separated(inside[1], _ENTRY)) if inside[1].strip() else []


def implied_column(name: str, entry: str) -> ColumnSpec:
    """The column that an entry speaks of, where no table says."""
    if re.fullmatch(_INTERVAL, entry):
        if re.search(r"\d:\d\d", entry) and not re.search(r"\d{4}-", entry):
            return ColumnSpec(name, "date", clock="time")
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
    is_interval = re.fullmatch(_INTERVAL, entry)
    if column.kind == "category":
        if is_interval:
            raise _unreadable(entry, f"{column.name} is a category, which has no intervals")
        values = _separated(entry[1:-1], _VALUE) if entry.startswith("{") else [entry]
        return Among(column.name, tuple(dict.fromkeys(map(_level, values))))
    texts = entry[1:-1].split(",") if is_interval else [entry, entry]
    if len(texts) != 2:
        raise _unreadable(entry, "an interval has two ends")
    low, high = (_number(text.strip(), column) for text in texts)
    if is_interval and entry.endswith(")") and high != inf:
        high = nextafter(high, -inf)
    includes_low = not (is_interval and entry.startswith("("))
    if low > high or low == inf or high == -inf or (low == high and not includes_low):
        raise _unreadable(entry, "an interval runs from its low end to its high end")
    if (low, high) == (-inf, inf):
        return None
    return Interval(
        column.name,
        None if low == -inf else low,
        None if high == inf else high,
        includes_low=includes_low and low != -inf,
    )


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
        return date_text(number, column.clock)
    return exact(number)


def _number(text: str, column: ColumnSpec) -> float:
    if column.clock and not isnan(number := parse_clock(text)):
        return number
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


def equivalent_tree(hypothesis: Conjunction, data: Dataset, positive: int) -> Tree:
    """A chain of questions, with the data's counts. Only the leaf at its end says yes."""

    def node_of(rows: Mask) -> Node:
        by_class = np.bincount(data.y[rows].astype(np.intp), data.weights[rows], minlength=2)
        return Node(float(by_class.sum()), by_class.tolist())

    rows = np.ones(len(data), dtype=np.bool_)
    root = node = node_of(rows)
    way = []
    for test in _tests(hypothesis):
        meets = test.covers(data.features)
        passed, failed = node_of(rows & meets), node_of(rows & ~meets)
        way.append(_ask(node, test, data.schema))
        node.children = [failed, passed] if way[-1] else [passed, failed]
        node, rows = passed, rows & meets
    tree, end = from_nodes(root, data.schema), 0
    for branch in way:
        end = tree.children(end)[branch]
    says_yes = (np.arange(len(tree)) == end) & (not hypothesis.empty)
    return structs.replace(tree, value=np.eye(2)[np.where(says_yes, positive, 1 - positive)])


def _tests(hypothesis: Conjunction) -> Iterator[Among | Interval]:
    """The conditions, with each end of an interval by itself."""
    for condition in hypothesis.conditions:
        if isinstance(condition, Among):
            yield condition
            continue
        if condition.low is not None:
            yield closed(condition.column, ends(condition)[0], None)
        if condition.high is not None:
            yield closed(condition.column, None, condition.high)


def _ask(node: Node, test: Among | Interval, schema: Schema) -> int:
    """Put the test to the node, and return the branch of the rows that meet it."""
    node.column, node.question, meeting = test.column, Question.CUT, 0
    if isinstance(test, Among):
        node.question, inside = Question.LEVELS, set(test.levels)
        levels = enumerate(schema[test.column].levels)
        node.level_branches = {code: int(level not in inside) for code, level in levels}
    elif test.low is not None:
        node.cut, meeting = nextafter(test.low, -inf), 1  # a tree asks x > cut, never x >= cut
    elif test.high is not None:
        node.cut = test.high
    node.blank = 1 - meeting
    return meeting
