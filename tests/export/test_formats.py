"""What is particular to one format, and what each refuses."""

import ast
import csv
import io
import re
import subprocess
import sys
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from typing import get_args

import numpy as np
import onnx
import pytest
import sqlglot
from PIL import Image
from sqlglot import exp

from plainfit import PlainfitError
from plainfit.export.options import DialectName
from tests.export.running import ENGINES, fit, module_of, predictions, query
from tests.export.tables import LEARNERS, fitted
from tests.export.test_cases import AWKWARD_NAME, AWKWARD_TEXT

SMALL = {"x": [1.5, 2.5], "y": ["a", "b"]}


@pytest.mark.parametrize("dialect", get_args(DialectName))
def test_awkward_text_parses_back_in_every_dialect(dialect):
    model = fit({AWKWARD_NAME: AWKWARD_TEXT * 2, "y": ["a", "b"] * 8}, "id3")
    (select,) = sqlglot.parse(model.export("sql", dialect=dialect, table="x; DROP y"), read=dialect)
    plain = {text for text in AWKWARD_TEXT if text.isprintable() and "\\" not in text}
    assert {text.name for text in select.find_all(exp.Literal, exp.National)} >= plain
    assert AWKWARD_NAME in {column.name for column in select.find_all(exp.Column)}
    assert {table.name for table in select.find_all(exp.Table)} - {"cleaned"} == {"x; DROP y"}


def test_a_trees_query_is_one_flat_case():
    select = sqlglot.parse_one(fitted("cart", 0).export("sql"))
    assert len([*select.selects[0].find_all(exp.Case, exp.Select)]) == 1


@pytest.mark.parametrize("table", ["loans", "scored"])
def test_the_query_reads_the_named_table_and_keeps_its_columns(table):
    sql = fit(SMALL).export("sql", dialect="sqlite", table=table, proba=True)
    results = query(sql, {"id": [7, 8], "x": [1.5, 2.5]}, "sqlite", table)
    assert list(results) == ["prediction", "p_a", "p_b", "leaf", "n", "id", "x"]
    assert (results["id"], results["p_b"]) == ([7, 8], [0, 1])


def test_sqlite_does_not_take_a_missing_column_for_text():
    with pytest.raises(Exception, match="no such column"):
        query(fit(SMALL).export("sql", dialect="sqlite"), {"other": [1.5]}, "sqlite")


def test_classes_that_differ_in_case_or_past_a_long_name_get_their_own_columns():
    classes = ["A", "a", "é" * 40 + "1", "é" * 40 + "2"]
    model = fit({"x": [1.5, 2.5, 3.5, 4.5], "y": classes})
    select = sqlglot.parse_one(model.export("sql", proba=True))
    assert len({name.lower().encode()[:63] for name in select.named_selects[1:5]}) == 4


@pytest.mark.parametrize(
    ("to", "options", "message"),
    [
        ("pfa", {}, 'no format "pfa"'),
        ("sql", {"dialect": "oracle"}, 'no dialect "oracle"'),
        ("sql", {"tabel": "t"}, 'Did you mean "table"'),
        ("sql", {"leaf": "yes"}, "wrong type"),
        ("sql", {"table": "a..b"}, "no table's name"),
        ("sql", {"table": ""}, "no table's name"),
        ("sql", {"table": "a\0"}, "NUL"),
        ("python", {"dialect": "sqlite"}, "applies to SQL"),
    ],
)
def test_a_wrong_option_is_named(to, options, message):
    with pytest.raises(PlainfitError, match=message):
        fit(SMALL).export(to, **options)


@pytest.mark.parametrize("to", ["sql", "python", "onnx", "pmml"])
def test_an_export_says_which_model_it_is(to):
    def said(model, **options):
        text = model.export(to, **options)
        text = onnx.load_from_string(text).doc_string if to == "onnx" else text
        return re.search(r"plainfit [\d.]+, model (\w{16})", text[:300])[1]

    model = fit(SMALL)
    assert said(model) == said(fit(SMALL))
    assert len({said(model), said(model, cutoff=0.2), said(fit(SMALL | {"x": [1.5, 9.5]}))}) == 3


def test_a_number_has_no_probabilities():
    with pytest.raises(PlainfitError, match="predicts a number"):
        fitted("linear", 0).export("sql", proba=True)


def test_names_that_differ_only_in_case_are_refused_where_they_would_be_confused():
    columns = {"a": [1.5, 1.5, 2.5], "A": [1.5, 2.5, 2.5], "y": ["p", "q", "r"]}
    model = fit(columns)
    with pytest.raises(PlainfitError, match="letter case"):
        model.export("sql")
    assert predictions(model, columns, "python") == predictions(model, columns, "postgres")


@pytest.mark.parametrize("to", ["sql", "python", "onnx", "pmml"])
def test_a_python_function_is_refused_by_name(to):
    columns = {"x": [1.0, 2.0, 4.0, 7.0, 9.0], "y": [0.1, 0.7, 1.4, 2.0, 2.3]}
    with pytest.raises(PlainfitError, match='"ln x" is a Python function'):
        fit(columns, "linear", basis={"ln x": ("x", np.log)}).export(to)


