"""Why each row got its answer, in words, for every kind of model."""

from collections.abc import Collection, Iterator
from functools import cache, partial
from math import isnan
from typing import Any

from numpy.typing import NDArray

from plainfit.explain.counterfactuals import counterfactuals
from plainfit.explain.reasons import Change, Flip, Reason
from plainfit.models.fitted import Fitted
from plainfit.models.reasons import ranked_reasons
from plainfit.models.unseen import under_policy, worst_plan
from plainfit.table.columns import Table
from plainfit.table.schema import Schema
from plainfit.views.cases import Cases
from plainfit.views.kind import view_of
from plainfit.views.words import cell_text


def reasons(fitted: Fitted, table: Table, fixed: Collection[str] = ()) -> list[Reason]:
    """Return a reason for each row of a table that was read by the model's schema."""
    if not len(table):
        return []
    cases, classes = Cases(fitted, table), fitted.schema.target.classes
    flips = _flips(cases, fixed) if classes else [None] * len(table)
    rows = zip(
        cases.answers.tolist(), view_of(fitted).grounds(cases), cases.remarks, flips, strict=True
    )
    return [
        Reason(
            classes[answer] if classes else answer,
            grounds.verdict,
            grounds.factors,
            remarks + grounds.remarks,
            flip,
        )
        for answer, grounds, remarks, flip in rows
    ]


def adverse_reasons(
    fitted: Fitted, table: Table, count: int, unseen: str = "answer"
) -> NDArray[Any]:
    """Return `count` texts for each row: what counted most against it, and then empty ones."""
    plan = view_of(fitted).plan_with_reasons()
    if unseen == "worst":
        return ranked_reasons(worst_plan(fitted, plan), table, count)
    texts = ranked_reasons(plan, table, count)
    texts[under_policy(fitted, table, unseen)[1]] = ""
    return texts


def _flips(cases: Cases, fixed: Collection[str]) -> Iterator[Flip | None]:
    target, change = cases.schema.target, cache(partial(_change, cases.schema))
    names = target.class_names
    for row, found in enumerate(counterfactuals(cases.fitted, cases.table, fixed)):
        if found is None:
            yield None
            continue
        changes = [change(name, cell) for name, cell in found.cells]
        words = " and ".join(
            f"{each.column} were {text}"
            + f" instead of {cases.cells[each.column][row]}" * (cases.codes[each.column][row] < 0)
            for each, text in changes
        )
        sentence = f'It would be "{names[found.answer]}" if {words}.'
        yield Flip(tuple(each for each, _ in changes), target.classes[found.answer], sentence)


def _change(schema: Schema, name: str, cell: float) -> tuple[Change, str]:
    if isnan(cell):
        return Change(name, None), "blank"
    spec = schema[name]
    text = spec.levels[int(cell)] if spec.kind == "category" else cell_text(cell, name, schema)
    return Change(name, cell if spec.kind == "number" else text), text
