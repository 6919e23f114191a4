"""matplotlib figures in our style as SVG, and the general charts: points, residuals and bars.

Pyplot is never imported, and the user's own matplotlib settings are neither used nor changed.
"""

import warnings
from collections.abc import Callable, Sequence
from functools import cached_property
from io import BytesIO
from threading import Lock
from typing import Any, cast
from xml.etree.ElementTree import Element, fromstring

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from plainfit.arrays import Floats, Rows
from plainfit.errors import PlainfitError
from plainfit.models.fitted import Fitted
from plainfit.table.dataset import Dataset
from plainfit.table.floats import rounded
from plainfit.views.pictures.svg import (
    BLUE,
    FONTS,
    INK,
    MUTED,
    NAMESPACE,
    RULE,
    SMALL,
    WASH,
    finished,
    shortened,
    tint,
)

HALF = (420, 290)
"""The size of a chart that stands beside another, or alone on a phone."""
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",  # text stays text
    "svg.hashsalt": "plainfit",  # the same picture gets the same ids
    "text.parse_math": False,  # a $ in a name is a $
    "font.sans-serif": [*FONTS, "DejaVu Sans"],
    "font.size": 12.5,
    "text.color": INK,
    "axes.edgecolor": RULE,
    "axes.labelcolor": MUTED,
    "axes.labelpad": 7,
    "axes.titlesize": 12.5,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": WASH,
    "grid.linewidth": 1,
    "legend.frameon": False,
    "legend.fontsize": SMALL,
    "legend.handlelength": 1.5,
    "legend.handletextpad": 0.5,
    "legend.columnspacing": 1.2,
    "lines.linewidth": 2,
    "lines.markersize": 5,
    **{f"{axis}tick.labelsize": SMALL for axis in "xy"},
    **{f"{axis}tick.labelcolor": MUTED for axis in "xy"},
    **{f"{axis}tick.{kind}.size": 0 for axis in "xy" for kind in ("major", "minor")},
    **{f"{axis}tick.major.pad": 6 for axis in "xy"},
}
_POINTS_PER_INCH = 72
_settings_in_use = Lock()  # matplotlib reads its settings from one object for all threads
MOST_POINTS = 1_500
_MOST_BARS = 30


class Chart(str):
    """A chart's SVG, which can also be drawn afresh on a caller's axes."""

    draw: Callable[[Figure], None]

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)

    def draw_on(self, axes: Axes) -> None:
        """Draw in the style of the caller's figure."""
        with _settings_in_use, matplotlib.rc_context({"text.parse_math": False}):
            self.draw(cast(Figure, _Within(axes)))


class _Within:
    """A chart's figure, kept to the space of one existing axes. Several panels get a subfigure."""

    def __init__(self, axes: Axes) -> None:
        self._axes, self.colorbar = axes, axes.figure.colorbar

    def subplots(self, *shape: int, **how: Any) -> Any:
        return self._subfigure.subplots(*shape, **how) if shape else self._axes

    def supxlabel(self, text: str, **_: Any) -> None:
        self._axes.set_xlabel("\n".join(filter(None, [self._axes.get_xlabel(), text])))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._subfigure, name)

    @cached_property
    def _subfigure(self) -> Any:
        if (cell := self._axes.get_subplotspec()) is None:
            raise PlainfitError("This chart has several panels. Give it axes from `subplots`.")
        self._axes.set_axis_off()
        return self._axes.figure.add_subfigure(cell)


