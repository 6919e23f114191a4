"""Short ways to fit, and an exact solver to check against."""

import warnings
from fractions import Fraction

import numpy as np

import plainfit
from plainfit.errors import PlainfitWarning


def fit(data, target=None, model="linear", **options):
    """The warnings are in the model's notes too, where the tests look for them."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", PlainfitWarning)
        return plainfit.fit(data, target, model=model, **options)


def estimates(model):
    return {row["term"]: row["estimate"] for row in model.to_dict()["coefficients"]}


def column(model, key):
    return [row[key] for row in model.to_dict()["coefficients"]]


def note(model, topic):
    return next((text for text in model.notes if text.startswith(topic)), "")


def exact_least_squares(rows, y, weights=None):
    """The normal equations, solved in fractions by elimination."""
    x = np.array([[Fraction(cell) for cell in row] for row in rows])
    weighted = x.T * np.array([Fraction(w) for w in (weights or [1] * len(y))])
    system = np.column_stack([weighted @ x, weighted @ np.array([Fraction(v) for v in y])])
    for i in range(len(system)):
        system[i] /= system[i, i]
        for j in range(len(system)):
            if j != i:
                system[j] -= system[j, i] * system[i]
    return [float(value) for value in system[:, -1]]


def mixed_table(rows=120, seed=0, spread=lambda age: age / 40):
    rng = np.random.default_rng(seed)
    age, pay = rng.uniform(20, 70, rows), rng.lognormal(10, 0.5, rows)
    plan = rng.choice(["basic", "gold", "plus"], rows)
    y = (
        3
        + (age - 40) ** 2 / 90
        + pay / 1e4
        + 2 * (plan == "gold")
        + rng.normal(0, spread(age), rows)
    )
    return {"age": age, "plan": plan.tolist(), "pay": pay, "y": y}
