"""Sums, scorecards and risk scores: score and size beside their peers, time and memory."""

import argparse
import csv
import subprocess
import sys
import time
import warnings
from statistics import fmean

import numpy as np
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import r2_score, roc_auc_score

import plainfit
from benchmarks.common import SHARED, median_seconds, overall, peer_folds, read, show, table

TUNED_ON = {
    *("adult", "credit-g", "heart-c", "ionosphere", "mushroom", "tic-tac-toe", "titanic"),
    *("abalone", "bike-sharing-hour", "concrete", "housing", "wine-quality-red"),
}
"""The learners' settings were chosen on these tables, and confirmed on the others."""
CONTESTS = (
    ("additive", "classification", ("ebm", "linear"), "AUC 0.922 with at most 15 terms"),
    ("scorecard", "classification", ("optbinning",), "AUC 0.918 with at most 32 ranges"),
    ("additive", "regression", ("ebm", "linear"), "R² 0.78 with at most 20 terms"),
)
PEAK = """
import sys, numpy as np, plainfit
from benchmarks.memory import peak_memory
random = np.random.default_rng(0)
x = random.standard_normal((1_000_000, 50))
y = x[:, 0] + x[:, 1] * x[:, 2] + sum(abs(x[:, k]) for k in range(3, 20)) / 3
y = y + random.standard_normal(len(y)) > 5
plainfit.fit(x[:99], y[:99], model=sys.argv[1])
before = peak_memory()
plainfit.fit(x, y, model=sys.argv[1])
print((peak_memory() - before) / x.nbytes)
"""


def recorded(task, learner):
    """A peer's {table: (score, size)}."""
    with (SHARED / "reference" / "additive-peers.csv").open() as file:
        return {
            row["table"]: (float(row["score"]), float(row["size"] or "nan"))
            for row in csv.DictReader(file)
            if (row["task"], row["learner"]) == (task, learner)
        }


def scored(frame, seed, **options):
    """The means over the folds of the held-out AUC or R², and of the size."""
    results = []
    with warnings.catch_warnings(action="ignore", category=plainfit.PlainfitWarning):
        for training, held_out in peer_folds(len(frame), seed):
            model, unseen = plainfit.fit(frame.iloc[training], **options), frame.iloc[held_out]
            truth = unseen.iloc[:, -1]
            if model.classes:
                score = roc_auc_score(truth == model.classes[1], model.predict_proba(unseen)[:, 1])
            else:
                score = r2_score(truth, model.predict(unseen))
            results.append((score, model.size))
    return tuple(map(fmean, zip(*results, strict=True)))


def accuracy(seed, models):
    for model, task, names, target in (each for each in CONTESTS if each[0] in models):
        peers, ours = [recorded(task, name) for name in (*names, "boosting")], {}
        print(f"\n{'':20}" + "".join(f"{name:>10}   size" for name in (model, *names, "boosting")))
        for name in peers[0]:
            ours[name] = scored(read(table(name)), seed, model=model, task=task)
            show(name, ours[name], *(peer[name] for peer in peers))
        parts = {"tuned on": ours.keys() & TUNED_ON, "the others": ours.keys() - TUNED_ON}
        for label, part in (parts | {"mean": ours}).items():
            show(label, *(overall(each[name] for name in part) for each in (ours, *peers)))
        print(f"Target: {target}")


def risk_scores(seed):
    """Five items beside FasterRisk's, whose seconds were recorded on another day."""
    with (SHARED / "reference" / "card-peers.csv").open() as file:
        peer = {r["table"]: (float(r["score"]), float(r["seconds"])) for r in csv.DictReader(file)}
    columns = ("AUC", "items", "O/E", "slope", "seconds", "FasterRisk", "seconds")
    print(f"\n{'risk-score':20}" + "".join(f"{name:>11}" for name in columns))
    lines = {}
    for name in peer:
        frame, folds, truths, chances = read(table(name)), [], [], []
        for training, held_out in peer_folds(len(frame), seed):
            with warnings.catch_warnings(action="ignore", category=plainfit.PlainfitWarning):
                start = time.process_time()
                model = plainfit.fit(frame.iloc[training], model="risk-score", threads=1)
                seconds = time.process_time() - start
                chances.append(model.predict_proba(frame.iloc[held_out])[:, 1])
            truths.append(frame.iloc[held_out, -1] == model.classes[1])
            folds.append((roc_auc_score(truths[-1], chances[-1]), model.size, seconds))
        truth, chance = np.concatenate(truths), np.concatenate(chances)
        slope = LogisticRegression(C=1e6).fit(logit(chance)[:, None], truth).coef_.item()
        auc, size, seconds = np.mean(folds, axis=0)
        lines[name] = (auc, size, truth.sum() / chance.sum(), slope, seconds, *peer[name])
    for name, line in (lines | {"mean": np.mean([*lines.values()], axis=0)}).items():
        print(f"{name:20}" + "".join(f"{each:11.4f}" for each in line))
    print("Target: AUC 0.892, with O/E and the calibration slope near 1, in half the time")


def speed():
    from interpret.glassbox import ExplainableBoostingClassifier
    from optbinning import BinningProcess, Scorecard

    frame = read(table("adult"))
    x, y = frame.iloc[:, :-1], (frame.iloc[:, -1] == frame.iloc[0, -1]).astype(int)
    categories = list(x.select_dtypes(exclude="number"))
    x = x.astype(dict.fromkeys(categories, object))

    def optbinning():
        binning = BinningProcess(list(x), categorical_variables=categories)
        Scorecard(binning, LogisticRegression(max_iter=1000)).fit(x, y)

    seconds = median_seconds(
        {
            "scorecard": lambda: plainfit.fit(frame, model="scorecard"),
            "optbinning": optbinning,
            "additive": lambda: plainfit.fit(frame, model="additive"),
            "explainable boosting": lambda: ExplainableBoostingClassifier(interactions=0).fit(x, y),
        }
    )
    races = (("scorecard", "optbinning", 1), ("additive", "explainable boosting", 20))
    for ours, peer, target in races:
        print(
            f"adult: {peer} {seconds[peer]:.2f} s, {ours} {seconds[ours]:.2f} s: "
            f"{seconds[peer] / seconds[ours]:.1f} times as fast (target: {target})"
        )


def memory():
    """Each in a process of its own. Linux only."""
    for model in ("additive", "scorecard"):
        extra = float(subprocess.check_output([sys.executable, "-c", PEAK, model]))
        print(f"1,000,000 × 50: {model} needs a further {extra:.2f} times the input (target: 1)")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["accuracy", "risk-score", "speed", "memory"])
    parser.add_argument("--models", nargs="+", default=["additive", "scorecard"])
    parser.add_argument("--seed", type=int, default=0, help="of the folds; the peers had 0")
    given = parser.parse_args()
    parts = {
        "accuracy": lambda: accuracy(given.seed, given.models),
        "risk-score": lambda: risk_scores(given.seed),
        "speed": speed,
        "memory": memory,
    }
    for name, part in parts.items():
        if given.only in (None, name):
            part()
