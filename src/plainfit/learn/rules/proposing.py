"""Finds one good rule for a draft, from a lead on where to look."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from plainfit.arrays import Floats
from plainfit.learn.rules._climbing import Climber
from plainfit.learn.rules.bins import Bins, Test, Tests
from plainfit.learn.rules.draft import NOISE, Draft, Offer
from plainfit.learn.rules.prices import Prices
from plainfit.work import Work

# Wrong rows are first counted at a fraction of their loss, so that a rule narrows by degrees.
PATIENTLY = np.array([0.125, 0.25, 0.5, 1.0])
LOOSELY = np.array([0.4, 1.0])
AT_ONCE = np.ones(1)
_MOST_ROUNDS = 3


class Lead(NamedTuple):
    """A first guess at a rule."""

    place: int
    counts: Floats
    """The mix of classes to aim for."""
    tests: Tests
    cautions: Floats


class Proposer:
    def __init__(self, bins: Bins, prices: Prices, max_conditions: int, work: Work) -> None:
        self.bins, self.rule_price, self._work = bins, prices.rule, work
        self._climber = Climber(bins, prices, max_conditions)
        self.cells_read = 0
        """A measure of the effort so far that is the same on every machine."""

    def best(self, draft: Draft, leads: Iterable[Lead]) -> Offer | None:
        offers = filter(None, (self._follow(draft, lead) for lead in leads))
        return min(offers, key=Offer.rank, default=None)

    def placed(self, draft: Draft, tests: Tests) -> Offer | None:
        """A rule at its best place, if it has any."""
        if not tests:
            return None
        rows = self._climber.covered_rows(tests)
        place, saving, counts = draft.ledger.best_place(draft.ends, draft.counts, rows)
        price = self.rule_price + sum(test.price for test in tests)
        return Offer(tests, rows, place, counts, saving, price) if place >= 0 else None

    def _follow(self, draft: Draft, lead: Lead) -> Offer | None:
        """By turns, fit the tests to the place and the mix of classes, and those to the tests."""
        best = None
        for _ in range(_MOST_ROUNDS):
            tests = self._climb(draft, lead)
            if best and tests == best.tests:
                break
            offer = self.placed(draft, tests)
            if not offer or (best and offer.profit <= best.profit + NOISE):
                break
            best = offer
            if offer.place == lead.place and np.abs(offer.counts - lead.counts).max() < NOISE:
                break
            lead = Lead(offer.place, offer.counts, tests, AT_ONCE)
        return best

    def _climb(self, draft: Draft, lead: Lead) -> Tests:
        self._work.check()
        if not self.bins.columns:
            return ()
        self.cells_read += self.bins.by_row.size
        savings = draft.row_losses - draft.ledger.row_losses(lead.counts[None])
        savings[: lead.place] = 0
        gains = draft.ledger.gains(draft.ends, savings)
        return tuple(map(Test._make, self._climber.climb(lead.tests, gains, lead.cautions)))
