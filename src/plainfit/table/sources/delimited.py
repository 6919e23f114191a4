"""Delimited text: cutting the rows out of what surrounds them, and saying which line is wrong."""

import re
import sys
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from plainfit.arrays import Floats
from plainfit.errors import PlainfitError
from plainfit.notes import Note
from plainfit.options import ReadOptions
from plainfit.table import limits, raw
from plainfit.table.categories import is_padded
from plainfit.table.columns import BLANK
from plainfit.table.names import counted
from plainfit.table.numerals import PLAIN, is_numeral, settled_mark
from plainfit.table.raw import Cells, Mark, Numbers, RawColumn, RawTable, text_of
from plainfit.table.schema import Schema
from plainfit.table.sources import dialect
from plainfit.table.sources._tokenizer import NUMBER, SKIPPED, TEXT, BadRow, Tokenizer
from plainfit.table.sources.dialect import Dialect
from plainfit.table.sources.layout import (
    MOST_FOOTER_ROWS,
    find_layout,
    footer_note,
    without_margins,
)
from plainfit.work import Work

BLOCK_BYTES = 2**22
_BLANKS = raw.ANYWHERE | {"NA", "-", "."}
_MOST_PASSES = 8
"""Once so many columns' spellings are wanted all are fetched, as a pass for each is quadratic."""


@dataclass(frozen=True, eq=False)
class Body:
    """The rows of a file."""

    text: str
    bounds: tuple[int, int]
    """Where they start in the text, and where they end: at a line's end, or the text's."""
    dialect: Dialect
    width: int
    unquoted_blank: str
    """What is a blank when it stands without quotes: R writes NA so, and quotes all text."""
    _spellings: dict[int, RawColumn] = field(default_factory=dict)

    def columns(
        self, head: Sequence[Sequence[str]], as_text: Collection[int], decimal: Mark | None
    ) -> list[RawColumn]:
        """Return every column, as numbers where its first cells suggest so and the rest agree."""
        indices = range(self.width)
        tops = [[row[index] for row in head if len(row) > index] for index in indices]
        tops = [[cell for cell in top if cell not in _BLANKS] for top in tops]
        mark = decimal or self._likely_mark(tops)
        numeric = {
            index: any(map(settled_mark, top))
            for index, top in enumerate(tops)
            if index not in as_text and _look_plain(top, mark)
        }
        columns = self._parsed([index for index in indices if index not in numeric], numeric, mark)
        if again := [index for index in indices if index not in columns]:
            columns |= self._parsed(again, {})
        return [columns[index] for index in indices]

    def _likely_mark(self, tops: list[list[str]]) -> Mark:
        with_comma = (cell for top in tops for cell in top if "," in cell)
        if "," in map(settled_mark, with_comma):
            return ","
        marks = (settled_mark(cell) for top in tops for cell in top)
        return "," if self.dialect.delimiter == ";" and "." not in marks else "."

    def _spelling(self, index: int) -> Cells:
        if index not in self._spellings:
            many = len(self._spellings) >= _MOST_PASSES
            self._spellings.update(self._parsed(range(self.width) if many else [index], {}))
        cells = self._spellings[index]
        assert isinstance(cells, Cells)
        return cells

    def _parsed(
        self, textual: Sequence[int], numeric: dict[int, bool], mark: Mark = "."
    ) -> dict[int, RawColumn]:
        """Return these columns. `numeric` says of each whether a cell has settled the mark."""
        tokenizer = self.dialect.tokenizer(self.text, *self.bounds)
        read = partial(self._read, tokenizer, textual, [*numeric], mark)
        try:
            numbers, texts = read(tokenizer.blocks(BLOCK_BYTES, self.width))
        except BadRow:  # A block may have begun inside a quoted cell.
            numbers, texts = read(tokenizer.blocks(sys.maxsize, self.width))
        return texts | {
            index: Numbers(
                values, mark=mark, settled=numeric[index], spelling=partial(self._spelling, index)
            )
            for index, values in numbers.items()
        }

    def _read(
        self,
        tokenizer: Tokenizer,
        textual: Sequence[int],
        numeric: Sequence[int],
        mark: Mark,
        blocks: list[tuple[int, int, int]],
    ) -> tuple[dict[int, Floats], dict[int, RawColumn]]:
        """Return the columns that proved to be numbers, and those of text, a block to a thread."""
        kinds, slots = np.full(self.width, SKIPPED, np.int8), np.zeros(self.width, np.intp)
        for kind, indices in ((NUMBER, numeric), (TEXT, textual)):
            kinds[list(indices)], slots[list(indices)] = kind, range(len(indices))
        tops = [0, *accumulate(most for *_, most in blocks)]
        numbers = np.empty((len(numeric), tops[-1]))
        codes = np.empty((len(textual), tops[-1]), np.int32)
        rules = (mark, [*_BLANKS], self.unquoted_blank.encode(), limits.LINE_BYTES)

        def read(block: int) -> tuple[slice, list[NDArray[np.int64]]]:
            (start, end, most), top = blocks[block], tops[block]
            spans = np.empty((len(textual), most), np.int64)
            rows = tokenizer.read(start, end, kinds, slots, numbers[:, top:], spans, *rules)
            return slice(top, top + rows), tokenizer.factorize(spans[:, :rows], codes[:, top:])

        work = Work()
        found, height = work.map(read, range(len(blocks))), 0
        parts = [rows for rows, _ in found]
        for block, rows in enumerate(parts):  # Empty lines leave gaps between the blocks.
            parts[block] = slice(height, height := height + rows.stop - rows.start)
            if parts[block] != rows:
                numbers[:, parts[block]], codes[:, parts[block]] = numbers[:, rows], codes[:, rows]

        def merged(slot: int) -> RawColumn:
            spans = [each[slot] for _, each in found]
            ranks, texts = tokenizer.levels(np.concatenate([np.zeros(0, np.int64), *spans]))
            for rows, end, own in zip(parts, accumulate(map(len, spans)), spans, strict=True):
                indices = np.append(ranks[end - len(own) : end], np.int32(BLANK))
                codes[slot, rows] = indices[codes[slot, rows]]
            return Cells(codes[slot, :height], texts)

        texts = (work if len(blocks) > 1 else work.alone()).map(merged, range(len(textual)))
        kept = {p: numbers[slot, :height] for slot, p in enumerate(numeric) if kinds[p] == NUMBER}
        return kept, dict(zip(textual, texts, strict=True))


