"""Candidate elimination: every hypothesis that fits the rows."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from msgspec import structs

from plainfit.errors import PlainfitError
from plainfit.learn.concept.deciding_rows import hull_of, narrowing_rows, trimmed, widening_rows
from plainfit.learn.concept.elimination import (
    COUNTING_STEPS,
    collapse_at,
    conflict,
    consistent_space,
    countable,
    steps_of,
)
from plainfit.learn.concept.examples import (
    Examples,
    as_declared,
    domains_of,
    examples_of,
    joined,
    merged_domains,
    most_specific,
    positive_of,
    recalled,
    remembered,
    without_idle_levels,
)
from plainfit.learn.concept.noise import budget_notes, tolerant, tolerates
from plainfit.learn.learner import Learned
from plainfit.models.concept.language import NOTHING, Conjunction, Domain
from plainfit.models.concept.predictor import Concept, Noise
from plainfit.notes import Note
from plainfit.options import Options
from plainfit.table.dataset import Dataset
from plainfit.work import Work

MOST_CELLS_REMEMBERED = 2_000_000

_NOISY_COUNTING_STEPS = 100_000


def learn(data: Dataset, options: Options, work: Work) -> Learned:
    examples, declared = examples_of(data), options.get("domains", ())

    def domains(hull: Conjunction) -> tuple[Domain, ...]:
        return without_idle_levels(domains_of(examples.table, hull, work), data, declared)

    concept = eliminate(examples, domains, positive_of(data.schema.target), options, work)
    steps = steps_of(concept, examples) if options.get("steps") else None
    return Learned(concept, notes_on(concept), steps=steps)


def add(concept: Concept, data: Dataset, options: Options, work: Work) -> Learned:
    """The version space of the earlier rows and these, which are numbered on from them."""
    if concept.memory is None:
        raise PlainfitError(
            "This version space rests on too many rows to keep them, so none can be added. "
            "Fit it again on all the rows."
        )
    new = examples_of(replace(data, row_numbers=data.row_numbers + concept.memory.last_row))
    examples = joined([recalled(concept.memory, concept.domains), new])

    def domains(hull: Conjunction) -> tuple[Domain, ...]:
        fresh = without_idle_levels(domains_of(new.table, hull), data, ())
        return merged_domains(concept.domains, fresh)

    concept = eliminate(examples, domains, concept.positive, options, work)
    return Learned(concept, notes_on(concept))


def eliminate(
    examples: Examples,
    domains_round: Callable[[Conjunction], Sequence[Domain]],
    positive: int,
    options: Options,
    work: Work,
) -> Concept:
    """The version space of the examples. `domains_round` a hull are as from `domains_of`."""
    value_sets, noisy = options.get("value_sets", False), tolerates(options)
    widening = widening_rows(examples, value_sets, work)
    hull = hull_of(examples.take(widening), value_sets)
    narrowing = narrowing_rows(examples, hull, value_sets, work)
    kept = np.union1d(widening, narrowing)
    domains = as_declared(domains_round(NOTHING if noisy else hull), options)
    if not noisy:
        domains = trimmed(domains, examples.table.take(narrowing), hull, value_sets)
    hypothesis = most_specific(domains, value_sets, hull)
    space = consistent_space(examples.take(kept), domains, value_sets)
    noise, collapse, steps = None, None, COUNTING_STEPS
    if options.get("tolerate") == "fewest" and (space.parts or space.holds_nothing):
        noise = Noise(0.0, 0.0, (), proven=True, complete=True)
    elif noisy:
        answer = tolerant(examples, domains, options, work, whole_space=True)
        hypothesis, noise, space = answer.hypothesis or hypothesis, answer.noise, answer.space
        steps = _NOISY_COUNTING_STEPS
    if not (space.parts or space.holds_nothing):
        clash = conflict(examples, domains, value_sets)
        collapse, kept = collapse_at(examples, clash), np.union1d(kept, clash)
    space = countable(space, max(steps, options.get("budget", 0)))
    concept = Concept(positive, domains, value_sets, hypothesis, space, collapse, noise)
    needed = examples if noisy else examples.take(kept)  # under noise any row may come to matter
    if len(needed) * len(domains) > MOST_CELLS_REMEMBERED:
        return concept
    last_row = int(examples.row_numbers.max(initial=0))
    return structs.replace(concept, memory=remembered(needed, last_row))


def notes_on(concept: Concept) -> tuple[Note, ...]:
    notes = budget_notes(concept.noise)
    if concept.space and concept.space.sample:
        text = "the hypotheses are too hard to count, so their number and votes come from a sample"
        return (*notes, Note("Estimate", f"{text} (a larger --budget tries harder)"))
    return notes
