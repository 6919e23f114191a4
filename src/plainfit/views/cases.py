"""The rows that are being explained, and the wording that all kinds of model share for them."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from plainfit.arrays import Mask
from plainfit.errors import PlainfitError, listing
from plainfit.explain.reasons import Factor
from plainfit.models.fitted import Fitted
from plainfit.models.score import positive_class, unwanted_class
from plainfit.table.codes import code_indices
from plainfit.table.columns import (
    CategoryColumn,
    Column,
    Table,
    selected,
)
from plainfit.table.floats import exact
from plainfit.views.words import (
    figure,
    rate_name,
    share_text,
    signed_figure,
    similar_rows,
    target_spread,
    value_text,
)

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
        used = fitted.predictor.used_columns
        self.table = selected(table, dict.fromkeys([*used, *self.schema.inputs(used)]))
        self.answers = fitted.answers(self.table)
        self._positive = positive_class(fitted.schema.target, fitted.target_stats)

    @cached_property
    def cells(self) -> dict[str, list[str]]:
        """Each cell as text."""
        return {column.name: self._texts(column) for column in self.table}

    @cached_property
    def codes(self) -> dict[str, list[int]]:
        """The index of each cell's special code, or -1."""
        none = [-1] * len(self.table)
        return {
            name: code_indices(self.table.numbers(name)).tolist()
            if self.schema[name].special
            else none
            for name in self.table.names
        }

    @cached_property
    def remarks(self) -> list[tuple[str, ...]]:
        remarks: list[tuple[str, ...]] = [()] * len(self.table)
        for column in self.table:
            name = column.name
            operands = [self.table[each].blank for each in self.schema[name].operands]
            derived = [each for each in self.table.names if name in self.schema[each].operands]
            for row in np.flatnonzero(column.blank & ~np.any(operands, axis=0)).tolist():
                cell = "undefined" if operands else self.cells[name][row]
                cell += ", a special code" * (self.codes[name][row] >= 0)
                cell += f", which leaves {listing(derived)} blank" * bool(derived)
                remarks[row] += (f"{name} is {cell}.",)
            for rows, why in self._unlike_training(column):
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

    def chance_text(self, shown: int, chance: float) -> str:
        stats, name = self.fitted.target_stats, self.schema.target.class_names[shown]
        overall = share_text(stats[shown] / (sum(stats) or 1))
        return f'the chance of "{name}" is {share_text(chance)}, against {overall} of all rows'

    def number_verdict(self, answer: float, mean: float, rows: float) -> str:
        given, seen = self.figure(answer), self.figure(mean)
        average = "rate" if self.schema.target.exposure else "mean"
        support = f"the {average} of {similar_rows(rows, self.fitted)}"
        support = support.removesuffix(",") if seen == given else f"{support} was {seen}"
        overall = self.figure(self.fitted.target_stats[0])
        name = rate_name(self.schema.target)
        return f"{name} = {given}: {support}, against {overall} for all rows."

    def figure(self, value: float) -> str:
        """A value of the target."""
        return figure(value, target_spread(self.fitted))

    def effect_text(self, effect: float) -> str:
        if self.schema.target.classes:
            points = round(100 * effect)
            return f"{points:+} point{'s' * (abs(points) != 1)}"
        return signed_figure(effect, target_spread(self.fitted))

    def _texts(self, column: Column) -> list[str]:
        if isinstance(column, CategoryColumn):
            spellings, codes = column.levels, column.codes
        else:
            distinct, codes = column.ranked
            spellings = tuple(value_text(x, column.name, self.schema) for x in distinct.tolist())
        if special := self.schema[column.name].special:
            indices = np.array(self.codes[column.name], dtype=np.intp)
            codes = np.where(indices < 0, codes, len(spellings) + indices)
            spellings += tuple(map(exact, special))
        texts: list[str] = np.array([*spellings, "blank"], dtype=object)[codes].tolist()
        return texts

    def _unlike_training(self, column: Column) -> Iterator[tuple[Mask, str]]:
        """The rows whose value is unlike any in training, and how."""
        spec = self.schema[column.name]
        if isinstance(column, CategoryColumn):
            yield column.codes >= len(spec.levels), "which was never seen in training"
        elif spec.low is not None and spec.high is not None:
            low, high = (value_text(end, spec.name, self.schema) for end in (spec.low, spec.high))
            outside = (column.values < spec.low) | (column.values > spec.high)
            yield outside, f"outside the training range of {low} to {high}"


def strongest_first(clauses: Iterable[Clause]) -> list[Clause]:
    return sorted(clauses, key=lambda clause: -abs(clause.effect or 0))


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
