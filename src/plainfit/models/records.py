"""Records that a fit leaves beside its predictor: sizes, stability, standings and the profile."""

from itertools import pairwise
from math import isclose
from typing import Literal, NamedTuple

import numpy as np
from msgspec import Struct

from plainfit.arrays import Floats, Rows
from plainfit.models.conditions import Condition
from plainfit.models.score import METRICS, Score
from plainfit.models.validity import check_counts, check_shares, require
from plainfit.table.codes import code_indices
from plainfit.table.columns import CategoryColumn, Column, NumberColumn
from plainfit.table.schema import Schema


class Trial(Struct, frozen=True):
    """How one size did, in the sizing's metric."""

    size: float
    training: float
    held_out: float
    std_error: float


class Sizing(Struct, frozen=True):
    unit: Literal["leaves", "rules", "terms", "ranges", "items", "degree", "ridge"]
    metric: Literal["accuracy", "cost", "log_loss", "brier", "mse", "auc", "mae", "deviance"]
    """Means per row. Higher is better for accuracy and AUC, and lower for the others."""
    method: str
    """How rows were held out, such as "10-fold cross-validation"."""
    trials: tuple[Trial, ...]
    """By rising size."""
    chosen: float
    """The size of one of the trials."""
    reason: str
    """Such as "larger trees were no better on unseen rows"."""


class Proof(Struct, frozen=True):
    """What an exact search has shown about all trees within these limits."""

    leaves: int
    depth: int
    loss: float
    """The errors, cost or squared error of the tree that was kept, on its training rows."""
    open_gap: float
    """How much less another might lose, as the search ran out of steps."""
    limited: tuple[str, ...] = ()
    """The categories whose levels were divided only in order of their means."""

    @property
    def gap(self) -> float:
        """How much less any tree might lose."""
        return self.loss if self.limited else self.open_gap


class RecurringSplit(Struct, frozen=True):
    condition: Condition
    share: float
    """Of the refitted models, those with a condition on its column that divides the rows alike."""


class Stability(Struct, frozen=True):
    resamples: int
    columns: dict[str, float]
    """The share of refitted models that use each column, the most used first."""
    splits: tuple[RecurringSplit, ...]
    """The model's own, from the top down."""
    sizes: tuple[int, int, int]
    """The smallest, median and largest of the refitted models."""

    def check(self, schema: Schema) -> None:
        check_counts(self.resamples, *self.sizes)
        check_shares(*self.columns.values(), *(split.share for split in self.splits))
        for split in self.splits:
            split.condition.check(schema)


class LeafDesign(Struct, frozen=True, omit_defaults=True):
    """What the 95% ranges of a tree's or rule list's nodes need beyond their counts."""

    searched: bool = False
    """Whether these same rows chose the conditions."""
    row_weights: tuple[float, ...] = ()
    """By node, the weight of one effective row. Empty if rows are independent and weigh alike."""
    clusters: tuple[float, ...] = ()
    """By node, the effective number of groups, or else of rows."""

    def check(self, nodes: int) -> None:
        sizes = {len(self.row_weights), len(self.clusters)}
        require(sizes in ({0}, {nodes}), "a leaf has no effective size")
        is_valid = all(1e-300 < each < 1e300 for each in self.row_weights + self.clusters)
        require(is_valid, "an effective size is out of range")


BASELINE = "baseline"


class Contender(Struct, frozen=True):
    """One learner's result. Size, parts and seconds are means over the folds."""

    model: str
    score: Score | None = None
    size: float | None = None
    parts: float | None = None
    """The conditions and terms that a reader has to take in, whatever the kind of model."""
    seconds: float | None = None
    refusal: str | None = None
    """Why there is no score."""
    command: str | None = None
    """The command or call that fits it, with the options that `compare` was given."""


class LearnerTrial(Struct, frozen=True):
    """How a learner did on the inner folds of `auto`. Size and parts are means over them."""

    model: str
    value: float
    size: float
    kind: str
    parts: float
    folds: int
    """How many it ran on: fewer than all if it was dropped as hopeless."""
    clearly_worse: bool
    """Than the best, on the same rows."""
    by_chances: bool = False
    """Whether it is worse only in its probabilities, and not in accuracy."""


