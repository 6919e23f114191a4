from typing import Any

from numpy.typing import NDArray

SKIPPED: int
NUMBER: int
TEXT: int

class BadRow(Exception): ...

class Tokenizer:
    def __init__(
        self,
        text: str,
        delimiter: str,
        quote: str,
        backslash: bool,
        start: int = 0,
        end: int | None = None,
    ) -> None: ...
    def rows(self, most: int) -> list[tuple[int, list[str]]]: ...
    def blocks(self, size: int, width: int) -> list[tuple[int, int, int]]: ...
    def read(
        self,
        start: int,
        end: int,
        kinds: NDArray[Any],
        slots: NDArray[Any],
        numbers: NDArray[Any],
        spans: NDArray[Any],
        mark: str,
        blanks: list[str],
        unquoted_blank: bytes,
        longest: int,
        narrowest: int,
    ) -> int: ...
    def factorize(self, spans: NDArray[Any], codes: NDArray[Any]) -> list[NDArray[Any]]: ...
    def levels(self, spans: NDArray[Any]) -> tuple[NDArray[Any], list[str]]: ...
