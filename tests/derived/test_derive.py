"""`--derive` through a fit and all that follows it."""

import json

import numpy as np
import pandas as pd
import pytest

import plainfit
from plainfit import PlainfitError
from plainfit.estimators import TreeClassifier
from plainfit.learn.catalog import LEARNERS
from tests.command import run
from tests.derived.tables import DERIVE, loans

pytestmark = pytest.mark.filterwarnings("ignore::plainfit.PlainfitWarning")
DTI = {"dti": "debt / income"}


def fit(table, **options):
    return plainfit.fit(table, **{"derive": DERIVE, "threads": 1, **options})


@pytest.mark.parametrize("learner", [name for name in LEARNERS if name != "auto"])
def test_a_learner_fits_what_it_would_with_the_column_made_in_pandas(learner, tmp_path):
    spec = LEARNERS[learner]
    frame = pd.DataFrame(loans(150, number=spec.tasks == ("regression",))).iloc[:, [0, 1, 4]]
    frame["income"] = frame["income"].replace(-999, 0)
    made = frame.assign(dti=frame.debt / frame.income.replace(0, np.nan))
    more = {"model": learner, "ignore": ["income"], "threads": 1}
    more |= {"tolerate": "fewest", "positive": "bad"} if spec.learns_concept else {}
    plainfit.fit(frame, "y", derive=DTI, **more).save(tmp_path / "m.json")
    ours, theirs = plainfit.load(tmp_path / "m.json"), plainfit.fit(made, "y", **more)
    assert ours.columns == ["debt", "income"] or "dti" not in theirs.columns
    answer = "predict_proba" if ours.classes else "predict"
    np.testing.assert_allclose(getattr(ours, answer)(frame), getattr(theirs, answer)(made))
    assert ours.explain(frame[:30])
    if not spec.learns_concept:
        again = getattr(ours.refit(frame), answer)(frame)
        np.testing.assert_allclose(again, getattr(theirs.refit(made), answer)(made))
    assert ("dti" in str(ours.drift(frame))) == ("dti" in theirs.columns)


def test_the_command_takes_several_and_later_ones_use_earlier_ones(tmp_path):
    pd.DataFrame(loans()).to_csv(data := tmp_path / "t.csv", index=False)
    flags = ["--derive", "d=debt/greatest(income,1),e=2*d", "--derive", "m = month(opened)"]
    facts = run("fit", data, *flags, "--ignore", "d", "--cv", 0, "--json").json
    found = {each["name"]: each["expression"] for each in facts["columns"] if "expression" in each}
    ratio = "debt / greatest(income, 1)"
    assert found == {"d": ratio, "e": f"2 * ({ratio})", "m": "month(opened)"}
    assert "e" in facts["importance"] and "d" not in facts["importance"]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"derive": {"leak": "debt * y"}}, '"y" is the target'),
        ({"derive": {"leak": 'debt * "Y"'}}, '"y" is the target'),
        ({"derive": {"leak": "debt * column5"}}, '"y" is the target'),
        ({"derive": {"r": "debt / incme"}}, 'Did you mean "income"'),
        ({"derive": {"r": "r + 1"}}, 'no column "r"'),
        ({"derive": {"Debt": "ln(debt)"}}, "another name"),
        ({"derive": {"r": "ln(-debt)"}}, "undefined in every row"),
        ({"categorical": ["debt"]}, "read as a category"),
        ({"categorical": ["dti"]}, "is derived"),
        ({"weight": "dti"}, "is derived"),
        ({"total": "dti"}, "is derived"),
        ({"monotone": {"income": "down"}}, 'cannot hold for "income"'),
        ({"derive": {"r": "debt - income"}, "monotone": {"debt": "up", "income": "up"}}, "both"),
    ],
)
def test_what_cannot_be_is_refused(options, said):
    with pytest.raises(PlainfitError, match=said):
        fit(loans(number=True), target="y", **options)


