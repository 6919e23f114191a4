"""From fitted coefficients to equations: plain powers, the order of terms, and monotone signs."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import product
from math import comb, isnan, prod
from typing import NamedTuple, TypeAlias

import numpy as np
from msgspec import structs

from plainfit.arrays import Floats
from plainfit.errors import listing
from plainfit.learn.glm.sandwich import GroupLeverages
from plainfit.learn.glm.summary import NumberSummary, TableSummary
from plainfit.models.conditions import Among, Blank, Interval
from plainfit.models.equation import Equation, Factor, Function, Power, Term, term_of
from plainfit.models.linear import Coefficient
from plainfit.notes import Note
from plainfit.table.schema import Schema

Monomial: TypeAlias = tuple[Factor, ...]

NEGLIGIBLE = 1e-23
"""A share of a sum that is left by the solver's rounding, and stands for an exact zero."""
_MOST_CANCELLATION = 1e4
"""How much larger than the centred terms the plain ones may be: four digits lost to rounding."""


def degree_of(term: Term) -> int:
    return max((factor.power for factor in term.factors if isinstance(factor, Power)), default=1)


def uncentred(term: Term, kept: Container[str] = ()) -> Term:
    """Return the term in plain powers, but for the `kept` columns."""
    if not any(isinstance(factor, Power) and factor.centre for factor in term.factors):
        return term
    return term_of(
        *(
            structs.replace(f, centre=0.0) if isinstance(f, Power) and f.column not in kept else f
            for f in term.factors
        )
    )


def multiplied_out(term: Term, kept: Container[str] = ()) -> dict[Monomial, Fraction]:
    """Return the multiple of each plain power in a term: (x − 3)² is 9 − 6x + x²."""
    return {
        tuple(factor for factors, _ in parts for factor in factors): prod(
            (multiple for _, multiple in parts), start=Fraction(1)
        )
        for parts in product(*(_binomial(factor, kept) for factor in term.factors))
    }


def _binomial(factor: Factor, kept: Container[str]) -> list[tuple[Monomial, Fraction]]:
    if not isinstance(factor, Power) or not factor.centre or factor.column in kept:
        return [((factor,), Fraction(1))]
    return [
        (
            (structs.replace(factor, power=power, centre=0.0),) if power else (),
            comb(factor.power, power) * Fraction(-factor.centre) ** (factor.power - power),
        )
        for power in range(factor.power + 1)
    ]


class PlainPowers:
    """The exact linear map from the coefficients of centred terms to those of plain ones."""

    def __init__(self, centred: Sequence[Term], kept: Container[str] = ()) -> None:
        self.terms = tuple(uncentred(term, kept) for term in centred)
        indices = {term.factors: index for index, term in enumerate(self.terms)}
        self._shares: list[list[tuple[int, Fraction]]] = [[] for _ in centred]
        for origin, term in enumerate(centred):
            for monomial, multiple in multiplied_out(term, kept).items():
                self._shares[indices[monomial]].append((origin, multiple))

    def coefficients(self, centred: Sequence[Fraction]) -> list[float]:
        """Return the plain coefficients, summed exactly, as their parts may all but cancel."""
        coefficients = []
        for shares in self._shares:
            parts = [multiple * centred[origin] for origin, multiple in shares]
            total = float(sum(parts))
            is_noise = abs(total) < NEGLIGIBLE * float(max(map(abs, parts)))
            coefficients.append(0.0 if is_noise else total)
        return coefficients

    def mapped(self, matrix: Floats) -> Iterator[Floats]:
        """Yield a row for each plain term, given a matrix with one for each centred term."""
        for shares in self._shares:
            yield np.sum([float(multiple) * matrix[origin] for origin, multiple in shares], axis=0)


class SamplingError(NamedTuple):
    """Of one equation's coefficients. Each matrix has a row for each term."""

    root: Floats
    """A square root of the covariance. A term whose error is unknown has a row of NaN."""
    basis: Floats
    """The coordinates that `groups` is in."""
    groups: GroupLeverages | None = None


