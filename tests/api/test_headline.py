"""What is said beside a score: the lead, missed classes, segments, and questions to check."""

import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import special
from sklearn import metrics

import plainfit
from plainfit.training.assessment import assessed
from plainfit.training.run import training_on
from tests.shared import EXAMPLES, ROOT


def said(result):
    return " ".join(str(result).split())


def customers(seed=0, rows=1200, level=-0.5):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(rows, 3)).round(2), columns=["age", "pay", "debt"])
    odds = level + table.debt - table.pay / 2
    return table.assign(left=np.where(random.logistic(size=rows) < odds, "yes", "no"))


def test_an_unpruned_tree_shows_its_training_score_and_others_do_on_request():
    unpruned = plainfit.fit(EXAMPLES / "credit.csv", model="id3", cv=5)
    assert "In training accuracy 100.0%" in said(unpruned)
    assert unpruned.to_dict()["training"]["value"] == 1 > unpruned.score.value
    table = customers()
    pruned = plainfit.fit(table, model="cart")
    assert "In training" not in said(pruned)
    assert "In training" in said(pruned.show(all=True))
    assert pruned.to_dict()["training"]["value"] == pytest.approx(pruned.evaluate(table).value)


def test_a_lead_that_chance_explains_is_not_shown_as_a_gain():
    model = plainfit.fit(customers(), model="cart")
    assert "the model is better by" in said(model.evaluate(customers(1)))
    assert "not clearly better" in said(model.evaluate(customers(1)[:25]))
    flipped = customers(1).replace({"yes": "no", "no": "yes"})
    assert "the model is worse by" in said(model.evaluate(flipped))


def test_classes_that_are_never_answered_or_mostly_missed_are_named():
    table = {
        "x": list("p" * 50 + "q" * 20),
        "y": list("a" * 30 + "b" * 18 + "cc" + "b" * 12 + "a" * 8),
    }
    text = said(plainfit.fit(table, model="id3", cv=2))
    assert 'never answers "c"; finds only' in text
    assert '% of "b"' in text


def test_a_rare_class_is_judged_by_ranking_but_the_keys_stay_accuracy():
    table = customers(rows=3000, level=-4.3)
    comparison = plainfit.compare(table, models=["tree", "cart"])
    assert comparison.recommended != "baseline"
    assert comparison["tree"].score.metric == "accuracy"
    assert "On unseen rows AUC" in said(plainfit.cross_validate(table, model="cart"))


def test_each_segment_is_scored_on_its_own_rows():
    model, table = plainfit.fit(customers(), model="cart"), customers(1)
    table["region"] = np.resize(["south", "north", None], len(table))
    table["opened"] = pd.date_range("2024-01-01", periods=len(table), freq="6h")
    table.loc[5, "left"] = None
    by_region = model.evaluate(table, by="Region", metric="auc")
    assert [each["level"] for each in by_region.to_dict()["by"]] == ["north", "south", "blank"]
    for score in by_region.by:
        rows = table[table.region.fillna("blank") == score.level].dropna(subset="left")
        expected = metrics.roc_auc_score(rows.left, model.predict_proba(rows)[:, 1])
        assert (score.rows, score.value) == (len(rows), pytest.approx(expected))
    months = model.evaluate(table, by="opened").by
    assert [(each.level, each.rows) for each in months[:2]] == [("2024-01", 123), ("2024-02", 116)]
    assert [each.rows for each in model.evaluate(table.dropna(subset="left"), by="pay").by] == (
        pytest.approx([240] * 5, abs=6)
    )


def test_segments_keep_their_order_and_one_event_gives_no_narrow_interval():
    sizes, x = np.repeat(["S", "M", "L"], 40), np.tile(np.arange(40.0), 3)
    table = pd.DataFrame(
        {"size": sizes, "x": x, "y": np.where(sizes == "S", x == 12, x % 7 < x / 8)}
    )
    model = plainfit.fit(table, model="logistic", order={"size": ["S", "M", "L"]}, cv=0)
    parts = model.evaluate(table, by="size", metric="auc").by
    assert [(each.level, each.rows) for each in parts] == [("S", 40), ("M", 40), ("L", 40)]
    low, high = parts[0].interval
    assert parts[0].value == pytest.approx(12 / 39) and low < 0.1 and high > 0.75


def test_a_column_that_carries_a_large_lead_is_questioned():
    table = customers()
    assert "carries most" not in said(plainfit.fit(table, model="cart", cv=5))
    slips = np.random.default_rng(1).uniform(size=len(table)) < 0.07
    table.insert(0, "letter", np.where((table.left == "yes") ^ slips, "sent", "none"))
    without = plainfit.cross_validate(table, model="cart", ignore="letter", cv=5).value
    text = said(plainfit.fit(table, model="cart", cv=5))
    assert "letter carries most of the model's lead" in text
    assert f"{without:.1%} without" in text


