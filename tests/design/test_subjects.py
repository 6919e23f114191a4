import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import plainfit
from plainfit.cluster.preparing import partition
from plainfit.table.prepare import prepare
from plainfit.work import Work
from tests.command import run
from tests.shared import shared


def grouped_by(table, **options):
    return prepare(table, None, options)[0].schema.grouped_by


def visits(people=100, each=6, seed=0):
    """Age, height and sex belong to a person, as does an outcome that nothing predicts."""
    random = np.random.default_rng(seed)
    own = {
        "age": random.uniform(20, 80, people).round(1 + (people > 1_000)),
        "height": random.normal(170, 10, people).round(1 + (people > 1_000)),
        "sex": random.choice([*"fm"], people),
        "y": random.choice(["ill", "well"], people),
    }
    table = pd.DataFrame(own).loc[np.arange(people).repeat(each)]
    table.insert(0, "pulse", random.normal(70, 9, len(table)).round(1))
    return table.sample(frac=1, random_state=seed)


def with_id(table, name="patient"):
    return table.rename_axis(name).reset_index()


@pytest.mark.parametrize(
    ("name", "flags"),
    [("subjects", ()), ("subjects", ("--ignore", "patient")), ("no-id", ())],
)
def test_a_coin_flip_of_repeated_subjects_scores_near_chance(name, flags):
    found = run("fit", shared(f"inputs/repeated-{name}.csv"), *flags, "--json").json
    assert found["score"]["value"] < 0.7
    assert "--group none" in str(found["notes"])


def test_a_repeating_id_is_the_group_that_a_user_would_name():
    table = with_id(visits())
    found, named = (prepare(table, None, options)[0] for options in ({}, {"group": "patient"}))
    assert np.array_equal(found.groups, named.groups)
    assert found.schema.columns == named.schema.columns
    kept = prepare(table, None, {"keep": ["patient"]})[0]
    assert "patient" in kept.features.names and kept.groups is not None
    assert grouped_by(table[["patient", "y"]]) == ()


@pytest.mark.parametrize(("people", "each"), [(40, 3), (100, 2), (300, 30), (30_000, 4)])
def test_subjects_without_an_id_are_told_apart_by_their_own_columns(people, each):
    table = visits(people, each)
    data = prepare(table, None, {})[0]
    assert data.schema.grouped_by == ("age", "height", "sex")
    assert (pd.Series(data.groups).groupby(table.index.to_numpy()).nunique() == 1).all()
    assert len(set(data.groups)) > 0.99 * people


def test_serials_name_subjects_only_if_their_rows_are_alike():
    table = with_id(visits(), "code")
    table["code"] = "K" + table.code.astype(str)
    assert grouped_by(table[["code", "pulse", "y"]]) == ()
    table["age"] += table.pulse / 1_000 + np.arange(len(table)) / 1e6
    assert grouped_by(table[["code", "age", "y"]]) == ("code",)


def test_copies_of_detailed_rows_are_held_out_together():
    detailed = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 4)))
    assert len(set(prepare(pd.concat([detailed] * 2), None, {})[0].groups)) == 100


def test_group_none_and_a_time_leave_rows_apart():
    table = with_id(visits())
    assert prepare(table, None, {"group": "none"})[0].groups is None
    assert grouped_by(table, time="pulse") == ()
    assert "patient" not in str(plainfit.fit(table, group=False, max_depth=1).notes)


def test_columns_that_only_depend_on_each_other_are_no_subjects():
    random = np.random.default_rng(0)
    age = random.integers(18, 90, 1_500)
    table = pd.DataFrame(random.normal(size=(1_500, 8)).round(1)).assign(age=age, born=2025 - age)
    assert grouped_by(table.assign(y=age + random.normal(size=1_500))) == ()


@pytest.mark.parametrize(
    "name",
    [
        *(f"classification/{n}" for n in ("titanic", "car", "vote", "credit-g", "vehicle")),
        *(f"regression/{n}" for n in ("auto-mpg", "concrete", "housing")),
    ],
)
def test_ordinary_tables_are_not_grouped(name):
    assert grouped_by(shared(f"data/{name}.csv")) == ()


@pytest.mark.parametrize("has_id", [True, False])
def test_evaluate_and_drift_use_the_groups_that_were_found(has_id):
    table, later = (with_id(t) if has_id else t for t in (visits(), visits(seed=1)))
    model = plainfit.fit(table, max_depth=2, prune=False)
    together, apart = (np.ptp(model.evaluate(later, group=g).interval) for g in (None, False))
    assert together > 1.8 * apart
    assert not model.drift(later).above(0.1)


@pytest.mark.parametrize("has_id", [True, False])
def test_partitions_find_the_groups_that_memory_does(has_id):
    table = with_id(visits(2_000, 6)) if has_id else visits(2_000, 6).reset_index(drop=True)
    parts = partition(dd.from_pandas(table, 3), "y", {}, Work(1))[0]
    expected = prepare(table, "y", {})[0]
    assert (parts.schema, parts.tied_by) == (expected.schema, ("group",))
    assert np.array_equal(parts.collect(lambda data, _: data.groups), expected.groups)
