"""Logistic regression for two or more classes, on the terms that least squares has."""

import dataclasses
from collections.abc import Iterator
from fractions import Fraction
from functools import partial
from itertools import zip_longest
from typing import Any, cast

import numpy as np
from msgspec import structs

from plainfit.arrays import Floats
from plainfit.errors import PlainfitError, listing
from plainfit.learn.glm.equations import EquationWriter, flat_notes, uncentred
from plainfit.learn.glm.least_squares import RFactor
from plainfit.learn.glm.solver import ClassSolver
from plainfit.learn.glm.source import (
    BlockSource,
    LocalSource,
    PartitionedSource,
    single_threaded_blas,
)
from plainfit.learn.glm.terms import Expansion, design_of, refilled, summarised
from plainfit.learn.glm.tuning import Candidates, DegreeComparison, choose, cross_validated
from plainfit.learn.learner import Learned
from plainfit.learn.sources import Partitioned
from plainfit.models.additive import Additive
from plainfit.models.equation import Equation
from plainfit.models.linear import Coefficient
from plainfit.models.logistic import Deviances, Iteration, Logistic
from plainfit.models.predictors import Predictor
from plainfit.notes import Note
from plainfit.options import Options
from plainfit.table.dataset import Dataset
from plainfit.table.roles import directions
from plainfit.work import Work

MAX_COEFFICIENTS = 2_500
EVENTS_PER_TERM = 10
"""With fewer rows outside the largest class for each coefficient, a fit overfits (Peduzzi)."""
_COEFFICIENT_BUDGET = 500
"""Past so many coefficients, rare levels get no terms and `auto` tries no higher degree."""
_HIGHEST_AUTO_DEGREE = 5


def learn(data: Dataset, options: Options, work: Work) -> Learned:
    return fit(LocalSource(data, work), options)


def learn_partitioned(table: Partitioned, _: object, options: Options) -> Learned:
    return fit(PartitionedSource(table), options)


def recount(model: Predictor, data: Dataset, options: Options, work: Work) -> Learned:
    """Return the same terms, with coefficients from these rows."""
    return refit(cast(Logistic, model), LocalSource(data, work), options)


@single_threaded_blas()
def fit(source: BlockSource, options: Options) -> Learned:
    solver, schema = _solver(source, options), source.schema
    others, auto_degree = max(len(solver.classes) - 1, 1), options.get("degree") == "auto"
    expansion = Expansion(
        solver.summary, options, schema, budget=max(_COEFFICIENT_BUDGET // others, 1)
    )
    highest = min(expansion.degree, _HIGHEST_AUTO_DEGREE) if auto_degree else expansion.degree
    design = expansion.design(highest)
    if (count := others * len(design.terms)) > MAX_COEFFICIENTS:
        raise PlainfitError(
            f"{len(design.terms):,} terms for {others + 1:,} classes make {count:,} coefficients, "
            f"and the limit is {MAX_COEFFICIENTS:,}. Use fewer --columns, or --model tree."
        )
    r_factor = solver.r_factor(design, bool(options.get("ridge")))
    compare = partial(_compared, source, r_factor, options)
    choice = choose(r_factor.degrees, solver.summary.weight, options, compare)
    was_chosen = auto_degree and len(r_factor.degrees) > 1
    if auto_degree and choice.degree < highest:
        r_factor = solver.r_factor(expansion.design(choice.degree), choice.ridge)
    learned = _learned(solver, r_factor, choice.ridge, expansion.bases, options)
    model = structs.replace(cast(Logistic, learned.predictor), degree_was_chosen=was_chosen)
    notes = (*expansion.notes, *choice.notes, *learned.notes)
    return Learned(model, notes, choice.sizing, learned.steps)


@single_threaded_blas()
def refit(model: Logistic, source: BlockSource, options: Options) -> Learned:
    """Return the model with the same terms and ridge, and coefficients from these rows."""
    solver = _solver(source, options, model.used_columns)
    longest = max(model.equations, key=lambda each: len(each.terms))
    terms = refilled(longest.terms, solver.summary)
    r_factor = solver.r_factor(design_of(terms, solver.summary, options), model.ridge)
    return _learned(solver, r_factor, model.ridge, model.bases, options)


def _solver(
    source: BlockSource, options: Options, names: tuple[str, ...] | None = None
) -> ClassSolver:
    monotone_signs = directions(source.schema, options)
    return ClassSolver(
        source, summarised(source, names), monotone_signs, from_null=options.get("steps", False)
    )


def _compared(
    source: BlockSource, widest: RFactor, options: Options, ridges: list[float]
) -> DegreeComparison:
    asked = options.get("metric")
    metric = asked if asked == "auc" or asked == "accuracy" else "log_loss"
    fits = partial(_candidates, widest, options, ridges)
    return cross_validated(source, fits, metric, options.get("seed", 0))


def _candidates(
    widest: RFactor, options: Options, ridges: list[float], source: BlockSource
) -> Candidates:
    """Return a fit for each degree and ridge. Each starts from that of the ridge before."""
    solver, candidates = dataclasses.replace(_solver(source, options), is_trial=True), Candidates()
    for degree in widest.degrees:
        r_factor, start = solver.r_factor(widest.up_to(degree).design, max(ridges)), None
        for ridge in ridges:
            solution = solver.solved(r_factor, ridge, start)
            start, terms = solution.optimum.theta, solution.r_factor.design.terms
            equations = solver.equations([Equation(terms, tuple(row)) for row in start.tolist()])
            candidates[degree, ridge] = Additive(equations=equations, link="softmax")
    return candidates


def _learned(
    solver: ClassSolver, asked: RFactor, ridge: float, bases: dict[str, str], options: Options
) -> Learned:
    solution, summary = solver.solved(asked, ridge), solver.summary
    r_factor, theta = solution.r_factor, solution.optimum.theta
    terms, robust = r_factor.design.terms, options.get("robust", False)
    exact = [_exact(row) for row in theta]
    writer = EquationWriter(terms, exact, summary, ridge)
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
        bases={name: base for name, base in bases.items() if name in used},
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
    steps = None
    if options.get("steps"):
        steps = tuple(
            Iteration(deviance, writer.equation(_exact(at[0])).coefficients)
            for at, deviance in solution.optimum.path
        )
    fitted = set(terms)
    flat = flat_notes([term for term in asked.design.terms if term not in fitted])
    return Learned(model, (*flat, *_remarks(model, solver)), steps=steps)


def _exact(coefficients: Floats) -> list[Fraction]:
    return [*map(Fraction, coefficients.tolist())]


def _remarks(model: Logistic, solver: ClassSolver) -> Iterator[Note]:
    if model.left_out:
        why = "constant" if model.ridge else "dependent on earlier terms"
        yield Note("Left out", f"{listing(model.left_out)}: {why}", warning=True)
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
