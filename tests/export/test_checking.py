"""--check passes a right export, and catches each way in which one can be wrong."""

import re
from dataclasses import replace

import duckdb
import pytest

from plainfit import PlainfitError, cli
from plainfit.export import check
from plainfit.export.checking.comparison import compare
from plainfit.export.checking.engines import engine_for
from plainfit.export.checking.probes import probes
from plainfit.export.sql.dialects import DIALECTS
from plainfit.models.conditions import Interval, covered
from plainfit.table.conform import conform
from tests import command
from tests.export.running import fit
from tests.export.tables import fitted, random_columns
from tests.shared import EXAMPLES

DOSES = {
    "dose": [0.25, 0.25, 0.35, 0.35, 0.35, 0.35, 0.35],
    "by": ["pill", "drip", "pill", "pill", "pill", "drip", "drip"],
    "y": ["safe", "safe", "toxic", "toxic", "toxic", "safe", "safe"],
}


@pytest.mark.parametrize(
    ("to", "options", "engine"),
    [
        ("sql", {}, f"DuckDB {duckdb.__version__}."),
        ("sql", {"dialect": "sqlite", "table": "shop.my rows"}, "SQLite 3"),
        ("sql", {"dialect": "PostgreSQL", "table": 'a.b."c.d"'}, "not run on PostgreSQL itself"),
        ("python", {}, "Python 3"),
        ("onnx", {}, "onnxruntime"),
    ],
)
def test_it_says_what_it_ran_and_where(to, options, engine):
    said = check(fitted("c45-costs", 0)._fitted, to, random_columns(3, 25, unseen=True), **options)
    assert said.startswith("The export matches predict on 25 rows and on ")
    assert engine in said


@pytest.mark.parametrize("to", ["sql", "python", "onnx"])
def test_a_constant_model_and_a_table_without_rows(to):
    model = fit({"x": ["a", "b"], "y": [2.5, 2.5]})
    assert "on 2 rows" in check(model._fitted, to, {"x": ["a", "c"]})
    assert "on 0 rows" in check(fit(DOSES)._fitted, to, {"dose": [], "by": []})


@pytest.mark.parametrize(
    ("to", "right", "wrong"),
    [
        ("sql", "0.3e0", "0.29999999999999993e0"),
        ("sql", "0.3e0", "0.30000000000000004e0"),
        ("sql", ' OR t."dose_clean" IS NULL', ""),
        ("sql", ' OR t."by_clean" IS NULL', ""),
        ("sql", "ELSE 'safe'", "ELSE 'toxic'"),
        ("python", " or isnan(dose)", ""),
        ("python", "0.5714285714285714", "0.5714"),
    ],
)
def test_made_up_rows_catch_a_fault_that_the_data_would_not(to, right, wrong):
    model = fit(DOSES)
    exported, table = model.export(to), conform(DOSES, model._fitted.schema, model.columns, {})
    assert right in exported
    with pytest.raises(PlainfitError, match=r"does not match predict on \d+ of \d+ made-up rows"):
        compare(model._fitted, exported.replace(right, wrong), engine_for(to, {}), table)


def test_a_rounded_coefficient_is_caught_with_the_row():
    model, rows = fitted("linear", 0), random_columns(3, 5)
    rounded = re.sub(r"(\.\d{5})\d+", r"\1", model.export("python"))
    table = conform(rows, model._fitted.schema, model.columns, {})
    with pytest.raises(PlainfitError, match=r"5 of 5 rows.*On row 1 \(size=.*predict gives"):
        compare(model._fitted, rounded, engine_for("python", {}), table)


@pytest.mark.parametrize("learner", ["cart", "id3"])
def test_made_up_rows_reach_every_node_and_sit_on_its_cut(learner):
    model = fitted(learner, 0)._fitted
    tree, rows = model.predictor, probes(model.plan())
    for node in range(len(tree)):
        arrive = covered(tree.path(node, model.schema), rows)
        assert arrive.any()
        if tree.n_branches[node]:
            first = tree.branches(node, model.schema)[0]
            if isinstance(first, Interval):
                assert (rows.numbers(first.column)[arrive] == first.high).any()


def test_a_picture_cannot_be_checked():
    with pytest.raises(PlainfitError, match="cannot be run on rows"):
        check(fit(DOSES)._fitted, "dot", DOSES)


