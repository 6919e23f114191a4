"""Lowers the cost of a whole list by adding, rewriting, moving and dropping rules."""

from collections.abc import Hashable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import NamedTuple, Protocol

import numpy as np

from plainfit.arrays import Floats
from plainfit.learn.rules._climbing import Climber
from plainfit.learn.rules.draft import (
    NOISE,
    DraftList,
    Penalties,
    RuleBins,
    RuleCandidate,
    Test,
    Tests,
)
from plainfit.work import Work

# Wrong rows are first counted at a fraction of their loss, so that a rule narrows by degrees.
IN_FOUR_STAGES = np.array([0.125, 0.25, 0.5, 1.0])
IN_TWO_STAGES = np.array([0.4, 1.0])
IN_ONE_STAGE = np.ones(1)
_MOST_ROUNDS = 3
_CELLS_WORTH_THREADS = 250_000
_CELLS_FOR_EXTRAS = 300_000_000


class Seed(NamedTuple):
    """A first guess at a rule."""

    position: int
    counts: Floats
    """The mix of classes to aim for."""
    tests: Tests
    loss_scales: Floats


class Proposer:
    def __init__(
        self, bins: RuleBins, penalties: Penalties, max_conditions: int, work: Work
    ) -> None:
        self.bins, self.rule_penalty = bins, penalties.rule
        self._work = work if bins.by_row.size > _CELLS_WORTH_THREADS else work.alone()
        self._climbers = [
            Climber(bins, penalties, max_conditions) for _ in range(self._work.threads)
        ]
        """Those that are idle. A thread takes one for each climb."""
        self._tester = self._climbers[0]  # testing rows changes nothing, so any thread may
        self._cells_read = 0

    @property
    def has_budget(self) -> bool:
        """Whether the effort so far is small, by a measure that is the same on every machine."""
        return self._cells_read < _CELLS_FOR_EXTRAS

    def best(
        self, draft: DraftList, groups: Sequence[Sequence[Seed]]
    ) -> list[RuleCandidate | None]:
        """Return the best rule that hill climbing reaches from each group of seeds."""
        seeds = [seed for group in groups for seed in group]
        followed = self._work.map(partial(self._follow, draft), seeds)
        self._cells_read += sum(climbs for _, climbs in followed) * self.bins.by_row.size
        candidates = (candidate for candidate, _ in followed)
        return [
            min(filter(None, islice(candidates, len(group))), key=RuleCandidate.rank, default=None)
            for group in groups
        ]

    def positioned(self, draft: DraftList, tests: Tests, first: int = 0) -> RuleCandidate | None:
        """A rule at its best position from `first` on, if it has any."""
        if not tests:
            return None
        rows = self._tester.covered_rows(tests)
        position, saving, counts = draft.list_loss.best_position(
            draft.ends, draft.counts, rows, first
        )
        penalty = self.rule_penalty + sum(test.penalty for test in tests)
        return (
            RuleCandidate(tests, rows, position, counts, saving, penalty) if position >= 0 else None
        )

    def _follow(self, draft: DraftList, seed: Seed) -> tuple[RuleCandidate | None, int]:
        """By turns, fit the tests to the position and the mix of classes, and those to the tests.

        Also returns how many climbs that took.
        """
        best, climbs = None, 0
        while climbs < _MOST_ROUNDS:
            tests, climbs = self._climb(draft, seed), climbs + 1
            if best and tests == best.tests:
                break
            candidate = self.positioned(draft, tests)
            if not candidate or (best and candidate.net_gain <= best.net_gain + NOISE):
                break
            best = candidate
            if (
                candidate.position == seed.position
                and np.abs(candidate.counts - seed.counts).max() < NOISE
            ):
                break
            seed = Seed(candidate.position, candidate.counts, tests, IN_ONE_STAGE)
        return best, climbs

    def _climb(self, draft: DraftList, seed: Seed) -> Tests:
        self._work.check()
        if not self.bins.columns:
            return ()
        savings = draft.row_losses - draft.list_loss.row_losses(seed.counts[None])
        savings[: seed.position] = 0
        gains = draft.list_loss.gains(draft.ends, savings)
        climber = self._climbers.pop()
        found = climber.climb(seed.tests, gains, seed.loss_scales)
        self._climbers.append(climber)
        return tuple(map(Test._make, found))


