"""Least squares with standard errors, beside scikit-learn's LinearRegression without them.

Usage: python -m benchmarks.least_squares [ROWS]
"""

import sys
import tracemalloc

import numpy as np
from sklearn.linear_model import LinearRegression

import plainfit
from benchmarks.common import median_seconds

COLUMNS = 50


def tables(rows):
    """The usual case; then ones that need refinement in extended precision, and QR."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, COLUMNS))
    y = x @ rng.normal(size=COLUMNS) + rng.normal(size=rows)
    yield "independent columns", x, y
    x[:, 1] = x[:, 0] + 1e-2 * x[:, 1]
    yield "two alike to 2 digits", x, y
    x[:, 3] = x[:, 2] + 1e-7 * x[:, 3]
    yield "two alike to 7 digits", x, y


def extra_bytes(job):
    """The peak of what Python and NumPy allocate. LAPACK's own workspace is not counted."""
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def compare(name, x, y, model="linear", peer=LinearRegression):
    jobs = {
        "ours": lambda: plainfit.fit(x, y, model=model),
        "theirs": lambda: peer().fit(x, y),
    }
    seconds = median_seconds(jobs)
    memory = {who: extra_bytes(job) / x.nbytes for who, job in jobs.items()}
    print(
        f"{name:24}{seconds['ours']:9.2f}s{seconds['theirs']:9.2f}s"
        f"{seconds['theirs'] / seconds['ours']:9.1f}x{memory['ours']:10.2f}{memory['theirs']:10.2f}"
    )


def heading(rows):
    print(f"{rows:,} x {COLUMNS}. Extra memory is a share of the input's size.")
    print(f"{'':24}{'plainfit':>10}{'sklearn':>10}{'speed':>10}{'memory':>10}{'sklearn':>10}")


def main(rows=1_000_000):
    heading(rows)
    for table in tables(rows):
        compare(*table)
    print("Targets: 5 times as fast; 2 times when alike to 2 digits, and 1.2 when alike to 7")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
