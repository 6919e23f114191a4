"""Candidate elimination: the space that fits the rows, its size, its collapse and its steps."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import partial
from math import floor, log2

import numpy as np
from msgspec import structs

from plainfit.arrays import Codes, Floats, Mask, Rows
from plainfit.learn.concept.deciding_rows import hull_of, narrowing_rows, widening_rows
from plainfit.learn.concept.examples import (
    Examples,
    cells_of,
    domains_of,
    language_of,
    merged_domains,
    most_specific,
    whole_reach,
)
from plainfit.models.concept._reach import least_ranks, under_any
from plainfit.models.concept.counting import Part, part_excluding
from plainfit.models.concept.language import NOTHING, Domain, Language
from plainfit.models.concept.predictor import (
    Collapse,
    Concept,
    ConceptStep,
    ConceptSteps,
    Labelling,
    State,
)
from plainfit.models.concept.space import MemberSample, Space
from plainfit.table.columns import Table
from plainfit.work import Work

COUNTING_STEPS = 1_000_000


def consistent_space(examples: Examples, domains: Sequence[Domain], value_sets: bool) -> Space:
    hull = hull_of(examples, value_sets)
    language = language_of(domains, value_sets, hull)
    tightest = language.last_ranks
    reach = whole_reach(language, examples.table)[~examples.is_positive]
    fits = not (reach >= tightest).all(axis=1).any()
    return Space(language, (part_excluding(tightest, reach),) if fits else (), hull.empty)


VOTERS = 1_000
_PARTICLES = 4_000
_LEAST_PARTICLES = 100


def countable(space: Space, steps: int) -> Space:
    """The space itself if it can be counted in so many steps; otherwise with a sample."""
    if space.counted_within(steps):
        return space
    rng = np.random.default_rng(0)
    particles = max(_PARTICLES // len(space.parts), _LEAST_PARTICLES)
    draws = [
        _by_rejection(part, space.language, particles, rng)
        if space.language.conjunction(part.tightest).empty
        else _axis_by_axis(part, particles, rng)
        for part in space.parts
    ]
    total = sum(size for size, _ in draws)
    shares = [np.full(len(drawn), size / total / len(drawn)) for size, drawn in draws]
    chosen = _resampled(np.concatenate(shares), VOTERS, rng)
    members = np.concatenate([drawn for _, drawn in draws])[chosen]
    return structs.replace(space, sample=MemberSample(f"{total + space.holds_nothing:x}", members))


def _axis_by_axis(part: Part, count: int, rng: np.random.Generator) -> tuple[int, Codes]:
    """Sequential Monte Carlo: a particle is weighted by the choices that it had at each axis."""
    particles = np.zeros((count, len(part.tightest)), dtype=np.int32)
    weights, log_size = np.ones(count), 0.0
    for axis in np.flatnonzero(part.tightest).tolist():
        least = least_ranks(particles, part.last_chances[axis], axis)
        particles[:, axis] = rng.integers(least, part.tightest[axis], endpoint=True)
        weights *= part.tightest[axis] + 1 - least
        log_size += log2(weights.mean())
        weights /= weights.mean()
        if (weights**2).mean() > 2:  # worth less than half as many particles
            particles, weights = particles[_resampled(weights, count, rng)], np.ones(count)
    size = round(Fraction(2 ** (log_size % 1)) * 2 ** floor(log_size))
    return max(size, 1), particles[_resampled(weights, count, rng)]


def _by_rejection(
    part: Part, language: Language, count: int, rng: np.random.Generator
) -> tuple[int, Codes]:
    """Before any positive row: draw from all hypotheses, and keep those that cover no row."""
    particles = np.zeros((count, len(part.tightest)), dtype=np.int32)
    for _, indices in language.by_column:
        particles[:, indices] = _any_condition(language, indices, count, rng)
    kept = particles[~under_any(particles, part.edges, part.tightest)]
    size = language.sound_spellings(part.tightest) * len(kept) // count
    return max(size, 1), kept if len(kept) else part.tightest[None]


def _any_condition(
    language: Language, indices: list[int], count: int, rng: np.random.Generator
) -> Codes:
    """Ranks for one column's axes, evenly among those that leave some value."""
    relation, last = language.axes[indices[0]].relation, language.last_ranks[indices]
    if relation == "is":
        picks = rng.integers(-1, len(indices), size=(count, 1))
        return np.asarray(picks == np.arange(len(indices)), dtype=np.int32)
    ranks = np.zeros((count, len(indices)), dtype=np.int32)
    again: Mask = np.ones(count, dtype=np.bool_)
    while again.any():
        ranks[again] = rng.integers(0, last, (int(again.sum()), len(indices)), endpoint=True)
        # Both ends of an interval run over the same numbers, from opposite sides.
        most = (
            len(indices) - 1
            if relation == "is not"
            else last[0] + int(language.continuous[indices[0]])
        )
        again = ranks.sum(axis=1) > most
    return ranks


