"""Least squares with polynomial terms, ridge and standard errors."""

from collections.abc import Iterator
from functools import partial
from operator import add
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from msgspec import structs

from plainfit.arrays import Floats
from plainfit.errors import listing
from plainfit.learn.glm.equations import (
    EquationWriter,
    degree_of,
    flat_notes,
    signed_solution,
    signs_of,
    uncentred,
    violating,
)
from plainfit.learn.glm.inference import MOST_NAMED, Diagnostics, residuals, trials
from plainfit.learn.glm.least_squares import (
    Axes,
    RFactor,
    cancels,
    exact_coefficients,
    factored,
    plain_axes,
    refined,
    ridge_axes,
    ridge_scales,
)
from plainfit.learn.glm.levels import Levels
from plainfit.learn.glm.source import (
    Block,
    BlockSource,
    DesignMatrix,
    LocalSource,
    PartitionedSource,
    single_threaded_blas,
)
from plainfit.learn.glm.summary import TableSummary, summarised
from plainfit.learn.glm.terms import Expansion, design_of, refilled
from plainfit.learn.glm.tuning import (
    Candidates,
    DegreeComparison,
    Hyperparameters,
    choose,
    cross_validated,
)
from plainfit.learn.learner import Learned, on_scale_of
from plainfit.learn.sources import Partitioned
from plainfit.models.additive import Additive
from plainfit.models.equation import Equation
from plainfit.models.linear import Covariance, Influence, Linear
from plainfit.models.predictors import Predictor
from plainfit.models.steps import LinearSteps
from plainfit.notes import Note
from plainfit.options import Options
from plainfit.table.dataset import Dataset
from plainfit.table.roles import directions
from plainfit.work import Work

if TYPE_CHECKING:
    from plainfit.learn.glm.likelihood import MaximumLikelihood

_MOST_ROWS = 200
_MOST_TERMS = 200
"""The most rows of X, and of XᵀX, that worked steps keep."""


def learn(data: Dataset, options: Options, work: Work) -> Learned:
    return fit(LocalSource(data, work), options)


def learn_partitioned(table: Partitioned, _: object, options: Options) -> Learned:
    return fit(PartitionedSource(table), options)


def recount(model: Predictor, data: Dataset, options: Options, work: Work) -> Learned:
    """Return the same terms, with coefficients from these rows."""
    assert isinstance(model, Linear)
    if model.quasi:
        return _log_linear().refit(model, LocalSource(data, work), options)

    def learn(data: Dataset, options: Options, work: Work) -> Learned:
        return refit(model, LocalSource(data, work), options)

    return on_scale_of(model.equation, learn, data, options, work)


@single_threaded_blas()
def fit(source: BlockSource, options: Options) -> Learned:
    if source.schema.target.power:
        return _log_linear().fit(source, options)
    summary, for_ridge = summarised(source), bool(options.get("ridge"))
    expansion = Expansion(summary, options, source.schema)
    widest = factored(source, expansion.design(expansion.degree), summary, for_ridge=for_ridge)
    compare = partial(_compared, source, widest, summary, options)
    choice = choose(widest.degrees, summary.weight, options, compare)
    r_factor, auto_degree = widest, options.get("degree") == "auto"
    if auto_degree and choice.degree < expansion.degree:
        r_factor = factored(source, expansion.design(choice.degree), summary, for_ridge=for_ridge)
    learned = _learned(source, r_factor, summary, choice.ridge, options)
    model = structs.replace(
        cast(Linear, learned.predictor),
        degree_was_chosen=auto_degree and len(widest.degrees) > 1,
        other_degrees=_other_degrees(widest, summary, choice),
    )
    levels = Levels(summary, source.schema, expansion.bases)
    notes = (*expansion.notes, *choice.notes, *learned.notes)
    return Learned(levels.completed(model), notes, choice.sizing, learned.steps)


@single_threaded_blas()
def refit(model: Linear, source: BlockSource, options: Options) -> Learned:
    """Return the model with the same terms and ridge, and coefficients from these rows."""
    summary = summarised(source, model.used_columns)
    levels = Levels(summary, source.schema, model.bases)
    design = design_of(refilled(levels.terms_of(model), summary), summary, options)
    r_factor = factored(source, design, summary, for_ridge=bool(model.ridge))
    learned = _learned(source, r_factor, summary, model.ridge, options)
    return levels.refitted(model, learned, directions(source.schema, options))


