"""How much each column does for a model."""

import numpy as np

from plainfit.arrays import Floats
from plainfit.models.predictors import Predictor
from plainfit.models.rules import RuleList
from plainfit.models.tree import Tree


def importance(predictor: Predictor) -> dict[str, float]:
    """Each used column's share of the impurity that the conditions remove, the largest first.

    Impurity is Gini's for classes and squared error for a number. Only trees and rule lists
    record what this needs; for the other kinds the result is empty.
    """
    if isinstance(predictor, Tree):
        removed = _by_splits(predictor)
    elif isinstance(predictor, RuleList):
        removed = _by_rules(predictor)
    else:
        return {}
    total = sum(removed.values()) or 1.0
    return {name: removed[name] / total for name in sorted(removed, key=lambda n: -removed[n])}


def _by_splits(tree: Tree) -> dict[str, float]:
    classifies = tree.value.shape == tree.stats.shape
    impurity = _gini(tree.stats) if classifies else tree.stats[:, 1]
    left = np.bincount(tree.parent[1:], impurity[1:], len(tree))
    inner = tree.n_branches > 0
    removed = np.maximum(impurity - left, 0)[inner]
    by_column = np.bincount(tree.column[inner], removed, len(tree.names))
    return dict(zip(tree.names, by_column.tolist(), strict=True))


def _by_rules(rules: RuleList) -> dict[str, float]:
    """A rule splits the rows that reach it in two, and its conditions share the credit."""
    met = np.array([rule.stats for rule in rules.with_default])
    reached = np.cumsum(met[::-1], axis=0)[::-1]
    gains = np.maximum(_gini(reached[:-1]) - _gini(met[:-1]) - _gini(reached[1:]), 0)
    removed = dict.fromkeys(rules.used_columns, 0.0)
    for rule, gain in zip(rules.rules, gains.tolist(), strict=True):
        for condition in rule.conditions:
            removed[condition.column] += gain / len(rule.conditions)
    return removed


def _gini(counts: Floats) -> Floats:
    """Each row of class weights' impurity, times its weight."""
    weight = counts.sum(axis=1)
    impurity: Floats = weight - (counts**2).sum(axis=1) / np.where(weight, weight, 1)
    return impurity
