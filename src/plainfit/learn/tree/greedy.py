"""Growing a greedy tree in threads, for CART and ID3."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from plainfit.arrays import Codes, Floats, Mask, Rows
from plainfit.errors import PlainfitError
from plainfit.learn.tree.cuts import placed_cuts
from plainfit.learn.tree.encoding import (
    BLOCK,
    Criterion,
    Encoding,
    Scoring,
    encoded,
    usual_criterion,
)
from plainfit.learn.tree.kernels.grower import Grower
from plainfit.learn.tree.pruning import best_first
from plainfit.models.tree import STOP, Question, Tree, runs, with_values
from plainfit.options import Options
from plainfit.table.dataset import Dataset, Problem
from plainfit.work import Work


class Log(NamedTuple):
    nodes: NDArray[np.void]
    """Records with the fields of the Node in kernels/grower.pxd."""
    stats: Floats
    routes: Codes


def assemble(
    log: Log,
    order: Rows,
    splits: Mask,
    encoding: Encoding,
    classifies: bool,
    midpoint: bool = False,
) -> Tree:
    """Return the tree of the logged nodes in breadth-first `order`. `splits` are inner."""

    def field(name: str, at_leaf: int = 0) -> Codes:
        return np.where(splits, log.nodes[name][order], at_leaf)

    if not np.isfinite(log.stats[0]).all():
        raise PlainfitError("The target's values are too far apart to square. Use a larger unit.")
    question, column, n_levels = field("question"), field("column", -1), field("n_levels")
    cuts = np.flatnonzero(question == Question.CUT)
    cut = np.zeros(len(order))
    low, high = log.nodes["low"][order[cuts]], log.nodes["high"][order[cuts]]
    cut[cuts] = placed_cuts(low, high, encoding.is_date[column[cuts]], midpoint)
    asked, column[splits] = np.unique(column[splits], return_inverse=True)
    routes = log.routes[runs(log.nodes["first_level"][order], n_levels)]
    tree = Tree(
        names=tuple(encoding.names[i] for i in asked),
        question=question,
        column=column,
        cut=cut,
        n_branches=field("n_branches"),
        blank=field("blank", STOP),
        n_levels=n_levels,
        levels=routes[:, 0].copy(),
        level_branches=routes[:, 1].copy(),
        weight=log.nodes["weight"][order],
        stats=log.stats[order],
        value=np.empty((0, 0)),
    )
    return with_values(tree, classifies)


def assemble_parts(
    logs: list[Log], encoding: Encoding, classifies: bool, midpoint: bool = False
) -> Tree:
    """Return the tree whose nodes are spread over several logs, each node in one of them.

    A node's rows lie within its parent's, so depth and then first row is breadth-first order.
    """
    log = Log(*(np.concatenate(parts) for parts in zip(*logs, strict=True)))
    routes_before = np.cumsum([0] + [len(part.routes) for part in logs[:-1]])
    log.nodes["first_level"] += np.repeat(routes_before, [len(part.nodes) for part in logs])
    order = np.argsort(log.nodes["depth"].astype(np.int64) << 32 | log.nodes["start"])
    return assemble(log, order, log.nodes["n_branches"][order] > 0, encoding, classifies, midpoint)


_CELLS_WORTH_THREADS = 1_000_000
_SUBTREES_PER_THREAD = 3


def grow(
    data: Dataset,
    work: Work,
    *,
    criterion: Criterion | None = None,
    max_depth: int | None = None,
    min_leaf: float = 0,
    multiway: bool = False,
    penalize_levels: bool = False,
    midpoint: bool = False,
    row_weight: float = 0,
) -> Tree:
    """The unpruned tree. See Scoring for `multiway`, `penalize_levels` and `row_weight`."""
    scoring = Scoring(
        data, criterion, min_leaf, multiway, penalize_levels, None, midpoint, row_weight
    )
    depth = len(data) if max_depth is None else min(max_depth, len(data))
    return _TreeGrowth(data, scoring, depth, work).tree()


class _Span(NamedTuple):
    """A node that is yet to be grown, on rows[start:end]."""

    start: int
    end: int
    depth: int


class _TreeGrowth:
    def __init__(self, data: Dataset, scoring: Scoring, max_depth: int, work: Work) -> None:
        self.encoding, self.scoring = encoded(data, work), scoring
        self.max_depth, self.work = max_depth, work
        self.rows_in_leaves = 0

    def tree(self) -> Tree:
        logs: list[Log] = []
        waiting, subtrees = [_Span(0, len(self.scoring.rows), 0)], []
        while waiting:
            span = waiting.pop()
            if self._is_big(span):
                log = self._split_in_threads(span)
                logs.append(log._replace(nodes=log.nodes[:1], stats=log.stats[:1]))
                waiting += [_Span(*c) for c in log.nodes[1:][list(_Span._fields)].tolist()]
            else:
                subtrees.append(span)
        subtrees.sort(key=lambda span: span.start - span.end)
        logs += self.work.map(self._grow_whole, subtrees)
        return assemble_parts(
            logs, self.encoding, bool(self.scoring.n_classes), self.scoring.midpoint
        )

    def _is_big(self, span: _Span) -> bool:
        rows = span.end - span.start
        return (
            self.work.threads > 1
            and span.depth < self.max_depth
            and rows * len(self.encoding.names) > _CELLS_WORTH_THREADS
            and rows * self.work.threads * _SUBTREES_PER_THREAD > len(self.scoring.rows)
        )

    def _split_in_threads(self, span: _Span) -> Log:
        n_columns, n_blocks = len(self.encoding.names), len(self.encoding.blocks)
        blocks = np.linspace(0, n_blocks, min(self.work.threads, n_blocks) + 1).astype(int)
        bounds = np.minimum(blocks * BLOCK, n_columns)
        shares = [(self._grower(span), first, last) for first, last in pairwise(bounds)]
        # A share of useless columns would open every bin, were it not told what the others gain.
        lead = max(self.work.map(lambda share: share[0].scan_bins(*share[1:]), shares))
        gains = self.work.map(lambda share: share[0].scan_inside(lead), shares)
        winner = shares[int(np.argmax(gains))][0]
        if max(gains) > -np.inf:
            winner.split_as_found()
        return self._in_whole_tree(winner, span)

    def _grow_whole(self, span: _Span) -> Log:
        grower = self._grower(span)
        grower.grow()
        return self._in_whole_tree(grower, span)

    def _grower(self, span: _Span) -> Grower:
        rows, depth_left = self.scoring.rows[span.start : span.end], self.max_depth - span.depth
        return Grower(self.encoding, self.scoring, rows, depth_left, self._pause)

    def _in_whole_tree(self, grower: Grower, span: _Span) -> Log:
        """A grower's log, with rows and depths counted as in the whole tree."""
        log = Log(*grower.log())
        log.nodes["start"] += span.start
        log.nodes["end"] += span.start
        log.nodes["depth"] += span.depth
        return log

    def _pause(self, rows_in_leaves: int) -> None:
        self.rows_in_leaves += rows_in_leaves
        self.work.report("Growing the tree", self.rows_in_leaves / len(self.scoring.rows))


