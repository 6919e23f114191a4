"""Maximum likelihood worked by hand: the likelihood, its derivatives, and Newton's iterations."""

from collections.abc import Iterator

from plainfit.models.equation import Equation
from plainfit.models.fitted import Fitted
from plainfit.models.linear import Linear
from plainfit.models.logistic import Iteration, Logistic, Regression
from plainfit.table.floats import rounded
from plainfit.table.names import counted
from plainfit.views.document import Block, Formula, Grid, Heading, Paragraph
from plainfit.views.formulas import family_text, term_text
from plainfit.views.sizing import sizing_blocks

_REPEATED = (
    "No formula gives the θ at which g is zero, so the step is repeated until it vanishes. "
    "A step that makes the fit worse is halved."
)
_POWER_SIGNS = {1.0: "", 2.0: "²"}
_BY_POWER = {
    1.0: ("yᵢ ln(yᵢ/μᵢ) − yᵢ + μᵢ", "wᵢ(yᵢ − μᵢ)", "wᵢμᵢ"),
    2.0: ("ln(μᵢ/yᵢ) + yᵢ/μᵢ − 1", "wᵢ(yᵢ − μᵢ)/μᵢ", "wᵢyᵢ/μᵢ"),
}
"""A row's half deviance, its score and its Hessian."""
_TWEEDIE = (
    "yᵢ²⁻ᵖ/((1 − p)(2 − p)) − yᵢμᵢ¹⁻ᵖ/(1 − p) + μᵢ²⁻ᵖ/(2 − p)",
    "wᵢ(yᵢ − μᵢ)μᵢ¹⁻ᵖ",
    "wᵢ((2 − p)μᵢ + (p − 1)yᵢ)μᵢ¹⁻ᵖ",
)


def logistic_steps(
    model: Logistic, fitted: Fitted, steps: tuple[Iteration, ...], limit: int
) -> Iterator[Block]:
    yield from _derivation(model, fitted)
    if steps:
        index, equation = next(p for p in model.by_class.items() if len(p[1].terms) == model.size)
        sentences = []
        if model.link != "logit":
            name = fitted.schema.target.class_names[index]
            sentences.append(f"These are the coefficients of {name}.")
        if _has_classical_errors(model):
            sentences.append("The standard errors are the roots of the diagonal of the last H⁻¹.")
        yield from _iterations(equation, fitted, steps, limit, sentences)
    yield from _trials(fitted)


def log_link_steps(
    model: Linear, fitted: Fitted, steps: tuple[Iteration, ...], limit: int
) -> Iterator[Block]:
    target = fitted.schema.target
    y = f"{target.name} divided by {target.exposure}" if target.exposure else target.name
    parts = [f"its {target.exposure}"] * bool(target.exposure) + ["its weight"] * model.weighted
    yield Heading("The deviance, and where it is least")
    yield Paragraph(
        f"Y holds {y}, X the terms and θ the coefficients. A row's weight w is "
        f"{' times '.join(parts) or 1}. In the {family_text(target)} family, a row's variance is "
        f"φμ{_POWER_SIGNS.get(target.power, 'ᵖ')}/w, where μ is its mean and φ the dispersion"
        + f", and p is {target.power:g}" * (target.power not in _POWER_SIGNS)
        + "."
    )
    deviance, residual, hessian = _BY_POWER.get(target.power, _TWEEDIE)
    lines = {
        "Row i's mean": "μᵢ = exp(xᵢᵀθ)",
        "The deviance": f"D = 2Σ wᵢ({deviance})",
        "The gradient of −D/2": "g = Xᵀr",
        "Where": f"rᵢ = {residual}",
        "Its curvature": "H = XᵀVX",
        "V is diagonal": f"Vᵢᵢ = {hessian}",
        "Newton's step": "Δθ = H⁻¹g",
    }
    yield Formula(tuple(lines.values()), labels=tuple(lines))
    yield Paragraph(_REPEATED + _penalty_sentence(model))
    sentences = []
    if _has_classical_errors(model):
        at = "" if target.power == 1 else ", with μ in place of y in V"
        sentences.append(
            "φ is estimated as Pearson's χ² over the rows less the terms. The standard errors are "
            f"the roots of the diagonal of φH⁻¹{at}."
        )
    yield from _iterations(model.equation, fitted, steps, limit, sentences)
    yield from _trials(fitted)


def _has_classical_errors(model: Regression) -> bool:
    return not (model.ridge or model.robust or len(model.shrunk) == model.size)


def _penalty_sentence(model: Regression) -> str:
    is_penalised = bool(model.ridge or model.shrunk)
    return " A penalty on the squared coefficients is added to the deviance." * is_penalised


def _trials(fitted: Fitted) -> Iterator[Block]:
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
        f"{_REPEATED} The deviance is −2 ln L."
        + " Each row's part in these sums is multiplied by its weight." * model.weighted
        + _penalty_sentence(model)
    )


def _iterations(
    equation: Equation,
    fitted: Fitted,
    steps: tuple[Iteration, ...],
    limit: int,
    sentences: list[str],
) -> Iterator[Block]:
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
    if hidden := len(equation.terms) - len(names):
        sentences = [f"{counted(hidden, 'more term')} not shown: --all shows more.", *sentences]
    if sentences:
        yield Paragraph(" ".join(sentences))
