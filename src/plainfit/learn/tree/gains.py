"""Each column's best split and candidate cuts, and the record of a greedy tree's decisions.

It is made afterwards, by asking the kernel that grew the tree about each column at each node,
so a fit that does not want it is no slower.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from plainfit.arrays import Codes, Floats, Mask, Rows, totals
from plainfit.learn.tree.cuts import placed_cuts
from plainfit.learn.tree.encoding import Criterion, Scoring, cost_weights, encoded, impurities
from plainfit.learn.tree.greedy import Greedy, Log, assemble_parts
from plainfit.learn.tree.kernels.grower import Grower
from plainfit.learn.tree.pruning import tallied
from plainfit.models.steps import Branch, ColumnSplit, Cuts, NodeStep, PruneStep, TreeSteps
from plainfit.models.tree import Tree, rows_by_node, summed_upward, with_values
from plainfit.table.columns import NumberColumn
from plainfit.table.dataset import Dataset, Problem
from plainfit.work import Work


class ScoredSplit(NamedTuple):
    split: ColumnSplit
    score: float
    """The kernel's own rounded gain, which is what decides ties."""


def column_gains(data: Dataset, work: Work, midpoint: bool = False) -> tuple[ColumnSplit, ...]:
    """By entropy or squared error, with a branch per level and one for blanks."""
    scoring = Scoring(
        data, "entropy" if data.n_classes else "squared_error", multiway=True, midpoint=midpoint
    )
    return tuple(each.split for each in split_candidates(data, scoring, scoring.rows, work))


def split_candidates(data: Dataset, scoring: Scoring, rows: Codes, work: Work) -> list[ScoredSplit]:
    encoding = encoded(data, work)
    grower = Grower(encoding, scoring, rows.copy(), 1, lambda _: work.check())
    found = []
    for index, name in enumerate(encoding.names):
        grower.scan_bins(index, index + 1)
        if (score := grower.scan_inside()) == -np.inf:
            remark = "no split leaves enough rows in each branch" if scoring.min_leaf else ""
            found.append(
                ScoredSplit(ColumnSplit(name, remark=remark or "only one value here"), -np.inf)
            )
            continue
        grower.split_as_found()
        grower.count_branches()
        stump = assemble_parts(
            [Log(*grower.log())], encoding, bool(data.n_classes), scoring.midpoint
        )
        impurity = _impurities_on(stump, data, rows, scoring.measure)
        found.append(ScoredSplit(candidate_of(stump, data, impurity), score))
    return found


def _impurities_on(tree: Tree, data: Dataset, rows: Rows | Codes, measure: Criterion) -> Floats:
    """Return the `impurities` of a tree that has counted these rows, a deviance in full."""
    if measure != "deviance":
        return impurities(tree, measure, data.costs)
    return tallied(with_values(tree, classifies=False), data, rows.astype(np.intp), "mse")[0, :, 0]


def candidate_of(stump: Tree, data: Problem, total: Floats, node: int = 0) -> ColumnSplit:
    """The split at a node, in the terms of a worked step. `total` has the nodes' impurities."""
    children = stump.children(node)
    amount = stump.weight if data.costs is None else stump.stats @ cost_weights(data.costs)
    branches = tuple(
        Branch(
            condition,
            float(stump.weight[child]),
            tuple(stump.stats[child].tolist()),
            float(total[child] / amount[child]),
        )
        for condition, child in zip(stump.branches(node, data.schema), children, strict=True)
    )
    gain = (total[node] - total[children].sum()) / amount[node]
    return ColumnSplit(stump.names[stump.column[node]], branches, max(float(gain), 0.0))


_MOST_KEPT = 10_000


def candidate_cuts(data: Dataset, column: NumberColumn, midpoint: bool) -> Cuts:
    """Return the cuts with their gains in bits or variance. Blanks are a branch of their own.

    For classes these are Fayyad and Irani's boundary points: the gaps where the class changes.
    """
    values, y, weights = column.values[data.rows], data.y[data.rows], data.weights[data.rows]
    distinct = np.unique(values[~np.isnan(values)])
    position = np.searchsorted(distinct, values)  # a blank comes after every value
    size, classes = len(distinct) + 1, data.n_classes
    centre = 0.0 if classes else float(np.average(y, weights=weights))
    if classes:
        sums = totals(position * classes + y.astype(np.intp), weights, size * classes).reshape(
            size, -1
        )
    else:
        sums = np.column_stack(
            [totals(position, w, size) for w in (weights, weights * (y - centre))]
        )
    known = sums[:-1]
    below, above = known.cumsum(axis=0)[:-1], known[::-1].cumsum(axis=0)[::-1][1:]
    loss = _total_entropy if classes else _squared_error_less_constant
    removed = loss(sums.sum(axis=0)) - loss(sums[-1]) - loss(below) - loss(above)
    eligible = np.ones(len(below), dtype=np.bool_)
    if classes and (changes := ((known[:-1] + known[1:]) > 0).sum(axis=1) > 1).any():
        eligible = changes
    if not classes:
        for side in (below, above):
            side[:, 1] = centre + side[:, 1] / side[:, 0]
    kept = np.flatnonzero(eligible)
    kept = np.sort(kept[np.argsort(-removed[kept], kind="stable")[:_MOST_KEPT]])
    low, high = distinct[kept], distinct[kept + 1]
    return Cuts(
        between=np.column_stack([low, high]),
        cuts=placed_cuts(low, high, column.kind == "date", midpoint),
        below=below[kept],
        above=above[kept],
        gains=np.maximum(removed[kept], 0) / weights.sum(),
        tried=int(eligible.sum()),
        passed_over=int((~eligible).sum()),
    )


