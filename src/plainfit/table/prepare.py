"""From any source to the Dataset that a learner is handed."""

from collections.abc import Iterator, Mapping, Set, Sized
from dataclasses import replace
from typing import Any, cast

import numpy as np
from msgspec import structs

from plainfit.arrays import Floats, Rows
from plainfit.errors import PlainfitError, either, listing
from plainfit.notes import Note
from plainfit.options import DataOptions, Options
from plainfit.table.codes import code_indices
from plainfit.table.columns import Table
from plainfit.table.dataset import Dataset
from plainfit.table.declaring import with_declared
from plainfit.table.design_columns import (
    cost_matrix,
    group_keys,
    holding_out_notes,
    row_amounts,
    row_times,
)
from plainfit.table.design_weights import is_cross_table, weighted
from plainfit.table.features import INFINITE, Feature, FeatureReader
from plainfit.table.leaks import leak_notes
from plainfit.table.meaning import Interpreter
from plainfit.table.names import Remark, counted, find, flag, gather, is_name, loose
from plainfit.table.rates import check_range, per_exposure
from plainfit.table.raw import RawColumn, RawTable, text_of
from plainfit.table.reading import open_source
from plainfit.table.roles import (
    BESIDE,
    NONE,
    Roles,
    assign_roles,
    column_named,
    directions,
    in_force,
    named_beside,
    promised_directions,
)
from plainfit.table.schema import EDITION, Schema, Target
from plainfit.table.sources.memory import column_of, index_notes, is_column
from plainfit.table.subjects import by_repeating_id, recurring_columns
from plainfit.table.targets import TargetColumn, read_target
from plainfit.work import Work


def column_notes(labels: TargetColumn, features: list[Feature], schema: Schema) -> Iterator[Note]:
    remarks = [(each.spec.name, remark) for each in features for remark in each.remarks]
    yield from gather(remarks + [(labels.target.name, remark) for remark in labels.remarks])
    used = [spec for spec in schema.columns if not spec.set_aside]
    if counts := [f"{spec.name}: {spec.missing:,}" for spec in used if spec.missing]:
        yield Note("Blanks", listing(counts))


def option_notes(
    roles: Roles, schema: Schema, options: Options, is_weighted: bool
) -> tuple[Note, ...]:
    """Return what the options that name columns come to, or refuse one that cannot hold."""
    notes = [*holding_out_notes(roles, schema), *monotone_notes(schema, options)]
    if is_weighted:
        text = "scaled to average 1, so the rows counted below are weighted rows"
        if name := roles.beside.get("weight"):
            text = f"{name}: {text}. If each stands for so many rows, use {flag('count', name)}"
        notes.append(Note("Weights", text))
    if name := schema.count_column:
        text = (
            f"{name} is read as counts of rows, since each cell has one row for each class "
            f"({flag('count', NONE)})"
        )
        notes.append(Note("Counts", text))
    names = [spec.name for spec in schema.columns]
    if fixed := {column_named(name, schema, "--fixed") for name in options.get("fixed", ())}:
        listed = listing(name for name in names if name in fixed)
        notes.append(Note("Fixed", f"{listed}: never offered as a way to another answer"))
    for text in schema.blank:
        name, equals, code = text.rpartition("=")
        if equals and (meant := [each for each in names if loose(each) == loose(name)]):
            advice = flag("special", f"{meant[0]}={code}")
            doubt = f'--blank takes "{text}" for the text of a cell. For a code, use {advice}'
            notes.append(Note("Blanks", doubt, warning=True))
    return tuple(notes)


def monotone_notes(schema: Schema, options: Options) -> list[Note]:
    """Return the promise that `monotone` makes, in words."""
    if not (ways := promised_directions(schema, options)):
        return []
    said = [
        f"never {verb} as {listing(moved)} {'rises' if len(moved) == 1 else 'rise'}"
        for verb, sign in (("falls", 1), ("rises", -1))
        if (moved := [name for name, way in ways.items() if way == sign])
    ]
    target = schema.target
    subject, undo = target.name, ""
    if target.positive is not None:
        subject = f'the chance of "{target.class_names[target.positive]}"'
        undo = "" if "positive" in options else " (--positive names the other class)"
    if through := [name for name in directions(schema, options) if name not in ways]:
        undo += f". Within the ranges of training, that holds through {listing(through)} too"
    return [Note("Monotone", f"{subject} {', and '.join(said)}{undo}")]


def absent_code_notes(data: Dataset) -> tuple[Note, ...]:
    remarks = []
    for spec in data.schema.columns:
        if spec.special and not spec.set_aside:
            seen = np.unique(code_indices(data.features.numbers(spec.name)))
            if absent := [text_of(c) for index, c in enumerate(spec.special) if index not in seen]:
                text = f"no row holds {listing(absent)}, so it will go as a blank does"
                remarks.append((spec.name, Remark("Special", text, warning=True)))
    return tuple(gather(remarks))


