"""95% intervals for a score, which allow for the rows scored and for the refits on folds.

The variance over scored rows is enough for a fixed model. In cross-validation it is too small:
each row also trains the other folds' models (Bates, Hastie and Tibshirani, 2023), and the model
that is kept is none of them. The constants were set by simulation; see benchmarks/error_rates.py.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import sqrt
from statistics import fmean
from typing import NamedTuple, Self, TypeAlias

from plainfit.arrays import Floats
from plainfit.models.score import student
from plainfit.table.design import SamplingDesign

Interval: TypeAlias = tuple[float, float]
Figures: TypeAlias = Mapping[str, float]
"""The value of each measure, by name."""

_PER_OPTIMISM = 0.25
MOST_COVARIANCE = 1.25
"""The covariance between folds, as a multiple of the variance over rows, on pure noise."""
_LEAST_WITH_CUTS = 0.3
_PER_SPREAD = 0.1
_PER_SHIFT = 0.5
"""The share of a difference in training score that may carry over to new rows."""
_PRIOR_ROWS = 5
"""DeLong's variance is shrunk toward Hanley and McNeil's, by the weight of so many rows."""


class Refit(NamedTuple):
    """One measure of `Refits`."""

    folds: Sequence[float]
    kept: float | None
    least: float = 0.0


class Refits(NamedTuple):
    """The training scores of the folds' models, and of the model that is kept if there is one."""

    folds: Sequence[Figures] = ()
    kept: Figures | None = None
    has_cuts: bool = False
    """Whether the models are trees or rules. Folds agree on a lucky cut, and so hide its luck."""

    def of(self, measure: str) -> Refit:
        folds = [each[measure] for each in self.folds if measure in each]
        return Refit(folds, (self.kept or {}).get(measure), _LEAST_WITH_CUTS * self.has_cuts)

    def only(self, *measures: str) -> "Refits":
        """Return the refits for a model whose other measures no refit could change."""
        folds = [{name: each[name] for name in measures if name in each} for each in self.folds]
        return self._replace(folds=folds)


NO_REFITS = Refits()


@dataclass(frozen=True)
class Estimate:
    """A score with its sampling error."""

    value: float
    variance: float
    freedom: float
    shift: float = 0.0
    """How far one end is moved out, as the model that is kept differs from the folds'."""

    @classmethod
    def of_mean(cls, values: Floats, design: SamplingDesign) -> Self:
        mean = design.mean(values)
        return cls(mean.value, mean.variance, mean.freedom)

    def at_least(self, variance: float) -> Self:
        return replace(self, variance=max(self.variance, variance))

    def refitted(
        self,
        refit: Refit,
        held_out: float | None = None,
        sign: int = 1,
        most: float = MOST_COVARIANCE,
    ) -> Self:
        """Return the estimate allowing for the refits, given their training scores.

        Folds covary as far as a model follows its own rows, which its optimism (training less
        held-out score) measures. For a lead, give the model's `held_out` score, and the `sign`
        with which the lead follows it.
        """
        folds, kept, least = refit
        if not folds:
            return self
        trained = fmean(folds)
        optimism = trained - (self.value if held_out is None else held_out)
        covariance = min(
            max(_PER_OPTIMISM * optimism**2, least * self.variance), most * self.variance
        )
        spread = fmean((each - (trained if kept is None else kept)) ** 2 for each in folds)
        if kept is None:  # one more model would lie as far again from their mean
            spread *= 4
        return replace(
            self,
            variance=self.variance + covariance + _PER_SPREAD * spread,
            shift=0.0 if kept is None else sign * _PER_SHIFT * (kept - trained),
        )

    @property
    def t(self) -> float:
        return student(max(self.freedom, 1))

    @property
    def interval(self) -> Interval:
        """Student's interval."""
        reach = self.t * sqrt(self.variance)
        return self.shifted(self.value - reach, self.value + reach)

    @property
    def positive_interval(self) -> Interval:
        """The score interval of a mean loss, whose variance is taken to grow with it."""
        pull = self.t**2 * self.variance / self.value if self.value > 0 else 0.0
        middle, reach = self.value + pull / 2, sqrt(pull * self.value + pull**2 / 4)
        low, high = self.shifted(middle - reach, middle + reach)
        return max(low, 0.0), high

    def shifted(self, low: float, high: float) -> Interval:
        return low + min(self.shift, 0), high + max(self.shift, 0)


def accuracy_interval(right: Floats, design: SamplingDesign, refits: Refits) -> Interval:
    """Return Wilson's interval, for the rows that the design is worth (Korn and Graubard)."""
    mean = design.mean(right)
    share, rows = min(mean.value, 1.0), mean.effective_rows or 1.0
    # Wilson's interval needs no correction for few rows, but it does for few groups.
    freedom = float("inf") if design.groups is None else mean.freedom
    inner = (share * rows + 0.5) / (rows + 1)
    return _score_interval(
        share, inner, lambda at: at * (1 - at) / rows, freedom, refits.of("accuracy")
    )


def auc_interval(delong: Estimate, members: float, others: float, refits: Refits) -> Interval:
    """Return the score interval on Hanley and McNeil's variance, scaled to agree with DeLong's.

    DeLong's rests on the pairs ranked wrongly, so with few rows of a class, or an AUC near 1, it is
    often far too small. The symmetric form of the variance is Newcombe's (2006).
    """
    half = (members + others) / 2 - 1

    def variance(at: float) -> float:
        return at * (1 - at) * (1 + half * ((1 - at) / (2 - at) + at / (1 + at))) / members / others

    auc, fewest = delong.value, min(members, others)
    inner = min(max(auc, 1e-3), 1 - 1e-3)
    ratio, evidence = delong.variance / variance(inner), 2 * fewest * min(auc, 1 - auc)
    ratio = max(ratio, (evidence * ratio + _PRIOR_ROWS) / (evidence + _PRIOR_ROWS))
    freedom = min(delong.freedom, fewest + 3) if refits.folds else delong.freedom
    # A few lucky rows of a class raise the held-out AUC, which hides the optimism that would tell.
    refit = refits.of("auc")
    refit = refit._replace(least=max(refit.least, min(_PRIOR_ROWS / fewest, _LEAST_WITH_CUTS)))
    return _score_interval(auc, inner, lambda at: ratio * variance(at), freedom, refit)


def _score_interval(
    share: float,
    inner: float,
    variance: Callable[[float], float],
    freedom: float,
    trained: Refit,
) -> Interval:
    """Return the true values from which `share` lies within t standard errors, by bisection.

    `inner` is `share` moved off 0 and 1, where the variance vanishes.
    """
    estimate = Estimate(share, variance(inner), freedom).refitted(trained)
    limit = estimate.t**2 * estimate.variance / variance(inner)

    def end(outside: float) -> float:
        inside = share
        for _ in range(50):
            at = (inside + outside) / 2
            is_inside = (at - share) ** 2 <= limit * variance(at)
            inside, outside = (at, outside) if is_inside else (inside, at)
        return inside

    low, high = estimate.shifted(end(0.0), end(1.0))
    return max(low, 0.0), min(high, 1.0)
