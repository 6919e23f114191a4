import numpy as np
from numpy.typing import NDArray

from plainfit.arrays import Floats, Rows
from plainfit.learn.additive.bins import Bins

def set_penalties(counts: Floats, sizes: Floats) -> Floats: ...
def fill(
    by_column: NDArray[np.uint8], start: int, columns: Rows, lookups: Floats, design: Floats
) -> None: ...
def histogram(by_row: NDArray[np.uint8], amounts: Floats, rows: Rows, n_bins: int) -> Floats: ...
def subtract(whole: Floats, part: Floats, ends: Rows) -> None: ...

class Screen:
    def __init__(
        self,
        bins: Bins,
        shape_penalties: Floats,
        cut_penalty: float,
        least: float,
    ) -> None: ...
    def best(
        self, sums: Floats, columns: Rows, lookups: Floats, ridge: float, directions: Floats
    ) -> tuple[Floats, Floats, Rows, NDArray[np.uint8]]: ...
