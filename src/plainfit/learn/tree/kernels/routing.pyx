"""Sends any rows through the two-way splits that a Grower has logged."""

cimport cython
from libc.math cimport INFINITY, fabs, isnan, pow
from libc.string cimport memcpy

from plainfit.learn.tree.kernels.criterion cimport STOP, unit_deviance
from plainfit.learn.tree.kernels.grower cimport Node
from plainfit.learn.tree.kernels.splitting cimport CUT, PRESENCE

import numpy as np


@cython.final
cdef class Router:
    def __init__(self, Grower grower):
        self.grower, self.table = grower, grower.splitter.node
        self.side_of_bin = np.full(self.table.encoding.most_bins, STOP, dtype=np.int8)

    cdef Parts divide(
        self, Py_ssize_t index, int32_t* rows, Py_ssize_t count, int32_t* spare
    ) noexcept nogil:
        """Group the rows by their way at a node, in place. `spare` has room for one more."""
        cdef const Node* node = &self.grower.nodes[index]
        cdef Py_ssize_t i, left = 0, right = 0, stopped = 0, column = node.column
        cdef int8_t* sides = &self.side_of_bin[0]
        cdef bint is_category = self.table.is_category[column]
        cdef int side, blank = node.blank
        cdef int32_t row
        cdef double value, cut = node.low / 2 + node.high / 2 if node.question == CUT else INFINITY
        if node.question == CUT and cut >= node.high:  # neighbouring floats have no middle
            cut = node.low
        sides[0] = blank
        for i in range(node.first_level, node.first_level + node.n_levels):
            sides[self.grower.routes[i, 0] + 1] = self.grower.routes[i, 1]
        for i in range(count):
            row = rows[i]
            if not is_category:
                value = self.table.value(column, row)
                side = blank if isnan(value) else value > cut
            elif node.question == PRESENCE:
                side = self.table.code(column, row) < 0
            else:
                side = sides[self.table.code(column, row) + 1]
            if side == STOP:
                spare[count - stopped] = row
                stopped += 1
            else:
                rows[left] = spare[right] = row
                left, right = left + 1 - side, right + side
        for i in range(node.first_level, node.first_level + node.n_levels):
            sides[self.grower.routes[i, 0] + 1] = STOP
        memcpy(rows + left, spare, right * sizeof(int32_t))
        memcpy(rows + left + right, spare + count + 1 - stopped, stopped * sizeof(int32_t))
        return Parts(left, left + right)

    cdef void tally(
        self, double mean, const int32_t* rows, Py_ssize_t count, bint absolute, double* sums
    ) noexcept nogil:
        """Add up the rows' weights by class, or else their losses and squared losses.

        A number's loss is its `absolute` distance from `mean`, or else its deviance from it.
        """
        cdef Py_ssize_t i
        cdef double loss, total = 0, squares = 0, power = self.table.chooser.power
        cdef double scale = pow(mean, 2 - power)
        if self.table.n_classes:
            for i in range(count):
                sums[self.table.classes[rows[i]]] += self.weights[rows[i]]
            return
        for i in range(count):
            loss = fabs(self.table.targets[rows[i]] - mean)
            if power and not absolute:
                loss = scale * unit_deviance(self.table.targets[rows[i]] / mean, power)
            elif not absolute:
                loss *= loss
            total += self.weights[rows[i]] * loss
            squares += self.weights[rows[i]] * loss * loss
        sums[0], sums[1] = total, squares
