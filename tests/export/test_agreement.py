"""Every learner's export, run for real on random tables, gives what `predict` does."""

from datetime import datetime
from typing import get_args

import pytest

from plainfit.export import check
from plainfit.export.checking.engines import plain_cells
from plainfit.export.checking.probes import probes
from plainfit.export.options import DialectName
from tests.export.running import ENGINES, assert_matches, predictions, quietly, run
from tests.export.tables import EXPORTED, fitted, random_columns

ONLY_PARSED = sorted(set(get_args(DialectName)) - set(ENGINES))


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("learner", EXPORTED)
def test_new_rows_with_blanks_and_unseen_levels(learner, engine):
    assert_matches(fitted(learner, 1), random_columns(100, unseen=True), engine)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("learner", EXPORTED)
def test_rows_at_every_cut(learner, engine):
    model = fitted(learner, 0)
    columns = {column.name: plain_cells(column) for column in probes(model._fitted.plan())}
    expected = quietly(model.predict, columns).tolist()
    if not model.classes:
        expected = pytest.approx(expected, rel=1e-10, abs=1e-10)
    assert predictions(model, columns, engine) == expected


@pytest.mark.parametrize("learner", ["id3", "c45", "rules", "model-tree", "version-space"])
def test_every_format_numbers_the_leaves_alike(learner):
    model, columns = fitted(learner, 0), random_columns(7, unseen=True)
    first, *others = (run(model, columns, e)["leaf"] for e in ("python", "onnx", "sqlite"))
    assert others == [first, first]


@pytest.mark.parametrize("dialect", ONLY_PARSED)
@pytest.mark.parametrize("learner", ["c45-costs", "logistic", "linear-steered"])
def test_other_dialects_parse_and_mean_the_same(learner, dialect):
    model = fitted(learner, 0)
    options = {"dialect": dialect, "leaf": True, "proba": bool(model.classes)}
    assert "it was not run on" in check(model._fitted, "sql", random_columns(5, 20), **options)


def test_the_random_models_have_what_the_other_tests_rely_on():
    plans = {name: fitted(name, 0)._fitted.plan() for name in EXPORTED}
    assert plans["c45"].mixes and plans["version-space"].voters > 2
    assert len(plans["id3"].segments) > fitted("id3", 0).size  # rows stop at inner nodes
    assert min(fitted(name, 0).size for name in EXPORTED) > 1
    assert {"day", "time"} <= set(fitted("cart", 0).columns)
    assert any(isinstance(t, datetime) and t.microsecond for t in random_columns(0)["time"])
