"""The reasons of a rule list: the rule that a row met, or why it met none."""

from collections.abc import Iterator

import numpy as np

from plainfit.models.decisions import decide
from plainfit.models.fitted import Fitted
from plainfit.models.rules import RuleList
from plainfit.render.reasons.cases import MOST_LEVELS, Cases, Clause, Grounds
from plainfit.render.reasons.flips import MOST_GOALS, Terrain
from plainfit.render.words import condition_text, counted

_MOST_MISSED = 3


def grounds(cases: Cases) -> Iterator[Grounds]:
    model = cases.fitted.predictor
    assert isinstance(model, RuleList)
    answers = decide(model.value, cases.fitted.costs).tolist()
    verdicts = [_verdict(model, place, answer, cases) for place, answer in enumerate(answers)]
    met = [
        [
            Clause(c.column, condition_text(c, cases.schema, most=MOST_LEVELS))
            for c in rule.conditions
        ]
        for rule in model.rules
    ]
    missed = _missed(model, answers, met, cases)
    for row, end in enumerate(model.ends(cases.table).tolist()):
        clauses = met[end] if end < model.size else [by_row[row] for by_row in missed]
        yield Grounds(verdicts[end], cases.factors(row, clauses))


def terrain(fitted: Fitted) -> Terrain:
    model = fitted.predictor
    assert isinstance(model, RuleList)
    answers = decide(model.value, fitted.costs).tolist()
    goals = [(rule.conditions, answers[place]) for place, rule in enumerate(model.rules)]
    return Terrain([c for rule in model.rules for c in rule.conditions], goals[:MOST_GOALS])


def _verdict(model: RuleList, place: int, answer: int, cases: Cases) -> str:
    rule, shown = model.with_default[place], cases.shown(answer)
    which = f"rule {place + 1}" if rule.conditions else "no rule"
    chance = rule.probabilities[shown]
    if not rule.weight:
        target = cases.schema.target
        return f"{target.name} = {target.class_names[answer]}: it meets {which}, unlike any training row."
    similar = f"the {counted(rule.weight, 'row')} under {which}"
    return cases.class_verdict(answer, rule.stats[shown] / rule.weight, similar, chance)


def _missed(
    model: RuleList, answers: list[int], met: list[list[Clause]], cases: Cases
) -> list[list[Clause]]:
    """For the largest rules that differ from the default, the first condition that each row fails."""
    rivals = [place for place in range(model.size) if answers[place] != answers[-1]]
    missed = []
    for place in sorted(rivals, key=lambda place: -model.rules[place].weight)[:_MOST_MISSED]:
        needs = [Clause(c.column, f"rule {place + 1} needs {c.condition}") for c in met[place]]
        meets = [condition.covers(cases.table) for condition in model.rules[place].conditions]
        missed.append([needs[first] for first in np.argmin(meets, axis=0).tolist()])
    return missed
