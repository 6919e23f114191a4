"""Cells, conditions and a plan's formulas in Excel's language, for one row of the scoring sheet.

A blank is empty text. Users' text is a literal only if it is short and plain, and otherwise a cell
of the lookup sheet. Every function is in Excel 2013 and in LibreOffice.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import time
from functools import cache, partial
from itertools import groupby
from math import isfinite, isnan
from typing import NamedTuple

from xlsxwriter.utility import xl_col_to_name

from plainfit.errors import PlainfitError
from plainfit.export import columns
from plainfit.models.conditions import Among, Condition, Interval, codes_meeting, signed_ends
from plainfit.models.plan import (
    Cell,
    Clip,
    Exp,
    Formula,
    Max,
    Product,
    Raised,
    Sum,
    When,
    columns_of,
    subformulas,
)
from plainfit.options import Label
from plainfit.table.dates import to_datetime
from plainfit.table.expressions import inlined
from plainfit.table.floats import exact
from plainfit.table.schema import ColumnSpec, Schema

ROW, PASTED, HEADER, SCORED = "\1", "\2", "\3", "\4"
"""Placeholders: the row's number, its pasted cells, their header, and whether it is scored."""
LOOKUP = "Lookup"
SERIAL_OF_1970 = 25_569
LONGEST_FORMULA = 8_192

_LONGEST_PART = 1_500
"""A longer list of operands is worked out in columns of its own, so that formulas may nest it."""
_MOST_OPERANDS = 200
_MOST_INLINE_LEVELS = 4
_PLAIN = re.compile(r"(?!.*_x)[\w .,;/<>=+%-]{0,100}")
"""What XlsxWriter leaves alone in a formula: it rewrites names of functions even within quotes."""
_PADDING = (9, 10, 13, 160, 12288)
_OPERATIONS = {
    **{name: f"{name.upper()}({{0}})" for name in ("abs", "sqrt", "ln", "exp")},
    **{sign: f"({{0}}{sign}{{1}})" for sign in "+-*/"},
    "floor": "INT({0})",
    "if": "IF({0}<={1},{2},{3})",
}
_DIGITS = "{0,1,2,3,4,5,6,7,8,9}"


@dataclass(frozen=True)
class Computed:
    """A formula, as opposed to a user's text."""

    text: str
    is_array: bool = False


class SheetColumn(NamedTuple):
    title: str
    formula: Computed
    style: str = "general"


class Sheet:
    """Collects the working columns, which follow so many outputs, and the lookup sheet's lists."""

    def __init__(self, outputs: int) -> None:
        self._outputs = outputs
        self.working: list[SheetColumn] = []
        self.lists: dict[tuple[tuple[type, Label | Computed], ...], tuple[int, str]] = {}
        """Each list's index and title. Types are in the key because True == 1."""
        self.guard = SCORED
        """Where this is false, the columns added from now on are empty."""

    def add(self, column: SheetColumn) -> str:
        """Add a working column, and return the reference to its cell."""
        formula = column.formula
        text = f'IF({self.guard},{formula.text},"")' if self.guard else formula.text
        self.working.append(column._replace(formula=Computed(text, formula.is_array)))
        return f"${xl_col_to_name(self._outputs + len(self.working) - 1)}{ROW}"

    def value(self, title: str, formula: str) -> str:
        return self.add(SheetColumn(title, Computed(formula)))

    def run(self, titled: Iterable[tuple[str, str]]) -> list[str]:
        """Add neighbouring columns, which `span` can then refer to together."""
        return [self.value(*each) for each in list(titled)]

    def listed(self, title: str, values: Sequence[Label | Computed]) -> str:
        """Return the range of a list on the lookup sheet."""
        key = tuple((type(value), value) for value in values)
        letter = xl_col_to_name(self.lists.setdefault(key, (len(self.lists), title))[0])
        return f"{LOOKUP}!${letter}$2" + f":${letter}${len(values) + 1}" * (len(values) > 1)

    def text(self, value: str) -> str:
        return f'"{value}"' if _PLAIN.fullmatch(value) else self.listed("text", [value])

    def joined(self, title: str, operator: str, parts: Sequence[str]) -> str:
        """Return an operator's chain, or a function's call, in steps if the parts are many."""

        def written(group: Sequence[str]) -> str:
            is_call = operator.isalpha() and len(group) > 1
            return f"{operator}({','.join(group)})" if is_call else operator.join(group)

        groups, size = [list[str]()], 0
        for part in parts:
            size += len(part) + 1
            if groups[-1] and (size > _LONGEST_PART or len(groups[-1]) == _MOST_OPERANDS):
                groups, size = [*groups, []], len(part)
            groups[-1].append(part)
        if len(groups) == 1:
            return written(parts)
        steps = [self.value(f"{title}, part {n}", written(g)) for n, g in enumerate(groups, 1)]
        return self.joined(title, operator, steps)


def span(cells: Sequence[str]) -> str:
    return f"{cells[0]}:{cells[-1]}"


