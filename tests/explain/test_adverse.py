"""The reasons that count against a row: never a favourable one, in order, and alike in SQL."""

import numpy as np
import pandas as pd
import pytest

import plainfit
from tests.command import run
from tests.export.running import query
from tests.learn.steering.tables import fit, quietly, table

LEARNERS = ("tree", "c45", "rules", "logistic", "additive", "scorecard")
FRAME = table(5, rows=500)


@pytest.fixture(scope="module", params=LEARNERS)
def model(request):
    return fit(FRAME, model=request.param, positive="bad")


def columns_in(text):
    return frozenset(name for name in FRAME if name in text.split())


def test_reasons_are_the_unfavourable_factors_in_order(model):
    found, explained = model.reasons(FRAME, 3), model.explain(FRAME)
    assert all(texts for texts, row in zip(found, explained, strict=True) if row.answer == "bad")
    by_row = pd.DataFrame(
        {frozenset(each.column.split(" × ")): each.effect for each in row.factors}
        for row in explained
    )
    for texts, effects in zip(found, by_row.to_dict("records"), strict=True):
        worst = sorted((each for each in effects.values() if each > 1e-9), reverse=True)
        assert [effects[columns_in(text)] for text in texts] == pytest.approx(worst[:3])


def test_texts_are_few_and_true_of_the_row(model):
    found = model.reasons(FRAME, 5)
    assert len({text for texts in found for text in texts}) < 40
    for texts, row in zip(found, FRAME.itertuples(), strict=True):
        for text in texts:
            if text.endswith(" is blank"):
                assert pd.isna(getattr(row, text.split()[0]))
            elif columns_in(text) == {"debt"} and row.debt in (-9, 99):
                assert text == f"debt is {row.debt:g}"
            elif columns_in(text) in ({"x"}, {"debt"}) and " is " not in text:
                assert eval(text.replace(" = ", " == "), {"x": row.x, "debt": row.debt})


@pytest.mark.parametrize("dialect", ["duckdb", "sqlite"])
def test_sql_gives_the_same_reasons(model, dialect):
    if model.to_dict()["model"] == "c45":
        with pytest.raises(plainfit.PlainfitError, match="cannot give its reasons exactly"):
            model.export("sql", reasons=3)
        return
    rows = (
        FRAME.assign(day=FRAME.day.dt.date)
        .astype(object)
        .where(FRAME.notna(), None)
        .to_dict("list")
    )
    results = query(model.export("sql", dialect=dialect, reasons=3), rows, dialect)
    given = zip(*(results[f"reason_{place}"] for place in (1, 2, 3)), strict=True)
    assert [[*filter(None, texts)] for texts in given] == model.reasons(FRAME, 3)


def test_a_rule_list_names_what_was_met_of_a_bad_rule_and_missed_of_a_good_one():
    rows = pd.DataFrame({"owns": [*"yynnnn"] * 20, "late": [0, 5, 5, 5, 0, 0] * 20})
    rows["y"] = ["good", "good", "bad", "bad", "bad", "good"] * 20
    plan = "if owns is y\nif late > 2\n"
    model = plainfit.fit(rows, model="rules", start=plan, grow=False, positive="bad")
    assert model.reasons(rows.iloc[[1, 2, 4]]) == [
        [],
        ["late > 2", "owns is not y"],
        ["owns is not y"],
    ]


def test_a_sum_says_on_which_side_a_number_is_wrong():
    x = np.linspace(-3, 3, 600)
    y = np.random.default_rng(0).random(600) < x**2 / 9
    model = plainfit.fit({"x": x, "y": y}, model="logistic", degree=2, positive=True)
    assert model.reasons({"x": [-3, 3]}) == [["x is low"], ["x is high"]]


def test_the_command_writes_reasons_and_keeps_fixed_columns_out_of_suggestions(tmp_path):
    data, saved = tmp_path / "t.csv", tmp_path / "m.json"
    FRAME.to_csv(data, index=False)
    fit(FRAME, positive="bad", fixed="Grade").save(saved)
    outcome = run("predict", saved, data, "--reasons", 2)
    assert [*outcome.rows[0]] == ["prediction", "reason_1", "reason_2"]
    assert 'toward "bad"' in outcome.err and "--positive" in outcome.err
    free = run("predict", saved, data, "--explain").out
    held = run("predict", saved, data, "--explain", "--fixed", "x").out
    assert " x were" in free and " x were" not in held and "grade were" not in free + held
    assert "grade were" in "".join(map(str, fit(FRAME, positive="bad").explain(FRAME)))
    assert "from 1 to" in run("predict", saved, data, "--reasons", 0).err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "x"}, "is a number"),
        ({"target": "town"}, "--positive"),
        ({"model": "find-s", "positive": "bad"}, "this kind"),
    ],
)
def test_reasons_are_refused_where_nothing_is_against_a_row(options, message):
    task = {"task": "regression"} if options.get("target") == "x" else {}
    model = quietly(plainfit.fit, FRAME, **options, **task)
    with pytest.raises(plainfit.PlainfitError, match=message):
        model.reasons(FRAME)
