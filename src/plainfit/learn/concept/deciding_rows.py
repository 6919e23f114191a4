"""Finds the few rows that decide a version space. Nothing is decided here.

There are two passes, and each gives the same on the pooled results of any partitions as on all
rows: `widening_rows` are the positives that shape the hull, and `narrowing_rows` then are the
negatives with minimal edges.
"""

from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np
from msgspec import structs

from plainfit.arrays import Codes, Mask, Rows
from plainfit.learn.concept.examples import Examples, domains_of, language_of, whole_reach
from plainfit.models.concept.counting import minimal_edges
from plainfit.models.concept.language import NOTHING, Conjunction, Domain, Language, closed, ends
from plainfit.models.conditions import Among, Interval
from plainfit.table.columns import CategoryColumn, Column, NumberColumn, Table, selected, table_of
from plainfit.work import Work

_ROWS_AT_ONCE = 16_384
_FIRST_LOOK = 2_048
_WITNESSES = 32
_FIRST_ROWS = 256
_UNSEEN = "\0"


def widening_rows(examples: Examples, value_sets: bool, work: Work | None = None) -> Rows:
    """Positive rows that have the same hull as all of them."""
    positives = np.flatnonzero(examples.is_positive)
    if not len(positives):
        return positives
    each = work.map if work else map
    indices = each(lambda column: _extremes(column, positives, value_sets), list(examples.table))
    return positives.take(np.unique(np.concatenate([[0], *indices])))


def hull_of(examples: Examples, value_sets: bool) -> Conjunction:
    """The least that covers every positive row. It lists a set even if that is a whole domain."""
    positives = examples.table.take(widening_rows(examples, value_sets))
    if not len(positives):
        return NOTHING
    return Conjunction(tuple(filter(None, (_span(column, value_sets) for column in positives))))


def narrowing_rows(examples: Examples, hull: Conjunction, value_sets: bool, work: Work) -> Rows:
    """Negative rows whose exclusion implies that of all others, whatever rows are added later."""
    negatives = np.flatnonzero(~examples.is_positive)
    if hull.empty or not len(negatives):
        return negatives
    table = examples.only(hull.by_column).table

    def minimal(rows: Rows) -> Rows:
        language, reach = _edges(table.take(rows), hull, value_sets)
        return rows[minimal_edges(reach, language.last_ranks)]

    if len(negatives) > _FIRST_LOOK:
        witnesses = minimal(negatives[:_FIRST_LOOK])
        others = _not_implied(table, negatives[_FIRST_LOOK:], witnesses, hull, value_sets)
        negatives = np.concatenate([witnesses, others])
    batches = np.split(negatives, range(_ROWS_AT_ONCE, len(negatives), _ROWS_AT_ONCE))
    survivors = work.map(minimal, batches)
    return survivors[0] if len(batches) == 1 else minimal(np.concatenate(survivors))


def trimmed(
    domains: Sequence[Domain], negatives: Table, hull: Conjunction, value_sets: bool
) -> tuple[Domain, ...]:
    """Forget the numbers that can never end an interval again, so that the model stays small."""
    if hull.empty or not any(domain.is_continuous for domain in domains):
        return tuple(domains)
    fixed = dict(_fixed_ends(selected(negatives, hull.by_column), hull, value_sets))
    held = hull.by_column

    def trim(domain: Domain) -> Domain:
        interval = held.get(domain.column)
        if not isinstance(interval, Interval):
            return structs.replace(domain, numbers=())
        numbers, (low, high) = np.array(domain.numbers), ends(interval)
        below = (numbers <= low) & (numbers >= fixed.get((domain.column, "at least"), -np.inf))
        above = (numbers >= high) & (numbers <= fixed.get((domain.column, "at most"), np.inf))
        return structs.replace(domain, numbers=tuple(numbers[below | above].tolist()))

    return tuple(trim(domain) if domain.is_continuous else domain for domain in domains)


def _not_implied(
    table: Table, rows: Rows, witnesses: Rows, hull: Conjunction, value_sets: bool
) -> Rows:
    """The rows, less those that miss the hull wherever some witness does, and by no less.

    A near miss rules out most of a long table from a few columns, without working out any reach.
    """
    near = table.take(witnesses)
    misses = np.array([~condition.covers(near) for condition in hull.conditions])
    misses = misses.reshape(len(hull.conditions), len(witnesses))
    for index in np.argsort(misses.sum(axis=0), kind="stable")[:_WITNESSES]:
        implied = np.ones(len(rows), dtype=np.bool_)
        for condition in compress(hull.conditions, misses[:, index]):
            both = table[condition.column].take(np.append(witnesses[index], rows[implied]))
            implied[implied] = _as_far_as_first(both, condition, value_sets)[1:]
        rows = rows[~implied]
    return rows


def _as_far_as_first(column: Column, held: Among | Interval, value_sets: bool) -> Mask:
    """Whether every widening of `held` that leaves out the first cell also leaves out each."""
    if isinstance(column, NumberColumn) and isinstance(held, Interval):
        values, first = column.values, column.values[0]
        beyond = values <= first if first < ends(held)[0] else values >= first
        return np.asarray(column.blank | beyond)
    if value_sets and isinstance(column, CategoryColumn):
        return np.asarray(column.blank | (column.codes == column.codes[0]))
    return ~held.covers(table_of(column))


def _fixed_ends(
    negatives: Table, hull: Conjunction, value_sets: bool
) -> Iterator[tuple[tuple[str, str], float]]:
    """The ends that cannot move past some negative row, as nothing else keeps that row out."""
    language, reach = _edges(negatives, hull, value_sets)
    short = reach < language.last_ranks
    ways_out = short.sum(axis=1)
    for index, axis in enumerate(language.axes):
        ranks = reach[ways_out == short[:, index], index]
        if axis.bounds and ranks.any():
            yield (axis.column, axis.relation), axis.bounds[ranks.max() - 1]


def _edges(negatives: Table, hull: Conjunction, value_sets: bool) -> tuple[Language, Codes]:
    """The rows' reach, with room for any level or number that later rows may bring."""
    domains = [
        structs.replace(d, levels=(*d.levels, _UNSEEN))
        if d.kind == "category"
        else structs.replace(d, kind="number")
        for d in domains_of(negatives, hull)
    ]
    language = language_of(domains, value_sets, hull)
    return language, whole_reach(language, negatives)


def _extremes(column: Column, rows: Rows, value_sets: bool) -> Rows:
    """Indices in `rows` whose cells span as much as all of them, given the first."""
    if isinstance(column, NumberColumn):
        values = column.values[rows]
        return np.array([values.argmin(), values.argmax()])  # both find a blank, if there is one
    if value_sets:
        return np.unique(column.codes[rows], return_index=True)[1]
    differs = column.codes[rows[:_FIRST_ROWS]] != column.codes[rows[0]]
    if not differs.any():
        differs = column.codes[rows] != column.codes[rows[0]]
    return np.array([differs.argmax()])


def _span(column: Column, value_sets: bool) -> Among | Interval | None:
    if column.blank.any():
        return None
    if isinstance(column, CategoryColumn):
        levels = tuple(column.levels[code] for code in sorted(set(column.codes.tolist())))
        return Among(column.name, levels) if value_sets or len(levels) == 1 else None
    return closed(column.name, float(column.values.min()) + 0.0, float(column.values.max()) + 0.0)
