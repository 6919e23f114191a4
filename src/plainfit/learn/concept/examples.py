"""A table as the concept learners take it: two classes, the columns' domains and labelled rows."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from msgspec import structs

from plainfit.arrays import Codes, Floats, Mask, Rows
from plainfit.errors import PlainfitError, listing
from plainfit.models.concept.language import NOTHING, Axis, Conjunction, Domain, Language, ends
from plainfit.models.concept.predictor import Memory
from plainfit.models.conditions import Among, Interval
from plainfit.notes import Note
from plainfit.options import Label, Options
from plainfit.table.categories import is_padded
from plainfit.table.columns import BLANK, CategoryColumn, Column, NumberColumn, Table, selected
from plainfit.table.dataset import Dataset
from plainfit.table.names import FILE_STEM, flag, loose
from plainfit.table.numerals import PLAIN
from plainfit.table.raw import text_of
from plainfit.table.schema import ColumnSpec, Schema, Target
from plainfit.work import Work

_YES_AND_NO = (("yes", "no"), ("y", "n"), ("true", "false"), ("t", "f"), ("1", "0"), ("+", "-"))


def two_classes(data: Dataset, options: Options) -> tuple[Dataset, tuple[Note, ...]]:
    """The dataset with exactly two classes, one of them positive, and what that took."""
    target, indices, notes = pooled(data.schema.target, options)
    if target == data.schema.target:
        return data, notes
    y = indices[data.y.astype(np.intp)]
    return replace(data, schema=structs.replace(data.schema, target=target), y=y), notes


def pooled(target: Target, options: Options) -> tuple[Target, Codes, tuple[Note, ...]]:
    """The target with two classes, the new index of each old class, and what to say of it."""
    label, notes = _positive_label(target), []
    if "positive" not in options:
        notes.append(Note("Concept", f"{target.name} = {label} (--positive names another class)"))
    if len(target.classes) == 2:
        return target, np.arange(2, dtype=np.int32), tuple(notes)
    if len(target.classes) > 2:
        others = listing(other for other in target.classes if other != label)
        notes.append(Note("Classes", f'{others} all count as "{_rest_of(label)}"'))
    other = _opposite(label) if len(target.classes) == 1 else None
    pair = (_rest_of(label) if other is None else other, label)
    indices = np.array([name == label for name in target.classes], dtype=np.int32)
    return structs.replace(target, classes=pair, positive=1), indices, tuple(notes)


def as_trained(data: Dataset, schema: Schema) -> Dataset:
    """New rows whose classes are pooled as the model's were."""
    target = schema.target
    if target.classes[0] != _rest_of(target.classes[1]):
        return data
    table = data.features
    notes = [note for note in table.notes if not note.text.startswith(f"{target.name}: ")]
    return replace(
        data,
        schema=structs.replace(data.schema, target=target),
        features=Table(table, len(table), notes, table.source),
        y=(data.y == 1).astype(np.int32),
        costs=None,
    )


def positive_of(target: Target) -> int:
    if target.positive is None:
        raise PlainfitError(
            f'Concept learning needs to know which class of "{target.name}" is the concept. '
            f"Name one with --positive: {listing(target.classes)}."
        )
    return target.positive


def _rest_of(label: Label) -> str:
    return f"not {label}"


def _positive_label(target: Target) -> Label:
    if target.positive is None and len(target.classes) == 1:
        yes = _opposite(target.classes[0])
        if yes is not None:
            return yes
    return target.classes[positive_of(target)]


def _opposite(label: Label) -> Label | None:
    """No for Yes and 1 for 0, in the same type and letter case."""
    if not isinstance(label, str):
        return type(label)(not label) if label in (0, 1) else None
    for pair in _YES_AND_NO:
        if label.lower() in pair:
            other = pair[1 - pair.index(label.lower())]
            return other.upper() if label.isupper() else other.title() if label.istitle() else other
    return None


MOST_CELLS = 2**27
"""Rows times conditions, where every row has to be held against every condition."""

_FIRST_ROWS = 64


