"""Scoring a predictor on rows: a tally for each part of them, then one score from their sum."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from math import frexp, ldexp
from statistics import median_low
from typing import Any, NamedTuple, Self, TypeAlias, cast

import numpy as np
from msgspec import structs

from plainfit.arrays import Codes, Floats, Rows, totals
from plainfit.models.cutoffs import Cutoff, PointCutoffs
from plainfit.models.decisions import implied_cutoff
from plainfit.models.families import NORMAL, Family, family_of
from plainfit.models.fitted import Fitted
from plainfit.models.predictors import Predictor
from plainfit.models.score import Score, judged_by, positive_class
from plainfit.selection.calibration import class_calibration, rate_calibration
from plainfit.selection.classes import ClassTally, class_score, pooled
from plainfit.selection.flagging import cut_at, flag_curve, flagging, trade_off
from plainfit.selection.intervals import NO_REFITS, Figures, Refits
from plainfit.selection.numbers import NumberTally, number_score
from plainfit.table.columns import Table, selected
from plainfit.table.dataset import Dataset
from plainfit.table.schema import Schema

Tally: TypeAlias = ClassTally | NumberTally
Gather: TypeAlias = Callable[[Callable[[Dataset], Any], Callable[[Any, Any], Any]], Any]
"""Measures each part of the rows, and merges the measures."""


@dataclass(frozen=True)
class Scorer:
    """What training fixes about a score. It is small, and the same for every part of the rows."""

    schema: Schema
    target_stats: tuple[float, ...]
    costs: Floats | None
    metric: str | None = None
    cutoff: Cutoff | None = None
    card: PointCutoffs | None = None

    @classmethod
    def of(cls, fitted: Fitted) -> Self:
        cutoff = None if fitted.cutoff is None else Cutoff(fitted.cutoff)
        scorer = cls(fitted.schema, fitted.target_stats, fitted.costs, fitted.metric, cutoff)
        return scorer.for_model(fitted.predictor)

    def for_model(self, predictor: Predictor) -> Self:
        """Return the scorer with the model's scale of points, which a cut-off may be given in."""
        card = PointCutoffs.of(predictor.unwrapped, self.positive)
        return replace(self, card=card, cutoff=self.cutoff and self.cutoff.without_points(card))

    @property
    def family(self) -> Family:
        return family_of(self.schema.target)

    @property
    def measure(self) -> str:
        return judged_by(self.metric, self.schema.target, self.target_stats, self.costs is not None)

    @property
    def positive(self) -> int | None:
        """The index of the class whose rate is shown, if there is one."""
        target = self.schema.target
        return positive_class(target, self.target_stats) if target.classes else None

    def tally(self, predictor: Predictor, data: Dataset, rows: Rows) -> Tally:
        """Return the outcomes on some rows. Classes that training never saw come last in `data`."""
        table, y, design = _used(predictor, data, rows), data.y[rows], data.design.take(rows)
        estimates = predictor.estimate(table)
        if not data.n_classes:
            del table  # a copy of the columns, as large as the tally
            (mean, spread), y = self.target_stats, cast(Floats, y)
            return NumberTally.of(y, estimates[:, 0], design, mean, spread, self.family)
        answers = predictor.classify(table, self.costs, np.arange(estimates.shape[1]), estimates)
        if unseen := data.n_classes - estimates.shape[1]:
            estimates = np.pad(estimates, ((0, 0), (0, unseen)))
        return ClassTally.of(cast(Codes, y), estimates, answers, design)

    def figures(self, tally: Tally) -> Figures:
        """Return the bare measures of one model's outcomes."""
        if isinstance(tally, NumberTally):
            return tally.figures()
        return self.cut(tally).figures(self.costs)

    def score(self, tallies: Iterable[Tally], method: str, refits: Refits = NO_REFITS) -> Score:
        """Return the whole score, from one tally for each fold's model."""
        folds: list[Any] = list(tallies)
        score, positive = self.brief_score(folds, method, refits), self.positive
        if not self.schema.target.classes:
            rates = {} if self.family == NORMAL else rate_calibration(folds)
            return structs.replace(score, **rates)
        if len(self.target_stats) != 2 or positive is None:
            return score
        curve = flag_curve(pooled(folds), positive)
        return structs.replace(
            score,
            trade_off=trade_off(folds, positive, curve, self.card, self.present_step(score)),
            **class_calibration(folds, positive, score.gains),
        )

    def brief_score(self, folds: Sequence[Any], method: str, refits: Refits = NO_REFITS) -> Score:
        """Return the score without its other cut-offs, and without observed against expected."""
        if not self.schema.target.classes:
            return number_score(folds, self.metric, method, refits)
        unseen = folds[0].probabilities.shape[1] - len(self.target_stats)
        weights, positive = (*self.target_stats, *[0.0] * unseen), self.positive
        costs = None if self.costs is None else np.pad(self.costs, (0, unseen), constant_values=1)
        cut = [self.cut(fold) for fold in folds]
        score = class_score(cut, weights, costs, positive, self.metric, method, refits)
        if len(self.target_stats) != 2 or positive is None:
            return score
        cutoff, share = None if costs is None else implied_cutoff(costs, positive), None
        if self.cutoff:
            cutoff = median_low(self.cutoff_on(fold) for fold in folds)
            share = self.cutoff.value if self.cutoff.unit == "share" else None
        if cutoff is None:
            return score
        return structs.replace(score, flagging=flagging(cut, positive, cutoff, share, self.card))

    def present_step(self, score: Score) -> tuple[float, float]:
        """Return the cut-off in force, and the share of the score's rows that it flags."""
        if score.flagging:
            return score.flagging.cutoff, score.flagging.flagged
        answered = np.sum(score.confusion, axis=0)
        share = float(answered[self.positive or 0] / answered.sum())
        return (0.5 if self.costs is None else 1 - share), share

    def cutoff_on(self, tally: ClassTally) -> float:
        """Return the cut-off as a probability. A share is one of the tally's rows."""
        assert self.cutoff and self.positive is not None
        if self.cutoff.unit != "share":
            return self.cutoff.value
        return flag_curve(tally, self.positive, np.array([self.cutoff.value])).cutoffs[0]

    def cut(self, tally: ClassTally) -> ClassTally:
        """Return the outcomes with the answers that the cut-off gives, if there is one."""
        if self.cutoff is None or self.positive is None:
            return tally
        return cut_at(tally, self.positive, self.cutoff_on(tally))


