"""From probabilities to answers."""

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
    answers: Rows = np.argmax(worth >= worth.max(axis=1, keepdims=True) - TIE, axis=1)
    return answers
