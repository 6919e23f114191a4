"""Choosing a model's size: grow a path of models on each inner fold, and score every size.

A learner supplies a `Path` for each fold, a `Penalty` on size, and how far to grow next.
`Paths.grown` returns the `LossCurve`, which picks a size and makes the record that users see.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from math import ceil, inf, sqrt
from statistics import fmean
from typing import Literal, NamedTuple, Protocol, TypeAlias

import numpy as np

from plainfit.arrays import Floats, Rows
from plainfit.models.records import BASELINE, Contender, Sizing, Trial
from plainfit.models.score import Score, Z, wilson
from plainfit.notes import Note
from plainfit.selection.losses import Metric
from plainfit.selection.splitters import Fold, inner_splitter
from plainfit.selection.validation import Validation
from plainfit.table.dataset import Dataset
from plainfit.work import Work

FEWEST_ROWS = 20
TOO_FEW_ROWS = Note(
    "Size", f"not pruned: under {FEWEST_ROWS} rows cannot show which size is best (--max-leaves)"
)
_MOST_REPEATED = 1_500  # rows
_ROUNDS = {2: "two", 4: "four"}
_CLOSE_ERRORS, _OTHER_SIZE = 0.3, 1.6
_ENOUGH_ROWS = 20_000
_ENOUGH_UNCOMMON = 2_000  # of them outside the commonest class
_MOST_TRIALS_KEPT = 100
_PENALTY_WEIGHTS: dict[Metric, tuple[float, float]] = {
    "accuracy": (0.7, 0.001),
    "cost": (0.7, 0.001),
    "auc": (0.5, 0.002),
    "log_loss": (0.2, 0.001),
    "brier": (0.2, 0.001),
    "mse": (0.2, 0.001),
    "mae": (0.2, 0.001),
}
_CLEAR_ERRORS = 3.5  # standard errors, which are too small for folds that share their training
_CLEAR_ROWS = 6  # the loss of so many average rows
_CLEAR_DISPERSIONS = 10  # a long tail gives larger leads by chance

Penalty: TypeAlias = Callable[["LossCurve"], Floats]
"""Returns what to add to the held-out loss of each size."""


@dataclass(frozen=True)
class HeldOut:
    """The folds on which sizes are tried. A big table needs only one of its five."""

    folds: list[Fold]
    method: str
    rows: float
    """How many independent, equally weighted rows would measure a loss as precisely."""
    weight: float
    dispersion: float = 0.0
    """Under a family, Pearson's statistic of one constant rate, per unit of weight."""

    @classmethod
    def of(cls, folds: list[Fold], method: str) -> "HeldOut":
        """Return the folds with their effective rows, taken from the loss of a constant answer."""
        data, held = folds[0].whole, np.concatenate([fold.test for fold in folds])
        design, y = data.design.take(held), data.y[held]
        weight, sampled, dispersion = float(design.weights.sum()), design.without_exposure(), 0.0
        mean = design.weights @ y / weight
        if power := data.schema.target.power:
            dispersion = float(design.weights @ (y - mean) ** 2 / weight / (mean or 1) ** power)
        if design.groups is None:
            return cls(folds, method, sampled.effective_rows, weight, dispersion)
        if data.n_classes:
            losses = 1.0 * (y != data.class_weights().argmax())
        else:
            losses = np.square((y - mean) / (np.abs(y - mean).max() or 1))
        return cls(folds, method, sampled.mean(losses).effective_rows, weight, dispersion)


def hold_out(data: Dataset, seed: int, most_folds: int = 10, big: int = 100_000) -> HeldOut:
    """Return the inner folds for choosing a size: one holdout from `big` rows on."""
    rows, splitter = data.design.n_rows, inner_splitter(data, seed)
    folds = splitter.folds(most_folds if rows < 5_000 else 5)
    if rows >= big:
        return HeldOut.of(folds[:1], f"a {splitter.holdout(folds[0])}")
    return HeldOut.of(folds, splitter.method(len(folds)))


def repeated(held_out: HeldOut, data: Dataset, seed: int, rounds: int = 2) -> HeldOut:
    """Return the folds of a small table with those of further rounds, so the seed matters less.

    The rows are still the same ones, so `rows`, and with it each standard error, stays.
    """
    if data.design.n_rows > _MOST_REPEATED:
        return held_out
    splitter, count = inner_splitter(data, seed), len(held_out.folds)
    more = [fold for repeat in range(1, rounds) for fold in splitter.folds(count, repeat)]
    if not more:
        return held_out
    folds, method = [*held_out.folds, *more], f"{_ROUNDS[rounds]} rounds of {held_out.method}"
    return replace(held_out, folds=folds, method=method, weight=rounds * held_out.weight)


