"""The loop over nodes. A Grower belongs to one thread, and logs the nodes that it makes."""

cimport cython
from libc.math cimport INFINITY, pow
from libc.string cimport memset

from plainfit.learn.tree.kernels.criterion cimport STOP
from plainfit.learn.tree.kernels.splitting cimport Split

import numpy as np

cdef enum:
    CELLS_BETWEEN_PAUSES = 10_000_000
    PROMISING = 64  # a node with so many times the least gain left in it is split for any gain

cdef Node specimen
cdef Visit a_visit
NODE = np.asarray(<Node[:1]>&specimen).dtype
VISIT = np.asarray(<Visit[:1]>&a_visit).dtype


def with_room(view, Py_ssize_t length):
    """A copy of an array, at least twice as long as it needs to be."""
    array = view.base  # NumPy would parse a record's format anew, in Python
    longer = np.empty((2 * length, *array.shape[1:]), dtype=array.dtype)
    longer[: len(array)] = array
    return longer


@cython.final
cdef class Grower:
    def __init__(self, encoding, scoring, rows, Py_ssize_t max_depth, pause):
        """`rows` is rearranged in place. `pause` is told now and then how many reached a leaf."""
        self.splitter = Splitter(encoding, scoring, len(rows))
        self.rows, self.max_depth, self.pause = rows, max_depth, pause
        self.n_columns, self.least_gain = len(encoding.names), 0
        self.nodes = np.empty(256, dtype=NODE)
        self.stats = np.empty((256, scoring.n_classes or 2))
        self.routes = np.empty((256, 2), dtype=np.int32)
        self.waiting = np.empty(len(rows) + 1, dtype=VISIT)

    def grow(self):
        """Grow the whole tree on the rows."""
        with nogil:
            self.grow_below(self.add(0, self.rows.shape[0], 0))

    def scan_bins(self, Py_ssize_t first, Py_ssize_t last):
        """Log the rows as a leaf. Returns a gain that some columns reach, or else -inf."""
        with nogil:
            self.n_nodes = self.n_routes = 0
            if not self.enter(self.add(0, self.rows.shape[0], 0)):
                last = first
            self.first, self.last = first, last
            self.splitter.scan_bins(first, last)
        return self.splitter.best.gain

    def scan_inside(self, double elsewhere=-INFINITY):
        """The best gain of the scanned columns, exact if it reaches the gain found `elsewhere`."""
        with nogil:
            self.splitter.scan_inside(self.first, self.last, elsewhere)
        return self.splitter.best.gain

    def split_as_found(self):
        with nogil:
            self.split(0)

    def count_branches(self):
        """Fill in the weight and stats of the children of a split that is not grown further."""
        cdef Py_ssize_t node
        with nogil:
            for node in range(1, self.n_nodes):
                self.enter(node)

    def log(self, copy=True):
        """The nodes, their stats, and the (level, branch) pairs of their splits."""
        return (
            np.array(self.nodes.base[: self.n_nodes], copy=copy),
            np.array(self.stats.base[: self.n_nodes], copy=copy),
            np.array(self.routes.base[: self.n_routes], copy=copy),
        )

    cdef int grow_below(self, Py_ssize_t node) except -1 nogil:
        self.waiting[0], self.n_waiting = Visit(node, 0, False), 1
        return self.grow_waiting()

    cdef int grow_children(self, Py_ssize_t node) except -1 nogil:
        """Grow on below the node that has just been split."""
        self.queue_children(node)
        return self.grow_waiting()

    cdef int grow_waiting(self) except -1 nogil:
        """Depth first, so that the rows of a small subtree stay in the processor's cache."""
        cdef Visit visit
        while self.n_waiting:
            self.n_waiting -= 1
            visit = self.waiting[self.n_waiting]
            if (
                self.enter(visit.node, visit.buffer, visit.inherits)
                and self.splitter.find(0, self.n_columns, self.gain_needed())
            ):
                self.split(visit.node)
                self.queue_children(visit.node)
            else:
                self.rows_in_leaves += self.nodes[visit.node].end - self.nodes[visit.node].start
        return 0

    cdef void queue_children(self, Py_ssize_t index) noexcept nogil:
        """Of two, only the smaller is summed from its rows. It goes first, to free its buffer."""
        cdef const Node* node = &self.nodes[index]
        cdef Py_ssize_t child = node.first_child, buffer = self.splitter.node.buffer
        cdef Py_ssize_t side = 2 * self.nodes[child].end > <Py_ssize_t>node.start + node.end
        cdef const Node* small = &self.nodes[child + side]
        cdef Visit* waiting = &self.waiting[self.n_waiting]
        self.n_waiting += node.n_branches
        if (
            node.n_branches == 2
            and small.depth < self.max_depth
            and self.splitter.node.subtract_child(&self.rows[small.start], small.end - small.start)
        ):
            waiting[0] = Visit(child + 1 - side, buffer, True)
            waiting[1] = Visit(child + side, buffer + 1, True)
        else:
            for side in range(node.n_branches):
                waiting[side] = Visit(child + side, buffer, False)

    cdef inline double gain_needed(self) noexcept nogil:
        """`least_gain` in the splitter's unit at the entered node, unless any gain will do."""
        if self.impurity >= PROMISING * self.least_gain:
            return -INFINITY
        cdef double gain = self.least_gain / self.impurity * self.splitter.chooser.impurity
        return self.splitter.chooser.rounded(gain)

    cdef Py_ssize_t add(self, Py_ssize_t start, Py_ssize_t end, Py_ssize_t depth) except -1 nogil:
        """Log a leaf, and return its number."""
        if self.n_nodes == self.nodes.shape[0]:
            with gil:
                self.nodes = with_room(self.nodes, self.n_nodes)
                self.stats = with_room(self.stats, self.n_nodes)
        cdef Node* node = &self.nodes[self.n_nodes]
        memset(node, 0, sizeof(Node))
        node.start, node.end, node.depth, node.column, node.blank = start, end, depth, -1, STOP
        self.n_nodes += 1
        return self.n_nodes - 1

    cdef bint enter(
        self, Py_ssize_t node, Py_ssize_t buffer=0, bint inherits=False
    ) except -1 nogil:
        """Count a node's rows, and say whether it may be split."""
        cdef Py_ssize_t start = self.nodes[node].start, count = self.nodes[node].end - start, k
        self.cells_since_pause += count * self.n_columns
        if self.cells_since_pause > CELLS_BETWEEN_PAUSES:
            with gil:
                self.pause(self.rows_in_leaves)
            self.cells_since_pause = self.rows_in_leaves = 0
        cdef bint mixed = self.splitter.node.enter(&self.rows[start], count, buffer, inherits)
        self.nodes[node].weight = self.splitter.node.weight
        for k in range(self.stats.shape[1]):
            self.stats[node, k] = self.splitter.node.stats[k]
        self.impurity = self.splitter.chooser.impurity if mixed else 0
        if not self.splitter.node.n_classes:
            self.impurity = self.stats[node, 1]
            if mixed and self.splitter.chooser.power:  # Pearson's statistic, in deviance's unit
                self.impurity /= pow(self.stats[node, 0], self.splitter.chooser.power)
        return (
            mixed
            and self.impurity >= self.least_gain
            and self.nodes[node].depth < self.max_depth
            and self.nodes[node].weight >= 2 * self.splitter.chooser.min_leaf
        )

    cdef int split(self, Py_ssize_t index) except -1 nogil:
        """Divide the entered node by the splitter's best split, and log its children."""
        cdef Node* node = &self.nodes[index]
        cdef Split* best = &self.splitter.best
        cdef Py_ssize_t i, start = node.start, depth = node.depth, before = 0
        self.splitter.divide(&self.rows[start])
        node.question, node.column, node.blank = best.question, best.column, best.blank
        node.low, node.high = best.low, best.high
        node.gain = best.gain / self.splitter.chooser.impurity * self.impurity
        node.n_branches, node.first_child = best.n_branches, self.n_nodes
        node.n_levels, node.first_level = best.n_levels, self.n_routes
        if self.n_routes + best.n_levels > self.routes.shape[0]:
            with gil:
                self.routes = with_room(self.routes, self.n_routes + best.n_levels)
        for i in range(best.n_levels):
            self.routes[self.n_routes, 0] = self.splitter.levels[i]
            self.routes[self.n_routes, 1] = self.splitter.level_branches[i]
            self.n_routes += 1
        for i in range(best.n_branches):
            self.add(start + before, start + self.splitter.branch_ends[i], depth + 1)
            before = self.splitter.branch_ends[i]
        return 0
