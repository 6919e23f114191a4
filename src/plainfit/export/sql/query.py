"""The SELECT: the model's columns first, then all of the table's own."""

import csv
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import zip_longest
from typing import TypeAlias, TypeVar

import numpy as np
import sqlglot
from sqlglot import exp
from sqlglot.generator import Generator

from plainfit.arrays import Floats
from plainfit.errors import PlainfitError, listing
from plainfit.explain.reasons import NOTHING, ReasonCode, ReasonCodes, check_count, in_order
from plainfit.export.columns import (
    Outputs,
    as_word,
    coded_columns,
    free_names,
    output_names,
    reason_names,
    signature,
)
from plainfit.export.options import DEFAULT_DIALECT, DEFAULT_TABLE, ExportOptions
from plainfit.export.sql import expressions
from plainfit.export.sql.dialects import DIALECTS, SqlDialect
from plainfit.export.sql.expressions import (
    ALIAS,
    SqlWriter,
    Syntax,
    among,
    chain,
    choice,
    column,
    double,
    filled_in,
    identifier,
    is_null,
)
from plainfit.models.conditions import Among, Condition
from plainfit.models.decisions import TIE
from plainfit.models.plan import SHARED, Plan, Product, Segment

_Step = dict[str, exp.Expr]


def asking(charges: ReasonCodes, plan: Plan) -> Plan:
    """Return the plan with one more segment, which no row gets to, for the reasons' conditions.

    Its cells are then read finely enough to word a reason.
    """
    asked: list[Condition] = [case for own in charges for each in own for case, _ in each.cases]
    return replace(plan, segments=(*plan.segments, Segment(tuple(asked), 0))) if asked else plan


def with_reasons(
    steps: Sequence[_Step],
    charges: ReasonCodes,
    count: int,
    plan: Plan,
    sql: Syntax,
    write: SqlWriter,
) -> list[_Step]:
    """Return a query's steps with those that give so many reasons. A missing one is NULL."""
    check_count(count)
    if plan.mixes:
        raise PlainfitError(
            "This tree shares a blank among its branches, so SQL cannot give its reasons exactly. "
            "Use predict --reasons, or fit another model."
        )
    reasons = _Reasons(charges, plan, sql, write)
    names = [*map(sql.name, reason_names(plan.schema, count))]
    is_fixed = not any(charge.amount.factors for own in charges for charge in own)
    added = [reasons.by_segment(names)] if is_fixed else reasons.by_rank(names)
    return [own | more for own, more in zip_longest(steps, added, fillvalue=_Step())]


