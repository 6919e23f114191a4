"""Least squares and ridge by a QR or Cholesky factor, with iterative refinement."""

from collections.abc import Container
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from typing import Self

import numpy as np

from plainfit.arrays import Floats
from plainfit.learn.glm.equations import NEGLIGIBLE, degree_of, multiplied_out, uncentred
from plainfit.learn.glm.source import SMALL, Block, BlockSource, DesignMatrix, single_threaded_blas
from plainfit.learn.glm.summary import TableSummary
from plainfit.learn.glm.terms import MAX_EXPONENT, out_of_range
from plainfit.models.equation import INTERCEPT, Power, Term

EPSILON = float(np.finfo(np.float64).eps)

_WELL_CONDITIONED = 30
"""Up to this condition number, a plain solution is right to about 13 digits."""
_MOST_REFINEMENTS = 10
_GRAM_CONDITION_LIMIT = 1e5
"""Of the scaled XᵀX. Up to here, Cholesky's method leaves standard errors 11 digits."""
_ARITHMETIC_NOISE = 1e-12
_INPUT_NOISE = 4e-15
"""Of a cell written with 15 digits, as a share of its size before centring."""


@dataclass(frozen=True)
class RFactor:
    """R and z with RᵀR = XᵀWX and Rᵀz = XᵀWy."""

    design: DesignMatrix
    r: Floats
    z: Floats
    total: float
    """The weighted sum of squares of y, about its mean if there is an intercept."""
    is_from_gram: bool
    left_out: tuple[Term, ...] = ()

    @property
    def has_intercept(self) -> bool:
        return self.design.terms[:1] == (INTERCEPT,)

    @property
    def degrees(self) -> list[int]:
        return sorted({1, *map(degree_of, self.design.terms)})

    def without(self, indices: Container[int]) -> Self:
        """Return the R factor of the other terms."""
        kept = [index for index in range(len(self.design.terms)) if index not in indices]
        whole = np.asarray(np.linalg.qr(np.column_stack([self.r[:, kept], self.z]), mode="r"))
        design = replace(self.design, terms=tuple(self.design.terms[index] for index in kept))
        return replace(self, design=design, r=whole[: len(kept), :-1], z=whole[: len(kept), -1])

    def variances(self, coefficients: Floats, weight: float) -> dict[str, float]:
        """Return the variance of the sum of each column's terms, over rows of coefficients."""
        indices: dict[str, list[int]] = {}
        for index, term in enumerate(self.design.terms):
            for name in term.columns:
                indices.setdefault(name, []).append(index)
        centred = self.r[self.has_intercept :] / np.sqrt(weight)
        return {
            name: min(float(np.square(centred[:, own] @ coefficients[:, own].T).sum()), 1e300)
            for name, own in indices.items()
        }

    def up_to(self, degree: int) -> Self:
        """Return a lower degree's R factor: the left of this one, as terms go by degree."""
        terms = tuple(term for term in self.design.terms if degree_of(term) <= degree)
        return replace(self, design=replace(self.design, terms=terms), r=self.r[:, : len(terms)])


def factored(
    source: BlockSource, design: DesignMatrix, summary: TableSummary, *, for_ridge: bool
) -> RFactor:
    """Return the R factor of a design, less its dependent terms.

    Ridge can share an effect among dependent terms, so it loses only the constant ones.
    """
    whole, is_from_gram = _augmented_r_factor(source, design, summary.entries)
    has_intercept = design.terms[:1] == (INTERCEPT,)
    total = float(np.square(whole[has_intercept:, -1]).sum())
    noise = _lengths(whole[:, :-1]) * [_relative_noise(term, summary) for term in design.terms]
    if for_ridge:
        varies = _lengths(whole[has_intercept:, :-1]) > noise
        varies[0] |= has_intercept
        kept = np.flatnonzero(varies).tolist()
        r, z = whole[:, kept], whole[:, -1]
    else:
        kept, r, z = _independent(whole, noise)
    terms = tuple(design.terms[index] for index in kept)
    if broken := _non_hierarchical(terms):
        repaired = tuple(uncentred(term) if term in broken else term for term in design.terms)
        return factored(source, replace(design, terms=repaired), summary, for_ridge=for_ridge)
    left_out = tuple(design.terms[index] for index in np.setdiff1d(range(len(noise)), kept))
    return RFactor(replace(design, terms=terms), r, z, total, is_from_gram, left_out)


def _gram(block: Block) -> Floats:
    """[X y]ᵀ W [X y]."""
    weighted = block.weighted()
    with np.errstate(over="ignore", invalid="ignore"):
        return weighted @ weighted.T


