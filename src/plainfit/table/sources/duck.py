"""DuckDB, confined to the one file that it is asked to parse."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from plainfit.errors import PlainfitError
from plainfit.table.raw import Cells, factorize

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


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
        lines = str(error).splitlines()
        raise ParseError(lines[0].replace(f'"{path}"', "").replace(f"'{path}'", "")) from None
    except OSError as error:
        raise PlainfitError(
            f"Reading needs room for a temporary file ({error}). Point TMPDIR at a folder with room."
        ) from None


def text_cells(fetched: NDArray[Any]) -> Cells:
    """Cells from a fetched column of strings, where NULL comes as a mask."""
    return factorize(fetched.tolist())
