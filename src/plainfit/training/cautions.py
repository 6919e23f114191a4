"""Checks on a scored model, which may refit it without a column or a constraint."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import cast

import numpy as np
from msgspec import structs

from plainfit.learn.sources import InMemory
from plainfit.models.fitted import Fitted
from plainfit.models.score import Score
from plainfit.notes import Note
from plainfit.options import Options
from plainfit.selection.validation import NotScored
from plainfit.table.columns import Table
from plainfit.table.dataset import Dataset
from plainfit.table.names import flag
from plainfit.training.periods import main_time_column
from plainfit.training.run import Training
from plainfit.training.sealing import verified_sealed_score
from plainfit.views.scores import MEASURE_NAMES, measure_text, standing_text
from plainfit.views.words import share_text

_LARGE_SKILL = 0.5


def cautions(fitted: Fitted, training: Training) -> Iterator[Note]:
    if (score := fitted.score) is None:
        return
    importance = fitted.predictor.importance()
    yield from _depends_on_time(fitted, score, training.options)
    data = training.at_hand
    # A refit's structure is settled, so scoring it without a constraint or a column shows nothing.
    if training.chooses_structure:
        yield from _written_by_hand(fitted, training)
        with suppress(NotScored):
            yield from _cost_of_monotone(fitted, score, training)
    if data is not None:
        yield from _skewed(fitted, data)
    if data is not None and training.chooses_structure:
        with suppress(NotScored):
            yield from _leak(fitted, score, importance, data, training)


def _depends_on_time(fitted: Fitted, score: Score, options: Options) -> Iterator[Note]:
    """Yield a warning if later rows score clearly worse, or could not be scored."""
    if later := score.later:
        own, random = (each.standing(fitted.measure) for each in (later, score))
        if own.trails(random):
            text = (
                f"the model leans on {later.column}, and does worse on later rows than on random "
                f"ones. To choose it for later rows, use {flag('time', later.column)}"
            )
            yield Note("Time", text, warning=True)
    elif "time" not in options and (name := main_time_column(fitted, None)):
        text = (
            f"the model leans on {name}, and was scored on rows between those that it had seen. "
            f"To score it on later rows, use {flag('time', name)}"
        )
        yield Note("Time", text, warning=True)


def _written_by_hand(fitted: Fitted, training: Training) -> Iterator[Note]:
    if sealed := verified_sealed_score(training, fitted.learner):
        measures = dict.fromkeys([fitted.measure, *["auc"] * (fitted.learner == "scorecard")])
        figures = " and ".join(standing_text(sealed.standing(each)) for each in measures)
        text = (
            f"{figures} on {sealed.rows:,} rows that were sealed while it was drawn up. "
            "Quote that: the other rows helped to choose it, so the held-out score flatters it"
        )
        yield Note("Outline", text)
    elif "start" in training.options:
        text = "if its structure was chosen on these rows, the held-out score flatters it"
        yield Note("Outline", text)


def _cost_of_monotone(fitted: Fitted, score: Score, training: Training) -> Iterator[Note]:
    if not training.options.get("monotone"):
        return
    options = cast(Options, {k: v for k, v in training.options.items() if k != "monotone"})
    free = replace(training, options=options).validate(fitted.procedure, "Scoring it unconstrained")
    own, other = (each.standing(fitted.measure) for each in (score, free.score))
    texts = {measure_text(own.measure, each.value) for each in (own, other)}
    if own.loss <= other.loss or len(texts) == 1:
        cost = "costs nothing"
    else:
        cost = "has a cost" if own.trails(other, errors=0.5) else "costs little"
    figures = _with_and_without(fitted, score, free.score)
    yield Note("Constraint", f"{cost} on held-out rows: {figures}")


def _leak(
    fitted: Fitted, score: Score, importance: dict[str, float], data: Dataset, training: Training
) -> Iterator[Note]:
    """Yield a note if, without its main column, a strong model loses most of its lead."""
    name = next(iter(importance), None)
    if name is None or importance[name] < 0.5 or _skill(score) < _LARGE_SKILL:
        return
    said = (note for note in fitted.notes if note.topic == "Possible leak")
    if len(data.features.names) < 3 or any(name in note.text for note in said):
        return
    rest = replace(training, table=InMemory(_without(data, name), training.work))
    task, most = f"Scoring it without {name}", _skill(score) * 0.4
    # One fold is enough to clear most models.
    if _skill(rest.validate(fitted.learner, task, most_folds=1).score) > most * 1.25:
        return
    if _skill(without := rest.validate(fitted.learner, task).score) <= most:
        figures = _with_and_without(fitted, score, without)
        text = (
            f"{name} carries most of the model's lead: {figures}. "
            f"Is it known before {fitted.schema.target.name} is? If not, use {flag('ignore', name)}"
        )
        yield Note("Check", text)


def _skill(score: Score) -> float:
    """Return the share of the baseline's squared error, or deviance, that the model removes."""
    if score.metric == "d2" or score.d2 is not None:
        return score.value if score.d2 is None else score.d2
    if score.rmse is not None:
        return 1 - (score.rmse / score.baseline_rmse) ** 2 if score.baseline_rmse else 0.0
    return 1 - (score.brier or 0) / score.baseline_brier if score.baseline_brier else 0.0


def _without(data: Dataset, name: str) -> Dataset:
    specs = tuple(
        structs.replace(spec, set_aside="on trial") if spec.name == name else spec
        for spec in data.schema.columns
    )
    features = Table((column for column in data.features if column.name != name), len(data))
    return data.with_features(features, structs.replace(data.schema, columns=specs))


def _with_and_without(fitted: Fitted, score: Score, other: Score) -> str:
    measure = score.standing(fitted.measure).measure
    own, without = (measure_text(measure, each.standing(measure).value) for each in (score, other))
    return f"{MEASURE_NAMES[measure]} is {own} with it and {without} without"


def _skewed(fitted: Fitted, data: Dataset) -> Iterator[Note]:
    """Yield a note if a positive target has a long tail, and a sum of terms fits it badly."""
    is_plain = not (data.n_classes or fitted.schema.target.power)
    if not is_plain or "target_scale" in fitted.options or len(data.rows) < 50:
        return
    rows = data.rows[:: 1 + len(data.rows) // 20_000]
    y, (mean, spread) = data.y[rows], fitted.target_stats
    if data.y[data.rows].min() <= 0 or not spread or np.mean(((y - mean) / spread) ** 3) < 1:
        return
    answers = fitted.predictor.estimate(data.features.take(rows))[:, 0]
    low, *_, high = map(np.mean, np.array_split(np.abs(y - answers)[np.argsort(answers)], 5))
    if (negative := float(np.mean(answers < 0))) >= 0.005:
        sign = f"{share_text(negative)} of the answers are below 0"
    elif fitted.learner == "linear" and high > 2 * low:
        sign = "errors grow with the answer"
    else:
        return
    name = fitted.schema.target.name
    yield Note("Skewed", f"{name} is above 0 with a long tail, and {sign}. Try --target-scale log")
