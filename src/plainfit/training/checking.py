"""Options as users give them, checked against their declarations in options.py."""

import ast
import os
import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache
from inspect import cleandoc, getsource
from itertools import pairwise
from math import isfinite
from typing import Any, cast, get_type_hints

import msgspec
import numpy as np
from msgspec import inspect

from plainfit.errors import PlainfitError, listing, not_found
from plainfit.learn.catalog import LEARNERS
from plainfit.models.cutoffs import Cutoff, check_two_classes
from plainfit.models.families import family_of
from plainfit.models.score import METRICS
from plainfit.options import ABOUT, COMMON_OPTIONS, LearnerName, Options, suits_task
from plainfit.table.roles import BESIDE, NONE
from plainfit.table.schema import Schema, Target


@cache
def declared() -> dict[str, Any]:
    return get_type_hints(Options, include_extras=True)


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def checked(given: Mapping[str, Any], allowed: Collection[str], user: str) -> Options:
    """The options that were given, as their declared types. None means not given."""
    options = {}
    for name, value in given.items():
        if name not in declared():
            raise not_found("option", name, allowed)
        if value is None:
            continue
        if name not in allowed:
            raise PlainfitError(f"{_option(name)} does not apply to {user}. {_where_to_use(name)}")
        if name in BESIDE and value is False:
            value = NONE
        options[name] = value if ABOUT[name].opaque else _converted(name, _plain(value))
    if options.get("cv") == "auto":  # the default, wherever there is a score
        del options["cv"]
    if options.get("cv") == 1:
        raise PlainfitError(f"{_option('cv')} must be 2 or more folds, or 0 for no score, not 1.")
    if "cutoff" in options:
        Cutoff.parsed(options["cutoff"])
    if options.get("steps") and {"start", "first"} & options.keys():
        raise PlainfitError(
            "--steps works through a learner's own choices, so it does not go with --start or "
            "--first. Leave one out."
        )
    if "cutoff" in options and "costs" in options:
        raise PlainfitError("--cutoff and --costs each decide the answer. Give only one of them.")
    return cast(Options, options)


def check_task(schema: Schema, learner: LearnerName | None, options: Options) -> None:
    """Refuse a learner or an option that does not suit the target."""
    target = schema.target
    is_class = target.task == "classification"
    found = f'"{target.name}" is predicted as a {"class" if is_class else "number"}'
    other_task = f"--task {'regression' if is_class else 'classification'}"
    if learner and not (spec := LEARNERS[learner]).suits(target):
        able = ", ".join(other for other, about in LEARNERS.items() if about.suits(target))
        if target.task in spec.tasks and not is_class:
            raise PlainfitError(
                f"The model {learner} is not for the {family_of(target).name} family. "
                f"Choose one of {able}; or change --family."
            )
        if target.task in spec.tasks:
            raise PlainfitError(
                f'The model {learner} is for {spec.most_classes} classes, and "{target.name}" has '
                f"{len(target.classes):,}. Choose one of {able}."
            )
        raise PlainfitError(
            f"The model {learner} is not for {target.task}, and {found}. "
            f"Choose one of {able}; or use {other_task}."
        )
    if "criterion" in options and (options["criterion"] == "squared_error") == is_class:
        raise PlainfitError(
            f"The criterion {options['criterion']} is not for {target.task}, and {found}. "
            f"Leave out --criterion, or use {other_task}."
        )
    for option in options:
        if not suits_task(option, target.task):
            only = ABOUT[option].task
            raise PlainfitError(
                f"{flag_of(option)} is for {only}, but {found}. Leave it out, or use {other_task}."
            )
    check_metric(target, options)
    if "cutoff" in options:
        check_two_classes(target)
        if learner not in ("scorecard", "risk-score"):
            Cutoff.parsed(options["cutoff"]).without_points(None)


def check_metric(target: Target, options: Options) -> None:
    if options.get("metric") not in (None, *METRICS[target.task]):
        raise PlainfitError(
            f"The metric {options['metric']} is not for {target.task}, the task for "
            f'"{target.name}". '
            f"Choose from: {listing(METRICS[target.task])}."
        )
    if options.get("metric") == ("r2" if target.power else "d2"):
        raise PlainfitError(
            f"The metric {options['metric']} is not for the {family_of(target).name} family. "
            f"Choose {'d2' if target.power else 'r2'} or mae."
        )


