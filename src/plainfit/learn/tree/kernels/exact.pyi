from collections.abc import Callable
from typing import Any, TypedDict

import numpy as np

from plainfit.arrays import Floats, Mask

ROW: np.dtype[np.void]
ITEM: np.dtype[np.void]

class Choice(TypedDict):
    ordering: int
    rank: int
    left_leaves: int
    left_loss: float
    right_loss: float

class Solver:
    steps: int
    def __init__(
        self,
        table: Any,
        depth: int,
        check: Callable[[], None],
        in_threads: Callable[[int], object] | None = None,
    ) -> None: ...
    def search(
        self, table: Any, wanted: Mask, depth: int, bounds: Floats, limit: int
    ) -> list[tuple[float, Choice | None, float]]: ...
    def solve_cut(self, index: int, helper: Solver) -> None: ...
