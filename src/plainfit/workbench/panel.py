"""The panel beside the model: one node's rows, branches, chart and candidates."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from math import isnan
from typing import NamedTuple

import numpy as np

from plainfit.api.editing.draft import Draft, Outcomes
from plainfit.api.editing.editor import Editor
from plainfit.api.editing.nodes import Division, Path, in_order
from plainfit.arrays import totals
from plainfit.models.condition_syntax import write_cut
from plainfit.models.conditions import Condition
from plainfit.models.steps import ColumnSplit
from plainfit.table.floats import exact
from plainfit.views.document import Block, Paragraph
from plainfit.views.kind import view_of
from plainfit.views.kinds.scorecard import CardView
from plainfit.views.pictures.outcomes import Measure, typeset
from plainfit.views.splits import CRITERIA, entropy_working, gain_text, gain_working
from plainfit.views.words import answer_text, condition_text, count, mean_heading
from plainfit.views.working import counts_text, decimals, split_text
from plainfit.work import Work

MOST_CELLS = 40
"""Levels that get a control of their own: those with most rows."""
_MOST_WORKED = 10
_CHART_LETTERS = 50
_TIE = 1e-9


class Candidate(NamedTuple):
    column: str
    split: str
    bars: list[tuple[float, float]]
    """Each branch's share of the rows, and its rate as a share of the highest."""
    gain: str
    strength: float
    held_out: str
    is_worse: bool
    working: list[Block]


class BranchRow(NamedTuple):
    at: str
    text: str
    rows: str
    rate: str
    held_out: str
    amount: str
    reason: str
    is_divisible: bool


class CellRow(NamedTuple):
    number: int
    text: str
    rows: str
    share: float
    rate: str
    height: float | None
    branch: int | None
    is_blank: bool


class Bin(NamedTuple):
    height: float
    rate: float | None
    branch: int
    hint: str


