"""An ordered rule list, searched for as a whole under a penalty per condition.

The penalties offset chance gains. Held-out rows shorten a list where that is not enough.
"""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from math import inf
from statistics import median

import numpy as np

from plainfit.arrays import Floats, totals
from plainfit.errors import PlainfitError
from plainfit.learn.coding import with_ranks
from plainfit.learn.learner import Learned
from plainfit.learn.outline import (
    check_start,
    lines_of,
    may_grow,
    outline_notes,
    read_rules,
)
from plainfit.learn.rules import draft
from plainfit.learn.rules.draft import DraftList, RuleBins, Tests
from plainfit.learn.rules.grower import RuleGrower
from plainfit.models.records import Sizing
from plainfit.models.rules import RuleList
from plainfit.notes import Note
from plainfit.options import Options
from plainfit.selection.losses import RANKING, CellModels, Metric, loss_sums, sizing_metric
from plainfit.selection.sizing import FEWEST_ROWS, LossCurve, PathLosses, Paths, hold_out
from plainfit.selection.splitters import Fold
from plainfit.table.dataset import Dataset
from plainfit.work import Work

SHORT = 25
"""On a small table, the penalties judge a list of up to so many rules better than folds do."""
_FOLDS, _BIG = 5, 10_000
_SOON = 1.5
_FURTHER, _MORE_RULES = 1.25, 6
"""Lists grow to so many times the best size so far, and so many rules more."""
_MANY_ROWS = 5_000
"""From so many on, even tiny gains are significant, so held-out rows size the list."""
_TOO_FEW_ROWS = Note(
    "Size", f"not pruned: under {FEWEST_ROWS} rows cannot tell a rule from luck (--max-rules)"
)


def learn(data: Dataset, options: Options, work: Work) -> Learned:
    check_start(options)
    if "start" in options:
        return _from_outline(data, options, work)
    return with_ranks(_searched, data, options, work)


def _searched(data: Dataset, options: Options, work: Work) -> Learned:
    unit, metric = draft.unit_of_evidence(data), sizing_metric(data, options)
    grower = RuleGrower(RuleBins(data), options, unit, metric in RANKING, draft.STRICT, work)
    if not options.get("prune", data.design.n_rows >= FEWEST_ROWS):
        learned = replace(grower, strictness=draft.UNPRUNED).best(inf)
        return replace(learned, notes=(_TOO_FEW_ROWS,) * ("prune" not in options))
    if not grower.finds_signal():
        return grower.best(0)
    return _pruned(replace(grower, strictness=_strictness(grower, data)), data, metric)


def _strictness(strict: RuleGrower, data: Dataset) -> float:
    """Return the penalties' multiplier: low for a small table of many classes and little noise."""
    strictness = lowest = draft.least_strictness(data)
    if data.design.n_rows >= _MANY_ROWS or data.groups is not None:
        strictness = draft.STRICT
    elif lowest < draft.STRICT:
        (pilot,) = deque(strict.drafts(data), maxlen=1)
        strictness = draft.strictness_for(pilot.loss / strict.empty(data).loss, lowest)
    return strictness * (draft.FOR_RANKING / draft.STRICT if strict.ranks else 1)


def _pruned(grower: RuleGrower, data: Dataset, metric: Metric) -> Learned:
    """Return the list that the penalties give, or a shorter one if held-out rows call for that."""
    if data.design.n_rows < FEWEST_ROWS:
        return grower.best(inf)
    must_try = not data.design.is_independent or grower.ranks or "metric" in grower.options
    whole = None if must_try or data.design.n_rows >= _MANY_ROWS else grower.best(inf)
    if whole and whole.predictor.size <= SHORT:
        return whole
    trials = Trials(data, grower.drafts, metric, grower.options.get("seed", 0), grower.work)
    limit = trials.limit()
    if whole and whole.predictor.size < limit:
        learned = whole
    else:
        learned = grower.best(limit, trials.head_start(limit))
    sizing = trials.sizing(learned.predictor.size, limit, grower.options.get("max_rules"))
    return replace(learned, sizing=sizing)


def _from_outline(data: Dataset, options: Options, work: Work) -> Learned:
    """Return the rules of `start`, followed by those learnt from the rows they leave."""
    outline = data.derived(
        f"rules of {options['start']}", lambda: read_rules(lines_of(options["start"]), data.schema)
    )
    kept = outline.predictor.recount(data)
    assert isinstance(kept, RuleList)
    room = options.get("max_rules", kept.size + len(data)) - kept.size
    if room < 0:
        raise PlainfitError(f"The outline has {kept.size:,} rules, more than --max-rules allows.")
    left, whole = data.only(np.flatnonzero(kept.apply(data.features) == kept.size)), kept
    if room and may_grow(left, options):
        limited: Options = {**options, "max_rules": room, "steps": False}
        more = with_ranks(_searched, left, limited, work).predictor
        assert isinstance(more, RuleList)
        whole = RuleList(kept.rules + more.rules, more.default)
    empty = [line for line, rule in zip(outline.lines, kept.rules, strict=False) if not rule.weight]
    notes = outline_notes("rule", kept.size, whole.size - kept.size, empty, options)
    return Learned(whole, notes, annotations=outline.rule_names(whole.size))


