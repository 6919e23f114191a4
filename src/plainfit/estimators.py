"""scikit-learn estimators: thin holders of a `model_`, which take raw dataframes.

Their parameters are the options of `plainfit.fit`. None leaves one at the learner's default.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from plainfit.api.fitting import fit
from plainfit.arrays import Floats
from plainfit.errors import PlainfitError, missing_extra
from plainfit.learn.catalog import LEARNERS
from plainfit.options import Label, LearnerName, Task, suits_task
from plainfit.table.raw import text_of
from plainfit.table.schema import Target
from plainfit.table.targets import with_positive
from plainfit.training.checking import declared, options_help

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import (
        check_array,
        check_consistent_length,
        check_is_fitted,
        column_or_1d,
        validate_data,
    )
except ImportError:
    raise missing_extra("sklearn", "A scikit-learn estimator") from None

_COMMON = (
    *("columns", "ignore", "keep", "categorical", "derive", "order", "special", "blank", "time"),
    *("positive", "metric", "fixed", "seed", "threads"),
)
"""The options that every estimator has, if they suit its task."""


class _Estimator(BaseEstimator):  # type: ignore[misc]
    _learner: ClassVar[LearnerName]
    _task: ClassVar[Task]
    # Groups that a splitter is given should also hold for the inner folds.
    __metadata_request__fit: ClassVar = {"groups": True}

    def __init_subclass__(cls, learner: LearnerName | None = None, **more: Any) -> None:
        """Make a learner's options the keyword parameters that scikit-learn reads."""
        if learner:
            names = (*_COMMON, *LEARNERS[learner].options)
            own = [name for name in names if suits_task(name, cls._task)]
            cls._learner, cls.__annotations__ = learner, {name: declared()[name] for name in own}
            for name in own:
                setattr(cls, name, getattr(cls, name, None))
            cls.__doc__ = f"{cls.__doc__}\n\n{options_help(own, with_learners=False)}"
            dataclass(kw_only=True, eq=False, repr=False)(cls)
        super().__init_subclass__(**more)

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit `model_` to a dataframe or array, which may hold text, dates and blanks.

        A whole `sample_weight` is that many copies of the row.
        Rows that share a value of `groups` are held out together when the size is chosen.
        """
        if y is None:
            name = type(self).__name__
            raise PlainfitError(f"{name} requires y to be passed, but the target y is None.")
        rows, values = self._rows(X, reset=True), column_or_1d(y, warn=True)
        check_consistent_length(rows, values)
        options = (
            self.get_params() | {"task": self._task, "group": groups} | self._options_for(values)
        )
        if sample_weight is not None:
            weights = _weights(sample_weight)
            # Shares, as boosting gives, are no frequencies. A penalty is set against their sum.
            are_shares = weights[weights > 0].mean() < 1 and not options.get("ridge")
            options["weight" if are_shares else "count"] = weights
        target = y if nw.dependencies.is_into_series(y) else values  # a series brings its name
        if nw.dependencies.is_pandas_dataframe(rows):  # scikit-learn matches rows by position
            target, options["group"] = (
                each.set_axis(rows.index) if nw.dependencies.is_pandas_series(each) else each
                for each in (target, groups)
            )
        self.model_ = fit(rows, target, model=self._learner, **options)
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _options_for(self, y: NDArray[Any]) -> dict[str, Any]:
        raise NotImplementedError

    def _new_rows(self, X: Any) -> Any:
        check_is_fitted(self)
        return self._rows(X, reset=False)

    def _rows(self, X: Any, reset: bool) -> Any:
        """A dataframe as it is, and anything else as an array."""
        if not nw.dependencies.is_into_dataframe(X):
            X = check_array(X, dtype=None, ensure_all_finite=False, estimator=self)
            if X.dtype == object and {dict, list, set} & set(map(type, X.flat)):
                raise TypeError("Each cell of the X argument must be a string, number or date.")
        return validate_data(self, X, skip_check_array=True, reset=reset)


def _weights(given: Any) -> Floats:
    weights: Floats = check_array(given, ensure_2d=False, input_name="sample_weight")
    if weights.ndim != 1:
        raise PlainfitError("sample_weight must hold one number for each row.")
    if not weights.any():
        raise PlainfitError("Every sample_weight is zero. Give some rows a weight.")
    return weights


class _Classifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    _task = "classification"

    def predict(self, X: Any) -> NDArray[Any]:
        """Each row's class. With `costs` it need not be the likeliest."""
        rows = self._new_rows(X)
        labels, indices = np.unique(self.model_.predict(rows), return_inverse=True)
        answers: NDArray[Any] = self.classes_[self._class_indices(labels.tolist())][indices]
        return answers

    def predict_proba(self, X: Any) -> Floats:
        """A row of probabilities for each row, in the order of `classes_`."""
        rows = self._new_rows(X)
        by_model = self.model_.predict_proba(rows)
        indices = self._class_indices(self.model_.classes)
        probabilities = np.zeros((len(by_model), len(self.classes_)))
        probabilities[:, indices[indices >= 0]] = by_model[:, indices >= 0]
        return probabilities

    def _options_for(self, y: NDArray[Any]) -> dict[str, Any]:
        if y.dtype.kind == "f":
            check_array(y, ensure_2d=False, input_name="y")
        check_classification_targets(y)
        self.classes_ = np.unique(y)
        return {}

    def _class_indices(self, labels: Sequence[Label]) -> NDArray[np.intp]:
        """In `classes_`, which is sorted as NumPy sorts; -1 for a level that y only declared."""
        indices = {text_of(label): index for index, label in enumerate(self.classes_.tolist())}
        return np.array([indices.get(text_of(label), -1) for label in labels], dtype=np.intp)


