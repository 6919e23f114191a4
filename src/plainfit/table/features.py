"""The columns that a learner may use, and what the schema records of every column."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from plainfit.arrays import Rows
from plainfit.errors import PlainfitError
from plainfit.table import screening
from plainfit.table.columns import CategoryColumn, Column, NumberColumn
from plainfit.table.facts import Extent, distinct_count, extent_of, is_serial, scan_matrix
from plainfit.table.meaning import Interpreter, Reading
from plainfit.table.names import flag
from plainfit.table.raw import Nested, RawTable
from plainfit.table.remarks import Remark, counted
from plainfit.table.roles import Roles
from plainfit.table.schema import ColumnSpec
from plainfit.work import Work

INFINITE = "Infinity"
"""The topic of the remark that a column's infinite values were made blank."""


@dataclass(frozen=True)
class Feature:
    spec: ColumnSpec
    column: Column | None
    """None if it is set aside."""
    remarks: tuple[Remark, ...] = ()


@dataclass(frozen=True)
class FeatureReader:
    raw: RawTable
    roles: Roles
    interpreter: Interpreter
    rows: Rows | None
    """The rows that have a target, unless all do."""
    contiguous: bool

    def read(self, names: list[str], work: Work) -> Iterator[Feature]:
        scanned = self._scanned(work)
        for name in names:
            if name in scanned and name not in self.roles.categorical:
                yield self._feature(*scanned[name])
            else:
                yield self._fetched(name)

    def _fetched(self, name: str) -> Feature:
        try:
            reading = self._reading(name)
        except PlainfitError as error:
            # Leaving a column out is also the way past one that cannot be read.
            if name in self.roles.left_out:
                return Feature(ColumnSpec(name, "category", 0, self.roles.left_out[name]), None)
            if not isinstance(error, Nested) or name in self.roles.wanted:
                raise
            spec = ColumnSpec(name, "category", 0, Nested.REASON)
            return Feature(spec, None, (Remark("Set aside", Nested.REASON),))
        return self._feature(reading, extent_of(reading.column))

    def _reading(self, name: str) -> Reading:
        column = self.raw.columns[name]()
        if self.rows is not None:
            column = column.take(self.rows)
        if name in self.roles.categorical:
            return self.interpreter.category(name, column, self.roles.domains.get(name, ()))
        reading = self.interpreter.guess(name, column)
        if self.contiguous and isinstance(found := reading.column, NumberColumn):
            return replace(
                reading, column=replace(found, values=np.ascontiguousarray(found.values))
            )
        return reading

    def _scanned(self, work: Work) -> dict[str, tuple[Reading, Extent]]:
        matrix = self.raw.matrix
        if matrix is None or not matrix.size or self.interpreter.blank_numbers:
            return {}
        columns, extents = scan_matrix(matrix, self.rows, self.contiguous, work)
        return {
            name: (Reading(NumberColumn(name, values)), extent)
            for name, values, extent in zip(self.raw.columns, columns, extents, strict=True)
        }

    def _feature(self, reading: Reading, extent: Extent) -> Feature:
        column, remarks = reading.column, reading.remarks
        name = column.name
        if name in self.roles.left_out:
            spec = ColumnSpec(name, column.kind, extent.missing, self.roles.left_out[name])
            return Feature(spec, None)
        if isinstance(column, NumberColumn) and {extent.low, extent.high} & {np.inf, -np.inf}:
            infinite = np.isinf(column.values)
            text = f"{counted(int(infinite.sum()), 'infinite value')} read as blank"
            remarks = (*remarks, Remark(INFINITE, text, warning=True))
            column = replace(column, values=np.where(infinite, np.nan, column.values))
            extent = extent_of(column)
        if reason := self._reason_to_set_aside(column, extent):
            undo = "" if extent.missing == len(column) else f" ({flag('keep', name)})"
            spec = ColumnSpec(name, column.kind, extent.missing, reason)
            return Feature(spec, None, (Remark("Set aside", reason + undo),))
        spec = ColumnSpec(
            name,
            column.kind,
            extent.missing,
            levels=column.levels if isinstance(column, CategoryColumn) else (),
            low=extent.low,
            high=extent.high,
            decimal=reading.decimal,
            day_first=reading.day_first,
        )
        return Feature(spec, column, remarks)

    def _reason_to_set_aside(self, column: Column, extent: Extent) -> str | None:
        filled = len(column) - extent.missing
        if not filled:
            return "blank in every row"
        if column.name in self.roles.wanted or column.kind == "date":
            return None
        naming = self.naming(column.name)
        if isinstance(column, CategoryColumn):
            if len(column.levels) < filled // 2:
                return None
            return screening.category_id_reason(distinct_count(column), filled, naming)
        return screening.number_id_reason(lambda: is_serial(column.values), filled, naming)

    def naming(self, name: str) -> screening.Naming:
        raw = self.raw
        if name not in raw.unnamed:
            return "like an ID" if screening.is_id_name(name) else "plain"
        if name != next(iter(raw.columns)):
            return "plain"
        if not raw.headerless:
            return "like an ID"
        return "first of a headerless file" if raw.source and len(raw.columns) > 3 else "plain"
