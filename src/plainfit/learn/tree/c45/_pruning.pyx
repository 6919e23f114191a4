"""Error-based pruning with subtree raising. It keeps its own stack, so depth is no limit."""

cimport cython
from libc.math cimport INFINITY, pow, sqrt
from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport calloc, free, malloc
from libc.string cimport memset

import numpy as np

from plainfit.learn.tree.c45._parts cimport Feed, Part, add_weights, fork, pour

cdef double SAME = 1e-6  # as in coding.SAME
cdef double CONFIDENCE = 0.25
cdef double Z = 0.6744897501960817  # the normal quantile of 1 - CONFIDENCE
cdef double SLACK = 0.1 + SAME  # the estimated errors that a smaller tree may cost

cdef struct Visit:
    int32_t node
    bint trial  # only finding out what the errors would be: nothing is changed
    Part* parts
    Py_ssize_t n_parts
    bint owns_parts
    Feed* feeds
    int32_t branches_done
    bint tried_raising
    double as_leaf, as_subtree, as_raised  # estimated errors
    Py_ssize_t n_leaves, n_raised_leaves


cpdef double estimated_errors(double rows, double errors) noexcept nogil:
    """The upper confidence limit of a leaf's errors."""
    if rows < SAME:
        return 0
    if errors < 1:
        return (
            (1 - errors) * rows * (1 - pow(CONFIDENCE, 1 / rows))
            + errors * estimated_errors(rows, 1)
        )
    if errors + 0.5 >= rows:
        return max(rows, errors)
    cdef double share = (errors + 0.5) / rows, z2 = Z * Z / rows
    return rows * (
        share + z2 / 2 + Z * sqrt(share * (1 - share) / rows + z2 / (4 * rows))
    ) / (1 + z2)


