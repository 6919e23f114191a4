"""The rows of a delimited file, parsed by DuckDB."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from plainfit.table import blanks, limits
from plainfit.table.numerals import PLAIN, settled_mark
from plainfit.table.raw import Cells, Mark, Numbers, RawColumn
from plainfit.table.sources.duck import database, text_cells

_BLANKS = sorted({*blanks.ANYWHERE, "NA", "-", "."})


@dataclass(frozen=True, eq=False)
class Body:
    """The rows as UTF-8, with nothing above or below them."""

    content: bytes
    delimiter: str
    width: int
    unquoted_blank: str
    """What is a blank when it stands without quotes: R writes NA so, and quotes all text."""

    def columns(self, head: Sequence[Sequence[str]], as_text: Sequence[int]) -> list[RawColumn]:
        """Every column. `head` only picks those to try as numbers: it changes no result.

        A column of plain numbers never becomes Python strings. Any other cell in it gives
        infinity, and then the column is fetched again as text.
        """
        marks = {
            place: mark
            for place in set(range(self.width)).difference(as_text)
            if (mark := _plain_mark([row[place] for row in head if len(row) > place])) is not None
        }
        places = range(self.width)
        fetched = self._fetch([_number(p, marks[p]) if p in marks else f"c{p}" for p in places])
        columns: dict[int, RawColumn] = {}
        for place, values in enumerate(fetched):
            if place not in marks:
                columns[place] = text_cells(values)
            elif not np.isinf(values).any():
                spelling = partial(self._spelling, place)
                columns[place] = Numbers(values, mark=marks[place] or None, spelling=spelling)
        if again := [place for place in places if place not in columns]:
            texts = self._fetch([f"c{place}" for place in again])
            columns |= zip(again, map(text_cells, texts), strict=True)
        return [columns[place] for place in places]

    def _spelling(self, place: int) -> Cells:
        return text_cells(self._fetch([f"c{place}"])[0])

    def _fetch(self, expressions: list[str]) -> list[np.ndarray]:
        selected = ", ".join(f"{each} AS v{place}" for place, each in enumerate(expressions))
        query = f"""
            SELECT {selected} FROM read_csv(
                $path, columns = $columns, delim = $delimiter, nullstr = $blank,
                max_line_size = $longest, allow_quoted_nulls = false, quote = '"', escape = '"',
                header = false, auto_detect = false, hive_partitioning = false
            )"""
        with database(self.content) as (connection, path):
            parameters = {
                "path": path,
                "columns": {f"c{place}": "VARCHAR" for place in range(self.width)},
                "delimiter": self.delimiter,
                "blank": self.unquoted_blank,
                "longest": limits.LINE_BYTES,
            }
            return list(connection.execute(query, parameters).fetchnumpy().values())


def _plain_mark(cells: list[str]) -> Mark | str | None:
    """The decimal mark of plain numbers, "" for whole ones, or None if there is any doubt."""
    cells = [cell for cell in cells if cell not in _BLANKS]
    for mark in ".,":
        if cells and all(map(PLAIN[mark].fullmatch, cells)):
            if not any(mark in cell for cell in cells):
                return ""
            return mark if any(map(settled_mark, cells)) else None
    return None


def _number(place: int, mark: str) -> str:
    cell = f"c{place}"
    # DuckDB would read 1_000 as a number, and 1.000 as one whatever the file's decimal mark.
    foreign = " OR ".join(f"contains({cell}, '{sign}')" for sign in ("_" if mark == "." else "_."))
    digits = f"replace({cell}, ',', '.')" if mark == "," else cell
    spellings = ", ".join(f"'{text}'" for text in _BLANKS)
    return f"""coalesce(
        CASE WHEN NOT ({foreign}) THEN try_cast({digits} AS DOUBLE) END,
        CASE WHEN {cell} IS NULL OR trim({cell}) IN ({spellings})
            THEN 'nan'::DOUBLE ELSE 'inf'::DOUBLE END)"""
