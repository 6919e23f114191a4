"""What a column means: a number, a date or a category, and which of its cells are blank."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from plainfit.arrays import Floats, Mask
from plainfit.table import raw as blanks
from plainfit.table.categories import category, category_remarks, is_padded
from plainfit.table.codes import code_reason
from plainfit.table.columns import Column, NumberColumn
from plainfit.table.date_text import is_clock, is_date
from plainfit.table.facts import is_whole
from plainfit.table.floats import as_written
from plainfit.table.names import Remark, counted, flag, quoted
from plainfit.table.numerals import (
    MAGNITUDES,
    has_magnitudes,
    is_numeral,
    parse_number,
    plainer,
    shared_unit,
    unit_of,
)
from plainfit.table.ordered import DECIMAL_COMMA, AmbiguousDates, CellParser, Parsed
from plainfit.table.raw import Cells, Numbers, RawColumn, RawTable, as_cells, text_of
from plainfit.table.schema import ColumnSpec

_SAMPLE_ROWS = 101
_FEW_TIMES = 12
_MANY_VALUES = 10


@dataclass(frozen=True)
class Reading:
    """A column, what was guessed to get it, and the format to keep for prediction."""

    column: Column
    remarks: tuple[Remark, ...] = ()
    cell_format: Mapping[str, Any] = field(default_factory=dict)
    """The fields of its ColumnSpec that say how cells are written, such as `decimal`."""

    def saying(self, remark: Remark) -> "Reading":
        return replace(self, remarks=(remark, *self.remarks))


class Interpreter:
    """Gives the columns of one table their meaning."""

    def __init__(self, raw: RawTable) -> None:
        self._parser, self._edition = CellParser(raw), raw.edition
        self._in_memory = not raw.source and not raw.from_text
        extra = raw.options.get("blank", ())
        self.blank = tuple(sorted(map(text_of, [extra] if isinstance(extra, str) else extra)))
        self._no_number = blanks.AMONG_NUMBERS.union(self.blank)
        numbers = (parse_number(text, raw.options.get("decimal", ".")) for text in self.blank)
        self.blank_numbers = [number for number in numbers if not np.isnan(number)]

    def guess(self, name: str, column: RawColumn) -> Reading:
        """Return the column as the kind that its cells suggest."""
        if reason := self._code_reason(column):
            reading = self.category(name, column)
            return reading.saying(Remark("Codes", f"a category, as it is {reason}"))
        return self._guess(name, column)

    def guess_target(self, name: str, column: RawColumn) -> Reading:
        """Return a target as the kind that its cells suggest. A duration is a number of days."""
        reading = self._guess(name, column)
        if not isinstance(found := reading.column, NumberColumn) or not found.clock:
            return reading
        if found.clock == "time" and len(found.ranked[0]) <= _FEW_TIMES:
            return self.category(name, column)
        said = Remark("Times", "predicted in days, so that 0.25 is 06:00")
        return Reading(NumberColumn(name, found.values), (*reading.remarks, said))

    def amounts(self, name: str, column: RawColumn) -> Reading:
        """Return a model's numeric target, whose unit or clock is found anew, as none is saved."""
        spec = ColumnSpec(name, "number")
        if self._edition >= 2 and (isinstance(column, Cells) or column.clock):
            cell_format = self._guess(name, column).cell_format
            kind: Any = "date" if cell_format.get("clock") else "number"
            spec = ColumnSpec(
                name, kind, clock=cell_format.get("clock"), unit=cell_format.get("unit")
            )
        return self.ordered(spec, column)

    def _guess(self, name: str, column: RawColumn) -> Reading:
        column = self._with_stated_mark(column, None)
        if isinstance(column, Numbers):
            return self._typed(name, column)
        if column.declared or {bool, np.bool_}.intersection(map(type, column.values)):
            return self.category(name, column)
        filled = self._filled(column)
        if not filled.any() and all(map(self._is_blank, column.texts)):
            return Reading(NumberColumn(name, np.full(len(column.codes), np.nan)))
        nearly, sample = None, _spread_sample(column, filled)
        for parsed in self._ways_to_order(column, sample):
            good = filled & ~np.isnan(parsed.values)
            share = column.counts[good].sum() / column.counts[filled].sum()
            strays = _texts(column, filled & ~good)
            if _is_ordered_despite(parsed.values[good], strays, share):
                return self._ordered(name, column, parsed, filled, flag("categorical", name))
            if not nearly and share > 0.5 and (share >= 0.8 or len(strays) <= 3):
                nearly = _on_strays(_noun(parsed), strays)
        reading, nearly = self.category(name, column), _on_units(sample) or nearly
        return reading.saying(nearly) if nearly else reading

    def _ways_to_order(self, cells: Cells, sample: list[str]) -> Iterator[Parsed]:
        """Yield the cells as each ordered kind of which there is a sign, the likeliest first."""
        distinct = set(sample)
        # 01.2020 and 12.2020 are months, but 12.2020 alone is a number.
        if any(is_date(text) and (is_padded(text) or not is_numeral(text)) for text in distinct):
            yield self._parser.dates(cells)
        if any(map(is_clock, distinct)):
            yield self._parser.clocks(cells)
        if has_magnitudes(sample, cells.texts):
            yield self._parser.numbers(cells, unit=MAGNITUDES)
        if any(is_numeral(plainer(text, None)) for text in distinct):
            yield self._parser.numbers(cells)
        if unit := shared_unit(sample):
            yield self._parser.numbers(cells, unit=unit)

    def _code_reason(self, column: RawColumn) -> str | None:
        if isinstance(column, Numbers) or column.declared:
            return None
        if not all(text.isdigit() or text in self._no_number for text in column.texts):
            return None
        texts = [text for text in column.texts if text not in self._no_number]
        return code_reason(texts, int(column.counts.sum())) if texts else None

    def classes(
        self, name: str, cells: Cells, domain: Sequence[Any], beside: bool = False
    ) -> Reading:
        """Return a target's classes. In memory, or `beside` the table, null and N/A are labels."""
        usual = blanks.AS_LABELS if beside or self._in_memory else blanks.ANYWHERE
        found = category(name, cells, self.blank, domain, usual)
        return Reading(found, tuple(category_remarks(found)))

    def category(self, name: str, column: RawColumn, domain: Sequence[Any] = ()) -> Reading:
        found = category(name, as_cells(column), self.blank, domain)
        return Reading(found, tuple(category_remarks(found)))

    def ordered(self, spec: ColumnSpec, column: RawColumn) -> Reading:
        """The column as the number or date that a model expects."""
        column = self._with_stated_mark(column, spec)
        if isinstance(column, Numbers) and (column.kind, not column.clock) == (
            spec.kind,
            not spec.clock,
        ):
            return Reading(self._typed(spec.name, column).column)
        cells, parser = as_cells(column), self._parser
        if spec.kind == "number":
            parsed = parser.numbers(cells, spec, spec.unit)
        else:
            parsed = (parser.clocks if spec.clock else parser.dates)(cells, spec)
        return self._ordered(spec.name, cells, parsed, self._filled(cells))

    def _with_stated_mark(self, column: RawColumn, saved: ColumnSpec | None) -> RawColumn:
        """Numbers go back to their text if they were parsed with a mark that is now overruled."""
        if isinstance(column, Cells) or not column.mark or column.settled:
            return column
        return column if self._parser.stated_mark(saved) in (None, column.mark) else column.cells()

    def _is_blank(self, text: str) -> bool:
        return text in blanks.ANYWHERE or text in self.blank

    def _filled(self, cells: Cells) -> Mask:
        """The values that are no blank if the column holds numbers or dates."""
        empty = self._no_number
        if empty.isdisjoint(cells.texts):
            return np.ones(len(cells.values), np.bool_)
        return ~np.fromiter(map(empty.__contains__, cells.texts), np.bool_, len(cells.values))

    def _without_blanks(self, values: Floats) -> Floats:
        if not self.blank_numbers:
            return values
        return np.where(np.isin(values, self.blank_numbers), np.nan, values)

    def _typed(self, name: str, column: Numbers) -> Reading:
        values = as_written(column.values)
        if column.kind == "date":
            return Reading(
                NumberColumn(name, values, "date", column.clock), (), {"clock": column.clock}
            )
        numbers = NumberColumn(name, self._without_blanks(values))
        if column.settled and column.mark == ",":
            return Reading(numbers, (DECIMAL_COMMA,), {"decimal": ","})
        return Reading(numbers)

    def _ordered(
        self, name: str, cells: Cells, parsed: Parsed, filled: Mask, undo: str = ""
    ) -> Reading:
        if parsed.ambiguous:
            raise AmbiguousDates(name, parsed.ambiguous)
        values = np.where(filled, parsed.values, np.nan)
        remarks = list(parsed.remarks)
        if (stray := filled & np.isnan(values)).any():
            text = (
                f"{counted(cells.counts[stray].sum(), 'cell')} with no {_noun(parsed)} read as "
                f"blank: {quoted(_texts(cells, stray))}"
            )
            remarks.append(Remark("Stray text", f"{text} ({undo})" if undo else text, True))
        if parsed.kind == "number":
            values = self._without_blanks(values)
        rows = cells.spread(values, np.nan, np.float64)
        column = NumberColumn(name, rows, parsed.kind, parsed.cell_format.get("clock"))
        return Reading(column, tuple(remarks), parsed.cell_format)


