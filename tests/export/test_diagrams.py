"""The pictures say what the model does, and users' text stays text in them."""

import re
import shutil
import subprocess
from xml.etree import ElementTree

import pytest

from tests.export.running import fit
from tests.export.tables import LEARNERS, fitted
from tests.export.test_cases import AWKWARD_NAME, AWKWARD_TEXT

PICTURES = ["dot", "mermaid", "svg"]
MARKUP = [*AWKWARD_TEXT, "&lt; \\N", "**#35;** $$x$$ fa:fa-car", "%%{init}%%", "end\\"]


def words_in(svg):
    texts = ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")
    return [line for text in texts for line in text.itertext()]


def labels(model, to):
    """The lines that a reader would see."""
    exported = model.export(to)
    if to == "svg":
        return words_in(exported)
    if to == "dot":
        if not shutil.which("dot"):
            pytest.skip("needs Graphviz")
        return words_in(subprocess.check_output(["dot", "-Tsvg"], input=exported.encode()))
    lines = [line for text in re.findall(r'"(.*?)"', exported) for line in text.split("<br>")]
    assert not re.search(r"[<>&*$`\\]|%%", " ".join(lines))
    return [re.sub(r"#(\d+);", lambda entity: chr(int(entity[1])), line) for line in lines]


@pytest.mark.parametrize("to", ["dot", "mermaid"])
def test_awkward_text_survives(to):
    model = fit({AWKWARD_NAME: MARKUP * 2, "y": ["a", "b"] * len(MARKUP)}, "id3")
    assert set(labels(model, to)) >= {AWKWARD_NAME, *(t.replace("\n", "\\n") for t in MARKUP)}


def test_awkward_text_survives_in_svg():
    model = fit({AWKWARD_NAME: AWKWARD_TEXT * 2, "y": ["a", "b"] * 8}, "id3")
    assert set(labels(model, "svg")) >= {AWKWARD_NAME, *AWKWARD_TEXT[:6]}


@pytest.mark.parametrize("to", PICTURES)
def test_a_cut_is_shown_exactly(to):
    model = fit({"dose": [0.3, 0.1 + 0.2], "y": ["safe", "toxic"]})
    assert re.search(r"(<=|≤) 0\.3\b", " ".join(labels(model, to)))


@pytest.mark.parametrize("to", PICTURES)
def test_the_way_of_a_blank_is_shown(to):
    model = fit({"score": [30, 40, None, None, 50, 60], "y": ["deny"] * 4 + ["ok"] * 2})
    assert re.search(r"(<=|≤) 40, or blank", " ".join(labels(model, to)))


@pytest.mark.parametrize("to", PICTURES)
def test_one_leaf(to):
    assert "always" in " ".join(labels(fit({"x": [1.5, 2.5], "y": ["always"] * 2}), to))


@pytest.mark.parametrize("to", ["dot", "mermaid"])
@pytest.mark.parametrize("learner", LEARNERS)
def test_every_learner_is_drawn_with_the_columns_that_it_uses(learner, to):
    model = fitted(learner, 0)
    shown = " ".join(labels(model, to))
    assert [name for name in model.columns if name not in shown] == []


def test_a_rule_list_is_a_chain_of_questions():
    ages = {"age": [20, 25, 30, 50, 55, 60, 65], "y": ["yes"] * 3 + ["no"] * 4}
    arrows = re.findall(r"n(\d) -->\|\"(\w+)\"\| n(\d)", fit(ages, "rules").export("mermaid"))
    assert arrows == [("0", "yes", "1"), ("0", "no", "2")]


def test_a_label_longer_than_graphviz_takes_at_once():
    levels = [f'{"가" * 60}"{code}' for code in range(240)]
    model = fit({"c": levels * 2, "y": ["a", "b"] * 240}, keep=["c"])
    assert (
        max(len(piece.encode()) for piece in re.split(r'" \+ "|\n', model.export("dot"))) < 16_000
    )
