"""Claim frequency and severity on three insurance tables: D² and size beside the peers'."""

import argparse
import csv
import warnings
from statistics import fmean

from sklearn.metrics import d2_tweedie_score

import plainfit
from benchmarks.common import SHARED, overall, peer_folds, read, show

TARGETS = {
    "poisson": "additive 0.0555 with 15 terms, rating-table 0.0542 with 30 ranges, "
    "tree 0.045 with 12 leaves",
    "gamma": "the GLM's on sweden-motorcycles, and no worse than a constant on the others",
}
JOBS = {"poisson": ("claims", "exposure", 1), "gamma": ("cost", "claims", 2)}
"""Each family's target, exposure and power."""


def recorded(family):
    """{peer: {table: (score, size)}}."""
    peers = {}
    with (SHARED / "reference" / "claims-peers.csv").open() as file:
        for row in csv.DictReader(file):
            if row["family"] == family:
                figures = float(row["score"]), float(row["size"] or "nan")
                peers.setdefault(row["learner"], {})[row["table"]] = figures
    return peers


def policies(name, family):
    """The rows with any exposure, and the columns that the family's job may use."""
    target, exposure, _ = JOBS[family]
    frame = read(next((SHARED / "data" / "claims").glob(f"{name}.csv*")))
    frame = frame[(frame["exposure"] > 0) & (frame[exposure] > 0)]
    if family == "gamma":
        frame = frame[frame["cost"] > 0]
    return frame[[*frame.columns[:-3], exposure, target]]


def scored(frame, model, family, seed):
    """The means over the folds of the held-out D² and of the size."""
    (target, exposure, power), results = JOBS[family], []
    for training, held_out in peer_folds(len(frame), seed):
        seen, unseen = frame.iloc[training], frame.iloc[held_out]
        with warnings.catch_warnings(action="ignore", category=plainfit.PlainfitWarning):
            if model == "constant":
                rates, size = [seen[target].sum() / seen[exposure].sum()] * len(unseen), 0
            else:
                fitted = plainfit.fit(seen, model=model, family=family, exposure=exposure)
                rates, size = fitted.predict(unseen), fitted.size
        truth = unseen[target] / unseen[exposure]
        score = d2_tweedie_score(truth, rates, sample_weight=unseen[exposure], power=power)
        results.append((score, size))
    return tuple(map(fmean, zip(*results, strict=True)))


def contest(family, models, seed):
    peers, ours = recorded(family), {model: {} for model in (*models, "constant")}
    print(f"\n{family:20}" + "".join(f"{name:>12} size" for name in (*ours, *peers)))
    for name in peers["glm"]:
        frame = policies(name, family)
        for model, own in ours.items():
            own[name] = scored(frame, model, family, seed)
        show(name, *(each[name] for each in (ours | peers).values()))
    show("mean", *(overall(each.values()) for each in (ours | peers).values()))
    print(f"Target: {TARGETS[family]}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=list(JOBS))
    parser.add_argument("--models", nargs="+", default=["additive", "rating-table", "tree"])
    parser.add_argument("--seed", type=int, default=0, help="of the folds; the peers had 0")
    given = parser.parse_args()
    for family in [given.only] if given.only else JOBS:
        contest(family, given.models, given.seed)
