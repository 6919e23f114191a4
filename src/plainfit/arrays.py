"""Short names for the array types that every floor uses."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Codes: TypeAlias = NDArray[np.int32]
Rows: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]


def totals(indices: Rows | Codes, weights: Floats | None, size: int) -> Floats:
    """The weight at each index. NumPy gives integers where there are no weights or no rows."""
    return np.asarray(np.bincount(indices, weights, size), dtype=np.float64)
