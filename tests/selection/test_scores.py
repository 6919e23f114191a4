"""Every measure of a score, against scikit-learn, statsmodels, SciPy or a simulation."""

from functools import reduce
from operator import add

import numpy as np
import pandas as pd
import pytest
from msgspec import structs
from scipy import stats
from sklearn import metrics

import plainfit
from plainfit.models.score import mean_range, wilson
from plainfit.selection.classes import ClassTally, class_score
from plainfit.selection.numbers import NumberTally, number_score
from plainfit.selection.ranking import RankedRuns, averaged
from plainfit.table.design import SamplingDesign


def rows(seed, n_classes, size=300):
    random = np.random.default_rng(seed)
    x = random.normal(size=(size, 3))
    signal = x[:, 0] + x[:, 1] ** 2 / 2 + random.normal(size=size)
    y = np.digitize(signal, np.linspace(0, 1, n_classes - 1)) if n_classes else signal
    return x, y, random.uniform(0.2, 3, size)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_class_measures_are_scikit_learns(n_classes, weighted):
    model = plainfit.fit(*rows(0, n_classes)[:2], model="cart", prune=False, max_depth=4)
    x, y, weights = rows(1, n_classes)
    weights = weights / weights.mean() if weighted else None
    score = model.evaluate(x, y, weight=weights)
    answers, chances, by = model.predict(x), model.predict_proba(x), {"sample_weight": weights}
    ranked = chances[:, 1] if n_classes == 2 else chances
    assert score.value == pytest.approx(metrics.accuracy_score(y, answers, **by))
    assert np.allclose(score.confusion, metrics.confusion_matrix(y, answers, **by))
    assert np.allclose(score.precision, metrics.precision_score(y, answers, average=None, **by))
    assert np.allclose(score.recall, metrics.recall_score(y, answers, average=None, **by))
    assert score.auc == pytest.approx(metrics.roc_auc_score(y, ranked, multi_class="ovr", **by))
    assert score.log_loss == pytest.approx(metrics.log_loss(y, chances, **by))


@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_training_score_from_merged_rows_is_scikit_learns(n_classes):
    x, y, weights = rows(0, n_classes)
    model = plainfit.fit(x, y, model="cart", prune=False, max_depth=4, weight=weights)
    score, chances = model.to_dict()["training"], model.predict_proba(x)
    ranked, by = chances[:, 1] if n_classes == 2 else chances, {"sample_weight": weights}
    assert score["rows"] == len(y)
    assert score["value"] == pytest.approx(metrics.accuracy_score(y, model.predict(x), **by))
    assert score["auc"] == pytest.approx(metrics.roc_auc_score(y, ranked, multi_class="ovr", **by))
    assert score["log_loss"] == pytest.approx(metrics.log_loss(y, chances, **by))


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("offset", [0, 1e9])
def test_number_measures_are_scikit_learns(offset, weighted):
    x, trained, _ = rows(0, 0)
    model = plainfit.fit(x, trained + offset, model="cart", prune=False, max_depth=3)
    x, y, weights = rows(1, 0)
    y, weights = y + offset, weights if weighted else None
    score, by = model.evaluate(x, y, weight=weights), {"sample_weight": weights}
    answers, mean = model.predict(x), np.full(len(y), trained.mean() + offset)
    assert score.value == pytest.approx(metrics.r2_score(y, answers, **by))
    assert score.rmse == pytest.approx(metrics.root_mean_squared_error(y, answers, **by))
    assert score.mae == pytest.approx(metrics.mean_absolute_error(y, answers, **by))
    assert score.baseline == pytest.approx(metrics.r2_score(y, mean, **by), abs=1e-6)
    assert score.baseline_mae == pytest.approx(metrics.mean_absolute_error(y, mean, **by))


def test_the_baseline_gives_trainings_answer_not_the_new_rows():
    model = plainfit.fit({"x": [1, 2, 3, 4], "y": list("aaab")}, model="cart", prune=False)
    score = model.evaluate({"x": [1, 4, 4, 4, 4], "y": list("abbbb")})
    assert (score.value, score.baseline) == (1, 0.2)
    assert score.baseline_log_loss == pytest.approx(-(np.log(0.75) + 4 * np.log(0.25)) / 5)


def test_cost_is_per_row_beside_the_cheapest_single_answer():
    table = {"x": [1, 1, 1, 2, 2], "y": ["well", "well", "well", "ill", "ill"]}
    model = plainfit.fit(table, model="cart", prune=False, costs={"ill": 8})
    score = model.evaluate({"x": [1, 2, 2, 1], "y": ["ill", "well", "ill", "well"]})
    assert (score.cost, score.baseline_cost) == (9 / 4, 2 / 4)


