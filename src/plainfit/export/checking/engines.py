"""What runs each format. An engine takes the export and rows, and gives its outputs by name."""

import os
import shutil
import sqlite3
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from math import inf
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeAlias

import msgspec
import numpy as np

from plainfit.errors import PlainfitError, missing_extra
from plainfit.export.columns import free_names, output_names, reason_names
from plainfit.export.options import DEFAULT_DIALECT, DEFAULT_TABLE, ExportOptions
from plainfit.models.reasons import MOST_REASONS
from plainfit.table.columns import CategoryColumn, Column, Table
from plainfit.table.dates import date_text, to_datetime, to_timedelta
from plainfit.table.schema import Schema

Results: TypeAlias = Mapping[str, Sequence[Any]]

_ROWS_AT_ONCE = 1_024
_JSON_INFINITY = {inf: msgspec.Raw("1e999"), -inf: msgspec.Raw("-1e999")}


@dataclass(frozen=True)
class Engine:
    title: str
    run: Callable[..., Results]
    guesses_types: bool = False
    """Whether its loader gives each column of a text file a type, as `run` will on request."""
    text_kinds: tuple[str, ...] = ("category",)
    """The kinds of column that reach the export as a source's own text."""
    takes_booleans: bool = False
    trims_before_refusing: bool = True
    rounds: bool = False
    """Whether it takes numbers that agree to 15 digits as equal."""

    def loading(self, from_text: bool) -> "Engine":
        """Return the engine as it takes a source's own cells."""
        sniffing = replace(self, run=partial(self.run, sniff=True))
        return sniffing if from_text and self.guesses_types else self

    def results(self, exported: str | bytes, table: Table, schema: Schema) -> Results:
        """Return the export's outputs. However it fails, the fault is told in a sentence."""
        try:
            return self.run(exported, table, schema)
        except Exception as fault:
            reason = str(fault).partition("\n")[0].rstrip(".") or type(fault).__name__
            raise PlainfitError(f"The export failed on {self.title}: {reason}.") from None


def engine_for(to: str, options: ExportOptions) -> Engine:
    if to == "python":
        return Engine(f"Python {sys.version.split()[0]}", _run_python, takes_booleans=True)
    if to == "onnx":
        return Engine(f"onnxruntime {_onnxruntime().__version__}", _run_onnx)
    if to == "pmml":
        title, kinds = f"pypmml {_pypmml().__version__}", ("category", "date")
        return Engine(title, _run_pmml, text_kinds=kinds, trims_before_refusing=False)
    database = partial(Engine, text_kinds=("category", "date", "number"), takes_booleans=True)
    dialect, name = options.get("dialect", DEFAULT_DIALECT), options.get("table", DEFAULT_TABLE)
    if dialect == "sqlite":
        return database(f"SQLite {sqlite3.sqlite_version}", partial(_run_sqlite, name))

    import duckdb

    from plainfit.export.sql.dialects import DIALECTS

    title = f"DuckDB {duckdb.__version__}"
    if dialect != "duckdb":
        theirs = DIALECTS[dialect].title
        title += f", translated from {theirs}'s SQL (it was not run on {theirs} itself)"
    return database(title, partial(_run_duckdb, dialect, name), guesses_types=True)


def onnx_reference() -> Engine:
    """Return the evaluator that ONNX's own standard comes with."""
    import onnx

    return Engine(f"the reference evaluator of ONNX {onnx.__version__}", _run_onnx_reference)


@contextmanager
def libreoffice(with_rows: Callable[[Results], bytes]) -> Iterator[Engine]:
    """Yield LibreOffice, which recalculates the workbook once it is written with the rows in."""
    if not (program := shutil.which("soffice")):
        raise PlainfitError(
            "Checking a workbook needs LibreOffice, and there is no soffice on the PATH. "
            "Install it, or leave out --check."
        )

    def run(_: bytes, table: Table, schema: Schema) -> Results:
        from plainfit.export.checking import spreadsheets

        pasted = {_order_column(schema): range(len(table)), **spreadsheets.as_pasted(table)}
        return spreadsheets.recalculated(program, Path(folder), with_rows(pasted), schema)

    with TemporaryDirectory() as folder:
        yield Engine("LibreOffice Calc (it was not run on Excel itself)", run, rounds=True)


def plain_cells(column: Column) -> list[Any]:
    """Return text, floats, datetimes or timedeltas, with None for a blank."""
    if isinstance(column, CategoryColumn):
        return list(np.array([*column.levels, None], dtype=object)[column.codes])
    convert = to_timedelta if column.clock else to_datetime if column.kind == "date" else float
    return [None if value != value else convert(value) for value in column.values.tolist()]


def _run_python(source: str, table: Table, schema: Schema) -> Results:
    module: dict[str, Any] = {}
    exec(compile(source, "the exported module", "exec"), module)
    columns = {column.name: plain_cells(column) for column in table}
    rows = [{name: cells[row] for name, cells in columns.items()} for row in range(len(table))]
    names = output_names(schema)
    results = {names.prediction: [*map(module["predict"], rows)]}
    if schema.target.classes:
        nothing = dict.fromkeys(schema.target.classes)
        chances = ((module["predict_proba"](row) or nothing).values() for row in rows)
        by_class = zip(*chances, strict=True)
        results |= zip(names.probabilities, map(list, by_class), strict=True)
    if "points" in module:
        results[names.points] = [*map(module["points"], rows)]
    return results


