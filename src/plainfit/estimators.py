"""scikit-learn estimators: thin holders of a `model_`, which take raw dataframes.

Their parameters are the options of `plainfit.fit`. None leaves one at the learner's default.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self, TypeVar, dataclass_transform

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from plainfit.api.fitting import fit
from plainfit.arrays import Floats
from plainfit.errors import PlainfitError, missing_extra
from plainfit.options import Label, LearnerName
from plainfit.table.raw import text_of
from plainfit.table.schema import Target
from plainfit.table.targets import with_positive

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

Holder = TypeVar("Holder")


@dataclass_transform(kw_only_default=True, eq_default=False)
def _parameters(holder: type[Holder]) -> type[Holder]:
    """Make a class's fields the keyword parameters that scikit-learn reads from `__init__`."""
    return dataclass(kw_only=True, eq=False, repr=False)(holder)


@_parameters
class _Estimator(BaseEstimator):  # type: ignore[misc]
    _learner: ClassVar[LearnerName]

    columns: Sequence[str] | None = None
    ignore: Sequence[str] | None = None
    keep: Sequence[str] | None = None
    categorical: Sequence[str] | None = None
    blank: Sequence[str] | None = None
    seed: int | None = None
    threads: int | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit `model_` to a dataframe or array, which may hold text, dates and blanks."""
        if y is None:
            name = type(self).__name__
            raise PlainfitError(f"{name} requires y to be passed, but the target y is None.")
        rows, values = self._rows(X, reset=True), column_or_1d(y, warn=True)
        check_consistent_length(rows, values)
        options = self.get_params() | self._options_for(values)
        if sample_weight is not None:
            options["weight"] = _weights(sample_weight)
        target = y if nw.dependencies.is_into_series(y) else values  # a series brings its name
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
    def predict(self, X: Any) -> NDArray[Any]:
        """Each row's class. With `costs` it need not be the likeliest."""
        rows = self._new_rows(X)
        labels, places = np.unique(self.model_.predict(rows), return_inverse=True)
        answers: NDArray[Any] = self.classes_[self._places(labels.tolist())][places]
        return answers

    def predict_proba(self, X: Any) -> Floats:
        """A row of probabilities for each row, in the order of `classes_`."""
        rows = self._new_rows(X)
        by_model = self.model_.predict_proba(rows)
        places = self._places(self.model_.classes)
        probabilities = np.zeros((len(by_model), len(self.classes_)))
        probabilities[:, places[places >= 0]] = by_model[:, places >= 0]
        return probabilities

    def _options_for(self, y: NDArray[Any]) -> dict[str, Any]:
        if y.dtype.kind == "f":
            check_array(y, ensure_2d=False, input_name="y")
        check_classification_targets(y)
        self.classes_ = np.unique(y)
        return {"task": "classification"}

    def _places(self, labels: Sequence[Label]) -> NDArray[np.intp]:
        """In `classes_`, which is sorted as NumPy sorts; -1 for a level that y only declared."""
        places = {text_of(label): place for place, label in enumerate(self.classes_.tolist())}
        return np.array([places.get(text_of(label), -1) for label in labels], dtype=np.intp)


class _Regressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    def predict(self, X: Any) -> Floats:
        """Each row's number."""
        rows = self._new_rows(X)
        return self.model_.predict(rows)

    def _options_for(self, y: NDArray[Any]) -> dict[str, Any]:
        check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
        return {"task": "regression"}


@_parameters
class _TreeLimits(_Estimator):
    max_leaves: int | None = None
    max_depth: int | None = None
    min_leaf: float | None = None
    prune: bool | None = None


@_parameters
class _CostedClassifier(_Classifier):
    costs: Mapping[Any, float | Mapping[Any, float]] | None = None


@_parameters
class TreeClassifier(_CostedClassifier, _TreeLimits):
    """The best small tree, by search."""

    _learner = "tree"


@_parameters
class TreeRegressor(_Regressor, _TreeLimits):
    """The best small tree, by search."""

    _learner = "tree"


@_parameters
class ID3Classifier(_CostedClassifier, _TreeLimits):
    """ID3: the column of highest information gain, with a branch for each value."""

    _learner = "id3"
    domains: Mapping[str, Sequence[Label]] | None = None


@_parameters
class C45Classifier(_CostedClassifier, _TreeLimits):
    """C4.5: gain ratio, pessimistic pruning, and blanks shared among the branches."""

    _learner = "c45"
    domains: Mapping[str, Sequence[Label]] | None = None


@_parameters
class CartClassifier(_CostedClassifier, _TreeLimits):
    """CART: binary splits, pruned by cost and complexity."""

    _learner = "cart"
    criterion: Literal["gini", "entropy"] | None = None


@_parameters
class CartRegressor(_Regressor, _TreeLimits):
    """CART: binary splits, pruned by cost and complexity."""

    _learner = "cart"
    criterion: Literal["squared_error"] | None = None


@_parameters
class RuleClassifier(_CostedClassifier):
    """An ordered rule list."""

    _learner = "rules"
    max_rules: int | None = None
    max_conditions: int | None = None
    min_leaf: float | None = None
    prune: bool | None = None


@_parameters
class LinearRegressor(_Regressor):
    """Least squares, with polynomial terms on request."""

    _learner = "linear"
    degree: int | Literal["auto"] | Mapping[str, int] | None = None
    interactions: bool | None = None
    basis: Mapping[str, tuple[str, Callable[[Any], Any]]] | None = None
    intercept: bool | None = None
    ridge: float | Literal["auto"] | None = None
    robust: bool | None = None


@_parameters
class ModelTreeRegressor(_Regressor, _TreeLimits):
    """A tree with a short linear equation in each leaf."""

    _learner = "model-tree"


@_parameters
class _ConceptClassifier(_Classifier):
    positive: Label | None = None
    domains: Mapping[str, Sequence[Label]] | None = None
    value_sets: bool | None = None
    tolerate: int | Literal["fewest"] | None = "fewest"
    budget: int | None = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _options_for(self, y: NDArray[Any]) -> dict[str, Any]:
        options = super()._options_for(y)
        classes = tuple(self.classes_.tolist())
        if len(classes) > 2:
            raise PlainfitError(
                f"Only binary classification is supported, but y has {len(classes):,} classes. "
                "Wrap the estimator in OneVsRestClassifier."
            )
        guess = with_positive(Target("y", "classification", classes), self.positive).positive
        return options | {"positive": classes[-1 if guess is None else guess]}


@_parameters
class FindSClassifier(_ConceptClassifier):
    """The conjunction that gets the fewest rows wrong, in its most specific form."""

    _learner = "find-s"


@_parameters
class VersionSpaceClassifier(_ConceptClassifier):
    """The vote of every conjunction that gets the fewest rows wrong."""

    _learner = "version-space"
