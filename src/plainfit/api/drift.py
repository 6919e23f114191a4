"""How new rows differ from those that a model was fitted on."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from plainfit.api.results import Tabular, View
from plainfit.arrays import Rows
from plainfit.errors import PlainfitError
from plainfit.explain.drift import SHIFT, LeafShare, Shift, Shifts, leaf_shares, shifts
from plainfit.models.fitted import Fitted
from plainfit.notes import Note
from plainfit.options import READING
from plainfit.output import Destination, write_whole
from plainfit.table.conform import conform, segments
from plainfit.table.prepare import check_not_empty
from plainfit.table.raw import RawTable, as_cells
from plainfit.table.reading import open_source
from plainfit.training.checking import checked
from plainfit.views.document import Block, Heading, Paragraph
from plainfit.views.drift import bin_blocks, drift_blocks, period_blocks
from plainfit.views.summary import note_blocks, table_text
from plainfit.views.tables import Record
from plainfit.views.words import counted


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
        periods = [{"level": level, **_facts(each)} for level, each in self._periods.items()]
        return {**_facts(self._all_rows), "leaves": leaves, **({"by": periods} if periods else {})}

    def report(self, path: Destination) -> None:
        """Write one HTML page, with every bin of the answers and of each column."""
        write_whole(path, self._page().encode())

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
            yield common | {"name": None, "psi": part["score"], "moved": part["score_moved"]}
            yield from (common | column for column in part["columns"])

    def _blocks(self, whole: bool = False) -> Sequence[Block]:
        opening, notes = self._opening
        return [
            Paragraph(opening),
            *note_blocks(notes),
            *drift_blocks(self._fitted, self._all_rows, self._leaves, whole=whole),
            *(period_blocks(self._by, self._periods) if self._periods else ()),
        ]


def drift(fitted: Fitted, data: object, by: str | None, options: Mapping[str, Any]) -> Drift:
    """Return how the rows differ from training's: all together, and for each level of `by`."""
    if (profile := fitted.profile) is None:
        raise PlainfitError(
            "This model was saved without a profile of its training rows, so there is nothing to "
            "compare with. To add one, fit it again, or run: plainfit refit MODEL TRAINING_DATA "
            "-o NEW_MODEL"
        )
    given = checked(options, READING, "drift")
    raw = open_source(data, given, fitted.schema)
    check_not_empty(raw)
    table = conform(raw, fitted.schema, fitted.predictor.used_columns, given)
    groups, periods = _groups(raw, fitted.options.get("group")), {}
    if by is not None:
        column = segments(raw, by, fitted.schema.columns)
        for place, level in enumerate(column.levels):
            if len(rows := np.flatnonzero(column.codes == place)):
                own = None if groups is None else groups[rows]
                periods[level] = shifts(fitted, profile, table.take(rows), own)
    training = counted(profile.rows, "training row")
    if profile.rows < fitted.rows:
        training = f"{profile.rows:,} of the {counted(fitted.rows, 'training row')}"
    opening = f"{table_text(table.source, len(table))} Compared with {training}."
    found, leaves = shifts(fitted, profile, table, groups), leaf_shares(fitted, table)
    return Drift(fitted, (opening, table.notes), found, leaves, by or "", periods)


def _groups(raw: RawTable, name: object) -> Rows | None:
    """Return each row's group, if the rows have the fit's group column. A blank stands alone."""
    if not isinstance(name, str) or name not in raw.columns:
        return None
    codes = as_cells(raw.columns[name]()).codes
    return np.where(codes < 0, np.arange(len(codes)), len(codes) + codes.astype(np.intp))


def _facts(found: Shifts) -> dict[str, Any]:
    def moved(shift: Shift) -> bool:
        return shift.exceeds(SHIFT)

    return {
        "rows": found.rows,
        "score": found.score.psi,
        "score_moved": moved(found.score),
        "columns": [{"name": c.name, "psi": c.psi, "moved": moved(c)} for c in found.columns],
    }
