"""Times Weka's learners, from Debian's `weka` package or the jar that WEKA_JAR names."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

JAR = Path(os.environ.get("WEKA_JAR", "/usr/share/java/weka.jar"))
LEARNERS = {"J48": "weka.classifiers.trees.J48", "JRip": "weka.classifiers.rules.JRip"}


def build_seconds(learner, data):
    """The time that Weka reports for building a model of a Dataset: no start-up, no reading."""
    if not (JAR.exists() and shutil.which("java")):
        raise SystemExit("Skipped: install Weka and Java, or set WEKA_JAR.")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.arff"
        path.write_text(arff(data))
        command = ["java", "-cp", JAR, LEARNERS[learner], "-t", path, "-no-cv"]
        output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return float(re.search(r"Time taken to build model: ([\d.]+) seconds", output)[1])


def arff(data):
    """Columns, levels and classes go by their numbers, so nothing needs quoting."""
    kinds, cells = [], []
    for column in data.features:
        is_category = column.kind == "category"
        kinds.append(_levels(len(column.levels)) if is_category else "numeric")
        values = (column.codes if is_category else column.values).tolist()
        cells.append(["?" if gone else v for v, gone in zip(values, column.blank, strict=True)])
    kinds.append(_levels(data.n_classes))
    header = [f"@attribute c{place} {kind}" for place, kind in enumerate(kinds)]
    rows = [",".join(map(str, row)) for row in zip(*cells, data.y.tolist(), strict=True)]
    return "\n".join(["@relation table", *header, "@data", *rows, ""])


def _levels(count):
    return "{" + ",".join(map(str, range(count))) + "}"
