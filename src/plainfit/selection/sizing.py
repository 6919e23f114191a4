"""Choosing a model's size, or a learner, from scores on the same held-out rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from msgspec import structs

from plainfit.arrays import Floats, Rows
from plainfit.models.records import BASELINE, Contender, Sizing, Trial
from plainfit.models.score import Score, Z, wilson
from plainfit.notes import Note
from plainfit.selection.losses import Metric
from plainfit.selection.splitters import Fold, inner_splitter
from plainfit.selection.validation import Validation
from plainfit.table.dataset import Dataset

FEWEST_ROWS = 20
TOO_FEW_ROWS = Note(
    "Size", f"not pruned: under {FEWEST_ROWS} rows cannot show which size is best (--max-leaves)"
)
_MOST_REPEATED = 1_500  # rows
_ENOUGH_ROWS = 20_000
_ENOUGH_UNCOMMON = 2_000  # of them outside the commonest class
_MOST_TRIALS_KEPT = 100
_CHARGES: dict[Metric, tuple[float, float]] = {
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


@dataclass(frozen=True)
class HeldOut:
    """The folds on which sizes are tried. A big table needs only one of its five."""

    folds: list[Fold]
    method: str
    rows: int
    weight: float


def hold_out(data: Dataset, seed: int, most_folds: int = 10, big: int = 100_000) -> HeldOut:
    """Return the inner folds for choosing a size: one holdout from `big` rows on."""
    rows, splitter = len(data.rows), inner_splitter(data, seed)
    used = splitter.folds(most_folds if rows < 5_000 else 5)
    method = splitter.method(len(used))
    if rows >= big:
        used, method = used[:1], f"a {splitter.holdout(used[0])}"
    held = np.concatenate([fold.test for fold in used])
    return HeldOut(used, method, len(held), float(data.weights[held].sum()))


def repeated(held_out: HeldOut, data: Dataset, seed: int) -> HeldOut:
    """Return the folds of a small table with those of a second deal, so that luck matters less.

    The rows are still the same ones, so `rows`, and with it each standard error, stays.
    """
    if len(data.rows) > _MOST_REPEATED:
        return held_out
    more = inner_splitter(data, seed).folds(len(held_out.folds), repeat=1)
    if not more:
        return held_out
    method = f"two rounds of {held_out.method}"
    return HeldOut([*held_out.folds, *more], method, held_out.rows, 2 * held_out.weight)


def enough_of(held_out: HeldOut, data: Dataset) -> HeldOut:
    """Return only as many of the folds as it takes to tell sizes apart, for a costly learner."""
    rows = np.cumsum([len(fold.test) for fold in held_out.folds])
    needed = float(_ENOUGH_ROWS)
    if data.n_classes:
        commonest = np.bincount(data.y[data.rows].astype(np.intp)).max() / len(data.rows)
        needed = max(needed, _ENOUGH_UNCOMMON / max(1 - commonest, 1e-9))
    count = int(np.searchsorted(rows, needed)) + 1
    if count >= len(rows):
        return held_out
    folds = held_out.folds[:count]
    weight = sum(float(data.weights[fold.test].sum()) for fold in folds)
    method = f"{count} fold{'s' * (count > 1)} of {held_out.method}"
    return HeldOut(folds, method, int(rows[count - 1]), weight)


def choose_size(
    sizes: Rows, training: Floats, sums: Floats, held_out: HeldOut, metric: Metric, allowance: float
) -> Sizing:
    """Return the smallest size whose loss is within `allowance` standard errors of the best.

    `training` is the mean loss of each size, and `sums` its held-out losses and their squares.
    """
    loss, errors = _mean_and_error(sums, held_out)
    good_enough = loss.min() + allowance * errors[loss.argmin()] + 1e-12 * loss.max()
    return sizing_record(
        sizes, training, sums, held_out, metric, int(np.argmax(loss <= good_enough))
    )


def earned_size(
    sizes: Rows,
    training: Floats,
    sums: Floats,
    held_out: HeldOut,
    metric: Metric,
    *,
    has_signal: bool = False,
) -> Sizing:
    """Return the size that does best once each has paid for being so large. The first is 1.

    The arguments are those of `choose_size`. Among many sizes one is best by luck, so unless the
    best stands well clear of size 1, or the table is known to be one that `has_signal`, it is 1.
    """
    chosen = best_paid(sizes, sums, held_out, metric)
    if chosen and not (has_signal or _stands_clear(sums, held_out, metric)):
        sizing = sizing_record(sizes, training, sums, held_out, metric, 0)
        return structs.replace(
            sizing, reason="no split was clearly better than none on unseen rows"
        )
    return sizing_record(sizes, training, sums, held_out, metric, chosen)


def best_paid(sizes: Rows, sums: Floats, held_out: HeldOut, metric: Metric) -> int:
    """Return the place of the size whose loss and charges are least.

    With s = ln size, one charge is s times a share of a standard error, against luck. The other is
    s² times a share of a single answer's loss, for the reader's time, however many rows there are.
    """
    loss, errors = _mean_and_error(sums, held_out)
    for_luck, for_reading = _CHARGES[metric]
    s = np.log(sizes)
    paid = loss + for_luck * errors[loss.argmin()] * s + for_reading * loss[0] * s**2
    return int(np.argmax(paid <= paid.min() + 1e-12 * loss.max()))


def _stands_clear(sums: Floats, held_out: HeldOut, metric: Metric) -> bool:
    loss, errors = _mean_and_error(sums, held_out)
    lead = loss[0] - loss.min()
    if metric in ("accuracy", "cost", "auc"):
        return bool(lead > _CLEAR_ERRORS * errors[loss.argmin()])
    # These losses vary far more from row to row than between sizes, so a likelihood ratio serves.
    return bool(lead * held_out.rows > _CLEAR_ROWS * loss[0])


def _mean_and_error(sums: Floats, held_out: HeldOut) -> tuple[Floats, Floats]:
    loss, squares = (sums / held_out.weight).T
    return loss, np.sqrt(np.maximum(squares - loss**2, 0) / held_out.rows)


def sizing_record(
    sizes: Rows, training: Floats, sums: Floats, held_out: HeldOut, metric: Metric, chosen: int
) -> Sizing:
    """Return the record of the sizes tried, of which that at the place `chosen` is kept."""
    loss, errors = _mean_and_error(sums, held_out)
    best = int(loss.argmin())
    reason = _reason(chosen, best, len(sizes), loss[chosen] - loss[best] > 2 * errors[best])
    if metric in ("accuracy", "auc"):
        training, loss = (1 - training).clip(0, 1), (1 - loss).clip(0, 1)
    spaced = np.geomspace(1, len(sizes), _MOST_TRIALS_KEPT).astype(np.intp) - 1
    kept = range(len(sizes)) if len(sizes) <= _MOST_TRIALS_KEPT else sorted({*spaced, chosen, best})
    trials = [Trial(*map(float, (sizes[i], training[i], loss[i], errors[i]))) for i in kept]
    return Sizing("leaves", metric, held_out.method, tuple(trials), float(sizes[chosen]), reason)


def _reason(chosen: int, best: int, tried: int, is_clearly_worse: bool) -> str:
    if tried == 1:
        return "no split removes any error"
    if chosen == tried - 1:
        return "smaller trees were worse on unseen rows"
    if chosen == best:
        return "larger trees were no better on unseen rows"
    if is_clearly_worse:
        return "larger trees gained too little on unseen rows"
    return "larger trees were not clearly better on unseen rows"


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
