"""Blocks as plain text for a terminal, and as Markdown."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from plainfit.views.characters import pad, safe, width, wrap
from plainfit.views.document import (
    Bar,
    Block,
    Branching,
    Cell,
    Formula,
    Grid,
    Heading,
    Lines,
    Paragraph,
)
from plainfit.views.formulas import latex, plain_lines

SCREEN = 80
_GAP = "  "
_BAR_CELLS = 10
_HANG = 2
_NARROWEST = 12
"""No text is wrapped to fewer cells than this, even if the grid then passes the screen's edge."""
# Only what could be read as markup, so that the source stays readable: x <= 5, max_depth.
_MARKUP = re.compile(r"[\\`*\[\]|~$]|<(?![= ])|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])")
_BLOCK_START = re.compile(r"^(\d*)([#>]|[+.)-](?= |$))")


def text(blocks: Iterable[Block]) -> str:
    lines: list[str] = []
    for block in blocks:
        if lines and not _is_indented(block):
            lines.append("")
        lines.extend(line.rstrip(" ") for line in _lines(block))
    return "\n".join(lines)


def markdown(blocks: Iterable[Block]) -> str:
    return "\n\n".join(map(_block, blocks))


def bar(share: float, cells: int = _BAR_CELLS) -> str:
    return "█" * round(cells * min(share, 1)) if share > 0 else ""


def _is_indented(block: Block) -> bool:
    """Such a grid belongs to the line above it."""
    if not isinstance(block, Grid) or block.header or not block.rows:
        return False
    first = block.rows[0][0]
    return isinstance(first, Branching) and first.guide.isspace()


def _lines(block: Block) -> Iterable[str]:
    match block:
        case Heading():
            lines = wrap(safe(block.text), SCREEN)
            return [*lines, "─" * max(map(width, lines))]
        case Paragraph():
            return wrap(safe(block.text), SCREEN)
        case Lines():
            return map(safe, block.lines)
        case Formula():
            return plain_lines(block)
        case Grid():
            return _grid(block)


def _grid(grid: Grid) -> Iterator[str]:
    columns = _within_screen(grid)
    for row in range(len(columns[0].cells) if columns else 0):
        cells = [column.lines(row) for column in columns]
        if len(cells[0]) > 1 and len(columns) > 4 and grid.align.rstrip(">") == "<":
            # Many figures leave a name little room, so it gets a line of its own.
            yield from replace(columns[0], width=SCREEN).lines(row)
            cells[0] = []
        for line in range(max(map(len, cells))):
            yield _GAP.join(
                pad(own[line] if line < len(own) else column.stem(row), column.width, column.align)
                for column, own in zip(columns, cells, strict=True)
            )


@dataclass
class _Column:
    cells: list[Branching]
    """Each as a part that is never wrapped, and a part that may be."""
    align: str
    is_outline: bool
    width: int = 0

    def least(self, longest_word: int) -> int:
        """The width at which only words longer than this are broken. Figures never are."""
        if self.align == ">":
            return self.width
        least = 0
        for guide, text in ((cell.guide, cell.text) for cell in self.cells):
            word = min(max(map(width, text.split(" "))), longest_word)
            least = max(least, width(guide) + min(width(text), max(word, _NARROWEST) + _HANG))
        return min(least, self.width)

    def lines(self, row: int) -> list[str]:
        cell = self.cells[row]
        room = self.width - width(cell.guide)
        if width(cell.text) <= room:
            return [cell.guide + cell.text]
        stem = self.stem(row)
        first, *rest = wrap(cell.text, max(room, _NARROWEST), _HANG * self.is_outline)
        return [cell.guide + first, *(stem + line for line in rest)]

    def stem(self, row: int) -> str:
        """What stands under a cell: in an outline, the lines that run on past it."""
        if not self.is_outline:
            return ""
        guide = self.cells[row].guide
        opens = row + 1 < len(self.cells) and len(self.cells[row + 1].guide) > len(guide)
        return guide.replace("├", "│").replace("└", " ") + ("│ " if opens else "  ")


