"""Gathering what a report needs and a model may lack."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from plainfit.api.checking import checked, options_of
from plainfit.api.partitioned import is_partitioned
from plainfit.api.training import Training, training_on
from plainfit.errors import PlainfitError
from plainfit.models.fitted import Fitted
from plainfit.output import write_whole
from plainfit.render.report import page


def report(
    fitted: Fitted,
    steps: object,
    options: Mapping[str, Any],
    path: str | os.PathLike[str],
    data: object,
    target: object,
) -> None:
    training = None
    if is_partitioned(data, {}):
        raise PlainfitError(
            "A report cannot draw on rows that are in partitions. Give it no data; it shows the "
            "held-out score if the model was fitted with cv."
        )
    if data is not None:
        options = {name: value for name, value in options.items() if name != "scheduler"}
        given = checked(options, options_of(fitted.learner), f"the model {fitted.learner}")
        named = fitted.schema.target.name if target is None else target
        training = training_on(data, named, fitted.learner, given)
        steps = _steps_of(fitted, training)
        fitted = fitted if fitted.score else training.scored(fitted)
    html = page(fitted, training.data if training else None, steps, _call(fitted))
    write_whole(path, html.encode())


def _steps_of(fitted: Fitted, training: Training) -> object:
    """Refit with the steps recorded, which also proves that this is the training table."""
    if (training.data.schema, len(training.data)) == (fitted.schema, fitted.rows):
        recording = replace(training, options={**training.options, "steps": True})
        again, steps = recording.fit(fitted.learner)
        if _same_model(fitted, again, training):
            return steps
    raise PlainfitError(
        "This data does not give this model, so a score and steps worked out from it would be "
        "another model's. Give the table that the model was fitted on, or none; "
        "to score new rows, use evaluate."
    )


def _same_model(first: Fitted, second: Fitted, training: Training) -> bool:
    if first.predictor.size != second.predictor.size:
        return False
    if getattr(first.predictor, "collapsed", False):
        return bool(getattr(second.predictor, "collapsed", False))
    estimates = [each.predictor.estimate(training.data.features) for each in (first, second)]
    return bool(np.abs(estimates[0] - estimates[1]).max() <= 1e-9 * np.abs(estimates[0]).max())


def _call(fitted: Fitted) -> str:
    options = {"model": fitted.learner, **fitted.options}
    arguments = [repr(fitted.source) if fitted.source else "data", repr(fitted.schema.target.name)]
    arguments += [f"{name}={value!r}" for name, value in options.items()]
    return f"plainfit.fit({', '.join(arguments)})"
