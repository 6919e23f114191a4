"""The pictures and tables of the report, each with its caption."""

from dataclasses import dataclass
from functools import cached_property

from plainfit.models.concept.predictor import Concept
from plainfit.models.fitted import Fitted
from plainfit.models.linear import Linear
from plainfit.models.rules import RuleList
from plainfit.render.document import Block
from plainfit.render.pictures import model_svg
from plainfit.render.pictures.calibration import calibration_svg
from plainfit.render.pictures.outcomes import Measure
from plainfit.render.pictures.overfitting import overfitting_svg
from plainfit.render.pictures.regression import (
    MOST_POINTS,
    curve_column,
    degree_svgs,
    linear_svg,
    residuals_svg,
)
from plainfit.render.scores import details, headline
from plainfit.render.sizing import sizing_blocks
from plainfit.render.stability import importance_blocks, stability_blocks
from plainfit.table.dataset import Dataset

_FROM_TRAINING = "Figures are from the training rows, so they flatter the model a little."


@dataclass(frozen=True)
class Picture:
    svg: str
    caption: str
    phone_svg: str = ""
    """The same, laid out for a narrow screen."""


@dataclass(frozen=True)
class Exhibits:
    fitted: Fitted
    data: Dataset | None

    @cached_property
    def model(self) -> Picture:
        if isinstance(self.fitted.predictor, Linear):
            wide, phone = (linear_svg(self.fitted, self.data, phone=p) for p in (False, True))
        else:
            wide, phone = (model_svg(self.fitted, phone=p) for p in (False, True))
        return Picture(wide, self._model_caption(), phone)

    @cached_property
    def errors(self) -> list[Block]:
        score = self.fitted.score
        return [*headline(self.fitted, score), *details(self.fitted, score)] if score else []

    @cached_property
    def error_picture(self) -> Picture | None:
        fitted, measure = self.fitted, Measure(self.fitted)
        if fitted.score and fitted.score.calibration:
            event = (
                measure.title if len(fitted.schema.target.classes) == 2 else "the likeliest class"
            )
            caption = (
                "Unseen rows, grouped by the chance they were given. On the dashed line, "
                "a chance can be taken at its word. Larger dots hold more rows."
            )
            return Picture(calibration_svg(fitted.score.calibration, event), caption)
        if self.data is not None and not measure.is_rate:
            caption = "Residuals of the training rows. A bend or a funnel is a pattern that the model misses."
            return Picture(residuals_svg(fitted, self.data), caption + self._sampled())
        return None

    @cached_property
    def size(self) -> list[Block]:
        """The sentence that gives the reason, and then every size that was tried."""
        return sizing_blocks(self.fitted, whole=True)

    @cached_property
    def size_picture(self) -> Picture | None:
        sizing = self.fitted.sizing
        if sizing is None or len(sizing.trials) < 2:
            return None
        caption = (
            "Where the two lines part, the model is learning its training rows by heart. "
            "The band is one standard error."
        )
        return Picture(overfitting_svg(sizing), caption)

    @cached_property
    def degrees(self) -> list[str]:
        is_linear = isinstance(self.fitted.predictor, Linear)
        return degree_svgs(self.fitted, self.data) if is_linear else []

    @cached_property
    def columns(self) -> list[Block]:
        return importance_blocks(self.fitted, whole=True)

    @cached_property
    def stability(self) -> list[Block]:
        return stability_blocks(self.fitted, whole=True)

    def _model_caption(self) -> str:
        model = self.fitted.predictor
        if isinstance(model, Linear) and curve_column(model):
            return "The fitted curve over the training range." + self._sampled()
        if isinstance(model, Linear):
            caption = "Each coefficient times the training range of its term, so that they compare."
            if model.covariance:
                caption += " Lines are 95% intervals; a hollow dot's includes zero."
            return caption
        if isinstance(model, Concept):
            if model.space is None or model.collapsed:
                return "A hypothesis says yes to a row that meets every one of its conditions."
            return (
                "From the most specific hypotheses (S) down to the most general (G). "
                "Each covers all that those above it cover."
            )
        if isinstance(model, RuleList):
            return f"Read down: the first rule that a row meets gives its answer. {_FROM_TRAINING}"
        return f"Start at the leftmost question and follow the answers. {_FROM_TRAINING}"

    def _sampled(self) -> str:
        many = self.data is not None and len(self.data.rows) > MOST_POINTS
        return f" At most {MOST_POINTS:,} rows are drawn, evenly spaced through the table." * many
