"""PMML's fields, predicates and expressions, from columns, conditions and formulas."""

import re
from collections.abc import Iterable, Iterator, Mapping
from math import isinf
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

from plainfit.export import columns
from plainfit.export.columns import free_names
from plainfit.models.conditions import Among, Condition, Interval, codes_meeting
from plainfit.models.plan import Cell, Clip, Exp, Formula, Max, Plan, Product, Raised, Sum, When
from plainfit.options import Label
from plainfit.table import raw
from plainfit.table.expressions import Operation, Result, Value, compiled
from plainfit.table.schema import ColumnSpec, Schema

Operand = Element | float | str

_PLAIN = re.compile(r'[^"\\\s]+( [^"\\\s]+)*')
"""What every evaluator reads alike inside an Array."""
_TIME = r"(\d+):(\d\d)(?::([\d.]+))?"
_CLOCK = rf"^-?{_TIME}$"
_DATE = rf"^(\d{{4}})-(\d\d)-(\d\d)(?:[ T]{_TIME})?(?:Z|[-+](\d\d):?(\d\d)?)?$"
_DAY_OF_YEAR = r"(0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31"
_LEAP_YEAR = r"\d\d(0[48]|[2468][048]|[13579][26])|([02468][048]|[13579][26])00"
_REAL_DATE = (
    rf"^(\d{{4}}-({_DAY_OF_YEAR})|({_LEAP_YEAR})-02-29)"
    r"([ T]([01]?\d|2[0-3]):[0-5]\d(:[0-5]\d(\.\d+)?)?(Z|[-+]\d\d:?(\d\d)?)?)?$"
)
_REAL_CLOCK = r"^-?\d+:[0-5]\d(:[0-5]\d(\.\d+)?)?$"
_ROUNDING = 1.5 * 2.0**52
"""A double of this size has no fraction, so adding it rounds to a whole number."""
_TIME_PARTS = ("hour", "minute", "second")
_PADDED = "^[\\s\u00a0\u3000]*([\\s\\S]*?)[\\s\u00a0\u3000]*$"
"""One match for both ends, since pypmml replaces only the first."""


def element(tag: str, /, *children: Element, **attributes: Label) -> Element:
    made = Element(tag, {name: spelt(value) for name, value in attributes.items()})
    made.extend(children)
    return made


