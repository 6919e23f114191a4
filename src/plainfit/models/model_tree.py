"""A tree whose leaves hold equations."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from msgspec import field, structs

from plainfit.arrays import Floats, Rows
from plainfit.models.conditions import Condition
from plainfit.models.equation import Equation, design_matrix
from plainfit.models.linear import check_variances
from plainfit.models.plan import Plan
from plainfit.models.predictors import Predictor, Region, shares_of
from plainfit.models.tree import Tree
from plainfit.models.validity import require
from plainfit.table.columns import Table, selected
from plainfit.table.dataset import Dataset
from plainfit.table.schema import Schema


class ModelTree(Predictor, frozen=True, eq=False, tag="model_tree"):
    tree: Tree
    equations: tuple[Equation, ...]
    """One per node. An inner node's answers a row that stops there, on a level it never saw."""
    variances: dict[str, float] = field(default_factory=dict)
    """Over the training rows, how much of the answers' variance is each column's."""
    means: tuple[tuple[float, ...], ...] = ()
    """For each equation, its terms' means over the training rows that it answers, if any."""

    @property
    def size(self) -> int:
        return self.tree.size

    @property
    def parts(self) -> int:
        leaves = np.flatnonzero(self.tree.n_branches == 0).tolist()
        return self.tree.parts + sum(self.equations[leaf].parts for leaf in leaves)

    @property
    def n_nodes(self) -> int:
        return len(self.tree)

    @property
    def used_columns(self) -> tuple[str, ...]:
        in_equations = (name for equation in self.equations for name in equation.used_columns)
        return tuple(dict.fromkeys([*self.tree.names, *in_equations]))

    def estimate(self, table: Table) -> Floats:
        estimates = np.empty((len(table), 1))
        for node, rows, needed in self._by_node(table):
            estimates[rows, 0] = self.equations[node].values(needed)
        return estimates

    def _by_node(self, table: Table) -> Iterator[tuple[int, Rows, Table]]:
        """Yield each node at which rows end, with those rows and the cells of its equation."""
        ends = self.tree.apply(table)
        for node in np.unique(ends).tolist():
            rows = np.flatnonzero(ends == node)
            yield node, rows, selected(table, self.equations[node].used_columns, rows)

    def importance(self) -> dict[str, float]:
        return shares_of(self.variances) or self.tree.importance()

    def measured(self, data: Dataset) -> "ModelTree":
        """Return the model with its `means` and `variances`, from the rows that it was counted on.

        The variance between leaves goes to the splits. That within a leaf goes to its columns, in
        proportion to the variances of their own terms.
        """
        tree, amounts = self.tree, defaultdict[str, float](float)
        between = max(tree.stats[0, 1] - tree.stats[tree.n_branches == 0, 1].sum(), 0)
        for name, share in tree.importance().items():
            amounts[name] += share * between
        means: list[tuple[float, ...]] = [()] * len(tree)
        used = selected(data.features, self.used_columns, data.rows)
        for node, rows, table in self._by_node(used):
            equation, weights = self.equations[node], data.weights[data.rows[rows]]
            centres = weights @ design_matrix(equation.terms, table) / weights.sum()
            means[node] = tuple(centres.tolist())
            effects = equation.effects(table, means[node])
            own = {names[0]: float(weights @ effect**2) for names, effect in effects.items()}
            within = float(weights @ sum(effects.values(), np.zeros(len(rows))) ** 2)
            for name, share in shares_of(own).items():
                amounts[name] += share * within
        variances = {name: float(amount / tree.weight[0]) for name, amount in amounts.items()}
        return structs.replace(self, variances=variances, means=tuple(means))

    def exponentiated(self, smearing: float, data: Dataset) -> "ModelTree":
        equations = tuple(equation.exponentiated(smearing) for equation in self.equations)
        return structs.replace(self, tree=self.tree.recount(data), equations=equations)

    def regions(self, schema: Schema) -> Iterator[Region]:
        return self.tree.regions(schema)

    def splits(self, schema: Schema) -> Iterator[tuple[Condition, tuple[Condition, ...]]]:
        return self.tree.splits(schema)

    def conditions(self, schema: Schema) -> Iterator[Condition]:
        return self.tree.conditions(schema)

    def plan(self, schema: Schema) -> Plan:
        ends = self.tree.plan(schema).segments
        return Plan(
            schema, tuple(replace(e, formula=self.equations[e.node].formula()) for e in ends)
        )

    def check(self, schema: Schema) -> None:
        require(not schema.target.classes, "an equation predicts a class")
        self.tree.check(schema)
        require(len(self.equations) == len(self.tree), "a node has no equation")
        for equation in self.equations:
            equation.check(schema)
        check_variances(self.variances, self.used_columns)
        require(len(self.means) in (0, len(self.tree)), "a node has no means")
        for means, equation in zip(self.means, self.equations, strict=False):
            require(len(means) in (0, len(equation.terms)), "a term has no mean")
