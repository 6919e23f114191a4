"""The columns of a table, ranked by what each says about the target."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
from msgspec import to_builtins

from plainfit.api.pictures import Picture
from plainfit.api.results import Tabular, View
from plainfit.cluster.dispatch import connected
from plainfit.errors import PlainfitError, not_found
from plainfit.information import conditional_entropy, entropy, gain_ratio, information_gain
from plainfit.models.scorecard import evidence
from plainfit.models.steps import ColumnGain, ColumnSplit, Cuts
from plainfit.options import DataOptions, Options
from plainfit.table.columns import NumberColumn
from plainfit.training.checking import checked
from plainfit.training.run import Training, training_on
from plainfit.views.document import Block
from plainfit.views.gains import GainSteps, entropy_blocks, how_scored, variance_blocks
from plainfit.views.summary import opening, warn
from plainfit.views.tables import Record
from plainfit.views.working import Unit, split_text
from plainfit.work import Progress

_OPTIONS = (*DataOptions.__annotations__, "positive", "cuts", "steps", "threads", "scheduler")
_STEPS_SHOWN = 30
_STUMPS_SHOWN = 3


@dataclass(frozen=True, repr=False)
class Gains(Tabular):
    """The columns by falling gain. Look one up by its name or its position."""

    target: str
    entropy: float | None
    """Of the target's classes. None for a numeric target."""
    variance: float | None
    """Of a numeric target."""
    base: float
    columns: tuple[ColumnGain, ...]
    notes: tuple[str, ...]
    _view: tuple[Block, ...]
    _working: GainSteps
    _has_steps: bool

    def __iter__(self) -> Iterator[ColumnGain]:
        return iter(self.columns)

    def __len__(self) -> int:
        return len(self.columns)

    def __getitem__(self, key: str | int) -> ColumnGain:
        if not isinstance(key, str):
            return self.columns[key]
        by_name = {column.name: column for column in self.columns}
        if key not in by_name:
            raise not_found("ranked column", key, by_name)
        return by_name[key]

    def to_dict(self) -> dict[str, Any]:
        """What `plainfit gain --json` prints."""
        return {name: to_builtins(value) for name, value in vars(self).items() if name[0] != "_"}

    def steps(self, *, all: bool = False) -> View:
        """Return the working for each column. Long lists are cut unless `all` is set."""
        if not self._has_steps:
            raise PlainfitError("These gains have no record of their steps. Pass steps=True.")
        return View(list(self._working.blocks(sys.maxsize // 4 if all else _STEPS_SHOWN)))

    def picture(self, *columns: str | Sequence[str]) -> Picture:
        """Return the named columns side by side, each as a tree of one split with its counts.

        With none named: the gains as bars or, after `steps=True`, the trees of the best three.
        """
        names = [name for each in columns for name in ([each] if isinstance(each, str) else each)]
        if names or (self._has_steps and self.columns):
            from plainfit.views.pictures.top_down import stumps_svg

            shown = [self[name] for name in names] or self.columns[:_STUMPS_SHOWN]
            return Picture(stumps_svg(self._working, shown))
        from plainfit.views.pictures.charts import bars_svg

        bits = f"information gain, {Unit(self.base).name}"
        measure = "variance removed" if self.entropy is None else bits
        return Picture(bars_svg([c.name for c in self], [c.gain for c in self], measure))

    def show(self, *, all: bool = False) -> View:
        """Return the printed form; with `all`, its steps are not cut."""
        return View([*self._view, *(self.steps(all=all)._blocks() if self._has_steps else ())])

    def _records(self) -> Iterable[Record]:
        return [*self.to_dict()["columns"]]

    def _blocks(self) -> Sequence[Block]:
        return self.show()._blocks()

    def _repr_html_(self) -> str:
        return f'<div style="overflow-x: auto">{self.picture().svg}</div>{super()._repr_html_()}'


def gains(
    data: object,
    target: object = None,
    *,
    base: float = 2,
    progress: Progress | None = None,
    **options: Unpack[Options],
) -> Gains:
    """Rank the columns by information gain; for a numeric target, by the variance they remove."""
    entropy(counts=[1], base=base)  # a bad base is refused before any reading
    given = checked(options, _OPTIONS, "gain")
    with connected(given):
        training = training_on(data, target, None, given, progress)
        scorer, candidates = training.scorer, training.gains()
    name = scorer.schema.target.name
    is_class = bool(scorer.schema.target.classes)
    spread = scorer.target_stats[-1]
    total = entropy(counts=scorer.target_stats, base=base) if is_class else spread * spread
    found = [_column(candidate, training, total, base) for candidate in candidates]
    columns = tuple(sorted(found, key=lambda column: -round(column.share, 12)))
    warn(training.notes)
    view = opening(training.source, training.rows, scorer, training.notes)
    view += (
        [*entropy_blocks(name, total, base, columns), *how_scored(scorer.schema)]
        if is_class
        else variance_blocks(name, total, columns)
    )
    by_name = {candidate.column: candidate for candidate in candidates}
    ranked = [by_name[column.name] for column in columns]
    has_steps = given.get("steps", False)
    cuts = _cuts(training) if has_steps else {}
    return Gains(
        target=name,
        entropy=total if is_class else None,
        variance=None if is_class else total,
        base=base,
        columns=columns,
        notes=tuple(map(str, training.notes)),
        _view=tuple(view),
        _working=GainSteps(scorer.schema, scorer.target_stats, ranked, cuts, Unit(base)),
        _has_steps=has_steps,
    )


def _cuts(training: Training) -> dict[str, Cuts]:
    from plainfit.learn.tree.gains import candidate_cuts

    if (data := training.at_hand) is None:
        return {}
    midpoint = training.options.get("cuts") == "midpoint"
    numbers = (column for column in data.features if isinstance(column, NumberColumn))
    return {column.name: candidate_cuts(data, column, midpoint) for column in numbers}


def _column(candidate: ColumnSplit, training: Training, total: float, base: float) -> ColumnGain:
    schema, branches = training.scorer.schema, candidate.branches
    name, split = candidate.column, split_text(branches, schema)
    if not schema.target.classes:
        return ColumnGain(name, candidate.gain, None, None, candidate.gain / (total or 1), split)
    counts = [branch.stats for branch in branches] or [training.scorer.target_stats]
    gain = information_gain(counts=counts, base=base)
    left = conditional_entropy(counts=counts, base=base)
    ratio, value = gain_ratio(counts=counts), None
    if len(schema.target.classes) == 2:
        value = evidence(*np.transpose(counts))[1]
    return ColumnGain(name, gain, left, ratio, gain / (total or 1), split, value)
