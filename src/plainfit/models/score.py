"""The record of how a model did on rows that it had not seen."""

from collections.abc import Sequence
from itertools import chain
from math import hypot, sqrt
from typing import Literal, NamedTuple

from msgspec import Struct

from plainfit.models.validity import check_counts, check_shares, require
from plainfit.options import Task
from plainfit.table.schema import Target

METRICS: dict[Task, tuple[str, ...]] = {
    "classification": ("accuracy", "auc", "log_loss"),
    "regression": ("r2", "d2", "mae"),
}
"""The default comes first."""
LOSSES = ("log_loss", "mae", "cost")
"""The measures of which less is better."""
Z = 1.959963984540054
"""The normal distribution's 97.5% point."""


class CalibrationBin(Struct, frozen=True):
    """Rows that were given much the same probability, and how often it came true."""

    rows: float
    predicted: float
    observed: float


class Tenth(Struct, frozen=True, omit_defaults=True):
    """A tenth of the rows, ranked by the chance of the positive class or by the fitted rate."""

    rows: float
    rate: float
    """The share of its rows that are positive, or their mean target."""
    captured: float
    """The share of all positive rows that are in this tenth or a higher one."""
    lift: float
    """Its rate over that of all rows."""
    expected: float | None = None
    """The rate that the model gives it."""


class Flagging(Struct, frozen=True, omit_defaults=True):
    """What comes of answering the positive class above a cut-off."""

    cutoff: float
    flagged: float
    """The share of rows that get that answer."""
    captured: float | None
    """The share of positive rows that are flagged."""
    rate: float | None
    """The share of flagged rows that are positive."""
    tied: int = 0
    """The rows that share the chance at which the cut falls, and so cannot be parted."""
    asked: float | None = None
    """The share of rows that the cut-off was given as, if it was."""
    unflagged_rate: float | None = None
    """The share of the other rows that are positive."""
    points: int | None = None
    """On a card, the cut-off as a total: lower totals get one answer, and the rest the other."""


class Totals(Struct, frozen=True):
    """A column added up, overall and in each of a model's leaves, ranges or bands of score."""

    column: str
    whole: float
    whole_at_risk: float | None
    """The sum of each row's amount times its chance of the unwanted class, if there is one."""
    sums: tuple[float, ...]
    at_risk: tuple[float, ...]

    def check(self) -> None:
        require(len(self.at_risk) in (0, len(self.sums)), "the totals are incomplete")


class Standing(NamedTuple):
    """One measure of a model beside the baseline's. An older file lacks some intervals."""

    measure: str
    value: float
    interval: tuple[float, float] | None
    baseline: float
    lead_interval: tuple[float, float] | None

    @property
    def loss(self) -> float:
        """The value, with its sign such that less is better."""
        return self.value if self.measure in LOSSES else -self.value

    @property
    def lead(self) -> float:
        return (self.baseline - self.value) * (1 if self.measure in LOSSES else -1)

    def trails(self, other: "Standing", errors: float = Z) -> bool:
        """Return whether it is worse by so many standard errors, were the two independent."""
        ends = (each.interval or (each.value, each.value) for each in (self, other))
        (own, others), better = ends, self.measure not in LOSSES
        # Each interval counts on the side that faces the other.
        error = hypot(own[better] - self.value, others[not better] - other.value) / Z
        return self.loss - other.loss > errors * error + 1e-12

    @property
    def verdict(self) -> Literal["better", "not clearly better", "no better", "worse", "far worse"]:
        """How the model compares with the baseline, allowing for chance."""
        ends = self.interval or (self.value, self.value)
        low, high = self.lead_interval or sorted(self._replace(value=end).lead for end in ends)
        if self.measure in ("r2", "d2") and self.lead < -1:
            return "far worse"
        if low > 0 or high < 0:
            return "better" if low > 0 else "worse"
        return "not clearly better" if self.lead > 1e-12 else "no better"


