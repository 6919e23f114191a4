"""Branch and bound for the hypotheses that get at most so many rows wrong.

Only closed hypotheses are visited: the most specific that covers some set of positive rows. A
step takes the most promising condition and either adopts it, giving up the positives that it
excludes, or bans it. A hypothesis that implies a banned condition belongs to the other branch,
so none is visited twice.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from math import inf
from typing import NamedTuple

import numpy as np

from plainfit.arrays import Codes, Floats, Mask, Rows
from plainfit.learn.concept._tally import cheapest, excluded
from plainfit.learn.concept.examples import Examples, language_of, whole_reach
from plainfit.models.concept.counting import Part, part_excluding
from plainfit.models.concept.language import NOTHING, Conjunction, Domain
from plainfit.models.concept.predictor import Noise
from plainfit.models.concept.space import Space
from plainfit.notes import Note
from plainfit.options import Options
from plainfit.work import Work


class ClosedHypothesis(NamedTuple):
    """A closed hypothesis. Sorted, the best is first; of equals, the one that misses least."""

    wrong: float
    missed: float
    ranks: tuple[int, ...]


class _Branch(NamedTuple):
    positives: Rows
    negatives: Rows
    """The rows that the adopted conditions still cover."""
    banned: Mask
    is_new: bool


@dataclass
class HypothesisSearch:
    """Over distinct rows in a canonical order, so that the order of a table has no say."""

    reach: Codes
    is_positive: Mask
    weights: Floats
    last_ranks: Codes
    steps_left: int
    work: Work

    def __post_init__(self) -> None:
        self.positive_weight = float(self.weights[self.is_positive].sum())
        self.rounding = 1e-12 * float(self.weights.sum())
        self._starts = np.concatenate([[0], np.cumsum(self.last_ranks + 2)]).astype(np.intp)
        self._axis_of = np.repeat(np.arange(len(self.last_ranks)), self.last_ranks + 2)

    @property
    def exhausted(self) -> bool:
        return self.steps_left < 0

    def best(self, limit: float) -> list[ClosedHypothesis]:
        """Those with the fewest wrong rows, if that is within the limit."""
        found = self._improved(np.zeros_like(self.last_ranks))
        found += self._closed(min([limit, *(each.wrong for each in found)]), every=False)
        if found and self.exhausted:
            found += self._improved(np.array(min(found).ranks, dtype=np.int32))
        fewest = min([limit, *(each.wrong for each in found)])
        within = {each.ranks: each for each in found if each.wrong <= fewest + self.rounding}
        return sorted(within.values())

    def every(self, limit: float) -> Iterator[ClosedHypothesis]:
        """The most specific hypothesis for each labelling of the rows within the limit."""
        for found in self._closed(limit, every=True):
            yield found
            yield from self._with_negatives(np.array(found.ranks, dtype=np.int32), limit)
        if self.positive_weight <= limit + self.rounding:
            yield from self._of_negatives_alone(limit)

    def covered(self, ranks: Codes) -> Mask:
        return np.asarray((self.reach >= ranks).all(axis=1))

    def _step(self) -> bool:
        self.work.check()
        self.steps_left -= 1
        return not self.exhausted

    def _found(self, ranks: Codes) -> ClosedHypothesis:
        covered = self.covered(ranks)
        missed = float(self.weights[self.is_positive & ~covered].sum())
        wrong = missed + float(self.weights[covered & ~self.is_positive].sum())
        return ClosedHypothesis(wrong, missed, tuple(ranks.tolist()))

    def _closed(self, limit: float, every: bool) -> Iterator[ClosedHypothesis]:
        """Unless `every` one is wanted, the limit falls with each that is found."""
        banned = np.zeros(self._starts[-1], dtype=np.bool_)
        banned[self._starts[1:] - 1] = True
        sides = np.flatnonzero(self.is_positive), np.flatnonzero(~self.is_positive)
        stack = [_Branch(*sides, banned, True)]
        while stack and self._step():
            positives, negatives, banned, is_new = stack.pop()
            lost = excluded(self.reach, positives, self.weights, self._starts)
            if not len(positives) or (banned & (lost == 0)).any():
                continue
            missed = self.positive_weight - self.weights[positives].sum()
            slack = limit - missed + self.rounding
            if slack < 0:
                continue
            penalties = np.where(banned | (lost > slack), np.inf, lost)
            costs = cheapest(self.reach, negatives, penalties, self._starts)
            negatives, costs = negatives[costs > 0], costs[costs > 0]
            if is_new and self.weights[negatives].sum() <= slack:
                yield (found := self._found(self.reach[positives].min(axis=0)))
                limit = limit if every else min(limit, found.wrong)
            if _least_wrong(costs, self.weights[negatives]) <= slack:
                stack += self._split(_Branch(positives, negatives, banned, False), penalties, every)

    def _split(self, branch: _Branch, penalties: Floats, every: bool) -> list[_Branch]:
        """The branch that bans the most promising condition, and the one that adopts it."""
        gains = excluded(self.reach, branch.negatives, self.weights, self._starts)
        worth = np.where((penalties > 0) & (every | (gains > 0)), gains - penalties, -np.inf)
        if worth.max(initial=-np.inf) == -np.inf:
            return []
        index = int(worth.argmax())
        axis = self._axis_of[index]
        start, end = self._starts[axis : axis + 2]
        banned = branch.banned.copy()
        banned[start:end] |= penalties[start:end] >= penalties[index]
        positives, negatives = (
            rows[self.reach[rows, axis] >= index - start] for rows in branch[:2]
        )
        return [branch._replace(banned=banned), _Branch(positives, negatives, branch.banned, True)]

    def _improved(self, ranks: Codes) -> list[ClosedHypothesis]:
        """Move one axis at a time for as long as that helps. Nothing, if it ends at ∅."""
        signed = np.where(self.is_positive, self.weights, -self.weights)
        while len(ranks):
            self.work.check()
            outside = self.reach < ranks
            times = outside.sum(axis=1)
            harm = excluded(self.reach, np.flatnonzero(times == 0), signed, self._starts)
            # A row that one axis alone keeps out comes back if its rank is lowered.
            rows = np.flatnonzero(times == 1)
            axes = outside[rows].argmax(axis=1)
            indices = self._starts[axes] + self.reach[rows, axes] + 1
            harm += np.cumsum(np.bincount(indices, signed[rows], len(harm)))
            change = harm - harm[self._starts[:-1] + ranks][self._axis_of]
            change[self._starts[1:] - 1] = 0
            index = int(change.argmin())
            if change[index] >= -self.rounding:
                break
            ranks[self._axis_of[index]] = index - self._starts[self._axis_of[index]]
        kept = self.reach[self.covered(ranks) & self.is_positive]
        return [self._found(kept.min(axis=0))] if len(kept) else []

    def _of_negatives_alone(self, limit: float) -> Iterator[ClosedHypothesis]:
        """The labellings that cover some negative rows and no positive one."""
        if not self.covered(self.last_ranks).any():
            yield from self._with_negatives(self.last_ranks, limit)
        elif not self.is_positive.any():  # every column is constant
            found = self._found(self.last_ranks)
            yield from [found] * (found.wrong <= limit + self.rounding)

    def _with_negatives(self, ranks: Codes, limit: float) -> Iterator[ClosedHypothesis]:
        """The closed hypotheses that cover the same positives and more negatives (close-by-one)."""
        stack = [(ranks, 0)]
        while stack:
            ranks, first = stack.pop()
            before = self.covered(ranks)
            slack = limit + self.rounding - self.weights[before != self.is_positive].sum()
            affordable = ~before & ~self.is_positive & (self.weights <= slack)
            for row in (first + np.flatnonzero(affordable[first:])).tolist():
                if not self._step():
                    return
                wider = np.minimum(ranks, self.reach[row])
                gained = self.covered(wider) & ~before
                repeats = gained[:row].any() or (gained & self.is_positive).any()
                if not repeats and self.weights[gained].sum() <= slack:
                    yield self._found(wider)
                    stack.append((wider, row + 1))


def _least_wrong(costs: Floats, weights: Floats) -> float:
    """A bound: at a loss of t more positives, the negatives that cost more than t stay covered."""
    order = np.argsort(costs, kind="stable")
    total = weights.sum()
    return float((costs[order] + (total - np.cumsum(weights[order]))).min(initial=total))


MOST_LABELLINGS = 256
"""Ways of choosing the wrong rows that a space keeps, unless a budget is given."""

_STEPS = (200, 5_000)
_CELLS_TO_VISIT = 2_000_000_000


@dataclass(frozen=True)
class Tolerant:
    """The search's answer. If nothing is within the tolerance, there is no hypothesis."""

    hypothesis: Conjunction | None
    noise: Noise
    space: Space


