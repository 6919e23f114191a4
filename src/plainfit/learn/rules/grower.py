"""Grows rule lists for one table, at any strictness and to any length."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import inf

import numpy as np
from msgspec import structs

from plainfit.arrays import Mask, Rows
from plainfit.learn.learner import Learned
from plainfit.learn.rules.draft import (
    FOR_SIGNAL,
    DraftList,
    RuleBins,
    RuleCandidate,
    Test,
    Tests,
    list_loss_of,
    penalties_of,
    perplexity,
)
from plainfit.learn.rules.search import Proposer, RuleSearch
from plainfit.learn.tree.cuts import short_cuts
from plainfit.models.conditions import Among, Blank, Condition, Interval
from plainfit.models.rules import Rule, RuleList
from plainfit.models.steps import Proposal, RuleChange, RuleSteps
from plainfit.options import Options
from plainfit.table.columns import CategoryColumn, NumberColumn, Table
from plainfit.table.dataset import Dataset
from plainfit.work import Work


def assemble(draft: DraftList, bins: RuleBins) -> RuleList:
    data, rules = bins.data, []
    for position, tests in enumerate((*draft.rules, ())):
        rows = data.rows[draft.ends == position]
        counts = np.bincount(data.y[rows].astype(np.intp), data.weights[rows], data.n_classes)
        conditions = conditions_of(tests, bins, np.flatnonzero(draft.ends >= position))
        shares = counts / counts.sum()
        rules.append(Rule(conditions, tuple(counts.tolist()), tuple(shares.tolist())))
    return RuleList(tuple(rules[:-1]), rules[-1])


def conditions_of(tests: Tests, bins: RuleBins, reaching: Rows) -> tuple[Condition, ...]:
    """Conditions that take the same of the `reaching` rows. The most selective comes first."""
    rows = bins.data.rows[reaching]
    passes = {test: test.passes[bins.of_column(test.column)[reaching]] for test in tests}
    misses = len(tests) - np.sum(list(passes.values()), axis=0)
    conditions = []
    for test in sorted(tests, key=lambda t: np.float32(bins.data.weights[rows[passes[t]]].sum())):
        column, passed = bins.columns[test.column], passes[test]
        misses -= ~passed
        decided = misses == 0
        if passed[decided].all():
            continue
        if isinstance(column, CategoryColumn):
            conditions.append(_levels(column, test, bins))
        else:
            conditions.append(_range(column, test, bins, rows[decided], passed[decided]))
        # A cut in the middle of its gap may pass rows that the test kept out.
        misses += ~conditions[-1].covers(Table([column.take(rows)], len(rows)))
    return tuple(conditions)


def _takes_blanks(test: Test, bins: RuleBins) -> bool:
    """A blank meets no condition on a column that had none, so it needs no mention."""
    return bool(test.passes[0] and not bins.of_column(test.column).all())


def _levels(column: CategoryColumn, test: Test, bins: RuleBins) -> Condition:
    """It names the levels that pass, or those that fail if they are clearly fewer."""
    allowed, codes = test.passes[1:], bins.tops[test.column][1:]
    if allowed.all() or not allowed.any():
        return Blank(column.name, negated=bool(allowed.any()))
    negated = bool(2 * allowed.sum() > len(allowed) + 1)
    named = tuple(column.levels[code] for code in codes[allowed != negated])
    return Among(column.name, named, _takes_blanks(test, bins), negated)


def _range(column: NumberColumn, test: Test, bins: RuleBins, rows: Rows, passed: Mask) -> Condition:
    """Each cut lies midway between the nearest of the rows that it decides."""
    values = column.values[rows]
    inside = values[passed & ~np.isnan(values)]
    if not len(inside):
        return Blank(column.name)
    below, above = values[values < inside.min()], values[values > inside.max()]
    low = _cut(column, below.max(), inside.min()) if len(below) else None
    high = _cut(column, inside.max(), above.min()) if len(above) else None
    if low is None and high is None:
        return Blank(column.name, negated=True)
    return Interval(column.name, low, high, _takes_blanks(test, bins))


def _cut(column: NumberColumn, below: float, above: float) -> float:
    return float(short_cuts(np.array([below]), np.array([above]), column.kind == "date")[0])


_MOST_RIVALS = 3


class RuleRecorder:
    def __init__(self, unit: float) -> None:
        self._unit = unit
        self._changes: list[RuleChange] = []

    def added(
        self,
        draft: DraftList,
        bins: RuleBins,
        candidate: RuleCandidate,
        rivals: Sequence[RuleCandidate],
    ) -> None:
        new, *others = (self._proposed(draft, bins, o) for o in (candidate, *rivals[:_MOST_RIVALS]))
        self._note(draft, draft.accepting(candidate), None, new, others)

    def replaced(
        self, draft: DraftList, bins: RuleBins, position: int, candidate: RuleCandidate | None
    ) -> None:
        rest = draft.without(position)
        new = self._proposed(rest, bins, candidate) if candidate else None
        after = rest.accepting(candidate) if candidate else rest
        self._note(draft, after, self._standing(draft, bins, position), new, ())

    def steps(
        self, empty: DraftList, final: DraftList, bins: RuleBins, refused: Sequence[RuleCandidate]
    ) -> RuleSteps:
        return RuleSteps(
            first_cost=empty.cost,
            changes=tuple(self._changes),
            kept=tuple(self._standing(final, bins, position) for position in range(len(final))),
            refused=tuple(
                self._proposed(final, bins, candidate) for candidate in refused[:_MOST_RIVALS]
            ),
        )

    def _note(
        self,
        before: DraftList,
        after: DraftList,
        old: Proposal | None,
        new: Proposal | None,
        rivals: Sequence[Proposal],
    ) -> None:
        emptied = len(before) + bool(new) - bool(old) - len(after)
        self._changes.append(RuleChange(old, new, tuple(rivals), emptied, after.cost))

    def _proposed(self, draft: DraftList, bins: RuleBins, candidate: RuleCandidate) -> Proposal:
        conditions = conditions_of(
            candidate.tests, bins, np.flatnonzero(draft.ends >= candidate.position)
        )
        stats = tuple((candidate.counts * self._unit).tolist())
        return Proposal(conditions, candidate.position, stats, candidate.saving, candidate.penalty)

    def _standing(self, draft: DraftList, bins: RuleBins, position: int) -> Proposal:
        """A rule of the draft, with what the others would lose without it."""
        conditions = conditions_of(
            draft.rules[position], bins, np.flatnonzero(draft.ends >= position)
        )
        stats, penalty = (
            tuple((draft.counts[position] * self._unit).tolist()),
            draft.penalties[position],
        )
        saving = draft.without(position).cost - draft.cost + penalty
        return Proposal(conditions, position, stats, saving, penalty)


@dataclass(frozen=True)
class RuleGrower:
    bins: RuleBins
    options: Options
    unit: float
    """The weight of one row."""
    ranks: bool
    """Whether only the chances matter, and not the answers."""
    strictness: float
    """The multiplier of the penalties."""
    work: Work

    def empty(self, data: Dataset) -> DraftList:
        """Return the list of no rules for the table, or for one of its folds."""
        rows, min_leaf = self.bins.data.rows, self.options.get("min_leaf", 0)
        return DraftList.empty(list_loss_of(data, rows, self.unit, min_leaf, self.ranks), len(rows))

    def drafts(self, data: Dataset) -> Iterator[DraftList]:
        """Yield the drafts of a single search, from the empty one on."""
        most = self.options.get("max_rules", inf)
        return RuleSearch(self._proposer(self.bins, self.strictness), most, None).drafts(
            self.empty(data)
        )

    def finds_signal(self) -> bool:
        """Return whether any one rule explains the classes better than chance, answers apart.

        A spurious rule gains twice, in log loss and in errors, so the penalties alone would
        often let one through. Each class past two is one more chance for a rule to fit.
        """
        data = self.bins.data
        search = RuleSearch(self._proposer(self.bins, FOR_SIGNAL), inf, None)
        candidates = search.candidates(replace(self, ranks=True).empty(data), None, set())
        return bool(candidates) and candidates[0].net_gain > max(perplexity(data) - 2, 0)

    def best(self, limit: float, head_start: tuple[Tests, ...] = ()) -> Learned:
        """Return the best list of several searches with exact cuts, and its steps if asked.

        The first search goes on from the rules of `head_start`.
        """
        most, empty = min(limit, self.options.get("max_rules", inf)), self.empty(self.bins.data)
        # Which class is left to the default shapes the whole list, and no small change undoes that.
        # So it starts again with each of the two commonest in that role, while that is cheap.
        roles = (None, *np.argsort(-empty.counts[0], kind="stable")[:2].tolist())
        proposer, tries, share = self._proposer(self.bins, self.strictness), [], 0.0
        for barred in roles:
            if proposer.has_budget:
                recorder = RuleRecorder(self.unit) if self.options.get("steps") else None
                search, draft = RuleSearch(proposer, most, recorder), empty
                if barred is None:
                    draft = search.appended(empty, head_start)
                for role in dict.fromkeys([barred, None]):
                    drafts = search.drafts(draft, role)
                    for draft in drafts:
                        share = max(share, len(draft) / (min(most, len(draft) + 10) + 1))
                        self.work.report("Finding rules", share)
                tries.append((draft, recorder))
        # Of lists that are as good, the one whose rules are the exceptions reads best.
        draft, recorder = min(tries, key=lambda t: (round(t[0].cost, 5), -t[0].counts[-1].sum()))

        bins, rules = self.bins.sharpened(draft.rules)
        search = RuleSearch(self._proposer(bins, self.strictness), most, recorder)
        draft = replace(draft, rules=rules)
        while (revised := search.revised(draft)) is not draft:
            draft = revised
        self.work.report("Finding rules", 1.0)
        if not recorder:
            return Learned(assemble(draft, bins))
        steps = recorder.steps(empty, draft, bins, search.candidates(draft, None, set()))
        steps = structs.replace(steps, ranks=self.ranks, was_cut_short=len(draft) == limit)
        return Learned(assemble(draft, bins), steps=steps)

    def _proposer(self, bins: RuleBins, strictness: float) -> Proposer:
        most = min(self.options.get("max_conditions", 2**30), 2 * len(bins.columns))
        return Proposer(bins, penalties_of(self.bins, strictness), most, self.work)
