"""The words and pictures of one kind of model, and the registry that finds them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pkgutil import resolve_name
from typing import (
    Any,
    ClassVar,
    Generic,
    Literal,
    NamedTuple,
    TypeAlias,
    TypeVar,
    cast,
)

from plainfit.errors import PlainfitError
from plainfit.models.condition_syntax import Marks, write_marks
from plainfit.models.fitted import Fitted
from plainfit.models.plan import Plan, ReasonCode, Segment
from plainfit.models.predictors import Predictor, Region
from plainfit.models.reasons import with_blanks_joined
from plainfit.table.dataset import Dataset
from plainfit.table.names import counted
from plainfit.views.cases import Cases, Grounds, required_unwanted
from plainfit.views.document import Block
from plainfit.views.findings import Highlight, ReportSegment, of_segments, ordered
from plainfit.views.graph import Graph, list_graph
from plainfit.views.pictures.flow import Flow
from plainfit.views.pictures.outcomes import Measure, Outcome

Kind = TypeVar("Kind", bound=Predictor)
Scale: TypeAlias = Literal["amount", "log", "log-odds", "points"]
"""What a sum adds up: the target, its logarithm, a class's log-odds, or points lost."""


class Effects(NamedTuple):
    """How each column moves the rows of one segment toward a class, or their number upward."""

    steps: tuple[ReasonCode, ...] = ()
    """The changes in rate or mean that conditions make."""
    terms: tuple[ReasonCode, ...] = ()
    """The parts of the segment's sum, on the view's `scale`."""
    start: float = 0.0
    """The answer, log-odds or points that the terms start from."""


KINDS = {
    "tree": "plainfit.views.kinds.tree:TreeView",
    "rules": "plainfit.views.kinds.rules:RulesView",
    "linear": "plainfit.views.kinds.linear:LinearView",
    "model_tree": "plainfit.views.kinds.model_tree:ModelTreeView",
    "additive": "plainfit.views.kinds.additive:AdditiveView",
    "scorecard": "plainfit.views.kinds.scorecard:ScorecardView",
    "risk_score": "plainfit.views.kinds.risk_score:RiskScoreView",
    "rating_table": "plainfit.views.kinds.rating_table:RatingTableView",
    "logistic": "plainfit.views.kinds.logistic:LogisticView",
    "concept": "plainfit.views.kinds.concept:ConceptView",
}
"""Each view, by its predictor's tag. It is imported on first use."""


def view_of(fitted: Fitted) -> "KindView[Any]":
    view: type[KindView[Any]] = resolve_name(KINDS[fitted.predictor.kind])
    return view(fitted)


def unit_of(kind: str) -> tuple[str, str]:
    """Return what the size of a kind of model counts, in the singular and plural."""
    unit: tuple[str, str] = resolve_name(KINDS[kind]).unit
    return unit


