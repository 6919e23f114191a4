"""The workbook's sheets: the model's table, the scoring sheet, a guide, and the formulas' lists."""

import io
from collections.abc import Mapping, Sequence
from datetime import datetime
from math import isfinite
from typing import Any

from xlsxwriter import Workbook
from xlsxwriter.utility import xl_col_to_name

from plainfit.errors import PlainfitError
from plainfit.export.columns import signature
from plainfit.export.workbook.formulas import (
    HEADER,
    LONGEST_FORMULA,
    LOOKUP,
    PASTED,
    ROW,
    Computed,
)
from plainfit.export.workbook.scoring import ScoringSheet
from plainfit.models.fitted import Fitted
from plainfit.models.plan import Plan
from plainfit.views.summary import summary
from plainfit.views.tables import as_columns, model_records
from plainfit.views.text import text

SCORE = "Score"
_MOST_ROWS, _MOST_COLUMNS, _LONGEST_TEXT = 1_048_576, 16_384, 32_767
_PASTED_COLUMNS = 500
"""The room for a pasted table, if training's was narrower."""
_FEWEST_READY, _MOST_READY, _READY_FORMULAS = 10, 1_000, 30_000
"""Rows that have their formulas already. A large model gets fewer, to keep the file small."""
_WIDEST = 70
_CREATED = datetime(1980, 1, 1)
"""Fixed, so that the same model gives the same file."""

_HEADING = {"bold": True, "text_wrap": True, "align": "center", "bottom": 1}
_STYLES: Mapping[str, Mapping[str, Any]] = {
    "general": {},
    "date": {"num_format": "yyyy-mm-dd hh:mm"},
    "clock": {"num_format": "[h]:mm:ss"},
    "share": {"num_format": "0.0%", "align": "center"},
    "centred": {"align": "center"},
    "text": {"num_format": "@", "align": "center"},
    "wrapped": {"text_wrap": True, "valign": "top"},
    "whole": {"num_format": "#,##0", "valign": "top"},
    "decimal": {"num_format": "#,##0.0000", "valign": "top"},
    "tiny": {"num_format": "[>=0.001]#,##0.0000;[<=-0.001]-#,##0.0000;0.000E+00", "valign": "top"},
    "title": {"bold": True, "font_size": 14},
    "printed": {"font_name": "Courier New", "font_size": 10},
    "output": {**_HEADING, "font_color": "white", "bg_color": "#1F3A5F"},
    "working": {**_HEADING, "bg_color": "#E7E6E6"},
    "input": {**_HEADING, "bg_color": "#FFF2CC"},
}


def workbook(
    fitted: Fitted,
    plan: Plan,
    unseen: str = "answer",
    reasons: int = 0,
    pasted: Mapping[str, Sequence[Any]] | None = None,
) -> bytes:
    """Return the .xlsx file. `pasted` are columns to put where a user would paste them."""
    scoring, file = ScoringSheet(plan, unseen, reasons), io.BytesIO()
    names = [*(spec.name for spec in plan.inputs), *filter(None, [plan.schema.target.exposure])]
    book = _Book(Workbook(file, {"in_memory": True}))
    book.add_model(as_columns(model_records(fitted)))
    start, ready = book.add_scoring(scoring, plan, pasted or dict.fromkeys(names, ()))
    book.add_guide(fitted, plan, start, ready)
    book.add_lists(scoring)
    book.close(signature(plan))
    return file.getvalue()


