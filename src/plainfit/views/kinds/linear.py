"""The view of a linear model, and the parts that logistic regression shares."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import ceil, log10, prod
from typing import Any, TypeVar

from msgspec import structs, to_builtins

from plainfit.errors import listing
from plainfit.models.conditions import Among
from plainfit.models.equation import INTERCEPT, Equation, Function, Power, Term
from plainfit.models.fitted import Fitted
from plainfit.models.linear import Inference, Linear
from plainfit.models.logistic import Logistic, Regression
from plainfit.table.dataset import Dataset
from plainfit.table.floats import rounded
from plainfit.table.names import counted
from plainfit.table.schema import Schema
from plainfit.views.document import Block, Grid, Lines, Paragraph
from plainfit.views.findings import Highlight, ReportSegment
from plainfit.views.formulas import (
    equation_lines,
    equation_text,
    family_text,
    notation,
    response_text,
    term_text,
)
from plainfit.views.graph import Box, Graph
from plainfit.views.kinds import linear_steps as worked
from plainfit.views.kinds import newton_steps
from plainfit.views.kinds.linear_shape import (
    curve_column,
    curve_sentence,
    linear_of,
    may_be_zero,
    nonlinear_columns,
    span_of,
)
from plainfit.views.kinds.sums import SumView, reference_text
from plainfit.views.words import cell_text, count, ratio_text, significant

MOST_TERMS = 50
_PRINTED_ERROR = 1e-7
"""The most that printing may move a sum in the training range, as a share of its scale."""
_NOISE = 1e-13
_NARROW = 21
"""Beside a longer term and name of the ratio, a screen has no room for the test statistic."""
ROBUST_HC0 = "Standard errors are robust (the sandwich estimator, HC0)."


def printed(equation: Equation, model: Regression, scale: float) -> Equation:
    """Return the equation with only as many digits as it takes to reproduce the predictions."""
    allowed = _PRINTED_ERROR * scale / max(model.size, 1)

    def shortened(term: Term, coefficient: float) -> float:
        if not allowed or any(isinstance(factor, Function) for factor in term.factors):
            return coefficient
        powers = (factor for factor in term.factors if isinstance(factor, Power))
        size = abs(coefficient) * prod(_reach(power, model) for power in powers)
        digits = ceil(min(max(log10(max(size / allowed, 1)), 5), 16))
        return 0.0 if size < _NOISE * scale else float(f"{coefficient:.{digits}e}")

    coefficients = tuple(map(shortened, equation.terms, equation.coefficients))
    return structs.replace(equation, coefficients=coefficients)


def _reach(power: Power, model: Regression) -> float:
    return prod([max(abs(end - power.centre) for end in model.ranges[power.column])] * power.power)


def as_printed(rows: Sequence[Inference], equation: Equation, schema: Schema) -> list[Inference]:
    """Return the rows under the names in a printed equation, and without what it calls zero."""
    named = []
    for row, term, coefficient in zip(rows, equation.terms, equation.coefficients, strict=True):
        name = term_text(term, schema) if row.term == term.name else row.term
        is_noise = not coefficient and not row.std_error
        named.append(
            Inference(name, 0.0, row.std_error) if is_noise else structs.replace(row, term=name)
        )
    return named


def tested_cells(row: Inference) -> tuple[str, ...]:
    """Return the term, its estimate, its standard error, t or z, and p."""
    p = "" if row.p is None else p_text(row.p)
    return (
        row.term,
        significant(row.estimate, 6),
        significant(row.std_error, 4),
        significant(row.t, 3),
        p,
    )


def p_text(p: float) -> str:
    return "<0.0001" if p < 1e-4 else f"{p:.4f}"


def caveats(model: Regression, fitted: Fitted) -> Iterator[str]:
    if model.ridge:
        how = "" if fitted.options.get("standardize", True) else " as they stand, the intercept too"
        yield (
            f"Ridge {rounded(model.ridge, 3)} shrinks the estimates{how}, "
            "so they have no valid standard errors, p-values or intervals."
        )
    elif model.degree_was_chosen:
        yield "The degree was chosen on these same rows, so p-values and intervals are optimistic."


def design_sentences(model: Regression, rows: Sequence[Inference], fitted: Fitted) -> Iterator[str]:
    """Yield how the standard errors allow for weights or groups."""
    if not model.groups:
        if any(row.std_error for row in rows):
            yield "Standard errors allow for the weights (the sandwich estimator, HC3)."
        return
    if freedoms := sorted(round(row.df) for row in rows if row.df):
        ends = " to ".join(map(count, dict.fromkeys((freedoms[0], freedoms[-1]))))
        what = counted(model.groups, "group") + " and the weights" * model.weighted
        degrees = "1 degree" if ends == "1" else f"{ends} degrees"
        yield f"Standard errors allow for the {what} (CR2), with {degrees} of freedom."
    if any(row.std_error is None for row in rows) and not model.shrunk:
        lost_a_level = any(note.topic == "No rows" for note in fitted.notes)
        basis = "the earlier model, or on a single group," if lost_a_level else "a single group"
        yield f"An estimate that rests on {basis} has no standard error."


def equation_facts(model: Regression) -> dict[str, Any]:
    return {
        "degree": model.degree,
        "ridge": model.ridge,
        "robust": model.robust,
        **({"groups": model.groups} if model.groups else {}),
        "base_levels": model.bases,
        "blanks_count_as": fills(model),
        "left_out": list(model.left_out),
    }


def fills(model: Regression) -> dict[str, float]:
    factors = (factor for equation in model.equations for factor in equation.factors)
    return {each.column: each.fill for each in factors if isinstance(each, Power | Function)}


def footnotes(model: Regression, fitted: Fitted, whole: bool) -> list[Paragraph]:
    """Return how the terms are read. Blanks are spoken of if training had some, or if `whole`."""
    schema, sentences = fitted.schema, [*notation(model.equations, fitted)]
    most = len(schema.columns) if whole else 8
    if model.bases:
        bases = ", ".join(f"{name}={level}" for name, level in model.bases.items())
        sentences.append(f"Base levels: {bases}.")
        if whole or any(schema[name].missing for name in model.bases):
            sentences.append(_unseen_sentence(model))
    if ordered := [name for name in model.bases if schema[name].ordered]:
        sentences.append("The steps of an ordered column add up: >= is that level or a higher one.")
        terms = (term.name for equation in model.equations for term in equation.terms)
        if any(term.startswith(tuple(f"{name}<=" for name in ordered)) for term in terms):
            sentences.append("Below the base, <= is that level or a lower one.")
    means = fills(model).items()
    if shown := [(n, fill) for n, fill in means if whole or schema[n].missing or schema[n].special]:
        listed = listing((f"{name} {cell_text(fill, name, schema)}" for name, fill in shown), most)
        code = " or special code" * any(schema[name].special for name, _ in shown)
        sentences.append(f"A blank number{code} counts as its column's mean ({listed}).")
    if not whole and model.size > MOST_TERMS:
        sentences.append(f"Use --all to see all {model.size:,} terms.")
    return [Paragraph(" ".join(sentences))] if sentences else []


def _unseen_sentence(model: Regression) -> str:
    if not any(equation.fallbacks for equation in model.equations):
        return "A blank or unseen level with no term counts as the base."
    return "A blank or a level that training lacked counts as its column's average."


def facts(fitted: Fitted) -> dict[str, Any]:
    model = linear_of(fitted)
    fit = {**to_builtins(model.summary), "f_p_value": model.f_p_value()}
    if model.quasi:
        fit = {key: fit[key] for key in ("rows", "residual_df", "model_df")}
        fit |= {
            **to_builtins(model.quasi),
            "d2": model.quasi.d2,
            "balance": model.equation.smearing,
        }
    return {
        "equation": equation_text(model.equation),
        "coefficients": to_builtins(model.inference()),
        "fit": fit,
        **equation_facts(model),
        "influential_rows": to_builtins(list(model.influential)),
    }


def printed_equation(fitted: Fitted) -> Equation:
    model = linear_of(fitted)
    scale = fitted.target_stats[1] if model.equation.smearing is None else 1.0
    return printed(model.equation, model, scale)


def describe(fitted: Fitted, whole: bool) -> list[Block]:
    model, most = linear_of(fitted), None if whole else MOST_TERMS
    equation, rows = printed_equation(fitted), model.inference(as_written=True)
    sentences = [*_summary(model), *_quasi_summary(model, fitted), *caveats(model, fitted)]
    if model.groups or model.weighted:
        sentences += design_sentences(model, rows, fitted)
    elif model.robust and model.quasi:
        sentences.append(ROBUST_HC0)
    elif model.robust and not model.ridge:
        sentences.append("Standard errors and F are robust to unequal variances (HC3).")
    if equation.smearing is not None and not model.quasi:
        sentences.insert(0, f"These figures are of the fit to ln({fitted.schema.target.name}).")
    if any(row.term != term.name for row, term in zip(rows, equation.terms, strict=True)):
        sentences.insert(0, "The table has the same curve as the equation, in plain powers.")
    named = as_printed(rows, equation, fitted.schema)[:most]
    return [
        Lines(equation_lines(equation, fitted, most)),
        ratio_grid(named, "factor", whole) if model.quasi else coefficient_grid(named),
        *([Paragraph(" ".join(sentences))] if sentences else []),
        *footnotes(model, fitted, whole),
    ]


def coefficient_grid(rows: Sequence[Inference]) -> Grid:
    if not any(row.std_error for row in rows):
        return Grid(("term", "estimate"), tuple(tested_cells(row)[:2] for row in rows), "<>")
    header = ("term", "estimate", "std. error", "t", "p", "95% low", "high")
    cells = (
        (*tested_cells(row), significant(row.low, 4), significant(row.high, 4)) for row in rows
    )
    return Grid(header, tuple(cells), "<>>>>>>")


def ratio_grid(rows: Sequence[Inference], ratio: str, whole: bool = True) -> Grid:
    """Return the coefficients of a logarithm, with their exponentials under the heading `ratio`."""

    def cells(row: Inference) -> tuple[str, ...]:
        ends = () if row.term == INTERCEPT.name else (row.estimate, row.low, row.high)
        ratios = ["" if end is None else ratio_text(end) for end in ends] or [""] * 3
        return *tested_cells(structs.replace(row, estimate=float(f"{row.estimate:.5g}"))), *ratios

    statistic = "t" if any(row.df for row in rows) else "z"
    header = ("term", "estimate", "std. error", statistic, "p", ratio, "95% low", "high")
    has_room = whole or all(len(row.term) + len(ratio) <= _NARROW for row in rows)
    tested = [index for index, name in enumerate(header) if has_room or name != statistic]
    kept = tested if any(row.std_error for row in rows) else [0, 1, 5]
    top, *body = (tuple(line[i] for i in kept) for line in (header, *map(cells, rows)))
    return Grid(top, tuple(body), "<" + ">" * (len(top) - 1))


def _quasi_summary(model: Linear, fitted: Fitted) -> Iterator[str]:
    if not (fit := model.quasi):
        return
    what = "rate" if fitted.schema.target.exposure else "mean"
    yield f"A unit more of a term multiplies the {what} by its factor."
    if model.equation.smearing != 1:
        yield "The number before exp makes the training rows' expected total equal their actual."
    explained = "" if fit.d2 is None else f": D² {_share(fit.d2)}"
    yield deviance_sentence(fit.deviance, fit.null_deviance, explained)
    if fit.dispersion is not None:
        is_used = not model.robust and any(each.std_error for each in model.coefficients)
        use = ", which the standard errors allow for" * is_used
        yield f"Pearson's dispersion is {rounded(fit.dispersion)}{use}."
    if 0 < len(model.shrunk) < model.size:
        yield "Terms with no standard error are shrunk."


def deviance_sentence(deviance: float, null: float, end: str = "") -> str:
    return (
        f"In training, deviance {rounded(deviance, 6)}, "
        f"against {rounded(null, 6)} with no columns{end}."
    )


def _summary(model: Linear) -> Iterator[str]:
    fit = model.summary
    if fit.r2 is not None:
        adjusted = "" if fit.adjusted_r2 is None else f", adjusted {_share(fit.adjusted_r2)}"
        origin = "" if INTERCEPT in model.equation.terms else " (about zero: there is no intercept)"
        yield f"In training, R² {_share(fit.r2)}{adjusted}{origin}."
    if fit.residual_error == 0:
        yield "The fit is exact: it leaves no residual error."
    elif fit.residual_error is not None:
        freedom = counted(fit.residual_df, "degree")
        yield f"Residual standard error {rounded(fit.residual_error)} on {freedom} of freedom."
    if (p := model.f_p_value()) is not None:
        test = f"F({fit.model_df:,}, {count(fit.residual_df)})"
        yield f"{test} {significant(fit.f, 4)}, p {p_text(p)}."


def _share(r2: float) -> str:
    """Return R² with enough places that a near miss does not read as 1."""
    return f"{r2:.{min(max(4, 1 - int(log10(1 - r2))), 15) if r2 < 1 else 0}f}"


Kind = TypeVar("Kind", bound=Linear | Logistic)


class RegressionView(SumView[Kind]):
    @property
    def title(self) -> str:
        return f"an equation of {self.size_text}"

    @property
    def sum_name(self) -> str:
        """What the terms add up to."""
        raise NotImplementedError

    def inference(self) -> Sequence[Inference]:
        """Return the coefficients of the equation's own terms."""
        raise NotImplementedError

    def curve(self, name: str, data: Dataset | None, phone: bool) -> str:
        """Return the picture of a model of that one column."""
        raise NotImplementedError

    def on_page(self) -> list[Block]:
        return self.describe(whole=MOST_TERMS < self.model.size <= 300)

    def picture(self, name: str, data: Dataset | None, *, phone: bool = False) -> str | None:
        from plainfit.views.kinds.linear_charts import coefficients_svg
        from plainfit.views.pictures.charts import bars_svg

        model, shape = self.model, self._shape
        if name == "model" and shape == "curve":
            return self.curve(model.used_columns[0], data, phone)
        if name == "model" and shape == "columns":
            deviations = [variance**0.5 for variance in model.variances.values()]
            return bars_svg([*model.variances], deviations, f"typical change in {self.sum_name}")
        if name not in ("model", "coefficients") or len(model.equations) > 1:
            return None
        (equation,) = model.equations
        rows = as_printed(self.inference(), equation, self.fitted.schema)
        pairs = zip(rows, equation.terms, strict=True)
        spanned = [(row, span_of(term, model)) for row, term in pairs if term.factors]
        return coefficients_svg(spanned, self.sum_name, phone=phone)

    def caption(self, data: Dataset | None) -> str:
        from plainfit.views.pictures.charts import sampling_remark

        if self._shape == "curve":
            dots = sampling_remark(data)
            if data is not None and self.fitted.schema.target.power:
                dots = " Each dot is the actual figure for a range of rows."
            return f"The fitted curve over the training range.{dots}"
        if self._shape == "columns":
            return (
                "The standard deviation, over the training rows, of each column's terms together."
            )
        caption = "Each coefficient times the training range of its term, so that they compare."
        if any(row.std_error for row in self.inference()):
            caption += " Lines are 95% intervals; a hollow dot may be zero."
        return caption

    @property
    def bases(self) -> Mapping[str, str]:
        return self.model.bases

    def references(self) -> Mapping[str, str]:
        numbers = fills(self.model).items()
        return {n: reference_text(fill, self.fitted.schema[n]) for n, fill in numbers} | {
            **self.bases
        }

    def can_highlight(self, index: int) -> bool:
        """Return whether a term is a level or a plain slope, and its interval excludes zero."""
        factor, row = self.equations[0].terms[index].factors[0], self.inference()[index]
        is_plain = isinstance(factor, Among | Power)
        could_be_zero = may_be_zero(row, self.inference())
        return is_plain and not could_be_zero and factor.column not in nonlinear_columns(self.model)

    def finding(self, segments: Sequence[ReportSegment]) -> tuple[str, Sequence[Highlight]]:
        sentence, highlights = super().finding(segments)
        if self._shape == "curve":
            sentence = curve_sentence(self.fitted, self.model)
        return sentence, highlights

    @property
    def _shape(self) -> str:
        """What is drawn: a curve, each term, or, where terms mean little alone, each column."""
        if len(self.model.equations) > 1:
            return "columns"
        if curve_column(self.model):
            return "curve"
        return "columns" if nonlinear_columns(self.model) and self.model.variances else "terms"


