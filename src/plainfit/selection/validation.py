"""The held-out score of a whole procedure, which is fitted afresh on each fold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from statistics import fmean
from time import perf_counter
from typing import TypeAlias, TypeVar

from plainfit.errors import PlainfitError
from plainfit.models.predictors import Predictor
from plainfit.models.residuals import Residuals
from plainfit.models.score import Score
from plainfit.selection.numbers import NumberTally
from plainfit.selection.scoring import Scorer, Tally
from plainfit.selection.splitters import Fold, splitter_for
from plainfit.table.dataset import Dataset
from plainfit.work import Work

Item = TypeVar("Item")
Result = TypeVar("Result")
Procedure: TypeAlias = Callable[[Dataset, Work], Predictor]

FOLDS = 5
FEWEST_ROWS = 10
MOST_ROWS = 100_000
"""Past this, one holdout gives as narrow an interval as anyone needs, for a fifth of the work."""


class NotScored(PlainfitError):
    """No held-out score can be had. The message is a clause that says why."""


@dataclass(frozen=True)
class FoldPlan:
    folds: Sequence[Fold]
    method: str


@dataclass(frozen=True)
class Validation:
    score: Score
    predictors: tuple[Predictor, ...]
    seconds: float
    """The mean time of a fold's fit."""
    tallies: tuple[Tally, ...] = ()

    @property
    def residuals(self) -> Residuals | None:
        """The held-out errors, if the target is a number."""
        numbers = [each for each in self.tallies if isinstance(each, NumberTally)]
        return Residuals.of(*reduce(add, numbers).kept) if numbers else None


def plan(data: Dataset, count: int | None, seed: int) -> FoldPlan:
    """The folds that were asked for; or, with no `count`, what suits the table's size."""
    rows = len(data.rows)
    if rows < min(count or FEWEST_ROWS, FEWEST_ROWS):
        raise NotScored(f"the table is too small to score, with fewer than {FEWEST_ROWS} rows")
    splitter = splitter_for(data, seed)
    dealt = splitter.folds(count or FOLDS)
    if not dealt:
        raise NotScored("no rows can be held out, as there are too few groups or times")
    if count is None and rows > MOST_ROWS:
        return FoldPlan(dealt[:1], splitter.holdout(dealt[0]))
    return FoldPlan(dealt, splitter.method(len(dealt)))


def validate(
    procedure: Procedure, data: Dataset, plan: FoldPlan, scorer: Scorer, work: Work, task: str
) -> Validation:
    def run(fold: Fold, work: Work) -> tuple[Tally, Predictor, float]:
        start = perf_counter()
        try:
            predictor = procedure(fold.training, work)
            seconds = perf_counter() - start
            return scorer.tally(predictor, data, fold.test), predictor, seconds
        except PlainfitError as refusal:
            raise NotScored(f"a fold gave no model to score. {str(refusal).rstrip('.')}") from None

    tallies, predictors, seconds = zip(*side_by_side(run, plan.folds, work, task), strict=True)
    return Validation(scorer.score(tallies, plan.method), predictors, fmean(seconds), tallies)


def side_by_side(
    job: Callable[[Item, Work], Result], items: Sequence[Item], work: Work, task: str
) -> list[Result]:
    """Run the jobs in threads, sharing out any threads that are left over."""
    in_last_round = len(items) % work.threads

    def run(place: int) -> Result:
        spare = work.threads // in_last_round if place >= len(items) - in_last_round else 1
        return job(items[place], replace(work.alone(), threads=spare))

    work.report(task, 0.0)
    return work.map(run, range(len(items)), task)
