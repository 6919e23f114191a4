"""The dialogue of `plainfit ask`."""

import csv
import io
import os
import re
import select
import signal
import subprocess
import sys
import time
from itertools import product
from pathlib import Path

import pytest

from plainfit.cli import main
from plainfit.errors import PlainfitError

ROWS = list(product(["red", "green", "blue"], ["small", "large"], ["round", "square"]))
TABLE = "colour,size,shape,wanted\n" + "".join(",".join(row) + ",\n" for row in ROWS)


@pytest.fixture(autouse=True)
def _table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("t.csv").write_text(TABLE)


@pytest.fixture
def ask(monkeypatch, capsys):
    def run(replies, *options):
        monkeypatch.setattr("sys.stdin", io.StringIO("".join(f"{r}\n" for r in replies.split())))
        return main(["ask", "t.csv", *options]), "".join(capsys.readouterr())

    return run


def saved():
    with Path("out.csv").open() as file:
        return {row: cells[-1] for row, cells in enumerate(csv.reader(file)) if row and cells[-1]}


def asked(said):
    return [int(row) for row in re.findall(r"to row (\d+):", said)]


class Terminal:
    """The command in its own process, at a pseudo-terminal."""

    def __init__(self, *options):
        self.keyboard, line = pytest.importorskip("pty").openpty()
        self.process = subprocess.Popen(
            [sys.executable, "-m", "plainfit", "ask", "t.csv", *options],
            stdin=line,
            stdout=line,
            stderr=line,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        os.close(line)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self.keyboard)

    def read(self):
        """What appears, up to the next prompt or the end."""
        screen = b""
        while not screen.endswith(b"[q]uit: "):
            assert select.select([self.keyboard], [], [], 120)[0], screen
            try:
                more = os.read(self.keyboard, 4096)
            except OSError:  # how Linux says that the other end has closed
                more = b""
            if not more:
                break
            screen += more
        return screen.decode()

    def reply(self, text):
        os.write(self.keyboard, f"{text}\n".encode())
        return self.read()


def test_at_a_terminal_true_answers_lead_to_the_concept():
    with Terminal("-o", "out.csv") as terminal:
        screen, given = terminal.read(), {}
        while rows := asked(screen):
            given[rows[0]] = "yes" if ROWS[rows[0] - 1][::2] == ("blue", "square") else "no"
            screen = terminal.reply(given[rows[0]])
            assert saved() == given  # on disk before the next question
        assert terminal.process.wait() == 0
    assert "One hypothesis is left" in screen and "<blue, ?, square>" in screen
    assert len(given) < len(ROWS)


def test_ctrl_c_shows_the_answers_that_were_not_saved():
    with Terminal() as terminal:
        terminal.read()
        terminal.reply("y")
        time.sleep(0.5)  # Python misses a signal that comes just as it starts to read
        terminal.process.send_signal(signal.SIGINT)
        screen = terminal.read()
        assert terminal.process.wait() == 130
    assert re.search(r"not saved\):\s+row 1 +yes", screen) and "Traceback" not in screen


def test_a_second_dialogue_goes_on_where_the_first_stopped(ask):
    _, at_once = ask("y n y q")
    _, first = ask("y n q", "-o", "out.csv")
    _, second = ask("y", "-o", "out.csv")
    assert asked(first)[:2] + asked(second) == asked(at_once)
    assert saved() == dict(zip(asked(at_once), ["yes", "no", "yes"], strict=False))
    assert Path("t.csv").read_text() == TABLE


def test_undo_takes_an_answer_back_and_skip_passes_a_row(ask):
    _, said = ask("y what u s N", "-o", "out.csv")
    first, _, again, other, _ = asked(said)
    assert first == again != other
    assert saved() == {other: "no"}


def test_it_ends_when_no_row_can_tell_more(ask):
    Path("t.csv").write_text("a,b,y\nx,p,yes\nz,q,no\nx,p,\nz,q,\n")
    status, said = ask("")
    assert (status, asked(said)) == (0, []) and "No row can tell more" in said


def test_a_file_that_holds_something_else_is_not_written_over(ask):
    Path("out.csv").write_text("precious")
    assert ask("y", "-o", "out.csv")[0] == ask("y", "-o", "t.csv")[0] == 2
    assert (Path("out.csv").read_text(), Path("t.csv").read_text()) == ("precious", TABLE)


def test_an_answer_that_cannot_be_saved_is_shown(ask, monkeypatch):
    def full_disk(*_):
        raise PlainfitError("Cannot write out.csv: No space left on device.")

    monkeypatch.setattr("plainfit.cli.ask.write_whole", full_disk)
    status, said = ask("y", "-o", "out.csv")
    assert status == 2 and re.search(r"not saved\):\s+row 1 +yes", said)
