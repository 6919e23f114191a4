"""A model's structure, with its counts, rates or coefficients worked out on new rows."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, cast

import numpy as np
from msgspec import structs

from plainfit.cluster.dispatch import is_partitioned
from plainfit.errors import PlainfitError, listing
from plainfit.learn.catalog import LEARNERS
from plainfit.learn.learner import Learned, check_magnitude, check_positive
from plainfit.learn.sources import InMemory
from plainfit.models.fitted import Fitted
from plainfit.models.predictors import Predictor
from plainfit.models.score import positive_class, unwanted_class
from plainfit.notes import Note
from plainfit.options import READING, REFITTING, LearnerName, Options
from plainfit.selection.validation import Procedure
from plainfit.table.columns import CategoryColumn, Table
from plainfit.table.conform import labelled, with_model_names
from plainfit.table.dataset import Dataset
from plainfit.table.design_columns import NOT_CARRIED_OVER, carried_over
from plainfit.table.facts import amounts_extent
from plainfit.table.names import counted
from plainfit.table.prepare import monotone_notes
from plainfit.table.reading import open_source
from plainfit.table.roles import BESIDE
from plainfit.table.schema import Schema
from plainfit.training.assessment import assessed
from plainfit.training.checking import checked, options_of
from plainfit.training.run import Training
from plainfit.training.totals import amounts_to_total
from plainfit.work import Progress, Work

_OF_THE_FIT = (*READING, "cv", "stability")


@dataclass(frozen=True)
class _Recounting(Training):
    """Training in which to learn is to count one structure."""

    structure: Predictor
    chooses_structure: ClassVar[bool] = False

    def learn(self, learner: LearnerName) -> Learned:
        learned = self._recount(learner, self.data, self.work)
        if {note.topic for note in learned.notes} & {"No rows", "Kept"}:
            return learned
        return replace(learned, notes=(*learned.notes, *_lost_levels(self.structure, self.data)))

    def procedure(self, name: LearnerName) -> Procedure:
        return lambda data, work: self._recount(name, data, work).predictor

    def _recount(self, learner: LearnerName, data: Dataset, work: Work) -> Learned:
        return LEARNERS[learner].recounted(self.structure, data, self.options_for(learner), work)


def refitted(
    old: Fitted,
    source: object,
    target: object,
    options: Mapping[str, Any],
    score: bool,
    progress: Progress | None = None,
) -> tuple[Fitted, Dataset]:
    """Return the model as counted on these rows, and the rows."""
    if is_partitioned(source, {}):
        raise PlainfitError("refit needs a table in memory. Give it one file, or a sample.")
    taken = options_of(old.learner)
    saved = {k: v for k, v in old.options.items() if k in taken and k not in _OF_THE_FIT}
    own = checked(options, (*READING, *REFITTING), "refit")
    raw = with_model_names(open_source(source, own, old.schema), old.schema)
    own, carried = carried_over(saved, own, raw.columns, BESIDE, old.schema.grouped_by)
    kept = {name: value for name, value in saved.items() if name not in BESIDE}
    given: Options = {**checked(kept, taken, "refit"), **own}
    data = _new_rows(old, raw, target, given)
    work = Work.given(given.get("threads"), progress)
    origin = counted(old.rows, "row") + f" of {old.source}" * bool(old.source)
    text = f"the structure is that of a model of {origin}, and its figures are of these rows"
    if score:
        text += ". If some of them helped to choose it, the held-out score flatters it"
    notes = (Note("Refitted", text), *monotone_notes(data.schema, given), *data.features.notes)
    notes += tuple(structs.replace(n, warning=n.topic == NOT_CARRIED_OVER) for n in carried)
    if "total" not in own and given.get("total") not in raw.columns:
        given.pop("total", None)
    amounts = amounts_to_total(raw, given["total"]) if "total" in given else None
    training = _Recounting(InMemory(data, work), notes, given, work, old.predictor, amounts=amounts)
    fitted = structs.replace(training.fit(old.learner)[0], annotations=old.annotations)
    return assessed(fitted, training, score), data


def _lost_levels(model: Predictor, data: Dataset) -> Iterator[Note]:
    """Yield the levels that a tree or a list of rules asks about, and that no row has."""
    regions = (region.conditions for region in model.regions(data.schema))
    for name in dict.fromkeys(condition.column for each in regions for condition in each):
        if isinstance(column := data.features[name], CategoryColumn):
            present = {
                column.levels[code] for code in np.unique(column.codes[data.rows]) if code >= 0
            }
            if lost := [level for level in data.schema[name].levels if level not in present]:
                text = (
                    f"{name}: none has {listing(lost)}. Such a row goes where it went before, "
                    "and a leaf or rule that is left with no rows keeps its earlier answer"
                )
                yield Note("No rows", text, warning=True)


def _new_rows(old: Fitted, source: object, target: object, options: Options) -> Dataset:
    reading = cast(Options, {k: v for k, v in options.items() if k != "costs"})
    data = labelled(source, old.schema, old.predictor.used_columns, reading, target)
    if unknown := data.schema.target.class_names[len(old.schema.target.classes) :]:
        raise PlainfitError(
            f"The model has no class {listing(unknown)}, so it cannot be counted on these rows. "
            "Leave them out, or fit a new model."
        )
    if options.get("target_scale") == "log":
        check_positive(data)
    elif not data.n_classes:
        check_magnitude(data)
    return replace(data, schema=_schema_for(old, data.features), costs=old.costs)


def _schema_for(old: Fitted, table: Table) -> Schema:
    """Return the model's schema with these rows' blanks and ranges, and the same positive class."""
    target, columns = old.schema.target, []
    if len(target.classes) == 2:
        stats = old.target_stats
        target = structs.replace(
            target, positive=positive_class(target, stats), unwanted=unwanted_class(target, stats)
        )
    for spec in old.schema.columns:
        if spec.name in table.names:
            extent = vars(amounts_extent(table[spec.name], bool(spec.special)))
            found = {name: value for name, value in extent.items() if value is not None}
            found["flag"] = spec.flag and (extent["low"], extent["high"]) == (0, 1)
            spec = structs.replace(spec, **found)
        columns.append(spec)
    return structs.replace(old.schema, target=target, columns=tuple(columns))
