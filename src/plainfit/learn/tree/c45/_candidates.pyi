import numpy as np
from numpy.typing import NDArray

from plainfit.arrays import Codes, Rows

CANDIDATE: np.dtype[np.void]

class CandidateFinder:
    def __init__(
        self, most_rows: int, n_classes: int, unit: float, min_leaf: float, is_counted: bool
    ) -> None: ...
    def fill(
        self,
        candidates: NDArray[np.void],
        codes: Codes,
        n_codes: Codes,
        is_category: NDArray[np.uint8],
        parts: NDArray[np.void],
        spans: Rows,
        weights: NDArray[np.int64],
    ) -> None: ...
