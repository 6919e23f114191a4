"""SQL and PMML give the reasons that `predict --reasons` does."""

import numpy as np
import pandas as pd
import pytest

from tests.export.running import DATABASES, fit, quietly, run
from tests.export.tables import fitted, random_columns, training_columns
from tests.shared import EXAMPLES

KINDS = ["tree", "id3", "rules", "logistic", "additive", "scorecard", "risk-score"]


def given_reasons(model, rows, engine, count):
    results = run(model, rows, engine, everything=False, reasons=count)
    ranks = (results[f"reason_{rank}"] for rank in range(1, count + 1))
    return [[*filter(None, texts)] for texts in zip(*ranks, strict=True)]


@pytest.fixture(scope="module", params=KINDS)
def model(request):
    return fit(training_columns("yes", 1), request.param, cv=0, special={"count": [0, 3]})


@pytest.mark.parametrize("engine", DATABASES)
def test_every_kind(model, engine):
    rows = random_columns(100, unseen=True)
    expected = quietly(model.reasons, rows, 3)
    assert given_reasons(model, rows, engine, 3) == expected
    assert len({*map(tuple, expected)}) > 1


@pytest.mark.parametrize("kind", ["scorecard", "risk-score"])
def test_cards_in_pmml(kind):
    model, rows = fitted(kind, 1), random_columns(100, unseen=True)
    assert given_reasons(model, rows, "pmml", 3) == quietly(model.reasons, rows, 3)


def test_pmml_words_a_range_of_several_levels_by_the_rows_own():
    loans = pd.read_csv(EXAMPLES / "loans.csv").head(1500)
    model = fit(loans, "scorecard", cv=0)
    rows = loans.head(200).astype(object).where(loans.notna(), None).to_dict("list")
    assert given_reasons(model, rows, "pmml", 4) == quietly(model.reasons, rows, 4)


def test_the_query_grows_in_proportion_to_the_columns():
    def size(columns):
        cells = np.random.default_rng(0).normal(size=(columns, 400))
        table = {f"x{index}": each for index, each in enumerate(cells)} | {"y": cells.sum(0) > 1}
        return len(fit(table, "logistic", cv=0).export("sql", reasons=4))

    assert size(60) < 2.1 * size(30) < 100_000
