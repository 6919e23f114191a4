"""The trees that Weka's J48 prints for the reference tables, node for node."""

import re

import numpy as np
import pytest

from plainfit.learn.tree import c45
from plainfit.models.conditions import Among
from plainfit.models.decisions import decide
from plainfit.table.prepare import prepare
from plainfit.work import Work
from tests.shared import shared

TABLES = (
    *("adult", "car", "colic", "credit", "credit-g", "diabetes", "heart-c", "hypothyroid"),
    *("ionosphere", "kr-vs-kp", "letter", "mushroom", "nursery", "segment", "soybean"),
    *("spambase", "tic-tac-toe", "vehicle", "vote"),
)
LEAF = re.compile(r"(.*): (.*) \(([\d.]+)(?:/([\d.]+))?\)")


def check_test(text, condition):
    if isinstance(condition, Among):
        assert text == f"{condition.column} = {condition.levels[0]}"
    else:
        column, sign, cut = text.rsplit(" ", 2)
        assert (column, sign) == (condition.column, "<=" if condition.low is None else ">")
        ours = condition.high if condition.low is None else condition.low
        assert ours == pytest.approx(float(cut), abs=1e-6)


@pytest.mark.parametrize("name", TABLES)
def test_the_tree_is_the_one_that_j48_prints(name):
    _, drawing, leaves, _, correct = shared(f"reference/j48/{name}.txt").read_text().split("\n\n")
    data, _ = prepare(shared(f"data/classification/{name}.csv"), None, {})
    tree = c45.learn(data, {}, Work()).predictor
    tree.check(data.schema)
    answers = decide(tree.value)
    below_root = list(tree.depth_first())[1:]
    for line, (node, depth) in zip(drawing.splitlines(), below_root, strict=False):
        assert line.startswith("|   " * (depth - 1))
        text, parent = line[4 * (depth - 1) :], tree.parent[node]
        leaf = LEAF.fullmatch(text)
        condition = tree.branches(parent, data.schema)[node - tree.first_child[parent]]
        check_test(leaf[1] if leaf else text, condition)
        assert bool(leaf) == (tree.n_branches[node] == 0), line
        if leaf:
            errors = tree.weight[node] - tree.stats[node].max()
            assert data.schema.target.class_names[answers[node]] == leaf[2]
            printed = float(leaf[3]), float(leaf[4] or 0)
            assert (tree.weight[node], errors) == pytest.approx(printed, abs=0.00501)
    assert len(below_root) == len(drawing.splitlines())
    assert tree.size == int(leaves.split()[-1])
    right = np.count_nonzero(decide(tree.estimate(data.features)) == data.y)
    assert correct.strip() == f"Correct on training rows: {right} of {len(data)}"