def spelt(value: Label) -> str:
    """Return a value as XML Schema writes it."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return "-" * (value < 0) + "INF" if isinf(value) else repr(float(value)).removesuffix(".0")
    return str(value)


def data_type(value: Label) -> str:
    return {bool: "boolean", int: "integer", str: "string"}.get(type(value), "double")


def typed(kind: str) -> dict[str, str]:
    """Return the attributes of a field that holds this type."""
    return {"optype": "continuous" if kind == "double" else "categorical", "dataType": kind}


def constant(value: Label) -> Element:
    made = element("Constant", dataType=data_type(value))
    made.text = spelt(value)
    return made


def field(name: str) -> Element:
    return element("FieldRef", field=name)


def apply(function: str, *operands: Operand) -> Element:
    arguments = (each if isinstance(each, Element) else constant(each) for each in operands)
    return element("Apply", *arguments, function=function)


def joined(function: str, operands: list[Element]) -> Element:
    """Return a call of a function such as `sum`, unless there is only one operand."""
    return apply(function, *operands) if len(operands) > 1 else operands[0]


def if_filled(name: str, value: Operand, *otherwise: Operand) -> Element:
    """Return the value where the field is not missing. Most functions refuse a missing operand."""
    return apply("if", apply("isNotMissing", field(name)), value, *otherwise)


class _Test(NamedTuple):
    field: str
    operator: str
    values: tuple[str | float, ...] = ()


class PmmlWriter:
    """Writes for one model's fields. A predicate on a missing value is unknown, and so not met."""

    def __init__(self, schema: Schema, clean: Mapping[str, str]) -> None:
        self._schema, self._clean = schema, clean
        self.named: dict[Formula, str] = {}
        """Formulas that a field already holds."""

    def all_of(self, conditions: Iterable[Condition]) -> Element:
        return compound("and", [self._predicate(condition) for condition in conditions])

    def formula(self, formula: Formula) -> Element:
        if self.named and formula in self.named:
            return field(self.named[formula])
        match formula:
            case Cell(name, fill):
                return if_filled(self._clean[name], field(self._clean[name]), float(fill))
            case When(condition, then, otherwise):
                ways = [_expression(tests) for tests in self._ways(condition)]
                met = joined("or", ways or [constant(False)])
                return apply("if", met, float(then), float(otherwise))
            case Sum(parts):
                return joined("sum", [*map(self.formula, parts)])
            case Product(parts):
                return joined("product", [*map(self.formula, parts)])
            case Max(parts):
                return joined("max", [*map(self.formula, parts)])
            case Clip(inner, low, high):
                held = self.formula(inner)
                held = held if low is None else apply("max", held, float(low))
                return held if high is None else apply("min", held, float(high))
            case Raised(base, power):
                return apply("pow", self.formula(base), float(power))
            case Exp(inner):
                return apply("exp", self.formula(inner))
        return constant(float(formula))

    def _predicate(self, condition: Condition) -> Element:
        ways = self._ways(condition)
        return compound("or", [compound("and", [*map(_simple, tests)]) for tests in ways])

    def _ways(self, condition: Condition) -> list[list[_Test]]:
        """Return each way to meet a condition, as tests of one field that must all hold."""
        name, ways = self._clean[condition.column], []
        filled = [_Test(name, "isNotMissing")]
        if isinstance(condition, Among) and condition.levels:
            ways.append([_Test(name, "isNotIn" if condition.negated else "isIn", condition.levels)])
        elif not isinstance(condition, Interval):
            ways += [filled] * condition.negated
        elif condition.has_amounts:
            above = "greaterOrEqual" if condition.includes_low else "greaterThan"
            cuts = ((above, condition.low), ("lessOrEqual", condition.high))
            tests = [_Test(name, sign, (float(cut),)) for sign, cut in cuts if cut is not None]
            ways.append(tests or filled)
        if isinstance(condition, Interval) and condition.apart:
            name, codes = condition.column, codes_meeting(condition, self._schema)
            ways += [[_Test(name, "equal", (float(code),))] for code in codes]
        return ways + [[_Test(name, "isMissing")]] * condition.blank


def compound(operator: str, parts: list[Element]) -> Element:
    if len(parts) > 1:
        return element("CompoundPredicate", *parts, booleanOperator=operator)
    return parts[0] if parts else element("True" if operator == "and" else "False")


def _simple(test: _Test) -> Element:
    name, operator, values = test
    if operator not in ("isIn", "isNotIn"):
        value = {"value": values[0]} if values else {}
        return element("SimplePredicate", field=name, operator=operator, **value)
    if len(values) == 1 or not all(_PLAIN.fullmatch(spelt(value)) for value in values):
        join, sign = ("or", "equal") if operator == "isIn" else ("and", "notEqual")
        return compound(join, [_simple(_Test(name, sign, (value,))) for value in values])
    array = element("Array", n=len(values), type="string")
    array.text = " ".join(f'"{value}"' for value in values)
    return element("SimpleSetPredicate", array, field=name, booleanOperator=operator)


def _expression(tests: list[_Test]) -> Element:
    calls = joined("and", [apply(each.operator, field(each.field), *each.values) for each in tests])
    return if_filled(tests[0].field, calls, False) if tests[0].values else calls


