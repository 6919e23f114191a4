"""Finds a node's best split exactly, without sorting the node, and divides its rows.

Numbers are in at most 255 bins. The cuts between bins are scored first. A bin with several
values is then opened, and its rows sorted, only if its bound reaches the best gain so far:

    bin           1     2     3     4     5
    cut after it  0.9   3.1   4.0   1.2
    bound         1.0   3.4   4.6   4.1   1.5     so only bins 3 and 4 are opened

Before that, one vector sweep gives a bound for each of eight columns, and most need no scan.
"""

cimport cython
from libc.math cimport INFINITY
from libc.string cimport memcpy, memset

from plainfit.learn.tree.kernels.criterion cimport SQUARED_ERROR, STOP
from plainfit.learn.tree.kernels.histogram cimport BLOCK
from plainfit.learn.tree.kernels.machine cimport AHEAD, prefetch
from plainfit.learn.tree.kernels.sorting cimport Entry

import numpy as np

cdef enum:
    BATCH = 128  # distinct values that are scanned at a time
    BY_VALUE = -2  # in place of a bin's branch


@cython.final
cdef class Splitter:
    def __init__(self, encoding, scoring, Py_ssize_t most_rows):
        self.node = Gatherer(encoding, scoring, most_rows)
        self.chooser = self.node.chooser
        self.subsets = SubsetChooser(self.chooser, encoding.most_bins)
        self.selection_weight, self.elsewhere = scoring.selection_weight, -INFINITY
        self.signs, self.free_levels = scoring.signs, scoring.free_levels
        by_bin = np.empty((3, encoding.most_bins), dtype=np.int32)
        self.levels, self.level_branches, self.branch_of_bin = by_bin
        self.row_branches, self.moved_rows = np.empty((2, most_rows + 1), dtype=np.int32)
        self.branch_ends = np.empty(encoding.most_bins + 1, dtype=np.intp)
        self.column_bounds = np.empty(len(encoding.names) + 1)  # there may be no column
        self.is_bounded = np.empty(len(encoding.names), dtype=np.uint8)
        self.group_bounds = np.empty(256)
        self.no_blanks = np.zeros_like(self.chooser.total)
        self.batch = np.empty(BATCH * len(self.chooser.total))

    cdef bint find(self, Py_ssize_t first, Py_ssize_t last, double least=-INFINITY) noexcept nogil:
        """Whether a column from `first` up to `last` gains at `least` so much. See `best`."""
        self.scan_bins(first, last, least)
        return self.scan_inside(first, last, least) and self.best.gain >= least

    cdef void scan_bins(
        self, Py_ssize_t first, Py_ssize_t last, double least=-INFINITY
    ) noexcept nogil:
        """The first half of `find`: all that needs no bin opened."""
        cdef Py_ssize_t column, block = -1, likeliest = -1
        cdef double bounds[BLOCK]
        cdef double* max_gains = &self.column_bounds[0]
        cdef bint bounded = False
        cdef double perfect = self.chooser.rounded(self.chooser.impurity)
        if self.chooser.power:  # a deviance can exceed the squared error
            perfect = INFINITY
        self.best.gain, self.best.question, self.best.column = -INFINITY, NONE, -1
        self.elsewhere = least
        for column in range(first, last):
            max_gains[column], self.is_bounded[column] = -INFINITY, False
            if self.best.gain >= perfect and likeliest < 0:
                continue  # a later column can at most tie with a perfect split
            if block != column // BLOCK and last - first > 1:
                block = column // BLOCK
                bounded = self.node.bound(block, bounds)
            if self.node.is_category[column]:
                self.try_levels(column, self.node.gather(column))
            elif bounded:
                max_gains[column], self.is_bounded[column] = bounds[column % BLOCK], True
                if likeliest < 0 or max_gains[column] > max_gains[likeliest]:
                    likeliest = column
            else:
                max_gains[column] = self.try_between_bins(column)
        if likeliest < 0 or max_gains[likeliest] <= least - self.chooser.step:
            return
        max_gains[likeliest] = self.try_between_bins(likeliest)
        for column in range(first, last):
            if self.is_bounded[column] and column != likeliest:
                if max_gains[column] > max(self.best.gain, least) - self.chooser.step:
                    max_gains[column] = self.try_between_bins(column)

    cdef inline Py_ssize_t gather_cuts(self, Py_ssize_t column) noexcept nogil:
        """Gather a numeric column, and count the groups that follow its blanks."""
        cdef double min_gain = self.floor_for(column) - 2 * self.chooser.step
        return self.node.gather(column, min_gain if self.is_bounded[column] else 0) - 1

    cdef bint scan_inside(self, Py_ssize_t first, Py_ssize_t last, double elsewhere) noexcept nogil:
        """The second half. No bin is opened for less than other columns gain `elsewhere`."""
        cdef Py_ssize_t column
        self.elsewhere = elsewhere
        for column in range(first, last):
            if self.column_bounds[column] > max(self.best.gain, elsewhere) - self.chooser.step:
                self.try_inside_bins(column)
        return self.best.question != NONE

    cdef inline double floor_for(self, Py_ssize_t column) noexcept nogil:
        """The gain that takes the lead: a tie is enough for the earlier column."""
        cdef double lead = self.chooser.step if column > self.best.column else 0
        return max(self.best.gain + lead, self.elsewhere)

    cdef void try_levels(self, Py_ssize_t column, Py_ssize_t count) noexcept nogil:
        """`count` groups have been gathered, the blanks among them."""
        cdef Py_ssize_t lanes = self.node.lanes, g
        cdef Py_ssize_t n_levels = count - 1
        cdef double* groups = &self.node.groups[0]
        cdef bint has_blanks = self.chooser.amount_of(groups) > 0, multiway = self.chooser.multiway
        cdef double penalty = 0
        if n_levels + has_blanks < 2:
            return
        # The blanks are one more level, and come last.
        memcpy(groups + count * lanes, groups, lanes * sizeof(double))
        groups, count = groups + lanes, n_levels + has_blanks
        if self.selection_weight and self.node.n_bins[column] - 1 > self.free_levels:
            penalty = self.selection_weight * selection_penalty(self.chooser, count)
            penalty = self.chooser.rounded(penalty)
        self.chooser.begin(&self.no_blanks[0], self.floor_for(column) + penalty)
        if not (
            self.chooser.try_multiway(groups, count)
            if multiway
            else self.subsets.choose(groups, count)
        ):
            return
        self.keep(LEVELS, column)
        self.best.gain -= penalty
        self.best.n_levels, self.best.n_branches = n_levels, count if multiway else 2
        cdef bint all_on_one_side = True
        for g in range(n_levels):
            self.levels[g] = self.node.group_bins[g + 1] - 1
            self.level_branches[g] = g if multiway else self.subsets.sides[g]
            all_on_one_side &= self.level_branches[g] == 0
        if multiway:
            self.best.blank = n_levels if has_blanks else STOP
        elif all_on_one_side:
            self.best.question, self.best.n_levels, self.best.blank = PRESENCE, 0, 1
        else:
            self.best.blank = (
                self.subsets.sides[n_levels] if has_blanks else self.subsets.blank_branch
            )

    cdef double try_between_bins(self, Py_ssize_t column) noexcept nogil:
        """Returns the most that a cut inside a bin could gain."""
        cdef Py_ssize_t count = self.gather_cuts(column), found
        cdef const double* groups = &self.node.groups[self.node.lanes]
        self.chooser.begin(&self.node.groups[0], self.floor_for(column))
        self.chooser.sign = self.signs[column]
        found = self.chooser.scan(groups, count)
        if found >= 0:
            self.keep_cut(column, found + 1, count, INFINITY)
        cdef double max_gain = self.chooser.max_gains(
            groups, &self.node.group_is_coarse[1], count, &self.group_bounds[0]
        )
        if self.chooser.try_presence():
            self.keep(PRESENCE, column)
        return max_gain

    cdef void try_inside_bins(self, Py_ssize_t column) noexcept nogil:
        """Scan the column again, with the bins that might hold the best cut value by value."""
        cdef Py_ssize_t count = self.gather_cuts(column), lanes = self.node.lanes
        cdef Py_ssize_t g = 1, closed, found, start = 0, end, n_entries
        cdef const int32_t* bins = &self.node.group_bins[0]
        cdef uint8_t opened[256]
        cdef double edge
        self.chooser.begin(&self.node.groups[0], self.floor_for(column))
        self.chooser.sign = self.signs[column]
        self.chooser.max_gains(
            &self.node.groups[lanes], &self.node.group_is_coarse[1], count, &self.group_bounds[1]
        )
        memset(opened, 0, sizeof(opened))
        for closed in range(1, count + 1):
            opened[bins[closed]] = self.group_bounds[closed] > self.chooser.gain
        n_entries = self.node.sort_opened(column, opened)
        while g <= count:
            closed = 0
            while g + closed <= count and not opened[bins[g + closed]]:
                closed += 1
            if closed:
                found = self.chooser.scan(&self.node.groups[g * lanes], closed)
                if found >= 0:
                    self.keep_cut(column, g + found, count, INFINITY)
                g += closed
                continue
            end = start
            edge = self.node.edges[column, bins[g]]
            while end < n_entries and self.node.entries[end].key <= edge:
                end += 1
            found = self.scan_values(start, end)
            if found >= 0:
                self.keep_cut(column, g, count, self.node.entries[found].key)
            g, start = g + 1, end

    cdef Py_ssize_t scan_values(self, Py_ssize_t position, Py_ssize_t end) noexcept nogil:
        """Scan sorted entries as a group per value. Returns the last to set a record, or -1."""
        cdef const Entry* entries = &self.node.entries[0]
        cdef Py_ssize_t lanes = self.node.lanes, count, record, found = -1
        cdef Py_ssize_t last_entries[BATCH]
        while position < end:
            memset(&self.batch[0], 0, min(BATCH, end - position) * lanes * sizeof(double))
            count = 0
            while position < end and count < BATCH:
                self.node.add_row(&self.batch[count * lanes], entries[position].index)
                last_entries[count] = position
                position += 1
                count += position == end or entries[position].key != entries[position - 1].key
            record = self.chooser.scan(&self.batch[0], count)
            if record >= 0:
                found = last_entries[record]
        return found

    cdef inline void keep(self, int question, Py_ssize_t column) noexcept nogil:
        self.best.gain, self.best.blank = self.chooser.gain, self.chooser.blank_branch
        self.best.question, self.best.column = question, column
        self.best.n_branches, self.best.n_levels = 3 if self.best.blank == 2 else 2, 0

    cdef inline void keep_cut(
        self, Py_ssize_t column, Py_ssize_t group, Py_ssize_t count, double low
    ) noexcept nogil:
        self.keep(CUT, column)
        self.best.bin, self.best.low = self.node.group_bins[group], low
        self.best.next_bin = self.node.group_bins[min(group + 1, count)]

    cdef void divide(self, int32_t* rows) noexcept nogil:
        """Group the entered rows by their branch of `best`, in place. See `branch_ends`."""
        cdef Py_ssize_t i, b, count = self.node.count, kept = 0, moved = 0
        cdef Py_ssize_t column = self.best.column
        cdef const uint8_t* bins = self.node.bins(column)
        cdef const int32_t* branch_of_bin = &self.branch_of_bin[0]
        cdef int32_t* branches = &self.row_branches[0]
        cdef int32_t* moved_rows = &self.moved_rows[0]
        cdef int32_t row, later, branch
        cdef bint wide = self.node.n_bins[column] > 256, two_way = self.best.n_branches == 2
        if self.node.is_category[column]:
            self.route_levels()
        else:
            self.route_numbers()
        for i in range(count):
            row = rows[i]
            later = rows[min(i + 2 * AHEAD, count - 1)]
            if wide:
                prefetch(self.node.code_at(column, later))
                b = self.node.code(column, row) + 1
            else:
                prefetch(bins + BLOCK * <Py_ssize_t>later)
                b = bins[BLOCK * <Py_ssize_t>row]
            branch = branch_of_bin[b]
            if branch == BY_VALUE:
                branch = self.branch_by_value(row, b)
            if two_way:  # written to both sides, as a jump would be mispredicted
                moved_rows[moved] = rows[kept] = row
                moved += branch
                kept += 1 - branch
            else:
                branches[i] = branch
        if two_way:
            self.branch_ends[0], self.branch_ends[1] = kept, count
            memcpy(rows + kept, moved_rows, moved * sizeof(int32_t))
            return
        for b in range(self.best.n_branches + 1):
            self.branch_ends[b] = 0
        for i in range(count):
            self.branch_ends[branches[i] + 1] += 1
        for b in range(self.best.n_branches):
            self.branch_ends[b + 1] += self.branch_ends[b]
        for i in range(count):  # moves each branch's entry from its start to its end
            moved_rows[self.branch_ends[branches[i]]] = rows[i]
            self.branch_ends[branches[i]] += 1
        memcpy(rows, moved_rows, count * sizeof(int32_t))

    cdef void route_numbers(self) noexcept nogil:
        """Fill in `branch_of_bin`. The two values that a cut lies between are found on the way."""
        cdef Py_ssize_t b, column = self.best.column
        cdef Py_ssize_t last = self.best.bin if self.best.question == CUT else 256
        cdef Py_ssize_t first = self.best.next_bin
        cdef int32_t* branches = &self.branch_of_bin[0]
        for b in range(self.node.n_bins[column]):
            branches[b] = b > last
        branches[0] = self.best.blank
        self.last_left, self.best.low, self.best.high = self.best.low, -INFINITY, INFINITY
        if self.best.question != CUT:
            return
        if self.node.coarse[column, first]:
            branches[first] = BY_VALUE
        else:
            self.best.high = self.node.edges[column, first]
        if self.node.coarse[column, last]:
            branches[last] = BY_VALUE
        else:
            self.best.low = self.node.edges[column, last]

    cdef inline int branch_by_value(self, int32_t row, int b) noexcept nogil:
        cdef double value = self.node.value(self.best.column, row)
        if b == self.best.bin and value <= self.last_left:
            self.best.low = max(self.best.low, value)
            return 0
        self.best.high = min(self.best.high, value)
        return 1

    cdef void route_levels(self) noexcept nogil:
        """Fill in `branch_of_bin` for the levels that the node holds."""
        cdef Py_ssize_t i
        self.branch_of_bin[0] = self.best.blank
        if self.best.question == PRESENCE:
            memset(&self.branch_of_bin[1], 0, self.node.n_bins[self.best.column] * sizeof(int32_t))
        for i in range(self.best.n_levels):
            self.branch_of_bin[self.levels[i] + 1] = self.level_branches[i]


cdef double selection_penalty(Chooser chooser, Py_ssize_t levels) noexcept nogil:
    """About what the best of a category's subsets gains by chance alone."""
    cdef Py_ssize_t freedom = 1 if chooser.criterion == SQUARED_ERROR else chooser.lanes - 1
    return chooser.impurity / chooser.amount / freedom * log_subsets(levels)
