"""What a fit records of its model: the profile, training score, cut-off, residuals and cautions."""

from dataclasses import replace
from operator import add
from typing import Any

from msgspec import structs

from plainfit.errors import PlainfitError
from plainfit.explain.segments import totals_of
from plainfit.learn.profiling import profile_of
from plainfit.learn.sources import RowSource, is_large
from plainfit.models.fitted import Fitted
from plainfit.notes import Note
from plainfit.options import Options
from plainfit.selection.classes import ClassTally
from plainfit.selection.flagging import flag_curve
from plainfit.selection.scoring import Tally
from plainfit.selection.splitters import splitter_for
from plainfit.selection.validation import (
    FEWEST_ROWS,
    FOLDS,
    FoldPlan,
    NotScored,
    Validation,
    validate,
)
from plainfit.table.dataset import Dataset
from plainfit.training.cautions import cautions
from plainfit.training.leaf_design import with_leaf_design
from plainfit.training.periods import later_score
from plainfit.training.run import Training
from plainfit.work import Work

_MOST_SCORED = 100_000
"""The training score of a larger table is of a sample, so that no fit is slowed."""
_MOST_FOLDED = 5_000
_MOST_REFITTED = 50_000
"""Errors come from 3 folds of a small table, and else from one fold of at most so many rows."""
_FLAGS_NONE = Note(
    "Cut-off",
    "it flags no training row. Lower it, or fit a model with more distinct chances",
    warning=True,
)


def assessed(fitted: Fitted, training: Training, score: bool) -> Fitted:
    """Return the model with all that is recorded of it. The held-out score only if `score`."""
    table, cutoff = training.table, training.scorer.cutoff
    share = min(_MOST_SCORED / table.n_rows, 1.0)
    # On a cluster, one pass over the table serves all three.
    sample = table.kept_sample(fitted.predictor.used_columns, share) if is_large(table) else table
    fitted = with_leaf_design(fitted, training, sample, share)
    needs_all = cutoff and cutoff.unit == "share"
    fitted = with_training_score(
        fitted, training, *((table, 1.0) if needs_all else (sample, share))
    )
    fitted = structs.replace(fitted, profile=profile_of(fitted, sample))
    if (amounts := training.amounts) and not fitted.predictor.obstacle:
        values = amounts.values[training.data.row_numbers - 1]
        totals = totals_of(fitted, amounts.name, values, training.data)
        fitted = structs.replace(fitted, totals=totals).noted(*amounts.notes)
    fitted = with_residuals(with_held_out_score(fitted, training) if score else fitted, training)
    return fitted.noted(*cautions(fitted, training))


def with_held_out_score(fitted: Fitted, training: Training) -> Fitted:
    """Return the model with its held-out score, or with a note that says why it has none."""
    try:
        if fitted.predictor.obstacle:
            raise NotScored(fitted.predictor.obstacle)
        validation = training.validate(fitted.procedure)
    except NotScored as reason:
        return fitted.noted(Note("Not scored", str(reason)))
    residuals = validation.residuals if _needs_residuals(fitted) else fitted.residuals
    score = structs.replace(validation.score_of(fitted), later=later_score(fitted, training))
    return structs.replace(fitted, score=score, residuals=residuals)


def with_training_score(
    fitted: Fitted, training: Training, table: RowSource, share: float
) -> Fitted:
    """Return the model with its score on a share of the rows fitted, and what follows from it."""
    predictor, every = fitted.predictor, share == 1
    scorer = training.scorer.for_model(predictor)

    def measure(data: Dataset) -> Tally | None:
        rows = data.sample(share)
        tally = scorer.tally(predictor, data, rows) if len(rows) else None
        return tally.merged() if isinstance(tally, ClassTally) else tally

    def scored_cells(data: Dataset) -> Dataset:
        return data.sampled(predictor.used_columns, share)

    if predictor.obstacle:
        return fitted
    try:
        tally: Any
        if not is_large(table):
            tally = table.collect(lambda data, _: measure(data))
        elif table.n_rows * share > 2 * _MOST_SCORED:
            tally = table.gather(measure, add)
        else:  # scored in one piece, so that the partitions cannot change a digit
            tally = table.changed(scored_cells, table.schema).collect(lambda data, _: measure(data))
    except PlainfitError:  # a number too wild to be scored
        return fitted
    if tally is None:
        return fitted
    which = "the rows that it was fitted to" if every else f"{tally.rows:,} of the rows fitted"
    found: dict[str, Any] = {"row_weight": tally.row_weight}
    if isinstance(tally, ClassTally) and table.n_classes == 2 and scorer.positive is not None:
        found["flag_curve"] = flag_curve(tally, scorer.positive)
        found["cutoff"] = scorer.cutoff_on(tally) if scorer.cutoff else None
    score = structs.replace(scorer.brief_score([tally], which), calibration=())
    notes = []
    if scorer.cutoff and score.flagging and not score.flagging.flagged:
        notes.append(_FLAGS_NONE)
    return structs.replace(fitted, training=score, **found).noted(*notes)


def with_residuals(fitted: Fitted, training: Training) -> Fitted:
    """Return a model of a number with the held-out errors that its intervals need."""
    if not _needs_residuals(fitted):
        return fitted
    # `auto` is not run again: its choice flatters errors far less than a smaller table hurts them.
    procedure, scorer = _presized(fitted, training).procedure(fitted.learner), training.scorer
    seed, table = training.options.get("seed", 0), training.table

    def held_out(data: Dataset, work: Work) -> Validation | None:
        if len(data.rows) > _MOST_REFITTED:
            data = data.take(data.sample(_MOST_REFITTED / len(data.rows)))
        splitter = splitter_for(data, seed)
        folds = splitter.folds(3) if len(data.rows) <= _MOST_FOLDED else splitter.folds(FOLDS)[:1]
        if len(data.rows) < FEWEST_ROWS or not folds:
            return None
        try:
            return validate(procedure, data, FoldPlan(folds, ""), scorer, work, "Measuring errors")
        except NotScored:
            return None

    validation = (table.sample() if is_large(table) else table).collect(held_out)
    return structs.replace(fitted, residuals=validation.residuals if validation else None)


def _presized(fitted: Fitted, training: Training) -> Training:
    """Return the training that grows a model tree straight to the size that was chosen.

    Choosing it anew is most of a fit, and one choice among a few sizes hardly flatters errors.
    """
    if fitted.learner != "model-tree":
        return training
    sized: Options = {**training.options, "max_leaves": fitted.predictor.size, "prune": False}
    return replace(training, options=sized)


def _needs_residuals(fitted: Fitted) -> bool:
    target = fitted.schema.target
    if target.classes or target.exposure:
        return False
    return not (fitted.residuals or fitted.predictor.has_exact_interval)
