"""The files that a command is asked to write."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from plainfit.cli import terminal
from plainfit.errors import PlainfitError
from plainfit.output import replacing


def check_outputs(outputs: Sequence[str | None], inputs: Sequence[str | None]) -> None:
    """Refuse, before any long work, a path that cannot be written or would lose an input."""
    taken = [Path(name).resolve() for name in inputs if name and name != "-"]
    for name in outputs:
        if name is None or name == "-":
            continue
        path = Path(name).resolve()
        if path in taken:
            raise PlainfitError(
                f"Writing {name} would replace a file that this command also uses. Choose another name."
            )
        if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on a name that is too long)
            raise PlainfitError(f"Cannot write {name}: it is a folder. Give a file's name.")
        if not os.path.isdir(path.parent):  # noqa: PTH112
            raise PlainfitError(f"Cannot write {name}: there is no such folder. Check the path.")
        taken.append(path)


def deliver(chunks: Iterable[bytes], output: str | None) -> None:
    """To the file, whole or not at all; or to stdout."""
    if output is None or output == "-":
        for chunk in chunks:
            terminal.write(chunk)
    else:
        with replacing(output) as file:
            file.writelines(chunks)
