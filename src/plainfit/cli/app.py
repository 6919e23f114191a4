"""Parsing the command line, and handing it to a command."""

from collections.abc import Sequence

from cyclopts import App, CycloptsError

import plainfit
from plainfit.cli import commands
from plainfit.errors import PlainfitError, not_found

_COMMANDS = (
    commands.fit,
    commands.gain,
    commands.compare,
    commands.predict,
    commands.evaluate,
    commands.show,
)


def run(arguments: Sequence[str]) -> None:
    app = _app()
    names = [command.__name__ for command in _COMMANDS]
    if arguments and not arguments[0].startswith("-") and arguments[0] not in names:
        raise not_found("command", arguments[0], names)
    try:
        command, bound, unparsed = app.parse_args(arguments, print_error=False, exit_on_error=False)
    except CycloptsError as fault:
        if isinstance(cause := fault.__cause__, PlainfitError):
            raise cause from None
        topic = " ".join(["plainfit", *(name for name in arguments[:1] if name in names)])
        raise PlainfitError(f"{' '.join(str(fault).split())} See `{topic} --help`.") from None
    command_line = {name: ["plainfit", *arguments] for name in unparsed}
    command(*bound.args, **bound.kwargs, **command_line)


def _app() -> App:
    app = App(
        name="plainfit",
        help=plainfit.__doc__,
        help_format="plaintext",
        version=lambda: str(plainfit.__version__),
    )
    for place, command in enumerate(_COMMANDS):
        app.command(command, sort_key=place)
    return app
