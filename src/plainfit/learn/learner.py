"""The interface of a learner, and the wrapper that fits one to the target's logarithm."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TypeAlias

import numpy as np

from plainfit.errors import PlainfitError
from plainfit.models.annotations import Annotations
from plainfit.models.equation import Equation
from plainfit.models.predictors import Predictor, WithFound
from plainfit.models.records import LearnerChoice, Proof, Sizing
from plainfit.notes import Note
from plainfit.options import Options
from plainfit.table.dataset import Dataset
from plainfit.table.schema import ColumnSpec
from plainfit.work import Work


@dataclass(frozen=True)
class Learned:
    predictor: Predictor
    notes: tuple[Note, ...] = ()
    sizing: Sizing | None = None
    steps: object = None
    """The learner's own record of its decisions, if `steps` asked for it. It is not saved."""
    choice: LearnerChoice | None = None
    """Which learner made it, where `auto` chose one."""
    proof: Proof | None = None
    found: tuple[ColumnSpec, ...] = ()
    """The columns that `ratios` added to the dataset."""
    annotations: Annotations = field(default_factory=Annotations)

    @property
    def standalone(self) -> Predictor:
        """The predictor, for rows that have only the columns which the learner was given."""
        used = tuple(spec for spec in self.found if spec.name in self.predictor.used_columns)
        return WithFound(self.predictor, used) if used else self.predictor


Learn: TypeAlias = Callable[[Dataset, Options, Work], Learned]
Recount: TypeAlias = Callable[[Predictor, Dataset, Options, Work], Learned]


def on_log_scale(
    learn: Learn, data: Dataset, options: Options, work: Work, recount: Recount | None = None
) -> Learned:
    """Return the model of log y, made to answer with the mean of y.

    exp(answer) would be the median. An equation is corrected by Duan's smearing factor (1983).
    A model whose answers are means of rows needs a way to `recount` them instead.
    """
    check_positive(data)
    name, rows = data.schema.target.name, data.rows
    logs = np.log(np.where(data.y > 0, data.y, 1.0))
    learned = learn(replace(data, y=logs), options, work)
    residuals = (logs - learned.predictor.estimate(data.features)[:, 0])[rows]
    smearing = float(np.average(np.exp(residuals), weights=data.weights[rows]))
    predictor = learned.predictor.exponentiated(smearing, data)
    text = (
        f"fitted to the logarithm of {name}. Answers are turned back and multiplied by "
        f"{smearing:.4f} (Duan's smearing), so that they estimate the mean and not the median"
    )
    if predictor is None:
        assert recount
        predictor = recount(learned.predictor, data, options, work).predictor
        text = (
            f"splits were chosen on the logarithm of {name}. Each leaf answers with the mean of "
            f"{name} itself, so no correction for the mean is needed"
        )
    return replace(learned, predictor=predictor, notes=(Note("Log scale", text), *learned.notes))


def on_scale_of(
    equation: Equation, learn: Learn, data: Dataset, options: Options, work: Work
) -> Learned:
    """Return what is learnt on the scale that the equation was fitted on."""
    if equation.smearing is None:
        return learn(data, options, work)
    return on_log_scale(learn, data, options, work)


def check_positive(data: Dataset) -> None:
    if len(bad := data.rows[data.y[data.rows] <= 0]):
        raise PlainfitError(
            f"A logarithm needs a target above 0, but {data.schema.target.name} is "
            f"{data.y[bad[0]]:g} in row {data.row_numbers[bad[0]]:,}"
            + f" and 0 or less in {len(bad) - 1:,} more" * (len(bad) > 1)
            + ". Leave out --target-scale, or those rows."
        )
    check_magnitude(data)


def check_magnitude(data: Dataset) -> None:
    """Refuse a target whose errors, which are in its own units, could not be squared."""
    if np.abs(data.y[data.rows]).max(initial=0) > 1e150:
        raise PlainfitError("The target's values are too large to square. Use a larger unit.")
