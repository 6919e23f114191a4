"""Comparing an export with its model, on given rows, on boundary probes and on raw text."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from plainfit.arrays import Mask
from plainfit.errors import PlainfitError, listing
from plainfit.export.checking.engines import Engine, Results, plain_cells
from plainfit.export.checking.probes import (
    as_held,
    clear_of_cuts,
    probes,
    uncoded,
    with_whole_flags,
)
from plainfit.export.columns import output_names, reason_names
from plainfit.models.fitted import Fitted
from plainfit.models.reasons import MOST_REASONS
from plainfit.models.unseen import under_policy, unseen_cells
from plainfit.table.columns import CategoryColumn, Table
from plainfit.table.derived import with_derived
from plainfit.table.names import counted
from plainfit.table.numerals import PLAIN
from plainfit.table.raw import Numbers, RawTable, as_cells, text_of
from plainfit.table.schema import Schema
from plainfit.views.reasons import adverse_reasons

_Comparison: TypeAlias = tuple[str, NDArray[Any], Mask]
"""An output's name, what it should be, and the rows on which it is."""

_TOLERANCE = 1e-9
"""How far apart two numbers may be, for their size, since sums round differently."""
_FORMS = {
    "number": (PLAIN["."], "plain numbers such as 1250.5"),
    "date": (
        re.compile(r"\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])([ T][\d:.]+(Z|[-+][\d:]+)?)?"),
        "dates such as 2024-03-01",
    ),
    "clock": (re.compile(r"-?\d+:\d\d(:[\d.]+)?"), "times such as 13:40"),
}


def compare(
    fitted: Fitted, exported: str | bytes, engine: Engine, table: Table, unseen: str = "answer"
) -> str:
    """Return a sentence on what matched, or raise PlainfitError with a row that does not."""
    schema, made_up = fitted.schema, probes(plan := fitted.plan())
    made_up = with_derived(clear_of_cuts(made_up, plan), plan.derived) if engine.rounds else made_up
    if unseen == "error":
        under_policy(fitted, table, unseen)
        for row in _one_of_each_unseen(made_up, schema):
            _require_refusal(fitted, exported, engine, made_up.take(np.array([row])))
        made_up = made_up.take(np.flatnonzero(~under_policy(fitted, made_up, "blank")[1]))
    runs = [(table, "row", table), (made_up, "made-up row", made_up)]
    if unseen != "error" or engine.trims_before_refusing:
        whole = with_whole_flags(made_up, schema)
        runs.append((whole, "made-up row", as_held(whole, schema, engine.takes_booleans)))
    for rows, what, given in runs:
        if len(rows):
            _require_same(fitted, exported, engine, rows, what, unseen, given)
    return (
        f"The export matches predict on {counted(len(table), 'row')} and on "
        f"{counted(len(made_up), 'made-up row')} at every cut, blank and unseen level. "
        f"It ran on {engine.title}."
    )


def compare_as_loaded(
    fitted: Fitted, exported: str | bytes, engine: Engine, table: Table, raw: RawTable, unseen: str
) -> None:
    """Raise PlainfitError, saying what to clean, unless the export reads the file's own text."""
    read = (column for column in table if not fitted.schema[column.name].operands)
    as_text = Table((column for column in read if column.kind in engine.text_kinds), len(table))
    spelt = {column.name: column for column in _as_spelt(as_text, raw)}
    if not spelt or not len(table):
        return
    given = Table((spelt.get(column.name, column) for column in table), len(table))
    try:
        _require_same(fitted, exported, engine.loading(raw.from_text), table, "row", unseen, given)
    except PlainfitError as fault:
        noun = "query" if "number" in engine.text_kinds else "export"
        advice = " ".join(_advice(spelt, fitted.schema)) or str(fault)
        raise PlainfitError(
            f"The {noun} matches predict on clean rows, but not on these as a database would load "
            f"them. {advice} Or, if your database already holds them so, leave out --check."
        ) from None


