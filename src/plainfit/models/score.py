"""The record of how a model did on rows that it had not seen."""

from msgspec import Struct


class Score(Struct, frozen=True):
    metric: str
    value: float
    baseline: float
