"""The words that an outline attaches to a model: names of leaves, and texts of reasons."""

from msgspec import Struct


class Annotations(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    names: dict[int, str] = {}
    """By the index of a tree's leaf, or of a rule."""
    reasons: dict[int, str] = {}
    """By the index of the node that a tree's branch leads to, or of a card's term."""
