"""The command or call that fits a model, written so that it can be pasted and run."""

import csv
import io
import json
import re
import shlex
from collections.abc import Iterator, Mapping
from os import PathLike, fspath
from typing import Any

from plainfit.keywords import command_line
from plainfit.table.floats import exact

_PLAIN = re.compile(r'[^\s,=|{"]+')


def fit_command(source: str, target: str | None, options: Mapping[str, Any]) -> str:
    """Return the fit for a shell if the command is running, and else for Python."""
    if command_line() is None:
        return python_call("plainfit.fit", source, target, options)
    flags = (word for name, value in options.items() for word in _flag(name, value))
    named = [] if target is None else _flag("target", target)
    return shlex.join(["plainfit", "fit", source or "-", *named, *flags])


def python_call(function: str, source: str, target: str | None, options: Mapping[str, Any]) -> str:
    """Return the call. A table, or a value that no text can hold, stands as a name."""
    arguments = [repr(source) if source else "data", *([] if target is None else [repr(target)])]
    for name, value in options.items():
        value = fspath(value) if isinstance(value, PathLike) else value
        arguments.append(f"{name}={repr(value) if _is_literal(value) else name}")
    return f"{function}({', '.join(arguments)})"


def _is_literal(value: object) -> bool:
    if type(value) is dict:
        return all(map(_is_literal, (*value, *value.values())))
    if isinstance(value, list | tuple):
        return len(value) <= 100 and all(map(_is_literal, value))
    return value is None or type(value) in (str, int, float, bool)


def _flag(name: str, value: Any) -> Iterator[str]:
    flag = name.replace("_", "-")
    if value is False and name == "group":
        value = "none"
    if isinstance(value, bool):
        yield f"--{'no-' * (not value)}{flag}"
    elif (text := option_text(value)).startswith("-"):
        yield f"--{flag}={text}"
    else:
        yield from (f"--{flag}", text)


def option_text(value: Any) -> str:
    """Return an option's value as it is typed after its flag."""
    if isinstance(value, Mapping):
        lists = {k: v if isinstance(v, list | tuple) else [v] for k, v in value.items()}
        words = (_word(word) for key, items in lists.items() for word in (key, *items))
        if all(lists.values()) and all(map(_PLAIN.fullmatch, words)):
            return ",".join(f"{key}={'|'.join(map(_word, items))}" for key, items in lists.items())
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, list | tuple):
        csv.writer(line := io.StringIO(), lineterminator="").writerow(value)
        return line.getvalue()
    return _word(value)


def _word(value: object) -> str:
    return exact(value) if isinstance(value, float) else str(value)
