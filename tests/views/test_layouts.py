"""Text, Markdown and HTML: users' words stay words, and columns line up."""

import re
from html.parser import HTMLParser

import numpy as np
import pytest
from markdown_it import MarkdownIt
from rich.cells import cell_len

import plainfit
from plainfit.api.results import View
from plainfit.views.characters import wrap
from plainfit.views.document import Formula
from plainfit.views.formulas import verbatim
from plainfit.views.html import unstyled
from plainfit.views.words import level_texts, share_text
from tests.command import run

NAME = "P&L <net>"
LEVELS = ["it's ok", "1,5", '12" pipe', "a\\b", "=1+1", "</script>", "a|b", "*x*", "`y`", "&amp;"]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def a_leaf_each(name, levels, **options):
    table = {name: levels * 2, "y": [f"c{place % 2}" for place in range(len(levels))] * 2}
    return plainfit.fit(table, model="id3", **options)


@pytest.mark.parametrize("view", ["tree", "rules", "steps"])
def test_awkward_text_survives_every_layout(view):
    model = a_leaf_each(NAME, [*LEVELS, "two\nlines"], steps=True)
    shown = model.steps() if view == "steps" else model.show(rules=view == "rules")
    pages = [Page(MarkdownIt().enable("table").render(shown.markdown())), Page(shown._repr_html_())]
    for text in (str(shown), *(page.text for page in pages)):
        assert all(f"{NAME} is {level_texts([level])[0]}" in text for level in LEVELS)
        assert f'{NAME} is "two\\nlines"' in text
    assert not any(page.tags & {"script", "net", "em", "code"} for page in pages)


def test_a_notebook_shows_the_picture_the_score_and_the_text():
    page = Page(a_leaf_each(NAME, LEVELS, cv=2)._repr_html_())
    assert "svg" in page.tags and not page.tags & {"script", "net"}
    assert "On unseen rows" in page.text and "</script>" in page.text


def test_a_notebook_does_not_fold_an_equation_away():
    shown = plainfit.fit({"x": [1, 2, 3, 5], "y": [3, 5, 7, 11.0]}, model="linear")._repr_html_()
    assert "<details>" not in shown and shown.index("2 * x") < shown.index("<svg")


def test_control_codes_reach_no_terminal_but_json_keeps_them(tmp_path):
    levels = ["\x1b[2Jx", "a\u202eb", "c\x9bd"]
    a_leaf_each("name", levels).save(tmp_path / "m.json")
    for flags in ([], ["--markdown"], ["--json"]):
        outcome = run("show", tmp_path / "m.json", *flags)
        assert not set(outcome.out) & set("\x1b\u202e\x9b")
    assert outcome.json["columns"][0]["levels"] == levels


@pytest.mark.parametrize("stretch", [1, 30])
def test_wide_letters_and_long_names_line_up_within_the_screen(stretch):
    printed = str(a_leaf_each("메뉴" * stretch, ["똠양꿍" * stretch, "tea", "cafe\u0301s"]))
    ends = [line for line in printed.splitlines() if re.search(" c[01]$", line)]
    assert len(ends) == 3 and len(set(map(cell_len, ends))) == 1
    assert max(map(cell_len, printed.splitlines())) <= 80


@pytest.mark.parametrize("classes", [2, 5, 12])
def test_a_confusion_matrix_with_long_names_fits_the_screen(classes):
    table = {"x": range(classes), "y": [f"compensated_thyroid_{n}" for n in range(classes)]}
    printed = str(plainfit.fit(table, model="id3").evaluate(table))
    assert max(map(len, printed.splitlines())) <= 80
    assert all(name in printed for name in table["y"])


def test_wrapping_loses_no_letter_and_passes_no_edge():
    random = np.random.default_rng(0)
    for _ in range(300):
        text = "".join(random.choice([*"ab가:1(  ", "--x "], random.integers(1, 90)))
        cells = int(random.integers(6, 40))
        lines = wrap(text, cells)
        assert "".join(lines).replace(" ", "") == text.replace(" ", "")
        assert max(map(cell_len, lines)) <= cells


def test_only_none_and_all_read_as_0_and_100_percent():
    assert [share_text(share) for share in (0, 0.001, 0.999, 1)] == ["0%", "<1%", ">99%", "100%"]


def test_a_big_tree_is_folded_and_all_shows_every_leaf():
    random = np.random.default_rng(0)
    model = plainfit.fit(random.random((300, 2)), random.random(300) < 0.5, model="id3")
    folded, whole = str(model), str(model.show(all=True))

    def leaves(text):
        return len(re.findall(r"%  +(?:True|False)$", text, re.M))

    hidden = sum(map(int, re.findall(r"\+(\d+) leaves", folded)))
    assert hidden and f"{hidden} of {model.size} leaves are folded. Use --max-leaves" in folded
    assert leaves(folded) + hidden == model.size
    assert leaves(whole) == model.size


def test_a_formula_is_plain_in_a_terminal_and_the_report_and_latex_elsewhere():
    formula = Formula(("H(Y|X) = 5/1,400 log₂(2e-05)", "= (XᵀX)⁻¹θ"), ("First", "Then"))
    view = View([formula])
    assert str(view) == "First  H(Y|X) = 5/1,400 log₂(2e-05)\nThen          = (XᵀX)⁻¹θ"
    for tex in (r"\frac{5}{1{,}400} \log _{2}(2 \times 10^{-5})", r"(X^{\top}X)^{-1}\theta"):
        assert tex in view.markdown() and tex in view._repr_html_()
    assert Page(unstyled([formula])).text == str(view)


@pytest.mark.parametrize("name", [NAME, *LEVELS, "$$ a = b \x03 \\href{x}{y}"])
def test_a_name_in_a_formula_is_only_text(name):
    view = View([Formula((f"{verbatim(name)} = 1",))])
    assert str(view) == name.replace("\x03", "\\x03") + " = 1"
    tex = view.markdown()
    assert tex.count("$$") == 2 and not re.search(r"[<>`*]|\\href", tex)
    assert len(re.findall(r"(?<!\\)&", tex)) == 1


def test_a_long_formula_breaks_between_its_terms():
    terms = [f"{n}/690 × 0.{n}" for n in range(100, 120)]
    lines = str(View([Formula((f"H = {' + '.join(terms)}",))])).splitlines()
    assert max(map(len, lines)) <= 80 and all(line.startswith("    + ") for line in lines[1:])
    assert " ".join(" ".join(lines).split()) == f"H = {' + '.join(terms)}"
