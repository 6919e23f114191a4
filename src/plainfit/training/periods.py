"""The score on later periods, for a model that depends on a date or on a counter such as `week`."""

import re
from dataclasses import replace
from functools import partial

import numpy as np
from msgspec import structs

from plainfit.arrays import Floats
from plainfit.learn.sources import is_large
from plainfit.models.fitted import Fitted
from plainfit.models.score import LaterScore
from plainfit.selection.scoring import Scorer
from plainfit.selection.splitters import Forward
from plainfit.selection.validation import (
    FOLDS,
    MOST_ROWS,
    FoldPlan,
    NotScored,
    Procedure,
    validate,
)
from plainfit.table.dataset import Dataset
from plainfit.table.schema import ColumnSpec
from plainfit.training.run import Training
from plainfit.work import Work

_LEAST_IMPORTANCE = 0.1
"""The share of a model's importance from which a column counts as one that it depends on."""
_FEWEST_PERIODS, _FEWEST_ROWS = 5, 30
_CYCLES = {"hour": 24, "hr": 24, "day": 31, "week": 53, "wk": 53, "month": 12, "mnth": 12}
"""Up to these values a period may recur, as the months of a year do."""
_PERIODS = {*_CYCLES, "quarter", "qtr", "year", "yr", "yearmonth", "yyyymm", "period", "date"}
_STEPS = {"t", "time", "step", "tick", "wave", "round", "season", "timestamp", "timestep"}
"""These may also name a duration or a category, so the rows must run in their order."""
_QUALIFIERS = {"no", "nr", "num", "number", "index", "idx", "id", "key", "fiscal", "calendar"}


def later_score(fitted: Fitted, training: Training) -> LaterScore | None:
    """Return the learner's score when each span of the time column follows its training."""
    if is_large(training.table):
        return None
    procedure = training.procedure(fitted.learner)
    return training.table.collect(partial(_later_score, fitted, procedure, training.scorer))


def _later_score(
    fitted: Fitted, procedure: Procedure, scorer: Scorer, data: Dataset, work: Work
) -> LaterScore | None:
    if data.times is not None or not (name := main_time_column(fitted, data)):
        return None
    times = data.features.numbers(name)
    known = np.isfinite(times) & ~np.isin(times, fitted.schema[name].special)
    data = data.reweighted(data.weights * known)
    splitter = Forward(replace(data, times=np.where(known, times, 0)), 0)
    # The learner makes its own choices as it did in the fit, so only the folds know the time.
    folds = [replace(fold, whole=data) for fold in splitter.folds(FOLDS)]
    if not folds:
        return None
    plan = FoldPlan(folds, splitter.method(len(folds)))
    if len(data.rows) > MOST_ROWS:
        plan = FoldPlan(folds[:1], splitter.holdout(folds[0]))
    try:
        score = validate(procedure, data, plan, scorer, work, "Scoring on later rows").score
    except NotScored:
        return None
    brief = structs.replace(score, trade_off=(), calibration=(), gains=())
    return LaterScore(**structs.asdict(brief), column=name)


def main_time_column(fitted: Fitted, data: Dataset | None) -> str | None:
    """Return the most important date or counter, if it matters. A counter takes rows to tell."""
    if fitted.rows < _FEWEST_ROWS:
        return None
    for name, share in fitted.predictor.importance().items():
        spec = fitted.schema[name]
        if share < _LEAST_IMPORTANCE or spec.kind == "category" or spec.clock:
            continue
        if spec.kind == "date":
            return name
        if data is not None and _is_counter(spec, data.features.numbers(name)[data.rows]):
            return name
    return None


def _is_counter(spec: ColumnSpec, values: Floats) -> bool:
    """Return whether whole numbers count periods, by the column's name and the rows' order."""
    values = values[np.isfinite(values) & ~np.isin(values, spec.special)]
    distinct, rows = np.unique(values, return_counts=True)
    if len(distinct) < _FEWEST_PERIODS or (distinct % 1).any():
        return False
    steps = np.diff(values)
    is_sorted = (steps >= 0).all() or (steps <= 0).all()
    words = [*map(str.lower, re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", spec.name))]
    *before, last = [word for word in words if word not in _QUALIFIERS] or [""]
    if "".join([*before, last]) in _PERIODS:
        # Rows in any order may be of one year's weeks, but are seldom of one day's hours.
        return bool(is_sorted or last in ("week", "wk") or distinct[-1] > _CYCLES.get(last, 0))
    if last in _PERIODS or last in _STEPS:
        return bool(is_sorted)
    # A table that is sorted by an amount has gaps in it, or more rows at some values than others.
    is_even = (np.diff(distinct) == 1).all() and np.ptp(rows[1:-1]) == 0
    return bool(is_sorted and is_even and distinct[0] in (0, 1) and len(distinct) >= 20)
