"""The loops of the search for terms: their values on the rows, and each column's best candidates.

A candidate is scored from a histogram of the loss's gradient g and curvature h over its column's
bins. Its values v lower the loss by about (g·v)² / 2(h·v² + ridge), Rao's score test, once the
part of v that the column's present terms already span is taken out.
"""

from libc.math cimport lgamma, sqrt
from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memset

import numpy as np

cdef enum:
    BINS = 256

cdef enum:  # the shapes, as in terms.py
    STEP, SLOPE, ABOVE, BELOW, OWN, SHAPES

cdef double SPANNED = 1e-7  # of a candidate's sum of squares: with less left, it is nothing new


cdef inline double set_penalty(double count, double size) noexcept nogil:
    """Return the multiple-comparison penalty on a set of `size` levels, chosen from `count`.

    It is a share of the log of the number of such sets. Among many levels the best set's gain
    under noise is itself about a third of that log, and it costs as much again on new rows.
    """
    cdef double share = 0.4 + 0.6 * count * count / (count * count + 900)
    if count <= 2:
        return 0
    return share * (lgamma(count + 1) - lgamma(size + 1) - lgamma(count - size + 1))


def set_penalties(const double[:, :] counts, const double[:, :] sizes):
    """Return `set_penalty` of each pair of entries."""
    result = np.zeros((counts.shape[0], counts.shape[1]))
    cdef double[:, ::1] penalties = result
    cdef Py_ssize_t i, j
    for i in range(counts.shape[0]):
        for j in range(counts.shape[1]):
            if sizes[i, j] > 0:
                penalties[i, j] = set_penalty(counts[i, j], sizes[i, j])
    return result


def fill(
    const uint8_t[:, ::1] by_column, Py_ssize_t start, const Py_ssize_t[:, ::1] columns,
    const double[:, :, ::1] lookups, double[:, ::1] design,
):
    """Write each term's values on the rows from `start`: the product of two lookups by bin."""
    cdef Py_ssize_t term, row, rows = design.shape[1]
    cdef const uint8_t *first
    cdef const uint8_t *second
    cdef const double *values
    cdef double *out
    with nogil:
        for term in range(columns.shape[0]):
            first, values = &by_column[columns[term, 0], start], &lookups[term, 0, 0]
            out = &design[term, 0]
            if columns[term, 1] < 0:
                for row in range(rows):
                    out[row] = values[first[row]]
            else:
                second = &by_column[columns[term, 1], start]
                for row in range(rows):
                    out[row] = values[first[row]] * values[BINS + second[row]]


def histogram(
    const uint8_t[:, ::1] by_row, const double[:, ::1] amounts, const Py_ssize_t[::1] rows,
    Py_ssize_t n_bins,
):
    """Return sums[column, bin] of these rows' amounts: rows, then g and h of each output."""
    cdef Py_ssize_t width = amounts.shape[1], n_columns = by_row.shape[1], index, column, k
    result = np.zeros((n_columns, n_bins, width))
    cdef double[:, :, ::1] sums = result
    cdef const uint8_t *bins
    cdef const double *own
    cdef double *cell
    cdef double weight, g, h
    with nogil:
        for index in range(rows.shape[0]):
            bins, own = &by_row[rows[index], 0], &amounts[rows[index], 0]
            weight, g, h = own[0], own[1], own[2]
            for column in range(n_columns):
                cell = &sums[column, bins[column], 0]
                cell[0] += weight
                cell[1] += g
                cell[2] += h
                for k in range(3, width):
                    cell[k] += own[k]
    return result


def subtract(const double[:, :, ::1] whole, double[:, :, ::1] part, const Py_ssize_t[:] ends):
    """Turn the histogram of some rows into that of the others, up to each column's end."""
    cdef Py_ssize_t column, index, k
    cdef const double *total
    cdef double *cell
    cdef bint has_rows
    with nogil:
        for column in range(whole.shape[0]):
            for index in range(ends[column]):
                total, cell = &whole[column, index, 0], &part[column, index, 0]
                has_rows = total[0] - cell[0] > 1e-9 * total[0]  # or only rounding error is left
                for k in range(whole.shape[2]):
                    cell[k] = total[k] - cell[k] if has_rows else 0


