"""Results that print, paste as Markdown and display in a notebook: views, scores and reasons."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib import import_module
from importlib.util import find_spec
from typing import Any, Literal, TypeAlias, get_args

from msgspec import structs, to_builtins

from plainfit.errors import PlainfitError, not_found
from plainfit.explain.reasons import Reason
from plainfit.models.score import Score, SegmentScore
from plainfit.options import Label
from plainfit.output import Destination, write_whole
from plainfit.selection.fairness import LevelScore, Proxy
from plainfit.table.names import counted
from plainfit.views.document import Block, Branching, Grid, Paragraph, with_keywords
from plainfit.views.tables import Record, as_columns
from plainfit.views.text import markdown, text

Library: TypeAlias = Literal["pandas", "polars"]
ScoreTable: TypeAlias = Literal[
    "gains", "calibration", "trade_off", "fairness", "proxies", "totals"
]


class Shown:
    __slots__ = ()

    def _blocks(self) -> Sequence[Block]:
        raise NotImplementedError

    def _for_caller(self) -> list[Block]:
        return with_keywords(self._blocks())

    def markdown(self) -> str:
        """The printed form, as Markdown."""
        return markdown(self._for_caller())

    def __str__(self) -> str:
        return text(self._for_caller())

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        from plainfit.views.html import html

        return html(self._for_caller())


class Tabular(Shown):
    """A result that is also a table."""

    __slots__ = ()

    def _records(self) -> Iterable[Record]:
        raise NotImplementedError

    def to_frame(self, library: Library | None = None) -> Any:
        """The result as a pandas or Polars frame. By default, of the first that is installed."""
        return frame_of(as_columns(self._records()), library)


def frame_of(columns: Mapping[str, Any], library: Library | None) -> Any:
    libraries = get_args(Library)
    if library not in (None, *libraries):
        raise not_found("dataframe library", library, libraries)
    for name in [library] if library else libraries:
        if find_spec(name):
            lenient = {"strict": False} if name == "polars" else {}  # 1 beside 0.5
            return import_module(name).DataFrame(columns, **lenient)
    raise PlainfitError(f"A frame needs {library or 'pandas or polars'}. Install it with pip.")


class View(Shown):
    """Something to read: print it, display it in a notebook, or call `markdown`."""

    def __init__(self, blocks: Sequence[Block]) -> None:
        self._content = blocks

    def _blocks(self) -> Sequence[Block]:
        return self._content


class Evaluation(Tabular, Score, frozen=True, kw_only=True):
    """How a model did on held-out or new rows. It has every field of a score."""

    classes: tuple[Label, ...]
    """The order of `confusion`, `precision` and `recall`."""
    by: tuple[SegmentScore, ...] = ()
    """The score for each `level` of the column that `by` named."""
    fairness: tuple[LevelScore, ...] = ()
    """The answers and errors of each `level` of the column that `fairness` named."""
    proxies: tuple[Proxy, ...] = ()
    """How closely each of the model's columns is associated with that one."""
    totals: tuple[dict[str, Any], ...] = ()
    """For each leaf, range or band, the `total` of that column and how much is `at_risk`."""
    _view: tuple[Block, ...]
    _page: Callable[[], str] | None = None

    def report(self, path: Destination) -> None:
        """Write the validation page: the model on these rows, beside its training."""
        if self._page is None:
            raise PlainfitError(
                "The validation page needs the rows that were scored, in memory. Get the score "
                "from evaluate on one table; for a held-out score, write the model's report."
            )
        write_whole(path, self._page().encode(errors="replace"))

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        score = Score(**{name: getattr(self, name) for name in Score.__struct_fields__})
        asked = {name: getattr(self, name) for name in ("by", "fairness", "proxies", "totals")}
        lists = {name: to_builtins(list(each)) for name, each in asked.items() if each}
        return {**to_builtins(score), "classes": list(self.classes) or None, **lists}

    def to_frame(self, library: Library | None = None, *, of: ScoreTable | None = None) -> Any:
        """The score as a frame, or each segment's or group's. `of` picks another of its tables."""
        if of is None:
            return Tabular.to_frame(self, library)
        if of not in get_args(ScoreTable):
            raise not_found("table of a score", of, get_args(ScoreTable))
        if not (parts := getattr(self, of)):
            raise PlainfitError(f'This score has no "{of}".')
        return frame_of(as_columns(to_builtins(parts)), library)

    def _records(self) -> Iterable[Record]:
        if self.fairness and not self.by:
            yield from to_builtins(self.fairness)
            return
        facts, names = self.to_dict(), [*map(str, self.classes)]
        for score in facts.get("by") or [facts]:
            per_class = (key for key in ("precision", "recall") if score.get(key))
            named = {key: dict(zip(names, score[key], strict=False)) for key in per_class}
            first = {"level": score["level"]} if self.by else {}
            yield first | {k: v for k, v in score.items() if k != "classes"} | named

    def _blocks(self) -> Sequence[Block]:
        return self._view


def evaluation(
    score: Score, classes: tuple[Label, ...], view: Sequence[Block], **asked: Any
) -> Evaluation:
    return Evaluation(**structs.asdict(score), classes=classes, _view=tuple(view), **asked)


_MOST_SHOWN = 10


class Reasons(Shown, list[Reason]):
    """A list with a reason for each row. Printing it shows the first few."""

    def _blocks(self) -> Sequence[Block]:
        blocks: list[Block] = []
        for number, reason in enumerate(self[:_MOST_SHOWN], 1):
            lines = [*(factor.text for factor in reason.factors), *reason.afterword]
            blocks.append(Paragraph(f"Row {number}. {reason.verdict}"))
            if lines:
                blocks.append(Grid((), tuple((Branching("  ", line),) for line in lines), "<"))
        if more := self[_MOST_SHOWN:]:
            blocks.append(Paragraph(f"And {counted(len(more), 'more row')}."))
        return blocks
