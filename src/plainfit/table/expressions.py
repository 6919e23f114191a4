"""The expression of a derived column, and the straight-line program that computes it.

`compiled` lowers an expression to a few IEEE operations, with every guard written out. NumPy and
each export run those same steps, so none divides by zero or overflows, and all give one result.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache, reduce
from math import inf, nan
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from msgspec import Struct

from plainfit.arrays import Floats
from plainfit.table.dates import date_text
from plainfit.table.floats import exact

MOST_DEPTH = 12
MOST_NODES = 200
ARITY: dict[str, tuple[int, float]] = {
    **dict.fromkeys(("+", "*", "least", "greatest"), (2, inf)),
    **dict.fromkeys(("/", "power", "days", "datediff"), (2, 2)),
    **dict.fromkeys(("-", "date", "ln", "exp", "sqrt", "abs"), (1, 1)),
    **dict.fromkeys(("year", "month", "weekday", "hour"), (1, 1)),
}
"""Each function's fewest and most operands. "-" negates, and "days" subtracts two dates."""
GRID = 1e6
"""A result within rounding error of a multiple of 1 / GRID is that multiple."""

_TINY, _HUGE = 1e-100, 1e100
"""An operand outside these sizes is 0 or blank. PostgreSQL stops at an overflow or underflow."""
_LARGEST_EXPONENT = 230.0
_MOST_MULTIPLIED = 64
_MILLISECONDS = 86_400e3
_ROWS_AT_ONCE = 16_384
_BARE = re.compile(r"[^\W\d]\w*")


class Call(Struct, frozen=True, forbid_unknown_fields=True):
    function: str
    operands: tuple["Expression", ...]


Expression: TypeAlias = Call | str | float
"""A str names a column of the source."""


def nodes(expression: Expression) -> Iterator[Expression]:
    yield expression
    for operand in expression.operands if isinstance(expression, Call) else ():
        yield from nodes(operand)


def operands_of(expression: Expression | None) -> tuple[str, ...]:
    """Return the columns that an expression reads, in order of first mention."""
    found = () if expression is None else nodes(expression)
    return tuple(dict.fromkeys(node for node in found if isinstance(node, str)))


def depth_of(expression: Expression) -> int:
    return 1 + max(map(depth_of, expression.operands)) if isinstance(expression, Call) else 0


def expression_text(expression: Expression, binding: int = 0) -> str:
    """Return the expression as `derive` takes it, in brackets unless it binds so tightly."""
    text = expression_text
    match expression:
        case str():
            return expression if _BARE.fullmatch(expression) else quoted_name(expression)
        case Call("+", (first, *others)):
            terms = (
                f" - {text(each.operands[0], 2)}" if is_negation(each) else f" + {text(each, 2)}"  # type: ignore[union-attr]
                for each in others
            )
            level, written = 1, text(first, 1) + "".join(terms)
        case Call("days", (end, start)):
            level, written = 1, f"{text(end, 1)} - {text(start, 2)}"
        case Call("*" | "/" as sign, (first, *others)):
            level, written = 2, f" {sign} ".join([text(first, 2), *(text(o, 3) for o in others)])
        case Call("-", (inner,)):
            level, written = 3, f"-{text(inner, 4)}"
        case Call("date", (float() as days,)):
            return f"date '{date_text(days)}'"
        case Call(function, operands):
            return f"{function}({', '.join(map(text, operands))})"
        case _:
            return exact(expression)
    return written if level >= binding else f"({written})"


def quoted_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def is_negation(expression: Expression) -> bool:
    return isinstance(expression, Call) and expression.function == "-"


Operation: TypeAlias = Literal["+", "-", "*", "/", "abs", "floor", "sqrt", "ln", "exp", "if"]


class Result(NamedTuple):
    """That of an earlier step."""

    step: int


Value: TypeAlias = Result | str | float
"""NaN is a blank."""


class Step(NamedTuple):
    """The operation "if" takes a, b, c, d. It gives c if a <= b, and else d.

    Where a or b is blank, so is d: a language may give either d or a blank there.
    """

    operation: Operation
    operands: tuple[Value, ...]


_NUMPY: dict[Operation, Callable[..., Any]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "abs": np.abs,
    "floor": np.floor,
    "sqrt": np.sqrt,
    "ln": np.log,
    "exp": np.exp,
    "if": lambda a, b, then, otherwise: np.where(a <= b, then, otherwise),
}


