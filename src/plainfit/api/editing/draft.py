"""An outline as counted on the training rows, and what can be read off the rows at its nodes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from plainfit.api.editing.nodes import OutlineNode, Path
from plainfit.arrays import Floats, Rows, totals
from plainfit.learn.outline import lines_of, read_tree
from plainfit.learn.tree.candidates import branch_of_rows
from plainfit.learn.tree.cuts import short_cuts
from plainfit.models.fitted import Fitted
from plainfit.models.score import Score, positive_class, unwanted_class
from plainfit.models.tree import Tree
from plainfit.table.codes import code_indices
from plainfit.table.columns import as_numbers
from plainfit.table.dataset import Dataset
from plainfit.training.sealing import ThreeWaySplit

_BINS = 28
_CROWDED = 0.3
"""The share of rows in one bin past which bins are made by quantile, and not of equal width."""


class Outcomes(NamedTuple):
    """The weight of the rows in each of some groups, and their rate or mean: NaN with no rows."""

    weights: Floats
    rates: Floats


@dataclass(frozen=True, eq=False)
class Draft:
    root: OutlineNode
    fitted: Fitted
    """Of the training rows alone."""
    held_out: Score | None
    data: Dataset
    parts: ThreeWaySplit

    @cached_property
    def outline(self) -> str:
        return self.root.text(self.fitted.schema)

    @cached_property
    def paths(self) -> list[Path]:
        """For each node of a tree, the branch of the outline that it is, or is a part of."""
        if not isinstance(tree := self.fitted.predictor, Tree):
            return []
        by_line = [(), *(path for path, _ in self.root.lines(self.fitted.schema))]
        paths = [by_line[n] for n in read_tree(lines_of(self.outline), self.fitted.schema).lines]
        for node in range(1, len(paths)):
            paths[node] = paths[node] or paths[tree.parent[node]]
        return paths

    def rows_at(self, path: Path, *, held_out: bool = False) -> Rows:
        """Return the training or held-out rows that reach a node. In a card that is all of them."""
        rows = self.parts.held_out if held_out else self.parts.training.rows
        if not (path and self.paths):
            return rows
        is_beneath = np.array([each[: len(path)] == path for each in self.paths])
        return np.asarray(rows[is_beneath[self._ends[rows]]])

    @cached_property
    def _ends(self) -> Rows:
        assert isinstance(self.fitted.predictor, Tree)
        return self.fitted.predictor.apply(self.data.features).astype(np.intp)

    def shown_class(self, path: Path) -> int | None:
        """Return the class whose rate is shown: the bad or positive one, or the commonest."""
        target, stats = self.fitted.schema.target, self.fitted.target_stats
        if not target.classes:
            return None
        shown = (positive_class if self.paths else unwanted_class)(target, stats)
        if shown is None:
            rows = self.rows_at(path)
            counts = totals(self.data.y[rows].astype(np.intp), self.data.weights[rows], len(stats))
            shown = int(counts.argmax())
        return shown

    def outcomes(self, path: Path, rows: Rows, groups: Rows, count: int) -> Outcomes:
        shown, weights = self.shown_class(path), self.data.weights[rows]
        y = self.data.y[rows] if shown is None else self.data.y[rows] == shown
        sizes, sums = (totals(groups, each, count)[:count] for each in (weights, weights * y))
        return Outcomes(sizes, np.divide(sums, sizes, out=np.full(count, np.nan), where=sizes > 0))

    def by_branch(self, path: Path, *, held_out: bool = False) -> Outcomes:
        rows, conditions = self.rows_at(path, held_out=held_out), self.root[path].conditions
        if self.paths:  # the tree also places a blank that no line takes
            below = (each[len(path) :] if each[: len(path)] == path else () for each in self.paths)
            groups = np.array([each[0] if each else len(conditions) for each in below])
            return self.outcomes(path, rows, groups[self._ends[rows]], len(conditions))
        groups = branch_of_rows(conditions, self.data, rows)
        return self.outcomes(path, rows, groups, len(conditions))

    def by_cell(self, path: Path, column: str) -> Outcomes:
        """Return the outcomes of each of a `Division`'s cells."""
        rows, spec = self.rows_at(path), self.fitted.schema[column]
        cells, count = self.data.features[column].take(rows), len(spec.levels or spec.special) + 1
        values = as_numbers(cells)
        groups = np.where(cells.blank, count - 1, values if spec.kind == "category" else count)
        if spec.special:
            groups = np.where((codes := code_indices(values)) >= 0, codes, groups)
        return self.outcomes(path, rows, groups.astype(np.intp), count)

    def histogram(self, path: Path, column: str, cuts: Sequence[float]) -> tuple[Floats, Outcomes]:
        """Return round edges that include the cuts, and the outcomes below, between and above."""
        rows = self.rows_at(path)
        values = self.data.features.numbers(column)[rows]
        rows, values = rows[~np.isnan(values)], values[~np.isnan(values)]
        edges = _edges(np.sort(values), self.fitted.schema[column].kind == "date")
        for cut in cuts:  # a cut takes the place of an edge that parts the same rows
            if len(edges):
                near = np.abs(edges - cut).argmin()
                low, high = sorted((edges[near], cut))
                if not ((values > low) & (values <= high)).any():
                    edges = np.delete(edges, near)
        edges = np.union1d(edges, cuts)
        return edges, self.outcomes(path, rows, np.searchsorted(edges, values), len(edges) + 1)

    @cached_property
    def open_leaves(self) -> list[Path]:
        """The leaves that ID3 would still split: of several classes, and differing in a column."""
        rows, data = self.parts.training.rows, self.data
        rows = rows[np.argsort(self._ends[rows], kind="stable")]
        found = []
        for own in np.split(rows, np.flatnonzero(np.diff(self._ends[rows])) + 1):
            path = self.paths[self._ends[own[0]]]
            varied = (len(np.unique(as_numbers(c.take(own)))) > 1 for c in data.features)
            if not self.root[path].children and np.ptp(data.y[own]) and any(varied):
                found.append(path)
        return sorted(set(found))


def _edges(ordered: Floats, is_date: bool) -> Floats:
    """Return short decimals between some sorted values, for bins of about equal width or weight."""
    distinct = np.unique(ordered)
    if len(distinct) > _BINS:
        low, high = np.quantile(ordered, [0.01, 0.99])
        unit = 10 ** np.floor(np.log10((high / _BINS - low / _BINS) or 1))
        step = next(unit * k for k in (1, 2, 5, 10) if unit * k * 1.3 >= high / _BINS - low / _BINS)
        multiples = np.ceil(low / step) + np.arange(2 * _BINS)
        even = np.unique([float(f"{each:.12g}") for each in multiples * step if each <= high])
        even = even[even < ordered[-1]]
        sizes = np.diff(np.searchsorted(ordered, even, "right"), prepend=0, append=len(ordered))
        if sizes.max() < _CROWDED * len(ordered) and not (is_date and step < 1):
            return np.asarray(even)
        # Each quantile may shift by a third of a bin, to reach a rounder number.
        thirds = 3 * np.arange(1, _BINS)
        lows, highs = (ordered[(thirds + by) * len(ordered) // (3 * _BINS)] for by in (-1, 1))
        lows, highs = lows[lows < distinct[-1]], highs[lows < distinct[-1]]
        following = distinct[np.searchsorted(distinct, lows, "right")]
        return np.unique(short_cuts(lows, np.maximum(highs, following), is_date))
    return short_cuts(distinct[:-1], distinct[1:], is_date)
