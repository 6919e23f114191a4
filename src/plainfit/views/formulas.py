"""Equations and formulas as text that can be typed into a calculator, and as LaTeX."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

from plainfit.models.conditions import Condition
from plainfit.models.equation import Equation, Function, Power, Term, term_of
from plainfit.models.families import family_of
from plainfit.models.fitted import Fitted
from plainfit.table.dates import date_text
from plainfit.table.floats import exact
from plainfit.table.schema import Schema, Target
from plainfit.views.characters import pad, safe, width
from plainfit.views.document import Formula

_LINE = 76
_OPEN, _CLOSE = "\x02", "\x03"
"""They mark words. `safe` removes both from any text, so users' own cannot end the mark."""
_WORDS = f"{_OPEN}[^{_CLOSE}]*{_CLOSE}"
_SCREEN = 80
_LEAST_ROOM = 30
_NUMBER = r"\d+(?:,\d{3})*(?:\.\d+)?"
_TOKEN = re.compile(
    rf"(?P<words>{_WORDS})"
    rf"|(?P<mantissa>{_NUMBER})e(?P<power>[-+]?\d+)"
    rf"|(?P<above>{_NUMBER})/(?P<below>{_NUMBER})(?![\de])"
    rf"|(?P<number>{_NUMBER})"
    r"|(?P<raised>[⁰¹²³⁴-⁹⁺⁻ⁿᵀᵖ]+)|(?P<lowered>[₀-₉ₐ-ₜᵢⱼᵥ]+)"
    r"|(?P<hatted>ŷ|.\u0302)|(?P<name>[A-Za-z][a-z]{1,})|.",
    re.DOTALL,
)
_FUNCTIONS = ("log", "ln", "exp", "min", "max")
_SYMBOLS = {
    **{"−": "-", "×": r"\times", "·": r"\cdot", "…": r"\dots", "±": r"\pm", "≈": r"\approx"},
    **{"≤": r"\le", "≥": r"\ge", "<": r"\lt", ">": r"\gt", "|": r"\mid", "→": r"\to"},
    **{"Σ": r"\sum", "∇": r"\nabla", "∂": r"\partial", "∞": r"\infty", "‖": r"\Vert"},
    **{"θ": r"\theta", "λ": r"\lambda", "φ": r"\phi", "σ": r"\sigma", "%": r"\%"},
}
# Typesetters differ on escapes inside \text, so these are set outside it, as symbols.
_OUTSIDE_TEXT = {
    **{character: "\\" + character for character in "#$%&_{}"},
    **{"\\": r"\backslash", "^": r"\hat{\ }", "~": r"\sim", "`": r"\grave{\ }", "*": r"\ast"},
    **{"<": r"\lt", ">": r"\gt", "[": r"\lbrack", "]": r"\rbrack"},
}


def equation_text(equation: Equation, schema: Schema | None = None) -> str:
    """Return such as "3 + 0.125 * (year - 2020)^2". Without a schema, dates are numbers of days."""
    return " ".join(_enclosed(_summands(equation, schema), equation))


def equation_lines(
    equation: Equation, fitted: Fitted, most: int | None = None, label: str = "", left: str = ""
) -> tuple[str, ...]:
    """Return the target, or `left`, and its equation, in lines; past `most` terms, cut short."""
    summands = _summands(equation, fitted.schema)
    if most is not None and len(summands) > most:
        summands[most:] = [f"+ ... ({len(summands) - most:,} more)"]
    first, *rest = _enclosed(summands, equation)
    lines = [f"{label}{left or response_text(fitted.schema.target)} = {first}"]
    for summand in rest:
        if width(lines[-1]) + width(summand) < _LINE:
            lines[-1] += f" {summand}"
        else:
            lines.append(f"    {summand}")
    return tuple(lines)


def response_text(target: Target) -> str:
    """Return what a model of a number predicts: the target, or its rate."""
    return f"{target.name} / {target.exposure}" if target.exposure else target.name


def family_text(target: Target) -> str:
    """Return the family's name as it stands in a sentence."""
    name = family_of(target).name
    return name if name in ("normal", "gamma") else name.title()


def term_text(term: Term, schema: Schema | None) -> str:
    """Return a term's name, with the centre of a date written as a date."""
    name = term.name
    for factor in term.factors:
        if schema and _is_date(factor, schema) and isinstance(factor, Power) and factor.centre:
            in_days = term_of(Power(factor.column, 0, centre=factor.centre)).name
            centre = date_text(factor.centre, schema[factor.column].clock)
            name = name.replace(in_days, f"({factor.column} - {centre})")
    return name


def notation(equations: Iterable[Equation], fitted: Fitted) -> Iterator[str]:
    """Yield sentences on what the equations' brackets and dates stand for."""
    factors = [factor for equation in equations for factor in equation.factors]
    if any(isinstance(factor, Condition) for factor in factors):
        yield "[...] is 1 where it holds, and 0 elsewhere."
    times = [factor for factor in factors if _is_date(factor, fitted.schema)]
    dates = [factor for factor in times if not fitted.schema[factor.column].clock]
    if len(dates) < len(times):
        yield "A time counts in days, so an hour is 1/24."
    centred = [factor for factor in dates if isinstance(factor, Power) and factor.centre]
    if centred:
        yield "One date less another is the days between them, so its coefficient is per day."
    if len(centred) < len(dates):
        yield "A date is its days since 1970-01-01."


