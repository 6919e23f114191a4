"""The printed steps are the tree's real decisions, and their sums can be done by hand."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.stats import entropy

import plainfit
from plainfit.api.results import View
from plainfit.views.document import Heading
from tests.shared import EXAMPLES

PENGUINS = EXAMPLES / "penguins.csv"


def one_line(block):
    """A block as the terminal prints it, but not wrapped."""
    if isinstance(block, Heading):
        return f"### {block.text}"
    return " ".join(str(View([block])).split())


def steps(data, target=None, whole=True, **options):
    model = plainfit.fit(data, target, steps=True, **options)
    return model, "\n".join(map(one_line, model.steps(all=whole)._blocks()))


def nodes(text):
    """Each node's place, and what is said of it."""
    return dict(re.findall(r"### Node \d+: (.*)\n((?:(?!###).*\n?)*)", text))


def test_playtennis_as_the_textbook_works_it():
    worked = nodes(steps(EXAMPLES / "playtennis.csv", model="id3")[1])
    root, sunny = worked["all rows"], " ".join(worked["Outlook is Sunny"].split())
    assert "H(Y) = −9/14 log₂(9/14) − 5/14 log₂(5/14) = 0.9403 bits" in root
    assert "Gain = 0.9403 − (4/14 × 0 + 5/14 × 0.9710 + 5/14 × 0.9710) = 0.2467" in root
    assert "Outlook is Overcast 4 4+, 0− 0 leaf: node 2" in root
    assert "Outlook is Sunny 5 2+, 3− 0.9710 open: node 6" in root
    assert "Humidity 2 values 0 0.9710 chosen Temperature 3 values 0.4000 0.5710" in sunny
    assert "All its rows have one class" in worked["Outlook is Overcast"]


@pytest.mark.parametrize(
    ("model", "target", "impurity"),
    [
        ("id3", "species", lambda y: entropy(y.value_counts(), base=2)),
        ("c45", "species", lambda y: entropy(y.value_counts(), base=2)),
        ("cart", "species", lambda y: 1 - (y.value_counts(normalize=True) ** 2).sum()),
        ("cart", "bill_depth_mm", np.var),
    ],
)
def test_each_node_has_the_rows_and_impurity_that_its_place_selects(model, target, impurity):
    table = pd.read_csv(PENGUINS)[[target, "bill_length_mm", "body_mass_g"]].dropna()
    fitted, text = steps(table, target, model=model, prune=False, max_depth=3)
    leaves = []
    for place, said in nodes(text).items():
        query = re.sub(r"[()]|, or blank", "", place)
        rows = table if place == "all rows" else table.query(query)
        count, value = re.match(
            r"(\d+) rows?(?:.*\n)??.* = ([\d.]+?)(?: bits|\.)?\n", said
        ).groups()
        assert int(count) == len(rows)
        assert float(value) == pytest.approx(impurity(rows[target]), abs=6e-5)
        if "A leaf." in said:
            leaves.append(len(rows))
            assert len(set(fitted.predict(rows))) == 1
    assert sum(leaves) == len(table)
    assert len(leaves) - removed(text) == fitted.size


def removed(text):
    cuts = re.findall(r"from (\d+) leaves to (\d+)", text)
    return sum(int(before) - int(after) for before, after in cuts)


@pytest.mark.parametrize("model", ["cart", "id3", "c45"])
def test_what_was_grown_less_what_was_pruned_is_the_model(model):
    fitted, text = steps(PENGUINS, "sex", model=model, prune=True, max_depth=6)
    assert text.count("A leaf.") - removed(text) == fitted.size
    assert removed(text)
    plain = plainfit.fit(PENGUINS, "sex", model=model, prune=True, max_depth=6)
    assert str(fitted).startswith(str(plain))


@pytest.mark.parametrize(
    ("limit", "why"),
    [
        ({"max_depth": 1}, "greatest depth allowed, 1"),
        ({"min_leaf": 100}, "too few rows for two leaves of 100"),
        ({"max_leaves": 3}, "does not fit within 3 leaves"),
    ],
)
def test_a_leaf_says_which_limit_stopped_it(limit, why):
    assert why in steps(PENGUINS, "sex", model="cart", prune=False, **limit)[1]


def test_long_steps_are_cut_with_a_way_to_see_more():
    fitted, text = steps(PENGUINS, "sex", whole=False, model="id3", max_depth=4)
    whole = fitted.steps(all=True).markdown()
    hidden = len(nodes(whole)) - len(nodes(text))
    assert hidden and f"{hidden} deeper nodes not shown: --all" in text
    assert "not shown" not in whole


def test_c45_shows_its_penalty_and_split_information_and_no_negative_gain():
    model, text = steps(EXAMPLES / "credit.csv", model="c45", columns=["A2", "A3", "A14"])
    offers = [c for node in model._steps.nodes for c in node.candidates if c.branches]
    assert any(offer.penalty > offer.gain for offer in offers)
    for node in model._steps.nodes:
        for offer in (c for c in node.candidates if c.branches):
            table = np.array([branch.stats for branch in offer.branches])
            parts = [*table.sum(axis=1), max(node.weight - table.sum(), 0)]
            left = np.average(entropy(table, base=2, axis=1), weights=parts[:-1])
            gain = table.sum() / node.weight * (entropy(table.sum(axis=0), base=2) - left)
            expected = gain, entropy(parts, base=2)
            assert (offer.gain, offer.split_info) == pytest.approx(expected, abs=1e-5)
    assert "H(Y|X) gain penalty split info ratio" in text and " -0." not in text


@pytest.mark.parametrize("prune", [False, True])
def test_id3_has_a_branch_for_each_declared_value_and_answers_as_without(prune, tmp_path):
    table = pd.read_csv(EXAMPLES / "credit.csv")[["A4", "A6", "A9", "class"]]
    domains = {"A9": ["t", "f", "never"], "A4": ["u", "y", "l", "t"]}
    declared, text = steps(table, model="id3", prune=prune, domains=domains)
    declared.save(tmp_path / "m.json")
    assert "A9 is never" in str(plainfit.load(tmp_path / "m.json").show(all=True))
    assert prune or "No rows come this way" in nodes(text)["A9 is never"]
    plain = plainfit.fit(table, model="id3", prune=prune)
    assert declared.predict_proba(table) == pytest.approx(plain.predict_proba(table))
    assert declared.predict_proba(table[:1].assign(A9="never"))[0, 0] == pytest.approx(307 / 690)
