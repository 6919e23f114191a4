"""The view of a tree: its text, as an outline or as rules, and its outline file."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from msgspec import structs

from plainfit.explain.leaf_ranges import LeafRanges
from plainfit.explain.reasons import PathAttribution
from plainfit.models.condition_syntax import write_condition
from plainfit.models.conditions import Among, Blank, Condition, merged, within
from plainfit.models.fitted import Fitted
from plainfit.models.plan import ReasonCode, Segment
from plainfit.models.score import positive_class
from plainfit.models.tree import Tree
from plainfit.table.dataset import Dataset
from plainfit.table.names import counted
from plainfit.table.schema import Schema
from plainfit.views.cases import (
    Cases,
    Grounds,
)
from plainfit.views.document import Bar, Block, Cell, Grid, Paragraph, filled_grid
from plainfit.views.graph import Graph, answer_line
from plainfit.views.kind import Effects, KindView
from plainfit.views.kinds import tree_steps as worked
from plainfit.views.kinds.tree_branches import (
    MOST_LEVELS,
    NO_NODE,
    BranchLine,
    column_at,
    fork_of,
    mixes_blanks,
    outline,
    risk_order,
    stopping_cells,
)
from plainfit.views.kinds.tree_pictures import tree_flow, tree_graph, tree_top_down
from plainfit.views.kinds.tree_reasons import path_codes, tree_grounds
from plainfit.views.outlines import answer_comment
from plainfit.views.pictures.flow import Flow
from plainfit.views.pictures.outcomes import Measure
from plainfit.views.words import (
    condition_text,
    conjunction_text,
    count,
    figure,
    mean_heading,
    rows_heading,
    rows_text,
    share_range,
    share_text,
    target_spread,
)

_SHORT = 68
_MOST_LINES = 60
_MOST_STOPS = 6
CAPTION = (
    "Start at the leftmost question and follow the answers. "
    "Its figures are those of the training rows, and a range allows for how the splits were found."
)


class TreeView(KindView[Tree]):
    states_size = True

    @property
    def title(self) -> str:
        return f"a tree of {self.size_text}"

    def describe(self, *, whole: bool = False) -> list[Block]:
        return _described(self.model, self.fitted, whole)

    def on_page(self) -> list[Block]:
        return _described(self.model, self.fitted, self.model.size <= 300, unseen=False)

    def as_rules(self) -> list[Block]:
        tree, fitted, schema = self.model, self.fitted, self.fitted.schema
        figures = _figures_of(tree, fitted, [0])
        rows: list[tuple[str, str, str]] = []
        for number, (leaf, conditions) in enumerate(leaf_rules(tree, schema), 1):
            outcome = (
                f"{schema.target.name} = {figures.answer(leaf)} ({_counts(tree, leaf, fitted)})"
            )
            outcome += self.given_name(leaf)
            first, *others = _lines(conditions, schema)
            rows.append((f"{number}.", "if", first))
            rows.extend(("", "and", other) for other in others)
            rows.append(("", "then", outcome))
        blocks: list[Block] = [Grid((), tuple(rows), "><<")]
        inner = np.flatnonzero(tree.n_branches).tolist()
        if any(stopping_cells(tree, node, schema) for node in inner):
            text = "A row that no rule fits gets the answer for all the rows at its last question."
            blocks.append(Paragraph(text))
        if any(mixes_blanks(tree, node, schema) for node in inner):
            blocks.append(Paragraph("A row with a blank mixes the rules that it could meet."))
        return blocks

    def effects(self, segment: Segment, toward: int) -> Effects:
        return Effects(path_codes(self._paths, segment.node, toward, self.fitted.schema))

    def reworded(self, code: ReasonCode, segment: Segment) -> ReasonCode:
        """Of the branches on the way that ask about the column, the last with words decides."""
        tree, node, texts = self.model, segment.node, self.fitted.annotations.reasons
        while node and texts:
            parent = int(tree.parent[node])
            if node in texts and (column_at(tree, parent),) == code.columns:
                return ReasonCode(code.columns, code.amount, texts[node])
            node = parent
        return code

    @cached_property
    def _paths(self) -> PathAttribution:
        return PathAttribution(self.model, self.fitted.schema)

    def outline(self) -> Iterable[tuple[str, str]]:
        """Yield a line for each branch, indented beneath the branch that it splits."""
        tree, fitted, schema = self.model, self.fitted, self.fitted.schema
        ways = {0: tuple[Condition, ...]()}
        texts: dict[int, str] = {}
        for node, depth in tree.depth_first():
            way, is_leaf = ways.pop(node), not tree.n_branches[node]
            if node:
                about = (
                    answer_comment(tree.weight[node], tree.value[node], fitted) if is_leaf else ""
                )
                yield "  " * (depth - 1) + texts.pop(node) + self.marks(node), about
            if not is_leaf:
                for child, branch in zip(
                    tree.children(node), tree.branches(node, schema), strict=True
                ):
                    said = _without_idle_blank(branch, way, tree, child, schema)
                    ways[child] = (*way, branch)
                    texts[child] = write_condition(within(said, way, schema), schema)

    @property
    def outline_learner(self) -> str | None:
        return self.fitted.learner if self.fitted.learner in ("cart", "id3") else None

    def facts(self) -> dict[str, Any]:
        return {"depth": len(self.model.layers) - 1}

    def worked_steps(self, steps: Any, limit: int) -> Iterable[Block]:
        return worked.worked_steps(self.fitted, steps, limit)

    def grounds(self, cases: "Cases") -> Iterable["Grounds"]:

        return tree_grounds(self.model, cases)

    def flow(self) -> "Flow":
        return tree_flow(self.model, self.fitted, self.outcome)

    def picture(self, name: str, data: Dataset | None, *, phone: bool = False) -> str | None:
        if name == "top-down":
            return tree_top_down(self.model, self.fitted)
        return super().picture(name, data, phone=phone)

    def caption(self, data: Dataset | None) -> str:
        return CAPTION

    def graph(self) -> "Graph":
        tree, fitted = self.model, self.fitted
        order, names = risk_order(tree, fitted), fitted.annotations.names
        return tree_graph(
            tree,
            fitted,
            lambda n: (*filter(None, [names.get(n)]), answer_line(tree.value[n], fitted)),
            order,
        )


def leaf_rules(tree: Tree, schema: Schema) -> Iterator[tuple[int, tuple[Condition, ...]]]:
    """Each leaf in reading order, with the conditions of its path merged to one per column."""
    waiting: list[tuple[int, tuple[Condition, ...]]] = [(0, ())]
    while waiting:
        node, conditions = waiting.pop()
        if not tree.n_branches[node]:
            yield node, conditions
            continue
        branches = zip(tree.children(node), tree.branches(node, schema), strict=True)
        waiting.extend([(child, merged((*conditions, last))) for child, last in branches][::-1])


@dataclass(frozen=True)
class _ClassFigures:
    """Counts, probabilities and decisions, each in a column of its own."""

    tree: Tree
    fitted: Fitted
    ranges: LeafRanges
    shown: int | None
    """The class whose share is shown. With None, it is each leaf's own answer."""
    is_shrunk: bool
    """Whether the probabilities differ from the shares that were counted."""

    @property
    def header(self) -> tuple[str, ...]:
        target = self.fitted.schema.target
        share = (
            "accuracy" if self.shown is None else f"{target.name}={target.class_names[self.shown]}"
        )
        return (rows_heading(self.fitted), share, "", "95% range", "chance", "answer")

    def answer(self, node: int) -> str:
        return self.fitted.schema.target.class_names[self._decision(node)]

    def cells(self, node: int, *, counted: bool = True) -> tuple[Cell, ...]:
        weight = float(self.tree.weight[node]) if counted else 0.0
        shown = self._decision(node) if self.shown is None else self.shown
        chance = share_text(self.tree.value[node, shown])
        if not weight:
            return (
                "0",
                "" if self.is_shrunk else f"({chance})",
                "",
                "",
                chance * self.is_shrunk,
                self.answer(node),
            )
        share = float(self.tree.stats[node, shown]) / weight
        between = share_range(*self.ranges.of_rate(node, weight, share, shown))
        seen = (share_text(share), Bar(share), between)
        return (count(weight), *seen, chance * self.is_shrunk, self.answer(node))

    def _decision(self, node: int) -> int:
        return int(self.fitted.decide(self.tree.value[node : node + 1])[0])


