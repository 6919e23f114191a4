"""The column that `--total` adds up. It is read beside the table, so it changes no model."""

from typing import NamedTuple

import numpy as np

from plainfit.arrays import Floats
from plainfit.errors import PlainfitError
from plainfit.notes import Note
from plainfit.table.columns import NumberColumn
from plainfit.table.meaning import Interpreter
from plainfit.table.names import counted, find
from plainfit.table.raw import RawTable


class Amounts(NamedTuple):
    name: str
    values: Floats
    """For each row of the source."""
    notes: tuple[Note, ...]


def amounts_to_total(raw: RawTable, asked: str) -> Amounts:
    name = find(asked, raw.columns)
    column = Interpreter(raw).guess(name, raw.columns[name]()).column
    if not isinstance(column, NumberColumn) or column.kind != "number":
        holds = "dates" if column.kind == "date" else "categories"
        raise PlainfitError(f'--total adds up a column of numbers, and "{name}" holds {holds}.')
    known = np.isfinite(column.values)
    if not (np.abs(column.values[known]) < 1e150).all():
        raise PlainfitError(f'"{name}" holds a number that is too large for --total to add up.')
    note = Note("Total", f"{name} has no amount in {counted((~known).sum(), 'row')}, taken as 0")
    return Amounts(name, np.where(known, column.values, 0), (note,) * (not known.all()))