def _look_plain(top: list[str], mark: Mark) -> bool:
    """Return whether these are plain numbers, and leave no doubt about a comma as 1,234 does."""
    if not top or not all(map(PLAIN[mark].fullmatch, top)) or any(map(is_padded, top[:10])):
        return False
    return not any("," in cell for cell in top) or any(map(settled_mark, top))


_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\n', re.IGNORECASE)
_QUOTED_WORD = re.compile(r'"[^\W\d]\w*"')
"""Quotes that nothing called for: the writer quotes all text, as R does."""
_HEAD_CHARACTERS = 2 * limits.LINE_BYTES


def open_text(text: str, name: str, options: ReadOptions, schema: Schema | None) -> RawTable:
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
    head, faults = _head(text, start), []
    for way in dialect.quotings(text, head, delimiter):
        try:
            raw = _table(text, start, way, name, options, schema)
        except _BadLine as fault:
            faults.append(fault)
        else:
            return replace(raw, notes=(*notes, *raw.notes), delimiter=delimiter)
    # The way that read furthest is likeliest to be the file's own.
    raise PlainfitError(max(faults, key=lambda fault: fault.args[0]).args[1])


class _BadLine(Exception):
    """Its arguments are the line's number and the message for the user."""


def _table(
    text: str, start: int, way: Dialect, name: str, options: ReadOptions, schema: Schema | None
) -> RawTable:
    first = way.tokenizer(_head(text, start)).rows(dialect.HEAD_ROWS)
    limits.check_columns(max((len(row) for _, row in first), default=0))
    for before, row in first:
        if sum(map(len, row)) > limits.LINE_BYTES:
            line = text.count("\n", 0, start) + before + 1
            raise _BadLine(line, f"Line {line:,} of {name} {_fault('length', 0, 0)}")
    head = [list(map(text_of, row)) for _, row in first]
    if not any(map(any, head)):
        raise PlainfitError(f"{name} is empty. Give a table with a row for each case.")
    layout = find_layout(head, options, schema)
    rows, width = head[layout.top :], dialect.usual_width(head[layout.start :])
    header_start = _after_lines(text, start, first[layout.start][0])
    if layout.top < len(first):
        start = _after_lines(text, start, first[layout.top][0])
    else:
        start += len(_head(text, start))
    names = _names(list(layout.names), rows, width) if layout.names else None
    width = len(names or head[layout.start])
    end, footer = len(text), list[Note]()
    if "footer" not in options:
        end, footer = _end_of_rows(text, start, way, width)
    by_r = text.startswith('"', header_start) and names and _QUOTED_WORD.search(_head(text, start))
    body = Body(text, (start, end), way, width, "NA" if by_r else "")
    try:
        columns = body.columns(
            rows, _categories(names, width, rows, schema), options.get("decimal")
        )
    except BadRow as error:
        before, fault, cells = error.args
        line = text.count("\n", 0, start) + before + 1
        raise _BadLine(line, f"Line {line:,} of {name} {_fault(fault, cells, width)}") from None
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
    indices = {index for index, name in enumerate(names or ()) if name in known}
    return {*indices, width - 1} if len({row[-1] for row in rows if row}) <= 12 else indices


def _end_of_rows(text: str, start: int, way: Dialect, width: int) -> tuple[int, list[Note]]:
    """Where the rows end, before last lines that are prose and not of the table's width."""
    end, footer = len(text), list[str]()
    while end > start and len(footer) < MOST_FOOTER_ROWS:
        begin = max(text.rfind("\n", start, end) + 1, start)
        line = text[begin:end].strip(" ")
        if line:
            cells = way.tokenizer(line).rows(1)[0][1]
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


def _fault(fault: str, cells: int, width: int) -> str:
    if fault == "length":
        return f"is longer than the limit of {limits.LINE_BYTES:,} bytes. Drop some columns."
    if fault == "quote":
        return (
            "has a quote that is not closed, or text after a closing quote. "
            'Write a quote inside a quoted cell twice: "12"" pipe".'
        )
    return (
        f"has {counted(cells, 'cell')}, but the table has {counted(width, 'column')}. Correct that "
        "line and its quotes, or say how the file is laid out with --delimiter, --skip or --footer."
    )
