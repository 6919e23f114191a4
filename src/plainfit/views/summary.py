"""The summary of a fitted model: as it is printed, and as plain data for JSON."""

from collections.abc import Iterable
from typing import Any

from msgspec import structs, to_builtins

from plainfit.errors import warn_caller
from plainfit.keywords import for_caller
from plainfit.models.fitted import Fitted
from plainfit.models.score import positive_class
from plainfit.notes import Note
from plainfit.table.expressions import expression_text
from plainfit.table.names import counted
from plainfit.table.schema import ColumnSpec
from plainfit.views.characters import safe
from plainfit.views.document import Block, Branching, Grid, Paragraph
from plainfit.views.kind import view_of
from plainfit.views.scores import Trained, cutoffs_table, details, model_headline, range_meaning
from plainfit.views.segments import total_records, totals_blocks
from plainfit.views.sizing import importance_blocks, sizing_blocks, stability_blocks
from plainfit.views.standings import choice_blocks
from plainfit.views.words import condition_text, figure, share_text


def summary(fitted: Fitted, *, whole: bool = False, rules: bool = False) -> list[Block]:
    """`whole` folds nothing and adds the details. `rules` gives a tree as one rule per leaf."""
    return [
        *opening(fitted.source, fitted.rows, fitted, fitted.notes),
        *model_headline(fitted, whole=whole),
        *(held_out_details(fitted) if whole else []),
        *(view_of(fitted).as_rules() if rules else view_of(fitted).describe(whole=whole)),
        *totals_blocks(fitted, fitted.totals, whole=whole),
        *sizing_blocks(fitted, whole=whole),
        *choice_blocks(fitted),
        *importance_blocks(fitted, whole=whole),
        *stability_blocks(fitted, whole=whole),
    ]


def held_out_details(fitted: Fitted) -> list[Block]:
    if (score := fitted.score) is None:
        return []
    return [range_meaning(score), *details(fitted, score), *cutoffs_table(fitted, score)]


def opening(source: str, rows: int, trained: Trained, notes: Iterable[Note]) -> list[Block]:
    about = f"Predicting {trained.schema.target.name} ({_target(trained)})."
    return [Paragraph(f"{table_text(source, rows)} {about}"), *note_blocks(notes)]


def table_text(source: str, rows: int) -> str:
    return f"{source}: " * bool(source) + f"{counted(rows, 'row')}."


def note_blocks(notes: Iterable[Note]) -> list[Block]:
    rows = tuple((Branching("  ", note.topic), note.text) for note in notes)
    return [Grid((), rows, "<<")] if rows else []


def _target(trained: Trained) -> str:
    target, stats = trained.schema.target, trained.target_stats
    if not target.classes:
        return f"mean {figure(*stats)}"
    positive = positive_class(target, stats)
    if positive is None:
        return counted(len(target.classes), "class", "classes")
    return f"{target.class_names[positive]}: {share_text(stats[positive] / (sum(stats) or 1), 1)}"


def model_facts(fitted: Fitted) -> dict[str, Any]:
    target = fitted.schema.target
    return {
        "model": fitted.procedure,
        **({"chosen": fitted.choice.chosen} if fitted.choice else {}),
        "task": target.task,
        "target": target.name,
        "classes": list(target.classes) or None,
        "rows": fitted.rows,
        "size": fitted.predictor.size,
        "notes": [str(note) for note in fitted.notes],
        "columns": [_column(spec) for spec in fitted.schema.columns],
        "score": to_builtins(fitted.score),
        "training": to_builtins(fitted.training),
        "sizing": to_builtins(fitted.sizing, enc_hook=float),
        **({"proven": not fitted.proof.gap, "gap": fitted.proof.gap} if fitted.proof else {}),
        "importance": fitted.predictor.importance(),
        "stability": _stability(fitted),
        **({"totals": [*total_records(fitted, fitted.totals)]} if fitted.totals else {}),
        **view_of(fitted).facts(),
    }


def _column(spec: ColumnSpec) -> dict[str, Any]:
    facts = {"name": spec.name, "kind": spec.kind, "missing": spec.missing}
    levels = {"levels": list(spec.levels)} if spec.kind == "category" else {}
    if spec.expression is not None:
        facts["expression"] = expression_text(spec.expression)
    return {**facts, "set_aside": spec.set_aside, **levels}


def _stability(fitted: Fitted) -> dict[str, Any] | None:
    if (stability := fitted.stability) is None:
        return None
    splits = [
        {
            "column": split.condition.column,
            "condition": condition_text(split.condition, fitted.schema),
            "share": split.share,
        }
        for split in stability.splits
    ]
    return {**structs.asdict(stability), "splits": splits}


def warn(notes: Iterable[Note]) -> None:
    """Issue the notes that affect trust, as warnings from the caller's own line."""
    for note in notes:
        if note.warning:
            warn_caller(safe(for_caller(str(note))))
