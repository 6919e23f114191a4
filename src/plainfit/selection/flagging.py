"""What a two-class model flags and catches, at its cut-off and at the others that it could take."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from msgspec import structs

from plainfit.arrays import Floats
from plainfit.models.cutoffs import FlagCurve, PointCutoffs
from plainfit.models.decisions import TIE, cutoff_costs, decide
from plainfit.models.score import Flagging
from plainfit.selection.classes import ClassTally, pooled

_LISTED = np.array([1, 2, *range(5, 100, 5)]) / 100
_KEPT = np.array([0, *range(1, 50), *range(50, 1001, 5)]) / 1000
"""The shares whose cut-offs a model keeps, if it has more distinct chances than these."""


def flag_curve(tally: ClassTally, positive: int, shares: Floats = _KEPT) -> FlagCurve:
    """Return the round cut-offs that flag nearest these shares of the rows, highest first."""
    runs, chances, _ = tally.ranking(positive)
    return FlagCurve.of(chances[::-1], (runs.members + runs.others)[::-1], shares)


def cut_at(tally: ClassTally, positive: int, cutoff: float) -> ClassTally:
    """Return the outcomes when the positive class is answered above the cut-off."""
    n_classes = tally.probabilities.shape[1]
    costs = np.pad(cutoff_costs(cutoff, positive), (0, n_classes - 2), constant_values=1)
    return replace(tally, answers=decide(tally.probabilities, costs))


def flagging(
    folds: Sequence[ClassTally],
    positive: int,
    cutoff: float,
    share: float | None,
    card: PointCutoffs | None,
) -> Flagging:
    """Return what the folds' answers flag and catch, and the rows that tie at the cut-off."""
    every, tied = pooled(folds), 0
    for fold in folds:
        chances, edge = fold.probabilities[:, positive], cutoff
        if share is not None:
            edge = float(
                np.quantile(chances, 1 - share, weights=fold.weights, method="inverted_cdf")
            )
        alike = int(fold.counts @ (np.abs(chances - edge) <= TIE))
        tied += alike * (share is None or alike > 1)
    flagged, members = every.answers == positive, every.y == positive
    shares = np.array([flagged, members, flagged & members]) @ every.shares
    return structs.replace(_flagging(cutoff, card, *shares.tolist()), tied=tied, asked=share)


def trade_off(
    folds: Sequence[ClassTally],
    positive: int,
    curve: FlagCurve,
    card: PointCutoffs | None,
    present: tuple[float, float],
) -> tuple[Flagging, ...]:
    """Return what a model's cut-offs catch of the folds' rows, the highest cut-off first.

    `curve` has the model's steps, and `present` the cut-off in force with its share. The folds'
    models have other steps, so they are held to the same share of rows, not the same cut-off.
    """
    every = pooled(folds)
    members = float(every.shares @ (every.y == positive))
    listed = np.array(curve.shares) if len(curve.shares) <= len(_LISTED) else _LISTED
    steps = [
        (cutoff, share)
        for cutoff, share in curve.steps(listed)
        if TIE < share < 1 - TIE and abs(share - present[1]) > TIE
    ]
    cutoffs, shares = np.transpose(sorted([*steps, present], reverse=True))
    # The folds' rows are ranked together, as their mean curve would round off a tree's steps.
    captured = every.ranking(positive).runs.captured(shares) if members else shares
    return tuple(
        _flagging(cutoff, card, share, members, members * caught)
        for cutoff, share, caught in np.transpose([cutoffs, shares, captured]).tolist()
    )


def _flagging(
    cutoff: float, card: PointCutoffs | None, flagged: float, members: float, both: float
) -> Flagging:
    captured, rate, rest = (
        min(max(part / whole, 0.0), 1.0) if whole > TIE else None
        for part, whole in ((both, members), (both, flagged), (members - both, 1 - flagged))
    )
    points = card.points(cutoff) if card else None
    return Flagging(cutoff, min(flagged, 1.0), captured, rate, unflagged_rate=rest, points=points)
