"""The view of a hypothesis or version space: its text, reasons and finding.

A condition's effect is how the vote differs from what it would be had the row fared the other
way on that condition alone.
"""

from collections.abc import Iterable, Sequence
from functools import cache
from math import isinf
from typing import Any

import numpy as np

from plainfit.errors import listing
from plainfit.explain.counterfactuals import CellProposer
from plainfit.explain.reasons import cell_effects
from plainfit.models.concept.language import Conjunction, ends
from plainfit.models.concept.notation import open_ends, written
from plainfit.models.concept.predictor import VERDICTS, Concept, Noise
from plainfit.models.conditions import Among, Condition, Interval
from plainfit.models.fitted import Fitted
from plainfit.table.dataset import Dataset
from plainfit.table.dates import date_text
from plainfit.table.names import counted
from plainfit.table.schema import Schema
from plainfit.views.cases import REASON_LEVELS, Cases, Clause, Grounds, strongest_first
from plainfit.views.document import Block, Grid, Paragraph
from plainfit.views.findings import Highlight, ReportSegment
from plainfit.views.graph import Graph
from plainfit.views.kind import KindView
from plainfit.views.kinds import concept_steps as worked
from plainfit.views.kinds.concept_pictures import concept_graph, lattice_svg
from plainfit.views.kinds.concept_steps import (
    WIDEST,
    concept_of,
    count_text,
    legend,
    listed,
    number_text,
)
from plainfit.views.pictures.outcomes import typeset
from plainfit.views.words import condition_text, conjunction_text, share_text

_SHOWN = 8
_SHOWN_IN_WORDS = 4
_BETWEEN = 12
"""The most hypotheses between S and G that are listed unasked."""
_SHOWN_WHOLE = 1_000
_IN_JSON = 100
_SECOND = 1 / 86_400
_MOST_COUNTED = 10**9
"""Past this many voters, a share says more than a count."""
_MOST_CONDITIONS = 4


