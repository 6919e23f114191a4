"""What a report says of scores, weights and steering, and how to fit its model again."""

import re

import numpy as np
import pytest
from scipy import stats

import plainfit
from tests.command import run
from tests.export.running import fit, quietly
from tests.learn.steering import tables as steered
from tests.views.report.pages import report_of, sections

RISK = {
    "x": [0] * 100 + [1] * 60 + [2] * 40,
    "y": ["no"] * 95 + ["yes"] * 25 + ["no"] * 40 + ["yes"] * 36 + ["no"] * 4,
}


@pytest.fixture
def report(tmp_path):
    return lambda model, *data, **how: report_of(model, tmp_path, *data, **how)


def test_ranking_has_its_measures_and_tenths_and_what_each_cut_off_does(report):
    model = fit(RISK, cv=5, cutoff=0.2)
    page, score = report(model), model.score
    (low, high), top = score.auc_interval, score.gains[0]
    assert f"AUC {score.auc:.3f} ({low:.3f}-{high:.3f}), Gini {score.gini:.3f}" in page["ranking"]
    assert f"KS {score.ks:.3f}" in page["ranking"]
    assert f"Brier score {score.brier:.3f}" in page["ranking"]
    assert f"1 20 {top.rate:.1%} {top.expected:.1%} {top.lift:.2f}" in page["ranking"]
    # x > 0 is half the rows, with 56 of the 61 "yes".
    assert "► 0.2 50.0% 91.8% 56.0% 50.0% 5.0%" in page["ranking"]
    assert 'Cut-off 0.2 answers "yes" for 50.0% of rows, which catches 92%' in page["finding"]


def test_the_cut_offs_listed_are_those_of_the_model_delivered(report):
    model = fit(RISK, cv=5, cutoff="20%")
    assert [at.flagged for at in model.score.trade_off] == pytest.approx([0.2, 0.5])
    assert f"► {model.score.flagging.cutoff} 20.0% 59.0% 90.0%" in report(model)["ranking"]


@pytest.mark.parametrize(("metric", "name"), [("auc", "AUC"), ("log_loss", "log loss")])
def test_the_figure_at_the_top_is_the_metric_that_was_asked_for(report, metric, name):
    model = fit(RISK, cv=5, metric=metric)
    assert f"{model.score.value:.3f} {name} on rows it had not seen" in report(model)["finding"]


def test_an_error_that_heads_the_page_is_not_called_r2(report):
    rows = {"x": list(range(40)), "y": [i * i % 11 + i / 2 for i in range(40)]}
    model = fit(rows, "linear", cv=5, metric="mae")
    page = report(model)
    assert f"{model.score.mae:.4g} MAE on rows it had not seen" in page["finding"]
    assert "R²" not in page["errors"]


def test_the_lead_over_the_named_baseline_has_its_interval(report):
    model = fit(RISK, cv=5)
    low, high = (100 * end for end in model.score.lead_interval)
    lead = f"better by 16.0 points ({low:.1f}-{high:.1f})"  # 36 more right, and 4 more wrong
    assert f'Always "no" accuracy 69.5%; the model is {lead}' in report(model)["finding"]


def test_a_class_that_is_never_answered_stands_beside_the_score(report):
    rows = {"x": [0] * 32 + [1] * 32, "y": ["a"] * 30 + ["c"] * 4 + ["b"] * 30}
    finding = report(fit(rows, cv=2))["finding"]
    assert "answers 2 of the 3 classes" in finding and 'Misses never answers "c"' in finding


def test_a_hopeless_fit_is_called_so(report):
    x = [*range(19), 200]
    rows = {"x": x, "y": [each * 7 % 5 + 0.5 for each in x]}
    warnings = report(fit(rows, "linear", degree=9, cv=5))["warnings"]
    assert "it was far worse than always answering the mean" in warnings


@pytest.mark.parametrize("learner", ["cart", "rules"])
@pytest.mark.parametrize("unit", [0.01, 1000])
def test_a_range_does_not_change_with_the_unit_of_the_weights(report, learner, unit):
    model = fit(RISK, learner).refit(RISK | {"w": [unit] * 200}, weight="w")
    low, high = stats.binomtest(36, 40).proportion_ci(method="wilson")
    assert f"{100 * low:.0f}-{high:.0%}" in str(model)
    assert f"{100 * low:.0f}–{high:.0%}" in model.picture().svg
    page = report(model)
    assert "90% of 40 rows" in page["segments"]
    assert "Small segments" not in page["warnings"]


