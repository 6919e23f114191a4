"""Puts numbers into bins."""

from libc.math cimport INFINITY, isnan
from libc.stdint cimport uint8_t

cdef enum:
    ABREAST = 8  # searches that run together, so that none waits for its own last step


def fill_bins(const double[:] values, const double[::1] edges, uint8_t[::1] bins):
    """bins[i] is 0 for a blank, and otherwise the first b >= 1 with values[i] <= edges[b]."""
    cdef double padded[256]
    cdef double value[ABREAST]
    cdef Py_ssize_t found[ABREAST]
    cdef Py_ssize_t count = values.shape[0], start = 0, i, step, widest = 1
    for i in range(256):
        padded[i] = edges[i] if i < edges.shape[0] else INFINITY
    while 2 * widest < edges.shape[0]:
        widest *= 2
    with nogil:
        while start < count:
            for i in range(ABREAST):
                value[i] = values[min(start + i, count - 1)]
                found[i] = 0
            step = widest
            while step:
                for i in range(ABREAST):
                    found[i] += step & -<Py_ssize_t>(padded[found[i] + step] < value[i])
                step >>= 1
            for i in range(min(ABREAST, count - start)):
                bins[start + i] = 0 if isnan(value[i]) else found[i] + 1
            start += ABREAST
