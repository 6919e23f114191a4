"""A tree's branches in display order, and as an indented outline that folds to fit a screen."""

import heapq
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from plainfit.arrays import Rows
from plainfit.models.conditions import Among, Condition, merged, within
from plainfit.models.fitted import Fitted
from plainfit.models.score import positive_class
from plainfit.models.tree import MIX, STOP, Question, Tree, summed_upward
from plainfit.table.names import counted
from plainfit.table.schema import Schema
from plainfit.views.document import Branching
from plainfit.views.words import condition_text

MOST_LEVELS = 12
"""Of one condition, in a folded outline."""
_MOST_BRANCHES = 24
_DEEPEST = 10
NO_NODE = -1


class BranchLine(NamedTuple):
    node: int
    """NO_NODE for the line that stands for the lightest of very many branches."""
    label: Branching
    folded: int = 0
    """The leaves that are hidden under it."""
    stops: bool = False
    """Whether it is for the rows that take none of the node's branches."""


def outline(
    tree: Tree,
    schema: Schema,
    most: int | None,
    order: list[float] | None = None,
    *,
    unseen: bool = True,
) -> list[BranchLine]:
    """Return at most about `most` lines, or with None every branch.

    If `unseen`, the whole outline also says where blanks and values go that training never had.
    The two sides of a split are listed by rising `order`, if there is one.
    """
    if len(tree) == 1:
        return [BranchLine(0, Branching("", "all rows"))]
    leaves = leaves_below(tree)
    lister = _Lister(tree, schema, most is None, unseen and most is None, order, leaves.tolist())
    opened = lister.opened(most)
    lines = []
    waiting = [(line, "", "", 0) for line in reversed(opened[0])]
    while waiting:
        line, guide, guide_below, depth = waiting.pop()
        below = [] if line.stops else opened.get(line.node, [])
        text = f"[{depth + 1}] {line.label.text}" if depth > _DEEPEST else line.label.text
        lines.append(
            line._replace(label=Branching(guide, text), folded=0 if below else line.folded)
        )
        for index, child in enumerate(reversed(below)):
            fork, stem = ("├ ", "│ ") if index else ("└ ", "  ")
            indent = guide_below if depth < _DEEPEST else guide_below[:-2]
            waiting.append((child, indent + fork, indent + stem, depth + 1))
    return lines


def leaves_below(tree: Tree) -> Rows:
    return summed_upward(tree, (tree.n_branches == 0).astype(np.float64)).astype(np.intp)


def risk_order(tree: Tree, fitted: Fitted) -> list[float] | None:
    """Return each node's chance or number, by which the default tree lists its lower side first.

    The classic trees keep the textbook's order, and get None.
    """
    target = fitted.schema.target
    shown = positive_class(target, fitted.target_stats) if target.classes else 0
    return None if fitted.learner != "tree" or shown is None else tree.value[:, shown].tolist()


def fork_of(
    tree: Tree, node: int, schema: Schema, order: list[float] | None = None
) -> dict[int, Condition]:
    """Return the nodes that a question leads to, each with its condition, in reading order.

    A branch that only parts its own levels again gives way to its branches. Levels that no row
    had all give the question's own answer, so they come last, under the first of their leaves.
    """
    branches = dict(zip(tree.children(node), tree.branches(node, schema), strict=True))
    if schema[column_at(tree, node)].special:
        above = tree.path(node, schema)
        branches = {child: within(way, above, schema) for child, way in branches.items()}
    is_two_way = len(branches) == 2
    while again := [n for n, way in branches.items() if _parts_again(tree, n, way, schema)]:
        branches = {
            end: way
            for child, first in branches.items()
            for end, way in (
                _beyond(tree, child, first, schema) if child in again else [(child, first)]
            )
        }
    if order and is_two_way:
        branches = dict(sorted(branches.items(), key=lambda branch: order[branch[0]]))
    empty = {n: way for n, way in branches.items() if isinstance(way, Among) and _is_empty(tree, n)}
    if len(empty) < 2 or tree.value[list(empty)].std(axis=0).max() > 1e-12:
        return branches
    levels = tuple(level for way in empty.values() for level in way.levels)
    joined = Among(column_at(tree, node), levels, any(way.blank for way in empty.values()))
    return {n: way for n, way in branches.items() if n not in empty} | {min(empty): joined}


def can_stop(tree: Tree, node: int, schema: Schema) -> bool:
    """Return whether some row could take none of an inner node's branches."""
    lists_levels = tree.question[node] == Question.LEVELS and schema[column_at(tree, node)].levels
    return bool(lists_levels or tree.blank[node] == STOP)


