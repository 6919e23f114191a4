"""The candidate splits of one leaf of a tree, ranked."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
from msgspec import Struct, to_builtins

from plainfit.api.results import Tabular
from plainfit.cluster.dispatch import is_partitioned
from plainfit.errors import PlainfitError, not_found
from plainfit.learn.tree.candidates import SplitFinder
from plainfit.models.condition_syntax import write_condition
from plainfit.models.fitted import Fitted
from plainfit.models.steps import ColumnSplit
from plainfit.models.tree import Tree, rows_by_node
from plainfit.options import READING, Options
from plainfit.selection.splitters import splitter_for
from plainfit.table.conform import labelled, with_model_names
from plainfit.table.dataset import Dataset
from plainfit.table.declaring import in_use
from plainfit.table.design_columns import carried_over
from plainfit.table.reading import open_source
from plainfit.table.roles import BESIDE
from plainfit.training.checking import checked
from plainfit.views.document import Block, Paragraph
from plainfit.views.pictures.outcomes import Measure
from plainfit.views.splits import splits_blocks
from plainfit.views.summary import note_blocks, table_text, warn
from plainfit.views.tables import Record
from plainfit.views.words import conjunction_text, rows_text
from plainfit.work import Work

_FEWEST_TO_HOLD_OUT = 30


class SplitBranch(Struct, frozen=True, omit_defaults=True):
    condition: str
    """As an outline has it."""
    rows: float
    counts: dict[str, float] | None = None
    """Of each class."""
    mean: float | None = None
    """Of a numeric target."""


class SplitCandidate(Struct, frozen=True):
    column: str
    branches: tuple[SplitBranch, ...]
    gain: float
    """The impurity that it removes, per row of the leaf."""
    held_out_gain: float | None
    """The same on a third of the rows, for the column's best split of the others."""


@dataclass(frozen=True, repr=False)
class Splits(Tabular):
    """Each column's best split, by falling gain. Look one up by its column or its position."""

    leaf: int | None
    rows: float
    criterion: str
    splits: tuple[SplitCandidate, ...]
    _view: tuple[Block, ...]

    def __iter__(self) -> Iterator[SplitCandidate]:
        return iter(self.splits)

    def __len__(self) -> int:
        return len(self.splits)

    def __getitem__(self, key: str | int) -> SplitCandidate:
        if not isinstance(key, str):
            return self.splits[key]
        by_column = {each.column: each for each in self.splits}
        if key not in by_column:
            raise not_found("split of a column", key, by_column)
        return by_column[key]

    def to_dict(self) -> dict[str, Any]:
        """What `plainfit splits --json` prints."""
        splits = [to_builtins(each) for each in self.splits]
        listed = [{**each, "branches": list(each["branches"])} for each in splits]
        return {"leaf": self.leaf, "rows": self.rows, "criterion": self.criterion, "splits": listed}

    def _records(self) -> Iterable[Record]:
        for split in self.to_dict()["splits"]:
            for branch in split.pop("branches"):
                yield split | branch

    def _blocks(self) -> Sequence[Block]:
        return self._view


def splits(
    fitted: Fitted, source: object, target: object, leaf: int | None, options: Mapping[str, Any]
) -> Splits:
    tree, schema = fitted.predictor, fitted.schema
    if not isinstance(tree, Tree):
        raise PlainfitError("Only a tree has leaves to split. To rank columns, use gain.")
    nodes = {number: node for node, number in Measure(fitted).leaf_numbers.items()}
    if leaf is not None and (isinstance(leaf, bool) or leaf not in nodes):
        raise PlainfitError(f"There is no leaf {leaf!r}. The tree's run from 1 to {len(nodes):,}.")
    node = 0 if leaf is None else nodes[leaf]
    data, given = _rows_of(fitted, source, target, options)
    rows = rows_by_node(tree, data)(node).astype(np.intp)
    finder, work = SplitFinder(data, fitted.learner, given), Work.given(given.get("threads"))
    found, gains = finder.ranked(rows, work), {}
    folds = splitter_for(data.only(rows), given.get("seed", 0)).folds(3) if len(rows) else []
    if folds and data.design.take(rows).n_rows >= _FEWEST_TO_HOLD_OUT:
        others = folds[0].training.rows
        gains = finder.held_out_gains(finder.ranked(others, work), others, folds[0].test)
    weight = float(data.weights[rows].sum())
    where = conjunction_text(tree.region(node, schema).conditions, schema)
    about = f" Leaf {leaf} ({where}) has {rows_text(weight, fitted)}." * (leaf is not None)
    view = (
        Paragraph(table_text(data.features.source, data.expanded_rows) + about),
        *note_blocks(data.features.notes),
        *splits_blocks(fitted, found, gains, finder.measure),
    )
    candidates = tuple(_candidate(each, gains.get(each.column), fitted) for each in found)
    return Splits(leaf, weight, finder.measure, candidates, view)


def _rows_of(
    fitted: Fitted, source: object, target: object, options: Mapping[str, Any]
) -> tuple[Dataset, Options]:
    """Return the rows with every column that the fit could use, and the options in force."""
    if is_partitioned(source, {}):
        raise PlainfitError("splits needs a table in memory. Give it one file, or a sample.")
    schema, own = fitted.schema, checked(options, (*READING, *BESIDE, "seed"), "splits")
    raw = with_model_names(open_source(source, own, schema), schema)
    own, _ = carried_over(fitted.options, own, raw.columns, BESIDE, schema.grouped_by)
    usable = [spec.name for spec in schema.columns if not spec.set_aside]
    data = in_use(labelled(raw, schema, usable, own, target))
    if data.n_classes > len(schema.target.classes):
        raise PlainfitError(
            f'The model has no class "{data.schema.target.class_names[-1]}". '
            "Leave those rows out, or fit a new model."
        )
    warn(data.features.notes)
    return replace(data, costs=fitted.costs), cast(Options, {**fitted.options, **own})


def _candidate(split: ColumnSplit, held_out: float | None, fitted: Fitted) -> SplitCandidate:
    names = fitted.schema.target.class_names
    branches = tuple(
        SplitBranch(
            write_condition(each.condition, fitted.schema),
            each.weight,
            dict(zip(names, each.stats, strict=True)) if names else None,
            None if names else each.stats[0],
        )
        for each in split.branches
    )
    return SplitCandidate(split.column, branches, split.gain, held_out)
