"""Conditions mean what they say, alone and merged."""

from itertools import product
from math import inf, nan
from random import Random

import numpy as np
import pytest

from plainfit.models.conditions import Among, Blank, Interval, covered, merged
from plainfit.table.columns import BLANK, CategoryColumn, NumberColumn, Table

NUMBERS = [nan, -inf, 0.0, 1.0, 1.5, 2.0, 3.0, inf]
LEVELS = ("a", "b", "c", "unseen")
ROWS = [{"x": x, "c": c} for x, c in product(NUMBERS, [*LEVELS, None])]
CODES = [BLANK if row["c"] is None else LEVELS.index(row["c"]) for row in ROWS]
TABLE = Table(
    [
        NumberColumn("x", np.array([row["x"] for row in ROWS])),
        CategoryColumn("c", np.array(CODES, dtype=np.int32), LEVELS),
    ],
    len(ROWS),
)

FLAGS = list(product([False, True], repeat=2))
ENDS = [(None, None), (None, 1.0), (None, 2.0), (1.0, None), (2.0, None), (1.0, 1.0), (1.0, 2.0)]
SETS = [(), ("a",), ("b",), ("a", "b"), ("b", "c")]
ON_X = [Blank("x"), Blank("x", True), *(Interval("x", *e, *f) for e in ENDS for f in FLAGS)]
ON_C = [Blank("c"), Blank("c", True), *(Among("c", s, *f) for s in SETS for f in FLAGS)]


def meets(condition, row):
    cell = row[condition.column]
    if cell is None or cell != cell:
        return condition.blank
    if isinstance(condition, Blank):
        return condition.negated
    if isinstance(condition, Among):
        return (cell in condition.levels) != condition.negated
    low, high = condition.low, condition.high
    above = low is None or cell > low or (cell == low and condition.includes_low)
    return above and (high is None or cell <= high)


def assert_merges(conditions):
    one_each = merged(conditions)
    assert [c.column for c in one_each] == [*dict.fromkeys(c.column for c in conditions)]
    expected = [all(meets(c, row) for c in conditions) for row in ROWS]
    assert covered(one_each, TABLE).tolist() == expected, (conditions, one_each)


def test_a_condition_covers_the_rows_that_meet_it():
    for condition in ON_X + ON_C:
        assert condition.covers(TABLE).tolist() == [meets(condition, row) for row in ROWS]


@pytest.mark.parametrize("conditions", [ON_X, ON_C], ids=["number", "category"])
def test_every_pair_on_a_column_merges_into_one_that_means_the_same(conditions):
    for pair in product(conditions, repeat=2):
        assert_merges(pair)


def test_so_do_longer_conjunctions_over_two_columns():
    chance = Random(0)
    for _ in range(1000):
        assert_merges(chance.choices(ON_X + ON_C, k=chance.randrange(6)))


@pytest.mark.parametrize(
    ("first", "second", "both"),
    [
        (Interval("x", 1, None, True), Interval("x", None, 2, True), Interval("x", 1, 2, True)),
        (Interval("x", 2, None, True), Interval("x", None, 1, True), Blank("x")),
        (Blank("x", negated=True), Interval("x", 1, None, True), Interval("x", 1, None)),
        (Among("c", ("a", "b")), Among("c", ("b",), negated=True), Among("c", ("a",))),
        (Among("c", ("a",), True), Among("c", ("b",), True), Blank("c")),
    ],
)
def test_the_merged_condition_is_the_plainest(first, second, both):
    assert merged([first, second]) == merged([second, first]) == (both,)
