"""Learners by their score, for `compare` and for the choice that `auto` made."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from plainfit.models.fitted import Fitted
from plainfit.models.records import BASELINE, Contender, FrontierPoint, LearnerChoice, LearnerTrial
from plainfit.models.score import LOSSES, Score
from plainfit.selection.scoring import Scorer
from plainfit.table.floats import rounded
from plainfit.table.names import counted
from plainfit.views.commands import fit_command
from plainfit.views.document import (
    Bar,
    Block,
    Cell,
    Code,
    Grid,
    Heading,
    Lines,
    Paragraph,
    filled_grid,
)
from plainfit.views.kind import KINDS, unit_of, view_of
from plainfit.views.scores import MEASURE_NAMES, baseline_name, interval_text, measure_text

_MEANS = "Parts are conditions and terms. They and the sizes are means over the folds."
_LIMITS = {
    "leaves": "max_leaves",
    "rules": "max_rules",
    "terms": "max_terms",
    "ranges": "max_terms",
}


@dataclass(frozen=True)
class Standings:
    """What `compare` found."""

    trained: Scorer
    contenders: Sequence[Contender]
    units: Mapping[str, tuple[str, str]]
    """What each learner's size counts."""
    points: Sequence[FrontierPoint]
    best: FrontierPoint
    recommended: FrontierPoint

    def blocks(self) -> list[Block]:
        blocks = [*self._table(), *self._frontier(), Paragraph(self._advice()), *self._command()]
        if others := tuple(each.command for each in self._front[1:] if each != self.recommended):
            blocks += [Paragraph("The others of that list, in its order:"), Lines(others)]
        return blocks

    def on_page(self, opening: Sequence[Block]) -> tuple[list[Block | str], str]:
        """Return the page's blocks and picture, and its lead."""
        listed = [each for each in self.points if not each.limit or each in self._front]
        commands = tuple((each.name, Code(each.command)) for each in listed if each.command)
        blocks: list[Block | str] = [
            *self._command(),
            Heading("The learners", major=True),
            *self._table(times=False),
            Heading("Score against size", major=True),
            self.svg(),
            *self._frontier(),
            Heading("To fit each", major=True),
            Grid((), commands, "<<"),
            Heading("The data as read", major=True),
            *opening,
        ]
        return blocks, self._advice()

    def svg(self) -> str:
        from plainfit.views.pictures.performance import frontier_svg

        return frontier_svg(self.points, self._measure, self.recommended, "recommended")

    @property
    def _first(self) -> Score:
        return next(each.score for each in self.contenders if each.score and each.model != BASELINE)

    @property
    def _measure(self) -> str:
        return self._first.standing(self.trained.measure).measure

    @property
    def _front(self) -> list[FrontierPoint]:
        """The baseline, and the models that beat every smaller one. None, if that says nothing."""
        sign = -1 if self._measure in LOSSES else 1
        front = [each for each in self.points if each.model == BASELINE]
        for point in sorted(self.points, key=lambda each: (each.parts, -sign * each.value)):
            if sign * point.value > sign * front[-1].value:
                front.append(point)
        return front * (len(front) > 2 or any(each.limit for each in front))

    def _table(self, *, times: bool = True) -> list[Block]:
        first, measure = self._first, self._measure
        second = "RMSE" if not first.confusion else "AUC" if measure == "accuracy" else "accuracy"
        second *= not self.trained.schema.target.power
        header = ("model", MEASURE_NAMES[measure], "95% range", second, "size", "parts", "fit", "")
        rows = tuple(
            (
                each.model,
                *_figures(each.score, measure)[:2],
                _figures(each.score, measure)[2] * bool(second),
                *(
                    _size_cells(each, self.units[each.model], times)
                    if each.model != BASELINE
                    else ("", "", "")
                ),
                "◄" * (each.model == self.recommended.name),
            )
            for each in self.contenders
            if each.score
        )
        return [
            filled_grid(header, rows, "<>>>>>><"),
            Paragraph(
                f"All by {first.method}, on the same rows. The baseline is "
                f"a{baseline_name(self.trained, measure)[1:]}. {_MEANS}"
            ),
            *(
                Paragraph(f"No score for {c.model}: {c.refusal}.")
                for c in self.contenders
                if c.refusal
            ),
        ]

    def _frontier(self) -> list[Block]:
        if not (front := self._front):
            return []
        least, span = front[0].value, front[-1].value - front[0].value
        rows = tuple(
            (
                each.name,
                f"{_whole(each.parts):,}",
                measure_text(self._measure, each.value),
                Bar((each.value - least) / span),
                "◄" * (each == self.recommended),
            )
            for each in front[1:]
        )
        return [
            Paragraph("What size buys. Each of these beats every smaller model:"),
            filled_grid(("model", "parts", MEASURE_NAMES[self._measure], "", ""), rows, "<>><<"),
        ]

    def _command(self) -> list[Block]:
        return [Lines((self.recommended.command,))] * bool(self.recommended.command)

    def _advice(self) -> str:
        trained, pick = self.trained, self.recommended
        if pick.model == BASELINE:
            advice = "No learner is clearly better than the baseline."
            if trained.measure == "accuracy":
                advice += " To rank rows, use --metric auc; if one mistake is worse, --costs."
            return advice
        why = f"it is the simplest within one standard error of the best, {_in_prose(self.best)}"
        if pick == self.best:
            why = "it scores best, and nothing simpler is within one standard error of it"
        advice = f"Recommended: --model {_in_prose(pick)}, as {why}."
        if trained.measure == "auc" and not trained.metric:
            advice += " One class is rare, so the learners are ranked by AUC (--metric accuracy)."
        return advice


