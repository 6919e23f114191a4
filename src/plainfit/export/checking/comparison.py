"""Comparing an export with its model, on given rows, on boundary probes and on raw text."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from math import inf, isfinite, nan, nextafter
from random import Random
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plainfit.arrays import Mask
from plainfit.errors import PlainfitError, listing
from plainfit.explain.reasons import MOST
from plainfit.export import columns as cells
from plainfit.export.checking.engines import Engine, Results, plain_cells
from plainfit.export.columns import output_names, reason_names
from plainfit.models.conditions import Among, Condition, Interval
from plainfit.models.decisions import unanswered
from plainfit.models.fitted import Fitted
from plainfit.models.plan import Plan, When
from plainfit.table.codes import code_places, tagged
from plainfit.table.columns import BLANK, CategoryColumn, Column, NumberColumn, Table, table_of
from plainfit.table.dates import to_datetime, to_days
from plainfit.table.numerals import PLAIN
from plainfit.table.raw import Numbers, RawTable, as_cells, text_of
from plainfit.table.schema import ColumnSpec, Schema
from plainfit.views.reasons import adverse_reasons
from plainfit.views.words import counted

_FEWEST_STARTS = 100
"""A small model gets several rows for each segment, so that an earlier rule seldom takes all."""


def probes(plan: Plan) -> Table:
    """For each segment, a row inside it; then that row moved to each edge of its conditions.

    A cell is a number, a date's days or a level's place, and NaN for a blank.
    """
    chance = Random(0)
    specs = {spec.name: spec for spec in plan.inputs}
    usual = {name: _usual(spec) for name, spec in specs.items()}
    rows = [dict.fromkeys(specs, nan)]
    earlier: tuple[Condition, ...] = ()
    for segment in plan.segments:
        for _ in range(max(1, _FEWEST_STARTS // len(plan.segments))):
            row = {name: chance.choice(values) for name, values in usual.items()}
            for condition in segment.conditions:
                row[condition.column] = _inside(condition, specs[condition.column], usual, chance)
            rows.append(row)
            # Neighbouring leaves share most of their conditions, and once is enough for each.
            for condition in (each for each in segment.conditions if each not in earlier):
                name = condition.column
                rows.extend({**row, name: value} for value in _edges(condition, specs[name]))
        earlier = segment.conditions
    for condition in dict.fromkeys(f.condition for f in plan.formulas if isinstance(f, When)):
        for value in _edges(condition, specs[condition.column]):
            row = {name: chance.choice(values) for name, values in usual.items()}
            rows.append({**row, condition.column: value})
    rows.extend({**rows[1], name: value} for name, values in usual.items() for value in values)
    columns = [_column(spec, [row[name] for row in rows]) for name, spec in specs.items()]
    for column in columns:
        if isinstance(column, NumberColumn):
            markers = cells.blank_numbers(specs[column.name], plan.schema)
            column.values[np.isin(column.values, markers)] = nan
    return Table(columns, len(rows))


def uncoded(table: Table, schema: Schema) -> Table:
    """Return the table with each special code as the number that a user's own table holds."""

    def plain(column: Column) -> Column:
        if not (isinstance(column, NumberColumn) and (codes := schema[column.name].special)):
            return column
        places = code_places(column.values)
        return replace(column, values=np.where(places < 0, column.values, np.take(codes, places)))

    return Table(map(plain, table), len(table))


def _usual(spec: ColumnSpec) -> list[float]:
    """A blank, with every level and an unseen one, or with numbers in and beyond the range."""
    if spec.kind == "category":
        return [nan, *range(len(spec.levels) + 1)]
    low, high = spec.low or 0.0, spec.high or 0.0
    spread = (low * (1 - share) + high * share for share in (-0.25, 0, 0.3, 0.5, 0.8, 1, 1.25))
    codes = map(tagged, range(len(spec.special)))
    return [nan, *codes, *(_possible(value, spec) for value in spread if isfinite(value))]


def _inside(
    condition: Condition, spec: ColumnSpec, usual: dict[str, list[float]], chance: Random
) -> float:
    candidates = [*_edges(condition, spec)] if isinstance(condition, Interval) else []
    candidates += usual[spec.name]
    meets = condition.covers(table_of(_column(spec, candidates)))
    values = np.array(candidates)[meets]
    return float(chance.choice(values[~np.isnan(values)].tolist() or [nan]))


def _edges(condition: Condition, spec: ColumnSpec) -> Iterator[float]:
    yield nan
    if isinstance(condition, Among):
        listed = set(condition.levels)
        yield from (place for place, level in enumerate(spec.levels) if level in listed)
        yield len(spec.levels)
    elif isinstance(condition, Interval):
        yield from map(tagged, range(len(spec.special)))
        for cut in (condition.low, condition.high) if condition.has_amounts else ():
            yield from () if cut is None else _around(cut, spec)


