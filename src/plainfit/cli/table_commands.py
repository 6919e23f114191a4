"""The commands that learn from a table. Their docstrings are their help."""

import math
from contextlib import suppress
from io import BytesIO
from typing import TYPE_CHECKING, Annotated, Any, Literal, cast

from cyclopts import Parameter

import plainfit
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
    table_file,
)
from plainfit.cli.terminal import check_outputs, destination
from plainfit.learn.catalog import DEFAULT, LEARNERS
from plainfit.options import DataOptions, Options, ReadOptions
from plainfit.output import write_whole

if TYPE_CHECKING:
    from plainfit.api.model import Model
    from plainfit.api.ranking import Gains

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
    **options: Any,
) -> None:
    """Fit a model, score it on unseen rows, and print it.

    The plain case needs no flags: plainfit fit table.csv
    To have the kind of model chosen for you, add --model auto.
    """
    check_one_format(markdown, json)
    check_outputs([output, report], [data, options.get("start")])
    on_screen, page = "-" not in (output, report), BytesIO() if report else None
    options.setdefault("cv", "auto")
    with terminal.warning_once(on_screen and not json), terminal.progress() as progress:
        fitted = plainfit.fit(
            data, target, model=model, report=page, all=all, progress=progress, **options
        )
    if output is not None:
        fitted.save(destination(output))
    if page:
        write_whole(destination(report), page.getvalue())
    if on_screen:
        print_steps_too(fitted, options.get("steps", False), all, markdown, json)


def print_steps_too(
    result: "Model | Gains", steps: bool, whole: bool, markdown: bool, json: bool
) -> None:
    if json:
        worked = {"steps": result.steps(all=whole).markdown()} if steps else {}
        terminal.show_json(result.to_dict() | worked)
    else:
        terminal.show(result.show(all=whole), markdown)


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
    check_one_format(markdown, json)
    with terminal.progress() as progress:
        result = plainfit.gains(
            data, target, base=math.e if base == "e" else base, progress=progress, **options
        )
    print_steps_too(result, options.get("steps", False), all, markdown, json)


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
    check_one_format(markdown, json)
    check_outputs([report], [data])
    names: Any = None if models is None else items([models])
    with terminal.progress() as progress:
        result = plainfit.compare(data, target, models=names, progress=progress, **options)
    if report is not None:
        result.report(destination(report))
    if report != "-":
        print_result(result, markdown, json)


@option_flags(*Options.__annotations__.keys() - {"steps", "optimal", "budget", "scheduler", "grow"})
def workbench(
    data: Annotated[str | None, table_file("A table's file. Default: the page asks.")] = None,
    /,
    *,
    target: Target = None,
    model: Annotated[
        str | None, Parameter(help="tree, cart, id3, scorecard or rating-table.", metavar="NAME")
    ] = None,
    edit: Annotated[
        str | None, Parameter(help="A saved model to begin from.", metavar="FILE")
    ] = None,
    port: Annotated[
        int, Parameter(help="Default: any that is free.", metavar="N", show_default=False)
    ] = 0,
    browser: Annotated[bool, Parameter(help="Whether to open the page.")] = True,
    **options: Any,
) -> None:
    """Grow and edit a model by hand, in the browser."""
    import webbrowser

    with terminal.progress() as progress:
        bench = plainfit.workbench(
            data, target, model=model, edit=edit, port=port, progress=progress, **options
        )
    with bench, suppress(KeyboardInterrupt):
        terminal.write(f"{bench.url}\n")
        terminal.say("Each change is saved, and this command resumes it. Ctrl-C stops it.")
        if browser:
            webbrowser.open(bench.url)
        bench.wait()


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
