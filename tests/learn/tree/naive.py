"""Slow, obviously right splitting, and random tables to compare it with the kernels on."""

from itertools import combinations

import numpy as np

from plainfit.models.conditions import covered
from plainfit.table.prepare import prepare


def dataset(columns, y, **options):
    return prepare(columns, y, {"keep": list(columns), **options})[0]


def random_dataset(seed, classes, rows=None, weighted=None, **options):
    """Numbers with ties, categories and blanks. No classes means regression."""
    rng = np.random.default_rng(seed)
    rows = rows or int(rng.integers(5, 60))
    numbers = {
        "few": rng.integers(0, 4, rows).astype(float),
        "many": rng.normal(size=rows),
        "spiky": np.where(rng.random(rows) < 0.6, 0, rng.exponential(size=rows).round(3)),
    }
    signal = numbers["many"] * rng.random() + numbers["spiky"] * rng.random()
    levels = rng.integers(0, 6, rows)
    signal = signal + (levels % 3) * rng.random() + rng.normal(size=rows)
    columns = {**numbers, "kind": np.array([f"k{level}" for level in levels], dtype=object)}
    for name, values in columns.items():
        if rng.random() < 0.5:
            values[2:][rng.random(rows - 2) < 0.2] = None if name == "kind" else np.nan
    if weighted or (weighted is None and rng.random() < 0.5):
        options["weight"] = np.append(1, rng.choice([0, 0.3, 1, 2, 7.7], rows - 1))
    if not classes:
        return dataset(columns, signal.round(int(rng.integers(0, 4))), task="regression", **options)
    ranks = np.argsort(np.argsort(signal)) * classes // rows
    return dataset(columns, [f"c{rank}" for rank in ranks], **options)


def impurity(data, rows, measure):
    """Times the weight of the rows."""
    weights, y = data.weights[rows], data.y[rows]
    if measure == "squared_error":
        return (weights * (y - np.average(y, weights=weights)) ** 2).sum()
    counts = np.bincount(y, weights)
    counts = counts[counts > 0]
    shares = counts / counts.sum()
    return (counts * (1 - shares if measure == "gini" else -np.log2(shares))).sum()


def every_split(column, rows, multiway=False):
    """Each way to divide the rows by one column, as a list of parts."""
    blank = column.blank[rows]
    if column.kind == "category":
        codes = column.codes[rows]
        present = np.unique(codes)
        if multiway:
            sides = [[codes == code for code in present]]
        else:
            subsets = (c for n in range(1, len(present)) for c in combinations(present[1:], n))
            sides = [[np.isin(codes, subset), ~np.isin(codes, subset)] for subset in subsets]
    else:
        values = column.values[rows]
        sides = [[blank, ~blank]]
        for cut in np.unique(values[~blank])[:-1]:
            low, high = values <= cut, values > cut
            if multiway:
                sides.append([low, high, blank])
            else:
                sides += [[low | blank, high], [low, high | blank]]
    for masks in sides:
        parts = [rows[mask] for mask in masks if mask.any()]
        if len(parts) > 1:
            yield parts


def allowed_splits(data, rows, min_leaf=0, multiway=False):
    for column in data.features:
        for parts in every_split(column, rows, multiway):
            if all(data.weights[part].sum() >= min_leaf - 1e-9 for part in parts):
                yield parts


def least_impurity(data, rows, measure, min_leaf=0, multiway=False):
    """After the best split, or None if there is no split."""
    splits = allowed_splits(data, rows, min_leaf, multiway)
    return min((sum(impurity(data, p, measure) for p in parts) for parts in splits), default=None)


def rows_of(tree, node, data):
    """By the printed conditions, not by the kernel."""
    return np.flatnonzero(covered(tree.path(node, data.schema), data.features) & (data.weights > 0))


def same_tree(first, second):
    return all(
        np.array_equal(getattr(first, field), getattr(second, field))
        for field in first.__struct_fields__
    )
