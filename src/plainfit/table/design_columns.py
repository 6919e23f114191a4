"""Each row's weight, count, group and time, and the costs of errors, read and checked."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from hashlib import blake2b
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from plainfit.arrays import Floats, Rows
from plainfit.errors import PlainfitError, listing
from plainfit.notes import Note
from plainfit.options import Options
from plainfit.table.categories import matched
from plainfit.table.columns import CategoryColumn, Column, NumberColumn, as_numbers
from plainfit.table.hashing import GOLDEN
from plainfit.table.meaning import Interpreter
from plainfit.table.names import counted, find, flag, quoted
from plainfit.table.raw import RawColumn, as_cells, as_float, is_number, text_of
from plainfit.table.roles import BESIDE, NONE, Roles
from plainfit.table.schema import ColumnSpec, Schema, Target

OF_NEW_ROWS = ("weight", "count", "group")
"""The options of a fit that hold for the rows on which it is judged."""
NOT_CARRIED_OVER = "Not carried over"


def row_amounts(what: str, column: Column, row_numbers: Rows) -> Floats:
    """Return each row's "weight", "count" or "exposure", as `what` says."""
    if not isinstance(column, NumberColumn) or column.kind == "date":
        raise PlainfitError(f'Row {what}s must be numbers, but "{column.name}" is a {column.kind}.')
    amounts = np.array(column.values)
    if len(bad := np.flatnonzero(~np.isfinite(amounts) | (amounts < 0))):
        found = "blank" if np.isnan(amounts[bad[0]]) else text_of(amounts[bad[0]])
        raise PlainfitError(
            f"The {what} of row {row_numbers[bad[0]]:,} is {found}. Every {what} in "
            f'"{column.name}" must be a finite number, zero or more.'
        )
    if amounts.max(initial=0) > 1e100:
        raise PlainfitError(f"A row's {what} is above 1e100. Divide all {what}s by one number.")
    return amounts


def carried_over(
    saved: Mapping[str, Any],
    given: Mapping[str, Any],
    names: Collection[str],
    options: Collection[str],
    grouped_by: Sequence[str] = (),
) -> tuple[Options, tuple[Note, ...]]:
    """Return the options for new rows, with those of a fit's columns that the table has too."""
    found, notes = dict(given), []
    named = {value for option in options if isinstance(value := given.get(option), str)}
    for option in options:
        if (name := saved.get(option)) is None or option in given:
            continue
        said = f"the fit had {flag(option, name)}"
        if name == NONE or name in named:  # the column may have another role now
            found[option] = NONE
        elif _is_among(name, names):
            found[option] = name
            text = f"{flag(option, name)}, as in the fit ({flag(option, NONE)})"
            notes.append(Note("Carried over", text))
        else:
            notes.append(Note(NOT_CARRIED_OVER, f"{said}, and these rows have no such column"))
    if grouped_by and "group" not in found:
        said = f"the fit's rows were grouped by {listing(grouped_by, 4)}"
        if lacking := [name for name in grouped_by if name not in names]:
            notes.append(Note(NOT_CARRIED_OVER, f"{said}, and these rows lack {lacking[0]}"))
        else:
            notes.append(Note("Carried over", f"{said}, and so are these ({flag('group', NONE)})"))
    return cast(Options, found), tuple(notes)


def _is_among(name: str, names: Collection[str]) -> bool:
    try:
        find(name, names)
    except PlainfitError:
        return False
    return True


def cost_matrix(costs: Mapping[Any, Any] | None, target: Target) -> Floats | None:
    """Return costs[true class, answer], from {class: cost} or {class: {answer: cost}}."""
    if not costs:
        return None
    if target.task == "regression":
        raise PlainfitError(
            f'Costs are for classes, but "{target.name}" is predicted as a number. '
            "Leave out --costs, or use --task classification."
        )
    errors = 1 - np.eye(len(target.classes))
    matrix = errors.copy()
    for label, cost in costs.items():
        true = target.class_index(label)
        if isinstance(cost, Mapping):
            for answer, amount in cost.items():
                matrix[true, target.class_index(answer)] = _cost(label, amount)
        else:
            matrix[true] = errors[true] * _cost(label, cost)
    if errors.any() and not matrix.any():
        raise PlainfitError(
            "Every cost is zero, so no answer is better. Make one of them positive."
        )
    return matrix


def _cost(label: object, amount: object) -> float:
    if not is_number(amount) or not 0 <= as_float(amount) < np.inf:
        raise PlainfitError(
            f'The cost for "{label}" is {amount!r}. It must be a finite number, zero or more.'
        )
    return as_float(amount)


def group_keys(
    columns: Iterable[RawColumn], interpreter: Interpreter, row_numbers: Rows
) -> NDArray[np.int64]:
    """Return a hash of each row's values. A row with none is a group of its own."""
    keys, blank = np.zeros(len(row_numbers), np.uint64), np.ones(len(row_numbers), np.bool_)
    for column in columns:
        found = matched("", as_cells(column), (), interpreter.blank)
        digests = b"".join(
            blake2b(level.encode(errors="surrogatepass"), digest_size=8).digest()
            for level in found.levels
        )
        keys = keys * GOLDEN + np.frombuffer(digests + bytes(8), "<u8")[found.codes]
        blank &= found.blank
    return np.where(blank, row_numbers, keys.view(np.int64))


def row_times(
    name: str,
    column: RawColumn,
    spec: ColumnSpec | None,
    interpreter: Interpreter,
    row_numbers: Rows,
) -> Floats:
    """Return each row's number, date or rank. `spec` is None for values beside the table."""
    if spec is None or (spec.kind == "category" and not spec.ordered):
        found = interpreter.guess(name, column).column
    elif spec.ordered:
        found = matched(name, as_cells(column), spec.levels, interpreter.blank)
    else:
        found = interpreter.ordered(spec, column).column
    if isinstance(found, CategoryColumn) and not (spec and spec.ordered):
        raise PlainfitError(
            f'--time needs dates or numbers, but "{name}" holds text, such as '
            f"{quoted(found.levels, 2)}. Write it as dates, or list the periods from first to "
            f"last with {flag('order', f'{name}=first|second|third')}."
        )
    times = np.array(as_numbers(found))
    if len(bad := np.flatnonzero(~np.isfinite(times))):
        raise PlainfitError(
            f'Row {row_numbers[bad[0]]:,} has no date or number in "{name}", so --time cannot '
            "place it before or after the others. Fill in such rows, or remove them."
        )
    return times


def holding_out_notes(roles: Roles, schema: Schema) -> list[Note]:
    """Return what `group` and `time` mean for the columns that they name."""
    notes = []
    for option, topic, text in (
        ("group", "Groups", "rows that share a value are held out together"),
        ("time", "Time", "rows are scored by models of earlier rows"),
    ):
        if name := roles.beside.get(option):
            spec = schema[name]
            if spec.missing:
                text += f"; {counted(spec.missing, 'row')} with none, each alone"
            if name in roles.left_out:
                text += f"; not a predictor ({flag('keep', name)})"
            notes.append(Note(topic, f"{name}: {text}"))
    undo, found = flag("group", NONE), schema.grouped_by
    if len(found) == 1:
        text = f"{found[0]} repeats, so rows that share a value are held out together ({undo})"
        if schema[found[0]].set_aside == BESIDE["group"]:
            text += f"; not a predictor ({flag('keep', found[0])})"
        notes.append(Note("Groups", text))
    elif found:
        text = (
            f"{listing(found, 4)} recur together far beyond chance, so rows that agree on them "
            f"are held out together ({undo})"
        )
        notes.append(Note("Groups", text))
    return notes
