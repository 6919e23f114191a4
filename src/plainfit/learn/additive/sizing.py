"""Selecting a sum's terms: searches on inner folds grow through sizes, scored on held-out rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from plainfit.arrays import Floats, Rows
from plainfit.learn.additive.bins import Bins
from plainfit.learn.additive.search import FittedSum, Form, TermProblem, TermSearch
from plainfit.learn.additive.solver import SumLikelihood
from plainfit.learn.additive.terms import Pieces, TermMatrix, model_term
from plainfit.learn.glm.source import single_threaded_blas
from plainfit.learn.learner import Learned
from plainfit.models.additive import Additive, inverse_link
from plainfit.models.families import NORMAL
from plainfit.models.records import Sizing
from plainfit.models.score import positive_class
from plainfit.models.scorecard import Characteristic
from plainfit.models.steps import AdditiveSteps, Stage
from plainfit.notes import Note
from plainfit.options import Options
from plainfit.selection.losses import Metric, row_losses, sizing_metric
from plainfit.selection.sizing import (
    FEWEST_ROWS,
    HeldOut,
    LossCurve,
    PathLosses,
    Paths,
    hold_out,
)
from plainfit.table.dataset import Dataset
from plainfit.table.names import flag
from plainfit.table.roles import directions
from plainfit.work import Work

_GROWTH = 1.35
_FOR_ANY_TERM, _FOR_PAIRS = 1.5, 0.5
"""The standard errors by which a sum has to beat having no terms, and pairs having no pairs."""
_FOR_HEAVY_TAILS = 1.0
"""So many more for amounts, whose few large values make a standard error too small."""
_FOR_HOLDOUT = 5.0
"""If one holdout shows the terms' gain by fewer standard errors, all five folds are used."""
_ROWS_FOR_HOLDOUT = 2_000
"""With this many rows of every class, and five times as many in all, one holdout is enough."""
_SMOOTHED_ERRORS = 3.0
"""Neighbouring sizes are averaged if their losses differ by fewer standard errors."""
_AT_CAP = 0.01
"""A steadied size's penalty at its cap, as a share of the least loss. It grows as size ** 8."""
_ROWS_FOR_THREADS = 2_000
_MOST_ROWS = 100_000
"""The search sees a sample of about this many. The coefficients come from all rows."""


@dataclass(frozen=True)
class SelectedTerms:
    search: TermSearch
    sums: list[FittedSum]
    """By rising size. The last is the one chosen."""
    sizing: Sizing | None = None
    notes: tuple[Note, ...] = ()

    @property
    def problem(self) -> TermProblem:
        return self.search.problem

    def learned(self, model: Additive, options: Options) -> Learned:
        steps = self._steps() if options.get("steps") else None
        return Learned(model, self.notes, self._sizing_at(model.size), steps)

    def _sizing_at(self, size: int) -> Sizing | None:
        """Return the record with the chosen trial under the size that the final model has."""
        if not (sizing := self.sizing):
            return None
        trials = [
            structs.replace(trial, size=float(size)) if trial.size == sizing.chosen else trial
            for trial in sizing.trials
            if not size <= trial.size < sizing.chosen and not sizing.chosen < trial.size <= size
        ]
        return structs.replace(sizing, trials=tuple(trials), chosen=float(size))

    def _steps(self) -> AdditiveSteps:
        problem, (first, *_) = self.problem, self.sums
        scale = problem.likelihood.loss_scale
        stages = [Stage(problem.size_of(first.terms), (), (), scale * first.loss)]
        for before, after in pairwise(self.sums):
            added, dropped = (
                tuple(
                    model_term(problem.bins, term) for term in own.terms if term not in other.terms
                )
                for own, other in ((after, before), (before, after))
            )
            if added or dropped:
                size = problem.size_of(after.terms)
                stages.append(Stage(size, added, dropped, scale * after.loss))
        return AdditiveSteps(tuple(stages), round(self.search.likelihood.counts.sum()))


