"""The rows that are being explained, and the wording of reasons that all kinds of model share.

A text holds no figure of the row's own, so one reason always reads the same.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from msgspec import structs

from plainfit.arrays import Mask
from plainfit.errors import PlainfitError
from plainfit.explain.reasons import NOTHING, Factor, ReasonCode, ReasonCodes
from plainfit.models.conditions import (
    Among,
    Blank,
    Condition,
    Interval,
    as_interval,
    codes_meeting,
    level_run,
    only_codes,
)
from plainfit.models.equation import INTERCEPT, Equation, Term
from plainfit.models.fitted import Fitted
from plainfit.models.score import positive_class, unwanted_class
from plainfit.table.codes import code_places
from plainfit.table.columns import (
    CategoryColumn,
    Column,
    NumberColumn,
    Table,
    every_level,
    selected,
    table_of,
)
from plainfit.table.floats import exact
from plainfit.table.schema import ColumnSpec, Schema
from plainfit.views.words import cell_text, condition_text, counted, figure, row_noun, share_text

REASON_LEVELS = 6
"""Of one condition, before the rest are only counted."""


class Grounds(NamedTuple):
    verdict: str
    factors: tuple[Factor, ...]
    remarks: tuple[str, ...] = ()


class Clause(NamedTuple):
    """A factor that many rows share, but for their own values."""

    column: str
    condition: str
    effect: float | None = None
    effect_text: str = ""


class Cases:
    def __init__(self, fitted: Fitted, table: Table) -> None:
        self.fitted, self.schema = fitted, fitted.schema
        self.table = selected(table, fitted.predictor.used_columns)
        self.answers = fitted.answers(self.table)
        self._positive = positive_class(fitted.schema.target, fitted.target_stats)

    @cached_property
    def cells(self) -> dict[str, list[str]]:
        """Each cell as text."""
        return {column.name: self._texts(column) for column in self.table}

    @cached_property
    def codes(self) -> dict[str, list[int]]:
        """The place of each cell's special code, or -1."""
        none = [-1] * len(self.table)
        return {
            name: code_places(self.table.numbers(name)).tolist()
            if self.schema[name].special
            else none
            for name in self.table.names
        }

    @cached_property
    def remarks(self) -> list[tuple[str, ...]]:
        remarks: list[tuple[str, ...]] = [()] * len(self.table)
        for column in self.table:
            name = column.name
            for row in np.flatnonzero(column.blank).tolist():
                code = ", a special code" * (self.codes[name][row] >= 0)
                remarks[row] += (f"{name} is {self.cells[name][row]}{code}.",)
            for rows, why in self._strangers(column):
                for row in np.flatnonzero(rows).tolist():
                    remarks[row] += (f"{name} is {self.cells[name][row]}, {why}.",)
        return remarks

    def factors(self, row: int, clauses: Iterable[Clause]) -> tuple[Factor, ...]:
        factors = []
        for column, condition, effect, effect_text in clauses:
            value = self.cells[column][row]
            here = "" if condition == f"{column} is {value}" else f" (here {value})"
            text = f"{condition}{here}: {effect_text}" if effect_text else condition + here
            factors.append(Factor(column, value, text, effect))
        return tuple(factors)

    def shown(self, answer: int) -> int:
        """The class whose rate a reason speaks of."""
        two = len(self.schema.target.classes) == 2
        return self._positive if two and self._positive is not None else answer

    def class_verdict(self, answer: int, rate: float, similar: str, chance: float) -> str:
        """Such as "Churn = No: Yes in 7% of 3,168 similar rows, against 27% of all rows." """
        target, shown = self.schema.target, self.shown(answer)
        names, stats = target.class_names, self.fitted.target_stats
        verdict = (
            f"{target.name} = {names[answer]}: {share_text(rate)} of {similar} "
            f'were "{names[shown]}", against {share_text(stats[shown] / sum(stats))} of all rows.'
        )
        if share_text(chance) != share_text(rate):
            verdict += f" The model puts the chance at {share_text(chance)}."
        return verdict

    def number_verdict(self, answer: float, mean: float, rows: float) -> str:
        given, seen = self.figure(answer), self.figure(mean)
        similar = counted(rows, f"similar {row_noun(self.fitted)}")
        support = f"the mean of {similar}" + f" was {seen}" * (seen != given)
        overall = self.figure(self.fitted.target_stats[0])
        return f"{self.schema.target.name} = {given}: {support}, against {overall} for all rows."

    def figure(self, value: float) -> str:
        """A value of the target."""
        return figure(value, self.fitted.target_stats[1])

    def effect_text(self, effect: float) -> str:
        if self.schema.target.classes:
            points = round(100 * effect)
            return f"{points:+} point{'s' * (abs(points) != 1)}"
        text = self.figure(effect)
        return text if text.startswith("-") else f"+{text}"

    def _texts(self, column: Column) -> list[str]:
        if isinstance(column, CategoryColumn):
            spellings, codes = column.levels, column.codes
        else:
            distinct, codes = column.ranked
            spellings = tuple(cell_text(x, column.name, self.schema) for x in distinct.tolist())
        if special := self.schema[column.name].special:
            places = np.array(self.codes[column.name], dtype=np.intp)
            codes = np.where(places < 0, codes, len(spellings) + places)
            spellings += tuple(map(exact, special))
        texts: list[str] = np.array([*spellings, "blank"], dtype=object)[codes].tolist()
        return texts

    def _strangers(self, column: Column) -> Iterator[tuple[Mask, str]]:
        """The rows whose value is unlike any in training, and how."""
        spec = self.schema[column.name]
        if isinstance(column, CategoryColumn):
            yield column.codes >= len(spec.levels), "which was never seen in training"
        elif spec.low is not None and spec.high is not None:
            low, high = (cell_text(end, spec.name, self.schema) for end in (spec.low, spec.high))
            outside = (column.values < spec.low) | (column.values > spec.high)
            yield outside, f"outside the training range of {low} to {high}"


