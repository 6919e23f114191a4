"""The candidate splits of a leaf, as a table and as the working of their information gain."""

from collections.abc import Mapping, Sequence

from plainfit.information import entropy
from plainfit.models.fitted import Fitted
from plainfit.models.steps import Branch, ColumnSplit
from plainfit.table.floats import rounded
from plainfit.table.names import counted
from plainfit.table.schema import Target
from plainfit.views.document import Block, Branching, Cell, Formula, Paragraph, filled_grid
from plainfit.views.pictures.outcomes import Measure
from plainfit.views.words import answer_text, count
from plainfit.views.working import Unit, class_order, counts_text, decimals, weighted_sum

CRITERIA = {
    "gini": "Gini impurity",
    "entropy": "entropy in bits",
    "squared_error": "squared error",
    "deviance": "deviance",
}
_MOST_BRANCHES = 6


def splits_blocks(
    fitted: Fitted, splits: Sequence[ColumnSplit], held_out: Mapping[str, float], criterion: str
) -> list[Block]:
    if not splits:
        return [Paragraph("No column can split these rows.")]
    measure, rows = Measure(fitted), list[tuple[Cell, ...]]()
    for split in splits:
        gains = gain_text(split.gain), gain_text(held_out.get(split.column))
        rows.append((Branching("", split.column), "", "", *gains))
        for branch in split.branches[:_MOST_BRANCHES]:
            text = answer_text(branch.condition, fitted.schema, most=4)
            figures = count(branch.weight), _outcome(branch, measure, fitted.schema.target)
            rows.append((Branching("  ", text), *figures, "", ""))
        if more := len(split.branches[_MOST_BRANCHES:]):
            rows.append((Branching("  ", counted(more, "more branch", "more branches")), *[""] * 4))
    title = "classes" if measure.overall is None else measure.title
    text = f"Gain is the {CRITERIA[criterion]} that a split removes, per row."
    if held_out:
        text += (
            " Held out is the same on a third of the rows, for the column's best split of the "
            "others. Below 0, that split made the answers worse."
        )
    header = ("", measure.rows_title, title, "gain", "held out")
    return [filled_grid(header, rows, "<>>>>"), Paragraph(text)]


def gain_text(gain: float | None) -> str:
    if gain is None:
        return ""
    return f"{gain:z.4f}" if abs(gain) < 10 else rounded(gain)


def _outcome(branch: Branch, measure: Measure, target: Target) -> str:
    if not measure.is_rate:
        return measure.text(branch.stats[0])
    if measure.positive is None:
        return counts_text(branch.stats, target)
    return measure.text(branch.stats[measure.positive] / branch.weight)


def entropy_working(counts: Sequence[float], target: Target) -> Formula:
    """Return H(Y) with the counts filled in."""
    ordered, unit = [counts[index] for index in class_order(target)], Unit()
    return Formula(
        (f"H(Y) = {unit.entropy_sum(ordered)}", f"= {unit.result(entropy(counts=counts))}")
    )


def gain_working(split: ColumnSplit) -> Formula:
    """Return H(Y|X) and the information gain with the counts filled in."""
    weights = [branch.weight for branch in split.branches]
    entropies = [entropy(counts=branch.stats) for branch in split.branches]
    classes = zip(*(branch.stats for branch in split.branches), strict=True)
    whole = entropy(counts=[*map(sum, classes)])
    left = sum(w * h for w, h in zip(weights, entropies, strict=True)) / sum(weights)
    return Formula(
        (
            f"H(Y|X) = {weighted_sum(weights, entropies)}",
            f"= {decimals(left)}",
            f"Gain = {decimals(whole)} − {decimals(left)} = {decimals(max(whole - left, 0))}",
        )
    )
