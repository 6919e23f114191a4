"""Delimited text: cutting the rows out of what surrounds them, and saying which line is wrong."""

import re
import sys
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import accumulate, filterfalse, islice, zip_longest

import numpy as np
from numpy.typing import NDArray

from plainfit.arrays import Floats
from plainfit.errors import PlainfitError
from plainfit.notes import Note
from plainfit.options import ReadOptions
from plainfit.table import limits, raw
from plainfit.table.columns import BLANK
from plainfit.table.names import counted
from plainfit.table.numerals import PLAIN, settled_mark
from plainfit.table.raw import Cells, Mark, Numbers, RawColumn, RawTable, trimmed
from plainfit.table.schema import Schema
from plainfit.table.sources import dialect
from plainfit.table.sources._tokenizer import NUMBER, SKIPPED, TEXT, BadRow, Tokenizer
from plainfit.table.sources.dialect import Dialect
from plainfit.table.sources.layout import find_layout, is_header, is_value, title_note
from plainfit.table.sources.margins import (
    MOST_FOOTER_ROWS,
    MOST_GAPS,
    MOST_NOTES,
    end_early,
    footer_note,
    next_header,
    numbered_notes,
    second_table_note,
    without_margins,
)
from plainfit.work import Work

BLOCK_BYTES = 2**22
_BLANKS = raw.ANYWHERE | {"NA", "-", "."}
_NOT_PLAIN = {mark: re.compile(rf"[^-+0-9eE\n{mark}]|\n0[0-9]") for mark in ".,"}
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
    narrowest: int
    """The fewest cells that a row may have. Those that it lacks are blank."""
    _spellings: dict[int, RawColumn] = field(default_factory=dict)

    def columns(
        self, head: Sequence[Sequence[str]], as_text: Collection[int], decimal: Mark | None
    ) -> list[RawColumn]:
        """Return every column, as numbers where its first cells suggest so and the rest agree."""
        indices = range(self.width)
        found = islice(zip_longest(*head, [""] * self.width, fillvalue=""), self.width)
        tops = [[*filterfalse(_BLANKS.__contains__, top)] for top in found]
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
        with_comma = (cell for top in tops if "," in "".join(top) for cell in top if "," in cell)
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
            numbers, texts = read(tokenizer.blocks(BLOCK_BYTES, self.narrowest))
        except BadRow:  # A block may have begun inside a quoted cell.
            numbers, texts = read(tokenizer.blocks(sys.maxsize, self.narrowest))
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
        rules = (mark, [*_BLANKS], self.unquoted_blank.encode(), limits.LINE_BYTES, self.narrowest)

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
    joined = "\n" + "\n".join(top)
    # It is a hint: the tokenizer checks every cell, and gives up a column that has other text.
    if not top or not PLAIN[mark].fullmatch(top[0]) or _NOT_PLAIN[mark].search(joined):
        return False
    return "," not in joined or any(map(settled_mark, top))


_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\n', re.IGNORECASE)
_QUOTED_WORD = re.compile(r'"[^\W\d]\w*"')
"""Quotes that nothing called for: the writer quotes all text, as R does."""
_TAIL_CHARACTERS = 50_000
_QUOTED_CHARACTERS = 1_000_000
_SHORT_ROWS = 2_000
_HEAD_CHARACTERS = 2 * limits.LINE_BYTES


