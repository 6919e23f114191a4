"""At prediction the saved schema decides what a column is."""

import numpy as np
import pandas as pd
import pytest
from msgspec import structs

import plainfit
from plainfit.errors import PlainfitError
from plainfit.table.conform import conform, labelled
from plainfit.table.prepare import prepare
from tests.table.looking import contents, said


def as_trained(training, rows, **options):
    data, _ = prepare(training, None, options)
    return conform(rows, data.schema, data.features.names, {})


def test_f1_columns_are_matched_by_name(saved):
    training = {"age": [30] * 4, "pay": [1, 2, 8, 9], "y": ["no", "no", "yes", "yes"]}
    model = plainfit.fit(training, "y", model="cart", prune=False)
    assert list(model.predict(saved("pay,note,age\n9,x,1\n1,y,99\n"))) == ["yes", "no"]
    assert list(model.predict(saved(" PAY \n9\n"))) == ["yes"]
    with pytest.raises(PlainfitError, match='no column "pay", which the model uses'):
        model.predict(saved("note,age\nx,1\n"))


def test_f5_codes_that_look_like_numbers_still_match_their_levels(saved):
    training = saved("code,y\n01,a\n02,b\nA3,a\n", "training.csv")
    for rows in (saved("code,n\n02,1\n01,1\n"), {"code": [2, 1]}, {"code": [2.0, 1.0]}):
        table = as_trained(training, rows)
        assert contents(table) == {"code": ["02", "01"]}
        assert not table.notes


def test_an_unseen_level_and_stray_text_are_warnings():
    training = {"k": ["p", "q"], "n": [1, 2], "y": ["a", "b"]}
    table = as_trained(training, {"k": ["r", "p"], "n": ["many", "2"]})
    assert table["k"].levels == ("p", "q", "r")
    assert contents(table) == {"k": ["r", "p"], "n": [None, 2]}
    assert [n.topic for n in table.notes if n.warning] == ["Unseen", "Unseen", "Stray text"]


@pytest.mark.parametrize("rows", [[[np.nan, np.nan]], np.array([[np.nan, np.nan]])], ids=type)
def test_a_blank_is_a_warning_only_where_training_had_none(rows):
    [note] = as_trained({"m": [1, None, 3], "n": [1, 2, 3], "y": list("aba")}, rows).notes[1:]
    assert note.warning and note.text == "n: a blank never occurred in training (1 row)"


def test_the_habits_of_training_settle_what_new_rows_do_not(saved):
    training = saved("day;n;k;y\n13/02/2024;1,5;p;a\n14/02/2024;-9;NA;b\n", "training.csv")
    rows = saved('day,n,k\n01/02/2024,"1,234",NA\n01/03/2024,-9,p\n')
    assert contents(as_trained(training, rows, blank=["NA", "-9"])) == {
        "day": ["2024-02-01", "2024-03-01"],
        "n": [1.234, None],
        "k": [None, "p"],
    }


def test_rows_without_names_are_matched_by_position_with_a_note(saved):
    training = {"k": ["p", "q"], "n": [1, 2], "y": ["a", "b"]}
    for rows in (saved("q,5\n"), saved("q,5,a\n", "whole.csv"), [["q", 5]]):
        table = as_trained(training, rows)
        assert contents(table) == {"k": ["q"], "n": [5]}
        assert "matched by position" in said(table.notes)
    with pytest.raises(PlainfitError, match="4 columns without names"):
        as_trained(training, np.ones((1, 4)))


def test_an_empty_row_is_kept_so_that_answers_line_up(saved):
    table = as_trained({"a": [1, 2], "b": [1, 2], "y": ["a", "b"]}, saved("a,b\n1,2\n,\n3,4\n"))
    assert contents(table)["a"] == [1, None, 3]


def test_a_matrix_is_read_exactly_and_float64_is_not_copied():
    matrix = np.random.default_rng(0).random((20_000, 3))
    schema = prepare(matrix, matrix[:, 0] > 0.5, {})[0].schema
    assert np.shares_memory(conform(matrix, schema, ["x2"], {}).numbers("x2"), matrix)
    narrow = matrix.astype(np.float32)
    table = conform(narrow, schema, ["x3", "x1"], {})
    assert table.numbers("x3").dtype == np.float64
    as_printed = narrow.T[[2, 0]].astype(str).astype(np.float64)
    np.testing.assert_array_equal([column.values for column in table], as_printed)


def test_labelled_rows_keep_the_models_classes_first():
    schema = prepare({"x": [1, 2], "y": ["b", "c"]}, None, {})[0].schema
    data = labelled({"x": [1, 2, 3], "y": ["c", None, "a"]}, schema, ["x"], {})
    assert (data.schema.target.classes, data.y.tolist()) == (("b", "c", "a"), [1, 2])
    assert contents(data.features) == {"x": [1, 3]}
    assert 'y: the model never saw the class "a"' in said(data.features.notes)


def first_edition(training):
    return structs.replace(prepare({**training, "y": ["a", "b"]}, None, {})[0].schema, edition=1)


def test_a_unit_a_century_and_a_clock_are_remembered():
    training = {
        "w": ["5 kg", "7 kg"],
        "d": ["15/06/40", "15/06/86"],
        "t": ["06:00", "18:30"],
        "y": ["a", "b"],
    }
    table = as_trained(
        training, {"w": ["6 kg", "6 lb"], "d": ["15/06/45", "15/06/05"], "t": ["1 PM", "7:05"]}
    )
    assert contents(table) == {
        "w": [6, None],
        "d": ["1945-06-15", "2005-06-15"],
        "t": ["13:00", "07:05"],
    }


def test_a_model_of_the_first_edition_reads_cells_as_it_did():
    schema = first_edition({"n": [1, 2], "d": ["2020-01-01", "2020-02-01"]})
    rows = {"n": ["$-", "$(5.00)", "3"], "d": ["15/06/40", "2020Q1", "43831"]}
    assert contents(conform(rows, schema, rows, {})) == {
        "n": [None, None, 3],
        "d": ["2040-06-15", None, None],
    }
    for column, number in [
        (np.float32([0.3]), float(np.float32(0.3))),
        (np.array([6], "m8[h]"), 0.25),
    ]:
        assert contents(conform({"n": column}, schema, ["n"], {})) == {"n": [number]}


def test_but_finds_a_files_layout_by_todays_rules(saved, tmp_path):
    schema = first_edition({"n": [1, 2], "m": [1, 2]})
    path = saved("n,m\nkg,cm\n" + "1,2\n" * 5 + "5,10\n")
    assert contents(conform(path, schema, ["n"], {}))["n"] == [1, 1, 1, 1, 1]
    pd.DataFrame({"n": np.array([7], "m8[ms]")}).to_parquet(tmp_path / "t.parquet")
    assert contents(conform(tmp_path / "t.parquet", schema, ["n"], {}))["n"] == [7]
