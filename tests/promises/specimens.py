"""A small model of every kind. Between them they hold every record that a model file can."""

from contextlib import nullcontext
from functools import cache
from unittest.mock import patch

from tests.export.running import fit, quietly
from tests.export.tables import COSTS, random_columns, training_columns

ROWS = random_columns(50, rows=16, unseen=True)

_FEW = ["size", "shape", "flag", "day"]
_CONCEPT = ["shape", "code", "flag", "count"]
_STEERED = {
    "order": {"shape": ["flat", "long", "둥근", "round"]},
    "special": {"count": [0]},
    "monotone": {"day": "up"},
    "first": ["count", "shape"],
}
_DERIVED = {"spread": "ln(count + 1) / (abs(size) + 1)", "month": "month(day)"}
_NAMED = "count <= 2, or blank [name: Few]\ncount > 2 [reason: R01 Too many]\n"
SPECIMENS = {
    "tree": ("tree", "class", {"max_leaves": 5, "cv": 2}),
    "tree-number": ("tree", "number", {"max_leaves": 4}),
    "id3": ("id3", "yes", {"max_depth": 2, "blank": ["-999"]}),
    "c45": ("c45", "class", {"min_leaf": 12, "costs": COSTS, "cv": 2}),
    "cart": ("cart", "yes", {"max_leaves": 5, "columns": _FEW, "stability": 2, "cv": 2}),
    "cart-number": ("cart", "number", {"max_leaves": 5, "cv": 2}),
    "rules": ("rules", "class", {"max_rules": 4, "costs": COSTS}),
    "linear": ("linear", "number", {"columns": _FEW, "cv": 2}),
    "linear-curve": ("linear", "number", {"columns": ["size"], "degree": "auto"}),
    "linear-ridge": ("linear", "number", {"columns": _FEW[:2], "interactions": True, "ridge": 1}),
    "model-tree": ("model-tree", "number", {"columns": _FEW, "max_leaves": 3}),
    "find-s": ("find-s", "yes", {"columns": _FEW, "tolerate": "fewest", "value_sets": True}),
    "version-space": ("version-space", "concept", {"columns": _CONCEPT}),
    "version-space-noisy": ("version-space", "concept", {"columns": _CONCEPT[:2], "tolerate": 1}),
    "version-space-sampled": ("version-space", "concept", {"columns": _CONCEPT[:3]}),
    "version-space-collapsed": ("version-space", "yes", {"columns": _CONCEPT[:2]}),
    "logistic": ("logistic", "yes", {"columns": _FEW, "cutoff": "30%", "cv": 2}),
    "logistic-classes": ("logistic", "class", {"columns": _FEW[:2], "ridge": 1}),
    "additive": ("additive", "yes", {"columns": _FEW, "metric": "auc", "cv": 2}),
    "additive-number": ("additive", "number", {"columns": _FEW, "max_terms": 5}),
    "scorecard": (
        "scorecard",
        "risky",
        {"columns": [*_FEW, "count"], "positive": False, "special": {"count": [0]}},
    ),
    "auto": ("auto", "number", {"columns": _FEW[:2], "max_leaves": 3, "max_terms": 3}),
    "tree-steered": ("tree", "yes", {"max_leaves": 5, "prune": False, **_STEERED}),
    "linear-log": ("linear", "price", {"columns": _FEW, "target_scale": "log"}),
    "risk-score": ("risk-score", "risky", {"max_terms": 3}),
    "rating-table": ("rating-table", "claims", {"columns": ["shape", "count"], "cv": 2}),
    "linear-poisson": ("linear", "claims", {"columns": ["shape", "count"], "family": "poisson"}),
    "additive-tweedie": ("additive", "claims", {"max_terms": 3, "family": "tweedie"}),
    "cart-gamma": ("cart", "price", {"max_leaves": 4, "family": "gamma"}),
    "tree-optimal": ("tree", "risky", {"optimal": True, "max_depth": 2, "total": "count"}),
    "logistic-derived": ("logistic", "risky", {"derive": _DERIVED, "columns": [*_DERIVED]}),
    "tree-named": ("tree", "risky", {"start": _NAMED, "grow": False}),
}


@cache
def specimen(name):
    learner, target, options = SPECIMENS[name]
    categorical = ["code"] if "code" in options.get("columns", ["code"]) else []
    # Only a huge space is sampled, unless counting is given no time.
    no_time = patch("plainfit.learn.concept.version_space.COUNTING_STEPS", 0)
    with no_time if name.endswith("sampled") else nullcontext():
        return fit(training_columns(target, 0), learner, categorical=categorical, **options)


def answers(model, rows):
    """What a model says of the rows, as JSON can hold it. A collapsed space says nothing."""
    if getattr(model, "collapsed", False):
        return {}
    said = {"predictions": quietly(model.predict, rows).tolist()}
    if model.classes:
        said["probabilities"] = quietly(model.predict_proba, rows).tolist()
    return said
