"""A model as boxes and arrows, for the formats that lay out a graph themselves."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from plainfit.models.conditions import Condition
from plainfit.models.fitted import Fitted
from plainfit.models.predictors import Region
from plainfit.table.floats import rounded
from plainfit.table.names import counted
from plainfit.table.schema import Schema
from plainfit.views.words import condition_text, row_noun, share_text


@dataclass(frozen=True)
class Box:
    lines: tuple[str, ...]
    is_answer: bool = False


@dataclass
class Graph:
    boxes: list[Box] = field(default_factory=list)
    arrows: list[tuple[int, int, str]] = field(default_factory=list)
    """From one box's index to another's, with a label."""

    def add(self, box: Box, source: int | None = None, label: str = "") -> int:
        self.boxes.append(box)
        if source is not None:
            self.arrows.append((source, len(self.boxes) - 1, label))
        return len(self.boxes) - 1


def answer_line(value: Sequence[float], fitted: Fitted) -> str:
    target = fitted.schema.target
    if not target.classes:
        return rounded(value[0], 6)
    index = fitted.decide(np.array([value]))[0]
    return f"{target.class_names[index]} ({share_text(value[index])})"


def conjunction_lines(conditions: Sequence[Condition], schema: Schema) -> tuple[str, ...]:
    first, *others = [condition_text(c, schema) for c in conditions] or ["any row"]
    return (first, *(f"and {text}" for text in others))


def list_graph(fitted: Fitted, regions: Iterable[Region]) -> Graph:
    """Return a chain of questions, in which the first region that a row meets answers."""
    graph, question = Graph(), None
    for region in regions:
        name = filter(None, [fitted.annotations.names.get(region.node)])
        rows = counted(region.weight, row_noun(fitted))
        answer = Box((*name, answer_line(region.value, fitted), rows), True)
        if region.conditions:
            lines = conjunction_lines(region.conditions, fitted.schema)
            question = graph.add(Box(lines), question, "no")
        graph.add(answer, question, "yes" if region.conditions else "no")
    return graph
