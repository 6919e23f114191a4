"""The pictures of a version space: its lattice from S down to G, and its graph."""

import json
from dataclasses import dataclass
from itertools import product
from statistics import fmean
from xml.etree.ElementTree import Element

from msgspec import to_builtins

from plainfit.errors import PlainfitError
from plainfit.models.concept.language import Conjunction
from plainfit.models.concept.notation import written
from plainfit.models.concept.predictor import Concept
from plainfit.models.fitted import Fitted
from plainfit.table.schema import Schema
from plainfit.views.graph import Box, Graph, conjunction_lines
from plainfit.views.kinds.concept_steps import count_text
from plainfit.views.pictures.outcomes import typeset
from plainfit.views.pictures.svg import (
    BLUE,
    EDGE,
    LINE,
    MUTED,
    PAPER,
    SMALL,
    VERMILION,
    add,
    finished,
    hint,
    tint,
    widest,
    wrapped,
    write,
)
from plainfit.views.words import condition_text, conjunction_text

_MOST_MEMBERS = 32
_MOST_CONDITIONS = 8
_MOST_IN_NOTATION = 7
"""Past this many columns, a hypothesis is easier to read as its conditions."""
_GUTTER, _MARGIN, _BETWEEN_BOXES, _BETWEEN_ROWS = 34.0, 12.0, 14.0, 46.0
_MOST_GENERAL = 200


@dataclass
class _HypothesisBox:
    lines: list[str]
    hint: str
    colour: str = MUTED
    hypothesis: Conjunction | None = None
    """None for a box that stands for hypotheses which are not drawn."""
    x: float = 0.0
    top: float = 0.0

    @property
    def width(self) -> float:
        return widest(self.lines) + 20

    @property
    def height(self) -> float:
        return LINE * len(self.lines) + 12


def lattice_svg(fitted: Fitted, *, phone: bool = False) -> str:
    concept = fitted.predictor
    assert isinstance(concept, Concept)
    boxes = _Boxes(fitted, concept, phone)
    rows = boxes.rows()
    key = wrapped(f"⟨{', '.join(concept.columns)}⟩", 520) if boxes.in_notation else []
    width = max(widest(key, SMALL), *map(_width, rows))
    drawing = Element("g", transform=f"translate({_MARGIN + _GUTTER:g} {_MARGIN:g})")
    links = _links(rows)
    top = 0.0
    for row in rows:
        _arrange(row, links, width)
        for box in row:
            box.top = top
        top += max(box.height for box in row) + _BETWEEN_ROWS
    for row in rows[-2::-1]:
        _arrange(row, [(lower, upper) for upper, lower in links], width)
    for upper, lower in links:
        _draw_link(drawing, upper, lower)
    for box in (box for row in rows for box in row):
        _draw_box(drawing, box)
    if concept.space and not concept.collapsed:
        _draw_boundaries(drawing, rows)
    key_height = (LINE * len(key) + 20) * bool(key)
    middle = top - _BETWEEN_ROWS + key_height / 2 + 6
    write(drawing, key, width / 2, middle, text_anchor="middle", font_size=SMALL, fill=MUTED)
    size = width + _GUTTER + 2 * _MARGIN, top - _BETWEEN_ROWS + key_height + 2 * _MARGIN
    return finished(drawing, *size, f"The hypotheses for {fitted.schema.target.name}")


@dataclass(frozen=True)
class _Boxes:
    fitted: Fitted
    concept: Concept
    phone: bool

    @property
    def in_notation(self) -> bool:
        few = len(self.concept.columns) <= _MOST_IN_NOTATION
        return few and not (self.phone or self.concept.collapsed)

    def rows(self) -> list[list[_HypothesisBox]]:
        """The whole space if it fits; otherwise its two boundaries."""
        space, widest_row = self.concept.space, 3 if self.phone else 6
        if self.concept.collapsed:
            return [[self._note(f"No hypothesis is left: the space {self.concept.collapse}.")]]
        if space is None:
            return [[self._box(self.concept.hypothesis, VERMILION)]]
        specific, (general, is_all) = space.specific(), space.first_general(widest_row)
        if space.count <= _MOST_MEMBERS and not space.sample and is_all:
            levels = _levels(list(dict.fromkeys([*space.members(), *general])))
            if max(map(len, levels)) <= widest_row:
                colours = dict.fromkeys(general, BLUE) | dict.fromkeys(specific, VERMILION)
                return [[self._box(h, colours.get(h, MUTED)) for h in row] for row in levels]
        return [
            self._some(specific[:widest_row], VERMILION, len(specific) <= widest_row),
            [self._note(f"{count_text(self.concept)} hypotheses in all")],
            self._some(general, BLUE, is_all),
        ]

    def _some(self, members: list[Conjunction], colour: str, is_all: bool) -> list[_HypothesisBox]:
        boxes = [self._box(member, colour) for member in members]
        return boxes if is_all else [*boxes[:-1], self._note("and more")]

    def _note(self, words: str) -> _HypothesisBox:
        return _HypothesisBox(wrapped(words, 270, most=6), words)

    def _box(self, hypothesis: Conjunction, colour: str) -> _HypothesisBox:
        schema, conditions = self.fitted.schema, hypothesis.conditions
        whole = "no row" if hypothesis.empty else conjunction_text(conditions, schema)
        if self.in_notation:
            text = written(hypothesis, [schema[name] for name in self.concept.columns])
            return _HypothesisBox(wrapped(f"⟨{text[1:-1]}⟩", 300), whole, colour, hypothesis)
        parts = [typeset(condition_text(c, schema, most=3), c) for c in conditions] or [whole]
        if len(parts) > _MOST_CONDITIONS:
            parts[_MOST_CONDITIONS - 1 :] = [f"and {len(parts) - _MOST_CONDITIONS + 1} more"]
        lines = [line for part in parts for line in wrapped(part, 120 if self.phone else 240, 2)]
        return _HypothesisBox(lines, whole, colour, hypothesis)


