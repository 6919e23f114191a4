"""The pictures of a model, with the refits that a validation curve needs."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, cast, get_args

import numpy as np

from plainfit.arrays import Rows
from plainfit.cluster.dispatch import is_partitioned
from plainfit.errors import PlainfitError, listing, not_found
from plainfit.learn.catalog import LEARNERS
from plainfit.learn.sources import InMemory
from plainfit.models.fitted import Fitted
from plainfit.models.records import Sizing, Trial
from plainfit.options import Options, fold_count
from plainfit.output import write_whole
from plainfit.selection.validation import FOLDS, NotScored, plan
from plainfit.table.conform import labelled
from plainfit.table.dataset import Dataset
from plainfit.table.names import find
from plainfit.training.checking import checked, options_of
from plainfit.training.run import Training, training_on
from plainfit.views.pictures.catalog import PictureName, picture
from plainfit.work import Work

_NEEDS = {
    "overfitting": "a learner whose models have a size or a degree",
    "calibration": "a class as the target, and a held-out score (fit with cv=5)",
    "residuals": 'a number as the target, and rows to draw, as in picture("residuals", data)',
    "coefficients": 'model="linear"',
    "degrees": 'model="linear" on one numeric column, with degree="auto"',
    "top-down": "a tree",
}
_UNITS = {"max_leaves": "leaves", "max_rules": "rules", "max_terms": "terms", "degree": "degree"}
_MOST_SIZES = 14
_LEAST_TOP_DEGREE = 5


@dataclass(frozen=True, repr=False)
class Picture:
    """Display it in a notebook, save it, or take its `svg`."""

    svg: str

    def save(self, path: str | os.PathLike[str]) -> None:
        write_whole(path, self.svg.encode())

    def __repr__(self) -> str:
        return "<plainfit picture: display it in a notebook, or save it as an SVG file>"

    def _repr_svg_(self) -> str:
        return self.svg


class Subject(NamedTuple):
    """A fitted model, with the options of its fit and the training rows if they were kept."""

    fitted: Fitted
    options: Mapping[str, Any]
    rows: Dataset | None

    def labelled(self, data: object, target: object) -> Dataset:
        return labelled(data, self.fitted.schema, self.fitted.predictor.used_columns, {}, target)


def model_picture(
    model: Subject, name: str, data: object, target: object, columns: Sequence[str] | None
) -> Picture:
    """Return a picture of the model, with the rows of `data`, or else those it was fitted on."""
    fitted = model.fitted
    if name not in (names := get_args(PictureName)):
        raise not_found("picture", name, names)
    if name == "regions":
        return _regions(model, data, target, columns)
    if columns is not None:
        raise PlainfitError('columns= is only for the picture "regions". Leave it out.')
    if name == "overfitting":
        svg = picture(fitted, name) or _refitted(model, data, target)
    else:
        rows = model.rows if data is None else model.labelled(data, target)
        svg = picture(fitted, name, rows)
    if svg is None:
        raise PlainfitError(f'The picture "{name}" needs {_NEEDS.get(name, "another model")}.')
    return Picture(svg)


def _refitted(model: Subject, data: object, target: object) -> str | None:
    """Return the overfitting picture of a model whose learner compared no sizes."""
    from plainfit.views.pictures.performance import overfitting_svg

    fitted = model.fitted
    if size_option(fitted.learner) is None:
        return None
    given = {name: value for name, value in model.options.items() if name != "scheduler"}
    options = checked(given, options_of(fitted.learner), f"the model {fitted.learner}")
    if data is None:
        work = Work.given(options.get("threads"))
        training = Training(InMemory(_kept_rows(model, "overfitting"), work), (), options, work)
    elif is_partitioned(data, {}):
        raise PlainfitError("This picture needs rows in memory. Give it a file or a dataframe.")
    else:
        named = fitted.schema.target.name if target is None else target
        training = training_on(data, named, fitted.learner, options)
    return overfitting_svg(validation_curve(fitted, training))


def _regions(
    model: Subject, data: object, target: object, columns: Sequence[str] | None
) -> Picture:
    from plainfit.views.pictures.regions import MOST_LEVELS, regions_svg

    fitted, predictor = model.fitted, model.fitted.predictor
    usable = [column.name for column in fitted.schema.columns if not column.set_aside]
    drawable = [name for name in usable if len(fitted.schema[name].levels) <= MOST_LEVELS]
    if columns is None:
        ranked = dict.fromkeys([*predictor.importance(), *predictor.used_columns, *usable])
        names = sorted([name for name in ranked if name in drawable][:2], key=usable.index)
    else:
        names = [
            find(name, usable) for name in ([columns] if isinstance(columns, str) else columns)
        ]
    if len(names) != 2 or names[0] == names[1] or not set(names) <= set(drawable):
        raise PlainfitError(
            'The picture "regions" needs two columns, each a number or a category of at most '
            f"{MOST_LEVELS} values. Name them in columns=, from: {listing(drawable) or 'none'}."
        )
    if data is None:
        rows = _kept_rows(model, "regions")
    else:
        needed = tuple(dict.fromkeys([*predictor.used_columns, *names]))
        rows = labelled(data, fitted.schema, needed, {}, target)
        rows = replace(model.labelled(data, target), features=rows.features)
    return Picture(regions_svg(fitted, rows, names))


def _kept_rows(model: Subject, name: str) -> Dataset:
    if model.rows is None:
        raise PlainfitError(
            "This model does not hold its rows, as it was loaded or its table is large. "
            f'Give the table: picture("{name}", data).'
        )
    return model.rows


def size_option(learner: str) -> str | None:
    """Return the option that limits the learner's models, if it has one."""
    return next((name for name in _UNITS if name in LEARNERS[learner].options), None)


