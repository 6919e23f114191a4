"""The members of a fitted hypothesis or version space, and the choice of the next row to label."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Unpack, cast

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from plainfit.api.hypothesis import Hypothesis
from plainfit.api.model import Model
from plainfit.arrays import Codes
from plainfit.errors import PlainfitError, listing
from plainfit.learn.catalog import LEARNERS
from plainfit.learn.concept import version_space
from plainfit.learn.concept.elimination import best_question
from plainfit.learn.concept.examples import (
    Examples,
    as_trained,
    domains_of,
    pooled,
    with_declared_numbers,
)
from plainfit.learn.concept.version_space import eliminate, notes_on
from plainfit.models.concept.language import Conjunction
from plainfit.models.concept.predictor import VERDICTS, Concept
from plainfit.models.concept.space import Space
from plainfit.models.fitted import Fitted
from plainfit.options import READING, Options, ReadOptions
from plainfit.selection.scoring import target_stats
from plainfit.table.columns import BLANK, CategoryColumn, Column, Table
from plainfit.table.conform import labelled
from plainfit.table.dataset import Dataset
from plainfit.table.design_columns import carried_over
from plainfit.table.meaning import Interpreter
from plainfit.table.names import find
from plainfit.table.prepare import check_not_empty, prepare
from plainfit.table.raw import RawTable
from plainfit.table.reading import open_source, read
from plainfit.table.schema import ColumnSpec, Target
from plainfit.table.targets import read_target, with_positive
from plainfit.training.checking import checked
from plainfit.views.kinds.concept_steps import concept_of
from plainfit.views.summary import warn
from plainfit.work import Work

MEANING = ["columns", "ignore", "keep", "categorical"]
LEARNING = ["positive", *LEARNERS["version-space"].options]


class Inquiry:
    """Hypotheses may name the values of every row, answered or not."""

    def __init__(self, data: object, target: str | None, options: Options) -> None:
        self._options = checked(options, (*READING, *MEANING, *LEARNING), "asking about rows")
        table = read(data, self._options)
        self.raw = open_source(table, self._options)
        check_not_empty(self.raw)
        name = list(self.raw.columns)[-1] if target is None else find(target, self.raw.columns)
        found, y = _labels(self.raw, name, self._options)
        self.target, codes, said = pooled(found, self._options)
        self.y: Codes = np.append(codes, np.int32(BLANK))[y]
        """Each row's class, or BLANK."""
        # With a stand-in for the target, no row is left out for want of one.
        ignore = [*self._options.get("ignore", ()), name]
        meaning = {key: value for key, value in self._options.items() if key != "positive"}
        given = cast(Options, meaning | {"ignore": ignore})
        rows, notes = prepare(table, np.zeros(len(y)), given, finds_codes=False)
        rows, numbers = with_declared_numbers(rows, self._options)
        columns = tuple(spec for spec in rows.schema.columns if spec.name != name)
        self._schema = structs.replace(rows.schema, target=self.target, columns=columns)
        self._notes = (*(note for note in notes if note.topic != "Task"), *said, *numbers)
        self.table: Table = rows.features

    def fitted(self) -> Fitted:
        known, positive = np.flatnonzero(self.y != BLANK), cast(int, self.target.positive)
        examples = Examples(
            self.table.take(known), self.y[known] == positive, np.ones(len(known)), known + 1
        )
        concept = eliminate(
            examples, lambda hull: domains_of(self.table, hull), positive, self._options, Work()
        )
        return Fitted(
            learner="version-space",
            schema=self._schema,
            predictor=concept,
            rows=len(known),
            source=self.table.source,
            target_stats=tuple(np.bincount(self.y[known], minlength=2).astype(float).tolist()),
            notes=(*self._notes, *notes_on(concept)),
        )

    def question(self, concept: Concept, skipped: frozenset[int] = frozenset()) -> int | None:
        rows = np.setdiff1d(np.flatnonzero(self.y == BLANK), list(skipped)).astype(np.intp)
        best = best_question(concept, self.table.take(rows))
        return None if best is None else int(rows[best])


def next_question(
    data: object, target: str | None = None, **options: Unpack[Options]
) -> int | None:
    """Of the rows whose target is blank, the one whose answer best halves the version space.

    It is given as its position, from 0. None means that no row can tell more.
    """
    inquiry = Inquiry(data, target, options)
    return inquiry.question(cast(Concept, inquiry.fitted().predictor))


def _labels(raw: RawTable, name: str, options: Options) -> tuple[Target, Codes]:
    """The classes so far. The positive one need not have been given to any row yet."""
    reading: Options = {"task": "classification"}
    labels = read_target(name, raw.columns[name](), Interpreter(raw), reading, raw.from_text)
    target = labels.target
    named = options.get("positive", None if target.classes else "yes")
    if named is not None and len(target.classes) < 2 and str(named) not in target.class_names:
        target = structs.replace(target, classes=(*target.classes, named))
    return with_positive(target, named), labels.y.astype(np.int32)


__all__ = ["ConceptModel", "Hypothesis", "next_question"]

_OF_THE_EARLIER_FIT = ("Budget", "Estimate", "Not scored", "Blanks")
"""Notes that more rows would make untrue."""
_MEASURED_ON_THE_EARLIER_ROWS = (
    *("score", "training", "stability", "fingerprint", "flag_curve", "profile", "totals"),
)


