"""The rows of a delimited file, parsed by DuckDB unless they are few and simple."""

import csv
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from plainfit.table import blanks, limits
from plainfit.table.numerals import PLAIN, settled_mark
from plainfit.table.raw import Cells, Mark, Numbers, RawColumn, factorize
from plainfit.table.sources.duck import Fetched, database, fetch

SMALL_BYTES = 100_000
"""Up to here, starting DuckDB takes longer than reading every cell in Python."""

_BLANKS = sorted({*blanks.ANYWHERE, "NA", "-", "."})
_READ = """read_csv(
    $path, columns = $columns, delim = $delimiter, nullstr = $blank, max_line_size = $longest,
    quote = '"', escape = '"', allow_quoted_nulls = false, header = false, auto_detect = false,
    hive_partitioning = false)"""


@dataclass(frozen=True, eq=False)
class Body:
    """The rows as UTF-8, with nothing above or below them."""

    content: bytes
    delimiter: str
    width: int
    unquoted_blank: str
    """What is a blank when it stands without quotes: R writes NA so, and quotes all text."""

    def columns(
        self, head: Sequence[Sequence[str]], as_text: Collection[int], decimal: Mark | None
    ) -> list[RawColumn]:
        """Every column, as numbers where its first cells suggest so and all the rest agree.

        Plain numbers never become Python strings. Any other cell among them is fetched as
        infinity, and then that column is fetched again as text.
        """
        if simple := self._simple_columns():
            return simple
        places = range(self.width)
        tops = [[row[place] for row in head if len(row) > place] for place in places]
        tops = [[cell for cell in top if cell not in _BLANKS] for top in tops]
        mark = decimal or self._likely_mark(tops)
        underscores = b"_" in self.content
        numeric = {
            place: _number(f"c{place}", mark, underscores)
            for place, top in enumerate(tops)
            if place not in as_text and top and all(map(PLAIN[mark].fullmatch, top))
            if not _in_doubt(top, mark)
        }
        columns: dict[int, RawColumn] = {}
        for place, found in enumerate(self._fetch([numeric.get(p, f"c{p}") for p in places])):
            if isinstance(found, Cells):
                columns[place] = found
            elif not np.isinf(found).any():
                settled = any(map(settled_mark, tops[place]))
                spelling = partial(self._spelling, place)
                columns[place] = Numbers(found, mark=mark, settled=settled, spelling=spelling)
        again = [place for place in places if place not in columns]
        columns |= zip(again, self._texts(again), strict=True)
        return [columns[place] for place in places]

    def _simple_columns(self) -> list[RawColumn] | None:
        """Those of a small file with no quotes and even rows, on which all parsers agree."""
        if len(self.content) > SMALL_BYTES or b'"' in self.content or self.unquoted_blank:
            return None
        lines = self.content.decode().removesuffix("\n").split("\n")
        rows = list(csv.reader(lines, delimiter=self.delimiter))
        if set(map(len, rows)) != {self.width}:
            return None
        return [factorize([cell or None for cell in cells]) for cells in zip(*rows, strict=True)]

    def _likely_mark(self, tops: list[list[str]]) -> Mark:
        with_comma = (cell for top in tops for cell in top if "," in cell)
        if "," in map(settled_mark, with_comma):
            return ","
        marks = (settled_mark(cell) for top in tops for cell in top)
        return "," if self.delimiter == ";" and "." not in marks else "."

    def _spelling(self, place: int) -> Cells:
        return self._texts([place])[0]

    def _texts(self, places: list[int]) -> list[Cells]:
        fetched = self._fetch([f"c{place}" for place in places]) if places else []
        return [column for column in fetched if isinstance(column, Cells)]

    def _fetch(self, expressions: list[str]) -> list[Fetched]:
        with database(self.content) as (connection, path):
            parameters = {
                "path": path,
                "columns": {f"c{place}": "VARCHAR" for place in range(self.width)},
                "delimiter": self.delimiter,
                "blank": self.unquoted_blank,
                "longest": limits.LINE_BYTES,
            }
            return fetch(connection, expressions, _READ, parameters)


def _in_doubt(top: list[str], mark: Mark) -> bool:
    """Whether these have commas, as in 1,234, and none shows them to be decimal marks."""
    return mark == "," and any("," in cell for cell in top) and not any(map(settled_mark, top))


def _number(cell: str, mark: Mark, underscores: bool) -> str:
    """SQL for the cell as a number: NaN for a blank, and infinity for anything else."""
    digits = cell
    if mark == ",":
        digits = f"replace(replace({digits}, '.', '!'), ',', '.')"
    if underscores:  # DuckDB would read 1_000 as a number.
        digits = f"CASE WHEN NOT contains({cell}, '_') THEN {digits} END"
    spellings = ", ".join(f"'{text}'" for text in _BLANKS)
    blank = f"{cell} IS NULL OR list_contains([{spellings}], trim({cell}))"
    return f"coalesce(try_cast({digits} AS DOUBLE), if({blank}, 'nan', 'inf')::DOUBLE)"