def open_text(text: str, name: str, options: ReadOptions, schema: Schema | None) -> RawTable:
    if lines := options.get("footer"):
        text = "".join(text.rstrip().rsplit("\n", min(lines, len(text)))[:-lines])
    start = _after_lines(text, 0, options.get("skip", 0))
    if sep_line := _SEP_LINE.match(text, start):
        start = sep_line.end()
    given, notes = options.get("delimiter", sep_line and sep_line[1]), list[Note]()
    head = _head(text, start)
    delimiter = dialect.named_delimiter(given) if given else dialect.guess_delimiter(head)
    if not given and delimiter != "," and delimiter[0] in head:
        words = dialect.WORDS.get(delimiter, f'"{delimiter}"')
        notes.append(Note("Delimiter", f"{words} (--delimiter)"))
    if "skip" not in options:
        text, start, said = _below_comments(text, start, delimiter, options)
        notes += said
    if is_aligned := delimiter in (dialect.SPACES, dialect.GAPS):
        text = text[:start] + dialect.collapse(text[start:], delimiter)
    head, faults = _head(text, start), []
    for way in dialect.quotings(text, head, "\t" if is_aligned else delimiter):
        try:
            raw = _table(text, start, way, name, options, schema, is_aligned)
        except _BadLine as fault:
            faults.append(fault)
            continue
        if len(raw.columns) == 1 and not given and not schema and _may_have_columns(head):
            notes = [
                Note("Delimiter", "none found, so there is one column (--delimiter)"),
                *(n for n in notes if n.topic != "Delimiter"),
            ]
        return replace(raw, notes=(*notes, *raw.notes), delimiter=delimiter)
    # The way that read furthest is likeliest to be the file's own.
    raise PlainfitError(max(faults, key=lambda fault: fault.args[0]).args[1])


def _may_have_columns(head: str) -> bool:
    lines = head.split("\n", 20)[:20]
    return 2 * sum(not (is_value(n) or n.isalnum()) for n in lines if n) > len(lines)


def _below_comments(
    text: str, start: int, delimiter: str, options: ReadOptions
) -> tuple[str, int, list[Note]]:
    """Return the text and where its table starts. The last comment may be made the header."""

    def rows_of(lines: str) -> list[list[str]]:
        is_aligned = delimiter in (dialect.SPACES, dialect.GAPS)
        way = Dialect("\t" if is_aligned else delimiter)
        lines = dialect.collapse(lines, delimiter) if is_aligned else lines
        return [trimmed(row) for _, row in way.tokenizer(lines).rows(20) if row]

    block = dialect.COMMENTS.match(text, start)
    if not block or block[0].count('"') % 2:  # A quoted name may go on in the next line.
        return text, start, []
    lines, rows = re.findall(".*\n", block[0]), rows_of(_head(text, block.end()))
    width = dialect.usual_width(rows)
    # Names and cells may start with such a sign too: #, % done, #ff0000.
    is_table = all(len(row) == width for row in rows_of(_head(text, start))[: len(lines)])
    if width == 1 or (is_table and " " not in delimiter):
        return text, start, []
    start, notes = block.end(), []
    bare = [line.lstrip("#%/! \t") for line in lines]
    last = max((n for n, line in enumerate(bare) if re.search(r"\w", line)), default=0)
    names = next(iter(rows_of(bare[last])), [])
    lacks_names = options.get("header", True) and not is_header(rows[0], rows[1:], None)
    if len(names) == width and lacks_names and is_header(names, rows, None):
        start -= sum(map(len, lines[last:]))
        header = bare[last] + "\n" * (len(lines) - last - 1)
        text, lines = text[:start] + header + text[block.end() :], lines[:last]
        notes.append(Note("Header", "the last comment is read as names (--no-header)"))
    return text, start, [title_note(len(lines), lines[0].strip()), *notes] if lines else notes


class _BadLine(Exception):
    """Its arguments are the line's number and the message for the user."""


