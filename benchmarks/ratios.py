"""`ratios`: held-out points gained at a fixed size, its time, and what it finds in noise."""

import argparse
import warnings
from statistics import fmean

import numpy as np
from sklearn.metrics import accuracy_score, r2_score, roc_auc_score

import plainfit
from benchmarks.common import median_seconds, numeric_table, peer_folds, read, table, tables

LIMITS = {"tree": {"max_leaves": 16}, "additive": {"max_terms": 12}}
TARGETS = {"tree": 2.2, "additive": 1.2}
TUNED = ("vehicle", "segment", "diabetes", "concrete", "abalone", "california-housing")
MOST_LOST, MOST_TIME = 1, 3


def points(model, rows, name):
    truth = rows.iloc[:, -1]
    if name == "diabetes":
        return 100 * roc_auc_score(truth == model.classes[1], model.predict_proba(rows)[:, 1])
    return 100 * (accuracy_score if model.classes else r2_score)(truth, model.predict(rows))


def found(model):
    return [name for name in model.importance if " / " in name or " - " in name]


def gain(path, learner):
    """The points gained over five folds. A fit that keeps no ratio is the plain one."""
    frame, gains, kept = read(path), [], 0
    options = {"model": learner, "task": path.parent.name, **LIMITS[learner]}
    for training, held_out in peer_folds(len(frame)):
        rows, unseen = frame.iloc[training], frame.iloc[held_out]
        model = plainfit.fit(rows, ratios=True, **options)
        plain = plainfit.fit(rows, **options) if found(model) else model
        gains.append(points(model, unseen, path.stem) - points(plain, unseen, path.stem))
        kept += plain is not model
    print(f"{learner:10}{path.stem:20}{fmean(gains):+6.1f}   kept in {kept} of 5", flush=True)
    return fmean(gains)


def tuned(learners):
    for learner in learners:
        gains = [gain(table(name), learner) for name in TUNED]
        print(f"{learner}: mean {fmean(gains):+.2f}, target {TARGETS[learner]:+}")


def others(learners):
    paths = [p for p in tables("classification") + tables("regression") if p.stem not in TUNED]
    paths = [
        p for p in paths if (read(p).iloc[:, :-1].select_dtypes("number").nunique() > 2).sum() > 1
    ]
    for learner in learners:
        gains = [gain(path, learner) for path in sorted(paths, key=lambda p: p.stat().st_size)]
        print(f"{learner}: mean {fmean(gains):+.2f}, worst {min(gains):+.1f}, limit {-MOST_LOST}")


def seconds(learners):
    sources = {name: (plainfit.read(table(name)),) for name in TUNED}
    for rows, columns in ((50_000, 10), (200_000, 10), (2_000, 100), (2_000, 400)):
        x, _ = numeric_table(rows, columns, 0)
        y = x[:, 0] - x[:, 1] + np.abs(x[:, 2] - x[:, 3]) + x[:, 4] > 1
        sources[f"{rows:,} x {columns}"] = (np.exp(x / 3), y)
    for learner in learners:
        for name, source in sources.items():
            options = {"model": learner, **LIMITS[learner]}
            jobs = {
                asked: lambda s=source, o=options, asked=asked: plainfit.fit(*s, ratios=asked, **o)
                for asked in (False, True)
            }
            plain, richer = median_seconds(jobs, 1).values()
            print(f"{learner:10}{name:20}{richer / plain:6.1f} x, limit {MOST_TIME}", flush=True)


def noise(learners, runs=20):
    """A target of pure noise, and one that only single columns move."""
    for learner in learners:
        for name, strength in (("noise", 0), ("one column", 1)):
            wrong = 0
            for seed in range(runs):
                random = np.random.default_rng(seed)
                x = random.lognormal(0, 0.5, (random.choice([200, 600, 2_000]), 12))
                y = 2 * strength * (x[:, 0] > 1) + random.normal(size=len(x))
                y = y > strength if seed % 2 else y
                wrong += bool(found(plainfit.fit(x, y, model=learner, ratios=True)))
            print(f"{learner:10}{name:20}a ratio in {wrong} of {runs} fits", flush=True)


PARTS = {"tuned": tuned, "others": others, "time": seconds, "noise": noise}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS, nargs="+", default=PARTS)
    parser.add_argument("--models", choices=LIMITS, nargs="+", default=LIMITS)
    given = parser.parse_args()
    warnings.simplefilter("ignore", plainfit.PlainfitWarning)
    for part in given.only:
        PARTS[part](given.models)
