"""Text files as people save them give the clean table, or a message that names the cause."""

import gzip
import io
import sys
import unicodedata

import pytest

from plainfit.errors import PlainfitError
from plainfit.table.reading import read
from tests.table.looking import contents, said

CLEAN = "city,age,pay,buys\nZürich,31,1250.5,yes\nSão Paulo,,-80.25,no\nZürich,40,3,no\n"
TABLE = {
    "city": ["Zürich", "São Paulo", "Zürich"],
    "age": [31, None, 40],
    "pay": [1250.5, -80.25, 3],
    "buys": ["yes", "no", "no"],
}
HEADER, BODY = CLEAN.split("\n", 1)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
ALIGNED = """\
city        age      pay  buys
Zürich       31   1250.5  yes
São Paulo     ?   -80.25  no
Zürich       40        3  no
"""
BY_R = """\
"city","age","pay","buys"
"Zürich",31,1250.5,"yes"
"São Paulo",NA,-80.25,"no"
"Zürich",40,3,"no"
"""
FORMS = {
    "clean": (CLEAN, ""),
    "BOM": (CLEAN.encode("utf-8-sig"), ""),
    "UTF-16": (CLEAN.replace(",", "\t").encode("utf-16"), "Delimiter: tabs (--delimiter)"),
    "UTF-16, big end first": (f"\ufeff{CLEAN}".encode("utf-16-be"), ""),
    "cp1252": (CLEAN.encode("cp1252"), "Encoding: read as cp1252 (--encoding)"),
    "decomposed": (unicodedata.normalize("NFD", CLEAN), ""),
    "CRLF": (CLEAN.replace("\n", "\r\n"), ""),
    "CR": (CLEAN.replace("\n", "\r"), ""),
    "mixed line ends": (CLEAN.replace("\n", "\r\n", 2), ""),
    "no last line end": (CLEAN.rstrip(), ""),
    "gzip": (gzip.compress(CLEAN.encode(), mtime=0), ""),
    "bars": (CLEAN.replace(",", "|"), "Delimiter: bars (--delimiter)"),
    "aligned": (ALIGNED, "Delimiter: spaces (--delimiter)"),
    "single spaces": (BY_R.replace(",", " "), "Delimiter: spaces (--delimiter)"),
    "decimal commas": (
        EUROPEAN,
        "Delimiter: semicolons (--delimiter)\nNumbers: pay: read with a decimal comma",
    ),
    "sep line": ("sep=;\n" + CLEAN.replace(",", ";"), ""),
    "R": (BY_R, ""),
    "spaces round cells": (CLEAN.replace(",", " , "), ""),
    "space before a quote": (BY_R.replace(",", ", "), ""),
    "thousands": (CLEAN.replace("1250.5", '"1,250.5"'), ""),
    "empty lines": (f"\n{HEADER}\n\n{BODY}\n \n", ""),
    "empty row": (f"{HEADER}\n,,,\n{BODY},,,\n", "Left out: 1 empty row"),
    "empty last column": (CLEAN.replace("\n", ",\n"), ""),
    "empty first column": ("".join(f",{line}\n" for line in CLEAN.splitlines()), ""),
    "delimiter after rows only": (HEADER + "\n" + BODY.replace("\n", ",\n"), ""),
    "title": (
        f"Sales; by city\n\n{CLEAN}",
        'Left out: 2 lines above the table, from "Sales; by city" (--skip)',
    ),
    "title as wide as the table": (
        f"Sales,,,\n,,,\n{CLEAN}",
        'Left out: 2 lines above the table, from "Sales" (--skip)',
    ),
    "footer": (
        CLEAN + "Source: our shop\n",
        'Left out: 1 line below the table, from "Source: our shop" (--footer)',
    ),
    "totals": (
        CLEAN + "Total,71,1173.25,\n",
        'Left out: 1 line below the table, from "Total" (--footer)',
    ),
    "two files joined": (f"{CLEAN}{HEADER}\n", "Left out: 1 row repeating the header"),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_saved_form_reads_as_the_clean_table(saved, form):
    content, notes = FORMS[form]
    table = read(saved(content), {})
    assert contents(table) == TABLE
    assert said(table.notes) == notes


def test_standard_input(monkeypatch):
    monkeypatch.setattr(
        sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(CLEAN.encode(), mtime=0)))
    )
    assert contents(read("-", {})) == TABLE


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp949"])
def test_f2_korean(saved, encoding):
    table = read(saved("합격,메뉴\n예,똠양꿍\n".encode(encoding)), {})
    assert contents(table) == {"합격": ["예"], "메뉴": ["똠양꿍"]}


@pytest.mark.parametrize(
    ("word", "encoding"),
    [
        *((word, "cp1252") for word in ("Müller", "café", "Größe", "€ uro", "Ångström", "niño’s")),
        *((word, "cp949") for word in ("서울", "강남구 역삼동")),
        ("東京のお店", "cp932"),
    ],
)
def test_one_word_is_enough_to_tell_a_windows_encoding(saved, word, encoding):
    path = saved(f"name,n\n{word},1\nother,2\n".encode(encoding))
    assert contents(read(path, {}))["name"] == [word, "other"]


