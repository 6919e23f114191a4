"""Populations in which every leaf's true rate or mean can be counted, and samples of them."""

import warnings

import numpy as np

import plainfit

DESIGNS = {
    "plain": {},
    "weights": {"weight": "w"},
    "groups": {"group": "g"},
}
_POPULATION = 20_000


def sample(random, rows, design, target, strength, group_size=15):
    """Return a table, and each row's expected target. Under groups, a and b are the group's."""
    size = group_size if design == "groups" else 1
    group = np.arange(rows) // size
    a, b, shared = random.normal(size=(3, group[-1] + 1))[:, group]
    table = {"a": a, "b": b, "c": random.normal(size=rows), "d": random.choice([*"pqrst"], rows)}
    signal = strength * ((a > 0) + 0.5 * table["c"])
    score = signal + shared * (design == "groups")
    if target == "class":
        mean = 1 / (1 + np.exp(1.5 - score))
        table["y"] = np.where(random.random(rows) < mean, "yes", "no")
    elif target == "number":
        mean, table["y"] = score, score + random.normal(size=rows)
    else:
        mean = np.exp(score / 2)
        table["y"] = mean * random.lognormal(-0.5, 1, rows)
    if design == "weights":
        table["w"] = 500 * random.lognormal(0, 0.8, rows)
    if design == "groups":
        table["g"] = [f"g{each}" for each in group]
    return table, mean


def leaf_ranges(seed, model, design, target, strength, rows=600, **options):
    """Return each leaf's range and truth, as columns of low, high and truth."""
    random = np.random.default_rng(seed)
    table, _ = sample(random, rows, design, target, strength)
    population, mean = sample(random, _POPULATION, design, target, strength, group_size=1)
    options |= DESIGNS[design] | ({"positive": "yes"} if target == "class" else {})
    with warnings.catch_warnings(action="ignore"):
        fitted = plainfit.fit(table, "y", model=model, threads=1, **options)
        leaves = fitted.leaf({name: population[name] for name in "abcd"})
    ranged = (each for each in fitted._records() if "interval" in each)
    found = [(*each["interval"], mean[leaves == each["leaf"]]) for each in ranged]
    return np.array([(low, high, truth.mean()) for low, high, truth in found if len(truth) >= 20])
