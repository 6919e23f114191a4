"""How new rows differ from those that a model was fitted on."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from plainfit.api.results import Tabular, View
from plainfit.arrays import Floats, Mask
from plainfit.errors import PlainfitError
from plainfit.explain.drift import SHIFT, LeafShare, Shift, Shifts, leaf_shares, shifts
from plainfit.models.fitted import Fitted
from plainfit.notes import Note
from plainfit.options import READING, Label, Options
from plainfit.output import Destination, write_whole
from plainfit.table.columns import Table, as_numbers
from plainfit.table.conform import conform, segments, with_model_names
from plainfit.table.dataset import Dataset
from plainfit.table.design import SamplingDesign
from plainfit.table.design_columns import OF_NEW_ROWS, carried_over
from plainfit.table.design_weights import unexpanded
from plainfit.table.meaning import Interpreter
from plainfit.table.names import counted
from plainfit.table.prepare import check_not_empty, with_design
from plainfit.table.raw import RawTable
from plainfit.table.reading import open_source
from plainfit.training.checking import checked
from plainfit.views.document import Block, Heading, Paragraph
from plainfit.views.drift import bin_blocks, drift_blocks, period_blocks
from plainfit.views.summary import note_blocks, table_text
from plainfit.views.tables import Record


@dataclass(frozen=True, repr=False)
class Drift(Tabular):
    """The population stability index of a model's answers and columns. Print it to read it."""

    _fitted: Fitted
    _opening: tuple[str, tuple[Note, ...]]
    _all_rows: Shifts
    _leaves: Sequence[LeafShare]
    _by: str
    _periods: Mapping[str, Shifts]

    @property
    def score(self) -> float:
        """The index of the answers."""
        return self._all_rows.score.psi

    @property
    def columns(self) -> dict[str, float]:
        """The index of each column that the model uses, the largest first."""
        return {each.name: each.psi for each in self._all_rows.columns}

    def to_dict(self) -> dict[str, Any]:
        """Return what `--json` prints."""
        leaves = [{"leaf": e.leaf, "training": e.then, "now": e.now} for e in self._leaves]
        classes = self._fitted.schema.target.classes
        periods = [{"level": k, **_facts(each, classes)} for k, each in self._periods.items()]
        facts = _facts(self._all_rows, classes)
        return {**facts, "leaves": leaves, **({"by": periods} if periods else {})}

    def report(self, path: Destination) -> None:
        """Write one HTML page, with every bin of the answers and of each column."""
        write_whole(path, self._page().encode(errors="replace"))

    def _page(self) -> str:
        from plainfit.views.html import page

        return page(
            f"Drift in the model of {self._fitted.schema.target.name}",
            self.show(all=True)._blocks(),
        )

    def show(self, *, all: bool = False) -> View:
        """Return the printed form; with `all`, that of every column and every bin."""
        if not all:
            return View(self._blocks())
        bins = bin_blocks(self._fitted, self._all_rows)
        return View([*self._blocks(whole=True), Heading("Every bin", major=True), *bins])

    def above(self, limit: float) -> list[str]:
        """Return what has an index above the limit that chance does not explain, in all rows."""
        found = self._all_rows
        return [
            f"{'the answers' if each is found.score else each.name} ({each.psi:.3f})"
            for each in found.exceeding(limit)
        ]

    def _records(self) -> Iterable[Record]:
        """One for the answers, which have no column's name, and one for each column."""
        facts = self.to_dict()
        for part in facts.get("by") or [facts]:
            common = {key: part[key] for key in ("level", "rows") if key in part}
            score = {key: part[f"score_{key}"] for key in ("moved", "unclear")}
            yield common | {"name": None, "psi": part["score"], **score}
            yield from (common | column for column in part["columns"])

    def _blocks(self, whole: bool = False) -> Sequence[Block]:
        opening, notes = self._opening
        return [
            Paragraph(opening),
            *note_blocks(notes),
            *drift_blocks(self._fitted, self._all_rows, self._leaves, whole=whole),
            *(period_blocks(self._fitted, self._by, self._periods) if self._periods else ()),
        ]


def drift(fitted: Fitted, data: object, by: str | None, options: Mapping[str, Any]) -> Drift:
    """Return how the rows differ from training's: all together, and for each level of `by`."""
    if (profile := fitted.profile) is None:
        raise PlainfitError(
            "This model was saved without a profile of its training rows, so there is nothing to "
            "compare with. To add one, fit it again, or run: plainfit refit MODEL TRAINING_DATA "
            "-o NEW_MODEL"
        )
    given = checked(options, (*READING, *OF_NEW_ROWS), "drift")
    raw = open_source(data, given, fitted.schema)
    check_not_empty(raw)
    raw = with_model_names(raw, fitted.schema)
    given, carried = carried_over(
        fitted.options, given, raw.columns, OF_NEW_ROWS, fitted.schema.grouped_by
    )
    table = conform(raw, fitted.schema, fitted.predictor.used_columns, given)
    design, periods = _design(fitted, raw, table, given), {}

    def among(chosen: Mask) -> Shifts:
        rows = np.flatnonzero(chosen)
        return shifts(fitted, profile, table.take(rows), design.take(rows))

    counts = design.weights > 0
    if by is not None:
        column = segments(raw, by, fitted.schema)
        for index, level in enumerate(column.levels):
            if (chosen := counts & (column.codes == index)).any():
                periods[level] = among(chosen)
    training = counted(profile.rows, "training row")
    if profile.rows < fitted.rows:
        training = f"{profile.rows:,} of the {counted(fitted.rows, 'training row')}"
    found = shifts(fitted, profile, table, design) if counts.all() else among(counts)
    opening = f"{table_text(table.source, found.rows)} Compared with {training}."
    weights = design.weights * _exposure(raw, fitted.schema.target.exposure)
    leaves = leaf_shares(fitted, table, weights) if weights.any() else []
    return Drift(fitted, (opening, (*table.notes, *carried)), found, leaves, by or "", periods)


def _exposure(raw: RawTable, name: str | None) -> Floats | float:
    """Return what a leaf's training rows were counted in, or 0 where the table lacks it."""
    if name is None or name not in raw.columns:
        return float(name is None)
    return np.fmax(as_numbers(Interpreter(raw).amounts(name, raw.columns[name]()).column), 0)


def _design(fitted: Fitted, raw: RawTable, table: Table, options: Options) -> SamplingDesign:
    rows = np.arange(raw.rows)
    data = Dataset(fitted.schema, table, np.ones(raw.rows), np.ones(raw.rows), rows + 1)
    return unexpanded(with_design(data, raw, options, Interpreter(raw), rows))


def _facts(found: Shifts, classes: Sequence[Label]) -> dict[str, Any]:
    def moved(shift: Shift) -> bool:
        return shift.exceeds(SHIFT)

    return {
        "rows": found.rows,
        "score": found.score.psi,
        "score_moved": moved(found.score),
        "score_unclear": found.score.is_unclear,
        "answers": [
            {"class": classes[label], "training": then, "now": now, "moved": has_moved}
            for label, then, now, has_moved in found.answers
        ],
        "columns": [
            {"name": c.name, "psi": c.psi, "moved": moved(c), "unclear": c.is_unclear}
            for c in found.columns
        ],
    }
