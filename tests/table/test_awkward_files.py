"""Kinds of published file that a guess can get wrong, each in several variants."""

import contextlib
import io
import random
import zipfile
from datetime import date

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import plainfit
from plainfit.errors import PlainfitError
from plainfit.table.prepare import prepare
from plainfit.table.reading import read
from tests.table.looking import cells, contents, said

NAMES = ["shop", "staff", "sales", "open"]
ROWS = [[f"s{n % 7}", n + 3, 10.5 * n, "yes" if n % 3 else "no"] for n in range(24)]
TABLE = dict(zip(NAMES, map(list, zip(*ROWS, strict=True)), strict=True))


def text(rows, delimiter=",", width=0):
    padded = ([*row, *[None] * (width - len(row))] for row in rows)
    return "".join(
        delimiter.join("" if c is None else str(c) for c in row) + "\n" for row in padded
    )


def workbook(**sheets):
    book, file = openpyxl.Workbook(write_only=True), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


@pytest.fixture(params=["ragged", "padded", "xlsx"])
def sheet(request, saved):
    def opened(rows, **options):
        if request.param == "xlsx":
            return read(saved(workbook(Data=rows)), options)
        return read(
            saved(text(rows, ";", (request.param == "padded") * max(map(len, rows)))), options
        )

    return opened


@pytest.mark.parametrize(
    "below",
    [
        [[], ["Yearly figures"], ["year", "staff", "sales", "open"], ["all", 40, 51, "no"]],
        [[], ["region", "heads"], ["north", 4], ["south", 5]],
        [[], [], ["Last year"], [], NAMES, *ROWS[:3]],
        [[], ["a", "b", "c", "d"], [1, 2, 3, 4], [], ["e", "f"], [5, 6]],
    ],
)
def test_a_second_table_is_left_out_and_can_be_asked_for(sheet, below):
    table = sheet([NAMES, *ROWS, *below])
    assert contents(table) == TABLE
    skip = int(said(table.notes).split("--skip ")[1].split()[0])
    assert sheet([NAMES, *ROWS, *below], skip=skip).names[0] in ("year", "region", "shop", "a")


@pytest.mark.parametrize("marker", [1, "(1)", "[1]", "a", "*"])
@pytest.mark.parametrize("heading", [[[], ["Footnotes:"]], [["Notes"]], [[]]])
def test_numbered_footnotes_are_left_out(sheet, marker, heading):
    notes = [[marker, "Leaves out the islands."], *[[2, "Counted in June of each year"]] * 25]
    assert contents(sheet([NAMES, *ROWS, *heading, *notes, [], ["Source: us"]])) == TABLE


def test_an_empty_row_or_last_rows_of_prose_end_no_table(sheet):
    assert len(sheet([NAMES, *ROWS[:9], [], *ROWS[9:]])) == 24
    rows = [[n, "a remark of some length.", n if n < 20 else ""] for n in range(1, 25)]
    assert len(sheet([["n", "remark", "score"], *rows])) == 24


@pytest.mark.parametrize("labels", [2, 9, 15])
@pytest.mark.parametrize("first", [lambda n: date(2000 + n, 3, 1), lambda n: 2000 + n])
def test_rows_that_describe_a_series_are_left_out(sheet, labels, first):
    about = [["Unit", "thousand", "%"], *([f"Fact {chr(65 + n)}", n, n] for n in range(labels - 1))]
    table = sheet([["", "Hours", "Jobs"], *about, *([first(n), 50 + n, n] for n in range(20))])
    assert cells(table["Jobs"]) == [*range(20)]


