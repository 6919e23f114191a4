"""A table in three parts, and each change that can be made to a model of it."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from hashlib import sha256
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np
from msgspec import structs

from plainfit.api.editing.draft import Draft
from plainfit.api.editing.nodes import Division, OutlineNode, Path, in_order
from plainfit.api.fitting import chosen, completed, load
from plainfit.api.model import Model, model_of
from plainfit.arrays import Rows
from plainfit.cluster.dispatch import is_partitioned
from plainfit.errors import PlainfitError, either
from plainfit.keywords import command_line
from plainfit.learn.catalog import LEARNERS
from plainfit.learn.sources import InMemory
from plainfit.learn.tree.candidates import SplitFinder, branch_of_rows
from plainfit.models.annotations import Annotations
from plainfit.models.condition_syntax import MOST_MARK_LENGTH, Marks, read_cut, write_condition
from plainfit.models.conditions import Among, Condition, Interval
from plainfit.models.fitted import Fitted
from plainfit.models.predictors import Predictor
from plainfit.models.score import Score
from plainfit.models.steps import ColumnSplit
from plainfit.models.tree import Tree
from plainfit.options import Options
from plainfit.table.dataset import Dataset
from plainfit.table.expressions import expression_text
from plainfit.training.assessment import with_training_score
from plainfit.training.checking import flag_of, options_of
from plainfit.training.leaf_design import with_leaf_design
from plainfit.training.run import Training, training_on
from plainfit.training.sealing import seal_comment, sealed_score, three_way_split
from plainfit.views.commands import fit_command
from plainfit.views.outlines import outline
from plainfit.views.report import page
from plainfit.work import Progress, Work

if TYPE_CHECKING:
    from plainfit.api.kinds import AnyModel

TREES, CARDS = ("tree", "cart", "id3"), ("scorecard", "rating-table")
MOST_LINES = 2_000
"""Of an outline. Nobody edits a larger model by hand, and every change counts all of it."""
_MOST_DEEP = 100
_NOT_BY_HAND = ("steps", "optimal", "budget", "scheduler", "grow", "ratios")
_BEGINNING = ("start", "first")
_FIRST_RANGES, _LEAST_SHARE = 4, 0.05
"""A column comes onto a card in up to so many ranges, each of at least this share of the rows."""
_MOST_REMEMBERED = 200


class Candidates(NamedTuple):
    splits: list[ColumnSplit]
    held_out: dict[str, float]
    """Each column's gain on the held-out rows."""