@dataclass(frozen=True)
class _NumberFigures:
    tree: Tree
    fitted: Fitted
    ranges: LeafRanges
    ends: tuple[float, float]
    """The values of an empty and of a full bar."""
    is_shrunk: bool

    @property
    def header(self) -> tuple[str, ...]:
        target = self.fitted.schema.target
        between = "95% for rate" if target.exposure else "95% for mean"
        return (rows_heading(self.fitted), mean_heading(target), "", between, "", "answer")

    def answer(self, node: int) -> str:
        return self._figure(self.tree.value[node, 0])

    def cells(self, node: int, *, counted: bool = True) -> tuple[Cell, ...]:
        weight = float(self.tree.weight[node]) if counted else 0.0
        answer = self.answer(node)
        if not weight:
            return ("0", "" if self.is_shrunk else answer, "", "", "", answer * self.is_shrunk)
        mean, _ = stats = self.tree.stats[node].tolist()
        low, high = self.ends
        between = self._range(*self.ranges.of_mean(node, weight, stats) or (mean, mean))
        bar = Bar((mean - low) / (high - low) if high > low else 0)
        return (count(weight), self._figure(mean), bar, between, "", answer * self.is_shrunk)

    def _range(self, low: float, high: float) -> str:
        ends = [self._figure(low), self._figure(high)]
        return "" if ends[0] == ends[1] else (" to " if "-" in "".join(ends) else "-").join(ends)

    def _figure(self, value: float) -> str:
        return figure(value, target_spread(self.fitted))


