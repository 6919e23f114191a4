"""Loading rows into a temporary database, and running the SQL of other dialects on DuckDB."""

from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import sqlglot
from sqlglot import exp

from plainfit.export.checking.probes import BOOLEANS
from plainfit.export.sql.expressions import identifier, table_named
from plainfit.table.columns import CategoryColumn, Column, Table
from plainfit.table.dates import to_datetime, to_timedelta

Type = exp.DataType.Type

_SETUP = """
SET TimeZone = 'UTC';
CREATE MACRO raise_error(said) AS error(said);
CREATE MACRO uuid_to_bin(said) AS error(said);
CREATE MACRO substring_index(whole, mark, n) AS array_to_string(
    CASE WHEN n > 0 THEN split(whole, mark)[:n] ELSE split(whole, mark)[n:] END, mark
);
"""
_MEANT = {
    Type.NVARCHAR: Type.TEXT,
    Type.CHARACTER_SET: Type.TEXT,
    Type.FLOAT: Type.DOUBLE,  # SQL Server's
    Type.DATETIME: Type.TIMESTAMPTZ,  # MySQL's, which heeds a zone in a text
}


def creation(name: str, order: str, table: Table, dialect: str) -> Iterator[str]:
    """The statements that make an empty table, and any catalog or schema that its name has."""
    target = table_named(name)
    *homes, _ = target.parts
    if homes and homes[0].name.lower() not in ("main", "temp", "memory"):
        yield f"ATTACH ':memory:' AS {homes[0].sql(dialect)}"
    if len(homes) == 2:
        yield f"CREATE SCHEMA IF NOT EXISTS {exp.Dot.build(homes).sql(dialect)}"
    columns = [f"{quoted(order)} BIGINT", *(f"{quoted(c.name)} {_type(c)}" for c in table)]
    yield f"CREATE TABLE {target.sql(dialect)} ({', '.join(columns)})"


def _type(column: Column) -> str:
    """Text ignores letter case here, as in many databases, so that a query must see to it."""
    if isinstance(column, CategoryColumn):
        return "BOOLEAN" if column.levels == BOOLEANS else "TEXT COLLATE NOCASE"
    return "DOUBLE" if column.kind == "number" else "TIMESTAMP"


def insertion(name: str, table: Table, dialect: str) -> str:
    row = tuple(exp.Placeholder() for _ in range(1 + len(table.names)))
    return exp.insert(exp.values([row]), table_named(name)).sql(dialect)


def load_duckdb(database: Any, name: str, order: str, table: Table) -> None:
    """In bulk, from arrays of numbers: DuckDB is slow to take rows one by one."""
    for statement in creation(name, order, table, "duckdb"):
        database.execute(statement)
    arrays, cells, levels = {"c": np.arange(len(table))}, ["c"], []
    for index, column in enumerate(table):
        key = f"c{index}"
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


def reload_as_csv(database: Any, name: str, columns: list[str]) -> None:
    """Write a table out as text and load it again, so that DuckDB's loader chooses its types."""
    target = table_named(name).sql("duckdb")
    with TemporaryDirectory() as folder:
        path = str(Path(folder, "rows.csv"))
        database.sql(f"FROM {target}").write_csv(path, header=False)
        database.execute(
            f"CREATE OR REPLACE TABLE {target} AS FROM read_csv(?, names = ?, header = false, "
            "delim = ',', quote = '\"', escape = '\"', comment = '', skip = 0, sample_size = -1)",
            [path, columns],
        )


def quoted(name: str) -> str:
    return identifier(name).sql("duckdb")


def clocks_as_text(table: Table) -> Table:
    """Return the table with times of day and durations as text such as 36:00:05.000000."""

    def text(days: float) -> str:
        minutes, ticks = divmod(abs(to_timedelta(days)) // timedelta(microseconds=1), 60_000_000)
        return f"{'-' * (days < 0)}{minutes // 60:02}:{minutes % 60:02}:{ticks / 1e6:09.6f}"

    def spelt(column: Column) -> Column:
        if isinstance(column, CategoryColumn) or not column.clock:
            return column
        distinct, codes = column.ranked
        return CategoryColumn(column.name, codes, tuple(map(text, distinct.tolist())))

    return Table(map(spelt, table), len(table))


def _numbers(column: Column) -> Any:
    if isinstance(column, CategoryColumn):
        return np.ascontiguousarray(column.codes)
    if column.kind == "number":
        return np.ascontiguousarray(column.values)
    moments = [None if days != days else to_datetime(days) for days in column.values.tolist()]
    return np.array(moments, dtype="datetime64[us]")


def translated(query: str, dialect: str, database: Any) -> str:
    """Return the query as DuckDB's, and give the database the functions that it needs."""
    if dialect == "duckdb":
        return query
    database.execute(_SETUP)
    parsed = sqlglot.parse_one(query, read=dialect)
    for node in reversed(list(parsed.walk())):
        if isinstance(node, exp.National):
            node.replace(exp.Literal.string(node.name))
        elif isinstance(node, exp.Collate):  # each of them compares exactly
            node.replace(exp.Paren(this=exp.Collate(this=node.this, expression=exp.var("C"))))
        elif isinstance(node, exp.DataType) and node.this in _MEANT:
            node.replace(exp.DataType(this=_MEANT[node.this]))
        elif isinstance(node, exp.Lateral) and node.args.get("cross_apply") and node.parent:
            node.set("cross_apply", None)
            node.parent.set("kind", "CROSS")
        elif isinstance(node, exp.GetExtract):  # Snowflake's, which counts from 0
            node.replace(exp.func("LIST_EXTRACT", node.this, exp.paren(node.expression) + 1))
        elif isinstance(node, exp.Anonymous) and node.name == "NCHAR":
            node.set("this", "CHR")
        elif isinstance(node, exp.Anonymous) and node.name == "IDENTIFIER":
            [(name,)] = database.sql(exp.select(*node.expressions).sql("duckdb")).fetchall()
            node.replace(sqlglot.parse_one(name, read=dialect))
    return parsed.sql("duckdb", copy=False)