class EquationWriter:
    """How fitted terms, which are centred, are put in order and written out.

    Dates stay centred. So does everything where plain powers would cancel one another, and a curve
    after ridge, which has shrunk the centred terms.
    """

    def __init__(
        self,
        terms: Sequence[Term],
        solutions: Iterable[Sequence[Fraction]],
        summary: TableSummary,
        ridge: float,
    ) -> None:
        self.order = _reading_order(terms, summary)
        self._plain, whole = PlainPowers(terms), PlainPowers(terms, summary.columns)
        dates = {
            n
            for n, each in summary.columns.items()
            if isinstance(each, NumberSummary) and each.is_date
        }
        self._written = plain = PlainPowers(terms, dates) if dates else self._plain
        is_curved = any(len(term.factors) * degree_of(term) > 1 for term in terms)
        if (ridge and is_curved) or any(
            _magnitude(self._equation(plain, each), summary)
            > _MOST_CANCELLATION * _magnitude(self._equation(whole, each), summary)
            for each in solutions
        ):
            self._written = whole

    def equation(self, solution: Sequence[Fraction]) -> Equation:
        return self._equation(self._written, solution)

    def plain(
        self, solution: Sequence[Fraction], error: SamplingError | None
    ) -> tuple[Coefficient, ...]:
        """Return the coefficients of plain powers."""
        return self._coefficients(self._plain, solution, error)

    def centred(
        self, solution: Sequence[Fraction], error: SamplingError | None
    ) -> tuple[Coefficient, ...]:
        """Return the coefficients of the equation's terms, unless those are the plain ones."""
        is_plain = self._written.terms == self._plain.terms
        return () if is_plain else self._coefficients(self._written, solution, error)

    def _equation(self, powers: PlainPowers, solution: Sequence[Fraction]) -> Equation:
        numbers = powers.coefficients(solution)
        return Equation(
            tuple(powers.terms[i] for i in self.order), tuple(numbers[i] for i in self.order)
        )

    def _coefficients(
        self, powers: PlainPowers, solution: Sequence[Fraction], error: SamplingError | None
    ) -> tuple[Coefficient, ...]:
        numbers = powers.coefficients(solution)
        errors: list[tuple[float | None, float | None]] = [(None, None)] * len(numbers)
        if error:
            rows = zip(powers.mapped(error.root), powers.mapped(error.basis), strict=True)
            for index, (root, contrast) in enumerate(rows):
                size = float(np.hypot.reduce(root, initial=0.0))
                df = error.groups.df(contrast) if error.groups else None
                if not isnan(size) and df != 0:
                    errors[index] = size, df
        return tuple(Coefficient(powers.terms[i].name, numbers[i], *errors[i]) for i in self.order)


def _reading_order(terms: Sequence[Term], summary: TableSummary) -> list[int]:
    """Return the indices of the intercept, each column with its powers, and then the products."""
    indices = {name: index for index, name in enumerate(summary.columns)}

    def key(index: int) -> tuple[int, list[int], bool, int]:
        term = terms[index]
        comes_last = any(isinstance(each, Blank | Interval | Function) for each in term.factors)
        return len(term.factors), [indices[n] for n in term.columns], comes_last, degree_of(term)

    return sorted(range(len(terms)), key=key)


def _magnitude(equation: Equation, summary: TableSummary) -> float:
    """Return the sum of the largest sizes that its powers reach in training."""

    def reach(power: Power) -> float:
        column = summary.numbers(power.column)
        return max(column.high - power.centre, power.centre - column.low) ** power.power

    return sum(
        abs(coefficient) * prod(reach(f) for f in term.factors if isinstance(f, Power))
        for term, coefficient in zip(equation.terms, equation.coefficients, strict=True)
    )


def signs_of(terms: Sequence[Term], directions: Mapping[str, int], schema: Schema) -> Floats:
    """Return the sign that each coefficient must have, or 0 for either.

    Blanks and special codes lie outside the order, and a step that every level takes moves nothing.
    """

    def sign(term: Term) -> int:
        match term.factors:
            case (Power(name),):
                return directions.get(name, 0)
            case (Among(name, levels, _, False),) if len(levels) < len(schema[name].levels):
                is_downward = levels[0] == schema[name].levels[0]  # from a reference above it
                return directions.get(name, 0) * (-1 if is_downward else 1)
        return 0

    return np.array([sign(term) for term in terms], dtype=np.float64)


def signed_solution(r: Floats, z: Floats, signs: Floats) -> Floats:
    """Return the θ with these signs, or zeros, for which |rθ − z| is least (Stark and Parker)."""
    from scipy.optimize import lsq_linear

    lengths, size = np.linalg.norm(r, axis=0), np.linalg.norm(z) or 1.0
    bounds = np.where(signs > 0, 0, -np.inf), np.where(signs < 0, 0, np.inf)
    found = lsq_linear(r / lengths, z / size, bounds, method="bvls", tol=1e-13)
    return np.asarray(np.where(found.active_mask, 0, found.x) * size / lengths)


def violating(coefficients: Floats, signs: Floats) -> list[int]:
    """Return the indices of the steered terms whose coefficients are zero or of the wrong sign."""
    return [*np.flatnonzero((signs != 0) & (coefficients * signs <= 0)).tolist()]


def left_out_notes(names: Sequence[str], ridge: float) -> Iterator[Note]:
    if names:
        why = "constant" if ridge else "dependent on earlier terms"
        yield Note("Left out", f"{listing(names)}: {why}", warning=True)


def flat_notes(terms: Sequence[Term]) -> Iterator[Note]:
    if terms:
        names = listing(uncentred(term).name for term in terms)
        text = f"{names}: would go against --monotone, so left out. Errors do not allow for that"
        yield Note("Held flat", text)
