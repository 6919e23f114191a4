"""Where the databases differ in ways that sqlglot leaves to us."""

from collections.abc import Callable
from dataclasses import dataclass

from sqlglot import exp

Type = exp.DataType.Type


def _timestamp(cell: exp.Expr) -> exp.Expr:
    return exp.cast(cell, Type.TIMESTAMP)


def _fractional_datetime(cell: exp.Expr) -> exp.Expr:
    return exp.cast(cell, exp.DataType.build("DATETIME(6)"))


def _iso_text(cell: exp.Expr) -> exp.Expr:
    """SQLite holds a time as text, and its date functions drop the microseconds."""
    return exp.Replace(this=cell, expression=exp.convert("T"), replacement=exp.convert(" "))


def _date_diff(moment: exp.Expr) -> exp.Expr:
    epoch = _timestamp(exp.convert("1970-01-01"))
    return exp.DateDiff(this=moment, expression=epoch, unit=exp.var("MICROSECOND"), big_int=True)


def _timestamp_diff(moment: exp.Expr) -> exp.Expr:
    epoch = _timestamp(exp.convert("1970-01-01"))
    return exp.TimestampDiff(this=moment, expression=epoch, unit=exp.var("MICROSECOND"))


def _text_microseconds(moment: exp.Expr) -> exp.Expr:
    whole = exp.Substring(this=moment, start=exp.convert(1), length=exp.convert(19))
    seconds = exp.Anonymous(this="STRFTIME", expressions=[exp.convert("%s"), whole])
    fraction = exp.cast(exp.Substring(this=moment.copy(), start=exp.convert(20)), Type.DOUBLE)
    return exp.paren(seconds * 1_000_000 + fraction * 1_000_000)


@dataclass(frozen=True)
class Dialect:
    title: str
    moment: Callable[[exp.Expr], exp.Expr] = _timestamp
    """A cell of a date column, as something that compares with ISO text."""
    microseconds: Callable[[exp.Expr], exp.Expr] = _date_diff
    """From 1970 to such a moment."""
    time_digits: str = "auto"
    """How much of a time to write, as `isoformat` takes it. Compared as text, it needs all."""
    materializes: bool = False
    """Whether it must be told not to work out a WITH query's columns again at each use."""
    casts_codes: bool = False
    """Whether a column of numbers or booleans must be made text to equal a level."""
    casts_floats: bool = False
    """Whether it reads even 1e-1 as a decimal, and rounds products of decimals."""
    misreads_tiny_floats: bool = False
    tells_case: bool = False
    """Whether quoted names that differ only in case are different columns."""
    national_text: bool = False
    has_booleans: bool = True
    has_power: bool = True
    extremes: tuple[str, str] = ("LEAST", "GREATEST")
    """By name, since sqlglot's own repeat their argument to guard against a NULL."""


DIALECTS = {
    "duckdb": Dialect("DuckDB"),
    "sqlite": Dialect(
        "SQLite",
        _iso_text,
        _text_microseconds,
        time_digits="microseconds",
        materializes=True,
        casts_codes=True,
        misreads_tiny_floats=True,
        has_power=False,
        extremes=("MIN", "MAX"),
    ),
    "postgres": Dialect("PostgreSQL", materializes=True, tells_case=True),
    "mysql": Dialect("MySQL", _fractional_datetime, _timestamp_diff, casts_codes=True),
    "tsql": Dialect("SQL Server", national_text=True, has_booleans=False),
    "bigquery": Dialect("BigQuery", microseconds=_timestamp_diff, casts_codes=True),
    "snowflake": Dialect("Snowflake", casts_floats=True, tells_case=True),
    "spark": Dialect("Spark", microseconds=_timestamp_diff),
}
