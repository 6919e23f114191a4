"""The columns that a learner may use, typed and screened."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from msgspec import structs

from plainfit.arrays import Rows
from plainfit.errors import PlainfitError, listing
from plainfit.table.categories import matched
from plainfit.table.codes import on_codes, sentinels, with_codes
from plainfit.table.columns import CategoryColumn, Column, NumberColumn
from plainfit.table.facts import (
    Extent,
    Frequencies,
    extent_of,
    frequencies_of,
    has_only_bits,
    scan_matrix,
)
from plainfit.table.identifiers import Naming, counts_rows, id_reason, is_id_name, repeated_subjects
from plainfit.table.meaning import Interpreter, Reading
from plainfit.table.names import Remark, counted, flag, quoted
from plainfit.table.ordered import MIXED_UNITS
from plainfit.table.raw import Cells, RawColumn, RawTable, Unusable, as_cells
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
    subjects: int = 0
    """How many it names, if it is an ID that repeats."""


@dataclass(frozen=True)
class FeatureReader:
    raw: RawTable
    roles: Roles
    interpreter: Interpreter
    rows: Rows | None = None
    """The rows that have a target, unless all do."""
    contiguous: bool = True
    frequencies: Callable[[Column, Extent], Frequencies] = frequencies_of
    """Every count of rows comes from here, so `raw` may list each value only once."""

    def read(self, work: Work) -> list[Feature]:
        """Return every column but the target, typed and screened."""
        scanned = self._scanned(work)
        return [
            self._feature(*scanned[name])
            if name in scanned and name not in self.roles.categorical
            else self._fetched(name)
            for name in self.raw.columns
            if name != self.roles.target
        ]

    def operand(self, name: str) -> Feature:
        """Return a column that is set aside, read as if it were used."""
        roles = replace(self.roles, left_out={}, wanted={name})
        return replace(self, roles=roles)._fetched(name)

    def _fetched(self, name: str) -> Feature:
        try:
            column = self.raw.columns[name]()
            reading = self._reading(name, column)
        except PlainfitError as error:
            # Leaving a column out is also the way past one that cannot be read.
            is_read = any(n == name and o != "group" for o, n in self.roles.beside.items())
            if name in self.roles.left_out and not is_read:
                return Feature(ColumnSpec(name, "category", 0, self.roles.left_out[name]), None)
            if not isinstance(error, Unusable) or name in self.roles.wanted or is_read:
                raise
            spec = ColumnSpec(name, "category", 0, error.REASON)
            return Feature(spec, None, (Remark("Set aside", error.remark()),))
        ordered = name in self.roles.orders
        if isinstance(column, Cells) and column.ordered and not ordered:
            ordered = name not in self.roles.categorical
            remark = Remark("Order", f"the source orders its levels ({flag('categorical', name)})")
            reading = replace(reading, remarks=reading.remarks + (remark,) * ordered)
        return self._feature(reading, extent_of(reading.column), ordered)

    def _reading(self, name: str, column: RawColumn) -> Reading:
        if self.rows is not None:
            column = column.take(self.rows)
        if name in self.roles.orders:
            return _in_order(name, column, self.roles.orders[name], self.interpreter)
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

    def _feature(self, reading: Reading, extent: Extent, ordered: bool = False) -> Feature:
        column, remarks = reading.column, reading.remarks
        name = column.name
        levels = column.levels if isinstance(column, CategoryColumn) else ()
        spec = ColumnSpec(name, column.kind, **reading.cell_format)
        if name in self.roles.left_out:
            found = self.frequencies(column, extent)
            if name != self.roles.beside.get("time"):  # which is read again, as it was here
                spec, remarks = ColumnSpec(name, column.kind), ()
            elif ordered:
                spec = structs.replace(spec, levels=levels, ordered=True)
            spec = structs.replace(spec, missing=found.missing, set_aside=self.roles.left_out[name])
            return Feature(spec, None, remarks, self._subjects(column, found))
        if isinstance(column, NumberColumn) and {extent.low, extent.high} & {np.inf, -np.inf}:
            infinite = np.isinf(column.values)
            text = f"{counted(int(infinite.sum()), 'infinite value')} read as blank"
            remarks = (*remarks, Remark(INFINITE, text, warning=True))
            column = replace(column, values=np.where(infinite, np.nan, column.values))
            extent = extent_of(column)
        found = self.frequencies(column, extent)
        reason = self._reason_to_set_aside(column, found, extent)
        if name not in self.roles.wanted and any(r.topic == MIXED_UNITS for r in remarks):
            reason = "its numbers are in several currencies or units"
        if reason:
            undo = f" ({flag('keep', name)})" if found.filled else ""
            spec = ColumnSpec(name, column.kind, found.missing, reason)
            return Feature(
                spec, None, (Remark("Set aside", reason + undo),), self._subjects(column, found)
            )
        if codes := self._codes(column, extent):
            remarks = (*remarks, on_codes(name, codes, name not in self.roles.special))
            column = with_codes(column, codes)
            extent = extent_of(column)
        spec = structs.replace(
            spec,
            missing=found.missing,
            levels=levels,
            low=extent.low,
            high=extent.high,
            flag=(extent.low, extent.high) == (0, 1) and has_only_bits(column, extent),
            ordered=ordered,
            special=codes,
        )
        return Feature(spec, column, remarks, self._subjects(column, found, is_used=True))

    def _codes(self, column: Column, extent: Extent) -> tuple[float, ...]:
        codes = self.roles.codes(column.name)
        if isinstance(column, NumberColumn) and column.kind == "number":
            if codes is None:
                found = sentinels(column.values, extent.low, extent.high)
                return (*sorted({*found, *self.raw.codes.get(column.name, ())}),)
            return codes
        if codes:
            raise PlainfitError(
                f'--special is for codes among numbers, but "{column.name}" is read as a '
                f"{column.kind}. Leave it out of --special."
            )
        return ()

    def _subjects(self, column: Column, found: Frequencies, is_used: bool = False) -> int:
        return 0 if self.roles.are_rows_tied else repeated_subjects(column, found, is_used)

    def _reason_to_set_aside(
        self, column: Column, found: Frequencies, extent: Extent
    ) -> str | None:
        if not found.filled:
            return "blank in every row"
        if column.name in self.roles.wanted:
            return None
        if counts_rows(column, found, extent):
            return "different in every row"
        return id_reason(column.kind, found, self._naming(column.name), self.roles.is_counted)

    def _naming(self, name: str) -> Naming:
        raw = self.raw
        if name not in raw.unnamed:
            return "like an ID" if is_id_name(name) else "plain"
        if name != next(iter(raw.columns)):
            return "plain"
        if not raw.headerless:
            return "like an ID"
        return "first of a headerless file" if raw.source and len(raw.columns) > 3 else "plain"


def _in_order(
    name: str, column: RawColumn, levels: Sequence[str], interpreter: Interpreter
) -> Reading:
    found = matched(name, as_cells(column), levels, interpreter.blank)
    if outside := found.levels[len(levels) :]:
        raise PlainfitError(
            f'The column "{name}" holds {quoted(outside)}, which --order does not list. '
            "List every level, or read such cells as blank with --blank."
        )
    return Reading(found, (Remark("Order", f"from low to high: {listing(levels, 8)}"),))
