"""An outline as data that can be edited: its nodes, and how one column divides a node's rows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise
from math import inf
from typing import Self, TypeAlias

from plainfit.errors import PlainfitError
from plainfit.learn.outline import OutlineLine, lines_of, nested
from plainfit.models.condition_syntax import Marks, write_condition, write_cut, write_marks
from plainfit.models.conditions import (
    Among,
    Blank,
    Condition,
    Interval,
    as_interval,
    codes_meeting,
)
from plainfit.table.columns import every_level
from plainfit.table.schema import ColumnSpec, Schema

Path: TypeAlias = tuple[int, ...]
"""The index of each branch on the way from the root."""
Cell: TypeAlias = str | float | None
"""A level, a special code or a blank: what is sent to a branch by itself, and not by a cut."""


@dataclass(frozen=True)
class OutlineNode:
    """A branch and all beneath it. A card's root has a node for each column, with its ranges."""

    condition: Condition | None = None
    marks: Marks = field(default_factory=Marks)
    children: tuple["OutlineNode", ...] = ()

    @classmethod
    def read(cls, exported: str, schema: Schema, is_card: bool) -> "OutlineNode":
        """Return the root of an outline that has a condition on every line, as an export has."""

        def node(line: OutlineLine) -> OutlineNode:
            condition = line.conditions(schema)[0] if line.number else None
            return cls(condition, line.marks, tuple(map(node, line.below)))

        root = node(nested(lines_of(exported + "\n")))
        if not is_card:
            return root
        columns = groupby(root.children, lambda each: each.condition and each.condition.column)
        return cls(children=tuple(cls(children=tuple(ranges)) for _, ranges in columns))

    @property
    def conditions(self) -> list[Condition]:
        """Those of its branches."""
        return [child.condition for child in self.children if child.condition]

    def __getitem__(self, path: Path) -> "OutlineNode":
        return self.children[path[0]][path[1:]] if path else self

    def __contains__(self, path: Path) -> bool:
        return not path or (
            0 <= path[0] < len(self.children) and path[1:] in self.children[path[0]]
        )

    def replaced(self, path: Path, node: "OutlineNode") -> "OutlineNode":
        if not path:
            return node
        children = [*self.children]
        children[path[0]] = children[path[0]].replaced(path[1:], node)
        return replace(self, children=tuple(children))

    def frozen_but(self, path: Path) -> "OutlineNode":
        """Return the outline in which only this node may grow."""
        children = (
            child.frozen_but(path[1:])
            if path[:1] == (index,)
            else replace(child, marks=child.marks._replace(frozen=True))
            for index, child in enumerate(self.children)
        )
        return replace(self, children=tuple(children))

    def lines(self, schema: Schema, path: Path = (), depth: int = 0) -> Iterator[tuple[Path, str]]:
        """Yield the line of each branch beneath it, with the path to that branch."""
        for index, child in enumerate(self.children):
            if child.condition:
                text = write_condition(child.condition, schema) + write_marks(child.marks)
                yield (*path, index), "  " * depth + text
            yield from child.lines(schema, (*path, index), depth + bool(child.condition))

    def text(self, schema: Schema) -> str:
        return "\n".join(line for _, line in self.lines(schema)) + "\n"


@dataclass(frozen=True)
class Division:
    """The branches of one column, by number. A number's ranges come first, from low to high."""

    spec: ColumnSpec
    cuts: tuple[float, ...]
    sent: Mapping[Cell, int]
    """The branch of each cell that is given one."""

    @classmethod
    def of(cls, conditions: Sequence[Condition], schema: Schema) -> Self:
        spec, ordered = schema[conditions[0].column], [conditions[i] for i in in_order(conditions)]
        sent: dict[Cell, int] = {}
        for index, condition in enumerate(ordered):
            cells: list[Cell] = [*codes_meeting(condition, schema), *[None] * condition.blank]
            if spec.kind == "category":
                meets = condition.covers(every_level(spec.name, spec.levels))
                cells += [level for level, met in zip(spec.levels, meets, strict=True) if met]
            sent |= dict.fromkeys(cells, index)
        highs = (each.high for each in ordered if isinstance(each, Interval) and each.has_amounts)
        return cls(spec, tuple(high for high in highs if high is not None), sent)

    @property
    def cells(self) -> list[Cell]:
        return [*self.spec.levels, *self.spec.special, None]

    @property
    def n_ranges(self) -> int:
        return 0 if self.spec.kind == "category" else len(self.cuts) + 1

    def conditions(self) -> list[Condition]:
        spec, conditions = self.spec, list[Condition]()
        spans = [*pairwise([None, *self.cuts, None])][: self.n_ranges]
        for branch in sorted({*range(self.n_ranges), *self.sent.values()}):
            own = {cell for cell, index in self.sent.items() if index == branch}
            if spec.kind == "category":
                levels = tuple(level for level in spec.levels if level in own)
                conditions.append(
                    Among(spec.name, levels, None in own) if levels else Blank(spec.name)
                )
                continue
            low, high = spans[branch] if branch < len(spans) else (0.0, 0.0)
            apart = (i for i, code in enumerate(spec.special) if (code in own) != (None in own))
            conditions.append(Interval(spec.name, low, high, None in own, apart=tuple(apart)))
        return conditions

    def moved(self, index: int, cut: float) -> Self:
        low, _, high = (-inf, *self.cuts, inf)[index : index + 3]
        if not low < cut < high:
            side, end = ("above", low) if cut <= low else ("below", high)
            raise PlainfitError(
                f"This cut has to lie {side} {write_cut(end, self.spec)}, the next."
            )
        return replace(self, cuts=(*self.cuts[:index], cut, *self.cuts[index + 1 :]))

    def sending(self, cell: Cell, branch: int | None) -> Self:
        others = {each: index for each, index in self.sent.items() if each != cell}
        return replace(self, sent=others if branch is None else {**others, cell: branch})

    def divided(self, branch: int, part: Condition) -> Self:
        """Return it with one branch as two: the range up to this one's end, or these levels."""
        sent = {cell: index + (index > branch) for cell, index in self.sent.items()}
        if isinstance(part, Among):
            rest = (c for c, i in sent.items() if i == branch and c not in (None, *part.levels))
            return replace(self, sent=sent | dict.fromkeys(rest, branch + 1))
        assert isinstance(part, Interval) and part.high is not None
        return replace(self, cuts=tuple(sorted([*self.cuts, part.high])), sent=sent)

    def merged(self, branch: int) -> Self:
        """Return it with a branch and the next as one."""
        sent = {cell: index - (index > branch) for cell, index in self.sent.items()}
        return replace(self, cuts=self.cuts[:branch] + self.cuts[branch + 1 :], sent=sent)


def in_order(conditions: Sequence[Condition]) -> list[int]:
    """Return the indices of a column's conditions, in the order of their `Division`."""

    def key(index: int) -> tuple[bool, float]:
        if any(isinstance(each, Among) for each in conditions):
            return False, 0.0
        own = as_interval(conditions[index])
        return not own.has_amounts, own.high if own.has_amounts and own.high is not None else inf

    return sorted(range(len(conditions)), key=key)
