"""The record of a least-squares fit as the normal equations, for worked steps."""

from msgspec import Struct

from plainfit.arrays import Floats


class LinearSteps(Struct, frozen=True, eq=False):
    """(XᵀWX + diag(penalty)) θ = XᵀWY, where θ is the coefficients of the model's equation."""

    x: Floats
    y: Floats
    weights: Floats
    """These three hold the first rows of a long table. The sums are over every row."""
    is_weighted: bool
    xtx: Floats
    """Of very many terms, only the first rows."""
    xty: Floats
    penalty: Floats
