"""The columns that a learner may use, screened for IDs and leaks."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Literal, TypeAlias

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from plainfit.arrays import Codes, Floats, Rows
from plainfit.errors import PlainfitError, listing
from plainfit.table.categories import matched
from plainfit.table.codes import on_codes, sentinels, with_codes
from plainfit.table.columns import CategoryColumn, Column, NumberColumn
from plainfit.table.facts import (
    SAMPLE,
    Extent,
    Frequencies,
    extent_of,
    frequencies_of,
    has_only_bits,
    scan_matrix,
)
from plainfit.table.meaning import Interpreter, Reading
from plainfit.table.names import Remark, counted, flag, quoted
from plainfit.table.ordered import MIXED_UNITS
from plainfit.table.raw import Cells, RawColumn, RawTable, Unusable, as_cells
from plainfit.table.roles import Roles
from plainfit.table.schema import ColumnSpec
from plainfit.work import Work

Naming: TypeAlias = Literal["plain", "like an ID", "first of a headerless file"]

_ID_WORDS = {"id", "uid", "uuid", "guid", "key", "idx", "index", "rownames", "rowid", "번호"}
_ID_NAMES = re.compile(
    r"(row|no|nr|obs|case|record|serial|instant|unnamed \d+|index level \d+|#|순번|연번"
    r"|(customer|user|order|patient|passenger|client|member|employee|product|record|item)id"
    r"|(row|case|record|serial|sample|customer|account|order|invoice|employee|patient|policy|phone"
    r"|ticket|member|loan|client|s|sl|sr)( code)? (no|nr|num|number)|.+번호)"
)
_SUBJECTS = re.compile(
    r"(patient|subject|participant|respondent|person|individual|customer|client|user|member"
    r"|account|household|student|employee|borrower|speaker|player|animal|device)"
    r"( ?(id|no|nr|nbr|num|number|code|key|name))?"
)
_COUNTERS = re.compile(
    r"[rtsupcoe]id|row(id|num|no)?|no|nr|num|number|#|s[lr]?no|serial|idx|index|obs|case|record"
    r"|example|instance|sample"
)
_WORD = re.compile(r"[^\W_]+|#")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_STEM_AND_COUNT = re.compile(r"([^\W\d]+)([0-9]{1,9})")
_ROWS_TO_JUDGE = {"plain": 10, "like an ID": 3, "first of a headerless file": 20}
_NEARLY_ALL = 0.9
_ROWS_FOR_RARE_LEVELS = 100
"""From here on, levels with under two rows each let a tree learn the rows by heart."""
_ROWS_FOR_A_LEAK = 30
_FEW = 8


@lru_cache(maxsize=1)  # several questions in a row are asked of each name
def _words(name: str) -> tuple[str, ...]:
    return tuple(_WORD.findall(_HUMP.sub(" ", name).lower()))


def is_subject_name(name: str) -> bool:
    """Return whether this names someone or something that several rows may be about."""
    return bool(_SUBJECTS.fullmatch(" ".join(_words(name))))


def may_name_rows(name: str) -> bool:
    """Return whether a column of whole numbers with this name has its values counted."""
    return is_id_name(name) or is_subject_name(name) or _is_counter_name(name)


def _is_counter_name(name: str) -> bool:
    return bool(_COUNTERS.fullmatch("".join(_words(name))))


def counts_rows(column: Column, frequencies: Frequencies, extent: Extent) -> bool:
    """Return whether the column only numbers the rows, as RID 1 to 14 or Day D1 to D14 do."""
    rows = frequencies.filled
    if rows < 4 or frequencies.missing:
        return False
    if isinstance(column, CategoryColumn):
        if len(column.levels) != rows:
            return False
        parts = [match for match in map(_STEM_AND_COUNT.fullmatch, column.levels) if match]
        numbers = {int(match[2]) for match in parts}
        is_one_stem = len({match[1] for match in parts}) == 1
        return is_one_stem and numbers in ({*range(rows)}, {*range(1, rows + 1)})
    spans_them = (extent.low, extent.high) in ((0, rows - 1), (1, rows))
    return spans_them and _is_counter_name(column.name) and len(frequencies.counts()) == rows


def is_id_name(name: str) -> bool:
    words = _words(name)
    if not words:
        return False
    # A body mass index and a musical key are measurements.
    marked = {words[0], words[-1]} & (_ID_WORDS if len(words) == 1 else {"id", "uuid", "guid"})
    return bool(marked or _ID_NAMES.fullmatch(" ".join(words)))


def id_reason(kind: str, frequencies: Frequencies, naming: Naming, is_counted: bool) -> str | None:
    """Return why a column of this kind only names its rows, or None if it does not."""
    if kind == "category" and frequencies.most_distinct >= frequencies.filled // 2:
        counts = frequencies.counts()
        return _category_id_reason(len(counts), int(counts.sum()), naming, is_counted)
    # A year or an x can differ in every row, so the name of a number must agree.
    if kind != "number" or naming == "plain" or frequencies.missing:
        return None
    if frequencies.filled >= _ROWS_TO_JUDGE[naming] and frequencies.counts().max(initial=0) == 1:
        return "different in every row"
    return None


def _category_id_reason(distinct: int, filled: int, naming: Naming, is_counted: bool) -> str | None:
    if distinct == filled >= _ROWS_TO_JUDGE["like an ID" if naming == "like an ID" else "plain"]:
        return "different in every row"
    if distinct > _NEARLY_ALL * filled and filled >= 20:
        return "different in almost every row"
    if 2 * distinct > filled >= _ROWS_FOR_RARE_LEVELS and not is_counted:
        return f"{distinct:,} different values in {filled:,} rows"
    return None


class LeakFinder:
    """Finds a column that gives the target all by itself, as one filled in afterwards does."""

    def __init__(self, y: NDArray[Any], n_classes: int) -> None:
        self._y = y
        self._n_classes = n_classes
        self._sample = slice(None, None, max(len(y) // SAMPLE, 1))
        if n_classes:
            counts = np.bincount(y, minlength=2)
            self._minority = len(y) - int(counts.max())
            self._few = [np.flatnonzero(y == k)[:_FEW].copy() for k in np.argsort(counts)[-2:]]
            self._possible = self._minority >= 5
        else:
            self._possible = bool(y.min() < y.max())
        self._possible &= len(y) >= _ROWS_FOR_A_LEAK

    def leaks(self, column: Column, missing: int) -> bool:
        if not self._possible:
            return False
        if isinstance(column, CategoryColumn):
            return self._n_classes > 0 and self._decides(column.codes + 1, len(column.levels) + 1)
        values, y = column.values, self._y
        if not self._n_classes:
            return _on_a_line(values[self._sample], y[self._sample]) and _on_a_line(values, y)
        if missing and self._decides(column.blank.astype(np.int32), 2):
            return True
        one, other = (values[rows].tolist() for rows in self._few)
        if min(one) <= max(other) and min(other) <= max(one):  # a few rows clear most columns
            return False
        return self._apart(values[self._sample], y[self._sample]) and self._apart(values, y)

    def _decides(self, groups: Codes, n_groups: int) -> bool:
        """Return whether knowing the group avoids 99% of the errors of always giving one answer."""
        if n_groups * self._n_classes > len(groups) // 2:
            return False

        def errors(rows: slice) -> int:
            pairs = groups[rows].astype(np.intp) * self._n_classes + self._y[rows]
            counts = np.bincount(pairs, minlength=n_groups * self._n_classes)
            return len(pairs) - int(counts.reshape(n_groups, -1).max(axis=1).sum())

        return all(errors(rows) <= 0.01 * self._minority for rows in (self._sample, slice(None)))

    def _apart(self, values: Floats, y: NDArray[Any]) -> bool:
        """Return whether each class has a range of values to itself."""
        if np.isnan(values).any():
            return False
        low, high = np.full(self._n_classes, np.inf), np.full(self._n_classes, -np.inf)
        np.minimum.at(low, y, values)
        np.maximum.at(high, y, values)
        seen = low <= high
        return bool((np.sort(high[seen])[:-1] < np.sort(low[seen])[1:]).all())


def _on_a_line(values: Floats, y: NDArray[Any]) -> bool:
    with np.errstate(all="ignore"):
        x, centred = values - values.mean(), y - y.mean()
        return bool((x @ centred) ** 2 > 0.9999 * (x @ x) * (centred @ centred))


_SERIAL = re.compile(r"([^\W\d]*[-_ ]?)\d+")


def repeated_subjects(column: Column, found: Frequencies, is_used: bool) -> int:
    """Return how many people or things with several rows each the column names, or 0."""
    if is_subject_name(column.name):
        # A dozen subjects may be those taught at a school, unless they are numbered.
        is_numbered = not isinstance(column, CategoryColumn) or _are_serials(column.levels)
        fewest, most_rows_each = (10 if is_numbered else 30), 1_000
    elif is_id_name(column.name):
        fewest, most_rows_each = 20, 100  # past these it looks up a kind, such as a type of loan
    elif not is_used and holds_serials(column):  # in a predictor, they may be kinds of thing
        fewest, most_rows_each = 40, 25
    else:
        return 0
    if column.kind == "date" or len(counts := found.counts()) < fewest:
        return 0
    repeats = counts.mean() <= most_rows_each and counts[counts > 1].sum() >= 0.3 * counts.sum()
    return len(counts) if repeats else 0


def holds_serials(column: Column) -> bool:
    return isinstance(column, CategoryColumn) and _are_serials(column.levels, stem=True)


def _are_serials(levels: tuple[str, ...], stem: bool = False) -> bool:
    """Return whether the levels are numbers after one prefix, such as P001 and P002."""
    matches = [_SERIAL.fullmatch(level) for level in levels[:: len(levels) // SAMPLE + 1]]
    stems = {match and match[1] for match in matches}
    return len(stems) == 1 and None not in stems and not (stem and "" in stems)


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
        spec = ColumnSpec(name, column.kind, **reading.habits)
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
