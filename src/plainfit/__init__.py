"""From a raw table to a model that a person can read, check by hand and deploy."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

from plainfit.errors import PlainfitError, PlainfitWarning
from plainfit.version import __version__ as __version__

# Imported at once, or a later import of the package would hide the function of the same name.
from plainfit.workbench import workbench

if _TYPE_CHECKING:
    from plainfit.api.comparing import compare
    from plainfit.api.concept import Hypothesis, next_question
    from plainfit.api.differences import diff
    from plainfit.api.fitting import cross_validate, fit, load, read
    from plainfit.api.model import Model
    from plainfit.api.predictions import write_predictions
    from plainfit.api.ranking import gains
    from plainfit.estimators import AdditiveClassifier as AdditiveClassifier
    from plainfit.estimators import AdditiveRegressor as AdditiveRegressor
    from plainfit.estimators import AutoClassifier as AutoClassifier
    from plainfit.estimators import AutoRegressor as AutoRegressor
    from plainfit.estimators import C45Classifier as C45Classifier
    from plainfit.estimators import CartClassifier as CartClassifier
    from plainfit.estimators import CartRegressor as CartRegressor
    from plainfit.estimators import FindSClassifier as FindSClassifier
    from plainfit.estimators import ID3Classifier as ID3Classifier
    from plainfit.estimators import LinearRegressor as LinearRegressor
    from plainfit.estimators import LogisticClassifier as LogisticClassifier
    from plainfit.estimators import ModelTreeRegressor as ModelTreeRegressor
    from plainfit.estimators import RatingTableRegressor as RatingTableRegressor
    from plainfit.estimators import RiskScoreClassifier as RiskScoreClassifier
    from plainfit.estimators import RuleClassifier as RuleClassifier
    from plainfit.estimators import ScorecardClassifier as ScorecardClassifier
    from plainfit.estimators import TreeClassifier as TreeClassifier
    from plainfit.estimators import TreeRegressor as TreeRegressor
    from plainfit.estimators import VersionSpaceClassifier as VersionSpaceClassifier
    from plainfit.information import (
        conditional_entropy,
        differential_entropy,
        entropy,
        gain_ratio,
        information_gain,
    )
    from plainfit.table.columns import Table


# The estimators are left out, so that `import *` works without scikit-learn.
__all__ = [
    "Hypothesis",
    "Model",
    "PlainfitError",
    "PlainfitWarning",
    "Table",
    "compare",
    "conditional_entropy",
    "cross_validate",
    "diff",
    "differential_entropy",
    "entropy",
    "fit",
    "gain_ratio",
    "gains",
    "information_gain",
    "load",
    "next_question",
    "read",
    "workbench",
    "write_predictions",
]

_HOMES = {
    name: module
    for module, names in {
        "api.comparing": "compare",
        "api.concept": "Hypothesis next_question",
        "api.differences": "diff",
        "api.fitting": "cross_validate fit load read",
        "api.model": "Model",
        "api.predictions": "write_predictions",
        "api.ranking": "gains",
        "estimators": "C45Classifier CartClassifier CartRegressor FindSClassifier ID3Classifier "
        "LinearRegressor ModelTreeRegressor RuleClassifier TreeClassifier TreeRegressor "
        "VersionSpaceClassifier LogisticClassifier AdditiveClassifier AdditiveRegressor "
        "ScorecardClassifier RiskScoreClassifier RatingTableRegressor AutoClassifier AutoRegressor",
        "information": "conditional_entropy differential_entropy entropy gain_ratio "
        "information_gain",
        "table.columns": "Table",
    }.items()
    for name in names.split()
}


def __getattr__(name: str) -> object:
    """Import each part when it is first used, so that `import plainfit` costs nothing."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(_import_module(f"{__name__}.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