def tolerates(options: Options) -> bool:
    return options.get("tolerate", 0) != 0


def tolerant(
    examples: Examples, domains: Sequence[Domain], options: Options, work: Work, whole_space: bool
) -> Tolerant:
    language = language_of(domains, options.get("value_sets", False), NOTHING)
    reach = whole_reach(language, examples.table)
    search = _search_over(reach, examples, language.last_ranks, options, work)
    tolerate = options["tolerate"]
    limit = inf if isinstance(tolerate, str) else float(tolerate)
    best = search.best(min(limit, search.positive_weight))
    proven = not search.exhausted
    if limit == inf:
        limit = best[0].wrong if best else search.positive_weight
    holds_nothing = search.positive_weight <= limit + search.rounding
    if not best and not holds_nothing:
        return Tolerant(None, Noise(limit, 0.0, (), proven, proven), Space(language, ()))

    hypothesis = language.conjunction(_ranks(best[0])) if best else NOTHING
    wrong = hypothesis.covers(examples.table) != examples.is_positive
    fewest = best[0].wrong if best else search.positive_weight
    parts: list[Part] = []
    complete = proven
    if whole_space:
        more = search.every(limit) if limit > fewest + search.rounding else ()
        found = sorted({each.ranks: each for each in chain(more, best)}.values())
        most = options.get("budget", MOST_LABELLINGS)
        complete = not search.exhausted and len(found) <= most
        parts = _parts(search, found[:most], holds_nothing)
    given_up = tuple(np.unique(examples.row_numbers[wrong]).tolist())  # a count repeats a row
    noise = Noise(limit, fewest, given_up, proven, complete)
    return Tolerant(hypothesis, noise, Space(language, tuple(parts), holds_nothing))


