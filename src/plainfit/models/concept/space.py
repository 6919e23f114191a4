"""A version space: its boundaries, its size and its votes."""

from collections.abc import Iterator
from functools import cached_property
from itertools import islice

import numpy as np
from msgspec import Struct

from plainfit.arrays import Codes, Mask
from plainfit.errors import PlainfitError
from plainfit.models.concept._reach import under_any
from plainfit.models.concept.counting import (
    Budget,
    Circuit,
    CountGrid,
    Counts,
    Part,
    TooHard,
    counter_of,
)
from plainfit.models.concept.language import NOTHING, Conjunction, Language
from plainfit.models.validity import require
from plainfit.table.columns import Table, selected
from plainfit.table.schema import Schema

MOST_COUNTING_STEPS = 20_000_000

_ROWS_AT_ONCE = 65_536
_TRIES = 2_000
_CELLS_TO_TRY = 200_000_000


class MemberSample(Struct, frozen=True, forbid_unknown_fields=True, eq=False):
    """Stands in for a space that is too hard to count."""

    count_in_hex: str
    """The estimated size. Python limits the length of decimal numbers."""
    members: Codes
    """Drawn evenly from the space, in ranks."""


class Space(Struct, frozen=True, forbid_unknown_fields=True, eq=False, dict=True):
    language: Language
    parts: tuple[Part, ...]
    """One for each way in which members label the training rows: without noise, only one."""
    holds_nothing: bool = False
    """Whether ∅ is a member."""
    sample: MemberSample | None = None

    @cached_property
    def count(self) -> int:
        """Exact, unless there is a sample."""
        if self.sample:
            return int(self.sample.count_in_hex, 16)
        spellings = sum(counter.count for counter in self._counters)
        contradictions = sum(self.language.contradictions(part.tightest) for part in self.parts)
        return spellings - contradictions + self.holds_nothing

    @property
    def voters(self) -> int:
        """The votes that there are for each row."""
        return len(self.sample.members) if self.sample else self.count

    @property
    def used_columns(self) -> tuple[str, ...]:
        return tuple(domain.column for domain, _ in self.language.by_column)

    def counted_within(self, steps: int) -> bool:
        """Try to count exactly. If that works, the work is kept for the votes."""
        budget = Budget(min(steps, MOST_COUNTING_STEPS))
        try:
            self.__dict__["_counters"] = [counter_of(part, budget) for part in self.parts]
        except TooHard:
            return False
        return True

    def verdicts(self, table: Table) -> Codes:
        """Return 1 where every hypothesis says yes, -1 where none does, and otherwise 0.

        It is always exact, and heeds intervals that end between the values seen, which do not vote.
        """
        return np.concatenate(
            [self._verdicts_with_real_ends(rows) for rows in self._batches(table)]
        )

    def votes(self, table: Table) -> Counts:
        """How many of the voters say yes to each row."""
        return np.concatenate([self._votes(self.language.reach(t)) for t in self._batches(table)])

    def specific(self) -> list[Conjunction]:
        """S. It has several members only where wrong rows are tolerated."""
        if self.holds_nothing or not self.parts:
            return [NOTHING] * self.holds_nothing
        tightest = np.array([part.tightest for part in self.parts])
        return [
            self.language.conjunction(ranks)
            for ranks in tightest
            if (tightest >= ranks).all(axis=1).sum() == 1
        ]

    def general(self) -> Iterator[Conjunction]:
        """Yield G. In a continuous column its intervals stop just short of a negative row."""
        return filter(None, self._general())

    def first_general(self, most: int) -> tuple[list[Conjunction], bool]:
        """Up to `most` members of G, in a bounded time, and whether they are all of it."""
        cells = sum(part.edges.size for part in self.parts)
        tries = min(_TRIES + 4 * most, max(_CELLS_TO_TRY // (cells + 1), 1))
        stream = self._general()
        found = list(islice(filter(None, islice(stream, tries)), most + 1))
        is_all = len(found) <= most and not list(islice(stream, 1))
        if not found and len(self.parts) == 1:
            found = [self.language.conjunction(self.parts[0].loosened(), widest=True)]
        return found[:most], is_all

    def members(self) -> Iterator[Conjunction]:
        for part in self.parts:
            for ranks in part.members(self.language):
                if ranks is not None:
                    yield self.language.conjunction(ranks)
        if self.holds_nothing:
            yield NOTHING

    def check(self, schema: Schema) -> None:
        self.language.check(schema)
        for part in self.parts:
            part.check(self.language)
            spells_nothing = self.language.conjunction(part.tightest).empty
            require(self.holds_nothing or not spells_nothing, "S contradicts itself")
        if self.sample:
            members, digits = self.sample.members, self.sample.count_in_hex
            require(members.ndim == 2 and len(members) and self.parts, "the sample is empty")
            require(members.shape[1] == len(self.language.axes), "the sample is incomplete")
            inside = (members >= 0) & (members <= self.language.last_ranks)
            require(inside.all(), "the sample is out of range")
            is_number = set(digits) <= set("0123456789abcdef") and digits.strip("0")
            require(is_number, "the count is not a number")

    @cached_property
    def _counters(self) -> list[Circuit | CountGrid]:
        if not self.counted_within(MOST_COUNTING_STEPS):
            raise PlainfitError("This version space is too hard to count. Fit it again.")
        return self._counters

    def _batches(self, table: Table) -> Iterator[Table]:
        if len(table) <= _ROWS_AT_ONCE:
            yield table
            return
        used = selected(table, self.used_columns)
        for rows in np.split(np.arange(len(used)), range(_ROWS_AT_ONCE, len(used), _ROWS_AT_ONCE)):
            yield used.take(rows)

    def _verdicts_with_real_ends(self, table: Table) -> Codes:
        language = self.language
        verdicts = self._verdicts(language.reach(table))
        if language.continuous.any():
            is_open = self._verdicts(language.reach(table, widest=True)) >= 0
            if self.holds_nothing:  # then so is the hypothesis that covers only the new number
                is_open |= language.has_new_number(table)
            verdicts[is_open & (verdicts < 0)] = 0
        return verdicts

    def _verdicts(self, reach: Codes) -> Codes:
        by_all: Mask = np.full(len(reach), not self.holds_nothing)
        by_some: Mask = np.zeros(len(reach), dtype=np.bool_)
        for part in self.parts:
            by_all[by_all] = part.all_cover(reach[by_all])
            by_some[~by_some] = part.some_cover(reach[~by_some])
        return by_all.astype(np.int32) - ~by_some

    def _votes(self, reach: Codes) -> Counts:
        dtype = np.int64 if self.voters < 2**53 else object
        verdicts = self._verdicts(reach)
        votes = np.zeros(len(reach), dtype=dtype)
        votes[verdicts > 0] = self.voters
        undecided = reach[verdicts == 0]
        if self.sample:
            last = self.language.last_ranks
            # h <= reach is last - reach <= last - h, which the kernel tests for many rows.
            mirrored = last - undecided
            ballots = (under_any(mirrored, last - h[None], last) for h in self.sample.members)
            votes[verdicts == 0] = sum(ballots)
        elif len(undecided):
            votes[verdicts == 0] = sum(c.votes(undecided, dtype) for c in self._counters)
        return votes

    def _general(self) -> Iterator[Conjunction | None]:
        only_nothing = self.holds_nothing
        for part in self.parts:
            for ranks in self._with_outer_ranks(part).general():
                member = NOTHING
                if ranks is not None and not self._outdone(ranks, part):
                    member = self.language.conjunction(ranks, widest=True)
                only_nothing &= member.empty
                yield None if member.empty else member
        if only_nothing:
            yield NOTHING

    def _with_outer_ranks(self, part: Part) -> Part:
        """Let the hypotheses that cover no row also lie beyond the last value seen."""
        if self.holds_nothing and self.language.conjunction(part.tightest).empty:
            return Part(part.tightest + self.language.continuous, part.flat_edges)
        return part

    def _outdone(self, ranks: Codes, own: Part) -> bool:
        """Whether another part has a more general member."""
        return any(part.some_cover(ranks[None])[0] for part in self.parts if part is not own)
