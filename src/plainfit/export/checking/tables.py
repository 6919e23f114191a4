"""Putting rows where a query expects them, in a database that lives only for the check."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import sqlglot
from sqlglot import exp

from plainfit.export.sql.dialects import Type
from plainfit.export.sql.expressions import identifier
from plainfit.export.sql.query import table_named
from plainfit.table.columns import CategoryColumn, Column, Table
from plainfit.table.dates import to_datetime

_TYPES = {"number": Type.DOUBLE, "category": Type.TEXT, "date": Type.TIMESTAMP}
_MEANT = {Type.FLOAT: Type.DOUBLE, Type.TIMESTAMPTZ: Type.TIMESTAMP}
"""SQL Server's FLOAT is a double, and Spark's TIMESTAMP is read in UTC."""


def creation(name: str, order: str, table: Table, dialect: str) -> Iterator[str]:
    """The statements that make an empty table, and any catalog or schema that its name has."""
    target = table_named(name)
    *homes, _ = target.parts
    if homes and homes[0].name.lower() not in ("main", "temp", "memory"):
        yield f"ATTACH ':memory:' AS {homes[0].sql(dialect)}"
    if len(homes) == 2:
        yield f"CREATE SCHEMA IF NOT EXISTS {exp.Dot.build(homes).sql(dialect)}"
    types = {order: Type.BIGINT} | {column.name: _TYPES[column.kind] for column in table}
    columns = [
        exp.ColumnDef(this=identifier(column), kind=exp.DataType(this=kind))
        for column, kind in types.items()
    ]
    yield exp.Create(kind="TABLE", this=exp.Schema(this=target, expressions=columns)).sql(dialect)


def insertion(name: str, table: Table, dialect: str) -> str:
    row = tuple(exp.Placeholder() for _ in range(1 + len(table.names)))
    return exp.insert(exp.values([row]), table_named(name)).sql(dialect)


def load_duckdb(database: Any, name: str, order: str, table: Table) -> None:
    """In bulk, from arrays of numbers: DuckDB is slow to take rows one by one."""
    for statement in creation(name, order, table, "duckdb"):
        database.execute(statement)
    arrays, cells, levels = {"c": np.arange(len(table))}, ["c"], []
    for place, column in enumerate(table):
        key = f"c{place}"
        arrays[key] = _numbers(column)
        if isinstance(column, CategoryColumn):
            levels.append(list(column.levels))
            cells.append(f"(?::TEXT[])[{key} + 1]")  # lists count from 1, and [0] is NULL
        else:
            cells.append(
                f"CASE WHEN NOT isnan({key}) THEN {key} END" if column.kind == "number" else key
            )
    database.register("plainfit_rows", arrays)
    target = table_named(name).sql("duckdb")
    database.execute(f"INSERT INTO {target} SELECT {', '.join(cells)} FROM plainfit_rows", levels)


def _numbers(column: Column) -> Any:
    if isinstance(column, CategoryColumn):
        return np.ascontiguousarray(column.codes)
    if column.kind == "number":
        return np.ascontiguousarray(column.values)
    moments = [None if days != days else to_datetime(days) for days in column.values.tolist()]
    return np.array(moments, dtype="datetime64[us]")


def for_duckdb(query: str, dialect: str) -> str:
    if dialect == "duckdb":
        return query
    parsed = sqlglot.parse_one(query, read=dialect)
    for text in list(parsed.find_all(exp.National)):
        text.replace(exp.Literal.string(text.name))
    for kind in parsed.find_all(exp.DataType):
        kind.set("this", _MEANT.get(kind.this, kind.this))
    return parsed.sql("duckdb", copy=False)