class ConceptView(KindView[Concept]):
    unit = ("condition", "conditions")

    @property
    def title(self) -> str:
        return "a version space" if self.model.space else "one hypothesis, by Find-S"

    def describe(self, *, whole: bool = False) -> list[Block]:
        concept, fitted, most = self.model, self.fitted, _SHOWN_WHOLE if whole else _SHOWN
        if concept.collapsed:
            return _collapse(concept)
        if concept.space is None:
            rows = listed("Find-S", [concept.hypothesis], True, fitted)
            body: list[Block] = [_grid(rows, fitted), Paragraph(_rule(concept.hypothesis, fitted))]
        else:
            specific = concept.space.specific()
            few = _SHOWN_IN_WORDS if most == _SHOWN and len(concept.columns) > WIDEST else most
            rows = listed("S, most specific", specific[:few], len(specific) <= few, fitted)
            general, is_all = concept.space.first_general(few)
            if between := _between(concept, [*specific, *general], most if whole else _BETWEEN):
                rows += listed("Between", between, True, fitted)
            rows += listed("G, most general", general, is_all, fitted)
            body = [Paragraph(_standing(concept)), _grid(rows, fitted), Paragraph(_reading(fitted))]
        return [*body, *_noise(fitted, most), *_blanks(fitted)]

    def facts(self) -> dict[str, Any]:
        concept, schema = self.model, self.fitted.schema
        space, noise, collapse = concept.space, concept.noise, concept.collapse
        keys: dict[str, Any] = {
            "positive": schema.target.classes[concept.positive],
            "specific": None if concept.collapsed else _as_object(concept.hypothesis, schema),
            "instances": concept.instances,
            "hypotheses": concept.hypotheses,
            "noise": None if noise is None or concept.collapsed else _noise_facts(noise),
        }
        if space is None:
            return keys
        general, is_all = space.first_general(_IN_JSON)
        return keys | {
            "general": [_as_object(member, schema) for member in general],
            "general_complete": is_all,
            "count": space.count,
            "count_exact": concept.count_is_exact,
            "converged": concept.converged,
            "collapsed": concept.collapsed,
            "collapse": collapse and {"row": collapse.row, "forced_by": list(collapse.forced_by)},
        }

    def records(self) -> list[dict[str, Any]]:
        concept, schema = self.model, self.fitted.schema
        concept.refuse_if_collapsed()
        specs, most = [schema[name] for name in concept.columns], _SHOWN_WHOLE
        sets, is_all = {"S": [concept.hypothesis]}, True
        if space := concept.space:
            specific, (general, is_all) = space.specific(), space.first_general(most)
            between = _between(concept, [*specific, *general], most)
            sets = {"S": specific, "between": between, "G": general}
        records = [
            {
                "boundary": name,
                "hypothesis": written(each, specs),
                "if": "no row" if each.empty else conjunction_text(each.conditions, schema),
                "then": self.classes[concept.positive],
            }
            for name, members in sets.items()
            for each in members
        ]
        return records if is_all else [*records, {"boundary": "G", "hypothesis": "and more"}]

    def worked_steps(self, steps: Any, limit: int) -> Iterable[Block]:
        return worked.worked_steps(self.fitted, steps, limit)

    def grounds(self, cases: "Cases") -> Iterable["Grounds"]:
        concept = self.model
        specific = concept.space.specific() if concept.space else []
        specific = [member for member in specific if not member.empty] or [concept.hypothesis]
        # Under noise S may have several members. The first that agrees with the vote is used.
        says_yes = cases.answers == concept.positive
        told = np.argmax([member.covers(cases.table) == says_yes for member in specific], axis=0)
        clauses_of = cache(lambda condition: _clauses(concept, condition, cases))
        verdict = cache(lambda *vote: _verdict(concept, cases, *vote))
        votes, sureness = (
            concept.votes(cases.table).tolist(),
            concept.verdicts(cases.table).tolist(),
        )
        for row, vote in enumerate(zip(cases.answers.tolist(), votes, sureness, strict=True)):
            conditions = specific[told[row]].conditions
            clauses = strongest_first(clauses_of(condition)[row] for condition in conditions)
            yield Grounds(verdict(*vote), cases.factors(row, clauses))

    def picture(self, name: str, data: Dataset | None, *, phone: bool = False) -> str | None:
        return lattice_svg(self.fitted, phone=phone) if name == "model" else None

    def caption(self, data: Dataset | None) -> str:
        if self.model.space is None or self.model.collapsed:
            return "A hypothesis says yes to a row that meets every one of its conditions."
        return (
            "From the most specific hypotheses (S) down to the most general (G). "
            "Each covers all that those above it cover."
        )

    def graph(self) -> "Graph":
        return concept_graph(self.model, self.fitted.schema)

    def on_page(self) -> list[Block]:
        return self.describe()

    def finding(self, segments: Sequence["ReportSegment"]) -> tuple[str, Sequence["Highlight"]]:

        return _finding(self.fitted, self.model), ()


def _between(concept: Concept, boundaries: list[Conjunction], most: int) -> list[Conjunction]:
    """Return the hypotheses that are in neither S nor G, specific ones first, if they are few."""
    space = concept.space
    if not space or not concept.count_is_exact or space.count > most + len(boundaries):
        return []
    if most == _BETWEEN and len(concept.columns) > WIDEST:  # each would take several lines
        return []
    between = [member for member in space.members() if member not in boundaries]
    if len(between) > most:
        return []
    return sorted(between, key=lambda member: len(member.conditions))[::-1]


def _grid(rows: list[tuple[str, str]], fitted: Fitted) -> Grid:
    return Grid((), (*legend(fitted), *rows), "<<")


def _standing(concept: Concept) -> str:
    tolerated = concept.noise.tolerated if concept.noise else 0
    one = concept.voters == 1
    fit = "fits every row" if one else "fit every row"
    if tolerated:
        fit = f"{'gets' if one else 'get'} at most {counted(tolerated, 'row')} wrong"
    text = f"{count_text(concept)} {'hypothesis' if one else 'hypotheses'} {fit}"
    if _has_open_ends(concept):
        text += ", counting the intervals that end at values seen"
    text = f"Version space: {text}. It has {'' if concept.converged else 'not '}converged."
    if concept.hypotheses and concept.instances:
        rows = f"{number_text(concept.instances)} different row{'s' * (concept.instances > 1)}"
        text += f" The columns allow {rows} and {number_text(concept.hypotheses)} hypotheses."
    return text


