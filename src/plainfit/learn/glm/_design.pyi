from collections.abc import Sequence
from enum import IntEnum

from plainfit.arrays import Codes, Floats, Rows

class Kind(IntEnum):
    POWER = 0
    LEVEL = 1
    BLANK_NUMBER = 2

class Terms:
    def __init__(
        self, factors: Sequence[tuple[int, Kind, Floats | Codes, int, float, float]], n_terms: int
    ) -> None: ...
    def values(self, rows: Rows) -> Floats: ...
    def exact_residuals(
        self, rows: Rows, weights: Floats, coefficients: Floats
    ) -> tuple[Floats, Floats]: ...
