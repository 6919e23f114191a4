"""`--optimal`: the exact search, started from the default search's trees and sized on folds."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from plainfit.arrays import Floats, Rows
from plainfit.errors import PlainfitError
from plainfit.learn.learner import Learned
from plainfit.learn.tree.answers import shrunk
from plainfit.learn.tree.encoding import effective_rows, usual_criterion
from plainfit.learn.tree.exact import DEEPEST, MOST_CELLS, ExactSearch
from plainfit.learn.tree.greedy import Greedy
from plainfit.learn.tree.lookahead import Objective, TreeSearch, effort_for
from plainfit.models.records import Proof, Sizing
from plainfit.models.tree import Tree
from plainfit.options import Options
from plainfit.selection.losses import Metric, row_losses, sizing_metric
from plainfit.selection.sizing import (
    FEWEST_ROWS,
    TOO_FEW_ROWS,
    PathLosses,
    Paths,
    enough_of,
    hold_out,
    penalized_tree_sizing,
)
from plainfit.selection.splitters import Fold
from plainfit.table.dataset import Dataset
from plainfit.work import Work

_DEPTH = 3
_BUDGET = 10**10
_FOLDS = 5
_FOLDS_PER_BUDGET = 100
"""The trees of a fold only have to be near the best to show which size does well."""
_REFUSED = ("min_leaf", "monotone", "first", "start", "grow", "cutoff")


def check(data: Dataset, options: Options) -> None:
    """Refuse what the proof cannot allow for."""
    refused = [f"--{name.replace('_', '-')}" for name in _REFUSED if name in options]
    refused += ["--target-scale log"] * (options.get("target_scale") == "log")
    if refused:
        raise PlainfitError(f"--optimal does not go with {refused[0]}. Leave one of them out.")
    if data.schema.target.power:
        raise PlainfitError(
            "--optimal proves errors, costs and squared errors, and not a family's deviance. "
            "Leave it out, or use --family normal."
        )
    if options.get("max_depth", _DEPTH) > DEEPEST:
        raise PlainfitError(f"With --optimal, --max-depth must be at most {DEEPEST}.")
    if (cells := len(data) * len(data.features.names)) > MOST_CELLS:
        raise PlainfitError(
            f"--optimal takes up to {MOST_CELLS:,} cells, and the table has {cells:,}. "
            "Leave it out, or choose fewer --columns."
        )


def learn(data: Dataset, options: Options, work: Work) -> Learned:
    depth, budget = options.get("max_depth", _DEPTH), options.get("budget", _BUDGET)
    leaves, sizing = min(options.get("max_leaves", 2**depth), 2**depth), None
    limits = Greedy(
        usual_criterion(data), False, depth, leaves, 0, options.get("cuts") == "midpoint"
    )
    wants_pruning, too_few = options.get("prune", True), data.design.n_rows < FEWEST_ROWS
    if wants_pruning and not too_few:
        sizing = _sizing(data, limits, budget // _FOLDS_PER_BUDGET, options, work)
        leaves = int(sizing.chosen)
    work.report("Proving the best tree", 0.0)
    ((tree, proof),) = _best_trees(data, limits, [leaves], budget, work)
    notes = (TOO_FEW_ROWS,) if wants_pruning and too_few and tree.size > 1 else ()
    return Learned(tree, notes, sizing, proof=proof)


def _best_trees(
    data: Dataset, limits: Greedy, sizes: Iterable[int], budget: int, work: Work
) -> list[tuple[Tree, Proof]]:
    search = TreeSearch(data, Objective(data, penalized=False), limits, work)
    search.deepen()
    if (limits.max_depth or 0) > 2 and (
        effort := effort_for(data, limits)
    ):  # a bound worth its time
        search.widen(effort)
    exact = ExactSearch(data, limits.max_depth or 0, limits.midpoint, work)
    found = exact.improved({size: search.tree(size) for size in sizes}, budget)
    # Shrinking leaves every class as it is, but would add to a squared error.
    rows = effective_rows(data)
    return [(shrunk(tree, data, rows) if data.n_classes else tree, proof) for tree, proof in found]


def _sizing(data: Dataset, limits: Greedy, budget: int, options: Options, work: Work) -> Sizing:
    held_out = enough_of(hold_out(data, options.get("seed", 0), _FOLDS), data)
    metric = sizing_metric(data, options)
    folds = [_ExactPath(fold, limits, metric, budget, work.alone()) for fold in held_out.folds]
    paths = Paths(folds, held_out, metric, work)
    paths.grow(limits.max_leaves or 1, "Choosing the size")
    return penalized_tree_sizing(paths.curve())


@dataclass
class _ExactPath:
    fold: Fold
    limits: Greedy
    metric: Metric
    budget: int
    work: Work
    trees: dict[int, Tree] = field(default_factory=dict)

    def grow(self, step: float) -> bool:
        sizes = range(1, int(step) + 1)
        found = _best_trees(self.fold.training, self.limits, sizes, self.budget, self.work)
        self.trees = dict(sorted({tree.size: tree for tree, _ in found}.items()))
        return True

    def losses(self) -> PathLosses:
        data, own = self.fold.whole, self.fold.training.rows
        estimates = [tree.estimate(data.features) for tree in self.trees.values()]

        def sums(rows: Rows) -> Floats:
            each = np.array([row_losses(self.metric, data, rows, e[rows]) for e in estimates])
            return np.column_stack([each @ data.weights[rows], each**2 @ data.weights[rows]])

        training = sums(own)[:, 0] / data.weights[own].sum()
        return PathLosses(np.array([*self.trees]), training, sums(self.fold.test))