def _rule(hypothesis: Conjunction, fitted: Fitted) -> str:
    yes, no = _answers(fitted)
    if hypothesis.empty or not hypothesis.conditions:
        return f"The answer is {no if hypothesis.empty else yes} for every row."
    return f"{yes} if {conjunction_text(hypothesis.conditions, fitted.schema)}; otherwise {no}."


def _reading(fitted: Fitted) -> str:
    concept, (yes, no) = concept_of(fitted), _answers(fitted)
    rule = _rule(concept.hypothesis, fitted)
    if concept.converged and not _has_open_ends(concept):
        return rule
    text = f"A row is surely {yes} if all of S covers it, and surely {no} if none of G does. "
    text += "A round bracket leaves its end out. " * (
        _has_open_ends(concept) and len(concept.columns) <= WIDEST
    )
    if concept.converged:
        return f"{rule} {text}Any other is undecided, and is answered {no}."
    return f"{text}Any other is undecided: the hypotheses vote, and a tie is {no}."


def _has_open_ends(concept: Concept) -> bool:
    return concept.space is not None and bool(concept.space.language.continuous.any())


def _answers(fitted: Fitted) -> tuple[str, str]:
    names, positive = fitted.schema.target.class_names, concept_of(fitted).positive
    return f'"{names[positive]}"', f'"{names[1 - positive]}"'


def _collapse(concept: Concept) -> list[Block]:
    text = f"The version space {concept.collapse}: no hypothesis fits these rows together."
    text += _clash(concept)
    if noise := concept.noise:
        none = "None gets" if noise.proven else "The search found none that gets"
        text += f" {none} at most {counted(noise.tolerated, 'row')} wrong."
    sets_add_some = not concept.value_sets and any(len(d.levels) > 2 for d in concept.domains)
    richer = ", or try sets of values with --value-sets" * sets_add_some
    way_out = (
        f"It cannot predict. Give up on as few rows as possible with --tolerate fewest{richer}."
    )
    return [Paragraph(text), Paragraph(way_out)]


def _clash(concept: Concept) -> str:
    """Which of the rows is the negative one, if the model has kept them."""
    collapse, memory = concept.collapse, concept.memory
    if not (collapse and collapse.forced_by and memory):
        return ""
    is_positive = dict(zip(memory.row_numbers, memory.is_positive, strict=True))
    negative = next((row for row in collapse.forced_by if not is_positive.get(row)), collapse.row)
    others = "other" if len(collapse.forced_by) == 1 else "others"
    return f" Row {negative} is negative, yet whatever covers the {others} covers it too."


def _noise(fitted: Fitted, most: int) -> list[Block]:
    concept = concept_of(fitted)
    if (noise := concept.noise) is None:
        return []
    if not noise.given_up:
        return [Paragraph("No row had to be given up.")]
    proof = "proven to be the fewest possible"
    if not noise.proven:
        proof = "not proven to be the fewest possible, as the search ran out of budget"
    rows = f"{'row' if len(noise.given_up) == 1 else 'rows'} {listing(noise.given_up, most)}"
    text = f"The best hypothesis gets {counted(noise.wrong, 'row')} wrong, {proof}."
    rule = f" It is: {_rule(concept.hypothesis, fitted)}" if concept.voters > 1 else ""
    is_in_words = len(concept.columns) > WIDEST
    if rule and is_in_words and concept.space and concept.space.specific() == [concept.hypothesis]:
        rule = " It is S."
    return [Paragraph(f"{text} It gives up on {rows}.{rule}")]


def _blanks(fitted: Fitted) -> list[Block]:
    had_some = any(fitted.schema[name].missing for name in concept_of(fitted).columns)
    return [Paragraph("A blank meets no condition: only ? covers it.")] if had_some else []


def _noise_facts(noise: Noise) -> dict[str, Any]:
    return {
        "tolerated": noise.tolerated,
        "wrong": noise.wrong,
        "given_up": list(noise.given_up),
        "proven": noise.proven,
    }


