"""The model file: versioned JSON, validated on load and never executed."""

import os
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


class _Header(msgspec.Struct):
    format: str = ""
    version: int = 0


class _File(_Header, kw_only=True):
    model: Fitted


def encode(fitted: Fitted) -> bytes:
    text = msgspec.json.encode(_File(FORMAT, VERSION, model=fitted), enc_hook=_to_builtin)
    return text + b"\n"


def decode(text: bytes, name: str = "The model") -> Fitted:
    try:
        header = msgspec.json.decode(text, type=_Header)
        require(header.format == FORMAT and header.version > 0, "it is some other JSON file")
        if header.version <= VERSION:
            fitted = msgspec.json.decode(text, type=_File, dec_hook=_to_array).model
            fitted.check()
            return fitted
    except (msgspec.DecodeError, PlainfitError, RecursionError, UnicodeDecodeError) as fault:
        raise PlainfitError(
            f"{name} is damaged or is not a plainfit model: {str(fault).rstrip('.')}. "
            "Use a file saved by `plainfit fit -o` or `model.save`."
        ) from None
    raise PlainfitError(
        f"{name} has format version {header.version}, and this plainfit reads up to {VERSION}. "
        "Upgrade plainfit."
    )


def save(fitted: Fitted, path: str | os.PathLike[str]) -> None:
    text = encode(fitted)
    decode(text)  # JSON has no NaN or infinity: never write what would not load
    write_whole(path, text)


def load(path: str | os.PathLike[str]) -> Fitted:
    try:
        with Path(path).open("rb") as file:
            text = file.read(MAX_BYTES + 1)
    except OSError as fault:
        raise PlainfitError(f"Cannot read {path}: {fault.strerror}. Check the path.") from None
    if len(text) > MAX_BYTES:
        raise PlainfitError(f"{path} is larger than a model file may be ({MAX_BYTES >> 20} MiB).")
    return decode(text.removeprefix(b"\xef\xbb\xbf"), str(path))


def _to_builtin(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise PlainfitError(
        "A model with a Python function (basis) cannot be saved or exported. "
        "Add the term as a column of the table instead."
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
