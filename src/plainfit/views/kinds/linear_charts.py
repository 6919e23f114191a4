"""The charts of an equation: coefficients and fitted curves.

Coefficients in different units cannot share an axis. So each is drawn times the training range of
its term, which puts all in the sum's units, and is written out beside that.
"""

from collections.abc import Sequence
from datetime import UTC
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from plainfit.arrays import Floats, totals
from plainfit.models.fitted import Fitted
from plainfit.models.linear import Inference, Linear
from plainfit.models.logistic import Logistic
from plainfit.table.columns import Table
from plainfit.table.dataset import Dataset
from plainfit.table.dates import date_text
from plainfit.table.floats import rounded
from plainfit.views.formulas import response_text
from plainfit.views.kinds.linear_shape import curve_column, linear_of, may_be_zero, sweep
from plainfit.views.pictures.charts import (
    chart,
    draw_points,
    figures,
    label,
    legend_above,
    percents,
    some_rows,
)
from plainfit.views.pictures.svg import BLUE, INK, MUTED, PAPER, VERMILION, shortened
from plainfit.views.words import significant

_MOST_TERMS = 24
_RATE_RANGES = 20


def coefficients_svg(
    spanned: Sequence[tuple[Inference, float]], measure: str, *, phone: bool = False
) -> str:
    """Return the picture of coefficients, each given with the range of its term."""
    shown = sorted(spanned, key=lambda pair: -abs(pair[0].estimate * pair[1]))[:_MOST_TERMS]

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        axes.axvline(0, color=MUTED, linewidth=1)
        for index, (each, span) in enumerate(shown):
            colour = VERMILION if each.estimate > 0 else BLUE
            if each.low is not None and each.high is not None:
                axes.plot([each.low * span, each.high * span], [index, index], color=colour)
            face = PAPER if may_be_zero(each, (row for row, _ in spanned)) else colour
            axes.plot(
                each.estimate * span, index, "o", color=colour, markersize=7, markerfacecolor=face
            )
        positions = range(len(shown))
        axes.set_yticks(
            positions, shortened([each.term for each, _ in shown], 130 if phone else 260)
        )
        axes.tick_params(axis="y", labelcolor=INK)
        axes.set_ylim(max(len(shown), 1) - 0.5, -0.5)
        axes.xaxis.set_major_locator(MaxNLocator(3 if phone else 6))
        axes.xaxis.set_major_formatter(figures())
        axes.spines["left"].set_visible(False)
        written = axes.secondary_yaxis("right")
        written.set_ticks(
            positions, [rounded(each.estimate).replace("-", "−") for each, _ in shown]
        )
        written.spines["right"].set_visible(False)
        axes.annotate(
            "coefficient",
            (1, 1),
            (6, 4),
            "axes fraction",
            "offset points",
            color=MUTED,
            fontsize=11.5,
        )
        if len(shown) < len(spanned):
            axes.set_title(f"The {len(shown)} largest, without {len(spanned) - len(shown):,} more")
        figure.supxlabel(
            f"change in {label(measure, 130)} over the term's range", color=MUTED, fontsize=12.5
        )

    return chart(
        draw,
        (380 if phone else 820, 80 + 27 * max(len(shown), 1)),
        f"The coefficients for {measure}",
    )


_MOST_NAMED_ROWS = 6


def chance_svg(
    fitted: Fitted, model: Logistic, name: str, data: Dataset | None, *, phone: bool = False
) -> str:
    """Return the chance of the positive class along one column, with the rows at 0% and 100%."""
    title = f"chance of {fitted.schema.target.class_names[model.positive]}"

    def draw(figure: Figure) -> None:
        axes, along = figure.subplots(), sweep(model, name)
        if data is not None:
            rows = some_rows(data)
            draw_points(
                axes, data.features.numbers(name)[rows], 1.0 * (data.y[rows] == model.positive)
            )
        axes.plot(
            along.numbers(name), model.estimate(along)[:, model.positive], color=BLUE, linewidth=2.4
        )
        _label_axes(axes, fitted, name, ticks=4 if phone else 8)
        axes.set(ylabel=label(title, 200), ylim=(-0.05, 1.05))
        axes.yaxis.set_major_formatter(percents())

    return chart(draw, (380, 340) if phone else (920, 420), f"The {title} against {name}")


