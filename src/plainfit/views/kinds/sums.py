"""What every sum of terms shares: its columns' effects, a row's reasons, and the report's finding.

An effect is what a column's terms add to the sum beyond their usual values. `--explain`,
`--reasons`, the exports and the form all take it from `SumView.column_effects`.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple, TypeVar

import numpy as np

from plainfit.arrays import Floats, Rows
from plainfit.explain.reasons import Factor
from plainfit.models.additive import conditions_of
from plainfit.models.conditions import Condition, Interval, as_interval
from plainfit.models.equation import Equation, Power, Term, term_of
from plainfit.models.plan import Segment
from plainfit.models.predictors import Predictor
from plainfit.models.reasons import NOTHING, column_effects, summed, usual_values
from plainfit.table.columns import NumberColumn, table_of
from plainfit.table.dates import date_text
from plainfit.table.floats import rounded
from plainfit.table.names import counted
from plainfit.table.schema import ColumnSpec
from plainfit.views.cases import REASON_LEVELS, Cases, Clause, Grounds, strongest_first
from plainfit.views.findings import LEAST_IMPORTANCE, Highlight, ReportSegment
from plainfit.views.kind import Effects, KindView, Scale
from plainfit.views.pictures.outcomes import Measure, typeset
from plainfit.views.pictures.svg import BLUE, VERMILION
from plainfit.views.reason_codes import code_of_conditions, code_of_terms
from plainfit.views.words import (
    condition_text,
    level_texts,
    rate_name,
    rows_text,
    share_text,
    times_text,
)

Kind = TypeVar("Kind", bound=Predictor)

_HIGHLIGHT_LEVELS = 4
_DAYS = {"year": 365.25, "day": 1, "hour": 1 / 24, "minute": 1 / 1_440, "second": 1 / 86_400}


class SumView(KindView[Kind]):
    """A model with `equations`: one, or under softmax one for each class."""

    unit = ("term", "terms")
    noun = "equation"
    """What the finding calls the model."""

    @property
    def equations(self) -> Sequence[Equation]:
        model: Any = self.model
        return tuple(model.equations)

    @property
    def scale(self) -> Scale:
        if self.fitted.schema.target.classes:
            return "log-odds"
        return "amount" if self.equations[0].smearing is None else "log"

    @property
    def bases(self) -> Mapping[str, str]:
        """The level that each category's coefficients are measured from, if there is one."""
        return {}

    def usual(self, equation: Equation) -> Sequence[float]:
        """Return each term's value in the typical row, which effects are measured from."""
        return usual_values(equation)

    def references(self) -> Mapping[str, str]:
        """Return the typical row's cells as text, for the columns in which it has one value."""
        return {}

    def can_highlight(self, index: int) -> bool:
        """Return whether the coefficient of that term means something on its own."""
        return True

    def column_effects(self, toward: int) -> tuple[float, dict[tuple[str, ...], Equation]]:
        """Return the typical row's sum for a class or a number, and each column's effect on it.

        Of two classes the sum is the log-odds of `toward`; of more, that class's score.
        """
        is_softmax = len(self.equations) > 1
        equation = self.equations[toward * is_softmax]
        usual = [*self.usual(equation), *[0.0] * len(equation.fallbacks)]
        equation = equation.with_fallbacks
        if not is_softmax and toward != getattr(self.model, "positive", toward) and self.classes:
            equation = Equation(equation.terms, tuple(-each for each in equation.coefficients))
        return float(np.dot(equation.coefficients, usual)), column_effects(equation, usual)

    def effects(self, segment: Segment, toward: int) -> Effects:
        start, effects = self.column_effects(toward)
        codes = tuple(code_of_terms(*each, self.fitted.schema) for each in effects.items())
        return Effects(terms=codes, start=start if self.classes else self._answer_at(start))

    def grounds(self, cases: Cases) -> list[Grounds]:
        """Return each row's grounds. Of many classes, the odds are against the runner-up."""
        if self.classes:
            return self._class_grounds(cases)
        start, effects = self.column_effects(0)
        usual = "A row of base levels and mean numbers" if self.bases else "A typical row"
        against = (
            f"against a mean of {cases.figure(self.fitted.target_stats[0])} for all rows. "
            f"{usual} gets {cases.figure(self._answer_at(start))}."
        )
        name, rows = rate_name(cases.schema.target), np.arange(len(cases.table))
        amounts = {names: each.total(cases.table) for names, each in effects.items()}
        by_row = term_factors(amounts, self.references(), self.scale, cases, rows)
        return [
            Grounds(f"{name} = {cases.figure(answer)}, {against}", factors)
            for answer, factors in zip(cases.answers.tolist(), by_row, strict=True)
        ]

    def finding(self, segments: Sequence[ReportSegment]) -> tuple[str, Sequence[Highlight]]:
        used, ranked = self.model.used_columns, list(self.model.importance())
        if not used:
            return super().finding(segments)
        sentence = Measure(self.fitted).opening
        if len(used) == 1:
            sentence += f" The {self.noun} uses {used[0]} alone."
        elif ranked:
            columns = f"the {len(used):,} columns in the {self.noun}"
            sentence += f" Of {columns}, {ranked[0]} matters most."
        return sentence, list(self.highlights()) if len(self.equations) == 1 else ()

    def highlights(self) -> Iterator[Highlight]:
        """Yield the strongest term of each column that matters, the main column first."""
        (equation,), taken = self.equations, set[int]()
        usual = self.usual(equation)

        def strength(index: int) -> float:
            """Return roughly the standard deviation of a term's part in the sum."""
            term, share = equation.terms[index], usual[index]
            is_share = term.is_indicator and 0 < share < 1
            spread = (share * (1 - share)) ** 0.5 if is_share else self._span(term) / 4
            return abs(equation.coefficients[index]) * spread

        for name in self.main_columns():
            own = [index for index, term in enumerate(equation.terms) if name in term.columns]
            free = [index for index in own if index not in taken and self.can_highlight(index)]
            if free:
                taken.add(index := max(free, key=strength))
                others = 0 if name in self.bases else len(own) - 1
                yield self._highlight(equation.terms[index], equation.coefficients[index], others)

    def main_columns(self) -> list[str]:
        shares = self.model.importance() or dict.fromkeys(self.model.used_columns, 1.0)
        return [name for name, share in shares.items() if share >= LEAST_IMPORTANCE]

    def _answer_at(self, total: float) -> float:
        return float(self.equations[0].in_target_units(np.array(total)))

    def _class_grounds(self, cases: Cases) -> list[Grounds]:
        target, names = cases.schema.target, cases.schema.target.class_names
        chances, answers = self.model.estimate(cases.table), cases.answers.astype(np.intp)
        shown = np.array([cases.shown(answer) for answer in range(len(names))])[answers]
        rivals = np.where(np.arange(len(names)) == shown[:, None], -1, chances).argmax(axis=1)
        of_class, is_softmax = cache(self.column_effects), len(self.equations) > 1
        starts = np.array([of_class(index)[0] for index in range(len(names))])
        odds = np.exp((starts - starts.max()) / (1 if is_softmax else 2))  # ± the log-odds
        by_row = {}
        for ours, rival in sorted({*zip(shown.tolist(), rivals.tolist(), strict=True)}):
            rows = np.flatnonzero((shown == ours) & (rivals == rival))
            table = cases.table.take(rows)
            amounts = {columns: each.total(table) for columns, each in of_class(ours)[1].items()}
            for columns, each in of_class(rival)[1].items() if is_softmax else ():
                amounts[columns] = amounts.get(columns, 0) - each.total(table)
            after = f"A typical row gets {share_text(odds[ours] / odds.sum())}."
            after += f' Odds are against "{names[rival]}".' * (len(names) > 2)
            factors = term_factors(amounts, self.references(), self.scale, cases, rows)
            for row, own in zip(rows.tolist(), factors, strict=True):
                chance = cases.chance_text(ours, chances[row, ours])
                verdict = f"{target.name} = {names[answers[row]]}: {chance}. {after}"
                by_row[row] = Grounds(verdict, own)
        return [by_row[row] for row in range(len(chances))]

    def _span(self, term: Term) -> float:
        """Return how far a term's last factor ranges over the training range of its column."""
        if isinstance(factor := term.factors[-1], Condition):
            return 1.0
        spec = self.fitted.schema[factor.column]
        ends = NumberColumn(spec.name, np.array([spec.low or 0.0, spec.high or 0.0]))
        return float(np.ptp(factor.values(table_of(ends))))

    def _highlight(self, term: Term, coefficient: float, others: int) -> Highlight:
        schema, factor, conditions = self.fitted.schema, term.factors[-1], conditions_of(term)
        name, words = factor.column, ["on the odds"] * (self.scale == "log-odds")
        if isinstance(factor, Power):
            unit = "unit"
            if schema[name].kind == "date":
                span = self._span(term)
                unit = next((unit for unit, days in _DAYS.items() if span >= 1.5 * days), "second")
                coefficient *= _DAYS[unit]
            words.append(f"for each {unit} of {name}")
            conditions = [_amounts_of(c) if c.column == name else c for c in conditions]
        elif name in self.bases:
            (base,) = level_texts([self.bases[name]])
            step = "the level above" if term.name.startswith(f"{name}<=") else "the level below"
            words.append(f"against {step if schema[name].ordered else base}")
        text = " ".join(words) or f"on {rate_name(schema.target)}"
        text += f" (with {counted(others, 'other term')} on its column)" * bool(others)
        figure = "+−"[coefficient < 0] + rounded(abs(coefficient), 3)
        return Highlight(
            figure if self.scale == "amount" else times_text(coefficient),
            VERMILION if coefficient > 0 else BLUE,
            text,
            tuple(map(self._typeset, conditions)),
        )

    def _typeset(self, condition: Condition) -> str:
        text = condition_text(condition, self.fitted.schema, most=_HIGHLIGHT_LEVELS)
        return typeset(text, condition)


