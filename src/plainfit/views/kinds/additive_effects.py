"""Each column's effect in a sum: as data, and as a picture."""

from collections.abc import Iterator, Sequence
from math import floor, log10
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from plainfit.arrays import Floats
from plainfit.models.additive import RowHistogram, SparseAdditive
from plainfit.models.conditions import Among, Condition, Interval
from plainfit.models.equation import Power, Term
from plainfit.models.fitted import Fitted
from plainfit.table.codes import tagged
from plainfit.table.columns import CategoryColumn, Column, NumberColumn, table_of
from plainfit.table.dates import date_text
from plainfit.table.floats import exact
from plainfit.table.schema import ColumnSpec, Schema
from plainfit.views.pictures.outcomes import typeset
from plainfit.views.pictures.svg import (
    EDGE,
    HUES,
    INK,
    LINE,
    MUTED,
    PAPER,
    RULE,
    SMALL,
    WASH,
    add,
    finished,
    hint,
    shortened,
    text_width,
    wrapped,
    write,
)
from plainfit.views.words import answer_text, condition_text, counted, rounded, row_noun

_MOST_SERIES = 6
_MOST_LEVELS = 3


class Curve(NamedTuple):
    x: Floats
    """Rising, with a value on each side of every cut."""
    values: Floats
    """By series and x."""
    cuts: list[float]
    rows: RowHistogram


class Item(NamedTuple):
    label: str
    values: Floats
    """By series."""
    weight: float | None
    figure: str = ""
    """What is written beside its bar, if not its value."""


class Effect(NamedTuple):
    column: str
    series: list[str]
    """The names of its classes, or of the conditions that it is paired with. One may be empty."""
    curve: Curve | None
    items: list[Item]
    total: float = 0
    """The weight of all rows, if its items do not add up to that."""
    limits: tuple[float, float] | None = None
    """The ends of its scale, if it does not share the other panels'."""


def sum_effects(model: SparseAdditive, schema: Schema) -> Iterator[Effect]:
    for name in model.shares:
        spec, rows = schema[name], model.histograms[name]
        if not (series := _Series(model, schema, name)).names:
            continue
        if spec.kind == "category":
            yield Effect(name, series.names, None, _levels(spec, series, rows, schema))
            continue
        cuts = sorted({cut for factor in series.factors for cut in _cuts(factor)})
        cuts = [cut for cut in cuts if rows.low <= cut <= rows.high]
        x = np.unique([rows.low, rows.high, *cuts, *np.nextafter(cuts, np.inf)])
        curve = Curve(x, series.at(NumberColumn(name, x)), cuts, rows)
        cells = {exact(code): tagged(place) for place, code in enumerate(spec.special)}
        cells |= {"blank": np.nan} if spec.missing else {}
        values = series.at(NumberColumn(name, np.array(list(cells.values())))).T
        weights = [rows.blank if len(cells) == 1 else None] * len(cells)
        yield Effect(name, series.names, curve, list(map(Item, cells, values, weights)))


class _Series:
    """A column's terms as lines: one for each class, or one alone and one with each condition."""

    def __init__(self, model: SparseAdditive, schema: Schema, name: str) -> None:
        places = [p for p, term in enumerate(model.terms) if term.columns[-1:] == (name,)]
        self.factors = [model.terms[place].factors[-1] for place in places]
        gates = [model.terms[place].factors[:-1] for place in places]
        coefficients, alone = model.coefficients[:, places], np.array([not g for g in gates])
        if model.link == "softmax":
            lines = dict(zip(schema.target.class_names, coefficients * alone, strict=True))
        else:
            lines = {"": coefficients[0] * alone}
            for (gate,) in dict.fromkeys(filter(None, gates)):
                assert isinstance(gate, Condition)
                words = typeset(condition_text(gate, schema, most=_MOST_LEVELS), gate)
                lines[f"if {words}"] = lines[""] + coefficients[0] * [g == (gate,) for g in gates]
            if len(lines) > 2 and not lines[""].any():  # the conditions may leave no other rows
                del lines[""]
        self.names = list(lines)[:_MOST_SERIES] if np.any(list(lines.values())) else []
        self.coefficients = np.array([lines[each] for each in self.names])

    def at(self, column: Column) -> Floats:
        """Return values[series, cell]."""
        table = table_of(column)
        return np.asarray(self.coefficients @ [Term("", (f,)).values(table) for f in self.factors])


def _cuts(factor: object) -> list[float]:
    if isinstance(factor, Power) or (isinstance(factor, Interval) and factor.has_amounts):
        return [end for end in (factor.low, factor.high) if end is not None]
    return []


