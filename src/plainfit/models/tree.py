"""The one tree type: flat arrays with an entry per node, in breadth-first order."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import Any

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from plainfit.arrays import Codes, Floats, Mask, Rows, totals
from plainfit.models._walk import Walker
from plainfit.models.conditions import Among, Blank, Condition, Interval, merged, only_codes
from plainfit.models.decisions import decide
from plainfit.models.plan import Plan, Segment
from plainfit.models.predictors import Predictor, Region, gini, shares_of
from plainfit.models.validity import check_counts, require
from plainfit.table.codes import code_indices
from plainfit.table.columns import Table, selected, stored
from plainfit.table.dataset import Dataset
from plainfit.table.schema import Schema
from plainfit.work import Work


class Question(IntEnum):
    """What a node asks of its column."""

    NONE = 0
    """A leaf."""
    CUT = 1
    """x <= cut is branch 0 and x > cut is branch 1. A third branch may hold the blanks."""
    LEVELS = 2
    """Each listed level has a branch. A row with any other level stops at the node.

    A number's levels are its special codes, and all else takes the blank's branch.
    """
    PRESENCE = 3
    """Any value is branch 0, and a blank is branch 1."""


STOP = -1
"""In place of a blank's branch: the row gets this node's own value."""
MIX = -2
"""In place of a blank's branch: the row goes down every branch, shared by their weights."""

_MANY_LEVELS = 1_000
_ROWS_PER_TASK = 65_536
_ROWS_MIXED_AT_ONCE = 1_024