class _Regressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    _task = "regression"

    def predict(self, X: Any) -> Floats:
        """Each row's number."""
        rows = self._new_rows(X)
        return self.model_.predict(rows)

    def _options_for(self, y: NDArray[Any]) -> dict[str, Any]:
        check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
        return {}


class TreeClassifier(_Classifier, learner="tree"):
    """The best small tree, by search."""


class TreeRegressor(_Regressor, learner="tree"):
    """The best small tree, by search."""


class ID3Classifier(_Classifier, learner="id3"):
    """ID3: the column of highest information gain, with a branch for each value."""


class C45Classifier(_Classifier, learner="c45"):
    """C4.5: gain ratio, pessimistic pruning, and blanks shared among the branches."""


class CartClassifier(_Classifier, learner="cart"):
    """CART: binary splits, pruned by cost and complexity."""


class CartRegressor(_Regressor, learner="cart"):
    """CART: binary splits, pruned by cost and complexity."""


class RuleClassifier(_Classifier, learner="rules"):
    """An ordered rule list."""


class LinearRegressor(_Regressor, learner="linear"):
    """Least squares, with polynomial terms on request."""


class LogisticClassifier(_Classifier, learner="logistic"):
    """Logistic regression, with polynomial terms on request."""


class AdditiveClassifier(_Classifier, learner="additive"):
    """A short sum of steps, slopes and pairs, on the scale of log-odds."""


class AdditiveRegressor(_Regressor, learner="additive"):
    """A short sum of steps, slopes and pairs."""


class RatingTableRegressor(_Regressor, learner="rating-table"):
    """A base rate, times a factor for each range of each column."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = True
        return tags


class AutoClassifier(_Classifier, learner="auto"):
    """The simplest readable model that is not clearly worse than the best."""


class AutoRegressor(_Regressor, learner="auto"):
    """The simplest readable model that is not clearly worse than the best."""


class ModelTreeRegressor(_Regressor, learner="model-tree"):
    """A tree with a short linear equation in each leaf."""


class _BinaryClassifier(_Classifier):
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _options_for(self, y: NDArray[Any]) -> dict[str, Any]:
        options = super()._options_for(y)
        if (count := len(self.classes_)) > 2:
            raise PlainfitError(
                f"Only binary classification is supported, but y has {count:,} classes. "
                "Wrap the estimator in OneVsRestClassifier."
            )
        return options


class ScorecardClassifier(_BinaryClassifier, learner="scorecard"):
    """Whole points for each range of each column."""


class RiskScoreClassifier(_BinaryClassifier, learner="risk-score"):
    """A few yes-or-no items with small whole points, and the risk at each total."""


class _ConceptClassifier(_BinaryClassifier):
    tolerate = "fewest"

    def _options_for(self, y: NDArray[Any]) -> dict[str, Any]:
        options, classes = super()._options_for(y), tuple(self.classes_.tolist())
        guess = with_positive(Target("y", "classification", classes), self.positive).positive
        return options | {"positive": classes[-1 if guess is None else guess]}


class FindSClassifier(_ConceptClassifier, learner="find-s"):
    """The conjunction that gets the fewest rows wrong, in its most specific form."""


class VersionSpaceClassifier(_ConceptClassifier, learner="version-space"):
    """The vote of every conjunction that gets the fewest rows wrong."""
