"""Decision regions: a model's answer over two columns, with the rows on top."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.ticker import FuncFormatter, MaxNLocator, MultipleLocator

from plainfit.arrays import Floats, Rows
from plainfit.errors import listing
from plainfit.models.conditions import Interval
from plainfit.models.fitted import Fitted
from plainfit.table.columns import CategoryColumn, Column, NumberColumn, Table
from plainfit.table.dataset import Dataset
from plainfit.views.pictures.charts import (
    chart,
    figures,
    label,
    legend_above,
    sampling_remark,
    some_rows,
)
from plainfit.views.pictures.svg import (
    BLUE,
    HUES,
    INK,
    MUTED,
    PAPER,
    SMALL,
    VERMILION,
    shortened,
    tint,
    wrapped,
)
from plainfit.views.words import cell_text
from plainfit.views.working import class_order

MOST_LEVELS = 30
"""Of a category on an axis."""

_CELLS = 200
_MOST_CUTS = 300
_SHADES = 24
_MARKERS = "o^sDvP<X"
_SIZE = (560, 420)


@dataclass(frozen=True)
class _Side:
    """One axis, cut into cells. A category has a cell of width 1 for each level."""

    column: Column
    edges: Floats

    def cells(self, indices: Rows) -> Column:
        """Return a column that holds the middle of each of these cells."""
        if isinstance(column := self.column, CategoryColumn):
            return CategoryColumn(column.name, indices.astype(np.int32), column.levels)
        middles = self.edges[:-1] / 2 + self.edges[1:] / 2
        return NumberColumn(column.name, middles[indices], column.kind)

    def positions(self, rows: Rows, random: np.random.Generator) -> Floats:
        if isinstance(column := self.column, NumberColumn):
            return column.values[rows]
        return np.asarray(column.codes[rows] + random.uniform(-0.3, 0.3, len(rows)))


def regions_svg(fitted: Fitted, data: Dataset, columns: Sequence[str]) -> str:
    target, table = fitted.schema.target, data.features
    across, up = (_side(fitted, table[name]) for name in columns)
    shape = len(across.edges) - 1, len(up.edges) - 1
    x, y = np.indices(shape).reshape(2, -1)
    others = [
        _typical(table[n], data.rows) for n in fitted.predictor.used_columns if n not in columns
    ]
    held = (column.take(np.zeros(len(x), dtype=np.intp)) for column in others)
    answers = fitted.answers(Table([across.cells(x), up.cells(y), *held], len(x))).reshape(shape)
    is_blank = across.column.blank | up.column.blank
    rows = some_rows(data)
    rows, random = rows[~is_blank[rows]], np.random.default_rng(0)
    points = np.column_stack([side.positions(rows, random) for side in (across, up)])
    remark = _remark(fitted, others, int(is_blank[data.rows].sum())) + sampling_remark(data)

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        size = 34 if len(rows) < 60 else 22

        def fill(inside: np.ndarray, colour: object) -> None:
            path = _outline(inside, across.edges, up.edges)
            axes.add_artist(PathPatch(path, facecolor=colour, linewidth=0, zorder=0))

        if target.classes:
            names = shortened(target.class_names, 110)
            for rank, index in enumerate(class_order(target)):
                style = min(rank, len(HUES) - 1)
                fill(answers == index, tint(HUES[style], 0.2))
                own = points[data.y[rows] == index]
                axes.scatter(
                    own[:, 0],
                    own[:, 1],
                    size,
                    HUES[style],
                    marker=_MARKERS[style],
                    edgecolors=PAPER,
                    linewidths=0.4,
                    label=f" {names[index]}"
                    if rank < len(HUES) - 1
                    else " others" * (rank == style),
                )
            legend_above(axes, 4)
        else:
            scale = Normalize(data.y[data.rows].min(), data.y[data.rows].max())
            shades = LinearSegmentedColormap.from_list("", [BLUE, "#f4f1ea", VERMILION], _SHADES)
            shade = np.clip((np.asarray(scale(answers)) * _SHADES).astype(int), 0, _SHADES - 1)
            for each in np.unique(shade):
                fill(shade == each, shades(each))
            colours = shades(scale(data.y[rows]))
            axes.scatter(points[:, 0], points[:, 1], size, colours, edgecolors=INK, linewidths=0.4)
            bar = figure.colorbar(ScalarMappable(scale, shades), ax=axes, format=figures())
            bar.set_label(label(target.name))
        _frame(axes, across, up, fitted)
        if remark:
            text = "\n".join(wrapped(remark.strip(), _SIZE[0], 3))
            figure.supxlabel(text, x=0.01, ha="left", fontsize=SMALL, color=MUTED)

    return chart(draw, _SIZE, f"The answer for {target.name} by {columns[0]} and {columns[1]}")


def _side(fitted: Fitted, column: Column) -> _Side:
    """Return cells that end at the model's own cuts, so that a tree's regions are exact."""
    if isinstance(column, CategoryColumn):
        return _Side(column, np.arange(-0.5, len(column.levels), dtype=np.float64))
    known = column.values[np.isfinite(column.values)]
    low, high = (known.min(), known.max()) if len(known) else (0.0, 0.0)
    margin = (high - low) / 25 or max(abs(low) / 25, 1)
    cuts = {
        bound
        for condition in fitted.predictor.conditions(fitted.schema)
        if isinstance(condition, Interval) and condition.column == column.name
        for bound in (condition.low, condition.high)
        if bound is not None and low - margin < bound < high + margin
    }
    even: Floats = np.linspace(low - margin, high + margin, _CELLS + 1)
    return _Side(
        column, np.unique(np.append(even, list(cuts))) if len(cuts) <= _MOST_CUTS else even
    )


def _typical(column: Column, rows: Rows) -> Column:
    """Return a column of one row: the commonest level, or the lower median."""
    known = rows[~column.blank[rows]]
    if not len(known):
        return column.take(rows[:1])
    if isinstance(column, CategoryColumn):
        codes = column.codes[known]
        return column.take(known[codes == np.bincount(codes).argmax()][:1])
    return column.take(known[np.argsort(column.values[known])[[(len(known) - 1) // 2]]])


def _remark(fitted: Fitted, others: Sequence[Column], blank: int) -> str:
    def value(column: Column) -> str:
        if column.blank[0]:
            return "blank"
        if isinstance(column, CategoryColumn):
            return column.levels[int(column.codes[0])]
        return cell_text(column.values[0], column.name, fitted.schema)

    text = ""
    if others:
        held = listing((f"{column.name} = {value(column)}" for column in others), 4)
        text = f"Shaded for {held}. A row with other values may get another answer."
    return text + f" Not drawn, for a blank: {blank:,} of the rows." * bool(blank)


def _outline(inside: np.ndarray, xs: Floats, ys: Floats) -> Path:
    """Return the cells inside as one path of rectangles, so that no seam shows between them."""
    starts = np.flatnonzero(np.append(True, (inside[1:] != inside[:-1]).any(axis=1)))
    corners = []
    for start, end in zip(starts, [*starts[1:], len(inside)], strict=True):
        runs = np.flatnonzero(np.diff(inside[start], prepend=False, append=False))
        for low, high in ys[runs].reshape(-1, 2):
            corners.append([(xs[start], low), (xs[end], low), (xs[end], high), (xs[start], high)])
    return Path.make_compound_path_from_polys(np.reshape(corners, (-1, 4, 2)))


def _frame(axes: Axes, across: _Side, up: _Side, fitted: Fitted) -> None:
    axes.grid(visible=False)
    axes.set(xlim=across.edges[[0, -1]], ylim=up.edges[[0, -1]])
    _ticks(axes.xaxis, across.column, fitted, 440)
    _ticks(axes.yaxis, up.column, fitted, None)


def _ticks(axis: Axis, column: Column, fitted: Fitted, room: float | None) -> None:
    axis.set_label_text(label(column.name))
    if isinstance(column, CategoryColumn):
        levels = column.levels
        axis.set_ticks(range(len(levels)), shortened(levels, room / len(levels) if room else 110))
    elif column.kind == "date":
        hours = column.clock and np.ptp(column.ranked[0]) * 24
        step = hours and (
            max(round(hours / 4), 1) / 24 if hours > 3 else max(round(hours * 15), 1) / 1_440
        )
        axis.set_major_locator(MultipleLocator(step) if step else MaxNLocator(4, integer=True))
        dates = FuncFormatter(
            lambda days, _: cell_text(round(days * 1_440) / 1_440, column.name, fitted.schema)
        )
        axis.set_major_formatter(dates)
    else:
        axis.set_major_locator(MaxNLocator(7, steps=(1, 2, 5, 10)))
        axis.set_major_formatter(figures())
