"""Try a case: the fields of the form, and the model's Plan as the data that predict.js runs."""

from collections.abc import Collection
from dataclasses import dataclass
from statistics import median_low
from typing import Any

import numpy as np
from msgspec import to_builtins

from plainfit.errors import PlainfitError
from plainfit.explain.counterfactuals import CellProposer, fixed_columns, goals, round_values
from plainfit.models.conditions import Condition, codes_meeting
from plainfit.models.decisions import TIE
from plainfit.models.fitted import Fitted
from plainfit.models.plan import Formula, Plan, ReasonCode, Segment, When, subformulas
from plainfit.models.reasons import NOTHING, with_blanks_joined
from plainfit.models.score import unwanted_class
from plainfit.table.columns import CategoryColumn
from plainfit.table.dataset import Dataset
from plainfit.table.dates import date_text
from plainfit.table.expressions import Expression, compiled
from plainfit.table.floats import exact
from plainfit.table.schema import ColumnSpec, Schema
from plainfit.views.characters import safe, width
from plainfit.views.kind import view_of
from plainfit.views.pictures.outcomes import Measure, typeset
from plainfit.views.report.sections import cutoff_of
from plainfit.views.words import codes_text, condition_text, range_text, similar_rows, target_spread

MOST_PARTS = 10_000
_MOST_REASON_PARTS = 30_000
"""Past this many pieces of reason codes, the form lists a case's conditions without effects."""


@dataclass(frozen=True)
class Field:
    column: ColumnSpec
    input: str
    """The type of an HTML input, or "select"."""
    start: str
    """A usual value, as the input holds it."""
    hint: str = ""


@dataclass(frozen=True)
class CaseForm:
    fields: tuple[Field, ...] = ()
    model: dict[str, Any] | None = None
    obstacle: str = ""
    """Why there is no form."""
    fixed: Collection[str] = ()

    @property
    def longest_word(self) -> int:
        """In the fields' names, which should not have to break within one."""
        return max(width(word) for field in self.fields for word in field.column.name.split(" "))


def form(fitted: Fitted, data: Dataset | None) -> CaseForm:
    if obstacle := _obstacle(fitted):
        return CaseForm(obstacle=obstacle)
    try:
        plan = fitted.plan()
    except PlainfitError as refusal:
        return CaseForm(obstacle=f"The form runs the model as an export does. {refusal}")
    fields = tuple(_field(column, fitted.schema, data) for column in plan.inputs)
    return CaseForm(fields, _Encoder(fitted).model(plan), fixed=fixed_columns(fitted))


def _obstacle(fitted: Fitted) -> str:
    model = fitted.predictor
    if model.obstacle:
        return f"{model.obstacle.capitalize()}."
    if model.size > MOST_PARTS:
        return (
            f"{view_of(fitted).size_text} are too many for a form. Use plainfit predict --explain."
        )
    return "" if model.used_columns else "The model uses no column, so every case gets one answer."


