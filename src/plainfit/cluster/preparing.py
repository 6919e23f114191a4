"""From a partitioned source to partitions under one schema: the one that the whole would get."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from operator import add
from typing import Any, cast

import dask.bag
import dask.dataframe
import numpy as np
from dask.bag import Bag
from distributed import Client, get_client
from msgspec import structs

from plainfit.arrays import Floats, Rows
from plainfit.cluster.census import MOST_VALUES, Census, Contents, census_of
from plainfit.cluster.partitions import Partitions
from plainfit.cluster.passes import gathered, mapped
from plainfit.cluster.sources import Source, source_of
from plainfit.errors import PlainfitError, listing
from plainfit.notes import Note
from plainfit.options import Options
from plainfit.table import screening
from plainfit.table.columns import CategoryColumn, NumberColumn, Table
from plainfit.table.conform import conform, labels_of
from plainfit.table.dataset import Dataset
from plainfit.table.facts import Extent, extent_of
from plainfit.table.features import Feature, FeatureReader
from plainfit.table.meaning import Interpreter
from plainfit.table.names import find, flag
from plainfit.table.prepare import (
    check_not_empty,
    column_notes,
    find_target,
    leak_notes,
    rows_with_target,
    schema_of,
)
from plainfit.table.raw import Numbers, RawTable
from plainfit.table.reading import open_source
from plainfit.table.remarks import Remark, counted
from plainfit.table.roles import assign_roles
from plainfit.table.schema import ColumnSpec, Schema, Target
from plainfit.table.targets import TargetColumn, read_target
from plainfit.table.weights import cost_matrix, row_weights
from plainfit.work import Work

_ROWS_TO_GUESS_A_TASK = 100
_SHARE_OF_MEMORY = 0.3
"""A table is kept on the workers if it takes no more of their memory than this."""


@dataclass(frozen=True)
class Prepared:
    table: Partitions
    rows: int
    source: str
    notes: tuple[Note, ...]


def prepare(data: object, target: object, options: Options, work: Work) -> Prepared:
    """The census is taken again if partitions type a column differently, or a target is blank."""
    data, target, options = with_columns(data, target, options)
    source = source_of(data, options)
    census = _census(source, ())
    check_not_empty(census.stand_in())
    name, _ = find_target(census.stand_in(), target, options)
    roles = assign_roles(census.columns, name, options)
    given: Options = {"task": "classification", **options} if name in roles.categorical else options
    as_text = {*roles.categorical, *(n for n, c in census.columns.items() if not c.is_typed)}
    if given.get("task") == "classification" or {"positive", "costs"} & given.keys():
        as_text.add(name)
    if any(census.columns[each].counts is None for each in as_text):
        census = _census(source, as_text)
    labels = _labels(census, name, given, roles.domains.get(name, ()))
    if _has_blanks(census, name, labels):
        census = _census(source, as_text, labels.target)
    raw = census.stand_in(as_text)
    interpreter = Interpreter(raw)
    unscreened = FeatureReader(raw, replace(roles, wanted=raw.columns), interpreter, None, False)
    reader = replace(unscreened, roles=roles)
    features = [
        _feature(census, other, reader if census.columns[other].error else unscreened, roles.wanted)
        for other in census.columns
        if other != name
    ]
    schema = schema_of(raw, labels, features, interpreter.blank)
    costs = cost_matrix(options.get("costs"), schema.target)
    parts = _encoded(source, census, schema, roles.weight, costs)
    schema = _with_extents(parts, schema)
    table = Partitions(
        mapped(parts, partial(replace, schema=schema)),
        _specimen(schema, costs),
        work,
        options.get("seed", 0),
    )
    if not table.rows:
        raise PlainfitError("Every row's weight is zero. Give at least one row a positive weight.")
    leaks = table.sample().on_one_worker(leak_notes)
    notes = (*raw.notes, *_notes(census, schema, labels, features), *leaks)
    return Prepared(table, census.rows, source.name, notes)


def with_columns(data: Any, target: Any, options: Options) -> tuple[Any, str | None, Options]:
    """A target or weights that come as Dask series become columns of the frame."""

    def name_of(values: Any, fallback: str) -> Any:
        nonlocal data
        if values is None or isinstance(values, str):
            return values
        if not (isinstance(values, dask.dataframe.Series) and hasattr(data, "assign")):
            raise PlainfitError(
                "On a cluster, the target and the weights must be columns' names, or Dask series "
                f"beside a Dask DataFrame, not {type(values).__name__}."
            )
        name = values.name if isinstance(values.name, str) else fallback
        while name in data.columns:
            name += "_"
        data = data.assign(**{name: values})
        return name

    target = name_of(target, "y")
    if "weight" in options:
        options = {**options, "weight": name_of(options["weight"], "weight")}
    return data, target, options


def labelled_part(
    raw: RawTable,
    before: int,
    schema: Schema,
    needed: Collection[str],
    weight: str | None,
    costs: Floats | None,
) -> Dataset:
    """A partition's rows that have a target. It may have none. `before` rows precede it."""
    raw = open_source(raw, {}, schema)
    interpreter = Interpreter(raw)
    labels = labels_of(raw.columns[schema.target.name](), schema.target, interpreter)
    rows, features = np.flatnonzero(labels.known), conform(raw, schema, needed, {})
    if len(rows) < raw.rows:
        features = features.take(rows)
    row_numbers, weights = before + rows + 1, np.ones(len(rows))
    if weight and len(rows):
        column = interpreter.guess(
            weight, raw.columns[find(weight, raw.columns)]().take(rows)
        ).column
        if isinstance(column, NumberColumn):  # a spare 1, as a partition may weigh nothing
            column = replace(column, values=np.append(column.values, 1))
        weights = row_weights(column, row_numbers)[:-1]
    return Dataset(schema, features, labels.y[rows], weights, row_numbers, costs)


