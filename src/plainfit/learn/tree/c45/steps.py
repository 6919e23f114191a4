"""C4.5's choice of a split by gain ratio, and the record of its decisions for worked steps."""

from dataclasses import dataclass
from math import log2
from typing import Any

import numpy as np
from msgspec import structs

from plainfit.arrays import Codes, Floats, Mask, Rows
from plainfit.information import entropy
from plainfit.learn.tree.c45.nodes import NO_CUT, SAME, Coded, Log, Nodes, Records
from plainfit.models.conditions import Among, Condition, Interval
from plainfit.models.steps import Branch, ColumnSplit, NodeStep, PruneStep, TreeSteps
from plainfit.models.tree import Tree, summed_upward

NO_WINNER = -1
_NEAR_AVERAGE = 1e-3
_MANY_LEVELS = 0.3


@dataclass(frozen=True)
class SplitChoice:
    """For several nodes at once. Arrays of two dimensions are [column, node]."""

    candidates: Records
    average: Floats
    """NaN where no column takes part in it."""
    ratio: Floats
    eligible: Mask
    best: Mask
    """The winner and those that tie with it."""

    @property
    def winner(self) -> Codes:
        return np.where(self.best.any(axis=0), self.best.argmax(axis=0), NO_WINNER).astype(np.int32)


def averaged_columns(coded: Coded) -> Mask:
    """A category of very many levels has an inflated gain, so it stays out of the average."""
    many = coded.is_category & (coded.n_codes > _MANY_LEVELS * coded.data.design.n_rows - SAME)
    averaged: Mask = ~many | many.all()
    return averaged


def choose(candidates: Records, averaged: Mask) -> SplitChoice:
    valid, gain, split_info = candidates["valid"] > 0, candidates["gain"], candidates["split_info"]
    counted = valid & averaged[:, None]
    with np.errstate(invalid="ignore"):
        average = (gain * counted).sum(axis=0) / counted.sum(axis=0)
    ratio = np.divide(gain, split_info, out=np.zeros(gain.shape), where=split_info > 0)
    eligible = valid & (gain >= average - _NEAR_AVERAGE) & (ratio > SAME)
    highest = np.max(ratio, axis=0, where=eligible, initial=0)
    return SplitChoice(candidates, average, ratio, eligible, eligible & (ratio >= highest - SAME))


MOST_NODES = 200
"""The nodes nearest the root that are recorded, and the most steps of each kind of pruning."""


