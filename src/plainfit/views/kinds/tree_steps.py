"""How a tree was grown and pruned, with the numbers filled in."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TypeAlias

import numpy as np

from plainfit.errors import listing
from plainfit.information import entropy
from plainfit.models.conditions import Condition
from plainfit.models.fitted import Fitted
from plainfit.models.steps import Branch, ColumnSplit, NodeStep, PruneStep, TreeSteps
from plainfit.table.floats import rounded
from plainfit.table.names import counted
from plainfit.table.schema import Schema
from plainfit.views.document import Block, Formula, Grid, Heading, Paragraph, filled_grid, not_shown
from plainfit.views.formulas import verbatim
from plainfit.views.words import conjunction_text, count
from plainfit.views.working import (
    MOST_TERMS,
    Unit,
    abridged,
    class_order,
    counts_text,
    decimals,
    fraction,
    sign_key,
    split_text,
    weighted_sum,
)

_MEASURES = {
    "entropy": "entropy",
    "gini": "Gini",
    "squared_error": "variance",
    "deviance": "deviance",
}
_AFTER_A_SPLIT = {
    "entropy": "H(Y|X)",
    "Gini": "Gini after",
    "variance": "variance after",
    "deviance": "deviance after",
}
_MOST_LEVELS = 4
_BITS = Unit(2)
Numbered: TypeAlias = tuple[int, NodeStep]


def worked_steps(fitted: Fitted, steps: object, limit: int) -> list[Block]:
    assert isinstance(steps, TreeSteps)
    schema, measure = fitted.schema, _MEASURES[steps.measure]
    children: dict[tuple[Condition, ...], list[Numbered]] = {}
    for numbered in islice(enumerate(steps.nodes, 1), 1, None):
        children.setdefault(numbered[1].path[:-1], []).append(numbered)
    blocks: list[Block] = [Paragraph(key)] if (key := sign_key(schema.target)) else []
    for number, node in _nearest_root(steps.nodes, limit):
        blocks.append(Heading(f"Node {number}: {_path_text(node.path, schema)}"))
        blocks.extend(_impurity(node, measure, schema, limit // 2))
        blocks.extend(_choice(node, children.get(node.path, []), measure, schema, limit))
    blocks += not_shown(len(steps.nodes) - limit, "deeper node")
    if steps.nodes_left_out:
        more = counted(steps.nodes_left_out, "more node")
        blocks.append(Paragraph(f"{more} not recorded: --max-depth gives a tree that fits."))
    return [*blocks, *_pruning(steps.pruning, schema, limit)]


def _nearest_root(nodes: Sequence[NodeStep], limit: int) -> list[Numbered]:
    """Return the nodes that matter most, still numbered and in reading order."""
    numbered = sorted(enumerate(nodes, 1), key=lambda pair: (len(pair[1].path), -pair[1].weight))
    return sorted(numbered[:limit], key=lambda pair: pair[0])


def _path_text(path: Sequence[Condition], schema: Schema) -> str:
    last = conjunction_text(path[-MOST_TERMS:], schema, most=_MOST_LEVELS)
    return last if len(path) <= MOST_TERMS else f"… and {last}"


def _impurity(node: NodeStep, measure: str, schema: Schema, most: int) -> Iterator[Block]:
    if not node.weight:
        return
    rows = f"{counted(node.weight, 'row')}, {'with ' * (measure in ('entropy', 'Gini'))}"
    rows += f"{counts_text(node.stats, schema.target)}."
    if not node.impurity and not node.winner:
        yield Paragraph(f"{rows} {measure.capitalize()} = 0.")
        return
    yield Paragraph(rows)
    counts = [node.stats[index] for index in class_order(schema.target)]
    if measure == "entropy":
        line = f"H(Y) = {_BITS.entropy_sum(counts, most)} = {_BITS.result(node.impurity)}"
    elif measure == "Gini":
        squares = abridged([f"({fraction(part, node.weight)})²" for part in counts if part], most)
        line = f"Gini = 1 − {' − '.join(squares)} = {decimals(node.impurity)}"
    elif measure == "deviance":
        quotient = f"{rounded(node.impurity * node.weight, 6)} / {count(node.weight)}"
        line = f"Mean deviance = {quotient} = {decimals(node.impurity)}"
    else:
        quotient = f"{rounded(node.stats[1], 6)} / {count(node.weight)}"
        line = f"Variance = Σ(y − mean)² / n = {quotient} = {decimals(node.impurity)}"
    yield Formula((line,))


def _choice(
    node: NodeStep, children: list[Numbered], measure: str, schema: Schema, limit: int
) -> Iterator[Block]:
    if node.candidates:
        ranked = sorted(node.candidates, key=lambda c: (c.column != node.winner, -c.gain))
        yield from _candidates(node, ranked[: 2 * limit], measure, schema)
        yield from not_shown(len(ranked) - 2 * limit, "weaker column")
    if node.winner is None:
        yield Paragraph(f"A leaf. {_sentence(node.remark)}")
        return
    verdict = [f"Split on {node.winner}."]
    if node.ties:
        verdict.append(f"It ties with {listing(node.ties)}, and the first column wins a tie.")
    yield Paragraph(" ".join(filter(None, [*verdict, _sentence(node.remark)])))
    if winner := next((c for c in node.candidates if c.column == node.winner), None):
        if working := _working(node, winner, limit // 2):
            yield Formula(working)
        yield _branches(winner.branches, children, measure, schema, 2 * limit)


def _candidates(
    node: NodeStep, ranked: Sequence[ColumnSplit], measure: str, schema: Schema
) -> Iterator[Block]:
    rows = [
        (
            candidate.column,
            split_text(candidate.branches, schema),
            decimals(_left(candidate.branches)) if candidate.branches else "",
            decimals(candidate.gain) if candidate.branches else "",
            decimals(candidate.penalty) if candidate.penalty else "",
            "" if candidate.split_info is None else decimals(candidate.split_info),
            "" if candidate.ratio is None else decimals(candidate.ratio),
            _standing(node, candidate),
        )
        for candidate in ranked
    ]
    header = ("column", "split", _AFTER_A_SPLIT[measure], "gain", "penalty", "split info", "ratio")
    remarks = [candidate.remark for candidate in ranked]
    if any(candidate.split_info for candidate in ranked):  # no room is left beside the figures
        yield filled_grid((*header, ""), rows, "<<>>>>><")
        if said := tuple((c.column, c.remark) for c in ranked if c.remark):
            yield Grid((), said, "<<")
        return
    ends = ("; ".join(filter(None, [row[-1], r])) for row, r in zip(rows, remarks, strict=True))
    whole = ((*row[:-1], end) for row, end in zip(rows, ends, strict=True))
    yield filled_grid((*header, ""), whole, "<<>>>>><")


def _standing(node: NodeStep, candidate: ColumnSplit) -> str:
    if candidate.column == node.winner:
        return "chosen"
    return "tie" if candidate.column in node.ties else ""


def _left(branches: Sequence[Branch]) -> float:
    """The impurity that a split leaves: its branches', weighted by their rows."""
    total = sum(branch.weight for branch in branches)
    return sum(branch.weight * branch.impurity for branch in branches) / (total or 1)


