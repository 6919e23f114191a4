from collections.abc import Callable
from typing import Any

import numpy as np

from plainfit.arrays import Floats, Mask

ROW: np.dtype[np.void]
ITEM: np.dtype[np.void]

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
    ) -> list[tuple[float, Any, float]]: ...
    def solve_cut(self, index: int, helper: Solver) -> None: ...
