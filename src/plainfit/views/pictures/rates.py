"""Each column's actual and fitted rate, over its exposure."""

from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from plainfit.arrays import Floats, Rows, totals
from plainfit.models.fitted import Fitted
from plainfit.models.rating_table import rate_errors, rate_interval
from plainfit.table.codes import code_indices
from plainfit.table.columns import CategoryColumn, Column
from plainfit.table.dataset import Dataset
from plainfit.table.floats import exact
from plainfit.table.schema import Schema
from plainfit.views.pictures.charts import HALF, chart, figures, label
from plainfit.views.pictures.svg import BLUE, EDGE, INK, SMALL, text_width
from plainfit.views.words import cell_text, rate_name

_MOST_PANELS, _MOST_CELLS = 12, 12
_BARS = 0.3
"""The tallest bar's share of a panel's height."""


class RateCell(NamedTuple):
    name: str
    exposure: float
    actual: float
    expected: float
    interval: tuple[float, float] | None


class RatePanel(NamedTuple):
    column: str
    cells: Sequence[RateCell]
    ordered: int
    """How many of the first cells run from low to high."""


def panels_of(fitted: Fitted, data: Dataset) -> list[RatePanel]:
    """Return a panel of these rows for each column that the model uses, the main ones first."""
    model, data = fitted.predictor, data.take(data.rows)
    amounts = data.weights * [np.ones(len(data)), data.y, model.estimate(data.features)[:, 0]]
    panels = []
    for name in dict.fromkeys([*model.importance(), *model.used_columns]):
        indices, names, ordered = _cells(data.features[name], data.weights, data.schema)
        exposure, actual, expected = (totals(indices, each, len(names)) for each in amounts)
        errors = rate_errors(data, indices, len(names))
        intervals = map(rate_interval, exposure, actual, errors)
        cells = list(map(RateCell, names, exposure, actual, expected, intervals))
        ordered = int(np.count_nonzero(exposure[:ordered]))
        panels.append(RatePanel(name, [cell for cell in cells if cell.exposure], ordered))
    return panels


def _cells(column: Column, weights: Floats, schema: Schema) -> tuple[Rows, list[str], int]:
    """Return each row's cell, the cells' names, and how many of them are in order."""
    spec = schema[column.name]
    if isinstance(column, CategoryColumn):
        by_level = totals(column.codes + 1, weights, len(column.levels) + 1)[1:]
        shown = np.sort(np.argsort(-by_level, kind="stable")[: _MOST_CELLS * (1 + spec.ordered)])
        cell_of = np.full(len(by_level) + 1, len(shown))
        cell_of[shown], cell_of[-1] = np.arange(len(shown)), len(shown) + 1
        names = [*(column.levels[code] for code in shown), "others", "blank"]
        return cell_of[column.codes], names, len(shown) * spec.ordered
    values, ranks = np.unique(column.values[~column.blank], return_inverse=True)
    if len(values) > _MOST_CELLS:
        shares = np.cumsum(totals(ranks, weights[~column.blank], 0))
        tops = np.searchsorted(shares, shares[-1] * np.arange(1, _MOST_CELLS) / _MOST_CELLS)
        ends, sign = values[np.unique([*tops, len(values) - 1])], "≤ "
    else:
        ends, sign = values, ""
    names = [sign + cell_text(end, spec.name, schema) for end in ends.tolist()]
    apart = len(ends) + 1 + code_indices(column.values)
    indices = np.where(column.blank, apart, np.searchsorted(ends, column.values))
    return indices, [*names, "blank", *map(exact, spec.special)], len(ends)


def rates_svg(panels: Sequence[RatePanel], fitted: Fitted, *, phone: bool) -> str | None:
    if not (shown := panels[:_MOST_PANELS]):
        return None
    across = 1 if phone or len(shown) == 1 else 2
    down, target = ceil(len(shown) / across), fitted.schema.target
    title = label(rate_name(target))
    title += f": {len(shown)} of {len(panels):,} columns" * (len(shown) < len(panels))

    def draw(figure: Figure) -> None:
        for number, panel in enumerate(shown, 1):
            axes = figure.add_subplot(down, across, number)
            _draw_panel(axes, panel, "exposure" if target.exposure else "rows")
        handles = figure.axes[0].get_legend_handles_labels()
        figure.legend(*handles, loc="outside upper left", ncols=3, title=title, alignment="left")

    size = HALF[0] * across, 50 + 220 * down
    return chart(draw, size, f"Actual and fitted {title}, by column")


def _draw_panel(axes: Axes, panel: RatePanel, weight: str) -> None:
    x, ordered = np.arange(len(panel.cells)), panel.ordered
    exposure, actual, expected = np.transpose([cell[1:4] for cell in panel.cells])
    actual, expected = actual / exposure, expected / exposure
    low, high = np.transpose([cell.interval or (np.nan, np.nan) for cell in panel.cells])
    highest = max(actual.max(), expected.max()) or 1
    top = 1.05 * np.fmin(np.fmax.reduce([highest, *high]), 1.4 * highest)
    axes.bar(x, exposure / exposure.max() * _BARS * top, color=EDGE, alpha=0.6, label=weight)
    axes.vlines(x, low, high, color=INK, linewidth=1)
    axes.plot(x[:ordered], expected[:ordered], color=BLUE)
    axes.plot(x, expected, "s", color=BLUE, markersize=7, label="fitted")
    axes.plot(x, actual, "o", color=INK, markersize=4, label="actual, with 95% range")
    names = [label(cell.name, 110) for cell in panel.cells]
    stacked = [name.replace(" and ", "\n") if name[:1] == ">" else name for name in names]
    widest = max(text_width(line, SMALL) for name in stacked for line in name.split("\n"))
    is_tight = (widest + 8) * len(x) > HALF[0] - 80
    axes.set_xticks(x, names if is_tight else stacked, rotation=90 * is_tight)
    axes.set(title=label(panel.column), ylim=(0, top))
    axes.grid(visible=False, axis="x")
    axes.yaxis.set_major_locator(MaxNLocator(4))
    axes.yaxis.set_major_formatter(figures())
