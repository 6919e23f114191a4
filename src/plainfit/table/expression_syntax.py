"""From the text of `--derive` to a typed expression. sqlglot parses it, and nothing runs it."""

import math
from collections.abc import Callable
from datetime import datetime
from typing import Any, ClassVar, Literal, NamedTuple

from sqlglot import Dialect, ParseError, Token, TokenError, TokenType, exp, parser, tokens

from plainfit.errors import PlainfitError, not_found
from plainfit.table.dates import to_days
from plainfit.table.expressions import (
    ARITY,
    MOST_DEPTH,
    MOST_NODES,
    Call,
    Expression,
    depth_of,
    expression_text,
    nodes,
    operands_of,
)

LONGEST = 500
_FUNCTIONS = [name for name in ARITY if name.isalpha() and name not in ("date", "days")]
_OF_A_DATE = ("year", "month", "weekday", "hour", "datediff")
_ALLOWED = {
    *(TokenType.PLUS, TokenType.DASH, TokenType.STAR, TokenType.SLASH, TokenType.COMMA),
    *(TokenType.L_PAREN, TokenType.R_PAREN, TokenType.DOT, TokenType.NUMBER),
    *(TokenType.VAR, TokenType.IDENTIFIER, TokenType.STRING),
}
_INSTEAD = {
    "^": "Write power(x, 2)",
    "**": "Write power(x, 2)",
    "log": "Write ln(x), or ln(x) / ln(10)",
    "log10": "Write ln(x) / ln(10)",
    "min": "Write least(a, b)",
    "max": "Write greatest(a, b)",
    "dayofweek": "Write weekday(d), which is 1 on a Monday",
    **dict.fromkeys(("days", "days_between", "date_diff"), "Subtract the dates: closed - opened"),
    **dict.fromkeys(
        ("now", "today", "current_date"),
        "A row must get the same answer every day. Write a date: date '2024-12-31'",
    ),
}


class Typed(NamedTuple):
    expression: Expression
    kind: Literal["number", "date", "clock"] = "number"
    """A clock, which is a time of day or a duration, counts as a number of days."""


class _Arithmetic(Dialect):
    """SQL with no keywords, so that a column may be called order or end."""

    class Tokenizer(tokens.Tokenizer):
        IDENTIFIERS: ClassVar[list[Any]] = ['"', "`"]
        KEYWORDS: ClassVar[dict[str, TokenType]] = {"**": TokenType.CARET}
        COMMENTS: ClassVar[list[Any]] = []

    class Parser(parser.Parser):
        FUNCTIONS: ClassVar[dict[str, Any]] = {}
        FUNCTION_PARSERS: ClassVar[dict[str, Any]] = {}
        NO_PAREN_FUNCTION_PARSERS: ClassVar[dict[str, Any]] = {}


def parsed(text: str, column: Callable[[str], Typed]) -> Expression:
    """Return the expression, in which `column` has resolved each name. It must be a number."""
    if len(text) > LONGEST:
        raise PlainfitError(f"It has {len(text):,} characters, and the limit is {LONGEST}.")
    try:
        [tree] = _Arithmetic().parser().parse(_tokens(text), text)
        expression, kind = _typed(tree, column)
    except TokenError:
        raise PlainfitError("A quote or a comment is not closed.") from None
    except ParseError as fault:
        [where, *_] = fault.errors
        index = max(text.find(where["highlight"] + where["end_context"]), 0)
        raise _pointing(text, index, "is out of place") from None
    except RecursionError:
        raise _too_deep() from None
    if sum(1 for _ in nodes(expression)) > MOST_NODES:
        raise PlainfitError(f"Written out, it has more parts than the limit of {MOST_NODES}.")
    if depth_of(expression) > MOST_DEPTH:
        raise _too_deep()
    if not operands_of(expression):
        raise PlainfitError("It reads no column, so it is the same in every row.")
    if kind == "date":
        raise PlainfitError("It gives a date, not a number. Subtract another date from it.")
    return expression


def _too_deep() -> PlainfitError:
    return PlainfitError(f"It nests deeper than the limit of {MOST_DEPTH}.")


