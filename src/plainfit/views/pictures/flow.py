"""Drawing a flow: the picture of a tree or a rule list."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple
from xml.etree.ElementTree import Element

from plainfit.views.pictures.flow_layout import (
    MARK_WIDTH,
    BlankMark,
    Collapsible,
    FlowStyle,
    Fork,
    ForkPosition,
    laid_out,
    reach,
    stack,
)
from plainfit.views.pictures.outcomes import Measure, Outcome
from plainfit.views.pictures.svg import (
    BLUE,
    EDGE,
    INK,
    LINE,
    MUTED,
    NOTE_STYLE,
    PAPER,
    RULE,
    SMALL,
    WASH,
    add,
    finished,
    hint,
    mixed,
    shortened,
    text_width,
    tint,
    widest,
    wrapped,
    write,
)
from plainfit.views.words import count

MOST_LINES = 32
_MOST_UNFOLDED = 48
_FEWER_LINES = (MOST_LINES, 26, 20, 15, 11, 8, 5, 3)
_WIDEST_FLOW = 720
_PAGE = (1_000, 1_330)
"""The largest picture that prints on A4 or Letter with type of 6 points or more."""
_MARGIN = 12.0
_FEW_OUTCOMES = 12
_BLANK_KEYS: dict[BlankMark, str] = {
    "follows": "a blank goes this way",
    "stops": "a blank stops here",
    "mixes": "a blank takes every branch",
}


class FlowSheet(NamedTuple):
    """A part of a picture."""

    title: str
    svg: str
    phone_svg: str
    left_out: int
    """The leaves or rules of its folds that no later sheet shows."""
    fits_page: bool


class _Drawn(NamedTuple):
    drawing: Element
    width: float
    height: float


@dataclass(frozen=True)
class Flow:
    """A tree or rule list, ready to be drawn as one folded picture or on several sheets."""

    whole: Collapsible
    measure: Measure
    forms: tuple[FlowStyle, ...]
    """From the roomiest to the narrowest. The first that fits is used."""
    phone_form: FlowStyle

    def svg(self, *, phone: bool = False) -> str:
        root = self.whole.opened(_lines_for(self.whole))
        fitting = (form for form in self.forms if reach(laid_out(root, form)) <= _WIDEST_FLOW)
        form = self.phone_form if phone else next(fitting, self.forms[-1])
        return finished(*self._drawn(root, form), self.whole.title)

    def sheets(self, most_lines: float, *, for_paper: bool = False) -> Iterator[FlowSheet]:
        """Yield the top of the picture, then each fold opened, to about `most_lines` in all.

        On a screen a sheet may be of any height. On paper it is folded until it fits.
        """
        folds, lines = [self.whole], 0
        for fold in folds:
            for limit in _FEWER_LINES if for_paper else (_lines_for(fold),):
                root = fold.opened(limit)
                inner, more, left_out = list[Collapsible](), 0, 0
                for fork, beyond in _folds(root):
                    if lines + more < most_lines:
                        inner.append(beyond)
                        fork.sheet = len(folds) + len(inner)
                        more += min(beyond.size, MOST_LINES)
                    else:
                        left_out += beyond.size
                drawn = self._for_page(root)
                if fits := drawn.width <= _PAGE[0] and drawn.height <= _PAGE[1]:
                    break
            folds.extend(inner)
            lines += more
            narrow = ""
            if not for_paper:
                narrow = finished(*self._drawn(root, self.phone_form, traced=True), fold.title)
            yield FlowSheet(fold.title, finished(*drawn, fold.title), narrow, left_out, fits)

    def _for_page(self, root: Fork) -> _Drawn:
        """Return the roomiest drawing that a page can hold, or else the narrowest."""
        for form in self.forms:
            drawn = self._drawn(root, form)
            if drawn.width <= _PAGE[0]:
                break
        return drawn

    def _drawn(self, root: Fork, form: FlowStyle, *, traced: bool = False) -> _Drawn:
        """If `traced`, each part names the nodes above and beyond it, for the report's form."""
        positions, compact = laid_out(root, form), form is self.phone_form
        outcomes = [position.fork.outcome for position in positions if position.fork.outcome]
        left, links = (
            reach(positions) + (10 if compact else 28),
            any(p.fork.sheet for p in positions),
        )
        panel = _Panel(outcomes, self.measure, left, compact=compact, has_links=links)
        heights = [panel.height_of(position.fork.outcome) for position in positions]
        pitch = 34 if form.narrow or len(outcomes) > _FEW_OUTCOMES else 50
        bottom = stack(positions, panel.top, heights, pitch) + 6

        drawing = Element("g", transform=f"translate({_MARGIN:g} {_MARGIN:g})")
        bottom = panel.draw_frame(drawing, bottom)
        # A question is drawn after its ribbons, to cover their roots.
        for position in sorted(positions, key=lambda position: -len(_above(position))):
            fork = position.fork
            beyond = fork.fold.nodes() if traced and fork.fold else ()
            group = add(drawing, "g", data_nodes=" ".join(map(str, {*fork.nodes, *beyond})))
            if traced:
                group.set("data-above", " ".join(str(n) for f in _above(position) for n in f.nodes))
            hint(group, fork.hint)
            _draw_fork(group, position, panel)
        bottom = _draw_key(drawing, positions, self.measure, bottom, panel.right)
        return _Drawn(drawing, panel.right + 2 * _MARGIN, bottom + 2 * _MARGIN)


