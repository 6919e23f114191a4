"""How well chances rank the rows of one class above the others: the ROC curve and its measures."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from plainfit.arrays import Floats, Mask, Rows, totals
from plainfit.models.score import Tenth


class RankedRuns(NamedTuple):
    """For each run of tied rows, highest chance first, the weight of members and of others."""

    members: Floats
    others: Floats

    @property
    def auc(self) -> float:
        """The chance that a member outranks another row, a tie counting half."""
        return min(float(delong(*self).auc[0]), 1.0)

    @property
    def ks(self) -> float:
        """The largest gap between the cumulative shares of members and of others."""
        members, others = np.cumsum(self.members), np.cumsum(self.others)
        return float(np.abs(members / members[-1] - others / others[-1]).max())

    @property
    def average_precision(self) -> float:
        """The mean, over members, of the share of members among the rows down to their run."""
        found, flagged = np.cumsum(self.members), np.cumsum(self.members + self.others)
        return min(float(self.members @ (found / flagged) / found[-1]), 1.0)

    def captured(self, shares: Floats) -> Floats:
        """Return the share of members in each top share of the rows. A tie is shared evenly."""
        found = np.cumsum(np.append(0, self.members))
        flagged = np.cumsum(np.append(0, self.members + self.others))
        return np.asarray(np.interp(shares * flagged[-1], flagged, found) / found[-1])

    @property
    def gains(self) -> tuple[Tenth, ...]:
        """The tenths of the rows."""
        captured = self.captured(np.linspace(0, 1, 11))
        rows = float(self.members.sum() + self.others.sum()) / 10
        rate = float(self.members.sum()) / rows / 10
        return tuple(
            Tenth(rows, min(lift * rate, 1.0), so_far, lift)
            for so_far, lift in zip(
                captured[1:].tolist(), (np.diff(captured) * 10).tolist(), strict=True
            )
        )


class DeLong(NamedTuple):
    """For each run of tied rows: its model's AUC, and the influence of one of its rows on that."""

    auc: Floats
    of_member: Floats
    of_other: Floats


def delong(members: Floats, others: Floats, model: Rows | None = None) -> DeLong:
    """Return the AUC and its influence function (DeLong and others, 1988).

    The runs are as in `RankedRuns`. Those of several models of the same rows may follow each
    other, numbered by `model`. Rows of one class give an AUC of 0.5.
    """
    if not (members.any() and others.any()):
        return DeLong(np.full(len(members), 0.5), *np.zeros((2, len(members))))
    model = np.zeros(len(members), dtype=np.intp) if model is None else model
    share, n_models = members.sum() / (members.sum() + others.sum()), model[-1] + 1
    members, others = members / members.sum() * n_models, others / others.sum() * n_models
    others_below = model + 1 - others.cumsum() + others / 2
    members_above = members.cumsum() - members / 2 - model
    auc = totals(model, members * others_below, 0)[model]
    return DeLong(auc, (others_below - auc) / share, (members_above - auc) / (1 - share))


class Ranking(NamedTuple):
    """Some rows as runs of ties, with the chance of each run and the run of each row."""

    runs: RankedRuns
    chances: Floats
    run_of_row: Rows

    def auc_with_influence(self, is_member: Mask) -> tuple[float, Floats]:
        """Return the AUC, and each row's influence on it."""
        (auc, of_member, of_other), run = delong(*self.runs), self.run_of_row
        return float(auc[0]), np.where(is_member, of_member[run], of_other[run])


def ranked(chances: Floats, is_member: Mask, weights: Floats) -> Ranking:
    negated, runs = np.unique(-chances, return_inverse=True)
    sums = (totals(runs, weights * side, len(negated)) for side in (is_member, ~is_member))
    return Ranking(RankedRuns(*sums), -negated, runs)


def auc_of(chances: Floats, is_member: Mask, weights: Floats) -> tuple[float, Floats]:
    """Return the AUC of some rows, and each row's influence on it."""
    return ranked(chances, is_member, weights).auc_with_influence(is_member)


def averaged(rankings: Sequence[RankedRuns]) -> RankedRuns:
    """Return the vertical average of several models' ROC curves (Fawcett, 2006).

    Pooling their rows would rank one model's chances against another's. That is biased: a one-leaf
    model gives its highest chance to the fold with the fewest members.
    """
    if len(rankings) == 1:
        return rankings[0]
    ends = [(passed := np.cumsum(np.append(0, each.others))) / passed[-1] for each in rankings]
    knots = np.unique(np.concatenate(ends))
    # Members that tie with no other row stand at a knot. The rest are spread between two.
    members, others = np.zeros((2, 2 * len(knots) - 1))
    for ranking, edges in zip(rankings, ends, strict=True):
        alone = np.diff(edges) == 0
        at_knots = np.searchsorted(knots, edges[1:][alone])
        members[::2] += totals(at_knots, ranking.members[alone], len(knots))
        spread = np.cumsum(np.append(0, ranking.members * ~alone))
        members[1::2] += np.diff(np.interp(knots, edges, spread))
    others[1::2] = np.diff(knots) * sum(each.others.sum() for each in rankings)
    filled = members + others > 0
    return RankedRuns(members[filled], others[filled])
