"""Errors under weights, counts and groups: against the textbook formulas, and by simulation."""

from dataclasses import replace

import dask.dataframe
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from plainfit.cluster import partitions
from plainfit.learn.glm import linear, logistic, sandwich
from plainfit.table.prepare import prepare
from plainfit.work import Work
from tests.learn.linear.fits import column, fit

MODELS = ["linear", "logistic"]


def grouped(model, seed=0, groups=25, classes=2):
    """Neither `between` nor `within` has an effect, but each group does."""
    rng = np.random.default_rng(seed)
    g = np.repeat(np.arange(groups), rng.integers(2, 16, groups))
    y = 1.5 * rng.normal(size=groups)[g] + rng.logistic(size=len(g))
    if model == "logistic":
        y = np.searchsorted(np.quantile(y, np.arange(1, classes) / classes), y)
    columns = {"between": rng.normal(size=groups)[g], "within": rng.normal(size=len(g))}
    return pd.DataFrame(columns | {"g": g, "y": y})


def bell_mccaffrey(x, residuals, groups):
    """Standard errors and degrees of freedom, from n × n matrices."""
    bread = np.linalg.inv(x.T @ x)
    free = np.eye(len(x)) - x @ bread @ x.T
    scores, forms = [], []
    for own in (groups == g for g in np.unique(groups)):
        values, vectors = np.linalg.eigh(free[np.ix_(own, own)])
        adjusted = (vectors / np.sqrt(values)) @ vectors.T @ x[own] @ bread
        scores.append(residuals[own] @ adjusted)
        forms.append(free[:, own] @ adjusted)
    spectra = [np.linalg.eigvalsh(form.T @ form) for form in np.transpose(forms)]
    return np.linalg.norm(scores, axis=0), [s.sum() ** 2 / (s**2).sum() for s in spectra]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("name", MODELS)
def test_group_errors_are_bell_and_mccaffreys(name, weighted):
    table = grouped(name)
    w = np.random.default_rng(1).uniform(1, 5 if weighted else 1, len(table))
    model = fit(table, model=name, group="g", weight=w)
    x = sm.add_constant(table[["between", "within"]]).to_numpy()
    family = sm.families.Gaussian() if name == "linear" else sm.families.Binomial()
    mean = sm.GLM(table["y"].to_numpy(), x, family, var_weights=w).fit(tol=1e-13).mu
    root = np.sqrt(w * family.variance(mean))
    residuals = (table["y"].to_numpy() - mean) * w / root
    errors, df = bell_mccaffrey(x * root[:, None], residuals, table["g"].to_numpy())
    assert column(model, "std_error") == pytest.approx(errors, rel=1e-6)
    assert column(model, "df") == pytest.approx(df, rel=1e-6)
    assert "allow for the 25 groups" in " ".join(str(model).split())


def test_many_groups_and_several_classes_are_near_the_plain_cluster_errors():
    table = grouped("logistic", groups=600, classes=3)
    x = sm.add_constant(table[["between", "within"]])
    peer = sm.MNLogit(table["y"], x).fit(disp=0)
    scores = pd.DataFrame(peer.model.score_obs(peer.params.to_numpy().ravel("F")))
    influences = scores.groupby(table["g"]).sum().to_numpy() @ peer.cov_params().to_numpy()
    found = column(fit(table, model="logistic", group="g"), "std_error")
    assert found == pytest.approx(np.linalg.norm(influences, axis=0), rel=0.01)


def test_groups_past_the_budget_get_nearly_the_same_errors(monkeypatch):
    table = grouped("linear", groups=60)
    whole = fit(table, group="g")
    monkeypatch.setattr(sandwich, "_MOST_CELLS", 9 * 10)
    part = fit(table, group="g")
    assert column(part, "std_error") == pytest.approx(column(whole, "std_error"), rel=0.02)
    assert column(part, "df") == pytest.approx(column(whole, "df"), rel=0.25)