class LearnerChoice(Struct, frozen=True):
    """The record of why `auto` kept its learner."""

    chosen: str
    """The name of a candidate: a learner, or the baseline."""
    measure: str
    """A metric, or cost."""
    method: str
    candidates: tuple[LearnerTrial, ...]
    """The best first."""

    def check(self) -> None:
        measures = (*METRICS["classification"], *METRICS["regression"], "cost")
        require(self.measure in measures, "the choice of a learner has no measure")
        for each in self.candidates:
            check_counts(each.size, each.parts, each.folds)


class FrontierPoint(NamedTuple):
    """A model on the chart of score against size."""

    model: str
    command: str
    """The whole command or call that fits it."""
    parts: float
    value: float
    limit: str = ""
    """What holds it below its learner's own size, such as "at most 4 leaves"."""

    @property
    def name(self) -> str:
        return f"{self.model}, {self.limit}" if self.limit else self.model


class Histogram(Struct, frozen=True, omit_defaults=True):
    name: str
    counts: tuple[int | float, ...]
    """The weighted rows in each range, or at each level and then any new one. Blanks come last."""
    edges: tuple[float, ...] = ()
    """Between the ranges of a number or date. A value at an edge is in the lower range."""
    magnitudes: tuple[float, float] | None = None
    """The 10th and 90th percentile of the size of the values but 0, to two digits."""
    codes: tuple[int | float, ...] = ()
    """The weighted rows at each special code. Before version 3 they count as blanks."""
    effective_rows: float | None = None
    """How many independent rows would give shares as precise, under weights or groups."""

    @property
    def all_counts(self) -> tuple[float, ...]:
        return self.counts + self.codes

    def bins_of(self, column: Column) -> Rows:
        """Return each row's index in `all_counts`."""
        blank = len(self.counts) - 1
        if isinstance(column, CategoryColumn):
            return np.where(column.blank, blank, np.minimum(column.codes, blank - 1)).astype(
                np.intp
            )
        absent = blank + 1 + code_indices(column.values) if self.codes else blank
        return np.where(column.blank, absent, np.searchsorted(self.edges, column.values))

    def check(self, levels: int | None, rows: int, codes: int = 0) -> None:
        bins = len(self.edges) if levels is None else levels
        check_counts(*self.all_counts)
        is_whole = len(self.counts) == bins + 2 and len(self.codes) in (0, codes)
        require(is_whole, "a bin of the profile is missing or left over")
        total = sum(self.all_counts)
        require(isclose(total, rows, rel_tol=1e-6), "the profile's counts do not add up")
        effective = rows if self.effective_rows is None else self.effective_rows
        require(1 <= effective <= 1.001 * rows, "a count is out of range")
        require(all(a < b for a, b in pairwise(self.edges)), "the profile's edges are out of order")


class Profile(Struct, frozen=True, omit_defaults=True):
    rows: int
    """The training rows, or as many as were sampled."""
    score: Histogram
    """Of what `score_column` gives."""
    columns: tuple[Histogram, ...]
    """Of each column that the model uses."""
    scored: int = 0
    """Of two classes, the index of the one whose probability is the score."""
    answers: Histogram | None = None
    """Of the classes that were answered."""
    cutoff: float | None = None
    """The model's when they were."""

    def check(self, schema: Schema) -> None:
        require(0 < self.rows < 2**53, "a count is out of range")
        classes = len(schema.target.classes)
        require(self.scored in range(1 + (classes == 2)), "the profile's class is unknown")
        self.score.check(None if classes in (0, 2) else classes, self.rows)
        require(self.cutoff is None or classes == 2, "only two classes can have a cut-off")
        check_shares(self.cutoff)
        if self.answers:
            require(classes > 0, "the profile's class is unknown")
            self.answers.check(classes, self.rows)
        for each in self.columns:
            spec = schema[each.name]
            levels = len(spec.levels) if spec.kind == "category" else None
            each.check(levels, self.rows, len(spec.special))


def score_column(estimates: Floats, schema: Schema, scored: int) -> Column:
    """Return a model's numbers, the probability of one of two classes, or the likeliest of more."""
    target = schema.target
    if len(target.classes) not in (0, 2):
        likeliest = estimates.round(12).argmax(axis=1).astype(np.int32)
        return CategoryColumn(target.name, likeliest, target.class_names)
    return NumberColumn(target.name, estimates[:, scored])
