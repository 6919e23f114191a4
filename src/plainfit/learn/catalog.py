"""The learners: where each lives, what it can predict, and which options it takes."""

from dataclasses import dataclass
from importlib import import_module

from plainfit.learn.learned import Learn
from plainfit.options import DataOptions, LearnerName, Task

DEFAULT: LearnerName = "tree"

COMMON_OPTIONS = (
    *DataOptions.__annotations__,
    *("positive", "cv", "steps", "seed", "threads", "scheduler", "stability"),
)


@dataclass(frozen=True)
class Learner:
    title: str
    module: str
    """Holds its `learn`. It is imported on first use, to keep the command's start quick."""
    tasks: tuple[Task, ...]
    options: tuple[str, ...]
    """Those that it takes beyond the common ones."""

    @property
    def learn(self) -> Learn:
        learn: Learn = import_module(f"plainfit.learn.{self.module}").learn
        return learn


_CLASSES: tuple[Task, ...] = ("classification",)
_NUMBERS: tuple[Task, ...] = ("regression",)
_TREE = ("max_leaves", "max_depth", "min_leaf", "prune")
_CONCEPT = ("domains", "value_sets", "tolerate", "budget")

LEARNERS: dict[LearnerName, Learner] = {
    "tree": Learner("Searched tree", "tree.searched", _CLASSES + _NUMBERS, (*_TREE, "costs")),
    "id3": Learner("ID3 tree", "tree.id3", _CLASSES, (*_TREE, "costs", "domains")),
    "c45": Learner("C4.5 tree", "tree.c45", _CLASSES, (*_TREE, "costs", "domains")),
    "cart": Learner("CART tree", "tree.cart", _CLASSES + _NUMBERS, (*_TREE, "costs", "criterion")),
    "rules": Learner(
        "Rule list",
        "rules",
        _CLASSES,
        ("max_rules", "max_conditions", "min_leaf", "prune", "costs"),
    ),
    "linear": Learner(
        "Least squares",
        "linear",
        _NUMBERS,
        ("degree", "interactions", "basis", "intercept", "ridge", "robust"),
    ),
    "model-tree": Learner("Model tree", "model_tree", _NUMBERS, _TREE),
    "find-s": Learner("Find-S", "concept.find_s", _CLASSES, _CONCEPT),
    "version-space": Learner("Version space", "concept.version_space", _CLASSES, _CONCEPT),
}
