"""Selecting a sum's terms: searches on inner folds grow through sizes, scored on held-out rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count, pairwise
from typing import Self

import numpy as np
from msgspec import structs

from plainfit.arrays import Floats, Rows
from plainfit.learn.additive.bins import Bins
from plainfit.learn.additive.search import FittedSum, TermProblem, TermSearch
from plainfit.learn.additive.solver import (
    SumLikelihood,
)
from plainfit.learn.additive.terms import Pieces, TermMatrix, model_term
from plainfit.learn.glm.source import single_threaded_blas
from plainfit.learn.learner import Learned
from plainfit.models.additive import (
    Additive,
    inverse_link,
)
from plainfit.models.records import Sizing, Trial
from plainfit.models.score import positive_class
from plainfit.models.scorecard import Characteristic
from plainfit.models.steps import AdditiveSteps, Stage
from plainfit.notes import Note
from plainfit.options import Options
from plainfit.selection.losses import Metric, row_losses, sizing_metric
from plainfit.selection.sizing import FEWEST_ROWS, HeldOut, hold_out
from plainfit.table.dataset import Dataset
from plainfit.table.roles import directions
from plainfit.work import Work

MOST_TERMS = 50
MOST_RANGES = 70
_GROWTH = 1.35
_PATIENCE = 4
"""Sizes that are tried past the best."""
_SIZE_PENALTIES = {"scorecard": 0.004, "classes": 0.009, "number": 0.012}
"""A sum that is e times as long has to save this share of the loss of having no terms."""
_FOR_ANY_TERM, _FOR_PAIRS = 1.5, 0.5
"""The standard errors by which a sum has to beat having no terms, and pairs having no pairs."""
_ROWS_FOR_HOLDOUT = 2_000
"""With this many rows of every class, and five times as many in all, one holdout is enough."""


_MOST_ROWS = 100_000
"""The search sees a sample of about this many. The coefficients come from all rows."""


@dataclass(frozen=True)
class SelectedTerms:
    problem: TermProblem
    path: "Path"
    notes: tuple[Note, ...]

    def learned(self, model: Additive, options: Options) -> Learned:
        steps = self._steps() if options.get("steps") else None
        return Learned(model, self.notes, self.path.sizing_at(model.size), steps)

    def _steps(self) -> AdditiveSteps:
        problem, sums = self.problem, self.path.sums
        scale = (
            2 * problem.likelihood.spread**2 if problem.likelihood.family.link == "identity" else 1
        )
        sizes = [problem.size_of(each.terms) for each in sums]
        return AdditiveSteps(tuple(_stages(problem.bins, sums, sizes, scale)), self.path.rows)


def find_terms(
    data: Dataset,
    options: Options,
    work: Work,
    card: Sequence[Characteristic] | None = None,
) -> SelectedTerms:
    """Search for a sum; or for a scorecard, given the ranges that it must keep."""
    sample, notes = _sample(data, options.get("seed", 0)), []
    if len(sample.rows) < len(data.rows):
        text = f"terms were chosen on {len(sample.rows):,} rows, and fitted on {len(data.rows):,}"
        notes.append(Note("Sample", text))
    if len(sample.rows) < FEWEST_ROWS:
        text = f"under {FEWEST_ROWS} rows cannot show which size is best (--max-terms)"
        notes.append(Note("Size", text))
    signs = directions(data.schema, options)
    with single_threaded_blas():
        positive = positive_of(data)
        likelihood = SumLikelihood.of(sample, positive)
        problem = TermProblem(
            Pieces(Bins(sample, likelihood.weights, card or ())),
            likelihood,
            positive,
            np.array([signs.get(name, 0) for name in data.features.names], dtype=np.intp),
            is_card=card is not None,
        )
        return SelectedTerms(problem, _sized_path(problem, sample, options, work), tuple(notes))


def positive_of(data: Dataset) -> int:
    """Return the index of the positive class of two. Other targets have no use for it."""
    if data.n_classes != 2:
        return 1
    return positive_class(data.schema.target, data.class_weights().tolist()) or 0


def _sample(data: Dataset, seed: int) -> Dataset:
    """Return a sample in which rare classes keep all their rows, and the others weigh more."""
    if len(data.rows) <= 1.2 * _MOST_ROWS:
        return data
    classes = data.y[data.rows].astype(np.intp) if data.n_classes else np.zeros_like(data.rows)
    counts = np.bincount(classes)
    kept = np.minimum(counts, _MOST_ROWS / np.count_nonzero(counts))
    strides = np.round(counts / np.maximum(kept, 1))[classes]  # whole, so that weights stay whole
    is_drawn = np.random.default_rng(seed).random(len(classes)) * strides < 1
    weights = np.zeros(len(data))
    weights[data.rows] = data.weights[data.rows] * strides * is_drawn
    return data.reweighted(weights)


@dataclass(frozen=True)
class Path:
    sums: list[FittedSum]
    """By rising size. The last is the one chosen."""
    rows: int
    """How many rows they were found on."""
    sizing: Sizing | None = None

    def sizing_at(self, size: int) -> Sizing | None:
        """Return the record with the chosen trial under the size that the final model has."""
        if not (sizing := self.sizing):
            return None
        trials = [
            structs.replace(trial, size=float(size)) if trial.size == sizing.chosen else trial
            for trial in sizing.trials
            if not size <= trial.size < sizing.chosen and not sizing.chosen < trial.size <= size
        ]
        return structs.replace(sizing, trials=tuple(trials), chosen=float(size))


def _sized_path(problem: TermProblem, data: Dataset, options: Options, work: Work) -> Path:
    """Return the sums up to the size that held-out rows support."""
    everything = np.arange(len(data.rows))
    most = options.get("max_terms", MOST_RANGES if problem.is_card else MOST_TERMS)
    if len(everything) < FEWEST_ROWS:
        search = TermSearch(problem, everything)
        few = max(len(everything) // 3, 1) * (1 + problem.is_card)
        sizes = list(_candidate_sizes(problem, min(most, problem.size_of(search.terms) + few)))
        return Path(_grown(search, sizes, work), len(everything))

    held_out = _held_out(data, options.get("seed", 0))
    has_metric = not data.n_classes or "metric" in options
    metric = sizing_metric(data, options) if has_metric else "log_loss"
    curve = _Curve(problem, data, held_out, metric).grown(most, work)
    if not problem.is_card and (leads := curve.folds[0].search.leads()):
        paired = _Curve(replace(problem, leads=leads), data, held_out, metric).grown(most, work)
        curve = paired if paired.beats(curve) else curve
    sizing, sizes = curve.sizing(held_out.method, most), curve.sizes[: curve.chosen + 1]
    first, *others = curve.folds
    if not others:  # most of the rows made this choice, and all will fit its coefficients
        return Path(first.sums[: len(sizes)], len(first.training), sizing)
    return Path(_grown(TermSearch(curve.problem, everything), sizes, work), len(everything), sizing)


def _stages(
    bins: Bins, sums: Sequence[FittedSum], sizes: Sequence[int], scale: float
) -> Iterator[Stage]:
    """Yield each change along the sums. `scale` turns their losses into those that are shown."""
    yield Stage(sizes[0], (), (), scale * sums[0].loss)
    for (before, after), size in zip(pairwise(sums), sizes[1:], strict=True):
        added = tuple(model_term(bins, each) for each in after.terms if each not in before.terms)
        dropped = tuple(model_term(bins, each) for each in before.terms if each not in after.terms)
        if added or dropped:
            yield Stage(size, added, dropped, scale * after.loss)


def _candidate_sizes(problem: TermProblem, most: int) -> Iterator[int]:
    """Yield the sizes to try: that of what is given, then one more at a time, then by a ratio."""
    size = problem.size_of(problem.given)
    yield size
    for number in count():
        if size >= most:
            return
        least = 3 if problem.is_card and not number else 1 + problem.is_card
        size = min(max(size + least, round(size * _GROWTH)), most)
        yield size


def _grown(search: TermSearch, sizes: Sequence[int], work: Work) -> list[FittedSum]:
    sums = [search.sum]
    for size in sizes[1:]:
        work.check()
        sums.append(search.grow(size, rounds=3 if size == sizes[-1] else 1))
    return sums


def _held_out(data: Dataset, seed: int) -> HeldOut:
    rarest = len(data.rows)
    if data.n_classes:
        counts = np.bincount(data.y[data.rows].astype(np.intp))
        rarest = int(counts[counts > 0].min()) * max(data.n_classes - 1, 1)
    return hold_out(
        data,
        seed,
        most_folds=5,
        big=5 * _ROWS_FOR_HOLDOUT if rarest >= _ROWS_FOR_HOLDOUT else 100_000,
    )


class _Fold:
    """A search on one fold's training rows, and its losses."""

    def __init__(
        self, problem: TermProblem, data: Dataset, training: Rows, test: Rows, metric: Metric
    ) -> None:
        self.data, self.training, self.test, self.metric = data, training, test, metric
        self.search = TermSearch(problem, np.searchsorted(data.rows, training))
        self.by_column = problem.bins.by_column.take(np.searchsorted(data.rows, test), axis=1)
        self.sums: list[FittedSum] = []
        self.room = 0

    def losses_at(self, size: int) -> tuple[float, Floats]:
        """Grow to a size, and return the mean loss in training and each held-out row's loss."""
        found = self.search.grow(size) if self.sums else self.search.sum
        self.sums.append(found)
        self.room = size - self.search.problem.size_of(found.terms)
        some = slice(None, None, 1 + len(self.training) // 10_000)
        seen = np.ascontiguousarray(self.search.by_column[:, some])
        training = self._losses(found, TermMatrix(seen, found.terms), self.training[some])
        return (
            float(np.average(training, weights=self.data.weights[self.training[some]])),
            self._losses(found, TermMatrix(self.by_column, found.terms), self.test),
        )

    @property
    def is_exhausted(self) -> bool:
        """Whether the last size left room that the search had no use for."""
        problem = self.search.problem
        needed = 1 + int(problem.bins.uncut_ranges.max(initial=0)) * problem.is_card
        return self.sums[-1].terms == self.sums[-2].terms and self.room >= needed

    def _losses(self, found: FittedSum, design: TermMatrix, rows: Rows) -> Floats:
        likelihood = self.search.likelihood
        sums = np.hstack([found.coefficients @ block for _, block in design]).T
        sums = likelihood.centre + likelihood.spread * sums
        estimates = inverse_link(sums, likelihood.family.link, self.search.problem.positive)
        return row_losses(self.metric, self.data, rows, estimates)


class _Curve:
    """The held-out loss of each size."""

    def __init__(
        self, problem: TermProblem, data: Dataset, held_out: HeldOut, metric: Metric
    ) -> None:
        self.problem, self.metric = problem, metric
        target = "classes" if data.n_classes else "number"
        self.size_penalty = _SIZE_PENALTIES["scorecard" if problem.is_card else target]
        self.folds = [_Fold(problem, data, f.training.rows, f.test, metric) for f in held_out.folds]
        weights = data.weights[np.concatenate([fold.test for fold in self.folds])]
        self.shares = weights / weights.sum()
        self.sizes: list[int] = []
        self.training: list[float] = []
        self.losses: list[Floats] = []

    def grown(self, most: int, work: Work) -> Self:
        """Try larger sizes until several in a row do no better."""
        if len(self.shares) < _ROWS_FOR_HOLDOUT:  # threads would only wait for one another
            work = replace(work, threads=1)
        for size in _candidate_sizes(self.problem, most):
            work.report("Choosing terms", len(self.sizes) / (len(self.sizes) + _PATIENCE + 1))
            training, losses = zip(
                *work.map(partial(_Fold.losses_at, size=size), self.folds), strict=True
            )
            if self.sizes and all(fold.is_exhausted for fold in self.folds):
                break
            self.sizes.append(size)
            self.training.append(float(np.mean(training)))
            self.losses.append(np.concatenate(losses))
            if len(self.sizes) > np.argmin(self.penalized) + _PATIENCE:
                break
        return self

    @property
    def means(self) -> Floats:
        return np.array([losses @ self.shares for losses in self.losses])

    @property
    def penalized(self) -> Floats:
        means = self.means
        return np.asarray(means + self.size_penalty * means[0] * np.log1p(self.sizes))

    @property
    def chosen(self) -> int:
        """The index of the best size, unless that is not clearly better than the first."""
        best = int(np.argmin(self.penalized))
        saved = self.losses[0] - self.losses[best]
        return best if saved @ self.shares > _FOR_ANY_TERM * self._error(saved) else 0

    def beats(self, other: Self) -> bool:
        error = self._error(self.losses[self.chosen] - other.losses[other.chosen])
        return bool(
            self.penalized[self.chosen] + _FOR_PAIRS * error < other.penalized[other.chosen]
        )

    def sizing(self, method: str, most: int) -> Sizing:
        training, means, chosen = np.array(self.training), self.means, self.chosen
        metric, is_card = self.metric, self.problem.is_card
        kind = "scorecards" if is_card else "sums"
        if self.sizes[0] >= most:
            reason = "--max-terms allows no more"
        elif chosen == len(means) - 1 and self.sizes[chosen] < most:
            reason = "the search found nothing more to add"
        elif self.sizes[chosen] == most:
            reason = f"more might do better, but the limit is {most} (--max-terms)"
        elif means[chosen] <= means[chosen:].min():
            reason = f"larger {kind} were no better on unseen rows"
        else:
            reason = f"larger {kind} were little better on unseen rows"
        if metric in ("accuracy", "auc"):
            training, means = 1 - training, 1 - means
        rows = zip(self.sizes, training, means, map(self._error, self.losses), strict=True)
        trials = tuple(Trial(*map(float, row)) for row in rows)
        size = float(self.sizes[chosen])
        return Sizing("ranges" if is_card else "terms", metric, method, trials, size, reason)

    def _error(self, losses: Floats) -> float:
        return float(np.linalg.norm(self.shares * (losses - losses @ self.shares)))
