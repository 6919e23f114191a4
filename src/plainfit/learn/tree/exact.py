"""The tree of least training loss within a depth and a number of leaves, with its proof.

The kernel (kernels/exact.pyx) cuts only orderings of the rows. So a number with blanks gets two,
with the blanks last and first, and a category gets enough to cut off every subset of its levels.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from queue import SimpleQueue
from typing import NamedTuple, TypedDict

import numpy as np

from plainfit.arrays import Codes, Mask, Rows, totals
from plainfit.learn.tree.cuts import placed_cuts
from plainfit.learn.tree.encoding import Scoring
from plainfit.learn.tree.kernels.exact import ITEM, ROW, Solver
from plainfit.learn.tree.pruning import error_costs, training_losses
from plainfit.models.records import Proof
from plainfit.models.tree import Question, Tree, recounted
from plainfit.models.tree_building import Node, from_nodes
from plainfit.table.columns import CategoryColumn, Column
from plainfit.table.dataset import Dataset
from plainfit.work import Work

DEEPEST = 6  # as MOST_LEAVES in kernels/exact.pyx
MOST_CELLS = 5_000_000
_MOST_LEVELS = 10
"""Every subset of so many levels takes 126 orderings, and each further level doubles that."""
_PATTERNS, _CUTS = 256, 8  # as in kernels/exact.pyx
_ROWS_PER_POOLED_SUM = 16
_ROUNDING = 1e-10  # of the loss of one leaf


class Choice(TypedDict):
    """The root of a tree, as in kernels/exact.pyx."""

    ordering: int
    rank: int
    left_leaves: int
    left_loss: float
    right_loss: float


class _Coded(NamedTuple):
    """A column as the kernel reads it."""

    name: str
    codes: Codes
    """Each row's, from 0 and with no gaps."""
    rank_maps: Sequence[Codes] = ()
    """For each ordering, the rank of each code. With none, the codes are the only ranks."""


