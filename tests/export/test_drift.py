"""The stability index against its formula, and the alarms that it does and does not raise."""

import re
import warnings
from functools import cache
from math import log

import numpy as np
import pandas as pd
import pytest
from msgspec import structs

import plainfit
from plainfit.explain.drift import psi
from plainfit.models import file
from plainfit.table.design import SamplingDesign
from tests.command import run
from tests.export.running import fit


def loans(rows, seed):
    chance = np.random.default_rng(seed)
    income, job = (
        chance.lognormal(10, 0.4, rows),
        chance.choice(list("pqr"), rows, p=[0.6, 0.3, 0.1]),
    )
    risk = (income < 18_000) + (job == "q") + chance.normal(0, 0.3, rows)
    income[chance.random(rows) < 0.04] = np.nan
    return pd.DataFrame({"income": income, "job": job, "y": np.where(risk > 0.7, "bad", "good")})


TRAINING = loans(2_000, 0)


@cache
def model(learner="cart"):
    return fit(TRAINING, learner, **({"max_depth": 3} if learner == "cart" else {}))


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model().save("model.json")
    rows = loans(900, 1).assign(month=np.repeat(["1", "2", "3"], 300))
    rows.drop(columns="y").to_csv("same.csv", index=False)
    rows.loc[rows.month == "3", "income"] = np.nan
    rows.to_csv("moved.csv", index=False)
    return tmp_path


def test_the_index_is_its_formula():
    assert psi(np.array([50, 50]), np.array([20, 5])) == pytest.approx(0.3 * log(1.6 / 0.4))
    rows = loans(500, 1).assign(job=list("ppqqr") * 100)
    then, now = (each.job.value_counts(normalize=True) for each in (TRAINING, rows))
    assert model().drift(rows).columns["job"] == pytest.approx(
        ((now - then) * np.log(now / then)).sum()
    )


@pytest.mark.parametrize("learner", ["cart", "c45", "rules", "logistic", "additive", "scorecard"])
def test_the_training_rows_have_not_drifted(learner):
    found = model(learner).drift(TRAINING.drop(columns="y"))
    assert (found.score, *found.columns.values()) == (0, 0, 0)
    assert "Chance of bad" in str(found)
    for leaf in found.to_dict()["leaves"]:
        assert leaf["now"] == pytest.approx(leaf["training"])


def test_small_samples_of_training_raise_no_alarm_though_their_index_is_high():
    samples = [TRAINING.sample(n, random_state=seed) for n in (5, 20, 60) for seed in range(15)]
    found = [model().drift(rows).to_dict() for rows in samples]
    assert sum(each["columns"][0]["psi"] > 0.25 for each in found) > 15
    assert not any(e["score_moved"] or any(c["moved"] for c in e["columns"]) for e in found)


def test_rows_of_one_customer_count_about_once():
    def visits(seed):
        return loans(60, seed).assign(client=range(60)).sample(3_000, replace=True, random_state=0)

    grouped = fit(visits(0), target="y", group="client", max_depth=3)

    def alarms(rows):
        return sum(each["moved"] for each in grouped.drift(rows).to_dict()["columns"])

    assert sum(alarms(loans(1_000, seed)) for seed in range(1, 6)) == 0
    assert "the fit had --group client" in str(grouped.drift(loans(100, 1)))
    assert sum(alarms(visits(seed)) for seed in range(1, 6)) == 0
    assert alarms(visits(1).assign(job="r")) == 1


def test_a_weighted_sample_is_compared_as_its_population():
    is_bad = TRAINING.y == "bad"
    sample = TRAINING[is_bad | (TRAINING.index % 4 == 0)].assign(
        w=np.where(is_bad, 1, 4)[is_bad | (TRAINING.index % 4 == 0)]
    )
    weighted = fit(sample, target="y", weight="w", max_depth=3)
    assert "No shift shows" in str(weighted.drift(loans(3_000, 1)))
    assert weighted.drift(sample).score == pytest.approx(0, abs=1e-9)
    assert weighted.drift(sample, weight=False).above(0.25)


def test_counts_are_compared_as_the_expanded_rows():
    rows = loans(60, 1).assign(n=np.arange(60) % 7)
    counted, expanded = (
        model().drift(rows, count="n"),
        model().drift(rows.loc[rows.index.repeat(rows.n)]),
    )
    assert counted.columns == pytest.approx(expanded.columns)
    assert str(counted) == str(expanded)


def test_the_effective_rows_of_shares_match_their_spread_over_samples():
    random, found, squares = np.random.default_rng(0), [], []
    for _ in range(400):
        groups = np.repeat(np.arange(40), 6)
        cells = np.where(
            random.random(240) < 0.7,
            random.integers(4, size=40)[groups],
            random.integers(4, size=240),
        )
        design = SamplingDesign(random.exponential(size=240), groups=groups, is_weighted=True)
        found.append(1 / design.effective_rows_of_shares(cells))
        shares = np.bincount(cells, design.weights) / design.weights.sum()
        squares.append(((shares - 0.25) ** 2 / 0.25).sum() / 3)
    assert np.mean(found) == pytest.approx(np.mean(squares), rel=0.1)


def test_a_swap_between_codes_names_both():
    months = np.r_[[-1] * 150, [-2] * 150, np.arange(700) % 90]
    frame = pd.DataFrame({"months": months, "y": (months == -1) | (months > 60)})
    coded = fit(frame, special={"months": [-1, -2]}, max_depth=3)
    text = " ".join(str(coded.drift(frame.replace({"months": {-2: -1}}))).split())
    assert "moved: months" in text
    assert "15% at the code -1 in training, 30% now; 15% at the code -2 in training, 0% now" in text


