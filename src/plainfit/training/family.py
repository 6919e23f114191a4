"""The family of a numeric target: the one that was named, or the one that its values call for."""

from dataclasses import replace
from functools import partial
from operator import add
from typing import NamedTuple

import numpy as np
from msgspec import structs

from plainfit.arrays import Floats, Mask
from plainfit.errors import PlainfitError
from plainfit.learn.sources import RowSource
from plainfit.notes import Note
from plainfit.options import Options
from plainfit.table.dataset import Dataset
from plainfit.table.rates import check_range
from plainfit.table.schema import Schema

_POWERS = {"normal": 0.0, "poisson": 1.0, "tweedie": 1.5, "gamma": 2.0}
_SMALL_COUNT = 10
_LARGEST_RATE_OF_COUNTS = 100
_FEWEST_ROWS = 50
"""In a smaller table a run of zeros says little, and least squares is what is expected."""


class _Census(NamedTuple):
    """Numbers of rows, by their count or amount."""

    rows: float
    negative: float
    zero: float
    one: float
    fractional: float
    small: float
    """Positive, and at most _SMALL_COUNT."""
    total: float
    exposure: float

    @property
    def positive(self) -> float:
        return self.rows - self.negative - self.zero

    @property
    def suits_a_log_link(self) -> bool:
        """A flag of 0 and 1 does not: its mean is a probability."""
        has_amounts = not self.negative and self.one < self.positive
        return has_amounts and self.rows >= _FEWEST_ROWS

    @property
    def holds_counts(self) -> bool:
        """Costs can be whole too, but they jump from zero to large values, or are large a unit."""
        if self.fractional:
            return False
        is_dense = (
            10 * self.zero < self.rows and self.total < _LARGEST_RATE_OF_COUNTS * self.exposure
        )
        return is_dense or 10 * self.small >= self.positive


def with_family(
    table: RowSource, options: Options, *, may_guess: bool, is_needed: bool = False
) -> tuple[RowSource, tuple[Note, ...]]:
    """Return the rows under a schema that has the family, and a note if it was guessed.

    With `is_needed` or an exposure, the guess is never the normal family.
    """
    target, named = table.schema.target, options.get("family")
    if "tweedie_power" in options and (named := named or "tweedie") != "tweedie":
        raise PlainfitError(f"--tweedie-power is for --family tweedie, not {named}. Leave it out.")
    is_needed |= target.exposure is not None
    if "target_scale" in options or "criterion" in options:
        if options.get("target_scale") == "log" and (is_needed or _POWERS[named or "normal"]):
            raise PlainfitError(
                "--target-scale log does not go with --exposure, or with a family whose effects "
                "already multiply. Leave it out."
            )
        if "criterion" in options and _POWERS[named or "normal"]:
            raise PlainfitError("--criterion and --family each set the loss. Give only one.")
        named = named or ("normal" if "criterion" in options or not is_needed else None)
    if target.classes or not (named or is_needed or may_guess):
        return table, ()
    name, reason = (named, "") if named else _guessed(table, is_needed)
    if not (power := options.get("tweedie_power", _POWERS[name])):
        return table, ()
    schema = structs.replace(table.schema, target=structs.replace(target, power=power))
    table = table.changed(partial(_under, schema), schema)
    if not table.gather(_positive_rows, add):
        raise PlainfitError(
            f"{target.name} is 0 in every row, so it has no rate to explain. Name another target."
        )
    other = "normal" if not is_needed else "tweedie" if name == "poisson" else "poisson"
    note = Note("Family", f"{name}, as {target.name} {reason} (or --family {other})")
    return table, (note,) * bool(reason)


def _guessed(table: RowSource, is_needed: bool) -> tuple[str, str]:
    """Return a family's name, and what the target does to call for it."""
    if not is_needed and table.gather(_zeros_less_others, add) <= 0:  # the usual case, and cheap
        return "normal", ""
    census = _Census(*table.gather(_census, add))
    if not is_needed and not census.suits_a_log_link:
        return "normal", ""
    lead = "" if is_needed else "is mostly zero and "
    if census.holds_counts:
        return "poisson", f"{lead}holds counts"
    if not is_needed and _is_count_over_weight(table, census):
        return "poisson", f"{lead}holds counts divided by the weight"
    if census.zero:
        return "tweedie", f"{lead}holds amounts" + " and zeros" * is_needed
    return "gamma", "holds amounts above zero"


def _zeros_less_others(data: Dataset) -> float:
    rows = data.design.entry_rows
    return float(2 * rows[data.y == 0].sum() - rows.sum())


def _census(data: Dataset) -> Floats:
    rows, exposure = data.design.entry_rows, 1.0 if data.exposure is None else data.exposure
    y = data.y * exposure
    is_whole = np.abs(y - np.rint(y)) <= 1e-12 * np.abs(y)
    kinds = (y < 0, y == 0, is_whole & (np.rint(y) == 1), ~is_whole, (y > 0) & (y <= _SMALL_COUNT))
    return np.array([np.sum(rows * each) for each in (1, *kinds, y, exposure)])


def _is_count_over_weight(table: RowSource, census: _Census) -> bool:
    """Return whether target × weight is a small count, in whatever unit the weights are."""

    def amounts(data: Dataset) -> tuple[Floats, Floats]:
        rows = data.design.entry_rows
        positive: Mask = (data.y > 0) & (rows > 0)
        return (data.y * data.weights)[positive] / rows[positive], rows[positive]

    unit = table.gather(lambda data: float(amounts(data)[0].min(initial=np.inf)), min)

    def counted(data: Dataset) -> float:
        values, rows = amounts(data)
        counts = np.minimum(np.rint(values / unit), _SMALL_COUNT)
        return float(rows[np.abs(values / unit - counts) < 0.02 * counts].sum())

    return bool(table.gather(counted, add) >= 0.9 * census.positive)


def _under(schema: Schema, data: Dataset) -> Dataset:
    return replace(data, schema=schema)


def _positive_rows(data: Dataset) -> int:
    return int(np.count_nonzero(check_range(data).y[data.rows]))
