"""The pictures of a tree: a flow, a top-down diagram, and a graph for DOT and Mermaid."""

import heapq
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache, partial
from typing import TypeAlias

from plainfit.information import entropy
from plainfit.models.conditions import Condition
from plainfit.models.fitted import Fitted
from plainfit.models.predictors import Region
from plainfit.models.tree import Tree
from plainfit.table.floats import rounded
from plainfit.table.names import counted
from plainfit.views.graph import Box, Graph
from plainfit.views.kinds.tree_branches import (
    column_at,
    fork_of,
    leaves_below,
    mixes_blanks,
    risk_order,
    stopping_cells,
)
from plainfit.views.pictures.flow import Flow
from plainfit.views.pictures.flow_layout import Collapsible, FlowStyle, Fork
from plainfit.views.pictures.outcomes import Measure, Outcome, typeset
from plainfit.views.pictures.top_down import DiagramNode, top_down_svg
from plainfit.views.words import answer_text, condition_text, conjunction_text, rows_text
from plainfit.views.working import decimals

_MOST_BRANCHES = 12
_MOST_LEVELS = 6
_DEEPEST = 12
_FORMS = (
    FlowStyle(narrow=False, thickest=20, label_width=190, question_width=170),
    FlowStyle(narrow=False, thickest=18, label_width=110, question_width=150),
    FlowStyle(narrow=True, thickest=16, label_width=300, question_width=240, indent=14),
    FlowStyle(narrow=True, thickest=10, label_width=170, question_width=170),
)
_PHONE = FlowStyle(narrow=True, thickest=9, label_width=130, question_width=120)
Branches: TypeAlias = dict[int, Condition]
_MOST_LEAVES = 12
"""Past this, the nodes with the fewest rows are folded. The root may have more branches."""
_MOST_TOP_DOWN_BRANCHES = 40
_LEAST_SHARE = 0.05


def tree_flow(tree: Tree, fitted: Fitted, outcome: Callable[[Region], Outcome]) -> Flow:
    title = f"A tree of {counted(tree.size, 'leaf', 'leaves')} for {fitted.schema.target.name}"
    whole = Collapsible(
        title, tree.size, partial(_TreeFolder(tree, fitted, outcome).opened, 0, None)
    )
    return Flow(whole, Measure(fitted), _FORMS, _PHONE)


def tree_top_down(tree: Tree, fitted: Fitted) -> str:
    schema, target = fitted.schema, fitted.schema.target
    leaves, opened = leaves_below(tree), _opened(tree)
    measure, removed = ("H", "gain") if target.classes else ("Var", "removed")

    def impurity(node: int) -> float:
        if not tree.weight[node]:
            return 0.0
        stats = tree.stats[node]
        return entropy(counts=stats) if target.classes else float(stats[1] / tree.weight[node])

    def drawn(node: int, branch: str) -> DiagramNode:
        stats, value = tree.stats[node].tolist(), tree.value[node]
        figures = [f"{measure} = {decimals(impurity(node))}"] * bool(tree.weight[node])
        if not target.classes:
            figures.insert(0, rows_text(tree.weight[node], fitted))
        if not (children := tree.children(node)):
            if not target.classes:
                return DiagramNode(rounded(value[0]), stats, figures, branch)
            return DiagramNode(
                target.class_names[fitted.decide(value[None])[0]], stats, figures, branch
            )
        if tree.weight[node]:
            left = sum(tree.weight[c] * impurity(c) for c in children) / tree.weight[node]
            figures.append(f"{removed} = {decimals(round(max(impurity(node) - left, 0), 12))}")
        name = f"{column_at(tree, node)}?"
        if node not in opened:
            below = f"{counted(leaves[node], 'leaf', 'leaves')} below"
            return DiagramNode(name, stats, [*figures, below], branch, is_folded=True)
        answers = (typeset(answer_text(c, schema, most=3), c) for c in tree.branches(node, schema))
        return DiagramNode(name, stats, figures, branch, list(map(drawn, children, answers)))

    key = "H is the entropy in bits." if target.classes else "Var is the variance."
    if tree.mixes and any(schema[name].missing for name in tree.names):
        key += " Blanks are shared among the branches, so a gain differs from that in the steps."
    return top_down_svg([drawn(0, "")], target, key, f"The tree for {target.name}")


def tree_graph(
    tree: Tree,
    fitted: Fitted,
    answer: Callable[[int], tuple[str, ...]],
    order: list[float] | None = None,
) -> Graph:
    graph, schema = Graph(), fitted.schema
    waiting: list[tuple[int, int | None, Condition | None]] = [(0, None, None)]
    for node, source, way in waiting:
        rows, label = (
            rows_text(float(tree.weight[node]), fitted),
            answer_text(way, schema) if way else "",
        )
        if not tree.n_branches[node]:
            graph.add(Box((*answer(node), rows), is_answer=True), source, label)
            continue
        blanks: tuple[str, ...] = ()
        if mixes_blanks(tree, node, schema):
            blanks = ("blank: every branch",)
        elif "blank" in stopping_cells(tree, node, schema):
            blanks = (f"blank: {' '.join(answer(node))}",)
        box = graph.add(Box((column_at(tree, node), rows, *blanks)), source, label)
        waiting.extend((n, box, each) for n, each in fork_of(tree, node, schema, order).items())
    return graph


