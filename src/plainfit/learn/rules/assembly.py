"""From a draft's tests of bins to a RuleList's conditions, in the user's own values."""

import numpy as np

from plainfit.arrays import Mask, Rows
from plainfit.learn.rules.bins import Bins, Test, Tests
from plainfit.learn.rules.draft import Draft
from plainfit.learn.tree.cuts import short_cuts
from plainfit.models.conditions import Among, Blank, Condition, Interval
from plainfit.models.rules import Rule, RuleList
from plainfit.table.columns import CategoryColumn, NumberColumn, Table


def assemble(draft: Draft, bins: Bins) -> RuleList:
    data, rules = bins.data, []
    for place, tests in enumerate((*draft.rules, ())):
        rows = data.rows[draft.ends == place]
        counts = np.bincount(data.y[rows].astype(np.intp), data.weights[rows], data.n_classes)
        conditions = conditions_of(tests, bins, np.flatnonzero(draft.ends >= place))
        shares = counts / counts.sum()
        rules.append(Rule(conditions, tuple(counts.tolist()), tuple(shares.tolist())))
    return RuleList(tuple(rules[:-1]), rules[-1])


def conditions_of(tests: Tests, bins: Bins, reaching: Rows) -> tuple[Condition, ...]:
    """Conditions that take the same of the `reaching` rows. The most selective comes first."""
    rows = bins.data.rows[reaching]
    passes = {test: test.passes[bins.of_column(test.column)[reaching]] for test in tests}
    misses = len(tests) - np.sum(list(passes.values()), axis=0)
    conditions = []
    for test in sorted(tests, key=lambda t: np.float32(bins.data.weights[rows[passes[t]]].sum())):
        column, passed = bins.columns[test.column], passes[test]
        misses -= ~passed
        decided = misses == 0
        if passed[decided].all():
            continue
        if isinstance(column, CategoryColumn):
            conditions.append(_levels(column, test, bins))
        else:
            conditions.append(_range(column, test, bins, rows[decided], passed[decided]))
        # A cut in the middle of its gap may pass rows that the test kept out.
        misses += ~conditions[-1].covers(Table([column.take(rows)], len(rows)))
    return tuple(conditions)


def _takes_blanks(test: Test, bins: Bins) -> bool:
    """A blank meets no condition on a column that had none, so it needs no mention."""
    return bool(test.passes[0] and not bins.of_column(test.column).all())


def _levels(column: CategoryColumn, test: Test, bins: Bins) -> Condition:
    """It names the levels that pass, or those that fail if they are clearly fewer."""
    allowed, codes = test.passes[1:], bins.tops[test.column][1:]
    if allowed.all() or not allowed.any():
        return Blank(column.name, negated=bool(allowed.any()))
    negated = bool(2 * allowed.sum() > len(allowed) + 1)
    named = tuple(column.levels[code] for code in codes[allowed != negated])
    return Among(column.name, named, _takes_blanks(test, bins), negated)


def _range(column: NumberColumn, test: Test, bins: Bins, rows: Rows, passed: Mask) -> Condition:
    """Each cut lies midway between the nearest of the rows that it decides."""
    values = column.values[rows]
    inside = values[passed & ~np.isnan(values)]
    if not len(inside):
        return Blank(column.name)
    below, above = values[values < inside.min()], values[values > inside.max()]
    low = _cut(column, below.max(), inside.min()) if len(below) else None
    high = _cut(column, inside.max(), above.min()) if len(above) else None
    if low is None and high is None:
        return Blank(column.name, negated=True)
    return Interval(column.name, low, high, _takes_blanks(test, bins))


def _cut(column: NumberColumn, below: float, above: float) -> float:
    return float(short_cuts(np.array([below]), np.array([above]), column.kind == "date")[0])
