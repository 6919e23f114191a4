"""CART: binary splits, and cost-complexity pruning sized by cross-validation."""

from plainfit.errors import PlainfitError
from plainfit.learn.learner import Learned
from plainfit.learn.tree.cost_complexity import cross_validated
from plainfit.learn.tree.encoding import Criterion
from plainfit.learn.tree.gains import tree_steps
from plainfit.learn.tree.greedy import Greedy
from plainfit.models.tree import collapsed
from plainfit.options import Options
from plainfit.selection.losses import sizing_metric
from plainfit.selection.sizing import (
    FEWEST_ROWS,
    TOO_FEW_ROWS,
)
from plainfit.table.dataset import Dataset, Problem
from plainfit.work import Work


def learn(data: Dataset, options: Options, work: Work) -> Learned:
    greedy = Greedy.from_options(options, criterion_for(data, options))
    grown = greedy.grow(data, work)
    wants_pruning = options.get("prune", True) and grown.size > 1
    if not wants_pruning or len(data.rows) < FEWEST_ROWS:
        steps = tree_steps(grown, data, greedy, work) if options.get("steps") else None
        return Learned(grown, (TOO_FEW_ROWS,) if wants_pruning else (), steps=steps)
    metric = sizing_metric(data, options)
    pruning = cross_validated(grown, greedy.grow, data, metric, options.get("seed", 0), work)
    steps = None
    if options.get("steps"):
        steps = tree_steps(grown, data, greedy, work, pruning.steps(grown, data))
    return Learned(collapsed(grown, pruning.splits), sizing=pruning.sizing, steps=steps)


def criterion_for(data: Problem, options: Options) -> Criterion:
    suitable: tuple[Criterion, ...] = ("gini", "entropy") if data.n_classes else ("squared_error",)
    criterion = options.get("criterion", suitable[0])
    if criterion not in suitable:
        raise PlainfitError(
            f"The criterion {criterion} does not suit {data.schema.target.task}. "
            f"Use {' or '.join(suitable)}, or change --task."
        )
    return criterion
