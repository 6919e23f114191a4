"""The default tree: against enumeration and the greedy tree, and on tables with traps."""

from functools import cache

import numpy as np
import pytest

import plainfit
from plainfit.learn.tree.greedy import Greedy, grow
from plainfit.learn.tree.lookahead import Objective, TreeSearch, effort_for
from plainfit.learn.tree.pruning import best_first
from plainfit.work import Work
from tests.export.running import fit
from tests.learn.tree.naive import allowed_splits, dataset, impurity, random_dataset, rows_of
from tests.shared import shared

SIZES = range(1, 7)


def measure(data):
    return "gini" if data.n_classes else "squared_error"


def leaf_loss(data, rows):
    """The objective without prices, from its definition."""
    spread = impurity(data, rows, measure(data))
    if not Objective(data, penalized=False).counts_errors:
        return spread
    counts = np.bincount(data.y[rows], data.weights[rows])
    return (counts.sum() - counts.max() + spread) / 2


def tree_loss(data, tree):
    leaves = np.flatnonzero(tree.n_branches == 0)
    return sum(leaf_loss(data, rows_of(tree, leaf, data)) for leaf in leaves)


def exhaustive(data):
    """A function from a number of leaves to the least loss of any tree with at most so many."""

    @cache
    def least(rows, leaves):
        splits = allowed_splits(data, np.array(rows)) if leaves > 1 else ()
        divided = (
            least(tuple(left), count) + least(tuple(right), leaves - count)
            for left, right in splits
            for count in range(1, leaves)
        )
        return min(leaf_loss(data, np.array(rows)), min(divided, default=np.inf))

    return lambda leaves: least(tuple(data.rows), leaves)


def searched(data):
    search = TreeSearch(data, Objective(data, penalized=False), Greedy(measure(data)), Work(1))
    search.deepen()
    search.widen(effort_for(data, Greedy(measure(data))))
    return search


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_on_a_few_flags_the_best_tree_of_every_size_is_found(classes):
    beats_greedy = 0
    for seed in range(6):
        rng = np.random.default_rng(seed)
        flags = dict(zip("abcd", rng.integers(0, 2, (4, 40)), strict=True))
        y = rng.integers(0, classes, 40) if classes else rng.normal(size=40)
        task = "classification" if classes else "regression"
        data = dataset(flags, y, task=task, weight=rng.choice([0.5, 1, 3], 40))
        search, least, greedy = searched(data), exhaustive(data), grow(data, Work(1))
        for size in SIZES:
            found = search.tree(size)
            assert found.size <= size
            assert tree_loss(data, found) == pytest.approx(least(size))
            rival = best_first(greedy, size, measure(data))
            beats_greedy += tree_loss(data, rival) > least(size) + 1e-9
    assert beats_greedy


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_with_cuts_and_blanks_it_lies_between_the_best_tree_and_the_greedy_one(classes):
    for seed in range(5):
        data = random_dataset(seed, classes, rows=10)
        search, least = searched(data), exhaustive(data)
        greedy = grow(data, Work(1), penalize_levels=True)
        for size in (2, 3):
            rival = tree_loss(data, best_first(greedy, size, measure(data)))
            assert least(size) - 1e-9 <= tree_loss(data, search.tree(size)) <= rival + 1e-9


@pytest.mark.parametrize("classes", [0, 2, 4])
def test_it_is_never_worse_than_the_greedy_tree_of_the_same_size(classes):
    for seed in range(8):
        data = random_dataset(seed, classes, rows=150)
        search, greedy = searched(data), grow(data, Work(1), penalize_levels=True)
        for size in (2, 3, 5, 8, 13):
            rival = tree_loss(data, best_first(greedy, size, measure(data)))
            assert tree_loss(data, search.tree(size)) <= rival + 1e-9


def test_it_finds_the_xor_that_a_weak_column_hides_from_a_greedy_tree():
    rng = np.random.default_rng(0)
    a, b = rng.integers(0, 2, (2, 400))
    table = {"hint": (a ^ b) ^ (rng.random(400) < 0.35), "a": a, "b": b, "y": a ^ b}
    model = fit(table, "tree")
    assert (model.size, sorted(model.columns)) == (4, ["a", "b"])
    assert "hint" in fit(table, "cart", max_leaves=4, prune=False).columns


def test_a_column_of_many_levels_does_not_win_by_luck():
    rng = np.random.default_rng(0)
    x, shop = rng.random(1500), [f"s{code}" for code in rng.integers(0, 300, 1500)]
    table = {"shop": shop, "x": x, "y": (x > 0.5) ^ (rng.random(1500) < 0.38)}
    assert fit(table, "cart", max_leaves=2, prune=False).columns == ["shop"]
    assert fit(table, "tree").columns == ["x"]