def chart(draw: Callable[[Figure], None], size: tuple[float, float], description: str) -> Chart:
    """What `draw` puts on a figure of that many pixels."""
    defaults = {key: value for key, value in matplotlib.rcParamsDefault.items() if key != "backend"}
    written = BytesIO()
    with _settings_in_use, matplotlib.rc_context(defaults | _STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser has more fonts
        inches = size[0] / _POINTS_PER_INCH, size[1] / _POINTS_PER_INCH
        figure = Figure(inches, layout="constrained", frameon=False)
        draw(figure)
        FigureCanvasSVG(figure).print_figure(written, format="svg")
    svg = Chart(finished(_inline(fromstring(written.getvalue())), *size, description))
    svg.draw = draw
    return svg


def _inline(svg: Element) -> Element:
    """The drawing without its metadata, or the styles and ids that would reach a whole page."""
    drawing = Element("g", {"stroke-linejoin": "round"})
    drawing.extend(svg)
    for element in drawing.iter():
        element.tag = element.tag.removeprefix(f"{{{NAMESPACE}}}")
        element[:] = [child for child in element if not child.tag.endswith(("style", "metadata"))]
        if element.tag == "g":
            element.attrib.pop("id", None)
        if link := element.attrib.pop("{http://www.w3.org/1999/xlink}href", None):
            element.set("href", link)
    return drawing


def label(words: str, width: float = 260) -> str:
    """A user's text, on one line that leaves room for the chart."""
    return shortened([words], width)[0]


def figures() -> FuncFormatter:
    """Ticks written as figures are everywhere else."""
    return FuncFormatter(lambda value, _: rounded(value, 10).replace("-", "−"))


def percents() -> FuncFormatter:
    return FuncFormatter(lambda share, _: f"{rounded(100 * share, 10)}%")


def legend_above(axes: Axes, columns: int = 3) -> None:
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=columns, borderaxespad=0.2)


def residuals_svg(fitted: Fitted, data: Dataset) -> str:
    rows, target = some_rows(data), label(fitted.schema.target.name, 130)
    predicted = fitted.predictor.estimate(data.features.take(rows))[:, 0]

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        draw_points(axes, predicted, data.y[rows] - predicted)
        axes.axhline(0, color=BLUE, linewidth=1.5)
        axes.set(xlabel=f"predicted {target}", ylabel="actual less predicted")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator(5))
            axis.set_major_formatter(figures())

    return chart(draw, HALF, f"Residuals of {target}")


def some_rows(data: Dataset) -> Rows:
    """Return a random sample. Every nth row would fall in step with hours or weekdays."""
    return np.sort(data.rows[np.argsort(data.draws(0, 0, 2)[data.rows])[:MOST_POINTS]])


def draw_points(axes: Axes, x: Floats, y: Floats) -> None:
    few = len(x) < 60
    axes.plot(
        x,
        y,
        "o",
        color=MUTED,
        markersize=6 if few else 4,
        alpha=0.8 if few else 0.35,
        markeredgewidth=0,
    )


def sampling_remark(data: Dataset | None) -> str:
    """Return a sentence to end a caption with, if only some of the rows are drawn."""
    many = data is not None and len(data.rows) > MOST_POINTS
    return f" A random {MOST_POINTS:,} of the rows are drawn." * many


def bars_svg(names: Sequence[str], amounts: Sequence[float], measure: str) -> str:
    ranked = sorted(zip(names, amounts, strict=True), key=lambda pair: -pair[1])[:_MOST_BARS]
    title = measure + f" (the first {len(ranked)} of {len(names):,})" * (len(names) > len(ranked))

    def draw(figure: Figure) -> None:
        axes, lengths = figure.subplots(), [amount for _, amount in ranked]
        bars = axes.barh(range(len(ranked)), lengths, height=0.62, color=tint(BLUE, 0.8))
        axes.bar_label(bars, [rounded(length, 3) for length in lengths], padding=5)
        axes.set_yticks(range(len(ranked)), shortened([name for name, _ in ranked], 170))
        axes.set(xticks=[], ylim=(max(len(ranked), 1) - 0.5, -0.5), title=label(title, 240))
        axes.set_xlim(0, 1.25 * max(lengths, default=0) or 1)
        axes.grid(visible=False)
        axes.spines["bottom"].set_visible(False)

    return chart(draw, (HALF[0], 44 + 26 * max(len(ranked), 1)), f"Columns by {measure}")
