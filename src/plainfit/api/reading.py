"""Reading a table once, to use it several times."""

from typing import Unpack

from plainfit.api.checking import READING, checked
from plainfit.api.shown import warn
from plainfit.options import ReadOptions
from plainfit.table import reading
from plainfit.table.columns import Table


def read(data: object, **options: Unpack[ReadOptions]) -> Table:
    """A file, frame, dict or array as a Table, which every function takes in its place."""
    table = reading.read(data, checked(options, READING, "read"))
    warn(table.notes)
    return table
