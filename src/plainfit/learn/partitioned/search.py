"""Finds the best split of many nodes at once, exactly, from sums over the partitions.

A node's numbers are first summed in bins. A bin whose bound reaches the best gain so far is
opened: the next pass sums it in finer parts, or value by value once few rows are left in doubt.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from math import sqrt
from typing import NamedTuple

import numpy as np

from plainfit.arrays import Floats, Mask, Rows
from plainfit.learn.partitioned._deciding import Decider
from plainfit.learn.partitioned._sums import Adder
from plainfit.learn.sources import Partitioned
from plainfit.learn.tree.cuts import placed_cuts
from plainfit.learn.tree.encoding import Encoding, Scoring, bin_edges
from plainfit.learn.tree.greedy import Greedy
from plainfit.learn.tree.kernels.binning import fill_bins
from plainfit.models.tree import Question, Tree
from plainfit.models.tree_building import Node
from plainfit.table.columns import CategoryColumn, Column, NumberColumn
from plainfit.table.dataset import Dataset
from plainfit.work import Work


@dataclass(frozen=True)
class HistogramLayout:
    n_classes: int

    @property
    def rows(self) -> int:
        """The index of the number of rows. The extremes come before it, and the lanes after."""
        return 2 if self.n_classes else 4

    @property
    def width(self) -> int:
        return self.rows + 1 + (self.n_classes or 3)

    def lanes(self, groups: Floats) -> Floats:
        return groups[..., self.rows + 1 :]

    def empty(self, *shape: int) -> Floats:
        groups = np.zeros((*shape, self.width))
        groups[..., : self.rows] = -np.inf
        return groups

    def added(self, first: Floats, second: Floats) -> Floats:
        groups = first + second
        for index in range(self.rows):
            np.maximum(first[..., index], second[..., index], out=groups[..., index])
        return groups

    def pooled(self, groups: Floats, keys: Floats | Rows) -> Floats:
        """Return a group for each distinct key, in their order."""
        order = np.argsort(keys)
        groups, keys = groups[order], keys[order]
        starts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))
        extremes = np.maximum.reduceat(groups[:, : self.rows], starts)
        return np.hstack([extremes, np.add.reduceat(groups[:, self.rows :], starts)])


class OpenRanges(NamedTuple):
    """Of one column, by node and then by value. Each is cut into equal parts, or 0 for by value."""

    nodes: Rows
    lows: Floats
    highs: Floats
    parts: Rows


class Sums(NamedTuple):
    """A column's answer to one request."""

    by_bin: Floats
    """For each node that was asked about for the first time, a group per bin."""
    by_part: Floats
    """A group for each part of each range."""
    by_value: Floats
    """A group for each value of the other ranges. A value comes once for each partition."""
    value_nodes: Rows

    def added(self, other: "Sums", layout: HistogramLayout) -> "Sums":
        return Sums(
            layout.added(self.by_bin, other.by_bin),
            layout.added(self.by_part, other.by_part),
            np.concatenate([self.by_value, other.by_value]),
            np.concatenate([self.value_nodes, other.value_nodes]),
        )


def by_bin(
    adder: Adder, n_nodes: int, column: Column, edges: Floats, layout: HistogramLayout
) -> Floats:
    """Return each node's histogram. Bin 0 is the blanks, and a category has a bin per level."""
    if isinstance(column, CategoryColumn):
        groups = layout.empty(n_nodes, len(column.levels) + 1)
        adder.add_by_bin(column.codes.astype(np.float64), column.codes + 1, groups)
    else:
        groups, bins = layout.empty(n_nodes, len(edges)), np.empty(len(column), dtype=np.uint8)
        fill_bins([column.values], [edges], [bins])
        adder.add_by_bin(column.values, bins, groups)
    return groups


