"""Open splits, frozen branches, names and reasons in an outline; and the splits of a leaf."""

import csv
import io
import json
import sqlite3
from contextlib import closing
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest

import plainfit
from plainfit.cli import main
from plainfit.models.condition_syntax import Marks, read_marks, write_marks
from tests.shared import EXAMPLES

LOANS, TENNIS = EXAMPLES / "loans.csv", EXAMPLES / "playtennis.csv"
NAMED = (
    "late <= 0 [name: On time]\n"
    "late > 0 [reason: R01 Paid late]\n"
    '  amount <= 12000\n  else [name: "Large, [late] #1"]\n'
)


@pytest.fixture(scope="module")
def loans():
    return pd.read_csv(LOANS)


@pytest.fixture(scope="module")
def named():
    return plainfit.fit(LOANS, start=NAMED, grow=False)


def lines(model):
    text = model.export("outline").splitlines()
    return [line.split("  # ")[0].rstrip() for line in text if not line.startswith("#")]


def best_cut(rows, column):
    """Return the Gini gain and the left side's size of the best cut, by brute force."""
    y, x = (rows.outcome == "default").to_numpy(), rows[column].to_numpy()

    def gini(part):
        return 2 * part.mean() * (1 - part.mean()) * len(part)

    cuts = np.unique(x)[:-1]
    return max(
        ((gini(y) - gini(y[x <= c]) - gini(y[x > c])) / len(y), (x <= c).sum()) for c in cuts
    )


@pytest.mark.parametrize("text", ["a", "a b", 'say "x"', "a] [frozen", "a  # b", "\\", "é [x]"])
def test_marks_are_read_as_written(text):
    marks = Marks(text, text + "!", frozen=True)
    assert read_marks('x is "a [frozen]"' + write_marks(marks)) == ('x is "a [frozen]"', marks)


def test_an_open_split_takes_the_best_cut_of_its_own_rows(loans):
    model = plainfit.fit(LOANS, start="late <= 0\nelse\n  split on amount\n", grow=False)
    assert model.size == 3
    assert (model.leaf(LOANS) == 2).sum() == best_cut(loans[loans.late > 0], "amount")[1]


def test_open_splits_beneath_each_other_are_first_columns():
    model = plainfit.fit(LOANS, start="split on home\n  split on age\n", grow=False)
    assert lines(model) == lines(plainfit.fit(LOANS, first=["home", "age"], grow=False))


def test_a_frozen_branch_stays_while_another_grows():
    options = {"model": "cart", "prune": False, "max_depth": 2}
    grown = lines(plainfit.fit(LOANS, start="late <= 0 [frozen]\nelse\n", **options))
    assert grown[:2] == ["late <= 0", "late > 0, or blank"] and len(grown) == 4
    assert plainfit.fit(LOANS, start="late <= 0\nelse\n", **options).size == 4


def test_id3_grows_on_to_its_own_tree():
    model = plainfit.fit(TENNIS, model="id3", start="split on Outlook\n")
    assert lines(model) == lines(plainfit.fit(TENNIS, model="id3"))


def test_a_name_shows_everywhere_and_lasts(named, loans, tmp_path):
    named.save(tmp_path / "m.json")
    again = plainfit.fit(LOANS, start=named.export("outline"), grow=False)
    for model in (plainfit.load(tmp_path / "m.json"), named.refit(loans[:900]), again):
        assert list(model.to_frame().name) == ["On time", "", "Large, [late] #1"]
    for shown in (named, named.show(rules=True), named.export("svg"), named.export("dot")):
        assert "On time" in str(shown)
    plainfit.write_predictions(named, LOANS, file := io.BytesIO(), leaf=True)
    names = [row["leaf_name"] for row in csv.DictReader(io.StringIO(file.getvalue().decode()))]
    assert [name == "On time" for name in names] == list(loans.late <= 0)


def test_exports_give_the_names(named, loans):
    on_time, module = list(loans.late <= 0), {}
    with closing(sqlite3.connect(":memory:")) as database:
        loans.to_sql("data", database)
        rows = pd.read_sql(named.export("sql", dialect="sqlite", leaf=True), database)
    assert list(rows.leaf_name == "On time") == on_time
    exec(named.export("python"), module)
    names = (module["LEAF_NAMES"].get(module["leaf"](row)) for row in loans.to_dict("records"))
    assert [name == "On time" for name in names] == on_time
    assert 'value="On time"' in named.export("pmml")
    with ZipFile(io.BytesIO(named.export("xlsx"))) as book:
        assert any(b"leaf_name" in book.read(part) for part in book.namelist())


