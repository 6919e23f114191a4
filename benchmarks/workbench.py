"""The workbench on 100,000 × 50: a click against one `gains` call, and memory against the table.

A click is timed over HTTP, from the request to the last byte of the page.
"""

import os
import tempfile
import time
import tracemalloc
from statistics import median

import plainfit
from benchmarks.common import numeric_table
from tests.workbench.client import Client

ROWS, COLUMNS, REPEATS = 100_000, 50, 3


def seconds(job, *arguments, **options):
    start = time.perf_counter()
    job(*arguments, **options)
    return time.perf_counter() - start


def grow(bench, x, y, times=None):
    """Split and click down eight levels. Any `times` get those of each, and of `gains`."""
    page, path = Client(bench.url), ()
    for depth in range(8):
        column = page.text('data-do="take" data-value="(.*?)"')
        take = seconds(page.act, "take", *path, value=column)
        rows = bench._server.workspace.session.draft.rows_at
        above = rows(path)
        path = (*path, int(len(rows((*path, 1))) > len(rows((*path, 0)))))
        click = seconds(page.click, *path)
        if times is not None:
            for name, own, at in (
                ("take a split", take, above),
                ("click a leaf", click, rows(path)),
            ):
                peer = seconds(plainfit.gains, x[at], y[at])
                times.setdefault((name, depth, len(at)), []).append((own, peer))
    return page


def fresh(x, y, **options):
    os.environ["XDG_STATE_HOME"] = tempfile.mkdtemp(dir=FOLDER)
    return plainfit.workbench(x, y, **options)


with tempfile.TemporaryDirectory() as FOLDER:
    x, y = numeric_table(ROWS, COLUMNS, 2)
    times = {}
    for _ in range(REPEATS):
        with fresh(x, y) as bench:
            grow(bench, x, y, times)
    print(f"{'':14}{'rows':>8}{'ms':>8}{'gains, ms':>11}{'ratio':>7}")
    for (name, _, rows), pairs in sorted(times.items()):
        own, peer = (1000 * median(each) for each in zip(*pairs, strict=True))
        print(f"{name:14}{rows:8,}{own:8.0f}{peer:11.0f}{own / peer:7.2f}")
    tracemalloc.start()
    with fresh(x, y) as bench:
        page = grow(bench, x, y)
        page.request("GET", "scores")
        page.act("unseal")
        page.save("model")
    peak = x.nbytes + tracemalloc.get_traced_memory()[1]
    print(f"Peak memory, with the table's own: {peak / x.nbytes:.2f} times the table")
