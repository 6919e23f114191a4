"""Stability on resamples, and column importance."""

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import plainfit


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    columns = {name: random.normal(size=300) for name in ("real", *"abcdef")}
    return columns | {"y": (columns["real"] > 0) ^ (random.random(300) < 0.15)}


def test_a_real_split_recurs_and_a_lucky_one_does_not(table):
    model = plainfit.fit(table, model="cart", prune=False, max_depth=2, stability=30)
    real, *lucky = model.to_dict()["stability"]["splits"]
    assert (real["column"], real["share"]) == ("real", 1)
    assert max(split["share"] for split in lucky) < 0.5
    assert next(iter(model.stability.columns.items())) == ("real", 1)
    assert "Stability over 30 resamples" in str(model)


def test_the_shares_are_those_of_refitting_on_each_resample(table):
    options = {"model": "cart", "prune": False, "max_depth": 2}
    found = plainfit.fit(table, stability=8, seed=3, **options).stability
    draws = (np.random.default_rng([3, number]).choice(300, 300) for number in range(8))
    refits = [plainfit.fit({k: v[rows] for k, v in table.items()}, **options) for rows in draws]
    used = [name for refit in refits for name in refit.columns]
    assert {k: v for k, v in found.columns.items() if v} == {k: used.count(k) / 8 for k in used}
    assert found.sizes[::2] == (min(m.size for m in refits), max(m.size for m in refits))


def test_stability_changes_nothing_in_the_model_and_is_saved(table, tmp_path):
    plain, tried = (plainfit.fit(table, model="id3", max_depth=2, stability=n) for n in (0, 3))
    tried.save(tmp_path / "m.json")
    assert plain.stability is None
    assert str(tried).startswith(str(plain))
    assert plainfit.load(tmp_path / "m.json").stability == tried.stability


@pytest.mark.parametrize("peer", [DecisionTreeClassifier, DecisionTreeRegressor])
def test_importance_is_scikit_learns(peer):
    random = np.random.default_rng(1)
    x = random.normal(size=(500, 4)).astype(np.float32)
    y = x @ [3, 2, 1.5, 0] + random.normal(size=500)
    y = y > 0 if peer is DecisionTreeClassifier else y
    model = plainfit.fit(x, y, model="cart", prune=False, max_depth=3, min_leaf=20)
    expected = peer(max_depth=3, min_samples_leaf=20).fit(x, y).feature_importances_
    assert list(model.importance.values()) == pytest.approx(sorted(expected[expected > 0])[::-1])
