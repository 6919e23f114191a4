"""Gathering what a report needs and a model may lack."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from plainfit.cluster.dispatch import is_partitioned
from plainfit.errors import PlainfitError
from plainfit.keywords import command_line
from plainfit.models.fitted import Fitted
from plainfit.options import READING, REFITTING, Options
from plainfit.output import Destination, write_whole
from plainfit.table.columns import Origin
from plainfit.table.dataset import Dataset
from plainfit.training.assessment import with_held_out_score
from plainfit.training.cautions import cautions
from plainfit.training.checking import checked, options_of
from plainfit.training.refitting import refitted
from plainfit.training.run import Training, training_on
from plainfit.views.commands import python_call
from plainfit.views.report import page

_OTHER_ROWS = (
    "This data does not give this model, so a score and steps worked out from it would be "
    "another model's. Give the table that the model was fitted on, or none; "
    "to score new rows, use evaluate."
)


def report(
    fitted: Fitted,
    steps: object,
    options: Mapping[str, Any],
    path: Destination,
    data: object,
    target: object,
    origin: Origin | None,
    whole: bool,
) -> None:
    """Write the report. `data` is the training table or None, and any other is refused."""
    if is_partitioned(data, {}):
        raise PlainfitError(
            "A report cannot draw on rows that are in partitions. Give it no data; it shows the "
            "held-out score if the model was fitted with cv."
        )
    options = {name: value for name, value in options.items() if name != "scheduler"}
    is_refitted, rows = _is_refitted(fitted), None
    if is_refitted:
        options = {name: options[name] for name in options if name in (*READING, *REFITTING)}
    if data is not None:
        if is_refitted:
            fitted, rows = _recounted(fitted, options, data, target)
        else:
            training = _training(fitted, options, data, target)
            (fitted, steps), rows = _completed(fitted, steps, training), training.data
    write_report(path, fitted, rows, steps, options, origin, whole)


def with_steps(options: Options) -> Options:
    """Return options that record the steps, unless some of the model is laid down by hand."""
    return options if options.keys() & {"start", "first"} else {**options, "steps": True}


def write_report(
    path: Destination,
    fitted: Fitted,
    rows: Dataset | None,
    steps: object,
    options: Mapping[str, Any],
    origin: Origin | None,
    whole: bool,
) -> None:
    origin = origin or (None if rows is None else rows.features.origin)
    call = command_line() or _call(fitted, options, origin, _is_refitted(fitted))
    written = page(fitted, rows, steps, call, whole=whole, prints_steps=bool(options.get("steps")))
    write_whole(path, written.encode(errors="replace"))


def _is_refitted(fitted: Fitted) -> bool:
    return any(note.topic == "Refitted" for note in fitted.notes)


def _training(fitted: Fitted, options: Mapping[str, Any], data: object, target: object) -> Training:
    """Return the table made ready for learning, unless it differs from the model's own."""
    given = checked(options, options_of(fitted.procedure), f"the model {fitted.procedure}")
    named = fitted.schema.target.name if target is None else target
    training = training_on(data, named, fitted.procedure, given)
    # Of a large table the fingerprint reads only some rows, and an older file has none.
    stats, own = training.scorer.target_stats, fitted.target_stats
    if (
        (training.rows, len(stats)) != (fitted.rows, len(own))
        or not np.allclose(stats, own, rtol=1e-9, atol=0)
        or fitted.fingerprint not in (None, training.fingerprint)
    ):
        raise PlainfitError(_OTHER_ROWS)
    return training.with_columns_of(fitted)


def _completed(fitted: Fitted, steps: object, training: Training) -> tuple[Fitted, object]:
    """Return the model with its score, and its steps, if the learner still arrives at it."""
    if steps is None:
        again, steps = replace(training, options=with_steps(training.options)).fit(fitted.procedure)
        if not _same_model(fitted, again, training):
            if fitted.fingerprint is None:
                raise PlainfitError(_OTHER_ROWS)
            return fitted, None  # edited by hand, or learnt by another version
    if fitted.score is None:
        fitted = with_held_out_score(fitted, training)
        fitted = fitted.noted(*cautions(fitted, training))
    return fitted, steps


def _recounted(
    fitted: Fitted, options: Mapping[str, Any], data: object, target: object
) -> tuple[Fitted, Dataset]:
    """Return a refitted model with the score of its structure, and its rows."""
    again, rows = refitted(fitted, data, target, options, score=fitted.score is None)
    if again.fingerprint != fitted.fingerprint:
        raise PlainfitError(_OTHER_ROWS)
    return fitted if fitted.score else again, rows


def _same_model(first: Fitted, second: Fitted, training: Training) -> bool:
    one, two = first.predictor, second.predictor
    if (one.size, one.used_columns, one.obstacle) != (two.size, two.used_columns, two.obstacle):
        return False
    if any(first.schema[name].levels != second.schema[name].levels for name in one.used_columns):
        return False
    if one.obstacle:
        return True
    ours, theirs = (each.estimate(training.data.features) for each in (one, two))
    return bool(np.abs(ours - theirs).max() <= 1e-9 * np.abs(ours).max())


def _call(
    fitted: Fitted, options: Mapping[str, Any], origin: Origin | None, is_refitted: bool
) -> str:
    """Return the Python that fits the model again."""
    source, reading = origin or (fitted.source, {})
    given = {} if is_refitted else {"model": fitted.procedure}
    given |= {name: value for name, value in {**reading, **options}.items() if name != "threads"}
    where = "" if origin or not source else f"# in the folder of {source!r}\n"
    function = "model.refit" if is_refitted else "plainfit.fit"
    return where + python_call(function, source, fitted.schema.target.name, given)