def _block_r_factor(block: Block) -> Floats:
    # NumPy's QR copies the block twice, and keeps other threads waiting while it works.
    from scipy.linalg.lapack import dgeqrf

    rows = block.weighted().T
    with single_threaded_blas():
        packed = dgeqrf(rows, lwork=64 * rows.shape[1], overwrite_a=True)[0]
    return np.asarray(np.triu(packed[: rows.shape[1]]))


def _stacked(first: Floats, second: Floats) -> Floats:
    return np.asarray(np.linalg.qr(np.vstack([first, second]), mode="r"))


def _augmented_r_factor(
    source: BlockSource, design: DesignMatrix, rows: int
) -> tuple[Floats, bool]:
    """Return the R factor of [X y]: from the Gram matrix where that is accurate, else by QR."""
    whole = _cholesky(source.gather(design, _gram, np.add)) if len(design.terms) < rows else None
    is_from_gram = whole is not None
    if whole is None:
        whole = source.gather(design, _block_r_factor, _stacked)
    for term, column in zip(design.terms, whole.T, strict=False):
        if not np.abs(column).max() < 10.0 ** (1.4 * MAX_EXPONENT):
            raise out_of_range(uncentred(term).name)
    return whole, is_from_gram


def _cholesky(products: Floats) -> Floats | None:
    lengths = np.sqrt(np.diag(products)[:-1])
    if not (np.isfinite(products).all() and lengths.all()):
        return None
    scaled = products[:-1, :-1] / np.outer(lengths, lengths)
    eigenvalues = np.linalg.eigvalsh(scaled)
    if eigenvalues[0] * _GRAM_CONDITION_LIMIT < eigenvalues[-1]:
        return None
    lower = np.linalg.cholesky(scaled)
    z = np.linalg.solve(lower, products[:-1, -1] / lengths)
    rest = np.sqrt(max(products[-1, -1] - z @ z, 0.0))
    return np.block([[lower.T * lengths, z[:, None]], [np.zeros(len(z)), rest]])


def _lengths(columns: Floats) -> Floats:
    lengths: Floats = np.linalg.norm(columns, axis=0)
    return lengths


def _relative_noise(term: Term, summary: TableSummary) -> float:
    """Return the share of a term that may be rounding error, which centring does not shrink."""
    powers = [(f, summary.numbers(f.column)) for f in term.factors if isinstance(f, Power)]
    offsets = (abs(power.centre) / column.span for power, column in powers if column.span)
    return _ARITHMETIC_NOISE + _INPUT_NOISE * sum(offsets)


def _independent(whole: Floats, noise: Floats) -> tuple[list[int], Floats, Floats]:
    """Return the terms that earlier ones do not determine, with their own R and z.

    A term is dependent if its distance from the best combination of earlier terms is no more
    than the noise of that combination. The order decides, so no choice is left to rounding.
    """
    whole = whole.copy()
    kept: list[int] = []
    inverse = np.zeros((len(whole), len(whole)))
    for term in range(len(noise)):
        rank = len(kept)
        if rank == len(whole):
            break
        combination = inverse[:rank, :rank] @ whole[:rank, term]
        rest = whole[rank : term + 1, term:]
        if np.linalg.norm(rest[:, 0]) > noise[term] + np.abs(combination) @ noise[kept]:
            _reflect(rest)
            inverse[: rank + 1, rank] = np.append(-combination, 1) / rest[0, 0]
            kept.append(term)
    return kept, whole[: len(kept), kept], whole[: len(kept), -1]


def _reflect(rows: Floats) -> None:
    """Householder's reflection, in place, that zeroes the first column below its top."""
    if len(rows) > 1:
        normal = rows[:, 0].copy()
        normal[0] += np.copysign(np.linalg.norm(normal), normal[0])
        normal /= np.linalg.norm(normal)
        rows -= np.outer(2 * normal, normal @ rows)
        rows[1:, 0] = 0


def _non_hierarchical(terms: tuple[Term, ...]) -> set[Term]:
    """Return the centred terms that would bring back a left-out term if multiplied out."""
    available = {uncentred(term).factors for term in terms}
    return {term for term in terms if not multiplied_out(term).keys() <= available}


@dataclass(frozen=True)
class Axes:
    """Directions in which the terms are uncorrelated: the columns of X·basis are orthonormal.

    Every fit keeps some share of y along each axis: θ = basis · (shares × z). Least squares
    keeps all, a lower degree keeps only the first few axes, and ridge keeps less of weak ones.
    """

    design: DesignMatrix
    basis: Floats
    z: Floats
    eigenvalues: Floats
    """For ridge, the squared singular values; infinite where nothing is to be shrunk."""

    def shares(self, ridge: float) -> Floats:
        return 1 / (1 + ridge / self.eigenvalues)

    def coefficients(self, shares: Floats) -> Floats:
        return self.basis @ (shares * self.z)