def prepare(
    source: object,
    target: object,
    options: DataOptions,
    *,
    contiguous: bool = True,
    finds_codes: bool = True,
) -> tuple[Dataset, tuple[Note, ...]]:
    """Return the dataset, and every guess made on the way.

    `target` is a column's name, the values themselves, or None for the last column. With
    `contiguous=False` the columns of a float64 matrix are views of it, and nothing is copied.
    """
    raw = open_source(source, options)
    column, roles, given = target_and_roles(raw, target, cast(Options, options))
    roles = roles if finds_codes else replace(roles, found_codes={})
    interpreter = Interpreter(raw)
    beside, domain = not (target is None or is_name(target)), roles.domains.get(roles.target, ())
    from_text = raw.from_text and not beside
    codes = roles.codes(roles.target)
    labels = read_target(roles.target, column, interpreter, given, from_text, domain, beside, codes)
    labels = as_rates(labels, raw, given, interpreter)
    rows, dropped = rows_with_target(labels)
    reader = FeatureReader(raw, roles, interpreter, rows if dropped else None, contiguous)
    features = reader.read(Work.given(given.get("threads")))
    features, subject = by_repeating_id(features, roles)
    features = with_declared(features, reader, given, len(rows))
    schema = schema_of(raw, labels, features, interpreter.blank, subject)
    used = (feature.column for feature in features if feature.column is not None)
    data = Dataset(
        schema,
        Table(used, len(rows), source=raw.source, origin=raw.origin),
        labels.y[rows] if dropped else labels.y,
        np.ones(len(rows)),
        rows + 1,
        cost_matrix(given.get("costs"), schema.target),
    )
    data = with_design(data, raw, given, interpreter, rows)
    if may_be_counts(roles, given) and is_cross_table(data):
        schema = structs.replace(schema, count_column=roles.beside["weight"])
        data = with_design(replace(data, schema=schema), raw, given, interpreter, rows)
    if may_recur(roles, data.schema) and (key := recurring_columns(data, len(data))):
        schema = structs.replace(schema, grouped_by=key)
        data = with_design(replace(data, schema=schema), raw, given, interpreter, rows)
    data = weighted(data)
    if given.get("monotone") and data.n_classes == 2:
        data = replace(data, schema=with_rarer_positive(schema, data.class_weights()))
    notes = (*raw.notes, *labels.notes, *dropped, *column_notes(labels, features, schema))
    notes += option_notes(roles, data.schema, given, data.is_weighted) + absent_code_notes(data)
    for what, values in {"target": target, **{o: given.get(o) for o in BESIDE}}.items():
        notes += index_notes(source, values, what)
    return data, (*notes, *leak_notes(data))


def target_and_roles(
    raw: RawTable, target: object, options: Options
) -> tuple[RawColumn, Roles, Options]:
    """Return the target's column, every column's role, and the options with any implied task."""
    check_not_empty(raw)
    name, column = _find_target(raw, target, options)
    roles = assign_roles(raw.columns, name, options)
    if name in roles.categorical:
        options = {"task": "classification", **options}
    return column, roles, options


def check_not_empty(raw: RawTable) -> None:
    if not raw.rows or not raw.columns:
        lacking = "columns" if raw.rows else "rows"
        raise PlainfitError(
            f"{raw.source or 'The table'} is empty: it has no {lacking}. "
            "Give a table with a row for each case."
        )


def given_column(values: Any, name: str, what: str, rows: int) -> RawColumn:
    """Return the column of values that come beside the table, not in it."""
    if not isinstance(values, Sized) and hasattr(values, "__array__"):
        values = np.asarray(values)
    if not is_column(values) or isinstance(values, Mapping | Set):
        raise PlainfitError(
            f"The {what} must be a column's name or a value for each row, "
            f"not {type(values).__name__}."
        )
    if len(values) != rows:
        raise PlainfitError(
            f"The table has {counted(rows, 'row')}, but the {what} has "
            f"{counted(len(values), 'value')}. Give one for each row."
        )
    return column_of(values, name)


def rows_with_target(labels: TargetColumn) -> tuple[Rows, tuple[Note, ...]]:
    name, rows = labels.target.name, np.flatnonzero(labels.known)
    lost, notes = np.zeros(0) if labels.unexposed is None else labels.unexposed, []
    if len(lost):
        if not len(rows):
            raise PlainfitError(f'No row has an exposure above 0 in "{labels.target.exposure}".')
        text = f"{counted(len(lost), 'row')} with no exposure"
        text += f", though {name} is not 0 in {np.count_nonzero(lost):,} of them" * bool(lost.any())
        notes.append(Note("Left out", text))
    if not len(rows):
        raise PlainfitError(
            f'The target "{name}" is blank in every row. Fill it in, or name another with --target.'
        )
    blank = len(labels.y) - len(rows) - len(lost)
    return rows, (*left_out(blank, labels.target, bool(blank and np.isinf(labels.y).any())), *notes)


