"""What learners of cards share: ranges from an outline and from the search, and then their fit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import ClassVar, TypeAlias

import numpy as np
from msgspec import structs

from plainfit import arrays
from plainfit.arrays import Floats, Mask
from plainfit.errors import PlainfitError, listing
from plainfit.learn.additive.bins import LevelBins
from plainfit.learn.additive.effects import Tally, monotone_blocks, trend
from plainfit.learn.additive.ranges import completed, joined, read_ranges, written_column
from plainfit.learn.additive.search import Form, TermProblem
from plainfit.learn.additive.sizing import SelectedTerms, find_terms, min_rows, monotone_signs
from plainfit.learn.additive.solver import SumLikelihood
from plainfit.learn.additive.terms import Piece
from plainfit.learn.learner import Learned
from plainfit.learn.outline import OutlineLine, check_start, lines_of, outline_notes, range_reasons
from plainfit.models.condition_syntax import write_condition
from plainfit.models.conditions import Among, Condition, Interval
from plainfit.models.scorecard import Card, Characteristic
from plainfit.models.steps import AdditiveSteps
from plainfit.notes import Note
from plainfit.options import Options
from plainfit.table.columns import CategoryColumn, Table
from plainfit.table.dataset import Dataset
from plainfit.table.level_order import suggested_order
from plainfit.work import Work

Written: TypeAlias = dict[str, dict[OutlineLine, Condition | None]]


@dataclass(frozen=True)
class CardLearner:
    """The rows and target of a card. A subclass gives its ranges their amounts."""

    data: Dataset
    options: Options
    positive: int
    form: ClassVar[Form]

    def fit(self, tallies: Sequence[Tally], earlier: Card | None = None) -> Card:
        """Return the card of these ranges, which are those of `earlier` in a refit."""
        raise NotImplementedError

    @cached_property
    def likelihood(self) -> SumLikelihood:
        return SumLikelihood.of(self.data, self.positive)

    @cached_property
    def ordered(self) -> Dataset:
        return _with_suggested_orders(self.data, self.likelihood)

    @cached_property
    def outline(self) -> Written:
        check_start(self.options)
        lines = lines_of(self.options["start"]) if "start" in self.options else []
        return read_ranges(lines, self.ordered.schema, has_gaps=self.form.unit == "items")

    def learn(self, work: Work) -> Learned:
        """Return the card of the outline's columns, and of others that held-out rows support."""
        data, options, unit = self.ordered, self.options, self.form.unit
        signs = monotone_signs(data, options, self.positive)
        given = [self.as_written(written_column(own, data, signs)) for own in self.outline.values()]
        learned = Learned(
            self._fitted(given), steps=AdditiveSteps((), 0) if options.get("steps") else None
        )
        size = learned.predictor.size
        if size > options.get("max_terms", size):
            raise PlainfitError(f"The outline has {size:,} {unit}, more than --max-terms allows.")
        if options.get("grow", True):
            found = find_terms(data, options, work, self.form, self.positive, given, size)
            learned = found.learned(self._grown(given, found, work), options)
        notes = self._order_notes(learned.predictor.used_columns)
        if "start" in options:
            empty = [
                line.number
                for lines in self.outline.values()
                for line, condition in lines.items()
                if condition and not condition.covers(data.features)[data.rows].any()
            ]
            notes += outline_notes(unit[:-1], size, learned.predictor.size - size, empty, options)
        assert isinstance(learned.predictor, Card)
        reasons = range_reasons(self.outline, learned.predictor)
        return replace(learned, notes=(*notes, *learned.notes), annotations=reasons)

    def recount(self, model: Card) -> Learned:
        """Return the same ranges with their amounts from these rows."""
        tallies = [Tally.of(each, self.data, self.likelihood) for each, _, _ in model.card]
        empty = [
            write_condition(condition, self.data.schema)
            for each, _, rows, _, _ in tallies
            for condition, own in zip(each.ranges[: each.size], rows, strict=False)
            if not own
        ]
        text = f"{listing(empty)}: each keeps its earlier place among its column's ranges"
        notes = (Note("No rows", text, warning=True),) * bool(empty)
        return Learned(self.fit(tallies, model), notes)

    def as_written(self, each: Characteristic) -> Characteristic:
        """Return a column of the outline as it goes on the card."""
        return self._thickened(each)

    def as_found(
        self, each: Characteristic, pieces: Sequence[Piece], found: TermProblem
    ) -> Characteristic:
        """Return a column that the search cut with these pieces as it goes on the card."""
        return self._thickened(each)

    def is_written(self, tally: Tally) -> Mask:
        """Return which ranges hold rows that a line of the outline names."""
        is_named = np.zeros(len(self.data))
        for condition in filter(None, self.outline.get(tally.characteristic.column, {}).values()):
            is_named += condition.covers(self.ordered.features)
        return tally.summed(is_named[self.data.rows]) > 0

    def _fitted(self, card: Sequence[Characteristic]) -> Card:
        return self.fit([Tally.of(each, self.data, self.likelihood) for each in card])

    def _grown(self, given: Sequence[Characteristic], found: SelectedTerms, work: Work) -> Card:
        by_column: dict[int, list[Piece]] = {}
        problem = found.problem
        for piece, _ in found.sums[-1].terms[len(problem.given) :]:
            by_column.setdefault(piece.column, []).append(piece)
        grown = [
            self.as_found(_characteristic(problem, column, own, self.ordered), own, problem)
            for column, own in sorted(by_column.items())
        ]
        while True:  # ranges of one amount are joined, and a column of one amount is left out
            work.check()
            model = self._fitted([*given, *grown])
            simpler = [
                _equal_joined(each, amounts.tolist(), self.ordered)
                for each, amounts, _ in model.card[len(given) :]
                if np.ptp(amounts[: each.size])
            ]
            if simpler == grown:
                return model
            grown = simpler

    def _thickened(self, each: Characteristic) -> Characteristic:
        """Return the column with each range of too few rows joined to that of the nearest rate.

        An ordered range joins a neighbour. Those of the outline, and their gaps, stay.
        """
        least = min_rows(self.data, self.form, self.options)
        while each.size > 1:
            tally = Tally.of(each, self.data, self.likelihood)
            rows = tally.rows[: each.size].copy()
            if each.column in self.outline:
                rows[(rows == 0) | self.is_written(tally)[: each.size]] = np.inf
                rows[: each.ordered] = np.inf
            if rows[thin := int(rows.argmin())] >= least:
                break
            rates = self.likelihood.shrunken(tally.totals, tally.weights)
            indices = np.arange(each.size)
            is_open = abs(indices - thin) == 1 if thin < each.ordered > 1 else indices != thin
            is_open &= indices < (each.ordered if thin < each.ordered > 1 else each.size)
            distances = np.where(is_open, np.abs(rates[: each.size] - rates[thin]), np.inf)
            indices[thin] = distances.argmin()
            each = joined(each, indices.tolist(), self.data.schema)
        return each

    def _order_notes(self, used: Sequence[str]) -> tuple[Note, ...]:
        specs = (self.ordered.schema[name] for name in used)
        return tuple(
            Note(
                "Order",
                f"{spec.name}: taken to run from {spec.levels[0]} to {spec.levels[-1]}, as its "
                f"names and rates suggest (--order sets another)",
            )
            for spec in specs
            if spec.ordered and not self.data.schema[spec.name].ordered
        )


