from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from plainfit.arrays import Codes, Floats
from plainfit.learn.tree.encoding import Encoding, Scoring

class Grower:
    impurity: float
    def __init__(
        self,
        encoding: Encoding,
        scoring: Scoring,
        rows: Codes,
        max_depth: int,
        pause: Callable[[int], None],
    ) -> None: ...
    def grow(self) -> None: ...
    def scan_bins(self, first: int, last: int) -> float: ...
    def scan_inside(self, elsewhere: float = ...) -> float: ...
    def split_as_found(self) -> None: ...
    def count_branches(self) -> None: ...
    def log(self, copy: bool = ...) -> tuple[NDArray[np.void], Floats, Codes]: ...
