"""Find-S: the most specific hypothesis that covers every positive row."""

from plainfit.errors import listing
from plainfit.learn.concept.deciding_rows import hull_of
from plainfit.learn.concept.elimination import steps_of
from plainfit.learn.concept.examples import (
    domains_of,
    examples_of,
    most_specific,
    positive_of,
    without_idle_levels,
)
from plainfit.learn.concept.noise import budget_notes, tolerant, tolerates
from plainfit.learn.learner import Learned
from plainfit.models.concept.language import Conjunction
from plainfit.models.concept.predictor import Concept, Noise
from plainfit.notes import Note
from plainfit.options import Options
from plainfit.table.dataset import Dataset
from plainfit.work import Work


def learn(data: Dataset, options: Options, work: Work) -> Learned:
    examples, value_sets = examples_of(data), options.get("value_sets", False)
    declared = options.get("domains", ())
    domains = without_idle_levels(domains_of(examples.table, Conjunction()), data, declared)
    hypothesis = most_specific(domains, value_sets, hull_of(examples, value_sets))
    wrong = examples.row_numbers[hypothesis.covers(examples.table) & ~examples.is_positive].tolist()
    noise = None
    if tolerates(options):
        noise = Noise(0.0, 0.0, (), proven=True, complete=True)
        if wrong:
            whole = without_idle_levels(domains_of(examples.table), data, declared)
            answer = tolerant(examples, whole, options, work, whole_space=False)
            noise = answer.noise
            if answer.hypothesis:
                hypothesis, wrong = answer.hypothesis, []
    notes = (*budget_notes(noise), *covered_note(len(wrong), wrong, options))
    positive = positive_of(data.schema.target)
    concept = Concept(positive, domains, value_sets, hypothesis, noise=None if wrong else noise)
    steps = steps_of(concept, examples) if options.get("steps") else None
    return Learned(concept, notes, steps=steps)


def covered_note(count: int, rows: list[int], options: Options) -> tuple[Note, ...]:
    """Of `count` negative rows that the hypothesis covers. `rows` has at least the first five."""
    if not rows:
        return ()
    which = f"a negative row (row {rows[0]})"
    if count > 1:
        more = f" and {count - 5:,} more" if count > 5 else ""
        which = f"{count:,} negative rows (rows {listing(rows[:5])}{more})"
    why = "so no conjunction fits every row"
    if tolerates(options):
        why = f"and none was found with at most {options['tolerate']} wrong"
    return (Note("Conflict", f"the hypothesis covers {which}, {why} (--tolerate fewest)", True),)
