"""The hypotheses that agree on every training row, held as S and edges, and their count.

The count is compiled once into a circuit of sums and products. Two edges that can be excluded by
the axes {a, b} and {c}, beside a free axis d, give

    ([a=0]·[b=1] + [a=1]·[b=0..1]) · [c=1] · [d=0..1]  =  (1·1 + 1·2) · 1 · 2  =  6.

To count the votes for a row, each range keeps only the ranks that cover the row.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import pairwise
from math import prod
from operator import add, mul, or_
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from plainfit.arrays import Codes, Mask, Rows
from plainfit.models.concept._reach import least_ranks, maximal, under_any
from plainfit.models.concept.language import Language
from plainfit.models.validity import require

_MOST_RIVALS = 2_048
"""Rows are compared with at most so many edges, the smallest, which keeps the time linear.
An edge that is left in needlessly changes no answer."""


class Part(Struct, frozen=True, forbid_unknown_fields=True, eq=False, dict=True):
    """The hypotheses h with h <= tightest, and h <= edge for no edge."""

    tightest: Codes
    """S, in ranks."""
    flat_edges: Codes

    @cached_property
    def edges(self) -> Codes:
        """The reach of each row that must be left out, capped at the tightest."""
        return self.flat_edges.reshape(-1, len(self.tightest) or 1)[:, : len(self.tightest)]

    @cached_property
    def last_chances(self) -> list[Codes]:
        """For each axis, the edges that no later axis can exclude."""
        axes = np.arange(len(self.tightest))
        last = np.where(self.edges < self.tightest, axes, -1).max(axis=1, initial=-1)
        return [self.edges[last == axis] for axis in axes]

    def all_cover(self, reach: Codes) -> Mask:
        return np.asarray((reach >= self.tightest).all(axis=1))

    def some_cover(self, reach: Codes) -> Mask:
        return ~under_any(np.minimum(reach, self.tightest), self.edges, self.tightest)

    def general(self) -> Iterator[Codes | None]:
        """The most general members, by Murakami and Uno's MMCS. None marks a dead end."""
        stack = [iter([(np.zeros_like(self.tightest), self.tightest)])]
        while stack:
            ranks, limits = next(stack[-1], (None, self.tightest))
            if ranks is None:
                stack.pop()
                continue
            excludes = ranks > self.edges
            times = excludes.sum(axis=1)
            # An axis earns its rank only if some edge would get in at the rank below.
            earned = (self.edges[times == 1] == ranks - 1).any(axis=0)
            if not earned[ranks > 0].all():
                yield None
            elif times.all():
                yield ranks
            else:
                stack.append(_ways_to_exclude(self.edges[times == 0], ranks, limits))

    def loosened(self) -> Codes:
        """One of the most general members, found at once: each rank is lowered in turn."""
        ranks = self.tightest.copy()
        times = (ranks > self.edges).sum(axis=1)
        for axis, needs in enumerate(self.edges.T + 1):
            times -= ranks[axis] >= needs
            ranks[axis] = needs[times == 0].max(initial=0)
            times += ranks[axis] >= needs
        return ranks

    def members(self, language: Language) -> Iterator[Codes | None]:
        """Every member but ∅, general ones first. None marks a dead end."""
        may_contradict = language.conjunction(self.tightest).empty
        stack = [iter([np.zeros_like(self.tightest)])]
        while stack:
            ranks = next(stack[-1], None)
            if ranks is None:
                stack.pop()
            elif may_contradict and language.conjunction(ranks).empty:
                yield None
            elif len(stack) > len(ranks):
                yield ranks
            else:
                stack.append(self._choices(ranks, len(stack) - 1))

    def check(self, language: Language) -> None:
        axes = len(language.axes)
        require(self.tightest.shape == (axes,), "S does not match the conditions")
        whole = self.flat_edges.ndim == 1 and not len(self.flat_edges) % (axes or 1)
        require(whole, "an edge is incomplete")
        inside = (self.tightest >= 0) & (self.tightest <= language.last_ranks)
        require(inside.all(), "S is out of range")
        require(
            ((self.edges >= 0) & (self.edges <= self.tightest)).all(), "an edge is out of range"
        )
        require((self.edges < self.tightest).any(axis=1).all(), "S covers a negative row")

    def _choices(self, ranks: Codes, axis: int) -> Iterator[Codes]:
        least = least_ranks(ranks[None], self.last_chances[axis], axis)[0]
        for rank in range(least, self.tightest[axis] + 1):
            yield _with(ranks, axis, rank)


def part_excluding(tightest: Codes, reach: Codes) -> Part:
    """The hypotheses up to the tightest that cover none of the rows, as it does not itself."""
    capped = np.minimum(reach, tightest)
    edges = capped[minimal_edges(capped, tightest)]
    return Part(tightest, np.unique(edges, axis=0).ravel() if edges.size else edges.ravel())


