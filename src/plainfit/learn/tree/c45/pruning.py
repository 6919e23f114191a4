"""C4.5's two ways of cutting back: collapsing useless subtrees, then pruning by estimated error."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from plainfit.arrays import Floats
from plainfit.learn.tree.c45._pruning import Pruner
from plainfit.learn.tree.c45.coding import Coded
from plainfit.learn.tree.c45.nodes import Nodes
from plainfit.models.tree import Tree
from plainfit.models.tree_building import summed_upward
from plainfit.work import Work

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