cdef class Screen:
    """Finds the best candidate of each shape in each column. It serves one thread."""

    cdef const Py_ssize_t[:, ::1] layout
    cdef const double[:, ::1] centres, knots, cut_penalties
    cdef const double[:, :, ::1] units
    cdef const double[::1] shape_penalties
    cdef double least, ridge
    cdef Py_ssize_t room
    cdef double[:, ::1] basis, folded, running, scores
    cdef double[::1] keys, along
    cdef uint64_t[::1] groups
    cdef Py_ssize_t[::1] order

    cdef double[:, ::1] gains, penalties
    cdef Py_ssize_t[:, ::1] indices
    cdef uint8_t[:, ::1] members

    def __init__(self, bins, shape_penalties, cut_penalty, least):
        """`least` is the rows on each side of a cut. A slope needs twice as many."""
        self.layout, self.centres, self.knots = bins.layout, bins.centres, bins.knots
        self.cut_penalties, self.units = cut_penalty * bins.fineness, bins.units
        self.shape_penalties, self.least = shape_penalties, least
        self.room = 0
        self.scores, self.keys = np.empty((SHAPES, BINS)), np.empty(BINS)
        self.groups, self.order = np.empty(BINS, dtype=np.uint64), np.empty(BINS, dtype=np.intp)

    def best(
        self, const double[:, :, ::1] sums, const Py_ssize_t[::1] columns,
        const double[:, ::1] lookups, double ridge, const double[::1] directions,
    ):
        """Return gains[column, shape] net of penalties, the penalties, cuts and sets of levels.

        `lookups` are the present terms' values by bin, and `columns` their columns. A candidate
        that runs against the sign of its column's direction pays that direction's size.
        """
        cdef Py_ssize_t n_columns = sums.shape[0], column
        if max(len(columns) + 3, sums.shape[2]) > self.room:
            self.room = 2 * max(len(columns) + 3, sums.shape[2])
            self.basis, self.folded = np.empty((2, self.room, BINS))
            self.running, self.along = np.empty((4, self.room)), np.empty(self.room)
        gains = self.gains = np.full((n_columns, SHAPES), -np.inf)
        penalties = self.penalties = np.zeros((n_columns, SHAPES))
        indices = self.indices = np.zeros((n_columns, SHAPES), dtype=np.intp)
        members = self.members = np.zeros((n_columns, BINS), dtype=np.uint8)
        self.ridge = ridge
        with nogil:
            for column in range(n_columns):
                if self.layout[column, 0] == 0:
                    self.best_set(column, sums[column], columns, lookups)
                else:
                    self.best_cuts(column, sums[column], columns, lookups, directions[column])
        return gains, penalties, indices, members

    cdef void best_cuts(
        self, Py_ssize_t column, const double[:, ::1] sums, const Py_ssize_t[::1] columns,
        const double[:, ::1] lookups, double direction,
    ) noexcept nogil:
        cdef Py_ssize_t first = self.layout[column, 0], end = self.layout[column, 1]
        cdef Py_ssize_t typical = self.layout[column, 2], output, shape, index, rank
        cdef double total = 0, below = 0, penalty
        for shape in range(SHAPES):
            memset(&self.scores[shape, 0], 0, end * sizeof(double))
        for output in range(sums.shape[1] // 2):
            rank = self.orthonormalize(column, sums, 1 + 2 * output, columns, lookups)
            self.score_cuts(column, sums, 1 + 2 * output, rank, direction)

        for index in range(end):
            total += sums[index, 0]
        for index in range(first):
            if self.least <= sums[index, 0] < total:
                self.consider(column, OWN, index, 0)
        if total >= 2 * self.least:
            self.consider(column, SLOPE, first, 0)
        for index in range(first, end - 1):
            below += sums[index, 0]
            if index == typical:
                for rank in range(first):
                    below += sums[rank, 0]
            if self.least <= below <= total - self.least:
                penalty = self.cut_penalties[column, index]
                self.consider(column, STEP, index, penalty)
                if first < index < end - 2:  # at either end a hinge is a step or the slope
                    if total - below >= 2 * self.least:
                        self.consider(column, ABOVE, index, penalty)
                    if below >= 2 * self.least:
                        self.consider(column, BELOW, index, penalty)

    cdef inline void consider(
        self, Py_ssize_t column, Py_ssize_t shape, Py_ssize_t index, double penalty
    ) noexcept nogil:
        cdef double gain = self.scores[shape, index] - penalty - self.shape_penalties[shape]
        if self.scores[shape, index] != 0 and gain > self.gains[column, shape]:
            self.gains[column, shape], self.indices[column, shape] = gain, index
            self.penalties[column, shape] = penalty + self.shape_penalties[shape]

    cdef Py_ssize_t orthonormalize(
        self, Py_ssize_t column, const double[:, ::1] sums, Py_ssize_t g,
        const Py_ssize_t[::1] columns, const double[:, ::1] lookups,
    ) noexcept nogil:
        """Make `basis` span a constant and the column's terms (Gram-Schmidt); return its rank."""
        cdef Py_ssize_t end = self.layout[column, 1], rank = 0, term, other, index
        cdef double whole, left, shared
        cdef double *new
        for term in range(-1, columns.shape[0]):
            if term >= 0 and columns[term] != column:
                continue
            new, whole, left = &self.basis[rank, 0], 0, 0
            for index in range(end):
                new[index] = lookups[term, index] if term >= 0 else 1
                whole += sums[index, g + 1] * new[index] * new[index]
            for other in range(rank):
                shared = 0
                for index in range(end):
                    shared += sums[index, g + 1] * new[index] * self.basis[other, index]
                for index in range(end):
                    new[index] -= shared * self.basis[other, index]
            for index in range(end):
                left += sums[index, g + 1] * new[index] * new[index]
            if left > SPANNED * whole and left > 0:
                left, self.along[rank] = 1 / sqrt(left), 0
                for index in range(end):
                    new[index] *= left
                    self.along[rank] += sums[index, g] * new[index]
                rank += 1
        return rank

    cdef void score_cuts(
        self, Py_ssize_t column, const double[:, ::1] sums, Py_ssize_t g, Py_ssize_t rank,
        double direction,
    ) noexcept nogil:
        """Add one output's gains to `scores`.

        The rows of `folded` are the residual gradient, h, and h times each row of the basis. A
        candidate's product with any of them follows from running sums of it and of it times x.
        """
        cdef Py_ssize_t first = self.layout[column, 0], end = self.layout[column, 1]
        cdef Py_ssize_t typical = self.layout[column, 2], index, k, count = rank + 2
        cdef const double *x = &self.centres[column, 0]
        cdef double *total = &self.running[0, 0]
        cdef double *total_x = &self.running[1, 0]
        cdef double *below = &self.running[2, 0]
        cdef double *below_x = &self.running[3, 0]
        cdef double total_xx = 0, below_xx = 0, knot, h, step, up, down, part
        cdef bint bends = self.layout[column, 3]

        for index in range(end):
            h, part = sums[index, g + 1], sums[index, g]
            for k in range(rank):
                self.folded[k + 2, index] = h * self.basis[k, index]
                part -= self.along[k] * self.folded[k + 2, index]
            self.folded[0, index], self.folded[1, index] = part, h
        for index in range(first):  # blanks and codes: a term of their own, else a typical value
            part = 0
            for k in range(2, count):
                part += self.folded[k, index] * self.folded[k, index]
            self.scores[OWN, index] += self.gain(
                self.folded[0, index], self.folded[1, index], part, 1, 0
            )
            for k in range(count):
                self.folded[k, typical] += self.folded[k, index]

        part = 0
        for k in range(count):
            total[k] = total_x[k] = below[k] = below_x[k] = 0
            for index in range(first, end):
                total[k] += self.folded[k, index]
                total_x[k] += self.folded[k, index] * x[index]
            if k >= 2:
                part += total_x[k] * total_x[k]
        if bends:
            for index in range(first, end):
                total_xx += self.folded[1, index] * x[index] * x[index]
            self.scores[SLOPE, first] += self.gain(total_x[0], total_xx, part, 1, direction)

        for index in range(first, end - 1):
            for k in range(count):
                below[k] += self.folded[k, index]
                below_x[k] += self.folded[k, index] * x[index]
            below_xx += self.folded[1, index] * x[index] * x[index]
            step = 0
            for k in range(2, count):
                step += below[k] * below[k]
            self.scores[STEP, index] += self.gain(-below[0], below[1], step, 1, direction)
            if not bends:
                continue
            knot, up, down = self.knots[column, index], 0, 0
            for k in range(2, count):
                part = below_x[k] - knot * below[k]
                down += part * part
                part = total_x[k] - knot * total[k] - part
                up += part * part
            part = below_x[0] - knot * below[0]
            h = below_xx - 2 * knot * below_x[1] + knot * knot * below[1]
            self.scores[BELOW, index] += self.gain(
                part, h, down, self.units[column, 1, index], direction
            )
            self.scores[ABOVE, index] += self.gain(
                total_x[0] - knot * total[0] - part,
                total_xx - 2 * knot * total_x[1] + knot * knot * total[1] - h,
                up, self.units[column, 0, index], direction,
            )

    cdef inline double gain(
        self, double product, double squares, double spanned, double unit, double direction
    ) noexcept nogil:
        cdef double left = squares - spanned, gain
        if left <= SPANNED * squares or left <= 1e-12 * unit * unit:
            return 0
        gain = product * product / (2 * (left + self.ridge * unit * unit))
        return gain - abs(direction) if product * direction < 0 else gain

    cdef void best_set(
        self, Py_ssize_t column, const double[:, ::1] sums, const Py_ssize_t[::1] columns,
        const double[:, ::1] lookups,
    ) noexcept nogil:
        """Find the best way to part one of the groups of levels that the column's terms make."""
        cdef Py_ssize_t end = self.layout[column, 1], term, index, other, count
        cdef bint is_new
        for index in range(end):
            self.groups[index] = 0
        for term in range(columns.shape[0]):
            if columns[term] == column:
                for index in range(end):
                    self.groups[index] = self.groups[index] * 3 + (lookups[term, index] != 0)
        for index in range(end):
            is_new = True
            for other in range(index):
                if self.groups[other] == self.groups[index]:
                    is_new = False
                    break
            if is_new:
                count = 0
                for other in range(index, end):
                    if self.groups[other] == self.groups[index] and sums[other, 0] > 0:
                        self.order[count] = other
                        count += 1
                if count > 1:
                    self.part_group(column, sums, count)

    cdef void part_group(
        self, Py_ssize_t column, const double[:, ::1] sums, Py_ssize_t count
    ) noexcept nogil:
        """Try each level of `order` alone, and each run of them in order of their residuals."""
        cdef Py_ssize_t width = sums.shape[1], i, j, k, level, leading = 1
        cdef double spread, widest = -1, excess
        cdef double *total = &self.running[0, 0]
        cdef double *run = &self.running[1, 0]
        for k in range(width):
            total[k] = run[k] = 0
            for i in range(count):
                total[k] += sums[self.order[i], k]
        for k in range(1, width, 2):  # the output on which the levels differ most gives the order
            spread = 0
            for i in range(count):
                level = self.order[i]
                excess = sums[level, k] - sums[level, k + 1] * total[k] / total[k + 1]
                spread += excess * excess / (sums[level, k + 1] + self.ridge)
            if spread > widest:
                widest, leading = spread, k
        for i in range(count):
            level, k = self.order[i], leading
            excess = sums[level, k] - sums[level, k + 1] * total[k] / total[k + 1]
            self.keys[level] = excess / (sums[level, k + 1] + self.ridge)
            j = i
            while j and self.keys[self.order[j - 1]] > self.keys[level]:
                self.order[j] = self.order[j - 1]
                j -= 1
            self.order[j] = level

        for i in range(count):
            self.consider_set(column, &sums[self.order[i], 0], total, width, i, i + 1, count)
            for k in range(width):
                run[k] += sums[self.order[i], k]
            if 0 < i < count - 2:
                self.consider_set(column, run, total, width, 0, i + 1, count)

    cdef void consider_set(
        self, Py_ssize_t column, const double *inside, const double *total, Py_ssize_t width,
        Py_ssize_t start, Py_ssize_t stop, Py_ssize_t count,
    ) noexcept nogil:
        """Keep order[start:stop] as the column's set, if it is the best so far."""
        cdef double gain = 0, share, penalty = set_penalty(count, stop - start)
        cdef Py_ssize_t k, i
        cdef bint is_heavier = inside[0] > total[0] - inside[0]
        if not self.least <= inside[0] <= total[0] - self.least:
            return
        for k in range(1, width, 2):
            share = inside[k + 1] / total[k + 1]
            gain += self.gain(inside[k] - share * total[k], inside[k + 1] * (1 - share), 0, 1, 0)
        gain -= penalty
        if gain > self.gains[column, STEP]:
            self.gains[column, STEP], self.penalties[column, STEP] = gain, penalty
            memset(&self.members[column, 0], 0, BINS)
            for i in range(count):  # the lighter side, so that unseen levels go with most rows
                self.members[column, self.order[i]] = (start <= i < stop) != is_heavier
