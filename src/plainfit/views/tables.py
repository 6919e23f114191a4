"""Models and results as tables of plain values, for dataframes, CSV files and workbooks."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeAlias

from plainfit.errors import PlainfitError
from plainfit.models.fitted import Fitted
from plainfit.views.kind import view_of
from plainfit.views.segments import total_records
from plainfit.views.words import condition_text

Record: TypeAlias = Mapping[str, Any]

_LISTED = ("card", "factors", "items", "coefficients", "terms", "leaves")
"""The keys under which a kind's JSON summary may list its parts."""
_CONSTANTS = {"base_points": "points", "base_rate": "factor"}
"""The keys of a card's constant, and the column that it stands in."""


def model_records(fitted: Fitted) -> list[Record]:
    """Return a record for each leaf, rule, term, range or hypothesis, with any totals."""

    def key(record: Record) -> object:
        return record.get("leaf") or record.get("if") or (record.get("column"), record.get("range"))

    totals: dict[object, Record] = {}
    for each in total_records(fitted, fitted.totals) if fitted.totals else ():
        sums: Record = {name: each[name] for name in ("total", "at_risk") if name in each}
        if "leaf" in each or "column" in each:  # a band of score is no part of the model
            totals[key(each)] = totals[each["where"]] = sums
    return [{**each, **totals.get(key(each), {})} for each in _parts(fitted)]


def _parts(fitted: Fitted) -> list[Record]:
    view = view_of(fitted)
    if (own := view.records()) is not None:
        return [*own]
    facts = view.facts()
    for key in _LISTED:
        if isinstance(parts := facts.get(key), list):
            constants = [
                {"column": None, "range": name.replace("_", " "), column: facts[name]}
                for name, column in _CONSTANTS.items()
                if name in facts
            ]
            return [*constants, *parts, *facts.get("risks", ())]
    if not (records := list(_region_records(fitted))):
        raise PlainfitError("This kind of model has no leaves, rules or terms to list. Print it.")
    return records


def as_columns(records: Iterable[Record]) -> dict[str, list[Any]]:
    """Return flat columns, with None where a record lacks a key."""
    rows = [dict(_flattened("", record)) for record in records]
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: [row.get(name) for row in rows] for name in names}


def _region_records(fitted: Fitted) -> Iterator[Record]:
    schema, plan, view = fitted.schema, fitted.plan(), view_of(fitted)
    names = schema.target.class_names
    segments = {segment.node: index for index, segment in reversed([*enumerate(plan.segments)])}
    regions = (each for each in fitted.predictor.regions(schema) if each.node in segments)
    for region in sorted(regions, key=lambda each: plan.segments[segments[each.node]].leaf):
        index = segments[region.node]
        record: dict[str, Any] = {
            "leaf": plan.segments[index].leaf,
            **({"name": plan.segments[index].name} if plan.leaf_names else {}),
            "if": " and ".join(_bracketed(condition_text(c, schema)) for c in region.conditions),
            "exposure" if schema.target.exposure else "rows": region.weight,
            "prediction": plan.answers[index] if names else region.value[0],
        }
        if interval := (outcome := view.outcome(region)).interval:
            record["observed"], record["interval"] = outcome.seen, interval
        if names:
            record["p"] = dict(zip(names, region.value, strict=True))
            record["rows_of"] = dict(zip(names, region.stats, strict=True))
        yield record


def _bracketed(text: str) -> str:
    return f"({text})" if " or " in text else text


def _flattened(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Yield the cells of nested JSON, but for lists of records, which are tables themselves."""
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from _flattened(f"{name}_{key}" if name else key, item)
    elif value is None and name.endswith("interval"):
        yield from _flattened(name, (None, None))
    elif not isinstance(value, list | tuple):
        yield name, value
    elif all(isinstance(item, str) for item in value):
        yield name, ", ".join(value)
    elif name.endswith("interval"):
        yield from zip((f"{name}_low", f"{name}_high"), value, strict=True)
    elif len(value) == 1 and not isinstance(value[0], Mapping):
        yield from _flattened(name, value[0])
    elif all(isinstance(item, int | float | None) for item in value):
        yield from ((f"{name}_{index}", item) for index, item in enumerate(value, 1))
