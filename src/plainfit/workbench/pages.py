"""The workbench's page, drawn from the report's own views. The script only sends and swaps."""

import re
from base64 import b64encode
from collections.abc import Iterator, Sequence
from functools import cache, cached_property, lru_cache
from hashlib import sha256
from importlib.resources import files
from math import isnan
from typing import Any, NamedTuple, get_args

import numpy as np
from jinja2 import Environment, PackageLoader
from markupsafe import Markup, escape

from plainfit.api.editing.draft import Draft
from plainfit.api.editing.editor import CARDS, TREES
from plainfit.api.editing.nodes import Path
from plainfit.export.options import DialectName, Format
from plainfit.models.condition_syntax import write_cut
from plainfit.table.columns import CategoryColumn, Column
from plainfit.table.names import counted
from plainfit.table.schema import ColumnSpec
from plainfit.views import html
from plainfit.views.kind import view_of
from plainfit.views.report import environment
from plainfit.views.report.sections import columns_read
from plainfit.views.scores import MEASURE_NAMES, interval_text, measure_text
from plainfit.work import Work
from plainfit.workbench.panel import Panel, path_text
from plainfit.workbench.session import MOST_UPLOADED, Session, Workspace

_SCRIPT = files(__package__).joinpath("page.js").read_text(encoding="utf-8")
POLICY = (
    "default-src 'none'; img-src data:; style-src 'unsafe-inline'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; "
    f"script-src 'sha256-{b64encode(sha256(_SCRIPT.encode()).digest()).decode()}'"
)
TOO_LARGE = (
    f"The page takes a file of up to {MOST_UPLOADED // 10**6} MB. "
    "Name a larger one when you start the workbench."
)
_NODE = re.compile(r'<g data-nodes="(\d+)[ \d]*"')
_CHART = (200, 56)
_MOST_PREVIEWED, _CELLS_PREVIEWED = 300, 4
_LEARNERS = {
    "tree": "A tree",
    "cart": "A tree, as CART counts it",
    "id3": "A tree, as ID3 grows it (for a class)",
    "scorecard": "A scorecard (two classes)",
    "rating-table": "A rating table (counts or amounts)",
}


def page(workspace: Workspace, at: Path | None, work: Work) -> str:
    styles = html.page_styles() + files(__package__).joinpath("page.css").read_text("utf-8")
    content = Markup(view(workspace, at, work))
    return _rendered("page", styles=Markup(styles), script=Markup(_SCRIPT), content=content)


def view(workspace: Workspace, at: Path | None, work: Work) -> str:
    """Return all that is inside the page. With no `at`, it shows where the last change was."""
    if (session := workspace.session) is None:
        return _start(workspace)
    draft, editor = session.draft, session.editor
    at = session.version.at if at is None else at
    while at not in draft.root or (editor.is_card and len(at) > 1):
        at = at[:-1]
    drawing, fitted = drawing_of(draft), draft.fitted
    opened = draft.open_leaves if editor.learner == "id3" else []
    return _rendered(
        "bench",
        session=session,
        editor=editor,
        draft=draft,
        at=path_text(at),
        may_leave=workspace.takes_uploads,
        about=[
            *filter(None, (fitted.source, counted(editor.data.expanded_rows, "row"), drawing.title))
        ],
        scores=Markup(scores(session)),
        drawing=drawing,
        picture=drawing.clickable(at, opened),
        opened=[(path_text(path), drawing.where(path)) for path in opened],
        warnings=[
            n for n in (*editor.notes, *fitted.notes) if n.warning or n.topic == "Possible leak"
        ],
        panel=Panel(editor, draft, at, work),
        formats=[*_formats()],
    )


def scores(session: Session) -> str:
    """Return the scores that stay in view, with their chart."""
    draft, measure, history = session.draft, session.measure, session.history
    parts, size = session.editor.parts, session.version.size
    own = draft.held_out and draft.held_out.standing(measure)
    shown = own or (draft.fitted.training and draft.fitted.training.standing(measure))
    measure = shown.measure if shown else measure
    sealed = history.unsealing and history.unsealing.standing
    return _rendered(
        "scores",
        session=session,
        name=MEASURE_NAMES[measure],
        text=lambda value: "" if value is None else measure_text(measure, value),
        span=lambda standing: (
            interval_text(measure, standing.interval) if standing.interval else ""
        ),
        sized=lambda count: counted(count, *view_of(draft.fitted).unit),
        rows=[
            counted(session.editor.data.design.take(rows).n_rows, "row") if len(rows) else ""
            for rows in (parts.training.rows, parts.held_out, parts.sealed)
        ],
        held_out=own,
        rival=history.rivals.get(size),
        is_pending=bool(own and size and size not in history.rivals),
        sealed=sealed,
        curves=_curves(session),
        chart=_CHART,
    )


