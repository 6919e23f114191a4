"""The commands. Their docstrings are their help."""

import shlex
from typing import Annotated, Any

from cyclopts import Group, Parameter

from plainfit.api import fitting
from plainfit.api.checking import READING
from plainfit.api.model import Model
from plainfit.api.training import training_on
from plainfit.cli import terminal
from plainfit.cli.files import check_outputs, deliver
from plainfit.cli.flags import with_flags
from plainfit.cli.predictions import csv_chunks, interval_columns, prediction_columns
from plainfit.errors import PlainfitError
from plainfit.learn.catalog import COMMON_OPTIONS, DEFAULT, LEARNERS
from plainfit.models import file
from plainfit.options import DataOptions, Options


def _switch(help: str) -> Parameter:
    return Parameter(help=help, negative=(), show_default=False)


Data = Annotated[
    str, Parameter(help="A table's file, or - for standard input.", allow_leading_hyphen=True)
]
Saved = Annotated[str, Parameter(help="A model's file, from fit -o.")]
Target = Annotated[
    str | None, Parameter(help="The column to predict. Default: the last.", metavar="COL")
]
Json = Annotated[bool, _switch("Print JSON.")]
Markdown = Annotated[bool, _switch("Print Markdown.")]
All = Annotated[bool, _switch("Fold and cut nothing, and add the details.")]
Output = Annotated[
    str | None, Parameter(alias="-o", help="Write to this file, not stdout.", metavar="FILE")
]

_MEANING = [name for name in DataOptions.__annotations__ if name not in READING]
_RUNNING = [name for name in COMMON_OPTIONS if name not in DataOptions.__annotations__]
_LEARNING = [n for n in Options.__annotations__ if n not in COMMON_OPTIONS and n != "basis"]

_LEARNING_GROUP = Group("Learning (each model takes some)", sort_key=1)
_RUNNING_GROUP = Group("Scoring and running", sort_key=2)
_MEANING_GROUP = Group("What the columns mean", sort_key=3)
reading_flags = with_flags(Options, READING, Group("Reading the file", sort_key=4))
meaning_flags = with_flags(Options, _MEANING, _MEANING_GROUP)
learning_flags = with_flags(Options, _LEARNING, _LEARNING_GROUP)


@reading_flags
@meaning_flags
@with_flags(Options, _RUNNING, _RUNNING_GROUP)
@learning_flags
def fit(
    data: Data,
    /,
    *,
    target: Target = None,
    model: Annotated[
        str, Parameter(help=f"One of {', '.join(LEARNERS)}.", metavar="NAME")
    ] = DEFAULT,
    output: Annotated[
        str | None, Parameter(alias="-o", help="Save the model as JSON.", metavar="FILE")
    ] = None,
    report: Annotated[
        str | None, Parameter(help="Write a one-page HTML report.", metavar="FILE")
    ] = None,
    all: All = False,
    markdown: Markdown = False,
    json: Json = False,
    command_line: Annotated[list[str], Parameter(parse=False)],
    **options: Any,
) -> None:
    """Fit a model, score it on unseen rows, and print it."""
    learner, given = fitting.chosen(model, options)
    _check_one_format(json, markdown)
    check_outputs([output, report], [data])
    recording: Options = {**given, "steps": True} if report else given
    with terminal.progress() as progress:
        training = training_on(data, target, learner, recording, progress)
        fitted, steps = fitting.fitted_on(training, learner, score=given.get("cv") != 0)
        page = None
        if report:
            from plainfit.render.report import page as report_page

            training.work.report("Drawing the report", 0.0)
            page = report_page(fitted, training.data, steps, shlex.join(command_line))
    if output == "-":
        terminal.write(file.encode(fitted))
    elif output is not None:
        file.save(fitted, output)
    if page is not None:
        deliver([page.encode()], report)
    on_screen = "-" not in (output, report)
    terminal.warn(fitted.notes, printed=on_screen and not json)
    if on_screen:
        _print(Model(fitted, steps if given.get("steps") else None), False, all, markdown, json)


