"""Where the databases differ, as SQL with {0} and {1} for the operands."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

_PADDING = (9, 10, 13, 32, 160, 12288)
"""Tab, line feed, carriage return, and the plain, no-break and ideographic spaces."""
_SPACES = " || ".join(f"CHR({code})" for code in _PADDING)
_NUMERAL = "'^[^#]*([0-9]|[Ii]nf)'"
"""A blank has no digit, but for a spreadsheet's #DIV/0!. Nor has NaN."""
_CODE = "'^[-+]?((0|[1-9][0-9]*)([.][0-9]*)?|[.][0-9]+)([eE][-+]?[0-9]+)?$'"
"""A plain number. 007 is not one: it stays text."""
_ZONE = "':.*[-+Z]'"
_FRACTION = "SUBSTR({0}, 20, 1) = '.'"


@dataclass(frozen=True, kw_only=True)
class SqlDialect:
    title: str
    cleans_in: Literal["step", "lateral", "apply", "subquery"] = "lateral"
    """Where the cells are cleaned, once for each row and out of sight of the query's result."""
    text: str
    """A cell of any type as trimmed text, which compares exactly."""
    is_filled: str
    """Whether a cell of a number or date column, of whatever type, is no blank."""
    code: str
    """The number that a category's cell {0}, with the text {1}, stands for; or NULL."""
    moment: str = "CAST({0} AS TIMESTAMP)"
    """A cell of a date column, as something that compares with ISO text."""
    microseconds: str
    """From 1970 to such a moment."""
    clock: str = ""
    """The microseconds in a time of day or a duration, from its text. Empty if there is no way."""
    character: str = "CHR({0})"
    failure: str
    """Stops the query with an error that shows the text {0}."""
    unwritable: str = ""
    """A pattern for what the database may not take literally in a quoted text."""
    time_digits: str = "auto"
    """How much of a time to write, as `isoformat` takes it. Compared as text, it needs all."""
    materializes: bool = False
    """Whether it must be told not to work out a subquery's columns again at each use."""
    reads_yes_as_true: bool = False
    casts_floats: bool = False
    """Whether it reads even 1e-1 as a decimal, and rounds products of decimals."""
    misreads_tiny_floats: bool = False
    folds: Callable[[str], str] | None = None
    """What it does to an unquoted name, if it tells quoted names apart by letter case."""
    substitutes: bool = False
    """Whether it replaces ${name} anywhere in a query."""
    national_text: bool = False
    has_booleans: bool = True
    has_power: bool = True
    has_concat: bool = True
    extremes: tuple[str, str] | None = ("LEAST", "GREATEST")
    """By name, since sqlglot's own repeat their argument to guard against a NULL."""


def _zoned(has_zone: str) -> str:
    return (
        f"CASE WHEN {has_zone} THEN CAST({{0}} AS TIMESTAMPTZ) AT TIME ZONE 'UTC' "
        "ELSE CAST({0} AS TIMESTAMP) END"
    )


def _by_parts(hours: str, minutes: str, seconds: str) -> str:
    return (
        f"CASE WHEN {{0}} LIKE '-%' THEN -1 ELSE 1 END * (ABS(CAST({hours} AS DOUBLE)) * 3600e6 + "
        f"CAST({minutes} AS DOUBLE) * 60e6 + ROUND(CAST({seconds} AS DOUBLE) * 1e6))"
    )


