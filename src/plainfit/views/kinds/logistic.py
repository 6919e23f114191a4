"""The view of a logistic regression: its odds ratios, worked steps and reasons."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from msgspec import to_builtins

from plainfit.models.equation import Equation
from plainfit.models.fitted import Fitted
from plainfit.models.linear import Inference
from plainfit.models.logistic import Logistic, OddsInference
from plainfit.models.reasons import usual_values
from plainfit.table.dataset import Dataset
from plainfit.table.floats import rounded
from plainfit.table.names import counted
from plainfit.views.document import Block, Grid, Lines, Paragraph
from plainfit.views.formulas import equation_lines, equation_text
from plainfit.views.graph import Box, Graph
from plainfit.views.kinds import linear, newton_steps
from plainfit.views.kinds.linear import RegressionView
from plainfit.views.words import count

_MOST_CLASSES = 3


def facts(model: Logistic, fitted: Fitted) -> dict[str, Any]:
    names, fit = fitted.schema.target.class_names, model.summary
    texts = {names[index]: equation_text(each) for index, each in model.by_class.items()}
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
    for index, exact in shown:
        equation = linear.printed(exact, model, scale=10.0)
        own, rows = rows[: len(exact.terms)], rows[len(exact.terms) :]
        blocks.append(
            Lines(equation_lines(equation, fitted, most, left=_left(model, fitted, index)))
        )
        named = linear.as_printed(own, equation, schema)[:most]
        blocks.append(linear.ratio_grid(named, "odds ratio", whole))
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
    for index, equation in model.by_class.items():
        yield from equation_lines(equation, fitted, left=_left(model, fitted, index))


def grid_by_class(rows: Sequence[OddsInference]) -> Grid:
    """Return one table of all the coefficients, which names their classes if there are several."""
    grid = linear.ratio_grid(rows, "odds ratio")
    if len({row.label for row in rows}) < 2:
        return grid
    body = tuple((str(row.label), *cells) for row, cells in zip(rows, grid.rows, strict=True))
    return Grid(("class", *grid.header), body, "<" + grid.align)


def _left(model: Logistic, fitted: Fitted, index: int) -> str:
    name = fitted.schema.target.class_names[index]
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
    yield linear.deviance_sentence(fit.deviance, fit.null_deviance)
    if (p := model.p_value()) is not None:
        fall = rounded(max(fit.null_deviance - fit.deviance, 0))
        yield f"Likelihood-ratio χ²({count(fit.model_df)}) {fall}, p {linear.p_text(p)}."
    yield from linear.caveats(model, fitted)
    if 0 < len(model.shrunk) < model.size:
        yield "Terms with no standard error separate the classes, and are shrunk."
    elif model.shrunk:
        yield "Because of the separation, the estimates are shrunk and have no standard errors."
    if model.groups or model.weighted:
        yield from linear.design_sentences(model, model.inference(fitted.schema), fitted)
    elif model.robust and not model.ridge and len(model.shrunk) < model.size:
        yield linear.ROBUST_HC0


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
        return newton_steps.logistic_steps(self.model, self.fitted, steps, limit)

    def usual(self, equation: Equation) -> Sequence[float]:
        """Return each number at its mean, and each level at its share of the training rows."""
        return usual_values(equation, self.model.shares)

    def references(self) -> Mapping[str, str]:
        terms = (term for equation in self.equations for term in equation.terms)
        mixed = (name for term in terms if term.name in self.model.shares for name in term.columns)
        return {**super().references(), **dict.fromkeys(mixed, "the average")}

    def graph(self) -> Graph:
        return Graph([Box(tuple(lines(self.model, self.fitted)), is_answer=True)])
