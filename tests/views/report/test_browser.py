"""Reports in a browser: Chromium, or the one that PLAINFIT_BROWSER names."""

import html
import os
import re
import shutil
import subprocess
from collections import Counter
from datetime import date, datetime
from io import BytesIO
from pathlib import Path
from random import Random

import numpy as np
import pytest
from PIL import Image

import plainfit
from plainfit.export.checking.engines import plain_cells
from plainfit.export.checking.probes import probes
from plainfit.views.words import share_text
from tests.derived.tables import DERIVE, loans
from tests.export.running import fit, quietly
from tests.export.tables import EXPORTED, fitted, random_columns
from tests.learn.steering import tables as steered
from tests.shared import EXAMPLES
from tests.views.report.browsers import BROWSERS

DESKTOP, PHONE = (1100, 800), (360, 740)
OVERLAPS = Path(__file__).with_name("overlaps.js").read_text(encoding="utf-8")
AWKWARD = ["it's ok", "1,5", '12" pipe', "a\\b", "=1+1", "</script>", "two\nlines", "<b>$x$</b>"]
EXPLAINED = [
    "tree-number",
    "rules",
    "linear-curved",
    "model-tree",
    "logistic",
    "additive",
    "additive-log",
    "scorecard",
]
TENNIS = EXAMPLES / "playtennis.csv"

# Types each row into the form, and reads what the page then shows.
TRY_ROWS = """rows => rows.map((row) => {
  const inputs = document.querySelectorAll("#try input, #try select");
  row.forEach((text, place) => {
    inputs[place].value = text;
    if (text && !inputs[place].value) throw new Error(`the form refused ${text}`);
  });
  inputs[0].dispatchEvent(new Event("input", { bubbles: true }));
  const answer = document.querySelector("#answer");
  const remarks = document.querySelector("#remarks").textContent;
  const all = (selector) => [...document.querySelectorAll(selector)].map((e) => e.textContent);
  const [against, effects] = [all("#against li"), all("#factors tr + tr td:last-child")];
  const value = JSON.parse(answer.dataset.value);
  return { shown: answer.textContent, value, remarks, against, effects };
})"""


SPILLS = """(within) => [...document.querySelectorAll(`${within} .grid`)]
  .filter((grid) => grid.scrollWidth > grid.clientWidth).length"""
CHOOSE = """([name, level]) => {
  const labels = [...document.querySelectorAll("#try label")];
  const { control } = labels.find((label) => label.firstElementChild.textContent === name);
  control.selectedIndex = [...control.options].findIndex((o) => o.textContent === level);
  control.dispatchEvent(new Event("input", { bubbles: true }));
}"""


@pytest.fixture(scope="module")
def new_tab():
    with BROWSERS[os.environ.get("PLAINFIT_BROWSER", "chromium")]() as opener:
        yield opener


@pytest.fixture(scope="module")
def tab(new_tab):
    return new_tab()


@pytest.fixture
def show(tab, tmp_path):
    """Opens a model's report."""

    def opened(model, data=None, page=tab):
        quietly(model.report, tmp_path / "report.html", data)
        page.resize(*DESKTOP)
        page.open(tmp_path / "report.html")
        return page

    tab.faults.clear()
    yield opened
    assert tab.faults == []


@pytest.fixture(scope="module")
def big_tree():
    """One of 100 leaves, each of one row, with the rows."""
    rows = {"x": list(range(100)), "y": [f"c{i * 37 % 100 % 9}{i % 2}" for i in range(100)]}
    return fit(rows, "cart", criterion="entropy", task="classification", steps=True), rows


def texts(page, selector):
    return page.call("(s) => [...document.querySelectorAll(s)].map((e) => e.textContent)", selector)


def text(page, selector):
    (only,) = texts(page, selector)
    return only


def visible(page, selector):
    script = "(s) => [...document.querySelectorAll(s)].filter((e) => e.checkVisibility()).length"
    return page.call(script, selector)


def assert_tidy(page):
    for size in (DESKTOP, PHONE):
        page.resize(*size)
        assert page.call(OVERLAPS) == []
        assert page.call("() => document.documentElement.scrollWidth") <= size[0]


