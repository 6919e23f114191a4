"""Gathers what one column says about the classes at one node. It chooses nothing."""

cimport cython
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

import numpy as np

from plainfit.learn.tree.c45._parts cimport Part

CELL = np.dtype([("code", np.int32), ("label", np.int32), ("weight", np.int64)])

cdef enum:
    BINS_PER_ROW = 3  # a histogram with more bins than this is slower to read than a sort
    FEW = 40  # cells that are quicker to sort by insertion than by radix


@cython.final
cdef class ColumnTally:
    def __init__(self, Py_ssize_t most_rows, Py_ssize_t n_classes):
        self.n_classes = n_classes
        self.room = np.empty((2, most_rows), dtype=CELL)
        self.cells, self.spare = &self.room[0, 0], &self.room[1, 0]
        self.histogram = np.zeros(BINS_PER_ROW * most_rows, dtype=np.int64)

    cdef void gather(
        self, const int32_t* codes, Py_ssize_t n_codes, const Part* parts, Py_ssize_t count
    ) noexcept nogil:
        cdef int shift = 0
        if n_codes * self.n_classes <= BINS_PER_ROW * count:
            self.count_cells(codes, n_codes, parts, count)
            return
        self.list_cells(codes, parts, count)
        if self.n_cells <= FEW:
            sort_by_insertion(self.cells, self.n_cells)
            return
        while (n_codes - 1) >> shift:
            self.sort_by_byte(shift)
            shift += 8

    cdef void count_cells(
        self, const int32_t* codes, Py_ssize_t n_codes, const Part* parts, Py_ssize_t count
    ) noexcept nogil:
        """One cell per value and class, through a histogram that is left empty again."""
        cdef int64_t* bins = &self.histogram[0]
        cdef Py_ssize_t i, n_cells = 0, blanks = 0, n_classes = self.n_classes
        cdef int32_t code, label
        for i in range(count):
            code = codes[parts[i].row]
            if code >= 0:
                bins[code * n_classes + parts[i].label] += parts[i].weight
            else:
                blanks += 1
        for code in range(n_codes):
            for label in range(n_classes):
                if bins[label]:
                    self.cells[n_cells] = Cell(code, label, bins[label])
                    n_cells += 1
                    bins[label] = 0
            bins += n_classes
        self.n_cells, self.known_rows = n_cells, count - blanks

    cdef void list_cells(
        self, const int32_t* codes, const Part* parts, Py_ssize_t count
    ) noexcept nogil:
        """One cell per row, not yet in order."""
        cdef Py_ssize_t i, n_cells = 0
        cdef int32_t code
        for i in range(count):
            code = codes[parts[i].row]
            self.cells[n_cells] = Cell(code, parts[i].label, parts[i].weight)
            n_cells += code >= 0
        self.n_cells = self.known_rows = n_cells

    cdef void sort_by_byte(self, int shift) noexcept nogil:
        """One stable pass of a radix sort."""
        cdef Py_ssize_t indices[256]
        cdef Py_ssize_t i, digit, total = 0, count = self.n_cells
        cdef Cell* source = self.cells
        cdef Cell* target = self.spare
        memset(indices, 0, sizeof(indices))
        for i in range(count):
            indices[source[i].code >> shift & 255] += 1
        for digit in range(256):
            indices[digit], total = total, total + indices[digit]
        for i in range(count):
            digit = source[i].code >> shift & 255
            target[indices[digit]] = source[i]
            indices[digit] += 1
        self.cells, self.spare = target, source


cdef void sort_by_insertion(Cell* cells, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i, index
    cdef Cell cell
    for i in range(1, count):
        cell, index = cells[i], i
        while index and cells[index - 1].code > cell.code:
            cells[index] = cells[index - 1]
            index -= 1
        cells[index] = cell
