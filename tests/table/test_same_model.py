"""One table gives one model and the same answers, whichever source holds it."""

import os
import subprocess
import sys
from datetime import time
from decimal import Decimal

import dask
import dask.dataframe
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import plainfit
from plainfit.estimators import TreeClassifier
from tests.command import run

ROWS = 120


def random_frame(seed):
    random = np.random.default_rng(seed)
    draws = random.integers(0, 6, (8, ROWS))
    frame = pd.DataFrame(
        {
            "narrow": (draws[0] / 10).astype(np.float32),
            "price": [Decimal(f"0.3{n}") for n in draws[1] + 2],
            "wait": pd.to_timedelta(draws[2] * 410, unit="min"),
            "leaves": [time(3 * n, 20) for n in draws[3]],
            "seen": pd.to_datetime(draws[4] * 40_000, unit="s", utc=True).as_unit("ns"),
            "member": np.array([True, False, None] * 2, object)[draws[5]],
            "code": np.array(["007", "012", "100", "007", "250", "012"])[draws[6]],
            "plan": 8_900_000_000_000_000_000 + draws[7],
        },
        index=random.permutation(ROWS),
    )
    return frame.assign(y=np.where(draws.sum(axis=0) > 20, "yes", "no"))


def sources(frame, folder):
    frame.to_csv(folder / "t.csv", index=False)
    frame.to_parquet(folder / "t.parquet")
    # A sheet holds no zones, long whole numbers or narrow floats.
    sheet = frame.assign(
        seen=frame.seen.dt.tz_localize(None),
        plan=frame.plan.astype(str),
        member=frame.member.map(str, "ignore"),
    )
    sheet = sheet.assign(narrow=frame.narrow.astype(str).astype(float))
    book = openpyxl.Workbook()
    for row in [sheet.columns, *sheet.astype(object).where(sheet.notna(), None).values]:
        book.active.append(list(row))
    book.save(folder / "t.xlsx")
    arrow = pa.Table.from_pandas(frame, preserve_index=False)
    return {
        **{ending: folder / f"t.{ending}" for ending in ("csv", "parquet", "xlsx")},
        "Arrow": arrow,
        "Polars": pl.from_arrow(arrow),
        "pandas, Arrow": arrow.to_pandas(types_mapper=pd.ArrowDtype),
        "Dask": dask.dataframe.from_pandas(frame, npartitions=3, sort=False),
    }


@pytest.mark.parametrize("seed", range(2))
def test_every_source_gives_the_same_model_and_answers(tmp_path, seed):
    frame, options = random_frame(seed), {"model": "cart", "prune": False, "cv": 0}
    model = plainfit.fit(frame, **options)
    assert model.predict(frame).tolist() == frame.y.tolist()
    with dask.config.set(scheduler="synchronous"):
        for name, source in sources(frame, tmp_path).items():
            assert plainfit.fit(source, **options).export("sql") == model.export("sql"), name
            assert np.asarray(model.predict(source)).tolist() == frame.y.tolist(), name


def test_a_cut_is_printed_as_the_column_is_written():
    for column, cut in [
        (np.arange(6, dtype=np.float32) / np.float32(10), "x <= 0.3"),
        ([time(n + 10, 40) for n in range(6)], "x <= 14:00"),
        (np.arange(6).astype("m8[m]"), "x <= 00:03"),
    ]:
        model = plainfit.fit({"x": column, "y": list("aaaabb")}, model="cart", prune=False, cv=0)
        assert cut in str(model)


def test_a_dask_target_of_booleans_and_blanks_answers_in_booleans():
    frame = pd.DataFrame({"x": [1, 2, 3] * 10, "y": [True, False, None] * 10})
    with dask.config.set(scheduler="synchronous"):
        model = plainfit.fit(dask.dataframe.from_pandas(frame, npartitions=2), cv=0)
    assert model.predict({"x": [1, 2]}).tolist() == [True, False]


def test_an_arrow_dictionary_keeps_its_order():
    sizes = pa.DictionaryArray.from_arrays([2, 0], ["small", "medium", "large"], ordered=True)
    assert plainfit.read(pa.table({"a": sizes}))["a"].levels == ("small", "medium", "large")


def test_a_label_in_memory_is_a_label():
    x, y = np.arange(30).reshape(-1, 1) // 10, np.repeat(["null", "N/A", "x"], 10)
    assert TreeClassifier().fit(x, y).predict(x).tolist() == y.tolist()


def test_a_column_named_by_a_number_and_a_series_in_another_order():
    frame = pd.DataFrame({2022: list("ab") * 10, "x": [0, 1] * 10})
    assert plainfit.fit(frame, 2022, cv=0).predict({"x": [0, 1]}).tolist() == ["a", "b"]
    with pytest.raises(plainfit.PlainfitError, match="index in another order"):
        plainfit.fit(frame[["x"]], frame[2022][::-1], cv=0)
    with pytest.warns(UserWarning, match="index differs"):
        plainfit.fit(frame[["x"]], frame[2022].set_axis(range(5, 25)), cv=0)
    by_position = TreeClassifier().fit(frame[["x"]], frame[2022][::-1])
    assert by_position.predict(frame[["x"]][:2]).tolist() == ["b", "a"]


def test_an_output_never_replaces_the_input(saved, tmp_path):
    path = saved(text := "x,y\n1,a\n2,b\n")
    os.link(path, tmp_path / "twin")
    assert "would replace" in run("fit", path, "-o", tmp_path / "twin").refusal
    with path.open() as file:
        command = [sys.executable, "-m", "plainfit", "fit", "-", "-o", path]
        assert subprocess.run(command, stdin=file, capture_output=True, check=False).returncode == 2
    assert path.read_text() == text
