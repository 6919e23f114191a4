"""Notes about columns, gathered so that each thing is said once."""

from collections.abc import Iterable
from typing import NamedTuple

from plainfit.errors import listing
from plainfit.notes import Note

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


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"