def _levels(spec: ColumnSpec, series: _Series, rows: RowHistogram, schema: Schema) -> list[Item]:
    """Return the groups of levels that have one effect, from low to high."""
    codes = np.array([*range(len(spec.levels)), -1], dtype=np.int32)
    *values, of_blank = series.at(CategoryColumn(spec.name, codes, spec.levels)).T.round(12)
    groups: dict[tuple[float, ...], list[int]] = {}
    for code, own in enumerate(values):
        groups.setdefault(tuple(own), []).append(code)
    items = []
    for own in groups if spec.ordered else sorted(groups):
        members = groups[own]
        if not spec.ordered:
            members.sort(key=lambda code: -rows.weights[code])
        among = Among(spec.name, tuple(spec.levels[code] for code in members))
        label = answer_text(among, schema, most=_MOST_LEVELS)
        items.append(Item(label, np.array(own), sum(rows.weights[code] for code in members)))
    return items + [Item("blank", of_blank, rows.blank)] * bool(rows.blank)


MOST_PANELS = 16
_WIDTH, _GAP, _MARGIN = 360, 40, 12
_AXIS = 48
"""The room for figures on the left of a curve."""
_LABELS = 160
_CURVE, _BARS = 110, 24
"""The heights of a curve, and of the rows beneath it."""
_NOTE: dict[str, str | float] = {"font_size": SMALL, "fill": MUTED}


def effects_svg(effects: Sequence[Effect], fitted: Fitted, title: str, *, phone: bool) -> str:
    shown, drawing = effects[:MOST_PANELS], Element("g")
    across = 1 if phone or len(shown) < 2 else 2
    width = across * (_WIDTH + _GAP) - _GAP
    if len(shown) < len(effects):
        title += f": {len(shown)} of {len(effects):,} columns"
    heading = wrapped(title, width)
    write(drawing, heading, _MARGIN, _MARGIN + LINE * len(heading) / 2, fill=MUTED)
    painter, bottoms = _Painter(shown, fitted), [2.0 * _MARGIN + LINE * len(heading)] * across
    for effect in shown:
        side = int(np.argmin(bottoms))
        place = f"translate({_MARGIN + side * (_WIDTH + _GAP)} {bottoms[side]:.1f})"
        bottoms[side] += painter.panel(add(drawing, "g", transform=place), effect) + 18
    return finished(drawing, width + 2 * _MARGIN, max(bottoms), title)


