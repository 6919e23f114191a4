"""The 95% ranges of leaves and rules, against a known truth."""

import numpy as np
import pytest
from statsmodels.stats.proportion import proportion_confint

import plainfit
from tests.explain.leaf_truths import leaf_ranges, sample
from tests.export.running import quietly

STUMP = {"model": "cart", "start": "a <= 0\na > 0", "grow": False, "positive": "yes"}


def ranges(table, **options):
    frame = quietly(plainfit.fit, table, "y", **STUMP, **options).to_frame("pandas")
    return frame[["interval_low", "interval_high"]].to_numpy()


@pytest.fixture(scope="module")
def table():
    return sample(np.random.default_rng(0), 300, "plain", "class", 1.5)[0]


def test_a_leaf_that_was_laid_down_has_wilsons_range(table):
    sides = [table["y"][side] == "yes" for side in (table["a"] <= 0, table["a"] > 0)]
    due = [proportion_confint(side.sum(), len(side), method="wilson") for side in sides]
    np.testing.assert_allclose(ranges(table), due, atol=1e-4)


def test_a_count_is_more_rows_and_a_weight_or_a_repeat_within_a_group_is_not(table):
    plain, repeated = ranges(table), {name: np.repeat(cells, 5) for name, cells in table.items()}
    fives, groups = np.full(300, 5), [f"g{row // 5}" for row in range(1_500)]
    np.testing.assert_allclose(
        ranges(table | {"n": fives}, count="n"), ranges(repeated, group=False)
    )
    np.testing.assert_allclose(ranges(table | {"w": fives}, weight="w"), plain)
    np.testing.assert_allclose(ranges(repeated | {"g": groups}, group="g"), plain, atol=0.002)


@pytest.mark.parametrize(
    ("design", "target"), [("plain", "class"), ("weights", "class"), ("groups", "number")]
)
def test_the_leaves_of_a_searched_tree_cover_the_truth(design, target):
    grown = {"max_leaves": 6, "prune": False}
    found = [leaf_ranges(seed, "cart", design, target, 1.5, **grown) for seed in range(20)]
    low, high, truth = np.concatenate(found).T
    assert np.mean((low <= truth) & (truth <= high)) >= 0.9
    assert np.median(high - low) < (0.6 if target == "class" else 2)


def test_the_gap_between_two_leaves_does_not_widen_their_ranges():
    rows = {"x": [0] * 5 + [1] * 5, "y": [1.0, 4, 2, 7, 3, 105, 101, 109, 102, 104.5]}
    frame = quietly(plainfit.fit, rows, model="cart", prune=False).to_frame("pandas")
    assert (frame.interval_high - frame.interval_low).max() < 8
