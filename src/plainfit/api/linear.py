"""What a least-squares model offers beyond the others."""

from typing import Any, Literal, Unpack

import numpy as np
from numpy.typing import NDArray

from plainfit.api.model import Model
from plainfit.api.shown import warn
from plainfit.arrays import Floats, Mask
from plainfit.models.linear import Inference, Linear
from plainfit.options import ReadOptions
from plainfit.table.columns import Table


class LinearModel(Model):
    @property
    def coefficients(self) -> list[Inference]:
        """Each term with its estimate, standard error, t, p and 95% interval."""
        return self._linear.inference()

    def predict_interval(
        self,
        data: object,
        level: float = 0.95,
        of: Literal["row", "mean"] = "row",
        **options: Unpack[ReadOptions],
    ) -> Floats:
        """Low and high for each row: where a new such row would fall, or the mean of many."""
        return self._linear.interval(self._table(data, **options), level, of)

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

    def _extra_columns(self, table: Table) -> dict[str, NDArray[Any]]:
        return {"outside_range": self._outside(table)}

    def _outside(self, table: Table) -> Mask:
        rows = np.zeros(len(table), dtype=np.bool_)
        for outside in self._linear.outside(table).values():
            rows |= outside
        return rows
