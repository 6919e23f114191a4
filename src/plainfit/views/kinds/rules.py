"""The view of a rule list: its text, outline file, worked steps, picture and reasons."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from math import inf, nextafter
from typing import Any, NamedTuple

import numpy as np

from plainfit.explain.leaf_ranges import LeafRanges
from plainfit.models.condition_syntax import write_conditions
from plainfit.models.conditions import (
    Among,
    Blank,
    Condition,
    Interval,
    as_interval,
)
from plainfit.models.equation import INTERCEPT, Equation, Term, term_of
from plainfit.models.fitted import Fitted
from plainfit.models.plan import Segment
from plainfit.models.predictors import Region
from plainfit.models.reasons import NOTHING, summed
from plainfit.models.rules import Rule, RuleList
from plainfit.models.score import positive_class
from plainfit.models.steps import Proposal, RuleChange, RuleSteps
from plainfit.table.columns import Table
from plainfit.table.dataset import Dataset
from plainfit.table.names import counted
from plainfit.table.schema import Schema
from plainfit.views.cases import (
    REASON_LEVELS,
    Cases,
    Clause,
    Grounds,
    strongest_first,
)
from plainfit.views.document import (
    Bar,
    Block,
    Branching,
    Cell,
    Grid,
    Heading,
    Paragraph,
    filled_grid,
    not_shown,
)
from plainfit.views.kind import Effects, KindView
from plainfit.views.kinds.tree_branches import MOST_LEVELS
from plainfit.views.outlines import answer_comment
from plainfit.views.pictures.flow import Flow
from plainfit.views.pictures.flow_layout import Collapsible, FlowStyle, Fork
from plainfit.views.pictures.outcomes import Measure, typeset
from plainfit.views.reason_codes import code_of_conditions
from plainfit.views.words import (
    condition_text,
    conjunction_text,
    count,
    row_noun,
    rows_heading,
    share_range,
    share_text,
)

_MOST_RULES = 25
_MOST_LEVELS = 4
_HEADER = ("", "place", "rule", "accuracy", "saves", "price")
_WIDE = FlowStyle(narrow=True, thickest=26, label_width=400, question_width=240)
_PHONE = FlowStyle(narrow=True, thickest=10, label_width=150, question_width=150)


class RulesView(KindView[RuleList]):
    unit = ("rule", "rules")

    @property
    def title(self) -> str:
        return f"a list of {self.size_text}"

    def describe(self, *, whole: bool = False) -> list[Block]:
        model, fitted, schema = self.model, self.fitted, self.fitted.schema
        listed = (
            model.rules if whole or model.size <= _MOST_RULES + 1 else model.rules[:_MOST_RULES]
        )
        shown = positive_class(schema.target, fitted.target_stats)
        answers = fitted.decide(model.value).tolist()
        figures = partial(_figures, model, shown, fitted, LeafRanges(fitted))
        rows, names = list[Sequence[Cell]](), fitted.annotations.names
        for index, rule in enumerate(listed):
            labels = _labels(rule, index, schema, None if whole else MOST_LEVELS)
            rows.extend((*label, *[""] * 7) for label in labels[:-1])
            rows.append((*labels[-1], *figures(index, answers[index]), names.get(index, "")))
        if hidden := model.rules[len(listed) :]:
            weight = count(sum(rule.weight for rule in hidden))
            rows.append(("", "", f"… {len(hidden):,} more rules", weight, *[""] * 6))
        last = ("else", "") if model.rules else ("", "all rows")
        rows.append(("", *last, *figures(model.size, answers[-1]), names.get(model.size, "")))
        share = "" if shown is None else f"{schema.target.name}={schema.target.class_names[shown]}"
        header = (rows_heading(fitted), share or "accuracy", "", "95% range", "answer", "accuracy")
        grid = filled_grid(("", "", "", *header, "name"), rows, ">><>><><><")
        if fitted.sizing and not model.rules:
            return [grid]  # the sizes say why
        return [grid, Paragraph(" ".join(_footnotes(model, listed, schema, whole)))]

    def effects(self, segment: Segment, toward: int) -> Effects:
        codes = []
        for _, amount, met, missed in _effects(self.model, segment.node, toward):
            failed = (opposite for _, each, _ in missed for opposite in _opposites(each))
            codes.append(code_of_conditions(amount, met or [*failed], self.fitted.schema))
        return Effects(tuple(codes))

    def outline(self) -> Iterable[tuple[str, str]]:
        for index, rule in enumerate(self.model.with_default):
            text = (
                f"if {write_conditions(rule.conditions, self.fitted.schema)}"
                if rule.conditions
                else "else"
            )
            yield (
                text + self.marks(index),
                answer_comment(rule.weight, np.array(rule.probabilities), self.fitted),
            )

    def facts(self) -> dict[str, Any]:
        model, fitted, names = self.model, self.fitted, self.classes
        answers = fitted.decide(model.value).tolist()
        rules = [
            {
                "conditions": [condition_text(c, fitted.schema) for c in rule.conditions],
                "answer": names[answer],
                "rows": rule.weight,
                "precision": rule.stats[answer] / rule.weight if rule.weight else None,
                "counts": dict(zip(names, rule.stats, strict=True)),
            }
            for rule, answer in zip(model.with_default, answers, strict=True)
        ]
        return {"conditions": model.parts, "rules": rules[:-1], "default": rules[-1]}

    def worked_steps(self, steps: Any, limit: int) -> Iterable[Block]:
        assert isinstance(steps, RuleSteps)
        fitted = self.fitted
        for_errors = "" if steps.ranks else ", and more if its answer is wrong"
        blocks: list[Block] = [
            Paragraph(
                f"A row loses −ln of the chance that the list gives its class{for_errors}. "
                "Each rule has a price, which grows with its conditions and with the "
                "choices that it had. The search lowers the total of losses and prices, which with "
                f"no rules is {steps.first_cost:,.1f}."
            )
        ]
        for number, change in enumerate(steps.changes[:limit], 1):
            blocks.append(Heading(f"Step {number}: {_action(change)}, total {change.cost:,.1f}"))
            weighed = [("was", change.old), ("now" if change.old else "best", change.new)]
            blocks.append(_grid([*weighed, *(("or", rival) for rival in change.rivals)], fitted))
        blocks += not_shown(len(steps.changes) - limit, "later step")
        if steps.kept:
            blocks.append(Heading("What each rule saves in the final list"))
            blocks.append(_grid((("", rule) for rule in steps.kept[:limit]), fitted))
        blocks += not_shown(len(steps.kept) - limit, "later rule")
        blocks.append(Heading("Why it stopped"))
        if len(steps.kept) == fitted.options.get("max_rules"):
            blocks.append(Paragraph("The list has all the rules that --max-rules allows."))
        elif steps.was_cut_short and fitted.sizing:
            blocks.append(Paragraph("Longer lists gained too little on unseen rows."))
        elif steps.was_cut_short:
            blocks.append(Paragraph("It found no rule whose chances alone are better than luck."))
        elif any(rule.saving > rule.penalty for rule in steps.refused):
            blocks.append(Paragraph("The last round of changes saved too little to go on."))
        else:
            blocks.append(Paragraph("It found no other rule that saves more than its price."))
        if steps.refused:
            blocks.append(_grid((("next", rule) for rule in steps.refused), fitted))
        return blocks

    def grounds(self, cases: "Cases") -> Iterable["Grounds"]:
        model = self.model
        answers = cases.fitted.decide(model.value).tolist()
        ends, by_row = model.apply(cases.table), {}
        for end in np.unique(ends).tolist():
            rows, verdict = np.flatnonzero(ends == end), _verdict(model, end, answers[end], cases)
            table, effects = cases.table.take(rows), _effects(model, end, cases.shown(answers[end]))
            by_column = [_clauses(effect, table, cases) for effect in effects]
            for index, row in enumerate(rows.tolist()):
                clauses = strongest_first(filter(None, (each[index] for each in by_column)))
                by_row[row] = Grounds(verdict, cases.factors(row, clauses))
        return [by_row[row] for row in range(len(ends))]

    def flow(self) -> "Flow":
        model, schema, measure = self.model, self.fitted.schema, Measure(self.fitted)
        forks = [
            Fork(
                (rule.node,),
                rule.weight,
                _label(rule, schema),
                conjunction_text(rule.conditions, schema, most=100),
                outcome=measure.of(rule),
            )
            for rule in model.regions(schema)
        ]
        title = f"A list of {counted(model.size, 'rule')} for {schema.target.name}"
        return Flow(
            Collapsible(title, model.size, partial(_opened, forks)), measure, (_WIDE,), _PHONE
        )

    def caption(self, data: Dataset | None) -> str:
        return (
            "Read down: the first rule that a row meets gives its answer. "
            "Its figures are those of the training rows."
        )

    def region_name(self, region: Region) -> str:
        name = f"rule {region.node + 1}" if region.conditions else "the default"
        return name + self.given_name(region.node)


def _labels(rule: Rule, index: int, schema: Schema, most: int | None) -> list[tuple[Cell, ...]]:
    """A line for each condition, so that an "or" within one cannot be misread."""
    first, *others = (Branching("", condition_text(c, schema, most=most)) for c in rule.conditions)
    return [
        (str(index + 1), "else if" if index else "if", first),
        *(("", "and", text) for text in others),
    ]


def _figures(
    model: RuleList, shown: int | None, fitted: Fitted, ranges: LeafRanges, index: int, answer: int
) -> tuple[Cell, ...]:
    """With two classes, the share of the `shown` one as well as that of the answer."""
    rule, name = model.with_default[index], fitted.schema.target.class_names[answer]
    if not rule.weight:
        return ("0", "", "", "", name, "")
    right = rule.stats[answer] / rule.weight
    share = right if shown is None else rule.stats[shown] / rule.weight
    between = share_range(
        *ranges.of_rate(index, rule.weight, share, answer if shown is None else shown)
    )
    seen = (share_text(share), Bar(share), between)
    return (count(rule.weight), *seen, name, "" if shown is None else share_text(right))


def _footnotes(
    model: RuleList, listed: Sequence[Rule], schema: Schema, whole: bool
) -> Iterator[str]:
    if not model.rules:
        yield "No rules: none that the limits allow explains more than luck would."
        return
    yield f"{counted(model.size, 'rule')} with {counted(model.parts, 'condition')}."
    yield "A row counts under the first rule that it meets."
    if any(schema[name].missing for name in model.used_columns):
        yield "A blank meets only a condition that names it."
    sets = [c.levels for rule in listed for c in rule.conditions if isinstance(c, Among)]
    if len(listed) < model.size:
        yield "Use --max-rules for a shorter list, or --all to see every rule."
    elif not whole and any(len(levels) > MOST_LEVELS + 1 for levels in sets):
        yield "Use --all to see every value."


def _action(change: RuleChange) -> str:
    verb = "add" if not change.old else "rewrite" if change.new else "drop"
    emptied = f" and drop {counted(change.emptied, 'other')} left with no rows"
    return f"{verb} a rule" + emptied * bool(change.emptied)


def _grid(labelled: Iterable[tuple[str, Proposal | None]], fitted: Fitted) -> Grid:
    rows = []
    for label, rule in labelled:
        if rule:
            weight = sum(rule.stats)
            answer = fitted.decide(np.array([rule.stats]) / weight)[0]
            conditions = conjunction_text(rule.conditions, fitted.schema, most=_MOST_LEVELS)
            text = Branching("", f"{conditions} → {fitted.schema.target.class_names[answer]}")
            right = f"{count(rule.stats[answer])}/{count(weight)}"
            sums = (f"{rule.saving:z,.1f}", f"{rule.penalty:,.1f}")
            rows.append((label, str(rule.position + 1), text, right, *sums))
    return Grid(_HEADER, tuple(rows), "<><>>>")


def _opened(forks: Sequence[Fork], lines: int) -> Fork:
    """Return some rules and the default in so many lines, with the later ones folded."""
    shown = list(forks)
    if len(forks) > lines:
        hidden = forks[lines - 1 :]
        indices, more = tuple(f.nodes[0] for f in hidden), counted(len(hidden) - 1, "more rule")
        title = f"{more} and the default, for rows that meet no earlier rule"
        fold = Collapsible(title, len(hidden) - 1, partial(_opened, hidden))
        weight = sum(fork.weight for fork in hidden)
        shown[lines - 1 :] = [Fork(indices, weight, hint=more, folded=more, fold=fold)]
    total = sum(fork.weight for fork in forks)
    return Fork((), total, hint="all rows", question="First rule that fits", branches=shown)


def _label(rule: Region, schema: Schema) -> tuple[str, ...]:
    lines = (
        ("and " if index else f"{rule.node + 1}. ") + typeset(condition_text(c, schema, most=6), c)
        for index, c in enumerate(rule.conditions)
    )
    return tuple(lines) or ("otherwise",)


def _verdict(model: RuleList, index: int, answer: int, cases: Cases) -> str:
    rule, shown = model.with_default[index], cases.shown(answer)
    which = f"rule {index + 1}" if rule.conditions else "the default"
    chance = rule.probabilities[shown]
    if not rule.weight:
        target = cases.schema.target
        name = target.class_names[answer]
        return f"{target.name} = {name}: it comes to {which}, unlike any training row."
    similar = f"the {counted(rule.weight, row_noun(cases.fitted))} that came to {which}"
    return cases.class_verdict(answer, rule.stats[shown] / rule.weight, similar, chance)


class _ColumnEffect(NamedTuple):
    column: str
    amount: Equation
    met: list[Condition]
    """The column's conditions in the row's own rule."""
    missed: list[tuple[int, Condition, float]]
    """Those in earlier rules, each with its rule's index and what failing it counts."""