def rows_before(lengths: Collection[int]) -> Bag:
    return dask.bag.from_sequence([0, *accumulate(lengths)][:-1], 1)


def left_out(rows: int, target: str) -> Iterator[Note]:
    if rows:
        yield Note("Left out", f"{counted(rows, 'row')} where the target {target} is blank")


def _census(source: Source, as_text: Collection[str], target: Target | None = None) -> Census:
    """Given the target, only of the rows that have one."""

    def take(raw: RawTable) -> Census:
        rows: Rows | None = None
        if target and raw.rows:
            labels = labels_of(raw.columns[target.name](), target, Interpreter(raw))
            rows = np.flatnonzero(labels.known)
        return census_of(raw, rows, as_text)

    census: Census = gathered(source.map(take), add)
    return census


def _labels(census: Census, name: str, options: Options, domain: Any) -> TargetColumn:
    contents, raw = census.columns[name], census.stand_in()
    column = contents.stand_in(as_text=True, repeats=_ROWS_TO_GUESS_A_TASK)
    if contents.counts is None:  # more than a few whole numbers, for which a fraction can stand
        column = replace(cast(Numbers, column), values=np.array([0.5]))
    labels = read_target(name, column, Interpreter(raw), options, raw.from_text, domain)
    rows_with_target(labels)
    return labels


def _has_blanks(census: Census, name: str, labels: TargetColumn) -> bool:
    contents = census.columns[name]
    return contents.filled < census.rows or contents.is_sample or not labels.known[:-1].all()


def _feature(census: Census, name: str, reader: FeatureReader, wanted: Collection[str]) -> Feature:
    """The reader judges a stand-in, which leaves to be done here all that rests on row counts."""
    contents = census.columns[name]
    feature = next(reader.read([name], Work(1)))
    if contents.error:
        return feature
    filled, distinct, seen = _occupancy(contents, name, reader)
    spec, reason = structs.replace(feature.spec, missing=census.rows - filled), None
    if not spec.set_aside and name not in wanted:
        naming = reader.naming(name)
        if not filled:
            return _set_aside(spec, "blank in every row", "")
        if spec.kind == "category":
            reason = screening.category_id_reason(distinct, seen, naming)
        elif spec.kind == "number" and not spec.missing:
            is_serial = distinct == seen > 0 and _is_whole(contents)
            reason = screening.number_id_reason(lambda: is_serial, filled, naming)
    if reason:
        return _set_aside(spec, reason, f" ({flag('keep', name)})")
    if spec.levels and contents.is_sample:
        raise PlainfitError(
            f'The column "{name}" has more than {MOST_VALUES:,} levels, the limit on a cluster. '
            f"Leave it out with {flag('ignore', name)}."
        )
    return replace(feature, spec=spec)


