"""Logistic regression against R's values, statsmodels and scikit-learn."""

from itertools import combinations_with_replacement

import dask.dataframe
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import plainfit
from plainfit import PlainfitError
from plainfit.cluster import partitions
from tests.learn.linear import fits
from tests.learn.linear.fits import column, estimates, note
from tests.shared import shared


def fit(data, target=None, **options):
    return fits.fit(data, target, model="logistic", **options)


def table(rows=400, classes=2, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 3)) * [1, 10, 0.1] + [0, 50, 3]
    scores = (x - x.mean(axis=0)) / x.std(axis=0) @ rng.normal(size=(3, classes))
    y = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    return pd.DataFrame(x, columns=["a", "b", "c"]), y


def test_diabetes_agrees_with_r():
    facts = fit(shared("data/classification/diabetes.csv")).to_dict()
    found = {row["term"]: (row["estimate"], row["std_error"]) for row in facts["coefficients"]}
    from_r = {
        "intercept": (-8.40469637, 0.71663607),
        "plas": (0.03516371, 0.00370871),
        "mass": (0.08970097, 0.01508763),
        "pedi": (0.94517974, 0.29914750),
    }
    for term, figures in from_r.items():
        assert found[term] == pytest.approx(figures, abs=1e-8)
    assert facts["fit"]["deviance"] == pytest.approx(723.445378, abs=1e-6)
    assert facts["fit"]["null_deviance"] == pytest.approx(993.483910, abs=1e-6)


@pytest.mark.parametrize("intercept", [True, False])
def test_weights_give_the_hc3_sandwich_of_statsmodels_weighted_fit(intercept):
    x, y = table()
    weights = np.random.default_rng(1).integers(0, 4, len(y))
    model = fit(x, y, weight=weights, positive=1, intercept=intercept)
    design = sm.add_constant(x) if intercept else x
    y, design, weights = y[weights > 0], design[weights > 0], weights[weights > 0]
    peer = sm.GLM(y, design, sm.families.Binomial(), var_weights=weights / weights.mean()).fit()
    peer = peer.model.fit(peer.params, tol=1e-13)
    working = design @ peer.params + peer.resid_working
    linearised = sm.WLS(working, design, weights * peer.mu * (1 - peer.mu)).fit(cov_type="HC3")
    low, high = linearised.conf_int().T.to_numpy()
    expected = {"estimate": peer.params, "std_error": linearised.bse, "low": low, "high": high}
    expected |= {"p": linearised.pvalues, "odds_ratio": np.exp(peer.params)}
    for key, values in expected.items():
        assert column(model, key) == pytest.approx(list(values), rel=1e-6)
    assert model.to_dict()["fit"]["deviance"] == pytest.approx(peer.deviance)


@pytest.mark.parametrize("robust", [False, True])
@pytest.mark.parametrize("classes", [2, 4])
def test_classes_agree_with_statsmodels(classes, robust):
    x, y = table(classes=classes)
    model = fit(x, y, robust=robust, **({"positive": 1} if classes == 2 else {}))
    peer = sm.MNLogit(y, sm.add_constant(x)).fit(disp=0, cov_type="HC0" if robust else "nonrobust")
    assert column(model, "estimate") == pytest.approx(peer.params.T.to_numpy().ravel())
    assert column(model, "std_error") == pytest.approx(peer.bse.T.to_numpy().ravel())
    assert model.predict_proba(x) == pytest.approx(peer.predict())
    assert model.to_dict()["fit"]["p_value"] == (None if robust else pytest.approx(peer.llr_pvalue))


def test_the_other_positive_class_turns_the_signs():
    x, y = table()
    one, zero = fit(x, y, positive=1), fit(x, y, positive=0)
    assert column(zero, "estimate") == pytest.approx(-np.array(column(one, "estimate")))
    assert zero.predict_proba(x) == pytest.approx(one.predict_proba(x))


@pytest.mark.parametrize("classes", [2, 3])
def test_ridge_is_scikit_learns_on_standardised_terms(classes):
    x, y = table(classes=classes)
    scaled = (x - x.mean()) / x.std(ddof=0)
    # Lighter rows stand for a stronger penalty, whose keyword depends on scikit-learn's version.
    peer = LogisticRegression(solver="newton-cg", tol=1e-12)
    peer.fit(scaled, y, sample_weight=np.full(len(y), 1 / 30))
    model = fit(x, y, ridge=30)
    assert model.predict_proba(x) == pytest.approx(peer.predict_proba(scaled), abs=1e-7)
    assert set(column(model, "std_error")) == {None}


