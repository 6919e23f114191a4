"""Rows that are not data, other quoting, and packed files: the clean table, or the cause."""

import bz2
import io
import lzma
import shlex
import zipfile

import pytest

from plainfit.errors import PlainfitError
from plainfit.table.reading import read
from tests.command import run
from tests.table.looking import contents, said

TABLE = {
    "shop": [f"shop {'ABCD'[n % 4]}" for n in range(24)],
    "staff": [2 + n % 7 for n in range(24)],
    "sales": [100 + 10 * n for n in range(24)],
}
HEADER = "shop,staff,sales\n"
BODY = "".join(f"{a},{b},{c}\n" for a, b, c in zip(*TABLE.values(), strict=True))
CLEAN = HEADER + BODY


def zipped(**files):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


FORMS = {
    "total on top": (f"{HEADER}All,114,5160\n{BODY}", "the first row, a total"),
    "total with no label": (f"{CLEAN},114,5160\n", "the last row, a total"),
    "total of one column": (f"{CLEAN}Everything,4.75,5160\n", "the last row, a total"),
    "total and mean": (f"{CLEAN}Total,114,5160\nAverage,4.75,215\n", 'labelled "Average"'),
    "mean": (f"{CLEAN}Average,4.8,215\n", 'labelled "Average"'),
    "least and most": (f"{CLEAN}Min,2,100\nMax,8,330\n", 'labelled "Min"'),
    "ruled total": (f"{CLEAN}---,---,---\n,114,5160\n", "words where numbers belong"),
    "comments": (f"# by x, y, z\n# v2\n{CLEAN}", "2 lines above"),
    "psql": (f"{HEADER}---+---+---\n{BODY}(24 rows)\n".replace(",", " | "), "1 more header row"),
    "units": (f"{HEADER},people,kEUR\n{BODY}", "1 more header row"),
    "one unit": (f"{HEADER},,(kEUR)\n{BODY}", "1 more header row"),
    "questions": (
        f"{HEADER}Where?,How many?,How much?\n{{a}},{{b}},{{c}}\n{BODY}",
        "2 more header",
    ),
    "groups over whole names": (f"Where,Sizes,\n{CLEAN}", "1 line above the table"),
    "rule": (f"{HEADER}----,-----,=====\n{BODY}", "1 more header row"),
    "single quotes": ("'" + CLEAN.strip().replace(",", "','").replace("\n", "'\n'") + "'", ""),
    "zip": (zipped(**{"a/t.csv": CLEAN, "__MACOSX/._t.csv": "x"}), ""),
    "bzip2": (bz2.compress(CLEAN.encode()), ""),
    "xz": (lzma.compress(CLEAN.encode()), ""),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_form_reads_as_the_clean_table(saved, form):
    content, note = FORMS[form]
    table = read(saved(content), {})
    assert contents(table) == TABLE
    assert note in said(table.notes)
    assert bool(table.notes) == bool(note)


def test_the_option_in_each_note_brings_the_row_back(saved):
    for form, option in [
        ("total on top", "skip"),
        ("total with no label", "footer"),
        ("units", "skip"),
    ]:
        path = saved(FORMS[form][0])
        assert f"(--{option} 0)" in said(read(path, {}).notes)
        assert len(read(path, {option: 0})) == 25


@pytest.mark.parametrize(
    "row", ["shop E,90,4000", "shop A,NA,?", "shop E,5,5160.5e3", "shop A,3,<5"]
)
def test_a_row_that_is_only_unusual_stays(saved, row):
    assert len(read(saved(f"{HEADER}{row}\n{BODY}"), {})) == 25
    assert len(read(saved(f"{CLEAN}{row}\n"), {})) == 25


def test_a_series_that_doubles_and_a_grade_have_no_total(saved):
    assert len(read(saved("name,n\n" + "".join(f"r{n},{2**n}\n" for n in range(15))), {})) == 15
    assert len(read(saved(f"{CLEAN}Average,3,120\n"), {})) == 25


def test_subtotals_among_the_rows_get_a_note(saved):
    table = read(saved(f"{CLEAN}Subtotal,114,5160\n{BODY}"), {})
    assert 'rows marked "Subtotal" are kept' in said(table.notes)


def test_a_total_of_amounts_with_units(saved):
    rows = "".join(f"shop {n % 4},{n} kg\n" for n in range(1, 25))
    assert contents(read(saved(f"shop,sold\n{rows}All,300 kg\n"), {}))["sold"] == [*range(1, 25)]


def test_a_row_of_groups_is_joined_to_the_names(saved):
    rows = "".join(f"zone {n % 3},{n},{n * 3},{n + 1},{n * 2}\n" for n in range(24))
    table = read(saved(f"district,2023,,2024,\n,homes,people,homes,people\n{rows}"), {})
    assert table.names == ("district", "2023 homes", "2023 people", "2024 homes", "2024 people")
    assert len(table) == 24


def test_a_first_row_of_amounts_with_units_is_no_header(saved):
    table = read(saved("".join(f"{n},50 kr;{'ab'[n % 2]}\n" for n in range(100, 110))), {})
    assert contents(table)["column1"][0] == 100.5


@pytest.mark.parametrize(
    ("text", "cells"),
    [
        ('a,b\n"10\\" pipe, steel",1\n"x",2\n', ['10" pipe, steel', "x"]),
        ('a,b\n"C:\\temp\\",1\n"x",2\n', ["C:\\temp\\", "x"]),
        ("a,b\n'tis,1\nO'Neil,2\n", ["'tis", "O'Neil"]),
        ("a,b\n'it''s, so',1\n'x, y',2\n", ["it's, so", "x, y"]),
    ],
)
def test_quotes_and_backslashes(saved, text, cells):
    assert contents(read(saved(text), {})) == {"a": cells, "b": [1, 2]}


def test_a_class_that_comes_first_in_a_c45_pair_shifts_no_column(saved):
    saved("sick, well.\nage: continuous.\nsmoker: t, f.\n", "t.names")
    table = read(saved("well,20,t\nsick,30,f\n", "t.data"), {})
    assert contents(table) == {"age": [20, 30], "smoker": ["t", "f"], "class": ["well", "sick"]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (zipped(first=CLEAN, second=CLEAN), "2 files: first, second"),
        (("a,b\n" + "Köln,1\n" * 30_000).encode() + b"\xff,3\n", "not utf-8 text, at line 30,002"),
        ("a,b\n" + "1,x\n" * 300 + "2," + "x" * 2_000_001, "Line 302 .* longer than the limit"),
    ],
    ids=["zip", "stray byte", "long line"],
)
def test_what_cannot_be_read_gets_its_cause(saved, content, message):
    with pytest.raises(PlainfitError, match=message):
        read(saved(content), {})


def test_a_hint_that_names_a_two_line_column_can_be_pasted(saved):
    rows = "".join(f"{n % 5},{n},{'yes' if n > 19 else 'no'}\n" for n in range(40))
    path = saved(f'age,"net\npay",buys\n{rows}')
    shown = run("fit", path, "--cv", "0").out
    hint = shlex.split(shown[shown.index("(--ignore") + 1 :].partition(")")[0])
    assert "pay <=" in shown
    assert "pay <=" not in run("fit", path, "--cv", "0", *hint).out
