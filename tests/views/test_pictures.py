"""What the pictures hold. How they look in a browser is tested with the report."""

import colorsys
import re
import shutil
import subprocess
import sys
from xml.etree.ElementTree import fromstring

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image
from sklearn.metrics import roc_auc_score, roc_curve

import plainfit
from plainfit.views.pictures.flow import MOST_LINES
from plainfit.views.pictures.svg import shortened, wrapped
from plainfit.views.report.sections import Exhibits
from plainfit.views.words import range_text
from tests.export.running import fit, quietly
from tests.export.tables import LEARNERS, fitted
from tests.shared import EXAMPLES

TENNIS = EXAMPLES / "playtennis.csv"


def elements(svg, tag):
    return (fromstring(svg) if isinstance(svg, str) else svg).findall(f".//{{*}}{tag}")


def words(svg):
    return [text.text for text in elements(svg, "text")]


def parts(svg):
    """Each question or leaf, with the ribbon that leads to it, under its hint."""
    groups = [group for group in elements(svg, "g") if "data-nodes" in group.attrib]
    return {group[0].text: group for group in groups}


@pytest.fixture(scope="module")
def curve():
    x = np.append(np.linspace(0, 10, 40), 25)
    rows = {"x": x, "y": (x - 4) ** 2 + np.random.default_rng(0).normal(0, 2, len(x))}
    return fit(rows, "linear", degree="auto"), rows


@pytest.mark.parametrize("learner", LEARNERS)
def test_every_model_has_a_picture_that_stands_alone(learner):
    model = fitted(learner, 0)
    svg = model.export("svg")
    assert any(name in text for name in model.columns for text in words(svg))
    assert not any(elements(svg, tag) for tag in ("script", "style", "image", "foreignObject"))


def test_a_tree_shows_each_leafs_answer_rows_rate_and_interval():
    drawn = parts(plainfit.fit(TENNIS, model="id3").picture().svg)
    assert words(drawn["all rows"]) == ["Outlook"]
    assert words(drawn["Outlook is Sunny: 5 rows"]) == ["Sunny", "Humidity"]
    # Luck could explain the split, so the range starts as Wilson's for 9/14 of 4 rows does.
    assert words(drawn["Outlook is Overcast: 4 rows"]) == [
        "Overcast",
        "Yes",
        "1",
        "100%",
        "4",
        "23–100%",
    ]
    leaves = [part for part in drawn.values() if len(words(part)) == 6]
    assert len(leaves) == 5
    assert len({elements(leaf, "rect")[0].get("x") for leaf in leaves}) == 1


def test_edges_are_as_wide_as_their_rows_and_the_way_of_a_blank_is_marked():
    rows = {"x": [1] * 10 + [None] * 5 + [9] * 45, "y": ["a"] * 15 + ["b"] * 45}
    drawn = parts(fit(rows).picture().svg)
    few, many = (next(p for hint, p in drawn.items() if f"{n} rows" in hint) for n in (15, 45))
    thin, thick = (float(elements(part, "path")[0].get("stroke-width")) for part in (few, many))
    assert thick == pytest.approx(3 * thin, abs=0.2)
    assert words(few)[0].endswith(", or blank")
    assert [len(elements(part, "circle")) for part in (few, many)] == [1, 0]


def test_a_big_tree_folds_and_accounts_for_every_leaf():
    model = fit({"x": list(range(400)), "y": ["a", "b"] * 200})
    leaves = [words(p) for p in parts(model.picture().svg).values() if len(words(p)) > 2]
    folded = [int(text.split()[0]) for leaf in leaves for text in leaf if text.endswith(" leaves")]
    assert len(leaves) <= MOST_LINES
    assert len(leaves) - len(folded) + sum(folded) == model.size == 400


def test_a_chance_that_differs_from_the_count_has_its_own_column():
    assert "chance" in words(fitted("tree", 0).picture().svg)
    assert "chance" not in words(fitted("cart", 0).picture().svg)


