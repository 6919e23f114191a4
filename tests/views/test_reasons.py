"""Reasons are held to `predict`, and to counts made by hand."""

import re
from functools import cache

import numpy as np
import pytest

import plainfit
from plainfit.explain.reasons import Change
from tests.command import run
from tests.export.running import fit, quietly
from tests.export.tables import LEARNERS, fitted, random_columns
from tests.shared import EXAMPLES

CLASSIFIERS = [name for name, (_, target, _) in LEARNERS.items() if target != "number"]
NEW_ROWS = random_columns(100, rows=60, unseen=True)
TENNIS = EXAMPLES / "playtennis.csv"


@cache
def explained(learner):
    return quietly(fitted(learner, 0).explain, NEW_ROWS)


def changed(columns, changes_by_row):
    """A row for each (row, changes). Dates are given as text, as a flip gives them."""
    rows = []
    for row, changes in changes_by_row:
        cells = {name: cells[row] for name, cells in columns.items()}
        rows.append(cells | {change.column: change.value for change in changes})
    return {name: [None if r[name] is None else str(r[name]) for r in rows] for name in columns}


def texts(reason):
    return [factor.text for factor in reason.factors]


@pytest.mark.parametrize("learner", LEARNERS)
def test_the_answer_is_the_prediction_and_the_strongest_factor_comes_first(learner):
    model, reasons = fitted(learner, 0), explained(learner)
    assert [reason.answer for reason in reasons] == quietly(model.predict, NEW_ROWS).tolist()
    assert any(reason.factors for reason in reasons)
    for reason in reasons:
        strengths = [abs(factor.effect or 0) for factor in reason.factors]
        assert strengths == sorted(strengths, reverse=True)
        assert "all rows" in reason.verdict


@pytest.mark.parametrize("learner", LEARNERS)
def test_factors_hold_the_rows_own_values_and_remarks_name_blank_and_unseen_ones(learner):
    used = fitted(learner, 0).columns
    for row, reason in enumerate(explained(learner)):
        cells = {name: NEW_ROWS[name][row] for name in used}
        for factor in reason.factors:
            if factor.column in ("size", "count", "shape", "code"):
                cell = cells[factor.column]
                assert factor.value == ("blank" if cell is None else str(cell))
                assert factor.value in factor.text
        blank = {name for name, cell in cells.items() if cell is None}
        assert {name for name in used if f"{name} is blank." in reason.remarks} == blank
        if cells.get("shape") == "new":
            assert "shape is new, which was never seen in training." in reason.remarks


@pytest.mark.parametrize("learner", CLASSIFIERS)
def test_a_flip_changes_the_prediction_as_it_says(learner):
    model, reasons = fitted(learner, 0), explained(learner)
    flips = {row: reason.flip for row, reason in enumerate(reasons) if reason.flip}
    assert len(flips) == len(reasons)
    rows = changed(NEW_ROWS, [(row, flip.changes) for row, flip in flips.items()])
    assert quietly(model.predict, rows).tolist() == [flip.answer for flip in flips.values()]
    assert all(flip.answer != reasons[row].answer for row, flip in flips.items())


@pytest.mark.parametrize("learner", CLASSIFIERS)
def test_a_flip_changes_one_column_wherever_one_is_enough(learner):
    model, reasons = fitted(learner, 0), explained(learner)
    longer = [row for row, reason in enumerate(reasons) if len(reason.flip.changes) > 1]
    singles = [
        Change(name, cell)
        for name, cells in random_columns(0).items()
        if name in model.columns
        for cell in set(cells) - {None}
    ]
    for row in longer[:3]:
        rows = changed(NEW_ROWS, [(row, [change]) for change in singles])
        assert set(quietly(model.predict, rows).tolist()) == {reasons[row].answer}


@pytest.mark.parametrize("learner", ["cart-number", "linear", "linear-curved"])
def test_effects_add_up_to_the_answer_from_one_start(learner):
    starts = [r.answer - sum(factor.effect for factor in r.factors) for r in explained(learner)]
    assert np.ptp(starts) < 1e-9


def test_a_tree_by_hand():
    model = plainfit.fit(TENNIS, model="id3")
    (reason,) = model.explain({"Outlook": ["Sunny"], "Humidity": ["High"], "Wind": ["Weak"]})
    # 9 of 14 days are Yes, 2 of the 5 sunny ones, and none of the 3 that are also humid.
    assert reason.verdict.endswith('No: 0% of 3 similar rows were "Yes", against 64% of all rows.')
    assert texts(reason) == ["Humidity is High: -40 points", "Outlook is Sunny: -24 points"]
    assert [factor.effect for factor in reason.factors] == pytest.approx([-2 / 5, 2 / 5 - 9 / 14])
    assert reason.flip.text == 'It would be "Yes" if Outlook were Overcast instead of Sunny.'


