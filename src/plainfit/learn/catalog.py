"""The learners: where each lives, what it can predict, its options and its traits."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import inf
from pkgutil import resolve_name
from typing import Any, cast

from plainfit.learn.learner import Learn, Learned, on_log_scale
from plainfit.learn.ratios import with_ratios
from plainfit.models.predictors import Predictor
from plainfit.options import COMMON_OPTIONS, LearnerName, Options, Task
from plainfit.table.dataset import Dataset
from plainfit.table.declaring import with_found
from plainfit.table.schema import Target
from plainfit.work import Work

DEFAULT: LearnerName = "tree"


@dataclass(frozen=True)
class LearnerSpec:
    home: str
    """Its `learn`, as "module:name". It is imported on first use, so the command starts quickly."""
    tasks: tuple[Task, ...]
    options: tuple[str, ...] = ()
    """Those that it takes beyond the common ones."""
    learns_concept: bool = False
    """Whether it tells one class from all others, and can learn from a single row."""
    prunes: bool = True
    """Whether it does unless told."""
    size_option: str | None = None
    """The option by which `compare` also tries it smaller."""
    most_classes: int | None = None
    reads_in_place: bool = False
    """Whether it takes a row-major array as it lies, so that it need not be copied."""
    partitioned: str = "plainfit.learn.partitioned:from_sample"
    """Its `learn(table, spec, options)` for more rows than one process holds."""
    recount: str | None = None
    """Its `recount(predictor, data, options, work)`, if the predictor cannot recount itself."""
    candidates: tuple[LearnerName, ...] = ()
    """The learners that it chooses among, if that is all it does."""
    needs_family: bool = False
    """Whether it is only for counts and amounts, under a log link."""
    is_sum: bool = False
    """Whether it adds up terms, and so is to be offered the ratios that suit a sum."""

    def load(self) -> Learn:
        learn: Learn = resolve_name(self.home)
        return learn

    def learn(self, data: Dataset, options: Options, work: Work) -> Learned:
        data = with_found(data, ())  # a fold must find its own
        if options.get("ratios") and not self.candidates:
            return with_ratios(self._learn, self.is_sum, data, options, work)
        return self._learn(data, options, work)

    def _learn(self, data: Dataset, options: Options, work: Work) -> Learned:
        learn = self.load()
        if options.get("target_scale") == "log" and not self.candidates:
            return on_log_scale(learn, data, options, work, self.recounted)
        return learn(data, options, work)

    def recounted(self, model: Predictor, data: Dataset, options: Options, work: Work) -> Learned:
        """Return the same structure, with the answers that this learner gives it on these rows."""
        if self.recount is None:
            return Learned(model.recount(data))
        learned: Learned = resolve_name(self.recount)(model, data, options, work)
        return learned

    def suits(self, target: Target) -> bool:
        if "family" not in self.options if target.power else self.needs_family:
            return False
        return target.task in self.tasks and len(target.classes) <= (self.most_classes or inf)

    def own(self, options: Mapping[str, Any]) -> Options:
        """Return the options without those that only other learners take."""
        taken = (*COMMON_OPTIONS, *self.options)
        return cast(Options, {name: value for name, value in options.items() if name in taken})


_CLASSES: tuple[Task, ...] = ("classification",)
_NUMBERS: tuple[Task, ...] = ("regression",)
_DECIDING = ("costs", "cutoff")
_TREE = ("max_leaves", "max_depth", "min_leaf", "prune", "cuts")
_STEERING = ("monotone", "first", "start", "grow")
_TERMS = (
    "degree",
    "interactions",
    "basis",
    "intercept",
    "ridge",
    "standardize",
    "robust",
    "reference",
    "monotone",
)
_FAMILY = ("family", "exposure", "tweedie_power")
_CONCEPT = ("domains", "value_sets", "tolerate", "budget")

LEARNERS: dict[LearnerName, LearnerSpec] = {
    "tree": LearnerSpec(
        "plainfit.learn.tree.searched:learn",
        _CLASSES + _NUMBERS,
        (*_TREE, *_DECIDING, *_STEERING, *_FAMILY, "target_scale", "optimal", "budget", "ratios"),
        reads_in_place=True,
        size_option="max_leaves",
        recount="plainfit.learn.tree.searched:recount",
    ),
    "id3": LearnerSpec(
        "plainfit.learn.tree.id3:learn",
        _CLASSES,
        (*_TREE, *_DECIDING, "domains", "start", "grow"),
        reads_in_place=True,
        prunes=False,
        partitioned="plainfit.learn.partitioned:id3",
    ),
    "c45": LearnerSpec(
        "plainfit.learn.tree.c45:learn",
        _CLASSES,
        (*_TREE, *_DECIDING, "domains"),
        reads_in_place=True,
    ),
    "cart": LearnerSpec(
        "plainfit.learn.tree.cart:learn",
        _CLASSES + _NUMBERS,
        (*_TREE, *_DECIDING, *_STEERING, *_FAMILY, "criterion", "target_scale"),
        reads_in_place=True,
        partitioned="plainfit.learn.partitioned:cart",
        recount="plainfit.learn.tree.cart:recount",
    ),
    "rules": LearnerSpec(
        "plainfit.learn.rules:learn",
        _CLASSES,
        ("max_rules", "max_conditions", "min_leaf", "prune", "start", "grow", *_DECIDING, "ratios"),
        size_option="max_rules",
    ),
    "linear": LearnerSpec(
        "plainfit.learn.glm.linear:learn",
        _NUMBERS,
        (*_TERMS, *_FAMILY, "target_scale"),
        reads_in_place=True,
        partitioned="plainfit.learn.glm.linear:learn_partitioned",
        recount="plainfit.learn.glm.linear:recount",
    ),
    "logistic": LearnerSpec(
        "plainfit.learn.glm.logistic:learn",
        _CLASSES,
        (*_TERMS, *_DECIDING),
        reads_in_place=True,
        partitioned="plainfit.learn.glm.logistic:learn_partitioned",
        recount="plainfit.learn.glm.logistic:recount",
    ),
    "additive": LearnerSpec(
        "plainfit.learn.additive.fitting:learn",
        _CLASSES + _NUMBERS,
        ("max_terms", "min_leaf", "monotone", *_DECIDING, "target_scale", *_FAMILY, "ratios"),
        is_sum=True,
        size_option="max_terms",
        reads_in_place=True,
        recount="plainfit.learn.additive.fitting:recount",
    ),
    "scorecard": LearnerSpec(
        "plainfit.learn.additive.scorecard:learn",
        _CLASSES,
        ("max_terms", "min_leaf", "points", "monotone", "start", "grow", *_DECIDING, "ratios"),
        is_sum=True,
        size_option="max_terms",
        reads_in_place=True,
        most_classes=2,
        recount="plainfit.learn.additive.scorecard:recount",
    ),
    "risk-score": LearnerSpec(
        "plainfit.learn.additive.risk_score:learn",
        _CLASSES,
        ("max_terms", "min_leaf", "monotone", "start", "grow", *_DECIDING),
        reads_in_place=True,
        most_classes=2,
        recount="plainfit.learn.additive.risk_score:recount",
    ),
    "rating-table": LearnerSpec(
        "plainfit.learn.additive.rating_table:learn",
        _NUMBERS,
        ("max_terms", "min_leaf", "monotone", "start", "grow", "reference", *_FAMILY, "ratios"),
        is_sum=True,
        size_option="max_terms",
        reads_in_place=True,
        recount="plainfit.learn.additive.rating_table:recount",
        needs_family=True,
    ),
    "model-tree": LearnerSpec(
        "plainfit.learn.model_tree:learn",
        _NUMBERS,
        (*_TREE, "target_scale", "ratios"),
        is_sum=True,
        size_option="max_leaves",
        recount="plainfit.learn.model_tree:recount",
    ),
    "auto": LearnerSpec(
        "plainfit.learn.auto:learn",
        _CLASSES + _NUMBERS,
        (
            "max_leaves",
            "max_rules",
            "max_terms",
            "monotone",
            *_DECIDING,
            *_FAMILY,
            "target_scale",
            "ratios",
        ),
        candidates=("tree", "rules", "linear", "logistic", "additive", "scorecard", "model-tree"),
    ),
    "find-s": LearnerSpec(
        "plainfit.learn.concept.find_s:learn",
        _CLASSES,
        _CONCEPT,
        learns_concept=True,
        partitioned="plainfit.learn.partitioned:find_s",
    ),
    "version-space": LearnerSpec(
        "plainfit.learn.concept.version_space:learn",
        _CLASSES,
        _CONCEPT,
        learns_concept=True,
        partitioned="plainfit.learn.partitioned:version_space",
    ),
}
