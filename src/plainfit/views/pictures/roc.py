"""The ROC curve."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from plainfit.arrays import Floats
from plainfit.models.fitted import Fitted
from plainfit.models.score import Tenth
from plainfit.selection.ranking import RankedRuns, ranked
from plainfit.table.dataset import Dataset
from plainfit.views.pictures.charts import HALF, chart, label, percents
from plainfit.views.pictures.svg import HUES, MUTED

_MOST_CORNERS = 1_000


class RocCurve(NamedTuple):
    false_positives: Floats
    true_positives: Floats
    auc: float

    @classmethod
    def of_rows(cls, fitted: Fitted, data: Dataset, positive: int) -> "RocCurve | None":
        """Return the curve through every distinct chance. None for rows of one class."""
        chances = fitted.predictor.estimate(data.features)[:, positive]
        return cls.of_runs(ranked(chances, data.y == positive, data.weights).runs)

    @classmethod
    def of_runs(cls, runs: RankedRuns) -> "RocCurve | None":
        if not (runs.members.any() and runs.others.any()):
            return None
        kept = np.unique(np.linspace(0, len(runs.members), _MOST_CORNERS).round().astype(np.intp))
        return cls(_shares(runs.others)[kept], _shares(runs.members)[kept], runs.auc)

    @classmethod
    def of_tenths(cls, tenths: Sequence[Tenth], auc: float) -> "RocCurve":
        """Return the curve through the ends of a score's tenths."""
        rates = np.array([tenth.rate for tenth in tenths])
        return cls(_shares(1 - rates), _shares(rates), auc)


def roc_svg(curves: Mapping[str, RocCurve], name: str) -> str:
    """Return the curves for the class `name`, each under the name of its rows."""

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        for (rows, curve), colour in zip(curves.items(), HUES, strict=False):
            axes.plot(*curve[:2], color=colour, label=f"{rows}: AUC {curve.auc:.3f}", zorder=3)
        axes.plot([0, 1], [0, 1], "--", color=MUTED, linewidth=1, label="random")
        axes.set(xlabel="others flagged (false positive rate)", ylabel=f"{label(name, 130)} caught")
        axes.xaxis.set_major_formatter(percents())
        axes.yaxis.set_major_formatter(percents())
        axes.legend(loc="lower right")

    return chart(draw, HALF, f"ROC curve: the share of {name} caught against false alarms")


def _shares(weights: Floats) -> Floats:
    return np.asarray(np.cumsum(np.append(0, weights)) / weights.sum())
