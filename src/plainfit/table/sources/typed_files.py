"""Parquet and JSON Lines, whose cells carry their own types."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plainfit.errors import PlainfitError
from plainfit.table import limits
from plainfit.table.raw import Cells, Nested, Numbers, RawColumn, RawTable, factorize
from plainfit.table.sources.duck import ParseError, database, text_cells
from plainfit.table.sources.memory import array_column, assemble

_PARQUET = "read_parquet($path, hive_partitioning = false)"
_JSON = """read_json(
    $path, records = true, sample_size = -1, maximum_depth = 1, hive_partitioning = false,
    map_inference_threshold = -1, field_appearance_threshold = 0)"""
_FLOATS = {"float", "double", "decimal", "hugeint", "uhugeint"}
_INTEGERS = {
    sign + size for sign in ("", "u") for size in ("tinyint", "smallint", "integer", "bigint")
}
_NESTED = {"list", "array", "struct", "map", "union"}


def open_parquet(content: bytes, name: str) -> RawTable:
    try:
        with database(content) as (connection, path):
            sizes = (
                "SELECT sum(total_uncompressed_size), sum(num_values) FROM parquet_metadata($path)"
            )
            expanded, cells = connection.execute(sizes, {"path": path}).fetchall()[0]
            limits.check_expansion(name, len(content), expanded or 0)
            limits.check_cells(name, cells or 0)
            return _table(connection, path, _PARQUET, _parquet_column)
    except ParseError as error:
        raise PlainfitError(
            f"{name} is a damaged Parquet file ({error}). Get a new copy."
        ) from None


def open_json(text: str, name: str) -> RawTable:
    try:
        with database(text.encode()) as (connection, path):
            return _table(connection, path, _JSON, _json_column)
    except ParseError as error:
        raise PlainfitError(
            f"{name} is not JSON Lines ({error}). Write one object on each line."
        ) from None


Convert = Callable[[NDArray[Any], str], RawColumn]


def _table(
    connection: Any, path: str, reader: str, plan: Callable[[str, str], tuple[str, Convert]]
) -> RawTable:
    """`plan` gives the SQL that fetches a column of some type, and what makes a column of that."""
    described = connection.execute(f"FROM {reader} LIMIT 0", {"path": path}).description
    limits.check_columns(len(described))
    plans = [plan(f"#{place}", column[1].id) for place, column in enumerate(described, 1)]
    selected = ", ".join(f"{sql} AS v{place}" for place, (sql, _) in enumerate(plans))
    arrays = connection.execute(f"SELECT {selected} FROM {reader}", {"path": path}).fetchnumpy()
    pairs = zip(plans, arrays.values(), strict=True)
    fetchers = (partial(convert, values) for (_, convert), values in pairs)
    return assemble([column[0] for column in described], fetchers, len(arrays["v0"]))


def _parquet_column(cell: str, kind: str) -> tuple[str, Convert]:
    if kind in _FLOATS:
        return f"coalesce({cell}::DOUBLE, 'nan'::DOUBLE)", array_column
    if kind in _INTEGERS or kind == "boolean":
        return cell, array_column
    if kind == "date" or kind.startswith("timestamp"):
        return f"epoch_us({cell}) / 86400e6", _dates
    if kind == "interval":
        return f"coalesce(epoch({cell}) / 86400, 'nan'::DOUBLE)", array_column
    return ("NULL", _nested) if kind in _NESTED else (f"{cell}::VARCHAR", _texts)


def _json_column(cell: str, _kind: str) -> tuple[str, Convert]:
    """Fetched as JSON text, since DuckDB would guess the order of day and month unasked."""
    return f"{cell}::VARCHAR", _json_cells


def _json_cells(fetched: NDArray[Any], name: str) -> Cells:
    import json

    cells = text_cells(fetched)
    if any(text.startswith(("[", "{")) for text in cells.values):
        raise Nested(name)
    values = json.loads(f"[{','.join(cells.values)}]")
    spelled = [json.dumps(value) if isinstance(value, bool) else value for value in values]
    distinct = factorize(spelled)
    return Cells(cells.spread(distinct.codes, -1, np.int32), distinct.values)


def _texts(fetched: NDArray[Any], _name: str) -> Cells:
    return text_cells(fetched)


def _dates(fetched: NDArray[Any], _name: str) -> Numbers:
    return Numbers(np.ma.filled(fetched, np.nan), "date")


def _nested(_fetched: NDArray[Any], name: str) -> RawColumn:
    raise Nested(name)
