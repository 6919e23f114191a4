"""From columns and options to terms: powers, contrasts, blanks, products and functions."""

from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from itertools import combinations, compress, product
from math import floor, isfinite, isqrt, log10, nan

import numpy as np
from msgspec import structs

from plainfit.arrays import Floats
from plainfit.errors import PlainfitError, listing, not_found
from plainfit.learn.glm.source import Block, BlockSource, DesignMatrix
from plainfit.models.conditions import Among, Blank, only_codes
from plainfit.models.equation import (
    INTERCEPT,
    MAX_POWER,
    Factor,
    Function,
    Power,
    Term,
    term_of,
)
from plainfit.notes import Note
from plainfit.options import Options
from plainfit.table.codes import code_places
from plainfit.table.dates import to_datetime, to_days
from plainfit.table.floats import exact
from plainfit.table.names import find, flag
from plainfit.table.raw import text_of
from plainfit.table.roles import by_column, directions, predictor_named
from plainfit.table.schema import ColumnSpec, Schema

MAX_TERMS = 20_000
MAX_CELLS = 2_500**2
"""Of the triangular factor: terms × the lesser of terms and rows."""
MAX_EXPONENT = 100
"""Terms lie within 10 to plus or minus this power, so that their products cannot overflow."""
HIGHEST_AUTO_DEGREE = 12

POOLED = "any rarer level"
"""The base of a category in which only the commonest levels have terms."""

_FEW_LEVELS = 20
_FEWEST_ROWS = 3
_FEWEST_EVENTS = 2
"""A level with fewer rows, or with too few to expect so many events, is thin."""
_AUTO_BUDGET = 5e10
"""Rows × terms², past which `auto` tries no higher degree than 3."""


@dataclass(frozen=True)
class NumberSummary:
    """A number or date column, or the target. One that is wholly blank counts as all zero."""

    mean: float
    low: float
    high: float
    has_blanks: bool
    is_date: bool = False
    is_clock: bool = False
    """Whether it is a time of day or a duration, which is held in days as a date is."""
    codes: tuple[int, ...] = ()
    """The indices of the special codes that rows hold. They count as neither amounts nor blanks."""

    @property
    def span(self) -> float:
        return self.high - self.low

    @property
    def magnitude(self) -> float:
        return max(-self.low, self.high)

    @property
    def centre(self) -> float:
        """A round number near the mean, such as 2020; for a date, a round time or a New Year."""
        if self.is_date and not self.is_clock and self.span >= 365:
            return to_days(date(to_datetime(self.mean + 182).year, 1, 1))
        return self._rounded_mean(1)

    @property
    def fill(self) -> float:
        """The mean, short enough to print."""
        return self._rounded_mean(4)

    def _rounded_mean(self, digits: int) -> float:
        if not self.span or not isfinite(self.span):
            return self.low
        for ticks in (1, 24, 1_440, 86_400) if self.is_date else ():
            if self.span * ticks >= 5.0 ** (digits - 1):
                return round(self.mean * ticks) / ticks
        return round(self.mean, digits - floor(log10(self.span))) + 0.0


@dataclass(frozen=True)
class LevelSummary:
    """The levels of a category that rows hold, in order, with None last for blanks."""

    present: tuple[str | None, ...]
    counts: tuple[int, ...]
    """The rows of each."""
    weights: tuple[float, ...] = ()
    has_unknown: bool = False
    """Whether some row has a level that the schema lacks, as in a refit."""

    @property
    def rows(self) -> int:
        """Those that are not blank."""
        return sum(
            n for n, level in zip(self.counts, self.present, strict=True) if level is not None
        )


@dataclass(frozen=True)
class TableSummary:
    """What one pass shows of the rows: all that is needed to lay out the terms."""

    entries: int
    """The rows as they are stored, which decide the work."""
    rows: int
    """The rows as in the expanded table, which decide the evidence."""
    weight: float
    target: NumberSummary
    columns: dict[str, NumberSummary | LevelSummary]
    is_weighted: bool
    has_groups: bool

    def numbers(self, name: str) -> NumberSummary:
        column = self.columns[name]
        assert isinstance(column, NumberSummary)
        return column

    def ranges(self, names: Container[str]) -> dict[str, tuple[float, float]]:
        """Return the lowest and highest value of those of the columns that are numbers or dates."""
        columns = ((name, each) for name, each in self.columns.items() if name in names)
        return {
            name: (each.low, each.high) for name, each in columns if isinstance(each, NumberSummary)
        }


