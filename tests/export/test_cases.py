"""Awkward models and cells, through every format that runs."""

from datetime import date, datetime, timedelta
from math import inf, nextafter

import numpy as np
import pytest

from tests.export.running import DATABASES, ENGINES, assert_matches, fit, predictions, run

AWKWARD_NAME = "P&L <net>"
AWKWARD_TEXT = ["it's ok", "1,5", '12" pipe', "a\\b", "=1+1", "</script>", "two\nlines", "%s -- ?"]

every_engine = pytest.mark.parametrize("engine", ENGINES)


@every_engine
def test_a_row_at_a_cut_and_the_floats_beside_it(engine):
    model = fit({"dose": [0.25, 0.35], "y": ["safe", "toxic"]})
    doses = [nextafter(0.3, 0), 0.3, nextafter(0.3, 1)]
    assert predictions(model, {"dose": doses}, engine) == ["safe", "safe", "toxic"]


@every_engine
def test_cuts_between_neighbouring_floats_of_every_size(engine):
    chance = np.random.default_rng(0)
    powers = [-323, -315, -307, -295, -200, -9, -3, 0, 1, 5, 9, 15, 17, 22, 23, 100, 307]
    lows = [sign * chance.uniform(1, 9) * 10.0**p for p in powers * 2 for sign in (1, -1)]
    x = sorted({value for low in [*lows, 0.3, 2.0**24] for value in (low, nextafter(low, inf))})
    y = ["ab"[place % 2] for place in range(len(x))]
    assert predictions(fit({"x": x, "y": y}), {"x": x}, engine) == y


@every_engine
def test_a_blank_follows_its_own_branch_and_not_the_last(engine):
    model = fit({"score": [30, 40, None, None, 50, 60], "y": ["deny"] * 4 + ["ok"] * 2})
    assert predictions(model, {"score": [None, 40, 50]}, engine) == ["deny", "deny", "ok"]


@every_engine
@pytest.mark.parametrize(
    "columns",
    [
        {"x": [1.0, 2.0, 3.0], "y": ["a", "a", "a"]},
        {"x": ["only"], "y": ["a"]},
        {"x": [5.0, 5.0, 5.0], "y": ["a", "b", "a"]},
    ],
    ids=["one class", "one row", "no usable column"],
)
def test_a_model_of_one_leaf(columns, engine):
    results = run(fit(columns), {"x": [*columns["x"], None]}, engine)
    assert results["prediction"] == ["a"] * (len(columns["x"]) + 1)
    assert set(results["leaf"]) == {1}


@every_engine
def test_awkward_text_in_names_levels_and_classes(engine):
    columns = {AWKWARD_NAME: AWKWARD_TEXT * 2, "y": AWKWARD_TEXT[::-1] * 2}
    model = fit(columns, "id3")
    assert run(model, columns, engine)["prediction"] == columns["y"]


@every_engine
@pytest.mark.parametrize(
    "name", ['a"b`c]\\', "two\nlines", "class", "row", "sum", "2 %", "합격", "t", "TRUE"]
)
def test_a_column_may_have_any_name(name, engine):
    columns = {name: [1.5, 2.5, None], "y": ["a", "b", "c"]}
    assert predictions(fit(columns), columns, engine) == ["a", "b", "c"]


@pytest.mark.parametrize("engine", [*DATABASES, "onnx"])
def test_an_output_gives_way_to_a_column_of_its_name(engine):
    columns = {"Leaf": [7.5, 7.5, 9.5, 9.5], "prediction": [1.5, 2.5] * 2, "y": list("abcd")}
    results = run(fit(columns), columns, engine)
    assert results["prediction_2"] == columns["y"]
    assert sorted(results["leaf_2"]) == [1, 2, 3, 4]


@every_engine
def test_an_unseen_level_gets_the_answer_of_the_node_that_asks(engine):
    model = fit({"by": ["bus"] * 3 + ["rail"] * 2, "y": ["late"] * 3 + ["on time"] * 2})
    results = run(model, {"by": ["ferry", "bus", "rail"]}, engine)
    assert results["prediction"] == ["late", "late", "on time"]
    assert list(results["probabilities"][0]) == [0.6, 0.4]
    assert results["leaf"] == [3, 1, 2]


@every_engine
def test_c45_shares_a_blank_among_the_branches(engine):
    model = fit({"x": [1.0] * 6 + [2.0] * 2, "y": ["a"] * 6 + ["b"] * 2}, "c45")
    results = run(model, {"x": [None, 2.0]}, engine)
    assert np.array(results["probabilities"]).tolist() == [[0.75, 0.25], [0, 1]]
    assert engine == "pmml" or results["leaf"] == [0, 2]


