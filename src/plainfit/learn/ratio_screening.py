"""Which ratios and differences of two columns are worth handing to a learner.

Candidates compete with the columns themselves in a quick least-squares stand-in for the learner:
a greedy tree, or forward selection of hinges. Each bears the risk inflation penalty for their
number, 2 ln(candidates) residual variances. The work is bounded by a sample of rows.
"""

from collections.abc import Callable, Iterator
from heapq import heappop, heappush
from math import log
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from plainfit.arrays import Floats, Rows
from plainfit.table.columns import CategoryColumn, Column, NumberColumn
from plainfit.table.dataset import Dataset
from plainfit.table.expressions import Call
from plainfit.table.schema import ColumnSpec

_MOST_ROWS = 3_000
_MOST_CELLS = 300_000
"""Of candidates. The fewer rows there are, the more candidates are tried."""
_ANCHORS = 24
"""Each pair has one of the columns that say most alone, so pairs grow linearly with columns."""
_MOST_RIVALS = 48
_BINS = 32
_STEPS = 16
_FEWEST_IN_A_NODE = 20
_LIKE_SPREAD = 2.0
_MOST_ZEROS = 0.1
"""The share of a divisor's cells that may be 0."""

Features = NDArray[np.float32]
"""[features, rows], with no blank."""


class _Problem(NamedTuple):
    features: Features
    n_own: int
    """How many of the features, which come first, are the table's own columns."""
    y: Floats
    """[rows, outputs], centred."""
    weights: Floats

    def penalty(self, y: Floats, weights: Floats) -> float:
        """Return what the best of so many candidates would gain by chance on these residuals."""
        variance = (weights**2 @ y**2).max() / weights.sum()
        return float(2 * log(1 + len(self.features) - self.n_own) * variance)


def screened(
    data: Dataset, most: int, for_sum: bool, is_allowed: Callable[[ColumnSpec], bool]
) -> tuple[list[ColumnSpec], int]:
    """Return up to `most` derived columns, the best first, and how many were compared."""
    data = data.take(data.sample(_MOST_ROWS / len(data.rows)))
    y, weights = _outputs(data)
    columns = list(data.features)
    if not columns or not y.any():
        return [], 0
    own = np.array([_as_feature(column, y, weights) for column in columns])
    found = _candidates(data, own, y, weights, is_allowed)
    if not found:
        return [], 0
    strongest = np.argsort(-_fits(own, y, weights)[1], kind="stable")[:_MOST_RIVALS]
    operands = [data.features.names.index(name) for spec in found for name in spec.operands]
    rivals = own[np.union1d(strongest, operands)]
    features = np.vstack([rivals, *(_values(spec, data) for spec in found)]).astype(np.float32)
    problem = _Problem(features, len(rivals), y, weights)
    leads = np.array([*(_sum_leads if for_sum else _tree_leads)(problem), np.zeros(len(found))])
    chosen: list[int] = []
    while len(chosen) < most and leads.max() > 0:
        chosen.append(int(leads.clip(0).sum(axis=0).argmax()))
        leads -= leads[:, chosen[-1:]].clip(0)  # what it already gains, no other need gain
    return [found[index] for index in chosen], len(found)


def _outputs(data: Dataset) -> tuple[Floats, Floats]:
    """Return the number, or an indicator for each of the commonest classes, and the weights."""
    weights = data.weights / data.weights.mean()
    if data.n_classes:
        common = np.argsort(-data.class_weights(), kind="stable")[: 1 if data.n_classes == 2 else 8]
        y = 1.0 * (data.y[:, None] == common)
    else:
        y = data.y[:, None] / (np.abs(data.y).max() or 1.0)
    return _centred(y, weights), weights


def _centred(y: Floats, weights: Floats) -> Floats:
    return np.asarray(y - weights @ y / weights.sum())


def _as_feature(column: Column, y: Floats, weights: Floats) -> Floats:
    """Return a number as it is, and a category as each level's shrunk mean of the first output."""
    if isinstance(column, CategoryColumn):
        codes = column.codes + 1
        means = np.bincount(codes, weights * y[:, 0]) / (np.bincount(codes, weights) + 10)
        return _standardised(means[codes])
    return _standardised(column.values)


