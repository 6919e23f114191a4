"""The commands that learn from a table. Their docstrings are their help."""

import math
import shlex
from typing import Annotated, Any, Literal, cast

from cyclopts import Parameter

from plainfit.api import fitting
from plainfit.api.model import Model
from plainfit.cli import terminal
from plainfit.cli.flags import (
    All,
    Data,
    Json,
    Markdown,
    Target,
    check_one_format,
    items,
    option_flags,
    output_file,
    print_result,
    report_file,
)
from plainfit.cli.terminal import check_outputs, deliver
from plainfit.cluster.dispatch import connected
from plainfit.learn.catalog import DEFAULT, LEARNERS
from plainfit.models import file
from plainfit.models.fitted import Fitted
from plainfit.options import DataOptions, Options, ReadOptions
from plainfit.training.run import Training, training_on

_LEARNER = Parameter(help=f"One of {', '.join(LEARNERS)}.", metavar="NAME")


@option_flags(*Options.__annotations__)
def fit(
    data: Data,
    /,
    *,
    target: Target = None,
    model: Annotated[str, _LEARNER] = DEFAULT,
    output: Annotated[str | None, output_file("Save the model as JSON.")] = None,
    report: Annotated[str | None, report_file("Write a one-page HTML report.")] = None,
    all: All = False,
    markdown: Markdown = False,
    json: Json = False,
    command_line: Annotated[list[str], Parameter(parse=False)],
    **options: Any,
) -> None:
    """Fit a model, score it on unseen rows, and print it.

    The plain case needs no flags: plainfit fit table.csv
    To have the kind of model chosen for you, add --model auto.
    """
    learner, given = fitting.chosen(model, options)
    check_one_format(markdown, json)
    check_outputs([output, report], [data, options.get("start")])
    recording: Options = {**given, "steps": True} if report else given
    with terminal.progress() as progress, connected(given):
        training = training_on(data, target, learner, recording, progress)
        fitted, steps = fitting.fitted_on(training, learner, score=given.get("cv") != 0)
        page = _page(fitted, training, steps, command_line, all) if report else None
    save_model(fitted, output)
    if page:
        deliver([page], report)
    on_screen = "-" not in (output, report)
    terminal.warn(fitted.notes, printed=on_screen and not json)
    if on_screen:
        print_model(Model(fitted, steps if given.get("steps") else None), all, markdown, json)


def save_model(fitted: Fitted, output: str | None) -> None:
    if output == "-":
        terminal.write(file.encode(fitted))
    elif output is not None:
        file.save(fitted, output)


def print_model(model: Model, whole: bool, markdown: bool, json: bool) -> None:
    if json:
        steps = {} if model._steps is None else {"steps": model.steps(all=whole).markdown()}
        terminal.show_json({**model.to_dict(), **steps})
    else:
        terminal.show(model.show(all=whole)._blocks(), markdown)


def _page(
    fitted: Fitted, training: Training, steps: object, command_line: list[str], whole: bool
) -> bytes:
    from plainfit.views.report import page

    training.work.report("Drawing the report", 0.0)
    html = page(fitted, training.at_hand, steps, shlex.join(command_line), whole=whole)
    return html.encode(errors="replace")


@option_flags(*DataOptions.__annotations__, "steps", "threads", "scheduler", "positive", "cuts")
def gain(
    data: Data,
    /,
    *,
    target: Target = None,
    base: Annotated[
        float | Literal["e"],
        Parameter(
            help="Of the logarithm: 2 for bits, e for nats.", metavar="N", show_choices=False
        ),
    ] = 2,
    all: All = False,
    markdown: Markdown = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Rank the columns by information gain."""
    from plainfit.api.ranking import gains

    check_one_format(markdown, json)
    with terminal.progress() as progress:
        result = gains(
            data, target, base=math.e if base == "e" else base, progress=progress, **options
        )
    if json:
        steps = {"steps": result.steps(all=all).markdown()} if options.get("steps") else {}
        terminal.show_json(result.to_dict() | steps)
    else:
        terminal.show(result._blocks(all), markdown)


@option_flags(*Options.__annotations__.keys() - {"steps", "stability"})
def compare(
    data: Data,
    /,
    *,
    target: Target = None,
    models: Annotated[
        str | None, Parameter(help="Only these. Default: all that suit.", metavar="A,B")
    ] = None,
    report: Annotated[str | None, report_file("Write a page with score against size.")] = None,
    markdown: Markdown = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Score every suitable learner on the same folds."""
    from plainfit.api import comparing

    check_one_format(markdown, json)
    check_outputs([report], [data])
    names: Any = None if models is None else items([models])
    with terminal.progress() as progress:
        result = comparing.compare(data, target, models=names, progress=progress, **options)
    if report is not None:
        deliver([result._page().encode(errors="replace")], report)
    if report != "-":
        print_result(result, markdown, json)


@option_flags(*ReadOptions.__annotations__, "columns", "ignore", "keep", "categorical")
@option_flags("positive", *LEARNERS["version-space"].options)
def ask(
    data: Annotated[str, Parameter(help="A table's file, with some answers left blank.")],
    /,
    *,
    target: Target = None,
    output: Annotated[
        str | None, output_file("Save the table after each answer, and resume from this file.")
    ] = None,
    **options: Any,
) -> None:
    """Narrow a version space by asking about rows."""
    from plainfit.cli.ask import ask as hold_dialogue

    hold_dialogue(data, target, cast(Options, options), output)
