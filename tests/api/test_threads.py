"""The same data gives the same model, however it is run."""

from concurrent.futures import ThreadPoolExecutor
from threading import Thread

import numpy as np
import pytest

import plainfit


def table(rows, classify, seed=0):
    random = np.random.default_rng(seed)
    a, b, c = random.normal(size=(3, rows))
    kind = random.integers(5, size=rows)
    y = a * b + kind % 2 + random.normal(size=rows)
    columns = {"a": np.where(c > 1.5, np.nan, a), "b": b.round(1), "c": c}
    columns |= {"kind": np.array(list("pqrst"))[kind], "w": random.uniform(0.1, 2, rows)}
    return columns | {"y": y > 0.5 if classify else y}


GROWN = {"max_depth": 4, "prune": False, "cv": 2, "stability": 2}


@pytest.mark.parametrize(
    ("model", "classify", "options"),
    [
        ("cart", True, GROWN),
        ("cart", False, GROWN),
        ("id3", True, GROWN),
        ("c45", True, {}),
        ("tree", True, {"max_leaves": 12}),
        ("tree", False, {"max_leaves": 12}),
        ("rules", True, {}),
        ("model-tree", False, {"max_leaves": 4}),
        ("linear", False, {"degree": 3}),
        ("logistic", True, {"degree": 2}),
        ("additive", False, {}),
        ("scorecard", True, {}),
    ],
)
def test_the_file_is_the_same_for_any_thread_count(model, classify, options, tmp_path, monkeypatch):
    for module in ("tree.greedy", "tree.encoding", "rules.search"):
        monkeypatch.setattr(f"plainfit.learn.{module}._CELLS_WORTH_THREADS", 1_000)
    data, files = table(20_000 if options is GROWN else 2_000, classify), set()
    for threads in (1, 2, 7):
        fitted = plainfit.fit(data, model=model, weight="w", threads=threads, **options)
        fitted.save(tmp_path / "m.json")
        files.add((tmp_path / "m.json").read_bytes())
    assert len(files) == 1


def test_one_thread_is_all_that_scoring_and_predicting_a_large_table_start(monkeypatch):
    data = table(140_000, True)
    monkeypatch.setattr(Thread, "start", lambda _: pytest.fail("a thread was started"))
    model = plainfit.fit(data, model="cart", max_depth=2, prune=False, cv=2, threads=1)
    assert model.evaluate(data).rows == len(model.predict(data)) == 140_000


def test_several_python_threads_fit_and_predict_with_shared_tables_and_models():
    shared = plainfit.read(table(600, True))
    first = plainfit.fit(shared, model="id3")

    def job(number):
        learner = ("cart", "id3", "c45")[number % 3]
        model = plainfit.fit(shared, model=learner, max_depth=2 + number, threads=2)
        return str(model), model.predict(shared).tolist(), first.predict_proba(shared).tolist()

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(job, range(6))) == list(map(job, range(6)))