def as_rates(
    labels: TargetColumn, raw: RawTable, options: Options, interpreter: Interpreter, before: int = 0
) -> TargetColumn:
    """Return the target for each unit of exposure, if there is one."""
    if (given := in_force(options).get("exposure")) is None or not raw.rows:
        return labels
    column = interpreter.amounts(*_named_or_given(raw, given, "exposure")).column
    return per_exposure(labels, column, before)


def left_out(
    rows: int, target: Target, infinite: bool = False, exposure: str | None = None
) -> tuple[Note, ...]:
    """Return the note on so many rows without a target, if there are any."""
    what = "blank or infinite" if infinite else "blank"
    if target.special:
        undo = flag("special", f"{target.name}=none")
        what += f" or the code {either([*map(text_of, target.special)])} ({undo})"
    text = f"{counted(rows, 'row')} where the target {target.name} is {what}"
    text += " or there is no exposure" * bool(exposure)
    return (Note("Left out", text),) if rows else ()


def with_design(
    data: Dataset, raw: RawTable, options: Options, interpreter: Interpreter, rows: Rows
) -> Dataset:
    """Return the dataset, which holds these rows of `raw`, with the columns that describe them.

    Its weights and counts are as they were read, for `weighted` to finish.
    """
    given, schema, numbers = in_force(options), data.schema, data.row_numbers
    found: dict[str, Any] = {"weights": np.ones(len(rows))}
    key = () if "group" in options else schema.grouped_by
    if key and all(name in raw.columns for name in key):
        columns = (raw.columns[name]().take(rows) for name in key)
        found["groups"] = group_keys(columns, interpreter, numbers)
    for option, value in given.items():
        name, column = _named_or_given(raw, value, option)
        column = column.take(rows)
        if option == "group":
            found["groups"] = group_keys([column], interpreter, numbers)
        elif option == "time":
            spec = schema[name] if is_name(value) else None
            found["times"] = row_times(name, column, spec, interpreter, numbers)
        elif option == "exposure":
            found[option] = row_amounts(option, interpreter.amounts(name, column).column, numbers)
        else:
            is_count = option == "count" or (name == schema.count_column and "count" not in options)
            amounts = row_amounts(option, interpreter.guess(name, column).column, numbers)
            found["counts" if is_count else "weights"] = amounts
    return check_range(replace(data, **found))


def may_be_counts(roles: Roles, options: Options) -> bool:
    """Return whether a column of weights is to be read as counts if its table shows it to be."""
    return "weight" in roles.beside and "count" not in options


def may_recur(roles: Roles, schema: Schema) -> bool:
    """Return whether nothing has yet said which rows belong together."""
    return not (roles.are_rows_tied or roles.is_counted or schema.grouped_by or schema.count_column)


def with_rarer_positive(schema: Schema, weights: Floats) -> Schema:
    """Return the schema with its positive class settled, so that no fold can take the other."""
    if schema.target.positive is not None:
        return schema
    target = structs.replace(schema.target, positive=int(weights[1] <= weights[0]))
    return structs.replace(schema, target=target)


def _named_or_given(raw: RawTable, value: object, option: str) -> tuple[str, RawColumn]:
    if is_name(value):
        name = find(value, raw.columns)
        return name, raw.columns[name]()
    return option, given_column(value, option, option, raw.rows)


def _find_target(raw: RawTable, target: object, options: Options) -> tuple[str, RawColumn]:
    if target is None:
        beside = named_beside(options, raw.columns).values()
        target = max(reversed([*raw.columns]), key=lambda name: name not in beside)
    if is_name(target):
        name = find(target, raw.columns)
        return name, raw.columns[name]()
    own_name = getattr(target, "name", None)
    name = (text_of(own_name) if isinstance(own_name, str) else "") or "y"
    while name in raw.columns:
        name += "_"
    return name, given_column(target, name, "target", raw.rows)


def schema_of(
    raw: RawTable,
    labels: TargetColumn,
    features: list[Feature],
    blank: tuple[str, ...],
    grouped_by: tuple[str, ...],
) -> Schema:
    target, before_last = labels.target, [*raw.columns][:-1]
    if target.name in before_last:
        target = structs.replace(target, position=before_last.index(target.name))
    if any(remark.topic == INFINITE for feature in features for remark in feature.remarks):
        blank = (*blank, "-inf", "inf")
    return Schema(
        target, tuple(feature.spec for feature in features), blank, EDITION, grouped_by=grouped_by
    )
