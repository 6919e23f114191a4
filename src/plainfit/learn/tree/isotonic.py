"""Isotonic regression over a partial order of leaves, and monotone growth that uses it.

A learner sees one node at a time, so its leaves may be out of order with other branches, and
pooling them then undoes much of the fit. Here a split is worth only what it gains with each side
held between its neighbours' answers. The questions to choose from are those of trees already grown.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from math import inf

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order, maximum_flow

from plainfit.arrays import Floats, Mask, Rows, totals
from plainfit.learn.tree.greedy import Greedy
from plainfit.models.conditions import Among, Condition, Interval
from plainfit.models.tree import Question, Tree
from plainfit.models.tree_building import Node, from_nodes
from plainfit.table.columns import CategoryColumn, Column, NumberColumn, table_of
from plainfit.table.dataset import Dataset
from plainfit.table.schema import Schema
from plainfit.work import Work

_WHOLE_FLOW = 2**29
"""SciPy's capacities are 32-bit integers."""


def isotonic(values: Floats, weights: Floats, lower: Rows, upper: Rows) -> Floats:
    """Return the nearest values, by weighted squares, with none at `lower` above that at `upper`.

    A block is parted into the values that belong above its mean and the others, until the parts
    are in order or cannot be parted. The mean then bounds both parts, so the result is in order
    exactly, whatever is rounded on the way.
    """
    fitted = values.copy()
    blocks = [(np.arange(len(values)), lower, upper, -np.inf, np.inf)]
    while blocks:
        members, below, above, low, high = blocks.pop()
        own = fitted[members] = values[members].clip(low, high)
        if (own[below] <= own[above]).all():
            continue
        mean = float(np.clip(np.average(values[members], weights=weights[members]), low, high))
        rises = _heaviest_upper_set(weights[members] * (values[members] - mean), below, above)
        if rises.all() or not rises.any():
            fitted[members] = mean
            continue
        for part, bounds in ((rises, (mean, high)), (~rises, (low, mean))):
            inside, indices = part[below] & part[above], np.cumsum(part) - 1
            blocks.append((members[part], indices[below[inside]], indices[above[inside]], *bounds))
    return fitted


def _heaviest_upper_set(gains: Floats, below: Rows, above: Rows) -> Mask:
    """Return the set of greatest total gain that holds all that lies above any of its members."""
    count = len(gains)
    source, sink, items = count, count + 1, np.arange(count)
    amounts = np.rint(gains / (np.abs(gains).sum() or 1) * _WHOLE_FLOW).astype(np.int32)
    tails = np.append(below, np.where(amounts > 0, source, items))
    heads = np.append(above, np.where(amounts > 0, items, sink))
    capacities = np.append(np.full(len(below), 2 * _WHOLE_FLOW - 1, np.int32), np.abs(amounts))
    graph = csr_array((capacities, (tails, heads)), shape=(count + 2, count + 2))
    spare = graph - maximum_flow(graph, source, sink).flow
    reached = np.zeros(count + 2, dtype=np.bool_)
    reached[breadth_first_order(spare > 0, source, return_predecessors=False)] = True
    return reached[:count]


_SPLIT_AT_ONCE = 1 / 6
"""The share of the leaves that are split before the answers are put in order again."""


def regrown(
    top: Tree,
    trees: Iterable[Tree],
    data: Dataset,
    size: int,
    error: float,
    limits: Greedy,
    work: Work,
) -> Tree:
    """Return `top`, still to be counted, grown on to this squared error or else to this size.

    Every question comes from `trees`, which must hold those of `top`.
    """
    grid, root = _Grid(trees, data), Node(1, [1, 1])
    leaves = grid.leaves_of(top, root, data.schema)
    while len(leaves) < size:
        work.check()
        regions = np.array([leaf.region for leaf in leaves])
        below = grid.order(regions)
        weights, sums = np.array([leaf.sums[:, grid.spans[0]].sum(axis=1) for leaf in leaves]).T
        values = isotonic(sums / weights, weights, *np.nonzero(below))
        if grid.squares - weights @ values**2 <= error:
            break
        candidates = [
            (*grid.best(leaf, regions, values, index, below, limits.min_leaf), index)
            for index, leaf in enumerate(leaves)
            if limits.deepest is None or leaf.depth < limits.deepest
        ]
        room = min(size - len(leaves), 1 + int(len(leaves) * _SPLIT_AT_ONCE))
        if not (
            taken := [
                candidate
                for candidate in sorted(candidates, reverse=True)[:room]
                if candidate[0] > 0
            ]
        ):
            break
        for _, question, index in taken:
            leaves[index], other = grid.split(leaves[index], question)
            leaves.append(other)
    return from_nodes(root, data.schema)


@dataclass(frozen=True)
class _Leaf:
    node: Node
    rows: Rows
    region: Mask
    """The bins that its rows may lie in."""
    sums: Floats
    """The weight, and the weighted target, in each bin."""
    depth: int