def domains_of(
    table: Table, hull: Conjunction = NOTHING, work: Work | None = None
) -> tuple[Domain, ...]:
    """Each column's values, but for the numbers that cannot end an interval round the hull."""
    held, each = hull.by_column, work.map if work else map
    return tuple(each(lambda c: _domain(c, held.get(c.name), hull.empty), list(table)))


def without_idle_levels(
    domains: Sequence[Domain], data: Dataset, declared: Collection[str]
) -> tuple[Domain, ...]:
    """Leave out the levels that only rows of weight zero have, as those must have no effect."""

    def narrowed(domain: Domain) -> Domain:
        codes = data.features.category(domain.column).codes + 1
        size = len(domain.levels) + 1
        idle = (np.bincount(codes, minlength=size) > 0) & (
            np.bincount(codes[data.rows], minlength=size) == 0
        )
        return structs.replace(domain, levels=tuple(np.array(domain.levels, object)[~idle[1:]]))

    if len(data.rows) == len(data):
        return tuple(domains)
    return tuple(narrowed(d) if d.levels and d.column not in declared else d for d in domains)


def merged_domains(first: Sequence[Domain], second: Sequence[Domain]) -> tuple[Domain, ...]:
    """The domains of two sets of rows together. Levels that were in sorted order stay so."""

    def merged(one: Domain, other: Domain) -> Domain:
        levels = tuple(dict.fromkeys(one.levels + other.levels))
        return Domain(
            one.column,
            one.kind if one.kind == other.kind else "number",
            tuple(sorted(levels)) if list(one.levels) == sorted(one.levels) else levels,
            tuple(sorted({*one.numbers, *other.numbers})),
            one.declared or other.declared,
        )

    return tuple(merged(one, other) for one, other in zip(first, second, strict=True))


def language_of(domains: Sequence[Domain], value_sets: bool, hull: Conjunction) -> Language:
    """The conditions that hold for all of the hull. At their last ranks, they spell S."""
    conditions = hull.by_column
    axes = tuple(
        axis
        for domain in domains
        if hull.empty or domain.column in conditions
        for axis in _axes(domain, value_sets, conditions.get(domain.column))
    )
    active = {axis.column for axis in axes}
    return Language(tuple(_bare(domain) for domain in domains if domain.column in active), axes)


def most_specific(domains: Sequence[Domain], value_sets: bool, hull: Conjunction) -> Conjunction:
    """S: the hull, but with `?` for a set or range that is its column's whole domain."""
    if hull.empty:
        return NOTHING
    language = language_of([_bare(domain) for domain in domains], value_sets, hull)
    return language.conjunction(language.last_ranks)


def whole_reach(language: Language, table: Table) -> Codes:
    if len(table) * len(language.axes) > MOST_CELLS:
        raise PlainfitError(
            f"Holding {len(table):,} rows against {len(language.axes):,} possible conditions is "
            f"past the limit of {MOST_CELLS:,} pairs. Leave out columns of many levels with "
            "--ignore, or use fewer rows."
        )
    return language.reach(table)


def _bare(domain: Domain) -> Domain:
    """Return the domain without the numbers seen, which the axes hold as their bounds."""
    return domain if domain.declared else structs.replace(domain, numbers=())


def _domain(column: Column, condition: Among | Interval | None, whole: bool) -> Domain:
    if isinstance(column, CategoryColumn):
        return Domain(column.name, "category", column.levels)
    values = column.values
    if column.kind == "number" and _only_flags(values[:_FIRST_ROWS]) and _only_flags(values):
        seen = tuple(value for value in (0.0, 1.0) if (values == value).any())
        return Domain(column.name, "flag", numbers=seen)
    if isinstance(condition, Interval):
        low, high = ends(condition)
        values = values[(values <= low) | (values >= high)]
    else:
        values = values[~np.isnan(values)] if whole else values[:0]
    return Domain(column.name, "number", numbers=tuple((np.unique(values) + 0.0).tolist()))


def _only_flags(values: Floats) -> bool:
    return bool(((values == 0) | (values == 1) | np.isnan(values)).all())