class Tree(Predictor, frozen=True, eq=False, dict=True, tag="tree"):
    names: tuple[str, ...]
    """The columns that the tree asks about."""
    question: Codes
    column: Codes
    """An index in `names`, or -1 at a leaf."""
    cut: Floats
    n_branches: Codes
    blank: Codes
    """The branch that a blank takes, STOP or MIX."""
    n_levels: Codes
    """How many entries of `levels` and `level_branches` are this node's."""
    levels: Codes
    """Indices in the schema's levels: node after node, ascending within each."""
    level_branches: Codes
    weight: Floats
    """The training rows that reach each node."""
    stats: Floats
    """Per node, the weight of each class; or the target's mean and squared error about it."""
    value: Floats
    """Per node, what it predicts: each class's probability, or one number."""

    def __len__(self) -> int:
        return len(self.question)

    @property
    def size(self) -> int:
        return int(np.count_nonzero(self.n_branches == 0))

    @property
    def parts(self) -> int:
        """A two-way split is one condition, and a split of k ways is k − 1."""
        return self.size - 1

    @property
    def n_nodes(self) -> int:
        return len(self)

    @property
    def used_columns(self) -> tuple[str, ...]:
        return self.names

    @property
    def mixes(self) -> bool:
        return bool((self.blank == MIX).any())

    @cached_property
    def first_child(self) -> Codes:
        return (1 + np.cumsum(self.n_branches) - self.n_branches).astype(np.int32)

    @cached_property
    def first_level(self) -> Rows:
        return np.cumsum(self.n_levels, dtype=np.intp) - self.n_levels

    @cached_property
    def parent(self) -> Rows:
        """-1 for the root."""
        return np.concatenate([[-1], np.repeat(np.arange(len(self)), self.n_branches)])

    @cached_property
    def layers(self) -> list[slice]:
        """The nodes at each depth."""
        layers = [slice(0, 1)]
        while (end := layers[-1].stop) < len(self):
            layers.append(slice(end, int(self.first_child[end - 1] + self.n_branches[end - 1])))
        return layers

    def children(self, node: int) -> range:
        return range(self.first_child[node], self.first_child[node] + self.n_branches[node])

    def branches(self, node: int, schema: Schema) -> list[Condition]:
        """The condition that leads to each child of an inner node."""
        name, blank = self.names[self.column[node]], int(self.blank[node])
        if self.question[node] == Question.PRESENCE:
            return [Blank(name, negated=True), Blank(name)]
        if self.question[node] == Question.CUT:
            cut = float(self.cut[node])
            sides: list[Condition] = [
                Interval(name, None, cut, blank == 0),
                Interval(name, cut, None, blank == 1),
                Blank(name),
            ]
            return sides[: self.n_branches[node]]
        own = slice(self.first_level[node], self.first_level[node] + self.n_levels[node])
        if schema[name].kind != "category":
            codes, taken = self.levels[own], self.level_branches[own]
            return [
                Interval(name, blank=True, apart=tuple(codes[taken != blank].tolist()))
                if branch == blank
                else only_codes(name, codes[taken == branch].tolist())
                for branch in range(self.n_branches[node])
            ]
        groups: list[list[str]] = [[] for _ in self.children(node)]
        spellings = schema[name].levels
        routes = zip(self.levels[own].tolist(), self.level_branches[own].tolist(), strict=True)
        for level, branch in routes:
            groups[branch].append(spellings[level])
        return [
            Among(name, tuple(group), blank == branch) if group else Blank(name)
            for branch, group in enumerate(groups)
        ]

    def path(self, node: int, schema: Schema) -> list[Condition]:
        """The conditions from the root down to a node."""
        conditions = []
        while node:
            parent = int(self.parent[node])
            conditions.append(self.branches(parent, schema)[node - self.first_child[parent]])
            node = parent
        return conditions[::-1]

    def region(self, node: int, schema: Schema) -> Region:
        """Return what the rows at a node have in common, with one condition for each column."""
        stats, value = (tuple(each[node].tolist()) for each in (self.stats, self.value))
        return Region(node, merged(self.path(node, schema)), float(self.weight[node]), stats, value)

    def regions(self, schema: Schema) -> Iterator[Region]:
        leaves = np.flatnonzero(self.n_branches == 0)
        for leaf in leaves[np.argsort(-self.weight[leaves], kind="stable")].tolist():
            yield self.region(leaf, schema)

    def splits(self, schema: Schema) -> Iterator[tuple[Condition, tuple[Condition, ...]]]:
        for node in np.flatnonzero(self.n_branches).tolist():
            heaviest = int(np.argmax(self.weight[self.children(node)]))
            yield self.branches(node, schema)[heaviest], tuple(self.path(node, schema))

    def conditions(self, schema: Schema) -> Iterator[Condition]:
        for node in np.flatnonzero(self.n_branches).tolist():
            yield from self.branches(node, schema)

    def intervals(self, schema: Schema) -> Iterator[Interval]:
        for node in np.flatnonzero(self.question == Question.CUT).tolist():
            yield from (each for each in self.branches(node, schema) if isinstance(each, Interval))

    def importance(self) -> dict[str, float]:
        """Return each column's share of the Gini impurity or squared error that splits remove."""
        impurity = gini(self.stats) if self.value.shape == self.stats.shape else self.stats[:, 1]
        left = np.bincount(self.parent[1:], impurity[1:], len(self))
        inner = self.n_branches > 0
        removed = np.maximum(impurity - left, 0)[inner]
        by_column = np.bincount(self.column[inner], removed, len(self.names))
        return shares_of(dict(zip(self.names, by_column.tolist(), strict=True)))

    def plan(self, schema: Schema) -> Plan:
        found = tuple(segments(self, schema))
        return Plan(schema, found, mixes=any(each.blank_shares for each in found))

    def recount(self, data: Dataset) -> "Tree":
        return with_known_answers(recounted(self, data), self)

    def depth_first(self) -> Iterator[tuple[int, int]]:
        """Each node with its depth, in reading order."""
        waiting = [(0, 0)]
        while waiting:
            node, depth = waiting.pop()
            yield node, depth
            waiting.extend((child, depth + 1) for child in reversed(self.children(node)))

    def apply(self, table: Table, work: Work | None = None) -> Codes:
        """Return the node that each row reaches: a leaf, or one where it stops or is mixed."""
        walker = self._walker(table)
        nodes = np.zeros(len(table), dtype=np.int32)
        order = self._order_for_levels(table)

        def descend(start: int) -> None:
            part = slice(start, start + _ROWS_PER_TASK)
            walker.descend(nodes[part], None if order is None else order[part], start)

        (work or Work()).map(descend, range(0, len(table), _ROWS_PER_TASK))
        if order is not None:
            nodes[order] = nodes.copy()
        return nodes

    def _order_for_levels(self, table: Table) -> Rows | None:
        """Return the rows by level, if a question has too many levels for the processor's cache."""
        if len(table) < _MANY_LEVELS or self.n_levels.max() < _MANY_LEVELS:
            return None
        return np.argsort(table.category(self.names[self.column[self.n_levels.argmax()]]).codes)

    def estimate(self, table: Table) -> Floats:
        if not self.mixes:
            return self.value.take(self.apply(table), axis=0)
        estimates = np.zeros((len(table), self.value.shape[1]))
        endings = self.endings(table)
        whole, nodes, _ = next(endings)
        estimates[whole] = self.value[nodes]
        for rows, nodes, shares in endings:
            np.add.at(estimates, rows, shares[:, None] * self.value[nodes])
        return estimates

    def classify(
        self, table: Table, costs: Floats | None, labels: NDArray[Any], known: Floats | None = None
    ) -> NDArray[Any]:
        if self.mixes or known is not None:
            return super().classify(table, costs, labels, known)
        return labels.take(decide(self.value, costs)).take(self.apply(table))  # once per node

    def endings(self, table: Table) -> Iterator[tuple[Rows, Codes, Floats]]:
        """Rows, the nodes where they end, and the share that ends there: whole rows first."""
        rows, nodes = np.arange(len(table)), self.apply(table)
        is_mixed = self._is_mixed(table, rows, nodes)
        whole, mixed = rows[~is_mixed], rows[is_mixed]
        yield whole, nodes[whole], np.ones(len(whole))
        for start in range(0, len(mixed), _ROWS_MIXED_AT_ONCE):
            rows = mixed[start : start + _ROWS_MIXED_AT_ONCE]
            yield from self._parts(table, rows, nodes[rows])

    def _walker(self, table: Table) -> Walker:
        columns = [table[name] for name in self.names]
        cells = [*map(stored, columns)]
        is_number = np.array([*(c.kind != "category" for c in columns), False])
        asks_codes = (self.question == Question.LEVELS) & is_number.take(self.column, mode="clip")
        if not asks_codes.any():
            return Walker(self, cells)
        # A number's codes are walked as one more column, a category.
        coded, indices = np.unique(self.column[asks_codes], return_inverse=True)
        column = self.column.copy()
        column[asks_codes] = len(cells) + indices
        cells += [code_indices(table.numbers(self.names[position])) for position in coded]
        return Walker(structs.replace(self, column=column), cells)

    def _is_mixed(self, table: Table, rows: Rows, nodes: Codes) -> Mask:
        mixed = self.blank[nodes] == MIX
        for index in np.unique(self.column[nodes[mixed]]):
            here = np.flatnonzero(mixed & (self.column[nodes] == index))
            mixed[here] = table[self.names[index]].take(rows[here]).blank
        return np.asarray(mixed)

    def _parts(
        self, table: Table, rows: Rows, nodes: Codes
    ) -> Iterator[tuple[Rows, Codes, Floats]]:
        """Follow the parts of each row down every branch, until each part has an answer."""
        walker, share = self._walker(table), np.ones(len(rows))
        while len(nodes):
            fan = self.n_branches[nodes]
            rows, share = np.repeat(rows, fan), np.repeat(share / self.weight[nodes], fan)
            nodes = runs(self.first_child[nodes], fan).astype(np.int32)
            share *= self.weight[nodes]
            walker.descend(nodes, rows, 0)
            mixed = self._is_mixed(table, rows, nodes)
            yield rows[~mixed], nodes[~mixed], share[~mixed]
            rows, share, nodes = rows[mixed], share[mixed], nodes[mixed]

    def check(self, schema: Schema) -> None:
        """Refuse any index that the kernel could follow out of bounds, or round in a loop."""
        self._check_shapes(len(schema.target.classes))
        inner = self.n_branches > 0
        require(((self.n_branches == 0) | (self.n_branches >= 2)).all(), "a node has one branch")
        require(self.n_branches.sum() + 1 == len(self), "the branches do not add up")
        require((self.first_child > np.arange(len(self))).all(), "a node has no parent")
        require(np.isin(self.question, list(Question)).all(), "a question is of no known kind")
        require(((self.question != Question.NONE) == inner).all(), "a leaf asks a question")
        require(((self.blank >= MIX) & (self.blank < self.n_branches)).all(), "a blank is lost")
        require((self.blank[~inner] == STOP).all(), "a leaf sends blanks on")
        asked = self.column[inner]
        require(((asked >= 0) & (asked < len(self.names))).all(), "a column is unknown")
        self._check_questions(schema)
        self._check_counts(bool(schema.target.classes))

    def _check_shapes(self, n_classes: int) -> None:
        per_node = (self.question, self.column, self.cut, self.n_branches, self.blank)
        require(
            self.question.ndim == 1
            and all(a.shape == (len(self),) for a in (*per_node, self.n_levels, self.weight))
            and self.stats.shape == (len(self), n_classes or 2)
            and self.value.shape == (len(self), n_classes or 1)
            and (self.n_levels >= 0).all()
            and self.levels.shape == self.level_branches.shape == (self.n_levels.sum(),),
            "the tree's lists differ in length",
        )
        require(len(self) and self.weight[0] > 0, "the tree is empty")

    def _check_counts(self, classifies: bool) -> None:
        check_counts(self.weight.min(), self.weight.max())
        if not classifies:
            require((self.stats[:, 1] >= 0).all(), "a squared error is negative")
            require(not self.mixes, "a tree for a number mixes its branches")
            return
        require((self.stats >= 0).all() and (self.value >= 0).all(), "a count is negative")
        require(np.allclose(self.value.sum(axis=1), 1), "probabilities do not add up to 1")
        rounding, mixing = 1e-9 * self.weight[0], self.blank == MIX
        agree = np.allclose(self.stats.sum(axis=1), self.weight, atol=rounding)
        require(agree, "a node's classes do not add up")
        below = np.bincount(self.parent[1:], self.weight[1:], len(self))[mixing]
        require((self.weight[mixing] > 0).all(), "an empty node mixes its branches")
        require(np.allclose(below / self.weight[mixing], 1), "a blank's shares do not add up to 1")

    def _check_questions(self, schema: Schema) -> None:
        specs = [schema[name] for name in self.names]
        require(len(set(self.names)) == len(specs), "a column is listed twice")
        is_category = np.array([spec.kind == "category" for spec in specs], dtype=np.bool_)
        cuts, by_level = self.question == Question.CUT, self.question == Question.LEVELS
        require(not is_category[self.column[cuts]].any(), "a category is cut like a number")
        listed, n_codes = self.column[by_level], np.array([len(s.special) for s in specs], np.intp)
        routes_all = (self.n_levels[by_level] == n_codes[listed]) & (self.blank[by_level] >= 0)
        require((is_category[listed] | routes_all).all(), "a number is split like a category")
        two_way = (self.n_branches == 2) | ((self.n_branches == 3) & (self.blank == 2))
        require(two_way[cuts].all(), "a cut has too many branches")
        presence = self.question == Question.PRESENCE
        require(((self.n_branches == 2) & (self.blank == 1))[presence].all(), "a blank is lost")
        require(((self.n_levels > 0) == by_level).all(), "levels are listed at the wrong node")
        owner = np.repeat(np.arange(len(self)), self.n_levels)
        known = np.array([len(s.levels or s.special) for s in specs], dtype=np.intp)[
            self.column[owner]
        ]
        require(((self.levels >= 0) & (self.levels < known)).all(), "a level is unknown")
        require((np.diff(self.levels) > 0)[np.diff(owner) == 0].all(), "levels are out of order")
        taken = self.level_branches
        require(((taken >= 0) & (taken < self.n_branches[owner])).all(), "a level is lost")
        reached = np.zeros(len(self), dtype=np.bool_)
        reached[self.first_child[owner] + taken] = True
        reached[(self.first_child + self.blank)[self.blank >= 0]] = True
        require(reached[1:][by_level[self.parent[1:]]].all(), "no level takes a branch")