def weeks(name="week", trend=1.0):
    random, week = np.random.default_rng(0), np.repeat(np.arange(1, 41), 8)
    price = random.normal(size=len(week)).round(2)
    sold = trend * random.normal(size=41).cumsum()[week] - price + random.normal(0, 0.3, len(week))
    return pd.DataFrame({name: week, "price": price, "sold": sold})


@pytest.mark.parametrize("name", ["week", "WeekNo", "batch", "day"])
def test_leaning_on_time_gives_the_score_for_later_rows_too(name, tmp_path):
    table = weeks(name)
    if name == "day":
        table["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(table.day, "D")
    elif name == "WeekNo":
        table = table.sample(frac=1, random_state=0)
    options = {"model": "cart", "prune": False, "min_leaf": 4}
    with pytest.warns(plainfit.PlainfitWarning, match=f"leans on {name}.*--time {name}"):
        plainfit.fit(table, cv=5, **options).save(tmp_path / "m.json")
    model = plainfit.load(tmp_path / "m.json")
    by_time = plainfit.cross_validate(table, time=name, keep=[name], **options)
    assert model.score.later.value == pytest.approx(by_time.value) and by_time.value < 0.5
    assert f"On later rows R² {by_time.value:.3f}" in said(model) and model.score.value > 0.7
    assert "has seen more rows than any of them" in said(by_time)


def test_an_amount_or_a_counter_that_plays_no_part_gets_no_later_score():
    shuffled = weeks("tenure_month").sample(frac=1, random_state=0)
    sorted_by_age = weeks("age").assign(age=lambda table: table.age + 17)
    for table in (weeks(trend=0), shuffled, sorted_by_age):
        assert plainfit.fit(table, model="cart", cv=2).score.later is None


def test_a_model_with_one_answer_is_scored_as_such_whatever_the_folds_found():
    table = customers(rows=400)
    model = plainfit.fit(table, model="cart", cv=5)
    training = training_on(table, None, "cart", {})
    stump = assessed(
        training_on(table, None, "cart", {"max_depth": 0}).fit("cart")[0], training, True
    )
    assert model.score.standing("auc").verdict == "better"
    assert stump.score.auc_interval == (0.5, 0.5) and stump.score.lead_interval == (0, 0)


def test_a_constraint_has_a_cost_only_if_the_figures_show_one():
    options = {"model": "cart", "prune": False, "max_leaves": 6, "cv": 3, "metric": "auc"}
    right, wrong = (
        said(plainfit.fit(customers(rows=600), monotone={"debt": way}, **options))
        for way in ("up", "down")
    )
    assert "has a cost" in wrong and re.search("Constraint costs (nothing|little)", right)


def test_evaluate_says_when_the_chances_do_not_come_true():
    model = plainfit.fit(customers(level=-3, rows=3000), model="logistic")
    same, riskier = customers(1, 3000, level=-3), customers(1, 3000)
    score, chances = model.evaluate(riskier), model.predict_proba(riskier)[:, 1]
    y = (riskier.left == "yes").to_numpy()
    line = sm.Logit(y, sm.add_constant(special.logit(chances))).fit(disp=0, cov_type="HC0")
    assert (score.observed, score.expected) == pytest.approx((y.mean(), chances.mean()))
    assert score.calibration_slope == pytest.approx(line.params[1])
    assert score.slope_interval == pytest.approx(line.conf_int()[1], abs=1e-3)
    assert f'{y.mean():.1%} are "yes", against {chances.mean():.1%} expected' in said(score)
    assert "The chances are too low" in said(score)
    assert "The chances are" not in said(model.evaluate(same))


def test_ranges_do_not_depend_on_the_unit_of_the_weights():
    table, weights = customers(), np.resize([1.0, 2.0, 4.0], 1200)
    options = {"model": "cart", "prune": False, "max_leaves": 3}
    texts = [said(plainfit.fit(table, weight=weights * unit, **options)) for unit in (1, 1000)]
    ranges = [re.findall(r"\d+-\d+%", text) for text in texts]
    assert ranges[0] == ranges[1] != []
    assert "scaled to average 1" in texts[0]


def test_an_older_file_is_not_called_better_than_its_interval_allows():
    printed = str(plainfit.load(ROOT / "tests" / "promises" / "v1" / "linear.model.json"))
    assert "(-0.111 to 0.366)" in printed and "the model is not clearly better" in printed
