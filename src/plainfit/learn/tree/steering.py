"""Steering: a tree that starts as it is told to, and is monotone where it is told to be."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from heapq import heappop, heappush

import numpy as np
from msgspec import structs

from plainfit.arrays import Mask, Rows
from plainfit.errors import PlainfitError, listing
from plainfit.learn.coding import with_codes, with_ranks
from plainfit.learn.learner import Learn, Learned
from plainfit.learn.outline import (
    Outline,
    check_start,
    lines_of,
    may_grow,
    outline_notes,
    read_tree,
)
from plainfit.learn.tree.answers import answering, made_monotone, signs_of
from plainfit.learn.tree.encoding import effective_rows, impurities, usual_criterion
from plainfit.learn.tree.greedy import Greedy, criterion_for
from plainfit.models.tree import STOP, Tree, recounted, routed, sum_over_children, with_values
from plainfit.models.tree_building import collapsed, grafted
from plainfit.notes import Note
from plainfit.options import Options
from plainfit.table.columns import table_of
from plainfit.table.dataset import Dataset, Problem
from plainfit.table.names import counted
from plainfit.table.roles import predictor_named
from plainfit.table.schema import ColumnSpec
from plainfit.work import Work

_MOST_REGROWN = 256
"""Leaves. The work grows with their cube."""
_MOST_POOLED = 0.02
"""The share of what a tree explains that pooling must undo for another tree to be tried."""


def is_steered(options: Options) -> bool:
    return any(option in options for option in ("monotone", "first", "start", "grow"))


def steered(
    learn: Learn, data: Dataset, options: Options, work: Work, shrinks: bool, multiway: bool = False
) -> Learned:
    """Return what `learn` grows within the analyst's outline, first columns and directions.

    If it `shrinks`, the answers are shrunk toward those of the nodes above. A `multiway` learner
    gives each level a branch, and no branch to a blank that it never saw.
    """
    check_start(options)
    return _Steering(learn, data, options, work, shrinks, multiway).learned()


@dataclass(frozen=True)
class _Steering:
    learn: Learn
    given: Dataset
    options: Options
    work: Work
    shrinks: bool
    multiway: bool

    @cached_property
    def data(self) -> Dataset:
        return replace(self.given, signs=signs_of(self.given.schema, self.options))

    def _coded(self, learn: Learn, data: Dataset, options: Options) -> Learned:
        return (with_codes if self.multiway else with_ranks)(learn, data, options, self.work)

    def _unpruned(self, data: Dataset, options: Options, work: Work) -> Learned:
        criterion = "entropy" if self.multiway else criterion_for(data, options)
        return Learned(Greedy.from_options(options, criterion, self.multiway).grow(data, work))

    def learned(self) -> Learned:
        if "start" in self.options:
            return self._from_outline(self.options["start"])
        if self.options.get("first"):
            top, notes = self._first_splits()
            tree, pooling = self._settled(self._grown(top), top)
            return Learned(tree, notes + pooling)
        if not self.data.signs:
            return self._coded(self.learn, self.data, self.options)
        learned = with_ranks(self._with_least_pooling, self.data, self.options, self.work)
        tree, pooling = self._settled(_tree_of(learned), self._root())
        return replace(learned, predictor=tree, notes=learned.notes + pooling)

    def _with_least_pooling(self, data: Dataset, options: Options, work: Work) -> Learned:
        """Return the learner's tree; or, if pooling spoils it, one that makes up for the loss."""
        learned = self.learn(data, options, work)
        tree = _tree_of(learned)
        if not 1 < tree.size <= _MOST_REGROWN:
            return learned
        error, free = _error(tree, data, data.signs), _error(tree, data, {})
        if error - free <= _MOST_POOLED * (_error(recounted(self._root(), data), data, {}) - free):
            return learned
        from plainfit.learn.tree.isotonic import regrown

        wider: Options = {**options, "max_leaves": 4 * tree.size}
        questions, limits = (
            _tree_of(self._unpruned(data, wider, work)),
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
        index = int(np.argmin(errors))
        how = "again" if index else f"on from {tree.size:,} leaves"
        note = Note("Monotone", f"branches clashed, so the tree was grown {how} to make up for it")
        return replace(learned, predictor=rivals[index], notes=(*learned.notes, note))

    def _root(self) -> Tree:
        root = read_tree([], self.data.schema).predictor
        assert isinstance(root, Tree)
        return root

    def _from_outline(self, start: str) -> Learned:
        data = self.data
        outline = data.derived(f"tree of {start}", lambda: read_tree(lines_of(start), data.schema))
        assert isinstance(outline.predictor, Tree)
        written = recounted(outline.predictor, data)
        if not self.multiway:
            written = recounted(_with_blanks_placed(written), data)
        top, unsplit = self._with_open_splits(written, outline)
        self._check_limits(top.size, len(top.layers) - 1, "The outline")
        is_frozen = _frozen(written, outline, data)[_origins(written, top)]
        tree, pooling = self._settled(self._grown(top, np.flatnonzero(is_frozen).tolist()), top)
        filled = {outline.lines[node] for node in np.flatnonzero(written.weight).tolist()}
        kept, splits = (int(np.count_nonzero(each.n_branches)) for each in (top, tree))
        empty = set(outline.lines) - filled - {0}
        notes = outline_notes("split", kept, splits - kept, empty, self.options)
        return Learned(
            tree,
            (*notes, *unsplit, *_parted_notes(outline.lines), *pooling),
            annotations=outline.annotations(_origins(written, tree).tolist(), tree),
        )

    def _with_open_splits(self, written: Tree, outline: Outline) -> tuple[Tree, list[Note]]:
        """Return the tree with the best cut for each "split on", and a note on any without one."""
        schema, tree, notes = self.data.schema, written, []
        chains = {node: [*line.open_splits(schema)] for node, line in outline.written.items()}
        for step in range(max(map(len, chains.values()))):
            asked = {node: chain[step] for node, chain in chains.items() if chain[step:]}
            origins = _origins(written, tree).tolist()
            stumps = {
                leaf: self._stump(asked[origins[leaf]][1], rows)
                for leaf, rows in self._leaves(tree)
                if origins[leaf] in asked
            }
            found = {origins[leaf] for leaf, stump in stumps.items() if stump.size > 1}
            for line, spec in (asked[node] for node in asked if node not in found):
                text = f"line {line.number}: {spec.name} offers no split there"
                notes.append(Note("Outline", text, warning=True))
            leaves = np.array([*stumps], dtype=np.intp)
            tree = grafted(tree, leaves, [*stumps.values()], self.data.features.names)
        return tree, notes

    def _stump(self, spec: ColumnSpec, rows: Rows) -> Tree:
        """Return the tree of one column's best split of these rows."""
        data = self.data
        schema = structs.replace(data.schema, columns=(spec,))
        alone = data.with_features(table_of(data.features[spec.name]), schema)
        limits: Options = {**self.options, "max_depth": 1, "max_leaves": len(data)}
        return _tree_of(self._coded(self._unpruned, alone.only(rows), limits))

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
        top = recounted(self._root(), data)
        notes = [
            Note("First", f"asks about {', then '.join(spec.name for spec in specs)}, as told")
        ]
        for spec in specs:
            found = {leaf: self._stump(spec, rows) for leaf, rows in self._leaves(top)}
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

    def _grown(self, top: Tree, frozen: Collection[int] = ()) -> Tree:
        """Return the tree with what the learner makes of each leaf's rows beneath that leaf."""
        options, subtrees = self.options, {}
        room = options.get("max_leaves", len(self.data) + top.size) - top.size
        if not (room and options.get("grow", True)):
            return top
        depths = dict(top.depth_first())
        for leaf, rows in self._leaves(top):
            if leaf in frozen:
                continue
            limited: Options = {**options, "steps": False}
            if "max_leaves" in options:
                limited["max_leaves"] = room + 1
            if "max_depth" in options:
                limited["max_depth"] = options["max_depth"] - depths[leaf]
            limited.setdefault("prune", not self.multiway)
            if may_grow(part := self.data.only(rows), limited) and limited.get("max_depth") != 0:
                subtrees[leaf] = _tree_of(self._coded(self.learn, part, limited))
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
            tree = answering(tree, data, effective_rows(data), self.options, self.shrinks)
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
    return np.asarray(top.n_branches[_origins(top, tree)] > 0)


def _origins(top: Tree, tree: Tree) -> Rows:
    """Return the node of `top` that each node of a tree is, or was grown beneath."""
    origins = np.zeros(len(tree), dtype=np.intp)
    for layer in tree.layers[1:]:
        parents = tree.parent[layer]
        above, branch = origins[parents], np.arange(len(tree))[layer] - tree.first_child[parents]
        origins[layer] = np.where(top.n_branches[above], top.first_child[above] + branch, above)
    return origins


def _frozen(written: Tree, outline: Outline, data: Dataset) -> Mask:
    """Return which nodes of an outline's tree have the mark, or lie beneath one that has."""
    frozen = np.zeros(len(written), dtype=np.bool_)
    for node, line in outline.written.items():
        own = (line, *(each for each, _ in line.open_splits(data.schema)))
        frozen[node] = any(each.marks.frozen for each in own)
    for layer in written.layers[1:]:
        frozen[layer] |= frozen[written.parent[layer]]
    return frozen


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
    impurity = impurities(
        tree, usual_criterion(problem), problem.costs, problem.schema.target.power
    )
    gains, splits = impurity - sum_over_children(tree, impurity), tree.n_branches > 0
    size, prunable = tree.size, list[tuple[float, int]]()

    def queue(node: int) -> None:
        if splits[node] and not kept[node] and not splits[tree.children(node)].any():
            heappush(prunable, (gains[node], -node))

    for node in range(len(tree)):
        queue(node)
    while size > most:
        node = -heappop(prunable)[1]
        splits[node], size = False, size - int(tree.n_branches[node]) + 1
        queue(int(tree.parent[node]))
    return collapsed(tree, splits)


def _parted_notes(lines: Sequence[int]) -> Iterator[Note]:
    """Yield a note on the outline's lines that no single branch of a tree can stand for."""
    if parted := sorted(line for line, nodes in Counter(lines).items() if line and nodes > 1):
        yield Note(
            "Outline",
            f"line{'s' * (len(parted) > 1)} {listing(parted)}: counted in parts, since a branch "
            "holds one range, and holds codes beside it only if it takes blanks too",
        )