def strongest_first(clauses: Iterable[Clause]) -> list[Clause]:
    return sorted(clauses, key=lambda clause: -abs(clause.effect or 0))


_Case = tuple[Condition, str]

_MOST_LEVELS = 3
"""A longer list of levels is no short reason, so the column's name stands alone."""


def required_unwanted(fitted: Fitted) -> int:
    target = fitted.schema.target
    if not target.classes:
        raise PlainfitError(
            f'--reasons tells what counts against a row, but "{target.name}" is a number, with no '
            "unwanted side. Use --explain."
        )
    if (positive := unwanted_class(target, fitted.target_stats)) is None:
        raise PlainfitError(
            "--reasons needs to know which class is the unwanted one. "
            "Fit the model with --positive CLASS, or use --explain."
        )
    return positive


def of_sum(equations: Sequence[Equation], usual: Iterable[float], fitted: Fitted) -> ReasonCodes:
    """A column is charged with what its terms add to the log-odds beyond their `usual` values."""
    if len(equations) > 1:
        raise PlainfitError(
            "--reasons needs two classes in a model of this kind. Use --explain, or fit a tree."
        )
    sums: dict[tuple[str, ...], list[tuple[Term, float]]] = defaultdict(list)
    used, schema = equations[0].used_columns, fitted.schema
    for term, weight, value in zip(
        equations[0].terms, equations[0].coefficients, usual, strict=True
    ):
        if names := tuple(name for name in used if name in term.columns):
            sums[names] += [(term, weight), (INTERCEPT, -weight * value)]
    return [
        [
            ReasonCode(names, summed(parts), " together with ".join(names))
            if len(names) > 1
            else _shaped(schema[names[0]], summed(parts), schema)
            for names, parts in sums.items()
        ]
    ]


def summed(parts: Iterable[tuple[Term, float]]) -> Equation:
    """Return the equation of terms and coefficients, with those of equal terms added up."""
    total: dict[Term, float] = defaultdict(float)
    for term, coefficient in parts:
        total[term] += coefficient
    return Equation(tuple(total), tuple(total.values()))


def _shaped(spec: ColumnSpec, amount: Equation, schema: Schema) -> ReasonCode:
    """Return the charge that names a row's level, or the side of the best value that it lies on."""
    name = spec.name
    if spec.kind == "category":
        costly = np.flatnonzero(amount.values(every_level(name, spec.levels)) > NOTHING)
        levels = [Among(name, (spec.levels[place],)) for place in costly]
        cases = [(each, condition_text(each, schema)) for each in levels]
        return ReasonCode((name,), amount, name, (*_without_amounts(spec), *cases))
    ends = [end for f in amount.factors if isinstance(f, Interval) for end in (f.low, f.high)]
    cuts = [end for end in ends if end is not None and (spec.low or 0) <= end <= (spec.high or 0)]
    tried = np.union1d(np.linspace(spec.low or 0, spec.high or 0, 257), cuts)
    best = float(tried[np.argmin(amount.values(table_of(NumberColumn(name, tried))))])
    low, high = (
        ("early", "late") if spec.kind == "date" else ("0", "1") if spec.flag else ("low", "high")
    )
    above = (Interval(name, low=best), f"{name} is {high}")
    return ReasonCode((name,), amount, f"{name} is {low}", (*_without_amounts(spec), above))


def charge_for(amount: Equation, conditions: Sequence[Condition], schema: Schema) -> ReasonCode:
    """Return the charge that is worded as the first of these conditions that a row meets."""
    spec = schema[conditions[0].column]
    cases = [
        case
        for case in _without_amounts(spec)
        if amount.factors or _takes(conditions[0], case[0], schema)
    ]
    for condition in dict.fromkeys(conditions):
        if isinstance(condition, Among) and condition.negated and len(condition.levels) > 1:
            rest = tuple(level for level in spec.levels if level not in condition.levels)
            if 0 < len(rest) < len(condition.levels):  # it is shorter to say what the level is
                known = Among(spec.name, rest)
                cases.append((known, _values_text(known, schema)))
        if isinstance(condition, Among) or as_interval(condition).has_amounts:
            cases.append((condition, _values_text(condition, schema)))
    *others, (_, last) = cases or [(conditions[0], spec.name)]
    return ReasonCode((spec.name,), amount, last, tuple(others))


def _without_amounts(spec: ColumnSpec) -> Iterator[_Case]:
    for place, code in enumerate(spec.special):
        yield only_codes(spec.name, [place]), f"{spec.name} is {exact(code)}"
    yield Blank(spec.name), f"{spec.name} is blank"


def _takes(condition: Condition, cell: Condition, schema: Schema) -> bool:
    """Return whether a blank, or one special code, meets the condition."""
    if isinstance(cell, Blank):
        return condition.blank
    return codes_meeting(cell, schema)[0] in codes_meeting(condition, schema)


def _values_text(condition: Condition, schema: Schema) -> str:
    """Return a condition in words, without the blank and the codes that also meet it."""
    if isinstance(condition, Among):
        is_short = 0 < len(condition.levels) <= _MOST_LEVELS or level_run(condition, schema)
        return (
            condition_text(structs.replace(condition, blank=False), schema)
            if is_short
            else condition.column
        )
    if isinstance(condition, Interval):
        condition = structs.replace(condition, blank=False, apart=())
    return condition_text(condition, schema)