def validation_curve(fitted: Fitted, training: Training) -> Sizing:
    """Return the training and held-out score by size, with the model's own as the one chosen."""
    learner, data = fitted.learner, training.data
    option = cast(str, size_option(learner))
    own: Any = training.options.get("degree", 1) if option == "degree" else fitted.predictor.size
    own = max(own.values(), default=1) if isinstance(own, dict) else own
    options = cast(dict[str, Any], training.options_for(learner))
    options.pop("max_depth", None)  # the curve runs on past the model's own size
    if "prune" in LEARNERS[learner].options:
        options["prune"] = False
    try:
        folds = plan(data, fold_count(training.options) or FOLDS, training.options.get("seed", 0))
    except NotScored as reason:
        raise PlainfitError(f"Overfitting cannot be drawn: {reason}.") from None

    def fit(rows: Dataset, limit: int | None) -> Fitted:
        given = cast(
            Options, {k: v for k, v in (options | {option: limit}).items() if v is not None}
        )
        return replace(training, table=InMemory(rows, training.work), options=given).fit(learner)[0]

    def trials(limits: list[int]) -> Iterator[Trial]:
        for limit in limits:
            with suppress(PlainfitError):  # such as a degree that a fold has too few rows for
                whole = fit(data, limit)
                size = limit if option == "degree" else whole.predictor.size
                held_out = [(fit(fold.training, limit), fold.test) for fold in folds.folds]
                seen = _mean_loss([(whole, data.rows)], data)[0]
                yield Trial(float(size), seen, *_mean_loss(held_out, data))

    if option == "degree":
        limits = list(range(1, max(own, _LEAST_TOP_DEGREE) + 1))
    else:
        largest = max(fit(data, None).predictor.size, own, 1)
        limits = sorted({own, *np.geomspace(1, largest, _MOST_SIZES).round().astype(int).tolist()})
    by_size = {trial.size: trial for trial in trials(limits)}
    if len(by_size) < 2:
        raise PlainfitError(
            "Overfitting cannot be drawn: this table gives models of only one size."
        )
    found = tuple(trial for _, trial in sorted(by_size.items()))
    metric: Any = "accuracy" if data.n_classes else "mse"
    return Sizing(cast(Any, _UNITS[option]), metric, folds.method, found, float(own), "")


def _mean_loss(tested: list[tuple[Fitted, Rows]], data: Dataset) -> tuple[float, float]:
    """Return the models' accuracy or mean squared error on their rows, and its standard error."""
    answers = np.concatenate([model.answers(data.features.take(rows)) for model, rows in tested])
    rows = np.concatenate([rows for _, rows in tested])
    each = answers == data.y[rows] if data.n_classes else (answers - data.y[rows]) ** 2
    mean = np.average(each, weights=data.weights[rows])
    variance = np.average((each - mean) ** 2, weights=data.weights[rows])
    return float(mean), float(np.sqrt(variance / len(rows)))
