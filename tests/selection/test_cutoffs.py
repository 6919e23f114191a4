"""A cut-off decides the answer in the fit, in later calls and in every export."""

import numpy as np
import pandas as pd
import pytest

import plainfit
from plainfit import PlainfitError
from plainfit.models.cutoffs import FlagCurve
from tests.command import run
from tests.shared import EXAMPLES, ROOT

# Four shops of 100 rows, of which 10, 30, 50 and 80 are bad.
SHOPS = pd.DataFrame(
    {
        "shop": np.repeat(list("abcd"), 100),
        "y": np.where(np.arange(400) % 100 < np.repeat([10, 30, 50, 80], 100), "bad", "good"),
    }
)
ONE_EACH = {"shop": list("abcd")}


def fit(**options):
    return plainfit.fit(SHOPS, model="id3", **options)


@pytest.mark.parametrize(
    ("positive", "cutoff", "flagged"),
    [
        ("bad", 0.3, "cd"),
        ("bad", 0.2999, "bcd"),
        ("bad", 0, "abcd"),
        ("bad", "30%", "d"),
        ("bad", "70%", "bcd"),
        ("good", 0.7, "a"),
        ("good", 0.6999, "ab"),
        ("good", "45%", "ab"),
    ],
)
def test_the_positive_class_is_answered_strictly_above_it(positive, cutoff, flagged, tmp_path):
    fit(positive=positive, cutoff=cutoff).save(tmp_path / "m.json")
    saved, plain = plainfit.load(tmp_path / "m.json"), fit(positive=positive)
    expected = [shop in flagged for shop in "abcd"]
    assert (saved.predict(ONE_EACH) == positive).tolist() == expected
    assert (plain.predict(ONE_EACH, cutoff=cutoff) == positive).tolist() == expected
    assert plain.evaluate(SHOPS, cutoff=cutoff).flagging.flagged == pytest.approx(len(flagged) / 4)
    for to in ("sql", "python", "onnx"):
        saved.export(to, check=SHOPS)
    assert plain.export("python", cutoff=cutoff) != plain.export("python")


def test_it_is_printed_with_what_it_flags_catches_and_ties():
    said = " ".join(str(fit(positive="bad").evaluate(SHOPS, cutoff=0.3)).split())
    assert 'answers "bad" for 50.0% of rows, which catches 76% of the true ones' in said  # 130/170
    assert "65% of those flagged are true; 100 rows tie at it" in said
    assert "Cut-off 0.4" in str(fit(positive="bad", cutoff="50%", cv=5))


def test_costs_imply_one():
    score = fit(positive="bad", costs={"bad": 4}, cv=5).score
    assert (score.flagging.cutoff, score.flagging.flagged) == pytest.approx((0.2, 0.75), abs=0.03)
    assert "implied by the costs" in str(score)


@pytest.mark.parametrize("learner", ["scorecard", "tree", "logistic"])
def test_each_listed_cutoff_flags_what_it_says_of_the_model_delivered(learner):
    table = EXAMPLES / "credit.csv"
    model = plainfit.fit(table, model=learner, cv=2, costs={"+": 3}, columns=["A8", "A9", "A11"])
    steps = model.score.trade_off
    assert model.score.flagging.flagged == pytest.approx(np.mean(model.predict(table) == "+"))
    assert model.score.flagging.cutoff in [at.cutoff for at in steps]
    for at in steps:
        assert np.mean(model.predict(table, cutoff=at.cutoff) == "+") == pytest.approx(at.flagged)
        assert at.flagged * at.rate + (1 - at.flagged) * at.unflagged_rate == pytest.approx(
            307 / 690
        )
        if learner == "scorecard":
            assert np.mean(model.points(table) < at.points) == pytest.approx(at.flagged)


@pytest.mark.parametrize("positive", ["bad", "good"])
def test_a_total_of_points_is_the_lowest_with_the_wanted_answer(positive, tmp_path):
    plain = plainfit.fit(SHOPS, model="scorecard", positive=positive)
    totals = plain.points(ONE_EACH)
    for cutoff in (totals[1], totals[1] + 1):
        expected = np.where((totals >= cutoff) == (plain.unwanted == "bad"), "good", "bad").tolist()
        assert plain.predict(ONE_EACH, cutoff=f"{cutoff}pt").tolist() == expected
    card = plainfit.fit(SHOPS, model="scorecard", positive=positive, cutoff=f"{cutoff}pt", cv=2)
    card.save(tmp_path / "m.json")
    assert plainfit.load(tmp_path / "m.json").predict(ONE_EACH).tolist() == expected
    assert card.score.flagging.points == cutoff and f"{cutoff} points" in str(card)
    card.export("sql", check=SHOPS)


def test_a_share_gets_the_cutoff_that_flags_nearest_it():
    random = np.random.default_rng(0)
    for _ in range(30):
        chances, weights = random.integers(1, 12, 40) / 12, random.uniform(1, 3, 40)
        share = random.uniform()
        (cutoff,) = FlagCurve.of(chances, weights, np.array([share])).cutoffs
        misses = [
            abs(np.average(chances > c, weights=weights) - share) for c in (cutoff, 0, *chances)
        ]
        assert misses[0] == pytest.approx(min(misses))


def test_a_file_without_a_curve_takes_a_share_from_its_leaves():
    folder = ROOT / "tests" / "promises" / "v1"
    model = plainfit.load(folder / "cart.model.json")
    assert 0 < model._at("50%")._fitted.cutoff < 1


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--cutoff", "30"], "probability from 0 to 1"),
        (["--cutoff", "520pt"], "has points"),
        (["--cutoff", "nan"], "probability from 0 to 1"),
        (["--cutoff", "0.3", "--costs", "bad=2"], "only one of them"),
        (["--cutoff", "0.3", "--target", "shop"], "for two classes"),
        (["--metric", "mae"], "not for classification"),
    ],
)
def test_refusals(flags, cause):
    assert cause in run("fit", "-", *flags, stdin=SHOPS.to_csv(index=False).encode()).refusal


def test_one_that_flags_nobody_is_warned_of():
    with pytest.warns(plainfit.PlainfitWarning, match="flags no training row"):
        fit(positive="bad", cutoff="5%")
    with pytest.raises(PlainfitError, match="does not apply"):
        plainfit.fit({"x": ["a", "b"], "y": ["yes", "no"]}, model="find-s").predict({}, cutoff=0.5)
