"""A short code by which a model recognises the rows that it was fitted on."""

from hashlib import sha256
from typing import Any

import numpy as np

from plainfit.table.columns import CategoryColumn, stored
from plainfit.table.dataset import Dataset
from plainfit.table.hashing import GOLDEN

_MOST_CELLS = 2**18
"""Of a larger table only evenly spaced rows are read, so that no fit is slowed."""
_CELLS_AT_ONCE = 2**13
"""More would need fresh memory, which costs more than the arithmetic."""


def checksum(data: Dataset, rows: int) -> Any:
    """Return a sum over these rows of a table of so many. Those of its parts add up to its own."""
    stride = 1 + rows * (len(data.features.names) + 2) // _MOST_CELLS
    some = np.flatnonzero(data.row_numbers // stride * stride == data.row_numbers)  # % is slower
    numbers = data.row_numbers[some].astype(np.uint64)
    columns = [*map(stored, data.features), data.y, data.weights]
    step = 1 + _CELLS_AT_ONCE // (len(some) + 1)
    sums = [
        _hashed([each[some] for each in columns[first : first + step]], first, numbers)
        for first in range(0, len(columns), step)
    ]
    return np.sum(sums, keepdims=True)


def _hashed(columns: list[Any], first: int, numbers: Any) -> Any:
    """Return the sum of the hashes of some columns' cells, each with its column and row number."""
    cells = np.array(columns, np.float64)
    # NaN and zero each have several spellings in bits.
    cells += 0.0
    cells[np.isnan(cells)] = np.inf
    bits = cells.view(np.uint64)
    places = (np.arange(first, first + len(bits), dtype=np.uint64) << 40)[:, np.newaxis] + numbers
    for _ in range(2):
        bits ^= bits >> 32
        bits ^= places
        bits *= GOLDEN
    return bits.sum()


def names_in(data: Dataset) -> tuple[object, ...]:
    """Return the columns' names and levels, and the classes. Every part has the same."""
    about = [(c.name, c.levels if isinstance(c, CategoryColumn) else ()) for c in data.features]
    return about, data.schema.target.class_names


def fingerprint(total: Any, names: tuple[object, ...]) -> str:
    """Return the code of a table, from the sum of its checksums and the names in it."""
    return sha256(ascii((int(total[0]), *names)).encode()).hexdigest()[:16]
