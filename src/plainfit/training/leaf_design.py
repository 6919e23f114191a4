"""What the sampling design makes of each node of a tree or rule list, for its 95% range."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from msgspec import structs

from plainfit.arrays import Codes, Floats, Rows, totals
from plainfit.explain.leaf_ranges import NodeStats, partition_of
from plainfit.learn.sources import RowSource
from plainfit.models.fitted import Fitted
from plainfit.models.records import LeafDesign
from plainfit.models.score import positive_class
from plainfit.table.dataset import Dataset
from plainfit.table.schema import Schema
from plainfit.training.run import Training


def with_leaf_design(fitted: Fitted, training: Training, table: RowSource, share: float) -> Fitted:
    """Return a tree or rule list with what the 95% ranges of its leaves need, from a sample."""
    if not fitted.predictor.n_nodes:
        return fitted
    options, rows = training.options, training.at_hand
    searched = training.chooses_structure and options.get("grow", True)
    design = LeafDesign(searched and fitted.learner != "find-s")
    is_named = any(options.get(name) is not None for name in ("weight", "group", "exposure"))
    if (is_named or table.schema.grouped_by) if rows is None else _is_complex(rows):
        sample = partial(Dataset.sampled, columns=fitted.predictor.used_columns, share=share)
        row_weights, clusters = table.changed(sample, table.schema).collect(
            lambda data, _: _measured(fitted, data, share)
        )
        design = structs.replace(design, row_weights=row_weights, clusters=clusters)
    return structs.replace(fitted, leaf_design=design)


def _is_complex(data: Dataset) -> bool:
    design = data.design
    return design.is_weighted or design.groups is not None or design.exposure is not None


def _measured(fitted: Fitted, data: Dataset, share: float) -> tuple[tuple[float, ...], ...]:
    """Return each node's weight per effective row, and its effective number of clusters.

    `data` holds that share of the training rows, drawn row by row.
    """
    model, design = partition_of(fitted.predictor), data.design
    assert model is not None
    nodes, cells = NodeStats.of(model), model.apply(data.features).astype(np.intp)
    count, depths = len(nodes.parent), _depths(nodes.parent)
    row_weights, clusters = np.zeros(count), np.zeros(count)
    for depth in range(depths[cells].max(), -1, -1):
        rows = np.flatnonzero(depths[cells] == depth)
        own, part = cells[rows], design.take(rows)
        values = _values(data.y[rows], nodes.stats[own], fitted.schema, fitted.target_stats)
        means, weight = part.means(values, own, count), totals(own, part.weights, count)
        at = np.flatnonzero(weight)
        kish = totals(own, part.squared_weights, count)[at] / weight[at]
        found = weight[at] / means.effective_rows[at]
        if design.exposure is not None and design.groups is None:
            # A short exposure is a noisy row, so Kish's formula would overstate the variance.
            spread = totals(own, part.weights * (values - means.value[own]) ** 2, count)[at]
            implied = means.variance[at] * weight[at] ** 2
            found = kish = np.divide(implied, spread, out=kish, where=spread * implied > 0)
        # What groups add grows with their rows, and so does not fall away in the whole table.
        row_weights[at] = kish + np.maximum(found - kish, 0) / share
        clusters[at] = (means.freedom[at] + 1) / (share if design.groups is None else 1)
        cells[rows] = nodes.parent[own]
    for node in np.argsort(depths, kind="stable")[1:].tolist():
        if not row_weights[node]:  # no row of the sample came here
            row_weights[node], clusters[node] = row_weights[nodes.parent[node]], 1
    return tuple(tuple(float(f"{x:.4g}") for x in each) for each in (row_weights, clusters))


def _depths(parent: Rows) -> Rows:
    depths, above = np.zeros(len(parent), np.intp), parent
    while (has_parent := above >= 0).any():
        depths += has_parent
        above = np.where(has_parent, parent[above], -1)
    return depths


def _values(y: Floats | Codes, stats: Floats, schema: Schema, overall: Sequence[float]) -> Floats:
    """Return each row's number, or whether it has the class whose rate its node shows."""
    if not schema.target.classes:
        return np.asarray(y, dtype=np.float64)
    shown = positive_class(schema.target, overall)
    return np.asarray(y == (stats.argmax(axis=1) if shown is None else shown), dtype=np.float64)
