"""Drawing a flow: the picture of a tree or a rule list."""

from xml.etree.ElementTree import Element

from plainfit.render.pictures.flow_layout import (
    MARK_WIDTH,
    BlankMark,
    Fork,
    Form,
    Place,
    laid_out,
    reach,
    stack,
)
from plainfit.render.pictures.outcomes import Measure
from plainfit.render.pictures.palette import EDGE, INK, MUTED, PAPER, tint
from plainfit.render.pictures.panel import Panel
from plainfit.render.pictures.svg import (
    LINE,
    SMALL,
    add,
    finished,
    hint,
    text_width,
    wrapped,
    write,
)

_MARGIN = 12.0
_FEW_OUTCOMES = 12
_BLANK_KEYS: dict[BlankMark, str] = {
    "follows": "a blank goes this way",
    "stops": "a blank stops here",
    "mixes": "a blank takes every branch",
}


def flow_svg(root: Fork, measure: Measure, form: Form, description: str, *, compact: bool) -> str:
    places = laid_out(root, form)
    outcomes = [place.fork.outcome for place in places if place.fork.outcome]
    panel = Panel(outcomes, measure, left=reach(places) + (10 if compact else 28), compact=compact)
    heights = [panel.height_of(place.fork.outcome) for place in places]
    pitch = 34 if form.narrow or len(outcomes) > _FEW_OUTCOMES else 50
    bottom = stack(places, panel.top, heights, pitch) + 6

    drawing = Element("g", transform=f"translate({_MARGIN:g} {_MARGIN:g})")
    bottom = panel.draw_frame(drawing, bottom)
    for place in sorted(places, key=_depth, reverse=True):  # a question covers its ribbons' roots
        group = add(drawing, "g", data_nodes=" ".join(map(str, place.fork.nodes)))
        hint(group, place.fork.hint)
        _draw_place(group, place, panel)
    bottom = _draw_key(drawing, places, measure, bottom, panel.right)
    return finished(drawing, panel.right + 2 * _MARGIN, bottom + 2 * _MARGIN, description)


def _depth(place: Place) -> int:
    return 1 + _depth(place.parent) if place.parent else 0


def _draw_place(group: Element, place: Place, panel: Panel) -> None:
    fork = place.fork
    if place.parent:
        _draw_ribbon(
            group, place, place.parent.y, place.x + 4 if place.question else panel.left + 4
        )
        _draw_label(group, place)
    if place.question:
        _draw_question(group, place)
    if fork.folded:
        box = {"x": place.x, "y": place.y - 10, "width": place.width, "height": 20}
        add(group, "rect", **box, rx=10, fill=PAPER, stroke=MUTED, stroke_dasharray="3 2")
        middle = place.x + place.width / 2
        write(group, [fork.folded], middle, place.y - 0.5, font_size=SMALL, text_anchor="middle")
    if fork.outcome:
        panel.draw(group, fork.outcome, place.y)


def _draw_ribbon(group: Element, place: Place, start: float, end: float) -> None:
    rise = place.y - start
    radius = min(abs(rise), 6 + place.thickness / 2)
    turn = radius if rise > 0 else -radius
    outcome = place.fork.outcome
    add(
        group,
        "path",
        d=f"M{place.lane:.1f} {start:.1f}V{place.y - turn:.1f}"
        f"a{radius:.1f} {radius:.1f} 0 0 {int(rise < 0)} {radius:.1f} {turn:.1f}H{end:.1f}",
        fill="none",
        stroke=tint(outcome.colour, 0.4) if outcome else EDGE,
        stroke_width=place.thickness,
    )


def _draw_label(group: Element, place: Place) -> None:
    x, middle = place.label_x, place.y - place.label_lift
    if place.fork.takes_blanks:
        _draw_mark(group, "follows", x + 4.5, middle - LINE * (len(place.label) - 1) / 2, MUTED)
    write(group, place.label, x + MARK_WIDTH * place.fork.takes_blanks, middle)


def _draw_question(group: Element, place: Place) -> None:
    top = place.y - place.height / 2
    add(group, "rect", x=place.x, y=top, width=place.width, height=place.height, rx=6, fill=INK)
    width = place.width
    if place.fork.keeps_blanks:
        _draw_mark(group, place.fork.keeps_blanks, place.x + width - 13, place.y, PAPER)
        width -= MARK_WIDTH
    style = {"fill": PAPER, "font_weight": "bold", "text_anchor": "middle"}
    write(group, place.question, place.x + width / 2, place.y, **style)


def _draw_mark(group: Element, mark: BlankMark, x: float, y: float, colour: str) -> None:
    outline = {"fill": "none", "stroke": colour, "stroke_width": "1.3"}
    if mark == "stops":
        add(group, "rect", x=x - 3.5, y=y - 3.5, width=7, height=7, **outline)
    else:
        add(group, "circle", cx=x, cy=y, r=3.7, **outline)
    if mark == "mixes":
        add(group, "path", d=f"M{x:.1f} {y - 3.7:.1f}a3.7 3.7 0 0 0 0 7.4z", fill=colour)


def _draw_key(
    drawing: Element, places: list[Place], measure: Measure, top: float, width: float
) -> float:
    """Say what the marks and colours mean. Returns the lowest edge."""
    x, y = 0.0, top + 14

    def entry(words: str) -> float:
        """Write the words, and return where their sign goes."""
        nonlocal x, y
        length = 17 + text_width(words, SMALL)
        if x and x + length > width:
            x, y = 0.0, y + LINE + 2
        write(drawing, [words], x + 17, y - 0.5, font_size=SMALL, fill=MUTED)
        x += length + 18
        return x - length - 18

    if len(places) > 1:
        left = entry("thicker for more rows")
        add(drawing, "path", d=f"M{left:.1f} {y - 1:.1f}l12 -3v8l-12 -3z", fill=EDGE)
    marks = {p.fork.keeps_blanks for p in places}
    marks.update("follows" for p in places if p.fork.takes_blanks)
    for mark, words in _BLANK_KEYS.items():
        if mark in marks:
            left = entry(words)
            _draw_mark(drawing, mark, left + 6, y, MUTED)
    for name, colour in measure.legend:
        left = entry("".join(wrapped(name, 140, most=1)))
        add(drawing, "rect", x=left + 2, y=y - 5, width=10, height=10, fill=tint(colour, 0.7))
    return y + LINE / 2