def _noun(parsed: Parsed) -> str:
    return parsed.cell_format.get("clock") or parsed.kind


def _on_strays(noun: str, texts: list[str]) -> Remark:
    undo = f" ({flag('blank', texts[0])})" if len(texts) == 1 else ""
    return Remark(
        "Stray text", f"mostly {noun}s, but a category because of {quoted(texts, 2)}{undo}"
    )


def _on_units(sample: list[str]) -> Remark | None:
    units = {unit_of(text) or "" for text in set(sample)}
    if "" in units or not 1 < len(units) <= len(set(sample)) / 5:
        return None
    text = f"a category, as its units differ: {quoted(sorted(units))}. Convert them to one"
    return Remark("Numbers", text, warning=True)


def _is_ordered_despite(values: Floats, strays: list[str], share: float) -> bool:
    """Whether a column with this share of numbers or dates is ordered despite its other text."""
    if len(values) < 10 and is_whole(values) and any(map(str.isdigit, "".join(strays))):
        return False  # Codes, such as 0, 1, 2, 3+ or 01, 02, A3.
    if len(values) >= _MANY_VALUES * len(strays):  # A marker such as ND may fill many rows.
        return len(strays) <= 3 or share >= 0.8
    return share >= 0.98 or (share >= 0.8 and len(values) >= 4 * len(strays))


def _texts(cells: Cells, chosen: Mask) -> list[str]:
    return sorted({cells.texts[index] for index in np.flatnonzero(chosen)})


def _spread_sample(cells: Cells, filled: Mask) -> list[str]:
    """The values of rows spread evenly: if none is a number, the column is not mostly numbers."""
    covered = np.cumsum(cells.counts * filled)
    rows = np.linspace(0, covered[-1], _SAMPLE_ROWS if covered[-1] else 0, endpoint=False)
    return [cells.texts[index] for index in np.searchsorted(covered, rows, "right").tolist()]
