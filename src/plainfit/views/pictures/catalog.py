"""The pictures that a model has, by name."""

from typing import Literal, TypeAlias

from plainfit.models.fitted import Fitted
from plainfit.table.dataset import Dataset
from plainfit.views.kind import view_of

PictureName: TypeAlias = Literal[
    "model",
    "overfitting",
    "calibration",
    "gains",
    "roc",
    "residuals",
    "rates",
    "coefficients",
    "degrees",
    "regions",
    "top-down",
]


def picture(
    fitted: Fitted, name: str, data: Dataset | None = None, *, phone: bool = False
) -> str | None:
    """Return the picture of that PictureName, or None if this model and data have none."""
    sizing, score = fitted.sizing, fitted.score
    if name == "overfitting" and sizing and len(sizing.trials) > 1:
        from plainfit.views.pictures.performance import overfitting_svg

        is_pooled = sizing.unit == "leaves" and "monotone" in fitted.options
        return overfitting_svg(sizing, "before pooling" if is_pooled else "this model")
    if name == "calibration" and score and score.calibration:
        from plainfit.views.pictures.performance import calibration_svg

        return calibration_svg(fitted, score.calibration)
    if name == "gains" and score and score.gains and len(fitted.schema.target.classes) == 2:
        from plainfit.views.pictures.performance import gains_svg

        positive = fitted.schema.target.class_names[view_of(fitted).measure.positive or 0]
        return gains_svg(score.gains, score.flagging, f'"{positive}"')
    if name == "residuals" and data is not None and not fitted.schema.target.classes:
        from plainfit.views.pictures.charts import residuals_svg

        return residuals_svg(fitted, data)
    if name == "rates" and data is not None and fitted.schema.target.power:
        from plainfit.views.pictures.rates import panels_of, rates_svg

        return rates_svg(panels_of(fitted, data), fitted, phone=phone)
    return view_of(fitted).picture(name, data, phone=phone)
