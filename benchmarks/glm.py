"""Equations with a log link: time and memory beside glum's, and how often p-values mislead.

Usage: python -m benchmarks.glm [--only speed|errors] [--repeats N]
"""

import argparse
import warnings
from functools import partial

import numpy as np
import pandas as pd

import plainfit
from benchmarks.common import SHARED, median_seconds, read, tables
from benchmarks.least_squares import extra_bytes


def speed():
    """Both are given one frame of the Belgian policies, and both work out standard errors."""
    from glum import GeneralizedLinearRegressor

    tables("regression")  # stops if there are no reference tables
    frame = read(SHARED / "data" / "claims" / "belgium-cars.csv.gz").drop(columns="cost")
    frame = frame.astype(dict.fromkeys(frame.select_dtypes(exclude="number"), "category"))
    numbers = frame.select_dtypes("number").columns.drop(["claims", "exposure"])
    deciles = {name: pd.qcut(frame[name], 10, duplicates="drop") for name in numbers}
    banded = frame.assign(**{n: c.cat.rename_categories(str) for n, c in deciles.items()})
    banded = banded.assign(**{name: banded[name].cat.as_unordered() for name in numbers})

    def ours(table):
        return plainfit.fit(table, "claims", model="linear", exposure="exposure")

    def theirs(table):
        model = GeneralizedLinearRegressor(family="poisson", drop_first=True, robust=False)
        x, years = table.drop(columns=["claims", "exposure"]), table["exposure"]
        return model.fit(x, table["claims"] / years, years, store_covariance_matrix=True)

    print(f"{len(frame):,} rows. Extra memory is a share of the table's size at 8 bytes a cell.")
    print(f"{'':18}{'terms':>6}{'plainfit':>10}{'glum':>10}{'speed':>10}{'memory':>10}{'glum':>10}")
    for name, table in {"as they are": frame, "numbers in tenths": banded}.items():
        jobs = {"ours": partial(ours, table), "theirs": partial(theirs, table)}
        model, peer = (job() for job in jobs.values())
        x = table.drop(columns=["claims", "exposure"])
        np.testing.assert_allclose(model.predict(table), peer.predict(x), rtol=1e-3)
        seconds = median_seconds(jobs, 5)
        memory = [extra_bytes(job) / (8 * table.size) for job in jobs.values()]
        print(
            f"{name:18}{model.size:6}{seconds['ours']:9.2f}s{seconds['theirs']:9.2f}s"
            f"{seconds['theirs'] / seconds['ours']:9.1f}x{memory[0]:10.2f}{memory[1]:10.2f}"
        )
    print("Targets: as fast as glum, with extra memory under 2")


def simulated(setting, rng, rows=600):
    """Return a table in which `noise` has no effect and `x` has 0.3, and the options to fit it."""
    x, noise, years = *rng.normal(size=(2, rows)), rng.uniform(0.1, 1, rows)
    eta, options, more = 0.3 * x, {}, {}
    if "groups" in setting:
        group = np.arange(rows) // 15
        noise, eta = noise[group], eta + rng.normal(0, 0.7, rows)[group]
        options, more = {"group": "g"}, {"g": group}
    if "weights" in setting:
        options, more = {"weight": "w"}, {"w": rng.uniform(500, 3000, rows)}
    kind = setting.split(",")[0]
    if kind in ("linear", "logistic"):
        y = eta + rng.normal(size=rows) if kind == "linear" else eta + rng.logistic(size=rows) > 0
        options |= {"model": kind}
    else:
        y = rng.poisson(years * np.exp(eta) * (rng.gamma(1, 1, rows) if "over" in setting else 1))
        y = y if kind == "poisson" else rng.gamma(2 * y, 500)
        y = rng.gamma(2 * years, np.exp(eta)) + 1e-300 if kind == "gamma" else y
        options, more = (
            options | {"model": "linear", "family": kind, "exposure": "t"},
            more | {"t": years},
        )
    return pd.DataFrame({"x": x, "noise": noise, **more, "y": y}), options


def error_rates(repeats):
    settings = [
        *(
            f"{kind}, {design}"
            for kind in ("linear", "logistic")
            for design in ("weights", "groups")
        ),
        *(f"poisson, {design}" for design in ("plain", "overdispersed", "weights", "groups")),
        "gamma",
        "tweedie",
    ]
    print(f"{'600 rows':26}{'noise has p < 0.05':>20}{'effect is found':>18}")
    for setting in settings:
        rng, p = np.random.default_rng(0), []
        for _ in range(repeats):
            table, options = simulated(setting, rng)
            p.append([row.p for row in plainfit.fit(table, "y", **options).coefficients[1:]])
        found, false = np.mean(np.less(p, 0.05), axis=0)
        print(f"{setting:26}{false:20.1%}{found:18.1%}", flush=True)
    print("Target: noise has p < 0.05 in about 5%, and never in 10%")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["speed", "errors"])
    parser.add_argument("--repeats", type=int, default=200)
    given = parser.parse_args()
    warnings.simplefilter("ignore", plainfit.PlainfitWarning)
    if given.only != "errors":
        speed()
    if given.only != "speed":
        error_rates(given.repeats)