def printed(page):
    """Each page of the print, as its words with their right edges and heights in points."""
    if not shutil.which("pdftotext"):
        pytest.skip("needs pdftotext on PATH")
    boxes = subprocess.check_output(["pdftotext", "-bbox", "-", "-"], input=page.pdf()).decode()
    word = re.compile(r'yMin="(.*?)" xMax="(.*?)" yMax="(.*?)">(.*?)<')
    return [
        [
            (w, float(right), float(bottom) - float(top))
            for top, right, bottom, w in word.findall(each)
        ]
        for each in boxes.split("<page")[1:]
    ]


def as_typed(cell, field):
    """The cell as far as its field can hold it, and the field's value for it."""
    if cell is None:
        return None, ""
    if field["type"] == "select-one":
        levels = field["options"][:-2]
        return cell, str(levels.index(str(cell))) if str(cell) in levels else "unseen"
    if field["type"] == "text":
        return cell, repr(cell)
    moment = datetime.fromisoformat(str(cell)).isoformat(timespec="milliseconds")
    if field["type"] == "date":
        return date.fromisoformat(moment[:10]), moment[:10]
    return datetime.fromisoformat(moment), moment


def assert_form_agrees(page, model, columns):
    fields = page.call(
        """() => [...document.querySelectorAll("#try label")].map((label) => ({
          name: label.firstElementChild.textContent, type: label.control.type,
          options: [...(label.control.options ?? [])].map((option) => option.textContent),
        }))"""
    )
    assert {field["name"] for field in fields} == set(model.columns)
    typed = {f["name"]: [as_typed(cell, f) for cell in columns[f["name"]]] for f in fields}
    rows = list(zip(*([typed for _, typed in pairs] for pairs in typed.values()), strict=True))
    results = page.call(TRY_ROWS, [list(row) for row in rows])
    cells = {name: [cell for cell, _ in pairs] for name, pairs in typed.items()}
    expected = quietly(model.predict, cells).tolist()
    if model.classes:
        assert [result["shown"] for result in results] == list(map(str, expected))
        chances = quietly(model.predict_proba, cells)
        np.testing.assert_allclose([result["value"] for result in results], chances, atol=1e-9)
    else:
        assert [result["value"][0] for result in results] == pytest.approx(expected, rel=1e-9)
    return results


@pytest.mark.parametrize("learner", EXPORTED)
def test_every_learners_page_is_tidy_and_its_form_agrees_with_predict(show, learner):
    model = fitted(learner, 0)
    page = show(model)
    assert_form_agrees(page, model, random_columns(100, rows=40, unseen=True))
    at_cuts = {column.name: plain_cells(column) for column in probes(model._fitted.plan())}
    size = len(at_cuts[model.columns[0]])
    some = Random(0).sample(range(size), min(size, 150))
    assert_form_agrees(page, model, {n: [cells[i] for i in some] for n, cells in at_cuts.items()})
    assert_tidy(page)


@pytest.mark.parametrize(
    "learner", ["tree", "c45", "rules", "logistic", "additive", "scorecard", "risk-score"]
)
def test_the_form_gives_the_reasons_of_predict(show, learner):
    frame = steered.table(5, rows=500)
    model = steered.fit(frame, model=learner, positive="bad")
    some = frame.head(80).assign(day=frame.day.dt.date).astype(object)
    columns = some.where(some.notna(), None).to_dict("list")
    results = assert_form_agrees(show(model), model, columns)
    assert [each["against"] for each in results] == model.reasons(frame.head(80))
    assert sum(len(each["against"]) for each in results) > 20


@pytest.mark.parametrize("learner", ["tree", "scorecard"])
def test_the_form_derives_columns_and_advises_on_raw_ones(show, learner):
    options = {"derive": DERIVE, "ignore": ["debt"], "fixed": ["income", "age"], "positive": "bad"}
    model, rows = fit(loans(), learner, **options), loans(70, seed=1)
    results = assert_form_agrees(show(model), model, rows)
    assert [each["against"] for each in results] == quietly(model.reasons, rows)
    advice = [re.search(r"be “(.*)” if (.*) were (.*)\.", each["remarks"]) for each in results]
    assert {found[2] for found in advice if found} == {"debt"}
    rows["debt"] = [float(found[3]) if found else 0.0 for found in advice]
    answers = zip(advice, quietly(model.predict, rows), strict=True)
    assert all(found[1] == answer for found, answer in answers if found)