class _Panel:
    """The columns right of a flow: each outcome's answer, rows, rate or mean, and range.

    A compact one writes the rate and the rows over the bar, to fit a phone.
    """

    def __init__(
        self,
        outcomes: Sequence[Outcome],
        measure: Measure,
        left: float,
        *,
        compact: bool,
        has_links: bool,
    ) -> None:
        self._measure, self._compact = measure, compact
        self._scale = measure.scale(outcomes)
        self._has_chances = not (compact or measure.has_one_answer) and any(
            map(measure.is_shrunk, outcomes)
        )
        self.left = left
        answers = (widest(self._lines(o), bold=not o.equation) for o in outcomes)
        self.answer_width = max(44 if has_links else 30, max(answers, default=0)) + 18
        if compact:
            self._title_left = self._bar_left = left + self.answer_width + 10
            self._bar_width = max(72, widest([self._in_brief(o) for o in outcomes], SMALL))
            self.right = self._bar_left + self._bar_width
        else:
            rows = widest([measure.rows_title, *(count(outcome.weight) for outcome in outcomes)])
            rates = widest([measure.text(outcome.seen) for outcome in outcomes], bold=True)
            ranges = [measure.range_title, *(measure.range_text(o.interval) for o in outcomes)]
            self._rows_right = left + self.answer_width + 14 + rows
            self._title_left = self._rows_right + 22
            self._bar_left, self._bar_width = (
                self._title_left + rates + 10,
                90 if left > 500 else 130 if left > 380 else 220,
            )
            self._range_right = self._bar_left + self._bar_width + 14 + widest(ranges, SMALL)
            self.right = self._range_right + 54 * self._has_chances
        is_short = measure.is_rate and self._scale[1] < 1
        title = measure.title + f" (bars to {self._scale[1]:.0%})" * is_short
        self._title = wrapped(title, self._bar_left + self._bar_width - self._title_left + 8)
        self.right = max(self.right, self._title_left + widest(self._title, SMALL))
        numbers = [outcome.number for outcome in outcomes if outcome.number]
        self._numbers_width = widest(["leaf", *numbers], SMALL) + 10 if numbers else 0
        self._columns_right, self.right = self.right, self.right + self._numbers_width
        self.top = LINE * len(self._title) + 10

    def height_of(self, outcome: Outcome | None) -> float:
        if outcome is None:
            return 0
        return max(LINE * len(self._lines(outcome)) + 8, 30 * self._compact)

    def draw_frame(self, drawing: Element, bottom: float) -> float:
        """The headings, and the line of all rows. Returns the lowest edge."""
        middle = self.top - 16
        write(
            drawing,
            ["chance" if self._measure.has_one_answer else "answer"],
            self.left,
            middle,
            **NOTE_STYLE,
        )
        self._write_number(drawing, "leaf" * bool(self._numbers_width), middle)
        lift = LINE * (len(self._title) - 1) / 2
        write(drawing, self._title, self._title_left, middle - lift, **NOTE_STYLE)
        if not self._compact:
            titles = self._measure.rows_title, self._measure.range_title, "chance"
            self._write_columns(drawing, middle, *titles)
        add(drawing, "path", d=f"M{self.left:.1f} {self.top - 4:.1f}H{self.right:.1f}", stroke=RULE)
        if (overall := self._measure.overall) is None:
            return bottom
        x, words = self._x(overall), f"all rows: {self._measure.text(overall)}"
        if not self._compact:
            line = f"M{x:.1f} {self.top - 4:.1f}V{bottom:.1f}"
            add(drawing, "path", d=line, stroke=MUTED, stroke_dasharray="2 3")
        middle = min(x, self.right - text_width(words, SMALL) / 2)
        write(drawing, [words], middle, bottom + 8, text_anchor="middle", **NOTE_STYLE)
        return bottom + LINE

    def draw(self, group: Element, outcome: Outcome, y: float) -> None:
        if outcome.answer:
            self._draw_answer(group, outcome, y)
        self._write_number(group, outcome.number, y)
        if self._compact:
            write(group, [self._in_brief(outcome)], self._bar_left, y - 8, font_size=SMALL)
            self._draw_bar(group, outcome, y + 7)
            return
        rate = self._measure.text(outcome.seen)
        write(group, [rate], self._bar_left - 10, y, text_anchor="end", font_weight="bold")
        self._draw_bar(group, outcome, y)
        between = self._measure.range_text(outcome.interval)
        self._write_columns(group, y, count(outcome.weight), between, outcome.chance)

    def _write_columns(self, group: Element, y: float, rows: str, span: str, chance: str) -> None:
        write(group, [rows], self._rows_right, y, text_anchor="end", **NOTE_STYLE)
        write(group, [span], self._range_right, y, text_anchor="end", **NOTE_STYLE)
        if self._has_chances:
            write(group, [chance], self._columns_right, y, text_anchor="end", **NOTE_STYLE)

    def _write_number(self, group: Element, number: str, y: float) -> None:
        write(group, [number], self.right, y, text_anchor="end", **NOTE_STYLE)

    def _in_brief(self, outcome: Outcome) -> str:
        if self._measure.is_rate and outcome.seen is not None:
            return f"{self._measure.text(outcome.seen)} of {count(outcome.weight)}"
        return self._measure.rows(outcome.weight).removeprefix("an ")

    def _lines(self, outcome: Outcome) -> list[str]:
        if outcome.equation:
            return wrapped(outcome.equation, 150 if self._compact else 290, 7, is_sum=True)
        if self._measure.has_one_answer:
            return [outcome.chance]
        return wrapped(outcome.answer, 80 if self._compact else 140)

    def _draw_answer(self, group: Element, outcome: Outcome, y: float) -> None:
        lines = self._lines(outcome)
        height = LINE * len(lines) + 8
        box = {"x": self.left, "y": y - height / 2, "width": self.answer_width, "height": height}
        add(
            group,
            "rect",
            **box,
            rx=6,
            fill=tint(outcome.colour, 0.13),
            stroke=tint(outcome.colour, 0.6),
        )
        if outcome.equation:
            write(group, lines, self.left + 9, y)
        else:
            style = {"fill": mixed(outcome.colour, INK, 0.5), "font_weight": "bold"}
            write(group, lines, self.left + self.answer_width / 2, y, text_anchor="middle", **style)

    def _draw_bar(self, group: Element, outcome: Outcome, y: float) -> None:
        """A rate is a bar from zero. A mean is a dot, because its scale does not start at zero."""
        if outcome.seen is None:
            return
        x, height = self._x(outcome.seen), 10 if self._compact else 14
        track = {"x": self._bar_left, "y": y - height / 2, "height": height}
        add(group, "rect", **track, width=self._bar_width, fill=WASH)
        if self._measure.is_rate:
            add(group, "rect", **track, width=x - self._bar_left, fill=tint(outcome.colour, 0.7))
        start = x
        for index, share in outcome.others:
            width, colour = share * self._bar_width, tint(self._measure.colour(index), 0.7)
            add(group, "rect", **track | {"x": start}, width=width, fill=colour)
            start += width
        if self._measure.overall is not None:
            tick = f"M{self._x(self._measure.overall):.1f} {y - height / 2:.1f}v{height}"
            add(group, "path", d=tick, stroke=MUTED, stroke_dasharray="2 3")
        if outcome.interval:
            low, high = map(self._x, outcome.interval)
            whisker = f"M{low:.1f} {y - 3:.1f}v6m0 -3H{high:.1f}m0 -3v6"
            add(group, "path", d=whisker, fill="none", stroke=INK, stroke_width=1.2)
        if not self._measure.is_rate:
            add(group, "circle", cx=x, cy=y, r=4.2, fill=outcome.colour, stroke=PAPER)

    def _x(self, value: float) -> float:
        low, high = self._scale
        return self._bar_left + self._bar_width * min(max((value - low) / (high - low), 0), 1)