@pytest.mark.parametrize("learner", ["tree", "additive", "logistic", "scorecard"])
def test_a_monotone_promise_holds_through_a_derived_column(learner):
    table, random = pd.DataFrame(loans())[40:], np.random.default_rng(0)
    ratio = table.debt / table.income
    table["y"] = (ratio > 0.2) & ~ratio.between(0.4, 0.6) & (random.random(len(table)) < 0.95)
    swept = pd.concat([table[:1]] * 80).assign(income=np.arange(10, 90) * 1e3, debt=12_000)
    options = {"derive": DTI, "model": learner, "positive": True, "ignore": ["income"]}
    options |= {"degree": {"dti": 3}} if learner == "logistic" else {}
    assert np.diff(fit(table, **options).predict_proba(swept)[:, 1]).max() > 0
    options.pop("degree", None)
    chances = fit(table, **options, monotone={"income": "down"}).predict_proba(swept)[:, 1]
    assert np.diff(chances).max() <= 1e-12 and chances[0] > chances[-1]


@pytest.mark.parametrize("learner", ["tree", "scorecard", "rules"])
def test_advice_is_about_free_raw_columns_and_is_true(learner):
    frame = pd.DataFrame(loans())
    model = fit(frame, model=learner, columns=["dti", "age"], fixed=["income", "age"])
    flips = {row: each.flip for row, each in enumerate(model.explain(frame)) if each.flip}
    assert len(flips) > 150
    assert {change.column for flip in flips.values() for change in flip.changes} == {"debt"}
    changed = frame.iloc[[*flips]].assign(debt=[f.changes[0].value for f in flips.values()])
    assert model.predict(changed).tolist() == [flip.answer for flip in flips.values()]


def test_a_blank_income_is_one_reason():
    frame = pd.DataFrame(loans())
    model = fit(frame, model="logistic", positive="bad")
    for row, text in ((12, "income is blank"), (30, "income is -999")):
        [reasons] = model.reasons(frame[row : row + 1], 9)
        assert reasons.count(text) == 1
        assert not [each for each in reasons if each.startswith(("dti", "size"))]
    assert "dti is blank" in model.reasons(frame[:1], 9)[0]  # a division by zero
    [remark] = model.explain(frame[12:13])[0].remarks
    assert remark == "income is blank, which leaves dti, size blank."


def test_new_rows_are_read_without_the_derived_columns():
    frame = pd.DataFrame(loans())
    model = fit(frame, ignore=["opened"])
    assert model.predict(frame.assign(dti=0.0)).tolist() == model.predict(frame).tolist()
    assert model.refit(frame).evaluate(frame).value == model.evaluate(frame).value
    assert len(model.evaluate(frame, by="dti").to_dict()["by"]) == 6
    assert {"dti", "opened"} & {*model.splits(frame).to_frame()["column"]} == {"dti"}
    with pytest.raises(PlainfitError, match='no column "income"'):
        model.predict(frame.drop(columns="income"))
    matrix = frame[["debt", "income"]].to_numpy()
    estimator = TreeClassifier(derive={"r": "x1 / x2"}).fit(matrix, frame.y)
    assert "r" in estimator.model_.importance and estimator.score(matrix, frame.y) > 0.75


def test_an_outline_names_a_derived_column_and_says_how_to_derive_it():
    frame = pd.DataFrame(loans())
    model = fit(frame, max_leaves=4)
    outline = model.export("outline")
    assert "--derive 'dti=debt / income'" in outline
    again = fit(frame, start=outline, grow=False)
    assert again.predict(frame).tolist() == model.predict(frame).tolist()


@pytest.mark.parametrize(
    "expression",
    [
        {"function": "eval", "operands": ["debt"]},
        {"function": "/", "operands": ["debt"]},
        {"function": "ln", "operands": ["dti"]},
        {"function": "ln", "operands": ["y"]},
        2.0,
    ],
)
def test_a_damaged_expression_is_refused(expression, tmp_path):
    fit(loans(60), derive=DTI).save(path := tmp_path / "m.json")
    content = json.loads(path.read_text(encoding="utf-8"))
    content["model"]["schema"]["columns"][-1]["expression"] = expression
    path.write_text(json.dumps(content), encoding="utf-8")
    with pytest.raises(PlainfitError, match="damaged"):
        plainfit.load(path)
