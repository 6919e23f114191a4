"""The target, the task, the columns set aside, and the notes on them."""

import numpy as np
import pytest

import plainfit
from plainfit.errors import PlainfitError
from plainfit.table.prepare import prepare
from tests.table.looking import contents, said

TABLE = {"Unit Price": [1.5, 2.5, 3.5], "w": [1, 2, 3], "y": ["a", "b", "a"]}


def set_aside(source, target=None, **options):
    data, _ = prepare(source, target, options)
    return {spec.name for spec in data.schema.columns if spec.set_aside}


@pytest.mark.parametrize("name", ["Unit Price", "unit_price", " UNITPRICE ", "1"])
def test_the_target_is_found_by_nearly_its_name_or_its_place(name):
    assert prepare(TABLE, name, {})[0].schema.target.name == "Unit Price"


@pytest.mark.parametrize(
    ("values", "classes"),
    [
        ([0, 1] * 10, (0, 1)),
        ([1, 2, 3] * 10, (1, 2, 3)),
        ([True, False] * 10, (False, True)),
        (["-", "+"] * 10, ("+", "-")),
        ([0.5, 1.5] * 10, ()),
        (list(range(30)), ()),
        ([2, 4, 6, 8], ()),
    ],
)
def test_the_task_is_guessed_and_classes_keep_their_type(values, classes):
    target = prepare({"x": [0.5] * len(values), "y": values}, None, {})[0].schema.target
    assert repr(target.classes) == repr(classes)
    assert target.task == ("classification" if classes else "regression")


def test_a_guessed_task_is_stated_and_a_given_one_is_not():
    table = {"x": [1, 2, 3, 4], "y": [0, 1, 0, 1]}
    assert "(--task regression)" in said(prepare(table, None, {})[1])
    data, notes = prepare(table, None, {"task": "regression"})
    assert (data.n_classes, notes) == (0, ())


def test_rows_with_a_blank_target_are_left_out_with_a_note(saved):
    data, notes = prepare(saved("x,k,y\n1,p,0\n2,q,NA\n3,p,1.0\n4,p,\n5,p,1\n"), None, {})
    assert contents(data.features) == {"x": [1, 3, 5], "k": ["p"] * 3}
    assert data.features["k"].levels == ("p",)
    assert (data.y.tolist(), data.row_numbers.tolist()) == ([0, 1, 1], [1, 3, 5])
    assert "Left out: 2 rows where the target y is blank" in said(notes)


@pytest.mark.parametrize(
    ("name", "is_id"),
    [
        *((name, False) for name in ("x", "year", "paid", "body mass index", "width")),
        *((name, True) for name in ("id", "customerID", "Order No", "Unnamed: 0", "")),
    ],
)
def test_t16_numbers_that_all_differ_are_an_id_only_with_a_name_like_one(saved, name, is_id):
    path = saved(f"{name},y\n" + "".join(f"{x},{x > 93}\n" for x in range(1, 101)))
    assert bool(set_aside(path)) == is_id


def test_t16_one_cut_at_93():
    table = {"x": range(1, 101), "y": ["yes" if x > 93 else "no" for x in range(1, 101)]}
    model = plainfit.fit(table, "y", model="cart")
    assert (model.size, list(model.predict({"x": [93, 94]}))) == (2, ["no", "yes"])


def test_text_that_names_its_rows_is_set_aside_unless_kept():
    rows = range(120)
    table = {
        "name": [f"n{row}" for row in rows],
        "ticket": [f"{row % 80}t" for row in rows],
        "town": [f"{row % 40}ton" for row in rows],
        "empty": [None] * 120,
        "y": ["a", "b", "b"] * 40,
    }
    assert said(prepare(table, None, {})[1]) == (
        "Set aside: name: different in every row (--keep name)\n"
        "Set aside: ticket: 80 different values in 120 rows (--keep ticket)\n"
        "Set aside: empty: blank in every row"
    )
    assert set_aside(table, keep=["name"], ignore=["town"]) == {"ticket", "town", "empty"}
    assert set_aside(table, columns=["ticket"]) == {"name", "town", "empty"}