class _TreeFolder:
    """Turns any part of a tree into forks, and folds what is left over."""

    def __init__(self, tree: Tree, fitted: Fitted, outcome: Callable[[Region], Outcome]) -> None:
        self._tree, self._schema, self._outcome = tree, fitted.schema, outcome
        self._measure = Measure(fitted)
        self._leaves = leaves_below(tree)
        order = risk_order(tree, fitted)
        self._branches = cache(lambda node: fork_of(tree, node, fitted.schema, order))

    def opened(self, top: int, only: Branches | None, lines: int) -> Fork:
        """Return the part under a node, or under `only` some of its branches, in so many lines.

        The questions that more rows reach are opened first.
        """
        tree = self._tree
        shown: dict[int, tuple[Branches, Branches]] = {}
        waiting, used = [(0.0, top, 0)] * bool(tree.n_branches[top]), 1
        while waiting:
            _, node, depth = heapq.heappop(waiting)
            is_rest = node == top and only is not None
            branches = only if is_rest and only else self._branches(node)
            own, rest = self._parted(branches, lines if is_rest else min(lines, _MOST_BRANCHES))
            more = len(own) + bool(rest) - 1
            if node == top or (depth < _DEEPEST and used + more <= lines):
                shown[node], used = (own, rest), used + more
                for child in filter(tree.n_branches.__getitem__, own):
                    heapq.heappush(waiting, (-float(tree.weight[child]), child, depth + 1))
        root = self._fork(top, shown)
        weight = sum(branch.weight for branch in root.branches) if only else root.weight
        return replace(root, weight=weight, hint=self._where(top))

    def _parted(self, branches: Branches, most: int) -> tuple[Branches, Branches]:
        """Return the branches that get a line each, and the lightest, which share one."""
        if len(branches) <= most:
            return branches, {}
        heavy = set(heapq.nlargest(most - 1, branches, key=self._tree.weight.__getitem__))
        own = {child: way for child, way in branches.items() if child in heavy}
        return own, {child: way for child, way in branches.items() if child not in heavy}

    def _fork(self, node: int, shown: dict[int, tuple[Branches, Branches]]) -> Fork:
        tree, schema = self._tree, self._schema
        fork = Fork((node,), float(tree.weight[node]))
        if not tree.n_branches[node]:
            return replace(fork, outcome=self._outcome(tree.region(node, schema)))
        if node not in shown:
            outcome = self._measure.of_fold(tree.region(node, schema))
            return self._folded(replace(fork, outcome=outcome), node, None)
        fork.question = column_at(tree, node)
        if mixes_blanks(tree, node, schema):
            fork.keeps_blanks = "mixes"
        elif "blank" in stopping_cells(tree, node, schema):
            fork.keeps_blanks = "stops"
        own, rest = shown[node]
        fork.branches = [self._labelled(self._fork(n, shown), node, way) for n, way in own.items()]
        if rest:
            label, weight = counted(len(rest), "more value"), float(tree.weight[list(rest)].sum())
            blanks = any(map(self._takes_blanks, rest.values()))
            others = Fork(tuple(rest), weight, (label,), label, blanks)
            fork.branches.append(self._folded(others, node, rest))
        return fork

    def _folded(self, fork: Fork, node: int, only: Branches | None) -> Fork:
        size = int(self._leaves[list(fork.nodes)].sum())
        leaves = counted(size, "leaf", "leaves")
        title = (
            leaves + f" for other values of {next(iter(only.values())).column}" if only else leaves
        )
        title += f", where {self._where(node)}" * bool(node)
        fold = Collapsible(
            title, size, partial(self.opened, node, only), partial(self._under, fork.nodes)
        )
        return replace(fork, folded=leaves, fold=fold)

    def _labelled(self, fork: Fork, parent: int, way: Condition) -> Fork:
        label = typeset(answer_text(way, self._schema, most=_MOST_LEVELS), way)
        whole = f"{condition_text(way, self._schema, most=100)}: {self._measure.rows(fork.weight)}"
        if not fork.weight:  # it stands for each leaf here that no row reached
            apart = self._branches(parent)
            fork.nodes += tuple(
                n for n in self._tree.children(parent) if not (self._tree.weight[n] or n in apart)
            )
        return replace(fork, label=(label,), hint=whole, takes_blanks=self._takes_blanks(way))

    def _takes_blanks(self, way: Condition) -> bool:
        return way.blank and bool(self._schema[way.column].missing)

    def _where(self, node: int) -> str:
        conditions = self._tree.region(node, self._schema).conditions
        return conjunction_text(conditions, self._schema, most=_MOST_LEVELS)

    def _under(self, tops: Iterable[int]) -> list[int]:
        nodes = list(tops)
        for node in nodes:
            nodes.extend(self._tree.children(node))
        return nodes


def _opened(tree: Tree) -> set[int]:
    """Return the inner nodes whose branches are drawn: the heaviest that fit."""
    opened: set[int] = set()
    waiting, ends = [0], 1
    while waiting:
        waiting.sort(key=lambda node: tree.weight[node])
        node = waiting.pop()
        more = tree.n_branches[node] - 1
        matters = tree.size <= _MOST_LEAVES or tree.weight[node] >= _LEAST_SHARE * tree.weight[0]
        if (
            more > 0
            and matters
            and ends + more <= (_MOST_LEAVES if node else _MOST_TOP_DOWN_BRANCHES)
        ):
            opened.add(node)
            ends += more
            waiting.extend(tree.children(node))
    return opened