_Figures: TypeAlias = _ClassFigures | _NumberFigures


def _figures_of(tree: Tree, fitted: Fitted, nodes: Iterable[int]) -> _Figures:
    """The columns that suit the target, and the nodes that are to be shown."""
    filled = [node for node in nodes if tree.weight[node]] or [0]
    if fitted.schema.target.classes:
        shares = tree.stats[filled] / tree.weight[filled, None]
        is_shrunk = bool(np.abs(shares - tree.value[filled]).max() >= 0.005)
        shown = positive_class(fitted.schema.target, fitted.target_stats)
        return _ClassFigures(tree, fitted, LeafRanges(fitted), shown, is_shrunk)
    means, spread = tree.stats[filled, 0], target_spread(fitted)
    is_shrunk = bool(np.abs(means - tree.value[filled, 0]).max() > spread / 1000)
    low, high = float(means.min()), float(means.max())
    return _NumberFigures(tree, fitted, LeafRanges(fitted), (min(low, 0), high), is_shrunk)


def _lines(conditions: tuple[Condition, ...], schema: Schema) -> list[str]:
    """A short rule on one line, and a long one with a condition on each."""
    whole = conjunction_text(conditions, schema)
    return [whole] if len(whole) <= _SHORT else [condition_text(c, schema) for c in conditions]


def _counts(tree: Tree, leaf: int, fitted: Fitted) -> str:
    weight, stats = float(tree.weight[leaf]), tree.stats[leaf].tolist()
    rows = rows_text(weight, fitted)
    if not weight or fitted.schema.target.exposure:
        return rows
    if not (names := fitted.schema.target.class_names):
        return f"{rows}, spread {figure((stats[1] / weight) ** 0.5, fitted.target_stats[1])}"
    present = sorted(
        (pair for pair in zip(stats, names, strict=True) if pair[0]), key=lambda p: -p[0]
    )
    return f"{rows}; " + ", ".join(f"{name}: {count(amount)}" for amount, name in present)


def _described(tree: Tree, fitted: Fitted, whole: bool, *, unseen: bool = True) -> list[Block]:
    """Return the outline and its footnotes. `unseen` is as for `outline`."""
    schema, most = fitted.schema, None if whole else _MOST_LINES
    lines = outline(tree, schema, most, risk_order(tree, fitted), unseen=unseen)
    ends = [line for line in lines if _is_end(tree, line)]
    figures = _figures_of(tree, fitted, (line.node for line in ends if line.node != NO_NODE))
    rows = tuple((line.label, *_cells(tree, line, figures)) for line in lines)
    asked = [0] * (len(tree) > 1) + [line.node for line in lines if not _is_end(tree, line)]
    footnotes = [
        # The tree of a hypothesis takes its answers from that, and not from the rows.
        *([] if fitted.learner == "find-s" else _about_figures(fitted, tree, ends, figures)),
        *_about_mixing(tree, schema, asked, whole and unseen),
        *([] if whole and unseen else _about_stops(tree, schema, asked, figures)),
    ]
    folds = "" if whole else _about_folds(tree, schema, asked, lines)
    numbers = {} if unseen else Measure(fitted).leaf_numbers  # the report's are as in its picture
    leaves = ("" if line.stops else str(numbers.get(line.node, "")) for line in lines)
    names = (fitted.annotations.names.get(line.node, "") for line in lines)
    cells = zip(rows, leaves, names, strict=True)
    numbered = [(row[0], leaf, *row[1:], name) for row, leaf, name in cells]
    grid = filled_grid(("", "leaf", *figures.header, "name"), numbered, "<>>><>><<")
    return [grid, *map(Paragraph, filter(None, [" ".join(footnotes), folds]))]


