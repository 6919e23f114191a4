"""The validation page: a model on new rows beside its training, with what to know first."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from plainfit.errors import listing
from plainfit.explain.drift import SHIFT, Shifts
from plainfit.models.fitted import Fitted
from plainfit.models.score import Score, SegmentScore, Totals
from plainfit.notes import Note
from plainfit.selection.fairness import Fairness
from plainfit.selection.scoring import Scorer
from plainfit.table.names import counted
from plainfit.version import __version__
from plainfit.views import html
from plainfit.views.document import Block, Grid, Heading, Paragraph, filled_grid
from plainfit.views.drift import drift_blocks, drift_verdict, period_blocks
from plainfit.views.fairness import fairness_blocks, gap_sentences
from plainfit.views.kind import view_of
from plainfit.views.pictures.performance import calibration_svg, gains_svg, periods_svg
from plainfit.views.pictures.roc import RocCurve, roc_svg
from plainfit.views.scores import (
    MEASURE_NAMES,
    calibration_faults,
    calibration_text,
    details,
    gains_table,
    headline_lines,
    interval_text,
    measure_text,
    ratio_with_interval,
    segments_table,
    standing_text,
)
from plainfit.views.segments import Rates, by_period, reversals, then_and_now, totals_blocks
from plainfit.views.summary import note_blocks
from plainfit.views.words import share_text

_PERIODS_ACROSS = 8
_MOST_PERIODS_CROSSED = 48


class Period(NamedTuple):
    """All the new rows, or those of one level of `--by`."""

    score: Score
    shifts: Shifts | None
    bands: Sequence[Rates]
    segments: Sequence[Rates]


@dataclass(frozen=True)
class ValidationPage:
    fitted: Fitted
    scorer: Scorer
    """Its schema has any class that only the new rows have."""
    source: str
    notes: Sequence[Note]
    whole: Period
    roc: RocCurve | None
    row_weight: float
    """The weight of these rows that says as much as one independent row."""
    by: str
    periods: Mapping[str, Period]
    gaps: Fairness | None
    totals: Totals | None

    def html(self) -> str:
        title = f"Validation of the model of {self.fitted.schema.target.name}"
        findings = tuple(self._findings())
        content: list[Block | str] = [
            Heading("To know first", major=True),
            Grid((), findings, "<<"),
            *note_blocks(self.notes),
            *self._score(),
            *self._calibration(),
            *self._segments(),
            *self._drift(),
            *self._periods(),
            *self._asked_for(),
            *self._record(),
        ]
        return html.page(title, content, self._lead())

    @property
    def _then(self) -> Score | None:
        """The fit's held-out score, if it has the measure that the new rows are judged by."""
        then, own = self.fitted.score, self.whole.score.standing(self.scorer.measure)
        return then if then and then.standing(own.measure).measure == own.measure else None

    @property
    def _are_training_rows(self) -> bool:
        training, score = self.fitted.training, self.whole.score
        if training is None or training.rows != score.rows:
            return False
        own, other = ((each.log_loss or 0, each.rmse or 0) for each in (score, training))
        return bool(np.allclose(own, other, rtol=1e-9, atol=0))

    def _change(self, score: Score, measure: str = "") -> str:
        """Return "worse" or "better" if the score differs from the fit's beyond chance."""
        if (then := self._then) is None:
            return ""
        now, before = (each.standing(measure or self.scorer.measure) for each in (score, then))
        if now.measure != before.measure:
            return ""
        return "worse" if now.trails(before) else "better" if before.trails(now) else ""

    def _lead(self) -> str:
        score = self.whole.score
        own = score.standing(self.scorer.measure)
        text = f"On {counted(score.rows, 'row')} the model has {standing_text(own)}"
        if self._are_training_rows:
            return f"{text}. These are the rows that it was fitted to, so they validate nothing."
        if then := self._then:
            change, before = self._change(score), then.standing(own.measure).value
            verdict = f"clearly {change} than" if change else "within chance of"
            text += f", {verdict} the {measure_text(own.measure, before)} of its fit's unseen rows"
        if own.measure != "auc" and score.auc and self._change(score, "auc") == "worse":
            text += ". It ranks clearly worse than it did"
        if own.verdict != "better":
            verdict = own.verdict if "worse" in own.verdict else "not clearly better"
            text += f". It is {verdict} than one answer for all"
        elif faults := calibration_faults(score):
            text += f". Its {'chances' if score.confusion else 'answers'} are {faults}"
        return f"{text}."

    def _findings(self) -> Iterator[tuple[str, str]]:
        fitted, whole = self.fitted, self.whole
        if self._then is None:
            yield "Score", "The model has no such score on unseen rows to compare with (--cv)."
        elif whole.score.auc and self._then.auc and self.scorer.measure != "auc":
            change = self._change(whole.score, "auc")
            verdict = f"clearly {change} than" if change else "within chance of"
            now = standing_text(whole.score.standing("auc"))
            yield "Ranking", f"{now}, {verdict} the {self._then.auc:.3f} at the fit."
        if text := calibration_text(self.scorer, whole.score):
            yield "Calibration", f"{text[0].upper()}{text[1:]}."
        for topic, found in (("Bands", whole.bands), (self._units.capitalize(), whole.segments)):
            if pairs := reversals(fitted, found):
                yield topic, f"The order of the rates has reversed for {listing(pairs, 4)}."
            elif found and (len(fitted.schema.target.classes) < 3):
                yield topic, "No order of rates has reversed beyond chance."
        if whole.shifts:
            yield "Drift", drift_verdict(fitted, whole.shifts)
        else:
            yield "Drift", "The model has no profile of its training rows. Fit it again for one."
        if self.periods:
            yield f"By {self.by}", self._period_verdict()
        if self.gaps:
            yield f"Gaps by {self.gaps.column}", " ".join(gap_sentences(self.gaps))

    def _period_verdict(self) -> str:
        found = defaultdict[str, list[str]](list)
        for level, (score, shifts, *_) in self.periods.items():
            if "worse" in (self._change(score), self._change(score, "auc")):
                found["Clearly worse than at the fit"].append(level)
            if calibration_faults(score):
                found["Not calibrated"].append(level)
            if shifts and shifts.score.exceeds(SHIFT):
                found["Answers moved"].append(level)
        said = [f"{name}: {listing(levels, 6)}." for name, levels in found.items()]
        if said and len(self.periods) > 5:
            said.append("Each test names about one in twenty by chance.")
        return " ".join(said) or "None stands out from the fit."

    @property
    def _units(self) -> str:
        is_card = any(each.partition.column for each in self.whole.segments)
        return "ranges" if is_card else view_of(self.fitted).unit[1]

    def _score(self) -> Iterator[Block | str]:
        score, fitted = self.whole.score, self.fitted
        yield Heading("The score", major=True)
        columns = {
            "training rows": fitted.training,
            "unseen at the fit": fitted.score,
            "now": score,
        }
        figures = [_figures(each) if each else {} for each in columns.values()]
        lines = ((name, *(each.get(name, "") for each in figures)) for name in figures[-1])
        yield filled_grid(("", *columns), lines, "<>>>")
        yield Grid(
            (),
            tuple(each for each in headline_lines(self.scorer, score) if each[0] != "Calibration"),
            "<<",
        )
        if not score.confusion:
            return
        yield details(self.scorer, score)[0]
        if self.roc and score.gains:
            name = f'"{fitted.schema.target.class_names[self.scorer.positive or 0]}"'
            curves = {"now": self.roc}
            if (then := fitted.score) and then.gains and then.auc is not None:
                curves["unseen at the fit"] = RocCurve.of_tenths(then.gains, then.auc)
            yield roc_svg(curves, name)
            yield gains_svg(score.gains, score.flagging, name)

    def _calibration(self) -> Iterator[Block | str]:
        score, tenths = self.whole.score, gains_table(self.scorer, self.whole.score)
        if score.calibration or tenths:
            yield Heading("Calibration", major=True)
        if score.calibration:
            yield calibration_svg(self.fitted, score.calibration, self.row_weight)
        yield from tenths
        if self.whole.bands:
            yield Heading("Bands of score", major=True)
            yield from then_and_now(self.fitted, self.whole.bands)

    def _segments(self) -> Iterator[Block]:
        if self.whole.segments:
            yield Heading(f"{self._units.capitalize()}, then and now", major=True)
            yield from then_and_now(self.fitted, self.whole.segments)

    def _drift(self) -> Iterator[Block]:
        if shifts := self.whole.shifts:
            yield Heading("Drift", major=True)
            yield from drift_blocks(self.fitted, shifts, (), whole=True)

    def _periods(self) -> Iterator[Block | str]:
        if not self.periods:
            return
        scores = [
            each.score for each in self.periods.values() if isinstance(each.score, SegmentScore)
        ]
        measure, then = self.scorer.measure, self._then
        yield Heading(f"By {self.by}", major=True)
        yield segments_table(self.scorer, self.by, scores)
        own = {each.level: each.standing(measure) for each in scores}
        if len(drawn := {k: v for k, v in own.items() if v.measure == measure}) > 1:
            yield periods_svg(drawn, then.standing(measure) if then else None, self.by)
        if any(each.expected is not None for each in scores):
            names = ("AUC" * (measure != "auc"), "observed / expected", "calibration slope")
            lines = ((each.level, *(_figures(each).get(k, "") for k in names)) for each in scores)
            yield filled_grid((self.by, *names), lines, "<>>>")
        if shifts := {k: each.shifts for k, each in self.periods.items() if each.shifts}:
            yield Heading("Drift")
            yield from period_blocks(self.fitted, self.by, shifts)[1:]
        levels = list(self.periods)[-_MOST_PERIODS_CROSSED:]
        for title, field in (("bands of score", "bands"), (self._units, "segments")):
            if getattr(self.whole, field):
                yield Heading(f"Rates of the {title}")
                for start in range(0, len(levels), _PERIODS_ACROSS):
                    shown = levels[start : start + _PERIODS_ACROSS]
                    yield from by_period(
                        self.fitted, {k: getattr(self.periods[k], field) for k in shown}
                    )
        if self.whole.bands or self.whole.segments:
            last = f" They are of the last {len(levels)}." * (len(levels) < len(self.periods))
            yield Paragraph(f"Among the rates, ◄ marks an order that has reversed.{last}")

    def _asked_for(self) -> Iterator[Block]:
        if self.gaps:
            title, *blocks = fairness_blocks(self.gaps)
            assert isinstance(title, Heading)
            yield from (replace(title, major=True), *blocks)
        if self.totals:
            yield Heading(f"Totals of {self.totals.column}", major=True)
            yield from totals_blocks(self.fitted, self.totals)

    def _record(self) -> Iterator[Block]:
        fitted, view = self.fitted, view_of(self.fitted)
        fit = counted(fitted.rows, "row") + f" of {fitted.source}" * bool(fitted.source)
        rows = counted(self.whole.score.rows, "row") + f" of {self.source}" * bool(self.source)
        lines = {
            "Model": f"{fitted.learner}, {view.size_text}",
            "Fitted on": fit + f", fingerprint {fitted.fingerprint}" * bool(fitted.fingerprint),
            "Validated on": rows,
            "Ranges": "95%, for this model on all rows like these",
            "Version": f"plainfit {__version__}",
        }
        yield Heading("The record", major=True)
        yield Grid((), tuple(lines.items()), "<<")


def _figures(score: Score) -> dict[str, str]:
    """Return the measures that a score has, each with its range."""
    found = {"rows": f"{score.rows:,}"}
    for own in map(score.standing, ("auc", score.metric, "cost")):
        ends = f" ({interval_text(own.measure, own.interval)})" if own.interval else ""
        found[MEASURE_NAMES[own.measure]] = measure_text(own.measure, own.value) + ends
    plain = {"Gini": score.gini, "KS": score.ks, "Brier score": score.brier}
    found |= {name: f"{value:z.3f}" for name, value in plain.items() if value is not None}
    if score.rmse is not None and score.metric == "r2":
        found |= {
            "RMSE": measure_text("mae", score.rmse),
            "MAE": measure_text("mae", score.mae or 0),
        }
    if score.flagging:
        found["flagged"] = share_text(score.flagging.flagged, 1)
    if score.ratio_interval and score.observed is not None and score.expected:
        found["observed / expected"] = ratio_with_interval(
            score.observed / score.expected, score.ratio_interval
        )
    if score.slope_interval and score.calibration_slope is not None:
        found["calibration slope"] = ratio_with_interval(
            score.calibration_slope, score.slope_interval
        )
    return found
