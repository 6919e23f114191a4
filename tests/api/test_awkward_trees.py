"""Tables on which other tools' trees have gone wrong, through the public interface."""

import itertools
import math
import re
import sqlite3

import numpy as np
import pytest

import plainfit
from plainfit import PlainfitWarning

both = pytest.mark.parametrize("model", ["cart", "id3"])


def fit(table, model="cart", **options):
    return plainfit.fit(table, model=model, **{"prune": False, "min_leaf": 1, **options})


def answers(fitted, **columns):
    return fitted.predict(columns).tolist()


@both
@pytest.mark.parametrize(
    "x", [(1700000001, 1700000003), (0, 3e-9), (1.2e308, 1.6e308), (0.3, 0.1 + 0.2)]
)
def test_any_two_numbers_are_told_apart_by_a_finite_cut(model, x):
    fitted = fit({"x": x, "y": ["a", "b"]}, model)
    cut = float(str(fitted).split("x <= ")[1].split()[0].rstrip(","))
    assert x[0] <= cut < x[1]
    assert answers(fitted, x=x) == ["a", "b"]


@both
def test_rows_at_a_cut_go_the_same_way_in_print_and_in_exports(model):
    fitted = fit({"dose": [0.3, 0.4], "y": ["low", "high"]}, model)
    doses = [math.nextafter(0.3, 0), 0.3, math.nextafter(0.3, 1)]
    expected = ["low", "low", "high"]
    assert "if    dose <= 0.3\n    then  y = low" in str(fitted.show(rules=True))
    assert answers(fitted, dose=doses) == expected
    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE data (dose REAL)")
    database.executemany("INSERT INTO data VALUES (?)", zip(doses))
    assert [row[0] for row in database.execute(fitted.export("sql", dialect="sqlite"))] == expected
    database.close()


@pytest.mark.parametrize(("low", "high"), [(2e-9, 6e-9), (1e9 + 2, 1e9 + 6)])
def test_a_targets_scale_and_offset_do_not_hide_a_cut(low, high):
    fitted = fit({"x": [1, 2, 3, 4], "y": [low, low, high, high]}, task="regression")
    assert fitted.size == 2
    assert answers(fitted, x=[1, 2, 3, 4]) == [low, low, high, high]


def test_a_constant_target_gives_one_leaf():
    with pytest.warns(PlainfitWarning, match="same in every row"):
        fitted = fit({"x": [1, 2, 3, 4], "y": [0.7] * 4}, task="regression")
    assert (fitted.size, answers(fitted, x=[9])) == (1, [0.7])


@both
def test_the_first_column_wins_a_tie_in_every_row_order_and_the_steps_say_so(model):
    for order in itertools.permutations([1, 2, 3, 4]):
        metres = np.array(order)
        table = {"metres": metres, "centimetres": 100 * metres, "y": metres > 2}
        fitted = fit(table, model, steps=True)
        assert fitted.columns == ["metres"]
    assert "ties with centimetres" in fitted.steps().markdown()


@both
@pytest.mark.parametrize("values", [(0, 1), ("off", "on")])
def test_xor_gives_four_right_leaves(model, values):
    a, b = zip(*itertools.product(values, values), strict=True)
    fitted = fit({"same": values[:1] * 4, "a": a, "b": b, "y": list("nyyn")}, model)
    assert (fitted.size, fitted.columns) == (4, ["a", "b"])
    assert answers(fitted, a=a, b=b) == list("nyyn")


@both
def test_being_blank_is_a_split(model):
    fitted = fit({"fee": [7, 7, None, None, None], "y": ["paid"] * 2 + ["late"] * 3}, model)
    assert "fee is blank" in str(fitted)
    assert answers(fitted, fee=[7, None, 8]) == ["paid", "late", "paid"]


def test_blanks_join_the_side_that_they_resemble():
    table = {"x": [None, None, 1, 2, 8, 9], "y": [10, 10, 10, 10, 30, 30]}
    fitted = fit(table, task="regression")
    assert (fitted.size, answers(fitted, x=table["x"])) == (2, table["y"])
    assert "x <= 5, or blank" in str(fitted)