def test_an_estimate_that_rests_on_one_group_has_no_error():
    table = grouped("linear").assign(site=lambda t: np.where(t["g"] == 3, "lone", "common"))
    model = fit(table, "y", group="g")
    assert [error is None for error in column(model, "std_error")] == [False] * 3 + [True]
    assert "rests on a single group" in " ".join(str(model).split())


@pytest.mark.parametrize("name", MODELS)
def test_the_unit_of_weight_changes_nothing(name):
    table = grouped(name).drop(columns="g")
    w = np.random.default_rng(1).uniform(500, 3000, len(table))
    large, small = (fit(table, model=name, weight=w * unit) for unit in (1, 1e-6))
    assert column(large, "p") == pytest.approx(column(small, "p"), rel=1e-8)
    equal = fit(table, model=name, weight=np.full(len(table), 250))
    assert equal.coefficients == fit(table, model=name).coefficients


@pytest.mark.parametrize("design", [{}, {"weight": "w"}, {"group": "g"}], ids=str)
@pytest.mark.parametrize("learner", [linear, logistic])
def test_counts_are_the_expanded_table(learner, design):
    table = grouped(learner.__name__.rpartition(".")[2]).assign(w=lambda t: 1 + t.index % 3)
    data = prepare(table, "y", {"columns": ["between", "within"], **design})[0]
    counts = np.random.default_rng(2).integers(1, 5, len(data))
    counted = replace(data, weights=data.weights * counts, counts=counts.astype(float))
    expanded = data.take(np.repeat(data.rows, counts))
    ours, theirs = (learner.learn(each, {}, Work(1)).predictor for each in (counted, expanded))
    arguments = () if learner is linear else (data.schema,)
    for own, other in zip(ours.inference(*arguments), theirs.inference(*arguments), strict=True):
        assert (own.estimate, own.std_error, own.p) == pytest.approx(
            (other.estimate, other.std_error, other.p)
        )
    assert ours.summary.residual_df == theirs.summary.residual_df


@pytest.mark.parametrize("name", MODELS)
def test_groups_that_span_partitions_give_the_same_errors(name, monkeypatch):
    monkeypatch.setattr(partitions, "ONE_WORKER_ROWS", 50)
    table = grouped(name).sample(frac=1, random_state=0, ignore_index=True)
    with dask.config.set(scheduler="synchronous"):
        spread = fit(dask.dataframe.from_pandas(table, npartitions=3), model=name, group="g")
    for key in ("std_error", "df"):
        assert column(spread, key) == pytest.approx(column(fit(table, None, name, group="g"), key))


@pytest.mark.slow
@pytest.mark.parametrize("name", MODELS)
def test_noise_is_seldom_significant_under_groups(name):
    p = np.array([column(fit(grouped(name, s), None, name, group="g"), "p") for s in range(150)])
    assert 0.01 < np.mean(p[:, 1:] < 0.05) < 0.09


@pytest.mark.parametrize("unit", [1e-4, 1e3])
def test_the_prediction_interval_does_not_depend_on_the_unit_of_weight(unit):
    rng = np.random.default_rng(0)
    x = rng.normal(size=3000)
    y, weights = x + rng.normal(size=3000), rng.uniform(1, 2, 1000) * unit
    model = fit({"x": x[:1000], "y": y[:1000]}, weight=weights)
    low, high = model.predict_interval({"x": np.clip(x[1000:], -2.5, 2.5)}).T
    assert np.mean((low < y[1000:]) & (y[1000:] < high)) == pytest.approx(0.95, abs=0.02)


def test_the_prediction_interval_of_a_skewed_target_covers_its_top_tenth():
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, 12_000)
    y = np.exp(x / 2 + rng.normal(0, 0.7, len(x)))
    model, top = fit({"x": x[:2000], "y": y[:2000]}), np.flatnonzero(x[2000:] > 1.6) + 2000
    low, high = model.predict_interval({"x": np.minimum(x[top], 1.99)}).T
    assert np.mean((low < y[top]) & (y[top] < high)) > 0.92 and low.min() >= 0
