"""A monotone tree, held to every pair of rows that its columns allow."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import nnls

import plainfit
from plainfit.learn.tree.answers import made_monotone
from plainfit.learn.tree.isotonic import isotonic
from tests.learn.steering.tables import VALUES, estimates, every_row, fit, quietly, table

ROWS, SHAPE = every_row()
WAYS = {"x": "up", "debt": "down", "grade": "up", "day": "up"}
IN_ORDER = {"x": 6, "debt": 5, "grade": 5, "day": 3}
"""How many of a column's values have a place in its order. Codes and blanks follow them."""


@cache
def every_answer(model):
    return estimates(model, ROWS).reshape(SHAPE)


def keeps(model, name, way):
    axis = [*VALUES].index(name)
    answers = every_answer(model).take(range(IN_ORDER[name]), axis)
    return bool((np.diff(answers, axis=axis) * (1 if way == "up" else -1) >= 0).all())


def monotone(frame, **options):
    positive = {"positive": "bad"} if frame.y.dtype != float else {}
    return fit(frame, monotone=WAYS, **positive, **options)


@pytest.mark.parametrize("classes", [True, False])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"prune": False, "max_leaves": 25},
        {"model": "cart", "prune": False, "min_leaf": 7},
        {"first": ["town", "x"], "prune": False, "max_depth": 4},
        {"start": "x <= 2\n  debt is 99\n  else\nelse\n  grade is fair\n  else\n"},
    ],
)
def test_no_pair_of_rows_breaks_a_constraint(classes, options):
    for seed in range(2):
        model = monotone(table(seed, classes), **options)
        again = quietly(model.refit, table(seed + 10, classes, rows=80))
        assert model.size > 1
        assert all(keeps(each, *pair) for each in (model, again) for pair in WAYS.items())


def test_a_log_scale_keeps_the_order():
    frame = table(0, classes=False)
    model = monotone(
        frame.assign(y=np.exp(frame.y / 2)), target_scale="log", prune=False, max_leaves=30
    )
    assert all(keeps(model, *pair) for pair in WAYS.items())


def test_the_verifier_agrees_with_enumeration():
    verdicts = []
    for seed in range(12):
        model = fit(table(seed, False), model="cart", prune=False, max_leaves=3 + seed)
        tree, schema = model._fitted.predictor, model._fitted.schema
        for name in WAYS:
            for way, sign in (("up", 1), ("down", -1)):
                verdicts.append(keeps(model, name, way))
                assert (made_monotone(tree, schema, {name: sign}) is tree) == verdicts[-1]
    assert 20 < sum(verdicts) < len(verdicts) - 20


@pytest.mark.parametrize("seed", range(20))
def test_isotonic_regression_is_the_projection(seed):
    random = np.random.default_rng(seed)
    values, weights = random.normal(size=12), random.lognormal(size=12)
    lower, upper = np.nonzero(np.triu(random.random((12, 12)) < 0.25, 1))
    # By duality the projection is values + Aᵀλ / weights, for the λ >= 0 that makes it shortest.
    rises = (np.eye(12)[upper] - np.eye(12)[lower]).T
    root = np.sqrt(weights)
    expected = values + rises @ nnls(rises / root[:, None], -values * root)[0] / weights
    found = isotonic(values, weights, lower, upper)
    assert (found[lower] <= found[upper]).all()
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_the_promise_and_its_cost_are_stated():
    frame = table(0)
    model, free = monotone(frame, cv=3), fit(frame, positive="bad", cv=3)
    assert (
        'Monotone: the chance of "bad" never falls as x, grade, day rise, '
        "and never rises as debt rises"
    ) in model.notes
    figures = f"{model.score.value:.1%} with it and {free.score.value:.1%} without"
    assert any(figures in note for note in model.notes)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"monotone": {"town": "up"}}, "levels have no order"),
        ({"monotone": {"y": "up"}}, "is the target"),
        ({"monotone": {"x": "up"}, "ignore": "x"}, "set aside"),
        ({"monotone": {"x": "rising"}}, '"down" or "up"'),
        ({"monotone": {"x": "up"}, "model": "rules"}, "does not apply to the model rules"),
        ({"monotone": {"x": "up"}, "target": "town"}, "two classes or a number"),
    ],
)
def test_what_cannot_be_promised_is_refused(options, message):
    with pytest.raises(plainfit.PlainfitError, match=message):
        fit(table(0), **options)


def test_a_tree_whose_branches_clash_is_grown_again(monkeypatch):
    options = {"model": "cart", "prune": False, "max_leaves": 25, "min_leaf": 5, "max_depth": 7}
    frame = table(1, classes=False)
    model = monotone(frame, steps=True, **options)
    monkeypatch.setattr("plainfit.learn.tree.steering._MOST_REGROWN", 0)
    pooled, tree = monotone(frame, **options), model._fitted.predictor
    assert model.evaluate(frame).value > pooled.evaluate(frame).value + 0.01
    assert tree.size <= 25 and tree.weight.min() >= 5 and len(tree.layers) <= 8
    assert "grown again" in str(model) and all(keeps(model, *pair) for pair in WAYS.items())


@pytest.mark.parametrize("learner", ["tree", "cart"])
def test_a_tree_grows_on_to_make_up_for_pooling(learner, monkeypatch):
    def rows(seed):
        a, b = np.random.default_rng(seed).uniform(size=(2, 120))
        return pd.DataFrame({"a": a, "b": b, "y": a + b})

    def fitted():
        return plainfit.fit(rows(0), model=learner, monotone={"a": "up", "b": "up"})

    monkeypatch.setattr("plainfit.learn.tree.steering._MOST_POOLED", 0)
    model = fitted()
    monkeypatch.setattr("plainfit.learn.tree.steering._MOST_REGROWN", 0)
    pooled = fitted()
    assert pooled.size < model.size <= 2 * model._fitted.sizing.chosen
    assert model.evaluate(rows(1)).value > pooled.evaluate(rows(1)).value
    first = int(model._fitted.sizing.chosen)
    assert f"grown on from {first} leaves" in str(model)
    assert f"{model.size} leaves, from {first} before pooling" in str(model)
    steps = np.linspace(0, 1, 60)
    grid = pd.DataFrame({"a": steps.repeat(60), "b": np.tile(steps, 60)})
    answers = np.reshape(model.predict(grid), (60, 60))
    assert all((np.diff(answers, axis=axis) >= 0).all() for axis in (0, 1))


def test_compare_leaves_out_the_learners_that_cannot_promise():
    frame = table(0, classes=False, rows=60)[["x", "y"]]
    found = plainfit.compare(frame, monotone={"x": "up"}, cv=2)
    assert "model-tree" not in str(found) and "cart" in str(found)


def test_a_constant_column_gives_one_leaf():
    y = np.exp(np.random.default_rng(0).normal(size=40))
    for rows in range(20, 40):  # in some, rounding makes the one leaf seem spoilt by pooling
        frame = {"x": np.ones(rows), "y": y[:rows]}
        assert quietly(plainfit.fit, frame, model="cart", monotone={"x": "up"}).size == 1
