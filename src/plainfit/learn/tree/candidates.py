"""Each column's best split of some rows, and what that split gains on other rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from plainfit.arrays import Floats, Rows
from plainfit.information import information_gain
from plainfit.learn.coding import Coding
from plainfit.learn.tree.answers import signs_of
from plainfit.learn.tree.encoding import Criterion, Scoring, cost_weights
from plainfit.learn.tree.gains import split_candidates
from plainfit.learn.tree.greedy import criterion_for
from plainfit.models.conditions import Condition
from plainfit.models.families import family_of
from plainfit.models.steps import ColumnSplit
from plainfit.options import Options
from plainfit.table.columns import selected, table_of
from plainfit.table.dataset import Dataset
from plainfit.table.names import find
from plainfit.work import Work


@dataclass(frozen=True)
class SplitFinder:
    """Finds splits as a learner would, under its criterion, limits and directions."""

    data: Dataset
    learner: str
    options: Options

    @property
    def multiway(self) -> bool:
        return self.learner in ("id3", "c45")

    @property
    def measure(self) -> Criterion:
        return "entropy" if self.multiway else criterion_for(self.data, self.options)

    def of_column(self, name: str) -> "SplitFinder":
        """Return the finder that looks at one column only."""
        data, ways = self.data, self.options.get("monotone", {}).items()
        own = {key: way for key, way in ways if find(key, data.schema.names) == name}
        schema = structs.replace(data.schema, columns=(data.schema[name],))
        options: Options = {**self.options, "monotone": own}
        alone = data.with_features(selected(data.features, [name]), schema)
        return replace(self, data=alone, options=options)

    def ranked(self, rows: Rows, work: Work) -> list[ColumnSplit]:
        """Return the best split of each column that has one. Ties are in the table's order."""
        if len(rows) < 2:
            return []
        coding = Coding(self.data.schema, ranks=not self.multiway)
        signs = signs_of(self.data.schema, self.options)
        data = coding.coded(replace(self.data, signs=signs))
        least, midpoint = self.options.get("min_leaf", 0), self.options.get("cuts") == "midpoint"
        scoring = Scoring(data, self.measure, least, self.multiway, midpoint=midpoint)
        found = split_candidates(data, scoring, rows.astype(np.int32), work)
        best: dict[str, ColumnSplit] = {}
        for split, _ in sorted(found, key=lambda each: -each.score):
            if split.branches:
                split = coding.rewritten(split) if coding else split
                name = split.branches[0].condition.column
                best.setdefault(name, structs.replace(split, column=name))
        return [*best.values()]

    def held_out_gains(
        self, splits: Sequence[ColumnSplit], rows: Rows, test: Rows
    ) -> dict[str, float]:
        """Return the loss per `test` row that each split of `rows` removes, in its gain's unit.

        That is the Brier score for Gini, and the log loss in bits for entropy. A branch's answer
        is smoothed by one row of the node's, so that no loss is infinite.
        """
        if not (len(test) and len(rows)):
            return {}
        data, y = self.data, self.data.y[test]
        own, weights = self._amounts(rows), self._amounts(test)
        if data.n_classes:
            whole = (
                np.bincount(data.y[rows].astype(np.intp), own, data.n_classes) + 1e-3 * own.mean()
            )
            whole /= whole.sum()
        else:
            whole = np.array([np.average(data.y[rows], weights=own)])
        prior, before = own.mean(), self._losses(y, whole[None], np.zeros(len(y), np.intp))
        gains = {}
        for split in splits:
            stats = np.array([branch.stats for branch in split.branches])
            if data.n_classes:
                sums = stats if data.costs is None else stats * cost_weights(data.costs)
                sizes = sums.sum(axis=1, keepdims=True)
            else:
                sizes = np.array([[branch.weight] for branch in split.branches])
                sums = stats[:, :1] * sizes
            answers = np.vstack([(sums + prior * whole) / (sizes + prior), whole])
            taken = branch_of_rows([branch.condition for branch in split.branches], data, test)
            gains[split.column] = float(
                weights @ (before - self._losses(y, answers, taken)) / weights.sum()
            )
        return gains

    def information_gain(self, counts: Sequence[Sequence[float]]) -> float:
        """Return the gain of branches with these class counts, under any costs."""
        costs = self.data.costs
        return information_gain(
            counts=np.array(counts) * (1 if costs is None else cost_weights(costs))
        )

    def _amounts(self, rows: Rows) -> Floats:
        data = self.data
        if data.costs is None:
            return data.weights[rows]
        return np.asarray(data.weights[rows] * cost_weights(data.costs)[data.y[rows].astype(int)])

    def _losses(self, y: NDArray[Any], answers: Floats, taken: Rows) -> Floats:
        if self.measure == "entropy":
            return np.asarray(-np.log2(answers)[taken, y])
        if self.measure == "gini":
            return np.asarray(((answers**2).sum(axis=1, keepdims=True) - 2 * answers)[taken, y])
        if self.measure == "squared_error":
            return np.asarray((y - answers[taken, 0]) ** 2)
        means = np.maximum(answers[taken, 0], 1e-100)
        return np.asarray(family_of(self.data.schema.target).deviance(y, means[None]))


def branch_of_rows(conditions: Sequence[Condition], data: Dataset, rows: Rows) -> Rows:
    """Return the index of the condition that each row meets, or their number if it meets none."""
    cells = table_of(data.features[conditions[0].column].take(rows))
    taken = np.full(len(rows), len(conditions), dtype=np.intp)
    for index, condition in enumerate(conditions):
        taken[condition.covers(cells)] = index
    return taken
