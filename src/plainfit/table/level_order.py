"""The order that the names of a category's levels suggest, as in A1 … G5 or 0-4, 5-9, 10+."""

import re
from collections.abc import Sequence

_MOST_LEVELS = 100
_GRADE = re.compile(r"([A-Z])(\d{0,2})")
_RATING = re.compile(r"([A-D])(\1{0,2})([+-]?)")
_NUMBER = re.compile(r"(?:(?<![\w.%])(?<![\d%] )-)?\d+(?:,\d{3})*(?:\.\d+)?(?:[kKM]\b)?")
_MULTIPLES = {"k": 1e3, "K": 1e3, "M": 1e6}
_BELOW = re.compile(r"^\D*(<|≤|under|below|less|fewer|up to)|or (less|fewer|under)", re.I)
_ABOVE = re.compile(r"^\D*(>|≥|over|above|more)|\+|or (more|over|older)|and (over|up)", re.I)
_SPAN = re.compile(r"\d[\w%]*\s*(-|–|—|to|\.\.|<=?\s*\w+\s*<=?)\s*\D?\d|^[\[(].*,.*[\])]$")


def suggested_order(levels: Sequence[str]) -> tuple[str, ...]:
    """Return the levels from low to high if all are grades, ratings or bands; otherwise nothing."""
    if not 3 <= len(levels) <= _MOST_LEVELS:
        return ()
    for keys_of in (_grades, _ratings, _bands):
        if len(set(keys := keys_of(levels))) == len(levels):
            return tuple(level for _, level in sorted(zip(keys, levels, strict=True)))
    return ()


def _grades(levels: Sequence[str]) -> list[tuple[float, ...]]:
    """A, B, C or A1, A2, B1: letters from A with none missing. One letter makes codes, as A11."""
    found = [each for level in levels if (each := _GRADE.fullmatch(level))]
    letters = {ord(each[1]) - ord("A") for each in found}
    is_run = len(letters) > 1 and letters == set(range(len(letters)))
    return [(ord(each[1]), int(each[2] or 0)) for each in found if is_run]


def _ratings(levels: Sequence[str]) -> list[tuple[float, ...]]:
    """AAA, AA+, AA, A-, BBB."""
    found = (each for level in levels if (each := _RATING.fullmatch(level)))
    return [(ord(each[1]), -len(each[2]), ("+", "", "-").index(each[3])) for each in found]


def _bands(levels: Sequence[str]) -> list[tuple[float, ...]]:
    """Levels that each hold an amount, of which some are spans or open ends."""
    keys: list[tuple[float, ...]] = []
    for level in levels:
        if found := _NUMBER.search(level):
            text = found[0].replace(",", "")
            amount = float(text.rstrip("kKM")) * _MULTIPLES.get(text[-1], 1)
            keys.append((amount, bool(_ABOVE.search(level)) - bool(_BELOW.search(level))))
    is_banded = any(side for _, side in keys) or any(map(_SPAN.search, levels))
    return keys if is_banded else []
