"""Groups, times, and the signs that rows repeat."""

import numpy as np
import pandas as pd
import pytest

import plainfit
from plainfit.table.prepare import prepare


def visits(name="patient"):
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            name: np.repeat([f"P{n:03}" for n in range(60)], 8),
            "x": random.normal(size=60).repeat(8) + random.normal(size=480) / 1e4,
            "y": random.choice(["ill", "well"], 60).repeat(8),
        }
    )


def test_a_group_is_no_predictor_unless_kept_and_a_blank_stands_alone():
    table = visits()
    table.loc[:1, "patient"] = None
    data = prepare(table, None, {"group": "Patient"})[0]
    assert data.features.names == ("x",) and len(set(data.groups)) == 62
    assert (
        "patient"
        in prepare(table, None, {"group": "patient", "keep": ["patient"]})[0].features.names
    )


def test_evaluate_widens_its_interval_by_group():
    table = visits()
    model = plainfit.fit(table[["x", "y"]], max_leaves=2, prune=False)
    by_row, by_group = (np.ptp(model.evaluate(table, group=g).interval) for g in (None, "patient"))
    assert by_group > 2 * by_row


def test_times_are_dates_numbers_or_ordered_periods():
    table = {
        "when": ["Feb", "Jan", "Mar"],
        "day": ["2024-02-01", "2024-01-01", "2024-03-01"],
        "y": [*"aba"],
    }
    for options in ({"time": "day"}, {"time": "when", "order": {"when": ["Jan", "Feb", "Mar"]}}):
        assert np.argsort(prepare(table, None, options)[0].times).tolist() == [1, 0, 2]
    with pytest.raises(plainfit.PlainfitError, match="--order"):
        prepare(table, None, {"time": "when"})
    with pytest.raises(plainfit.PlainfitError, match="Row 2 has no date"):
        prepare(table, None, {"time": [1, None, 3]})


@pytest.mark.parametrize(
    "column", [{"RID": range(1, 15)}, {"Day": [f"D{n}" for n in range(1, 15)]}]
)
def test_a_column_that_numbers_the_rows_is_set_aside_with_a_note(column):
    model = plainfit.fit({**column, "x": [*"ab"] * 7, "y": [*"ppqqppq"] * 2}, model="id3")
    (name,) = column
    assert name not in model.columns and f"--keep {name}" in model.notes[0]
