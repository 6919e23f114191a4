"""A model's score on new rows, with what `by`, `fairness`, `total` and the page add to it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from msgspec import structs

from plainfit.api.results import Evaluation, evaluation
from plainfit.arrays import Rows
from plainfit.cluster.dispatch import connected, is_partitioned
from plainfit.errors import PlainfitError
from plainfit.explain.drift import shifts
from plainfit.explain.segments import bands, partitions, rates_in, totals_of
from plainfit.models.fitted import Fitted
from plainfit.models.score import Score, SegmentScore, Totals
from plainfit.notes import Note
from plainfit.options import Options
from plainfit.selection.classes import ClassTally
from plainfit.selection.fairness import MOST_VALUES, Fairness, fairness_of
from plainfit.selection.scoring import Scorer, Tally
from plainfit.table.conform import labelled, segments, with_model_names
from plainfit.table.dataset import Dataset
from plainfit.table.design_columns import OF_NEW_ROWS, carried_over
from plainfit.table.raw import RawTable
from plainfit.table.reading import open_source
from plainfit.training.checking import check_metric
from plainfit.training.totals import amounts_to_total
from plainfit.views.document import Block, Paragraph
from plainfit.views.drift import gross_changes
from plainfit.views.fairness import fairness_blocks
from plainfit.views.scores import NEW_ROWS, details, headline, segments_table
from plainfit.views.segments import Rates, then_and_now, total_records, totals_blocks
from plainfit.views.summary import note_blocks, table_text, warn

_LEAF = "leaf"
"""As `by`, unless the table has such a column."""


def evaluate(
    fitted: Fitted,
    data: object,
    target: object,
    by: str | None,
    fairness: str | None,
    given: Options,
) -> Evaluation:
    check_metric(fitted.schema.target, given)
    scorer = replace(Scorer.of(fitted), metric=given.pop("metric", fitted.metric))
    total = given.pop("total", None)
    if is_partitioned(data, given):
        for name, value in {"by": by, "fairness": fairness, "total": total}.items():
            if value is not None:
                raise PlainfitError(
                    f"--{name} needs a table in memory. Evaluate one file at a time."
                )
        return _of_partitions(fitted, scorer, data, target, given)
    raw = open_source(data, given, fitted.schema)
    names = with_model_names(raw, fitted.schema).columns
    given, carried = carried_over(
        fitted.options, given, names, OF_NEW_ROWS, fitted.schema.grouped_by
    )
    rows = labelled(raw, fitted.schema, fitted.predictor.used_columns, given, target)
    notes = (*rows.features.notes, *carried, *gross_changes(fitted, rows.features))
    tally, gaps, totals = scorer.tally(fitted.predictor, rows, rows.rows), None, None
    if fairness is not None:
        column = segments(raw, fairness, fitted.schema, "--fairness", MOST_VALUES)
        gaps = fairness_of(fitted, column, rows, tally)
    if total is not None:
        amounts = amounts_to_total(raw, total)
        totals = totals_of(fitted, amounts.name, amounts.values[rows.row_numbers - 1], rows)
        notes += amounts.notes
    is_by_leaf = by == _LEAF and _LEAF not in raw.columns
    by, levels = ("", {}) if by is None else _levels(fitted, raw, rows, None if is_by_leaf else by)
    parts = {
        level: SegmentScore(level=level, **structs.asdict(_score(scorer, fitted, rows, own)))
        for level, own in levels.items()
    }
    warn(notes)
    score, shown = scorer.score([tally], NEW_ROWS), replace(scorer, schema=rows.schema)
    view = _opening(scorer, score, rows.features.source, rows.expanded_rows, notes)
    scored = ScoredRows(fitted, shown, rows, tally, score, notes, by, levels, parts, gaps, totals)
    if is_by_leaf:
        view += then_and_now(fitted, scored.rates(rows.rows)[1])
        scored = replace(scored, levels={})
    elif by:
        view.append(segments_table(scorer, by, [*parts.values()]))
    elif not (gaps or totals):
        view += details(shown, score)
    view += [*totals_blocks(fitted, totals), *(fairness_blocks(gaps) if gaps else ())]
    asked: dict[str, Any] = {"by": tuple(parts.values()), "_page": scored}
    if gaps:
        asked |= {"fairness": gaps.levels, "proxies": gaps.proxies}
    if totals:
        asked["totals"] = tuple(total_records(fitted, totals))
    return evaluation(score, rows.schema.target.classes, view, **asked)


@dataclass(frozen=True, eq=False)
class ScoredRows:
    """The rows of an evaluation, kept for its page. They are no part of its value."""

    fitted: Fitted
    scorer: Scorer
    data: Dataset
    tally: Tally
    score: Score
    notes: Sequence[Note]
    by: str
    levels: Mapping[str, Rows]
    parts: Mapping[str, SegmentScore]
    gaps: Fairness | None
    totals: Totals | None

    def __eq__(self, other: object) -> bool:
        return other is None or isinstance(other, ScoredRows)

    def __hash__(self) -> int:
        return hash(None)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle as None, so that no row leaves with a score."""
        return _nothing, ()

    def __call__(self) -> str:
        """Return the page."""
        from plainfit.views.pictures.roc import RocCurve
        from plainfit.views.validation import Period, ValidationPage

        fitted, data, positive = self.fitted, self.data, self.scorer.positive

        def period(score: Score, rows: Rows) -> Period:
            table = data.features if len(rows) == len(data) else data.features.take(rows)
            design = data.design.take(rows).without_exposure()
            moved = shifts(fitted, fitted.profile, table, design) if fitted.profile else None
            return Period(score, moved, *self.rates(rows))

        roc = None
        if isinstance(self.tally, ClassTally) and positive is not None:
            roc = RocCurve.of_runs(self.tally.ranking(positive).runs)
        periods = {level: period(self.parts[level], own) for level, own in self.levels.items()}
        whole, source = period(self.score, data.rows), data.features.source
        weight = data.design.row_weight
        if data.groups is not None:
            weight = (
                float(data.weights.sum())
                / data.design.mean(1.0 * (data.y == positive)).effective_rows
            )
        asked = self.by, periods, self.gaps, self.totals
        return ValidationPage(
            fitted, self.scorer, source, self.notes, whole, roc, weight, *asked
        ).html()

    def rates(self, rows: Rows) -> tuple[list[Rates], list[Rates]]:
        """Return the rates of the bands of score, and of the leaves or ranges, on some rows."""
        fitted, data = self.fitted, self.data
        table = data.features if len(rows) == len(data) else data.features.take(rows)
        y, design = data.y[rows], data.design.take(rows)
        if isinstance(self.tally, ClassTally):
            estimates = self.tally.probabilities[np.searchsorted(data.rows, rows)]
        else:
            estimates = fitted.predictor.estimate(table)
        first, second = (
            [
                Rates(p, rates_in(p, p.cells(fitted, table, estimates), y, estimates, design))
                for p in each
            ]
            for each in (filter(None, [bands(fitted)]), partitions(fitted))
        )
        return first, second


