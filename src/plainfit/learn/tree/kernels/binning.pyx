"""Puts numbers into bins."""

from libc.math cimport isnan
from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memcpy, memset

import numpy as np

cdef enum:
    SLOTS = 65536
    TILE = 512  # rows: a row-major table is then read from memory once for all the columns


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
    cdef const Py_ssize_t[:, ::1] places = np.array(
        [
            (v.ctypes.data, v.strides[0], b.ctypes.data, b.strides[0], e.ctypes.data, len(e))
            for v, b, e in zip(columns, bins, edges, strict=True)
        ]
    )
    cdef const double[::1] centres = np.array([e[(len(e) - 1) // 2] for e in edges]).clip(-1e300)
    cdef uint8_t[:, ::1] first_bins = np.empty((count, SLOTS), dtype=np.uint8)
    with nogil:
        for c in range(count):
            index_edges(<const double*>places[c, 4], places[c, 5], centres[c], &first_bins[c, 0])
        while start < rows:
            for c in range(count):
                fill_tile(
                    <const char*>(places[c, 0] + start * places[c, 1]),
                    places[c, 1],
                    <uint8_t*>(places[c, 2] + start * places[c, 3]),
                    places[c, 3],
                    min(TILE, rows - start),
                    <const double*>places[c, 4],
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
