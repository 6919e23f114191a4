"""An equation in the user's own columns: the whole of a linear model, or a model tree's leaf."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from math import isfinite
from typing import Any, TypeAlias

import numpy as np
from msgspec import Struct, structs

from plainfit.arrays import Floats
from plainfit.errors import PlainfitError
from plainfit.models.conditions import Among, Blank, Condition, Interval
from plainfit.models.families import MAX_LOG
from plainfit.models.plan import Cell, Exp, Formula, Product, Raised, Sum, When, clipped
from plainfit.models.validity import require
from plainfit.table.columns import Table
from plainfit.table.floats import exact
from plainfit.table.schema import Schema

MAX_POWER = 40


class Power(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True, tag="power"):
    """(x − centre) ** power, where x is the cell, or `fill` if blank, held within low and high.

    With its centre at one of its limits, it is a hinge: zero on that side, and a slope beyond.
    """

    column: str
    fill: float
    power: int = 1
    centre: float = 0.0
    low: float | None = None
    high: float | None = None

    def inputs(self, table: Table) -> Floats:
        cells = table.numbers(self.column)
        return _clipped(np.where(np.isnan(cells), self.fill, cells), self.low, self.high)

    def values(self, table: Table) -> Floats:
        # Multiplied out, because `pow` rounds differently from one platform to the next.
        values = base = self.inputs(table) - self.centre
        for _ in range(self.power - 1):
            values = values * base
        return values

    def check(self, schema: Schema) -> None:
        require(schema[self.column].kind != "category", f"{self.column} is used as a number")
        require(1 <= self.power <= MAX_POWER, "a power is out of range")
        require(isfinite(self.fill) and isfinite(self.centre), "a number is not finite")
        _check_limits(self.low, self.high)


class Function(Struct, frozen=True, forbid_unknown_fields=True, eq=False, tag="function"):
    """A Python function of a column's values. A model with one cannot be saved or exported."""

    column: str
    fill: float
    name: str
    function: Any

    def values(self, table: Table) -> Floats:
        cells = table.numbers(self.column)
        inputs = np.where(np.isnan(cells), self.fill, cells)
        try:
            with np.errstate(all="ignore"):
                values = np.asarray(self.function(inputs.copy()), dtype=np.float64)
            values = values.reshape(inputs.shape)
        except (TypeError, ValueError) as fault:
            raise PlainfitError(
                f'The function of the term "{self.name}" failed: {fault}. '
                "It must take an array and return as many numbers, as numpy.log does."
            ) from fault
        if not np.isfinite(values).all():
            raise PlainfitError(
                f'The term "{self.name}" has no finite value where {self.column} is '
                f"{inputs[~np.isfinite(values)][0]:g}. Change the function, or leave such rows out."
            )
        return values

    def check(self, schema: Schema) -> None:
        require(callable(self.function), f'the function "{self.name}" is missing')


Factor: TypeAlias = Power | Function | Interval | Among | Blank
"""A condition counts as 1 where it holds, and 0 elsewhere."""


class Term(Struct, frozen=True, forbid_unknown_fields=True):
    """The product of its factors, from left to right. With none it is 1: the intercept."""

    name: str
    factors: tuple[Factor, ...] = ()

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(factor.column for factor in self.factors)

    @property
    def is_indicator(self) -> bool:
        """Whether it is 1 for some rows and 0 for the others."""
        return bool(self.factors) and all(isinstance(each, Condition) for each in self.factors)

    def values(self, table: Table) -> Floats:
        values = np.ones(len(table))
        for factor in self.factors:
            if isinstance(factor, Condition):
                values *= factor.covers(table)
            else:
                values *= factor.values(table)
        return values


INTERCEPT = Term("intercept")


