"""Writes down the changes that a search makes, for worked steps."""

from collections.abc import Sequence

import numpy as np

from plainfit.learn.rules.assembly import conditions_of
from plainfit.learn.rules.bins import Bins
from plainfit.learn.rules.draft import Draft, Offer
from plainfit.models.rule_steps import Change, Proposal, RuleSteps

_MOST_RIVALS = 3


class Recorder:
    def __init__(self, unit: float) -> None:
        self._unit = unit
        self._changes: list[Change] = []

    def added(self, draft: Draft, bins: Bins, offer: Offer, rivals: Sequence[Offer]) -> None:
        new, *others = (self._offered(draft, bins, o) for o in (offer, *rivals[:_MOST_RIVALS]))
        self._note(draft, draft.accepting(offer), None, new, others)

    def replaced(self, draft: Draft, bins: Bins, place: int, offer: Offer | None) -> None:
        rest = draft.without(place)
        new = self._offered(rest, bins, offer) if offer else None
        after = rest.accepting(offer) if offer else rest
        self._note(draft, after, self._standing(draft, bins, place), new, ())

    def steps(self, empty: Draft, final: Draft, bins: Bins, refused: Sequence[Offer]) -> RuleSteps:
        return RuleSteps(
            first_cost=empty.cost,
            changes=tuple(self._changes),
            kept=tuple(self._standing(final, bins, place) for place in range(len(final))),
            refused=tuple(self._offered(final, bins, offer) for offer in refused[:_MOST_RIVALS]),
        )

    def _note(
        self,
        before: Draft,
        after: Draft,
        old: Proposal | None,
        new: Proposal | None,
        rivals: Sequence[Proposal],
    ) -> None:
        emptied = len(before) + bool(new) - bool(old) - len(after)
        self._changes.append(Change(old, new, tuple(rivals), emptied, after.cost))

    def _offered(self, draft: Draft, bins: Bins, offer: Offer) -> Proposal:
        conditions = conditions_of(offer.tests, bins, np.flatnonzero(draft.ends >= offer.place))
        stats = tuple((offer.counts * self._unit).tolist())
        return Proposal(conditions, offer.place, stats, offer.saving, offer.price)

    def _standing(self, draft: Draft, bins: Bins, place: int) -> Proposal:
        """A rule of the draft, with what the others would lose without it."""
        conditions = conditions_of(draft.rules[place], bins, np.flatnonzero(draft.ends >= place))
        stats, price = tuple((draft.counts[place] * self._unit).tolist()), draft.prices[place]
        saving = draft.without(place).cost - draft.cost + price
        return Proposal(conditions, place, stats, saving, price)
