"""A model's graph as Graphviz's DOT and as a Mermaid flowchart."""

import re
from collections.abc import Iterable

from plainfit.models.fitted import Fitted
from plainfit.views.characters import safe
from plainfit.views.kind import view_of

_ANSWER_FILL = "#e3eef7"
_DOT_PIECE = 2_000
"""In characters. Graphviz refuses a string past 16 kB, but joins shorter ones."""


def dot(fitted: Fitted) -> str:
    graph = view_of(fitted).graph()
    lines = ['node [shape=box, fontname="Helvetica"]', 'edge [fontname="Helvetica"]']
    for index, box in enumerate(graph.boxes):
        style = f', style="rounded,filled", fillcolor="{_ANSWER_FILL}"' * box.is_answer
        lines.append(f"n{index} [label={_dot_text(box.lines)}{style}]")
    lines += [f"n{a} -> n{b} [label={_dot_text([label])}]" for a, b, label in graph.arrows]
    return "digraph model {\n" + "".join(f"    {line};\n" for line in lines) + "}\n"


def mermaid(fitted: Fitted) -> str:
    graph = view_of(fitted).graph()
    lines = [f"classDef answer fill:{_ANSWER_FILL},color:#000"]
    for index, box in enumerate(graph.boxes):
        text = _mermaid_text(box.lines)
        lines.append(f"n{index}({text}):::answer" if box.is_answer else f"n{index}[{text}]")
    for a, b, label in graph.arrows:
        lines.append(f"n{a} -->|{_mermaid_text([label])}| n{b}" if label else f"n{a} --> n{b}")
    return "flowchart TD\n" + "".join(f"    {line}\n" for line in lines)


def _dot_text(lines: Iterable[str]) -> str:
    """Graphviz gives a meaning to backslashes, and to entities such as &lt;."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n"})
    text = re.sub(r"&(?=#?\w+;)", "&amp;", "\n".join(map(safe, lines)))
    pieces = [text[at : at + _DOT_PIECE] for at in range(0, len(text) or 1, _DOT_PIECE)]
    return " + ".join(f'"{piece.translate(escapes)}"' for piece in pieces)


def _mermaid_text(lines: Iterable[str]) -> str:
    """Mermaid reads HTML, Markdown, formulas and icons in a label, unless they are entities."""
    marks = r"""["#$&*:;<>\\`\[\]{}|~]|%(?=%)|\b_|_\b|^[-+=]|(?<=^\d)[.)](?= )"""
    escaped = (re.sub(marks, lambda mark: f"#{ord(mark[0])};", safe(line)) for line in lines)
    return f'"{"<br>".join(escaped)}"'
