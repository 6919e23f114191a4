"""From a Dask DataFrame, a folder or a big file to partitions that workers read as raw tables."""

import codecs
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, cast
from urllib.parse import unquote

import dask.bag
import dask.dataframe
import numpy as np
from dask.bag import Bag
from dask.optimization import cull
from distributed import futures_of
from pyarrow import ArrowException
from pyarrow.parquet import ParquetFile

from plainfit.cluster.passes import Parts
from plainfit.errors import PlainfitError
from plainfit.notes import Note
from plainfit.options import ReadOptions
from plainfit.table.raw import Cells, RawColumn, RawTable, held
from plainfit.table.reading import open_source
from plainfit.table.schema import Schema
from plainfit.table.sources.files import decoded, detected_encoding, encoding_notes, open_content
from plainfit.table.sources.typed_files import with_index_first

BLOCK_BYTES = 64 * 2**20
"""A larger file is read in blocks of about this size."""

_TOP_BYTES = 2**20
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
        return _frame_source(data, partial(_open_frame, options, schema, _with_truths))
    if not isinstance(data, str | os.PathLike) or data == "-":
        raise PlainfitError(
            "A cluster reads a Dask DataFrame, a folder or a file. Give one of those, or leave "
            "out --scheduler."
        )
    path = Path(data).expanduser().absolute()
    files = _files_in(path)
    pieces: list[Any]
    if is_text := files[0].suffix.lower() not in _PARQUET:
        pieces = [block for file in files for block in _blocks(file, options, schema)]
    else:
        pieces = [groups for file in files for groups in _row_groups(file)]
    opened = partial(_open_piece, path, options, schema)
    return PartitionSource(dask.bag.from_sequence(pieces, 1), opened, path.name, is_text)


def _frame_source(frame: Any, opened: Callable[[Any], RawTable]) -> PartitionSource:
    """Return a frame's partitions, each read inside the task that uses it if that can be done.

    It cannot where partitions share work, as after a shuffle, or are already on the workers.
    """
    pieces = frame.to_delayed()
    graph, seen, readers = dict(pieces[0].dask), set[Any](), []
    for piece in () if futures_of(graph) else pieces:
        if not seen.isdisjoint(own := cull(graph, piece.key)[0]):
            break
        seen.update(own)
        readers.append(partial(dask.get, own, piece.key))
    if len(readers) < len(pieces):
        listed = [dask.delayed([piece]) for piece in pieces]
        return PartitionSource(dask.bag.from_delayed(listed), opened)
    return PartitionSource(dask.bag.from_sequence(readers, 1), lambda read: opened(read()))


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


def _open_piece(
    root: Path, options: ReadOptions, schema: Schema | None, piece: "_RowGroups | _Block"
) -> RawTable:
    try:
        with piece.path.open("rb") as file:
            raw = piece.read(file, options, schema)
    except OSError as error:
        raise PlainfitError(
            f'A worker cannot read "{piece.path}": {error.strerror or error}. Every worker must '
            "see the files under the same path."
        ) from None
    keys = {
        name: held(Cells(np.zeros(raw.rows, np.int32), [value]))
        for name, value in _partition_keys(piece.path.relative_to(root))
        if name not in raw.columns
    }
    return replace(raw, columns={**keys, **raw.columns})  # The target stays the last column.


def _partition_keys(path: Path) -> Iterator[tuple[str, str | int]]:
    """Yield the columns that folders such as year=2024 stand for, as Hive and Spark write them."""
    for folder in path.parts[:-1]:
        name, equals, text = map(unquote, folder.partition("="))
        if name and equals:
            text = "" if text == "__HIVE_DEFAULT_PARTITION__" else text
            yield name, int(text) if re.fullmatch(r"0|-?[1-9][0-9]{0,14}", text) else text


class _RowGroups(NamedTuple):
    """Part of a Parquet file. It is opened here, as Dask would take its path for a pattern."""

    path: Path
    groups: list[int]

    def read(self, file: BinaryIO, options: ReadOptions, schema: Schema | None) -> RawTable:
        with _as_parquet(self.path):
            table = ParquetFile(file).read_row_groups(self.groups, use_threads=False)
        raw = _open_frame(options, schema, _unpacked, table)
        return with_index_first(raw, table.schema.metadata or {})


