"""The record of how often splits and columns recur when a model is refitted on resamples."""

from msgspec import Struct

from plainfit.models.conditions import Condition
from plainfit.models.validity import check_counts, check_shares
from plainfit.table.schema import Schema


class RecurringSplit(Struct, frozen=True):
    condition: Condition
    share: float
    """Of the refitted models, those with a condition on its column that divides the rows alike."""


class Stability(Struct, frozen=True):
    resamples: int
    columns: dict[str, float]
    """The share of refitted models that use each column, the most used first."""
    splits: tuple[RecurringSplit, ...]
    """The model's own, from the top down."""
    sizes: tuple[int, int, int]
    """The smallest, median and largest of the refitted models."""

    def check(self, schema: Schema) -> None:
        check_counts(self.resamples, *self.sizes)
        check_shares(*self.columns.values(), *(split.share for split in self.splits))
        for split in self.splits:
            split.condition.check(schema)
