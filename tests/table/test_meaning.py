"""Which cells are numbers, dates, levels or blanks, and what is said about it."""

import pytest

from plainfit.table.reading import read
from tests.table.looking import cells, contents, said


def column(*texts, **options):
    table = read({"a": texts}, options)
    return cells(table["a"]), said(table.notes)


@pytest.mark.parametrize(
    ("text", "number"),
    [
        *((text, 1234.5) for text in ("1,234.5", "1.234,5", "1 234,5", "1\u202f234,5", "1'234.5")),
        *((text, -1234.5) for text in ("-$1,234.50", "$-1234.5", "(1,234.50)", "−1234.5")),
        *((text, 12) for text in ("12%", "12 %", "€12", "12 €", "₩12", "12원", "+12", "１２")),
        *((text, 1234567) for text in ("1,234,567", "1.234.567", "12,34,567", "1.234567E6")),
        ("00202", 202),
        ("0,125", 0.125),
        ("18.75-", -18.75),
    ],
)
def test_numbers_as_people_write_them(text, number):
    assert column(text, "7")[0] == [number, 7]


@pytest.mark.parametrize("text", ["1.2.3", "1,2,3", "1_000", "0x1F", "10-20", "5 kg", "--5", "1e"])
def test_what_only_looks_like_a_number(saved, text):
    table = read(saved(f'a,b\n"{text}",1\n'), {})
    assert cells(table["a"]) == [text]


def test_a_dropped_sign_is_stated_and_two_are_a_warning():
    assert column("5%", "7%")[1] == "Numbers: a: read without the % sign"
    assert read({"a": ["$5", "€7"]}, {}).notes[0].warning


def test_1234_with_a_comma_is_settled_by_the_column_the_table_or_the_option(saved):
    assert column("1,234", "1,5") == ([1.234, 1.5], "Numbers: a: read with a decimal comma")
    assert column("1,234", "1,500.5") == ([1234, 1500.5], "")
    assert column("1,234", "12", decimal=",") == ([1.234, 12], "")
    assert column("1,234", "12") == (
        [1234, 12],
        'Numbers: a: a number like "1,234" is read as over a thousand (--decimal ,)',
    )
    assert contents(read(saved("a;b\n1.234;0,5\n12;1\n"), {}))["a"] == [1234, 12]
    assert contents(read(saved("a;b\n1.234;0.5\n12;1\n"), {}))["a"] == [1.234, 12]
    assert "(--decimal ,)" in said(read(saved("a;b\n1.234;x\n12;y\n"), {}).notes)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        *((t, "2024-03-15") for t in ("2024-03-15", "2024/3/15", "15.03.2024", "3/15/24")),
        *((t, "2024-03-15") for t in ("15-Mar-24", "March 15, 2024", "2024년 3월 15일")),
        *((t, "2024-03-15 14:30:00") for t in ("2024-03-15T15:30+01:00", "3/15/2024 2:30 PM")),
        ("1949-01", "1949-01-01"),
    ],
)
def test_dates_as_people_write_them(text, shown):
    assert column(text, "NA") == ([shown, None], "")


def test_day_and_month_are_settled_by_the_column_the_table_or_the_option(saved):
    assert column("01/02/2024", "13/02/2024") == (["2024-02-01", "2024-02-13"], "")
    assert column("01/02/2024", day_first=True) == (["2024-02-01"], "")
    days, notes = column("01/02/2024")
    assert days == ["2024-01-02"]
    assert notes.endswith("read month first (--day-first)")
    assert contents(read(saved("a,b\n01/02/2024,13/02/2024\n"), {}))["a"] == ["2024-02-01"]


def test_f3_na_and_none_are_levels_in_text_and_blanks_among_numbers(saved):
    path = saved("market,allergy,age\nNA,None,31\nEU,Nuts,NA\nNA,None,40\n,Dust,?\n?,?,None\n")
    table = read(path, {})
    assert contents(table) == {
        "market": ["NA", "EU", "NA", None, None],
        "allergy": ["None", "Nuts", "None", "Dust", None],
        "age": [31, None, 40, None, None],
    }
    assert said(table.notes) == (
        'Levels: market: "NA" is a category, not a blank (--blank NA)\n'
        'Levels: allergy: "None" is a category, not a blank (--blank None)'
    )
    assert read(path, {"blank": ["NA"]})["market"].levels == ("EU",)


def test_blanks_in_every_kind_of_column():
    blanks = ["", " ", "?", "N/A", "NULL", "NaN", "#N/A", "#DIV/0!", "#VALUE!", None]
    for filled, value in [("x", "x"), ("5", 5), ("2024-03-01", "2024-03-01")]:
        assert column(filled, *blanks) == ([value] + [None] * len(blanks), "")
    assert column("5", "-", "-999.0", blank=["-999"])[0] == [5, None, None]
    assert column("+", "-")[0] == ["+", "-"]


def test_stray_text_among_numbers_is_stated_either_way():
    assert column(*map(str, range(20)), "ask Ann") == (
        [*range(20), None],
        'Stray text: a: 1 cell with no number read as blank: "ask Ann" (--categorical a)',
    )
    assert column("0", "1", "2", "3+") == (
        ["0", "1", "2", "3+"],
        'Stray text: a: mostly numbers, but a category because of "3+" (--blank 3+)',
    )


def test_stray_text_far_down_a_file_is_found(saved):
    rows = [f"{n}.5,x" for n in range(500)]
    table = read(saved("\n".join(["a,b", *rows, "$7,x", "oops,x", "1_0,x"])), {})
    assert cells(table["a"])[-4:] == [499.5, 7, None, None]
    assert '"1_0", "oops"' in said(table.notes)


def test_levels_that_differ_in_case_are_kept_apart_with_a_note():
    assert column("Yes", "yes", "no") == (
        ["Yes", "yes", "no"],
        'Levels: a: "Yes", "yes" differ only in letter case, and are kept apart',
    )
