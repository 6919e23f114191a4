from libc.stdint cimport int32_t, int64_t


cdef struct Part:  # a row, or the share of one that blanks have left at a node
    int32_t row
    int32_t label
    int64_t weight

cdef struct Feed:  # where a branch's parts lie among its parent's
    Py_ssize_t start, stop
    Py_ssize_t blank_start, blank_stop
    int64_t known  # the weight from start to stop
    double share  # how much of each blank it takes

cdef void fork(
    const int32_t* codes, int32_t cut, Part* parts, Py_ssize_t start, Py_ssize_t stop,
    Part* spare, Feed* feeds, Py_ssize_t n_branches,
) noexcept nogil

cdef Py_ssize_t pour(const Part* parts, const Feed* feed, Part* out) noexcept nogil

cdef void add_weights(const Part* parts, Py_ssize_t count, int64_t* by_class) noexcept nogil
