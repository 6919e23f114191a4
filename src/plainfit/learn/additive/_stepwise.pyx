"""Choosing among a pool of terms by a quadratic model of the loss, without going back to rows.

With curvature A and target t, a set S of terms gains t[S]ᵀ A[S, S]⁻¹ t[S] / 2. Sweeping S in the
matrix [[A, t], [tᵀ, 0]] (Goodnight, 1979) gives all that the next move needs:

             in S        not in S                 target
  in S       −A⁻¹        their regression on S    the coefficients
  not in S               the curvature left       the gradient left
"""

from cpython.pyport cimport PY_SSIZE_T_MAX
from libc.math cimport INFINITY, fabs, fmax
from libc.stdint cimport uint8_t

import numpy as np

cdef Py_ssize_t MOST_USES = 7  # of one column, so that a scorecard has few ranges in each
cdef double TIE = 1e-6
cdef double ROUNDING = 1e-9, SPANNED = 1e-6  # shares of a term's curvature that count as none


cdef class Pool:
    """The intercept and some terms, of which the first few are in the set."""

    cdef double[:, :, ::1] swept
    cdef const double[:, ::1] diagonal
    cdef const double[::1] penalties, directions
    cdef const Py_ssize_t[:, ::1] sizes
    cdef Py_ssize_t[::1] uses
    cdef uint8_t[::1] is_in
    cdef Py_ssize_t outputs, count, size

    def __init__(self, hessian, ridge, target, penalties, directions, sizes, Py_ssize_t present):
        """The curvature is `hessian[output, term, term]`, with `ridge` added to its diagonal.

        A term whose sign differs from its direction's pays that direction's size as well. A row
        of `sizes` is a term's own size, its column, and the size that using the column adds.
        Column 0 stands for none.
        """
        cdef Py_ssize_t term
        self.outputs, self.count, self.size = len(target), len(penalties), 0
        # A last layer has no ridge, under which a term's double would seem to gain.
        curvature = np.concatenate([hessian + np.diag(ridge), hessian[:1]])
        swept = np.zeros((self.outputs + 1, self.count + 1, self.count + 1))
        swept[:, :self.count, :self.count] = curvature
        swept[:self.outputs, self.count, :self.count] = target
        swept[:self.outputs, :self.count, self.count] = target
        self.swept, self.diagonal = swept, curvature.diagonal(0, 1, 2).copy() + 1e-100
        self.penalties, self.directions, self.sizes = penalties, directions, sizes
        self.uses = np.zeros(sizes[:, 1].max() + 1, dtype=np.intp)
        self.is_in = np.zeros(self.count, dtype=np.uint8)
        for term in range(present):
            self.toggle(term)

    def chosen(self):
        """Return the terms in the set, and their coefficients[output, term]."""
        terms = np.flatnonzero(self.is_in)
        return terms, np.asarray(self.swept)[:self.outputs, terms, self.count]

    def improve(self, Py_ssize_t most, Py_ssize_t fixed, double least_gain, double least_swap):
        """Add the best terms up to the size `most`, exchanging any but the first `fixed`.

        An addition need not pay its penalty, since held-out rows judge it. An exchange must.
        """
        cdef Py_ssize_t _, out, new, best_out, best_new
        cdef double best, gain, worth
        with nogil:
            for _ in range(4 * self.count):
                best, best_out, best_new = least_swap, -1, -1
                for out in range(fixed, self.count):
                    if not self.is_in[out]:
                        continue
                    worth = self.worth(out)
                    for new in range(self.count):
                        gain = self.gain(new, out, most, least_gain) - worth
                        if gain > best + TIE:
                            best, best_out, best_new = gain, out, new
                if best_new < 0:
                    best = -INFINITY
                    for new in range(self.count):
                        gain = self.gain(new, -1, most, least_gain)
                        if gain > best + TIE:
                            best, best_new = gain, new
                if best_new < 0:
                    break
                if best_out >= 0:
                    self.toggle(best_out)
                self.toggle(best_new)

    cdef void toggle(self, Py_ssize_t term) noexcept nogil:
        """Put a term into the set, or take it out."""
        cdef Py_ssize_t output, i, j, width = self.count + 1, way = -1 if self.is_in[term] else 1
        cdef Py_ssize_t column = self.sizes[term, 1]
        cdef double pivot, share
        cdef double *own
        cdef double *row
        for output in range(self.swept.shape[0]):
            own = &self.swept[output, term, 0]
            pivot = own[term]
            if way > 0:
                pivot = fmax(pivot, ROUNDING * self.diagonal[output, term])
            for i in range(width):
                if i != term:
                    row = &self.swept[output, i, 0]
                    share = row[term] / pivot
                    for j in range(width):
                        row[j] -= share * own[j]
                    row[term] = way * share
            for j in range(width):
                own[j] *= way / pivot
            own[term] = -1 / pivot
        self.size -= self.sizes[term, 2] * (self.uses[column] > 0)
        self.uses[column] += way
        self.size += self.sizes[term, 2] * (self.uses[column] > 0) + way * self.sizes[term, 0]
        self.is_in[term] = way > 0

    cdef double worth(self, Py_ssize_t term) noexcept nogil:
        """Return what a term of the set gains, less its penalty."""
        cdef Py_ssize_t output
        cdef double total = 0
        for output in range(self.outputs):
            total -= self.swept[output, term, self.count] ** 2 / self.swept[output, term, term]
        return total / 2 - self.penalty(term, self.swept[0, term, self.count])

    cdef double gain(
        self, Py_ssize_t new, Py_ssize_t out, Py_ssize_t most, double least
    ) noexcept nogil:
        """Return what `new` would gain, less its penalty, once `out` (unless −1) has left."""
        cdef Py_ssize_t output
        cdef double total = 0, slope = 0, left, share
        if self.is_in[new] or self.size_after(new, out) > most:
            return -INFINITY
        for output in range(self.outputs, -1, -1):
            slope, left = self.swept[output, self.count, new], self.swept[output, new, new]
            if out >= 0:
                share = self.swept[output, out, new] / self.swept[output, out, out]
                slope -= share * self.swept[output, out, self.count]
                left -= share * self.swept[output, out, new]
            if left <= SPANNED * self.diagonal[output, new]:
                return -INFINITY
            total += slope * slope / left
        return total / 2 - self.penalty(new, slope) if total / 2 > least else -INFINITY

    cdef inline Py_ssize_t size_after(self, Py_ssize_t new, Py_ssize_t out) noexcept nogil:
        cdef Py_ssize_t size = self.size + self.sizes[new, 0], column = self.sizes[new, 1]
        size += self.sizes[new, 2] * (self.uses[column] == 0)
        if column and self.uses[column] - (out >= 0 and self.sizes[out, 1] == column) >= MOST_USES:
            return PY_SSIZE_T_MAX
        if out >= 0:
            size -= self.sizes[out, 0]
            if self.sizes[out, 1] != column and self.uses[self.sizes[out, 1]] == 1:
                size -= self.sizes[out, 2]
        return size

    cdef inline double penalty(self, Py_ssize_t term, double sign) noexcept nogil:
        cdef double direction = self.directions[term]
        return self.penalties[term] + fabs(direction) * (sign * direction < 0)
