"""The printed equation and the worked steps are the model."""

import re

import numpy as np
import pytest

from tests.learn.linear.fits import fit, mixed_table


def printed_prediction(model, table):
    """Evaluate the equation just as it is printed."""
    text = re.search(r"^y = (.*?)\n\n", str(model), re.DOTALL | re.MULTILINE)[1]
    formula = re.sub(r"\[(\w+)=(\w+)\]", r"(\1 == '\2')", text).replace("^", "**")
    return eval(f"({formula})", {name: np.array(cells) for name, cells in table.items()})


def test_years_are_centred_so_that_the_equation_can_be_checked_by_hand():
    model = fit({"year": np.arange(2018, 2023), "y": [3.5, 3.125, 3, 3.125, 3.5]}, degree=2)
    assert "y = 3 + 0 * (year - 2020) + 0.125 * (year - 2020)^2" in str(model)
    assert [c["estimate"] for c in model.to_dict()["coefficients"]] == [510_053, -505, 0.125]


@pytest.mark.parametrize(
    "options",
    [{}, {"degree": 9}, {"interactions": True}, {"ridge": 3, "degree": 3}, {"intercept": False}],
)
def test_the_printed_equation_reproduces_the_predictions(options):
    table = mixed_table()
    model = fit(table, **options)
    found = printed_prediction(model, table)
    np.testing.assert_allclose(found, model.predict(table), rtol=0, atol=1e-7 * table["y"].std())
    assert max(map(len, str(model).splitlines())) <= 80


@pytest.mark.parametrize(
    "options",
    [{}, {"degree": 2}, {"ridge": 4}, {"ridge": 4, "degree": 2}, {"weight": np.arange(1.0, 31)}],
)
def test_the_recorded_normal_equations_give_the_model(options):
    table = mixed_table(30)
    model = fit(table, steps=True, **options)
    steps, equation = model._steps, model._fitted.predictor.equation
    weighted = steps.x.T * steps.weights
    np.testing.assert_array_equal(steps.y, table["y"])
    np.testing.assert_allclose(steps.xtx, weighted @ steps.x, rtol=1e-9)
    np.testing.assert_allclose(steps.xty, weighted @ steps.y, rtol=1e-9)
    theta = np.linalg.solve(steps.xtx + np.diag(steps.penalty), steps.xty)
    np.testing.assert_allclose(theta, equation.coefficients, rtol=1e-7)
    np.testing.assert_allclose(steps.x @ theta, model.predict(table), rtol=1e-7)


def test_the_steps_of_a_small_table_show_every_matrix():
    model = fit({"a": [1, 2, 3, 4, 5], "y": [3, 5, 8, 9, 12]}, steps=True)
    lines = [" ".join(line.split()) for line in str(model.steps()).splitlines()]
    for line in ("The model Y = Xθ + e", "1 4 9", "intercept 5 15 37", "a 15 55 133"):
        assert line in lines
    assert "intercept 0.8 37 37" in lines and "a 2.2 133 133" in lines


def test_long_steps_are_cut_and_show_the_error_at_each_degree():
    model = fit(mixed_table(), degree="auto", steps=True)
    short, whole = str(model.steps()), str(model.steps(all=True))
    assert "12 of 120 rows" in short and "--all" in short and "Shown:" not in whole
    assert re.search(rf"^ +{model.sizing.chosen:g} .* this model$", short, re.MULTILINE)
    assert max(map(len, short.splitlines())) <= 80
    assert fit(mixed_table())._steps is None