def _onnxruntime() -> Any:
    try:
        import onnxruntime
    except ImportError:
        raise missing_extra("onnx", "Checking an ONNX export") from None
    return onnxruntime


def _run_onnx(model: bytes, table: Table, schema: Schema) -> Results:
    session = _onnxruntime().InferenceSession(model, providers=["CPUExecutionProvider"])
    return _onnx_results(session, model, table, schema)


def _run_onnx_reference(model: bytes, table: Table, schema: Schema) -> Results:
    from onnx.reference import ReferenceEvaluator

    with np.errstate(all="ignore"):
        return _onnx_results(ReferenceEvaluator(model), model, table, schema)


def _onnx_results(session: Any, model: bytes, table: Table, schema: Schema) -> Results:
    import onnx

    graph = onnx.load_from_string(model).graph
    feed = {each.name: _tensor(each.name, table, schema) for each in graph.input}
    batches = [
        session.run(None, {name: cells[at : at + _ROWS_AT_ONCE] for name, cells in feed.items()})
        for at in range(0, len(table), _ROWS_AT_ONCE)
    ]
    outputs = zip(graph.output, zip(*batches, strict=True), strict=True)
    results = {output.name: np.concatenate(parts) for output, parts in outputs}
    names = output_names(schema)
    if schema.target.classes:
        results |= zip(names.probabilities, results.pop(names.all_probabilities).T, strict=True)
    return {name: values.tolist() for name, values in results.items()}


def _tensor(name: str, table: Table, schema: Schema) -> Any:
    if name not in table:  # a constant model's input only counts the rows
        is_text = any(spec.kind == "category" for spec in schema.columns[:1])
        return np.full(len(table), "", dtype=object) if is_text else np.zeros(len(table))
    if isinstance(column := table[name], CategoryColumn):
        return np.array([*column.levels, ""], dtype=object)[column.codes]
    return np.ascontiguousarray(column.values)


def _pypmml() -> Any:
    try:
        import pypmml
    except ImportError:
        raise missing_extra("pmml", "Checking a PMML export") from None
    if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
        raise PlainfitError(
            "Checking a PMML export needs Java, and there is no java on the PATH. "
            "Install a Java runtime, or leave out --check."
        )
    return pypmml


def _run_pmml(document: str, table: Table, schema: Schema) -> Results:
    from plainfit.export.checking import databases

    model = _pypmml().Model.fromString(document)
    columns = {each.name: [*_stored_cells(each)] for each in databases.clocks_as_text(table)}
    rows = [
        {name: _JSON_INFINITY.get(cells[row], cells[row]) for name, cells in columns.items()}
        for row in range(len(table))
    ]
    found = msgspec.json.decode(model.predict(msgspec.json.encode(rows).decode()))
    for earlier, later in reversed([*pairwise(reason_names(schema, MOST_REASONS))]):
        for row in found:
            if later in row and row[later] == row[earlier]:  # it repeats a row's last reason
                row[later] = None
    names = {output_names(schema).prediction}.union(*found)  # a row left blank has no outputs
    return {name: [row.get(name) for row in found] for name in names}


def _run_sqlite(name: str, query: str, table: Table, schema: Schema) -> Results:
    from plainfit.export.checking import databases

    order, table = _order_column(schema), databases.clocks_as_text(table)
    with closing(sqlite3.connect(":memory:")) as database:
        for statement in databases.creation(name, order, table, "sqlite"):
            database.execute(statement)
        rows = zip(range(len(table)), *map(_stored_cells, table), strict=True)
        database.executemany(databases.insertion(name, table, "sqlite"), rows)
        return _in_order(database.execute(query), order, schema)


def _stored_cells(column: Column) -> Iterator[Any]:
    if isinstance(column, CategoryColumn) or column.kind == "number":
        return iter(plain_cells(column))
    return (None if days != days else date_text(days) for days in column.values.tolist())


def _run_duckdb(
    dialect: str, name: str, query: str, table: Table, schema: Schema, sniff: bool = False
) -> Results:
    import duckdb

    from plainfit.export.checking import databases
    from plainfit.export.checking.databases import translated

    order, table = _order_column(schema), databases.clocks_as_text(table)
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        databases.load_duckdb(database, name, order, table)
        if sniff:
            databases.reload_as_csv(database, name, [order, *table.names])
        # Only the outputs are fetched: a time with a zone would need a further library.
        outputs = database.sql(translated(query, dialect, database))
        wanted = [each for each in outputs.columns if each not in table]
        return _in_order(outputs.select(*map(databases.quoted, wanted)), order, schema)


def _order_column(schema: Schema) -> str:
    """A query's rows come in no promised order, so each carries its number."""
    return free_names(["row"], (spec.name for spec in schema.columns))[0]


def _in_order(cursor: Any, order: str, schema: Schema) -> Results:
    """Return a query's columns, with the outputs under their usual names whatever their case."""
    outputs = output_names(schema)
    usual = {name.casefold(): name for name in (outputs.prediction, *outputs.probabilities)}
    names = [usual.get(name.casefold(), name) for name, *_ in cursor.description]
    index = names.index(order)
    rows = sorted(cursor.fetchall(), key=lambda row: row[index])
    return dict(zip(names, zip(*rows, strict=True), strict=True))