def _is_end(tree: Tree, line: BranchLine) -> bool:
    return bool(line.folded or line.stops or not tree.n_branches[line.node])


def _cells(tree: Tree, line: BranchLine, figures: _Figures) -> tuple[Cell, ...]:
    cells: tuple[Cell, ...] = ("",) * len(figures.header)
    if line.node != NO_NODE and _is_end(tree, line):
        cells = figures.cells(line.node, counted=not line.stops)
    if line.folded:
        has_one_share = not isinstance(figures, _ClassFigures) or figures.shown is not None
        shares = cells[1:3] if has_one_share else ("", "")  # a fold has no answer to be right
        return (cells[0], *shares, "", "", f"+{counted(line.folded, 'leaf', 'leaves')}")
    return cells


def _about_figures(
    fitted: Fitted, tree: Tree, ends: Sequence[BranchLine], figures: _Figures
) -> Iterator[str]:
    if figures.is_shrunk:
        classifies = isinstance(figures, _ClassFigures)
        what = "Chance is the model's probability, which" if classifies else "The answer"
        how = "in a small leaf leans toward the rows above it"
        if fitted.options.get("monotone"):
            pooled = "is pooled among any leaves that would break --monotone"
            how = pooled if fitted.learner == "cart" else f"{how}, and {pooled}"
        yield f"{what} {how}."
    if any(line.stops or not (line.folded or tree.weight[line.node]) for line in ends):
        yield "A branch with 0 rows gives the answer for all the rows at its question."


def _about_mixing(tree: Tree, schema: Schema, asked: Sequence[int], unseen: bool) -> Iterator[str]:
    if (unseen and tree.mixes) or any(mixes_blanks(tree, node, schema) for node in asked):
        code = ", or a special code at a cut," * any(schema[name].special for name in tree.names)
        yield f"A blank{code} goes down every branch, and the answers are mixed by their rows."


def _about_stops(
    tree: Tree, schema: Schema, asked: Sequence[int], figures: _Figures
) -> Iterator[str]:
    stops = {node: cells for node in asked if (cells := stopping_cells(tree, node, schema))}
    if not stops:
        return
    kinds = sorted({kind for cells in stops.values() for kind in cells}, reverse=True)
    answers = dict.fromkeys((column_at(tree, n), figures.answer(n)) for n in stops)
    brief = len(answers) == len(dict(answers.keys())) <= _MOST_STOPS
    each = ", ".join(f"{name}: {answer}" for name, answer in answers)
    yield (
        f"An unlisted {' or '.join(kinds)} gets the answer for all the rows at its question "
        f"({each if brief else '--all lists them'})."
    )


def _about_folds(
    tree: Tree, schema: Schema, asked: Sequence[int], lines: Sequence[BranchLine]
) -> str:
    if hidden := sum(line.folded for line in lines):
        return (
            f"{hidden:,} of {tree.size:,} leaves are folded. "
            "Use --max-leaves for a smaller tree, or --all to see every leaf."
        )
    ways = (way for node in asked for way in fork_of(tree, node, schema).values())
    if any(isinstance(way, Among) and len(way.levels) > MOST_LEVELS + 1 for way in ways):
        return "Use --all to see every value."
    return ""


def _without_idle_blank(
    branch: Condition, way: Sequence[Condition], tree: Tree, node: int, schema: Schema
) -> Condition:
    """Leave "or blank" unsaid if none can come here, or if none did and it goes with most rows."""
    spec, parent = schema[branch.column], int(tree.parent[node])
    if isinstance(branch, Blank) or spec.special:
        return branch
    heaviest = tree.first_child[parent] + np.argmax(tree.weight[tree.children(parent)])
    can_come = all(each.blank for each in way if each.column == spec.name)
    return (
        branch
        if can_come and (spec.missing or node != heaviest)
        else structs.replace(branch, blank=False)
    )
