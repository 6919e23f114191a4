"""C4.5 (Quinlan, 1993), in the form that gives the same trees as Weka's J48."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf
from typing import TypeAlias

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from plainfit.arrays import Codes, Floats, Mask, Rows
from plainfit.learn.coding import with_codes
from plainfit.learn.learner import Learned
from plainfit.learn.tree.c45._candidates import CANDIDATE, CandidateFinder
from plainfit.learn.tree.c45._parts import FEED, PART, fork_nodes, pour_nodes
from plainfit.learn.tree.c45.nodes import (
    NO_BETTER,
    NO_CUT,
    SAME,
    Coded,
    Nodes,
    Records,
    prune,
    scaled_costs,
    training_errors,
)
from plainfit.learn.tree.c45.steps import (
    NO_WINNER,
    C45Recorder,
    SplitChoice,
    averaged_columns,
    choose,
)
from plainfit.learn.tree.cost_complexity import cross_validated
from plainfit.learn.tree.pruning import best_first
from plainfit.models.steps import TreeSteps
from plainfit.models.tree import Tree
from plainfit.models.tree_building import collapsed
from plainfit.notes import Note
from plainfit.options import Options
from plainfit.selection.losses import RANKING, Metric, sizing_metric
from plainfit.selection.sizing import FEWEST_ROWS
from plainfit.table.dataset import Dataset
from plainfit.work import Work

_CELLS_PER_TASK = 200_000
_PARTS_PER_BATCH = 1_000_000
"""Blanks multiply as they go down every branch, so a whole layer might not fit in memory."""
_RARE = Note(
    "Rare class",
    "C4.5 prunes by errors, which drops splits that only separate risk (--metric auc)",
)


def learn(data: Dataset, options: Options, work: Work) -> Learned:
    return with_codes(_grown_and_pruned, data, options, work)


def _grown_and_pruned(data: Dataset, options: Options, work: Work) -> Learned:
    min_leaf, max_depth = _limits(options)
    coded = Coded(data, work, midpoint=options.get("cuts") == "midpoint")
    recorder = C45Recorder(coded, min_leaf, max_depth) if options.get("steps") else None
    nodes = grow(coded, work, min_leaf, max_depth, recorder.note_choices if recorder else None)
    grown, indices = nodes.tree(coded)
    if recorder:
        recorder.note_growth(grown, indices)

    metric = sizing_metric(data, options)
    if metric in RANKING and ("metric" in options or "cutoff" in options):  # else it stays J48
        steps = recorder.steps() if recorder else None
        return _for_ranking(grown, steps, data, metric, options, work)

    costs = scaled_costs(data.costs, grown.stats[0])
    as_leaf, as_subtree = training_errors(grown, costs)
    useless = as_subtree >= as_leaf - NO_BETTER
    nodes.n_branches[indices[useless]] = 0
    if recorder:
        recorder.note_collapses(grown, useless, as_leaf, as_subtree)
    if options.get("prune", True):
        prune(nodes, coded, costs, work, recorder.pruning_log(nodes) if recorder else None)
    tree = best_first(nodes.tree(coded)[0], options.get("max_leaves"), costs=data.costs)
    notes = (_RARE,) if metric in RANKING and grown.size > tree.size else ()
    return Learned(tree, notes, steps=recorder.steps() if recorder else None)


def _for_ranking(
    grown: Tree,
    steps: TreeSteps | None,
    data: Dataset,
    metric: Metric,
    options: Options,
    work: Work,
) -> Learned:
    """Return C4.5's grown tree, cut back by cost and complexity in place of its own pruning."""

    def limited(tree: Tree) -> Tree:
        return best_first(tree, options.get("max_leaves"), costs=data.costs)

    def regrown(rows: Dataset, work: Work) -> Tree:
        coded = Coded(rows, work, midpoint=options.get("cuts") == "midpoint")
        return limited(grow(coded, work, *_limits(options)).tree(coded)[0])

    grown = limited(grown)
    if not options.get("prune", True) or data.design.n_rows < FEWEST_ROWS:
        return Learned(grown, steps=steps)
    pruning = cross_validated(grown, regrown, data, metric, options.get("seed", 0), work)
    if steps:
        steps = structs.replace(steps, pruning=pruning.steps(grown, data))
    return Learned(collapsed(grown, pruning.splits), sizing=pruning.sizing, steps=steps)


def _limits(options: Options) -> tuple[float, float]:
    """Return the fewest rows in a leaf, and the greatest depth."""
    return options.get("min_leaf", 2.0), options.get("max_depth", inf)