@every_engine
@pytest.mark.parametrize(("costs", "answer"), [({}, "a"), ({"b": 1.01}, "b")])
def test_a_mixed_tie_goes_to_the_first_class_unless_costs_decide(costs, answer, engine):
    columns = {"x": list("pppqqrrrrr"), "y": list("aaaaabbbbb")}
    model = fit(columns, "c45", prune=False, **({"costs": costs} if costs else {}))
    assert predictions(model, {"x": [None]}, engine) == [answer]


@every_engine
@pytest.mark.parametrize(("yes", "no"), [("+", "-"), ("yes", "no")])
def test_a_tied_vote_is_a_no(yes, no, engine):
    columns = {"drink": ["tea", "cola"], "heat": ["hot", "hot"], "y": [yes, no]}
    results = run(fit(columns, "version-space"), {"drink": ["tea"], "heat": ["iced"]}, engine)
    assert results["prediction"] == [no]
    assert list(results["probabilities"][0]) == [0.5, 0.5]


@every_engine
@pytest.mark.parametrize("labels", [[-1, 7], [0.5, 2.0], [False, True], ["1", "2"]], ids=str)
def test_labels_keep_their_type(labels, engine):
    columns = {"x": [1.5, 2.5], "y": labels}
    answers = predictions(fit(columns, task="classification"), columns, engine)
    stored = int if engine in ("sqlite", "mysql") and labels[1] is True else type(labels[0])
    assert answers == labels
    assert {type(answer) for answer in answers} == {stored}


@pytest.mark.parametrize("engine", [*DATABASES, "python"])
@pytest.mark.parametrize(
    ("levels", "held"),
    [
        ([1, 2], [1, 2]),
        ([1, 2], [1.0, 2.0]),
        ([1, 2], ["1", "2"]),
        (["01", "02"], [1, 2]),
        ([True, False], [True, False]),
        (["TRUE", "FALSE"], [True, False]),
    ],
    ids=str,
)
def test_a_category_held_as_numbers_or_booleans(levels, held, engine):
    model = fit({"c": levels * 2, "y": ["a", "b"] * 2}, categorical=["c"])
    assert predictions(model, {"c": held}, engine) == ["a", "b"]


@every_engine
def test_declared_blanks_stay_blanks(engine):
    columns = {"x": [1, 2, -999, 1], "c": ["u", "u", "u", "NA"], "y": list("abcd")}
    model = fit(columns, blank=["-999", "NA"])
    assert_matches(model, {"x": [-999, None, -998, 1, 1], "c": ["u", "u", "u", "NA", None]}, engine)


@every_engine
def test_a_date_is_its_midnight(engine):
    model = fit({"day": [date(2024, 2, 29), date(2024, 3, 1)], "y": ["early", "late"]})
    midnight, tick = datetime(2024, 2, 29), timedelta(microseconds=1)
    times = [midnight - tick, midnight, midnight + tick]
    assert predictions(model, {"day": times}, engine) == ["early", "early", "late"]
    assert predictions(model, {"day": [date(2024, 2, 29)]}, engine) == ["early"]


@every_engine
def test_powers_of_an_integer_column_do_not_overflow(engine):
    x = list(range(10_000, 80_000, 10_000))
    model = fit({"x": x, "y": [(value / 1e4) ** 4 for value in x]}, "linear", degree=4)
    assert predictions(model, {"x": [70_000]}, engine) == pytest.approx([2401], rel=1e-12)


@every_engine
def test_a_tree_thousands_deep(engine):
    size = 1000 if engine == "spark" else 3000  # which is slow to compile so long a CASE
    columns = {"x": list(range(1, size + 1)), "y": ["a", "b"] * (size // 2)}
    model = fit(columns, keep=["x"])
    assert model.size == size
    assert predictions(model, {"x": columns["x"][::37]}, engine) == columns["y"][::37]


@every_engine
def test_a_sum_over_more_leaves_than_a_database_can_nest(engine):
    codes = [f"c{code}" for code in range(1100)] * 4
    y = ["a" if row % 11 else "b" for row in range(len(codes))]
    model = fit({"c": codes, "y": y}, "c45", prune=False)
    assert model.size == 1100
    assert_matches(model, {"c": [None, "c0", "c1", "other"]}, engine)
