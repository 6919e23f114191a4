"""The default learner: search for the best tree of every size, and let held-out rows pick one.

One search runs on all the rows and one on each inner fold. Each first grows the greedy tree, then
tries other splits near the root (lookahead.py). The answers are shrunk (answers.py).
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from math import inf

import numpy as np
from msgspec import structs

from plainfit.arrays import Rows
from plainfit.errors import PlainfitError
from plainfit.learn.coding import with_ranks
from plainfit.learn.learner import Learned
from plainfit.learn.tree import answers, optimal
from plainfit.learn.tree.encoding import effective_rows, usual_criterion
from plainfit.learn.tree.gains import tree_steps
from plainfit.learn.tree.greedy import Greedy
from plainfit.learn.tree.lookahead import Objective, TreeSearch, effort_for
from plainfit.learn.tree.steering import is_steered, steered
from plainfit.models.records import Sizing
from plainfit.models.steps import NodeStep, TreeSteps
from plainfit.models.tree import Tree
from plainfit.options import Options
from plainfit.selection.losses import RANKING, Metric, sizing_metric
from plainfit.selection.sizing import (
    FEWEST_ROWS,
    TOO_FEW_ROWS,
    LossCurve,
    PathLosses,
    Paths,
    enough_of,
    hold_out,
    log_size_penalty,
    penalized_tree_sizing,
    repeated,
    tree_sizing,
)
from plainfit.table.dataset import Dataset
from plainfit.work import Work

_FOLDS = 5
_FEWEST_RANKED = 5  # rows in a leaf: a smaller one would take the top of the ranking by chance
_ROWS_PER_NOISE, _LEAST_NOISE = 40, 0.08
_MOST_PILOTED = 100_000  # cells; in a larger table a few rows seldom gain enough to get a leaf
_PILOT_GAIN = 1 / 4_000
_LIGHT_ROW = 0.25  # the quantile of weight at which rows are counted
_FEWEST_EVENTS, _SHARE_OF_RATES = 10, 0.005  # a leaf of a rate needs the less of the two
_REWARDING_LEAD = 80  # dispersions of held-out deviance
_REWARDING = 0.85  # of the greedy tree's loss
_UNASKED_PENALTY = 2  # times the usual, for leaves that only tell risks apart
_ENOUGH_IF_EXACT = 1_500  # held-out rows
_LENGTH_FACTOR_FOR_MEANS = 2  # shrunk means seldom overfit, so little else would stop the tree
_SMALLEST_AIM = 8  # leaves; the greedy tree may see nothing where the search will
_SPLITS_PER_LEAF = 2  # rivals are grown to so many times the size aimed at, and then cut back
_LEAST_GAINS = (1 / 4_000, 1 / 32_000, 0)
"""The greedy trees are grown in these stages, for as long as held-out rows call for more."""


def learn(data: Dataset, options: Options, work: Work) -> Learned:
    if options.get("optimal"):
        optimal.check(data, options)
        return with_ranks(_proven, data, options, work)
    if "budget" in options:
        raise PlainfitError("--budget limits the search of --optimal. Add that, or leave it out.")
    if is_steered(options):
        return steered(_searched, data, options, work, shrinks=True)
    return with_ranks(_searched, data, options, work)


def recount(tree: Tree, data: Dataset, options: Options, _: Work) -> Learned:
    return answers.recount(tree, data, options, not options.get("optimal") or bool(data.n_classes))


def _proven(data: Dataset, options: Options, work: Work) -> Learned:
    learned = optimal.learn(data, options, work)
    if not options.get("steps"):
        return learned
    assert isinstance(learned.predictor, Tree) and learned.proof
    limits = Greedy.from_options(
        {**options, "max_depth": learned.proof.depth}, usual_criterion(data)
    )
    return replace(learned, steps=_steps(learned.predictor, data, limits, work))


def _searched(data: Dataset, options: Options, work: Work) -> Learned:
    metric = sizing_metric(data, options)
    limits = Greedy.from_options(options, usual_criterion(data))
    wants_pruning, too_few = options.get("prune", True), data.design.n_rows < FEWEST_ROWS
    penalized = not too_few and (wants_pruning or limits.max_leaves is not None)
    objective = Objective(data, penalized, ranks=metric in RANKING)
    if wants_pruning and not too_few:
        tree, sizing = _sized(data, objective, limits, metric, options, work)
    else:
        tree, sizing = _largest(data, objective, limits, work), None
    steps = _steps(tree, data, limits, work) if options.get("steps") else None
    notes = (TOO_FEW_ROWS,) if wants_pruning and too_few and tree.size > 1 else ()
    return Learned(answers.shrunk(tree, data, effective_rows(data)), notes, sizing, steps)


class _Pilot:
    """What one greedy tree on all the rows shows of a small table. No seed has a part in it."""

    def __init__(self, data: Dataset, objective: Objective, work: Work) -> None:
        self._data, self._limits, self._search = data, Greedy(usual_criterion(data)), None
        if len(data.rows) * len(data.features.names) <= _MOST_PILOTED:
            self._search = TreeSearch(data, objective, self._limits, work)
            self._search.deepen(_PILOT_GAIN)

    def least_leaf(self, metric: Metric) -> float:
        """Return the least weight of a leaf: that of more rows, the noisier the table is."""
        data, design = self._data, self._data.design
        rows, weights = _FEWEST_RANKED * (metric in RANKING), data.weights[data.rows]
        if self._search:  # the share of the loss that no split is worth removing
            noise = self._search.objectives[-1] / (self._search.objectives[0] or 1)
            rows = max(rows, round(_ROWS_PER_NOISE * (noise - _LEAST_NOISE)))
        rows = min(rows, design.n_rows // FEWEST_ROWS)
        per_row = np.quantile(weights / design.entry_rows[data.rows], _LIGHT_ROW)
        least = rows * float(per_row) * (rows > 1)
        if data.schema.target.power and (mean := np.average(data.y, weights=data.weights)):
            per_event = float(data.weights @ (data.y / mean - 1) ** 2) / effective_rows(data)
            least = max(
                least, min(_FEWEST_EVENTS * per_event, _SHARE_OF_RATES * float(weights.sum()))
            )
        return least

    def rewards_search(self, curve: LossCurve) -> bool:
        """Return whether a search would fit more signal than noise, given the greedy `curve`."""
        if self._data.n_classes:
            return True
        if curve.is_deviance:
            lead, held_out = curve.loss[0] - curve.loss.min(), curve.held_out
            return bool(lead * held_out.rows > _REWARDING_LEAD * held_out.dispersion)
        if not (self._search and (effort := effort_for(self._data, self._limits))):
            return False
        greedy = self._search.left
        self._search.widen(effort, self._search.gain_of_split(_SPLITS_PER_LEAF * _SMALLEST_AIM))
        return self._search.left < _REWARDING * greedy


def _largest(data: Dataset, objective: Objective, limits: Greedy, work: Work) -> Tree:
    search, leaves = TreeSearch(data, objective, limits, work), limits.max_leaves or len(data.rows)
    search.deepen()
    if effort := effort_for(data, limits):
        search.widen(effort, search.gain_of_split(_SPLITS_PER_LEAF * max(leaves, _SMALLEST_AIM)))
    return search.tree(leaves)


def _sized(
    data: Dataset,
    objective: Objective,
    limits: Greedy,
    metric: Metric,
    options: Options,
    work: Work,
) -> tuple[Tree, Sizing]:
    seed, pilot = options.get("seed", 0), _Pilot(data, objective, work)
    if "min_leaf" not in options:
        limits = replace(limits, min_leaf=pilot.least_leaf(metric))
    stages = [gain for gain in _LEAST_GAINS if not 0 < gain * data.design.n_rows < 1]
    whole, enough = TreeSearch(data, objective, limits, work), inf
    penalty = partial(
        log_size_penalty, length_factor=1 if data.n_classes else _LENGTH_FACTOR_FOR_MEANS
    )
    if usual_criterion(data) == "squared_error":
        whole.deepen(stages[0])  # the clearer the signal, the fewer rows it takes to show
        enough = _ENOUGH_IF_EXACT / max(1 - whole.left, 1e-9)
    once = enough_of(hold_out(data, seed, _FOLDS), data, enough)
    held_out = repeated(once, data, seed)
    searches = [TreeSearch(fold.training, objective, limits, work) for fold in held_out.folds]

    def paths(metric: Metric) -> Paths:
        tests = (fold.test for fold in held_out.folds)
        folds = [_TreePath(each, data, metric, t) for each, t in zip(searches, tests, strict=True)]
        return Paths(folds, held_out, metric, work, penalty, _TreePath(whole, data, metric))

    def least_gain(curve: LossCurve) -> float:
        aim = max(int(curve.sizes[curve.best]), _SMALLEST_AIM)
        return whole.gain_of_split(_SPLITS_PER_LEAF * aim)

    def next_stage(curve: LossCurve, stage: float) -> float | None:
        # With no split worth keeping it goes on: a pattern such as parity shows only at full depth.
        is_deep_enough = least_gain(curve) >= stage and curve.best
        return None if is_deep_enough else next((gain for gain in stages if gain < stage), None)

    curve = paths(metric).grown(stages[0], next_stage, "Growing trees")
    effort, gain = effort_for(data, limits, pilot.rewards_search(curve)), least_gain(curve)

    def widened(search: TreeSearch) -> TreeSearch:
        search.deepen(whole.least_gain)
        if effort:
            search.widen(effort, gain)
        return search

    if effort:
        work.map(widened, [whole, *searches], "Searching for better trees")
        curve = paths(metric).curve()
    sizing, is_in_doubt = _chosen(curve, paths, data, options)
    if is_in_doubt and data.n_classes and held_out is not once:
        held_out = repeated(once, data, seed, rounds=4)
        searches += work.map(
            lambda fold: widened(TreeSearch(fold.training, objective, limits, work)),
            held_out.folds[len(searches) :],
        )
        sizing, _ = _chosen(paths(metric).curve(), paths, data, options)
    return whole.tree(int(sizing.chosen)), sizing


def _chosen(
    curve: LossCurve, paths: Callable[[Metric], Paths], data: Dataset, options: Options
) -> tuple[Sizing, bool]:
    """Return the size, and whether it is in doubt. If no answers differ, risks still may."""
    sizing = penalized_tree_sizing(curve)
    if sizing.chosen > 1 or curve.metric not in ("accuracy", "cost"):
        return sizing, sizing.chosen > 1 and curve.is_in_doubt
    risks = paths("auc" if data.n_classes == 2 else "brier").curve()
    risks = replace(risks, penalty=lambda own: _UNASKED_PENALTY * log_size_penalty(own))
    if (by_risk := penalized_tree_sizing(risks)).chosen == 1:
        return sizing, False
    if "metric" in options:
        return tree_sizing(curve, curve.best), curve.is_in_doubt
    return by_risk, risks.is_in_doubt


@dataclass(frozen=True)
class _TreePath:
    """A search as a `Path`, whose steps are least gains. That on all the rows has no `test`."""

    search: TreeSearch
    data: Dataset
    metric: Metric
    test: Rows | None = None

    def grow(self, step: float) -> bool:
        self.search.deepen(step)
        return True

    def losses(self) -> PathLosses:
        sums = self.search.loss_sums(self.metric, self.data.weights, self.test)
        return PathLosses(self.search.sizes, sums[:, 0] / self.data.weights.sum(), sums)


def _steps(tree: Tree, data: Dataset, limits: Greedy, work: Work) -> TreeSteps:
    steps = tree_steps(tree, data, replace(limits, max_leaves=tree.size), work, is_searched=True)
    return structs.replace(steps, nodes=tuple(_with_reason(n, tree.size) for n in steps.nodes))


def _with_reason(node: NodeStep, leaves: int) -> NodeStep:
    if node.winner is None:
        return node
    greedy = max(node.candidates, key=lambda candidate: candidate.gain).column
    if node.winner == greedy:
        return node
    remark = (
        f"{greedy} gains at least as much at once, but {node.winner} leads to the better tree of "
        f"{leaves:,} leaves, by the loss that the search lowers."
    )
    return structs.replace(node, ties=(), remark=remark)
