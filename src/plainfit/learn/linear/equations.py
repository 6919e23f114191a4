"""Coefficients as they are shown: in the table's order, and in plain powers where that is safe."""

from collections.abc import Sequence
from fractions import Fraction
from math import prod

from plainfit.learn.linear.powers import PlainPowers, degree_of
from plainfit.learn.linear.survey import Survey
from plainfit.models.conditions import Blank
from plainfit.models.equation import Equation, Function, Power, Term

_MOST_CANCELLATION = 1e4
"""How much larger than the centred terms the plain ones may be: four digits lost to rounding."""


def reading_order(terms: Sequence[Term], survey: Survey) -> list[int]:
    """The intercept, then each column with its powers, then the products."""
    places = {name: place for place, name in enumerate(survey.columns)}

    def key(index: int) -> tuple[int, list[int], bool, int]:
        term = terms[index]
        comes_last = any(isinstance(factor, Blank | Function) for factor in term.factors)
        return len(term.factors), [places[n] for n in term.columns], comes_last, degree_of(term)

    return sorted(range(len(terms)), key=key)


def equation_of(
    terms: Sequence[Term], coefficients: Sequence[Fraction], survey: Survey, ridge: float
) -> Equation:
    """Ridge shrinks centred powers and products, so after it they stay as they were shrunk."""
    order, powers = reading_order(terms, survey), PlainPowers(terms)

    def in_order(terms: Sequence[Term], numbers: Sequence[float | Fraction]) -> Equation:
        return Equation(tuple(terms[i] for i in order), tuple(float(numbers[i]) for i in order))

    centred = in_order(terms, coefficients)
    plain = in_order(powers.terms, powers.coefficients(coefficients))
    is_curved = any(len(term.factors) * degree_of(term) > 1 for term in terms)
    cancels = _bulk(plain, survey) > _MOST_CANCELLATION * _bulk(centred, survey)
    return centred if cancels or (ridge and is_curved) else plain


def _bulk(equation: Equation, survey: Survey) -> float:
    """The sum of the largest sizes that its powers reach in training."""

    def reach(power: Power) -> float:
        column = survey.numbers(power.column)
        return max(column.high - power.centre, power.centre - column.low) ** power.power

    return sum(
        abs(coefficient) * prod(reach(f) for f in term.factors if isinstance(f, Power))
        for term, coefficient in zip(equation.terms, equation.coefficients, strict=True)
    )
