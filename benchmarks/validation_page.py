"""The time of `plainfit evaluate --report` on a million rows, as a ratio to `plainfit predict`."""

import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

import plainfit
from benchmarks.common import median_seconds, numeric_table


def command(*arguments):
    subprocess.run([sys.executable, "-m", "plainfit", *arguments], check=True, capture_output=True)


def main(rows=1_000_000):
    x, y = numeric_table(int(rows), 10, 2)
    table = pd.DataFrame(x.round(3)).add_prefix("x").assign(y=y)
    with TemporaryDirectory() as name:
        data, model, out = (Path(name, each) for each in ("rows.csv", "model.json", "out"))
        table.to_csv(data, index=False)
        for learner in ("tree", "scorecard", "logistic"):
            plainfit.fit(table[:3000], model=learner, cv=2).save(model)
            seconds = median_seconds(
                {
                    "predict": partial(command, "predict", model, data, "-o", f"{out}.csv"),
                    "report": partial(command, "evaluate", model, data, "--report", f"{out}.html"),
                }
            )
            figures = "  ".join(f"{job} {each:.2f} s" for job, each in seconds.items())
            print(f"{learner:10} {figures}  ratio {seconds['report'] / seconds['predict']:.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
