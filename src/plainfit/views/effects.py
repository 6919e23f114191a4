"""Each row's answer taken apart by column, as numbers that add up to it."""

from collections import defaultdict

import numpy as np

from plainfit.arrays import Floats
from plainfit.errors import PlainfitError, listing, not_found
from plainfit.models.fitted import Fitted
from plainfit.models.plan import Formula, Plan, Sum, columns_of, evaluate
from plainfit.table.columns import Table
from plainfit.views.kind import view_of

BASE = "(base)"


def effect_columns(fitted: Fitted, table: Table, of: object) -> dict[str, Floats]:
    """Return the base, and then the effect of each column or pair, in the table's order."""
    plan = fitted.plan()
    if plan.points is not None and of is None:
        total, effects = evaluate(plan.points, table), _points(plan.points, table)
    else:
        total, effects = _effects(fitted, plan, table, _class_index(fitted, of))
    indices = {spec.name: index for index, spec in enumerate(fitted.schema.columns)}
    ordered = sorted(effects, key=lambda names: (len(names), [*map(indices.get, names)]))
    base = total - sum(effects.values())
    return {BASE: base} | {" × ".join(names): effects[names] for names in ordered}


def _points(total: Formula, table: Table) -> dict[tuple[str, ...], Floats]:
    points: dict[tuple[str, ...], Floats] = defaultdict(lambda: np.zeros(len(table)))
    for part in total.parts if isinstance(total, Sum) else (total,):
        if isinstance(part, Sum):
            for names, amounts in _points(part, table).items():
                points[names] += amounts
            continue
        if names := tuple(sorted(columns_of(part))):
            points[names] += evaluate(part, table)
    return points


def _effects(
    fitted: Fitted, plan: Plan, table: Table, toward: int
) -> tuple[Floats, dict[tuple[str, ...], Floats]]:
    view, estimates = view_of(fitted), fitted.predictor.estimate(table)[:, toward]
    if view.scale == "points":
        raise PlainfitError("A card's points are the same for both classes. Leave out `of`.")
    total = np.log(estimates) if view.scale == "log" else estimates.copy()
    effects: dict[tuple[str, ...], Floats] = defaultdict(lambda: np.zeros(len(table)))
    effects.update({(name,): np.zeros(len(table)) for name in fitted.predictor.used_columns})
    for segment, rows in plan.members(table):
        if (found := view.effects(segment, toward)) is None:
            raise PlainfitError("This kind of model has no effects by column. Use explain.")
        part, share = table.take(rows), segment.shares(table, rows)
        # A model tree's steps are in the target's units, which do not add to logarithms.
        for code in found.terms + found.steps * (view.scale == "amount"):
            effects[code.columns][rows] += share * evaluate(code.amount, part)
        if segment.scores:
            scores = [evaluate(score, part) for score in segment.scores]
            total[rows] = scores[toward] - (scores[1 - toward] if len(scores) == 2 else 0)
    return total, effects


def _class_index(fitted: Fitted, of: object) -> int:
    target = fitted.schema.target
    if not target.classes:
        if of is not None:
            raise PlainfitError(f'"{target.name}" is a number, so leave out `of`.')
        return 0
    if of is None:
        if (positive := view_of(fitted).measure.positive) is None:
            names = listing(target.class_names, 6)
            raise PlainfitError(f"Name the class that the effects are on with `of`: {names}.")
        return positive
    if str(of) not in target.class_names:
        raise not_found("class", of, target.class_names)
    return target.class_names.index(str(of))
