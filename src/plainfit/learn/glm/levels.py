"""Levels and blanks that the training rows lack: those never seen, and those lost in a refit."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from math import prod
from typing import cast

import numpy as np
from msgspec import structs

from plainfit.arrays import Floats, Mask
from plainfit.errors import listing
from plainfit.learn.glm.equations import left_out_notes, uncentred
from plainfit.learn.glm.summary import LevelSummary, TableSummary
from plainfit.learn.glm.terms import POOLED
from plainfit.learn.learner import Learned
from plainfit.models.conditions import Among, Blank
from plainfit.models.equation import INTERCEPT, Equation, Factor, Term, design_matrix, term_of
from plainfit.models.linear import Coefficient, Tables
from plainfit.models.logistic import Logistic, Regression
from plainfit.notes import Note
from plainfit.table.columns import BLANK, CategoryColumn, Table, table_of
from plainfit.table.schema import Schema


class Levels:
    """The categories of an equation, as the rows that it was fitted to have them."""

    def __init__(self, summary: TableSummary, schema: Schema, bases: Mapping[str, str]) -> None:
        self._schema, self._bases = schema, bases
        self._columns = {
            name: each
            for name, each in summary.columns.items()
            if isinstance(each, LevelSummary) and name in bases
        }

    def completed(self, model: Regression, *, is_refit: bool = False) -> Regression:
        """Return the model with its base levels, and with answers for what its rows lacked."""
        equations = [self._with_fallbacks(each, is_refit) for each in model.equations]
        used = set(model.used_columns)
        bases = {name: base for name, base in self._bases.items() if name in used}
        return structs.replace(model.with_tables(equations, model.tables), bases=bases)

    def terms_of(self, old: Regression) -> tuple[Term, ...]:
        """Return the terms for a refit: the old ones, and one for each category's unseen rows.

        Without it, those would be fitted as the base level.
        """
        longest = _longest(old)
        terms = [*longest.terms]
        for name in (name for name in longest.used_columns if name in self._columns):
            own = (f for term, _ in longest.fallbacks for f in term.factors if f.column == name)
            unseen = next((f for f in own if f not in longest.factors), None)
            if isinstance(unseen, Among | Blank):
                column = self._columns[name]
                is_new = unseen.covers(self._table(name, column.present)).any()
                if is_new or (column.has_unknown and isinstance(unseen, Among)):
                    terms.append(term_of(unseen))
        return tuple(terms)

    def refitted(self, old: Regression, learned: Learned, signs: Mapping[str, int]) -> Learned:
        """Return the refit, with what `old` knew of the levels that these rows lack."""
        new = cast(Regression, learned.predictor)
        equations, tables = [*new.equations], [*new.tables]
        for index, earlier in enumerate(_aligned(old, new)):
            if len(earlier.terms) > 1 and equations[index].terms:
                equations[index], tables[index] = self._restored(
                    earlier, equations[index], tables[index], signs
                )
        new, lost = new.with_tables(equations, tables), self._lost(_longest(old))
        of_lost = {uncentred(t).name for t in _longest(old).terms if lost.keys() & t.columns}
        left_out = tuple(name for name in new.left_out if name not in of_lost)
        notes = learned.notes
        if left_out != new.left_out:
            others = (note for note in notes if note.topic != "Left out")
            notes = (*left_out_notes(left_out, new.ridge), *others)
        model = self.completed(structs.replace(new, left_out=left_out), is_refit=True)
        return Learned(model, (*notes, *self._notes(_longest(old))), steps=learned.steps)

    def _with_fallbacks(self, equation: Equation, is_refit: bool) -> Equation:
        """Return the equation under which an unseen level or blank has its column's mean effect."""
        unseen = {
            name: condition
            for name in equation.used_columns
            if name in self._columns and (condition := self._unseen(name, equation, is_refit))
        }
        tables = {name: self._table(name, self._columns[name].present) for name in unseen}

        def choices(factor: Factor) -> Iterator[tuple[Factor, float]]:
            yield factor, 1.0
            if isinstance(factor, Among | Blank) and (name := factor.column) in unseen:
                weights = np.array(self._columns[name].weights)
                yield unseen[name], float(weights @ factor.covers(tables[name]) / weights.sum())

        sums: dict[tuple[Factor, ...], float] = defaultdict(float)
        for term, coefficient in zip(equation.terms, equation.coefficients, strict=True):
            for choice in [*product(*map(choices, term.factors))][1:]:
                factors, shares = zip(*choice, strict=True)
                sums[factors] += coefficient * prod(shares)
        fallbacks = tuple(
            (Term(" * ".join(f.column for f in factors) + " (unseen)", factors), total)
            for factors, total in sums.items()
        )
        return structs.replace(equation, fallbacks=fallbacks)

    def _lost(self, old: Equation) -> dict[str, list[str | None]]:
        """Return the levels, and None for a blank, that `old` knew and that these rows lack."""
        lost = {}
        for name in (name for name in old.used_columns if name in self._columns):
            own = [factor for factor in old.factors if factor.column == name]
            named = {v for f in own if isinstance(f, Among) and not f.negated for v in f.levels}
            named.add(self._bases[name])
            known: list[str | None] = [
                level for level in self._schema[name].levels if level in named
            ]
            known += [None] * (Blank(name) in own)
            present = set(self._columns[name].present)
            if absent := [level for level in known if level not in present]:
                lost[name] = absent
        return lost

    def _can_keep(self, old: Equation, name: str) -> bool:
        """Return whether a lost level has one effect, and a present one to be measured from."""
        is_alone = all(len(term.factors) == 1 for term in old.terms if name in term.columns)
        return is_alone and bool(self._columns[name].present)

    def _restored(
        self,
        old: Equation,
        new: Equation,
        tables: Tables,
        signs: Mapping[str, int],
    ) -> tuple[Equation, Tables]:
        """Return `new` with each lost level as far from its column's mean as it was in `old`.

        A coefficient that moves has no error.
        """
        values = dict(zip(new.terms, new.coefficients, strict=True))
        moves: dict[Term, float] = defaultdict(float)
        for name, lost in self._lost(old).items():
            if self._can_keep(old, name):
                for term, move in self._moves(name, lost, old, values, signs.get(name, 0)):
                    moves[term] += move
        if not moves:
            return new, tables
        ranks = {uncentred(term).name: rank for rank, term in enumerate(old.terms)}
        terms = sorted(
            dict.fromkeys([*values, *moves]), key=lambda t: ranks.get(uncentred(t).name, len(ranks))
        )

        def moved(table: tuple[Coefficient, ...]) -> Iterator[Coefficient]:
            rows = dict(zip(new.terms, table, strict=True))
            for term in terms:
                row = rows.get(term, Coefficient(term.name, 0.0, None))
                yield (
                    Coefficient(row.term, row.estimate + moves[term], None)
                    if term in moves
                    else row
                )

        coefficients = tuple(values.get(term, 0.0) + moves.get(term, 0.0) for term in terms)
        equation = structs.replace(new, terms=tuple(terms), coefficients=coefficients)
        plain, centred = tables
        return equation, (tuple(moved(plain)), tuple(moved(centred)) if centred else ())

    def _notes(self, old: Equation) -> Iterator[Note]:
        for name, lost in self._lost(old).items():
            levels = listing(level or "a blank" for level in lost)
            fate = "the earlier model's difference from the average row is kept, with no error"
            if not self._can_keep(old, name):
                fate = "such a row counts as unseen, and gets the column's average"
            yield Note("No rows", f"{name}: none has {levels}, so {fate}", warning=True)

    def _moves(
        self,
        name: str,
        lost: list[str | None],
        old: Equation,
        values: Mapping[Term, float],
        sign: int,
    ) -> Iterator[tuple[Term, float]]:
        """Yield the changes of coefficients that move the lost levels and no others."""
        column, spec = self._columns[name], self._schema[name]
        own = {t: c for t, c in zip(old.terms, old.coefficients, strict=True) if name in t.columns}
        levels = [*column.present, *lost]
        x, count = design_matrix([*own], self._table(name, levels)), len(column.present)
        before, now = x @ [*own.values()], x @ [values.get(term, 0.0) for term in own]
        wanted = before + np.average((now - before)[:count], weights=column.weights)
        wanted[:count] = now[:count]
        if sign:
            ranked = [levels.index(level) for level in spec.levels if level in levels]
            wanted[ranked] = sign * _held_between(sign * wanted[ranked], np.less(ranked, count))
        terms = [*own]
        if INTERCEPT in values:
            terms, x = [INTERCEPT, *terms], np.column_stack([np.ones(len(x)), x])
        moves = np.linalg.lstsq(x, wanted - now)[0]
        noise = 1e-12 * np.abs([*wanted, *now]).max()
        for term, move in zip(terms, moves.tolist(), strict=True):
            total = values.get(term, 0.0) + move
            if abs(move) > noise:  # a step that is all but zero must not take the wrong sign
                yield term, move if abs(total) > noise else -values.get(term, 0.0)

    def _unseen(self, name: str, equation: Equation, is_refit: bool) -> Among | Blank | None:
        """Return the condition for what has no effect of its own, if there can be such a thing."""
        column, spec = self._columns[name], self._schema[name]
        own = [factor for factor in equation.factors if factor.column == name]
        if not column.present or any(isinstance(f, Among) and f.negated for f in own):
            return None
        has_blanks = None in column.present or Blank(name) in own
        if self._bases[name] == POOLED:
            return None if has_blanks else Blank(name)
        known = {*column.present, *(v for f in own if isinstance(f, Among) for v in f.levels)}
        if is_refit and self._can_keep(equation, name):
            known.add(self._bases[name])
        levels = tuple(level for level in spec.levels if spec.ordered or level in known)
        return Among(name, levels, not has_blanks, negated=True)

    def _table(self, name: str, cells: Sequence[str | None]) -> Table:
        levels = tuple(cell for cell in cells if cell is not None)
        codes = {level: code for code, level in enumerate(levels)}
        column = np.array([BLANK if cell is None else codes[cell] for cell in cells], np.int32)
        return table_of(CategoryColumn(name, column, levels))


def _longest(model: Regression) -> Equation:
    return max(model.equations, key=lambda each: len(each.terms))


def _aligned(old: Regression, new: Regression) -> Sequence[Equation]:
    """Return the old equations as log-odds against the new model's base class."""
    if not (isinstance(old, Logistic) and isinstance(new, Logistic)) or old.base == new.base:
        return old.equations
    terms = _longest(old).terms
    by_term = [dict(zip(e.terms, e.coefficients, strict=True)) for e in old.equations]
    rows = np.array([[own.get(term, 0.0) for term in terms] for own in by_term])
    rows = -rows if old.link == "logit" else rows - rows[new.base]
    return [Equation(terms, tuple(row)) for row in rows.tolist()]


def _held_between(values: Floats, is_fixed: Mask) -> Floats:
    """Return rising values, in which those that are fixed, and rise already, have not moved."""
    ceilings = np.minimum.accumulate(np.where(is_fixed, values, np.inf)[::-1])[::-1]
    return np.asarray(np.maximum.accumulate(np.minimum(values, ceilings)))