def runs(starts: Rows | Codes, lengths: Rows | Codes) -> Rows:
    """Consecutive indexes from each start: starts 5, 9 with lengths 2, 1 give 5, 6, 9."""
    before = np.cumsum(lengths, dtype=np.intp) - lengths
    return np.asarray(np.repeat(starts - before, lengths) + np.arange(lengths.sum()))


def with_values(tree: Tree, classifies: bool) -> Tree:
    """The tree with each node predicting its own rows' shares or mean; if empty, its parent's."""
    empty = tree.weight == 0
    if classifies:
        value = tree.stats / np.where(empty, 1, tree.stats.sum(axis=1))[:, None]
    else:
        value = tree.stats[:, :1].copy()
    for node in np.flatnonzero(empty):
        value[node] = value[tree.parent[node]]
    return structs.replace(tree, value=value)


def with_known_answers(tree: Tree, old: Tree) -> Tree:
    """Return the recounted tree, with the `old` answer of each node that has lost all its rows."""
    value, had_its_own = tree.value.copy(), (old.value != old.value[old.parent]).any(axis=1)
    for node in np.flatnonzero(tree.weight == 0):
        value[node] = old.value[node] if had_its_own[node] else value[tree.parent[node]]
    return structs.replace(tree, value=value)


def summed_upward(tree: Tree, own: Floats) -> Floats:
    """For each node, its own amount plus that of every node below it."""
    totals = own.copy()
    for layer in reversed(tree.layers[1:]):
        np.add.at(totals, tree.parent[layer], totals[layer].copy())
    return totals