def test_the_range_of_a_number_is_said_to_be_that_of_its_mean():
    y = np.array([1.0, 4, 2, 7, 3, -105, -101, -109, -102, -104])
    rows = {"x": [0] * 5 + [1] * 5, "y": y}
    model = fit(rows, task="regression").refit(rows, weight=[50] * 10)
    low, high = stats.ttest_1samp(y[:5], 0).confidence_interval()
    for shown, dash in ((str(model), "-"), (model.picture().svg, "–")):
        assert "95% for mean" in shown and f"{low:.1f}{dash}{high:.1f}" in shown


def test_what_the_analyst_laid_down_stands_above_the_model(report):
    rows = steered.table(0)
    model = steered.fit(rows, monotone={"x": "up"}, fixed=["town"], start="debt <= 2\ndebt > 2\n")
    page = report(model, rows)
    above = page["model"].partition("The model as text")[0]
    for words in ("never falls as x rises", "without", "kept as written", "flatters it"):
        assert words in above
    assert "town: never offered" in above
    assert "low < fair < good < high < top" in page["data"]
    assert "numbers from 0 to 4, or the code -9 or 99" in page["data"]


@pytest.mark.keywords
def test_auto_is_scored_as_a_whole_and_says_what_the_others_scored(report, tmp_path):
    fit(RISK, "auto").save(tmp_path / "m.json")
    page = report(plainfit.load(tmp_path / "m.json"), RISK)
    whole = quietly(plainfit.cross_validate, RISK, model="auto")
    assert f"log loss {whole.log_loss:.3f}" in page["ranking"].lower()
    assert "◄ chosen" in page["choice"] and "model='logistic'" in page["choice"]
    assert "model='auto'" in page["command"]
    notebook = fit(RISK, "auto", cv=2, cutoff=0.2)._repr_html_()
    assert "Auto chose" in notebook and "Cut-off 0.2" in notebook and "--model" not in notebook


@pytest.mark.parametrize("read_first", [False, True])
def test_the_call_at_the_end_fits_the_same_model(report, tmp_path, read_first):
    (tmp_path / "in here").mkdir()
    path = tmp_path / "in here" / "t.txt"
    path.write_text("".join(f"{i % 9 or 'gone'}|{'ab'[i % 9 > 4]}\n" for i in range(45)))
    reading = {"delimiter": "|", "header": False, "blank": ["gone"]}
    options = {"model": "cart", "max_leaves": 3, "seed": 4}
    model = (
        quietly(plainfit.fit, plainfit.read(path, **reading), **options)
        if read_first
        else quietly(plainfit.fit, path, **reading, **options)
    )
    call = re.search(r"plainfit\.fit\(.*\)", report(model)["command"])[0]
    again = quietly(eval, call, {"plainfit": plainfit})
    assert again._fitted.fingerprint == model._fitted.fingerprint and str(again) == str(model)


def test_a_refitted_model_knows_its_new_rows_and_not_the_old(report):
    later = {name: cells[::2] for name, cells in RISK.items()}
    model = fit(RISK).refit(later)
    page = report(model, later)
    assert "had not seen" in page["finding"] and "model.refit(data, 'y')" in page["command"]
    with pytest.raises(plainfit.PlainfitError, match="does not give this model"):
        report(model, RISK)


@pytest.mark.keywords
def test_all_is_advised_only_where_it_does_something(report, tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("x,y\n" + "".join(f"{i},{'ab'[i % 2]}\n" for i in range(50)))
    model = fit(path, task="classification")
    short, whole = report(model), report(model, all=True)
    assert "40 of the 50 segments" in short["segments"] and "all=True" in short["segments"]
    assert "50 of the 50 segments rest on fewer" in short["warnings"]
    assert whole["segments"].count("Where") == 50
    arguments = ("--model", "cart", "--no-prune", "--min-leaf", "1", "--cv", "0", "--all")
    for page in (whole, sections(run("fit", path, *arguments, "--report", "-").out)):
        del page["command"]
        assert not re.search("--all|all=True", " ".join(page.values()))


def test_a_segment_has_one_figure_in_the_finding_and_as_the_answer(report):
    random = np.random.default_rng(0)
    x = np.repeat([0, 1, 2], [60, 60, 22])
    model = fit({"x": x, "y": 1000 * x + random.normal(0, 700, len(x))}, "tree")
    (answer,) = model.predict({"x": [2]})
    page = report(model)
    assert f"rises to {answer:,.0f} " in page["finding"]
    assert f"predicted as {answer:,.0f}, against a mean of" in page["segments"]


def test_a_concept_has_no_empty_section(report):
    rows = {"sky": ["sun", "sun", "rain"], "wind": ["p", "q", "p"], "y": ["yes", "yes", "no"]}
    for learner in ("find-s", "version-space"):
        page = report(fit(rows, learner), rows)
        assert page.keys().isdisjoint({"errors", "ranking", "choice"})
        assert min(len(words.split()) for words in page.values()) > 6
