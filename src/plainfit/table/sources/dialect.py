"""Which character parts the cells of a text file.

The sniffers of DuckDB and the standard library both take the comma for `1,5;2,5`, and give up at a
title or a short row. So the first lines are parsed with each delimiter, and the evenest wins.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from plainfit.errors import PlainfitError
from plainfit.table.numerals import is_numeral

HEAD_ROWS = 100
SPACES = " "
"""Any run of spaces parts two cells."""
GAPS = "  "
"""Only a run of two or more does, so that a cell can hold a space."""

WORDS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", SPACES: "spaces"}
WORDS[GAPS] = WORDS[SPACES]
_SPELLED = {"tab": "\t", "\\t": "\t", "space": SPACES}
_RUNS = {SPACES: r'("[^"\n]*")|[ \t]+', GAPS: r'("[^"\n]*")|[ \t]{2,}|\t'}


def named_delimiter(given: str) -> str:
    delimiter = _SPELLED.get(given, given)
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise PlainfitError(f'--delimiter must be one character, tab or space, not "{given}".')
    return delimiter


def guess_delimiter(head: str) -> str:
    """A file of one column gets a delimiter that does not part it."""
    lines = head.split("\n", HEAD_ROWS)[:HEAD_ROWS]
    if _is_column_of_numbers(lines):
        return ";" if "," in head else ","
    # Commas come last: they also occur in numbers and prose, and the others seldom do.
    scores = {delimiter: _evenness(head, delimiter) for delimiter in "\t;|,"}
    best = max(scores, key=scores.__getitem__) if any(map(any, scores.values())) else ","
    if scores[best][0] > 0.5 * sum(map(bool, lines)):
        return best
    aligned = {runs: _evenness(collapse(head, runs), "\t") for runs in (SPACES, GAPS)}
    runs = max(aligned, key=aligned.__getitem__)
    is_even = aligned[runs][0] > max(scores[best][0], 0.75 * sum(map(bool, lines)))
    return runs if is_even and _looks_aligned(lines) else best


def collapse(text: str, runs: str) -> str:
    """Columns aligned with spaces as tab-separated ones."""
    trimmed = "\n".join(line.strip() for line in text.split("\n"))
    return re.sub(_RUNS[runs], lambda found: found[1] or "\t", trimmed)


def records(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each row, with the number of lines before it."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    before = 0
    for row in reader:
        yield before, row
        before = reader.line_num


def usual_width(rows: list[list[str]]) -> int:
    """The commonest number of cells, not counting lines that have no delimiter."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(widths, key=lambda width: (widths[width], width), default=1)


def _evenness(head: str, delimiter: str) -> tuple[int, int]:
    """How many rows have the usual width, and how many have several cells at all."""
    try:
        rows = [row for _, row in islice(records(head, delimiter), HEAD_ROWS) if len(row) > 1]
    except csv.Error:
        return 0, 0
    width = usual_width(rows)
    return sum(len(row) == width for row in rows), len(rows)


def _is_column_of_numbers(lines: list[str]) -> bool:
    """A name above numbers, whose commas are then no delimiters."""
    named = not any(character in lines[0] for character in "\t;|,") and not is_numeral(lines[0])
    return named and len(lines) > 1 and all(is_numeral(line) for line in lines[1:] if line)


def _looks_aligned(lines: list[str]) -> bool:
    """Tells columns from one column of names such as New York."""
    words = [line.split() for line in lines]
    return any(GAPS in line.strip() for line in lines) or any(
        len(row) > 2 or any(map(is_numeral, row)) for row in words
    )