def routed(tree: Tree, data: Dataset, rows: Rows) -> Rows:
    """Return the node at which each of the rows ends."""
    return tree.apply(_asked(tree, data, rows)).astype(np.intp)


def rows_by_node(tree: Tree, data: Dataset) -> Callable[[int], Codes]:
    """Return a function from a node to the rows of `data` that reach it."""
    reading_order = np.argsort([node for node, _ in tree.depth_first()])
    spans = summed_upward(tree, np.ones(len(tree)))
    indices = reading_order[routed(tree, data, data.rows)]

    def rows_at(node: int) -> Codes:
        inside = (indices >= reading_order[node]) & (indices < reading_order[node] + spans[node])
        return np.asarray(data.rows[inside], dtype=np.int32)

    return rows_at


def recounted(tree: Tree, data: Dataset) -> Tree:
    """Return the tree with the same questions, and the counts and answers of the rows of `data`."""
    if data.n_classes:
        return with_class_counts(tree, class_counts(tree, data))
    nodes, y, weights = routed(tree, data, data.rows), data.y[data.rows], data.weights[data.rows]
    own = totals(nodes, weights, len(tree))
    weight, centre = summed_upward(tree, own), np.average(y, weights=weights)
    sums = totals(nodes, weights * (y - centre), len(tree))
    mean = centre + summed_upward(tree, sums) / np.where(weight > 0, weight, 1)
    # A node's squared error is its own rows', its children's, and that of its children's means.
    squares = totals(nodes, weights * (y - mean[nodes]) ** 2, len(tree))
    parents = tree.parent[1:]
    squares += totals(parents, weight[1:] * (mean[1:] - mean[parents]) ** 2, len(tree))
    stats = np.column_stack([mean, summed_upward(tree, squares)])
    return with_values(structs.replace(tree, stats=stats, weight=weight), classifies=False)


