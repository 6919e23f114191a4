"""What the search chose among: every column's offer at each node of the tree that won."""

from dataclasses import replace

from msgspec import structs

from plainfit.learn.tree.greedy import Greedy
from plainfit.learn.tree.steps import tree_steps
from plainfit.models.tree import Tree
from plainfit.models.tree_steps import NodeStep, TreeSteps
from plainfit.table.dataset import Dataset
from plainfit.work import Work


def searched_steps(tree: Tree, data: Dataset, limits: Greedy, work: Work) -> TreeSteps:
    steps = tree_steps(tree, data, replace(limits, max_leaves=tree.size), work)
    return structs.replace(steps, nodes=tuple(_with_reason(n, tree.size) for n in steps.nodes))


def _with_reason(node: NodeStep, leaves: int) -> NodeStep:
    if node.winner is None:
        return node
    greedy = max(node.candidates, key=lambda candidate: candidate.gain).column
    if node.winner == greedy:
        return node
    remark = (
        f"{greedy} gains at least as much at once, but {node.winner} leads to the better tree of "
        f"{leaves:,} leaves, counting what each split could gain by luck."
    )
    return structs.replace(node, ties=(), remark=remark)