class _Reasons:
    def __init__(self, charges: ReasonCodes, plan: Plan, sql: Syntax, write: SqlWriter) -> None:
        self._plan, self._sql, self._write = plan, sql, write
        self._charged = in_order(charges, plan)
        self._charges = [{charge.columns: charge for charge in own} for own in charges]

    def by_segment(self, names: Sequence[str]) -> _Step:
        """Return the reasons where each leaf has its own, known beforehand."""

        def worst(own: dict[tuple[str, ...], ReasonCode]) -> list[ReasonCode | None]:
            found = [own[each] for each in self._charged if each in own]
            found.sort(key=lambda charge: -charge.amount.coefficients[0])
            kept = (charge for charge in found if charge.amount.coefficients[0] > NOTHING)
            return [*kept, *[None] * len(names)]

        by_place = zip(*map(worst, self._charges), strict=False)
        return {name: self._text(each) for name, each in zip(names, by_place, strict=False)}

    def by_rank(self, names: Sequence[str]) -> list[_Step]:
        """Return each column's amount and text, then its rank, and then the reasons."""
        words = [as_word("_".join(columns))[:48] for columns in self._charged]
        wanted = [f"{stem}_{word}" for stem in ("against", "text", "rank") for word in words]
        taken = [*(spec.name for spec in self._plan.schema.columns), *names]
        free, size = [*map(self._sql.name, free_names(wanted, taken))], len(words)
        amounts, texts, ranks = free[:size], free[size : 2 * size], free[2 * size :]
        first: _Step = {}
        for columns, amount, text in zip(self._charged, amounts, texts, strict=True):
            own = [each.get(columns) for each in self._charges]
            formulas = [self._write.formula(each.amount.formula() if each else 0.0) for each in own]
            first |= {amount: double(self._first_met(formulas)), text: self._text(own)}

        def rank(index: int) -> exp.Expr:
            """Count the rivals that come before it. An earlier one also wins a tie."""
            beaten = [
                (exp.GTE if other < index else exp.GT)(
                    this=column(rival), expression=column(amounts[index])
                )
                for other, rival in enumerate(amounts)
                if other != index
            ]
            ones = [choice([(test, exp.convert(1))], exp.convert(0)) for test in beaten]
            counts = exp.GT(this=column(amounts[index]), expression=self._sql.number(NOTHING))
            return choice([(counts, chain(exp.Add, [exp.convert(1), *ones]))])

        last = {
            name: choice([(column(r).eq(n), column(t)) for r, t in zip(ranks, texts, strict=True)])
            for n, name in enumerate(names, 1)
        }
        return [first, {name: rank(index) for index, name in enumerate(ranks)}, last]

    def _text(self, charges: Sequence[ReasonCode | None]) -> exp.Expr:
        """Return the words of each segment's charge, if it has one."""

        def worded(charge: ReasonCode) -> exp.Expr:
            cases = [(self._write.all_of([c]), self._sql.text(text)) for c, text in charge.cases]
            return choice(cases, self._sql.text(charge.text))

        if not any(charges):  # a bare NULL would have no type
            return exp.Nullif(this=self._sql.text("-"), expression=self._sql.text("-"))
        return self._first_met([worded(each) if each else exp.Null() for each in charges])

    def _first_met(self, results: Sequence[exp.Expr]) -> exp.Expr:
        tests = [self._write.all_of(segment.conditions) for segment in self._plan.segments[:-1]]
        return choice(list(zip(tests, results, strict=False)), results[-1])


_WIDTH = 80


def laid_out(select: exp.Select, dialect: str) -> str:
    generator = _generator(dialect)(
        dialect=dialect,
        pretty=True,
        max_text_width=sys.maxsize,
        unsupported_level=sqlglot.ErrorLevel.RAISE,
    )
    return generator.generate(select, copy=False) + "\n"


@cache
def _generator(dialect: str) -> type[Generator]:
    """The dialect's own generator, with other spacing."""
    spacing = {"case_sql": _case, "paren_sql": _brackets, "add_sql": _sum, "sub_sql": _sum}
    own = sqlglot.Dialect.get_or_raise(dialect).generator_class
    return type("Layout", (own,), {**spacing, "anonymous_sql": _call})


def _call(write: Generator, call: exp.Anonymous) -> str:
    """Return a function's call, or a template that is filled in."""
    operands = [write.sql(each) for each in call.expressions]
    if "{" in call.name:
        return call.name.format(*operands)
    return f"{call.name}({', '.join(operands)})"


def _case(write: Generator, case: exp.Case) -> str:
    lines = [f"WHEN {write.sql(i, 'this')} THEN {write.sql(i, 'true')}" for i in case.args["ifs"]]
    if otherwise := write.sql(case, "default"):
        lines.append(f"ELSE {otherwise}")
    start, body = f"CASE {write.sql(case, 'this')}".rstrip(), "\n".join(lines)
    if len(case.args["ifs"]) == 1 and len(body) < 2 * _WIDTH and body.count("\n") < len(lines):
        return f"{start} {' '.join(lines)} END"
    return f"{start}\n{write.indent(body)}\nEND"


def _brackets(write: Generator, brackets: exp.Paren) -> str:
    return f"({write.sql(brackets, 'this')})"


def _sum(write: Generator, total: exp.Expr) -> str:
    terms = []
    while isinstance(total, exp.Add | exp.Sub):
        terms.append(f"{'+' if isinstance(total, exp.Add) else '-'} {write.sql(total.right)}")
        total = total.left
    terms = [write.sql(total), *reversed(terms)]
    is_short = sum(map(len, terms)) <= _WIDTH or (len(terms) == 2 and len(terms[1]) < _WIDTH / 4)
    return " ".join(terms) if is_short else write.indent("\n".join(terms), skip_first=True)


Value = TypeVar("Value")
Step: TypeAlias = dict[str, exp.Expr]
"""Columns to add to those of the table, or of the step before."""

