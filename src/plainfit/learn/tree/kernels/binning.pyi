import numpy as np
from numpy.typing import NDArray

from plainfit.arrays import Floats

def fill_bins(values: Floats, edges: Floats, bins: NDArray[np.uint8]) -> None: ...