def _as_object(hypothesis: Conjunction, schema: Schema) -> dict[str, Any] | None:
    """Column to value, without the don't-cares. None for ∅."""
    if hypothesis.empty:
        return None
    return {each.column: _as_value(each, schema) for each in hypothesis.conditions}


def _as_value(condition: Among | Interval, schema: Schema) -> object:
    if isinstance(condition, Among):
        return condition.levels[0] if len(condition.levels) == 1 else list(condition.levels)
    column = schema[condition.column]
    is_date = column.kind == "date"
    beyond = open_ends(condition, column)

    def value(end: float) -> object:
        return None if isinf(end) else date_text(end, column.clock) if is_date else end

    # low and high are always inside. A date just short of another is a second away.
    low, high = (
        value(end + inward * _SECOND if is_date and outside is not None else end)
        for end, outside, inward in zip(ends(condition), beyond, (1, -1), strict=True)
    )
    left_out = zip(("above", "below"), beyond, strict=True)
    limits = {key: value(end) for key, end in left_out if end is not None}
    return low if low == high else {"low": low, "high": high, **limits}


def _verdict(concept: Concept, cases: Cases, answer: int, votes: int, sureness: int) -> str:
    target, stats = cases.schema.target, cases.fitted.target_stats
    yes = f'"{target.class_names[concept.positive]}"'
    if concept.space is None:
        vote = f"the hypothesis {'covers' if votes else 'does not cover'} this row"
    elif concept.space.sample or concept.voters > _MOST_COUNTED:
        about = "about " * bool(concept.space.sample)
        share = share_text(votes / concept.voters)
        vote = f"{VERDICTS[sureness]}, with {about}{share} of the hypotheses for {yes}"
    else:
        voters = counted(concept.voters, "hypothesis", "hypotheses")
        vote = f"{VERDICTS[sureness]}, with {votes:,} of {voters} for {yes}"
    if sureness == 0 and not votes and concept.space and not concept.space.sample:
        vote += ", though an interval that ends between the values seen could cover it"
    overall = share_text(stats[concept.positive] / sum(stats))
    return (
        f"{target.name} = {target.class_names[answer]}: {vote}. Of all rows, {overall} were {yes}."
    )


def _clauses(concept: Concept, condition: Condition, cases: Cases) -> list[Clause]:
    table, name = cases.table, condition.column
    meets, editor = condition.covers(table), CellProposer(cases.fitted, [condition])
    otherwise = np.where(meets, np.nan, editor.into(condition, table[name]))
    effects = cell_effects(concept, table, name, otherwise)[:, concept.positive]
    text = condition_text(condition, cases.schema, most=REASON_LEVELS)

    @cache
    def clause(met: bool, effect: float) -> Clause:
        points = cases.effect_text(effect) if concept.voters > 1 and effect else ""
        return Clause(name, text if met else f"fails {text}", effect, points)

    return list(map(clause, meets.tolist(), effects.tolist()))


def _finding(fitted: Fitted, model: Concept) -> str:
    target, hypothesis = fitted.schema.target, model.hypothesis
    concept = f"{target.name} = {target.class_names[model.positive]}"
    if model.collapsed:
        return f"No one conjunction explains {concept}: the version space {model.collapse}."
    if hypothesis.empty:
        return f"The most specific hypothesis for {concept} covers no row."
    conditions = [
        typeset(condition_text(c, fitted.schema, most=3), c) for c in hypothesis.conditions
    ]
    if len(conditions) > _MOST_CONDITIONS + 2:
        conditions[_MOST_CONDITIONS:] = [
            f"{len(conditions) - _MOST_CONDITIONS} more conditions hold"
        ]
    where = f"where {' and '.join(conditions)}" if conditions else "in every row"
    if model.noise and model.noise.given_up:
        wrong = counted(model.noise.wrong, "row")
        return f"The best hypothesis is {concept} {where}. It gets {wrong} wrong."
    if model.space is None or model.converged:
        which = "One hypothesis is left" if model.converged else "The most specific hypothesis"
        return f"{which}: {concept} {where}."
    return f"{count_text(model)} hypotheses fit the rows. The most specific says {concept} {where}."
