"""What a fit records of its model: the profile, training score, cut-off, residuals and cautions."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from operator import add
from typing import Any, cast

import numpy as np
from msgspec import structs

from plainfit.arrays import Rows
from plainfit.errors import PlainfitError
from plainfit.learn.profiling import profile_of
from plainfit.learn.sources import InMemory, is_large
from plainfit.models.fitted import Fitted
from plainfit.models.score import Score
from plainfit.notes import Note
from plainfit.options import Options
from plainfit.selection.classes import ClassTally
from plainfit.selection.scoring import Tally, flag_curve
from plainfit.selection.splitters import splitter_for
from plainfit.selection.validation import (
    FEWEST_ROWS,
    FOLDS,
    FoldPlan,
    NotScored,
    Validation,
    validate,
)
from plainfit.table.columns import Table, selected
from plainfit.table.dataset import Dataset
from plainfit.table.names import flag
from plainfit.training.run import Training
from plainfit.views.scores import MEASURE_NAMES, measure_text
from plainfit.views.words import share_text
from plainfit.work import Work

_LARGE_SKILL = 0.5
_LEANS = 0.1
"""The share of a model's importance from which it leans on a column."""


def cautions(fitted: Fitted, training: Training) -> Iterator[Note]:
    if (score := fitted.score) is None:
        return
    importance = fitted.predictor.importance()
    yield from _leans_on_date(fitted, importance, training.options)
    data = training.at_hand
    # A refit's structure is settled, so scoring it without a constraint or a column shows nothing.
    if training.chooses_structure:
        yield from _written_by_hand(training.options)
        with suppress(NotScored):
            yield from _cost_of_monotone(fitted, score, training)
    if data is not None:
        yield from _skewed(fitted, data)
    if data is not None and training.chooses_structure:
        with suppress(NotScored):
            yield from _leak(fitted, score, importance, data, training)


def _leans_on_date(
    fitted: Fitted, importance: dict[str, float], options: Options
) -> Iterator[Note]:
    specs = (fitted.schema[name] for name in importance)
    dates = [spec.name for spec in specs if spec.kind == "date" and not spec.clock]
    if dates and importance[dates[0]] >= _LEANS and "time" not in options:
        text = (
            f"the model leans on {dates[0]}, and was scored on dates between those that it had "
            f"seen. To score it on later dates, use {flag('time', dates[0])}"
        )
        yield Note("Dates", text, warning=True)


def _written_by_hand(options: Options) -> Iterator[Note]:
    if "start" in options:
        text = "if its structure was chosen on these rows, the held-out score flatters it"
        yield Note("Outline", text)


def _cost_of_monotone(fitted: Fitted, score: Score, training: Training) -> Iterator[Note]:
    if not training.options.get("monotone"):
        return
    options = cast(Options, {k: v for k, v in training.options.items() if k != "monotone"})
    free = replace(training, options=options).validate(fitted.procedure, "Scoring it unconstrained")
    own, other = (each.standing(fitted.measure) for each in (score, free.score))
    cost = "costs nothing" if own.loss <= other.loss else "has a cost"
    yield Note(
        "Constraint", f"{cost} on held-out rows: {_with_and_without(fitted, score, free.score)}"
    )


def _leak(
    fitted: Fitted, score: Score, importance: dict[str, float], data: Dataset, training: Training
) -> Iterator[Note]:
    """Yield a note if, without its main column, a strong model loses most of its lead."""
    name = next(iter(importance), None)
    if name is None or importance[name] < 0.5 or _skill(score) < _LARGE_SKILL:
        return
    said = (note for note in fitted.notes if note.topic == "Possible leak")
    if len(data.features.names) < 3 or any(name in note.text for note in said):
        return
    rest = replace(training, table=InMemory(_without(data, name), training.work))
    task, most = f"Scoring it without {name}", _skill(score) * 0.4
    # One fold is enough to clear most models.
    if _skill(rest.validate(fitted.learner, task, most_folds=1).score) > most * 1.25:
        return
    if _skill(without := rest.validate(fitted.learner, task).score) <= most:
        figures = _with_and_without(fitted, score, without)
        text = (
            f"{name} carries most of the model's lead: {figures}. "
            f"Is it known before {fitted.schema.target.name} is? If not, use {flag('ignore', name)}"
        )
        yield Note("Check", text)


def _skill(score: Score) -> float:
    """Return the share of the baseline's squared error that the model removes."""
    if score.rmse is not None:
        return 1 - (score.rmse / score.baseline_rmse) ** 2 if score.baseline_rmse else 0.0
    return 1 - (score.brier or 0) / score.baseline_brier if score.baseline_brier else 0.0


