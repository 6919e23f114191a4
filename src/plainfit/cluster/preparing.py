"""The passes that take a partitioned source through the steps of `table.prepare`.

A column is typed from its distinct values and their counts, so `table.prepare` can infer from a
census the schema that all the rows would get.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import accumulate
from operator import add
from typing import Any, TypeAlias, cast
from zlib import crc32

import dask.bag
import dask.dataframe
import numpy as np
from dask.bag import Bag
from distributed import Client, get_client
from msgspec import structs

from plainfit.arrays import Floats, Rows
from plainfit.cluster.partitions import Partitions
from plainfit.cluster.passes import Parts, gathered
from plainfit.cluster.sources import PartitionSource, source_of
from plainfit.errors import PlainfitError, listing
from plainfit.notes import Note
from plainfit.options import Options
from plainfit.table import raw as blanks
from plainfit.table.codes import Tails, may_have_sentinels
from plainfit.table.columns import CategoryColumn, Column, NumberColumn, Table
from plainfit.table.conform import conform, labels_of
from plainfit.table.dataset import Dataset, concatenate
from plainfit.table.declaring import check_defined, in_use, with_declared
from plainfit.table.design_columns import cost_matrix
from plainfit.table.design_weights import (
    WeightTotals,
    is_cross_table,
    weighted,
)
from plainfit.table.facts import (
    Extent,
    Frequencies,
    amounts_extent,
    few_whole_values,
    has_only_bits,
    is_whole,
)
from plainfit.table.features import FeatureReader
from plainfit.table.identifiers import may_name_rows
from plainfit.table.leaks import leak_notes
from plainfit.table.meaning import Interpreter
from plainfit.table.names import flag, is_name
from plainfit.table.prepare import (
    as_rates,
    column_notes,
    left_out,
    may_be_counts,
    may_recur,
    option_notes,
    rows_with_target,
    schema_of,
    target_and_roles,
    with_design,
    with_rarer_positive,
)
from plainfit.table.raw import Cells, Numbers, RawColumn, RawTable, as_cells
from plainfit.table.reading import open_source
from plainfit.table.roles import BESIDE, NONE, Roles, in_force
from plainfit.table.schema import ColumnSpec, Schema, Target
from plainfit.table.subjects import by_repeating_id, recurring_columns, search_share
from plainfit.table.targets import MOST_GUESSED_CLASSES, TargetColumn, read_target, target_codes
from plainfit.work import Work

MOST_VALUES = 100_000
"""Of a column with more distinct values, a sample of them is counted: those of lowest hash."""


@dataclass(frozen=True)
class ColumnCensus:
    forms: frozenset[str] = frozenset()
    """How partitions hold it: as a number, a date, cells, or declared or ordered levels."""
    counts: dict[str, tuple[Any, int]] | None = field(default_factory=dict)
    """By its text, each value and its rows. None if some partition did not count them."""
    is_sample: bool = False
    filled: int = 0
    infinite: int = 0
    example: Numbers | None = None
    """One finite number."""
    error: PlainfitError | None = None

    def __add__(self, other: "ColumnCensus") -> "ColumnCensus":
        counts = None
        if self.counts is not None and other.counts is not None:
            counts = dict(self.counts)
            for text, (value, rows) in other.counts.items():
                counts[text] = (value, rows + counts.get(text, (None, 0))[1])
        examples = [each.example for each in (self, other) if each.example is not None]
        return ColumnCensus(
            self.forms | other.forms,
            counts,
            self.is_sample or other.is_sample,
            self.filled + other.filled,
            self.infinite + other.infinite,
            max(examples, key=lambda each: (each.settled, bool(each.mark)), default=None),
            self.error or other.error,
        ).bounded()

    def bounded(self) -> "ColumnCensus":
        if self.counts is None or len(self.counts) <= MOST_VALUES:
            return self
        texts = [*self.counts]
        hashes = [0 if blanks.among_numbers(text) else crc32(text.encode()) for text in texts]
        lowest = np.argpartition(hashes, MOST_VALUES)[:MOST_VALUES]
        return replace(
            self, counts={texts[i]: self.counts[texts[i]] for i in lowest}, is_sample=True
        )

    @property
    def is_typed(self) -> bool:
        return self.forms in ({"number"}, {"date"})

    @property
    def rows_by_value(self) -> Rows:
        return np.array([rows for _, rows in (self.counts or {}).values()], dtype=np.intp)

    def values(self, as_text: bool = False, repeats: int = 1) -> RawColumn:
        """Return each value up to `repeats` times, or of plain numbers only an example."""
        if self.error:
            raise self.error
        if self.counts is None or (self.is_typed and not as_text):
            example = self.example or Numbers(np.array([np.nan]))
            return replace(example, values=np.append(example.values, [np.inf] * self.infinite))
        counts = self.rows_by_value
        codes = np.repeat(np.arange(len(counts)), counts.clip(1, repeats))
        cells = Cells(
            np.append(codes, -1).astype(np.int32),
            [value for value, _ in self.counts.values()],
            declared=bool(self.forms & {"declared", "ordered"}),
            ordered=self.forms == {"ordered"},
        )
        vars(cells)["counts"] = counts
        return cells


@dataclass(frozen=True)
class Census:
    header: RawTable
    """All that the first partition says of the table, but no cells."""
    lengths: tuple[int, ...]
    rows: int
    """Those that were counted."""
    columns: dict[str, ColumnCensus]
    as_text: Collection[str] = ()
    """The columns that are read value by value, even if they hold only numbers."""

    def __add__(self, other: "Census") -> "Census":
        lengths = self.lengths + other.lengths
        if not (self.header.rows and other.header.rows):
            return replace(self if self.header.rows else other, lengths=lengths)
        if differing := self.columns.keys() ^ other.columns.keys():
            names = " and ".join(each.header.source or "a partition" for each in (self, other))
            raise PlainfitError(
                f"The columns of {names} differ in {listing(sorted(differing))}. Give every "
                "file the same header, and say with --header or --no-header if it has one."
            )
        columns = {name: self.columns[name] + other.columns[name] for name in self.columns}
        header = replace(
            self.header, notes=(*dict.fromkeys(self.header.notes + other.header.notes),)
        )
        return Census(header, lengths, self.rows + other.rows, columns, self.as_text)

    @property
    def table(self) -> RawTable:
        """The table with each column's values in place of its rows."""
        columns = {n: partial(self.columns[n].values, n in self.as_text) for n in self.columns}
        return replace(self.header, columns=columns, rows=sum(self.lengths))

    def frequencies(self, column: Column, _: Extent) -> Frequencies:
        """Return the frequencies over all rows of a column that was read from `table`."""
        own = self.columns[column.name]
        counts, filled = own.rows_by_value, own.filled
        if column.name in self.as_text:
            blank = column.blank[:-1]
            counts, filled = counts[~blank & (counts > 0)], filled - int(counts[blank].sum())
        if isinstance(column, NumberColumn) and not is_whole(column.values[~column.blank]):
            counts = counts[:0]
        return Frequencies(self.rows - filled, filled, filled, lambda: counts)


