"""Which terms an equation gets, and what it does with blanks, new levels and bad requests."""

import numpy as np
import pytest

import plainfit
from plainfit import PlainfitError
from plainfit.errors import PlainfitWarning
from tests.learn.linear.fits import column, estimates, fit, mixed_table, note

TABLE = mixed_table()


def test_a_dependent_column_is_named_and_left_out():
    model = fit({"a": [1, 2, 3, 4, 5], "b": [2, 4, 6, 8, 10], "y": [3, 5, 8, 9, 12]})
    assert estimates(model) == {"intercept": 0.8, "a": 2.2}
    assert column(model, "std_error")[1] == pytest.approx(0.1633, abs=5e-5)
    assert note(model, "Left out").startswith("Left out: b: dependent")


@pytest.mark.parametrize("offset", [0, 1.7e9])
@pytest.mark.parametrize("unit", [1e-12, 1, 1e12])
def test_dependence_is_found_through_rounding_whatever_the_units(offset, unit):
    a, b, y = np.random.default_rng(0).normal(size=(3, 50))
    a = a + offset
    model = fit({"a": a, "b": b, "sum": (a / 3 + b) * unit, "own": b**2 * unit, "y": y})
    assert model.to_dict()["left_out"] == ["sum"]


def test_a_left_out_column_does_not_come_back_through_its_powers():
    a, b, y = np.random.default_rng(1).uniform(5, 9, size=(3, 40))
    model = fit({"a": a, "b": b, "c": a + b, "y": y}, degree=2)
    x = np.column_stack([a**0, a, a**2, b, b**2, (a + b) ** 2])
    assert list(estimates(model)) == ["intercept", "a", "a^2", "b", "b^2", "c^2"]
    np.testing.assert_allclose(column(model, "estimate"), np.linalg.lstsq(x, y)[0], rtol=1e-8)


def test_with_more_terms_than_rows_the_surplus_is_left_out(tmp_path):
    x = np.random.default_rng(2).normal(size=(4, 7))
    model = fit(x, [1.5, 2, 7, 3])
    assert model.to_dict()["left_out"] == ["x4", "x5", "x6", "x7"]
    assert "--ridge" in note(model, "Left out")
    assert set(column(model, "std_error")) == {None}
    model.save(tmp_path / "m.json")
    np.testing.assert_allclose(plainfit.load(tmp_path / "m.json").predict(x), [1.5, 2, 7, 3])


def test_a_prediction_outside_the_training_range_is_marked():
    model = fit({"x": [1, 2, 3], "y": [7, 9, 11]})
    with pytest.warns(PlainfitWarning, match="x is outside the training range in row 1"):
        assert model.predict({"x": [10]}).tolist() == [25]
    assert model.predict({"x": [3]}).tolist() == [11]


def test_blanks_and_unseen_levels():
    table = {
        "x": [1, 2, 3, None, None, 1, 3, 2],
        "plan": ["a", "a", "a", "a", "a", "b", "b", None],
        "y": [2, 4, 6, 50, 52, 12, 16, 104],
    }
    model = fit(table)
    assert estimates(model) == pytest.approx(
        {"intercept": 0, "x": 2, "x is blank": 47, "plan=b": 10, "plan is blank": 100}
    )
    assert "plan=a" in str(model) and "mean (x 2)" in str(model)
    with pytest.warns(PlainfitWarning, match="new"):
        found = model.predict({"x": [None, 1, 1], "plan": ["b", "new", None]})
    assert found == pytest.approx([61, 2 + (2 * 10 + 100) / 8, 102])


def test_without_an_intercept_the_first_category_keeps_every_level():
    model = fit({"plan": list("aabbcc"), "y": [1, 3, 5, 7, 9, 12]}, intercept=False)
    assert estimates(model) == {"plan=a": 2, "plan=b": 6, "plan=c": 10.5}


