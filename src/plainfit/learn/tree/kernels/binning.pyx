"""Puts numbers into bins."""

from libc.math cimport INFINITY, isnan, nextafter
from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memcpy, memset

import numpy as np

cdef enum:
    SLOTS = 65536
    TILE = 512  # rows: a row-major table is then read from memory once for all the columns


def find_edges(
    const double[::1] ordered,
    bint complete,
    const double[::1] quantiles,
    double[::1] edges,
    uint8_t[::1] coarse,
):
    """Fill in the upper edge of each bin, and whether it can hold several values. Count the bins.

    `ordered` is a sorted sample of a column, or if `complete` all of it. Blanks come last.
    """
    cdef Py_ssize_t rows = ordered.shape[0], distinct = 0, count = 1, i
    cdef double mark, last = -INFINITY, below
    cdef bint is_common
    while rows and isnan(ordered[rows - 1]):
        rows -= 1
    for i in range(rows):
        distinct += i == 0 or ordered[i] != ordered[i - 1]
    cdef bint exact = complete and distinct <= len(quantiles)
    cdef bint few = exact or 2 * distinct <= len(quantiles)
    edges[0], coarse[0] = -INFINITY, False
    for i in range(rows if few else len(quantiles)):
        mark = ordered[i if few else <Py_ssize_t>(quantiles[i] * (rows - 1) + 0.5)]
        is_common, last = few or mark == last, mark
        if mark > edges[count - 1]:
            edges[count], coarse[count] = mark, not exact
            count += 1
        if is_common and coarse[count - 1]:  # it gets a bin to itself, from the float below
            below = nextafter(mark, -INFINITY)
            if below > edges[count - 2]:
                edges[count - 1], edges[count] = below, mark
                count += 1
            coarse[count - 1] = False
    edges[count], coarse[count] = INFINITY, not exact
    return count + 1


cdef inline uint32_t slot_of(double offset) noexcept nogil:
    """The top half of a float32, reordered to rise with it: fine near zero, coarse far away."""
    cdef float short_ = <float>offset + <float>0  # adding zero turns -0 into 0
    cdef uint32_t bits
    memcpy(&bits, &short_, 4)
    return (bits ^ (-(bits >> 31) | 0x80000000U)) >> 16


def fill_bins(columns, edges, bins):
    """For each column, bins[i] is 0 for a blank, or else the first b with value <= edges[b].

    Edges run from -inf to inf. A table by slot gives the first bin that a value can be in,
    which is nearly always the right one or the one before it.
    """
    cdef Py_ssize_t count = len(columns), rows = len(columns[0]), c, start = 0
    cdef Py_ssize_t[:, ::1] indices = np.empty((count, 6), dtype=np.intp)
    cdef double[::1] centres = np.empty(count)
    cdef const double[:] values
    cdef const double[::1] own_edges
    cdef uint8_t[:] own_bins
    if not rows:
        return
    for c in range(count):
        values, own_edges, own_bins = columns[c], edges[c], bins[c]
        indices[c, 0], indices[c, 1] = <Py_ssize_t>&values[0], values.strides[0]
        indices[c, 2], indices[c, 3] = <Py_ssize_t>&own_bins[0], own_bins.strides[0]
        indices[c, 4], indices[c, 5] = <Py_ssize_t>&own_edges[0], own_edges.shape[0]
        centres[c] = max(own_edges[(own_edges.shape[0] - 1) // 2], -1e300)
    cdef uint8_t[:, ::1] first_bins = np.empty((count, SLOTS), dtype=np.uint8)
    with nogil:
        for c in range(count):
            index_edges(<const double*>indices[c, 4], indices[c, 5], centres[c], &first_bins[c, 0])
        while start < rows:
            for c in range(count):
                fill_tile(
                    <const char*>(indices[c, 0] + start * indices[c, 1]),
                    indices[c, 1],
                    <uint8_t*>(indices[c, 2] + start * indices[c, 3]),
                    indices[c, 3],
                    min(TILE, rows - start),
                    <const double*>indices[c, 4],
                    centres[c],
                    &first_bins[c, 0],
                )
            start += TILE


cdef void index_edges(
    const double* edges, Py_ssize_t count, double centre, uint8_t* first_bins
) noexcept nogil:
    cdef Py_ssize_t b, start = 0, end
    for b in range(1, count):
        end = slot_of(edges[b] - centre) + 1
        memset(first_bins + start, b, end - start)
        start = end


cdef inline void fill_tile(
    const char* values,
    Py_ssize_t value_stride,
    uint8_t* bins,
    Py_ssize_t bin_stride,
    Py_ssize_t count,
    const double* edges,
    double centre,
    const uint8_t* first_bins,
) noexcept nogil:
    cdef Py_ssize_t i, b
    cdef double value
    for i in range(count):
        value, b = (<const double*>(values + i * value_stride))[0], 0
        if not isnan(value):
            b = first_bins[slot_of(value - centre)]
            b += value > edges[b]
            while value > edges[b]:
                b += 1
        bins[i * bin_stride] = b