class C45Recorder:
    def __init__(self, coded: Coded, min_leaf: float, max_depth: float) -> None:
        self._coded, self._min_leaf, self._max_depth = coded, min_leaf, max_depth
        self._averaged = averaged_columns(coded)
        self._choices: dict[int, NodeStep] = {}
        self._nodes: list[NodeStep] = []
        self._pruning: list[PruneStep] = []
        self._left_out = 0

    def steps(self) -> TreeSteps:
        return TreeSteps("entropy", tuple(self._nodes), tuple(self._pruning), self._left_out)

    def note_choices(self, numbers: Rows, parts: Records, spans: Rows, choice: SplitChoice) -> None:
        names = self._coded.data.features.names
        for node in np.flatnonzero(numbers < MOST_NODES).tolist():
            own = parts[slice(*spans[node])]
            best = [names[column] for column in np.flatnonzero(choice.best[:, node])]
            self._choices[numbers[node]] = NodeStep(
                path=(),
                weight=0.0,
                stats=(),
                impurity=0.0,
                candidates=tuple(self._candidate(c, node, own, choice) for c in range(len(names))),
                winner=best[0] if best else None,
                ties=tuple(best[1:]),
                remark=_verdict(choice, node),
            )

    def note_growth(self, tree: Tree, numbers: Rows) -> None:
        """Put the choices in reading order, with the leaves where there was nothing to choose."""
        for node, depth in tree.depth_first():
            if numbers[node] < MOST_NODES:
                stats, path = tree.stats[node], tuple(tree.path(node, self._coded.data.schema))
                step = self._choices.get(numbers[node]) or NodeStep(
                    (), 0.0, (), 0.0, remark=self._why_leaf(stats, depth)
                )
                self._nodes.append(structs.replace(step, path=path, **_summary(stats)))
        self._left_out = len(tree) - len(self._nodes)

    def note_collapses(self, tree: Tree, useless: Mask, as_leaf: Floats, below: Floats) -> None:
        leaves = summed_upward(tree, (tree.n_branches == 0).astype(np.float64))
        waiting = [0]
        while waiting and len(self._pruning) < MOST_NODES:
            node = waiting.pop()
            if not useless[node]:
                waiting.extend(reversed(tree.children(node)))
            elif tree.n_branches[node]:
                reason = (
                    f"Collapsed: its leaves make {below[node]:.2f} errors in training, "
                    f"and one leaf makes no more ({as_leaf[node]:.2f})."
                )
                path = tuple(tree.path(node, self._coded.data.schema))
                self._pruning.append(PruneStep(path, int(leaves[node]), 1, reason))

    def pruning_log(self, nodes: Nodes) -> Log:
        room = len(self._pruning) + MOST_NODES

        def log(
            way: list[tuple[int, int]],
            verdict: str,
            errors: tuple[float, float, float],
            leaves: int,
            raised_leaves: int,
        ) -> None:
            if verdict == "keep" or len(self._pruning) >= room:
                return
            path = tuple(self._condition(nodes.column[n], nodes.threshold[n], b) for n, b in way)
            action, after = ("Made a leaf", 1) if verdict == "leaf" else (_RAISED, raised_leaves)
            self._pruning.append(
                PruneStep(path, leaves, after, f"{action}. {_ESTIMATES.format(*errors)}")
            )

        return log

    def _candidate(
        self, column: int, node: int, parts: Records, choice: SplitChoice
    ) -> ColumnSplit:
        coded, candidate = self._coded, choice.candidates[column, node]
        name = coded.columns[column].name
        if not candidate["split_info"]:
            return ColumnSplit(name, remark=_no_split(candidate, coded.is_category[column]))
        cut, threshold = NO_CUT, 0.0
        if not coded.is_category[column]:
            gap = candidate["low"][None], candidate["high"][None]
            cuts = coded.cuts(column, *gap)
            cut, threshold = cuts[0], coded.thresholds(column, *gap, cuts)[0]
        branches = self._branches(column, cut, threshold, parts)
        weight = parts["weight"].sum() * coded.unit
        remarks = []
        if (known := sum(branch.weight for branch in branches) / weight) < 1 - SAME:
            remarks.append(f"gain scaled by the {known:.1%} not blank")
        penalty = log2(candidate["n_cuts"]) / weight if candidate["n_cuts"] > 1 else 0.0
        if penalty:
            remarks.append(
                f"penalty = log₂({candidate['n_cuts']:,} cuts) / {round(weight, 1):,.10g} rows"
            )
        if not candidate["valid"]:
            remarks.append(
                "no gain is left after it" if cut != NO_CUT else _no_split(candidate, True)
            )
        elif not self._averaged[column]:
            remarks.append("too many levels to count in the average")
        if (
            candidate["valid"]
            and not choice.eligible[column, node]
            and choice.ratio[column, node] > SAME
        ):
            remarks.append("gain below the average")
        gain = max(float(candidate["gain"]) + penalty, 0.0)
        ratio = float(choice.ratio[column, node]) if candidate["gain"] >= 0 else None
        split_info = float(candidate["split_info"])
        return ColumnSplit(name, branches, gain, ratio, "; ".join(remarks), penalty, split_info)

    def _branches(
        self, column: int, cut: int, threshold: float, parts: Records
    ) -> tuple[Branch, ...]:
        """The branches that have rows, with the rows whose value is known."""
        codes = self._coded.codes[column, parts["row"]]
        parts, codes = parts[codes >= 0], codes[codes >= 0]
        taken, indices = np.unique(codes if cut == NO_CUT else codes > cut, return_inverse=True)
        by_class = np.zeros((len(taken), self._coded.data.n_classes), dtype=np.int64)
        np.add.at(by_class, (indices, parts["label"]), parts["weight"])
        return tuple(
            Branch(self._condition(column, threshold, int(branch)), **_summary(stats))
            for branch, stats in zip(taken, by_class * self._coded.unit, strict=True)
        )

    def _condition(self, column: int, threshold: float, branch: int) -> Condition:
        name = self._coded.columns[column].name
        if self._coded.is_category[column]:
            return Among(name, (self._coded.data.features.category(name).levels[branch],))
        value = float(threshold)
        return Interval(name, low=value) if branch else Interval(name, high=value)

    def _why_leaf(self, stats: Floats, depth: int) -> str:
        if not stats.any():
            return "No rows come this way, so it answers as the node above."
        if stats.sum() - stats.max() < SAME:
            return "All rows are of one class."
        if depth >= self._max_depth:
            return "The tree may be no deeper."
        if not self._coded.columns:
            return "There is no column to split on."
        return f"Too few rows for two branches of {self._min_leaf:g}."


_RAISED = "Replaced by its heaviest branch"
_ESTIMATES = "Estimated errors: {:.2f} as a leaf, {:.2f} as it is, {:.2f} as its heaviest branch."


def _summary(stats: Floats) -> dict[str, Any]:
    return {
        "weight": float(stats.sum()),
        "stats": tuple(stats.tolist()),
        "impurity": entropy(counts=stats) if stats.any() else 0.0,
    }


def _no_split(candidate: Records, is_category: bool) -> str:
    if is_category:
        return f"fewer than two levels have {candidate['least']:g} rows"
    if candidate["n_cuts"]:
        return "no cut gains anything"
    return f"no cut leaves {candidate['least']:.3g} rows on both sides"


def _verdict(choice: SplitChoice, node: int) -> str:
    if choice.winner[node] != NO_WINNER:
        return (
            "The highest gain ratio among the columns whose gain, less any penalty, reaches "
            f"the average, {choice.average[node]:.4f}."
        )
    if np.isnan(choice.average[node]) and choice.candidates["valid"][:, node].any():
        return "Only columns of too many levels offer a split."
    return "No column offers a split that gains anything."