def test_two_answers_differ_in_more_than_red_and_green():
    drawn = parts(fit({"x": [1, 2], "y": ["a", "b"]}).picture().svg)
    fills = [elements(p, "rect")[0].get("stroke") for hint, p in drawn.items() if ": 1 row" in hint]
    hues = sorted(360 * colorsys.rgb_to_hsv(*bytes.fromhex(fill[1:]))[0] for fill in fills)
    assert hues == pytest.approx([26, 202], abs=5)  # orange and blue


def test_the_lattice_is_mitchells_figure():
    svg = plainfit.fit(EXAMPLES / "enjoysport.csv", model="version-space").picture().svg
    levels = {}
    for text in elements(svg, "text"):
        if "?" in text.text:
            levels.setdefault(float(text.get("y")), set()).add(text.text.strip("⟨⟩"))
    assert [levels[y] for y in sorted(levels)] == [
        {"Sunny, Warm, ?, Strong, ?, ?"},
        {"Sunny, ?, ?, Strong, ?, ?", "Sunny, Warm, ?, ?, ?, ?", "?, Warm, ?, Strong, ?, ?"},
        {"Sunny, ?, ?, ?, ?, ?", "?, Warm, ?, ?, ?, ?"},
    ]
    assert len(elements(svg, "path")) == 7


def test_a_curve_has_its_rows_its_bands_and_the_row_that_it_rests_on(curve):
    model, rows = curve
    svg = quietly(model.picture, "model", rows).svg
    assert {"95% for the mean", "95% for a row", "high leverage: row 41"} <= set(words(svg))
    assert len(elements(svg, "use")) >= 41
    others = {name: cells[:30] for name, cells in rows.items()}
    assert not any("leverage" in text for text in words(model.picture("model", others).svg))


def test_the_chosen_degree_is_marked_among_the_others(curve):
    model, rows = curve
    assert f"this model: {model.size - 1}" in words(model.picture("overfitting").svg)
    titles = [text for text in words(model.picture("degrees", rows).svg) if "degree" in text]
    assert [title.endswith("(chosen)") for title in titles] == [False, True, False]


def test_residuals_have_a_dot_for_each_row(curve):
    model, rows = curve
    assert len(elements(model.picture("residuals", rows).svg, "use")) == 41


def test_coefficients_are_ranked_by_what_they_move_and_not_by_their_units():
    small, large = np.random.default_rng(0).normal(size=(2, 50))
    rows = {"km": small / 1000, "mm": large * 1000, "y": small + 5 * large}
    shown = words(fit(rows, "linear").picture("coefficients").svg)
    assert [text for text in shown if text in ("km", "mm")] == ["mm", "km"]
    assert {"0.005", "1,000"} <= set(shown)


def test_gains_are_bars_with_the_textbooks_figures():
    shown = words(plainfit.gains(TENNIS).picture().svg)
    assert shown[:3] == ["Outlook", "Humidity", "Wind"]
    assert {"0.247", "0.152", "0.0481"} <= set(shown)


def test_a_picture_is_saved_and_displayed_the_same_every_time(tmp_path, curve):
    model, _ = curve
    model.picture().save(tmp_path / "curve.svg")
    assert (tmp_path / "curve.svg").read_text(encoding="utf-8") == model.picture()._repr_svg_()
    assert model._repr_html_().count("<svg") == 2


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("residual", 'Did you mean "residuals"'),
        ("residuals", "a number as the target"),
        ("calibration", "cv=5"),
        ("coefficients", "linear"),
        ("degrees", "one numeric column"),
    ],
)
def test_a_picture_that_does_not_apply_says_what_it_needs(name, message):
    with pytest.raises(plainfit.PlainfitError, match=message):
        plainfit.fit(TENNIS, model="id3").picture(name)