def _table(
    text: str,
    start: int,
    way: Dialect,
    name: str,
    options: ReadOptions,
    schema: Schema | None,
    is_aligned: bool,
) -> RawTable:
    first = way.tokenizer(_head(text, start)).rows(dialect.HEAD_ROWS)
    limits.check_columns(max((len(row) for _, row in first), default=0))
    for before, row in first:
        if sum(map(len, row)) > limits.LINE_BYTES:
            line = text.count("\n", 0, start) + before + 1
            raise _BadLine(line, f"Line {line:,} of {name} {_fault('length', 0, 0)}")
    head = [trimmed(row) for _, row in first]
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
        end, footer = _second_table(text, start, way, names, rows) or (end, footer)
        end, notes = _end_of_rows(text, start, end, way, width)
        footer = footer or notes
    by_r = (
        text.startswith('"', header_start)
        and names
        and _QUOTED_WORD.search(text, start, _after_lines(text, start, 2 * dialect.HEAD_ROWS))
    )
    body = Body(text, (start, end), way, width, "NA" if by_r else "", width)
    as_text, mark = _categories(names, width, rows, schema), options.get("decimal")
    try:
        try:
            columns = body.columns(rows, as_text, mark)
        except BadRow as error:
            before, fault, _ = error.args
            if fault != "width" or is_aligned or not (fewest := _dropped_cells(body, before, rows)):
                raise
            columns = replace(body, narrowest=fewest).columns(rows, as_text, mark)
            line = text.count("\n", 0, start) + before + 1
            said = f"rows that end early, from line {line:,}, get blanks in their last columns"
            footer.insert(0, Note("Short rows", said))
    except BadRow as error:
        before, fault, cells = error.args
        line = text.count("\n", 0, start) + before + 1
        raise _BadLine(line, f"Line {line:,} of {name} {_fault(fault, cells, width)}") from None
    raw = without_margins(names, columns, options, schema)
    above = text.count("\n", 0, header_start)
    lines = range(above, above + 1 + "".join(first[layout.start][1]).count("\n"))
    notes = [*layout.notes, *raw.notes, *footer]
    return replace(raw, notes=(*notes,), header_lines=lines if names else None)


def _dropped_cells(body: Body, before: int, head: list[list[str]]) -> int | None:
    """Return the fewest cells in a row, if rows from this line on only drop blank last cells."""
    start = _after_lines(body.text, body.bounds[0], before)
    sample = _head(body.text, start)[: body.bounds[1] - start]
    rows = [trimmed(row) for _, row in body.dialect.tokenizer(sample).rows(_SHORT_ROWS)]
    short = [row for row in rows if 0 < len(row) < body.width]
    full = [row for row in (*head, *rows) if len(row) == body.width]
    return min(map(len, short)) if end_early(short, full) else None


def _second_table(
    text: str, start: int, way: Dialect, names: list[str] | None, head: list[list[str]]
) -> tuple[int, list[Note]] | None:
    """Return where the rows end and a note, if another table follows them after an empty row."""
    gaps = re.compile(rf"\n[ {re.escape(way.delimiter)}]*\n").finditer(
        text, start, start + _HEAD_CHARACTERS
    )
    for gap in islice(gaps, MOST_GAPS):
        if text.count('"', start, gap.start()) % 2:
            continue
        found = way.tokenizer(text[gap.end() : _after_lines(text, gap.end(), 20)]).rows(20)
        after = [trimmed(row) for _, row in found]
        above = head[: text.count("\n", start, gap.start()) + 1]
        if (index := next_header(names, above, after)) is not None:
            line = text.count("\n", 0, gap.end()) + found[index][0] + 1
            return gap.start(), [second_table_note(f"line {line:,}", line)]
    return None


def _after_lines(text: str, start: int, lines: int) -> int:
    for _ in range(lines):
        start = text.find("\n", start) + 1
        if not start:
            return len(text)
    return start


def _head(text: str, start: int) -> str:
    """Return whole lines from the top, enough to hold the first rows even if cells hold lines."""
    end = _after_lines(text, start, 2 * dialect.HEAD_ROWS)
    if text.find('"', start, end) >= 0:
        end = max(end, _after_lines(text, start + _QUOTED_CHARACTERS, 1))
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


def _end_of_rows(
    text: str, start: int, end: int, way: Dialect, width: int
) -> tuple[int, list[Note]]:
    """Where the rows end, before last lines that are prose and not of the table's width."""
    footer = list[str]()
    lines = text[max(start, end - _TAIL_CHARACTERS) : end].split("\n")[1:][-MOST_NOTES:]
    tail = (next(iter(way.tokenizer(line).rows(1)), (0, []))[1] for line in reversed(lines))
    if count := numbered_notes(trimmed(row) for row in tail):
        end -= sum(len(line) + 1 for line in lines[-count:])
        footer = [line for line in lines[-count:] if line.strip(f" {way.delimiter}")]
        return end, [footer_note(len(footer), footer[0].strip(way.delimiter))]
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
    if len(cells) >= width or is_value(cells[0]):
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