@cython.final
cdef class Pruner:
    """Changes `nodes` in place. `log`, if given, is told of every decision before it is applied."""

    cdef const int32_t[:, ::1] codes
    cdef int32_t[::1] n_branches, first_child, column, cut
    cdef double[::1] threshold
    cdef double[:, ::1] stats
    cdef const double[:, ::1] costs
    cdef const double[::1] worst_costs
    cdef double unit
    cdef Part[::1] parts, spare
    cdef int64_t[::1] by_class
    cdef Visit* stack
    cdef Py_ssize_t depth, parts_moved
    cdef bint has_costs, logs
    cdef object log
    cdef readonly Py_ssize_t n_decisions

    def __init__(self, nodes, codes, parts, double unit, costs, log):
        self.n_branches, self.first_child = nodes.n_branches, nodes.first_child
        self.column, self.cut, self.stats = nodes.column, nodes.cut, nodes.stats
        self.threshold = nodes.threshold
        self.codes, self.unit = codes, unit
        self.parts, self.spare = parts, np.empty_like(parts)
        self.by_class = np.zeros(self.stats.shape[1], dtype=np.int64)
        self.has_costs, self.logs, self.log = costs is not None, log is not None, log
        if self.has_costs:
            self.costs, self.worst_costs = costs, costs.max(axis=1)
        self.stack = <Visit*>calloc(np.count_nonzero(nodes.n_branches) + 1, sizeof(Visit))
        if not self.stack:
            raise MemoryError
        self.enter(0, False, &self.parts[0], self.parts.shape[0], False)

    def __dealloc__(self):
        while self.depth:
            self.leave()
        free(self.stack)

    def advance(self, Py_ssize_t parts):
        """Work until about that many parts have been moved. Says whether there is more to do."""
        cdef Visit* visit
        self.parts_moved = 0
        with nogil:
            while self.depth and self.parts_moved < parts:
                visit = &self.stack[self.depth - 1]
                if not self.n_branches[visit.node]:
                    self.scan_inside(visit.as_leaf, 1)
                elif visit.branches_done < self.n_branches[visit.node]:
                    self.enter_next_branch(visit)
                elif visit.trial:
                    self.scan_inside(visit.as_subtree, visit.n_leaves)
                elif not visit.tried_raising:
                    self.try_raising(visit)
                else:
                    self.decide(visit)
        return self.depth > 0

    cdef int enter(
        self, int32_t node, bint trial, Part* parts, Py_ssize_t n_parts, bint owns_parts
    ) except -1 nogil:
        cdef Visit* visit = &self.stack[self.depth]
        visit.node, visit.trial, visit.feeds = node, trial, NULL
        visit.parts, visit.n_parts, visit.owns_parts = parts, n_parts, owns_parts
        self.depth += 1
        self.parts_moved += n_parts + 1
        if not (trial and self.n_branches[node]):
            self.weigh(visit)
        return self.open_branches(visit)

    cdef void weigh(self, Visit* visit) noexcept nogil:
        cdef Py_ssize_t label
        memset(&self.by_class[0], 0, self.by_class.shape[0] * sizeof(int64_t))
        add_weights(visit.parts, visit.n_parts, &self.by_class[0])
        visit.as_leaf = self.costly_leaf() if self.has_costs else self.plain_leaf()
        if not visit.trial:
            for label in range(self.by_class.shape[0]):
                self.stats[visit.node, label] = self.by_class[label] * self.unit

    cdef int open_branches(self, Visit* visit) except -1 nogil:
        """Start, or start again, on a node's branches."""
        cdef int32_t node = visit.node
        visit.branches_done = visit.n_leaves = 0
        visit.tried_raising, visit.as_subtree = False, 0
        if self.n_branches[node]:
            free(visit.feeds)
            visit.feeds = NULL
            visit.feeds = <Feed*>allocate(self.n_branches[node] * sizeof(Feed))
            fork(
                &self.codes[self.column[node], 0], self.cut[node], visit.parts, 0, visit.n_parts,
                &self.spare[0], visit.feeds, self.n_branches[node],
            )
        return 0

    cdef int enter_next_branch(self, Visit* visit) except -1 nogil:
        """Without blanks to share, the branch works in its parent's memory."""
        cdef const Feed* feed = &visit.feeds[visit.branches_done]
        cdef int32_t child = self.first_child[visit.node] + visit.branches_done
        cdef Py_ssize_t known = feed.stop - feed.start, blanks = feed.blank_stop - feed.blank_start
        visit.branches_done += 1
        if not blanks:
            return self.enter(child, visit.trial, visit.parts + feed.start, known, False)
        cdef Part* parts = <Part*>allocate((known + blanks) * sizeof(Part))
        return self.enter(child, visit.trial, parts, pour(visit.parts, feed, parts), True)

    cdef int try_raising(self, Visit* visit) except -1 nogil:
        visit.tried_raising = True
        return self.enter(self.heaviest_child(visit.node), True, visit.parts, visit.n_parts, False)

    cdef int decide(self, Visit* visit) except -1 nogil:
        cdef int32_t node = visit.node, child
        cdef bint to_leaf = visit.as_leaf < min(visit.as_subtree, visit.as_raised) + SLACK
        cdef bint to_raise = not to_leaf and visit.as_raised < visit.as_subtree + SLACK
        self.n_decisions += 1
        if self.logs:
            with gil:
                self.tell(visit, "leaf" if to_leaf else "raise" if to_raise else "keep")
        if to_leaf:
            self.n_branches[node] = 0
        elif to_raise:
            child = self.heaviest_child(node)
            self.column[node], self.cut[node] = self.column[child], self.cut[child]
            self.threshold[node] = self.threshold[child]
            self.n_branches[node] = self.n_branches[child]
            self.first_child[node] = self.first_child[child]
            self.open_branches(visit)
        else:
            self.scan_inside(visit.as_subtree, visit.n_leaves)
        return 0

    cdef void scan_inside(self, double errors, Py_ssize_t n_leaves) noexcept nogil:
        """Leave a node, and hand its result to the one above."""
        self.leave()
        if not self.depth:
            return
        cdef Visit* parent = &self.stack[self.depth - 1]
        if parent.tried_raising:
            parent.as_raised, parent.n_raised_leaves = errors, n_leaves
        else:
            parent.as_subtree += errors
            parent.n_leaves += n_leaves

    cdef void leave(self) noexcept nogil:
        self.depth -= 1
        free(self.stack[self.depth].feeds)
        if self.stack[self.depth].owns_parts:
            free(self.stack[self.depth].parts)

    cdef int32_t heaviest_child(self, int32_t node) noexcept nogil:
        """The last, on ties."""
        cdef int32_t child, label, first = self.first_child[node], heaviest = first
        cdef double weight, most = 0
        for child in range(first, first + self.n_branches[node]):
            weight = 0
            for label in range(self.stats.shape[1]):
                weight += self.stats[child, label]
            if weight > most - SAME:
                heaviest, most = child, weight
        return heaviest

    cdef double plain_leaf(self) noexcept nogil:
        cdef int64_t total = 0, most = 0
        cdef Py_ssize_t label
        for label in range(self.by_class.shape[0]):
            total += self.by_class[label]
            most = max(most, self.by_class[label])
        return estimated_errors(total * self.unit, (total - most) * self.unit)

    cdef double costly_leaf(self) noexcept nogil:
        """A row counts for as much as its worst error costs."""
        cdef double cost, total = 0, least = INFINITY
        cdef Py_ssize_t label, answer
        for answer in range(self.by_class.shape[0]):
            total += self.by_class[answer] * self.worst_costs[answer]
            cost = 0
            for label in range(self.by_class.shape[0]):
                cost += self.by_class[label] * self.costs[label, answer]
            least = min(least, cost)
        return estimated_errors(total * self.unit, least * self.unit)

    cdef int tell(self, const Visit* visit, str verdict) except -1:
        cdef Py_ssize_t above
        way = [
            (self.stack[above].node, self.stack[above].branches_done - 1)
            for above in range(self.depth - 1)
        ]
        estimates = visit.as_leaf, visit.as_subtree, visit.as_raised
        self.log(way, verdict, estimates, visit.n_leaves, visit.n_raised_leaves)
        return 0


cdef void* allocate(size_t size) except NULL nogil:
    cdef void* memory = malloc(size)
    if not memory:
        with gil:
            raise MemoryError
    return memory
