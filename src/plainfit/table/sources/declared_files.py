"""Files that declare their columns and levels: ARFF, and C4.5's pair."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from itertools import chain, repeat
from pathlib import Path
from typing import Any

import numpy as np

from plainfit.errors import PlainfitError
from plainfit.notes import Note
from plainfit.options import ReadOptions
from plainfit.table import raw as blanks
from plainfit.table.dates import clock_days, to_datetime, to_days
from plainfit.table.names import make_header
from plainfit.table.raw import (
    Cells,
    Numbers,
    RawColumn,
    RawTable,
    as_cells,
    declare,
    factorize,
    held,
)
from plainfit.table.schema import Schema
from plainfit.table.sources.arrays import assemble, list_column
from plainfit.table.sources.delimited import open_text

_ATTRIBUTE = r"""(?im)^\s*?(@attribute)[ \t]+('[^'\n]*'|"[^"\n]*"|[^\s{]+)[ \t]*"""
_QUOTED = r"""('(?:\\.|[^'\\\n])*+'|"(?:\\.|[^"\\\n])*+")"""
_COMMENT = re.compile(rf"(?m){_QUOTED}|(?:^|(?<=[ \t]))%.*")
_TABS = re.compile(rf"(?m){_QUOTED}|^([ \t]*\{{.*)|(?<=[^\s,]) *+\t[ \t]*+(?=[^\s,])")
_JAVA_FIELDS = {
    **{"yy": "%y", "y": "%Y", "MMMM": "%B", "MMM": "%b", "M": "%m", "d": "%d", "D": "%j"},
    **{"EEEE": "%A", "E": "%a", "H": "%H", "h": "%I", "m": "%M", "s": "%S", "S": "%f"},
    **{"a": "%p", "Z": "%z", "X": "%z", "z": "%Z"},
}


def open_arff(text: str, name: str, edition: int) -> RawTable:
    import arff

    # liac-arff knows no dates, tabs or comments after a value. It cuts the fraction off an integer,
    # and wants one space after a name.
    bare = _COMMENT.sub(r"\1", text) if "%" in text else text
    header, data = _split(
        f"%{bare}" if bare.startswith("\n") else bare
    )  # Keeps the lines' numbers.
    if "\t" in data:
        data = _TABS.sub(lambda found: found[1] or found[2] or ",", data)
    header = re.sub(_ATTRIBUTE, r"\1 \2 ", header)
    formats = [
        _unquoted(kind[4:].strip()) if edition >= 2 and kind.lower().startswith("date") else ""
        for *_, kind in re.findall(_ATTRIBUTE + "(.*)", header)
    ]
    header = re.sub(_ATTRIBUTE + r"date\b.*", r"\1 \2 string", header)
    header = re.sub(_ATTRIBUTE + r"(?:integer|real|numeric)\b.*", r"\1 \2 numeric", header)
    try:
        parsed = arff.loads(header + data)
    except (arff.ArffException, ValueError, IndexError, TypeError) as error:
        raise PlainfitError(
            f"{name} cannot be read as ARFF: {_reason(error)} Correct that, or save it as CSV. "
            "Relational attributes and row weights in braces are not read."
        ) from None
    attributes, rows = parsed["attributes"], parsed["data"]
    columns = zip(*rows, strict=True) if rows else [()] * len(attributes)
    triples = zip(attributes, chain(formats, repeat("")), columns, strict=False)
    fetchers = (partial(_column, kind, form, cells) for (_, kind), form, cells in triples)
    return assemble([column for column, _ in attributes], fetchers, len(rows))


def _split(text: str) -> tuple[str, str]:
    data = re.search(r"(?im)^[ \t]*@data", text)
    return (text[: data.start()], text[data.start() :]) if data else (text, "")


def _reason(error: Exception) -> str:
    try:
        return str(error)[:200]
    except (TypeError, ValueError):  # liac-arff formats the user's own % signs.
        return f"line {getattr(error, 'line', '?')} is wrong."


def _unquoted(text: str) -> str:
    return text[1:-1].replace("\\", "") if re.fullmatch(_QUOTED, text) else text


def _column(kind: str | list[str], form: str, cells: Sequence[Any], name: str) -> RawColumn:
    if form:
        return _dates(factorize(cells), form, name)
    if isinstance(kind, list):
        return declare(factorize(cells), kind)
    return list_column(list(cells), name)


