"""Model trees beside Cubist: R² and size on every regression table, and time.

For the whole job beside LightGBM, run `benchmarks.default_job --model model-tree`.
"""

import argparse

from cubist import Cubist

import plainfit
from benchmarks.common import median_seconds, overall, peers, read, scored, show, table, tables


def accuracy(seed):
    cubist, ours = peers("regression", "cubist"), {}
    print(f"{'':20}  plainfit leaves  terms    Cubist  rules")
    for path in tables("regression"):
        ours[path.stem] = scored(read(path), seed, "terms", model="model-tree", task="regression")
        show(path.stem, ours[path.stem], cubist[path.stem])
    show("mean", overall(ours.values()), overall(cubist.values()))
    print("Target: 0.775 with at most 15 leaves")


def speed():
    frame = read(table("diamonds"))
    x, y = frame.iloc[:, :-1].add_prefix("of_"), frame.iloc[:, -1]  # Cubist keeps "y" for itself
    seconds = median_seconds(
        {
            "plainfit": lambda: plainfit.fit(frame, model="model-tree"),
            "Cubist": lambda: Cubist(n_committees=1, random_state=0).fit(x, y),
        }
    )
    print(f"diamonds: Cubist {seconds['Cubist']:.2f} s, plainfit {seconds['plainfit']:.2f} s")
    print(f"{seconds['Cubist'] / seconds['plainfit']:.1f} times as fast (target: above 1)")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["accuracy", "speed"])
    parser.add_argument("--seed", type=int, default=0, help="of the folds; the peers had 0")
    given = parser.parse_args()
    if given.only != "speed":
        accuracy(given.seed)
    if given.only != "accuracy":
        speed()
