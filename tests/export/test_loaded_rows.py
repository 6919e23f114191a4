"""Rows as databases really hold them: padded, with blank marks, and in other types."""

from datetime import datetime, timedelta
from math import inf, nan

import duckdb
import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator

from plainfit import PlainfitError
from tests.export.running import DATABASES, ENGINES, fit, predictions, query, quietly, run

every_engine = pytest.mark.parametrize("engine", ENGINES)
every_database = pytest.mark.parametrize("engine", DATABASES)
reading_text = pytest.mark.parametrize("engine", [e for e in ENGINES if e != "onnx"])


def only(*engines):
    return pytest.mark.parametrize("engine", [each for each in ENGINES if each in engines])


def by_cell(cells, **options):
    """A model that answers a for the first cell, b for the second, and so on."""
    return fit({"x": cells * 2, "y": list("abcdefgh"[: len(cells)]) * 2}, **options)


def assert_answers(model, cells, expected, engine, **how):
    assert "".join(quietly(model.predict, {"x": cells})) == expected
    assert "".join(predictions(model, {"x": cells}, engine, **how)) == expected


@every_engine
def test_padding_and_blank_marks_in_a_category(engine):
    model = by_cell(["New", "WD", None], model="id3")
    assert_answers(model, ["WD ", "  WD", "?", " N/A ", "", "#DIV/0!"], "bbcccc", engine)


@every_engine
def test_tabs_and_wide_spaces_are_padding_too(engine):
    model = by_cell(["New", "WD", None], model="id3")
    assert_answers(model, ["WD\r", "\tWD\xa0", "WD\u3000", "\t"], "bbbc", engine)


@every_engine
def test_letter_case_and_accents_tell_levels_apart(engine):
    model = by_cell(["cafe", "CAFE", "café", None], model="id3", blank=["Cafe"])
    assert_answers(model, ["CAFE", "café", "cafe\u0301", "Cafe", "cafe"], "bccda", engine)


@reading_text
def test_numbers_held_as_text(engine):
    cells = [" 1.5", "1.1e1", "NA", "?", "", "#DIV/0!"]
    assert_answers(by_cell([1.5, 10.5, None]), cells, "abcccc", engine)


@only("duckdb", "sqlite", "postgres", "spark", "python", "onnx", "pmml")  # MySQL holds neither
def test_nan_is_a_blank_and_infinity_is_what_predict_makes_of_it(engine):
    model, cells = by_cell([1.5, 10.5, None]), [nan, 10.5, inf, -inf]
    assert_answers(model, cells, "cb" + "".join(quietly(model.predict, {"x": cells[2:]})), engine)


@every_engine
@pytest.mark.parametrize("learner", ["cart", "linear"])
def test_an_infinite_training_cell(learner, engine):
    columns = {"z": [-inf, 1, 1, 1, 1, inf], "x": [1, 2, 3, 4, 5, 6.5], "y": [2, 4, 6, 8, 10, 13.0]}
    model, rows = fit(columns, learner), {"z": [1.0], "x": [3.0]}
    assert predictions(model, rows, engine) == pytest.approx([6])


@every_database
@pytest.mark.parametrize("kind", ["DECIMAL(12, 2)", "DOUBLE PRECISION", "BIGINT"])
def test_codes_in_a_numeric_column(kind, engine):
    model = by_cell([10, 20, 30_000_000, None], model="id3", categorical=["x"], blank=["-1"])
    types = {"x": kind.removesuffix(" PRECISION" * (engine == "spark"))}
    assert_answers(model, [20, 30_000_000, -1, 10], "bcda", engine, types=types)


@every_database
def test_the_integer_zero_is_no_word(engine):
    model = by_cell(["1", "other", "0"], model="id3")
    assert_answers(model, [0, 1], "ca", engine)


@reading_text
def test_a_time_with_a_zone_is_taken_in_utc(engine):
    model = by_cell([datetime(2024, 3, 1, 10), datetime(2024, 3, 1, 14)])
    cells = ["2024-03-01 18:30:00+09:00", "2024-03-01T09:30:00.25-05:00", "2024-03-01T15:00:00Z"]
    seoul = "SET TimeZone = 'Asia/Seoul'" if engine in ("duckdb", "postgres") else None
    how = {"setting": "SET time_zone = '+00:00'" if engine == "mysql" else seoul}
    assert_answers(model, cells, "abb", engine, **how)
    if seoul:
        assert_answers(model, ["2024-03-01 15:00:00"], "b", engine, **how)
    if engine == "postgres":
        assert_answers(model, cells, "abb", engine, types={"x": "TIMESTAMPTZ"}, **how)


@only("duckdb")
def test_a_zoned_column_in_another_zone(engine):
    model = by_cell([datetime(2024, 3, 1, 10), datetime(2024, 3, 1, 14)])
    with duckdb.connect() as database:
        database.execute("SET TimeZone = 'Asia/Seoul'")
        database.execute("CREATE TABLE data AS SELECT TIMESTAMPTZ '2024-03-01 18:30:00+09' AS x")
        assert database.sql(model.export("sql")).select("prediction").fetchall() == [("a",)]