def test_a_class_that_training_never_saw_is_always_wrong():
    model = plainfit.fit({"x": [1, 2], "y": ["a", "b"]}, model="cart", prune=False)
    with pytest.warns(plainfit.PlainfitWarning, match='never saw the class "c"'):
        score = model.evaluate({"x": [1, 2, 2], "y": ["a", "b", "c"]})
    assert (score.value, score.classes) == (2 / 3, ("a", "b", "c"))
    assert (score.recall, score.precision) == ((1, 1, 0), (1, 0.5, None))
    assert "true y" in str(score)


def test_new_rows_of_one_class_or_value_have_a_score_but_no_auc():
    classifier = plainfit.fit({"x": [1, 2], "y": ["a", "b"]}, model="cart", prune=False)
    score = classifier.evaluate({"x": [1], "y": ["a"]})
    assert (score.value, score.auc) == (1, None)
    regressor = plainfit.fit({"x": [1, 2], "y": [0.5, 1.5]}, model="cart", prune=False)
    assert regressor.evaluate({"x": [1, 1], "y": [0.5, 0.5]}).value == 1
    assert regressor.evaluate({"x": [2, 1], "y": [0.5, 0.5]}).value == 0


@pytest.mark.parametrize("grouped", [False, True])
def test_tallies_of_parts_add_up_to_the_whole(grouped):
    random = np.random.default_rng(0)
    y, weights = random.integers(3, size=90), random.uniform(1, 2, 90)
    chances = random.dirichlet([1, 1, 1], 6)[random.integers(6, size=90)]
    groups = random.integers(9, size=90)

    def scores(*parts):
        classes, numbers = [], []
        for part in parts:
            own, keys = weights[part], groups[part] if grouped else None
            answered = (chances[part], chances[part].argmax(1))
            classes.append(ClassTally(y[part], *answered, keys, own, own**2, own**0))
            numbers.append(
                NumberTally.of(y[part], chances[part, 0], SamplingDesign(own, None, keys), 1, 1)
            )
        by_class = class_score([reduce(add, classes)], [1, 2, 3], None, None, None, "")
        return by_class, number_score(numbers, None, "")

    names = [
        "rows",
        "value",
        "auc",
        "auc_interval",
        "log_loss",
        "interval",
        "lead_interval",
        "recall",
        "mae",
    ]
    for whole, added in zip(scores(slice(90)), scores(slice(20), slice(20, 90)), strict=True):
        for name in names:
            assert getattr(added, name) == pytest.approx(getattr(whole, name), abs=1e-4)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("positive", [0, 1])
@pytest.mark.parametrize("depth", [2, 6])
def test_ranking_measures_are_scikit_learns_and_scipys(depth, positive, weighted):
    options = {"model": "cart", "prune": False, "max_depth": depth, "positive": positive}
    model = plainfit.fit(*rows(0, 2)[:2], **options)
    x, y, weights = rows(1, 2)
    counts = np.ceil(weights).astype(int) if weighted else np.ones(len(y), int)
    score = model.evaluate(x, y, count=counts)
    chance, member = (
        model.predict_proba(x)[:, positive].repeat(counts),
        (y == positive).repeat(counts),
    )
    assert score.gini == pytest.approx(2 * metrics.roc_auc_score(member, chance) - 1)
    assert score.ks == pytest.approx(stats.ks_2samp(chance[member], chance[~member]).statistic)
    assert score.brier == pytest.approx(metrics.brier_score_loss(member, chance))
    assert score.average_precision == pytest.approx(metrics.average_precision_score(member, chance))
    # Each row becomes ten, which take the mean outcome of the rows that they tie with.
    fair = pd.Series(member).groupby(chance).transform("mean").to_numpy()[np.argsort(-chance)]
    rates = fair.repeat(10).reshape(10, -1).mean(axis=1)
    expected = [
        np.full(10, len(fair) / 10),
        rates,
        rates.cumsum() / rates.sum(),
        rates / fair.mean(),
        np.sort(chance)[::-1].repeat(10).reshape(10, -1).mean(axis=1),
    ]
    assert np.allclose([structs.astuple(tenth) for tenth in score.gains], np.transpose(expected))


def test_the_interval_of_auc_is_as_wide_as_delongs():
    model = plainfit.fit(*rows(0, 2)[:2], model="cart", prune=False, max_depth=4)
    x, y, _ = rows(1, 2)
    chance = model.predict_proba(x)[:, 1]
    wins = (np.sign(chance[y == 1, None] - chance[y == 0]) + 1) / 2
    error = np.hypot(stats.sem(wins.mean(axis=0)), stats.sem(wins.mean(axis=1)))
    low, high = model.evaluate(x, y).auc_interval
    assert high - low == pytest.approx(2 * 1.96 * error, rel=0.01)
    assert 0 < wins.mean() - (low + high) / 2 < error / 4  # a score interval leans toward 0.5


