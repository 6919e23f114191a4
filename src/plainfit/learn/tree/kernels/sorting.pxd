"""A stable sort of (key, index) pairs, inlined into the kernels that need it."""

from libc.string cimport memcpy

cdef struct Entry:
    double key
    Py_ssize_t index

cdef enum:
    SHORT_RUN = 8


cdef inline void sort_entries(Entry* entries, Entry* spare, Py_ssize_t count) noexcept nogil:
    """Merge sort, with room for `count` entries in `spare`."""
    cdef Py_ssize_t half = count // 2, low = 0, high = half, out = 0
    cdef Entry moving
    cdef bint from_high
    if count <= SHORT_RUN:
        for high in range(1, count):
            moving, low = entries[high], high
            while low and entries[low - 1].key > moving.key:
                entries[low] = entries[low - 1]
                low -= 1
            entries[low] = moving
        return
    sort_entries(entries, spare, half)
    sort_entries(entries + half, spare, count - half)
    memcpy(spare, entries, count * sizeof(Entry))
    while low < half and high < count:
        from_high = spare[high].key < spare[low].key
        entries[out] = spare[high if from_high else low]
        high += from_high
        low += not from_high
        out += 1
    memcpy(entries + out, spare + low, (half - low) * sizeof(Entry))
