"""Scorecards: a few ranges of a few columns, each with whole points."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from plainfit.arrays import Floats, totals
from plainfit.errors import PlainfitError
from plainfit.learn.additive.cards import CardLearner
from plainfit.learn.additive.effects import Tally, card_fields, range_effects
from plainfit.learn.additive.search import Form
from plainfit.learn.additive.solver import SumLikelihood
from plainfit.learn.learner import Learned
from plainfit.models.families import BINOMIAL
from plainfit.models.score import unwanted_class
from plainfit.models.scorecard import Card, PointScale, Scorecard
from plainfit.notes import Note
from plainfit.options import Options
from plainfit.table.dataset import Dataset
from plainfit.work import Work

_CALIBRATED = 0.02
"""The error in the mean chance, in log-odds, that rounding to whole points may leave."""


def learn(data: Dataset, options: Options, work: Work) -> Learned:
    scale = PointScale(**{name: float(value) for name, value in options.get("points", {}).items()})
    if not scale.is_valid:
        raise PlainfitError(
            "In --points, odds must be above 0 and double at least 1, as in "
            "score=600,odds=50,double=20. None may be huge."
        )
    bad = bad_class(data, "A scorecard")
    return _checked(_ScorecardLearner(data, options, bad, scale).learn(work), data, bad)


def recount(model: Scorecard, data: Dataset, options: Options, work: Work) -> Learned:
    """Return the same ranges with their points from these rows."""
    learned = _ScorecardLearner(data, options, model.positive, model.scale).recount(model)
    return _checked(learned, data, model.positive)


def bad_class(data: Dataset, what: str) -> int:
    """Return the index of the class that points count against."""
    if data.n_classes != 2:
        raise PlainfitError(
            f'{what} needs two classes, but "{data.schema.target.name}" has only one class. '
            "Add rows of the other."
        )
    return unwanted_class(data.schema.target, data.class_weights().tolist()) or 0


@dataclass(frozen=True)
class _ScorecardLearner(CardLearner):
    scale: PointScale
    form = Form(
        "ranges", "scorecards", most=70, size_penalty=0.001, follows_rates=True, is_steadied=True
    )

    def fit(self, tallies: Sequence[Tally], earlier: Card | None = None) -> Scorecard:
        """Each column's worst range gets no points."""
        data, likelihood, scale = self.data, self.likelihood, self.scale
        known = [-points / scale.factor for _, points, _ in earlier.card] if earlier else []
        effects = range_effects(tallies, likelihood, follows_rates=True, known=known)
        exact = [scale.factor * (each.max() - each) for each in effects]
        base, points = _whole_points(exact, tallies, likelihood, scale)
        return Scorecard(
            **card_fields(
                base, points, tallies, goods_and_bads(data, likelihood), data, likelihood
            ),
            link="logit",
            positive=self.positive,
            scale=scale,
        )


def goods_and_bads(data: Dataset, likelihood: SumLikelihood) -> tuple[Floats, Floats]:
    weights = data.weights[data.rows]
    return weights * (1 - likelihood.y), weights * likelihood.y


def _whole_points(
    exact: Sequence[Floats], tallies: Sequence[Tally], likelihood: SumLikelihood, scale: PointScale
) -> tuple[int, list[Floats]]:
    """Return the base and each column's points: the nearest, unless that is badly calibrated.

    On a coarse scale no whole base may fit. Each column's threshold for rounding up is then moved
    in turn, which keeps its ranges in order, to the value of least loss that is calibrated.
    """

    def rounded(column: int, shift: float) -> Floats:
        points, tally = np.floor(exact[column] + shift), tallies[column]
        points[tally.characteristic.size :] = round(tally.average(points))
        return points

    def judged(total: Floats) -> tuple[float, float, int]:
        """Return the error of calibration beyond what is allowed, the loss, and the base."""
        distinct, indices = np.unique(total, return_inverse=True)
        weights = totals(indices, likelihood.weights, 0)
        rates = np.bincount(indices, likelihood.weights * likelihood.y) / weights
        ideal = scale.offset - scale.factor * calibrating_shift(
            -distinct / scale.factor, weights, rates
        )
        eta = (scale.offset - round(ideal) - distinct[None]) / scale.factor
        error = abs(ideal - round(ideal)) / scale.factor
        loss = float(BINOMIAL.derivatives(rates, eta).loss @ weights)
        return max(error - _CALIBRATED, 0), round(loss, 6), round(ideal)

    points = [rounded(column, 0.5) for column in range(len(exact))]
    total = np.zeros(len(likelihood.y))
    for own, tally in zip(points, tallies, strict=True):
        total += own[tally.indices]
    best = judged(total)
    for column in [*range(len(exact))] * 3 * bool(best[0]):
        indices = tallies[column].indices
        others = total - points[column][indices]
        for shift in {0.0, *((1 - exact[column] % 1 + 1e-9) % 1).tolist()}:
            if (trial := judged(others + (own := rounded(column, shift))[indices])) < best:
                best, points[column], total = trial, own, others + own[indices]
    return best[2], points


def calibrating_shift(sums: Floats, weights: Floats, rates: Floats) -> float:
    """Return what to add to these log-odds, so that their mean chance is the mean rate."""
    low, high = -sums.max() - 20, -sums.min() + 20
    for _ in range(50):
        middle = (low + high) / 2
        is_low = weights @ BINOMIAL.mean(sums + middle) < weights @ rates
        low, high = (middle, high) if is_low else (low, middle)
    return float(low)


def _checked(learned: Learned, data: Dataset, bad: int) -> Learned:
    """Return it with a warning if its scale has no whole points that are calibrated."""
    model = learned.predictor
    assert isinstance(model, Scorecard)
    if 0.5 / model.scale.factor <= _CALIBRATED:
        return learned
    mean = np.average(model.estimate(data.features)[:, bad], weights=data.weights)
    if abs(mean - (rate := model.counts[0][1] / sum(model.counts[0]))) < 0.01:
        return learned
    text = (
        f"whole points on this scale give a mean chance of {mean:.0%}, where {rate:.0%} are bad. "
        "A larger double in --points is finer"
    )
    return replace(learned, notes=(*learned.notes, Note("Coarse scale", text, warning=True)))