@dataclass(frozen=True)
class Waiting:
    """Nodes of one depth whose parts still lie among their parents'."""

    first: int
    """The number of the first node. The others follow it."""
    depth: int
    parts: Records
    feeds: Records

    @property
    def sizes(self) -> Rows:
        feeds = self.feeds
        sizes: Rows = feeds["stop"] - feeds["start"] + feeds["blank_stop"] - feeds["blank_start"]
        return sizes

    def batches(self) -> list["Waiting"]:
        sizes = self.sizes
        starts = np.unique((np.cumsum(sizes) - sizes) // _PARTS_PER_BATCH, return_index=True)[1]
        return [
            Waiting(self.first + start, self.depth, self.parts, feeds)
            for start, feeds in zip(starts, np.split(self.feeds, starts[1:]), strict=False)
        ]


Observer: TypeAlias = Callable[[Rows, Records, Rows, SplitChoice], None]
"""Is shown nodes' numbers, their parts, each one's span of those, and the choice made there."""


def grow(
    coded: Coded, work: Work, min_leaf: float, max_depth: float, observer: Observer | None = None
) -> Nodes:
    return _Grower(coded, work, min_leaf, max_depth, observer).grow()


@dataclass
class _Grower:
    coded: Coded
    work: Work
    min_leaf: float
    max_depth: float
    observer: Observer | None
    n_nodes: int = 1

    def grow(self) -> Nodes:
        parts = self.coded.parts()
        total = parts["weight"].sum() * self.coded.unit
        waiting = [Waiting(0, 0, parts, np.array([(0, len(parts), 0, 0, 0, 0)], dtype=FEED))]
        grown: dict[int, Nodes] = {}
        settled = 0.0
        while waiting:
            self.work.report("Growing the tree", min(float(settled / total), 1.0))
            batch = waiting.pop()
            grown[batch.first], children = self._split(batch)
            waiting += reversed(children)
            settled += grown[batch.first].stats[grown[batch.first].n_branches == 0].sum()
        return Nodes.joined([grown[first] for first in sorted(grown)])

    def _split(self, batch: Waiting) -> tuple[Nodes, list[Waiting]]:
        parts, spans, by_class = self._pour(batch)
        nodes = Nodes.leaves(by_class.astype(np.float64) * self.coded.unit)
        tried = np.flatnonzero(self._may_split(nodes, batch.depth))
        if not len(tried):
            return nodes, []
        candidates = self._candidates(parts, spans[tried], by_class[tried].sum(axis=1))
        choice = choose(candidates, averaged_columns(self.coded))
        if self.observer:
            self.observer(batch.first + tried, parts, spans[tried], choice)
        won = np.flatnonzero(choice.winner != NO_WINNER)
        split, column = tried[won], choice.winner[won]
        cut, nodes.threshold[split] = self._cuts(column, candidates[column, won])
        n_branches = np.where(cut == NO_CUT, self.coded.n_codes[column], 2)
        nodes.column[split], nodes.cut[split], nodes.n_branches[split] = column, cut, n_branches
        nodes.first_child[split] = self.n_nodes + np.cumsum(n_branches) - n_branches
        feeds = fork_nodes(self.coded.codes, parts, spans[split], column, cut, n_branches)
        children = Waiting(self.n_nodes, batch.depth + 1, parts, feeds)
        self.n_nodes += len(feeds)
        return nodes, children.batches()

    def _pour(self, batch: Waiting) -> tuple[Records, Rows, NDArray[np.int64]]:
        """The batch's own parts, each node's span of them, and its weight of each class."""
        sizes = batch.sizes
        stops = np.cumsum(sizes)
        parts = np.empty(stops[-1], dtype=PART)
        by_class = np.zeros((len(sizes), self.coded.data.n_classes), dtype=np.int64)
        pour_nodes(batch.parts, batch.feeds, parts, by_class)
        return parts, np.column_stack([stops - sizes, stops]), by_class

    def _may_split(self, nodes: Nodes, depth: int) -> Mask:
        weight = nodes.stats.sum(axis=1)
        mixed = weight - nodes.stats.max(axis=1) >= SAME
        room = depth < self.max_depth and len(self.coded.columns) > 0
        may_split: Mask = mixed & (weight >= 2 * self.min_leaf - SAME) & room
        return may_split

    def _candidates(self, parts: Records, spans: Rows, weights: NDArray[np.int64]) -> Records:
        coded, sizes = self.coded, np.diff(spans)
        candidates = np.zeros((len(coded.columns), len(spans)), dtype=CANDIDATE)
        step = max(1, _CELLS_PER_TASK // sizes.sum())

        is_counted = coded.data.counts is not None

        def fill(first: int) -> None:
            own = slice(first, first + step)
            columns = coded.codes[own], coded.n_codes[own], coded.is_category[own].view(np.uint8)
            finder = CandidateFinder(
                sizes.max(), coded.data.n_classes, coded.unit, self.min_leaf, is_counted
            )
            finder.fill(candidates[own], *columns, parts, spans, weights)

        self.work.map(fill, range(0, len(candidates), step))
        return candidates

    def _cuts(self, columns: Codes, candidates: Records) -> tuple[Codes, Floats]:
        """Return each winning candidate's cut, as a code and as a number."""
        cuts, thresholds = np.full(len(columns), NO_CUT, dtype=np.int32), np.zeros(len(columns))
        for column in np.unique(columns[~self.coded.is_category[columns]]):
            here = columns == column
            gaps = candidates["low"][here], candidates["high"][here]
            cuts[here] = self.coded.cuts(column, *gaps)
            thresholds[here] = self.coded.thresholds(column, *gaps, cuts[here])
        return cuts, thresholds