class Score(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Shares are fractions, and counts are weighted. What does not apply is None or empty."""

    metric: Literal["accuracy", "auc", "log_loss", "r2", "d2", "mae"]
    value: float
    baseline: float
    """The same metric for always giving the training rows' best single answer."""
    interval: tuple[float, float]
    """Where the value lies, with 95% confidence."""
    method: str
    """How rows were held out, such as "5-fold cross-validation"."""
    rows: int
    """How many rows were scored."""
    lead_interval: tuple[float, float] | None = None
    """By how much the value beats the baseline on the same rows, with 95% confidence."""

    confusion: tuple[tuple[float, ...], ...] = ()
    """confusion[true class][answer]."""
    precision: tuple[float | None, ...] = ()
    """Per class. None for one that was never the answer."""
    recall: tuple[float | None, ...] = ()
    """Per class. None for one that no row had."""
    auc: float | None = None
    """With more than two classes, the mean of each class against the rest."""
    auc_interval: tuple[float, float] | None = None
    gini: float | None = None
    ks: float | None = None
    average_precision: float | None = None
    gains: tuple[Tenth, ...] = ()
    """Highest first. These four are for two classes; the Gini and these, also for a family."""
    flagging: Flagging | None = None
    """At the cut-off that was given, or that the costs imply."""
    trade_off: tuple[Flagging, ...] = ()
    """At a range of cut-offs, highest first."""
    log_loss: float | None = None
    baseline_log_loss: float | None = None
    brier: float | None = None
    """The mean squared error of one class's probability; with more than two, summed over all."""
    baseline_brier: float | None = None
    calibration: tuple[CalibrationBin, ...] = ()
    """Of the positive class's probability; where there is none, of the likeliest class's."""
    cost: float | None = None
    """The mean cost of a row, where costs were given."""
    baseline_cost: float | None = None
    cost_interval: tuple[float, float] | None = None
    saving_interval: tuple[float, float] | None = None
    """How much less a row costs than with the cheapest single answer, with 95% confidence."""

    observed: float | None = None
    """Of two classes, the share of rows that are positive. Under a family, the target's total."""
    expected: float | None = None
    """The same, as the model predicts it."""
    ratio_interval: tuple[float, float] | None = None
    """Where observed / expected lies, with 95% confidence."""
    calibration_slope: float | None = None
    """Of the outcome on the model's log-odds or log rate. Below 1, the model is too extreme."""
    slope_interval: tuple[float, float] | None = None
    dispersion: float | None = None
    """Pearson's, under a family. Poisson counts have 1, and overdispersed ones more."""
    later: "LaterScore | None" = None
    """The score on later periods, if the model depends on a date or a counter."""

    r2: float | None = None
    d2: float | None = None
    """The share of deviance explained. This or R² is given where it is not the metric."""
    bias: float | None = None
    """How far the answers lie above the truth, on average."""
    rmse: float | None = None
    mae: float | None = None
    baseline_rmse: float | None = None
    baseline_mae: float | None = None

    @property
    def accuracy(self) -> float:
        right = sum(answers[true] for true, answers in enumerate(self.confusion))
        return min(right / (sum(map(sum, self.confusion)) or 1), 1.0)

    def standing(self, measure: str) -> Standing:
        """Return the figures of the cost, of the AUC, or else of the score's own metric."""
        if measure == "cost" and self.cost is not None and self.baseline_cost is not None:
            baseline, saving = self.baseline_cost, self.saving_interval
            return Standing(measure, self.cost, self.cost_interval, baseline, saving)
        if measure == "auc" and self.auc is not None:
            ends = self.auc_interval
            return Standing(measure, self.auc, ends, 0.5, ends and (ends[0] - 0.5, ends[1] - 0.5))
        return Standing(self.metric, self.value, self.interval, self.baseline, self.lead_interval)

    def check(self, n_classes: int) -> None:
        per_class = (self.confusion, self.precision, self.recall, *self.confusion)
        errors = (self.rmse, self.mae, self.baseline_rmse, self.baseline_mae)
        require(
            (self.metric in METRICS["classification"]) == bool(n_classes)
            and all(len(values) == n_classes for values in per_class)
            and (n_classes or None not in errors)
            and len(self.gains) in (0, 10),
            "the score is incomplete",
        )
        check_counts(self.rows, *chain(*self.confusion), *(b.rows for b in self.calibration))
        check_counts(*(tenth.rows for tenth in self.gains))
        if self.later:
            self.later.check(n_classes)
        if n_classes and self.metric not in LOSSES:
            check_shares(self.value, self.baseline, *self.interval)
        check_shares(*self.precision, *self.recall)
        check_shares(*chain(*((b.predicted, b.observed) for b in self.calibration)))
        check_shares(*chain(*((t.captured, t.rate if n_classes else None) for t in self.gains)))
        for each in (*self.trade_off, *filter(None, [self.flagging])):
            check_shares(each.cutoff, each.flagged, each.captured, each.rate, each.unflagged_rate)


class SegmentScore(Score, frozen=True, kw_only=True):
    level: str
    """The segment or period whose rows were scored."""


class LaterScore(Score, frozen=True, kw_only=True):
    column: str
    """The date or counter by which each fold's rows come after those that it was fitted on."""


def judged_by(metric: str | None, target: Target, stats: Sequence[float], has_costs: bool) -> str:
    """Return the measure that heads a score and ranks learners."""
    if metric or not target.classes:
        return metric or ("d2" if target.power else "r2")
    return "cost" if has_costs else "auc" if is_rare(stats) else "accuracy"


def is_rare(class_weights: Sequence[float]) -> bool:
    """Return whether one of two classes is so rare that ranking says more than accuracy."""
    return len(class_weights) == 2 and 0 < min(class_weights) < 0.15 * sum(class_weights)


def positive_class(target: Target, class_weights: Sequence[float]) -> int | None:
    """Return the class whose rate is shown: the one named or guessed; else the rarer of two."""
    if target.positive is not None or len(target.classes) != 2:
        return target.positive
    return int(class_weights[1] <= class_weights[0])


def unwanted_class(target: Target, class_weights: Sequence[float]) -> int | None:
    """Return the class that points and reasons count against: as named or told, else the rarer."""
    if target.unwanted is not None or len(target.classes) != 2:
        return target.unwanted
    return int(class_weights[1] <= class_weights[0])


_STUDENT = (12.706, 4.303, 3.182, 2.776)


def wilson(share: float, rows: float) -> tuple[float, float]:
    """Wilson's score interval, which stays honest near 0 and 1 and for few rows."""
    if rows <= 0:
        return 0.0, 1.0
    pull = Z * Z / rows
    middle = (share + pull / 2) / (1 + pull)
    reach = sqrt(max(pull * share * (1 - share), 0) + pull * pull / 4) / (1 + pull)
    return max(min(middle - reach, share), 0.0), min(max(middle + reach, share), 1.0)


def mean_range(mean: float, squared_error: float, rows: float) -> tuple[float, float] | None:
    """Student's interval. Under two rows there is none."""
    if rows < 2:
        return None
    reach = student(rows - 1) * sqrt(squared_error / (rows - 1) / rows)
    return mean - reach, mean + reach


def student(freedom: float) -> float:
    """Return Student's 97.5% point to three digits, by Fisher's series: SciPy is slow to import."""
    if freedom < len(_STUDENT) + 1:
        return _STUDENT[int(freedom) - 1]
    step = 1 / freedom
    return Z + step * (2.3723 + step * (2.8225 + step * (2.5558 + step * 1.5895)))
