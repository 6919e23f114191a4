"""--unseen, for levels and blanks that training never had, in `predict` and in every export."""

from functools import cache
from itertools import product
from random import Random

import numpy as np
import pytest

from plainfit import PlainfitError
from plainfit.export import check
from tests.command import run as command
from tests.export.running import ENGINES, fit, predictions, quietly, run

VALUES = {"job": ["clerk", "nurse", "pilot"], "debts": [0, 1, 2, 3, 4, 5], "owner": [0, 1]}
NEW = {"job": ["chef", None], "debts": [None], "owner": [None]}
LEARNERS = {
    "cart": {"min_leaf": 10},
    "id3": {},
    "c45": {},
    "rules": {},
    "logistic": {"interactions": True},
    "additive": {},
    "scorecard": {},
    "risk-score": {},
}
ROWS = [
    dict(zip(VALUES, cells, strict=True))
    for cells in product(*(VALUES[name][::2] + NEW[name] for name in VALUES))
]
COLUMNS = {name: [row[name] for row in ROWS] for name in VALUES}

every_engine = pytest.mark.parametrize("engine", ENGINES)


@cache
def lender(learner):
    chance = Random(0)
    columns = {name: chance.choices(values, k=600) for name, values in VALUES.items()}
    columns["y"] = [
        "bad"
        if (job == "nurse") * 2 + (debts - 3) * (1, -0.5)[job == "pilot"] - 1.5 * owner
        > chance.gauss(0, 1)
        else "good"
        for job, debts, owner in zip(*columns.values(), strict=True)
    ]
    return fit(columns, learner, cv=0, **LEARNERS[learner])


def risks(model, columns, **options):
    return quietly(model.predict_proba, columns, **options)[:, model.classes.index("bad")]


@pytest.mark.parametrize("learner", LEARNERS)
def test_worst_is_the_highest_risk_of_any_values_of_training(learner):
    model, expected = lender(learner), []
    for row in ROWS:
        trials = product(*(VALUES[n] if cell in NEW[n] else [cell] for n, cell in row.items()))
        columns = dict(zip(VALUES, map(list, zip(*trials, strict=True)), strict=True))
        expected.append(risks(model, columns).max())
    assert risks(model, COLUMNS, unseen="worst") == pytest.approx(expected, abs=1e-12)
    assert (risks(model, COLUMNS) < np.array(expected) - 0.05).any()


@every_engine
@pytest.mark.parametrize("learner", LEARNERS)
def test_every_export_gives_the_worst(learner, engine):
    model = lender(learner)
    results = run(model, COLUMNS, engine, unseen="worst")
    assert results["prediction"] == quietly(model.predict, COLUMNS, unseen="worst").tolist()
    given = np.array(results["probabilities"])[:, model.classes.index("bad")]
    assert given == pytest.approx(risks(model, COLUMNS, unseen="worst"), abs=1e-12)


@pytest.mark.parametrize("engine", [e for e in ENGINES if e not in ("python", "onnx")])
def test_a_reason_does_not_name_the_value_that_stands_in(engine):
    model, rows = lender("scorecard"), {"job": ["chef"], "debts": [None], "owner": [1]}
    [reasons] = quietly(model.reasons, rows, 2, unseen="worst")
    assert sorted(reasons) == ["debts is blank", "job has a value never seen in training"]
    results = run(model, rows, engine, unseen="worst", reasons=2)
    assert results["reason_1"] + results["reason_2"] == reasons


@every_engine
def test_a_new_blank_can_be_left_unanswered(engine):
    model = fit({"x": [1.5, 2.5, 1.5, 2.5], "z": [1.5, 1.5, None, None], "y": list("abcd")})
    rows = {"x": [None, 2.5], "z": [1.5, None]}
    assert quietly(model.predict, rows, unseen="blank").tolist() == [None, "d"]
    assert [each or None for each in predictions(model, rows, engine, unseen="blank")] == [
        None,
        "d",
    ]


@pytest.mark.parametrize("engine", [e for e in ENGINES if e != "onnx"])
def test_a_new_blank_can_stop_the_run(engine):
    model, rows = fit({"dose": [1.5, 2.5], "y": ["a", "b"]}), {"dose": [1.5, None]}
    with pytest.raises(PlainfitError, match='"dose" is blank in 1 row'):
        quietly(model.predict, rows, unseen="error")
    with pytest.raises(Exception, match="dose"):
        predictions(model, rows, engine, unseen="error")


@pytest.mark.parametrize("unseen", ["blank", "error", "worst"])
def test_a_check_follows_the_choice(unseen):
    rows = {name: values[:2] for name, values in VALUES.items()}
    said = check(lender("scorecard")._fitted, "sql", rows, unseen=unseen, reasons=2)
    assert "matches predict" in said


def test_the_command_warns_and_explains(tmp_path):
    lender("scorecard").save(tmp_path / "card.json")
    (tmp_path / "new.csv").write_text("job,debts,owner\nclerk,,1\n")
    files = (tmp_path / "card.json", tmp_path / "new.csv")
    outcome = command("predict", *files, "--unseen", "worst", "--explain")
    assert "a blank never occurred in training" in " ".join(outcome.err.split())
    assert outcome.rows[0]["reason"].startswith("This debts was never seen")


def test_worst_needs_an_unwanted_class():
    with pytest.raises(PlainfitError, match="for two classes"):
        fit({"x": [1.5, 2.5, 3.5], "y": list("abc")}).export("sql", unseen="worst")
