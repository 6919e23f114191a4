"""Trees drawn from the root down, as in a textbook, with a few lines of figures in each node."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from xml.etree.ElementTree import Element

from plainfit.information import entropy
from plainfit.models.steps import ColumnGain, ColumnSplit
from plainfit.table.names import counted
from plainfit.table.schema import Target
from plainfit.views.gains import GainSteps
from plainfit.views.pictures.outcomes import typeset
from plainfit.views.pictures.svg import (
    EDGE,
    HUES,
    LINE,
    MUTED,
    PAPER,
    SMALL,
    add,
    finished,
    tint,
    widest,
    wrapped,
    write,
)
from plainfit.views.words import answer_text
from plainfit.views.working import class_order, counts_text, decimals, sign_key

_MARGIN, _BETWEEN_NODES, _BETWEEN_TREES, _BETWEEN_ROWS = 12.0, 12.0, 40.0, 40.0
_TEXT_WIDTH, _BAR = 130.0, 5.0
_WIDEST_ROW = 960.0
"""Trees that stand side by side go on to another row past this."""


@dataclass
class DiagramNode:
    title: str
    """The column asked about, or the answer."""
    stats: Sequence[float]
    figures: list[str]
    branch: str = ""
    """The answer that leads here."""
    children: list["DiagramNode"] = field(default_factory=list)
    is_folded: bool = False


def top_down_svg(trees: Sequence[DiagramNode], target: Target, key: str, description: str) -> str:
    """Return the trees side by side, with the key beneath."""
    drawing = Element("g", transform=f"translate({_MARGIN:g} {_MARGIN:g})")
    left = top = bottom = width = 0.0
    for tree in trees:
        box = _NodeBox(tree, target)
        if left and left + box.span > _WIDEST_ROW:
            left, top = 0.0, bottom + _BETWEEN_ROWS
        tops = [*accumulate((height + _BETWEEN_ROWS for height in box.heights), initial=top)]
        box.draw(drawing, left, tops)
        width, bottom = max(width, left + box.span), max(bottom, tops[-1] - _BETWEEN_ROWS)
        left += box.span + _BETWEEN_TREES
    lines = wrapped(f"{sign_key(target)} {key}".strip(), max(width, 260) * 1.1)
    write(drawing, lines, 0, bottom + 12 + LINE * len(lines) / 2, font_size=SMALL, fill=MUTED)
    size = max(width, widest(lines, SMALL)), bottom + 12 + LINE * len(lines)
    return finished(drawing, size[0] + 2 * _MARGIN, size[1] + 2 * _MARGIN, description)


class _NodeBox:
    """A node with its measures: its branch's label stands on top of its frame."""

    def __init__(self, node: DiagramNode, target: Target) -> None:
        self.node, self.target = node, target
        self.children = [_NodeBox(child, target) for child in node.children]
        self.label = wrapped(node.branch, _TEXT_WIDTH, 3)
        self.title = wrapped(node.title, _TEXT_WIDTH, 3)
        counts = counts_text(node.stats, target)
        is_short = widest([counts]) <= _TEXT_WIDTH
        self.lines = [
            line
            for text in (*([counts] if is_short else counts.split(", ")), *node.figures)
            for line in wrapped(text, _TEXT_WIDTH + 30, 2)
        ]
        self.width = max(widest(self.title, bold=True), widest(self.lines)) + 16
        self.height = LINE * len(self.title + self.lines) + 10 + _BAR
        self.below = sum(child.span + _BETWEEN_NODES for child in self.children) - _BETWEEN_NODES
        self.span: float = max(self.width, widest(self.label), self.below)
        """The width of its whole subtree."""

    @property
    def heights(self) -> list[float]:
        """Return the room that each level of its subtree needs."""
        deeper = [child.heights for child in self.children]
        levels = range(max(map(len, deeper), default=0))
        own = self.height + self._label_height
        return [own, *(max(each[n] for each in deeper if n < len(each)) for n in levels)]

    @property
    def _label_height(self) -> float:
        return LINE * len(self.label) + 4 * bool(self.label)

    def draw(self, drawing: Element, left: float, tops: Sequence[float]) -> float:
        """Draw the subtree from `left`, and return the middle of this node."""
        middles, start = [], left + (self.span - self.below) / 2
        for child in self.children:
            middles.append(child.draw(drawing, start, tops[1:]))
            start += child.span + _BETWEEN_NODES
        half = max(self.width, widest(self.label)) / 2
        x = (middles[0] + middles[-1]) / 2 if middles else left + self.span / 2
        x = min(max(x, left + half), left + self.span - half)
        top = tops[0] + self._label_height
        for middle in middles:
            ends = {"x1": x, "y1": top + self.height, "x2": middle, "y2": tops[1] - 1}
            add(drawing, "line", **ends, stroke=EDGE, stroke_width=1.5)
        write(drawing, self.label, x, tops[0] + LINE * len(self.label) / 2, text_anchor="middle")
        self._draw_frame(drawing, x, top)
        return x

    def _draw_frame(self, drawing: Element, x: float, top: float) -> None:
        node, left = self.node, x - self.width / 2
        counts = [node.stats[index] for index in class_order(self.target)]
        is_leaf = not node.children and not node.is_folded
        colour = HUES[min(counts.index(max(counts)), len(HUES) - 1)] if any(counts) else MUTED
        frame = add(drawing, "rect", x=left, y=top, width=self.width, height=self.height)
        frame.attrib |= {"fill": tint(colour, 0.1) if is_leaf else PAPER, "stroke": MUTED}
        if node.is_folded:
            frame.set("stroke-dasharray", "3 2")
        for index, part in enumerate(counts):
            if part:
                length, hue = self.width * part / sum(counts), HUES[min(index, len(HUES) - 1)]
                y = top + self.height - _BAR
                add(drawing, "rect", x=left, y=y, width=length, height=_BAR, fill=hue)
                left += length
        split = top + 5 + LINE * len(self.title)
        middle = split - LINE * len(self.title) / 2
        write(drawing, self.title, x, middle, text_anchor="middle", font_weight="bold")
        write(drawing, self.lines, x, split + LINE * len(self.lines) / 2, text_anchor="middle")


