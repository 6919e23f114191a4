"""Models written as text: round trips, edits and mistakes."""

import re
import shlex
from random import Random

import numpy as np
import pandas as pd
import pytest

import plainfit
from plainfit.cli.flags import items
from tests.command import run
from tests.learn.steering.tables import estimates, every_row, fit, quietly, table
from tests.shared import EXAMPLES

ROWS = every_row()[0]
PIECES = [
    *"ab1 ,#()\"'\\=<>-é中\t\n“”:",
    " or ",
    " and ",
    " to ",
    " is ",
    "not ",
    "blank",
    "else",
    "if ",
]


def counted_again(model, frame, learner, fit=fit, **options):
    return fit(frame, model=learner, start=model.export("outline"), grow=False, **options)


def conditions(model):
    return [line for line in model.export("outline").splitlines() if not line.startswith("#")]


@pytest.mark.parametrize("blanks", [True, False])
@pytest.mark.parametrize(
    ("learner", "classes", "options"),
    [
        ("tree", True, {}),
        ("tree", False, {}),
        ("cart", True, {"prune": False}),
        ("cart", False, {"prune": False, "min_leaf": 4}),
        ("rules", True, {}),
    ],
)
def test_an_outline_gives_its_model_back(learner, classes, options, blanks):
    for seed in range(2):
        frame = table(seed, classes)
        frame = frame if blanks else frame.dropna()
        model = fit(frame, model=learner, **options)
        again = counted_again(model, frame, learner)
        assert again.size == model.size > (learner != "rules")
        np.testing.assert_allclose(estimates(again, ROWS), estimates(model, ROWS), atol=1e-9)


@pytest.mark.parametrize("learner", ["id3", "c45"])
def test_a_classic_tree_keeps_its_answers_on_its_rows(learner):
    frame = table(0).dropna().drop(columns="debt")
    model = fit(frame, model=learner, special=None)
    np.testing.assert_allclose(
        estimates(counted_again(model, frame, "cart", special=None), frame), estimates(model, frame)
    )


@pytest.mark.parametrize("seed", range(25))
def test_any_name_or_level_survives(seed):
    chance, random = Random(seed), np.random.default_rng(seed)

    def texts(count):
        found = {}
        while len(found) < count:
            text = "".join(chance.choices(PIECES, k=chance.randint(1, 3))).strip()
            found[re.sub(r"\W", "", text)] = text or "x"
        return [*dict.fromkeys(found.values())]

    names, levels = [f"{text}{place or ''}" for place, text in enumerate(texts(4))], texts(7)
    columns = [
        *random.choice(levels, (2, 120)),
        random.normal(size=120) * 10.0 ** chance.randint(-9, 9),
    ]
    frame = pd.DataFrame(dict(zip(names, columns, strict=False)))
    frame["target"] = random.choice(["bad", "good"], 120)
    options = {"order": {names[0]: levels}, "categorical": names[1], "prune": False}
    for learner in ("cart", "rules"):
        model = quietly(plainfit.fit, frame, model=learner, **options)
        again = counted_again(
            model, frame, learner, lambda *a, **k: quietly(plainfit.fit, *a, **k), **options
        )
        assert [line.split("  #")[0].strip() for line in conditions(again)] == [
            line.split("  #")[0].strip() for line in conditions(model)
        ]
        np.testing.assert_allclose(estimates(again, frame), estimates(model, frame))


def test_a_written_tree_is_counted_as_pandas_counts_it():
    frame = table(1, classes=False)
    plan = "x < 2\n2 <= x <= 3\n  grade is low to good\n  else\nx > 3\nx is blank\n"
    model = fit(frame, model="cart", start=plan, grow=False)
    middle = frame.x.between(2, 3)
    groups = [frame.x < 2, middle, middle & frame.grade.isin(["low", "fair", "good"]), frame.x > 3]
    np.testing.assert_allclose(model.predict(frame), frame.y.groupby(groups).transform("mean"))


def test_a_blank_that_no_line_takes_goes_with_most_rows():
    model = fit(table(1), start="x <= 1\nx > 1\n", grow=False)
    assert "x > 1, or blank" in str(model)