def _working(node: NodeStep, winner: ColumnSplit, most: int) -> tuple[str, ...]:
    """Return the sums behind the winner's gain and ratio, as far as they add up to them."""
    branches, lines = winner.branches, []
    weights, gain = [branch.weight for branch in branches], decimals(winner.gain)
    after = weighted_sum(weights, [branch.impurity for branch in branches], most)
    if abs(node.impurity - _left(branches) - winner.gain) <= 1e-6 * node.impurity:
        lines.append(f"Gain = {decimals(node.impurity)} − ({after}) = {gain}")
    elif winner.split_info:  # C4.5 scores the rows that are not blank
        known = decimals(entropy(counts=np.sum([branch.stats for branch in branches], axis=0)))
        lines.append(
            f"Gain = {fraction(sum(weights), node.weight)} × ({known} − ({after})) = {gain}"
        )
    if winner.split_info and winner.ratio is not None:
        blank = node.weight - sum(weights)
        parts = [*weights, blank] if blank > 1e-6 * node.weight else weights
        info, net = decimals(winner.split_info), gain
        if winner.penalty:
            net = f"({gain} − {decimals(winner.penalty)})"
        lines.append(f"{verbatim('Split information')} = {_BITS.entropy_sum(parts, most)} = {info}")
        lines.append(f"{verbatim('Gain ratio')} = {net} / {info} = {decimals(winner.ratio)}")
    return tuple(lines)


def _branches(
    branches: Sequence[Branch], children: list[Numbered], measure: str, schema: Schema, most: int
) -> Grid:
    """Return each branch with its counts, and whether it is a leaf or is open to more splits."""
    fates = {
        child.path[-1]: f"{'open' if child.winner else 'leaf'}: node {number}"
        for number, child in children
    }
    empty = [Branch(child.path[-1], 0, (), 0) for _, child in children if not child.weight]
    rows = (
        (
            conjunction_text([branch.condition], schema, most=_MOST_LEVELS),
            count(branch.weight),
            counts_text(branch.stats, schema.target) if branch.weight else "",
            decimals(branch.impurity) if branch.weight else "",
            fates.get(branch.condition, ""),
        )
        for branch in [*branches, *empty][:most]
    )
    return filled_grid(("branch", "rows", schema.target.name, measure, ""), rows, "<><><")


def _pruning(steps: Sequence[PruneStep], schema: Schema, limit: int) -> Iterator[Block]:
    if not steps:
        return
    yield Heading("Pruning")
    for step in steps[:limit]:
        change = f"{counted(step.leaves_before, 'leaf', 'leaves')} to {step.leaves_after:,}"
        yield Paragraph(
            f"At {_path_text(step.path, schema)}, from {change}. {_sentence(step.reason)}"
        )
    yield from not_shown(len(steps) - limit, "more cut")


def _sentence(text: str) -> str:
    return text and f"{text[0].upper()}{text[1:].removesuffix('.')}."
