"""Version spaces past the classroom: an exponential G, a million rows, and noisy tables."""

import argparse
import time
import warnings

import numpy as np
import pandas as pd

import plainfit
from benchmarks.common import SHARED, median_seconds
from plainfit.table.prepare import prepare

NOISY = [("mushroom", "e"), ("mushroom", "p"), ("vote", "democrat"), ("vote", "republican")]


def haussler(columns=60, probes=10_000):
    """One all-true positive, and a negative for each pair of columns that is false there."""
    pairs = columns // 2
    rows = np.vstack([np.ones(columns, int), 1 - np.repeat(np.eye(pairs, dtype=int), 2, axis=1)])
    new = (np.random.default_rng(0).random((probes, columns)) < 0.95).astype(int)
    start = time.perf_counter()
    model = plainfit.fit(rows, [1] + [0] * pairs, model="version-space")
    votes = model.votes(new)
    seconds = time.perf_counter() - start
    # A pair that is true in both, one or neither column leaves 3, 1 or 0 of its three choices.
    expected = np.array([0, 1, 3])[new.reshape(probes, pairs, 2).sum(axis=2)].prod(axis=1)
    print(f"Haussler's example on {columns} columns; G has 2^{pairs} members")
    print(f"  hypotheses  {model.count:,} (3^{pairs}: {model.count == 3**pairs})")
    print(f"  votes       right on {(votes == expected).sum():,} of {probes:,} rows")
    print(f"  time        {seconds:.2f} s to fit and vote\n")


def long_tables(rows, columns=50):
    """Tables whose label is a conjunction on five columns, in three forms."""
    rng = np.random.default_rng(0)
    codes = rng.choice(3, (rows, columns), p=[0.8, 0.1, 0.1])
    label = (codes[:, :5] == 0).all(axis=1)
    words = np.array(["red", "green", "blue"], dtype=object)
    yield "text", pd.DataFrame({f"c{j}": words[codes[:, j]] for j in range(columns)}), label
    yield "0/1 flags", (codes == 0).astype(np.int8), label
    numbers = rng.random((rows, columns))
    yield "numbers", numbers, (abs(numbers[:, :5] - 0.5) < 0.4).all(axis=1)


def scale(rows):
    print(f"{rows:,} x 50: the whole fit, encoding included, over encoding alone")
    print(f"  {'columns':<10}{'encoding':>10}{'find-s':>9}{'version-space':>15}")
    for name, table, label in long_tables(rows):
        jobs = {"encoding": lambda x=table, y=label: prepare(x, y, {})}
        for model in ("find-s", "version-space"):
            jobs[model] = lambda x=table, y=label, m=model: plainfit.fit(x, y, model=m)
        encoding, find_s, space = median_seconds(jobs).values()
        print(f"  {name:<10}{encoding:>8.2f} s{find_s / encoding:>8.2f}x{space / encoding:>14.2f}x")


def noise():
    if not SHARED.exists():
        print("\nNoisy tables skipped: set PLAINFIT_SHARED to the folder of reference tables.")
        return
    print("\nThe fewest wrong rows, with 5-fold cross-validation")
    print(f"  {'table':<22}{'sets':<7}{'wrong':>6}{'proven':>8}{'held out':>10}{'time':>9}")
    for name, positive in NOISY:
        for sets in (False, True):
            path = SHARED / "data" / "classification" / f"{name}.csv"
            options = {"positive": positive, "value_sets": sets, "tolerate": "fewest", "cv": 5}
            start = time.perf_counter()
            facts = plainfit.fit(path, model="version-space", **options).to_dict()
            seconds, found = time.perf_counter() - start, facts["noise"]
            print(
                f"  {f'{name}: {positive}':<22}{sets!s:<7}{found['wrong']:>6.0f}"
                f"{found['proven']!s:>8}{facts['score']['value']:>10.1%}{seconds:>7.1f} s"
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    warnings.simplefilter("ignore", plainfit.PlainfitWarning)
    haussler()
    scale(parser.parse_args().rows)
    noise()
