"""Sums and rating tables of counts and amounts."""

from math import prod

import numpy as np
import pytest

import plainfit
from plainfit import PlainfitError
from tests.export.running import assert_matches, fit, quietly

AREAS = {"A": 1.0, "B": 0.5, "C": 2.0}
OUTLINE = "age <= 30\nage > 30\narea is A\narea is B\narea is C\n"


def policies(rows=6000, seed=0):
    random = np.random.default_rng(seed)
    age, noise = random.integers(18, 80, (2, rows))
    area, years = random.choice([*AREAS], rows, p=[0.5, 0.3, 0.2]), random.uniform(0.1, 1, rows)
    rate = 0.5 * np.where(age <= 30, 2, 1) * np.vectorize(AREAS.get)(area)
    table = {"age": age, "area": area, "noise": noise, "years": years.round(2)}
    return table | {"claims": random.poisson(rate * table["years"])}


def written(outline=OUTLINE, table=None, **options):
    options |= {"exposure": "years", "start": outline, "grow": False}
    return fit(table or policies(), "rating-table", **options)


def factors(model):
    return {(line.column, line.range): line.factor for line in model.factors}


@pytest.fixture(scope="module")
def model():
    return fit(policies(), "rating-table", exposure="years")


def test_planted_factors_come_back_measured_from_the_range_of_most_exposure(model):
    planted = {("age", "<= 30"): 2, ("age", "> 30"): 1} | {("area", k): v for k, v in AREAS.items()}
    assert factors(model) == pytest.approx(planted, rel=0.1)
    assert factors(model)["age", "> 30"] == factors(model)["area", "A"] == 1
    assert model.base_rate == pytest.approx(0.5, rel=0.1)


def test_the_printed_factors_are_the_model(model):
    facts = model.to_dict()
    own = [each["factor"] for each in facts["factors"] if each["range"] in ("<= 30", "C")]
    assert all(f" {each:g}\n" in str(model) for each in (facts["base_rate"], *own))
    answer = model.predict({"age": [25], "area": ["C"]})
    assert answer.tolist() == [prod([facts["base_rate"], *own])]


def test_a_range_shows_its_exposure_actual_and_expected(model):
    table = policies()
    young, expected = table["age"] <= 30, model.predict(table) * table["years"]
    line = next(line for line in model.factors if line.range == "<= 30")
    totals = [each[young].sum() for each in (table["years"], table["claims"], expected)]
    assert [line.exposure, line.actual, line.expected] == pytest.approx(totals)


@pytest.mark.parametrize("learner", ["additive", "rating-table"])
@pytest.mark.parametrize("family", ["poisson", "tweedie"])
def test_predictions_add_up_to_the_training_total_after_a_refit_too(learner, family):
    table, later = policies(2000), policies(1000, seed=1)
    later["claims"] *= 2
    model = fit(table, learner, exposure="years", family=family)
    assert set(model.columns) >= {"age", "area"}
    for own, rows in ((model, table), (quietly(model.refit, later), later)):
        assert own.predict(rows) @ rows["years"] == pytest.approx(rows["claims"].sum(), rel=2e-4)


def test_thick_ranges_get_the_factors_of_poisson_regression():
    from statsmodels.api import GLM, families

    table = policies(40_000)
    x = (
        1.0
        * np.c_[table["age"] > 0, table["age"] <= 30, table["area"] == "B", table["area"] == "C"]
    )
    best = GLM(table["claims"], x, families.Poisson(), exposure=table["years"]).fit().params
    model = written(table=table)
    own = [factors(model)[key] for key in (("age", "<= 30"), ("area", "B"), ("area", "C"))]
    assert [model.base_rate, *own] == pytest.approx(np.exp(best), rel=0.01)


def test_a_thin_range_is_shrunk_and_never_gets_a_factor_of_zero():
    table = policies()
    table["area"][np.flatnonzero(table["claims"] == 0)[:4]] = "D"
    assert 0.3 < factors(written(OUTLINE + "area is D\n", table))["area", "D"] < 1


def test_the_unit_of_exposure_changes_only_the_base_rate(model):
    table = policies()
    days = fit(table | {"years": table["years"] * 365}, "rating-table", exposure="years")
    assert factors(days) == factors(model)
    assert days.base_rate * 365 == pytest.approx(model.base_rate, rel=1e-5)


def test_a_reference_moves_the_base_and_not_the_answers():
    plain, moved = written(), written(reference={"area": "C", "age": 20})
    assert factors(moved)["area", "C"] == factors(moved)["age", "<= 30"] == 1
    assert moved.predict(policies()) == pytest.approx(plain.predict(policies()), rel=0.01)
    for reference, message in (({"area": "Z"}, '"Z"'), ({"age": "old"}, "needs a number")):
        with pytest.raises(PlainfitError, match=message):
            written(reference=reference)


def test_a_new_level_or_blank_gets_its_columns_average_factor(model):
    lines = [line for line in model.factors if line.column == "area"]
    mean = np.average([line.factor for line in lines], weights=[line.exposure for line in lines])
    answers = quietly(model.predict, {"age": [50, 50], "area": ["new", None]})
    assert answers == pytest.approx([model.base_rate * mean] * 2, rel=0.005)


def test_an_exported_outline_gives_the_same_table(model):
    assert written(model.export("outline")).factors == model.factors
    assert "--exposure years" in model.export("outline")


def test_monotone_factors_never_run_the_other_way():
    own = factors(written(monotone={"age": "up"}))
    assert own["age", "<= 30"] == own["age", "> 30"]


@pytest.mark.parametrize("engine", ["sqlite", "python", "onnx"])
def test_exports_agree_on_odd_rows(model, engine):
    assert_matches(model, {"age": [30, None, 1e9, 31], "area": ["A", "B", None, "new"]}, engine)


def test_a_loaded_table_prints_and_draws_its_rates_without_rows(model, tmp_path):
    model.save(path := tmp_path / "m.json")
    loaded = plainfit.load(path)
    assert str(loaded) == str(model) and "≤ 30" in loaded.picture("rates").svg


def test_the_ranges_of_overdispersed_rates_cover_the_truth():
    random, covered = np.random.default_rng(0), []
    area = np.repeat([f"a{index}" for index in range(100)], 200)
    outline = "".join(f"area is a{index}\n" for index in range(100))
    for _ in range(3):
        claims = random.poisson(0.3 * random.gamma(0.3, 1 / 0.3, len(area)))
        model = written(outline, {"area": area, "years": np.ones(len(area)), "claims": claims})
        covered += [line.interval[0] < 0.3 < line.interval[1] for line in model.factors]
    assert 0.92 < np.mean(covered) < 0.99