def _without(data: Dataset, name: str) -> Dataset:
    specs = tuple(
        structs.replace(spec, set_aside="on trial") if spec.name == name else spec
        for spec in data.schema.columns
    )
    features = Table((column for column in data.features if column.name != name), len(data))
    return data.with_features(features, structs.replace(data.schema, columns=specs))


def _with_and_without(fitted: Fitted, score: Score, other: Score) -> str:
    measure = score.standing(fitted.measure).measure
    own, without = (measure_text(measure, each.standing(measure).value) for each in (score, other))
    return f"{MEASURE_NAMES[measure]} is {own} with it and {without} without"


def _skewed(fitted: Fitted, data: Dataset) -> Iterator[Note]:
    """Yield a note if a positive target has a long tail, and a sum of terms fits it badly."""
    if data.n_classes or "target_scale" in fitted.options or len(data.rows) < 50:
        return
    rows = data.rows[:: 1 + len(data.rows) // 20_000]
    y, (mean, spread) = data.y[rows], fitted.target_stats
    if data.y[data.rows].min() <= 0 or not spread or np.mean(((y - mean) / spread) ** 3) < 1:
        return
    answers = fitted.predictor.estimate(data.features.take(rows))[:, 0]
    low, *_, high = map(np.mean, np.array_split(np.abs(y - answers)[np.argsort(answers)], 5))
    if (negative := float(np.mean(answers < 0))) >= 0.005:
        sign = f"{share_text(negative)} of the answers are below 0"
    elif fitted.predictor.has_exact_interval and high > 2 * low:
        sign = "errors grow with the answer, so intervals are too narrow for large ones"
    else:
        return
    name = fitted.schema.target.name
    yield Note("Skewed", f"{name} is above 0 with a long tail, and {sign}. Try --target-scale log")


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
    fitted = structs.replace(fitted, profile=profile_of(fitted, training.table))
    fitted = with_training_score(fitted, training)
    fitted = with_residuals(training.scored(fitted) if score else fitted, training)
    return fitted.noted(*cautions(fitted, training))


def with_training_score(fitted: Fitted, training: Training) -> Fitted:
    """Return the model with its score on the rows fitted, and with what follows from those."""
    scorer, table, predictor = training.scorer, training.table, fitted.predictor
    every = bool(scorer.cutoff and scorer.cutoff.is_share) or table.n_rows <= _MOST_SCORED
    share = 1.0 if every else _MOST_SCORED / table.n_rows

    def measure(data: Dataset) -> Tally | None:
        rows = _sampled(data, share)
        tally = scorer.tally(predictor, data, rows) if len(rows) else None
        return tally.merged() if isinstance(tally, ClassTally) else tally

    def scored_cells(data: Dataset) -> Dataset:
        used = selected(data.features, predictor.used_columns)
        return data.with_features(used, data.schema).take(_sampled(data, share))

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
    score = structs.replace(scorer.score([tally], which), trade_off=(), calibration=())
    notes = _weights_note(tally, training)
    if scorer.cutoff and score.flagging and not score.flagging.flagged:
        notes.append(_FLAGS_NONE)
    return structs.replace(fitted, training=score, **found).noted(*notes)


def with_residuals(fitted: Fitted, training: Training) -> Fitted:
    """Return a model of a number with the held-out errors that its intervals need."""
    if fitted.residuals or fitted.schema.target.classes or fitted.predictor.has_exact_interval:
        return fitted
    # `auto` is not run again: its choice flatters errors far less than a smaller table hurts them.
    procedure, scorer = training.procedure(fitted.learner), training.scorer
    seed, table = training.options.get("seed", 0), training.table

    def held_out(data: Dataset, work: Work) -> Validation | None:
        if len(data.rows) > _MOST_REFITTED:
            data = data.take(_sampled(data, _MOST_REFITTED / len(data.rows)))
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


def _sampled(data: Dataset, share: float) -> Rows:
    """Return that share of the rows, the same ones however the table is partitioned."""
    if share >= 1:
        return data.rows
    # Multiples of the golden ratio fall evenly, and in step with no period of the rows.
    places = data.row_numbers.astype(np.uint32) * np.uint32(0x9E3779B9)
    return np.flatnonzero((places < share * 2**32) & (data.weights > 0))


def _weights_note(tally: Tally, training: Training) -> list[Note]:
    if "weight" not in training.options or tally.row_weight == 1:
        return []
    text = (
        "they weigh rows, and don't count them. The model's counts are sums of weights, and its "
        f"95% ranges take a weight of {tally.row_weight:.3g} as one row"
    )
    return [Note("Weights", text)]