def _effects(model: RuleList, index: int, toward: int) -> list[_ColumnEffect]:
    """Return each column's effect on the chance of a class, for the rows that come to one rule.

    A condition of that rule counts the rule's chance less that of the rules after it. A failed
    condition of an earlier rule counts the difference from that rule, times its share of rows. A
    column that puts the row in a favourable rule counts only that.
    """
    rules, chances = model.with_default, model.value[:, toward]
    weights = np.array([rule.weight for rule in rules])
    later = weights[index + 1 :]
    gap = float(chances[index] - chances[index + 1 :] @ later / later.sum()) if later.any() else 0.0
    parts = ((chances[index] - chances) * weights / (weights.sum() or 1)).tolist()
    terms: dict[str, list[tuple[Term, float]]] = defaultdict(list)
    met: dict[str, list[Condition]] = defaultdict(list)
    missed: dict[str, list[tuple[int, Condition, float]]] = defaultdict(list)
    for condition in rules[index].conditions:
        terms[condition.column].append((INTERCEPT, gap))
        met[condition.column].append(condition)
    favourable = set(met) if gap <= NOTHING else set()
    for earlier in sorted(range(index), key=lambda earlier: parts[earlier] <= 0):
        for condition in rules[earlier].conditions:
            if (name := condition.column) not in favourable:
                terms[name] += [(INTERCEPT, parts[earlier]), (term_of(condition), -parts[earlier])]
                missed[name].append((earlier, condition, parts[earlier]))
    return [
        _ColumnEffect(name, summed(own), met[name], missed[name]) for name, own in terms.items()
    ]


