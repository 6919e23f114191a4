"""Finds each column's candidate split at a node, from its tally."""

cimport cython
from libc.math cimport log2
from libc.stdint cimport int32_t, int64_t, uint8_t

import numpy as np

from plainfit.learn.tree.c45._parts cimport Part
from plainfit.learn.tree.c45._tally cimport Cell, ColumnTally

cdef double SAME = 1e-6  # as in coding.SAME

cdef struct SplitCandidate:
    double gain  # for a number, after the penalty of its cuts
    double split_info
    double least  # the weight that a branch needs
    int32_t n_cuts  # how many were eligible
    int32_t low, high  # the codes on either side of the best
    int32_t valid

CANDIDATE = np.dtype(
    [(name, np.float64) for name in ("gain", "split_info", "least")]
    + [(name, np.int32) for name in ("n_cuts", "low", "high", "valid")]
)


cdef inline double n_log_n(int64_t weight) noexcept nogil:
    """Entropy times weight is this of the total, less this of each class."""
    return weight * log2(<double>weight) if weight else 0.0


@cython.final
cdef class CandidateFinder:
    """Holds the scratch space of one thread."""

    cdef ColumnTally tally
    cdef double unit, min_leaf
    cdef bint is_counted
    cdef int64_t known
    cdef int64_t[::1] classes, left, scored
    cdef double[::1] terms

    def __init__(self, most_rows, n_classes, double unit, double min_leaf, bint is_counted):
        """If the table `is_counted`, an entry stands for many rows, so only weights are tested."""
        self.tally = ColumnTally(most_rows, n_classes)
        self.unit, self.min_leaf, self.is_counted = unit, min_leaf, is_counted
        self.classes, self.left, self.scored = np.zeros((3, n_classes), dtype=np.int64)
        self.terms = np.zeros(n_classes)

    def fill(
        self, SplitCandidate[:, ::1] candidates, const int32_t[:, ::1] codes,
        const int32_t[::1] n_codes, const uint8_t[::1] is_category, const Part[::1] parts,
        const Py_ssize_t[:, ::1] spans, const int64_t[::1] weights,
    ):
        """Fill in candidates[column, node], which start as zeros."""
        cdef Py_ssize_t column, node
        with nogil:
            for column in range(codes.shape[0]):
                for node in range(spans.shape[0]):
                    self.tally.gather(
                        &codes[column, 0], n_codes[column],
                        &parts[spans[node, 0]], spans[node, 1] - spans[node, 0],
                    )
                    self.add_up_known()
                    if is_category[column]:
                        self.try_levels(&candidates[column, node], weights[node])
                    else:
                        self.try_cuts(&candidates[column, node], weights[node])

    cdef void add_up_known(self) noexcept nogil:
        cdef const Cell* cells = self.tally.cells
        cdef Py_ssize_t i
        self.known = 0
        for i in range(self.classes.shape[0]):
            self.classes[i] = self.left[i] = self.scored[i] = 0
        for i in range(self.tally.n_cells):
            self.classes[cells[i].label] += cells[i].weight
        for i in range(self.classes.shape[0]):
            self.known += self.classes[i]

    cdef double known_entropy(self) noexcept nogil:
        """The entropy of the known rows, times their weight."""
        cdef Py_ssize_t label
        cdef double entropy = n_log_n(self.known)
        for label in range(self.classes.shape[0]):
            self.terms[label] = n_log_n(self.classes[label])
            entropy -= self.terms[label]
        return entropy

    cdef void try_levels(self, SplitCandidate* candidate, int64_t weight) noexcept nogil:
        """A branch per level."""
        cdef const Cell* cells = self.tally.cells
        cdef Py_ssize_t i, label, count = self.tally.n_cells, large = 0
        cdef int64_t branch = 0
        cdef double sizes = 0, within = 0
        candidate.least = self.min_leaf
        if not count or cells[0].code == cells[count - 1].code:
            return
        for i in range(count):
            self.left[cells[i].label] += cells[i].weight
            branch += cells[i].weight
            if i + 1 == count or cells[i + 1].code != cells[i].code:
                for label in range(self.left.shape[0]):
                    within += n_log_n(self.left[label])
                    self.left[label] = 0
                sizes += n_log_n(branch)
                large += branch * self.unit > self.min_leaf - SAME
                branch = 0
        candidate.valid = large >= 2
        candidate.gain = max(0.0, (self.known_entropy() - sizes + within) / weight)
        candidate.split_info = (n_log_n(weight) - sizes - n_log_n(weight - self.known)) / weight

    cdef void try_cuts(self, SplitCandidate* candidate, int64_t weight) noexcept nogil:
        """The cut of highest gain, less the MDL penalty for the number of cuts tried."""
        cdef const Cell* cells = self.tally.cells
        cdef Py_ssize_t i
        cdef int64_t below = 0, best_below = 0
        cdef double gain, least = 0.1 * self.known * self.unit / self.classes.shape[0]
        least = self.min_leaf if least < self.min_leaf + SAME else min(least, 25.0)
        candidate.least = least
        if self.tally.known_rows < 2 * least - SAME and not self.is_counted:
            return
        cdef double entropy = self.known_entropy()
        for i in range(self.tally.n_cells - 1):
            self.left[cells[i].label] += cells[i].weight
            below += cells[i].weight
            if cells[i + 1].code == cells[i].code:
                continue
            if min(below, self.known - below) * self.unit <= least - SAME:
                continue
            candidate.n_cuts += 1
            gain = (entropy - self.cut_entropy(below)) / weight
            if gain > candidate.gain + SAME:
                candidate.gain, best_below = gain, below
                candidate.low, candidate.high = cells[i].code, cells[i + 1].code
        if not best_below:
            return
        candidate.gain -= log2(candidate.n_cuts) / (weight * self.unit)
        candidate.valid = candidate.gain >= SAME
        candidate.split_info = (
            n_log_n(weight) - n_log_n(best_below) - n_log_n(self.known - best_below)
            - n_log_n(weight - self.known)
        ) / weight

    cdef inline double cut_entropy(self, int64_t below) noexcept nogil:
        """Entropy times weight, over both sides. Only classes that moved are worked out again."""
        cdef Py_ssize_t label
        cdef int64_t left
        cdef double entropy = n_log_n(below) + n_log_n(self.known - below)
        for label in range(self.classes.shape[0]):
            left = self.left[label]
            if left != self.scored[label]:
                self.terms[label] = n_log_n(left) + n_log_n(self.classes[label] - left)
                self.scored[label] = left
            entropy -= self.terms[label]
        return entropy