def census_of(raw: RawTable, rows: Rows | None, as_text: Collection[str]) -> Census:
    """Return the census of one partition, or of some of its rows."""
    interpreter, columns = Interpreter(raw), {}
    for name, fetch in raw.columns.items():
        try:
            column = fetch() if rows is None else fetch().take(rows)
        except PlainfitError as error:
            columns[name] = ColumnCensus(error=error)
            continue
        if isinstance(column, Cells) or name in as_text:
            columns[name] = _counted(column)
        else:
            may_be_id = may_name_rows(name) or (name in raw.unnamed and not len(columns))
            columns[name] = _measured(name, column, interpreter, may_be_id)
    counted = raw.rows if rows is None else len(rows)
    return Census(replace(raw, columns={}, matrix=None), (raw.rows,), counted, columns, as_text)


def _counted(column: RawColumn) -> ColumnCensus:
    cells = as_cells(column)
    counts: dict[str, tuple[Any, int]] = {}
    for text, value, rows in zip(cells.texts, cells.values, cells.counts.tolist(), strict=True):
        counts[text] = (value, rows + counts.get(text, (None, 0))[1])
    if not cells.declared and counts.keys() <= blanks.ANYWHERE:
        return ColumnCensus()
    forms = frozenset({"ordered" if cells.ordered else "declared" if cells.declared else "cells"})
    return ColumnCensus(forms, counts, filled=int(cells.counts.sum())).bounded()