def _nothing() -> None:
    return None


def _of_partitions(
    fitted: Fitted, scorer: Scorer, data: object, target: object, given: Options
) -> Evaluation:
    from plainfit.cluster.applying import tallied

    with connected(given):
        tally, count, schema, notes, source = tallied(fitted, data, target, given)
    warn(notes)
    score = scorer.score([tally], NEW_ROWS)
    view = _opening(scorer, score, source, count, notes)
    view += details(replace(scorer, schema=schema), score)
    return evaluation(score, schema.target.classes, view)


def _opening(
    scorer: Scorer, score: Score, source: str, count: int, notes: Sequence[Note]
) -> list[Block]:
    about = Paragraph(f"{table_text(source, count)} Predicting {scorer.schema.target.name}.")
    return [about, *note_blocks(notes), *headline(scorer, score)]


def _score(scorer: Scorer, fitted: Fitted, data: Dataset, rows: Rows) -> Score:
    return scorer.score([scorer.tally(fitted.predictor, data, rows)], NEW_ROWS)


def _levels(
    fitted: Fitted, raw: RawTable, data: Dataset, by: str | None
) -> tuple[str, dict[str, Rows]]:
    """Return the column's name and the rows of each of its levels; with none, of each leaf."""
    if by is None:
        if not any(each.segments[0].leaf for each in partitions(fitted)):
            raise PlainfitError(
                "--by leaf needs a model of several leaves or rules. "
                "For a card's ranges or the bands of a score, write the report."
            )
        name, codes = _LEAF, fitted.plan().leaves(data.features)[data.rows]
        levels: Sequence[str] = ["several", *map(str, range(1, int(codes.max()) + 1))]
    else:
        column = segments(raw, by, fitted.schema)
        name, levels = column.name, column.levels
        codes = column.codes[data.row_numbers[data.rows] - 1].astype(np.intp)
    order = np.argsort(codes, kind="stable")
    present, starts = np.unique(codes[order], return_index=True)
    rows = np.split(data.rows[order], starts[1:])
    return name, {levels[code]: own for code, own in zip(present.tolist(), rows, strict=True)}
