"""The view of a model tree: its text, worked steps, picture and reasons.

The splits lead from the mean of all rows to the leaf's, and the terms from there to the answer.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from plainfit.arrays import Rows
from plainfit.errors import listing
from plainfit.explain.reasons import PathAttribution
from plainfit.models.equation import Equation, Power
from plainfit.models.fitted import Fitted
from plainfit.models.model_tree import ModelTree
from plainfit.models.plan import Segment
from plainfit.models.predictors import Region
from plainfit.models.reasons import column_effects, usual_values
from plainfit.models.steps import SplitStep
from plainfit.table.columns import Table
from plainfit.table.dataset import Dataset
from plainfit.table.floats import exact, rounded
from plainfit.table.names import counted
from plainfit.views.cases import Cases, Grounds
from plainfit.views.document import (
    Bar,
    Block,
    Cell,
    Grid,
    Heading,
    Lines,
    Paragraph,
    filled_grid,
    not_shown,
)
from plainfit.views.findings import Highlight, ReportSegment, of_segments
from plainfit.views.formulas import equation_lines, equation_text, notation
from plainfit.views.graph import Graph
from plainfit.views.kind import Effects, KindView, Scale
from plainfit.views.kinds.sums import reference_text, term_factors
from plainfit.views.kinds.tree import CAPTION, leaf_rules
from plainfit.views.kinds.tree_branches import BranchLine, outline
from plainfit.views.kinds.tree_pictures import tree_flow, tree_graph
from plainfit.views.kinds.tree_reasons import PathWords, path_codes
from plainfit.views.pictures.flow import Flow
from plainfit.views.pictures.outcomes import Outcome
from plainfit.views.reason_codes import code_of_terms
from plainfit.views.sizing import sizing_blocks
from plainfit.views.words import (
    answer_text,
    cell_text,
    conjunction_text,
    count,
    figure,
    percent,
    row_noun,
    rows_heading,
)

_MOST_LINES = 30
_MOST_LEVELS = 4
_METHOD = (
    "Each column offers the split whose two sides are best fitted by an equation each. Its saving "
    "is the share of the squared error that it removes, after paying for the added terms and for "
    "what so many choices would save by luck. The leaf with the most to save is split next."
)


class ModelTreeView(KindView[ModelTree]):
    @property
    def title(self) -> str:
        return f"a tree of {counted(self.model.size, 'equation')}"

    def as_rules(self) -> list[Block]:
        model, fitted = self.model, self.fitted
        blocks: list[Block] = []
        for number, (leaf, conditions) in enumerate(leaf_rules(model.tree, fitted.schema), 1):
            where = conjunction_text(conditions, fitted.schema)
            rows = counted(model.tree.weight[leaf], row_noun(fitted))
            blocks.append(Paragraph(f"{number}. {'If' if conditions else 'For'} {where} ({rows}):"))
            blocks.append(Lines(_equation(model.equations[leaf], fitted, whole=False)))
        return blocks + _footnotes(fitted, model.equations, whole=False)

    def describe(self, *, whole: bool = False) -> list[Block]:
        model, fitted, most = self.model, self.fitted, None if whole else _MOST_LINES
        tree = model.tree
        if len(tree) == 1:
            only = _equation(model.equations[0], fitted, whole)
            return [Lines(only), *_footnotes(fitted, model.equations, whole)]
        lines = outline(tree, fitted.schema, most)
        # Numbered as the rules are, so that a leaf keeps its number however much is folded.
        ends = [node for node, _ in tree.depth_first() if not tree.n_branches[node]]
        ends += [line.node for line in lines if line.stops]
        shown = {line.node for line in lines if line.stops or not tree.n_branches[line.node]}
        numbers = {node: number for number, node in enumerate(ends, 1) if node in shown}
        blocks: list[Block] = [_outline(lines, numbers, fitted)]
        for node, number in numbers.items():
            blocks.append(Lines(_equation(model.equations[node], fitted, whole, f"({number}) ")))
        blocks += _footnotes(fitted, [model.equations[node] for node in numbers], whole)
        if hidden := sum(line.folded for line in lines):
            advice = "Use --max-leaves for a smaller tree, or --all to see every leaf."
            blocks.append(Paragraph(f"{hidden:,} of {tree.size:,} leaves are folded. {advice}"))
        return blocks

    def facts(self) -> dict[str, Any]:
        model, fitted = self.model, self.fitted
        rules = list(leaf_rules(model.tree, fitted.schema))
        return {
            "depth": len(model.tree.layers) - 1,
            "terms": sum(len(model.equations[leaf].factors) for leaf, _ in rules),
            "leaves": [
                {
                    "where": conjunction_text(conditions, fitted.schema),
                    "rows": float(model.tree.weight[leaf]),
                    "equation": equation_text(model.equations[leaf]),
                    **dict(zip(("low", "high"), _limits(model.equations[leaf]), strict=True)),
                    "ranges": {p.column: [p.low, p.high] for p in _powers(model.equations[leaf])},
                }
                for leaf, conditions in rules
            ],
        }

    def worked_steps(self, steps: Any, limit: int) -> Iterable[Block]:
        assert isinstance(steps, tuple)
        fitted, kept = self.fitted, self.model.size - 1
        shown = steps[: min(kept + 1, limit)]  # and the first that was not kept
        yield Paragraph(_METHOD)
        for number, step in enumerate(shown, 1):
            where = conjunction_text(step.path, fitted.schema, most=_MOST_LEVELS)
            yield Heading(f"Step {number}: {where}")
            yield from _choice(step, fitted, limit, is_kept=number <= kept)
        yield from not_shown(kept - len(shown), "later split")
        if fitted.sizing:
            yield Heading("The size")
            yield from sizing_blocks(fitted, whole=len(steps) <= 2 * limit)

    def grounds(self, cases: "Cases") -> Iterable["Grounds"]:
        model = self.model
        words, ends = PathWords(model.tree, cases), model.tree.apply(cases.table)
        by_row: dict[int, Grounds] = {}
        for end in np.unique(ends).tolist():
            rows = np.flatnonzero(ends == end)
            by_row.update(zip(rows.tolist(), _at(end, rows, model, words, cases), strict=True))
        return [by_row[row] for row in range(len(ends))]

    @property
    def scale(self) -> Scale:
        return _scale(self.model)

    def effects(self, segment: Segment, toward: int) -> Effects:
        schema, node = self.fitted.schema, segment.node
        equation, means = self.model.equations[node], _means(self.model, node)
        return Effects(
            path_codes(self._paths, node, 0, schema),
            tuple(code_of_terms(*each, schema) for each in column_effects(equation, means).items()),
            float(equation.in_target_units(np.dot(equation.coefficients, means))),
        )

    @cached_property
    def _paths(self) -> PathAttribution:
        return PathAttribution(self.model.tree, self.fitted.schema)

    def flow(self) -> "Flow":
        return tree_flow(self.model.tree, self.fitted, self.outcome)

    def caption(self, data: Dataset | None) -> str:
        return CAPTION

    def graph(self) -> "Graph":
        tree, equations, fitted = self.model.tree, self.model.equations, self.fitted
        return tree_graph(tree, fitted, lambda n: equation_lines(equations[n], fitted))

    def outcome(self, region: Region) -> "Outcome":
        outcome, equation = super().outcome(region), self.model.equations[region.node]
        if not equation.used_columns:
            return outcome
        return replace(
            outcome, equation=equation_text(equation, self.fitted.schema).replace(" * ", " × ")
        )

    def finding(self, segments: Sequence["ReportSegment"]) -> tuple[str, Sequence["Highlight"]]:
        if len(segments) < 2 and self.model.used_columns:
            target = self.fitted.schema.target.name
            return f"No split helped, so one equation predicts {target} for every row.", ()
        return of_segments(self.fitted, segments, self.model.importance())


def _model(fitted: Fitted) -> ModelTree:
    assert isinstance(fitted.predictor, ModelTree)
    return fitted.predictor


def _outline(lines: Sequence[BranchLine], numbers: dict[int, int], fitted: Fitted) -> Grid:
    tree = _model(fitted).tree
    means = tree.stats[:, 0]
    low, high = min(float(means.min()), 0), float(means.max())

    def cells(line: BranchLine) -> tuple[Cell, ...]:
        node = line.node
        if line.stops:
            return "0", "", "", f"({numbers[node]})"
        if tree.n_branches[node] and not line.folded:
            return "", "", "", ""
        return (
            count(tree.weight[node]),
            figure(means[node], fitted.target_stats[1]),
            Bar((means[node] - low) / (high - low or 1)),
            f"+{line.folded:,} leaves" if line.folded else f"({numbers[node]})",
        )

    header = ("", rows_heading(fitted), f"mean {fitted.schema.target.name}", "", "equation")
    return Grid(header, tuple((line.label, *cells(line)) for line in lines), "<>><<")


def _equation(equation: Equation, fitted: Fitted, whole: bool, label: str = "") -> tuple[str, ...]:
    lines = list(equation_lines(equation, fitted, label=label))
    if None not in (limits := _limits(equation)):
        lines.append("    held within {} to {}".format(*map(exact, limits)))
    for power in _powers(equation) if whole else ():
        if power.low is not None and power.high is not None:
            low, high = (
                cell_text(end, power.column, fitted.schema) for end in (power.low, power.high)
            )
            lines.append(f"    with {power.column} held within {low} to {high}")
    return tuple(lines)


def _limits(equation: Equation) -> list[Any]:
    """Return the least and greatest answers allowed, in the target's own units, or Nones."""
    if equation.low is None or equation.high is None or equation.smearing is None:
        return [equation.low, equation.high]
    ends = equation.in_target_units(np.array([equation.low, equation.high]))
    return [float(f"{end:.9g}") for end in ends]