class Editor:
    """A change takes a draft and returns the root of the next outline. Nothing is kept of it."""

    def __init__(
        self,
        data: object,
        target: object = None,
        model: str | None = None,
        edit: "Model | str | os.PathLike[str] | None" = None,
        options: Mapping[str, Any] | None = None,
        progress: Progress | None = None,
    ) -> None:
        given = {name: value for name, value in (options or {}).items() if value is not None}
        if refused := [name for name in _NOT_BY_HAND if name in given]:
            raise PlainfitError(f"{flag_of(refused[0])} does not apply to the workbench.")
        if edit is not None:
            target, model, given = _settings_of(edit, target, model, given)
        if model is not None and model not in TREES + CARDS:
            raise PlainfitError(f"The workbench edits {either(TREES + CARDS)}, and not {model}.")
        self.learner, checked = chosen(model, given)
        if is_partitioned(data, checked):
            raise PlainfitError("The workbench needs a table in memory. Give it one file.")
        self._beginning: dict[str, Any] = {k: v for k, v in checked.items() if k in _BEGINNING}
        self.options = cast(Options, {k: v for k, v in checked.items() if k not in _BEGINNING})
        self._whole = training_on(data, target, self.learner, self.options, progress)
        self.data, self.notes = self._whole.data, self._whole.notes
        self.parts = three_way_split(self.data, self.options)
        self.finder = SplitFinder(self.data, self.learner, self.options)
        self._candidates: dict[bytes, Candidates] = {}
        self._names_target = target is None or isinstance(target, str | int)

    @property
    def is_card(self) -> bool:
        return self.learner in CARDS

    @property
    def is_fresh(self) -> bool:
        """Whether it began from nothing, so that no sealed row can have shaped the model."""
        return "start" not in self._beginning

    @cached_property
    def key(self) -> str:
        """A code for the rows, the options and the beginning, under which work can be saved."""
        plain = {k: v for k, v in self._whole.options_for(self.learner).items() if k != "threads"}
        settings = sorted({**plain, **self._beginning}.items())
        digest = sha256(repr((self._whole.fingerprint, self.learner, settings)).encode())
        digest.update(repr(self.data.schema).encode() + self.parts.sealed.tobytes())
        return digest.hexdigest()[:24]

    def work(self, progress: Progress | None = None) -> Work:
        return Work.given(self.options.get("threads"), progress)

    def beginning(self, work: Work) -> OutlineNode:
        """Return the outline that was given, with its open splits settled; or an empty one."""
        return self._exported(self._fit(self._beginning or {"start": "\n"}, False, work))

    def read(self, text: str) -> OutlineNode:
        """Return the root of an earlier draft's outline."""
        return OutlineNode.read(text, self.data.schema, self.is_card)

    def draft(self, root: OutlineNode, work: Work) -> Draft:
        """Return an outline counted on the training rows, and scored."""
        fitted = self._fit({"start": f"\n{root.text(self.data.schema)}"}, False, work)
        if self.is_card:  # a card completes its ranges, and joins the thin ones
            root = self._exported(fitted)
        table = self._part.table
        fitted = with_leaf_design(fitted, self._part, table, 1.0)
        fitted = with_training_score(fitted, self._part, table, 1.0)
        return Draft(root, fitted, self._held_out(fitted.predictor), self.data, self.parts)

    def rival(self, size: int, work: Work) -> tuple[int, Score | None]:
        """Return the size and held-out score of the learner's own model of at most this size."""
        limit: Options = (
            {"max_terms": size} if self.is_card else {"max_leaves": size, "prune": False}
        )
        options: Options = {**self._whole.options_for(self.learner), **limit}
        predictor = LEARNERS[self.learner].learn(self.parts.training, options, work).predictor
        return predictor.size, self._held_out(predictor)

    def candidates(self, draft: Draft, path: Path, work: Work) -> Candidates:
        """Return each column's best split of a node's training rows, ranked."""
        rows, test = draft.rows_at(path), draft.rows_at(path, held_out=True)
        key = sha256(rows.tobytes() + test.tobytes()).digest()
        if (found := self._candidates.get(key)) is None:
            if len(self._candidates) >= _MOST_REMEMBERED:
                self._candidates.clear()
            splits = self.finder.ranked(rows, work)
            found = Candidates(splits, self.finder.held_out_gains(splits, rows, test))
            self._candidates[key] = found
        return found

    def division(self, draft: Draft, path: Path) -> Division:
        if not (conditions := draft.root[path].conditions):
            raise PlainfitError("This node has no branches to change.")
        return Division.of(conditions, self.data.schema)

    def take(self, draft: Draft, path: Path, column: str, work: Work) -> OutlineNode:
        """Split a node by a column's best split; or, in a card, add that column."""
        found = (
            each for each in self.candidates(draft, path, work).splits if each.column == column
        )
        if (split := next(found, None)) is None:
            raise PlainfitError(f'"{column}" cannot split these rows.')
        if not self.is_card:
            conditions = self._division_of(split).conditions()
            return draft.root.replaced(path, _split(draft.root[path], conditions))
        others = (each for each in draft.root.children if each.conditions[0].column != column)
        ranges = self._first_ranges(split, work).conditions()
        return OutlineNode(children=(*others, _split(OutlineNode(), ranges)))

    def prune(self, draft: Draft, path: Path) -> OutlineNode:
        """Make a node a leaf; or, in a card, drop that column."""
        if self.is_card:
            kept = (each for index, each in enumerate(draft.root.children) if path != (index,))
            return OutlineNode(children=tuple(kept))
        return draft.root.replaced(path, replace(draft.root[path], children=()))

    def grow(self, draft: Draft, path: Path, work: Work) -> OutlineNode:
        """Let the learner work on from a leaf, or add columns to a card."""
        schema = self.data.schema
        start = draft.root if self.is_card else draft.root.frozen_but(path)
        fitted = self._fit({"start": start.text(schema)}, True, work)
        if fitted.predictor.size <= draft.fitted.predictor.size:
            raise PlainfitError("The learner finds nothing here that it would add.")
        if not isinstance(tree := draft.fitted.predictor, Tree):
            return self._exported(fitted)
        grown = self._exported(structs.replace(fitted, annotations=Annotations()))
        node, way = draft.paths.index(path), list[int]()
        while node:  # an export has a line for each node, where the draft may have fewer
            way.insert(0, node - tree.first_child[tree.parent[node]])
            node = int(tree.parent[node])
        children = grown[tuple(way)].children
        return draft.root.replaced(path, replace(draft.root[path], children=children))

    def mark(self, draft: Draft, path: Path, key: str, text: str) -> OutlineNode:
        """Give a branch a name or the words of its reason, or with no text take them away."""
        node, text = draft.root[path], " ".join(text.split())
        if node.condition is None:
            raise PlainfitError(f"Only a branch can have a {key}.")
        if len(text) > MOST_MARK_LENGTH or not text.isprintable():
            raise PlainfitError(f"A {key} has at most {MOST_MARK_LENGTH} printable characters.")
        marks = (
            node.marks._replace(name=text) if key == "name" else node.marks._replace(reason=text)
        )
        return draft.root.replaced(path, replace(node, marks=marks))

    def move_cut(self, draft: Draft, path: Path, index: int, text: str) -> OutlineNode:
        division = self.division(draft, path)
        _check_index(index, len(division.cuts))
        try:
            cut = read_cut(text, division.spec)
        except PlainfitError as mistake:
            raise PlainfitError(f"{mistake.args[0]}.") from None
        moved, rows = division.moved(index, cut), draft.rows_at(path)
        for side in moved.conditions()[index : index + 2]:
            assert isinstance(side, Interval)
            amounts = Interval(side.column, side.low, side.high)
            if branch_of_rows([amounts], self.data, rows).all():
                lacking = write_condition(amounts, self.data.schema)
                raise PlainfitError(f"No training row here has {lacking}.")
        return self._redivided(draft, path, moved)

    def send(self, draft: Draft, path: Path, cell: int, branch: int | None) -> OutlineNode:
        """Send one of a division's cells to a branch, to a new one after the last, or to none."""
        division = self.division(draft, path)
        _check_index(cell, len(division.cells))
        _check_index(branch or 0, len(draft.root[path].children) + 1)
        return self._redivided(draft, path, division.sending(division.cells[cell], branch))

    def divide(self, draft: Draft, path: Path, branch: int, work: Work) -> OutlineNode:
        """Make two branches of one, where its own rows part best."""
        division, rows = self.division(draft, path), draft.rows_at(path)
        _check_index(branch, len(draft.root[path].children))
        finder = self._binary_finder(division.spec.name)
        if (found := self._best_part(division, branch, rows, finder, work)) is None:
            raise PlainfitError("This branch has nothing left to part.")
        return self._redivided(draft, path, division.divided(branch, found[1]))

    def merge(self, draft: Draft, path: Path, branch: int) -> OutlineNode:
        """Make one branch of this one and the next."""
        _check_index(branch, len(draft.root[path].children) - 1)
        return self._redivided(draft, path, self.division(draft, path).merged(branch))

    def seal(self, draft: Draft) -> str:
        """Return the comment that says that this outline was made without the sealed rows."""
        return seal_comment(draft.outline, self._whole, self.parts)

    def sealed_score(self, draft: Draft, work: Work) -> Score:
        if not len(self.parts.sealed):
            raise PlainfitError("No rows of this table are sealed.")
        return sealed_score(
            self._training(self.data, draft.outline, work), self.learner, self.parts
        )

    def command(self, start: str, source: str | None = None) -> str:
        """Return the command, or in Python the call, that gives `model`."""
        path, reading = self.data.features.origin or ("", {})
        scored = {} if command_line() else {"cv": "auto"}  # which is the command's default
        given = {"model": self.learner, **reading, **scored, **self.options}
        given |= {"grow": False, "start": start}
        target = self.data.schema.target.name if self._names_target else None
        return fit_command(source or path, target, given)

    def model(self, start: str, work: Work) -> "AnyModel":
        """Return the outline as counted on all the rows, just as a fit gives it."""
        training = self._training(self.data, start, work)
        fitted = completed(training.fit(self.learner)[0], training, self.options.get("cv") != 0)
        return model_of(fitted, None, training.options, self.data)

    def report(self, model: Model, command: str) -> str:
        return page(model._fitted, self.data, None, command)

    @cached_property
    def _part(self) -> Training:
        return self._training(self.parts.training, "\n", self.work())

    def _training(self, data: Dataset, start: str, work: Work) -> Training:
        options: Options = {**self.options, "start": start, "grow": False}
        return replace(self._whole, table=InMemory(data, work), options=options, work=work)

    def _fit(self, beginning: Mapping[str, Any], grow: bool, work: Work) -> Fitted:
        own = self._whole.options_for(self.learner)
        options, rows = cast(Options, {**own, **beginning, "grow": grow}), self.parts.training
        learned = LEARNERS[self.learner].learn(rows, options, work)
        model = learned.predictor
        is_deep = isinstance(model, Tree) and len(model.layers) > _MOST_DEEP
        if is_deep or max(model.n_nodes, model.size) > MOST_LINES:
            raise PlainfitError(
                f"The workbench holds a model of at most {MOST_LINES:,} branches, {_MOST_DEEP} "
                "deep. Start it with --max-leaves."
            )
        return Fitted(
            learner=self.learner,
            schema=rows.schema,
            predictor=model,
            rows=rows.design.n_rows,
            source=self._whole.source,
            options=dict(own),
            costs=rows.costs,
            target_stats=self._part.scorer.target_stats,
            notes=learned.notes,
            annotations=learned.annotations,
        )

    def _exported(self, fitted: Fitted) -> OutlineNode:
        return self.read(outline(fitted))

    def _held_out(self, predictor: Predictor) -> Score | None:
        if not len(rows := self.parts.held_out):
            return None
        scorer = self._part.scorer.for_model(predictor)
        return scorer.brief_score([scorer.tally(predictor, self.data, rows)], "held-out rows")

    def _division_of(self, split: ColumnSplit) -> Division:
        """Return a candidate's branches. They say nothing of blanks if the column has none."""
        division = Division.of([branch.condition for branch in split.branches], self.data.schema)
        is_unsaid = not (division.spec.missing or (division.spec.special and not self.is_card))
        return division.sending(None, None) if is_unsaid else division

    def _redivided(self, draft: Draft, path: Path, division: Division) -> OutlineNode:
        """Give a node new branches. What hung from an old one follows most of that one's rows."""
        node, conditions, rows = draft.root[path], division.conditions(), draft.rows_at(path)
        if len(conditions) < 2:
            raise PlainfitError("That would leave one branch, which splits nothing.")
        old = [node.children[index] for index in in_order(node.conditions)]
        shared = np.zeros((len(old) + 1, len(conditions) + 1))
        before = branch_of_rows([each.condition for each in old if each.condition], self.data, rows)
        np.add.at(shared, (before, branch_of_rows(conditions, self.data, rows)), 1)
        heirs = shared[:-1, :-1].argmax(axis=1)
        if division.n_ranges and len(old) == len(conditions):
            heirs = np.arange(len(old))
        reasons = [each.marks.reason for each in old] + [""]
        children = [
            OutlineNode(condition, Marks(reason=reasons[own.argmax()] * bool(own.any())))
            for condition, own in zip(conditions, shared.T, strict=False)
        ]
        for index in np.argsort(shared[:-1].sum(axis=1), kind="stable").tolist():
            if shared[index].any():
                children[heirs[index]] = replace(old[index], condition=conditions[heirs[index]])
        return draft.root.replaced(path, replace(node, children=tuple(children)))

    def _binary_finder(self, column: str, least: float = 0) -> SplitFinder:
        options: Options = {**self.options, "min_leaf": max(self.options.get("min_leaf", 0), least)}
        if self.learner == "id3":
            options["criterion"] = "entropy"
        return SplitFinder(self.parts.training, "cart", options).of_column(column)

    def _best_part(
        self, division: Division, branch: int, rows: Rows, finder: SplitFinder, work: Work
    ) -> tuple[float, Condition] | None:
        """Return what the best split of a branch's amounts or levels gains, and its first side."""
        inside = branch_of_rows([division.conditions()[branch]], self.data, rows) == 0
        rows = rows[inside & ~self.data.features[division.spec.name].take(rows).blank]
        for split in finder.ranked(rows, work):
            first = split.branches[0].condition
            if isinstance(first, Among) or (isinstance(first, Interval) and first.has_amounts):
                return split.gain * sum(each.weight for each in split.branches), first
        return None

    def _first_ranges(self, split: ColumnSplit, work: Work) -> Division:
        data = self.parts.training
        finder = self._binary_finder(split.column, _LEAST_SHARE * float(data.weights.sum()))
        division = self._division_of([*finder.ranked(data.rows, work), split][0])
        while (count := len(division.conditions())) < _FIRST_RANGES:
            parts = {b: self._best_part(division, b, data.rows, finder, work) for b in range(count)}
            if not (found := [(*part, branch) for branch, part in parts.items() if part]):
                break
            _, part, branch = max(found, key=lambda each: each[0])
            division = division.divided(branch, part)
        return division


