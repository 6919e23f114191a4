"""From columns and options to terms: powers, contrasts, blanks, products and functions."""

from collections.abc import Mapping
from itertools import combinations, product
from math import isqrt, log10

from msgspec.structs import replace

from plainfit.errors import PlainfitError, not_found
from plainfit.learn.linear.source import Design
from plainfit.learn.linear.survey import Levels, Numbers, Survey
from plainfit.models.conditions import Among, Blank
from plainfit.models.equation import INTERCEPT, MAX_POWER, Factor, Function, Power, term_of
from plainfit.notes import Note
from plainfit.options import Options

MAX_TERMS = 20_000
MAX_CELLS = 2_500**2
"""Of the triangular factor: terms × the lesser of terms and rows."""
MAX_EXPONENT = 100
"""Terms lie within 10 to plus or minus this power, so that their products cannot overflow."""
HIGHEST_AUTO_DEGREE = 12

_FEW_LEVELS = 20
_AUTO_BUDGET = 5e10
"""Rows × terms², past which `auto` tries no higher degree than 3."""


class Expansion:
    """The terms that the options ask for, lowest degree first."""

    def __init__(self, survey: Survey, options: Options, target: str) -> None:
        self._survey = survey
        self._intercept = options.get("intercept", True)
        self._interactions = options.get("interactions", False)
        self._functions = _functions(survey, options)
        self._degrees = _degrees(survey, options)
        self._named = {*options.get("keep", ()), *options.get("columns", ())}
        self._linear = self._first_order_factors()
        self.degree = max(self._degrees.values(), default=1)
        """The highest that is asked for, or that `auto` tries."""
        if options.get("degree") == "auto":
            while self.degree > 1 and not self._is_worth_trying(self.degree):
                self.degree -= 1
        self._refuse_excess(target)

    @property
    def bases(self) -> dict[str, str]:
        """The level of each category that has no term."""
        return {
            name: column.present[0] or "blank"
            for name, column in self._survey.columns.items()
            if isinstance(column, Levels)
        }

    @property
    def notes(self) -> list[Note]:
        return [
            Note("Not used", f"{name}: too few rows per level for a term each (--keep {name})")
            for name in self._survey.columns
            if self._is_label(name)
        ]

    def design(self, degree: int) -> Design:
        terms = [INTERCEPT] * self._intercept
        for name, factors in self._linear.items():
            terms += [term_of(factor) for factor in (*factors, *self._blank_flag(name))]
        terms += [term_of(function) for function in self._functions]
        if self._interactions:
            pairs = combinations(self._linear.values(), 2)
            terms += [term_of(*factors) for pair in pairs for factors in product(*pair)]
        terms += [
            term_of(replace(self._power(name), power=power))
            for power in range(2, degree + 1)
            for name, highest in self._degrees.items()
            if power <= highest
        ]
        return Design(tuple(terms), self._survey.target.centre if self._intercept else 0.0)

    def _is_label(self, name: str) -> bool:
        """Such as a product's name: its terms would only learn single rows by heart."""
        column = self._survey.columns[name]
        if isinstance(column, Numbers) or name in self._named:
            return False
        return len(column.present) > max(_FEW_LEVELS, column.rows // 2 + 1)

    def _first_order_factors(self) -> dict[str, list[Factor]]:
        """With no intercept to stand for its base, the first category keeps every level."""
        factors: dict[str, list[Factor]] = {}
        has_base = self._intercept
        for name, column in self._survey.columns.items():
            if self._is_label(name):
                continue
            if isinstance(column, Levels):
                levels = column.present[has_base:]
                factors[name] = [Blank(name) if v is None else Among(name, (v,)) for v in levels]
                has_base = True
            elif self._degrees[name]:
                factors[name] = [self._power(name)]
            elif any(function.column == name for function in self._functions):
                factors[name] = []
        return factors

    def _power(self, name: str) -> Power:
        column = self._survey.numbers(name)
        return Power(name, column.fill, centre=column.centre if self._intercept else 0.0)

    def _blank_flag(self, name: str) -> list[Factor]:
        column = self._survey.columns[name]
        return [Blank(name)] if isinstance(column, Numbers) and column.has_blanks else []

    def _count(self, degree: int) -> int:
        """How many terms `design` would make."""
        widths = [len(factors) for factors in self._linear.values()]
        products = (sum(widths) ** 2 - sum(w * w for w in widths)) // 2 * self._interactions
        powers = sum(max(min(degree, highest) - 1, 0) for highest in self._degrees.values())
        flags = sum(len(self._blank_flag(name)) for name in self._linear)
        return self._intercept + sum(widths) + flags + len(self._functions) + products + powers

    @property
    def _most_terms(self) -> int:
        return min(MAX_TERMS, max(isqrt(MAX_CELLS), MAX_CELLS // self._survey.rows))

    def _is_worth_trying(self, degree: int) -> bool:
        terms, rows = self._count(degree), self._survey.rows
        return (
            terms <= self._most_terms
            and (degree <= 3 or (rows * terms**2 <= _AUTO_BUDGET and terms < rows))
            and all(is_in_range(self._survey.numbers(name), degree) for name in self._degrees)
        )

    def _refuse_excess(self, target: str) -> None:
        if (count := self._count(self.degree)) > self._most_terms:
            widest = max(self._linear, key=lambda name: len(self._linear[name]), default="")
            levels = len(self._linear.get(widest, ()))
            fix = f'Leave out "{widest}", which has {levels:,} of them (--ignore)'
            raise PlainfitError(
                f"The equation would have {count:,} terms, and the limit for this table is "
                f"{self._most_terms:,}. {fix if levels > 100 else 'Use fewer --columns'}, "
                "lower the --degree, or do without --interactions."
            )
        if not count:
            raise PlainfitError("The equation would have no terms. Allow the intercept.")
        powers = [
            (name, self._survey.numbers(name), max(min(highest, self.degree), self._interactions))
            for name, highest in self._degrees.items()
        ]
        for name, column, power in [(target, self._survey.target, 1), *powers]:
            if not is_in_range(column, power):
                raise out_of_range(name if power == 1 else f"{name}^{power}")


def out_of_range(term: str) -> PlainfitError:
    return PlainfitError(
        f'"{term}" is too large or too small for least squares, which works between '
        f"1e-{MAX_EXPONENT} and 1e{MAX_EXPONENT}. Change its units, or lower the degree."
    )


def is_in_range(column: Numbers, power: int) -> bool:
    sizes = (size for size in (column.magnitude, column.span) if size and power)
    return all(abs(log10(size)) * power <= MAX_EXPONENT for size in sizes)


def _degrees(survey: Survey, options: Options) -> dict[str, int]:
    """The highest power of each number or date."""
    names = [name for name, column in survey.columns.items() if isinstance(column, Numbers)]
    asked = options.get("degree", 1)
    if isinstance(asked, Mapping):
        for name in asked:
            _require_number(name, survey, "a degree")
        degrees = {name: asked.get(name, 1) for name in names}
    else:
        degrees = dict.fromkeys(names, HIGHEST_AUTO_DEGREE if asked == "auto" else asked)
    if max(degrees.values(), default=0) > MAX_POWER:
        raise PlainfitError(
            f"A degree of {max(degrees.values()):,} is too large to fit: the limit is {MAX_POWER}. "
            "Lower it, or use --degree auto."
        )
    return degrees


def _functions(survey: Survey, options: Options) -> list[Function]:
    functions = []
    for name, (column, function) in options.get("basis", {}).items():
        _require_number(column, survey, "a function")
        if name in survey.columns or name == INTERCEPT.name:
            raise PlainfitError(f'There is already a term "{name}". Rename the function.')
        functions.append(Function(column, survey.numbers(column).fill, name, function))
    return functions


def _require_number(name: str, survey: Survey, use: str) -> None:
    if name not in survey.columns:
        raise not_found("usable column", name, survey.columns)
    if isinstance(survey.columns[name], Levels):
        raise PlainfitError(f'"{name}" is a category, so it cannot have {use}. Name a number.')
