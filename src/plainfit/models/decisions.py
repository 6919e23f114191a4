"""From probabilities to answers: costs, cut-offs, and rows with a level that training never saw."""

from contextlib import suppress
from typing import Literal, NamedTuple, Self, TypeAlias, get_args

import numpy as np
from msgspec import Struct

from plainfit.arrays import Floats, Mask, Rows, totals
from plainfit.errors import PlainfitError, not_found
from plainfit.models.validity import check_shares, require
from plainfit.table.columns import CategoryColumn, Table
from plainfit.table.names import counted
from plainfit.table.schema import Schema, Target

TIE = 1e-9
"""Answers whose worth differs by less than this are tied, so rounding never decides."""


def worth_of_answers(costs: Floats) -> Floats:
    """worth[true class, answer]: minus the cost, scaled so that TIE suits any unit of cost."""
    return -costs / (costs.max() or 1.0)


def decide(probabilities: Floats, costs: Floats | None = None) -> Rows:
    """Each row's class of least expected cost. A tie goes to the first class."""
    worth = probabilities if costs is None else probabilities @ worth_of_answers(costs)
    if worth.shape[1] == 2:  # NumPy is slow along so short an axis
        return (worth[:, 0] < worth[:, 1] - TIE).astype(np.intp)
    answers: Rows = np.argmax(worth >= worth.max(axis=1, keepdims=True) - TIE, axis=1)
    return answers


def cutoff_costs(cutoff: float, positive: int) -> Floats:
    """Return the costs of two classes under which the positive one is answered above `cutoff`."""
    if positive:
        return np.array([[0, cutoff], [1 - cutoff, 0]], dtype=np.float64)
    cutoff += 2 * TIE  # the first class wins a tie, and a row at the cut-off is not above it
    return np.array([[0, 1 - cutoff], [cutoff, 0]])


def implied_cutoff(costs: Floats, positive: int) -> float | None:
    """Return the chance above which the positive one of two classes is cheaper, if there is one."""
    negative = 1 - positive
    false_alarm = float(costs[negative, positive] - costs[negative, negative])
    miss = float(costs[positive, negative] - costs[positive, positive])
    return false_alarm / (false_alarm + miss) if min(false_alarm, miss) > 0 else None


class Cutoff(NamedTuple):
    """A probability, or a share of rows."""

    value: float
    is_share: bool = False

    @classmethod
    def parsed(cls, given: float | str) -> Self:
        """Return the cut-off that 0.3, "0.3" or "10%" stands for."""
        text = str(given).strip()
        with suppress(ValueError):
            value = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
            if 0 <= value <= 1:
                return cls(value, text.endswith("%"))
        raise PlainfitError(
            "--cutoff takes a probability from 0 to 1, such as 0.3, or a share of rows, "
            f"such as 10%. It cannot be {text!r:.40}."
        )


class FlagCurve(Struct, frozen=True):
    """Falling cut-offs, and the share of some rows that each flags."""

    cutoffs: tuple[float, ...]
    shares: tuple[float, ...]

    @classmethod
    def of(cls, chances: Floats, weights: Floats, wanted: Floats) -> Self:
        """Return the round cut-offs that flag nearest the `wanted` shares of these rows."""
        distinct, runs = np.unique(chances, return_inverse=True)
        above = np.cumsum(np.append(0, totals(runs, weights, len(distinct))[::-1]))
        # A cut-off lies in a gap between chances. The highest flags none, the lowest all.
        edges = np.concatenate([[1 + 16 * TIE], distinct[::-1], [0.0]])
        gaps = np.flatnonzero(edges[:-1] - edges[1:] > 8 * TIE)
        shares = above[gaps] / above[-1]
        middles = (shares[1:] + shares[:-1]) / 2
        kept = np.unique(np.searchsorted(middles, wanted))
        cutoffs = (_roundest(*edges[[gap + 1, gap]].tolist()) for gap in gaps[kept])
        return cls(tuple(cutoffs), tuple(shares[kept].tolist()))

    def cutoff_for(self, share: float) -> float:
        return self.cutoffs[int(np.argmin(np.abs(np.array(self.shares) - share)))]

    def check(self) -> None:
        require(len(self.cutoffs) == len(self.shares) > 0, "the cut-offs are incomplete")
        check_shares(*self.cutoffs, *self.shares)


def check_two_classes(target: Target) -> None:
    if len(target.classes) != 2:
        has = f"has {len(target.classes):,}" if target.classes else "is a number"
        raise PlainfitError(
            f'--cutoff is for two classes, and "{target.name}" {has}. Leave it out.'
        )


def _roundest(low: float, high: float) -> float:
    """Return a short decimal near the middle of a gap, and clear of its ends."""
    for digits in range(1, 10):
        if low + 3 * TIE < (cutoff := round((low + high) / 2, digits)) < high - 3 * TIE:
            break
    return min(cutoff, 1.0)


Unseen: TypeAlias = Literal["answer", "blank", "error"]


def unanswered(table: Table, schema: Schema, unseen: str) -> Mask:
    """Return the rows that get no answer: under "blank", those with a new level in any column.

    Under "error" such a row raises PlainfitError.
    """
    if unseen not in get_args(Unseen):
        raise not_found("choice of --unseen", unseen, get_args(Unseen))
    rows = np.zeros(len(table), dtype=np.bool_)
    for column in table:
        if unseen == "answer" or not isinstance(column, CategoryColumn):
            continue
        new = column.codes >= len(schema[column.name].levels)
        if unseen == "error" and new.any():
            example = column.levels[column.codes[new.argmax()]]
            raise PlainfitError(
                f'The column "{column.name}" holds a level that never occurred in training, such '
                f'as "{example}", in {counted(new.sum(), "row")}. '
                "Correct the table, or use --unseen blank to leave such rows unanswered."
            )
        rows |= new
    return rows
