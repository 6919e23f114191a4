"""How the tree learners choose a size: by which metric, and what a larger tree has to earn."""

import numpy as np
import pytest
from msgspec import structs
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier

import plainfit
from plainfit.learn.tree import cost_complexity, searched
from plainfit.learn.tree.answers import Counts, shrunk_values
from plainfit.learn.tree.encoding import effective_rows
from plainfit.learn.tree.greedy import Greedy, grow
from plainfit.learn.tree.lookahead import Objective, TreeSearch, effort_for
from plainfit.learn.tree.pruning import tallied
from plainfit.models.tree_building import collapsed
from plainfit.selection.losses import row_losses
from plainfit.selection.sizing import HeldOut, LossCurve, enough_of, hold_out
from plainfit.work import Work
from tests.export.running import fit
from tests.learn.tree.naive import dataset, random_dataset
from tests.shared import shared

LEARNERS = ["tree", "cart", "c45", "id3"]
CASES = {"x": [0.2, 0.9], "z": [0.5, 0.5]}


def risks(low, high, rows=3000):
    """Every row is likelier "no", but the risk is `high` where x is over a half."""
    random = np.random.default_rng(0)
    x, z = random.random((2, rows)).round(1)
    y = random.random(rows) < np.where(x > 0.5, high, low)
    return {"x": x, "z": z, "y": np.where(y, "yes", "no")}


def sizing_of(model):
    return model._fitted.sizing


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("asked", [{"metric": "auc"}, {"metric": "log_loss"}, {"cutoff": 0.2}])
def test_ranking_keeps_a_split_that_changes_no_answer(learner, asked):
    model = fit(risks(0.08, 0.35), learner, prune=True, **asked)
    assert model.predict_proba(CASES)[:, 1] == pytest.approx([0.08, 0.35], abs=0.04)
    assert (model.size, sizing_of(model).metric) == (2, asked.get("metric", "auc"))


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_rare_class_is_ranked_unasked_but_by_c45_which_says_so(learner):
    table = risks(0.01, 0.12)
    model = fit(table, learner, prune=True)
    assert model.size == (1 if learner == "c45" else 2)
    assert ("--metric auc" in str(model)) == (learner == "c45")
    assert fit(table, "cart", prune=True, metric="accuracy").size == 1


def test_a_rare_class_is_ranked_as_well_as_by_eight_leaves_of_scikit_learn():
    leads = []
    for seed in range(4):
        random = np.random.default_rng(seed)
        x = random.normal(size=(16_000, 6))
        y = x[:, 0] + x[:, 1] * (x[:, 2] > 0) + x[:, 3] / 2 + random.logistic(size=len(x)) > 4.7
        peer = DecisionTreeClassifier(max_leaf_nodes=8, random_state=0).fit(x[:5000], y[:5000])
        ours, theirs = (
            roc_auc_score(y[5000:], model.predict_proba(x[5000:])[:, 1])
            for model in (plainfit.fit(x[:5000], y[:5000]), peer)
        )
        leads.append(ours - theirs)
    assert np.mean(leads) > 0


def with_shrunk_means(tree, data, left):
    counts = Counts(tree.value, tree.weight, tree.stats[0], tree.parent, tree.layers)
    return structs.replace(tree, value=shrunk_values(counts, data, effective_rows(data), left))


def mean_loss(metric, tree, data, rows):
    losses = row_losses(metric, data, rows, tree.estimate(data.features)[rows])
    return np.average(losses, weights=data.weights[rows])


@pytest.mark.parametrize(("classes", "metric"), [(0, "mse"), (0, "mae"), (3, "accuracy")])
def test_the_search_scores_each_size_as_its_tree_predicts(classes, metric):
    for seed in range(4):
        data = random_dataset(seed, classes, rows=120)
        own, held = data.only(data.rows[::2]), data.rows[1::2]
        limits = Greedy("gini" if classes else "squared_error", midpoint=True)
        search = TreeSearch(own, Objective(own, penalized=True), limits, Work(1))
        search.deepen()
        search.widen(effort_for(own, limits))
        for rows, given in ((held, held), (own.rows, None)):
            trees = [search.tree(size) for size in search.sizes]
            if not classes and (given is not None or metric == "mae"):
                trees = [with_shrunk_means(tree, own, search.left) for tree in trees]
            found = search.loss_sums(metric, data.weights, given)[:, 0] / data.weights[rows].sum()
            assert found == pytest.approx([mean_loss(metric, tree, data, rows) for tree in trees])


