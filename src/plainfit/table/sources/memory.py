"""Tables that Python already holds: arrays, dicts of columns, lists of rows, and Table itself."""

import math
from collections.abc import Mapping, Sequence, Sized
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plainfit.errors import PlainfitError
from plainfit.notes import Note
from plainfit.table import limits
from plainfit.table.columns import NumberColumn, Table
from plainfit.table.raw import Cells, Numbers, RawColumn, RawTable, held
from plainfit.table.sources.arrays import array_column, assemble, list_column

_FRAME_LIBRARIES = {"pandas", "polars", "pyarrow"}


def open_in_memory(source: Any) -> RawTable:
    if isinstance(source, Table):
        return _from_table(source)
    if isinstance(source, Mapping):
        return _from_dict(source)
    if isinstance(source, list | tuple):
        return _from_rows(source)
    if hasattr(source, "toarray"):
        return _from_array(_dense(source))
    if not isinstance(source, np.ndarray):
        from plainfit.table.sources.frames import open_frame

        if frame := open_frame(source):
            return frame
    if hasattr(source, "__array__"):
        return _from_array(np.asanyarray(source))
    raise PlainfitError(
        f"A table cannot be read from {type(source).__name__}. Give a file's path, a dataframe, "
        "a dict of columns, a list of rows or a two-dimensional array."
    )


def column_of(values: Any, name: str) -> RawColumn:
    """One column from a list, an array or a dataframe library's series."""
    if any(kind.__module__.partition(".")[0] in _FRAME_LIBRARIES for kind in type(values).__mro__):
        from plainfit.table.sources.frames import series_column

        if (column := series_column(values, name)) is not None:
            return column
    if not hasattr(values, "__array__"):
        return list_column(list(values), name)
    array = np.asanyarray(values)
    if array.ndim == 2 and array.shape[1] == 1:
        array = np.asarray(array)[:, 0]
    if array.ndim != 1:
        raise PlainfitError(
            f'"{name}" must have one value for each row, but its shape is {array.shape}.'
        )
    return array_column(array, name)


def _from_table(table: Table) -> RawTable:
    columns = {
        column.name: held(
            Numbers(column.values, column.kind, clock=column.clock)
            if isinstance(column, NumberColumn)
            else Cells(column.codes, column.levels, declared=True)
        )
        for column in table
    }
    return RawTable(columns, len(table), source=table.source)


def _from_dict(source: Mapping[Any, Any]) -> RawTable:
    """A dict of columns, or of single values for one row."""
    if not any(map(is_column, source.values())):
        source = {name: [value] for name, value in source.items()}
    columns = {
        name: list(values.values()) if isinstance(values, Mapping) else values
        for name, values in source.items()
    }
    lengths = {len(values) if is_column(values) else 1: name for name, values in columns.items()}
    if len(lengths) > 1 or not all(map(is_column, columns.values())):
        found = ", ".join(f'"{name}" has {length:,}' for length, name in lengths.items())
        raise PlainfitError(f"Every column must be a list of the same length, but {found}.")
    fetchers = (partial(column_of, values) for values in columns.values())
    return assemble(list(columns), fetchers, next(iter(lengths), 0))


def is_column(values: object) -> bool:
    single = isinstance(values, str | bytes) or getattr(values, "ndim", 1) == 0
    return isinstance(values, Sized) and not single


def _from_rows(rows: Sequence[Any]) -> RawTable:
    if all(isinstance(row, Mapping) for row in rows):
        names = dict.fromkeys(name for row in rows for name in row)
        return _from_dict({name: [row.get(name) for row in rows] for name in names})
    if not all(map(is_column, rows)):
        raise _not_two_dimensional((len(rows),))
    for number, row in enumerate(rows, 1):
        if len(row) != len(rows[0]):
            raise PlainfitError(
                f"Row {number:,} has {len(row):,} values, but the first has {len(rows[0]):,}. "
                "Write None for a blank."
            )
    fetchers = (partial(column_of, values) for values in zip(*rows, strict=True))
    return assemble(getattr(rows[0], "_fields", [None] * len(rows[0])), fetchers, len(rows))


def _from_array(array: NDArray[Any]) -> RawTable:
    if array.dtype.names:
        return _from_dict({name: array[name] for name in array.dtype.names})
    if array.ndim != 2:
        raise _not_two_dimensional(array.shape)
    masked = np.ma.isMaskedArray(array)
    array = array if masked else np.asarray(array)
    fetchers = (partial(array_column, values) for values in array.T)
    table = assemble([None] * array.shape[1], fetchers, len(array))
    return replace(table, matrix=array) if array.dtype.kind in "fiu" and not masked else table


def _dense(sparse: Any) -> NDArray[Any]:
    limits.check_cells("The sparse matrix", math.prod(sparse.shape))
    return np.asarray(sparse.toarray())


def _not_two_dimensional(shape: tuple[int, ...]) -> PlainfitError:
    return PlainfitError(
        f"A table has rows and columns, but this one has the shape {shape}. Reshape your data: "
        "reshape(-1, 1) makes one column, and reshape(1, -1) one row."
    )


def index_notes(table: object, values: object, what: str) -> tuple[Note, ...]:
    """Return a warning if a pandas series beside a frame has another index.

    The same labels in another order are refused, since either way of matching may be meant.
    """
    ours: Any = getattr(table, "index", None)
    theirs: Any = getattr(values, "index", None)
    if not (hasattr(ours, "equals") and hasattr(theirs, "equals")) or ours.equals(theirs):
        return ()
    if ours.is_unique and ours.isin(theirs).all():
        raise PlainfitError(
            f"The {what} has the table's index in another order. To match the rows by index, pass "
            "series.loc[table.index]; to match them by position, series.to_numpy()."
        )
    text = f"the {what}'s index differs from the table's, so rows are matched by position"
    return (Note("Index", text, warning=True),)
