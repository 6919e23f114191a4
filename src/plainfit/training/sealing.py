"""The three parts of a table on which a model is made by hand: training, held-out and sealed rows.

An outline that was drawn up without the sealed rows says so in a comment, with a digest of its
lines and of those rows. A fit that finds the digest true records the score on them.
"""

import re
from hashlib import sha256
from typing import NamedTuple

import numpy as np

from plainfit.arrays import Rows
from plainfit.learn.outline import lines_of
from plainfit.models.score import Score
from plainfit.options import LearnerName, Options
from plainfit.selection.splitters import splitter_for
from plainfit.table.dataset import Dataset
from plainfit.training.run import Training

FEWEST_ROWS = 100
"""A smaller table is not parted: a fifth of it would give no score worth having."""
_SEAL = re.compile(r"^# sealed ([0-9a-f]{12})\s*$", re.MULTILINE)


class ThreeWaySplit(NamedTuple):
    training: Dataset
    held_out: Rows
    unsealed: Dataset
    """The rows that a model may be counted on, to be scored on the sealed ones."""
    sealed: Rows


def three_way_split(data: Dataset, options: Options) -> ThreeWaySplit:
    """Return 60%, 20% and 20% of the rows, in whole groups; by time, the latest are sealed."""
    seed, none = options.get("seed", 0), np.zeros(0, dtype=np.intp)
    if options.get("cv") != 0 and data.design.n_rows >= FEWEST_ROWS:
        for outer in splitter_for(data, seed).folds(5)[:1]:
            unsealed = outer.training
            for inner in splitter_for(unsealed, seed).folds(4)[:1]:
                return ThreeWaySplit(inner.training, inner.test, unsealed, outer.test)
    return ThreeWaySplit(data, none, data, none)


def seal_comment(outline: str, training: Training, parts: ThreeWaySplit) -> str:
    """Return the line that certifies an outline. Its names and reasons may still change."""
    lines = [(line.indent, line.text) for line in lines_of(outline)]
    digest = sha256(repr((lines, training.fingerprint)).encode())
    digest.update(parts.sealed.astype("<i8").tobytes())
    return f"# sealed {digest.hexdigest()[:12]}"


def sealed_score(training: Training, learner: LearnerName, parts: ThreeWaySplit) -> Score:
    """Return the score on the sealed rows of the outline, as counted on the others."""
    predictor = training.procedure(learner)(parts.unsealed, training.work)
    scorer = training.scorer.for_model(predictor)
    return scorer.brief_score([scorer.tally(predictor, training.data, parts.sealed)], "sealed rows")


def verified_sealed_score(training: Training, learner: LearnerName) -> Score | None:
    """Return the `sealed_score`, if the fit's outline has a true seal and is not grown on."""
    options, data = training.options, training.at_hand
    found = _SEAL.search(options.get("start", ""))
    if not found or data is None or options.get("grow", True):
        return None
    parts = three_way_split(data, options)
    is_true = len(parts.sealed) and found[1] in seal_comment(options["start"], training, parts)
    return sealed_score(training, learner, parts) if is_true else None
