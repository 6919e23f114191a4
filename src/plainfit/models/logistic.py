"""A logistic regression: its equations, and how far their coefficients can be trusted."""

from collections.abc import Sequence
from math import exp
from typing import Self, TypeAlias

import numpy as np
from msgspec import Struct, field, structs
from msgspec.structs import astuple

from plainfit.arrays import Floats
from plainfit.errors import PlainfitError
from plainfit.models.additive import Additive
from plainfit.models.equation import Equation
from plainfit.models.linear import (
    Coefficient,
    Inference,
    Linear,
    Tables,
    check_coefficients,
    check_columns,
    tested,
)
from plainfit.models.predictors import shares_of
from plainfit.models.validity import check_counts, require
from plainfit.options import Label
from plainfit.table.columns import Table
from plainfit.table.schema import Schema


class OddsInference(Inference, frozen=True):
    """A coefficient of a class's log-odds. Its `t` is Wald's z, unless there are groups."""

    odds_ratio: float | None = None
    """None where it is too large for a float."""
    label: Label = field(default="", name="class")


class Deviances(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """The fit on the training rows. A deviance is −2 × the log-likelihood."""

    rows: int
    deviance: float
    null_deviance: float
    model_df: int
    residual_df: int


class Logistic(Additive, frozen=True, eq=False, kw_only=True, tag="logistic"):
    """Under softmax, each equation is its class's log-odds against the base, whose own is empty."""

    coefficients: tuple[tuple[Coefficient, ...], ...]
    centred: tuple[tuple[Coefficient, ...], ...]
    """These two have an entry for each equation, as a Linear has for its one."""
    summary: Deviances
    ranges: dict[str, tuple[float, float]]
    bases: dict[str, str]
    variances: dict[str, float]
    shares: dict[str, float] = field(default_factory=dict)
    """Of the training rows, for which each term that is 1 or 0 is 1."""
    left_out: tuple[str, ...] = ()
    separating: tuple[str, ...] = ()
    """Terms whose estimates would grow without limit."""
    shrunk: tuple[str, ...] = ()
    """Terms that a prior holds back because of those."""
    degree: int = 1
    degree_was_chosen: bool = False
    ridge: float = 0.0
    robust: bool = False
    weighted: bool = False
    groups: int = 0
    """These three say which errors it has, as a Linear's do."""

    @property
    def size(self) -> int:
        return max(len(equation.terms) for equation in self.equations)

    @property
    def tables(self) -> Sequence[Tables]:
        return [*zip(self.coefficients, self.centred, strict=True)]

    def with_tables(self, equations: Sequence[Equation], tables: Sequence[Tables]) -> Self:
        plain, centred = zip(*tables, strict=True)
        return structs.replace(self, equations=(*equations,), coefficients=plain, centred=centred)

    @property
    def base(self) -> int:
        """The index of the class that the others' odds are against."""
        if self.link == "logit":
            return 1 - self.positive
        return next(index for index, each in enumerate(self.equations) if not each.terms)

    @property
    def by_class(self) -> dict[int, Equation]:
        """The equation of each class but the base, by the class's index."""
        if self.link == "logit":
            return {self.positive: self.equations[0]}
        return {index: each for index, each in enumerate(self.equations) if index != self.base}

    def sums(self, table: Table) -> Floats:
        """Refuse a sum that is not finite: its chances would be NaN, and its answer arbitrary."""
        sums = super().sums(table)
        if not np.isfinite(sums).all():
            wild = table.take(np.flatnonzero(~np.isfinite(sums).all(axis=1)))
            name = max(
                self.ranges, key=lambda n: np.fmax.reduce(np.abs(wild.numbers(n)), initial=0)
            )
            raise PlainfitError(
                f'"{name}" is infinite, or too large to give a chance, in {len(wild):,} of the '
                "rows. Correct it, or read infinity as a blank with --blank=inf,-inf."
            )
        return sums

    def importance(self) -> dict[str, float]:
        return shares_of(self.variances)

    def inference(self, schema: Schema, *, as_written: bool = False) -> list[OddsInference]:
        """Return the coefficients of plain powers, or of the equations' terms, with z tests."""
        indices = [self.positive] if self.link == "logit" else range(len(self.equations))
        return [
            OddsInference(
                *astuple(tested(each)),
                odds_ratio=odds_ratio(each.estimate),  # type: ignore[misc]
                label=schema.target.classes[index],
            )
            for index, plain, centred in zip(indices, self.coefficients, self.centred, strict=True)
            for each in (as_written and centred) or plain
        ]

    def p_value(self) -> float | None:
        """Return that of the likelihood-ratio test against the intercept alone, if it is valid."""
        from scipy.special import chdtrc

        fit = self.summary
        if self.ridge or self.shrunk or self.robust or not fit.model_df:
            return None
        return float(chdtrc(fit.model_df, max(fit.null_deviance - fit.deviance, 0)))

    def check(self, schema: Schema) -> None:
        super().check(schema)
        count, fit = len(self.equations), self.summary
        require(self.link != "identity", "the link does not suit the target")
        has_base = self.link == "logit" or not all(each.terms for each in self.equations)
        require(has_base, "there is no base class")
        require(len(self.coefficients) == len(self.centred) == count, "a class has no coefficients")
        for parts in zip(self.equations, self.coefficients, self.centred, strict=True):
            check_coefficients(*parts)
        check_columns(self.used_columns, self.ranges, self.bases, self.variances, schema)
        require(all(0 <= share <= 1 for share in self.shares.values()), "a share is out of range")
        check_counts(fit.rows, fit.deviance, fit.null_deviance, fit.model_df, fit.residual_df)


Regression: TypeAlias = Linear | Logistic


class Iteration(Struct, frozen=True):
    """Where Newton's method stood, for worked steps."""

    deviance: float
    coefficients: tuple[float, ...]
    """Of the terms of the first class's equation."""


def odds_ratio(log_odds: float) -> float | None:
    return exp(log_odds) if log_odds < 700 else None
