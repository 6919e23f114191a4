"""The Python interface: what goes in, what comes out, and what is refused."""

import copy
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import plainfit
from plainfit import PlainfitError
from tests.shared import EXAMPLES

PENGUINS = EXAMPLES / "penguins.csv"
SMALL = {"x": [1, 2, 3, 4], "y": list("aabb")}


def fit(*given, **options):
    return plainfit.fit(*given, **{"model": "cart", "prune": False, "max_depth": 3, **options})


@pytest.mark.parametrize(
    "opened",
    [str, plainfit.read, pd.read_csv, pl.read_csv, lambda path: pa.table(pd.read_csv(path))],
)
def test_every_source_gives_the_same_model(opened):
    expected, data = fit(PENGUINS, "species"), opened(PENGUINS)
    model = fit(data, "species")
    assert str(model).split("95% range")[1] == str(expected).split("95% range")[1]
    assert model.predict(data).tolist() == expected.predict(PENGUINS).tolist()


@pytest.mark.parametrize("y", [["n", "y"], [3, 10], [False, True], ["1", "2"]])
def test_predictions_have_the_targets_type_also_after_saving(y, tmp_path):
    fit([[0.5], [1.5]], y, task="classification").save(tmp_path / "m.json")
    model = plainfit.load(tmp_path / "m.json")
    for labels in (model.classes, model.predict([[0.5], [1.5]]).tolist()):
        assert [(label, type(label)) for label in labels] == [(label, type(label)) for label in y]


def test_one_row_and_no_rows():
    model = fit(SMALL)
    assert model.predict({"x": 4}).tolist() == model.predict([{"x": 4}]).tolist() == ["b"]
    assert model.predict({"x": []}).shape == (0,)
    assert model.predict_proba({"x": []}).shape == (0, 2)
    assert len(model.explain({"x": []})) == 0


def test_fit_only_fits_unless_a_score_is_asked_for():
    tasks = []
    assert fit(PENGUINS, "species", progress=lambda task, _: tasks.append(task)).score is None
    assert tasks and not any("Scoring" in task for task in tasks)
    assert fit(PENGUINS, "species", cv=3).score.method == "3-fold cross-validation"


def test_numpy_values_and_none_are_options_too():
    model = fit(SMALL, max_leaves=np.int64(2), prune=np.False_, degree=None, columns="x")
    assert model.size == 2


def test_a_model_can_be_pickled_and_copied_and_leaves_its_data_alone():
    x = np.random.default_rng(0).normal(size=(50, 2))
    x.flags.writeable = False
    model = fit(x, x[:, 0] > 0, cv=2, steps=True)
    for twin in (pickle.loads(pickle.dumps(model)), copy.deepcopy(model)):
        assert str(twin) == str(model)
        assert (twin.predict(x) == (x[:, 0] > 0)).all()


@pytest.mark.parametrize("model", ["cart", "id3", "c45"])
def test_the_layout_of_an_array_changes_nothing(model):
    wide = np.random.default_rng(0).normal(size=(400, 8))
    x = wide[::-2, ::2]
    y = x[:, 0] * x[:, 3] > 0
    layouts = (x, np.ascontiguousarray(x), np.asfortranarray(x))
    assert len({str(fit(each, y, model=model)) for each in layouts}) == 1


def test_a_big_array_is_not_copied_to_fit_or_to_predict():
    x = np.random.default_rng(0).random((60_000, 64))
    y = x[:, 0] + x[:, 1] > 1
    fit(x[:50], y[:50])  # so that no import is counted
    tracemalloc.start()
    model = fit(x, y, threads=1)
    fitting = tracemalloc.get_traced_memory()[1]
    tracemalloc.reset_peak()
    model.predict(x)
    predicting = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert fitting < x.nbytes / 2 and predicting < x.nbytes / 20


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fit(SMALL, max_leafs=3), 'Did you mean "max_leaves"'),
        (lambda: fit(SMALL, max_leaves=2.5), "must be a whole number"),
        (lambda: fit(SMALL, prune="no"), "True or False"),
        (lambda: fit(SMALL, costs=[8, 1]), "a mapping from each name"),
        (lambda: fit(SMALL, special={"x": "many"}), "each name to a list of numbers"),
        (lambda: fit(SMALL, metric="mae"), "mae is not for classification, the task for"),
        (lambda: fit(SMALL, ridge=1), "fit one of these models: linear"),
        (lambda: fit(SMALL, model=3), 'no model "3"'),
        (lambda: fit(SMALL, [1, 2]), "4 rows, but the target has 2 values"),
        (lambda: fit(None), "cannot be read from NoneType"),
        (lambda: fit(SMALL).predict(SMALL, max_depth=1), "does not apply"),
        (lambda: fit(SMALL).predict({"z": [1]}), 'no column "x"'),
        (lambda: fit(SMALL).steps(), "steps=True"),
        (lambda: plainfit.load(b"{}"), "path of a model file"),
        (lambda: plainfit.cross_validate(PENGUINS, cv=0), "2 or more folds"),
    ],
)
def test_refusal(call, message):
    with pytest.raises(PlainfitError, match=message):
        call()


def test_a_report_works_out_what_the_model_lacks_but_only_from_its_own_table(tmp_path):
    table = {"x": list(range(20)), "y": list("a" * 10 + "b" * 10)}
    model, page = fit(table), tmp_path / "r.html"
    model.report(page, table)
    assert "5-fold cross-validation" in page.read_text(encoding="utf-8")
    with pytest.raises(PlainfitError, match="does not give this model"):
        model.report(page, table | {"y": list("a" * 5 + "b" * 15)})
