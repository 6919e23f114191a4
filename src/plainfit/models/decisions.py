"""From probabilities to answers, under costs."""

import numpy as np

from plainfit.arrays import Floats, Rows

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
