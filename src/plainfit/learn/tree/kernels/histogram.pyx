"""Gathers a node's rows into the sums that the choosers work on."""

cimport cython
from libc.math cimport INFINITY
from libc.string cimport memcpy, memset

from plainfit.learn.tree.kernels.bounds cimport (
    NodeSums,
    class_bounds,
    number_bounds,
    subtract,
    two_class_bounds,
)
from plainfit.learn.tree.kernels.criterion cimport AMOUNT, ENTROPY, SQUARES, SUM
from plainfit.learn.tree.kernels.frames cimport Frame, enter_frame, frame_of, put_in_frame
from plainfit.learn.tree.kernels.machine cimport AHEAD, lowest_bit, prefetch
from plainfit.learn.tree.kernels.sorting cimport sort_entries

import numpy as np

from plainfit.learn.tree.kernels.subsets import ENTRY

cdef enum:
    KEPT_SUMS = 500_000  # room for the histograms of a node's blocks, which a second look reuses
    ROWS_WORTH_SUBTRACTING = 300  # by which one child outnumbers the other, at two classes
    FEWEST_BOUNDED = 5  # rows
    BINS_PER_ROW = 3  # past this a small node is bounded on pooled bins, which are fewer to sweep


cdef inline Py_ssize_t pooled(Py_ssize_t b, int shift) noexcept nogil:
    """A bin's index once every 2**shift are pooled. The blanks stay alone."""
    return (b + (1 << shift) - 1) >> shift


