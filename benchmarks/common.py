"""What the benchmarks share: the reference tables, their folds, and fair timing."""

import csv
import os
import time
from pathlib import Path
from statistics import median

import numpy as np

SHARED = Path(os.environ.get("PLAINFIT_SHARED", Path(__file__).parent.parent.parent / "shared"))


def tables(task):
    """The reference tables of a task: CSV files with the target last."""
    paths = sorted((SHARED / "data" / task).glob("*.csv"))
    if not paths:
        raise SystemExit("Skipped: set PLAINFIT_SHARED to the folder of reference tables.")
    return paths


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


def median_seconds(jobs, repeats=3):
    """The median time of each of {name: job}. They take turns, so that noise hits all alike."""
    seconds = {name: [] for name in jobs}
    for _ in range(repeats):
        for name, job in jobs.items():
            start = time.perf_counter()
            job()
            seconds[name].append(time.perf_counter() - start)
    return {name: median(times) for name, times in seconds.items()}
