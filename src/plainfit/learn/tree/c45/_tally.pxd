cimport cython
from libc.stdint cimport int32_t, int64_t

from plainfit.learn.tree.c45._parts cimport Part


cdef struct Cell:  # some weight of one class at one value of a column
    int32_t code
    int32_t label
    int64_t weight


@cython.final
cdef class ColumnTally:
    cdef Cell* cells  # by rising code, without the blanks
    cdef Py_ssize_t n_cells
    cdef Py_ssize_t known_rows

    cdef Py_ssize_t n_classes
    cdef Cell* spare
    cdef Cell[:, ::1] room
    cdef int64_t[::1] histogram

    cdef void gather(
        self, const int32_t* codes, Py_ssize_t n_codes, const Part* parts, Py_ssize_t count
    ) noexcept nogil
    cdef void count_cells(
        self, const int32_t* codes, Py_ssize_t n_codes, const Part* parts, Py_ssize_t count
    ) noexcept nogil
    cdef void list_cells(
        self, const int32_t* codes, const Part* parts, Py_ssize_t count
    ) noexcept nogil
    cdef void sort_by_byte(self, int shift) noexcept nogil