def _is_date(factor: object, schema: Schema) -> bool:
    return isinstance(factor, Power | Function) and schema[factor.column].kind == "date"


def _summands(equation: Equation, schema: Schema | None) -> list[str]:
    summands: list[str] = []
    for term, coefficient in zip(equation.terms, equation.coefficients, strict=True):
        signs = ("+ ", "- ") if summands else ("", "-")
        summands.append(f"{signs[coefficient < 0]}{exact(abs(coefficient))}{_times(term, schema)}")
    return summands or ["0"]


def _enclosed(summands: list[str], equation: Equation) -> list[str]:
    if equation.smearing is not None:
        factor = f"{exact(equation.smearing)} * " * (equation.smearing != 1)
        summands[0] = f"{factor}exp({summands[0]}"
        summands[-1] += ")"
    return summands


def _times(term: Term, schema: Schema | None) -> str:
    if len(term.factors) == 1 and term.is_indicator:
        return f" * [{term.name}]"
    return f" * {term_text(term, schema)}" if term.factors else ""


def verbatim(text: str) -> str:
    """Return text, such as a column's name, marked to stand in a Formula as the words it is."""
    return f"{_OPEN}{safe(text)}{_CLOSE}"


def plain_lines(formula: Formula) -> list[str]:
    """Return the lines for a fixed-width font."""
    rows = [[_unmarked(part) for part in row] for row in _rows(formula)]
    label_cells, left_cells = (max(width(row[side]) for row in rows) for side in (0, 1))
    return [
        pad(label, label_cells + 2 * bool(label_cells), "<")
        + pad(left, left_cells, ">")
        + " " * bool(left_cells)
        + right
        for label, left, right in rows
    ]


def latex(formula: Formula) -> str:
    """Return one `aligned` environment, without the dollar signs round it."""
    lines = (
        (f"& {_text(label)} & " if formula.labels else "")
        + f"{_math(left)} &"
        + r"\quad {}" * right.startswith(" ")
        + _math(right)
        for label, left, right in _rows(formula)
    )
    return "\\begin{aligned}\n" + " \\\\\n".join(map(str.strip, lines)) + "\n\\end{aligned}"


def _rows(formula: Formula) -> Iterator[tuple[str, str, str]]:
    """Yield each line's label and two sides. A long right side goes on over further rows."""
    labels = [safe(label) for label in formula.labels] or [""] * len(formula.lines)
    sides = [_sides(line) for line in formula.lines]
    used = max(map(width, labels)) + max(width(_unmarked(left)) for left, _ in sides) + 3
    for label, (left, right) in zip(labels, sides, strict=True):
        first, *rest = _broken(right, max(_SCREEN - used, _LEAST_ROOM))
        yield label, left, first
        yield from (("", "", more) for more in rest)


def _sides(line: str) -> tuple[str, str]:
    at = _masked(line).find("= ")
    return ("", line) if at < 0 else (line[:at].rstrip(), line[at:])


def _broken(side: str, room: int) -> list[str]:
    """Return the side in lines that fit, broken before a plus, minus or equals sign."""
    starts = [0, *(sign.start() for sign in re.finditer(" [+−=] ", _masked(side)))]
    lines: list[str] = []
    for term in (side[a:b] for a, b in zip(starts, [*starts[1:], None], strict=True)):
        if lines and width(_unmarked(lines[-1] + term)) <= room:
            lines[-1] += term
        else:
            lines.append(term[1:] if term.startswith(" =") else " " * bool(lines) + term)
    return lines


def _masked(line: str) -> str:
    return re.sub(_WORDS, lambda words: "x" * len(words[0]), line)


def _unmarked(text: str) -> str:
    return safe(text.replace(_OPEN, "").replace(_CLOSE, ""))


def _math(text: str) -> str:
    return _TOKEN.sub(_token, text).strip()


def _token(token: re.Match[str]) -> str:
    text, kind = token[0], token.lastgroup
    small = unicodedata.normalize("NFKC", text).replace("−", "-")
    match kind:
        case "words":
            return _text(text[1:-1])
        case "power":
            return rf"{token['mantissa']} \times 10^{{{int(token['power'])}}}"
        case "below":
            return rf"\frac{{{_math(token['above'])}}}{{{_math(token['below'])}}}"
        case "number":
            return text.replace(",", "{,}")
        case "raised":
            return "^{" + small.replace("T", r"\top") + "}"
        case "lowered":
            return f"_{{{small}}}"
        case "hatted":
            return rf"\hat{{{_math(unicodedata.normalize('NFD', text)[0])}}}"
        case "name":
            return f"\\{text} " if text in _FUNCTIONS else rf"\operatorname{{{text}}}"
    return f"{_SYMBOLS[text]} " if text in _SYMBOLS else text


def _text(words: str) -> str:
    pieces = re.split(f"([{re.escape(''.join(_OUTSIDE_TEXT))}])", words)
    return "".join(
        f"{{{_OUTSIDE_TEXT[piece]}}}" if piece in _OUTSIDE_TEXT else rf"\text{{{piece}}}"
        for piece in filter(None, pieces)
    )