@pytest.mark.parametrize("learner", EXPLAINED)
def test_the_form_gives_the_effects_of_explain(show, learner):
    model, rows = fitted(learner, 0), random_columns(100, rows=25)
    results = assert_form_agrees(show(model), model, rows)
    is_rate = model.classes and not model._fitted.plan().has_scores
    for result, reason in zip(results, quietly(model.explain, rows), strict=True):
        shown = [cell for cell in result["effects"] if re.match(r"[-+−×]?\s?\d", cell)]
        for effect in (factor.effect for factor in reason.factors if factor.effect):
            effect *= 100 if is_rate else -1 if learner == "scorecard" else 1
            assert any(reads_as(cell, effect) for cell in shown), (effect, shown)


def reads_as(cell, effect):
    digits = cell.removeprefix("× ").replace("−", "-").replace(",", "")
    value = np.exp(effect) if cell.startswith("×") else effect
    return abs(float(digits) - value) <= 0.501 * 10 ** -len(digits.partition(".")[2])


def test_a_case_lights_its_path_and_gives_the_reason(show):
    page = show(plainfit.fit(TENNIS, model="id3"))
    page.call(CHOOSE, ["Outlook", "Rain"])
    page.call(CHOOSE, ["Wind", "Strong"])
    lit = texts(page, ".path .lit > title")
    assert sorted(lit) == ["Outlook is Rain: 5 rows", "Wind is Strong: 2 rows", "all rows"]
    assert text(page, "#answer") == "No"
    assert text(page, "#support") == "0% of 2 similar rows were “Yes”, against 64% of all rows."
    assert texts(page, "#factors td:first-child")[1:] == ["Wind is Strong", "Outlook is Rain"]
    assert text(page, "#remarks") == "It would be “Yes” if Outlook were Overcast."


def test_the_path_ends_at_the_leaf_inside_a_fold_and_a_fold_opens(show, big_tree):
    model, rows = big_tree
    page = show(model)
    for x in (0, 41, 99):
        page.call(TRY_ROWS, [[str(x)]])
        answers = [words for words in texts(page, ".path .lit text") if words in rows["y"]]
        assert answers == [rows["y"][x]]
    assert visible(page, "#model svg") == 1
    page.click("#model .wide a[href='#part-2'] text")
    assert visible(page, "#part-2 svg") == 1
    assert_tidy(page)


def test_a_link_from_elsewhere_opens_its_part(show, big_tree, tmp_path):
    page = show(big_tree[0])
    linked = shutil.copy(tmp_path / "report.html", tmp_path / "linked.html")
    page.open(linked, "#part-3")
    assert visible(page, "#part-3 svg") == 1


@pytest.mark.parametrize(
    ("written", "typed"),
    [
        ("{:,}", ["12,500", "$12,500", "(1,250)", "12%", "1 250", "12,34,567"]),
        ("{},5", ["12,5", "12.500", "1.250,75 €", "-3,5"]),
        ("{} kg", ["12500 kg", "12,500kg"]),
    ],
)
def test_the_form_reads_a_number_as_the_table_was_read(show, written, typed):
    amounts = range(900, 20_000, 700)
    model = fit({"x": list(map(written.format, amounts)), "y": list(amounts)}, "linear")
    results = show(model).call(TRY_ROWS, [[each] for each in typed])
    due = quietly(model.predict, {"x": typed})
    assert [each["value"][0] for each in results] == pytest.approx(due.tolist())


def test_the_verdict_sets_the_chance_against_the_cut_off(show):
    rows = {"x": [0] * 50 + [1] * 50, "y": ["good"] * 49 + ["bad"] * 16 + ["good"] * 35}
    page = show(fit(rows, costs={"bad": 5}))
    page.call(TRY_ROWS, [["1"]])
    assert text(page, "#answer") == "bad"
    assert text(page, "#support").endswith("“bad”, 30.0%, is above the cut-off of 16.7%.")


