import numpy as np
from numpy.typing import NDArray

from plainfit.arrays import Floats, Rows

def instabilities(
    scores: Floats,
    rows: Rows,
    bins: NDArray[np.uint8],
    is_ordered: NDArray[np.uint8],
    penalty: float,
) -> Floats: ...