def _dates(cells: Cells, form: str, name: str) -> Numbers:
    """Return the dates that cells spell in a format of Java's SimpleDateFormat."""

    def field(found: re.Match[str]) -> str:
        return found[1] or _JAVA_FIELDS.get(found[0]) or _JAVA_FIELDS.get(found[0][:1], "%%")

    pattern = re.sub(r"'([^']*)'|([a-zA-Z%])\2*", field, form)
    try:
        days = [to_days(datetime.strptime(text, pattern)) for text in cells.texts]
    except (ValueError, re.error) as error:
        raise PlainfitError(
            f'The column "{name}" is declared as dates like {form}, but {str(error)[:200]}. '
            "Correct the value or the format."
        ) from None
    if re.search("%[yYBbmdj]", pattern):
        return Numbers(cells.spread(days, np.nan, np.float64), "date")
    times = [clock_days(to_datetime(day).time()) for day in days]
    return Numbers(cells.spread(times, np.nan, np.float64), "date", clock="time")


_ORDERED = {"continuous", "date", "time", "timestamp"}
_UNUSED = {"ignore", "label"}

Declarations = list[tuple[str, list[str]]]
"""Each column's name, with its levels or the one word for its kind."""


def names_beside(path: str) -> Path | None:
    data = Path(path.removesuffix(".gz")).expanduser()
    if data.suffix.lower() not in (".data", ".test"):
        return None
    return names if (names := data.with_suffix(".names")).is_file() else None


def open_pair(
    text: str, name: str, names: str, names_file: str, options: ReadOptions, schema: Schema | None
) -> RawTable:
    declared = _declarations(names)
    if declared is None:
        return _without_names(text, name, f"{names_file} is only prose", options, schema)
    # A row may end with a full stop, and a bar starts a comment.
    rows = re.sub(r"(?m)\.[ \t]*$", "", re.sub(r"\|.*", "", text))
    raw = open_text(rows, name, {"header": False, "delimiter": ",", **options}, schema)
    if len(raw.columns) != len(declared):
        why = f"{names_file} declares {len(declared):,} columns, not {len(raw.columns):,}"
        return _without_names(text, name, why, options, schema)
    header = make_header([column for column, _ in declared])
    columns, notes = {}, [*raw.notes, *header.notes]
    fetchers = list(raw.columns.values())
    if not _fits(declared[-1][1], fetchers[-1]()):
        fitting = [n for n, fetch in enumerate(fetchers) if _fits(declared[-1][1], fetch())]
        if not fitting:
            why = f"{names_file} declares classes that no column holds"
            return _without_names(text, name, why, options, schema)
        fetchers.append(fetchers.pop(fitting[0]))
        notes.append(Note("Names", f"the class is in column {fitting[0] + 1}, not the last"))
    for column, (_, values), fetch in zip(header.names, declared, fetchers, strict=True):
        kind = values[0].lower() if len(values) == 1 else ""
        if kind in _UNUSED:
            notes.append(Note("Left out", f"{column}: {names_file} says {kind}"))
        elif kind in _ORDERED:
            columns[column] = fetch
        else:
            levels = [] if kind.startswith("discrete ") else values
            columns[column] = held(declare(as_cells(fetch()), levels))
    return replace(raw, columns=columns, unnamed=frozenset(), notes=tuple(notes))


def _fits(values: list[str], column: RawColumn) -> bool:
    """Return whether most of a column's cells are among the levels declared, if any are."""
    if len(values) == 1:
        return True
    cells = as_cells(column)
    filled = [text not in blanks.ANYWHERE for text in cells.texts]
    known = [text in values for text in cells.texts]
    return (
        bool(cells.counts[known].sum() >= 0.9 * cells.counts[filled].sum()) if any(filled) else True
    )


def _without_names(
    text: str, name: str, why: str, options: ReadOptions, schema: Schema | None
) -> RawTable:
    raw = open_text(text, name, options, schema)
    return replace(raw, notes=(Note("Names", f"{why}, so it is ignored"), *raw.notes))


def _declarations(names: str) -> Declarations | None:
    """The columns in the order of the rows, or None if this is not a file of declarations."""
    text = re.sub(r"(?<!\\)\|.*", "", names)
    # An entry ends at a full stop or at the end of a line, unless a comma or a colon carries it on.
    text = re.sub(r"(?<=[,:])\s+", " ", text)
    entries = [entry.strip() for entry in re.split(r"(?<!\\)\.(?:\s|$)|\n", text) if entry.strip()]
    parts = [re.split(r"(?<!\\):", entry) for entry in entries]
    if len(parts) < 2 or len(parts[0]) > 1 or any(len(part) != 2 for part in parts[1:]):
        return None
    columns = [(_unescaped(name), _values(values)) for name, values in parts[1:]]
    classes = _values(entries[0])
    # C5.0 may name the target among the columns, in place of listing the classes.
    if len(classes) == 1:
        return columns if classes[0] in dict(columns) else None
    return [*columns, ("class", classes)]


def _values(listed: str) -> list[str]:
    return [_unescaped(value) for value in re.split(r"(?<!\\),", listed.replace("[ordered]", ""))]


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text.strip())
