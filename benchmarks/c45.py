"""C4.5 with pruning on adult.csv, from a dataframe, beside the build time of Weka's J48."""

from statistics import median

import plainfit
from benchmarks import weka
from benchmarks.common import median_seconds, read, table
from plainfit.table.prepare import prepare


def seconds(repeats=3):
    """The median time of each."""
    frame = read(table("adult"))
    data, _ = prepare(frame, None, {})
    peer = median(weka.build_seconds("J48", data) for _ in range(repeats))
    ours = {"plainfit": lambda: plainfit.fit(frame, frame.columns[-1], model="c45")}
    return {"J48": peer, **median_seconds(ours, repeats)}


if __name__ == "__main__":
    times = seconds()
    for name, value in times.items():
        print(f"{name:10}{value:8.3f} s")
    print(f"{times['J48'] / times['plainfit']:.1f} times as fast (target: 10)")
