"""A stable sort of (key, index) pairs, inlined into the kernels that need it."""

from libc.math cimport isfinite
from libc.string cimport memcpy, memset

cdef struct Entry:
    double key
    Py_ssize_t index

cdef enum:
    SHORT_RUN = 16
    MOST_BUCKETS = 1024
    ROUNDS_OF_BUCKETS = 4


cdef inline void sort_entries(Entry* entries, Entry* spare, Py_ssize_t count) noexcept nogil:
    """`spare` has room for `count` entries."""
    bucket_sort(entries, spare, count, ROUNDS_OF_BUCKETS)


cdef inline void bucket_sort(
    Entry* entries, Entry* spare, Py_ssize_t count, int rounds
) noexcept nogil:
    """Linear in time for keys that are spread fairly evenly, as neighbouring values are."""
    cdef Py_ssize_t ends[MOST_BUCKETS + 2]
    cdef Py_ssize_t buckets = min(count, MOST_BUCKETS), i, b, start = 0
    if count <= SHORT_RUN:
        insertion_sort(entries, count)
        return
    cdef double low = entries[0].key, high = low
    for i in range(count):
        low, high = min(low, entries[i].key), max(high, entries[i].key)
    if low == high:
        return
    cdef double scale = buckets / (high - low)
    if not (rounds and scale and isfinite(scale)):
        merge_sort(entries, spare, count)
        return
    memset(ends, 0, (buckets + 2) * sizeof(Py_ssize_t))
    for i in range(count):
        ends[<Py_ssize_t>((entries[i].key - low) * scale) + 1] += 1
    for b in range(buckets):
        ends[b + 1] += ends[b]
    for i in range(count):  # moves each bucket's mark from its start to its end
        b = <Py_ssize_t>((entries[i].key - low) * scale)
        spare[ends[b]] = entries[i]
        ends[b] += 1
    memcpy(entries, spare, count * sizeof(Entry))
    for b in range(buckets + 1):
        if ends[b] - start > SHORT_RUN:
            bucket_sort(entries + start, spare, ends[b] - start, rounds - 1)
        start = ends[b]
    insertion_sort(entries, count)  # only the short buckets are left


cdef inline void insertion_sort(Entry* entries, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i, position
    cdef Entry moving
    for i in range(1, count):
        moving, position = entries[i], i
        while position and entries[position - 1].key > moving.key:
            entries[position] = entries[position - 1]
            position -= 1
        entries[position] = moving


cdef inline void merge_sort(Entry* entries, Entry* spare, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t half = count // 2, low = 0, high = half, out = 0
    cdef bint from_high
    if count <= SHORT_RUN:
        insertion_sort(entries, count)
        return
    merge_sort(entries, spare, half)
    merge_sort(entries + half, spare, count - half)
    memcpy(spare, entries, count * sizeof(Entry))
    while low < half and high < count:
        from_high = spare[high].key < spare[low].key
        entries[out] = spare[high if from_high else low]
        high += from_high
        low += not from_high
        out += 1
    memcpy(entries + out, spare + low, (half - low) * sizeof(Entry))
