"""Floats as the decimals that they print as, which is what a CSV file of them holds."""

from math import floor, log10
from typing import Any, SupportsFloat

import numpy as np
from numpy.typing import NDArray

from plainfit.arrays import Floats
from plainfit.table._floats import widen


def copy_as_written(target: Floats, source: NDArray[Any]) -> None:
    """Copy one or two dimensions of numbers, so that a float32 0.3 is 0.3 and not 0.30000001."""
    if source.dtype == np.float32 and source.flags.aligned:
        widen(np.atleast_2d(target), np.atleast_2d(source))
    elif source.dtype.kind == "f" and source.dtype.itemsize < 8:
        target[...] = source.astype(str)
    else:
        target[...] = source


def as_written(values: NDArray[Any]) -> Floats:
    """Return the same as a float64 array, which is no copy if it already is one."""
    if values.dtype == np.float64:
        return values
    wide = np.empty(values.shape)
    copy_as_written(wide, values)
    return wide


def exact(value: SupportsFloat) -> str:
    """Return the shortest text that reads back as the same float: for cuts and cells."""
    return repr(float(value) + 0.0).removesuffix(".0")


def rounded(value: float, digits: int = 4) -> str:
    """A figure to be read, not computed with. Whole digits are never dropped."""
    if value == 0 or not 1e-4 <= abs(value) < 1e15:
        return f"{value + 0.0:.{digits}g}"
    text = f"{value:,.{max(0, digits - 1 - floor(log10(abs(value))))}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text
