"""All that a program can rely on, a line for each name, argument, flag and JSON key."""

import dataclasses
import inspect
import re
from contextlib import redirect_stdout
from io import StringIO

import plainfit
from plainfit.cli import main
from plainfit.export.options import ExportOptions
from plainfit.options import Options
from tests.export.running import quietly
from tests.export.tables import training_columns
from tests.promises.specimens import ROWS, SPECIMENS, specimen
from tests.shared import EXAMPLES

COMMANDS = ("fit", "gain", "compare", "predict", "evaluate", "show", "export", "ask")
COMMANDS += ("drift", "refit", "diff", "splits", "workbench")
TENNIS, RAMP = EXAMPLES / "playtennis.csv", EXAMPLES / "ramp.csv"
KEYED_BY_USERS_TEXT = (
    *("importance", "specific", "general", "counts", "ranges"),
    *("base_levels", "blanks_count_as", "stability.columns", "equation", "outcomes"),
    *("unseen_points", "unseen_factors"),
)
# Members that the package's own floors call, and that no page of the manual names.
INTERNAL = {"check", "afterword", "category", "numbers", "raw", "take", "standing", "origin"}


def interface():
    return {*_python(), *_flags(), *_json()}


def _results():
    """One of each kind of thing that the functions give."""
    tree, space = specimen("cart"), specimen("version-space")
    reason = quietly(tree.explain, ROWS)[0]
    flip = next(each.flip for each in quietly(tree.explain, ROWS) if each.flip)
    gains, comparison = plainfit.gains(TENNIS), plainfit.compare(TENNIS, models=["id3"])
    return {
        "model": tree,
        "linear model": specimen("linear"),
        "coefficient": specimen("linear").coefficients[0],
        "find-s": specimen("find-s"),
        "version space": space,
        "hypothesis": space.hypothesis,
        "score": tree.score,
        "sizing": specimen("tree").sizing,
        "trial": specimen("tree").sizing.trials[0],
        "stability": tree.stability,
        "reason": reason,
        "factor": reason.factors[0],
        "flip": flip,
        "change": flip.changes[0],
        "picture": tree.picture(),
        "view": tree.show(),
        "gains": gains,
        "gain": gains[0],
        "comparison": comparison,
        "contender": comparison["id3"],
        "table": plainfit.read(TENNIS),
        "logistic model": specimen("logistic"),
        "scorecard model": specimen("scorecard"),
        "rating table model": specimen("rating-table"),
        "splits": quietly(tree.splits, training_columns("yes", 0), leaf=1),
        "drift": quietly(tree.drift, ROWS),
        "diff": quietly(plainfit.diff, tree, specimen("logistic"), ROWS),
    }


def _python():
    for name in (*plainfit._HOMES, "workbench"):
        yield from _callable(f"plainfit.{name}", getattr(plainfit, name))
    yield from (f"plainfit.{name}" for name in plainfit.__all__)
    yield from (f"option {name}" for name in Options.__annotations__)
    yield from (f"export option {name}" for name in ExportOptions.__annotations__)
    for kind, result in _results().items():
        fields = dataclasses.fields(result) if dataclasses.is_dataclass(result) else ()
        for name in {*dir(result), *(field.name for field in fields)} - INTERNAL:
            inherited = kind != "model" and isinstance(result, plainfit.Model)
            inherited &= (kind, name) != ("linear model", "predict_interval")  # promised as its own
            if not (name.startswith("_") or (inherited and hasattr(plainfit.Model, name))):
                yield from _callable(f"{kind}.{name}", getattr(type(result), name, None))


def _callable(name, thing):
    yield name
    is_built_by_users = name.endswith(("Classifier", "Regressor"))
    if inspect.isfunction(thing) or is_built_by_users:
        arguments = [a for a in inspect.signature(thing).parameters.values() if a.name != "self"]
        for place, argument in enumerate(arguments):
            by_place = argument.kind <= argument.POSITIONAL_OR_KEYWORD
            bare = argument.replace(annotation=argument.empty)
            yield f"{name}({f'{place}: ' * by_place}{bare})"


def _flags():
    for command in COMMANDS:
        with redirect_stdout(StringIO()) as screen:
            main([command, "--help"])
        for flag in re.findall(
            r"(?<![\w(-])--[a-z][a-z-]*[a-z]\b|(?<=--output )-o", screen.getvalue()
        ):
            yield f"plainfit {command} {flag}"


def _json():
    for name in SPECIMENS:
        yield from _keys("fit --json: ", specimen(name).to_dict())
    for table in (TENNIS, RAMP):
        yield from _keys("gain --json: ", plainfit.gains(table).to_dict())
    tree, rows = specimen("cart"), training_columns("yes", 1)
    yield from _keys("drift --json: ", quietly(tree.drift, rows, by="shape").to_dict())
    yield from _keys("diff --json: ", quietly(plainfit.diff, tree, specimen("id3"), rows).to_dict())
    yield from _keys("evaluate --json: ", quietly(tree.evaluate, rows, by="shape").to_dict())
    gaps = quietly(tree.evaluate, rows, fairness="flag")
    yield from _keys("evaluate --json: ", gaps.to_dict())
    yield from _keys("splits --json: ", quietly(tree.splits, rows, leaf=1).to_dict())
    yield from _keys("compare --json: ", plainfit.compare(TENNIS, models=["id3"]).to_dict())
    for table in (TENNIS, RAMP):
        yield from _keys(
            "evaluate --json: ", quietly(plainfit.fit, table).evaluate(table).to_dict()
        )


def _keys(prefix, value):
    if isinstance(value, list | tuple):
        for item in value:
            yield from _keys(prefix, item)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield prefix + key
            if not (prefix + key).endswith(KEYED_BY_USERS_TEXT):
                yield from _keys(f"{prefix}{key}.", item)
