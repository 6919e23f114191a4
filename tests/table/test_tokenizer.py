"""The parser agrees with Python's own, however a file is cut into blocks."""

import csv
import io
import random

import pytest

from plainfit.errors import PlainfitError
from plainfit.table.reading import read
from plainfit.table.sources import delimited, typed_files
from tests.table.looking import contents

WORDS = ["a", "b", "long shared start 1", "long shared start 2", "é", "x,y", 'q"q', "두\n줄", ""]


@pytest.mark.parametrize("size", [1, 40, 10**6])
def test_cells_are_those_that_the_csv_module_wrote(saved, monkeypatch, size):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", size)
    for seed in range(20):
        pick, text = random.Random(seed), io.StringIO()
        words = pick.sample(WORDS, 5)
        rows = [(pick.gauss(0, 9), pick.choice(words), pick.choice(words)) for _ in range(30)]
        for row in [("n", "v", "w"), *rows]:
            csv.writer(text, lineterminator=pick.choice(["\n", "\n", "\n\n"])).writerow(row)
        found = contents(read(saved(text.getvalue()), {})).values()
        assert list(zip(*found, strict=True)) == [(n, v or None, w or None) for n, v, w in rows], (
            seed
        )


def test_a_bad_line_in_a_later_block_is_named(saved, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 40)
    with pytest.raises(PlainfitError, match="Line 202 "):
        read(saved("a,b\n" + "1,x\n" * 200 + "2\n" + "1,x\n" * 50 + "3\n1,x\n"), {})


def test_each_number_is_the_nearest_float(saved):
    pick = random.Random(0)
    texts = ["9007199254740993.0", "0.1e-320", "1.7976931348623157e308", "-0.5", "+.5", "5."]
    for _ in range(20_000):
        digits = str(pick.randrange(10 ** pick.randint(1, 24)))
        point = pick.randint(0, len(digits))
        power = pick.choice(["", "", f"e{pick.randint(-30, 30)}"])
        texts.append(f"{pick.choice('-+ ')}{digits[:point]}.{digits[point:]}{power}")
    table = read(saved("a,b\n" + "".join(f"{text},x\n" for text in texts)), {})
    assert table.raw.columns["a"]().spelling  # It was the kernel that read them.
    assert contents(table)["a"] == list(map(float, texts))


@pytest.mark.parametrize("rows", [20, 30_000])
def test_a_cell_reads_the_same_in_a_short_file_and_a_long_one(saved, rows):
    table = read(saved("a,b,c\n" + "1,2,3.5\n2,1,4\n" * rows + "1,2,-nan\n"), {})
    assert contents(table)["c"][-2:] == [4, None]


def test_a_wide_file(saved):
    names = [f"x{place}" for place in range(2_000)]
    rows = [names, *([f"{row}.{place}" for place in range(2_000)] for row in range(10))]
    table = read(saved("\n".join(map(",".join, rows))), {})
    assert contents(table)["x1999"] == [row + 0.1999 for row in range(10)]


def test_ctrl_c_inside_duckdb_is_ctrl_c():
    with pytest.raises(KeyboardInterrupt), typed_files.database():
        raise RuntimeError("Query interrupted")