def inside(
    adder: Adder,
    rows: Rows,
    n_nodes: int,
    values: Floats,
    ranges: OpenRanges,
    layout: HistogramLayout,
) -> tuple[Floats, Floats, Rows]:
    """Return the finer sums inside the ranges: the last three fields of Sums."""
    starts = np.searchsorted(ranges.nodes, np.arange(n_nodes + 1))
    indices, which = adder.find_inside(values, starts, ranges.lows, ranges.highs)
    is_cut = ranges.parts[which] > 0

    own, parts = which[is_cut], ranges.parts[which[is_cut]]
    low, high = ranges.lows[own] / 2, ranges.highs[own] / 2
    shares = (values[rows[indices[is_cut]]] / 2 - low) / (high - low)
    slots = (np.cumsum(ranges.parts) - ranges.parts)[own]
    slots += np.minimum((shares * parts).astype(np.intp), parts - 1)
    by_part = layout.empty(ranges.parts.sum())
    adder.add_at(values, indices[is_cut], slots, by_part)

    indices, nodes = indices[~is_cut], ranges.nodes[which[~is_cut]]
    distinct, ranks = np.unique(values[rows[indices]], return_inverse=True)
    keys, slots = np.unique(nodes * len(distinct) + ranks, return_inverse=True)
    by_value = layout.empty(len(keys))
    adder.add_at(values, indices, slots, by_value)
    return by_part, by_value, keys // max(len(distinct), 1)


PARTS_PER_ROOT = 4
VALUES_PER_ROOT = 32
"""Times the root of a node's rows: the parts that a pass sums, and the rows it sums by value."""

_BYTES_PER_PASS = 24 * 2**20
_SAMPLE_VALUES = 16_384
_SAMPLE_CELLS = 1_000_000


class TargetScale(NamedTuple):
    """What makes every partition score its rows as the whole table would."""

    greedy: Greedy
    heaviest: float
    rows: int
    first_row: Dataset
    """The kernels take the columns' kinds and the classes' costs from a dataset."""

    @classmethod
    def of(cls, table: Partitioned, greedy: Greedy) -> "TargetScale":
        heaviest, rows, first_row = table.gather(
            lambda data: (float(data.weights.max()), len(data.rows), data.take(data.rows[:1])),
            lambda first, second: (max(first[0], second[0]), first[1] + second[1], first[2]),
        )
        return cls(greedy, heaviest, rows, first_row)

    def scoring(self, data: Dataset) -> Scoring:
        return self.greedy.scoring(data, (self.heaviest, self.rows))

    @property
    def weight_per_amount(self) -> Floats:
        return self.scoring(self.first_row).weight_per_amount

    def decider(self) -> Decider:
        return Decider(Encoding(self.first_row.features, Work(1)), self.scoring(self.first_row))


@dataclass(eq=False)
class SplitSearch:
    """For the split of one node, which is a leaf until the search ends."""

    rows: float
    frame: tuple[float, float, float] = (0, 0, 0)
    """For regression: the least y, the greatest y and the amount."""
    is_mixed: bool = True
    depth: int = 0
    node: Node = field(default_factory=lambda: Node(1, [1]))
    groups: dict[int, Floats] = field(default_factory=dict)
    """By column: the blanks, and then the others in order of value."""
    opened: dict[int, Mask] = field(default_factory=dict)


