"""Errors, tests, intervals and choices, against statsmodels, scikit-learn and refitting."""

import numpy as np
import pytest
import statsmodels.api as sm
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler

from plainfit import PlainfitError
from tests.learn.linear.fits import column, fit, mixed_table, note

TABLE = mixed_table(spread=lambda age: 1)
WEIGHTS = np.random.default_rng(5).uniform(0.2, 4, 120)


def design(table):
    plan, age = np.array(table["plan"]), table["age"]
    return np.column_stack([age**0, age, age**2, plan == "gold", plan == "plus", table["pay"]])


@pytest.mark.parametrize("robust", [False, True])
@pytest.mark.parametrize("weights", [np.ones(120), WEIGHTS], ids=["unweighted", "weighted"])
def test_agrees_with_statsmodels(robust, weights):
    model = fit(TABLE, degree={"age": 2}, weight=weights, robust=robust)
    is_weighted = weights.std() > 0
    theirs = sm.WLS(TABLE["y"], design(TABLE), weights / weights.mean()).fit(
        cov_type="HC3" if robust or is_weighted else "nonrobust", use_t=True
    )
    assert column(model, "term") == ["intercept", "age", "age^2", "plan=gold", "plan=plus", "pay"]
    low, high = theirs.conf_int().T
    by_term = {"estimate": theirs.params, "std_error": theirs.bse, "low": low, "high": high}
    for key, expected in (by_term | {"t": theirs.tvalues, "p": theirs.pvalues}).items():
        np.testing.assert_allclose(column(model, key), expected, rtol=1e-7)
    summary = model.to_dict()["fit"]
    keys = ("r2", "adjusted_r2", "residual_error")
    expected = [theirs.rsquared, theirs.rsquared_adj, theirs.scale**0.5]
    np.testing.assert_allclose([summary[k] for k in keys], expected, 1e-7)
    joint = [None, None] if is_weighted else pytest.approx([theirs.fvalue, theirs.f_pvalue])
    assert [summary["f"], summary["f_p_value"]] == joint

    new = {name: cells[:9] for name, cells in TABLE.items()}
    predicted = theirs.get_prediction(design(new))
    for of in ("row", "mean"):
        expected = predicted.conf_int(obs=of == "row", alpha=0.1)
        np.testing.assert_allclose(model.predict_interval(new, 0.9, of=of), expected, rtol=1e-8)


def test_without_an_intercept_r2_is_about_zero():
    model = fit(TABLE, ignore=["plan"], intercept=False)
    theirs = sm.OLS(TABLE["y"], np.column_stack([TABLE["age"], TABLE["pay"]])).fit()
    summary = model.to_dict()["fit"]
    np.testing.assert_allclose(column(model, "std_error"), theirs.bse)
    np.testing.assert_allclose(
        [summary["r2"], summary["adjusted_r2"], summary["f"]],
        [theirs.rsquared, theirs.rsquared_adj, theirs.fvalue],
    )


def test_an_influential_row_is_named_with_its_leverage_and_distance():
    rng = np.random.default_rng(2)
    x, y = rng.normal(size=200), rng.normal(size=200)
    assert not note(fit({"x": x, "y": y}), "Influence")
    x[41], y[41] = 30, 25
    model = fit({"x": x, "y": y})
    theirs = sm.OLS(y, sm.add_constant(x)).fit().get_influence()
    (row,) = model.to_dict()["influential_rows"]
    assert "row 42 " in note(model, "Influence")
    assert row["leverage"] == pytest.approx(theirs.hat_matrix_diag[41])
    assert row["cooks_distance"] == pytest.approx(theirs.cooks_distance[0][41])


def test_two_lonely_rows_are_named():
    x = np.append(np.linspace(0, 1, 60), [90, 90])
    model = fit({"x": x, "y": 2 * x + np.append(np.sin(np.arange(60)), [0, 0])})
    assert [row["row"] for row in model.to_dict()["influential_rows"]] == [61, 62]


