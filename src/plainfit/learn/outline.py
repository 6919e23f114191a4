"""Reading an outline: a tree or rule list as a person writes it, with no counts or answers."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from math import inf
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from plainfit.errors import PlainfitError, listing
from plainfit.models.annotations import Annotations
from plainfit.models.condition_syntax import (
    Marks,
    read_column,
    read_conditions,
    read_marks,
    without_comment,
    write_condition,
)
from plainfit.models.conditions import (
    Among,
    Blank,
    Condition,
    Interval,
    as_interval,
    can_hold,
    codes_meeting,
    merged,
)
from plainfit.models.rules import Rule, RuleList
from plainfit.models.scorecard import Card
from plainfit.models.tree import STOP, Question, Tree
from plainfit.models.tree_building import Node, breadth_first, from_nodes
from plainfit.notes import Note
from plainfit.options import Options
from plainfit.selection.sizing import FEWEST_ROWS
from plainfit.table.columns import every_level
from plainfit.table.dataset import Dataset
from plainfit.table.names import counted
from plainfit.table.schema import ColumnSpec, Schema

MOST_BYTES = 20_000_000
MOST_NODES = 200_000
_ELSE = re.compile(r"(else|otherwise):?", re.IGNORECASE)
_IF = re.compile(r"(else\s+if|elif|if)\s+", re.IGNORECASE)
_SPLIT = re.compile(r"split\s+on\s+", re.IGNORECASE)


@dataclass(eq=False)
class OutlineLine:
    number: int
    indent: int
    text: str
    below: list["OutlineLine"] = field(default_factory=list)
    marks: Marks = field(default_factory=Marks)

    @property
    def is_else(self) -> bool:
        return bool(_ELSE.fullmatch(self.text))

    def error(self, message: str) -> PlainfitError:
        stop = "" if message.endswith((".", "?")) else "."
        return PlainfitError(f"In line {self.number} of the outline: {message}{stop}")

    def conditions(self, schema: Schema, start: int = 0) -> tuple[Condition, ...]:
        try:
            return read_conditions(self.text[start:], schema)
        except PlainfitError as mistake:
            if _SPLIT.match(self.text):
                raise self.error(
                    '"split on" is for a tree, as the only line beneath a branch'
                ) from None
            raise self.error(mistake.args[0]) from None

    def column_to_split(self, schema: Schema) -> ColumnSpec | None:
        """Return the column of a line such as "split on age", which leaves the cut open."""
        found = _SPLIT.match(self.text)
        if not found or any(_SPLIT.match(spec.name) for spec in schema.columns):
            return None
        try:
            return read_column(self.text[found.end() :], schema)
        except PlainfitError as mistake:
            raise self.error(mistake.args[0]) from None

    def open_splits(self, schema: Schema) -> Iterator[tuple["OutlineLine", ColumnSpec]]:
        """Yield the "split on" lines beneath this one, each beneath the last, and their columns."""
        line = self
        while len(line.below) == 1 and (spec := line.below[0].column_to_split(schema)):
            line = line.below[0]
            line.refuse_marks('a "split on" line', "name", "reason")
            yield line, spec
        if line is not self and line.below:
            raise line.below[0].error('only another "split on" can stand beneath "split on"')

    def refuse_marks(self, what: str, *keys: str) -> None:
        for key in keys:
            if getattr(self.marks, key):
                raise self.error(f"{what} takes no [{key}] mark")


class Outline(NamedTuple):
    predictor: Tree | RuleList
    """Still to be counted."""
    lines: Sequence[int]
    """The line of each node or rule, or 0 where none was written."""
    written: Mapping[int, OutlineLine]
    """The same lines by node or rule. A tree's root has one, which the others are beneath."""

    def annotations(self, origins: Sequence[int], tree: Tree) -> Annotations:
        """Return the marks for a tree grown from this one, whose nodes lie in these `origins`.

        A name is that of every leaf beneath its line, unless a later line has one too.
        """
        inherited, reasons = {-1: ""}, {}
        for node, origin in enumerate(origins):
            parent = int(tree.parent[node])
            marks = self.written[origin].marks if origin in self.written else Marks()
            inherited[node] = marks.name or inherited[parent]
            if marks.reason and origins[parent] != origin:
                reasons[node] = marks.reason
        leaves = np.flatnonzero(tree.n_branches == 0).tolist()
        return Annotations({leaf: inherited[leaf] for leaf in leaves if inherited[leaf]}, reasons)

    def rule_names(self, size: int) -> Annotations:
        """Return the names for a list of so many rules that starts with these."""
        default = len(self.lines) - 1
        names = {size if i == default else i: line.marks.name for i, line in self.written.items()}
        return Annotations({index: name for index, name in names.items() if name})


