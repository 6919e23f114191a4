"""C4.5's rows and nodes as the kernels read them, and its collapsing and pruning."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from math import frexp, ldexp
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from plainfit.arrays import Codes, Floats, Rows
from plainfit.learn.tree.c45._parts import PART
from plainfit.learn.tree.c45._pruning import Pruner
from plainfit.learn.tree.cuts import midpoints
from plainfit.models.tree import MIX, STOP, Question, Tree, runs, summed_upward, with_values
from plainfit.models.tree_building import reachable
from plainfit.table.columns import CategoryColumn, Column, NumberColumn
from plainfit.table.dataset import Dataset
from plainfit.work import Work

Records: TypeAlias = NDArray[np.void]
"""An array of one of the kernels' structs."""

SAME = 1e-6
"""C4.5 takes two numbers that are closer than this to be equal."""

NO_CUT = -1
"""In place of the code of a cut, where a category has a branch per level."""


class Coded:
    """Weights are whole multiples of `unit`, so their sums do not depend on the order of rows."""

    def __init__(self, data: Dataset, work: Work, midpoint: bool = False) -> None:
        self.data, self._midpoint = data, midpoint
        self.columns = list(data.features)
        self.codes = data.derived("c45 codes", lambda: _codes(self.columns, len(data), work))
        self.n_codes = np.array([_n_codes(column) for column in self.columns], dtype=np.int32)
        self.is_category = np.array([c.kind == "category" for c in self.columns], dtype=np.bool_)
        weights = data.weights[data.rows]
        exponent = frexp(weights.max())[1] + len(weights).bit_length() - 62
        self.unit = ldexp(1.0, exponent)
        self._weights = np.maximum(np.rint(np.ldexp(weights, -exponent)), 1)
        self._seen: dict[int, Floats] = {}

    def parts(self) -> Records:
        """Every row that counts, whole."""
        parts = np.empty(len(self.data.rows), dtype=PART)
        parts["row"] = self.data.rows
        parts["label"] = self.data.y[self.data.rows]
        parts["weight"] = self._weights
        return parts

    def cuts(self, column: int, low: Codes, high: Codes) -> Codes:
        """For each gap, the largest value in the table that is not above its middle."""
        values = self.values(column)
        middle = values[low] / 2 + values[high] / 2
        with np.errstate(over="ignore"):
            middle += 1e-12 * np.abs(middle)  # 0.1 and 0.7 have 0.4 at their middle
        seen = self._seen_values(column)
        limit = np.clip(middle, values[low], np.nextafter(values[high], -np.inf))
        cuts = seen[np.searchsorted(seen, limit, side="right") - 1]
        return np.searchsorted(values, cuts).astype(np.int32)

    def thresholds(self, column: int, low: Codes, high: Codes, cuts: Codes) -> Floats:
        """Return the number that is printed for each of the `cuts` of these gaps."""
        values = self.values(column)
        if not self._midpoint:
            return values[cuts]
        return np.maximum(midpoints(values[low], values[high]), values[cuts])

    def values(self, column: int) -> Floats:
        """What each code of a numeric column stands for."""
        numbers = self.columns[column]
        assert isinstance(numbers, NumberColumn)
        return numbers.ranked[0]

    def _seen_values(self, column: int) -> Floats:
        """The distinct values of the rows that count."""
        if column not in self._seen:
            seen = np.zeros(self.n_codes[column] + 1, dtype=np.bool_)
            seen[self.codes[column].take(self.data.rows)] = True  # a blank marks the extra entry
            self._seen[column] = self.values(column)[seen[:-1]]
        return self._seen[column]


def _codes(columns: list[Column], rows: int, work: Work) -> Codes:
    codes = np.empty((len(columns), rows), dtype=np.int32)

    def encode(index: int) -> None:
        column = columns[index]
        codes[index] = column.codes if isinstance(column, CategoryColumn) else column.ranked[1]

    work.map(encode, range(len(columns)))
    return codes


def _n_codes(column: Column) -> int:
    return len(column.levels if isinstance(column, CategoryColumn) else column.ranked[0])


@dataclass(frozen=True)
class Nodes:
    """Node 0 is the root, and siblings are neighbours. Some may be out of the root's reach."""

    stats: Floats
    threshold: Floats
    """The number at which the node is cut."""
    n_branches: Codes
    first_child: Codes
    column: Codes
    """An index in the coded columns."""
    cut: Codes
    """The highest code of the first branch, or NO_CUT."""

    @staticmethod
    def leaves(stats: Floats) -> "Nodes":
        return Nodes(stats, np.zeros(len(stats)), *np.zeros((4, len(stats)), dtype=np.int32))

    @staticmethod
    def joined(groups: list["Nodes"]) -> "Nodes":
        names = [field.name for field in fields(Nodes)]
        return Nodes(*(np.concatenate([getattr(g, name) for g in groups]) for name in names))

    def tree(self, coded: Coded) -> tuple[Tree, Rows]:
        """The tree, and each of its nodes' index among these."""
        inner = self.n_branches > 0
        by_level = inner & (self.cut == NO_CUT)
        n_levels = np.where(by_level, self.n_branches, 0)
        levels = runs(np.zeros_like(n_levels), n_levels).astype(np.int32)
        pool = Tree(
            names=coded.data.features.names,
            question=np.where(by_level, Question.LEVELS, Question.CUT).astype(np.int32),
            column=self.column,
            cut=self.threshold,
            n_branches=self.n_branches,
            blank=np.where(inner, MIX, STOP).astype(np.int32),
            n_levels=n_levels,
            levels=levels,
            level_branches=levels,
            weight=self.stats.sum(axis=1),
            stats=self.stats,
            value=self.stats,
        )
        tree, indices = reachable(pool, self.first_child, self.n_branches)
        return with_values(tree, classifies=True), indices


Log: TypeAlias = Callable[[list[tuple[int, int]], str, tuple[float, float, float], int, int], None]
"""Takes the (node, branch) pairs that lead to a node; "leaf", "raise" or "keep"; the estimated
errors as a leaf, as it is and with its heaviest child raised; and the leaves of the last two."""

NO_BETTER = 1e-3
_PARTS_BETWEEN_REPORTS = 2_000_000


def scaled_costs(costs: Floats | None, class_weights: Floats) -> Floats | None:
    """Costs in rows: getting every row wrong in the worst way costs as much as there are rows."""
    if costs is None or not class_weights @ costs.max(axis=1):
        return None
    costs = costs / costs.max()
    scaled: Floats = costs * (class_weights.sum() / (class_weights @ costs.max(axis=1)))
    return np.ascontiguousarray(scaled)


def training_errors(tree: Tree, costs: Floats | None) -> tuple[Floats, Floats]:
    """Each node's errors as a leaf, and those of the leaves below it."""
    if costs is None:
        as_leaf = tree.weight - tree.stats.max(axis=1)
    else:
        as_leaf = (tree.stats @ costs).min(axis=1)
    return as_leaf, summed_upward(tree, np.where(tree.n_branches == 0, as_leaf, 0))


def prune(nodes: Nodes, coded: Coded, costs: Floats | None, work: Work, log: Log | None) -> None:
    splits = int(np.count_nonzero(nodes.n_branches))
    if splits:
        pruner = Pruner(nodes, coded.codes, coded.parts(), coded.unit, costs, log)
        while pruner.advance(_PARTS_BETWEEN_REPORTS):
            work.report("Pruning the tree", min(pruner.n_decisions / splits, 1.0))