def _field(column: ColumnSpec, schema: Schema, data: Dataset | None) -> Field:
    data = data if data and column.name in data.features else None  # an operand may be set aside
    cells = None if data is None else data.features[column.name]
    if column.kind == "category":
        known = cells.codes[~cells.blank] if isinstance(cells, CategoryColumn) else [0]
        return Field(column, "select", str(np.bincount(known, minlength=1).argmax()))
    low, high = column.low or 0.0, column.high or 0.0
    start = median_low(round_values(column).tolist()) if column.set_aside else low
    values = np.array([start]) if data is None else data.features.numbers(column.name)
    known_values = np.sort(values[(values >= low) & (values <= high)])
    median = float(known_values[len(known_values) // 2]) if len(known_values) else low
    hint = range_text(column, schema) + codes_text(column)
    if column.kind == "number":  # not type="number", which drops what it cannot read in silence
        return Field(column, "text", exact(median).replace(".", column.decimal or "."), hint)
    if column.clock:
        return Field(column, "text", date_text(median, column.clock), hint)
    if all(float(day).is_integer() for day in (low, median, high)):
        return Field(column, "date", date_text(median), hint)
    moment = f"{date_text(median)} 00:00:00".replace(" ", "T")[:19]
    return Field(column, "datetime-local", moment, hint)


class _Encoder:
    """Writes a plan as JSON, in which a condition is its index in one list of them all."""

    def __init__(self, fitted: Fitted) -> None:
        self._fitted, self._schema, self._measure = fitted, fitted.schema, Measure(fitted)
        self._view = view_of(fitted)
        self._indices: dict[Condition, int] = {}

    def model(self, plan: Plan) -> dict[str, Any]:
        fitted, measure, target = self._fitted, self._measure, self._schema.target
        classifies = bool(target.classes)
        cuts = list(fitted.predictor.conditions(self._schema)) if classifies else []
        editor = CellProposer(fitted, cuts)
        is_softmax = plan.has_scores and len(target.classes) > 2
        unwanted = None if is_softmax else unwanted_class(target, fitted.target_stats)
        return {
            "segments": [self._segment(segment) for segment in plan.segments],
            "mixes": plan.mixes,
            "voters": plan.voters,
            "worth": plan.worth.tolist() if plan.costs is not None else None,
            "preferred": plan.preferred,
            "tie": TIE,
            "points": None if plan.points is None else self._formula(plan.points),
            # The rest is only for the words around the answer.
            "classes": [safe(name) for name in target.class_names],
            "colours": [measure.colour(index) for index in range(len(target.classes))],
            "positive": measure.positive if len(target.classes) == 2 else None,
            "average": measure.average,
            "spread": 0 if classifies else target_spread(fitted),
            "cutoff": cutoff_of(fitted),
            "scale": self._view.scale,
            "points_rise": plan.points_rise,
            "effects": self._effects(plan, unwanted),
            "unwanted": unwanted,
            "nothing": NOTHING,
            "overall": fitted.target_stats,
            "columns": [self._column(column, editor) for column in plan.columns],
            "regions": self._regions(),
            "goals": [self._indexed(goal) for goal, _ in goals(fitted)] if classifies else [],
            "conditions": [self._condition(condition) for condition in self._indices],
        }

    def _segment(self, segment: Segment) -> dict[str, Any]:
        encoded: dict[str, Any] = {"when": self._indexed(segment.conditions), "node": segment.node}
        if segment.blank_shares:
            encoded["shares"] = list(segment.blank_shares.items())
        if segment.scores:
            return encoded | {"scores": self._formula(segment.scores)}
        if segment.probabilities:
            return encoded | {"chances": segment.probabilities}
        return encoded | {"formula": self._formula(segment.formula)}

    def _effects(self, plan: Plan, unwanted: int | None) -> list[dict[int, Any]]:
        """Return each segment's effects, by each class that the form may speak of there."""
        two, encoded, parts = len(plan.classes) == 2, [], 0
        for index, segment in enumerate(plan.segments):
            if two or not plan.classes:
                spoken = [self._measure.positive or 0]
            elif plan.has_scores:
                spoken = list(range(len(plan.classes)))
            else:
                spoken = [plan.classes.index(plan.answers[index])]
            own = {}
            for toward in dict.fromkeys(spoken if unwanted is None else [*spoken, unwanted]):
                if (effects := self._view.effects(segment, toward)) is None:
                    return []
                codes = (*effects.steps, *effects.terms)
                parts += sum(len(c.cases) + len([*subformulas(c.amount)]) for c in codes)
                own[toward] = {
                    "steps": [self._code(code) for code in effects.steps],
                    "terms": [self._code(code) for code in effects.terms],
                    "start": effects.start,
                }
                if plan.derived and toward == unwanted:
                    worded = (self._view.reworded(code, segment) for code in codes)
                    joined = with_blanks_joined(worded, segment, self._schema)
                    own[toward]["against"] = [self._code(code) for code in joined]
            if parts > _MOST_REASON_PARTS:
                return []
            encoded.append(own)
        return encoded

    def _code(self, code: ReasonCode) -> dict[str, Any]:
        cases = [[*self._indexed((condition,)), safe(text)] for condition, text in code.cases]
        amount = self._formula(code.amount)
        return {"columns": code.columns, "amount": amount, "text": safe(code.text), "cases": cases}

    def _formula(self, formula: Formula | tuple[Formula, ...] | str | None) -> Any:
        """Return a formula as its type's name with its fields, and a field in the same way."""
        if isinstance(formula, tuple):
            return [self._formula(part) for part in formula]
        if formula is None or isinstance(formula, str | int | float):
            return formula
        fields = dict(vars(formula))
        if isinstance(formula, When):
            (fields["condition"],) = self._indexed((formula.condition,))
        return {"is": type(formula).__name__} | {k: self._formula(v) for k, v in fields.items()}

    def _indexed(self, conditions: tuple[Condition, ...]) -> list[int]:
        return [self._indices.setdefault(each, len(self._indices)) for each in conditions]

    def _condition(self, condition: Condition) -> dict[str, Any]:
        text = safe(typeset(condition_text(condition, self._schema, most=6), condition))
        encoded = {**to_builtins(condition), "blank": condition.blank, "text": text}
        if special := self._schema[condition.column].special:
            encoded |= {"special": special, "codes": codes_meeting(condition, self._schema)}
        return encoded

    def _regions(self) -> dict[int, dict[str, Any]]:
        """Return what training found in each leaf or rule, by its node."""
        return {
            region.node: {
                "name": self._view.region_name(region),
                "similar": similar_rows(region.weight, self._fitted),
                "weight": region.weight,
                "stats": region.stats,
            }
            for region in self._fitted.predictor.regions(self._schema)
        }

    def _column(self, column: ColumnSpec, editor: CellProposer) -> dict[str, Any]:
        """Return a column, with the values to try in looking for another answer."""
        levels = [column.levels[int(index)] for index in editor.distinct_levels(column.name)]
        tries = levels or np.union1d(*editor.values_past_cuts(column.name)).tolist()
        is_free = not (column.operands or column.name in fixed_columns(self._fitted))
        is_operand = any(column.name in self._schema[name].operands for name in editor.conditions)
        return {
            "steps": None if column.expression is None else _steps(column.expression),
            "cuts": editor.cuts(column.name).tolist() if column.operands else [],
            "values": round_values(column).tolist() if is_operand and is_free else [],
            "name": column.name,
            "label": safe(column.name),
            "kind": "clock" if column.clock else column.kind,
            "levels": column.levels,
            "low": column.low,
            "high": column.high,
            "decimal": column.decimal,
            "unit": column.unit,
            "hadBlanks": bool(column.missing),
            "special": column.special,
            "tries": tries if is_free else [],
        }


def _steps(expression: Expression) -> list[list[Any]]:
    """Return each operation with its operands: a name, a number, null, or [an earlier step]."""
    return [
        [operation, *(None if each != each else each for each in operands)]
        for operation, operands in compiled(expression)
    ]
