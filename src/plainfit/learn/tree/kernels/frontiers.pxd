cimport cython
from libc.stdint cimport int32_t

from plainfit.learn.tree.kernels.grower cimport Grower, Node

cdef struct Point:  # one tree on a node's rows
    double loss
    int32_t leaves
    int32_t node  # the logged node at its root
    int32_t left  # the points of its two subtrees, or -1 if it is a leaf
    int32_t right

cdef struct Frontier:
    double leaf_loss
    double split_penalty
    int32_t rival  # the next logged node that splits the same rows another way, or 0
    int32_t first
    int32_t count


@cython.final
cdef class Frontiers:
    cdef Grower grower
    cdef const double[:, ::1] costs
    cdef const double[::1] class_costs, n_cuts
    cdef const int32_t[::1] slot_of_size
    cdef double error_share, impurity_share, selection_weight
    cdef bint by_entropy
    cdef const double[::1] deviances  # with a Tweedie power, of each row from `mean`, weighted
    cdef double power, mean
    cdef Frontier[::1] of
    cdef Point[::1] points, slots
    cdef Py_ssize_t n_nodes, n_points

    cdef int catch_up(self) except -1 nogil
    cdef void score_node(self, Py_ssize_t index) noexcept nogil
    cdef double deviance(self, const Node* node, double mean) noexcept nogil
    cdef double log_choices(self, const Node* node) noexcept nogil
    cdef int combine(self, Py_ssize_t node) except -1 nogil
    cdef double least(self, Py_ssize_t node, double penalty) noexcept nogil
    cdef double least_if_split(self, Py_ssize_t node, double penalty) noexcept nogil
