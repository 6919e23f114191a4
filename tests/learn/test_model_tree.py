"""Model trees: planted equations, least squares as the oracle, and no wild answers."""

import re

import numpy as np
import pandas as pd
import pytest

import plainfit
from plainfit import PlainfitWarning
from plainfit.learn.model_tree._stepwise import Stepwise
from tests.export.running import fit


def kinked(rows=600, noise=0.0):
    rng = np.random.default_rng(0)
    x, z, other = rng.uniform(0, 10, (3, rows)).round(2)
    plan = rng.choice(["basic", "plus", "pro"], rows)
    y = np.where(plan == "plus", 50 - 4 * x, 3 + 2 * x + 0.5 * z)
    return {"x": x, "z": z, "other": other, "plan": plan, "y": y + rng.normal(0, noise, rows)}


def equations(model):
    return {leaf["equation"] for leaf in model.to_dict()["leaves"]}


def test_planted_equations_come_back_in_the_users_units():
    model = fit(kinked(), "model-tree")
    assert equations(model) == {"50 - 4 * x", "3 + 2 * x + 0.5 * z"}


def test_a_cut_between_two_slopes_is_found_exactly():
    x = np.arange(500.0)
    model = fit({"x": x, "y": np.where(x <= 137, 2 * x, 900 - x)}, "model-tree")
    assert [leaf["where"] for leaf in model.to_dict()["leaves"]] == ["x <= 137", "x > 137"]


def test_a_plane_gives_the_one_equation_of_least_squares():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(800, 3))
    y = 1 + x[:, 0] * 2 - x[:, 1] + rng.normal(0, 0.5, 800)
    table = dict(zip("abc", x.T, strict=True))
    model = fit(table | {"y": y}, "model-tree")
    assert (model.size, model.columns) == (1, ["a", "b"])
    design = np.column_stack([np.ones(800), x[:, :2]])
    expected = (design @ np.linalg.lstsq(design, y)[0]).clip(y.min(), y.max())
    assert model.predict(table) == pytest.approx(expected, abs=0.01)


def test_far_outside_the_data_and_with_blanks_answers_stay_within_those_seen():
    table = kinked(noise=1)
    wild = {"x": [1e9, -1e9, None, 5], "z": [-1e300, 1e9, 3, None], "plan": ["plus", "pro"] * 2}
    with pytest.warns(PlainfitWarning, match="Drift|Unseen"):
        answers = fit(table, "model-tree").predict(wild | {"other": [0] * 4})
    assert table["y"].min() <= answers.min() and answers.max() <= table["y"].max()


def test_what_is_printed_is_what_predicts():
    table = kinked(noise=1)
    model, row = fit(table, "model-tree"), {"x": 4.5, "z": 6.25, "other": 5.0}
    answers = model.predict(
        {name: [value] * 2 for name, value in row.items()} | {"plan": ["plus", "pro"]}
    )
    by_hand = [eval(re.sub(r"\[plan=basic\]", "0", text), row) for text in equations(model)]
    assert sorted(answers) == pytest.approx(sorted(by_hand))


@pytest.mark.parametrize(
    ("limit", "most"), [({"max_leaves": 3}, 3), ({"max_depth": 1}, 2), ({"min_leaf": 150}, 4)]
)
def test_limits_hold(limit, most):
    x = np.linspace(0, 20, 600)
    table = {"x": x, "y": np.sin(x)}
    assert fit(table, "model-tree").size > 6
    assert 1 < fit(table, "model-tree", **limit).size <= most


def test_a_weight_of_zero_is_no_row():
    table = kinked()
    spoilt = table | {"y": np.append(table["y"][:500], np.full(100, 1e6))}
    model = fit(spoilt, "model-tree", weight=np.repeat([1, 0], [500, 100]))
    assert equations(model) == equations(fit(table, "model-tree"))


@pytest.mark.parametrize("ends", [[15, 30, 41], [160, 171, 185], [20, 30, 170, 190]], ids=str)
def test_the_cost_of_a_cut_is_that_of_its_two_sides_alone(ends):
    rng = np.random.default_rng(0)
    design, order = np.c_[np.ones(200), rng.normal(size=(200, 4))], rng.permutation(200)
    design[:, -1] += design[:, 1]

    def alone(rows):
        return Stepwise(design[rows].T @ design[rows], 1, 0).choose()[0]

    costs = Stepwise(design.T @ design, 1, 0).cut_costs(design, order, np.array(ends))
    assert costs == pytest.approx([alone(order[:end]) + alone(order[end:]) for end in ends])


