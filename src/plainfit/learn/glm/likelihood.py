"""The steps of any fit by maximum likelihood: its terms, its degree and ridge, and its solution."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from typing import Generic, TypeVar, cast

from msgspec import structs

from plainfit.arrays import Floats
from plainfit.errors import PlainfitError
from plainfit.learn.glm.equations import EquationWriter, flat_notes
from plainfit.learn.glm.least_squares import RFactor
from plainfit.learn.glm.levels import Levels
from plainfit.learn.glm.solver import GlmSolver, Solution
from plainfit.learn.glm.source import BlockSource, single_threaded_blas
from plainfit.learn.glm.summary import summarised
from plainfit.learn.glm.terms import Expansion, design_of, refilled
from plainfit.learn.glm.tuning import Candidates, DegreeComparison, choose, cross_validated
from plainfit.learn.learner import Learned
from plainfit.models.equation import Equation
from plainfit.models.logistic import Iteration, Regression
from plainfit.notes import Note
from plainfit.options import Options
from plainfit.selection.losses import Metric
from plainfit.table.roles import directions

Kind = TypeVar("Kind", bound=GlmSolver)

MAX_COEFFICIENTS = 2_500
_COEFFICIENT_BUDGET = 500
"""Past so many coefficients, rare levels get no terms and `auto` tries no higher degree."""
_HIGHEST_AUTO_DEGREE = 5


@dataclass(frozen=True)
class LikelihoodFit(Generic[Kind]):
    """A solution, with all that it takes to write it as a model."""

    solver: Kind
    solution: Solution
    ridge: float
    exact: list[list[Fraction]]
    """The rows of θ."""
    writer: EquationWriter


@dataclass(frozen=True)
class MaximumLikelihood(Generic[Kind]):
    solver_type: type[Kind]
    written: Callable[[LikelihoodFit[Kind], Options], tuple[Regression, tuple[Note, ...]]]
    """Returns the model, but for its `bases`, and what is to be said of it."""

    @single_threaded_blas()
    def fit(self, source: BlockSource, options: Options) -> Learned:
        solver, auto_degree = self._solver(source, options), options.get("degree") == "auto"
        others, rows = max(len(solver.intercepts), 1), solver.summary.rows
        budget = max(_COEFFICIENT_BUDGET // others, 1)
        expansion = Expansion(solver.summary, options, source.schema, budget, solver.events / rows)
        highest = min(expansion.degree, _HIGHEST_AUTO_DEGREE) if auto_degree else expansion.degree
        design = expansion.design(highest)
        if (count := others * len(design.terms)) > MAX_COEFFICIENTS:
            classes = f" for {others + 1:,} classes" * bool(source.schema.target.classes)
            raise PlainfitError(
                f"{len(design.terms):,} terms{classes} make {count:,} coefficients, "
                f"and the limit is {MAX_COEFFICIENTS:,}. Use fewer --columns, or --model tree."
            )
        r_factor = solver.r_factor(design, bool(options.get("ridge")))
        compare = partial(self._compared, source, r_factor, options)
        choice = choose(
            r_factor.degrees, solver.summary.weight * solver.curvature, options, compare
        )
        was_chosen = auto_degree and len(r_factor.degrees) > 1
        if auto_degree and choice.degree < highest:
            r_factor = solver.r_factor(expansion.design(choice.degree), choice.ridge)
        if (sizing := choice.sizing) and sizing.metric == "mse":  # as `row_losses` gave it
            sizing = structs.replace(sizing, metric="deviance")
        learned = self._learned(solver, r_factor, choice.ridge, options)
        model = structs.replace(cast(Regression, learned.predictor), degree_was_chosen=was_chosen)
        model = Levels(solver.summary, source.schema, expansion.bases).completed(model)
        notes = (*expansion.notes, *choice.notes, *learned.notes)
        return Learned(model, notes, sizing, learned.steps)

    @single_threaded_blas()
    def refit(self, old: Regression, source: BlockSource, options: Options) -> Learned:
        """Return the model with the same terms and ridge, and coefficients from these rows."""
        solver = self._solver(source, options, old.used_columns)
        levels = Levels(solver.summary, source.schema, old.bases)
        design = design_of(refilled(levels.terms_of(old), solver.summary), solver.summary, options)
        learned = self._learned(solver, solver.r_factor(design, old.ridge), old.ridge, options)
        return levels.refitted(old, learned, solver.directions)

    def _solver(
        self, source: BlockSource, options: Options, names: tuple[str, ...] | None = None
    ) -> Kind:
        signs, from_null = directions(source.schema, options), options.get("steps", False)
        return self.solver_type(source, summarised(source, names), signs, from_null=from_null)

    def _compared(
        self, source: BlockSource, widest: RFactor, options: Options, ridges: list[float]
    ) -> DegreeComparison:
        metric: Metric = "log_loss" if source.schema.target.classes else "mse"
        if (asked := options.get("metric")) in ("auc", "accuracy", "mae"):
            metric = asked
        fits = partial(self._candidates, widest, options, ridges)
        return cross_validated(source, fits, metric, options.get("seed", 0))

    def _candidates(
        self, widest: RFactor, options: Options, ridges: list[float], source: BlockSource
    ) -> Candidates:
        """Return a fit for each degree and ridge. Each starts from that of the ridge before."""
        solver, candidates = replace(self._solver(source, options), is_trial=True), Candidates()
        for degree in widest.degrees:
            r_factor, start = solver.r_factor(widest.up_to(degree).design, max(ridges)), None
            for ridge in ridges:
                solution = solver.solved(r_factor, ridge, start)
                start, terms = solution.optimum.theta, solution.r_factor.design.terms
                equations = [Equation(terms, tuple(row)) for row in start.tolist()]
                candidates[degree, ridge] = solver.predictor(equations)
        return candidates

    def _learned(self, solver: Kind, asked: RFactor, ridge: float, options: Options) -> Learned:
        solution = solver.solved(asked, ridge)
        terms, exact = solution.r_factor.design.terms, [*map(_exact, solution.optimum.theta)]
        writer = EquationWriter(terms, exact, solver.summary, ridge)
        model, remarks = self.written(
            LikelihoodFit(solver, solution, ridge, exact, writer), options
        )
        steps = None
        if options.get("steps"):
            steps = tuple(
                Iteration(deviance, writer.equation(_exact(at[0])).coefficients)
                for at, deviance in solution.optimum.path
            )
        fitted = set(terms)
        flat = flat_notes([term for term in asked.design.terms if term not in fitted])
        return Learned(model, (*flat, *remarks), steps=steps)


def _exact(coefficients: Floats) -> list[Fraction]:
    return [*map(Fraction, coefficients.tolist())]
