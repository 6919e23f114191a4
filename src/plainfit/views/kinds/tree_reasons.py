"""A row's path through a tree, as reason codes and in words."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from plainfit.explain.reasons import PathAttribution, Steps
from plainfit.models.conditions import merged
from plainfit.models.equation import INTERCEPT, Equation
from plainfit.models.plan import ReasonCode
from plainfit.models.tree import Tree
from plainfit.table.names import counted
from plainfit.table.schema import Schema
from plainfit.views.cases import (
    REASON_LEVELS,
    Cases,
    Clause,
    Grounds,
    strongest_first,
)
from plainfit.views.kinds.tree_branches import column_at
from plainfit.views.reason_codes import code_of_conditions
from plainfit.views.words import condition_text, row_noun


def tree_grounds(tree: Tree, cases: Cases) -> Iterator[Grounds]:
    words, ends = PathWords(tree, cases), tree.apply(cases.table)
    mixed = words.paths.mixed(cases.table, ends.astype(np.intp))
    estimates = tree.estimate(cases.table) if mixed else None
    shared = cache(words.shared)
    for row, (end, answer) in enumerate(zip(ends.tolist(), cases.answers.tolist(), strict=True)):
        if estimates is not None and row in mixed:
            shown = cases.shown(answer) if cases.schema.target.classes else 0
            verdict, clauses, remarks = words.mixture(
                end, mixed[row], answer, estimates[row, shown]
            )
        else:
            verdict, clauses, remarks = shared(end, answer)
        yield Grounds(verdict, cases.factors(row, clauses), remarks)


class PathWords:
    """Words the paths through one tree."""

    def __init__(self, tree: Tree, cases: Cases) -> None:
        self._tree, self._cases = tree, cases
        self.paths = PathAttribution(tree, cases.schema)
        self._text = cache(
            lambda conditions: condition_text(
                merged(conditions)[0], cases.schema, most=REASON_LEVELS
            )
        )

    def shared(self, end: int, answer: float) -> tuple[str, list[Clause], tuple[str, ...]]:
        """Return the verdict, clauses and remarks of every row whose path ends at a node."""
        tree, cases = self._tree, self._cases
        shown = cases.shown(int(answer)) if cases.schema.target.classes else 0
        similar, remarks = end, self.stop_remarks(end)
        while not tree.weight[similar]:
            similar = tree.parent[similar]
            remarks = ("No training row came this way, so the rows one question up decide.",)
        seen, rows = float(self.paths.seen[similar, shown]), float(tree.weight[similar])
        if cases.schema.target.classes:
            chance = float(tree.value[end, shown])
            alike = counted(rows, f"similar {row_noun(cases.fitted)}")
            verdict = cases.class_verdict(int(answer), seen, alike, chance)
        else:
            verdict = cases.number_verdict(answer, seen, rows)
        return verdict, self.clauses(self.paths.to(end), shown), remarks

    def mixture(
        self, end: int, steps: Steps, answer: int, rate: float
    ) -> tuple[str, list[Clause], tuple[str, ...]]:
        """Return those of one row that a blank sent down every branch of a node."""
        verdict = self._cases.class_verdict(answer, rate, "similar rows", rate)
        remark = f"Every branch of {column_at(self._tree, end)} counts, in proportion to its rows."
        return (
            verdict,
            self.clauses(self.paths.to(end) + steps, self._cases.shown(answer)),
            (remark,),
        )

    def clauses(self, steps: Steps, shown: int) -> list[Clause]:
        return strongest_first(
            Clause(met[0].column, self._text(met), effect, self._cases.effect_text(effect))
            for met, effect in self.paths.effects(steps, shown)
        )

    def stop_remarks(self, end: int) -> tuple[str, ...]:
        if not self._tree.n_branches[end]:
            return ()
        name = column_at(self._tree, end)
        return (f"No branch of {name} fits, so all the rows at that question decide.",)


def path_codes(
    paths: PathAttribution, node: int, toward: int, schema: Schema
) -> tuple[ReasonCode, ...]:
    """Return, for each column on the way to a node, how far its questions move the rate or mean."""
    return tuple(
        code_of_conditions(Equation((INTERCEPT,), (effect,)), [merged(met)[0]], schema)
        for met, effect in paths.effects(paths.to(node), toward)
    )
