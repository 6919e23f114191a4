"""A sum's terms and a scorecard's ranges, as lines of words and figures."""

from bisect import bisect_left
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from msgspec import structs
from numpy import format_float_positional

from plainfit.models.additive import conditions_of
from plainfit.models.condition_syntax import write_condition
from plainfit.models.conditions import Among, Blank, Condition
from plainfit.models.equation import Power, Term
from plainfit.models.fitted import Fitted
from plainfit.models.scorecard import CardLine, Scorecard, evidence
from plainfit.table.floats import exact
from plainfit.table.schema import Schema
from plainfit.views.document import Block, Branching, Cell, Grid, Paragraph
from plainfit.views.words import (
    answer_text,
    cell_text,
    conjunction_text,
    count,
    counted,
    row_noun,
    rows_heading,
    share_text,
)

MOST_LEVELS = 12
"""Of one condition, unless everything is asked for."""


class TermLine(NamedTuple):
    when: str
    times: str = ""
    """Such as "(age - 30)". Empty for a term that is only conditions."""
    sign: int = 1
    """-1 if `times` is the term turned round, so that it is never negative."""

    def amount(self, coefficient: float) -> str:
        return signed(coefficient * self.sign) + f" × {self.times}" * bool(self.times)


def line_of(term: Term, schema: Schema, most: int | None = MOST_LEVELS) -> TermLine:
    conditions = conditions_of(term)
    power = term.factors[-1]
    if not isinstance(power, Power):
        return TermLine(conjunction_text(conditions, schema, most=most))
    when = conjunction_text(conditions, schema, most=most) if conditions else f"any {power.column}"
    name, centre = power.column, cell_text(power.centre, power.column, schema)
    is_below = power.centre == power.high
    if schema[name].kind == "date":
        start, end = (name, centre) if is_below else (centre, name)
        span = f"from {start} to {end}"
        times = f"(hours {span}) / 24" if schema[name].clock else f"days {span}"
    elif is_below:
        times = f"({centre} - {name})"
    elif power.centre:
        times = f"({name} {'-' if power.centre > 0 else '+'} {exact(abs(power.centre))})"
    else:
        times = name
    return TermLine(when, times, -1 if is_below else 1)


def signed(value: float) -> str:
    """Return a coefficient with all its digits, which are few, and its sign."""
    text = format_float_positional(value + 0.0, trim="-")
    text = text if len(text) < 16 else exact(value)
    return f"+{text}" if value > 0 else text


def card_lines(model: Scorecard, schema: Schema, most: int | None = None) -> list[CardLine]:
    lines = []
    for each, points, counts in model.card:
        weights = evidence(counts[:, 0], counts[:, 1])[0].tolist()
        rows = zip(each.ranges, points.tolist(), counts.tolist(), weights, strict=True)
        for condition, own, (good, bad), weight in rows:
            rate, text = (
                bad / (good + bad) if good + bad else None,
                range_text(condition, schema, most),
            )
            lines.append(CardLine(each.column, text, int(own), good + bad, rate, weight))
    return lines


def range_text(condition: Condition, schema: Schema, most: int | None = MOST_LEVELS) -> str:
    """Return a range without its column. The group that takes the rest names its levels, if few."""
    return answer_text(named(condition, schema, most), schema, most=most)


def named(condition: Condition, schema: Schema, most: int | None = MOST_LEVELS) -> Condition:
    """Return "none of these levels" as the levels of training that it leaves."""
    if not (isinstance(condition, Among) and condition.negated):
        return condition
    listed = set(condition.levels)
    others = tuple(level for level in schema[condition.column].levels if level not in listed)
    is_short = 0 < len(others) <= max(len(listed), most or MOST_LEVELS)
    return structs.replace(condition, levels=others, negated=False) if is_short else condition


