"""Pictures of models as SVG. Only the charts import matplotlib, and only when one is drawn."""

from collections.abc import Sequence

from plainfit.models.concept.predictor import Concept
from plainfit.models.fitted import Fitted
from plainfit.models.linear import Linear
from plainfit.models.rules import RuleList


def model_svg(fitted: Fitted, *, phone: bool = False) -> str:
    """The model itself; for a `phone`, laid out to be narrow."""
    if isinstance(fitted.predictor, Linear):
        from plainfit.render.pictures.regression import linear_svg

        return linear_svg(fitted, phone=phone)
    if isinstance(fitted.predictor, Concept):
        from plainfit.render.pictures.lattice import lattice_svg

        return lattice_svg(fitted, phone=phone)
    if isinstance(fitted.predictor, RuleList):
        from plainfit.render.pictures.rules import rules_svg

        return rules_svg(fitted, phone=phone)
    from plainfit.render.pictures.tree import tree_svg

    return tree_svg(fitted, phone=phone)


def gains_svg(names: Sequence[str], gains: Sequence[float], measure: str) -> str:
    """Columns as bars, the largest first."""
    from plainfit.render.pictures.bars import bars_svg

    return bars_svg(names, gains, measure)
