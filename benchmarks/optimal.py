"""`--optimal` beside ConTree on the tables of numbers, and what the default search leaves of it."""

import argparse
import resource
import time
import warnings
from statistics import fmean

import numpy as np
from pycontree import ConTree
from sklearn.tree import DecisionTreeClassifier

import plainfit
from benchmarks.common import peer_folds, read, table

TABLES = ("diabetes", "ionosphere", "vehicle", "segment", "spambase", "letter")
SMALL = 1_000
PEER_SECONDS = 60


def timed(job):
    wall, processor = time.perf_counter(), time.process_time()
    result = job()
    return result, time.perf_counter() - wall, time.process_time() - processor


def ours(frame, depth, **options):
    return plainfit.fit(frame, task="classification", max_depth=depth, prune=False, **options)


def proofs(names, depths):
    ours(read(table("diabetes")), 1, optimal=True)  # the first fit imports the learner
    print(f"{'':17}{'errors':>8}{'its':>7}{'gap':>6}{'seconds':>9}{'its':>8}{'ratio':>7}{'CPU':>7}")
    for depth in depths:
        for name in names:
            frame = read(table(name))
            if depth > 3 and len(frame) >= SMALL:
                continue
            x, y = frame.iloc[:, :-1].to_numpy(float), frame.iloc[:, -1].factorize()[0]
            model, seconds, processor = timed(lambda: ours(frame, depth, optimal=True))  # noqa: B023
            peer = ConTree(max_depth=depth, time_limit=PEER_SECONDS)
            _, its, its_processor = timed(lambda: peer.fit(x, y))  # noqa: B023
            wrong = (model.predict(frame) != frame.iloc[:, -1]).sum(), (peer.predict(x) != y).sum()
            print(
                f"{name:11}depth {depth}{wrong[0]:7}{wrong[1]:7}{model.to_dict()['gap']:6.0f}"
                f"{seconds:9.2f}{its:8.2f}{seconds / its:7.2f}{processor / its_processor:7.2f}",
                flush=True,
            )
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10
    print(f"Peak memory of both: {peak:.0f} MB. ConTree is stopped after {PEER_SECONDS} seconds.")


def gaps(names, _):
    """Accuracy at depth 3, in training and on one held-out fifth."""
    print(f"{'':11}" + "".join(f"{n:>16}" for n in ("scikit-learn", "default", "--optimal")))
    rows = []
    for name in names:
        frame = read(table(name))
        parts = [frame.iloc[own] for own in peer_folds(len(frame))[0]]
        x, y = parts[0].iloc[:, :-1], parts[0].iloc[:, -1]
        greedy = DecisionTreeClassifier(max_depth=3, random_state=0).fit(x, y)
        models = greedy, ours(parts[0], 3), ours(parts[0], 3, optimal=True)
        rows.append(
            [fmean(m.predict(p.iloc[:, :-1]) == p.iloc[:, -1]) for m in models for p in parts]
        )
        print(f"{name:11}" + "".join(f"{share:8.1%}" for share in rows[-1]), flush=True)
    print(f"{'mean':11}" + "".join(f"{share:8.1%}" for share in np.mean(rows, axis=0)))


if __name__ == "__main__":
    parts = {"proofs": proofs, "gaps": gaps}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, nargs="+", default=parts)
    parser.add_argument("--tables", choices=TABLES, nargs="+", default=TABLES)
    parser.add_argument("--depths", type=int, nargs="+", default=(2, 3))
    given = parser.parse_args()
    warnings.simplefilter("ignore", plainfit.PlainfitWarning)
    for part in given.only:
        parts[part](given.tables, given.depths)
