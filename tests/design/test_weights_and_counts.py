import numpy as np
import pandas as pd
import pytest

import plainfit
from plainfit.errors import PlainfitError
from plainfit.selection.splitters import inner_splitter, splitter_for
from plainfit.table.prepare import prepare

OF_CLASSES = ["tree", "id3", "c45", "cart", "rules", "logistic", "additive", "scorecard"]
OF_CLASSES += ["risk-score"]
OF_NUMBERS = ["tree", "cart", "linear", "additive", "model-tree", "rating-table"]
CASES = [*((m, "classification") for m in OF_CLASSES), *((m, "regression") for m in OF_NUMBERS)]


def table(task, rows=80):
    random = np.random.default_rng(1)
    frame = pd.DataFrame({"a": random.integers(6, size=rows), "b": random.choice([*"pq"], rows)})
    y = frame.a + 2 * (frame.b == "p") + random.integers(4, size=rows)
    return frame.assign(y=y if task == "regression" else y > 5, w=random.integers(5, size=rows))


def cross_table(each):
    rates = {"A": 0.02, "B": 0.1, "C": 0.3}
    shares = [(g, y, r if y == "bad" else 1 - r) for g, r in rates.items() for y in ("bad", "good")]
    rows = [(grade, y, round(share * each)) for grade, y, share in shares]
    return pd.DataFrame(rows, columns=["grade", "y", "n"])


@pytest.mark.parametrize(("model", "task"), CASES)
def test_the_unit_of_weights_changes_nothing(model, task):
    frame = table(task)
    first, second = (
        plainfit.fit(frame.assign(w=frame.w * unit), "y", model=model, task=task, weight="w")
        for unit in (0.001, 1000)
    )
    assert first.to_dict() == second.to_dict()
    assert str(first) == str(second)


@pytest.mark.parametrize(("model", "task"), CASES)
def test_counts_give_the_model_of_the_expanded_table(model, task):
    frame = table(task, 40)
    expanded = frame.loc[frame.index.repeat(frame.w)]
    counted = plainfit.fit(frame, "y", model=model, task=task, count="w")
    plain = plainfit.fit(expanded, "y", model=model, task=task, ignore="w")
    assert np.array_equal(counted.predict(frame), plain.predict(frame))
    assert counted._fitted.training == plain._fitted.training


def test_equal_weights_are_no_weights():
    data, _ = prepare(table("regression").assign(w=250.5), "y", {"weight": "w"})
    assert (data.weights == 1).all()
    assert not data.is_weighted


def test_weights_with_counts_average_one_over_the_expanded_rows():
    given = {"x": [1, 2], "y": ["a", "b"], "w": [10, 50], "n": [3, 1]}
    data, _ = prepare(given, "y", {"weight": "w", "count": "n"})
    assert data.weights == pytest.approx([0.5, 0.5, 0.5, 2.5])


def test_a_fold_has_a_binomial_share_of_a_count_too_large_to_expand():
    data, _ = prepare(cross_table(10**7), "y", {"count": "n"})
    counts = cross_table(10**7).n.to_numpy()
    assert (len(data), data.design.n_rows) == (600, counts.sum())
    errors = []
    for repeat in range(20):
        outer = splitter_for(data, 0).folds(5, repeat)[0]
        inner = inner_splitter(outer.training, repeat).folds(5)[0]
        for fold, share in ((outer, 0.2), (inner, 0.16)):
            held = np.bincount(data.row_numbers[fold.test] - 1, data.weights[fold.test])
            errors += [*(held - share * counts) / np.sqrt(share * (1 - share) * counts)]
    assert np.std(errors) == pytest.approx(1, abs=0.2)
    drawn = splitter_for(data, 0).resample(0)
    assert np.bincount(data.row_numbers - 1, drawn.weights) == pytest.approx(counts, rel=0.01)


def test_many_large_counts_keep_their_totals_in_a_bounded_dataset():
    counts = np.random.default_rng(0).integers(1, 10_000, 5_000)
    data, _ = prepare({"x": counts % 7, "y": counts % 2}, "y", {"count": counts})
    assert len(data) <= 105_000
    assert np.array_equal(np.bincount(data.row_numbers - 1, data.counts), counts)


def test_weights_that_count_the_cells_of_a_cross_table_are_counts():
    frame = cross_table(200)
    counted, weighed, insisted = (
        plainfit.fit(frame, "y", model="cart", **options)
        for options in ({"count": "n"}, {"weight": "n"}, {"weight": "n", "count": False})
    )
    assert weighed._fitted.predictor.stats.tolist() == counted._fitted.predictor.stats.tolist()
    assert any("n is read as" in note for note in weighed.notes)
    assert weighed.evaluate(frame).rows == 600
    assert insisted.evaluate(frame).rows == 6


def test_evaluate_uses_the_fit_s_columns_and_says_if_they_are_missing():
    frame = table("classification")
    model = plainfit.fit(frame, "y", model="cart", weight="w")
    right = model.predict(frame) == frame.y
    assert model.evaluate(frame).value == pytest.approx(np.average(right, weights=frame.w))
    assert model.evaluate(frame, weight=False).value == pytest.approx(right.mean())
    assert "these rows have no such column" in str(model.evaluate(frame.drop(columns="w")))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"count": [1, -1]}, "count of row 2 is -1"),
        ({"count": [0, 0]}, "weight or count is zero"),
        ({"count": [1e15, 1e15]}, "over 1e15"),
        ({"count": "x", "weight": "x"}, "Drop one"),
    ],
)
def test_bad_counts_are_refused(options, message):
    with pytest.raises(PlainfitError, match=message):
        plainfit.fit({"x": [1, 2], "y": ["a", "b"]}, **options)
