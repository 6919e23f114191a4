"""What the user said about each column, with every name looked up."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, TypeVar

import numpy as np

from plainfit.errors import PlainfitError
from plainfit.options import Options
from plainfit.table.codes import MOST_CODES
from plainfit.table.derived import direction
from plainfit.table.expressions import expression_text
from plainfit.table.names import find, find_all, flag, is_name, loose
from plainfit.table.raw import text_of
from plainfit.table.schema import ColumnSpec, Schema

Value = TypeVar("Value")

BESIDE = {
    "weight": "the row weights",
    "count": "the rows' counts",
    "exposure": "the rows' exposure",
    "group": "the rows' groups",
    "time": "the rows' times",
}
"""The options that name a column which is about the rows, and no predictor."""
NONE = "none"
"""Given for one of those, it says that there is no such column, whatever might be guessed."""


@dataclass(frozen=True)
class Roles:
    target: str
    beside: Mapping[str, str]
    """The column that each of the options in BESIDE names, if it names one."""
    left_out: Mapping[str, str]
    """Why each of these is no feature."""
    wanted: Collection[str]
    """Used even if they look like IDs."""
    categorical: Collection[str]
    domains: Mapping[str, Sequence[Any]]
    orders: Mapping[str, Sequence[str]]
    special: Mapping[str, tuple[float, ...]]
    are_rows_tied: bool
    """Whether the user has said how rows are to be held out."""
    is_counted: bool
    found_codes: Mapping[str, tuple[float, ...]] | None = None
    """The codes of the columns that `special` does not name, if they are not to be looked for."""

    def codes(self, name: str) -> tuple[float, ...] | None:
        """Return a column's special codes, or None if its values are to tell."""
        found = None if self.found_codes is None else self.found_codes.get(name, ())
        return self.special.get(name, found)


def assign_roles(names: Collection[str], target: str, options: Options) -> Roles:
    derived = _new_names(options.get("derive", {}), [*names, target])
    names = dict.fromkeys([*names, target, *derived])
    only = find_all(options.get("columns", ()), names)
    keep = find_all(options.get("keep", ()), names)
    ignore = find_all(options.get("ignore", ()), names)
    domains = by_column(options.get("domains", {}), names)
    orders = {n: _levels(n, v) for n, v in by_column(options.get("order", {}), names).items()}
    special = {n: _codes(n, v) for n, v in by_column(options.get("special", {}), names).items()}
    declared = domains.keys() | orders.keys()
    categorical = find_all(options.get("categorical", ()), names) | declared
    beside = named_beside(options, names)
    naming = {"ignore": ignore, "order": orders}
    for option, named in {**naming, **{o: [name] for o, name in beside.items()}}.items():
        if target in named:
            raise PlainfitError(
                f'"{target}" is the target, so --{option} cannot name it. '
                "Name the target with --target."
            )
    of_sources: dict[str, Collection[str]] = {
        "domains": domains,
        "order": orders,
        "special": special,
    }
    of_sources |= {"categorical": categorical, **{o: [name] for o, name in beside.items()}}
    for option, named in of_sources.items():
        if misused := [name for name in derived if name in named]:
            raise not_for_derived(option, misused[0])
    if both := sorted(ignore & keep):
        raise PlainfitError(f'"{both[0]}" is named by --ignore and by --keep. Drop one of them.')
    chosen = only | keep
    left_out = {name: "not among --columns" for name in names if only and name not in chosen}
    left_out = {name: reason for name, reason in left_out.items() if name not in derived}
    left_out |= dict.fromkeys(ignore, "named by --ignore")
    for one, other in combinations(("weight", "count", "exposure"), 2):
        if beside.get(one, 0) == beside.get(other, 1):
            raise PlainfitError(f'"{beside[one]}" is named by --{one} and by --{other}. Drop one.')
    left_out |= {
        n: BESIDE[o] for o, n in beside.items() if o not in ("group", "time") or n not in chosen
    }
    wanted = chosen | declared | {name for name, codes in special.items() if codes}
    said = ("group" in options or "time" in options, "count" in in_force(options))
    return Roles(target, beside, left_out, wanted, categorical, domains, orders, special, *said)


def not_for_derived(option: str, name: str) -> PlainfitError:
    return PlainfitError(
        f'"{name}" is derived, and --{option} is for a column of the table itself.'
    )


def _new_names(given: Collection[str], taken: Collection[str]) -> list[str]:
    names, known = [*map(text_of, given)], {loose(name): name for name in taken if given}
    for name in names:
        if not name:
            raise PlainfitError("--derive needs a name before the =, as in dti=debt/income.")
        if loose(name) in known:
            raise PlainfitError(
                f'--derive cannot make "{name}", as there is a column "{known[loose(name)]}". '
                "Choose another name."
            )
        known[loose(name)] = name
    return names