def range_reasons(
    written: Mapping[str, Mapping[OutlineLine, Condition | None]], card: Card
) -> Annotations:
    """Return the reason of each of a card's ranges: that of the line which it came from."""
    reasons, term = {}, 0
    for each, _, _ in card.card:
        lines = written.get(each.column, {})
        for line in lines:
            line.refuse_marks("a range", "name", "frozen")
        for condition in each.ranges[: each.size]:
            term += 1
            shared = (n for n, own in lines.items() if not own or _overlap(own, condition))
            if (first := next(shared, None)) and first.marks.reason:
                reasons[term] = first.marks.reason
    return Annotations(reasons=reasons)


def _overlap(first: Condition, second: Condition) -> bool:
    return can_hold(merged([first, second])[0])


def text_of_outline(start: str | os.PathLike[str]) -> str:
    """Return the text of a file; or `start` itself, if it has a line break."""
    if isinstance(start, str) and "\n" in start:
        return start
    try:
        with Path(start).expanduser().open("rb") as file:
            content = file.read(MOST_BYTES + 1)
        if len(content) > MOST_BYTES:
            raise PlainfitError(f'The outline "{start}" is over the limit of {MOST_BYTES:,} bytes.')
        return content.decode("utf-8-sig") + "\n"
    except OSError as error:
        raise PlainfitError(f'The outline "{start}" cannot be read: {error.strerror}.') from None
    except UnicodeDecodeError:
        raise PlainfitError(f'The outline "{start}" is not UTF-8 text. Save it as that.') from None


def lines_of(start: str | os.PathLike[str]) -> list[OutlineLine]:
    """Return the lines that hold more than a comment."""
    lines = []
    for number, whole in enumerate(re.split(r"\r\n?|\n", text_of_outline(start)), 1):
        if text := without_comment(whole.strip()):
            margin = whole[: len(whole) - len(whole.lstrip())]
            lines.append(line := OutlineLine(number, len(margin.expandtabs(4)), text))
            try:
                line.text, line.marks = read_marks(text)
            except PlainfitError as mistake:
                raise line.error(mistake.args[0]) from None
    if lines and lines[0].text.startswith("{"):
        raise lines[0].error("this is a model's file. Write its outline with export --to outline")
    return lines


def read_rules(lines: Sequence[OutlineLine], schema: Schema) -> Outline:
    """Return the list that has a rule on each line."""
    none = (0.0,) * len(schema.target.classes)
    rules, numbers = [], []
    for index, line in enumerate(lines):
        line.refuse_marks("a rule", "reason", "frozen")
        if line.is_else and index == len(lines) - 1:
            break
        opening = _IF.match(line.text)
        if line.is_else or (line.indent > lines[0].indent and not opening):
            raise line.error(
                'a rule list has one rule on a line, and "else" only at its end. '
                "For an outline of a tree, use --model tree"
            )
        conditions = merged(line.conditions(schema, opening.end() if opening else 0))
        if not all(map(can_hold, conditions)):
            raise line.error("no row can meet all these conditions")
        rules.append(Rule(conditions, none, none))
        numbers.append(line.number)
    return Outline(
        RuleList(tuple(rules), Rule((), none, none)), [*numbers, 0], dict(enumerate(lines))
    )


