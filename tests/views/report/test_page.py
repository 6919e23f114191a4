"""What a report says."""

import html
import re

import pytest
from msgspec import structs

import plainfit
from plainfit.api.model import model_of
from plainfit.training.run import Training
from plainfit.views.document import Paragraph
from plainfit.views.html import html as html_of
from tests.command import run
from tests.export.running import fit
from tests.export.tables import EXPORTED, fitted, training_columns
from tests.shared import EXAMPLES
from tests.views.report.pages import report_of, sections

TENNIS = EXAMPLES / "playtennis.csv"
ORDER = "finding warnings model segments try errors size steps data command"
EACH_LEARNER = [name for name, (learner, _, _) in EXPORTED.items() if name == learner]


@pytest.fixture
def report(tmp_path):
    return lambda model, *data: report_of(model, tmp_path, *data)


@pytest.fixture(scope="module")
def by_command():
    arguments = ("fit", TENNIS, "--model", "id3", "--seed", "3", "--report", "-")
    return sections(run(*arguments).out), run(*arguments[:-2], "--json").json


def test_the_sections_come_in_order(by_command):
    assert " ".join(by_command[0]) == ORDER


def test_the_finding_has_the_held_out_score_and_its_baseline(by_command):
    page, facts = by_command
    assert "64% of all rows have PlayTennis = Yes." in page["finding"]
    assert f"{facts['score']['value']:.1%} right on rows it had not seen" in page["finding"]
    assert f'Always "Yes" {facts["score"]["baseline"]:.1%}' in page["finding"]


def test_each_segment_has_a_sentence_from_the_highest_rate_down(by_command):
    rates = re.findall(r"(\d+)% of (\d+) rows had", by_command[0]["segments"])
    assert rates == [("100", "4"), ("100", "3"), ("100", "2"), ("0", "3"), ("0", "2")]
    assert "Where Outlook is Sunny and Humidity is High 0% of 3" in by_command[0]["segments"]


def test_the_record_has_the_command_version_seed_and_hash(by_command):
    record = by_command[0]["command"]
    assert "playtennis.csv --model id3 --seed 3 --report -" in record
    assert re.search(f"plainfit {plainfit.__version__} Seed 3 Data hash sha256:\\w{{64}}", record)


@pytest.mark.parametrize("learner", EACH_LEARNER)
def test_given_the_table_every_learners_report_works_out_its_steps(report, learner):
    page = report(fitted(learner, 0), training_columns(EXPORTED[learner][1], 0))
    assert "step by step" in page["steps"]
    assert ("had not seen" in page["finding"]) == (learner != "version-space")  # it has 6 rows


def test_without_the_table_it_says_what_is_missing(report, tmp_path):
    plainfit.fit(TENNIS, model="id3").save(tmp_path / "m.json")
    page = report(plainfit.load(tmp_path / "m.json"))
    assert "No held-out score" in page["warnings"]
    assert "not recorded" in page["steps"]
    assert "the table was not given" in page["command"]


@pytest.mark.parametrize("fingerprinted", [True, False])
@pytest.mark.parametrize("other", [{"y": list("bbaa")}, {"x": [1, 4], "y": list("ab")}])
def test_other_rows_are_refused_and_nothing_is_written(report, tmp_path, fingerprinted, other):
    rows, path = {"x": [1, 2, 3, 4], "y": list("aabb")}, tmp_path / "report.html"
    model = fit(rows)
    if not fingerprinted:  # as in an older file
        model = model_of(structs.replace(model._fitted, fingerprint=None))
    assert "sha256" in report(model, rows)["command"]
    path.write_text("kept")
    with pytest.raises(plainfit.PlainfitError, match="does not give this model"):
        model.report(path, rows | other)
    assert path.read_text() == "kept"


def test_the_training_rows_are_recognised_without_a_fit(report, monkeypatch):
    model = plainfit.fit(TENNIS, model="id3", cv=2, steps=True)
    monkeypatch.delattr(Training, "learn")
    page = report(model, TENNIS)
    assert "sha256" in page["command"]


def test_the_hash_follows_the_cells_and_not_the_format(report, tmp_path):
    def hashed(data):
        return report(fit(data), data)["command"].split()[-1]

    (tmp_path / "t.csv").write_text("x;y\n1.0;a\n2;b\n")
    assert hashed(tmp_path / "t.csv") == hashed({"x": [1, 2], "y": ["a", "b"]})
    assert hashed(tmp_path / "t.csv") != hashed({"x": [1, 3], "y": ["a", "b"]})


def test_a_tree_that_learnt_noise_is_warned_of(report):
    rows = {"x": list(range(60)), "y": ["ab"[i * i % 7 % 2] for i in range(60)]}
    warnings = report(fit(rows), rows)["warnings"]
    assert "accuracy is 100.0% on its training rows" in warnings
    assert re.search('(better|worse) than always answering "[ab]"', warnings)
    assert "fewer than 10 rows" in warnings