def _standardised(values: Floats) -> Floats:
    """Return the values winsorised at 1%, on a range of 1, with a blank at the median."""
    known = np.sort(values[np.isfinite(values)])
    if not len(known) or known[0] == known[-1]:
        return np.zeros(len(values))
    low, middle, high = known[[len(known) // 200, len(known) // 2, -1 - len(known) // 200]]
    low, high = (low, high) if low < high else known[[0, -1]]
    held = np.where(np.isfinite(values), values, middle).clip(low, high)
    return np.asarray((held / 2 - middle / 2) / (high / 2 - low / 2))


def _values(spec: ColumnSpec, data: Dataset) -> Floats:
    assert isinstance(spec.expression, Call)
    first, second = map(data.features.numbers, spec.operands)
    with np.errstate(all="ignore"):
        return _standardised(first / second if spec.expression.function == "/" else first - second)


def _fits(features: Floats, y: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return the features centred and of length 1 under the weights, and what each explains."""
    units = _centred(features.T, weights).T * np.sqrt(weights)
    units /= np.linalg.norm(units, axis=1, keepdims=True) + 1e-12
    return units, ((units @ (y * np.sqrt(weights)[:, None])) ** 2).sum(axis=1)


def _candidates(
    data: Dataset, own: Floats, y: Floats, weights: Floats, is_allowed: Callable[[ColumnSpec], bool]
) -> list[ColumnSpec]:
    """Return the candidates, first those of pairs that explain more together than apart."""
    specs = [data.schema[name] for name in data.features.names]
    amounts = [
        i for i, s in enumerate(specs) if s.kind != "category" and not (s.flag or s.operands)
    ]
    if len(amounts) < 2:
        return []
    units, alone = _fits(own[amounts], y, weights)
    products = units @ (y * np.sqrt(weights)[:, None])
    anchors = np.argsort(-alone, kind="stable")[:_ANCHORS]
    r = (units[anchors] @ units.T).clip(-0.9999, 0.9999)
    together = alone[anchors, None] + alone - 2 * r * (products[anchors] @ products.T)
    added = together / (1 - r**2) - np.maximum(alone[anchors, None], alone)
    order = np.unravel_index(np.argsort(-added, axis=None, kind="stable"), added.shape)
    pairs = zip(anchors[order[0]].tolist(), order[1].tolist(), strict=True)
    shapes = [_Shape.of(data.features[specs[index].name], specs[index]) for index in amounts]
    found, taken = list[ColumnSpec](), set(data.schema.names)
    for a, b in dict.fromkeys((min(pair), max(pair)) for pair in pairs if pair[0] != pair[1]):
        made = _combined(shapes[a], shapes[b])
        found += [spec for spec in made if spec.name not in taken and is_allowed(spec)]
        if len(found) * len(data) >= _MOST_CELLS:
            break
    return found


class _Shape(NamedTuple):
    spec: ColumnSpec
    mean: float
    spread: float
    can_divide: bool

    @classmethod
    def of(cls, column: Column, spec: ColumnSpec) -> "_Shape":
        assert isinstance(column, NumberColumn)
        known = column.values[np.abs(column.values) < 1e100]
        if not len(known):
            return cls(spec, 0.0, 0.0, False)
        is_positive = known.min() >= 0 and np.mean(known == 0) <= _MOST_ZEROS
        return cls(spec, float(known.mean()), float(known.std()), bool(is_positive))


def _combined(a: _Shape, b: _Shape) -> Iterator[ColumnSpec]:
    """Yield a pair's ratio, over the steadier column, and its difference if they are alike."""
    if not (a.spread and b.spread) or (a.spec.kind, a.spec.clock) != (b.spec.kind, b.spec.clock):
        return
    divisors = [each for each in (a, b) if each.can_divide and each.spec.kind == "number"]
    if divisors:
        under = min(divisors, key=lambda each: each.spread / each.mean)
        names = ((b if under is a else a).spec.name, under.spec.name)
        yield ColumnSpec(" / ".join(names), "number", expression=Call("/", names), is_found=True)
    is_alike = 1 / _LIKE_SPREAD <= a.spread / b.spread <= _LIKE_SPREAD
    if a.spec.kind == "date" or (is_alike and a.spec.unit == b.spec.unit):
        first, second = (each.spec.name for each in ((a, b) if a.mean >= b.mean else (b, a)))
        made = Call("+", (first, Call("-", (second,))))
        made = Call("days", (first, second)) if a.spec.kind == "date" else made
        yield ColumnSpec(f"{first} - {second}", "number", expression=made, is_found=True)


def _tree_leads(problem: _Problem) -> Iterator[Floats]:
    """Yield, for each node of a best-first tree, each candidate's lead over the best column."""
    features, n_own = problem.features, problem.n_own
    edges = np.sort(features, axis=1)[:, np.arange(1, _BINS) * features.shape[1] // _BINS]
    bins = np.array([np.searchsorted(*pair) for pair in zip(edges, features, strict=True)])
    cells = np.ascontiguousarray((bins + _BINS * np.arange(len(bins))[:, None]).T)
    waiting: list[tuple[float, int, Floats, Rows, Rows]] = []

    def add(rows: Rows) -> None:
        if len(rows) < _FEWEST_IN_A_NODE:
            return
        weights = problem.weights[rows]
        y, own = _centred(problem.y[rows], weights), cells[rows].ravel()

        def below(amounts: Floats) -> Floats:
            sums = np.bincount(own, np.repeat(amounts, len(bins)), len(bins) * _BINS)
            return sums.reshape(-1, _BINS).cumsum(axis=1)[:, :-1]

        left = below(weights)
        sizes = left * (weights.sum() - left) / weights.sum()
        squares = sum(below(weights * each) ** 2 for each in y.T if each.any())
        gains = squares / np.where(sizes > 1, sizes, np.inf)
        best = gains.max(axis=1)
        best[n_own:] -= problem.penalty(y, weights)
        if best[chosen := best.argmax()] > 0:
            goes_left = bins[chosen, rows] <= gains[chosen].argmax()
            lead = best[n_own:] - best[:n_own].max()
            heappush(waiting, (-best[chosen], rows[0], lead, rows[goes_left], rows[~goes_left]))

    add(np.arange(features.shape[1]))
    for _ in range(_STEPS - 1):
        if waiting:
            _, _, lead, *sides = heappop(waiting)
            yield lead
            for rows in sides:
                add(rows)


def _sum_leads(problem: _Problem) -> Iterator[Floats]:
    """Yield, for each step of forward selection, each candidate's lead over the best column."""
    features, n_own, weights = problem.features, problem.n_own, problem.weights
    knots = np.sort(features, axis=1)[:, np.arange(1, 4) * features.shape[1] // 4, None]
    x = features[:, None]
    terms = np.concatenate([x, np.maximum(x, knots), np.minimum(x, knots)], axis=1)
    terms = terms.reshape(-1, features.shape[1])
    terms -= (terms @ (weights / weights.sum()).astype(np.float32))[:, None]
    roots = np.sqrt(weights).astype(np.float32)
    terms *= roots
    residuals = (problem.y * roots[:, None]).astype(np.float32)
    lengths, products = np.einsum("ij,ij->i", terms, terms), terms @ residuals
    least, basis = 1e-3 * lengths + 1e-12, np.zeros((0, len(roots)), np.float32)
    for _ in range(_STEPS):
        gains = (products**2).sum(axis=1) / np.where(lengths > least, lengths, np.inf)
        gains = gains.reshape(len(features), -1)
        best = gains.max(axis=1).astype(np.float64)
        best[n_own:] -= problem.penalty(residuals / np.sqrt(weights)[:, None], weights)
        if best[chosen := best.argmax()] <= 0:
            return
        yield best[n_own:] - best[:n_own].max()
        term = terms[chosen * gains.shape[1] + gains[chosen].argmax()]
        term = term - (basis @ term) @ basis
        term /= np.linalg.norm(term)
        overlaps, explained = terms @ term, term @ residuals
        basis, residuals = np.vstack([basis, term]), residuals - np.outer(term, explained)
        lengths, products = lengths - overlaps**2, products - np.outer(overlaps, explained)
