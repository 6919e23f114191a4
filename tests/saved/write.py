"""Pins the current format: `python -m tests.saved.write`.

It saves every specimen under v1/ (or the current version), beside its answers for rows.csv. Run it
for a new version or a new kind of model. It never replaces a file: those are what users have.
"""

import csv
import json
from pathlib import Path

from plainfit.models.file import VERSION
from tests.saved.specimens import ROWS, SPECIMENS, answers, specimen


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


if __name__ == "__main__":
    write(Path(__file__).parent / f"v{VERSION}")
