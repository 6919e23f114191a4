"""Multiplicative hashing (Knuth), by which rows are matched, ordered and sampled."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

GOLDEN = np.uint64(0x9E3779B97F4A7C15)
"""2**64 over the golden ratio. Its multiples spread evenly, whatever cycle the rows follow."""
_IN_CACHE = 2**14  # keys


def row_hashes(columns: Iterable[NDArray[Any]], rows: int) -> NDArray[np.uint64]:
    """Return a hash of each row's cells, given columns of so many rows."""
    hashes = np.zeros(rows, dtype=np.uint64)
    for column in columns:
        hashes ^= np.ascontiguousarray(column, np.float64).view(np.uint64)
        hashes ^= hashes >> np.uint64(32)
        hashes *= GOLDEN
    return hashes


def uniform(keys: NDArray[Any], seed: Sequence[int]) -> NDArray[np.float64]:
    """Return a number in [0, 1) that depends only on the seed and each whole key (SplitMix64)."""
    offset, draws = np.random.SeedSequence(seed).generate_state(1, "u8"), np.empty(len(keys))
    for start in range(0, len(keys), _IN_CACHE):
        mixed = keys[start : start + _IN_CACHE].astype(np.uint64) + offset
        for factor in (GOLDEN, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
            mixed *= np.uint64(factor)
            mixed ^= mixed >> np.uint64(30)
        draws[start : start + _IN_CACHE] = (mixed >> np.uint64(11)).view(np.int64) * 2.0**-53
    return draws
