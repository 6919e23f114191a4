"""Rows of the design matrix, and the two products that need more than a double's digits.

A pair of doubles, high + low, carries about 32 digits. The sums and products of pairs are
Knuth's and Dekker's, and need no fused multiply-add, so they round alike on every processor.
"""

from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.math cimport isnan

from plainfit.learn._vectors cimport wide

import numpy as np

cpdef enum Kind:
    POWER
    LEVEL
    BLANK_NUMBER

cdef enum:
    # So few rows of a row-major matrix stay in the cache while each column is read from them.
    CHUNK = 256
    LANES = 64

cdef struct Pair:
    double high
    double low

cdef struct Lanes:  # a pair for each of some rows, laid out for vector instructions
    double high[LANES]
    double low[LANES]

cdef struct Factor:
    Py_ssize_t term
    Kind kind
    const char* cells
    Py_ssize_t stride
    int number  # the power, or the level's code
    double fill
    double centre


cdef inline Pair exact_sum(double a, double b) noexcept nogil:
    cdef double total = a + b
    cdef double part = total - a
    return Pair(total, (a - (total - part)) + (b - part))


cdef inline Pair halves(double a) noexcept nogil:
    """Two numbers of 26 bits each, whose products are exact."""
    cdef double spread = 134217729.0 * a
    cdef double high = spread - (spread - a)
    return Pair(high, a - high)


cdef inline Pair add(Pair a, Pair b) noexcept nogil:
    cdef Pair total = exact_sum(a.high, b.high)
    return exact_sum(total.high, total.low + (a.low + b.low))


cdef inline Pair multiply(Pair a, Pair b) noexcept nogil:
    cdef double product = a.high * b.high
    cdef Pair x = halves(a.high)
    cdef Pair y = halves(b.high)
    cdef double lost = (x.high * y.high - product) + x.high * y.low + x.low * y.high + x.low * y.low
    return Pair(product, lost + (a.high * b.low + a.low * b.high))


cdef inline double number(const Factor* factor, Py_ssize_t row) noexcept nogil:
    cdef double cell = (<const double*>(factor.cells + row * factor.stride))[0]
    return factor.fill if isnan(cell) else cell


cdef inline bint holds(const Factor* factor, Py_ssize_t row) noexcept nogil:
    cdef const char* cell = factor.cells + row * factor.stride
    if factor.kind == LEVEL:
        return (<const int*>cell)[0] == factor.number
    return isnan((<const double*>cell)[0])


cdef void apply(
    const Factor* source, const Py_ssize_t* rows, Py_ssize_t count, double* out
) noexcept nogil:
    """Multiply some rows of a term by one of its factors."""
    cdef Factor factor = source[0]
    cdef Py_ssize_t i
    if factor.kind != POWER:
        for i in range(count):
            out[i] *= holds(&factor, rows[i])
        return
    for _ in range(factor.number):
        for i in range(count):
            out[i] *= number(&factor, rows[i]) - factor.centre


cdef void copy(
    const Factor* source, const Py_ssize_t* rows, Py_ssize_t count, double* out
) noexcept nogil:
    """Some rows of a term that is one column to the power of one, as most are."""
    cdef Factor factor = source[0]
    cdef Py_ssize_t i
    for i in range(count):
        out[i] = number(&factor, rows[i]) - factor.centre


cdef void copy_level(
    const Factor* source, const Py_ssize_t* rows, Py_ssize_t count, double* out
) noexcept nogil:
    cdef Factor factor = source[0]
    cdef Py_ssize_t i
    for i in range(count):
        out[i] = (<const int*>(factor.cells + rows[i] * factor.stride))[0] == factor.number