def read_tree(lines: Sequence[OutlineLine], schema: Schema) -> Outline:
    """Return the tree whose branches are the lines, each indented beneath the one it splits."""
    if lines and _IF.match(lines[0].text) and not any(_IF.match(s.name) for s in schema.columns):
        raise lines[0].error('"if" begins a rule. For a rule list use --model rules')
    builder = _Builder(schema)
    root = builder.branch(nested(lines), {})
    for node, line, reach in builder.waiting:  # it grows on the way
        if line.below and not [*line.open_splits(schema)]:
            vars(node).update(vars(builder.split(line.below, reach)))
    nodes, by_id = breadth_first(root), {id(node): line for node, line, _ in builder.waiting}
    written = {index: by_id[id(node)] for index, node in enumerate(nodes) if id(node) in by_id}
    numbers = [written[index].number if index in written else 0 for index in range(len(nodes))]
    return Outline(from_nodes(root, schema), numbers, written)


def nested(lines: Iterable[OutlineLine]) -> OutlineLine:
    """Return a line that stands for the root, with every line `below` the one that it splits."""
    open_lines = [OutlineLine(0, -1, "")]
    for line in lines:
        while open_lines[-1].indent >= line.indent:
            open_lines.pop()
        siblings = open_lines[-1].below
        if siblings and siblings[0].indent != line.indent:
            raise line.error(
                f"it is not indented as far as line {siblings[0].number}, or any other"
            )
        line.below = []
        siblings.append(line)
        open_lines.append(line)
    return open_lines[0]


class _Reach(NamedTuple):
    """The values of a column that can come to a node."""

    indices: frozenset[int]
    """Of levels, or of special codes."""
    low: float = -inf
    high: float = inf


class _Piece(NamedTuple):
    low: float
    high: float
    line: OutlineLine


class _Siblings(NamedTuple):
    """The lines beneath one line, which all ask about one column."""

    spec: ColumnSpec
    conditions: dict[OutlineLine, Condition]
    rest: OutlineLine | None
    """The "else", written or implied."""
    blank: OutlineLine | None
    """The line that takes a blank."""


_Reaches = dict[str, _Reach]


