"""Pins what is new: `python -m tests.promises.write`.

It saves every specimen under v1/ (or the current version), beside its answers for rows.csv and its
printed figures, and adds new names to interface.txt.

It never replaces a file or drops a line: users rely on those.
"""

import csv
import json
import os
from pathlib import Path

from plainfit.models.file import VERSION
from tests.promises.figures import figures, pin_of
from tests.promises.interface import interface
from tests.promises.specimens import ROWS, SPECIMENS, answers, specimen


def write(folder):
    folder.mkdir(exist_ok=True)
    rows = folder / "rows.csv"
    if not rows.exists():
        with rows.open("w", encoding="utf-8", newline="") as file:
            lines = [ROWS, *zip(*ROWS.values(), strict=True)]
            csv.writer(file, lineterminator="\n").writerows(lines)
    for name in SPECIMENS:
        if not (path := folder / f"{name}.model.json").exists():
            said = json.dumps(answers(specimen(name), rows))
            (folder / f"{name}.answers.json").write_text(said + "\n", encoding="utf-8")
            specimen(name).save(path)
        if not pin_of(path).exists():
            pin_of(path).write_text(
                json.dumps(figures(path), ensure_ascii=False) + "\n", encoding="utf-8"
            )


def extend(path):
    promised = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
    path.write_text("\n".join(sorted({*promised, *interface()})) + "\n", encoding="utf-8")


if __name__ == "__main__":
    os.environ["COLUMNS"] = "400"  # so that --help breaks no flag in two
    extend(Path(__file__).with_name("interface.txt"))
    write(Path(__file__).parent / f"v{VERSION}")
