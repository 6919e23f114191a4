"""What the benchmarks share: the reference tables, their folds, and fair timing."""

import csv
import os
import time
import warnings
from pathlib import Path
from statistics import fmean, geometric_mean, median

import numpy as np
import pandas as pd
from sklearn.metrics import accuracy_score, r2_score

import plainfit

SHARED = Path(os.environ.get("PLAINFIT_SHARED", Path(__file__).parent.parent.parent / "shared"))


def tables(task):
    """The reference tables of a task: CSV files with the target last."""
    paths = sorted((SHARED / "data" / task).glob("*.csv"))
    if not paths:
        raise SystemExit("Skipped: set PLAINFIT_SHARED to the folder of reference tables.")
    return paths


def table(name):
    return next(p for p in tables("classification") + tables("regression") if p.stem == name)


def read(path):
    return pd.read_csv(path, keep_default_na=False, na_values=[""])


def numeric_table(rows, columns, classes, seed=0):
    """Normal doubles, of which eight give a noisy, curved signal. No classes means a number."""
    random = np.random.default_rng(seed)
    x = random.standard_normal((rows, columns))
    a, b, c, d, e, f, g, h = x[:, :8].T
    y = a + b * c + np.sin(2 * d) + abs(e) + (f > 0.5) + (g - h) / 2 + random.standard_normal(rows)
    if classes:
        y = np.digitize(y, np.quantile(y, np.arange(1, classes) / classes))
    return x, y


def peers(task, learner):
    """A peer's recorded {table: (score, size)}."""
    with (SHARED / "reference" / "peers.csv").open() as file:
        return {
            row["table"]: (float(row["score"]), float(row["size"] or "nan"))
            for row in csv.DictReader(file)
            if (row["task"], row["learner"]) == (task, learner)
        }


def peer_folds(rows, seed=0):
    """The (training, held-out) rows of the five folds on which the peers were scored."""
    fold = np.random.RandomState(seed).permutation(rows) % 5
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(5)]


def scored(frame, seed, *facts, **options):
    """The means over the folds of the held-out score, the size, and these keys of `to_dict`.

    Each fold is read as a table of its own.
    """
    results = []
    with warnings.catch_warnings(action="ignore", category=plainfit.PlainfitWarning):
        for training, held_out in peer_folds(len(frame), seed):
            model, unseen = plainfit.fit(frame.iloc[training], **options), frame.iloc[held_out]
            metric = accuracy_score if model.classes else r2_score
            score = metric(unseen.iloc[:, -1], model.predict(unseen))
            results.append((score, model.size, *(model.to_dict()[key] for key in facts)))
    return tuple(map(fmean, zip(*results, strict=True)))


def overall(results):
    """Of (score, size, ...) per table: the mean score, and the geometric mean of each size."""
    scores, *sizes = zip(*results, strict=True)
    return fmean(scores), *(geometric_mean(max(size, 1) for size in own) for own in sizes)


def show(name, *results):
    """A line with each (score, size, ...) that there is."""
    cells = (
        f"{score:10.4f}" + "".join(f"{size:7.1f}" for size in sizes)
        for score, *sizes in filter(None, results)
    )
    print(f"{name:20}{''.join(cells)}", flush=True)


def median_seconds(jobs, repeats=3):
    """The median time of each of {name: job}. They take turns, so that noise hits all alike.

    A job that takes over a minute has averaged the noise out, and runs only once.
    """
    seconds = {name: [] for name in jobs}
    for _ in range(repeats):
        for name, job in jobs.items():
            if max(seconds[name], default=0) > 60:
                continue
            start = time.perf_counter()
            job()
            seconds[name].append(time.perf_counter() - start)
    return {name: median(times) for name, times in seconds.items()}
