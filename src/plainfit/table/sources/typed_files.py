"""Parquet and JSON Lines, whose cells carry their own types."""

import json
import re
from base64 import b64decode
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from plainfit.errors import PlainfitError
from plainfit.table import limits
from plainfit.table.columns import BLANK
from plainfit.table.raw import Cells, Nested, Numbers, RawColumn, RawTable, durations, factorize
from plainfit.table.sources.arrays import array_column, assemble

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


Fetched: TypeAlias = Cells | NDArray[Any]

_FEW_ROWS = 20_000
"""Up to here, fetching every string costs less than a few more queries for each column."""


class ParseError(Exception):
    """DuckDB could not read the content. Each reader words this for its own format."""


@contextmanager
def database(content: bytes = b"") -> Iterator[tuple["DuckDBPyConnection", str]]:
    """A connection, and the path of a private copy of the content.

    DuckDB would take a user's own path for a pattern, an address or a partition key.
    """
    import duckdb

    try:
        with TemporaryDirectory(prefix="plainfit-") as folder:
            path = Path(folder, "table")
            path.write_bytes(content)
            settings: dict[str, Any] = {
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "temp_directory": folder,
            }
            with duckdb.connect(config=settings) as connection:
                connection.execute("SET enable_progress_bar = false")
                yield connection, str(path)
    except duckdb.OutOfMemoryException:
        raise MemoryError from None
    except (duckdb.Error, RuntimeError) as error:
        if isinstance(error, duckdb.InterruptException) or str(error) == "Query interrupted":
            raise KeyboardInterrupt from None
        said = " ".join(str(error).replace(str(path), "").split("\n\n")[0].split())
        raise ParseError(re.sub(r""" ?(in file )?["']{2}""", "", said)[:300]) from None
    except OSError as error:
        raise PlainfitError(
            f"Reading needs a temporary file ({error}). Point TMPDIR at a folder with room."
        ) from None


def fetch(
    connection: "DuckDBPyConnection", expressions: list[str], source: str, parameters: object = None
) -> list[Fetched]:
    """A column for each expression over `source`: text as Cells, and the rest as arrays."""
    names = [f"v{index}" for index in range(len(expressions))]
    selected = ", ".join(map("{} AS {}".format, expressions, names))
    query = f"CREATE OR REPLACE TABLE cells AS SELECT {selected} FROM {source}"
    (rows,) = connection.execute(query, parameters).fetchall()[0]
    described = connection.execute("FROM cells LIMIT 0").description
    columns: dict[str, Fetched] = {}
    if rows > _FEW_ROWS:
        texts = [name for name, kind, *_ in described if kind == "VARCHAR"]
        columns = {name: _encoded(connection, name, rows) for name in texts}
    if rest := [name for name in names if name not in columns]:
        arrays: Any = connection.execute(f"SELECT {', '.join(rest)} FROM cells").fetchnumpy()
        for name, kind, *_ in described:
            if name in arrays:
                found = arrays[name]
                columns[name] = factorize(found.tolist()) if kind == "VARCHAR" else found
    return [columns[name] for name in names]


def _encoded(connection: "DuckDBPyConnection", name: str, rows: int) -> Cells:
    """A long column of text, with no Python string made for a text that repeats often."""
    top = f"SELECT count(DISTINCT {name}) FROM (SELECT {name} FROM cells LIMIT {_FEW_ROWS})"
    filled = f"FROM cells WHERE {name} IS NOT NULL ORDER BY {name}"
    if connection.execute(top).fetchall()[0][0] < _FEW_ROWS / 2:
        connection.execute(
            f"CREATE OR REPLACE TYPE levels AS ENUM (SELECT DISTINCT {name} {filled})"
        )
        [(levels,)] = connection.execute("SELECT enum_range(NULL::levels)").fetchall()
        coded = f"SELECT coalesce(enum_code({name}::levels)::INTEGER, {BLANK}) AS code FROM cells"
        return Cells(np.asarray(connection.execute(coded).fetchnumpy()["code"]), levels)
    # IDs and times: sorting them is much faster than making a type of so many levels.
    found = connection.execute(f"SELECT rowid, {name} {filled}").fetchnumpy().values()
    indices, texts = map(np.asarray, found)
    is_new = np.append(True, texts[1:] != texts[:-1])
    codes = np.full(rows, BLANK, np.int32)
    codes[indices] = np.cumsum(is_new) - 1
    return Cells(codes, texts[is_new].tolist())