@dataclass(frozen=True)
class _ColumnSums:
    """Arrays have an entry per number column, and one for the target."""

    entries: int
    rows: int
    is_weighted: bool
    has_groups: bool
    weight: Floats
    total: Floats
    low: Floats
    high: Floats
    blanks: Floats
    level_counts: list[Floats]

    def merged(self, other: "_ColumnSums") -> "_ColumnSums":
        return _ColumnSums(
            self.entries + other.entries,
            self.rows + other.rows,
            self.is_weighted,
            self.has_groups,
            self.weight + other.weight,
            self.total + other.total,
            np.fmin(self.low, other.low),
            np.fmax(self.high, other.high),
            self.blanks + other.blanks,
            [a + b for a, b in zip(self.level_counts, other.level_counts, strict=True)],
        )

    def numbers(self, index: int, is_date: bool = False, is_clock: bool = False) -> NumberSummary:
        if not self.weight[index]:
            return NumberSummary(0.0, 0.0, 0.0, has_blanks=False)
        mean = float(self.total[index]) / float(self.weight[index])
        low, high = float(self.low[index]), float(self.high[index])
        has_blanks = bool(self.blanks[index])
        return NumberSummary(min(max(low, mean), high), low, high, has_blanks, is_date, is_clock)


def summarised(source: BlockSource, names: Container[str] | None = None) -> TableSummary:
    """Return the summary of the named columns, or of all that are not set aside."""
    usable = (spec for spec in source.schema.columns if not spec.set_aside)
    specs = [spec for spec in usable if names is None or spec.name in names]
    numbers = [spec for spec in specs if spec.kind != "category"]
    design = DesignMatrix(tuple(Term(spec.name, (Power(spec.name, fill=nan),)) for spec in numbers))
    counted = [spec for spec in specs if spec.kind == "category" or spec.special]
    sums = source.gather(design, partial(_column_sums, counted), _ColumnSums.merged)
    found: dict[str, NumberSummary | LevelSummary] = {
        spec.name: sums.numbers(index, spec.kind == "date", bool(spec.clock))
        for index, spec in enumerate(numbers)
    }
    for spec, (rows, weights) in zip(counted, sums.level_counts, strict=True):
        counts = np.ceil(rows).astype(np.intp)
        if isinstance(amounts := found.get(spec.name), NumberSummary):
            codes = tuple(np.flatnonzero(counts[:-1]).tolist())
            found[spec.name] = replace(amounts, has_blanks=bool(counts[-1]), codes=codes)
        else:
            present = tuple(compress((*spec.levels, None), counts))
            sizes, shares = (tuple(each[counts > 0].tolist()) for each in (counts, weights))
            found[spec.name] = LevelSummary(
                present, sizes, shares, bool(rows.sum() < sums.rows - 0.5)
            )
    columns = {spec.name: found[spec.name] for spec in specs}
    totals = sums.entries, sums.rows, float(sums.weight[-1])
    return TableSummary(*totals, sums.numbers(-1), columns, sums.is_weighted, sums.has_groups)


def _column_sums(counted: list[ColumnSpec], block: Block) -> _ColumnSums:
    values, weights = block.values(), block.weights
    low, high = values.min(axis=1), values.max(axis=1)
    known, blanks = np.full(len(values), weights.sum()), np.zeros(len(values))
    if np.isnan(low).any():
        blank = np.isnan(values)
        low, high = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
        known, blanks, values = ~blank @ weights, blank @ weights, np.where(blank, 0, values)
    with np.errstate(over="ignore", invalid="ignore"):  # such a column is refused by its range
        total = np.clip(values @ weights, -1e300, 1e300)
    counts = [_counts(spec, block) for spec in counted]
    sampling = int(block.counts.sum()), block.data.is_weighted, block.data.groups is not None
    return _ColumnSums(len(weights), *sampling, known, total, low, high, blanks, counts)


def _counts(spec: ColumnSpec, block: Block) -> Floats:
    """Return the rows, and the weight, of each known level or special code and last of blanks."""
    sizes = np.array([block.counts, block.weights])
    if spec.special:
        cells = block.data.features.numbers(spec.name)[block.rows]
        indices, sizes = code_places(cells[np.isnan(cells)]), sizes[:, np.isnan(cells)]
    else:
        indices = block.data.features.category(spec.name).codes[block.rows]
    known = len(spec.special or spec.levels)
    return np.roll([np.bincount(indices + 1, s, known + 1)[: known + 1] for s in sizes], -1, axis=1)