class PartitionedSearcher:
    def __init__(self, table: Partitioned, scale: TargetScale) -> None:
        self.table, self.scale = table, scale
        self.layout = HistogramLayout(table.n_classes)
        self.encoding = Encoding(scale.first_row.features, Work(1))
        self.weight_per_amount = scale.weight_per_amount
        self.decider = scale.decider()
        samples, frame = table.gather(partial(_survey, scale), _both_surveys)
        self.edges = [bin_edges(sample, complete=False)[0] for sample in samples]
        self.root = SplitSearch(scale.rows, frame, frame[0] < frame[1])
        is_category, n_bins = self.encoding.is_category, self.encoding.n_bins
        self.bins = sum(n_bins[c] if is_category[c] else len(e) for c, e in enumerate(self.edges))

    def gather(
        self, tree: Tree, searches: Sequence[SplitSearch], nodes: Sequence[int]
    ) -> list[SplitSearch]:
        """Sum as many of the searches as one pass has room for, and return those.

        `nodes` has the index of each in the tree.
        """
        sizes = np.cumsum([self._groups_wanted(search) for search in searches])
        count = max(1, int(np.searchsorted(8 * self.layout.width * sizes, _BYTES_PER_PASS)))
        order = sorted(range(count), key=lambda index: bool(searches[index].groups))
        served = [searches[index] for index in order]
        slots = np.full(len(tree), -1)
        slots[[nodes[index] for index in order]] = range(count)
        request = _Request(
            self.scale,
            tree,
            slots,
            np.array([search.frame for search in served], dtype=np.float64),
            sum(not search.groups for search in served),
            self.edges,
            [self._ranges(served, column) for column in range(len(self.edges))],
        )
        layout = self.layout
        answers = self.table.gather(
            request.answer, lambda a, b: [x.added(y, layout) for x, y in zip(a, b, strict=True)]
        )
        for column, (sums, ranges) in enumerate(zip(answers, request.ranges, strict=True)):
            self._take_in(served, column, sums, ranges)
        return served

    def decide(self, search: SplitSearch) -> list[SplitSearch] | None:
        """Split the node and give searches for its children, or None if another pass is needed."""
        lanes = self.layout.lanes
        total = lanes(next(iter(search.groups.values()))).sum(axis=0)
        used = np.flatnonzero(total) if self.layout.n_classes else np.arange(3)
        if self.layout.n_classes:
            is_mixed = self.decider.enter_classes(total[used], self.weight_per_amount[used])
        else:
            is_mixed = self.decider.enter_numbers(total, np.array(search.frame), search.rows)[1] > 0
        if not is_mixed:
            return []
        max_gains = {}
        for column, groups in search.groups.items():
            sums = lanes(groups).take(used, axis=1)
            if self.encoding.is_category[column]:
                self.decider.try_levels(column, sums, (groups[:, 1].clip(-1) + 1).astype(np.int32))
            else:
                coarse = self._may_hold_a_cut(groups).view(np.uint8)
                max_gains[column] = self.decider.try_cuts(column, sums, coarse)
        search.opened = {c: o for c in max_gains if (o := max_gains[c] > self.decider.bar).any()}
        return None if search.opened else self._split(search)

    def _may_hold_a_cut(self, groups: Floats) -> Mask:
        weights = self.layout.lanes(groups) @ self.weight_per_amount
        up_to, least = np.cumsum(weights), self.scale.greedy.min_leaf * (1 - 1e-6)
        onward = up_to[-1] - up_to + weights + weights[0]
        may: Mask = (-groups[:, 0] < groups[:, 1]) & (up_to >= least) & (onward >= least)
        return may

    def _split(self, search: SplitSearch) -> list[SplitSearch]:
        kind, column, blank, last, routes = self.decider.best()
        if kind == Question.NONE:
            return []
        node, groups = search.node, search.groups[column]
        node.question, node.column = Question(kind), self.encoding.names[column]
        node.blank, node.level_branches = blank, routes
        branches = np.zeros(len(groups), dtype=np.intp)
        if kind == Question.CUT:
            low, high = groups[last, 1:2], -groups[last + 1, :1]
            is_date, midpoint = self.encoding.is_date[[column]], self.scale.greedy.midpoint
            node.cut = float(placed_cuts(low, high, is_date, midpoint)[0])
            branches[last + 1 :] = 1
        elif kind == Question.LEVELS:
            branches[1:] = [*routes.values()]
        branches[0] = max(blank, 0)
        children = [*self._children(self.layout.pooled(groups, branches), search.depth + 1)]
        node.children, search.groups = [child.node for child in children], {}
        return children

    def _children(self, groups: Floats, depth: int) -> Iterator[SplitSearch]:
        for group in groups:
            rows, lanes = group[self.layout.rows], self.layout.lanes(group)
            if self.layout.n_classes:
                yield SplitSearch(rows, is_mixed=bool(np.count_nonzero(lanes) > 1), depth=depth)
            else:
                yield SplitSearch(
                    rows, (-group[2], group[3], lanes[0]), -group[2] < group[3], depth
                )

    def _parts(self, search: SplitSearch) -> tuple[int, float]:
        """Return the parts to cut each opened group into, and how many groups a partition sends."""
        root, rows = sqrt(search.rows), self.layout.rows
        doubtful = np.concatenate([search.groups[c][o, rows] for c, o in search.opened.items()])
        if doubtful.sum() <= VALUES_PER_ROOT * root:
            return 0, doubtful.sum() / 4  # only the last merges hold them all
        parts = max(4, int(PARTS_PER_ROOT * root) // len(doubtful))
        return parts, parts * len(doubtful)

    def _groups_wanted(self, search: SplitSearch) -> float:
        return self._parts(search)[1] if search.groups else self.bins

    def _ranges(self, searches: Sequence[SplitSearch], column: int) -> OpenRanges:
        found = [np.empty((0, 4))]
        for slot, search in enumerate(searches):
            if column in search.opened:
                lows, highs = (search.groups[column][search.opened[column], :2] * [-1, 1]).T
                parts = self._parts(search)[0] * (lows / 2 < highs / 2)
                found.append(np.column_stack([np.full(len(lows), slot), lows, highs, parts]))
        nodes, lows, highs, parts = np.concatenate(found).T.copy()
        return OpenRanges(nodes.astype(np.intp), lows, highs, parts.astype(np.intp))

    def _take_in(
        self, searches: Sequence[SplitSearch], column: int, sums: Sums, ranges: OpenRanges
    ) -> None:
        finer = np.concatenate([sums.by_part, sums.by_value])
        owners = np.append(np.repeat(ranges.nodes, ranges.parts), sums.value_nodes)
        order = np.argsort(owners)
        starts = np.searchsorted(owners[order], np.arange(len(searches) + 1))
        for slot, search in enumerate(searches):
            if slot < len(sums.by_bin):
                groups = sums.by_bin[slot]
            elif column in search.opened:
                closed = search.groups[column][~search.opened[column]]
                groups = np.concatenate([closed, finer[order[starts[slot] : starts[slot + 1]]]])
            else:
                continue
            filled = groups[1:][groups[1:, self.layout.rows] > 0]
            ordered = self.layout.pooled(filled, filled[:, 1]) if len(filled) else filled
            search.groups[column] = np.concatenate([groups[:1], ordered])


class _Request(NamedTuple):
    scale: TargetScale
    tree: Tree
    slots: Rows
    """For each node of the tree, its index among those asked about, or -1."""
    frames: Floats
    n_new: int
    """The first slots are of nodes that have no sums yet."""
    edges: list[Floats]
    ranges: list[OpenRanges]

    def answer(self, data: Dataset) -> list[Sums]:
        layout, scoring = HistogramLayout(data.n_classes), self.scale.scoring(data)
        slots = self.slots[self.tree.apply(data.features, Work(1))]
        slots[data.weights == 0] = -1
        new = np.flatnonzero((slots >= 0) & (slots < self.n_new))
        old = np.flatnonzero(slots >= self.n_new)
        of_new, of_old = (Adder(scoring, rows, slots[rows], self.frames) for rows in (new, old))
        answers = []
        for column, edges, ranges in zip(data.features, self.edges, self.ranges, strict=True):
            first, finer = layout.empty(0), (layout.empty(0), layout.empty(0), old[:0])
            if self.n_new:
                first = by_bin(of_new, self.n_new, column, edges, layout)
            if len(ranges.nodes):
                values = data.features.numbers(column.name)
                finer = inside(of_old, old, len(self.frames), values, ranges, layout)
            answers.append(Sums(first, *finer))
        return answers


_Survey = tuple[list[Floats], tuple[float, float, float]]


def _survey(scale: TargetScale, data: Dataset) -> _Survey:
    """Return some values of each column, to place the bins by, and the root's frame."""
    wanted = min(_SAMPLE_VALUES, _SAMPLE_CELLS // max(len(data.features.names), 1))
    rows, y = data.rows[:: -(-scale.rows // wanted)], data.y[data.rows]
    samples = [
        np.sort(column.values[rows]) if isinstance(column, NumberColumn) else np.empty(0)
        for column in data.features
    ]
    return samples, (float(y.min()), float(y.max()), float(scale.scoring(data).amounts.sum()))


def _both_surveys(first: _Survey, second: _Survey) -> _Survey:
    low, high, amount = zip(first[1], second[1], strict=True)
    samples = [np.concatenate(pair) for pair in zip(first[0], second[0], strict=True)]
    return samples, (min(low), max(high), sum(amount))