@contextmanager
def _as_parquet(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ArrowException) as error:
        raise PlainfitError(f"{path.name} cannot be read as Parquet ({error}).") from None


def _row_groups(path: Path) -> Iterator[_RowGroups]:
    with _as_parquet(path), path.open("rb") as file:
        about = ParquetFile(file).metadata
    groups, size = list[int](), 0
    for index in range(about.num_row_groups):
        own = about.row_group(index).total_byte_size
        if groups and size + own > BLOCK_BYTES:
            yield _RowGroups(path, groups)
            groups, size = [], 0
        groups.append(index)
        size += own
    yield _RowGroups(path, groups)


class _Block(NamedTuple):
    """Whole lines of a file. A negative size reaches to its end."""

    path: Path
    start: int = 0
    size: int = -1
    layout: ReadOptions | None = None
    """How a file of several blocks is read, as a guess could differ from block to block."""
    header: str = ""
    notes: tuple[Note, ...] = ()

    def read(self, file: BinaryIO, options: ReadOptions, schema: Schema | None) -> RawTable:
        file.seek(self.start)
        content, given = file.read(self.size), options | (self.layout or {})
        if self.layout:
            text = decoded(
                content, self.path.name, given.get("encoding") or detected_encoding(content)
            )
            if self.size >= 0 and text.count('"') % 2:
                raise PlainfitError(
                    f"{self.path.name} has line breaks or lone quotes inside its cells, so it "
                    "cannot be read in blocks. Save it as Parquet, or as files under "
                    f"{BLOCK_BYTES >> 20} MB."
                )
            content, given["encoding"] = (self.header + text).encode(), "utf-8"
        raw = open_content(content, str(self.path), given, schema)
        return open_source(
            replace(raw, notes=(*dict.fromkeys(self.notes + raw.notes),)), options, schema
        )


def _blocks(path: Path, options: ReadOptions, schema: Schema | None) -> Iterator[_Block]:
    if path.suffix.lower() not in _DELIMITED or path.stat().st_size <= BLOCK_BYTES:
        yield _Block(path)
        return
    with path.open("rb") as file:
        top = file.read(_TOP_BYTES)
        codec = _with_byte_order(options.get("encoding") or detected_encoding(top), top, path.name)
        newline = "\n".encode(codec)
        size = _line_end(file, len(top), newline)
        file.seek(0)
        top = file.read(size)
        ends = [0]
        while (end := _line_end(file, ends[-1] + BLOCK_BYTES, newline)) < path.stat().st_size:
            ends.append(end)
    lines = decoded(top, path.name, codec).removeprefix("\ufeff").split("\n")
    inside = [*accumulate(line.count('"') % 2 for line in lines)]
    whole = max((n for n, quotes in enumerate(inside, 1) if quotes % 2 == 0), default=len(lines))
    sample = {**options, "encoding": "utf-8", "footer": 0}
    first = open_content(
        "\n".join(lines[:whole]).encode(), str(path), cast(ReadOptions, sample), schema
    )
    layout = ReadOptions(header=first.header_lines is not None, delimiter=first.delimiter or ",")
    notes = tuple(note for note in first.notes if note.topic in ("Delimiter", "No header"))
    if "encoding" in options or not top.isascii() or len(newline) > 1:
        layout["encoding"] = codec
        notes += () if "encoding" in options else encoding_notes(codec)
    header = "".join(f"{lines[index]}\n" for index in first.header_lines or ())
    for start, end in pairwise([*ends, -1]):
        own = layout | ({"skip": 0} if start else {}) | ({"footer": 0} if end >= 0 else {})
        size = end - start if end >= 0 else -1
        yield _Block(path, start, size, own, header if start else "", notes)


def _with_byte_order(encoding: str, top: bytes, name: str) -> str:
    """Return a codec that reads a block without the mark at the top of its file."""
    decoded(bytes(4), name, encoding)  # Refuses an unknown one.
    codec = codecs.lookup(encoding).name.removesuffix("-sig")
    if codec not in ("utf-16", "utf-32"):
        return codec
    return f"{codec}-be" if top.startswith("\ufeff".encode(f"{codec}-be")) else f"{codec}-le"


def _line_end(file: BinaryIO, position: int, newline: bytes) -> int:
    """Return where the line that holds this position ends."""
    file.seek(position - position % len(newline))
    while (unit := file.read(len(newline))) and unit != newline:
        pass
    return file.tell()