def plain_axes(r_factor: RFactor) -> Axes:
    count = len(r_factor.design.terms)
    inverse = np.asarray(np.linalg.inv(r_factor.r[:count]), dtype=np.float64)
    return Axes(r_factor.design, inverse, r_factor.z[:count], np.full(count, np.inf))


def ridge_scales(r_factor: RFactor, weight: float) -> Floats:
    """Return what ridge multiplies each coefficient by, before it sums their squares.

    That is the term's standard deviation, so that units do not matter and the intercept is free.
    With no intercept, it is the root mean square.
    """
    if not r_factor.design.standardize:
        return np.ones(len(r_factor.design.terms))
    scales: Floats = np.linalg.norm(r_factor.r[r_factor.has_intercept :], axis=0) / np.sqrt(weight)
    return scales


def ridge_axes(r_factor: RFactor, weight: float) -> Axes:
    r, z = r_factor.r, r_factor.z
    free = int(r_factor.has_intercept and r_factor.design.standardize)
    scales = ridge_scales(r_factor, weight)[free:]
    left, values, right = np.linalg.svd(r[free:, free:] / scales, full_matrices=False)
    real = values > 1e-13 * values.max(initial=0)
    basis = np.zeros((r.shape[1], free + real.sum()))
    basis[free:, free:] = right[real].T / values[real] / scales[:, None]
    if free:
        basis[0] = np.append(1, -r[0, 1:] @ basis[1:, 1:]) / r[0, 0]
    along = np.append(z[:free], z[free:] @ left[:, real])
    return Axes(r_factor.design, basis, along, np.append([np.inf] * free, values[real] ** 2))


def refined(source: BlockSource, r_factor: RFactor, axes: Axes, rows: int) -> Floats | None:
    """Return the coefficients as pairs (high, low); None if plain ones are good enough.

    Each pass works out XᵀW(y − Xθ), which is zero at the answer, to 32 digits, and corrects θ
    through the R factor. The R factor's own errors then only slow the approach.
    """
    lengths = np.linalg.norm(r_factor.r, axis=0)
    if not len(lengths):
        return None
    condition = float(np.linalg.cond(r_factor.r / lengths))
    is_straight = all(degree_of(term) == len(term.factors) <= 1 for term in axes.design.terms[1:])
    is_routine = rows * len(lengths) > SMALL and is_straight
    if is_routine and condition <= _WELL_CONDITIONED:
        return None
    contraction = 100 * EPSILON * condition ** (2 if r_factor.is_from_gram else 1)
    pairs = np.column_stack([axes.basis @ axes.z, np.zeros_like(axes.z)])
    negligible, last_move = NEGLIGIBLE * np.sqrt(r_factor.total), np.inf
    enough = 10 * EPSILON * np.sqrt(r_factor.total) if is_routine else negligible / 10
    for _ in range(_MOST_REFINEMENTS):
        gradient = source.gather(axes.design, partial(_gradient, pairs), _sum_of_pairs)
        step = axes.basis @ (gradient[:, 0] @ axes.basis)
        pairs = _sum_of_pairs(pairs, np.column_stack([step, 0 * step]))
        move = float(np.linalg.norm(step * lengths))
        if move * contraction <= enough or move > last_move / 2:
            break
        last_move = move
    pairs[np.abs(pairs[:, 0]) * lengths < negligible] = 0
    return pairs


def cancels(r_factor: RFactor, pairs: Floats, rows: int) -> bool:
    """Return whether residuals need double-double arithmetic. A small table always gets it."""
    magnitude = np.abs(pairs[:, 0]) @ np.linalg.norm(r_factor.r, axis=0)
    left = r_factor.total - np.square(r_factor.z[r_factor.has_intercept :]).sum()
    return bool(
        rows * len(pairs) <= SMALL or left <= max(1e-6 * r_factor.total, 1e-10 * magnitude**2)
    )


def exact_coefficients(design: DesignMatrix, parts: Floats) -> list[Fraction]:
    """Return each row's exact sum, with the target's centre put back into the intercept."""
    coefficients = [sum(map(Fraction, row), Fraction()) for row in parts.tolist()]
    if design.y_centre:
        total = coefficients[0] + Fraction(design.y_centre)
        coefficients[0] = total if abs(total) > NEGLIGIBLE * abs(design.y_centre) else Fraction()
    return coefficients


def _gradient(pairs: Floats, block: Block) -> Floats:
    return block.exact_residuals(pairs)[1]


def _sum_of_pairs(first: Floats, second: Floats) -> Floats:
    high, low = _two_sum(first[:, 0], second[:, 0])
    return np.column_stack(_two_sum(high, low + (first[:, 1] + second[:, 1])))


def _two_sum(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    """Return the rounded sums, and exactly what rounding lost (Knuth)."""
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)