def test_a_column_of_near_unique_labels_gets_no_terms_unless_it_is_kept():
    plain = {name: cells[:90] for name, cells in TABLE.items()}
    table = plain | {"label": [f"model {row % 60}" for row in range(90)]}
    assert "--keep label" in note(fit(table, "y"), "Not used")
    assert estimates(fit(table, "y")) == estimates(fit(plain))
    assert fit(table, "y", keep=["label"]).size == 5 + 59


def test_interactions_are_the_products_of_pairs_of_columns():
    age, pay, plan = TABLE["age"], TABLE["pay"], np.array(TABLE["plan"])
    y = 1 + 2 * age * pay + 3 * age * (plan == "plus")
    found = estimates(fit(TABLE | {"y": y}, interactions=True))
    assert len(found) == 5 + 5
    assert {term: value for term, value in found.items() if abs(value) > 1e-6} == pytest.approx(
        {"intercept": 1, "age * pay": 2, "age * [plan=plus]": 3}
    )


def test_counts_act_as_repeated_rows_and_zero_as_no_row():
    counts = np.random.default_rng(3).integers(0, 4, 120)
    table = TABLE | {"age": np.where(counts == 0, 1e9, TABLE["age"])}
    table["plan"] = np.where(counts == 0, "absent", table["plan"])
    repeated = {name: np.repeat(cells, counts) for name, cells in table.items()}
    assert estimates(fit(table, degree=3, count=counts)) == estimates(fit(repeated, degree=3))


def test_a_named_function_predicts_but_is_not_saved(tmp_path):
    x = np.arange(1.0, 20)
    model = fit({"x": x, "y": 1 + 2 * np.log(x)}, degree=0, basis={"log x": ("x", np.log)})
    assert estimates(model) == pytest.approx({"intercept": 1, "log x": 2})
    assert model.predict({"x": [np.e]}) == pytest.approx([3])
    with pytest.raises(PlainfitError, match="cannot be saved"):
        model.save(tmp_path / "m.json")
    with pytest.raises(PlainfitError, match="no finite value where x is 0"):
        fit({"x": x - 1, "y": x}, basis={"log x": ("x", np.log)})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"degree": 10**9}, "too large to fit"),
        ({"degree": 30}, r"pay\^30.*Change its units"),
        ({"degree": {"agee": 2}}, 'Did you mean "age"'),
        ({"degree": {"plan": 2}}, "is a category"),
        ({"ridge": 1, "robust": True}, "Drop one"),
        ({"degree": 0, "intercept": False, "ignore": ["plan"]}, "no terms"),
    ],
)
def test_impossible_requests_are_refused(options, message):
    with pytest.raises(PlainfitError, match=message):
        fit(TABLE, **options)


def test_a_huge_expansion_is_refused_by_its_count():
    x = np.random.default_rng(4).normal(size=(30, 2_000))
    with pytest.raises(PlainfitError, match="2,001,001 terms"):
        fit(x, x[:, 0], interactions=True)


@pytest.mark.parametrize(
    "options",
    [{}, {"degree": "auto"}, {"ridge": "auto"}, {"ridge": 1, "degree": 2}, {"robust": True}],
)
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(
    "table",
    [
        {"x": [1.0], "y": [2.5]},
        {"x": [1.0, 2.0], "y": [2.5, 4.0]},
        {"x": [1.0, 2.0, 4.0, 8.0], "y": [0.7] * 4},
        {"x": [1.0, 2.0, 4.0, 8.0], "y": [0.0] * 4},
        {"x": [0.0, 0.0, 0.0, None], "y": [1.5, 2.0, 4.0, 3.0]},
    ],
    ids=["one row", "two rows", "constant", "zero", "zeros and a blank"],
)
def test_degenerate_tables_print_save_and_load(table, intercept, options, tmp_path):
    model = fit(table, intercept=intercept, steps=True, **options)
    model.save(tmp_path / "m.json")
    loaded = plainfit.load(tmp_path / "m.json")
    assert str(loaded) in str(model)
    assert np.isfinite(model.predict(table)).all()
    assert loaded.predict(table).tolist() == model.predict(table).tolist()