def evaluated(expression: Expression, columns: Mapping[str, Floats]) -> Floats:
    """Return each row's value. A blank is a plain NaN, even if an operand was a special code."""
    steps, names = compiled(expression), operands_of(expression)
    values = np.empty(len(columns[names[0]]))
    for start in range(0, len(values), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        known: dict[Value, Any] = {name: columns[name][rows] for name in names}
        with np.errstate(invalid="ignore"):
            for index, (operation, operands) in enumerate(steps):
                last = _NUMPY[operation](*(known.get(each, each) for each in operands))
                known[Result(index)] = last
        values[rows] = np.where(np.isnan(last), nan, last + 0.0)
    return values


def inlined(
    expression: Expression,
    templates: Mapping[str, str],
    leaf: Callable[[str | float], str],
    held: Callable[[str], str],
) -> str:
    """Return the program as nested text, in which `held` has named what is used more than once.

    An operation without a template is written as an infix operator, or as a call by its name.
    """
    steps, texts = compiled(expression), list[str]()
    uses = [each for step in steps for each in step.operands if isinstance(each, Result)]
    for index, (operation, operands) in enumerate(steps):
        parts = [texts[each.step] if isinstance(each, Result) else leaf(each) for each in operands]
        usual = f"{operation}({{0}})" if operation.isalpha() else f"({{0}} {operation} {{1}})"
        text = templates.get(operation, usual).format(*parts)
        is_shared = uses.count(Result(index)) > 1 and not (operation == "abs" and len(text) < 60)
        texts.append(held(text) if is_shared else text)
    return texts[-1]


@lru_cache(maxsize=256)
def compiled(expression: Expression) -> tuple[Step, ...]:
    """Return the steps of an expression that reads a column. The last gives its value."""
    program = _Program()
    value = program.lowered(expression)
    if not (isinstance(expression, Call) and expression.function in _NEED_NO_SNAP):
        value = program.snapped(value, program("abs", value), 1e13)
    if value != Result(len(program.steps) - 1):
        program.steps[Step("+", (value, 0.0))] = Result(len(program.steps))
    return tuple(program.steps)


_NEED_NO_SNAP = ("+", "days", "datediff", "year", "month", "weekday", "hour")


class _Program:
    """Collects steps, with constants folded and no step twice."""

    def __init__(self) -> None:
        self.steps: dict[Step, Result] = {}
        self._bounded: set[Value] = set()

    def __call__(self, operation: Operation, *operands: Value) -> Value:
        if operation == "if":
            a, b, then, otherwise = operands
            if isinstance(a, float) and isinstance(b, float):
                return then if a <= b else otherwise
            if then != then and otherwise != otherwise:
                return nan
        elif any(each != each for each in operands):
            return nan
        elif all(isinstance(each, float) for each in operands):
            return float(_NUMPY[operation](*operands))
        return self.steps.setdefault(Step(operation, operands), Result(len(self.steps)))

    def lowered(self, expression: Expression) -> Value:
        if not isinstance(expression, Call):
            return expression if isinstance(expression, str) else float(expression)
        if expression.function == "+":
            return self._sum(expression.operands)
        op, bounded = self, self._within_bounds
        first, *others = map(self.lowered, expression.operands)
        match expression.function:
            case "date":
                return first
            case "-":
                return op("-", 0.0, bounded(first))
            case "*":
                return reduce(self._product, others, first)
            case "/":
                return self._quotient(first, *others)
            case "abs":
                return op("abs", bounded(first))
            case "sqrt":
                return self._root(first)
            case "ln":
                return op("ln", self._positive(first))
            case "exp":
                return self._exp(first)
            case "power":
                return self._power(first, *others)
            case "least" | "greatest":
                for other in map(bounded, others):
                    first = bounded(first)
                    low, high = (first, other) if expression.function == "least" else (other, first)
                    first = op("if", low, high, first, op("if", high, low, other, nan))
                    self._bounded.add(first)
                return first
            case "days":
                ticks = op("-", self._ticks(first), self._ticks(*others))
                return op("/", ticks, _MILLISECONDS)
            case "datediff":
                return op("-", self._day(first), self._day(*others))
            case "hour":
                return self._modulo(self._whole(self._ticks(first), 3_600e3), 24.0)
            case "weekday":  # 1970 began on a Thursday
                return op("+", self._modulo(op("+", self._day(first), 3.0), 7.0), 1.0)
        return self._calendar(self._day(first), expression.function)

    def snapped(self, value: Value, size: Value, precision: float) -> Value:
        """Return the nearest multiple of 1 / GRID if it is within size / precision, else the value.

        So 5.4 / 3 is 1.8, as it is by hand. Cuts are short decimals, and this also hides the last
        bit, in which engines' `ln` and `exp` differ, at just the values where it would decide.
        """
        op = self
        small = op("if", 1e9, op("abs", value), 0.0, value)
        near = op("/", op("floor", op("+", op("*", small, GRID), 0.5)), GRID)
        return op("if", op("*", op("abs", op("-", value, near)), precision), size, near, value)

    def _within_bounds(self, value: Value, tiny: float = 0.0) -> Value:
        if value in self._bounded and not tiny:
            return value
        size = self("abs", value)
        held = self("if", size, _TINY, tiny, self("if", size, _HUGE, value, nan))
        self._bounded.add(held)
        return held

    def _sum(self, parts: tuple[Expression, ...]) -> Value:
        """Add from the left. The rounding error is that of the terms, however small their sum."""
        total = self._within_bounds(self.lowered(parts[0]))
        size = self("abs", total)
        for part in parts[1:]:
            inner = part.operands[0] if isinstance(part, Call) and is_negation(part) else part
            term = self._within_bounds(self.lowered(inner))
            total = self("-" if is_negation(part) else "+", total, term)
            size = self("+", size, self("abs", term))
        return self.snapped(total, size, 1e14)

    def _product(self, first: Value, second: Value) -> Value:
        return self("*", self._within_bounds(first), self._within_bounds(second))

    def _quotient(self, dividend: Value, divisor: Value) -> Value:
        return self("/", self._within_bounds(dividend), self._within_bounds(divisor, nan))

    def _positive(self, value: Value) -> Value:
        return self("if", value, _TINY, nan, self("if", value, _HUGE, value, nan))

    def _root(self, value: Value) -> Value:
        value = self._within_bounds(value)
        return self("sqrt", self("if", 0.0, value, value, nan))

    def _exp(self, value: Value) -> Value:
        held = self("if", value, _LARGEST_EXPONENT, value, nan)
        return self("exp", self("if", value, -_LARGEST_EXPONENT, -_LARGEST_EXPONENT, held))

    def _power(self, base: Value, exponent: Value) -> Value:
        op = self
        if exponent == 0.5:
            return self._root(base)
        if isinstance(exponent, float) and exponent.is_integer():
            if exponent < 0:
                return self._quotient(1.0, self._power(base, -exponent))
            if exponent <= 1:
                return self._within_bounds(base) if exponent else op("+", self._zero(base), 1.0)
            if exponent <= _MOST_MULTIPLIED:
                half = self._power(base, exponent // 2)
                square = self._product(half, half)
                return self._product(square, base) if exponent % 2 else square
        # 0 has no logarithm: 1 stands in for it, and the result is then multiplied by 0.
        exponent, size = self._within_bounds(exponent), op("abs", base)
        logarithm = op("ln", self._positive(op("if", size, _TINY, 1.0, base)))
        of_zero = op("if", exponent, 0.0, nan, self._zero(exponent))
        factor = op("if", size, _TINY, of_zero, op("+", self._zero(base), 1.0))
        return op("*", self._exp(op("*", exponent, logarithm)), factor)

    def _zero(self, value: Value) -> Value:
        """Return 0, or a blank for a blank."""
        return self("*", self._within_bounds(value), 0.0)

    def _whole(self, dividend: Value, divisor: float) -> Value:
        return self("floor", self("/", dividend, divisor))

    def _modulo(self, dividend: Value, divisor: float) -> Value:
        return self("-", dividend, self("*", self._whole(dividend, divisor), divisor))

    def _ticks(self, days: Value) -> Value:
        """Return whole milliseconds. As a fraction of a day, 13:00 may be a little short of it."""
        return self("floor", self("+", self("*", days, _MILLISECONDS), 0.5))

    def _day(self, days: Value) -> Value:
        return self._whole(self._ticks(days), _MILLISECONDS)

    def _calendar(self, day: Value, part: str) -> Value:
        """Return the year or month. Counted from March, a year has its leap day last."""
        op = self
        quarters = op("+", op("*", day, 4.0), 4 * 719_468 + 3.0)
        century = self._whole(quarters, 146_097.0)
        quarters = op("+", op("*", self._whole(self._modulo(quarters, 146_097.0), 4.0), 4.0), 3.0)
        day_of_year = self._whole(self._modulo(quarters, 1_461.0), 4.0)
        month = self._whole(op("+", op("*", day_of_year, 5.0), 308.0), 153.0)  # March is 2
        if part == "month":
            return op("+", self._modulo(month, 12.0), 1.0)
        year = op("+", op("*", century, 100.0), self._whole(quarters, 1_461.0))
        return op("+", year, self._whole(month, 12.0))
