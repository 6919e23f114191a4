"""How two models' answers differ on the same rows."""

from msgspec import Struct

from plainfit.models.conditions import Condition


class Move(Struct, frozen=True):
    """The rows whose answer goes from one class to another; or, for a number, up or down."""

    old: str
    new: str
    rows: int
    share: float
    outcomes: dict[str, int] = {}
    """How many of them truly are of each class, where the target is known."""
    mean_change: float | None = None
    old_mae: float | None = None
    new_mae: float | None = None


class ChangedSegment(Struct, frozen=True):
    """A segment of the rows in which answers change."""

    conditions: tuple[Condition, ...]
    rows: int
    changed: int
    move: int
    """The index of its commonest move."""
    mean_change: float | None = None


class Differences(Struct, frozen=True):
    rows: int
    moves: tuple[Move, ...]
    """The commonest first."""
    segments: tuple[ChangedSegment, ...]

    @property
    def changed(self) -> int:
        return sum(move.rows for move in self.moves)
