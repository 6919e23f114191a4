"""A tree that starts as it is told to, and is monotone where it is told to be.

Checking each split is not enough, as a grandchild on one side can pass one on the other. A row
whose x rises goes from region to neighbouring region, so a tree is monotone in x exactly if every
two regions that meet along x, and overlap in all other columns, are in order. Blanks, special
codes and unseen levels of x lie outside its order. Those of other columns count like any value.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from heapq import heappop, heappush
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from msgspec import structs

from plainfit.arrays import Floats, Mask, Rows
from plainfit.errors import PlainfitError, listing
from plainfit.learn.coding import with_ranks
from plainfit.learn.learner import Learn, Learned
from plainfit.learn.outline import check_start, lines_of, may_grow, outline_notes, read_tree
from plainfit.learn.tree import cart
from plainfit.learn.tree.encoding import impurities
from plainfit.learn.tree.greedy import Greedy
from plainfit.learn.tree.searched import shrunk
from plainfit.models.conditions import Among, Blank, Condition, as_interval
from plainfit.models.tree import (
    STOP,
    Tree,
    collapsed,
    grafted,
    recounted,
    routed,
    sum_over_children,
    with_values,
)
from plainfit.notes import Note
from plainfit.options import Options
from plainfit.table.columns import table_of
from plainfit.table.dataset import Dataset, Problem
from plainfit.table.names import counted
from plainfit.table.roles import directions, predictor_named
from plainfit.table.schema import ColumnSpec, Schema
from plainfit.work import Work

_PAIRS_AT_ONCE = 2**22


def signs_of(schema: Schema, options: Options) -> dict[str, int]:
    """Return the way that the number, or the second class's chance, may go with each column."""
    flip = -1 if schema.target.positive == 0 else 1
    return {name: way * flip for name, way in directions(schema, options).items()}


def made_monotone(tree: Tree, schema: Schema, signs: Mapping[str, int]) -> Tree:
    """Return the tree itself if it is monotone, and else with the nearest answers that are."""
    lower, upper = _ordered_pairs(tree, schema, signs)
    if _in_order(tree, lower, upper):
        return tree
    from plainfit.learn.tree.isotonic import isotonic

    # Rows end at an inner node too, such as on an unseen level. With none there, it follows.
    weights = np.maximum(
        tree.weight - sum_over_children(tree, tree.weight),
        1e-6 * tree.weight[tree.weight > 0].min(),
    )
    last = isotonic(tree.value[:, -1], weights, lower, upper)
    value = np.column_stack([1 - last, last]) if schema.target.classes else last[:, None]
    tree = structs.replace(tree, value=value)
    assert _in_order(tree, lower, upper)
    return tree


def _in_order(tree: Tree, lower: Rows, upper: Rows) -> bool:
    """Return whether the pairs of nodes are in order, to the last bit of both classes' chances."""
    rises = tree.value[upper] - tree.value[lower]
    return bool((rises[:, -1] >= 0).all() and (rises[:, :-1] <= 0).all())


class _Extents(NamedTuple):
    """The values of one column that each region allows."""

    low: Floats
    high: Floats
    others: Mask
    """Each level and an unseen one, or each special code; and last, a blank."""

    @classmethod
    def of(cls, spec: ColumnSpec, conditions: Sequence[Condition | None]) -> "_Extents":
        is_number, count = spec.kind != "category", len(conditions)
        low, high = np.full(count, -np.inf if is_number else np.inf), np.full(count, np.inf)
        others = np.ones(
            (count, len(spec.special if is_number else (*spec.levels, None)) + 1), np.bool_
        )
        places = {level: place for place, level in enumerate(spec.levels)}
        for region, condition in enumerate(conditions):
            if condition and is_number:
                own = as_interval(condition)
                low[region] = -np.inf if own.low is None else own.low
                high[region] = np.inf if own.high is None else own.high
                others[region] = own.blank
                others[region, [*own.apart]] = not own.blank
            elif isinstance(condition, Among | Blank):
                levels = condition.levels if isinstance(condition, Among) else ()
                others[region] = condition.negated
                others[region, [places[level] for level in levels]] = not condition.negated
                others[region, -1] = condition.blank
        return cls(low, high, others)

    def overlap(self, first: Rows, second: Rows) -> Mask:
        """Return whether each pair of regions has a value in common."""
        low, high = (
            np.maximum(self.low[first], self.low[second]),
            np.minimum(self.high[first], self.high[second]),
        )
        bits = np.packbits(self.others, axis=1)
        common: Mask = (low < high) | (bits[first] & bits[second]).any(axis=1)
        return common

    def borders(self, spec: ColumnSpec) -> Iterator[tuple[Rows, Rows]]:
        """Yield, for each cut, the regions that end at it and those that start there."""
        if spec.kind == "category":
            for before, after in pairwise(self.others[:, :-2].T):
                yield np.flatnonzero(before & ~after), np.flatnonzero(after & ~before)
            return
        filled = self.low < self.high
        for cut in np.unique(self.high[filled & (self.high < np.inf)]):
            yield (
                np.flatnonzero(filled & (self.high == cut)),
                np.flatnonzero(filled & (self.low == cut)),
            )


