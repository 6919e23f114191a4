"""What holds for additive models and scorecards alike."""

import itertools
import json
from xml.etree import ElementTree

import numpy as np
import pytest

import plainfit
from plainfit import PlainfitError
from plainfit.learn.additive import sizing
from plainfit.learn.additive._stepwise import Pool
from tests.export.running import assert_matches, fit, quietly
from tests.learn.additive.tables import KNOWN, loans, odd_rows, outcome


@pytest.fixture(scope="module", params=["additive", "scorecard"])
def learner(request):
    return request.param


@pytest.fixture(scope="module")
def model(learner):
    return fit(loans(600), learner, **KNOWN, threads=1)


def chances(model, table):
    return quietly(model.predict_proba, table)[:, 1]


def test_noise_gives_no_terms(learner):
    sizes = []
    for seed in range(6):
        random = np.random.default_rng(seed)
        table = dict(zip("abcde", random.normal(size=(5, 300)), strict=True))
        table |= {"f": random.choice(list("pqrstuv"), 300), "y": outcome(np.zeros(300), random)}
        sizes.append(fit(table, learner).size)
    assert sizes == [0] * 6


def test_separable_classes_give_a_short_finite_model(learner):
    x = np.arange(1, 101)
    table = {"x": x, "y": np.where(x > 93, "yes", "no")}
    model = fit(table, learner)
    assert model.predict(table).tolist() == table["y"].tolist()
    assert model.size <= 2 and 0 < chances(model, table).min() < chances(model, table).max() < 1


@pytest.mark.parametrize("most", [1, 2, 6])
def test_max_terms_is_a_limit(learner, most):
    assert most - 2 < fit(loans(400), learner, max_terms=most, special={"pdays": []}).size <= most


def test_a_monotone_column_never_moves_the_other_way_though_the_rows_do(learner):
    random = np.random.default_rng(0)
    x, z = random.uniform(0, 10, (2, 800)).round(1)
    table = {
        "x": x,
        "z": z,
        "y": outcome(2 * np.sin(x) + x / 3 - 3 + (z > 5) * (5 - x) / 2, random),
    }
    grid = dict(zip("zx", np.mgrid[0:10:11j, -1:11:121j].reshape(2, -1), strict=True))
    free, held = (fit(table, learner, monotone=way) for way in ({}, {"x": "up"}))
    turned = quietly(held.refit, table | {"x": 10 - x})
    steps = [np.diff(chances(each, grid).reshape(11, -1)) for each in (free, held, turned)]
    assert steps[0].min() < 0 <= min(steps[1].min(), steps[2].min()) and steps[1].max() > 0


def test_rows_without_weight_and_threads_change_nothing(learner, model):
    more = {name: cells + loans(200, seed=5)[name] for name, cells in loans(600).items()}
    again = fit(more, learner, **KNOWN, weight=[1] * 600 + [0] * 200, threads=2)
    assert chances(again, loans(600)).tolist() == chances(model, loans(600)).tolist()


def test_weights_move_the_chances(learner):
    table = loans(400)
    weights = np.where(np.array(table["default"]) == "yes", 5.0, 1.0)
    found = np.average(chances(fit(table, learner, weight=weights), table), weights=weights)
    assert found == pytest.approx(weights[weights > 1].sum() / weights.sum(), abs=0.01)


def test_the_metric_sizes_the_model(learner):
    assert "  AUC  " in str(fit(loans(300), learner, metric="auc"))


def test_groups_are_held_out_whole_so_a_mark_of_the_group_earns_no_terms(learner):
    random = np.random.default_rng(0)
    person = np.repeat(np.arange(30), 10)
    table = {
        "height": random.normal(170, 9, 30)[person],
        "y": outcome(np.zeros(30), random)[person],
    }
    assert fit(table, learner, group=person).size == 0 < fit(table, learner).size


def test_an_effect_that_turns_round_with_time_earns_no_terms(learner):
    month, x = np.repeat(np.arange(6), 50), np.tile(["a", "b"], 150)
    table = {"x": x, "y": np.where((x == "a") == (month < 2), "yes", "no")}
    assert fit(table, learner, time=month).size == 0 < fit(table, learner).size


