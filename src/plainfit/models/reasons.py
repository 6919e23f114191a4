"""The one definition of a reason, which Python, the report's form, SQL and PMML all run.

Each segment of a plan has a `ReasonCode` for each column, or pair of columns, that moves its rows.
The code's amount is how far that column pushes a row toward the unwanted answer. A row's reasons
are the codes whose amounts exceed NOTHING, the largest first, with ties in `tie_order`.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from math import prod
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plainfit.errors import PlainfitError
from plainfit.models.conditions import Blank, Condition, only_codes
from plainfit.models.equation import INTERCEPT, Equation, Term
from plainfit.models.plan import (
    Formula,
    Plan,
    Product,
    ReasonCode,
    Segment,
    Sum,
    When,
    evaluate,
)
from plainfit.table.columns import NumberColumn, Table
from plainfit.table.floats import exact
from plainfit.table.schema import ColumnSpec, Schema

MOST_REASONS = 100
NOTHING = 1e-9
"""An amount no larger than this is rounding error, and no reason."""


def ranked_reasons(plan: Plan, table: Table, count: int) -> NDArray[Any]:
    """Return `count` texts for each row, the last of them empty where it has fewer reasons."""
    check_count(count)
    indices = {names: index for index, names in enumerate(tie_order(plan))}
    amounts = np.zeros((len(table), max(len(indices), count)))
    texts, largest = np.full(amounts.shape, "", dtype=object), np.zeros_like(amounts)
    for segment, rows in plan.members(table):
        if not len(rows):
            continue
        part, share = table.take(rows), segment.shares(table, rows)
        for code in segment.reasons:
            amount, index = share * evaluate(code.amount, part), indices[code.columns]
            amounts[rows, index] += amount
            # A row that several segments share takes its words from the one that counts most.
            leads = amount > largest[rows, index]
            largest[rows[leads], index] = amount[leads]
            texts[rows[leads], index] = _texts(code, part)[leads]
    texts[~(amounts > NOTHING)] = ""
    order = np.argsort(-amounts, axis=1, kind="stable")[:, :count]
    return np.take_along_axis(texts, order, axis=1)


def tie_order(plan: Plan) -> list[tuple[str, ...]]:
    """Return the columns that have reason codes in the table's order, and then the pairs."""
    indices = {spec.name: index for index, spec in enumerate(plan.schema.columns)}
    found = {code.columns for segment in plan.segments for code in segment.reasons}
    return sorted(found, key=lambda names: (len(names), [*map(indices.get, names)]))


def with_blanks_joined(
    codes: Iterable[ReasonCode], segment: Segment, schema: Schema
) -> tuple[ReasonCode, ...]:
    """Return the codes so that a blank cell is one reason, with all that is derived from it.

    A derived column's amount goes to the first of its operands that is blank or a special code.
    """
    found = {code.columns: code for code in codes}
    never_blank = {each.column for each in segment.conditions if not each.blank}
    for key, code in list(found.items()):
        if len(key) > 1 or key[0] in never_blank:
            continue
        amount = code.amount
        for name in schema[key[0]].operands:
            own = found.get((name,), ReasonCode((name,), 0.0, f"{name} is blank"))
            moved: Formula = Product((When(Blank(name)), amount))
            moved = moved if own.amount == 0.0 else Sum((own.amount, moved))
            cases = tuple(dict.fromkeys([*blank_cases(schema[name]), *own.cases]))
            found[name,] = replace(own, amount=moved, cases=cases)
            amount = Product((When(Blank(name), 0.0, 1.0), amount))
            found[key] = replace(code, amount=amount)
    return tuple(found.values())


def blank_cases(spec: ColumnSpec) -> Iterator[tuple[Condition, str]]:
    """Yield the wording of each special code, and then of a blank."""
    for index, code in enumerate(spec.special):
        yield only_codes(spec.name, [index]), f"{spec.name} is {exact(code)}"
    yield Blank(spec.name), f"{spec.name} is blank"


def check_count(count: object) -> None:
    is_whole = isinstance(count, Integral) and not isinstance(count, bool)
    if not (is_whole and 1 <= int(count) <= MOST_REASONS):  # type: ignore[call-overload]
        raise PlainfitError(
            f"--reasons must be a whole number from 1 to {MOST_REASONS}, not {count!r}."
        )


def column_effects(equation: Equation, usual: Iterable[float]) -> dict[tuple[str, ...], Equation]:
    """Split a sum by column or product of columns: what each adds beyond its terms' usual values.

    The effects add up to the sum, less the sum at those values.
    """
    parts: dict[tuple[str, ...], list[tuple[Term, float]]] = defaultdict(list)
    used = equation.used_columns
    for term, weight, value in zip(equation.terms, equation.coefficients, usual, strict=True):
        if names := tuple(name for name in used if name in term.columns):
            parts[names] += [(term, weight), (INTERCEPT, -weight * value)]
    return {names: summed(own) for names, own in parts.items()}


def summed(parts: Iterable[tuple[Term, float]]) -> Equation:
    """Return the equation of terms and coefficients, with those of equal terms added up."""
    total: dict[Term, float] = defaultdict(float)
    for term, coefficient in parts:
        total[term] += coefficient
    return Equation(tuple(total), tuple(total.values()))


def usual_values(equation: Equation, shares: Mapping[str, float] | None = None) -> list[float]:
    """Return each term's value with every number at its fill and every category at its base.

    `shares` overrides that by a term's name, with the share of training rows for which it is 1.
    """

    def value(term: Term) -> float:
        blanks = Table((NumberColumn(name, np.array([np.nan])) for name in term.columns), 1)
        return prod(
            0.0 if isinstance(factor, Condition) else float(factor.values(blanks)[0])
            for factor in term.factors
        )

    return [(shares or {}).get(term.name, value(term)) for term in equation.terms]


def _texts(code: ReasonCode, table: Table) -> NDArray[Any]:
    texts = np.full(len(table), code.text, dtype=object)
    for condition, text in reversed(code.cases):
        texts[condition.covers(table)] = text
    return texts