def enough_of(held_out: HeldOut, data: Dataset, enough: float = inf) -> HeldOut:
    """Return only as many of the folds as it takes to tell sizes apart, for a costly learner."""
    needed = min(_ENOUGH_ROWS, enough)
    if data.n_classes:
        by_class = np.bincount(data.y.astype(np.intp), data.design.entry_rows)
        needed = max(needed, _ENOUGH_UNCOMMON / max(1 - by_class.max() / by_class.sum(), 1e-9))
    elif held_out.dispersion:  # as many rows as hold so many events
        mean = np.average(data.y, weights=data.weights) or 1.0
        per_event = held_out.dispersion * mean ** (data.schema.target.power - 2)
        needed = max(needed, _ENOUGH_UNCOMMON * per_event)
    count = ceil(needed / held_out.rows * len(held_out.folds))
    if count >= len(held_out.folds):
        return held_out
    method = f"{count} fold{'s' * (count > 1)} of {held_out.method}"
    return HeldOut.of(held_out.folds[:count], method)


def log_size_penalty(curve: "LossCurve", length_factor: float = 1) -> Floats:
    """Return a·s + b·s², where s is the log of the size, counted from 1 at the smallest model.

    a is a share of a standard error, and offsets picking the best of many sizes. b is a share of
    the smallest model's loss, so that however many rows there are a trifling gain adds no length.
    Counts are mostly noise, so for a deviance both are taken from the part that can be explained.
    A learner whose models grow long for little gain may multiply b by `length_factor`.
    """
    per_error, per_loss = _PENALTY_WEIGHTS[curve.metric]
    s = np.log(curve.sizes - curve.sizes[0] + 1)
    error, loss = curve.errors[curve.lowest], curve.loss[0]
    if curve.is_deviance:
        lead = curve.loss[0] - curve.loss.min()
        error, loss = 2 * sqrt(lead * curve.held_out.dispersion / curve.held_out.rows), 2 * lead
    return np.asarray(per_error * error * s + length_factor * per_loss * loss * s**2)


@dataclass(frozen=True)
class LossCurve:
    """The loss of each size. Its rules for choosing one return an index into `sizes`."""

    sizes: Rows
    """Rising from that of the smallest model."""
    training: Floats
    """The mean loss in training."""
    sums: Floats
    """The weighted sums, over all the folds, of the held-out losses and of their squares."""
    held_out: HeldOut
    metric: Metric
    penalty: Penalty = log_size_penalty

    @cached_property
    def loss(self) -> Floats:
        """The mean held-out loss."""
        return self.sums[:, 0] / self.held_out.weight

    @cached_property
    def errors(self) -> Floats:
        """The standard error of `loss`."""
        variance = np.maximum(self.sums[:, 1] / self.held_out.weight - self.loss**2, 0)
        return np.asarray(np.sqrt(variance / self.held_out.rows))

    @cached_property
    def penalized(self) -> Floats:
        return self.loss + self.penalty(self)

    @property
    def is_deviance(self) -> bool:
        return self.metric == "mse" and self.held_out.dispersion > 0

    @property
    def lowest(self) -> int:
        """The size with the least held-out loss."""
        return int(self.loss.argmin())

    @property
    def best(self) -> int:
        """The size with the least held-out loss plus penalty."""
        return self._first_within(self.penalized, 0)

    @property
    def is_in_doubt(self) -> bool:
        """Whether a much larger or smaller size is very nearly the `best`."""
        is_other = np.abs(np.log(self.sizes / self.sizes[self.best])) > np.log(_OTHER_SIZE)
        behind = self.penalized[is_other] - self.penalized.min()
        return bool((behind < _CLOSE_ERRORS * self.errors[self.lowest]).any())

    @property
    def within_one_error(self) -> int:
        """The smallest size within a standard error of the least loss (Breiman's rule)."""
        return self._first_within(self.loss, self.errors[self.lowest])

    @property
    def has_signal(self) -> bool:
        """Whether the least loss is further below the smallest model's than chance would put it."""
        lead = self.loss[0] - self.loss.min()
        if self.metric in ("accuracy", "cost", "auc"):
            return bool(lead > _CLEAR_ERRORS * self.errors[self.lowest])
        # These losses vary far more between rows than between sizes, so a likelihood ratio serves.
        if self.is_deviance:
            return bool(lead * self.held_out.rows > _CLEAR_DISPERSIONS * self.held_out.dispersion)
        return bool(lead * self.held_out.rows > _CLEAR_ROWS * self.loss[0])

    def record(
        self, chosen: int, unit: Literal["leaves", "rules", "terms", "ranges", "items"], reason: str
    ) -> Sizing:
        """Return the record of the sizes tried, of which that at the index `chosen` is kept."""
        training, loss, count = self.training, self.loss, len(self.sizes)
        if self.metric in ("accuracy", "auc"):
            training, loss = (1 - training).clip(0, 1), (1 - loss).clip(0, 1)
        spaced = np.geomspace(1, count, _MOST_TRIALS_KEPT).astype(np.intp) - 1
        kept = (
            range(count) if count <= _MOST_TRIALS_KEPT else sorted({*spaced, chosen, self.lowest})
        )
        columns = self.sizes, training, loss, self.errors
        trials = tuple(Trial(*(float(column[index]) for column in columns)) for index in kept)
        size = float(self.sizes[chosen])
        return Sizing(
            unit,
            "deviance" if self.is_deviance else self.metric,
            self.held_out.method,
            trials,
            size,
            reason,
        )

    def _first_within(self, losses: Floats, allowance: float) -> int:
        return int(np.argmax(losses <= losses.min() + allowance + 1e-12 * self.loss.max()))


