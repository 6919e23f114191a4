"""A plan as a Python module that needs only the standard library.

Users' text enters it only through `repr`, or as a variable's name of letters and digits.
"""

import builtins
import keyword
import re
import unicodedata
from collections.abc import Iterable
from importlib.resources import files
from textwrap import indent

import jinja2

from plainfit.export import columns as cells
from plainfit.export.columns import free_names, signature
from plainfit.models.conditions import Among, Condition, Interval, codes_meeting
from plainfit.models.decisions import TIE
from plainfit.models.plan import (
    Cell,
    Clip,
    Exp,
    Formula,
    Max,
    Plan,
    Product,
    Raised,
    Segment,
    Sum,
    When,
)
from plainfit.table.dates import date_text, to_datetime, to_days
from plainfit.table.expressions import expression_text, inlined
from plainfit.table.floats import exact
from plainfit.table.schema import ColumnSpec

_WIDTH = 88
_FROM_MATH = ("exp", "inf", "isnan", "log", "nan", "sqrt")
_RESERVED = (*keyword.kwlist, *dir(builtins), *_FROM_MATH, "row", "share")
_OPERATIONS = {"if": "({2} if {0} <= {1} else {3})", "floor": "({0} // 1)", "ln": "log({0})"}


def module(plan: Plan, unseen: str = "answer") -> str:
    tests = cells.unseen_tests(plan, unseen)
    write = _Writer(plan, tests)
    source = files(__package__).joinpath("python.jinja").read_text(encoding="utf-8")
    template: jinja2.Template = jinja2.Template(
        source, trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True
    )
    numbered = {spec.name: cells.numbered_levels(spec) for spec in plan.inputs}
    return template.render(
        plan=plan,
        signature=signature(plan),
        kinds={"clock" if spec.clock else spec.kind for spec in plan.inputs},
        reading=write.reading(),
        derivations=[*map(write.derivation, plan.derived)],
        unseen=unseen,
        unseen_tests={each.column: write.test(each) for each in tests},
        body=[line for index in range(len(plan.segments)) for line in write.segment(index)],
        points=None if plan.points is None else write.formula(plan.points),
        helpers=write.helpers,
        blanks=_bracketed("BLANKS = {", map(repr, cells.blank_texts(plan.schema)), "}"),
        codes={name: levels for name, levels in numbered.items() if levels},
        tie=TIE,
        repr=repr,
    )


def _bracketed(opening: str, items: Iterable[str], closing: str) -> str:
    """Items with commas between, on lines that fit."""
    lines = [""]
    for item in items:
        if len(lines[-1]) + len(item) > _WIDTH - 6:
            lines.append("")
        lines[-1] += f" {item},"
    return "\n".join([opening, *(f"   {line}" for line in lines), closing])


def _variable(column: str) -> str:
    name = re.sub(r"\W+", "_", unicodedata.normalize("NFKC", column).lower()).strip("_")
    names = (name, f"column_{name}", "column")
    return next(name for name in names if name.isidentifier())


