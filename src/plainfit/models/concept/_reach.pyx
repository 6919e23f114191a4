"""Comparisons between many vectors of ranks: a row per vector, a column per axis."""

from libc.stdint cimport int32_t, uint64_t

import numpy as np


cdef inline bint at_most(const int32_t* a, const int32_t* b, Py_ssize_t axes) noexcept nogil:
    cdef Py_ssize_t axis
    for axis in range(axes):
        if a[axis] > b[axis]:
            return False
    return True


cdef uint64_t[::1] signatures(const int32_t[:, ::1] vectors, const int32_t[::1] tightest):
    """A bit for each axis that falls short of the tightest. If a <= b, a has all of b's bits."""
    cdef uint64_t[::1] bits = np.zeros(vectors.shape[0], dtype=np.uint64)
    cdef Py_ssize_t row, axis
    cdef uint64_t word
    if vectors.shape[1] != tightest.shape[0]:
        raise ValueError("the vectors differ in length")
    with nogil:
        for row in range(vectors.shape[0]):
            word = 0
            for axis in range(vectors.shape[1]):
                word |= <uint64_t>(vectors[row, axis] < tightest[axis]) << (axis & 63)
            bits[row] = word
    return bits


def under_any(
    const int32_t[:, ::1] vectors, const int32_t[:, ::1] edges, const int32_t[::1] tightest
):
    """Whether each vector is <= some edge. Neither may exceed the tightest."""
    cdef uint64_t[::1] own = signatures(vectors, tightest), theirs = signatures(edges, tightest)
    cdef Py_ssize_t row, edge, axes = tightest.shape[0]
    if not axes:
        return np.full(vectors.shape[0], edges.shape[0] > 0)
    result = np.zeros(vectors.shape[0], dtype=np.bool_)
    cdef unsigned char[::1] under = result.view(np.uint8)
    with nogil:
        for row in range(vectors.shape[0]):
            for edge in range(edges.shape[0]):
                if not theirs[edge] & ~own[row]:
                    if at_most(&vectors[row, 0], &edges[edge, 0], axes):
                        under[row] = True
                        break
    return result


def maximal(
    const int32_t[:, ::1] vectors,
    const Py_ssize_t[::1] order,
    const int32_t[::1] tightest,
    Py_ssize_t most_rivals,
):
    """The vectors, taken in `order`, that are <= none of the first `most_rivals` already kept."""
    cdef uint64_t[::1] own = signatures(vectors, tightest)
    cdef Py_ssize_t index, row, rival, n_kept = 0, axes = tightest.shape[0]
    if not axes:
        return np.array(order[:1])
    cdef Py_ssize_t[::1] kept = np.empty(order.shape[0], dtype=np.intp)
    cdef uint64_t[::1] theirs = np.empty(order.shape[0], dtype=np.uint64)
    with nogil:
        for index in range(order.shape[0]):
            row = order[index]
            for rival in range(min(n_kept, most_rivals)):
                if not theirs[rival] & ~own[row]:
                    if at_most(&vectors[row, 0], &vectors[kept[rival], 0], axes):
                        break
            else:
                kept[n_kept], theirs[n_kept] = row, own[row]
                n_kept += 1
    return np.array(kept[:n_kept])


def least_ranks(const int32_t[:, ::1] particles, const int32_t[:, ::1] edges, Py_ssize_t axis):
    """The least rank that a particle needs on `axis` to exclude the edges left by earlier axes."""
    cdef Py_ssize_t row, edge
    if not 0 <= axis < min(particles.shape[1], edges.shape[1]):
        raise ValueError("there is no such axis")
    result = np.zeros(particles.shape[0], dtype=np.int32)
    cdef int32_t[::1] least = result
    with nogil:
        for row in range(particles.shape[0]):
            for edge in range(edges.shape[0]):
                if edges[edge, axis] >= least[row]:
                    if at_most(&particles[row, 0], &edges[edge, 0], axis):
                        least[row] = edges[edge, axis] + 1
    return result