class Range(NamedTuple):
    """One of the ranges of a column, of which a row is in at most one."""

    condition: Condition
    named: Condition
    """The same as it is worded, where "none of these levels" reads better as the others."""
    amount: float
    """What it counts against a row: points lost, or the logarithm of a factor."""
    weight: float
    """Of its training rows."""


class RangesView(SumView[Kind]):
    """A sum with one amount for each range of each column, such as a scorecard."""

    unit = ("range", "ranges")
    states_size = True
    reference = "the best range"
    """What an amount is measured from."""
    points_rise = False
    """Whether more points count against a row."""

    def ranges(self) -> Iterable[Sequence[Range]]:
        """Return each column's ranges."""
        raise NotImplementedError

    @property
    def start(self) -> float:
        """The total or answer of a row whose amounts are all 0."""
        raise NotImplementedError

    def weight_text(self, weight: float) -> str:
        return rows_text(weight, self.fitted)

    def verdicts(self, cases: Cases) -> Iterable[str]:
        """Return each row's answer in words."""
        raise NotImplementedError

    def effects(self, segment: Segment, toward: int) -> Effects:
        codes = []
        for ranges in self.ranges():
            if counting := [each for each in ranges if each.amount]:
                amount = summed((term_of(each.condition), each.amount) for each in counting)
                conditions = [each.condition for each in counting]
                codes.append(code_of_conditions(amount, conditions, self.fitted.schema))
        return Effects(terms=tuple(codes), start=self.start)

    def grounds(self, cases: Cases) -> list[Grounds]:
        by_row: list[list[Clause]] = [[] for _ in range(len(cases.table))]
        for each in (each for ranges in self.ranges() for each in ranges if each.amount):
            text = condition_text(each.named, cases.schema, most=REASON_LEVELS)
            moves = f"{times_text(each.amount)} against {self.reference}"
            if self.scale == "points":
                side = "above" if (each.amount > 0) == self.points_rise else "below"
                moves = f"{counted(abs(each.amount), 'point')} {side} {self.reference}"
            clause = Clause(each.condition.column, text, each.amount, moves)
            for row in np.flatnonzero(each.condition.covers(cases.table)).tolist():
                by_row[row].append(clause)
        return [
            Grounds(verdict, cases.factors(row, strongest_first(by_row[row])))
            for row, verdict in enumerate(self.verdicts(cases))
        ]

    def highlights(self) -> Iterator[Highlight]:
        """Yield the range with the largest amount in each column that matters."""
        by_column = {ranges[0].condition.column: ranges for ranges in self.ranges()}
        for name in self.main_columns():
            seen = (each for each in by_column[name] if each.weight)
            far = max(seen, key=lambda each: abs(each.amount), default=None)
            if far is None or abs(far.amount) <= NOTHING:
                continue
            figure, words = times_text(far.amount), f"against {self.reference}"
            if self.scale == "points":
                gained = far.amount if self.points_rise else -far.amount
                figure = f"{gained:+.0f}".replace("-", "−")
                words = f"point{'s' * (abs(gained) != 1)} {words}"
            words += f", for {self.weight_text(far.weight)}"
            colour = VERMILION if far.amount > 0 else BLUE
            yield Highlight(figure, colour, words, (self._typeset(far.named),))


