"""Logistic regression: held-out AUC, and time with standard errors beside scikit-learn's without.

Usage: python -m benchmarks.logistic [--only accuracy|speed] [--rows ROWS]
"""

import argparse
import csv
import warnings
from functools import partial
from statistics import fmean

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import plainfit
from benchmarks.common import SHARED, overall, peer_folds, read, show, table
from benchmarks.least_squares import COLUMNS, compare, heading

WIDE = 2_000


def auc(frame, **options):
    """The means over the peers' folds of the held-out AUC and of the terms but the intercept."""
    results = []
    with warnings.catch_warnings(action="ignore", category=plainfit.PlainfitWarning):
        for training, held_out in peer_folds(len(frame)):
            model = plainfit.fit(frame.iloc[training], model="logistic", **options)
            unseen = frame.iloc[held_out]
            is_second = unseen.iloc[:, -1] == model.classes[1]
            results.append(
                (roc_auc_score(is_second, model.predict_proba(unseen)[:, 1]), model.size - 1)
            )
    return tuple(map(fmean, zip(*results, strict=True)))


def accuracy():
    table("diabetes")  # stops if there are no reference tables
    with (SHARED / "reference" / "additive-peers.csv").open() as file:
        recorded = [row for row in csv.DictReader(file) if row["learner"] == "linear"]
    print(f"{'':20}{'plainfit':>10}{'terms':>7}{'ridge auto':>17}{'scikit-learn':>17}")
    rows = []
    for peer in (row for row in recorded if row["task"] == "classification"):
        frame = read(table(peer["table"]))
        theirs = float(peer["score"]), float(peer["size"])
        rows.append((auc(frame), auc(frame, ridge="auto"), theirs))
        show(peer["table"], *rows[-1])
    show("mean", *map(overall, zip(*rows, strict=True)))


def speed(rows):
    """The stronger the effects, the more iterations Newton's method needs."""
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(rows, COLUMNS)), rng.logistic(size=rows)
    signal = x @ rng.normal(size=COLUMNS) / COLUMNS**0.5
    unpenalised = {"alpha": 0} if hasattr(LogisticRegression(), "alpha") else {"C": np.inf}
    newton = partial(LogisticRegression, solver="newton-cholesky", **unpenalised)
    heading(rows)
    for name, strength in (("weak effects", 1), ("middling effects", 2.5), ("strong effects", 7)):
        compare(name, x, (strength * signal + noise > 0).astype(int), "logistic", newton)
    print("Targets: 2 times as fast, with extra memory under 1")


def wide_speed():
    rng = np.random.default_rng(0)
    wide = rng.normal(size=(WIDE, WIDE))
    y = (wide[:, :8].sum(axis=1) + rng.logistic(size=WIDE) > 0).astype(int)
    with warnings.catch_warnings(action="ignore", category=plainfit.PlainfitWarning):
        penalised = partial(LogisticRegression, solver="newton-cholesky")
        compare(f"{WIDE:,} x {WIDE:,}", wide, y, "logistic", penalised)
    print("Target: as fast. These rows are separable, so both shrink the coefficients")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["accuracy", "speed"])
    parser.add_argument("--rows", type=int, default=1_000_000)
    given = parser.parse_args()
    if given.only != "speed":
        accuracy()
    if given.only != "accuracy":
        speed(given.rows)
        wide_speed()
