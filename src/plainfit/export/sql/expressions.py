"""Cells, conditions and formulas as SQL expressions. Users' text enters a query only here."""

import re
import sys
import unicodedata
from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import datetime
from functools import reduce
from math import isfinite, isinf
from typing import Protocol

from sqlglot import exp

from plainfit.errors import PlainfitError
from plainfit.export import columns
from plainfit.export.sql.dialects import SqlDialect
from plainfit.models.conditions import Among, Blank, Condition, Interval, codes_meeting
from plainfit.models.plan import Cell, Clip, Exp, Formula, Max, Product, Raised, Sum, When
from plainfit.options import Label
from plainfit.table.categories import is_padded
from plainfit.table.raw import EXACT, text_of
from plainfit.table.schema import ColumnSpec, Schema

Type = exp.DataType.Type

ALIAS = "t"

_EXACT_WHOLE = 2**24
"""A whole number below this is exact in whichever numeric type a database gives it."""
_TINY, _TINY_SCALE = 1e-200, 2.0**-512
_LONGEST_CHAIN = 50
"""a + b + c nests one level per operand, and databases stop at a depth of about 1,000."""
_CONTROL = r"[\x01-\x1f\x7f-\x9f]"
_PLAIN_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_$]*")


def identifier(name: str) -> exp.Identifier:
    return exp.Identifier(this=_writable(name), quoted=True)


def column(name: str, table: str = ALIAS) -> exp.Expr:
    """Always qualified: SQLite takes a bare quoted name for text if there is no such column."""
    return exp.Column(this=identifier(name), table=exp.Identifier(this=table))


def filled_in(template: str, *operands: exp.Expr) -> exp.Expr:
    """Return a dialect's own SQL with the operands instead of {0} and {1}."""
    return exp.Anonymous(this=template, expressions=[each.copy() for each in operands])


def double(value: exp.Expr) -> exp.Expr:
    return exp.cast(value, Type.DOUBLE, copy=False)


def is_null(value: exp.Expr, *, negated: bool = False) -> exp.Expr:
    return filled_in("{0} IS NOT NULL" if negated else "{0} IS NULL", value)


def choice(
    cases: Sequence[tuple[exp.Expr, exp.Expr]],
    otherwise: exp.Expr | None = None,
    of: exp.Expr | None = None,
) -> exp.Expr:
    """Return a CASE. Given `of`, each case has a value to compare it with, and not a test."""
    if not cases:
        return otherwise or exp.Null()
    ifs = [exp.If(this=test, true=then) for test, then in cases]
    return exp.Case(this=of, ifs=ifs, default=otherwise)


def among(value: exp.Expr, listed: Sequence[exp.Expr], *, negated: bool = False) -> exp.Expr:
    if len(listed) == 1:
        return (exp.NEQ if negated else exp.EQ)(this=value, expression=listed[0])
    indices = ", ".join(f"{{{index}}}" for index in range(1, len(listed) + 1))
    return filled_in(f"{{0}} {'NOT IN' if negated else 'IN'} ({indices})", value, *listed)


def chain(operator: type[exp.Binary], parts: Sequence[exp.Expr]) -> exp.Expr:
    """Return the parts joined by an operator, in bracketed groups if they are many."""
    while len(parts) > _LONGEST_CHAIN:
        starts = range(0, len(parts), _LONGEST_CHAIN)
        parts = [exp.Paren(this=chain(operator, parts[i : i + _LONGEST_CHAIN])) for i in starts]
    return reduce(_adding if operator is exp.Add else _joining(operator), parts)


def _joining(operator: type[exp.Binary]) -> Callable[[exp.Expr, exp.Expr], exp.Expr]:
    return lambda left, right: operator(this=left, expression=right)


def _adding(left: exp.Expr, right: exp.Expr) -> exp.Expr:
    if isinstance(right, exp.Neg):
        return exp.Sub(this=left, expression=right.this)
    return exp.Add(this=left, expression=right)


def _writable(text: str) -> str:
    if "\0" in text:
        raise PlainfitError(
            f"SQL cannot hold the NUL character in {text!r}. Remove it from the table and fit "
            "again, or export python."
        )
    return text


