"""Probabilities for a tree whose leaves are too small to be believed alone."""

import numpy as np
from msgspec.structs import replace

from plainfit.arrays import Floats
from plainfit.models.decisions import TIE, decide, worth_of_answers
from plainfit.models.tree import Tree

BORROWED_ROWS = 4


def shrunk(tree: Tree, costs: Floats | None, row_weight: float) -> Tree:
    """Each step from a parent's shares to its child's is taken only by n / (n + 4).

    So a node of n rows trusts itself that far, and takes the rest from the nodes above it.
    The pull is halved until the node's answer is still one that its own counts give.
    """
    shares, trust = tree.value, tree.weight / (tree.weight + BORROWED_ROWS * row_weight)
    value = shares.copy()
    for layer in tree.layers[1:]:
        parents = tree.parent[layer]
        value[layer] = value[parents] + (shares[layer] - shares[parents]) * trust[layer, None]
    worth = shares if costs is None else shares @ worth_of_answers(costs)
    is_best = worth >= worth.max(axis=1, keepdims=True) - 2 * TIE
    while (flipped := ~is_best[np.arange(len(tree)), decide(value, costs)]).any():
        value[flipped] = (value[flipped] + shares[flipped]) / 2
    return replace(tree, value=value.clip(0, 1))