_ColumnQuery: TypeAlias = tuple[str, Callable[[Any, str], RawColumn]]
"""The SQL that fetches a column, and what makes a raw column of the result and its name."""

_PARQUET = "read_parquet($path, hive_partitioning = false)"
_PARQUET_SIZE = "SELECT sum(total_uncompressed_size), sum(num_values) FROM parquet_metadata($path)"
_PARQUET_NOTES = "SELECT key, value FROM parquet_kv_metadata($path)"
_PARQUET_FIELDS = "SELECT name, coalesce(num_children, 0) FROM parquet_schema($path)"
_TICKS_IN_A_SECOND = {"SECOND": 1, "MILLI": 10**3, "MICRO": 10**6, "NANO": 10**9}
_JSON = """read_json(
    $path, records = true, sample_size = -1, maximum_depth = 1, hive_partitioning = false,
    map_inference_threshold = -1, field_appearance_threshold = 0)"""
_JSON_KEYS = """SELECT json_keys(json)
    FROM read_json_objects($path, format = 'auto', hive_partitioning = false)"""
_FLOATS = {"decimal", "hugeint", "uhugeint"}
_EXACT_TYPES = {"float", "double", "boolean", "tinyint", "smallint", "integer", "bigint"}
_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")
_NESTED = {"list", "array", "struct", "map", "union"}


def open_parquet(content: bytes, name: str, edition: int) -> RawTable:
    try:
        with database(content) as (connection, path):
            expanded, cells = connection.execute(_PARQUET_SIZE, {"path": path}).fetchall()[0]
            limits.check_memory(name, len(content) + 8 * (cells or 0))
            limits.check_expansion(name, len(content), expanded or 0)
            limits.check_cells(name, cells or 0)
            about = dict(connection.execute(_PARQUET_NOTES, {"path": path}).fetchall())
            query_of = partial(_parquet_query, _ticks_in_a_day(about), edition)
            names = _top_level(connection.execute(_PARQUET_FIELDS, {"path": path}).fetchall())
            raw = _table(connection, path, _PARQUET, query_of, lambda _: names)
            return with_index_first(raw, about)
    except ParseError as error:
        raise PlainfitError(f"{name} is damaged Parquet ({error}). Get a new copy.") from None


def open_json(text: str, name: str) -> RawTable:
    if text.startswith(("```", "#", "//")):  # No line of JSON starts so.
        text = re.sub(r"(?m)^(?:```|#|//).*", "", text)
    try:
        with database(text.encode()) as (connection, path):
            return _table(
                connection, path, _JSON, _json_query, partial(_json_names, connection, path)
            )
    except ParseError as error:
        raise PlainfitError(
            f"{name} is not JSON Lines ({error}). Write one object on each line."
        ) from None


def _table(
    connection: "DuckDBPyConnection",
    path: str,
    reader: str,
    query_of: Callable[[str, str, str], _ColumnQuery],
    respelt: Callable[[list[str]], list[str]],
) -> RawTable:
    """`respelt` gives the file's own names, since DuckDB makes a and A into a and A_1."""
    described = connection.execute(f"FROM {reader} LIMIT 0", {"path": path}).description
    limits.check_columns(len(described))
    names = respelt([name for name, *_ in described])
    queries = [
        query_of(f"#{i + 1}", kind.id, names[i]) for i, (_, kind, *_) in enumerate(described)
    ]
    columns = fetch(connection, [sql for sql, _ in queries], reader, {"path": path})
    fetchers = (partial(make, found) for (_, make), found in zip(queries, columns, strict=True))
    return assemble(names, fetchers, len(columns[0]))


def _top_level(fields: list[Any]) -> list[str]:
    """Return the columns of a schema that lists each field, depth first, with its children."""
    names, inside = [], 0
    for name, children in fields[1:]:
        names += [] if inside else [name]
        inside += children - bool(inside)
    return names