def test_a_focused_field_is_never_under_the_answer(show):
    random = np.random.default_rng(0)
    page = show(fit({f"x{n}": random.normal(size=60) for n in range(30)}, "linear"))
    page.resize(*PHONE)
    covered = """() => [...document.querySelectorAll("#try input")].reverse().filter((field) => {
      field.focus();
      const answer = document.querySelector(".given").getBoundingClientRect();
      return field.getBoundingClientRect().top < answer.bottom;
    }).length"""
    assert page.call(covered) == 0


@pytest.mark.parametrize("learner", ["tree", "linear", "rating-table"])
def test_a_model_of_rates_has_a_tidy_page_and_a_form_that_agrees(show, learner):
    random = np.random.default_rng(0)
    rows = {"age": random.integers(18, 80, 2_000), "area": random.choice([*"abc"], 2_000)}
    years = random.uniform(0.2, 1, 2_000)
    claims = random.poisson(years * np.exp(1 - rows["age"] / 30 + (rows["area"] == "a")))
    table = rows | {"years": years, "claims": claims}
    model = fit(table, learner, exposure="years", cv=2)
    page = show(model, table)
    assert_form_agrees(page, model, {name: cells[:30].tolist() for name, cells in rows.items()})
    assert text(page, ".given").startswith("claims per unit of years")
    assert text(page, ".score strong") == f"D² {model.score.value:.3f}"
    assert text(page, "#ranking h2") == "Actual against expected"
    assert_tidy(page)


def test_a_comparison_is_dark_in_a_dark_theme_and_fits_a_phone(new_tab, tmp_path):
    penguins = EXAMPLES / "penguins.csv"
    quietly(plainfit.compare, penguins, models=["cart", "c45"], cv=2).report(tmp_path / "c.html")
    page = new_tab(dark=True)
    page.open(tmp_path / "c.html")
    assert_tidy(page)
    assert page.call(SPILLS, "main") == 0
    page.call("() => document.querySelector('svg').scrollIntoView()")
    assert (np.asarray(Image.open(BytesIO(page.screenshot())).convert("L")) > 128).mean() < 0.1


@pytest.mark.parametrize("learner", ["rules", "logistic", "tree"])
def test_on_a_phone_no_figure_is_beyond_the_edge(show, learner):
    frame = steered.table(5, rows=300)
    frame["y"] = frame.y.map(lambda name: f"compensated_hypothyroid_{name}")
    page = show(steered.fit(frame, model=learner, cv=2))
    page.resize(*PHONE)
    page.call("() => document.querySelectorAll('details').forEach((d) => { d.open = true; })")
    assert page.call(SPILLS, ":is(#model, #errors, #ranking)") == 0


def test_a_very_big_tree_prints_in_a_few_pages_without_its_steps(show):
    rows = {"x": list(range(300)), "y": [f"c{i * 37 % 100 % 9}" for i in range(300)]}
    pages = printed(show(fit(rows, task="classification"), rows))
    whole = " ".join(word for each in pages for word, _, _ in each)
    assert len(pages) <= 8
    assert "step by step" not in whole and "leaves are folded" in whole


def test_a_field_says_what_it_cannot_read_and_what_training_never_had(show):
    days = [date(2024, 1, day) for day in range(1, 9)]
    rows = {"x": [1, 5, 2, 7, 3, 9, 4, 8], "c": list("ppqqpqpq"), "d": days}
    page = show(fit(rows | {"y": [1.5, 4, 2, 9, 3, 7, 1, 6]}, "linear"))
    for keys in ("3-5", "7-", "1,5", "abc", "1e999"):
        page.type("[type=text]", keys)
        assert text(page, "#note-0").startswith("Not a number")
        assert text(page, "#answer") == "no answer"
    page.type("[type=text]", "-3.5")
    assert text(page, "#note-0") == "Outside the training range."
    page.call(CHOOSE, ["c", "(blank)"])
    assert text(page, "#note-1") == "Taken as blank, which no training row was."
    page.call(CHOOSE, ["c", "(another value)"])
    assert text(page, "#note-1") == "No training row had another value."
    assert text(page, "#answer") != "no answer"


