"""What a report says first: a model's segments by risk, and the finding in a sentence."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf

import numpy as np

from plainfit.errors import listing
from plainfit.models.fitted import Fitted
from plainfit.models.predictors import Region
from plainfit.models.rules import RuleList
from plainfit.table.names import counted
from plainfit.views.pictures.outcomes import Measure, Outcome, typeset
from plainfit.views.pictures.svg import BLUE, VERMILION
from plainfit.views.words import condition_text, count, share_text

MOST_SEGMENTS = 40
LEAST_IMPORTANCE = 0.05
"""The share of what the model explains that a column needs for a highlight."""
_MOST_SEGMENT_CONDITIONS = 12
_MOST_CONDITIONS = 4
_FEWEST_ROWS = 20
"""A segment of fewer leads the page only if none is larger."""
MOST_HIGHLIGHTS = 3


@dataclass(frozen=True)
class Highlight:
    figure: str
    colour: str
    words: str
    """What follows the figure."""
    where: tuple[str, ...] = ()
    is_later_rule: bool = False
    """Whether its conditions hold only of rows that no earlier rule fits."""


class ReportSegment:
    """A leaf or rule. It is put into words only if it is shown."""

    def __init__(self, fitted: Fitted, region: Region, outcome: Outcome, name: str) -> None:
        self._fitted, self._region, self._measure = fitted, region, Measure(fitted)
        self.node, self.outcome, self.name = region.node, outcome, name
        """`name` is such as "leaf 3" or "rule 2"."""
        self.is_later_rule = isinstance(fitted.predictor, RuleList) and region.node > 0
        self.is_answer = not (self._measure.is_rate or outcome.equation)
        """Whether its figure is the model's answer, and not the rate or mean of its rows."""
        self.level = region.value[0] if self.is_answer else outcome.seen or 0.0

    @property
    def figure(self) -> str:
        return self._measure.text(self.level)

    @property
    def rows(self) -> str:
        return self._measure.rows(self.outcome.weight)

    @cached_property
    def where(self) -> tuple[str, ...]:
        """Its conditions."""
        schema, conditions = self._fitted.schema, self._region.conditions
        where = [typeset(condition_text(c, schema, most=6), c) for c in conditions]
        if len(where) > _MOST_SEGMENT_CONDITIONS:
            more = len(where) - _MOST_SEGMENT_CONDITIONS + 1
            where[_MOST_SEGMENT_CONDITIONS - 1 :] = [f"{more} more conditions hold"]
        return tuple(where)

    @property
    def sentence(self) -> str:
        """What follows the conditions."""
        measure, outcome, name = self._measure, self.outcome, self._fitted.schema.target.name
        seen, rows = measure.text(outcome.seen), self.rows
        if outcome.equation:
            return f"{name} averaged {seen} over {rows}, and is predicted as {outcome.equation}"
        if not measure.is_rate:
            mean = f"against a {measure.average} of {seen} over"
            if seen == self.figure:
                mean = f"the {measure.average} of"
            return f"{measure.subject} is predicted as {self.figure}, {mean} {rows}"
        if measure.positive is None:
            sentence = f"{seen} of {rows} had {name} = {outcome.answer}"
        else:
            sentence = f"{seen} of {rows} had {measure.title}"
            sentence += _against(outcome.seen or 0, measure)
        chance = f"; the model puts the chance at {outcome.chance}"
        return sentence + chance * measure.is_shrunk(outcome)


def ordered(fitted: Fitted, found: Iterable[ReportSegment]) -> list[ReportSegment]:
    """Return segments with the highest rate or mean first; of many classes, class by class."""
    if Measure(fitted).overall is not None:
        return sorted(found, key=lambda segment: -segment.level)
    indices = {name: index for index, name in enumerate(fitted.schema.target.class_names)}
    return sorted(found, key=lambda each: (indices[each.outcome.answer], -each.outcome.weight))


def largest(
    fitted: Fitted, found: Sequence[ReportSegment], most: int = MOST_SEGMENTS
) -> list[ReportSegment]:
    """Return those with the most rows, in their order. Each class's largest is taken first."""
    by_size = sorted(found, key=lambda segment: -segment.outcome.weight)
    first = {each.outcome.answer: each for each in reversed(by_size)}
    if fitted.schema.target.classes:
        by_size.sort(key=lambda segment: segment is not first[segment.outcome.answer])
    kept = set(by_size[:most])
    return [segment for segment in found if segment in kept]


