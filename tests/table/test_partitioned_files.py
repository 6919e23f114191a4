"""Folders and large files give a cluster the table that one machine reads."""

import pandas as pd
import pytest

from plainfit.table.reading import read
from tests.table.looking import contents

sources = pytest.importorskip("plainfit.cluster.sources")
FRAME = pd.DataFrame(
    {"town": ["Köln", "Zürich", "São Paulo"] * 20, "n": range(60), "y": [0.5, 2] * 30}
)


def in_parts(path, **options):
    source = sources.source_of(path, options)
    parts = [
        contents(read(source.opened(piece), {}))
        for piece in source.pieces.compute(scheduler="sync")
    ]
    return {name: [cell for part in parts for cell in part[name]] for name in parts[0]}, len(parts)


def test_a_path_is_no_pattern(tmp_path):
    (folder := tmp_path / "run=3" / "sales [2024]").mkdir(parents=True)
    FRAME.to_parquet(folder / "export[1].parquet")
    assert in_parts(folder)[0] == contents(read(FRAME, {}))
    FRAME[:5].to_parquet(folder / "export1.parquet")
    assert in_parts(folder / "export[1].parquet")[0] == contents(read(FRAME, {}))


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_folders_inside_give_columns(tmp_path, kind):
    for key in ("a%20b", "c"):
        (folder := tmp_path / f"k={key}" / "year=2024").mkdir(parents=True)
        getattr(FRAME, f"to_{kind}")(folder / f"part.{kind}", index=False)
    table = in_parts(tmp_path)[0]
    assert [*table] == ["k", "year", *FRAME]
    assert (table["k"], table["year"]) == (["a b"] * 60 + ["c"] * 60, [2024] * 120)


def test_row_groups_are_read_in_runs(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "BLOCK_BYTES", 1)
    FRAME.set_axis([*range(0, 120, 2)]).to_parquet(tmp_path / "t.parquet", row_group_size=25)
    assert in_parts(tmp_path / "t.parquet") == (contents(read(FRAME, {})), 3)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("above", ["", "sep=;\r\n", "Sales\r\n\r\n", "# One\r\n# Two\r\n"])
@pytest.mark.parametrize("header", [True, False])
def test_every_block_is_read_as_the_first(saved, monkeypatch, encoding, above, header):
    monkeypatch.setattr(sources, "BLOCK_BYTES", 401)
    rows = FRAME.to_csv(sep=";", index=False, header=header, lineterminator="\r\n")
    path = saved(("\ufeff" * encoding.endswith("be") + above + rows).encode(encoding))
    table, blocks = in_parts(path)
    assert blocks > 1
    assert [*table.values()] == [*contents(read(FRAME, {})).values()]