def _lines_for(fold: Collapsible) -> int:
    """Return the lines to draw. A little over the limit, folding would hide more than it saves."""
    return _MOST_UNFOLDED + 1 if fold.size <= _MOST_UNFOLDED else MOST_LINES


def _folds(fork: Fork) -> Iterator[tuple[Fork, Collapsible]]:
    if fork.fold:
        yield fork, fork.fold
    for branch in fork.branches:
        yield from _folds(branch)


def _above(position: ForkPosition) -> list[Fork]:
    return [position.parent.fork, *_above(position.parent)] if position.parent else []


def _draw_fork(group: Element, position: ForkPosition, panel: _Panel) -> None:
    fork = position.fork
    if position.parent:
        ends_early = position.question or (fork.folded and not fork.sheet)
        _draw_ribbon(
            group, position, position.parent.y, 4 + (position.x if ends_early else panel.left)
        )
        _draw_label(group, position)
    if position.question:
        _draw_question(group, position)
    if fork.folded:
        _draw_pill(group, fork.folded, position.x, position.y, position.width, MUTED)
    if fork.sheet:
        link = add(group, "a", href=f"#part-{fork.sheet}")
        _draw_pill(link, f"part {fork.sheet}", panel.left, position.y, panel.answer_width, BLUE)
    if fork.outcome:
        panel.draw(group, fork.outcome, position.y)


