"""The compiled walk and the tree's own conditions, against a naive walk of random trees."""

from math import inf, isnan, nan, nextafter
from random import Random

import numpy as np
import pytest

from plainfit.models.conditions import covered
from plainfit.models.tree import MIX, STOP, Question
from plainfit.models.tree_building import Node, from_nodes
from plainfit.table.columns import BLANK, CategoryColumn, NumberColumn, Table
from plainfit.table.schema import ColumnSpec, Schema, Target
from plainfit.work import Work

LEVELS = tuple("abcdefghi")
CUTS = [-1e308, -0.0, 0.3, 1.0]
NUMBERS = [nan, nan, nan, -inf, inf, *CUTS, *(nextafter(c, s) for c in CUTS for s in (-inf, inf))]
SCHEMA = Schema(
    Target("y", "classification", ("no", "yes")),
    (
        ColumnSpec("x", "number"),
        ColumnSpec("c", "category", levels=LEVELS),
        ColumnSpec("d", "date"),
    ),
)


def random_node(chance, depth=4):
    if not depth or (depth < 3 and chance.random() < 0.3):
        counts = [chance.randrange(1, 50), chance.randrange(50)]
        return Node(sum(counts), counts)
    node, fan = Node(0, [], column=chance.choice("xcd")), 2
    if chance.random() < 0.15:
        node.question, node.blank = Question.PRESENCE, 1
    elif node.column == "c":
        fan = chance.randrange(2, 4)
        listed = chance.sample(range(len(LEVELS)), chance.randrange(fan, len(LEVELS) + 1))
        node.level_branches = {level: place % fan for place, level in enumerate(listed)}
        node.question, node.blank = Question.LEVELS, chance.choice([STOP, MIX, *range(fan + 1)])
    else:
        node.question, node.cut = Question.CUT, chance.choice(CUTS)
        node.blank = chance.choice([STOP, MIX, 0, 1, 2])
    node.children = [random_node(chance, depth - 1) for _ in range(max(fan, node.blank + 1))]
    node.stats = np.sum([child.stats for child in node.children], axis=0).tolist()
    node.weight = sum(node.stats)
    return node


def random_rows(chance, count):
    """As dicts, and as a table whose numbers are strided views."""
    numbers = np.array([chance.choices(NUMBERS, k=2) for _ in range(count)]).reshape(count, 2)
    codes = chance.choices([BLANK, *range(BLANK, len(LEVELS) + 1)], k=count)
    columns = [
        NumberColumn("x", numbers[:, 0]),
        CategoryColumn("c", np.array(codes, dtype=np.int32), (*LEVELS, "unseen")),
        NumberColumn("d", numbers[:, 1], "date"),
    ]
    cells = zip(numbers.tolist(), codes, strict=True)
    rows = [{"x": x, "d": d, "c": nan if c == BLANK else c} for (x, d), c in cells]
    return rows, Table(columns, count)


def branch(node, row):
    if not node.children:
        return STOP
    cell = row[node.column]
    if isnan(cell):
        return node.blank
    if node.question == Question.LEVELS:
        return node.level_branches.get(cell, STOP)
    return int(node.question == Question.CUT and cell > node.cut)


def way(node, row):
    taken = branch(node, row)
    return [node] + (way(node.children[taken], row) if taken >= 0 else [])


def probabilities(node, row):
    end = way(node, row)[-1]
    if branch(end, row) == MIX:
        return sum(c.weight / end.weight * probabilities(c, row) for c in end.children)
    return np.array(end.stats) / end.weight


@pytest.mark.parametrize("seed", range(25))
def test_rows_end_where_a_naive_walk_ends(seed):
    chance = Random(seed)
    nodes = [random_node(chance)]
    for node in nodes:
        nodes.extend(node.children)
    tree, (rows, table) = from_nodes(nodes[0], SCHEMA), random_rows(chance, 101)
    tree.check(SCHEMA)
    places = {id(node): place for place, node in enumerate(nodes)}
    ways = [[places[id(node)] for node in way(nodes[0], row)] for row in rows]

    assert tree.apply(table).tolist() == [each[-1] for each in ways]
    np.testing.assert_allclose(tree.estimate(table), [probabilities(nodes[0], r) for r in rows])
    for node in range(len(tree)):
        assert covered(tree.path(node, SCHEMA), table).tolist() == [node in w for w in ways]


def test_rows_past_one_task_and_one_batch_of_mixing_get_the_same_answers():
    chance = Random(0)
    tree, (_, table) = from_nodes(random_node(chance), SCHEMA), random_rows(chance, 101)
    many = np.arange(70_001) % 101
    assert (tree.blank[tree.apply(table)] == MIX).any()
    assert np.array_equal(tree.apply(table.take(many), Work(2)), tree.apply(table)[many])
    assert np.array_equal(tree.estimate(table.take(many)), tree.estimate(table)[many])


def test_no_rows():
    tree = from_nodes(random_node(Random(0)), SCHEMA)
    assert tree.estimate(random_rows(Random(0), 0)[1]).shape == (0, 2)
