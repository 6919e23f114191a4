cimport cython
from libc.math cimport exp2, log, log1p
from libc.stdint cimport int32_t, uint8_t

from plainfit.learn.tree.kernels.criterion cimport Chooser
from plainfit.learn.tree.kernels.histogram cimport Gatherer
from plainfit.learn.tree.kernels.subsets cimport SubsetChooser

cdef enum:  # as in models.tree.Question
    NONE = 0
    CUT = 1
    LEVELS = 2
    PRESENCE = 3

cdef struct Split:
    double gain
    int question
    int column
    int blank
    int n_branches
    int n_levels  # their codes and branches are in the Splitter
    int bin  # holds the last value that a cut sends left
    int next_bin  # the occupied bin after it
    double low  # that value, or before dividing anything from there to just under `high`
    double high  # the first value that goes right, known after dividing


@cython.final
cdef class Splitter:
    cdef Gatherer node
    cdef Chooser chooser
    cdef SubsetChooser subsets
    cdef double selection_weight, elsewhere
    cdef Py_ssize_t free_levels
    cdef const int32_t[::1] signs
    cdef Split best
    cdef double last_left  # while dividing, the highest value that may go left
    cdef int32_t[::1] levels, level_branches, branch_of_bin, row_branches, moved_rows
    cdef Py_ssize_t[::1] branch_ends
    cdef double[::1] column_bounds, group_bounds, no_blanks, batch
    cdef uint8_t[::1] is_bounded

    cdef bint find(self, Py_ssize_t first, Py_ssize_t last, double least=*) noexcept nogil
    cdef void scan_bins(self, Py_ssize_t first, Py_ssize_t last, double least=*) noexcept nogil
    cdef bint scan_inside(self, Py_ssize_t first, Py_ssize_t last, double elsewhere) noexcept nogil
    cdef Py_ssize_t gather_cuts(self, Py_ssize_t column) noexcept nogil
    cdef double floor_for(self, Py_ssize_t column) noexcept nogil
    cdef void try_levels(self, Py_ssize_t column, Py_ssize_t count) noexcept nogil
    cdef double try_between_bins(self, Py_ssize_t column) noexcept nogil
    cdef void try_inside_bins(self, Py_ssize_t column) noexcept nogil
    cdef Py_ssize_t scan_values(self, Py_ssize_t index, Py_ssize_t end) noexcept nogil
    cdef void keep(self, int question, Py_ssize_t column) noexcept nogil
    cdef void keep_cut(
        self, Py_ssize_t column, Py_ssize_t group, Py_ssize_t count, double low
    ) noexcept nogil
    cdef void divide(self, int32_t* rows) noexcept nogil
    cdef void route_numbers(self) noexcept nogil
    cdef void route_levels(self) noexcept nogil
    cdef int branch_by_value(self, int32_t row, int b) noexcept nogil


cdef inline double log_subsets(Py_ssize_t levels) noexcept nogil:
    """The log of the 2**(levels - 1) - 1 ways to put some levels on two sides."""
    return (levels - 1) * log(2) + log1p(-exp2(1 - levels))
