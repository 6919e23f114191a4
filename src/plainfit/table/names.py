"""Column names: making them unique, finding the one that a user means, and notes that list them."""

import re
import shlex
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from numbers import Integral
from typing import NamedTuple

from plainfit.errors import listing, not_found
from plainfit.notes import Note
from plainfit.table import limits
from plainfit.table.floats import rounded
from plainfit.table.raw import text_of

FILE_STEM = "column"
ARRAY_STEM = "x"
_MADE_UP = re.compile(rf"(?:{FILE_STEM}|{ARRAY_STEM})\d+")


class Header(NamedTuple):
    names: list[str]
    unnamed: frozenset[str]
    notes: tuple[Note, ...]


def make_header(given: Sequence[object], stem: str = FILE_STEM) -> Header:
    """A different name for every column. One that has none is named by its position, from 1."""
    limits.check_columns(len(given))
    texts = ["" if name is None else text_of(name) for name in given]
    taken = set(texts)
    copies: dict[str, int] = {}
    names, unnamed, renamed = [], [], []
    for index, text in enumerate(texts, 1):
        name = base = text or f"{stem}{index}"
        if not text or text in copies:
            while name in taken:
                copies[base] = copies.get(base, 1) + 1
                name = f"{base}_{copies[base]}"
            if text:
                renamed.append(f"the next {text} is {name}")
            else:
                unnamed.append(name)
        copies.setdefault(base, 1)
        taken.add(name)
        names.append(name)
    notes = (Note("Names", f"duplicate column names: {listing(renamed, 4)}"),) if renamed else ()
    return Header(names, frozenset(unnamed), notes)


def is_made_up(name: str) -> bool:
    return bool(_MADE_UP.fullmatch(name))


def loose(name: str) -> str:
    """A name without the differences that people overlook: case, spaces and underscores."""
    return re.sub(r"[\s_]+", "", _typable(unicodedata.normalize("NFC", name).casefold()))


def _typable(text: str) -> str:
    """Return the text with a space for each line break or other code that cannot be typed."""
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)


def is_name(value: object) -> bool:
    """Return whether this names a column, as "age" and 2022 do, and is not its values."""
    return isinstance(value, str | Integral) and not isinstance(value, bool)


def find(name: object, names: Collection[str]) -> str:
    """The column that a user means: by its name, by nearly its name, or by its position from 1."""
    text = text_of(name)
    if text in names:
        return text
    close = [known for known in names if loose(known) == loose(text)]
    if len(close) == 1:
        return close[0]
    index = re.fullmatch(rf"(?:{FILE_STEM})?([1-9][0-9]{{0,5}})", loose(text))
    if index and isinstance(name, str) and int(index[1]) <= len(names):
        return list(names)[int(index[1]) - 1]
    raise not_found("column", name, names)


def find_all(wanted: Iterable[object], names: Collection[str]) -> set[str]:
    return {find(name, names) for name in ([wanted] if is_name(wanted) else wanted)}


def flag(option: str, value: str) -> str:
    """An option as it is typed in a shell."""
    value = value if option == "blank" else _typable(value)  # `find` overlooks the difference.
    plain = re.fullmatch(r"[\w.,/+:@%][\w.,/+:@%-]*", value)
    if value.startswith("-"):
        return f"--{option}={shlex.quote(value)}"
    return f"--{option} {value}" if plain else f"--{option} {shlex.quote(value)}"


_MOST_OF_A_TOPIC = 10


class Remark(NamedTuple):
    topic: str
    text: str
    warning: bool = False


def gather(remarks: Iterable[tuple[str, Remark]]) -> list[Note]:
    """Notes from (column, remark) pairs. Columns with the same remark share a note."""
    topics: dict[tuple[str, bool], dict[str, list[str]]] = {}
    for name, (topic, text, warning) in remarks:
        topics.setdefault((topic, warning), {}).setdefault(text, []).append(name)
    notes = []
    for (topic, warning), texts in topics.items():
        lines = [f"{listing(names, 4)}: {text}" for text, names in texts.items()]
        if rest := [name for names in list(texts.values())[_MOST_OF_A_TOPIC:] for name in names]:
            lines[_MOST_OF_A_TOPIC:] = [f"likewise {listing(rest, 4)}"]
        notes += [Note(topic, line, warning) for line in lines]
    return notes


def quoted(texts: Iterable[str], most: int = 3) -> str:
    """The first few of the user's values, each cut short if it is long."""
    return listing((f'"{text[:37]}..."' if len(text) > 40 else f'"{text}"' for text in texts), most)


def counted(number: float, one: str, many: str = "") -> str:
    """Such as "1 leaf" and "1,200 rows". Weights can make the number fractional."""
    return f"{rounded(number, 3)} {one if number == 1 else many or one + 's'}"
