"""From a file's name to its bytes and text, and on to the reader of its format."""

import bz2
import gzip
import io
import lzma
import re
import sys
import zipfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from plainfit.errors import PlainfitError, listing
from plainfit.notes import Note
from plainfit.options import ReadOptions
from plainfit.table import limits
from plainfit.table.raw import RawTable
from plainfit.table.schema import Schema, edition_of
from plainfit.table.sources import declared_files, delimited, excel, stats_files, typed_files
from plainfit.table.sources.excel import DAMAGE

_WORKBOOK_PARTS = {"[Content_Types].xml", "xl/workbook.xml", "mimetype"}
_WORKBOOK_START = re.compile(rb"\[Content_Types\]|_rels/|docProps/|xl/|mimetype")
_ZIP_METHODS = {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA}
_DEFLATE64 = 9


def unpacked(content: bytes, name: str) -> bytes:
    """Return the one file that is packed in this content, or else the content."""
    file = io.BytesIO(content)
    if content.startswith(b"\x1f\x8b"):
        return _expanded(partial(gzip.open, file), "gzip", name, len(content))
    if content.startswith(b"BZh") and content[4:10] == b"1AY&SY":
        return _expanded(partial(bz2.open, file), "bzip2", name, len(content))
    if content.startswith(b"\xfd7zXZ\0"):
        return _expanded(partial(lzma.open, file), "xz", name, len(content))
    if not content.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return content
    try:
        archive = zipfile.ZipFile(file)
    except DAMAGE:
        if _WORKBOOK_START.match(content, 30):  # where the first member's name stands
            return content
        raise PlainfitError(
            f"{name} is a damaged zip file: it may have been cut short. Get a new copy."
        ) from None
    if _WORKBOOK_PARTS.intersection(archive.namelist()):
        return content
    # macOS adds hidden files of its own to an archive.
    files = [each for each in archive.namelist() if each.rpartition("/")[2][:1] not in ("", ".")]
    if len(files) != 1:
        raise PlainfitError(
            f"{name} is a zip archive of {len(files):,} files: {listing(files) or 'none'}. "
            "Unpack it, and name the one to read."
        )
    member = archive.getinfo(files[0])
    if member.flag_bits & 1:
        raise PlainfitError(f"{name} is locked with a password. Unpack it first.")
    if member.compress_type not in _ZIP_METHODS:
        method = "Deflate64" if member.compress_type == _DEFLATE64 else "a method"
        raise PlainfitError(f"{name} is packed with {method}, which is not read. Unpack it first.")
    return _expanded(partial(archive.open, files[0]), "zip", name, len(content))


def _expanded(opened: Callable[[], Any], kind: str, name: str, packed: int) -> bytes:
    expanded = io.BytesIO()
    try:
        with opened() as stream:
            while chunk := stream.read(2**22):
                expanded.write(chunk)
                limits.check_expansion(name, packed, expanded.tell())
    except PlainfitError:
        raise
    except DAMAGE as error:
        raise PlainfitError(f"{name} is a damaged {kind} file ({error}). Get a new copy.") from None
    return expanded.getvalue()


_NOT_ASCII = re.compile(rb"[\x80-\xff]")
_JUDGED_BYTES = 200_000
_EXCEL = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ARFF = re.compile(r"(?:\s|%.*\n)*+@relation\s", re.IGNORECASE)
_JSON = re.compile(r'(?:(?:```|#|//).*\n)*+\s*+(?:\[\s*+)?\{\s*+["}]')
_SAVE_AS = "Name its --encoding, or save it as CSV, xlsx, xls, Parquet, JSON Lines or ARFF."


def open_file(path: str, options: ReadOptions, schema: Schema | None) -> RawTable:
    return open_content(_load(path), path, options, schema)