@pytest.mark.parametrize(
    ("classes", "metric", "multiway"),
    [(0, "mae", False), (2, "auc", False), (3, "auc", True), (3, "log_loss", True)],
)
def test_pruning_scores_the_size_it_keeps_as_that_tree_predicts(classes, metric, multiway):
    for seed in range(4):
        data = random_dataset(seed, classes, rows=400)
        own, held = data.only(data.rows[::2]), data.rows[1::2]
        tree = grow(own, Work(1), multiway=multiway)
        held_out = HeldOut([], "", len(held), data.weights[held].sum())
        trials = [(tree, tallied(tree, data, held, metric))]
        counted = tallied(tree, data, own.rows, metric)
        pruning = cost_complexity.chosen_pruning(tree, data, metric, held_out, trials, counted)
        kept = collapsed(tree, pruning.splits)
        trial = next(each for each in pruning.sizing.trials if each.size == kept.size)
        expected = np.array([mean_loss(metric, kept, data, rows) for rows in (own.rows, held)])
        assert kept.size == pruning.sizing.chosen
        assert [trial.training, trial.held_out] == pytest.approx(
            1 - expected if metric == "auc" else expected
        )


@pytest.mark.parametrize(("errors", "chosen"), [(0.298, 100), (0.27, 200)])
def test_however_many_rows_there_are_a_tree_does_not_double_for_a_trifle(errors, chosen):
    sizes, losses, rows = np.array([1, 100, 200]), np.array([0.5, 0.3, errors]), 10**8
    sums = np.column_stack([losses, losses]) * rows
    assert (
        sizes[LossCurve(sizes, losses, sums, HeldOut([], "", rows, rows), "accuracy").best]
        == chosen
    )


def test_noise_seldom_gives_more_than_one_leaf():
    split = 0
    for seed in range(20):
        random = np.random.default_rng(seed)
        x, y = random.random((300, 5)), random.random(300) < (0.5, 0.1)[seed % 2]
        split += plainfit.fit(x, y).size > 1
    assert split <= 1


def test_on_credit_one_split_is_all_that_earns_its_place():
    path = shared("data/classification/credit.csv")
    assert [plainfit.fit(path, seed=seed).columns for seed in range(3)] == [["A9"]] * 3


def test_a_tree_that_ranks_has_no_leaf_of_a_few_rows_unless_that_is_allowed():
    x = np.arange(200)
    table = {"x": x, "y": (x >= 180) | (x < 3)}
    smallest = [
        fit(table, "tree", **limit)._fitted.predictor.weight.min()
        for limit in ({}, {"min_leaf": 1})
    ]
    assert smallest == [5, 3]


def test_growth_in_stages_goes_as_deep_as_the_rows_call_for(monkeypatch):
    monkeypatch.setattr(searched, "_LEAST_GAINS", (1 / 4, 1 / 16, 0))
    x = np.repeat(np.arange(100), 20)
    assert fit({"x": x, "y": np.where(x % 2, "odd", "even")}, "tree").size == 100


@pytest.mark.parametrize("learner", ["tree", "cart"])
def test_copies_of_a_row_in_one_group_do_not_make_noise_look_learnable(learner):
    random = np.random.default_rng(0)
    x, z, y = np.repeat(random.random((3, 80)), 6, axis=1)
    table = {"x": x, "z": z, "patient": np.repeat(np.arange(80), 6), "y": y > 0.5}
    assert fit(table, learner, prune=True, ignore=["patient"], group=False).size > 10
    assert fit(table, learner, prune=True, group="patient").size == 1


@pytest.mark.parametrize(("share", "folds"), [(0.5, 3), (0.02, 5)])
def test_a_large_table_is_sized_on_fewer_folds_unless_a_class_is_rare(share, folds):
    data = dataset({"x": np.arange(40_000) % 7}, np.arange(40_000) < share * 40_000)
    held_out = enough_of(hold_out(data, 0), data)
    assert (len(held_out.folds), held_out.rows, held_out.weight) == (folds, *[8_000 * folds] * 2)


def test_parity_is_found_although_no_shallow_tree_sees_it():
    bits = np.random.default_rng(0).integers(2, size=(20_000, 8))
    assert plainfit.fit(bits, bits.sum(axis=1) % 2 > 0).size == 256
