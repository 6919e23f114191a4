"""The model file: versioned JSON, validated on load and never executed."""

import os
from codecs import BOM_UTF8
from pathlib import Path
from typing import Any, get_args

import msgspec
import numpy as np

from plainfit.errors import PlainfitError
from plainfit.models.fitted import Fitted
from plainfit.models.validity import require
from plainfit.output import write_whole

FORMAT = "plainfit-model"
VERSION = 1
MAX_BYTES = 512 * 2**20
MAX_NESTING = 32

_FAULTS = (msgspec.DecodeError, PlainfitError, UnicodeError)
_NOT_MARKS = bytes(set(range(256)) - set(b'[]{}"'))


class _Header(msgspec.Struct):
    format: str = ""
    version: int = 0


class _File(_Header, kw_only=True):
    model: Fitted


def save(fitted: Fitted, path: str | os.PathLike[str]) -> None:
    write_whole(path, encode(fitted))


def load(path: str | os.PathLike[str]) -> Fitted:
    try:
        with Path(path).open("rb") as file:
            text = file.read(MAX_BYTES + 1)
    except OSError as fault:
        raise PlainfitError(f"Cannot read {path}: {fault.strerror}. Check the path.") from None
    return decode(text.removeprefix(BOM_UTF8), str(path))


def encode(fitted: Fitted) -> bytes:
    """The file's content, but only if it would load: JSON has no NaN or infinity, for one."""
    try:
        text = msgspec.json.encode(_File(FORMAT, VERSION, model=fitted), enc_hook=_to_builtin)
        text += b"\n"
        _version(text)
        _model(text)
    except _FAULTS as fault:
        raise PlainfitError(f"This model cannot be saved: {_clause(fault)}.") from None
    return text


def decode(text: bytes, name: str = "The model") -> Fitted:
    try:
        if (version := _version(text)) <= VERSION:
            return _model(text)
    except _FAULTS as fault:
        raise PlainfitError(
            f"{name} is damaged or is not a plainfit model: {_clause(fault)}. "
            "Use a file saved by `plainfit fit -o` or `model.save`."
        ) from None
    raise PlainfitError(
        f"{name} has format version {version}, and this plainfit reads up to {VERSION}. "
        "Upgrade plainfit."
    )


def _version(text: bytes) -> int:
    require(len(text) <= MAX_BYTES, f"it is larger than the limit of {MAX_BYTES >> 20} MiB")
    require(text.lstrip().startswith(b"{"), "it is not a JSON object")
    require(_nesting(text) <= MAX_NESTING, f"it nests deeper than the limit of {MAX_NESTING}")
    header = msgspec.json.decode(text, type=_Header)
    require(header.format == FORMAT and header.version > 0, "it is some other JSON file")
    return header.version


def _model(text: bytes) -> Fitted:
    fitted = msgspec.json.decode(text, type=_File, dec_hook=_to_array).model
    with np.errstate(over="ignore", invalid="ignore"):  # an absurd number then fails its check
        fitted.check()
    return fitted


def _nesting(text: bytes) -> int:
    """The most brackets that are open at once. A parser would have to recurse to find out."""
    marks = text.replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, _NOT_MARKS)
    brackets = np.frombuffer(b"".join(marks.split(b'"')[::2]), dtype=np.uint8)
    steps = np.where(np.isin(brackets, list(b"[{")), np.int8(1), np.int8(-1))
    return int(steps.cumsum(dtype=np.int32).max(initial=0))


def _clause(fault: Exception) -> str:
    return str(fault).rstrip(".")


def _to_builtin(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise PlainfitError(
        "it has a Python function (basis). Add the term as a column of the table instead"
    )


def _to_array(annotation: Any, items: object) -> object:
    """A list, or list of lists, as the array that a field declares."""
    dtype = get_args(get_args(annotation)[1])[0]
    array = np.asarray(items)
    whole = np.issubdtype(dtype, np.integer)
    if array.ndim not in (1, 2) or (
        array.size and array.dtype.kind not in ("i" if whole else "if")
    ):
        raise ValueError("Expected a list of numbers")
    converted = array.astype(dtype)
    if whole and not np.array_equal(converted, array):
        raise ValueError("A number is out of range")
    return converted
