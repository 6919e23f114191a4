"""Writing a file so that a failure leaves the old one whole."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, Protocol, TypeAlias, runtime_checkable

from plainfit.errors import PlainfitError


@runtime_checkable
class Writable(Protocol):
    def write(self, content: bytes, /) -> object: ...


Destination: TypeAlias = str | os.PathLike[str] | Writable
"""A path, or a binary file that is already open."""


@contextmanager
def replacing(path: Destination) -> Iterator[Writable]:
    """Yield a file that takes the place of `path` once it is written without an error."""
    if isinstance(path, Writable):
        yield path
        return
    try:
        if Path(path).exists() and not Path(path).is_file():  # a pipe or device has no old content
            with Path(path).open("wb") as file:
                yield file
        else:
            with _draft_of(Path(path).resolve()) as file:
                yield file
    except OSError as fault:
        raise PlainfitError(f"Cannot write {path}: {fault.strerror}. Check the path.") from None


def write_whole(path: Destination, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


@contextmanager
def _draft_of(path: Path) -> Iterator[BinaryIO]:
    draft = path.with_name(f".plainfit-{os.urandom(6).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
