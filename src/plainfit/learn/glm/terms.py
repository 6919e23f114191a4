"""From columns and options to terms: powers, contrasts, blanks, products and functions."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import combinations, product
from math import isqrt, log10

import numpy as np
from msgspec import structs

from plainfit.errors import PlainfitError, listing, not_found
from plainfit.learn.glm.source import DesignMatrix
from plainfit.learn.glm.summary import LevelSummary, NumberSummary, TableSummary
from plainfit.models.conditions import Among, Blank, only_codes
from plainfit.models.equation import (
    INTERCEPT,
    MAX_POWER,
    Factor,
    Function,
    Power,
    Term,
    term_of,
)
from plainfit.notes import Note
from plainfit.options import Options
from plainfit.table.floats import exact
from plainfit.table.names import find, flag
from plainfit.table.raw import text_of
from plainfit.table.roles import by_column, directions, predictor_named
from plainfit.table.schema import ColumnSpec, Schema

MAX_TERMS = 20_000
MAX_CELLS = 2_500**2
"""Of the triangular factor: terms × the lesser of terms and rows."""
MAX_EXPONENT = 100
"""Terms lie within 10 to plus or minus this power, so that their products cannot overflow."""
HIGHEST_AUTO_DEGREE = 12

POOLED = "any rarer level"
"""The base of a category in which only the commonest levels have terms."""

_FEW_LEVELS = 20
_FEWEST_ROWS = 3
_FEWEST_EVENTS = 2
"""A level with fewer rows, or with too few to expect so many events, is thin."""
_AUTO_BUDGET = 5e10
"""Rows × terms², past which `auto` tries no higher degree than 3."""


def level_term(spec: ColumnSpec, level: str | None, base: str | None = None) -> Term:
    """Return the term of a level, or of None, a blank.

    If ordered, it is that level and all that lie beyond it as seen from the base.
    """
    if level is None:
        return term_of(Blank(spec.name))
    if spec.ordered:
        index = spec.levels.index(level)
        if base is not None and index < spec.levels.index(base):
            return Term(f"{spec.name}<={level}", (Among(spec.name, spec.levels[: index + 1]),))
        return Term(f"{spec.name}>={level}", (Among(spec.name, spec.levels[index:]),))
    return term_of(Among(spec.name, (level,)))


def flag_terms(spec: ColumnSpec, column: NumberSummary) -> list[Term]:
    """Return the terms for a number's special codes and its blanks."""
    name, codes = spec.name, spec.special
    flags = [Term(f"{name}={exact(codes[i])}", (only_codes(name, [i]),)) for i in column.codes]
    blank = (
        structs.replace(only_codes(name, range(len(codes))), blank=True) if codes else Blank(name)
    )
    return flags + [Term(f"{name} is blank", (blank,))] * column.has_blanks


