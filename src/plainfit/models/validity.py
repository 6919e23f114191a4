"""How a model read from a file says that it does not hold together."""

from plainfit.errors import PlainfitError
from plainfit.table.expressions import ARITY, MOST_NODES, Call, nodes
from plainfit.table.schema import ColumnSpec, Schema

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
        if column.expression is not None:
            _check_expression(column, schema)


def _check_expression(column: ColumnSpec, schema: Schema) -> None:
    assert column.expression is not None
    parts = [*nodes(column.expression)]
    require(len(parts) <= MOST_NODES, f"the expression of {column.name} is too long")
    for call in (part for part in parts if isinstance(part, Call)):
        fewest, most = ARITY.get(call.function, (1, 0))
        require(fewest <= len(call.operands) <= most, f"{call.function:.40} is no such function")
    operands = [schema[name] for name in column.operands]
    are_read = operands and all(o.kind != "category" and not o.operands for o in operands)
    is_plain = column.kind == "number" and not column.special
    require(are_read and is_plain, f"{column.name} is not derived from numbers or dates")