@pytest.mark.parametrize(
    "second",
    [
        ["", "Bus", "Tram", "Response", "Response"],
        ["", "Bus", "Tram", "Open-Ended Response", ""],
        ["", "Bus", "Tram", "In years", "Pick one"],
    ],
)
def test_a_surveys_second_header_is_no_answer(sheet, second):
    rows = [
        [100 + n, "Bus" * (n % 2), "Tram" * (n % 3 == 0), 20 + n, "yn"[n % 2]] for n in range(12)
    ]
    names = ["Respondent", "How do you travel?", "", "Age", "Happy"]
    assert cells(sheet([names, second, *rows])["Age"]) == [*range(20, 32)]
    assert len(sheet([names, *rows])) == 12


@pytest.mark.parametrize("years", [[2023], [2024, 2023], [1990, 2000, 2010], [2019, 2022]])
@pytest.mark.parametrize("cell", [lambda n: "up" if n % 2 else "flat", lambda n: 3 * n + 1])
def test_years_are_names(sheet, years, cell):
    table = sheet([["shop", *years], *([f"s{n}", *[cell(n)] * len(years)] for n in range(9))])
    assert table.names == ("shop", *map(str, years))


def test_a_first_row_with_a_year_among_years_is_data(sheet):
    assert len(sheet([[f"s{n}", 2023 - 3 * n] for n in range(9)])) == 9


@pytest.mark.parametrize("delimiter", ["::", "||", "~", "^", "|~|", ":", "\x01", "@@", "¦"])
@pytest.mark.parametrize("header", [[NAMES], []])
def test_an_unusual_delimiter_is_found(saved, delimiter, header):
    path = saved(
        text([*header, *ROWS], delimiter).replace("s3", "s3, a|b" * ("|" not in delimiter) or "s3")
    )
    for options in ({}, {"delimiter": delimiter}):
        assert [*contents(read(path, options)).values()][1:] == [*TABLE.values()][1:]


def test_one_column_is_never_read_without_a_word(saved):
    assert "--delimiter" in said(read(saved(text([NAMES, *ROWS], "&&")), {}).notes)


@pytest.mark.parametrize("delimiter", ["   ", " ", ",", "\t"])
@pytest.mark.parametrize(
    "comments",
    [
        "# Shops, by size\n# Free; with credit\n# {}",
        "#{}",
        "% About\n% {}% ----\n",
        "# A b c\n#\n{}",
    ],
)
def test_comments_may_hold_the_header(saved, delimiter, comments):
    table = read(saved(comments.format(text([NAMES], delimiter)) + text(ROWS, delimiter)), {})
    assert {name.lstrip("#"): found for name, found in contents(table).items()} == TABLE


@pytest.mark.parametrize("filled", [lambda n: n < 3, lambda n: n % 5 == 4, lambda n: n > 20])
def test_blank_last_cells_may_be_dropped(saved, filled):
    rows = [row if filled(n) else row[:3] for n, row in enumerate(ROWS)]
    table = read(saved(text([NAMES, *rows])), {})
    assert contents(table) == {**TABLE, "open": [[*row, None][3] for row in rows]}
    assert "end early" in said(table.notes)


def test_rows_that_lack_an_inner_cell_are_refused(saved):
    with pytest.raises(PlainfitError, match="Line 5 of"):
        read(saved(text([NAMES, *ROWS[:3], *(row[1:] for row in ROWS[3:9]), *ROWS])), {})


@pytest.mark.parametrize(
    ("written", "numbers"),
    [
        (["$400K", "$3.5M", "$1.2B", "$950"], [4e5, 3.5e6, 1.2e9, 950]),
        (["1.1k", "850", "12k", "3"], [1_100, 850, 12_000, 3]),
        (["£2.5m", "£300k", "-£1bn"], [2.5e6, 3e5, -1e9]),
        (["1,5 M €", "300 k €"], [1.5e6, 3e5]),
        (["3M", "6M", "12M"], [3, 6, 12]),
        (["12A", "12B", "14K"], ["12A", "12B", "14K"]),
    ],
)
def test_k_and_m_multiply(written, numbers):
    assert cells(read({"a": written}, {})["a"]) == numbers


