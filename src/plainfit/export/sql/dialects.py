"""Where the databases differ, as SQL templates. {0} is a cell, and {1} is its text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

Nth: TypeAlias = Callable[[Sequence[str], Sequence[str], int], str]
"""Takes amounts, their texts and a number to skip. Returns the text of the next largest amount.

The first of equal amounts wins.
"""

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
    steps_in: Literal["cte", "lateral", "subquery"] = "lateral"
    """How a query holds the values that it uses again: cleaned cells, sums and leaves."""
    join: str = "CROSS JOIN LATERAL"
    excludes: str = ""
    """The word by which a * leaves out columns, if the steps are CTEs."""
    string: str
    """A cell of any type as text, under a collation that compares exactly."""
    trimmed: str
    """Such a text, without padding."""
    is_filled: str
    """Whether a cell of a number or date column, of whatever type, is no blank."""
    code: str
    """The number that a category's cell stands for, or NULL. Here {1} is trimmed."""
    equals: str = "{0} = {2}"
    """Whether a cell equals the text {2} once that is cast to the cell's own type."""
    moment: str = "CAST({0} AS TIMESTAMP)"
    """A cell of a date column, as something that compares with ISO text."""
    microseconds: str
    """From 1970 to such a moment."""
    clock: str = ""
    """The microseconds in a time of day or a duration, from its text. Empty if there is no way."""
    character: str = "CHR({0})"
    failure: str
    """Stops the query with an error that shows the text {0}."""
    nth: Nth
    unwritable: str = ""
    """A pattern for what the database may not take literally in a quoted text."""
    time_digits: str = "auto"
    """How much of a time to write, as `isoformat` takes it. Compared as text, it needs all."""
    longest_query: int | None = None
    """In characters."""
    materializes: bool = False
    """Whether it must be told not to work out a subquery's columns again at each use."""
    reads_yes_as_true: bool = False
    casts_booleans: bool = True
    """Whether a column that may be boolean can be cast to a double."""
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
    logarithm: str = "LN"
    extremes: tuple[str, str] = ("LEAST", "GREATEST")
    clips_by_case: bool = False
    """Whether its older versions lack the `extremes`."""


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


def _by_sorting(whole: str, row: str = "({0}, {1}, {2})", separator: str = ",") -> Nth:
    """Return an `Nth` that sorts rows of an amount's negative, its index and its text."""

    def nth(amounts: Sequence[str], texts: Sequence[str], skip: int) -> str:
        pairs = enumerate(zip(amounts, texts, strict=True), 1)
        rows = (f"\n  {row.format(f'-{amount}', index, text)}" for index, (amount, text) in pairs)
        return whole.format(rows=separator.join(rows) + "\n", skip=skip, rank=skip + 1)

    return nth


def _by_searching(amounts: Sequence[str], texts: Sequence[str], skip: int) -> str:
    """Snowflake has no correlated LIMIT, and promises no order of arrays but those of scalars."""
    listed = f"[{', '.join(amounts)}]"
    ranked = f"ARRAY_SORT({listed}, FALSE)"
    amount = f"{ranked}[{skip}]"
    tied = f"FILTER(ARRAY_GENERATE_RANGE(0, {len(amounts)}), i -> GET({listed}, i) = {amount})"
    index = f"GET({tied}, {skip} - (ARRAY_POSITION({amount}, {ranked})))"
    return f"CAST(GET([{', '.join(texts)}], CAST({index} AS INT)) AS VARCHAR)"


_ONE_ROW = "ORDER BY r.amount, r.n LIMIT 1 OFFSET {skip})"
_FROM_VALUES = "(SELECT r.reason FROM (VALUES{rows}) AS r (amount, n, reason) "

