"""The blocks that every view is made of. Text, Markdown and HTML each lay out the same blocks.

Strings in them are plain text and may hold users' own: each format escapes them itself.
"""

from dataclasses import dataclass
from typing import TypeAlias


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
    """Formulas or code, in a fixed-width font, with their line breaks kept."""

    lines: tuple[str, ...]


@dataclass(frozen=True)
class Bar:
    """A cell that shows a share from 0 to 1 as a bar."""

    share: float


@dataclass(frozen=True)
class Branching:
    """A cell of an outline. `guide` is its lines, such as "│ ├ ": two characters per depth."""

    guide: str
    text: str


Cell: TypeAlias = str | Bar | Branching


@dataclass(frozen=True)
class Grid:
    header: tuple[str, ...]
    """Empty for a grid without one."""
    rows: tuple[tuple[Cell, ...], ...]
    align: str
    """A character per column: < for left, > for right."""


Block: TypeAlias = Heading | Paragraph | Lines | Grid
