"""The records of two rankings: of a table's columns, and of the learners on it."""

from msgspec import Struct

from plainfit.models.score import Score


class ColumnGain(Struct, frozen=True):
    name: str
    gain: float
    """The entropy that its best split removes; for a numeric target, the variance."""
    conditional_entropy: float | None
    gain_ratio: float | None
    """Both are None for a numeric target."""
    share: float
    """The gain as a share of the target's entropy or variance."""
    split: str


class Contender(Struct, frozen=True):
    """One learner's result. Size, parts and seconds are means over the folds."""

    model: str
    score: Score | None = None
    size: float | None = None
    parts: float | None = None
    """The conditions and terms that a reader has to take in, whatever the kind of model."""
    seconds: float | None = None
    refusal: str | None = None
    """Why there is no score."""
