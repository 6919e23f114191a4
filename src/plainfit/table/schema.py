"""What a model remembers of its table. It is saved with the model and decides how rows are read."""

from collections.abc import Iterable
from functools import cached_property
from typing import Final, Literal

from msgspec import Struct, structs

from plainfit.errors import not_found
from plainfit.options import Label, Task
from plainfit.table.dates import Clock
from plainfit.table.expressions import Expression, operands_of

EDITION: Final = 3
"""Of the rules that turn a cell into a number or date. A model keeps the edition that it was fitted
under, so that it gives the same answers for the same cells. A file's layout has no edition.

Edition 2 added units, periods and times. Edition 3 stopped guessing at 01/02/2024."""


class ColumnSpec(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    name: str
    kind: Literal["number", "category", "date"]
    missing: int = 0
    set_aside: str | None = None
    """Why no learner sees this column."""
    levels: tuple[str, ...] = ()
    low: float | None = None
    high: float | None = None
    """The range of a number or date in training."""
    decimal: Literal[".", ","] | None = None
    day_first: bool | None = None
    """How training read 1,234 and 01/02/2024, for new rows that do not settle it themselves."""
    clock: Clock | None = None
    """Set where a column of the kind "date" holds times of day or durations."""
    century: int | None = None
    """The first of the hundred years that a two-digit year may mean, if it is not 1969."""
    unit: str | None = None
    """The word that followed every number in training, such as kg."""
    flag: bool = False
    """Whether training held only 0 and 1."""
    ordered: bool = False
    """Whether the levels run from low to high."""
    special: tuple[float, ...] = ()
    """Codes that are not amounts. They count neither in `missing` nor in the range."""
    expression: Expression | None = None
    """Set for a column that is derived from others, and so is not in the source."""
    is_found: bool = False
    """Whether `ratios` chose that expression, so that no fold may take it as given."""

    @property
    def operands(self) -> tuple[str, ...]:
        return operands_of(self.expression)


class Target(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    task: Task
    classes: tuple[Label, ...] = ()
    """In order, and of the type that the target had."""
    positive: int | None = None
    """The index of the class that was named as positive, or that reads as a yes."""
    position: int | None = None
    """How many columns stood before the target in the source, unless it came last."""
    unwanted: int | None = None
    """The index of the adverse class, if it was named or its words tell."""
    power: float = 0.0
    """A number's variance is its mean to this power: 0 normal, 1 Poisson, 2 gamma, or Tweedie."""
    exposure: str | None = None
    """The column that it is proportional to. Learners then see, and predict, the rate."""
    special: tuple[float, ...] = ()
    """Codes in a numeric target. A row that holds one has no target."""

    @property
    def class_names(self) -> tuple[str, ...]:
        return tuple(str(label) for label in self.classes)

    def class_index(self, label: Label) -> int:
        """The index of a class that a user named, by value or by its text."""
        if label in self.classes:
            return self.classes.index(label)
        if str(label) in self.class_names:
            return self.class_names.index(str(label))
        raise not_found("class", label, self.class_names)


class Schema(Struct, frozen=True, dict=True, forbid_unknown_fields=True):
    target: Target
    columns: tuple[ColumnSpec, ...]
    """Every column but the target, those set aside too."""
    blank: tuple[str, ...] = ()
    """What training read as a blank, besides the usual spellings."""
    edition: Literal[1, 2, 3] = 1
    """See EDITION. Files of the first release have none."""
    count_column: str = ""
    """The column that `weight` named, if it was found to hold counts."""
    grouped_by: tuple[str, ...] = ()
    """The columns that were found to tell subjects apart, where no `group` was given."""

    @property
    def names(self) -> list[str]:
        """Those of the columns and the target, in the source's order."""
        names, index = [column.name for column in self.columns], self.target.position
        names.insert(len(names) if index is None else index, self.target.name)
        return names

    @property
    def as_read(self) -> "Schema":
        """The schema of the source, which has no derived column."""
        read = tuple(column for column in self.columns if column.expression is None)
        return self if len(read) == len(self.columns) else structs.replace(self, columns=read)

    @property
    def found(self) -> tuple[ColumnSpec, ...]:
        return tuple(column for column in self.columns if column.is_found)

    def with_found(self, found: Iterable[ColumnSpec]) -> "Schema":
        given = (column for column in self.columns if not column.is_found)
        return structs.replace(self, columns=(*given, *found))

    def inputs(self, names: Iterable[str]) -> list[str]:
        """Return the columns of the source that these are, or are derived from."""
        return [*dict.fromkeys(each for name in names for each in self[name].operands or [name])]

    @cached_property
    def _by_name(self) -> dict[str, ColumnSpec]:
        return {column.name: column for column in self.columns}

    def __getitem__(self, name: str) -> ColumnSpec:
        if name not in self._by_name:
            raise not_found("column", name, self._by_name)
        return self._by_name[name]


def edition_of(schema: Schema | None) -> int:
    return schema.edition if schema else EDITION