def find_terms(
    data: Dataset,
    options: Options,
    work: Work,
    form: Form,
    positive: int,
    given: Sequence[Characteristic] = (),
    given_size: int = 0,
) -> SelectedTerms:
    """Search for a sum's terms or a card's ranges, beyond the columns that are `given`."""
    sample, notes = _sample(data, options.get("seed", 0)), []
    rows, sampled = data.design.n_rows, sample.design.n_rows
    if sampled < rows:
        notes.append(
            Note("Sample", f"terms were chosen on {sampled:,} rows, and fitted on {rows:,}")
        )
    if rows < FEWEST_ROWS:
        text = f"under {FEWEST_ROWS} rows cannot show which size is best (--max-terms)"
        notes.append(Note("Size", text))
    signs = monotone_signs(data, options, positive)
    with single_threaded_blas():
        problem = TermProblem(
            Pieces(Bins(sample, given)),
            SumLikelihood.of(sample, positive),
            positive,
            np.array([signs.get(name, 0) for name in data.features.names], dtype=np.intp),
            min_rows(data, form, options),
            form,
            given_size=given_size,
        )
        found = _sized(problem, sample, options, work)
        notes += _reversal_notes(found, data)
    return replace(found, notes=tuple(notes))


def min_rows(data: Dataset, form: Form, options: Options) -> float:
    """Return the fewest rows of a range, or on either side of a sum's cut."""
    rows = data.design.n_rows
    usual = min(max(rows**0.5, 20), 50) if form.unit != "terms" else 10
    return options.get("min_leaf", min(usual, rows / 15))


def positive_of(data: Dataset) -> int:
    """Return the index of the positive class of two. Other targets have no use for it."""
    if data.n_classes != 2:
        return 1
    return positive_class(data.schema.target, data.class_weights().tolist()) or 0


def monotone_signs(data: Dataset, options: Options, of_class: int) -> dict[str, int]:
    """Return `--monotone`, which speaks of the positive class, as signs for that of a sum."""
    turn = 1 if of_class == positive_of(data) else -1
    return {name: turn * sign for name, sign in directions(data.schema, options).items()}


def _reversal_notes(found: SelectedTerms, data: Dataset) -> Iterator[Note]:
    turn = 1 if found.problem.positive == positive_of(data) else -1
    for column, sign in found.search.reversed_columns().items():
        spec = data.schema[found.problem.bins.columns[column].name]
        way = f"{spec.name}={'up' if sign * turn > 0 else 'down'}"
        is_ordered = spec.ordered or spec.kind != "category"
        yield Note(
            "Not used",
            f"{spec.name}: beside the other columns, its points would rise with its own bad rate "
            f"({flag('monotone', way) if is_ordered else '--model additive'} allows that)",
        )


def _strata(data: Dataset) -> Rows:
    """Return each row's class; under a log link, whether it has any count or amount."""
    y = data.y[data.rows]
    return np.asarray(y if data.n_classes else (y > 0) & bool(data.schema.target.power)).astype(
        np.intp
    )


def _sample(data: Dataset, seed: int) -> Dataset:
    """Return a sample in which rare classes keep all their rows, and the others weigh more."""
    if len(data.rows) <= 1.2 * _MOST_ROWS:
        return data
    strata = _strata(data)
    counts = np.bincount(strata)
    kept = np.minimum(counts, _MOST_ROWS / np.count_nonzero(counts))
    strides = np.round(counts / np.maximum(kept, 1))[strata]
    is_drawn = np.random.default_rng(seed).random(len(strata)) * strides < 1
    weights = np.zeros(len(data))
    weights[data.rows] = data.weights[data.rows] * strides * is_drawn
    return data.reweighted(weights)


