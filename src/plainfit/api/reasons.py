"""The reasons that `explain` returns."""

from collections.abc import Sequence

from plainfit.api.shown import Shown
from plainfit.models.reason import Reason
from plainfit.render.document import Block, Branching, Grid, Paragraph
from plainfit.render.words import counted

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