def test_the_lines_of_a_sum_add_up_to_the_answer_that_is_held_within_limits(show):
    chance = Random(0)
    rows = {"a": [chance.random() for _ in range(60)]}
    rows["b"] = [a + chance.gauss(0, 0.2) for a in rows["a"]]
    rows["y"] = [1000 * (a - b) for a, b in zip(*rows.values(), strict=True)]
    page = show(fit(rows, "model-tree"))
    page.call(TRY_ROWS, [["1", "0"]])
    names, cells = (texts(page, f"#factors td:{end}-child")[1:] for end in ("first", "last"))
    *parts, total = (float(cell.replace("−", "-").replace(",", "")) for cell in cells)
    assert "held within the model's limits" in names
    assert sum(parts) == pytest.approx(total, abs=2)
    assert cells[-1] == text(page, "#answer")


def test_a_share_is_rounded_as_in_the_text(show):
    shares = [k / n for n in (8, 40, 200, 1000) for k in range(n + 1)]
    page = show(plainfit.fit(TENNIS, model="id3"))
    script = text(page, "body > script").split("// The page's behaviour")[0]
    written = page.call(f"(shares) => {{ {script}; return shares.map(percent); }}", shares)
    assert written == list(map(share_text, shares))


def test_a_case_that_no_one_change_will_flip_is_told_of_two(show):
    model = fit({"a": [0, 0, 1, 1] * 3, "b": [0, 1, 0, 1] * 3, "y": ["n", "n", "n", "y"] * 3})
    (result,) = assert_form_agrees(show(model), model, {"a": [0], "b": [0]})
    assert result["remarks"] == "It would be “y” if a were 1 and b were 1."


def test_a_case_lights_the_hypotheses_that_cover_it(show):
    page = show(plainfit.fit(EXAMPLES / "enjoysport.csv", model="version-space"))
    page.call(CHOOSE, ["Sky", "Sunny"])
    page.call(CHOOSE, ["Temp", "Cold"])
    lit = texts(page, ".path .lit > title")
    assert sorted(lit) == ["Sky is Sunny", "Sky is Sunny and Wind is Strong"]
    assert text(page, "#support") == "2 of 6 votes are for “Yes”."
    page.call(CHOOSE, ["Temp", "Warm"])
    page.call(CHOOSE, ["Wind", "(another value)"])
    assert text(page, "#support") == "3 of 6 votes are for “Yes”."
    assert text(page, "#standing") == "undecided: the vote is tied"


@pytest.mark.parametrize("learner", ["id3", "rules", "version-space", "linear"])
def test_users_text_stays_text(show, learner):
    name, target = "P&L <net>", "<img src=x onerror=alert(1)>"
    classes = ["</script><i>", "{{ 7 * 7 }}"]
    y = [float(i) if learner == "linear" else classes[i != 5] for i in range(len(AWKWARD))]
    rows = {name: AWKWARD * 6, target: y * 6}
    model = fit(rows, learner, **({} if learner == "linear" else {"positive": classes[0]}))
    page = show(model, rows)
    assert text(page, "h1") == f"Predicting {target}"
    assert text(page, "#try label span") == name
    spelt = [level.replace("\n", "\\n") for level in AWKWARD]
    assert sorted(texts(page, "option")[:-2]) == sorted(spelt)
    assert texts(page, "img, i, main b:not(.bars b)") == []
    assert len(texts(page, "script")) == 2
    for level, expected in zip(spelt, quietly(model.predict, {name: AWKWARD}), strict=True):
        page.call(CHOOSE, [name, level])
        shown = text(page, "#answer")
        assert shown == expected if model.classes else float(shown) == round(expected, 2)
    assert_tidy(page)


