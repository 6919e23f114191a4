"""Where derived columns join a dataset: those that `derive` declares, and that `ratios` finds."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from msgspec import structs

from plainfit.errors import PlainfitError
from plainfit.options import DataOptions
from plainfit.table.columns import Column, Table
from plainfit.table.dataset import Dataset
from plainfit.table.derived import undefined, with_derived
from plainfit.table.expressions import expression_text
from plainfit.table.facts import extent_of, has_only_bits
from plainfit.table.features import Feature, FeatureReader
from plainfit.table.names import Remark, find
from plainfit.table.raw import text_of
from plainfit.table.schema import ColumnSpec

if TYPE_CHECKING:
    from plainfit.table.expression_syntax import Typed


def with_declared(
    features: list[Feature], reader: FeatureReader, options: DataOptions, rows: int | None = None
) -> list[Feature]:
    """Return the features and then the derived ones. With no `rows`, those have only their specs.

    An operand that is set aside stays so, but its spec then says how to read it.
    """
    if not options.get("derive"):
        return features
    from plainfit.table.expression_syntax import Typed, parsed

    known = {feature.spec.name: feature for feature in features}
    operands: dict[str, Column] = {}
    target = reader.roles.target

    def resolved(written: str) -> "Typed":
        if written.isdigit() and written not in known:  # `find` would take it for a position
            raise PlainfitError(f'There is no column "{written}".')
        if (name := find(written, [*known, target])) == target:
            raise PlainfitError(f'"{name}" is the target, which a new row will not have.')
        spec, feature = known[name].spec, known[name]
        if spec.expression is not None:
            return Typed(spec.expression)
        if name not in operands:
            feature = reader.operand(name) if spec.set_aside else feature
            if feature.column is None:
                raise PlainfitError(f'"{name}" is {feature.spec.set_aside}.')
            operands[name] = feature.column
        if spec.set_aside:
            spec = structs.replace(feature.spec, set_aside=spec.set_aside)
            remarks = tuple(dict.fromkeys(known[name].remarks + feature.remarks))
            known[name] = replace(known[name], spec=spec, remarks=remarks)
        if spec.kind == "category":
            raise PlainfitError(f'"{name}" is read as a category, not as numbers or dates.')
        return Typed(name, "clock" if spec.clock else spec.kind)

    for given, text in options["derive"].items():
        name = text_of(given)
        try:
            spec = ColumnSpec(name, "number", expression=parsed(text, resolved))
        except PlainfitError as fault:
            shown = text if len(text) <= 80 else f"{text[:77]}..."
            raise PlainfitError(f"Cannot derive {name} = {shown}: {fault.args[0]}") from None
        known[name] = _feature(spec, operands.values(), reader.roles.left_out.get(name), rows)
    if rows is not None:
        check_defined(feature.spec for feature in known.values())
    return list(known.values())


def with_found(data: Dataset, found: Sequence[ColumnSpec]) -> Dataset:
    """Return the dataset with these columns in place of any that `ratios` found before."""
    if not (found or data.schema.found):
        return data
    own, schema = data.features, data.schema.with_found(found)
    kept = (column for column in own if not data.schema[column.name].is_found)
    table = Table(kept, len(own), own.notes, own.source, own.origin)
    return data.with_features(with_derived(table, found), schema)


def described(spec: ColumnSpec, column: Column) -> ColumnSpec:
    """Return the spec with the column's blanks and range."""
    extent = extent_of(column)
    is_flag = (extent.low, extent.high) == (0, 1) and has_only_bits(column, extent)
    return structs.replace(spec, **vars(extent), flag=is_flag)


def check_defined(specs: Iterable[ColumnSpec]) -> None:
    for spec in specs:
        if spec.expression is not None and not spec.set_aside and spec.low is None:
            raise PlainfitError(
                f"Cannot derive {spec.name} = {expression_text(spec.expression)}: "
                "it is blank or undefined in every row."
            )


def in_use(data: Dataset) -> Dataset:
    """Return the dataset without the operands that are set aside."""
    own = data.features
    used = [column for column in own if not data.schema[column.name].set_aside]
    if len(used) == len(own.names):
        return data
    return data.with_features(Table(used, len(own), own.notes, own.source), data.schema)


def _feature(
    spec: ColumnSpec, operands: Iterable[Column], set_aside: str | None, rows: int | None
) -> Feature:
    assert spec.expression is not None
    if set_aside:
        return Feature(structs.replace(spec, set_aside=set_aside), None)
    said = Remark("Derived", expression_text(spec.expression))
    if rows is None:
        return Feature(spec, None, (said,))
    table = with_derived(Table(operands, rows), [spec])
    column = table[spec.name]
    if remarks := undefined(spec, table):
        said = Remark("Derived", f"{said.text}, which is {remarks[0].text}")
    return Feature(described(spec, column), column, (said,))