def test_a_version_space_too_large_to_list_is_refused():
    columns = {f"c{place}": ["on", "off"] for place in range(20)} | {"y": ["yes", "no"]}
    with pytest.raises(PlainfitError, match="too many to list"):
        fit(columns, "version-space").export("python")


def test_the_module_runs_with_nothing_installed(tmp_path):
    (tmp_path / "model.py").write_text(fit(SMALL).export("python"), encoding="utf-8")
    code = "import model; print(model.predict({'x': 9}), model.predict_proba({'x': 0}))"
    said = subprocess.check_output(
        [sys.executable, "-S", "-E", "-c", code], cwd=tmp_path, text=True
    )
    assert said == "b {'a': 1.0, 'b': 0.0}\n"


@pytest.mark.parametrize("learner", LEARNERS)
def test_the_module_imports_only_the_standard_library(learner):
    nodes = ast.walk(ast.parse(fitted(learner, 0).export("python")))
    imported = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    assert imported and imported <= sys.stdlib_module_names


def test_the_module_reads_cells_as_predict_does():
    predict = module_of(fit({"c": ["café", "tea", None], "y": list("abc")}, "id3"))["predict"]
    assert [predict({"c": c}) for c in (" cafe\u0301 ", "?", "", float("nan"))] == list("accc")

    predict = module_of(fit({"x": [1, 5, None], "y": list("abc")}, "id3"))["predict"]
    cells = (" 1 ", Decimal("5"), np.float32(5), "NA", "", float("nan"))
    assert [predict({"x": x}) for x in cells] == list("abbccc")
    with pytest.raises(KeyError, match="x"):
        predict({})

    days = [date(2024, 1, 1), date(2024, 1, 2)]
    predict = module_of(fit({"d": days, "y": list("ab")}))["predict"]
    seoul = datetime(2024, 1, 1, 9, tzinfo=timezone(timedelta(hours=9)))
    cells = ("2024-01-01", "2024-01-02T00:00", seoul, seoul.replace(tzinfo=UTC))
    assert [predict({"d": d}) for d in cells] == list("abab")


@pytest.mark.parametrize("learner", LEARNERS)
def test_the_onnx_graph_is_valid_and_takes_raw_columns(learner):
    model = fitted(learner, 0)
    graph = onnx.load_from_string(model.export("onnx"))
    onnx.checker.check_model(graph, full_check=True)
    types = {each.name: each.type.tensor_type.elem_type for each in graph.graph.input}
    text, double = onnx.TensorProto.STRING, onnx.TensorProto.DOUBLE
    assert types == {n: text if n in ("shape", "code", "flag") else double for n in model.columns}


def test_without_onnx_the_message_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    monkeypatch.delitem(sys.modules, "plainfit.export.onnx_model", raising=False)
    with pytest.raises(PlainfitError, match=r'pip install "\.\[onnx\]"'):
        fit(SMALL).export("onnx")


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("learner", ["linear", "rating-table"])
def test_with_an_exposure_the_prediction_is_the_rate(learner, engine):
    columns = {"area": ["town", "farm"] * 200, "years": [2.0] * 400, "claims": [3, 1, 5, 0] * 100}
    model = fit(columns, learner, exposure="years", cv=0)
    rates = predictions(model, {"area": ["town", "farm"]}, engine)
    assert rates == pytest.approx([2, 0.25], rel=0.05)


def test_bigquery_compares_no_number_with_a_padded_code():
    model = fit({"c": ["01", "02"] * 2, "y": ["a", "b"] * 2})
    select = sqlglot.parse_one(model.export("sql", dialect="bigquery"), read="bigquery")
    raw = [column for column in select.find_all(exp.Column) if column.name == "c"]
    assert raw and not any(isinstance(column.parent, exp.Predicate) for column in raw)


def test_a_query_too_long_for_bigquery_is_refused():
    levels = [f"{index}{'x' * 20_000}" for index in range(60)]
    model = fit({"c": levels * 3, "y": ["a", "b"] * 90}, "id3", keep=["c"])
    with pytest.raises(PlainfitError, match="BigQuery takes at most"):
        model.export("sql", dialect="bigquery")


def test_csv_is_the_models_table_and_runs_nothing():
    model = fit({"=x": [1.5, 2.5], "y": ["=1+1", "b"]})
    rows = list(csv.DictReader(io.StringIO(model.export("csv"))))
    assert [(row["leaf"], row["prediction"]) for row in rows] == [("1", "'=1+1"), ("2", "b")]
    assert rows[0]["if"].startswith("'=x <= ")


def test_png_and_pdf_are_the_picture():
    model = fit(SMALL)
    assert len(Image.open(io.BytesIO(model.export("png"))).getcolors(2**24)) > 10
    assert model.export("pdf").startswith(b"%PDF")