class _Grid:
    """Every column's bins, side by side. No question parts a bin, and the last is a blank's."""

    def __init__(self, trees: Iterable[Tree], data: Dataset) -> None:
        asked = dict.fromkeys(
            tree.branches(node, data.schema)[0]
            for tree in trees
            for node in np.flatnonzero(tree.n_branches).tolist()
        )
        self._names = [*dict.fromkeys(condition.column for condition in asked)]
        self._questions, self._signs = [*asked], [data.signs.get(name, 0) for name in self._names]
        binned = [_binned(data.features[name].take(data.rows), asked) for name in self._names]
        ends = np.cumsum([0, *(len(examples) for _, examples in binned)]).tolist()
        self.size, self.spans = ends[-1], [*map(slice, ends, ends[1:])]
        self._bins = np.array(
            [bins + start for (bins, _), start in zip(binned, ends, strict=False)]
        )
        self._columns = np.array([self._names.index(condition.column) for condition in asked])
        self._sides = np.zeros((2, len(asked), self.size))
        """For each side of each question, the bins of its column that go there."""
        for index, (condition, column) in enumerate(zip(asked, self._columns, strict=True)):
            first = condition.covers(table_of(binned[column][1]))
            self._sides[:, index, self.spans[column]] = first, ~first
        is_cut = [isinstance(condition, Interval) for condition in asked]
        self._rises = np.array(self._signs)[self._columns] * is_cut
        y, weights = data.y[data.rows], data.weights[data.rows]
        centred = y - np.average(y, weights=weights)
        self._amounts, self.squares = (weights, weights * centred), float(weights @ centred**2)

    def leaves_of(self, tree: Tree, root: Node, schema: Schema) -> list[_Leaf]:
        """Make the nodes from `root` down ask the tree's questions, and return their leaves."""
        found = {0: self.leaf(root, np.arange(self._bins.shape[1]), np.ones(self.size, bool))}
        for node in np.flatnonzero(tree.n_branches).tolist():
            question = self._questions.index(tree.branches(node, schema)[0])
            found.update(
                zip(tree.children(node), self.split(found.pop(node), question), strict=True)
            )
        return [*found.values()]

    def leaf(self, node: Node, rows: Rows, region: Mask, depth: int = 0) -> _Leaf:
        sums = [
            sum(totals(bins[rows], own[rows], self.size) for bins in self._bins)
            for own in self._amounts
        ]
        return _Leaf(node, rows, region, np.array(sums), depth)

    def order(self, regions: Mask) -> Mask:
        """Return whether each region may not answer above each other one."""
        apart = [~(regions[:, span] @ regions[:, span].T) for span in self.spans]
        in_line, below = sum(apart) == 1, np.zeros((len(regions),) * 2, np.bool_)
        for span, sign, differ in zip(self.spans, self._signs, apart, strict=True):
            if sign:
                amounts = regions[:, span][:, :-1]
                start = np.where(amounts.any(axis=1), sign * amounts.argmax(axis=1), np.nan)
                below |= in_line & differ & (start[:, None] < start)
        return below

    def best(
        self, leaf: _Leaf, regions: Mask, values: Floats, index: int, below: Mask, least: float
    ) -> tuple[float, int]:
        """Return the most squared error that a question removes from a leaf, and its index."""
        weights, sums = np.moveaxis(self._sides @ leaf.sums.T, 2, 0)

        def bounds(neighbours: Mask, sign: int) -> Floats:
            """Return the nearest answer among the neighbours that each side would still have."""
            shared = self._sides @ (regions[neighbours] & leaf.region).T > 0
            touches = shared | ~shared.any(axis=0)  # those along the column are beside both sides
            nearest = np.where(touches, sign * values[neighbours], inf).min(axis=2, initial=inf)
            return np.asarray(sign * nearest)

        own = sums / np.where(weights > 0, weights, 1)
        answers = own.clip(bounds(below[:, index], -1), bounds(below[index], 1))
        steps = answers - values[index]
        gains = (steps * (2 * (sums - weights * values[index]) - weights * steps)).sum(axis=0)
        is_allowed = (weights.min(axis=0) >= max(least, 1e-300)) & (
            self._rises * (answers[1] - answers[0]) >= 0
        )
        gains = np.where(is_allowed & (answers[0] != answers[1]), gains, 0)
        return float(gains.max()), int(gains.argmax())

    def split(self, leaf: _Leaf, question: int) -> Iterator[_Leaf]:
        """Make the leaf's node ask the question, and yield the new leaves."""
        condition, column, node = self._questions[question], self._columns[question], leaf.node
        first, second = self._sides[:, question] > 0
        node.column, node.blank = condition.column, int(not condition.blank)
        node.question, node.children = Question.PRESENCE, [Node(1, [1, 1]), Node(1, [1, 1])]
        if isinstance(condition, Interval):
            node.question, node.cut = Question.CUT, condition.high or 0.0
        elif isinstance(condition, Among):
            levels = np.flatnonzero(leaf.region[self.spans[column]][:-1]).tolist()
            node.question = Question.LEVELS
            node.level_branches = {
                level: int(second[self.spans[column]][level]) for level in levels
            }
        for child, others in zip(node.children, (second, first), strict=True):
            rows = leaf.rows[~others[self._bins[column, leaf.rows]]]
            yield self.leaf(child, rows, leaf.region & ~others, leaf.depth + 1)


def _binned(column: Column, asked: Iterable[Condition]) -> tuple[Rows, Column]:
    """Return each row's bin, and a column with a cell from each bin."""
    if isinstance(column, CategoryColumn):
        count = len(column.levels)
        examples = replace(column, codes=np.array([*range(count), -1], dtype=np.int32))
        return column.codes.astype(np.intp) % (count + 1), examples
    cuts = sorted(
        {c.high or 0.0 for c in asked if c.column == column.name and isinstance(c, Interval)}
    )
    bins = np.where(column.blank, len(cuts) + 1, np.searchsorted(cuts, column.values))
    return bins, NumberColumn(column.name, np.array([*cuts, inf, np.nan]))
