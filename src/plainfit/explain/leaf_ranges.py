"""The 95% range of a leaf's or a rule's rate or mean.

It allows for two things. Weights and groups make a node's rows worth fewer independent ones, which
`LeafDesign` records. And a search keeps the splits whose sides differ most, so a
leaf lies further from the rows above it in training than it does in truth. The range is therefore
stretched back, by the part of each step on the leaf's path that the search could have found by
chance (a non-negative garrote, whose threshold is the largest of so many null statistics).
"""

from collections.abc import Sequence
from functools import cached_property
from math import exp, log, sqrt
from typing import NamedTuple

import numpy as np

from plainfit.arrays import Floats, Rows
from plainfit.models.conditions import Among
from plainfit.models.fitted import Fitted
from plainfit.models.model_tree import ModelTree
from plainfit.models.predictors import Predictor
from plainfit.models.records import LeafDesign
from plainfit.models.rules import RuleList
from plainfit.models.score import Z, mean_range, student, wilson
from plainfit.models.tree import Tree

_CUTS = 12
"""A column's cuts are so alike that they count as about this many independent tries."""
_PER_LEVEL = 2 / np.pi
"""What each further level adds to the chi-square of the best split of a category in two."""
_PRIOR_ROWS = 2
"""A leaf's variance is pooled with its siblings', as if from this many rows."""
_FEWEST_FREE = 3


class NodeStats(NamedTuple):
    """A tree; or a rule list, followed by a node for the rows that come to each of its rules."""

    parent: Rows
    weight: Floats
    stats: Floats

    @classmethod
    def of(cls, model: Tree | RuleList) -> "NodeStats":
        if isinstance(model, Tree):
            return cls(model.parent, model.weight, model.stats)
        own, count = np.array([rule.stats for rule in model.with_default]), model.size + 1
        stats = np.concatenate([own, np.cumsum(own[::-1], axis=0)[::-1]])
        reaching = np.arange(count, 2 * count)
        return cls(np.concatenate([reaching, [-1], reaching[:-1]]), stats.sum(axis=1), stats)


class LeafRanges:
    """The ranges of one fitted tree or rule list, by the `node` of a region."""

    def __init__(self, fitted: Fitted) -> None:
        self._fitted, self._schema = fitted, fitted.schema
        self._design = fitted.leaf_design or LeafDesign()
        self._model = partition_of(fitted.predictor)

    def effective_rows(self, node: int, weight: float) -> float:
        """Return how many independent rows of equal weight a node's rows are worth."""
        row_weights = self._design.row_weights
        return weight / (row_weights[node] if row_weights else self._fitted.row_weight)

    def of_rate(self, node: int, weight: float, rate: float, shown: int) -> tuple[float, float]:
        """Return Wilson's interval for the share of the class `shown`."""
        rows = self.effective_rows(node, weight)
        if self._design.clusters:  # Korn and Graubard's allowance for few degrees of freedom
            clusters = self._design.clusters[node]
            rows = max(rows * (Z / student(max(clusters - 1, 1))) ** 2, min(rows, clusters))
        low, high = wilson(rate, rows)
        if not self._design.searched:
            return low, high
        corrected = min(max(rate - self._bias(node, shown), 0), 1)
        other = wilson(corrected, rows)
        return min(low, other[0]), max(high, other[1])

    def of_mean(
        self, node: int, weight: float, stats: Sequence[float]
    ) -> tuple[float, float] | None:
        """Return Student's interval, given the mean and squared error. None under two rows."""
        (mean, squared_error), rows = stats, self.effective_rows(node, weight)
        if self._fitted.leaf_design is None or not weight:
            return mean_range(mean, squared_error / (weight or 1) * rows, rows)
        clusters = self._design.clusters[node] if self._design.clusters else rows
        if clusters < 2:
            return None
        above = max(int(self._nodes.parent[node]), 0)
        prior = _PRIOR_ROWS * self._noise(above) * self._design.searched
        freedom = clusters - 1 + _PRIOR_ROWS * bool(prior)
        variance = (squared_error / weight * clusters + prior) / freedom
        margin = student(freedom) * sqrt(variance / rows)
        low, high = mean - margin, mean + margin
        if self._design.searched:
            bias = self._bias(node, 0)
            low, high = low - max(bias, 0), high - min(bias, 0)
        if self._is_skewed and mean > 0:  # a skewed mean errs further on its high side
            high = max(high, mean * exp(min(margin / mean, 1)))
        if self._schema.target.power:
            low = max(low, 0)
        return float(low), float(high)

    @cached_property
    def _is_skewed(self) -> bool:
        """Whether no node's mean is negative, as that of an amount or a rate is."""
        return bool((self._nodes.stats[:, 0] >= 0).all())

    @cached_property
    def _nodes(self) -> NodeStats:
        assert self._model is not None
        return NodeStats.of(self._model)

    def _noise(self, node: int) -> float:
        """Return the variance within a node's children; if they have too few rows, its own."""
        assert isinstance(self._model, Tree)
        nodes, children = self._nodes, list(self._model.children(node))
        weight, within = float(nodes.weight[node]), float(nodes.stats[children, 1].sum())
        rows = self.effective_rows(node, weight)
        if not within or rows - len(children) < _FEWEST_FREE:
            return float(nodes.stats[node, 1]) / weight
        return within / weight * rows / (rows - len(children))

    def _bias(self, node: int, shown: int) -> float:
        """Return how much of a node's difference from all rows may be owed to the search."""
        nodes, bias = self._nodes, 0.0
        while (parent := int(nodes.parent[node])) >= 0:
            own, above = float(nodes.weight[node]), float(nodes.weight[parent])
            mean, other = nodes.stats[[node, parent], shown].tolist()
            if self._schema.target.classes:
                mean, other = mean / own, other / above
                spread = other * (1 - other)
            else:
                spread = self._noise(parent)
            if step := mean - other:
                variance = spread * (1 - own / above) / self.effective_rows(node, own)
                bias += step * min(self._threshold(parent) * variance / step / step, 1)
            node = parent
        return bias

    def _threshold(self, node: int) -> float:
        """Return the chi-square that the best of a node's candidate splits has by chance alone."""
        model, schema = self._model, self._schema
        if isinstance(model, Tree):
            levels = [len(schema[model.names[model.column[node]]].levels)]
        else:
            assert model is not None
            rule = model.with_default[node - model.size - 1]
            levels = [len(schema[c.column].levels) * isinstance(c, Among) for c in rule.conditions]
        return sum(self._by_chance + _PER_LEVEL * max(each - 2, 0) for each in levels)

    @cached_property
    def _by_chance(self) -> float:
        columns = sum(not spec.set_aside for spec in self._schema.columns)
        return 2 * log(_CUTS * max(columns, 1))


def partition_of(predictor: Predictor) -> Tree | RuleList | None:
    """Return the tree or list that parts a model's rows, if it has one."""
    if isinstance(predictor, ModelTree):
        return predictor.tree
    return predictor if isinstance(predictor, Tree | RuleList) else None
