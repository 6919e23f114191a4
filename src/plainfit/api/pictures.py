"""The pictures of a model, with the refits that a validation curve needs."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, cast, get_args

import numpy as np
from msgspec import structs

from plainfit.arrays import Rows
from plainfit.cluster.dispatch import is_partitioned
from plainfit.errors import PlainfitError, listing, not_found
from plainfit.learn.catalog import LEARNERS
from plainfit.learn.sources import InMemory
from plainfit.models.fitted import Fitted
from plainfit.models.records import Sizing, Trial
from plainfit.models.score import positive_class
from plainfit.options import Options, fold_count
from plainfit.output import write_whole
from plainfit.selection.scoring import Scorer, target_stats
from plainfit.selection.validation import FOLDS, NotScored, plan
from plainfit.table.conform import labelled, with_model_names
from plainfit.table.dataset import Dataset
from plainfit.table.derived import with_derived
from plainfit.table.design_columns import OF_NEW_ROWS, carried_over
from plainfit.table.names import find
from plainfit.table.reading import open_source
from plainfit.training.checking import checked, options_of
from plainfit.training.run import Training, training_on
from plainfit.views.pictures.catalog import PictureName, picture
from plainfit.views.pictures.formats import PictureFormat, converted
from plainfit.views.scores import NEW_ROWS
from plainfit.work import Work

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_NEEDS = {
    "overfitting": "a learner whose models have a size or a degree",
    "calibration": "a class as the target, and rows to score or a held-out score (fit with cv=5)",
    "gains": "two classes, and enough rows of both to score or a held-out score (fit with cv=5)",
    "roc": "two classes, and rows of both to score or a held-out score (fit with cv=5)",
    "residuals": 'a number as the target, and rows to draw, as in picture("residuals", data)',
    "rates": 'a family, a model that uses a column, and rows, as in picture("rates", data)',
    "coefficients": 'model="linear"',
    "degrees": 'model="linear" on one numeric column, with degree="auto"',
    "top-down": "a tree",
}
_UNITS = {"max_leaves": "leaves", "max_rules": "rules", "max_terms": "terms", "degree": "degree"}
_MOST_SIZES = 14
_LEAST_TOP_DEGREE = 5


@dataclass(frozen=True, repr=False)
class Picture:
    """Display it in a notebook, save it, draw it on your own axes, or take its `svg`."""

    svg: str

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write an SVG, PNG or PDF file, as its name ends. With no ending it is SVG."""
        ending = Path(path).suffix.lower().removeprefix(".") or "svg"
        if ending not in get_args(PictureFormat):
            raise PlainfitError(f"A picture is saved as .svg, .png or .pdf, and not as .{ending}.")
        write_whole(path, converted(self.svg, cast(PictureFormat, ending)))

    def draw(self, axes: "Axes") -> "Axes":
        """Draw on matplotlib axes: a chart as lines and text, and a diagram as an image."""
        from matplotlib.image import imread

        from plainfit.views.pictures.charts import Chart

        if isinstance(self.svg, Chart):
            self.svg.draw_on(axes)
        else:
            axes.imshow(imread(BytesIO(converted(self.svg, "png"))))
            axes.set_axis_off()
        return axes

    def __repr__(self) -> str:
        return "<plainfit picture: display it in a notebook, or save it as SVG, PNG or PDF>"

    def _repr_svg_(self) -> str:
        return self.svg


class Subject(NamedTuple):
    """A fitted model, with the options of its fit and the training rows if they were kept."""

    fitted: Fitted
    options: Mapping[str, Any]
    rows: Dataset | None

    def labelled(self, data: object, target: object) -> Dataset:
        """Return other rows, under the fit's weights, counts and groups where they have them."""
        schema = self.fitted.schema
        raw = open_source(data, {}, schema)
        names = with_model_names(raw, schema).columns
        design, _ = carried_over(self.fitted.options, {}, names, OF_NEW_ROWS)
        return labelled(raw, schema, self.fitted.predictor.used_columns, design, target)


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
        own = picture(fitted, name)
        if own and data is not None and not _is_training_table(model, data, target):
            raise PlainfitError(
                'The picture "overfitting" shows the sizes that were tried in fitting, so it '
                "cannot be of other rows. Leave the table out."
            )
        svg = own or _refitted(model, data, target)
    elif name == "roc":
        svg = _roc(model, data, target)
    elif name in ("calibration", "gains") and data is not None:
        rows, scorer = model.labelled(data, target), Scorer.of(fitted)
        score = scorer.score([scorer.tally(fitted.predictor, rows, rows.rows)], NEW_ROWS)
        svg = picture(structs.replace(fitted, score=score, row_weight=rows.design.row_weight), name)
    else:
        svg = picture(fitted, name, model.rows if data is None else model.labelled(data, target))
    if svg is None:
        raise PlainfitError(f'The picture "{name}" needs {_NEEDS.get(name, "another model")}.')
    return Picture(svg)


def _is_training_table(model: Subject, data: object, target: object) -> bool:
    rows = model.labelled(data, target)
    stats, own = target_stats(rows), model.fitted.target_stats
    return len(stats) == len(own) and bool(np.allclose(stats, own))


def _roc(model: Subject, data: object, target: object) -> str | None:
    """Return the curve of `data`; or else those of the held-out and the kept training rows."""
    from plainfit.views.pictures.roc import RocCurve, roc_svg

    fitted, curves = model.fitted, {}
    score, goal = fitted.score, fitted.schema.target
    if len(goal.classes) != 2 or (positive := positive_class(goal, fitted.target_stats)) is None:
        return None
    if data is None and score and score.gains and score.auc is not None:
        curves["held out"] = RocCurve.of_tenths(score.gains, score.auc)
    rows = model.rows if data is None else model.labelled(data, target)
    if rows is not None and (curve := RocCurve.of_rows(fitted, rows, positive)):
        curves["training" if data is None else "these rows"] = curve
    return roc_svg(curves, f'"{goal.class_names[positive]}"') if curves else None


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
    tables = ((m, with_derived(data.features.take(rows), m.schema.found)) for m, rows in tested)
    answers = np.concatenate([model.answers(table) for model, table in tables])
    rows = np.concatenate([rows for _, rows in tested])
    each = answers == data.y[rows] if data.n_classes else (answers - data.y[rows]) ** 2
    mean = np.average(each, weights=data.weights[rows])
    variance = np.average((each - mean) ** 2, weights=data.weights[rows])
    return float(mean), float(np.sqrt(variance / len(rows)))