@pytest.mark.parametrize(
    ("learner", "plan", "limit"),
    [("tree", "town is ash\n", "max_leaves"), ("rules", "if town is ash\n", "max_rules")],
)
def test_growth_goes_on_beneath_what_was_written(learner, plan, limit):
    model = fit(table(2), model=learner, start=plan, cv=2, **{limit: 4})
    assert conditions(model)[0].startswith(plan.strip()) and 2 < model.size <= 4
    assert any("flatters" in note for note in model.notes)


def test_first_forces_the_top_splits():
    lines = conditions(fit(table(2), first=["day", "town"]))
    for margin, name in (("", "day"), ("  ", "town")):
        assert {line.split()[0] for line in lines if re.match(f"{margin}\\S", line)} == {name}


@pytest.mark.parametrize(
    ("plan", "line", "message"),
    [
        ("# a policy\n\ntwon is ash\n", 3, "town"),
        ("x <= 1\nx > 2\n", 2, "no line here takes 1 < x <= 2"),
        ("x <= 3\nx > 2\n", 2, "2 < x <= 3"),
        ("x <= 3\ntown is ash\n", 2, "beside line 1"),
        ("x <= 3\n    town is ash\n  town is elm\n", 3, "indented"),
        ("x <= 3\n  town is ahs\n", 2, "ash"),
        ("town is ash to oak\n", 1, "--order"),
        ("town > 3\n", 1, "is a category"),
        ("day <= 5\n", 1, "2024-03-01"),
        ("x <= 1,5\n", 1, "decimal point"),
        ("y is bad\n", 1, "the target"),
        ("if x <= 3\n", 1, "--model rules"),
    ],
)
def test_a_mistake_gets_its_line_number(plan, line, message):
    with pytest.raises(plainfit.PlainfitError, match=f"line {line} of the outline.*{message}"):
        fit(table(0), start=plan)


def test_the_command_exports_an_outline_and_starts_from_its_edit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"tenure": range(100), "left": ["yes"] * 17 + ["no"] * 83}).to_csv(
        "t.csv", index=False
    )
    assert run("fit", "t.csv", "-o", "m.json").status == 0
    plan = run("export", "m.json", "--to", "outline").out
    assert "\ntenure <= 16 " in plan
    (tmp_path / "plan.txt").write_text(
        plan.replace("16", "19"), encoding="utf-8-sig", newline="\r\n"
    )
    printed = run("fit", "t.csv", "--start", "plan.txt", "--no-grow", "-o", "m.json").out
    assert re.search(r"tenure <= 19 +20 +85%", printed)
    assert "plan.txt" in run("fit", "t.csv", "--start", "plan.txt", "-o", "plan.txt").refusal
    assert "--steps" in run("fit", "t.csv", "--first", "tenure", "--steps").refusal
    assert "nothing to count" in run("fit", "t.csv", "--no-grow").refusal


def test_the_command_in_an_outlines_header_gives_the_model_back(tmp_path):
    frame, data, plan = table(4), tmp_path / "t.csv", tmp_path / "plan.txt"
    model = fit(frame, positive="bad", monotone={"x": "up"}, costs={"bad": 3})
    frame.to_csv(data, index=False)
    plan.write_text(model.export("outline"))
    words = shlex.split(plan.read_text().splitlines()[1])[2:]
    assert run(*({"DATA": data, "FILE": plan}.get(w, w) for w in words), "-o", tmp_path / "m").out
    assert plainfit.diff(model, tmp_path / "m", frame).changed == 0


def test_a_line_that_becomes_two_leaves_is_named():
    apart, whole = (
        fit(table(0), start=f"debt <= 1, or {others}\nelse\n", grow=False)
        for others in ("99", "-9, or 99, or blank")
    )
    assert (apart.size, whole.size) == (3, 2)
    assert "line 1: counted in parts" in str(apart) and "in parts" not in str(whole)


def test_the_suggested_command_repeats_that_a_column_has_no_codes():
    model = quietly(plainfit.fit, EXAMPLES / "loans.csv", special={"Income": []}, max_leaves=3)
    assert "--special income=none" in model.export("outline")


def test_the_command_in_an_outlines_header_keeps_a_name_with_a_comma_whole():
    table = {"size, cm": [1, 2, 3, 4] * 10, "y": ["a", "a", "b", "b"] * 10}
    model = plainfit.fit(table, "y", categorical=["size, cm"])
    words = shlex.split(model.export("outline").splitlines()[1].lstrip("#"))
    assert items([words[words.index("--categorical") + 1]]) == ["size, cm"]
