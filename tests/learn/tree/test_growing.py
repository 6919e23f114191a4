from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from plainfit.learn.tree import encoding
from plainfit.learn.tree.encoding import Scoring
from plainfit.learn.tree.gains import split_candidates
from plainfit.learn.tree.greedy import grow
from plainfit.models.tree import rows_by_node
from plainfit.work import Work
from tests.learn.tree.naive import (
    dataset,
    impurity,
    least_impurity,
    random_dataset,
    rows_of,
    same_tree,
)

KINDS = [(2, "gini"), (2, "entropy"), (4, "gini"), (4, "entropy"), (0, "squared_error")]


@pytest.fixture(autouse=True)
def _threads_for_small_tables(monkeypatch):
    monkeypatch.setattr("plainfit.learn.tree.greedy._CELLS_WORTH_THREADS", 100_000)


@pytest.fixture
def few_bins(monkeypatch):
    """With six edges, even a small table has its best cuts inside bins."""
    monkeypatch.setattr(encoding, "_QUANTILES", np.linspace(0.1, 0.9, 6))


def assert_every_split_is_best(data, measure, min_leaf=0, multiway=False, max_depth=None):
    limits = {"min_leaf": min_leaf, "multiway": multiway, "max_depth": max_depth}
    tree = grow(data, Work(1), criterion=measure, **limits)
    tree.check(data.schema)
    for node, depth in tree.depth_first():
        rows = rows_of(tree, node, data)
        assert tree.weight[node] == pytest.approx(data.weights[rows].sum())
        if not data.n_classes:
            mean = np.average(data.y[rows], weights=data.weights[rows])
            assert tree.stats[node] == pytest.approx([mean, impurity(data, rows, measure)])
        if depth == max_depth or len(np.unique(data.y[rows])) == 1:
            assert not tree.n_branches[node]
            continue
        parts = [impurity(data, rows_of(tree, c, data), measure) for c in tree.children(node)]
        best = least_impurity(data, rows, measure, min_leaf, multiway)
        assert (sum(parts) if parts else None) == pytest.approx(best, abs=1e-9)


@pytest.mark.parametrize(("classes", "measure"), KINDS)
@pytest.mark.parametrize("multiway", [False, True])
def test_each_split_scores_as_exhaustive_search(classes, measure, multiway, few_bins):
    for seed in range(8):
        data = random_dataset(seed, classes)
        assert_every_split_is_best(data, measure, min_leaf=(0, 0, 3)[seed % 3], multiway=multiway)


@pytest.mark.parametrize(("classes", "measure"), KINDS)
@pytest.mark.parametrize("multiway", [False, True])
def test_bins_never_change_a_tree(classes, measure, multiway, request):
    def trees():
        return [
            grow(data, Work(1), criterion=measure, multiway=multiway, min_leaf=5 * (seed % 2))
            for seed in range(12)
            for data in [random_dataset(seed, classes, rows=(250, 1500)[seed % 3 == 0])]
        ]

    with_many_bins = trees()
    request.getfixturevalue("few_bins")
    assert all(map(same_tree, with_many_bins, trees()))


@pytest.mark.parametrize(("classes", "measure"), KINDS)
def test_each_split_scores_as_scikit_learns(classes, measure):
    rng = np.random.default_rng(1)
    x = rng.normal(size=(20_000, 4)).astype(np.float32).astype(float)
    y = x[:, 0] * x[:, 1] + np.abs(x[:, 2]) + rng.normal(size=len(x))
    if classes:
        y = np.digitize(y, np.quantile(y, np.arange(1, classes) / classes))
    data = dataset({f"x{i}": x[:, i] for i in range(4)}, y)
    tree = grow(data, Work(2), criterion=measure, max_depth=4)
    peer = (DecisionTreeClassifier if classes else DecisionTreeRegressor)(
        criterion=measure, max_depth=1
    )
    for node in np.flatnonzero(tree.n_branches):
        rows = rows_of(tree, node, data)
        stump = peer.fit(x[rows], y[rows]).tree_
        ours = sum(impurity(data, rows_of(tree, c, data), measure) for c in tree.children(node))
        assert ours == pytest.approx(stump.impurity[1:] @ stump.n_node_samples[1:], rel=1e-9)


def big_table(classes, order=slice(None), rows=70_000):
    rng = np.random.default_rng(2)
    columns = {name: rng.normal(size=rows) for name in "abcdefghij"}
    columns["kind"] = rng.choice(list("pqrstu"), rows)
    y = columns["a"] * columns["b"] + (columns["kind"] < "s") + rng.normal(size=rows)
    columns["c"][rng.random(rows) < 0.1] = np.nan
    y = np.digitize(y, [0, 1]) if classes else y
    weights = rng.random(rows)
    return dataset({k: v[order] for k, v in columns.items()}, y[order], weight=weights[order])


