"""Pruning against every subtree of a small tree, and against scikit-learn's path."""

from itertools import product

import numpy as np
import pytest
from sklearn.tree import DecisionTreeRegressor

from plainfit.learn.tree.greedy import grow
from plainfit.learn.tree.pruning import (
    collapse_penalties,
    held_out_losses,
    reduced_error,
    training_losses,
)
from plainfit.models.tree_building import collapsed
from plainfit.work import Work
from tests.export.running import fit
from tests.learn.tree.naive import dataset, random_dataset


def prunings(tree, node=0):
    """The leaves of each way to cut the tree back."""
    yield [node]
    if tree.n_branches[node]:
        for parts in product(*(list(prunings(tree, child)) for child in tree.children(node))):
            yield [leaf for part in parts for leaf in part]


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_at_any_price_the_cheapest_subtree_is_kept(classes):
    for seed in range(10):
        data = random_dataset(seed, classes, rows=60)
        tree = grow(data, Work(1), max_depth=4)
        losses = training_losses(tree, data)
        prices, every = collapse_penalties(tree, losses), list(prunings(tree))
        for price in losses[0] * np.geomspace(1e-3, 1, 12):
            kept = collapsed(tree, prices > price)
            cost = training_losses(kept, data)[kept.n_branches == 0].sum() + price * kept.size
            least = min(losses[leaves].sum() + price * len(leaves) for leaves in every)
            assert cost == pytest.approx(least)


def test_the_prices_are_scikit_learns_alphas():
    rng = np.random.default_rng(0)
    x, y = rng.random((200, 3)).astype(np.float32), rng.normal(size=200)
    data = dataset(dict(zip("abc", x.T, strict=True)), y)
    tree = grow(data, Work(1), min_leaf=5)
    losses = training_losses(tree, data)
    prices = collapse_penalties(tree, losses)[tree.n_branches > 0] / losses[0]
    path = DecisionTreeRegressor(min_samples_leaf=5).cost_complexity_pruning_path(x, y)
    assert np.unique(prices) == pytest.approx(path.ccp_alphas[1:] / y.var())


def test_reduced_error_pruning_keeps_the_smallest_subtree_with_the_fewest_held_out_errors():
    for seed in range(10):
        rng = np.random.default_rng(seed)
        x, z = rng.random((2, 120))
        y = np.where(x + z / 2 + rng.normal(0, 0.3, 120) > 0.75, "yes", "no")
        tree = grow(dataset({"x": x[:60], "z": z[:60]}, y[:60]), Work(1), max_depth=4)
        unseen = dataset({"x": x[60:], "z": z[60:]}, y[60:])
        held_out = held_out_losses(tree, unseen, unseen.rows)
        kept = collapsed(tree, reduced_error(tree, held_out)[0])
        errors = (kept.estimate(unseen.features).argmax(axis=1) != unseen.y).sum()
        best = min((held_out.as_leaf[leaves, 0].sum(), len(leaves)) for leaves in prunings(tree))
        assert (errors, kept.size) == best


@pytest.mark.parametrize("learner", ["cart", "id3", "c45", "tree"])
def test_pruning_removes_what_only_fits_the_noise(learner):
    rng = np.random.default_rng(0)
    x, z = rng.random((2, 900))
    table = {"x": x, "z": z, "y": (x > 0.4) ^ (rng.random(900) < 0.1)}
    assert 2 <= fit(table, learner, prune=True).size <= (15 if learner == "id3" else 5)
    if learner != "c45":  # which collapses even without pruning
        assert fit(table, learner, prune=False).size > 50