def number(value: float) -> str:
    if not abs(value) < 1e308:
        raise PlainfitError(f"Excel cannot hold the number {value:g}. Export another format.")
    return exact(value if abs(value) > 1e-307 else 0.0).upper()


class FormulaWriter:
    """Writes for one model's columns. `read` adds the working columns that clean a pasted cell."""

    def __init__(self, schema: Schema, sheet: Sheet) -> None:
        self._schema, self._sheet = schema, sheet
        self._cells: dict[str, str] = {}
        self._coded: dict[str, str] = {}
        self.named: dict[Formula, str] = {}
        """Formulas that a column already holds."""
        self.position = cache(self._position)

    def read(self, spec: ColumnSpec) -> str:
        """Return the cell's level, number or date. It is an error if it cannot be read."""
        sheet, name = self._sheet, spec.name
        cell = f"INDEX({PASTED},{self.position(name)})"
        spaced = cell
        for code in _PADDING:
            spaced = f'SUBSTITUTE({spaced},_xlfn.UNICHAR({code})," ")'
        text = sheet.value(f"{name}: text", f'IFERROR(TRIM({spaced}),"")')
        if spec.kind == "category":
            column = SheetColumn(f"{name}: level", Computed(self._level(spec, cell, text), True))
        else:
            style = "clock" if spec.clock else "date" if spec.kind == "date" else "general"
            value = Computed(self._number(spec, cell, text))
            column = SheetColumn(f"{name}: value", value, style)
        cleaned = sheet.add(column)
        if marks := [*filter(isfinite, columns.blank_numbers(spec, self._schema))]:
            cleaned = sheet.value(f"{name}: not blank", _unless(cleaned, marks))
        self._cells[name] = self._coded[name] = cleaned
        if spec.special:
            self._cells[name] = sheet.value(f"{name}: amount", _unless(cleaned, spec.special))
        return cleaned

    def derive(self, spec: ColumnSpec) -> None:
        """Add the columns that work out a derived one. On the way, a blank is the error #N/A."""
        assert spec.expression is not None
        held = partial(self._sheet.value, f"{spec.name}: step")

        @cache
        def leaf(value: str | float) -> str:
            if isinstance(value, float):
                return "NA()" if isnan(value) else number(value)
            return held(f'IF({self._cells[value]}="",NA(),{self._amount(value)})')

        result = inlined(spec.expression, _OPERATIONS, leaf, held)
        self._cells[spec.name] = self._sheet.value(f"{spec.name}: value", f'IFERROR({result},"")')

    def all_of(self, conditions: Iterable[Condition]) -> str:
        return self._sheet.joined("test", "AND", [*map(self._test, conditions)] or ["TRUE"])

    def by_column(self, title: str, formula: Formula) -> None:
        """Give each input's part of a sum or product a column, where a reader can check it."""
        while isinstance(formula, Clip | Exp):
            formula = formula.inner
        if not isinstance(formula, Sum | Product) or any(map(self.named.get, subformulas(formula))):
            return
        order = {spec.name: index for index, spec in enumerate(self._schema.columns)}
        joined = partial(self._sheet.joined, title, "+" if isinstance(formula, Sum) else "*")

        def inputs(part: Formula) -> list[str]:
            return sorted(columns_of(part), key=order.__getitem__)

        parts = sorted(formula.parts, key=lambda part: [order[name] for name in inputs(part)])
        cells = self._sheet.run(
            (f"{title}: {' and '.join(names) or 'base'}", joined([*map(self.formula, own)]))
            for names, own in groupby(parts, inputs)
        )
        function = "SUM" if isinstance(formula, Sum) else "PRODUCT"
        self.named[formula] = self._sheet.value(f"{title}: in all", f"{function}({span(cells)})")

    def formula(self, formula: Formula) -> str:
        if self.named and formula in self.named:
            return self.named[formula]
        joined = self._sheet.joined
        match formula:
            case Cell(name, fill):
                return f'IF({self._cells[name]}="",{number(fill)},{self._amount(name)})'
            case When(condition, then, otherwise):
                return f"IF({self._test(condition)},{number(then)},{number(otherwise)})"
            case Product((float() as amount, When(condition, 1, 0))):
                return self.formula(When(condition, amount))
            case Sum(parts):
                return f"({joined('sum', '+', [*map(self.formula, parts)])})"
            case Product(parts):
                return joined("product", "*", [*map(self.formula, parts)])
            case Max(parts):
                return joined("largest", "MAX", [*map(self.formula, parts)])
            case Clip(inner, low, high):
                held = self.formula(inner)
                held = held if low is None else f"MAX({held},{number(low)})"
                return held if high is None else f"MIN({held},{number(high)})"
            case Raised(base, power):
                return f"POWER({self.formula(base)},{power})"
            case Exp(inner):
                return f"EXP({self.formula(inner)})"
        return number(formula)

    def _amount(self, name: str) -> str:
        spec = self._schema[name]
        return self._cells[name] + f"-{SERIAL_OF_1970}" * (spec.kind == "date" and not spec.clock)

    def _position(self, name: str) -> str:
        """Return where a column stands among the pasted ones. MATCH alone would ignore case."""
        found = f"MATCH(TRUE,EXACT(TRIM({HEADER}),TRIM({self._sheet.text(name)})),0)"
        return self._sheet.listed(f"{name}: position", [Computed(found, is_array=True)])

    def _level(self, spec: ColumnSpec, cell: str, text: str) -> str:
        """Look up the cell as it is, and then trimmed, since TRIM also shortens inner spaces."""
        spellings = columns.spellings(spec)
        pairs: list[tuple[Label, str]] = [*spellings.items()]
        pairs += [(mark, "") for mark in columns.blank_texts(self._schema) if mark]
        trimmed = {" ".join(given.split()): level for given, level in spellings.items()}
        pairs += [pair for pair in trimmed.items() if pair[0] not in spellings]
        for code, level in columns.numbered_levels(spec).items():
            pairs += [(code, level), *[(bool(code), level)] * (code in (0, 1))]
        known = self._sheet.listed(f"{spec.name}: as pasted", [given for given, _ in pairs])
        levels = self._sheet.listed(f"{spec.name}: level", [level for _, level in pairs])
        first, second = (
            f'INDEX({levels},MATCH(TRUE,EXACT({known}&"",{x}&""),0))&""' for x in (cell, text)
        )
        return f"IFERROR({first},IFERROR({second},{text}))"

    def _number(self, spec: ColumnSpec, cell: str, text: str) -> str:
        blank = [f"COUNT(FIND({_DIGITS},{text}))=0", f'LEFT({text})="#"']
        blank += [self._is(text, mark) for mark in columns.blank_numerals(spec, self._schema)]
        given = cell
        if spec.clock:
            parsed = f'IF(ISNUMBER(FIND(":",{text})),VALUE({text}),NA())'
        elif spec.kind == "date":  # any other form would be read by the computer's own habits
            parsed = f'IF(MID({text},5,1)="-",VALUE(SUBSTITUTE({text},"T"," ")),NA())'
        else:
            marks = '",","."' if spec.decimal == "," else '".",","'
            parsed = f'_xlfn.NUMBERVALUE(SUBSTITUTE({text},"%",""),{marks})'
            if (spec.high or 0) > 2:  # Excel holds 12% as 0.12, where training may have had 12
                given = f'IF(IFERROR(LEFT(CELL("format",{cell}))="P",FALSE),NA(),{cell})'
        other = '""'
        if spec.flag:
            other = f'IF({text}="true",1,IF({text}="false",0,""))'
        elif spec.kind == "number":  # Excel has no infinity
            other = f'IF(OR({text}="inf",{text}="-inf"),NA(),"")'
        from_text = f"IF(OR({','.join(blank)}),{other},{parsed})"
        return f"IF(ISLOGICAL({cell}),N({cell}),IF(ISNUMBER({cell}),{given},{from_text}))"

    def _is(self, cell: str, text: str) -> str:
        return f"EXACT({cell},{self._sheet.text(text)})"

    def _test(self, condition: Condition) -> str:
        spec, cell = self._schema[condition.column], self._cells[condition.column]
        tests, ways = [], []
        if isinstance(condition, Among) and condition.levels:
            listed = self._among(cell, spec, condition.levels)
            tests = [f'{cell}<>""', f"NOT({listed})"] if condition.negated else [listed]
        elif isinstance(condition, Interval) and condition.has_amounts:
            ends = (f"{cell}{sign}{_cut(spec, end)}" for sign, end in signed_ends(condition))
            tests = [f'{cell}<>""', *ends]
        elif not isinstance(condition, Interval) and condition.negated:
            tests = [f'{cell}<>""']
        if isinstance(condition, Interval) and condition.apart:
            cell = self._coded[spec.name]
            ways = [f"{cell}={number(code)}" for code in codes_meeting(condition, self._schema)]
        ways = [*[self._sheet.joined("test", "AND", tests)] * bool(tests), *ways]
        return self._sheet.joined(
            "test", "OR", ways + [f'{cell}=""'] * condition.blank or ["FALSE"]
        )

    def _among(self, cell: str, spec: ColumnSpec, levels: Sequence[str]) -> str:
        if len(levels) <= _MOST_INLINE_LEVELS:
            return self._sheet.joined("test", "OR", [self._is(cell, level) for level in levels])
        listed = self._sheet.listed(f"{spec.name}: one of", levels)
        return f"SUMPRODUCT(--EXACT({cell},{listed}))>0"


def _unless(cell: str, codes: Iterable[float]) -> str:
    return f'IF(OR({",".join(f"{cell}={number(code)}" for code in codes)}),"",{cell})'


def _cut(spec: ColumnSpec, cut: float) -> str:
    if spec.kind == "number" or spec.clock:
        return number(cut)
    moment = to_datetime(cut)
    if moment.time() == time() and moment.year > 1900:
        return f"DATE({moment.year},{moment.month},{moment.day})"
    return number(cut + SERIAL_OF_1970)
