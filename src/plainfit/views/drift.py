"""Drift in words and tables, and the gross changes that `predict` warns of by itself."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from plainfit.arrays import Floats
from plainfit.errors import either, listing
from plainfit.explain.drift import (
    LARGE_SHIFT,
    SHIFT,
    AnswerShare,
    LeafShare,
    Shift,
    Shifts,
    psi_terms,
)
from plainfit.models.conditions import Condition, Interval, signed_ends
from plainfit.models.fitted import Fitted
from plainfit.notes import Note
from plainfit.table.columns import Column, NumberColumn, Table
from plainfit.table.facts import amounts_extent
from plainfit.table.floats import exact, rounded
from plainfit.table.names import counted
from plainfit.table.schema import ColumnSpec
from plainfit.views.document import Bar, Block, Grid, Heading, Paragraph
from plainfit.views.kind import view_of
from plainfit.views.words import cell_text, conjunction_text, level_texts, share_text

_MOST_LINES = 12
_FAR = 10
"""How many times larger or smaller than training's a column's numbers must be for a warning."""
_SAMPLE = 1_000
"""About as many rows are looked at for a warning, so that it never slows a prediction."""


def gross_changes(fitted: Fitted, table: Table) -> Iterator[Note]:
    """Yield a warning for each column that is newly blank, or on quite another scale."""
    profiled = fitted.profile.columns if fitted.profile else ()
    magnitudes = {each.name: each.magnitudes for each in profiled}
    sample = np.arange(0, len(table), len(table) // _SAMPLE + 1)
    for column in table if len(table) else ():
        spec, cells = fitted.schema[column.name], column.take(sample)
        if text := _newly_blank(cells, column, spec, fitted.rows):
            yield Note("Drift", f"{spec.name}: {text}", warning=True)
        elif isinstance(cells, NumberColumn) and (
            text := _rescaled(cells, spec, magnitudes.get(spec.name))
        ):
            yield Note("Drift", f"{spec.name}: {text}. Has its unit changed?", warning=True)


def _newly_blank(sample: Column, column: Column, spec: ColumnSpec, rows: int) -> str:
    then, has_codes = spec.missing / rows, bool(spec.special)
    blanks = amounts_extent(sample, has_codes).missing
    if blanks < max(10, 0.9 * len(sample)) or then > 0.5 or then**blanks > 1e-4:
        return ""
    now = amounts_extent(column, has_codes).missing / len(column)
    return f"{share_text(then)} blank in training, {share_text(now)} now"


def _rescaled(cells: NumberColumn, spec: ColumnSpec, usual: tuple[float, float] | None) -> str:
    sizes = np.sort(np.abs(cells.values[np.isfinite(cells.values) & (cells.values != 0)]))
    if spec.kind != "number" or spec.low is None or spec.high is None or not len(sizes):
        return ""
    median = float(sizes[len(sizes) // 2])
    if usual and len(sizes) >= 20:
        (small, large), then = usual, f"mostly {rounded(usual[0])} to {rounded(usual[1])}"
    elif 2 * len(sizes) >= len(cells) or len(sizes) >= 20:
        small, large = max(spec.low, -spec.high, 0), max(spec.high, -spec.low)
        then = f"{rounded(spec.low)} to {rounded(spec.high)}"
    else:
        return ""
    if small / _FAR <= median <= large * _FAR:
        return ""
    return f"values were {then} in size in training, and are about {rounded(median, 2)} now"


def drift_blocks(
    fitted: Fitted, found: Shifts, leaves: Sequence[LeafShare], *, whole: bool = False
) -> list[Block]:
    """Return the verdict, a line for the score and each column, and the shares that follow."""
    moved = [each for each in found.columns if each.exceeds(SHIFT)]
    listed = found.columns if whole else [*moved, *(c for c in found.columns if c not in moved)]
    listed = listed if whole else listed[: max(_MOST_LINES, len(moved))]
    lines = [_line(fitted, each, each is found.score) for each in (found.score, *listed)]
    blocks: list[Block] = [
        Paragraph(drift_verdict(fitted, found)),
        Grid(("", "PSI", "shift", "largest change"), tuple(lines), "<><<"),
    ]
    if rest := len(found.columns) - len(listed):
        blocks.append(Paragraph(f"No shift shows in {counted(rest, 'other column')} (--all)."))
    blocks += [Paragraph(_key(found)), *_answer_blocks(fitted, found.answers, whole)]
    return [*blocks, *_leaf_blocks(fitted, leaves, whole)]


def period_blocks(fitted: Fitted, by: str, periods: Mapping[str, Shifts]) -> list[Block]:
    """Return a line for each period or segment, with the columns that moved in it."""
    target, profile = fitted.schema.target, fitted.profile
    shown = [profile.scored] if profile and profile.answers and len(target.classes) == 2 else []
    lines = []
    for level, found in periods.items():
        others = (each for each in found.columns if each.name != by)
        moved = [f"{each.name} {each.psi:.2f}" for each in others if each.exceeds(SHIFT)]
        shares = (share_text(found.answers[label].now) for label in shown)
        score = (f"{found.score.psi:.3f}", _size(found.score))
        lines.append((level, f"{found.rows:,}", *shares, *score, ", ".join(moved)))
    answered = (f"answered {target.class_names[label]}" for label in shown)
    header = (by, "rows", *answered, "answers' PSI", "shift", "columns that moved")
    return [Heading(f"By {by}"), Grid(header, tuple(lines), "<>" + ">" * len(shown) + "><<")]


def bin_blocks(fitted: Fitted, found: Shifts) -> Iterator[Block]:
    """Yield the share of each bin then and now, for the answers and for each column."""
    for shift in (found.score, *found.columns):
        is_score, shares = shift is found.score, shift.shares
        top, parts = float(shares.max()), psi_terms(shift.then, shift.now)
        bins = [*zip(_bin_names(fitted, shift, is_score), *shares, parts, strict=True)]
        if _has_range(fitted, shift, is_score):  # in the order of the values
            ranges = len(shift.histogram.edges) + 1
            bins = [bins[-2], *bins[:ranges], bins[-1], *bins[ranges:-2]]
        lines = (
            (name, share_text(e, 1), Bar(e / top), share_text(a, 1), Bar(a / top), f"{part:.3f}")
            for name, e, a, part in bins
            if e or a
        )
        yield Heading(f"{_score_name(fitted) if is_score else shift.name}: PSI {shift.psi:.3f}")
        yield Grid(("", "training", "", "now", "", "PSI"), tuple(lines), "<><><>")


def drift_verdict(fitted: Fitted, found: Shifts) -> str:
    moved = [each.name for each in found.columns if each.exceeds(SHIFT)]
    unclear = [each.name for each in found.columns if each.is_unclear]
    has_moved = found.score.exceeds(SHIFT) or any(each.moved for each in found.answers)
    if len(unclear) == len(found.columns) and found.score.is_unclear and not has_moved:
        return "There are too few rows to tell whether anything has moved."
    said, change = [], _answer_change(fitted, found.answers)
    if moved:
        columns = "One column has" if len(moved) == 1 else f"{len(moved):,} columns have"
        said.append(f"{columns} moved: {listing(moved)}.")
    elif not (unclear or has_moved or change or found.score.is_unclear):
        return "No shift shows in the answers, or in any column that the model uses."
    elif not unclear:
        said.append("No one column shows a shift.")
    if has_moved:
        said.insert(0, f"The answers have moved{change and ': '}{change}.")
    elif change:
        said.append(f"Among the answers, {change}, which may be chance.")
    elif found.score.is_unclear:
        unclear.insert(0, "the answers")
    else:
        said.append("The answers show no shift.")
    if unclear:
        said.append(f"There are too few rows to tell for {listing(unclear)}.")
    return " ".join(said)


def _answer_change(fitted: Fitted, answers: Sequence[AnswerShare]) -> str:
    """Return such as "bad went from 24% to 17%", if a share differs enough to be told."""
    if len(answers) == 2 and fitted.profile:
        answers = [answers[fitted.profile.scored]] * any(each.differs for each in answers)
    else:  # of many classes, some differ by chance
        answers = [each for each in answers if each.moved]
    if not answers:
        return ""
    label, then, now, _ = max(answers, key=lambda each: abs(each.now - each.then))
    name = level_texts(fitted.schema.target.class_names)[label]
    return f"{name} went from {' to '.join(_shares_apart(then, now))}"


def _shares_apart(then: float, now: float) -> tuple[str, str]:
    decimals = int(min(then, now) < 0.095 and abs(now - then) < 0.03)
    return share_text(then, decimals), share_text(now, decimals)


def _key(found: Shifts) -> str:
    key = (
        f"PSI is the population stability index: over {SHIFT} is a shift, and over {LARGE_SHIFT} "
        "a large one."
    )
    if any(each.is_unclear for each in (found.score, *found.columns)):
        return f'{key} "Unclear" means that chance could give or hide one in so few rows.'
    return key


def _size(shift: Shift) -> str:
    if shift.is_unclear:
        return "unclear"
    return "none" if shift.psi <= SHIFT else "large" if shift.psi > LARGE_SHIFT else "moderate"


def _line(fitted: Fitted, shift: Shift, is_score: bool) -> tuple[str, ...]:
    change = largest_change(fitted, shift, is_score) if shift.exceeds(SHIFT) else ""
    return _score_name(fitted) if is_score else shift.name, f"{shift.psi:.3f}", _size(shift), change


def largest_change(fitted: Fitted, shift: Shift, is_score: bool = False) -> str:
    """Return the share that grew most, as in "4% blank in training, 31% now".

    That is the share of one bin, or of all the ranges on one side of an edge. Where it is a
    special code's, the code that shrank most follows.
    """
    edges, shares = shift.histogram.edges, shift.shares
    bins = [*zip(_bin_names(fitted, shift, is_score), shares.T, strict=True)]
    ranges, options = shares[:, : len(edges) + 1].copy(), bins[::-1]
    if _has_range(fitted, shift, is_score):
        ranges[:, 0] += shares[:, -2]
        ranges[:, -1] += shares[:, -1]
    for index, edge in enumerate(edges, 1):
        options.append((_range_text(fitted, shift, edge, None, is_score), ranges[:, index:].sum(1)))
        options.append((_range_text(fitted, shift, None, edge, is_score), ranges[:, :index].sum(1)))

    def growth(option: tuple[str, Floats]) -> float:
        return round(float(option[1][1] - option[1][0]), 9)

    said = [max(options, key=growth)]
    codes = bins[len(shift.histogram.counts) :][: len(shift.histogram.codes)]
    if codes and growth(shrunk := min(codes, key=growth)) < -growth(said[0]) / 2:
        said.append(shrunk)
    return "; ".join(
        f"{share_text(then)} {name} in training, {share_text(now)} now"
        for name, (then, now) in said
    )


def _score_name(fitted: Fitted) -> str:
    target = fitted.schema.target
    if len(target.classes) == 2 and fitted.profile:
        return f"Chance of {target.class_names[fitted.profile.scored]}"
    return f"{'Likeliest' if target.classes else 'Predicted'} {target.name}"


def _has_range(fitted: Fitted, shift: Shift, is_score: bool) -> bool:
    """Return whether its last two bins are of values below and above training's range."""
    return not is_score and fitted.schema[shift.name].kind != "category"