def test_auto_degree_scores_are_those_of_refitting_without_each_row():
    rng = np.random.default_rng(4)
    x, weights = rng.uniform(-1, 1, 30), rng.uniform(1, 3, 30)
    y = x**3 - x + rng.normal(0, 0.03, 30)
    model = fit({"x": x, "y": y}, degree="auto", weight=weights)

    def miss(row, degree):
        rest = np.arange(30) != row
        curve = np.polyfit(x[rest], y[rest], degree, w=np.sqrt(weights[rest]))
        return y[row] - np.polyval(curve, x[row])

    refitted = [
        np.average([miss(row, degree) ** 2 for row in range(30)], weights=weights)
        for degree in range(1, 9)
    ]
    np.testing.assert_allclose([t.held_out for t in model.sizing.trials[:8]], refitted, rtol=1e-6)
    assert model.sizing.chosen == model.size - 1 == 1 + np.argmin(refitted)
    assert "degree was chosen" in str(model)


def test_auto_degree_stops_at_an_exact_fit():
    x = np.linspace(1, 9, 40)
    assert fit({"x": x, "y": 0.1 * x**2 - x / 3}, degree="auto").sizing.chosen == 2


def test_a_level_with_one_row_does_not_spoil_the_choice_of_degree():
    table = TABLE | {"plan": ["lone", *TABLE["plan"][1:]]}
    model = fit(table, degree="auto", robust=True)
    without = fit({name: cells[1:] for name, cells in TABLE.items()}, degree="auto")
    assert model.sizing.chosen == without.sizing.chosen > 1
    assert model.sizing.trials[1].held_out == pytest.approx(without.sizing.trials[1].held_out)
    assert "row 1 (leverage 1.000)" in note(model, "Influence")
    assert all(0 < error < 10 for error in column(model, "std_error"))


@pytest.mark.parametrize(("rows", "columns"), [(60, 4), (12, 30)])
def test_ridge_is_that_of_standardised_columns(rows, columns):
    rng = np.random.default_rng(6)
    x = rng.normal(size=(rows, columns)) * rng.uniform(0.1, 100, columns) + 5
    y, weights = rng.normal(size=rows), rng.uniform(1, 2, rows)
    weights /= weights.mean()
    model = fit(x, y, ridge=2.5, weight=weights)
    scaled = StandardScaler().fit(x, sample_weight=weights).transform(x)
    theirs = Ridge(alpha=2.5).fit(scaled, y, sample_weight=weights)
    np.testing.assert_allclose(model.predict(x), theirs.predict(scaled), atol=1e-10)
    assert model.size == columns + 1


def test_auto_ridge_has_the_least_error_on_refitting():
    rng = np.random.default_rng(7)
    x = rng.normal(size=(20, 12))
    y = x[:, 0] + x[:, 1] + rng.normal(size=20)
    sizing, scaled = fit(x, y, ridge="auto").sizing, StandardScaler().fit_transform(x)

    def miss(row, ridge):
        rest = np.arange(20) != row
        return y[row] - Ridge(alpha=ridge).fit(scaled[rest], y[rest]).predict(scaled[[row]])[0]

    best = min(sizing.trials, key=lambda trial: trial.held_out)
    assert sizing.trials[0].size < sizing.chosen == best.size < sizing.trials[-1].size
    assert best.held_out == pytest.approx(np.mean([miss(i, best.size) ** 2 for i in range(20)]))


def test_nothing_is_tested_after_ridge():
    model = fit(TABLE, ridge="auto", degree="auto")
    assert set(column(model, "std_error") + column(model, "p")) == {None}
    assert "std. error" not in str(model)
    assert model.sizing.chosen > 1
    with pytest.raises(PlainfitError, match="not valid after ridge"):
        model.predict_interval(TABLE, of="mean")
