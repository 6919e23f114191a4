"""A small tree with a short equation in each leaf."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np
from msgspec import structs

from plainfit.arrays import Floats, Rows
from plainfit.learn.coding import Coding
from plainfit.learn.glm.source import single_threaded_blas
from plainfit.learn.glm.terms import MAX_EXPONENT, out_of_range
from plainfit.learn.learner import Learned, on_scale_of
from plainfit.learn.model_tree.leaves import (
    Leaf,
    NodeRows,
    candidate_terms,
    fitted_leaf,
    refitted_leaf,
    values_of,
)
from plainfit.learn.model_tree.splitting import (
    EquationSplitFinder,
    InstabilityScreen,
    conditions_of,
)
from plainfit.models.conditions import Among, Condition, Interval
from plainfit.models.equation import INTERCEPT, Equation, Power, Term
from plainfit.models.model_tree import ModelTree
from plainfit.models.predictors import Predictor
from plainfit.models.records import Sizing
from plainfit.models.steps import SplitOption, SplitStep
from plainfit.models.tree import Question, rows_by_node
from plainfit.models.tree_building import Node, from_nodes
from plainfit.notes import Note
from plainfit.options import Options
from plainfit.selection.losses import Metric, row_losses, sizing_metric
from plainfit.selection.sizing import LossCurve, PathLosses, Paths, hold_out, tree_sizing
from plainfit.selection.validation import FOLDS
from plainfit.table.columns import table_of
from plainfit.table.dataset import Dataset
from plainfit.table.schema import Schema
from plainfit.work import Work


class Limits(NamedTuple):
    leaves: int
    depth: int | None
    min_leaf: float | None
    midpoint: bool


@dataclass(eq=False)
class GrownNode:
    path: tuple[Condition, ...]
    leaf: Leaf
    weight: float
    squared_error: float
    """About the mean."""
    options: list[SplitOption] = field(default_factory=list)
    """Best first. All are kept only for worked steps."""
    saving: float = 0.0
    children: list["GrownNode"] = field(default_factory=list)


class Growth:
    """The tree of n leaves is the root with the first n − 1 of `splits`.

    Its terms are of the table's own columns, and its splits of those that `Coding` makes.
    """

    def __init__(self, data: Dataset, limits: Limits, work: Work, steps: bool = False) -> None:
        self.limits, self._work, self._steps = limits, work, steps
        self.terms = candidate_terms(data, work)
        self._values = values_of(self.terms, data, np.arange(len(data)))
        self._data = Coding(data.schema).coded(data)
        self._screen = InstabilityScreen(self._data)
        self._splittable: dict[GrownNode, Rows] = {}
        """The leaves that could be split."""
        self.splits: list[GrownNode] = []
        self.root = self._branch((), None, data.rows)

    @property
    def size(self) -> int:
        return len(self.splits) + 1

    @property
    def can_grow(self) -> bool:
        return bool(self._splittable) and self.size < self.limits.leaves

    def grow(self, leaves: int) -> None:
        while self.can_grow and self.size < leaves:
            self._work.check()
            branch = max(self._splittable, key=lambda leaf: leaf.saving)
            self.splits.append(branch)
            for side, rows in self._sides(branch, self._splittable.pop(branch)):
                branch.children.append(self._branch((*branch.path, side), branch.leaf, rows))

    def estimates(self, rows: Rows) -> Iterator[tuple[Rows, Floats]]:
        """Yield, for the tree of each size, the rows whose answers are new and those answers.

        It may be left at the present size, and taken up again after growing.
        """
        reaching = {self.root: rows}
        yield rows, self.root.leaf.predict(self._values.take(rows, axis=0))
        for branch in self.splits:
            sides = (own for _, own in self._sides(branch, reaching.pop(branch)))
            new = dict(zip(branch.children, sides, strict=True))
            reaching |= new
            answers = [c.leaf.predict(self._values.take(own, axis=0)) for c, own in new.items()]
            yield np.concatenate([*new.values()]), np.concatenate(answers)

    def _sides(self, branch: GrownNode, rows: Rows) -> list[tuple[Condition, Rows]]:
        sides = branch.options[0].sides
        table = table_of(self._data.features[sides[0].column].take(rows))
        return [(side, rows[side.covers(table)]) for side in sides]

    def _branch(self, path: tuple[Condition, ...], parent: Leaf | None, rows: Rows) -> GrownNode:
        sample = NodeRows(self._values.take(rows, axis=0), self._data.design.take(rows))
        per_row = sample.weight / sample.rows
        squared_error = float(sample.gram[-1, -1]) * per_row
        branch = GrownNode(path, fitted_leaf(sample, parent), sample.weight, squared_error)
        if (
            len(path) == self.limits.depth
            or sample.variance <= 1e-11 * sample.gram[-1, -1] / sample.rows
        ):
            return branch
        # The test's bins grow coarse along a column that has been cut, so the last one stays in.
        columns = self._screen.shortlist(sample, rows, [side.column for side in path[-1:]])
        candidates = EquationSplitFinder(sample, self.limits.min_leaf).ranked(
            [c.take(rows) for c in columns]
        )
        branch.options = [
            SplitOption(
                conditions_of(candidate, sample.weights, self.limits.midpoint),
                candidate.saving / sample.cost,
            )
            for candidate in candidates[: None if self._steps else 1]
        ]
        if candidates and candidates[0].saving > 0:
            branch.saving, self._splittable[branch] = candidates[0].saving * per_row, rows
        return branch


def assembled(growth: Growth, leaves: int, schema: Schema) -> ModelTree:
    kept = set(growth.splits[: leaves - 1])
    pairs, equations = [(growth.root, _node(growth.root))], []
    for branch, node in pairs:  # breadth first, as the tree's nodes are
        if branch in kept:
            _ask(node, branch, schema)
            node.children = [_node(child) for child in branch.children]
            pairs.extend(zip(branch.children, node.children, strict=True))
        answers = node.question in (Question.NONE, Question.LEVELS)
        mean = Equation((INTERCEPT,), (node.stats[0],))
        equations.append(branch.leaf.completed(growth.terms, schema) if answers else mean)
    return ModelTree(from_nodes(pairs[0][1], schema), tuple(equations))


def recorded(growth: Growth) -> tuple[SplitStep, ...]:
    return tuple(
        SplitStep(
            branch.path,
            branch.weight,
            branch.leaf.equation(growth.terms),
            branch.leaf.variance**0.5,
            tuple(branch.options),
        )
        for branch in growth.splits or [growth.root]
    )


def _node(branch: GrownNode) -> Node:
    return Node(branch.weight, (float(branch.leaf.means[-1]), branch.squared_error))


def _ask(node: Node, branch: GrownNode, schema: Schema) -> None:
    first, second = branch.options[0].sides
    node.column, node.blank, node.question = first.column, int(second.blank), Question.PRESENCE
    if isinstance(first, Interval) and first.high is not None:
        node.question, node.cut = Question.CUT, first.high
    elif isinstance(first, Among) and isinstance(second, Among):
        sides = dict.fromkeys(first.levels, 0) | dict.fromkeys(second.levels, 1)
        levels = enumerate(schema[node.column].levels)
        node.question = Question.LEVELS
        node.level_branches = {code: sides[level] for code, level in levels if level in sides}


LEAF_PENALTY = 0.002
"""The share of the held-out error that each leaf must remove to be worth reading."""
DOUBLING_PENALTY = 0.004
"""The share of a constant's error that twice as many leaves must remove as well: so much of R²."""
_MOST_DOUBLING_PENALTY = 0.25
"""Of the error that is left, so that a nearly exact fit can still be made exact."""
_HOLDOUT_FROM = 10_000


