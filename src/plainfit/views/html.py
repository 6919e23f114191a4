"""Blocks as HTML: for a notebook, for the report, or as a page of their own."""

import re
from collections.abc import Iterable
from html import escape
from importlib.resources import files

from plainfit.keywords import for_caller
from plainfit.models.fitted import Fitted
from plainfit.table.dataset import Dataset
from plainfit.views.characters import safe, width
from plainfit.views.document import (
    Bar,
    Block,
    Branching,
    Cell,
    Code,
    Formula,
    Grid,
    Heading,
    Lines,
    with_keywords,
)
from plainfit.views.formulas import latex, plain_lines
from plainfit.views.kind import view_of
from plainfit.views.pictures.catalog import picture
from plainfit.views.scores import model_headline
from plainfit.views.sizing import sizing_blocks
from plainfit.views.standings import choice_blocks
from plainfit.views.summary import opening

_PAGE = """<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<link rel="icon" href="data:,">
<title>{title}</title>
<style>{styles}</style>
</head>
<body>
<main class="plain"><h1>{title}</h1>{content}</main>
</body>
</html>
"""
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_PHONE, _NARROWEST = 48, 14
"""In characters: a phone's width, and the least that a condition is wrapped to."""
_MOST_STACKED = 12
_FLAG = re.compile(r"(?<![^\s(])--[a-z][a-z-]{1,24}")


def html(blocks: Iterable[Block]) -> str:
    """Return a fragment for a notebook, with its own styles, which touch nothing else there."""
    return f"<style>{styles()}</style>{unstyled(blocks, typeset=True)}"


def notebook(fitted: Fitted, rows: Dataset | None = None) -> str:
    """Return a model for a notebook. Its text is folded if its picture says as much."""
    view = view_of(fitted)
    opened = [*opening(fitted.source, fitted.rows, fitted, fitted.notes), *model_headline(fitted)]
    text = unstyled(with_keywords(view.describe()), typeset=True)
    pictures = "".join(
        f'<div style="overflow-x: auto">{svg}</div>'
        for name in ("model", "overfitting")
        if (svg := picture(fitted, name, rows))
    )
    why = unstyled(with_keywords([*sizing_blocks(fitted), *choice_blocks(fitted)]))
    folded = f"<details><summary>As text</summary>{text}</details>"
    body = (pictures, why, folded) if view.flow() else (text, pictures, why)
    return html(with_keywords(opened)) + "".join(body)


def styles() -> str:
    return files("plainfit.views").joinpath("html.css").read_text(encoding="utf-8")


def page_styles() -> str:
    return styles() + files("plainfit.views").joinpath("report/page.css").read_text(
        encoding="utf-8"
    )


def unstyled(blocks: Iterable[Block], *, typeset: bool = False, stacks: bool = False) -> str:
    """Return the blocks as HTML.

    With `typeset`, formulas also carry LaTeX for MathJax. With `stacks`, wide grids suit a phone.
    """
    # The other classes stop a notebook from reading $...$ in users' text as mathematics.
    classes = "plainfit-blocks tex2jax_ignore mathjax_ignore"
    content = "".join(_block(block, typeset, stacks) for block in blocks)
    return f'<div class="{classes}">{content}</div>'


def _block(block: Block, typeset: bool, stacks: bool = False) -> str:
    if isinstance(block, Heading):
        return f"<h3>{escape(safe(block.text))}</h3>"
    if isinstance(block, Lines):
        return "<pre>" + "\n".join(map(escaped, block.lines)) + "</pre>"
    if isinstance(block, Formula):
        plain = _block(Lines(tuple(plain_lines(block))), typeset)
        if not typeset:
            return plain
        # The styles show the LaTeX once it is typeset, and the plain lines where it never is.
        tex = f'<div class="tex tex2jax_process mathjax_process">$${escape(latex(block))}$$</div>'
        return f'<div class="formula">{plain}{tex}</div>'
    if isinstance(block, Grid):
        return _grid(block, stacks and _is_too_wide_for_a_phone(block))
    return f"<p>{escaped(block.text)}</p>"


def _grid(grid: Grid, is_stacked: bool) -> str:
    """On a phone, a stacked grid gives a row's name a line, and labels each figure beneath it."""
    plain = [' class="right"' * (side == ">") for side in grid.align]
    attributes, name = list(plain), grid.align.find("<", 0, 3)
    if is_stacked:
        for index, title in enumerate(grid.header):
            if index == name:
                attributes[index] = " data-name"
            elif index > name and title:
                attributes[index] += f' data-label="{escape(safe(title))}"'
    head = f"<thead>{_row('th', grid.header, plain)}</thead>" if grid.header else ""
    body = "".join(_row("td", row, attributes) for row in grid.rows)
    classes = "grid" + " stacked" * is_stacked
    return f'<div class="{classes}"><table>{head}<tbody>{body}</tbody></table></div>'


def _is_too_wide_for_a_phone(grid: Grid) -> bool:
    """Return whether it is even with its bars gone, and its titles and text wrapped."""

    def least(cell: Cell, wraps: bool) -> int:
        if isinstance(cell, Bar):
            return 0
        if isinstance(cell, Branching):
            return len(cell.guide) + max(least(cell.text, True), min(width(cell.text), _NARROWEST))
        return max(map(width, cell.split(" "))) if wraps else width(cell)

    if not 2 < len(grid.header) <= _MOST_STACKED:
        return False
    widths = (
        max([least(title, True), *(least(row[index], side == "<") for row in grid.rows)])
        for index, (title, side) in enumerate(zip(grid.header, grid.align, strict=True))
    )
    return sum(each + 1 for each in widths) > _PHONE


def _row(tag: str, cells: Iterable[Cell], attributes: Iterable[str]) -> str:
    pairs = zip(attributes, cells, strict=False)
    return f"<tr>{''.join(f'<{tag}{own}>{_cell(cell)}</{tag}>' for own, cell in pairs)}</tr>"


def _cell(cell: Cell) -> str:
    if isinstance(cell, Bar):
        share = min(max(cell.share, 0), 1)
        return f'<span class="bar"><span style="width: {share:.1%}"></span></span>'
    if isinstance(cell, Branching):
        guide = f'<span class="guide">{cell.guide}</span>'
        return f'<span class="branch">{guide}{escaped(cell.text)}</span>'
    return f"<code>{escaped(cell)}</code>" if isinstance(cell, Code) else escaped(cell)


def escaped(text: str) -> str:
    """Return text as HTML, in which no flag breaks at a hyphen."""
    return _FLAG.sub(r'<span class="flag">\g<0></span>', escape(safe(text)))


def page(title: str, content: Iterable[Block | str], lead: str = "") -> str:
    """Return a page in the report's design. A text in `content` is a picture, as SVG."""
    parts = [f'<p class="lead">{escaped(for_caller(lead))}</p>'] * bool(lead)
    for each in content:
        if isinstance(each, str):
            parts.append(f"<figure>{each}</figure>")
        elif isinstance(each, Heading) and each.major:
            parts.append(f"<h2>{escaped(each.text)}</h2>")
        else:
            parts.append(unstyled(with_keywords([each]), stacks=True))
    heading = escape(safe(title))
    return _PAGE.format(policy=_POLICY, title=heading, styles=page_styles(), content="".join(parts))
