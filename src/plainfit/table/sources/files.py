"""From a file's name to its bytes and text, and on to the reader of its format."""

import bz2
import gzip
import io
import lzma
import re
import sys
import zipfile
import zlib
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
from plainfit.table.schema import Schema, is_current
from plainfit.table.sources import declared_files, delimited, excel, typed_files

DAMAGE = (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
_WORKBOOK_PARTS = {"[Content_Types].xml", "xl/workbook.xml", "mimetype"}


def unpacked(content: bytes, name: str) -> bytes:
    """Return the one file that is packed in this content, or else the content."""
    file = io.BytesIO(content)
    if content.startswith(b"\x1f\x8b"):
        return _expanded(partial(gzip.open, file), "gzip", name, len(content))
    if content.startswith(b"BZh") and content[4:10] == b"1AY&SY":
        return _expanded(partial(bz2.open, file), "bzip2", name, len(content))
    if content.startswith(b"\xfd7zXZ\0"):
        return _expanded(partial(lzma.open, file), "xz", name, len(content))
    if not content.startswith(b"PK\x03\x04"):
        return content
    try:
        archive = zipfile.ZipFile(file)
    except (*DAMAGE, ValueError):
        return content  # It is reported as a workbook that is damaged.
    if _WORKBOOK_PARTS.intersection(archive.namelist()):
        return content
    # macOS adds hidden files of its own to an archive.
    files = [each for each in archive.namelist() if each.rpartition("/")[2][:1] not in ("", ".")]
    if len(files) != 1:
        raise PlainfitError(
            f"{name} is a zip archive of {len(files):,} files: {listing(files) or 'none'}. "
            "Unpack it, and name the one to read."
        )
    return _expanded(partial(archive.open, files[0]), "zip", name, len(content))


def _expanded(opened: Callable[[], Any], kind: str, name: str, packed: int) -> bytes:
    expanded = io.BytesIO()
    try:
        with opened() as stream:
            while chunk := stream.read(2**22):
                expanded.write(chunk)
                limits.check_expansion(name, packed, expanded.tell())
    except DAMAGE as error:
        if "password" in str(error):
            raise PlainfitError(f"{name} is locked with a password. Unpack it first.") from None
        raise PlainfitError(f"{name} is a damaged {kind} file ({error}). Get a new copy.") from None
    return expanded.getvalue()


_ENCODINGS = ["utf_16", "cp1252", "cp949", "cp932"]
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
        return replace(typed_files.open_parquet(content, name, is_current(schema)), source=name)
    if reader := declared_files.reader_for(content):
        return replace(declared_files.open_stats(content, reader, path, name), source=name)
    text, notes = _decode(content, name, options.get("encoding"))
    del content
    if _ARFF.match(text):
        raw = declared_files.open_arff(text, name, is_current(schema))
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
    text, guessed = (_as(content, name, encoding), "") if encoding else _as_detected(content, name)
    if (index := text.find("\0")) >= 0:
        line = text.count("\n", 0, index) + 1
        raise PlainfitError(
            f"{name} is not plain text: line {line:,} holds a NUL character. {_SAVE_AS}"
        )
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    notes = (Note("Encoding", f"read as {guessed} (--encoding)"),) if "cp" in guessed else ()
    return text.removeprefix("\ufeff").removesuffix("\x1a"), notes


def _as_detected(content: bytes, name: str) -> tuple[str, str]:
    try:
        return content.decode(), "utf_8"
    except UnicodeDecodeError as error:
        _refuse_damaged_utf8(content, name, error.start)
    # Tables look like noise to the detector: the threshold keeps it from refusing them.
    from charset_normalizer import from_bytes

    match = from_bytes(content, cp_isolation=_ENCODINGS, threshold=10).best()
    if match is None:
        raise PlainfitError(f"{name} is not text in a known encoding. {_SAVE_AS}")
    return str(match), match.encoding


def _refuse_damaged_utf8(content: bytes, name: str, index: int) -> None:
    """Refuse text with more good UTF-8 than bad, which any other encoding would garble."""
    text = content.decode(errors="replace")
    bad = text.count("\ufffd")
    good = len(text) - len(text.encode("ascii", "ignore")) - bad
    if good >= bad and "\0" not in text:
        line = content.count(b"\n", 0, index) + 1
        raise PlainfitError(
            f"{name} is UTF-8, but line {line:,} holds a stray byte ({content[index]:#x}). "
            "Correct that line, or name another --encoding."
        )


def _as(content: bytes, name: str, encoding: str) -> str:
    try:
        return content.decode(encoding)
    except LookupError:
        raise PlainfitError(
            f'There is no encoding "{encoding}". Common ones are utf-8, cp1252 and cp949.'
        ) from None
    except UnicodeError as error:
        raise PlainfitError(f"{name} is not {encoding}: {error}. Change --encoding.") from None
