"""The language, held to Python's own arithmetic and calendar."""

import math
from datetime import datetime, timedelta
from random import Random

import numpy as np
import pytest

from plainfit import PlainfitError
from plainfit.table.dates import to_days
from plainfit.table.derived import direction
from plainfit.table.expression_syntax import Typed, parsed
from plainfit.table.expressions import evaluated, expression_text
from plainfit.table.schema import ColumnSpec, Schema, Target

NAN = math.nan


def parse(text):
    return parsed(text, lambda name: Typed(name, "date" if name in ("d", "e") else "number"))


def values(text, **columns):
    return evaluated(parse(text), {n: np.array(c, dtype=float) for n, c in columns.items()})


def random_text(chance, depth):
    if not depth:
        return chance.choice(["a", "b", "a", "b", "2", "0.5", "3"])
    x, y = random_text(chance, depth - 1), random_text(chance, chance.randrange(depth))
    forms = ["({} + {})", "({} - {})", "({} * {})", "({} / {})", "least({}, {})", "(-{})"]
    forms += ["greatest({}, {})", "ln({})", "sqrt({})", "abs({})", "exp({} / 9)", "power({}, 3)"]
    return chance.choice([*forms, "power({}, -2)", "power(abs({}), 1.5)"]).format(x, y)


def in_python(text, a, b):
    names = {"ln": math.log, "sqrt": math.sqrt, "exp": math.exp, "power": math.pow}
    try:
        return eval(text, {**names, "least": min, "greatest": max, "a": a, "b": b})
    except (ValueError, ArithmeticError):
        return NAN


def test_random_expressions_agree_with_python_and_print_as_they_parse():
    chance = Random(0)
    a, b = ([chance.uniform(-3, 5) for _ in range(20)] for _ in range(2))
    for text in (f"a + {random_text(chance, 3)}" for _ in range(150)):
        expected = np.array([in_python(text, *pair) for pair in zip(a, b, strict=True)])
        usual = ~(np.abs(expected) > 1e50)
        found = values(text, a=a, b=b)
        np.testing.assert_allclose(found[usual], expected[usual], 1e-9, 1e-12, err_msg=text)
        again = values(expression_text(parse(text)), a=a, b=b)
        np.testing.assert_allclose(again, found, 1e-12, err_msg=text)


@pytest.mark.parametrize(
    ("text", "a", "b", "expected"),
    [
        ("a / b", 5.4, 3, 1.8),
        ("a / b", 1, 3, 1 / 3),
        ("a / b", 1, 1e30, 1 / 1e30),
        ("a - b", 1_000_000.1, 1_000_000, 0.1),
        ("1 / (a + b - 0.3)", 0.1, 0.2, NAN),
        ("ln(a) / ln(b)", 1000, 10, 3),
        ("power(a, 1 / b)", 1000, 3, 10),
        ("power(a, b)", 0, 2, 0),
        ("power(a, b)", 0, -1, NAN),
        ("power(a, b)", -8, 0.5, NAN),
        ("power(a, 0) + b", NAN, 1, NAN),
        ("a / b", 0, 0, NAN),
        ("a * b", 1e300, 1e300, NAN),
        ("a * b", math.inf, 0, NAN),
        ("exp(a) + b", 800, 0, NAN),
        ("least(a, b)", 1, NAN, NAN),
        ("greatest(a, b, 0)", NAN, 1, NAN),
        ("a--b", 1, 2, 3),
    ],
)
def test_a_result_is_what_a_person_would_get_or_blank(text, a, b, expected):
    np.testing.assert_array_equal(values(text, a=[a], b=[b]), [expected])


def test_the_parts_of_a_date_are_the_calendars():
    chance = Random(0)
    moments = [
        datetime(1, 1, 1) + timedelta(hours=chance.randrange(87_000_000)) for _ in range(3000)
    ]
    moments += [datetime(y, 3, 1) - timedelta(seconds=s) for y in (1900, 2000) for s in (0, 1)]
    days = [*map(to_days, moments)]
    for part in ("year", "month", "hour"):
        assert values(f"{part}(d)", d=days).tolist() == [getattr(each, part) for each in moments]
    assert values("weekday(d)", d=days).tolist() == [each.isoweekday() for each in moments]
    late, early = [to_days(datetime(2024, 3, 1, 1))], [to_days(datetime(2024, 2, 28, 23))]
    assert values("(d - e) * 24", d=late, e=early) == 26
    assert values("datediff(d, e)", d=late, e=early) == 2
    assert values("date '2024-03-03 01:00' - greatest(d, e + 1)", d=late, e=early) == 2


def test_names_may_be_keywords_or_quoted():
    text = 'end - order * "net ""pay""" / Sepal.Length + `a b` + date + select + null'
    expected = 'end - order * "net ""pay""" / "Sepal.Length" + "a b" + date + select + null'
    assert expression_text(parse(text)) == expected


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("a / ", "character 3, `/ ` has no value after"),
        ("a * / b", "character 5, `/ b` has no value before"),
        ("(a + b", "character 1.* never closed"),
        ("a + b)", "character 6.* closes no"),
        ("a ^ 2", "power"),
        ("a ** 2", "power"),
        ("net pay / 2", "character 5.* double quotes"),
        ("a; drop table t", "character 2"),
        ("a > 1", "character 3"),
        ("a /* b */", "character 4"),
        ("__import__('os')", "no function"),
        ("log(a)", r"ln\(x\)"),
        ("sqr(a)", "sqrt"),
        ("power(a)", "takes 2 values, not 1"),
        ("ln()", "takes 1 value, not 0"),
        ("a, b", "character 2"),
        ("a + 'b'", "double quotes"),
        ('a + "b', "not closed"),
        ("d / 2", "d is a date"),
        ("d + e", "d is a date"),
        ("d + 1", "gives a date"),
        ("year(a)", "needs a date"),
        ("1 + 2", "no column"),
        ("a * 1e999", "finite"),
        ("", "empty"),
        ("(" * 200 + "a" + ")" * 200, "limit of 12"),
        ("-" * 400 + "a", "limit of"),
        ("a" + " / a" * 20, "limit of 12"),
        ("a + " * 200 + "a", "limit is 500"),
    ],
)
def test_a_mistake_is_pointed_at(text, said):
    with pytest.raises(PlainfitError, match=said):
        parse(text)


def test_a_direction_that_is_claimed_holds_over_the_ranges():
    chance, claimed = Random(1), 0
    for _ in range(400):
        low = {name: chance.choice([-2.0, 0.0, 0.5]) for name in "ab"}
        specs = tuple(ColumnSpec(name, "number", low=low[name], high=3.0) for name in "ab")
        tree = parse(f"b + {random_text(chance, 2)}")
        if way := direction(tree, "a", Schema(Target("y", "regression"), specs)):
            claimed += 1
            a, b = np.meshgrid(*(np.arange(low[name], 3.1, 0.25) for name in "ab"))
            found = evaluated(tree, {"a": a.ravel(), "b": b.ravel()}).reshape(a.shape)
            assert not (way * np.diff(found) < -1e-9).any(), expression_text(tree)
            assert not np.diff(np.isnan(found)).any(), expression_text(tree)
    assert claimed > 60