DIALECTS = {
    "duckdb": SqlDialect(
        title="DuckDB",
        steps_in="cte",
        excludes="EXCLUDE",
        string="CAST({0} AS TEXT) COLLATE C",
        trimmed=r"REGEXP_REPLACE({1}, '^[\s\pZ]+|[\s\pZ]+$', '', 'g')",
        is_filled=f"REGEXP_MATCHES(CAST({{0}} AS TEXT), {_NUMERAL})",
        code=f"CASE WHEN REGEXP_MATCHES({{1}}, {_CODE}) THEN CAST({{1}} AS DOUBLE) END",
        moment=_zoned(f"REGEXP_MATCHES(CAST({{0}} AS TEXT), {_ZONE})"),
        microseconds="EPOCH_US({0})",
        clock="EPOCH_US(CAST({0} AS INTERVAL))",
        failure="ERROR({0})",
        nth=_by_sorting(
            "LIST_SORT([{rows}])[{rank}]['reason']", "{{'amount': {0}, 'n': {1}, 'reason': {2}}}"
        ),
        reads_yes_as_true=True,
    ),
    "sqlite": SqlDialect(
        title="SQLite",
        steps_in="subquery",
        string="{0}",  # a function's result has no collation
        trimmed=f"TRIM({{1}}, CHAR{_PADDING})",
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
        nth=_by_sorting(
            "(WITH r (amount, n, reason) AS (VALUES{rows}) SELECT r.reason FROM r " + _ONE_ROW
        ),
        time_digits="microseconds",
        materializes=True,
        misreads_tiny_floats=True,
        has_booleans=False,  # TRUE would mean a column of that name
        has_power=False,
        has_concat=False,
        extremes=("MIN", "MAX"),
    ),
    "postgres": SqlDialect(
        title="PostgreSQL",
        string='CAST({0} AS TEXT) COLLATE "C"',
        trimmed=f"TRIM(BOTH {_SPACES} FROM {{1}})",
        is_filled=f"{{1}} ~ {_NUMERAL}",
        code=f"CASE WHEN {{1}} ~ {_CODE} THEN CAST({{1}} AS DOUBLE PRECISION) END",
        moment=_zoned(f"{{1}} ~ {_ZONE}"),
        microseconds="(EXTRACT(EPOCH FROM {0}) * 1000000)",
        clock="EXTRACT(EPOCH FROM CAST({0} AS INTERVAL)) * 1000000",
        failure="CAST({0} AS INT)",
        nth=_by_sorting(_FROM_VALUES + _ONE_ROW),
        materializes=True,
        reads_yes_as_true=True,
        casts_booleans=False,
        folds=str.lower,
    ),
    "mysql": SqlDialect(
        title="MySQL",
        string="CONVERT({0} USING utf8mb4)",
        trimmed="REGEXP_REPLACE({1}, '^[[:space:]]+|[[:space:]]+$', '') COLLATE utf8mb4_bin",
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
        nth=_by_sorting(
            "(SELECT r.reason FROM ({rows}) AS r (amount, n, reason) " + _ONE_ROW,
            "SELECT {0}, {1}, {2}",
            " UNION ALL",
        ),
        unwritable=r"\\",  # NO_BACKSLASH_ESCAPES changes its meaning
    ),
    "tsql": SqlDialect(
        title="SQL Server",
        join="CROSS APPLY",
        string="CAST({0} AS NVARCHAR(4000)) COLLATE Latin1_General_100_BIN2",
        trimmed=f"TRIM(CONCAT({', '.join(f'NCHAR({code})' for code in _PADDING)}) FROM {{1}})",
        is_filled="TRANSLATE({1}, '0123456789', '##########') <> {1} AND {1} NOT LIKE '#%'",
        code="CASE WHEN {1} NOT LIKE '0_%' OR {1} LIKE '0.%' THEN TRY_CAST({0} AS FLOAT) END",
        moment="CAST(CAST({0} AS DATETIMEOFFSET) AT TIME ZONE 'UTC' AS DATETIME2)",
        microseconds="DATEDIFF_BIG(MICROSECOND, CAST('1970-01-01' AS DATETIME2), {0})",
        character="NCHAR({0})",
        failure="CAST({0} AS INT)",
        nth=_by_sorting(
            _FROM_VALUES + "ORDER BY r.amount, r.n OFFSET {skip} ROWS FETCH NEXT 1 ROWS ONLY)"
        ),
        national_text=True,
        has_booleans=False,
        clips_by_case=True,
        logarithm="LOG",
    ),
    "bigquery": SqlDialect(
        title="BigQuery",
        steps_in="cte",
        excludes="EXCEPT",
        string="COLLATE(CAST({0} AS STRING), '')",
        trimmed="TRIM({1})",
        is_filled=f"REGEXP_CONTAINS({{1}}, {_NUMERAL})",
        code=f"CASE WHEN REGEXP_CONTAINS({{1}}, {_CODE}) THEN CAST({{1}} AS FLOAT64) END",
        # It compares no number with a text. Of the two, only a text is in quotes in JSON.
        equals="SAFE_CAST({1} AS FLOAT64) = CAST({2} AS FLOAT64) "
        "AND NOT STARTS_WITH(TO_JSON_STRING({0}), '\"')",
        microseconds="UNIX_MICROS({0})",
        failure="ERROR({0})",
        nth=_by_sorting(
            "(SELECT r.reason FROM UNNEST([{rows}]) AS r " + _ONE_ROW,
            "STRUCT({0} AS amount, {1} AS n, {2} AS reason)",
        ),
        longest_query=1_024_000,
        casts_booleans=False,
    ),
    "snowflake": SqlDialect(
        title="Snowflake",
        steps_in="cte",
        excludes="EXCLUDE",
        string="COLLATE(CAST({0} AS VARCHAR), '')",
        trimmed=f"TRIM({{1}}, {_SPACES})",
        is_filled="REGEXP_LIKE({1}, '[^#]*([0-9]|[Ii]nf).*')",
        code=f"CASE WHEN REGEXP_LIKE({{1}}, {_CODE}) THEN TRY_CAST({{1}} AS DOUBLE) END",
        moment="CAST(CONVERT_TIMEZONE('UTC', CAST({0} AS TIMESTAMP_TZ)) AS TIMESTAMP_NTZ)",
        microseconds="DATEDIFF(MICROSECOND, CAST('1970-01-01' AS TIMESTAMP), {0})",
        failure="CAST({0} AS INT)",
        nth=_by_searching,
        reads_yes_as_true=True,
        casts_booleans=False,
        casts_floats=True,
        folds=str.upper,
    ),
    "spark": SqlDialect(
        title="Spark",
        string="DECODE(ENCODE(CAST({0} AS STRING), 'UTF-8'), 'UTF-8')",  # COLLATE needs Spark 4
        trimmed=r"REGEXP_REPLACE({1}, '^[\\s\\p{{Z}}]+|[\\s\\p{{Z}}]+$', '')",
        is_filled=f"{{1}} RLIKE {_NUMERAL}",
        code=f"CASE WHEN {{1}} RLIKE {_CODE} THEN CAST({{1}} AS DOUBLE) END",
        microseconds="TIMESTAMPDIFF(MICROSECOND, CAST('1970-01-01' AS TIMESTAMP), {0})",
        clock=_by_parts(*(f"SPLIT_PART(CONCAT({{0}}, ':0'), ':', {part})" for part in (1, 2, 3))),
        failure="RAISE_ERROR({0})",
        nth=_by_sorting(
            "SORT_ARRAY(ARRAY({rows}))[{skip}].reason",
            "STRUCT({0} AS amount, {1} AS n, {2} AS reason)",
        ),
        unwritable=r"\$(?=\{)",
        substitutes=True,
    ),
}
