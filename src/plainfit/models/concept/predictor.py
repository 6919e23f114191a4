"""The predictor of both concept learners, and the records that go with it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from plainfit.arrays import Codes, Floats
from plainfit.errors import PlainfitError, listing
from plainfit.models.concept.counting import Counts
from plainfit.models.concept.language import Conjunction, Domain
from plainfit.models.concept.space import Space
from plainfit.models.conditions import Among, Condition, Interval
from plainfit.models.plan import SHARED, Plan, Segment
from plainfit.models.predictors import Predictor, Region
from plainfit.models.validity import require
from plainfit.table.columns import Table
from plainfit.table.schema import Schema

MOST_VOTERS = 10_000
"""That a plan lists."""
VERDICTS = {1: "surely yes", 0: "undecided", -1: "surely no"}


class Collapse(Struct, frozen=True, forbid_unknown_fields=True):
    """Where the rows first left no hypothesis that fits them all."""

    row: int
    forced_by: tuple[int, ...]
    """Earlier rows that no hypothesis fits together with it. None of them can be spared."""

    def __str__(self) -> str:
        if not self.forced_by:
            return f"collapsed at row {self.row}"
        *others, last = self.forced_by
        rows = f"rows {listing(others, 20)} and {last}" if others else f"row {last}"
        return f"collapsed at row {self.row}, forced by {rows}"


class Noise(Struct, frozen=True, forbid_unknown_fields=True):
    """What the search for the hypothesis with the fewest wrong rows found."""

    tolerated: float
    wrong: float
    """The weight of the rows that the best hypothesis gets wrong."""
    given_up: tuple[int, ...]
    """Their numbers."""
    proven: bool
    """Whether it is certain that no hypothesis does better."""
    complete: bool
    """Whether every hypothesis within the tolerance was found."""


class Memory(Struct, frozen=True, forbid_unknown_fields=True, eq=False):
    """The training rows that still matter, so that more can be added."""

    cells: tuple[tuple[str | float | None, ...], ...]
    """A column for each domain."""
    is_positive: tuple[bool, ...]
    weights: tuple[float, ...]
    row_numbers: tuple[int, ...]
    last_row: int

    def check(self, domains: tuple[Domain, ...]) -> None:
        lengths = {len(c) for c in (*self.cells, self.is_positive, self.weights, self.row_numbers)}
        require(len(lengths) == 1 and len(self.cells) == len(domains), "rows are incomplete")
        require(all(weight > 0 for weight in self.weights), "a weight is not positive")
        numbered = all(0 <= n < 2**62 for n in (*self.row_numbers, self.last_row))
        require(numbered, "a row's number is out of range")
        for domain, cells in zip(domains, self.cells, strict=True):
            known = set(cells) - {None}
            if domain.kind == "category":
                require(known <= set(domain.levels), "a level is unknown")
            else:
                require(all(isinstance(cell, float) for cell in known), "a number is text")


class Concept(Predictor, frozen=True, eq=False, tag="concept"):
    positive: int
    """The index of the class that is the concept. The other of the two means no."""
    domains: tuple[Domain, ...]
    value_sets: bool
    hypothesis: Conjunction
    """S; where wrong rows are tolerated, the most specific form of the best hypothesis."""
    space: Space | None = None
    """None for Find-S, whose hypothesis votes alone."""
    collapse: Collapse | None = None
    noise: Noise | None = None
    memory: Memory | None = None

    @property
    def size(self) -> int:
        """The conditions of the hypothesis."""
        return len(self.hypothesis.conditions)

    @property
    def columns(self) -> tuple[str, ...]:
        """Those that a hypothesis is written over."""
        return tuple(domain.column for domain in self.domains)

    @property
    def used_columns(self) -> tuple[str, ...]:
        used = {*self.hypothesis.by_column, *(self.space.used_columns if self.space else ())}
        return tuple(name for name in self.columns if name in used)

    @property
    def collapsed(self) -> bool:
        return self.space is not None and not (self.space.parts or self.space.holds_nothing)

    @property
    def obstacle(self) -> str:
        return "no hypothesis is left to predict with" if self.collapsed else ""

    @property
    def converged(self) -> bool:
        return self.space is not None and self.count_is_exact and self.space.count == 1

    @property
    def count_is_exact(self) -> bool:
        """False if the space's count is an estimate, or covers only what a search found."""
        sampled = self.space is not None and self.space.sample is not None
        return not sampled and (self.noise is None or self.noise.complete)

    @property
    def voters(self) -> int:
        return self.space.voters if self.space else 1

    @property
    def instances(self) -> int | None:
        """The rows that could occur, without blanks. None if a number makes them endless."""
        if any(domain.is_continuous for domain in self.domains):
            return None
        return prod(len(domain.values) or 1 for domain in self.domains)

    @property
    def hypotheses(self) -> int | None:
        """The distinct hypotheses over the domains, ∅ among them. None as for `instances`."""
        if self.instances is None:
            return None
        return 1 + prod(_entries(domain, self.value_sets) for domain in self.domains)

    def votes(self, table: Table) -> Counts:
        """How many of the voters say yes to each row."""
        self.refuse_if_collapsed()
        if self.space:
            return self.space.votes(table)
        return self.hypothesis.covers(table).astype(np.int64)

    def verdicts(self, table: Table) -> Codes:
        """A key of VERDICTS for each row."""
        self.refuse_if_collapsed()
        if self.space:
            return self.space.verdicts(table)
        return np.where(self.hypothesis.covers(table), 1, -1).astype(np.int32)

    def estimate(self, table: Table) -> Floats:
        yes = self.votes(table)
        by_class = [self.voters - yes, yes] if self.positive else [yes, self.voters - yes]
        return np.asarray(np.column_stack(by_class) / self.voters, dtype=np.float64)

    def classify(
        self, table: Table, costs: Floats | None, labels: NDArray[Any], known: Floats | None = None
    ) -> NDArray[Any]:
        """Return the majority's class, by the exact count. A tie is a no."""
        says_yes = 2 * self.votes(table) > self.voters
        return labels.take(np.where(says_yes, self.positive, 1 - self.positive))

    def regions(self, schema: Schema) -> Iterator[Region]:
        yield Region(0, self.hypothesis.conditions, 0.0, (0.0, 0.0), self._by_class(0, 1))

    def conditions(self, schema: Schema) -> Iterator[Condition]:
        yield from self.hypothesis.conditions
        for axis in self.space.language.axes if self.space else ():
            if axis.level is not None:
                yield Among(axis.column, (axis.level,))
            for bound in axis.bounds:
                low, high = (None, bound) if axis.relation == "at most" else (bound, None)
                yield Interval(axis.column, low, high, includes_low=low is not None)

    def plan(self, schema: Schema) -> Plan:
        voters, by_class = self.committee(MOST_VOTERS), self._by_class
        covering = [voter.conditions for voter in voters if not voter.empty]
        if len(voters) == 1:
            yes = [Segment(conditions, 1, by_class(0, 1)) for conditions in covering]
            return Plan(schema, (*yes, Segment((), 2, by_class(1, 0))))
        # Every vote starts as a no, and each hypothesis that covers the row turns one into a yes.
        start = Segment((), SHARED, by_class(len(voters), 0))
        turns = [Segment(conditions, SHARED, by_class(-1, 1)) for conditions in covering]
        return Plan(
            schema,
            (start, *turns),
            mixes=True,
            voters=len(voters),
            last_wins_ties=not self.positive,
        )

    def _by_class(self, no: float, yes: float) -> tuple[float, float]:
        return (no, yes) if self.positive else (yes, no)

    def committee(self, most: int) -> list[Conjunction]:
        """The voters themselves, for a format that must list them."""
        self.refuse_if_collapsed()
        if not self.space:
            return [self.hypothesis]
        if self.voters > most:
            raise PlainfitError(
                f"This version space has more than {most:,} hypotheses, too many to list. "
                "Narrow it with more rows or fewer columns, or use --model find-s."
            )
        if self.space.sample:
            return [self.space.language.conjunction(h) for h in self.space.sample.members]
        return list(self.space.members())

    def check(self, schema: Schema) -> None:
        require(len(schema.target.classes) == 2, "a concept has two classes")
        require(self.positive in (0, 1), "the positive class is unknown")
        require(len(set(self.columns)) == len(self.columns), "a column has two domains")
        for domain in self.domains:
            domain.check(schema)
        self.hypothesis.check(schema)
        require(set(self.hypothesis.by_column) <= set(self.columns), "a column is unknown")
        require(not self.collapsed or self.collapse, "a collapse has no row")
        if self.space:
            self.space.check(schema)
            require(set(self.space.used_columns) <= set(self.columns), "a column is unknown")
        if self.memory:
            self.memory.check(self.domains)

    def refuse_if_collapsed(self) -> None:
        if self.collapsed:
            raise PlainfitError(
                f"The version space {self.collapse}, so no hypothesis is left to predict with. "
                "Fit it again with --tolerate fewest, which gives up on as few rows as it can."
            )