def stopping_cells(tree: Tree, node: int, schema: Schema) -> list[str]:
    """Return which of "value" and "blank" the table had that can reach a node and no branch."""
    if not can_stop(tree, node, schema):
        return []
    spec = schema[column_at(tree, node)]
    above = [way for way in tree.region(node, schema).conditions if way.column == spec.name]
    levels = next((way.levels for way in above if isinstance(way, Among)), spec.levels)
    is_partial = tree.question[node] == Question.LEVELS and tree.n_levels[node] < len(levels)
    has_blanks = bool(spec.missing) and all(way.blank for way in above)
    return ["value"] * int(is_partial) + ["blank"] * int(has_blanks and tree.blank[node] == STOP)


def mixes_blanks(tree: Tree, node: int, schema: Schema) -> bool:
    """Return whether a node sends down every branch the blanks or codes that its column had."""
    spec = schema[column_at(tree, node)]
    return bool(tree.blank[node] == MIX and (spec.missing or spec.special))


def column_at(tree: Tree, node: int) -> str:
    return tree.names[int(tree.column[node])]


def _is_empty(tree: Tree, node: int) -> bool:
    return not (tree.weight[node] or tree.n_branches[node])


def _parts_again(tree: Tree, node: int, way: Condition, schema: Schema) -> bool:
    """Return whether a node asks about the levels that led to it, and sends every row on."""
    if tree.question[node] != Question.LEVELS or not isinstance(way, Among):
        return False
    if column_at(tree, node) != way.column or MIX in tree.blank[[node, tree.parent[node]]]:
        return False
    below = (each for each in tree.branches(node, schema) if isinstance(each, Among))
    listed = {level for each in below for level in each.levels}
    return listed >= set(way.levels) and not (way.blank and tree.blank[node] == STOP)


def _beyond(tree: Tree, node: int, way: Condition, schema: Schema) -> list[tuple[int, Condition]]:
    pairs = zip(tree.children(node), tree.branches(node, schema), strict=True)
    return [(child, merged([way, last])[0]) for child, last in pairs]


@dataclass(frozen=True)
class _Lister:
    tree: Tree
    schema: Schema
    whole: bool
    unseen: bool
    order: list[float] | None
    leaves: list[int]

    def opened(self, most: int | None) -> dict[int, list[BranchLine]]:
        """The lines under each node that is shown open. Those with most rows are opened first."""
        opened: dict[int, list[BranchLine]] = {}
        waiting, shown = [(0.0, 0, 0)], 0
        while waiting:
            _, node, depth = heapq.heappop(waiting)
            lines = self._branches(node)
            if most is not None and node and (shown + len(lines) > most or depth > _DEEPEST):
                continue
            opened[node] = lines
            shown += len(lines)
            for line in lines:
                if line.folded and line.node != NO_NODE:
                    heapq.heappush(waiting, (-self.tree.weight[line.node], line.node, depth + 1))
        return opened

    def _branches(self, node: int) -> list[BranchLine]:
        tree, name = self.tree, column_at(self.tree, node)
        branches = fork_of(tree, node, self.schema, self.order)
        children, rest = list(branches), []
        if not self.whole and len(children) > _MOST_BRANCHES:
            rest = sorted(children, key=lambda child: -tree.weight[child])[_MOST_BRANCHES // 2 :]
            hidden = set(rest)
            children = [child for child in children if child not in hidden]
        lines = [self._line(child, branches[child]) for child in children]
        if rest:
            text = f"{name}: {counted(len(rest), 'more value')}"
            lines.append(
                BranchLine(NO_NODE, Branching("", text), sum(self.leaves[n] for n in rest))
            )
        if self.unseen and can_stop(tree, node, self.schema):
            lines.append(BranchLine(node, Branching("", stop_text(tree, node)), stops=True))
        return lines

    def _line(self, node: int, condition: Condition) -> BranchLine:
        most = None if self.whole else MOST_LEVELS
        text = condition_text(condition, self.schema, blanks=self.unseen, most=most)
        return BranchLine(
            node, Branching("", text), self.leaves[node] if self.leaves[node] > 1 else 0
        )


def stop_text(tree: Tree, node: int) -> str:
    """The condition of the rows that take none of a node's branches."""
    name = column_at(tree, node)
    if tree.question[node] != Question.LEVELS:
        return f"{name} is blank"
    return f"{name} is anything else" + ", or blank" * int(tree.blank[node] == STOP)