def term_factors(
    amounts: Mapping[tuple[str, ...], Floats],
    references: Mapping[str, str],
    scale: Scale,
    cases: Cases,
    rows: Rows,
) -> Iterator[tuple[Factor, ...]]:
    """Yield each row's factors, strongest first. `amounts` holds the effects in those rows."""

    def factor(names: tuple[str, ...], cells: tuple[str, ...], effect: float) -> Factor:
        name = " × ".join(names)
        where = " and ".join(f"{each} is {cell}" for each, cell in zip(names, cells, strict=True))
        moves = cases.effect_text(effect) if scale == "amount" else times_text(effect)
        against = f" (against {references[name]})" if name in references else ""
        against += ", together" * (len(names) > 1)
        moves = f"{against}: {'odds ' * (scale == 'log-odds')}{moves}"
        text = where + (moves if effect else ": no change")
        return Factor(name, " × ".join(cells), text, effect)

    shared, columns = cache(factor), []
    for names, effects in amounts.items():
        cells = zip(*([cases.cells[n][row] for row in rows.tolist()] for n in names), strict=True)
        columns.append([shared(names, *each) for each in zip(cells, effects.tolist(), strict=True)])
    strengths = np.abs(np.array(list(amounts.values())).reshape(len(amounts), len(rows)))
    for index, order in enumerate(np.argsort(-strengths, axis=0, kind="stable").T.tolist()):
        yield tuple([columns[column][index] for column in order])


def reference_text(value: float, spec: ColumnSpec) -> str:
    """Return a number briefly; a date to the day, or to the minute if training spanned few."""
    if spec.kind != "date":
        return rounded(value).replace(",", "")
    ticks = 1 if (spec.high or 0) - (spec.low or 0) > 10 else 1_440
    return date_text(round(value * ticks) / ticks, spec.clock)


def _amounts_of(condition: Condition) -> Interval:
    own = as_interval(condition)
    return Interval(own.column, own.low, own.high)
