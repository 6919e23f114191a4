"""Counts, rates and amounts: the choice of family, and the equation with a log link."""

import csv

import dask.dataframe
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import plainfit
from plainfit.api.predictions import write_predictions
from plainfit.cluster import partitions
from plainfit.errors import PlainfitError
from plainfit.estimators import LinearRegressor
from tests.learn.linear.fits import column, estimates, fit, note

COLUMNS = ["age", "area"]
PEERS = {
    "poisson": ("claims", "years", sm.families.Poisson()),
    "gamma": ("cost", "claims", sm.families.Gamma(sm.families.links.Log())),
    "tweedie": ("cost", "years", sm.families.Tweedie(var_power=1.5)),
}


def policies(rows=600, seed=0):
    """Claims are overdispersed, and `noise` has no effect."""
    rng = np.random.default_rng(seed)
    age, area = rng.uniform(20, 70, rows), rng.choice([*"ABC"], rows)
    years = rng.uniform(0.1, 1, rows)
    rate = np.exp(0.3 - 0.02 * age + 0.5 * (area == "C")) * rng.gamma(1, 1, rows)
    claims = rng.poisson(rate * years)
    cost = rng.gamma(2 * claims, 400 + 5 * age)
    columns = {"age": age, "area": area, "noise": rng.normal(size=rows)}
    return pd.DataFrame(columns | {"years": years, "claims": claims, "cost": cost})


TABLE = policies()


def rates(table=TABLE, target="claims", **options):
    return fit(table, target, **{"columns": COLUMNS, "exposure": "years", **options})


def peer(name, table=TABLE, **how):
    target, exposure, family = PEERS[name]
    rows = table[table[exposure] > 0]
    x = sm.add_constant(pd.get_dummies(rows[COLUMNS], drop_first=True, dtype=float))
    model = sm.GLM(rows[target] / rows[exposure], x, family, var_weights=rows[exposure])
    return model.fit(scale="X2", tol=1e-14, tol_criterion="params", **how)


@pytest.mark.parametrize("name", PEERS)
def test_the_family_is_chosen_and_agrees_with_statsmodels(name):
    target, exposure, _ = PEERS[name]
    model, theirs = rates(target=target, exposure=exposure), peer(name)
    assert note(model, "Family").startswith(f"Family: {name}")
    assert column(model, "estimate") == pytest.approx(theirs.params.tolist(), rel=1e-9)
    assert column(model, "std_error") == pytest.approx(theirs.bse.tolist(), rel=1e-8)
    found = model.to_dict()["fit"]
    assert (found["deviance"], found["null_deviance"], found["dispersion"]) == pytest.approx(
        (theirs.deviance, theirs.null_deviance, theirs.scale)
    )
    assert model.predict(TABLE) @ TABLE[exposure] == pytest.approx(TABLE[target].sum(), rel=1e-7)


def test_robust_errors_and_the_interval_of_the_mean():
    theirs = peer("poisson", cov_type="HC0")
    assert column(rates(robust=True), "std_error") == pytest.approx(theirs.bse.tolist(), rel=1e-7)
    ends = peer("poisson", use_t=True).get_prediction().conf_int()
    assert rates().predict_interval(TABLE, of="mean") == pytest.approx(ends, rel=1e-3)


@pytest.mark.parametrize("unit", [1e-9, 1e9])
@pytest.mark.parametrize("changed", ["cost", "years"])
@pytest.mark.parametrize("family", ["poisson", "tweedie"])
def test_units_move_only_the_intercept(family, changed, unit):
    tables = (TABLE, TABLE.assign(**{changed: TABLE[changed] * unit}))
    usual, scaled = (column(rates(each, "cost", family=family), "t") for each in tables)
    assert scaled[1:] == pytest.approx(usual[1:], rel=1e-6)


def test_rates_that_differ_a_millionfold_are_found():
    means = np.tile([1.0, 1e3, 1e6], 20)
    table = {"k": ["a", "b", "c"] * 20, "y": np.random.default_rng(0).poisson(means)}
    for family in ("poisson", "tweedie"):
        found = fit(table, family=family).predict({"k": ["a", "b", "c"]})
        assert found == pytest.approx(table["y"].reshape(20, 3).mean(axis=0))


def test_a_target_that_is_mostly_zero_gets_a_family_unasked():
    def said(table, target, **options):
        return note(fit(table, target, columns=COLUMNS, **options), "Family")

    assert "tweedie" in said(TABLE, "cost") and "poisson" in said(TABLE, "claims")
    by_year = TABLE.assign(rate=(TABLE["claims"] / TABLE["years"]).round(4))
    assert "poisson" in said(by_year, "rate", weight="years")
    assert not said(TABLE, "cost", family="normal")
    assert not said(TABLE.assign(flag=1.0 * (TABLE["claims"] > 0)), "flag")
    assert not said(TABLE.assign(gain=TABLE["cost"] * np.sign(TABLE["noise"])), "gain")
    assert not said(TABLE.assign(cost=TABLE["cost"] + 1), "cost")
    assert not said(TABLE, "cost", model="model-tree")


