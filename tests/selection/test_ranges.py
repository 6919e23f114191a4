"""A few seeded settings of benchmarks/error_rates.py: a range holds the delivered model's score."""

import pytest

import plainfit
from benchmarks.error_rates import SETTINGS, claims_of, rates
from tests.shared import EXAMPLES

pytestmark = pytest.mark.filterwarnings("ignore::plainfit.PlainfitWarning")


def simulated(target, name, learner, count=20):
    (setting,) = (each for each in SETTINGS if (each.target, each.name) == (target, name))
    return rates(claims_of(setting, learner, count))


def test_noise_with_a_rare_class_is_seldom_called_better():
    assert simulated("classes", "noise, 10 positives", "logistic")["better"] <= 0.1


@pytest.mark.parametrize(
    ("target", "name"), [("log-normal", "log-normal"), ("normal", "40 groups")]
)
def test_the_range_of_r2_holds_and_still_finds_the_effect(target, name):
    found = simulated(target, name, "linear")
    assert found["explained"] >= 0.9 and found["better"] >= 0.8
    assert found["rows at 0.95"] == pytest.approx(0.95, abs=0.02)


def test_fourteen_rows_give_a_wide_range():
    score = plainfit.cross_validate(EXAMPLES / "playtennis.csv", model="id3")
    assert score.auc_interval[0] < 0.4 and score.auc_interval[1] > 0.85