@dataclass(frozen=True)
class Greedy:
    measure: Criterion
    multiway: bool = False
    max_depth: int | None = None
    max_leaves: int | None = None
    min_leaf: float = 0
    midpoint: bool = False
    row_weight: float = 0
    """If it is given, a category of many levels is penalized."""

    @classmethod
    def from_options(cls, options: Options, measure: Criterion, multiway: bool = False) -> Self:
        limits = options.get("max_depth"), options.get("max_leaves"), options.get("min_leaf", 0)
        return cls(measure, multiway, *limits, options.get("cuts") == "midpoint")

    @property
    def deepest(self) -> int | None:
        """The depth past which no split can be kept."""
        depths = (self.max_depth, self.max_leaves and self.max_leaves - 1)
        return min((depth for depth in depths if depth is not None), default=None)

    def scoring(self, data: Dataset, whole: tuple[float, int] | None = None) -> Scoring:
        limits = self.measure, self.min_leaf, self.multiway
        return Scoring(data, *limits, False, whole, self.midpoint, self.row_weight)

    def grow(self, data: Dataset, work: Work) -> Tree:
        tree = grow(
            data,
            work,
            criterion=self.measure,
            max_depth=self.deepest,
            min_leaf=self.min_leaf,
            multiway=self.multiway,
            midpoint=self.midpoint,
            row_weight=self.row_weight,
        )
        return best_first(tree, self.max_leaves, self.measure, data.costs, data.schema.target.power)


def criterion_for(data: Problem, options: Options) -> Criterion:
    suitable: tuple[Criterion, ...] = ("gini", "entropy") if data.n_classes else ("squared_error",)
    if "criterion" not in options:
        return usual_criterion(data)
    criterion = options["criterion"]
    if criterion not in suitable:
        raise PlainfitError(
            f"The criterion {criterion} does not suit {data.schema.target.task}. "
            f"Use {' or '.join(suitable)}, or change --task."
        )
    return criterion
