"""What Find-S and candidate elimination learn: one hypothesis, or a space of them that votes."""

from plainfit.models.concept.conjunction import Conjunction
from plainfit.models.concept.predictor import Concept

__all__ = ["Concept", "Conjunction"]