def test_nearly_dependent_terms_keep_their_digits():
    x, y = table()
    model = fit(x.assign(c=x.a + 1e-6 * x.c), y, positive=1)
    peer = sm.Logit(y, sm.add_constant(x)).fit(disp=0)
    assert estimates(model)["c"] * 1e-6 == pytest.approx(peer.params["c"], rel=1e-6)
    assert column(model, "std_error")[-1] * 1e-6 == pytest.approx(peer.bse["c"], rel=1e-6)


@pytest.mark.parametrize("rows", [60_000, 260_000])
def test_a_large_table_starts_from_a_few_rows_and_ends_at_the_same_place(rows):
    x, y = table(rows=rows)
    quick, slow = fit(x, y, threads=2), fit(x, y, steps=True)
    for key in ("estimate", "std_error"):
        assert column(quick, key) == pytest.approx(column(slow, key), rel=1e-7)
    assert quick.coefficients == fit(x, y, threads=1).coefficients


def test_a_curve_is_found():
    rng = np.random.default_rng(0)
    x = pd.DataFrame({"dose": rng.uniform(-3, 3, 2_000)})
    truth = expit(x.dose**2 - 3)
    model = fit(x, rng.random(len(x)) < truth, degree="auto")
    assert np.abs(model.predict_proba(x)[:, 1] - truth).max() < 0.05


@pytest.mark.parametrize("kind", ["number", "level", "tied at the edge"])
def test_separation_is_named_and_gets_no_p_value(kind):
    x, y = table()
    rare = (np.arange(len(y)) % 9 == 0) & (y == 1)
    x["tell"] = {
        "number": y + np.linspace(0, 0.9, len(y)),
        "level": np.where(rare, "yes", "no"),
        "tied at the edge": rare * np.linspace(1, 2, len(y)),
    }[kind]
    model = fit(x, y, keep=["tell"])
    assert note(model, "Separation").startswith("Separation: tell")
    rows = {row.term.split("=")[0]: row for row in model.coefficients}
    assert rows["tell"].p is None and abs(rows["tell"].estimate) < 20
    assert kind == "number" or rows["a"].p is not None


@pytest.mark.parametrize("far", [1e6, 1e12, -1e6, -1e12])
def test_one_far_value_is_not_called_separation(far):
    random = np.random.default_rng(0)
    x, z = random.normal(size=(2, 400))
    y = random.random(400) < expit(x + z)
    x[0], y[0] = far, True
    model = fit({"x": x, "z": z}, y, positive=True)
    # The far row is certain. Where it goes against the others, that leaves x next to no slope.
    others = sm.add_constant(np.column_stack([x, z] if far > 0 else [z]))
    expected = sm.Logit(y[1:], others[1:]).fit(disp=False).params
    found = [each.estimate for each in model.coefficients]
    assert found == pytest.approx(expected if far > 0 else np.insert(expected, 1, 0), abs=1e-4)
    assert "Separation" not in str(model)


def test_explain_and_reasons_agree_on_what_counts_against_a_row():
    plan = np.repeat([*"abc"], 100)
    bad = np.arange(300) % 100 < np.repeat([10, 20, 60], 100)
    model, rows = fit({"plan": plan}, bad, positive=True), {"plan": [*"abc"]}
    effects = [reason.factors[0].effect for reason in model.explain(rows)]
    odds = np.log([1 / 9, 1 / 4, 3 / 2])
    assert effects == pytest.approx(odds - odds.mean())
    assert [any(each) for each in model.reasons(rows)] == [each > 0 for each in effects]


def test_levels_that_separate_only_together_are_not_taken_for_far_values():
    cars = pd.read_csv(shared("data/classification/car.csv"))
    folds = np.random.RandomState(0).permutation(len(cars)) % 5
    for held_out in combinations_with_replacement(range(5), 2):
        assert "Separation" in str(fit(cars[~np.isin(folds, held_out)]))


@pytest.mark.filterwarnings("ignore:Drift")
@pytest.mark.filterwarnings("ignore:Unseen")
def test_an_infinite_number_is_refused_and_not_given_an_answer():
    x = np.arange(60.0)
    model = fit({"z": x % 5, "x": x}, x % 7 < x / 9)
    rows = {"z": [1, 2, 3], "x": [5, np.inf, -np.inf]}
    with pytest.raises(PlainfitError, match=r'"x" is infinite.* in 2 of the rows'):
        model.predict(rows)
    as_blanks = model.predict_proba(rows, blank=["inf", "-inf"])
    assert as_blanks == pytest.approx(model.predict_proba(rows | {"x": [5, None, None]}))


def test_a_strong_effect_is_not_called_separation():
    x = np.linspace(-50, 50, 500)
    y = x > 0
    y[[248, 252]] = True, False
    model, peer = fit({"x": x}, y, positive=True), sm.Logit(y, sm.add_constant(x)).fit(disp=0)
    assert not note(model, "Separation")
    assert column(model, "std_error") == pytest.approx(peer.bse, rel=1e-6)


