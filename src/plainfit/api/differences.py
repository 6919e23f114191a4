"""Which answers change between two models, with what outcomes, and where."""

import os
from collections.abc import Iterator, Sequence
from typing import Any, Unpack

import numpy as np
from msgspec import structs, to_builtins
from numpy.typing import NDArray

from plainfit.api.fitting import load
from plainfit.api.model import Model
from plainfit.api.results import Shown
from plainfit.arrays import Floats, Rows
from plainfit.cluster.dispatch import is_partitioned
from plainfit.errors import PlainfitError
from plainfit.explain.differences import ChangedSegment, Differences, Move
from plainfit.learn.catalog import LEARNERS
from plainfit.models.fitted import Fitted
from plainfit.models.tree import Tree
from plainfit.options import READING, Options, ReadOptions
from plainfit.table.columns import CategoryColumn, Table
from plainfit.table.conform import conform, labels_of, target_column, with_model_names
from plainfit.table.dataset import Dataset
from plainfit.table.facts import amounts_extent
from plainfit.table.meaning import Interpreter
from plainfit.table.prepare import check_not_empty
from plainfit.table.raw import RawTable
from plainfit.table.reading import open_source
from plainfit.table.schema import Schema, Target
from plainfit.table.targets import TargetColumn
from plainfit.training.checking import checked
from plainfit.views.differences import difference_blocks
from plainfit.views.document import Block
from plainfit.views.summary import warn
from plainfit.views.words import conjunction_text
from plainfit.work import Work

_SEARCH: Options = {"max_leaves": 16, "max_depth": 5, "prune": False}
"""For the tree that finds where the changes lie."""
_MOST_SEGMENTS = 6


class Difference(Shown):
    """What `diff` returns. Print it to read it."""

    def __init__(self, found: Differences, schema: Schema, blocks: Sequence[Block]) -> None:
        self._found, self._schema, self._content = found, schema, blocks

    @property
    def changed(self) -> float:
        """The share of the rows whose answer changes."""
        return self._found.changed / self._found.rows

    def to_dict(self) -> dict[str, Any]:
        """What `plainfit diff --json` prints."""
        found = self._found
        segments = [
            {
                "segment": conjunction_text(segment.conditions, self._schema),
                "rows": segment.rows,
                "changed": segment.changed / segment.rows,
                "old": found.moves[segment.move].old,
                "new": found.moves[segment.move].new,
                "mean_change": segment.mean_change,
            }
            for segment in found.segments
        ]
        moves = to_builtins(list(found.moves))
        return {"rows": found.rows, "changed": self.changed, "moves": moves, "segments": segments}

    def _blocks(self) -> Sequence[Block]:
        return self._content


def diff(
    old: Model | str | os.PathLike[str],
    new: Model | str | os.PathLike[str],
    data: object,
    target: object = None,
    **options: Unpack[ReadOptions],
) -> Difference:
    """Compare the answers of two models, or of their files, on the same rows.

    If the rows have the target, the changed ones are shown with their outcomes.
    """
    before, after = ((m if isinstance(m, Model) else load(m))._fitted for m in (old, new))
    _check_comparable(before, after)
    if is_partitioned(data, {}):
        raise PlainfitError("diff needs a table in memory. Give it one file, or a sample.")
    raw = open_source(data, checked(options, READING, "diff"), after.schema)
    check_not_empty(raw)
    tables = [conform(raw, m.schema, m.predictor.used_columns, {}) for m in (before, after)]
    notes = tuple(dict.fromkeys(note for table in tables for note in table.notes))
    warn(notes)
    first, second = before.answers(tables[0]), after.answers(tables[1])
    truth, change = _truth(raw, after.schema, target), None
    if after.schema.target.classes:
        moves, kinds = _class_moves(before, after, first, second, truth)
    else:
        change = np.where(np.isclose(first, second, rtol=1e-9, atol=0), 0.0, second - first)
        moves, kinds = _number_moves(change, first, second, truth)
    rows = _both([before.schema, after.schema], tables, kinds, change)
    found = Differences(
        raw.rows, tuple(moves), _changed_segments(rows, kinds, change) if moves else ()
    )
    return Difference(
        found, rows.schema, difference_blocks(found, after, rows.schema, raw.source, notes)
    )


def _check_comparable(old: Fitted, new: Fitted) -> None:
    first, second = old.schema.target, new.schema.target
    if first.task != second.task:
        raise PlainfitError(
            "One of these models predicts a class and the other a number. Give two of one kind."
        )
    if first.classes and not {*first.class_names} & {*second.class_names}:
        raise PlainfitError(
            f'The models of "{first.name}" and "{second.name}" have no class in common. '
            "Give two models of the same target."
        )