def level_term(spec: ColumnSpec, level: str | None, base: str | None = None) -> Term:
    """Return the term of a level, or of None, a blank.

    If ordered, it is that level and all that lie beyond it as seen from the base.
    """
    if level is None:
        return term_of(Blank(spec.name))
    if spec.ordered:
        index = spec.levels.index(level)
        if base is not None and index < spec.levels.index(base):
            return Term(f"{spec.name}<={level}", (Among(spec.name, spec.levels[: index + 1]),))
        return Term(f"{spec.name}>={level}", (Among(spec.name, spec.levels[index:]),))
    return term_of(Among(spec.name, (level,)))


def flag_terms(spec: ColumnSpec, column: NumberSummary) -> list[Term]:
    """Return the terms for a number's special codes and its blanks."""
    name, codes = spec.name, spec.special
    flags = [Term(f"{name}={exact(codes[i])}", (only_codes(name, [i]),)) for i in column.codes]
    blank = (
        structs.replace(only_codes(name, range(len(codes))), blank=True) if codes else Blank(name)
    )
    return flags + [Term(f"{name} is blank", (blank,))] * column.has_blanks


class Expansion:
    """The terms that the options ask for, lowest degree first."""

    def __init__(
        self,
        summary: TableSummary,
        options: Options,
        schema: Schema,
        budget: int | None = None,
        event_rate: float = 1.0,
    ) -> None:
        """With a `budget`, rare levels get no terms if there would be more than that many in all.

        `event_rate` is the share of rows with a rarer outcome, which are what fixes a term.
        """
        self._summary, self._options, self._schema = summary, options, schema
        self._intercept = options.get("intercept", True)
        self._interactions = options.get("interactions", False)
        self._standardize = options.get("standardize", True)
        if not (self._standardize or options.get("ridge")):
            raise PlainfitError("--no-standardize applies only to ridge. Add --ridge, or drop it.")
        if options.get("ridge") and options.get("robust"):
            raise PlainfitError(
                "Ridge leaves no standard errors to make robust. Drop one of the two."
            )
        self._monotone = directions(schema, options)
        self._functions = _functions(summary, options, schema)
        self._degrees = _degrees(summary, options, schema)
        self._kept_linear = self._keep_monotone(options)
        named = (*options.get("keep", ()), *options.get("columns", ()))
        self._references = _references(options, schema)
        self._named = {*self._monotone, *self._references, *(find(n, schema.names) for n in named)}
        most = MAX_TERMS if budget is None else self._levels_within(budget)
        self._pooled = self._common_levels(
            most, max(_FEWEST_EVENTS / (event_rate or 1), _FEWEST_ROWS)
        )
        """For each category whose rare levels share the base, the levels that get terms."""
        self._linear = self._first_order_terms()
        self.degree = max(self._degrees.values(), default=1)
        """The highest that is asked for, or that `auto` tries."""
        if options.get("degree") == "auto":
            while self.degree > 1 and not self._is_worth_trying(self.degree, budget):
                self.degree -= 1
        self._refuse_excess()

    @property
    def bases(self) -> dict[str, str]:
        """The level of each category that has no term."""
        return {
            name: POOLED if name in self._pooled else self._base(name, column) or "blank"
            for name, column in self._summary.columns.items()
            if isinstance(column, LevelSummary)
        }

    @property
    def notes(self) -> Iterator[Note]:
        for name in self._summary.columns:
            undo = flag("keep", name)
            if self._is_label(name):
                yield Note("Not used", f"{name}: too few rows per level for a term each ({undo})")
            elif name in self._pooled:
                count = len(self._pooled[name])
                which = (
                    f"{count:,} commonest levels get terms"
                    if count > 1
                    else "commonest level gets a term"
                )
                text = f"{name}: only its {which} ({undo})"
                yield Note("Rare levels", text)
        if self._kept_linear:
            text = f"{listing(self._kept_linear)}: no powers or products, as --monotone must hold"
            yield Note("Straight", text)

    def design(self, degree: int) -> DesignMatrix:
        terms = [INTERCEPT] * self._intercept
        for name, own in self._linear.items():
            terms += [*own, *self._flags(name)]
        terms += [term_of(function) for function in self._functions]
        if self._interactions:
            pairs = combinations(self._multiplied, 2)
            terms += [term_of(*factors) for pair in pairs for factors in product(*pair)]
        terms += [
            term_of(structs.replace(self._power(name), power=power))
            for power in range(2, degree + 1)
            for name, highest in self._degrees.items()
            if power <= highest
        ]
        return design_of(tuple(terms), self._summary, self._options)

    @property
    def _is_centred(self) -> bool:
        return self._intercept and self._standardize

    @property
    def _multiplied(self) -> list[list[Factor]]:
        """The factors of each column that enters products."""
        free = (own for name, own in self._linear.items() if name not in self._monotone)
        return [[term.factors[0] for term in own] for own in free]

    def _keep_monotone(self, options: Options) -> list[str]:
        """Give steered columns no powers, and return those that lose powers or products by it."""
        asked = options.get("degree")
        by_name = isinstance(asked, Mapping)
        lost = []
        for name in self._monotone:
            degree = self._degrees.get(name, 1)
            if (by_name and degree > 1) or any(each.column == name for each in self._functions):
                raise PlainfitError(
                    f'A power or function of "{name}" could turn back, so --monotone cannot hold. '
                    "Leave the column straight, or use --model additive for a monotone curve."
                )
            if degree > 1:
                self._degrees[name] = 1
            if degree > 1 or self._interactions:
                lost.append(name)
        return lost

    def _levels_within(self, budget: int) -> int:
        """Return the most levels that any category may have terms for."""
        columns = [each for name, each in self._summary.columns.items() if not self._is_label(name)]
        sizes = np.array(
            [len(each.present) if isinstance(each, LevelSummary) else 1 for each in columns]
        )
        fitting = (
            n for n in range(budget, _FEW_LEVELS, -1) if np.minimum(sizes, n).sum() <= budget
        )
        return next(fitting, _FEW_LEVELS)

    def _common_levels(self, most: int, thin: float) -> dict[str, list[str | None]]:
        """Pool a category's levels past the `most` commonest, and thin ones if there are many."""
        pooled = {}
        for name, column in self._summary.columns.items():
            is_free = name not in self._named and not self._schema[name].ordered
            if isinstance(column, LevelSummary) and is_free:
                counts = np.array(column.counts)
                thick = int(np.count_nonzero(counts >= thin))
                kept = min(most, thick) if 0 < thick < len(counts) - _FEW_LEVELS else most
                if len(counts) > kept + 1:
                    common = np.sort(np.argsort(-counts, kind="stable")[:kept])
                    pooled[name] = [column.present[index] for index in common]
        return pooled

    def _base(self, name: str, column: LevelSummary) -> str | None:
        """Return the reference level; or the first, if there is none or a fold lacks it."""
        level = self._references.get(name)
        return level if level is not None and level in column.present else column.present[0]

    def _is_label(self, name: str) -> bool:
        """Return whether a column's terms would only learn single rows by heart, as a name's do."""
        column = self._summary.columns[name]
        if isinstance(column, NumberSummary) or name in self._named:
            return False
        return len(column.present) > max(_FEW_LEVELS, column.rows // 2 + 1)

    def _first_order_terms(self) -> dict[str, list[Term]]:
        """Return each column's terms. With no intercept, the first category keeps every level."""
        terms: dict[str, list[Term]] = {}
        has_base = self._intercept
        for name, column in self._summary.columns.items():
            if self._is_label(name):
                continue
            if isinstance(column, LevelSummary):
                base = self._base(name, column) if has_base else None
                others = (level for level in column.present if not has_base or level != base)
                levels = self._pooled.get(name, others)
                terms[name] = [level_term(self._schema[name], level, base) for level in levels]
                has_base = True
            elif self._degrees[name]:
                terms[name] = [term_of(self._power(name))]
            elif any(function.column == name for function in self._functions):
                terms[name] = []
        return terms

    def _power(self, name: str) -> Power:
        column = self._summary.numbers(name)
        return Power(name, column.fill, centre=column.centre if self._is_centred else 0.0)

    def _flags(self, name: str) -> list[Term]:
        column = self._summary.columns[name]
        return flag_terms(self._schema[name], column) if isinstance(column, NumberSummary) else []

    def _count(self, degree: int) -> int:
        """Return how many terms `design` would make."""
        widths = [len(factors) for factors in self._multiplied]
        products = (sum(widths) ** 2 - sum(w * w for w in widths)) // 2 * self._interactions
        powers = sum(max(min(degree, highest) - 1, 0) for highest in self._degrees.values())
        flags = sum(len(self._flags(name)) for name in self._linear)
        straight = sum(map(len, self._linear.values()))
        return self._intercept + straight + flags + len(self._functions) + products + powers

    @property
    def _most_terms(self) -> int:
        return min(MAX_TERMS, max(isqrt(MAX_CELLS), MAX_CELLS // self._summary.entries))

    def _is_worth_trying(self, degree: int, budget: int | None) -> bool:
        terms, rows = self._count(degree), self._summary.entries
        return (
            terms <= min(self._most_terms, budget or MAX_TERMS)
            and (degree <= 3 or (rows * terms**2 <= _AUTO_BUDGET and terms < rows))
            and all(is_in_range(self._summary.numbers(name), degree) for name in self._degrees)
        )

    def _refuse_excess(self) -> None:
        if (count := self._count(self.degree)) > self._most_terms:
            widest = max(self._linear, key=lambda name: len(self._linear[name]), default="")
            levels = len(self._linear.get(widest, ()))
            fix = f'Leave out "{widest}", which has {levels:,} of them (--ignore)'
            raise PlainfitError(
                f"The equation would have {count:,} terms, and the limit for this table is "
                f"{self._most_terms:,}. {fix if levels > 100 else 'Use fewer --columns'}, "
                "lower the --degree, or do without --interactions."
            )
        if not count:
            raise PlainfitError("The equation would have no terms. Allow the intercept.")
        powers = [
            (name, self._summary.numbers(name), max(min(highest, self.degree), self._interactions))
            for name, highest in self._degrees.items()
        ]
        for name, column, power in [(self._schema.target.name, self._summary.target, 1), *powers]:
            if not is_in_range(column, power):
                raise out_of_range(name if power == 1 else f"{name}^{power}")


def design_of(terms: tuple[Term, ...], summary: TableSummary, options: Options) -> DesignMatrix:
    """Return the design of these terms, with y centred if a free intercept can make up for that."""
    standardize = options.get("standardize", True)
    is_centred = standardize and terms[:1] == (INTERCEPT,)
    return DesignMatrix(terms, summary.target.centre if is_centred else 0.0, standardize)


def refilled(terms: Iterable[Term], summary: TableSummary) -> tuple[Term, ...]:
    """Return the terms with these rows' means standing in for blanks."""

    def factor(old: Factor) -> Factor:
        if isinstance(old, Power | Function) and (column := summary.numbers(old.column)).span:
            return structs.replace(old, fill=column.fill)
        return old

    return tuple(structs.replace(term, factors=tuple(map(factor, term.factors))) for term in terms)


def out_of_range(term: str) -> PlainfitError:
    return PlainfitError(
        f'"{term}" is too large or too small for least squares, which works between '
        f"1e-{MAX_EXPONENT} and 1e{MAX_EXPONENT}. Change its units, or lower the degree."
    )


def is_in_range(column: NumberSummary, power: int) -> bool:
    sizes = (size for size in (column.magnitude, column.span) if size and power)
    return all(abs(log10(size)) * power <= MAX_EXPONENT for size in sizes)


def _degrees(summary: TableSummary, options: Options, schema: Schema) -> dict[str, int]:
    """Return the highest power of each number or date."""
    names = [name for name, column in summary.columns.items() if isinstance(column, NumberSummary)]
    asked = options.get("degree", 1)
    if isinstance(asked, Mapping):
        given = {_number(name, summary, schema, "a degree"): n for name, n in asked.items()}
        degrees = {name: given.get(name, 1) for name in names}
    else:
        degrees = dict.fromkeys(names, HIGHEST_AUTO_DEGREE if asked == "auto" else asked)
    if max(degrees.values(), default=0) > MAX_POWER:
        raise PlainfitError(
            f"A degree of {max(degrees.values()):,} is too large to fit: the limit is {MAX_POWER}. "
            "Lower it, or use --degree auto."
        )
    return degrees


def _references(options: Options, schema: Schema) -> dict[str, str]:
    """Return the base level of each column that `reference` names."""
    found = {}
    for name, level in by_column(options.get("reference", {}), schema.names).items():
        spec = predictor_named(name, schema, "--reference")
        if spec.kind != "category":
            raise PlainfitError(
                f'--reference names a level, but "{name}" is a {spec.kind}. '
                f"To give each of its values a term, add {flag('categorical', name)}."
            )
        if text_of(level) not in spec.levels:
            raise not_found(f'level of "{name}" called', text_of(level), spec.levels)
        found[name] = text_of(level)
    return found


def _functions(summary: TableSummary, options: Options, schema: Schema) -> list[Function]:
    functions = []
    for name, (wanted, function) in options.get("basis", {}).items():
        column = _number(wanted, summary, schema, "a function")
        if name in summary.columns or name == INTERCEPT.name:
            raise PlainfitError(f'There is already a term "{name}". Rename the function.')
        functions.append(Function(column, summary.numbers(column).fill, name, function))
    return functions


def _number(wanted: str, summary: TableSummary, schema: Schema, use: str) -> str:
    """Return the usable number or date that a user means."""
    name = find(wanted, schema.names)
    if name not in summary.columns:
        raise not_found("usable column", name, summary.columns)
    if isinstance(summary.columns[name], LevelSummary):
        raise PlainfitError(f'"{name}" is a category, so it cannot have {use}. Name a number.')
    return name
