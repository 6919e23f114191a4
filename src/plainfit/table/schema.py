"""What a model remembers of its table. It is saved with the model and decides how rows are read."""

from typing import Literal

from msgspec import Struct

from plainfit.errors import not_found
from plainfit.options import Label, Task


class ColumnSpec(Struct, frozen=True, omit_defaults=True):
    name: str
    kind: Literal["number", "category", "date"]
    missing: int = 0
    set_aside: str | None = None
    """Why no learner sees this column."""
    levels: tuple[str, ...] = ()
    low: float | None = None
    high: float | None = None
    """The range of a number or date in training."""


class Target(Struct, frozen=True):
    name: str
    task: Task
    classes: tuple[Label, ...] = ()
    """In order, and of the type that the target had."""

    @property
    def class_names(self) -> tuple[str, ...]:
        return tuple(str(label) for label in self.classes)

    def class_index(self, label: Label) -> int:
        """The place of a class that a user named, by value or by its text."""
        if label in self.classes:
            return self.classes.index(label)
        if str(label) in self.class_names:
            return self.class_names.index(str(label))
        raise not_found("class", label, self.class_names)


class Schema(Struct, frozen=True):
    target: Target
    columns: tuple[ColumnSpec, ...]
    """Every column but the target, those set aside too."""

    def __getitem__(self, name: str) -> ColumnSpec:
        for column in self.columns:
            if column.name == name:
                return column
        raise not_found("column", name, (column.name for column in self.columns))
