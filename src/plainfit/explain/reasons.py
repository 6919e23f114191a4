"""A row's explanation as data, and the attribution of a tree's answers to its columns."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import TypeAlias

import numpy as np
from msgspec import Struct

from plainfit.arrays import Floats, Rows
from plainfit.explain.counterfactuals import edited
from plainfit.models.conditions import Condition
from plainfit.models.predictors import Predictor
from plainfit.models.tree import MIX, Tree
from plainfit.options import Label
from plainfit.table.columns import Table, table_of
from plainfit.table.schema import Schema

Steps: TypeAlias = list[tuple[int, float]]
"""The nodes that a row reaches by meeting a condition, each with the share of the row."""


def cell_effects(predictor: Predictor, table: Table, name: str, cells: Floats) -> Floats:
    """Return each row's estimates, less those that it would get with other cells in one column."""
    changed = edited(table, np.arange(len(table)), {name: cells})
    return predictor.estimate(table) - predictor.estimate(changed)


class PathAttribution:
    """A tree's answers taken apart along its paths (Saabas's method).

    Each step moves the rate, or the mean, from that of one node to that of the next. A column's
    effect is the sum of its steps, so the effects lead from all rows to the row's leaf.
    """

    def __init__(self, tree: Tree, schema: Schema) -> None:
        self.tree = tree
        self._branches = cache(lambda node: tree.branches(node, schema))
        seen = tree.stats[:, :1]
        if schema.target.classes:
            seen = tree.stats / np.where(tree.weight, tree.weight, 1)[:, None]
        self.seen = np.where(tree.weight[:, None] > 0, seen, tree.value)
        """Each node's rates or mean in training."""

    def to(self, node: int) -> Steps:
        """Return the steps from the root to a node."""
        steps = []
        while node:
            steps.append((node, 1.0))
            node = int(self.tree.parent[node])
        return steps[::-1]

    def effects(self, steps: Steps, shown: int) -> Iterator[tuple[tuple[Condition, ...], float]]:
        """Yield each column's conditions on the way, with their effect on the `shown` class."""
        conditions: dict[str, tuple[Condition, ...]] = defaultdict(tuple)
        effects: dict[str, float] = defaultdict(float)
        for node, share in steps:
            parent = int(self.tree.parent[node])
            condition = self._branches(parent)[node - self.tree.first_child[parent]]
            conditions[condition.column] += (condition,)
            effects[condition.column] += share * (self.seen[node, shown] - self.seen[parent, shown])
        return ((conditions[name], float(effect)) for name, effect in effects.items())

    def mixed(self, table: Table, ends: Rows) -> dict[int, Steps]:
        """Return the further steps of each row that a blank sends down every branch."""
        tree = self.tree
        steps: dict[int, Steps] = defaultdict(list)
        starts = np.unique(ends[tree.blank[ends] == MIX]).tolist()
        waiting = [(node, np.flatnonzero(ends == node), 1.0) for node in starts]
        while waiting:
            node, rows, share = waiting.pop()
            if not (len(rows) and tree.n_branches[node]):
                continue
            column = table[tree.names[tree.column[node]]].take(rows)
            shared = rows[column.blank & (tree.blank[node] == MIX)]
            for row in shared.tolist():
                steps.setdefault(row, [])
            for child, condition in zip(tree.children(node), self._branches(node), strict=True):
                meeting = rows[condition.covers(table_of(column))]
                for row in meeting.tolist():
                    steps[row].append((child, share))
                waiting.append((child, meeting, share))
                if tree.weight[child]:
                    waiting.append((child, shared, share * tree.weight[child] / tree.weight[node]))
        return dict(steps)


class Factor(Struct, frozen=True, gc=False):
    """A condition that the row meets, or a term of its equation."""

    column: str
    value: str
    """The row's own, as text: "blank" if it has none."""
    text: str
    """Such as "tenure <= 15 (here 3): +28 points"."""
    effect: float | None
    """How far it moves the rate, the vote or the number. None for a rule that was not met."""


class Change(Struct, frozen=True, gc=False):
    column: str
    value: float | str | None
    """A number, a level, a date in ISO form, or None for a blank."""


class Flip(Struct, frozen=True, gc=False):
    """A small change to the row under which the model was seen to give another answer."""

    changes: tuple[Change, ...]
    answer: Label
    text: str


class Reason(Struct, frozen=True, gc=False):
    answer: Label
    verdict: str
    """The answer in words, and how similar rows fared against all rows."""
    factors: tuple[Factor, ...]
    """The strongest first."""
    remarks: tuple[str, ...] = ()
    """On cells that are blank, were never seen in training, or lie outside its range."""
    flip: Flip | None = None

    @property
    def line(self) -> str:
        """The whole reason on one line, for a cell of a table."""
        because = "; ".join(factor.text for factor in self.factors)
        return " ".join(filter(None, [self.verdict, because and f"{because}.", *self.afterword]))

    def __str__(self) -> str:
        factors = (f"  {factor.text}" for factor in self.factors)
        return "\n".join([self.verdict, *factors, *self.afterword])

    @property
    def afterword(self) -> tuple[str, ...]:
        """The remarks, and then the flip."""
        return (*self.remarks, self.flip.text) if self.flip else self.remarks
