"""Refitting a whole procedure: on folds for its score, and on resamples for its stability."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import islice
from operator import add
from statistics import fmean, median_low
from time import perf_counter
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np

from plainfit.arrays import Floats, Rows
from plainfit.errors import PlainfitError
from plainfit.models.conditions import Condition, covered
from plainfit.models.predictors import Predictor
from plainfit.models.records import RecurringSplit, Stability
from plainfit.models.residuals import Residuals
from plainfit.models.score import Score
from plainfit.selection.numbers import NumberTally
from plainfit.selection.scoring import Scorer, Tally
from plainfit.selection.splitters import Fold, splitter_for
from plainfit.table.columns import Table, selected, table_of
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


ALIKE = 0.8
"""Two conditions divide rows alike if they agree on this share of the rows on each side."""
_MOST_SPLITS = 100
_MOST_ROWS = 20_000
"""Conditions are compared on a seeded sample of this many rows."""


class _Split(NamedTuple):
    condition: Condition
    cells: Table
    """Its column, for the rows that reach it."""
    weights: Floats


def stability(
    procedure: Procedure, predictor: Predictor, data: Dataset, resamples: int, seed: int, work: Work
) -> Stability:
    sample = np.random.default_rng(seed).permutation(data.rows)[:_MOST_ROWS]
    splits = list(islice(_splits(predictor, data, sample), _MOST_SPLITS))
    splitter = splitter_for(data, seed)

    def refit(number: int, work: Work) -> tuple[int, tuple[str, ...], list[bool]]:
        refitted = procedure(splitter.resample(number), work)
        by_column: dict[str, list[Condition]] = {}
        for condition in set(refitted.conditions(data.schema)):
            by_column.setdefault(condition.column, []).append(condition)
        recurs = [_recurs(split, by_column.get(split.condition.column, [])) for split in splits]
        return refitted.size, refitted.used_columns, recurs

    results = side_by_side(refit, range(resamples), work, "Refitting on resamples")
    sizes, columns, recurs = zip(*results, strict=True)
    uses = Counter(dict.fromkeys(predictor.used_columns, 0))
    uses.update(name for used in columns for name in used)
    shares = np.mean(recurs, axis=0).tolist()
    return Stability(
        resamples,
        {name: times / resamples for name, times in uses.most_common()},
        tuple(RecurringSplit(s.condition, share) for s, share in zip(splits, shares, strict=True)),
        (min(sizes), median_low(sizes), max(sizes)),
    )


def _recurs(split: _Split, rivals: list[Condition]) -> bool:
    inside = split.condition.covers(split.cells)
    sides = [split.weights * inside, split.weights * ~inside]
    for rival in rivals:
        agrees = rival.covers(split.cells) == inside
        for same in (agrees, ~agrees):  # a condition and its opposite are one split
            if all(side[same].sum() >= ALIKE * side.sum() for side in sides):
                return True
    return False


def _splits(predictor: Predictor, data: Dataset, rows: Rows) -> Iterator[_Split]:
    """The model's own conditions from the top down, each with the rows that it divides."""
    table = selected(data.features, predictor.used_columns, rows)
    for condition, path in predictor.splits(data.schema):
        reach = np.flatnonzero(covered(path, table))
        cells = table_of(table[condition.column].take(reach))
        yield _Split(condition, cells, data.weights[rows[reach]])