_MOST_BRANCHES = 16


def stumps_svg(steps: GainSteps, columns: Sequence[ColumnGain]) -> str:
    schema, target = steps.schema, steps.schema.target
    by_name = {candidate.column: candidate for candidate in steps.candidates}

    def impurity(stats: Sequence[float], variance: float) -> str:
        if target.classes:
            return f"H = {decimals(entropy(counts=stats, base=steps.unit.base))}"
        return f"Var = {decimals(variance)}"

    def stump(column: ColumnGain, candidate: ColumnSplit) -> DiagramNode:
        figures = [impurity(steps.target_stats, steps.target_stats[-1] ** 2)]
        if column.conditional_entropy is not None:
            figures.append(f"H(Y|X) = {decimals(column.conditional_entropy)}")
        figures.append(f"{'gain' if target.classes else 'removed'} = {decimals(column.gain)}")
        leaves = [
            DiagramNode(
                counted(branch.weight, "row"),
                branch.stats,
                [impurity(branch.stats, branch.impurity)],
                typeset(answer_text(branch.condition, schema), branch.condition),
            )
            for branch in candidate.branches[:_MOST_BRANCHES]
        ]
        if (more := len(candidate.branches) - len(leaves)) > 0:
            figures.append(f"{counted(more, 'value')} not drawn")
        return DiagramNode(f"{column.name}?", steps.target_stats, figures, children=leaves)

    key = "Var is the variance."
    if target.classes:
        key = f"H is the entropy {'in ' * (' ' not in steps.unit.name)}{steps.unit.name}."
    trees = [stump(column, by_name[column.name]) for column in columns]
    return top_down_svg(trees, target, key, f"One split of {target.name} by each column")
