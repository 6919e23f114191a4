"""A small tree with a short equation in each leaf, sized by cross-validation."""

import numpy as np

from plainfit.arrays import Floats
from plainfit.evaluate.folds import Fold
from plainfit.learn.learned import Learned
from plainfit.learn.linear.blas import single_threaded_blas
from plainfit.learn.model_tree.assembly import assembled
from plainfit.learn.model_tree.growing import Growth, Limits
from plainfit.learn.tree.sizing import choose_size, hold_out
from plainfit.options import Options
from plainfit.table.dataset import Dataset
from plainfit.work import Work

MOST_LEAVES = 64
ALLOW = 0.1


@single_threaded_blas()
def learn(data: Dataset, options: Options, work: Work) -> Learned:
    limits = Limits(
        options.get("max_leaves", MOST_LEAVES), options.get("max_depth"), options.get("min_leaf")
    )
    growth = Growth(data, limits, work)
    growth.grow(limits.leaves)
    leaves, sizing = len(growth.splits) + 1, None
    if leaves > 1 and options.get("prune", True):
        held_out = hold_out(data, options.get("seed", 0), most_folds=5)

        def trial(fold: Fold) -> Floats:
            grown = Growth(fold.training, limits, work.alone())
            grown.grow(leaves)
            return grown.losses(fold.held_out)[np.arange(leaves).clip(max=len(grown.splits))]

        sums = np.sum(work.map(trial, held_out.folds, "Choosing the size"), axis=0)
        training = growth.losses(data.rows)[:, 0] / growth.root.weight
        sizing = choose_size(np.arange(leaves) + 1, training, sums, held_out, "mse", ALLOW)
        leaves = int(sizing.chosen)
    return Learned(assembled(growth, leaves, data.schema), sizing=sizing)
