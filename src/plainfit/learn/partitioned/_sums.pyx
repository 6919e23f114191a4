"""A worker's half of growing a tree: it adds rows to groups.

A group is a vector: first its extremes, each as a maximum, then its rows, then its lanes.

    classes   -least value, greatest value,                         rows, amount of each class
    numbers   -least value, greatest value, -least y, greatest y,   rows, amount, sum, squares
"""

cimport cython
from libc.stdint cimport int32_t, uint8_t

from plainfit.learn.tree.kernels.criterion cimport AMOUNT, SUM
from plainfit.learn.tree.kernels.frames cimport frame_of, put_in_frame

import numpy as np

ctypedef fused Bin:
    uint8_t
    int32_t


@cython.final
cdef class Adder:
    cdef const Py_ssize_t[::1] rows, nodes
    cdef const int32_t[::1] classes
    cdef double[:, ::1] own
    cdef bint classifies

    def __init__(self, scoring, rows, nodes, const double[:, ::1] frames):
        """`nodes` has each row's index in `frames`: its node's least y, greatest y and amount."""
        cdef Py_ssize_t i
        cdef const double* frame
        cdef double power = scoring.power
        self.rows, self.nodes, self.classifies = rows, nodes, scoring.n_classes > 0
        amounts, y = scoring.amounts[rows], scoring.y[rows]
        if self.classifies:
            self.own, self.classes = amounts[:, None], y
            return
        self.own = np.column_stack([amounts, y, y, y])  # the three lanes, and y itself
        with nogil:
            for i in range(self.rows.shape[0]):
                frame = &frames[self.nodes[i], 0]
                put_in_frame(&self.own[i, 0], frame_of(frame[0], frame[1], frame[2], power))

    @property
    def lanes(self):
        """Of each row of a regression."""
        return np.asarray(self.own)[:, :3]

    def add_by_bin(self, const double[:] values, const Bin[::1] bins, double[:, :, ::1] groups):
        """Add every row to groups[its node, its bin]."""
        cdef Py_ssize_t i, row
        with nogil:
            for i in range(self.rows.shape[0]):
                row = self.rows[i]
                self.add(&groups[self.nodes[i], bins[row], 0], i, values[row])

    def add_at(
        self,
        const double[:] values,
        const Py_ssize_t[::1] indices,
        const Py_ssize_t[::1] slots,
        double[:, ::1] groups,
    ):
        """Add the rows at some indices to the groups in their slots."""
        cdef Py_ssize_t j
        with nogil:
            for j in range(indices.shape[0]):
                self.add(&groups[slots[j], 0], indices[j], values[self.rows[indices[j]]])

    def find_inside(
        self,
        const double[:] values,
        const Py_ssize_t[::1] starts,
        const double[::1] lows,
        const double[::1] highs,
    ):
        """The indices of the rows that lie in a range of their node, and those ranges.

        Node n's ranges are starts[n] up to starts[n + 1], in rising order.
        """
        cdef Py_ssize_t[:, ::1] found = np.empty((2, self.rows.shape[0] + 1), dtype=np.intp)
        cdef Py_ssize_t i, first, count, half, n_found = 0
        cdef double value
        with nogil:
            for i in range(self.rows.shape[0]):
                first = starts[self.nodes[i]]
                count = starts[self.nodes[i] + 1] - first
                if not count:
                    continue
                value = values[self.rows[i]]
                while count > 1:
                    half = count // 2
                    first += half * (lows[first + half] <= value)
                    count -= half
                found[0, n_found], found[1, n_found] = i, first
                n_found += (lows[first] <= value) & (value <= highs[first])
        return np.asarray(found)[:, :n_found]

    cdef inline void add(self, double* group, Py_ssize_t index, double value) noexcept nogil:
        cdef const double* own = &self.own[index, 0]
        group[0], group[1] = max(group[0], -value), max(group[1], value)
        if self.classifies:
            group[2] += 1
            group[3 + self.classes[index]] += own[AMOUNT]
        else:
            group[2], group[3] = max(group[2], -own[3]), max(group[3], own[3])
            group[4] += 1
            group[5] += own[AMOUNT]
            group[6] += own[SUM]
            group[7] += own[2]
