"""Rule lists: known answers, hard limits, and counts against the printed conditions."""

from itertools import product

import numpy as np
import pytest

import plainfit
from plainfit.learn import rules
from plainfit.models.conditions import covered
from plainfit.work import Work
from tests.export.running import fit
from tests.learn.tree.naive import random_dataset
from tests.shared import shared


def listed(model):
    facts = model.to_dict()
    return [(r["conditions"], r["answer"], r["rows"]) for r in (*facts["rules"], facts["default"])]


def test_seven_rows_are_all_right_and_each_rule_counts_the_rows_that_reach_it():
    table = {"age": [20, 25, 30, 50, 55, 60, 65], "y": ["yes"] * 3 + ["no"] * 4}
    model = fit(table, "rules")
    assert model.predict(table).tolist() == table["y"]
    assert listed(model) == [(["age <= 40"], "yes", 3), ([], "no", 4)]


@pytest.mark.parametrize("prune", [True, False])
def test_no_rule_passes_the_limit_on_conditions(prune):
    rows = [*product([False, True], repeat=3)] * 10
    table = dict(zip("abc", zip(*rows, strict=True), strict=True)) | {"y": [*map(all, rows)]}
    free, limited = (fit(table, "rules", prune=prune, max_conditions=most) for most in (3, 2))
    assert [len(conditions) for conditions, _, _ in listed(free)] == [3, 0]
    assert max(len(conditions) for conditions, _, _ in listed(limited)) <= 2
    assert limited.predict(table).tolist() == table["y"]


@pytest.mark.parametrize("classes", [2, 4])
def test_limits_hold_and_counts_are_those_of_the_printed_conditions(classes):
    for seed in range(15):
        data = random_dataset(seed, classes, rows=120)
        limits = {"max_rules": 1 + seed % 4, "max_conditions": 1 + seed % 3, "min_leaf": seed % 7}
        found = rules.learn(data, {**limits, "prune": seed % 2 == 0}, Work(1)).predictor
        assert found.size <= limits["max_rules"]
        left = data.weights > 0
        for rule in found.with_default:
            taken = left & covered(rule.conditions, data.features)
            counts = np.bincount(data.y[taken], data.weights[taken], classes)
            assert rule.stats == pytest.approx(counts)
            assert counts.sum() >= max(limits["min_leaf"] - 1e-9, 1e-9)
            assert len(rule.conditions) <= limits["max_conditions"]
            left &= ~taken
        assert not left.any()


def test_a_planted_list_is_recovered_through_noise():
    rng = np.random.default_rng(0)
    table = {
        "debt": rng.integers(0, 100, 3000),
        "job": rng.choice(["clerk", "farmer", "nurse", "pilot", "welder"], 3000),
        "pay": np.where(rng.random(3000) < 0.1, np.nan, rng.random(3000)),
        "noise": rng.random(3000),
    }
    risky = (table["debt"] > 70) & np.isin(table["job"], ["farmer", "welder"])
    truth = np.select([np.isnan(table["pay"]), risky], ["refer", "deny"], "ok")
    model = fit(table | {"y": np.where(rng.random(3000) < 0.05, "deny", truth)}, "rules")
    assert (model.predict(table) == truth).all()
    assert (model.size, model.to_dict()["conditions"]) == (2, 3)


def test_a_cut_is_exact_among_more_values_than_there_are_bins():
    x = np.random.default_rng(0).permutation(20_000) / 7
    model = fit({"x": x, "y": x > 1234.5}, "rules")
    assert (model.predict({"x": x}) == (x > 1234.5)).all()


def test_noise_earns_no_rule():
    x, z, y = np.random.default_rng(0).random((3, 500))
    assert fit({"x": x, "z": z, "y": y > 0.6}, "rules").size == 0


def test_costs_change_the_answer_and_not_the_probability():
    table = {
        "group": ["a"] * 120 + ["b"] * 120,
        "y": ["well"] * 100 + ["ill"] * 20 + ["well"] * 120,
    }
    model = fit(table, "rules", costs={"ill": 8})
    assert model.predict({"group": ["a", "b"]}).tolist() == ["ill", "well"]
    assert model.predict_proba({"group": ["a"]})[0, 0] == pytest.approx(1 / 6)


def test_tic_tac_toe_gets_a_rule_for_each_line():
    path = shared("data/classification/tic-tac-toe.csv")
    model = plainfit.fit(path, model="rules")
    assert model.size == 8 and model.evaluate(path).value > 0.98