def _powers(equation: Equation) -> list[Power]:
    return [factor for factor in equation.factors if isinstance(factor, Power)]


def _footnotes(fitted: Fitted, equations: Sequence[Equation], whole: bool) -> list[Block]:
    text = " ".join([*notation(equations, fitted), *_treatments(fitted, equations, whole)])
    return [Paragraph(text)] if text else []


def _treatments(fitted: Fitted, equations: Sequence[Equation], whole: bool) -> Iterator[str]:
    tree, schema = _model(fitted).tree, fitted.schema
    fills = {power.column: power.fill for equation in equations for power in _powers(equation)}
    if fills and whole:
        means = (f"{name} {cell_text(fill, name, schema)}" for name, fill in fills.items())
        yield f"In an equation a blank counts as its column's mean ({listing(means, len(fills))})."
    elif fills:
        blanks = any(bool(schema[name].missing or schema[name].special) for name in fills)
        code = " or special code" * any(schema[name].special for name in fills)
        yield (
            "A number outside the range that its leaf saw counts as the nearer end"
            + f", and a blank{code} as its column's mean" * blanks
            + "."
        )
    if whole and any(equation.fallbacks for equation in equations):
        yield "A blank or a level that training lacked counts as its column's average in the leaf."
    if not whole and (fills or len(tree) > 1):
        had_blanks = any(column.missing for column in schema.columns if not column.set_aside)
        yield f"--all shows every range{', and the way of each blank' * had_blanks}."


