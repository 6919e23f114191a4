"""Cells, conditions and formulas as SQL. Users' text enters a query only through `Syntax`."""

import csv
import re
import sys
import unicodedata
from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import datetime
from math import isfinite, isinf, isnan
from typing import Protocol

from sqlglot import Dialect, exp

from plainfit.errors import PlainfitError
from plainfit.export import columns
from plainfit.export.sql.dialects import DIALECTS
from plainfit.models.conditions import Among, Blank, Condition, Interval, codes_meeting
from plainfit.models.plan import Cell, Clip, Exp, Formula, Max, Product, Raised, Sum, When
from plainfit.options import Label
from plainfit.table.categories import is_padded
from plainfit.table.expressions import inlined
from plainfit.table.raw import EXACT, text_of
from plainfit.table.schema import ColumnSpec, Schema

ALIAS = "t"
KEPT_BREAK = "\0"
"""Stands for a line break in a name until the query is laid out, so that it is not indented."""

_WIDTH = 80
_EXACT_WHOLE = 2**24
"""A whole number below this is exact in whichever numeric type a database gives it."""
_TINY, _TINY_SCALE = 1e-200, 2.0**-512
_LONGEST_CHAIN = 50
"""a + b + c nests one level per operand, and databases stop at a depth of about 1,000."""
_CONTROL = r"[\x01-\x1f\x7f-\x9f]"
_PLAIN_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_$]*")
_TRUTHS = ("yes", "no", "y", "n", "t", "f")
"""Besides true and false, what a loader may turn into a boolean."""


class Syntax:
    """Writes values and names in one dialect."""

    def __init__(self, name: str, unquoted: bool = False) -> None:
        self.dialect, self._unquoted = DIALECTS[name], unquoted
        self._generate = Dialect.get_or_raise(name).generator().generate
        self._double = self._generate(exp.DataType(this=exp.DataType.Type.DOUBLE))
        patterns = filter(None, [_CONTROL, self.dialect.unwritable])
        self._unwritable = re.compile(f"({'|'.join(patterns)})")

    def name(self, name: str) -> str:
        """Return a name as the database holds it."""
        folds = self.dialect.folds
        return folds(name) if folds and self._unquoted and _PLAIN_NAME.fullmatch(name) else name

    def quoted(self, name: str) -> str:
        return self._generate(identifier(name)).replace("\n", KEPT_BREAK)

    def table(self, table: exp.Table) -> str:
        return self._generate(table).replace("\n", KEPT_BREAK)

    def cell(self, name: str) -> str:
        """Return a column of the table. Unqualified, SQLite would take a missing one for text."""
        cell = f"{ALIAS}.{self.quoted(self.name(name))}"
        if self.dialect.substitutes and "${" in name:
            return f"IDENTIFIER({self.text(cell.replace(KEPT_BREAK, chr(10)))})"
        return cell

    def double(self, value: str) -> str:
        return f"CAST({value} AS {self._double})"

    def number(self, value: float) -> str:
        """With an exponent, which makes it a double: 0.3 alone is a DECIMAL in most databases."""
        if value < 0:
            return f"-{self.number(-value)}"
        if value < _EXACT_WHOLE and value == int(value):
            return str(int(value))
        if value < _TINY and self.dialect.misreads_tiny_floats:
            return f"({self.number(value / _TINY_SCALE)} * {self.number(_TINY_SCALE)})"
        digits = text_of(value)
        if self.dialect.casts_floats:
            return self.double(f"'{digits}'")
        return digits if "e" in digits else f"{digits}e0"

    def text(self, value: str) -> str:
        """Control codes, and whatever the database might act on, are written by their numbers."""
        pieces = self._unwritable.split(_writable(value))
        parts = [
            self.dialect.character.format(ord(piece)) if index % 2 else self._literal(piece)
            for index, piece in enumerate(pieces)
            if piece
        ]
        return self.joined(parts or [self._literal("")])

    def joined(self, texts: Sequence[str]) -> str:
        if len(texts) == 1:
            return texts[0]
        if not self.dialect.has_concat:
            return f"({chain('||', texts)})"
        return f"CONCAT({', '.join(texts)})"

    def label(self, value: Label) -> str:
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, float):
            return self.double(self.number(value))
        return str(value if self.dialect.has_booleans else int(value)).upper()

    def on_cell(self, template: str, cell: str) -> str:
        """Return a dialect's template with a cell and its text filled in."""
        return template.format(cell, self.dialect.string.format(cell))

    def _literal(self, text: str) -> str:
        is_national = self.dialect.national_text
        return self._generate(exp.National(this=text) if is_national else exp.Literal.string(text))


