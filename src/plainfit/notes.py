"""What plainfit guessed or noticed on the way to a model."""

from msgspec import Struct


class Note(Struct, frozen=True):
    """One stated guess or finding, with the option that overrides it where there is one.

    For example: Note("Set aside", "customerID: different in every row (--keep customerID)").
    """

    topic: str
    text: str
    warning: bool = False
    """Whether it affects trust in the result. Warnings also go to stderr or `warnings`."""

    def __str__(self) -> str:
        return f"{self.topic}: {self.text}"