class _Writer:
    def __init__(self, plan: Plan, unseen: Iterable[Condition]) -> None:
        self._plan = plan
        columns = [spec.name for spec in plan.columns]
        coded = cells.coded_columns([*plan.conditions, *unseen])
        words = [*map(_variable, columns), *(f"{_variable(name)}_code" for name in coded)]
        variables = free_names(words, _RESERVED)
        self._variables = dict(zip(columns, variables, strict=False))
        self._coded = dict(zip(coded, variables[len(columns) :], strict=True))
        self.helpers: set[str] = set()
        """The functions of the template that the formulas call."""

    def reading(self) -> list[str]:
        """Return the lines that read each cell. A special code is a blank, but in `name_code`."""
        schema = self._plan.schema
        return [
            *(
                f"{v} = {self._read(schema[c], schema[c].special)}"
                for c, v in self._variables.items()
            ),
            *(f"{v} = {self._read(schema[c], ())}" for c, v in self._coded.items()),
        ]

    def derivation(self, spec: ColumnSpec) -> str:
        """Return the function that works out a derived column."""
        assert spec.expression is not None
        lines = [f"def {self._read(spec, ())}:", f"    {expression_text(spec.expression)!r}"]

        def held(text: str) -> str:
            lines.append(f"    _{len(lines) - 1} = {text}")
            return f"_{len(lines) - 2}"

        def leaf(value: str | float) -> str:
            return self._variables[value] if isinstance(value, str) else repr(value)

        result = inlined(spec.expression, _OPERATIONS, leaf, held)
        return "\n".join([*lines, f"    return {result}"])

    def _read(self, spec: ColumnSpec, codes: Iterable[float]) -> str:
        if spec.operands:
            operands = ", ".join(self._variables[name] for name in spec.operands)
            return f"_derive_{self._variables[spec.name]}({operands})"
        reader = {"number": "_number", "date": "_date", "category": "_level"}[spec.kind]
        markers = map(exact, [*cells.blank_numbers(spec, self._plan.schema), *codes])
        return (
            f"{'_clock' if spec.clock else reader}({', '.join(['row', repr(spec.name), *markers])})"
        )

    def segment(self, index: int) -> list[str]:
        plan, segment = self._plan, self._plan.segments[index]
        if plan.mixes:
            share = self.formula(Product(segment.share_factors or (1.0,)))
            action = f"yield {segment.leaf}, {share}, {self._mixed_value(segment)}"
        elif plan.has_scores:
            action = f"return {segment.leaf}, {self._listed(segment.scores)}"
        elif plan.classes:
            action = f"return {segment.leaf}, {plan.answers[index]!r}, {segment.probabilities!r}"
        else:
            action = f"return {segment.leaf}, {self.formula(segment.formula)}"
        if not segment.conditions or (index == len(plan.segments) - 1 and not plan.mixes):
            return action.split("\n")
        return [*self._heading(segment), *(f"    {line}" for line in action.split("\n"))]

    def _mixed_value(self, segment: Segment) -> str:
        pairs = zip(self._plan.classes, segment.probabilities, strict=True)
        return repr({label: probability for label, probability in pairs if probability})

    def _heading(self, segment: Segment) -> list[str]:
        several = len(segment.conditions) > 1
        tests = [self.test(condition, bracket=several) for condition in segment.conditions]
        if len(line := f"if {' and '.join(tests)}:") <= _WIDTH - 4 or not several:
            return [line]
        return ["if (", f"    {tests[0]}", *(f"    and {test}" for test in tests[1:]), "):"]

    def test(self, condition: Condition, bracket: bool = False) -> str:
        name = self._variables[condition.column]
        if isinstance(condition, Interval) and condition.apart:
            return self._with_codes(condition)
        is_category = self._plan.schema[condition.column].kind == "category"
        if isinstance(condition, Among) and condition.levels:
            return self._among(name, condition)
        blank = f"{name} is None" if is_category else f"isnan({name})"
        if isinstance(condition, Interval) and (test := self._between(name, condition)):
            either = f"({test} or {blank})" if bracket else f"{test} or {blank}"
            return either if condition.blank else test
        values_meet = isinstance(condition, Interval) or condition.negated
        if values_meet == condition.blank:
            return repr(values_meet)
        filled = f"{name} is not None" if is_category else f"not {blank}"
        return filled if values_meet else blank

    def _with_codes(self, interval: Interval) -> str:
        name = self._coded[interval.column]
        tests = [self.test(cells.amounts_of(interval))] if interval.has_amounts else []
        tests += [f"{name} == {exact(c)}" for c in codes_meeting(interval, self._plan.schema)]
        return f"({' or '.join([*tests, *[f'isnan({name})'] * interval.blank])})"

    def _among(self, name: str, condition: Among) -> str:
        listed = [*condition.levels, *[None] * (condition.blank != condition.negated)]
        if len(listed) == 1:
            return f"{name} {'!=' if condition.negated else '=='} {listed[0]!r}"
        return (
            f"{name} {'not in' if condition.negated else 'in'} {{{', '.join(map(repr, listed))}}}"
        )

    def _between(self, name: str, interval: Interval) -> str:
        low, high = (self._cut(interval.column, cut) for cut in (interval.low, interval.high))
        or_equal = "=" * interval.includes_low
        if low and high:
            return f"{low} <{or_equal} {name} <= {high}"
        return f"{name} >{or_equal} {low}" if low else high and f"{name} <= {high}"

    def _cut(self, column: str, cut: float | None) -> str:
        if cut is None:
            return ""
        spec = self._plan.schema[column]
        if spec.kind == "date" and to_days(to_datetime(cut)) == cut:
            return f"{'_span' if spec.clock else '_day'}({date_text(cut, spec.clock)!r})"
        return exact(cut)

    def _listed(self, formulas: Iterable[Formula]) -> str:
        return "".join(["[\n", *(indent(f"{self.formula(f)},\n", "    ") for f in formulas), "]"])

    def formula(self, formula: Formula) -> str:
        match formula:
            case Cell(column, fill):
                self.helpers.add("filled")
                return f"_filled({self._variables[column]}, {fill!r})"
            case When(condition, then, otherwise):
                return f"({exact(then)} if {self.test(condition)} else {exact(otherwise)})"
            case Sum((first, float() as shift)):
                return f"({self.formula(first)} {'-' if shift < 0 else '+'} {abs(shift)!r})"
            case Sum(parts):
                return f"sum({self._listed(parts)})"
            case Max(parts):
                return f"max({self._listed(parts)})"
            case Exp(inner):
                self.helpers.add("exp")
                return f"_exp({self.formula(inner)})"
            case Product((float() as amount, When(condition, 1, 0))):
                return self.formula(When(condition, amount))
            case Product(parts):
                return " * ".join(map(self.formula, parts))
            case Raised(base, power):
                return f"{self.formula(base)} ** {power}"
            case Clip(inner, low, high):
                text = self.formula(inner)
                text = text if low is None else f"max({text}, {low!r})"
                return text if high is None else f"min({text}, {high!r})"
        return repr(float(formula))
