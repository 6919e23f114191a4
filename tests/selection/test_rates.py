"""Scores under a family, against scikit-learn and statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn import metrics

import plainfit
from plainfit import PlainfitError

pytestmark = pytest.mark.filterwarnings("ignore:Extrapolated")


def policies(seed, rows=1500, level=0.0):
    random = np.random.default_rng(seed)
    x, years = random.normal(size=rows).round(3), random.uniform(0.1, 1, rows).round(2)
    rate = np.exp(level + x / 2)
    claims = random.poisson(years * rate * random.gamma(1, size=rows))
    return pd.DataFrame({"x": x, "years": years, "claims": claims, "cost": random.gamma(2, rate)})


def frequency(**options):
    return plainfit.fit(
        policies(0), "claims", model="linear", exposure="years", columns="x", **options
    )


@pytest.mark.parametrize(("power", "options"), [(1, {}), (1.5, {"family": "tweedie"})])
def test_d2_is_scikit_learns_about_the_mean_of_the_rows_scored(power, options):
    model, new = frequency(**options), policies(1, level=0.4)
    score, rates, y = model.evaluate(new), model.predict(new), new.claims / new.years
    by = {"sample_weight": new.years, "power": power}
    mean = np.full(len(y), policies(0).claims.sum() / policies(0).years.sum())
    assert (score.metric, score.value) == (
        "d2",
        pytest.approx(metrics.d2_tweedie_score(y, rates, **by)),
    )
    assert score.baseline == pytest.approx(metrics.d2_tweedie_score(y, mean, **by))
    assert (score.observed, score.expected) == pytest.approx((new.claims.sum(), rates @ new.years))
    assert "The rates are too low" in " ".join(str(score).split())


def test_tenths_gini_slope_and_dispersion_are_weighted_by_exposure():
    model, new = frequency(), policies(1)
    score, new = model.evaluate(new), new.assign(rate=model.predict(new))
    new = new.sort_values("rate", ascending=False)
    passed, found = (np.append(0, each.cumsum() / each.sum()) for each in (new.years, new.claims))
    tenths = score.to_frame("pandas", of="gains")
    assert score.gini == pytest.approx(2 * metrics.auc(passed, found) - 1, abs=1e-4)
    assert np.allclose(tenths.captured, np.interp(np.arange(1, 11) / 10, passed, found), atol=2e-3)
    assert tenths.rows @ tenths.expected == pytest.approx(score.expected)
    line = sm.GLM(
        new.claims, sm.add_constant(np.log(new.rate)), sm.families.Poisson(), exposure=new.years
    ).fit(cov_type="HC0")
    assert score.calibration_slope == pytest.approx(line.params["rate"])
    assert score.slope_interval == pytest.approx(tuple(line.conf_int().loc["rate"]), abs=1e-3)
    expected = new.rate * new.years
    assert score.dispersion == pytest.approx(np.mean((new.claims - expected) ** 2 / expected))


def test_a_held_out_score_is_saved_and_rows_with_no_claims_have_one(tmp_path):
    frequency(cv=5).save(tmp_path / "m.json")
    model = plainfit.load(tmp_path / "m.json")
    assert model.score.interval[0] > 0 and "On unseen rows   D² " in str(model)
    assert "an actual total of 0" in str(model.evaluate(policies(1).assign(claims=0)))


def test_intervals_hold_for_amounts_and_are_refused_for_a_rate():
    model = plainfit.fit(policies(0), "cost", model="linear", family="gamma", columns="x")
    new = policies(1, 20_000)
    low, high = model.predict_interval(new).T
    assert np.mean((low <= new.cost) & (new.cost <= high)) == pytest.approx(0.95, abs=0.02)
    assert model.evaluate(new).value == pytest.approx(
        metrics.d2_tweedie_score(new.cost, model.predict(new), power=2)
    )
    with pytest.raises(PlainfitError, match="has no prediction intervals"):
        frequency().predict_interval(new)
    with pytest.raises(PlainfitError, match="not for the poisson family"):
        frequency(metric="r2")