class LinearView(RegressionView[Linear]):
    @property
    def title(self) -> str:
        if not self.model.quasi:
            return super().title
        return f"a {family_text(self.fitted.schema.target)} regression on {self.size_text}"

    @property
    def sum_name(self) -> str:
        name = response_text(self.fitted.schema.target)
        return name if self.model.equation.smearing is None else f"ln({name})"

    def inference(self) -> Sequence[Inference]:
        return self.model.inference(as_written=True)

    def curve(self, name: str, data: Dataset | None, phone: bool) -> str:
        from plainfit.views.kinds.linear_charts import curve_svg

        return curve_svg(self.fitted, name, data, phone=phone)

    def describe(self, *, whole: bool = False) -> list[Block]:
        return describe(self.fitted, whole)

    def facts(self) -> dict[str, Any]:
        return facts(self.fitted)

    def worked_steps(self, steps: Any, limit: int) -> Iterable[Block]:
        if self.model.quasi:
            return newton_steps.log_link_steps(self.model, self.fitted, steps, limit)
        return worked.worked_steps(self.fitted, steps, limit)

    def picture(self, name: str, data: Dataset | None, *, phone: bool = False) -> str | None:
        from plainfit.views.kinds.linear_charts import degrees_svg

        if name == "degrees":
            return degrees_svg(self.fitted, data, phone=phone)
        return super().picture(name, data, phone=phone)

    def graph(self) -> Graph:
        return Graph([Box(equation_lines(self.model.equation, self.fitted), is_answer=True)])
