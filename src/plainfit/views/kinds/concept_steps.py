"""Hypotheses in words, and the worked steps of Find-S and candidate elimination."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import islice

from plainfit.errors import listing
from plainfit.models.concept.language import Conjunction, ends
from plainfit.models.concept.notation import ANY, NONE, entry_text, written
from plainfit.models.concept.predictor import Concept, ConceptStep, ConceptSteps, State
from plainfit.models.conditions import Among, Interval
from plainfit.models.fitted import Fitted
from plainfit.table.names import counted
from plainfit.views.document import Block, Grid, Paragraph
from plainfit.views.words import cell_text, conjunction_text

WIDEST = 12
"""With more columns than this, a hypothesis names its conditions and leaves out every `?`."""
_LONGEST_IN_FULL = 10**30
_MOST_GENERAL = 1_000


def worked_steps(fitted: Fitted, steps: ConceptSteps, limit: int) -> list[Block]:
    blocks: list[Block] = []
    for step in islice(steps.replay(), limit):
        if not blocks:
            start = (*legend(fitted), *_state(step.before, fitted))
            blocks += [Paragraph(_opening(fitted)), Grid((), start, "<<")]
        rows = (*_changes(step, fitted), *_state(step.after, fitted))
        blocks += [Paragraph(_row(step, fitted)), Grid((), rows, "<<")]
    if steps.rows > limit:
        blocks.append(Paragraph(f"{counted(steps.rows - limit, 'more row')}: --all shows them."))
    return [*blocks, *_under_noise(fitted, steps, limit)]


def concept_of(fitted: Fitted) -> Concept:
    assert isinstance(fitted.predictor, Concept)
    return fitted.predictor


def hypothesis_text(hypothesis: Conjunction, fitted: Fitted) -> str:
    columns = concept_of(fitted).columns
    if len(columns) <= WIDEST:
        return written(hypothesis, [fitted.schema[name] for name in columns])
    if not hypothesis.conditions:
        return f"<{NONE if hypothesis.empty else ANY}, ...>"
    return conjunction_text(hypothesis.conditions, fitted.schema)


def listed(
    label: str, hypotheses: Sequence[Conjunction], is_all: bool, fitted: Fitted
) -> list[tuple[str, str]]:
    """Rows of a grid: the label, and beside it a hypothesis on each line."""
    # Hypotheses in words run over several lines, so each needs a mark where it starts.
    mark = "• " * (len(hypotheses) > 1 and len(concept_of(fitted).columns) > WIDEST)
    texts = [mark + hypothesis_text(h, fitted) for h in hypotheses]
    texts += ["... and more"] * (not is_all)
    return [("" if index else label, text) for index, text in enumerate(texts or ["none"])]


def legend(fitted: Fitted) -> list[tuple[str, str]]:
    """The row of a grid that names the places of a hypothesis."""
    columns = concept_of(fitted).columns
    return [("", f"<{', '.join(columns)}>")] if 0 < len(columns) <= WIDEST else []


def number_text(number: int, estimated: bool = False) -> str:
    if number < (1_000 if estimated else _LONGEST_IN_FULL):
        return "about " * estimated + f"{number:,}"
    digits, power = f"{Decimal(number):.1e}".split("e+")
    return f"about {digits} × 10^{power}"


def count_text(concept: Concept) -> str:
    """The number of hypotheses left, saying so if it is an estimate or a lower bound."""
    if concept.space is None:
        return "1"
    partial = concept.noise is not None and not concept.noise.complete
    return "at least " * partial + number_text(concept.space.count, bool(concept.space.sample))


def _under_noise(fitted: Fitted, steps: ConceptSteps, limit: int) -> Iterator[Block]:
    """Yield the other choices of wrong rows, and the S and G of them all: the model's own."""
    concept = concept_of(fitted)
    if not (concept.space and concept.noise and concept.noise.tolerated) or concept.collapsed:
        return
    choices = list(islice(steps.labellings(), limit + 1))
    rows = tuple(
        (listing(choice.wrong_rows) or "none", hypothesis_text(choice.specific, fitted))
        for choice in choices[:limit]
    )
    tolerated = counted(concept.noise.tolerated, "row")
    yield Paragraph(f"A hypothesis may get {tolerated} wrong. Each choice leaves its own space:")
    more = (("...", "and more"),) * (len(choices) > limit)
    yield Grid(("wrong rows", "its most specific hypothesis"), rows + more, "<<")
    yield Paragraph("The model is these spaces together:")
    specific = concept.space.specific()
    whole = (
        *listed("S", specific[:limit], len(specific) <= limit, fitted),
        *listed("G", *concept.space.first_general(min(limit, _MOST_GENERAL)), fitted),
        ("Left", count_text(concept)),
    )
    yield Grid((), whole, "<<")


