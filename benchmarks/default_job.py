"""The job that people run, `fit(frame, cv=5)`, beside six fits of LightGBM with its defaults.

The table of 32 classes is fitted once by each, with no folds.
"""

import argparse
import warnings
from functools import partial

import lightgbm
import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

import plainfit
from benchmarks.claims import policies
from benchmarks.common import median_seconds, numeric_table, peer_folds, read, table


def churn_table(rows=7_000, seed=0):
    """Sixteen categories of two to four levels and three numbers. About a quarter leave."""
    random = np.random.default_rng(seed)
    codes = [random.integers(2 + column % 3, size=rows) for column in range(16)]
    months, monthly = random.integers(1, 73, rows), random.uniform(18, 120, rows).round(2)
    odds = sum(random.normal(0, 1 / (1 + place), 4)[own] for place, own in enumerate(codes))
    odds += monthly / 60 - np.log(months) * (1 + (codes[1] == 0)) / 2 + random.logistic(size=rows)
    texts = {f"c{place}": np.array([*"abcd"])[own] for place, own in enumerate(codes)}
    numbers = {"months": months, "monthly": monthly, "total": (months * monthly).round(2)}
    left = np.where(odds > np.quantile(odds, 0.735), "yes", "no")
    return pd.DataFrame(texts | numbers | {"left": left})


def noisy_table(rows=20_000, seed=0):
    """Twenty normal columns and a category of 100 levels, with four noisy classes."""
    x, signal = numeric_table(rows, 20, 0, seed)
    random = np.random.default_rng([seed, 1])
    shop = random.integers(100, size=rows)
    signal += random.normal(0, 0.7, 100)[shop] + random.standard_normal(rows)
    grade = np.array([*"abcd"])[np.digitize(signal, np.quantile(signal, [0.25, 0.5, 0.75]))]
    frame = pd.DataFrame(x).add_prefix("x")
    return frame.assign(shop=[f"shop {code}" for code in shop], grade=grade)


def houses(rows=2_900, numbers=36, categories=37):
    """Skewed amounts and lopsided categories that share a few causes, and a skewed price."""
    rng = np.random.default_rng(0)
    causes = rng.normal(size=(rows, 6))
    mixed = causes @ rng.normal(0, 0.4, (6, numbers + categories))
    mixed += rng.normal(size=mixed.shape)
    columns = {f"amount_{i}": (100 * np.exp(mixed[:, i] / 3)).round() for i in range(numbers)}
    logs = mixed[:, :numbers] @ (0.1 / np.arange(1, numbers + 1)) + rng.normal(0, 0.12, rows)
    logs += 0.1 * mixed[:, 2] * np.sign(mixed[:, 0]) + 0.1 * mixed[:, 3] * (mixed[:, 1] > 0)
    for i, values in enumerate(mixed[:, numbers:].T):
        shares = rng.dirichlet(np.full(rng.choice([2, 3, 4, 5, 6, 8, 16, 28]), 0.7))
        codes = np.searchsorted(np.quantile(values, shares.cumsum()[:-1]), values)
        logs += rng.normal(0, 0.12 / (i + 1), len(shares))[codes]
        columns[f"kind_{i}"] = pd.Categorical([f"level {code}" for code in codes])
    return pd.DataFrame(columns | {"price": (170_000 * np.exp(logs)).round()})


def many_classes_table():
    x, y = numeric_table(1_900, 50, 32)
    return pd.DataFrame(x).add_prefix("x").assign(y=[f"class {code}" for code in y])


def lightgbm_fits(frame, cv, exposure=None):
    """One on all the rows, and with `cv` one for each fold with its held-out rows predicted."""
    x, y, weights = frame.iloc[:, :-1], frame.iloc[:, -1], np.ones(len(frame))
    x = x.astype(dict.fromkeys(x.select_dtypes(exclude="number"), "category"))
    learner = lightgbm.LGBMRegressor if is_numeric_dtype(y) else lightgbm.LGBMClassifier
    if exposure:
        weights = x.pop(exposure).to_numpy()
        learner, y = partial(learner, objective="poisson"), y / weights
    learner(verbose=-1).fit(x, y, weights)
    for training, held_out in peer_folds(len(frame)) if cv else ():
        model = learner(verbose=-1).fit(x.iloc[training], y.iloc[training], weights[training])
        model.predict(x.iloc[held_out])


TARGETS = {
    "adult": {"tree": 1, "additive": 1, "auto": 4, "risk-score": None},
    "credit-g": {"auto": 10, "risk-score": None},
    "soybean": {"additive": 1},
    "churn": {"tree": 1},
    "noisy": {"tree": 1},
    "california-housing": {"tree": 1.5, "auto": 6},
    "bike-sharing-hour": {"tree": 1.5},
    "diamonds": {"tree": 1, "model-tree": 2, "additive": 1},
    "houses": {"tree": 1, "model-tree": 3},
    "australia-cars": {"rating-table": None},
    "32-classes": {"additive": 2, "auto": 8},
}
"""For each table, its learners and the most time that each should take, over LightGBM's."""
MAKERS = {
    "churn": churn_table,
    "noisy": noisy_table,
    "houses": houses,
    "australia-cars": lambda: policies("australia-cars", "poisson"),
    "32-classes": many_classes_table,
}
OPTIONS = {"australia-cars": {"exposure": "exposure"}, "32-classes": {"cv": 0}}


def compare(name, models, repeats):
    frame = MAKERS[name]() if name in MAKERS else read(table(name))
    options = {"cv": 5} | OPTIONS.get(name, {})
    jobs = {model: partial(plainfit.fit, frame, model=model, **options) for model in models}
    with warnings.catch_warnings(action="ignore", category=plainfit.PlainfitWarning):
        jobs["LightGBM"] = partial(lightgbm_fits, frame, **options)
        seconds = median_seconds(jobs, repeats)
    for model in models:
        ours, theirs, target = seconds[model], seconds["LightGBM"], TARGETS[name].get(model)
        verdict = f"{ours / theirs:6.2f} times as long" + f" (target: {target})" * bool(target)
        print(f"{name:20}{model:14}{ours:7.2f} s  LightGBM{theirs:7.2f} s {verdict}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=TARGETS, nargs="+", default=TARGETS)
    parser.add_argument("--model", help="by default, all that have a target on the table")
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    plainfit.fit(churn_table(200), model="auto")  # so that no job pays for imports
    for name in given.only:
        if given.model is None:
            compare(name, TARGETS[name], given.repeats)
        elif given.only is not TARGETS or given.model in TARGETS[name]:
            compare(name, [given.model], given.repeats)
