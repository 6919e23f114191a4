"""Lowers the cost of a whole list by adding, rewriting, moving and dropping rules."""

from collections.abc import Hashable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import NamedTuple, Protocol

import numpy as np

from plainfit.arrays import Floats
from plainfit.learn.rules._climbing import Climber
from plainfit.learn.rules.draft import NOISE, Draft, Penalties, RuleBins, RuleCandidate, Test, Tests
from plainfit.work import Work

# Wrong rows are first counted at a fraction of their loss, so that a rule narrows by degrees.
PATIENTLY = np.array([0.125, 0.25, 0.5, 1.0])
LOOSELY = np.array([0.4, 1.0])
AT_ONCE = np.ones(1)
_MOST_ROUNDS = 3
_CELLS_WORTH_THREADS = 250_000
_CELLS_FOR_EXTRAS = 300_000_000


class Lead(NamedTuple):
    """A first guess at a rule."""

    place: int
    counts: Floats
    """The mix of classes to aim for."""
    tests: Tests
    cautions: Floats


class Proposer:
    def __init__(self, bins: RuleBins, prices: Penalties, max_conditions: int, work: Work) -> None:
        self.bins, self.rule_price = bins, prices.rule
        self._work = work if bins.by_row.size > _CELLS_WORTH_THREADS else work.alone()
        self._climbers = [Climber(bins, prices, max_conditions) for _ in range(self._work.threads)]
        """Those that are idle. A thread takes one for each climb."""
        self._tester = self._climbers[0]  # testing rows changes nothing, so any thread may
        self._cells_read = 0

    @property
    def has_time(self) -> bool:
        """Whether the effort so far is small, by a measure that is the same on every machine."""
        return self._cells_read < _CELLS_FOR_EXTRAS

    def best(self, draft: Draft, groups: Sequence[Sequence[Lead]]) -> list[RuleCandidate | None]:
        """The best offer that each group of leads comes to."""
        leads = [lead for group in groups for lead in group]
        followed = self._work.map(partial(self._follow, draft), leads)
        self._cells_read += sum(climbs for _, climbs in followed) * self.bins.by_row.size
        offers = (offer for offer, _ in followed)
        return [
            min(filter(None, islice(offers, len(group))), key=RuleCandidate.rank, default=None)
            for group in groups
        ]

    def placed(self, draft: Draft, tests: Tests, first: int = 0) -> RuleCandidate | None:
        """A rule at its best place from `first` on, if it has any."""
        if not tests:
            return None
        rows = self._tester.covered_rows(tests)
        place, saving, counts = draft.ledger.best_place(draft.ends, draft.counts, rows, first)
        price = self.rule_price + sum(test.price for test in tests)
        return RuleCandidate(tests, rows, place, counts, saving, price) if place >= 0 else None

    def _follow(self, draft: Draft, lead: Lead) -> tuple[RuleCandidate | None, int]:
        """By turns, fit the tests to the place and the mix of classes, and those to the tests.

        Also returns how many climbs that took.
        """
        best, climbs = None, 0
        while climbs < _MOST_ROUNDS:
            tests, climbs = self._climb(draft, lead), climbs + 1
            if best and tests == best.tests:
                break
            offer = self.placed(draft, tests)
            if not offer or (best and offer.profit <= best.profit + NOISE):
                break
            best = offer
            if offer.place == lead.place and np.abs(offer.counts - lead.counts).max() < NOISE:
                break
            lead = Lead(offer.place, offer.counts, tests, AT_ONCE)
        return best, climbs

    def _climb(self, draft: Draft, lead: Lead) -> Tests:
        self._work.check()
        if not self.bins.columns:
            return ()
        savings = draft.row_losses - draft.ledger.row_losses(lead.counts[None])
        savings[: lead.place] = 0
        gains = draft.ledger.gains(draft.ends, savings)
        climber = self._climbers.pop()
        found = climber.climb(lead.tests, gains, lead.cautions)
        self._climbers.append(climber)
        return tuple(map(Test._make, found))


_PURE_ROWS = 30
"""A lead to a rule of one class aims for the certainty that so many rows give."""
_RICHER = 5
"""A lead to a richer part of a rule aims for so many times the odds."""
_GROWTH_BETWEEN_REVISIONS = 1.2
_SETTLED = 1e-3
"""The share of the cost that a round must save for another to be worth its time."""
_NEAR, _NEAR_IN_HASTE = 0.5, 0.3
"""The share of the best new rule's profit at which another is added in the same round."""


class Witness(Protocol):
    """Is told of every change, with the draft as it was before."""

    def added(
        self, draft: Draft, bins: RuleBins, offer: RuleCandidate, rivals: Sequence[RuleCandidate]
    ) -> None: ...

    def replaced(
        self, draft: Draft, bins: RuleBins, place: int, offer: RuleCandidate | None
    ) -> None: ...


