"""The levels of a category: finding them, and matching new cells to those that a model knows."""

import unicodedata
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from decimal import Decimal, InvalidOperation
from itertools import filterfalse, islice
from operator import eq
from typing import Any

import numpy as np

from plainfit.errors import PlainfitError
from plainfit.table import raw
from plainfit.table.columns import BLANK, CategoryColumn
from plainfit.table.names import Remark, quoted
from plainfit.table.numerals import PLAIN
from plainfit.table.raw import Cells, text_of

_TRUTH = {"true": 1, "false": 0}
_SUMS = {"total", "subtotal", "sub-total", "sub total", "grand total", "소계", "합계"}
_MOST_COMPARED = 10_000


def category(
    name: str,
    cells: Cells,
    blank: Collection[str],
    domain: Sequence[Any] = (),
    usual: frozenset[str] = raw.ANYWHERE,
) -> CategoryColumn:
    """Levels are in the order of the domain or the source's own, and otherwise sorted."""
    if len(domain):
        levels = tuple(dict.fromkeys(map(text_of, domain)))
        column = matched(name, cells, levels, blank)
        if outside := column.levels[len(levels) :]:
            raise PlainfitError(
                f'The column "{name}" holds {quoted(outside)}, which its domain lacks. '
                "Add that to --domains, or correct the table."
            )
        return column
    texts = list(filterfalse(usual.union(blank).__contains__, cells.texts))
    texts = texts if cells.declared else _sorted(texts)
    repeats = cells.declared or any(map(eq, texts, islice(texts, 1, None)))
    return _encoded(name, cells, [*dict.fromkeys(texts)] if repeats else texts, {})


def matched(
    name: str, cells: Cells, levels: Sequence[str], blank: Collection[str]
) -> CategoryColumn:
    """The column with these levels first, and any others that it holds after them.

    Libraries turn 01 into 1 and TRUE into True, so a value also matches the one level that is the
    same number or truth. Between two texts, 01 and 1 stay different codes.
    """
    known = set(levels)
    unknown = {
        text: value
        for text, value, count in zip(cells.texts, cells.values, cells.counts, strict=True)
        if count and text not in known and text not in raw.ANYWHERE and text not in blank
    }
    by_value = _unique_by(_typed_value, levels) if unknown else {}
    aliases = {
        text: level
        for text, value in unknown.items()
        if (level := by_value.get(_typed_value(text))) is not None
        and not (isinstance(value, str) and (is_padded(text) or is_padded(level)))
    }
    return _encoded(name, cells, [*levels, *sorted(unknown.keys() - aliases.keys())], aliases)


def category_remarks(column: CategoryColumn) -> Iterator[Remark]:
    for word in sorted(raw.DOUBTFUL.intersection(column.levels)):
        yield Remark("Levels", f'"{word}" is a category, not a blank (--blank {word})')
    if len(column.levels) > _MOST_COMPARED:
        return
    sums = [level for level in column.levels if level.casefold() in _SUMS]
    if sums and len(column.levels) > 2:
        yield Remark(
            "Levels", f"rows marked {quoted(sums)} are kept. Remove any that sum up others"
        )
    alone = set(_unique_by(_normalized, column.levels).values())
    if twins := sorted(set(column.levels) - alone, key=lambda level: (_normalized(level), level)):
        only_case = len({level.casefold() for level in twins}) == len(set(map(_normalized, twins)))
        how = "letter case" if only_case else "letter case, spacing or a last full stop"
        yield Remark("Levels", f"{quoted(twins, 4)} differ only in {how}, and are kept apart")


def is_padded(text: str) -> bool:
    """Whether this is a code such as 007, whose zeros a number would lose."""
    return text.startswith("0") and text[1:2].isdigit()


def _encoded(
    name: str, cells: Cells, levels: Sequence[str], aliases: dict[str, str]
) -> CategoryColumn:
    if cells.texts == levels:
        return CategoryColumn(name, cells.codes, tuple(levels))
    indices = {level: index for index, level in enumerate(levels)}
    indices |= {text: indices[level] for text, level in aliases.items()}
    codes = cells.spread([indices.get(text, BLANK) for text in cells.texts], BLANK, np.int32)
    return CategoryColumn(name, codes, tuple(levels))


def _sorted(texts: list[str]) -> list[str]:
    """By value if all are numbers, so that 2 comes before 10."""
    texts = sorted(texts)
    return sorted(texts, key=float) if all(map(PLAIN["."].fullmatch, texts)) else texts


def _normalized(level: str) -> str:
    """The same for levels that a reader would take to be one."""
    return " ".join(unicodedata.normalize("NFKC", level).casefold().removesuffix(".").split())


def _typed_value(text: str) -> Hashable:
    """The number or truth that a text spells, or else the text."""
    try:
        return Decimal(text) if PLAIN["."].fullmatch(text) else _TRUTH.get(text.lower(), text)
    except InvalidOperation:
        return text


def _unique_by(key: Callable[[str], Hashable], levels: Sequence[str]) -> dict[Hashable, str]:
    """Each level under its key, unless another has the same key."""
    groups: dict[Hashable, list[str]] = {}
    for level in levels:
        groups.setdefault(key(level), []).append(level)
    return {key: group[0] for key, group in groups.items() if len(group) == 1}