@pytest.mark.parametrize("learner", ["cart", "logistic"])
@pytest.mark.parametrize("shares", [[0.65, 0.27, 0.08, 0, 0], [0.65, 0.27, 0.06, 0.015, 0.005]])
def test_a_rise_within_the_top_tenth_is_seen(learner, shares):
    random = np.random.default_rng(0)
    late = random.choice([0, 1, 2, 3, 7], 2_000, p=shares)
    frame = pd.DataFrame({"late": late, "y": random.random(2_000) < 0.1 + 0.2 * late})
    found = fit(frame, learner).drift(frame.replace({"late": {2: 6}}))
    assert found.columns["late"] > 0.25


def test_the_bins_hold_the_model_s_cuts_and_the_answers_shares():
    x = np.arange(4_000) / 4_000
    fitted = fit(pd.DataFrame({"x": x, "y": np.where(x > 0.76, "no", "yes")}), max_depth=1)
    moved = np.where((x > 0.76) & (x <= 0.8), x - 0.045, x)
    found = fitted.drift({"x": moved})
    assert found.score < 0.1 < found.columns["x"]
    assert "The answers have moved: yes went from 76% to 80%" in str(found)
    assert found.to_dict()["answers"][0] == pytest.approx(
        {"class": "no", "training": 0.24, "now": 0.2, "moved": True}, abs=1e-3
    )


def test_a_few_rows_cannot_tell():
    assert "too few rows to tell whether anything" in str(model().drift(loans(6, 2)))


def test_a_rare_level_that_becomes_common_has_its_own_bin():
    frame = pd.DataFrame(
        {"shop": [f"s{k % 50}x" for k in range(2_000)], "y": np.arange(2_000) % 50 < 9}
    )
    found = fit(frame, max_depth=2).drift(frame.assign(shop=[*frame.shop[:1_400], *["s49x"] * 600]))
    assert "2% s49x in training, 31% now" in str(found)


def test_periods_of_an_ordered_column_keep_its_order():
    ordered = fit(loans(400, 0), target="y", order={"job": ["r", "p", "q"]}, max_depth=3)
    periods = ordered.drift(loans(400, 1), by="job").to_dict()["by"]
    assert [each["level"] for each in periods] == ["r", "p", "q"]


def test_infinite_values_are_no_change_of_unit():
    rows = loans(100, 1)
    rows.loc[:59, "income"] = np.inf
    model().predict(rows)  # a warning here would be an error
    with pytest.warns(plainfit.PlainfitWarning, match=r"are about [\d,]+ now"):
        model().predict(rows.assign(income=rows.income * 1_000))


def test_the_profile_of_a_row_major_matrix_counts_each_row_in_its_bin():
    x = np.random.default_rng(0).integers(9, size=(2_500, 3)).astype(float)
    y = x.sum(axis=1)
    x[::7, 1] = np.nan
    profile = plainfit.fit(x, y, model="linear")._fitted.profile
    for each, values in zip(profile.columns, x.T, strict=True):
        ranges = pd.cut(values, [-np.inf, *each.edges, np.inf]).value_counts()
        assert each.counts == (*ranges, np.isnan(values).sum())


def test_a_new_level_is_a_bin():
    rows = loans(400, 1).assign(job=["p", "p", "q", "new"] * 100)
    assert "0% at a new level in training, 25% now" in str(model().drift(rows))


def test_the_command_names_the_column_and_the_period_and_fails(files):
    assert run("drift", "model.json", "same.csv", "--fail-above", 0.25).status == 0
    outcome = run("drift", "model.json", "moved.csv", "--fail-above", 0.25, "--report", "d.html")
    assert outcome.status == 1 and "Above 0.25: " in outcome.err and "income" in outcome.err
    assert re.search(rb"income .* large +[34]% blank in training, 3[567]% now", outcome.content)
    assert "income: PSI" in (files / "d.html").read_text()
    found = run("drift", "model.json", "moved.csv", "--by", "month", "--json").json
    assert [(each["level"], each["columns"][0]["moved"]) for each in found["by"]] == [
        ("1", False),
        ("2", False),
        ("3", True),
    ]
    assert "0 or more" in run("drift", "model.json", "same.csv", "--fail-above=-1").refusal


def test_a_model_without_a_profile_is_told_how_to_get_one(files):
    file.save(structs.replace(model()._fitted, profile=None), "old.json")
    assert "plainfit refit" in run("drift", "old.json", "same.csv").refusal
    plainfit.load("old.json").refit(TRAINING).save("new.json")
    assert "No shift shows" in run("drift", "new.json", "same.csv").out


@pytest.mark.parametrize("action", ["predict", "evaluate"])
@pytest.mark.parametrize(
    ("factor", "said"), [(1_000, "unit changed"), (0.001, "unit changed"), (np.nan, "100% now")]
)
def test_gross_changes_are_warned_of_unasked(factor, said, action):
    rows, apply = loans(50, 1), getattr(model(), action)
    apply(rows)  # a warning here would be an error
    with pytest.warns(plainfit.PlainfitWarning, match=f"income: .*{said}"):
        apply(rows.assign(income=rows.income * factor))


def test_a_common_special_code_is_not_taken_for_new_blanks():
    days = [999 if row % 25 else row // 25 for row in range(1_000)]
    table = {"days": days, "y": ["yes" if each < 999 else "no" for each in days]}
    model = plainfit.fit(table, "y", special={"days": [999]})
    with warnings.catch_warnings(action="error"):
        assert model.predict(table).tolist() == table["y"]
