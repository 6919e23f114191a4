"""A card's ranges: read from an outline, completed so that every cell has one, and joined."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from math import inf, nextafter

import numpy as np
from msgspec import structs

from plainfit.learn.additive.bins import BINS
from plainfit.learn.outline import OutlineLine, read_tree
from plainfit.models.conditions import Among, Blank, Condition, Interval, as_interval
from plainfit.models.scorecard import Characteristic
from plainfit.table.dataset import Dataset
from plainfit.table.schema import Schema

_MOST_RANGES = BINS - 2
"""Of one column."""


def read_ranges(
    lines: Sequence[OutlineLine], schema: Schema, has_gaps: bool = False
) -> dict[str, dict[OutlineLine, Condition | None]]:
    """Return each column's lines with their conditions. None stands for "else".

    With `has_gaps`, the lines need not cover every number.
    """
    columns: dict[str, dict[OutlineLine, Condition | None]] = {}
    own = None
    for line in (replace(each, indent=0) for each in lines):
        if own is not None and line.is_else:
            own[line] = None
            continue
        if line.is_else or len(conditions := line.conditions(schema)) > 1:
            raise line.error("a card's line is one range of one column, such as 20 < age <= 30")
        own = columns.setdefault(conditions[0].column, {})
        own[line] = conditions[0]
        if len(own) + len(schema[conditions[0].column].special) >= _MOST_RANGES:
            raise line.error(f"a column has at most {_MOST_RANGES} ranges")
    for name, own in columns.items():
        written = [as_interval(each) for each in own.values() if not isinstance(each, Among | None)]
        is_open = has_gaps and None not in own.values() and schema[name].kind != "category"
        is_open = is_open and any(_gaps(name, [each for each in written if each.has_amounts]))
        # Ranges overlap or leave gaps just as branches do.
        read_tree([*own, *[OutlineLine(len(lines) + 1, 0, "else")] * is_open], schema)
    return columns


def written_column(
    lines: Mapping[OutlineLine, Condition | None], data: Dataset, signs: Mapping[str, int]
) -> Characteristic:
    """Return the `completed` ranges of one column of an outline."""
    written = [condition for condition in lines.values() if condition]
    each = completed(name := written[0].column, written, None in lines.values(), data)
    if (sign := signs.get(name, 0)) and not each.ordered and data.schema[name].ordered:
        raise next(iter(lines)).error(
            f'"{name}" is monotone, so each of its ranges has to be a run of levels'
        )
    return each._replace(sign=sign)


def completed(
    name: str, given: Sequence[Condition], has_else: bool, data: Dataset
) -> Characteristic:
    """Return a column's ranges, added to until any cell at all has one.

    What no range names goes to "else". Without that, what has rows gets a range of its own, and
    the rest is the fallback.
    """
    complete = _level_groups if data.schema[name].kind == "category" else _intervals
    return complete(name, given, has_else, data)


def joined(each: Characteristic, into: Sequence[int], schema: Schema) -> Characteristic:
    """Return the column with each range made part of that at its index in `into`."""
    parts: dict[int, list[Condition]] = {}
    for index, condition in zip(into, each.ranges, strict=False):
        parts.setdefault(index, []).append(condition)
    ranges = (_union(own, schema) for own in parts.values())
    return each._replace(
        ranges=(*ranges, *each.ranges[each.size :]), ordered=len(set(into[: each.ordered]))
    )


def _union(parts: Sequence[Condition], schema: Schema) -> Condition:
    """Return ranges of one column as one. Those with amounts are neighbours, in order."""
    if len(parts) == 1:
        return parts[0]
    spec = schema[parts[0].column]
    if spec.kind == "category":
        named = [_named(each, spec.levels) for each in parts]
        levels, blank = [v for each in named for v in each.levels], any(p.blank for p in parts)
        if any(getattr(each, "negated", False) for each in parts):
            others = set(spec.levels).difference(levels)
            return Among(spec.name, tuple(v for v in spec.levels if v in others), blank, True)
        listed = (level for each in parts if isinstance(each, Among) for level in each.levels)
        return Among(spec.name, tuple(listed), blank)
    intervals, codes = list(map(as_interval, parts)), range(len(spec.special))
    spans = [each for each in intervals if each.has_amounts] or intervals
    cells = {cell for each in intervals for cell in _cells(each, codes)}
    return _plain(_with_cells(structs.replace(spans[0], high=spans[-1].high), cells, codes))


def _intervals(
    name: str, given: Sequence[Condition], has_else: bool, data: Dataset
) -> Characteristic:
    intervals, codes = list(map(as_interval, given)), range(len(data.schema[name].special))
    amounts = [each for each in intervals if each.has_amounts]
    gaps, rest = list(_gaps(name, amounts)), Interval(name, 0.0, 0.0)
    if not (amounts or has_else or _has_rows(gaps[0], data)):  # the column holds only codes
        rest = gaps.pop()
    ordered = sorted(amounts + gaps, key=_start)
    ranges = ordered + [each for each in intervals if not each.has_amounts]
    unsaid = [c for c in (*codes, None) if not any(c in _cells(each, codes) for each in ranges)]
    if has_else and gaps:
        ranges[ranges.index(gaps[0])], unsaid = _with_cells(gaps[0], unsaid, codes), []
    elif not has_else:
        alone = {cell: _with_cells(Interval(name, 0.0, 0.0), [cell], codes) for cell in unsaid}
        unsaid = [cell for cell in unsaid if not _has_rows(alone[cell], data)]
        ranges += [own for cell, own in alone.items() if cell not in unsaid]
    if has_rest := bool(unsaid) or rest.has_amounts:
        ranges.append(_with_cells(rest, unsaid, codes))
    return Characteristic(
        tuple(map(_plain, ranges)), len(ordered), has_fallback=has_rest and not has_else
    )


def _plain(interval: Interval) -> Condition:
    return (
        Blank(name) if interval == Interval(name := interval.column, 0.0, 0.0, True) else interval
    )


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


def _with_cells(interval: Interval, cells: Collection[int | None], codes: range) -> Interval:
    """Return the interval with these codes, and a blank if None is among them, and no others."""
    apart = tuple(code for code in codes if (code in cells) != (None in cells))
    return structs.replace(interval, blank=None in cells, apart=apart)


def _level_groups(
    name: str, given: Sequence[Condition], has_else: bool, data: Dataset
) -> Characteristic:
    spec, column = data.schema[name], data.features.category(name)
    rank, groups = (
        {v: i for i, v in enumerate(spec.levels)},
        [_named(c, spec.levels) for c in given],
    )
    # The range that takes levels which training lacked, unless that is the fallback.
    taker = next((i for i, each in enumerate(given) if getattr(each, "negated", False)), None)
    taken = {level for each in groups for level in each.levels}
    lacks_blank = not any(each.blank for each in groups)
    if has_else:
        groups.append(
            Among(name, tuple(level for level in rank if level not in taken), lacks_blank)
        )
        taker, lacks_blank = len(groups) - 1 if taker is None else taker, False
    else:
        seen = (column.levels[code] for code in np.unique(column.codes[data.rows]) if code >= 0)
        if rest := tuple(level for level in seen if level not in taken):
            groups.append(Among(name, rest))
        if lacks_blank and _has_rows(Blank(name), data):
            groups, lacks_blank = [*groups, Among(name, (), blank=True)], False

    def outside(listed: Sequence[Among], blank: bool) -> Condition:
        levels = tuple(level for each in listed for level in each.levels)
        return Among(name, levels, blank, True) if levels or blank else Blank(name, True)

    ranges: list[Condition] = [each if each.levels else Blank(name) for each in groups]
    fallback: list[Condition] = [Blank(name)] * lacks_blank
    if taker is None:
        fallback = [outside(groups, lacks_blank)]
    else:
        ranges[taker] = outside(groups[:taker] + groups[taker + 1 :], groups[taker].blank)
    runs, ordered = [sorted(map(rank.__getitem__, each.levels)) for each in groups], 0
    if spec.ordered and all(run[-1] - run[0] < len(run) for run in runs if run):
        order = sorted(range(len(runs)), key=lambda index: runs[index] or [len(rank)])
        ranges, ordered = [ranges[index] for index in order], sum(map(bool, runs))
    return Characteristic((*ranges, *fallback), ordered, has_fallback=bool(fallback))


def _named(condition: Condition, levels: Sequence[str]) -> Among:
    """Return a condition on a category as the list of the known levels that meet it."""
    assert not isinstance(condition, Interval)
    listed = set(condition.levels if isinstance(condition, Among) else ())
    meeting = tuple(level for level in levels if (level in listed) != condition.negated)
    return Among(condition.column, meeting, condition.blank)


def _has_rows(condition: Condition, data: Dataset) -> bool:
    return bool(condition.covers(data.features)[data.rows].any())
