"""The fitted model that users hold."""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Literal, Self, Unpack, cast

import numpy as np
from numpy.typing import NDArray

from plainfit import export
from plainfit.api.results import Evaluation, Library, Tabular, View, evaluation, frame_of
from plainfit.arrays import Floats, Rows
from plainfit.cluster.dispatch import for_partitions, is_partitioned
from plainfit.errors import PlainfitError
from plainfit.export.options import ExportOptions
from plainfit.keywords import for_caller
from plainfit.models import file
from plainfit.models.fitted import Fitted
from plainfit.models.records import Sizing, Stability
from plainfit.models.score import unwanted_class
from plainfit.models.unseen import Unseen, under_policy
from plainfit.options import EVALUATING, READING, Label, Options, ReadOptions
from plainfit.output import Destination
from plainfit.table.columns import Table
from plainfit.table.conform import conform, labelled
from plainfit.table.dataset import Dataset
from plainfit.training.checking import checked, options_of
from plainfit.views.document import Block, Heading
from plainfit.views.drift import gross_changes
from plainfit.views.kind import view_of
from plainfit.views.scores import details, model_headline
from plainfit.views.summary import model_facts, summary, warn
from plainfit.views.tables import Record, model_records
from plainfit.work import Progress, thread_limit

if TYPE_CHECKING:
    from plainfit.api.drift import Drift
    from plainfit.api.kinds import AnyModel
    from plainfit.api.pictures import Picture
    from plainfit.api.splits import Splits
    from plainfit.explain.reasons import Reason
    from plainfit.views.pictures.catalog import PictureName

_STEPS_SHOWN = 12
_MOST_CELLS_KEPT = 1_000_000
_SUBCLASSES = {
    "linear": "plainfit.api.kinds:LinearModel",
    "logistic": "plainfit.api.kinds:LogisticModel",
    "scorecard": "plainfit.api.kinds:ScorecardModel",
    "risk_score": "plainfit.api.kinds:ScorecardModel",
    "rating_table": "plainfit.api.kinds:RatingTableModel",
    "concept": "plainfit.api.concept:ConceptModel",
}
"""For the kinds that have members of their own, by the predictor's tag."""


def model_of(
    fitted: Fitted,
    steps: object = None,
    options: Options | None = None,
    rows: Dataset | None = None,
) -> "AnyModel":
    home = _SUBCLASSES.get(fitted.predictor.kind)
    holder: Any = resolve_name(home) if home else Model
    return cast("AnyModel", holder(fitted, steps, options, rows))