def test_costs_move_the_answers_and_leave_the_chances(learner, model):
    table = loans(600)
    careful = fit(table, learner, **KNOWN, costs={"yes": 4, "no": 1})
    assert chances(careful, table).tolist() == chances(model, table).tolist()
    assert ((careful.predict(table) == "yes") == (chances(model, table) > 0.2)).all()


def test_a_refit_keeps_the_terms_and_follows_the_new_rows(model):
    table = loans(600)
    same = quietly(model.refit, table)
    assert chances(same, table) == pytest.approx(chances(model, table), abs=0.01)
    worse = table | {"default": ["yes"] * 300 + table["default"][300:]}
    after = quietly(model.refit, worse)
    assert after.size == model.size
    assert chances(after, table).mean() == pytest.approx(worse["default"].count("yes") / 600, 0.02)


@pytest.mark.parametrize("engine", ["sqlite", "python", "onnx"])
def test_exports_agree_on_odd_rows(model, engine):
    assert_matches(model, odd_rows(), engine)


def test_a_saved_model_is_the_same_and_a_damaged_one_is_refused(model, tmp_path):
    model.save(path := tmp_path / "m.json")
    loaded = plainfit.load(path)
    assert str(loaded) == str(model)
    assert chances(loaded, odd_rows()).tolist() == chances(model, odd_rows()).tolist()
    content = json.loads(path.read_text(encoding="utf-8"))
    predictor = content["model"]["predictor"]
    (predictor.get("counts") or predictor["supports"]).pop()
    path.write_text(json.dumps(content), encoding="utf-8")
    with pytest.raises(PlainfitError, match="has no counts"):
        plainfit.load(path)


def test_the_picture_has_a_panel_for_each_column(model):
    texts = {text.strip() for text in ElementTree.fromstring(model.export("svg")).itertext()}
    assert set(model.columns) <= texts


def test_a_large_table_is_searched_on_a_sample_and_counted_whole(learner, monkeypatch):
    monkeypatch.setattr(sizing, "_MOST_ROWS", 400)
    model = fit(table := loans(), learner)
    assert "terms were chosen on 4" in str(model)
    assert chances(model, table).mean() == pytest.approx(table["default"].count("yes") / 1500, 0.03)


@pytest.mark.parametrize(
    "x", [[7.0] * 40, [None] * 40, [1e308, -1e308] * 20, [0, 3e-300] * 20, [None, "a"] * 20]
)
def test_awkward_columns_fit_print_and_draw(learner, x):
    model = fit({"x": x, "y": ["no", "yes"] * 20}, learner)
    expected = ["no", "yes"] * 20 if x[0] != x[1] else [model.predict({"x": x})[0]] * 40
    assert model.predict({"x": x}).tolist() == expected
    assert "nan" not in (str(model.show(all=True)) + model.export("svg")).replace("dominant", "")


@pytest.mark.parametrize("seed", range(20))
def test_no_single_exchange_improves_the_pools_choice(seed):
    random = np.random.default_rng(seed)
    x = random.normal(size=(30, 9)) + random.normal(size=(30, 1))
    curvature, target = np.array([x.T @ x, x.T @ x + np.eye(9)]), random.normal(size=(2, 30)) @ x
    penalties, sizes = random.random(9), np.tile([1, 0, 0], (9, 1))

    def solved(terms):
        own = curvature[:, terms][:, :, terms]
        return np.linalg.solve(own, target[:, terms, None])[..., 0]

    def gain(terms):
        return (solved(terms) * target[:, terms]).sum() / 2 - penalties[terms].sum()

    pool = Pool(
        curvature - np.eye(9) / 10, np.full(9, 0.1), target, penalties, np.zeros(9), sizes, 3
    )
    pool.improve(5, 1, 0, 0)
    terms, coefficients = pool.chosen()
    assert len(terms) == 5 and terms[0] == 0
    assert coefficients == pytest.approx(solved(terms))
    for out, new in itertools.product(terms[1:], set(range(9)) - set(terms)):
        assert gain([*terms[terms != out], new]) <= gain(terms) + 1e-5
