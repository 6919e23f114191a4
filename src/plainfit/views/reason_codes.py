"""The texts of reason codes. None holds a figure of the row's own, so each always reads alike."""

from collections.abc import Sequence

import numpy as np
from msgspec import structs

from plainfit.models.conditions import (
    Among,
    Blank,
    Condition,
    Interval,
    as_interval,
    codes_meeting,
    level_run,
)
from plainfit.models.equation import Equation
from plainfit.models.plan import ReasonCode
from plainfit.models.reasons import NOTHING, blank_cases
from plainfit.table.columns import (
    NumberColumn,
    every_level,
    table_of,
)
from plainfit.table.schema import Schema
from plainfit.views.words import condition_text

_MOST_LEVELS = 3
"""A longer list of levels is no short reason, so the column's name stands alone."""


def code_of_terms(columns: tuple[str, ...], amount: Equation, schema: Schema) -> ReasonCode:
    """Return the code that names a row's level, or the side of the best value that it lies on."""
    if len(columns) > 1:
        return ReasonCode(columns, amount.formula(), " together with ".join(columns))
    name, spec = columns[0], schema[columns[0]]
    if spec.kind == "category":
        costly = np.flatnonzero(amount.values(every_level(name, spec.levels)) > NOTHING)
        levels = [Among(name, (spec.levels[index],)) for index in costly]
        cases = [(each, condition_text(each, schema)) for each in levels]
        return ReasonCode(columns, amount.formula(), name, (*blank_cases(spec), *cases))
    ends = [end for f in amount.factors if isinstance(f, Interval) for end in (f.low, f.high)]
    cuts = [end for end in ends if end is not None and (spec.low or 0) <= end <= (spec.high or 0)]
    tried = np.union1d(np.linspace(spec.low or 0, spec.high or 0, 257), cuts)
    best = float(tried[np.argmin(amount.values(table_of(NumberColumn(name, tried))))])
    low, high = (
        ("early", "late") if spec.kind == "date" else ("0", "1") if spec.flag else ("low", "high")
    )
    above = (Interval(name, low=best), f"{name} is {high}")
    return ReasonCode(columns, amount.formula(), f"{name} is {low}", (*blank_cases(spec), above))


def code_of_conditions(
    amount: Equation, conditions: Sequence[Condition], schema: Schema
) -> ReasonCode:
    """Return the code that is worded as the first of these conditions that a row meets."""
    spec = schema[conditions[0].column]
    cases = [
        case
        for case in blank_cases(spec)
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
    return ReasonCode((spec.name,), amount.formula(), last, tuple(others))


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