def _truth(raw: RawTable, schema: Schema, target: object) -> TargetColumn | None:
    raw = with_model_names(raw, schema)
    if target is None and schema.target.name not in raw.columns:
        return None
    return labels_of(target_column(raw, schema, target), schema.target, Interpreter(raw))


def _class_moves(
    old: Fitted, new: Fitted, first: NDArray[Any], second: NDArray[Any], truth: TargetColumn | None
) -> tuple[list[Move], Rows]:
    """Return the moves, and each row's number among them from 1, or 0 if its answer stays."""
    sources, ends = old.schema.target.class_names, new.schema.target.class_names
    pairs = first * len(ends) + second
    counts, moves, kinds = np.bincount(pairs), list[Move](), np.zeros(len(pairs), np.intp)
    for pair in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)].tolist():
        source, end, rows = sources[pair // len(ends)], ends[pair % len(ends)], pairs == pair
        if source != end:
            outcomes = {}
            if truth and (known := rows & truth.known).any():
                names = truth.target.class_names
                seen = np.bincount(truth.y[known].astype(np.intp), minlength=len(names))
                outcomes = dict(zip(names, seen.tolist(), strict=True))
            moves.append(Move(source, end, int(counts[pair]), float(rows.mean()), outcomes))
            kinds[rows] = len(moves)
    return moves, kinds


def _number_moves(
    change: Floats, first: NDArray[Any], second: NDArray[Any], truth: TargetColumn | None
) -> tuple[list[Move], Rows]:
    ways = [("lower", "higher", change > 0), ("higher", "lower", change < 0)]
    moves, kinds = list[Move](), np.zeros(len(change), np.intp)
    for source, end, rows in sorted(ways, key=lambda way: -way[2].sum()):
        if rows.any():
            errors: list[float] = []
            if truth and (known := rows & truth.known).any():
                errors = [float(np.abs(each - truth.y)[known].mean()) for each in (first, second)]
            figures = (float(change[rows].mean()), *errors)
            moves.append(Move(source, end, int(rows.sum()), float(rows.mean()), {}, *figures))
            kinds[rows] = len(moves)
    return moves, kinds


def _both(
    schemas: Sequence[Schema], tables: Sequence[Table], kinds: Rows, change: Floats | None
) -> Dataset:
    """Return the columns that either model uses, with the change of answer as the target."""
    columns, specs = {}, {}
    for schema, table in zip(schemas, tables, strict=True):
        for column in table:
            spec = schema[column.name]
            spec = structs.replace(spec, **vars(amounts_extent(column, bool(spec.special))))
            if isinstance(column, CategoryColumn) and column.levels != spec.levels:
                spec = structs.replace(spec, levels=column.levels, ordered=False)
            columns[spec.name], specs[spec.name] = column, spec
    size, target = len(kinds), Target("", "classification", (False, True))
    y: Any = (kinds > 0).astype(np.int32)
    if change is not None:
        target, y = Target("", "regression"), change
    schema = Schema(target, tuple(specs.values()))
    return Dataset(schema, Table(columns.values(), size), y, np.ones(size), np.arange(size) + 1)


def _changed_segments(
    data: Dataset, kinds: Rows, change: Floats | None
) -> tuple[ChangedSegment, ...]:
    """Return the leaves, of a small tree of the changes, that hold the most of them."""
    # Least squares would spend its leaves on the few rows whose numbers move most.
    fewest = 1 if change is None else max(len(data) // 25, 1)
    tree = LEARNERS["cart"].learn(data, {**_SEARCH, "min_leaf": fewest}, Work()).predictor
    assert isinstance(tree, Tree)
    ends = tree.apply(data.features)

    def found() -> Iterator[tuple[float, ChangedSegment]]:
        for region in tree.regions(data.schema):
            own = kinds[ends == region.node]
            if changed := int(np.count_nonzero(own)):
                move = int(np.bincount(own)[1:].argmax())
                mean = None if change is None else region.stats[0]
                # Many changes count, and so does a segment in which little else happens.
                worth = len(own) * (changed / len(own) if mean is None else mean) ** 2
                yield worth, ChangedSegment(region.conditions, len(own), changed, move, mean)

    ranked = sorted(found(), key=lambda each: -each[0])[:_MOST_SEGMENTS]
    return tuple(segment for worth, segment in ranked if worth >= ranked[0][0] / 50)
