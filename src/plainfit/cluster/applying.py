"""A fitted model on partitions: its answers, and its score."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from operator import add
from typing import Any, NamedTuple, TypeVar

import pandas as pd
from msgspec import structs
from numpy.typing import NDArray

from plainfit.cluster.passes import computed, gathered
from plainfit.cluster.preparing import has_weights, labelled_part, rows_before, with_columns
from plainfit.cluster.sources import source_of
from plainfit.errors import PlainfitError
from plainfit.learn.catalog import LEARNERS
from plainfit.learn.concept.examples import as_trained
from plainfit.models.fitted import Fitted
from plainfit.notes import Note
from plainfit.options import Label, Options
from plainfit.selection.scoring import Scorer, Tally
from plainfit.table.columns import Table
from plainfit.table.conform import (
    conform,
    labels_of,
    target_column,
    with_model_names,
)
from plainfit.table.dataset import Dataset
from plainfit.table.design_columns import OF_NEW_ROWS, carried_over
from plainfit.table.design_weights import WeightTotals, weighted
from plainfit.table.meaning import Interpreter
from plainfit.table.names import gather
from plainfit.table.prepare import as_rates, left_out
from plainfit.table.rates import with_model_exposure
from plainfit.table.raw import RawTable, held
from plainfit.table.schema import Schema
from plainfit.table.targets import TargetColumn

Result = TypeVar("Result")

_PARTITIONS_AT_ONCE = 16


class Tallied(NamedTuple):
    tally: Tally
    rows: int
    """As in the expanded table."""
    schema: Schema
    """Its target has gained any classes that the model never saw."""
    notes: tuple[Note, ...]
    source: str

    def merged(self, other: "Tallied") -> "Tallied":
        notes = _first_of_each_kind(self.notes + other.notes, set())
        return self._replace(
            tally=add(self.tally, other.tally), rows=self.rows + other.rows, notes=notes
        )


class _Survey(NamedTuple):
    lengths: list[int]
    labelled: int
    classes: set[Label]
    names: set[str]

    def merged(self, other: "_Survey") -> "_Survey":
        lengths, labelled = self.lengths + other.lengths, self.labelled + other.labelled
        return _Survey(lengths, labelled, self.classes | other.classes, self.names | other.names)


def tallied(fitted: Fitted, data: object, target: object, options: Options) -> Tallied:
    """Return a model's tally on new rows. A first pass finds their classes, to fix the order."""
    data, target, options = with_columns(data, target, options)
    own, predictor = fitted.schema, fitted.predictor
    source, name = source_of(data, options, own), own.target.name

    def named(raw: RawTable) -> tuple[RawTable, TargetColumn]:
        raw = with_model_names(raw, own)
        column = target_column(raw, own, target)
        labels = labels_of(column, own.target, Interpreter(raw))
        given = with_model_exposure(options, own.target, raw.columns)
        labels = as_rates(labels, raw, given, Interpreter(raw))
        return replace(raw, columns={**raw.columns, name: held(column)}), labels

    def survey(raw: RawTable) -> _Survey:
        raw, labels = named(raw)
        return _Survey(
            [raw.rows], int(labels.known.sum()), {*labels.target.classes}, {*raw.columns}
        )

    lengths, labelled, seen, names = gathered(source.map(survey), _Survey.merged)
    options, carried = carried_over(fitted.options, options, names, OF_NEW_ROWS, own.grouped_by)
    options = with_model_exposure(options, own.target, names)
    classes = (*own.target.classes, *sorted(seen - {*own.target.classes}))
    schema = structs.replace(own, target=structs.replace(own.target, classes=classes))
    scorer = Scorer.of(fitted)

    def part(raw: RawTable, before: int) -> Dataset:
        return labelled_part(raw, before, schema, predictor.used_columns, options)

    totals = None
    if has_weights(options):
        parts = source.map(lambda raw, before: part(named(raw)[0], before), rows_before(lengths))
        totals = gathered(parts.map(WeightTotals.of), add).checked()

    def tally(raw: RawTable, before: int) -> Tallied | None:
        raw, labels = named(raw)
        rows = weighted(part(raw, before), totals)
        rows = as_trained(rows, own) if LEARNERS[fitted.learner].learns_concept else rows
        if not len(rows.rows):
            return None
        remarks = labels.remarks if rows.n_classes == len(classes) else ()
        notes = (*rows.features.notes, *gather((name, remark) for remark in remarks))
        found = scorer.tally(predictor, rows, rows.rows)
        notes = _of_one_partition(notes, len(lengths))
        return Tallied(found, rows.expanded_rows, rows.schema, notes, source.name)

    total: Tallied | None = gathered(source.map(tally, rows_before(lengths)), Tallied.merged)
    if total is None:
        raise PlainfitError(f'No row has a target "{name}" to score against.')
    dropped = left_out(sum(lengths) - labelled, own.target, exposure=own.target.exposure)
    return total._replace(notes=(*total.notes, *carried, *dropped))


def applied(
    fitted: Fitted, data: object, options: Options, job: Callable[[RawTable, Table], Result]
) -> Iterator[tuple[Result, tuple[Note, ...]]]:
    """Yield the job's result for each partition in turn, and what it adds to the notes so far."""
    source, predictor = source_of(data, options, fitted.schema), fitted.predictor
    count = source.pieces.npartitions

    def apply(raw: RawTable) -> tuple[Result, tuple[Note, ...]]:
        table = conform(raw, fitted.schema, predictor.used_columns, {})
        cautions = predictor.cautions(table)
        return job(raw, table), _of_one_partition((*table.notes, *cautions), count)

    results, said = source.map(apply).bag().to_delayed(), set[tuple[str, str]]()
    for start in range(0, count, _PARTITIONS_AT_ONCE):
        for ((result, notes),) in computed(*results[start : start + _PARTITIONS_AT_ONCE]):
            yield result, _first_of_each_kind(notes, said)


def lazy_answers(job: Callable[[Any], NDArray[Any]], frame: Any, classes: Sequence[Label]) -> Any:
    """Return the job's answers for a Dask DataFrame, not yet computed, under its own index."""

    def answer(part: Any) -> Any:
        if (answers := job(part)).ndim == 2:
            return pd.DataFrame(answers, part.index, classes)
        return pd.Series(answers, part.index, answers.dtype, name="prediction")

    return frame.map_partitions(answer, meta=answer(frame._meta))


def _of_one_partition(notes: Iterable[Note], partitions: int) -> tuple[Note, ...]:
    """Return the notes, with each warning saying that it counts one partition's rows."""
    return tuple(
        structs.replace(note, text=f"{note.text}, in one partition and perhaps in more")
        if note.warning and partitions > 1
        else note
        for note in notes
    )


def _first_of_each_kind(notes: Iterable[Note], said: set[tuple[str, str]]) -> tuple[Note, ...]:
    """Return one note for each topic and column not yet in `said`, and add them to it."""
    kept = []
    for note in notes:
        if (kind := (note.topic, note.text.partition(":")[0])) not in said:
            said.add(kind)
            kept.append(note)
    return tuple(kept)
