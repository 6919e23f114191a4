"""Reading new rows as a saved model's schema says, with no new guess at what a column is."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, cast

import numpy as np
from msgspec import structs

from plainfit.arrays import Codes, Floats
from plainfit.errors import PlainfitError, listing
from plainfit.notes import Note
from plainfit.options import Options, ReadOptions
from plainfit.table import raw as blanks
from plainfit.table.categories import matched
from plainfit.table.codes import code_indices, with_codes
from plainfit.table.columns import CategoryColumn, Column, NumberColumn, Table
from plainfit.table.dataset import Dataset
from plainfit.table.derived import undefined, with_derived
from plainfit.table.design_columns import cost_matrix
from plainfit.table.design_weights import weighted
from plainfit.table.floats import copy_as_written
from plainfit.table.meaning import Interpreter, Reading
from plainfit.table.names import Remark, counted, find, gather, is_made_up, is_name, loose, quoted
from plainfit.table.prepare import (
    as_rates,
    check_not_empty,
    given_column,
    rows_with_target,
    with_design,
)
from plainfit.table.rates import with_model_exposure
from plainfit.table.raw import (
    Cells,
    Numbers,
    RawColumn,
    RawTable,
    as_cells,
    by_edition,
    held,
    text_of,
)
from plainfit.table.reading import open_source
from plainfit.table.schema import ColumnSpec, Schema, Target
from plainfit.table.targets import TargetColumn, without_codes
from plainfit.work import Work

_BLOCK_ROWS = 8_192
_CELLS_PER_CACHE_LINE = 8
_DIGITS = {"false": 0, "true": 1}
MOST_SEGMENTS = 1_000
_MOST_VALUES = 100
"""Past this, numbers go by fifths and dates by periods."""
_MOST_PERIODS = 36


def conform(source: object, schema: Schema, needed: Iterable[str], options: ReadOptions) -> Table:
    """Return the needed columns, found by name, with the operands of those that are derived.

    The table's notes warn of what the model never saw.
    """
    raw = with_model_names(open_source(source, options, schema), schema)
    return _features(raw, schema, needed, Interpreter(raw))


def labelled(
    source: object,
    schema: Schema,
    needed: Iterable[str],
    options: ReadOptions,
    target: object = None,
) -> Dataset:
    """The same with the target, and with `weight`, `count`, `group`, `time` and `costs` if given.

    Rows with a blank target are left out. Classes that the model never saw come after its own in
    the dataset's schema. The notes are those of `features`.
    """
    raw = with_model_names(open_source(source, options, schema), schema)
    check_not_empty(raw)
    interpreter = Interpreter(raw)
    labels = labels_of(target_column(raw, schema, target), schema.target, interpreter)
    given = with_model_exposure(cast(Options, options), schema.target, raw.columns)
    labels = as_rates(labels, raw, given, interpreter)
    rows, dropped = rows_with_target(labels)
    features = _features(raw, schema, needed, interpreter)
    said = gather((labels.target.name, remark) for remark in labels.remarks)
    notes = (*features.notes, *said, *dropped)
    data = Dataset(
        structs.replace(schema, target=labels.target),
        Table(features.take(rows) if dropped else features, len(rows), notes, raw.source),
        labels.y[rows],
        np.ones(len(rows)),
        rows + 1,
        cost_matrix(options.get("costs"), labels.target),  # type: ignore[arg-type]
    )
    return weighted(with_design(data, raw, given, interpreter, rows))


def with_model_names(raw: RawTable, schema: Schema) -> RawTable:
    """The table with its columns called what the model calls them."""
    schema = schema.as_read
    known = set(schema.names)
    nameless_model = {is_made_up(spec.name) for spec in schema.columns} == {True}
    widths = (len(schema.columns), len(known))
    strangers = nameless_model and known.isdisjoint(raw.columns) and len(raw.columns) in widths
    if raw.columns and (raw.headerless or strangers):
        columns = dict(zip(_names_by_position(raw, schema), raw.columns.values(), strict=True))
        said = Note("Columns", f"matched by position, as {listing(columns, 4)}")
        silent = raw.headerless and nameless_model
        return replace(raw, columns=columns, notes=raw.notes if silent else (*raw.notes, said))
    if not (lacking := known - raw.columns.keys()):
        return raw
    spare: dict[str, list[str]] = {}
    for name in raw.columns.keys() - known:
        spare.setdefault(loose(name), []).append(name)
    close = {name: found[0] for name in lacking if len(found := spare.get(loose(name), [])) == 1}
    columns = {name: raw.columns[other] for name, other in close.items()}
    return replace(raw, columns={**raw.columns, **columns})


def _names_by_position(raw: RawTable, schema: Schema) -> list[str]:
    """Training's columns in their order: with the target, without, or only those it used."""
    features = [spec.name for spec in schema.columns]
    used = [spec.name for spec in schema.columns if not spec.set_aside]
    # In an array, one column too many is a mistake unless training found the target in one.
    with_target = [schema.names] if raw.source or is_made_up(schema.target.name) else []
    for names in (features, *with_target, used):
        if len(names) == len(raw.columns):
            return names
    raise PlainfitError(
        f"{raw.source or 'The table'} has {counted(len(raw.columns), 'column')} without names, "
        f"but the model was fitted on {len(features):,}: {listing(features)}. "
        "Give those in that order, or name the columns."
    )


