"""Entropy and gain, against the textbook's values, scikit-learn and exhaustive search."""

import math

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import mutual_info_score

import plainfit
from plainfit import (
    PlainfitError,
    conditional_entropy,
    differential_entropy,
    entropy,
    gain_ratio,
    information_gain,
)
from tests.shared import EXAMPLES, shared


def six_places(value):
    return pytest.approx(value, abs=5e-7)


def bits_shared(x, y):
    return mutual_info_score(x, y) / math.log(2)


def test_playtennis():
    gains = plainfit.gains(EXAMPLES / "playtennis.csv")
    assert gains.entropy == six_places(0.940286)
    assert [(column.name, column.gain) for column in gains] == [
        ("Outlook", six_places(0.246750)),
        ("Humidity", six_places(0.151836)),
        ("Wind", six_places(0.048127)),
        ("Temperature", six_places(0.029223)),
    ]


def test_credit_from_its_counts():
    assert entropy(counts={"+": 307, "-": 383}) == six_places(0.991231)
    assert information_gain(counts=[[284, 77], [23, 306]]) == six_places(0.425709)
    assert information_gain(counts=[[98, 112], [206, 262], [3, 9]]) == six_places(0.002512)


def test_credit_from_its_file_with_a_blank_as_a_value():
    gains = plainfit.gains(shared("data/textbook/credit.csv"))
    assert gains.entropy == six_places(0.991231)
    assert (gains[0].name, gains[0].gain) == ("A9", six_places(0.425709))
    assert gains["A1"].gain == six_places(0.002512)


@pytest.mark.parametrize("base", [2, math.e, 10])
def test_labels_and_counts_agree_with_scipy_and_scikit_learn(base):
    random = np.random.default_rng(0)
    for _ in range(10):
        x, y = random.integers(0, random.integers(2, 7, 2), (40, 2)).T
        table = stats.contingency.crosstab(x, y).count
        given = [f"v{value}" if value else None for value in x]
        of_x, of_y = (stats.entropy(table.sum(axis), base=base) for axis in (1, 0))
        gain = mutual_info_score(x, y) / math.log(base)
        assert entropy(y, base=base) == pytest.approx(of_y)
        for form in ({"labels": y, "given": given}, {"counts": table}):
            assert information_gain(**form, base=base) == pytest.approx(gain)
            assert conditional_entropy(**form, base=base) == pytest.approx(of_y - gain)
            assert gain_ratio(**form) == pytest.approx(gain / of_x)


@pytest.mark.parametrize("seed", range(8))
def test_a_number_is_scored_at_its_best_cut_with_blanks_apart(seed):
    random = np.random.default_rng(seed)
    x = random.integers(0, 12, 60).astype(float)
    y = (x + random.normal(0, 4, 60) > 6).astype(int) + (random.random(60) < 0.2)
    x[random.random(60) < 0.2 * (seed % 2)] = np.nan
    sides = [np.where(np.isnan(x), 2, x > cut) for cut in np.unique(x[~np.isnan(x)])]
    gains = plainfit.gains({"x": x, "y": y}, task="classification")
    assert gains["x"].gain == pytest.approx(max(bits_shared(side, y) for side in sides))


def test_a_numeric_target_is_ranked_by_the_variance_removed():
    random = np.random.default_rng(0)
    x, kind = random.integers(0, 9, 80), random.choice(list("abc"), 80)
    y = x + 4 * (kind == "a") + random.normal(size=80)

    def removed(groups):
        return y.var() - sum(y[groups == g].var() * (groups == g).mean() for g in set(groups))

    gains = plainfit.gains({"x": x, "kind": kind, "y": y})
    assert gains["kind"].gain == pytest.approx(removed(kind))
    assert gains["x"].gain == pytest.approx(max(removed(x > cut) for cut in range(8)))


def test_certainty_is_exactly_zero():
    assert repr(entropy(["a", "a"])) == "0.0"
    assert conditional_entropy(["a", "b", "c"], [1, 2, 3]) == 0
    assert gain_ratio(["a", "b"], [1, 1]) == 0


def test_differential_entropy_nears_that_of_the_density():
    random = np.random.default_rng(0)
    normal = [*random.normal(0, 3, 20_000), None]
    assert differential_entropy(normal, base=math.e) == pytest.approx(
        math.log(3 * math.sqrt(2 * math.pi * math.e)), abs=0.03
    )
    assert differential_entropy(random.uniform(0, 0.25, 20_000)) == pytest.approx(-2, abs=0.03)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: entropy(), "either the labels, counts"),
        (lambda: entropy([]), "at least one row"),
        (lambda: entropy(counts=[1, -1]), "none negative"),
        (lambda: entropy([1], base=1), "above 1"),
        (lambda: information_gain([1, 2], [1]), "2 labels but 1"),
        (lambda: information_gain(counts=[1, 2]), "table"),
        (lambda: differential_entropy(list("abcde")), "finite numbers"),
        (lambda: differential_entropy([1.0] * 9), "repeat too often"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(PlainfitError, match=message):
        call()


@pytest.mark.parametrize(
    ("labels", "as_labels", "keyword", "meant"),
    [
        ([0.5, 0.5], 0, "probabilities", 1),
        ([0.9, 0.1], 1, "probabilities", 0.468996),
        ([307, 383], 1, "counts", 0.991231),
        ([7, 7], 0, "counts", 1),
    ],
)
def test_shares_and_counts_given_as_labels_are_refused(labels, as_labels, keyword, meant):
    with pytest.raises(plainfit.PlainfitError, match=f"like {keyword}.*probabilities= or counts="):
        plainfit.entropy(labels)
    assert plainfit.entropy([*map(str, labels)]) == pytest.approx(as_labels)
    assert plainfit.entropy(**{keyword: labels}) == pytest.approx(meant, abs=1e-6)


@pytest.mark.parametrize("labels", [[0, 1], [1, 2], [0, 0, 1], [3, 5, 5, 3], [0.5, 1.5, 0.5]])
def test_ordinary_numeric_labels_get_no_warning(labels):
    assert plainfit.entropy(labels) > 0


def test_probabilities_must_add_up_to_one_and_may_be_joint():
    with pytest.raises(plainfit.PlainfitError, match=r"add up to 0\.6"):
        plainfit.entropy(probabilities=[0.5, 0.1])
    joint = np.array([[284, 77], [23, 306]]) / 690
    assert plainfit.information_gain(probabilities=joint) == pytest.approx(0.425709, abs=1e-6)


def test_continuous_samples_are_refused():
    x, y = np.random.default_rng(0).normal(size=(2, 2000))
    for labels in (y, y > 0):
        with pytest.raises(plainfit.PlainfitError, match="continuous"):
            plainfit.information_gain(labels, x)


def test_the_ranking_has_the_midpoint_that_was_asked_for():
    table = {"T": [40, 48, 60, 72, 80, 90], "Play": ["No", "No", "Yes", "Yes", "Yes", "No"]}
    best = plainfit.gains(table, cuts="midpoint")["T"]
    assert (best.split, round(best.gain, 4)) == ("<= 54", 0.4591)


def test_a_code_is_not_called_a_blank():
    table = {"days": [-1, -1, 3, 3, 9, 9], "y": list("abaabb")}
    gains = plainfit.gains(table, special={"days": -1})
    assert gains["days"].split == "<= 6, codes apart"
    assert "codes, with any blanks, are one value" in " ".join(str(gains).split())