class CellOf(Protocol):
    def __call__(self, name: str, /, *, coded: bool = False) -> str:
        """Return a cleaned cell. Special codes are NULL in it, unless `coded`."""


class SqlWriter:
    """Writes for one model's columns. No test that it writes is wrong for NULL."""

    def __init__(self, schema: Schema, sql: Syntax, cell: CellOf) -> None:
        self._schema, self._sql, self._cell = schema, sql, cell

    def all_of(self, conditions: Iterable[Condition]) -> str:
        ways = [self._ways(condition) for condition in conditions] or [["1 = 1"]]
        if len(ways) == 1:
            return " OR ".join(ways[0])
        return chain("AND", [f"({' OR '.join(each)})" if each[1:] else each[0] for each in ways])

    def formula(self, formula: Formula) -> str:
        number, dialect = self._sql.number, self._sql.dialect
        match formula:
            case Cell(name, fill):
                return f"COALESCE({self._amount(name)}, {number(fill)})"
            case When(condition, then, otherwise):
                return choice([(self.all_of([condition]), number(then))], number(otherwise))
            case Sum(parts):
                return total([self._operand(part) for part in parts])
            case Product((float() as amount, When(condition, 1, 0))):
                return "-" * (amount < 0) + self.formula(When(condition, abs(amount)))
            case Product(parts):
                return chain("*", [self._operand(part) for part in parts])
            case Max((only,)):
                return self._operand(only)
            case Max(parts):
                return self._greatest([*map(self.formula, parts)])
            case Clip(inner, low, high):
                return self.clip(self.formula(inner), low, high)
            case Exp(inner):
                return f"EXP({self.formula(inner)})"
            case Raised(base, power) if dialect.has_power:
                return f"POWER({self.formula(base)}, {power})"
            case Raised(base, power):
                return f"({self.formula(Product((base,) * power))})"
        return number(formula)

    def derived(self, spec: ColumnSpec, held: Callable[[str], str]) -> str:
        """Return a derived column. Its operands are doubles, so no division is of integers."""
        assert spec.expression is not None
        templates = {name: f"{name.upper()}({{0}})" for name in ("abs", "floor", "sqrt", "exp")}
        templates["ln"] = f"{self._sql.dialect.logarithm}({{0}})"
        templates["if"] = "CASE WHEN {0} <= {1} THEN {2} ELSE {3} END"

        def leaf(value: str | float) -> str:
            if isinstance(value, float):
                return "NULL" if isnan(value) else self._sql.number(value)
            amount = self._amount(value)
            return amount if self._schema[value].kind == "number" else f"({amount})"

        return inlined(spec.expression, templates, leaf, held)

    def clip(self, value: str, low: float | None, high: float | None) -> str:
        least, greatest = self._sql.dialect.extremes
        sides = (("<", greatest, low), (">", least, high))
        limits = [(sign, f, self._sql.number(end)) for sign, f, end in sides if end is not None]
        if self._sql.dialect.clips_by_case:
            return choice([(f"{value} {sign} {limit}", limit) for sign, _, limit in limits], value)
        for _, function, limit in limits:
            value = f"{function}({value}, {limit})"
        return value

    def _greatest(self, values: Sequence[str]) -> str:
        if len(values) > _LONGEST_CHAIN:  # SQLite takes 127 arguments
            values = [self._greatest(values[::2]), self._greatest(values[1::2])]
        return f"{self._sql.dialect.extremes[1]}({', '.join(values)})"

    def _operand(self, formula: Formula) -> str:
        return f"({self.formula(formula)})" if isinstance(formula, Sum) else self.formula(formula)

    def _amount(self, name: str) -> str:
        """Return a number, or a date as its days."""
        sql, spec, cell = self._sql, self._schema[name], self._cell(name)
        if spec.kind == "number":
            return cell
        if spec.clock:
            return f"{cell} / {sql.number(86_400)}"
        return f"{sql.double(sql.dialect.microseconds.format(cell))} / {sql.number(86_400e6)}"

    def _ways(self, condition: Condition) -> list[str]:
        """Return the tests of which any one meets the condition."""
        cell = self._cell(condition.column)
        if isinstance(condition, Interval) and condition.apart:
            cell = self._cell(condition.column, coded=True)
            ways = self._ways(columns.amounts_of(condition)) if condition.has_amounts else []
            if codes := codes_meeting(condition, self._schema):
                ways.append(among(cell, [*map(self._sql.number, codes)]))
        elif not isinstance(condition, Blank) and (tests := self._value_tests(condition)):
            ways = [" AND ".join(tests)]
        else:
            ways = [f"{cell} IS NOT NULL"] * (isinstance(condition, Interval) or condition.negated)
        return ways + [f"{cell} IS NULL"] * condition.blank or ["1 = 0"]

    def _value_tests(self, condition: Interval | Among) -> list[str]:
        spec, cell = self._schema[condition.column], self._cell(condition.column)
        if isinstance(condition, Among):
            levels = [*map(self._sql.text, condition.levels)]
            return [among(cell, levels, negated=condition.negated)] if levels else []
        if spec.kind == "date":
            cuts = [(">", condition.open_low), ("<=", condition.high)]
        else:
            cuts = [
                (">=" if condition.includes_low else ">", condition.low),
                ("<=", condition.high),
            ]
        return [f"{cell} {sign} {self._cut(spec, cut)}" for sign, cut in cuts if cut is not None]

    def _cut(self, spec: ColumnSpec, cut: float) -> str:
        if spec.kind == "number":
            return self._sql.number(cut)
        moment = columns.last_moment(cut)
        if spec.clock:
            return self._sql.number((moment - datetime(1970, 1, 1)).total_seconds())
        return f"'{moment.isoformat(' ', self._sql.dialect.time_digits)}'"


