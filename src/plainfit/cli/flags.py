"""The arguments and flags of the commands, made from the declarations of options."""

import csv
import inspect
import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin, get_type_hints

import msgspec
from cyclopts import Group, Parameter

from plainfit.cli import terminal
from plainfit.errors import PlainfitError
from plainfit.options import ABOUT, READING, About, HelpPanel, Options
from plainfit.training.checking import flag_of, help_of, wrong_type

Command = TypeVar("Command", bound=Callable[..., int | None])

_DECLARED: dict[Callable[..., int | None], list[tuple[type, str, Group]]] = {}


def with_flags(
    declaration: type, names: Iterable[str], group: Group
) -> Callable[[Command], Command]:
    """Declare that a command that takes **options has a flag for these options of a TypedDict."""

    def decorate(command: Command) -> Command:
        _DECLARED.setdefault(command, []).extend((declaration, name, group) for name in names)
        return command

    return decorate


@cache
def flagged(command: Callable[..., int | None]) -> Callable[..., int | None]:
    """The command with its flags in its signature. Making them is slow, so it waits till now."""
    signature = inspect.signature(command)
    own = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
    flags = [_flag(*declared) for declared in _DECLARED.get(command, ())]
    command.__signature__ = signature.replace(parameters=[*own, *flags])  # type: ignore[attr-defined]
    command.__annotations__.update({flag.name: flag.annotation for flag in flags})
    return command


def _flag(declaration: type, name: str, group: Group) -> inspect.Parameter:
    kind = _hints(declaration)[name]
    help = help_of(name, declaration.__module__)
    about = ABOUT.get(name, About(None))
    common: dict[str, Any] = {"help": help, "group": group}
    if kind is bool:
        common["negative_none" if about.negatable else "negative"] = ()
        annotation: Any = Annotated[bool | None, Parameter(**common)]
    else:
        parameter = Parameter(
            **common,
            converter=lambda _, tokens: _value(name, kind, [token.value for token in tokens]),
            metavar=about.metavar or _metavar(kind),
            allow_leading_hyphen=about.leading_hyphen,
            negative=(),
            json_list=False,
        )
        annotation = Annotated[list[str] | None if _is_plural(kind) else str | None, parameter]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )


@cache
def _hints(declaration: type) -> dict[str, Any]:
    return get_type_hints(declaration)


def _takes_pairs(kind: Any) -> bool:
    return any(get_origin(each) is Mapping for each in (kind, *get_args(kind)))


def _is_plural(kind: Any) -> bool:
    return _takes_pairs(kind) or get_origin(kind) is Sequence


def _takes_text(kind: Any) -> bool:
    return kind is str or str in get_args(kind)


def _metavar(kind: Any) -> str:
    if get_origin(kind) is Mapping:
        return "NAME=VALUE"
    if get_origin(kind) is Sequence:
        return "A,B"
    if get_origin(kind) is Literal:
        return "|".join(get_args(kind)) if len(get_args(kind)[0]) == 1 else "NAME"
    return "NAME" if _takes_text(kind) else "N"


def _value(name: str, kind: Any, texts: list[str]) -> Any:
    """The value that Python would be given. Its type and range are checked there."""
    if get_origin(kind) is Sequence:
        return items(texts)
    if _takes_pairs(kind) and any("=" in text or text.startswith("{") for text in texts):
        return _pairs(name, texts, get_origin(get_args(kind)[-1]) is Sequence)
    if get_origin(kind) is Mapping:
        raise _not_pairs(name, texts[0])
    if len(texts) > 1:
        raise wrong_type(name, texts)
    return texts[0] if _takes_text(kind) else _number(texts[0])


def items(texts: list[str]) -> list[str]:
    """Commas separate items, as in a CSV file: one that holds a comma goes in double quotes."""
    # A line break would end the reader's row, so a NUL, which no argument holds, stands in for it.
    lines = [text.replace("\r", " ").replace("\n", "\0") for text in texts]
    rows = csv.reader(lines, skipinitialspace=True)
    return [item.replace("\0", "\n") for row in rows for item in row if item]


def _pairs(name: str, texts: list[str], of_lists: bool) -> dict[str, Any]:
    """From ill=8,well=1 or Sky=Sunny|Rainy, or from a JSON object."""
    pairs: dict[str, Any] = {}
    for text in texts:
        if text.startswith("{"):
            try:
                pairs.update(msgspec.json.decode(text, type=dict[str, Any]))
            except msgspec.DecodeError:
                raise _not_pairs(name, text) from None
            continue
        key = None
        for item in _definitions(text) if name == "derive" else items([text]):
            if "=" in item and name == "derive":
                key, value = item.split("=", 1)
                if key.strip() in pairs:
                    raise PlainfitError(f'--derive names "{key.strip()}" twice. Name it once.')
                pairs[key.strip()] = value.strip()
            elif "=" in item:
                key, value = item.split("=", 1) if of_lists else item.rsplit("=", 1)
                pairs[key] = value.split("|") if of_lists else _number(value)
            elif of_lists and key is not None:
                pairs[key].append(item)
            else:
                raise _not_pairs(name, item)
    return pairs


def _definitions(text: str) -> list[str]:
    """Split a=least(x,y),b=x/y at each comma that is outside brackets and quotes."""
    parts, depth = [""], 0
    for piece in re.findall(r"""(?s)"[^"]*"|`[^`]*`|.""", text):
        depth += (piece == "(") - (piece == ")")
        if piece == "," and not depth:
            parts.append("")
        else:
            parts[-1] += piece
    return parts


def _not_pairs(name: str, text: str) -> PlainfitError:
    return PlainfitError(
        f"{flag_of(name)} takes NAME=VALUE or a JSON object, not {json.dumps(text)}."
    )


def _number(text: str) -> int | float | str:
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    return text


def switch(help: str) -> Parameter:
    return Parameter(help=help, negative=(), show_default=False)


def output_file(help: str) -> Parameter:
    return Parameter(alias="-o", help=help, metavar="FILE", allow_leading_hyphen=True)


def report_file(help: str) -> Parameter:
    return Parameter(help=help, metavar="FILE", allow_leading_hyphen=True)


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

_GROUPS = {panel: Group(panel.value, sort_key=index) for index, panel in enumerate(HelpPanel, 1)}


def option_flags(*names: str) -> Callable[[Command], Command]:
    """Give a command that takes **options a flag for each of these, in the panel of its task."""

    def decorate(command: Command) -> Command:
        for name, about in ABOUT.items():
            if name in names and about.panel:
                with_flags(Options, [name], _GROUPS[about.panel])(command)
        return command

    return decorate


reading_flags = option_flags(*READING)


def check_one_format(markdown: bool, json: bool) -> None:
    if json and markdown:
        raise PlainfitError("--json and --markdown are two formats. Choose one.")


def print_result(result: Any, markdown: bool, json: bool) -> None:
    if json:
        terminal.show_json(result.to_dict())
    else:
        terminal.show(result, markdown)