class _RulePath:
    """One fold's lists, as a `Path`. Its test rows have no weight, but each draft routes them."""

    def __init__(self, fold: Fold, drafts: Iterator[DraftList], metric: Metric) -> None:
        self._fold, self._drafts, self._metric = fold, drafts, metric
        self._held = np.searchsorted(fold.whole.rows, fold.test)
        self._losses: list[Floats] = []
        """By size: the mean training loss, and the sums of held-out losses and their squares."""
        self.rules: list[tuple[Tests, ...]] = []
        """By size, the latest list of so many rules."""
        self.is_finished = False

    def grow(self, step: float) -> bool:
        could_grow = not self.is_finished
        while len(self.rules) <= step and not self.is_finished:
            if (draft := next(self._drafts, None)) is None:
                self.is_finished = True
            else:
                self._losses[len(draft) :] = [self._losses_of(draft)]
                self.rules[len(draft) :] = [draft.rules]
        return could_grow

    def losses(self) -> PathLosses:
        losses = np.array(self._losses)
        return PathLosses(np.arange(len(losses)), losses[:, 0], losses[:, 1:])

    def _losses_of(self, draft: DraftList) -> Floats:
        data, test, counts = self._fold.whole, self._fold.test, draft.counts
        cells = draft.ends[self._held].astype(np.intp) * data.n_classes + data.y[test].astype(
            np.intp
        )
        held = totals(cells, data.weights[test], counts.size).reshape(counts.shape)
        chances, positions = counts / counts.sum(axis=1, keepdims=True), np.arange(len(counts))
        training, held_out = (
            loss_sums(
                self._metric, CellModels(chances, tallies, 0 * positions, positions), data.costs
            )[0]
            for tallies in (counts, held)
        )
        return np.append(training[0] / counts.sum(), held_out)


class Trials:
    """How lists of at most 0, 1, 2… rules do on held-out rows."""

    def __init__(
        self,
        data: Dataset,
        drafts_of: Callable[[Dataset], Iterator[DraftList]],
        metric: Metric,
        seed: int,
        work: Work,
    ) -> None:
        self._data, self._work, self._progress = data, work, 0.0
        held_out = hold_out(data, seed, _FOLDS, _BIG)
        self._folds = [_RulePath(f, drafts_of(f.training), metric) for f in held_out.folds]
        self._paths = Paths(self._folds, held_out, metric, work.alone())
        self._curve = self._paths.grown(1, self._next_size)

    def _next_size(self, curve: LossCurve, size: float) -> float | None:
        enough = max(int(_FURTHER * curve.best) + _MORE_RULES, SHORT + 1)
        if size >= enough:
            return None
        self._progress = max(self._progress, size / enough)
        self._work.report("Trying sizes", self._progress)
        return min(enough, size + 1 + size // 8)

    def limit(self) -> int:
        """Return the most rules worth having.

        A fold has fewer rows than the table, so its best size is a little short. If the penalties
        ended the folds' lists soon after that size, they are the better judge, and get some room.
        """
        # Rows of one group are not separate evidence, so pure noise can pass for a signal.
        best = self._curve.best if self._data.groups is None or self._curve.has_signal else 0
        ended = median(len(f.rules) - 1 if f.is_finished else inf for f in self._folds)
        soon = int(_SOON * best) + 1
        return soon if best and ended <= soon else best

    def head_start(self, limit: int) -> tuple[Tests, ...]:
        """Return the rules of a big table's one fold, which would take long to find again.

        A list that is to run to its end does better from a fresh start, so it gets none.
        """
        by_size = self._folds[0].rules
        return by_size[limit] if len(self._folds) == 1 and limit < len(by_size) - 1 else ()

    def sizing(self, size: int, limit: int, max_rules: int | None) -> Sizing:
        """Return the record for a final list of this size, which was grown under that limit."""
        if size == max_rules:
            reason = "the most allowed (--max-rules)"
        elif size < limit:
            reason = "no other rule explained more than luck would"
        elif size:
            reason = "longer lists gained too little on unseen rows"
        else:
            reason = "no list was clearly better than none on unseen rows"
        may_rank = self._data.n_classes == 2 and self._data.groups is None
        if size == limit != max_rules and may_rank and self._curve.metric not in RANKING:
            reason += " (--metric auc keeps rules that only separate risk)"
        self._paths.grow(size)
        curve = self._paths.curve()
        sizes = np.arange(max(size + 1, len(curve.sizes)))
        _, training, sums = PathLosses(curve.sizes, curve.training, curve.sums).at(sizes)
        longer = replace(curve, sizes=sizes, training=training, sums=sums)
        return longer.record(size, "rules", reason)