DIALECTS = {
    "duckdb": SqlDialect(
        title="DuckDB",
        cleans_in="step",
        text=r"REGEXP_REPLACE(CAST({0} AS TEXT), '^[\s\pZ]+|[\s\pZ]+$', '', 'g')",
        is_filled=f"REGEXP_MATCHES(CAST({{0}} AS TEXT), {_NUMERAL})",
        code=f"CASE WHEN REGEXP_MATCHES({{1}}, {_CODE}) THEN CAST({{1}} AS DOUBLE) END",
        moment=_zoned(f"REGEXP_MATCHES(CAST({{0}} AS TEXT), {_ZONE})"),
        microseconds="EPOCH_US({0})",
        clock="EPOCH_US(CAST({0} AS INTERVAL))",
        failure="ERROR({0})",
        reads_yes_as_true=True,
    ),
    "sqlite": SqlDialect(
        title="SQLite",
        cleans_in="subquery",
        text=f"TRIM({{0}}, CHAR{_PADDING})",
        is_filled="(TYPEOF({0}) <> 'text' OR {0} GLOB '*[0-9]*' AND {0} NOT GLOB '#*')",
        code="CASE WHEN {1} = CAST({1} AS REAL) AND {1} NOT GLOB '0[0-9]*' "
        "THEN CAST({0} AS REAL) END",
        # A time is text, and the date functions drop its microseconds, so these go round them.
        moment=f"DATETIME(CASE WHEN {_FRACTION} THEN SUBSTR({{0}}, 1, 19) || "
        "LTRIM(SUBSTR({0}, 21), '0123456789') ELSE TRIM({0}) END) || "
        f"SUBSTR(PRINTF('%.6f', CASE WHEN {_FRACTION} THEN SUBSTR({{0}}, 20, 7) ELSE 0 END), 2)",
        microseconds="(STRFTIME('%s', SUBSTR({0}, 1, 19)) * 1000000 + SUBSTR({0}, 21))",
        clock="IIF({0} LIKE '-%', -1, 1) * (ABS(CAST({0} AS INT)) * 3600e6 + "
        "SUBSTR({0}, INSTR({0}, ':') + 1, 2) * 60e6 + "
        "ROUND(SUBSTR({0}, INSTR({0}, ':') + 4) * 1e6))",
        character="CHAR({0})",
        failure="JSON_EXTRACT('0', {0})",
        time_digits="microseconds",
        materializes=True,
        misreads_tiny_floats=True,
        has_power=False,
        has_concat=False,
        extremes=("MIN", "MAX"),
    ),
    "postgres": SqlDialect(
        title="PostgreSQL",
        text=f"TRIM(BOTH {_SPACES} FROM CAST({{0}} AS TEXT))",
        is_filled=f"CAST({{0}} AS TEXT) ~ {_NUMERAL}",
        code=f"CASE WHEN {{1}} ~ {_CODE} THEN CAST({{1}} AS DOUBLE PRECISION) END",
        moment=_zoned(f"CAST({{0}} AS TEXT) ~ {_ZONE}"),
        microseconds="(EXTRACT(EPOCH FROM {0}) * 1000000)",
        clock="EXTRACT(EPOCH FROM CAST({0} AS INTERVAL)) * 1000000",
        failure="CAST({0} AS INT)",
        materializes=True,
        reads_yes_as_true=True,
        folds=str.lower,
    ),
    "mysql": SqlDialect(
        title="MySQL",
        text="REGEXP_REPLACE(CONVERT({0} USING utf8mb4), '^[[:space:]]+|[[:space:]]+$', '') "
        "COLLATE utf8mb4_bin",
        is_filled="REGEXP_LIKE(CAST({0} AS CHAR), '^[^#]*[0-9]')",
        code=f"CASE WHEN REGEXP_LIKE({{1}}, {_CODE}) THEN CAST({{1}} AS DOUBLE) END",
        moment="CAST({0} AS DATETIME(6))",
        microseconds="TIMESTAMPDIFF(MICROSECOND, CAST('1970-01-01' AS DATETIME), {0})",
        clock=_by_parts(
            "SUBSTRING_INDEX({0}, ':', 1)",
            "SUBSTRING_INDEX(SUBSTRING_INDEX({0}, ':', 2), ':', -1)",
            "SUBSTRING_INDEX(SUBSTRING_INDEX(CONCAT({0}, ':0'), ':', 3), ':', -1)",
        ),
        character="CONVERT(CHAR({0} USING utf32) USING utf8mb4)",
        failure="UUID_TO_BIN({0})",
        unwritable=r"\\",  # NO_BACKSLASH_ESCAPES changes its meaning
    ),
    "tsql": SqlDialect(
        title="SQL Server",
        cleans_in="apply",
        text=f"TRIM(CONCAT({', '.join(f'NCHAR({code})' for code in _PADDING)}) "
        "FROM CAST({0} AS NVARCHAR(4000))) COLLATE Latin1_General_100_BIN2",
        is_filled="TRANSLATE(CAST({0} AS NVARCHAR(4000)), '0123456789', '##########') "
        "<> CAST({0} AS NVARCHAR(4000)) AND CAST({0} AS NVARCHAR(4000)) NOT LIKE '#%'",
        code="CASE WHEN {1} NOT LIKE '0_%' OR {1} LIKE '0.%' THEN TRY_CAST({0} AS FLOAT) END",
        moment="CAST(CAST({0} AS DATETIMEOFFSET) AT TIME ZONE 'UTC' AS DATETIME2)",
        microseconds="DATEDIFF_BIG(MICROSECOND, CAST('1970-01-01' AS DATETIME2), {0})",
        character="NCHAR({0})",
        failure="CAST({0} AS INT)",
        national_text=True,
        has_booleans=False,
        extremes=None,  # only from SQL Server 2022
    ),
    "bigquery": SqlDialect(
        title="BigQuery",
        cleans_in="step",
        text="TRIM(CAST({0} AS STRING))",
        is_filled=f"REGEXP_CONTAINS(CAST({{0}} AS STRING), {_NUMERAL})",
        code=f"CASE WHEN REGEXP_CONTAINS({{1}}, {_CODE}) THEN CAST({{1}} AS FLOAT64) END",
        microseconds="UNIX_MICROS({0})",
        failure="ERROR({0})",
    ),
    "snowflake": SqlDialect(
        title="Snowflake",
        cleans_in="step",
        text=f"TRIM(CAST({{0}} AS VARCHAR), {_SPACES})",
        is_filled="REGEXP_LIKE(CAST({0} AS VARCHAR), '[^#]*([0-9]|[Ii]nf).*')",
        code=f"CASE WHEN REGEXP_LIKE({{1}}, {_CODE}) THEN TRY_CAST({{1}} AS DOUBLE) END",
        moment="CAST(CONVERT_TIMEZONE('UTC', CAST({0} AS TIMESTAMP_TZ)) AS TIMESTAMP_NTZ)",
        microseconds="DATEDIFF(MICROSECOND, CAST('1970-01-01' AS TIMESTAMP), {0})",
        failure="CAST({0} AS INT)",
        reads_yes_as_true=True,
        casts_floats=True,
        folds=str.upper,
    ),
    "spark": SqlDialect(
        title="Spark",
        text=r"REGEXP_REPLACE(CAST({0} AS STRING), '^[\\s\\p{{Z}}]+|[\\s\\p{{Z}}]+$', '')",
        is_filled=f"CAST({{0}} AS STRING) RLIKE {_NUMERAL}",
        code=f"CASE WHEN {{1}} RLIKE {_CODE} THEN CAST({{1}} AS DOUBLE) END",
        microseconds="TIMESTAMPDIFF(MICROSECOND, CAST('1970-01-01' AS TIMESTAMP), {0})",
        clock=_by_parts(*(f"SPLIT_PART(CONCAT({{0}}, ':0'), ':', {part})" for part in (1, 2, 3))),
        failure="RAISE_ERROR({0})",
        unwritable=r"\$(?=\{)",
        substitutes=True,
    ),
}