def clean_number(spec: ColumnSpec, schema: Schema, codes: Iterable[float], sql: Syntax) -> str:
    """Return a number as a double, or a date as a moment. Blanks and these codes are NULL."""
    cell, dialect = sql.cell(spec.name), sql.dialect
    text, tests = sql.on_cell(dialect.trimmed, cell), [sql.on_cell(dialect.is_filled, cell)]
    if marks := columns.blank_numerals(spec, schema):
        tests.append(among(text, [*map(sql.text, marks)], negated=True))
    if spec.clock:
        value = _clock(spec, text, sql)
    elif spec.kind == "date":
        value = sql.on_cell(dialect.moment, cell)
    else:
        value = sql.double(text if spec.flag and not dialect.casts_booleans else cell)
    blanks = [*columns.blank_numbers(spec, schema), *codes]
    if infinite := [blank for blank in blanks if isinf(blank)]:  # which SQL has no way to write
        size = f"ABS({value})" if len(infinite) > 1 else "-" * (infinite[0] < 0) + value
        value = choice([(f"{size} <= {sql.number(sys.float_info.max)}", value)])
    for blank in filter(isfinite, blanks):
        value = f"NULLIF({value}, {sql.number(blank)})"
    cases = [(" AND ".join(tests), value)]
    if spec.flag:
        cases += [(_is_truth(text, truth, sql), str(truth)) for truth in (0, 1)]
    return choice(cases)


def clean_level(spec: ColumnSpec, schema: Schema, wanted: Collection[str], sql: Syntax) -> str:
    """Return a category as trimmed text, or NULL for a blank.

    The `wanted` levels are also recognised where the database holds them as numbers or booleans.
    """
    cell, dialect = sql.cell(spec.name), sql.dialect
    text = sql.on_cell(dialect.trimmed, cell)
    numbered = {n: name for n, name in columns.numbered_levels(spec).items() if name in wanted}
    marks = [sql.text(mark) for mark in columns.blank_texts(schema) if mark not in spec.levels]
    cases = [(among(text, marks), "NULL")]
    # Only the column's type tells the number 1, which is the level 01, from the text 1.
    for level in map(sql.text, filter(is_padded, numbered.values())):
        cases.append((dialect.equals.format(cell, text, level), level))
    for level in (sql.text(name) for name in wanted if name.lower() in _TRUTHS):
        if dialect.reads_yes_as_true:
            cases.append((f"{text} IN ('true', 'false') AND {cell} = {level}", level))
    cases += [(_is_truth(text, n, sql), sql.text(numbered[n])) for n in (0, 1) if n in numbered]

    decomposed = {unicodedata.normalize("NFD", name): name for name in wanted}
    spellings = [(sql.text(a), sql.text(b)) for a, b in decomposed.items() if a != b]
    codes = [
        *((sql.number(code), "NULL") for code in columns.blank_codes(spec, schema)),
        *(
            (sql.number(code), sql.text(name))
            for code, name in numbered.items()
            if abs(code) < EXACT and not is_padded(name)
        ),
    ]
    other = choice(codes, choice(spellings, text, of=text), of=dialect.code.format(cell, text))
    return choice(cases, other)


