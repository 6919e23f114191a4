import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import plainfit
from plainfit.cluster.preparing import partition
from plainfit.learn.learner import Learned
from plainfit.table import design_weights
from plainfit.table.prepare import prepare
from plainfit.training.run import Training
from plainfit.work import Work


def table(rows=60):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"a": random.integers(5, size=rows), "w": random.uniform(5, 90, rows)})
    return frame.assign(y=random.random(rows) < frame.a / 5, n=random.integers(4, size=rows) ** 5)


@pytest.mark.parametrize("most_expanded", [10_000, 1_500])
def test_any_partitions_hold_the_rows_that_memory_does(most_expanded, monkeypatch):
    monkeypatch.setattr(design_weights, "MOST_EXPANDED_ROWS", most_expanded)
    frame, options = table(), {"weight": "w", "count": "n"}
    expected = prepare(frame, "y", options)[0]
    parts = partition(dd.from_pandas(frame, 7), "y", options, Work(1))[0]
    found = parts.collect(lambda data, _: data)
    assert found.per_row.keys() == expected.per_row.keys()
    assert all(np.array_equal(found.per_row[name], own) for name, own in expected.per_row.items())
    assert (parts.expanded_rows, parts.is_weighted) == (frame.n.sum(), True)
    held = parts.holdout(5)[1].gather(lambda data: data.design.n_rows, lambda a, b: a + b)
    assert held == pytest.approx(frame.n.sum() / 5, rel=0.2)


def test_a_table_is_read_four_times_besides_the_learner_s_passes(monkeypatch):
    frame, reads = table(600).drop(columns=["w", "n"]), []
    parts = dd.from_pandas(frame, 1).map_partitions(
        lambda part: reads.append(1) or part, meta=frame
    )
    learned = plainfit.fit(frame, "y", model="cart", max_depth=2)._fitted.predictor
    monkeypatch.setattr(Training, "learn", lambda *_: Learned(learned))
    assert plainfit.fit(parts, "y", model="cart")._fitted.profile.rows == 600
    assert len(reads) == 4


def test_partitions_are_evaluated_under_the_fit_s_weights_and_counts():
    frame = table()
    model = plainfit.fit(frame, "y", model="cart", prune=False, weight="w", count="n")
    found, expected = model.evaluate(dd.from_pandas(frame, 3)), model.evaluate(frame)
    assert found.rows == frame.n.sum()
    assert np.array(found.confusion) == pytest.approx(np.array(expected.confusion))
