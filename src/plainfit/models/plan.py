"""The intermediate form from which every export is written: a flat list of segments.

A row's answer is that of the first segment whose conditions it meets. In a plan that `mixes`, it
is instead the sum over every segment that it meets, each weighted by its share.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from itertools import takewhile
from operator import eq
from typing import TypeAlias

import numpy as np

from plainfit.arrays import Floats, Rows
from plainfit.models.conditions import Blank, Condition, merged
from plainfit.models.decisions import decide, worth_of_answers
from plainfit.options import Label
from plainfit.table.columns import Table, table_of
from plainfit.table.schema import ColumnSpec, Schema


@dataclass(frozen=True)
class Cell:
    """The row's number in a column, or its date as days; `fill` if it is blank."""

    column: str
    fill: float


@dataclass(frozen=True)
class When:
    """`then` if the row meets the condition, and `otherwise` if not."""

    condition: Condition
    then: float = 1.0
    otherwise: float = 0.0


@dataclass(frozen=True)
class Sum:
    parts: tuple["Formula", ...]


@dataclass(frozen=True)
class Product:
    parts: tuple["Formula", ...]


@dataclass(frozen=True)
class Clip:
    inner: "Formula"
    low: float | None
    high: float | None


@dataclass(frozen=True)
class Raised:
    base: "Formula"
    power: int


@dataclass(frozen=True)
class Exp:
    """e to the power of `inner`: the answer of a model fitted to the target's logarithm."""

    inner: "Formula"


@dataclass(frozen=True)
class Max:
    parts: tuple["Formula", ...]


Formula: TypeAlias = float | Cell | When | Sum | Product | Clip | Raised | Exp | Max


@dataclass(frozen=True)
class ReasonCode:
    """What a column, or a pair of them, counts against the rows of one segment."""

    columns: tuple[str, ...]
    amount: Formula
    text: str
    cases: tuple[tuple[Condition, str], ...] = ()
    """A row that meets one of these conditions gets the first such text instead."""


SHARED = 0
"""The leaf number of a row that several segments share."""


@dataclass(frozen=True)
class Segment:
    conditions: tuple[Condition, ...]
    """At most one per column."""
    leaf: int
    """Its number, from 1."""
    probabilities: tuple[float, ...] = ()
    formula: Formula = 0.0
    """The prediction, where the target is a number."""
    node: int = 0
    """The index of its leaf or rule in the predictor."""
    blank_shares: Mapping[str, float] = field(default_factory=dict)
    """A row's share of this segment is the product of these, over the columns it has blank."""

    scores: tuple[Formula, ...] = ()
    """Instead of `probabilities`: a formula for each class, whose softmax they are."""
    reasons: tuple[ReasonCode, ...] = ()
    """Only in a plan that was asked for with them. models/reasons.py says how they are ranked."""
    name: str = ""
    """What an outline called its leaf or rule."""

    @property
    def share_factors(self) -> tuple[Formula, ...]:
        return tuple(When(Blank(name), share, 1.0) for name, share in self.blank_shares.items())

    def shares(self, table: Table, rows: Rows) -> Floats:
        """Return the share of the segment that each of these rows has."""
        shares = np.ones(len(rows))
        for name, share in self.blank_shares.items():
            shares[table[name].take(rows).blank] *= share
        return shares

    @property
    def unshared(self) -> tuple[Condition, ...]:
        """The conditions for a row to belong to this segment alone."""
        present = (Blank(name, negated=True) for name in self.blank_shares)
        return merged([*self.conditions, *present])


