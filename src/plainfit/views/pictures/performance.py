"""Charts of held-out performance: calibration, gains, cut-offs, and score against size."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from plainfit.arrays import Floats
from plainfit.models.fitted import Fitted
from plainfit.models.records import BASELINE, FrontierPoint, Sizing
from plainfit.models.score import CalibrationBin, Flagging, Standing, Tenth, wilson
from plainfit.table.floats import rounded
from plainfit.views.pictures.charts import HALF, chart, figures, label, legend_above, percents
from plainfit.views.pictures.outcomes import Measure
from plainfit.views.pictures.svg import BLUE, HUES, INK, MUTED, PAPER, RULE, VERMILION, tint
from plainfit.views.scores import MEASURE_NAMES

_METRICS = {
    "accuracy": "accuracy",
    "auc": "AUC",
    "deviance": "mean deviance",
    "mae": "mean absolute error",
    "cost": "cost per row",
    "log_loss": "log loss",
    "brier": "Brier score",
    "mse": "typical error (RMSE)",
}
_MOST_DOTS = 30


def calibration_svg(fitted: Fitted, bins: Sequence[CalibrationBin], row_weight: float = 0) -> str:
    """Return the chart. `row_weight` is that of the rows scored, if they are not training's."""
    measure = Measure(fitted)
    event = "the likeliest class" if measure.positive is None else measure.title
    rows, said, seen = np.array([(each.rows, each.predicted, each.observed) for each in bins]).T
    low, high = np.array(
        [wilson(b.observed, b.rows / (row_weight or fitted.row_weight)) for b in bins]
    ).T
    top = min(1.0, 1.15 * max(said.max(), high.max()))

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        axes.plot([0, top], [0, top], "--", color=MUTED, linewidth=1)
        axes.vlines(said, low, high, color=tint(BLUE, 0.5), linewidth=1.5)
        areas = 25 + 200 * rows / rows.max()
        axes.scatter(said, seen, areas, color=BLUE, edgecolors=PAPER, zorder=3)
        axes.set(xlabel=f"chance given of {label(event, 220)}", ylabel="share that came true")
        axes.xaxis.set_major_formatter(percents())
        axes.yaxis.set_major_formatter(percents())

    return chart(draw, HALF, f"Calibration of the chance of {event}")


def gains_svg(tenths: Sequence[Tenth], own: Flagging | None, name: str) -> str:
    """Return the share of the class `name` that is caught, against the share of rows flagged."""
    overall = float(np.mean([tenth.rate for tenth in tenths]))
    caught = [0.0, *(tenth.captured for tenth in tenths)]

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        axes.plot(np.linspace(0, 1, len(caught)), caught, "o-", color=BLUE, label="model", zorder=3)
        axes.plot([0, overall, 1], [0, 1, 1], color=RULE, linewidth=1.5, label="perfect")
        axes.plot([0, 1], [0, 1], "--", color=MUTED, linewidth=1, label="random")
        if own and own.captured is not None:
            at = own.flagged, own.captured
            axes.scatter(*at, 70, VERMILION, edgecolors=PAPER, zorder=4, label="cut-off")
        axes.set(xlabel="rows flagged", ylabel=f"{label(name, 130)} caught")
        axes.xaxis.set_major_formatter(percents())
        axes.yaxis.set_major_formatter(percents())
        legend_above(axes, 4)

    return chart(draw, HALF, f"Gains: the share of {name} caught against the rows flagged")


def trade_off_svg(points: Sequence[Flagging], own: float, name: str) -> str:
    """Return what each cut-off flags and catches, with a line at the model's `own`."""
    cutoffs, flagged, caught, rate = np.array(
        [(each.cutoff, each.flagged, each.captured, each.rate) for each in points], dtype=np.float64
    ).T

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        short = label(name, 70)
        for shares, style, colour, words in (
            (flagged, ".--", MUTED, "rows flagged"),
            (caught, ".-", BLUE, f"{short} caught"),
            (rate, ".-.", VERMILION, f"flagged that are {short}"),
        ):
            axes.plot(cutoffs, shares, style, color=colour, linewidth=1.5, label=words)
        axes.axvline(own, color=INK, linewidth=1, label="this model")
        axes.set(xlabel="cut-off", ylim=(-0.04, 1.04))
        axes.xaxis.set_major_formatter(figures())
        axes.yaxis.set_major_formatter(percents())
        legend_above(axes, 2)

    return chart(draw, HALF, f"The rows flagged and the {name} caught at each cut-off")


