"""Two processor instructions that C has no standard name for."""

from libc.stdint cimport uint64_t

cdef extern from *:
    """
    #ifdef _MSC_VER
    #include <intrin.h>
    static int lowest_bit(unsigned __int64 x) {
        unsigned long i; _BitScanForward64(&i, x); return i;
    }
    #define prefetch(address) ((void)0)
    #else
    #define lowest_bit __builtin_ctzll
    #define prefetch __builtin_prefetch
    #endif
    """
    int lowest_bit(uint64_t word) noexcept nogil
    void prefetch(const void* address) noexcept nogil

cdef enum:
    AHEAD = 24  # how many rows before its use a cell is fetched
