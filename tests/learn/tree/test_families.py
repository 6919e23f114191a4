"""Trees for counts and amounts: against scikit-learn, enumeration and a known truth."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_tweedie_deviance
from sklearn.tree import DecisionTreeRegressor

import plainfit

pytestmark = pytest.mark.filterwarnings("ignore::plainfit.PlainfitWarning")

POWERS = {"poisson": 1, "tweedie": 1.5, "gamma": 2}


def policies(rows=4_000, family="poisson", seed=0, signal=1):
    random = np.random.default_rng(seed)
    age, noise = random.integers(18, 80, rows), random.normal(size=rows).round(3)
    area, years = random.choice([*"ABC"], rows), random.uniform(0.1, 1, rows)
    rate = 0.2 * (np.where(age <= 30, 3, 1) * np.where(area == "C", 2, 1)) ** signal
    y = random.poisson(rate * years)
    if family != "poisson":
        y = random.gamma(2 * y, 50) if family == "tweedie" else random.gamma(2, rate * years)
    return pd.DataFrame({"age": age, "noise": noise, "area": area, "years": years, "y": y})


def fit(table, family="poisson", **options):
    return plainfit.fit(table, family=family, exposure="years", **options)


def deviance(table, leaves, power):
    """With each leaf at its own rate."""
    sums = table.groupby(np.asarray(leaves))[["y", "years"]].transform("sum")
    rates = np.maximum(sums.y / sums.years, 1e-100)
    return mean_tweedie_deviance(
        table.y / table.years, rates, sample_weight=table.years, power=power
    )


@pytest.mark.parametrize("family", POWERS)
def test_the_first_cut_removes_the_most_deviance(family):
    table = policies(400, family)[["age", "years", "y"]]
    model = fit(table, family, model="cart", max_depth=1, prune=False)
    least = min(deviance(table, table.age > cut, POWERS[family]) for cut in range(18, 79))
    assert deviance(table, model.predict(table), POWERS[family]) == pytest.approx(least)


def test_cart_parts_the_rows_as_scikit_learn_does():
    table = policies().drop(columns="area")
    x, peer = table[["age", "noise"]], DecisionTreeRegressor(criterion="poisson", max_depth=2)
    peer.fit(x, table.y / table.years, sample_weight=table.years)
    ours = fit(table, model="cart", max_depth=2, prune=False).predict(table)
    assert deviance(table, ours, 1) <= deviance(table, peer.apply(x), 1) + 1e-12


@pytest.mark.parametrize("family", POWERS)
@pytest.mark.parametrize("model", ["tree", "cart"])
def test_it_finds_the_risks_and_its_totals_add_up(model, family):
    table = policies(family=family)
    fitted = fit(table, family, model=model)
    assert {"age", "area"} <= {*fitted.columns} and fitted.size <= 6
    assert fitted.sizing.metric == "deviance"
    assert fitted.predict(table) @ table.years == pytest.approx(table.y.sum())


@pytest.mark.parametrize("model", ["tree", "cart"])
def test_no_rate_is_zero_even_in_a_leaf_without_events(model):
    table = policies(300)
    rates = fit(table, model=model, prune=False).predict(table)
    assert rates.min() > 1e-9 and rates @ table.years == pytest.approx(table.y.sum())


def test_noise_gets_one_leaf():
    sizes = [fit(policies(2_000, f, seed, 0), f).size for f in POWERS for seed in range(2)]
    assert sizes.count(1) >= 5


def test_a_monotone_tree_keeps_its_order_and_its_total():
    table = policies()
    model = fit(table, monotone={"age": "down"}, max_leaves=12, prune=False)
    assert (model.predict(table.assign(age=table.age + 3)) <= model.predict(table)).all()
    assert model.predict(table) @ table.years == pytest.approx(table.y.sum(), rel=1e-4)


def test_the_unit_of_exposure_only_scales_the_rates():
    table = policies()
    in_days = fit(table.assign(years=table.years * 365)).predict(table)
    assert in_days * 365 == pytest.approx(fit(table).predict(table))


def test_the_steps_give_the_deviance_of_all_the_rows():
    table = policies(300)
    model = fit(table, model="cart", max_depth=1, prune=False, steps=True)
    line = next(line for line in str(model.steps()).splitlines() if "Mean deviance" in line)
    assert float(line.split("=")[-1]) == pytest.approx(deviance(table, np.zeros(300), 1), abs=1e-3)


def test_auto_races_on_the_deviance():
    model = fit(policies(800), model="auto")
    assert set(model.columns) == {"age", "area"}
