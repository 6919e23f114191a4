"""Rows as a spreadsheet holds them, and a workbook's outputs as LibreOffice works them out."""

import csv
import subprocess
from pathlib import Path
from typing import Any

import numpy as np

from plainfit.export.columns import output_names, reason_names
from plainfit.export.workbook.document import SCORE
from plainfit.export.workbook.formulas import SERIAL_OF_1970
from plainfit.models.reasons import MOST_REASONS
from plainfit.options import Label
from plainfit.table.columns import CategoryColumn, Column, Table
from plainfit.table.schema import Schema

_AS_CSV = "csv:Text - txt - csv (StarCalc):44,34,76,1,,1033,false,true,false,false,false,2"
"""Commas, double quotes, UTF-8, US English, values in full, and the second sheet."""


def as_pasted(table: Table) -> dict[str, list[Any]]:
    def cells(column: Column) -> list[Any]:
        if isinstance(column, CategoryColumn):
            return list(np.array([*column.levels, None], dtype=object)[column.codes])
        return list(column.values + SERIAL_OF_1970 * (column.kind == "date" and not column.clock))

    return {column.name: cells(column) for column in table}


def recalculated(program: str, folder: Path, workbook: bytes, schema: Schema) -> dict[str, Any]:
    """Return the outputs of the scoring sheet, with None for an empty cell or an error."""
    (folder / "model.xlsx").write_bytes(workbook)
    # With a profile of its own, it does not hand the job to a copy that the user has open.
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = [program, profile, "--headless", "--convert-to", _AS_CSV, "model.xlsx"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    with (written := folder / f"model-{SCORE}.csv").open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    written.unlink()
    names, classes = output_names(schema), schema.target.classes
    kinds: dict[str, Any] = dict.fromkeys([*names.probabilities, names.points], _number)
    kinds |= dict.fromkeys(reason_names(schema, MOST_REASONS), str)
    kinds[names.prediction] = (lambda text: _label(text, classes[0])) if classes else _number
    return {
        name: [None if row[index] in ("", "#N/A") else kinds[name](row[index]) for row in rows]
        for index, name in reversed([*enumerate(header)])
        if name in kinds
    }


def _number(text: str) -> float:
    return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)


def _label(text: str, like: Label) -> Label:
    return text if isinstance(like, str) else float({"FALSE": "0", "TRUE": "1"}.get(text, text))
