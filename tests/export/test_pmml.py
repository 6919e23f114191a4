"""What is particular to PMML. JPMML runs the documents here, and pypmml runs those of --check."""

from xml.etree import ElementTree

import pypmml
import pytest

from plainfit import PlainfitError
from plainfit.export import check
from tests.export.running import fit, needs_java, quietly, run
from tests.export.tables import EXPORTED, STEERED, fitted, random_columns, training_columns
from tests.export.test_cases import AWKWARD_NAME, AWKWARD_TEXT


@pytest.mark.parametrize(
    ("learner", "element"),
    [
        ("tree", "TreeModel"),
        ("rules", "TreeModel"),
        ("linear", "RegressionModel"),
        ("additive", "RegressionModel"),
        ("model-tree", "MiningModel"),
        ("scorecard", "Scorecard"),
    ],
)
def test_each_kind_is_the_model_that_engines_know(learner, element):
    kind, target, options = EXPORTED[learner]
    model = fit(training_columns(target, 0), kind, ignore=["day", "time"], **options)
    root = ElementTree.fromstring(model.export("pmml"))
    assert (root.get("version"), root[-1].tag) == (
        "4.4",
        f"{{http://www.dmg.org/PMML-4_4}}{element}",
    )


@pytest.mark.parametrize("learner", ["cart-steered", "logistic-cutoff", "logistic", "c45-costs"])
def test_the_target_itself_follows_the_cut_off_and_the_costs(learner):
    model, rows = fitted(learner, 1), random_columns(100, unseen=True)
    answers = quietly(model.predict, rows).tolist()
    likeliest = [model.classes[p] for p in quietly(model.predict_proba, rows).argmax(axis=1)]
    assert run(model, rows, "pmml")["y"] == answers != likeliest


@needs_java
def test_a_scorecards_points_and_reason_codes_are_those_of_predict():
    model = fit(training_columns("yes", 1), "scorecard", max_terms=20, **STEERED)
    rows = random_columns(100, unseen=True)
    results, reasons = run(model, rows, "pmml", reasons=6), quietly(model.reasons, rows, 6)
    given = zip(*(results[f"reason_{place}"] for place in range(1, 7)), strict=True)
    assert [[*filter(None, texts)] for texts in given] == reasons
    assert len({*map(len, reasons)}) > 2
    assert any(text.endswith("is blank") for texts in reasons for text in texts)
    assert results["points"] == quietly(model.points, rows).tolist()
    assert "pypmml" in check(model._fitted, "pmml", rows)


@needs_java
def test_a_scorecard_without_ranges():
    model = fit({"x": [1.5, 2.5] * 6, "y": list("aabb") * 3}, "scorecard")
    assert model.size == 0
    assert run(model, {"x": [1.5]}, "pmml")["probabilities"][0] == pytest.approx([0.5, 0.5], 0.02)


@needs_java
@pytest.mark.parametrize(
    ("learner", "unseen"),
    [("tree", "error"), ("c45-costs", "blank"), ("model-tree", "answer"), ("logistic", "answer")],
)
def test_a_second_evaluator_agrees(learner, unseen):
    said = check(fitted(learner, 0)._fitted, "pmml", random_columns(0, 20), unseen=unseen)
    assert "It ran on pypmml" in said


@needs_java
@pytest.mark.parametrize("learner", ["cart", "logistic"])
def test_a_second_evaluator_reads_awkward_text(learner):
    columns = {AWKWARD_NAME: [*AWKWARD_TEXT, "a&b [1]", "é"] * 6, "y": ["<a>", "b&c"] * 30}
    assert "on 60 rows" in check(fit(columns, learner)._fitted, "pmml", columns)


@pytest.mark.parametrize("name", ["prediction", "x_level", "leaf"])
def test_the_target_may_have_the_name_of_another_field(name):
    results = run(fit({"x": ["u", "v"], name: ["a", "b"]}), {"x": ["v"]}, "pmml")
    assert results["prediction"] == ["b"]


@needs_java
@pytest.mark.parametrize("learner", ["cart", "logistic", "scorecard"])
def test_a_date_that_is_not_a_real_one_in_iso_form_gets_no_answer(learner):
    model = fit({"x": ["2024-01-02", "2024-02-01"] * 60, "y": ["a", "b"] * 60}, learner)
    cells = [
        "1899-12-31",
        "2400-02-29",
        "01/02/2024",
        "2020-13-45",
        "2100-02-29",
        "2024-01-02 25:00",
    ]
    expected = ["a", "b", None, None, None, None]
    assert run(model, {"x": cells}, "pmml")["prediction"] == expected
    second = pypmml.Model.fromString(model.export("pmml"))
    assert [second.predict({"x": cell}).get("prediction") for cell in cells] == expected


def test_a_check_without_java_says_so(monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.delenv("JAVA_HOME", raising=False)
    with pytest.raises(PlainfitError, match="needs Java"):
        check(fitted("tree", 0)._fitted, "pmml", random_columns(0, 2))


def test_what_it_cannot_hold_is_refused():
    with pytest.raises(PlainfitError, match=r"control code in 'a\\x1b"):
        fit({"x": ["a\x1b[0m", "b"], "y": ["a", "b"]}, "id3").export("pmml")
    with pytest.raises(PlainfitError, match="only for a scorecard"):
        fitted("find-s", 0).export("pmml", reasons=2)