def learner_named(name: object) -> LearnerName:
    if not isinstance(name, str) or name not in LEARNERS:
        raise not_found("model", name, LEARNERS)
    return name


def options_of(learner: LearnerName) -> tuple[str, ...]:
    return (*COMMON_OPTIONS, *LEARNERS[learner].options)


def models_taking(option: str) -> list[LearnerName]:
    """Empty for an option that every model takes."""
    return [learner for learner, about in LEARNERS.items() if option in about.options]


def help_of(name: str, module: str = Options.__module__) -> str:
    """Return an option's docstring, and the learners that take it unless all do."""
    takers = models_taking(name)
    return _docstrings(module)[name] + (f" For {', '.join(takers)}." if takers else "")


def options_help(names: Iterable[str], *, with_learners: bool = True) -> str:
    """Return a list of these options for a docstring, or nothing if the source is not installed."""
    try:
        texts = {
            n: help_of(n) if with_learners else _docstrings(Options.__module__)[n] for n in names
        }
    except OSError:
        return ""
    return "    Options:\n" + "".join(
        f"\n    {name}\n        {text}" for name, text in texts.items()
    )


@cache
def _docstrings(module: str) -> dict[str, str]:
    """The docstring under each option, which Python keeps only in the source."""
    classes = ast.parse(getsource(sys.modules[module])).body
    return {
        ast.unparse(field.target): cleandoc(ast.literal_eval(below.value))
        for declaration in classes
        if isinstance(declaration, ast.ClassDef)
        for field, below in pairwise(declaration.body)
        if isinstance(field, ast.AnnAssign) and isinstance(below, ast.Expr)
    }


def wrong_type(name: str, value: object) -> PlainfitError:
    expected = _expected(inspect.type_info(declared()[name]))
    return PlainfitError(f"{_option(name)} must be {expected}, not {value!r:.60}.")


def _option(name: str) -> str:
    return f"The option {flag_of(name)}"


def _where_to_use(name: str) -> str:
    takers = models_taking(name)
    return (
        f"Leave it out, or fit one of these models: {listing(takers)}."
        if takers
        else "Leave it out."
    )


def _plain(value: Any) -> Any:
    """NumPy's and pandas' values as Python's own."""
    if isinstance(value, Mapping):
        return {_plain(key): _plain(item) for key, item in value.items()}
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, Collection) and not isinstance(value, str | bytes):
        items = sorted(value, key=str) if isinstance(value, set | frozenset) else value
        return [_plain(item) for item in items]
    return value


def _converted(name: str, value: Any) -> Any:
    kind = declared()[name]
    if name == "start" and isinstance(value, os.PathLike):
        value = os.fspath(value)
    if name == "special" and isinstance(value, dict):  # one code may stand alone
        value = {key: codes if isinstance(codes, list) else [codes] for key, codes in value.items()}
        value = {key: [] if codes == ["none"] else codes for key, codes in value.items()}
    if kind.__origin__ == Sequence[str]:  # one name may stand alone, and a name may be a number
        items = value if isinstance(value, list) else [value]
        value = [str(item) if type(item) in (int, float) else item for item in items]
    try:
        converted = msgspec.convert(value, kind, strict=name != "special")
    except msgspec.ValidationError:
        raise wrong_type(name, value) from None
    if isinstance(converted, float) and not isfinite(converted):
        raise wrong_type(name, value)
    largest = ABOUT[name].most
    if name != "positive" and isinstance(converted, int) and converted > largest:
        raise PlainfitError(f"{_option(name)} must be at most {largest:,}, not {converted:,}.")
    return converted


def _expected(kind: inspect.Type) -> str:
    match kind:
        case inspect.UnionType():
            return ", or ".join(map(_expected, kind.types))
        case inspect.LiteralType():
            return " or ".join(f'"{value}"' for value in kind.values)
        case inspect.IntType() | inspect.FloatType():
            number = "a whole number" if isinstance(kind, inspect.IntType) else "a finite number"
            if kind.gt is not None:
                return f"a number between {kind.gt:g} and {kind.lt:g}"
            return number if kind.ge is None else f"{number} from {kind.ge:g} up"
        case inspect.BoolType():
            return "True or False"
        case inspect.DictType():
            value = getattr(kind.value_type, "types", [kind.value_type])[0]
            return f"a mapping from each name to {_expected(value)}"
        case inspect.CollectionType(item_type=inspect.FloatType()):
            return "a list of numbers"
        case inspect.CollectionType():
            return "a list of names or values"
        case _:
            return "text"