@pytest.mark.parametrize("seed", range(6))
def test_monotone_is_the_best_fit_with_those_signs(seed):
    x, y = table(rows=200, seed=seed)
    x["c"] += x.a / 10
    model = fit(x, y, positive=1, monotone={"a": "up", "b": "down", "c": "up"})
    found = estimates(model)
    assert found.get("a", 0) >= 0 >= found.get("b", 0) and found.get("c", 0) >= 0
    design = sm.add_constant((x - x.mean()) / x.std()).to_numpy()
    best = minimize(
        lambda theta: 2 * np.logaddexp(0, (1 - 2 * y) * (design @ theta)).sum(),
        np.zeros(4),
        bounds=[(None, None), (0, None), (None, 0), (0, None)],
        tol=1e-13,
    )
    assert model.to_dict()["fit"]["deviance"] == pytest.approx(best.fun, abs=1e-6)
    assert bool(note(model, "Held flat")) == (len(found) < 4)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_file_and_the_exports_hold_the_model(classes, tmp_path):
    x, y = table(classes=classes)
    x["plan"] = np.resize(["low", "high", "mid", None], len(y))
    x.loc[::7, "a"], x.loc[::11, "a"] = np.nan, -999
    steering = {"order": {"plan": ["low", "mid", "high"]}, "special": {"a": [-999]}}
    model = fit(x, y, degree=2, **steering)
    model.save(tmp_path / "model.json")
    again = plainfit.load(tmp_path / "model.json")
    assert (again.predict_proba(x) == model.predict_proba(x)).all()
    assert str(again) == str(model)
    for to in ("sql", "python", "onnx"):
        model.export(to, check=x)


@pytest.mark.parametrize("classes", [2, 3])
def test_a_reasons_effects_add_up_to_the_rows_log_odds(classes):
    x, y = table(classes=classes)
    model = fit(x, y, **({"positive": 1} if classes == 2 else {}))
    chances, typical = model.predict_proba(x[:20]), model.predict_proba(x.mean().to_frame().T)[0]
    for reason, own in zip(model.explain(x[:20]), chances, strict=True):
        ours, rival = (1, 0) if classes == 2 else np.argsort(-own)[:2]
        moved = np.log(own[ours] / own[rival]) - np.log(typical[ours] / typical[rival])
        assert sum(factor.effect for factor in reason.factors) == pytest.approx(moved, abs=1e-2)


def test_steps_run_from_the_null_deviance_to_the_models():
    model = fit(*table(), steps=True)
    figures, text = model.to_dict()["fit"], str(model.steps())
    assert f"{figures['null_deviance']:.9g}" in text and f"{figures['deviance']:.9g}" in text


def test_least_squares_points_a_class_target_here():
    x, y = table()
    with pytest.raises(PlainfitError, match="logistic"):
        plainfit.fit(x, np.where(y, "yes", "no"), model="linear")


def test_a_level_counts_against_a_row_only_if_it_is_worse_than_the_usual_mix():
    plans = {"a": (20, 0.1), "b": (20, 0.3), "c": (360, 0.45)}  # b is worse than the base, a
    plan = [name for name, (rows, _) in plans.items() for _ in range(rows)]
    bad = [row < rate * rows for rows, rate in plans.values() for row in range(rows)]
    reasons = fit({"plan": plan}, bad, positive=True).reasons({"plan": [*plans]})
    assert [list(filter(None, each)) for each in reasons] == [[], [], ["plan is c"]]


@pytest.mark.parametrize("classes", [2, 3])
def test_partitions_give_the_same_model(classes, monkeypatch):
    monkeypatch.setattr(partitions, "ONE_WORKER_ROWS", 100)
    frame = table(classes=classes)[0].assign(y=table(classes=classes)[1])
    with dask.config.set(scheduler="synchronous"):
        spread = fit(dask.dataframe.from_pandas(frame, npartitions=3))
    assert "exactly" in note(spread, "Cluster")
    for key in ("estimate", "std_error"):
        assert column(spread, key) == pytest.approx(column(fit(frame), key), rel=1e-9)


@pytest.mark.parametrize("are_separable", [True, False])
def test_about_as_many_terms_as_rows(are_separable):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(320, 320)), rng.integers(0, 2, 320)
    if not are_separable:
        x[-1], y[-1] = x[0], 1 - y[0]
    model = fit(x, y)
    scaled = (x - x.mean(axis=0)) / x.std(axis=0)
    peer = LogisticRegression(solver="newton-cholesky", tol=1e-12).fit(scaled, y)
    assert model.predict_proba(x) == pytest.approx(peer.predict_proba(scaled), abs=1e-7)
    assert "every term is shrunk" in " ".join(model.notes)
