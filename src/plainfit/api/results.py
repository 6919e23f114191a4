"""Results that print, paste as Markdown and display in a notebook: views, scores and reasons."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec import structs, to_builtins

from plainfit.explain.reasons import Reason
from plainfit.models.predictors import Predictor
from plainfit.models.score import Score, SegmentScore
from plainfit.options import Label
from plainfit.selection.scoring import Scorer
from plainfit.table.columns import CategoryColumn
from plainfit.table.dataset import Dataset
from plainfit.views.document import Block, Branching, Grid, Paragraph, with_keywords
from plainfit.views.scores import NEW_ROWS
from plainfit.views.text import markdown, text
from plainfit.views.words import counted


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


class View(Shown):
    """Something to read: print it, display it in a notebook, or call `markdown`."""

    def __init__(self, blocks: Sequence[Block]) -> None:
        self._content = blocks

    def _blocks(self) -> Sequence[Block]:
        return self._content


class Evaluation(Shown, Score, frozen=True, kw_only=True):
    """How a model did on held-out or new rows. It has every field of a score."""

    classes: tuple[Label, ...]
    """The order of `confusion`, `precision` and `recall`."""
    by: tuple[SegmentScore, ...] = ()
    """The score for each `level` of the column that `by` named."""
    _view: tuple[Block, ...]

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        score = Score(**{name: getattr(self, name) for name in Score.__struct_fields__})
        segments = {"by": [to_builtins(each) for each in self.by]} if self.by else {}
        return {**to_builtins(score), "classes": list(self.classes) or None, **segments}

    def _blocks(self) -> Sequence[Block]:
        return self._view


def evaluation(
    score: Score, classes: tuple[Label, ...], view: Sequence[Block], by: Sequence[SegmentScore] = ()
) -> Evaluation:
    return Evaluation(**structs.asdict(score), classes=classes, by=tuple(by), _view=tuple(view))


def scores_by(
    segments: CategoryColumn, scorer: Scorer, predictor: Predictor, data: Dataset
) -> list[SegmentScore]:
    """Return the score of each segment that has rows. `segments` covers the whole source."""
    codes = segments.codes[data.row_numbers[data.rows] - 1]
    scores = []
    for code in np.unique(codes):
        score = scorer.score([scorer.tally(predictor, data, data.rows[codes == code])], NEW_ROWS)
        scores.append(SegmentScore(level=segments.levels[code], **structs.asdict(score)))
    return scores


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