def _entries(domain: Domain, value_sets: bool) -> int:
    """Return how many entries other than ∅ a hypothesis can have for a column."""
    values = len(domain.values)
    if domain.declared:
        return values * (values + 1) // 2
    return max((1 << values) - 1, 1) if value_sets and domain.kind == "category" else values + 1


@dataclass(frozen=True)
class State:
    """What is known between two rows. Find-S has only S."""

    specific: Conjunction
    general: tuple[Conjunction, ...] = ()
    general_is_whole: bool = True
    count: int | None = None
    estimated: bool = False


@dataclass(frozen=True)
class ConceptStep:
    row: int
    cells: tuple[str | float | None, ...]
    is_positive: bool
    given_up: bool
    """Whether the row was passed over as noise."""
    was_covered: bool
    """Whether S covered the row as it came."""
    dropped: tuple[Conjunction, ...]
    """The members of G that the row proved wrong."""
    before: State
    after: State


@dataclass(frozen=True)
class Labelling:
    """One choice of the rows to get wrong, and the most specific hypothesis that makes it."""

    wrong_rows: tuple[int, ...]
    specific: Conjunction


@dataclass(frozen=True)
class ConceptSteps:
    """A step for each row, up to a collapse."""

    rows: int
    replay: Callable[[], Iterator[ConceptStep]]
    labellings: Callable[[], Iterator[Labelling]]
    """Every choice within the tolerance. The steps follow only that of the best hypothesis."""
