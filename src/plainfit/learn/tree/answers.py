"""From a tree's counts to its answers: hierarchical shrinkage, then monotone repair.

Shrinkage scales each step from a parent's shares or mean to its child's
by n / (n + prior rows), where n is the child's rows. Under a family the steps are ratios.

For monotony, checking each split is not enough, as a grandchild on one side can pass one on the
other. A row whose x rises goes from region to neighbouring region, so a tree is monotone in x
exactly if every two regions that meet along x, and overlap in all other columns, are in order.
Blanks, special codes and unseen levels of x lie outside its order. Those of other columns count
like any value.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import numpy as np
from msgspec import structs

from plainfit.arrays import Codes, Floats, Mask, Rows
from plainfit.learn.learner import Learned
from plainfit.learn.tree.encoding import effective_rows, impurities
from plainfit.models.conditions import Among, Blank, Condition, as_interval
from plainfit.models.decisions import TIE, decide, worth_of_answers
from plainfit.models.tree import Tree, recounted, sum_over_children, with_known_answers, with_values
from plainfit.options import Options
from plainfit.table.dataset import Dataset, Problem
from plainfit.table.roles import directions
from plainfit.table.schema import ColumnSpec, Schema

_PAIRS_AT_ONCE = 2**22
Layers: TypeAlias = Sequence[slice] | Sequence[Rows]
"""The nodes at each depth."""

_FEWEST_PRIOR_ROWS_FOR_SHARES = 4
_PRIOR_ROWS, _PRIOR_ROWS_FOR_MEANS = 20, 30
"""Times the share of the impurity that the tree leaves, so that an exact mean stays exact."""
_PRIOR_EVENTS, _FEWEST_PRIOR_EVENTS = 3.0, 1.0
"""The same for a rate, in expected events: for a tree that shrinks, and for one that need not."""
_LEAST_LEFT = 0.05  # so that no rate is 0
_LEAST_RATE = 1e-100  # of rows that hold no event at all


def answering(tree: Tree, problem: Problem, rows: float, options: Options, shrinks: bool) -> Tree:
    """Return the tree with the answers that follow from its counts, of so many effective rows."""
    tree = with_values(tree, bool(problem.n_classes))
    if shrinks and options.get("target_scale") != "log":
        tree = shrunk(tree, problem, rows)
    else:
        tree = with_positive_rates(tree, problem, rows)
    signs = signs_of(problem.schema, options)
    return made_monotone(tree, problem.schema, signs) if signs else tree


def recount(tree: Tree, data: Dataset, options: Options, shrinks: bool) -> Learned:
    """Return the tree with the answers of these rows. A branch with none keeps its old answer."""
    free: Options = {**options, "monotone": {}}
    new = answering(recounted(tree, data), data, effective_rows(data), free, shrinks)
    new, signs = with_known_answers(new, tree), signs_of(data.schema, options)
    return Learned(made_monotone(new, data.schema, signs) if signs else new)


def with_positive_rates(tree: Tree, problem: Problem, rows: float) -> Tree:
    """Return the tree itself; or under a family, shrunk just enough that no rate is 0."""
    if not problem.schema.target.power:
        return tree
    return shrunk(with_values(tree, classifies=False), problem, rows, _FEWEST_PRIOR_EVENTS)


def shrunk(tree: Tree, data: Problem, rows: float, events: float = _PRIOR_EVENTS) -> Tree:
    """Return the tree with its answers shrunk. Its root stands for so many effective `rows`."""
    impurity = impurities(tree, "gini" if data.n_classes else "squared_error")
    left = impurity[tree.n_branches == 0].sum() / (impurity[0] or 1)
    nodes = Counts(tree.value, tree.weight, tree.stats[0], tree.parent, tree.layers)
    if data.n_classes:
        shares = shrunk_values(nodes, data, rows, left)
        value = _with_own_answers(shares, tree.value, data.costs).clip(0, 1)
    elif power := data.schema.target.power:
        kept = _credibility(nodes, power, rows, events * max(left, _LEAST_LEFT))
        among_siblings = sum_over_children(tree, kept) / np.maximum(tree.n_branches, 1)
        value = _shrunk_rates(nodes, among_siblings[tree.parent])
    else:
        value = shrunk_values(nodes, data, rows, left) if left else tree.value
    return structs.replace(tree, value=value)


class Counts(NamedTuple):
    """The nodes of a tree, or of several that share a root."""

    own: Floats
    """The class shares or the mean of each node's rows."""
    weight: Floats
    root_stats: Floats
    parent: Rows | Codes
    layers: Layers


def shrunk_values(nodes: Counts, problem: Problem, rows: float, left: float) -> Floats:
    """Return the nodes' answers. `left` is the share of the root's impurity that a tree leaves."""
    if power := problem.schema.target.power:
        events = _PRIOR_EVENTS * max(left, _LEAST_LEFT)
        return _shrunk_rates(nodes, _credibility(nodes, power, rows, events))
    counted = nodes.weight * (rows / nodes.weight[0])
    prior_rows = _PRIOR_ROWS_FOR_MEANS * left
    if problem.n_classes:
        prior_rows = max(_PRIOR_ROWS * left, _FEWEST_PRIOR_ROWS_FOR_SHARES)
    steps = (nodes.own - nodes.own[nodes.parent]) * (counted / (counted + prior_rows))[:, None]
    return _accumulated(np.add, nodes, steps)


def _credibility(nodes: Counts, power: float, rows: float, prior_events: float) -> Floats:
    """Return Bühlmann's weight of the difference between each node and the rest of its parent.

    Two siblings get the same weight, so their expected totals add up to their parent's.
    """
    (mean, squares), weight, parent = nodes.root_stats, nodes.weight, nodes.parent
    if not squares:
        return np.zeros(len(weight))
    apart = weight * (1 - weight / np.maximum(weight[parent], weight[0] * _LEAST_RATE)).clip(0)
    events = apart * rows * (nodes.own[parent, 0] / mean) ** (2 - power) * (mean**2 / squares)
    return np.asarray(events / (events + prior_events))


def _shrunk_rates(nodes: Counts, kept: Floats) -> Floats:
    above = nodes.own[nodes.parent]
    ratios = np.divide(nodes.own, above, out=np.ones_like(above), where=above > 0)
    kept = np.minimum(kept, 1 - 1e-12)[:, None]
    return np.maximum(_accumulated(np.multiply, nodes, 1 + kept * (ratios - 1)), _LEAST_RATE)


def _accumulated(join: np.ufunc, nodes: Counts, steps: Floats) -> Floats:
    value = nodes.own.copy()
    for layer in nodes.layers[1:]:
        value[layer] = join(value[nodes.parent[layer]], steps[layer])
    return value


def _with_own_answers(value: Floats, shares: Floats, costs: Floats | None) -> Floats:
    """Halve the shrinkage until each node's answer is one that its own counts give."""
    worth = shares if costs is None else shares @ worth_of_answers(costs)
    is_best = worth >= worth.max(axis=1, keepdims=True) - 2 * TIE
    while (flipped := ~is_best[np.arange(len(value)), decide(value, costs)]).any():
        value[flipped] = (value[flipped] + shares[flipped]) / 2
    return value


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
        indices = {level: index for index, level in enumerate(spec.levels)}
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
                others[region, [indices[level] for level in levels]] = not condition.negated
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
