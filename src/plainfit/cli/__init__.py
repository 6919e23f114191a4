"""The command: flags in, text out."""

import gc
import os
import sys
from collections.abc import Sequence

from plainfit.errors import PlainfitError
from plainfit.keywords import for_command

BAD_INPUT = 2
INTERRUPTED = 130
PIPE_CLOSED = 141
"""The last two are what a shell reports of a program that the signal killed."""


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and give its exit status."""
    try:
        with for_command(sys.argv[1:] if arguments is None else arguments):
            return _run_as_program() if arguments is None else _run(arguments)
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return INTERRUPTED
    except BrokenPipeError:
        # Python flushes stdout once more as it exits, and would complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED


def _run_as_program() -> int:
    """Most objects are made by imports and live to the end, so the collector is kept off them."""
    gc.set_threshold(200_000)
    status = _run(sys.argv[1:])
    gc.freeze()
    return status


def _run(arguments: Sequence[str]) -> int:
    # Imported here, so that Ctrl-C during the imports is as quiet as later.
    from plainfit.cli import terminal
    from plainfit.cli.app import run

    try:
        with terminal.prepared():
            return run(arguments)
    except PlainfitError as fault:
        terminal.say(f"Error: {fault}")
        return BAD_INPUT
    except MemoryError:
        terminal.say("Error: Out of memory. Use --scheduler local, fewer rows, or --columns.")
        return BAD_INPUT