def _choice(step: SplitStep, fitted: Fitted, limit: int, is_kept: bool) -> Iterator[Block]:
    rows = counted(step.weight, row_noun(fitted))
    yield Paragraph(f"{rows}. One equation leaves a typical error of {rounded(step.error)}:")
    yield Lines(equation_lines(step.equation, fitted))
    options = [
        (
            option.sides[0].column,
            answer_text(option.sides[0], fitted.schema, most=_MOST_LEVELS),
            percent(option.share, 1),
            "chosen" if is_kept and not index else "",
        )
        for index, option in enumerate(step.options[: 2 * limit])
    ]
    if options:
        yield filled_grid(("column", "split", "saving", ""), options, "<<><")
    yield from not_shown(len(step.options) - len(options), "weaker column")
    if not is_kept:
        yield Paragraph(f"Not split: {_why_not(step, fitted)}.")


def _why_not(step: SplitStep, fitted: Fitted) -> str:
    if not step.options:
        return "the fit is exact, or no split is allowed (--min-leaf, --max-depth)"
    if step.options[0].share <= 0:
        return "no split pays its way"
    if fitted.sizing:
        return "this split and all later ones did too little for unseen rows"
    return "the tree has the most leaves allowed (--max-leaves)"


def _at(
    end: int, rows: Rows, model: ModelTree, words: PathWords, cases: Cases
) -> Iterator[Grounds]:
    equation, table, mean = model.equations[end], cases.table.take(rows), model.tree.stats[end, 0]
    means = _means(model, end)
    typical = {
        factor.column: reference_text(centre + factor.centre, cases.schema[factor.column])
        for term, centre in zip(equation.terms, means, strict=True)
        for factor in term.factors
        if isinstance(factor, Power)
    }
    amounts = {names: each.total(table) for names, each in column_effects(equation, means).items()}
    by_row = term_factors(amounts, typical, _scale(model), cases, rows)
    clauses, remarks = words.clauses(words.paths.to(end), shown=0), words.stop_remarks(end)
    start = float(equation.in_target_units(np.dot(equation.coefficients, means)))
    if abs(start - mean) > 0.01 * cases.fitted.target_stats[1] or equation.smearing:
        remarks += (f"The terms start from {cases.figure(start)}, a typical answer here.",)
    unheld, held = equation.in_target_units(equation.total(table)), _held(equation, table, cases)
    for row, terms, total, own in zip(rows.tolist(), by_row, unheld.tolist(), held, strict=True):
        answer, factors = float(cases.answers[row]), cases.factors(row, clauses) + terms
        if equation.smearing is None:  # multipliers do not rank among amounts
            factors = tuple(sorted(factors, key=lambda factor: -abs(factor.effect or 0)))
        if cases.figure(total) != cases.figure(answer):
            own += (
                f"These come to {cases.figure(total)}, which is held within the range that its "
                f"leaf saw: {cases.figure(answer)}.",
            )
        verdict = cases.number_verdict(answer, mean, model.tree.weight[end])
        yield Grounds(verdict, factors, remarks + own)


def _means(model: ModelTree, node: int) -> Sequence[float]:
    return (model.means and model.means[node]) or usual_values(model.equations[node])


def _scale(model: ModelTree) -> Scale:
    return "amount" if model.equations[0].smearing is None else "log"


def _held(equation: Equation, table: Table, cases: Cases) -> list[tuple[str, ...]]:
    """Return each row's remarks on the numbers that lie outside what its leaf saw."""
    remarks: list[tuple[str, ...]] = [()] * len(table)
    for power in (factor for factor in equation.factors if isinstance(factor, Power)):
        name, inputs = power.column, power.inputs(table)
        for row in np.flatnonzero(np.abs(table.numbers(name) - inputs) > 0).tolist():
            nearest = cell_text(inputs[row], name, cases.schema)
            remarks[row] += (f"{name} counts as {nearest}, the nearest that its leaf saw.",)
    return remarks
