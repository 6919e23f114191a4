"""Ways to alter a model file, and everything that a user could then do with the model."""

import json
from contextlib import suppress
from functools import partial

from plainfit import PlainfitError
from plainfit.api.model import model_of
from plainfit.models import file
from tests.export.running import quietly
from tests.promises.specimens import ROWS

NUMBERS = [-1, -2, 0, 1, 2, 3, 50, 2**31 - 1, 2**63, 10**400, 0.5, -0.5, 5e-324, 1e308, -1e308]
TEXTS = ["", "size", "shape", "day", "time", "y", "category", "number", "date", "round", "tree"]
TEXTS += ["linear", "find-s", "version-space", "regression", "cost", "mse", "degree", "ridge"]


def places(value, path=()):
    """The path to every value inside a JSON document, with the value."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield (*path, key), value[key]
            yield from places(value[key], (*path, key))


def by_field(document):
    """The places of each field, so that a long list is altered no more often than a number."""
    fields = {}
    for path, value in places(document):
        field = tuple(key if isinstance(key, str) else 0 for key in path)
        fields.setdefault(field, []).append((path, value))
    return fields


def stand_ins(value):
    """What could take a value's place, mostly of its own type. `...` leaves it out."""
    if isinstance(value, bool):
        return [..., not value]
    if isinstance(value, int | float):
        return [..., None, value + 1, value - 1, *NUMBERS]
    if isinstance(value, str):
        return [..., None, 1, *TEXTS]
    if isinstance(value, list):
        return [..., [], value[::-1], value[:1], value + value[-1:], [value]]
    if isinstance(value, dict):
        return [..., None, {}, *({"time": item} | value for item in [*value.values()][:1])]
    return [..., True, -1, 0, 1, 7, 1e308, "x"]


def altered(text, path, stand_in):
    document = holder = json.loads(text)
    for key in path[:-1]:
        holder = holder[key]
    if stand_in is ...:
        del holder[path[-1]]
    else:
        holder[path[-1]] = stand_in
    return json.dumps(document).encode()


def loaded(text):
    """The model, or None if the file is refused with our error."""
    with suppress(PlainfitError):
        return model_of(file.decode(text))


def uses(model):
    """Each works, or refuses with our error: rows may lack a column that was renamed."""
    labels = [model.classes[0]] if model.classes else [1.5]
    return [
        lambda: str(model.show(rules=True)),
        lambda: str(model.score),
        lambda: model.predict(ROWS),
        lambda: model.predict_proba(ROWS),
        lambda: [str(reason) for reason in model.explain(ROWS)[:3]],
        lambda: str(model.evaluate(ROWS, labels * len(ROWS["size"]))),
        *(partial(model.export, to) for to in ("sql", "onnx", "dot")),
    ]


def use(call):
    with suppress(PlainfitError):
        quietly(call)