@both
def test_an_unseen_value_gets_the_mix_above_it_and_a_warning(model):
    fitted = fit({"by": ["bus"] * 3 + ["rail"] * 2, "y": ["late"] * 3 + ["on time"] * 2}, model)
    with pytest.warns(PlainfitWarning, match='by: "ferry"') as caught:
        assert answers(fitted, by=["ferry"]) == ["late"]
        assert fitted.predict_proba({"by": ["ferry"]}).tolist() == [[0.6, 0.4]]
    assert caught[0].filename == __file__


@both
def test_counts_are_repeated_rows_and_a_count_of_zero_is_no_row(model):
    table = {"x": [1, 5, 2], "w": [50, 70, 0], "y": ["no", "yes", "yes"]}
    weighted = fit(table, model, count="w", min_leaf=10)
    repeated = fit({"x": [1] * 50 + [5] * 70, "y": ["no"] * 50 + ["yes"] * 70}, model, min_leaf=10)
    assert "x <= 3 " in str(weighted)
    cases = {"x": [1, 2, 5]}
    assert weighted.predict_proba(cases).tolist() == repeated.predict_proba(cases).tolist()
    assert re.search(r"x <= 3 +50 .*\nx > 3 +70 ", str(weighted))


@both
def test_leaves_with_one_answer_keep_their_own_probabilities(model):
    y = ["good"] * 19 + ["bad"] + ["good"] * 12 + ["bad"] * 8
    fitted = fit({"group": ["A"] * 20 + ["B"] * 20, "y": y}, model)
    assert answers(fitted, group=["A", "B"]) == ["good", "good"]
    assert fitted.predict_proba({"group": ["A", "B"]})[:, 0] == pytest.approx([0.05, 0.4])


@both
def test_costs_change_the_answer_and_not_the_probability(model):
    table = {"x": [1] * 12 + [2] * 9, "y": ["ill"] * 2 + ["well"] * 19}
    fitted = fit(table, model, costs={"ill": 8, "well": 1})
    assert answers(fitted, x=[1, 2]) == ["ill", "well"]
    assert fitted.predict_proba({"x": [1]})[0, 0] == pytest.approx(2 / 12)
    assert answers(fit(table, model), x=[1]) == ["well"]


@pytest.mark.parametrize(
    ("model", "classes", "leaves"), [("cart", 2, 2), ("cart", 3, 3), ("id3", 3, 300)]
)
def test_hundreds_of_levels_need_no_exponential_search(model, classes, leaves):
    shops = [f"shop{code}" for code in range(300)] * 2
    y = [f"kind{code % classes}" for code in range(300)] * 2
    fitted = fit({"shop": shops, "y": y}, model)
    assert (fitted.size, answers(fitted, shop=shops)) == (leaves, y)
    assert len(str(fitted).splitlines()) < 40


def test_a_tree_thousands_deep_saves_loads_predicts_and_prints_folded(tmp_path):
    x, y = list(range(1, 3001)), ["odd", "even"] * 1500
    fit({"x": x, "y": y}).save(tmp_path / "deep.json")
    loaded = plainfit.load(tmp_path / "deep.json")
    assert (loaded.size, answers(loaded, x=x)) == (3000, y)
    assert "folded" in str(loaded) and len(str(loaded).splitlines()) < 80


@both
@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"x": [1, 2, 3], "y": list("aaa")}, "only one class"),
        ({"x": [1], "y": ["a"]}, "only one row"),
        ({"x": [5, 5, 5], "y": list("aab")}, "no usable column"),
        ({"y": list("aab")}, "no usable column"),
    ],
)
def test_nothing_to_learn_gives_one_leaf_and_a_warning(model, table, cause, tmp_path):
    with pytest.warns(PlainfitWarning, match=cause):
        fit(table, model).save(tmp_path / "m.json")
    loaded = plainfit.load(tmp_path / "m.json")
    assert (loaded.size, answers(loaded, x=[0, 9])) == (1, ["a", "a"])
    assert "all rows" in str(loaded) and "'a'" in loaded.export("sql")


@both
def test_a_counting_column_is_no_id_without_a_name_like_one(model):
    x = np.arange(1, 101)
    fitted = fit({"x": x, "y": np.where(x > 93, "yes", "no")}, model)
    assert fitted.size == 2 and "x <= 93 " in str(fitted)
