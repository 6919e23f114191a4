"""`auto` finds the kind of model that made a table, and is not fooled by noise."""

import numpy as np
import pandas as pd
import pytest

import plainfit
from plainfit.learn import auto
from plainfit.learn.catalog import LEARNERS

pytestmark = pytest.mark.filterwarnings("ignore::plainfit.PlainfitWarning")


def table(y, rows=500, seed=0):
    random = np.random.default_rng(seed)
    x = pd.DataFrame(random.normal(size=(rows, 6)).round(2), columns=list("abcdef"))
    return x.assign(y=y(x, random.normal(size=rows)))


@pytest.mark.parametrize(
    ("y", "kinds"),
    [
        (lambda x, noise: np.where(x.a > 0, (x.b > 0) ^ (x.c > -0.5), x.d > 1), {"tree", "rules"}),
        (lambda x, noise: x.sum(axis=1) + noise / 2 > 0, {"logistic", "additive"}),
        (lambda x, noise: x.sum(axis=1) + noise, {"linear", "additive", "model-tree"}),
        (lambda x, noise: np.where(x.a > 0, x.b + x.c, -x.b - x.d) + noise / 4, {"model-tree"}),
    ],
    ids=["branches", "weighed sum", "plane", "two planes"],
)
def test_it_chooses_the_kind_that_made_the_table_and_saves_an_ordinary_model(y, kinds, tmp_path):
    rows = table(y)
    model = plainfit.fit(rows, model="auto")
    chosen = model.to_dict()["chosen"]
    assert chosen in kinds and f"Auto chose {chosen}" in str(model)
    model.save(tmp_path / "m.json")
    alone = plainfit.fit(rows, model=chosen)
    assert plainfit.load(tmp_path / "m.json").predict(rows).tolist() == alone.predict(rows).tolist()


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("y", [lambda _, noise: noise > 0, lambda _, noise: noise], ids=["2", "R"])
def test_on_pure_noise_it_keeps_the_baseline_and_claims_nothing(y, seed):
    model = plainfit.fit(table(y, 200, seed), model="auto", cv=2)
    assert model.columns == [] and "chose the baseline" in str(model)
    assert model.score.interval[0] <= max(model.score.baseline, 0.5 * bool(model.classes))


def test_the_headline_repeats_the_race_in_each_fold(monkeypatch):
    seen, race = [], auto.learn
    monkeypatch.setattr(
        auto, "learn", lambda data, *a: seen.append(len(data.rows)) or race(data, *a)
    )
    plainfit.fit(table(lambda x, _: x.a > 0, 60), model="auto", cv=2)
    assert seen == [60, 30, 30]


def test_only_learners_that_can_promise_a_constraint_take_part():
    rows = table(lambda x, noise: x.a + noise > 0, 100)
    tried = plainfit.fit(rows, model="auto", monotone={"a": "up"})._fitted.choice.candidates
    names = {each.model for each in tried} - {"baseline"}
    assert names and all("monotone" in LEARNERS[name].options for name in names)
