"""The top-down tree, decision regions, and overfitting where no size was chosen."""

from itertools import combinations
from xml.etree.ElementTree import fromstring

import numpy as np
import pytest
from matplotlib.path import Path

import plainfit
from plainfit import PlainfitError
from plainfit.api.pictures import validation_curve
from plainfit.training.run import training_on
from plainfit.views.pictures import regions
from tests.shared import EXAMPLES

pytestmark = pytest.mark.filterwarnings("ignore::plainfit.PlainfitWarning")

CREDIT, PENGUINS = EXAMPLES / "credit.csv", EXAMPLES / "penguins.csv"
BILLS = ["bill_length_mm", "bill_depth_mm"]


def texts(picture):
    return [e.text for e in fromstring(picture.svg).iter() if e.tag.endswith("text")]


def test_a_top_down_node_has_its_counts_entropy_and_gain():
    shown = "|".join(
        texts(plainfit.fit(EXAMPLES / "playtennis.csv", model="id3").picture("top-down"))
    )
    assert "Outlook?|9+, 5−|H = 0.9403|gain = 0.2467" in shown
    assert "Sunny|Humidity?|2+, 3−|H = 0.9710|gain = 0.9710" in shown
    assert "Overcast|Yes|4+, 0−|H = 0" in shown


def test_a_large_top_down_tree_accounts_for_every_leaf_and_no_nodes_overlap():
    model = plainfit.fit(CREDIT, model="id3")
    picture = model.picture("top-down")
    shown = texts(picture)
    folded = sum(int(text.split()[0]) for text in shown if text.endswith("leaves below"))
    assert folded + sum(text in ("+", "-") for text in shown) == model.size
    frames = [
        e for e in fromstring(picture.svg).iter() if e.tag.endswith("rect") and e.get("stroke")
    ]
    boxes = [[float(e.get(key)) for key in ("x", "y", "width", "height")] for e in frames]
    for a, b in combinations(boxes, 2):
        assert any(a[i] + a[i + 2] <= b[i] or b[i] + b[i + 2] <= a[i] for i in (0, 1))


def test_the_curve_ends_at_the_training_and_held_out_score_of_the_whole_tree():
    options = {"columns": BILLS, "cv": 3}
    model = plainfit.fit(PENGUINS, model="id3", **options)
    curve = validation_curve(model._fitted, training_on(PENGUINS, None, "id3", options))
    first, *_, last = curve.trials
    assert (first.size, first.training) == (1, pytest.approx(152 / 344))
    assert (last.size, last.training) == (model.size, model.evaluate(PENGUINS).value)
    assert last.held_out == pytest.approx(model.score.value, abs=0.01)


@pytest.mark.parametrize(
    ("target", "options"),
    [
        ("species", {"model": "id3", "prune": True}),
        ("species", {"model": "c45"}),
        ("species", {"model": "rules", "prune": False}),
        ("sex", {"model": "logistic", "degree": 2}),
        ("body_mass_g", {"model": "linear"}),
    ],
)
def test_every_learner_with_a_size_draws_overfitting(target, options):
    model = plainfit.fit(PENGUINS, target, columns=BILLS, cv=2, **options)
    assert {"training", "held out"} <= set(texts(model.picture("overfitting")))


def test_a_loaded_model_asks_for_its_rows(tmp_path):
    plainfit.fit(PENGUINS, model="id3", columns=BILLS, cv=2).save(tmp_path / "m.json")
    model = plainfit.load(tmp_path / "m.json")
    for name in ("overfitting", "regions"):
        with pytest.raises(PlainfitError, match="Give the table"):
            model.picture(name)
        assert texts(model.picture(name, PENGUINS))


def test_the_region_under_a_point_is_the_answer_there(monkeypatch):
    outline, paths = regions._outline, []
    monkeypatch.setattr(regions, "_outline", lambda *a: paths.append(outline(*a)) or paths[-1])
    model = plainfit.fit(PENGUINS, model="id3", columns=BILLS)
    assert {*BILLS, "Gentoo"} <= {text.strip() for text in texts(model.picture("regions"))}
    points = np.random.default_rng(0).uniform([33, 13.2], [59, 21], (2000, 2))
    answers = model.predict(dict(zip(BILLS, points.T, strict=True)))
    for name, path in zip(model.classes, paths, strict=True):
        inside = np.any([Path(box).contains_points(points) for box in path.to_polygons()], axis=0)
        assert (inside == (answers == name)).all()


def test_regions_say_where_the_other_columns_are_held_and_need_two():
    model = plainfit.fit(PENGUINS, model="id3")
    assert "Shaded for" in " ".join(texts(model.picture("regions", columns=["island", BILLS[0]])))
    with pytest.raises(PlainfitError, match="two columns"):
        model.picture("regions", columns=BILLS[:1])


@pytest.mark.parametrize("model", ["id3", "cart", "tree"])
def test_a_tree_left_unpruned_states_its_training_score(model):
    shown = str(plainfit.fit(EXAMPLES / "playtennis.csv", model=model, cv=2))
    assert "In training accuracy 100.0%" in " ".join(shown.split())
