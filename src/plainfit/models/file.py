"""The model file: versioned JSON, validated on load and never executed.

What can change an answer is read strictly. The `_OPTIONAL` records cannot, so a reader passes over
what it doesn't know of them. A file of an earlier version is migrated as it loads.
"""

import os
import re
from codecs import BOM_UTF8
from collections.abc import Container
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any, get_args

import msgspec
import numpy as np
from msgspec import structs

from plainfit.errors import PlainfitError
from plainfit.models.additive import SparseAdditive
from plainfit.models.concept.predictor import Concept
from plainfit.models.fitted import Fitted
from plainfit.models.linear import Linear
from plainfit.models.logistic import Logistic
from plainfit.models.model_tree import ModelTree
from plainfit.models.predictors import Predictor
from plainfit.models.rating_table import RatingTable
from plainfit.models.rules import RuleList
from plainfit.models.scorecard import RiskScore, Scorecard
from plainfit.models.tree import Tree
from plainfit.models.validity import require
from plainfit.notes import Note
from plainfit.output import Destination, write_whole

VERSION = 3
FORMAT = "plainfit-model"
MAX_BYTES = 512 * 2**20
MAX_NESTING = 32
EDITED = Note(
    "Edited",
    "the model was changed in its file after the fit, so its counts and scores may be stale. "
    "To count it again, use refit",
    warning=True,
)

_OPTIONAL = (
    "notes",
    "sizing",
    "score",
    "training",
    "stability",
    "flag_curve",
    "residuals",
    "profile",
    "totals",
    "choice",
    "proof",
)
_KINDS = (
    *(Tree, RuleList, Linear, Logistic, ModelTree, Concept, SparseAdditive),
    *(Scorecard, RiskScore, RatingTable),
)
"""Imported so that they are among the subclasses of Predictor."""
_UNKNOWN = re.compile("Object contains unknown field|Invalid (enum )?value")
"""How msgspec refuses a field, a tag or a choice that is not declared."""
_FAULTS = (msgspec.DecodeError, PlainfitError, UnicodeError)
_NOT_MARKS = bytes(set(range(256)) - set(b'[]{}"'))


class _Header(msgspec.Struct):
    format: str = ""
    version: int = 0


class _Later(Exception):
    """The file holds something that only a later release knows."""


class _Tagged(msgspec.Struct):
    type: str


class _Contents(msgspec.Struct):
    learner: str
    predictor: _Tagged


class _Outline(_Header, kw_only=True):
    """As much of a file as says how to read the rest."""

    model: _Contents
    digest: str = ""
    """Of the predictor as it was saved, by which an edit is noticed."""


class _Untyped(msgspec.Struct):
    model: dict[str, msgspec.Raw]
    records: dict[str, msgspec.Raw] = {}


def save(fitted: Fitted, path: Destination) -> None:
    write_whole(path, encode(fitted))


def load(path: str | os.PathLike[str], learners: Container[str] | None = None) -> Fitted:
    try:
        with Path(path).open("rb") as file:
            text = file.read(MAX_BYTES + 1)
    except OSError as fault:
        raise PlainfitError(f"Cannot read {path}: {fault.strerror}. Check the path.") from None
    return decode(text.removeprefix(BOM_UTF8), str(path), learners)


def encode(fitted: Fitted) -> bytes:
    """Return the file's content, but only if it would load: JSON has no NaN, for one."""
    content = {"format": FORMAT, "version": VERSION, "model": fitted}
    try:
        text = msgspec.json.encode(content, enc_hook=_to_builtin)
        _version(text)
        _model(text, VERSION, None)
        text = text.removesuffix(b"}") + f',"digest":"{_digest(text)}"}}\n'.encode()
        _check_size(text)
    except _FAULTS as fault:
        raise PlainfitError(f"This model cannot be saved: {_clause(fault)}.") from None
    return text


def decode(text: bytes, name: str = "The model", learners: Container[str] | None = None) -> Fitted:
    """Return the model in a file's content. It must come from one of `learners`, if given."""
    try:
        if (version := _version(text)) <= VERSION:
            return _model(text, version, learners)
        cause = f"has format version {version}, and this plainfit reads up to {VERSION}"
    except _Later as unknown:
        cause = f"holds something that this plainfit does not know ({unknown})"
    except _FAULTS as fault:
        raise PlainfitError(
            f"{name} is damaged or is not a plainfit model: {_clause(fault)}. "
            "Use a file saved by `plainfit fit -o` or `model.save`."
        ) from None
    raise PlainfitError(f"{name} {cause}. Upgrade plainfit.")


