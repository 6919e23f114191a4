"""What each command prints and writes."""

import json
import math
import re
from pathlib import Path

import pytest

import plainfit
from plainfit.options import Options
from tests.command import run
from tests.shared import shared

TENNIS = """\
playtennis.csv: 14 rows. Predicting PlayTennis (Yes: 64.3%).

In training  accuracy 100.0%, on the rows that it was fitted to

                      rows  PlayTennis=Yes   95% range  answer
Outlook is Overcast      4  100% ██████████    23-100%  Yes
Outlook is Rain
├ Wind is Strong         2    0%                 0-95%  No
└ Wind is Weak           3  100% ██████████    19-100%  Yes
Outlook is Sunny
├ Humidity is High       3    0%                 0-93%  No
└ Humidity is Normal     2  100% ██████████    15-100%  Yes
"""
QUICK = ("--model", "cart", "--no-prune", "--max-depth", 2)


def test_playtennis_gives_the_textbooks_tree_and_show_prints_the_same(folder):
    before = set(folder.iterdir())
    fitted = run("fit", "playtennis.csv", "--model", "id3", "--cv", 0)
    assert fitted.out.startswith(TENNIS) and not fitted.err
    assert set(folder.iterdir()) == before
    assert run("show", "tennis.json").out == fitted.out == f"{plainfit.load('tennis.json')}\n"


def test_a_raw_file_gives_a_scored_model_that_predicts():
    raw = shared("data/textbook/crx.data")
    printed = run("fit", raw, "--model", "cart", "-o", "m.json").out
    assert "690 rows" in printed and 'Always "-"      accuracy 55.5%' in printed
    assert max(map(len, printed.splitlines())) <= 80
    assert 0.82 < plainfit.load("m.json").score.value < 0.88
    assert {row["prediction"] for row in run("predict", "m.json", raw).rows} == {"+", "-"}


def test_fit_json():
    Path("t.csv").write_text(
        "id,size,day,kind,y\n"
        + "".join(
            f"r{n},{n or ''},2024-01-{n % 9 + 1:02},{'uv'[n % 2]},{n > 9}\n" for n in range(30)
        )
    )
    facts = run("fit", "t.csv", *QUICK, "--json").json
    assert [facts[key] for key in ("model", "task", "target", "rows", "size")] == [
        *("cart", "classification", "y", 30, 2)
    ]
    assert facts["columns"][0]["set_aside"] == "different in every row"
    assert facts["columns"][1:] == [
        {"name": "size", "kind": "number", "missing": 1, "set_aside": None},
        {"name": "day", "kind": "date", "missing": 0, "set_aside": None},
        {"name": "kind", "kind": "category", "missing": 0, "set_aside": None, "levels": ["u", "v"]},
    ]
    assert (facts["score"]["metric"], facts["score"]["baseline"]) == ("accuracy", 2 / 3)
    assert any("--keep id" in note for note in facts["notes"])
    assert run("fit", "t.csv", *QUICK, "--json", "--cv", 0).json["score"] is None


def test_flags_are_the_python_options():
    flags = ["--costs", "Adelie=3,Gentoo=2", "--ignore", "year,sex", "--ignore", "island"]
    options = {"costs": {"Adelie": 3, "Gentoo": 2}, "ignore": ["year", "sex", "island"]}
    options |= {"model": "cart", "prune": False, "max_depth": 2, "cv": 3, "seed": 7}
    run(
        "fit",
        "penguins.csv",
        "--target",
        "species",
        *QUICK,
        *flags,
        "--cv=3",
        "--seed",
        7,
        "-o",
        "a",
    )
    plainfit.fit("penguins.csv", "species", **options).save("b")
    assert json.loads(Path("a").read_text()) == json.loads(Path("b").read_text())


def test_a_class_may_look_like_a_flag_or_a_number():
    Path("t.csv").write_text("x,y\n1,-\n1,+\n1,+\n2,+\n")
    run("fit", "t.csv", *QUICK, "--costs", "-=9", "--positive", "-", "-o", "m.json")
    assert [row["prediction"] for row in run("predict", "m.json", "t.csv").rows] == list("---+")
    Path("t.csv").write_text("x,y\n1,0\n1,1\n1,1\n2,1\n")
    run("fit", "t.csv", *QUICK, "--task", "classification", "--costs", "0=9", "-o", "m.json")
    assert [row["prediction"] for row in run("predict", "m.json", "t.csv").rows] == list("0001")


def test_a_hyphen_is_standard_input_or_output():
    table = Path("playtennis.csv").read_bytes()
    Path("m.json").write_text(run("fit", "-", "--model", "id3", "-o", "-", stdin=table).out)
    assert len(run("predict", "m.json", "-", "--copy", "Wind", stdin=table).rows) == 14


