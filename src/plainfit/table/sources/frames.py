"""Dataframes of any library that narwhals knows, factorised by the library itself."""

from dataclasses import replace
from functools import partial
from typing import Any

import narwhals as nw
import numpy as np

from plainfit.table.columns import BLANK
from plainfit.table.raw import EXACT, Cells, Nested, Numbers, RawColumn, RawTable
from plainfit.table.sources.arrays import array_column, assemble, list_column


def open_frame(source: Any) -> RawTable | None:
    """None if the source is no dataframe."""
    if nw.dependencies.is_pandas_dataframe(source):
        return _open_pandas(source)
    if nw.dependencies.is_pandas_series(source):
        is_row = source.index.inferred_type == "string" and not isinstance(source.name, str)
        return _open_pandas(source.to_frame().T if is_row else source.to_frame(source.name or ""))
    frame = nw.from_native(source, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, nw.DataFrame):
        return None
    columns = (partial(_from_series, series) for series in frame.iter_columns())
    return assemble(frame.columns, columns, len(frame))


def series_column(values: Any, name: str) -> RawColumn | None:
    """Return the column that a series holds, or None if this is no series."""
    if hasattr(values, "factorize"):
        return _from_pandas(values, name)
    if hasattr(values, "dictionary_encode"):
        return _from_arrow(values, name)
    series = nw.from_native(values, pass_through=True, allow_series=True)
    return _from_series(series, name) if isinstance(series, nw.Series) else None


def _open_pandas(frame: Any) -> RawTable:
    """Without narwhals, which refuses the duplicate names that pandas allows."""
    fetchers = (partial(_pandas_column_at, frame, index) for index in range(frame.shape[1]))
    table = assemble(list(frame.columns), fetchers, len(frame))
    types = set(frame.dtypes)
    if len(types) == 1 and isinstance(dtype := types.pop(), np.dtype) and dtype.kind == "f":
        wraps_a_matrix = not frame.iloc[:, 0].to_numpy().flags.contiguous
        return replace(table, matrix=frame.to_numpy()) if wraps_a_matrix else table
    return table


def _pandas_column_at(frame: Any, index: int, name: str) -> RawColumn:
    label = frame.columns[index]
    is_key = isinstance(label, str) and frame.columns.is_unique  # which is quicker than `iloc`
    return _from_pandas(frame[label] if is_key else frame.iloc[:, index], name)


def _from_pandas(values: Any, name: str) -> RawColumn:
    dtype = values.dtype
    if dtype.name == "category":
        levels = getattr(values, "array", values)
        return Cells(levels.codes.astype(np.int32), levels.categories.tolist(), True, dtype.ordered)
    if dtype.kind in "Mm" and hasattr(dtype, "pyarrow_dtype"):
        return _from_arrow(nw.dependencies.get_pyarrow().array(values), name)
    if dtype.kind == "M":
        return array_column(
            values.to_numpy(dtype="datetime64[us]", na_value=np.datetime64("NaT", "us")), name
        )
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return array_column(np.asarray(values), name)
    if dtype.kind in "fiu":
        narrow = dtype.kind == "f" and getattr(dtype, "itemsize", 8) == 4
        numbers = values.to_numpy(dtype=np.float32 if narrow else np.float64, na_value=np.nan)
        if dtype.kind == "f" or not (np.abs(numbers) >= EXACT).any():
            return Numbers(numbers, whole=dtype.kind != "f")
    try:
        codes, distinct = values.factorize()
    except (TypeError, NotImplementedError):
        raise Nested(name) from None
    return _with_codes(list_column(distinct.tolist(), name), codes)


def _from_arrow(values: Any, name: str) -> RawColumn:
    chunks = values if hasattr(values, "chunks") else [values]
    chunked = nw.dependencies.get_pyarrow().chunked_array(chunks)
    return _from_series(nw.from_native(chunked, series_only=True), name)


def _with_codes(distinct: RawColumn, codes: Any) -> RawColumn:
    """A whole column from its distinct values as a column, and each row's index among them."""
    if isinstance(distinct, Cells):
        return Cells(np.append(distinct.codes, np.int32(BLANK)).take(codes), distinct.values)
    if distinct.whole:
        return Cells(codes.astype(np.int32), distinct.values.tolist())
    return Numbers(np.append(distinct.values, np.nan).take(codes), distinct.kind)


def _from_series(series: nw.Series[Any], name: str) -> RawColumn:
    dtype = series.dtype
    if dtype.is_nested():
        raise Nested(name)
    if dtype in (nw.String, nw.Categorical, nw.Enum):
        return _from_text(series)
    if dtype == nw.Decimal:  # Cast directly, Arrow's 0.35 is 0.35000000000000003.
        former = Numbers(series.cast(nw.Float64).to_numpy())
        return Numbers(series.cast(nw.String).cast(nw.Float64).to_numpy(), former=former)
    array = series.to_numpy()
    if dtype.is_integer() and array.dtype.kind == "f":
        if (np.abs(array) >= EXACT).any():
            return list_column(series.to_list(), name)
        return Numbers(array, whole=True)
    return array_column(array, name)


def _from_text(series: nw.Series[Any]) -> Cells:
    texts = series.cast(nw.String)
    # The levels of a Polars Categorical are shared by all columns, and in no order.
    declared = ordered = isinstance(series.dtype, nw.Enum)
    if isinstance(series.dtype, nw.Enum):
        values = list(series.dtype.categories)
    elif series.dtype == nw.Categorical and series.implementation.is_pyarrow():
        native = series.to_native()
        declared, ordered = True, native.type.ordered
        listed = (chunk.dictionary.drop_null().cast("string") for chunk in native.chunks)
        values = list(dict.fromkeys(text for each in listed for text in each.to_pylist()))
    else:
        values = texts.drop_nulls().unique().to_list()
    if not values:
        return Cells(np.full(len(series), BLANK, np.int32), values, declared)
    codes = texts.replace_strict(values, range(len(values)), return_dtype=nw.Int32)
    return Cells(codes.fill_null(BLANK).to_numpy(), values, declared, ordered)