def _require_same(
    fitted: Fitted,
    exported: str | bytes,
    engine: Engine,
    rows: Table,
    what: str,
    unseen: str,
    given: Table,
) -> None:
    """Run the export on `given`, which is the rows in some spelling, and hold it to `predict`."""
    given = uncoded(given, fitted.schema)
    results = engine.results(exported, given, fitted.schema)
    filled, referred = under_policy(fitted, rows, unseen)
    comparisons = chain(_answers(fitted, filled, results), _reasons(fitted, rows, results, unseen))
    for name, expected, same in comparisons:
        if referred.any():
            is_blank = [each is None or each == "" or each != each for each in results[name]]
            same = np.where(referred, is_blank, same)
        if same.all():
            continue
        row = int(np.argmin(same))
        cells = [f"{column.name}={plain_cells(column)[row]!r}" for column in given]
        raise PlainfitError(
            f"The export does not match predict on {np.count_nonzero(~same):,} of "
            f"{counted(len(rows), what)}, run on {engine.title}. On {what} {row + 1:,} "
            f"({listing(cells, 12)}), its {name} is {results[name][row]!r}, and predict gives "
            f"{None if referred[row] else expected.tolist()[row]!r}."
        )


def _one_of_each_unseen(table: Table, schema: Schema) -> Iterator[int]:
    """Yield a row whose only unseen cell is a level, and one whose only one is a blank."""
    unseen = unseen_cells(table, schema)
    alone = np.sum([*unseen.values()], axis=0) == 1
    for is_blank in (False, True):
        marks = (rows & alone & (table[name].blank == is_blank) for name, rows in unseen.items())
        yield from islice((int(each.argmax()) for each in marks if each.any()), 1)


def _require_refusal(fitted: Fitted, exported: str | bytes, engine: Engine, row: Table) -> None:
    try:
        results = engine.results(exported, uncoded(row, fitted.schema), fitted.schema)
    except PlainfitError:
        return
    # A PMML evaluator may mark a refused row by a missing answer.
    if results[output_names(fitted.schema).prediction][0] is not None:
        raise PlainfitError(
            f"The export answers a row with a level or a blank never seen, run on {engine.title}."
        )


def _answers(fitted: Fitted, rows: Table, results: Results) -> Iterator[_Comparison]:
    names, classes = output_names(fitted.schema), fitted.schema.target.classes
    answers, given = fitted.answers(rows), results[names.prediction]
    if not classes:
        yield names.prediction, answers, _close(given, answers, scale=fitted.target_stats[1])
        return
    labels = np.array(classes, dtype=object)[answers.astype(np.intp)]
    yield names.prediction, labels, labels == np.array(given, dtype=object)
    for name, expected in zip(names.probabilities, fitted.predictor.estimate(rows).T, strict=True):
        if name in results:
            yield name, expected, _close(results[name], expected, scale=1.0)
    if names.points in results:
        points = fitted.predictor.points(rows)
        yield names.points, points, _close(results[names.points], points, scale=1.0)


def _reasons(fitted: Fitted, rows: Table, results: Results, unseen: str) -> Iterator[_Comparison]:
    if names := [name for name in reason_names(fitted.schema, MOST_REASONS) if name in results]:
        texts = adverse_reasons(fitted, rows, len(names), unseen)
        for name, expected in zip(names, texts.T, strict=True):
            yield name, expected, expected == np.array([t or "" for t in results[name]], object)


def _close(given: Any, expected: NDArray[Any], scale: float) -> Mask:
    numbers = np.array(given, dtype=np.float64)
    return np.asarray(np.isclose(numbers, expected, _TOLERANCE, _TOLERANCE * scale, equal_nan=True))


def _as_spelt(table: Table, raw: RawTable) -> Iterator[CategoryColumn]:
    """Yield the columns that the source holds as text, untrimmed and with their blank marks."""
    for column in table:
        held = raw.columns[column.name]()
        if isinstance(held, Numbers) and not (column.kind == "category" and held.spelling):
            continue
        cells = as_cells(held)
        if any(isinstance(value, str) for value in cells.values):
            texts = (each if isinstance(each, str) else text_of(each) for each in cells.values)
            yield CategoryColumn(column.name, cells.codes, tuple(texts))


def _advice(spelt: dict[str, CategoryColumn], schema: Schema) -> Iterator[str]:
    for name, column in spelt.items():
        spec = schema[name]
        if spec.kind != "category":
            form, wanted = _FORMS["clock" if spec.clock else spec.kind]
            texts = (text.strip() for text in column.levels if re.match(r"[^#]*\d", text))
            if odd := next((t for t in texts if not (form.fullmatch(t) or t in schema.blank)), ""):
                yield f'First clean the column "{name}": it holds "{odd}", and needs {wanted}.'
