"""Grows over the partitions the greedy tree that one machine would."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import repeat
from operator import add

import numpy as np
from msgspec import structs

from plainfit.arrays import Floats, Rows, totals
from plainfit.errors import PlainfitError
from plainfit.learn.partitioned._sums import Adder
from plainfit.learn.partitioned.search import PartitionedSearcher, SplitSearch, TargetScale
from plainfit.learn.sources import Partitioned, each_added
from plainfit.learn.tree.encoding import Encoding, impurities
from plainfit.learn.tree.gains import candidate_of
from plainfit.learn.tree.greedy import Greedy, Log, assemble_parts
from plainfit.learn.tree.kernels.grower import Grower
from plainfit.learn.tree.pruning import best_first
from plainfit.models.rules import RuleList
from plainfit.models.steps import ColumnSplit
from plainfit.models.tree import Tree, class_counts, summed_upward, with_class_counts, with_values
from plainfit.models.tree_building import Node, breadth_first, from_nodes, grafted
from plainfit.table.dataset import Dataset
from plainfit.table.schema import Schema
from plainfit.work import Work


def recounted(table: Partitioned, trees: Sequence[Tree], scale: TargetScale) -> list[Tree]:
    """Return the trees counted on all rows, to the last bit as the kernels would in memory."""
    if not trees:
        return []
    if table.n_classes:
        counts = table.gather(
            lambda data: [*map(class_counts, trees, repeat(_rounded(data, scale)))], each_added
        )
        return [*map(with_class_counts, trees, counts)]
    frames = table.gather(
        lambda data: [_frames(tree, scale, data) for tree in trees],
        lambda first, second: [*map(_both_frames, first, second)],
    )
    sums = table.gather(lambda data: [*map(partial(_sums, scale, data), trees, frames)], each_added)
    return [*map(partial(_with_sums, scale), trees, frames, sums)]


def recounted_rules(table: Partitioned, found: RuleList, scale: TargetScale) -> RuleList:
    counts = table.gather(lambda data: found.class_counts(_rounded(data, scale)), add)
    return found.with_class_counts(counts)


def _rounded(data: Dataset, scale: TargetScale) -> Dataset:
    """Return the rows under the kernels' weights, which add up exactly in any order."""
    return data.reweighted(scale.scoring(data).weights)


def _upward(tree: Tree, data: Dataset) -> Iterator[tuple[Rows, Rows]]:
    """Yield rows and their nodes, from where their ways end up to the root."""
    rows = data.rows
    nodes = tree.apply(data.features, Work(1))[rows].astype(np.intp)
    while len(rows):
        yield rows, nodes
        rows, nodes = rows[nodes > 0], tree.parent[nodes[nodes > 0]]


def _frames(tree: Tree, scale: TargetScale, data: Dataset) -> Floats:
    """Return each node's least y, greatest y and amount."""
    rows, nodes = next(_upward(tree, data))
    low, high = np.full(len(tree), np.inf), np.full(len(tree), -np.inf)
    for extreme, ends in ((np.minimum, low), (np.maximum, high)):
        extreme.at(ends, nodes, data.y[rows])
        for layer in reversed(tree.layers[1:]):
            extreme.at(ends, tree.parent[layer], ends[layer].copy())
    amounts = totals(nodes, scale.scoring(data).amounts[rows], len(tree))
    return np.column_stack([low, high, summed_upward(tree, amounts)])


def _both_frames(first: Floats, second: Floats) -> Floats:
    pairs = zip((np.minimum, np.maximum, np.add), first.T, second.T, strict=True)
    return np.column_stack([merge(one, other) for merge, one, other in pairs])


def _sums(scale: TargetScale, data: Dataset, tree: Tree, frames: Floats) -> Floats:
    scoring, sums = scale.scoring(data), np.zeros((len(tree), 3))
    for rows, nodes in _upward(tree, data):
        for lane, own in enumerate(Adder(scoring, rows, nodes, frames).lanes.T):
            sums[:, lane] += np.bincount(nodes, own, len(tree))
    return sums


def _with_sums(scale: TargetScale, tree: Tree, frames: Floats, sums: Floats) -> Tree:
    decider = scale.decider()
    stats = np.array(
        [
            decider.enter_numbers(total, frame, 0) if frame[0] < frame[1] else (frame[0], 0)
            for total, frame in zip(sums, frames, strict=True)
        ]
    )
    if not np.isfinite(stats[0]).all():
        raise PlainfitError("The target's values are too far apart to square. Use a larger unit.")
    weight = frames[:, 2] * scale.weight_per_amount[0]
    return with_values(structs.replace(tree, stats=stats, weight=weight), classifies=False)


_LEVELS_AHEAD = 16


