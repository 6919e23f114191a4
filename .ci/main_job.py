"""The main job, run with the installed command: the test of a built distribution."""

import csv
import subprocess
import tempfile
from pathlib import Path

PENGUINS = Path(__file__).resolve().parent.parent / "examples" / "penguins.csv"


def plainfit(*arguments, folder):
    subprocess.run(["plainfit", *arguments], cwd=folder, check=True)


def column(path, name):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return [row[name] for row in csv.DictReader(file)]


def main(folder):
    outputs = ("-o", "model.json", "--report", "report.html")
    plainfit("fit", PENGUINS, "--target", "species", *outputs, folder=folder)
    plainfit("predict", "model.json", PENGUINS, "-o", "answers.csv", folder=folder)
    for to in ("sql", "python"):
        plainfit("export", "model.json", "--to", to, "--check", PENGUINS, "-o", to, folder=folder)

    answers, truth = column(folder / "answers.csv", "prediction"), column(PENGUINS, "species")
    assert sum(a == b for a, b in zip(answers, truth, strict=True)) > 0.9 * len(truth)
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert "<svg" in page and "<style" in page


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
