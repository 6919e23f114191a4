"""An export's inputs and outputs: how cells are read, and how results are named."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from hashlib import sha256
from math import isfinite, isnan
from typing import NamedTuple

import msgspec
from msgspec import structs

from plainfit.models.conditions import Condition, Interval
from plainfit.models.plan import Plan
from plainfit.models.unseen import unseen_conditions
from plainfit.table import raw
from plainfit.table.categories import is_padded, matched
from plainfit.table.dates import to_datetime, to_days
from plainfit.table.numerals import PLAIN, parse_number
from plainfit.table.raw import EXACT, factorize, text_of
from plainfit.table.schema import ColumnSpec, Schema
from plainfit.version import __version__

_LONGEST_STEM = 53
"""In bytes. PostgreSQL cuts a name at 63, and a number may follow."""
_UNFIT = re.compile(r"[^\w &%=+:'<>#|-]")
"""What BigQuery, the strictest, refuses in a name."""
_TICK = timedelta(microseconds=1)


class Outputs(NamedTuple):
    """No two of them, and none of the model's columns, have the same name."""

    prediction: str
    leaf: str
    all_probabilities: str
    """For a format that gives them as one array."""
    points: str
    probabilities: list[str]
    scores: list[str]
    """One of each for each class."""
    leaf_name: str


def output_names(schema: Schema, fold: Callable[[str], str] = str) -> Outputs:
    taken = [spec.name for spec in schema.columns]
    words = [as_word(name) for name in schema.target.class_names]
    by_class = [f"{stem}_{word}" for stem in ("p", "score") for word in words]
    wanted = ["prediction", "leaf", "probabilities", "points", *by_class, "leaf_name"]
    prediction, leaf, array, points, *names, named = map(fold, free_names(wanted, taken))
    return Outputs(prediction, leaf, array, points, names[: len(words)], names[len(words) :], named)


def reason_names(schema: Schema, count: int) -> list[str]:
    wanted = (f"reason_{index}" for index in range(1, count + 1))
    return free_names(wanted, (spec.name for spec in schema.columns))


def signature(plan: Plan) -> str:
    """Return the release, and a hash of all that decides the answers. It has no user's text."""
    columns: list[object] = [(s.name, s.kind, s.levels, s.special) for s in plan.inputs]
    columns += [(spec.name, spec.expression) for spec in plan.derived]
    answers = [
        (each.conditions, each.probabilities, each.formula, each.scores, each.blank_shares)
        for each in plan.segments
    ]
    model = answers, plan.classes, plan.costs, columns, plan.schema.blank
    content = msgspec.json.encode(model, enc_hook=lambda array: array.tolist())
    return f"plainfit {__version__}, model {sha256(content).hexdigest()[:16]}"


def free_names(wanted: Iterable[str], taken: Iterable[str]) -> list[str]:
    """The names, each numbered if need be to differ from all others by more than letter case."""
    used = {name.casefold() for name in taken}
    names = []
    for stem in wanted:
        name, copy = stem, 1
        while name.casefold() in used:
            copy += 1
            name = f"{stem}_{copy}"
        used.add(name.casefold())
        names.append(name)
    return names


def as_word(text: str) -> str:
    """Return the text as part of a name that every database takes."""
    return _UNFIT.sub("_", text).encode()[:_LONGEST_STEM].decode(errors="ignore").rstrip()


def blank_texts(schema: Schema) -> list[str]:
    """The spellings of a blank in a category."""
    return sorted(raw.ANYWHERE.union(schema.blank))


def blank_numbers(spec: ColumnSpec, schema: Schema) -> list[float]:
    """The numbers that were declared to mean a blank in a column, such as -999."""
    numbers = (parse_number(text, spec.decimal or ".") for text in schema.blank)
    return [number for number in numbers if spec.kind == "number" and not isnan(number)]


def blank_numerals(spec: ColumnSpec, schema: Schema) -> list[str]:
    """Return the declared blanks that have digits and yet are no numbers, such as 9999-12-31."""
    return [
        text
        for text in schema.blank
        if any(map(str.isdigit, text))
        and not (spec.kind == "number" and PLAIN["."].fullmatch(text))
    ]


def blank_codes(spec: ColumnSpec, schema: Schema) -> list[float]:
    """Return the numbers that were declared to mean a blank, for a category held as numbers."""
    if not any(map(PLAIN["."].fullmatch, spec.levels)):
        return []
    numbers = (float(text) for text in schema.blank if PLAIN["."].fullmatch(text))
    return [number for number in numbers if isfinite(number) and text_of(number) in schema.blank]


def numbered_levels(spec: ColumnSpec) -> dict[float, str]:
    """The level that each number stands for, where a category is held as numbers or booleans."""
    spelt = (float(level) for level in spec.levels if PLAIN["."].fullmatch(level))
    numbers = list(dict.fromkeys([0.0, 1.0, *spelt]))
    codes = matched(spec.name, factorize(numbers), spec.levels, ()).codes
    pairs = zip(numbers, codes, strict=True)
    return {number: spec.levels[code] for number, code in pairs if 0 <= code < len(spec.levels)}


def spellings(spec: ColumnSpec) -> dict[str, str]:
    """Return the level that each text stands for: itself, decomposed, or as a number's text."""
    known = {level: level for level in spec.levels}
    others = {unicodedata.normalize("NFD", level): level for level in spec.levels}
    for number, level in numbered_levels(spec).items():
        truths = [str(bool(number)), str(bool(number)).lower()] if number in (0, 1) else []
        if not is_padded(level) and abs(number) < EXACT:
            others |= dict.fromkeys([text_of(number), repr(number), *truths], level)
    return known | {text: level for text, level in others.items() if text not in known}


def unseen_tests(plan: Plan, unseen: str) -> list[Condition]:
    """Return the conditions under which a row gets no answer, or an error."""
    return unseen_conditions(plan.columns) if unseen in ("blank", "error") else []


def coded_columns(conditions: Iterable[Condition]) -> list[str]:
    """Return the columns in which some special code does not go as a blank does."""
    apart = (each for each in conditions if isinstance(each, Interval) and each.apart)
    return list(dict.fromkeys(each.column for each in apart))


def amounts_of(interval: Interval) -> Interval:
    """Return the interval without blanks and special codes."""
    return structs.replace(interval, blank=False, apart=())


def last_moment(days: float) -> datetime:
    """The latest microsecond that is not past a cut: times compare with it as their days do."""
    moment = to_datetime(days)
    while moment > datetime.min and to_days(moment) > days:
        moment -= _TICK
    while moment < datetime.max and to_days(moment + _TICK) <= days:
        moment += _TICK
    return moment


def unseen_level(spec: ColumnSpec) -> str:
    """Text that is none of a category's levels."""
    return free_names(["never seen"], spec.levels)[0]
