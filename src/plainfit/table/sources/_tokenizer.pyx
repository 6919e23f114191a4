"""The one parser of delimited text: RFC 4180, with spaces allowed round a quoted cell.

No library does this job. DuckDB's typed read takes 007 and 1_000 for numbers and rounds long codes
without a word. Reading text and then casting it took about three times as long as that read, and
its buffers take 1 GB for 30 rows of 20,000 columns. Here a plain number never becomes a string, any
other cell keeps its spelling, and the cost is linear in the cells, whatever the table's shape.

The text has only \\n for line ends, and its only NUL is at its end.
"""

from cpython.unicode cimport PyUnicode_AsUTF8AndSize, PyUnicode_DecodeUTF8
from libc.math cimport NAN, fma
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.stdio cimport snprintf
from libc.stdlib cimport qsort, strtod
from libc.string cimport memchr, memcmp, strncmp

import re

import numpy as np

cpdef enum:
    SKIPPED, NUMBER, TEXT

cdef enum:
    BLANK = -1
    LONGEST_NUMBER = 64
    WIDE = 2_000
    # A span is a cell's text as one number: its offset, its size, and a bit for escapes.
    SIZE_BITS = 22

cdef double POWERS[23]  # The powers of ten that a float holds exactly.
for exponent in range(23):
    POWERS[exponent] = float(f"1e{exponent}")


cdef struct Cell:
    const char* start
    const char* end
    bint quoted
    bint escaped
    bint broken  # Its quote is never closed, or text follows the closing one.


cdef struct Cursor:
    const char* at
    const char* end
    const char* delimiter
    Py_ssize_t delimiter_size
    char first_byte
    char quote
    bint backslash


cdef struct Entry:
    const char* start
    int32_t size
    int32_t index


class BadRow(Exception):
    """Its arguments are the lines before the row, the fault, and the row's number of cells."""