class _Drawing:
    """What is shown of a draft wherever the user is in it."""

    def __init__(self, draft: Draft) -> None:
        self._draft, self._view = draft, view_of(draft.fitted)
        self.title = self._view.title

    @cached_property
    def svg(self) -> str:
        return (self._view.picture("model", None) or "") if self._view.model.size else ""

    @cached_property
    def text(self) -> Markup:
        return Markup(_environment().filters["blocks"](self._view.on_page()))

    @cached_property
    def columns(self) -> Markup:
        return Markup(html.unstyled(columns_read(self._draft.fitted)))

    def where(self, path: Path) -> str:
        return " and ".join(text for _, text in Panel.trail_of(self._draft, path)) or "all rows"

    def clickable(self, at: Path, opened: Sequence[Path]) -> Markup:
        """Return the picture with each node of a tree as a button."""

        def button(found: re.Match[str]) -> str:
            path = self._draft.paths[int(found[1])]
            classes = "chosen " * (path == at) + "open" * (path in opened)
            label = escape(self.where(path) + ", still open" * (path in opened))
            return (
                f'<g id="node-{found[1]}" data-at="{path_text(path)}" class="{classes}" '
                f'tabindex="0" role="button" aria-label="{label}"'
            )

        if not self._draft.paths:
            return Markup(self.svg)
        return Markup(_NODE.sub(button, self.svg).replace('role="img"', 'role="group"', 1))


drawing_of = lru_cache(maxsize=1)(_Drawing)


class _Curve(NamedTuple):
    name: str
    points: list[tuple[float, float]]


def _curves(session: Session) -> list[_Curve]:
    """Return the scores by size, of the latest version that had each size."""
    history, (width, height) = session.history, _CHART
    latest = {each.size: each for each in history.versions[: history.position + 1]}
    sizes = sorted(latest)
    series = {
        "rival": [(n, history.rivals[n][1]) for n in sizes if n in history.rivals],
        "training": [(n, v) for n in sizes if (v := latest[n].training) is not None],
        "held-out": [(n, v) for n in sizes if (v := latest[n].held_out) is not None],
    }
    values = [value for points in series.values() for _, value in points]
    if len(sizes) < 2 or not values:
        return []
    low, reach = min(values), (max(values) - min(values)) or 1.0

    def placed(size: int, value: float) -> tuple[float, float]:
        across = (size - sizes[0]) / (sizes[-1] - sizes[0])
        return round(4 + across * (width - 8), 1), round(
            height - 4 - (value - low) / reach * (height - 8), 1
        )

    return [_Curve(name, [placed(*each) for each in points]) for name, points in series.items()]


def _formats() -> Iterator[tuple[str, str]]:
    for name in get_args(Format):
        if name == "sql":
            yield from (
                (f"sql {dialect}", f"sql, for {dialect}") for dialect in get_args(DialectName)
            )
        else:
            yield name, name


def _start(workspace: Workspace) -> str:
    preview, context = workspace.preview, dict[str, Any]()
    if preview:
        table, upload = preview.table, preview.upload
        asked = [name for name in (upload.target, workspace.target) if name in table.names]
        context = {
            "rows": counted(len(table), "row"),
            "columns": [_previewed(column) for column in [*table][:_MOST_PREVIEWED]],
            "target": (asked or table.names[-1:] or [""])[0],
            "model": workspace.model or upload.model or "tree",
        }
    return _rendered(
        "start",
        preview=preview,
        learners={name: _LEARNERS[name] for name in TREES + CARDS},
        limit=MOST_UPLOADED,
        too_large=TOO_LARGE,
        **context,
    )


def _previewed(column: Column) -> tuple[str, str, str, str]:
    """Return a column's name, kind, blanks and first cells."""
    first = column.take(np.arange(min(len(column), _CELLS_PREVIEWED)))
    if isinstance(first, CategoryColumn):
        cells = [first.levels[code] if code >= 0 else "" for code in first.codes]
    else:
        spec = ColumnSpec(first.name, first.kind, clock=first.clock)
        cells = ["" if isnan(value) else write_cut(value, spec) for value in first.values.tolist()]
    blanks = int(column.blank.sum())
    shown = " · ".join(cell[:40] or "(blank)" for cell in cells)
    return column.name, column.kind, f"{blanks:,}" if blanks else "", shown


@cache
def _environment() -> Environment:
    return environment().overlay(loader=PackageLoader(__package__, "."), auto_reload=False)


def _rendered(name: str, /, **context: Any) -> str:
    return _environment().get_template(f"{name}.html.jinja").render(**context)
