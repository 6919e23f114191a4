"""Blocks as plain text for a terminal."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

from plainfit.render.characters import pad, safe, width, wrap
from plainfit.render.document import Bar, Block, Branching, Cell, Grid, Heading, Lines, Paragraph

__all__ = ["bar", "safe", "text"]

SCREEN = 80
_GAP = "  "
_BAR_CELLS = 10
_NARROWEST = 14
"""No text is wrapped to fewer cells than this, even if the grid then passes the screen's edge."""


def text(blocks: Iterable[Block]) -> str:
    lines: list[str] = []
    for block in blocks:
        if lines and not _is_indented(block):
            lines.append("")
        lines.extend(line.rstrip(" ") for line in _lines(block))
    return "\n".join(lines)


def bar(share: float) -> str:
    return "█" * round(_BAR_CELLS * min(share, 1)) if share > 0 else ""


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
        case Grid():
            return _grid(block)


def _grid(grid: Grid) -> Iterator[str]:
    columns, aligns = _columns(grid)
    widths = _widths(columns, aligns)
    for row in zip(*columns, strict=True):
        cells = [_wrapped(cell, cells) for cell, cells in zip(row, widths, strict=True)]
        for parts in zip_longest(*cells, fillvalue=""):
            yield _GAP.join(map(pad, parts, widths, aligns))


def _columns(grid: Grid) -> tuple[list[list[Branching]], list[str]]:
    """Each column's cells under its header. An untitled bar joins the figure on its left."""
    columns: list[list[Branching]] = []
    aligns: list[str] = []
    for place, align in enumerate(grid.align):
        title = [_plain(grid.header[place])] if grid.header else []
        cells = [row[place] for row in grid.rows]
        untitled = not (title and title[0].text)
        if columns and untitled and any(isinstance(cell, Bar) for cell in cells):
            columns[-1][len(title) :] = _with_bars(columns[-1][len(title) :], cells)
            aligns[-1] = "<"
        else:
            columns.append([*title, *map(_plain, cells)])
            aligns.append(align)
    shown = [place for place, column in enumerate(columns) if any(cell.text for cell in column)]
    return [columns[place] for place in shown], [aligns[place] for place in shown]


def _with_bars(figures: Sequence[Branching], bars: Sequence[Cell]) -> list[Branching]:
    cells = max(width(figure.text) for figure in figures)
    return [
        Branching(f"{pad(figure.text, cells, '>')} {_plain(cell).text}".rstrip(), "")
        for figure, cell in zip(figures, bars, strict=True)
    ]


def _plain(cell: Cell) -> Branching:
    """Any cell as a part that is never wrapped, and a part that may be."""
    if isinstance(cell, Branching):
        return Branching(cell.guide, safe(cell.text))
    return Branching("", bar(cell.share) if isinstance(cell, Bar) else safe(cell))


def _widths(columns: Sequence[Sequence[Branching]], aligns: Sequence[str]) -> list[int]:
    """What each column needs, less what the widest columns of text give up to fit the screen."""
    widths, least = [], []
    for column, align in zip(columns, aligns, strict=True):
        sizes = [(width(cell.guide), width(cell.text)) for cell in column]
        widths.append(min(max(map(sum, sizes)), SCREEN) if align == "<" else max(map(sum, sizes)))
        narrowest = max(guide + min(own, _NARROWEST) for guide, own in sizes)
        least.append(narrowest if align == "<" else widths[-1])
    for _ in range(sum(widths) + len(_GAP) * (len(widths) - 1) - SCREEN):
        if spare := [place for place, cells in enumerate(widths) if cells > least[place]]:
            widths[max(spare, key=lambda place: widths[place] - least[place])] -= 1
    return widths


def _wrapped(cell: Branching, cells: int) -> list[str]:
    room = max(cells - width(cell.guide), _NARROWEST)
    first, *rest = wrap(cell.text, room)
    if not rest:
        return [cell.guide + first]
    below = cell.guide.replace("├", "│").replace("└", " ")
    return [cell.guide + first, *(below + line for line in rest)]