class BinChart(NamedTuple):
    bins: list[Bin]
    stops: list[str]
    """The cut at each edge between bins."""
    cuts: list[int]
    """The edge that each cut lies at, from 1."""
    ends: tuple[str, str]
    """The lowest and the highest rate."""

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """Some edges, as many as there is room to name, each with how far across it lies."""
        step = -(-len(self.bins) * (max(map(len, self.stops)) + 3) // _CHART_LETTERS)
        edges = range((step + 1) // 2, len(self.bins) - (step - 1) // 2, step)
        return [(edge / len(self.bins), self.stops[edge - 1]) for edge in edges]


def path_text(path: Path) -> str:
    return ".".join(map(str, path))


class Panel:
    def __init__(self, editor: Editor, draft: Draft, at: Path, work: Work) -> None:
        self._editor, self._draft, self._at, self._work = editor, draft, at, work
        self._schema, self._measure = draft.fitted.schema, Measure(draft.fitted)
        self.node, self.trail = draft.root[at], self.trail_of(draft, at)
        self.criterion = CRITERIA[editor.finder.measure]
        self.rows_title = self._measure.rows_title
        self._shown = draft.shown_class(at)

    @staticmethod
    def trail_of(draft: Draft, path: Path) -> list[tuple[str, str]]:
        """Return each branch on the way to a node, with its condition."""
        above = {path[:end]: draft.root[path[:end]].condition for end in range(1, len(path) + 1)}
        return [
            (path_text(each), typeset(condition_text(own, draft.fitted.schema, most=4), own))
            for each, own in above.items()
            if own
        ]

    @property
    def title(self) -> str:
        if self.node.conditions:
            column = self.node.conditions[0].column
            return column if self._editor.is_card else f"Split on {column}"
        if self._editor.is_card:
            return "Add a column"
        number = self._measure.leaf_numbers[self._draft.paths.index(self._at)]
        return f"Leaf {number}" if self._at else "All rows"

    @property
    def rate_title(self) -> str:
        target = self._schema.target
        if self._shown is None:
            return mean_heading(target)
        return f"{target.name} = {target.class_names[self._shown]}"

    @property
    def summary(self) -> list[str]:
        said = []
        for what, held_out in (("In training", False), ("Held out", True)):
            if len(rows := self._draft.rows_at(self._at, held_out=held_out)):
                found = self._draft.outcomes(self._at, rows, np.zeros(len(rows), np.intp), 1)
                rate, size = self._rate(found.rates[0]), self._measure.rows(found.weights[0])
                text = (
                    f"{rate} have {self.rate_title}"
                    if self._measure.is_rate
                    else f"{self.rate_title} {rate}"
                )
                said.append(f"{what}: {size}, {text}.")
        return said or ["No row comes here."]

    @cached_property
    def _splits(self) -> list[ColumnSplit]:
        return self._editor.candidates(self._draft, self._at, self._work).splits

    @cached_property
    def candidates(self) -> list[Candidate]:
        gains = self._editor.candidates(self._draft, self._at, self._work).held_out
        on_card = {c.column for node in self._draft.root.children for c in node.conditions}
        splits = [s for s in self._splits if not (self._editor.is_card and s.column in on_card)]
        rates = [self._branch_rates(split) for split in splits]
        scale = _Scale([rate for own in rates for rate in own], from_zero=True)
        best, worked = max((s.gain for s in splits), default=0) or 1, self._editor.learner == "id3"
        return [
            Candidate(
                split.column,
                self._split_text(split),
                [
                    (b.weight, scale(rate) or 0)
                    for b, rate in zip(split.branches[:24], own, strict=False)
                ],
                gain_text(split.gain),
                split.gain / best,
                gain_text(gains.get(split.column)),
                gains.get(split.column, 0) < 0,
                self._working(split) if worked and rank < _MOST_WORKED else [],
            )
            for rank, (split, own) in enumerate(zip(splits, rates, strict=True))
        ]

    @property
    def entropy(self) -> list[Block]:
        """For a class: H(Y) of the node's rows."""
        if self._editor.learner != "id3":
            return []
        counts, target = self._counts(self._at), self._schema.target
        if not sum(counts):
            return []
        return [
            Paragraph(f"Counts: {counts_text(counts, target)}."),
            entropy_working(counts, target),
        ]

    @property
    def verdict(self) -> tuple[bool, str] | None:
        """For a class: whether ID3 would have done the same here, and a sentence on that."""
        if self._editor.learner != "id3":
            return None
        is_pure = np.count_nonzero(self._counts(self._at)) < 2
        if is_pure or not self._splits:
            why = "the rows have one class" if is_pure else "no column parts these rows"
            return not self.node.children, f"ID3 would stop here, as {why}."
        if not self.node.children:
            return None
        best, column = self._splits[0], self.node.conditions[0].column
        table = [self._counts((*self._at, index)) for index in range(len(self.node.children))]
        gain = self._editor.finder.information_gain(table)
        most, ties = decimals(best.gain), abs(gain - best.gain) < _TIE
        if ties and column == best.column:
            return True, f"ID3 would have chosen the same: {column} has the highest gain, {most}."
        choice = f"{best.column} ({self._split_text(best)})"
        if ties:
            return True, f"This ties with ID3's choice, {choice}, at a gain of {most}."
        said = f"ID3 would have chosen {choice}, which gains {most}."
        return False, f"{said} This split gains {decimals(gain)}."

    @cached_property
    def division(self) -> Division:
        return self._editor.division(self._draft, self._at)

    @property
    def cuts(self) -> list[str]:
        return [write_cut(cut, self.division.spec) for cut in self.division.cuts]

    @cached_property
    def branches(self) -> list[BranchRow]:
        draft, at, conditions = self._draft, self._at, self.node.conditions
        own, held_out = draft.by_branch(at), draft.by_branch(at, held_out=True)
        amounts = [""] * len(conditions)
        if isinstance(view := view_of(draft.fitted), CardView):
            amounts = [view.amount_text(each.amount) for each in view.columns[conditions[0].column]]
        levels = [b for cell, b in self.division.sent.items() if isinstance(cell, str)]
        return [
            BranchRow(
                path_text((*at, index)),
                self._answer(conditions[index]),
                count(own.weights[index]),
                self._rate(own.rates[index]),
                self._rate(held_out.rates[index]),
                amounts[index],
                self.node.children[index].marks.reason,
                number < self.division.n_ranges or levels.count(number) > 1,
            )
            for number, index in enumerate(in_order(conditions))
        ]

    @cached_property
    def chart(self) -> BinChart | None:
        """A number's rows and rates by bin."""
        spec, cuts = self.division.spec, self.division.cuts
        if spec.kind == "category":
            return None
        edges, (weights, rates) = self._draft.histogram(self._at, spec.name, cuts)
        stops, scale = (
            [write_cut(edge, spec) for edge in edges.tolist()],
            self._scale(Outcomes(weights, rates)),
        )
        if not stops:
            return None
        spans = [f"up to {stop}" for stop in stops] + [f"above {stops[-1]}"]
        branches = np.searchsorted(cuts, [*edges, np.inf]).tolist()
        bins = [
            Bin(
                weight / (weights.max() or 1),
                scale(rate),
                branch,
                f"{span}: {self._measure.rows(weight)} {self._rate(rate)}",
            )
            for weight, rate, branch, span in zip(weights, rates, branches, spans, strict=True)
        ]
        at_edges = (np.searchsorted(edges, cuts) + 1).tolist()
        return BinChart(bins, stops, at_edges, (self._rate(scale.low), self._rate(scale.high)))

    @cached_property
    def cells(self) -> list[CellRow]:
        """The levels that come here, in their order or by rate; then any codes, and a blank."""
        return [*self._cells()]

    @property
    def hidden_levels(self) -> int:
        weights = self._by_cell.weights[: len(self.division.spec.levels)]
        return max(int(np.count_nonzero(weights)) - MOST_CELLS, 0)

    @cached_property
    def _by_cell(self) -> Outcomes:
        return self._draft.by_cell(self._at, self.division.spec.name)

    def _cells(self) -> Iterator[CellRow]:
        division, (weights, rates) = self.division, self._by_cell
        cells, n_levels = division.cells, len(division.spec.levels)
        heaviest = np.argsort(-weights[:n_levels], kind="stable")[:MOST_CELLS].tolist()
        levels = [index for index in heaviest if weights[index] or cells[index] in division.sent]
        levels.sort(
            key=None if division.spec.ordered else lambda i: np.nan_to_num(rates[i], nan=np.inf)
        )
        scale = self._scale(self._by_cell)
        for index in (*levels, *range(n_levels, len(cells))):
            cell = cells[index]
            text = (
                "blank"
                if cell is None
                else cell
                if isinstance(cell, str)
                else f"code {exact(cell)}"
            )
            share, rate = weights[index] / (weights.max() or 1), rates[index]
            figures = count(weights[index]), share, self._rate(rate), scale(rate)
            yield CellRow(index, text, *figures, division.sent.get(cell), cell is None)

    def _scale(self, outcomes: Outcomes) -> "_Scale":
        """The ends are set by groups that have a fair share of the rows, as the rest are noise."""
        weights, rates = outcomes
        return _Scale(rates[weights >= weights.max() / 100].tolist(), self._measure.is_rate)

    def _counts(self, path: Path) -> list[float]:
        data, rows = self._draft.data, self._draft.rows_at(path)
        return [*totals(data.y[rows].astype(np.intp), data.weights[rows], data.n_classes).tolist()]

    def _working(self, split: ColumnSplit) -> list[Block]:
        target = self._schema.target
        counts = (
            f"{self._answer(b.condition)}: {counts_text(b.stats, target)}"
            for b in split.branches[:8]
        )
        return [Paragraph("; ".join(counts)), gain_working(split)]

    def _branch_rates(self, split: ColumnSplit) -> list[float]:
        shown = self._shown
        return [b.stats[0] if shown is None else b.stats[shown] / b.weight for b in split.branches]

    def _split_text(self, split: ColumnSplit) -> str:
        first = split.branches[0].condition
        is_plain = len(split.branches) == 2 and self._editor.learner != "id3"
        return (
            self._answer(first)
            if is_plain
            else typeset(split_text(split.branches, self._schema), first)
        )

    def _answer(self, condition: Condition) -> str:
        text = typeset(answer_text(condition, self._schema, most=3), condition)
        return text.replace("≤ ", "≤\xa0").replace("> ", ">\xa0")

    def _rate(self, value: float) -> str:
        return "" if isnan(value) else self._measure.text(value)


class _Scale:
    """Places a rate or mean between 0 and 1. One beyond its ends is not drawn."""

    def __init__(self, values: Sequence[float], from_zero: bool) -> None:
        known = [value for value in values if not isnan(value)] or [0.0]
        self.low, self.high = min(known + [0.0] * from_zero), max(known)

    def __call__(self, value: float) -> float | None:
        if not self.low <= value <= self.high:
            return None
        return (value - self.low) / ((self.high - self.low) or 1)
