"""The held-out score of a whole procedure, which is fitted afresh on each fold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import add
from statistics import fmean
from time import perf_counter
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np
from msgspec import structs

from plainfit.errors import PlainfitError
from plainfit.models.cutoffs import Cutoff
from plainfit.models.fitted import Fitted
from plainfit.models.predictors import Predictor
from plainfit.models.residuals import Residuals
from plainfit.models.score import Score
from plainfit.selection.flagging import trade_off
from plainfit.selection.intervals import NO_REFITS, Figures, Refits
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
_MOST_RESIDUALS = 50_000


class NotScored(PlainfitError):
    """No held-out score can be had. The message is a clause that says why."""


@dataclass(frozen=True)
class FoldPlan:
    folds: Sequence[Fold]
    method: str


@dataclass(frozen=True)
class Validation:
    scorer: Scorer
    method: str
    predictors: tuple[Predictor, ...]
    seconds: float
    """The mean time of a fold's fit."""
    tallies: tuple[Tally, ...]
    trained: tuple[Figures, ...] = ()
    """The training scores of the first few folds' models."""

    @cached_property
    def score(self) -> Score:
        """The score of the procedure, for a caller that keeps no model."""
        scorer = self.scorer.for_model(self.predictors[0])
        return scorer.score(self.tallies, self.method, self._refits(None))

    def _refits(self, kept: Figures | None) -> Refits:
        has_cuts = any(each.n_nodes for each in self.predictors)
        return Refits(self.trained, kept, has_cuts and bool(self.scorer.schema.target.classes))

    @property
    def residuals(self) -> Residuals | None:
        """The held-out errors, if the target is a number."""
        numbers = [each for each in self.tallies if isinstance(each, NumberTally)]
        return Residuals.of(*reduce(add, numbers).outcomes(_MOST_RESIDUALS)) if numbers else None

    def score_of(self, fitted: Fitted) -> Score:
        """Return the score as one of the model that is kept, which was fitted on all the rows.

        If that gives every row one answer it is scored as such, whatever the folds' models did.
        """
        if (training := fitted.training) is None:
            return self.score
        scorer, folds = Scorer.of(fitted), cast(Sequence[Any], self.tallies)
        refits = self._refits(_figures_of(training))
        is_constant = not fitted.predictor.used_columns or training.ks == 0
        given = [index for index, share in enumerate(training.precision) if share is not None]
        if not training.confusion:
            if is_constant:
                folds, refits = [each.constant() for each in folds], NO_REFITS
            return scorer.score(folds, self.method, refits)
        if is_constant:
            prior = np.array(fitted.target_stats) / sum(fitted.target_stats)
            folds, refits = [each.answering(given[0], prior) for each in folds], NO_REFITS
        elif len(given) == 1:
            folds = [each.answering(given[0]) for each in folds]
            refits = refits.only("auc", "log_loss")
        cutoff = None
        if fitted.cutoff is not None and len(given) > 1:  # a share has a cut-off in each fold
            asked = training.flagging and training.flagging.asked
            cutoff = Cutoff(asked, "share") if asked else scorer.cutoff
        score = replace(scorer, cutoff=cutoff).score(folds, self.method, refits)
        if fitted.flag_curve is None or scorer.positive is None:
            return score
        present = scorer.present_step(training)
        steps = trade_off(folds, scorer.positive, fitted.flag_curve, scorer.card, present)
        if own := training.flagging:
            step = next(each for each in steps if (each.cutoff, each.flagged) == present)
            own = structs.replace(step, tied=own.tied, asked=own.asked)
        return structs.replace(score, trade_off=steps, flagging=own)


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
    """Return the procedure's score. Errors that only go into intervals need no `method`."""
    rescored = plan.folds[:FOLDS] if plan.method and len(plan.folds) > 1 else ()

    def run(fold: Fold, work: Work) -> tuple[Tally, Predictor, float, Figures | None]:
        start, training, trained = perf_counter(), fold.training, None
        try:
            predictor = procedure(training, work)
            seconds, own = perf_counter() - start, scorer.for_model(predictor)
            if any(fold is each for each in rescored):
                trained = own.figures(own.tally(predictor, training, training.rows))
            return own.tally(predictor, data, fold.test), predictor, seconds, trained
        except PlainfitError as refusal:
            raise NotScored(f"a fold gave no model to score. {str(refusal).rstrip('.')}") from None

    results = side_by_side(run, plan.folds, work, task)
    tallies, predictors, seconds, figures = zip(*results, strict=True)
    trained = tuple(filter(None, figures))
    return Validation(scorer, plan.method, predictors, fmean(seconds), tallies, trained)


def side_by_side(
    job: Callable[[Item, Work], Result], items: Sequence[Item], work: Work, task: str
) -> list[Result]:
    """Run the jobs in threads, sharing out any threads that are left over."""
    in_last_round = len(items) % work.threads

    def run(index: int) -> Result:
        spare = work.threads // in_last_round if index >= len(items) - in_last_round else 1
        return job(items[index], replace(work.alone(), threads=spare))

    work.report(task, 0.0)
    return work.map(run, range(len(items)), task)


def _figures_of(score: Score) -> Figures:
    explained = next(each for each in (score.r2, score.d2, score.value) if each is not None)
    found = {name: getattr(score, name) for name in ("accuracy", "auc", "log_loss", "cost", "mae")}
    return {name: each for name, each in found.items() if each is not None} | {
        "explained": explained
    }