def test_from_the_command_line(tmp_path, capsys):
    data, model = str(EXAMPLES / "playtennis.csv"), str(tmp_path / "model.json")
    fit(data, "c45").save(model)
    assert cli.main(["export", model, "--to", "sql", "--dialect", "sqlite", "--check", data]) == 0
    said = capsys.readouterr()
    assert 'AS "prediction"' in said.out
    assert "matches predict on 14 rows" in " ".join(said.err.split())


def checked(tmp_path, text, *flags):
    data, model = tmp_path / "rows.csv", tmp_path / "model.json"
    data.write_text(text, encoding="utf-8")
    fit(data).save(model)
    return command.run("export", model, "--to", "sql", "--check", data, *flags)


@pytest.mark.parametrize("dialect", ["duckdb", "sqlite", "mysql"])
def test_the_files_own_padding_and_blank_marks_pass(dialect, tmp_path):
    text = "kind,size,y\n" + "WD ,1.5,a\nNew,?,b\n?,2.5,c\nWD ,NA,d\nNew,inf,a\n" * 3
    outcome = checked(tmp_path, text, "--dialect", dialect)
    assert outcome.out.startswith("-- plainfit ")
    assert "as a database would load them" in " ".join(outcome.err.split())


@pytest.mark.parametrize("dialect", ["duckdb", "sqlite"])
@pytest.mark.parametrize(
    ("cells", "needs"),
    [
        (("$1,250", "$3,400"), "plain numbers"),
        (("12 kg", "40 kg"), ""),
        (("25 Mar 24", "14 Apr 24"), "dates such as"),
        (("9:15 AM", "2:15 PM"), "times such as"),
    ],
)
def test_it_says_what_a_database_needs_cleaned(cells, needs, dialect, tmp_path):
    outcome = checked(
        tmp_path, "x,y\n" + '"{}",a\n"{}",b\n'.format(*cells) * 3, "--dialect", dialect
    )
    if needs or dialect == "duckdb":  # SQLite reads the number that a text starts with
        assert (
            f'clean the column "x": it holds "{min(cells)}", and needs {needs}' in outcome.refusal
        )
    else:
        assert outcome.status == 0


@pytest.mark.parametrize(
    ("fault", "cell"),
    [({"trimmed": "{1}"}, "x=' "), ({"string": "CAST({0} AS TEXT)"}, "x='(wd|nEW)'")],
    ids=["padding", "collation"],
)
def test_it_catches_a_query_that_misreads_text(fault, cell, monkeypatch):
    rows = {"x": ["WD", "New", "New"], "y": ["a", "b", "b"]}
    monkeypatch.setitem(DIALECTS, "duckdb", replace(DIALECTS["duckdb"], **fault))
    with pytest.raises(PlainfitError, match=cell):
        check(fit(rows)._fitted, "sql", rows)


@pytest.mark.parametrize(("to", "right"), [("sql", "'true'"), ("python", '"true"')])
def test_it_catches_an_export_that_misreads_booleans(to, right):
    rows = {"x": [0, 0, 1], "y": ["a", "a", "b"]}
    model = fit(rows)
    table, wrong = (
        conform(rows, model._fitted.schema, "x", {}),
        model.export(to).replace(right, "'-'"),
    )
    with pytest.raises(PlainfitError, match="true"):
        compare(model._fitted, wrong, engine_for(to, {}), table)


def test_an_export_that_cannot_run_is_a_message():
    model = fit(DOSES)
    table = conform(DOSES, model._fitted.schema, model.columns, {})
    for to in ("sql", "python"):
        with pytest.raises(PlainfitError, match="The export failed on"):
            compare(model._fitted, "no such thing", engine_for(to, {}), table)


@pytest.mark.parametrize("dialect", ["postgres", "mysql", "tsql", "bigquery", "snowflake", "spark"])
def test_a_translation_keeps_zones_clocks_odd_names_and_errors(dialect):
    times = ["2024-03-01 10:00:00", "2024-03-01 18:30:00+09:00", "2024-03-01T09:30:00-05:00"]
    rows = {"${a}": ["u\\"] * 3 + ["v"] * 3, "at": times * 2, "y": list("aabccd")}
    if DIALECTS[dialect].clock:
        rows = {name: [*cells, cells[0]] for name, cells in rows.items()}
        rows |= {"for": ["08:15"] * 6 + ["13:40:05"], "y": list("aabccde")}
    model = fit(rows, target="y")
    assert len(model.columns) == len(rows) - 1
    assert "would load them" in check(model._fitted, "sql", rows, dialect=dialect, unseen="error")
