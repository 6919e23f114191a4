"""The blocks that every view is made of. Text, Markdown and HTML each lay out the same blocks.

Strings in them are plain text and may hold users' own: each format escapes them itself.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

from plainfit.keywords import for_caller
from plainfit.table.names import counted


@dataclass(frozen=True)
class Heading:
    text: str
    major: bool = False
    """Whether other headings stand under it."""


@dataclass(frozen=True)
class Paragraph:
    """Prose, which may be wrapped."""

    text: str


@dataclass(frozen=True)
class Lines:
    """Code, in a fixed-width font, with its line breaks kept."""

    lines: tuple[str, ...]


@dataclass(frozen=True)
class Formula:
    """Equations, written once in Unicode: "H(Y) = −9/14 log₂(9/14)", "θ = (XᵀX)⁻¹XᵀY".

    Markdown and notebooks get LaTeX made from that text. The lines are aligned at their first
    " = ", and one that starts with "= " goes on from the line above. Users' text, and any words,
    go through `formula.verbatim`.
    """

    lines: tuple[str, ...]
    labels: tuple[str, ...] = ()
    """A few words to stand before each line, or none at all."""


@dataclass(frozen=True)
class Bar:
    """A cell that shows a share from 0 to 1 as a bar."""

    share: float


@dataclass(frozen=True)
class Branching:
    """A cell of an outline. `guide` is its lines, such as "│ ├ ": two characters per depth."""

    guide: str
    text: str


class Code(str):
    """A cell that holds a command, which is never reworded and breaks only between its words."""

    __slots__ = ()


Cell: TypeAlias = str | Bar | Branching


@dataclass(frozen=True)
class Grid:
    header: tuple[str, ...]
    """Empty for a grid without one."""
    rows: tuple[tuple[Cell, ...], ...]
    align: str
    """A character per column: < for left, > for right."""


Block: TypeAlias = Heading | Paragraph | Lines | Formula | Grid


def filled_grid(header: Sequence[str], rows: Iterable[Sequence[Cell]], align: str) -> Grid:
    """The grid without the columns that hold nothing."""
    rows = list(rows)
    kept = [index for index in range(len(align)) if any(row[index] for row in rows)]
    return Grid(
        tuple(header[index] for index in kept),
        tuple(tuple(row[index] for index in kept) for row in rows),
        "".join(align[index] for index in kept),
    )


def not_shown(count: int, what: str) -> list[Block]:
    """Return a line such as "3 later steps not shown", if the count is above 0."""
    return [Paragraph(f"{counted(count, what)} not shown: --all shows them.")] if count > 0 else []


def with_keywords(blocks: Iterable[Block]) -> list[Block]:
    return [_reworded(block) for block in blocks]


def _reworded(block: Block) -> Block:
    """Only prose and notes name options. A grid with a header holds the user's own text."""
    if isinstance(block, Paragraph):
        return replace(block, text=for_caller(block.text))
    if isinstance(block, Grid) and not block.header:
        rows = (tuple(for_caller(c) if type(c) is str else c for c in row) for row in block.rows)
        return replace(block, rows=tuple(rows))
    return block
