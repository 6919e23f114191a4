"""Ordered levels and special codes, as the learners that cut columns see them.

An ordered category goes in as its levels' ranks, so that it is cut only between neighbours. Beside
a number with special codes goes a category that tells its codes apart. What is learnt is then
rewritten in the table's own columns, so that only worked steps still name such a companion.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from msgspec import Struct, structs

from plainfit.arrays import Rows
from plainfit.learn.learner import Learn, Learned
from plainfit.models.conditions import Among, Condition, Interval, merged, only_codes
from plainfit.models.equation import Term, term_of
from plainfit.models.rules import Rule
from plainfit.models.tree import Question, Tree
from plainfit.options import Options
from plainfit.table.codes import code_indices
from plainfit.table.columns import (
    CategoryColumn,
    Column,
    NumberColumn,
    Table,
    as_numbers,
    every_level,
    table_of,
)
from plainfit.table.dataset import Dataset
from plainfit.table.raw import text_of
from plainfit.table.schema import ColumnSpec, Schema
from plainfit.work import Work

Record = TypeVar("Record")

_NO_CODE = "no code"


def with_ranks(learn: Learn, data: Dataset, options: Options, work: Work) -> Learned:
    """Return what a learner makes of ranks and codes."""
    coding = Coding(data.schema)
    return coding.decoded(learn(coding.coded(data), options, work))


def with_codes(learn: Learn, data: Dataset, options: Options, work: Work) -> Learned:
    """Return what a learner that gives each level a branch makes of codes."""
    coding = Coding(data.schema, ranks=False)
    return coding.decoded(learn(coding.coded(data), options, work))


@dataclass(frozen=True)
class Coding:
    schema: Schema
    ranks: bool = True
    """Whether ordered levels become ranks. A learner that gives each level a branch needs none."""

    @cached_property
    def ranked(self) -> dict[str, ColumnSpec]:
        specs = (s for s in self.schema.columns if self.ranks and s.ordered and not s.set_aside)
        return {spec.name: spec for spec in specs if spec.kind == "category"}

    @cached_property
    def companions(self) -> dict[str, ColumnSpec]:
        """Each number that has codes, under the name of the category that holds them."""
        taken, found = {spec.name for spec in self.schema.columns}, {}
        for spec in self.schema.columns:
            if spec.special and not spec.set_aside:
                name = f"{spec.name} (code)"
                while name in taken:
                    name += "_"
                found[name] = spec
        return found

    def __bool__(self) -> bool:
        return bool(self.ranked or self.companions)

    @cached_property
    def coded_schema(self) -> Schema:
        def coded(spec: ColumnSpec) -> ColumnSpec:
            if spec.name in self.ranked:
                return structs.replace(spec, kind="number", low=0.0, high=len(spec.levels) - 1.0)
            return structs.replace(spec, special=())

        companions = (
            ColumnSpec(name, "category", levels=(*map(text_of, spec.special), _NO_CODE))
            for name, spec in self.companions.items()
        )
        return structs.replace(self.schema, columns=(*map(coded, self.schema.columns), *companions))

    def coded(self, data: Dataset) -> Dataset:
        """Return the rows with ranks and companions. Folds of one dataset share the work."""
        if not self:
            return data
        whole = data.derived(
            f"coded, ranks={self.ranks}",
            lambda: data.with_features(
                Table(self._columns(data.features), len(data)), self.coded_schema
            ),
        )
        schema = structs.replace(self.coded_schema, target=data.schema.target)
        per_row: dict[str, Any] = data.per_row
        return replace(whole, **per_row, schema=schema, costs=data.costs, signs=data.signs)

    def _columns(self, table: Table) -> Iterator[Column]:
        for column in table:
            if column.name in self.ranked:
                yield NumberColumn(column.name, as_numbers(column))
            else:
                yield column
        for name, spec in self.companions.items():
            indices = code_indices(table.numbers(spec.name)) % (len(spec.special) + 1)
            yield CategoryColumn(name, indices.astype(np.int32), self.coded_schema[name].levels)

    def decoded(self, learned: Learned) -> Learned:
        """Return what was learnt, and the steps to it, in the table's own columns."""
        if not self:
            return learned
        predictor, steps = self.rewritten((learned.predictor, learned.steps))
        return replace(learned, predictor=predictor, steps=steps)

    def rewritten(self, record: Record) -> Record:
        """Return a record with every condition and tree inside it rewritten."""
        new: Any = record
        if isinstance(record, Tree):
            new = self._tree(record)
        elif isinstance(record, Condition):
            new = self._condition(record)
        elif isinstance(record, Term):
            factors = self.rewritten(record.factors)
            new = record if factors == record.factors else term_of(*factors)
        elif isinstance(record, Rule):
            new = structs.replace(record, conditions=merged(self.rewritten(record.conditions)))
        elif isinstance(record, Struct):
            new = type(record)(**{k: self.rewritten(v) for k, v in structs.asdict(record).items()})
        elif type(record) is tuple:
            new = tuple(map(self.rewritten, new))
        rewritten: Record = new
        return rewritten

    def _condition(self, condition: Condition) -> Condition:
        if isinstance(condition, Interval) and (spec := self.ranked.get(condition.column)):
            ranks = NumberColumn(spec.name, np.arange(len(spec.levels), dtype=np.float64))
            inside = np.flatnonzero(condition.covers(table_of(ranks)))
            return Among(spec.name, tuple(spec.levels[rank] for rank in inside), condition.blank)
        if not (spec := self.companions.get(condition.column)):
            return condition
        every = every_level(condition.column, self.coded_schema[condition.column].levels)
        *codes, others = condition.covers(every).tolist()
        apart = tuple(index for index, meets in enumerate(codes) if meets != others)
        return (
            Interval(spec.name, blank=True, apart=apart) if others else only_codes(spec.name, apart)
        )

    def _tree(self, tree: Tree) -> Tree:
        """Return the tree with a cut of ranks, or a question about codes, as a list of levels."""
        own = [self.companions[n].name if n in self.companions else n for n in tree.names]
        names = tuple(spec.name for spec in self.schema.columns if spec.name in own)
        question, blank = tree.question.copy(), tree.blank.copy()
        routes = np.split(np.column_stack([tree.levels, tree.level_branches]), tree.first_level[1:])
        for node in np.flatnonzero(tree.n_branches).tolist():
            name = tree.names[tree.column[node]]
            if name in self.ranked and question[node] == Question.CUT:
                ranks = self._ranks_at(tree, node)
                routes[node] = np.column_stack([ranks, ranks > tree.cut[node]])
                question[node] = Question.LEVELS
            elif spec := self.companions.get(name):
                # A code that no row here held goes with the amounts, or else with most rows.
                taken = dict(routes[node].tolist())
                heaviest = np.argmax(tree.weight[tree.children(node)])
                blank[node] = taken.get(len(spec.special), heaviest)
                codes = range(len(spec.special))
                routes[node] = np.array([(code, taken.get(code, blank[node])) for code in codes])
        levels, branches = np.concatenate(routes).astype(np.int32).T.copy()
        return structs.replace(
            tree,
            names=names,
            column=np.array([*map(names.index, own), -1], dtype=np.int32)[tree.column],
            question=question,
            cut=np.where(question == Question.CUT, tree.cut, 0.0),
            blank=blank,
            n_levels=np.array([*map(len, routes)], dtype=np.int32),
            levels=levels,
            level_branches=branches,
        )

    def _ranks_at(self, tree: Tree, node: int) -> Rows:
        """Return the ranks of the node's column that can reach it."""
        name = tree.names[tree.column[node]]
        ranks = np.arange(len(self.ranked[name].levels))
        while node:
            child, node = node, int(tree.parent[node])
            if tree.question[node] == Question.CUT and tree.names[tree.column[node]] == name:
                ranks = ranks[(ranks > tree.cut[node]) == child - tree.first_child[node]]
        return ranks