def test_folds_are_not_ranked_against_each_other():
    x, y, _ = rows(0, 2, 53)
    one_leaf = plainfit.cross_validate(x, y, model="cart", max_depth=0)
    assert (one_leaf.auc, one_leaf.ks) == (0.5, pytest.approx(0))
    assert [tenth.lift for tenth in one_leaf.gains] == pytest.approx([1] * 10)
    perfect = plainfit.cross_validate(np.c_[y, x], y, model="cart")
    assert (perfect.auc, perfect.ks, perfect.average_precision) == pytest.approx((1, 1, 1))


def test_averaged_curves_have_the_mean_auc():
    random = np.random.default_rng(0)
    folds = [RankedRuns(*(1.0 * random.integers(3, size=(2, size)))) for size in (9, 12, 30)]
    mean = np.average([f.auc for f in folds], weights=[f.members.sum() for f in folds])
    assert averaged(folds).auc == pytest.approx(mean)


@pytest.mark.parametrize("metric", ["accuracy", "log_loss", "mae"])
def test_the_lead_has_a_paired_interval(metric):
    n_classes = 0 if metric == "mae" else 2
    trained, known, _ = rows(0, n_classes)
    model = plainfit.fit(trained, known, model="cart", prune=False, min_leaf=40)
    x, y, _ = rows(1, n_classes)
    if metric == "mae":
        losses = abs(y - known.mean()), abs(y - model.predict(x))
    elif metric == "accuracy":
        losses = 1.0 * (y != round(known.mean())), 1.0 * (y != model.predict(x))
    else:
        chances = np.bincount(known)[y] / len(known), model.predict_proba(x)[np.arange(len(y)), y]
        losses = -np.log(np.maximum(chances, np.finfo(float).eps))
    score = model.evaluate(x, y, metric=metric)
    assert score.metric == metric
    assert score.lead_interval == pytest.approx(
        stats.ttest_rel(*losses).confidence_interval(), 1e-4
    )


@pytest.mark.parametrize("n_classes", [0, 2])
def test_copies_within_a_group_do_not_narrow_an_interval(n_classes):
    model = plainfit.fit(*rows(0, n_classes)[:2], model="cart", prune=False, max_depth=3)
    x, y, _ = rows(1, n_classes)
    copies, keys = (x.repeat(5, axis=0), y.repeat(5)), np.arange(len(y)).repeat(5)
    once, grouped = model.evaluate(x, y), model.evaluate(*copies, group=keys)
    assert np.ptp(model.evaluate(*copies).interval) < np.ptp(once.interval) / 2
    for name in ("interval", "lead_interval", "auc_interval"):
        assert getattr(grouped, name) == pytest.approx(getattr(once, name), abs=1e-3)


@pytest.mark.parametrize(("right", "total"), [(0, 5), (5, 5), (10, 14), (590, 690)])
def test_the_interval_of_a_share_is_wilsons(right, total):
    expected = stats.binomtest(right, total).proportion_ci(method="wilson")
    assert wilson(right / total, total) == pytest.approx(tuple(expected))


def test_unequal_weights_widen_the_interval_and_their_unit_does_not_matter():
    model = plainfit.fit(*rows(0, 2)[:2], model="cart", prune=False, max_depth=2)
    x, y, weights = rows(1, 2)
    plain, weighted, scaled = (
        model.evaluate(x, y, weight=w) for w in (None, weights, weights * 99)
    )
    assert np.ptp(weighted.interval) > np.ptp(plain.interval)
    assert scaled.interval == pytest.approx(weighted.interval)


@pytest.mark.parametrize("size", [2, 3, 5, 6, 30, 500])
def test_the_interval_of_a_mean_is_students(size):
    y = np.random.default_rng(size).normal(size=size)
    low, high = stats.t.interval(0.95, size - 1, scale=stats.sem(y))
    assert mean_range(0, size * y.var(), size) == pytest.approx((low, high), rel=1e-3)


def test_the_interval_of_r2_holds_the_true_value_19_times_in_20():
    random, held, design = np.random.default_rng(0), [], SamplingDesign(np.ones(400))
    for _ in range(600):
        signal, noise = random.normal(size=(2, 400))
        tally = NumberTally.of(5 + 2 * signal + noise, 5 + 2 * signal, design, 4.5, 2)
        low, high = number_score([tally], None, "").interval
        held.append(low <= 0.8 <= high)
    assert 0.93 <= np.mean(held) <= 0.97
