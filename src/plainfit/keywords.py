"""Messages are written with the command's flags. In Python they are read with keywords."""

import json
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, Literal, get_args, get_origin, get_type_hints

_ARGUMENTS: dict[str, Any] = {
    **dict.fromkeys(("target", "model", "by", "fairness", "dialect", "table"), str),
    **dict.fromkeys(("level", "base", "reasons", "leaf"), float),
    "unseen": Literal["answer", "blank", "error", "worst"],
    "models": Sequence[str],
    **dict.fromkeys(("all", "proba", "unquoted"), bool),
}
"""The flags that are arguments of a function, and not among the options."""
_WORD = r"""(?:'[^']*'|"'"|[^\s'"(),;`]|[,;](?=\S))+"""
_FLAG = re.compile(
    rf"plainfit [a-z]+ [^`\n]*|(?<![^\s(])--(no-)?([a-z][a-z-]*)(?:([ =])(?!--)({_WORD}))?"
)
_NUMBER = re.compile(r"-?\d+(\.\d+)?(e-?\d+)?")

_command: Sequence[str] | None = None


@contextmanager
def for_command(arguments: Sequence[str] = ()) -> Iterator[None]:
    """Inside this, and in every thread, messages keep their flags."""
    global _command
    before, _command = _command, arguments
    try:
        yield
    finally:
        _command = before


def command_line() -> str | None:
    """Return the command that is running, as a shell takes it, or None for a caller in Python."""
    return shlex.join(["plainfit", *_command]) if _command else None


def for_caller(text: str) -> str:
    """Return the text with `--max-leaves 8` as `max_leaves=8`, unless the command is running."""
    return text if _command is not None or "--" not in text else _FLAG.sub(_keyword, text)


@cache
def _kinds() -> dict[str, Any]:
    from plainfit.options import Options

    return get_type_hints(Options) | _ARGUMENTS


def _keyword(match: re.Match[str]) -> str:
    negated, flag, joint, word = (part or "" for part in match.groups())
    name = flag.replace("-", "_")
    if (kind := _kinds().get(name)) is None:  # a whole command, or a flag that only it has
        return match[0]
    if kind is bool:
        return f"{name}={not negated}{joint}{word}"
    bare = word.rstrip(".:") or word[:1]
    rest = match.string[match.end() :]
    ends_clause = (
        bare != word or rest[:1] != " " or rest.startswith((" --", " or ", " to ", " if "))
    )
    if joint == "=" or _is_value(bare, name, ends_clause):
        unquoted = re.sub(r"""'([^']*)'|"(')\"""", r"\1\2", bare)
        return f"{name}={_python(unquoted, kind)}{word[len(bare) :]}"
    return f"{name}={joint}{word}"


def _is_value(word: str, name: str, ends_clause: bool) -> bool:
    """Return whether the word after a flag is its value, and not the rest of the sentence."""
    kinds = (_kinds()[name], *get_args(_kinds()[name]))
    choices = [choice for each in kinds if get_origin(each) is Literal for choice in get_args(each)]
    if not word:
        return False
    if word in choices or not (word.isalpha() and word.islower()):
        return True
    return ends_clause and str in kinds and word not in ("out", "too", "instead")


def _python(text: str, kind: Any) -> str:
    """Return a flag's value as Python spells it."""
    if "=" in text and any(get_origin(each) is Mapping for each in (kind, *get_args(kind))):
        inner = get_args(kind)[-1]
        pairs = (pair.partition("=")[::2] for pair in text.split(","))
        items = (
            f"{_python(key, str)}: {_python(value.replace('|', ','), inner)}"
            for key, value in pairs
        )
        return "{" + ", ".join(items) + "}"
    if get_origin(kind) is Sequence:
        return "[" + ", ".join(_python(item, get_args(kind)[0]) for item in text.split(",")) + "]"
    is_number = kind is not str and _NUMBER.fullmatch(text)
    return text if is_number else json.dumps(text, ensure_ascii=False)