def budget_notes(noise: Noise | None) -> tuple[Note, ...]:
    if noise is None or noise.complete:
        return ()
    what = (
        "more hypotheses may be within the tolerance" if noise.proven else "a better one may exist"
    )
    text = f"the search for hypotheses stopped at its budget, so {what} (--budget raises it)"
    return (Note("Budget", text, warning=True),)


def _search_over(
    reach: Codes, examples: Examples, last_ranks: Codes, options: Options, work: Work
) -> HypothesisSearch:
    """Equal rows become one, so that a weight of 2 and a repeated row are the same."""
    keyed = np.column_stack([reach, examples.is_positive]).astype(">i4")
    keys = np.ascontiguousarray(keyed).view(f"V{keyed.shape[1] * 4}").ravel()
    _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
    by_weight = np.argsort(examples.weights)
    weights = np.bincount(groups[by_weight], examples.weights[by_weight]).astype(np.float64)
    distinct = reach[firsts]
    steps = options.get("budget", int(np.clip(_CELLS_TO_VISIT // (distinct.size + 1), *_STEPS)))
    return HypothesisSearch(
        distinct, examples.is_positive[firsts], weights, last_ranks, steps, work
    )


def _parts(
    search: HypothesisSearch, found: list[ClosedHypothesis], holds_nothing: bool
) -> list[Part]:
    tightest = [_ranks(each) for each in found]
    if holds_nothing and not search.covered(search.last_ranks).any():
        tightest.append(search.last_ranks)  # the hypotheses that cover no training row
    return [part_excluding(each, search.reach[~search.covered(each)]) for each in tightest]


def _ranks(found: ClosedHypothesis) -> Codes:
    return np.array(found.ranks, dtype=np.int32)
