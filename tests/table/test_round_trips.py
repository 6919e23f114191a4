"""Seeded random tables, written by other libraries, read back the same. Damage never crashes."""

import contextlib
import csv
import io
import json
import random
from datetime import date, timedelta

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from plainfit.errors import PlainfitError
from plainfit.table.prepare import prepare
from plainfit.table.reading import read
from tests.table.looking import contents

WORDS = [
    "red",
    "New York",
    "it's ok",
    "a,b",
    "x;y",
    "p|q",
    '12" pipe',
    "a\\b",
    "두 줄\n글",
    "é",
    "+",
]
MAKERS = [
    lambda pick: pick.randint(-5000, 5000),
    lambda pick: round(pick.gauss(0, 1) * 10 ** pick.randint(-2, 6), 5),
    lambda pick: pick.choice(WORDS),
    lambda pick: date(2000, 1, 1) + timedelta(pick.randint(-9000, 9000)),
]


def random_table(seed, rows=None):
    """The first column is numbers with no blank, so that no row is empty and the header shows."""
    pick = random.Random(seed)
    rows = rows or pick.choice([2, 5, 30, 150])
    columns = {"first": [MAKERS[0](pick) for _ in range(rows)]}
    for place in range(pick.randint(1, 5)):
        make, blanks = pick.choice(MAKERS), pick.choice([0, 0.3])
        values = [None if pick.random() < blanks else make(pick) for _ in range(rows)]
        columns[f"{pick.choice(WORDS)} c{place}"] = values
    return columns


def expected(columns):
    return {
        name: [str(value) if isinstance(value, date) else value for value in values]
        for name, values in columns.items()
    }


def rows_of(columns):
    return list(zip(*columns.values(), strict=True))


def records(columns):
    return [dict(zip(columns, row, strict=True)) for row in rows_of(columns)]


def as_csv(columns, pick):
    text = io.StringIO()
    csv.writer(
        text,
        delimiter=pick.choice(",;\t|"),
        quoting=pick.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]),
        lineterminator=pick.choice(["\n", "\r\n"]),
    ).writerows([list(columns), *rows_of(columns)])
    return text.getvalue().encode(pick.choice(["utf-8", "utf-8-sig", "utf-16"]))


def as_json_lines(columns, pick):
    escaped = pick.random() < 0.5
    lines = (json.dumps(each, default=str, ensure_ascii=escaped) for each in records(columns))
    return "\n".join(lines).encode()


def as_parquet(columns, pick):
    file = io.BytesIO()
    pq.write_table(pa.table(columns), file, compression=pick.choice(["none", "snappy", "zstd"]))
    return file.getvalue()


def as_xlsx(columns, _):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in [list(columns), *rows_of(columns)]:
        book.active.append(row)
    book.save(file)
    return file.getvalue()


WRITERS = [as_csv, as_json_lines, as_parquet, as_xlsx]
HOLDERS = {
    "dict": dict,
    "records": records,
    "pandas": pd.DataFrame,
    "pandas, nullable": lambda columns: pd.DataFrame(columns).convert_dtypes(),
    "pandas, objects": lambda columns: pd.DataFrame(columns, dtype=object),
    "pandas, Arrow": lambda columns: pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype),
    "Polars": pl.DataFrame,
    "Polars, lazy": pl.LazyFrame,
    "Arrow": pa.table,
}


@pytest.mark.parametrize("write", WRITERS)
def test_a_written_table_reads_back_the_same(saved, write):
    for seed in range(40 if write is as_csv else 8):
        columns = random_table(seed)
        table = read(saved(write(columns, random.Random(seed))), {})
        assert contents(table) == expected(columns), seed


AWKWARD = [
    *WORDS,
    *(
        "'Tis late",
        "Runnin'",
        "'Quoted'",
        "'a b'",
        '"',
        'say "hi"',
        '"x"',
        "a\\",
        '\\"',
        "x\ty",
        "a::b",
    ),
    *(
        "#1",
        "# note",
        "% off",
        "// c",
        "Room 12",
        "one two three",
        "a, b, c",
        "1;2;3 x",
        "a  b",
        "~",
        "{x}",
    ),
    *(
        "Total cost",
        "sep=;",
        "x\n\ny",
        "x\n1,2,3\n" * 40 + "end",
        "\x1b[0m",
        "+AGE-",
        "😀",
        "a=b",
        "Note: see",
    ),
]