def _levels(members: list[Conjunction]) -> list[list[Conjunction]]:
    """Each member one level below the most general of those that it includes."""
    levels = []
    while members:
        levels.append([h for h in members if not any(_above(other, h) for other in members)])
        members = [h for h in members if h not in levels[-1]]
    return levels


def _above(upper: Conjunction | None, lower: Conjunction | None) -> bool:
    return bool(upper and lower and upper != lower and lower.includes(upper))


def _links(rows: list[list[_HypothesisBox]]) -> list[tuple[_HypothesisBox, _HypothesisBox]]:
    """The pairs of which one is more general than the other, with no third between them."""
    if len(rows) > 1 and (middle := rows[1][0]).hypothesis is None:
        return [*product(rows[0], [middle]), *product([middle], rows[2])]
    boxes = [box for row in rows for box in row]
    ordered = [(a, b) for a, b in product(boxes, boxes) if _above(a.hypothesis, b.hypothesis)]
    return [
        (a, b)
        for a, b in ordered
        if not any(a is upper and _above(c.hypothesis, b.hypothesis) for upper, c in ordered)
    ]


def _width(row: list[_HypothesisBox]) -> float:
    return sum(box.width for box in row) + _BETWEEN_BOXES * (len(row) - 1)


def _arrange(
    row: list[_HypothesisBox], links: list[tuple[_HypothesisBox, _HypothesisBox]], width: float
) -> None:
    """Centre a row, with each box near those that link to it, so that few links cross."""
    row.sort(key=lambda box: fmean([start.x for start, end in links if end is box] or [box.x]))
    left = (width - _width(row)) / 2
    for box in row:
        box.x = left + box.width / 2
        left += box.width + _BETWEEN_BOXES


def _draw_link(drawing: Element, upper: _HypothesisBox, lower: _HypothesisBox) -> None:
    start, bend = upper.top + upper.height, lower.top - _BETWEEN_ROWS / 2
    curve = f"C{upper.x:.1f} {bend:.1f} {lower.x:.1f} {bend:.1f} {lower.x:.1f} {lower.top:.1f}"
    add(
        drawing,
        "path",
        d=f"M{upper.x:.1f} {start:.1f}{curve}",
        fill="none",
        stroke=EDGE,
        stroke_width=2,
    )


def _draw_box(drawing: Element, box: _HypothesisBox) -> None:
    group = add(drawing, "g")
    hint(group, box.hint)
    frame = {"x": box.x - box.width / 2, "y": box.top, "width": box.width, "height": box.height}
    if box.hypothesis:
        if not box.hypothesis.empty:  # so that the report can light those that cover a case
            group.set("data-conditions", json.dumps(to_builtins(box.hypothesis.conditions)))
        add(group, "rect", **frame, rx=6, fill=tint(box.colour, 0.1), stroke=tint(box.colour, 0.6))
    else:
        add(group, "rect", **frame, rx=14, fill=PAPER, stroke=MUTED, stroke_dasharray="3 2")
    write(group, box.lines, box.x, box.top + box.height / 2, text_anchor="middle")


def _draw_boundaries(drawing: Element, rows: list[list[_HypothesisBox]]) -> None:
    """Name the boundaries beside the first row that holds a member of each."""
    if len(rows) == 1:
        write(drawing, ["S=G"], -_GUTTER, 14, font_weight="bold", font_size=SMALL)
        return
    for row in rows:
        for letter, colour in (("S", VERMILION), ("G", BLUE)):
            if any(box.colour == colour for box in row):
                x, middle = -_GUTTER + 14 * (letter == "G" and row is rows[0]), row[0].top + 14
                write(drawing, [letter], x, middle, fill=colour, font_weight="bold", font_size=17)


def concept_graph(concept: Concept, schema: Schema) -> Graph:
    """Whatever is the most specific, or the only, hypothesis; and under it the most general."""

    def question(hypothesis: Conjunction, title: str = "") -> Box:
        lines = (
            ("no row",) if hypothesis.empty else conjunction_lines(hypothesis.conditions, schema)
        )
        return Box((title, *lines) if title else lines)

    yes, no = (schema.target.class_names[i] for i in (concept.positive, 1 - concept.positive))
    graph = Graph()
    if not concept.space or concept.voters <= 1:
        only = graph.add(question(concept.committee(1)[0]))
        graph.add(Box((yes,), is_answer=True), only, "yes")
        graph.add(Box((no,), is_answer=True), only, "no")
        return graph
    general, complete = concept.space.first_general(_MOST_GENERAL)
    if not complete:
        raise PlainfitError(
            "This version space has too many most general hypotheses to draw them all. Narrow it "
            "with more rows, or export svg, which shows the first."
        )
    vote = f"{yes} if most of the {concept.voters:,} hypotheses from S to G cover the row"
    middle = graph.add(Box((vote, f"otherwise {no}"), is_answer=True))
    for hypothesis in concept.space.specific():
        graph.arrows.append((graph.add(question(hypothesis, "S")), middle, ""))
    for hypothesis in general:
        graph.add(question(hypothesis, "G"), middle)
    return graph
