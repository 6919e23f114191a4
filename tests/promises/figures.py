"""The figures that a saved model prints, each beside the columns and levels that it is about.

Words may change, lines may move or wrap anew, and figures may be added.
"""

import json
import re

import plainfit

_FIGURE = r"(?:(?<![\w%])-)?\d+(?:[.,]\d+)*"


def figures(path):
    """For each printed line with a figure, its figures and the table's own names, in order."""
    schema = json.loads(path.read_bytes())["model"]["schema"]
    names = {name for each in schema["columns"] for name in (each["name"], *each.get("levels", ()))}
    words = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    token = re.compile(rf"{_FIGURE}|(?<!\w)(?:{words})(?!\w)")
    lines = str(plainfit.load(path)).splitlines()
    return [token.findall(line) for line in lines if re.search(_FIGURE, line)]


def lost(pinned, printed):
    """The pinned lines that stand, in order, in no printed line and in no two that follow on."""
    spans = [[*line, *after] for line, after in zip(printed, [*printed[1:], []], strict=True)]
    return [line for line in pinned if not any(_in_order(line, span) for span in spans)]


def _in_order(tokens, span):
    rest = iter(span)
    return all(token in rest for token in tokens)


def pin_of(path):
    return path.with_name(path.name.replace(".model.", ".figures."))
