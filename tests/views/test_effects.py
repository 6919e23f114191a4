"""A row's points or effect by column."""

import numpy as np
import pytest

import plainfit
from tests.export.running import fit, quietly
from tests.export.tables import fitted, random_columns
from tests.shared import EXAMPLES

ROWS = random_columns(100, rows=30)


@pytest.mark.parametrize("learner", ["tree-number", "linear-curved", "additive-log"])
def test_the_effects_are_those_of_explain(learner):
    model = fitted(learner, 0)
    frame = quietly(model.effects, ROWS)
    for row, reason in enumerate(quietly(model.explain, ROWS)):
        due = dict.fromkeys(frame.columns[1:], 0.0) | {f.column: f.effect for f in reason.factors}
        assert frame.iloc[row, 1:].to_dict() == pytest.approx(due)


def test_a_logistics_effects_add_up_to_the_log_odds():
    penguins = EXAMPLES / "penguins.csv"
    model = quietly(plainfit.fit, penguins, "sex", model="logistic", ridge=1)
    chances = quietly(model.predict_proba, penguins)
    frame = quietly(model.effects, penguins, of=model.classes[0])
    np.testing.assert_allclose(frame.sum(axis=1), np.log(chances[:, 0] / chances[:, 1]), atol=1e-8)
    assert np.ptp(frame["(base)"]) < 1e-9


def test_a_cards_columns_are_its_points_and_add_up_to_the_total():
    model = fitted("scorecard", 0)
    frame = quietly(model.effects, ROWS)
    assert frame.sum(axis=1).tolist() == quietly(model.points, ROWS).tolist()
    assert set(frame["(base)"]) == {model.to_dict()["base_points"]}


def test_an_equations_effects_are_its_coefficients_times_the_distance_from_the_mean():
    x, z = np.random.default_rng(0).normal(size=(2, 50))
    rows = {"x": x, "z": z, "y": 3 + 2 * x - z}
    frame = fit(rows, "linear").effects(rows, library="polars")
    due = [np.full(50, rows["y"].mean()), 2 * (x - x.mean()), z.mean() - z]
    np.testing.assert_allclose(frame.to_numpy().T, due, atol=1e-3)


def test_of_many_classes_one_is_named():
    penguins = EXAMPLES / "penguins.csv"
    model = quietly(plainfit.fit, penguins, max_leaves=3)
    with pytest.raises(plainfit.PlainfitError, match="Name the class"):
        model.effects(penguins)
    chances = model.predict_proba(penguins)[:, model.classes.index("Gentoo")]
    np.testing.assert_allclose(model.effects(penguins, of="Gentoo").sum(axis=1), chances)
