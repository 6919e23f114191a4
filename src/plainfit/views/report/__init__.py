"""The report: one HTML file that asks nothing of the network and reads without JavaScript."""

import sys
from base64 import b64encode
from collections.abc import Iterable, Iterator
from hashlib import sha256
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from plainfit.keywords import for_caller
from plainfit.models.fitted import Fitted
from plainfit.table.dataset import Dataset
from plainfit.table.names import counted
from plainfit.views import html
from plainfit.views.characters import safe, width
from plainfit.views.document import Block, Grid, with_keywords
from plainfit.views.findings import MOST_HIGHLIGHTS, largest
from plainfit.views.kind import view_of
from plainfit.views.pictures.outcomes import Measure
from plainfit.views.report.form import form
from plainfit.views.report.sections import (
    Exhibits,
    columns_read,
    constraints,
    costs_text,
    errors,
    guesses,
    provenance,
    ranking,
    score_bars,
    warnings,
)
from plainfit.views.scores import model_headline
from plainfit.views.segments import totals_blocks

_PAGE = 120
"""The characters of a table that fit across A4, with two between columns."""
_FEW_COLUMNS = 9
"""A table of no more than these fits by wrapping its text."""
MOST_STEPS = 100


def page(
    fitted: Fitted,
    data: Dataset | None,
    steps: object,
    command: str,
    *,
    whole: bool = False,
    prints_steps: bool = False,
) -> str:
    """Return the report. If `whole`, nothing is left out for its length.

    `data` is the training table. Without it, or the steps, the page says what is missing.
    """
    script = "".join(map(_asset, ("predict.js", "reason.js", "form.js")))
    view = view_of(fitted)
    found = view.segments()
    sentence, highlights = view.finding(found)
    most_steps = sys.maxsize // 4 if whole else MOST_STEPS
    return (
        environment()
        .get_template("page.html.jinja")
        .render(
            fitted=fitted,
            about=[*filter(None, (fitted.source, counted(fitted.rows, "row"), view.title))],
            sentence=sentence,
            highlights=highlights[:MOST_HIGHLIGHTS],
            score_bars=score_bars(fitted),
            headline=model_headline(fitted),
            warnings=list(warnings(fitted, found)),
            errors=errors(fitted),
            exhibits=Exhibits(fitted, data, whole),
            ranking=ranking(fitted),
            totals=totals_blocks(fitted, fitted.totals, whole=whole),
            segments=found if whole else largest(fitted, found),
            size=view.size_text,
            all_segments=len(found),
            measure=Measure(fitted),
            form=form(fitted, data),
            steps=[] if steps is None else [*view.worked_steps(steps, most_steps)],
            prints_steps=whole or prints_steps,
            costs=costs_text(fitted),
            has_rows=data is not None,
            constraints=constraints(fitted),
            guesses=guesses(fitted),
            columns=Markup(html.unstyled(columns_read(fitted))),
            provenance=provenance(fitted, data),
            command=command,
            styles=Markup(html.page_styles()),
            script=Markup(script),
            script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        )
    )


def _banded(blocks: Iterable[Block]) -> Iterator[Block]:
    """Yield the blocks, with each table that is too wide for paper cut into several."""
    for block in blocks:
        if isinstance(block, Grid) and block.header and len(block.align) > _FEW_COLUMNS:
            yield from _bands(block)
        else:
            yield block


def _bands(grid: Grid) -> Iterator[Grid]:
    """Yield the columns a page's width at a time. A first column of names heads each band."""
    columns = zip(grid.header, *grid.rows, strict=True)
    widths = [2 + max(width(str(cell)) for cell in column) for column in columns]
    names = [0] * (grid.align[0] == "<")
    bands = [[*names]]
    for index in range(len(names), len(widths)):
        if bands[-1] != names and sum(widths[p] for p in (*bands[-1], index)) > _PAGE:
            bands.append([*names])
        bands[-1].append(index)
    for band in bands:
        yield Grid(
            tuple(grid.header[index] for index in band),
            tuple(tuple(row[index] for index in band) for row in grid.rows),
            "".join(grid.align[index] for index in band),
        )


def _asset(name: str) -> str:
    return files(__name__).joinpath(name).read_text(encoding="utf-8")


def environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__name__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: safe(value) if type(value) is str else value,
    )
    environment.filters["blocks"] = lambda blocks, stacks=True: Markup(
        html.unstyled(with_keywords(_banded(blocks)), stacks=stacks)
    )
    environment.filters["for_caller"] = lambda text: Markup(html.escaped(for_caller(text)))
    environment.filters["code"] = lambda text: Markup(
        "\n".join(map(html.escaped, text.split("\n")))
    )
    return environment