def _log_linear() -> "MaximumLikelihood[Any]":
    """Newton's method needs SciPy, which least squares does without."""
    from plainfit.learn.glm.log_linear import LOG_LINEAR

    return LOG_LINEAR


def _compared(
    source: BlockSource,
    widest: RFactor,
    summary: TableSummary,
    options: Options,
    ridges: list[float],
) -> DegreeComparison:
    """Return the error of each degree and ridge: by leave-one-out, where that is the right test."""
    is_mae = options.get("metric") == "mae"
    if is_mae or not source.rows_are_independent:
        fits = partial(_candidates, widest, ridges)
        return cross_validated(source, fits, "mae" if is_mae else "mse", options.get("seed", 0))
    paths = {}
    if any(ridges):
        for degree in widest.degrees:
            axes = ridge_axes(widest.up_to(degree), summary.weight)
            shares = {ridge: axes.shares(ridge) for ridge in ridges}
            paths[degree] = [*trials(source, axes, shares, summary).values()]
    else:
        of_terms = np.array([degree_of(term) for term in widest.design.terms])
        shares = {float(n): (of_terms <= n).astype(np.float64) for n in widest.degrees}
        as_asked = options.get("degree") != "auto"
        found = trials(source, plain_axes(widest), shares, summary, every=as_asked)
        paths = {int(degree): [structs.replace(trial, size=0.0)] for degree, trial in found.items()}
    return DegreeComparison("leave-one-out", "mse", paths)


def _candidates(widest: RFactor, ridges: list[float], source: BlockSource) -> Candidates:
    summary = summarised(source)
    r_factor = factored(source, widest.design, summary, for_ridge=any(ridges))
    candidates: Candidates = {}
    for degree in widest.degrees:
        axes = _axes(r_factor.up_to(degree), summary, max(ridges))
        for ridge in ridges:
            exact = exact_coefficients(axes.design, axes.coefficients(axes.shares(ridge))[:, None])
            equation = Equation(axes.design.terms, tuple(map(float, exact)))
            candidates[degree, ridge] = Additive(equations=(equation,), link="identity")
    return candidates


def _axes(r_factor: RFactor, summary: TableSummary, ridge: float) -> Axes:
    return ridge_axes(r_factor, summary.weight) if ridge else plain_axes(r_factor)


def _learned(
    source: BlockSource,
    r_factor: RFactor,
    summary: TableSummary,
    ridge: float,
    options: Options,
) -> Learned:
    """Return the fit of an R factor's terms, less those that `monotone` holds flat."""
    asked, monotone_signs = r_factor.design.terms, directions(source.schema, options)
    if (signs := signs_of(asked, monotone_signs, source.schema)).any():
        penalty = np.diag(np.sqrt(ridge) * ridge_scales(r_factor, summary.weight))
        r, z = np.vstack([r_factor.r, penalty]), np.append(r_factor.z, np.zeros(len(asked)))
        r_factor = r_factor.without(violating(signed_solution(r, z, signs), signs))
    while True:
        model, order = _solved(source, r_factor, summary, ridge, options.get("robust", False))
        # The proof, on the very numbers that predict: rounding may have turned a sign near zero.
        signs = signs_of(model.equation.terms, monotone_signs, source.schema)
        if not (wrong := violating(np.array(model.equation.coefficients), signs)):
            break
        r_factor = r_factor.without([order[index] for index in wrong])
    kept, record = set(r_factor.design.terms), None
    if options.get("steps"):
        record = _worked_steps(
            source, model, ridge * ridge_scales(r_factor, summary.weight)[order] ** 2
        )
    flat = [term for term in asked if term not in kept]
    return Learned(model, (*flat_notes(flat), *_remarks(model)), steps=record)


