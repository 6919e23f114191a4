"""DuckDB, confined to the one file that it is asked to parse."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, TypeAlias

from numpy.typing import NDArray

from plainfit.errors import PlainfitError
from plainfit.table.columns import BLANK
from plainfit.table.raw import Cells, factorize

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

Fetched: TypeAlias = Cells | NDArray[Any]

_FEW_ROWS = 20_000
"""Up to here, fetching every string costs less than a few more queries for each column."""


class ParseError(Exception):
    """DuckDB could not read the content. Each reader words this for its own format."""


@contextmanager
def database(content: bytes = b"") -> Iterator[tuple["DuckDBPyConnection", str]]:
    """A connection, and the path of a private copy of the content.

    DuckDB would take a user's own path for a pattern, an address or a partition key.
    """
    import duckdb

    try:
        with TemporaryDirectory(prefix="plainfit-") as folder:
            path = Path(folder, "table")
            path.write_bytes(content)
            settings: dict[str, Any] = {
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "temp_directory": folder,
            }
            with duckdb.connect(config=settings) as connection:
                connection.execute("SET enable_progress_bar = false")
                yield connection, str(path)
    except duckdb.Error as error:
        said = " ".join(str(error).replace(str(path), "").split("\n\n")[0].split())
        raise ParseError(re.sub(r""" ?(in file )?["']{2}""", "", said)[:300]) from None
    except OSError as error:
        raise PlainfitError(
            f"Reading needs a temporary file ({error}). Point TMPDIR at a folder with room."
        ) from None


def fetch(
    connection: "DuckDBPyConnection", expressions: list[str], source: str, parameters: object = None
) -> list[Fetched]:
    """A column for each expression over `source`: text as Cells, and the rest as arrays."""
    names = [f"v{place}" for place in range(len(expressions))]
    selected = ", ".join(map("{} AS {}".format, expressions, names))
    query = f"CREATE OR REPLACE TABLE cells AS SELECT {selected} FROM {source}"
    (rows,) = connection.execute(query, parameters).fetchall()[0]
    described = connection.execute("FROM cells LIMIT 0").description
    texts = {name for name, kind, *_ in described if kind == "VARCHAR"}
    repeating = [name for name in texts if rows > _FEW_ROWS and _repeats(connection, name)]
    levels = {name: _enumerate(connection, name) for name in repeating}
    selected = ", ".join(
        f"coalesce(enum_code({name}::{name}_levels)::INTEGER, {BLANK})" if name in levels else name
        for name in names
    )
    arrays = connection.execute(f"SELECT {selected} FROM cells").fetchnumpy().values()
    columns: dict[str, Fetched] = dict(zip(names, arrays, strict=True))
    for name in texts:
        found: Any = columns[name]
        columns[name] = Cells(found, levels[name]) if name in levels else factorize(found.tolist())
    return list(columns.values())


def _repeats(connection: "DuckDBPyConnection", name: str) -> bool:
    """Whether the first rows repeat their texts. For IDs, a type of levels is the slower way."""
    query = f"SELECT count(DISTINCT {name}) FROM (SELECT {name} FROM cells LIMIT {_FEW_ROWS})"
    return bool(connection.execute(query).fetchall()[0][0] < _FEW_ROWS / 2)


def _enumerate(connection: "DuckDBPyConnection", name: str) -> list[str]:
    """Make a type of a column's distinct texts, so that rows leave DuckDB as codes."""
    distinct = f"SELECT DISTINCT {name} FROM cells WHERE {name} IS NOT NULL ORDER BY 1"
    connection.execute(f"CREATE OR REPLACE TYPE {name}_levels AS ENUM ({distinct})")
    [(texts,)] = connection.execute(f"SELECT enum_range(NULL::{name}_levels)").fetchall()
    return list(texts)
