"""Concept learning over partitions: each keeps the few rows that can decide a version space."""

from collections.abc import Sequence

import numpy as np
from msgspec import structs

from plainfit.arrays import Rows
from plainfit.learn.concept.deciding_rows import hull_of, narrowing_rows, trimmed, widening_rows
from plainfit.learn.concept.examples import (
    Examples,
    domains_of,
    examples_of,
    joined,
    merged_domains,
    most_specific,
    positive_of,
)
from plainfit.learn.concept.find_s import covered_note
from plainfit.learn.concept.version_space import eliminate, notes_on
from plainfit.learn.learner import Learned
from plainfit.learn.sources import Partitioned, each_added
from plainfit.models.concept.language import Conjunction, Domain
from plainfit.models.concept.predictor import Concept
from plainfit.options import Options
from plainfit.table.columns import CategoryColumn
from plainfit.table.dataset import Dataset
from plainfit.work import Work

_ROWS_NAMED = 5


def find_s(table: Partitioned, options: Options) -> Learned:
    value_sets = options.get("value_sets", False)
    hull = hull_of(_widening(table, value_sets), value_sets)
    domains = table.gather(
        lambda data: domains_of(examples_of(data).table, Conjunction()), merged_domains
    )
    domains = _without_idle_levels(domains, table, options)
    hypothesis = most_specific(domains, value_sets, hull)

    def covered(data: Dataset) -> tuple[int, list[int]]:
        examples = examples_of(data)
        wrong = examples.row_numbers[hypothesis.covers(examples.table) & ~examples.is_positive]
        return len(wrong), wrong[:_ROWS_NAMED].tolist()

    count, first = table.gather(covered, lambda a, b: (a[0] + b[0], (a[1] + b[1])[:_ROWS_NAMED]))
    concept = Concept(positive_of(table.schema.target), domains, value_sets, hypothesis)
    return Learned(concept, covered_note(count, first, options))


def version_space(table: Partitioned, options: Options) -> Learned:
    value_sets = options.get("value_sets", False)
    positives = _widening(table, value_sets)
    hull = hull_of(positives, value_sets)

    def narrowed(examples: Examples, domains: Sequence[Domain], last_row: int) -> _Negatives:
        kept = examples.take(narrowing_rows(examples, hull, value_sets, Work(1)))
        return kept, trimmed(domains, kept.table, hull, value_sets), last_row

    def of_partition(data: Dataset) -> _Negatives:
        examples = examples_of(data)
        return narrowed(examples, domains_of(examples.table, hull), int(examples.row_numbers[-1]))

    negatives, found, last_row = table.gather(
        of_partition, lambda a, b: narrowed(joined([a[0], b[0]]), merged_domains(a[1], b[1]), b[2])
    )
    domains = _without_idle_levels(found, table, options)
    examples = joined([positives, negatives])
    examples = examples.take(np.argsort(examples.row_numbers))
    positive = positive_of(table.schema.target)
    concept = eliminate(examples, lambda _: domains, positive, options, table.work)
    if concept.memory:
        concept = structs.replace(
            concept, memory=structs.replace(concept.memory, last_row=last_row)
        )
    return Learned(concept, notes_on(concept))


_Negatives = tuple[Examples, tuple[Domain, ...], int]


def _widening(table: Partitioned, value_sets: bool) -> Examples:
    def kept(examples: Examples) -> Examples:
        return examples.take(widening_rows(examples, value_sets))

    return table.gather(lambda data: kept(examples_of(data)), lambda a, b: kept(joined([a, b])))


def _without_idle_levels(
    domains: Sequence[Domain], table: Partitioned, options: Options
) -> tuple[Domain, ...]:
    """Leave out the levels that only rows of weight zero have, unless they were declared."""
    if table.n_counted == table.n_rows:
        return tuple(domains)

    def counts(data: Dataset) -> list[Rows]:
        return [
            np.bincount(column.codes[data.rows] + 1, minlength=len(column.levels) + 1)[1:]
            if isinstance(column, CategoryColumn)
            else np.zeros(0, dtype=np.intp)
            for column in data.features
        ]

    held, counted = (each.gather(counts, each_added) for each in (table.unweighted(), table))
    return tuple(
        domain
        if domain.column in options.get("domains", ())
        else structs.replace(
            domain, levels=tuple(np.array(domain.levels, object)[(n > 0) | (m == 0)])
        )
        for domain, m, n in zip(domains, held, counted, strict=True)
    )
