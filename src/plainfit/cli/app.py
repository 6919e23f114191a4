"""Parsing the command line, and handing it to a command."""

from collections.abc import Callable, Sequence

from cyclopts import App, CycloptsError, UnusedCliTokensError

import plainfit
from plainfit.cli.flags import flagged
from plainfit.cli.model_commands import diff, drift, evaluate, export, predict, refit, show, splits
from plainfit.cli.table_commands import ask, compare, fit, gain, workbench
from plainfit.errors import PlainfitError, not_found

_COMMANDS: tuple[Callable[..., int | None], ...] = (
    fit,
    gain,
    compare,
    workbench,
    predict,
    evaluate,
    drift,
    refit,
    diff,
    splits,
    show,
    export,
    ask,
)


def run(arguments: Sequence[str]) -> int:
    """Run the command that the arguments name, and return its exit status."""
    names = [command.__name__ for command in _COMMANDS]
    if arguments and not arguments[0].startswith("-") and arguments[0] not in names:
        raise not_found("command", arguments[0], names)
    app = _app([command for command in _COMMANDS if command.__name__ in arguments[:1]] or _COMMANDS)
    try:
        command, bound, _ = app.parse_args(arguments, print_error=False, exit_on_error=False)
    except CycloptsError as fault:
        if isinstance(cause := fault.__cause__, PlainfitError):
            raise cause from None
        topic = " ".join(["plainfit", *(name for name in arguments[:1] if name in names)])
        raise PlainfitError(f"{_cause(fault)} See `{topic} --help`.") from None
    return command(*bound.args, **bound.kwargs) or 0


def _cause(fault: CycloptsError) -> str:
    if isinstance(fault, UnusedCliTokensError):
        extra = " ".join(fault.unused_tokens or ())
        return f'Unexpected "{extra}". Put it after its flag; a list takes commas, not spaces.'
    return " ".join(str(fault).split())


def _app(commands: Sequence[Callable[..., int | None]]) -> App:
    app = App(
        name="plainfit",
        help=plainfit.__doc__,
        help_format="plaintext",
        version=plainfit.__version__,
    )
    for index, command in enumerate(commands):
        app.command(flagged(command), sort_key=index)
    return app