def test_a_column_that_gives_the_target_away_gets_a_note():
    random = np.random.default_rng(0)
    left, noise = random.random(3000) < 0.3, random.random(3000)
    table = {
        "status": np.where(left, "closed", "open"),
        "refund": np.where(left, noise, np.nan),
        "score": left + noise / 2,
        "strong": left + noise * 1.2,
        "mostly": np.where(left ^ (noise < 0.03), "a", "b"),
    }

    def leaks(target):
        notes = prepare(table, target, {})[1]
        return [note.text.split(":")[0] for note in notes if note.topic == "Possible leak"]

    assert leaks(left) == ["status", "refund", "score"]
    assert leaks(table["strong"] * 3 + 1) == ["strong"]


def test_one_guess_for_the_target_and_a_feature_is_stated_once():
    _, notes = prepare({"a": ["$1", "$2"], "b": ["$1.5", "$3"]}, None, {"task": "regression"})
    assert said(notes) == "Numbers: a, b: read without the $ sign"


def test_categorical_keeps_the_spelling_of_codes(saved):
    data, _ = prepare(saved("zip,y\n010,a\n9,b\n10,a\n"), None, {"categorical": ["zip"]})
    assert data.features["zip"].levels == ("9", "010", "10")


def test_weights_and_costs():
    data, _ = prepare(TABLE, None, {"weight": "w", "costs": {"b": 8}})
    assert data.features.names == ("Unit Price",)
    assert data.weights.tolist() == [0.5, 1, 1.5]
    assert data.costs.tolist() == [[0, 1], [8, 0]]


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shape", [(30_000, 5), (600, 130)])
def test_a_matrix_is_measured_as_numpy_does_and_left_alone(dtype, order, shape):
    random = np.random.default_rng(0)
    matrix = np.array(random.normal(size=shape), dtype, order=order)
    matrix[random.random(shape) < 0.001] = np.nan
    matrix[5, 1] = np.inf
    before = matrix.copy()
    data, notes = prepare(matrix, random.random(len(matrix)), {})
    np.testing.assert_array_equal(matrix, before)
    before[5, 1] = np.nan
    before = before.astype(str).astype(np.float64)  # a float32 is read as it is written
    np.testing.assert_array_equal([column.values for column in data.features], before.T)
    assert [(spec.missing, spec.low, spec.high) for spec in data.schema.columns] == [
        (np.isnan(values).sum(), np.nanmin(values), np.nanmax(values)) for values in before.T
    ]
    assert "x2: 1 infinite value read as blank" in said(notes)


@pytest.mark.parametrize(
    ("source", "target", "options", "message"),
    [
        (TABLE, "Unit Prize", {}, 'Did you mean "Unit Price"'),
        (TABLE, [1, 2], {}, "3 rows, but the target has 2 values"),
        (TABLE, [None] * 3, {}, "blank in every row"),
        (TABLE, ["2024-01-01"] * 3, {}, "holds dates"),
        (TABLE, "y", {"task": "regression"}, 'numeric target, but "y" holds "a", "b"'),
        (TABLE, "y", {"family": "poisson"}, "--target, or predict classes, without --family"),
        (TABLE, "y", {"ignore": ["y"]}, "is the target"),
        (TABLE, "y", {"weight": [1, -1, 1]}, "weight of row 2 is -1"),
        (TABLE, "y", {"costs": {"c": 2}}, 'no class "c"'),
        ({"a": [], "b": []}, None, {}, "no rows"),
        ({"a": [1], "b": [1, 2]}, None, {}, "same length"),
        ([[1, 2], [3]], None, {}, "Row 2 has 1 value"),
        (np.arange(3), None, {}, "Reshape"),
        (7, None, {}, "cannot be read from int"),
    ],
)
def test_bad_input_is_named(source, target, options, message):
    with pytest.raises(PlainfitError, match=message):
        prepare(source, target, options)