class Orderings:
    """The rows of a dataset as the kernel reads them.

    A leaf's loss is the amount of its rows less that of its commonest label. With costs, a row is
    given once for each answer that is better than its worst, with the saving as its amount.
    """

    def __init__(self, data: Dataset) -> None:
        self.data, self.n_labels = data, data.n_classes and max(data.n_classes, 2)
        self.limited: list[str] = []
        """The categories whose subsets are too many to try."""
        self.source, own = self._rows()
        width = self.n_labels or 2
        found = [each for column in data.features for each in self._coded(column)]

        def is_pooled(each: _Coded) -> bool:
            return bool(each.rank_maps) or _ROWS_PER_POOLED_SUM * width * each.codes.max() < len(
                own
            )

        self.coded = sorted((each for each in found if each.codes.any()), key=is_pooled)
        self.codes = np.array([each.codes for each in self.coded], np.int32)
        self.codes = self.codes.reshape(len(self.coded), len(own))
        self.n_codes = self.codes.max(axis=1, initial=0) + 1
        self.items = [_items(each.codes) for each in self.coded if not is_pooled(each)]
        maps = [np.arange(self.n_codes.max(initial=1), dtype=np.int32)]
        columns, starts, pooled, end = [], [], [np.empty(0, ITEM)], len(maps[0])
        for index, each in enumerate(self.coded):
            for ranks in each.rank_maps or [maps[0][: self.n_codes[index]]]:
                columns.append(index)
                starts.append(end * bool(each.rank_maps))
                if each.rank_maps:
                    maps.append(ranks)
                    end += len(ranks)
                if index >= len(self.items):
                    pooled.append(_items(ranks.repeat(width), first=len(own)))
        self.columns, self.map_starts = np.array([columns, starts], dtype=np.int32)
        self.rank_maps, self.pooled_items = np.concatenate(maps), np.concatenate(pooled)
        most_pooled = self.n_codes[len(self.items) :].max(initial=0) * width
        self.rows = np.concatenate([own, self._pooled_rows(most_pooled)])

    def _rows(self) -> tuple[Rows, np.ndarray]:
        """Return the dataset's row for each of the kernel's, and those. Set the scale of losses."""
        data, source = self.data, self.data.rows
        y, weights = data.y[source], Scoring(data).weights[source]
        if data.n_classes:
            costs = error_costs(data)
            savings = (costs.max(axis=1, keepdims=True) - costs)[y.astype(np.intp)]
            index, labels = np.nonzero(savings)
            rows = np.zeros(len(index), ROW)
            rows["label"], rows["amount"] = labels, weights[index] * savings[index, labels]
            self.reach, whole = rows["amount"].copy(), rows["amount"].sum()
            self.offset = whole - weights @ costs.max(axis=1)[y.astype(np.intp)]
            self.unit, self.tolerance = 1.0, _ROUNDING * whole
            return source[index], rows
        y = y - np.average(y, weights=weights)
        scale = np.abs(y).max() or 1.0
        y, rows = y / scale, np.zeros(len(y), ROW)
        rows["amount"], rows["sum"] = weights, weights * y
        self.reach = weights * np.square(np.maximum(y.max() - y, y - y.min()))
        self.offset, self.unit, self.tolerance = 0.0, scale**2, _ROUNDING * (weights @ y**2)
        return source, rows

    def _pooled_rows(self, count: int) -> np.ndarray:
        """Return the rows whose vectors are a column's sums, by code and then by label."""
        rows, index = np.zeros(count, ROW), np.arange(count)
        rows["vector"] = _PATTERNS + index
        if self.n_labels:
            rows["label"], rows["amount"] = index % self.n_labels, 1
        else:
            rows["amount"], rows["sum"] = 1 - index % 2, index % 2
        return rows

    def _coded(self, column: Column) -> Iterator[_Coded]:
        is_category = isinstance(column, CategoryColumn)
        cells = column.codes if isinstance(column, CategoryColumn) else column.values
        distinct, inverse = np.unique(cells[self.source], return_inverse=True)
        codes, count = inverse.astype(np.int32), len(distinct)
        if count <= 2 or not is_category:
            yield _Coded(column.name, codes)
            if count > 2 and np.isnan(distinct[-1]):
                yield _Coded(column.name, (codes + 1) % count)
        elif count <= _MOST_LEVELS:
            yield _Coded(column.name, codes, _rank_maps(count))
        else:
            self.limited.append(column.name)
            y, weights = self.data.y[self.source], self.data.weights[self.source]
            signals = [y] if self.n_labels <= 2 else (y == k for k in np.unique(y))
            for signal in signals:
                means = totals(codes, weights * signal, count) / totals(codes, weights, count)
                ranks = np.argsort(np.argsort(means, kind="stable")).astype(np.int32)
                yield _Coded(column.name, ranks[codes])

    def goes_left(self, choice: Choice) -> Mask:
        ranks = self.rank_maps[self.map_starts[choice["ordering"]] :]
        return np.asarray(ranks[self.codes[self.columns[choice["ordering"]]]] <= choice["rank"])


def _items(ranks: Codes, first: int = 0) -> np.ndarray:
    order, items = np.argsort(ranks, kind="stable"), np.empty(len(ranks), ITEM)
    items["row"], items["rank"] = first + order, ranks[order]
    return items


@cache
def _rank_maps(levels: int) -> list[Codes]:
    """Return the fewest orderings whose cuts divide so many levels in every way.

    They are the symmetric chains of subsets of all levels but the last (de Bruijn, 1951).
    """
    chains: list[tuple[list[int], list[int]]] = [([], [])]  # the least subset, and what is added
    for new in range(levels - 1):
        longer = [(least, [*added, new]) for least, added in chains]
        chains = longer + [([*least, new], added[:-1]) for least, added in chains if added]
    orders = ([*dict.fromkeys([*least, *added, *range(levels)])] for least, added in chains)
    return [np.argsort(order).astype(np.int32) for order in orders]