def test_a_rare_class_has_its_risky_segment_found_although_every_answer_is_no():
    rng = np.random.default_rng(0)
    x, z = rng.random((2, 6000))
    risk = np.where(x > 0.9, 0.2, 0.01)
    model = fit({"x": x, "z": z, "y": np.where(rng.random(6000) < risk, "yes", "no")}, "tree")
    cases = {"x": [0.5, 0.97], "z": [0.5, 0.5]}
    assert model.predict(cases).tolist() == ["no", "no"]
    assert model.predict_proba(cases)[:, 1] == pytest.approx([0.01, 0.2], rel=0.35)


def test_noise_gives_one_leaf():
    for seed in range(5):
        x, z, y = np.random.default_rng(seed).random((3, 1000))
        for target in (y, y > 0.5):
            assert fit({"x": x, "z": z, "y": target}, "tree").size == 1


def test_a_small_leaf_leans_toward_its_parent_and_keeps_its_counts_and_answer():
    model = fit({"group": ["a"] * 12 + ["b"] * 4, "y": ["no"] * 12 + ["yes"] * 4}, "tree")
    cases = {"group": ["a", "b"]}
    assert model.predict(cases).tolist() == ["no", "yes"]
    # From 1/4, a leaf of 12 goes 12/16 of the way to 0, and one of 4 goes 4/8 of the way to 1.
    assert model.predict_proba(cases)[:, 1] == pytest.approx([1 / 16, 5 / 8])
    assert "100% of 4 similar rows" in model.explain(cases)[1].verdict


def test_a_mean_leans_by_the_share_of_variance_left_and_not_at_all_in_an_exact_fit():
    cases, options = {"group": ["a", "b"]}, {"task": "regression"}
    group = ["a"] * 4 + ["b"] * 4
    exact = fit({"group": group, "y": [0.1] * 4 + [0.7] * 4}, "tree", **options)
    assert exact.predict(cases).tolist() == [0.1, 0.7]
    # 8 of 40 is unexplained, so each leaf borrows 30 × 0.2 rows beside its own 4.
    noisy = fit({"group": group, "y": [-1, 1, -1, 1, 3, 5, 3, 5]}, "tree", **options)
    assert noisy.predict(cases) == pytest.approx([1.2, 2.8])


def test_costs_move_the_cut_toward_the_cheap_class():
    rng = np.random.default_rng(0)
    x = rng.random(3000)
    table = {"x": x, "y": np.where(rng.random(3000) < x, "ill", "well")}
    cases = {"x": [0.03, 0.35, 0.9]}
    assert fit(table, "tree").predict(cases).tolist() == ["well", "well", "ill"]
    assert fit(table, "tree", costs={"ill": 6}).predict(cases).tolist() == ["well", "ill", "ill"]


def test_limits_hold_and_there_is_no_hidden_one():
    x = np.arange(6000)
    table = {"x": x, "y": np.where(x // 40 % 2, "odd", "even")}
    assert fit(table, "tree", prune=False).size == 150
    assert fit(table, "tree", max_leaves=7, prune=False).size <= 7
    assert fit(table, "tree", max_depth=3).to_dict()["depth"] <= 3
    assert fit(table, "tree", min_leaf=500, prune=False)._fitted.predictor.weight.min() >= 500


def test_on_the_titanic_as_it_is_tickets_and_cabins_do_not_take_over():
    path = shared("data/classification/titanic.csv")
    model = plainfit.fit(path, cv=5)
    assert model.size <= 12 and model.score.value > 0.79
    assert not {"Ticket", "Cabin"} & set(model.columns)
    assert next(iter(model.importance)) == "Sex"


def test_an_even_split_is_tried_where_depth_is_short():
    """Greedy splits part one of eight classes from the rest, which takes seven levels."""
    y = np.repeat(np.arange(8), 40)
    x = y + np.random.default_rng(0).uniform(-0.55, 0.55, 320) * ((y > 0) & (y < 7))
    table = {"x": x, "y": [f"k{each}" for each in y]}
    sizes = [fit(table, learner, max_depth=3, prune=False).size for learner in ("tree", "cart")]
    assert sizes[0] == 8 > sizes[1]


def test_the_seed_does_not_decide_the_size_on_a_noisy_table():
    path = shared("data/classification/credit-g.csv")
    trees = [plainfit.fit(path, seed=seed)._fitted.predictor for seed in range(3)]
    assert all(4 <= tree.size <= 5 and tree.weight.min() >= 10 for tree in trees)


@pytest.mark.parametrize("learner", ["tree", "cart"])
def test_a_column_of_very_many_levels_does_not_hide_the_others(learner):
    random = np.random.default_rng(0)
    x, job = random.random(2_000), [f"job {each}" for each in random.integers(800, size=2_000)]
    table = {"x": x, "job": job, "y": random.random(2_000) < np.where(x > 0.7, 0.25, 0.05)}
    assert fit(table, learner, keep=["job"], prune=True, group=False).columns == ["x"]
