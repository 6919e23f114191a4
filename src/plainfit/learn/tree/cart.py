"""CART: binary splits, and cost-complexity pruning sized by cross-validation."""

from dataclasses import replace

from plainfit.learn.coding import with_ranks
from plainfit.learn.learner import Learned
from plainfit.learn.tree import answers
from plainfit.learn.tree.cost_complexity import cross_validated
from plainfit.learn.tree.encoding import effective_rows
from plainfit.learn.tree.gains import tree_steps
from plainfit.learn.tree.greedy import Greedy, criterion_for
from plainfit.learn.tree.steering import is_steered, steered
from plainfit.models.tree import Tree
from plainfit.models.tree_building import collapsed
from plainfit.options import Options
from plainfit.selection.losses import sizing_metric
from plainfit.selection.sizing import FEWEST_ROWS, TOO_FEW_ROWS
from plainfit.table.dataset import Dataset
from plainfit.work import Work


def learn(data: Dataset, options: Options, work: Work) -> Learned:
    if is_steered(options):
        return steered(_grown_and_pruned, data, options, work, shrinks=False)
    return with_ranks(_grown_and_pruned, data, options, work)


def _grown_and_pruned(data: Dataset, options: Options, work: Work) -> Learned:
    greedy = Greedy.from_options(options, criterion_for(data, options))
    if options.get("prune", True):
        greedy = replace(greedy, row_weight=float(data.weights.sum()) / effective_rows(data))

    def grow(data: Dataset, work: Work) -> Tree:
        return answers.with_positive_rates(greedy.grow(data, work), data, effective_rows(data))

    grown = grow(data, work)
    wants_pruning = options.get("prune", True) and grown.size > 1
    if not wants_pruning or data.design.n_rows < FEWEST_ROWS:
        steps = tree_steps(grown, data, greedy, work) if options.get("steps") else None
        return Learned(grown, (TOO_FEW_ROWS,) if wants_pruning else (), steps=steps)
    metric = sizing_metric(data, options)
    pruning = cross_validated(grown, grow, data, metric, options.get("seed", 0), work)
    steps = None
    if options.get("steps"):
        steps = tree_steps(grown, data, greedy, work, pruning.steps(grown, data))
    tree = answers.with_positive_rates(collapsed(grown, pruning.splits), data, effective_rows(data))
    return Learned(tree, sizing=pruning.sizing, steps=steps)


def recount(tree: Tree, data: Dataset, options: Options, _: Work) -> Learned:
    return answers.recount(tree, data, options, shrinks=False)