def _in_prose(point: FrontierPoint) -> str:
    return f"{point.model}, with {point.limit}" if point.limit else point.model


def _figures(score: Score, measure: str) -> tuple[str, ...]:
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


def _whole(mean: float) -> int:
    """Round half up, so that 1.5 leaves and their 0.5 parts do not read as 2 and 0."""
    return int(mean + 0.5)


def _size_cells(contender: Contender, unit: tuple[str, str], times: bool) -> tuple[Cell, ...]:
    size = counted(_whole(contender.size or 0), *unit)
    return size, f"{_whole(contender.parts or 0):,}", f"{contender.seconds:,.2f} s" * times


def choice_blocks(fitted: Fitted, *, commands: bool = False) -> list[Block]:
    """Return why `auto` chose its learner; with `commands`, also how to fit each of the others."""
    if not ((choice := fitted.choice) and choice.candidates):
        return []
    most = max(each.folds for each in choice.candidates)
    rows = tuple(
        (
            each.model,
            measure_text(choice.measure, each.value),
            _size(each),
            f"{_whole(each.parts):,}",
            "◄ chosen" if each.model == choice.chosen else _why_dropped(each, most),
        )
        for each in choice.candidates
    )
    why = "of those not clearly worse than the best, it has the fewest parts (conditions and terms)"
    if choice.chosen == BASELINE:
        why = "no learner is better by more than luck could explain"
    blocks: list[Block] = [
        Paragraph(
            f"Auto chose {'the ' * (choice.chosen == BASELINE)}{choice.chosen}: {why}. "
            f"They were tried by {choice.method}, and picking from these scores flatters them. "
            f"Sizes are means over the folds; on all rows it has {view_of(fitted).size_text}."
        ),
        Grid(("model", MEASURE_NAMES[choice.measure], "mean size", "parts", ""), rows, "<>>><"),
    ]
    if commands:
        learners = (each for each in choice.candidates if each.model != BASELINE)
        fits = tuple((each.model, Code(_command(fitted, each))) for each in learners)
        blocks += [Heading("To fit each"), Grid((), fits, "<<")]
    return blocks


def _command(fitted: Fitted, learner: LearnerTrial) -> str:
    """Return the fit of one of `auto`'s learners, without the limits on other kinds' sizes."""
    unit = unit_of(learner.kind)[1] if learner.kind in KINDS else ""
    limit = None if learner.model in ("linear", "logistic") else _LIMITS.get(unit)
    others = {*_LIMITS.values()} - {limit}
    options = {name: value for name, value in fitted.options.items() if name not in others}
    return fit_command(fitted.source, fitted.schema.target.name, {"model": learner.model} | options)


def _size(candidate: LearnerTrial) -> str:
    if candidate.model == BASELINE or candidate.kind not in KINDS:  # a later release's kind
        return ""
    return counted(_whole(candidate.size), *unit_of(candidate.kind))


def _why_dropped(candidate: LearnerTrial, most: int) -> str:
    if candidate.folds < most:
        return f"dropped after {counted(candidate.folds, 'fold')}"
    if candidate.by_chances:
        return "chances clearly worse"
    return "clearly worse" if candidate.clearly_worse else ""


def choice_svg(choice: LearnerChoice | None) -> str | None:
    """Return the chart of score against size for the learners that were tried."""
    if not (choice and choice.candidates):
        return None
    from plainfit.views.pictures.performance import frontier_svg

    points = [FrontierPoint(each.model, "", each.parts, each.value) for each in choice.candidates]
    chosen = next(each for each in points if each.model == choice.chosen)
    return frontier_svg(points, choice.measure, chosen, "chosen")
