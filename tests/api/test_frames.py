"""Results as dataframes, and the help and types that a Python user sees."""

import io
import pydoc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from mypy import api as mypy

import plainfit
from plainfit.options import Options
from tests.export.running import quietly
from tests.export.tables import training_columns
from tests.promises.specimens import ROWS, SPECIMENS, specimen
from tests.shared import EXAMPLES

PENGUINS, TENNIS = EXAMPLES / "penguins.csv", EXAMPLES / "playtennis.csv"


@pytest.mark.parametrize("model", ["tree", "cart", "id3", "rules"])
def test_a_models_frame_counts_the_rows_that_reach_each_leaf(model):
    birds = pd.read_csv(PENGUINS).dropna()
    fitted = plainfit.fit(birds, "species", model=model)
    frame, leaves = fitted.to_frame().set_index("leaf"), fitted.leaf(birds)
    counts = pd.crosstab(leaves, birds.species.to_numpy())
    for name in fitted.classes:
        assert frame.loc[counts.index, f"rows_of_{name}"].tolist() == counts[name].tolist()
    assert frame.prediction[leaves].tolist() == fitted.predict(birds).tolist()
    assert frame.rows.sum() == len(birds)


def test_leaves_are_numbered_as_the_command_does():
    written, model = io.BytesIO(), specimen("rules")
    quietly(lambda: plainfit.write_predictions(model, ROWS, written, leaf=True))
    numbered = pd.read_csv(io.BytesIO(written.getvalue())).leaf
    assert numbered.tolist() == quietly(model.leaf, ROWS).tolist()


@pytest.mark.parametrize("name", [n for n in SPECIMENS if not n.startswith(("find", "version"))])
def test_every_model_is_the_same_table_in_both_libraries(name):
    ours, theirs = specimen(name).to_frame(), specimen(name).to_frame("polars")
    assert isinstance(ours, pd.DataFrame) and isinstance(theirs, pl.DataFrame)
    assert len(ours) >= min(specimen(name).size, 2)
    assert ours.astype(object).where(ours.notna(), None).to_dict("records") == theirs.to_dicts()


def test_a_cards_frame_adds_up_to_its_best_total():
    card = specimen("scorecard")
    frame = card.to_frame()
    best = frame.groupby("column", dropna=False).points.max().sum()
    assert frame.range[0] == "base points"
    assert best >= quietly(card.points, ROWS).max() > frame.points[0]


def test_scores_comparisons_gains_and_drift_are_frames():
    model, rows = specimen("cart"), training_columns("yes", 1)
    score = quietly(model.evaluate, rows, by="shape")
    frame = score.to_frame()
    assert frame.level.tolist() == [each.level for each in score.by]
    assert frame.interval_high.tolist() == [each.interval[1] for each in score.by]
    assert model.score.to_frame().value.tolist() == [model.score.value]
    gains = plainfit.gains(TENNIS).to_frame("polars")
    np.testing.assert_allclose(gains["gain"], [0.246750, 0.151836, 0.048127, 0.029223], atol=1e-6)
    compared = plainfit.compare(TENNIS, models=["id3"])
    assert compared.to_frame().set_index("model").score_value["id3"] == compared["id3"].score.value
    drift = quietly(model.drift, rows)
    assert drift.to_frame().psi.tolist() == [drift.score, *drift.columns.values()]


def test_a_frame_names_the_library_that_it_lacks(monkeypatch):
    monkeypatch.setattr("plainfit.api.results.find_spec", lambda name: None)
    with pytest.raises(plainfit.PlainfitError, match="needs pandas or polars"):
        specimen("cart").to_frame()


def test_help_lists_the_options():
    lines = {line.strip(" |") for line in pydoc.plain(pydoc.render_doc(plainfit.fit)).splitlines()}
    assert lines >= Options.__annotations__.keys()
    own = plainfit.ScorecardClassifier.__doc__
    assert "points\n        A scorecard's scale" in own
    assert "max_leaves" not in own


@pytest.mark.slow
def test_the_documented_members_pass_a_type_checker(tmp_path):
    (tmp_path / "job.py").write_text(
        """import plainfit
model = plainfit.fit("loans.csv", "bad", model="scorecard", max_terms=9, cv="auto")
best: int = max(line.points for line in model.card)
total: int = int(plainfit.load("card.json").refit("new.csv").points("new.csv")[0])
ratio: float = model.coefficients[0].estimate
model.outside_range("new.csv"), model.hypothesis, model.to_frame("polars")
model.cards
"""
    )
    found = mypy.run([str(tmp_path / "job.py"), "--no-error-summary"])[0].splitlines()
    assert len(found) == 1
    assert 'has no attribute "cards"' in found[0]


def test_a_tree_of_rates_lists_its_exposure():
    table = {"area": [*"aabb"], "years": [0.5, 1, 2, 4], "claims": [0, 1, 3, 2]}
    frame = plainfit.fit(table, "claims", model="cart", exposure="years").to_frame()
    assert frame.exposure.sum() == 7.5 and "rows" not in frame