class Syntax:
    """Writes values and the table's own names in one dialect."""

    def __init__(self, dialect: SqlDialect, unquoted: bool = False) -> None:
        self.dialect, self._unquoted = dialect, unquoted
        self._unwritable = re.compile(f"({'|'.join(filter(None, [_CONTROL, dialect.unwritable]))})")

    def name(self, name: str) -> str:
        """Return a name as the database holds it."""
        folds = self.dialect.folds
        return folds(name) if folds and self._unquoted and _PLAIN_NAME.fullmatch(name) else name

    def cell(self, name: str) -> exp.Expr:
        """Return a column of the table."""
        if self.dialect.substitutes and "${" in name:
            return filled_in("IDENTIFIER({0})", self.text(column(name).sql("spark")))
        return column(self.name(name))

    def number(self, value: float) -> exp.Expr:
        """With an exponent, which makes it a double: 0.3 alone is a DECIMAL in most databases."""
        if value < 0:
            return exp.Neg(this=self.number(-value))
        if value < _EXACT_WHOLE and value == int(value):
            return exp.Literal.number(int(value))
        if value < _TINY and self.dialect.misreads_tiny_floats:
            factors = [self.number(value / _TINY_SCALE), self.number(_TINY_SCALE)]
            return exp.Paren(this=chain(exp.Mul, factors))
        digits = text_of(value)
        if self.dialect.casts_floats:
            return double(exp.Literal.string(digits))
        return exp.Literal(this=digits if "e" in digits else f"{digits}e0", is_string=False)

    def text(self, value: str) -> exp.Expr:
        """Control codes, and whatever the database might act on, are written by their numbers."""
        pieces = self._unwritable.split(_writable(value))
        parts = [
            filled_in(self.dialect.character, exp.convert(ord(piece)))
            if index % 2
            else self._quoted(piece)
            for index, piece in enumerate(pieces)
            if piece
        ]
        return self.joined(parts or [self._quoted("")])

    def joined(self, texts: Sequence[exp.Expr]) -> exp.Expr:
        if len(texts) == 1:
            return texts[0]
        if not self.dialect.has_concat:
            return exp.Paren(this=chain(exp.DPipe, texts))
        return exp.Anonymous(this="CONCAT", expressions=texts)

    def label(self, value: Label) -> exp.Expr:
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, float):
            return double(self.number(value))
        return exp.convert(value if self.dialect.has_booleans else int(value))

    def _quoted(self, text: str) -> exp.Expr:
        return exp.National(this=text) if self.dialect.national_text else exp.Literal.string(text)


_TRUTHS = ("yes", "no", "y", "n", "t", "f")
"""Besides true and false, what a loader may turn into a boolean."""


def number(spec: ColumnSpec, schema: Schema, codes: Iterable[float], sql: Syntax) -> exp.Expr:
    """Return a number as a double, or a date as a moment. Blanks and these codes are NULL."""
    cell, dialect = sql.cell(spec.name), sql.dialect
    tests = [filled_in(dialect.is_filled, cell)]
    if marks := columns.blank_numerals(spec, schema):
        tests.append(among(filled_in(dialect.text, cell), [*map(sql.text, marks)], negated=True))
    if spec.clock:
        value = _clock(spec, sql)
    else:
        value = filled_in(dialect.moment, cell) if spec.kind == "date" else double(cell)
    blanks = [*columns.blank_numbers(spec, schema), *codes]
    if infinite := [blank for blank in blanks if isinf(blank)]:  # which SQL has no way to write
        limit = sql.number(sys.float_info.max)
        size = exp.Abs(this=value.copy()) if len(infinite) > 1 else value.copy()
        within = exp.LTE(this=-size if max(infinite) < 0 else size, expression=limit)
        value = choice([(within, value)])
    for blank in filter(isfinite, blanks):
        value = exp.Nullif(this=value, expression=sql.number(blank))
    return choice([(chain(exp.And, tests), value)])