def curve_svg(fitted: Fitted, name: str, data: Dataset | None, *, phone: bool = False) -> str:
    model, target = linear_of(fitted), fitted.schema.target.name

    def draw(figure: Figure) -> None:
        axes, along = figure.subplots(), sweep(model, name)
        if data is not None:
            _draw_rows(axes, data, name)
        if data is not None and len(data) == fitted.rows:  # other rows have other numbers
            _mark_influential(axes, model, data, name)
        x = along.numbers(name)
        axes.plot(x, model.equation.values(along), color=BLUE, linewidth=2.4, label="fit")
        if model.covariance is not None:
            band: dict[str, Any] = {"color": BLUE, "linewidth": 0, "zorder": 0.9}
            axes.fill_between(
                x, *model.interval(along, of="mean").T, alpha=0.28, label="95% for the mean", **band
            )
            if (ends := _row_interval(fitted, along)) is not None:
                axes.fill_between(x, *ends.T, alpha=0.09, label="95% for a row", **band)
        # A wild curve or band runs off the edge, rather than flatten the rows.
        (low, high), (bottom, top) = _seen_range(fitted, data, name), axes.get_ylim()
        axes.set_ylim(max(bottom, low - (high - low) / 2), min(top, high + (high - low) / 2))
        _label_axes(axes, fitted, name, ticks=4 if phone else 8)
        legend_above(axes, columns=2 if phone else 4)

    return chart(draw, (380, 340) if phone else (920, 420), f"{target} against {name}")


def _row_interval(fitted: Fitted, table: Table) -> Floats | None:
    """Return the interval that `predict` gives. That of a rate would dwarf its curve."""
    model = linear_of(fitted)
    if model.quasi:
        return None
    if fitted.residuals and not model.has_exact_interval:
        return fitted.residuals.interval(model.estimate(table)[:, 0], 0.95)
    return model.interval(table)


