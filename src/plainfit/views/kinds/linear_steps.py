"""Least squares worked by hand: from the squared error to the normal equations and θ."""

from collections.abc import Iterator, Sequence

import numpy as np
from msgspec import structs

from plainfit.arrays import Floats
from plainfit.models.fitted import Fitted
from plainfit.models.linear import Linear
from plainfit.models.records import Sizing
from plainfit.models.steps import LinearSteps
from plainfit.table.floats import rounded
from plainfit.table.names import counted
from plainfit.views.characters import width
from plainfit.views.document import Block, Formula, Grid, Heading, Paragraph
from plainfit.views.formulas import term_text
from plainfit.views.text import SCREEN

_MOST_CONDITION = 1e8
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


def worked_steps(fitted: Fitted, steps: object, limit: int) -> list[Block]:
    model = fitted.predictor
    assert isinstance(model, Linear) and isinstance(steps, LinearSteps)
    steps, names = _cleaned(steps), [term_text(t, fitted.schema) for t in model.equation.terms]
    return [
        *_derivation(model, steps, fitted),
        *_matrices(model, names, steps, limit),
        *_inverse(model, names, steps, limit),
        *_solution(model, names, steps, limit),
        *(_trials(fitted.sizing) if fitted.sizing else []),
    ]


def _normal(model: Linear, steps: LinearSteps) -> str:
    return f"(Xᵀ{'W' * steps.is_weighted}X{' + P' * bool(model.ridge)})"


def _derivation(model: Linear, steps: LinearSteps, fitted: Fitted) -> Iterator[Block]:
    w = "W" * steps.is_weighted
    normal = _normal(model, steps)
    penalty, slope = (" + θᵀPθ", " + 2Pθ") if model.ridge else ("", "")
    target = "the target" if model.equation.smearing is None else "the target's logarithm"
    scaled = " times each term's variance" * fitted.options.get("standardize", True)
    yield Heading("The squared error, and where it is least")
    yield Paragraph(
        f"Y holds {target} and X the terms, with a row for each row of the table. "
        "θ holds the coefficients, and e what they leave unexplained."
        + " W has the row weights on its diagonal." * steps.is_weighted
        + f" P is diagonal: the ridge{scaled}." * bool(model.ridge)
        + " A power is just one more column of X, so curves need nothing new." * (model.degree > 1)
    )
    lines = (
        ("The model", "Y = Xθ + e"),
        ("The squared error", f"S = (Y − Xθ)ᵀ{w}(Y − Xθ){penalty}"),
        ("Multiplied out", f"= Yᵀ{w}Y − Yᵀ{w}Xθ − θᵀXᵀ{w}Y + θᵀXᵀ{w}Xθ{penalty}"),
        ("The middle terms are equal", f"= Yᵀ{w}Y − 2θᵀXᵀ{w}Y + θᵀXᵀ{w}Xθ{penalty}"),
        ("Its gradient", f"∇S = 2Xᵀ{w}Xθ − 2Xᵀ{w}Y{slope}"),
        ("Zero: the normal equations", f"{normal}θ = Xᵀ{w}Y"),
        ("So", f"θ = {normal}⁻¹Xᵀ{w}Y"),
    )
    labels, formulas = zip(*lines, strict=True)
    yield Formula(formulas, labels)


def _matrices(model: Linear, names: list[str], steps: LinearSteps, limit: int) -> Iterator[Block]:
    w = "W" * steps.is_weighted
    columns, rows = names[: _columns_that_fit(names, steps, limit)], min(limit, len(steps.y))
    gap = ["..."] * (len(columns) < len(names))

    def row(matrix: Floats, index: int, *ends: float) -> tuple[str, ...]:
        return (*_figures(matrix[index, : len(columns)]), *gap, *_figures(ends))

    yield Heading("X and Y")
    ends = np.column_stack([steps.y, steps.weights])[:, : 1 + steps.is_weighted]
    header = (*columns, *gap, "Y", *["weight"] * steps.is_weighted)
    yield Grid(header, tuple(row(steps.x, i, *ends[i]) for i in range(rows)), ">" * len(header))
    if rows < model.summary.rows or gap:
        yield Paragraph(
            f"Shown: {rows:,} of {counted(model.summary.rows, 'row')} and {len(columns)} of "
            f"{counted(len(names), 'term')}. The sums below are over every row."
            + " Use --all to see more."
            * (rows < len(steps.y) or bool(gap))
        )
    yield Heading(f"Xᵀ{w}X and Xᵀ{w}Y")
    ends = np.column_stack([steps.xty, steps.penalty[: len(steps.xty)]])[:, : 1 + bool(model.ridge)]
    header = ("", *columns, *gap, f"Xᵀ{w}Y", *["P"] * bool(model.ridge))
    sums = tuple((names[i], *row(steps.xtx, i, *ends[i])) for i in range(min(limit, len(ends))))
    yield Grid(header, sums, "<" + ">" * (len(header) - 1))


def _columns_that_fit(names: list[str], steps: LinearSteps, limit: int) -> int:
    """Return how many fill a screen at the usual limit, and more in proportion to it."""
    cells = [[name, *_figures(steps.xtx[:limit, i])] for i, name in enumerate(names[:limit])]
    needed = np.cumsum([max(map(width, column)) + 2 for column in cells]).tolist()
    room = 5 * limit - max(map(width, names[:limit]), default=0)
    return max(sum(cells <= room for cells in needed), 1)