def aligned(Py_ssize_t length):
    """Return an empty array that starts at a line of the processor's cache."""
    array = np.empty(length + BLOCK)
    return array[-array.ctypes.data // 8 % BLOCK :][:length]


@cython.final
cdef class Gatherer:
    def __init__(self, encoding, scoring, Py_ssize_t most_rows):
        self.encoding = encoding  # keeps the addresses alive
        self.blocks, self.n_bins, self.edges = encoding.blocks, encoding.n_bins, encoding.edges
        self.cells_at, self.cell_strides = encoding.cells_at, encoding.cell_strides
        self.block_bins, self.coarse_bits = encoding.block_bins, encoding.coarse_bits
        self.is_category, self.coarse = encoding.is_category, encoding.coarse
        self.n_classes = scoring.n_classes
        if self.n_classes:
            self.classes = scoring.y
        else:
            self.targets = scoring.y
        self.weights, self.amounts = scoring.weights, scoring.amounts
        self.weight_per_amount, self.all_alike = scoring.weight_per_amount, scoring.all_alike
        self.lightest = scoring.lightest
        self.chooser = Chooser(scoring)
        most_bins, most_lanes = encoding.most_bins, self.n_classes or 3
        self.row_lanes = np.empty(most_rows, dtype=np.int32)
        self.row_sums = np.empty(most_rows * (1 if self.n_classes else 3))
        self.entries, self.spare = np.empty((2, most_rows), dtype=ENTRY)
        self.class_lanes = np.zeros(most_lanes, dtype=np.int32)
        self.class_amounts, self.stats = np.zeros(most_lanes), np.zeros(self.n_classes or 2)
        block_sums = encoding.block_bins.max(initial=1) * most_lanes * BLOCK
        slots = len(encoding.blocks) if 0 < len(encoding.blocks) * block_sums <= KEPT_SUMS else 1
        buffers = max(1, min(int(most_rows).bit_length(), KEPT_SUMS // block_sums // slots))
        self.buffers = aligned(buffers * slots * block_sums).reshape(buffers, slots, -1)
        self.block_in_slot = np.empty((buffers, slots), dtype=np.intp)
        self.bounds = aligned(slots * 257 * BLOCK).reshape(slots, -1)
        self.all_coarse = np.append(0, np.full(255, 255)).astype(np.uint8)
        self.room = aligned(most_lanes * (BLOCK + 1))
        self.histogram, self.groups = np.zeros((2, most_bins * most_lanes))
        self.occupied = np.zeros(most_bins // 64 + 1, dtype=np.uint64)
        self.group_bins = np.empty(most_bins, dtype=np.int32)
        self.group_is_coarse = np.empty(most_bins, dtype=np.uint8)

    cdef bint enter(
        self, const int32_t* rows, Py_ssize_t count, Py_ssize_t buffer, bint inherits
    ) noexcept nogil:
        """Start on a node, filling in its `weight` and `stats`. False if it is pure.

        If it `inherits`, `subtract_child` has left its histograms in the buffer.
        """
        self.rows, self.count, self.buffer = rows, count, buffer
        if not inherits:
            self.clear_buffer()
        return self.enter_classes() if self.n_classes else self.enter_numbers()

    cdef inline void clear_buffer(self) noexcept nogil:
        cdef Py_ssize_t slot
        for slot in range(self.block_in_slot.shape[1]):
            self.block_in_slot[self.buffer, slot] = -1

    cdef void count_classes(self) noexcept nogil:
        """Fill in each class's amount, and its weight in `stats`."""
        cdef Py_ssize_t i, k, n_classes = self.n_classes, ones = 0
        cdef const int32_t* rows = self.rows
        cdef const int32_t* classes = &self.classes[0]
        cdef double* amounts = &self.class_amounts[0]
        for k in range(n_classes):
            self.stats[k] = amounts[k] = 0
        if not self.all_alike:
            for i in range(self.count):
                amounts[classes[rows[i]]] += self.amounts[rows[i]]
                self.stats[classes[rows[i]]] += self.weights[rows[i]]
            return
        if self.holds(0):
            for i in range(self.n_bins[0] if self.n_bins[0] <= 256 else 1):
                for k in range(n_classes):
                    amounts[k] += self.buffers[self.buffer, 0, (i * n_classes + k) * BLOCK]
        elif n_classes == 2:
            for i in range(self.count):
                ones += classes[rows[i]]
            amounts[0], amounts[1] = self.count - ones, ones
        else:
            for i in range(self.count):
                amounts[classes[rows[i]]] += 1
        for k in range(n_classes):
            self.stats[k] = amounts[k] * self.weight_per_amount[k]

    cdef bint enter_classes(self) noexcept nogil:
        """Only the classes that are present get a lane, which makes deep nodes cheap."""
        cdef Py_ssize_t k
        self.count_classes()
        self.lanes, self.weight, self.loaded = 0, 0, False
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
            self.clear_buffer()  # what it inherited has other lanes
        self.chooser.enter(self.lanes, self.lightest, 0, 0)
        return True

    cdef void load(self) noexcept nogil:
        """Fetch each row's lane and amount, which a node that inherits seldom needs."""
        cdef Py_ssize_t i
        if not self.loaded:
            for i in range(self.count):
                self.load_row(i)
        self.loaded = True

    cdef bint subtract_child(self, const int32_t* rows, Py_ssize_t count) noexcept nogil:
        """Leave the histograms of these rows in the next buffer, and of the others on this one.

        Sums are exact, so the others' are a subtraction. False if that is not worth it, or not
        possible: each node of a regression has a frame of its own.
        """
        cdef Py_ssize_t block, n_blocks = self.blocks.shape[0], buffer = self.buffer
        if (
            self.lanes != self.n_classes
            or buffer + 1 == self.buffers.shape[0]
            or 2 * (self.count - count) < ROWS_WORTH_SUBTRACTING * self.lanes
        ):
            return False
        for block in range(n_blocks):
            if not self.holds(block):
                return False
        self.rows, self.count, self.buffer, self.loaded = rows, count, buffer + 1, False
        self.clear_buffer()
        for block in range(n_blocks):
            subtract(
                &self.buffers[buffer, block, 0],
                self.block_histogram(block),
                self.block_bins[block] * self.lanes * BLOCK,
            )
        return True

    cdef bint copy_to(self, Py_ssize_t buffer) noexcept nogil:
        """Copy the first buffer, to split its rows again. False if there is no other."""
        cdef Py_ssize_t slot, length = self.buffers.shape[2] * sizeof(double)
        for slot in range(self.buffers.shape[1] if buffer else 0):
            self.block_in_slot[buffer, slot] = self.block_in_slot[0, slot]
            if self.block_in_slot[0, slot] >= 0:
                memcpy(&self.buffers[buffer, slot, 0], &self.buffers[0, slot, 0], length)
        return buffer > 0

    cdef bint bound(self, Py_ssize_t block, double* highest) noexcept nogil:
        """For each column of a block, a gain that no cut can pass. False if there is none."""
        if self.chooser.criterion == ENTROPY or self.chooser.multiway or self.chooser.power:
            if self.is_dense(block):
                self.block_histogram(block)
            return False
        cdef int first, shift = 0, bins = self.block_bins[block]
        while not self.holds(block) and bins >> shift > max(BINS_PER_ROW * self.count, 32):
            shift += 1
        if self.count < FEWEST_BOUNDED and not self.is_dense(block):
            return False
        cdef const double* sums = self.block_histogram(block, shift)
        cdef const uint8_t* coarse = &self.all_coarse[0] if shift else &self.coarse_bits[block, 0]
        bins = pooled(bins - 1, shift) + 1
        cdef Py_ssize_t i
        cdef bint has_blanks = False
        cdef NodeSums node = NodeSums(
            &self.chooser.total[0],
            self.lanes,
            self.chooser.amount,
            self.chooser.lightest,
            self.chooser.square_unit,
            self.chooser.square_slack,
        )
        cdef double* out = &self.bounds[block % self.bounds.shape[0], 0]
        memset(out, 0, bins * BLOCK * sizeof(double))
        memset(out + 256 * BLOCK, 0, BLOCK * sizeof(double))
        for i in range(self.lanes * BLOCK):
            has_blanks |= sums[i] != 0 and self.n_bins[block * BLOCK + i % BLOCK] > 1
        for first in range(1 - has_blanks, 2):  # the blanks on the left, and then on the right
            if not self.n_classes:
                number_bounds(sums, coarse, first, bins, node, out)
            elif self.lanes == 2:
                two_class_bounds(sums, coarse, first, bins, node, out)
            else:
                class_bounds(sums, coarse, first, bins, node, out, &self.room[0])
        for i in range(BLOCK):
            highest[i] = out[256 * BLOCK + i] * node.amount + self.chooser.margin()
        return True

    cdef bint enter_numbers(self) noexcept nogil:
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
        self.lanes, self.weight, self.loaded = 3, amount * self.weight_per_amount[AMOUNT], True
        self.stats[0], self.stats[1] = low, 0
        if low == high:
            return False
        cdef Frame frame = frame_of(low, high, amount, self.chooser.power)
        for i in range(self.count):
            sums = &self.row_sums[3 * i]
            put_in_frame(sums, frame)
            total, squares = total + sums[SUM], squares + sums[SQUARES]
        self.chooser.total[AMOUNT], self.chooser.total[SUM] = amount, total
        self.chooser.total[SQUARES] = squares
        return enter_frame(self.chooser, frame, lightest, self.count, &self.stats[0])

    cdef Py_ssize_t gather(self, Py_ssize_t column, double min_gain=0) noexcept nogil:
        """Sum the node's rows by bin into `groups`, and count the groups.

        Group 0 is the blanks, even if there are none. Other empty bins are left out.
        After `bound`, neighbouring bins in which no cut can pass `min_gain` become one group.
        """
        cdef Py_ssize_t count, g, lanes = self.lanes
        cdef const uint8_t* coarse = &self.coarse[column, 0]
        cdef const int32_t* group_bins = &self.group_bins[0]
        cdef uint8_t* group_is_coarse = &self.group_is_coarse[0]
        cdef bint dense = self.n_bins[column] <= 256 and self.holds(column // BLOCK)
        if dense and min_gain > 0:
            min_gain = (min_gain - self.chooser.margin()) / self.chooser.amount
            if lanes == 2:
                return self.gather_merged(column, 2, min_gain)
            return self.gather_merged(column, lanes, min_gain)
        if lanes == 2:  # as a constant, so that the compiler unrolls the loops over lanes
            count = self.gather_dense(column, 2) if dense else self.gather_sparse(column, 2)
        else:
            count = self.gather_dense(column, lanes) if dense else self.gather_sparse(column, lanes)
        if not self.is_category[column]:
            for g in range(count):
                group_is_coarse[g] = coarse[group_bins[g]]
        return count

    cdef inline Py_ssize_t gather_dense(self, Py_ssize_t column, Py_ssize_t lanes) noexcept nogil:
        cdef Py_ssize_t block = column // BLOCK, count = 0, b, k
        cdef int32_t* group_bins = &self.group_bins[0]
        cdef const double* sums = self.block_histogram(block)
        cdef double* groups = &self.groups[0]
        cdef bint occupied
        sums += column % BLOCK
        for b in range(self.n_bins[column]):
            occupied = b == 0
            for k in range(lanes):
                groups[count * lanes + k] = sums[(b * lanes + k) * BLOCK]
                occupied |= sums[(b * lanes + k) * BLOCK] > 0
            group_bins[count] = b
            count += occupied
        return count

    cdef inline Py_ssize_t gather_merged(
        self, Py_ssize_t column, Py_ssize_t lanes, double min_gain
    ) noexcept nogil:
        cdef Py_ssize_t block = column // BLOCK, count = 0, b = 0, end, k, i
        cdef Py_ssize_t n_bins = self.n_bins[column]
        cdef const double* sums = self.block_histogram(block) + column % BLOCK
        cdef const double* bounds = &self.bounds[block % self.bounds.shape[0], column % BLOCK]
        cdef double total
        cdef bint occupied, may_win
        while b < n_bins:
            occupied = b == 0
            for k in range(lanes):
                occupied |= sums[(b * lanes + k) * BLOCK] > 0
            may_win, end = b == 0 or bounds[b * BLOCK] > min_gain, b + 1
            if occupied:
                while not may_win and end < n_bins and bounds[end * BLOCK] <= min_gain:
                    end += 1
                for k in range(lanes):
                    total = 0
                    for i in range(b, end):
                        total += sums[(i * lanes + k) * BLOCK]
                    self.groups[count * lanes + k] = total
                self.group_bins[count] = b
                self.group_is_coarse[count] = may_win and self.coarse[column, b]
                count += 1
            b = end
        return count

    cdef double* block_histogram(self, Py_ssize_t block, int shift=0) noexcept nogil:
        """The hottest loop of a fit: add each row to its bin in each of a block's columns.

        The sums lie by bin, then lane, then column. Those of `pooled` bins are not kept.
        """
        cdef Py_ssize_t slot = block % self.buffers.shape[1], stride = self.lanes * BLOCK, i, c
        cdef double* histogram = &self.buffers[self.buffer, slot, 0]
        if self.holds(block):
            return histogram
        self.load()
        self.block_in_slot[self.buffer, slot] = -1 if shift else block
        cdef Py_ssize_t n_bins = pooled(self.block_bins[block] - 1, shift) + 1
        memset(histogram, 0, n_bins * stride * sizeof(double))
        cdef const uint8_t* cells = &self.blocks[block, 0, 0]
        cdef const uint8_t* bins
        cdef uint8_t own_bins[BLOCK]
        cdef const int32_t* rows = self.rows
        cdef const int32_t* row_lanes = &self.row_lanes[0]
        cdef const double* row_sums = &self.row_sums[0]
        cdef Py_ssize_t count = self.count
        cdef double* sums
        cdef double amount, total, squares
        cdef bint classifies = self.n_classes > 0, alike = self.all_alike
        for i in range(count):
            prefetch(cells + BLOCK * <Py_ssize_t>rows[min(i + AHEAD, count - 1)])
            bins = cells + BLOCK * <Py_ssize_t>rows[i]
            if shift:
                for c in range(BLOCK):
                    own_bins[c] = pooled(bins[c], shift)
                bins = own_bins
            if classifies:
                sums, amount = histogram + row_lanes[i] * BLOCK, 1 if alike else row_sums[i]
                for c in range(BLOCK):
                    sums[bins[c] * stride + c] += amount
            else:
                amount, total, squares = row_sums[3 * i], row_sums[3 * i + 1], row_sums[3 * i + 2]
                for c in range(BLOCK):
                    sums = histogram + 3 * BLOCK * bins[c] + c
                    sums[AMOUNT * BLOCK] += amount
                    sums[SUM * BLOCK] += total
                    sums[SQUARES * BLOCK] += squares
        return histogram

    cdef inline Py_ssize_t gather_sparse(self, Py_ssize_t column, Py_ssize_t lanes) noexcept nogil:
        """For more bins than rows: a bit per bin marks the few that need a visit."""
        cdef Py_ssize_t count = 0, word, i, b, k, row
        cdef const int32_t* rows = self.rows
        cdef int32_t* group_bins = &self.group_bins[0]
        cdef const uint8_t* bins = self.bins(column)
        cdef double* histogram = &self.histogram[0]
        cdef double* groups = &self.groups[0]
        cdef uint64_t* occupied = &self.occupied[0]
        cdef uint64_t bits
        cdef bint wide = self.n_bins[column] > 256
        self.load()
        for i in range(self.count):
            row = rows[i]
            if wide and i + 2 * AHEAD < self.count:  # neither codes nor sums fit in the cache
                prefetch(self.code_at(column, rows[i + 2 * AHEAD]))
                prefetch(histogram + (self.code(column, rows[i + AHEAD]) + 1) * lanes)
            b = self.code(column, row) + 1 if wide else bins[BLOCK * row]
            self.add_row(histogram + b * lanes, i)
            occupied[b >> 6] |= 1ULL << (b & 63)
        occupied[0] |= 1
        for word in range((self.n_bins[column] + 63) // 64):
            bits, occupied[word] = occupied[word], 0
            while bits:
                b = 64 * word + lowest_bit(bits)
                bits &= bits - 1
                for k in range(lanes):
                    groups[count * lanes + k] = histogram[b * lanes + k]
                    histogram[b * lanes + k] = 0
                group_bins[count] = b
                count += 1
        return count

    cdef Py_ssize_t sort_opened(self, Py_ssize_t column, const uint8_t* opened) noexcept nogil:
        """Put the rows of the opened bins into `entries`, in order of value, and count them."""
        cdef const uint8_t* bins = self.bins(column)
        cdef const int32_t* rows = self.rows
        cdef Entry* entries = &self.entries[0]
        cdef Py_ssize_t i, count = 0, n_rows = self.count
        for i in range(n_rows):
            prefetch(bins + BLOCK * <Py_ssize_t>rows[min(i + 2 * AHEAD, n_rows - 1)])
            entries[count].index = i
            count += opened[bins[BLOCK * <Py_ssize_t>rows[i]]]
        for i in range(count):
            entries[i].key = self.value(column, rows[entries[i].index])
            if not self.loaded:
                self.load_row(entries[i].index)
        sort_entries(entries, &self.spare[0], count)
        return count