def periods_svg(periods: Mapping[str, Standing], then: Standing | None, by: str) -> str:
    """Return each period's score with its range, over a band for the score at the fit."""
    measure, at = next(iter(periods.values())).measure, np.arange(len(periods))
    values = [each.value for each in periods.values()]
    ends = np.array([each.interval or (each.value, each.value) for each in periods.values()])

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        if then and then.interval:
            axes.axhspan(*then.interval, color=MUTED, alpha=0.13, linewidth=0)
            axes.axhline(then.value, color=MUTED, linestyle="--", linewidth=1, label="at the fit")
        axes.vlines(at, *ends.T, color=tint(BLUE, 0.5), linewidth=1.5)
        axes.plot(at, values, "o", color=BLUE, label="now, with its 95% range", zorder=3)
        step = -(-len(at) // 6)
        axes.set_xticks(at[::step], [label(level, 70) for level in periods][::step])
        axes.set(xlabel=label(by, 300), ylabel=MEASURE_NAMES[measure], xlim=(-0.5, len(at) - 0.5))
        axes.yaxis.set_major_formatter(percents() if measure == "accuracy" else figures())
        legend_above(axes)

    return chart(draw, (560, 280), f"{MEASURE_NAMES[measure]} by {by}")


def overfitting_svg(sizing: Sizing, marked: str = "this model") -> str:
    """Return the chart. Without a reason the trials are of other fits, so none gets a dot."""
    sizes = np.array([trial.size for trial in sizing.trials], dtype=np.float64)
    scores = np.array(
        [
            (t.training, t.held_out, t.held_out - t.std_error, t.held_out + t.std_error)
            for t in sizing.trials
        ]
    )
    training, held_out, low, high = (
        np.maximum(scores, 0) ** 0.5 if sizing.metric == "mse" else scores
    ).T

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        dots: dict[str, Any] = {
            "marker": "o" if len(sizes) <= _MOST_DOTS else "",
            "markersize": 3.5,
        }
        axes.plot(sizes, training, "--", color=MUTED, linewidth=1.5, label="training", **dots)
        axes.plot(sizes, held_out, color=BLUE, label="held out", **dots)
        axes.fill_between(sizes, low, high, color=BLUE, alpha=0.13, linewidth=0)
        name = f"{marked}: {rounded(sizing.chosen, 3)}"
        axes.axvline(sizing.chosen, color=VERMILION, linewidth=1, alpha=0.8, label=name)
        if sizing.reason:
            chosen = sizes == sizing.chosen
            axes.scatter(sizes[chosen], held_out[chosen], 70, VERMILION, edgecolors=PAPER, zorder=3)
        axes.set(xlabel=sizing.unit, ylabel=_METRICS[sizing.metric])
        _scale_sizes(axes, sizes, whole=sizing.unit != "ridge")
        _scale_scores(axes, sizing, training, held_out)
        legend_above(axes)

    return chart(draw, HALF, f"Training and held-out {_METRICS[sizing.metric]} by {sizing.unit}")


def _scale_sizes(axes: Axes, sizes: Floats, *, whole: bool) -> None:
    least = sizes[sizes > 0].min(initial=np.inf)
    if sizes[-1] > 24 * least:
        axes.set_xscale(
            "log" if sizes[0] > 0 else "symlog", **({} if sizes[0] > 0 else {"linthresh": least})
        )
        if sizes[0] > 0:
            steps = (1, 2, 5) if sizes[-1] < 500 * least else (1,)
            axes.xaxis.set_major_locator(
                LogLocator(subs=steps, numticks=9 if len(steps) > 1 else 5)
            )
        axes.xaxis.set_minor_locator(NullLocator())
    else:
        axes.xaxis.set_major_locator(MaxNLocator(7, integer=whole))
    axes.xaxis.set_major_formatter(figures())


def _scale_scores(axes: Axes, sizing: Sizing, training: Floats, held_out: Floats) -> None:
    if sizing.metric == "accuracy":
        axes.yaxis.set_major_locator(MaxNLocator(6, steps=(1, 2, 5, 10)))
        axes.yaxis.set_major_formatter(percents())
        return
    axes.yaxis.set_major_formatter(figures())
    if sizing.metric == "auc":
        return
    # A wild fit runs off the top, rather than flatten all the others.
    best, worst = held_out.min(), max(training.max(), held_out[0])
    ceiling = worst + max(worst - training.min(), best / 2)
    if held_out.max() > ceiling > 0:
        axes.set_ylim(max(0, training.min() - (ceiling - training.min()) / 15), ceiling)


def frontier_svg(
    points: Sequence[FrontierPoint], measure: str, marked: FrontierPoint, why: str
) -> str:
    """Return the chart, with a ring, named `why`, round the `marked` model."""
    learners = list(dict.fromkeys(each.model for each in points if each.model != BASELINE))
    name = MEASURE_NAMES[measure]

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        for learner, colour, marker in zip(learners, cycle(HUES), cycle("osD^vP")):
            own = sorted((max(p.parts, 1), p.value) for p in points if p.model == learner)
            style: dict[str, Any] = {"color": colour, "marker": marker, "markeredgecolor": PAPER}
            axes.plot(*zip(*own, strict=True), label=learner, markersize=8, linewidth=1, **style)
        if marked.model != BASELINE:
            at = max(marked.parts, 1), marked.value
            axes.scatter(*at, 240, "none", edgecolors=INK, zorder=3)
            axes.annotate(why, at, (0, 11), textcoords="offset points", ha="center")
        # The baseline is drawn only where it would not squeeze the learners together.
        low, high = axes.get_ylim()
        for each in points:
            if each.model == BASELINE and 2 * low - high < each.value < 2 * high - low:
                axes.axhline(each.value, color=MUTED, linestyle="--", linewidth=1, label=BASELINE)
        axes.set(xscale="log", xlabel="parts (conditions and terms)", ylabel=f"held-out {name}")
        axes.margins(0.12)
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5), numticks=12))
        axes.xaxis.set_minor_locator(NullLocator())
        axes.xaxis.set_major_formatter(figures())
        axes.yaxis.set_major_locator(MaxNLocator(6, steps=(1, 2, 5, 10)))
        axes.yaxis.set_major_formatter(percents() if measure == "accuracy" else figures())
        legend_above(axes, 4)

    return chart(draw, (460, 340), f"Held-out {name} against size, for each learner")