def choice(cases: Sequence[tuple[str, str]], otherwise: str = "", of: str = "") -> str:
    """Return a CASE. Given `of`, each case has a value to compare it with, and not a test."""
    if not cases:
        return otherwise or "NULL"
    lines = [f"WHEN {test} THEN {result}" for test, result in cases]
    lines += [f"ELSE {otherwise}"] * bool(otherwise)
    start, line = f"CASE {of}".rstrip(), " ".join(lines)
    if len(cases) == 1 and len(line) < 2 * _WIDTH and "\n" not in line:
        return f"{start} {line} END"
    return "\n".join([start, *map(indented, lines), "END"])


def among(value: str, listed: Sequence[str], *, negated: bool = False) -> str:
    if len(listed) == 1:
        return f"{value} {'<>' if negated else '='} {listed[0]}"
    return f"{value} {'NOT IN' if negated else 'IN'} ({', '.join(listed)})"


def chain(operator: str, parts: Sequence[str]) -> str:
    """Return the parts joined by an operator, in bracketed groups if they are many."""
    if len(parts) > _LONGEST_CHAIN:
        return chain(operator, [f"({chain(operator, group)})" for group in _groups(parts)])
    return f" {operator} ".join(parts)


def total(parts: Sequence[str]) -> str:
    """Return the sum of the parts, a line for each if they are long."""
    if len(parts) > _LONGEST_CHAIN:
        return total([f"({total(group)})" for group in _groups(parts)])
    first, *others = parts or ["0"]
    terms = [f"- {part[1:]}" if part.startswith("-") else f"+ {part}" for part in others]
    is_shift = len(terms) == 1 and len(terms[0]) < _WIDTH / 4
    if is_shift or sum(map(len, parts)) <= _WIDTH:
        return " ".join([first, *terms])
    return "\n".join([first, *terms]).replace("\n", "\n  ")


def indented(text: str) -> str:
    return "  " + text.replace("\n", "\n  ")


def identifier(name: str) -> exp.Identifier:
    return exp.Identifier(this=_writable(name), quoted=True)


def table_named(name: str, fold: Callable[[str], str] = str) -> exp.Table:
    """Dots separate a catalog, a schema and a table, except within double quotes."""
    try:
        parts = next(csv.reader([name], delimiter=".", strict=True))
    except csv.Error:
        parts = []
    if not (1 <= len(parts) <= 3 and all(parts)):
        raise PlainfitError(
            f"{name!r} is no table's name. Write table, schema.table or catalog.schema.table, "
            "with double quotes round a part that holds a dot."
        )
    names = (identifier(fold(part)) for part in reversed(parts))
    return exp.Table(**dict(zip(("this", "db", "catalog"), names, strict=False)))


def _groups(parts: Sequence[str]) -> list[Sequence[str]]:
    return [parts[start : start + _LONGEST_CHAIN] for start in range(0, len(parts), _LONGEST_CHAIN)]


def _is_truth(text: str, truth: int, sql: Syntax) -> str:
    return f"LOWER({text}) = {sql.text(('false', 'true')[truth])}"


def _clock(spec: ColumnSpec, text: str, sql: Syntax) -> str:
    """Return a time of day or a duration in seconds."""
    if not sql.dialect.clock:
        raise PlainfitError(
            f'The column "{spec.name}" holds times of day or durations, which the SQL for '
            f"{sql.dialect.title} cannot read. Make it a number of hours or seconds, and fit again."
        )
    return f"{sql.double(sql.dialect.clock.format(text))} / {sql.number(1e6)}"


def _writable(text: str) -> str:
    if "\0" in text:
        raise PlainfitError(
            f"SQL cannot hold the NUL character in {text!r}. Remove it from the table and fit "
            "again, or export python."
        )
    return text
