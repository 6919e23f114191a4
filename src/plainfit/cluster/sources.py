"""From a Dask DataFrame, a folder or a big file to partitions that workers read as raw tables."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import dask.bag
import dask.dataframe
from dask.bag import Bag
from dask.optimization import cull

from plainfit.cluster.passes import Parts
from plainfit.errors import PlainfitError
from plainfit.options import ReadOptions
from plainfit.table.raw import Cells, RawColumn, RawTable
from plainfit.table.reading import open_source
from plainfit.table.schema import Schema
from plainfit.table.sources.files import open_content

BLOCK_BYTES = 64 * 2**20
"""A larger file is read in blocks of about this size."""

_PARQUET = (".parquet", ".parq", ".pq")
_DELIMITED = (".csv", ".tsv")


@dataclass(frozen=True)
class PartitionSource:
    pieces: Bag
    """One item in each partition."""
    opened: Callable[[Any], RawTable]
    name: str = ""
    is_text: bool = False

    def map(self, job: Callable[..., Any], *beside: Bag) -> Parts:
        """Return the job's result for each partition, which is opened where the job runs."""
        opened = self.opened
        return Parts((self.pieces, *beside), (lambda piece, *more: job(opened(piece), *more),))


def source_of(data: Any, options: ReadOptions, schema: Schema | None = None) -> PartitionSource:
    """Return the partitions of a Dask DataFrame, folder or file, for a model's `schema` if any."""
    if isinstance(data, dask.dataframe.DataFrame):
        return PartitionSource(_frames(data), partial(_open_frame, options, schema, _with_truths))
    if not isinstance(data, str | os.PathLike) or data == "-":
        raise PlainfitError(
            "A cluster reads a Dask DataFrame, a folder or a file. Give one of those, or leave "
            "out --scheduler."
        )
    path = Path(data).expanduser().absolute()
    files = _files_in(path)
    if files[0].suffix.lower() not in _PARQUET:
        blocks = [block for file in files for block in _blocks(file)]
        opened = partial(_open_block, options, schema)
        return PartitionSource(dask.bag.from_sequence(blocks, 1), opened, path.name, is_text=True)
    try:
        frame = dask.dataframe.read_parquet(
            [str(file) for file in files], index=False, blocksize=BLOCK_BYTES
        )
        opened = partial(_open_frame, options, schema, _unpacked)
        return PartitionSource(_readers(frame), lambda read: opened(read()), path.name)
    except (OSError, ValueError) as error:
        raise PlainfitError(f"{path.name} cannot be read as Parquet ({error}).") from None


def _frames(frame: Any) -> Bag:
    return dask.bag.from_delayed([dask.delayed([piece]) for piece in frame.to_delayed()])


def _readers(frame: Any) -> Bag:
    """Return a function that reads each partition, so that reading is no task of its own."""
    pieces = frame.to_delayed()
    graph = dict(pieces[0].dask)
    readers = [partial(dask.get, cull(graph, piece.key)[0], piece.key) for piece in pieces]
    return dask.bag.from_sequence(readers, 1)


def _files_in(path: Path) -> list[Path]:
    """Return the data files in order of name, without marks such as Spark's _SUCCESS."""
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise PlainfitError(f'There is no file or folder "{path}". Check its name.')
    files = [
        file
        for file in sorted(path.rglob("*"))
        if file.name.lower().removesuffix(".gz").endswith(_PARQUET + _DELIMITED)
        and not any(part.startswith((".", "_")) for part in file.relative_to(path).parts)
        and file.is_file()
        and file.stat().st_size
    ]
    if len(kinds := {file.suffix.lower() in _PARQUET for file in files}) != 1:
        found = "both Parquet and CSV" if kinds else "no Parquet or CSV"
        raise PlainfitError(f'The folder "{path}" holds {found} files. Give one with one kind.')
    return files


def _open_frame(
    options: ReadOptions, schema: Schema | None, mend: Callable[[Cells], Cells], frame: Any
) -> RawTable:
    def mended(fetch: Callable[[], RawColumn]) -> RawColumn:
        column = fetch()
        return mend(column) if isinstance(column, Cells) else column

    raw = open_source(frame, options, schema)
    return replace(raw, columns={name: partial(mended, raw.columns[name]) for name in raw.columns})


def _unpacked(cells: Cells) -> Cells:
    """Return a column of Parquet, whose way of packing it does not make it a category."""
    return replace(cells, declared=False, ordered=False).compact()


def _with_truths(cells: Cells) -> Cells:
    """Return booleans as such. With a blank among them they are objects, which Dask makes text."""
    if cells.declared or not all(text in ("True", "False") for text in cells.texts):
        return cells
    return Cells(cells.codes, [text == "True" for text in cells.texts])


class _Block(NamedTuple):
    """Whole lines of a file. A negative size reaches to its end."""

    path: Path
    start: int
    size: int


def _blocks(path: Path) -> Iterator[_Block]:
    start = 0
    if path.suffix.lower() in _DELIMITED:
        with path.open("rb") as file:
            while file.seek(start + BLOCK_BYTES) and file.readline() and file.peek(1):
                yield _Block(path, start, file.tell() - start)
                start = file.tell()
    yield _Block(path, start, -1)


def _open_block(options: ReadOptions, schema: Schema | None, block: _Block) -> RawTable:
    try:
        with block.path.open("rb") as file:
            above = options.get("skip", 0) + options.get("header", True) if block.start else 0
            head = b"".join(file.readline() for _ in range(above))
            file.seek(block.start)
            content = head + file.read(block.size)
    except OSError as error:
        raise PlainfitError(
            f'A worker cannot read "{block.path}": {error.strerror}. Every worker must see the '
            "files under the same path."
        ) from None
    if block.size >= 0 and content.count(b'"') % 2:
        raise PlainfitError(
            f"{block.path.name} has line breaks or lone quotes inside its cells, so it cannot be "
            f"read in blocks. Save it as Parquet, or as files under {BLOCK_BYTES >> 20} MB."
        )
    if block.start or block.size >= 0:  # a guess could differ from block to block
        options = {"header": True, **options}
    return open_source(open_content(content, str(block.path), options, schema), options, schema)