def _features(
    raw: RawTable, schema: Schema, needed: Iterable[str], interpreter: Interpreter
) -> Table:
    specs = [schema[name] for name in dict.fromkeys(needed)]
    needed = schema.inputs(spec.name for spec in specs)
    if lacking := [name for name in needed if name not in raw.columns]:
        raise _lacks(raw, lacking, "which the model uses")
    columns = _widened({name: raw.columns[name]() for name in needed}, raw)
    readings = [
        _read(schema[name], by_edition(column, raw.edition), interpreter)
        for name, column in columns.items()
    ]
    remarks = [(each.column.name, remark) for each in readings for remark in each.remarks]
    if not _is_full_matrix(raw, len(needed), interpreter):
        remarks += _new_blanks((each.column for each in readings), schema)
    table = with_derived(Table((each.column for each in readings), raw.rows), specs)
    remarks += [(spec.name, each) for spec in specs for each in undefined(spec, table, is_new=True)]
    return Table(table, raw.rows, (*raw.notes, *gather(remarks)), raw.source)


def _is_full_matrix(raw: RawTable, needed: int, interpreter: Interpreter) -> bool:
    """Return whether one pass shows a matrix to have no blank, if that beats a pass per column."""
    matrix = raw.matrix
    if matrix is None or matrix.dtype.kind not in "fiu" or interpreter.blank:
        return False
    is_quicker = matrix.flags.c_contiguous and needed * _CELLS_PER_CACHE_LINE > len(raw.columns)
    return is_quicker and not np.isnan(matrix.max(initial=0))


def _new_blanks(columns: Iterable[Column], schema: Schema) -> Iterator[tuple[str, Remark]]:
    """Yield a warning for each column that has a blank, and had none in training."""
    for column in (each for each in columns if not schema[each.name].missing):
        blank = column.blank
        if isinstance(column, NumberColumn) and schema[column.name].special:
            blank &= code_indices(column.values) < 0
        if count := np.count_nonzero(blank):
            text = f"a blank never occurred in training ({counted(int(count), 'row')})"
            yield column.name, Remark("Unseen", text, warning=True)


def _truths_as_digits(column: RawColumn) -> RawColumn:
    """Return a column of 0 and 1 that a database has written as false and true, as it was."""
    if not isinstance(column, Cells) or _DIGITS.keys().isdisjoint(map(str.lower, column.texts)):
        return column
    pairs = zip(column.values, column.texts, strict=True)
    return Cells(column.codes, [_DIGITS.get(text.lower(), value) for value, text in pairs])


def _widened(columns: dict[str, RawColumn], raw: RawTable) -> dict[str, RawColumn]:
    """Columns of a float32 matrix as float64, in blocks of rows that stay in the cache."""
    if raw.matrix is None or raw.matrix.dtype != np.float32 or raw.rows <= _BLOCK_ROWS:
        return columns
    narrow: list[Any] = [column.values for column in columns.values()]
    wide = np.empty((len(narrow), raw.rows))
    copy = copy_as_written if raw.edition >= 2 else np.copyto

    def widen(top: int) -> None:
        for target, source in zip(wide, narrow, strict=True):
            copy(target[top : top + _BLOCK_ROWS], source[top : top + _BLOCK_ROWS])

    Work().map(widen, range(0, raw.rows, _BLOCK_ROWS))
    return dict(zip(columns, map(Numbers, wide), strict=True))


def _lacks(raw: RawTable, names: list[str], why: str) -> PlainfitError:
    return PlainfitError(
        f"{raw.source or 'The table'} has no column {quoted(names, 8)}, {why}. "
        f"Add or rename it. The columns are: {listing(raw.columns, 12) or 'none'}."
    )


def _read(spec: ColumnSpec, column: RawColumn, interpreter: Interpreter) -> Reading:
    if spec.kind != "category":
        reading = interpreter.ordered(spec, _truths_as_digits(column) if spec.flag else column)
        return replace(reading, column=with_codes(reading.column, spec.special))
    found = matched(spec.name, as_cells(column), spec.levels, interpreter.blank)
    if not (unseen := found.levels[len(spec.levels) :]):
        return Reading(found)
    rows = counted(int(np.count_nonzero(found.codes >= len(spec.levels))), "row")
    text = f"{quoted(unseen)} never occurred in training ({rows})"
    return Reading(found, (Remark("Unseen", text, warning=True),))


