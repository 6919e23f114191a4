"""What sums and cards get right unasked: weights, counts, unseen cells, thin ranges and limits."""

import numpy as np
import pandas as pd
import pytest

from tests.export.running import fit, quietly
from tests.learn.additive.tables import KNOWN, loans, outcome

every_learner = pytest.mark.parametrize("learner", ["additive", "scorecard", "risk-score"])


def log_odds(model, table):
    chances = quietly(model.predict_proba, table)
    return np.log(chances[:, 1] / chances[:, 0])


def graded(rates, rows, seed=0):
    random = np.random.default_rng(seed)
    grade, risk = np.repeat([*rates], rows), np.repeat([*rates.values()], rows)
    return {"grade": grade, "late": np.where(random.random(len(risk)) < risk, "yes", "no")}


@every_learner
def test_the_unit_of_a_weight_changes_nothing(learner):
    table, weights = loans(400), np.random.default_rng(0).integers(1, 6, 400)
    small, large = (fit(table, learner, weight=weights * unit) for unit in (0.001, 1000))
    assert small.size and str(small.show(all=True)) == str(large.show(all=True))


@every_learner
@pytest.mark.parametrize("times", [1, 500])
def test_a_count_is_the_expanded_table(learner, times):
    cells = {"grade": [*"aabbcc"], "late": ["yes", "no"] * 3}
    counts = np.array([10, 190, 40, 160, 120, 80])
    model = fit(cells, learner, count=counts * times)
    chances = model.predict_proba({"grade": [*"abc"]})[:, 1]
    assert chances == pytest.approx([0.05, 0.2, 0.6], abs=0.04 if times == 1 else 0.01)
    if times == 1:
        expanded = fit({name: np.repeat(own, counts) for name, own in cells.items()}, learner)
        assert log_odds(expanded, cells).tolist() == log_odds(model, cells).tolist()


def test_groups_widen_the_range_of_a_bad_rate():
    table = graded({"a": 0.2, "b": 0.5}, 40)
    copies = {name: np.repeat(cells, 10) for name, cells in table.items()}
    given = {"start": "grade is a\ngrade is b\n", "grow": False}
    once = fit(table, "scorecard", **given).card[0].interval
    grouped = fit(copies, "scorecard", group=np.repeat(np.arange(80), 10), **given).card[0].interval
    assert grouped == pytest.approx(once, abs=0.01)


@pytest.mark.parametrize("learner", ["additive", "scorecard"])
@pytest.mark.parametrize(("column", "cell"), [("age", None), ("home", None), ("home", "boat")])
def test_a_new_blank_or_level_counts_as_the_average_row(learner, column, cell):
    model = fit(table := loans(800), learner, **KNOWN)
    unknown = log_odds(model, table | {column: [cell] * 800})
    assert column in model.columns
    assert unknown.mean() == pytest.approx(log_odds(model, table).mean(), abs=0.03)


def test_a_range_says_or_blank_where_an_outline_asked_for_it():
    model = fit(loans(400), "scorecard", start="age <= 30 or blank\nage > 30\n", grow=False)
    assert [line.range for line in model.card] == ["<= 30, or blank", "> 30"]
    assert len(set(quietly(model.points, {"age": [20, None]}))) == 1


@every_learner
def test_a_refit_without_a_level_keeps_its_place(learner):
    rates = {"low": 0.05, "mid": 0.25, "top": 0.65}
    model = fit(graded(rates, 400), learner)
    later = quietly(model.refit, graded({"low": 0.05, "mid": 0.25}, 400, seed=1))
    assert quietly(later.predict_proba, {"grade": ["top"]})[0, 1] == pytest.approx(0.65, abs=0.15)


@every_learner
def test_a_column_of_very_many_levels_does_not_cost_the_others(learner):
    random = np.random.default_rng(0)
    rate, job = random.normal(size=3000), random.zipf(1.2, 3000).astype(str)
    table = {"rate": rate, "job": np.char.add("job ", job), "y": outcome(rate - 3, random)}
    assert fit(table, learner, keep=["job"], group=False).columns == ["rate"]


@pytest.mark.parametrize("classes", [("bad", "good"), ("no", "yes")])
def test_points_follow_the_unwanted_class_though_it_is_the_commoner(classes):
    random = np.random.default_rng(0)
    income = random.integers(10, 100, 500)
    approved = np.where(outcome(income / 10 - 7, random) == "yes", *classes[::-1])
    table, ends = {"income": income, "approved": approved}, {"income": [10, 99]}
    assert np.diff(fit(table, "scorecard").points(ends)) > 0
    assert np.diff(fit(table, "risk-score").points(ends)) < 0