def spoilt(name, value):
    return TABLE.assign(**{name: TABLE[name].mask(TABLE.index == 4, value)})


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (spoilt("claims", -2), {}, "cannot be negative, but claims is -2 in row 5"),
        (spoilt("years", -1), {}, "exposure of row 5 is -1"),
        (TABLE, {"family": "gamma"}, "needs a target above 0, but claims is 0 in row"),
        (TABLE.assign(claims=0), {}, "0 in every row"),
        (TABLE.assign(years=0), {}, "No row has an exposure"),
        (TABLE, {"tweedie_power": 2}, "between 1 and 2"),
        (TABLE, {"tweedie_power": 1.2, "family": "gamma"}, "not gamma"),
        (TABLE, {"target_scale": "log"}, "does not go with"),
        (TABLE, {"weight": "years"}, "Drop one"),
        (TABLE, {"model": "model-tree"}, "does not apply to the model model-tree"),
        (TABLE, {"reference": {"age": 30}}, "is a number"),
        (TABLE, {"reference": {"area": "Z"}}, "Z"),
    ],
)
def test_bad_input_is_named(table, options, message):
    with pytest.raises(PlainfitError, match=message):
        rates(table, **options)


@pytest.mark.parametrize("nothing", [0, np.nan])
def test_rows_with_no_exposure_are_left_out_and_counted(nothing):
    model = rates(spoilt("years", nothing))
    assert "1 row with no exposure" in note(model, "Left out")
    assert estimates(model) == pytest.approx(estimates(rates(TABLE.drop(4))))


def test_a_saved_model_gives_rates_and_the_command_adds_expected(tmp_path):
    rates().save(tmp_path / "model.json")
    model = plainfit.load(tmp_path / "model.json")
    assert model.predict(TABLE[COLUMNS]) == pytest.approx(peer("poisson").mu)
    write_predictions(model, spoilt("years", np.nan), tmp_path / "out.csv")
    with (tmp_path / "out.csv").open() as file:
        expected = [row["expected"] for row in csv.DictReader(file)]
    assert expected[4] == ""
    assert float(expected[0]) == pytest.approx(peer("poisson").mu[0] * TABLE["years"][0])
    with pytest.raises(PlainfitError, match="no such column"):
        model.evaluate(TABLE.drop(columns="years"))


def test_a_level_with_no_claims_is_shrunk():
    table = TABLE.assign(area=TABLE["area"].mask((TABLE["claims"] == 0) & (TABLE.index < 9), "D"))
    model = rates(table)
    assert "area=D" in note(model, "Separation") and -2 < estimates(model)["area=D"] < 0
    assert [error is None for error in column(model, "std_error")] == [False] * 4 + [True]


def test_monotone_ridge_and_degree():
    assert "age" not in estimates(rates(monotone={"age": "up"}))
    assert estimates(rates(monotone={"age": "down"})) == pytest.approx(estimates(rates()))
    assert estimates(rates())["age"] < estimates(rates(ridge=300))["age"] < 0
    curved = TABLE.assign(claims=np.random.default_rng(0).poisson(np.exp(-(TABLE["noise"] ** 2))))
    model = fit(curved[["noise", "claims"]], family="poisson", degree="auto")
    assert "noise^2" in estimates(model) and model.sizing.metric == "deviance"
    chosen = next(trial for trial in model.sizing.trials if trial.size == model.sizing.chosen)
    assert chosen.training == pytest.approx(model.to_dict()["fit"]["deviance"] / len(curved))


def test_refit_counts_and_partitions(monkeypatch):
    later = policies(seed=1)
    assert estimates(rates().refit(later)) == pytest.approx(estimates(rates(later)))
    doubled = rates(TABLE.assign(n=2), count="n")
    assert column(doubled, "p") == pytest.approx(column(rates(pd.concat([TABLE] * 2)), "p"))
    monkeypatch.setattr(partitions, "ONE_WORKER_ROWS", 50)
    how = {"target": "cost", "exposure": "claims"}
    with dask.config.set(scheduler="synchronous"):
        spread = rates(dask.dataframe.from_pandas(TABLE, npartitions=3), **how)
    assert column(spread, "t") == pytest.approx(column(rates(**how), "t"), rel=1e-9)


def test_the_estimator_takes_a_rate_and_its_exposure_as_scikit_learn_does():
    estimator = LinearRegressor(family="poisson")
    estimator.fit(TABLE[COLUMNS], TABLE["claims"] / TABLE["years"], sample_weight=TABLE["years"])
    assert estimator.predict(TABLE[COLUMNS]) == pytest.approx(peer("poisson").mu)


def test_the_steps_end_at_the_estimates():
    model = rates(steps=True)
    assert f"{estimates(model)['age']:.6g}" in str(model.steps())


def test_a_base_level_with_no_claims_leaves_every_rate_finite():
    table = TABLE.assign(area=TABLE["area"].mask((TABLE["claims"] == 0) & (TABLE.index < 9), "0"))
    model = rates(table)
    assert note(model, "Separation") and model.predict(table).min() > 0.05
    assert estimates(model)["age"] == pytest.approx(estimates(rates())["age"], rel=0.05)
