"""An ordered rule list: the first rule that a row meets gives its answer."""

from collections.abc import Iterator
from math import isclose

import numpy as np
from msgspec import Struct, structs

from plainfit.arrays import Floats, Rows, totals
from plainfit.models.conditions import Condition, Interval, covered
from plainfit.models.plan import Plan, Segment
from plainfit.models.predictors import Predictor, Region, gini, shares_of
from plainfit.models.validity import check_counts, check_shares, require
from plainfit.table.columns import Table
from plainfit.table.dataset import Dataset
from plainfit.table.schema import Schema


class Rule(Struct, frozen=True, forbid_unknown_fields=True):
    conditions: tuple[Condition, ...]
    """A row must meet them all. There is one per column, and the default has none."""
    stats: tuple[float, ...]
    """The weight of each class among the training rows that met it and no earlier rule."""
    probabilities: tuple[float, ...]

    @property
    def weight(self) -> float:
        return sum(self.stats)

    @property
    def n_conditions(self) -> int:
        """A range with both ends counts as two."""
        ranges = (c for c in self.conditions if isinstance(c, Interval))
        return len(self.conditions) + sum(None not in (c.low, c.high) for c in ranges)

    def check(self, schema: Schema) -> None:
        n_classes = len(schema.target.classes)
        require(len(self.stats) == len(self.probabilities) == n_classes, "a rule lacks a class")
        check_counts(*self.stats)
        check_shares(*self.probabilities)
        require(isclose(sum(self.probabilities), 1), "probabilities do not add up to 1")
        columns = {condition.column for condition in self.conditions}
        require(len(columns) == len(self.conditions), "a rule has two conditions on a column")
        for condition in self.conditions:
            condition.check(schema)


class RuleList(Predictor, frozen=True, tag="rules"):
    rules: tuple[Rule, ...]
    default: Rule
    """For the rows that meet none of the rules."""

    @property
    def size(self) -> int:
        """The rules apart from the default."""
        return len(self.rules)

    @property
    def parts(self) -> int:
        return sum(rule.n_conditions for rule in self.rules)

    @property
    def with_default(self) -> tuple[Rule, ...]:
        return (*self.rules, self.default)

    @property
    def n_nodes(self) -> int:
        return 2 * len(self.with_default)

    @property
    def used_columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(c.column for rule in self.rules for c in rule.conditions))

    @property
    def value(self) -> Floats:
        """The probabilities of each of `with_default`."""
        return np.array([rule.probabilities for rule in self.with_default], dtype=np.float64)

    def apply(self, table: Table) -> Rows:
        """Return the index in `with_default` of the first rule that each row meets."""
        indices = np.full(len(table), len(self.rules), dtype=np.intp)
        for index in reversed(range(len(self.rules))):
            indices[covered(self.rules[index].conditions, table)] = index
        return indices

    def estimate(self, table: Table) -> Floats:
        return self.value.take(self.apply(table), axis=0)

    def regions(self, schema: Schema) -> Iterator[Region]:
        for index, rule in enumerate(self.with_default):
            yield Region(index, rule.conditions, rule.weight, rule.stats, rule.probabilities)

    def importance(self) -> dict[str, float]:
        """A rule splits the rows that reach it in two, and its conditions share the credit."""
        met = np.array([rule.stats for rule in self.with_default])
        reached = np.cumsum(met[::-1], axis=0)[::-1]
        gains = np.maximum(gini(reached[:-1]) - gini(met[:-1]) - gini(reached[1:]), 0)
        removed = dict.fromkeys(self.used_columns, 0.0)
        for rule, gain in zip(self.rules, gains.tolist(), strict=True):
            for condition in rule.conditions:
                removed[condition.column] += gain / len(rule.conditions)
        return shares_of(removed)

    def recount(self, data: Dataset) -> "RuleList":
        """Return the list as counted on these rows. A rule that none meets keeps its chances."""
        new = self.with_class_counts(self.class_counts(data)).with_default
        *rules, default = (
            rule if any(rule.stats) else structs.replace(old, stats=rule.stats)
            for rule, old in zip(new, self.with_default, strict=True)
        )
        return RuleList(tuple(rules), default)

    def class_counts(self, data: Dataset) -> Floats:
        """Return the weight of each class that each rule takes. It adds up over a table's parts."""
        cells = self.apply(data.features) * data.n_classes + data.y.astype(np.intp)
        return totals(cells, data.weights, (self.size + 1) * data.n_classes).reshape(
            self.size + 1, -1
        )

    def with_class_counts(self, counts: Floats) -> "RuleList":
        """Return the list with these counts. A rule that no row meets answers as all rows do."""
        basis = np.where(counts.any(axis=1, keepdims=True), counts, counts.sum(axis=0))
        shares = basis / basis.sum(axis=1, keepdims=True)
        *rules, default = (
            Rule(rule.conditions, tuple(stats), tuple(probabilities))
            for rule, stats, probabilities in zip(
                self.with_default, counts.tolist(), shares.tolist(), strict=True
            )
        )
        return RuleList(tuple(rules), default)

    def plan(self, schema: Schema) -> Plan:
        rules = self.regions(schema)
        return Plan(
            schema, tuple(Segment(r.conditions, r.node + 1, r.value, node=r.node) for r in rules)
        )

    def check(self, schema: Schema) -> None:
        require(schema.target.classes, "a rule list predicts a number")
        require(all(rule.conditions for rule in self.rules), "a rule has no conditions")
        require(not self.default.conditions, "the default has conditions")
        for rule in self.with_default:
            rule.check(schema)
        require(any(rule.weight for rule in self.with_default), "the rule list is empty")
