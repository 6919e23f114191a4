"""Chooses the best way to put a category's levels on two sides, from their sums alone."""

cimport cython

from plainfit.learn.tree.kernels.criterion cimport SQUARED_ERROR
from plainfit.learn.tree.kernels.sorting cimport sort_entries

import numpy as np

ENTRY = np.dtype([("key", np.float64), ("index", np.intp)], align=True)

cdef enum:
    FEW_LEVELS = 10  # up to here every subset can be tried
    ROUNDS_OF_MOVES = 4


@cython.final
cdef class SubsetChooser:
    def __init__(self, Chooser chooser, Py_ssize_t most_groups):
        self.chooser = chooser
        self.left = np.zeros_like(chooser.total)
        self.order, self.spare = np.empty((2, most_groups), dtype=ENTRY)
        self.sides = np.empty(most_groups, dtype=np.uint8)

    cdef bint choose(self, const double* groups, Py_ssize_t count) noexcept nogil:
        """Whether some subset sets a record. `sides` then has it, with the first group on 0."""
        cdef Py_ssize_t g, lane, lanes = self.chooser.lanes
        cdef bint found = False, exact = lanes == 2 or self.chooser.criterion == SQUARED_ERROR
        cdef double floor = self.chooser.gain
        # The best subset is a run of levels in order of share or mean, if min_leaf allows it.
        for g in range(count):
            exact &= self.chooser.weight_of(groups + g * lanes) >= self.chooser.min_leaf
        if not exact and count <= FEW_LEVELS:
            found = self.try_every_subset(groups, count)
        elif lanes == 2 or self.chooser.criterion == SQUARED_ERROR:
            found = self.try_in_order(groups, count, 1)
        else:
            self.chooser.gain = -self.chooser.impurity  # moves may lift a start below the floor
            for lane in range(lanes):
                if self.chooser.total[lane]:
                    found |= self.try_in_order(groups, count, lane)
            if found:
                self.improve_by_moves(groups, count)
            found &= self.chooser.gain > floor
        if found:
            for g in range(count - 1, -1, -1):
                self.sides[g] ^= self.sides[0]
            self.collect_left(groups, count)
            self.blank_branch = self.chooser.heavier_side(&self.left[0])
        return found

    cdef bint try_every_subset(self, const double* groups, Py_ssize_t count) noexcept nogil:
        """In Gray code order, where each subset is one move from the last."""
        cdef unsigned int turn, subset = 0, best = 0
        cdef Py_ssize_t g
        self.clear_left()
        for turn in range(1, 1U << (count - 1)):
            g = 0
            while not turn >> g & 1:
                g += 1
            subset ^= 1U << g
            if self.move(groups + g * self.chooser.lanes, 1 if subset >> g & 1 else -1):
                best = subset
        for g in range(count):
            self.sides[g] = best >> g & 1
        return best != 0

    cdef bint try_in_order(
        self, const double* groups, Py_ssize_t count, Py_ssize_t lane
    ) noexcept nogil:
        """Sort the groups by one lane's share of their amount, and try each cut in that order."""
        cdef Py_ssize_t g, best = -1, lanes = self.chooser.lanes
        for g in range(count):
            self.order[g].key = (
                groups[g * lanes + lane] / self.chooser.amount_of(groups + g * lanes)
            )
            self.order[g].index = g
        sort_entries(&self.order[0], &self.spare[0], count)
        self.clear_left()
        for g in range(count - 1):
            if self.move(groups + self.order[g].index * lanes, 1):
                best = g
        if best >= 0:
            for g in range(count):
                self.sides[self.order[g].index] = g > best
        return best >= 0

    cdef void improve_by_moves(self, const double* groups, Py_ssize_t count) noexcept nogil:
        """Move single groups across for as long as that gains."""
        cdef Py_ssize_t g, k, lanes = self.chooser.lanes, _round
        cdef double sign, before
        self.collect_left(groups, count)
        for _round in range(ROUNDS_OF_MOVES):
            before = self.chooser.gain
            for g in range(count):
                sign = 1 if self.sides[g] else -1
                if self.move(groups + g * lanes, sign):
                    self.sides[g] ^= 1
                else:
                    for k in range(lanes):
                        self.left[k] -= sign * groups[g * lanes + k]
            if self.chooser.gain == before:
                break

    cdef void collect_left(self, const double* groups, Py_ssize_t count) noexcept nogil:
        cdef Py_ssize_t g, k, lanes = self.chooser.lanes
        self.clear_left()
        for g in range(count):
            if not self.sides[g]:
                for k in range(lanes):
                    self.left[k] += groups[g * lanes + k]

    cdef inline void clear_left(self) noexcept nogil:
        cdef Py_ssize_t k
        for k in range(self.chooser.lanes):
            self.left[k] = 0

    cdef inline bint move(self, const double* group, double sign) noexcept nogil:
        """Put a group on the left, or take it off, and say whether that sets a record."""
        cdef Py_ssize_t k
        for k in range(self.chooser.lanes):
            self.left[k] += sign * group[k]
        cdef double amount = self.chooser.amount_of(&self.left[0])
        return 0 < amount < self.chooser.amount and self.chooser.try_split(&self.left[0], amount)
