"""From probabilities to answers: costs, and rows with a level that training never saw."""

from typing import Literal, TypeAlias, get_args

import numpy as np

from plainfit.arrays import Floats, Mask, Rows
from plainfit.errors import PlainfitError, not_found
from plainfit.table.columns import CategoryColumn, Table
from plainfit.table.names import counted
from plainfit.table.schema import Schema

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
