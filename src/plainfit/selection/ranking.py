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
        return min(float(self.members @ self.placements[0] / self.members.sum()), 1.0)

    @property
    def placements(self) -> tuple[Floats, Floats]:
        """For each run, the share of others below it, and of members above it (DeLong's)."""
        members, others = self.members / self.members.sum(), self.others / self.others.sum()
        return np.cumsum(others[::-1])[::-1] - others / 2, np.cumsum(members) - members / 2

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

    @property
    def gains(self) -> tuple[Tenth, ...]:
        """The tenths of the rows. A run across an edge gives each side its share of members."""
        found = np.cumsum(np.append(0, self.members))
        flagged = np.cumsum(np.append(0, self.members + self.others))
        captured = np.interp(np.linspace(0, flagged[-1], 11), flagged, found) / found[-1]
        rows, rate = float(flagged[-1]) / 10, float(found[-1] / flagged[-1])
        return tuple(
            Tenth(rows, min(lift * rate, 1.0), so_far, lift)
            for so_far, lift in zip(
                captured[1:].tolist(), (np.diff(captured) * 10).tolist(), strict=True
            )
        )


def ranked(chances: Floats, is_member: Mask, weights: Floats) -> tuple[RankedRuns, Floats, Rows]:
    """Return the ranking of rows, the chance of each of its runs, and the run of each row."""
    negated, runs = np.unique(-chances, return_inverse=True)
    sums = (totals(runs, weights * side, len(negated)) for side in (is_member, ~is_member))
    return RankedRuns(*sums), -negated, runs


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