def test_an_unseen_level_is_answered_by_the_rows_at_its_question():
    model = fit({"by": ["bus"] * 3 + ["rail"] * 2, "y": ["late"] * 3 + ["on time"] * 2}, "id3")
    with pytest.warns(plainfit.PlainfitWarning, match="ferry"):
        (reason,) = model.explain({"by": ["ferry"]})
    assert "of 5 similar rows" in reason.verdict
    assert reason.remarks == (
        "by is ferry, which was never seen in training.",
        "No branch of by fits, so all the rows at that question decide.",
    )


def test_a_flip_goes_just_past_the_nearest_cut():
    model = fit({"x": list(range(1, 31)), "y": ["a"] * 10 + ["b"] * 10 + ["a"] * 10})
    flips = [reason.flip.changes for reason in model.explain({"x": [3, 12, 19, 30]})]
    assert flips == [(Change("x", value),) for value in (11, 10, 21, 20)]


def test_a_blank_that_c45_shares_out_gets_the_mixed_rate():
    model = plainfit.fit(TENNIS, model="c45")
    row = {"Outlook": [None], "Humidity": ["High"], "Wind": ["Weak"]}
    (reason,) = quietly(model.explain, row)
    assert '64% of similar rows were "Yes"' in reason.verdict  # overcast and rain: (4 + 5) / 14
    assert "Every branch of Outlook counts, in proportion to its rows." in reason.remarks


def test_a_rule_list_names_the_rule_or_what_was_missed():
    ages = [20, 25, 30, 50, 55, 60, 65] * 5
    model = fit({"age": ages, "y": ["yes" if age <= 30 else "no" for age in ages]}, "rules")
    met, missed = model.explain({"age": [25, 60]})
    assert '100% of the 15 rows that came to rule 1 were "yes", against 43%' in met.verdict
    chances = model.predict_proba({"age": [25, 60]})[:, model.classes.index("yes")]
    assert met.factors[0].effect == pytest.approx(chances[0] - chances[1])
    assert "20 rows that came to the default" in missed.verdict
    assert re.fullmatch(r"rule 1 needs age <= \d+ \(here 60\): -43 points", texts(missed)[0])


def test_a_version_space_gives_its_vote():
    model = plainfit.fit(EXAMPLES / "enjoysport.csv", model="version-space")
    (reason,) = model.explain({"Sky": ["Sunny"], "Temp": ["Cold"], "Wind": ["Strong"]})
    assert 'No: undecided, with 2 of 6 hypotheses for "Yes"' in reason.verdict
    assert texts(reason)[0] == "fails Temp is Warm (here Cold): -67 points"
    assert reason.flip.changes == (Change("Temp", "Warm"),)


def test_an_equation_marks_a_value_outside_its_range():
    model = fit({"x": [1, 2, 3], "y": [7, 9, 11]}, "linear")
    (reason,) = quietly(model.explain, {"x": [10]})
    assert reason.answer == pytest.approx(25)
    assert texts(reason) == ["x is 10 (against 2): +16.00"]
    assert reason.remarks == ("x is 10, outside the training range of 1 to 3.",)


@pytest.mark.parametrize("learner", ["tree", "id3", "c45", "cart", "rules"])
def test_a_model_with_one_answer_has_no_flip(learner):
    (reason,) = fit({"x": [1, 2], "y": ["a", "a"]}, learner).explain({"x": [5]})
    assert (reason.answer, reason.factors, reason.flip) == ("a", (), None)


def test_reasons_print_their_first_rows():
    reasons = plainfit.fit(TENNIS, model="id3").explain(TENNIS)
    assert len(reasons) == 14
    assert str(reasons).startswith("Row 1. ")
    assert str(reasons).endswith("And 4 more rows.")
    assert reasons[0].flip.text.replace('"', "&quot;") in reasons._repr_html_()


def test_the_command_writes_the_same_reasons(tmp_path):
    model = plainfit.fit(TENNIS, model="id3")
    model.save(tmp_path / "m.json")
    rows = run("predict", tmp_path / "m.json", TENNIS, "--explain").rows
    assert [row["reason"] for row in rows] == [reason.line for reason in model.explain(TENNIS)]


def test_an_equation_does_not_call_its_base_level_typical():
    table = {"area": ["a", *"bbbbb"], "y": [100.0, 1, 2, 3, 2, 2]}
    [reason] = fit(table, "linear").explain({"area": ["b"]})
    assert "A row of base levels and mean numbers gets 100" in reason.verdict
