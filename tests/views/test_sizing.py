"""What is said about a model's size."""

import re

import numpy as np
from msgspec.structs import replace

import plainfit
from plainfit.views.sizing import sizing_blocks


def wave(rows=1500):
    x = np.random.default_rng(0).random(rows)
    return {"x": x, "y": np.exp(np.sin(60 * x))}


def said(fitted):
    return " ".join(getattr(block, "text", "") for block in sizing_blocks(fitted))


def test_a_large_tree_shows_the_smallest_sizes_and_what_a_small_one_would_score():
    model = plainfit.fit(wave())
    assert model.size > 40
    assert re.search(r"leaves +1 +2 +3 ", str(model))
    assert "(--max-leaves 16)" in said(model._fitted)
    assert "--max-leaves" not in said(plainfit.fit(wave(), max_leaves=16)._fitted)


def test_a_score_among_the_sizes_that_the_headline_contradicts_is_explained():
    fitted = plainfit.fit({"x": np.arange(60) % 2, "y": np.arange(60) % 2 > 0}, cv=3)._fitted
    assert "quote" not in said(fitted)
    lower = replace(fitted, score=replace(fitted.score, value=0.867))
    assert re.search(r"behind 100(\.0)?% also chose the size.* 86\.7%: quote", said(lower))


def test_errors_of_a_logarithm_are_named_so():
    assert "in the logarithm of y" in said(plainfit.fit(wave(200), target_scale="log")._fitted)
