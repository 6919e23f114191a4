"""Centres and scales a node's target so that its sums are exact sums of whole numbers.

The frame is the node's own, so a far outlier costs the other nodes no precision.
"""

from libc.math cimport frexp, ldexp

from plainfit.learn.tree.kernels.criterion cimport AMOUNT, SQUARES, SUM, Chooser

cdef struct Frame:
    double centre
    double scale
    double square_unit
    double per_square


cdef inline int exponent(double x) noexcept nogil:
    """The least e with x < 2**e."""
    cdef int e
    frexp(x, &e)
    return e


cdef inline double whole(double x) noexcept nogil:
    """Rounds anything under 2**51."""
    return x + 6755399441055744.0 - 6755399441055744.0  # 1.5 * 2**52


cdef inline Frame frame_of(double low, double high, double amount, double power) noexcept nogil:
    """A deviance depends on ratios of means, so with a `power` the target is not shifted."""
    cdef double centre = 0 if power else low / 2 + high / 2
    cdef int bits = 51 - exponent(amount)
    cdef double scale = ldexp(1, min(bits - exponent(max(high - centre, centre - low)), 1023))
    return Frame(centre, scale, ldexp(1, bits), ldexp(1, -bits))


cdef inline void put_in_frame(double* sums, Frame frame) noexcept nogil:
    """From a row's amount and target to its three lanes."""
    sums[SUM] = whole((sums[SUM] - frame.centre) * frame.scale * sums[AMOUNT])
    sums[SQUARES] = whole(sums[SUM] * sums[SUM] / sums[AMOUNT] * frame.per_square)


cdef inline bint enter_frame(
    Chooser chooser, Frame frame, double lightest, double rows, double* stats
) noexcept nogil:
    """Start the chooser on its `total`, and work out the mean and the squared error."""
    cdef double* total = &chooser.total[0]
    chooser.enter(3, lightest, frame.square_unit, rows + 1e-12 * total[SQUARES])
    stats[0] = frame.centre + total[SUM] / total[AMOUNT] / frame.scale
    stats[1] = max(chooser.impurity, 0) * chooser.weight_per_amount[AMOUNT]
    stats[1] = stats[1] / frame.scale / frame.scale
    return chooser.impurity > 0
