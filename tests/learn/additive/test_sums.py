"""Additive models: planted terms come back, and what is printed is what predicts."""

import re
from datetime import date, timedelta

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from plainfit.views.kinds.additive_effects import sum_effects
from tests.export.running import fit, quietly
from tests.learn.additive.tables import KNOWN, loans, outcome


def lines(model):
    """{(when, times): amount} of the terms after the start."""
    return {(term["if"], term["times"]): term["add"][0] for term in model.to_dict()["terms"][1:]}


def test_a_planted_step_hinge_and_level_come_back_in_the_tables_units():
    random = np.random.default_rng(0)
    age, pay, other = random.integers(1, 100, (3, 1500))
    plan = random.choice(["basic", "plus", "pro"], 1500)
    y = 20 * (age > 37) + 0.5 * np.maximum(pay - 60, 0) - 10 * (plan == "pro")
    table = {"age": age, "pay": pay, "other": other, "plan": plan}
    model = fit(table | {"y": y + random.normal(size=1500)}, "additive")
    planted = {("age > 37", None): 20, ("pay > 60", "(pay - 60)"): 0.5, ("plan is pro", None): -10}
    assert lines(model) == pytest.approx(planted, rel=0.02)


def test_a_pair_is_found_even_where_neither_column_does_anything_alone():
    random = np.random.default_rng(0)
    a, b, c = random.choice(["p", "q"], (3, 400))
    table = {"c": c, "a": a, "b": b, "y": np.where(a == b, "same", "other")}
    model = fit(table, "additive")
    assert model.predict(table).tolist() == table["y"].tolist()
    assert sorted(model.columns) == ["a", "b"]


def test_a_pair_that_decides_the_class_is_not_listed_twice():
    drink, served = np.array(["tea", "coffee", "juice"] * 10), np.array(["hot", "iced"] * 15)
    table = {"drink": drink, "served": served, "y": (drink == "tea") & (served == "hot")}
    terms = fit(table, "additive").to_dict()["terms"]
    assert [term["rows"] for term in terms].count(5) == 1


def test_importance_is_the_variance_that_shuffling_a_column_brings():
    random = np.random.default_rng(0)
    x, z, w = random.uniform(0, 10, (3, 2000)).round(1)
    table = {"x": x, "z": z, "w": w}
    model = fit(table | {"y": (x > 3) * (z + 5) + w / 2 + random.normal(0, 0.3, 2000)}, "additive")
    moved = {
        name: np.var(model.predict(table) - model.predict(table | {name: random.permutation(own)}))
        for name, own in table.items()
    }
    shares = {name: each / sum(moved.values()) for name, each in moved.items()}
    assert model.importance == pytest.approx(shares, abs=0.02)


def test_a_plain_sum_gets_no_pairs():
    terms = fit(loans(), "additive", **KNOWN).to_dict()["terms"]
    assert {len(term["columns"]) for term in terms[1:]} == {1}


def test_the_printed_lines_add_up_to_the_answer():
    random = np.random.default_rng(1)
    x, z = random.uniform(0, 10, (2, 800)).round(1)
    y = abs(x - 4) + (x > 7) * z + random.normal(0, 0.3, 800)
    model = fit({"x": x, "z": z, "y": y}, "additive")
    printed = re.findall(r"^(.+?)  +([-+][\d.]+(?: × .+?)?)  +[\d,]+$", str(model), re.M)
    assert len(printed) == model.size + 1 and any(" and " in when for when, _ in printed)
    for row in ({"x": 2.5, "z": 9.0}, {"x": 7.0, "z": 3.0}, {"x": 8.5, "z": 1.5}):
        met = [add for when, add in printed if when[:3] in ("sta", "any") or eval(when, dict(row))]
        by_hand = sum(eval(add.replace("×", "*"), dict(row)) for add in met)
        assert model.predict({name: [value] for name, value in row.items()}) == pytest.approx(
            by_hand
        )


def test_with_many_rows_the_amounts_are_those_of_maximum_likelihood():
    random = np.random.default_rng(2)
    a, b = random.choice(["p", "q"], (2, 20_000), p=[0.7, 0.3])
    y = outcome(-1 + 1.2 * (a == "q") - 0.8 * (b == "q"), random)
    from statsmodels.api import Logit

    best = Logit(y == "yes", 1.0 * np.column_stack([a != "", a == "q", b == "q"])).fit(disp=0)
    terms = fit({"a": a, "b": b, "y": y}, "additive").to_dict()["terms"]
    assert [term["add"][0] for term in terms] == pytest.approx(best.params, abs=0.012)


def test_three_classes_have_a_sum_each():
    random = np.random.default_rng(0)
    x, other = random.uniform(0, 30, (2, 300)).round()
    table = {"x": x, "other": other, "y": np.array(["low", "mid", "top"])[np.digitize(x, [10, 20])]}
    model = fit(table, "additive")
    assert model.predict(table).tolist() == table["y"].tolist()
    assert model.columns == ["x"]


def test_a_slope_is_held_at_the_range_seen():
    x = np.arange(200.0)
    model = fit({"x": x, "y": 3 * x + np.sin(x)}, "additive")
    far, ends = (quietly(model.predict, {"x": cells}) for cells in ([-1e9, 1e9], [0, 199]))
    assert far.tolist() == ends.tolist()
    assert ends == pytest.approx([0, 597], abs=1)


def test_a_slope_on_a_date_counts_days():
    days = [date(2024, 1, 1) + timedelta(day) for day in range(300)]
    model = fit({"day": days, "y": 2.0 * np.arange(300) + np.sin(np.arange(300))}, "additive")
    (((_, times), amount),) = lines(model).items()
    assert re.fullmatch(r"days from 2024-0\d-\d\d to day", times)
    assert amount == pytest.approx(2, abs=0.01)


def test_on_a_log_scale_effects_multiply_and_answers_are_in_the_targets_units():
    random = np.random.default_rng(0)
    size = random.choice(["small", "large"], 600, p=[0.6, 0.4])
    table = {"size": size, "y": 100 * np.exp((size == "large") + random.normal(0, 0.5, 600))}
    model = fit(table, "additive", target_scale="log")
    assert lines(model) == pytest.approx({("size is large", None): 1}, abs=0.1)
    assert model.predict(table).mean() == pytest.approx(table["y"].mean(), rel=0.03)
    doubled = quietly(model.refit, table | {"y": 2 * table["y"]})
    assert doubled.predict(table) == pytest.approx(2 * model.predict(table), rel=0.01)


def test_it_ranks_new_loans_well():
    model, new = fit(loans(), "additive", **KNOWN), loans(seed=1)
    assert roc_auc_score(new["default"], model.predict_proba(new)[:, 1]) > 0.83


def test_each_line_of_the_picture_is_followed_by_the_rows_of_its_context():
    random = np.random.default_rng(0)
    hour, x = random.integers(0, 24, 3000), random.uniform(0, 10, 3000).round(1)
    y = (hour > 6) * x - 2 * (hour > 16) * x + random.normal(0, 0.3, 3000)
    model = fit({"hour": hour, "x": x, "y": y}, "additive")
    effects = {e.column: e for e in sum_effects(model._fitted.predictor, model._fitted.schema)}
    assert set(effects) == {"hour", "x"}
    curve, hours = effects["x"].curve, {"if hour ≤ 6": 3, "if 6 < hour ≤ 16": 9, "if hour > 16": 20}
    for name, line in zip(effects["x"].series, curve.values, strict=True):
        answers = model.predict({"hour": [hours[name]] * len(line), "x": curve.x})
        assert np.diff(line) == pytest.approx(np.diff(answers), abs=0.3)