cdef wide copy_run(
    const Factor* source, Py_ssize_t first, Py_ssize_t count, double* out
) noexcept nogil:
    """The same for consecutive rows of a contiguous column, which takes vector instructions."""
    cdef Factor factor = source[0]
    cdef const double* numbers = <const double*>(factor.cells + first * factor.stride)
    cdef const int* codes = <const int*>(factor.cells + first * factor.stride)
    cdef Py_ssize_t i
    if factor.kind == LEVEL:
        for i in range(count):
            out[i] = codes[i] == factor.number
        return
    for i in range(count):
        out[i] = factor.fill if isnan(numbers[i]) else numbers[i]
    for i in range(count):
        out[i] -= factor.centre


cdef inline bint is_contiguous(const Factor* factor) noexcept nogil:
    if factor.kind == LEVEL:
        return factor.stride == sizeof(int)
    return factor.kind == POWER and factor.number == 1 and factor.stride == sizeof(double)


cdef inline bint are_consecutive(const Py_ssize_t* rows, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i, gaps = 0
    for i in range(count):
        gaps |= rows[i] - rows[0] - i
    return not gaps


cdef wide copy_exactly(
    const Factor* source, const Py_ssize_t* rows, Py_ssize_t count, Lanes* out
) noexcept nogil:
    cdef Factor factor = source[0]
    cdef Py_ssize_t i
    cdef Pair pair
    for i in range(count):
        out.high[i] = number(&factor, rows[i])
    for i in range(count):
        pair = exact_sum(out.high[i], -factor.centre)
        out.high[i], out.low[i] = pair.high, pair.low


cdef void apply_exactly(
    const Factor* factor, const Py_ssize_t* rows, Py_ssize_t count, Lanes* out
) noexcept nogil:
    cdef Py_ssize_t i
    cdef Pair pair, base
    for i in range(count):
        pair = Pair(out.high[i], out.low[i])
        if factor.kind == POWER:
            base = exact_sum(number(factor, rows[i]), -factor.centre)
            for _ in range(factor.number):
                pair = multiply(pair, base)
        elif not holds(factor, rows[i]):
            pair = Pair(0, 0)
        out.high[i], out.low[i] = pair.high, pair.low


cdef inline void accumulate(Lanes* sums, Py_ssize_t i, Pair part) noexcept nogil:
    """A step of a compensated sum (Ogita, Rump and Oishi, 2005)."""
    cdef Pair total = exact_sum(sums.high[i], part.high)
    sums.high[i] = total.high
    sums.low[i] += total.low + part.low


cdef wide add_multiple(Lanes* sums, const Lanes* x, Pair times, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        accumulate(sums, i, multiply(Pair(x.high[i], x.low[i]), times))


cdef wide add_products(
    Lanes* sums, const Lanes* x, const Lanes* r, Py_ssize_t count
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        accumulate(sums, i, multiply(Pair(x.high[i], x.low[i]), Pair(r.high[i], r.low[i])))


cdef class Terms:
    """Products of factors, read from columns where they lie, whatever their strides.

    Each factor is (term, kind, cells, power or code, fill, centre), in order of term.
    """

    cdef Factor* factors
    cdef Py_ssize_t n_factors, n_terms
    cdef object owner

    def __cinit__(self, factors, Py_ssize_t n_terms):
        cdef Py_ssize_t i
        cdef size_t address
        self.owner, self.n_factors, self.n_terms = factors, len(factors), n_terms
        self.factors = <Factor*>PyMem_Malloc((self.n_factors + 1) * sizeof(Factor))
        if not self.factors:
            raise MemoryError
        self.factors[self.n_factors].term = -1  # marks the end
        for i, (term, kind, cells, power, fill, centre) in enumerate(factors):
            assert cells.dtype == (np.int32 if kind == LEVEL else np.float64)
            address = cells.ctypes.data
            self.factors[i] = Factor(
                term, kind, <const char*>address, cells.strides[0], power, fill, centre
            )

    def __dealloc__(self):
        PyMem_Free(self.factors)

    def values(self, const Py_ssize_t[::1] rows):
        """A row per term, and a column for each of the given rows of the table."""
        values = np.empty((self.n_terms, rows.shape[0]))
        cdef double[:, ::1] out = values
        cdef Py_ssize_t start = 0, count, term
        cdef Factor* factor
        cdef bint is_run
        with nogil:
            while start < rows.shape[0]:
                count, factor = min(CHUNK, rows.shape[0] - start), self.factors
                is_run = are_consecutive(&rows[start], count)
                if not (is_run and self.n_factors and is_contiguous(factor)):
                    self.touch(&rows[start], count)
                for term in range(self.n_terms):
                    if factor.term == term and is_run and is_contiguous(factor):
                        copy_run(factor, rows[start], count, &out[term, start])
                        factor += 1
                    elif factor.term == term and factor.kind == POWER and factor.number == 1:
                        copy(factor, &rows[start], count, &out[term, start])
                        factor += 1
                    elif factor.term == term and factor.kind == LEVEL:
                        copy_level(factor, &rows[start], count, &out[term, start])
                        factor += 1
                    else:
                        out[term, start:start + count] = 1
                    while factor.term == term:
                        apply(factor, &rows[start], count, &out[term, start])
                        factor += 1
                start += count
        return values

    def exact_residuals(
        self,
        const Py_ssize_t[::1] rows,
        const double[::1] weights,
        const double[:, ::1] coefficients,
    ):
        """r = y − Xθ, and XᵀWr as pairs, where y is the last term and θ holds pairs."""
        cdef Py_ssize_t i, term, start = 0, count, last = self.n_terms - 1
        residuals, gradient = np.empty(rows.shape[0]), np.zeros((last, 2))
        cdef double[::1] residual_out = residuals
        cdef double[:, ::1] total = gradient
        cdef double[:, ::1] room = np.zeros((2 * self.n_terms, 2 * LANES))
        cdef Lanes* x = <Lanes*>&room[0, 0]
        cdef Lanes* sums = x + self.n_terms
        cdef Lanes* r = x + last
        cdef Pair pair
        with nogil:
            while start < rows.shape[0]:
                count = min(LANES, rows.shape[0] - start)
                self.touch(&rows[start], count)
                self.exact_rows(&rows[start], count, x)
                for term in range(last):
                    pair = Pair(-coefficients[term, 0], -coefficients[term, 1])
                    add_multiple(r, &x[term], pair, count)
                for i in range(count):
                    pair = exact_sum(r.high[i], r.low[i])
                    residual_out[start + i] = pair.high
                    pair = multiply(pair, Pair(weights[start + i], 0))
                    r.high[i], r.low[i] = pair.high, pair.low
                for term in range(last):
                    add_products(&sums[term], &x[term], r, count)
                start += count
            for term in range(last):
                pair = Pair(0, 0)
                for i in range(LANES):
                    pair = add(pair, Pair(sums[term].high[i], sums[term].low[i]))
                total[term, 0], total[term, 1] = pair.high, pair.low
        return residuals, gradient

    cdef void touch(self, const Py_ssize_t* rows, Py_ssize_t count) noexcept nogil:
        """Read a cell of each cache line, row by row: a row-major matrix then streams in."""
        cdef Py_ssize_t i, factor
        cdef volatile char _cell
        for i in range(count):
            for factor in range(0, self.n_factors, 8):
                _cell = self.factors[factor].cells[rows[i] * self.factors[factor].stride]

    cdef void exact_rows(self, const Py_ssize_t* rows, Py_ssize_t count, Lanes* x) noexcept nogil:
        cdef Py_ssize_t i, term
        cdef Factor* factor = self.factors
        for term in range(self.n_terms):
            if factor.term == term and factor.kind == POWER and factor.number == 1:
                copy_exactly(factor, rows, count, &x[term])
                factor += 1
            else:
                for i in range(count):
                    x[term].high[i], x[term].low[i] = 1, 0
            while factor.term == term:
                apply_exactly(factor, rows, count, &x[term])
                factor += 1