def target_column(raw: RawTable, schema: Schema, target: object) -> RawColumn:
    name = schema.target.name
    if is_name(target):
        name = find(target, raw.columns)
    elif target is not None:
        return by_edition(given_column(target, name, "target", raw.rows), raw.edition)
    elif name not in raw.columns:
        raise _lacks(raw, [name], "the target that the answers are scored against")
    return by_edition(raw.columns[name](), raw.edition)


def labels_of(column: RawColumn, target: Target, interpreter: Interpreter) -> TargetColumn:
    if target.task == "regression":
        reading = interpreter.amounts(target.name, column)
        assert isinstance(reading.column, NumberColumn)
        y = without_codes(reading.column.values, target)
        return TargetColumn(target, y, remarks=reading.remarks)
    cells = as_cells(column)
    blank = set(interpreter.blank)
    if not any(isinstance(label, str) for label in target.classes):
        blank.update(filter(blanks.among_numbers, cells.texts))
    found = matched(target.name, cells, [text_of(label) for label in target.classes], blank)
    if not (unseen := found.levels[len(target.classes) :]):
        return TargetColumn(target, found.codes)
    text = f"the model never saw the class {quoted(unseen)}, so it gets those wrong"
    wider = structs.replace(target, classes=(*target.classes, *unseen))
    return TargetColumn(wider, found.codes, remarks=(Remark("Unseen", text, warning=True),))


def segments(
    raw: RawTable,
    by: object,
    schema: Schema,
    option: str = "--by",
    most_values: int = _MOST_VALUES,
) -> CategoryColumn:
    """Return each row's segment. The levels are in order, and the last is that of blanks.

    `by` may be a column that the model derives. A category that it orders keeps that order.
    """
    specs = schema.columns
    for spec in (
        each for each in specs if each.operands and loose(each.name) == loose(text_of(by))
    ):
        values = conform(raw, schema, [spec.name], {}).numbers(spec.name)
        raw = replace(raw, columns={spec.name: held(Numbers(values))})
    name, interpreter = find(by, raw.columns), Interpreter(raw)
    cells = raw.columns[name]()
    column = interpreter.guess(name, cells).column
    if isinstance(column, CategoryColumn):
        known = (spec.levels for spec in specs if spec.name == name and spec.ordered)
        ranks_of = {level: rank for rank, level in enumerate(next(known, ()))}
        levels = sorted(column.levels, key=lambda level: ranks_of.get(level, len(ranks_of)))
        indices = {level: index for index, level in enumerate(levels)}
        codes = np.array([*map(indices.get, column.levels), -1], np.int32)[column.codes]
    elif len(column.ranked[0]) <= most_values:  # in their order, but as they are spelt
        spelt, codes = interpreter.category(name, cells).column, column.ranked[1]
        assert isinstance(spelt, CategoryColumn)
        ranks, firsts = np.unique(codes, return_index=True)
        levels = [spelt.levels[code] for code in spelt.codes[firsts[ranks >= 0]]]
    else:
        levels, codes = (_periods if column.kind == "date" else _fifths)(column.values)
    if len(levels) > MOST_SEGMENTS:
        raise PlainfitError(
            f'"{name}" has {len(levels):,} values, and {option} takes at most {MOST_SEGMENTS:,}. '
            "Name a column of segments or periods."
        )
    codes = np.where(column.blank, len(levels), codes).astype(np.int32)
    return CategoryColumn(name, codes, (*levels, "blank"))


def _periods(days: Floats) -> tuple[list[str], Codes]:
    """Return days, months, quarters or years: the shortest of which there are not too many."""
    dates = np.floor(np.where(np.isfinite(days), days, np.nanmin(days))).astype("datetime64[D]")
    for unit in ("D", "M", "3M", "Y"):
        starts, codes = np.unique(dates.astype(f"datetime64[{unit}]"), return_inverse=True)
        if len(starts) <= _MOST_PERIODS:
            break
    names = [str(start) for start in starts]
    if unit == "3M":
        names = [f"{name[:-3]} Q{int(name[-2:]) // 3 + 1}" for name in names]
    return names, codes.astype(np.int32)


def _fifths(values: Floats) -> tuple[list[str], Codes]:
    known = np.sort(values[~np.isnan(values)])
    highs = np.unique(known[np.arange(1, 6) * len(known) // 5 - 1])
    lows = known[np.append(0, np.searchsorted(known, highs[:-1], side="right"))]
    ends = zip(lows.tolist(), highs.tolist(), strict=True)
    names = [" to ".join(map(text_of, dict.fromkeys(pair))) for pair in ends]
    return names, np.searchsorted(highs, values).astype(np.int32)
