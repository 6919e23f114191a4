"""A fitted model as plain data: all that is saved, and all that the views need."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from msgspec import Struct, structs
from numpy.typing import NDArray

from plainfit.arrays import Floats, Rows
from plainfit.errors import PlainfitError
from plainfit.models.annotations import Annotations
from plainfit.models.cutoffs import Cutoff, FlagCurve, PointCutoffs, check_two_classes
from plainfit.models.decisions import cutoff_costs, decide
from plainfit.models.plan import Plan
from plainfit.models.predictors import Predictor
from plainfit.models.records import LeafDesign, LearnerChoice, Profile, Proof, Sizing, Stability
from plainfit.models.residuals import Residuals
from plainfit.models.score import METRICS, Score, Totals, judged_by, positive_class
from plainfit.models.validity import check_counts, check_schema, check_shares, require
from plainfit.notes import Note
from plainfit.table.columns import Table
from plainfit.table.schema import Schema


class Fitted(Struct, frozen=True, eq=False, kw_only=True):
    learner: str
    schema: Schema
    predictor: Predictor
    rows: int
    source: str = ""
    """The name of the file that it was fitted on, if any."""
    options: dict[str, Any] = {}
    """The options that were given, as far as JSON can hold them."""
    costs: Floats | None = None
    """costs[true class, answer]."""
    target_stats: tuple[float, ...] = ()
    """In training, the weight of each class; or the target's mean and standard deviation."""
    notes: tuple[Note, ...] = ()
    sizing: Sizing | None = None
    score: Score | None = None
    stability: Stability | None = None
    fingerprint: str | None = None
    """Of the training rows, by which they are recognised."""
    cutoff: float | None = None
    """The chance above which the positive class is answered. It overrules the costs."""
    row_weight: float = 1.0
    """The weight that says as much as one row: weights weigh rows, and don't count them."""
    training: Score | None = None
    """The score on the rows that were fitted."""
    unpruned: bool = False
    """Whether it was left to follow its rows, so that the training score is worth a line."""
    flag_curve: FlagCurve | None = None
    """Of the training rows, so that a cut-off can be given as a share of them later."""
    residuals: Residuals | None = None
    profile: Profile | None = None
    totals: Totals | None = None
    leaf_design: LeafDesign | None = None
    choice: LearnerChoice | None = None
    """How `auto` came to this learner."""
    proof: Proof | None = None
    annotations: Annotations = Annotations()

    @property
    def procedure(self) -> str:
        """The model that was asked for, which the held-out score is of."""
        return "auto" if self.choice else self.learner

    @property
    def metric(self) -> str | None:
        """The one that was asked for, if any."""
        asked = self.options.get("metric")
        return asked if asked in METRICS[self.schema.target.task] else None

    @property
    def measure(self) -> str:
        return judged_by(self.metric, self.schema.target, self.target_stats, self.costs is not None)

    @property
    def deciding_costs(self) -> Floats | None:
        """The costs that answers follow: those given, or those that amount to the cut-off."""
        if self.cutoff is None:
            return self.costs
        return cutoff_costs(self.cutoff, positive_class(self.schema.target, self.target_stats) or 0)

    def noted(self, *notes: Note) -> Self:
        return structs.replace(self, notes=tuple(dict.fromkeys((*self.notes, *notes))))

    def with_cutoff(self, given: float | str) -> Self:
        """Return the model under another cut-off: a probability, a share of rows, or points."""
        check_two_classes(self.schema.target)
        card = PointCutoffs.of(
            self.predictor, positive_class(self.schema.target, self.target_stats)
        )
        cutoff, unit = Cutoff.parsed(given).without_points(card)
        if unit == "share":
            cutoff = (self.flag_curve or self._curve_of_regions(cutoff)).cutoff_for(cutoff)
        return structs.replace(self, cutoff=cutoff, options={**self.options, "cutoff": given})

    def _curve_of_regions(self, share: float) -> FlagCurve:
        """An older file has no curve, but a tree's leaves and a list's rules say as much."""
        positive = positive_class(self.schema.target, self.target_stats) or 0
        regions = self.predictor.regions(self.schema)
        if not (runs := [(each.value[positive], each.weight) for each in regions]):
            raise PlainfitError(
                "This model's file does not say how its training rows rank. "
                "Give --cutoff as a probability, or fit the model again."
            )
        chances, weights = np.transpose(runs)
        return FlagCurve.of(chances, weights, np.array([share]))

    def effective_rows(self, weight: float) -> float:
        """Return how many rows a weight of training rows is worth, for a 95% range."""
        return weight / self.row_weight

    def decide(self, probabilities: Floats) -> Rows:
        """Return the index of the class that each row of probabilities is answered with."""
        return decide(probabilities, self.deciding_costs)

    def plan(self) -> Plan:
        """Return the model, with its columns and costs, as the exports and the form run it."""
        used, schema = set(self.predictor.used_columns), self.schema
        plan, names = self.predictor.plan(schema), self.annotations.names
        if names:
            named = (replace(each, name=names.get(each.node, "")) for each in plan.segments)
            plan = replace(plan, segments=tuple(named))
        read = set(schema.inputs(used))
        inputs = tuple(spec for spec in schema.columns if spec.name in read)
        derived = tuple(spec for spec in schema.columns if spec.name in used - read)
        return replace(plan, inputs=inputs, derived=derived, costs=self.deciding_costs)

    def labelled_answers(self, table: Table, labels: NDArray[Any]) -> NDArray[Any]:
        """Return each row's class as its entry in `labels`, or its number."""
        if not len(labels):
            return self.answers(table)
        return self.predictor.classify(table, self.deciding_costs, labels)

    def answers(self, table: Table) -> Rows | Floats:
        """Return each row's index in the classes, or its number."""
        if not (classes := self.schema.target.classes):
            return np.ascontiguousarray(self.predictor.estimate(table)[:, 0])
        return self.predictor.classify(table, self.deciding_costs, np.arange(len(classes)))

    def check(self) -> None:
        n_classes = len(self.schema.target.classes)
        check_schema(self.schema)
        require(len(self.target_stats) == (n_classes or 2), "the target's counts are incomplete")
        if n_classes:
            check_counts(*self.target_stats)
        require(self.target_stats[-1] >= 0 and self.rows > 0, "a count is out of range")
        check_counts(self.rows)
        if self.costs is not None:
            require(self.costs.shape == (n_classes, n_classes), "the costs are incomplete")
            require((self.costs >= 0).all(), "a cost is negative")
        if self.sizing:
            sizes = [trial.size for trial in self.sizing.trials]
            require(self.sizing.chosen in sizes, "the chosen size is not one of those tried")
        if self.stability:
            self.stability.check(self.schema)
        require(self.cutoff is None or n_classes == 2, "only two classes can have a cut-off")
        check_shares(self.cutoff)
        require(self.row_weight > 0, "a count is out of range")
        for score in filter(None, (self.score, self.training)):
            score.check(n_classes)
        for record in (self.flag_curve, self.residuals, self.totals, self.choice):
            if record:
                record.check()
        self.predictor.check(self.schema)
        if self.leaf_design:
            self.leaf_design.check(self.predictor.n_nodes)
        if self.profile:
            self.profile.check(self.schema)
            profiled = {column.name for column in self.profile.columns}
            require(profiled <= {*self.predictor.used_columns}, "the profile is another model's")
