"""Lowers the cost of a whole list by adding, rewriting, moving and dropping rules."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Protocol

import numpy as np

from plainfit.learn.rules.bins import Bins
from plainfit.learn.rules.draft import NOISE, Draft, Offer
from plainfit.learn.rules.proposing import AT_ONCE, LOOSELY, PATIENTLY, Lead, Proposer

_PURE_ROWS = 30
"""A lead to a rule of one class aims for the certainty that so many rows give."""
_RICHER = 5
"""A lead to a richer part of a rule aims for so many times the odds."""
_GROWTH_BETWEEN_REVISIONS = 1.2
_SETTLED = 1e-3
"""The share of the cost that a round must save for another to be worth its time."""
_NEAR = 0.5


class Witness(Protocol):
    """Is told of every change, with the draft as it was before."""

    def added(self, draft: Draft, bins: Bins, offer: Offer, rivals: Sequence[Offer]) -> None: ...

    def replaced(self, draft: Draft, bins: Bins, place: int, offer: Offer | None) -> None: ...


class Search:
    def __init__(self, proposer: Proposer, max_rules: float, witness: Witness | None) -> None:
        self._proposer, self._max_rules, self._witness = proposer, max_rules, witness

    def improved(self, draft: Draft, barred: int | None = None) -> Draft:
        """The draft once no change helps. No new rule is sought for the `barred` class."""
        spent: set[Hashable] = set()
        revised_at = 0
        while True:
            earlier, draft = draft, self._extended(draft, barred, spent)
            if draft is earlier:
                draft = self.revised(draft, afresh=True)
                if draft.cost >= earlier.cost * (1 - _SETTLED):
                    return draft
            elif len(draft) > _GROWTH_BETWEEN_REVISIONS * revised_at:
                draft, revised_at = self.revised(draft), len(draft)

    def revised(self, draft: Draft, *, afresh: bool = False) -> Draft:
        """Each rule in turn is taken out, and the best rule for the gap is put in if it pays."""
        for tests in draft.rules:
            if tests not in draft.rules:
                continue
            place = draft.rules.index(tests)
            rest, counts = draft.without(place), draft.counts[place]
            leads = [Lead(place, counts, tests, AT_ONCE)]
            if afresh:
                leads += [Lead(end, counts, tests, LOOSELY) for end in (0, len(rest))]
                leads.append(Lead(place, counts, (), PATIENTLY))
            (offer,) = self._proposer.best(rest, [leads])
            offer = offer if offer and offer.profit > NOISE else None
            if rest.cost - (offer.profit if offer else 0) < draft.cost - NOISE:
                if self._witness:
                    self._witness.replaced(draft, self._proposer.bins, place, offer)
                draft = rest.accepting(offer) if offer else rest
        return draft

    def offers(self, draft: Draft, barred: int | None, spent: set[Hashable]) -> list[Offer]:
        """New rules, the best first. What gives none that pays is added to `spent`."""
        offers, leads = {}, dict(self._leads(draft, barred, spent))
        for mistake, offer in zip(
            leads, self._proposer.best(draft, [*leads.values()]), strict=True
        ):
            if offer:
                offers[offer.tests] = offer
            if not offer or offer.profit <= NOISE or len(draft) >= self._max_rules:
                spent.add(mistake)
        return sorted(offers.values(), key=Offer.rank)

    def _extended(self, draft: Draft, barred: int | None, spent: set[Hashable]) -> Draft:
        """The draft with the best new rule, and with others that are still nearly as good."""
        while True:
            n_spent, earlier = len(spent), draft
            offers = self.offers(draft, barred, spent)
            for index, found in enumerate(offers):
                enough = max(_NEAR * offers[0].profit, NOISE)
                if found.profit <= enough:
                    break
                offer = self._proposer.placed(draft, found.tests)
                if offer and offer.profit > enough:
                    rivals = offers[index + 1 :] if draft is earlier else []
                    draft = self._adding(draft, offer, rivals)
            if draft is not earlier or len(spent) == n_spent:
                return draft

    def _adding(self, draft: Draft, offer: Offer, rivals: Sequence[Offer]) -> Draft:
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
