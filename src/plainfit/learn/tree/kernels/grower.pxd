cimport cython
from libc.stdint cimport int16_t, int32_t

from plainfit.learn.tree.kernels.splitting cimport Splitter

cdef struct Node:
    int32_t start  # its rows are rows[start:end]
    int32_t end
    int32_t depth
    int32_t question
    int32_t column
    int32_t blank
    int32_t n_branches
    int32_t first_child
    int32_t n_levels
    Py_ssize_t first_level
    double low
    double high
    double weight
    double gain  # of its split, in the same unit at every node

cdef struct Visit:  # a node that waits to be grown
    int32_t node
    int16_t buffer  # for its histograms
    int16_t inherits  # whether they are there already


@cython.final
cdef class Grower:
    cdef Splitter splitter
    cdef int32_t[::1] rows
    cdef Py_ssize_t n_waiting
    cdef Py_ssize_t first, last  # the columns that `scan_bins` was given
    cdef Py_ssize_t n_columns, max_depth, n_nodes, n_routes, cells_since_pause, rows_in_leaves
    cdef Node[::1] nodes
    cdef double[:, ::1] stats
    cdef int32_t[:, ::1] routes
    cdef Visit[::1] waiting
    cdef double least_gain
    cdef readonly double impurity  # of the node last entered
    cdef object pause

    cdef Py_ssize_t add(self, Py_ssize_t start, Py_ssize_t end, Py_ssize_t depth) except -1 nogil
    cdef bint enter(self, Py_ssize_t node, Py_ssize_t buffer=*, bint inherits=*) except -1 nogil
    cdef double gain_needed(self) noexcept nogil
    cdef int split(self, Py_ssize_t index) except -1 nogil
    cdef int grow_below(self, Py_ssize_t node) except -1 nogil
    cdef int grow_children(self, Py_ssize_t node) except -1 nogil
    cdef int grow_waiting(self) except -1 nogil
    cdef void queue_children(self, Py_ssize_t index) noexcept nogil