def in_force(options: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options in BESIDE that name a column or give values."""
    given = {option: options[option] for option in BESIDE if option in options}
    return {o: value for o, value in given.items() if not (is_name(value) and value == NONE)}


def named_beside(options: Mapping[str, Any], names: Collection[str]) -> dict[str, str]:
    """Return the column that each option in BESIDE names, for those that name one."""
    return {o: find(value, names) for o, value in in_force(options).items() if is_name(value)}


def by_column(given: Mapping[str, Value], names: Collection[str]) -> dict[str, Value]:
    """Return an option's values under the names that the table gives their columns."""
    found = {find(name, names): value for name, value in given.items()}
    if len(found) < len(given):
        named = [find(name, names) for name in given]
        twice = next(name for name in found if named.count(name) > 1)
        raise PlainfitError(f'The column "{twice}" is named twice in one option. Name it once.')
    return found


def column_named(name: object, schema: Schema, option: str) -> str:
    """Return the column that an option names, which cannot be the target."""
    if (found := find(name, schema.names)) == schema.target.name:
        raise PlainfitError(f'"{found}" is the target, so {option} cannot name it.')
    return found


def predictor_named(name: object, schema: Schema, option: str) -> ColumnSpec:
    """Return the column that an option names, which must be one that learners see."""
    found = column_named(name, schema, option)
    if reason := schema[found].set_aside:
        raise PlainfitError(
            f'{option} names "{found}", which is set aside ({reason}). '
            f"Leave it out, or use the column with {flag('keep', found)}."
        )
    return schema[found]


def directions(schema: Schema, options: Options) -> dict[str, int]:
    """Return the direction of each column that learners see, and that `monotone` binds.

    A derived column is bound so as to keep the promise about each of its operands.
    """
    named = promised_directions(schema, options)
    found = {name: way for name, way in named.items() if not schema[name].set_aside}
    for spec in schema.columns if named else ():
        if spec.operands and not spec.set_aside and (way := inherited(spec, named, schema)):
            found[spec.name] = way
    return found


def inherited(spec: ColumnSpec, named: Mapping[str, int], schema: Schema) -> int:
    """Return the one direction of a derived column that keeps every promise, or 0 for any."""
    assert spec.expression is not None
    ways = {named[spec.name]: spec.name} if spec.name in named else {}
    for name in (name for name in spec.operands if name in named):
        if (way := direction(spec.expression, name, schema)) is None:
            raise PlainfitError(
                f'--monotone cannot hold for "{name}": over its range, {spec.name} = '
                f"{expression_text(spec.expression)} may both rise and fall with it, or turn "
                "blank. Keep a divisor above 0, as greatest(x, 1) does, or drop that promise."
            )
        if way:
            ways.setdefault(way * named[name], name)
    if len(ways) > 1:
        raise PlainfitError(
            f'--monotone cannot hold for both "{ways[1]}" and "{ways[-1]}": they ask opposite '
            f"directions of {spec.name} = {expression_text(spec.expression)}. Drop one."
        )
    return next(iter(ways), 0)


def promised_directions(schema: Schema, options: Options) -> dict[str, int]:
    """Return 1 for each column that `monotone` has go up, and -1 for down.

    What goes up is the number, or the chance of the class at `schema.target.positive`.
    """
    found, target = {}, schema.target
    if options.get("monotone") and len(target.classes) > 2:
        raise PlainfitError(
            f'--monotone needs two classes or a number, but "{target.name}" has '
            f"{len(target.classes):,} classes. Leave it out, or pool the classes into two."
        )
    for name, way in options.get("monotone", {}).items():
        spec = schema[column_named(name, schema, "--monotone")]
        if not any(spec.name in each.operands for each in schema.columns if not each.set_aside):
            predictor_named(name, schema, "--monotone")
        if spec.kind == "category" and not spec.ordered:
            example = f"{spec.name}={'|'.join(spec.levels[:3])}{'|...' * (len(spec.levels) > 3)}"
            raise PlainfitError(
                f'--monotone names "{spec.name}", a category whose levels have no order. '
                f"List them from low to high, as in {flag('order', example)}."
            )
        if spec.name in found:
            raise PlainfitError(f'--monotone names "{spec.name}" twice. Name it once.')
        found[spec.name] = 1 if way == "up" else -1
    return found


def _levels(name: str, given: Sequence[Any]) -> tuple[str, ...]:
    levels = tuple(map(text_of, given))
    if len(set(levels)) < max(len(levels), 2):
        raise PlainfitError(
            f'--order must list two or more levels of "{name}", each once, from low to high, '
            f"as in {flag('order', f'{name}=low|middle|high')}."
        )
    return levels


def _codes(name: str, given: Sequence[float]) -> tuple[float, ...]:
    codes = np.unique(np.asarray(given, dtype=np.float64)) + 0.0
    if not (len(codes) <= MOST_CODES and np.isfinite(codes).all()):
        raise PlainfitError(
            f'--special must give "{name}" up to {MOST_CODES} finite numbers, '
            f"as in {flag('special', f'{name}=-999|-998')}."
        )
    return tuple(codes.tolist())
