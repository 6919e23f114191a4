"""The trees of partitions equal those of memory, to the last bit of every count."""

import dask
import numpy as np
import pandas as pd
import pytest
from dask.callbacks import Callback

import plainfit
from plainfit.cluster import partitions
from plainfit.learn.partitioned import search
from plainfit.table.dataset import Dataset
from tests.cluster.tables import assert_same, fitted, partitioned, saved, table, write_files

CART = {"model": "cart", "prune": False}


@pytest.mark.parametrize(
    ("classes", "options"),
    [
        (2, {**CART, "max_depth": 4}),
        (3, {**CART, "criterion": "entropy", "min_leaf": 150}),
        (7, {**CART, "max_leaves": 6}),
        (0, {**CART, "min_leaf": 5}),
        (2, {**CART, "max_depth": 4, "cuts": "midpoint"}),
        (3, {"model": "id3"}),
        (2, {"model": "id3", "max_depth": 3, "domains": {"level": [*"abcdefg", "last"]}}),
        (2, {"model": "id3", "min_leaf": 20, "max_leaves": 12}),
    ],
)
def test_a_tree_is_the_same(classes, options):
    assert assert_same(table(1_500, classes), 3, **options).size > 4


@pytest.mark.parametrize("family", ["poisson", "tweedie", "gamma"])
def test_a_tree_of_rates_is_the_same(family):
    frame, random = table(600, 0), np.random.default_rng(1)
    amounts = np.exp(frame.iloc[:, -1] / 3)
    frame[frame.columns[-1]] = amounts if family == "gamma" else random.poisson(amounts)
    frame.insert(0, "years", random.uniform(0.1, 1, len(frame)))
    assert_same(frame, 3, **CART, family=family, exposure="years", max_depth=4)


@pytest.mark.parametrize("classes", [0, 3])
def test_weights_and_costs_count_the_same(classes):
    frame = table(1_000, classes)
    weights = np.random.default_rng(1).lognormal(size=len(frame))
    frame.insert(0, "w", np.where(frame.index < 400, 0, weights))
    costs = {"costs": {"q": 3.3}} if classes else {}
    assert_same(frame, 4, **CART, weight="w", max_depth=5, **costs)


def test_a_full_pass_leaves_some_nodes_to_the_next(monkeypatch):
    monkeypatch.setattr(search, "_BYTES_PER_PASS", 50_000)
    monkeypatch.setattr(partitions, "ONE_WORKER_CELLS", 100)
    assert_same(table(600, 2), 2, **CART, max_depth=3)


def test_ties_and_extreme_values_are_cut_the_same():
    random = np.random.default_rng(0)
    a, b = np.tile([0, 0, 1, 1], 200), np.tile([0, 1, 0, 1], 200)
    wild = random.choice([-1, 1], 800) * 10.0 ** random.uniform(-320, 308, 800)
    assert assert_same(pd.DataFrame({"a": a, "b": b, "y": a ^ b}), 3, **CART).size == 4
    for values in (wild, 5e-324 * random.integers(0, 900, 800), 1 + 2e-16 * np.arange(800)):
        noisy = (values > np.median(values)) ^ (random.random(800) < 0.3)
        assert_same(pd.DataFrame({"x": values, "y": noisy}), 2, **CART, max_depth=2)


def test_nothing_to_learn_gives_one_leaf():
    frame = table(300, 2)
    for few in (frame[["id", "y"]], frame.assign(y="p"), frame.assign(y=2.5)):
        assert assert_same(few, 3, model="cart").size == 1


@pytest.mark.parametrize("classes", [0, 3])
def test_gains_are_the_same(classes):
    frame = table(classes=classes).assign(constant=1)
    found = plainfit.gains(partitioned(frame, 4), "y")
    assert found.to_dict() == plainfit.gains(frame, "y").to_dict()


@pytest.mark.parametrize("model", ["cart", "id3"])
def test_the_holdout_for_pruning_does_not_depend_on_the_partitions(model):
    frame, options = table(1_000, 2), {"model": model, "max_depth": 4}
    one, five = (fitted(partitioned(frame, count), prune=True, **options) for count in (1, 5))
    assert saved(one) == saved(five)
    assert 1 < one.size < fitted(frame, prune=False, **options).size
    assert "holdout" in " ".join(one.notes)
    assert one._fitted.predictor.weight[0] == len(frame)


def test_growing_a_level_leaves_no_partition_between_tasks(tmp_path):
    """A task's result waits in a worker's memory, or is sent to another worker."""
    write_files(table(3_000), tmp_path, rows=1_000)

    def partitions_left(depth):
        results = []

        def record(key, result, *_):
            results.extend(result if isinstance(result, list) else [result])

        # Unfused, so that every task's result is seen.
        with Callback(posttask=record), dask.config.set({"optimization.fuse.active": False}):
            fitted(tmp_path, max_depth=depth, **CART)
        assert results
        return sum(isinstance(r, Dataset | pd.DataFrame) and len(r) == 1_000 for r in results)

    assert partitions_left(3) == partitions_left(1)
