"""The arguments and flags that several commands share, and printing in the format asked for."""

from collections.abc import Sequence
from typing import Annotated, Any, Protocol

from cyclopts import Group, Parameter

from plainfit.api.checking import READING
from plainfit.cli import terminal
from plainfit.cli.flags import with_flags
from plainfit.errors import PlainfitError
from plainfit.options import Options
from plainfit.render.document import Block


def switch(help: str) -> Parameter:
    return Parameter(help=help, negative=(), show_default=False)


def output_file(help: str) -> Parameter:
    return Parameter(alias="-o", help=help, metavar="FILE", allow_leading_hyphen=True)


def table_file(help: str) -> Parameter:
    return Parameter(help=help, metavar="DATA", allow_leading_hyphen=True, validator=_not_a_flag)


def _not_a_flag(_: object, name: str | None) -> None:
    """A lone hyphen is let through as a file's name, and with it any mistyped flag."""
    if name and name.startswith("-") and name != "-":
        raise ValueError("There is no such flag here. For a file of that name, put ./ before it.")


Data = Annotated[str, table_file("A table's file, or - for standard input.")]
Target = Annotated[
    str | None, Parameter(help="The column to predict. Default: the last.", metavar="COL")
]
Json = Annotated[bool, switch("Print JSON.")]
Markdown = Annotated[bool, switch("Print Markdown.")]
All = Annotated[bool, switch("Fold and cut nothing, and add the details.")]

LEARNING = Group("Learning", sort_key=1)
RUNNING = Group("Scoring and running", sort_key=2)
MEANING = Group("What the columns mean", sort_key=3)
reading_flags = with_flags(Options, READING, Group("Reading the file", sort_key=4))


class Result(Protocol):
    def to_dict(self) -> dict[str, Any]: ...

    def _blocks(self) -> Sequence[Block]: ...


def check_one_format(markdown: bool, json: bool) -> None:
    if json and markdown:
        raise PlainfitError("--json and --markdown are two formats. Choose one.")


def print_result(result: Result, markdown: bool, json: bool) -> None:
    if json:
        terminal.show_json(result.to_dict())
    else:
        terminal.show(result._blocks(), markdown)
