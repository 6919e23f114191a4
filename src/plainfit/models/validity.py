"""How a model read from a file says that it does not hold together."""

from plainfit.errors import PlainfitError
from plainfit.table.schema import Schema

MOST_WEIGHT = 1e150
"""Above any sum of row weights, and low enough to square."""


def require(holds: object, fault: str) -> None:
    if not holds:
        raise PlainfitError(fault)


def check_counts(*counts: float) -> None:
    require(all(0 <= count <= MOST_WEIGHT for count in counts), "a count is out of range")


def check_shares(*shares: float | None) -> None:
    inside = all(share is None or -1e-9 <= share <= 1 + 1e-9 for share in shares)
    require(inside, "a share is not between 0 and 1")


def check_schema(schema: Schema) -> None:
    target, names = schema.target, [column.name for column in schema.columns]
    require(len(set(names)) == len(names), "two columns have one name")
    require(bool(target.classes) == (target.task == "classification"), "the task is the wrong one")
    require(len(set(target.classes)) == len(target.classes), "a class is listed twice")
    indices = (None, *range(len(target.classes)))
    require(target.positive in indices, "the positive class is unknown")
    require(target.unwanted in indices, "the unwanted class is unknown")
    is_rate = not target.classes and 1 <= target.power <= 2
    require(is_rate or not target.power, "the family is unknown")
    for column in schema.columns:
        check_counts(column.missing)
        require(len(set(column.levels)) == len(column.levels), "a level is listed twice")
        require(column.kind == "category" or not column.levels, f"{column.name} cannot have levels")