def test_no_columns_points_run_against_its_own_bad_rate_unless_asked():
    random = np.random.default_rng(0)
    debt = random.normal(size=3000)
    cards = (0.8 * debt + 0.6 * random.normal(size=3000)).round(2)
    table = {"debt": debt.round(2), "cards": cards, "late": outcome(2.5 * debt - cards - 1, random)}
    model = fit(table, "scorecard")
    for _, lines in pd.DataFrame(model.to_dict()["card"]).groupby("column"):
        assert lines.sort_values("bad_rate")["points"].is_monotonic_decreasing
    assert "cards=down" in " ".join(str(model).split()).replace('{"cards": "down"}', "cards=down")
    asked = fit(table, "scorecard", monotone={"cards": "down"})
    assert np.diff(asked.points({"debt": [0, 0], "cards": [-2, 2]})) > 0


@pytest.mark.parametrize(("options", "least"), [({}, 38), ({"min_leaf": 200}, 200)])
def test_no_range_rests_on_a_handful_of_rows(options, least):
    table = loans()
    table["age"][:3] = [None] * 3
    assert min(line.rows for line in fit(table, "scorecard", **KNOWN, **options).card) >= least


def test_rare_grades_at_the_bad_end_do_not_share_the_best_range():
    rates = {"A": 0.01, "B": 0.03, "C": 0.05, "D": 0.08, "E": 0.1, "F": 0.12, "G": 0.12}
    model = fit(graded(rates, [2500, 2500, 2000, 1200, 400, 20, 8]), "scorecard")
    points = model.points({"grade": [*rates]})
    assert (np.diff(points) <= 0).all() and points[-1] < points[1] < points[0]


@pytest.mark.parametrize(
    "levels", [("0-4", "5-9", "10-19", "20+"), ("A1", "A2", "B1", "B2"), ("AAA", "AA+", "AA", "B")]
)
def test_levels_suggest_their_own_order(levels):
    model = fit(graded(dict(zip(levels, (0.05, 0.2, 0.4, 0.7), strict=True)), 300), "scorecard")
    assert tuple(line.range for line in model.card) == levels


def test_a_coarse_scale_is_still_calibrated():
    table = loans()
    model = fit(table, "scorecard", **KNOWN, points={"score": 0, "odds": 1, "double": 2})
    rate = table["default"].count("yes") / 1500
    assert model.predict_proba(table)[:, 1].mean() == pytest.approx(rate, abs=0.005)


def test_a_column_of_nothing_but_codes_gives_a_card_and_no_warning():
    table = graded({1: 0.1, 2: 0.75, 3: 0.45}, 100)
    model = fit(table, "scorecard", special={"grade": [1, 2, 3]})
    assert model.size == 3 and "Nothing to learn" not in str(model)


def test_a_sum_stays_within_what_the_target_can_be():
    random = np.random.default_rng(0)
    x = random.uniform(0, 10, 400)
    z = x + random.normal(size=400)
    y = (1 + abs(4 + x - z + random.normal(0, 0.2, 400))).round(1)
    answers = quietly(
        fit({"x": x, "z": z, "y": y}, "additive").predict, {"x": [0, 10], "z": [10, 0]}
    )
    assert answers.tolist() == [y.min(), y.max()]


def test_a_slope_under_a_condition_is_held_at_the_values_that_met_it():
    random = np.random.default_rng(0)
    kind = random.choice(["common", "rare"], 600, p=[0.8, 0.2])
    x = np.where(kind == "rare", random.uniform(0, 2, 600), random.uniform(0, 100, 600)).round(1)
    z = random.uniform(0, 100, 600).round()
    y = 10 * x * (kind == "rare") + z + random.normal(0, 0.5, 600)
    model = fit({"kind": kind, "x": x, "z": z, "y": y}, "additive")
    assert model.predict({"kind": ["rare"], "x": [90], "z": [0]})[0] < 30


def test_many_weak_columns_make_neither_a_long_card_nor_an_empty_one():
    random = np.random.default_rng(0)
    x = random.integers(0, 2, (500, 24))
    table = {f"x{k}": own for k, own in enumerate(x.T)}
    table["late"] = outcome(0.7 * (x.sum(axis=1) - 12) - 1.5, random)
    sizes = [fit(table, "scorecard", seed=seed).size for seed in range(3)]
    assert 16 <= min(sizes) <= max(sizes) <= 30  # all the columns would take 48