def _sized(problem: TermProblem, data: Dataset, options: Options, work: Work) -> SelectedTerms:
    """Return the sums up to the size that held-out rows support."""
    everything, most = np.arange(len(data.rows)), options.get("max_terms", problem.form.most)
    sizes = [problem.size_of(problem.given)]
    if data.design.n_rows < FEWEST_ROWS:
        most = min(most, sizes[0] + max(len(everything) // 3, 1) * (1 + problem.counts_ranges))
        while sizes[-1] < most:
            sizes.append(_next_size(problem, sizes, most))
        return _grown(TermSearch(problem, everything), sizes, work)

    counts = np.bincount(_strata(data))
    rarest = int(counts[counts > 0].min()) * max(data.n_classes - 1, 1)
    big = 5 * _ROWS_FOR_HOLDOUT if rarest >= _ROWS_FOR_HOLDOUT else 100_000
    seed = options.get("seed", 0)
    held_out = hold_out(data, seed, most_folds=5, big=big)
    has_metric = not data.n_classes or "metric" in options
    metric = sizing_metric(data, options) if has_metric else "log_loss"
    trial = _SizeTrial(problem, data, held_out, metric, most, work)
    if len(held_out.folds) == 1 and trial.clarity < _FOR_HOLDOUT and len(data.rows) >= big:
        held_out = hold_out(data, seed, most_folds=5, big=len(data.rows) + 1)
        trial = _SizeTrial(problem, data, held_out, metric, most, work)
    if not problem.is_card and (leads := trial.folds[0].search.leads()):
        paired = _SizeTrial(replace(problem, leads=leads), data, held_out, metric, most, work)
        trial = paired if paired.beats(trial) else trial
    first, *others = trial.folds
    sizes = trial.curve.sizes[: trial.chosen + 1].tolist()
    if others:
        found = _grown(TermSearch(first.search.problem, everything), sizes, work)
    else:  # most of the rows made this choice, and all will fit its coefficients
        found = SelectedTerms(first.search, first.sums[: len(sizes)])
    return replace(found, sizing=trial.sizing())


def _next_size(problem: TermProblem, sizes: Sequence[int], most: int) -> int:
    """Return the size to try after these: one more term or column at first, and then by a ratio."""
    least = 3 if problem.counts_ranges and len(sizes) == 1 else 1 + problem.counts_ranges
    return min(max(sizes[-1] + least, round(sizes[-1] * _GROWTH)), most)


def _grown(search: TermSearch, sizes: Sequence[int], work: Work) -> SelectedTerms:
    sums = [search.sum]
    for size in sizes[1:]:
        work.check()
        sums.append(search.grow(size, rounds=3 if size == sizes[-1] else 1))
    return SelectedTerms(search, sums)


class _SumPath:
    """A search on one fold's training rows, and its losses at each size."""

    def __init__(
        self, problem: TermProblem, data: Dataset, training: Rows, test: Rows, metric: Metric
    ) -> None:
        self.data, self.test, self.metric = data, test, metric
        self.search = TermSearch(problem, np.searchsorted(data.rows, training))
        self.by_column = problem.bins.by_column.take(np.searchsorted(data.rows, test), axis=1)
        some = slice(None, None, 1 + len(training) // 10_000)
        self.seen, self.seen_by_column = training[some], self.search.by_column[:, some].copy()
        self.sums: list[FittedSum] = []
        self.sizes: list[int] = []
        self.training: list[float] = []
        self.row_losses: list[Floats] = []

    def grow(self, step: float) -> bool:
        problem, is_first = self.search.problem, not self.sums
        found = self.search.sum if is_first else self.search.grow(int(step))
        needed = 1 + int(problem.uncut_ranges.max(initial=0)) if problem.counts_ranges else 1
        has_room = step - problem.size_of(found.terms) >= needed
        is_exhausted = not is_first and found.terms == self.sums[-1].terms and has_room
        training = self._losses(found, self.seen_by_column, self.seen)
        self.sums.append(found)
        self.sizes.append(int(step))
        self.training.append(float(np.average(training, weights=self.data.weights[self.seen])))
        self.row_losses.append(self._losses(found, self.by_column, self.test))
        return not is_exhausted

    def losses(self) -> PathLosses:
        weights = self.data.weights[self.test]
        sums = [(own @ weights, own**2 @ weights) for own in self.row_losses]
        return PathLosses(np.array(self.sizes), np.array(self.training), np.array(sums))

    def _losses(self, found: FittedSum, by_column: NDArray[np.uint8], rows: Rows) -> Floats:
        likelihood = self.search.likelihood
        design = TermMatrix(by_column, found.terms)
        sums = np.hstack([found.coefficients @ block for _, block in design]).T
        if likelihood.family == NORMAL:
            sums = sums.clip(likelihood.y.min(), likelihood.y.max())
        sums = likelihood.centre + likelihood.spread * sums
        estimates = inverse_link(sums, likelihood.family.link, self.search.problem.positive)
        return row_losses(self.metric, self.data, rows, estimates)


class _SizeTrial:
    """Searches on the inner folds, grown until several sizes in a row do no better."""

    def __init__(
        self,
        problem: TermProblem,
        data: Dataset,
        held_out: HeldOut,
        metric: Metric,
        most: int,
        work: Work,
    ) -> None:
        self.problem, self.most, self.rows = problem, most, data.design.n_rows
        by_class = np.bincount(_strata(data), problem.likelihood.counts)
        self.cap = 2 * float(by_class[by_class > 0].min()) ** 0.5
        self.folds = [
            _SumPath(problem, data, fold.training.rows, fold.test, metric)
            for fold in held_out.folds
        ]
        self.design = data.design.take(np.concatenate([fold.test for fold in self.folds]))
        if len(self.design.weights) * problem.likelihood.outputs < _ROWS_FOR_THREADS:
            work = replace(work, threads=1)

        def following(curve: LossCurve, _: float) -> int | None:
            tried = len(curve.sizes)
            work.report("Choosing terms", tried / (tried + problem.form.patience + 1))
            # Of many weak columns, the first few may gain nothing where more together do.
            patience = problem.form.patience * (2 if problem.is_card and not curve.best else 1)
            is_done = curve.sizes[-1] >= most or tried > curve.best + patience
            return None if is_done else _next_size(problem, curve.sizes.tolist(), most)

        paths = Paths(self.folds, held_out, metric, work, self._penalty)
        self.curve = paths.grown(problem.size_of(problem.given), following)
        best = self.curve.best
        saved = self.design.mean(self._row_losses(0) - self._row_losses(best))
        self.clarity = saved.value / (saved.variance**0.5 + 1e-300)
        """The standard errors by which the best size beats the first."""
        needed = _FOR_ANY_TERM + _FOR_HEAVY_TAILS * (data.schema.target.power > 1)
        self.chosen = best if self.clarity > needed else 0
        """The index of the best size, unless that is not clearly better than the first."""

    def beats(self, other: "_SizeTrial") -> bool:
        ours, theirs = (each._row_losses(each.chosen) for each in (self, other))
        margin = _FOR_PAIRS * self.design.mean(ours - theirs).variance ** 0.5
        return bool(
            self.curve.penalized[self.chosen] + margin < other.curve.penalized[other.chosen]
        )

    def sizing(self) -> Sizing:
        curve, chosen, most, form = self.curve, self.chosen, self.most, self.problem.form
        if curve.sizes[0] >= most:
            reason = "--max-terms allows no more"
        elif chosen != curve.best:
            reason = f"larger {form.plural} were not clearly better on unseen rows"
        elif curve.sizes[chosen] == most:
            reason = f"more might do better, but the limit is {most} (--max-terms)"
        elif chosen == len(curve.sizes) - 1:
            reason = "the search found nothing more to add"
        elif curve.loss[chosen] <= curve.loss[chosen:].min():
            reason = f"larger {form.plural} were no better on unseen rows"
        else:
            reason = f"larger {form.plural} were little better on unseen rows"
        return curve.record(chosen, form.unit, reason)

    def _penalty(self, curve: LossCurve) -> Floats:
        """Return a penalty in proportion to size, which few rows raise, as in AIC.

        AUC rises with the root of the loss saved, so a term's worth is judged against that root.
        """
        null, saved = curve.loss[0], curve.loss[0] - curve.loss.min()
        form = self.problem.form
        each = form.size_penalty * (null * saved) ** 0.5 + form.rows_penalty * null / self.rows
        penalty = each * curve.sizes
        if form.is_steadied:
            steps = np.diff(curve.loss)
            steps[np.abs(steps) >= _SMOOTHED_ERRORS * curve.errors[curve.lowest]] = 0
            penalty += np.diff(steps, prepend=0, append=0) / 4  # a 1-2-1 moving average
            penalty += _AT_CAP * curve.loss.min() * ((curve.sizes - curve.sizes[0]) / self.cap) ** 8
        return np.asarray(penalty)

    def _row_losses(self, index: int) -> Floats:
        return np.concatenate([fold.row_losses[index] for fold in self.folds])
