"""Looks past the greedy choice.

At a node, the next best columns are tried too, each with a greedy tree below it. Which is best
depends on the penalty per leaf, so a falling series of penalties is tried. The search goes on
below the best split at each, and so spends its effort on trees that are the best of some size.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint32_t

from plainfit.learn.tree.kernels.frontiers cimport Frontiers, Point
from plainfit.learn.tree.kernels.grower cimport Grower, Node
from plainfit.learn.tree.kernels.histogram cimport BLOCK
from plainfit.learn.tree.kernels.routing cimport Parts, Router
from plainfit.learn.tree.kernels.sorting cimport Entry, sort_entries
from plainfit.learn.tree.kernels.splitting cimport Splitter

import numpy as np

from plainfit.learn.tree.kernels.subsets import ENTRY

cdef enum:
    MOST_RIVALS = 32  # no row of the widths may add up to more

cdef double EVEN_SHARE = 0.35


@cython.final
cdef class Searcher:
    cdef Grower grower
    cdef Splitter splitter
    cdef Frontiers frontiers
    cdef Router router
    cdef const Py_ssize_t[:, ::1] widths
    cdef bint thorough
    cdef const double[::1] penalties, least_gains
    cdef Entry[::1] candidates, spare

    def __init__(self, Grower grower, objective, slot_of_size):
        self.grower, self.splitter, self.router = grower, grower.splitter, Router(grower)
        self.frontiers = Frontiers(grower, objective, slot_of_size)
        self.candidates, self.spare = np.empty((2, grower.n_columns + 1), dtype=ENTRY)
        grower.enter(grower.add(0, grower.rows.shape[0], 0))

    def deepen(self, double least_gain):
        """Grow the greedy tree on, down to splits of this gain. It must come before `search`."""
        cdef Py_ssize_t node
        with nogil:
            self.grower.least_gain = least_gain
            for node in range(self.grower.n_nodes):
                if not self.grower.nodes[node].n_branches:
                    self.grower.grow_below(node)
            self.frontiers.n_nodes = self.frontiers.n_points = 0
            self.frontiers.catch_up()

    def search(self, widths, penalties, least_gains, bint thorough):
        """At each depth try `widths` columns: so many at their best split, so many at an even one.

        If `thorough`, go on below all, leading or not.
        `penalties` fall. A tree that is grown for the sake of one stops at its `least_gains`.
        """
        self.widths, self.thorough = widths, thorough
        self.penalties, self.least_gains = penalties, least_gains
        with nogil:
            self.improve(0, (1U << self.penalties.shape[0]) - 1)

    def points(self):
        """Every point, and the range of those that are trees on all the rows."""
        root = self.frontiers.of[0]
        points = self.frontiers.points.base[: self.frontiers.n_points]
        return points, slice(root.first, root.first + root.count)

    cdef int improve(self, Py_ssize_t node, uint32_t active) except -1 nogil:
        """`active` has a bit for each penalty at which this node is part of a leading tree."""
        cdef Node own = self.grower.nodes[node]
        cdef Py_ssize_t count, r, child
        cdef Py_ssize_t rivals[MOST_RIVALS]
        cdef uint32_t led[MOST_RIVALS]
        for r in range(self.penalties.shape[0]):
            if self.penalties[r] >= self.frontiers.of[node].leaf_loss:
                active &= ~(1U << r)
            elif active >> r & 1:
                self.grower.least_gain = self.least_gains[r]
        if not active or own.depth >= self.widths.shape[0] or not own.n_branches:
            return 0
        rivals[0] = node
        count = self.add_rivals(node, rivals, 1, self.widths[own.depth, 0] - 1, False)
        count = self.add_rivals(node, rivals, count, self.widths[own.depth, 1], True)
        self.find_leaders(rivals, count, active, led)
        for r in range(count):
            if led[r] and own.depth + 1 < self.widths.shape[0]:
                self.router.divide(  # the later rivals have rearranged its rows
                    rivals[r],
                    &self.grower.rows[own.start],
                    own.end - own.start,
                    &self.splitter.moved_rows[0],
                )
                child = self.grower.nodes[rivals[r]].first_child
                self.improve(child, led[r])
                self.improve(child + 1, led[r])
        return self.frontiers.combine(node)

    cdef Py_ssize_t add_rivals(
        self, Py_ssize_t index, Py_ssize_t* rivals, Py_ssize_t count, Py_ssize_t wanted, bint evenly
    ) except -1 nogil:
        """Grow a greedy tree below each of the best columns not yet among the `count` rivals.

        If `evenly`, each column offers its best split into two large parts. Returns the new count.
        """
        cdef Node node = self.grower.nodes[index]
        cdef Py_ssize_t column, r, rival, buffer = self.splitter.node.buffers.shape[0] > 1
        cdef double usual = self.splitter.chooser.min_leaf
        cdef double least = max(usual, evenly * EVEN_SHARE * node.weight)
        if not (wanted and self.grower.enter(index)):
            return count
        cdef bint is_whole = self.splitter.node.lanes >= self.splitter.node.n_classes
        self.splitter.chooser.min_leaf = least
        for r in range(self.rank_columns(-1 if evenly else node.column, wanted)):
            column = self.candidates[r].index
            if self.has_rival(rivals, count, column, least):
                continue
            rival = rivals[count] = self.grower.add(node.start, node.end, node.depth)
            self.grower.enter(rival, buffer, is_whole and self.splitter.node.copy_to(buffer))
            self.splitter.find(column, column + 1)
            self.grower.split(rival)
            self.splitter.chooser.min_leaf = usual
            self.grower.grow_children(rival)
            self.splitter.chooser.min_leaf = least
            self.frontiers.catch_up()
            self.frontiers.of[rivals[count - 1]].rival = rival
            count += 1
        self.splitter.chooser.min_leaf = usual
        return count

    cdef bint has_rival(
        self, const Py_ssize_t* rivals, Py_ssize_t count, Py_ssize_t column, double least
    ) noexcept nogil:
        """Whether one of them splits the column into parts of at `least` this weight."""
        cdef const Node* node
        cdef double left
        cdef Py_ssize_t r
        for r in range(count):
            node = &self.grower.nodes[rivals[r]]
            left = self.grower.nodes[node.first_child].weight
            if node.column == column and min(left, node.weight - left) >= least:
                return True
        return False

    cdef Py_ssize_t rank_columns(self, Py_ssize_t taken, Py_ssize_t wanted) noexcept nogil:
        """Put the best columns but the one `taken` in `candidates`, and count them.

        Bins are opened only in the columns that may be among those `wanted`.
        """
        cdef Py_ssize_t column, count = 0, found = 0, r
        cdef double bar = -INFINITY, gain
        for column in range(self.grower.n_columns):
            if column % BLOCK == 0 and self.splitter.node.is_dense(column // BLOCK):
                self.splitter.node.block_histogram(column // BLOCK)
            if column != taken:
                self.splitter.scan_bins(column, column + 1)
                self.candidates[count] = Entry(-self.splitter.best.gain, column)
                count += 1
        sort_entries(&self.candidates[0], &self.spare[0], count)
        if 0 < wanted <= count:
            bar = -self.candidates[wanted - 1].key - self.splitter.chooser.step
        for r in range(count):
            self.spare[self.candidates[r].index] = self.candidates[r]
        for column in range(self.grower.n_columns):
            if column != taken:
                gain = -self.spare[column].key
                if self.splitter.column_bounds[column] > max(bar, gain):
                    self.splitter.find(column, column + 1)
                    gain = self.splitter.best.gain
                self.candidates[found] = Entry(-gain, column)
                found += gain > -INFINITY
        sort_entries(&self.candidates[0], &self.spare[0], found)
        return min(found, wanted)

    cdef void find_leaders(
        self, const Py_ssize_t* rivals, Py_ssize_t count, uint32_t active, uint32_t* led
    ) noexcept nogil:
        """Set in `led` the penalties at which each rival is the best."""
        cdef Py_ssize_t step, r, leader
        cdef double loss, least
        for r in range(count):
            led[r] = active if self.thorough else 0
        for step in range(self.penalties.shape[0] if count else 0):
            if active >> step & 1:
                least, leader = self.frontiers.of[rivals[0]].leaf_loss + self.penalties[step], -1
                for r in range(count):
                    loss = self.frontiers.least_if_split(rivals[r], self.penalties[step])
                    if loss < least:
                        least, leader = loss, r
                if leader >= 0:
                    led[leader] |= 1U << step

    def layout(self):
        """The logged nodes of the trees on all the rows, each after its parent, and their uses.

        Returns the nodes, the index of each one's parent, and for each use the tree's number and
        a cell: twice the node's index, plus 1 if the tree splits it.
        """
        points, whole = self.points()
        cdef Py_ssize_t total = 2 * points["leaves"][whole].sum(), n_uses = 0, n_nodes = 0
        cdef Py_ssize_t first = whole.start, n_trees = whole.stop - first, tree, use, position
        cdef Py_ssize_t[:, ::1] out = np.empty((4, total), dtype=np.intp)
        cdef int32_t[:, ::1] queue = np.empty((total, 2), dtype=np.int32)  # point, parent's index
        cdef int32_t[::1] indices = np.full(self.grower.n_nodes, -1, dtype=np.int32)
        cdef Point point
        with nogil:
            for tree in range(n_trees):
                queue[n_uses, 0], queue[n_uses, 1], use = first + tree, 0, n_uses
                n_uses += 1
                while use < n_uses:
                    point = self.frontiers.points[queue[use, 0]]
                    if indices[point.node] < 0:
                        out[0, n_nodes], out[1, n_nodes] = point.node, queue[use, 1]
                        indices[point.node] = n_nodes
                        n_nodes += 1
                    position = indices[point.node]
                    out[2, use], out[3, use] = tree, 2 * position + (point.left >= 0)
                    if point.left >= 0:
                        queue[n_uses, 0], queue[n_uses + 1, 0] = point.left, point.right
                        queue[n_uses, 1] = queue[n_uses + 1, 1] = position
                        n_uses += 2
                    use += 1
        nodes, parents, trees, cells = np.asarray(out)
        return nodes[:n_nodes], parents[:n_nodes], trees[:n_uses], cells[:n_uses]

    def tallies(self, nodes, const double[:] means, rows, weights, bint absolute):
        """For each cell of the `layout`, the Router's tally of the rows that end there."""
        cdef int32_t[::1] indices = np.full(self.grower.n_nodes, -1, dtype=np.int32)
        np.asarray(indices)[nodes] = np.arange(len(nodes))
        cdef int32_t[::1] own = np.append(rows, 0).astype(np.int32)
        cdef int32_t[::1] spare = np.empty_like(own)
        cdef double[:, ::1] sums = np.zeros((2 * len(nodes), self.grower.stats.shape[1]))
        cdef int32_t[:, ::1] waiting = np.empty((self.grower.n_nodes + 1, 3), dtype=np.int32)
        cdef Py_ssize_t n_waiting = 1, node, start, end, position, child
        cdef Parts parts
        cdef double mean
        self.router.weights = weights
        waiting[0, 0], waiting[0, 1], waiting[0, 2] = 0, 0, len(rows)
        with nogil:
            while n_waiting:
                n_waiting -= 1
                node, start = waiting[n_waiting, 0], waiting[n_waiting, 1]
                end, position = waiting[n_waiting, 2], indices[node]
                if self.frontiers.of[node].rival:  # it has the same rows, once these are done
                    waiting[n_waiting, 0] = self.frontiers.of[node].rival
                    n_waiting += 1
                if position < 0 or start == end:
                    continue
                mean = means[position]
                self.router.tally(mean, &own[start], end - start, absolute, &sums[2 * position, 0])
                if not self.grower.nodes[node].n_branches:
                    continue
                parts = self.router.divide(node, &own[start], end - start, &spare[0])
                parts = Parts(start + parts.left, start + parts.right)
                self.router.tally(
                    mean, &own[parts.right], end - parts.right, absolute, &sums[2 * position + 1, 0]
                )
                child = self.grower.nodes[node].first_child
                waiting[n_waiting, 0], waiting[n_waiting + 1, 0] = child, child + 1
                waiting[n_waiting, 1], waiting[n_waiting + 1, 1] = start, parts.left
                waiting[n_waiting, 2], waiting[n_waiting + 1, 2] = parts.left, parts.right
                n_waiting += 2
        return np.asarray(sums)
