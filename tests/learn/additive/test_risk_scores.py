"""Risk scores: a few items with small whole points, and a table of risks that is the model."""

import itertools

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

import plainfit
from plainfit import PlainfitError
from tests.export.running import assert_matches, fit, quietly
from tests.learn.additive.tables import KNOWN, loans, odd_rows, outcome


def patients(rows=3000, seed=0):
    random = np.random.default_rng(seed)
    age, pulse, noise = random.integers(20, 100, (3, rows))
    smoker = random.choice(["no", "yes"], rows, p=[0.7, 0.3])
    total = 2 * (age > 65) + 3 * (pulse <= 40) + (smoker == "yes")
    table = {"age": age, "pulse": pulse, "smoker": smoker, "noise": noise}
    return table | {"died": outcome(0.9 * total - 3.5, random)}


@pytest.fixture(scope="module")
def model():
    return fit(loans(), "risk-score", **KNOWN)


def items(model):
    return {item["if"]: item["points"] for item in model.to_dict()["items"]}


def written(outline, table=None, **options):
    return fit(table or patients(), "risk-score", start=outline, **({"grow": False} | options))


def test_planted_items_come_back_with_their_points():
    found = items(fit(patients(8000), "risk-score", max_terms=3))
    assert found == {"pulse <= 40": 3, "age > 65": 2, "smoker is yes": 1}


def test_the_table_of_risks_is_the_model(model):
    table, facts = loans(), model.to_dict()
    risks = {each["total"]: each["risk"] for each in facts["risks"]}
    for rows in (table, odd_rows()):
        expected = [risks[total] for total in quietly(model.points, rows)]
        assert quietly(model.predict_proba, rows)[:, 1] == pytest.approx(expected, rel=1e-12)
    assert list(risks.values()) == sorted(set(risks.values()))
    assert model.size == len(items(model)) == 5
    assert all(0 < abs(points) <= 5 for points in items(model).values())
    bad, totals = np.array(table["default"]) == "yes", model.points(table)
    assert model.predict_proba(table)[:, 1].mean() == pytest.approx(bad.mean(), abs=0.001)
    for each in (each for each in facts["risks"] if each["rows"]):
        own = bad[totals == each["total"]]
        assert (each["rows"], each["observed"]) == (len(own), pytest.approx(own.mean()))


def test_no_other_whole_points_fit_clearly_better():
    table = patients(1500, seed=3)
    model = written("age > 50\npulse <= 60\n", table)
    x, y = np.c_[table["age"] > 50, table["pulse"] <= 60], table["died"]

    def loss(points):
        total = (x @ points)[:, None]
        return log_loss(y, LogisticRegression(C=1e6).fit(total, y).predict_proba(total))

    best = min(map(loss, itertools.product(range(1, 6), repeat=2)))
    assert log_loss(y, model.predict_proba(table)) < best + 0.5 / len(y)


def test_an_outlines_lines_are_the_items_and_the_rest_has_no_points():
    found = items(written("age <= 65\npulse <= 40\npulse > 90\n"))
    assert set(found) == {"age <= 65", "pulse <= 40", "pulse > 90"}
    assert found["age <= 65"] < 0 == found["pulse > 90"] < found["pulse <= 40"]
    grown = items(written("smoker is yes\n", grow=True, max_terms=2))
    assert set(grown) == {"smoker is yes", "pulse <= 40"}
    with pytest.raises(PlainfitError, match="2 items, more than --max-terms"):
        written("age > 65\npulse <= 40\n", max_terms=1)


def test_an_exported_outline_and_a_refit_give_the_same_score(model):
    again = written(model.export("outline"), loans(), **KNOWN)
    for other in (again, quietly(model.refit, loans())):
        assert items(other) == items(model)
        assert (
            quietly(other.points, odd_rows()).tolist() == quietly(model.points, odd_rows()).tolist()
        )


def test_a_monotone_column_gets_no_points_against_its_direction():
    assert "age" not in fit(patients(), "risk-score", monotone={"age": "down"}).columns
    assert items(written("age > 65\n", monotone={"age": "down"})) == {"age > 65": 0}


def test_reasons_are_the_items_with_most_points():
    model = written("age > 65\npulse <= 40\nsmoker is yes\n")
    (reason,) = model.explain({"age": [70], "pulse": [30], "smoker": ["no"]})
    assert [factor.column for factor in reason.factors] == ["pulse", "age"]
    assert "points above the best range" in reason.factors[0].text


@pytest.mark.parametrize("engine", ["sqlite", "python", "onnx"])
def test_exports_agree_on_odd_rows(model, engine):
    assert_matches(model, odd_rows(), engine)


def test_noise_and_separable_classes_give_finite_scores(tmp_path):
    x, random = np.arange(200), np.random.default_rng(0)
    for y, size in ((outcome(np.zeros(200), random), 0), (np.where(x > 150, "yes", "no"), 1)):
        fit({"x": x, "y": y}, "risk-score").save(path := tmp_path / "m.json")
        model = plainfit.load(path)
        chances = model.predict_proba({"x": x})[:, 1]
        assert model.size == size and 0 < chances.min() <= chances.max() < 1
        assert chances.mean() == pytest.approx((y == "yes").mean(), abs=0.001)
        assert "nan" not in str(model.show(all=True)) + model.export("svg").replace("dominant", "")


def test_a_total_without_rows_adds_no_column_to_the_table():
    a, b = np.repeat([[0, 1, 0], [0, 0, 1]], 100, axis=1)
    y = np.arange(300) % 10 < 1 + 4 * a + 7 * b
    table = plainfit.fit({"a": a, "b": b, "y": y}, model="risk-score").to_frame()
    assert (table["rows"] == 0).any()
    assert [name for name in table if "interval" in name] == ["interval_low", "interval_high"]
