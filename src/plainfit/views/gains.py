"""The columns of a table by their gain, and the working behind each gain."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import log2

import numpy as np

from plainfit.information import conditional_entropy, entropy, information_gain
from plainfit.models.conditions import Interval
from plainfit.models.steps import Branch, ColumnGain, ColumnSplit, Cuts
from plainfit.table.floats import rounded
from plainfit.table.names import counted
from plainfit.table.schema import Schema
from plainfit.views.document import (
    Bar,
    Block,
    Cell,
    Formula,
    Grid,
    Heading,
    Paragraph,
    filled_grid,
    not_shown,
)
from plainfit.views.formulas import verbatim
from plainfit.views.words import answer_text, cell_text, count, share_text
from plainfit.views.working import (
    Unit,
    abridged,
    class_order,
    counts_text,
    decimals,
    fraction,
    sign_key,
    weighted_sum,
)


def entropy_blocks(
    target: str, entropy: float, base: float, columns: Sequence[ColumnGain]
) -> list[Block]:
    has_values = any(column.information_value is not None for column in columns)
    rows: tuple[tuple[Cell, ...], ...] = tuple(
        (
            column.name,
            column.split,
            f"{column.conditional_entropy:.4f}",
            f"{column.gain:.4f}",
            Bar(column.share),
            f"{column.gain_ratio:.4f}",
            *([f"{column.information_value:.3f}"] if has_values else []),
        )
        for column in columns
    )
    header = ("column X", "split", "H(Y|X)", "gain", "", "gain ratio", *["IV"] * has_values)
    return [
        Paragraph(f"Entropy of {target}: H(Y) = {entropy:.4f} {Unit(base).name}."),
        Grid(header, rows, "<<>><>" + ">" * has_values),
    ]


def variance_blocks(target: str, variance: float, columns: Sequence[ColumnGain]) -> list[Block]:
    rows = tuple(
        (
            column.name,
            column.split,
            rounded(column.gain),
            share_text(column.share),
            Bar(column.share),
        )
        for column in columns
    )
    return [
        Paragraph(
            f"{target} is a number, so the columns are ranked by the variance that they remove, "
            f"out of {rounded(variance)}."
        ),
        Grid(("column", "split", "variance removed", "share", ""), rows, "<<>><"),
    ]


def how_scored(schema: Schema) -> list[Block]:
    """Return what needs saying of numbers and of blanks, if the table has any."""
    used = [column for column in schema.columns if not column.set_aside]
    said = ["A number is scored at its best cut."] * any(c.kind != "category" for c in used)
    if any(column.special for column in used):
        said.append("A column's codes, with any blanks, are one value of their own.")
    elif any(column.missing for column in used):
        said.append("A blank is a value of its own.")
    said += ["IV is the split's information value."] * (len(schema.target.classes) == 2)
    return [Paragraph(" ".join(said))] if said else []


@dataclass(frozen=True)
class GainSteps:
    schema: Schema
    target_stats: tuple[float, ...]
    candidates: Sequence[ColumnSplit]
    """By falling gain."""
    cuts: Mapping[str, Cuts]
    """Of each numeric column, unless the rows are not at hand."""
    unit: Unit

    def blocks(self, limit: int) -> Iterator[Block]:
        """Yield the working, with at most `limit` columns, and values or cuts of each."""
        target = self.schema.target
        yield Heading("Worked steps", major=True)
        if target.classes:
            yield from self._entropy(limit)
        for candidate in self.candidates[:limit]:
            yield Heading(f"X = {candidate.column}")
            if not candidate.branches:
                yield Paragraph("It has only one value, so its gain is 0.")
                continue
            if self.schema[candidate.column].kind != "category":
                yield from self._cuts(candidate, limit)
            yield from (self._gain if target.classes else self._variance)(candidate.branches, limit)
        yield from not_shown(len(self.candidates) - limit, "weaker column")

    def _entropy(self, limit: int) -> Iterator[Block]:
        target, unit, counts = self.schema.target, self.unit, self._counts(self.target_stats)
        names, total = [target.class_names[index] for index in class_order(target)], sum(counts)
        yield Heading(f"Y = {target.name}")
        yield Paragraph(
            f"{counted(total, 'row')}: {counts_text(self.target_stats, target)}. "
            + f"{sign_key(target)} ".lstrip()
            + "Each probability is a counted fraction, which is its maximum-likelihood estimate."
        )
        yield Formula(
            (
                *(
                    f"p({verbatim(name)}) = {fraction(part, total)} = {decimals(part / total)}"
                    for name, part in zip(names[:limit], counts, strict=False)
                ),
                f"H(Y) = −Σ p(y) {unit.log} p(y)",
                f"= {unit.entropy_sum(counts, limit)}",
                f"= {unit.result(self._h(counts))}",
            )
        )

    def _gain(self, branches: Sequence[Branch], limit: int) -> Iterator[Block]:
        unit, target = self.unit, self.schema.target
        table = [self._counts(branch.stats) for branch in branches]
        weights, entropies = [b.weight for b in branches], [self._h(counts) for counts in table]
        values, total = [answer_text(b.condition, self.schema) for b in branches], sum(weights)
        rows = tuple(
            (f"{value}: {counts_text(b.stats, target)}", fraction(b.weight, total), decimals(h))
            for value, b, h in zip(values[:limit], branches, entropies, strict=False)
        )
        yield Grid(("x: counts", "p(x)", "H(Y|x)"), rows, "<>>")
        yield from not_shown(len(branches) - limit, "more value")
        yield Formula(
            tuple(
                f"H(Y|{_event(b, value)}) = "
                + (f"{unit.entropy_sum(counts, limit)} = {decimals(h)}" if h else "0")
                for value, b, counts, h in zip(
                    values[:limit], branches, table, entropies, strict=False
                )
            )
        )
        joint = [
            f"{fraction(part, total)} {unit.log}({fraction(sum(counts), part)})"
            for counts in table
            for part in counts
            if part
        ]
        left = decimals(conditional_entropy(counts=table, base=unit.base))
        gain, split_info = information_gain(counts=table, base=unit.base), self._h(weights)
        yield Formula(
            (
                "H(Y|X) = Σ p(x) H(Y|x)",
                f"= {weighted_sum(weights, entropies, limit)} = {left}",
                f"H(Y|X) = Σ p(x, y) {unit.log}(p(x) / p(x, y))",
                f"= {' + '.join(abridged(joint, limit))} = {left}",
                f"Gain = H(Y) − H(Y|X) = {decimals(self._h(self.target_stats))} − {left}"
                f" = {unit.result(gain)}",
                f"H(X) = {unit.entropy_sum(weights, limit)} = {decimals(split_info)}",
                f"{verbatim('Gain ratio')} = Gain / H(X) = {decimals(gain / split_info)}",
            )
        )

    def _variance(self, branches: Sequence[Branch], limit: int) -> Iterator[Block]:
        weights, variances = [b.weight for b in branches], [b.impurity for b in branches]
        rows = tuple(
            (
                answer_text(b.condition, self.schema),
                fraction(b.weight, sum(weights)),
                rounded(b.stats[0], 6),
                decimals(b.impurity),
            )
            for b in branches[:limit]
        )
        yield Grid(("x", "p(x)", "mean", "Var(Y|x)"), rows, "<>>>")
        yield from not_shown(len(branches) - limit, "more value")
        whole, left = self.target_stats[1] ** 2, float(np.average(variances, weights=weights))
        yield Formula(
            (
                "Removed = Var(Y) − Σ p(x) Var(Y|x)",
                f"= {decimals(whole)} − ({weighted_sum(weights, variances, limit)})",
                f"= {decimals(max(whole - left, 0))}",
            )
        )

    def _cuts(self, candidate: ColumnSplit, limit: int) -> Iterator[Block]:
        name, target = candidate.column, self.schema.target
        if (found := self.cuts.get(name)) is None:
            yield Paragraph("The rows are in partitions, so only the best threshold is shown.")
            return
        if not len(found.cuts):
            return
        gains = found.gains / (log2(self.unit.base) if target.classes else 1)
        chosen = getattr(candidate.branches[0].condition, "high", None)

        def side(stats: Sequence[float]) -> str:
            if target.classes:
                return counts_text(stats, target)
            return f"{count(stats[0])}, {counts_text(stats[1:], target)}"

        rows = (
            (
                cell_text(found.cuts[index], name, self.schema),
                " and ".join(cell_text(end, name, self.schema) for end in found.between[index]),
                side(found.below[index].tolist()),
                side(found.above[index].tolist()),
                decimals(gains[index]) if gains[index] > 1e-12 * gains.max() else "0",
                "best" * bool(found.cuts[index] == chosen),
            )
            for index in np.sort(np.argsort(-gains, kind="stable")[:limit])
        )
        gaps = "gap" if found.tried == 1 else "gaps"
        text = f"{counted(found.tried, 'candidate threshold')}, in the {gaps} between its values"
        if found.passed_over:
            text += " where the class changes. No other gap can hold the best one"
        text += f". The best {len(gains):,} are kept" * (found.tried > len(gains))
        yield Paragraph(f"{text}.")
        measure = "gain" if target.classes else "removed"
        yield filled_grid(("cut", "between", "<= cut", "> cut", measure, ""), rows, "><<<><")
        yield from not_shown(len(gains) - limit, "weaker cut")

    def _counts(self, stats: Sequence[float]) -> list[float]:
        return [stats[index] for index in class_order(self.schema.target)]

    def _h(self, counts: Sequence[float]) -> float:
        return entropy(counts=counts, base=self.unit.base)


def _event(branch: Branch, value: str) -> str:
    """Return such as "X=a" or "X <= 2", for a formula."""
    is_side = isinstance(branch.condition, Interval)
    return "X" + verbatim(f" {value}") if is_side else f"X={verbatim(value)}"