class Fields:
    """The input fields of a document, and the derived fields that clean them."""

    def __init__(self, plan: Plan, taken: Iterable[str], unseen: str) -> None:
        self._schema, self._unseen = plan.schema, unseen
        self._taken = {name.casefold() for name in (*taken, *(s.name for s in plan.inputs))}
        self.derived: list[Element] = []
        self.readable: list[Element] = []
        """For each date or time, the predicate that it is blank or a real one in ISO form."""
        self._never_blank = {spec.name for spec in plan.inputs if not spec.missing}
        self.declared = [self._declared(spec) for spec in plan.inputs]
        self.clean = {spec.name: self._cleaned(spec) for spec in plan.inputs}
        """For each column, the field of its level, amount or days. A special code is missing."""
        self.clean |= {spec.name: self._worked_out(spec) for spec in plan.derived}
        for spec in plan.derived if unseen == "error" else ():
            is_defined = _simple(_Test(self.clean[spec.name], "isNotMissing"))
            self.readable += [is_defined] * (not spec.missing)

    def free_name(self, wanted: str) -> str:
        name = free_names([wanted], self._taken)[0] if wanted.casefold() in self._taken else wanted
        self._taken.add(name.casefold())
        return name

    def derive(self, wanted: str, expression: Element, kind: str = "double") -> str:
        """Add a derived field, and return its name."""
        name = self.free_name(wanted)
        self.derived.append(element("DerivedField", expression, name=name, **typed(kind)))
        return name

    def mining_field(self, name: str) -> Element:
        is_refused = self._unseen == "error" and name in self._never_blank
        treatment = {"missingValueTreatment": "returnInvalid"} if is_refused else {}
        return element("MiningField", name=name, **treatment)

    def _declared(self, spec: ColumnSpec) -> Element:
        marks: list[str | float] = [
            mark for mark in columns.blank_texts(self._schema) if mark not in spec.levels
        ]
        if spec.kind != "category":
            marks += sorted(raw.DOUBTFUL.difference(marks))
            marks += [n for n in columns.blank_numbers(spec, self._schema) if f"{n:g}" not in marks]
        valid = columns.spellings(spec) if spec.levels and self._unseen == "error" else ()
        return element(
            "DataField",
            *(element("Value", value=text) for text in valid),
            *(element("Value", value=mark, property="missing") for mark in marks),
            name=spec.name,
            **typed("double" if spec.kind == "number" else "string"),
        )

    def _cleaned(self, spec: ColumnSpec) -> str:
        name = spec.name
        if spec.kind == "number":
            if not spec.special:
                return name
            amount = apply("if", apply("isNotIn", field(name), *spec.special), field(name))
            return self.derive(f"{name}_amount", if_filled(name, amount))
        trimmed = if_filled(name, apply("replace", field(name), _PADDED, "$1"))
        text = self.derive(f"{name}_text", trimmed, "string")
        if spec.kind == "category":
            return self.derive(f"{name}_level", if_filled(text, self._level(spec, text)), "string")
        has_digit = apply("if", apply("matches", field(text), r"^[^#]*\d.*$"), field(text))
        filled = self.derive(f"{name}_filled", if_filled(text, has_digit), "string")
        is_real = apply("matches", field(filled), _REAL_CLOCK if spec.clock else _REAL_DATE)
        real = if_filled(filled, apply("if", is_real, field(filled)))
        text = self.derive(f"{name}_iso", real, "string")
        ways = [_simple(_Test(filled, "isMissing")), _simple(_Test(text, "isNotMissing"))]
        self.readable.append(compound("or", ways))
        ticks = self._clock(name, text) if spec.clock else self._moment(name, text)
        return self.derive(f"{name}_days", if_filled(text, apply("/", ticks, 86_400e6)))

    def _worked_out(self, spec: ColumnSpec) -> str:
        """Add a field for each step of a derived column, and return the last."""
        assert spec.expression is not None
        steps = compiled(spec.expression)
        known: dict[Value, str | float] = {name: self.clean[name] for name in spec.operands}
        for index, (operation, operands) in enumerate(steps):
            values: list[Any] = [known.get(each, each) for each in operands]
            made = _operation(operation, [field(v) if isinstance(v, str) else v for v in values])
            for name in dict.fromkeys(each for each in values[:2] if isinstance(each, str)):
                made = if_filled(name, made)
            name = spec.name if index == len(steps) - 1 else f"{spec.name}_step_{index + 1}"
            known[Result(index)] = name = self.derive(name, made)
        return name

    def _level(self, spec: ColumnSpec, text: str) -> Element:
        others = {a: b for a, b in columns.spellings(spec).items() if a != b}
        level = field(text)
        if others:
            rows = (element("row", _cell("from", a), _cell("to", b)) for a, b in others.items())
            pair = element("FieldColumnPair", field=text, column="from")
            table = element("InlineTable", *rows)
            mapped = element("MapValues", pair, table, outputColumn="to", dataType="string")
            level = apply("if", apply("isIn", field(text), *others), mapped, level)
        marks = (mark for mark in columns.blank_texts(self._schema) if mark not in spec.levels)
        return apply("if", apply("isNotIn", field(text), *marks), level)

    def _parts(self, name: str, text: str, pattern: str, *parts: str) -> Iterator[Element]:
        """Yield the number in each group of a pattern. PMML's own dates stop at whole seconds."""
        for group, part in enumerate(parts, 1):
            digits = apply("replace", field(text), pattern, f"0${group}")
            yield field(self.derive(f"{name}_{part}", if_filled(text, digits)))

    def _clock(self, name: str, text: str) -> Element:
        """Return the microseconds in a time of day or a duration."""
        time = self._parts(name, text, _CLOCK, *_TIME_PARTS)
        return apply("*", _sign(text, "^-.*$"), _microseconds(*time))

    def _moment(self, name: str, text: str) -> Element:
        """Return the microseconds from 1970 to an ISO date or time, in UTC if it has a zone."""
        year, month, day, *time, zone_hour, zone_minute = self._parts(
            name, text, _DATE, "year", "month", "day", *_TIME_PARTS, "zone_hour", "zone_minute"
        )
        # Counted from March, a year has its leap day last, and months of a regular length.
        march = apply("+", year, _whole(apply("-", month, 3.0), 12.0))
        year = field(self.derive(f"{name}_year_from_march", if_filled(text, march)))
        months = apply("modulo", apply("+", month, 9.0), 12.0)
        days = apply(
            "sum",
            apply("*", year, 365.0),
            apply("-", _whole(year, 4.0), _whole(year, 100.0)),
            _whole(year, 400.0),
            _whole(apply("+", apply("*", months, 153.0), 2.0), 5.0),
            apply("-", day, 719_469.0),
        )
        offset = apply("+", apply("*", zone_hour, -3_600e6), apply("*", zone_minute, -60e6))
        offset = apply("*", _sign(text, "^.*:.*-.*$"), offset)
        return apply("sum", apply("*", days, 86_400e6), offset, _microseconds(*time))