_CLEANED = "c"
_WIDEST_GAP = 500.0
"""Between two scores. PostgreSQL and MySQL stop with an error where EXP leaves a double's range."""


def query(plan: Plan, options: ExportOptions, charges: ReasonCodes = ()) -> str:
    name = options.get("dialect", DEFAULT_DIALECT)
    dialect = DIALECTS[name]
    _refuse_misfits(plan, dialect, options)
    sql = Syntax(dialect, options.get("unquoted", False))
    cells = _Cells(asking(charges, plan), sql, options.get("unseen", "answer"))
    columns = _Columns(
        plan, sql, SqlWriter(plan.schema, sql, cells.cell), output_names(plan.schema, sql.name)
    )
    steps = columns.steps(options.get("proba", False), options.get("leaf", False))
    if charges:
        steps = with_reasons(steps, charges, options["reasons"], plan, sql, columns.write)
    first, *later = cells.guarded(steps)

    table = table_named(options.get("table", DEFAULT_TABLE), sql.name)
    cleaned, *aliases = free_names(["cleaned", *["scored"] * len(later)], [table.name])
    select, named = cells.first_select(first, table, cleaned)
    for alias, step in zip(aliases, later, strict=True):
        named[alias], select = select, _select(step, exp.table_(alias))
    for alias, inner in named.items():
        select.with_(alias, inner, materialized=dialect.materializes or None, copy=False)
    return f"-- {signature(plan)}\n{laid_out(select, name)}"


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
    indices = zip(
        ("this", "db", "catalog"), (identifier(fold(p)) for p in reversed(parts)), strict=False
    )
    return exp.Table(**dict(indices))


def _select(step: Step, table: exp.Table, hidden: Iterable[str] = ()) -> exp.Select:
    # New columns go first: where the table has one of the same name, databases take the first.
    star = exp.Star(except_=[exp.Column(this=identifier(name)) for name in hidden])
    own = exp.Column(this=star, table=exp.Identifier(this=ALIAS))
    select = _values(step).select(own, copy=False)
    return select.from_(table.as_(ALIAS, table=True), copy=False)


def _values(step: Step) -> exp.Select:
    named = [exp.Alias(this=value, alias=identifier(name)) for name, value in step.items()]
    return exp.Select(expressions=named)


def _refuse_misfits(plan: Plan, dialect: SqlDialect, options: ExportOptions) -> None:
    if options.get("proba") and not plan.classes:
        raise PlainfitError("This model predicts a number, not a class. Leave out --proba.")
    if options.get("unquoted") and not dialect.folds:
        raise PlainfitError(
            f"{dialect.title} finds a column whether its name was quoted or not. "
            "Leave out --unquoted."
        )
    counts = Counter(spec.name.lower() for spec in plan.schema.columns)
    twins = [spec.name for spec in plan.inputs if counts[spec.name.lower()] > 1]
    if twins and (options.get("unquoted") or not dialect.folds):
        raise PlainfitError(
            f"{dialect.title} cannot tell {listing(twins)} from a column whose name differs only "
            "in letter case. Rename one and fit again."
        )