@reading_text
def test_times_of_day_and_durations(engine):
    clock = by_cell(["08:15", "13:40", "22:05", None])
    assert_answers(clock, ["08:15:00", "13:40", "23:59:59.5", "?"], "abcd", engine)
    spans = by_cell([timedelta(hours=hours) for hours in (-2, 1, 40)])
    assert_answers(spans, ["-02:00:00", "01:00:00", "40:00:00"], "abc", engine)


@every_engine
def test_special_codes_are_not_amounts(engine):
    model = by_cell([1.5, 10.5, -999, -998, None], special={"x": [-999, -998]})
    assert_answers(model, [-998.0, -999.0, None, -997.0, 10.5], "dceab", engine)


@every_engine
def test_text_that_a_database_would_substitute(engine):
    columns = {"${a}": ["${env:HOME}", "a\\", "$", "]]>&"], "y": ["${b}", "\\", "c", "d"]}
    setting = "SET sql_mode = 'NO_BACKSLASH_ESCAPES'" if engine == "mysql" else None
    assert predictions(fit(columns, "id3"), columns, engine, setting=setting) == columns["y"]


@only("postgres")
def test_a_table_created_without_quotes(engine):
    model = fit({"Age": [1.5, 2.5], "Pay Day": [1, 1], "y": ["a", "b"]})
    sql = model.export("sql", dialect="postgres", table="Data", unquoted=True)
    assert query(sql, {"age": [1.5, 2.5]}, engine)["prediction"] == ["a", "b"]


@every_engine
@pytest.mark.parametrize("learner", ["id3", "c45", "logistic"])
def test_a_level_never_seen_can_be_left_unanswered(learner, engine):
    model = fit({"x": ["u", "v", None] * 8, "y": list("abb") * 8}, learner)
    cells = {"x": ["u ", "w", "v", "?"]}
    expected = quietly(model.predict, cells, unseen="blank").tolist()
    assert expected[:3] == ["a", None, "b"]
    answers = run(model, cells, engine, unseen="blank")["prediction"]
    assert [answer or None for answer in answers] == expected


@every_engine
def test_a_level_never_seen_can_stop_the_run(engine):
    model = by_cell(["u", "v", None], model="id3")
    if engine == "onnx":
        with pytest.raises(PlainfitError, match="cannot raise an error"):
            model.export("onnx", unseen="error")
        return
    assert predictions(model, {"x": ["v", "?"]}, engine, unseen="error") == ["b", "c"]
    with pytest.raises(Exception, match="stranger"):
        predictions(model, {"x": ["v", "stranger"]}, engine, unseen="error")


@pytest.mark.parametrize("engine", [*DATABASES, "python"])
@pytest.mark.parametrize("learner", ["cart", "logistic"])
def test_zeros_and_ones_held_as_booleans(learner, engine):
    model = fit({"x": [0, 1, None] * 8, "y": list("abc") * 8}, learner)
    assert_answers(model, [True, False, None], "bac", engine)


@only("duckdb", "sqlite", "postgres", "mysql")
def test_a_collation_that_ignores_letter_case(engine):
    model = by_cell(["Dream", "Biscoe", "Biscoe"], model="id3")
    name = {"postgres": "pg_temp.loose", "mysql": "utf8mb4_0900_ai_ci"}.get(engine, "NOCASE")
    icu = "provider = icu, locale = 'und-u-ks-level2', deterministic = false"
    loose = f"CREATE COLLATION {name} ({icu})"
    how = {"types": {"x": f"TEXT COLLATE {name}"}, "setting": loose * (engine == "postgres")}
    assert predictions(model, {"x": ["Dream", "DREAM"]}, engine, unseen="blank", **how) == [
        "a",
        None,
    ]


@every_database
@pytest.mark.parametrize("learner", ["cart", "scorecard"])
def test_a_table_that_holds_the_outputs_of_an_earlier_run(learner, engine):
    model, rows = (
        fit({"x": [1.5, 2.5] * 60, "y": list("aabb") * 5 + list("ab") * 50}, learner),
        {"x": [1.5, 2.5]},
    )
    first = run(model, rows, engine, reasons=1)
    stale = {name: first[name][::-1] for name in first.keys() - {"n", "x", "probabilities"}}
    again = run(model, rows | stale, engine, reasons=1)
    assert {name: again[name] for name in stale} == {name: first[name] for name in stale}


def test_onnx_takes_padding_on_the_reference_evaluator_too():
    model = by_cell(["New", "W D", None], model="id3")
    cells = np.array(["W D  ", " W D", "\tNew\xa0", "  "], dtype=object)
    [answers] = ReferenceEvaluator(model.export("onnx")).run(["prediction"], {"x": cells})
    assert "".join(answers) == "bbac"
