"""Workbooks: rows are pasted into the exported file with openpyxl, and LibreOffice recalculates."""

import io
import os
import subprocess
from datetime import date, time
from functools import cache

import numpy as np
import openpyxl
import pytest

from plainfit import PlainfitError
from plainfit.export import check
from tests.export.running import fit, quietly
from tests.export.tables import EXPORTED, fitted, random_columns, training_columns
from tests.export.test_cases import AWKWARD_NAME, AWKWARD_TEXT
from tests.export.test_loaded_rows import by_cell
from tests.export.test_unseen import COLUMNS, lender

recalculating = pytest.mark.skipif(
    "PLAINFIT_TEST_WORKBOOK" not in os.environ, reason="make test-workbook runs it"
)

HOSTILE = [
    *AWKWARD_TEXT,
    "{=1+1}",
    "@SUM(1)",
    "<r>&</r>",
    "FILTER(a.:b)",
    "*",
    "é" * 300,
]
ROWS = random_columns(100, 40, unseen=True)


@pytest.fixture(scope="module", autouse=True)
def _few_rows():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("plainfit.export.workbook.document._MOST_READY", 50)
        yield


def hostile():
    return fit({f"={AWKWARD_NAME}": HOSTILE * 2, "y": HOSTILE[::-1] * 2}, "id3")


def wide():
    cells = np.random.default_rng(0).normal(size=(120, 300)).round(3)
    return {f"x{index}": each.tolist() for index, each in enumerate(cells)} | {"y": cells.sum(0)}


def many_levels():
    levels = [f"level {index}" for index in range(300)]
    return {"c": levels * 3, "y": [float(index % 7) for index in range(300)] * 3}


def cases():
    """Yield a name, a model, rows and the export's options."""
    for name in EXPORTED:
        yield name, fitted(name, 1), ROWS, {}
    for kind in ("tree", "rules", "logistic", "additive", "scorecard"):
        yield f"{kind}-reasons", fit(training_columns("yes", 1), kind, cv=0), ROWS, {"reasons": 3}
    for kind in ("cart", "logistic"):
        yield f"{kind}-worst", lender(kind), COLUMNS, {"unseen": "worst"}
    yield "blank", lender("scorecard"), COLUMNS, {"unseen": "blank"}
    yield "hostile", hostile(), {f"={AWKWARD_NAME}": HOSTILE}, {}
    yield "wide", fit(wide(), "linear", cv=0), {n: c[:5] for n, c in wide().items()}, {}
    yield "levels", fit(many_levels(), "linear", cv=0), {"c": ["level 299", "level 3"]}, {}
    yield "constant", fit({"x": [1, 2], "y": ["a", "a"]}), {"x": [1]}, {}


CASES = [
    *EXPORTED,
    *(f"{k}-reasons" for k in ("tree", "rules", "logistic", "additive", "scorecard")),
]
CASES += ["cart-worst", "logistic-worst", "blank", "hostile", "wide", "levels", "constant"]
CELLS = {
    "padding": (["New", "W  D", None], ["W  D ", "\tNew\xa0", "?", "#DIV/0!"], "bacc"),
    "codes": (["01", "02", None], [2, "01", None], "bac"),
    "truths": ([0, 1, None], [True, False, "TRUE", "NA"], "babc"),
    "numbers": ([1.5, 10.5, None], [" 1.5", "1,100.5", "12%", "?", "12 kg"], "abbc-"),
    "dates": (
        [date(2024, 2, 29), date(2024, 3, 1), None],
        [date(2024, 2, 29), "2024-03-01", "2024-02-01T10:00", "01/02/2024", "2020-13-45", "?"],
        "aba--c",
    ),
    "clocks": (["08:15", "13:40"], [time(8, 15), "13:40"], "ab"),
}


def opened(content):
    return openpyxl.load_workbook(io.BytesIO(content))


def pasted(model, columns, **options):
    """The workbook with the columns at the cell that it names: in reverse, and after one more."""
    book = opened(model.export("xlsx", **options))
    sheet, rows = book["Score"], len(next(iter(columns.values())))
    start = sheet[book["About"]["A3"].value.partition("header at ")[2].partition(".")[0]].column
    sheet.delete_rows(rows + 3, sheet.max_row)
    for index, (name, cells) in enumerate([("n", range(rows)), *reversed(columns.items())], start):
        for row, value in enumerate([name, *cells], 1):
            cell = sheet.cell(row, index)
            cell.value, cell.style = None, "Normal"
            cell.value = value
            if isinstance(value, str) and value.startswith("="):
                cell.data_type = "s"
    return book