class _Cells:
    """The model's columns, cleaned once for each row, and the test for a level never seen."""

    def __init__(self, plan: Plan, sql: Syntax, unseen: str) -> None:
        self._plan, self._sql, self._unseen = plan, sql, unseen
        self._in_step = sql.dialect.cleans_in == "step"
        keys = [(spec.name, False) for spec in plan.inputs]
        keys += [(name, True) for name in coded_columns(plan)]
        ends = ("_clean" * self._in_step, "_code")
        words = (as_word(name) + ends[coded] for name, coded in keys)
        taken = [spec.name for spec in plan.schema.columns if self._in_step]
        self._names = dict(zip(keys, free_names(words, taken), strict=True))

    def cell(self, name: str, /, *, coded: bool = False) -> exp.Expr:
        return column(self._names[name, coded], ALIAS if self._in_step else _CLEANED)

    def guarded(self, steps: list[Step]) -> list[Step]:
        """Return the steps with NULL, or an error, for a row with a level never seen."""
        sql, cases = self._sql, []
        for spec in self._plan.inputs:
            if spec.kind == "category" and self._unseen != "answer":
                cell, levels = self.cell(spec.name), [*map(sql.text, spec.levels)]
                said = sql.joined([sql.text(f"Never seen in {spec.name}: "), cell.copy()])
                failure = filled_in(sql.dialect.failure, said)
                new = among(cell, levels, negated=True) if levels else is_null(cell, negated=True)
                cases.append((new, failure if self._unseen == "error" else exp.convert(1)))
        if not cases:
            return steps
        # A later step knows such a row by the NULL that the first gave it.
        answered = is_null(column(next(iter(steps[0]))), negated=True)
        tests = [is_null(choice(cases)), *[answered] * (len(steps) - 1)]
        return [
            {name: choice([(test.copy(), value)]) for name, value in step.items()}
            for test, step in zip(tests, steps, strict=True)
        ]

    def first_select(
        self, step: Step, table: exp.Table, alias: str
    ) -> tuple[exp.Select, dict[str, exp.Select]]:
        """Return the step that reads the cells, and any WITH query that it needs, by name."""
        dialect, cells = self._sql.dialect, self._cleaned()
        if not cells:
            return _select(step, table), {}
        if self._in_step:
            return _select(step, exp.table_(alias), hidden=cells), {alias: _select(cells, table)}
        row = _values(cells)
        if dialect.cleans_in == "subquery":
            inner = row.subquery(_CLEANED)
            step = {
                name: exp.Subquery(
                    this=exp.Select(expressions=[value]).from_(inner.copy(), copy=False)
                )
                for name, value in step.items()
            }
            return _select(step, table), {}
        lateral = exp.Lateral(
            this=exp.Subquery(this=row.offset(0) if dialect.materializes else row),
            alias=exp.TableAlias(this=exp.Identifier(this=_CLEANED)),
            cross_apply=dialect.cleans_in == "apply" or None,
        )
        select = _select(step, table)
        is_apply = dialect.cleans_in == "apply"
        select.append("joins", exp.Join(this=lateral, kind=None if is_apply else "CROSS"))
        return select, {}

    def _cleaned(self) -> Step:
        plan = self._plan
        asked: dict[str, set[str]] = {spec.name: set() for spec in plan.inputs}
        for condition in plan.conditions:
            if isinstance(condition, Among):
                asked[condition.column].update(condition.levels)
        cells = {}
        for (name, coded), alias in self._names.items():
            spec = plan.schema[name]
            if spec.kind == "category":
                wanted = (v for v in spec.levels if v in asked[name] or self._unseen != "answer")
                cells[alias] = expressions.level(
                    spec, plan.schema, dict.fromkeys(wanted), self._sql
                )
            else:
                codes = () if coded else spec.special
                cells[alias] = expressions.number(spec, plan.schema, codes, self._sql)
        return cells


