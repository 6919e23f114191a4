"""The differences between two models' answers, in words."""

from collections.abc import Iterable, Iterator

from plainfit.explain.differences import Differences, Move
from plainfit.models.fitted import Fitted
from plainfit.models.score import positive_class
from plainfit.notes import Note
from plainfit.table.names import counted
from plainfit.table.schema import Schema
from plainfit.views.document import Block, Grid, Paragraph, filled_grid
from plainfit.views.summary import note_blocks, table_text
from plainfit.views.words import conjunction_text, figure, share_text, signed_figure

_MOST_MOVES = 12


def difference_blocks(
    found: Differences, new: Fitted, schema: Schema, source: str, notes: Iterable[Note]
) -> list[Block]:
    """`schema` is that of the columns that either model uses."""
    opening = table_text(source, found.rows)
    if not found.moves:
        return [Paragraph(f"{opening} No answer changes."), *note_blocks(notes)]
    share = share_text(found.changed / found.rows, 1)
    changes = counted(found.changed, "answer changes", "answers change")
    return [
        Paragraph(f"{opening} {changes} ({share})."),
        *note_blocks(notes),
        *_moves(found, new),
        _segments(found, new, schema),
    ]


def _moves(found: Differences, new: Fitted) -> Iterator[Block]:
    target, moves = new.schema.target, found.moves
    header = ("mean change", "old MAE", "new MAE")
    shown = positive_class(target, new.target_stats) if len(target.classes) == 2 else None
    if target.classes:
        header = (
            "" if shown is None else f'truly "{target.class_names[shown]}"',
            "old right",
            "new right",
        )

    def figures(move: Move) -> list[str]:
        if not target.classes:
            errors = (move.old_mae, move.new_mae)
            texts = ["" if each is None else figure(each, new.target_stats[1]) for each in errors]
            return [_signed(move.mean_change or 0, new), *texts]
        if not (known := sum(move.outcomes.values())):
            return ["", "", ""]
        rate = "" if shown is None else share_text(move.outcomes[target.class_names[shown]] / known)
        return [rate, *(f"{move.outcomes.get(name, 0):,}" for name in (move.old, move.new))]

    rows = tuple(
        (_name(move, new), f"{move.rows:,}", share_text(move.share, 1), *figures(move))
        for move in moves[:_MOST_MOVES]
    )
    yield filled_grid(("answer", "rows", "of all", *header), rows, "<>>>>>")
    sentences = []
    if rest := moves[_MOST_MOVES:]:
        sentences.append(
            f"{counted(sum(m.rows for m in rest), 'more row')} change in other ways (--json)."
        )
    if known := sum(sum(move.outcomes.values()) for move in moves):
        old_right = sum(move.outcomes.get(move.old, 0) for move in moves)
        new_right = sum(move.outcomes.get(move.new, 0) for move in moves)
        sentences.append(
            f"Of {counted(known, 'changed row')} with a known {target.name}, the old model is "
            f"right on {old_right:,} and the new on {new_right:,}. "
            "Rows that a model was fitted on flatter it."
        )
    if sentences:
        yield Paragraph(" ".join(sentences))


def _segments(found: Differences, new: Fitted, schema: Schema) -> Grid:
    rows = tuple(
        (
            conjunction_text(segment.conditions, schema, most=4),
            f"{segment.rows:,}",
            f"{segment.changed:,}",
            _name(found.moves[segment.move], new)
            if segment.mean_change is None
            else _signed(segment.mean_change, new),
        )
        for segment in found.segments
    )
    last = "mostly" if new.schema.target.classes else "mean change"
    return Grid(("where", "rows", "changed", last), rows, "<>>" + "<>"[last != "mostly"])


def _name(move: Move, new: Fitted) -> str:
    return f"{move.old} → {move.new}" if new.schema.target.classes else move.new


def _signed(change: float, new: Fitted) -> str:
    return signed_figure(change, new.target_stats[1])
