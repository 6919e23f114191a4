"""A weight's unit changes no tree or rule, and a count is the expanded table."""

import numpy as np
import pandas as pd
import pytest

import plainfit

pytestmark = pytest.mark.filterwarnings("ignore::plainfit.PlainfitWarning")

LEARNERS = ["tree", "cart", "c45", "id3", "rules", "model-tree"]


def table(model, rows=200):
    random = np.random.default_rng(0)
    x = pd.DataFrame({"a": random.integers(0, 6, rows), "b": random.choice([*"pqr"], rows)})
    signal = x.a / 2 + 2 * (x.b == "q") + random.normal(size=rows)
    return x.assign(y=signal.round(1) if model == "model-tree" else signal > 2)


@pytest.mark.parametrize("model", [*LEARNERS, "auto"])
def test_the_unit_of_the_weights_changes_nothing(model):
    rows, weights = table(model), np.random.default_rng(1).integers(1, 5, 200)
    small, large = (plainfit.fit(rows, model=model, weight=weights * k) for k in (0.001, 250))
    assert str(small) == str(large) and small.size > (model != "model-tree")


@pytest.mark.parametrize("model", LEARNERS)
def test_counts_give_the_model_of_the_expanded_table(model):
    rows, counts = table(model, 60), np.random.default_rng(1).integers(1, 9, 60)
    counted = plainfit.fit(rows, model=model, count=counts)
    expanded = plainfit.fit(rows.loc[rows.index.repeat(counts)], model=model, group=False)
    assert counted.size == expanded.size
    assert counted.predict(rows).tolist() == expanded.predict(rows).tolist()


@pytest.mark.parametrize("model", [*LEARNERS[:-1], "auto"])
def test_a_few_cells_of_very_many_rows_are_learnt(model):
    cells = pd.DataFrame({"grade": [*"AABBCC"], "y": ["bad", "good"] * 3})
    counts = np.array([2, 8, 3, 7, 8, 2]) * 50_000
    fitted = plainfit.fit(cells, model=model, count=counts)
    assert fitted.predict(cells).tolist() == ["good"] * 4 + ["bad"] * 2


@pytest.mark.parametrize("model", ["tree", "cart", "c45", "rules"])
def test_a_level_that_a_refit_lacks_keeps_its_chance(model):
    random = np.random.default_rng(0)
    grade = random.choice([*"ABE"], 600)
    rows = pd.DataFrame(
        {"grade": grade, "y": random.random(600) < np.where(grade == "E", 0.8, 0.1)}
    )
    old = plainfit.fit(rows, model=model)
    new, absent = old.refit(rows[grade != "E"]), rows[grade == "E"]
    assert new.predict_proba(absent) == pytest.approx(old.predict_proba(absent))
