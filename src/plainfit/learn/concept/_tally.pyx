"""The two sums over rows that the search for the fewest wrong rows makes at every step.

The ranks of all axes lie in one flat list. Each axis's start at `starts[axis]` and end with
one more, past its last, which excludes every row.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t

import numpy as np


def excluded(
    const int32_t[:, ::1] reach,
    const Py_ssize_t[::1] rows,
    const double[::1] weights,
    const Py_ssize_t[::1] starts,
):
    """For every rank, the weight of the rows that it excludes."""
    cdef Py_ssize_t index, row, axis, rank, axes = reach.shape[1]
    cdef double weight
    result = np.zeros(starts[axes])
    cdef double[::1] total = result
    with nogil:
        for index in range(rows.shape[0]):
            row = rows[index]
            weight = weights[row]
            for axis in range(axes):
                total[starts[axis] + reach[row, axis] + 1] += weight
        for axis in range(axes):
            for rank in range(starts[axis] + 1, starts[axis + 1]):
                total[rank] += total[rank - 1]
    return result


def cheapest(
    const int32_t[:, ::1] reach,
    const Py_ssize_t[::1] rows,
    const double[::1] penalties,
    const Py_ssize_t[::1] starts,
):
    """For every row, the least penalty of a rank that excludes it. They rise along an axis."""
    cdef Py_ssize_t index, row, axis
    cdef double least
    result = np.empty(rows.shape[0])
    cdef double[::1] lowest = result
    with nogil:
        for index in range(rows.shape[0]):
            row, least = rows[index], INFINITY
            for axis in range(reach.shape[1]):
                least = min(least, penalties[starts[axis] + reach[row, axis] + 1])
            lowest[index] = least
    return result
