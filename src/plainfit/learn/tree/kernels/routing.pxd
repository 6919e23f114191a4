cimport cython
from libc.stdint cimport int8_t, int32_t

from plainfit.learn.tree.kernels.grower cimport Grower
from plainfit.learn.tree.kernels.histogram cimport Gatherer

cdef struct Parts:
    Py_ssize_t left  # rows[:left] go left
    Py_ssize_t right  # rows[left:right] go right, and the rest no further


@cython.final
cdef class Router:
    cdef Grower grower
    cdef Gatherer table
    cdef int8_t[::1] side_of_bin
    cdef const double[::1] weights

    cdef Parts divide(
        self, Py_ssize_t index, int32_t* rows, Py_ssize_t count, int32_t* spare
    ) noexcept nogil
    cdef void tally(
        self, double mean, const int32_t* rows, Py_ssize_t count, bint absolute, double* sums
    ) noexcept nogil
