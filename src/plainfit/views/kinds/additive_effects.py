"""Each column's effect in a sum: as data, and as a picture."""

from collections.abc import Iterable, Iterator, Sequence
from math import floor, log10
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np
from msgspec import structs

from plainfit.arrays import Floats
from plainfit.models.additive import Context, RowHistogram, SparseAdditive, partners
from plainfit.models.conditions import Among, Condition, Interval, complement, merged
from plainfit.models.equation import Factor, Power, Term
from plainfit.models.fitted import Fitted
from plainfit.table.codes import tagged
from plainfit.table.columns import CategoryColumn, Column, NumberColumn, table_of
from plainfit.table.dates import date_text
from plainfit.table.floats import exact, rounded
from plainfit.table.names import counted
from plainfit.table.schema import ColumnSpec, Schema
from plainfit.views.pictures.outcomes import typeset
from plainfit.views.pictures.svg import (
    EDGE,
    HUES,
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
    shortened,
    text_width,
    wrapped,
    write,
)
from plainfit.views.words import answer_text, condition_text, row_noun

MOST_SERIES = 6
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
    """The names of its classes, or of the contexts of its pairs. A lone one may be empty."""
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
        if spec.flag and not (spec.missing or spec.special):
            sides = series.at(NumberColumn(name, np.array([0.0, 1.0]))).T
            ends = rows.weights[0], rows.weights[-1]
            yield Effect(name, series.names, None, list(map(Item, "01", sides, ends)))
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
    """A column's terms as lines: one for each class, or for each context of its pairs."""

    def __init__(self, model: SparseAdditive, schema: Schema, name: str) -> None:
        indices = [index for index, term in enumerate(model.terms) if name in term.columns]
        terms, paired = [model.terms[index] for index in indices], partners(model.terms, name)
        self.factors = [term.factors[term.columns.index(name)] for term in terms]
        coefficients, is_pair = model.coefficients[:, indices], np.isin(indices, [*paired])
        if model.link == "softmax":
            lines = dict(zip(schema.target.class_names, coefficients * ~is_pair, strict=True))
        elif name not in model.contexts:
            lines = {"": coefficients[0] * ~is_pair}
        else:
            lines = {}
            for context in model.contexts[name]:
                others = np.ones(len(indices))
                others[is_pair] = context.partners
                lines[_context_text(paired.values(), context, schema)] = coefficients[0] * others
        self.names = list(lines)[:MOST_SERIES] if np.any(list(lines.values())) else []
        self.coefficients = np.array([lines[each] for each in self.names])

    def at(self, column: Column) -> Floats:
        """Return values[series, cell]."""
        table = table_of(column)
        return np.asarray(self.coefficients @ [Term("", (f,)).values(table) for f in self.factors])


def _context_text(factors: Iterable[Factor], context: Context, schema: Schema) -> str:
    held = merged(
        factor if value else complement(factor)[0]
        for factor, value in zip(factors, context.partners, strict=True)
        if isinstance(factor, Condition)
    )
    named = (named_levels(each, schema, _MOST_LEVELS) for each in held)
    texts = [typeset(condition_text(each, schema, most=2 * _MOST_LEVELS), each) for each in named]
    return (
        "if " + " and ".join(f"({t})" if " or " in t and held[1:] else t for t in texts)
        if held
        else ""
    )


def named_levels(condition: Condition, schema: Schema, most: int) -> Condition:
    """Return "none of these levels" as the levels of training that it leaves, if they are few."""
    if not (isinstance(condition, Among) and condition.negated):
        return condition
    listed = set(condition.levels)
    others = tuple(level for level in schema[condition.column].levels if level not in listed)
    is_short = 0 < len(others) <= max(len(listed), most)
    return structs.replace(condition, levels=others, negated=False) if is_short else condition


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


_WIDTH, _GAP, _MARGIN = 360, 40, 12
_AXIS = 48
"""The room for figures on the left of a curve."""
_LABELS = 160
_MOST_BARS = 4
"""Of one level. More series are drawn as dots."""
_CURVE, _BARS = 110, 24
"""The heights of a curve, and of the rows beneath it."""