class _Painter:
    """Draws panels that share their scale of effects."""

    def __init__(self, effects: Sequence[Effect], fitted: Fitted) -> None:
        self.schema, self.noun = fitted.schema, row_noun(fitted)
        self.exposure = fitted.schema.target.exposure
        values = [item.values for effect in effects if not effect.limits for item in effect.items]
        values += [effect.curve.values.ravel() for effect in effects if effect.curve]
        every = np.concatenate([[0.0], *values])
        self.shared = float(every.min()), float(every.max())

    def panel(self, group: Element, effect: Effect) -> float:
        """Draw one column, and return its height."""
        self.low, self.high = effect.limits or self.shared
        self.span = self.high - self.low or 1.0
        write(group, shortened([effect.column], _WIDTH * 0.9), 0, 8, font_weight="bold")
        add(group, "path", d=f"M0 19H{_WIDTH}", stroke=RULE)
        y = self._legend(group, effect.series, 24)
        if effect.curve:
            y = self._curve(group, effect.column, effect.curve, y + 6)
        weights = [item.weight or 0 for item in effect.items]
        total = sum(weights) + (sum(effect.curve.rows.weights) if effect.curve else 0)
        for item in effect.items:
            y = self._item(group, item, effect.total or total or 1, y)
        return y

    def _weight(self, weight: float) -> str:
        return f"exposure {rounded(weight)}" if self.exposure else counted(weight, self.noun)

    def _legend(self, group: Element, names: Sequence[str], y: float) -> float:
        if len(names) == 1:
            return y
        x = 0.0
        for name, hue in zip(shortened(names, _WIDTH), HUES, strict=False):
            width = 24 + text_width(name := name or "otherwise", SMALL)
            if x and x + width > _WIDTH:
                x, y = 0, y + LINE
            add(group, "circle", cx=x + 4, cy=y + 8, r=4, fill=hue)
            write(group, [name], x + 12, y + 7.5, **_NOTE)
            x += width
        return y + LINE + 2

    def _item(self, group: Element, item: Item, total: float, top: float) -> float:
        lines, room = wrapped(item.label, _LABELS, most=3), _WIDTH - _LABELS - 62
        height = LINE * len(lines) + 10
        y, left, group = top + height / 2, _LABELS + 12, add(group, "g")
        write(group, lines, 0, y, font_size=SMALL)
        zero, *places = left + room * (np.array([0, *item.values]) - self.low) / self.span
        add(group, "path", d=f"M{zero:.1f} {top:.1f}v{height:.1f}", stroke=RULE)
        if len(places) == 1:
            start, width = min(zero, places[0]), max(abs(places[0] - zero), 1)
            add(group, "rect", x=start, y=y - 9, width=width, height=11, fill=HUES[0])
            write(group, [item.figure or _figure(item.values[0])], _WIDTH, y - 4, text_anchor="end")
        else:
            for x, hue in zip(places, HUES, strict=False):
                add(group, "circle", cx=x, cy=y - 3, r=4, fill=hue, stroke=PAPER)
        if item.weight is not None:
            hint(group, self._weight(item.weight))
            add(group, "rect", x=left, y=y + 5, width=room, height=3, fill=WASH)
            add(
                group,
                "rect",
                x=left,
                y=y + 5,
                width=room * item.weight / total,
                height=3,
                fill=MUTED,
            )
        return top + height

    def _curve(self, group: Element, name: str, curve: Curve, top: float) -> float:
        rows, room, floor_y = curve.rows, _WIDTH - _AXIS, top + _CURVE + 6 + _BARS

        def x_of(value: float) -> float:
            return _AXIS + (value / 2 - rows.low / 2) / (rows.high / 2 - rows.low / 2 or 1) * room

        def y_of(value: float) -> float:
            return top + _CURVE * (self.high - value) / self.span

        for tick in _ticks(self.low, self.high):
            line = f"M{_AXIS} {y_of(tick):.1f}H{_WIDTH}"
            add(group, "path", d=line, stroke=WASH if tick else RULE)
            write(group, [_figure(tick)], _AXIS - 6, y_of(tick), text_anchor="end", **_NOTE)
        width, tallest = room / len(rows.weights), max(rows.weights) or 1
        for place, weight in enumerate(rows.weights):
            if weight:
                height, x = max(_BARS * weight / tallest, 1), _AXIS + place * width
                bar = {"x": x, "y": floor_y - height, "width": width - 1, "height": height}
                hint(add(group, "rect", **bar, fill=EDGE), self._weight(weight))
        write(
            group,
            ["expos." if self.exposure else "rows"],
            _AXIS - 6,
            floor_y - 6,
            text_anchor="end",
            **_NOTE,
        )
        for values, hue in reversed([*zip(curve.values, HUES, strict=False)]):
            points = " ".join(
                f"{x_of(x):.1f},{y_of(v):.1f}" for x, v in zip(curve.x, values, strict=True)
            )
            add(group, "polyline", points=points, fill="none", stroke=hue, stroke_width=2.2)

        taken: list[tuple[float, float]] = []
        inner = [cut for cut in curve.cuts if rows.low < cut < rows.high]
        for value in (*inner, rows.low, rows.high):  # the model's own cuts come first
            text = _cell(value, self.schema[name])
            half = text_width(text, SMALL) / 2 + 3
            middle = min(max(x_of(value), half), _WIDTH - half + 3)
            if all(abs(middle - other) > half + reach for other, reach in taken):
                taken.append((middle, half))
                add(group, "path", d=f"M{x_of(value):.1f} {floor_y:.1f}v3", stroke=INK)
                write(group, [text], middle, floor_y + 11, text_anchor="middle", **_NOTE)
        return floor_y + 26


def _cell(value: float, spec: ColumnSpec) -> str:
    """Return a value for an axis: a date to the day, and a time to the minute."""
    if spec.kind != "date":
        return rounded(value).replace("-", "−")
    return date_text(round(value * 1440) / 1440 if spec.clock else floor(value), spec.clock)


def _ticks(low: float, high: float) -> list[float]:
    """Return two to five round values from low to high, among them 0."""
    span = high - low or 1.0
    unit = 10.0 ** floor(log10(span / 4.5))
    step = next(unit * each for each in (1, 2, 5, 10) if unit * each >= span / 4.5)
    return [step * each for each in range(-floor(-low / step), floor(high / step) + 1)]


def _figure(value: float) -> str:
    text = f"{value / 1000:.4g}k" if 1e4 <= abs(value) < 1e7 else rounded(value, 3)
    return (text if len(text) < 8 else f"{value:.1g}").replace("-", "−")
