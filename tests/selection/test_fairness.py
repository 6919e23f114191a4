"""Gaps between groups, against fairlearn, SciPy and simulations."""

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics
from scipy import stats

import plainfit
from plainfit import PlainfitError
from tests.command import run


def loans(seed, rows=2000, gap=1.0):
    """`district` stands in for `origin`, and `debt` has nothing to do with it."""
    random = np.random.default_rng(seed)
    origin = random.choice(["east", "north", "south"], rows, p=[0.5, 0.3, 0.2])
    district = random.normal(gap * (origin == "south")).round(1)
    debt = random.normal(size=rows).round(2)
    outcome = np.where(random.logistic(size=rows) < district + debt - 1, "bad", "good")
    return pd.DataFrame({"origin": origin, "district": district, "debt": debt, "outcome": outcome})


@pytest.fixture(scope="module")
def model():
    return plainfit.fit(loans(0), model="logistic", ignore="origin", cutoff=0.35)


@pytest.mark.parametrize("weighted", [False, True])
def test_rates_and_ratios_are_fairlearns(model, weighted):
    table = loans(1)
    weights = np.random.default_rng(0).uniform(1, 5, len(table)) if weighted else None
    found = model.evaluate(table, fairness="origin", weight=weights).to_frame("pandas")
    y, answers = table.outcome == "good", model.predict(table) == "good"
    rates = {
        "selection_rate": metrics.selection_rate,
        "wrongly_refused": metrics.false_negative_rate,
        "wrongly_favoured": metrics.false_positive_rate,
    }
    theirs = metrics.MetricFrame(
        metrics=rates,
        y_true=y,
        y_pred=answers,
        sensitive_features=table.origin,
        sample_params={name: {"sample_weight": weights} for name in rates},
    )
    assert found.level.tolist() == theirs.by_group.index.tolist()
    assert np.allclose(found[list(rates)], theirs.by_group)
    assert found.ratio.min() == pytest.approx(theirs.ratio()["selection_rate"])
    south = (table.origin == "south").to_numpy()
    expected = np.average(
        model.predict_proba(table)[south, 0], weights=weights[south] if weighted else None
    )
    assert (found.rows[2], found.expected[2]) == (south.sum(), pytest.approx(expected))


def test_the_columns_that_stand_in_are_named_and_no_verdict_is_passed(model):
    table = loans(1)
    score = model.evaluate(table, fairness="origin")
    said, (district, debt) = " ".join(str(score).split()), score.proxies
    counts = pd.crosstab(pd.qcut(table.district, 10), table.origin)
    assert district.association == pytest.approx(stats.contingency.association(counts), abs=0.02)
    assert debt.association < 0.05
    assert (
        "does not use origin itself" in said
        and f"V: district ({district.association:.2f})." in said
    )
    assert 'Clearly under the customary ratio of 0.8: "south".' in said


def test_a_ratios_range_holds_the_truth_though_the_best_level_was_picked(model):
    table = loans(2, 40_000, gap=0).assign(trial=np.arange(40_000) // 400)
    ends = np.array(
        [
            [each.ratio_interval for each in model.evaluate(part, fairness="origin").fairness]
            for _, part in table.groupby("trial")
        ]
    )
    assert (ends[..., 1] < 1).any(axis=1).mean() < 0.08
    assert np.median(ends[..., 0]) > 0.75


def test_copies_within_a_group_do_not_narrow_a_range(model):
    table = loans(1, 600).assign(person=np.arange(600))
    once = model.evaluate(table, fairness="origin").fairness[2]
    copied = model.evaluate(pd.concat([table] * 4), fairness="origin", group="person").fairness[2]
    assert copied.selection_interval == pytest.approx(once.selection_interval, abs=0.003)


def test_the_command_gives_json_and_a_number_is_compared_by_fifths(model, tmp_path):
    model.save(tmp_path / "m.json")
    rows = loans(1).assign(age=np.arange(2000) % 50 + 18).to_csv(index=False).encode()
    printed = run("evaluate", tmp_path / "m.json", "-", "--fairness", "age", "--json", stdin=rows)
    assert [each["rows"] for each in printed.json["fairness"]] == [400] * 5


@pytest.mark.parametrize(
    ("column", "cause"),
    [
        ("orign", 'Did you mean "origin"'),
        ("outcome", "is the target"),
        ("one", "has one value"),
        ("name", "has 300 values"),
    ],
)
def test_an_unsuitable_column_is_refused(model, column, cause):
    table = loans(1, 300).assign(one="a", name=[f"p{k}" for k in range(300)])
    with pytest.raises(PlainfitError, match=cause):
        model.evaluate(table, fairness=column)


def test_a_number_has_no_favourable_answer():
    table = loans(0, 200)
    with pytest.raises(PlainfitError, match='"debt" is a number'):
        plainfit.fit(table, "debt", model="linear").evaluate(table, fairness="origin")
