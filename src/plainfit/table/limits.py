"""The largest input that is read. docs/reading.md states these figures."""

import os

from plainfit.errors import PlainfitError

COLUMNS = 20_000
CLASSES = 1_000
CELL_LENGTH = 100_000
LINE_BYTES = 2_000_000
PACKED_CELLS = 1_000_000_000
"""Of a sparse matrix or a Parquet file, which can be tiny until each cell takes its own memory."""
SHEET_CELLS = 100_000_000

_ALWAYS_EXPANDED = 256 * 2**20
_MOST_EXPANDED = 8 * 2**30
_EXPANSION = 100


def check_columns(count: int) -> None:
    if count > COLUMNS:
        raise PlainfitError(
            f"The table has {count:,} columns, and the limit is {COLUMNS:,}. "
            "Keep only those that you need."
        )


def check_cells(name: str, cells: int, limit: int = PACKED_CELLS) -> None:
    if cells > limit:
        raise PlainfitError(
            f"{name} spans {cells:,} cells, empty ones included, and the limit is {limit:,}. "
            "Keep only the rows and columns that you need."
        )


def check_memory(name: str, needed: int) -> None:
    """Refuse what is sure not to fit, before the system ends the process without a word."""
    if needed > (memory := _memory()) > 0:
        raise PlainfitError(
            f"{name} needs at least {needed / 2**30:,.1f} GB to read, and this machine has "
            f"{memory / 2**30:,.1f} GB. Add --scheduler local to work on a piece at a time "
            "(docs/cluster.md)."
        )


def _memory() -> int:
    """In bytes, or 0 where the system does not say."""
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if hasattr(os, "sysconf") else 0


def long_cell(where: str) -> PlainfitError:
    return PlainfitError(
        f"{where} has a cell longer than the limit of {CELL_LENGTH:,} characters. "
        "Shorten it, or look for a quote that is never closed."
    )


def check_expansion(name: str, packed: int, expanded: int) -> None:
    """Refuse a compressed file that grows far more than tables do."""
    limit = min(max(_ALWAYS_EXPANDED, _EXPANSION * packed), _MOST_EXPANDED)
    if expanded > limit:
        raise PlainfitError(
            f"{name} expands to more than {limit // 2**20:,} MB, the limit for a compressed file "
            "of its size. If you trust it, give it as an uncompressed CSV file."
        )
