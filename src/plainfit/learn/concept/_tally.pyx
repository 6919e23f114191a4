"""The two sums over rows that the search for the fewest wrong rows makes at every step.

The notches of all dials lie in one flat list. Each dial's start at `starts[dial]` and end with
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
    """For every notch, the weight of the rows that it excludes."""
    cdef Py_ssize_t index, row, dial, notch, dials = reach.shape[1]
    cdef double weight
    result = np.zeros(starts[dials])
    cdef double[::1] total = result
    with nogil:
        for index in range(rows.shape[0]):
            row = rows[index]
            weight = weights[row]
            for dial in range(dials):
                total[starts[dial] + reach[row, dial] + 1] += weight
        for dial in range(dials):
            for notch in range(starts[dial] + 1, starts[dial + 1]):
                total[notch] += total[notch - 1]
    return result


def cheapest(
    const int32_t[:, ::1] reach,
    const Py_ssize_t[::1] rows,
    const double[::1] penalties,
    const Py_ssize_t[::1] starts,
):
    """For every row, the least penalty of a notch that excludes it. They rise along a dial."""
    cdef Py_ssize_t index, row, dial
    cdef double least
    result = np.empty(rows.shape[0])
    cdef double[::1] lowest = result
    with nogil:
        for index in range(rows.shape[0]):
            row, least = rows[index], INFINITY
            for dial in range(reach.shape[1]):
                least = min(least, penalties[starts[dial] + reach[row, dial] + 1])
            lowest[index] = least
    return result
