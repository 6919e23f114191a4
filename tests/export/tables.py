"""Seeded random tables, and every learner fitted on them."""

from datetime import date, datetime, timedelta
from functools import cache
from math import exp
from random import Random

from tests.export.running import fit

COSTS = {"high": 6, "mid": {"low": 2.5}}
STEERED = {"special": {"count": [0, 3]}, "order": {"shape": ["flat", "long", "round", "둥근"]}}
LEARNERS = {
    "tree": ("tree", "class", {"max_leaves": 8, "prune": False}),
    "tree-number": ("tree", "number", {"max_leaves": 8, "prune": False}),
    "id3": ("id3", "class", {}),
    "c45": ("c45", "class", {"prune": False}),
    "c45-costs": ("c45", "class", {"costs": COSTS, "prune": False, "min_leaf": 8}),
    "cart": ("cart", "class", {}),
    "cart-costs": ("cart", "class", {"costs": COSTS, "min_leaf": 8}),
    "cart-number": ("cart", "number", {"min_leaf": 3}),
    "rules": ("rules", "class", {}),
    "linear": ("linear", "number", {}),
    "linear-curved": ("linear", "number", {"degree": 3, "interactions": True}),
    "model-tree": ("model-tree", "number", {}),
    "find-s": ("find-s", "yes", {"tolerate": "fewest", "value_sets": True}),
    "version-space": ("version-space", "concept", {"columns": ["shape", "code", "flag", "count"]}),
}
EXPORTED = LEARNERS | {
    "logistic": ("logistic", "class", {"costs": COSTS}),
    "logistic-cutoff": ("logistic", "yes", {"cutoff": 0.3}),
    "additive": ("additive", "class", {}),
    "additive-log": ("additive", "amount", {"target_scale": "log"}),
    "scorecard": ("scorecard", "risky", {"cutoff": 0.7}),
    "risk-score": ("risk-score", "risky", {}),
    "rating-table": ("rating-table", "claims", {"family": "poisson"}),
    "linear-poisson": ("linear", "claims", {"family": "poisson"}),
    "model-tree-log": ("model-tree", "amount", {"target_scale": "log"}),
    "cart-steered": ("cart", "yes", {"cutoff": 0.2, "min_leaf": 4, **STEERED}),
    "linear-steered": ("linear", "amount", {"target_scale": "log", **STEERED}),
}


def random_columns(seed, rows=120, unseen=False):
    """A column of every kind, most with blanks."""
    chance = Random(seed)
    cells = {
        "size": lambda: chance.gauss(0, 1) / 3,
        "count": lambda: chance.randrange(6),
        "shape": lambda: chance.choice(["round", "flat", "long", "둥근", *["new"] * unseen]),
        "code": lambda: chance.choice(["01", "02", "A3", *["B4"] * unseen]),
        "flag": lambda: chance.random() < 0.5,
        "day": lambda: date(2023, 1, 1) + timedelta(chance.randrange(40)),
        "time": lambda: datetime(2024, 5, 1) + timedelta(seconds=chance.uniform(0, 9e4)),
    }
    blank = {name: 0.2 if unseen else chance.choice([0, 0.1, 0.2]) for name in cells}
    return {
        name: [None if chance.random() < blank[name] else cell() for _ in range(rows)]
        for name, cell in cells.items()
    }


def _signal(row):
    slope = 6 if row["shape"] in ("round", None) else -4
    late = (row["day"] or date.min) > date(2023, 1, 20)
    evening = (row["time"] or datetime.min).hour > 14
    return slope * (row["size"] or 0) + 1.5 * late + evening + (row["code"] == "02") - 1.5


_TARGETS = {
    "number": lambda row, noise: _signal(row) + noise / 3,
    "amount": lambda row, noise: exp((_signal(row) + noise / 3) / 2),
    "claims": lambda row, noise: int(
        exp(noise / 4 + (row["shape"] == "round") + (row["count"] or 0) / 3)
    ),
    "class": lambda row, noise: ("low", "mid", "high")[
        sum(_signal(row) + noise > t for t in (-1, 1))
    ],
    "price": lambda row, noise: 2 ** (_signal(row) / 2 + noise / 3),
    "yes": lambda row, noise: _signal(row) + noise > 0,
    "risky": lambda row, noise: (
        (row["count"] or 0)
        + 3 * ((row["day"] or date.min).day > 14)
        + 2 * bool(row["flag"])
        + noise
        > 4.5
    ),
    "concept": lambda row, noise: "+" if row["shape"] == "round" and row["code"] == "01" else "-",
}


def training_columns(target, seed):
    """With one of the targets as y. A concept gets few rows, to leave many hypotheses to vote."""
    columns, chance = random_columns(seed), Random(seed)
    rows = [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
    columns["y"] = [_TARGETS[target](row, chance.gauss(0, 0.6)) for row in rows]
    if target == "concept":
        few = [columns["y"].index("+"), *[i for i, y in enumerate(columns["y"]) if y == "-"][:5]]
        columns = {name: [cells[i] for i in few] for name, cells in columns.items()}
    return columns


@cache
def fitted(name, seed):
    """One of EXPORTED."""
    learner, target, options = EXPORTED[name]
    return fit(training_columns(target, seed), learner, categorical=["code"], **options)
