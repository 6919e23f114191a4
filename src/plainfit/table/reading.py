"""Opening any source, and reading it as a table."""

import os
from dataclasses import replace
from typing import Any, cast

from plainfit.notes import Note
from plainfit.options import ReadOptions
from plainfit.table.columns import Table
from plainfit.table.meaning import Interpreter
from plainfit.table.names import gather
from plainfit.table.raw import Nested, RawTable, held
from plainfit.table.schema import Schema, is_current
from plainfit.table.sources.memory import open_in_memory


class _TableAsRead(Table):
    """A table that remembers its cells, so that a fit or a model can read them another way."""

    raw: RawTable


def read(source: object, options: ReadOptions) -> Table:
    """The source with every column as the kind that its cells suggest."""
    raw = open_source(source, options)
    columns, nested = {}, []
    for name, fetch in raw.columns.items():
        try:
            columns[name] = fetch()
        except Nested:
            nested.append(Note("Set aside", f"{name}: {Nested.REASON}"))
    raw = replace(raw, columns={**raw.columns, **{name: held(columns[name]) for name in columns}})
    interpreter = Interpreter(raw)
    readings = [interpreter.guess(name, column) for name, column in columns.items()]
    notes = gather((each.column.name, remark) for each in readings for remark in each.remarks)
    table = _TableAsRead(
        (each.column for each in readings),
        raw.rows,
        (*raw.notes, *nested, *notes),
        raw.source,
        raw.origin,
    )
    table.raw = raw
    return table


def open_source(source: object, options: ReadOptions, schema: Schema | None = None) -> RawTable:
    """A path, "-", a frame, a dict, rows, an array or a Table. `schema` is the model it is for."""
    if isinstance(source, RawTable):
        raw = source
    elif isinstance(source, _TableAsRead):
        raw = source.raw
    elif isinstance(source, str | os.PathLike):
        from plainfit.table.sources.files import open_file

        raw = open_file(os.fsdecode(source), options, schema)
    else:
        raw = open_in_memory(source)
    given: dict[str, Any] = {**raw.options, **options}
    if schema and schema.blank:
        given["blank"] = (*schema.blank, *given.get("blank", ()))
    kept = cast(ReadOptions, {k: v for k, v in given.items() if k in ReadOptions.__annotations__})
    origin = (os.fsdecode(source), kept) if isinstance(source, str | os.PathLike) else raw.origin
    return replace(raw, options=kept, origin=origin, current=raw.current and is_current(schema))
