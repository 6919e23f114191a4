"""Multiplicative hashing (Knuth), by which rows are matched, ordered and sampled."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

GOLDEN = np.uint64(0x9E3779B97F4A7C15)
"""2**64 over the golden ratio. Its multiples spread evenly, whatever cycle the rows follow."""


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
    mixed = keys.astype(np.uint64) + np.random.SeedSequence(seed).generate_state(1, "u8")
    for factor in (GOLDEN, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        mixed *= np.uint64(factor)
        mixed ^= mixed >> np.uint64(30)
    return (mixed >> np.uint64(11)) * 2.0**-53
