"""Rule lists beside C5.0's rules and JRip: accuracy and size on every table, and time on adult."""

import argparse

import plainfit
from benchmarks import weka
from benchmarks.common import median_seconds, overall, peers, read, scored, show, table, tables
from plainfit.table.prepare import prepare


def accuracy(seed, most_rows):
    c50, jrip = (peers("classification", name) for name in ("c5.0-rules", "jrip"))
    print(f"{'':20}  plainfit  rules  conds      C5.0  rules      JRip  rules")
    ours = {}
    for path in tables("classification"):
        if len(frame := read(path)) <= most_rows:
            ours[path.stem] = scored(frame, seed, "conditions", model="rules")
            show(path.stem, ours[path.stem], c50[path.stem], jrip.get(path.stem))
    shared = [name for name in ours if name in jrip]
    show(f"all {len(ours)}", *(overall(own[name] for name in ours) for own in (ours, c50)))
    show(f"JRip's {len(shared)}", *(overall(own[n] for n in shared) for own in (ours, c50, jrip)))
    print("Targets: 89.0% with at most 12 rules on all 20, and a point above JRip on its 18")


def speed(most_rows):
    frame = read(table("adult")).head(most_rows)
    peer = weka.build_seconds("JRip", prepare(frame, None, {})[0])
    ours = median_seconds({"ours": lambda: plainfit.fit(frame, model="rules")})["ours"]
    print(f"adult, {len(frame):,} rows: JRip {peer:.2f} s, plainfit {ours:.2f} s")
    print(f"{peer / ours:.1f} times as fast (target: 5)")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["accuracy", "speed"])
    parser.add_argument("--seed", type=int, default=0, help="of the folds; the peers had 0")
    parser.add_argument("--rows", type=int, default=10**9, help="skip larger tables; cut adult")
    given = parser.parse_args()
    if given.only != "speed":
        accuracy(given.seed, given.rows)
    if given.only != "accuracy":
        speed(given.rows)