class ExactSearch:
    """Improves on given trees. Its work is counted in steps, so any threads give the same trees."""

    def __init__(self, data: Dataset, depth: int, midpoint: bool, work: Work) -> None:
        self._data, self._depth, self._midpoint, self._work = data, depth, midpoint, work
        self._table = table = Orderings(data)
        self._root = Solver(table, depth, work.check, self._in_threads)
        self._helpers: SimpleQueue[Solver] = SimpleQueue()
        for _ in range(min(work.threads, _CUTS) * (depth > 2)):
            self._helpers.put(Solver(table, depth - 1, work.check))

    def improved(self, known: dict[int, Tree], budget: int) -> Iterator[tuple[Tree, Proof]]:
        """Yield for each limit on the leaves the best tree found, which may be the one known."""
        table, bounds = self._table, np.zeros(2**self._depth + 1)
        for leaves, tree in known.items():
            bounds[leaves] = training_loss(tree, self._data) / table.unit + table.offset
        everything = np.ones(len(table.source), np.bool_)
        found = self._root.search(table, everything, self._depth, bounds, budget)
        is_exact = self._depth == 1 and table.n_labels <= 2  # the best subset is a run of the order
        for leaves, tree in known.items():
            best, choice, lowest = found[leaves]
            if choice:
                root = self._node(everything, self._depth, leaves, choice)
                tree = recounted(from_nodes(root, self._data.schema), self._data)
            loss = training_loss(tree, self._data)
            gap = (best - lowest) * table.unit * (best - lowest > table.tolerance)
            limited = () if is_exact or not loss else tuple(table.limited)
            yield tree, Proof(leaves, self._depth, loss, float(min(gap, loss)), limited)

    def _in_threads(self, count: int) -> None:
        def solve(index: int) -> None:
            helper = self._helpers.get()
            try:
                self._root.solve_cut(index, helper)
            finally:
                self._helpers.put(helper)

        self._work.map(solve, range(count))

    def _node(self, inside: Mask, depth: int, leaves: int, choice: Choice | None) -> Node:
        """Return the subtree whose root is `choice`. Its two sides are solved again."""
        node, table = Node(1, [1, 1]), self._table
        if choice is None or choice["ordering"] < 0:
            return node
        left, sizes = table.goes_left(choice), choice["left_leaves"]
        sides = [inside & left, inside & ~left]
        wanted = (sizes, choice["left_loss"]), (leaves - sizes, choice["right_loss"])
        for side, (most, loss) in zip(sides, wanted, strict=True):
            node.children.append(self._smallest(side, depth - 1, most, loss))
        name = table.coded[table.columns[choice["ordering"]]].name
        self._ask(node, self._data.features[name], [np.unique(table.source[s]) for s in sides])
        return node

    def _smallest(self, inside: Mask, depth: int, leaves: int, loss: float) -> Node:
        """Return the tree with the fewest leaves of those that reach this loss."""
        if leaves == 1:
            return self._node(inside, 0, 1, None)
        bounds, slack = np.zeros(2**depth + 1), 4 * self._table.tolerance
        bounds[1 : leaves + 1] = loss + slack
        found = self._root.search(self._table, inside, depth, bounds, 2**62)
        fewest = next(size for size, (_, choice, _) in enumerate(found) if choice)
        return self._node(inside, depth, fewest, found[fewest][1])

    def _ask(self, node: Node, column: Column, sides: list[Rows]) -> None:
        """Give the node the question that parts these rows."""
        parts = [column.take(rows) for rows in sides]
        has_blanks = [bool(part.blank.any()) for part in parts]
        left, right = (self._data.weights[rows].sum() for rows in sides)
        node.column = column.name
        node.blank = has_blanks.index(True) if any(has_blanks) else int(right > left)
        if parts[node.blank].blank.all():
            node.children = node.children if node.blank else node.children[::-1]
            node.question, node.blank = Question.PRESENCE, 1
        elif isinstance(column, CategoryColumn):
            node.question = Question.LEVELS
            for branch, rows in enumerate(sides):
                levels = np.unique(column.codes[rows])
                node.level_branches |= dict.fromkeys(levels[levels >= 0].tolist(), branch)
        else:
            low, high = (column.values[rows] for rows in sides)
            gap = np.nanmax(low, keepdims=True), np.nanmin(high, keepdims=True)
            node.question = Question.CUT
            node.cut = float(placed_cuts(*gap, column.kind == "date", self._midpoint)[0])


def training_loss(tree: Tree, data: Dataset) -> float:
    """Return the errors, cost or squared error of a tree on the rows that it has counted."""
    return float(training_losses(tree, data)[tree.n_branches == 0].sum())