_PURE_ROWS = 30
"""The seed of a rule of one class aims for the certainty that so many rows give."""
_RICHER = 5
"""The seed of a richer part of a rule aims for so many times the odds."""
_GROWTH_BETWEEN_REVISIONS = 1.2
_SETTLED = 1e-3
"""The share of the cost that a round must save for another to be worth its time."""
_NEAR, _NEAR_PAST_BUDGET = 0.5, 0.3
"""The share of the best new rule's net gain at which another is added in the same round."""


class Observer(Protocol):
    """Is told of every change, with the draft as it was before."""

    def added(
        self,
        draft: DraftList,
        bins: RuleBins,
        candidate: RuleCandidate,
        rivals: Sequence[RuleCandidate],
    ) -> None: ...

    def replaced(
        self, draft: DraftList, bins: RuleBins, position: int, candidate: RuleCandidate | None
    ) -> None: ...


class RuleSearch:
    def __init__(self, proposer: Proposer, max_rules: float, observer: Observer | None) -> None:
        self._proposer, self._max_rules, self._observer = proposer, max_rules, observer

    def drafts(self, draft: DraftList, barred: int | None = None) -> Iterator[DraftList]:
        """Yield the draft, and ever better ones until no change helps.

        No new rule is sought for the `barred` class.
        """
        spent: set[Hashable] = set()
        revised_at = 0
        yield draft
        while True:
            earlier = draft
            for draft in self._extensions(earlier, barred, spent):
                yield draft
            if draft is earlier:
                yield (draft := self.revised(draft, afresh=True))
                if draft.cost >= earlier.cost * (1 - _SETTLED):
                    return
            elif len(draft) > _GROWTH_BETWEEN_REVISIONS * revised_at:
                revised_at = len(draft)
                yield (draft := self.revised(draft))

    def appended(self, draft: DraftList, rules: Sequence[Tests]) -> DraftList:
        """Return the draft with these rules at its end, less any that no row would reach."""
        for tests in rules:
            if candidate := self._proposer.positioned(draft, tests, first=len(draft)):
                if self._observer:
                    self._observer.added(draft, self._proposer.bins, candidate, ())
                draft = draft.accepting(candidate)
        return draft

    def revised(self, draft: DraftList, *, afresh: bool = False) -> DraftList:
        """Take out each rule in turn, and put in the best for the gap if that lowers the cost."""
        for tests in draft.rules:
            if tests not in draft.rules:
                continue
            position = draft.rules.index(tests)
            rest, counts = draft.without(position), draft.counts[position]
            seeds = [Seed(position, counts, tests, IN_ONE_STAGE)]
            if afresh and self._is_worth_effort(draft):
                seeds += [Seed(end, counts, tests, IN_TWO_STAGES) for end in (0, len(rest))]
            if afresh:
                seeds.append(Seed(position, counts, (), IN_FOUR_STAGES))
            (candidate,) = self._proposer.best(rest, [seeds])
            candidate = candidate if candidate and candidate.net_gain > NOISE else None
            if rest.cost - (candidate.net_gain if candidate else 0) < draft.cost - NOISE:
                if self._observer:
                    self._observer.replaced(draft, self._proposer.bins, position, candidate)
                draft = rest.accepting(candidate) if candidate else rest
        return draft

    def candidates(
        self, draft: DraftList, barred: int | None, spent: set[Hashable]
    ) -> list[RuleCandidate]:
        """New rules, the best first. What gives no net gain is added to `spent`."""
        candidates, seeds = {}, dict(self._seeds(draft, barred, spent))
        for mistake, candidate in zip(
            seeds, self._proposer.best(draft, [*seeds.values()]), strict=True
        ):
            if candidate:
                candidates[candidate.tests] = candidate
            if not candidate or candidate.net_gain <= NOISE or len(draft) >= self._max_rules:
                spent.add(mistake)
        return sorted(candidates.values(), key=RuleCandidate.rank)

    def _extensions(
        self, draft: DraftList, barred: int | None, spent: set[Hashable]
    ) -> Iterator[DraftList]:
        """Yield the draft with the best new rule, then with others that are nearly as good."""
        while self._is_worth_effort(draft):
            n_spent, earlier = len(spent), draft
            candidates = self.candidates(draft, barred, spent)
            near = _NEAR if self._proposer.has_budget else _NEAR_PAST_BUDGET
            for index, found in enumerate(candidates):
                enough = max(near * candidates[0].net_gain, NOISE)
                if found.net_gain <= enough:
                    break
                candidate = self._proposer.positioned(draft, found.tests)
                if candidate and candidate.net_gain > enough:
                    rivals = candidates[index + 1 :] if draft is earlier else []
                    yield (draft := self._adding(draft, candidate, rivals))
            if draft is not earlier or len(spent) == n_spent:
                return

    def _is_worth_effort(self, draft: DraftList) -> bool:
        """Return whether to look widely. In a full list that gains little, so it must be cheap."""
        return len(draft) < self._max_rules or self._proposer.has_budget

    def _adding(
        self, draft: DraftList, candidate: RuleCandidate, rivals: Sequence[RuleCandidate]
    ) -> DraftList:
        """In a full list, a new rule must push out the one that is missed least."""
        longer = result = draft.accepting(candidate)
        weakest = None
        if len(longer) > self._max_rules:
            weakest = min(range(len(longer)), key=lambda p: round(longer.without(p).cost / NOISE))
            result = longer.without(weakest)
        if not result.beats(draft):
            return draft
        if self._observer:
            self._observer.added(draft, self._proposer.bins, candidate, rivals)
            if weakest is not None:
                self._observer.replaced(longer, self._proposer.bins, weakest, None)
        return result

    def _seeds(
        self, draft: DraftList, barred: int | None, spent: set[Hashable]
    ) -> Iterator[tuple[Hashable, list[Seed]]]:
        """Where the draft loses most: on each class as a whole, and on a class within a rule.

        Each comes with a name that changes only when the loss does by much.
        """
        losses, least = draft.counts * draft.row_losses, 2 * self._proposer.rule_penalty
        if barred is not None:
            losses[:, barred] = 0
        n_classes = losses.shape[1]
        one = np.eye(n_classes)
        for c, loss in enumerate(losses.sum(axis=0).tolist()):
            if loss > least and (mistake := (c, round(loss / least))) not in spent:
                yield mistake, [Seed(0, _PURE_ROWS * one[c], (), IN_FOUR_STAGES)]

        wanted = n_classes + 2
        positions, classes = np.nonzero(losses > least)
        for index in np.argsort(-np.rint(losses[positions, classes] / NOISE), kind="stable"):
            position, c = int(positions[index]), int(classes[index])
            tests, counts = (*draft.rules, ())[position], draft.counts[position]
            within = (tests, c, round(2 * np.log2(losses[position, c])))
            if within in spent:
                continue
            starts = dict.fromkeys([(), tests])
            seeds = [Seed(position, _PURE_ROWS * one[c], start, IN_FOUR_STAGES) for start in starts]
            if barred is None and (n_classes == 2 or 2 * counts[c] < counts.sum()):
                seeds.append(Seed(position, counts * _RICHER ** one[c], tests, IN_FOUR_STAGES))
            yield within, seeds
            if not (wanted := wanted - 1):
                return
