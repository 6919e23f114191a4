cimport cython
from libc.stdint cimport int32_t, uint8_t, uint64_t, uintptr_t

from plainfit.learn.tree.kernels.criterion cimport Chooser
from plainfit.learn.tree.kernels.sorting cimport Entry

cdef enum:
    BLOCK = 8


@cython.final
cdef class Gatherer:
    # The table.
    cdef object encoding
    cdef const uint8_t[:, :, ::1] blocks
    cdef const uintptr_t[::1] cells_at
    cdef const Py_ssize_t[::1] n_bins, block_bins, cell_strides
    cdef const double[:, ::1] edges
    cdef const uint8_t[::1] is_category
    cdef const uint8_t[:, ::1] coarse, coarse_bits
    cdef const int32_t[::1] classes
    cdef const double[::1] targets, weights, amounts, weight_per_amount
    cdef Py_ssize_t n_classes
    cdef bint all_alike
    cdef double lightest
    cdef Chooser chooser
    # The node.
    cdef const int32_t* rows
    cdef Py_ssize_t count, lanes
    cdef int32_t[::1] row_lanes, class_lanes
    cdef double[::1] row_sums, class_amounts, stats
    cdef double weight
    cdef bint loaded  # whether `row_lanes` and `row_sums` are filled in
    # Histograms of blocks: the node's are in one buffer, and those of waiting nodes below it.
    cdef double[:, :, ::1] buffers
    cdef Py_ssize_t[:, ::1] block_in_slot
    cdef Py_ssize_t buffer
    cdef double[::1] room
    cdef const uint8_t[::1] all_coarse
    cdef double[:, ::1] bounds  # by slot: for each bin and column, and last for each column
    # The column.
    cdef double[::1] histogram, groups
    cdef uint64_t[::1] occupied
    cdef int32_t[::1] group_bins
    cdef uint8_t[::1] group_is_coarse
    cdef Entry[::1] entries, spare

    cdef bint enter(
        self, const int32_t* rows, Py_ssize_t count, Py_ssize_t buffer, bint inherits
    ) noexcept nogil
    cdef void count_classes(self) noexcept nogil
    cdef bint enter_classes(self) noexcept nogil
    cdef bint enter_numbers(self) noexcept nogil
    cdef void load(self) noexcept nogil
    cdef void clear_buffer(self) noexcept nogil
    cdef bint subtract_child(self, const int32_t* rows, Py_ssize_t count) noexcept nogil
    cdef bint copy_to(self, Py_ssize_t buffer) noexcept nogil
    cdef bint bound(self, Py_ssize_t block, double* highest) noexcept nogil
    cdef Py_ssize_t gather(self, Py_ssize_t column, double min_gain=*) noexcept nogil
    cdef double* block_histogram(self, Py_ssize_t block, int shift=*) noexcept nogil
    cdef Py_ssize_t gather_dense(self, Py_ssize_t column, Py_ssize_t lanes) noexcept nogil
    cdef Py_ssize_t gather_merged(
        self, Py_ssize_t column, Py_ssize_t lanes, double min_gain
    ) noexcept nogil
    cdef Py_ssize_t gather_sparse(self, Py_ssize_t column, Py_ssize_t lanes) noexcept nogil
    cdef Py_ssize_t sort_opened(self, Py_ssize_t column, const uint8_t* opened) noexcept nogil

    cdef inline bint is_dense(self, Py_ssize_t block) noexcept nogil:
        """Whether the node has rows enough to be worth a sweep of all the block's bins."""
        return 2 * BLOCK * self.count > self.block_bins[block]

    cdef inline bint holds(self, Py_ssize_t block) noexcept nogil:
        return self.block_in_slot[self.buffer, block % self.buffers.shape[1]] == block

    cdef inline void load_row(self, Py_ssize_t index) noexcept nogil:
        self.row_lanes[index] = self.class_lanes[self.classes[self.rows[index]]]
        if not self.all_alike:
            self.row_sums[index] = self.amounts[self.rows[index]]

    cdef inline void add_row(self, double* sums, Py_ssize_t index) noexcept nogil:
        cdef Py_ssize_t k
        if self.n_classes:
            sums[self.row_lanes[index]] += 1 if self.all_alike else self.row_sums[index]
        else:
            for k in range(3):
                sums[k] += self.row_sums[3 * index + k]

    cdef inline const uint8_t* bins(self, Py_ssize_t column) noexcept nogil:
        """A row's bin is at BLOCK * row."""
        return &self.blocks[column // BLOCK, 0, column % BLOCK]

    cdef inline double value(self, Py_ssize_t column, int32_t row) noexcept nogil:
        return (<const double*>(self.cells_at[column] + row * self.cell_strides[column]))[0]

    cdef inline const int32_t* code_at(self, Py_ssize_t column, int32_t row) noexcept nogil:
        return <const int32_t*>(self.cells_at[column] + row * self.cell_strides[column])

    cdef inline int32_t code(self, Py_ssize_t column, int32_t row) noexcept nogil:
        return self.code_at(column, row)[0]