def _occupancy(contents: Contents, name: str, reader: FeatureReader) -> tuple[int, int, int]:
    """The rows that are not blank; and of the values counted, how many there are, in what rows."""
    counts = np.array([rows for _, rows in (contents.counts or {}).values()], dtype=np.intp)
    if contents.is_typed and name not in reader.roles.categorical:
        return contents.filled, len(counts), int(counts.sum())
    read = (
        reader.interpreter.category
        if name in reader.roles.categorical
        else reader.interpreter.guess
    )
    blank = read(name, contents.stand_in(as_text=True)).column.blank[:-1]
    kept = counts[~blank]
    return contents.filled - int(counts[blank].sum()), int(np.count_nonzero(kept)), int(kept.sum())


def _is_whole(contents: Contents) -> bool:
    return all(text.removeprefix("-").isdigit() for text in contents.counts or ())


def _set_aside(spec: ColumnSpec, reason: str, undo: str) -> Feature:
    aside = ColumnSpec(spec.name, spec.kind, spec.missing, reason)
    return Feature(aside, None, (Remark("Set aside", reason + undo),))


def _encoded(
    source: Source, census: Census, schema: Schema, weight: str | None, costs: Floats | None
) -> Bag:
    """Dask keeps what fits, and spills parsed text to disk. Anything else is read at each pass."""
    used = [spec.name for spec in schema.columns if not spec.set_aside]

    def encode(raw: RawTable, before: int) -> Dataset:
        return labelled_part(raw, before, schema, used, weight, costs)

    parts = source.map(encode, rows_before(census.lengths))
    try:
        client: Client = get_client()
    except ValueError:
        return parts
    memory = sum(w["memory_limit"] for w in client.scheduler_info(n_workers=-1)["workers"].values())
    fits = 8 * census.rows * (len(used) + 3) < _SHARE_OF_MEMORY * memory
    return client.persist(parts) if fits or source.is_text else parts


def _with_extents(parts: Bag, schema: Schema) -> Schema:
    def measure(data: Dataset) -> dict[str, Extent] | None:
        return {column.name: extent_of(column) for column in data.features} if len(data) else None

    def merge(first: dict[str, Extent], second: dict[str, Extent]) -> dict[str, Extent]:
        return {name: _both(first[name], second[name]) for name in first}

    extents = gathered(mapped(parts, measure), merge)
    columns = (
        structs.replace(spec, **vars(extents[spec.name])) if spec.name in extents else spec
        for spec in schema.columns
    )
    return structs.replace(schema, columns=tuple(columns))


def _both(first: Extent, second: Extent) -> Extent:
    ends = [end for each in (first, second) for end in (each.low, each.high) if end is not None]
    return Extent(first.missing + second.missing, min(ends, default=None), max(ends, default=None))


def _specimen(schema: Schema, costs: Floats | None) -> Dataset:
    zero = np.zeros(1, dtype=np.int32)
    columns = (
        CategoryColumn(spec.name, zero, spec.levels)
        if spec.kind == "category"
        else NumberColumn(spec.name, np.zeros(1), spec.kind)
        for spec in schema.columns
        if not spec.set_aside
    )
    return Dataset(schema, Table(columns, 1), zero, np.ones(1), np.ones(1, dtype=np.intp), costs)


def _notes(
    census: Census, schema: Schema, labels: TargetColumn, features: list[Feature]
) -> Iterator[Note]:
    yield from labels.notes
    yield from left_out(sum(census.lengths) - census.rows, schema.target.name)
    yield from column_notes(labels, features, schema)
    if sampled := [name for name, each in census.columns.items() if each.is_sample]:
        yield Note("Columns", f"{listing(sampled)}: judged on {MOST_VALUES:,} of the values")
