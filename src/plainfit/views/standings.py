"""Learners by their score, for `compare` and for the choice that `auto` made."""

from collections.abc import Mapping, Sequence

from plainfit.keywords import for_caller
from plainfit.models.records import BASELINE, Choice, Contender, FrontierPoint, LearnerTrial
from plainfit.models.score import LOSSES, Score
from plainfit.selection.scoring import Scorer
from plainfit.views.document import Bar, Block, Cell, Grid, Paragraph, filled_grid
from plainfit.views.kind import KINDS, unit_of
from plainfit.views.scores import MEASURE_NAMES, baseline_name, interval_text, measure_text
from plainfit.views.words import counted, rounded


def comparison_blocks(
    trained: Scorer,
    contenders: Sequence[Contender],
    units: Mapping[str, tuple[str, str]],
    points: Sequence[FrontierPoint],
    best: str,
    recommended: str,
) -> list[Block]:
    """Return the table of learners, and the advice. `units` says what each one's size counts."""
    first = next(each.score for each in contenders if each.score and each.model != BASELINE)
    measure = first.standing(trained.measure).measure
    second = "RMSE" if not first.confusion else "AUC" if measure == "accuracy" else "accuracy"
    header = ("model", MEASURE_NAMES[measure], "95% range", second, "size", "parts", "fit", "")
    rows = tuple(
        (
            each.model,
            *_figures(each.score, measure),
            *(_work(each, units[each.model]) if each.model != BASELINE else ("", "", "")),
            "◄" * (each.model == recommended),
        )
        for each in contenders
        if each.score
    )
    return [
        filled_grid(header, rows, "<>>>>>><"),
        Paragraph(
            f"All by {first.method}, on the same rows. The baseline is "
            f"a{baseline_name(trained, measure)[1:]}. Parts are conditions and terms."
        ),
        *(Paragraph(f"No score for {c.model}: {c.refusal}.") for c in contenders if c.refusal),
        *frontier_blocks(points, measure),
        Paragraph(_advice(best, recommended, trained)),
    ]


def frontier_blocks(points: Sequence[FrontierPoint], measure: str) -> list[Block]:
    """Return the models that beat every smaller one, each with the flags that fit it."""
    sign = -1 if measure in LOSSES else 1
    front = [each for each in points if each.model == BASELINE]
    for point in sorted(points, key=lambda each: (each.parts, -sign * each.value)):
        if sign * point.value > sign * front[-1].value:
            front.append(point)
    if len(front) < 3:
        return []
    least, span = front[0].value, front[-1].value - front[0].value
    rows = tuple(
        (
            f"{each.parts:,.0f}",
            measure_text(measure, each.value),
            Bar((each.value - least) / span),
            for_caller(each.flags),
        )
        for each in front[1:]
    )
    return [
        Paragraph("What size buys. Each of these beats every smaller model:"),
        Grid(("parts", MEASURE_NAMES[measure], "lead", "fit it with"), rows, ">><<"),
    ]


def _figures(score: Score, measure: str) -> tuple[Cell, ...]:
    _, value, ends, *_ = score.standing(measure)
    if score.rmse is not None:
        second = rounded(score.rmse)
    elif measure == "accuracy":
        second = "" if score.auc is None else measure_text("auc", score.auc)
    elif score.confusion or score.metric == "accuracy":
        second = measure_text("accuracy", score.accuracy if score.confusion else score.value)
    else:
        second = ""
    between = interval_text(measure, ends) if ends and ends[0] < ends[1] else ""
    return measure_text(measure, value), between, second


def _work(contender: Contender, unit: tuple[str, str]) -> tuple[Cell, ...]:
    size = counted(round(contender.size or 0), *unit)
    return size, f"{contender.parts:,.0f}", f"{contender.seconds:,.2f} s"


def _advice(best: str, recommended: str, trained: Scorer) -> str:
    if recommended == BASELINE:
        advice = "No learner is clearly better than the baseline."
        if trained.measure == "accuracy":
            advice += " To rank rows, use --metric auc; if one mistake is worse, --costs."
        return advice
    why = f"it is the simplest within one standard error of the best, {best}"
    if recommended == best:
        why = "it scores best, and nothing simpler is within one standard error of it"
    advice = f"Recommended: --model {recommended}, as {why}."
    if trained.measure == "auc" and not trained.metric:
        advice += " One class is rare, so the learners are ranked by AUC (--metric accuracy)."
    return advice


def choice_blocks(choice: Choice | None) -> list[Block]:
    if not (choice and choice.candidates):
        return []
    most = max(each.folds for each in choice.candidates)
    rows = tuple(
        (
            BASELINE if each.model == BASELINE else for_caller(f"--model {each.model}"),
            measure_text(choice.measure, each.value),
            _size(each),
            f"{each.parts:,.0f}",
            "◄ chosen" if each.model == choice.chosen else _fate(each, most),
        )
        for each in choice.candidates
    )
    why = "of those not clearly worse than the best, it has the fewest parts (conditions and terms)"
    if choice.chosen == BASELINE:
        why = "no learner is better by more than luck could explain"
    return [
        Paragraph(
            f"Auto chose {'the ' * (choice.chosen == BASELINE)}{choice.chosen}: {why}. "
            f"They were tried by {choice.method}, and picking from these scores flatters them."
        ),
        Grid(("fit it with", MEASURE_NAMES[choice.measure], "size", "parts", ""), rows, "<>>><"),
    ]


def _size(candidate: LearnerTrial) -> str:
    if candidate.model == BASELINE or candidate.kind not in KINDS:  # a later release's kind
        return ""
    return counted(round(candidate.size), *unit_of(candidate.kind))


def _fate(candidate: LearnerTrial, most: int) -> str:
    if candidate.folds < most:
        return f"dropped after {counted(candidate.folds, 'fold')}"
    if candidate.by_chances:
        return "chances clearly worse"
    return "clearly worse" if candidate.clearly_worse else ""


def choice_svg(choice: Choice | None) -> str | None:
    """Return the chart of score against size for the learners that were tried."""
    if not (choice and choice.candidates):
        return None
    from plainfit.views.pictures.performance import frontier_svg

    points = [FrontierPoint(each.model, "", each.parts, each.value) for each in choice.candidates]
    return frontier_svg(points, choice.measure, choice.chosen, "chosen")