def _inverse(model: Linear, names: list[str], steps: LinearSteps, limit: int) -> Iterator[Block]:
    """Yield the inverse and its product with XᵀY, if they are small and their digits are sure."""
    if not 0 < len(names) <= min(max(limit // 2, 2), len(steps.xty)):
        return
    matrix = steps.xtx + np.diag(steps.penalty)
    scales = np.outer(*[np.sqrt(np.diag(matrix))] * 2)
    if np.linalg.cond(matrix / scales) > _MOST_CONDITION:
        return
    inverse = _without_noise(np.linalg.inv(matrix / scales).astype(np.float64), 1.0) / scales
    rows = tuple((name, *_figures(row)) for name, row in zip(names, inverse, strict=True))
    needed = sum(max(map(width, column)) + 2 for column in zip(("", *names), *rows, strict=True))
    if needed > (room := max(SCREEN, 5 * limit)):
        return
    normal, w = _normal(model, steps), "W" * steps.is_weighted
    lines = []
    for index, (row, theta) in enumerate(zip(inverse, _theta(model, steps), strict=True)):
        pairs = zip(_figures(row), _figures(steps.xty), strict=True)
        products = " + ".join(f"{a} × {f'({b})' if b[0] == '-' else b}" for a, b in pairs)
        line = f"θ{str(index).translate(_SUBSCRIPTS)} = {products} = {_figures([theta])[0]}"
        lines.append(line.replace("+ -", "− ").replace(" -", " −").replace("(-", "(−"))
    fits = max(map(width, names)) + max(map(width, lines)) + 2 <= room
    yield Heading(f"{normal}⁻¹" + f", and its product with Xᵀ{w}Y" * fits)
    yield Grid(("", *names), rows, "<" + ">" * len(names))
    if fits:
        yield Formula(tuple(lines), tuple(names))


def _theta(model: Linear, steps: LinearSteps) -> Floats:
    theta = np.array(model.equation.coefficients)[: len(steps.xtx)]
    lengths = np.sqrt(np.diag(steps.xtx))
    return _without_noise(theta, np.abs(theta * lengths).max(initial=0) / lengths)


def _cleaned(steps: LinearSteps) -> LinearSteps:
    """Return the sums with zero in index of what is only the rounding of their parts."""
    count = len(steps.xtx)
    lengths = np.sqrt(np.diag(steps.xtx))
    xtx = steps.xtx.copy()
    xtx[:, :count] = _without_noise(xtx[:, :count], np.outer(lengths, lengths))
    size = np.abs(steps.xty / lengths).max(initial=0)
    return structs.replace(steps, xtx=xtx, xty=_without_noise(steps.xty, size * lengths))


def _without_noise(values: Floats, scales: Floats | float) -> Floats:
    return np.where(np.abs(values) < 1e-13 * scales, 0.0, values)


def _solution(model: Linear, names: list[str], steps: LinearSteps, limit: int) -> Iterator[Block]:
    equation, w = model.equation, "W" * steps.is_weighted
    theta, shown = np.array(equation.coefficients), min(limit, len(steps.xty))
    left = steps.xtx @ theta + (steps.penalty * theta)[: len(steps.xty)]
    lengths = np.sqrt(np.diag(steps.xtx))
    left = _without_noise(left, 100 * lengths * (lengths @ np.abs(theta[: len(lengths)])))
    theta = _theta(model, steps)
    rows = tuple((names[i], *_figures([theta[i], left[i], steps.xty[i]])) for i in range(shown))
    yield Heading("θ, and the check that it solves the equations")
    normal = f"(Xᵀ{w}X + P)θ" if model.ridge else f"Xᵀ{w}Xθ"
    yield Grid(("term", "θ", normal, f"Xᵀ{w}Y"), rows, "<>>>")
    yield Paragraph(
        f"The mean squared error is then {rounded(model.summary.training_mse, 6)}. Inverting XᵀX "
        "loses digits on awkward data, so plainfit reaches the same θ by factoring centred terms."
    )


def _trials(sizing: Sizing) -> Iterator[Block]:
    how = f"They were held out by {sizing.method}."
    if sizing.method == "leave-one-out":
        how = "Left out, a row would have the residual r / (1 − h), where h is its leverage."
    yield Heading(f"The error at each {sizing.unit}")
    yield Paragraph(
        "A freer equation always fits its own rows better, so each is judged on rows left out. "
        + how
    )
    rows = tuple(
        (
            rounded(trial.size, 3),
            rounded(trial.training, 6),
            rounded(trial.held_out, 6),
            "this model" * (trial.size == sizing.chosen),
        )
        for trial in sizing.trials
    )
    held_out = sizing.method if sizing.method == "leave-one-out" else "held-out"
    metric = sizing.metric.upper()
    yield Grid((sizing.unit, f"training {metric}", f"{held_out} {metric}", ""), rows, ">>><")


def _figures(values: Sequence[float] | Floats) -> list[str]:
    return [f"{value + 0.0:.7g}" for value in values]
