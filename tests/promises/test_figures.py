"""A saved model still prints the counts, cuts, coefficients and scores that it did."""

import json
from pathlib import Path

import pytest

from tests.promises.figures import figures, lost, pin_of

HERE = Path(__file__).parent


@pytest.mark.parametrize(
    "path", sorted(HERE.glob("v*/*.model.json")), ids=lambda path: f"{path.parent.name}/{path.name}"
)
def test_a_saved_model_prints_the_figures_that_it_did(path):
    pinned = json.loads(pin_of(path).read_bytes())
    assert pinned
    assert lost(pinned, figures(path)) == []


def test_two_swapped_coefficients_are_noticed():
    path = HERE / "v1/linear.model.json"
    swap = {"0.373311": "-0.230704", "-0.230704": "0.373311"}
    swapped = [[swap.get(token, token) for token in line] for line in figures(path)]
    missing = lost(json.loads(pin_of(path).read_bytes()), swapped)
    assert [line[:2] for line in missing] == [["shape", "long"], ["shape", "round"]]