class Expansion:
    """The terms that the options ask for, lowest degree first."""

    def __init__(
        self,
        summary: TableSummary,
        options: Options,
        schema: Schema,
        budget: int | None = None,
        event_rate: float = 1.0,
    ) -> None:
        """With a `budget`, rare levels get no terms if there would be more than that many in all.

        `event_rate` is the share of rows with a rarer outcome, which are what fixes a term.
        """
        self._summary, self._options, self._schema = summary, options, schema
        self._intercept = options.get("intercept", True)
        self._interactions = options.get("interactions", False)
        self._standardize = options.get("standardize", True)
        if not (self._standardize or options.get("ridge")):
            raise PlainfitError("--no-standardize applies only to ridge. Add --ridge, or drop it.")
        if options.get("ridge") and options.get("robust"):
            raise PlainfitError(
                "Ridge leaves no standard errors to make robust. Drop one of the two."
            )
        self._monotone = directions(schema, options)
        self._functions = _functions(summary, options, schema)
        self._degrees = _degrees(summary, options, schema)
        self._kept_linear = self._keep_monotone(options)
        named = (*options.get("keep", ()), *options.get("columns", ()))
        self._references = _references(options, schema)
        self._named = {*self._monotone, *self._references, *(find(n, schema.names) for n in named)}
        most = MAX_TERMS if budget is None else self._levels_within(budget)
        self._pooled = self._common_levels(
            most, max(_FEWEST_EVENTS / (event_rate or 1), _FEWEST_ROWS)
        )
        """For each category whose rare levels share the base, the levels that get terms."""
        self._linear = self._first_order_terms()
        self.degree = max(self._degrees.values(), default=1)
        """The highest that is asked for, or that `auto` tries."""
        if options.get("degree") == "auto":
            while self.degree > 1 and not self._is_worth_trying(self.degree, budget):
                self.degree -= 1
        self._refuse_excess()

    @property
    def bases(self) -> dict[str, str]:
        """The level of each category that has no term."""
        return {
            name: POOLED if name in self._pooled else self._base(name, column) or "blank"
            for name, column in self._summary.columns.items()
            if isinstance(column, LevelSummary)
        }

    @property
    def notes(self) -> Iterator[Note]:
        for name in self._summary.columns:
            undo = flag("keep", name)
            if self._is_label(name):
                yield Note("Not used", f"{name}: too few rows per level for a term each ({undo})")
            elif name in self._pooled:
                count = len(self._pooled[name])
                which = (
                    f"{count:,} commonest levels get terms"
                    if count > 1
                    else "commonest level gets a term"
                )
                text = f"{name}: only its {which} ({undo})"
                yield Note("Rare levels", text)
        if self._kept_linear:
            text = f"{listing(self._kept_linear)}: no powers or products, as --monotone must hold"
            yield Note("Straight", text)

    def design(self, degree: int) -> DesignMatrix:
        terms = [INTERCEPT] * self._intercept
        for name, own in self._linear.items():
            terms += [*own, *self._flags(name)]
        terms += [term_of(function) for function in self._functions]
        if self._interactions:
            pairs = combinations(self._multiplied, 2)
            terms += [term_of(*factors) for pair in pairs for factors in product(*pair)]
        terms += [
            term_of(structs.replace(self._power(name), power=power))
            for power in range(2, degree + 1)
            for name, highest in self._degrees.items()
            if power <= highest
        ]
        return design_of(tuple(terms), self._summary, self._options)

    @property
    def _is_centred(self) -> bool:
        return self._intercept and self._standardize

    @property
    def _multiplied(self) -> list[list[Factor]]:
        """The factors of each column that enters products."""
        free = (own for name, own in self._linear.items() if name not in self._monotone)
        return [[term.factors[0] for term in own] for own in free]

    def _keep_monotone(self, options: Options) -> list[str]:
        """Give steered columns no powers, and return those that lose powers or products by it."""
        asked = options.get("degree")
        by_name = isinstance(asked, Mapping)
        lost = []
        for name in self._monotone:
            degree = self._degrees.get(name, 1)
            if (by_name and degree > 1) or any(each.column == name for each in self._functions):
                raise PlainfitError(
                    f'A power or function of "{name}" could turn back, so --monotone cannot hold. '
                    "Leave the column straight, or use --model additive for a monotone curve."
                )
            if degree > 1:
                self._degrees[name] = 1
            if degree > 1 or self._interactions:
                lost.append(name)
        return lost

    def _levels_within(self, budget: int) -> int:
        """Return the most levels that any category may have terms for."""
        columns = [each for name, each in self._summary.columns.items() if not self._is_label(name)]
        sizes = np.array(
            [len(each.present) if isinstance(each, LevelSummary) else 1 for each in columns]
        )
        fitting = (
            n for n in range(budget, _FEW_LEVELS, -1) if np.minimum(sizes, n).sum() <= budget
        )
        return next(fitting, _FEW_LEVELS)

    def _common_levels(self, most: int, thin: float) -> dict[str, list[str | None]]:
        """Pool a category's levels past the `most` commonest, and thin ones if there are many."""
        pooled = {}
        for name, column in self._summary.columns.items():
            is_free = name not in self._named and not self._schema[name].ordered
            if isinstance(column, LevelSummary) and is_free:
                counts = np.array(column.counts)
                thick = int(np.count_nonzero(counts >= thin))
                kept = min(most, thick) if 0 < thick < len(counts) - _FEW_LEVELS else most
                if len(counts) > kept + 1:
                    common = np.sort(np.argsort(-counts, kind="stable")[:kept])
                    pooled[name] = [column.present[index] for index in common]
        return pooled

    def _base(self, name: str, column: LevelSummary) -> str | None:
        """Return the reference level; or the first, if there is none or a fold lacks it."""
        level = self._references.get(name)
        return level if level is not None and level in column.present else column.present[0]

    def _is_label(self, name: str) -> bool:
        """Return whether a column's terms would only learn single rows by heart, as a name's do."""
        column = self._summary.columns[name]
        if isinstance(column, NumberSummary) or name in self._named:
            return False
        return len(column.present) > max(_FEW_LEVELS, column.rows // 2 + 1)

    def _first_order_terms(self) -> dict[str, list[Term]]:
        """Return each column's terms. With no intercept, the first category keeps every level."""
        terms: dict[str, list[Term]] = {}
        has_base = self._intercept
        for name, column in self._summary.columns.items():
            if self._is_label(name):
                continue
            if isinstance(column, LevelSummary):
                base = self._base(name, column) if has_base else None
                others = (level for level in column.present if not has_base or level != base)
                levels = self._pooled.get(name, others)
                terms[name] = [level_term(self._schema[name], level, base) for level in levels]
                has_base = True
            elif self._degrees[name]:
                terms[name] = [term_of(self._power(name))]
            elif any(function.column == name for function in self._functions):
                terms[name] = []
        return terms

    def _power(self, name: str) -> Power:
        column = self._summary.numbers(name)
        return Power(name, column.fill, centre=column.centre if self._is_centred else 0.0)

    def _flags(self, name: str) -> list[Term]:
        column = self._summary.columns[name]
        return flag_terms(self._schema[name], column) if isinstance(column, NumberSummary) else []

    def _count(self, degree: int) -> int:
        """Return how many terms `design` would make."""
        widths = [len(factors) for factors in self._multiplied]
        products = (sum(widths) ** 2 - sum(w * w for w in widths)) // 2 * self._interactions
        powers = sum(max(min(degree, highest) - 1, 0) for highest in self._degrees.values())
        flags = sum(len(self._flags(name)) for name in self._linear)
        straight = sum(map(len, self._linear.values()))
        return self._intercept + straight + flags + len(self._functions) + products + powers

    @property
    def _most_terms(self) -> int:
        return min(MAX_TERMS, max(isqrt(MAX_CELLS), MAX_CELLS // self._summary.entries))

    def _is_worth_trying(self, degree: int, budget: int | None) -> bool:
        terms, rows = self._count(degree), self._summary.entries
        return (
            terms <= min(self._most_terms, budget or MAX_TERMS)
            and (degree <= 3 or (rows * terms**2 <= _AUTO_BUDGET and terms < rows))
            and all(is_in_range(self._summary.numbers(name), degree) for name in self._degrees)
        )

    def _refuse_excess(self) -> None:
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
            (name, self._summary.numbers(name), max(min(highest, self.degree), self._interactions))
            for name, highest in self._degrees.items()
        ]
        for name, column, power in [(self._schema.target.name, self._summary.target, 1), *powers]:
            if not is_in_range(column, power):
                raise out_of_range(name if power == 1 else f"{name}^{power}")


def design_of(terms: tuple[Term, ...], summary: TableSummary, options: Options) -> DesignMatrix:
    """Return the design of these terms, with y centred if a free intercept can make up for that."""
    standardize = options.get("standardize", True)
    is_centred = standardize and terms[:1] == (INTERCEPT,)
    return DesignMatrix(terms, summary.target.centre if is_centred else 0.0, standardize)


def refilled(terms: Iterable[Term], summary: TableSummary) -> tuple[Term, ...]:
    """Return the terms with these rows' means standing in for blanks."""

    def factor(old: Factor) -> Factor:
        if isinstance(old, Power | Function) and (column := summary.numbers(old.column)).span:
            return structs.replace(old, fill=column.fill)
        return old

    return tuple(structs.replace(term, factors=tuple(map(factor, term.factors))) for term in terms)


def out_of_range(term: str) -> PlainfitError:
    return PlainfitError(
        f'"{term}" is too large or too small for least squares, which works between '
        f"1e-{MAX_EXPONENT} and 1e{MAX_EXPONENT}. Change its units, or lower the degree."
    )


def is_in_range(column: NumberSummary, power: int) -> bool:
    sizes = (size for size in (column.magnitude, column.span) if size and power)
    return all(abs(log10(size)) * power <= MAX_EXPONENT for size in sizes)


def _degrees(summary: TableSummary, options: Options, schema: Schema) -> dict[str, int]:
    """Return the highest power of each number or date."""
    names = [name for name, column in summary.columns.items() if isinstance(column, NumberSummary)]
    asked = options.get("degree", 1)
    if isinstance(asked, Mapping):
        given = {_number(name, summary, schema, "a degree"): n for name, n in asked.items()}
        degrees = {name: given.get(name, 1) for name in names}
    else:
        degrees = dict.fromkeys(names, HIGHEST_AUTO_DEGREE if asked == "auto" else asked)
    if max(degrees.values(), default=0) > MAX_POWER:
        raise PlainfitError(
            f"A degree of {max(degrees.values()):,} is too large to fit: the limit is {MAX_POWER}. "
            "Lower it, or use --degree auto."
        )
    return degrees


def _references(options: Options, schema: Schema) -> dict[str, str]:
    """Return the base level of each column that `reference` names."""
    found = {}
    for name, level in by_column(options.get("reference", {}), schema.names).items():
        spec = predictor_named(name, schema, "--reference")
        if spec.kind != "category":
            raise PlainfitError(
                f'--reference names a level, but "{name}" is a {spec.kind}. '
                f"To give each of its values a term, add {flag('categorical', name)}."
            )
        if text_of(level) not in spec.levels:
            raise not_found(f'level of "{name}" called', text_of(level), spec.levels)
        found[name] = text_of(level)
    return found


def _functions(summary: TableSummary, options: Options, schema: Schema) -> list[Function]:
    functions = []
    for name, (wanted, function) in options.get("basis", {}).items():
        column = _number(wanted, summary, schema, "a function")
        if name in summary.columns or name == INTERCEPT.name:
            raise PlainfitError(f'There is already a term "{name}". Rename the function.')
        functions.append(Function(column, summary.numbers(column).fill, name, function))
    return functions


def _number(wanted: str, summary: TableSummary, schema: Schema, use: str) -> str:
    """Return the usable number or date that a user means."""
    name = find(wanted, schema.names)
    if name not in summary.columns:
        raise not_found("usable column", name, summary.columns)
    if isinstance(summary.columns[name], LevelSummary):
        raise PlainfitError(f'"{name}" is a category, so it cannot have {use}. Name a number.')
    return name