def of_segments(
    fitted: Fitted, segments: Sequence[ReportSegment], importance: dict[str, float]
) -> tuple[str, list[Highlight]]:
    """Return a sentence on the segments that differ most, and those segments."""
    measure, name, used = Measure(fitted), fitted.schema.target.name, fitted.predictor.used_columns
    most = f" {next(iter(importance))} matters most." if len(importance) > 1 else ""
    if not used:
        return f"No column helped to predict {name}, so every row gets one answer.", []
    if len(segments) < 2:
        return f"The model predicts {name} from {counted(len(used), 'column')}.{most}", []
    if (overall := measure.overall) is None:
        return _of_classes(fitted) + most, _class_highlights(fitted, segments)
    # A headline should not rest on a handful of rows, so each end is judged by its interval.
    spans = {s.node: s.outcome.interval or (-inf, inf) for s in segments}
    above = [s for s in segments[:-1] if s.level > overall] or segments[:1]

    def sizeable(found: Sequence[ReportSegment]) -> Sequence[ReportSegment]:
        rows = (measure.ranges.effective_rows(s.node, s.outcome.weight) for s in found)
        return [s for s, each in zip(found, rows, strict=True) if each >= _FEWEST_ROWS] or found

    def named(segment: ReportSegment, noun: str) -> str:
        is_small = (
            measure.ranges.effective_rows(segment.node, segment.outcome.weight) < _FEWEST_ROWS
        )
        return f"{segment.figure} in {noun}" + f", of only {segment.rows}," * is_small

    high = max(sizeable(above), key=lambda s: spans[s.node][0])
    low = min(reversed(sizeable(segments[len(above) :])), key=lambda s: spans[s.node][1])
    first, second = named(high, "one segment"), named(low, "another").removesuffix(",")
    start = f"{measure.text(overall)} of all rows have {measure.title}. That"
    if not measure.is_rate:
        subject = "The prediction" if high.is_answer and low.is_answer else "That"
        start = f"{measure.opening} {subject}"
    sentence = f"{start} rises to {first} and falls to {second}."
    if not low.level < overall < high.level:
        sentence = f"{start} is {first} and {second}."
    return sentence + most, [
        replace(
            _highlight(s, "of" if measure.is_rate else "for" if s.is_answer else "on average over"),
            colour=VERMILION if s.level > overall else BLUE,
        )
        for s in (high, low)
    ]


def _against(rate: float, measure: Measure) -> str:
    if not (overall := measure.overall):
        return ""
    if rate >= 1.15 * overall:
        return f", {rate / overall:.1f} times the overall rate"
    return f", against {measure.text(overall)} overall"


def _of_classes(fitted: Fitted) -> str:
    names, model = fitted.schema.target.class_names, fitted.predictor
    given = set(fitted.decide(np.array([r.value for r in model.regions(fitted.schema)])).tolist())
    columns = counted(len(model.used_columns), "column")
    if never := [f'"{name}"' for index, name in enumerate(names) if index not in given]:
        return (
            f"From {columns}, the model answers {len(given):,} of the {len(names):,} classes. "
            f"It never answers {listing(never, 5)}."
        )
    return f"The model chooses among {len(names):,} classes by {columns}."


def _class_highlights(fitted: Fitted, segments: Sequence[ReportSegment]) -> list[Highlight]:
    """Return each class's largest segment; or of many classes, the best and the worst found."""
    names, score = fitted.schema.target.class_names, fitted.score
    if len(names) <= MOST_HIGHLIGHTS:
        shown = largest(fitted, segments, len({each.outcome.answer for each in segments}))
        return [_highlight(each, "of", f" are {each.outcome.answer}") for each in shown]
    recall = {k: r for k, r in enumerate(score.recall if score else ()) if r is not None}
    ranked = sorted(recall, key=recall.__getitem__)
    if not score or len(set(recall.values())) < 2:
        return []
    return [
        Highlight(
            share_text(recall[index]),
            Measure(fitted).colour(index),
            f'of the {count(sum(score.confusion[index]))} unseen "{names[index]}" were found. '
            f"No class does {comparison}",
        )
        for index, comparison in ((ranked[-1], "better."), (ranked[0], "worse."))
    ]


def _highlight(segment: ReportSegment, link: str, ending: str = "") -> Highlight:
    conditions = list(segment.where)
    if len(conditions) > _MOST_CONDITIONS + 1:
        conditions[_MOST_CONDITIONS:] = [f"{len(conditions) - _MOST_CONDITIONS} more conditions"]
    words = f"{link} {segment.rows}{ending}"
    words += f" ({segment.name})" * bool(segment.name)
    colour = segment.outcome.colour
    return Highlight(segment.figure, colour, words, tuple(conditions), segment.is_later_rule)
