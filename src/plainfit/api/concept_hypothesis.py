"""A hypothesis that users write, print, compare and apply."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self, Unpack

import numpy as np
from msgspec import structs

from plainfit.api.checking import READING, checked
from plainfit.api.model import Model
from plainfit.api.partitioned import is_partitioned
from plainfit.api.training import training_on
from plainfit.arrays import Mask
from plainfit.errors import PlainfitError, listing
from plainfit.learn.concept.classes import positive_of
from plainfit.models.concept import Conjunction
from plainfit.models.concept.as_tree import equivalent_tree
from plainfit.models.concept.notation import entries_of, implied_column, parsed, written
from plainfit.models.conditions import Among
from plainfit.models.fitted import Fitted
from plainfit.notes import Note
from plainfit.options import DataOptions, ReadOptions
from plainfit.table.conform import conform
from plainfit.table.names import ARRAY_STEM, find, is_made_up
from plainfit.table.schema import ColumnSpec, Schema, Target

_TREE_OPTIONS = (*DataOptions.__annotations__, "positive")


class Hypothesis:
    """A conjunction in the textbook's form, such as <Sunny, ?, {Strong, Light}, [20, 35]>.

    Without `columns`, its entries go with a table's columns by position. `a >= b` says that a is
    at least as general as b.
    """

    def __init__(self, text: str, columns: Sequence[str] | None = None) -> None:
        if not isinstance(text, str):
            raise PlainfitError(f"A hypothesis is text such as <Sunny, ?>, not {text!r:.60}.")
        entries = entries_of(text)
        target = "(target)"
        if columns is None:  # a table may then have one more column, which is passed over
            target = f"{ARRAY_STEM}{len(entries) + 1}"
            columns = [f"{ARRAY_STEM}{place}" for place in range(1, len(entries) + 1)]
        names = [columns] if isinstance(columns, str) else [str(name) for name in columns]
        if len(set(names)) != len(names):
            raise PlainfitError(f"A column is named twice in: {listing(names)}. Name each once.")
        padded = [*entries, *"?" * len(names)]
        self._columns = tuple(map(implied_column, names, padded))
        self._conjunction = parsed(entries, self._columns)
        self._schema = Schema(Target(target, "classification"), self._columns)

    @classmethod
    def _of(cls, conjunction: Conjunction, columns: Sequence[str], schema: Schema) -> Self:
        made = cls.__new__(cls)
        made._conjunction, made._schema = conjunction, schema
        made._columns = tuple(schema[name] for name in columns)
        return made

    @property
    def columns(self) -> list[str]:
        return [column.name for column in self._columns]

    def covers(self, data: Any, **options: Unpack[ReadOptions]) -> bool | Mask:
        """Whether it covers one row, given as a dict or a list; or each row of a table."""
        if getattr(data, "ndim", 2) == 1 and hasattr(data, "to_dict"):  # a row of a pandas frame
            data = data.to_dict()
        is_row = _is_one_row(data)
        needed, given = self._conjunction.by_column, checked(options, READING, "a hypothesis")
        try:
            table = conform([data] if is_row else data, self._schema, needed, given)
        except PlainfitError as fault:
            if self._is_named:
                raise
            raise PlainfitError(
                f"{fault} {self} goes with a table's columns by position: give it an entry for "
                "each, or name its own with `columns`."
            ) from None
        covered = self._conjunction.covers(table)
        return bool(covered[0]) if is_row else covered

    def to_tree(self, data: object, target: object = None, **options: Any) -> Model:
        """The decision tree that answers alike on every row, with the counts of these rows."""
        given = checked(self._reading() | options, _TREE_OPTIONS, "a hypothesis")
        if target is None and self._schema.target.classes:
            target = self._schema.target.name
        if is_partitioned(data, given):
            raise PlainfitError("to_tree counts rows in memory. Give it a file or a dataframe.")
        training = training_on(data, target, "find-s", given)
        rows, schema = training.data, training.data.schema
        names = self.columns if self._is_named else rows.features.names
        own = self._over([schema[find(name, rows.features.names)] for name in names])
        rows = replace(rows, schema=_with_levels(schema, own))
        fitted = Fitted(
            learner="find-s",
            schema=rows.schema,
            predictor=equivalent_tree(own, rows, positive_of(schema.target)),
            rows=len(rows),
            source=rows.features.source,
            target_stats=training.scorer.target_stats,
            notes=(*training.notes, Note("Hypothesis", str(self))),
        )
        return Model(fitted)

    def __ge__(self, other: "Hypothesis") -> bool:
        if not isinstance(other, Hypothesis):
            return NotImplemented
        if not self._lines_up_with(other):
            raise PlainfitError(
                f"{self} and {other} are over different columns. Compare two over the same ones."
            )
        # A lone 5 was read as a level, but beside an interval it is a number.
        columns = [
            mine if theirs.kind == "category" else structs.replace(theirs, name=mine.name)
            for mine, theirs in zip(self._columns, other._columns, strict=True)
        ]
        return self._over(columns).includes(other._over(columns))

    def __gt__(self, other: "Hypothesis") -> bool:
        return self >= other and not other >= self

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Hypothesis):
            return NotImplemented
        return self._lines_up_with(other) and self._sorted_text == other._sorted_text

    def __hash__(self) -> int:
        return hash(self._sorted_text)

    def __str__(self) -> str:
        return written(self._conjunction, self._columns)

    __repr__ = __str__

    @property
    def _is_named(self) -> bool:
        return bool(self._schema.target.classes) or not all(map(is_made_up, self.columns))

    @property
    def _sorted_text(self) -> str:
        conditions = tuple(
            Among(each.column, tuple(sorted(each.levels))) if isinstance(each, Among) else each
            for each in self._conjunction.conditions
        )
        return written(structs.replace(self._conjunction, conditions=conditions), self._columns)

    def _lines_up_with(self, other: "Hypothesis") -> bool:
        if self._is_named and other._is_named:
            return self.columns == other.columns
        return len(self._columns) == len(other._columns)

    def _over(self, columns: Sequence[ColumnSpec]) -> Conjunction:
        """The same entries, for other columns."""
        return parsed(entries_of(str(self)) if self._columns else [], columns)

    def _reading(self) -> dict[str, Any]:
        """The options under which a table is read as this hypothesis takes it."""
        if not self._is_named:
            return {}
        by_level = [each.column for each in self._conjunction.conditions if isinstance(each, Among)]
        own = self._schema.target
        positive = None if own.positive is None else own.classes[own.positive]
        return {"keep": self.columns, "categorical": by_level, "positive": positive}


def _is_one_row(data: Any) -> bool:
    if not isinstance(data, Mapping | list | tuple | np.ndarray) or not len(data):
        return False
    cells = data.values() if isinstance(data, Mapping) else data
    return all(isinstance(cell, str) or not hasattr(cell, "__len__") for cell in cells)


def _with_levels(schema: Schema, hypothesis: Conjunction) -> Schema:
    """The schema, knowing every level that the hypothesis names."""
    named = {c.column: c.levels for c in hypothesis.conditions if isinstance(c, Among)}
    columns = tuple(
        structs.replace(spec, levels=tuple(dict.fromkeys(spec.levels + named.get(spec.name, ()))))
        for spec in schema.columns
    )
    return structs.replace(schema, columns=columns)
