"""Forward selection of terms from sums of products, for one set of rows or both sides of cuts.

A design's first column is the intercept's and its last the target, and each row is multiplied by
the root of its weight, in effective rows. Choosing terms one by one is a Cholesky factoring of its
Gram matrix that always pivots on the term that removes the most error, so no step reads the rows.
"""

cimport cython
from libc.math cimport INFINITY, log, sqrt
from libc.string cimport memcpy

from plainfit.learn._vectors cimport wide

import numpy as np

cdef double ROUNDING = 1e-11  # of a column's sum of squares: what is left below this is noise
cdef double TIE = 1 + 1e-9
cdef Py_ssize_t PATIENCE = 2  # two terms may help together where neither does alone
# Picked from many, nearly as many terms as rows would fit any noise, whatever BIC's penalty.
cdef Py_ssize_t FEW_TERMS = 4, ROWS_PER_TERM = 5

cdef enum:
    PACKED = 48  # rows that are copied side by side, padded with zeros to whole tiles
    TALL = 4
    BROAD = 8


@cython.final
cdef class Stepwise:
    """Chooses equations for the rows whose Gram matrix is `total`, and for parts of them.

    An equation's cost is its squared error, raised for each term by a share that follows BIC,
    times `strictness`, and is never under `least_share`.
    """

    cdef const double[:, ::1] total
    cdef double strictness, least_share
    cdef Py_ssize_t width, kept
    cdef double[:, ::1] factor, packed
    cdef double[::1] squares, products
    cdef Py_ssize_t[::1] pivots

    def __init__(self, total, strictness, least_share):
        self.total, self.width = total, len(total)
        self.strictness, self.least_share = strictness, least_share
        self.factor = np.empty_like(total)
        self.packed = np.zeros((PACKED, (self.width + BROAD - 1) // BROAD * BROAD))
        self.squares, self.products = np.empty((2, self.width))
        self.pivots = np.empty(self.width, dtype=np.intp)

    def choose(self):
        """The cost of the best equation for all the rows, and its columns after the intercept."""
        cost = self.cost(&self.total[0, 0])
        return cost, np.array(self.pivots)[1:self.kept + 1]

    def cut_costs(
        self, const double[:, ::1] design, const Py_ssize_t[::1] order, const Py_ssize_t[::1] ends
    ):
        """For each of the rising `ends`, the cost of order[:end] plus that of order[end:]."""
        cdef double[:, ::1] part = np.zeros_like(self.total), rest = np.empty_like(self.total)
        costs = np.empty(len(ends))
        cdef double[::1] out = costs
        cdef Py_ssize_t rows = order.shape[0], count = ends.shape[0], cut, done = 0
        cdef Py_ssize_t longest = count, length = rows - ends[count - 1]
        with nogil:
            # Sums run inwards from both ends, so the longest stretch without a cut is never read.
            for cut in range(count):
                if ends[cut] - done > length:
                    longest, length = cut, ends[cut] - done
                done = ends[cut]
            done = 0
            for cut in range(longest):
                self.add_rows(&part[0, 0], &design[0, 0], &order[done], ends[cut] - done)
                done = ends[cut]
                out[cut] = self.both_costs(part, rest)
            part[:, :] = 0
            for cut in range(count - 1, longest - 1, -1):
                done = rows if cut == count - 1 else ends[cut + 1]
                length = done - ends[cut]
                self.add_rows(&part[0, 0], &design[0, 0], &order[ends[cut]], length)
                out[cut] = self.both_costs(part, rest)
        return costs

    cdef void add_rows(
        self, double* gram, const double* design, const Py_ssize_t* rows, Py_ssize_t count
    ) noexcept nogil:
        cdef Py_ssize_t i, some, width = self.width
        while count:
            some = min(count, PACKED)
            for i in range(some):
                memcpy(&self.packed[i, 0], design + rows[i] * width, width * sizeof(double))
            add_packed(gram, width, &self.packed[0, 0], self.packed.shape[1], some)
            rows, count = rows + some, count - some

    cdef double both_costs(self, double[:, ::1] part, double[:, ::1] rest) noexcept nogil:
        subtract(&rest[0, 0], &self.total[0, 0], &part[0, 0], self.width)
        return self.cost(&part[0, 0]) + self.cost(&rest[0, 0])

    cdef double cost(self, const double* gram) noexcept nogil:
        """Reads the upper triangle. Leaves the best equation in `pivots` and `kept`."""
        cdef Py_ssize_t target = self.width - 1, terms = 0, pivot = 0, j
        cdef double floor = ROUNDING * self.total[target, target], error, rows = gram[0]
        cdef double penalty = self.strictness * log(rows), markup = 1, least = INFINITY
        cdef double* squares = &self.squares[0]
        cdef double* products = &self.products[0]
        self.kept = 0
        if gram[0] <= ROUNDING * self.total[0, 0]:
            return INFINITY
        for j in range(self.width):
            squares[j], products[j] = gram[j * self.width + j], gram[j * self.width + target]
        while pivot >= 0:
            eliminate(&self.factor[0, 0], squares, products, gram, self.width, terms, pivot)
            self.pivots[terms] = pivot
            markup *= 1 + max(penalty / max(rows - terms - 1, 1), self.least_share)
            error = max(squares[target], floor)
            if error * markup < least:
                least, self.kept = error * markup, terms
            if terms - self.kept >= PATIENCE or terms + 3 > rows:
                break
            if terms >= FEW_TERMS and ROWS_PER_TERM * terms >= rows:
                break
            terms += 1
            pivot = self.best_term()
        return least

    cdef Py_ssize_t best_term(self) noexcept nogil:
        cdef Py_ssize_t j, best = -1
        cdef double removed, most = 0
        for j in range(1, self.width - 1):
            if self.squares[j] > 100 * ROUNDING * self.total[j, j]:
                removed = self.products[j] * self.products[j] / self.squares[j]
                if removed > most * TIE:
                    best, most = j, removed
        return best


cdef wide add_packed(
    double* gram, Py_ssize_t width, const double* packed, Py_ssize_t stride, Py_ssize_t count
) noexcept nogil:
    """Add to the upper triangle, a tile at a time. A tile's sums stay in registers."""
    cdef Py_ssize_t down, across, top, left, i, j
    cdef const double* row
    cdef double tile[TALL][BROAD]
    for down in range((width + TALL - 1) // TALL):
        top = down * TALL
        for across in range(top // BROAD, stride // BROAD):
            left, row = across * BROAD, packed
            for i in range(TALL):
                for j in range(BROAD):
                    tile[i][j] = 0
            for _ in range(count):
                for i in range(TALL):
                    for j in range(BROAD):
                        tile[i][j] += row[top + i] * row[left + j]
                row += stride
            for i in range(min(TALL, width - top)):
                for j in range(min(BROAD, width - left)):
                    gram[(top + i) * width + left + j] += tile[i][j]


cdef wide subtract(
    double* rest, const double* whole, const double* part, Py_ssize_t width
) noexcept nogil:
    cdef Py_ssize_t i, j
    for i in range(width):
        for j in range(i * width + i, (i + 1) * width):
            rest[j] = whole[j] - part[j]


cdef wide eliminate(
    double* factor,
    double* squares,
    double* products,
    const double* gram,
    Py_ssize_t width,
    Py_ssize_t step,
    Py_ssize_t pivot,
) noexcept nogil:
    """Take what the pivot explains out of each column's squares and product with y."""
    cdef Py_ssize_t i, j
    cdef double* row = factor + step * width
    cdef const double* earlier
    cdef double share, scale = 1 / sqrt(squares[pivot])
    for j in range(pivot):
        row[j] = gram[j * width + pivot]
    for j in range(pivot, width):
        row[j] = gram[pivot * width + j]
    for i in range(step):
        earlier = factor + i * width
        share = earlier[pivot]
        for j in range(width):
            row[j] -= share * earlier[j]
    share = row[width - 1] * scale
    for j in range(width):
        row[j] *= scale
        squares[j] -= row[j] * row[j]
        products[j] -= row[j] * share
    squares[pivot] = 0