def open_content(
    content: bytes, path: str, options: ReadOptions, schema: Schema | None
) -> RawTable:
    """The format is told from the content, so a wrong ending or standard input reads as well."""
    name = "standard input" if path == "-" else Path(path).name
    content = unpacked(content, name)
    if content.startswith(_EXCEL):
        return replace(excel.open_workbook(content, name, options, schema), source=name)
    if "sheet" in options:
        raise PlainfitError(f"{name} is not an Excel workbook. Leave out --sheet.")
    if content.startswith(b"PAR1\x15"):
        return replace(typed_files.open_parquet(content, name, edition_of(schema)), source=name)
    if reader := stats_files.reader_for(content):
        raw = stats_files.open_stats(content, reader, path, name, options, edition_of(schema))
        return replace(raw, source=name)
    text, notes = _decode(content, name, options.get("encoding"))
    del content
    if _ARFF.match(text):
        raw = declared_files.open_arff(text, name, edition_of(schema))
    elif _JSON.match(text):
        raw = typed_files.open_json(text, name)
    elif names_file := declared_files.names_beside(path):
        names, _ = _decode(_load(str(names_file)), names_file.name, options.get("encoding"))
        raw = declared_files.open_pair(text, name, names, names_file.name, options, schema)
    else:
        raw = delimited.open_text(text, name, options, schema)
    return replace(raw, source=name, from_text=True, notes=(*notes, *raw.notes))


def _load(path: str) -> bytes:
    try:
        if path == "-":
            return sys.stdin.buffer.read()
        file = Path(path).expanduser()
        limits.check_memory(file.name, 2 * file.stat().st_size)  # its bytes, and what they hold
        return file.read_bytes()
    except PlainfitError:
        raise
    except FileNotFoundError:
        fix = "Check its name and folder."
        if "://" in path:
            fix = "Only local files are read, so download it first."
        raise PlainfitError(f'There is no file "{path}". {fix}') from None
    except IsADirectoryError:
        raise PlainfitError(f'"{path}" is a folder. Name a file in it.') from None
    except (OSError, ValueError, RuntimeError) as error:
        reason = getattr(error, "strerror", None) or error
        raise PlainfitError(f'"{path[:200]}" cannot be read: {reason}. Check the path.') from None


def _decode(content: bytes, name: str, encoding: str | None) -> tuple[str, tuple[Note, ...]]:
    # UTF-16 and ISO 2022 can be all ASCII too. Other such files need no detector, which is slow.
    is_plain = content.isascii() and b"\0" not in content and b"\x1b" not in content
    codec = encoding or ("ascii" if is_plain else detected_encoding(content))
    text = decoded(content, name, codec)
    if (index := text.find("\0")) >= 0:
        line = text.count("\n", 0, index) + 1
        raise PlainfitError(
            f"{name} is not plain text: line {line:,} holds a NUL character. {_SAVE_AS}"
        )
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    notes = () if encoding or text.isascii() else encoding_notes(codec)
    return text.removeprefix("\ufeff").removesuffix("\x1a"), notes


def encoding_notes(guess: str) -> tuple[Note, ...]:
    return () if guess.startswith("utf") else (Note("Encoding", f"read as {guess} (--encoding)"),)


def detected_encoding(content: bytes) -> str:
    import chardet

    # Only the start of its input is judged, so that is the first text that is not ASCII.
    first = None if content.isascii() else _NOT_ASCII.search(content)
    start = max(first.start() - 100, 0) // 4 * 4 if first else 0
    found = chardet.detect(
        content[start : start + _JUDGED_BYTES + 1],
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        max_bytes=_JUDGED_BYTES,
        prefer_superset=True,
        compat_names=False,
    )
    return found["encoding"] or "utf-8"  # Control codes make it take text for binary.


def decoded(content: bytes, name: str, encoding: str) -> str:
    try:
        return content.decode(encoding)
    except LookupError:
        raise PlainfitError(
            f'There is no encoding "{encoding}". Common ones are utf-8, cp1252 and cp949.'
        ) from None
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise PlainfitError(
            f"{name} is not {encoding} text, at line {line:,}. {_SAVE_AS}"
        ) from None
