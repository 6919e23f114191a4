"""The simplest readable model that is not clearly worse than the best, by racing on inner folds.

Racing (Maron and Moore, 1994) scores every learner on the same rows, fold by fold, and drops
those that have fallen decisively behind.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from math import inf, log2, sqrt
from statistics import fmean
from threading import Lock
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from plainfit.arrays import Floats, Rows
from plainfit.errors import PlainfitError
from plainfit.learn.catalog import DEFAULT, LEARNERS
from plainfit.learn.learner import Learned
from plainfit.models.predictors import Predictor
from plainfit.models.records import BASELINE, LearnerChoice, LearnerTrial
from plainfit.notes import Note
from plainfit.options import Options
from plainfit.selection.classes import auc_with_influence, pooled
from plainfit.selection.losses import row_losses
from plainfit.selection.scoring import Scorer, target_stats
from plainfit.selection.sizing import FEWEST_ROWS
from plainfit.selection.splitters import Fold, inner_splitter
from plainfit.selection.validation import FOLDS, side_by_side
from plainfit.table.dataset import Dataset
from plainfit.work import Work

_ENOUGH_ROWS = 10_000
"""With so many held out, further folds would change no choice, unless events are rare."""
_CLEAR, _DECISIVE = 1.0, 3.0
"""Standard errors behind the best."""
_SIZE_PENALTY = 0.01
"""The share of the loss that a model twice as long has to save."""
_TOO_FEW_ROWS = Note(
    "Auto", "too few rows can be held out to compare learners, so this is the tree"
)


class _FoldFit(NamedTuple):
    predictor: Predictor
    outcome: Any
    """On the fold's held-out rows: a tally of classes, or the estimates of numbers."""


FoldFits: TypeAlias = dict[tuple[str, int], _FoldFit | None]
"""By learner and index of the fold. None is a refusal."""


@dataclass
class _Entrant:
    name: str
    predictors: list[Predictor] = field(default_factory=list)
    outcomes: list[Any] = field(default_factory=list)
    loss: float = 0.0
    influence: Floats = field(default_factory=lambda: np.zeros(0))
    """What each held-out row adds to the error of the loss."""
    behind: bool = False
    by_chances: bool = False
    """Whether it is behind only in its chances."""

    @property
    def parts(self) -> float:
        return fmean(predictor.parts for predictor in self.predictors)


def learn(data: Dataset, options: Options, work: Work) -> Learned:
    return Race(data, options, {}).learn(work)