def test_a_model_reads_k_and_m_in_new_rows():
    table = {"a": ["$400K", "$900K", "$3.5M", "$8M"], "y": [*"aabb"]}
    model = plainfit.fit(table, model="cart", cv=0)
    assert list(model.predict({"a": ["$0.5M", "$7000K", "5000000"]})) == [*"abb"]


@pytest.mark.parametrize("marker", ["ND", "n.d.", "suppressed", "*", "<0.1"])
def test_a_marker_among_many_numbers_is_a_blank_however_common(marker):
    table = read({"a": [*(str(n / 4) for n in range(30)), *[marker] * 40]}, {})
    assert cells(table["a"]).count(None) == 40
    assert marker in said(table.notes)


@pytest.mark.parametrize(
    ("name", "first"),
    [
        ("Sheet1", [["Made by the sales team"], ["Saved in March"]]),
        ("Sheet1", [["Title", "Shops"], ["Owner", "Sales"], ["Year", 2024], ["Unit", "euro"]]),
        ("Data dictionary", [["name", "type"], *([name, "text"] for name in NAMES)]),
        ("Contents", [["table", "title"], [1, "Shops"], [2, "Staff"]]),
    ],
)
def test_the_sheet_with_a_table_is_read(saved, name, first):
    table = read(saved(workbook(**{name: first}, Shops=[NAMES, *ROWS], More=ROWS * 3)), {})
    assert contents(table) == TABLE
    assert 'read "Shops"' in said(table.notes)


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1250", ["Częstochowa", "Łódź", "Świętokrzyskie", "Gdańsk"]),
        ("cp1251", ["Москва", "Новосибирск", "Екатеринбург", "Казань"]),
        ("cp1253", ["Αθήνα", "Θεσσαλονίκη", "Πάτρα", "Ηράκλειο"]),
        ("cp1254", ["İstanbul", "Muğla", "Eskişehir", "Diyarbakır"]),
        ("gbk", ["北京市", "上海市", "广东省", "浙江省"]),
    ],
)
def test_an_encoding_is_found_far_down_a_file(saved, encoding, words):
    rows = [["x", 1]] * 60_000 + [[word, 2] for word in words * 5]
    assert cells(read(saved(text([["a", "b"], *rows]).encode(encoding)), {})["a"])[-4:] == words


def zipped():
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("é.csv", text([NAMES, *ROWS]))
    return file.getvalue()


def test_a_damaged_zip_is_called_so(saved):
    whole, pick = zipped(), random.Random(0)
    with pytest.raises(PlainfitError, match="damaged zip file"):
        read(saved(whole[:-40]), {})
    with pytest.raises(PlainfitError, match="Deflate64"):
        read(saved(whole.replace(b"\0\x08\x08\0", b"\0\x08\x09\0")), {})
    for index in [*range(4, 40), *range(len(whole) - 80, len(whole))]:
        with contextlib.suppress(PlainfitError):
            changed = whole[:index] + bytes([pick.choice([0, 1, 255])]) + whole[index + 1 :]
            assert contents(read(saved(changed), {})) == TABLE


def test_names_that_differ_in_case_stay_as_they_are(saved):
    table = {"a": [1], "A": [2], "A_1": [3], "n": [4], "N": [5]}
    file = io.BytesIO()
    pq.write_table(pa.table({"deep": [{"a": [1]}], **table}), file)
    assert contents(read(saved(file.getvalue()), {})) == table
    assert contents(read(saved(pd.DataFrame(table).to_json(orient="records")), {})) == table


def test_parquet_text_needs_no_utf8_mark(saved):
    pq.write_table(pa.table({"a": ["é'".encode(), None, b"\xff"]}), file := io.BytesIO())
    assert cells(read(saved(file.getvalue()), {})["a"]) == ["é'", None, "\\xFF"]