class _Book:
    def __init__(self, book: Any) -> None:
        self._book, self._header = book, ""
        self._styles = {name: book.add_format(style) for name, style in _STYLES.items()}

    def close(self, about: str) -> None:
        self._book.set_properties({"comments": about, "created": _CREATED})
        self._book.close()

    def add_model(self, table: Mapping[str, Sequence[Any]]) -> None:
        sheet = self._book.add_worksheet("Model")
        _require_room(len(table), _MOST_COLUMNS, "columns in its table")
        for index, (name, cells) in enumerate(table.items()):
            longest = max(len(cell) if isinstance(cell, str) else 10 for cell in [name, *cells])
            sheet.set_column(index, index, min(longest + 4, _WIDEST))
            self._write_list(sheet, index, name, cells, "output", _style_of(cells))
        sheet.autofilter(0, 0, len(cells), len(table) - 1)
        sheet.freeze_panes(1, 0)
        sheet.repeat_rows(0)
        sheet.fit_to_pages(1, 0)

    def add_scoring(
        self, scoring: ScoringSheet, plan: Plan, pasted: Mapping[str, Sequence[Any]]
    ) -> tuple[str, int]:
        """Return the cell at which to paste, and the number of rows that have formulas."""
        sheet = self._book.add_worksheet(SCORE)
        computed = [*scoring.outputs, *scoring.sheet.working]
        # The range starts at an empty column, so that no cut or deletion in the table moves it.
        gap, room = len(computed), max(_PASTED_COLUMNS, len(plan.schema.names) + 1)
        _require_room(gap + 1 + room, _MOST_COLUMNS, "columns to score a row")
        first, last = xl_col_to_name(gap), xl_col_to_name(gap + room)
        self._header = f"{SCORE}!${first}$1:${last}$1"
        ready = max(map(len, pasted.values()), default=0)
        ready = ready or min(max(_READY_FORMULAS // gap // 10 * 10, _FEWEST_READY), _MOST_READY)
        _require_room(ready + 1, _MOST_ROWS, "rows")
        for index, column in enumerate(computed):
            is_output, formula = index < len(scoring.outputs), column.formula
            template = formula.text.replace(PASTED, f"${first}{ROW}:${last}{ROW}")
            longest = len(template.replace(ROW, str(_MOST_ROWS)))
            _require_room(
                longest, LONGEST_FORMULA, f'characters in the formula of "{column.title}"'
            )
            cells = [
                Computed(template.replace(ROW, str(row + 2)), formula.is_array)
                for row in range(ready)
            ]
            is_wordy = column is scoring.outputs[-1] or column.title.startswith("reason_")
            grouping = {} if is_output else {"level": 1, "hidden": True}
            sheet.set_column(index, index, 36 if is_wordy else 14, None, grouping)
            heading = "output" if is_output else "working"
            style = "centred" if column.style == "general" and not is_wordy else column.style
            self._write_list(sheet, index, column.title, cells, heading, style)
        sheet.set_column(gap, gap, 2, None, {"collapsed": True})
        categories = {spec.name for spec in plan.inputs if spec.kind == "category"}
        for index, (name, given) in enumerate(pasted.items(), gap + 1):
            # As text, a typed 01 or 1-5 stays what it is.
            style = self._styles["text" if name in categories else "centred"]
            sheet.set_column(index, index, min(max(len(name) + 2, 12), _WIDEST), style)
            self._write_list(sheet, index, name, given, "input")
        sheet.freeze_panes(1, 1)
        sheet.set_selection(1, gap + 1, 1, gap + 1)
        return f"{xl_col_to_name(gap + 1)}1", ready

    def add_guide(self, fitted: Fitted, plan: Plan, start: str, ready: int) -> None:
        sheet, target = self._book.add_worksheet("About"), plan.schema.target
        lines = [
            f"On the sheet {SCORE}, type a row under the yellow headings, or paste a table with "
            f"its header at {start}. Its columns may be in any order.",
            f"{ready:,} rows are ready. For more, fill the columns left of the yellow ones down.",
            "To see the working, open the group of columns with the + above the sheet.",
            "A row that cannot be read gets no answer, and its note says why.",
            *[f"The prediction is a rate for one unit of {target.exposure}."]
            * bool(target.exposure),
            f"Written by {signature(plan)}.",
        ]
        self._write(sheet, 0, 0, f"Predicting {target.name}", "title")
        for row, line in enumerate(lines, 2):
            self._write(sheet, row, 0, line)
        for row, line in enumerate(text(summary(fitted, whole=True)).split("\n"), len(lines) + 3):
            self._write(sheet, row, 0, line[:_LONGEST_TEXT], "printed")
        sheet.set_column(0, 0, 130)
        sheet.hide_gridlines(2)
        sheet.fit_to_pages(1, 0)

    def add_lists(self, scoring: ScoringSheet) -> None:
        sheet = self._book.add_worksheet(LOOKUP)
        _require_room(len(scoring.sheet.lists), _MOST_COLUMNS, "lists of levels and answers")
        sheet.set_column(0, len(scoring.sheet.lists) - 1, 18)
        for typed, (index, title) in scoring.sheet.lists.items():
            self._write_list(sheet, index, title, [value for _, value in typed], "working")

    def _write_list(
        self,
        sheet: Any,
        column: int,
        title: str,
        cells: Sequence[Any],
        heading: str,
        style: str = "general",
    ) -> None:
        _require_room(len(cells) + 1, _MOST_ROWS, f'rows for "{title}"')
        self._write(sheet, 0, column, title, heading)
        for row, value in enumerate(cells, 1):
            self._write(sheet, row, column, value, style)

    def _write(self, sheet: Any, row: int, column: int, value: Any, style: str = "general") -> None:
        """Write a cell. Only a `Computed` becomes a formula."""
        look = None if style == "general" else self._styles[style]
        if isinstance(value, Computed):
            # With no stored result, a spreadsheet works it out on opening the file.
            formula = "=" + value.text.replace(HEADER, self._header)
            if value.is_array:
                sheet.write_array_formula(row, column, row, column, formula, look, "")
            else:
                sheet.write_formula(row, column, formula, look, "")
        elif isinstance(value, bool):
            sheet.write_boolean(row, column, value, look)
        elif isinstance(value, int | float) and isfinite(value):
            sheet.write_number(row, column, value, look)
        elif value is not None and value == value:
            _require_room(len(value := str(value)), _LONGEST_TEXT, "characters in a name or level")
            sheet.write_string(row, column, value, look)


def _style_of(cells: Sequence[Any]) -> str:
    """Return how to show a column of the model's table. Its cells keep every digit."""
    sizes = [abs(cell) for cell in cells if type(cell) in (int, float) and isfinite(cell) and cell]
    if all(size == int(size) for size in sizes):
        return "whole" if sizes else "wrapped"
    return "decimal" if min(sizes) >= 1e-3 else "tiny"


def _require_room(needed: int, most: int, what: str) -> None:
    if needed > most:
        raise PlainfitError(
            f"This model's workbook needs {needed:,} {what}, and Excel allows {most:,}. "
            "Fit a smaller model, or export another format."
        )
