"""Which cells are numbers, dates, levels or blanks, and what is said about it."""

import pytest
from msgspec import structs

from plainfit.errors import PlainfitError
from plainfit.table.conform import conform
from plainfit.table.prepare import prepare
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
    assert column("01.02.2024")[0] == ["2024-02-01"]
    assert contents(read(saved("a,b\n01/02/2024,13/02/2024\n"), {}))["a"] == ["2024-02-01"]


def test_dates_with_two_readings_are_set_aside_or_refused():
    table = {"on": ["01/02/2024", "03/04/2024"], "x": [1, 2], "y": ["a", "b"]}
    data, notes = prepare(table, "y", {})
    assert data.features.names == read(table, {}).names[:1] == ("x",)
    assert said(notes).endswith("month first (--day-first or --no-day-first)")
    for target, options in [("on", {}), ("y", {"keep": ["on"]}), ("y", {"time": "on"})]:
        with pytest.raises(PlainfitError, match=r'"on", such as 01/02/2024.*--day-first'):
            prepare(table, target, options)
    assert prepare(table, "y", {"group": "on"})[0].groups is not None
    schema = prepare({**table, "on": ["2024-01-02", "2024-03-04"]}, "y", {})[0].schema
    with pytest.raises(PlainfitError, match="--day-first"):
        conform(table, schema, ["on"], {})
    stored = structs.replace(schema, edition=2)
    assert cells(conform(table, stored, ["on"], {})["on"]) == ["2024-01-02", "2024-03-04"]


def test_thousands_are_told_by_the_numbers_that_have_no_mark(saved):
    for mark in ".,":
        table = read(saved(f"a;b\n850;x\n1{mark}234;y\n90;x\n"), {})
        assert cells(table["a"]) == [850, 1234, 90]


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


@pytest.mark.parametrize(
    ("texts", "numbers"),
    [
        (["$(2,084.00)", "$-", "$ -  ", "($5.50)", "$3.25"], [-2084, 0, 0, -5.5, 3.25]),
        (["(12,50 €)", "- €", "12,- €", "7,-"], [-12.5, 0, 12, 7]),
        (["100,50 kr", "-3,00 kr", "1 200,- kr"], [100.5, -3, 1200]),
        (["kr 5", "kr 7"], [5, 7]),
        (["12,5 zł", "7 zł"], [12.5, 7]),
        (["SEK 1'200.50", "SEK (7.00)"], [1200.5, -7]),
        (["Rs. 1,20,000", "Rs. 500"], [120_000, 500]),
        (["12kg", "7.5 kg", "0", "NA"], [12, 7.5, 0, None]),
        (["-3°C", "21°C"], [-3, 21]),
        (["80 m²", "120 m²"], [80, 120]),
        (["30 km/h", "50 km/h"], [30, 50]),
        (["1 year", "2 years"], [1, 2]),
        (["3개", "12개"], [3, 12]),
    ],
)
def test_accountants_forms_and_a_unit_on_every_cell(texts, numbers):
    assert column(*texts)[0] == numbers


@pytest.mark.parametrize(
    "texts",
    [
        *(["5 kg", "300 g"], ["4th", "5th"], ["12A", "14A"], ["Room 1", "Room 2"], ["Q1", "Q2"]),
        *(["R1", "R2"], ["2:1", "3:0"], ["Jan", "Feb"], ["1.2.10", "1.3.11"], ["H1N1", "H5N1"]),
        *(["00501", "10001"], ["01", "02", "07"], ["8900000000000000001", "8900000000000000002"]),
    ],
)
def test_names_and_codes_keep_their_spelling(saved, texts):
    assert column(*texts)[0] == texts
    table = read(saved("a,b\n" + "".join(f"{text},x\n" for text in texts)), {})
    assert cells(table["a"]) == texts


def test_a_code_far_down_a_file_is_found(saved):
    assert read(saved("a,b\n" + "10001,x\n" * 300 + "00501,y\n"), {})["a"].levels == (
        "00501",
        "10001",
    )


def test_padded_months_and_amounts_stay_numbers():
    for numbers, width in [
        (range(1, 13), 2),
        (range(0, 2_000, 70), 5),
        (range(530, 2_300, 100), 4),
    ]:
        assert column(*(f"{n:0{width}}" for n in numbers)) == (list(numbers), "")


def test_two_digit_years_stay_together_and_the_century_is_stated():
    born = ["15/06/40", "15/06/66", "15/06/86"]
    assert column(*born) == (
        ["1940-06-15", "1966-06-15", "1986-06-15"],
        "Dates: a: two-digit years are read as 1940 to 1986 (--century 2000)",
    )
    assert column(*born, century=2000) == (["2040-06-15", "2066-06-15", "2086-06-15"], "")
    assert column("15/06/98", "15/06/03")[0] == ["1998-06-15", "2003-06-15"]
    assert column("15/06/22", "15/06/39")[0] == ["2022-06-15", "2039-06-15"]


@pytest.mark.parametrize(
    "text",
    [
        *("Apr-20", "Apr '20", "April 2020", "APR2020", "2020 Apr", "04/2020", "4/2020", "04.2020"),
        *("2020/04", "2020M04", "2020Q2", "2020-Q2", "Q2 2020", "Q2-20", "2Q20", "2020년 2분기"),
        *("01APR2020:00:00:00", "2020-Apr-01"),
    ],
)
def test_a_month_or_a_quarter_is_its_first_day(saved, text):
    assert column(text)[0] == ["2020-04-01"]
    assert cells(read(saved(f"a,b\n{text},1\n"), {})["a"]) == ["2020-04-01"]


def test_weeks_and_halves():
    assert column("2020-W02", "H2 2020")[0] == ["2020-01-06", "2020-07-01"]


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        *((t, "13:40") for t in ("13:40", "13:40:00", "1:40 PM", "1.40pm", "13h40", "오후 1:40")),
        *(("12:05 AM", "00:05"), ("12 pm", "12:00"), ("6:00:07.25", "06:00:07.25")),
        *((t, "26:30") for t in ("26:30:00", "1 days 02:30:00", "1 day, 2:30:00", "P1DT2H30M")),
        *((t, "-00:30") for t in ("-0:30", "-1 days +23:30:00")),
        *(("1h 30m", "01:30"), ("45m", "00:45"), ("9 days 00:00:00", "9 days")),
    ],
)
def test_times_and_durations(text, shown):
    assert column(text, "9:15") == ([shown, "09:15"], "")


def test_a_spreadsheets_count_of_days_is_a_date_only_among_dates_near_it():
    days, notes = column("2020-01-31", 43831, "43891")
    assert days == ["2020-01-31", "2020-01-01", "2020-03-01"]
    assert "43831 is 2020-01-01" in notes
    assert column(*range(100, 120), "2020-01-31")[0] == [*range(100, 120), None]
