"""A score test of whether one equation holds along a column (Zeileis and Hornik, 2007).

A row's scores are its residual times each standardised term. Where the equation holds throughout,
they add up to about nothing over any part of the rows. The square of such a sum, over the part's
share of the rows, estimates the error that a coefficient of the part's own would remove.
"""

from plainfit.learn._vectors cimport wide

import numpy as np

cdef enum:
    BINS = 256
    CUTS = 24


def instabilities(
    const double[:, ::1] scores,
    const Py_ssize_t[::1] rows,
    const unsigned char[:, ::1] bins,
    const unsigned char[::1] is_ordered,
    double penalty,
):
    """For each row of `bins`, the error that a split might remove, at a penalty per coefficient.

    `scores` has a row for each of `rows`. Its first column is the row's share of the weight.
    """
    cdef Py_ssize_t width = scores.shape[1], column
    cdef double[:, ::1] sums = np.zeros((BINS, width))
    cdef double[::1] part = np.empty(width), total = np.sum(scores, axis=0)
    found = np.empty(bins.shape[0])
    cdef double[::1] out = found
    with nogil:
        for column in range(bins.shape[0]):
            add_by_bin(&sums[0, 0], &scores[0, 0], width, &bins[column, 0], &rows[0], len(rows))
            out[column] = best_part(sums, &part[0], &total[0], is_ordered[column], penalty)
    return found


cdef wide add_by_bin(
    double* sums,
    const double* scores,
    Py_ssize_t width,
    const unsigned char* bins,
    const Py_ssize_t* rows,
    Py_ssize_t count,
) noexcept nogil:
    cdef Py_ssize_t i, j
    cdef double* line
    for i in range(count):
        line = sums + bins[rows[i]] * width
        for j in range(width):
            line[j] += scores[i * width + j]


cdef double best_part(
    double[:, ::1] sums, double* part, const double* total, bint is_ordered, double penalty
) noexcept nogil:
    """Try the bins up to some cuts; if they have no order, each bin alone. Empties `sums`."""
    cdef Py_ssize_t width = sums.shape[1], index, j
    cdef double best = 0, tried = -1
    cdef double* line
    for j in range(width):
        part[j] = 0
    for index in range(BINS):
        line = &sums[index, 0]
        if line[0] == 0:
            continue
        if not is_ordered:
            best = max(best, saving(line, total, width, penalty))
        elif part[0] > 0 and (part[0] + line[0] - tried) * CUTS > 1 or index == BINS - 1:
            best, tried = max(best, saving(part, total, width, penalty)), part[0]
        for j in range(width):
            part[j] += line[j]
            line[j] = 0
    return best


cdef double saving(
    const double* part, const double* total, Py_ssize_t width, double penalty
) noexcept nogil:
    cdef double share = part[0], saved = 0, excess, scale
    cdef Py_ssize_t j
    if not 1e-9 < share < 1 - 1e-9:
        return 0
    scale = 1 / (share * (1 - share))
    for j in range(1, width):
        excess = part[j] - share * total[j]
        saved += max(excess * excess * scale - penalty, 0)
    return saved
