"""Wider vector instructions for a kernel's loops. They round as the plain ones do."""

cdef extern from *:
    """
    #if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
    #define WIDE __attribute__((target_clones("avx2", "default")))
    #else
    #define WIDE
    #endif
    """
    # A function of this type is compiled for wider vectors too, and the processor picks one.
    ctypedef void wide "WIDE void"