cdef class Tokenizer:
    """The cells of text[start:end]. Threads may read several blocks of it at once."""

    cdef str text, quote
    cdef bytes delimiter
    cdef const char* start
    cdef Cursor whole

    def __init__(self, str text, str delimiter, str quote, bint backslash, start=0, end=None):
        cdef Py_ssize_t size, above = len(text[:start].encode())
        cdef Py_ssize_t below = 0 if end is None else len(text[end:].encode())
        cdef const char* top = PyUnicode_AsUTF8AndSize(text, &size)
        self.text, self.quote, self.delimiter = text, quote, delimiter.encode()
        cdef const char* first_byte = self.delimiter
        self.start = top + above
        self.whole = Cursor(
            self.start, top + size - below, first_byte, len(self.delimiter), first_byte[0],
            <char>ord(quote), backslash,
        )

    def rows(self, Py_ssize_t most):
        """Return the first rows, each with the lines before it. A broken quote is only text.

        Of a wide table fewer are returned, though at least 25, since each cell becomes a string.
        """
        cdef Cursor cursor = self.whole
        cdef Cell cell
        cdef const char* top
        cdef bint more
        found, lines, cells = [], 0, 0
        while cursor.at < cursor.end and len(found) < most and cells < 25 * WIDE:
            top, row = cursor.at, []
            more = not _skip_empty_line(&cursor)
            while more:
                more = _next(&cursor, &cell)
                row.append(self._text(cell.start, cell.end - cell.start, cell.escaped))
            found.append((lines, row))
            lines += _lines(top, cursor.at)
            cells += min(len(row), WIDE)
        return found

    def blocks(self, Py_ssize_t size, Py_ssize_t width):
        """Return runs of whole lines, each as its start, its end and the most rows it can hold."""
        cdef const char* at = self.start
        cdef const char* stop
        cdef const char* end = self.whole.end
        found = []
        while at < end:
            stop = at + min(size, end - at)
            stop = <const char*>memchr(stop, b"\n", end - stop)
            stop = end if stop == NULL else stop + 1
            most = min(_lines(at, stop - 1), (stop - at) // width) + 1
            found.append((at - self.start, stop - self.start, most))
            at = stop
        return found

    def read(self, Py_ssize_t start, Py_ssize_t end, signed char[::1] kinds,
             const Py_ssize_t[::1] slots, double[:, :] numbers, int64_t[:, ::1] spans, str mark,
             list blanks, bytes unquoted_blank, Py_ssize_t longest, Py_ssize_t narrowest):
        """Store a block's numbers and the spans of its texts, and return its number of rows.

        A numeric column becomes SKIPPED at anything but a plain number or one of the `blanks`.
        A row of at least `narrowest` cells is filled up with blanks.
        """
        cdef Cursor cursor = self.whole
        cursor.at, cursor.end = self.start + start, self.start + end
        cdef const unsigned char[:, ::1] listed = np.array(blanks, "S16")[:, None].view(np.uint8)
        cdef const char* bare = unquoted_blank
        cdef Py_ssize_t bare_size = len(unquoted_blank), width = len(kinds), row = 0, index, size
        cdef char point = <char>ord(mark)
        cdef const char* top
        cdef double* number
        cdef Cell cell
        cdef bint more, overflows
        with nogil:
            while cursor.at < cursor.end:
                if width > 1 and _skip_empty_line(&cursor):  # Of one column, it is a blank cell.
                    continue
                top, index, more, overflows = cursor.at, 0, True, False
                while more:
                    more = _next(&cursor, &cell)
                    size = cell.end - cell.start
                    if cell.broken:
                        raise BadRow(_lines(self.start, cell.start), "quote", index)
                    if index >= width:
                        overflows |= size > 0
                    elif kinds[index] == NUMBER:
                        number = &numbers[slots[index], row]
                        if not _read_number(cell.start, cell.end, point, number):
                            number[0] = NAN
                            if size and not _is_listed(&cell, &listed[0, 0], listed.shape[0]):
                                kinds[index] = SKIPPED
                    elif kinds[index] == TEXT:
                        spans[slots[index], row] = (
                            (<int64_t>(cell.start - self.start) << SIZE_BITS)
                            | (size << 1) | cell.escaped
                        )
                        if not cell.quoted and size in (0, bare_size):
                            if not memcmp(cell.start, bare, size):
                                spans[slots[index], row] = BLANK
                    index += 1
                if cursor.at - top > longest + 1:
                    raise BadRow(_lines(self.start, top), "length", index)
                if index < narrowest or overflows:
                    raise BadRow(_lines(self.start, top), "width", index)
                while index < width:
                    if kinds[index] == NUMBER:
                        numbers[slots[index], row] = NAN
                    elif kinds[index] == TEXT:
                        spans[slots[index], row] = BLANK
                    index += 1
                row += 1
        return row

    def factorize(self, int64_t[:, :] spans, int32_t[:, :] codes):
        """Store each cell's index among the distinct spans of its column, and return those."""
        cdef Py_ssize_t mask = (2 << int(spans.shape[1]).bit_length()) - 1, column, row, slot, count
        cdef int32_t[::1] table = np.empty(mask + 1, np.int32)
        cdef int64_t span
        found = []
        for column in range(spans.shape[0]):
            with nogil:
                table[:], count = BLANK, 0
                for row in range(spans.shape[1]):
                    span, codes[column, row] = spans[column, row], BLANK
                    if span == BLANK:
                        continue
                    slot = _hash(self.start + (span >> SIZE_BITS), _size(span)) & mask
                    while table[slot] != BLANK and not self._same(spans[column, table[slot]], span):
                        slot = (slot + 1) & mask
                    if table[slot] == BLANK:
                        table[slot], spans[column, count] = count, span
                        count += 1
                    codes[column, row] = table[slot]
            found.append(np.array(spans[column, :count]))
        return found

    def levels(self, const int64_t[::1] spans):
        """Return the index of each span among the distinct texts, and those texts in order."""
        cdef Py_ssize_t count = len(spans), n, first = 0, byte
        cdef const char* at
        keys, ranks = np.zeros(count, np.uint64), np.empty(count, np.int32)
        cdef uint64_t[::1] key_of = keys
        cdef int32_t[::1] rank_of = ranks
        for n in range(count):
            at = self.start + (spans[n] >> SIZE_BITS)
            for byte in range(min(_size(spans[n]), 8)):
                key_of[n] |= <uint64_t><unsigned char>at[byte] << (56 - 8 * byte)
        # NumPy sorts by the first eight bytes, and only the ties are compared in full.
        cdef const Py_ssize_t[::1] order = np.argsort(keys)
        cdef unsigned char[::1] room = np.empty((count + 1) * sizeof(Entry), np.uint8)
        cdef Entry* entries = <Entry*>&room[0]
        with nogil:
            for n in range(count):
                at = self.start + (spans[order[n]] >> SIZE_BITS)
                entries[n] = Entry(at, _size(spans[order[n]]), order[n])
                if n + 1 == count or key_of[order[n + 1]] != key_of[order[n]]:
                    qsort(entries + first, n + 1 - first, sizeof(Entry), _compare)
                    first = n + 1
        cdef list texts = []
        cdef int64_t span, last = 0
        for n in range(count):
            span = spans[entries[n].index]
            if not n or not self._same(span, last):
                texts.append(self._text(entries[n].start, entries[n].size, span & 1))
            last, rank_of[entries[n].index] = span, len(texts) - 1
        return ranks, texts

    cdef inline bint _same(self, int64_t one, int64_t other) noexcept nogil:
        return not (one ^ other) & ((1 << SIZE_BITS) - 1) and not memcmp(
            self.start + (one >> SIZE_BITS), self.start + (other >> SIZE_BITS), _size(one)
        )

    cdef inline str _text(self, const char* start, Py_ssize_t size, bint escaped):
        cdef str text = PyUnicode_DecodeUTF8(start, size, NULL)
        if not escaped:
            return text
        if self.whole.backslash:
            return re.sub(rf"[\\{self.quote}]([\\{self.quote}])", r"\1", text)
        return text.replace(2 * self.quote, self.quote)


cdef inline int32_t _size(int64_t span) noexcept nogil:
    return (span & ((1 << SIZE_BITS) - 1)) >> 1


cdef inline uint64_t _hash(const char* at, Py_ssize_t size) noexcept nogil:
    cdef uint64_t mixed = 0
    cdef Py_ssize_t byte
    for byte in range(size):
        mixed = mixed * 257 + <unsigned char>at[byte]
    return (mixed * 0x9E3779B97F4A7C15ULL) >> 32


cdef int _compare(const void* first, const void* second) noexcept nogil:
    cdef const Entry* one = <const Entry*>first
    cdef const Entry* other = <const Entry*>second
    cdef int order = memcmp(one.start, other.start, min(one.size, other.size))
    return order if order else one.size - other.size


cdef inline bint _is_listed(Cell* cell, const unsigned char* words, int count) noexcept nogil:
    """Return whether a cell is one of these words, of which each is padded to 16 bytes."""
    cdef Py_ssize_t size = cell.end - cell.start, n
    for n in range(count if size < 16 else 0):
        if not words[16 * n + size] and not memcmp(words + 16 * n, cell.start, size):
            return True
    return False


cdef inline bint _skip_empty_line(Cursor* cursor) noexcept nogil:
    cdef const char* at = _after_spaces(cursor.at)
    if at < cursor.end and at[0] != b"\n":
        return False
    cursor.at = at + (at < cursor.end)
    return True


cdef inline bint _ends_cell(Cursor* cursor, const char* at) noexcept nogil:
    if at[0] != cursor.first_byte:
        return at[0] == b"\n" or not at[0]
    return cursor.delimiter_size == 1 or not strncmp(at, cursor.delimiter, cursor.delimiter_size)


cdef inline bint _next(Cursor* cursor, Cell* cell) noexcept nogil:
    """Move past a cell, and return whether its row has another."""
    cdef const char* at = _after_spaces(cursor.at)
    cell.quoted = cell.escaped = cell.broken = False
    if at[0] == cursor.quote:
        cell.start = at = at + 1
        while at < cursor.end:
            if at[0] == cursor.quote and at[1] != cursor.quote:
                break
            if at[0] == b"\n" and cursor.quote == b"'":  # An apostrophe must not swallow rows.
                break
            if at[0] == cursor.quote or (cursor.backslash and at[0] == b"\\" and at[1]):
                cell.escaped = True
                at += 1
            at += 1
        cell.end = at
        if at < cursor.end and at[0] == cursor.quote:
            at = _after_spaces(at + 1)
            cell.quoted = _ends_cell(cursor, at)
        if not cell.quoted:
            cell.broken, cell.escaped, at = True, False, cell.start - 1
    if not cell.quoted:
        cell.start = at
        while not _ends_cell(cursor, at):
            at += 1
        cell.end = at
    if at[0] != cursor.first_byte:
        cursor.at = at + (at < cursor.end)
        return False
    cursor.at = at + cursor.delimiter_size
    return True


cdef inline const char* _after_spaces(const char* at) noexcept nogil:
    while at[0] == b" ":
        at += 1
    return at


cdef Py_ssize_t _lines(const char* at, const char* end) noexcept nogil:
    cdef Py_ssize_t count = 0
    while (at := <const char*>memchr(at, b"\n", end - at)) != NULL:
        at += 1
        count += 1
    return count


cdef inline bint _read_number(
    const char* start, const char* end, char point, double* out
) noexcept nogil:
    """Store the float nearest to a plain number, and return whether the cell is one.

    Whole numbers that may be codes, such as 007 or one of 16 digits, are left to be read as text.
    """
    while end > start and (end - 1)[0] == b" ":
        end -= 1
    if start == end or end - start > LONGEST_NUMBER:
        return False
    cdef const char* at = start + (start[0] == b"-" or start[0] == b"+")
    cdef const char* first = at
    cdef uint64_t digits = 0
    cdef int64_t power = 0, written = 0
    cdef Py_ssize_t count, zeros = 0
    while at < end and b"0" <= at[0] <= b"9":
        digits = 10 * digits + (at[0] - 48)
        at += 1
    count = at - first
    if at == end and (count > 15 or (count > 1 and first[0] == b"0")):
        return False
    if at < end and at[0] == point:
        at += 1
        while at < end and b"0" <= at[0] <= b"9":
            digits = 10 * digits + (at[0] - 48)
            zeros += digits == 0 and count - power < 19
            power -= 1
            at += 1
        count -= power
    if not count:
        return False
    if at + 1 < end and (at[0] == b"e" or at[0] == b"E"):
        first = at + 1
        at = first + (first + 1 < end and (first[0] == b"-" or first[0] == b"+"))
        while at < end and b"0" <= at[0] <= b"9" and written < 10_000:
            written = 10 * written + (at[0] - 48)
            at += 1
        power += -written if first[0] == b"-" else written
    if at != end:
        return False
    if count - zeros > 18 or not _scale(digits, power, out):
        out[0] = _by_the_c_library(start, count, power)
    out[0] = -out[0] if start[0] == b"-" else out[0]
    return True


cdef double _by_the_c_library(const char* at, Py_ssize_t count, int power) noexcept nogil:
    """Return the next digits times 10**power, spelt with no point, which a locale could change."""
    cdef char spelt[LONGEST_NUMBER + 16]
    cdef Py_ssize_t size = 0
    while size < count:
        spelt[size] = at[0]
        size += b"0" <= at[0] <= b"9"
        at += 1
    snprintf(spelt + size, 16, "e%d", power)
    return strtod(spelt, NULL)


cdef inline bint _scale(int64_t digits, int64_t power, double* out) noexcept nogil:
    """Store digits * 10**power, and return whether it is sure to be the nearest float."""
    cdef double whole = digits, rest
    if not -22 <= power <= 22:
        return False
    out[0] = whole / POWERS[-power] if power <= 0 else whole * POWERS[power]
    if digits < (<int64_t>1 << 53):  # Both are exact, so one rounding is all (Clinger, 1990).
        return True
    if power > 0:
        return False
    # Add back what the two roundings lost, unless that lands too near a tie to tell.
    rest = (fma(-out[0], POWERS[-power], whole) + (digits - <int64_t>whole)) / POWERS[-power]
    whole = out[0] + rest * 1.000001
    out[0] += rest * 0.999999
    return out[0] == whole