def grow(table: Partitioned, greedy: Greedy) -> Tree:
    """Return the greedy tree. Big nodes are split from sums; a worker finishes a small one."""
    scale = TargetScale.of(table, greedy)
    searcher, names = PartitionedSearcher(table, scale), scale.first_row.features.names
    deepest = scale.rows if greedy.deepest is None else min(greedy.deepest, scale.rows)
    width = len(names) + 1
    most_rows = table.most_collected
    sums_per_level = searcher.bins * searcher.layout.width * table.n_partitions
    root, small = searcher.root, list[SplitSearch]()
    waiting, new = list[SplitSearch](), [root] if width > 1 else []
    while True:
        for search in new:
            if search.is_mixed and (levels := min(deepest - search.depth, _LEVELS_AHEAD)):
                is_small = search.rows <= min(most_rows, levels * sums_per_level / width)
                (small if is_small else waiting).append(search)
        tree, indices = _outline(root.node, table.schema)
        if not waiting:
            break
        table.work.report("Growing the tree", 1 - sum(s.rows for s in waiting) / scale.rows)
        new = []
        for search in searcher.gather(tree, waiting, [indices[id(s.node)] for s in waiting]):
            if (children := searcher.decide(search)) is not None:
                waiting.remove(search)
                new += children
    tree = recounted(table, [tree], scale)[0]
    if small:
        nodes = np.array([indices[id(search.node)] for search in small])
        batches = _batches([search.rows for search in small], most_rows)
        depths = [deepest - search.depth for search in small]
        subtrees = _finished(table, scale, tree, nodes, np.fromiter(batches, np.intp), depths)
        tree = grafted(tree, nodes, subtrees, names)
    return best_first(
        tree, greedy.max_leaves, greedy.measure, table.costs, table.schema.target.power
    )


def column_gains(table: Partitioned, midpoint: bool = False) -> tuple[ColumnSplit, ...]:
    """Return the best split of each column. Their searches share the passes."""
    greedy = Greedy(
        "entropy" if table.n_classes else "squared_error", multiway=True, midpoint=midpoint
    )
    scale = TargetScale.of(table, greedy)
    searcher = PartitionedSearcher(table, scale)
    names = scale.first_row.features.names
    root, nodes = searcher.root, [Node(1, [1]) for _ in names]
    undecided = [*range(len(nodes))] if root.is_mixed else []
    while undecided:
        searcher.gather(_outline(root.node, table.schema)[0], [root], [0])
        searches = {
            c: replace(root, node=nodes[c], groups={c: root.groups[c]}, opened={})
            for c in undecided
        }
        undecided = [c for c, search in searches.items() if searcher.decide(search) is None]
        root.opened = {c: searches[c].opened[c] for c in undecided}
    stumps = recounted(table, [_outline(node, table.schema)[0] for node in nodes], scale)
    return tuple(
        candidate_of(stump, table, impurities(stump, greedy.measure, table.costs))
        if stump.names
        else ColumnSplit(name, remark="only one value here")
        for name, stump in zip(names, stumps, strict=True)
    )


def _outline(root: Node, schema: Schema) -> tuple[Tree, dict[int, int]]:
    """Return the tree so far, still without counts, and each node's index in it."""
    nodes = breadth_first(root)
    return from_nodes(root, schema), {id(node): index for index, node in enumerate(nodes)}


def _batches(sizes: Sequence[float], most: int) -> Iterator[int]:
    batch, filled = 0, 0.0
    for size in sizes:
        batch, filled = (batch + 1, size) if filled + size > most else (batch, filled + size)
        yield batch


def _finished(
    table: Partitioned,
    scale: TargetScale,
    tree: Tree,
    nodes: Rows,
    batches: Rows,
    depths: list[int],
) -> list[Tree]:
    """Return the subtree of each node. Those of a batch are grown on the same worker."""
    batch_of = np.full(len(tree), -1)
    batch_of[nodes] = batches

    def subtrees(data: Dataset, batch: int) -> list[Tree]:
        encoding, scoring = Encoding(data.features, Work(1)), scale.scoring(data)
        leaves, grown = tree.apply(data.features, Work(1)), []
        for index in np.flatnonzero(batches == batch):
            rows = np.flatnonzero(leaves == nodes[index]).astype(np.int32)
            grower = Grower(encoding, scoring, rows, depths[index], lambda _: None)
            grower.grow()
            logs = [Log(*grower.log())]
            grown.append(assemble_parts(logs, encoding, bool(data.n_classes), scoring.midpoint))
        return grown

    found = table.collect_batches(
        lambda data: batch_of[tree.apply(data.features, Work(1))], int(batches[-1]) + 1, subtrees
    )
    return [subtree for batch in found for subtree in batch]