def minimal_edges(reach: Codes, tightest: Codes) -> Rows:
    """The rows whose exclusion implies that of all the others. Of equal rows, the first."""
    order = np.argsort(-reach.sum(axis=1), kind="stable")
    return np.sort(maximal(reach, order, tightest, _MOST_RIVALS))


def _ways_to_exclude(edges: Codes, ranks: Codes, limits: Codes) -> Iterator[tuple[Codes, Codes]]:
    """Set for good each axis that can exclude the hardest edge, barring those tried before."""
    edge = edges[np.argmin((edges < limits).sum(axis=1))]
    for axis in np.flatnonzero(edge < limits).tolist():
        needs = np.unique(edges[:, axis]) + 1
        for rank in needs[(needs > edge[axis]) & (needs <= limits[axis])]:
            yield _with(ranks, axis, rank), _with(limits, axis, rank)
        limits = _with(limits, axis, edge[axis])


def _with(ranks: Codes, axis: int, rank: int) -> Codes:
    changed = ranks.copy()
    changed[axis] = rank
    return changed


Counts: TypeAlias = NDArray[Any]
"""Exact whole numbers: int64 where they fit, and otherwise Python's own."""

_DEEPEST = 150
_CELLS_AT_ONCE = 2**23
_SIMPLIFIED_UP_TO = 48
_LARGEST_GRID = 2**22
_FEW_EDGES = 24


class TooHard(Exception):
    """Counting is #P-hard, and this count is past the budget."""


@dataclass
class Budget:
    steps: int

    def spend(self, steps: int) -> None:
        self.steps -= steps
        if self.steps < 0:
            raise TooHard


class Span(NamedTuple):
    axis: int
    first: int
    last: int


class Gate(NamedTuple):
    adds: bool
    inputs: tuple[int, ...]
    """Earlier nodes."""


