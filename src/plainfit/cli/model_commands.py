"""The commands that use a saved model. Their docstrings are their help."""

import sys
from math import inf
from typing import Annotated, Any, get_args

from cyclopts import Group, Parameter

import plainfit
from plainfit.cli import terminal
from plainfit.cli.flags import (
    All,
    Data,
    Json,
    Markdown,
    check_one_format,
    items,
    option_flags,
    output_file,
    print_result,
    reading_flags,
    report_file,
    switch,
    table_file,
    with_flags,
)
from plainfit.cli.table_commands import print_steps_too
from plainfit.cli.terminal import check_outputs, destination
from plainfit.errors import PlainfitError, listing
from plainfit.export.options import ExportOptions, Format
from plainfit.options import EVALUATING, READING, REFITTING, Options
from plainfit.output import write_whole
from plainfit.views.characters import safe

Saved = Annotated[str, Parameter(help="A model's file, from fit -o.")]
Truth = Annotated[
    str | None, Parameter(help="The true answers. Default: the model's target.", metavar="COL")
]
By = Annotated[
    str | None, Parameter(help="Also for each period or level of a column.", metavar="COL")
]
Output = Annotated[str | None, output_file("Write to this file, not to standard output.")]

DRIFTED = 1
"""The exit status of `drift --fail-above`."""
_ANSWERING = Group("Answering", sort_key=0)
_FOR_SQL = [name for name in ExportOptions.__annotations__ if name != "unseen"]
_NOT_CSV = (".parquet", ".xlsx", ".xls", ".json", ".jsonl", ".arff", ".gz")


@reading_flags
@option_flags("scheduler")
@with_flags(ExportOptions, ["unseen"], _ANSWERING)
@with_flags(Options, ["cutoff", "fixed"], _ANSWERING)
def predict(
    model: Saved,
    data: Data,
    /,
    *,
    output: Output = None,
    copy: Annotated[
        str | None, Parameter(help="Copy these columns, such as an ID, as they are.", metavar="A,B")
    ] = None,
    proba: Annotated[bool, switch("Add each class's probability.")] = False,
    explain: Annotated[bool, switch("Add the reason for each answer.")] = False,
    reasons: Annotated[
        int | None, Parameter(help="Add what counted most against each row.", metavar="N")
    ] = None,
    leaf: Annotated[bool, switch("Add the number of each row's leaf or rule.")] = False,
    interval: Annotated[bool, switch("Add a low and a high end for a predicted number.")] = False,
    level: Annotated[
        float | None, Parameter(help="The interval's level. Default: 0.95.", metavar="N")
    ] = None,
    **options: Any,
) -> None:
    """Apply a saved model to rows, and write CSV with a prediction column."""
    check_outputs([output], [model, data])
    if output and output.lower().endswith(_NOT_CSV):
        raise PlainfitError(f"Predictions are written as CSV, not as {output}. Name a .csv file.")
    loaded = plainfit.load(model)
    if reasons is not None:
        _say_what_reasons_are(loaded)
    notes = plainfit.write_predictions(
        loaded,
        data,
        destination(output),
        copy=items([copy or ""]),
        proba=proba,
        leaf=leaf,
        explain=explain,
        reasons=reasons,
        level=0.95 if interval and level is None else level,
        **options,
    )
    for note in notes:
        terminal.say(note)