class ConceptModel(Model):
    """A model from find-s or version-space. `to_dict` has the rest of what is known of it."""

    @property
    def hypothesis(self) -> Hypothesis:
        """S; where wrong rows are tolerated, the best hypothesis."""
        self._concept.refuse_if_collapsed()
        return self._public(self._concept.hypothesis)

    @property
    def count(self) -> int:
        """The hypotheses left in the version space."""
        return self._space.count

    @property
    def converged(self) -> bool:
        return self._concept.converged

    @property
    def collapsed(self) -> bool:
        return self._concept.collapsed

    @property
    def space_sizes(self) -> tuple[int | None, int | None]:
        """The instances and the distinct hypotheses before any row. None with an interval."""
        return self._concept.instances, self._concept.hypotheses

    def specific(self) -> Iterator[Hypothesis]:
        """S: one hypothesis, unless wrong rows are tolerated."""
        return map(self._public, self._space.specific())

    def general(self) -> Iterator[Hypothesis]:
        """G, worked out one member at a time."""
        return map(self._public, self._space.general())

    def hypotheses(self) -> Iterator[Hypothesis]:
        """The whole version space, one member at a time."""
        return map(self._public, self._space.members())

    def verdicts(self, data: object, **options: Unpack[ReadOptions]) -> NDArray[Any]:
        """For each row: surely yes, surely no or undecided."""
        return self._verdicts(self._table(data, **options))

    def votes(self, data: object, **options: Unpack[ReadOptions]) -> NDArray[Any]:
        """For each row, how many of the `count` hypotheses say yes."""
        space, votes = self._space, self._concept.votes(self._table(data, **options))
        return votes.astype(object) * space.count // space.voters if space.sample else votes

    def next_question(self, data: object, **options: Unpack[ReadOptions]) -> int | None:
        """The position of the row whose answer best halves the space. None if no row can."""
        self._require_space()
        return best_question(self._concept, self._table(data, **options))

    def add(self, data: object, target: object = None, **options: Any) -> "ConceptModel":
        """A new model: the version space of the earlier rows and these together."""
        self._require_space()
        fitted, concept = self._fitted, self._concept
        rows = self._more_rows(data, target, checked(options, (*READING, "weight", "count"), "add"))
        searching = ("tolerate", "budget")
        kept = checked({name: fitted.options.get(name) for name in searching}, searching, "add")
        learned = version_space.add(
            concept, rows, kept | {"value_sets": concept.value_sets}, Work()
        )
        warn(learned.notes)
        assert isinstance(learned.predictor, Concept)
        levels = {domain.column: domain.levels for domain in learned.predictor.domains}
        columns = tuple(
            _widened(spec, rows.features[spec.name], levels[spec.name])
            if spec.name in levels
            else spec
            for spec in fitted.schema.columns
        )
        notes = (note for note in fitted.notes if note.topic not in _OF_THE_EARLIER_FIT)
        grown = structs.replace(
            fitted,
            schema=structs.replace(fitted.schema, columns=columns),
            predictor=learned.predictor,
            rows=fitted.rows + len(rows),
            target_stats=tuple(np.add(fitted.target_stats, target_stats(rows)).tolist()),
            notes=(*notes, *learned.notes),
            **dict.fromkeys(_MEASURED_ON_THE_EARLIER_ROWS),
        )
        return ConceptModel(grown)

    @property
    def _concept(self) -> Concept:
        return concept_of(self._fitted)

    @property
    def _space(self) -> Space:
        return self._require_space()

    def _require_space(self) -> Space:
        if self._concept.space is None:
            raise PlainfitError(
                'Find-S keeps one hypothesis, not a space of them. Fit with model="version-space".'
            )
        return self._concept.space

    def _public(self, conjunction: Conjunction) -> Hypothesis:
        return Hypothesis._of(conjunction, self._concept.columns, self._fitted.schema)

    def _verdicts(self, table: Table) -> NDArray[Any]:
        words = np.array([VERDICTS[key] for key in (0, 1, -1)], dtype=object)
        return words.take(self._concept.verdicts(table))

    def _more_rows(self, data: object, target: object, options: Options) -> Dataset:
        schema = self._fitted.schema
        raw = open_source(data, options, schema)
        options = carried_over(self._fitted.options, options, raw.columns, ("weight", "count"))[0]
        rows = as_trained(labelled(raw, schema, self._concept.columns, options, target), schema)
        if strangers := rows.schema.target.classes[2:]:
            raise PlainfitError(
                f"The new rows have the class {listing(strangers)}, but the model knows only "
                f"{listing(schema.target.classes)}. Correct them, or fit all the rows again."
            )
        return replace(rows, schema=schema)

    def _labelled(self, data: object, target: object, options: Options) -> Dataset:
        return as_trained(super()._labelled(data, target, options), self._fitted.schema)

    def _extra_columns(self, table: Table) -> dict[str, NDArray[Any]]:
        concept = self._concept
        if concept.space is None:
            return {}
        share = concept.estimate(table)[:, concept.positive]
        return {"verdict": self._verdicts(table), "share_yes": share}


def _widened(spec: ColumnSpec, column: Column, levels: tuple[str, ...]) -> ColumnSpec:
    """What the schema says of a column once it has these rows too."""
    spec = structs.replace(spec, missing=spec.missing + int(column.blank.sum()))
    if isinstance(column, CategoryColumn):
        return structs.replace(spec, levels=tuple(dict.fromkeys(levels + spec.levels)))
    ends = [end for end in (spec.low, spec.high) if end is not None]
    values = np.append(column.values[~column.blank], ends)
    if not len(values):
        return spec
    return structs.replace(spec, low=float(values.min()), high=float(values.max()))
