"""A target that is a count or an amount: its exposure, and the range that its family allows."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
from msgspec import structs

from plainfit.errors import PlainfitError
from plainfit.options import Options
from plainfit.table.columns import Column, NumberColumn
from plainfit.table.dataset import Dataset
from plainfit.table.design_columns import row_amounts
from plainfit.table.raw import text_of
from plainfit.table.schema import Target
from plainfit.table.targets import TargetColumn


def per_exposure(labels: TargetColumn, column: Column, before: int = 0) -> TargetColumn:
    """Return the target as a rate, blank where the exposure is zero or blank.

    A partition has so many rows `before` it.
    """
    target = labels.target
    if target.classes:
        raise PlainfitError(
            f'--exposure is for regression, but "{target.name}" is predicted as a class. '
            "Leave it out, or use --task regression."
        )
    if isinstance(column, NumberColumn):
        column = replace(column, values=np.where(column.blank | ~labels.known, 0, column.values))
    exposure = row_amounts("exposure", column, before + 1 + np.arange(len(labels.y)))
    with np.errstate(over="ignore"):
        rates = labels.y / np.where(exposure > 0, exposure, np.nan)
    target = structs.replace(target, exposure=target.exposure or column.name)
    return replace(
        labels, target=target, y=rates, unexposed=labels.y[labels.known & (exposure == 0)]
    )


def with_model_exposure(options: Options, target: Target, names: Collection[str]) -> Options:
    """Return the options for new rows, whose target means nothing without its exposure."""
    if target.exposure is None:
        if "exposure" in options:
            raise PlainfitError("This model was fitted without --exposure. Leave it out here too.")
        return options
    if "exposure" not in options and target.exposure not in names:
        raise PlainfitError(
            f'The model predicts {target.name} for each unit of "{target.exposure}", and these '
            "rows have no such column. Name theirs with --exposure, or give each row one unit "
            "with --exposure none."
        )
    return {"exposure": target.exposure, **options}


def check_range(data: Dataset) -> Dataset:
    """Return the dataset, unless some row's target is impossible under its family."""
    target, y = data.schema.target, data.y
    if not target.power:
        return data
    outside = (y <= 0 if target.power == 2 else y < 0) & (data.weights > 0)
    if not len(bad := np.flatnonzero(outside)):
        return data
    row, others = bad[0], len(np.unique(data.row_numbers[bad])) - 1
    value = y[row] * (1 if data.exposure is None else data.exposure[row])
    found = f"{target.name} is {text_of(float(f'{value:.12g}'))} in row {data.row_numbers[row]:,}"
    found += f" (and out of range in {others:,} more)" * bool(others)
    if value:
        raise PlainfitError(
            f"A count or an amount cannot be negative, but {found}. "
            "Correct or remove such rows. Only --family normal allows them."
        )
    raise PlainfitError(
        f"The gamma family needs a target above 0, but {found}. "
        "Leave such rows out, or use --family tweedie, which allows zeros."
    )
