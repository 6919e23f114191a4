"""What the text and the charts of an equation both ask of it, with no need of matplotlib."""

from collections.abc import Iterable
from itertools import product
from math import prod

import numpy as np

from plainfit.models.conditions import Condition
from plainfit.models.equation import Factor, Function, Power, Term
from plainfit.models.fitted import Fitted
from plainfit.models.linear import Inference, Linear
from plainfit.models.logistic import Regression
from plainfit.table.columns import NumberColumn, Table, table_of
from plainfit.views.formulas import response_text
from plainfit.views.pictures.outcomes import Measure
from plainfit.views.words import cell_text


def linear_of(fitted: Fitted) -> Linear:
    assert isinstance(fitted.predictor, Linear)
    return fitted.predictor


def may_be_zero(row: Inference, rows: Iterable[Inference]) -> bool:
    """Return whether its interval includes zero, or it has none where other rows have one."""
    if row.low is None or row.high is None:
        return any(each.std_error for each in rows)
    return row.low <= 0 <= row.high


def span_of(term: Term, model: Regression) -> float:
    """Return how far a term ranges over the training ranges of its columns."""

    def ends(factor: Factor) -> tuple[float, float]:
        if isinstance(factor, Condition):
            return 0.0, 1.0
        values = factor.values(sweep(model, factor.column))
        return float(values.min()), float(values.max())

    corners = [prod(corner) for corner in product(*map(ends, term.factors))]
    return max(corners) - min(corners)


def nonlinear_columns(model: Regression) -> set[str]:
    """Return the columns with powers, functions or products, whose terms mean little alone."""
    terms = {term for equation in model.equations for term in equation.terms}
    return {
        factor.column
        for term in terms
        for factor in term.factors
        if len(term.factors) > 1
        or isinstance(factor, Function)
        or (isinstance(factor, Power) and factor.power > 1)
    }


def sweep(model: Regression, name: str) -> Table:
    """Return rows that run evenly through one column's training range."""
    return table_of(NumberColumn(name, np.linspace(*model.ranges[name], 201)))


def curve_column(model: Regression) -> str | None:
    """Return the one column of a model that is a curve."""
    names = model.used_columns
    return names[0] if len(names) == 1 and names[0] in model.ranges else None


def curve_sentence(fitted: Fitted, model: Regression) -> str:
    """Return the report's finding for a model of one number."""
    measure, target, (name,) = Measure(fitted), fitted.schema.target, model.used_columns
    answers = model.estimate(sweep(model, name))[:, measure.positive or 0]
    start, *_, end = map(measure.text, answers.tolist())
    low, high = (cell_text(x, name, fitted.schema) for x in model.ranges[name])
    is_line = not (target.classes or nonlinear_columns(model) or model.equations[0].smearing)
    what = f"the chance of {measure.title}" if target.classes else response_text(target)
    shape = "a straight line" if is_line else "a curve"
    return f"As {name} goes from {low} to {high}, {what} follows {shape} from {start} to {end}."
