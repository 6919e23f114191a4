"""Unseen cells: a level that training never had, or a blank in a column that had none.

`--unseen` answers such a row as usual, leaves it unanswered, refuses it, or gives it the worst
answer that any values of training could give in place of its unseen cells. For that last choice
`predict` fills in the cells, and the exports run a rewritten plan.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from itertools import compress
from math import inf, isfinite, nan, nextafter, prod
from typing import Literal, TypeAlias, get_args

import numpy as np
from msgspec import structs

from plainfit.arrays import Floats, Mask
from plainfit.errors import PlainfitError, not_found
from plainfit.models.conditions import (
    Among,
    Blank,
    Condition,
    Interval,
    as_interval,
    can_hold,
    without,
)
from plainfit.models.fitted import Fitted
from plainfit.models.plan import (
    Cell,
    Clip,
    Exp,
    Formula,
    Max,
    Plan,
    Product,
    Raised,
    ReasonCode,
    Segment,
    Sum,
    When,
    columns_of,
    evaluate,
    mapped,
    subformulas,
)
from plainfit.models.score import unwanted_class
from plainfit.table.codes import tagged
from plainfit.table.columns import (
    BLANK,
    CategoryColumn,
    Column,
    NumberColumn,
    Table,
    as_numbers,
    table_of,
)
from plainfit.table.names import counted
from plainfit.table.schema import ColumnSpec, Schema

Unseen: TypeAlias = Literal["answer", "blank", "error", "worst"]

_GRID = 33
"""The points of a column's range at which a curve is searched for its worst value."""
_MOST_NODES = 5_000
"""Of a rewritten formula, and of the extra segments of a rewritten rule list."""


def unseen_conditions(specs: Iterable[ColumnSpec]) -> list[Condition]:
    """Return the condition that a cell is unseen, for each column in which one can be."""
    return [_unseen(spec) for spec in specs if spec.kind == "category" or not spec.missing]


def unseen_cells(table: Table, schema: Schema) -> dict[str, Mask]:
    """Return which rows are unseen, for each column that has any."""
    conditions = unseen_conditions(schema[name] for name in table.names)
    return {each.column: rows for each in conditions if (rows := each.covers(table)).any()}


def under_policy(fitted: Fitted, table: Table, unseen: str) -> tuple[Table, Mask]:
    """Return the table to predict from, and the rows that get no answer."""
    if unseen not in get_args(Unseen):
        raise not_found("choice of --unseen", unseen, get_args(Unseen))
    unanswered = np.zeros(len(table), dtype=np.bool_)
    if unseen == "answer":
        return table, unanswered
    if unseen == "worst":
        return _WorstCase(fitted, fitted.plan()).filled(table), unanswered
    for name, rows in unseen_cells(table, fitted.schema).items():
        if unseen == "error":
            raise _refusal(table[name], rows)
        unanswered |= rows
    return table, unanswered


def worst_plan(fitted: Fitted, plan: Plan) -> Plan:
    """Return the model's plan so that each row with unseen cells gets its worst answer.

    A reason about such a cell says that it is unseen, and does not name the value that stands in.
    """
    worst, _ = _WorstCase(fitted, plan).rewritten()
    segments = (
        replace(each, reasons=tuple(_reworded(code, plan.schema) for code in each.reasons))
        for each in worst.segments
    )
    return replace(worst, segments=tuple(segments))


def column_of(spec: ColumnSpec, cells: Sequence[float] | Floats) -> Column:
    """Return the column of these numbers, days or indices of levels. NaN is a blank."""
    numbers = np.array(cells, dtype=np.float64)
    if spec.kind != "category":
        return NumberColumn(spec.name, numbers, spec.kind, spec.clock)
    codes = np.nan_to_num(numbers, nan=BLANK).astype(np.int32)
    return CategoryColumn(spec.name, codes, spec.levels)


def _unseen(spec: ColumnSpec) -> Condition:
    if spec.kind == "category":
        return Among(spec.name, spec.levels, blank=not spec.missing, negated=True)
    if not spec.special:
        return Blank(spec.name)
    return Interval(spec.name, 0.0, 0.0, blank=True, apart=tuple(range(len(spec.special))))