class Race:
    """The race on one table. No learner is fitted twice on a fold, as `fits` keeps each result."""

    def __init__(self, data: Dataset, options: Options, fits: FoldFits) -> None:
        self.data, self.options, self.fits = data, options, fits
        self.scorer = Scorer(data.schema, target_stats(data), data.costs, options.get("metric"))
        self.splitter = inner_splitter(data, options.get("seed", 0))
        self.folds = self.splitter.folds(FOLDS) if data.design.n_rows >= FEWEST_ROWS else []
        self.names = (*_candidates(data, options), BASELINE)
        self._locks = {key: Lock() for key in product(self.names, range(len(self.folds)))}
        for name in self.names[:-1]:
            LEARNERS[name].load()  # threads that import at once can see half a module

    def learn(self, work: Work) -> Learned:
        """Return the winner, fitted on all the rows."""
        data, folds, measure = self.data, self.folds, self.scorer.measure
        if not folds:
            learned = _fitted(DEFAULT, data, self.options, work)
            choice = LearnerChoice(DEFAULT, measure, "", ())
            return replace(learned, notes=(_TOO_FEW_ROWS, *learned.notes), choice=choice)
        chosen, entrants = self._run(self._raced(), work)
        used = len(chosen.outcomes)
        held = np.concatenate([fold.test for fold in folds[:used]])
        spread = 1.0 if data.n_classes else _constant_loss(data, held)
        entrants.sort(key=lambda each: (-len(each.outcomes), each.loss))
        candidates = [_candidate(each, measure, spread) for each in entrants if each.outcomes]
        method = self.splitter.method(len(folds))
        if used < len(folds):
            method = f"{used} of the folds of {method}"
        choice = LearnerChoice(chosen.name, measure, method, tuple(candidates))
        return replace(_fitted(chosen.name, data, self.options, work), choice=choice)

    def procedure(self, training: Dataset, work: Work) -> Predictor:
        """Return the model to be scored on the rows that `training` leaves out.

        If those are one of the race's folds, the learner is chosen by the other folds' held-out
        losses, which are mostly known already. That is cross-fitting in place of nesting, as in
        Tsamardinos, Greasidou and Borboudakis (2018). In time it would look ahead, so it is nested.
        """
        indexes = range(len(self.folds) if len(self.folds) == FOLDS else 0)
        for index in indexes if self.data.times is None else ():
            if np.array_equal(self.folds[index].training.weights, training.weights):
                others = [other for other in self._raced() if other != index] or [index + 1]
                chosen, _ = self._run(others, work)
                if fit := self._fit(chosen.name, index, work):
                    return fit.predictor
        return learn(training, self.options, work).standalone

    def _raced(self) -> range:
        """Return the indexes of as many folds as hold out enough rows."""
        enough = inf if self.data.schema.target.power else _ENOUGH_ROWS
        held = np.cumsum([fold.n_rows for fold in self.folds])
        return range(min(int(np.searchsorted(held, enough)) + 1, len(self.folds)))

    def _run(self, indexes: Sequence[int], work: Work) -> tuple[_Entrant, list[_Entrant]]:
        """Race on these folds, in their order. Return the winner, and all the entrants."""
        data = self.data
        racing = entrants = [_Entrant(name) for name in self.names]
        for used, index in enumerate(indexes, 1):
            racing = self._round(racing, index, work)
            held = np.concatenate([self.folds[each].test for each in indexes[:used]])
            best = _judged(racing, data, held, self.scorer.measure)
            work.report("Trying the learners", used / len(indexes))
            racing = [each for each in racing if not _is_dropped(each, best, data, held)]
            if len(racing) == 1:
                break
        chosen = min(
            (each for each in racing if not each.behind),
            key=lambda each: (each.name != BASELINE, each.parts, each.loss),
        )
        return chosen, entrants

    def _round(self, racing: list[_Entrant], index: int, work: Work) -> list[_Entrant]:
        """Give each entrant its result on the fold. Return those that could be fitted."""
        fits = side_by_side(lambda each, work: self._fit(each.name, index, work), racing, work, "")
        for entrant, fit in zip(racing, fits, strict=True):
            if fit:
                entrant.predictors.append(fit.predictor)
                entrant.outcomes.append(fit.outcome)
            else:
                entrant.outcomes.clear()
        return [entrant for entrant in racing if entrant.outcomes]

    def _fit(self, name: str, index: int, work: Work) -> _FoldFit | None:
        with self._locks[name, index]:
            if (name, index) not in self.fits:
                self.fits[name, index] = self._fit_afresh(name, self.folds[index], work)
            return self.fits[name, index]

    def _fit_afresh(self, name: str, fold: Fold, work: Work) -> _FoldFit | None:
        """Return None if the learner refuses the rows. The baseline's refusal is the user's."""
        data, options = fold.whole, self.options | {"steps": False}
        try:
            predictor = _fitted(name, fold.training, options, work).standalone
        except PlainfitError:
            if name == BASELINE:
                raise
            return None
        if data.n_classes:
            return _FoldFit(predictor, self.scorer.tally(predictor, data, fold.test))
        return _FoldFit(predictor, predictor.estimate(data.features.take(fold.test)))


def _candidates(data: Dataset, options: Options) -> list[str]:
    """Return the learners that suit the target, and can meet any constraint that was asked for."""
    return [
        name
        for name in LEARNERS["auto"].candidates
        if LEARNERS[name].suits(data.schema.target)
        and ("monotone" not in options or "monotone" in LEARNERS[name].options)
    ]


def _fitted(name: str, data: Dataset, options: Options, work: Work) -> Learned:
    if name == BASELINE:
        name, options = DEFAULT, {**options, "max_leaves": 1, "prune": False, "ratios": False}
    return LEARNERS[name].learn(data, LEARNERS[name].own(options), work)