def _with_suggested_orders(data: Dataset, likelihood: SumLikelihood) -> Dataset:
    """Return the dataset with levels ordered as their names suggest, where their rates agree."""
    columns, specs = {each.name: each for each in data.features}, list(data.schema.columns)
    for number, spec in enumerate(specs):
        column = columns.get(spec.name)
        if not isinstance(column, CategoryColumn) or spec.ordered:
            continue
        if column.levels != spec.levels or not (order := suggested_order(spec.levels)):
            continue
        codes = np.array([*map(order.index, spec.levels), -1], dtype=np.int32)[column.codes]
        amounts = likelihood.weights, likelihood.weights * likelihood.y
        weights, totals = (arrays.totals(codes[data.rows] + 1, own, 0)[1:] for own in amounts)
        if _is_monotone(weights[weights > 0], totals[weights > 0], likelihood):
            columns[spec.name] = CategoryColumn(spec.name, codes, order)
            specs[number] = structs.replace(spec, levels=order, ordered=True)
    if specs == list(data.schema.columns):
        return data
    schema = structs.replace(data.schema, columns=tuple(specs))
    return data.with_features(Table(columns.values(), len(data)), schema)


def _is_monotone(weights: Floats, totals: Floats, likelihood: SumLikelihood) -> bool:
    """Return whether the rates depart from their isotonic fit by no more than chance would."""
    if len(weights) < 3:
        return False
    blocks = monotone_blocks(weights, totals, likelihood, int(trend(weights, totals)))
    weight, total = (arrays.totals(blocks, own, 0)[blocks] for own in (weights, totals))
    variances = weights * likelihood.family.variance(likelihood.shrunken(total, weight))
    pearson = ((totals - weights * total / weight) ** 2 / np.maximum(variances, 1e-12)).sum()
    freedom = len(blocks) - blocks[-1] - 1
    return bool(pearson <= freedom + 3 * np.sqrt(2 * freedom) + 1e-9)


def _characteristic(
    problem: TermProblem, column: int, pieces: Sequence[Piece], data: Dataset
) -> Characteristic:
    """Return the ranges that the pieces tell apart: from low to high, or the highest rate first."""
    binned, likelihood = problem.bins.columns[column], problem.likelihood
    cells, name = problem.bins.by_column[column], binned.name
    ranges: list[Condition]
    if isinstance(binned, LevelBins):
        weights = np.bincount(cells, likelihood.weights)
        totals = np.bincount(cells, likelihood.weights * likelihood.y)
        groups: dict[tuple[float, ...], list[int]] = {}
        for index in np.flatnonzero(weights).tolist():
            groups.setdefault(tuple(piece.lookup[index] for piece in pieces), []).append(index)
        ranked = sorted(groups.values(), key=lambda own: -totals[own].sum() / weights[own].sum())
        ranges = [Among(name, binned.levels_in(own), blank=0 in own) for own in ranked]
    else:
        steps = sorted({piece.index - binned.first for piece in pieces if not piece.is_own})
        cuts = binned.cuts[steps].tolist()
        if binned.order:
            ends = [0, *(int(cut) + 1 for cut in cuts), None]
            ranges = [Among(name, binned.order[slice(*run)]) for run in pairwise(ends)]
        else:
            ranges = [Interval(name, *run) for run in pairwise([None, *cuts, None]) if cuts]
    return completed(name, ranges, False, data)._replace(sign=int(problem.signs[column]))


def _equal_joined(each: Characteristic, amounts: list[float], data: Dataset) -> Characteristic:
    """Return the column with ranges of equal amounts as one: in an order, only neighbours."""
    into = list(range(each.size))
    for index in range(1, each.size):
        if index < each.ordered and amounts[index] == amounts[index - 1]:
            into[index] = into[index - 1]
        elif not each.ordered and data.schema[each.column].kind == "category":
            into[index] = amounts.index(amounts[index])
    return joined(each, into, data.schema)
