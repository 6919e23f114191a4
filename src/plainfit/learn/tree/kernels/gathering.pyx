"""Gathers a node's rows into the sums that the choosers work on."""

cimport cython
from libc.math cimport INFINITY, frexp, ldexp

from plainfit.learn.tree.kernels.choosing cimport AMOUNT, SQUARES, SUM
from plainfit.learn.tree.kernels.sorting cimport sort_entries

import numpy as np

from plainfit.learn.tree.kernels.subsets import ENTRY

cdef extern from *:
    """
    #ifdef _MSC_VER
    #include <intrin.h>
    static int lowest_bit(uint64_t x) { unsigned long i; _BitScanForward64(&i, x); return i; }
    #else
    #define lowest_bit __builtin_ctzll
    #endif
    """
    int lowest_bit(uint64_t word) noexcept nogil

ctypedef fused bin_t:
    uint8_t
    int32_t

cdef double TO_WHOLE = 1.5 * 2.0**52  # adding it rounds anything under 2**51 to a whole number


cdef inline int exponent(double x) noexcept nogil:
    """The least e with x < 2**e."""
    cdef int e
    frexp(x, &e)
    return e


@cython.final
cdef class Gatherer:
    def __init__(self, encoding, scoring, Py_ssize_t most_rows):
        self.encoding = encoding  # keeps the addresses alive
        self.bins_at, self.values_at = encoding.bins_at, encoding.values_at
        self.n_bins, self.value_strides = encoding.n_bins, encoding.value_strides
        self.is_category, self.coarse = encoding.is_category, encoding.coarse
        self.n_classes = scoring.n_classes
        if self.n_classes:
            self.classes = scoring.y
        else:
            self.targets = scoring.y
        self.weights, self.amounts = scoring.weights, scoring.amounts
        self.weight_per_amount, self.all_alike = scoring.weight_per_amount, scoring.all_alike
        self.chooser = Chooser(
            scoring.criterion, scoring.multiway, scoring.min_leaf, scoring.weight_per_amount
        )
        most_bins, most_lanes = encoding.most_bins, self.n_classes or 3
        self.row_lanes = np.empty(most_rows, dtype=np.int32)
        self.row_sums = np.empty(most_rows * (1 if self.n_classes else 3))
        self.entries, self.spare = np.empty((2, most_rows), dtype=ENTRY)
        self.class_lanes = np.zeros(most_lanes, dtype=np.int32)
        self.class_amounts, self.stats = np.zeros(most_lanes), np.zeros(self.n_classes or 2)
        self.histogram, self.groups = np.zeros((2, most_bins * most_lanes))
        self.occupied = np.zeros(most_bins // 64 + 1, dtype=np.uint64)
        self.group_bins = np.empty(most_bins, dtype=np.int32)
        self.group_is_coarse = np.empty(most_bins, dtype=np.uint8)

    cdef bint enter(self, const int32_t* rows, Py_ssize_t count) noexcept nogil:
        """Start on a node, filling in its `weight` and `stats`. False if it is pure."""
        self.rows, self.count = rows, count
        return self.enter_classes() if self.n_classes else self.enter_numbers()

    cdef bint enter_classes(self) noexcept nogil:
        """Only the classes that are present get a lane, which makes deep nodes cheap."""
        cdef Py_ssize_t i, k
        cdef double lightest = INFINITY
        cdef int32_t row
        for k in range(self.n_classes):
            self.stats[k] = self.class_amounts[k] = 0
        for i in range(self.count):
            row = self.rows[i]
            k = self.row_lanes[i] = self.classes[row]
            if self.all_alike:
                row = self.rows[0]  # spares two loads from far apart
            self.row_sums[i] = self.amounts[row]
            self.class_amounts[k] += self.amounts[row]
            self.stats[k] += self.weights[row]
            lightest = min(lightest, self.amounts[row])
        self.lanes, self.weight = 0, 0
        for k in range(self.n_classes):
            self.weight += self.stats[k]
            if self.class_amounts[k]:
                self.class_lanes[k] = self.lanes
                self.chooser.total[self.lanes] = self.class_amounts[k]
                self.chooser.weight_per_amount[self.lanes] = self.weight_per_amount[k]
                self.lanes += 1
        if self.lanes == 1:
            return False
        if self.lanes < self.n_classes:
            for i in range(self.count):
                self.row_lanes[i] = self.class_lanes[self.row_lanes[i]]
        self.chooser.enter(self.lanes, lightest, 0, 0)
        return True

    cdef bint enter_numbers(self) noexcept nogil:
        """Centre and scale the target so that its sums are exact sums of whole numbers.

        The scale is the node's own, so a far outlier costs the other nodes no precision.
        """
        cdef double low = INFINITY, high = -INFINITY, amount = 0, lightest = INFINITY
        cdef double total = 0, squares = 0
        cdef double* sums
        cdef Py_ssize_t i
        for i in range(self.count):
            sums = &self.row_sums[3 * i]
            sums[AMOUNT] = self.amounts[self.rows[0 if self.all_alike else i]]
            sums[SUM] = self.targets[self.rows[i]]
            low, high = min(low, sums[SUM]), max(high, sums[SUM])
            amount, lightest = amount + sums[AMOUNT], min(lightest, sums[AMOUNT])
        self.lanes, self.weight = 3, amount * self.weight_per_amount[AMOUNT]
        self.stats[0], self.stats[1] = low, 0
        if low == high:
            return False
        cdef double centre = low / 2 + high / 2
        cdef int bits = 51 - exponent(amount)
        cdef double scale = ldexp(1, min(bits - exponent(max(high - centre, centre - low)), 1023))
        cdef double square_unit = ldexp(1, bits), per_square = 1 / square_unit
        for i in range(self.count):
            sums = &self.row_sums[3 * i]
            sums[SUM] = (sums[SUM] - centre) * scale * sums[AMOUNT] + TO_WHOLE - TO_WHOLE
            sums[SQUARES] = sums[SUM] * sums[SUM] / sums[AMOUNT] * per_square + TO_WHOLE - TO_WHOLE
            total, squares = total + sums[SUM], squares + sums[SQUARES]
        self.chooser.total[AMOUNT], self.chooser.total[SUM] = amount, total
        self.chooser.total[SQUARES] = squares
        self.chooser.enter(3, lightest, square_unit, self.count + 1e-12 * squares)
        self.stats[0] = centre + total / amount / scale
        self.stats[1] = max(self.chooser.impurity, 0) * self.weight_per_amount[AMOUNT] / scale / scale
        return self.chooser.impurity > 0

    cdef Py_ssize_t gather(self, Py_ssize_t column) noexcept nogil:
        """Sum the node's rows by bin into `groups`, and count the groups.

        Group 0 is the blanks, even if there are none. Other empty bins are left out.
        """
        cdef Py_ssize_t n_bins = self.n_bins[column], lanes = self.lanes, count = 0, word, b, k
        cdef double* histogram = &self.histogram[0]
        cdef double* groups = &self.groups[0]
        cdef uint64_t* occupied = &self.occupied[0]
        cdef uint64_t bits
        cdef bint is_category = self.is_category[column]
        if is_category:
            add_rows(self, <const int32_t*>self.bins_at[column], n_bins)
        else:
            add_rows(self, <const uint8_t*>self.bins_at[column], n_bins)
        occupied[0] |= 1
        for word in range((n_bins + 63) // 64):
            bits, occupied[word] = occupied[word], 0
            while bits:
                b = 64 * word + lowest_bit(bits)
                bits &= bits - 1
                for k in range(lanes):
                    groups[count * lanes + k] = histogram[b * lanes + k]
                    histogram[b * lanes + k] = 0
                self.group_bins[count] = b
                self.group_is_coarse[count] = not is_category and self.coarse[column, b]
                count += 1
        return count

    cdef Py_ssize_t sort_opened(self, Py_ssize_t column, const uint8_t* opened) noexcept nogil:
        """Put the rows of the opened bins into `entries`, in order of value, and count them."""
        cdef const uint8_t* bins = <const uint8_t*>self.bins_at[column]
        cdef const int32_t* rows = self.rows
        cdef Py_ssize_t i, count = 0
        for i in range(self.count):
            if opened[bins[rows[i]]]:
                self.entries[count].index = i
                count += 1
        for i in range(count):
            self.entries[i].key = self.value(column, rows[self.entries[i].index])
        sort_entries(&self.entries[0], &self.spare[0], count)
        return count

    cdef inline void add_row(self, double* sums, Py_ssize_t place) noexcept nogil:
        cdef Py_ssize_t k
        if self.n_classes:
            sums[self.row_lanes[place]] += self.row_sums[place]
        else:
            for k in range(3):
                sums[k] += self.row_sums[3 * place + k]

    cdef inline double value(self, Py_ssize_t column, int32_t row) noexcept nogil:
        return (<const double*>(self.values_at[column] + row * self.value_strides[column]))[0]


cdef void add_rows(Gatherer node, const bin_t* bins, Py_ssize_t n_bins) noexcept nogil:
    """The hottest loop of a fit: add each row to its bin, and mark the bins that are occupied."""
    cdef Py_ssize_t shift = bin_t is int32_t  # a category's code is -1 for a blank
    cdef Py_ssize_t i, b, lanes = node.lanes, count = node.count
    cdef double* histogram = &node.histogram[0] + shift * lanes
    cdef uint64_t* occupied = &node.occupied[0]
    cdef const int32_t* rows = node.rows
    cdef const int32_t* row_lanes = &node.row_lanes[0]
    cdef const double* row_sums = &node.row_sums[0]
    cdef double* sums
    if node.n_classes:
        for i in range(count):
            histogram[bins[rows[i]] * lanes + row_lanes[i]] += row_sums[i]
    else:
        for i in range(count):
            sums = histogram + 3 * <Py_ssize_t>bins[rows[i]]
            sums[0], sums[1], sums[2] = (
                sums[0] + row_sums[3 * i],
                sums[1] + row_sums[3 * i + 1],
                sums[2] + row_sums[3 * i + 2],
            )
    if count < n_bins:
        for i in range(count):
            b = bins[rows[i]] + shift
            occupied[b >> 6] |= 1ULL << (b & 63)
    else:
        for b in range(n_bins):
            occupied[b >> 6] |= <uint64_t>(
                node.chooser.amount_of(&node.histogram[b * lanes]) > 0
            ) << (b & 63)
