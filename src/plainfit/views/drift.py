"""Drift in words and tables, and the gross changes that `predict` warns of by itself."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np

from plainfit.explain.drift import LARGE_SHIFT, SHIFT, LeafShare, Shift, Shifts, psi_terms
from plainfit.models.conditions import Condition
from plainfit.models.fitted import Fitted
from plainfit.notes import Note
from plainfit.table.columns import Column, NumberColumn, Table
from plainfit.table.floats import exact
from plainfit.table.schema import ColumnSpec
from plainfit.views.document import Bar, Block, Grid, Heading, Paragraph
from plainfit.views.kind import view_of
from plainfit.views.words import (
    cell_text,
    conjunction_text,
    counted,
    level_texts,
    rounded,
    share_text,
)

_MOST_LINES = 12
_FAR = 10
"""How many times larger or smaller than training's a column's numbers must be for a warning."""
_GLANCE = 1_000
"""About as many rows are looked at for a warning, so that it never slows a prediction."""


def gross_changes(fitted: Fitted, table: Table) -> Iterator[Note]:
    """Yield a warning for each column that is newly blank, or on quite another scale."""
    profiled = fitted.profile.columns if fitted.profile else ()
    magnitudes = {each.name: each.magnitudes for each in profiled}
    glance = np.arange(0, len(table), len(table) // _GLANCE + 1)
    for column in table if len(table) else ():
        spec, cells = fitted.schema[column.name], column.take(glance)
        if text := _newly_blank(cells, column, spec.missing / fitted.rows):
            yield Note("Drift", f"{spec.name}: {text}", warning=True)
        elif isinstance(cells, NumberColumn) and (
            text := _rescaled(cells, spec, magnitudes.get(spec.name))
        ):
            yield Note("Drift", f"{spec.name}: {text}. Has its unit changed?", warning=True)


def _newly_blank(glanced: Column, column: Column, then: float) -> str:
    blanks = np.count_nonzero(glanced.blank)
    if blanks < max(10, 0.9 * len(glanced)) or then > 0.5 or then**blanks > 1e-4:
        return ""
    return f"{share_text(then)} blank in training, {share_text(float(column.blank.mean()))} now"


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
    """Return the verdict, a line for the answers and each column, and the leaves' shares."""
    moved = [each for each in found.columns if each.exceeds(SHIFT)]
    listed = found.columns if whole else [*moved, *(c for c in found.columns if c not in moved)]
    listed = listed if whole else listed[: max(_MOST_LINES, len(moved))]
    lines = [_line(fitted, each, each is found.score) for each in (found.score, *listed)]
    blocks: list[Block] = [
        Paragraph(_verdict(found, len(moved))),
        Grid(("", "PSI", "shift", "largest change"), tuple(lines), "<><<"),
    ]
    if rest := len(found.columns) - len(listed):
        blocks.append(Paragraph(f"No shift shows in {counted(rest, 'other column')} (--all)."))
    return [*blocks, Paragraph(_key(found)), *_leaf_blocks(fitted, leaves, whole)]


def period_blocks(by: str, periods: Mapping[str, Shifts]) -> list[Block]:
    """Return a line for each period or segment, with the columns that moved in it."""
    lines = []
    for level, found in periods.items():
        others = (each for each in found.columns if each.name != by)
        moved = [f"{each.name} {each.psi:.2f}" for each in others if each.exceeds(SHIFT)]
        score = (f"{found.score.psi:.3f}", _size(found.score))
        lines.append((level, f"{found.rows:,}", *score, ", ".join(moved)))
    header = (by, "rows", "answers' PSI", "shift", "columns that moved")
    return [Heading(f"By {by}"), Grid(header, tuple(lines), "<>><<")]


def bin_blocks(fitted: Fitted, found: Shifts) -> Iterator[Block]:
    """Yield the share of each bin then and now, for the answers and for each column."""
    for shift in (found.score, *found.columns):
        is_score = shift is found.score
        shares = [counts / counts.sum() for counts in (shift.then, shift.now)]
        top, parts = float(np.max(shares)), psi_terms(shift.then, shift.now)
        lines = (
            (name, share_text(e, 1), Bar(e / top), share_text(a, 1), Bar(a / top), f"{part:.3f}")
            for name, e, a, part in zip(
                _bin_names(fitted, shift, is_score), *shares, parts, strict=True
            )
            if e or a
        )
        yield Heading(f"{_score_name(fitted) if is_score else shift.name}: PSI {shift.psi:.3f}")
        yield Grid(("", "training", "", "now", "", "PSI"), tuple(lines), "<><><>")


