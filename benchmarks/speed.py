"""Trees beside scikit-learn, LightGBM, Yggdrasil and Weka: from data in memory to a model."""

import argparse
import subprocess
import sys
from functools import partial
from math import log

import lightgbm
import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import plainfit
from benchmarks import c45, command
from benchmarks.common import median_seconds, numeric_table, read, table

cart = partial(plainfit.fit, model="cart", prune=False)


def ratio(work, seconds, peer, target):
    ours = seconds["plainfit"]
    verdict = f"{seconds[peer] / ours:6.2f} times as fast (target: {target})"
    print(f"{work:24}{ours:7.3f} s  {peer:13}{seconds[peer]:8.3f} s {verdict}", flush=True)


def one_lightgbm_tree(x, y):
    settings = {"objective": "binary", "max_depth": 8, "num_leaves": 256, "min_data_in_leaf": 1}
    return lightgbm.train(settings | {"verbose": -1}, lightgbm.Dataset(x, y), num_boost_round=1)


def noisy_singles(rows):
    """28 columns of float32, and two classes in which the noise is as large as the signal."""
    x = np.random.default_rng(0).standard_normal((rows, 29), dtype=np.float32)
    signal = x[:, :14] @ np.linspace(1, 0.1, 14) + x[:, 0] * x[:, 1]
    return np.ascontiguousarray(x[:, :28]), signal + signal.std() * x[:, 28] > 0


def numbers(rows, repeats):
    for work, classes, depth, target in (
        ("depth 8, two classes", 2, 8, 50),
        ("the same, noisy float32", 2, 8, 60),
        ("full depth", 2, None, 45),
        ("depth 8, regression", 0, 8, 30),
        ("depth 8, 10 classes", 10, 8, 30),
    ):
        x, y = noisy_singles(rows) if "float32" in work else numeric_table(rows, 28, classes)
        peer = (DecisionTreeClassifier if classes else DecisionTreeRegressor)(max_depth=depth)
        task = "classification" if classes else "regression"
        ours = partial(cart, x, y, max_depth=depth, task=task)
        jobs = {"plainfit": ours, "scikit-learn": partial(peer.fit, x, y)}
        is_first = (classes, depth) == (2, 8)
        if is_first:
            jobs["LightGBM"] = partial(one_lightgbm_tree, x, y)
        seconds = median_seconds(jobs, repeats)
        ratio(work, seconds, "scikit-learn", target)
        if is_first:
            ratio(work, seconds, "LightGBM", 3)
            jobs = {
                "plainfit": partial(ours().predict, x),
                "scikit-learn": partial(peer.predict, x),
            }
            ratio("predicting", median_seconds(jobs, 3 * repeats), "scikit-learn", 1.5)


def adult(_, repeats):
    """Each starts from the same dataframe, and encodes its text in the way that it is meant to."""
    frame = read(table("adult"))
    target = frame.columns[-1]
    x, y = frame.drop(columns=target), frame[target]
    texts = dict.fromkeys(x.select_dtypes(exclude="number"), "category")
    jobs = {
        "plainfit": lambda: cart(frame, max_depth=8),
        "LightGBM": lambda: one_lightgbm_tree(x.astype(texts), y == y.iloc[0]),
        "scikit-learn": lambda: DecisionTreeClassifier(max_depth=8).fit(pd.get_dummies(x), y),
    }
    seconds = median_seconds(jobs, 3 * repeats)
    for peer in list(jobs)[1:]:
        ratio("adult, depth 8", seconds, peer, 2)


def yggdrasil(_, repeats):
    import ydf

    frame = read(table("adult"))
    target = frame.columns[-1]
    ydf.verbose(0)
    # Yggdrasil counts the root as depth 1, and prunes only if it holds rows out.
    peer = ydf.CartLearner(label=target, max_depth=9, min_examples=1, validation_ratio=0.0)
    jobs = {"plainfit": lambda: cart(frame, max_depth=8), "Yggdrasil": lambda: peer.train(frame)}
    ratio("adult, depth 8", median_seconds(jobs, 3 * repeats), "Yggdrasil", 2)


def weka(_, repeats):
    ratio("adult, C4.5", c45.seconds(repeats), "J48", 10)


def whole_command(_, repeats):
    ratio("plainfit fit credit.csv", command.seconds(3 * repeats), "import", 1)


# The table is made in place, so the peak before the fit is the table itself.
PEAK = """
import sys
import numpy as np, plainfit
from benchmarks.memory import peak_memory
x = np.random.default_rng(0).standard_normal((int(sys.argv[1]), 28))
y = x[:, 0] * x[:, 1] + x[:, 2] > 0
plainfit.fit(x[:99], y[:99], model="cart")
before = peak_memory()
plainfit.fit(x, y, model="cart", prune=False, max_depth=8)
print((peak_memory() - before) / x.nbytes)
"""


def extra_memory(rows):
    """As a share of the input's size, in a process of its own. Linux only."""
    return float(subprocess.check_output([sys.executable, "-c", PEAK, str(rows)]))


def scaling(rows, repeats):
    print(
        f"{'depth 8':>12}{'1 thread':>10}{'2':>8}{'speed-up':>10}{'ns / n ln n':>13}{'memory':>8}"
    )
    for count in (rows // 10, rows, rows * 10):
        x, y = numeric_table(count, 28, 2)
        jobs = {n: partial(cart, x, y, max_depth=8, threads=n) for n in (1, 2)}
        one, two = median_seconds(jobs, repeats).values()
        del x, y, jobs
        each, memory = 1e9 * two / count / log(count), extra_memory(count)
        print(f"{count:12,}{one:10.3f}{two:8.3f}{one / two:10.2f}{each:13.1f}{memory:8.2f}")


def shapes(rows, repeats):
    x, y = numeric_table(2_000, 10_000, 2)
    peer = DecisionTreeClassifier(max_depth=8)
    jobs = {"plainfit": partial(cart, x, y, max_depth=8), "scikit-learn": partial(peer.fit, x, y)}
    ratio("2,000 × 10,000", median_seconds(jobs, repeats), "scikit-learn", 15)

    x, y = numeric_table(5_000, 20, 1_000)
    for model in ("cart", "tree"):
        jobs = {
            "plainfit": partial(plainfit.fit, x, y, model=model, task="classification"),
            "scikit-learn": partial(DecisionTreeClassifier().fit, x, y),
        }
        ratio(f"1,000 classes, {model}", median_seconds(jobs, 1), "scikit-learn", "to finish")


def levels(rows, repeats):
    random = np.random.default_rng(0)
    codes = random.integers(rows // 10, size=rows)
    shops = pd.Categorical.from_codes(codes, [f"shop {code}" for code in range(rows // 10)])
    x = pd.DataFrame({"shop": shops, "x": random.random(rows)})
    y = random.random(rows // 10)[codes] + x["x"] + random.normal(0, 0.3, rows) > 1
    jobs = {
        "plainfit": partial(cart, x, y, max_depth=8),
        "LightGBM": partial(one_lightgbm_tree, x, y),
    }
    ratio(f"{rows // 10:,} levels", median_seconds(jobs, repeats), "LightGBM", 1.5)


PARTS = {
    part.__name__: part
    for part in (numbers, adult, yggdrasil, weka, whole_command, scaling, shapes, levels)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS, nargs="+", default=PARTS)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    for name in given.only:
        PARTS[name](given.rows, given.repeats)
