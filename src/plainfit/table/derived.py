"""Derived columns: adding them to a table, and how they move with their operands.

A derived column is an ordinary number to every learner. Only its spec holds its expression.
"""

from collections.abc import Iterable
from functools import reduce
from typing import NamedTuple

import numpy as np

from plainfit.table.columns import NumberColumn, Table
from plainfit.table.expressions import Call, Expression, evaluated
from plainfit.table.names import Remark, counted
from plainfit.table.schema import ColumnSpec, Schema


def derived_column(spec: ColumnSpec, table: Table) -> NumberColumn:
    assert spec.expression is not None
    operands = {name: table.numbers(name) for name in spec.operands}
    return NumberColumn(spec.name, evaluated(spec.expression, operands))


def with_derived(table: Table, specs: Iterable[ColumnSpec]) -> Table:
    """Return the table with those of the columns that are derived, worked out afresh."""
    if not (columns := [derived_column(spec, table) for spec in specs if spec.operands]):
        return table
    return Table([*table, *columns], len(table), table.notes, table.source, table.origin)


def undefined(spec: ColumnSpec, table: Table, is_new: bool = False) -> list[Remark]:
    """Return a remark on the rows in which a derived column is blank, though no operand is."""
    if not spec.operands or (is_new and spec.missing):
        return []
    known = ~np.any([table[name].blank for name in spec.operands], axis=0)
    if not (rows := int(np.count_nonzero(known & table[spec.name].blank))):
        return []
    text = f"undefined, and so blank, in {counted(rows, 'row')}"
    if is_new:
        return [Remark("Unseen", f"{text}. That never occurred in training", warning=True)]
    return [Remark("Derived", text)]


class _Bounds(NamedTuple):
    """An expression's range over the training ranges, and its direction in one column."""

    low: float
    high: float
    direction: int | None = 0
    """1 or -1; 0 if the column does not move it; None if it may move either way."""

    @property
    def sign(self) -> int | None:
        return 1 if self.low >= 0 else -1 if self.high <= 0 else None


def direction(expression: Expression, column: str, schema: Schema) -> int | None:
    """Return 1 or -1 if the expression only rises or falls with a column, or else None.

    This is interval arithmetic over the training ranges, so it errs on the side of None. A value
    that turns blank as the column moves, as at a division by zero, has no direction.
    """
    with np.errstate(all="ignore"):
        return _bounds(expression, column, schema).direction


def _bounds(expression: Expression, column: str, schema: Schema) -> _Bounds:
    if isinstance(expression, str):
        spec = schema[expression]
        return _Bounds(spec.low or 0.0, spec.high or 0.0, int(expression == column))
    if not isinstance(expression, Call):
        return _Bounds(expression, expression)
    parts = [_bounds(each, column, schema) for each in expression.operands]
    first, last = parts[0], parts[-1]
    match expression.function:
        case "+":
            return reduce(_added, parts)
        case "-":
            return _negated(first)
        case "days":
            return _added(first, _negated(last))
        case "datediff":
            low, high, direction = _added(first, _negated(last))
            return _Bounds(np.floor(low), np.ceil(high), direction)
        case "*":
            return reduce(_multiplied, parts)
        case "/":
            return _multiplied(first, _raised(last, -1.0))
        case "sqrt":
            return _raised(first, 0.5)
        case "power" if last.low == last.high and not last.direction:
            return _raised(first, last.low)
        case "power":
            return _exponential(_multiplied(last, _logarithm(first)))
        case "ln":
            return _logarithm(first)
        case "exp":
            return _exponential(first)
        case "abs":
            return _absolute(first)
        case "least" | "greatest":
            pick = min if expression.function == "least" else max
            lows, highs, directions = zip(*parts, strict=True)
            return _Bounds(pick(lows), pick(highs), _agreed(*directions))
        case "year":
            return _Bounds(
                1969 + first.low / 365.2425 - 1, 1971 + first.high / 365.2425, first.direction
            )
        case "date":
            return first
    low, high = {"month": (1, 12), "weekday": (1, 7), "hour": (0, 23)}[expression.function]
    return _Bounds(low, high, _times(first.direction, None))


def _agreed(*directions: int | None) -> int | None:
    moving = set(directions) - {0}
    return None if len(moving) > 1 else next(iter(moving), 0)


def _times(direction: int | None, sign: int | None) -> int | None:
    return 0 if direction == 0 else None if direction is None or sign is None else direction * sign


def _added(a: _Bounds, b: _Bounds) -> _Bounds:
    return _Bounds(a.low + b.low, a.high + b.high, _agreed(a.direction, b.direction))


def _negated(a: _Bounds) -> _Bounds:
    return _Bounds(-a.high, -a.low, _times(a.direction, -1))


def _multiplied(a: _Bounds, b: _Bounds) -> _Bounds:
    ends = np.nan_to_num(np.outer(a[:2], b[:2]), nan=0.0, posinf=np.inf, neginf=-np.inf)
    return _Bounds(
        ends.min(), ends.max(), _agreed(_times(a.direction, b.sign), _times(b.direction, a.sign))
    )


def _absolute(a: _Bounds) -> _Bounds:
    return _Bounds(max(a.low, -a.high, 0.0), max(-a.low, a.high), _times(a.direction, a.sign))


def _logarithm(a: _Bounds) -> _Bounds:
    low, high = np.log(np.maximum(a[:2], 0.0))
    return _Bounds(low, high, _times(a.direction, 1 if a.low > 0 else None))


def _exponential(a: _Bounds) -> _Bounds:
    return _Bounds(np.exp(a.low), np.exp(a.high), _times(a.direction, 1 if a.high <= 230 else None))


def _raised(a: _Bounds, power: float) -> _Bounds:
    if power % 2 == 0:
        a = _absolute(a)
    elif power % 1:
        a = _Bounds(
            max(a.low, 0.0), max(a.high, 0.0), _times(a.direction, 1 if a.low >= 0 else None)
        )
    if power < 0 and a.low <= 0 <= a.high:
        return _Bounds(0.0 if a.low == 0 else -np.inf, np.inf, _times(a.direction, None))
    low, high = np.sort(np.power(np.array(a[:2], dtype=np.float64), power))
    return _Bounds(low, high, _times(a.direction, int(np.sign(power))))