def _draw_pill(group: Element, words: str, x: float, y: float, width: float, colour: str) -> None:
    box = {"x": x, "y": y - 10, "width": width, "height": 20}
    add(group, "rect", **box, rx=10, fill=PAPER, stroke=colour, stroke_dasharray="3 2")
    write(
        group, [words], x + width / 2, y - 0.5, font_size=SMALL, text_anchor="middle", fill=colour
    )


def _draw_ribbon(group: Element, position: ForkPosition, start: float, end: float) -> None:
    rise = position.y - start
    radius = min(abs(rise), 6 + position.thickness / 2)
    turn = radius if rise > 0 else -radius
    outcome = position.fork.outcome
    add(
        group,
        "path",
        d=f"M{position.lane:.1f} {start:.1f}V{position.y - turn:.1f}"
        f"a{radius:.1f} {radius:.1f} 0 0 {int(rise < 0)} {radius:.1f} {turn:.1f}H{end:.1f}",
        fill="none",
        stroke=tint(outcome.colour, 0.4) if outcome and outcome.answer else EDGE,
        stroke_width=position.thickness,
    )


def _draw_label(group: Element, position: ForkPosition) -> None:
    x, middle = position.label_x, position.y - position.label_lift
    if position.fork.takes_blanks:
        _draw_mark(group, "follows", x + 4.5, middle - LINE * (len(position.label) - 1) / 2, MUTED)
    write(group, position.label, x + MARK_WIDTH * position.fork.takes_blanks, middle)


def _draw_question(group: Element, position: ForkPosition) -> None:
    top = position.y - position.height / 2
    add(
        group,
        "rect",
        x=position.x,
        y=top,
        width=position.width,
        height=position.height,
        rx=6,
        fill=INK,
    )
    width = position.width
    if position.fork.keeps_blanks:
        _draw_mark(group, position.fork.keeps_blanks, position.x + width - 13, position.y, PAPER)
        width -= MARK_WIDTH
    style = {"fill": PAPER, "font_weight": "bold", "text_anchor": "middle"}
    write(group, position.question, position.x + width / 2, position.y, **style)


def _draw_mark(group: Element, mark: BlankMark, x: float, y: float, colour: str) -> None:
    outline = {"fill": "none", "stroke": colour, "stroke_width": "1.3"}
    if mark == "stops":
        add(group, "rect", x=x - 3.5, y=y - 3.5, width=7, height=7, **outline)
    else:
        add(group, "circle", cx=x, cy=y, r=3.7, **outline)
    if mark == "mixes":
        add(group, "path", d=f"M{x:.1f} {y - 3.7:.1f}a3.7 3.7 0 0 0 0 7.4z", fill=colour)


def _draw_key(
    drawing: Element, positions: list[ForkPosition], measure: Measure, top: float, width: float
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

    if len(positions) > 1:
        left = entry(f"thicker for more {measure.rows_title}")
        add(drawing, "path", d=f"M{left:.1f} {y - 1:.1f}l12 -3v8l-12 -3z", fill=EDGE)
    answers = [p.fork.outcome.answer for p in positions if p.fork.outcome]
    if measure.has_one_answer and any(answers):
        entry(f'every leaf answers "{shortened([max(answers)], 120)[0]}"')
    marks = {p.fork.keeps_blanks for p in positions}
    marks.update("follows" for p in positions if p.fork.takes_blanks)
    for mark, words in _BLANK_KEYS.items():
        if mark in marks:
            left = entry(words)
            _draw_mark(drawing, mark, left + 6, y, MUTED)
    names = shortened([name for name, _ in measure.legend], 200)
    for name, (_, colour) in zip(names, measure.legend, strict=True):
        left = entry(name)
        add(drawing, "rect", x=left + 2, y=y - 5, width=10, height=10, fill=tint(colour, 0.7))
    return y + LINE / 2
