"""Scorecards: a few ranges of a few columns, each with whole points."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from plainfit.errors import PlainfitError
from plainfit.learn.additive.bins import LevelBins
from plainfit.learn.additive.points import fitted_card
from plainfit.learn.additive.ranges import completed, read_ranges
from plainfit.learn.additive.search import TermProblem
from plainfit.learn.additive.sizing import find_terms, positive_of
from plainfit.learn.additive.terms import Piece, between, level_set, own_range
from plainfit.learn.learner import Learned
from plainfit.learn.outline import check_start, lines_of, outline_notes
from plainfit.models.scorecard import Characteristic, PointScale, Scorecard
from plainfit.models.steps import AdditiveSteps
from plainfit.options import Options
from plainfit.table.dataset import Dataset
from plainfit.table.roles import directions
from plainfit.work import Work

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
    for index in range(max(first, 1), end):
        by_values.setdefault(tuple(piece.lookup[index] for piece in pieces), []).append(index)
    if first:
        return list(by_values.values())
    weights = np.bincount(cells, likelihood.weights)
    bads = np.bincount(cells, likelihood.weights * likelihood.y)
    groups = sorted(by_values.values(), key=lambda group: -weights[group].sum())
    while len(groups) > 1 and weights[groups[-1]].sum() < problem.min_rows:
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
        others = sorted(index for group in groups if group is not heaviest for index in group)
        sets = ((others, True) if group is heaviest else (group, False) for group in groups)
        return Characteristic(tuple(level_set(binned, *each) for each in sets))
    cuts = [float(binned.cuts[group[-1] - binned.first]) for group in groups[:-1]]
    typical = -1 if 0 in own else int(np.searchsorted(cuts, binned.fill))
    ranges = [
        between(binned, low, high, index == typical, binned.codes * (index == typical))
        for index, (low, high) in enumerate(pairwise([None, *cuts, None]))
    ]
    apart = [own_range(binned, index) for index in sorted(own, key=lambda p: not p)]
    return Characteristic((*ranges, *apart), len(ranges), int(problem.signs[column]))
