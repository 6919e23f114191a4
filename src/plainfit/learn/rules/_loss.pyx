"""The loss of a rule list, and the position at which a new rule lowers it most.

A rule's loss is the log loss of its rows' classes, in nats, plus the cost of its wrong answers.
`ends` holds the position of the rule that takes each row, and `counts` each rule's class weights.
"""

cimport cython
from libc.math cimport INFINITY, log
from libc.stdint cimport int32_t, uint8_t

import numpy as np

cdef double NOISE = 1e-7  # what is left of a weight or a loss by rounding alone


@cython.final
cdef class ListLoss:
    cdef const int32_t[::1] y
    cdef const double[::1] weights, prior
    cdef const double[:, ::1] costs
    cdef double min_leaf, strength
    cdef bint even_costs
    cdef Py_ssize_t n_classes

    def __init__(self, y, weights, prior, costs, min_leaf):
        """`prior` is a weight per class that every rule starts with."""
        self.y, self.weights, self.prior, self.costs = y, weights, prior, costs
        self.min_leaf, self.strength, self.n_classes = min_leaf, prior.sum(), len(prior)
        self.even_costs = np.array_equal(costs, costs.max() * (1 - np.eye(len(prior))))

    cdef Py_ssize_t answer(self, const double* counts) noexcept nogil:
        cdef Py_ssize_t c, answer, best = 0
        cdef double cost, least = INFINITY
        for answer in range(self.n_classes):
            cost = -counts[answer]
            if not self.even_costs:
                cost = 0
                for c in range(self.n_classes):
                    cost += counts[c] * self.costs[c, answer]
            if cost < least - NOISE:
                best, least = answer, cost
        return best

    cdef inline double total(self, const double* counts) noexcept nogil:
        cdef Py_ssize_t c
        cdef double total = 0
        for c in range(self.n_classes):
            total += counts[c]
        return total

    cdef inline double row_loss(
        self, const double* counts, double total, Py_ssize_t answer, Py_ssize_t c
    ) noexcept nogil:
        return self.costs[c, answer] - log((counts[c] + self.prior[c]) / (total + self.strength))

    cdef double rule_loss(self, const double* counts) noexcept nogil:
        cdef Py_ssize_t c, answer = self.answer(counts)
        cdef double total = self.total(counts), loss = 0
        for c in range(self.n_classes):
            if counts[c] > NOISE:
                loss += counts[c] * self.row_loss(counts, total, answer, c)
        return loss

    def loss(self, const double[:, ::1] counts):
        cdef Py_ssize_t position
        cdef double loss = 0
        for position in range(counts.shape[0]):
            loss += self.rule_loss(&counts[position, 0])
        return loss

    def row_losses(self, const double[:, ::1] counts):
        """What one row of each class loses in each rule."""
        cdef double[:, ::1] losses = np.empty_like(counts)
        cdef Py_ssize_t position, c, answer
        cdef double total
        for position in range(counts.shape[0]):
            total, answer = self.total(&counts[position, 0]), self.answer(&counts[position, 0])
            for c in range(self.n_classes):
                losses[position, c] = self.row_loss(&counts[position, 0], total, answer, c)
        return losses.base

    def counts(self, const int32_t[::1] ends, Py_ssize_t n_rules):
        cdef double[:, ::1] counts = np.zeros((n_rules, self.n_classes))
        cdef Py_ssize_t row
        for row in range(ends.shape[0]):
            counts[ends[row], self.y[row]] += self.weights[row]
        return counts.base

    def gains(self, const int32_t[::1] ends, const double[:, ::1] by_rule_and_class):
        cdef double[::1] gains = np.empty(ends.shape[0])
        cdef Py_ssize_t row
        for row in range(ends.shape[0]):
            gains[row] = self.weights[row] * by_rule_and_class[ends[row], self.y[row]]
        return gains.base

    def best_position(
        self,
        const int32_t[::1] ends,
        const double[:, ::1] counts,
        const int32_t[::1] rows,
        Py_ssize_t first,
    ):
        """Where a new rule that covers `rows` saves most: the position, the saving and its counts.

        The position is -1 if each from `first` on would leave some rule with under `min_leaf` rows.
        A rule that is left with none can go, but the default cannot.
        """
        cdef double[:, ::1] taken = np.zeros_like(counts)
        cdef double[:, ::1] spare = np.zeros((3, self.n_classes))
        cdef double* own = &spare[0, 0]
        cdef double* rest = &spare[1, 0]
        cdef Py_ssize_t i, c, position, best = -1, default = counts.shape[0] - 1
        cdef double left, saving, relief = 0, most = -INFINITY
        for i in range(rows.shape[0]):
            taken[ends[rows[i]], self.y[rows[i]]] += self.weights[rows[i]]
        for position in range(default, first - 1, -1):
            if self.total(&taken[position, 0]) == 0:
                continue
            for c in range(self.n_classes):
                own[c] += taken[position, c]
                rest[c] = counts[position, c] - taken[position, c]
            left = self.total(rest)
            if NOISE < left < self.min_leaf - NOISE or (left <= NOISE and position == default):
                break
            relief += self.rule_loss(&counts[position, 0]) - self.rule_loss(rest)
            saving = relief - self.rule_loss(own)
            if saving > most + NOISE and self.total(own) >= self.min_leaf - NOISE:
                best, most = position, saving
                for c in range(self.n_classes):
                    spare[2, c] = own[c]
        return best, most, spare.base[2]


def ends_without(const int32_t[::1] ends, const uint8_t[:, ::1] covers, int32_t position):
    """The ends once a rule is gone. `covers` has a bit per row for each of the other rules."""
    cdef int32_t[::1] fallen = np.empty_like(ends)
    cdef Py_ssize_t row
    cdef int32_t end
    for row in range(ends.shape[0]):
        end = ends[row]
        if end == position:
            while end < covers.shape[0] and not covers[end, row >> 3] & (128 >> (row & 7)):
                end += 1
            fallen[row] = end
        else:
            fallen[row] = end - (end > position)
    return fallen.base