def test_a_sound_model_has_no_warnings_and_its_errors_are_counted(report):
    rows = {"x": [0] * 50 + [1] * 50, "y": ["no"] * 45 + ["yes"] * 52 + ["no"] * 3}
    page = report(fit(rows), rows)
    assert "warnings" not in page
    assert (
        'It got 8 of 100 unseen rows wrong. It found 47 of the 52 "yes", with 3' in page["errors"]
    )


def test_with_costs_the_finding_is_the_cost(report):
    rows = {"x": [0] * 50 + [1] * 50, "y": ["well"] * 49 + ["ill"] * 21 + ["well"] * 30}
    finding = report(fit(rows, costs={"ill": 8}), rows)["finding"]
    assert "0.38 cost per row" in finding  # a miss at 8, and 30 false alarms
    assert 'Always "ill" 0.79' in finding


def test_an_equation_leads_with_its_strongest_coefficients(report):
    x, plan = list(range(20)), ["basic", "gold"] * 10
    y = [100 - 2 * a + 50 * (b == "gold") for a, b in zip(x, plan, strict=True)]
    finding = report(fit({"x": x, "plan": plan, "y": y}, "linear"))["finding"]
    assert "+50 against basic, where plan is gold −2 for each unit of x" in finding


@pytest.mark.parametrize(
    ("learner", "rows", "words"),
    [
        ("cart", {"x": [1], "y": ["a"]}, "every case gets one answer"),
        ("tree", {"x": [1, 2, 3], "y": [0.7] * 3}, "every case gets one answer"),
        ("rules", {"x": [1, 2], "y": ["a", "a"]}, "every case gets one answer"),
        ("linear", {"x": [1, 1, 1], "y": [1.5, 2, 4]}, "every case gets one answer"),
        ("model-tree", {"x": [1, 1, 1], "y": [1.5, 2, 4]}, "every case gets one answer"),
        ("version-space", {"x": ["p", "p"], "y": ["yes", "no"]}, "No hypothesis is left"),
    ],
)
def test_a_model_that_learnt_nothing_still_has_a_report(report, learner, rows, words):
    assert words in report(fit(rows, learner), rows)["try"]


def test_a_later_rule_is_said_to_hold_only_where_no_earlier_one_fits(report):
    rows = {
        "a": [1] * 30 + [0] * 60,
        "b": [1] * 60 + [0] * 30,
        "y": [*"p" * 30, *"q" * 30, *"r" * 30],
    }
    page = report(fit(rows, "rules", start="if a > 0\nif b > 0\nelse", grow=False))
    assert "are q (rule 2), where b is 1 (or above 0) and no earlier rule fits" in page["finding"]
    assert "(the default), where no rule fits" in page["finding"]
    assert page["segments"].count("no earlier rule fits") == 1


def test_a_handful_of_rows_does_not_lead_the_page(report):
    groups = ["tiny"] * 7 + ["risky"] * 200 + ["safe"] * 1_800
    rows = {"kind": groups, "y": [1] * 47 + [0] * 1_950 + [1] * 10}
    finding = report(fit(rows))["finding"]
    assert "rises to 20.0% in one segment" in finding and "100" not in finding


def test_the_costs_are_in_words_at_the_top(report):
    rows = {"x": [0] * 50 + [1] * 50, "y": ["good"] * 49 + ["bad"] * 21 + ["good"] * 30}
    assert (
        'Taking a "bad" for "good" costs 5; taking a "good" for "bad" costs 1. '
        'So the answer is "bad" when its chance is above 16.7%.'
    ) in report(fit(rows, costs={"bad": 5}))["finding"]


def test_a_loaded_models_call_runs(tmp_path, monkeypatch):
    model = plainfit.fit(TENNIS, model="cart", max_leaves=3, prune=False, ignore=["Wind"])
    model.save(tmp_path / "m.json")
    plainfit.load(tmp_path / "m.json").report(tmp_path / "r.html")
    call = re.findall("<pre>(.*?)</pre>", (tmp_path / "r.html").read_text("utf-8"), re.DOTALL)[-1]
    monkeypatch.chdir(EXAMPLES)
    assert str(eval(html.unescape(call))) == str(model)


def test_each_segment_has_the_number_that_its_rows_get(report):
    model = plainfit.fit(TENNIS, model="id3")
    number = model.leaf({"Outlook": ["Rain"], "Wind": ["Weak"], "Humidity": ["High"]})[0]
    assert f"Leaf {number}. Where Outlook is Rain and Wind is Weak" in report(model)["segments"]


def test_a_flag_is_kept_on_one_line():
    page = run("fit", EXAMPLES / "penguins.csv", "--max-leaves", "2", "--cv", "0", "--report", "-")
    assert '<span class="flag">--max-leaves</span> 2' in page.out
    assert '<span class="flag">--max-leaves</span>' in html_of([Paragraph("Use --max-leaves.")])


def test_a_tree_with_a_first_question_laid_down_has_a_report():
    page = run("fit", TENNIS, "--model", "cart", "--first", "Wind", "--report", "-")
    assert "Wind" in sections(page.out)["model"]