class Equation(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """The sum of coefficient × term, from left to right, held within `low` and `high`."""

    terms: tuple[Term, ...]
    coefficients: tuple[float, ...]
    low: float | None = None
    high: float | None = None
    smearing: float | None = None
    """If given, the sum is a logarithm, and the answer is smearing × exp(sum).

    It is Duan's factor (1983) after a fit to log y, and 1 under a log link.
    """
    fallbacks: tuple[tuple[Term, float], ...] = ()
    """More terms with their coefficients, which are 0 in every training row. They give a level or
    a blank that training lacked its column's average effect, and are not printed or counted."""

    @property
    def with_fallbacks(self) -> "Equation":
        """The same sum, with the fallbacks as its last terms."""
        if not self.fallbacks:
            return self
        terms, coefficients = zip(*self.fallbacks, strict=True)
        return structs.replace(
            self,
            terms=self.terms + terms,
            coefficients=self.coefficients + coefficients,
            fallbacks=(),
        )

    @property
    def _addends(self) -> list[tuple[Term, float]]:
        return [*zip(self.terms, self.coefficients, strict=True), *self.fallbacks]

    @property
    def factors(self) -> list[Factor]:
        return [factor for term in self.terms for factor in term.factors]

    @property
    def used_columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(factor.column for factor in self.factors))

    def total(self, table: Table) -> Floats:
        """Return each row's sum, before it is held within the limits."""
        total = np.zeros(len(table))
        with np.errstate(over="ignore", invalid="ignore"):  # far outside the training range
            for term, coefficient in self._addends:
                total += coefficient * term.values(table)
        return total

    def values(self, table: Table) -> Floats:
        return self.in_target_units(_clipped(self.total(table), self.low, self.high))

    def effects(self, table: Table, usual: Iterable[float]) -> dict[tuple[str, ...], Floats]:
        """Return what each column, or product of columns, adds beyond its terms' `usual` values."""
        effects: dict[tuple[str, ...], Floats] = defaultdict(lambda: np.zeros(len(table)))
        with np.errstate(over="ignore", invalid="ignore"):  # far outside the training range
            usual = [*usual, *[0.0] * len(self.fallbacks)]
            for (term, coefficient), value in zip(self._addends, usual, strict=True):
                if term.factors:
                    effects[term.columns] += coefficient * (term.values(table) - value)
        return effects

    def in_target_units(self, sums: Floats) -> Floats:
        """Return the answers that sums stand for: themselves, unless they are logarithms."""
        if self.smearing is None:
            return sums
        return np.asarray(self.smearing * np.exp(np.clip(sums, -MAX_LOG, MAX_LOG)))

    def exponentiated(self, smearing: float) -> "Equation":
        """Return the equation of smearing × exp(this one), short enough to be printed whole."""
        return structs.replace(self, smearing=float(f"{smearing:.6g}"))

    @property
    def parts(self) -> int:
        """The number of terms apart from the intercept."""
        return sum(bool(term.factors) for term in self.terms)

    def formula(self) -> Formula:
        """Return the same arithmetic, for a Plan."""
        terms: list[Formula] = [
            Product((coefficient, *map(_formula, term.factors))) if term.factors else coefficient
            for term, coefficient in self._addends
        ]
        total = Sum(tuple(terms)) if len(terms) > 1 else next(iter(terms), 0.0)
        total = clipped(total, self.low, self.high)
        if self.smearing is None:
            return total
        if self.low is None or self.high is None:
            total = clipped(total, -MAX_LOG, MAX_LOG)
        return Exp(total) if self.smearing == 1 else Product((self.smearing, Exp(total)))

    def check(self, schema: Schema) -> None:
        require(len(self.terms) == len(self.coefficients), "a term has no coefficient")
        whole = self.with_fallbacks
        require(all(map(isfinite, whole.coefficients)), "a coefficient is not finite")
        require(whole.used_columns == self.used_columns, "a fallback is for an unused column")
        _check_limits(self.low, self.high)
        require(self.smearing is None or 0 < self.smearing < 1e40, "the smearing is out of range")
        for factor in whole.factors:
            factor.check(schema)


def design_matrix(terms: Sequence[Term], table: Table) -> Floats:
    """Return X: a row per row of the table, and a column per term."""
    return np.array([term.values(table) for term in terms]).reshape(len(terms), len(table)).T


def term_of(*factors: Factor) -> Term:
    """Return the product of factors, with a name such as "(year - 2020)^2 * [plan=basic]"."""
    names = [_name(factor) for factor in factors]
    if len(names) > 1:
        names = [
            f"[{name}]" if isinstance(factor, Condition) else name
            for name, factor in zip(names, factors, strict=True)
        ]
    return Term(" * ".join(names), factors) if factors else INTERCEPT


def _name(factor: Factor) -> str:
    if isinstance(factor, Function):
        return factor.name
    if isinstance(factor, Blank):
        return f"{factor.column} is {'not ' * factor.negated}blank"
    if isinstance(factor, Among):
        levels = [*factor.levels, *["blank"] * factor.blank]
        if factor.negated:
            others = [*factor.levels, *["blank"] * (not factor.blank)]
            return f"{factor.column} is not {' or '.join(others)}"
        return f"{factor.column}={' or '.join(levels)}"
    if isinstance(factor, Interval):
        return _range_name(factor)
    name = factor.column
    if factor.centre:
        name = f"({name} {'-' if factor.centre > 0 else '+'} {exact(abs(factor.centre))})"
    return name if factor.power == 1 else f"{name}^{factor.power}"


def _range_name(interval: Interval) -> str:
    name, below = interval.column, "<=" if interval.includes_low else "<"
    if not interval.has_amounts:
        name = f"{name} is a code"
    elif interval.low is not None and interval.low == interval.high:
        name = f"{name}={exact(interval.low)}"
    else:
        name = name if interval.low is None else f"{exact(interval.low)} {below} {name}"
        name = name if interval.high is None else f"{name} <= {exact(interval.high)}"
    return name + " or blank" * interval.blank


def _formula(factor: Factor) -> Formula:
    if isinstance(factor, Function):
        raise PlainfitError(
            f'The term "{factor.name}" is a Python function, which no export can hold. Add its '
            "values to the table as a column, and fit without basis."
        )
    if not isinstance(factor, Power):
        return When(factor)
    base = clipped(Cell(factor.column, factor.fill), factor.low, factor.high)
    if factor.centre:
        base = Sum((base, -factor.centre))
    return base if factor.power == 1 else Raised(base, factor.power)


def _clipped(values: Floats, low: float | None, high: float | None) -> Floats:
    return values if low is None and high is None else np.clip(values, low, high)


def _check_limits(low: float | None, high: float | None) -> None:
    limits = [limit for limit in (low, high) if limit is not None]
    require(all(map(isfinite, limits)) and limits == sorted(limits), "a range is not valid")