class _Builder:
    """Turns the lines beneath one line into a question, or several about one number."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self.waiting: list[tuple[Node, OutlineLine, _Reaches]] = []

    def _node(self, **fields: Any) -> Node:
        return Node(1, [1] * (len(self._schema.target.classes) or 2), **fields)

    def branch(self, line: OutlineLine, reaches: _Reaches) -> Node:
        if len(self.waiting) >= MOST_NODES:
            raise line.error(f"the tree has more than {MOST_NODES:,} branches, which is the limit")
        self.waiting.append((self._node(), line, reaches))
        return self.waiting[-1][0]

    def split(self, lines: Sequence[OutlineLine], reaches: _Reaches) -> Node:
        *written, other = lines
        if len(lines) == 1 or not other.is_else:
            written, other = [*lines], OutlineLine(0, 0, "")
        conditions = {line: self._condition(line) for line in written}
        name = conditions[written[0]].column
        for line, condition in conditions.items():
            if condition.column != name:
                raise line.error(
                    f'it asks about "{condition.column}", beside line {written[0].number} about '
                    f'"{name}". Indent it beneath a branch, or beneath "else"'
                )
        # One line alone implies an "else".
        rest = other if other.number or len(lines) == 1 else None
        spec = self._schema[name]
        reach = reaches.get(name, _Reach(frozenset(range(len(spec.levels or spec.special)))))
        blank = _only([line for line, c in conditions.items() if c.blank], "a blank") or rest
        first_new = len(self.waiting)
        by_kind = self._by_level if spec.kind == "category" else self._by_number
        node = by_kind(_Siblings(spec, conditions, rest, blank), {**reaches, name: reach})
        reached = {line for _, line, _ in self.waiting[first_new:]}
        for line in lines:
            if line not in reached:
                raise line.error("no row is left to take this branch")
        if len(reached) < 2:
            raise lines[0].error("every row takes this branch, so it splits nothing")
        return node

    def _condition(self, line: OutlineLine) -> Condition:
        if line.is_else:
            raise line.error('"else" comes last, after a condition that is indented as far')
        condition, *others = line.conditions(self._schema)
        if others:
            raise line.error('a branch has one condition. Indent what follows "and" beneath it')
        return condition

    def _by_level(self, siblings: _Siblings, reaches: _Reaches) -> Node:
        spec, conditions, rest, blank = siblings
        name, reach = spec.name, reaches[spec.name]
        lines = [*conditions, rest] if rest else [*conditions]
        if blank and len(lines) == 2 and all(isinstance(c, Blank) for c in conditions.values()):
            children = [
                self.branch(line, reaches) for line in sorted(lines, key=lambda each: each is blank)
            ]
            return self._node(question=Question.PRESENCE, column=name, blank=1, children=children)
        every = every_level(name, spec.levels)
        owners: dict[int, OutlineLine] = {}
        for line, condition in conditions.items():
            is_list = isinstance(condition, Among) and not condition.negated
            for index in np.flatnonzero(condition.covers(every)).tolist():
                is_claimed = is_list or index in reach.indices
                if is_claimed and owners.setdefault(index, line) is not line:
                    _only([owners[index], line], f'"{spec.levels[index]}"')
        if rest:
            owners |= dict.fromkeys(reach.indices - owners.keys(), rest)
        taken = [line for line in lines if line is blank or line in owners.values()]
        children = [
            self.branch(line, {**reaches, name: _Reach(reach.indices & _owned(owners, line))})
            for line in taken
        ]
        return self._node(
            question=Question.LEVELS,
            column=name,
            blank=taken.index(blank) if blank else STOP,
            level_branches={index: taken.index(line) for index, line in owners.items()},
            children=children,
        )

    def _by_number(self, siblings: _Siblings, reaches: _Reaches) -> Node:
        """Return the cuts of the amounts, beneath a question about codes that go their own way."""
        spec, conditions, rest, blank = siblings
        name, reach = spec.name, reaches[spec.name]
        pieces = self._pieces(spec, conditions, rest, reach)
        if len(pieces) == 1:
            blank = blank or pieces[0].line
        owners = {}
        for index, code in enumerate(spec.special):
            meeting = [n for n, c in conditions.items() if code in codes_meeting(c, self._schema)]
            owner = _only(meeting, f"the code {code:g}") or (index in reach.indices and rest)
            if owner and owner is not blank:
                owners[index] = owner
        others = {**reaches, name: reach._replace(indices=reach.indices - owners.keys())}
        amounts = self._cuts(name, pieces, blank, others)
        if not owners:
            return amounts
        ways = {(pieces[0].line.number or inf, False): amounts}
        for line in dict.fromkeys(owners.values()):
            own = {**reaches, name: _Reach(_owned(owners, line), 0, 0)}
            ways[line.number or inf, True] = self.branch(line, own)
        order = sorted(ways)
        keys = {index: (line.number or inf, True) for index, line in owners.items()}
        usual = order.index(next(iter(ways)))
        routes = {p: order.index(keys[p]) if p in keys else usual for p in range(len(spec.special))}
        return self._node(
            question=Question.LEVELS,
            column=name,
            blank=usual,
            level_branches=routes,
            children=[ways[key] for key in order],
        )

    def _pieces(
        self,
        spec: ColumnSpec,
        conditions: dict[OutlineLine, Condition],
        rest: OutlineLine | None,
        reach: _Reach,
    ) -> list[_Piece]:
        """Return the ranges of the amounts from low to high, with the line that takes each."""
        pieces = []
        for line, condition in conditions.items():
            if (own := as_interval(condition)).has_amounts:
                low = -inf if own.open_low is None else own.open_low
                pieces.append(_Piece(low, inf if own.high is None else own.high, line))
        pieces.sort(key=lambda piece: piece.low)
        for before, after in pairwise(pieces):
            if after.low < before.high:
                _only(
                    [before.line, after.line],
                    self._text(spec, after.low, min(before.high, after.high)),
                )
        ends = [-inf, *(end for piece in pieces for end in piece[:2]), inf]
        gaps = [(low, high) for low, high in zip(ends[::2], ends[1::2], strict=True) if low < high]
        open_gaps = [gap for gap in gaps if max(gap[0], reach.low) < min(gap[1], reach.high)]
        if rest:
            pieces += [_Piece(*gap, rest) for gap in open_gaps or gaps]
        elif open_gaps or not pieces:
            lacking = self._text(spec, *(open_gaps or gaps)[0])
            raise [*conditions][-1].error(f'no line here takes {lacking}. Add one, or "else"')
        return sorted(pieces, key=lambda piece: piece.low)

    def _text(self, spec: ColumnSpec, low: float, high: float) -> str:
        start, stop = (None if abs(end) == inf else end for end in (low, high))
        return write_condition(Interval(spec.name, start, stop), self._schema)

    def _cuts(
        self, name: str, pieces: list[_Piece], blank: OutlineLine | None, reaches: _Reaches
    ) -> Node:
        def branch(piece: _Piece) -> Node:
            reach = reaches[name]
            codes = reach.indices if piece.line is blank else frozenset[int]()
            own = _Reach(codes, max(reach.low, piece.low), min(reach.high, piece.high))
            return self.branch(piece.line, {**reaches, name: own})

        node = branch(pieces[-1])
        for piece in reversed(pieces[:-1]):
            side = int(piece.line is not blank) if blank else STOP
            children = [branch(piece), node]
            node = self._node(
                question=Question.CUT, column=name, cut=piece.high, blank=side, children=children
            )
        if blank is None or any(piece.line is blank for piece in pieces):
            return node
        own = branch(_Piece(0, 0, blank))
        if len(pieces) == 2:
            return replace(node, blank=2, children=[*node.children, own])
        return self._node(question=Question.PRESENCE, column=name, blank=1, children=[node, own])


def _owned(owners: dict[int, OutlineLine], line: OutlineLine) -> frozenset[int]:
    return frozenset(index for index, owner in owners.items() if owner is line)


def _only(lines: Sequence[OutlineLine], what: str) -> OutlineLine | None:
    """Return the line, if any, that takes something which no two may."""
    if len(lines) > 1:
        first, second = sorted(lines, key=lambda line: line.number)[:2]
        raise second.error(f"it takes {what}, as line {first.number} does")
    return next(iter(lines), None)


EMPTY = "No rows"
"""The topic of the warning on lines of an outline that no row comes to."""


def check_start(options: Options) -> None:
    if "start" in options and options.get("first"):
        raise PlainfitError("Both --start and --first say how the tree begins. Give one of them.")
    if not (options.get("grow", True) or "start" in options or options.get("first")):
        raise PlainfitError(
            "With --no-grow there is nothing to count. Give an outline with --start."
        )


def may_grow(data: Dataset, options: Options) -> bool:
    """Return whether to learn on from these rows. Too few cannot tell a finding from chance."""
    fewest = FEWEST_ROWS if options.get("prune", True) else 2
    return options.get("grow", True) and data.design.n_rows >= fewest


def outline_notes(
    unit: str, kept: int, added: int, empty_lines: Collection[int], options: Options
) -> tuple[Note, ...]:
    growth = f"{added:,} more learnt (--no-grow)" if options.get("grow", True) else "none added"
    notes = [Note("Outline", f"{counted(kept, unit)} kept as written, and {growth}")]
    if empty_lines:
        lines = f"line{'s' * (len(empty_lines) > 1)} {listing(sorted(empty_lines))}"
        notes.append(Note(EMPTY, f"no row comes to {lines}", warning=True))
    return tuple(notes)
