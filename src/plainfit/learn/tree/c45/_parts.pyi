import numpy as np
from numpy.typing import NDArray

from plainfit.arrays import Codes, Rows

PART: np.dtype[np.void]
FEED: np.dtype[np.void]

def fork_nodes(
    codes: Codes, parts: NDArray[np.void], spans: Rows, column: Codes, cut: Codes, n_branches: Codes
) -> NDArray[np.void]: ...
def pour_nodes(
    parts: NDArray[np.void],
    feeds: NDArray[np.void],
    out: NDArray[np.void],
    by_class: NDArray[np.int64],
) -> None: ...
