"""What a command writes: results to stdout or files, and warnings and progress to stderr."""

import errno
import io
import json
import os
import stat
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from threading import Timer
from time import monotonic
from typing import TYPE_CHECKING, Any

from plainfit.errors import PlainfitError, PlainfitWarning
from plainfit.output import Destination
from plainfit.views.characters import safe
from plainfit.work import Progress

if TYPE_CHECKING:
    from plainfit.api.results import Shown

if TYPE_CHECKING:
    import rich.progress


_PATIENCE = 1.0
"""Seconds before a job counts as long enough to show its progress."""


@contextmanager
def prepared() -> Iterator[None]:
    """UTF-8 whatever the locale, and each warning as one plain line."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    with warnings.catch_warnings():
        warnings.simplefilter("always", PlainfitWarning)
        warnings.showwarning = lambda message, *_, **__: say(f"Warning: {message}")
        yield


def say(message: str) -> None:
    print(safe(message), file=sys.stderr)


def write(content: str | bytes, /) -> None:
    try:
        if isinstance(content, bytes):
            sys.stdout.buffer.write(content)
        else:
            sys.stdout.write(content)
        sys.stdout.flush()
    except OSError as fault:
        # On Windows, writing to a pipe whose reader has gone gives EINVAL.
        if fault.errno == errno.EPIPE or (fault.errno == errno.EINVAL and sys.platform == "win32"):
            raise BrokenPipeError from None
        raise PlainfitError(f"Cannot write the output: {fault.strerror}.") from None


def show(result: "Shown", as_markdown: bool = False) -> None:
    write((result.markdown() if as_markdown else str(result)) + "\n")


def show_json(facts: dict[str, Any]) -> None:
    sys.set_int_max_str_digits(0)  # a version space's count is exact, however long
    lines = json.dumps(facts, indent=2, ensure_ascii=False, allow_nan=False).split("\n")
    write("".join(map(_json_line, lines)))


def _json_line(line: str) -> str:
    """What a terminal would act on, in JSON's own escapes."""
    if safe(line) != line:
        line = "".join(c if safe(c) == c else f"\\u{ord(c):04x}" for c in line)
    return line + "\n"


@contextmanager
def warning_once(printed: bool) -> Iterator[None]:
    """Keep warnings off stderr if they are going to be `printed` on the same screen anyway."""
    with warnings.catch_warnings():
        if printed and sys.stdout.isatty() and sys.stderr.isatty():
            warnings.simplefilter("ignore", PlainfitWarning)
        yield


@contextmanager
def progress() -> Iterator[Progress | None]:
    """A bar that appears on a terminal once a job proves long, and leaves no trace."""
    if not sys.stderr.isatty():
        yield None
        return
    bar = _Bar()
    timer = Timer(_PATIENCE, bar.appear)
    timer.start()
    try:
        yield bar.update
    finally:
        timer.cancel()
        timer.join()
        bar.vanish()


class _Bar:
    def __init__(self) -> None:
        self._latest = ("Working", 0.0)
        self._started = self._stage_started = self._reported = monotonic()
        self._display: rich.progress.Progress | None = None

    def appear(self) -> None:
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TextColumn

        display = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TextColumn("{task.fields[clock]}"),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        )
        display.add_task("", total=1.001, clock=self)  # the clock is read at each redraw
        self._display = display
        self.update(*self._latest)
        display.start()

    def update(self, task: str, share: float) -> None:
        if task != self._latest[0] or share < self._latest[1]:
            self._stage_started = monotonic()
        if (task, share) != self._latest:
            self._latest, self._reported = (task, share), monotonic()
        if self._display:
            self._display.update(self._display.task_ids[0], description=task, completed=share)

    def __str__(self) -> str:
        """The time so far and, once this stage has shown its pace, the time that it has left."""
        now, share = monotonic(), self._latest[1]
        text = f"{now - self._started:.0f} s"
        if 0 < share < 1:
            end = self._stage_started + (self._reported - self._stage_started) / share
            text += f", about {max(end - now, 1):.0f} s left"
        return text

    def vanish(self) -> None:
        if self._display:
            self._display.stop()


def check_outputs(outputs: Sequence[str | None], inputs: Sequence[str | None]) -> None:
    """Refuse, before any long work, a path that cannot be written or would lose an input."""
    if outputs.count("-") > 1:
        raise PlainfitError("Only one output can go to stdout. Name a file for the other.")
    taken = [_identity(name) for name in inputs if name]
    for name in outputs:
        if name is None or name == "-":
            continue
        if not name or name.startswith("-"):
            raise PlainfitError(f'"{name}" is no name for a file. Give one, or - for stdout.')
        if (identity := _identity(name)) in taken:
            raise PlainfitError(
                f"Writing {name} would replace a file that this command also uses. "
                "Choose another name."
            )
        _check_place(name, Path(os.path.realpath(name)))
        taken.append(identity)


def _identity(name: str) -> object:
    """Return what is equal for all names of one file: links, other letter case, or - for stdin."""
    try:
        found = os.fstat(sys.stdin.fileno()) if name == "-" else Path(name).expanduser().stat()
    except (OSError, ValueError, RuntimeError, AttributeError):
        return os.path.realpath(name)
    # Writing to a terminal or a pipe replaces nothing.
    return (found.st_dev, found.st_ino) if stat.S_ISREG(found.st_mode) else object()


def _check_place(name: str, path: Path) -> None:
    try:
        if path.is_dir():
            raise PlainfitError(f"Cannot write {name}: it is a folder. Give a file's name.")
        path.parent.stat()
    except OSError as fault:
        raise PlainfitError(f"Cannot write {name}: {fault.strerror}. Check the path.") from None


class _Stdout:
    write = staticmethod(write)


def destination(output: str | None) -> Destination:
    return _Stdout() if output is None or output == "-" else output