def _clock(spec: ColumnSpec, sql: Syntax) -> exp.Expr:
    """Return a time of day or a duration in seconds."""
    if not sql.dialect.clock:
        raise PlainfitError(
            f'The column "{spec.name}" holds times of day or durations, which the SQL for '
            f"{sql.dialect.title} cannot read. Make it a number of hours or seconds, and fit again."
        )
    ticks = filled_in(sql.dialect.clock, filled_in(sql.dialect.text, sql.cell(spec.name)))
    return exp.Div(this=double(ticks), expression=sql.number(1e6), typed=True)


def level(spec: ColumnSpec, schema: Schema, wanted: Collection[str], sql: Syntax) -> exp.Expr:
    """Return a category as trimmed text, or NULL for a blank.

    The `wanted` levels are also recognised where the database holds them as numbers or booleans.
    """
    cell, dialect = sql.cell(spec.name), sql.dialect
    text = filled_in(dialect.text, cell)
    numbered = {n: name for n, name in columns.numbered_levels(spec).items() if name in wanted}
    marks = [sql.text(mark) for mark in columns.blank_texts(schema) if mark not in spec.levels]
    cases: list[tuple[exp.Expr, exp.Expr]] = [(among(text, marks), exp.Null())]
    # Only the column's type tells the number 1, which is the level 01, from the text 1.
    typed = [name for name in numbered.values() if is_padded(name)]
    if dialect.reads_yes_as_true:
        typed += [name for name in wanted if name.lower() in _TRUTHS]
    cases += [(among(cell.copy(), [sql.text(name)]), sql.text(name)) for name in typed]
    for code, word in ((0.0, "false"), (1.0, "true")):
        if code in numbered:
            lower = exp.Lower(this=text.copy())
            cases.append((among(lower, [sql.text(word)]), sql.text(numbered[code])))

    decomposed = {unicodedata.normalize("NFD", name): name for name in wanted}
    spellings = [(sql.text(a), sql.text(b)) for a, b in decomposed.items() if a != b]
    other = choice(spellings, text.copy(), of=text.copy())
    codes = [
        *((sql.number(code), exp.Null()) for code in columns.blank_codes(spec, schema)),
        *(
            (sql.number(code), sql.text(name))
            for code, name in numbered.items()
            if abs(code) < EXACT and not is_padded(name)
        ),
    ]
    return choice(cases, choice(codes, other, of=filled_in(dialect.code, cell, text)))


class CellOf(Protocol):
    def __call__(self, name: str, /, *, coded: bool = False) -> exp.Expr:
        """Return a cleaned cell. Special codes are NULL in it, unless `coded`."""