@pytest.mark.parametrize("decider", ["x", "plan"])
def test_among_many_columns_the_one_that_turns_a_slope_is_found(decider):
    table, rng = kinked(), np.random.default_rng(1)
    turned = table["x"] > 6 if decider == "x" else table["plan"] == "pro"
    table["y"] = np.where(turned, 1, -1) * (table["z"] - 5) + rng.normal(0, 1, 600)
    idle = {f"idle{i}": rng.normal(size=600) for i in range(70)}
    leaves = fit(idle | table, "model-tree").to_dict()["leaves"]
    assert [leaf["where"].split()[0] for leaf in leaves] == [decider] * 2


def test_ordered_levels_are_cut_between_neighbours_and_codes_are_no_amounts():
    table = kinked(noise=0.1)
    table["y"][::10], table["z"][::10] = 500, -999
    order = {"plan": ["basic", "plus", "pro"]}
    model = fit(table, "model-tree", order=order, special={"z": [-999]})
    leaves = model.to_dict()["leaves"]
    assert not any("basic or pro" in leaf["where"] for leaf in leaves)
    assert all(leaf["ranges"].get("z", [0])[0] >= 0 for leaf in leaves)
    assert model.predict(table)[::10] == pytest.approx(500, abs=10)
    model.export("sql", check=table)


def test_a_cut_at_the_midpoint_and_a_size_by_absolute_error():
    x = np.arange(500.0)
    table = {"x": x, "y": np.where(x <= 137, 2 * x, 900 - x) + np.sin(x)}
    model = fit(table, "model-tree", cuts="midpoint", metric="mae")
    assert model.to_dict()["leaves"][0]["where"] == "x <= 137.5"
    chosen = next(trial for trial in model.sizing.trials if trial.size == model.size)
    misses = np.abs(model.predict(table) - table["y"])
    assert chosen.training == pytest.approx(misses.mean(), rel=0.02)


def test_rows_of_one_group_do_not_vouch_for_each_other():
    rng = np.random.default_rng(0)
    who = np.repeat(np.arange(40), 15)
    table = {"x": rng.normal(size=40)[who], "y": rng.normal(size=40)[who] + rng.normal(0, 0.1, 600)}
    assert fit(table, "model-tree", group=who).size <= 2 < 15 < fit(table, "model-tree").size


def test_a_reason_adds_up_to_the_answer_or_says_that_it_is_held():
    table = kinked(noise=1)
    table["y"] = np.minimum(table["y"], np.where(table["plan"] == "plus", 99, 24))
    model, held = fit(table, "model-tree", max_leaves=2), 0
    for reason in model.explain(table):
        total = table["y"].mean() + sum(factor.effect for factor in reason.factors)
        said = re.search(r"These come to ([\d.]+), which is held", str(reason))
        assert total == pytest.approx(float(said[1]) if said else reason.answer, abs=0.11)
        held += bool(said)
    assert held


def test_importance_is_each_columns_share_of_the_variance_and_is_saved(tmp_path):
    rng = np.random.default_rng(0)
    side, a, b = rng.choice([-1, 1], 4_000), rng.normal(size=4_000), rng.normal(size=4_000)
    y = 2 * side + np.where(side > 0, 4 * a, 2 * b)  # variances of 4, 16 / 2 and 4 / 2
    model = fit({"side": side, "a": a, "b": b, "y": y}, "model-tree")
    assert model.importance == pytest.approx({"a": 8 / 14, "side": 4 / 14, "b": 2 / 14}, abs=0.03)
    model.save(tmp_path / "m.json")
    assert plainfit.load(tmp_path / "m.json").importance == model.importance


@pytest.mark.parametrize("scale", [{}, {"target_scale": "log"}], ids=str)
def test_refit_keeps_splits_and_terms_and_takes_new_coefficients(scale):
    table, back = kinked(), (lambda y: np.exp(y / 10)) if scale else np.asarray
    model = fit(table | {"y": back(table["y"])}, "model-tree", **scale)
    new = table | {"y": back(table["y"] + table["x"])}
    again = model.refit(new)
    assert (again.size, again.columns) == (2, model.columns)
    assert again.predict(new) == pytest.approx(new["y"], rel=1e-5)
    with pytest.warns(PlainfitWarning, match="Not refitted: 2 of 2"):
        assert equations(
            model.refit({k: v[:4] for k, v in table.items()} | {"y": back(table["y"][:4])})
        ) == equations(model)


@pytest.mark.filterwarnings("ignore::plainfit.PlainfitWarning")
def test_a_new_blank_or_level_counts_as_the_average_row():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"x": random.normal(size=400), "kind": random.choice([*"abc"], 400)})
    table["y"] = table.x + table.kind.map({"a": 6, "b": 0, "c": 1}) + random.normal(size=400) / 3
    model = plainfit.fit(table, model="model-tree", max_leaves=1)
    average = model.predict(table.assign(x=0.0)).mean()
    new = pd.DataFrame({"x": 0.0, "kind": [None, "z"]})
    assert model.predict(new) == pytest.approx([average] * 2, abs=1e-3)
