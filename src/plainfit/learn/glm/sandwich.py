"""The middle of the sandwich covariance, over rows (HC0, HC3) or over groups (CR2).

Every fit is taken in its linearised form, as weighted least squares. Row i has a vector uᵢ, in
coordinates where Σ uᵢuᵢᵀ = I, and a residual eᵢ for each output. Its score is eᵢ ⊗ uᵢ and its
leverage |uᵢ|². A group's leverage is the matrix A = Σ uᵢuᵢᵀ of its rows.

CR2 and its degrees of freedom are those of Bell and McCaffrey (2002).
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from operator import add
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from plainfit.arrays import Floats
from plainfit.learn.glm.source import Block, BlockSource, DesignMatrix

Linearise: TypeAlias = Callable[[Block], tuple[Floats, Floats]]
"""Returns u[coordinate, row] and e[output, row], each times the root of the row's weight."""
Keys: TypeAlias = NDArray[np.int64]

UNIT_LEVERAGE = 1e-9
"""A row or group with leverage this near to 1 has a term to itself, and leaves no residual."""
_SMALL_LEVERAGE = 0.01
"""A group whose leverage has a smaller trace needs no matrix: it would change under 1%."""
_MOST_CELLS = 2**21
"""Of all the groups' leverage matrices. Past it, the groups of least leverage get a scalar."""


@dataclass(frozen=True)
class GroupLeverages:
    """The eigenvalues and eigenvectors of the leverage of those groups that have much of it."""

    n_groups: int
    n_others: float
    """The effective number (Kish's) of the groups that have no matrix here."""
    values: Floats
    vectors: Floats

    @property
    def inflation(self) -> Floats:
        """The eigenvalues of (I − A)^(-1/2), with 0 where it is singular."""
        free = 1 - self.values
        return np.asarray((free > UNIT_LEVERAGE) / np.sqrt(np.maximum(free, UNIT_LEVERAGE)))

    def df(self, contrast: Floats) -> float:
        """Return Satterthwaite's degrees of freedom; 0 if the estimate rests on a single group."""
        along = (contrast / (np.hypot.reduce(contrast) or 1.0)) @ self.vectors
        shares, inflation = self.values * np.square(along), self.inflation
        if shares[inflation == 0].sum() > 1e-6:
            return 0.0
        # The variance estimate is a quadratic form with matrix diag(d) − TTᵀ, whose trace is 1.
        t = (self.vectors @ (self.values * inflation * along)[..., None])[..., 0]
        d, lengths = (shares * np.square(inflation)).sum(axis=1), np.square(t).sum(axis=1)
        products = t @ t.T if len(t) < t.shape[1] else t.T @ t
        squares = np.square(products).sum() + d @ (d - 2 * lengths)
        squares += (1 - shares.sum()) ** 2 / max(self.n_others, 1)
        return float(np.clip(1 / max(squares, 1e-300), 1, self.n_groups - 1))


class Meat(NamedTuple):
    matrix: Floats
    """The covariance of the summed scores."""
    groups: GroupLeverages | None = None

    @property
    def root(self) -> Floats:
        variances, directions = np.linalg.eigh(self.matrix)
        return np.asarray(directions * np.sqrt(np.maximum(variances, 0)))


def over_rows(
    source: BlockSource,
    design: DesignMatrix,
    linearise: Linearise,
    dispersion: float,
    *,
    hc3: bool = True,
) -> Meat:
    """Return HC3, or else HC0. A row that leaves no residual gets the pooled `dispersion`."""
    return Meat(source.gather(design, partial(_row_meat, linearise, dispersion, hc3), add))


def over_groups(
    source: BlockSource, design: DesignMatrix, linearise: Linearise, dispersion: float
) -> Meat:
    """Return CR2, from one pass for the groups' scores and one for their leverage matrices."""
    size, measure = len(design.terms), partial(_group_scores, linearise)
    keys, sums = _summed(source.gather(design, measure, _merged, by_group=True))
    traces, scores = sums[:, 0].round(9), sums[:, 1:].reshape(len(keys), -1, size)
    largest = np.argsort(-traces, kind="stable")[: _MOST_CELLS // size**2]
    large = np.sort(largest[traces[largest] > _SMALL_LEVERAGE])
    matrices = np.zeros((0, size, size))
    if len(large):
        measure = partial(_group_leverages, linearise, keys[large])
        matrices = _summed(source.gather(design, measure, _merged, by_group=True))[1]
    others = np.delete(traces, large)
    n_others = float(others.sum() ** 2 / (others @ others or 1.0))
    groups = GroupLeverages(len(keys), n_others, *np.linalg.eigh(matrices))
    vectors, inflation = groups.vectors, groups.inflation[:, None]
    corrected = (scores[large] @ vectors * inflation) @ vectors.transpose(0, 2, 1)
    scores /= np.sqrt(np.maximum(1 - traces / size, UNIT_LEVERAGE))[:, None, None]
    scores[large] = corrected
    flat, alone = scores.reshape(len(keys), -1), vectors.transpose(0, 2, 1)[inflation[:, 0] == 0]
    pooled = np.kron(np.eye(scores.shape[1]), dispersion * alone.T @ alone)
    return Meat(flat.T @ flat + pooled, groups)


def stacked(x: Floats, multipliers: Floats) -> Floats:
    """Return Xᵀ times each output's multipliers, one under another."""
    return (multipliers[:, None, :] * x).reshape(-1, x.shape[1])


def _row_meat(linearise: Linearise, dispersion: float, hc3: bool, block: Block) -> Floats:
    u, e = linearise(block)
    if hc3:
        free = 1 - np.einsum("ij,ij->j", u, u) / block.counts
        e = np.where(free > UNIT_LEVERAGE, e / np.maximum(free, UNIT_LEVERAGE), dispersion**0.5)
    scores = stacked(u, e / np.sqrt(block.counts))
    return scores @ scores.T


_GroupSums: TypeAlias = list[tuple[Keys, Floats]]
"""Pieces, each with some groups' keys and a sum for each. A group may be in several."""


def _group_scores(linearise: Linearise, block: Block) -> _GroupSums:
    u, e = linearise(block)
    values = np.vstack([np.einsum("ij,ij->j", u, u), stacked(u, e)])
    return [_summed([(block.groups, values.T)])]


def _group_leverages(linearise: Linearise, wanted: Keys, block: Block) -> _GroupSums:
    u, rows = linearise(block)[0], np.flatnonzero(np.isin(block.groups, wanted))
    keys, starts = np.unique(block.groups[rows], return_index=True)
    runs = (u[:, rows[start:end]] for start, end in pairwise([*starts, len(rows)]))
    return [(keys, np.array([run @ run.T for run in runs]).reshape(-1, len(u), len(u)))]


def _merged(first: _GroupSums, second: _GroupSums) -> _GroupSums:
    """Pieces are added up only when they have doubled, so that the work stays linear."""
    pieces = first + second
    has_doubled = sum(len(keys) for keys, _ in pieces) > 2 * len(pieces[0][0])
    return [_summed(pieces)] if has_doubled else pieces


def _summed(pieces: _GroupSums) -> tuple[Keys, Floats]:
    keys, values = (np.concatenate(each) for each in zip(*pieces, strict=True))
    order = np.argsort(keys, kind="stable")
    distinct, starts = np.unique(keys[order], return_index=True)
    return distinct, np.add.reduceat(values[order], starts)
