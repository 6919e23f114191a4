"""What only a process of its own can show: imports, signals, pipes and the locale."""

import errno
import os
import signal
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest

from plainfit import PlainfitError
from plainfit.cli import terminal

posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and pipes")

IMPORTS = """
import sys
from plainfit.cli import main

def imported(*commands):
    assert not any(main(command.split()) for command in commands)
    print(*{name.partition(".")[0] for name in sys.modules}, file=sys.stderr)

imported("fit playtennis.csv -o m.json")
imported(
    "gain playtennis.csv",
    "compare playtennis.csv --models id3,c45",
    "fit penguins.csv --target body_mass_g --model linear --cv 0",
    "predict m.json playtennis.csv --proba --explain",
    "evaluate m.json playtennis.csv",
    "export m.json --to sql --check playtennis.csv",
)
"""

# Each of these fits would take minutes.
LONG_FIT = """
import sys, numpy as np, plainfit
x = np.arange(400_000)

def progress(task, share):
    if task == "Fitting":
        print(flush=True)

try:
    plainfit.fit({"x": x / 7}, x % 2, model="cart", threads=int(sys.argv[1]), progress=progress)
except KeyboardInterrupt:
    sys.exit(7)
"""


def python(*arguments, **settings):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen([sys.executable, *arguments], **pipes, **settings)


def test_the_command_imports_no_heavy_library_that_it_can_do_without():
    with python("-c", IMPORTS, env={**os.environ, "PYTHONIOENCODING": "ascii"}) as process:
        out, err = process.communicate()
    assert process.returncode == 0, err
    assert "█" in out.decode()
    by_fit, by_all = (set(line.split()) for line in err.decode().splitlines() if "numpy" in line)
    assert not by_fit & {"scipy", "matplotlib", "rich", "sqlglot", "jinja2", "narwhals", "dask"}
    assert not by_all & {"sklearn", "pandas"}


@posix
@pytest.mark.parametrize("threads", ["1", "2"])
def test_ctrl_c_stops_a_long_fit(threads):
    with python("-c", LONG_FIT, threads) as process:
        try:
            process.stdout.readline()
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.5)
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 7
        finally:
            process.kill()


@posix
def test_a_closed_pipe_ends_the_command_quietly():
    Path("many.csv").write_text("Outlook,Humidity,Wind\n" + "Rain,High,Weak\n" * 100_000)
    with python("-m", "plainfit", "predict", "tennis.json", "many.csv") as process:
        assert process.stdout.readline() == b"prediction\n"
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


@pytest.mark.parametrize(
    ("platform", "raised"), [("win32", BrokenPipeError), ("linux", PlainfitError)]
)
def test_einval_is_a_closed_pipe_only_on_windows(platform, raised, monkeypatch):
    closed = Mock(**{"write.side_effect": OSError(errno.EINVAL, "Invalid argument")})
    monkeypatch.setattr(terminal, "sys", Mock(platform=platform, stdout=closed))
    with pytest.raises(raised):
        terminal.write("text")