def _tokens(text: str) -> list[Token]:
    """Return the tokens, or point at the first that is out of place."""
    found = _Arithmetic().tokenize(text)
    if not found:
        raise PlainfitError("It is empty. Write one such as debt / income.")
    kept, opened = list[Token](), list[Token]()
    ends = (TokenType.VAR, TokenType.IDENTIFIER, TokenType.NUMBER, TokenType.STRING)
    for token in found:
        kind, last = token.token_type, kept[-1] if kept else None
        after_value = bool(last and last.token_type in (*ends, TokenType.R_PAREN))
        after_word = bool(last and last.token_type == TokenType.VAR)
        if kind not in _ALLOWED or token.comments:
            hint = _INSTEAD.get(token.text, "Use + - * /, or put a column's name in double quotes")
            raise _pointing(text, token.start, f"is not understood. {hint}")
        if last and kind == TokenType.STRING and after_word and last.text.lower() == "date":
            kept.pop()
        elif after_value and (kind in ends or (kind == TokenType.L_PAREN and not after_word)):
            hint = "Put a name that holds a space in double quotes, and write 2 * x for 2x"
            raise _pointing(text, token.start, f"has no operator before it. {hint}")
        elif not after_value and kind in (TokenType.STAR, TokenType.SLASH, TokenType.COMMA):
            raise _pointing(text, token.start, "has no value before it")
        if kind == TokenType.R_PAREN and not opened:
            raise _pointing(text, token.start, "closes no bracket")
        if kind == TokenType.R_PAREN and not (after_value or opened[-1] is last):
            raise _pointing(text, token.start, "has no value before it")
        opened = opened[:-1] if kind == TokenType.R_PAREN else opened
        opened += [token] * (kind == TokenType.L_PAREN)
        if len(opened) > MOST_DEPTH:
            raise _too_deep()
        kept.append(token)
    if opened:
        raise _pointing(text, opened[-1].start, "is never closed")
    if kept[-1].token_type not in (*ends, TokenType.R_PAREN):
        raise _pointing(text, kept[-1].start, "has no value after it")
    return kept


def _pointing(text: str, index: int, fault: str) -> PlainfitError:
    rest = text[index : index + 20] + "..." * (len(text) > index + 20)
    return PlainfitError(f"At character {index + 1}, `{rest}` {fault}.")


def _typed(node: Any, column: Callable[[str], Typed]) -> Typed:
    match node:
        case exp.Paren():
            return _typed(node.this, column)
        case exp.Column() if all(isinstance(part, exp.Identifier) for part in node.parts):
            return column(".".join(part.name for part in node.parts))
        case exp.Literal():
            return _literal(node.this, node.is_string)
        case exp.Neg():
            return _call("-", [_typed(node.this, column)])
        case exp.Add() | exp.Sub() | exp.Mul() | exp.Div():
            chain = []
            while isinstance(node, exp.Add | exp.Sub | exp.Mul | exp.Div):
                chain.append(node)
                node = node.this
            left = _typed(node, column)
            for link in reversed(chain):
                left = _arithmetic(link.key, left, _typed(link.expression, column))
            return left
        case exp.Anonymous():
            name = {"pow": "power"}.get(node.name.lower(), node.name.lower())
            if name in _INSTEAD:
                raise PlainfitError(f"There is no function {name}. {_INSTEAD[name]}.")
            if name not in _FUNCTIONS:
                raise not_found("function", name, _FUNCTIONS)
            return _call(name, [_typed(each, column) for each in node.expressions])
    raise PlainfitError(f"`{node.sql()}` is not arithmetic. Put a column's name in double quotes.")


def _literal(text: str, is_string: bool) -> Typed:
    try:
        if is_string:
            return Typed(Call("date", (to_days(datetime.fromisoformat(text)),)), "date")
        if math.isfinite(float(text)):
            return Typed(float(text))
    except ValueError:
        if is_string:
            raise PlainfitError(
                f"'{text}' is no date such as '2024-12-31'. A column's name takes double quotes."
            ) from None
    raise PlainfitError(f"{text} is not a finite number.")


def _arithmetic(key: str, left: Typed, right: Typed) -> Typed:
    kinds = (left.kind, right.kind)
    if key == "sub" and left.kind == right.kind != "number":
        return Typed(Call("days", (left.expression, right.expression)))
    is_date = kinds.count("date") == 1 and (key == "add" or (key, left.kind) == ("sub", "date"))
    if is_date:  # moved by so many days
        left, right = Typed(left.expression), Typed(right.expression)
    right = _call("-", [right]) if key == "sub" else right
    function = {"mul": "*", "div": "/"}.get(key, "+")
    operands = [left, right]
    if isinstance(first := left.expression, Call) and first.function == function != "/":
        operands = [*(Typed(each, left.kind) for each in first.operands), right]
    return Typed(_call(function, operands).expression, "date" if is_date else "number")


def _call(function: str, operands: list[Typed]) -> Typed:
    fewest, most = ARITY[function]
    if not fewest <= len(operands) <= most:
        wanted = "1 value" if most == 1 else f"{fewest}{' or more' * (most > fewest)} values"
        raise PlainfitError(f"{function} takes {wanted}, not {len(operands)}.")
    of_dates = function in _OF_A_DATE
    keeps_kind = function in ("least", "greatest") and operands[0].kind == "date"
    for expression, kind in operands:
        if (kind == "date") == (of_dates or keeps_kind) or (function, kind) == ("hour", "clock"):
            continue
        if kind == "date":
            raise PlainfitError(
                f"{expression_text(expression)} is a date, where a number is needed. "
                "Subtract another date from it, or take its year, month, weekday or hour."
            )
        raise PlainfitError(f"{function} needs a date, and {expression_text(expression)} is none.")
    call = Call(function, tuple(each.expression for each in operands))
    return Typed(call, "date" if keeps_kind else "number")
