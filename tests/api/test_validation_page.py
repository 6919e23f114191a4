"""The validation page, totals and scores by leaf, against sums worked out with pandas."""

import pickle
import re
from html import unescape

import numpy as np
import pandas as pd
import pytest

import plainfit
from plainfit import PlainfitError
from plainfit.explain.segments import Partition, TrainingSegment, rates_in
from plainfit.table.design import SamplingDesign
from tests.command import run

RISKS = {"a": 0.05, "b": 0.2, "c": 0.4, "d": 0.7}
pytestmark = pytest.mark.filterwarnings("ignore:Extrapolated")


def policies(seed, rows=1600, risks=RISKS):
    random = np.random.default_rng(seed)
    band = random.choice(list(risks), rows)
    chance = pd.Series(band).map(risks)
    return pd.DataFrame(
        {
            "quarter": np.repeat(["Q1", "Q2", "Q3", "Q4"], rows // 4),
            "band": band,
            "premium": random.integers(100, 900, rows),
            "lapsed": np.where(random.random(rows) < chance, "yes", "no"),
        }
    )


def fit(learner="id3", **options):
    return plainfit.fit(policies(0), model=learner, columns="band", **options)


def page(evaluation, folder):
    evaluation.report(folder / "page.html")
    body = (folder / "page.html").read_text("utf-8").partition("<body>")[2]
    return " ".join(unescape(re.sub("<[^>]*>", " ", body)).split())


@pytest.mark.parametrize("learner", ["id3", "scorecard"])
def test_the_page_opens_with_what_has_gone_wrong(learner, tmp_path):
    model, swapped = fit(learner, cv=3), policies(1, risks=RISKS | {"a": 0.5})
    text = page(model.evaluate(swapped, by="quarter"), tmp_path)
    opening, rates = text.partition("The score")[0], (swapped.lapsed == "yes").groupby(swapped.band)
    names = "leaf 1 with leaf 2" if learner == "id3" else "band is c with band is a"
    assert "ranks clearly worse" in opening and "chances are too low" in opening
    assert f"has reversed for {names}" in opening and "Not calibrated: Q1, Q2, Q3" in opening
    then = (policies(0).query("band == 'a'").lapsed == "yes").mean()
    assert re.search(
        rf"band is a {rates.size()['a']} \S+ \S+ {then:.1%} {rates.mean()['a']:.1%}", text
    )
    assert f"{np.mean(swapped.lapsed[:400][swapped.band == 'a'] == 'yes'):.1%}" in text


def test_rows_like_trainings_raise_no_alarm_and_trainings_own_validate_nothing(tmp_path):
    model = fit(cv=3)
    opening = page(model.evaluate(policies(1)), tmp_path).partition("The score")[0]
    assert "within chance of" in opening and "No shift shows" in opening
    assert not re.search("clearly|too low|too high|has reversed for", opening)
    assert "validate nothing" in page(model.evaluate(policies(0)), tmp_path)


def test_segments_that_are_truly_level_are_seldom_called_reversed():
    random, alarms = np.random.default_rng(0), []
    partition = Partition(
        tuple(TrainingSegment(1 / 8, 0.2 + k / 200, leaf=k + 1) for k in range(8)), None, 1
    )
    for _ in range(200):
        cells = random.integers(8, size=800)
        y = 1 * (random.random(800) < 0.2 + cells / 200)
        found = rates_in(partition, cells, y, np.full((800, 2), 0.5), SamplingDesign(np.ones(800)))
        alarms.append(any(each.reversed_with is not None for each in found))
    assert np.mean(alarms) < 0.1


@pytest.mark.parametrize(
    ("learner", "target", "options"),
    [
        ("logistic", "lapsed", {"cutoff": "30%"}),
        ("cart", "premium", {"prune": False, "max_leaves": 3}),
        ("cart", "quarter", {"prune": False, "max_leaves": 3}),
        ("rating-table", "claims", {"exposure": "years"}),
    ],
)
def test_every_kind_of_target_has_a_page_and_users_text_stays_text(
    learner, target, options, tmp_path
):
    def table(seed):
        rows = policies(seed, 400).replace({"d": "<script>d"})
        return rows.assign(
            years=rows.premium / 900, claims=(rows.lapsed == "yes") * 1 + (rows.band == "c")
        )

    model = plainfit.fit(table(0), target, model=learner, columns="band", **options)
    score = model.evaluate(table(1), by="band", total="premium")
    assert "Totals of premium" in page(score, tmp_path)
    assert "<script" not in (tmp_path / "page.html").read_text("utf-8")
    assert sum(each["total"] for each in score.totals) == pytest.approx(table(1).premium.sum())


def test_totals_are_sums_by_leaf_and_leave_the_model_alone(tmp_path):
    table = policies(0)
    plain, model = (plainfit.fit(table, model="cart", total=name) for name in (None, "premium"))
    assert model.export("sql") == plain.export("sql")
    model.save(tmp_path / "m.json")
    leaves, by_leaf = plainfit.load(tmp_path / "m.json").to_frame("pandas"), model.leaf(table)
    at_risk = table.premium * model.predict_proba(table)[:, 1]
    assert leaves.total.tolist() == table.premium.groupby(by_leaf).sum().tolist()
    assert np.allclose(leaves.at_risk, at_risk.groupby(by_leaf).sum())
    assert f"premium adds up to {table.premium.sum():,}" in str(model)
    assert model.refit(policies(1)).to_frame("pandas").total.sum() == policies(1).premium.sum()


def test_a_cards_ranges_have_totals_and_counts_multiply_them():
    card = fit("scorecard", total="premium").to_frame("pandas")
    totals = card.set_index("range").total.dropna().to_dict()
    assert totals == policies(0).groupby("band").premium.sum().to_dict()
    counted = fit().evaluate(policies(1).assign(n=3), count="n", total="premium")
    assert counted.to_frame("pandas", of="totals").total.sum() == 3 * policies(1).premium.sum()


def test_by_leaf_scores_each_leafs_own_rows():
    model, new = fit(), policies(1)
    right = (new.lapsed == model.predict(new)).groupby(model.leaf(new)).mean()
    found = model.evaluate(new, by="leaf").by
    assert {each.level: each.value for each in found} == pytest.approx(dict(right.rename(str)))
    assert [each.level for each in model.evaluate(new.assign(leaf="x"), by="leaf").by] == ["x"]


def test_the_command_writes_the_page_and_no_row_is_pickled_with_a_score(tmp_path):
    fit().save(tmp_path / "m.json")
    rows, out = policies(1).to_csv(index=False).encode(), tmp_path / "v.html"
    assert (
        "On these rows"
        in run("evaluate", tmp_path / "m.json", "-", "--report", out, stdin=rows).out
    )
    assert "Validation of the model of lapsed" in out.read_text("utf-8")
    score = fit().evaluate(policies(1))
    assert pickle.loads(pickle.dumps(score)) == score and len(pickle.dumps(score)) < 10_000


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: fit(total="premum"), 'Did you mean "premium"'),
        (lambda: fit(total="band"), '"band" holds categories'),
        (lambda: fit("logistic").evaluate(policies(1), by="leaf"), "several leaves or rules"),
        (lambda: fit(cv=2).score.report("never.html"), "needs the rows that were scored"),
    ],
)
def test_refusals(call, cause):
    with pytest.raises(PlainfitError, match=cause):
        call()