def _json_names(connection: "DuckDBPyConnection", path: str, names: list[str]) -> list[str]:
    taken = {name.lower() for name in names}
    if not any(
        stem in taken and n.isdigit() for stem, _, n in (name.rpartition("_") for name in taken)
    ):
        return names
    keys = connection.execute(_JSON_KEYS, {"path": path}).fetchall()
    own = [*dict.fromkeys(key for (row,) in keys for key in row or ())]
    return own if len(own) == len(names) else names


def _ticks_in_a_day(about: dict[bytes, bytes]) -> dict[str, int]:
    """Return the unit of each duration. Parquet has no such type, so Arrow notes it beside."""
    if b"ARROW:schema" not in about:
        return {}
    from nanoarrow import ArrayStream, Type

    try:
        fields = ArrayStream.from_readable(b64decode(about[b"ARROW:schema"])).schema.fields
        spans = [field for field in fields if field.type == Type.DURATION]
    except (RuntimeError, ValueError):  # The note is optional, and may name a type that is newer.
        return {}
    return {field.name: 86_400 * _TICKS_IN_A_SECOND[field.unit.name] for field in spans}


def with_index_first(raw: RawTable, about: dict[bytes, bytes]) -> RawTable:
    """Return the table without a nameless pandas index. A named one was written last."""
    try:
        pandas_index = list(json.loads(about[b"pandas"])["index_columns"])
    except (KeyError, TypeError, ValueError):
        pandas_index = []
    names = sorted(raw.columns, key=lambda name: name not in pandas_index)
    return replace(raw, columns={n: raw.columns[n] for n in names if not _INDEX.fullmatch(n)})


def _parquet_query(
    ticks: dict[str, int], edition: int, cell: str, kind: str, name: str
) -> _ColumnQuery:
    if kind == "bigint" and name in ticks:
        return f"{cell}::DOUBLE", partial(_durations, ticks[name])
    if kind == "blob" and edition >= 3:  # Some writers do not mark their text as UTF-8.
        return f"coalesce(try(decode({cell})), {cell}::VARCHAR)", _texts
    if kind == "decimal" and edition >= 2:  # Only through text is each the nearest float.
        return f"{cell}::VARCHAR::DOUBLE", array_column
    if kind == "timestamptz_ns":
        cell += "::TIMESTAMPTZ"
    if kind in _FLOATS:
        return f"{cell}::DOUBLE", array_column
    if kind.removeprefix("u") in _EXACT_TYPES:
        return cell, array_column
    if kind == "date" or kind.startswith("timestamp"):
        return f"epoch_us({cell}) / 86400e6", _dates
    if kind == "interval":
        return f"epoch({cell}) / 86400", partial(_durations, 1)
    return ("NULL::INTEGER", _nested) if kind in _NESTED else (f"{cell}::VARCHAR", _texts)


def _json_query(cell: str, _kind: str, _name: str) -> _ColumnQuery:
    """Values come as JSON text, since DuckDB would guess the order of day and month unasked."""
    return f"{cell}::VARCHAR", _json_values


def _json_values(cells: Cells, name: str) -> Cells:
    if any(text.startswith(("[", "{")) for text in cells.values):
        raise Nested(name)
    try:
        values = json.loads(f"[{','.join(cells.values)}]")
    except ValueError as error:
        raise PlainfitError(
            f'The column "{name}" holds a value that is not JSON: {error}'
        ) from None
    # As in a CSV file, true and false keep their spelling.
    distinct = factorize([json.dumps(each) if isinstance(each, bool) else each for each in values])
    return Cells(cells.spread(distinct.codes, BLANK, np.int32), distinct.values)


def _texts(cells: Cells, _name: str) -> Cells:
    return cells


def _dates(days: Any, _name: str) -> Numbers:
    return Numbers(np.ma.filled(days, np.nan), "date")


def _durations(in_a_day: int, ticks: Any, _name: str) -> Numbers:
    ticks = np.ma.filled(ticks, np.nan)
    return durations(ticks / in_a_day, former=ticks)


def _nested(_nothing: Any, name: str) -> RawColumn:
    raise Nested(name)