def _judged(racing: list[_Entrant], data: Dataset, held: Rows, measure: str) -> _Entrant:
    """Work out each one's loss so far and whether it is clearly behind. Return the best."""
    _measure(racing, data, held, measure)
    best = min(racing, key=lambda each: (each.loss, each.parts))
    for entrant in racing:
        entrant.behind = _is_behind(entrant, best, _CLEAR, data, held)
        entrant.by_chances = False
    if measure == "accuracy":
        _screen_by_chances([each for each in racing if not each.behind], data, held)
    if (constant := racing[-1]).name == BASELINE and constant.behind:
        # Several learners are tested against it, so a stricter threshold applies.
        constant.behind = _is_behind(constant, best, _DECISIVE, data, held) or any(
            _tells_classes_apart(each, data, held) for each in racing[:-1]
        )
    return best


def _measure(entrants: list[_Entrant], data: Dataset, held: Rows, measure: str) -> None:
    shares = data.weights[held] / data.weights[held].sum()
    for entrant in entrants:
        if measure == "auc":
            auc, influence = auc_with_influence(entrant.outcomes) or (0.5, np.zeros(len(held)))
            entrant.loss, entrant.influence = 1 - auc, -influence
        else:
            losses = np.nan_to_num(_losses(entrant.outcomes, measure, data, held), nan=np.inf)
            entrant.loss = float(shares @ np.minimum(losses, 1e150))
            entrant.influence = np.minimum(losses, 1e150) - entrant.loss


def _screen_by_chances(level: list[_Entrant], data: Dataset, held: Rows) -> None:
    """Of those level in accuracy, put behind any whose Brier score is clearly worse.

    Accuracy is too coarse to part learners on a few hundred rows. Their chances say more.
    """
    copies = [replace(each) for each in level]
    _measure(copies, data, held, "brier")
    best = min(copies, key=lambda each: each.loss)
    for entrant, copy in zip(level, copies, strict=True):
        entrant.behind = entrant.by_chances = _is_behind(copy, best, 2 * _CLEAR, data, held)


def _tells_classes_apart(entrant: _Entrant, data: Dataset, held: Rows) -> bool:
    """Return whether its AUC is past doubt, which takes far fewer rows to show than accuracy."""
    if not (found := data.n_classes and auc_with_influence(entrant.outcomes)):
        return False
    return found[0] - 0.5 > _DECISIVE * sqrt(data.design.take(held).mean(found[1]).variance)


def _losses(outcomes: list[Any], measure: str, data: Dataset, held: Rows) -> Floats:
    if data.n_classes:
        return pooled(outcomes).losses(measure, data.costs)
    with np.errstate(over="ignore"):
        return row_losses("mae" if measure == "mae" else "mse", data, held, np.vstack(outcomes))


def _is_behind(entrant: _Entrant, best: _Entrant, errors: float, data: Dataset, held: Rows) -> bool:
    """Return whether its loss passes the best's by more than chance and its size allow."""
    chance = errors * sqrt(data.design.take(held).mean(entrant.influence - best.influence).variance)
    loss = best.loss
    if data.schema.target.power:  # most of a deviance is noise, which no model can save
        loss = min(loss, _constant_loss(data, held) - loss)
    size_penalty = _SIZE_PENALTY * loss * max(log2((best.parts + 1) / (entrant.parts + 1)), 0)
    return entrant.loss - best.loss > max(chance, size_penalty, 1e-12 * best.loss)


def _is_dropped(entrant: _Entrant, best: _Entrant, data: Dataset, held: Rows) -> bool:
    """Return whether to drop a learner from the race. One larger than the best goes sooner."""
    errors = _DECISIVE if entrant.parts < best.parts else _DECISIVE - _CLEAR
    return entrant.behind and _is_behind(entrant, best, errors, data, held)


def _constant_loss(data: Dataset, held: Rows) -> float:
    """Return the variance of a number, or its mean deviance."""
    mean = np.array([[np.average(data.y[held], weights=data.weights[held])]])
    return float(np.average(row_losses("mse", data, held, mean), weights=data.weights[held]))


def _candidate(entrant: _Entrant, measure: str, variance: float) -> LearnerTrial:
    value = entrant.loss / (variance or 1) if measure in ("r2", "d2") else entrant.loss
    return LearnerTrial(
        entrant.name,
        1 - value if measure in ("accuracy", "auc", "r2", "d2") else value,
        fmean(predictor.size for predictor in entrant.predictors),
        entrant.predictors[0].kind,
        entrant.parts,
        len(entrant.outcomes),
        entrant.behind,
        entrant.behind and entrant.by_chances,
    )