def _opening(fitted: Fitted) -> str:
    concept = concept_of(fitted)
    text = "Before any row, S covers nothing" + (" and G everything." if concept.space else ".")
    if concept.noise and concept.noise.given_up:
        text += " These steps pass over the rows that the best hypothesis gives up on."
    return text


def _row(step: ConceptStep, fitted: Fitted) -> str:
    concept = concept_of(fitted)
    label = concept.positive if step.is_positive else 1 - concept.positive
    cells = ", ".join(_cell(step, name, fitted) for name in concept.columns)
    return f"Row {step.row}, {fitted.schema.target.class_names[label]}: ({cells})"


def _state(state: State, fitted: Fitted) -> list[tuple[str, str]]:
    rows = listed("S", [state.specific] * (state.count != 0), True, fitted)
    if state.count is None:
        return rows
    left = number_text(state.count, state.estimated)
    left += {0: ": collapsed", 1: ": converged"}.get(state.count, "")
    return [*rows, *listed("G", state.general, state.general_is_whole, fitted), ("Left", left)]


def _changes(step: ConceptStep, fitted: Fitted) -> Iterator[tuple[str, str]]:
    yield "Why", _effect(step, fitted)
    for index, member in enumerate(step.dropped):
        why = "covers this negative row"
        if step.is_positive:
            why = f"misses this positive row, where {_misfit(member, step, fitted)}"
        yield "" if index else "Dropped", f"{hypothesis_text(member, fitted)} {why}"


def _effect(step: ConceptStep, fitted: Fitted) -> str:
    if step.given_up:
        return "given up as noise"
    if step.is_positive:
        text = "S covers it already" if step.was_covered else _widening(step, fitted)
        return text + ", but then it covers an earlier negative row" * (step.after.count == 0)
    if step.after.count is None:
        return "Find-S passes over a negative row" + ", although S covers it" * step.was_covered
    if step.was_covered:
        return "S covers this negative row, and so does every hypothesis left"
    if not step.dropped and step.after.count == step.before.count:
        return "no hypothesis left covers it, so nothing changes"
    if step.after.specific.empty:
        return "G narrows just enough to leave it out, in every way that it can"
    differing = listing(_failed(step.after.specific, step, fitted))
    return f"G narrows just enough to leave it out, where it differs from S: {differing}"


def _widening(step: ConceptStep, fitted: Fitted) -> str:
    if step.before.specific.empty:
        return "S becomes the first positive row" + _unnamed(step, fitted)
    before, after = step.before.specific.by_column, step.after.specific.by_column
    moves = (
        f"{name} from {entry_text(old, spec)} to {entry_text(after.get(name), spec)}"
        for name, old in before.items()
        if old != after.get(name) and (spec := fitted.schema[name])
    )
    return f"S widens {', '.join(moves)}"


def _unnamed(step: ConceptStep, fitted: Fitted) -> str:
    """Return why the first positive row leaves a `?` in S, if it does."""
    named = step.after.specific.by_column
    cells = zip(concept_of(fitted).columns, step.cells, strict=True)
    reasons = [
        f"{name}, which is blank"
        if cell is None
        else f"{name}, where {_cell(step, name, fitted)} is the whole domain"
        for name, cell in cells
        if name not in named
    ]
    return f", with ? for {'; '.join(reasons)}" if reasons else ""


def _misfit(hypothesis: Conjunction, step: ConceptStep, fitted: Fitted) -> str:
    failed = _failed(hypothesis, step, fitted)
    return " and ".join(f"{n} is {_cell(step, n, fitted)}" for n in failed) or "∅ covers none"


def _failed(hypothesis: Conjunction, step: ConceptStep, fitted: Fitted) -> list[str]:
    """The columns where the row does not meet the hypothesis."""
    cells = dict(zip(concept_of(fitted).columns, step.cells, strict=True))
    return [c.column for c in hypothesis.conditions if not _meets(cells[c.column], c)]


def _meets(cell: str | float | None, condition: Among | Interval) -> bool:
    if isinstance(condition, Among):
        return cell in condition.levels
    return isinstance(cell, float) and ends(condition)[0] <= cell <= ends(condition)[1]


def _cell(step: ConceptStep, name: str, fitted: Fitted) -> str:
    cell = step.cells[concept_of(fitted).columns.index(name)]
    if cell is None:
        return "blank"
    return cell if isinstance(cell, str) else cell_text(cell, name, fitted.schema)
