"""The columns that `plainfit predict` writes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plainfit.api.model import Model
from plainfit.arrays import Floats, Mask
from plainfit.cluster.dispatch import connected, is_partitioned
from plainfit.errors import PlainfitError
from plainfit.export.csv_text import Columns, csv_cells, csv_chunks
from plainfit.keywords import for_caller
from plainfit.models.unseen import Unseen, under_policy, unseen_cells
from plainfit.options import READING, Options
from plainfit.output import Destination, replacing
from plainfit.table.columns import NumberColumn, Table
from plainfit.table.design_columns import row_amounts
from plainfit.table.meaning import Interpreter
from plainfit.table.names import find
from plainfit.table.raw import RawTable, as_cells
from plainfit.table.reading import open_source
from plainfit.training.checking import checked
from plainfit.views.summary import warn


def write_predictions(
    model: Model,
    data: object,
    path: Destination,
    *,
    copy: Sequence[str] = (),
    proba: bool = False,
    leaf: bool = False,
    explain: bool = False,
    reasons: int | None = None,
    level: float | None = None,
    cutoff: float | str | None = None,
    unseen: Unseen = "answer",
    **options: Any,
) -> list[str]:
    """Write the CSV of `plainfit predict`, and return the notes on how the rows were read.

    `level` adds an interval. It also takes `fixed`, `scheduler` and the options of reading.
    """
    model = model._at(cutoff)
    given = checked(options, (*READING, "scheduler", "fixed"), "predict")
    if (fixed := given.pop("fixed", ())) and not explain:
        raise PlainfitError("--fixed bears only on the suggestions of --explain. Add that.")

    def written(raw: RawTable, as_read: Table) -> Iterator[bytes]:
        table, referred = under_policy(model._fitted, as_read, unseen)
        columns = prediction_columns(model, table, proba=proba, leaf=leaf)
        if (exposure := model._fitted.schema.target.exposure) and exposure in raw.columns:
            columns["expected"] = _expected(columns["prediction"], raw, exposure)
        if reasons is not None:
            columns |= reason_columns(model, as_read, reasons, unseen)
        if explain:
            columns["reason"] = explanations(model, as_read, table, fixed)
        if level is not None:
            columns |= dict(zip(("low", "high"), model._interval(table, level).T, strict=True))
        return csv_chunks(with_copies(raw, copy, without_answers(columns, referred)))

    with connected(given), replacing(path) as file:
        if is_partitioned(data, given):
            chunks, notes = by_partition(model, data, given, written), []
        else:
            raw = open_source(data, given, model._fitted.schema)
            table = model._table(raw)
            chunks, notes = written(raw, table), [each for each in table.notes if not each.warning]
        for chunk in chunks:
            file.write(chunk)
    return [for_caller(str(note)) for note in notes]


def prediction_columns(model: Model, table: Table, *, proba: bool, leaf: bool) -> Columns:
    fitted = model._fitted
    names = fitted.schema.target.class_names
    columns = {"prediction": fitted.labelled_answers(table, np.array(names, dtype=object))}
    if proba:
        model._require_classes()
        by_class = fitted.predictor.estimate(table).T
        columns |= {f"p_{name}": each for name, each in zip(names, by_class, strict=True)}
    if leaf:
        plan = fitted.plan()
        columns["leaf"] = plan.leaves(table)
        if named := plan.leaf_names:
            texts = [named.get(number, "") for number in columns["leaf"].tolist()]
            columns["leaf_name"] = np.array(texts, dtype=object)
    return columns | model._extra_columns(table)


def _expected(rates: Floats, raw: RawTable, name: str) -> NDArray[Any]:
    """Return each row's rate times its exposure, or nothing where that is blank."""
    column = Interpreter(raw).amounts(name, raw.columns[name]()).column
    assert isinstance(column, NumberColumn)
    filled = replace(column, values=np.where(column.blank, 0, column.values))
    expected = rates * row_amounts("exposure", filled, 1 + np.arange(raw.rows))
    return without_answers({name: expected}, column.blank)[name]


def reason_columns(model: Model, table: Table, count: int, unseen: Unseen) -> Columns:
    from plainfit.views.reasons import adverse_reasons

    texts = adverse_reasons(model._fitted, table, count, unseen)
    return {f"reason_{rank}": each for rank, each in enumerate(texts.T, 1)}


def explanations(model: Model, as_read: Table, table: Table, fixed: Sequence[str]) -> NDArray[Any]:
    """Return each row's reason. `table` is `as_read`, unless its unseen cells were filled in."""
    from plainfit.views.reasons import reasons

    lines = np.array([each.line for each in reasons(model._fitted, table, fixed)], dtype=object)
    filled = {} if table is as_read else unseen_cells(as_read, model._fitted.schema)
    for name, rows in reversed(filled.items()):
        lines[rows] = f"This {name} was never seen, so its worst value stands in. " + lines[rows]
    return lines


def without_answers(columns: Columns, rows: Mask) -> Columns:
    """Return the columns with nothing in these rows."""
    if not rows.any():
        return columns
    return {name: np.where(rows, "", _as_objects(values)) for name, values in columns.items()}


def _as_objects(values: NDArray[Any]) -> NDArray[Any]:
    return np.array(csv_cells(values) if values.dtype == np.bool_ else values, dtype=object)


def with_copies(raw: RawTable, names: Sequence[str], columns: Columns) -> Columns:
    """The named columns of the table, spelt as they were, and then the others."""
    found = [find(name, raw.columns) for name in names]
    if taken := [name for name in found if name in columns]:
        raise PlainfitError(
            f'The output has its own column "{taken[0]}". Leave it out of --copy, or rename it.'
        )
    return {name: spelt(raw, name) for name in found} | columns


def spelt(raw: RawTable, name: str) -> NDArray[Any]:
    cells = as_cells(raw.columns[name]())
    return cells.spread(cells.texts, "", object)


def by_partition(
    model: Model,
    data: object,
    options: Options,
    written: Callable[[RawTable, Table], Iterator[bytes]],
) -> Iterator[bytes]:
    """Workers write the CSV of each partition. Only the first keeps its header."""
    from plainfit.cluster.applying import applied

    results = applied(model._fitted, data, options, lambda *rows: [*written(*rows)])
    for index, (chunks, notes) in enumerate(results):
        warn(notes)
        yield from chunks[index > 0 :]
