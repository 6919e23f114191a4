"""The default tree on every reference table: score and size, fixed sizes, and a grid search."""

import argparse
import time
import warnings
from itertools import product

import numpy as np
import pandas as pd
from joblib import parallel_config
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import plainfit
from benchmarks.common import overall, peer_folds, peers, read, scored, show, table, tables

LEAST_SQUARES = "neg_mean_squared_error"
SIZES = (4, 8, 16, 32)
SPARED = ["PassengerId", "Name", "Ticket", "Cabin"]  # titanic's, which the recorded peers never saw


def default(task, rivals, seed):
    print(f"{task:20}" + "".join(f"{name:>17}" for name in ("plainfit", *rivals)))
    ours, theirs = {}, [peers(task, name) for name in rivals]
    for path in tables(task):
        ours[path.stem] = scored(read(path), seed, task=task)
        show(path.stem, *(results[path.stem] for results in (ours, *theirs)))
    show("mean", *(overall(results.values()) for results in (ours, *theirs)))


def fixed_sizes(seed):
    task = "classification"
    frames = [read(path) for path in tables(task)]
    print(f"{'max_leaves':20}{'prune=False':>17}{'sized within it':>17}{'scikit-learn':>17}")
    for size in SIZES:
        ours = (
            overall(
                scored(frame, seed, task=task, max_leaves=size, prune=prune) for frame in frames
            )
            for prune in (False, True)
        )
        show(str(size), *ours, overall(peers(task, f"sklearn@{size}").values()))


def ranking(seed):
    """On the tables of two classes, with `metric="auc"`."""
    print(f"{'held-out AUC':20}{'plainfit':>17}")
    results = []
    for path in tables("classification"):
        frame, own = read(path), []
        if frame.iloc[:, -1].nunique() != 2:
            continue
        for training, held_out in peer_folds(len(frame), seed):
            with warnings.catch_warnings(action="ignore", category=plainfit.PlainfitWarning):
                model, unseen = (
                    plainfit.fit(frame.iloc[training], metric="auc"),
                    frame.iloc[held_out],
                )
                chances = model.predict_proba(unseen)[:, 1]
            own.append((roc_auc_score(unseen.iloc[:, -1] == model.classes[1], chances), model.size))
        results.append(np.mean(own, axis=0).tolist())
        show(path.stem, results[-1])
    show("mean", overall(results))


def small_tables(seed):
    """Numbers from 800 rows, scored on up to 5,000 others, and the same with a long tail."""
    print(f"{'R² from 800 rows':20}{'plainfit':>17}{'scikit-learn':>17}")
    grid, rows = {"max_leaf_nodes": [4, 8, 16, 32, 64, 128], "min_samples_leaf": [1, 5, 20]}, []
    for path, is_skewed in product(tables("regression"), (False, True)):
        frame, results = read(path), []
        y = frame.pop(frame.columns[-1])
        y = np.exp(0.8 * (y - y.mean()) / y.std()) if is_skewed else y
        x = pd.get_dummies(frame.drop(columns="name", errors="ignore")).to_numpy(np.float32)
        for draw in range(3):
            order = np.random.default_rng([seed, draw]).permutation(len(y))[:5_800]
            own, held = np.split(order, [min(800, int(0.7 * len(y)))])
            peer = GridSearchCV(DecisionTreeRegressor(random_state=0), grid, scoring=LEAST_SQUARES)
            peer = peer.fit(x[own], y.iloc[own]).best_estimator_
            with warnings.catch_warnings(action="ignore", category=plainfit.PlainfitWarning):
                model = plainfit.fit(
                    frame.iloc[own], y.iloc[own], family="normal", task="regression"
                )
                ours = r2_score(y.iloc[held], model.predict(frame.iloc[held])), model.size
            results.append((ours, (peer.score(x[held], y.iloc[held]), peer.get_n_leaves())))
        rows.append(np.mean(results, axis=0).tolist())
        show(path.stem[:12] + " skewed" * is_skewed, *rows[-1])
    show("mean", *map(overall, zip(*rows, strict=True)))


def steadiness(_):
    """The default tree's size for ten seeds."""
    for name in ("credit-g", "credit", "diabetes", "heart-c", "titanic", "vehicle"):
        frame = read(table(name))
        with warnings.catch_warnings(action="ignore", category=plainfit.PlainfitWarning):
            print(f"{name:20}", *(plainfit.fit(frame, seed=seed).size for seed in range(10)))


def grid_search(x, y):
    """Powers of two up to the full tree's size, on five folds and every core."""
    full = int(DecisionTreeClassifier(random_state=0).fit(x, y).get_n_leaves())
    grid = {"max_leaf_nodes": [2**power for power in range(1, full.bit_length() + 1)]}
    folds = KFold(5, shuffle=True, random_state=0)
    search = GridSearchCV(DecisionTreeClassifier(random_state=0), grid, cv=folds, n_jobs=-1)
    start = time.perf_counter()
    with parallel_config(backend="threading"):
        search.fit(x, y)
    return search, time.perf_counter() - start


def log_loss(probabilities, classes, truth):
    """A certainty that proves wrong counts as 1 in 1,000, or one such row would decide it all."""
    given = (probabilities * (truth.to_numpy()[:, None] == np.array(classes))).sum(axis=1)
    return -np.log(given.clip(1e-3)).mean()


def beside_grid_search(seed):
    print(f"{'':20}{'log loss':>10}{'its':>8}{'seconds':>10}{'its':>8}   (its: the grid search's)")
    rows = []
    for path in tables("classification"):
        frame, results = read(path), []
        y = frame.iloc[:, -1]
        x = pd.get_dummies(frame.iloc[:, :-1].drop(columns=SPARED, errors="ignore"))
        x = x.to_numpy(np.float32)
        for training, held_out in peer_folds(len(frame), seed):
            start = time.perf_counter()
            model = plainfit.fit(frame.iloc[training], task="classification")
            seconds = time.perf_counter() - start
            peer, peer_seconds = grid_search(x[training], y.iloc[training])
            truth = y.iloc[held_out]
            loss = log_loss(model.predict_proba(frame.iloc[held_out]), model.classes, truth)
            peer_loss = log_loss(peer.predict_proba(x[held_out]), peer.classes_, truth)
            results.append((loss, peer_loss, seconds, peer_seconds))
        rows.append(np.mean(results, axis=0))
        print("{:20}{:10.3f}{:8.3f}{:10.3f}{:8.3f}".format(path.stem, *rows[-1]), flush=True)
    losses, seconds = np.mean(rows, axis=0)[:2], np.sum(rows, axis=0)[2:]
    print("{:20}{:10.3f}{:8.3f}{:10.3f}{:8.3f}".format("mean, total", *losses, *seconds))


PARTS = {
    "classification": lambda seed: default("classification", ("sklearn-cv", "c5.0", "j48"), seed),
    "regression": lambda seed: default("regression", ("rpart-cv", "sklearn-cv"), seed),
    "ranking": ranking,
    "sizes": fixed_sizes,
    "small": small_tables,
    "seeds": steadiness,
    "grid": beside_grid_search,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS, nargs="+", default=PARTS)
    parser.add_argument("--seed", type=int, default=0, help="of the folds; the peers had 0")
    given = parser.parse_args()
    for part in given.only:
        PARTS[part](given.seed)
