"""The record of how often splits and columns recur when a model is refitted on resamples."""

from msgspec import Struct


class Stability(Struct, frozen=True):
    resamples: int