def test_rules_take_names():
    start = "if late >= 2 [name: Behind]\nelse [name: The rest]\n"
    model = plainfit.fit(LOANS, model="rules", start=start, max_rules=2)
    assert [*model.to_frame().name][:: model.size] == ["Behind", "The rest"]
    assert "Behind" in str(model)


@pytest.mark.parametrize("learner", ["tree", "scorecard"])
def test_a_range_has_the_words_of_its_reason(learner, loans):
    start = "late <= 0\nelse [reason: R01 Paid late]\n"
    model = plainfit.fit(LOANS, model=learner, start=start, grow=False)
    assert model.reasons(LOANS) == [["R01 Paid late"] * (late > 0) for late in loans.late]
    assert "R01 Paid late" in model.export("sql", reasons=1, check=loans[:50])
    assert lines(model)[1] == "late > 0, or blank [reason: R01 Paid late]"


@pytest.mark.parametrize(
    ("learner", "start", "message"),
    [
        ("tree", "split on nothing\n", "line 1 .* no column"),
        ("tree", "split on age\n  late > 1\n", "line 2 .* only another"),
        ("tree", "late > 1\nsplit on age\n", "line 2 .* the only line"),
        ("tree", "late > 1 [name: ]\n", "line 1 .* a name is 1 to"),
        ("scorecard", "late > 1 [name: a]\nelse\n", r"line 1 .* no \[name\]"),
        ("rules", "if late > 1 [frozen]\n", r"line 1 .* no \[frozen\]"),
    ],
)
def test_a_mistake_gets_its_line(learner, start, message):
    with pytest.raises(plainfit.PlainfitError, match=message):
        plainfit.fit(LOANS, model=learner, start=start, grow=False)


def test_the_splits_of_a_leaf_are_those_of_brute_force(named, loans):
    found, rows = named.splits(LOANS, leaf=1), loans[loans.late <= 0]
    assert found.rows == len(rows)
    assert [each.gain for each in found] == sorted((each.gain for each in found), reverse=True)
    for column in ("age", "amount"):
        gain, left = best_cut(rows, column)
        assert (found[column].gain, found[column].branches[0].rows) == (pytest.approx(gain), left)
    assert found.to_frame().groupby("column").rows.sum().eq(len(rows)).all()
    with pytest.raises(plainfit.PlainfitError, match="from 1 to 3"):
        named.splits(LOANS, leaf=4)


@pytest.mark.parametrize("options", [{}, {"family": "poisson"}, {"task": "classification"}])
def test_held_out_rows_tell_signal_from_noise(options):
    random = np.random.default_rng(0)
    x = random.random((900, 9))
    table = {f"x{i}": each for i, each in enumerate(x.T)} | {"y": (x[:, 0] > 0.5) ^ (x[:, 8] > 0.9)}
    del table["x8"]
    table["y"] = table["y"].astype(int)
    model = plainfit.fit(table, max_leaves=1, **{"task": "regression", **options})
    signal, *noise = model.splits(table)
    assert signal.column == "x0" and signal.held_out_gain == pytest.approx(signal.gain, rel=0.3)
    assert np.mean([each.held_out_gain for each in noise]) < 0 < min(each.gain for each in noise)


def test_a_derived_column_is_among_the_splits(loans):
    model = plainfit.fit(LOANS, max_leaves=1, derive={"ratio": "amount / age"})
    gain, _ = best_cut(loans.assign(ratio=(loans.amount / loans.age))[:300], "ratio")
    assert model.splits(loans[:300])["ratio"].gain == pytest.approx(gain)


def test_the_command_gives_the_textbook_gains(tmp_path, capsys):
    plainfit.fit(TENNIS, model="id3", max_depth=1).save(path := tmp_path / "m.json")
    assert main(["splits", str(path), str(TENNIS), "--json"]) == 0
    gains = {
        s["column"]: round(s["gain"], 3) for s in json.loads(capsys.readouterr().out)["splits"]
    }
    assert gains == {"Outlook": 0.247, "Humidity": 0.152, "Wind": 0.048, "Temperature": 0.029}