def _bin_names(fitted: Fitted, shift: Shift, is_score: bool) -> list[str]:
    classes, histogram = fitted.schema.target.class_names, shift.histogram
    if is_score and len(classes) not in (0, 2):
        return [*level_texts(classes), "", ""]
    ends = pairwise((None, *histogram.edges, None))
    ranges = [_range_text(fitted, shift, low, high, is_score) for low, high in ends]
    if is_score:
        return [*ranges, "blank"]
    if (spec := fitted.schema[shift.name]).kind == "category":
        levels = [*level_texts(spec.levels), "at a new level", "blank"]
        return [either([levels[level] for level in each], 2) for each in shift.bins]
    codes = [f"at the code {exact(code)}" for code in spec.special if histogram.codes]
    blank = "blank or at a code" if spec.special and not codes else "blank"
    low, high = (cell_text(end or 0, spec.name, fitted.schema) for end in (spec.low, spec.high))
    return [*ranges, blank, *codes, f"under the lowest ({low})", f"over the highest ({high})"]


def _range_text(
    fitted: Fitted, shift: Shift, low: float | None, high: float | None, is_score: bool
) -> str:
    text = exact if is_score else partial(cell_text, column=shift.name, schema=fitted.schema)
    ends = (f"{sign} {text(end)}" for sign, end in signed_ends(Interval(shift.name, low, high)))
    return " and ".join(ends) or "with a value"