def grown_and_sized(growth: Growth, data: Dataset, options: Options, work: Work) -> Sizing:
    """Grow the tree beside one for each fold, until it is over twice the best size so far."""
    held_out = hold_out(data, options.get("seed", 0), most_folds=FOLDS, big=_HOLDOUT_FROM)
    metric, folds = sizing_metric(data, options), held_out.folds
    others = work.map(lambda fold: Growth(fold.training, growth.limits, work.alone()), folds)
    paths = Paths(
        [_GrowthPath(own, data, f.test, metric) for own, f in zip(others, folds, strict=True)],
        held_out,
        metric,
        work,
        partial(_size_penalty, _constant_loss(data, growth, metric)),
        whole=_GrowthPath(growth, data, data.rows, metric),
    )

    def next_size(curve: LossCurve, _: float) -> int | None:
        leaves = 2 * int(curve.sizes[curve.best]) + 4
        return leaves if growth.can_grow and growth.size < leaves else None

    curve = paths.grown(6, next_size, "Choosing the size")
    if curve.best < curve.lowest:
        return curve.record(curve.best, "leaves", "larger trees gained too little on unseen rows")
    if curve.sizes[curve.best] == growth.limits.leaves:
        return curve.record(curve.best, "leaves", "the most allowed (--max-leaves)")
    return tree_sizing(curve, curve.best)


def _size_penalty(constant_loss: float, curve: LossCurve) -> Floats:
    per_doubling = np.minimum(DOUBLING_PENALTY * constant_loss, _MOST_DOUBLING_PENALTY * curve.loss)
    for_leaves = curve.loss * ((1 + LEAF_PENALTY) ** curve.sizes - 1)
    return np.asarray(for_leaves + per_doubling * np.log2(curve.sizes))


def _constant_loss(data: Dataset, growth: Growth, metric: Metric) -> float:
    mean = np.full((len(data.rows), 1), growth.root.leaf.means[-1])
    return (
        float(data.weights[data.rows] @ row_losses(metric, data, data.rows, mean))
        / growth.root.weight
    )