@reading_flags
@option_flags(*EVALUATING)
def evaluate(
    model: Saved,
    data: Data,
    /,
    *,
    target: Truth = None,
    by: By = None,
    fairness: Annotated[
        str | None,
        Parameter(help="Compare answers and errors between the groups of a column.", metavar="COL"),
    ] = None,
    report: Annotated[str | None, report_file("Also write the validation page, as HTML.")] = None,
    markdown: Markdown = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Score a saved model on new rows."""
    check_one_format(markdown, json)
    check_outputs([report, "-"], [model, data])
    found = plainfit.load(model).evaluate(data, target, by=by, fairness=fairness, **options)
    if report:
        found.report(report)
    print_result(found, markdown, json)


@reading_flags
@option_flags("weight", "count", "group")
def drift(
    model: Saved,
    data: Data,
    /,
    *,
    by: By = None,
    fail_above: Annotated[
        float | None,
        Parameter(
            help="Exit with status 1 if an index is above this, beyond chance.", metavar="PSI"
        ),
    ] = None,
    report: Annotated[str | None, report_file("Also write an HTML page, with every bin.")] = None,
    all: All = False,
    markdown: Markdown = False,
    json: Json = False,
    **options: Any,
) -> int:
    """Say how new rows differ from those that a saved model was fitted on."""
    check_one_format(markdown, json)
    check_outputs([report, "-"], [model, data])
    if fail_above is not None and not 0 <= fail_above < inf:
        raise PlainfitError(f"--fail-above must be 0 or more, such as 0.25, not {fail_above:g}.")
    found = plainfit.load(model).drift(data, by=by, **options)
    if report:
        found.report(report)
    if all and not json:
        terminal.show(found.show(all=True), markdown)
    else:
        print_result(found, markdown, json)
    if fail_above is None or not (above := found.above(fail_above)):
        return 0
    terminal.say(f"Above {fail_above:g}: {listing(above)}.")
    return DRIFTED


@reading_flags
@option_flags("weight", "count", "group", "time", "seed")
def splits(
    model: Saved,
    data: Data,
    /,
    *,
    leaf: Annotated[
        int | None,
        Parameter(help="As predict --leaf numbers it. Default: all the rows.", metavar="N"),
    ] = None,
    target: Truth = None,
    markdown: Markdown = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Rank the ways to split one leaf of a saved tree."""
    check_one_format(markdown, json)
    print_result(plainfit.load(model).splits(data, target, leaf=leaf, **options), markdown, json)


def show(
    model: Saved,
    /,
    *,
    rules: Annotated[bool, switch("One rule per leaf, with its counts.")] = False,
    all: All = False,
    markdown: Markdown = False,
    json: Json = False,
) -> None:
    """Print a saved model."""
    check_one_format(markdown, json)
    loaded = plainfit.load(model)
    if json:
        terminal.show_json(loaded.to_dict())
    else:
        terminal.show(loaded.show(rules=rules, all=all), markdown)


@reading_flags
@with_flags(ExportOptions, _FOR_SQL, Group("SQL", sort_key=1))
@with_flags(ExportOptions, ["unseen"], _ANSWERING)
@with_flags(Options, ["cutoff"], _ANSWERING)
def export(
    model: Saved,
    /,
    *,
    to: Annotated[str, Parameter(help=f"One of {', '.join(get_args(Format))}.", metavar="FORMAT")],
    check: Annotated[
        str | None, table_file("First run it on this table, and compare with predict.")
    ] = None,
    output: Output = None,
    **options: Any,
) -> None:
    """Write a saved model as code, a workbook, a table, a picture or an outline to edit."""
    check_outputs([output], [model, check])
    reading = {name: options.pop(name) for name in READING if name in options}
    if reading and check is None:
        raise PlainfitError("The flags for reading a file apply to --check DATA. Leave them out.")
    loaded = plainfit.load(model)
    content = loaded.export(to, **options)
    if "reasons" in options:
        _say_what_reasons_are(loaded)
    to_terminal = output in (None, "-") and sys.stdout.isatty()
    if to_terminal and isinstance(content, bytes):
        raise PlainfitError(f"The {to} format is not text. Name a file for it with -o.")
    if to_terminal and isinstance(content, str) and safe(content, keep="\n\t") != content:
        raise PlainfitError(
            "A name in this export holds a control code, which a terminal would act on. "
            "Name a file for it with -o."
        )
    if check is not None:
        rows = plainfit.read(check, **reading) if reading else check
        terminal.say(loaded.check_export(to, rows, **options))
    write_whole(destination(output), content if isinstance(content, bytes) else content.encode())


def _say_what_reasons_are(model: "plainfit.Model") -> None:
    if model.unwanted is not None:
        terminal.say(
            f'A reason is what pushes a row toward "{model.unwanted}". '
            "A fit with --positive changes that."
        )


@reading_flags
@option_flags(*REFITTING)
def refit(
    model: Saved,
    data: Data,
    /,
    *,
    target: Truth = None,
    output: Annotated[str | None, output_file("Save the new model as JSON.")] = None,
    all: All = False,
    markdown: Markdown = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Keep a saved model's structure, and count it on new rows."""
    check_one_format(markdown, json)
    check_outputs([output], [data])
    options.setdefault("cv", "auto")
    old = plainfit.load(model)
    with terminal.warning_once(output != "-" and not json), terminal.progress() as progress:
        new = old.refit(data, target, progress=progress, **options)
    if output is not None:
        new.save(destination(output))
    if output != "-":
        print_steps_too(new, False, all, markdown, json)


@reading_flags
def diff(
    old: Saved,
    new: Saved,
    data: Data,
    /,
    *,
    target: Truth = None,
    markdown: Markdown = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Say which answers change between two saved models, and where."""
    check_one_format(markdown, json)
    print_result(plainfit.diff(old, new, data, target, **options), markdown, json)