@pytest.mark.parametrize(
    ("kind", "form", "number", "shown"),
    [
        ("sav", "TIME10", 46.5 * 3_600, "46:30"),
        ("sav", "DTIME12", 90_000, "25:00"),
        ("sav", "MOYR8", 141_428 * 86_400, "1970-01-01"),
        ("por", "DATE11", 141_429 * 86_400, "1970-01-02"),
        ("dta", "%tm", 770, "2024-03-01"),
        ("dta", "%tq", -1, "1959-10-01"),
        ("dta", "%tw", 53, "1961-01-08"),
        ("dta", "%tdDD/NN/CCYY", 366, "1961-01-01"),
        ("dta", "%tc", 3_600_000, "1960-01-01 01:00"),
        ("xport", "MONYY7.", 31, "1960-02-01"),
        ("xport", "DATETIME20.", 86_400, "1960-01-02"),
        ("xport", "TIME8.", 100_800, "28:00"),
    ],
)
def test_statistics_packages_count_time_by_a_columns_format(tmp_path, kind, form, number, shown):
    write = getattr(pytest.importorskip("pyreadstat"), f"write_{kind}")
    frame = pd.DataFrame({"T": [float(number), None], "N": [1.0, 2.0]})
    write(frame, str(tmp_path / "t"), variable_format={"T": form})
    found = contents(read(tmp_path / "t", {}))
    assert found["T"][0].startswith(shown)
    assert (found["T"][1], found["N"]) == (None, [1, 2])


def test_a_stata_file_is_read_in_the_encoding_given(saved):
    pytest.importorskip("pyreadstat")
    pd.DataFrame({"a": ["xxx"]}).to_stata(file := io.BytesIO(), write_index=False, version=114)
    path = saved(file.getvalue().replace(b"xxx", "Яна".encode("cp1251")))
    assert contents(read(path, {"encoding": "cp1251"})) == {"a": ["Яна"]}


@pytest.mark.parametrize("label", ["Subtotal", "{} Total"])
def test_subtotals_are_left_out_if_they_add_up(sheet, label):
    def rows(error):
        for start in (0, 8, 16):
            yield from (group := ROWS[start : start + 8])
            sums = (sum(row[index] for row in group) + error for index in (1, 2))
            yield [label.format(f"g{start}"), *sums, ""]

    assert contents(sheet([NAMES, *rows(0)])) == TABLE
    assert len(sheet([NAMES, *rows(50), ROWS[0]])) == 28


def test_race_times_under_an_hour_are_minutes():
    table = {"t": ["41:05", "59:30", "1:02:10", "1:30:00"], "y": [*"aabb"]}
    assert cells(read(table, {})["t"])[:2] == ["00:41:05", "00:59:30"]
    model = plainfit.fit(table, model="cart", cv=0)
    assert list(model.predict({"t": ["9:59", "45:00"]})) == [*"aa"]


def test_amounts_in_several_currencies_are_set_aside():
    table = {"a": ["$5", "¥700", "$6"], "b": ["$5", "USD 7", "$6"], "y": [*"aab"]}
    assert prepare(table, "y", {})[0].features.names == ("b",)
    assert prepare(table, "y", {"keep": ["a"]})[0].features.names == ("a", "b")


def test_a_number_labelled_as_no_answer_is_a_code(tmp_path):
    frame = pd.DataFrame({"age": [20, 30, 40, 50, 90, 98], "y": [*"aaabbb"]})
    labels = {"age": {90: "90 or older", 98: "Don't know"}}
    pytest.importorskip("pyreadstat").write_sav(
        frame, str(tmp_path / "t"), variable_value_labels=labels
    )
    assert prepare(tmp_path / "t", "y", {})[0].schema["age"].special == (98,)


def test_json_may_have_comments_or_a_fence(saved):
    for content in ('```json\n{"a": 1}\n```\n', '// Made today\n{"a": 1}\n# End\n'):
        assert contents(read(saved(content), {})) == {"a": [1]}
