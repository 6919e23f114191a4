"""The view of a logistic regression: its odds ratios, worked steps and reasons."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from msgspec import structs, to_builtins

from plainfit.models.equation import INTERCEPT, Equation
from plainfit.models.fitted import Fitted
from plainfit.models.linear import Inference
from plainfit.models.logistic import Iteration, Logistic, OddsInference
from plainfit.models.reasons import usual_values
from plainfit.table.dataset import Dataset
from plainfit.views.document import Block, Formula, Grid, Heading, Lines, Paragraph
from plainfit.views.formulas import equation_lines, equation_text, term_text
from plainfit.views.graph import Graph
from plainfit.views.kinds import linear
from plainfit.views.kinds.linear import RegressionView
from plainfit.views.sizing import sizing_blocks
from plainfit.views.words import count, counted, ratio_text, rounded

_MOST_CLASSES = 3
_NARROW = 11
"""Beside longer names, a screen has no room for z."""


def facts(model: Logistic, fitted: Fitted) -> dict[str, Any]:
    names, fit = fitted.schema.target.class_names, model.summary
    texts = {names[place]: equation_text(each) for place, each in model.by_class.items()}
    return {
        "equation": next(iter(texts.values())) if model.link == "logit" else texts,
        "coefficients": to_builtins(model.inference(fitted.schema)),
        "fit": {**to_builtins(fit), "p_value": model.p_value()},
        **linear.equation_facts(model),
        "separating": list(model.separating),
    }


def describe(model: Logistic, fitted: Fitted, whole: bool) -> list[Block]:
    schema, most = fitted.schema, None if whole else linear.MOST_TERMS
    rows = model.inference(schema, as_written=True)
    shown = [*model.by_class.items()][: None if whole else _MOST_CLASSES]
    blocks: list[Block] = []
    for place, exact in shown:
        equation = linear.printed(exact, model, scale=10.0)
        own, rows = rows[: len(exact.terms)], rows[len(exact.terms) :]
        blocks.append(
            Lines(equation_lines(equation, fitted, most, left=_left(model, fitted, place)))
        )
        named = linear.as_printed(own, equation, schema)[:most]
        has_room = whole or all(len(row.term) <= _NARROW for row in named)
        blocks.append(coefficient_grid(named, with_z=has_room))
    if hidden := len(model.by_class) - len(shown):
        blocks.append(Paragraph(f"Use --all to see the other {counted(hidden, 'equation')}."))
    return [
        *blocks,
        Paragraph(" ".join(_reading(model, fitted))),
        Paragraph(" ".join(_summary(model, fitted))),
        *linear.footnotes(model, fitted, whole),
    ]


def lines(model: Logistic, fitted: Fitted) -> Iterator[str]:
    """Yield every equation, with all its digits."""
    for place, equation in model.by_class.items():
        yield from equation_lines(equation, fitted, left=_left(model, fitted, place))


def grid_by_class(rows: Sequence[OddsInference]) -> Grid:
    """Return one table of all the coefficients, which names their classes if there are several."""
    grid = coefficient_grid(rows)
    if len({row.label for row in rows}) < 2:
        return grid
    body = tuple((str(row.label), *cells) for row, cells in zip(rows, grid.rows, strict=True))
    return Grid(("class", *grid.header), body, "<" + grid.align)


def coefficient_grid(rows: Sequence[Inference], with_z: bool = True) -> Grid:
    def cells(row: Inference) -> tuple[str, ...]:
        ends = () if row.term == INTERCEPT.name else (row.estimate, row.low, row.high)
        ratios = ["" if end is None else ratio_text(end) for end in ends] or [""] * 3
        return (
            *linear.tested_cells(structs.replace(row, estimate=float(f"{row.estimate:.5g}"))),
            *ratios,
        )

    statistic = "t" if any(row.df for row in rows) else "z"
    header = ("term", "estimate", "std. error", statistic, "p", "odds ratio", "95% low", "high")
    tested = [place for place, name in enumerate(header) if with_z or name != statistic]
    kept = tested if any(row.std_error for row in rows) else [0, 1, 5]
    top, *body = (tuple(line[i] for i in kept) for line in (header, *map(cells, rows)))
    return Grid(top, tuple(body), "<" + ">" * (len(top) - 1))


def _left(model: Logistic, fitted: Fitted, place: int) -> str:
    name = fitted.schema.target.class_names[place]
    return f"log-odds of {name}" if model.link == "logit" else f"score of {name}"


def _reading(model: Logistic, fitted: Fitted) -> Iterator[str]:
    target = fitted.schema.target
    if model.link == "logit":
        name = target.class_names[model.positive]
        yield f"The chance that {target.name} is {name} is 1 / (1 + exp(-log-odds))."
        yield "A unit more of a term multiplies the odds by its odds ratio."
    else:
        base = target.class_names[model.base]
        yield f"A score is the log-odds of its class against {base}, whose own score is 0."
        yield "A class's chance is exp(its score) over the sum of that for every class."


def _summary(model: Logistic, fitted: Fitted) -> Iterator[str]:
    fit = model.summary
    yield (
        f"In training, deviance {rounded(fit.deviance, 6)}, "
        f"against {rounded(fit.null_deviance, 6)} with no columns."
    )
    if (p := model.p_value()) is not None:
        fall = rounded(max(fit.null_deviance - fit.deviance, 0))
        yield f"Likelihood-ratio χ²({count(fit.model_df)}) {fall}, p {linear.p_text(p)}."
    yield from linear.caveats(model, fitted)
    if 0 < len(model.shrunk) < model.size:
        yield "Terms with no standard error separate the classes, and are shrunk."
    elif model.shrunk:
        yield "Because of the separation, the estimates are shrunk and have no standard errors."
    if model.groups or model.weighted:
        yield from linear.design_sentences(model, model.inference(fitted.schema))
    elif model.robust and not model.ridge and len(model.shrunk) < model.size:
        yield "Standard errors are robust (the sandwich estimator, HC0)."


def worked_steps(
    model: Logistic, fitted: Fitted, steps: tuple[Iteration, ...], limit: int
) -> Iterator[Block]:
    yield from _derivation(model, fitted)
    if steps:
        yield from _iterations(model, fitted, steps, limit)
    if fitted.sizing:
        yield Heading(f"The loss at each {fitted.sizing.unit}")
        yield from sizing_blocks(fitted, whole=True)


def _derivation(model: Logistic, fitted: Fitted) -> Iterator[Block]:
    names = fitted.schema.target.class_names
    yield Heading("The likelihood, and where it is greatest")
    if model.link == "logit":
        yield Paragraph(
            f"Y is 1 where the class is {names[model.positive]} and 0 elsewhere, and X holds the "
            "terms. The likelihood L is the chance of all these labels, given the coefficients θ."
        )
        lines = {
            "Row i's chance": "pᵢ = 1/(1 + exp(−xᵢᵀθ))",
            "The log-likelihood": "ln L = Σ (yᵢ ln pᵢ + (1 − yᵢ) ln(1 − pᵢ))",
            "Its gradient": "g = Xᵀ(Y − p)",
            "Its curvature": "H = XᵀVX",
            "V is diagonal": "Vᵢᵢ = pᵢ(1 − pᵢ)",
        }
    else:
        yield Paragraph(
            f"X holds the terms. Class k has coefficients θₖ, and those of {names[model.base]} "
            "are 0. Yₖ is 1 where the class is k, and the likelihood L is the chance of all labels."
        )
        lines = {
            "Row i's chance of k": "pᵢₖ = exp(xᵢᵀθₖ) / Σⱼ exp(xᵢᵀθⱼ)",
            "The log-likelihood": "ln L = Σᵢ Σₖ yᵢₖ ln pᵢₖ",
            "Its gradient": "gₖ = Xᵀ(Yₖ − pₖ)",
            "Its curvature": "Hⱼₖ = XᵀVⱼₖX",
            "Vₖₖ has the diagonal": "pₖ(1 − pₖ)",
            "Any other Vⱼₖ has": "−pⱼpₖ",
        }
    lines["Newton's step"] = "Δθ = H⁻¹g"
    yield Formula(tuple(lines.values()), labels=tuple(lines))
    yield Paragraph(
        "No formula gives the θ at which g is zero, so the step is repeated until it vanishes. "
        "A step that makes the fit worse is halved. The deviance is −2 ln L."
        + " Each row's part in these sums is multiplied by its weight." * model.weighted
        + " A penalty on the squared coefficients is added to it."
        * bool(model.ridge or model.shrunk)
    )


def _iterations(
    model: Logistic, fitted: Fitted, steps: tuple[Iteration, ...], limit: int
) -> Iterator[Block]:
    place, equation = next(
        (k, each) for k, each in model.by_class.items() if len(each.terms) == model.size
    )
    names = [term_text(term, fitted.schema) for term in equation.terms[: max(limit // 3, 1)]]
    rows = tuple(
        (
            str(number),
            rounded(step.deviance, 9),
            *(f"{c:z.6g}" for c in step.coefficients[: len(names)]),
        )
        for number, step in enumerate(steps)
    )
    yield Heading("Newton's iterations")
    yield Grid(("step", "deviance", *names), rows, ">" * (2 + len(names)))
    sentences = []
    if model.link != "logit":
        sentences.append(
            f"These are the coefficients of {fitted.schema.target.class_names[place]}."
        )
    if hidden := model.size - len(names):
        sentences.append(f"{counted(hidden, 'more term')} not shown: --all shows more.")
    if not (model.ridge or model.robust or len(model.shrunk) == model.size):
        sentences.append("The standard errors are the roots of the diagonal of the last H⁻¹.")
    if sentences:
        yield Paragraph(" ".join(sentences))


class LogisticView(RegressionView[Logistic]):
    @property
    def title(self) -> str:
        return f"a logistic regression on {self.size_text}"

    @property
    def sum_name(self) -> str:
        return "log-odds"

    def inference(self) -> Sequence[Inference]:
        return self.model.inference(self.fitted.schema, as_written=True)

    def curve(self, name: str, data: Dataset | None, phone: bool) -> str:
        from plainfit.views.kinds.linear_charts import chance_svg

        return chance_svg(self.fitted, self.model, name, data, phone=phone)

    def describe(self, *, whole: bool = False) -> list[Block]:
        return describe(self.model, self.fitted, whole)

    def on_page(self) -> list[Block]:
        return (
            self.describe(whole=self.model.parts <= 500)
            if self.model.link == "softmax"
            else super().on_page()
        )

    def facts(self) -> dict[str, Any]:
        return facts(self.model, self.fitted)

    def worked_steps(self, steps: Any, limit: int) -> Iterable[Block]:
        return worked_steps(self.model, self.fitted, steps, limit)

    def usual(self, equation: Equation) -> Sequence[float]:
        """Return each number at its mean, and each level at its share of the training rows."""
        return usual_values(equation, self.model.shares)

    def references(self) -> Mapping[str, str]:
        terms = (term for equation in self.equations for term in equation.terms)
        mixed = (name for term in terms if term.name in self.model.shares for name in term.columns)
        return {**super().references(), **dict.fromkeys(mixed, "the average")}

    def graph(self) -> "Graph":
        from plainfit.views.graph import Box, Graph

        return Graph([Box(tuple(lines(self.model, self.fitted)), is_answer=True)])
