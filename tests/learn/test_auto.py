"""`auto` finds the kind of model that made a table, and is not fooled by noise."""

import numpy as np
import pandas as pd
import pytest

import plainfit
from plainfit.learn import auto
from plainfit.learn.catalog import LEARNERS
from plainfit.table.prepare import prepare
from plainfit.work import Work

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
        (lambda x, noise: np.where(x.a > 0, "a", np.where(x.b > 0, "b", "c")), {"tree", "rules"}),
        (lambda x, noise: x.sum(axis=1) + noise, {"linear", "additive", "model-tree"}),
        (lambda x, noise: np.where(x.a > 0, x.b + x.c, -x.b - x.d) + noise / 4, {"model-tree"}),
    ],
    ids=["branches", "weighed sum", "three classes", "plane", "two planes"],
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


@pytest.fixture
def fits(monkeypatch):
    """The learner and the number of rows of each fit."""
    seen, fitted = [], auto._fitted

    def counted(name, data, *rest):
        seen.append((name, len(data.rows)))
        return fitted(name, data, *rest)

    monkeypatch.setattr(auto, "_fitted", counted)
    return seen


def test_five_folds_score_with_the_fits_of_the_race(fits):
    rows = table(lambda x, noise: x.a + noise / 2, 60)
    model = plainfit.fit(rows, model="auto", cv=5, threads=2)
    assert {size for _, size in fits} == {48, 60} and max(map(fits.count, fits)) <= 5
    assert plainfit.cross_validate(rows, model="auto", cv=5, threads=1).value == model.score.value


@pytest.mark.parametrize("options", [{"cv": 2}, {"cv": 5, "time": "f"}], ids=["2 folds", "time"])
def test_other_folds_repeat_the_race(options, monkeypatch):
    seen, race = [], auto.learn
    monkeypatch.setattr(auto, "_candidates", lambda *_: ["linear"])
    monkeypatch.setattr(auto, "learn", lambda data, *a: seen.append(data) or race(data, *a))
    plainfit.cross_validate(table(lambda x, noise: x.a + noise, 60), model="auto", **options)
    assert len(seen) == options["cv"]


def test_a_folds_own_score_has_no_say_in_which_learner_it_scores(monkeypatch):
    monkeypatch.setattr(auto, "_candidates", lambda *_: ["linear"])
    data, _ = prepare(table(lambda _, noise: noise, 200), "y", {})
    race, work = auto.Race(data, {}, {}), Work(1)
    lucky = race.folds[0]
    perfect = race._fit("linear", 0, work)._replace(outcome=data.y[lucky.test, None])
    race.fits["linear", 0] = perfect
    assert race.learn(work).choice.chosen == "linear"
    assert not race.procedure(lucky.training, work).used_columns


def test_a_race_of_one_fold_is_scored_on_all_five(fits, monkeypatch):
    monkeypatch.setattr(auto, "_candidates", lambda *_: ["linear"])
    monkeypatch.setattr(auto, "_ENOUGH_ROWS", 40)
    model = plainfit.fit(table(lambda x, noise: x.a + noise / 9, 200), model="auto", cv=5)
    assert model.score.rows == 200
    assert (fits.count(("linear", 160)), fits.count(("baseline", 160))) == (5, 2)


def test_counts_give_the_model_of_the_expanded_table():
    random = np.random.RandomState(42)
    x, y, counts = random.rand(15, 30), random.randint(0, 3, 15), random.randint(0, 5, 15)
    counted = plainfit.AutoClassifier().fit(x, y, sample_weight=counts)
    expanded = plainfit.AutoClassifier().fit(x.repeat(counts, axis=0), y.repeat(counts))
    np.testing.assert_allclose(counted.predict_proba(x), expanded.predict_proba(x), rtol=1e-7)


def test_only_learners_that_can_promise_a_constraint_take_part():
    rows = table(lambda x, noise: x.a + noise > 0, 100)
    tried = plainfit.fit(rows, model="auto", monotone={"a": "up"})._fitted.choice.candidates
    names = {each.model for each in tried} - {"baseline"}
    assert names and all("monotone" in LEARNERS[name].options for name in names)
