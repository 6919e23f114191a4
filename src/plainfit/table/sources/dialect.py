"""Which characters part and quote the cells of a text file."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import dropwhile
from typing import NamedTuple

from plainfit.errors import PlainfitError
from plainfit.table.numerals import is_numeral
from plainfit.table.raw import among_numbers
from plainfit.table.sources._tokenizer import Tokenizer
from plainfit.table.sources.layout import is_value

HEAD_ROWS = 100
SPACES = " "
"""Any run of spaces parts two cells."""
GAPS = "  "
"""Only a run of two or more does, so that a cell can hold a space."""

WORDS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", SPACES: "spaces"}
WORDS[GAPS] = WORDS[SPACES]
_SPELLED = {"tab": "\t", "\\t": "\t", "space": SPACES}
_DELIMITERS = "\t;|,"
"""By preference. Commas come last: they also occur in numbers and prose."""
_NO_DELIMITER = re.compile(
    r"""(?<![^\n\t;|, ])(?:"(?:\\"(?![\n\t;|,])|[^"])*+"|'[^'\n]*+'(?=[\n\t;|,]))"""
    r"""|[^\n\t;|,"' ]++|["' ]"""
)
_PUNCTUATION = re.compile(r"[:;|~^#@*!=¦§¬þ·│\x01-\x08\x1c-\x1f]+")
_IN_APOSTROPHES = re.compile(r"'.*'")
COMMENTS = re.compile(r"(?:[ \t]*(?:#|%|//|!).*\n\s*?)+")
_RUNS = {SPACES: r'("[^"\n]*")|[ \t]+', GAPS: r'("[^"\n]*")|[ \t]{2,}|\t'}


class Dialect(NamedTuple):
    delimiter: str
    quote: str = '"'
    backslash: bool = False
    """Whether a backslash escapes a quote inside quotes, as doubling it always does."""

    def tokenizer(self, text: str, start: int = 0, end: int | None = None) -> Tokenizer:
        return Tokenizer(text, *self, start, end)


def named_delimiter(given: str) -> str:
    delimiter = _SPELLED.get(given, given)
    if not delimiter or re.search(r'["\r\n\0]', delimiter):
        raise PlainfitError(
            f'--delimiter must be tab, space or the characters between cells, not "{given}".'
        )
    return delimiter.strip(" ") or delimiter[:2]  # Spaces round a cell are dropped in any case.


def guess_delimiter(head: str) -> str:
    """Return the delimiter of a file that starts so. One column gets one that does not part it."""
    lines = [line for line in head.split("\n", HEAD_ROWS)[:HEAD_ROWS] if line]
    if _is_column_of_values(lines):
        return ";" if any("," in line and '"' not in line for line in lines) else ","
    if even := _even_delimiter(head, lines):
        return even
    if (comments := COMMENTS.match(head)) and head[comments.end() :].strip():
        return guess_delimiter(head[comments.end() :])
    top = "\n".join(head.split("\n", 2 * HEAD_ROWS)[: 2 * HEAD_ROWS]) + "\n"
    parted = re.findall(".+", _NO_DELIMITER.sub("", top))[:HEAD_ROWS]
    runs = _alignment(lines) if 2 * len(parted) <= len(lines) else None
    found = runs or (_sniffed(parted) if parted else ",")
    rows = _rows(collapse(head, runs), "\t") if runs else _rows(head, found)
    return "," if _is_patchy(rows) and _are_even(_rows(head, ","), 1) else found


def _is_patchy(rows: list[list[str]]) -> bool:
    """Return whether too few rows are parted alike for a table, so that the sign is only text."""
    shape, width = "".join("01"[len(row) > 1] for row in rows), usual_width(rows)
    if shape.count("0") < (1 if shape.startswith("0") else 2):
        return False
    alike = {tuple(row) for row in rows if len(row) == width}
    inner = shape.strip("0")
    if len(alike) < 2 + shape.count("0") // 20 or 4 * inner.count("0") > len(inner):
        return True
    # A title or a footnote does not come again and again, but a category does.
    lone = Counter(row[0] for row in rows if len(row) == 1 and re.search(r"\w", row[0]))
    return "0" in inner and max(lone.values(), default=0) > 2


def _rows(head: str, delimiter: str) -> list[list[str]]:
    return [row for _, row in Dialect(delimiter).tokenizer(head).rows(HEAD_ROWS) if row]


def _are_even(rows: list[list[str]], width: int) -> bool:
    return bool(rows) and all(len(row) == width for row in rows)


