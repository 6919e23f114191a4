"""A score that prints."""

from collections.abc import Sequence
from typing import Any

from msgspec import structs, to_builtins

from plainfit.api.shown import Shown
from plainfit.models.score import Score
from plainfit.options import Label
from plainfit.render.document import Block


class Evaluation(Shown, Score, frozen=True, kw_only=True):
    """How a model did on held-out or new rows. It has every field of a score."""

    classes: tuple[Label, ...]
    """The order of `confusion`, `precision` and `recall`."""
    _view: tuple[Block, ...]

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        score = Score(**{name: getattr(self, name) for name in Score.__struct_fields__})
        return {**to_builtins(score), "classes": list(self.classes) or None}

    def _blocks(self) -> Sequence[Block]:
        return self._view


def evaluation(score: Score, classes: tuple[Label, ...], view: Sequence[Block]) -> Evaluation:
    return Evaluation(**structs.asdict(score), classes=classes, _view=tuple(view))