@pytest.fixture(scope="module")
def recalculated(tmp_path_factory):
    """Each workbook's scoring sheet by column. One run of LibreOffice does them all."""
    folder, given = tmp_path_factory.mktemp("books"), {name: rest for name, *rest in cases()}
    books = {name: pasted(model, rows, **how) for name, (model, rows, how) in given.items()}
    for name, (training, cells, _) in CELLS.items():
        books[name] = pasted(by_cell(training, model="id3"), {"x": cells})
    books["lacking"] = pasted(by_cell([1.5, 10.5]), {"X": [1.5]})
    books["percent"] = pasted(by_cell(["12%", "40%"]), {"x": [0.4]})
    books["percent"]["Score"].cell(2, books["percent"]["Score"].max_column).number_format = "0%"
    books["rates"] = pasted(rates(), {"area": ["town", "town"], "years": [0.5, None]})
    for name, book in books.items():
        book.save(folder / f"{name}.xlsx")
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", "done"]
    subprocess.run([*command, *(f"{name}.xlsx" for name in books)], cwd=folder, check=True)

    def results(name):
        book = openpyxl.load_workbook(folder / "done" / f"{name}.xlsx", data_only=True)
        columns = [*book["Score"].iter_cols(values_only=True)]
        assert not any(cells[-1] for cells in columns)  # the row after the last is empty
        return {name: [*cells] for name, *cells, _ in reversed(columns)}, *given.get(name, ())

    return results


@cache
def rates():
    columns = {"area": ["town", "farm"] * 20, "years": [2.0] * 40, "claims": [3, 1, 5, 0] * 10}
    return fit(columns, "linear", exposure="years", cv=0)


@recalculating
@pytest.mark.parametrize("name", CASES)
def test_no_row_differs_from_predict(name, recalculated):
    results, model, rows, options = recalculated(name)
    unseen = options.get("unseen", "answer")
    expected = quietly(model.predict, rows, unseen=unseen).tolist()
    assert results["prediction"] == (expected if model.classes else pytest.approx(expected, 1e-9))
    chances = [cells for name, cells in reversed(results.items()) if f"{name}".startswith("p_")]
    if model.classes:
        given = np.array(chances, dtype=float).T
        np.testing.assert_allclose(
            given, quietly(model.predict_proba, rows, unseen=unseen), 0, 1e-9
        )
    if "leaf" in results and unseen == "answer":
        assert results["leaf"] == quietly(model.leaf, rows).tolist()
    if "points" in results and unseen == "answer":
        assert results["points"] == quietly(model.points, rows).tolist()
    if "reasons" in options:
        ranked = zip(*(results[f"reason_{rank}"] for rank in (1, 2, 3)), strict=True)
        assert [[*filter(None, texts)] for texts in ranked] == quietly(model.reasons, rows, 3)


@recalculating
@pytest.mark.parametrize("name", CELLS)
def test_a_cell_is_read_or_gets_a_note_and_no_answer(name, recalculated):
    [results], expected = recalculated(name), CELLS[name][2]
    assert "".join(answer or "-" for answer in results["prediction"]) == expected
    assert [bool(note) for note in results["note"]] == [each == "-" for each in expected]


@recalculating
@pytest.mark.parametrize(
    ("name", "note"),
    [("lacking", "There is no column x."), ("percent", "x is not a plain number.")],
)
def test_what_would_be_misread_gets_no_answer(name, note, recalculated):
    [results] = recalculated(name)
    assert (results["prediction"], results["note"]) == ([None], [note])


@recalculating
def test_a_rate_is_multiplied_by_the_exposure(recalculated):
    [results] = recalculated("rates")
    assert results["prediction"] == pytest.approx([2, 2])
    assert results["expected"] == [pytest.approx(1), None]


@recalculating
def test_a_check_runs_it_at_every_cut():
    said = check(fitted("cart-steered", 0)._fitted, "xlsx", ROWS, reasons=2)
    assert "on 40 rows" in said and "LibreOffice" in said


def test_users_text_is_never_a_formula():
    cells = [cell for sheet in opened(hostile().export("xlsx")) for row in sheet for cell in row]
    texts = {cell.value for cell in cells if cell.data_type == "s"}
    assert texts >= {f"={AWKWARD_NAME}", "=1+1", "{=1+1}", "<r>&</r>"}
    formulas = {getattr(c.value, "text", c.value) for c in cells if c.data_type == "f"}
    assert not any(
        text in each for each in formulas for text in ("1+1}", "SUM(1)", "FILTER", "P&L")
    )


def test_the_first_sheet_is_the_models_table():
    model = lender("scorecard")
    header, *rows = opened(model.export("xlsx")).active.values
    assert [row[header.index("points")] for row in rows[1:]] == [each.points for each in model.card]


@pytest.mark.parametrize(
    ("columns", "limit"),
    [
        ({"x": ["a" * 40_000, "b"] * 3, "y": ["p", "q"] * 3}, "characters in a name or level"),
        ({"x": [1.5, 2.5], "y": ["p", "q"]}, "columns to score a row"),
    ],
    ids=["text", "columns"],
)
def test_a_model_past_excels_limits_is_refused_by_name(columns, limit, monkeypatch):
    if "columns" in limit:
        monkeypatch.setattr("plainfit.export.workbook.document._PASTED_COLUMNS", 16_380)
    with pytest.raises(PlainfitError, match=f"{limit}, and Excel allows"):
        fit(columns, "id3", keep=["x"]).export("xlsx")