@pytest.mark.parametrize("learner", ["c45", "cart", "rules", "linear", "model-tree", "find-s"])
def test_long_and_korean_labels_do_not_overlap(show, learner):
    chance = Random(1)
    names = [
        "최근 일 년 동안의 신용카드 연체 횟수와 금액",
        "W" * 45,
        "months since the last payment " * 3,
    ]
    levels = ["서울특별시 강남구 테헤란로 일대", "똠양꿍", "MMMM WWWW " * 5, "x"]
    rows = {
        names[0]: [chance.uniform(0, 1e7) for _ in range(120)],
        names[1]: [chance.choice(levels) for _ in range(120)],
        names[2]: [chance.choice([None, *range(9)]) for _ in range(120)],
    }
    risks = [
        amount / 1e6 * (1, -1)[level in levels[:2]] + (months or 0)
        for amount, level, months in zip(*rows.values(), strict=True)
    ]
    classes = ["승인하되 한도를 절반으로 줄여서 다시 심사", "refer to a senior underwriter " * 2]
    is_number = learner in ("linear", "model-tree")
    rows["심사 결과 " * 6 + "끝"] = risks if is_number else [classes[risk > 5] for risk in risks]
    options = {"positive": classes[1]} if learner == "find-s" else {}
    assert_tidy(show(fit(rows, learner, **options), rows))


def test_a_curve_with_its_degrees_and_residuals_is_tidy(show):
    penguins = EXAMPLES / "penguins.csv"
    options = {"model": "linear", "columns": ["flipper_length_mm"], "degree": "auto"}
    page = show(quietly(plainfit.fit, penguins, "body_mass_g", **options), penguins)
    assert visible(page, "svg") == 4
    assert_tidy(page)


def test_the_check_for_overlaps_can_fail(show):
    page = show(plainfit.fit(TENNIS, model="id3"))
    page.call(
        """() => document.querySelectorAll("svg text").forEach((text) => {
          text.style.fontSize = "30px";
          text.setAttribute("transform", "translate(0 9)");
        })"""
    )
    faults = " ".join(page.call(OVERLAPS))
    for kind in ("touches", "crosses a box", "crosses a ribbon"):
        assert kind in faults


def test_on_a_phone_the_answers_are_in_view(show):
    names = [f"a rather long name for column number {n}" for n in range(12)]
    rows = {name: [int(row == n) for row in range(13)] for n, name in enumerate(names)}
    page = show(fit(rows | {"y": [f"c{row}" for row in range(13)]}, task="classification"))
    page.resize(*PHONE)
    page.click("#model > details > summary")
    page.call("() => document.querySelector('#try label:last-child').scrollIntoView(false)")
    boxes = (
        "(s) => [...document.querySelectorAll(s)].map((e) => e.getBoundingClientRect().toJSON())"
    )
    (answer,) = page.call(boxes, "#answer")
    assert 0 <= answer["top"] < PHONE[1]
    assert max(box["right"] for box in page.call(boxes, "#model td:last-child")) <= PHONE[0]


def test_in_a_dark_theme_the_page_and_its_pictures_are_dark(show, new_tab):
    page = show(plainfit.fit(TENNIS, model="id3"), page=new_tab(dark=True))
    page.call("() => document.querySelector('#model').scrollIntoView()")
    brightness = np.asarray(Image.open(BytesIO(page.screenshot())).convert("L"))
    assert 0 < (brightness > 128).mean() < 0.08


def test_a_big_tree_prints_whole_in_type_that_can_be_read(show, big_tree):
    model, rows = big_tree
    pages = printed(page := show(model))
    words = [word for each in pages for word, _, _ in each]
    whole = " ".join(words)
    drawn = whole.partition("The model as text")[0].rpartition("The model")[2]
    assert Counter(drawn.split()) >= Counter(rows["y"])
    assert html.escape(texts(page, "#steps h3")[-1], quote=False) in whole
    assert "Try a case" not in whole
    assert min(map(len, pages)) > 10
    assert min(height for each in pages for word, _, height in each if word.isalpha()) > 5.5


def test_an_equation_prints_within_the_margins(show):
    penguins = EXAMPLES / "penguins.csv"
    model = quietly(plainfit.fit, penguins, "body_mass_g", model="linear", degree=2, steps=True)
    pages = printed(page := show(model))
    assert min(map(len, pages)) > 10
    cells = [word for cell in texts(page, "#model td, #steps td") for word in cell.split()]
    numbers = {cell for cell in cells if re.fullmatch(r"[\d.,]+", cell)}
    assert numbers and numbers <= {word for each in pages for word, _, _ in each}