class SqlWriter:
    """Writes for one model's columns. No test that it writes is wrong for NULL."""

    def __init__(self, schema: Schema, sql: Syntax, cell: CellOf) -> None:
        self._schema, self._sql, self._cell = schema, sql, cell

    def all_of(self, conditions: Iterable[Condition]) -> exp.Expr:
        tests = [self._test(condition) for condition in conditions] or [exp.convert(1).eq(1)]
        if len(tests) > 1:
            tests = [exp.Paren(this=test) if isinstance(test, exp.Or) else test for test in tests]
        return chain(exp.And, tests)

    def formula(self, formula: Formula) -> exp.Expr:
        number = self._sql.number
        match formula:
            case Cell(name, fill):
                return exp.Coalesce(this=self._amount(name), expressions=[number(fill)])
            case When(condition, then, otherwise):
                return choice([(self._test(condition), number(then))], number(otherwise))
            case Sum(parts):
                return chain(exp.Add, [self._operand(part) for part in parts])
            case Product((float() as first, *others)) if first < 0:
                return exp.Neg(this=self.formula(Product((-first, *others))))
            case Product((float() as amount, When(condition, 1, 0))):
                return self.formula(When(condition, amount))
            case Product(parts):
                return chain(exp.Mul, [self._operand(part) for part in parts])
            case Clip(inner, low, high):
                return self.clip(self.formula(inner), low, high)
            case Max(parts):
                name = (self._sql.dialect.extremes or ("", "GREATEST"))[1]
                return exp.Anonymous(this=name, expressions=[*map(self.formula, parts)])
            case Exp(inner):
                return exp.Exp(this=self.formula(inner))
            case Raised(base, power) if self._sql.dialect.has_power:
                return exp.Pow(this=self.formula(base), expression=exp.convert(power))
            case Raised(base, power):
                return exp.Paren(this=self.formula(Product((base,) * power)))
        return number(formula)

    def clip(self, value: exp.Expr, low: float | None, high: float | None) -> exp.Expr:
        number, extremes = self._sql.number, self._sql.dialect.extremes
        if not extremes:
            beyond = [
                (sign(this=value.copy(), expression=number(limit)), number(limit))
                for sign, limit in ((exp.LT, low), (exp.GT, high))
                if limit is not None
            ]
            return choice(beyond, value)
        for function, limit in zip(reversed(extremes), (low, high), strict=True):
            if limit is not None:
                value = exp.Anonymous(this=function, expressions=[value, number(limit)])
        return value

    def _operand(self, formula: Formula) -> exp.Expr:
        written = self.formula(formula)
        return exp.Paren(this=written) if isinstance(formula, Sum) else written

    def _amount(self, name: str) -> exp.Expr:
        """Return a number, or a date as its days."""
        if self._schema[name].kind == "number":
            return self._cell(name)
        if self._schema[name].clock:
            return exp.Div(this=self._cell(name), expression=self._sql.number(86_400), typed=True)
        ticks = double(filled_in(self._sql.dialect.microseconds, self._cell(name)))
        return exp.Div(this=ticks, expression=self._sql.number(86_400e6), typed=True)

    def _test(self, condition: Condition) -> exp.Expr:
        if isinstance(condition, Interval) and condition.apart:
            return self._with_codes(condition)
        tests = [] if isinstance(condition, Blank) else self._value_tests(condition)
        if not tests:
            return self._presence(condition)
        test, blank = chain(exp.And, tests), is_null(self._cell(condition.column))
        return exp.Or(this=test, expression=blank) if condition.blank else test

    def _with_codes(self, interval: Interval) -> exp.Expr:
        cell = self._cell(interval.column, coded=True)
        tests = [self._test(columns.amounts_of(interval))] if interval.has_amounts else []
        if codes := codes_meeting(interval, self._schema):
            tests.append(among(cell, [*map(self._sql.number, codes)]))
        return chain(exp.Or, [*tests, *[is_null(cell)] * interval.blank])

    def _presence(self, condition: Condition) -> exp.Expr:
        """Return a condition that every value meets, or that none does."""
        values_meet = isinstance(condition, Interval) or condition.negated
        if values_meet == condition.blank:
            return exp.convert(1).eq(int(values_meet))
        return is_null(self._cell(condition.column), negated=values_meet)

    def _value_tests(self, condition: Interval | Among) -> list[exp.Expr]:
        name = condition.column
        if isinstance(condition, Among):
            levels = [*map(self._sql.text, condition.levels)]
            return [among(self._cell(name), levels, negated=condition.negated)] if levels else []
        if self._schema[name].kind == "date":
            cuts = [(exp.GT, columns.open_low(condition)), (exp.LTE, condition.high)]
            return [self._time_test(name, sign, days) for sign, days in cuts if days is not None]
        above = exp.GTE if condition.includes_low else exp.GT
        return [
            sign(this=self._cell(name), expression=self._sql.number(cut))
            for sign, cut in [(above, condition.low), (exp.LTE, condition.high)]
            if cut is not None
        ]

    def _time_test(self, name: str, sign: type[exp.Binary], days: float) -> exp.Expr:
        moment = columns.last_moment(days)
        if self._schema[name].clock:
            seconds = (moment - datetime(1970, 1, 1)).total_seconds()
            return sign(this=self._cell(name), expression=self._sql.number(seconds))
        cut = moment.isoformat(" ", self._sql.dialect.time_digits)
        return sign(this=self._cell(name), expression=exp.Literal.string(cut))
