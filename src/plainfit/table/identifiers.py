"""Columns that name rows or subjects, and so are no predictors."""

import re
from functools import lru_cache
from typing import Literal, TypeAlias

from plainfit.table.columns import CategoryColumn, Column
from plainfit.table.facts import (
    SAMPLE,
    Extent,
    Frequencies,
)

Naming: TypeAlias = Literal["plain", "like an ID", "first of a headerless file"]

_ID_WORDS = {"id", "uid", "uuid", "guid", "key", "idx", "index", "rownames", "rowid", "번호"}
_ID_NAMES = re.compile(
    r"(row|no|nr|obs|case|record|serial|instant|unnamed \d+|index level \d+|#|순번|연번"
    r"|(customer|user|order|patient|passenger|client|member|employee|product|record|item)id"
    r"|(row|case|record|serial|sample|customer|account|order|invoice|employee|patient|policy|phone"
    r"|ticket|member|loan|client|s|sl|sr)( code)? (no|nr|num|number)|.+번호)"
)
_SUBJECTS = re.compile(
    r"(patient|subject|participant|respondent|person|individual|customer|client|user|member"
    r"|account|household|student|employee|borrower|speaker|player|animal|device)"
    r"( ?(id|no|nr|nbr|num|number|code|key|name))?"
)
_COUNTERS = re.compile(
    r"[rtsupcoe]id|row(id|num|no)?|no|nr|num|number|#|s[lr]?no|serial|idx|index|obs|case|record"
    r"|example|instance|sample"
)
_WORD = re.compile(r"[^\W_]+|#")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_STEM_AND_COUNT = re.compile(r"([^\W\d]+)([0-9]{1,9})")
_ROWS_TO_JUDGE = {"plain": 10, "like an ID": 3, "first of a headerless file": 20}
_NEARLY_ALL = 0.9
_ROWS_FOR_RARE_LEVELS = 100
"""From here on, levels with under two rows each let a tree learn the rows by heart."""


@lru_cache(maxsize=1)  # several questions in a row are asked of each name
def _words(name: str) -> tuple[str, ...]:
    return tuple(_WORD.findall(_HUMP.sub(" ", name).lower()))


def is_subject_name(name: str) -> bool:
    """Return whether this names someone or something that several rows may be about."""
    return bool(_SUBJECTS.fullmatch(" ".join(_words(name))))


def may_name_rows(name: str) -> bool:
    """Return whether a column of whole numbers with this name has its values counted."""
    return is_id_name(name) or is_subject_name(name) or _is_counter_name(name)


def _is_counter_name(name: str) -> bool:
    return bool(_COUNTERS.fullmatch("".join(_words(name))))


def counts_rows(column: Column, frequencies: Frequencies, extent: Extent) -> bool:
    """Return whether the column only numbers the rows, as RID 1 to 14 or Day D1 to D14 do."""
    rows = frequencies.filled
    if rows < 4 or frequencies.missing:
        return False
    if isinstance(column, CategoryColumn):
        if len(column.levels) != rows:
            return False
        parts = [match for match in map(_STEM_AND_COUNT.fullmatch, column.levels) if match]
        numbers = {int(match[2]) for match in parts}
        is_one_stem = len({match[1] for match in parts}) == 1
        return is_one_stem and numbers in ({*range(rows)}, {*range(1, rows + 1)})
    spans_them = (extent.low, extent.high) in ((0, rows - 1), (1, rows))
    return spans_them and _is_counter_name(column.name) and len(frequencies.counts()) == rows


def is_id_name(name: str) -> bool:
    words = _words(name)
    if not words:
        return False
    # A body mass index and a musical key are measurements.
    marked = {words[0], words[-1]} & (_ID_WORDS if len(words) == 1 else {"id", "uuid", "guid"})
    return bool(marked or _ID_NAMES.fullmatch(" ".join(words)))


def id_reason(kind: str, frequencies: Frequencies, naming: Naming, is_counted: bool) -> str | None:
    """Return why a column of this kind only names its rows, or None if it does not."""
    if kind == "category" and frequencies.most_distinct >= frequencies.filled // 2:
        counts = frequencies.counts()
        return _category_id_reason(len(counts), int(counts.sum()), naming, is_counted)
    # A year or an x can differ in every row, so the name of a number must agree.
    if kind != "number" or naming == "plain" or frequencies.missing:
        return None
    if frequencies.filled >= _ROWS_TO_JUDGE[naming] and frequencies.counts().max(initial=0) == 1:
        return "different in every row"
    return None


def _category_id_reason(distinct: int, filled: int, naming: Naming, is_counted: bool) -> str | None:
    if distinct == filled >= _ROWS_TO_JUDGE["like an ID" if naming == "like an ID" else "plain"]:
        return "different in every row"
    if distinct > _NEARLY_ALL * filled and filled >= 20:
        return "different in almost every row"
    if 2 * distinct > filled >= _ROWS_FOR_RARE_LEVELS and not is_counted:
        return f"{distinct:,} different values in {filled:,} rows"
    return None


_SERIAL = re.compile(r"([^\W\d]*[-_ ]?)\d+")


def repeated_subjects(column: Column, found: Frequencies, is_used: bool) -> int:
    """Return how many people or things with several rows each the column names, or 0."""
    if is_subject_name(column.name):
        # A dozen subjects may be those taught at a school, unless they are numbered.
        is_numbered = not isinstance(column, CategoryColumn) or _are_serials(column.levels)
        fewest, most_rows_each = (10 if is_numbered else 30), 1_000
    elif is_id_name(column.name):
        fewest, most_rows_each = 20, 100  # past these it looks up a kind, such as a type of loan
    elif not is_used and holds_serials(column):  # in a predictor, they may be kinds of thing
        fewest, most_rows_each = 40, 25
    else:
        return 0
    if column.kind == "date" or len(counts := found.counts()) < fewest:
        return 0
    repeats = counts.mean() <= most_rows_each and counts[counts > 1].sum() >= 0.3 * counts.sum()
    return len(counts) if repeats else 0


def holds_serials(column: Column) -> bool:
    return isinstance(column, CategoryColumn) and _are_serials(column.levels, stem=True)


def _are_serials(levels: tuple[str, ...], stem: bool = False) -> bool:
    """Return whether the levels are numbers after one prefix, such as P001 and P002."""
    matches = [_SERIAL.fullmatch(level) for level in levels[:: len(levels) // SAMPLE + 1]]
    stems = {match and match[1] for match in matches}
    return len(stems) == 1 and None not in stems and not (stem and "" in stems)