@dataclass(frozen=True)
class _Columns:
    plan: Plan
    sql: Syntax
    write: SqlWriter
    names: Outputs

    def steps(self, probabilities: bool, leaf: bool) -> list[Step]:
        """Return the query's steps. A later one saves writing an earlier one's sums out again."""
        plan, names = self.plan, self.names
        by_leaf = probabilities and not plan.decides_by_row
        extras = {names.leaf: self._leaf()} if leaf or by_leaf else {}
        if plan.points is not None:
            extras = {names.points: self.write.formula(plan.points), **extras}
        if not plan.classes:
            return [{names.prediction: double(self._number()), **extras}]
        if plan.has_scores:
            scores, softmax = self._softmax()
            steps = [scores | extras, softmax, {names.prediction: self._decision()}]
            return [step for step in steps if step]
        if plan.mixes:
            return [self._mixed_probabilities() | extras, {names.prediction: self._decision()}]
        if names.leaf not in extras:
            answer = self._first_met(map(self.sql.label, plan.answers))
            return [{names.prediction: answer, **extras}]
        second = {names.prediction: self._by_leaf(plan.answers, self.sql.label)}
        if probabilities:
            for name, values in zip(names.probabilities, plan.probabilities.T, strict=True):
                second[name] = double(self._by_leaf(values.tolist(), self.sql.number))
        return [extras, second]

    def _softmax(self) -> tuple[Step, Step]:
        """Return each class's score, unless it is always 0, and then each class's probability."""
        by_class = zip(*(segment.scores for segment in self.plan.segments), strict=True)
        scores = {
            name: double(self._first_met(map(self.write.formula, formulas)))
            for name, formulas in zip(self.names.scores, by_class, strict=True)
            if any(formulas)
        }

        def odds(rival: str, own: str) -> exp.Expr:
            terms = [column(rival)] * (rival in scores) + [-column(own)] * (own in scores)
            gap = chain(exp.Add, terms or [exp.convert(0)])
            return exp.Exp(this=self.write.clip(gap, -_WIDEST_GAP, _WIDEST_GAP))

        def probability(own: str) -> exp.Expr:
            rivals = [odds(rival, own) for rival in self.names.scores if rival != own]
            total = exp.Paren(this=chain(exp.Add, [exp.convert(1), *rivals]))
            return exp.Div(this=exp.convert(1), expression=total, typed=True)

        pairs = zip(self.names.probabilities, self.names.scores, strict=True)
        return scores, {name: probability(own) for name, own in pairs}

    def _first_met(self, results: Iterable[exp.Expr]) -> exp.Expr:
        *others, last = results
        tests = [self.write.all_of(segment.conditions) for segment in self.plan.segments[:-1]]
        return choice(list(zip(tests, others, strict=True)), last)

    def _number(self) -> exp.Expr:
        return self._first_met(self.write.formula(each.formula) for each in self.plan.segments)

    def _leaf(self) -> exp.Expr:
        if not self.plan.mixes:
            return self._first_met(exp.convert(segment.leaf) for segment in self.plan.segments)
        cases = [
            (self.write.all_of(segment.unshared), exp.convert(segment.leaf))
            for segment in self.plan.segments
            if segment.leaf != SHARED
        ]
        return choice(cases, exp.convert(SHARED))

    def _by_leaf(self, values: Sequence[Value], written: Callable[[Value], exp.Expr]) -> exp.Expr:
        leaves: dict[Value, list[exp.Expr]] = {}
        for segment, value in zip(self.plan.segments, values, strict=True):
            leaves.setdefault(value, []).append(exp.convert(segment.leaf))
        *others, commonest = sorted(leaves, key=lambda value: len(leaves[value]))
        cases = [
            (exp.In(this=column(self.names.leaf), expressions=leaves[value]), written(value))
            for value in others
        ]
        return choice(cases, written(commonest))

    def _mixed_probabilities(self) -> Step:
        pairs = zip(self.names.probabilities, self.plan.probabilities.T, strict=True)
        return {name: self._per_voter(self._mixture(values.tolist())) for name, values in pairs}

    def _per_voter(self, total: exp.Expr) -> exp.Expr:
        if self.plan.voters == 1:
            return double(total)
        return exp.Div(this=double(total), expression=exp.convert(self.plan.voters), typed=True)

    def _mixture(self, values: Sequence[float]) -> exp.Expr:
        pairs = zip(self.plan.segments, values, strict=True)
        parts = [self._part(segment, value) for segment, value in pairs if value]
        return chain(exp.Add, parts or [exp.convert(0)])

    def _part(self, segment: Segment, value: float) -> exp.Expr:
        factors = (value, *segment.share_factors) if value != 1 else segment.share_factors
        amount = self.write.formula(Product(factors) if factors else value)
        if not segment.conditions:
            return amount
        return choice([(self.write.all_of(segment.conditions), amount)], exp.convert(0))

    def _decision(self) -> exp.Expr:
        """The first class that no later one beats."""
        order = self.plan.preferred
        *others, last = (self.sql.label(self.plan.classes[index]) for index in order)
        worth, cases = self.plan.worth.T[order], []
        for index, label in enumerate(others):
            tests = [self._leads(worth[index] - rival) for rival in worth[index + 1 :]]
            cases.append((chain(exp.And, tests), label))
        return choice(cases, last)

    def _leads(self, weights: Floats) -> exp.Expr:
        """Whether the weighted sum of the probabilities is at least zero, give or take a tie."""
        terms: list[exp.Expr] = []
        for index in np.flatnonzero(weights):
            term, weight = column(self.names.probabilities[index]), float(weights[index])
            if abs(weight) != 1:
                term = exp.Mul(this=self.sql.number(abs(weight)), expression=term)
            terms.append(term if weight > 0 else exp.Neg(this=term))
        lead = chain(exp.Add, terms or [exp.convert(0)])
        return exp.GTE(this=lead, expression=self.sql.number(-TIE))