class RuleSearch:
    def __init__(self, proposer: Proposer, max_rules: float, witness: Witness | None) -> None:
        self._proposer, self._max_rules, self._witness = proposer, max_rules, witness

    def drafts(self, draft: Draft, barred: int | None = None) -> Iterator[Draft]:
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

    def appended(self, draft: Draft, rules: Sequence[Tests]) -> Draft:
        """Return the draft with these rules at its end, less any that no row would reach."""
        for tests in rules:
            if offer := self._proposer.placed(draft, tests, first=len(draft)):
                if self._witness:
                    self._witness.added(draft, self._proposer.bins, offer, ())
                draft = draft.accepting(offer)
        return draft

    def revised(self, draft: Draft, *, afresh: bool = False) -> Draft:
        """Each rule in turn is taken out, and the best rule for the gap is put in if it pays."""
        for tests in draft.rules:
            if tests not in draft.rules:
                continue
            place = draft.rules.index(tests)
            rest, counts = draft.without(place), draft.counts[place]
            leads = [Lead(place, counts, tests, AT_ONCE)]
            if afresh and self._is_worth_effort(draft):
                leads += [Lead(end, counts, tests, LOOSELY) for end in (0, len(rest))]
            if afresh:
                leads.append(Lead(place, counts, (), PATIENTLY))
            (offer,) = self._proposer.best(rest, [leads])
            offer = offer if offer and offer.profit > NOISE else None
            if rest.cost - (offer.profit if offer else 0) < draft.cost - NOISE:
                if self._witness:
                    self._witness.replaced(draft, self._proposer.bins, place, offer)
                draft = rest.accepting(offer) if offer else rest
        return draft

    def offers(self, draft: Draft, barred: int | None, spent: set[Hashable]) -> list[RuleCandidate]:
        """New rules, the best first. What gives none that pays is added to `spent`."""
        offers, leads = {}, dict(self._leads(draft, barred, spent))
        for mistake, offer in zip(
            leads, self._proposer.best(draft, [*leads.values()]), strict=True
        ):
            if offer:
                offers[offer.tests] = offer
            if not offer or offer.profit <= NOISE or len(draft) >= self._max_rules:
                spent.add(mistake)
        return sorted(offers.values(), key=RuleCandidate.rank)

    def _extensions(
        self, draft: Draft, barred: int | None, spent: set[Hashable]
    ) -> Iterator[Draft]:
        """Yield the draft with the best new rule, then with others that are nearly as good."""
        while self._is_worth_effort(draft):
            n_spent, earlier = len(spent), draft
            offers = self.offers(draft, barred, spent)
            near = _NEAR if self._proposer.has_time else _NEAR_IN_HASTE
            for index, found in enumerate(offers):
                enough = max(near * offers[0].profit, NOISE)
                if found.profit <= enough:
                    break
                offer = self._proposer.placed(draft, found.tests)
                if offer and offer.profit > enough:
                    rivals = offers[index + 1 :] if draft is earlier else []
                    yield (draft := self._adding(draft, offer, rivals))
            if draft is not earlier or len(spent) == n_spent:
                return

    def _is_worth_effort(self, draft: Draft) -> bool:
        """Return whether to look widely. In a full list that gains little, so it must be cheap."""
        return len(draft) < self._max_rules or self._proposer.has_time

    def _adding(self, draft: Draft, offer: RuleCandidate, rivals: Sequence[RuleCandidate]) -> Draft:
        """In a full list, a new rule must push out the one that is missed least."""
        longer = result = draft.accepting(offer)
        weakest = None
        if len(longer) > self._max_rules:
            weakest = min(range(len(longer)), key=lambda p: round(longer.without(p).cost / NOISE))
            result = longer.without(weakest)
        if not result.beats(draft):
            return draft
        if self._witness:
            self._witness.added(draft, self._proposer.bins, offer, rivals)
            if weakest is not None:
                self._witness.replaced(longer, self._proposer.bins, weakest, None)
        return result

    def _leads(
        self, draft: Draft, barred: int | None, spent: set[Hashable]
    ) -> Iterator[tuple[Hashable, list[Lead]]]:
        """Where the draft loses most: on each class as a whole, and on a class within a rule.

        Each comes with a name that changes only when the loss does by much.
        """
        losses, least = draft.counts * draft.row_losses, 2 * self._proposer.rule_price
        if barred is not None:
            losses[:, barred] = 0
        n_classes = losses.shape[1]
        one = np.eye(n_classes)
        for c, loss in enumerate(losses.sum(axis=0).tolist()):
            if loss > least and (mistake := (c, round(loss / least))) not in spent:
                yield mistake, [Lead(0, _PURE_ROWS * one[c], (), PATIENTLY)]

        wanted = n_classes + 2
        places, classes = np.nonzero(losses > least)
        for index in np.argsort(-np.rint(losses[places, classes] / NOISE), kind="stable"):
            place, c = int(places[index]), int(classes[index])
            tests, counts = (*draft.rules, ())[place], draft.counts[place]
            within = (tests, c, round(2 * np.log2(losses[place, c])))
            if within in spent:
                continue
            starts = dict.fromkeys([(), tests])
            leads = [Lead(place, _PURE_ROWS * one[c], start, PATIENTLY) for start in starts]
            if barred is None and (n_classes == 2 or 2 * counts[c] < counts.sum()):
                leads.append(Lead(place, counts * _RICHER ** one[c], tests, PATIENTLY))
            yield within, leads
            if not (wanted := wanted - 1):
                return