def test_a_tree_is_drawn_without_matplotlib():
    draw = f"plainfit.fit({str(TENNIS)!r}, model='id3').picture()"
    script = f"import plainfit, sys; {draw}; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_each_levels_ends_can_be_seen():
    rows = {"security": ["No internet service", "Yes", "No"] * 4, "y": list("aab") * 4}
    model = fit(rows)
    assert 'security is "No internet service" or "Yes"' in str(model)
    assert '"No internet service" or "Yes"' in " ".join(words(model.picture().svg))


def test_a_flag_is_worded_as_one_and_the_words_hold_of_other_values():
    rows = {"dependents": [0, 1] * 6, "y": list("ab") * 6}
    model = fit(rows)
    sides = ["dependents is 0 (or less)", "dependents is 1 (or above 0)"]
    assert all(side in str(model) for side in sides)
    assert {"0 (or less)", "1 (or above 0)"} <= set(words(model.picture().svg))
    others = {"dependents": [-1, 0, 0.2, 1, 3]}
    written = fit(rows, start="\n".join(sides), grow=False)
    for each in (model, written):
        assert quietly(each.predict, others).tolist() == list("aabbb")
    assert "dependents <= 0" in str(fit({"dependents": [0, 1, 2] * 4, "y": list("abb") * 4}))


def test_levels_that_are_only_parted_again_are_one_question():
    model = fit({"island": ["Biscoe", "Dream", "Torgersen"] * 4, "y": list("abc") * 4})
    assert words(model.picture().svg).count("island") == 1
    assert " or " not in str(model) and str(model).count("island is ") == 3


def test_the_picture_has_the_order_of_the_text_and_marks_no_blank_that_training_lacked():
    model = fit({"x": list(range(60)), "y": ["yes"] * 20 + ["no"] * 40}, "tree")
    svg, text = model.picture().svg, str(model)
    heights = {each.text: float(each.get("y")) for each in elements(svg, "text")}
    above, below = (next(y for w, y in heights.items() if w.startswith(s)) for s in ">≤")
    assert above < below and text.index("x > ") < text.index("x <= ")
    assert "blank" not in svg and not elements(svg, "circle")


def test_labels_break_between_words_and_stay_different_when_cut():
    assert all(
        len(word) > 3 for line in wrapped("months since payment " * 3, 70) for word in line.split()
    )
    names = [
        f"{'answer to the question ' * 3}{n} of the survey {'as it was asked ' * 3}" for n in (1, 2)
    ]
    assert len(set(shortened(names, 120))) == 2


def test_a_range_of_moments_is_given_to_the_second():
    schema = fitted("tree", 0)._fitted.schema
    assert schema["time"].low * 86_400 % 1
    assert re.fullmatch(r"[\d-]+ [\d:]+ to [\d-]+ [\d:]+", range_text(schema["time"], schema))


def test_an_equation_breaks_between_its_terms_and_a_name_that_fits_is_kept_whole():
    terms = ["3.458 - 0.01553 × displacement", "+ 0.4582 × model_year", "- 0.236 × acceleration"]
    assert wrapped(" ".join(terms), 230, is_sum=True) == terms
    assert wrapped("the car's model_year", 110) == ["the car's", "model_year"]


@pytest.fixture(scope="module")
def risk():
    random = np.random.default_rng(0)
    x, z = random.normal(size=(2, 400))
    rows = {"연체 횟수": x, "z": z, "y": np.where(x + random.normal(size=400) > 1, "bad", "good")}
    return fit(rows, "logistic", cv=3), rows


def test_a_picture_is_saved_in_the_format_of_its_name(tmp_path, risk):
    for picture in (fit(risk[1], max_leaves=3).picture(), risk[0].picture("coefficients")):
        for name in ("a.png", "a.PDF"):
            picture.save(tmp_path / name)
        with Image.open(tmp_path / "a.png") as image:
            assert (image.format, image.width) == (
                "PNG",
                2 * int(fromstring(picture.svg).get("width")),
            )
            assert np.asarray(image.convert("L")).min() < 60
        assert (tmp_path / "a.PDF").read_bytes().startswith(b"%PDF")
        if shutil.which("pdftotext") and "CJK" in subprocess.getoutput("fc-list"):
            text = subprocess.check_output(["pdftotext", tmp_path / "a.PDF", "-"], text=True)
            assert "연체횟수" in "".join(text.split())
    with pytest.raises(plainfit.PlainfitError, match=r"not as \.jpg"):
        picture.save(tmp_path / "a.jpg")


