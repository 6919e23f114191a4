"""Every learner with every command, view and export: each pair works, or refuses clearly."""

import csv
import itertools
import json
from dataclasses import dataclass
from pathlib import Path
from typing import get_args
from xml.etree import ElementTree

import numpy as np
import pytest

import plainfit
from plainfit import PlainfitError
from plainfit.export.options import Format
from plainfit.learn.catalog import LEARNERS
from tests.command import run

pytestmark = pytest.mark.filterwarnings("ignore:Separation:plainfit.PlainfitWarning")

PAIRS = [(name, task) for name, learner in LEARNERS.items() for task in learner.tasks]


def write_table(path, task, positive=False):
    """A concept that every classifier can learn, or a bent line; the amounts have blanks."""
    random = np.random.default_rng(0)
    kinds = list(itertools.product(["tea", "coffee", "juice"], ["hot", "iced"])) * 10
    rows = [["drink", "served", "amount", "y"]]
    for (drink, served), amount in zip(kinds, random.uniform(0, 9, 60).round(1), strict=True):
        y = "yes" if (drink, served) == ("tea", "hot") else "no"
        if task == "regression":
            y = round(amount * (3 if served == "hot" else -1) + random.normal(), 2)
            y = round(y + 12, 2) if positive else y
        rows.append([drink, served, "" if amount < 0.5 else amount, y])
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return path


@dataclass
class Case:
    learner: str
    data: Path
    saved: Path
    model: plainfit.Model
    printed: str


@pytest.fixture(scope="module", params=PAIRS, ids="-".join)
def case(request, tmp_path_factory):
    learner, task = request.param
    folder = tmp_path_factory.mktemp(learner)
    data, saved = (
        write_table(folder / "t.csv", task, LEARNERS[learner].needs_family),
        folder / "m.json",
    )
    flags = ("--cv", 2, "--stability", 2, "--steps", "-o", saved, "--report", folder / "r.html")
    printed = run("fit", data, "--model", learner, *flags).out
    model = plainfit.fit(data, model=learner, cv=2, stability=2, steps=True, threads=1)
    return Case(learner, data, saved, model, printed)


def test_the_command_and_python_fit_the_same_useful_model(case):
    assert case.printed == f"{case.model}\n"
    assert max(map(len, case.printed.splitlines())) <= 80
    assert case.model.score.value > case.model.score.baseline
    assert all(part in case.printed for part in ("On unseen rows", "Stability", "Worked steps"))
    assert "2-fold cross-validation" in case.saved.with_name("r.html").read_text(encoding="utf-8")


def test_a_saved_model_shows_as_it_did(case):
    loaded = plainfit.load(case.saved)
    assert case.printed.startswith(run("show", case.saved).out)
    assert run("show", case.saved, "--json").json == json.loads(json.dumps(case.model.to_dict()))
    assert run("show", case.saved, "--all", "--markdown").out.strip() == (
        loaded.show(all=True).markdown()
    )
    assert run("show", case.saved, "--rules").out.strip() == str(loaded.show(rules=True))
    assert "<svg" in case.model._repr_html_()
    assert str(case.model.steps(all=True)).startswith("Worked steps")


def test_predictions_reasons_and_scores_agree(case):
    model, answers = case.model, case.model.predict(case.data).tolist()
    rows = run("predict", case.saved, case.data, "--explain").rows
    reasons = model.explain(case.data)
    assert [row["prediction"] for row in rows] == list(map(str, answers))
    assert [row["reason"] for row in rows] == [reason.line for reason in reasons]
    assert [reason.answer for reason in reasons] == answers
    assert run("evaluate", case.saved, case.data, "--json").json["value"] == (
        model.evaluate(case.data).value
    )


def test_only_classes_have_probabilities_and_only_numbers_have_intervals(case):
    proba, interval = (run("predict", case.saved, case.data, f) for f in ("--proba", "--interval"))
    if case.model.classes:
        expected = case.model.predict_proba(case.data)[:, 1].tolist()
        assert [float(row["p_yes"]) for row in proba.rows] == expected
        assert "Only a model of a number" in interval.refusal
    else:
        assert "no probabilities" in proba.refusal
        with pytest.raises(PlainfitError, match="no probabilities"):
            case.model.predict_proba(case.data)
        assert all(float(row["low"]) < float(row["high"]) for row in interval.rows)


@pytest.mark.parametrize("to", get_args(Format))
def test_export(case, to, monkeypatch):
    monkeypatch.setattr("plainfit.export.workbook.document._MOST_READY", 10)
    runs = to in ("sql", "python", "onnx")
    outcome = run("export", case.saved, "--to", to, *["--check", case.data] * runs)
    outlined = ("tree", "rules", "scorecard", "risk_score", "rating_table")
    if to == "outline" and case.model._fitted.predictor.kind not in outlined:
        assert "outline" in outcome.refusal
        return
    assert outcome.status == 0, outcome.err
    if to == "pdf":  # its fonts come in no fixed order
        assert outcome.content.startswith(b"%PDF")
        return
    exported = case.model.export(to)
    assert outcome.content == (exported if isinstance(exported, bytes) else exported.encode())
    if to == "svg":
        assert ElementTree.fromstring(exported).tag.endswith("svg")


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_learner_refuses_the_other_kind_of_target(learner, tmp_path):
    for task in {"classification", "regression"}.difference(LEARNERS[learner].tasks):
        refusal = run("fit", write_table(tmp_path / "t.csv", task), "--model", learner).refusal
        assert "not for regression" in refusal or "needs a numeric target" in refusal
