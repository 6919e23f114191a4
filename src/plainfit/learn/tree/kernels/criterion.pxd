cimport cython
from libc.math cimport INFINITY, log, pow

cdef enum:  # as in encoding.py
    GINI = 0
    ENTROPY = 1
    SQUARED_ERROR = 2

cdef enum:  # the lanes of a regression's sums
    AMOUNT = 0
    SUM = 1
    SQUARES = 2

cdef enum:  # as in models.tree
    STOP = -1


@cython.final
cdef class Chooser:
    # The rules, which hold for the whole tree.
    cdef int criterion
    cdef double power  # of a Tweedie deviance that stands in for squared error, or else 0
    cdef bint multiway
    cdef double min_leaf
    # The node.
    cdef Py_ssize_t lanes
    cdef double[::1] total, weight_per_amount
    cdef double amount, weight, lightest, square_unit, square_slack, grid
    cdef readonly double impurity, step
    # The column.
    cdef double[::1] whole, blanks, left, left_and_blanks, walked
    cdef double whole_amount, blank_amount, left_amount, base
    cdef int sign  # 1 if lane 1's mean may only rise across a cut, -1 if only fall
    cdef readonly double gain
    cdef readonly int blank_branch

    cdef void enter(
        self, Py_ssize_t lanes, double lightest, double square_unit, double rows
    ) noexcept nogil
    cdef void begin(self, const double* blanks, double floor) noexcept nogil
    cdef Py_ssize_t scan(self, const double* groups, Py_ssize_t count) noexcept nogil
    cdef bint try_presence(self) noexcept nogil
    cdef double max_gains(
        self, const double* groups, const unsigned char* coarse, Py_ssize_t count, double* out
    ) noexcept nogil
    cdef bint try_split(self, const double* left, double amount) noexcept nogil
    cdef bint try_multiway(self, const double* groups, Py_ssize_t count) noexcept nogil

    cdef double margin(self) noexcept nogil
    cdef double amount_of(self, const double* sums) noexcept nogil
    cdef double weight_of(self, const double* sums) noexcept nogil
    cdef double rounded(self, double gain) noexcept nogil
    cdef double part_gain(self, const double* part, double amount) noexcept nogil
    cdef double two_way_gain(self, const double* left, double amount) noexcept nogil
    cdef bint fills_both_sides(self, const double* left) noexcept nogil
    cdef int heavier_side(self, const double* left) noexcept nogil
    cdef Py_ssize_t scan_one_signal(self, const double* groups, Py_ssize_t count) noexcept nogil
    cdef double two_class_gains(
        self,
        const double* groups,
        const unsigned char* coarse,
        Py_ssize_t count,
        double margin,
        double* out,
    ) noexcept nogil
    cdef double squared_bound(
        self, const double* left, double before, const double* group, double amount
    ) noexcept nogil
    cdef double deviance_gain(self, double total, double amount) noexcept nogil
    cdef double deviance_bound(
        self, const double* left, double before, const double* group, double amount
    ) noexcept nogil
    cdef double entropy_bound(
        self, const double* left, double before, const double* group, double amount
    ) noexcept nogil


cdef inline double unit_deviance(double y, double power) noexcept nogil:
    """The Tweedie deviance of y from a mean of 1. From a mean m it is m^(2-p) times that of y/m."""
    if y <= 0:
        return 2 / (2 - power) if power < 2 else INFINITY
    if power == 1:
        return 2 * (y * log(y) - y + 1)
    if power == 2:
        return 2 * (y - 1 - log(y))
    return 2 * ((pow(y, 2 - power) - 1) / (2 - power) - (y - 1)) / (1 - power)
