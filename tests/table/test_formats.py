"""Workbooks, Parquet, JSON Lines, ARFF and C4.5's pair of files."""

import sys
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from openpyxl.chart import BarChart

from plainfit.errors import PlainfitError
from plainfit.table.reading import read
from tests.table.looking import contents, said


@pytest.fixture
def workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.title = "Notes"
    book.active.append(["about"])
    sheet = book.create_sheet("Sales 2024")
    for row in [
        ["Quarterly sales"],
        [],
        [None, "code", "day", "share", "paid"],
        [None, "007", date(2024, 3, 1), 0.123456789012345, True],
        [None, "A1", datetime(2024, 3, 2, 14, 30), "#DIV/0!", False],
        [None, 12, None, 2, True],
        [],
        ["Source: our shop"],
    ]:
        sheet.append(row)
    book.save(tmp_path / "book.xlsx")
    return tmp_path / "book.xlsx"


@pytest.mark.parametrize(
    "options", [{"sheet": "sales2024"}, {"sheet": "2", "skip": 2, "footer": 1}]
)
def test_a_sheet_keeps_its_codes_dates_and_digits(workbook, options):
    assert contents(read(workbook, options)) == {
        "code": ["007", "A1", "12"],
        "day": ["2024-03-01", "2024-03-02 14:30:00", None],
        "share": [0.123456789012345, None, 2],
        "paid": ["true", "false", "true"],
    }


def test_the_choice_of_sheet_is_stated(workbook):
    assert said(read(workbook, {}).notes).startswith(
        'Sheet: read "Sales 2024", not "Notes" (--sheet)'
    )
    with pytest.raises(PlainfitError, match='Did you mean "Sales 2024"'):
        read(workbook, {"sheet": "Sales 2025"})


def test_parquet_keeps_its_types(tmp_path):
    columns = {
        "n": [1, None],
        "price": [Decimal("1.25"), None],
        "at": [datetime(2024, 3, 1, 12, tzinfo=UTC), None],
        "day": [date(2024, 3, 1), None],
        "ok": [True, None],
        "word": pa.array(["a", None]).dictionary_encode(),
        "tags": [["a"], []],
    }
    pq.write_table(pa.table(columns), tmp_path / "t.parquet")
    table = read(tmp_path / "t.parquet", {})
    assert contents(table) == {
        "n": [1, None],
        "price": [1.25, None],
        "at": ["2024-03-01 12:00:00", None],
        "day": ["2024-03-01", None],
        "ok": ["True", None],
        "word": ["a", None],
    }
    assert said(table.notes) == "Set aside: tags: holds lists or other nested values"


@pytest.mark.parametrize("form", ["{}\n\n{}\n", "[{},\n{}]"])
def test_json_records_may_lack_keys_and_mix_types(saved, form):
    text = form.format('{"n": 1, "ok": true, "at": "13/02/2024"}', '{"w": "é", "n": "2.5"}')
    assert contents(read(saved(text, "t.jsonl"), {})) == {
        "n": [1, 2.5],
        "ok": ["true", None],
        "at": ["2024-02-13", None],
        "w": [None, "é"],
    }


ARFF = """% A comment
@RELATION shop
@attribute 'shoe size'\t{9, 10, 8}
@attribute pay integer
@attribute day date "yyyy-MM-dd"
@attribute buys {oui, 'peut-être, non'}
@data
10, 2.5, 2024-03-01, oui
?, ?, 2024-03-02, 'peut-être, non'
"""


def test_arff_keeps_its_declared_levels(saved):
    table = read(saved(ARFF, "t.arff"), {})
    assert table["shoe size"].levels == ("9", "10", "8")
    assert contents(table) == {
        "shoe size": ["10", None],
        "pay": [2.5, None],
        "day": ["2024-03-01", "2024-03-02"],
        "buys": ["oui", "peut-être, non"],
    }


def test_sparse_arff(saved):
    text = "@relation r\n@attribute a real\n@attribute b {x,y}\n@data\n{0 5}\n{1 y}\n"
    assert contents(read(saved(text), {})) == {"a": [5, 0], "b": ["x", "y"]}


def test_a_names_file_declares_the_columns(saved):
    saved("good, bad. | classes\n\nid: ignore.\nage: continuous.\ngrade: 3, 2,\n  1.\n", "t.names")
    table = read(saved("| rows\n7, 31.5, 2, good.\n8, ?, 1, bad\n", "t.data"), {})
    assert contents(table) == {"age": [31.5, None], "grade": ["2", "1"], "class": ["good", "bad"]}
    assert table["grade"].levels == ("3", "2", "1")
    assert said(table.notes) == "Left out: id: t.names says ignore"


@pytest.mark.parametrize(
    ("names", "why"),
    [
        ("1. Title: Credit\n\n2. Sources:\n  A bank. It is secret.\n", "is only prose"),
        ("a, b.\nx: continuous.\ny: continuous.\n", "declares 3 columns, not 2"),
    ],
)
def test_a_names_file_that_does_not_fit_is_ignored_with_a_note(saved, names, why):
    saved(names, "t.names")
    table = read(saved("1,a\n2,a\n", "t.data"), {})
    assert contents(table) == {"column1": [1, 2], "column2": ["a", "a"]}
    assert f"t.names {why}, so it is ignored" in said(table.notes)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"PK\x03\x04" + bytes(26) + b"[Content_Types].xml", "not a workbook that can be read"),
        (b"\xd0\xcf\x11\xe0 no workbook", "not a workbook that can be read"),
        (b"PAR1\x15 cut short", "damaged Parquet"),
        ('{"a": 1}\n{"a": \n', "not JSON Lines"),
        (ARFF + "11, 1, 2024-03-03, oui\n", "line 10"),
    ],
)
def test_a_damaged_file_is_called_so(saved, content, message):
    with pytest.raises(PlainfitError, match=message):
        read(saved(content), {})