def class_counts(tree: Tree, data: Dataset) -> Floats:
    """Return the weight of each class that ends at each node. It adds up over parts of a table."""
    counts = np.zeros(len(tree) * data.n_classes)
    y, weights = data.y[data.rows].astype(np.intp), data.weights[data.rows]
    for rows, nodes, shares in tree.endings(_asked(tree, data, data.rows)):
        counts += totals(nodes * data.n_classes + y[rows], weights[rows] * shares, len(counts))
    return counts.reshape(len(tree), -1)


def with_class_counts(tree: Tree, counts: Floats) -> Tree:
    """Return the tree with the `class_counts` given, and the answers that follow from them."""
    mixes = tree.blank == MIX
    # A blank is shared out by the branches' weights, so these must add up to their node's.
    stats = summed_upward(tree, np.where(mixes[:, None], 0, counts))
    weight = stats.cumsum(axis=1)[:, -1]  # in the kernels' order of adding
    blank = np.where(mixes & (weight == 0), STOP, tree.blank)
    return with_values(
        structs.replace(tree, stats=stats, weight=weight, blank=blank), classifies=True
    )


def sum_over_children(tree: Tree, amounts: Floats) -> Floats:
    """Return, for each node, the sum of its children's amounts."""
    sums = np.zeros_like(amounts)
    np.add.at(sums, tree.parent[1:], amounts[1:])
    return sums


