"""The estimators keep scikit-learn's contract, and work on raw dataframes in its tools."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import config_context
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

import plainfit
from plainfit.learn.catalog import LEARNERS
from plainfit.options import COMMON_OPTIONS

pytestmark = pytest.mark.filterwarnings("ignore::plainfit.PlainfitWarning")

ESTIMATORS = [
    plainfit.TreeClassifier(),
    plainfit.TreeRegressor(),
    plainfit.ID3Classifier(),
    plainfit.C45Classifier(),
    plainfit.CartClassifier(),
    plainfit.CartRegressor(),
    plainfit.RuleClassifier(),
    plainfit.LinearRegressor(),
    plainfit.LogisticClassifier(),
    plainfit.AdditiveClassifier(),
    plainfit.AdditiveRegressor(),
    plainfit.ScorecardClassifier(),
    plainfit.RiskScoreClassifier(),
    plainfit.RatingTableRegressor(),
    plainfit.AutoClassifier(),
    plainfit.AutoRegressor(),
    plainfit.ModelTreeRegressor(),
    plainfit.FindSClassifier(),
    plainfit.VersionSpaceClassifier(),
]

every_estimator = pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)


def expected_failures(estimator):
    reason = "the check also shuffles the rows, which deals other folds to the race"
    is_auto = isinstance(estimator, plainfit.AutoClassifier)
    return {"check_sample_weight_equivalence_on_dense_data": reason} if is_auto else {}


@parametrize_with_checks(ESTIMATORS, expected_failed_checks=expected_failures)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@every_estimator
def test_column_names(estimator):
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@every_estimator
def test_parameters_are_the_learners_options(estimator):
    own = set(LEARNERS[estimator._learner].options)
    for_numbers = {"target_scale", "family", "exposure", "tweedie_power"}
    own -= for_numbers if is_classifier(estimator) else {"costs", "cutoff"}
    assert set(estimator.get_params()) - set(COMMON_OPTIONS) == own


def loans(rows=120):
    """A raw frame, with text, dates and blanks, and a class and a number that it decides."""
    chance = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "income": chance.integers(10, 90, rows).astype(float),
            "home": chance.choice(["own", "rent", "family"], rows),
            "since": pd.Timestamp("2020-01-01") + pd.to_timedelta(chance.integers(0, 9, rows), "D"),
        }
    )
    risk = pd.Series(
        np.where((frame.income < 65) & (frame.home == "rent"), "yes", "no"), name="late"
    )
    limit = (2 * frame.income + 40 * (frame.home == "own")).rename("limit")
    frame.loc[::17, "since"] = None
    frame.loc[frame.index[frame.home == "family"][:4], "home"] = None
    return frame, risk, limit


@every_estimator
def test_a_raw_frame_in_a_pipeline_under_cross_validation(estimator):
    frame, risk, limit = loans()
    pipeline = make_pipeline(FunctionTransformer(), estimator)
    scores = cross_val_score(pipeline, frame, risk if is_classifier(estimator) else limit, cv=3)
    assert scores.mean() > 0.88


@every_estimator
def test_it_holds_the_model_that_fit_gives_and_pickles(estimator):
    frame, risk, limit = loans()
    y = risk if is_classifier(estimator) else limit
    restored = pickle.loads(pickle.dumps(clone(estimator).fit(frame, y)))
    model = plainfit.fit(frame, y, model=estimator._learner, **estimator.get_params())
    assert restored.model_.export("sql") == model.export("sql")
    assert y.name in str(restored.model_)
    assert restored.predict(frame).tolist() == model.predict(frame).tolist()


def test_grid_search_finds_the_depth_that_is_needed():
    frame, risk, _ = loans()
    search = GridSearchCV(plainfit.CartClassifier(prune=False), {"max_depth": np.arange(3)}, cv=3)
    assert search.fit(frame, risk).best_params_ == {"max_depth": 2}


def test_groups_reach_the_fit_by_scikit_learns_routing():
    """Each person has five like rows and a random class, which only a leak could learn."""
    chance = np.random.default_rng(0)
    person = np.repeat(np.arange(80), 5)
    X, y = chance.normal(size=(80, 3))[person], chance.integers(2, size=80)[person]
    X += chance.normal(scale=1e-6, size=X.shape)  # exact copies are grouped unasked
    assert plainfit.CartClassifier().fit(X, y).model_.size > 10
    with config_context(enable_metadata_routing=True):
        estimator = plainfit.CartClassifier().set_fit_request(groups=True)
        folds = cross_validate(
            estimator, X, y, cv=GroupKFold(2), params={"groups": person}, return_estimator=True
        )
    assert max(each.model_.size for each in folds["estimator"]) <= 3


def test_calibration():
    frame, risk, _ = loans()
    calibrated = CalibratedClassifierCV(plainfit.C45Classifier(), cv=3).fit(frame, risk)
    late = calibrated.predict_proba(frame)[:, 1]
    assert late[risk == "yes"].mean() > 0.7 > 0.2 > late[risk == "no"].mean()


def test_a_polars_frame():
    frame = pl.DataFrame({"home": ["own", "rent", None] * 4})
    estimator = plainfit.ID3Classifier().fit(frame, pl.Series("y", ["a", "b", "c"] * 4))
    assert estimator.feature_names_in_.tolist() == ["home"]
    assert estimator.predict(frame[:3]).tolist() == ["a", "b", "c"]


@pytest.mark.parametrize(
    "y",
    [
        np.array(["9", "10", " 8"] * 2),
        np.array([3, 1, 2] * 2, dtype=np.uint8),
        pd.Series(pd.Categorical(["low", "mid", "high"] * 2, ["low", "unused", "mid", "high"])),
    ],
    ids=["numerals", "bytes", "declared order"],
)
def test_answers_and_probabilities_follow_classes_(y):
    X = np.array([[0.5], [1.5], [2.5]] * 2)
    estimator = plainfit.ID3Classifier().fit(X, y)
    assert estimator.classes_.tolist() == sorted(set(y))
    assert estimator.predict(X).tolist() == list(y)
    assert estimator.classes_[estimator.predict_proba(X).argmax(axis=1)].tolist() == list(y)


def test_an_array_of_consecutive_numbers_is_no_id():
    X = np.arange(100).reshape(-1, 1)
    assert plainfit.CartClassifier().fit(X, X[:, 0] > 60).score(X, X[:, 0] > 60) == 1


def test_without_scikit_learn_the_message_names_the_extra():
    code = "import sys; sys.modules['sklearn'] = None; import plainfit; plainfit.TreeClassifier"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert 'pip install ".[sklearn]"' in result.stderr


def test_with_metadata_routing_the_groups_reach_the_splitter_and_the_fit():
    random = np.random.default_rng(0)
    groups = np.repeat(np.arange(30), 4)
    X, y = random.normal(size=(120, 2)), np.arange(120) % 2
    with config_context(enable_metadata_routing=True):
        found = cross_validate(
            plainfit.CartClassifier(),
            X,
            y,
            cv=GroupKFold(2),
            params={"groups": groups},
            return_estimator=True,
        )
    assert all("by group" in each.model_.sizing.method for each in found["estimator"])
