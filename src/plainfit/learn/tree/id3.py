"""ID3: a branch per value of the column with the highest information gain."""

import numpy as np

from plainfit.learn.coding import with_codes
from plainfit.learn.learner import Learned
from plainfit.learn.tree.cost_complexity import cross_validated
from plainfit.learn.tree.gains import removed_subtrees, tree_steps
from plainfit.learn.tree.greedy import Greedy
from plainfit.learn.tree.pruning import held_out_losses, reduced_error
from plainfit.learn.tree.steering import is_steered, steered
from plainfit.models.tree import Question, Tree, recounted
from plainfit.models.tree_building import Node, collapsed, from_nodes
from plainfit.notes import Note
from plainfit.options import Options
from plainfit.selection.losses import RANKING, Metric, sizing_metric
from plainfit.selection.splitters import inner_splitter
from plainfit.table.dataset import Dataset
from plainfit.table.names import find_all
from plainfit.table.schema import Schema
from plainfit.work import Work


def learn(data: Dataset, options: Options, work: Work) -> Learned:
    if is_steered(options):
        return steered(_grown_and_pruned, data, options, work, shrinks=False, multiway=True)
    return with_codes(_grown_and_pruned, data, options, work)


def _grown_and_pruned(data: Dataset, options: Options, work: Work) -> Learned:
    greedy = Greedy.from_options(options, "entropy", multiway=True)
    if options.get("prune") and data.design.n_rows >= 3:
        if (metric := sizing_metric(data, options)) in RANKING:
            return _for_ranking(data, greedy, metric, options, work)
        return _with_reduced_error(data, greedy, options, work)
    tree = with_declared_branches(greedy.grow(data, work), data.schema, options)
    return Learned(
        tree, steps=tree_steps(tree, data, greedy, work) if options.get("steps") else None
    )


def _for_ranking(
    data: Dataset, greedy: Greedy, metric: Metric, options: Options, work: Work
) -> Learned:
    grown, steps = greedy.grow(data, work), None
    pruning = cross_validated(grown, greedy.grow, data, metric, options.get("seed", 0), work)
    if options.get("steps"):
        steps = tree_steps(grown, data, greedy, work, pruning.steps(grown, data))
    tree = collapsed(grown, pruning.splits)
    whole = with_declared_branches(tree, data.schema, options)
    return Learned(whole, sizing=pruning.sizing if whole.size == tree.size else None, steps=steps)


def _with_reduced_error(data: Dataset, greedy: Greedy, options: Options, work: Work) -> Learned:
    fold = inner_splitter(data, options.get("seed", 0)).folds(3)[0]
    grown = greedy.grow(fold.training, work)
    held_out = held_out_losses(grown, data, fold.test)
    splits, as_subtree = reduced_error(grown, held_out)
    steps = None
    if options.get("steps"):
        loss = "errors" if data.costs is None else "cost"
        removed = removed_subtrees(
            grown,
            splits,
            data,
            lambda node: (
                f"On the pruning rows a leaf does no worse: {loss} "
                f"{held_out.as_leaf[node, 0]:g}, against {as_subtree[node]:g} with the split."
            ),
        )
        steps = tree_steps(grown, fold.training, greedy, work, removed)
    note = Note(
        "Pruning",
        f"grown on {fold.training.design.n_rows:,} rows, pruned on the other "
        f"{data.design.take(fold.test).n_rows:,}, then counted on all (--seed)",
    )
    tree = with_declared_branches(recounted(collapsed(grown, splits), data), data.schema, options)
    return Learned(tree, (note,), steps=steps)


def with_declared_branches(tree: Tree, schema: Schema, options: Options) -> Tree:
    """Return the tree with an empty leaf for each value in `domains` that a node has no row of.

    Such a leaf answers as its parent, as a row with that value would have been answered anyway.
    """
    if "domains" not in options:
        return tree
    every = [column.name for column in schema.columns]
    every.insert(len(every) if (at := schema.target.position) is None else at, schema.target.name)
    declared = find_all(options["domains"], every)
    nodes = [
        Node(float(w), stats) for w, stats in zip(tree.weight, tree.stats.tolist(), strict=True)
    ]
    for index in np.flatnonzero(tree.n_branches).tolist():
        node, children = nodes[index], [nodes[child] for child in tree.children(index)]
        node.question, node.column = Question(tree.question[index]), tree.names[tree.column[index]]
        node.cut, node.blank, node.children = tree.cut[index], int(tree.blank[index]), children
        own = slice(tree.first_level[index], tree.first_level[index] + tree.n_levels[index])
        routes = dict(
            zip(tree.levels[own].tolist(), tree.level_branches[own].tolist(), strict=True)
        )
        node.level_branches = routes
        if node.column in declared and node.question == Question.LEVELS:
            levels = range(len(schema[node.column].levels))
            node.level_branches = {level: level for level in levels}
            node.children = [
                children[routes[level]] if level in routes else Node(0.0, [0.0] * len(node.stats))
                for level in levels
            ]
            if node.blank >= 0:
                node.children.append(children[node.blank])
                node.blank = len(levels)
    whole = from_nodes(nodes[0], schema)
    return whole if whole.size <= options.get("max_leaves", whole.size) else tree
