"""The members that equations and scorecards have beyond those of every model."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, TypeVar, Unpack

import numpy as np
from numpy.typing import NDArray

from plainfit.api.model import Model
from plainfit.api.results import Shown
from plainfit.arrays import Floats, Mask
from plainfit.models.linear import Inference, Linear
from plainfit.models.logistic import Logistic, OddsInference
from plainfit.models.rating_table import RatingLine
from plainfit.models.scorecard import CardLine, Scorecard
from plainfit.options import ReadOptions
from plainfit.table.columns import Table
from plainfit.views.document import Grid
from plainfit.views.kinds.rating_table import RatingTableView
from plainfit.views.kinds.scorecard import ScorecardView
from plainfit.views.summary import warn

Row = TypeVar("Row", bound=Inference)


class Coefficients(Shown, list[Row]):
    """A list of coefficients that prints, and displays in a notebook, as a table."""

    def __init__(self, rows: Iterable[Row], grid: Callable[[Sequence[Row]], Grid]) -> None:
        super().__init__(rows)
        self._grid = grid

    def _blocks(self) -> list[Grid]:
        return [self._grid(self)]


class LogisticModel(Model):
    @property
    def coefficients(self) -> list[OddsInference]:
        """Each term with its estimate, standard error, z (as `t`), p, interval and odds ratio."""
        from plainfit.views.kinds.logistic import grid_by_class

        assert isinstance(self._fitted.predictor, Logistic)
        return Coefficients(self._fitted.predictor.inference(self._fitted.schema), grid_by_class)


class LinearModel(Model):
    @property
    def coefficients(self) -> list[Inference]:
        """Each term with its estimate, standard error, t, p and 95% interval."""
        from plainfit.views.kinds.linear import coefficient_grid, ratio_grid

        grid = partial(ratio_grid, ratio="factor") if self._linear.quasi else coefficient_grid
        return Coefficients(self._linear.inference(), grid)

    def outside_range(self, data: object, **options: Unpack[ReadOptions]) -> Mask:
        """The rows with a number or date outside the range that the model was fitted on."""
        return self._outside(super()._table(data, **options))

    @property
    def _linear(self) -> Linear:
        assert isinstance(self._fitted.predictor, Linear)
        return self._fitted.predictor

    def _table(self, data: object, **options: Any) -> Table:
        table = super()._table(data, **options)
        warn(self._linear.cautions(table))
        return table

    def _interval(self, table: Table, level: float, of: Literal["row", "mean"] = "row") -> Floats:
        if of == "row" and (self._fitted.residuals or self._fitted.schema.target.power):
            return super()._interval(table, level)
        return self._linear.interval(table, level, of)

    def _extra_columns(self, table: Table) -> dict[str, NDArray[Any]]:
        return {"outside_range": self._outside(table)}

    def _outside(self, table: Table) -> Mask:
        rows = np.zeros(len(table), dtype=np.bool_)
        for outside in self._linear.outside(table).values():
            rows |= outside
        return rows


class ScorecardModel(Model):
    @property
    def card(self) -> list[CardLine]:
        """Each range with its column, points, rows, bad rate and weight of evidence."""
        return ScorecardView(self._fitted).lines()

    def points(self, data: object, **options: Unpack[ReadOptions]) -> NDArray[np.int64]:
        """Return each row's total: the base points, and those of its range in each column."""
        return self._applied(self._points, data, "answer", options)

    @property
    def _scorecard(self) -> Scorecard:
        assert isinstance(self._fitted.predictor, Scorecard)
        return self._fitted.predictor

    def _points(self, table: Table) -> NDArray[np.int64]:
        return self._scorecard.points(table).astype(np.int64)

    def _extra_columns(self, table: Table) -> dict[str, NDArray[Any]]:
        return {"points": self._points(table)}


class RatingTableModel(Model):
    @property
    def base_rate(self) -> float:
        """The rate of a row whose factors are all 1."""
        return RatingTableView(self._fitted).model.base_rate

    @property
    def factors(self) -> list[RatingLine]:
        """Each range with its column, factor, exposure, and actual and expected totals."""
        return RatingTableView(self._fitted).lines()


if TYPE_CHECKING:
    from plainfit.api.concept import ConceptModel

    class AnyModel(  # type: ignore[misc]
        ScorecardModel, RatingTableModel, LogisticModel, LinearModel, ConceptModel
    ):
        """For type checkers, which cannot know a model's kind: the members of every kind."""