class PathLosses(NamedTuple):
    """The models that one path has so far. The fields are as in `LossCurve`."""

    sizes: Rows
    training: Floats
    sums: Floats

    def at(self, sizes: Rows) -> "PathLosses":
        """Return, for each of these sizes, the losses of the largest model that is no larger."""
        index = np.searchsorted(self.sizes, sizes, side="right") - 1
        return PathLosses(sizes, self.training[index], self.sums[index])


class Path(Protocol):
    """Models of rising size, fitted to one fold's training rows and scored on its test rows."""

    def grow(self, step: float) -> bool:
        """Grow as far as `step`, which is usually a size. Return whether that changed anything."""

    def losses(self) -> PathLosses: ...


@dataclass(frozen=True)
class Paths:
    """The paths of the folds of `held_out`, which grow side by side."""

    folds: Sequence[Path]
    held_out: HeldOut
    metric: Metric
    work: Work
    penalty: Penalty = log_size_penalty
    whole: Path | None = None
    """The path on all the rows, if it grows too. It then gives the sizes and the training loss."""

    def grown(
        self, first: float, following: Callable[[LossCurve, float], float | None], task: str = ""
    ) -> LossCurve:
        """Grow to `first`, then to each step that `following` gives for the curve and last step.

        It ends when that is None, or when no path can grow.
        """
        self.grow(first, task)
        curve, last = self.curve(), first
        while (step := following(curve, last)) is not None and self.grow(step, task):
            curve, last = self.curve(), step
        return curve

    def grow(self, step: float, task: str = "") -> bool:
        paths = [self.whole, *self.folds] if self.whole else self.folds
        return any(self.work.map(lambda path: path.grow(step), paths, task))

    def curve(self) -> LossCurve:
        """Return the losses of the models that the paths have so far."""
        whole = self.whole.losses() if self.whole else None
        found = self.work.map(lambda path: path.losses(), self.folds)
        sizes = whole.sizes if whole else reduce(np.union1d, (each.sizes for each in found))
        _, training, sums = zip(*(each.at(sizes) for each in found), strict=True)
        mean = whole.training if whole else np.mean(training, axis=0)
        return LossCurve(
            sizes, mean, np.sum(sums, axis=0), self.held_out, self.metric, self.penalty
        )


def tree_sizing(curve: LossCurve, chosen: int) -> Sizing:
    """Return the record of a tree's sizes, with the reason for keeping that at index `chosen`."""
    lowest = curve.lowest
    if len(curve.sizes) == 1:
        reason = "no split removes any error"
    elif chosen == len(curve.sizes) - 1:
        reason = "smaller trees were worse on unseen rows"
    elif chosen == lowest:
        reason = "larger trees were no better on unseen rows"
    elif curve.loss[chosen] - curve.loss[lowest] > 2 * curve.errors[lowest]:
        reason = "larger trees gained too little on unseen rows"
    else:
        reason = "larger trees were not clearly better on unseen rows"
    return curve.record(chosen, "leaves", reason)


def penalized_tree_sizing(curve: LossCurve) -> Sizing:
    """Return the record that keeps the `best` size, or one leaf if the curve shows no signal."""
    if curve.best and not curve.has_signal:
        return curve.record(0, "leaves", "no split was clearly better than none on unseen rows")
    return tree_sizing(curve, curve.best)


def contender(name: str, validation: Validation) -> Contender:
    size = fmean(predictor.size for predictor in validation.predictors)
    parts = fmean(predictor.parts for predictor in validation.predictors)
    return Contender(name, validation.score, size, parts, validation.seconds)


def baseline(other: Score) -> Contender:
    """Return the one constant answer, whose figures every score carries for the same rows."""
    value = other.baseline
    score = Score(
        metric=other.metric,
        value=value,
        baseline=value,
        interval=wilson(value, other.rows) if other.metric == "accuracy" else (value, value),
        method=other.method,
        rows=other.rows,
        auc=None if other.auc is None else 0.5,
        log_loss=other.baseline_log_loss,
        brier=other.baseline_brier,
        cost=other.baseline_cost,
        baseline_cost=other.baseline_cost,
        rmse=other.baseline_rmse,
        mae=other.baseline_mae,
    )
    return Contender(BASELINE, score, size=1, parts=0, seconds=0)


def best_and_simplest(contenders: Sequence[Contender], measure: str) -> tuple[str, str]:
    """Return the best scorer, and the one with fewest parts within a standard error of it."""
    scores = {each.model: each.score.standing(measure) for each in contenders if each.score}
    parts = {each.model: each.parts for each in contenders}
    best = min(scores, key=lambda name: (scores[name].loss, parts[name]))
    low, high = scores[best].interval or (0, 0)
    good = [
        name for name in scores if scores[name].loss <= scores[best].loss + (high - low) / 2 / Z
    ]
    return best, min(good, key=lambda name: (parts[name], name != BASELINE, scores[name].loss))
