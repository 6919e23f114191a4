"""Rating tables: a base rate, times a rounded factor for each range of each column."""

from collections.abc import Sequence
from functools import cached_property
from math import exp, log

import numpy as np
from msgspec import structs

from plainfit.arrays import Floats, totals
from plainfit.errors import PlainfitError, not_found
from plainfit.learn.additive.cards import CardLearner
from plainfit.learn.additive.effects import Tally, card_fields, range_effects
from plainfit.learn.additive.search import Form
from plainfit.learn.learner import Learned
from plainfit.models.rating_table import RatingTable, rate_errors
from plainfit.models.scorecard import Card
from plainfit.options import Label, Options
from plainfit.table.codes import tagged
from plainfit.table.columns import CategoryColumn, Column, NumberColumn, table_of
from plainfit.table.dataset import Dataset
from plainfit.table.raw import text_of
from plainfit.table.roles import predictor_named
from plainfit.table.schema import ColumnSpec
from plainfit.work import Work

_FACTOR_DIGITS, _BASE_DIGITS = 3, 6


def learn(data: Dataset, options: Options, work: Work) -> Learned:
    return _RatingLearner(data, options, 1).learn(work)


def recount(model: RatingTable, data: Dataset, options: Options, work: Work) -> Learned:
    """Return the same ranges with their factors from these rows."""
    return _RatingLearner(data, options, 1).recount(model)


class _RatingLearner(CardLearner):
    form = Form("ranges", "tables", most=70, size_penalty=0.0002, patience=7)

    def fit(self, tallies: Sequence[Tally], earlier: Card | None = None) -> RatingTable:
        data, likelihood, references = self.data, self.likelihood, self._references
        known = [logs for _, logs, _ in earlier.card] if earlier else []
        effects = range_effects(tallies, likelihood, follows_rates=False, known=known)
        logs = [
            _log_factors(own, tally, references.get(tally.characteristic.column))
            for own, tally in zip(effects, tallies, strict=True)
        ]
        exposure = data.weights[data.rows]
        expected, actual = exposure.copy(), exposure * data.y[data.rows]
        for own, tally in zip(logs, tallies, strict=True):
            expected *= np.exp(own)[tally.indices]
        # From the rounded factors, so that the answers add up to the training total.
        total = actual.sum() or exp(likelihood.centre) * exposure.sum()
        base = _significant(total / expected.sum(), _BASE_DIGITS)
        expected *= base
        fields = card_fields(log(base), logs, tallies, (exposure, actual), data, likelihood)
        fields["equations"] = (structs.replace(fields["equations"][0], smearing=1.0),)
        cells = [(np.zeros(len(exposure), np.intp), 1)]
        cells += [(each.indices.astype(np.intp), each.characteristic.size) for each in tallies]
        return RatingTable(
            **fields,
            link="identity",
            expected=tuple(np.concatenate([totals(i, expected, n)[:n] for i, n in cells]).tolist()),
            errors=tuple(np.concatenate([rate_errors(data, *each) for each in cells]).tolist()),
        )

    @cached_property
    def _references(self) -> dict[str, Column]:
        schema = self.data.schema
        given = self.options.get("reference", {}).items()
        specs = ((predictor_named(name, schema, "--reference"), value) for name, value in given)
        return {spec.name: _cell(spec, value) for spec, value in specs}


def _log_factors(effects: Floats, tally: Tally, reference: Column | None) -> Floats:
    """Return the logarithms of a column's rounded factors. The fallback's is their mean.

    They are measured from the range that holds the reference, or else has most exposure.
    """
    each = tally.characteristic
    base = tally.weights.argmax() if reference is None else each.apply(table_of(reference))[0]
    factors = np.exp(effects - effects[base])
    factors[each.size :] = tally.average(factors) or 1
    return np.log([_significant(factor, _FACTOR_DIGITS) for factor in factors.tolist()])


def _cell(spec: ColumnSpec, value: Label) -> Column:
    """Return a reference as a column of one cell."""
    text = text_of(value)
    if spec.kind == "category":
        if text not in spec.levels:
            raise not_found(f"level of {spec.name}", text, spec.levels)
        return CategoryColumn(spec.name, np.zeros(1, np.int32), (text,))
    try:
        number = (
            float(text) if spec.kind == "number" else float(np.datetime64(text, "D").astype(int))
        )
    except ValueError:
        raise PlainfitError(
            f'--reference needs a {spec.kind} in one of the ranges of "{spec.name}", not "{text}".'
        ) from None
    code = tagged(spec.special.index(number)) if number in spec.special else number
    return NumberColumn(spec.name, np.array([code]))


def _significant(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")