def _clauses(effect: _ColumnEffect, table: Table, cases: Cases) -> list[Clause | None]:
    """Return a column's clause in each row: its condition in the rule, or one that was failed."""
    text = partial(condition_text, schema=cases.schema, most=REASON_LEVELS)
    amounts, name = effect.amount.total(table), effect.column
    which = np.zeros(len(table), dtype=np.intp)
    if effect.met:
        texts = [" and ".join(map(text, effect.met))]
    else:
        texts = [f"rule {earlier + 1} needs {text(each)}" for earlier, each, _ in effect.missed]
        failed = ~np.array([each.covers(table) for _, each, _ in effect.missed])
        # The rule that is named must differ from the row's own in the direction of the effect.
        same_side = np.outer([part for *_, part in effect.missed], amounts) > 0
        which = np.argmax(failed & same_side, axis=0)

    @cache
    def clause(words: int, amount: float) -> Clause | None:
        if effect.met or abs(amount) > NOTHING:
            return Clause(name, texts[words], amount, cases.effect_text(amount))
        return None

    return list(map(clause, which.tolist(), amounts.tolist()))


def _opposites(condition: Condition) -> Iterator[Condition]:
    """Yield the conditions that the levels or amounts outside this one meet."""
    name = condition.column
    if isinstance(condition, Among):
        yield Among(name, condition.levels, negated=not condition.negated)
    elif not (own := as_interval(condition)).has_amounts:
        yield Blank(name, negated=True)
    elif own.low is None and own.high is None:
        yield Blank(name)
    else:
        if own.low is not None:
            yield Interval(name, high=nextafter(own.low, -inf) if own.includes_low else own.low)
        if own.high is not None:
            yield Interval(name, low=own.high)