def awkward_frame(seed):
    pick = random.Random(seed)
    rows, columns = pick.choice([3, 8, 30, 120]), {}
    for index in range(pick.randint(2, 6)):
        words = pick.sample(AWKWARD, pick.choice([2, 4, len(AWKWARD)]))
        make = pick.choice([*MAKERS, *[lambda pick, words=words: pick.choice(words)] * 4])
        blanks = pick.choice([0, 0.3]) * bool(index)  # An empty row is left out.
        name = pick.choice([f"c{index}", f"{pick.choice(AWKWARD)} {'abcdef'[index]}"])
        columns[name] = [None if pick.random() < blanks else make(pick) for _ in range(rows)]
    return dict(pick.sample([*columns.items()], len(columns)))


@pytest.mark.parametrize("library", ["pandas", "Polars"])
def test_any_frame_that_is_written_as_csv_reads_back_as_the_frame_does(saved, library):
    for seed in range(80) if library == "pandas" else range(80, 160):
        columns = awkward_frame(seed)
        if library == "pandas":
            written = pd.DataFrame(columns).to_csv(index=False)
        else:
            written = pl.DataFrame(columns).write_csv()
        assert contents(read(saved(written), {})) == contents(read(columns, {})), seed


def test_so_does_one_column_whose_text_holds_delimiters(saved):
    for seed in range(60):
        pick = random.Random(seed)
        words = pick.sample(AWKWARD, pick.choice([8, len(AWKWARD)]))
        columns = {f"{pick.choice(WORDS)} a": pick.choices(words, k=pick.choice([30, 120]))}
        written = pd.DataFrame(columns).to_csv(index=False)
        assert contents(read(saved(written), {})) == contents(read(columns, {})), seed


def test_so_does_one_long_enough_to_be_encoded_inside_duckdb(saved):
    columns = random_table(5, rows=21_000)
    columns["word"] = [[*WORDS, None][row % 12] for row in range(21_000)]
    columns["id"] = [f"k{row * 7 % 20_000}" if row % 9 else None for row in range(21_000)]
    columns["none"] = [None] * 21_000
    assert contents(read(saved(as_parquet(columns, random.Random(0))), {})) == expected(columns)


@pytest.mark.parametrize("holder", HOLDERS)
def test_a_table_in_memory_reads_back_the_same(holder):
    for seed in range(20):
        columns = random_table(seed)
        assert contents(read(HOLDERS[holder](columns), {})) == expected(columns), seed


def test_every_float_survives_a_csv_file(saved):
    values = np.frombuffer(np.random.default_rng(0).bytes(16_000), np.float64)
    values = values[np.isfinite(values)].tolist()
    text = "a,b\n" + "".join(f"{value!r},x\n" for value in values)
    assert contents(read(saved(text), {}))["a"] == values


def test_a_frames_own_order_of_levels_is_kept():
    sizes = ["small", "medium", "large"]
    for frame in (
        pd.DataFrame({"a": pd.Categorical(["large", None], sizes)}),
        pl.DataFrame({"a": pl.Series(["large", None], dtype=pl.Enum(sizes))}),
    ):
        table = read(frame, {})
        assert (list(table["a"].levels), contents(table)["a"]) == (sizes, ["large", None])


def damaged(content, pick):
    place = pick.randrange(len(content))
    if pick.random() < 0.3:
        return content[:place]
    noise = pick.choice([b"", b'"', b"\n", b",", pick.randbytes(2)])
    return content[:place] + noise + content[place + pick.choice([0, len(noise), 9]) :]


@pytest.mark.parametrize("write", WRITERS)
def test_a_damaged_file_gives_a_whole_table_or_our_error(saved, write):
    for seed in range(12):
        pick = random.Random(seed)
        path = saved(damaged(write(random_table(seed, rows=8), pick), pick))
        with contextlib.suppress(PlainfitError):
            data, _ = prepare(path, "first", {})
            assert all(len(column) == len(data) for column in data.features)