def _reworded(code: ReasonCode, schema: Schema) -> ReasonCode:
    if len(code.columns) > 1:
        return code
    spec, cases = schema[code.columns[0]], list[tuple[Condition, str]]()
    if not spec.missing:
        blank = Blank(spec.name) if spec.kind == "category" else _unseen(spec)
        cases.append((blank, f"{spec.name} is blank"))
    if spec.kind == "category":
        other = Among(spec.name, spec.levels, negated=True)
        cases.append((other, f"{spec.name} has a value never seen in training"))
    return replace(code, cases=(*cases, *code.cases))


def _refusal(column: Column, rows: Mask) -> PlainfitError:
    if (blanks := rows & column.blank).any():
        what = f"is blank in {counted(blanks.sum(), 'row')}, and was never blank in training"
    else:
        assert isinstance(column, CategoryColumn)
        what = (
            "holds a level that never occurred in training, such as "
            f'"{column.levels[column.codes[rows.argmax()]]}", in {counted(rows.sum(), "row")}'
        )
    return PlainfitError(
        f'The column "{column.name}" {what}. '
        "Correct the table, or use --unseen blank to leave such rows unanswered."
    )


class _WorstCase:
    """Maximises the chance of the unwanted class over the values of a row's unseen cells."""

    def __init__(self, fitted: Fitted, plan: Plan) -> None:
        target = fitted.schema.target
        if len(target.classes) != 2:
            has = f"has {len(target.classes):,}" if target.classes else "is a number"
            raise PlainfitError(
                f'--unseen worst is for two classes, one of them unwanted, and "{target.name}" '
                f"{has}. Use --unseen blank."
            )
        self._fitted, self._plan = fitted, plan
        self._output = unwanted_class(target, fitted.target_stats) or 0
        self._unseen = {each.column: each for each in unseen_conditions(self._plan.columns)}
        self._is_sum = plan.has_scores
        self._values = cache(self._training_values)
        self._can_meet = cache(self._some_value_meets)

    def filled(self, table: Table) -> Table:
        """Return the table with the worst values in place of its unseen cells, column by column."""
        schema = self._plan.schema
        waiting = unseen_cells(table, schema)
        risk: Callable[[Table], Floats] = self._risk
        bound = risk
        with suppress(PlainfitError):  # without a plan, later cells count as they usually do
            bound = self.rewritten()[1] if waiting else risk
        if not self._is_sum:  # of two leaves with one answer, the plan's is taken
            risk = bound
        for name in list(waiting):
            spec, rows = schema[name], waiting.pop(name)
            values, cells = self._values(name), as_numbers(table[name]).copy()
            is_last = ~np.any([*waiting.values()], axis=0)
            for chosen, score in ((rows & is_last, risk), (rows & ~is_last, bound)):
                if len(part := table.take(np.flatnonzero(chosen))):
                    trials = (column_of(spec, np.full(len(part), value)) for value in values)
                    scores = [score(Table([*part, trial], len(part))) for trial in trials]
                    cells[chosen] = values[np.argmax(scores, axis=0)]
            table = Table([*table, column_of(spec, cells)], len(table), table.notes, table.source)
        return table

    def rewritten(self) -> tuple[Plan, Callable[[Table], Floats]]:
        """Return the plan of the worst case, and a score that orders rows as its answers do."""
        plan = self._plan
        if self._is_sum:
            return self._of_sum()
        plan = replace(plan, segments=tuple(self._by_risk()), mixes=False)

        def rank(table: Table) -> Floats:
            ranks = np.empty(len(table))
            for index, (_, rows) in enumerate(plan.members(table)):
                ranks[rows] = -index
            return ranks

        return plan, rank

    def _risk(self, table: Table) -> Floats:
        return self._fitted.predictor.estimate(table)[:, self._output]

    def _training_values(self, name: str) -> Floats:
        """Return the values of training among which any answer of the model is at its worst."""
        plan, spec = self._plan, self._plan.schema[name]
        blank = [nan] * (spec.missing > 0)
        if spec.kind == "category":
            return np.array([*range(len(spec.levels)), *blank], dtype=np.float64)
        ends = [end for end in (spec.low, spec.high) if end is not None and isfinite(end)] or [0.0]
        own = [each for each in plan.conditions if each.column == name]
        cuts = [cut for each in map(as_interval, own) for cut in (each.low, each.high)]
        for each in plan.formulas:
            match each:
                case Clip(Cell(column), low, high) if column == name:
                    cuts += [low, high]
                case Raised(base) if name in columns_of(base):
                    cuts += np.linspace(ends[0], ends[-1], _GRID).tolist()
        knots = sorted({cut for cut in cuts if cut is not None})
        beside = (nextafter(knot, side) for knot in knots for side in (inf, -inf))
        inside = (value for value in (*knots, *beside) if ends[0] < value < ends[-1])
        codes = map(tagged, range(len(spec.special)))
        return np.array([*ends, *(() if spec.flag else inside), *codes, *blank])

    def _meets(self, condition: Condition, values: Sequence[float] | Floats) -> bool:
        spec = self._plan.schema[condition.column]
        return bool(condition.covers(table_of(column_of(spec, values))).any())

    def _some_value_meets(self, condition: Condition) -> bool:
        return self._meets(condition, self._values(condition.column))

    def _decided(self, condition: Condition, meets: bool) -> Condition:
        """Return the condition that unseen cells meet, or don't, and others meet as before."""
        spec = self._plan.schema[condition.column]
        if spec.kind == "category":
            known = condition.covers(table_of(column_of(spec, range(len(spec.levels)))))
            levels = tuple(compress(spec.levels, known != meets))
            return Among(spec.name, levels, condition.blank if spec.missing else meets, meets)
        if spec.missing or condition.blank == meets:
            return condition
        interval = as_interval(condition)
        apart = (index for index in range(len(spec.special)) if index not in interval.apart)
        return structs.replace(interval, blank=meets, apart=tuple(apart))

    def _by_risk(self) -> Iterator[Segment]:
        """Yield the segments, the worst first, each open to the rows that could reach it."""
        plan, schema = self._plan, self._plan.schema
        shared = {name for segment in plan.segments for name in segment.blank_shares}
        if plan.mixes and (not shared or any(schema[name].missing for name in shared)):
            raise PlainfitError(
                "This model shares a row among several leaves or hypotheses, so an export cannot "
                "find its worst answer, nor can reasons be given for it. Use --unseen blank, or "
                "only predict the answers."
            )
        risks = plan.probabilities[:, self._output]
        room = len(plan.segments) + _MOST_NODES
        for index in np.argsort(-risks, kind="stable"):
            segment = plan.segments[index]
            pieces = [segment.conditions]
            # Only in a rule list, which ends with a default, can an earlier segment take its rows.
            earlier = () if plan.segments[-1].conditions else plan.segments[:index]
            for better in compress(earlier, risks < risks[index]):
                pieces = [rest for each in pieces for rest in without(each, better.conditions)]
                if len(pieces) > room:
                    raise _too_large("rules overlap")
            room -= len(pieces)
            for piece in pieces:
                opened = tuple(self._decided(each, self._can_meet(each)) for each in piece)
                if all(map(can_hold, opened)):
                    yield replace(segment, conditions=opened, blank_shares={})

    def _of_sum(self) -> tuple[Plan, Callable[[Table], Floats]]:
        """Fix a value for each column that acts alone, and eliminate the others one by one."""
        plan, [segment] = self._plan, self._plan.segments
        index = int(segment.scores[1] != 0.0)
        total, sign = _inner_sum(segment.scores[index], 1.0 if index == self._output else -1.0)
        terms = list(total.parts if isinstance(total, Sum) else (total,))
        joint = {name for term in terms if len(names := columns_of(term)) > 1 for name in names}
        fixed = {}
        for name in self._unseen.keys() - joint:
            own = Sum((0.0, *(term for term in terms if name in columns_of(term))))
            values = self._values(name)
            effects = evaluate(own, table_of(column_of(plan.schema[name], values)))
            fixed[name] = float(values[np.argmax(sign * effects)])
        waiting = [name for name in self._unseen if name in joint]
        if waiting and segment.reasons:
            raise PlainfitError(
                f'"{waiting[0]}" acts together with another column, so its part of the worst '
                "answer is no one reason. Leave out --reasons, or use --unseen blank."
            )
        while waiting:
            name = min(waiting, key=lambda each: _size(t for t in terms if each in columns_of(t)))
            waiting.remove(name)
            terms = self._eliminated(terms, name, sign)
        worst = Sum(tuple(terms)) if joint & self._unseen.keys() else total

        def rewrite(formula: Formula) -> Formula:
            return mapped(
                mapped(formula, lambda part: worst if part == total else None),
                partial(self._with_stand_ins, fixed),
            )

        reasons = tuple(replace(code, amount=rewrite(code.amount)) for code in segment.reasons)
        segment = replace(segment, scores=tuple(map(rewrite, segment.scores)), reasons=reasons)
        points = None if plan.points is None else rewrite(plan.points)
        score = partial(evaluate, Product((sign, rewrite(total))))
        return replace(plan, segments=(segment,), points=points), score

    def _with_stand_ins(self, values: dict[str, float], part: Formula) -> Formula | None:
        """Return a cell or an indicator in which an unseen cell counts as its column's value."""
        match part:
            case When(condition) if condition.column in values:
                meets = self._meets(condition, [values[condition.column]])
                return replace(part, condition=self._decided(condition, meets))
            case Cell(name, fill) if name in values and isfinite(value := values[name]):
                if not self._plan.schema[name].special:
                    return Cell(name, value)
                return Sum((part, When(self._unseen[name], value - fill)))  # codes keep the fill
        return None

    def _eliminated(self, terms: list[Formula], name: str, sign: float) -> list[Formula]:
        """Return the terms with a column's own replaced, where it is unseen, by their maximum."""
        own = [term for term in terms if name in columns_of(term)]
        best: dict[tuple[Formula, ...], float] = {}
        for value in self._values(name):
            cell = table_of(column_of(self._plan.schema[name], [value]))
            parts = [mapped(term, partial(_folded, cell)) for term in own]
            constant = sum(part for part in parts if isinstance(part, float))
            rest = tuple(part for part in parts if not isinstance(part, float))
            best[rest] = max(best.get(rest, -inf), sign * constant)
        trials = (Product((sign, Sum((sign * constant, *rest)))) for rest, constant in best.items())
        unseen = self._unseen[name]
        either = [
            Product((When(unseen, 0.0, 1.0), Sum(tuple(own)))),
            Product((When(unseen, sign, 0.0), Max(tuple(trials)))),
        ]
        if _size(either) > _MOST_NODES:
            raise _too_large("columns interact")
        return [*(term for term in terms if name not in columns_of(term)), *either]


def _too_large(what: str) -> PlainfitError:
    return PlainfitError(
        f"This model's {what} too much for an export to find its worst answer. "
        "Use --unseen blank, or predict --unseen worst."
    )


def _inner_sum(formula: Formula, sign: float) -> tuple[Formula, float]:
    """Return the innermost formula of which this is a monotone function, and the direction."""
    match formula:
        case Clip(inner) | Exp(inner):
            return _inner_sum(inner, sign)
        case Sum(parts) | Product(parts):
            constants = [part for part in parts if isinstance(part, float)]
            if len(varying := [part for part in parts if not isinstance(part, float)]) == 1:
                is_reversed = isinstance(formula, Product) and prod(constants) < 0
                return _inner_sum(varying[0], -sign if is_reversed else sign)
    return formula, sign


def _folded(cell: Table, part: Formula) -> Formula | None:
    """Return a formula's value if one cell decides it."""
    if columns_of(part) <= {*cell.names}:
        return float(evaluate(part, cell)[0])
    if isinstance(part, Product) and any(_folded(cell, each) == 0 for each in part.parts):
        return 0.0
    return None


def _size(formulas: Iterable[Formula]) -> int:
    return sum(1 for formula in formulas for _ in subformulas(formula))
