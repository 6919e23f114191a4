"""Files."""

from pathlib import Path

from plainfit.errors import PlainfitError
from plainfit.options import ReadOptions
from plainfit.table.names import make_header
from plainfit.table.numerals import is_numeral
from plainfit.table.raw import RawTable, factorize, held
from plainfit.table.schema import Schema


def open_file(path: str, options: ReadOptions, schema: Schema | None) -> RawTable:
    import duckdb

    if not Path(path).is_file():
        raise PlainfitError(f'There is no file "{path}". Check its name and folder.')
    query = "FROM read_csv(?, header=false, all_varchar=true, sample_size=-1)"
    rows = duckdb.connect().execute(query, [path]).fetchall()
    named = options.get("header", not any(is_numeral(cell or "") for cell in rows[0]))
    header = make_header(rows.pop(0) if named else [None] * len(rows[0]))
    cells = (held(factorize(column)) for column in zip(*rows, strict=True))
    columns = dict(zip(header.names, cells, strict=True))
    return RawTable(columns, len(rows), header.unnamed, header.notes, Path(path).name, True)
