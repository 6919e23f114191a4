"""What an equation's text says must be true of the model and of how it was chosen."""

import numpy as np
import pandas as pd

from tests.learn.linear.fits import fit

RANDOM = np.random.default_rng(0)


def test_the_steps_write_a_centre_as_a_date():
    days = pd.date_range("2011-01-01", periods=100, freq="7D")
    model = fit(pd.DataFrame({"day": days, "y": np.sin(np.arange(100))}), degree=2, steps=True)
    steps = str(model.steps(all=True))
    assert "(day - 2012-01-01)^2" in steps and "15340" not in steps


def test_a_degree_that_was_asked_for_was_not_chosen():
    x = np.linspace(0, 1, 30)
    text = str(fit({"x": x, "y": np.sin(6 * x) + RANDOM.normal(0, 0.3, 30)}, degree=12, cv=5))
    assert "as asked" in text and "also chose" not in " ".join(text.split())


def test_every_base_level_is_shown():
    table = {f"c{n}": RANDOM.choice(["a", "b"], 300) for n in range(14)}
    text = str(fit(table, model="logistic"))
    assert all(f"c{n}=a" in text for n in range(13))
