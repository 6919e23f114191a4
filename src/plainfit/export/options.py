"""The formats and their options, declared once for the command and for Python."""

from collections.abc import Mapping
from typing import Literal, TypeAlias, TypedDict, get_args

import msgspec

from plainfit.errors import PlainfitError, not_found
from plainfit.models.unseen import Unseen

Format: TypeAlias = Literal[
    "sql", "python", "onnx", "pmml", "xlsx", "csv", "outline", "svg", "png", "pdf", "dot", "mermaid"
]
DialectName: TypeAlias = Literal[
    "duckdb", "sqlite", "postgres", "mysql", "tsql", "bigquery", "snowflake", "spark"
]

RUNNABLE = ("sql", "python", "onnx", "pmml", "xlsx")
DEFAULT_DIALECT: DialectName = "duckdb"
DEFAULT_TABLE = "data"

_TAKERS = {
    "unseen": (RUNNABLE, "SQL, Python, ONNX, PMML and xlsx"),
    "reasons": (("sql", "pmml", "xlsx"), "SQL, PMML and xlsx"),
}
_OTHER_NAMES = {"postgresql": "postgres", "sqlserver": "tsql", "mssql": "tsql"}


class ExportOptions(TypedDict, total=False):
    """How an export is written. Most are for SQL alone."""

    dialect: str
    """SQL for duckdb (the default), sqlite, postgres, mysql, tsql, bigquery, snowflake or spark."""
    table: str
    """The table that the SQL reads, such as sales.customers. Default: data."""
    proba: bool
    """Add each class's probability to the SQL's columns."""
    leaf: bool
    """Add the number of each row's leaf or rule to the SQL's columns."""
    reasons: int
    """Add so many columns of what counted most against each row. Also for xlsx and PMML."""
    unquoted: bool
    """The PostgreSQL or Snowflake table was created with names that are not in quotes."""
    unseen: Unseen
    """For a level or blank that training never had: answer (the default), blank, error or worst."""


def validated(to: str, given: Mapping[str, object]) -> ExportOptions:
    """The options that were given, with the dialect under its one name. None is not given."""
    if to not in get_args(Format):
        raise not_found("format", to, get_args(Format))
    given = {name: value for name, value in given.items() if value is not None}
    for name in given:
        if name not in ExportOptions.__annotations__:
            raise not_found("export option", name, ExportOptions.__annotations__)
        takers, formats = _TAKERS.get(name, (("sql",), "SQL"))
        if to not in takers:
            raise PlainfitError(
                f"The option --{name} applies to {formats}, not to {to}. Leave it out."
            )
    if given.get("unseen", "answer") not in get_args(Unseen):
        raise not_found("choice of --unseen", given["unseen"], get_args(Unseen))
    try:
        options = msgspec.convert(given, ExportOptions)
    except msgspec.ValidationError as fault:
        raise PlainfitError(f"An export option has the wrong type: {fault}.") from None
    if "dialect" in options:
        options["dialect"] = _dialect(options["dialect"])
    return options


def _dialect(name: str) -> str:
    plain = "".join(filter(str.isalnum, name.lower()))
    dialect = _OTHER_NAMES.get(plain, plain)
    if dialect not in get_args(DialectName):
        raise not_found("dialect", name, get_args(DialectName))
    return dialect