@pytest.mark.parametrize(
    ("text", "delimiter"),
    [
        ("a;b\n" + "1,5;2,5\n" * 9, ";"),
        ("Report, 2024\nMade on Monday\na;b\n" + "1,5;2,5\n" * 9 + "Source: x, y\n", ";"),
        ("a\tb\n" + "x, y, z\t1\n" * 9, "\t"),
        ("a,b\n" + "1,x|y|z\n" * 12, ","),
        ("a,b\n" + '"x;y;z",1\n' * 9, ","),
        ("a;b\n" + "it's 12\" wide, or so;1\n" * 9, ";"),
    ],
)
def test_a_delimiter_is_told_from_punctuation(saved, text, delimiter):
    table = read(saved(text), {})
    assert table.names == ("a", "b")
    assert table.raw.delimiter == delimiter


@pytest.mark.parametrize(
    ("text", "column"),
    [
        ("a\nNew York\nSan Jose\n", ["New York", "San Jose"]),
        ("a\n1,5\n2,25\n", [1.5, 2.25]),
        ('a\n"x, y"\nz\n', ["x, y", "z"]),
    ],
)
def test_one_column(saved, text, column):
    assert contents(read(saved(text), {})) == {"a": column}


def test_no_header_is_guessed_stated_and_overruled(saved):
    table = read(saved(BODY), {})
    assert contents(table) == {f"column{n}": v for n, v in enumerate(TABLE.values(), 1)}
    assert "--header" in said(table.notes)
    assert read(saved(BODY), {"header": True}).names == ("Zürich", "31", "1250.5", "yes")
    assert len(read(saved(CLEAN), {"header": False})) == 4


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("0,1,2\n1.5,2.5,0\n3.5,1.5,1\n", ("0", "1", "2")),
        ("land,2020,2021\nx,5,6\ny,7,8\n", ("land", "2020", "2021")),
        ("x,s,p\nx,y,e\nb,s,e\nx,s,p\n", ("column1", "column2", "column3")),
        ('"a" "b"\n' + "".join(f'"{n}" 5 "x"\n' for n in range(9)), ("column1", "a", "b")),
        ("a,a,b,a\n1,2,3,4\n", ("a", "a_2", "b", "a_3")),
    ],
)
def test_names(saved, text, names):
    assert read(saved(text), {}).names == names


def test_options_replace_the_guesses(saved):
    path = saved("x:y:z\nимя:n\nЯн:1\nTotal:1\nend:0\n".encode("cp1251"))
    table = read(path, {"skip": 1, "footer": 1, "delimiter": ":", "encoding": "cp1251"})
    assert contents(table) == {"имя": ["Ян", "Total"], "n": [1, 1]}
    assert not table.notes
    assert len(read(saved(FORMS["totals"][0]), {"footer": 0})) == 4


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("before", [2, 300])
@pytest.mark.parametrize("row", ["7,x", "7,x,y,z", "7"])
def test_f9_a_row_of_another_width_is_named_by_its_line(saved, delimiter, before, row):
    text = "n,a,b\n" + "1,x,y\n" * before + f"{row}\n2,x,y\n"
    with pytest.raises(PlainfitError, match=f"Line {before + 2} of table.csv has"):
        read(saved(text.replace(",", delimiter)), {})


def test_f9_a_file_cut_short_is_not_taken_for_a_footer(saved):
    with pytest.raises(PlainfitError, match=r"Line 5 of table\.csv has 3 cells"):
        read(saved(CLEAN + "Bern,52,1"), {})


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "is empty"),
        ("\n,,\n", {}, "is empty"),
        (CLEAN, {"skip": 9}, "is empty"),
        (CLEAN, {"footer": 9}, "is empty"),
        ('a,b\n1,x\n2,"y\n3,z\n', {}, "quote"),
        ('a,b\n"1\n2",x\n3\n4,y\n', {}, "Line 4 of"),
        ("a,b\n1,x\0\n", {}, "line 2 holds a NUL"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], {}, "damaged gzip"),
        (CLEAN, {"encoding": "utf-9"}, "no encoding"),
        (CLEAN, {"encoding": "ascii"}, "not ascii text, at line 2"),
        (CLEAN, {"delimiter": '"'}, "characters between cells"),
        (CLEAN, {"sheet": "a"}, "not an Excel workbook"),
    ],
)
def test_what_cannot_be_read_gets_its_cause(saved, content, options, message):
    with pytest.raises(PlainfitError, match=message):
        read(saved(content), options)


def test_a_path_is_never_a_pattern_or_an_address(saved, tmp_path):
    saved("a,b\n9,9\n", "t1.csv")
    assert contents(read(saved("a,b\n1,2\n", "t[1].csv"), {})) == {"a": [1], "b": [2]}
    for path, message in [
        (tmp_path / "*.csv", "There is no file"),
        (f"file://{tmp_path}/t1.csv", "Only local files"),
        (tmp_path, "is a folder"),
    ]:
        with pytest.raises(PlainfitError, match=message):
            read(path, {})
