"""Skewed and uncertain numbers: the log scale, and prediction intervals for every learner."""

import numpy as np
import pandas as pd
import pytest

import plainfit
from plainfit import PlainfitError
from plainfit.learn.catalog import LEARNERS
from tests.shared import ROOT

OF_NUMBERS = [
    name for name, spec in LEARNERS.items() if "regression" in spec.tasks and not spec.candidates
]


def prices(seed, rows):
    """Errors in proportion to the answer, as prices have."""
    random = np.random.default_rng(seed)
    size, grade = random.uniform(0, 3, rows).round(2), random.choice(["fair", "good"], rows)
    price = 100 * np.exp(size + 0.4 * (grade == "good") + random.normal(0, 0.4, rows))
    return pd.DataFrame({"size": size, "grade": grade, "price": price})


@pytest.mark.parametrize(
    "learner", [n for n in OF_NUMBERS if "target_scale" in LEARNERS[n].options]
)
def test_on_a_log_scale_answers_are_means_in_the_targets_units(learner):
    model, new = plainfit.fit(prices(0, 1500), model=learner, target_scale="log"), prices(1, 20_000)
    answers = model.predict(new)
    assert answers.min() > 0
    assert answers.mean() == pytest.approx(new.price.mean(), rel=0.04)  # the median is 8% lower
    assert "Log scale" in str(model)
    for to in ("sql", "python"):
        model.export(to, check=new[:50])


def test_least_squares_on_logs_has_duans_smearing():
    table = prices(0, 200)
    slope, level = np.polyfit(table["size"], np.log(table.price), 1)
    median = np.exp(level + slope * table["size"])
    model = plainfit.fit(table, model="linear", columns="size", target_scale="log")
    assert model.predict(table) == pytest.approx(median * (table.price / median).mean())


@pytest.mark.parametrize("cv", [0, 3])
@pytest.mark.parametrize("learner", OF_NUMBERS)
def test_intervals_cover_large_answers_as_they_do_small(learner, cv):
    options = {"ridge": 1} if learner == "linear" else {}
    model, new = plainfit.fit(prices(0, 4000), model=learner, cv=cv, **options), prices(1, 20_000)
    low, high = model.predict_interval(new, 0.9).T
    inside = ((low <= new.price) & (new.price <= high)).to_numpy()
    fifths = np.array_split(inside[np.argsort(model.predict(new))], 5)
    assert [fifth.mean() for fifth in fifths] == pytest.approx([0.9] * 5, abs=0.05)


def test_a_skewed_target_gets_the_advice_and_an_even_one_does_not():
    table = prices(0, 500)
    assert "--target-scale log" in " ".join(plainfit.fit(table, model="linear", cv=2).notes)
    logs = table.assign(price=np.log(table.price))
    assert "--target-scale" not in " ".join(plainfit.fit(logs, model="linear", cv=2).notes)


def test_refusals():
    table = prices(0, 30)
    with pytest.raises(PlainfitError, match="price is 0 in row 3"):
        plainfit.fit(table.assign(price=table.price.where(table.index != 2, 0)), target_scale="log")
    with pytest.raises(PlainfitError, match=r"level above 0\.935"):
        plainfit.fit(table).predict_interval(table, 0.99)
    folder = ROOT / "tests" / "promises" / "v1"
    with pytest.raises(PlainfitError, match="Fit it again"):
        plainfit.load(folder / "cart-number.model.json").predict_interval(folder / "rows.csv")


@pytest.mark.parametrize("weight", [None, 1e-3, 1e3])
def test_least_squares_covers_the_top_tenth_of_a_skewed_target(weight):
    table, new = prices(0, 2000), prices(1, 20_000)
    model = plainfit.fit(table, model="linear", weight=weight and np.full(2000, weight))
    (low, high), answers = model.predict_interval(new).T, model.predict(new)
    inside = ((low <= new.price) & (new.price <= high)).to_numpy()
    assert inside.mean() == pytest.approx(0.95, abs=0.02) and low.min() >= 0
    assert inside[answers > np.quantile(answers, 0.9)].mean() > 0.9


def test_a_level_far_in_the_tail_is_kept():
    new, missed = prices(99, 50_000), []
    for seed in range(6):
        model = plainfit.fit(prices(seed, 2500), model="cart", prune=False, max_leaves=8)
        low, high = model.predict_interval(new, 0.999).T
        missed.append(np.mean((new.price < low) | (new.price > high)))
    assert 0 < np.mean(missed) < 0.002
