"""A concept has two classes: the positive one, and everything else."""

from dataclasses import replace

import numpy as np
from msgspec import structs

from plainfit.arrays import Codes
from plainfit.errors import PlainfitError, listing
from plainfit.notes import Note
from plainfit.options import Label, Options
from plainfit.table.columns import Table
from plainfit.table.dataset import Dataset
from plainfit.table.schema import Schema, Target

_YES_AND_NO = (("yes", "no"), ("y", "n"), ("true", "false"), ("t", "f"), ("1", "0"), ("+", "-"))


def two_classes(data: Dataset, options: Options) -> tuple[Dataset, tuple[Note, ...]]:
    """The dataset with exactly two classes, one of them positive, and what that took."""
    target, places, notes = pooled(data.schema.target, options)
    if target == data.schema.target:
        return data, notes
    y = places[data.y.astype(np.intp)]
    return replace(data, schema=structs.replace(data.schema, target=target), y=y), notes


def pooled(target: Target, options: Options) -> tuple[Target, Codes, tuple[Note, ...]]:
    """The target with two classes, the new place of each old class, and what to say of it."""
    label, notes = _positive_label(target), []
    if "positive" not in options:
        notes.append(Note("Concept", f"{target.name} = {label} (--positive names another class)"))
    if len(target.classes) == 2:
        return target, np.arange(2, dtype=np.int32), tuple(notes)
    if len(target.classes) > 2:
        others = listing(other for other in target.classes if other != label)
        notes.append(Note("Classes", f'{others} all count as "{_rest_of(label)}"'))
    other = _opposite(label) if len(target.classes) == 1 else None
    pair = (_rest_of(label) if other is None else other, label)
    places = np.array([name == label for name in target.classes], dtype=np.int32)
    return structs.replace(target, classes=pair, positive=1), places, tuple(notes)


def as_trained(data: Dataset, schema: Schema) -> Dataset:
    """New rows whose classes are pooled as the model's were."""
    target = schema.target
    if target.classes[0] != _rest_of(target.classes[1]):
        return data
    table = data.features
    notes = [note for note in table.notes if not note.text.startswith(f"{target.name}: ")]
    return replace(
        data,
        schema=structs.replace(data.schema, target=target),
        features=Table(table, len(table), notes, table.source),
        y=(data.y == 1).astype(np.int32),
        costs=None,
    )


def positive_of(target: Target) -> int:
    if target.positive is None:
        raise PlainfitError(
            f'Concept learning needs to know which class of "{target.name}" is the concept. '
            f"Name one with --positive: {listing(target.classes)}."
        )
    return target.positive


def _rest_of(label: Label) -> str:
    return f"not {label}"


def _positive_label(target: Target) -> Label:
    if target.positive is None and len(target.classes) == 1:
        yes = _opposite(target.classes[0])
        if yes is not None:
            return yes
    return target.classes[positive_of(target)]


def _opposite(label: Label) -> Label | None:
    """No for Yes and 1 for 0, in the same type and letter case."""
    if not isinstance(label, str):
        return type(label)(not label) if label in (0, 1) else None
    for pair in _YES_AND_NO:
        if label.lower() in pair:
            other = pair[1 - pair.index(label.lower())]
            return other.upper() if label.isupper() else other.title() if label.istitle() else other
    return None
