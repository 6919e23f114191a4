"""What every kind of model offers, so that no other code has to ask which kind it holds."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from plainfit.arrays import Floats
from plainfit.errors import PlainfitError
from plainfit.models.conditions import Condition, Interval
from plainfit.models.decisions import decide
from plainfit.models.plan import Plan
from plainfit.notes import Note
from plainfit.table.columns import Table
from plainfit.table.dataset import Dataset
from plainfit.table.derived import with_derived
from plainfit.table.schema import ColumnSpec, Schema


class Region(NamedTuple):
    """A leaf or a rule: rows that meet some conditions and share an answer."""

    node: int
    """Its index in the tree or list."""
    conditions: tuple[Condition, ...]
    weight: float
    stats: tuple[float, ...]
    """In training, the weight of each class; or the target's mean and squared error."""
    value: tuple[float, ...]
    """Each class's probability, or the one number."""


class Predictor(Struct, frozen=True, forbid_unknown_fields=True):
    """Immutable data that predicts. A subclass is saved under its `tag`.

    A new kind must supply the first five members. The others have defaults.
    """

    @property
    def size(self) -> int:
        """The number of leaves, rules or terms."""
        raise NotImplementedError

    @property
    def used_columns(self) -> tuple[str, ...]:
        raise NotImplementedError

    def estimate(self, table: Table) -> Floats:
        """Return a row for each row of the table: each class's probability, or one number."""
        raise NotImplementedError

    def check(self, schema: Schema) -> None:
        """Raise PlainfitError unless it is safe to predict, print and export with."""
        raise NotImplementedError

    def plan(self, schema: Schema) -> Plan:
        """Return the model in the one form that the exports and the report's form run."""
        raise NotImplementedError

    @property
    def kind(self) -> str:
        return str(self.__struct_config__.tag)

    @property
    def parts(self) -> int:
        """The conditions and terms that a reader has to take in, which compare across kinds."""
        return self.size

    @property
    def unwrapped(self) -> "Predictor":
        """The model itself, if this only prepares columns for it."""
        return self

    @property
    def n_nodes(self) -> int:
        """How many sets of rows it keeps counts of: its regions, and those that they part."""
        return 0

    @property
    def obstacle(self) -> str:
        """Why it cannot predict, as a clause. Empty if it can."""
        return ""

    def classify(
        self, table: Table, costs: Floats | None, labels: NDArray[Any], known: Floats | None = None
    ) -> NDArray[Any]:
        """Return the label of each row's class of least expected cost.

        A caller that already has the rows' estimates gives them as `known`.
        """
        return labels.take(decide(self.estimate(table) if known is None else known, costs))

    def regions(self, schema: Schema) -> Iterator[Region]:
        """Yield its leaves or rules, the main ones first."""
        return iter(())

    def splits(self, schema: Schema) -> Iterator[tuple[Condition, tuple[Condition, ...]]]:
        """Yield each way that it divides rows, top down, with the conditions that lead there."""
        for region in self.regions(schema):
            for index, condition in enumerate(region.conditions):
                yield condition, region.conditions[:index]

    def intervals(self, schema: Schema) -> Iterator[Interval]:
        """Yield the `conditions` that cut a number."""
        return (each for each in self.conditions(schema) if isinstance(each, Interval))

    def conditions(self, schema: Schema) -> Iterator[Condition]:
        """Yield every condition at which its answer can change."""
        return (condition for condition, _ in self.splits(schema))

    def importance(self) -> dict[str, float]:
        """Return each column's share of what the model explains, largest first, if known."""
        return {}

    def points(self, table: Table) -> Floats:
        """Return each row's total, for a model whose plan has `points`."""
        raise NotImplementedError

    def cautions(self, table: Table) -> tuple[Note, ...]:
        """Return warnings about its answers for these rows."""
        return ()

    def recount(self, data: Dataset) -> Self:
        """Return the same structure with its counts, rates or coefficients from these rows."""
        raise PlainfitError("This kind of model cannot be counted on other rows. Fit it again.")

    def exponentiated(self, smearing: float, data: Dataset) -> Self | None:
        """Return the model that answers smearing × exp(this one's answer), for a fit to log y.

        `data` is in the target's own units. None if its answers are only means of rows.
        """
        return None

    @property
    def has_exact_interval(self) -> bool:
        """Whether its prediction intervals come from theory, and need no held-out errors."""
        return False


class WithFound(Predictor, frozen=True):
    """A fold's model, for scoring on rows that lack the ratios which it found. It is not saved."""

    model: Predictor
    found: tuple[ColumnSpec, ...]
    """Those that it uses. Each is one more part."""

    @property
    def unwrapped(self) -> Predictor:
        return self.model

    @property
    def kind(self) -> str:
        return self.model.kind

    @property
    def size(self) -> int:
        return self.model.size

    @property
    def parts(self) -> int:
        return self.model.parts + len(self.found)

    @property
    def n_nodes(self) -> int:
        return self.model.n_nodes

    @property
    def used_columns(self) -> tuple[str, ...]:
        operands = {spec.name: spec.operands for spec in self.found}
        used = self.model.used_columns
        return tuple(dict.fromkeys(each for name in used for each in operands.get(name, [name])))

    def estimate(self, table: Table) -> Floats:
        return self.model.estimate(with_derived(table, self.found))

    def classify(
        self, table: Table, costs: Floats | None, labels: NDArray[Any], known: Floats | None = None
    ) -> NDArray[Any]:
        return self.model.classify(with_derived(table, self.found), costs, labels, known)

    def conditions(self, schema: Schema) -> Iterator[Condition]:
        return self.model.conditions(schema.with_found(self.found))


def shares_of(amounts: dict[str, float]) -> dict[str, float]:
    """Return each amount as a share of their total, the largest first."""
    total = sum(amounts.values()) or 1.0
    return {name: amounts[name] / total for name in sorted(amounts, key=lambda n: -amounts[n])}


def gini(counts: Floats) -> Floats:
    """Return the Gini impurity of each row of class weights, times the row's total weight."""
    weight = counts.sum(axis=1)
    impurity: Floats = weight - (counts**2).sum(axis=1) / np.where(weight, weight, 1)
    return impurity