def test_predict_matches_columns_by_name_and_warns_on_stderr():
    Path("new.csv").write_text("id,Wind,Humidity,Outlook\n007,Weak,High,Sunny\n008,Weak,,Foggy\n")
    outcome = run("predict", "tennis.json", "new.csv", "--proba", "--explain", "--copy", "id")
    sunny, foggy = outcome.rows
    assert list(sunny.items())[:4] == [
        *{"id": "007", "prediction": "No", "p_No": "1.0", "p_Yes": "0.0"}.items()
    ]
    assert "Humidity is High" in sunny["reason"]
    assert (foggy["prediction"], float(foggy["p_Yes"])) == ("Yes", 9 / 14)
    assert outcome.err.startswith('Warning: Unseen: Outlook: "Foggy"')


def test_predict_writes_numbers_in_full_and_a_row_for_every_row():
    assert not run("predict", "mass.json", "penguins.csv", "-o", "out.csv").out
    header, *cells = Path("out.csv").read_text().splitlines()
    assert header == "prediction"
    assert list(map(float, cells)) == plainfit.load("mass.json").predict("penguins.csv").tolist()


def test_a_prediction_is_never_a_formula_in_a_spreadsheet():
    labels = ["=1+1", "@SUM(A1)", "-2+3", "-1.5", 'a "b", c']
    plainfit.fit({"x": range(5), "y": labels}, model="id3").save("m.json")
    Path("new.csv").write_text("x\n0\n1\n2\n3\n4\n")
    written = [row["prediction"] for row in run("predict", "m.json", "new.csv").rows]
    assert written == ["'=1+1", "'@SUM(A1)", "'-2+3", *labels[3:]]


def test_evaluate():
    rows = ["Sunny,High,Weak,No", "Overcast,High,Weak,No", "Rain,High,Weak,Yes", "Rain,High,Weak,"]
    Path("new.csv").write_text("\n".join(["Outlook,Humidity,Wind,played", *rows]))
    command = ("evaluate", "tennis.json", "new.csv", "--target", "played")
    facts = run(*command, "--json").json
    assert (facts["value"], facts["baseline"], facts["rows"]) == (2 / 3, 1 / 3, 3)
    assert (facts["classes"], facts["confusion"]) == (["No", "Yes"], [[1, 1], [0, 1]])
    printed = run(*command).out
    assert "accuracy 66.7%" in printed and "Left out  1 row" in printed
    assert "RMSE" in run("evaluate", "mass.json", "penguins.csv").out


def test_show_rules_merges_each_path_and_counts_its_rows():
    plainfit.fit({"x": range(9), "y": list("aaabbbccc")}, model="id3").save("m.json")
    printed = " ".join(run("show", "m.json", "--rules").out.split())
    assert "2. if 2 < x <= 5 then y = b (3 rows; b: 3)" in printed


@pytest.mark.parametrize(("base", "unit"), [("2", 1), ("e", math.log(2))])
def test_gain_gives_the_textbooks_values(base, unit):
    facts = run("gain", "playtennis.csv", "--base", base, "--json").json
    gains = {"Outlook": 0.246750, "Humidity": 0.151836, "Wind": 0.048127, "Temperature": 0.029223}
    assert facts["entropy"] == pytest.approx(0.940286 * unit, abs=1e-6)
    assert [column["name"] for column in facts["columns"]] == list(gains)
    for column in facts["columns"]:
        assert column["gain"] == pytest.approx(gains[column["name"]] * unit, abs=1e-6)
        assert column["conditional_entropy"] + column["gain"] == pytest.approx(facts["entropy"])
    assert facts["columns"][0]["gain_ratio"] == pytest.approx(0.156428, abs=1e-6)


def test_a_report_has_the_steps_although_the_screen_does_not():
    printed = run("fit", "playtennis.csv", "--model", "id3", "--report", "r.html").out
    page = Path("r.html").read_text(encoding="utf-8")
    assert "0.2467" in page and "0.2467" not in printed
    assert "plainfit fit playtennis.csv --model id3 --report r.html" in re.sub(
        "</?span.*?>", "", page
    )


def test_version():
    assert run("--version").out.strip() == plainfit.__version__


def test_every_option_but_a_function_has_a_flag_in_a_panel_of_the_help(monkeypatch):
    monkeypatch.setenv("COLUMNS", "400")
    help = run("fit", "--help").out
    missing = [
        name for name in Options.__annotations__ if f"--{name.replace('_', '-')} " not in help
    ]
    assert missing == ["basis"]
