"""Scorecards: a few ranges of a few columns, each with whole points."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from math import inf, nextafter

import numpy as np
from msgspec import structs

from plainfit.arrays import Floats
from plainfit.errors import PlainfitError
from plainfit.learn.additive import fitting
from plainfit.learn.additive.fitting import find_terms, positive_of
from plainfit.learn.additive.points import fitted_card
from plainfit.learn.additive.search import TermProblem
from plainfit.learn.additive.terms import BINS, LevelBins, Piece
from plainfit.learn.learner import Learned
from plainfit.learn.outline import OutlineLine, check_start, lines_of, outline_notes, read_tree
from plainfit.models.conditions import Among, Blank, Condition, Interval, as_interval
from plainfit.models.scorecard import Characteristic, PointScale, Scorecard
from plainfit.models.steps import AdditiveSteps
from plainfit.options import Options
from plainfit.table.dataset import Dataset
from plainfit.table.roles import directions
from plainfit.table.schema import Schema
from plainfit.work import Work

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
    """Return the places of the codes that meet an interval, and None if a blank does."""
    return {cell for cell in (*codes, None) if interval.blank != (cell in interval.apart)}


def _with_cell(interval: Interval, cell: int | None, codes: range) -> Interval:
    cells = {cell, *_cells(interval, codes)}
    apart = tuple(code for code in codes if (code in cells) != (None in cells))
    return structs.replace(interval, blank=None in cells, apart=apart)


def _level_groups(
    written: Sequence[Condition], has_else: bool, data: Dataset
) -> tuple[list[Condition], int]:
    spec = data.schema[written[0].column]
    name, rank = spec.name, {level: place for place, level in enumerate(spec.levels)}
    groups = [_named(each, spec.levels) for each in written]
    open_place = next(
        (p for p, each in enumerate(written) if getattr(each, "negated", False)), None
    )
    taken = {level for each in groups for level in each.levels}
    lacks_blank = not any(each.blank for each in groups)
    rest = Among(
        name, tuple(level for level in rank if level not in taken), lacks_blank and has_else
    )
    if has_else or rest.levels:
        groups.append(rest)
    if open_place is None:
        weights = _weights([structs.replace(each, blank=False) for each in groups], data)
        open_place = len(groups) - 1 if has_else else int(np.argmax(weights))
    if lacks_blank and not has_else:
        if _weights([Blank(name)], data).any():
            groups.append(Among(name, (), blank=True))
        else:
            groups[open_place] = structs.replace(groups[open_place], blank=True)

    ranges: list[Condition] = [each if each.levels else Blank(name) for each in groups]
    others = tuple(v for p, each in enumerate(groups) if p != open_place for v in each.levels)
    ranges[open_place] = (
        Among(name, others, groups[open_place].blank, True) if others else Blank(name, True)
    )
    runs = [sorted(map(rank.__getitem__, each.levels)) for each in groups]
    if not (spec.ordered and all(run[-1] - run[0] < len(run) for run in runs if run)):
        return ranges, 0
    order = sorted(range(len(runs)), key=lambda place: runs[place] or [len(rank)])
    return [ranges[place] for place in order], sum(map(bool, runs))


def _named(condition: Condition, levels: Sequence[str]) -> Among:
    """Return a condition on a category as the list of the known levels that meet it."""
    assert not isinstance(condition, Interval)
    listed = set(condition.levels if isinstance(condition, Among) else ())
    meeting = tuple(level for level in levels if (level in listed) != condition.negated)
    return Among(condition.column, meeting, condition.blank)


def _weights(conditions: Sequence[Condition], data: Dataset) -> Floats:
    return np.array([data.weights @ each.covers(data.features) for each in conditions])


_Groups = list[list[int]]
"""The bins in each range of one column, apart from blanks and codes."""


def learn(data: Dataset, options: Options, work: Work) -> Learned:
    scale = PointScale(**{name: float(value) for name, value in options.get("points", {}).items()})
    if not scale.is_valid:
        raise PlainfitError(
            "In --points, odds must be above 0 and double at least 1, as in "
            "score=600,odds=50,double=20. None may be huge."
        )
    if data.n_classes != 2:
        raise PlainfitError(
            f'A scorecard needs two classes, but "{data.schema.target.name}" has only one class. '
            "Add rows of the other."
        )
    check_start(options)
    columns = read_ranges(lines_of(options["start"]), data.schema) if "start" in options else {}
    signs = directions(data.schema, options)
    given = [completed(lines, data, signs) for lines in columns.values()]
    size = sum(len(each.ranges) for each in given)
    if size > options.get("max_terms", size):
        raise PlainfitError(f"The outline has {size:,} ranges, more than --max-terms allows.")
    if options.get("grow", True):
        learned = _grown(given, data, scale, options, work)
    else:
        steps = AdditiveSteps((), 0) if options.get("steps") else None
        learned = Learned(fitted_card(given, data, positive_of(data), scale), steps=steps)
    if "start" not in options:
        return learned
    empty = [
        line.number
        for lines in columns.values()
        for line, condition in lines.items()
        if condition and not condition.covers(data.features)[data.rows].any()
    ]
    notes = outline_notes("range", size, learned.predictor.size - size, empty, options)
    return replace(learned, notes=(*notes, *learned.notes))


def _grown(
    given: Sequence[Characteristic], data: Dataset, scale: PointScale, options: Options, work: Work
) -> Learned:
    """Return the scorecard of the given columns, and of any others that held-out rows support."""
    found = find_terms(data, options, work, given)
    problem = found.problem
    by_column: dict[int, list[Piece]] = {}
    for piece, _ in found.path.sums[-1].terms[len(problem.given) :]:
        by_column.setdefault(piece.column, []).append(piece)
    groups = {column: _groups(problem, column, by_column[column]) for column in sorted(by_column)}
    while True:  # ranges with the same points are joined, and a column that gives none is left out
        work.check()
        grown = [_characteristic(problem, column, own) for column, own in groups.items()]
        model = fitted_card([*given, *grown], data, problem.positive, scale)
        card = zip(groups.items(), model.card[len(given) :], strict=True)
        joined = {
            column: _joined(own, points.tolist(), bool(each.ordered))
            for (column, own), (each, points, _) in card
            if points.any()
        }
        if joined == groups:
            return found.learned(model, options)
        groups = joined


def recount(model: Scorecard, data: Dataset, options: Options, work: Work) -> Learned:
    """Return the same ranges with their points from these rows."""
    ranges = [each for each, _, _ in model.card]
    return Learned(fitted_card(ranges, data, model.positive, model.scale))


def _groups(problem: TermProblem, column: int, pieces: Sequence[Piece]) -> _Groups:
    """Return the groups of bins that the pieces tell apart: from low to high, or worst first."""
    cells, likelihood = problem.bins.by_column[column], problem.likelihood
    first, end = problem.bins.layout[column, :2].tolist()
    by_values: dict[tuple[float, ...], list[int]] = {}
    for place in range(max(first, 1), end):
        by_values.setdefault(tuple(piece.lookup[place] for piece in pieces), []).append(place)
    if first:
        return list(by_values.values())
    weights = np.bincount(cells, likelihood.weights)
    bads = np.bincount(cells, likelihood.weights * likelihood.y)
    groups = sorted(by_values.values(), key=lambda group: -weights[group].sum())
    while len(groups) > 1 and weights[groups[-1]].sum() < problem.fewest:
        groups[0].extend(groups.pop())  # it was large enough only with the blanks
    return sorted(map(sorted, groups), key=lambda group: -bads[group].sum() / weights[group].sum())


def _joined(groups: _Groups, points: Sequence[float], is_ordered: bool) -> _Groups:
    """Return the groups with those of equal points as one. In an order, only neighbours join."""
    keys = np.cumsum(np.diff(points, prepend=0) != 0).tolist() if is_ordered else points
    joined: dict[float, list[int]] = {}
    for key, group in zip(keys, groups, strict=False):
        joined[key] = sorted([*joined.get(key, ()), *group])
    return list(joined.values())


def _characteristic(problem: TermProblem, column: int, groups: _Groups) -> Characteristic:
    """Return the groups as ranges, followed by those of any codes and blanks."""
    bins = problem.bins
    binned, own = bins.columns[column], bins.own_bins[column]
    if isinstance(binned, LevelBins):
        weights = np.bincount(bins.by_column[column], problem.likelihood.weights)
        heaviest = max(groups, key=lambda group: weights[group].sum())  # it takes unseen levels
        groups = groups + [own] * bool(own)
        others = sorted(place for group in groups if group is not heaviest for place in group)
        sets = ((others, True) if group is heaviest else (group, False) for group in groups)
        return Characteristic(tuple(fitting.level_set(binned, *each) for each in sets))
    cuts = [float(binned.cuts[group[-1] - binned.first]) for group in groups[:-1]]
    typical = -1 if 0 in own else int(np.searchsorted(cuts, binned.fill))
    ranges = [
        fitting.between(binned, low, high, place == typical, binned.codes * (place == typical))
        for place, (low, high) in enumerate(pairwise([None, *cuts, None]))
    ]
    apart = [fitting.own_range(binned, place) for place in sorted(own, key=lambda p: not p)]
    return Characteristic((*ranges, *apart), len(ranges), int(problem.signs[column]))