def _solved(
    source: BlockSource, r_factor: RFactor, summary: TableSummary, ridge: float, robust: bool
) -> tuple[Linear, list[int]]:
    """Return the model, and the index in the R factor of each of its equation's terms."""
    terms, axes = r_factor.design.terms, _axes(r_factor, summary, ridge)
    pairs = None if ridge else refined(source, r_factor, axes, summary.entries)
    parts = axes.coefficients(axes.shares(ridge))[:, None] if pairs is None else pairs
    solution = exact_coefficients(r_factor.design, parts)
    is_exact = pairs is not None and cancels(r_factor, pairs, summary.entries)
    sums = residuals(source, axes, ridge, parts if is_exact else parts[:, 0], summary)
    diagnostics = Diagnostics(source, r_factor, axes, ridge, sums, summary, robust)
    error, writer = diagnostics.error(), EquationWriter(terms, [solution], summary, ridge)
    equation = writer.equation(solution)
    model = Linear(
        equation=equation,
        coefficients=writer.plain(solution, error),
        centred=writer.centred(solution, error),
        summary=diagnostics.fit_summary(),
        covariance=Covariance(terms, error.root) if error and terms else None,
        ranges=summary.ranges(set(equation.used_columns)),
        bases={},
        variances=r_factor.variances(parts[:, :1].T, summary.weight),
        left_out=tuple(uncentred(term).name for term in r_factor.left_out),
        influential=diagnostics.influential(),
        degree=max(r_factor.degrees),
        ridge=float(ridge),
        robust=robust or summary.is_weighted or summary.has_groups,
        weighted=summary.is_weighted,
        groups=error.groups.n_groups if error and error.groups else 0,
        residuals_look_normal=diagnostics.look_normal(),
    )
    return model, writer.order


def _other_degrees(
    widest: RFactor, summary: TableSummary, choice: Hyperparameters
) -> dict[int, Equation]:
    """Return the fit at each other degree, for a curve in one column, which can be drawn."""
    if len({name for term in widest.design.terms for name in term.columns}) != 1:
        return {}
    equations = {}
    for degree, ridge in choice.ridges.items():
        if degree != choice.degree:
            axes = _axes(widest.up_to(degree), summary, ridge)
            solution = exact_coefficients(
                axes.design, axes.coefficients(axes.shares(ridge))[:, None]
            )
            equations[degree] = EquationWriter(
                axes.design.terms, [solution], summary, ridge
            ).equation(solution)
    return equations


def _remarks(model: Linear) -> Iterator[Note]:
    fit = model.summary
    if model.left_out and not fit.residual_df:
        text = (
            f"{model.size + len(model.left_out):,} terms are more than {fit.rows:,} rows can "
            f"determine, so these get none: {listing(model.left_out)}. "
            "Ridge can use them all (--ridge auto)"
        )
        yield Note("Left out", text, warning=True)
    elif model.left_out:
        why = "constant" if model.ridge else "dependent on earlier terms"
        crowded = not model.ridge and model.size + len(model.left_out) > fit.rows
        advice = ". There are more terms than rows: ridge can use them all (--ridge auto)"
        yield Note("Left out", f"{listing(model.left_out)}: {why}{advice * crowded}", warning=True)
    if not fit.residual_df:
        text = "with a term for each row the fit is exact, and its error cannot be measured"
        yield Note("No spare rows", text, warning=True)
    if model.influential:
        rows = listing(map(_described, model.influential), 3)
        if len(model.influential) == MOST_NAMED:
            rows = ", ".join(map(_described, model.influential[:3])) + " and others"
        yield Note("Influence", f"part of the fit rests on {rows}", warning=True)


def _described(row: Influence) -> str:
    distance = "" if row.cooks_distance is None else f", Cook's distance {row.cooks_distance:.3g}"
    return f"row {row.row} (leverage {row.leverage:.3f}{distance})"


def _worked_steps(source: BlockSource, model: Linear, penalty: Floats) -> LinearSteps:
    design = DesignMatrix(model.equation.terms)
    products = source.gather(design, partial(_products, min(model.size, _MOST_TERMS)), add)
    first = source.gather(design, _numbered_rows, _earliest)
    first = _earliest(first, first[:0])
    return LinearSteps(
        x=first[:, 2:-1],
        y=first[:, -1],
        weights=first[:, 1],
        is_weighted=source.gather(DesignMatrix(()), _is_weighted, max),
        xtx=products[:, :-1],
        xty=products[:, -1],
        penalty=penalty,
    )


def _products(terms: int, block: Block) -> Floats:
    values = block.values()
    return (values[:terms] * block.weights) @ values.T


def _numbered_rows(block: Block) -> Floats:
    return np.column_stack([block.data.row_numbers[block.rows], block.weights, block.values().T])


def _earliest(first: Floats, second: Floats) -> Floats:
    rows = np.vstack([first, second])
    return rows[np.argsort(rows[:, 0])[:_MOST_ROWS]]


def _is_weighted(block: Block) -> bool:
    return bool((block.weights != 1).any())
