"""Groups, times, orders, codes and constraints on partitions."""

import numpy as np
import pandas as pd
import pytest

import plainfit
from plainfit.cluster.preparing import partition
from plainfit.work import Work
from tests.cluster.tables import assert_same, fitted, partitioned
from tests.derived.tables import DERIVE, loans, mixes
from tests.learn.steering.tables import DECLARED, table
from tests.learn.steering.test_monotone import WAYS, keeps


@pytest.mark.parametrize("learner", ["cart", "id3"])
def test_orders_and_codes_give_the_tree_of_memory(learner):
    model = assert_same(table(0, rows=900), 3, model=learner, prune=False, max_depth=4, **DECLARED)
    assert {"debt", "grade"} <= {*model.columns}


@pytest.mark.parametrize("options", [{}, {"model": "cart"}, {"target_scale": "log"}])
def test_a_tree_counted_on_all_rows_is_still_monotone(options):
    frame = table(1, classes=False, rows=1_200)
    frame["y"] = np.exp(frame.y / 3)
    given = {"monotone": WAYS, "prune": False, "max_leaves": 20, **DECLARED, **options}
    model = fitted(partitioned(frame, 3), **given)
    assert model._fitted.predictor.weight[0] == 1_200
    assert all(keeps(model, *pair) for pair in WAYS.items())


def test_an_outline_is_counted_on_all_rows():
    frame, plan = table(2, rows=900), {"start": "x <= 2\n  town is ash\n", "grow": False}
    whole, parted = fitted(frame, **plan), fitted(partitioned(frame, 3), **plan)
    np.testing.assert_allclose(parted.predict_proba(frame), whole.predict_proba(frame))


def test_a_logarithm_is_refused_for_a_row_outside_the_sample():
    frame = table(0, classes=False, rows=900).assign(y=np.arange(900.0))
    with pytest.raises(plainfit.PlainfitError, match="above 0"):
        fitted(partitioned(frame, 2), model="linear", target_scale="log")


@pytest.mark.parametrize("tied", [("group",), ("time",), ("group", "time")])
def test_folds_keep_groups_whole_and_train_on_the_past(tied):
    frame = table(0, rows=900)
    frame.insert(0, "group", np.arange(900) % 70)
    frame.insert(0, "time", np.arange(900) // 30)
    rows = partition(partitioned(frame, 4), None, {name: name for name in tied}, Work(1))[0]
    folds = rows.folds(3)
    assert len(folds) == 3
    for fold in folds:
        training, test = (frame.iloc[side.collect(lambda d, _: d.row_numbers - 1)] for side in fold)
        assert "group" not in tied or not {*training.group} & {*test.group}
        assert "time" not in tied or training.time.max() < test.time.min()


def test_derived_columns_give_the_tree_of_memory():
    options = {"derive": DERIVE, "ignore": ["income"], "prune": False, "max_depth": 3}
    frame = pd.DataFrame(loans(900))
    frame["income"] = frame["income"].replace(0, 1)
    model = assert_same(frame, 3, model="cart", **options)
    assert "dti" in model.importance
    assert model.evaluate(partitioned(frame, 3)).value == model.evaluate(frame).value


def test_ratios_that_a_sample_finds_are_counted_and_scored_on_all_rows():
    frame = mixes(1_500)
    model = fitted(partitioned(frame, 3), ratios=True, cv=2, max_leaves=4)
    assert "cement / water" in model.importance and model.score.value > 0.9
    assert model._fitted.predictor.weight[0] == 1_500
