"""Delimited text: cutting the rows out of what surrounds them, and saying which line is wrong."""

import csv
import re
from dataclasses import replace
from itertools import islice

from plainfit.errors import PlainfitError
from plainfit.notes import Note
from plainfit.options import ReadOptions
from plainfit.table import limits
from plainfit.table.numerals import is_numeral
from plainfit.table.raw import RawTable, text_of
from plainfit.table.remarks import counted
from plainfit.table.schema import Schema
from plainfit.table.sources import dialect
from plainfit.table.sources.csv_body import Body
from plainfit.table.sources.duck import ParseError
from plainfit.table.sources.layout import find_layout
from plainfit.table.sources.margins import MOST_FOOTER_ROWS, footer_note, without_margins

_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\n', re.IGNORECASE)
_QUOTED_WORD = re.compile(r'"[^\W\d]\w*"')
"""Quotes that nothing called for: the writer quotes all text, as R does."""
_HEAD_CHARACTERS = 2 * limits.LINE_BYTES


def open_text(text: str, name: str, options: ReadOptions, schema: Schema | None) -> RawTable:
    if " \n" in text:
        text = re.sub(r"\n +(?=\n)", "\n", text)
    if lines := options.get("footer"):
        text = "".join(text.rstrip().rsplit("\n", min(lines, len(text)))[:-lines])
    start = _after_lines(text, 0, options.get("skip", 0))
    if sep_line := _SEP_LINE.match(text, start):
        start = sep_line.end()
    notes: list[Note] = []
    if given := options.get("delimiter", sep_line and sep_line[1]):
        delimiter = dialect.named_delimiter(given)
    else:
        delimiter = dialect.guess_delimiter(_head(text, start))
        if delimiter != "," and delimiter[0] in _head(text, start):
            notes.append(Note("Delimiter", f"{dialect.WORDS[delimiter]} (--delimiter)"))
    if delimiter in (dialect.SPACES, dialect.GAPS):
        text, delimiter = text[:start] + dialect.collapse(text[start:], delimiter), "\t"
    try:
        raw = _table(text, start, delimiter, name, options, schema)
    except csv.Error:
        raise limits.long_cell(name) from None
    return replace(raw, notes=(*notes, *raw.notes), delimiter=delimiter)


def _table(
    text: str, start: int, delimiter: str, name: str, options: ReadOptions, schema: Schema | None
) -> RawTable:
    first = list(islice(dialect.records(_head(text, start), delimiter), dialect.HEAD_ROWS))
    limits.check_columns(max((len(row) for _, row in first), default=0))
    head = [list(map(text_of, row)) for _, row in first]
    if not any(map(any, head)):
        raise PlainfitError(f"{name} is empty. Give a table with a row for each case.")
    layout = find_layout(head, options, schema)
    top = layout.start + layout.named
    header_start = _after_lines(text, start, first[layout.start][0])
    start = _after_lines(text, start, first[top][0]) if top < len(first) else len(text)
    width = dialect.usual_width(head[layout.start :])
    names = _names(head[layout.start], head[top:], width) if layout.named else None
    width = len(names or head[layout.start])
    end, footer = len(text), list[Note]()
    if "footer" not in options:
        end, footer = _end_of_rows(text, start, delimiter, width)
    by_r = text.startswith('"', header_start) and names and _QUOTED_WORD.search(_head(text, start))
    body = Body(text[start:end].encode(), delimiter, width, "NA" if by_r else "")
    as_text = _categories(names, width, head[top:], schema)
    try:
        columns = body.columns(head[top:], as_text, options.get("decimal"))
    except ParseError as error:
        raise _bad_line(text, start, end, body, name, str(error)) from None
    raw = without_margins(names, columns, options, schema)
    return replace(raw, notes=(*layout.notes, *raw.notes, *footer))


def _after_lines(text: str, start: int, lines: int) -> int:
    for _ in range(lines):
        start = text.find("\n", start) + 1
        if not start:
            return len(text)
    return start


def _head(text: str, start: int) -> str:
    """Whole lines from the top, enough to hold the first rows."""
    end = _after_lines(text, start, 2 * dialect.HEAD_ROWS)
    if end - start > _HEAD_CHARACTERS:
        end = text.rfind("\n", start, start + _HEAD_CHARACTERS) + 1 or start + _HEAD_CHARACTERS
    return text[start:end]


def _names(header: list[str], rows: list[list[str]], width: int) -> list[str]:
    """A name for each cell of a row, where the header has one too few or too many."""
    rows = [row for row in rows if any(row)]
    if rows and all(len(row) == len(header) + 1 for row in rows):
        if not any(row[-1] for row in rows):
            return [*header, ""]
        if len({row[0] for row in rows}) == len(rows) > 1:
            return ["", *header]  # R's write.table leaves out the name of the row names.
    if rows and not any(header[len(rows[0]) :]) and len(rows[0]) >= min(width, len(header) - 1):
        return header[: len(rows[0])]
    return header


def _categories(
    names: list[str] | None, width: int, rows: list[list[str]], schema: Schema | None
) -> set[int]:
    """The columns whose spelling is likely to be wanted, which saves parsing the file twice."""
    known = {spec.name for spec in schema.columns if spec.kind == "category"} if schema else set()
    places = {place for place, name in enumerate(names or ()) if name in known}
    return {*places, width - 1} if len({row[-1] for row in rows if row}) <= 12 else places


def _end_of_rows(text: str, start: int, delimiter: str, width: int) -> tuple[int, list[Note]]:
    """Where the rows end, before last lines that are prose and not of the table's width."""
    end, footer = len(text), list[str]()
    while end > start and len(footer) < MOST_FOOTER_ROWS:
        begin = max(text.rfind("\n", start, end) + 1, start)
        line = text[begin:end].strip(" ")
        if line:
            cells = next(dialect.records(line, delimiter))[1]
            if _is_row(cells, width) or line.count('"') % 2 or begin == start:
                break
            footer.insert(0, line)
        end = max(begin - 1, start)
    return end, [footer_note(len(footer), footer[0])] if footer else []


def _is_row(cells: list[str], width: int) -> bool:
    """Whether a last line is a row, whole or cut short, and not a footnote."""
    if len(cells) >= width or is_numeral(cells[0]):
        return True
    prose = ":" in cells[0] or cells[0].count(" ") > 1
    return 2 * len(cells) > width and not prose


def _bad_line(text: str, start: int, end: int, body: Body, name: str, said: str) -> PlainfitError:
    """DuckDB counts rows and not lines, so the line is looked for again."""
    above = text.count("\n", 0, start)
    for before, row in dialect.records(text[start:end], body.delimiter):
        if row and (len(row) < body.width or any(row[body.width :])):
            return PlainfitError(
                f"Line {above + before + 1:,} of {name} has {counted(len(row), 'cell')}, but the "
                f"table has {counted(body.width, 'column')}. Correct that line and its quotes, or "
                "say how the file is laid out with --delimiter, --skip or --footer."
            )
    if "Maximum line size" in said:
        return PlainfitError(
            f"{name} has a line past the limit of {limits.LINE_BYTES:,} bytes. Drop some columns."
        )
    found = re.search(r"Line: (\d+)", said)
    where = f"Line {above + int(found[1]):,} of {name}" if found else name
    return PlainfitError(
        f"{where} has a quote that is not closed, or text after a closing quote. "
        'Write a quote inside a quoted cell twice: "12"" pipe".'
    )