def test_the_roc_curve_is_scikit_learns_and_goes_on_the_callers_axes(risk):
    model, rows = risk
    axes = model.picture("roc", rows).draw(Figure().subplots())
    truth, chances = rows["y"] == "bad", model.predict_proba(rows)[:, model.classes.index("bad")]
    due = roc_curve(truth, chances, drop_intermediate=False)[:2]
    np.testing.assert_allclose(axes.lines[0].get_data(), due, atol=1e-12)
    assert axes.lines[0].get_label() == f"these rows: AUC {roc_auc_score(truth, chances):.3f}"
    assert f"held out: AUC {model.score.auc:.3f}" in words(model.picture("roc").svg)


def test_panels_and_diagrams_keep_to_the_axes_that_they_are_given(curve):
    model, rows = curve
    figure = Figure()
    left, right = figure.subplots(1, 2)
    model.picture("degrees", rows).draw(left)
    plainfit.fit(TENNIS, model="id3").picture().draw(right)
    assert len(right.images) == 1
    assert [axes.bbox.x1 < figure.bbox.x1 / 2 for axes in figure.axes[2:]] == [True] * 3


def test_calibration_is_of_the_rows_that_are_given(risk):
    model, rows = risk
    all_bad = model.picture("calibration", rows | {"y": ["bad"] * 399 + ["good"]})
    dots = all_bad.draw(Figure().subplots()).collections[-1].get_offsets()
    assert dots[:, 1].min() > 0.9


def test_the_sizes_that_were_tried_are_not_passed_off_as_other_rows(curve):
    model, rows = curve
    assert model.picture("overfitting", rows).svg == model.picture("overfitting").svg
    with pytest.raises(plainfit.PlainfitError, match="cannot be of other rows"):
        model.picture("overfitting", {name: cells[:30] for name, cells in rows.items()})


def test_the_dots_of_a_long_table_do_not_fall_in_step_with_its_period():
    hours = np.arange(18_000) % 24
    rows = {"hour": hours, "y": hours + np.random.default_rng(0).normal(size=len(hours))}
    axes = fit(rows, "linear").picture("residuals", rows).draw(Figure().subplots())
    assert len(np.unique(axes.lines[0].get_xdata())) == 24


def test_where_every_leaf_gives_one_answer_each_shows_its_chance_and_number():
    model = fit({"x": [0] * 500 + [1] * 100, "y": [1] * 2 + [0] * 586 + [1] * 12})
    svg = model.picture().svg
    leaves = [words(part) for hint, part in parts(svg).items() if hint != "all rows"]
    assert [leaf[1:3] for leaf in leaves] == [["0.4%", "1"], ["12.0%", "2"]]
    assert model.leaf({"x": [0, 1]}).tolist() == [1, 2]
    assert 'every leaf answers "0"' in words(svg)


def test_the_reports_main_picture_has_every_answer_of_a_tree_with_long_names():
    random = np.random.default_rng(0)
    levels = [f"서울특별시 강남구 테헤란로 일대 {n}" for n in range(4)]
    rows = {
        f"최근 일 년 동안의 신용카드 연체 횟수 {n}": random.choice(levels, 300) for n in range(5)
    }
    model = fit(rows | {"y": random.choice(["yes", "no"], 300)}, max_leaves=20)
    (sheet,) = Exhibits(model._fitted, None).sheets
    assert sum(text in ("yes", "no") for text in words(sheet.svg)) == model.size == 20
