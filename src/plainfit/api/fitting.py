"""Reading a table, and fitting, scoring and loading a model."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Unpack

from plainfit.api.model import model_of
from plainfit.api.results import Evaluation, evaluation
from plainfit.cluster.dispatch import connected
from plainfit.errors import PlainfitError
from plainfit.learn.catalog import DEFAULT, LEARNERS
from plainfit.models import file
from plainfit.models.fitted import Fitted
from plainfit.options import READING, LearnerName, Options, ReadOptions
from plainfit.output import Destination
from plainfit.selection.validation import NotScored
from plainfit.table import reading
from plainfit.table.columns import Table
from plainfit.training.assessment import assessed
from plainfit.training.checking import checked, learner_named, options_help, options_of
from plainfit.training.run import Training, training_on
from plainfit.views.scores import details, headline
from plainfit.views.summary import warn
from plainfit.work import Progress

if TYPE_CHECKING:
    from plainfit.api.kinds import AnyModel


def fit(
    data: object,
    target: object = None,
    *,
    model: LearnerName | None = None,
    report: Destination | None = None,
    all: bool = False,
    progress: Progress | None = None,
    **options: Unpack[Options],
) -> "AnyModel":
    """Fit a model to a file, a frame, a dict of columns, a Table or an array.

    `target` is a column's name or the target's values; by default it is the last column.
    `cv=K` also works out a held-out score, and `cv="auto"` does so on the folds that suit the
    table's size. `report` is where to write the HTML report, with nothing left out if `all`.
    `progress` is called with a task and the share done.
    """
    learner, given = chosen(model, options)
    with connected(given):
        recording = given
        if report:
            from plainfit.api.reporting import with_steps

            recording = with_steps(given)
        training = training_on(data, target, learner, recording, progress)
        fitted, steps = training.fit(learner)
        training = training.with_columns_of(fitted)
        fitted = completed(fitted, training, score=bool(options.get("cv")))
    if report:
        from plainfit.api.reporting import write_report

        training.work.report("Drawing the report", 0.0)
        write_report(report, fitted, training.at_hand, steps, given, None, all)
    warn(fitted.notes)
    return model_of(fitted, steps if given.get("steps") else None, given, training.at_hand)


fit.__doc__ = f"{fit.__doc__}\n{options_help(Options.__annotations__)}"


def completed(fitted: Fitted, training: Training, score: bool) -> Fitted:
    """Return a model with all that a fit records of it."""
    fitted, resamples = assessed(fitted, training, score), training.options.get("stability")
    return training.with_stability(fitted, resamples) if resamples else fitted


def load(path: str | os.PathLike[str]) -> "AnyModel":
    """Read a saved model. The file is validated, and nothing in it is executed."""
    if not isinstance(path, str | os.PathLike):
        raise PlainfitError(f"Give the path of a model file, not a {type(path).__name__}.")
    fitted = file.load(path, LEARNERS)
    warn(note for note in fitted.notes if note == file.EDITED)
    return model_of(fitted)


def chosen(model: object, options: Mapping[str, Any]) -> tuple[LearnerName, Options]:
    """The learner, and its options checked."""
    learner = DEFAULT if model is None else learner_named(model)
    given = checked(options, options_of(learner), f"the model {learner}")
    if "start" in given:  # read once, and saved with the model
        from plainfit.learn.outline import text_of_outline

        given["start"] = text_of_outline(given["start"])
    return learner, given


def cross_validate(
    data: object,
    target: object = None,
    *,
    model: LearnerName | None = None,
    progress: Progress | None = None,
    **options: Unpack[Options],
) -> Evaluation:
    """The held-out score of the whole procedure that `fit` runs with the same arguments."""
    learner, given = chosen(model, options)
    with connected(with_folds(given)):
        training = training_on(data, target, learner, given, progress)
        warn(training.notes)
        try:
            score = training.validate(learner).score
        except NotScored as reason:
            raise PlainfitError(f"There is no held-out score: {reason}.") from None
        scorer = training.scorer
    view = [*headline(scorer, score), *details(scorer, score)]
    return evaluation(score, scorer.schema.target.classes, view)


def with_folds(options: Options) -> Options:
    if options.get("cv") == 0:
        raise PlainfitError("A held-out score needs 2 or more folds. Leave out --cv, or raise it.")
    return options


def read(data: object, **options: Unpack[ReadOptions]) -> Table:
    """A file, frame, dict or array as a Table, which every function takes in its place."""
    table = reading.read(data, checked(options, READING, "read"))
    warn(table.notes)
    return table
