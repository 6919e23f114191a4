"""The top of the report: what was found, how well it holds, and what should give a reader pause."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from plainfit.models.concept.predictor import Concept
from plainfit.models.fitted import Fitted
from plainfit.models.linear import Linear
from plainfit.models.rules import RuleList
from plainfit.models.score import Score
from plainfit.notes import Note
from plainfit.render.figures import share_text
from plainfit.render.kinds.concept_words import count_text
from plainfit.render.pictures.coefficients import strongest_terms, sweep
from plainfit.render.pictures.outcomes import Measure, typeset
from plainfit.render.pictures.regression import curve_column
from plainfit.render.report.segments import Segment
from plainfit.render.scores import baseline_name
from plainfit.render.words import cell_text, condition_text, counted, rounded

_FEW_ROWS = 10
_MOST_CONDITIONS = 4


@dataclass(frozen=True)
class Contest:
    """The held-out score beside the baseline. Lengths are shares of a bar."""

    figure: str
    meaning: str
    method: str
    bars: tuple[tuple[str, str, float], tuple[str, str, float]]
    """The name, figure and length of the model's bar, and of the baseline's."""
    interval: tuple[float, float] | None


@dataclass(frozen=True)
class Finding:
    about: tuple[str, ...]
    """The table, its rows, and the kind and size of the model."""
    sentence: str
    contest: Contest | None


def finding(fitted: Fitted, segments: Sequence[Segment]) -> Finding:
    model = fitted.predictor
    if isinstance(model, Concept):
        kind = "version space" if model.space else "one hypothesis, by Find-S"
        sentence = _of_concept(fitted, model)
    elif isinstance(model, Linear):
        kind, sentence = f"an equation of {counted(model.size, 'term')}", _of_linear(fitted, model)
    elif isinstance(model, RuleList):
        kind, sentence = f"a list of {counted(model.size, 'rule')}", _of_segments(fitted, segments)
    else:
        kind = f"a tree of {counted(model.size, 'leaf', 'leaves')}"
        sentence = _of_segments(fitted, segments)
    about = tuple(filter(None, (fitted.source, counted(fitted.rows, "row"), kind)))
    return Finding(about, sentence, fitted.score and _contest(fitted, fitted.score))


def warnings(fitted: Fitted, segments: Sequence[Segment]) -> list[Note]:
    return [*(note for note in fitted.notes if note.warning), *_doubts(fitted, segments)]


def _doubts(fitted: Fitted, segments: Sequence[Segment]) -> Iterator[Note]:
    score = fitted.score
    if score is None:
        yield Note(
            "No score",
            "The model was not tried on unseen rows. Every figure here is from its training rows.",
        )
    elif score.cost is not None and score.baseline_cost is not None:
        if score.cost >= score.baseline_cost:
            yield Note("No saving", "On unseen rows it cost no less than always giving one answer.")
    elif score.interval[0] <= score.baseline:
        text = "On unseen rows its answers were not clearly better than always giving one answer."
        if (score.auc or 0) > 0.5:
            text += f" It may still rank rows by risk: AUC {score.auc:.2f}, against 0.5 by chance."
        yield Note("Close to the baseline", text)
    if small := sum(segment.outcome.weight < _FEW_ROWS for segment in segments):
        rests = "segment rests" if small == 1 else "segments rest"
        yield Note(
            "Small segments",
            f"{small} {rests} on fewer than {_FEW_ROWS} rows. Read their ranges, not their figures.",
        )


def _contest(fitted: Fitted, score: Score) -> Contest:
    low, high = score.interval
    method = f"{score.method[:1].upper()}{score.method[1:]}, {counted(score.rows, 'row')}."
    if score.metric == "accuracy":
        right, base = share_text(score.value, 1), share_text(score.baseline, 1)
        method += f" 95% range {100 * low:.1f}–{100 * high:.1f}%."
        bars = ("This model", right, score.value), (baseline_name(fitted), base, score.baseline)
        return Contest(right, "right on rows it had not seen", method, bars, score.interval)
    error, base_error = score.rmse or 0.0, score.baseline_rmse or 0.0
    longest = max(error, base_error) or 1.0
    method += f" 95% range of R² {low:z.2f} to {high:z.2f}. The bars are the typical error (RMSE)."
    bars = (
        ("This model", f"±{rounded(error, 3)}", error / longest),
        (baseline_name(fitted), f"±{rounded(base_error, 3)}", base_error / longest),
    )
    return Contest(f"R² {score.value:z.2f}", "on rows it had not seen", method, bars, None)


def _of_segments(fitted: Fitted, segments: Sequence[Segment]) -> str:
    measure, name = Measure(fitted), fitted.schema.target.name
    if len(segments) < 2:
        return f"No column helped to predict {name}, so every row gets the same answer."
    if measure.overall is None:
        largest = max(segments, key=lambda segment: segment.outcome.weight)
        return f"In the largest segment, {_where(largest)}, {largest.sentence}."
    # A headline should not rest on a handful of rows, so each end is judged by its interval.
    spans = {s.node: s.outcome.interval for s in segments if s.outcome.interval}
    sound = [segment for segment in segments if segment.node in spans] or segments
    high = max(sound, key=lambda s: spans.get(s.node, (s.outcome.seen or 0,))[0])
    low = min(
        (s for s in segments if s is not high), key=lambda s: spans.get(s.node, (float("inf"),))[-1]
    )
    overall = measure.text(measure.overall)
    if measure.is_rate:
        start = f"{measure.title} in {overall} of all rows. That becomes"
    else:
        start = f"{name} averages {overall}. That becomes"
    return f"{start} {high.figure} {_where(high)}, and {low.figure} {_where(low)}."


def _where(segment: Segment) -> str:
    if not segment.where:
        return "where no rule applies"
    conditions = list(segment.where)
    if len(conditions) > _MOST_CONDITIONS:
        conditions[2:] = [f"{len(conditions) - 2} more conditions hold"]
    under = f"under {segment.rule}, " * bool(segment.rule)
    return f"{under}where {' and '.join(conditions)}"


def _of_linear(fitted: Fitted, model: Linear) -> str:
    measure, target = Measure(fitted), fitted.schema.target.name
    if name := curve_column(model):
        start, *_, end = map(measure.text, model.equation.values(sweep(model, name)).tolist())
        low, high = (cell_text(x, name, fitted.schema) for x in model.ranges[name])
        shape = "a straight line" if model.equation.factors[1:] == [] else "a curve"
        return (
            f"As {name} goes from {low} to {high}, {target} follows {shape} from {start} to {end}."
        )
    opening = f"{target} averages {measure.text(measure.overall)}."
    if not (terms := strongest_terms(model)):
        return f"{opening} No column enters the equation."
    moves = [f"{each.term} ({'up' if each.estimate > 0 else 'down'})" for each, _ in terms[:3]]
    listed = " and ".join(filter(None, [", ".join(moves[:-1]), moves[-1]]))
    return f"{opening} What moves it most, with all else held equal: {listed}."


def _of_concept(fitted: Fitted, model: Concept) -> str:
    target, hypothesis = fitted.schema.target, model.hypothesis
    concept = f"{target.name} = {target.class_names[model.positive]}"
    if model.collapsed:
        return f"No one conjunction explains {concept}: the version space {model.collapse}."
    if hypothesis.empty:
        return f"The most specific hypothesis for {concept} covers no row."
    conditions = [
        typeset(condition_text(c, fitted.schema, most=3), c) for c in hypothesis.conditions
    ]
    if len(conditions) > _MOST_CONDITIONS + 2:
        conditions[_MOST_CONDITIONS:] = [
            f"{len(conditions) - _MOST_CONDITIONS} more conditions hold"
        ]
    where = f"where {' and '.join(conditions)}" if conditions else "in every row"
    if model.noise and model.noise.given_up:
        return f"The best hypothesis is {concept} {where}. It gets {counted(model.noise.wrong, 'row')} wrong."
    if model.space is None or model.converged:
        which = "One hypothesis is left" if model.converged else "The most specific hypothesis"
        return f"{which}: {concept} {where}."
    return f"{count_text(model)} hypotheses fit the rows. The most specific says {concept} {where}."