class _GrowthPath:
    """A growing tree as a `Path`, scored on `rows`."""

    def __init__(self, growth: Growth, data: Dataset, rows: Rows, metric: Metric) -> None:
        self._growth, self._data, self._rows, self._metric = growth, data, rows, metric
        self._estimates, self._losses = growth.estimates(rows), np.zeros(len(rows))
        self._sums: list[tuple[float, float]] = []

    def grow(self, step: float) -> bool:
        before = self._growth.size
        self._growth.grow(int(step))
        return self._growth.size > before

    def losses(self) -> PathLosses:
        weights, losses = self._data.weights[self._rows], self._losses
        for rows, answers in islice(self._estimates, self._growth.size - len(self._sums)):
            own = row_losses(self._metric, self._data, rows, answers[:, None])
            losses[np.searchsorted(self._rows, rows)] = own
            with np.errstate(over="ignore"):
                self._sums.append((float(weights @ losses), float(weights @ losses**2)))
        sums = np.array(self._sums)
        return PathLosses(np.arange(1, len(sums) + 1), sums[:, 0] / weights.sum(), sums)


ROWS_PER_TERM = 3


def refitted(model: ModelTree, data: Dataset, _: Options, work: Work) -> Learned:
    """Return the model with each equation's own terms fitted to its rows, as growth fits them."""
    tree, rows_at = model.tree, rows_by_node(model.tree, data)
    own = {_key(term): _unlimited(term) for each in model.equations for term in each.terms[1:]}
    terms = {_key(term): term for term in candidate_terms(data, work)}
    terms |= {key: term for key, term in own.items() if key not in terms}
    if (
        wild := np.abs(values_of([*own.values()], data, data.rows)[:, :-1]) > 10.0**MAX_EXPONENT
    ).any():
        raise out_of_range([*own.values()][wild.any(axis=0).argmax()].name)
    priors: dict[int, Leaf | None] = {}
    equations, kept = [], 0
    for node, old in enumerate(model.equations):
        work.check()
        rows, parent = rows_at(node).astype(np.intp), priors.get(int(tree.parent[node]))
        if data.design.take(rows).n_rows < ROWS_PER_TERM * len(old.terms):
            priors[node] = parent
            equations.append(structs.replace(old, smearing=None))
            kept += int(tree.n_branches[node] == 0)
            continue
        sample = NodeRows(values_of([*terms.values()], data, rows), data.design.take(rows))
        slopes = dict(zip(map(_key, old.terms[1:]), old.coefficients[1:], strict=True))
        leaf = refitted_leaf(sample, parent, np.array([slopes.get(key, 0.0) for key in terms]))
        equations.append(leaf.completed([*terms.values()], data.schema))
        if tree.n_branches[node]:
            priors[node] = fitted_leaf(sample, parent)
    text = (
        f"{kept:,} of {model.size:,} equations, whose leaves have under {ROWS_PER_TERM} of these "
        "rows for each term"
    )
    new = ModelTree(model.tree.recount(data), tuple(equations)).measured(data)
    return Learned(new, (Note("Not refitted", text, warning=True),) * bool(kept))


def _key(term: Term) -> Term | str:
    """Return what a term measures, whatever the centre and limits that its rows gave a number."""
    (factor,) = term.factors
    return factor.column if isinstance(factor, Power) else term


def _unlimited(term: Term) -> Term:
    (factor,) = term.factors
    if not isinstance(factor, Power):
        return term
    return structs.replace(term, factors=(structs.replace(factor, low=None, high=None),))


MOST_LEAVES = 64


@single_threaded_blas()
def learn(data: Dataset, options: Options, work: Work) -> Learned:
    limits = Limits(
        options.get("max_leaves", MOST_LEAVES),
        options.get("max_depth"),
        options.get("min_leaf"),
        options.get("cuts") == "midpoint",
    )
    growth, sizing = Growth(data, limits, work, steps=options.get("steps", False)), None
    if options.get("prune", True) and growth.can_grow:
        sizing = grown_and_sized(growth, data, options, work)
    else:
        growth.grow(limits.leaves)
    coding = Coding(data.schema)
    model = assembled(growth, int(sizing.chosen) if sizing else growth.size, coding.coded_schema)
    steps = recorded(growth) if options.get("steps") else None
    learned = coding.decoded(Learned(model, sizing=sizing, steps=steps))
    assert isinstance(learned.predictor, ModelTree)
    return replace(learned, predictor=learned.predictor.measured(data))


@single_threaded_blas()
def recount(model: Predictor, data: Dataset, options: Options, work: Work) -> Learned:
    """Return the same splits and terms, with counts and coefficients from these rows."""
    assert isinstance(model, ModelTree)
    return on_scale_of(model.equations[0], partial(refitted, model), data, options, work)
