"""Running the command in this process, which is much quicker than starting another."""

import csv
import io
import json
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple
from unittest.mock import patch

from plainfit.cli import main


class Outcome(NamedTuple):
    status: int
    content: bytes
    err: str

    @property
    def out(self):
        assert self.status == 0, self.err
        return self.content.decode()

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def rows(self):
        return list(csv.DictReader(io.StringIO(self.out)))

    @property
    def refusal(self):
        """The message, after checking that it came as a refusal must."""
        assert (self.status, self.content) == (2, b"")
        (message,) = (line for line in self.err.splitlines() if not line.startswith("Warning: "))
        assert message.startswith("Error: ")
        return message


def run(*arguments, stdin=b""):
    out, err, given = (io.TextIOWrapper(io.BytesIO(held)) for held in (b"", b"", stdin))
    with redirect_stdout(out), redirect_stderr(err), patch("sys.stdin", given):
        status = main([str(argument) for argument in arguments])
    return Outcome(status, out.detach().getvalue(), err.detach().getvalue().decode())
