"""The record of how a model tree was grown, for worked steps."""

from msgspec import Struct

from plainfit.models.conditions import Condition
from plainfit.models.equation import Equation


class Option(Struct, frozen=True):
    """The best split that one column offers at a node."""

    sides: tuple[Condition, Condition]
    share: float
    """Of the node's squared error, that it saves after paying for its terms and its search."""


class SplitStep(Struct, frozen=True):
    """One split. A model tree's steps are a tuple of these, in the order they were made."""

    path: tuple[Condition, ...]
    weight: float
    equation: Equation
    """The node's own, which the split replaces with two."""
    error: float
    """The residual standard error that one equation leaves there."""
    options: tuple[Option, ...]
    """Best first."""