def _resampled(weights: Floats, count: int, rng: np.random.Generator) -> Codes:
    """Systematic resampling: indices, each about as often as its weight deserves."""
    marks = (np.arange(count) + rng.random()) / count * weights.sum()
    return np.asarray(np.searchsorted(np.cumsum(weights)[:-1], marks), dtype=np.int32)


def covered_negatives(examples: Examples, domains: Sequence[Domain], value_sets: bool) -> Rows:
    """The negative rows that S covers. Every hypothesis that covers the positives does too."""
    specific = most_specific(domains, value_sets, hull_of(examples, value_sets))
    return np.flatnonzero(specific.covers(examples.table) & ~examples.is_positive)


def conflict(examples: Examples, domains: Sequence[Domain], value_sets: bool) -> Rows:
    """Rows that no hypothesis fits together, the last as early as can be, and none to spare."""

    def clashes(rows: Rows) -> Rows:
        return rows[covered_negatives(examples.take(rows), domains, value_sets)]

    def collapsed_within(length: int) -> bool:
        return len(clashes(np.arange(min(length, len(examples))))) > 0

    bound = 2
    while bound < len(examples) and not collapsed_within(bound):
        bound *= 2
    prefix = np.arange(bisect_left(range(bound), True, lo=bound // 2, key=collapsed_within))
    positives = widening_rows(examples.take(prefix), value_sets)
    rows = np.union1d(positives, clashes(prefix)[:1])
    for row in positives[::-1]:
        if len(clashes(rows[rows != row])):
            rows = rows[rows != row]
    return rows


def collapse_at(examples: Examples, rows: Rows) -> Collapse:
    *earlier, last = examples.row_numbers[rows].tolist()
    return Collapse(last, tuple(earlier))


def best_question(concept: Concept, table: Table) -> int | None:
    """The undecided row whose vote is nearest one half; the first of equals. None if none is."""
    undecided: Rows = np.flatnonzero(concept.verdicts(table) == 0)
    if not len(undecided):
        return None
    votes = concept.votes(table.take(undecided))
    return int(undecided[np.argmin(abs(2 * votes - concept.voters))])


_GENERAL_RECORDED = 12


def steps_of(concept: Concept, examples: Examples) -> ConceptSteps:
    """Nothing is worked out until it is shown, so a long table costs only the steps read."""
    rows = len(examples)
    if concept.collapse:
        rows = int(np.searchsorted(examples.row_numbers, concept.collapse.row)) + 1
    return ConceptSteps(
        rows, partial(_replay, concept, examples, rows), partial(_labellings, concept, examples)
    )


def _labellings(concept: Concept, examples: Examples) -> Iterator[Labelling]:
    if (space := concept.space) is None:
        return
    members = [space.language.conjunction(part.tightest) for part in space.parts]
    for member in dict.fromkeys([*members, *[NOTHING] * space.holds_nothing]):
        wrong = member.covers(examples.table) != examples.is_positive
        yield Labelling(tuple(np.unique(examples.row_numbers[wrong]).tolist()), member)


def _replay(concept: Concept, examples: Examples, rows: int) -> Iterator[ConceptStep]:
    given_up = set(concept.noise.given_up if concept.noise else ())
    numbers = [structs.replace(domain, levels=()) for domain in domains_of(examples.table)]
    domains = merged_domains(concept.domains, numbers)
    kept = np.arange(0)
    after = _state(concept, examples.take(kept), domains)
    for row in range(rows):
        before, own = after, examples.take(np.array([row]))
        number, is_positive = int(own.row_numbers[0]), bool(own.is_positive[0])
        if number not in given_up and (is_positive or concept.space):
            kept = np.append(kept, row)
            kept = kept[_deciding(examples.take(kept), concept.value_sets)]
            after = _state(concept, examples.take(kept), domains)
        wrong = [h for h in before.general if h.covers(own.table)[0] != is_positive]
        yield ConceptStep(
            row=number,
            cells=tuple(cells_of(column)[0] for column in own.table),
            is_positive=is_positive,
            given_up=number in given_up,
            was_covered=bool(before.specific.covers(own.table)[0]),
            dropped=() if number in given_up else tuple(wrong),
            before=before,
            after=after,
        )


def _deciding(examples: Examples, value_sets: bool) -> np.ndarray:
    narrowing = narrowing_rows(examples, hull_of(examples, value_sets), value_sets, Work(1))
    return np.union1d(widening_rows(examples, value_sets), narrowing)


def _state(concept: Concept, examples: Examples, domains: tuple[Domain, ...]) -> State:
    specific = most_specific(domains, concept.value_sets, hull_of(examples, concept.value_sets))
    if concept.space is None:
        return State(specific)
    space = countable(consistent_space(examples, domains, concept.value_sets), COUNTING_STEPS)
    general, is_all = space.first_general(_GENERAL_RECORDED)
    return State(specific, tuple(general), is_all, space.count, space.sample is not None)
