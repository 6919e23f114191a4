"""Input past a stated limit is refused, and input at it is read."""

import gzip

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy import sparse

from plainfit.errors import PlainfitError
from plainfit.table import limits
from plainfit.table.prepare import prepare
from plainfit.table.reading import open_source, read
from tests.shared import ROOT


def test_columns(saved):
    assert len(open_source(np.ones((1, limits.COLUMNS)), {}).columns) == limits.COLUMNS
    for source in (np.ones((1, limits.COLUMNS + 1)), saved("1," * limits.COLUMNS + "1\n")):
        with pytest.raises(PlainfitError, match="20,001 columns, and the limit is 20,000"):
            read(source, {})


def test_a_table_that_cannot_fit_in_memory_is_sent_to_the_cluster(saved, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "_memory", lambda: 100_000)
    pd.DataFrame({"x": np.zeros(20_000)}).to_parquet(tmp_path / "tiny on disk.parquet")
    for source in (saved("x,y\n" + "1,2\n" * 20_000), tmp_path / "tiny on disk.parquet"):
        with pytest.raises(PlainfitError, match=r"^[^:]* needs at least .* --scheduler local"):
            read(source, {})
    assert len(read(saved("x,y\n" + "1,2\n" * 2_000), {})) == 2_000


def test_classes():
    labels = [f"c{n}" for n in range(limits.CLASSES + 1)]
    assert prepare({"y": labels[1:]}, None, {})[0].n_classes == limits.CLASSES
    with pytest.raises(PlainfitError, match="the limit is 1,000 classes"):
        prepare({"y": labels}, None, {})


@pytest.mark.parametrize("before", [1, 300])
def test_the_length_of_a_cell_and_of_a_line(saved, before):
    top = "a,b\n" + "1,x\n" * before
    assert len(read(saved(f"{top}2,{'x' * limits.CELL_LENGTH}\n"), {})) == before + 1
    for length in (limits.CELL_LENGTH + 1, limits.LINE_BYTES + 1):
        with pytest.raises(PlainfitError, match="the limit of"):
            read(saved(f"{top}2,{'x' * length}\n3,x\n"), {})


def test_expansion(saved):
    packed = gzip.compress(b"1,2\n" * 2**20) * 65
    with pytest.raises(PlainfitError, match="expands to more than 256 MB"):
        read(saved(packed), {})


def test_a_far_cell_in_a_sheet(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1000000"] = 1
    book.save(tmp_path / "far.xlsx")
    with pytest.raises(PlainfitError, match="spans 16,384,000,000 cells"):
        read(tmp_path / "far.xlsx", {})


def test_a_vast_sparse_matrix():
    with pytest.raises(PlainfitError, match="spans 10,000,000,000 cells"):
        read(sparse.coo_array((10**6, 10**4)), {})


def test_the_manual_states_each_limit():
    page = (ROOT / "docs" / "reading.md").read_text(encoding="utf-8")
    for name in ("COLUMNS", "CLASSES", "CELL_LENGTH", "LINE_BYTES", "PACKED_CELLS", "SHEET_CELLS"):
        assert f"| {getattr(limits, name):,} " in page
