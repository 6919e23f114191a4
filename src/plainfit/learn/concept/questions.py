"""Chooses the row whose answer would tell the most."""

import numpy as np

from plainfit.arrays import Rows
from plainfit.models.concept import Concept
from plainfit.table.columns import Table


def best_question(concept: Concept, table: Table) -> int | None:
    """The undecided row whose vote is nearest one half; the first of equals. None if none is."""
    undecided: Rows = np.flatnonzero(concept.verdicts(table) == 0)
    if not len(undecided):
        return None
    votes = concept.votes(table.take(undecided))
    return int(undecided[np.argmin(abs(2 * votes - concept.voters))])