def degrees_svg(fitted: Fitted, data: Dataset | None, *, phone: bool = False) -> str | None:
    """Return the model's degree between the lowest and the highest tried, on one scale."""
    model = linear_of(fitted)
    if (name := curve_column(model)) is None or not model.other_degrees:
        return None
    equations = model.other_degrees | {model.degree: model.equation}
    tried = sorted(degree for degree in equations if degree or not model.degree)
    between = model.degree if tried[0] < model.degree < tried[-1] else tried[len(tried) // 2]
    degrees, along = sorted({tried[0], between, tried[-1]}), sweep(model, name)
    shape = (len(degrees), 1) if phone else (1, len(degrees))

    def draw(figure: Figure) -> None:
        grid = figure.subplots(*shape, sharex=True, sharey=True, squeeze=False)
        for axes, degree in zip(grid.flat, degrees, strict=True):
            if data is not None:
                _draw_rows(axes, data, name)
            colour = BLUE if degree == model.degree else VERMILION
            axes.plot(along.numbers(name), equations[degree].values(along), color=colour)
            axes.set_title(_degree_title(fitted, degree))
            _label_axes(axes, fitted, name, ticks=4)
            axes.label_outer()
        low, high = _seen_range(fitted, data, name)
        grid[0, 0].set_ylim(low - (high - low) / 8, high + (high - low) / 8)

    size = (360, 190 * len(degrees) + 40) if phone else (290 * len(degrees) + 50, 270)
    return chart(draw, size, f"The fits of degree {', '.join(map(str, degrees))}")


def _seen_range(fitted: Fitted, data: Dataset | None, name: str) -> tuple[float, float]:
    """Return the target's lowest and highest; without rows, three deviations either way."""
    mean, deviation = fitted.target_stats
    seen = [mean - 3 * deviation, mean + 3 * deviation] if data is None else data.y[data.rows]
    if data is not None and fitted.schema.target.power:
        seen = [0, mean, *_actual_rates(data, name)[1]]
    low, high = float(np.min(seen)), float(np.max(seen))
    return (low, high) if low < high else (low - max(abs(low), 1), high + max(abs(high), 1))


def _degree_title(fitted: Fitted, degree: int) -> str:
    model, sizing, title = linear_of(fitted), fitted.sizing, f"degree {degree}"
    if degree == model.degree:
        title += " (chosen)" if model.degree_was_chosen else " (as asked)"
    for trial in sizing.trials if sizing and sizing.unit == "degree" else ():
        if trial.size == degree:
            error = trial.held_out**0.5 if sizing and sizing.metric == "mse" else trial.held_out
            title += f"\nheld-out error {significant(error, 3)}"
    return title


def _actual_rates(data: Dataset, name: str) -> tuple[Floats, Floats]:
    """Return the means of a column and of the target, in ranges of about equal weight."""
    rows = data.rows[np.isfinite(data.features.numbers(name)[data.rows])]
    x, weights = data.features.numbers(name)[rows], data.weights[rows]
    values, inverse = np.unique(x, return_inverse=True)
    by_value = totals(inverse, weights, len(values))
    middles = (np.cumsum(by_value) - by_value / 2) / weights.sum()
    ranges = np.unique(np.floor(middles * _RATE_RANGES), return_inverse=True)[1][inverse]
    weight, *sums = (totals(ranges, weights * each, 0) for each in (1, x, data.y[rows]))
    return sums[0] / weight, sums[1] / weight


def _draw_rows(axes: Axes, data: Dataset, name: str) -> None:
    if data.schema.target.power:  # single rows are mostly zero, or far above the curve
        axes.plot(*_actual_rates(data, name), "o", color=INK, markersize=5, label="actual")
        return
    rows = some_rows(data)
    draw_points(axes, data.features.numbers(name)[rows], data.y[rows].astype(np.float64))


def _mark_influential(axes: Axes, model: Linear, data: Dataset, name: str) -> None:
    numbers = [influence.row for influence in model.influential[:_MOST_NAMED_ROWS]]
    rows = np.flatnonzero(np.isin(data.row_numbers, numbers))
    if not len(rows):
        return
    x, y = data.features.numbers(name)[rows], data.y[rows]
    named = ", ".join(map(str, data.row_numbers[rows].tolist()))
    ring: dict[str, Any] = {
        "markersize": 10,
        "markerfacecolor": "none",
        "markeredgewidth": 1.8,
        "zorder": 4,
    }
    axes.plot(x, y, "o", color=VERMILION, label=f"high leverage: row {named}", **ring)
    axes.plot(x, y, "o", color=VERMILION, markersize=4, markeredgewidth=0, zorder=4)


def _label_axes(axes: Axes, fitted: Fitted, name: str, ticks: int) -> None:
    axes.set(xlabel=label(name, 200), ylabel=label(response_text(fitted.schema.target), 150))
    axes.yaxis.set_major_formatter(figures())
    if clock := fitted.schema[name].clock:
        low, high = axes.get_xlim()
        per_day = next((n for n in (1, 24, 1_440) if (high - low) * n >= 4), 86_400)
        positions = MaxNLocator(ticks, steps=(1, 2, 3, 5, 10), integer=True).tick_values(
            low * per_day, high * per_day
        )
        days = [index / per_day for index in positions if low <= index / per_day <= high]
        axes.set_xticks(days, [date_text(day, clock) for day in days])
    elif fitted.schema[name].kind == "date":  # matplotlib counts days from 1970 too
        locator = AutoDateLocator(UTC, minticks=2, maxticks=ticks + 2)  # type: ignore[no-untyped-call]
        axes.xaxis.set_major_locator(locator)
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator, UTC))  # type: ignore[no-untyped-call]
    else:
        axes.xaxis.set_major_locator(MaxNLocator(ticks, steps=(1, 2, 5, 10)))
        axes.xaxis.set_major_formatter(figures())
