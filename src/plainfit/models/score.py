"""The record of how a model did on rows that it had not seen."""

from collections.abc import Sequence
from itertools import chain
from typing import Literal

from msgspec import Struct

from plainfit.models.validity import check_counts, check_shares, require
from plainfit.table.schema import Target


class CalibrationBin(Struct, frozen=True):
    """Rows that were given much the same probability, and how often it came true."""

    rows: float
    predicted: float
    observed: float


class Score(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Shares are fractions, and counts are weighted. What does not apply is None or empty."""

    metric: Literal["accuracy", "r2"]
    value: float
    baseline: float
    """The same metric for always giving the training rows' best single answer."""
    interval: tuple[float, float]
    """Where the value lies, with 95% confidence."""
    method: str
    """How rows were held out, such as "5-fold cross-validation"."""
    rows: int
    """How many rows were scored."""

    confusion: tuple[tuple[float, ...], ...] = ()
    """confusion[true class][answer]."""
    precision: tuple[float | None, ...] = ()
    """Per class. None for one that was never the answer."""
    recall: tuple[float | None, ...] = ()
    """Per class. None for one that no row had."""
    auc: float | None = None
    """With more than two classes, the mean of each class against the rest."""
    log_loss: float | None = None
    baseline_log_loss: float | None = None
    calibration: tuple[CalibrationBin, ...] = ()
    """Of the positive class's probability; where there is none, of the likeliest class's."""
    cost: float | None = None
    """The mean cost of a row, where costs were given."""
    baseline_cost: float | None = None

    rmse: float | None = None
    mae: float | None = None
    baseline_rmse: float | None = None
    baseline_mae: float | None = None

    def check(self, n_classes: int) -> None:
        per_class = (self.confusion, self.precision, self.recall, *self.confusion)
        errors = (self.rmse, self.mae, self.baseline_rmse, self.baseline_mae)
        require(
            (self.metric == "accuracy") == bool(n_classes)
            and all(len(values) == n_classes for values in per_class)
            and (n_classes or None not in errors),
            "the score is incomplete",
        )
        check_counts(self.rows, *chain(*self.confusion), *(b.rows for b in self.calibration))
        if n_classes:
            check_shares(self.value, self.baseline, *self.interval, *self.precision, *self.recall)
            check_shares(*chain(*((b.predicted, b.observed) for b in self.calibration)))


def positive_class(target: Target, class_weights: Sequence[float]) -> int | None:
    """The class whose rate is shown: the one named or guessed; else the rarer of two."""
    if target.positive is not None or len(target.classes) != 2:
        return target.positive
    return int(class_weights[1] <= class_weights[0])