def _within_screen(grid: Grid) -> list[_Column]:
    """To fit the screen, bars shrink, then text wraps, then bars go, and last long words break."""
    for bar_cells, longest_word in ((_BAR_CELLS, None), (5, 24), (0, 24), (0, 16), (0, 0)):
        columns = _columns(grid, bar_cells)
        excess = sum(column.width + len(_GAP) for column in columns) - len(_GAP) - SCREEN
        if excess <= 0:
            break
        if longest_word is not None:
            spare = [column.width - column.least(longest_word) for column in columns]
            if excess <= sum(spare) or not longest_word:
                for column, kept in zip(columns, _less(spare, excess), strict=True):
                    column.width = column.least(longest_word) + kept
                break
    return columns


def _less(spare: list[int], excess: int) -> list[int]:
    """Take the excess from those who have most to spare."""
    for _ in range(min(excess, sum(spare))):
        spare[spare.index(max(spare))] -= 1
    return spare


def _columns(grid: Grid, bar_cells: int) -> list[_Column]:
    """Each column that holds anything. An untitled bar joins the figure on its left."""
    columns: list[_Column] = []
    for index, align in enumerate(grid.align):
        title = [_plain(grid.header[index], 0)] if grid.header else []
        cells = [_plain(row[index], bar_cells) for row in grid.rows]
        untitled = not (title and title[0].text)
        if columns and untitled and any(isinstance(row[index], Bar) for row in grid.rows):
            left = columns[-1]
            left.cells[len(title) :] = _with_bars(left.cells[len(title) :], cells)
            left.align = "<"
        else:
            is_outline = any(isinstance(row[index], Branching) for row in grid.rows)
            columns.append(_Column([*title, *cells], align, is_outline))
    for column in columns:
        column.width = min(max((width(c.guide + c.text) for c in column.cells), default=0), SCREEN)
    return [column for column in columns if column.width]


def _with_bars(figures: Sequence[Branching], bars: Sequence[Branching]) -> list[Branching]:
    cells = max(width(figure.text) for figure in figures)
    return [
        Branching(f"{pad(figure.text, cells, '>')} {cell.text}".rstrip(), "")
        for figure, cell in zip(figures, bars, strict=True)
    ]


def _plain(cell: Cell, bar_cells: int) -> Branching:
    if isinstance(cell, Branching):
        return Branching(cell.guide, safe(cell.text))
    return Branching("", bar(cell.share, bar_cells) if isinstance(cell, Bar) else safe(cell))


def _block(block: Block) -> str:
    match block:
        case Heading():
            return f"{'##' if block.major else '###'} {_escaped(block.text)}"
        case Paragraph():
            return _BLOCK_START.sub(r"\1\\\2", _escaped(block.text).strip())
        case Lines():
            code = "\n".join(map(safe, block.lines))
            fence = "``" + max(re.findall("`+", code), key=len, default="`")
            return f"{fence}text\n{code}\n{fence}"
        case Formula():
            return f"$$\n{latex(block)}\n$$"
        case Grid():
            return _table(block)


def _table(grid: Grid) -> str:
    header, *rows = (
        [_cell(cell) for cell in row] for row in (grid.header or [""] * len(grid.align), *grid.rows)
    )
    widths = [min(max(3, *map(width, column)), 60) for column in zip(header, *rows, strict=True)]
    rule = [
        "-" * (cells - 1) + (":" if align == ">" else "-")
        for cells, align in zip(widths, grid.align, strict=True)
    ]
    return "\n".join(
        f"| {' | '.join(map(pad, row, widths, grid.align))} |" for row in (header, rule, *rows)
    )


def _cell(cell: Cell) -> str:
    if isinstance(cell, Branching):
        return cell.guide.replace(" ", "\N{NO-BREAK SPACE}") + _escaped(cell.text)
    return bar(cell.share) if isinstance(cell, Bar) else _escaped(cell)


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", safe(text))
