"""Special codes that are found unasked."""

import numpy as np
import pandas as pd
import pytest

import plainfit
from plainfit.table.codes import Tails
from plainfit.table.prepare import prepare
from tests.table.looking import said

AMOUNTS = [*range(10, 50)]


def prepared(values, **options):
    return prepare({"a": values, "y": np.arange(len(values)) % 2}, "y", options)


@pytest.mark.parametrize(
    ("amounts", "codes"),
    [
        (AMOUNTS, [-200] * 4),
        (AMOUNTS, [999] * 3),
        (AMOUNTS, [-9, -8, -9]),
        (AMOUNTS, [-99.9] * 2),
        (AMOUNTS, [-9999]),
        (AMOUNTS, [-9999, -99, -99, 997, 998, 999, 999]),
        (AMOUNTS, [32767] * 2),
        (range(-20, 30), [-999] * 5),
        (range(0, 90), [-1] * 20),
        (range(-9_000, 0, 50), [365_243] * 30),
        ([1, 2, 3, 4, 5] * 9, [98, 99, 99]),
        ([1, 2, 3, 4, 5] * 9, [-9, -9]),
    ],
)
def test_an_unmistakable_code_is_special(amounts, codes):
    data, notes = prepared([*amounts, *codes])
    spec = data.schema["a"]
    assert (spec.special, spec.low, spec.high) == ((*sorted({*codes}),), min(amounts), max(amounts))
    assert "(--special a=none)" in said(notes)
    data, notes = prepared([*amounts, *codes], special={"a": []})
    assert not data.schema["a"].special
    assert "special" not in said(notes)


@pytest.mark.parametrize(
    "values",
    [
        AMOUNTS + [0] * 30,
        AMOUNTS + [99] * 3,
        [*AMOUNTS, 80, 200, 900, 7_000],
        [*AMOUNTS, -1, -1, 0, 1],
        [*AMOUNTS, -200],
        AMOUNTS + [1_000] * 9,
        [n / 1_000 for n in range(110, 150)] + [0.85] * 60,
        [n / 10 for n in range(110, 150)] + [85] * 60,
        [*range(99, 300, 10), 999, 999],
        [0, 5, 20, 99] * 9,
        [-1, 0, 1] * 9,
        [-6, -6, *range(0, 25)],
    ],
)
def test_a_real_value_is_an_amount_and_gets_no_note(values):
    data, notes = prepared(values)
    assert not data.schema["a"].special
    assert "special" not in said(notes)


def test_the_tails_of_parts_add_up_to_those_of_the_whole():
    values = np.random.default_rng(0).integers(-300, 300, 2_000).astype(float)
    first, *others = map(Tails.of, np.array_split(values, 7))
    np.testing.assert_equal(vars(sum(others, first)), vars(Tails.of(values)))


@pytest.fixture
def coded():
    random = np.random.default_rng(0)
    x = random.uniform(0, 50, 200).round(1)
    table = pd.DataFrame({"x": x, "y": 3 + 2 * x + random.normal(0, 0.1, 200)})
    table.loc[::17, "y"] = 50
    table.loc[::17, "x"], table.loc[5::40, "y"] = 9999, -999
    return table


@pytest.mark.filterwarnings("ignore:Influence")
def test_codes_leave_a_slope_as_it_is_from_any_source(coded):
    dask = pytest.importorskip("dask.dataframe")
    whole = plainfit.fit(coded, model="linear", cv=0)
    assert np.diff(whole.predict({"x": [10, 11]}))[0] == pytest.approx(2, abs=0.01)
    assert "5 rows where the target y is blank or the code -999" in said(whole.notes)
    parts = plainfit.fit(dask.from_pandas(coded, npartitions=3), model="linear", cv=0)
    assert parts._fitted.schema == whole._fitted.schema
    assert said(parts.notes).startswith(said(whole.notes))
    matrix = prepare(coded[["x"]].to_numpy(), coded["y"].to_numpy(), {})[0]
    assert matrix.schema["x1"].special == (9999,)
    assert whole.evaluate(coded).rows == 195


def test_none_keeps_every_value_an_amount(coded):
    schema = plainfit.fit(coded, model="cart", cv=0, special={"x": "none", "y": []})._fitted.schema
    assert (schema["x"].high, schema.target.special) == (9999, ())


def test_a_lost_stake_stays_in_the_target():
    data, notes = prepare({"a": range(60), "y": AMOUNTS + [-100] * 20}, "y", {})
    assert len(data) == 60
    assert "-100 may be a code" in said(notes)
