"""Fits the tests of one rule to a gain per row, one exact change at a time.

A column's histogram holds the gains of the rows that meet the conditions on every other column.
The best condition on that column can be read from it, and it is kept up to date as rows come
and go. Bin 0 of each column is its blanks.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memset

import numpy as np

cdef double NOISE = 1e-7  # a change must gain more than the rounding in the histograms

cdef enum:
    BLOCK = 512

cdef enum Form:
    ANYTHING
    RANGE  # the bins from low to high
    SOME_LEVELS
    OTHER_LEVELS

cdef struct Change:
    Py_ssize_t column
    Form form
    Py_ssize_t low, high
    bint blank
    int32_t size  # how many conditions it counts as
    double penalty
    double worth  # the gains that it covers, less the penalty

cdef struct GainRow:  # a row that gains or loses by being covered
    int32_t row
    int32_t loses
    int32_t misses  # how many columns keep it out
    int32_t missed  # those columns, combined by exclusive or: the column itself if there is one
    double gain

GAIN_ROW = np.dtype(
    [(name, np.int32) for name in ("row", "loses", "misses", "missed")] + [("gain", np.float64)]
)


@cython.final
cdef class Climber:
    cdef const int32_t[:, ::1] by_row, by_column
    cdef const Py_ssize_t[::1] starts
    cdef const uint8_t[::1] is_category
    cdef const double[::1] detail_penalties
    cdef double column_penalty, blank_penalty
    cdef Py_ssize_t most_conditions

    cdef uint8_t[::1] allowed, flips
    cdef int32_t[::1] sizes
    cdef double[::1] penalties
    cdef GainRow[::1] gain_rows
    cdef Py_ssize_t n_gain_rows
    cdef double[:, ::1] histogram  # per bin, the gains and the losses
    cdef double covered[2]
    cdef double loss_scale

    def __init__(self, bins, penalties, Py_ssize_t most_conditions):
        self.by_row, self.by_column, self.starts = bins.by_row, bins.by_column, bins.starts
        self.is_category = bins.is_category.view(np.uint8)
        self.column_penalty, self.detail_penalties = penalties.column, penalties.detail
        self.blank_penalty, self.most_conditions = penalties.blank, most_conditions
        self.allowed, self.flips = np.ones((2, bins.starts[len(bins.starts) - 1]), np.uint8)
        self.sizes = np.zeros(self.by_column.shape[0], dtype=np.int32)
        self.penalties = np.zeros(self.by_column.shape[0])
        self.gain_rows = np.empty(self.by_row.shape[0], dtype=GAIN_ROW)
        self.histogram = np.zeros((self.allowed.shape[0], 2))

    def climb(self, tests, const double[::1] gains, const double[::1] loss_scales):
        """Improve a rule's tests: tuples of a column, its allowed bins, a size and a penalty.

        It climbs to a local optimum once for each of `loss_scales`.
        """
        cdef Py_ssize_t stage, column
        allowed = np.asarray(self.allowed)
        for column, bins, size, penalty in tests:
            allowed[self.starts[column] : self.starts[column + 1]] = np.frombuffer(bins, np.uint8)
            self.sizes[column], self.penalties[column] = size, penalty
        with nogil:
            self.gather(gains)
            for stage in range(loss_scales.shape[0]):
                self.loss_scale = loss_scales[stage]
                while self.step():
                    pass
        found = []
        for column in range(self.sizes.shape[0]):
            if self.sizes[column]:
                bins = allowed[self.starts[column] : self.starts[column + 1]]
                found.append((column, bins.tobytes(), self.sizes[column], self.penalties[column]))
                bins[:], self.sizes[column], self.penalties[column] = 1, 0, 0
        return found

    def covered_rows(self, tests):
        """The rows that pass every test."""
        cdef int32_t[::1] rows = np.arange(self.by_row.shape[0], dtype=np.int32)
        cdef Py_ssize_t i, column, kept, count = rows.shape[0]
        cdef const uint8_t* allowed
        for column, bins, _, _ in tests:
            allowed, kept = bins, 0
            for i in range(count):
                rows[kept] = rows[i]
                kept += allowed[self.by_column[column, rows[i]] - self.starts[column]]
            count = kept
        return rows.base[:count]

    cdef void gather(self, const double[::1] gains) noexcept nogil:
        """List the rows that gain or lose, and fill the histograms for the tests as they stand."""
        cdef Py_ssize_t i, column, count = 0
        cdef GainRow* gain_rows = &self.gain_rows[0]
        cdef const int32_t* bins
        cdef int32_t out
        for i in range(gains.shape[0]):
            gain_rows[count] = GainRow(i, gains[i] < 0, 0, 0, gains[i])
            count += gains[i] != 0
        self.n_gain_rows = count
        for column in range(self.sizes.shape[0]):
            if self.sizes[column]:
                bins = &self.by_column[column, 0]
                for i in range(count):
                    out = 1 - self.allowed[bins[gain_rows[i].row]]
                    gain_rows[i].misses += out
                    gain_rows[i].missed ^= out * column
        memset(&self.histogram[0, 0], 0, 2 * self.histogram.shape[0] * sizeof(double))
        self.covered[0] = self.covered[1] = 0
        for i in range(count):
            self.tally(&gain_rows[i], gain_rows[i].gain)

    cdef inline void tally(self, const GainRow* gain_row, double amount) noexcept nogil:
        """Add to the histograms that a row is in: all if it is covered, one if it nearly is."""
        cdef double* side = &self.histogram[0, gain_row.loses]
        cdef const int32_t* bins = &self.by_row[gain_row.row, 0]
        cdef Py_ssize_t column
        if gain_row.misses == 0:
            self.covered[gain_row.loses] += amount
            for column in range(self.by_row.shape[1]):
                side[2 * bins[column]] += amount
        elif gain_row.misses == 1:
            side[2 * bins[gain_row.missed]] += amount

    cdef bint step(self) noexcept nogil:
        """Make the change to one column that gains most, if any does."""
        cdef Py_ssize_t column, room = self.most_conditions
        cdef double rise, most = 0, covered = self.covered[0] + self.loss_scale * self.covered[1]
        cdef Change change, best
        for column in range(self.sizes.shape[0]):
            room -= self.sizes[column]
        for column in range(self.sizes.shape[0]):
            if room + self.sizes[column] == 0:
                continue
            if self.is_category[column]:
                change = self.best_levels(column)
            elif self.max_gain(column) > most + covered - self.penalties[column] + NOISE / 2:
                change = self.best_range(column, room + self.sizes[column] > 1)
            else:
                continue
            rise = change.worth - (covered - self.penalties[column])
            if rise > most + NOISE:
                most, best = rise, change
        if most:
            self.apply(&best)
        return most > 0

    cdef inline double worth(self, Py_ssize_t bin) noexcept nogil:
        return self.histogram[bin, 0] + self.loss_scale * self.histogram[bin, 1]

    cdef double max_gain(self, Py_ssize_t column) noexcept nogil:
        """Return a bound on the worth of `best_range`. With no branches, it is far quicker."""
        cdef Py_ssize_t bin
        cdef double total = 0, peak = 0, trough = 0, rise = 0
        for bin in range(self.starts[column] + 1, self.starts[column + 1]):
            total += self.worth(bin)
            peak, trough = max(peak, total), min(trough, total)
            rise = max(rise, total - trough)
        cdef double blanks = self.worth(self.starts[column]), base = self.column_penalty
        cdef double cut = base + self.detail_penalties[column]
        cdef double best = max(
            total - base, -base, peak - cut, total - trough - cut, rise - 2 * cut
        )
        return max(total + blanks, best + max(blanks, 0.0))

    cdef Change best_range(self, Py_ssize_t column, bint two_sided) noexcept nogil:
        """The best of every x <= b, x > a and a < x <= b, from the running total of the gains."""
        cdef Py_ssize_t bin, first = self.starts[column] + 1, last = self.starts[column + 1] - 1
        cdef Py_ssize_t peak_at = first, trough_at = first, low = first, high = last
        cdef double total = 0, peak = -INFINITY, trough = 0, rise = -INFINITY
        for bin in range(first, last + 1):
            total += self.worth(bin)
            if total > peak:
                peak, peak_at = total, bin
            if total - trough > rise:
                rise, low, high = total - trough, trough_at, bin
            if total < trough:
                trough, trough_at = total, bin + 1
        cdef double blanks = self.worth(first - 1), base = self.column_penalty
        cdef double cut = base + self.detail_penalties[column]
        cdef Change best = Change(column, ANYTHING, first, last, True, 0, 0, total + blanks)
        self.consider(&best, first, last, total, 1, base)
        self.consider(&best, first, first - 1, 0, 1, base)
        self.consider(&best, first, peak_at, peak, 1, cut)
        self.consider(&best, trough_at, last, total - trough, 1, cut)
        if two_sided:
            self.consider(&best, low, high, rise, 2, 2 * cut)
        return best

    cdef inline void consider(
        self, Change* best, Py_ssize_t low, Py_ssize_t high, double gains, int size, double penalty
    ) noexcept nogil:
        """Keep a range if it is the best so far, with the blanks if they gain their penalty."""
        cdef double blanks = self.worth(self.starts[best.column])
        cdef bint blank = blanks > self.blank_penalty
        if blank:
            gains, penalty = gains + blanks, penalty + self.blank_penalty
        if gains - penalty > best.worth + NOISE:
            best[0] = Change(best.column, RANGE, low, high, blank, size, penalty, gains - penalty)

    cdef Change best_levels(self, Py_ssize_t column) noexcept nogil:
        """Each level that is named has its penalty: name those to let in, or those to keep out."""
        cdef Py_ssize_t bin
        cdef double gain, total = 0, each = self.detail_penalties[column]
        cdef double base = self.column_penalty
        cdef Change some = Change(column, SOME_LEVELS, 0, 0, False, 1, base, -base)
        cdef Change other = Change(column, OTHER_LEVELS, 0, 0, False, 1, base, -base)
        for bin in range(self.starts[column], self.starts[column + 1]):
            gain = self.worth(bin)
            total += gain
            other.worth += max(gain, -each)
            other.penalty += each * (gain < -each)
            some.worth += max(gain - each, 0.0)
            some.penalty += each * (gain > each)
        if total + NOISE >= max(some.worth, other.worth):
            return Change(column, ANYTHING, 0, 0, True, 0, 0, total)
        return other if other.worth > some.worth + NOISE else some

    cdef inline bint admits(self, const Change* change, Py_ssize_t bin) noexcept nogil:
        if change.form == SOME_LEVELS:
            return self.worth(bin) > self.detail_penalties[change.column]
        if change.form == OTHER_LEVELS:
            return self.worth(bin) >= -self.detail_penalties[change.column]
        if change.form == RANGE and bin != self.starts[change.column]:
            return change.low <= bin <= change.high
        return change.blank

    cdef void apply(self, const Change* change) noexcept nogil:
        cdef Py_ssize_t i, bin, column = change.column
        cdef const int32_t* bins = &self.by_column[column, 0]
        cdef uint8_t* flips = &self.flips[0]
        cdef const uint8_t* allowed = &self.allowed[0]
        cdef GainRow* gain_rows = &self.gain_rows[0]
        cdef GainRow* gain_row
        cdef GainRow* listed[BLOCK]
        cdef Py_ssize_t block, n_flipped, n_near
        cdef int32_t enters
        for bin in range(self.starts[column], self.starts[column + 1]):
            flips[bin] = self.allowed[bin] != self.admits(change, bin)
            self.allowed[bin] ^= flips[bin]
        self.sizes[column], self.penalties[column] = change.size, change.penalty
        # Which rows flip is a coin toss, so they are listed without a branch, a block at a time.
        for block in range(self.n_gain_rows // BLOCK + 1):
            n_flipped = n_near = 0
            for i in range(block * BLOCK, min((block + 1) * BLOCK, self.n_gain_rows)):
                listed[n_flipped] = &gain_rows[i]
                n_flipped += flips[bins[gain_rows[i].row]]
            for i in range(n_flipped):
                gain_row = listed[n_near] = listed[i]
                enters = allowed[bins[gain_row.row]]
                gain_row.misses += 1 - 2 * enters
                gain_row.missed ^= column
                n_near += gain_row.misses + enters <= 2
            for i in range(n_near):
                self.move(listed[i], column, allowed[bins[listed[i].row]])

    cdef inline void move(
        self, const GainRow* gain_row, Py_ssize_t column, bint enters
    ) noexcept nogil:
        """Update the other columns' histograms for a row that this one let in or shut out."""
        cdef GainRow inside = gain_row[0]
        if not enters:
            inside.misses -= 1
            inside.missed ^= column
        cdef double amount = gain_row.gain if enters else -gain_row.gain
        self.tally(&inside, amount)
        if inside.misses == 0:
            self.histogram[self.by_row[gain_row.row, column], gain_row.loses] -= amount