class Model(Tabular):
    """A fitted model, from `plainfit.fit` or `plainfit.load`. Print it to read it."""

    def __init__(
        self,
        fitted: Fitted,
        steps: object = None,
        options: Options | None = None,
        rows: Dataset | None = None,
    ) -> None:
        self._fitted = fitted
        self._steps = steps
        self._options = fitted.options if options is None else options
        self._origin = None if rows is None else rows.features.origin
        small = rows and len(rows) * len(rows.features.names) <= _MOST_CELLS_KEPT
        self._rows = rows if small else None
        """A small table's training rows, for pictures. They are never saved or pickled."""

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_rows": None}

    @property
    def size(self) -> int:
        """Leaves, rules or terms."""
        return self._fitted.predictor.size

    @property
    def classes(self) -> list[Label]:
        """In the order of `predict_proba`'s columns. Empty for a numeric target."""
        return list(self._fitted.schema.target.classes)

    @property
    def unwanted(self) -> Label | None:
        """The class that points and reasons count against, if there is one."""
        target = self._fitted.schema.target
        index = unwanted_class(target, self._fitted.target_stats)
        return None if index is None else target.classes[index]

    @property
    def columns(self) -> list[str]:
        """Those that a prediction needs."""
        return self._fitted.schema.inputs(self._fitted.predictor.used_columns)

    @property
    def notes(self) -> list[str]:
        """What was guessed or noticed in reading and fitting."""
        return [for_caller(str(note)) for note in self._fitted.notes]

    @property
    def score(self) -> Evaluation | None:
        """The held-out score, if `cv` asked for one and the table allowed it."""
        fitted, score = self._fitted, self._fitted.score
        if score is None:
            return None
        view = [*model_headline(fitted), *details(fitted, score)]
        return evaluation(score, fitted.schema.target.classes, view)

    @property
    def importance(self) -> dict[str, float]:
        """Each column's share of what the model explains, largest first."""
        return self._fitted.predictor.importance()

    @property
    def sizing(self) -> Sizing | None:
        """The sizes that were tried and how each scored, if the learner chose among them."""
        return self._fitted.sizing

    @property
    def stability(self) -> Stability | None:
        """How often splits and columns recurred on resamples, if `stability` asked."""
        return self._fitted.stability

    def predict(
        self,
        data: object,
        *,
        cutoff: float | str | None = None,
        unseen: Unseen = "answer",
        **options: Unpack[ReadOptions],
    ) -> NDArray[Any]:
        """Each row's class, of the type that the target had, or its number.

        A row with a level or a blank that training never had gets None or NaN with
        `unseen="blank"`, and the least favourable answer that it could have with "worst".
        For a Dask DataFrame this is a lazy Dask series, and `predict_proba` a Dask DataFrame.
        """
        return self._applied(self._at(cutoff)._answers, data, unseen, options)

    def predict_interval(
        self,
        data: object,
        level: float = 0.95,
        of: Literal["row", "mean"] = "row",
        **options: Unpack[ReadOptions],
    ) -> Floats:
        """Low and high for each row: where a new such row's number would fall.

        Plain least squares also gives the interval `of` the mean of many such rows.
        """
        with self._threads():
            return self._interval(self._table(data, **options), level, of)

    def predict_proba(
        self, data: object, *, unseen: Unseen = "answer", **options: Unpack[ReadOptions]
    ) -> Floats:
        """A row of probabilities for each row, in the order of `classes`."""
        self._require_classes()
        return self._applied(self._fitted.predictor.estimate, data, unseen, options)

    def leaf(self, data: object, **options: Unpack[ReadOptions]) -> Rows:
        """Each row's leaf or rule, as `plainfit predict --leaf` and `to_frame` number it."""
        return self._applied(self._fitted.plan().leaves, data, "answer", options)

    def explain(
        self, data: object, *, fixed: Sequence[str] = (), **options: Unpack[ReadOptions]
    ) -> Sequence["Reason"]:
        """For each row, why it gets its answer. No change of a `fixed` column is suggested."""
        from plainfit.api.results import Reasons
        from plainfit.views.reasons import reasons

        named = checked({"fixed": fixed}, ["fixed"], "explain").get("fixed", ())
        with self._threads():
            return Reasons(reasons(self._fitted, self._table(data, **options), named))

    def reasons(
        self,
        data: object,
        count: int = 4,
        *,
        unseen: Unseen = "answer",
        **options: Unpack[ReadOptions],
    ) -> list[list[str]]:
        """For each row, up to `count` short texts: what pushed it toward the `unwanted` class."""
        from plainfit.views.reasons import adverse_reasons

        with self._threads():
            table = self._table(data, **options)
            texts = adverse_reasons(self._fitted, table, count, unseen)
        return [[*filter(None, row)] for row in texts.tolist()]

    def effects(
        self,
        data: object,
        *,
        of: Label | None = None,
        library: Library | None = None,
        **options: Unpack[ReadOptions],
    ) -> Any:
        """A frame of each row's points or effect by column, which with `(base)` add up.

        The sum is the points, the log-odds or chance `of` a class, or the number or its logarithm.
        """
        from plainfit.views.effects import effect_columns

        with self._threads():
            return frame_of(effect_columns(self._fitted, self._table(data, **options), of), library)

    def refit(
        self,
        data: object,
        target: object = None,
        *,
        progress: Progress | None = None,
        **options: Any,
    ) -> "AnyModel":
        """A model of the same structure, with its counts, rates or coefficients from these rows.

        It takes `cv`, `seed`, `weight`, `count`, `group`, `time`, `threads` and those of reading.
        """
        from plainfit.training.refitting import refitted

        score = bool(options.get("cv"))
        fitted, rows = refitted(self._fitted, data, target, options, score, progress)
        warn(fitted.notes)
        return model_of(fitted, rows=rows)

    def evaluate(
        self,
        data: object,
        target: object = None,
        *,
        by: str | None = None,
        fairness: str | None = None,
        **options: Any,
    ) -> Evaluation:
        """The score on new rows, and for each segment or period of the column `by`, or "leaf".

        `fairness` names a column of groups, whose answers and errors are compared.
        It takes `cutoff`, `metric`, `total` and the options of reading. `weight`, `count` and
        `group` are the fit's, where the table has those columns.
        """
        from plainfit.api.evaluating import evaluate

        given = checked(options, (*READING, *EVALUATING), "evaluate")
        fitted = self._at(given.pop("cutoff", None))._fitted
        with self._threads():
            return evaluate(fitted, data, target, by, fairness, given)

    def splits(
        self, data: object, target: object = None, *, leaf: int | None = None, **options: Any
    ) -> "Splits":
        """Each column's best split of the rows in a tree's `leaf`, or of all rows, ranked.

        It takes `seed` and the options of reading. `weight`, `count`, `group` and `time` are the
        fit's, where the table has those columns.
        """
        from plainfit.api.splits import splits

        with self._threads():
            return splits(self._fitted, data, target, leaf, options)

    def drift(self, data: object, *, by: str | None = None, **options: Any) -> "Drift":
        """How new rows differ from training's, and each segment or period of the column `by`.

        It takes the options of reading. `weight`, `count` and `group` are as in `evaluate`.
        """
        from plainfit.api.drift import drift

        with self._threads():
            return drift(self._fitted, data, by, options)

    def show(self, *, rules: bool = False, all: bool = False) -> View:
        """The printed model: as one rule per leaf, or with all that is otherwise folded."""
        worked = [] if self._steps is None else self.steps(all=all)._blocks()
        return View([*summary(self._fitted, whole=all, rules=rules), *worked])

    def steps(self, *, all: bool = False) -> View:
        """The learner's decisions, one by one. Long ones are cut unless `all` is set."""
        if self._steps is None:
            raise PlainfitError("This model has no record of its steps. Fit it with steps=True.")
        limit = sys.maxsize // 4 if all else _STEPS_SHOWN
        blocks = view_of(self._fitted).worked_steps(self._steps, limit)
        return View([Heading("Worked steps", major=True), *blocks])

    def to_dict(self) -> dict[str, Any]:
        """The summary that `plainfit fit --json` prints."""
        return model_facts(self._fitted)

    def save(self, path: Destination) -> None:
        """Write the model as JSON. A failure leaves an existing file whole."""
        file.save(self._fitted, path)

    def export(
        self,
        to: str,
        *,
        check: object = None,
        cutoff: float | str | None = None,
        **options: Unpack[ExportOptions],
    ) -> str | bytes:
        """The model in another format: bytes for onnx, xlsx, png and pdf, and otherwise text.

        Given a table as `check`, the export is first run on it and must agree with `predict`.
        """
        if check is not None:
            self.check_export(to, check, cutoff=cutoff, **options)
        return export.export(self._at(cutoff)._fitted, to, **options)

    def check_export(
        self,
        to: str,
        data: object,
        *,
        cutoff: float | str | None = None,
        **options: Unpack[ExportOptions],
    ) -> str:
        """Run an export on a table, and say what was compared. A differing row is an error."""
        return export.check(self._at(cutoff)._fitted, to, data, **options)

    def picture(
        self,
        name: "PictureName" = "model",
        data: object = None,
        target: object = None,
        *,
        columns: Sequence[str] | None = None,
    ) -> "Picture":
        """A picture to display or save. Some draw the rows of `data`, or a small training table."""
        from plainfit.api.pictures import Subject, model_picture

        return model_picture(
            Subject(self._fitted, self._options, self._rows), name, data, target, columns
        )

    def report(
        self,
        path: Destination,
        data: object = None,
        target: object = None,
        *,
        all: bool = False,
    ) -> None:
        """Write a one-page HTML report. Given the training data, it works out a score and steps.

        `target` is needed only where the fit was given the target's values. With `all`, nothing
        is left out for its length.
        """
        from plainfit.api.reporting import report

        report(self._fitted, self._steps, self._options, path, data, target, self._origin, all)

    def __repr__(self) -> str:
        name = self._fitted.schema.target.name
        return f"<plainfit.Model: {self._fitted.learner} of size {self.size:,} for {name!r}>"

    def _repr_html_(self) -> str:
        from plainfit.views.html import notebook

        return notebook(self._fitted, self._rows) + (
            "" if self._steps is None else self.steps()._repr_html_()
        )

    def _records(self) -> Iterable[Record]:
        return model_records(self._fitted)

    def _blocks(self) -> Sequence[Block]:
        return self.show()._blocks()

    def _threads(self) -> AbstractContextManager[None]:
        """Hold work on new rows to the threads that the fit was given."""
        return thread_limit(self._options.get("threads"))

    def _at(self, cutoff: float | str | None) -> Self:
        """Return the model under another cut-off. None changes nothing."""
        if cutoff is None:
            return self
        learner = self._fitted.learner
        checked({"cutoff": cutoff}, options_of(learner), f"the model {learner}")
        return type(self)(self._fitted.with_cutoff(cutoff), None, cast(Options, self._options))

    def _interval(self, table: Table, level: float, of: Literal["row", "mean"] = "row") -> Floats:
        fitted = self._fitted
        if self.classes:
            raise PlainfitError(
                "Only a model of a number has prediction intervals. Ask for probabilities."
            )
        if not 0 < level < 1:
            raise PlainfitError(f"--level must lie between 0 and 1, such as 0.95, not {level!r}.")
        if of != "row":
            raise PlainfitError(f'This model has an interval of a "row", and not of {of!r}.')
        if exposure := fitted.schema.target.exposure:
            raise PlainfitError(
                "A model with --exposure has no prediction intervals: it gives a rate, and how "
                f'far a row strays from that depends on its "{exposure}". Ask only for its rates.'
            )
        if fitted.residuals is None:
            raise PlainfitError(
                "This model holds no held-out errors, which its intervals need: it was fitted on "
                "too few rows, or saved by an earlier release. Fit it again."
            )
        return fitted.residuals.interval(fitted.predictor.estimate(table)[:, 0], level)

    def _answers(self, table: Table) -> NDArray[Any]:
        return self._fitted.labelled_answers(table, self._labels)

    def _applied(
        self,
        answer: Callable[[Table], NDArray[Any]],
        data: object,
        unseen: str,
        options: Mapping[str, Any],
    ) -> NDArray[Any]:
        def job(table: Table) -> NDArray[Any]:
            table, left_out = under_policy(self._fitted, table, unseen)
            answers = answer(table)
            if unseen == "blank":
                answers = answers.astype(object if self.classes and answers.ndim == 1 else float)
                answers[left_out] = None
            return answers

        if not is_partitioned(data, options):
            with self._threads():
                return job(self._table(data, **options))

        given = checked(options, (*READING, "scheduler"), "a prediction")
        return cast(NDArray[Any], for_partitions(self._fitted, data, given, job))

    def _table(self, data: object, **options: Any) -> Table:
        """New rows, read as the model's schema says."""
        given = checked(options, READING, "a prediction")
        table = conform(data, self._fitted.schema, self._fitted.predictor.used_columns, given)
        warn((*table.notes, *gross_changes(self._fitted, table)))
        return table

    def _labelled(self, data: object, target: object, options: Options) -> Dataset:
        fitted = self._fitted
        return labelled(data, fitted.schema, fitted.predictor.used_columns, options, target)

    def _extra_columns(self, table: Table) -> dict[str, NDArray[Any]]:
        """What `plainfit predict` writes beside the prediction for this kind of model."""
        return {}

    def _require_classes(self) -> None:
        if not self.classes:
            raise PlainfitError(
                f'This model predicts the number "{self._fitted.schema.target.name}", so it has '
                "no probabilities. Ask only for its predictions."
            )

    @cached_property
    def _labels(self) -> NDArray[Any]:
        """Text and mixed classes stay Python objects: NumPy would pad or convert them."""
        types = {type(label) for label in self.classes}
        return np.array(self.classes, dtype=object if str in types or len(types) > 1 else None)