def describe(fitted: Fitted, model: Scorecard, whole: bool) -> list[Block]:
    schema, scale = fitted.schema, model.scale
    target, bad = schema.target.name, schema.target.class_names[model.positive]
    good, bads = model.counts[0]
    total: tuple[Cell, ...] = (count(good + bads), share_text(bads / (good + bads or 1)), "")
    rows: list[tuple[Cell, ...]] = [(Branching("", "base points"), *total, str(model.base))]
    column = None
    for line in card_lines(model, schema, None if whole else MOST_LEVELS):
        if line.column != column:
            column = line.column
            rows.append((Branching("", column), "", "", "", ""))
        rate = "" if line.bad_rate is None else share_text(line.bad_rate)
        figures = (count(line.rows), rate, f"{line.woe:z.2f}" * bool(line.rows), str(line.points))
        rows.append((Branching("  ", line.range), *figures))
    opening = (
        "Add the base points and those of one range in each column. "
        f'"Bad" means {target} = {bad} (--positive changes it), and fewer points make it likelier. '
        f"At {exact(scale.score)} points the odds of good to bad are {exact(scale.odds)} to 1, "
        f"and every {exact(scale.double)} more double them."
    )
    notes = " ".join(_footnotes(fitted, model, whole))
    return [
        Paragraph(opening),
        Grid(("", rows_heading(fitted), "bad rate", "WoE", "points"), tuple(rows), "<>>>>"),
        Paragraph(notes),
    ]


def facts(fitted: Fitted, model: Scorecard) -> dict[str, Any]:
    return {
        "card": [structs.asdict(line) for line in card_lines(model, fitted.schema)],
        "base_points": model.base,
        "points": structs.asdict(model.scale),
    }


def outline(fitted: Fitted, model: Scorecard) -> Iterator[tuple[str, str]]:
    """Yield each range as `--start` reads it, with its points and rows as a comment."""
    schema = fitted.schema
    for each, points, counts in model.card:
        spec, weights = schema[each.column], counts.sum(axis=1)
        for place, (condition, own, weight) in enumerate(
            zip(each.ranges, points, weights, strict=True)
        ):
            said = named(condition, schema, len(spec.levels))
            is_idle = not (spec.missing or spec.special) and place == np.argmax(weights)
            if is_idle and not isinstance(said, Blank):  # a blank would go with most rows anyway
                said = structs.replace(said, blank=False)
            text = write_condition(said, schema)
            yield text, f"{counted(own, 'point')}, {counted(weight, row_noun(fitted))}"


def extremes(model: Scorecard) -> tuple[int, int]:
    """Return the lowest and the highest total."""
    low, high = sum((np.array([p.min(), p.max()]) for _, p, _ in model.card), np.zeros(2))
    return model.base + int(low), model.base + int(high)


def _footnotes(fitted: Fitted, model: Scorecard, whole: bool) -> Iterator[str]:
    yield _decision(fitted, model)
    yield "WoE is the weight of evidence, ln(share of goods / share of bads)."
    if not whole:
        return
    schema, ranges = fitted.schema, [c for each, _, _ in model.card for c in each.ranges]
    groups = {
        "A blank counts as": [c for c in ranges if c.blank and not schema[c.column].missing],
        "An unlisted level counts as": [c for c in ranges if getattr(c, "negated", False)],
    }
    for words, conditions in groups.items():
        if conditions:
            texts = (f"{c.column} {range_text(c, schema, 2)}" for c in conditions)
            yield f"{words}: {'; '.join(texts)}."


def _decision(fitted: Fitted, model: Scorecard) -> str:
    """Return the totals that can occur, and the highest that is answered as bad."""
    (low, high), names = extremes(model), fitted.schema.target.class_names

    def is_good(total: int) -> bool:
        chances = model.answers_to(np.array([[total]], dtype=np.float64))
        return bool(fitted.decide(chances)[0] != model.positive)

    first_good = low + bisect_left(range(low, high + 1), True, key=is_good)
    span = f"Totals run from {low} to {high}" if low < high else f"The total is {low}"
    if not low < first_good <= high:
        answer = names[model.positive if first_good > high else 1 - model.positive]
        return f"{span}, and the answer is always {answer}."
    return f"{span}; up to {first_good - 1} the answer is {names[model.positive]}."