def _split(node: OutlineNode, conditions: Sequence[Condition]) -> OutlineNode:
    return replace(node, children=tuple(map(OutlineNode, conditions)))


def _check_index(index: int, count: int) -> None:
    if not 0 <= index < count:
        raise PlainfitError("This split has no such part.")


def _settings_of(
    edit: "Model | str | os.PathLike[str]", target: object, model: str | None, given: dict[str, Any]
) -> tuple[object, str, dict[str, Any]]:
    """Return the target, learner and options for editing a model. Those given overrule its own."""
    if given.keys() & _BEGINNING:
        raise PlainfitError("A model to edit is the beginning. Leave out --start and --first.")
    fitted = (edit if isinstance(edit, Model) else load(edit))._fitted
    learner = model or ("tree" if fitted.learner == "c45" else fitted.learner)
    if learner not in TREES + CARDS:
        return target, learner, given
    taken = set(options_of(learner)) - {*_NOT_BY_HAND, *_BEGINNING}
    own = {name: value for name, value in fitted.options.items() if name in taken}
    for spec in fitted.schema.found:
        if spec.expression is not None and spec.name in fitted.predictor.used_columns:
            own["derive"] = {**own.get("derive", {}), spec.name: expression_text(spec.expression)}
    named = fitted.schema.target.name if target is None else target
    return named, learner, {**own, **given, "start": outline(fitted)}