def _axes(domain: Domain, value_sets: bool, held: Among | Interval | None) -> Iterator[Axis]:
    """The axes of one column that leave `held` covered; all of them if that is None."""
    name = domain.column
    if domain.kind == "category":
        levels = held.levels if isinstance(held, Among) else ()
        if value_sets:
            inside = set(levels)
            yield from (Axis(name, "is not", v) for v in domain.levels if v not in inside)
        else:
            yield from (Axis(name, "is", level) for level in levels or domain.levels)
    elif domain.kind == "number":
        yield from _interval_axes(domain, held)
    elif not isinstance(held, Interval):
        yield from (Axis(name, "is", bounds=(value,)) for value in domain.numbers)
    elif held.low == held.high:
        yield Axis(name, "is", bounds=ends(held)[:1])


def _interval_axes(domain: Domain, held: Among | Interval | None) -> Iterator[Axis]:
    lows, highs = domain.numbers, domain.numbers[::-1]
    if isinstance(held, Interval):
        low, high = ends(held)
        lows, highs = (*(v for v in lows if v < low), low), (*(v for v in highs if v > high), high)
    if domain.declared:  # an end at the edge of the domain is no condition
        lows, highs = lows[1:], highs[1:]
    if lows:
        yield Axis(domain.column, "at least", bounds=lows)
    if highs:
        yield Axis(domain.column, "at most", bounds=highs)


@dataclass(frozen=True, eq=False)
class Examples:
    """Rows in the order of their numbers. Every weight is above zero."""

    table: Table
    is_positive: Mask
    weights: Floats
    row_numbers: Rows

    def __len__(self) -> int:
        return len(self.table)

    def take(self, rows: Rows) -> Self:
        return type(self)(
            self.table.take(rows),
            self.is_positive[rows],
            self.weights[rows],
            self.row_numbers[rows],
        )

    def only(self, columns: Iterable[str]) -> Self:
        return replace(self, table=selected(self.table, columns))


def examples_of(data: Dataset) -> Examples:
    is_positive = data.y == positive_of(data.schema.target)
    every = Examples(data.features, is_positive, data.weights, data.row_numbers)
    return every if len(data.rows) == len(data) else every.take(data.rows)


def joined(pieces: Sequence[Examples]) -> Examples:
    """Several sets of rows as one. Their columns may list levels in different orders."""
    columns = (_joined([piece.table[name] for piece in pieces]) for name in pieces[0].table.names)
    return Examples(
        Table(columns, sum(map(len, pieces))),
        np.concatenate([piece.is_positive for piece in pieces]),
        np.concatenate([piece.weights for piece in pieces]),
        np.concatenate([piece.row_numbers for piece in pieces]),
    )


def cells_of(column: Column) -> tuple[str | float | None, ...]:
    """Each row's level or number, with None for a blank."""
    if isinstance(column, CategoryColumn):
        spellings = (*column.levels, None)
        return tuple(spellings[code] for code in column.codes.tolist())
    return tuple(np.where(column.blank, None, column.values).tolist())  # type: ignore[call-overload]


def remembered(examples: Examples, last_row: int) -> Memory:
    return Memory(
        tuple(map(cells_of, examples.table)),
        tuple(examples.is_positive.tolist()),
        tuple(examples.weights.tolist()),
        tuple(examples.row_numbers.tolist()),
        last_row,
    )


def recalled(memory: Memory, domains: Sequence[Domain]) -> Examples:
    columns = (_column(d, cells) for d, cells in zip(domains, memory.cells, strict=True))
    return Examples(
        Table(columns, len(memory.weights)),
        np.array(memory.is_positive, dtype=np.bool_),
        np.array(memory.weights, dtype=np.float64),
        np.array(memory.row_numbers, dtype=np.intp),
    )


def _column(domain: Domain, cells: Sequence[str | float | None]) -> Column:
    if domain.kind != "category":
        return NumberColumn(domain.column, np.array(cells, dtype=np.float64))
    code_of: dict[object, int] = {level: code for code, level in enumerate(domain.levels)}
    codes = np.array([code_of.get(cell, BLANK) for cell in cells], dtype=np.int32)
    return CategoryColumn(domain.column, codes, domain.levels)