def _measured(
    name: str, column: Numbers, interpreter: Interpreter, may_be_id: bool
) -> ColumnCensus:
    values: Any = interpreter.guess(name, column).column.values  # type: ignore[union-attr]
    finite = np.isfinite(values)
    filled, infinite = int(np.count_nonzero(finite)), int(np.count_nonzero(np.isinf(values)))
    if not filled + infinite:
        return ColumnCensus()
    values = values if filled == len(values) else values[finite]
    # A few whole numbers may be classes, and many an ID.
    is_few = few_whole_values(values, MOST_GUESSED_CLASSES) is not None
    by_value = (
        _counted(column)
        if is_few or (may_be_id and is_whole(values))
        else ColumnCensus(counts=None)
    )
    example = (
        replace(column, values=values[:1].copy(), spelling=None, former=None) if filled else None
    )
    forms = frozenset({column.kind})
    return replace(by_value, forms=forms, filled=filled, infinite=infinite, example=example)


_Found: TypeAlias = tuple[Extent, bool]
"""A column's extent, and whether it holds nothing but 0 and 1."""
_Described: TypeAlias = tuple[dict[str, _Found], Dataset]

_SAMPLE = 10_000
"""About so many rows come to the client, to be searched for leaks and repeated subjects."""
_ROWS_TO_GUESS_A_TASK = 100
_SHARE_OF_MEMORY = 0.3
"""A table is kept on the workers if it takes no more of their memory than this."""


def partition(
    data: object,
    target: object,
    options: Options,
    work: Work,
    codes: Mapping[str, tuple[float, ...]] | None = None,
) -> tuple[Partitions, tuple[Note, ...]]:
    """Return the partitions under the schema that the whole table would get, and the guesses.

    Special codes show only in the encoded columns, so if any do it starts again with the `codes`.
    """
    data, target, options = with_columns(data, target, options)
    source = source_of(data, options)
    census, roles, labels = _surveyed(source, target, options, codes or {})
    raw = census.table
    interpreter = Interpreter(raw)
    reader = FeatureReader(raw, roles, interpreter, frequencies=census.frequencies)
    features, subject = by_repeating_id(reader.read(Work(1)), roles)
    features = with_declared(features, reader, options)
    schema = schema_of(raw, labels, features, interpreter.blank, subject)
    sampling = _sampling_notes(census, schema)
    costs = cost_matrix(options.get("costs"), schema.target)
    parts = _encoded(source, census, schema, options, costs)
    described, sample = _with_extents_and_sample(parts, schema, census.rows)
    if codes is None and (sentinels := _sentinels(parts, described, roles)):
        return partition(data, target, options, work, sentinels)
    sample = in_use(sample)
    check_defined(described.columns)
    found: dict[str, Any] = {}
    if may_be_counts(roles, options) and len(sample) == census.rows and is_cross_table(sample):
        found["count_column"] = roles.beside["weight"]
    elif may_recur(roles, schema) and (key := recurring_columns(sample, census.rows)):
        found["grouped_by"] = key
    schema, sizes = structs.replace(described, **found), (census.rows, census.rows, False)
    if found:
        parts = _encoded(source, census, schema, options, costs)
    if has_weights(options):
        totals = gathered(parts.map(WeightTotals.of), add).checked()
        parts = _kept(parts.map(partial(weighted, totals=totals)), source, census, schema)
        lengths = gathered(parts.map(lambda part: np.array([len(part), part.expanded_rows])), add)
        sizes = (int(lengths[0]), int(lengths[1]), totals.least < totals.largest)
    if options.get("monotone") and len(schema.target.classes) == 2:
        schema = with_rarer_positive(schema, gathered(parts.map(Dataset.class_weights), add))
    parts, seed = parts.map(partial(replace, schema=schema)).map(in_use), options.get("seed", 0)
    tied_by = tuple(name for name in ("time", "group") if f"{name}s" in sample.per_row)
    tied_by += ("group",) * ("grouped_by" in found)
    table = Partitions(parts, schema, costs, source.name, *sizes, work, seed, tied_by)
    dropped = left_out(raw.rows - census.rows, schema.target, exposure=schema.target.exposure)
    notes = (*raw.notes, *labels.notes, *dropped, *column_notes(labels, features, schema))
    notes += (*option_notes(roles, schema, options, table.is_weighted), *sampling)
    return table, (*notes, *leak_notes(replace(sample, schema=schema)))


def with_columns(data: Any, target: Any, options: Options) -> tuple[Any, str | None, Options]:
    """Return the arguments with each Dask series made a column of the frame, and named."""

    def name_of(values: Any, fallback: str) -> Any:
        nonlocal data
        if values is None or is_name(values):
            return values
        if not (isinstance(values, dask.dataframe.Series) and hasattr(data, "assign")):
            raise PlainfitError(
                "On a cluster, the target, weights, counts, groups and times must be columns' "
                f"names, or Dask series beside a Dask DataFrame, not {type(values).__name__}."
            )
        name = values.name if isinstance(values.name, str) else fallback
        while name in data.columns:
            name += "_"
        data = data.assign(**{name: values})
        return name

    target = name_of(target, "y")
    named = {name: name_of(given, name) for name, given in options.items() if name in BESIDE}
    return data, target, cast(Options, {**options, **named})