class KindView(Generic[Kind]):
    """A new kind must supply `describe` and `grounds`. The rest has defaults."""

    unit: ClassVar[tuple[str, str]] = ("leaf", "leaves")
    """What its size counts."""
    states_size: ClassVar[bool] = False
    """Whether its size is printed even where no other was tried."""

    def __init__(self, fitted: Fitted) -> None:
        self.fitted, self.model = fitted, cast(Kind, fitted.predictor)

    @property
    def classes(self) -> tuple[str, ...]:
        return tuple(self.fitted.schema.target.class_names)

    @cached_property
    def measure(self) -> Measure:
        return Measure(self.fitted)

    @property
    def scale(self) -> Scale:
        return "amount"

    def describe(self, *, whole: bool = False) -> list[Block]:
        """Return the model as it is printed; if `whole`, with nothing folded."""
        raise NotImplementedError

    def grounds(self, cases: "Cases") -> Iterable["Grounds"]:
        """Return, for each row, its answer in words and the factors behind it."""
        raise NotImplementedError

    @property
    def size_text(self) -> str:
        return counted(self.model.size, *self.unit)

    @property
    def title(self) -> str:
        """Such as "a tree of 5 leaves"."""
        return f"a model of {self.size_text}"

    def as_rules(self) -> list[Block]:
        """Return one rule per leaf. A model without leaves is its own list of rules."""
        return self.describe(whole=True)

    def effects(self, segment: Segment, toward: int) -> Effects | None:
        """Return what moves a segment's rows toward a class. None if this kind cannot say."""
        return None

    def plan_with_reasons(self) -> Plan:
        """Return the plan, with each segment's reason codes against the unwanted answer."""
        unwanted, plan = required_unwanted(self.fitted), self.fitted.plan()
        if plan.has_scores and len(self.classes) > 2:
            raise PlainfitError(
                "--reasons needs two classes in a model of this kind. Use --explain, or fit a tree."
            )
        segments = []
        for segment in plan.segments:
            if (effects := self.effects(segment, unwanted)) is None:
                raise PlainfitError(
                    "--reasons does not apply to this kind of model. Use --explain."
                )
            worded = (self.reworded(code, segment) for code in effects.steps + effects.terms)
            codes = with_blanks_joined(worded, segment, plan.schema)
            segments.append(replace(segment, reasons=codes))
        return replace(plan, segments=tuple(segments))

    def reworded(self, code: ReasonCode, segment: Segment) -> ReasonCode:
        """Return a reason code with the words that an outline gave it."""
        return code

    def marks(self, index: int) -> str:
        """Return the marks that follow the outline's line for a node, rule or term."""
        own = self.fitted.annotations
        return write_marks(Marks(own.names.get(index, ""), own.reasons.get(index, "")))

    def outline(self) -> Iterable[tuple[str, str]]:
        """Return the lines of the text that `start` reads, each with a comment."""
        raise PlainfitError(
            "Only a tree, a rule list, a scorecard, a risk score or a rating table has an "
            "outline. Export another format."
        )

    @property
    def outline_learner(self) -> str | None:
        """The learner to fit its outline with, or None for the default one."""
        return self.fitted.learner

    def facts(self) -> dict[str, Any]:
        """Return the keys that this kind adds to the JSON summary."""
        return {}

    def records(self) -> list[dict[str, Any]] | None:
        """Return the rows of the model's table, unless `facts` or its regions hold them."""
        return None

    def worked_steps(self, steps: Any, limit: int) -> Iterable[Block]:
        """Return the learner's record of its decisions in words, cut after about `limit`."""
        return ()

    def picture(self, name: str, data: Dataset | None, *, phone: bool = False) -> str | None:
        """Return the SVG of "model", or of another picture that this kind has; else None."""
        flow = self.flow() if name == "model" else None
        return flow.svg(phone=phone) if flow else None

    def flow(self) -> "Flow | None":
        """Return the model as questions and outcomes, if that is how it is drawn."""
        return None

    def caption(self, data: Dataset | None) -> str:
        """Return how to read the picture of the model."""
        return ""

    def graph(self) -> "Graph":
        """Return the model as boxes and arrows, for DOT and Mermaid."""
        return list_graph(self.fitted, self.model.regions(self.fitted.schema))

    def on_page(self) -> list[Block]:
        """Return the text for the report. Its reader cannot ask for more, so little is folded."""
        return self.describe(whole=self.model.size <= 300)

    def segments(self) -> list[ReportSegment]:
        """Return the leaves or rules that have training rows, in the report's order."""
        fitted, regions = self.fitted, self.model.regions(self.fitted.schema)
        found = (
            ReportSegment(fitted, each, self.outcome(each), self.region_name(each))
            for each in regions
            if each.weight
        )
        return ordered(fitted, found)

    def region_name(self, region: Region) -> str:
        """Return what a region is called, such as "leaf 3", by the number that `--leaf` gives."""
        number = self.measure.leaf_numbers.get(region.node)
        return f"leaf {number}{self.given_name(region.node)}" if number else ""

    def given_name(self, node: int) -> str:
        """Return what follows a leaf's or rule's number, if an outline named it."""
        name = self.fitted.annotations.names.get(node)
        return f", “{name}”" if name else ""

    def outcome(self, region: Region) -> "Outcome":
        """Return the figures that pictures and segments show of a region."""
        return self.measure.of(region)

    def finding(self, segments: Sequence["ReportSegment"]) -> tuple[str, Sequence["Highlight"]]:
        """Return the report's opening sentence, and the figures under it."""
        return of_segments(self.fitted, segments, self.model.importance())
