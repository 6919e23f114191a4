"""How often `drift` raises an alarm with no drift, and how often it finds a known one."""

import argparse
import warnings
from collections import Counter

import numpy as np
import pandas as pd

import plainfit

LEARNERS = (
    {"model": "cart", "prune": False, "max_depth": 4, "min_leaf": 10},
    {"model": "logistic"},
)


def customers(random, count, months=1, rise=0.0):
    """Income, age and job belong to a customer, and the balance varies by month."""
    own = pd.DataFrame(
        {
            "customer": random.integers(10**12, size=count),
            "income": np.exp(random.normal(rise, 1, count)),
            "age": random.integers(18, 80, count),
            "job": random.choice([*"abcde"], count, p=[0.5, 0.25, 0.15, 0.07, 0.03]),
        }
    )
    rows = own.loc[own.index.repeat(months)].reset_index(drop=True)
    rows["balance"] = random.normal(size=len(rows))
    risk = np.log(rows.income) + rows.balance + (rows.job == "b") + rows.age / 50
    return rows.assign(bad=risk + random.logistic(size=len(rows)) > 3.5)


def undersampled(random, count, rise=0.0):
    """Every bad customer, and one good one in ten at a weight of 10."""
    rows = customers(random, 4 * count, rise=rise)
    rows = rows[rows.bad | (random.random(len(rows)) < 0.1)]
    return rows.assign(w=np.where(rows.bad, 1, 10))


def plain(count, months=1):
    return lambda random, rise=0.0: customers(random, count, months, rise)


def weighted(count):
    return lambda random, rise=0.0: undersampled(random, count, rise)


GROUP, WEIGHT = {"group": "customer"}, {"weight": "w"}
SETTINGS = {
    "2,000 rows, then 2,000": (plain(2_000), plain(2_000), {}),
    "2,000 rows, then 200": (plain(2_000), plain(200), {}),
    "2,000 rows, then 20": (plain(2_000), plain(20), {}),
    "200 rows, then 2,000": (plain(200), plain(2_000), {}),
    "50 customers × 24 months, then 1,000 × 1": (plain(50, 24), plain(1_000), GROUP),
    "50 × 24, then 50 × 24": (plain(50, 24), plain(50, 24), GROUP),
    "400 × 6, then 400 × 6": (plain(400, 6), plain(400, 6), GROUP),
    "Weights of 1 and 10, then the population": (weighted(1_000), plain(2_000), WEIGHT),
    "Weights of 1 and 10 in both": (weighted(1_000), weighted(1_000), WEIGHT),
}


def outcomes(random, trial, then, now, options):
    """Return what one fit says of new rows, as log income rises by 0, 0.5 and 1 deviation."""
    columns = ["income", "age", "job", "balance"]
    model = plainfit.fit(then(random), "bad", columns=columns, **LEARNERS[trial % 2], **options)
    found = {}
    for rise in (0, 0.5, 1):
        facts = model.drift(now(random, rise)).to_dict()
        moved = {each["name"] for each in facts["columns"] if each["moved"]}
        unclear = {each["name"] for each in facts["columns"] if each["unclear"]}
        if rise:
            found[f"found {rise}"] = "income" in moved
            found[f"denied {rise}"] = "income" not in moved | unclear
        else:
            found["index"] = bool(moved) or facts["score_moved"]
            found["answers"] = any(each["moved"] for each in facts["answers"])
            found["unclear"] = bool(unclear)
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=100)
    trials = parser.parse_args().trials
    warnings.simplefilter("ignore", plainfit.PlainfitWarning)
    keys = ("index", "answers", "unclear", "found 0.5", "denied 0.5", "found 1")
    print(f"{'':42}{'with no drift':>33}{'income rises':>33}")
    print(f"{'':42}" + "".join(f"{key:>11}" for key in keys))
    for seed, (name, setting) in enumerate(SETTINGS.items()):
        random, counts = np.random.default_rng(seed), Counter()
        for trial in range(trials):
            counts.update(key for key, met in outcomes(random, trial, *setting).items() if met)
        print(f"{name:42}" + "".join(f"{counts[key] / trials:11.1%}" for key in keys), flush=True)