def labelled_part(
    raw: RawTable,
    before: int,
    schema: Schema,
    needed: Collection[str],
    options: Options,
) -> Dataset:
    """Return the rows that have a target, if any, of a partition with so many rows `before` it."""
    raw = open_source(raw, {}, schema)
    interpreter = Interpreter(raw)
    labels = labels_of(raw.columns[schema.target.name](), schema.target, interpreter)
    labels = as_rates(labels, raw, options, interpreter, before)
    rows, features = np.flatnonzero(labels.known), conform(raw, schema, needed, {})
    if len(rows) < raw.rows:
        features = features.take(rows)
    data = Dataset(schema, features, labels.y[rows], np.ones(len(rows)), before + rows + 1)
    if len(rows):
        return with_design(data, raw, options, interpreter, rows)
    given, is_grouped = in_force(options), schema.grouped_by and "group" not in options
    return replace(
        data,
        counts=np.zeros(0) if "count" in given or schema.count_column else None,
        exposure=np.zeros(0) if "exposure" in given else None,
        groups=np.zeros(0, np.int64) if "group" in given or is_grouped else None,
        times=np.zeros(0) if "time" in given else None,
    )


def has_weights(options: Options) -> bool:
    return bool({"weight", "count", "exposure"} & in_force(options).keys())


def rows_before(lengths: Collection[int]) -> Bag:
    return dask.bag.from_sequence([0, *accumulate(lengths)][:-1], 1)


def _surveyed(
    source: PartitionSource,
    target: object,
    options: Options,
    codes: Mapping[str, tuple[float, ...]],
) -> tuple[Census, Roles, TargetColumn]:
    """Return a census of the rows that have a target, with the roles and the target's classes.

    It is taken again if partitions type a column differently, or if a target is blank.
    """
    census = _census(source, ())
    _, roles, options = target_and_roles(census.table, target, options)
    roles = replace(roles, found_codes=codes)
    as_text = {*roles.categorical, *(n for n, c in census.columns.items() if not c.is_typed)}
    if options.get("task") == "classification" or {"positive", "costs"} & options.keys():
        as_text.add(roles.target)
    if any(census.columns[each].counts is None for each in as_text):
        census = _census(source, as_text)
    labels, own = _labels(census, roles, options), census.columns[roles.target]
    if exposure := roles.beside.get("exposure"):
        labels = replace(labels, target=structs.replace(labels.target, exposure=exposure))
    is_unsure = exposure or own.is_sample or labels.target.special
    if is_unsure or own.filled < census.rows or not labels.known[:-1].all():
        census = _census(source, as_text, labels.target, census.lengths)
    if not census.rows:
        raise PlainfitError("No row has both a target and an exposure above 0.")
    return replace(census, as_text=as_text), roles, labels


def _census(
    source: PartitionSource,
    as_text: Collection[str],
    target: Target | None = None,
    lengths: Collection[int] = (),
) -> Census:
    """Return the census of all rows or, given the target, of those that have one."""

    def take(raw: RawTable, before: int = 0) -> Census:
        rows: Rows | None = None
        if target and raw.rows:
            labels = labels_of(raw.columns[target.name](), target, Interpreter(raw))
            exposed: Options = {"exposure": target.exposure or NONE}
            rows = np.flatnonzero(as_rates(labels, raw, exposed, Interpreter(raw), before).known)
        return census_of(raw, rows, as_text)

    census: Census = gathered(source.map(take, *[rows_before(lengths)] if lengths else []), add)
    return census


def _labels(census: Census, roles: Roles, options: Options) -> TargetColumn:
    name, raw = roles.target, census.header
    column = census.columns[name].values(as_text=True, repeats=_ROWS_TO_GUESS_A_TASK)
    if census.columns[name].counts is None:  # too many whole numbers to be classes, or fractions
        column = replace(cast(Numbers, column), values=np.array([0.5]))
    domain = roles.domains.get(name, ())
    interpreter, codes = Interpreter(census.table), roles.codes(name)
    labels = read_target(name, column, interpreter, options, raw.from_text, domain, codes=codes)
    rows_with_target(labels)
    return labels


