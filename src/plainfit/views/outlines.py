"""Writing an outline: a model's conditions as text that a person can edit, and `start` can read."""

import json
from collections.abc import Iterator

from plainfit.arrays import Floats
from plainfit.models.fitted import Fitted
from plainfit.models.score import positive_class
from plainfit.table.expressions import expression_text
from plainfit.table.floats import exact
from plainfit.table.names import flag
from plainfit.table.roles import by_column
from plainfit.views.commands import option_text
from plainfit.views.kind import view_of
from plainfit.views.words import figure, rows_text, share_text

_WIDEST = 60
"""Comments are lined up beside the lines that are no longer than this."""
_COUNTING = (
    *("task", "categorical", "keep", "blank", "weight", "count", "group", "positive", "monotone"),
    *("costs", "cutoff", "points", "target_scale", "exposure", "family", "tweedie_power"),
    "reference",
)


def outline(fitted: Fitted) -> str:
    view, schema = view_of(fitted), fitted.schema
    lines, flags = list(view.outline()), " ".join(_flags(fitted, view.outline_learner))
    header = [
        f"The outline of {view.title} for {schema.target.name}. Edit it, and then run:",
        f"  plainfit fit DATA {flags} --start FILE --no-grow",
        "Answers are counted from the rows. What follows a # is not read.",
    ]
    if fitted.plan().mixes:
        header.append("This tree shares a blank among all branches. An outline sends it one way.")
    room = max((len(text) for text, _ in lines if len(text) <= _WIDEST), default=0)
    body = (f"{text:{room}}  # {_one_line(about)}" if about else text for text, about in lines)
    return "".join(f"{line}\n" for line in (*(f"# {_one_line(each)}" for each in header), *body))


def _flags(fitted: Fitted, learner: str | None) -> Iterator[str]:
    """Yield the flags without which it would be read or counted another way."""
    yield flag("target", fitted.schema.target.name)
    if learner:
        yield flag("model", learner)
    for option in _COUNTING:
        if (value := fitted.options.get(option)) is not None:
            yield flag(option.replace("_", "-"), option_text(value))
    schema, used = fitted.schema, fitted.predictor.used_columns
    for spec in (each for each in schema.columns if not each.set_aside):
        if spec.expression is not None and (spec.name in used or not spec.is_found):
            text, is_plain = expression_text(spec.expression), not {*spec.name} & {*',=()"`{'}
            yield flag(
                "derive", f"{spec.name}={text}" if is_plain else json.dumps({spec.name: text})
            )
    special = by_column(fitted.options.get("special", {}), schema.names)
    for spec in map(schema.__getitem__, schema.inputs(used)):
        if spec.ordered:
            yield flag("order", f"{spec.name}={'|'.join(spec.levels)}")
        if spec.special:
            special[spec.name] = spec.special
    for name, codes in special.items():
        yield flag("special", f"{name}={'|'.join(map(exact, codes)) or 'none'}")


def _one_line(text: str) -> str:
    return "".join(each if each.isprintable() else " " for each in text)


def answer_comment(weight: float, value: Floats, fitted: Fitted) -> str:
    """Return the comment on a leaf or rule: its rows and its answer."""
    target, rows = fitted.schema.target, rows_text(weight, fitted)
    if not target.classes:
        return f"{rows}: {figure(value[0], fitted.target_stats[1])}"
    answer, shown = int(fitted.decide(value[None])[0]), positive_class(target, fitted.target_stats)
    shown = answer if shown is None else shown
    chance = f"chance of {target.class_names[shown]} {share_text(value[shown])}"
    return f"{rows}: {target.class_names[answer]} ({chance})"
