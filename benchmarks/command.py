"""The whole command `plainfit fit credit.csv`, beside only importing scikit-learn's trees."""

import argparse
import os
import subprocess
import sys
from functools import partial
from tempfile import TemporaryDirectory

from benchmarks.common import median_seconds, table


def seconds(repeats=7):
    """The median time of each. Both run once beforehand, to have bytecode as an install has."""
    commands = {
        "plainfit": ["-m", "plainfit", "fit", table("credit")],
        "import": ["-c", "import sklearn.tree"],
    }
    with TemporaryDirectory() as bytecode:
        settings = os.environ | {"PYTHONPYCACHEPREFIX": bytecode, "PYTHONDONTWRITEBYTECODE": ""}
        run = partial(subprocess.run, env=settings, check=True, capture_output=True)
        jobs = {name: partial(run, [sys.executable, *words]) for name, words in commands.items()}
        median_seconds(jobs, 1)
        return median_seconds(jobs, repeats)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=7)
    times = seconds(parser.parse_args().repeats)
    for name, value in times.items():
        print(f"{name:10}{value:8.3f} s")
    print(f"{times['import'] / times['plainfit']:.2f} times as fast (target: above 1)")
