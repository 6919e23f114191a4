"""Every export works out derived columns from raw ones, with `predict`'s answers at a cut."""

from datetime import datetime, timedelta

import pytest

from plainfit import PlainfitError
from plainfit.export.sql.dialects import DIALECTS
from plainfit.table import expressions
from tests.derived.tables import DERIVE, loans
from tests.export.running import ENGINES, assert_matches, fit, needs_java, predictions

pytestmark = pytest.mark.filterwarnings("ignore::plainfit.PlainfitWarning")
EVERY_FUNCTION = {
    "r": "a / b",
    "s": "sqrt(a) + ln(b) * exp(a / 9)",
    "t": "power(a, b) - least(a, b, 3) * greatest(abs(a), 1) + power(b, -2)",
    "u": "year(d) + month(d) * 2 + weekday(d) * 3 + hour(d) + (d - date '2020-01-01') / 9",
}


@pytest.mark.parametrize("engine", ENGINES)
def test_every_function_agrees_where_engines_would_stop(engine):
    cells = [None, -2.0, 0.0, 0.5, 2.0, 3.0, 7.0]
    a, b = [x for x in cells for _ in cells], cells * len(cells)
    d = [None, *(datetime(1960, 2, 28) + timedelta(hours=12_421 * n) for n in range(1, len(a)))]
    table = {"a": a, "b": b, "d": d}
    y = [float(n * n % 17) for n in range(len(a))]
    model = fit({**table, "y": y}, "linear", derive=EVERY_FUNCTION, columns=[*EVERY_FUNCTION])
    extreme = [1e300, 1e-300, -1e300, 9e99]
    table = {"a": a + extreme, "b": b + extreme[::-1], "d": d + d[:4]}
    assert_matches(model, table, engine)


@pytest.mark.parametrize("engine", ENGINES)
def test_whole_numbers_are_divided_as_amounts_and_a_cut_is_met_as_by_hand(engine):
    table = {"a": [1, 9, 10, 19, 1000, 1001], "b": [2, 5, 5, 10, 10, 10], "y": [*"nnyyny"]}
    derive = {"r": "a * 0.1 * 3 / (b * 0.3)", "s": "ln(a) / ln(b)"}
    start = "r <= 1.8\nr > 1.8\n  r <= 50\n  r > 50\n    s <= 3\n    s > 3\n"
    model = fit(table, derive=derive, start=start, grow=False, keep=["a"])
    assert predictions(model, table, engine) == table["y"]


@pytest.fixture(scope="module")
def card():
    return fit(loans(), "scorecard", derive=DERIVE, positive="bad", ignore=["opened", "closed"])


@pytest.mark.parametrize("dialect", DIALECTS)
def test_the_check_passes_in_every_dialect(card, dialect):
    assert "matches" in card.check_export("sql", loans(60, 1), dialect=dialect)


@pytest.mark.parametrize("unseen", ["blank", "worst"])
@pytest.mark.parametrize("to", ["python", "onnx"])
def test_the_check_passes_under_a_policy_for_unseen_cells(card, to, unseen):
    assert "matches" in card.check_export(to, loans(60, 1), unseen=unseen)


@needs_java
def test_a_pmml_scorecard_gives_a_blank_operand_as_one_reason(card):
    assert "matches" in card.check_export("pmml", loans(60, 1), reasons=3)


def test_the_check_probes_a_derived_cut(monkeypatch):
    table = {"a": [1.3, 2.9, 5.1, 7.7] * 3, "b": [1.1, 0.7, 1.3] * 4}
    table["y"] = [a / b > 3 for a, b in zip(*table.values(), strict=True)]
    model = fit(table, derive={"r": "a / b"}, columns=["r"])

    def slightly_off(*arguments):
        return f"{expressions.inlined(*arguments)} * (1 + 1e-12)"

    monkeypatch.setattr("plainfit.export.python.inlined", slightly_off)
    with pytest.raises(PlainfitError, match="made-up row"):
        model.check_export("python", table)