def _verdict(found: Shifts, moved: int) -> str:
    columns = f"{moved:,} of the model's {len(found.columns):,} columns"
    if len(found.columns) == 1:
        columns = "the model's one column"
    if found.score.exceeds(SHIFT):
        return (
            f"The answers have moved, and so {'has' if moved == 1 else 'have'} {columns}."
            if moved
            else "The answers have moved, though no one column shows a shift."
        )
    if moved:
        verb = "has" if moved == 1 else "have"
        return f"{columns.capitalize()} {verb} moved. The answers show no shift."
    return "No shift shows in the answers, or in any column that the model uses."


def _key(found: Shifts) -> str:
    key = (
        f"PSI is the population stability index: over {SHIFT} is a shift, and over {LARGE_SHIFT} "
        "a large one."
    )
    if any(_size(each) == "unclear" for each in (found.score, *found.columns)):
        return f'{key} "Unclear" is no more than chance can give with so few rows.'
    return key


def _size(shift: Shift) -> str:
    if shift.psi <= SHIFT:
        return "none"
    if not shift.exceeds(SHIFT):
        return "unclear"
    return "large" if shift.psi > LARGE_SHIFT else "moderate"


def _line(fitted: Fitted, shift: Shift, is_score: bool) -> tuple[str, ...]:
    change = largest_change(fitted, shift, is_score) if shift.exceeds(SHIFT) else ""
    return _score_name(fitted) if is_score else shift.name, f"{shift.psi:.3f}", _size(shift), change


def largest_change(fitted: Fitted, shift: Shift, is_score: bool = False) -> str:
    """Return the share that changed most, as in "4% blank in training, 31% now".

    That is the share of one bin, or of all the ranges above an edge.
    """
    edges, shares = shift.histogram.edges, np.array([shift.then, shift.now], dtype=float)
    shares /= shares.sum(axis=1, keepdims=True)
    options = [*zip(_bin_names(fitted, shift, is_score), shares.T, strict=True)][::-1]
    for place, edge in enumerate(edges):
        above, below = shares[:, place + 1 : -1].sum(axis=1), shares[:, : place + 1].sum(axis=1)
        cut = _edge_text(fitted, shift, edge, is_score)
        options += [(f"> {cut}", above), (f"<= {cut}", below)]
    # The share that grew most: where one grows another shrinks, and it is the news.
    name, (then, now) = max(options, key=lambda each: round(each[1][1] - each[1][0], 9))
    return f"{share_text(then)} {name} in training, {share_text(now)} now"


def _score_name(fitted: Fitted) -> str:
    target = fitted.schema.target
    if len(target.classes) == 2 and fitted.profile:
        return f"Chance of {target.class_names[fitted.profile.scored]}"
    return f"{'Likeliest' if target.classes else 'Predicted'} {target.name}"


def _bin_names(fitted: Fitted, shift: Shift, is_score: bool) -> list[str]:
    classes = fitted.schema.target.class_names
    if is_score and len(classes) not in (0, 2):
        return [*level_texts(classes), "", ""]
    if not is_score and (spec := fitted.schema[shift.name]).kind == "category":
        levels = [*level_texts(spec.levels), "at a new level", "blank"]
        return [levels[each[0]] if len(each) == 1 else "at a rarer level" for each in shift.bins]
    cuts = [_edge_text(fitted, shift, edge, is_score) for edge in shift.histogram.edges]
    if not cuts:
        return ["not blank", "blank"]
    between = (f"> {low} and <= {high}" for low, high in pairwise(cuts))
    return [f"<= {cuts[0]}", *between, f"> {cuts[-1]}", "blank"]


def _edge_text(fitted: Fitted, shift: Shift, edge: float, is_score: bool) -> str:
    return exact(edge) if is_score else cell_text(edge, shift.name, fitted.schema)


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
    if "weight" in fitted.options:
        yield Paragraph(f"The {many}' shares in training are by weight, and those now by rows.")


def _where(fitted: Fitted, conditions: Sequence[Condition]) -> str:
    return conjunction_text(conditions, fitted.schema, most=4) if conditions else "otherwise"
