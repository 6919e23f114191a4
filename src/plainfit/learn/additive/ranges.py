"""The ranges that an outline gives a card's columns, completed so that every cell has one."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from math import inf, nextafter

import numpy as np
from msgspec import structs

from plainfit.arrays import Floats
from plainfit.learn.additive.bins import BINS
from plainfit.learn.outline import OutlineLine, read_tree
from plainfit.models.conditions import Among, Blank, Condition, Interval, as_interval
from plainfit.models.scorecard import Characteristic
from plainfit.table.dataset import Dataset
from plainfit.table.schema import Schema

_MOST_RANGES = BINS - 2
"""Of one column."""


def read_ranges(
    lines: Sequence[OutlineLine], schema: Schema
) -> dict[str, dict[OutlineLine, Condition | None]]:
    """Return each column's lines with their conditions. None stands for "else"."""
    columns: dict[str, dict[OutlineLine, Condition | None]] = {}
    own = None
    for line in (replace(each, indent=0) for each in lines):
        if own is not None and line.is_else:
            own[line] = None
            continue
        if line.is_else or len(conditions := line.conditions(schema)) > 1:
            raise line.error(
                "a scorecard's line is one range of one column, such as 20 < age <= 30"
            )
        own = columns.setdefault(conditions[0].column, {})
        own[line] = conditions[0]
        if len(own) + len(schema[conditions[0].column].special) >= _MOST_RANGES:
            raise line.error(f"a column has at most {_MOST_RANGES} ranges")
    for own in columns.values():
        read_tree(list(own), schema)  # ranges overlap or leave gaps just as branches do
    return columns


def completed(
    lines: Mapping[OutlineLine, Condition | None], data: Dataset, signs: Mapping[str, int]
) -> Characteristic:
    """Return a column's written ranges, widened and added to until any cell has one.

    What no line names goes to "else". Without that, what has rows gets a range of its own, and
    the rest goes with the range of most rows.
    """
    written = [condition for condition in lines.values() if condition]
    spec, has_else = data.schema[written[0].column], None in lines.values()
    complete = _level_groups if spec.kind == "category" else _intervals
    ranges, ordered = complete(written, has_else, data)
    if (sign := signs.get(spec.name, 0)) and not ordered:
        raise next(iter(lines)).error(
            f'"{spec.name}" is monotone, so each of its ranges has to be a run of levels'
        )
    return Characteristic(tuple(ranges), ordered, sign)


def _intervals(
    written: Sequence[Condition], has_else: bool, data: Dataset
) -> tuple[list[Condition], int]:
    name, intervals = written[0].column, list(map(as_interval, written))
    amounts = [each for each in intervals if each.has_amounts]
    gaps = list(_gaps(name, amounts))
    ordered = sorted(amounts + gaps, key=_start)
    ranges = ordered + [each for each in intervals if not each.has_amounts]
    if has_else and not gaps:
        gaps = [Interval(name, 0.0, 0.0)]
        ranges += gaps
    taker = ranges.index(gaps[0]) if has_else else int(np.argmax(_weights(ordered, data)))
    codes = range(len(data.schema[name].special))
    for cell in (*codes, None):  # None is a blank
        if any(cell in _cells(each, codes) for each in ranges):
            continue
        alone = _with_cell(Interval(name, 0.0, 0.0), cell, codes)
        if not has_else and _weights([alone], data).any():
            ranges.append(alone)
        else:
            ranges[taker] = _with_cell(ranges[taker], cell, codes)
    only_blanks = Interval(name, 0.0, 0.0, blank=True)
    return [Blank(name) if each == only_blanks else each for each in ranges], len(ordered)


def _start(interval: Interval) -> float:
    """Return the number just below an interval."""
    if interval.low is None:
        return -inf
    return nextafter(interval.low, -inf) if interval.includes_low else interval.low


def _gaps(name: str, amounts: Sequence[Interval]) -> Iterator[Interval]:
    spans = sorted((_start(each), inf if each.high is None else each.high) for each in amounts)
    for (_, low), (high, _) in pairwise([(-inf, -inf), *spans, (inf, inf)]):
        if low < high:
            yield Interval(name, None if low == -inf else low, None if high == inf else high)


def _cells(interval: Interval, codes: range) -> set[int | None]:
    """Return the indices of the codes that meet an interval, and None if a blank does."""
    return {cell for cell in (*codes, None) if interval.blank != (cell in interval.apart)}


def _with_cell(interval: Interval, cell: int | None, codes: range) -> Interval:
    cells = {cell, *_cells(interval, codes)}
    apart = tuple(code for code in codes if (code in cells) != (None in cells))
    return structs.replace(interval, blank=None in cells, apart=apart)


def _level_groups(
    written: Sequence[Condition], has_else: bool, data: Dataset
) -> tuple[list[Condition], int]:
    spec = data.schema[written[0].column]
    name, rank = spec.name, {level: index for index, level in enumerate(spec.levels)}
    groups = [_named(each, spec.levels) for each in written]
    open_index = next(
        (p for p, each in enumerate(written) if getattr(each, "negated", False)), None
    )
    taken = {level for each in groups for level in each.levels}
    lacks_blank = not any(each.blank for each in groups)
    rest = Among(
        name, tuple(level for level in rank if level not in taken), lacks_blank and has_else
    )
    if has_else or rest.levels:
        groups.append(rest)
    if open_index is None:
        weights = _weights([structs.replace(each, blank=False) for each in groups], data)
        open_index = len(groups) - 1 if has_else else int(np.argmax(weights))
    if lacks_blank and not has_else:
        if _weights([Blank(name)], data).any():
            groups.append(Among(name, (), blank=True))
        else:
            groups[open_index] = structs.replace(groups[open_index], blank=True)

    ranges: list[Condition] = [each if each.levels else Blank(name) for each in groups]
    others = tuple(v for p, each in enumerate(groups) if p != open_index for v in each.levels)
    ranges[open_index] = (
        Among(name, others, groups[open_index].blank, True) if others else Blank(name, True)
    )
    runs = [sorted(map(rank.__getitem__, each.levels)) for each in groups]
    if not (spec.ordered and all(run[-1] - run[0] < len(run) for run in runs if run)):
        return ranges, 0
    order = sorted(range(len(runs)), key=lambda index: runs[index] or [len(rank)])
    return [ranges[index] for index in order], sum(map(bool, runs))


def _named(condition: Condition, levels: Sequence[str]) -> Among:
    """Return a condition on a category as the list of the known levels that meet it."""
    assert not isinstance(condition, Interval)
    listed = set(condition.levels if isinstance(condition, Among) else ())
    meeting = tuple(level for level in levels if (level in listed) != condition.negated)
    return Among(condition.column, meeting, condition.blank)


def _weights(conditions: Sequence[Condition], data: Dataset) -> Floats:
    return np.array([data.weights @ each.covers(data.features) for each in conditions])