def _ordered_pairs(tree: Tree, schema: Schema, signs: Mapping[str, int]) -> tuple[Rows, Rows]:
    """Return pairs of nodes where rows end, of which the first may not answer above the second."""
    segments = tree.plan(schema).segments
    conditions = [{each.column: each for each in segment.conditions} for segment in segments]
    extents = {n: _Extents.of(schema[n], [own.get(n) for own in conditions]) for n in tree.names}
    found = [np.empty((2, 0), dtype=np.intp)]
    for name in signs.keys() & extents.keys():
        for ending, starting in extents[name].borders(schema[name]):
            for some in np.array_split(ending, len(ending) * len(starting) // _PAIRS_AT_ONCE + 1):
                pairs = np.array([np.repeat(some, len(starting)), np.tile(starting, len(some))])
                for other in extents.keys() - {name}:
                    pairs = pairs[:, extents[other].overlap(*pairs)]
                found.append(pairs[:: signs[name]])
    nodes = np.array([segment.node for segment in segments], dtype=np.intp)
    lower, upper = nodes[np.unique(np.concatenate(found, axis=1), axis=1)]
    return lower, upper


OPTIONS = ("monotone", "first", "start", "grow")
_MOST_REGROWN = 256
"""Leaves. The work grows with their cube."""
_SPOILT = 0.02
"""The share of what a tree explains that pooling must undo for another tree to be tried."""


def searched(learn: Learn, data: Dataset, options: Options, work: Work) -> Learned:
    """Steer the default tree, whose answers lean on those of the nodes above."""
    return _Steering(learn, data, options, work, shrinks=True).learned()


def greedy(learn: Learn, data: Dataset, options: Options, work: Work) -> Learned:
    """Steer CART, whose answers are its leaves' own."""
    return _Steering(learn, data, options, work, shrinks=False).learned()


def recount_searched(tree: Tree, data: Dataset, options: Options, _: Work) -> Learned:
    return Learned(answering(recounted(tree, data), data, len(data.rows), options, shrinks=True))


def recount_greedy(tree: Tree, data: Dataset, options: Options, _: Work) -> Learned:
    return Learned(answering(recounted(tree, data), data, len(data.rows), options, shrinks=False))


def answering(tree: Tree, problem: Problem, rows: int, options: Options, shrinks: bool) -> Tree:
    """Return the tree with the answers that follow from its counts, of so many rows."""
    tree = with_values(tree, bool(problem.n_classes))
    if shrinks and options.get("target_scale") != "log":
        tree = shrunk(tree, problem, rows)
    signs = signs_of(problem.schema, options)
    return made_monotone(tree, problem.schema, signs) if signs else tree


@dataclass(frozen=True)
class _Steering:
    learn: Learn
    given: Dataset
    options: Options
    work: Work
    shrinks: bool

    @cached_property
    def data(self) -> Dataset:
        return replace(self.given, signs=signs_of(self.given.schema, self.options))

    def learned(self) -> Learned:
        check_start(self.options)
        if "start" in self.options:
            return self._from_outline(self.options["start"])
        if self.options.get("first"):
            top, notes = self._first_splits()
            tree, pooling = self._settled(self._grown(top), top)
            return Learned(tree, notes + pooling)
        if not self.data.signs:
            return with_ranks(self.learn, self.data, self.options, self.work)
        learned = with_ranks(self._with_fewest_clashes, self.data, self.options, self.work)
        tree, pooling = self._settled(_tree_of(learned), self._root())
        return replace(learned, predictor=tree, notes=learned.notes + pooling)

    def _with_fewest_clashes(self, data: Dataset, options: Options, work: Work) -> Learned:
        """Return the learner's tree; or, if pooling spoils it, one that makes up for the loss."""
        learned = self.learn(data, options, work)
        tree = _tree_of(learned)
        if not 1 < tree.size <= _MOST_REGROWN:
            return learned
        error, free = _error(tree, data, data.signs), _error(tree, data, {})
        if error - free <= _SPOILT * (_error(recounted(self._root(), data), data, {}) - free):
            return learned
        from plainfit.learn.tree.isotonic import regrown

        wider: Options = {**options, "prune": False, "max_leaves": 4 * tree.size, "steps": False}
        questions, limits = (
            _tree_of(cart.learn(data, wider, work)),
            Greedy.from_options(options, "gini"),
        )
        most = min(2 * tree.size, options.get("max_leaves", 2 * tree.size))
        # With little room to grow on, a fresh start may spend the leaves better.
        tops = (tree,) if most == 2 * tree.size else (tree, self._root())
        rivals = [
            recounted(regrown(top, (tree, questions), data, most, free, limits, work), data)
            for top in tops
        ]
        errors = [_error(rival, data, data.signs) for rival in rivals]
        if min(errors) >= error * (1 - 1e-9):
            return learned
        place = int(np.argmin(errors))
        how = "again" if place else f"on from {tree.size:,} leaves"
        note = Note("Monotone", f"branches clashed, so the tree was grown {how} to make up for it")
        return replace(learned, predictor=rivals[place], notes=(*learned.notes, note))

    def _root(self) -> Tree:
        root = read_tree([], self.data.schema).predictor
        assert isinstance(root, Tree)
        return root

    def _from_outline(self, start: str) -> Learned:
        data = self.data
        outline = data.derived(f"tree of {start}", lambda: read_tree(lines_of(start), data.schema))
        assert isinstance(outline.predictor, Tree)
        top = recounted(_with_blanks_placed(recounted(outline.predictor, data)), data)
        self._check_limits(top.size, len(top.layers) - 1, "The outline")
        tree, pooling = self._settled(self._grown(top), top)
        filled = {outline.lines[node] for node in np.flatnonzero(top.weight).tolist()}
        kept, splits = (int(np.count_nonzero(each.n_branches)) for each in (top, tree))
        empty = set(outline.lines) - filled - {0}
        notes = outline_notes("split", kept, splits - kept, empty, self.options)
        return Learned(tree, (*notes, *_parted_notes(outline.lines), *pooling))

    def _check_limits(self, leaves: int, depth: int, what: str) -> None:
        if leaves > self.options.get("max_leaves", leaves):
            raise PlainfitError(f"{what} needs {leaves:,} leaves, more than --max-leaves allows.")
        if depth > self.options.get("max_depth", depth):
            raise PlainfitError(
                f"{what} is {depth:,} questions deep, more than --max-depth allows."
            )

    def _first_splits(self) -> tuple[Tree, tuple[Note, ...]]:
        """Return the tree that splits every leaf by each of the `first` columns in turn."""
        data, first = self.data, self.options["first"]
        specs = [predictor_named(name, data.schema, "--first") for name in first]
        self._check_limits(len(specs) + 1, len(specs), "With --first, the tree")
        stump: Options = {**self.options, "max_depth": 1, "prune": False, "steps": False}
        top = recounted(self._root(), data)
        notes = [
            Note("First", f"asks about {', then '.join(spec.name for spec in specs)}, as told")
        ]
        for spec in specs:
            schema = structs.replace(data.schema, columns=(spec,))
            alone = data.with_features(table_of(data.features[spec.name]), schema)
            found = {
                leaf: _tree_of(with_ranks(cart.learn, alone.only(rows), stump, self.work))
                for leaf, rows in self._leaves(top)
            }
            before, top = top, self._joined(top, found)
            if top.size == before.size:
                text = f"{spec.name} offers no split that the other options allow"
                notes.append(Note("First", text, warning=True))
        return top, tuple(notes)

    def _leaves(self, tree: Tree) -> Iterator[tuple[int, Rows]]:
        """Yield each leaf that has rows, with those rows."""
        ends = routed(tree, self.data, self.data.rows)
        for leaf in np.flatnonzero((tree.n_branches == 0) & (tree.weight > 0)).tolist():
            yield leaf, self.data.rows[ends == leaf]

    def _grown(self, top: Tree) -> Tree:
        """Return the tree with what the learner makes of each leaf's rows beneath that leaf."""
        options, subtrees = self.options, {}
        room = options.get("max_leaves", len(self.data) + top.size) - top.size
        if not (room and options.get("grow", True)):
            return top
        depths = dict(top.depth_first())
        for leaf, rows in self._leaves(top):
            limited: Options = {**options, "steps": False}
            if "max_leaves" in options:
                limited["max_leaves"] = room + 1
            if "max_depth" in options:
                limited["max_depth"] = options["max_depth"] - depths[leaf]
            if may_grow(part := self.data.only(rows), options) and limited.get("max_depth") != 0:
                subtrees[leaf] = _tree_of(with_ranks(self.learn, part, limited, self.work))
        return self._joined(top, subtrees)

    def _joined(self, top: Tree, subtrees: dict[int, Tree]) -> Tree:
        """Return `top` with as much of each subtree beneath its leaf as `max_leaves` allows."""
        leaves = np.array([*subtrees], dtype=np.intp)
        tree = grafted(top, leaves, [*subtrees.values()], self.data.features.names)
        most = self.options.get("max_leaves", tree.size)
        return (
            tree
            if tree.size <= most
            else _best_within(tree, _splits_of(top, tree), most, self.data)
        )

    def _settled(self, tree: Tree, top: Tree) -> tuple[Tree, tuple[Note, ...]]:
        """Return the tree with its answers, less the splits that keeping order has made idle."""
        data, size = self.data, tree.size
        while True:
            tree = answering(tree, data, len(data.rows), self.options, self.shrinks)
            idle = _has_one_answer(tree) & (tree.n_branches > 0) & ~_splits_of(top, tree)
            if not (data.signs and idle.any()):
                break
            tree = collapsed(tree, ~idle)
        if tree.size == size:
            return tree, ()
        removed = counted(size - tree.size, "split")
        text = f"{removed} removed, as keeping the order left one answer on both sides"
        return tree, (Note("Monotone", text),)


def _tree_of(learned: Learned) -> Tree:
    assert isinstance(learned.predictor, Tree)
    return learned.predictor


def _error(tree: Tree, data: Dataset, signs: Mapping[str, int]) -> float:
    """Return the squared error on the rows, if leaves answer as near their own as signs allow."""
    tree = made_monotone(with_values(tree, bool(data.n_classes)), data.schema, signs)
    answers = tree.value[routed(tree, data, data.rows), -1]
    return float(data.weights[data.rows] @ (data.y[data.rows] - answers) ** 2)


def _with_blanks_placed(tree: Tree) -> Tree:
    """Return the tree with each blank that no line takes sent the way of most rows."""
    blank = tree.blank.copy()
    for node in np.flatnonzero((blank == STOP) & (tree.n_branches > 0)).tolist():
        blank[node] = np.argmax(tree.weight[tree.children(node)])
    return structs.replace(tree, blank=blank)


def _splits_of(top: Tree, tree: Tree) -> Mask:
    """Return which nodes of a tree are the splits of `top`, from which it was grown."""
    places, splits = [0], np.zeros(len(tree), dtype=np.bool_)
    for node in range(len(top)):
        if top.n_branches[node]:
            splits[places[node]] = True
            places.extend(tree.children(places[node]))
    return splits


def _has_one_answer(tree: Tree) -> Mask:
    """Return which nodes have the same answer at every leaf below them."""
    leaves, answer = tree.n_branches == 0, tree.value[:, -1]
    low, high = np.where(leaves, answer, np.inf), np.where(leaves, answer, -np.inf)
    for layer in reversed(tree.layers[1:]):
        np.minimum.at(low, tree.parent[layer], low[layer].copy())
        np.maximum.at(high, tree.parent[layer], high[layer].copy())
    same: Mask = low == high
    return same


def _best_within(tree: Tree, kept: Mask, most: int, problem: Problem) -> Tree:
    """Return the tree cut back to so many leaves by its least useful splits, outside `kept`."""
    impurity = impurities(tree, "gini" if problem.n_classes else "squared_error", problem.costs)
    gains, splits = impurity - sum_over_children(tree, impurity), tree.n_branches > 0
    size, twigs = tree.size, list[tuple[float, int]]()

    def offer(node: int) -> None:
        if splits[node] and not kept[node] and not splits[tree.children(node)].any():
            heappush(twigs, (gains[node], -node))

    for node in range(len(tree)):
        offer(node)
    while size > most:
        node = -heappop(twigs)[1]
        splits[node], size = False, size - int(tree.n_branches[node]) + 1
        offer(int(tree.parent[node]))
    return collapsed(tree, splits)


def _parted_notes(lines: Sequence[int]) -> Iterator[Note]:
    """Yield a note on the outline's lines that no single branch of a tree can stand for."""
    if parted := sorted(line for line, nodes in Counter(lines).items() if line and nodes > 1):
        yield Note(
            "Outline",
            f"line{'s' * (len(parted) > 1)} {listing(parted)}: counted in parts, since a branch "
            "holds one range, and holds codes beside it only if it takes blanks too",
        )
