"""Where the parts of a flow go, so that nothing overlaps.

A flow is a tree on its side. Rows stream from a question along ribbons, each labelled with its
answer, to outcomes that line up on the right. Every fork has a height of its own: between its
branches in the wide form, and above them in the narrow one.

    wide      yes                   narrow    (question)
            ╭─────────── outcome               │ yes
        (question)                             ├────── outcome
            │ no                               │ no
            ╰─────────── outcome               ╰────── outcome
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from plainfit.views.pictures.outcomes import Outcome
from plainfit.views.pictures.svg import LINE, SMALL, text_width, widest, wrapped

BlankMark: TypeAlias = Literal["follows", "stops", "mixes"]
MARK_WIDTH = 14.0
_THINNEST = 1.5
_GAP = 6.0
_FAR = 1e9


@dataclass
class Fork:
    """A question with its branches, or an outcome; and the ribbon that leads to it."""

    nodes: tuple[int, ...]
    """The nodes or rules of the model that it stands for."""
    weight: float
    label: tuple[str, ...] = ()
    """On the ribbon. Each part starts a new line."""
    hint: str = ""
    takes_blanks: bool = False
    question: str = ""
    keeps_blanks: BlankMark | None = None
    """What a question does with a blank that follows no one branch."""
    branches: list["Fork"] = field(default_factory=list)
    outcome: Outcome | None = None
    folded: str = ""
    """What is left out beyond it, such as "12 leaves"."""
    fold: "Collapsible | None" = None
    sheet: int = 0
    """The number of the sheet on which its fold is drawn, if it is."""


@dataclass(frozen=True)
class Collapsible:
    """A part of a model that a picture may leave out."""

    title: str
    size: int
    """Its leaves or rules."""
    opened: Callable[[int], Fork]
    """Given the most lines that it may take."""
    nodes: Callable[[], Iterable[int]] = tuple


@dataclass(frozen=True)
class FlowStyle:
    narrow: bool
    thickest: float
    label_width: float
    question_width: float
    indent: float = 0
    """In the narrow form, how far a question stands in from its label."""


@dataclass
class ForkPosition:
    fork: Fork
    parent: "ForkPosition | None"
    thickness: float
    label: list[str]
    question: list[str]
    lane: float = 0.0
    """Where its ribbon leaves the parent."""
    label_x: float = 0.0
    x: float = 0.0
    """Where its question, or the note of what is folded, begins."""
    width: float = 0.0
    y: float = 0.0
    clearance: float = 0.0
    """How far the foot of the label is above y."""

    @property
    def label_lift(self) -> float:
        """How far its middle is."""
        return self.clearance + LINE * len(self.label) / 2

    @property
    def height(self) -> float:
        return LINE * len(self.question) + 9 if self.question else 20.0 * bool(self.fork.folded)

    @property
    def label_width(self) -> float:
        return widest(self.label) + MARK_WIDTH * self.fork.takes_blanks


def laid_out(root: Fork, form: FlowStyle) -> list[ForkPosition]:
    """Every fork from top to bottom, with all but its height settled."""
    scale = form.thickest / (root.weight or 1)

    def placed(fork: Fork, parent: ForkPosition | None) -> ForkPosition:
        label = _label_lines(fork, form.label_width)
        question = wrapped(fork.question, form.question_width)
        return ForkPosition(fork, parent, max(_THINNEST, fork.weight * scale), label, question)

    def below(position: ForkPosition) -> list[ForkPosition]:
        children = [placed(branch, position) for branch in position.fork.branches]
        n_above = 0 if form.narrow else len(children) // 2
        # The farthest branch takes the leftmost lane, so that no ribbons cross.
        sides = children[:n_above], children[n_above:][::-1]
        _spread(position, sides, form)
        parts = [below(child) for child in children]
        return [p for part in [*parts[:n_above], [position], *parts[n_above:]] for p in part]

    positions = below(placed(root, None))
    right = reach(positions)
    for position in positions:  # the way to an outcome runs to the right edge, and so may its label
        if position.fork.outcome and not position.fork.folded:
            room = right - position.label_x - MARK_WIDTH * position.fork.takes_blanks
            position.label = _label_lines(position.fork, max(room, form.label_width))
    return positions


def reach(positions: list[ForkPosition]) -> float:
    """The right edge of the questions and labels."""
    return max(max(p.x + p.width, p.label_x + p.label_width) for p in positions)


def _label_lines(fork: Fork, width: float) -> list[str]:
    return [line for part in fork.label for line in wrapped(part, width)]


def _spread(
    position: ForkPosition, sides: tuple[list[ForkPosition], list[ForkPosition]], form: FlowStyle
) -> None:
    """Size a question, and settle where its branches start and end."""
    if not position.question:
        position.width = text_width(position.fork.folded, SMALL) + 16 if position.fork.folded else 0
        return
    trunk = max(sum(child.thickness for child in side) for side in sides)
    words = widest(position.question, bold=True) + MARK_WIDTH * bool(position.fork.keeps_blanks)
    position.width = max(words + 20, trunk + 20)
    left = position.x + (8 if form.narrow else min((position.width - trunk) / 2, 16))
    for side in sides:
        lane = left + (trunk - sum(child.thickness for child in side)) / 2
        for child in side:
            child.lane = lane + child.thickness / 2
            child.label_x = left + trunk + 9
            beside = not form.narrow or not child.question
            child.x = child.label_x + (child.label_width + 10 if beside else form.indent)
            if not (child.question or child.fork.folded):
                child.x = child.label_x
            child.clearance = 2 + (child.thickness if beside else child.height) / 2
            lane += child.thickness


def stack(
    positions: list[ForkPosition], top: float, outcome_heights: list[float], pitch: float
) -> float:
    """Give each fork the highest y that is clear of all before it. Returns the lowest edge."""
    floors = [(-_FAR, _FAR, top)]  # left, right and bottom of whatever is drawn so far
    last, last_outcome = top, -_FAR
    for position, outcome_height in zip(positions, outcome_heights, strict=True):
        boxes = _boxes(position, outcome_height)
        clear = (
            bottom + _GAP + above
            for left, right, above, _ in boxes
            for start, end, bottom in floors
            if start < right and left < end
        )
        position.y = last = max(last + 2 * _GAP, *clear)
        if not position.question:
            position.y = last = last_outcome = max(position.y, last_outcome + pitch)
        floors += [(left, right, position.y + under) for left, right, _, under in boxes]
    return max(bottom for _, _, bottom in floors)


def _boxes(
    position: ForkPosition, outcome_height: float
) -> list[tuple[float, float, float, float]]:
    """Left, right, and the reach above and below y, of all that a fork draws."""
    half = position.height / 2
    boxes = [(position.x, position.x + position.width, half, half)]
    if not position.question:
        boxes.append((_FAR / 2, _FAR, outcome_height / 2, outcome_height / 2))
    if position.parent:
        end = position.x if position.question else _FAR
        boxes.append((position.lane, end, position.thickness / 2, position.thickness / 2))
        # A label is nearer to its own ribbon than to whatever is above.
        above = position.clearance + LINE * len(position.label) + _GAP / 2
        boxes.append((position.label_x, position.label_x + position.label_width, above, 0))
    return boxes