def show(
    model: Saved,
    /,
    *,
    rules: Annotated[bool, _switch("One rule per leaf, with its counts.")] = False,
    all: All = False,
    markdown: Markdown = False,
    json: Json = False,
) -> None:
    """Print a saved model."""
    _check_one_format(json, markdown)
    _print(fitting.load(model), rules, all, markdown, json)


@reading_flags
def predict(
    model: Saved,
    data: Data,
    /,
    *,
    output: Output = None,
    proba: Annotated[bool, _switch("Add each class's probability.")] = False,
    explain: Annotated[bool, _switch("Add the reason for each answer.")] = False,
    interval: Annotated[bool, _switch("Add a linear model's prediction interval.")] = False,
    level: Annotated[float | None, Parameter(help="The interval's level. Default: 0.95.")] = None,
    **options: Any,
) -> None:
    """Apply a saved model to rows, and write a CSV with a prediction column."""
    check_outputs([output], [model, data])
    loaded = fitting.load(model)
    table = loaded._table(data, **options)
    for note in table.notes:
        if not note.warning:
            terminal.say(str(note))
    columns = prediction_columns(loaded, table, proba, explain)
    if interval or level is not None:
        columns |= interval_columns(loaded, table, 0.95 if level is None else level)
    deliver(csv_chunks(columns), output)


@reading_flags
@with_flags(Options, ["weight"], _MEANING_GROUP)
def evaluate(
    model: Saved,
    data: Data,
    /,
    *,
    target: Annotated[
        str | None, Parameter(help="The true answers. Default: the model's target.", metavar="COL")
    ] = None,
    markdown: Markdown = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Score a saved model on new rows."""
    _check_one_format(json, markdown)
    _print_result(fitting.load(model).evaluate(data, target, **options), markdown, json)


@reading_flags
@meaning_flags
@with_flags(Options, ["threads", "scheduler"], _RUNNING_GROUP)
def gain(
    data: Data,
    /,
    *,
    target: Target = None,
    base: Annotated[float, Parameter(help="The logarithm's base: 2 gives bits.")] = 2,
    markdown: Markdown = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Rank the columns by information gain."""
    from plainfit.api.ranking import gains

    _check_one_format(json, markdown)
    with terminal.progress() as progress:
        result = gains(data, target, base=base, progress=progress, **options)
    _print_result(result, markdown, json)


@reading_flags
@meaning_flags
@with_flags(Options, [n for n in _RUNNING if n not in ("steps", "stability")], _RUNNING_GROUP)
@learning_flags
def compare(
    data: Data,
    /,
    *,
    target: Target = None,
    models: Annotated[
        str | None, Parameter(help="Only these. Default: all that suit.", metavar="A,B")
    ] = None,
    markdown: Markdown = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Score every suitable learner on the same folds."""
    from plainfit.api import comparing

    _check_one_format(json, markdown)
    names: Any = None if models is None else [name.strip() for name in models.split(",")]
    with terminal.progress() as progress:
        result = comparing.compare(data, target, models=names, progress=progress, **options)
    _print_result(result, markdown, json)


def _check_one_format(json: bool, markdown: bool) -> None:
    if json and markdown:
        raise PlainfitError("--json and --markdown are two formats. Choose one.")


def _print(model: Model, rules: bool, whole: bool, markdown: bool, json: bool) -> None:
    if json:
        steps = {} if model._steps is None else {"steps": model.steps(all=whole).markdown()}
        terminal.show_json({**model.to_dict(), **steps})
    else:
        terminal.show(model.show(rules=rules, all=whole)._blocks(), markdown)


def _print_result(result: Any, markdown: bool, json: bool) -> None:
    if json:
        terminal.show_json(result.to_dict())
    else:
        terminal.show(result._blocks(), markdown)