def _sampling_notes(census: Census, schema: Schema) -> list[Note]:
    """Return the note on columns with too many values to count, or refuse one as a category."""
    sampled = [name for name, each in census.columns.items() if each.is_sample]
    for spec in schema.columns:
        if spec.levels and spec.name in sampled:
            raise PlainfitError(
                f'The column "{spec.name}" has more than {MOST_VALUES:,} levels, the limit on a '
                f"cluster. Leave it out with {flag('ignore', spec.name)}."
            )
    text = f"{listing(sampled)}: judged on {MOST_VALUES:,} of the values"
    return [Note("Columns", text)] if sampled else []


def _encoded(
    source: PartitionSource, census: Census, schema: Schema, options: Options, costs: Floats | None
) -> Parts:
    """Return a Dataset for each partition, with its weights and counts as they were read."""
    used = [spec.name for spec in schema.columns if not spec.set_aside]

    def encode(raw: RawTable, before: int) -> Dataset:
        data = labelled_part(raw, before, schema, used, options)
        # A level that occurs only in rows without a target is not among the schema's.
        columns = (
            replace(c, levels=schema[c.name].levels) if isinstance(c, CategoryColumn) else c
            for c in data.features
        )
        return replace(data, features=Table(columns, len(data)), costs=costs)

    return _kept(source.map(encode, rows_before(census.lengths)), source, census, schema)


def _kept(parts: Parts, source: PartitionSource, census: Census, schema: Schema) -> Parts:
    """Return the parts, kept by the workers if they fit or came from text."""
    try:
        client: Client = get_client()
    except ValueError:
        return parts
    memory = sum(w["memory_limit"] for w in client.scheduler_info(n_workers=-1)["workers"].values())
    used = sum(not spec.set_aside for spec in schema.columns)
    fits = 8 * census.rows * (used + 3) < _SHARE_OF_MEMORY * memory
    return parts.kept() if fits or source.is_text else parts


def _with_extents_and_sample(parts: Parts, schema: Schema, rows: int) -> tuple[Schema, Dataset]:
    """Return the schema with each column's blanks, range and flag, and a sample of the rows."""
    share = max(search_share(rows), _SAMPLE / rows)

    def of_column(column: Column) -> _Found:
        extent = amounts_extent(column, bool(schema[column.name].special))
        return extent, has_only_bits(column, extent)

    def measure(data: Dataset) -> _Described | None:
        if not len(data):
            return None
        sample = data if share >= 1 else data.take(data.sample(share))
        return {column.name: of_column(column) for column in data.features}, sample

    def merge(first: _Described, second: _Described) -> _Described:
        pairs = ((name, own, second[0][name]) for name, own in first[0].items())
        found = {name: (_both(a[0], b[0]), a[1] and b[1]) for name, a, b in pairs}
        return found, concatenate([first[1], second[1]])

    def described(spec: ColumnSpec, extent: Extent, has_bits: bool) -> ColumnSpec:
        is_flag = has_bits and (extent.low, extent.high) == (0, 1)
        return structs.replace(spec, **vars(extent), flag=is_flag)

    found, sample = gathered(parts.map(measure), merge)
    columns = (described(s, *found[s.name]) if s.name in found else s for s in schema.columns)
    return structs.replace(schema, columns=tuple(columns)), sample


def _sentinels(parts: Parts, schema: Schema, roles: Roles) -> dict[str, tuple[float, ...]]:
    """Return the codes in the columns, and in a numeric target, that `special` does not name."""
    target = schema.target.name
    names = [
        s.name for s in schema.columns if s.kind == "number" and may_have_sentinels(s.low, s.high)
    ]
    names += [target] * (schema.target.task == "regression" and not schema.target.exposure)
    if not (names := [name for name in names if name not in roles.special]):
        return {}

    def measure(data: Dataset) -> list[Tails]:
        columns: Any = (data.y if n == target else data.features.numbers(n) for n in names)
        return [*map(Tails.of, columns)]

    tails = gathered(parts.map(measure), lambda first, second: [*map(add, first, second)])
    found = {
        name: target_codes(name, own)[0] if name == target else own.sentinels()
        for name, own in zip(names, tails, strict=True)
    }
    return {name: codes for name, codes in found.items() if codes}


def _both(first: Extent, second: Extent) -> Extent:
    ends = [end for each in (first, second) for end in (each.low, each.high) if end is not None]
    return Extent(first.missing + second.missing, min(ends, default=None), max(ends, default=None))