def test_the_page_reads_without_javascript(show, new_tab):
    page = show(plainfit.fit(TENNIS, model="id3"), page=new_tab(javascript=False))
    shown = ("#model .wide svg", "#segments li", "noscript p", "form")
    assert [visible(page, selector) for selector in shown] == [1, 5, 1, 0]


def test_the_form_takes_times_of_day(show):
    rows = {
        "leaves": [f"{hour}:40" for hour in range(6, 22)] * 3,
        "late": list("nnnnnnnnyyyyyyyy") * 3,
    }
    page = show(quietly(plainfit.fit, rows, cv=0), rows)
    answers = page.call(TRY_ROWS, [["14:00"], ["14:00:01"], ["2 pm"]])
    assert [each["shown"] for each in answers] == ["n", "y", "no answer"]


def test_a_name_in_the_form_is_not_broken_within_a_word(show):
    rows = {"installment_commitment_in_percent": [1, 2, 3, 4], "y": list("aabb")}
    page = show(fit(rows))
    lines = """() => {
      const range = document.createRange();
      range.selectNodeContents(document.querySelector("#try label span"));
      return range.getClientRects().length;
    }"""
    for size in (DESKTOP, PHONE):
        page.resize(*size)
        assert page.call(lines) == 1


def test_the_form_holds_to_codes_order_and_fixed_columns(show):
    model = steered.fit(steered.table(3), model="cart", prune=False, max_leaves=30, fixed=["x"])
    every, _ = steered.every_row()
    some = every.sample(150, random_state=0).astype(object)
    columns = some.where(some.notna(), None).to_dict("list")
    page = show(model)
    remarks = " ".join(result["remarks"] for result in assert_form_agrees(page, model, columns))
    assert "debt were" in remarks
    assert not re.search("x were|debt were (-9|99)", remarks)
    hints = texts(page, "#try small")
    assert "0 to 5 (fixed)" in hints and "0 to 4, or the code -9 or 99" in hints
    assert texts(page, "#try option")[:5] == steered.GRADES


def test_a_page_with_ranking_and_a_choice_of_learner_is_tidy(show):
    page = show(fit(steered.table(0, rows=120), "auto", cv=2, cutoff=0.4))
    assert (visible(page, "#ranking svg"), visible(page, "#choice svg")) == (2, 1)
    assert_tidy(page)
    spills = "() => [...document.querySelectorAll('#ranking .grid')].map((e) => e.scrollWidth)"
    assert max(page.call(spills)) <= PHONE[0]


@pytest.mark.parametrize("scale", [{}, {"target_scale": "log"}])
def test_the_lines_of_a_sum_lead_from_a_typical_case_to_the_answer(show, scale):
    x = np.linspace(0, 10, 200)
    model = fit({"x": x, "y": 500 + 40 * np.maximum(x - 2, 0)}, "additive", **scale)
    page = show(model)
    page.call(TRY_ROWS, [["9"]])
    cells = [
        cell.replace("−", "-").replace(",", "") for cell in texts(page, "#factors td:last-child")
    ]
    start, effect, total = (float(cell.removeprefix("× ")) for cell in cells[1:])
    assert total == pytest.approx(start * effect if scale else start + effect, rel=2e-3)
    assert f"A typical row gets {start:.0f}." in model.explain({"x": [9]})[0].verdict


def test_on_a_phone_the_lines_of_a_sum_are_whole(show):
    x, wave = np.linspace(100, 500, 200), ["st_t_wave_abnormality", "normal"] * 100
    rows = {"cholesterol": x, "ecg": wave, "y": 0.00176 * x + np.arange(200) % 2}
    page = show(fit(rows, "additive"))
    page.resize(*PHONE)
    width = "(key) => document.querySelector('#model .grid')[key]"
    assert page.call(width, "scrollWidth") == page.call(width, "clientWidth")
