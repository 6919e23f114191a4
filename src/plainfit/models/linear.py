"""A linear model, by least squares or with a log link: its equation, and its errors."""

from collections.abc import Iterable, Mapping, Sequence
from math import erfc, isfinite, nan, sqrt
from typing import Literal, Self, TypeAlias

import numpy as np
from msgspec import Struct, field, structs

from plainfit.arrays import Floats, Mask
from plainfit.errors import PlainfitError, listing
from plainfit.models.equation import Equation, Term, design_matrix
from plainfit.models.plan import Plan, Segment
from plainfit.models.predictors import Predictor, shares_of
from plainfit.models.score import Z
from plainfit.models.validity import check_counts, require
from plainfit.notes import Note
from plainfit.table.columns import Table
from plainfit.table.dataset import Dataset
from plainfit.table.schema import Schema

_CELLS_AT_ONCE = 2**20


class Coefficient(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    term: str
    estimate: float
    std_error: float | None
    """None after ridge, and where no rows or groups are left over to measure the error."""
    df: float | None = None
    """With groups, the degrees of freedom of this coefficient's own error."""


Tables: TypeAlias = tuple[tuple[Coefficient, ...], tuple[Coefficient, ...]]
"""An equation's coefficients: of plain powers, and of its own terms if those are centred."""


class Inference(Struct, frozen=True):
    """A coefficient with its test against zero and its interval, where they are defined."""

    term: str
    estimate: float
    std_error: float | None = None
    t: float | None = None
    p: float | None = None
    low: float | None = None
    high: float | None = None
    df: float | None = None
    """The degrees of freedom of `t`. None where it is a normal z."""


def tested(coefficient: Coefficient, df: float | None = None) -> Inference:
    """Return a coefficient with its test and 95% interval. `df` serves if it has none."""
    term, estimate, error = coefficient.term, coefficient.estimate, coefficient.std_error
    if error is None:
        return Inference(term, estimate)
    t, df = estimate / error if error else nan, coefficient.df or df
    if df is None:
        p, margin = erfc(abs(t) / sqrt(2)), Z * error
    else:
        from scipy.special import stdtr

        p, margin = float(2 * stdtr(df, -abs(t))), _t_quantile(df, 0.95) * error
    figures = (t, p, estimate - margin, estimate + margin, df or nan)
    return Inference(term, estimate, error, *(float(x) if isfinite(x) else None for x in figures))


def _t_quantile(df: float, level: float) -> float:
    from scipy.special import stdtrit

    if not 0 < level < 1:
        raise PlainfitError(f"The level must lie between 0 and 1, such as 0.95, not {level}.")
    return float(-stdtrit(df, (1 - level) / 2))


class Summary(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """The fit on the training rows. A figure is None where it is not defined."""

    rows: int
    residual_df: float
    """Rows less terms; after ridge, less the effective number of terms."""
    residual_error: float | None
    r2: float | None
    adjusted_r2: float | None
    f: float | None
    model_df: int
    training_mse: float
    leave_one_out_mse: float | None
    highest_leverage: float


class QuasiFit(Struct, frozen=True, forbid_unknown_fields=True):
    """The fit on the training rows under a log link, before its total is balanced."""

    deviance: float
    null_deviance: float
    dispersion: float | None
    """Pearson's χ² for each residual degree of freedom, if there is one."""

    @property
    def d2(self) -> float | None:
        return 1 - self.deviance / self.null_deviance if self.null_deviance > 0 else None


class Influence(Struct, frozen=True, forbid_unknown_fields=True):
    """A training row on which part of the fit rests."""

    row: int
    """Its number in the source, from 1."""
    leverage: float
    cooks_distance: float | None


class Covariance(Struct, frozen=True, forbid_unknown_fields=True, eq=False):
    """The variance of the fitted value at a row x of these terms is |x @ root|²."""

    terms: tuple[Term, ...]
    """They span what the equation's terms span, but are centred, so that little cancels."""
    root: Floats


class Linear(Predictor, frozen=True, eq=False, kw_only=True, tag="linear"):
    equation: Equation
    """What predicts. It is centred where plain powers would cancel one another."""
    coefficients: tuple[Coefficient, ...]
    """One for each term of the equation, in the same order, but multiplied out to plain powers."""
    centred: tuple[Coefficient, ...] = ()
    """Those of the equation's own terms, if it has centred ones."""
    summary: Summary
    covariance: Covariance | None
    ranges: dict[str, tuple[float, float]]
    """The training range of each number or date that the equation uses."""
    bases: dict[str, str]
    """The base level of each category. A level with no term of its own counts as the base."""
    left_out: tuple[str, ...] = ()
    """Terms that earlier terms determine."""
    influential: tuple[Influence, ...] = ()
    degree: int = 1
    degree_was_chosen: bool = False
    other_degrees: dict[int, Equation] = field(default_factory=dict)
    """For a curve in one column, the fit at each other degree that was tried."""
    ridge: float = 0.0
    robust: bool = False
    """Whether the errors are the sandwich's: as asked, or for the sake of weights or groups."""
    weighted: bool = False
    groups: int = 0
    """How many the errors are clustered by, if any."""
    residuals_look_normal: bool = True
    variances: dict[str, float] = field(default_factory=dict)
    """Over the training rows, the variance of the sum of each column's terms."""
    quasi: QuasiFit | None = None
    """Set under a log link. The equation's `smearing` then balances the training total."""
    shrunk: tuple[str, ...] = ()
    """Terms that a prior holds back, since some rows' rate would otherwise go to zero."""

    @property
    def equations(self) -> tuple[Equation, ...]:
        return (self.equation,)

    @property
    def tables(self) -> Sequence[Tables]:
        return [(self.coefficients, self.centred)]

    def with_tables(self, equations: Sequence[Equation], tables: Sequence[Tables]) -> Self:
        ((plain, centred),) = tables
        return structs.replace(self, equation=equations[0], coefficients=plain, centred=centred)

    @property
    def has_exact_interval(self) -> bool:
        is_classical = self.residuals_look_normal and not self.groups
        return is_classical and self.covariance is not None and self.equation.smearing is None

    @property
    def size(self) -> int:
        return len(self.equation.terms)

    @property
    def parts(self) -> int:
        return self.equation.parts

    @property
    def used_columns(self) -> tuple[str, ...]:
        return self.equation.used_columns

    def estimate(self, table: Table) -> Floats:
        return self.equation.values(table)[:, None]

    def plan(self, schema: Schema) -> Plan:
        return Plan(schema, (Segment((), 1, formula=self.equation.formula()),))

    def importance(self) -> dict[str, float]:
        return shares_of(self.variances)

    def exponentiated(self, smearing: float, data: Dataset) -> "Linear":
        others = {n: each.exponentiated(smearing) for n, each in self.other_degrees.items()}
        return structs.replace(
            self, equation=self.equation.exponentiated(smearing), other_degrees=others
        )

    def inference(self, *, as_written: bool = False) -> list[Inference]:
        """Return the coefficients of plain powers, or of the equation's terms, with t tests."""
        coefficients = (as_written and self.centred) or self.coefficients
        return [tested(each, self.summary.residual_df) for each in coefficients]

    def f_p_value(self) -> float | None:
        from scipy.special import fdtrc

        fit = self.summary
        return None if fit.f is None else float(fdtrc(fit.model_df, fit.residual_df, fit.f))

    def interval(
        self, table: Table, level: float = 0.95, of: Literal["row", "mean"] = "row"
    ) -> Floats:
        """Return each row's low and high: for a new row with normal errors, or the mean of many."""
        if of not in ("row", "mean"):
            raise PlainfitError(f'An interval is of a "row" or a "mean", not of {of!r}.')
        if self.covariance is None:
            raise PlainfitError(
                "Exact intervals are not valid after ridge. Fit without ridge to get them."
                if self.ridge
                else "Some terms are shrunk, so there are no exact intervals. Pool their levels."
                if self.shrunk
                else "No rows are left over to measure the error, so there are no intervals. "
                "Fit fewer terms or more rows."
            )
        variance = np.full(
            len(table), (self.summary.residual_error or 0) ** 2 * (of == "row"), float
        )
        step = _CELLS_AT_ONCE // max(self.size, 1)
        for start in range(0, len(table), step):
            rows = np.arange(start, min(start + step, len(table)))
            spread = design_matrix(self.covariance.terms, table.take(rows)) @ self.covariance.root
            variance[rows] += np.square(spread).sum(axis=1)
        margin = _t_quantile(self._df_of_mean, level) * np.sqrt(variance)
        ends = self.equation.total(table)[:, None] + np.column_stack([-margin, margin])
        # The smearing turns a median into a mean, so a row's own range does without it.
        unsmeared = self.equation.smearing if of == "row" else None
        return self.equation.in_target_units(ends) / (unsmeared or 1)

    def outside(self, table: Table) -> dict[str, Mask]:
        """Return, for each number or date, the rows that lie outside its training range."""
        return {
            name: (table.numbers(name) < low) | (table.numbers(name) > high)
            for name, (low, high) in self.ranges.items()
        }

    def cautions(self, table: Table) -> tuple[Note, ...]:
        """Return warnings that name the rows for which the equation has to extrapolate."""
        return tuple(
            Note(
                "Extrapolated",
                f"{name} is outside the training range in row{'s' * int(rows.sum() > 1)} "
                f"{listing((np.flatnonzero(rows) + 1).tolist())}",
                warning=True,
            )
            for name, rows in self.outside(table).items()
            if rows.any()
        )

    def check(self, schema: Schema) -> None:
        require(not schema.target.classes, "an equation predicts a class")
        for equation in (self.equation, *self.other_degrees.values()):
            equation.check(schema)
        used, fit = set(self.used_columns), self.summary
        check_coefficients(self.equation, self.coefficients, self.centred)
        check_columns(used, self.ranges, self.bases, self.variances, schema)
        check_counts(fit.rows, fit.residual_df, fit.model_df)
        if quasi := self.quasi:
            check_counts(quasi.deviance, quasi.null_deviance, quasi.dispersion or 0)
        is_log = self.quasi is not None and self.equation.smearing is not None
        require(is_log == bool(schema.target.power), "the link does not suit the target")
        require((fit.f or 0) >= 0, "the F statistic is negative")
        if self.covariance:
            terms, root = self.covariance.terms, self.covariance.root
            is_square = root.shape == (len(terms), len(terms)) and len(terms) <= self.size
            require(is_square, "the covariance is incomplete")
            for factor in (factor for term in terms for factor in term.factors):
                require(factor.column in used, "the covariance has an unknown term")
                factor.check(schema)

    @property
    def _df_of_mean(self) -> float:
        """With groups, the harmonic mean of the coefficients' degrees of freedom."""
        own = [1 / each.df for each in self.coefficients if each.df]
        return len(own) / sum(own) if own else self.summary.residual_df


def check_coefficients(
    equation: Equation, plain: tuple[Coefficient, ...], centred: tuple[Coefficient, ...]
) -> None:
    count = len(equation.terms)
    require(len(plain) == count and len(centred) in (0, count), "a term has no coefficient")
    errors = (coefficient.std_error or 0 for coefficient in (*plain, *centred))
    require(all(0 <= error <= 1e300 for error in errors), "a standard error is out of range")
    freedoms = (each.df for each in (*plain, *centred) if each.df is not None)
    require(all(1 <= df < 1e15 for df in freedoms), "a count is out of range")


def check_columns(
    used: Iterable[str],
    ranges: Mapping[str, object],
    bases: Mapping[str, str],
    variances: Mapping[str, float],
    schema: Schema,
) -> None:
    require({*ranges, *bases} == set(used), "a column has no range or base")
    require(all(schema[name].kind != "category" for name in ranges), "a category has a range")
    check_variances(variances, used)


def check_variances(variances: Mapping[str, float], used: Iterable[str]) -> None:
    require(variances.keys() <= set(used), "an unused column has a variance")
    require(all(0 <= each <= 1e300 for each in variances.values()), "a variance is out of range")