@pytest.mark.parametrize("classes", [0, 3])
def test_same_tree_for_any_threads_and_row_order(classes):
    data = big_table(classes)
    alone = grow(data, Work(1), max_depth=12)
    assert same_tree(alone, grow(data, Work(2), max_depth=12))
    shuffled = big_table(classes, np.random.default_rng(0).permutation(len(data)))
    assert same_tree(alone, grow(shuffled, Work(5), max_depth=12))


def test_fits_from_several_threads_at_once_agree():
    data = big_table(3, rows=40_000)
    with ThreadPoolExecutor(4) as pool:
        trees = list(pool.map(lambda _: grow(data, Work(2), max_depth=8), range(4)))
    assert all(same_tree(tree, grow(data, Work(1), max_depth=8)) for tree in trees)


def test_a_fit_reports_progress_and_stops_when_interrupted():
    shares = []

    def interrupt(_task, share):
        shares.append(share)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        grow(big_table(0), Work(1, interrupt))
    assert len(shares) == 1
    assert 0 < shares[0] < 1


def test_an_outlier_costs_the_other_rows_no_precision():
    data = dataset({"x": [1, 2, 3, 4, 5]}, [2e-9, 2e-9, 6e-9, 6e-9, 1e15], task="regression")
    tree = grow(data, Work(1))
    assert tree.estimate(data.features)[:, 0].tolist() == data.y.tolist()


@pytest.mark.parametrize("scale", [1e-200, 0.001, 1e200])
def test_the_unit_of_the_weights_does_not_matter(scale):
    data = random_dataset(3, 3, rows=200, weighted=True)
    tree, scaled = grow(data, Work(1)), grow(data.reweighted(data.weights * scale), Work(1))
    assert np.array_equal(tree.column, scaled.column)
    assert np.array_equal(tree.cut, scaled.cut)


def test_costs_steer_splits_like_class_weights_but_leave_the_counts():
    data = random_dataset(4, 2, rows=200, weighted=False, costs={"c1": 8})
    plain = random_dataset(4, 2, rows=200, weighted=False)
    tree = grow(data, Work(1), max_depth=3)
    weighted = grow(plain.reweighted(np.where(plain.y == 1, 8.0, 1.0)), Work(1), max_depth=3)
    assert np.array_equal(tree.cut, weighted.cut)
    assert np.array_equal(tree.stats * [1, 8], weighted.stats)


@pytest.mark.parametrize("twins", [(0, 23), (9, 17), (22, 23)])
def test_threads_that_share_a_nodes_columns_find_the_same_cuts_and_the_first_twin(twins):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(24, 30_000))
    x[twins[1]] = x[twins[0]]
    y = x[twins[0]] + x[12] / 2 + rng.normal(size=30_000) > 0.3
    data = dataset({f"x{place}": values for place, values in enumerate(x)}, y)
    alone, shared = (grow(data, Work(threads), max_depth=3) for threads in (1, 3))
    assert same_tree(alone, shared)
    assert f"x{twins[0]}" in shared.names and f"x{twins[1]}" not in shared.names


@pytest.mark.parametrize("classes", [0, 2, 4])
@pytest.mark.parametrize("weighted", [False, True])
def test_bounds_and_subtraction_lose_no_split_that_the_columns_offer_one_by_one(classes, weighted):
    """A column alone is summed from its rows and scanned in full."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(11, 2500))
    y = x[0] + x[9] * x[3] + rng.normal(size=2500)
    x[2], x[9, rng.random(2500) < 0.2] = x[2].clip(0), np.nan
    y = np.digitize(y, np.quantile(y, np.arange(1, classes) / classes)) if classes else y
    options = {"weight": rng.lognormal(0, 2, 2500)} if weighted else {}
    data = dataset({f"x{place}": values for place, values in enumerate(x)}, y, **options)
    tree, scoring = grow(data, Work(1)), Scoring(data)
    rows_at, splits = rows_by_node(tree, data), np.flatnonzero(tree.n_branches)
    for node in [*splits[:7], *splits[7 :: len(splits) // 12]]:
        best = max(
            split_candidates(data, scoring, rows_at(node), Work(1)), key=lambda offer: offer.score
        )
        assert tree.names[tree.column[node]] == best.split.column
        weights = [branch.weight for branch in best.split.branches]
        assert tree.weight[tree.children(node)] == pytest.approx(weights)


def test_rows_find_their_level_among_thousands():
    rng = np.random.default_rng(0)
    codes = np.sort(rng.integers(3000, size=9000) ** 2 // 3000)
    x = (codes % 3 == 0) & (codes > 500)  # so that a node's levels are spread unevenly
    y = x * 10.0 + (codes * 7919 % 11 > 4)
    data = dataset({"x": x, "shop": [f"s{code:04}" for code in codes]}, y, task="regression")
    tree = grow(data, Work(1))
    assert tree.n_levels.max() > 1000
    assert tree.estimate(data.features)[:, 0] == pytest.approx(y)