def test_a_number_typed_as_text_in_a_sheet_is_read_as_text_is(tmp_path):
    book = openpyxl.Workbook()
    for row in [["pay", "id"], ["18.796", "90071992547409931"], ["1.250,5", "x"], [1.234, "y"]]:
        book.active.append(row)
    book.save(tmp_path / "book.xlsx")
    assert contents(read(tmp_path / "book.xlsx", {})) == {
        "pay": [18796, 1250.5, 1.234],
        "id": ["90071992547409931", "x", "y"],
    }


def test_arff_with_a_date_format_comments_and_tabs(saved):
    text = (
        '@relation r\n@attribute day date "dd/MM/yyyy HH:mm" % local\n@attribute share {"5 %", b}\n'
        '@data\n"01/02/2024 13:05"\t"5 %" % first\n?\tb\n'
    )
    assert contents(read(saved(text), {})) == {
        "day": ["2024-02-01 13:05:00", None],
        "share": ["5 %", "b"],
    }


def sheet_of(path, rows, before=lambda book: None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    before(book)
    book.save(path := path / "book.xlsx")
    return path


def test_hidden_empty_and_chart_sheets_are_passed_over(tmp_path):
    def others(book):
        hidden = book.create_sheet("hidden", 0)
        hidden.append(["secret"])
        hidden.sheet_state = "hidden"
        book.create_sheet("empty", 0)
        book.create_chartsheet("chart", 0).add_chart(BarChart())

    path = sheet_of(tmp_path, [["a"], [1]], others)
    assert contents(read(path, {})) == {"a": [1]}
    assert read(path, {"sheet": "hidden"}).names == ("secret",)


def test_newer_errors_are_blanks_and_unsaved_formulas_get_a_warning(tmp_path):
    def as_errors(book):
        book.active["A2"].data_type = book.active["A3"].data_type = "e"

    rows = [["a", "b"], ["#SPILL!", 1], ["#CALC!", 2], [3, "=1+1"]]
    table = read(sheet_of(tmp_path, rows, as_errors), {})
    assert contents(table) == {"a": [None, None, 3], "b": [1, 2, None]}
    assert "1 formula with no saved value, from B4" in said(table.notes)


def test_a_sheets_times_durations_and_row_of_units(tmp_path):
    rows = [[time(n, 40), timedelta(hours=20 * n), n, n] for n in range(4)]
    table = read(sheet_of(tmp_path, [["at", "for", "w", "h"], [None, None, "kg", "cm"], *rows]), {})
    assert [cells[-1] for cells in contents(table).values()] == ["03:40", "60:00", 3, 3]
    assert len(table) == 4


def test_a_stray_cell_is_named_and_spoils_no_other_sheet(tmp_path):
    def stray(book):
        sheet = book.create_sheet("far")
        sheet["A1"] = sheet["CQ1048576"] = 1

    path = sheet_of(tmp_path, [["a"], [1]], stray)
    assert len(read(path, {})) == 1
    with pytest.raises(PlainfitError, match="it reaches to CQ1048576"):
        read(path, {"sheet": "far"})


def test_a_pandas_index_is_never_parquets_last_column(tmp_path):
    frame = pd.DataFrame({"x": [1, 2, 3], "y": [3, 4, 5]}, index=[7, 5, 9])
    for each, names in [(frame, ("x", "y")), (frame.rename_axis("id"), ("id", "x", "y"))]:
        each.to_parquet(tmp_path / "t.parquet")
        assert read(tmp_path / "t.parquet", {}).names == names


@pytest.mark.parametrize("writer", ["write_sav", "write_dta"])
def test_value_labels(tmp_path, writer):
    frame = pd.DataFrame({"age": [20, 30, 40, 99], "region": [2, 1, 3, None]})
    labels = {"age": {99: "refused"}, "region": {1: "west", 2: "north", 3: "south"}}
    write = getattr(pytest.importorskip("pyreadstat"), writer)
    write(frame, tmp_path / "t", variable_value_labels=labels)
    table = read(tmp_path / "t", {})
    assert contents(table) == {"age": [20, 30, 40, 99], "region": ["north", "west", "south", None]}
    assert table["region"].levels == ("west", "north", "south")
    assert said(table.notes).endswith("99 is a code, not an amount (--special age=none)")


def test_a_sas_transport_file_and_the_missing_extra(tmp_path, monkeypatch):
    frame = pd.DataFrame({"n": [1.5, None], "w": ["a", "b"]})
    pytest.importorskip("pyreadstat").write_xport(frame, tmp_path / "t")
    assert contents(read(tmp_path / "t", {})) == {"n": [1.5, None], "w": ["a", "b"]}
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(PlainfitError, match=r"pip install .*\[stats\]"):
        read(tmp_path / "t", {})


def test_the_zero_that_a_writer_saves_for_every_formula_is_a_blank(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        for index, row in enumerate([["a", "b"], [0, "=A2+1"], [2, "=A3+1"], [4, 5]]):
            sheet.write_row(index, 0, row)
    table = read(path, {})
    assert contents(table) == {"a": [0, 2, 4], "b": [None, None, 5]}
    assert "2 formulas with no saved value, from B2" in said(table.notes)