@dataclass(frozen=True, eq=False)
class Plan:
    schema: Schema
    segments: tuple[Segment, ...]
    """Every row meets at least one. Unless it mixes, two overlap only if the last is a default."""
    inputs: tuple[ColumnSpec, ...] = ()
    """The columns that it reads. `Fitted.plan` fills in these, the derived ones and the costs."""
    derived: tuple[ColumnSpec, ...] = ()
    """The columns that it works out from those."""
    mixes: bool = False
    costs: Floats | None = None
    voters: int = 1
    """In a vote the segments hold whole votes, and their sum is divided by this."""
    last_wins_ties: bool = False
    points: Formula | None = None
    """A scorecard's total, which is an output of its own."""
    points_rise: bool = False
    """Whether more points make the unwanted class likelier, as in a risk score."""

    @property
    def classes(self) -> tuple[Label, ...]:
        return self.schema.target.classes

    @property
    def columns(self) -> tuple[ColumnSpec, ...]:
        return self.inputs + self.derived

    @property
    def probabilities(self) -> Floats:
        return np.array([segment.probabilities for segment in self.segments], dtype=np.float64)

    @cached_property
    def answers(self) -> list[Label]:
        """Each segment's class, unless the plan `decides_by_row`."""
        return [self.classes[index] for index in decide(self.probabilities, self.costs)]

    @property
    def leaf_names(self) -> dict[int, str]:
        """The names of those leaves or rules that have one, by their numbers."""
        return {segment.leaf: segment.name for segment in self.segments if segment.name}

    @property
    def has_scores(self) -> bool:
        return bool(self.segments[0].scores)

    @property
    def decides_by_row(self) -> bool:
        """Whether rows of one segment can differ in their probabilities, and so in their class."""
        return self.mixes or self.has_scores

    @property
    def formulas(self) -> Iterator[Formula]:
        """Every formula in the plan, with all the formulas inside it."""
        for segment in self.segments:
            for formula in segment.scores or (segment.formula,):
                yield from subformulas(formula)
            for code in segment.reasons:
                yield from subformulas(code.amount)
        yield from () if self.points is None else subformulas(self.points)

    @property
    def conditions(self) -> list[Condition]:
        """Every condition of a segment, a formula or a reason, once."""
        listed = [each for segment in self.segments for each in segment.conditions]
        listed += [each.condition for each in self.formulas if isinstance(each, When)]
        codes = (code for segment in self.segments for code in segment.reasons)
        listed += [condition for code in codes for condition, _ in code.cases]
        return list(dict.fromkeys(listed))

    def members(self, table: Table) -> Iterator[tuple[Segment, Rows]]:
        """Yield each segment with the rows that it answers, or that it has a share in."""
        unanswered = np.ones(len(table), dtype=np.bool_)
        # Neighbours share their first conditions, so the rows that meet those are kept.
        narrowed = [np.arange(len(table))]
        earlier: tuple[Condition, ...] = ()
        for segment in self.segments:
            shared = sum(1 for _ in takewhile(bool, map(eq, earlier, segment.conditions)))
            del narrowed[shared + 1 :]
            for condition in segment.conditions[shared:]:
                rows = narrowed[-1]
                cells = table_of(table[condition.column].take(rows))
                narrowed.append(rows[condition.covers(cells)])
            earlier, rows = segment.conditions, narrowed[-1][unanswered[narrowed[-1]]]
            unanswered[rows] = self.mixes
            yield segment, rows

    def leaves(self, table: Table) -> Rows:
        """Return the number of each row's leaf or rule, or SHARED."""
        leaves = np.full(len(table), -1, dtype=np.intp)
        for segment, rows in self.members(table):
            leaves[rows] = np.where(leaves[rows] < 0, segment.leaf, SHARED)
        return leaves

    @property
    def preferred(self) -> list[int]:
        """The indices of the classes, in the order in which they win a tie."""
        return sorted(range(len(self.classes)), reverse=self.last_wins_ties)

    @property
    def worth(self) -> Floats:
        """worth[true class, answer], for deciding from mixed probabilities."""
        return np.eye(len(self.classes)) if self.costs is None else worth_of_answers(self.costs)


def evaluate(formula: Formula, table: Table) -> Floats:
    """Return the formula's value for each row, with operations in the order of the exports."""
    match formula:
        case Cell(name, fill):
            return np.where(table[name].blank, fill, table.numbers(name))
        case When(condition, then, otherwise):
            return np.where(condition.covers(table), float(then), float(otherwise))
        case Sum(parts):
            return reduce(np.add, (evaluate(part, table) for part in parts))
        case Product(parts):
            return reduce(np.multiply, (evaluate(part, table) for part in parts))
        case Max(parts):
            return reduce(np.maximum, (evaluate(part, table) for part in parts))
        case Clip(inner, low, high):
            return np.clip(evaluate(inner, table), low, high)
        case Raised(base, power):
            return reduce(np.multiply, [evaluate(base, table)] * power)
        case Exp(inner):
            return np.exp(evaluate(inner, table))
    return np.full(len(table), formula, dtype=np.float64)


def clipped(formula: Formula, low: float | None, high: float | None) -> Formula:
    return formula if low is None and high is None else Clip(formula, low, high)


def mapped(formula: Formula, change: Callable[[Formula], Formula | None]) -> Formula:
    """Return the formula with each outermost part replaced for which `change` gives another."""
    if (changed := change(formula)) is not None:
        return changed
    match formula:
        case Sum(parts) | Product(parts) | Max(parts):
            return type(formula)(tuple(mapped(part, change) for part in parts))
        case Clip(inner) | Exp(inner):
            return replace(formula, inner=mapped(inner, change))
        case Raised(base, power):
            return Raised(mapped(base, change), power)
    return formula


def subformulas(formula: Formula) -> Iterator[Formula]:
    """Yield the formula and every formula inside it."""
    yield formula
    match formula:
        case Sum(parts) | Product(parts) | Max(parts):
            for part in parts:
                yield from subformulas(part)
        case Clip(inner) | Raised(inner) | Exp(inner):
            yield from subformulas(inner)


def columns_of(formula: Formula) -> set[str]:
    parts = (each.condition if isinstance(each, When) else each for each in subformulas(formula))
    return {each.column for each in parts if isinstance(each, Cell | Condition)}