def target_stats(data: Dataset) -> tuple[float, ...]:
    """The weight of each class; or the target's mean and standard deviation."""
    return gathered_target_stats(lambda measure, _: measure(data), data.n_classes)


class TargetExtent(NamedTuple):
    rows: Floats
    """How many count: of each class, or in all."""
    ends: Floats
    """The range of their weights, and of their targets. Low ends are negated."""

    @classmethod
    def of(cls, data: Dataset) -> Self:
        y, weights = _counted(data)
        rows = totals(y, None, data.n_classes) if data.n_classes else np.array([len(y)], float)
        return cls(rows, np.array([-weights.min(), weights.max(), -float(y.min()), y.max()]))

    def merged(self, other: Self) -> Self:
        return type(self)(self.rows + other.rows, np.fmax(self.ends, other.ends))


def gathered_target_stats(
    gather: Gather, n_classes: int, known: TargetExtent | None = None
) -> tuple[float, ...]:
    """They are saved with the model, so neither order nor parts may change their last digits."""
    extent: TargetExtent = known or gather(TargetExtent.of, TargetExtent.merged)
    rows = float(extent.rows.sum())
    lightest, heaviest, low, high = (extent.ends * [-1, 1, -1, 1]).tolist()
    even = lightest == heaviest
    middle, reach = low / 2 + high / 2, (high / 2 - low / 2) or 1.0

    def counts(data: Dataset) -> Floats:
        y, weights = _counted(data)
        return totals(y, _summable(weights, heaviest * rows), n_classes)

    def mean(power: int, about: float) -> float:
        def sums(data: Dataset) -> Floats:
            y, weights = _counted(data)
            values, shares = ((y - middle) / reach - about) ** power, weights / heaviest
            parts = _summable(values * shares, power**2 * rows), _summable(shares, rows)
            return np.array([part.sum() for part in parts])

        total, weight = gather(sums, np.add).tolist()
        return float(total / weight)

    if n_classes:
        return tuple((extent.rows * heaviest if even else gather(counts, np.add)).tolist())
    centre = mean(1, 0.0)
    return middle + centre * reach, mean(2, centre) ** 0.5 * reach


def _counted(data: Dataset) -> tuple[Any, Floats]:
    every = len(data.rows) == len(data)
    return (data.y, data.weights) if every else (data.y[data.rows], data.weights[data.rows])


def _summable(values: Floats, most: float) -> Floats:
    """The values, rounded to a grid on which every sum of them up to `most` is exact."""
    shift = ldexp(1.5, frexp(most)[1] + 1)
    return (values + shift) - shift


def _used(predictor: Predictor, data: Dataset, rows: Rows) -> Table:
    every = len(rows) == len(data)
    return data.features if every else selected(data.features, predictor.used_columns, rows)