def _joined(pieces: Sequence[Column]) -> Column:
    categories = [piece for piece in pieces if isinstance(piece, CategoryColumn)]
    if not categories:
        values = [piece.values for piece in pieces if isinstance(piece, NumberColumn)]
        return NumberColumn(pieces[0].name, np.concatenate(values))
    levels = tuple(dict.fromkeys(level for piece in categories for level in piece.levels))
    code_of = {level: code for code, level in enumerate(levels)}
    codes = [
        np.array([*(code_of[level] for level in piece.levels), BLANK], dtype=np.int32)[piece.codes]
        for piece in categories
    ]
    return CategoryColumn(pieces[0].name, np.concatenate(codes), levels)


_NO_CONDITION_FOR = {
    "order": "names a category's values in no order. Leave it out, or allow several values "
    "with --value-sets",
    "special": "has no place for a code beside an interval. Leave it out, or make every number "
    "a value with --categorical",
}


def for_concepts(data: Dataset, options: Options) -> tuple[Dataset, tuple[Note, ...]]:
    """Return the dataset ready for Find-S or candidate elimination, and what that took."""
    for option, why in _NO_CONDITION_FOR.items():
        if option in options:
            raise PlainfitError(
                f"The option --{option} does not apply to find-s or version-space, as a "
                f"hypothesis {why}."
            )
    data, pooling = two_classes(data, options)
    data, numbers = with_declared_numbers(data, options)
    return data, (*pooling, *numbers)


def with_declared_numbers(data: Dataset, options: Options) -> tuple[Dataset, tuple[Note, ...]]:
    """Turn back into numbers the columns that were read as categories only for their domains."""
    table = data.features
    declared = _declared_numbers(table.names, options)
    if not declared:
        return data, ()

    def numbers(name: str) -> NumberColumn:
        column = table.category(name)
        return NumberColumn(name, np.array([*map(float, column.levels), np.nan])[column.codes])

    def spec_of(spec: ColumnSpec) -> ColumnSpec:
        values = declared[spec.name]
        return ColumnSpec(spec.name, "number", spec.missing, low=values[0], high=values[-1])

    columns = (numbers(name) if name in declared else table[name] for name in table.names)
    specs = tuple(spec_of(s) if s.name in declared else s for s in data.schema.columns)
    undo = flag("categorical", ",".join(declared))
    note = Note("Intervals", f"{listing(declared)}: between the declared numbers ({undo})")
    features = Table(columns, len(table), table.notes, table.source)
    schema = structs.replace(data.schema, columns=specs)
    return replace(data, schema=schema, features=features), (note,)


def as_declared(domains: Sequence[Domain], options: Options) -> tuple[Domain, ...]:
    """Return the domains, with the numbers that were declared in place of those seen."""
    declared = _declared_numbers((d.column for d in domains if d.kind != "category"), options)
    return tuple(
        Domain(d.column, "number", numbers=declared[d.column], declared=True)
        if d.column in declared
        else d
        for d in domains
    )


def _declared_numbers(names: Iterable[str], options: Options) -> Mapping[str, tuple[float, ...]]:
    """Return each domain of three or more numbers. Between two, an interval adds nothing."""
    if options.get("value_sets"):
        return {}
    domains = {_key(name): values for name, values in options.get("domains", {}).items()}
    categorical = set(map(_key, options.get("categorical", ())))
    found = {}
    for name in names:
        texts = [text_of(value) for value in domains.get(_key(name), ())]
        if all(PLAIN["."].fullmatch(text) and not is_padded(text) for text in texts):
            numbers = np.unique(np.array(texts, dtype=np.float64)) + 0.0
            if len(numbers) > 2 and np.isfinite(numbers).all() and _key(name) not in categorical:
                found[name] = tuple(numbers.tolist())
    return found


def _key(name: object) -> str:
    return loose(text_of(name)).removeprefix(FILE_STEM)