def _around(cut: float, spec: ColumnSpec) -> list[float]:
    """The cut and the values on either side: floats, or for a date microseconds."""
    if spec.kind == "number":
        return [*filter(isfinite, (nextafter(cut, -inf), cut, nextafter(cut, inf)))]
    moment, tick = cells.last_moment(cut), timedelta(microseconds=1)
    before, after = max(moment, datetime.min + tick) - tick, min(moment, datetime.max - tick) + tick
    return [_possible(to_days(each), spec) for each in (before, moment, after)]


def _possible(value: float, spec: ColumnSpec) -> float:
    """A date must be one that a datetime can hold."""
    if spec.clock == "time":
        value = min(max(value, 0.0), 1 - 1e-6 / 86_400)
    return to_days(to_datetime(value)) if spec.kind == "date" else value


def _column(spec: ColumnSpec, values: list[float]) -> Column:
    numbers = np.array(values, dtype=np.float64)
    if spec.kind != "category":
        column = NumberColumn(spec.name, numbers, spec.kind, spec.clock)
        # A made-up amount can fall on a special code, and is then read so.
        for place, code in enumerate(spec.special):
            numbers[numbers == code] = tagged(place)
        return column
    codes = np.nan_to_num(numbers, nan=BLANK).astype(np.int32)
    return CategoryColumn(spec.name, codes, (*spec.levels, cells.unseen_level(spec)))


TOLERANCE = 1e-9
"""How far apart two numbers may be, for their size, since sums round differently."""


def compare(
    fitted: Fitted, exported: str | bytes, engine: Engine, table: Table, unseen: str = "answer"
) -> str:
    """Return a sentence on what matched, or raise PlainfitError with a row that does not."""
    made_up = probes(fitted.plan())
    if unseen == "error":
        unanswered(table, fitted.schema, unseen)
        new = unanswered(made_up, fitted.schema, "blank")
        _require_refusal(fitted, exported, engine, made_up.take(np.flatnonzero(new)[:1]))
        made_up = made_up.take(np.flatnonzero(~new))
    for rows, what in ((table, "row"), (made_up, "made-up row")):
        if len(rows):
            require_same(fitted, exported, engine, rows, what, unseen, rows)
    return (
        f"The export matches predict on {counted(len(table), 'row')} and on "
        f"{counted(len(made_up), 'made-up row')} at every cut, blank and unseen level. "
        f"It ran on {engine.title}."
    )


def require_same(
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
    referred = unanswered(rows, fitted.schema, unseen)
    for name, expected, same in _comparisons(fitted, rows, results):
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


def _require_refusal(fitted: Fitted, exported: str | bytes, engine: Engine, row: Table) -> None:
    if not len(row):
        return
    try:
        results = engine.results(exported, uncoded(row, fitted.schema), fitted.schema)
    except PlainfitError:
        return
    # A PMML evaluator may mark a refused row by a missing answer.
    if results[output_names(fitted.schema).prediction][0] is not None:
        raise PlainfitError(
            f"The export answers a row with a level never seen, run on {engine.title}."
        )


def _comparisons(
    fitted: Fitted, rows: Table, results: Results
) -> Iterator[tuple[str, NDArray[Any], Mask]]:
    """Yield each output, what it should be, and the rows on which it is."""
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
    if reasons := [name for name in reason_names(fitted.schema, MOST) if name in results]:
        texts = adverse_reasons(fitted, rows, len(reasons))
        for name, expected in zip(reasons, texts.T, strict=True):
            yield name, expected, expected == np.array([t or "" for t in results[name]], object)


def _close(given: Any, expected: NDArray[Any], scale: float) -> Mask:
    numbers = np.array(given, dtype=np.float64)
    return np.asarray(np.isclose(numbers, expected, TOLERANCE, TOLERANCE * scale, equal_nan=True))


_FORMS = {
    "number": (PLAIN["."], "plain numbers such as 1250.5"),
    "date": (
        re.compile(r"\d{4}-\d\d-\d\d([ T][\d:.]+(Z|[-+][\d:]+)?)?"),
        "dates such as 2024-03-01",
    ),
    "clock": (re.compile(r"-?\d+:\d\d(:[\d.]+)?"), "times such as 13:40"),
}


def compare_as_loaded(
    fitted: Fitted, query: str | bytes, engine: Engine, table: Table, raw: RawTable, unseen: str
) -> None:
    """Raise PlainfitError, saying what to clean, unless the query reads the file's own text."""
    spelt = {column.name: column for column in _as_spelt(table, raw)}
    if not spelt or not len(table):
        return
    given = Table((spelt.get(column.name, column) for column in table), len(table))
    try:
        require_same(fitted, query, engine.loading(raw.from_text), table, "row", unseen, given)
    except PlainfitError as fault:
        advice = " ".join(_advice(spelt, fitted.schema)) or str(fault)
        raise PlainfitError(
            "The query matches predict on clean rows, but not on these as a database would load "
            f"them. {advice} Or, if your database already holds them so, leave out --check."
        ) from None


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