def _asked(tree: Tree, data: Dataset, rows: Rows) -> Table:
    return data.features if len(rows) == len(data) else selected(data.features, tree.names, rows)


@dataclass(frozen=True)
class _Way:
    """What the rows that reach a node have in common."""

    conditions: tuple[Condition, ...] = ()
    blank_shares: dict[str, float] = field(default_factory=dict)

    def then(self, condition: Condition, blank_share: float = 0.0) -> "_Way":
        shares, name = dict(self.blank_shares), condition.column
        if blank_share:
            shares[name] = shares.get(name, 1.0) * blank_share
            condition = structs.replace(condition, blank=True)
        conditions = merged([*self.conditions, condition])
        # A special code is shared as a blank is.
        blank = {c.column for c in conditions if c.blank or (isinstance(c, Interval) and c.apart)}
        return _Way(conditions, {name: share for name, share in shares.items() if name in blank})

    @property
    def is_open(self) -> bool:
        return not any(c == Among(c.column, ()) for c in self.conditions)


def segments(tree: Tree, schema: Schema) -> Iterator[Segment]:
    """Yield a segment for every node where a row can end. No two overlap but by mixing.

    The leaves come in reading order, and then the inner nodes where a row stops, the root last.
    """
    ways, leaves, stops = {0: _Way()}, [], []
    for node, _ in tree.depth_first():
        way = ways.pop(node)
        if not tree.n_branches[node]:
            leaves.append((node, way))
            continue
        branches = tree.branches(node, schema)
        for child, condition in zip(tree.children(node), branches, strict=True):
            share = tree.weight[child] / tree.weight[node] if tree.blank[node] == MIX else 0.0
            ways[child] = way.then(condition, float(share))
        if (stopped := _stopped(tree, node, branches, schema)) and (
            stop := way.then(stopped)
        ).is_open:
            stops.append((node, stop))
    for leaf, (node, way) in enumerate([*leaves, *reversed(stops)], 1):
        if way.is_open:
            value = tuple(tree.value[node].tolist())
            chances, number = (value, 0.0) if schema.target.classes else ((), value[0])
            yield Segment(way.conditions, leaf, chances, number, int(node), way.blank_shares)


def _stopped(tree: Tree, node: int, branches: list[Condition], schema: Schema) -> Condition | None:
    """The rows that take none of a node's branches."""
    name, blank = branches[0].column, bool(tree.blank[node] == STOP)
    if tree.question[node] == Question.LEVELS and schema[name].kind == "category":
        listed = (level for each in branches if isinstance(each, Among) for level in each.levels)
        return Among(name, tuple(listed), blank, negated=True)
    return Blank(name) if blank else None
