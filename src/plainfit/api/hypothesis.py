"""A hypothesis that users write, print, compare and apply."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self, Unpack

import numpy as np
from msgspec import structs

from plainfit.api.model import Model
from plainfit.arrays import Mask
from plainfit.cluster.dispatch import is_partitioned
from plainfit.errors import PlainfitError, listing
from plainfit.learn.concept.examples import positive_of
from plainfit.models.concept.language import Conjunction
from plainfit.models.concept.notation import (
    entries_of,
    equivalent_tree,
    implied_column,
    parsed,
    written,
)
from plainfit.models.conditions import Among
from plainfit.models.fitted import Fitted
from plainfit.notes import Note
from plainfit.options import READING, DataOptions, ReadOptions
from plainfit.table.columns import CategoryColumn, Column
from plainfit.table.conform import conform
from plainfit.table.names import ARRAY_STEM, find, is_made_up, loose
from plainfit.table.schema import ColumnSpec, Schema, Target
from plainfit.training.checking import checked
from plainfit.training.run import training_on
from plainfit.views.summary import warn

_TREE_OPTIONS = (*DataOptions.__annotations__, "positive", "domains")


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
            columns = [f"{ARRAY_STEM}{number}" for number in range(1, len(entries) + 1)]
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
        warn(_near_misses(self._conjunction, {name: _held(table[name]) for name in needed}))
        covered = self._conjunction.covers(table)
        return bool(covered[0]) if is_row else covered

    def to_tree(self, data: object, target: object = None, **options: Any) -> Model:
        """Return the decision tree that answers alike on every row, with these rows' counts.

        It takes the options that say what a table means, `positive` and `domains`.
        """
        given = checked(self._reading() | options, _TREE_OPTIONS, "a hypothesis")
        if target is None and self._schema.target.classes:
            target = self._schema.target.name
        if is_partitioned(data, given):
            raise PlainfitError("to_tree counts rows in memory. Give it a file or a dataframe.")
        training = training_on(data, target, "find-s", given)
        rows, schema = training.data, training.data.schema
        names = self.columns if self._is_named else rows.features.names
        own_names = [find(name, rows.features.names) for name in names]
        own = self._over([schema[name] for name in own_names])
        misses = _near_misses(own, {name: schema[name].levels for name in own.by_column})
        warn(misses)
        known = {name: mine.levels for name, mine in zip(own_names, self._columns, strict=True)}
        rows = replace(rows, schema=_with_levels(schema, own, known))
        fitted = Fitted(
            learner="find-s",
            schema=rows.schema,
            predictor=equivalent_tree(own, rows, positive_of(schema.target)),
            rows=len(rows),
            source=rows.features.source,
            target_stats=training.scorer.target_stats,
            notes=(*training.notes, Note("Hypothesis", str(self)), *misses),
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
        mine, theirs = self._over(columns), other._over(columns)
        named = {c.column: c.levels for c in theirs.conditions if isinstance(c, Among)}
        warn(_near_misses(mine, named))
        return mine.includes(theirs)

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


def _held(column: Column) -> list[str]:
    """Return the levels that some row has."""
    if not isinstance(column, CategoryColumn):
        return []
    return [column.levels[code] for code in np.unique(column.codes[~column.blank])]


def _near_misses(hypothesis: Conjunction, values: Mapping[str, Sequence[str]]) -> list[Note]:
    """Return a warning for each value that matches none of its column's, but for letter case."""
    notes = []
    for condition in hypothesis.conditions:
        held = values.get(condition.column, ())
        alike = {loose(value): value for value in held}
        for level in condition.levels if isinstance(condition, Among) else ():
            if level not in held and (meant := alike.get(loose(level))):
                text = f'"{level}" does not match "{meant}", as letter case and spacing count'
                notes.append(Note("Hypothesis", f'{text}. Write "{meant}"', warning=True))
    return notes


def _with_levels(
    schema: Schema, hypothesis: Conjunction, known: Mapping[str, tuple[str, ...]]
) -> Schema:
    """Return the schema with a value for each side of every question on a category."""

    def widened(spec: ColumnSpec) -> ColumnSpec:
        condition = hypothesis.by_column.get(spec.name)
        if not isinstance(condition, Among):
            return spec
        levels = tuple(dict.fromkeys(spec.levels + known[spec.name] + condition.levels))
        if len(levels) == len(condition.levels):  # no other value is known by name
            levels = tuple(dict.fromkeys((*levels, "other")))
        return structs.replace(spec, levels=levels)

    return structs.replace(schema, columns=tuple(map(widened, schema.columns)))