def counter_of(part: Part, budget: Budget) -> "Circuit | CountGrid":
    """A circuit's cost grows with the edges, and a grid's with the hypotheses above S."""
    volume = prod(rank + 1 for rank in part.tightest.tolist())
    if len(part.edges) > _FEW_EDGES and volume <= _LARGEST_GRID:
        budget.spend(volume // 64)
        return CountGrid(part)
    return Circuit(part, budget)


class CountGrid:
    """Holds, for every vector up to S, the number of members that are <= it."""

    def __init__(self, part: Part) -> None:
        self._axes = np.flatnonzero(part.tightest)
        self._tightest = part.tightest[self._axes]
        covers_edge = np.zeros(self._tightest + 1, dtype=np.bool_)
        covers_edge[tuple(part.edges[:, self._axes].T)] = True
        for axis in range(covers_edge.ndim):
            for tighter, looser in pairwise(np.moveaxis(covers_edge, axis, 0)[::-1, None]):
                looser |= tighter
        self._counts = (~covers_edge).astype(np.int32)
        for axis in range(covers_edge.ndim):
            for looser, tighter in pairwise(np.moveaxis(self._counts, axis, 0)[:, None]):
                tighter += looser
        self.count = int(self._counts.flat[-1])

    def votes(self, reach: Codes, dtype: type) -> Counts:
        indices = np.minimum(reach[:, self._axes], self._tightest)
        return np.asarray(self._counts[tuple(indices.T)], dtype=dtype)


class Circuit:
    def __init__(self, part: Part, budget: Budget) -> None:
        self.nodes = _Compiler(part, budget).nodes
        self.count = int(self.votes(part.tightest[None], object)[0])

    def votes(self, reach: Codes, dtype: type) -> Counts:
        """How many members cover each row. In int64 only the result has to fit."""
        step = max(256, _CELLS_AT_ONCE // len(self.nodes))
        chunks = np.split(reach, range(step, len(reach), step))
        return np.concatenate([self._evaluate(chunk, dtype) for chunk in chunks])

    def _evaluate(self, reach: Codes, dtype: type) -> Counts:
        values: list[Counts] = []
        for node in self.nodes:
            if isinstance(node, Span):
                covering = np.minimum(reach[:, node.axis], node.last) - (node.first - 1)
                values.append(np.maximum(covering, 0).astype(dtype))
            elif node.inputs:
                values.append(reduce(add if node.adds else mul, (values[i] for i in node.inputs)))
            else:
                values.append(np.ones(len(reach), dtype=dtype))
        return values[-1]


class _Compiler:
    """Branches on axes, splits the edges into independent groups, and remembers each group.

    An edge is a bit mask of the ranks that exclude it. Only ranks at which some edge is first
    excluded get a bit, so an axis's highest bit is set in every edge that it can exclude.
    """

    def __init__(self, part: Part, budget: Budget) -> None:
        bits = int(np.minimum(part.tightest, len(part.edges)).sum())
        self._cost_of_edge = 1 + bits // 1_024
        budget.spend(part.edges.size * self._cost_of_edge // 4)
        self._budget = budget
        self._tightest: list[int] = part.tightest.tolist()
        self._indices: dict[Span | Gate, int] = {}
        self._known: dict[frozenset[int], int] = {}
        self._rank_of_bit: list[int] = []
        self._axis_of_top: dict[int, tuple[int, int]] = {}
        """For each axis's highest bit: the axis, and the mask of all its bits."""
        edges = [0] * len(part.edges)
        for axis, needs in enumerate((part.edges + 1).T.tolist()):
            masks = self._lay_out(axis, needs)
            edges = [edge | masks.get(need, 0) for edge, need in zip(edges, needs, strict=True)]
        self._tops = sum(1 << top for top in self._axis_of_top)
        root = self._product(set(edges), self._tops, [], 0)
        self.nodes = list(self._indices)[: root + 1]

    def _lay_out(self, axis: int, needs: list[int]) -> dict[int, int]:
        """Give the axis its bits. Returns the mask of each rank that an edge needs."""
        last, start = self._tightest[axis], len(self._rank_of_bit)
        if not last:
            return {}
        ranks = sorted({need for need in needs if need <= last}) or [last]
        self._rank_of_bit += ranks
        end = len(self._rank_of_bit)
        self._axis_of_top[end - 1] = (axis, (1 << end) - (1 << start))
        return {rank: (1 << end) - (1 << bit) for bit, rank in enumerate(ranks, start)}

    def _product(self, edges: set[int], open_axes: int, settled: list[int], depth: int) -> int:
        """The node for the open axes under these edges, times what is settled already."""
        if len(edges) <= _SIMPLIFIED_UP_TO:
            edges = _without_supersets(edges)
        groups = [self._sum(group, depth + 1) for group in self._independent(edges)]
        free = [self._axis_of_top[top][0] for top in _bits(open_axes & ~reduce(or_, edges, 0))]
        spans = [self._node(Span(axis, 0, self._tightest[axis])) for axis in free]
        return self._gate(False, settled + groups + spans)

    def _sum(self, edges: frozenset[int], depth: int) -> int:
        """The node for one connected group: a term for each stretch of one axis's ranks."""
        if edges in self._known:
            return self._known[edges]
        if depth > _DEEPEST:
            raise TooHard
        axis, own = self._axis_of_top[self._best_axis(edges)]
        others = reduce(or_, edges) & self._tops & ~own
        stretches = sorted({edge & own for edge in edges} | {0}, reverse=True)
        terms, first = [], 0
        for stretch in stretches:  # each ends just before the rank that excludes its edges
            self._budget.spend(len(edges) * self._cost_of_edge + 10)
            last = self._rank_of_bit[next(_bits(stretch))] - 1 if stretch else self._tightest[axis]
            left = {edge & ~own for edge in edges if edge & own <= stretch}
            if 0 not in left:
                span = self._node(Span(axis, first, last))
                terms.append(self._product(left, others, [span], depth))
            first = last + 1
        self._known[edges] = self._gate(True, terms)
        return self._known[edges]

    def _best_axis(self, edges: Iterable[int]) -> int:
        """The commonest axis of the shortest edges, which settles forced axes first."""
        axes = [edge & self._tops for edge in edges]
        shortest = min(map(int.bit_count, axes))
        tally = Counter(top for d in axes if d.bit_count() == shortest for top in _bits(d))
        return max(tally, key=lambda top: (tally[top], -top))

    def _independent(self, edges: set[int]) -> list[frozenset[int]]:
        groups: dict[int, list[int]] = {}
        seen = 0
        for edge in sorted(edges):
            axes, group = edge & self._tops, [edge]
            touched = [key for key in groups if key & axes] if axes & seen else []
            seen |= axes
            for linked in touched:
                axes |= linked
                earlier = groups.pop(linked)
                earlier += group
                group = earlier
            groups[axes] = group
        return [frozenset(group) for group in groups.values()]

    def _gate(self, adds: bool, inputs: list[int]) -> int:
        return inputs[0] if len(inputs) == 1 else self._node(Gate(adds, tuple(inputs)))

    def _node(self, node: Span | Gate) -> int:
        return self._indices.setdefault(node, len(self._indices))


def _without_supersets(edges: set[int]) -> set[int]:
    kept: list[int] = []
    for edge in sorted(edges):
        for smaller in kept:
            if smaller & edge == smaller:
                break
        else:
            kept.append(edge)
    return set(kept)


def _bits(mask: int) -> Iterator[int]:
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest
