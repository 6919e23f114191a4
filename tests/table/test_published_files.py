"""Files exactly as their publishers saved them."""

from collections import Counter

import pytest

import plainfit
from plainfit.table.prepare import prepare
from plainfit.table.reading import read
from tests.shared import EXAMPLES, shared
from tests.table.looking import cells, contents, said

# The target, the rows, the classes, and the other columns: numbers, categories, dates, set aside.
FILES = {
    "textbook/credit.csv": (None, 690, 2, (6, 9, 0, 0)),
    "textbook/crx.data": (None, 690, 2, (6, 9, 0, 0)),
    "textbook/enjoysport.csv": (None, 4, 2, (0, 6, 0, 0)),
    "textbook/housing.csv": (None, 506, 0, (13, 0, 0, 0)),
    "textbook/housing.data": (None, 506, 0, (13, 0, 0, 0)),
    "textbook/playtennis.csv": (None, 14, 2, (0, 4, 0, 0)),
    "wild/Heart.csv": ("AHD", 303, 2, (11, 2, 0, 1)),
    "wild/airline.arff": ("passenger_numbers", 144, 0, (0, 0, 1, 0)),
    "wild/credit-g.arff": ("class", 1000, 2, (7, 13, 0, 0)),
    "wild/deaths.xlsx": ("Has kids", 10, 2, (1, 1, 2, 1)),
    "wild/iris.data": ("column 5", 150, 3, (4, 0, 0, 0)),
    "wild/labor.arff": ("class", 57, 2, (8, 8, 0, 0)),
    "wild/pima-indians-diabetes.csv": ("column 9", 768, 2, (8, 0, 0, 0)),
    "wild/sao-paulo-traffic.csv": ("Slowness in traffic (%)", 135, 0, (17, 0, 0, 0)),
    "wild/seoul-cctv-utf8-bom.csv": ("소계", 25, 0, (4, 0, 0, 1)),
    "wild/seoul-crime-cp949.csv": ("폭력 발생", 31, 0, (9, 0, 0, 1)),
    "wild/seoul-fuel-prices.xls": ("휘발유", 46, 0, (3, 3, 0, 3)),
}


@pytest.mark.parametrize("name", FILES)
def test_rows_and_kinds(name):
    target, rows, classes, kinds = FILES[name]
    data, _ = prepare(shared(f"data/{name}"), target, {})
    found = Counter("aside" if spec.set_aside else spec.kind for spec in data.schema.columns)
    assert (len(data), data.n_classes) == (rows, classes)
    assert tuple(found[kind] for kind in ("number", "category", "date", "aside")) == kinds


@pytest.mark.parametrize(
    ("published", "clean"), [("crx.data", "credit.csv"), ("housing.data", "housing.csv")]
)
def test_a_published_file_holds_the_cells_of_its_clean_copy(published, clean):
    one, other = (read(shared(f"data/textbook/{name}"), {}) for name in (published, clean))
    assert list(contents(one).values()) == list(contents(other).values())


def test_f4_crx():
    data, notes = prepare(shared("data/textbook/crx.data"), None, {})
    specs = [data.schema[name] for name in ("column2", "column14")]
    assert [(spec.kind, spec.missing) for spec in specs] == [("number", 12), ("number", 13)]
    assert cells(data.features["column14"])[0] == 202
    assert "No header" in said(notes)


def test_f7_titanic():
    path = shared("data/classification/titanic.csv")
    data, notes = prepare(path, "Survived", {})
    assert data.schema.target.classes == (0, 1)
    for name in ("PassengerId", "Name", "Ticket", "Cabin"):
        assert name not in data.features
        assert f"(--keep {name})" in said(notes)
    assert "Sex is female" in str(plainfit.fit(path, "Survived", model="cart", max_depth=1))


def test_the_shipped_penguins():
    data, _ = prepare(EXAMPLES / "penguins.csv", "species", {})
    assert (len(data), data.n_classes) == (344, 3)
    assert (data.schema["sex"].levels, data.schema["sex"].missing) == (("female", "male"), 11)
