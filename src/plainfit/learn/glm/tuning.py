"""The degree and the ridge, judged on rows that were held out."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from math import floor, log10
from operator import add
from typing import NamedTuple, TypeAlias

import numpy as np
from msgspec import structs

from plainfit.arrays import Floats
from plainfit.learn.glm.source import Block, BlockSource, DesignMatrix
from plainfit.models.predictors import Predictor
from plainfit.models.records import Sizing, Trial
from plainfit.notes import Note
from plainfit.options import Options
from plainfit.selection.losses import Metric, row_losses

Candidates: TypeAlias = dict[tuple[int, float], Predictor]
"""A fit for each degree and ridge."""

_OVERFITTED = 1.05
"""How many times a lower degree's held-out loss earns a warning."""


class DegreeComparison(NamedTuple):
    method: str
    metric: Metric
    paths: dict[int, list[Trial]]
    """For each degree, the losses of each ridge, the strongest first."""


@dataclass(frozen=True)
class Hyperparameters:
    degree: int
    ridges: dict[int, float]
    """The ridge that goes with each degree."""
    sizing: Sizing | None = None
    notes: tuple[Note, ...] = ()

    @property
    def ridge(self) -> float:
        return self.ridges[self.degree]


def choose(
    degrees: list[int],
    weight: float,
    options: Options,
    compare: Callable[[list[float]], DegreeComparison],
) -> Hyperparameters:
    """Settle whatever is `auto`. A curve is compared with lower degrees in any case."""
    ridge = options.get("ridge", 0.0)
    if degrees == [1] and ridge != "auto":
        return Hyperparameters(1, {1: ridge})
    grid = _ridge_grid(weight) if ridge == "auto" else [ridge]
    compared = compare(grid)
    best = {degree: _least(path) for degree, path in compared.paths.items() if path}
    ridges = {degree: best[degree].size if degree in best else grid[0] for degree in degrees}
    if degrees == [1] and best:
        reason = "it did best on rows left out"
        sizing = Sizing(
            "ridge",
            compared.metric,
            compared.method,
            _scores(compared.paths[1][::-1], compared.metric),
            ridges[1],
            reason,
        )
        return Hyperparameters(1, ridges, sizing)
    by_degree = [structs.replace(trial, size=float(degree)) for degree, trial in best.items()]
    return _by_degree(by_degree, ridges, compared, auto=options.get("degree") == "auto")


def cross_validated(
    source: BlockSource, fits: Callable[[BlockSource], Candidates], metric: Metric, seed: int
) -> DegreeComparison:
    """Return each candidate's loss in training, and on folds that respect groups and times."""

    def sums(candidates: Candidates, rows: BlockSource) -> dict[tuple[int, float], Floats]:
        measure = partial(_loss_sums, [*candidates.values()], metric)
        return dict(zip(candidates, rows.gather(DesignMatrix(()), measure, add), strict=True))

    method, pairs = source.folds(seed)
    of_folds = [sums(fits(training), test) for training, test in pairs]
    paths: dict[int, list[Trial]] = {}
    for key, training in sums(fits(source), source).items():
        if of_folds and all(key in fold for fold in of_folds):
            rows, weight, losses, squares = np.sum([fold[key] for fold in of_folds], axis=0)
            loss = losses / weight
            error = np.sqrt(max(squares / weight - loss**2, 0) / rows)
            figures = (training[2] / training[1], loss, error)
            paths.setdefault(key[0], []).append(Trial(key[1], *map(float, figures)))
    return DegreeComparison(method, metric, paths)


def _loss_sums(candidates: list[Predictor], metric: Metric, block: Block) -> Floats:
    table, weights, sums = block.data.features.take(block.rows), block.weights, []
    with np.errstate(over="ignore", invalid="ignore"):  # a wild curve, far from its rows
        for candidate in candidates:
            losses = row_losses(metric, block.data, block.rows, candidate.estimate(table))
            losses = np.fmin(losses, 1e140)
            sums.append([len(weights), weights.sum(), weights @ losses, weights @ losses**2])
    return np.array(sums)


def _ridge_grid(weight: float) -> list[float]:
    """Return ..., 30, 10, 3, 1, 0.3, ...: from shrinking nearly everything to nearly nothing."""
    top = floor(log10(weight)) + 2
    return [float(f"{digit}e{power}") for power in range(top, top - 10, -1) for digit in (3, 1)]


def _least(tried: list[Trial]) -> Trial:
    """Return the first trial whose held-out loss is the least, but for rounding."""
    least = min(trial.held_out for trial in tried)
    return next(trial for trial in tried if trial.held_out <= least + 1e-9 * abs(least))


def _scores(losses: Iterable[Trial], metric: Metric) -> tuple[Trial, ...]:
    """Return the trials in the metric's own terms, in which higher may be better."""
    if metric not in ("accuracy", "auc"):
        return tuple(losses)
    return tuple(
        structs.replace(t, training=1 - t.training, held_out=1 - t.held_out) for t in losses
    )


def _by_degree(
    tried: list[Trial], ridges: dict[int, float], compared: DegreeComparison, *, auto: bool
) -> Hyperparameters:
    highest = max(ridges)
    if not tried:
        return Hyperparameters(1 if auto else highest, ridges)
    best, last = _least(tried), tried[-1]
    degree, notes = int(best.size) if auto else highest, []
    if auto:
        reason = f"of degrees 1 to {last.size:g}, it did best on rows left out"
    elif best.size == highest:
        reason = "as asked, and not overfitted: no lower degree does better on rows left out"
    elif last.size == highest and last.held_out <= _OVERFITTED * best.held_out:
        reason = f"as asked, though degree {best.size:g} does as well on rows left out"
    else:
        reason = f"as asked, but overfitted: degree {best.size:g} does better on rows left out"
        text = f"degree {best.size:g} predicts unseen rows better than {highest} (--degree auto)"
        notes.append(Note("Overfitted", text, warning=True))
    method, metric, _ = compared
    sizing = Sizing("degree", metric, method, _scores(tried, metric), float(degree), reason)
    return Hyperparameters(degree, ridges, sizing if degree <= last.size else None, tuple(notes))
