"""`ratios`: any learner, tried again with the screened ratios and differences as more columns."""

from dataclasses import replace
from functools import partial
from math import log, sqrt

import numpy as np

from plainfit.errors import PlainfitError, listing
from plainfit.learn.learner import Learn, Learned
from plainfit.learn.ratio_screening import screened
from plainfit.models.records import Sizing
from plainfit.notes import Note
from plainfit.options import Options
from plainfit.selection.losses import row_losses, sizing_metric
from plainfit.selection.sizing import FEWEST_ROWS
from plainfit.selection.splitters import inner_splitter
from plainfit.table.dataset import Dataset
from plainfit.table.declaring import described, with_found
from plainfit.table.derived import derived_column
from plainfit.table.roles import inherited, promised_directions
from plainfit.table.schema import ColumnSpec
from plainfit.work import Work

TOPIC = "Ratios"
_FEWEST_SHORTLISTED, _MOST_SHORTLISTED = 3, 12
_FOLDS = 3


def with_ratios(learn: Learn, is_sum: bool, data: Dataset, options: Options, work: Work) -> Learned:
    """Return the model with ratios if it clearly wins on held-out rows, and else the plain one."""
    plain = learn(data, options, work)
    shortlist, tried = _shortlist(is_sum, data, options)
    if shortlist:
        richer = replace(learn(with_found(data, shortlist), options, work), found=shortlist)
        used = [spec.name for spec in shortlist if spec.name in richer.predictor.used_columns]
        if used and (
            _wins_in_sizing(plain.sizing, richer.sizing, data, len(used) * log(1 + tried))
            if plain.sizing and richer.sizing and plain.sizing.metric == richer.sizing.metric
            else _wins_on_folds(learn, is_sum, data, options, work)
        ):
            text = f"{listing(used)}: kept, of {tried:,} tried, for a better held-out score"
            return replace(richer, notes=(Note(TOPIC, text), *richer.notes))
    text = f"none of {tried:,} tried clearly improved the model"
    if not tried:
        text = "none was tried: too few rows, or no two columns of numbers that can be combined"
    return replace(plain, notes=(Note(TOPIC, text), *plain.notes))


def _shortlist(is_sum: bool, data: Dataset, options: Options) -> tuple[tuple[ColumnSpec, ...], int]:
    """Return so few candidates that the second fit takes not much longer, and how many competed."""
    if data.design.n_rows < FEWEST_ROWS:
        return (), 0
    most = len(data.features.names) // (2 if is_sum else 3)
    most = min(max(most, _FEWEST_SHORTLISTED), _MOST_SHORTLISTED)
    if options.get("target_scale") == "log":
        data = replace(data, y=np.log(np.where(data.y > 0, data.y, 1.0)))
    is_allowed = partial(_stays_monotone, promised_directions(data.schema, options), data)
    found, tried = screened(data, most, is_sum, is_allowed)
    return tuple(described(spec, derived_column(spec, data.features)) for spec in found), tried


def _stays_monotone(signs: dict[str, int], data: Dataset, spec: ColumnSpec) -> bool:
    try:
        inherited(spec, signs, data.schema)
    except PlainfitError:
        return False
    return True


def _wins_in_sizing(plain: Sizing, richer: Sizing, data: Dataset, penalty: float) -> bool:
    """Return whether the held-out loss by which each was sized differs by a standard error.

    That is the error of one loss, not of a paired difference. The excess allows for the screening,
    which saw these rows. A deviance is mostly noise, so it gets a likelihood-ratio test instead.
    """
    before, after = (next(t for t in s.trials if t.size == s.chosen) for s in (plain, richer))
    lead = (before.held_out - after.held_out) * (-1 if plain.metric in ("accuracy", "auc") else 1)
    if plain.metric != "deviance":
        return lead > max(before.std_error, 1e-9 * plain.trials[0].held_out)
    mean = np.average(data.y, weights=data.weights)
    spread = np.average((data.y - mean) ** 2, weights=data.weights)
    dispersion = spread / (mean or 1.0) ** data.schema.target.power
    return bool(lead * data.design.without_exposure().effective_rows > 2 * penalty * dispersion)


def _wins_on_folds(learn: Learn, is_sum: bool, data: Dataset, options: Options, work: Work) -> bool:
    """Return the same for a fit that held no rows out itself, by screening afresh in each fold."""
    folds = inner_splitter(data, options.get("seed", 0)).folds(_FOLDS)
    metric, options, leads = sizing_metric(data, options), {**options, "steps": False}, []
    for fold in folds:
        losses = []
        for found in ((), _shortlist(is_sum, fold.training, options)[0]):
            rows = with_found(fold.training, found)
            estimates = learn(rows, options, work).predictor.estimate(rows.features.take(fold.test))
            losses.append(row_losses(metric, data, fold.test, estimates))
        leads.append(losses[0] - losses[1])
    if not folds:
        return False
    held, lead = np.concatenate([fold.test for fold in folds]), np.concatenate(leads)
    error = sqrt(data.design.take(held).mean(lead).variance)
    return bool(np.average(lead, weights=data.weights[held]) > 2 * error)
