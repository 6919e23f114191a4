"""Every kind of predictor, and what they have in common."""

from typing import Protocol, TypeAlias

from plainfit.arrays import Floats
from plainfit.models.concept import Concept
from plainfit.models.linear import Linear
from plainfit.models.model_tree import ModelTree
from plainfit.models.rules import RuleList
from plainfit.models.tree import Tree
from plainfit.table.columns import Table
from plainfit.table.schema import Schema


class Predicts(Protocol):
    """A predictor is also a frozen, tagged Struct, which is how it is saved."""

    @property
    def size(self) -> int:
        """Leaves, rules or terms."""

    @property
    def used_columns(self) -> tuple[str, ...]: ...

    def estimate(self, table: Table) -> Floats:
        """A row per row of the table: each class's probability, or one number."""

    def check(self, schema: Schema) -> None:
        """Raise PlainfitError unless it is safe to predict, print and export with."""


Predictor: TypeAlias = Tree | RuleList | Linear | ModelTree | Concept


def kind_of(predictor: Predictor) -> str:
    """The tag under which it is saved: tree, rules, linear, model_tree or concept."""
    return str(predictor.__struct_config__.tag)