def _operation(operation: Operation, operands: list[Operand]) -> Element:
    """Return a step of a derived column. An "if" with no other branch gives a missing value."""
    if operation == "floor":  # PMML's own gives a 32-bit integer
        nearest = apply("-", apply("+", operands[0], _ROUNDING), _ROUNDING)
        is_above = apply("greaterThan", nearest, operands[0])
        return apply("if", is_above, apply("-", nearest, 1.0), nearest)
    if operation != "if":
        return apply(operation, *operands)
    a, b, then, otherwise = operands
    if then != then:
        return apply("if", apply("greaterThan", a, b), otherwise)
    return apply("if", apply("lessOrEqual", a, b), then, *[otherwise] * (otherwise == otherwise))


def _microseconds(hour: Element, minute: Element, second: Element) -> Element:
    ticks = apply("round", apply("*", second, 1e6))
    return apply("sum", apply("*", hour, 3_600e6), apply("*", minute, 60e6), ticks)


def _sign(text: str, negative: str) -> Element:
    return apply("if", apply("matches", field(text), negative), -1.0, 1.0)


def _whole(dividend: Element, divisor: float) -> Element:
    return apply("floor", apply("/", dividend, divisor))


def _cell(column: str, text: str) -> Element:
    cell = Element(column)
    cell.text = text
    return cell