def _check_size(text: bytes) -> None:
    require(len(text) <= MAX_BYTES, f"it is larger than the limit of {MAX_BYTES >> 20} MiB")


def _version(text: bytes) -> int:
    _check_size(text)
    require(text.lstrip().startswith(b"{"), "it is not a JSON object")
    require(_nesting(text) <= MAX_NESTING, f"it nests deeper than the limit of {MAX_NESTING}")
    header = msgspec.json.decode(text, type=_Header)
    require(header.format == FORMAT and header.version > 0, "it is some other JSON file")
    return header.version


def _model(text: bytes, version: int, learners: Container[str] | None) -> Fitted:
    outline = msgspec.json.decode(text, type=_Outline)
    learner, tag = outline.model.learner, outline.model.predictor.type
    kinds = {kind.__struct_config__.tag: kind for kind in _subclasses(Predictor)}
    if learners is not None and learner not in learners:
        raise _Later(f"the learner {learner!r:.40}")
    if tag not in kinds:
        raise _Later(f"a model of the kind {tag!r:.40}")
    current = text if version == VERSION else _migrated(text)
    fields = structs.asdict(_decoded(current, _file_type(kinds[tag])).model)
    for name in _OPTIONAL:
        raw, fields[name] = fields[name], _field(name).default
        with suppress(_Later):
            fields[name] = _decoded(raw, _field(name).type) if raw else fields[name]
    fitted = Fitted(**fields)
    with np.errstate(over="ignore", invalid="ignore"):  # an absurd number then fails its check
        fitted.check()
    is_edited = outline.digest and outline.digest != _digest(text)
    return fitted.noted(EDITED) if is_edited else fitted


def _migrated(text: bytes) -> bytes:
    """Return a file of version 1 or 2 in the current form.

    Those kept some fields of the model, and of its predictor, beside it under `records`, and
    took the positive class for the unwanted one.
    """
    old = msgspec.json.decode(text, type=_Untyped)
    predictor = msgspec.json.decode(old.model["predictor"], type=dict[str, msgspec.Raw])
    for path, value in old.records.items():
        owner, _, name = path.rpartition(".")
        (predictor if owner else old.model)[name] = value
    schema = msgspec.json.decode(old.model.get("schema", b"{}"), type=dict[str, Any])
    if isinstance(target := schema.get("target"), dict):
        target["unwanted"] = target.get("positive")
    return msgspec.json.encode({"model": {**old.model, "schema": schema, "predictor": predictor}})


def _digest(text: bytes) -> str:
    """Return a code for the predictor as the file has it, whatever fields later releases add.

    A tool that only lays the JSON out anew, and writes 1.0 as 1, does not change it.
    """
    values = msgspec.json.decode(text, type=_Untyped).model["predictor"]
    plain = re.sub(rb"\.0\b", b"", msgspec.json.encode(msgspec.json.decode(values), order="sorted"))
    return sha256(plain).hexdigest()[:16]


def _subclasses(base: type[Predictor]) -> list[type[Predictor]]:
    return [kind for child in base.__subclasses__() for kind in (child, *_subclasses(child))]


def _decoded(text: bytes | msgspec.Raw, kind: Any) -> Any:
    try:
        return msgspec.json.decode(text, type=kind, dec_hook=_to_array)
    except msgspec.ValidationError as fault:
        if _UNKNOWN.match(str(fault)):
            raise _Later(fault) from None
        raise


@cache
def _file_type(kind: type[Predictor]) -> Any:
    """Return the type of a file with this kind of predictor, its optional records left unread."""
    unread = [(name, msgspec.Raw, msgspec.Raw()) for name in _OPTIONAL]
    model = msgspec.defstruct(
        "Fitted", [("predictor", kind), *unread], bases=(Fitted,), kw_only=True
    )
    return msgspec.defstruct("File", [("model", model)])


@cache
def _field(name: str) -> structs.FieldInfo:
    return next(field for field in structs.fields(Fitted) if field.name == name)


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
        "it has a Python function (basis). Write the term with --derive, or add it as a column"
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
