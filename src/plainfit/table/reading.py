"""Opening any source, and reading it as a table."""

import os
from contextlib import suppress
from dataclasses import replace
from typing import Any, cast

from plainfit.options import ReadOptions
from plainfit.table.codes import on_codes, sentinels, value_range
from plainfit.table.columns import NumberColumn, Table
from plainfit.table.meaning import Interpreter
from plainfit.table.names import Remark, gather
from plainfit.table.raw import RawTable, Unusable, held
from plainfit.table.schema import Schema, edition_of
from plainfit.table.sources.memory import open_in_memory


class _TableAsRead(Table):
    """A table that remembers its cells, so that a fit or a model can read them another way."""

    raw: RawTable


def read(source: object, options: ReadOptions) -> Table:
    """The source with every column as the kind that its cells suggest."""
    raw = open_source(source, options)
    columns, readings, remarks = {}, [], list[tuple[str, Remark]]()
    for name, fetch in raw.columns.items():
        with suppress(Unusable):
            columns[name] = held(fetch())
    raw = replace(raw, columns={**raw.columns, **columns})
    interpreter = Interpreter(raw)
    for name, fetch in raw.columns.items():
        try:
            readings.append(reading := interpreter.guess(name, fetch()))
        except Unusable as error:
            remarks.append((name, Remark("Set aside", error.remark())))
        else:
            remarks += [(name, remark) for remark in reading.remarks]
            if isinstance(found := reading.column, NumberColumn) and found.kind == "number":
                codes = sentinels(found.values, *value_range(found.values))
                codes = (*sorted({*codes, *raw.codes.get(name, ())}),)
                remarks += [(name, on_codes(name, codes, is_guess=True))] if codes else []
    table = _TableAsRead(
        (each.column for each in readings),
        raw.rows,
        (*raw.notes, *gather(remarks)),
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

        raw = open_file(os.fsdecode(source), options, schema and schema.as_read)
    else:
        raw = open_in_memory(source)
    given: dict[str, Any] = {**raw.options, **options}
    if schema and schema.blank:
        given["blank"] = (*schema.blank, *given.get("blank", ()))
    kept = cast(ReadOptions, {k: v for k, v in given.items() if k in ReadOptions.__annotations__})
    origin = (os.fsdecode(source), kept) if isinstance(source, str | os.PathLike) else raw.origin
    return replace(raw, options=kept, origin=origin, edition=min(raw.edition, edition_of(schema)))
