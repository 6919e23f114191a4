"""Branch and bound for the tree of least loss, after ConTree (Briţa and others, 2025).

The kernel knows only orderings of the rows, each of which may be cut between any two ranks.
A node solves the cut in the middle of an interval of cuts, and that bounds the two halves:

- More rows never cost less. So between solved cuts a and b, the left side loses at least what it
  does at a, and the right side what it does at b.
- A row adds at most its `reach` to a loss. So a cut near a poor one is poor too.

Intervals wait in one queue, so all orderings are bisected side by side. Every loss is a vector,
with an entry for each limit on the leaves. A size that is not wanted has an upper bound of 0.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memset

import numpy as np

from plainfit.learn.tree.kernels.grower import with_room

cdef extern from "stumps.h" nogil:
    ctypedef struct Row:
        int32_t vector
        int32_t label
        double amount
        double sum

    ctypedef struct Item:
        int32_t row
        int32_t rank

    void pool_classes(
        const int32_t*, Py_ssize_t, const int32_t*, const Row*, const double*, Py_ssize_t, double*
    )
    void pool_numbers(
        const int32_t*, Py_ssize_t, const int32_t*, const Row*, const double*, double*
    )
    void class_stump(
        const Item*, Py_ssize_t, const Row*, const double*, Py_ssize_t, double*, double*
    )
    void number_stump(const Item*, Py_ssize_t, const Row*, const double*, const double*, double*)

cdef enum:
    CUTS = 8  # solved at once
    LANES = 16  # their left sides, and then their right sides
    PATTERNS = 256  # the ways in which a row can fall at those cuts
    MOST_LEAVES = 64

cdef struct Interval:
    int32_t ordering
    int32_t low  # the solved cuts at its ends, as indices in `ranks` and `reach`
    int32_t high
    int32_t at_low  # their rows in `losses`
    int32_t at_high
    int32_t first  # the cuts that are still open
    int32_t last

cdef struct Choice:
    int32_t ordering  # or -1 for a leaf
    int32_t rank  # the last that goes left
    int32_t left_leaves
    double left_loss
    double right_loss

cdef Row a_row
cdef Item an_item
cdef Interval an_interval
ROW = np.asarray(<Row[:1]>&a_row).dtype
ITEM = np.asarray(<Item[:1]>&an_item).dtype
INTERVAL = np.asarray(<Interval[:1]>&an_interval).dtype


@cython.final
cdef class Solver:
    """Solves one node at a time. The nodes under it go to a Solver of its own, `below`."""

    # The table: see `Orderings` in optimal.py.
    cdef const int32_t[:, ::1] codes
    cdef const int32_t[::1] columns, map_starts, rank_maps, n_codes, no_codes
    cdef const double[::1] row_reach
    cdef const Item[::1] pooled_items
    cdef Py_ssize_t n_sorted, n_labels, width
    cdef double tolerance
    cdef Row[::1] rows
    cdef double[:, ::1] vectors, room
    # The node.
    cdef int32_t[::1] members
    cdef Item[:, ::1] items
    cdef uint8_t[::1] is_kept
    cdef Py_ssize_t count, depth, half
    cdef int32_t[::1] ranks
    cdef double[::1] reach, by_code
    # The search.
    cdef double best[MOST_LEAVES + 1]
    cdef Choice choices[MOST_LEAVES + 1]
    cdef Interval[::1] queue
    cdef double[:, :, ::1] losses  # by solved cut, side and leaves
    cdef Py_ssize_t head, tail, n_solved, n_batch
    cdef Interval batch[CUTS]
    cdef int32_t cuts[CUTS]
    cdef int64_t batch_steps[CUTS]
    cdef int64_t limit
    cdef readonly int64_t steps
    cdef Solver below
    cdef object check, in_threads

    def __init__(self, table, Py_ssize_t depth, check, in_threads=None):
        """`check` may raise to stop. `in_threads(count)` must `solve_cut` for each index."""
        self.codes, self.columns, self.n_codes = table.codes, table.columns, table.n_codes
        self.map_starts, self.rank_maps = table.map_starts, table.rank_maps
        self.row_reach, self.pooled_items = table.reach, table.pooled_items
        self.n_sorted, self.n_labels = len(table.items), table.n_labels
        self.tolerance, self.width = table.tolerance, table.n_labels or 2
        self.check, self.in_threads = check, in_threads
        n_rows, most_pooled = len(table.reach), len(table.rows) - len(table.reach)
        self.rows, self.no_codes = table.rows.copy(), np.zeros(n_rows, dtype=np.int32)
        lefts = np.arange(PATTERNS)[:, None] >> np.arange(CUTS) & 1
        self.vectors = np.vstack([np.hstack([lefts, 1 - lefts]), np.zeros((most_pooled, LANES))])
        self.room = np.empty((3 * self.width, LANES))
        self.members, self.is_kept = np.empty(n_rows + 1, np.int32), np.empty(n_rows, np.uint8)
        self.items = np.empty((self.n_sorted, n_rows + 1), dtype=ITEM)
        n_cuts = (table.n_codes[table.columns] + 1).sum()
        self.ranks, self.reach = np.empty(n_cuts, dtype=np.int32), np.empty(n_cuts)
        self.by_code = np.empty(max(most_pooled, 1))
        self.queue = np.empty(len(table.columns) + 256, dtype=INTERVAL)
        self.losses = np.empty((256, 2, (1 << max(depth - 1, 1)) + 1))
        if depth > 2 and in_threads is None:
            self.below = Solver(table, depth - 1, check)

    def search(self, table, wanted, Py_ssize_t depth, const double[::1] bounds, int64_t limit):
        """Look for trees on the rows `wanted` with at most k leaves and less loss than bounds[k].

        Returns each size's loss, its root's Choice if a tree was found, and its lower bound.
        """
        cdef Py_ssize_t k
        self.count = np.count_nonzero(wanted)
        self.members.base[: self.count] = np.flatnonzero(wanted)
        for k, items in enumerate(table.items):
            self.items.base[k, : self.count] = items[wanted[items["row"]]]
        for k in range(bounds.shape[0]):
            self.best[k] = bounds[k]
        with nogil:
            self.solve(depth, limit)
        return [
            (self.best[k], self.choices[k] if self.best[k] < bounds[k] else None, self.lowest(k))
            for k in range(bounds.shape[0])
        ]

    def solve_cut(self, Py_ssize_t index, Solver helper):
        with nogil:
            self.solve_deep(index, helper)

    cdef int solve(self, Py_ssize_t depth, int64_t limit) except -1 nogil:
        """Lower `best`. It is exact unless `steps` has passed the limit."""
        cdef Py_ssize_t k, index, start
        cdef double leaf = self.leaf_loss()
        self.depth, self.half, self.limit, self.steps = depth, 1 << depth >> 1, limit, 0
        for k in range(1, 2 * self.half + 1):
            if leaf < self.best[k] - self.tolerance:
                self.best[k], self.choices[k].ordering = leaf, -1
        self.queue_orderings()
        while self.steps <= limit:
            start = self.head
            if not self.take_batch():
                break
            if depth <= 2:
                self.solve_shallow()
            else:
                with gil:
                    self.check()
                    if self.below is None:
                        self.in_threads(self.n_batch)
                if self.below is not None:
                    self.solve_deep(0, self.below)
                for index in range(self.n_batch):
                    self.steps += self.batch_steps[index]
                if self.steps > limit:  # a side may have been cut short
                    self.head = start
                    break
            for index in range(self.n_batch):
                self.take_in(index)
        return 0

    cdef double leaf_loss(self) noexcept nogil:
        cdef double* sums = &self.room[0, 0]
        cdef double total = 0, most = 0, amount = 0
        cdef const Row* row
        cdef Py_ssize_t i
        memset(sums, 0, self.width * sizeof(double))
        for i in range(self.count):
            row = &self.rows[self.members[i]]
            total, amount = total + self.whole_loss(row), amount + row.amount
            sums[row.label] += row.amount if self.n_labels else row.sum
        for i in range(self.n_labels):
            most = max(most, sums[i])
        return total - (most if self.n_labels or not amount else sums[0] * sums[0] / amount)

    cdef inline double whole_loss(self, const Row* row) noexcept nogil:
        """A row's loss before any leaf has explained a part of it."""
        return row.amount if self.n_labels else row.sum * row.sum / row.amount

    cdef void queue_orderings(self) noexcept nogil:
        """Queue all the cuts of each ordering. Before them comes one that sends no row left."""
        cdef Py_ssize_t ordering, column, i, low, at = 0, rank, n_ranks
        cdef const int32_t* rank_of
        cdef const Item* items
        cdef double total
        cdef double* by_rank = &self.by_code[0]
        memset(&self.losses[0, 0, 0], 0, 4 * self.losses.shape[2] * sizeof(double))
        self.head, self.tail, self.n_solved = 0, 1, 2
        self.queue[0] = Interval(0, 0, 0, 0, 1, 0, 0)
        for ordering in range(self.columns.shape[0]):
            column, low, total = self.columns[ordering], at, 0
            self.ranks[at], self.reach[at] = -1, 0
            if column < self.n_sorted:
                items = &self.items[column, 0]
                for i in range(self.count):
                    at += items[i].rank != self.ranks[at]
                    total += self.row_reach[items[i].row]
                    self.ranks[at], self.reach[at] = items[i].rank, total
            else:
                n_ranks, rank_of = self.n_codes[column], &self.rank_maps[self.map_starts[ordering]]
                if not ordering or column != self.columns[ordering - 1]:
                    memset(by_rank, 0, n_ranks * sizeof(double))
                    for i in range(self.count):
                        rank = self.codes[column, self.members[i]]
                        by_rank[rank] += self.row_reach[self.members[i]]
                for i in range(n_ranks):
                    by_rank[n_ranks + rank_of[i]] = by_rank[i]
                for rank in range(n_ranks):
                    if by_rank[n_ranks + rank]:
                        at, total = at + 1, total + by_rank[n_ranks + rank]
                        self.ranks[at], self.reach[at] = rank, total
            if at - low > 1:
                self.queue[self.tail] = Interval(ordering, low, at, 0, 1, low + 1, at - 1)
                self.tail += 1
            at += 1
        self.head = self.tail == 1 or self.depth <= 1

    cdef int take_batch(self) except -1 nogil:
        """Take open intervals from the queue, and count them."""
        cdef Py_ssize_t most = CUTS if self.below is None or self.depth <= 2 else 1
        cdef Interval* interval
        if max(self.tail - self.queue.shape[0], self.n_solved - self.losses.shape[0]) > -2 * CUTS:
            with gil:
                self.queue = with_room(self.queue, self.queue.shape[0])
                self.losses = with_room(self.losses, self.losses.shape[0])
        self.n_batch = 0
        while self.head < self.tail and self.n_batch < most:
            interval = &self.batch[self.n_batch]
            interval[0] = self.queue[self.head]
            self.head += 1
            if interval.low == interval.high or self.narrow(interval):
                self.cuts[self.n_batch] = (interval.first + interval.last) // 2
                self.n_batch += 1
        return self.n_batch

    cdef bint narrow(self, Interval* interval) noexcept nogil:
        """Close the cuts at each end that cannot improve on any size. False if none is left."""
        cdef double start = self.reach[interval.low], end = self.reach[interval.high]
        cdef double after = INFINITY, before = -INFINITY, bar
        cdef Py_ssize_t i, j
        for i in range(1, self.half + 1):
            for j in range(1, self.half + 1):
                bar = self.best[i + j] - self.tolerance
                if self.bound(interval, i, j) < bar:
                    after = min(after, start + self.total(interval.at_low, i, j) - bar)
                    before = max(before, end - self.total(interval.at_high, i, j) + bar)
        if after >= before:
            return False
        while interval.first <= interval.last and self.reach[interval.first] <= after:
            interval.first += 1
        while interval.first <= interval.last and self.reach[interval.last] >= before:
            interval.last -= 1
        return interval.first <= interval.last

    cdef inline double total(self, Py_ssize_t solved, Py_ssize_t i, Py_ssize_t j) noexcept nogil:
        return self.losses[solved, 0, i] + self.losses[solved, 1, j]

    cdef inline double bound(
        self, const Interval* interval, Py_ssize_t i, Py_ssize_t j
    ) noexcept nogil:
        """The least that any cut of an interval can lose, with i leaves left and j right."""
        cdef Py_ssize_t low = interval.at_low, high = interval.at_high
        cdef double between = self.reach[interval.high] - self.reach[interval.low]
        return max(
            self.losses[low, 0, i] + self.losses[high, 1, j],
            self.losses[high, 0, i] + self.losses[low, 1, j] - between,
        )

    cdef double lowest(self, Py_ssize_t leaves) noexcept nogil:
        """The least loss that the search has not ruled out."""
        cdef double least = self.best[leaves]
        cdef Py_ssize_t index, i
        for index in range(max(self.head, 1), self.tail):
            for i in range(max(1, leaves - self.half), min(self.half, leaves - 1) + 1):
                least = min(least, self.bound(&self.queue[index], i, leaves - i))
        return least

    cdef int take_in(self, Py_ssize_t index) except -1 nogil:
        """Keep what a solved cut improves, and queue the cuts on each side of it."""
        cdef Interval own = self.batch[index]
        cdef Py_ssize_t cut = self.cuts[index], solved = self.n_solved, i, j
        cdef double left, right
        self.n_solved += 1
        if own.low == own.high:  # all the rows on one side, which is each ordering's two ends
            for i in range(1, self.half + 1):
                self.losses[0, 1, i] = self.losses[1, 0, i] = self.losses[solved, 1, i]
            return 0
        for i in range(1, self.half + 1):
            for j in range(1, self.half + 1):
                left, right = self.losses[solved, 0, i], self.losses[solved, 1, j]
                if left + right < self.best[i + j] - self.tolerance:
                    self.best[i + j] = left + right
                    self.choices[i + j] = Choice(own.ordering, self.ranks[cut], i, left, right)
        if own.first < cut:
            self.queue[self.tail] = Interval(
                own.ordering, own.low, cut, own.at_low, solved, own.first, cut - 1
            )
            self.tail += 1
        if cut < own.last:
            self.queue[self.tail] = Interval(
                own.ordering, cut, own.high, solved, own.at_high, cut + 1, own.last
            )
            self.tail += 1
        return 0

    cdef int solve_deep(self, Py_ssize_t index, Solver helper) except -1 nogil:
        """Solve both sides of a cut, only as far as it takes to close the cuts beside it."""
        cdef const Interval* own = &self.batch[index]
        cdef Py_ssize_t cut = self.cuts[index], solved = self.n_solved + index, side, i, j
        cdef const double* least[2]
        cdef const double* other
        cdef bint is_wanted
        least[0], least[1] = &self.losses[own.at_low, 0, 0], &self.losses[own.at_high, 1, 0]
        self.batch_steps[index] = 0
        for side in range(own.low == own.high, 2):
            other = least[1 - side]
            if side and cut == own.first:  # no open cut lies below it
                other = &self.losses[solved, 0, 0]
            is_wanted = False
            for i in range(1, self.half + 1):
                helper.best[i] = 0
                for j in range(1, self.half + 1):
                    if own.low == own.high:
                        helper.best[i] = INFINITY if self.best[i + j] > 0 else helper.best[i]
                    elif least[side][i] + other[j] < self.best[i + j] - self.tolerance:
                        helper.best[i] = max(helper.best[i], self.best[i + j] - other[j])
                is_wanted |= helper.best[i] > 0
            if is_wanted:
                helper.load_side(self, own.ordering, self.ranks[cut], side)
                helper.solve(self.depth - 1, (self.limit - self.steps) - self.batch_steps[index])
                self.batch_steps[index] += helper.steps + self.count * self.codes.shape[0]
            for i in range(1, self.half + 1):
                self.losses[solved, side, i] = max(helper.best[i], least[side][i])
        return 0

    cdef void load_side(
        self, Solver parent, Py_ssize_t ordering, int32_t rank, bint side
    ) noexcept nogil:
        """Take the rows on one side of a cut of the parent's, in the same orders."""
        cdef const int32_t* codes = &self.codes[self.columns[ordering], 0]
        cdef const int32_t* rank_of = &self.rank_maps[self.map_starts[ordering]]
        cdef uint8_t* is_kept = &self.is_kept[0]
        cdef const Item* given
        cdef Item* items
        cdef Py_ssize_t i, column, count = 0, row
        for i in range(parent.count):
            row = self.members[count] = parent.members[i]
            is_kept[row] = (rank_of[codes[row]] > rank) == side
            count += is_kept[row]
        self.count = count
        for column in range(self.n_sorted):
            given, items, count = &parent.items[column, 0], &self.items[column, 0], 0
            for i in range(parent.count):
                items[count] = given[i]
                count += is_kept[given[i].row]

    cdef void solve_shallow(self) noexcept nogil:
        """Work out the best leaf and the best stump on each side of every cut of the batch."""
        cdef double whole[LANES]
        cdef double explained[LANES]
        cdef double* totals = &self.room[2 * self.width, 0]
        cdef Py_ssize_t lane, k, ordering, column, n_items, start = 0
        self.mark_sides(whole)
        self.pool(&self.no_codes[0], 1, totals)
        for lane in range(LANES):
            explained[lane] = 0
            for k in range(self.n_labels):
                explained[lane] = max(explained[lane], totals[k * LANES + lane])
            if not self.n_labels and totals[lane]:
                explained[lane] = totals[LANES + lane] ** 2 / totals[lane]
        self.keep_losses(whole, explained, 1)
        self.steps += self.count
        if self.depth < 2:
            return
        for ordering in range(self.columns.shape[0]):
            column = self.columns[ordering]
            if column < self.n_sorted:
                self.stump(&self.items[column, 0], self.count, totals, explained)
                continue
            if not ordering or column != self.columns[ordering - 1]:
                self.pool(&self.codes[column, 0], self.n_codes[column], &self.vectors[PATTERNS, 0])
            n_items = self.n_codes[column] * self.width
            self.stump(&self.pooled_items[start], n_items, totals, explained)
            start += n_items
        self.keep_losses(whole, explained, 2)
        self.steps += self.count * self.codes.shape[0] + start

    cdef void mark_sides(self, double* whole) noexcept nogil:
        """Point each row to the vector of its sides, and sum each lane's `whole_loss`."""
        cdef const int32_t* codes[CUTS]
        cdef const int32_t* rank_of[CUTS]
        cdef int32_t ranks[CUTS]
        cdef double by_pattern[PATTERNS]
        cdef Py_ssize_t i, index, ordering, row, pattern, lane
        for index in range(CUTS):
            ordering = self.batch[index if index < self.n_batch else 0].ordering
            codes[index] = &self.codes[self.columns[ordering], 0]
            rank_of[index] = &self.rank_maps[self.map_starts[ordering]]
            ranks[index] = self.ranks[self.cuts[index]] if index < self.n_batch else -1
        memset(by_pattern, 0, sizeof(by_pattern))
        memset(whole, 0, LANES * sizeof(double))
        for i in range(self.count):
            row, pattern = self.members[i], 0
            for index in range(CUTS):
                pattern |= (rank_of[index][codes[index][row]] <= ranks[index]) << index
            self.rows[row].vector = pattern
            by_pattern[pattern] += self.whole_loss(&self.rows[row])
        for pattern in range(PATTERNS):
            if by_pattern[pattern]:
                for lane in range(LANES):
                    whole[lane] += by_pattern[pattern] * self.vectors[pattern, lane]

    cdef inline void pool(
        self, const int32_t* codes, Py_ssize_t n_codes, double* out
    ) noexcept nogil:
        cdef const int32_t* members = &self.members[0]
        cdef const double* vectors = &self.vectors[0, 0]
        memset(out, 0, n_codes * self.width * LANES * sizeof(double))
        if self.n_labels:
            pool_classes(members, self.count, codes, &self.rows[0], vectors, self.n_labels, out)
        else:
            pool_numbers(members, self.count, codes, &self.rows[0], vectors, out)

    cdef inline void stump(
        self, const Item* items, Py_ssize_t count, const double* totals, double* best
    ) noexcept nogil:
        cdef const double* vectors = &self.vectors[0, 0]
        if self.n_labels:
            class_stump(items, count, &self.rows[0], vectors, self.n_labels, &self.room[0, 0], best)
        else:
            number_stump(items, count, &self.rows[0], vectors, totals, best)

    cdef inline void keep_losses(
        self, const double* whole, const double* explained, Py_ssize_t leaves
    ) noexcept nogil:
        cdef Py_ssize_t index, side, lane
        for index in range(self.n_batch):
            for side in range(2):
                lane = side * CUTS + index
                self.losses[self.n_solved + index, side, leaves] = whole[lane] - explained[lane]