def effects_svg(effects: Sequence[Effect], fitted: Fitted, title: str, *, phone: bool) -> str:
    drawing = Element("g")
    across = 1 if phone or len(effects) < 2 else 2
    width = across * (_WIDTH + _GAP) - _GAP
    heading = wrapped(title, width)
    write(drawing, heading, _MARGIN, _MARGIN + LINE * len(heading) / 2, fill=MUTED)
    painter, bottoms = _Painter(effects, fitted), [2.0 * _MARGIN + LINE * len(heading)] * across
    for effect in effects:
        side = int(np.argmin(bottoms))
        place = f"translate({_MARGIN + side * (_WIDTH + _GAP)} {bottoms[side]:.1f})"
        bottoms[side] += painter.panel(add(drawing, "g", transform=place), effect) + 18
    return finished(drawing, width + 2 * _MARGIN, max(bottoms), title)


class _Painter:
    """Draws panels that share their scale of effects."""

    def __init__(self, effects: Sequence[Effect], fitted: Fitted) -> None:
        self.schema, self.noun = fitted.schema, row_noun(fitted)
        self.hue_of: dict[str, str] = {}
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
        self.hues = self._hues(effect.series)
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

    def _hues(self, names: Sequence[str]) -> list[str]:
        """Return the series' colours. A name keeps its own from panel to panel."""
        if len(names) == 1:
            return [HUES[0]]
        hues = {self.hue_of[name]: name for name in names if name in self.hue_of}
        for name in names:
            if name not in hues.values():
                taken = list(self.hue_of.values())
                free = (hue for hue in (*HUES[1:-1], HUES[0]) if hue not in hues)
                hues[hue := min(free, key=taken.count)] = name
                self.hue_of[name] = hue
        return [self.hue_of[name] for name in names]

    def _legend(self, group: Element, names: Sequence[str], y: float) -> float:
        if len(names) == 1:
            return y
        x = 0.0
        for name, hue in zip(names, self.hues, strict=True):
            lines = wrapped(name, _WIDTH, most=4)
            width = _WIDTH if lines[1:] else 24 + text_width(name, SMALL)
            if x and x + width > _WIDTH:
                x, y = 0, y + LINE
            add(group, "circle", cx=x + 4, cy=y + 8, r=4, fill=hue)
            write(group, lines, x + 12, y + 7.5 + LINE * (len(lines) - 1) / 2, **NOTE_STYLE)
            x, y = x + width, y + LINE * (len(lines) - 1)
        return y + LINE + 2

    def _item(self, group: Element, item: Item, total: float, top: float) -> float:
        lines, room = wrapped(item.label, _LABELS, most=3), _WIDTH - _LABELS - 62
        bars = len(item.values) * (len(item.values) <= _MOST_BARS)
        height = LINE * max(len(lines), bars) + 10
        y, left, group = top + height / 2, _LABELS + 12, add(group, "g")
        write(group, lines, 0, y, font_size=SMALL)
        zero, *places = left + room * (np.array([0, *item.values]) - self.low) / self.span
        add(group, "path", d=f"M{zero:.1f} {top:.1f}v{height:.1f}", stroke=RULE)
        for index, (x, hue) in enumerate(zip(places, self.hues, strict=True)):
            if not bars:
                add(group, "circle", cx=x, cy=y - 3, r=4, fill=hue, stroke=PAPER)
                continue
            middle, width = y - 4 + LINE * (index - (bars - 1) / 2), max(abs(x - zero), 1)
            add(group, "rect", x=min(zero, x), y=middle - 5, width=width, height=11, fill=hue)
            figure = item.figure or _figure(item.values[index])
            write(group, [figure], _WIDTH, middle, text_anchor="end")
        if item.weight is not None:
            hint(group, self._weight(item.weight))
            strip = {"x": left, "y": y + 5 + LINE * max(bars - 1, 0) / 2, "height": 3}
            add(group, "rect", **strip, width=room, fill=WASH)
            add(group, "rect", **strip, width=room * item.weight / total, fill=MUTED)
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
            write(group, [_figure(tick)], _AXIS - 6, y_of(tick), text_anchor="end", **NOTE_STYLE)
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
            **NOTE_STYLE,
        )
        for values, hue in reversed([*zip(curve.values, self.hues, strict=True)]):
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
                write(group, [text], middle, floor_y + 11, text_anchor="middle", **NOTE_STYLE)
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
