"""Making a `Tree` from linked nodes, and from other trees by pruning and grafting."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from msgspec import structs

from plainfit.arrays import Codes, Mask, Rows
from plainfit.models.tree import STOP, Question, Tree, runs, with_values
from plainfit.table.schema import Schema


@dataclass
class Node:
    """A node of a small tree that is put together in Python. Fields are as in Tree."""

    weight: float
    stats: Sequence[float]
    question: Question = Question.NONE
    column: str = ""
    cut: float = 0.0
    blank: int = STOP
    level_branches: dict[int, int] = field(default_factory=dict)
    children: list["Node"] = field(default_factory=list)


def breadth_first(root: Node) -> list[Node]:
    """Return the nodes in the order that a Tree keeps them."""
    nodes = [root]
    for node in nodes:
        nodes.extend(node.children)
    return nodes


def from_nodes(root: Node, schema: Schema) -> Tree:
    nodes = breadth_first(root)
    asked = {node.column for node in nodes if node.children}
    indices = {name: i for i, name in enumerate(c.name for c in schema.columns if c.name in asked)}
    routes = [route for node in nodes for route in sorted(node.level_branches.items())]
    tree = Tree(
        names=tuple(indices),
        question=_codes([node.question for node in nodes]),
        column=_codes([indices[node.column] if node.children else -1 for node in nodes]),
        cut=np.array([node.cut for node in nodes], dtype=np.float64),
        n_branches=_codes([len(node.children) for node in nodes]),
        blank=_codes([node.blank for node in nodes]),
        n_levels=_codes([len(node.level_branches) for node in nodes]),
        levels=_codes([level for level, _ in routes]),
        level_branches=_codes([branch for _, branch in routes]),
        weight=np.array([node.weight for node in nodes], dtype=np.float64),
        stats=np.array([node.stats for node in nodes], dtype=np.float64),
        value=np.empty((0, 0)),
    )
    return with_values(tree, classifies=bool(schema.target.classes))


def collapsed(tree: Tree, splits: Mask) -> Tree:
    """Return the tree with every node that is not marked in `splits` made a leaf."""
    return reachable(tree, tree.first_child, np.where(splits, tree.n_branches, 0))[0]


def grafted(top: Tree, nodes: Rows, subtrees: Sequence[Tree], names: tuple[str, ...]) -> Tree:
    """Return `top` with each subtree in the place of its node. `names` lists every column."""
    indices = {name: index for index, name in enumerate(names)}
    trees = [
        structs.replace(tree, column=np.array([*map(indices.get, tree.names), -1])[tree.column])
        for tree in (top, *subtrees)
    ]
    starts = np.cumsum([0, *map(len, trees)])[:-1]
    first_child = np.concatenate([t.first_child + at for t, at in zip(trees, starts, strict=True)])
    arrays = {
        name: np.concatenate([getattr(tree, name) for tree in trees])
        for name in Tree.__struct_fields__
        if name != "names"
    }
    pool = Tree(names=names, **arrays)
    # The roots of the subtrees change places with the leaves, so that siblings stay side by side.
    order = np.arange(len(pool))
    order[nodes], order[starts[1:]] = starts[1:], nodes
    routes = runs(pool.first_level[order], pool.n_levels[order])
    by_route = ("levels", "level_branches")
    moved = {name: array[routes if name in by_route else order] for name, array in arrays.items()}
    return reachable(Tree(names=names, **moved), first_child[order], moved["n_branches"])[0]


def reachable(pool: Tree, first_child: Codes, n_branches: Codes) -> tuple[Tree, Rows]:
    """The tree that hangs from node 0 of a pool of nodes, and each node's index in the pool."""
    layers = [np.zeros(1, dtype=np.intp)]
    while len(layers[-1]):
        layers.append(runs(first_child[layers[-1]], n_branches[layers[-1]]))
    nodes = np.concatenate(layers)
    inner = n_branches[nodes] > 0
    asked, indices = np.unique(pool.column[nodes[inner]], return_inverse=True)
    column = np.full(len(nodes), -1, dtype=np.int32)
    column[inner] = indices
    n_levels = np.where(inner, pool.n_levels[nodes], 0)
    routes = runs(pool.first_level[nodes], n_levels)
    tree = Tree(
        names=tuple(pool.names[i] for i in asked),
        question=np.where(inner, pool.question[nodes], 0),
        column=column,
        cut=np.where(inner, pool.cut[nodes], 0.0),
        n_branches=n_branches[nodes],
        blank=np.where(inner, pool.blank[nodes], STOP),
        n_levels=n_levels,
        levels=pool.levels[routes],
        level_branches=pool.level_branches[routes],
        weight=pool.weight[nodes],
        stats=pool.stats[nodes],
        value=pool.value[nodes],
    )
    return tree, nodes


def _codes(values: Sequence[int]) -> Codes:
    return np.array(values, dtype=np.int32)