def _answer_blocks(fitted: Fitted, answers: Sequence[AnswerShare], whole: bool) -> Iterator[Block]:
    changed = sorted(answers, key=lambda each: -abs(each.now - each.then))
    if not (listed := sorted(changed if whole else changed[:_MOST_LINES])):
        return
    names = fitted.schema.target.class_names
    lines = ((names[label], *_shares_apart(then, now)) for label, then, now, _ in listed)
    yield Grid(("answer", "training", "now"), tuple(lines), "<>>")
    if len(listed) < len(answers):
        yield Paragraph(f"Those {len(listed)} of {len(answers):,} answers changed most (--all).")
    if fitted.profile and fitted.profile.cutoff != fitted.cutoff:
        yield Paragraph("The answers are those of the fit, before the cut-off was changed.")


def _leaf_blocks(fitted: Fitted, leaves: Sequence[LeafShare], whole: bool) -> Iterator[Block]:
    if not leaves:
        return
    view = view_of(fitted)
    one, many = view.unit
    changed = sorted(leaves, key=lambda each: -abs(each.now - each.then))
    listed = sorted(changed if whole else changed[:_MOST_LINES], key=lambda each: each.leaf)
    lines = [
        (str(leaf), share_text(then), share_text(now), _where(fitted, region.conditions))
        for leaf, region, then, now in listed
    ]
    if (stopped := 1 - sum(each.now for each in leaves)) > 1e-9:
        lines.append(
            ("", "", share_text(stopped), f"no {one}: a new level or a blank stops the row")
        )
    yield Grid((one, "training", "now", "where"), tuple(lines), ">>><")
    if len(listed) < len(leaves):
        yield Paragraph(f"Those {len(listed)} of {len(leaves):,} {many} changed most (--all).")
    if exposure := fitted.schema.target.exposure:
        yield Paragraph(f"The {many}' shares are of {exposure}.")


def _where(fitted: Fitted, conditions: Sequence[Condition]) -> str:
    return conjunction_text(conditions, fitted.schema, most=4) if conditions else "otherwise"