def _total_entropy(counts: Floats) -> Floats:
    """Return n·H in bits, for class counts along the last axis."""
    rows = counts.sum(axis=-1, keepdims=True)
    shares = np.divide(counts, rows, out=np.ones_like(counts), where=counts > 0)
    return np.asarray(-(counts * np.log2(shares)).sum(axis=-1))


def _squared_error_less_constant(sums: Floats) -> Floats:
    """Return −(Σy)²/n. The Σy² that completes a squared error is the same for every cut."""
    rows, total = sums[..., 0], sums[..., 1]
    return np.asarray(-(total**2) / np.where(rows > 0, rows, 1))


MOST_NODES = 300
"""Of a larger tree, only the nodes nearest the root are recorded."""

_COSTS_REMARK = "Impurities count each class by the cost of its errors."


def tree_steps(
    tree: Tree,
    data: Dataset,
    greedy: Greedy,
    work: Work,
    pruning: tuple[PruneStep, ...] = (),
    is_searched: bool = False,
) -> TreeSteps:
    scoring = greedy.scoring(data)
    amount = tree.weight if data.costs is None else tree.stats @ cost_weights(data.costs)
    total = _impurities_on(tree, data, data.rows, greedy.measure)
    impurity = total / np.where(amount > 0, amount, 1)
    rows_at = rows_by_node(tree, data)
    nodes = []
    for node, depth in tree.depth_first():
        if node >= MOST_NODES:
            continue
        stop = "" if tree.n_branches[node] else _stop(tree, node, depth, impurity[node], greedy)
        found = [] if stop else split_candidates(data, scoring, rows_at(node), work)
        winner = tree.names[tree.column[node]] if tree.n_branches[node] else None
        ties = _ties(found) if winner else ()
        if winner and is_searched:  # it need not be its column's best split
            taken = ScoredSplit(candidate_of(tree, data, total, node), 0)
            found = [taken if each.split.column == winner else each for each in found]
        if winner:
            remark = _COSTS_REMARK if data.costs is not None and not node else ""
        else:
            remark = stop or _stop_despite_candidates(found, greedy)
        nodes.append(
            NodeStep(
                path=tuple(tree.path(node, data.schema)),
                weight=float(tree.weight[node]),
                stats=tuple(tree.stats[node].tolist()),
                impurity=float(impurity[node]),
                candidates=tuple(each.split for each in found),
                winner=winner,
                ties=ties,
                remark=remark,
            )
        )
    return TreeSteps(greedy.measure, tuple(nodes), pruning, len(tree) - len(nodes))


def removed_subtrees(
    tree: Tree, splits: Mask, data: Dataset, reason: Callable[[int], str]
) -> tuple[PruneStep, ...]:
    """A step for each subtree that becomes a leaf when only `splits` are kept."""
    leaves = summed_upward(tree, (tree.n_branches == 0).astype(np.float64))
    steps: list[PruneStep] = []
    waiting = [0]
    while waiting and len(steps) < MOST_NODES:
        node = waiting.pop()
        if splits[node]:
            waiting.extend(reversed(tree.children(node)))
        elif tree.n_branches[node]:
            path = tuple(tree.path(node, data.schema))
            steps.append(PruneStep(path, int(leaves[node]), 1, reason(node)))
    return tuple(steps)


def _stop(tree: Tree, node: int, depth: int, impurity: float, greedy: Greedy) -> str:
    """Return why no split of a leaf was even tried."""
    if not tree.weight[node]:
        return "No rows come this way, so it answers as the node above."
    if impurity == 0:
        kind = "class" if greedy.measure in ("gini", "entropy") else "value"
        return f"All its rows have one {kind}."
    if depth == greedy.max_depth:
        return f"It is at the greatest depth allowed, {depth}."
    if tree.weight[node] < 2 * greedy.min_leaf:
        return f"It has too few rows for two leaves of {greedy.min_leaf:g}."
    return ""


def _stop_despite_candidates(found: list[ScoredSplit], greedy: Greedy) -> str:
    if any(each.split.branches for each in found):
        return f"Its split does not fit within {greedy.max_leaves} leaves."
    if greedy.min_leaf:
        return f"No column separates its rows into leaves of at least {greedy.min_leaf:g}."
    return "No column separates its rows."


def _ties(found: list[ScoredSplit]) -> tuple[str, ...]:
    best = max(each.score for each in found)
    return tuple(each.split.column for each in found if each.score == best)[1:]