def _even_delimiter(head: str, lines: list[str]) -> str | None:
    """Return a delimiter that gives all the first rows one width, as in a well-formed file."""
    sample = "\n".join(line[:1_000] for line in lines[:20])
    runs = sorted(set(_PUNCTUATION.findall(sample)) - {*_DELIMITERS}, key=lambda r: (-len(r), r))
    even: dict[str, list[list[str]]] = {}
    for each in (
        *_DELIMITERS,
        *(run for run in runs[:20] if sample.count(run) >= len(lines[:20]) / 2),
    ):
        rows = _rows(head, each) if each in sample else []
        if each not in WORDS and len(each) > 1:  # It may have a title above it.
            rows = [*dropwhile(lambda row: len(row) == 1, rows[:3]), *rows[3:]]
        if rows and len(rows[0]) > 1 and _are_even(rows, len(rows[0])):
            even[each] = rows
    if len(even) > 1 and "," in even and re.search(r"[^\d],[^ ]|,[^\d ]", lines[0]):
        # A comma that is no decimal mark and no prose wins, unless another gives more columns.
        return max(even, key=lambda each: (len(even[each][0]), each == ","))
    for first in even:
        longer = (
            e
            for e in even
            if first in e and sample.count(first) == e.count(first) * sample.count(e)
        )
        found = max(longer, key=len)
        return found if found in WORDS or not _alignment(lines) else None
    return None


def collapse(text: str, runs: str) -> str:
    """Columns aligned with spaces as tab-separated ones."""
    trimmed = "\n".join(line.strip() for line in text.split("\n"))
    return re.sub(_RUNS[runs], lambda found: found[1] or "\t", trimmed)


def quotings(text: str, head: str, delimiter: str) -> Iterator[Dialect]:
    """Yield the ways in which a file may quote its cells. The first that reads it whole is its."""
    ways = [Dialect(delimiter), *[Dialect(delimiter, backslash=True)] * ('\\"' in text)]
    edge = rf"[^\n{re.escape(delimiter)}]"
    if "'" in head and not re.search(rf'(?<!{edge}) *"', head):
        single = Dialect(delimiter, "'", backslash="\\'" in text)
        rows, others = (
            _rows(head, delimiter),
            [row for _, row in single.tokenizer(head).rows(HEAD_ROWS) if row],
        )
        evens_out = _are_even(others, usual_width(others)) and not _are_even(
            rows, usual_width(rows)
        )
        ways.insert(0 if evens_out or _is_single_quoted(rows) else len(ways), single)
    yield from ways


def _is_single_quoted(rows: list[list[str]]) -> bool:
    """Return whether apostrophes are quotes: round names and cells, or round every cell."""
    names, cells = ([c.strip() for row in part for c in row] for part in (rows[:1], rows[1:]))
    bare = [c for c in cells if "'" not in c and not among_numbers(c)]
    if any("'" in cell and "'" not in (cell[0], cell[-1]) for cell in (*names, *cells)):
        return False
    if not any(map(_IN_APOSTROPHES.fullmatch, cells or names)):
        return False
    is_named = any(map(_IN_APOSTROPHES.fullmatch, names))
    if not is_named and len(max(rows, key=len)) > 1:
        # Quotes round numbers, or round every cell, are no part of the values.
        inner = [cell[1:-1] for cell in cells if _IN_APOSTROPHES.fullmatch(cell)]
        return not bare or (all(map(is_numeral, bare)) and any(map(is_numeral, inner)))
    return is_named and not any(" " in cell and not is_value(cell) for cell in bare)


def usual_width(rows: list[list[str]]) -> int:
    """The commonest number of cells, not counting lines that have no delimiter."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(widths, key=lambda width: (widths[width], width), default=1)


def _sniffed(lines: list[str]) -> str:
    """From each line's delimiters alone. DuckDB's sniffer would take the comma for 1,5;2,5."""
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_DELIMITERS)
    try:
        return sniffer.sniff("\n".join(lines), _DELIMITERS).delimiter
    except csv.Error:  # The lines are uneven, and the odd ones will be named.
        return max(_DELIMITERS, key=lambda each: _even_rows(lines, each))


def _even_rows(lines: list[str], delimiter: str) -> int:
    """The most lines that it parts into the same number of cells."""
    widths = Counter(line.count(delimiter) for line in lines if delimiter in line)
    return max(widths.values(), default=0)


def _alignment(lines: list[str]) -> str | None:
    """The runs of spaces that part most lines into the same number of cells, if any do."""
    text = "\n".join(lines)
    even = {runs: _even_rows(collapse(text, runs).split("\n"), "\t") for runs in (SPACES, GAPS)}
    runs = max(even, key=even.__getitem__)
    return runs if even[runs] > 0.75 * len(lines) and _looks_aligned(lines) else None


def _is_column_of_values(lines: list[str]) -> bool:
    """A name above numbers or dates, whose commas, colons and spaces are then no delimiters."""
    if len(lines) < 2 or any(each in lines[0] for each in _DELIMITERS):
        return False
    if is_numeral(lines[0]) or (
        len(lines[0].split()) > 1 and any(" " in n and is_numeral(n) for n in lines[1:9])
    ):
        return False
    return all(is_value(line) or line == '""' for line in lines[1:])


def _looks_aligned(lines: list[str]) -> bool:
    """Tells columns from one column of names such as New York, or of Room 12 under a name."""
    words = [line.split() for line in lines]
    if any(GAPS in line.strip() for line in lines):
        return True
    if len(words[0]) == 1 and not all(is_numeral(word) for row in words[2:] for word in row):
        return '"' in lines[0]
    return any(len(row) > 2 or any(map(is_numeral, row)) for row in words)
