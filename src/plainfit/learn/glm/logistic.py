"""Logistic regression for two or more classes, on the terms that least squares has."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import Any, cast

import numpy as np

from plainfit.errors import listing
from plainfit.learn.glm.equations import left_out_notes, uncentred
from plainfit.learn.glm.likelihood import LikelihoodFit, MaximumLikelihood
from plainfit.learn.glm.solver import ClassSolver
from plainfit.learn.glm.source import (
    LocalSource,
    PartitionedSource,
)
from plainfit.learn.learner import Learned
from plainfit.learn.sources import Partitioned
from plainfit.models.linear import Coefficient
from plainfit.models.logistic import Deviances, Logistic
from plainfit.models.predictors import Predictor
from plainfit.notes import Note
from plainfit.options import Options
from plainfit.table.dataset import Dataset
from plainfit.work import Work

EVENTS_PER_TERM = 10
"""With fewer rows outside the largest class for each coefficient, a fit overfits (Peduzzi)."""


def learn(data: Dataset, options: Options, work: Work) -> Learned:
    return LOGISTIC.fit(LocalSource(data, work), options)


def learn_partitioned(table: Partitioned, _: object, options: Options) -> Learned:
    return LOGISTIC.fit(PartitionedSource(table), options)


def recount(model: Predictor, data: Dataset, options: Options, work: Work) -> Learned:
    """Return the same terms, with coefficients from these rows."""
    return LOGISTIC.refit(cast(Logistic, model), LocalSource(data, work), options)


def _written(
    found: LikelihoodFit[ClassSolver], options: Options
) -> tuple[Logistic, tuple[Note, ...]]:
    solver, solution, writer, exact = found.solver, found.solution, found.writer, found.exact
    summary, r_factor, theta = solver.summary, solution.r_factor, solution.optimum.theta
    terms, ridge, robust = r_factor.design.terms, found.ridge, options.get("robust", False)
    has_errors = not ridge and len(solution.shrunk) < len(terms)
    errors = solution.errors(summary, robust) if has_errors else []
    equations = solver.equations([writer.equation(row) for row in exact])
    plain = [
        tuple(map(Coefficient, [t.name for t in e.terms], e.coefficients, [None]))
        for e in equations
    ]
    centred: list[tuple[Coefficient, ...]] = [()] * len(equations)
    for index, row, error in zip_longest(solver.classes[1:], exact, errors):
        plain[index], centred[index] = writer.plain(row, error), writer.centred(row, error)
    link: dict[str, Any] = {"link": "softmax"}
    kept = slice(None)
    if len(equations) == 2:
        positive = 1 - int(solver.classes[0])
        link, kept = {"link": "logit", "positive": positive}, slice(positive, positive + 1)
    used = {name for equation in equations for name in equation.used_columns}
    about_mean = np.vstack([np.zeros(len(terms)), theta])
    variances = r_factor.variances(about_mean - about_mean.mean(axis=0), summary.weight)
    model = Logistic(
        equations=equations[kept],
        coefficients=tuple(plain[kept]),
        centred=tuple(centred[kept]),
        summary=Deviances(
            rows=summary.rows,
            deviance=solution.optimum.deviance,
            null_deviance=solver.null_deviance(r_factor.has_intercept),
            model_df=len(theta) * (len(terms) - r_factor.has_intercept),
            residual_df=len(theta) * max(summary.rows - len(terms), 0),
        ),
        ranges=summary.ranges(used),
        bases={},
        variances={name: each for name, each in variances.items() if name in used},
        shares={
            term.name: min(float(own.sum() / summary.weight), 1.0)
            for term, own in solver.indicator_weights(terms).items()
        },
        left_out=tuple(uncentred(term).name for term in r_factor.left_out),
        separating=tuple(uncentred(term).name for term in solution.separating),
        shrunk=tuple(uncentred(term).name for term in solution.shrunk),
        degree=max(r_factor.degrees),
        ridge=float(ridge),
        robust=robust or summary.is_weighted or summary.has_groups,
        weighted=summary.is_weighted,
        groups=errors[0].groups.n_groups if errors and errors[0].groups else 0,
        **link,
    )
    return model, (*left_out_notes(model.left_out, ridge), *_remarks(model, solver))


def _remarks(model: Logistic, solver: ClassSolver) -> Iterator[Note]:
    if model.separating:
        own = "those terms are" if len(model.separating) > 1 else "that term is"
        shrunk = "every term is" if len(model.shrunk) >= model.size else own
        rule = ", alone or together, rule" if len(model.separating) > 1 else " rules"
        text = (
            f"{listing(model.separating)}{rule} a class out for some rows, so the likelihood has "
            f"no maximum. Instead {shrunk} shrunk, with no errors or p-values"
        )
        yield Note("Separation", text, warning=True)
    elif (
        not model.ridge and model.size > 3 and solver.events_per_term(model.size) < EVENTS_PER_TERM
    ):
        text = (
            f"under {EVENTS_PER_TERM} rows outside the largest class for each coefficient; "
            "shrinking may predict better (--ridge auto)"
        )
        yield Note("Few rows", text)


LOGISTIC = MaximumLikelihood(ClassSolver, _written)
