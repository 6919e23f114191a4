"""The record of why one row got its answer."""

from msgspec import Struct

from plainfit.options import Label


class Factor(Struct, frozen=True, gc=False):
    """A condition that the row meets, or a term of its equation."""

    column: str
    value: str
    """The row's own, as text: "blank" if it has none."""
    text: str
    """Such as "tenure <= 15 (here 3): +28 points"."""
    effect: float | None
    """How far it moves the rate, the vote or the number. None for a rule that was not met."""


class Change(Struct, frozen=True, gc=False):
    column: str
    value: float | str | None
    """A number, a level, a date in ISO form, or None for a blank."""


class Flip(Struct, frozen=True, gc=False):
    """A small change to the row under which the model was seen to give another answer."""

    changes: tuple[Change, ...]
    answer: Label
    text: str


class Reason(Struct, frozen=True, gc=False):
    answer: Label
    verdict: str
    """The answer in words, and how similar rows fared against all rows."""
    factors: tuple[Factor, ...]
    """The strongest first."""
    remarks: tuple[str, ...] = ()
    """On cells that are blank, were never seen in training, or lie outside its range."""
    flip: Flip | None = None

    @property
    def line(self) -> str:
        """The whole reason on one line, for a cell of a table."""
        because = "; ".join(factor.text for factor in self.factors)
        return " ".join(filter(None, [self.verdict, because and f"{because}.", *self.afterword]))

    def __str__(self) -> str:
        factors = (f"  {factor.text}" for factor in self.factors)
        return "\n".join([self.verdict, *factors, *self.afterword])

    @property
    def afterword(self) -> tuple[str, ...]:
        """The remarks, and then the flip."""
        return (*self.remarks, self.flip.text) if self.flip else self.remarks
